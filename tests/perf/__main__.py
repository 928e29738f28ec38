"""`make perf`: every benchmark in this folder, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
missed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"tests.perf.{name}"]).returncode:
        missed.append(name)
sys.exit(f"\nMissed a target, or could not run: {', '.join(missed)}" if missed else 0)
