"""An agent that prints 200 MB with a 20 MB line: the runner's memory, and the bundle's size."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.rehearsing import around_send, script_options
from tests.support import bench_json, new_repository

FLOOD = """
    yes 'a line of output, as a build tool might print one after another' | head -c 180000000
    head -c 20000000 /dev/zero | tr '\\0' x; echo
"""
TARGET_MEMORY_MB, TARGET_BUNDLE_MB = 300, 5


def main():
    with tempfile.TemporaryDirectory() as folder:
        repo = new_repository(Path(folder) / "benchmark")
        started = time.monotonic()
        (attempt,) = bench_json(repo, "run", "resend", *script_options(Path(folder), around_send(FLOOD)))[
            "attempts"
        ]
        seconds = time.monotonic() - started
        size = sum(file.stat().st_size for file in Path(attempt["bundle"]).iterdir()) / 1e6
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    print(f"Outcome: {attempt['outcome']}, in {seconds:.1f} s")
    print(f"Memory: {memory:.0f} MB (target {TARGET_MEMORY_MB})")
    print(f"Bundle: {size:.1f} MB (target {TARGET_BUNDLE_MB})")
    return attempt["outcome"] != "passed" or memory > TARGET_MEMORY_MB or size > TARGET_BUNDLE_MB


if __name__ == "__main__":
    sys.exit(main())
