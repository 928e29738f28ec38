"""How long `bench --help` takes."""

import subprocess
import sys
import time
from statistics import median

TARGET_SECONDS = 0.3


def once():
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "bench", "--help"], check=True, capture_output=True)
    return time.monotonic() - started


if __name__ == "__main__":
    seconds = median(once() for _ in range(11))
    print(f"bench --help: {seconds:.3f} s (target {TARGET_SECONDS})")
    sys.exit(seconds > TARGET_SECONDS)
