"""The site at scale: `python -m tests.perf.site`, and with `--large` also 10,000 attempts (8 GB of disk)."""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.results.collection import read_results
from site_gen.folder import PAGES_LIMIT
from site_gen.pages import write_pages
from site_gen.writer import Writer
from site_gen.written import WrittenPages
from tests.support import command, new_repository
from tests.synthetic import populate

TRACE_BYTES = 200_000


def build(repo):
    """CPU seconds and peak megabytes of the whole command, from its start."""
    shutil.rmtree(repo.root / "site", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command(repo, "site", "build"), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, after.ru_maxrss / 1000


def render_and_write(repo, out):
    """CPU seconds for the pages and files made from data, less reading and ranking, and without MkDocs."""
    start = time.process_time()
    write_pages(
        Writer(repo, out, lambda root, section: "@@head@@@@body@@"), WrittenPages(), rank_rehearsals=False
    )
    middle = time.process_time()
    read_results(repo)
    return (middle - start) - (time.process_time() - middle)


def report(what, figure, target, *, at_least=False):
    met = figure >= target if at_least else figure <= target
    bound = "at least" if at_least else "at most"
    print(f"{what}: {figure:,.2f} ({bound} {target:,}){'' if met else ' MISSED'}")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    large = parser.parse_args().large
    with tempfile.TemporaryDirectory() as folder:
        repo = new_repository(Path(folder) / "benchmark")
        populate(repo, 1000, trace_bytes=TRACE_BYTES)
        seconds = median(build(repo)[0] for _ in range(3))
        size = sum(file.stat().st_size for file in (repo.root / "site").rglob("*") if file.is_file())
        met = [
            report("CPU seconds for 1,000 attempts", seconds, 15),
            report(
                "Times rendering and writing alone",
                seconds / render_and_write(repo, Path(folder) / "bare"),
                2,
            ),
            report("Attempts that fit in 1 GB", PAGES_LIMIT / size * 1000, 4000, at_least=True),
        ]
    if large:
        with tempfile.TemporaryDirectory() as folder:
            repo = new_repository(Path(folder) / "benchmark")
            populate(repo, 10_000, trace_bytes=TRACE_BYTES)
            large_seconds, megabytes = build(repo)
            met.append(report("Times as long for 10,000 attempts", large_seconds / seconds, 12))
            met.append(report("Peak megabytes for 10,000 attempts", megabytes, 500))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
