"""`bench verify --base` on 250 and 1,000 attested attempts of 200 KB: `python -m tests.perf.verify`."""

import resource
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.archive.bundles import read_bundle
from bench.archive.git import git
from tests import synthetic
from tests.study.helpers import commit_all
from tests.support import bench_json, new_repository
from tests.verify.minting import Sigstore

TRACE_BYTES = 200_000
SMALL, LARGE = 250, 1000
ROUNDS = 5
PER_ATTESTATION = 4
"""A study of 28 attempts, run in two stages of three shards, has 4.7 for each."""
TARGET_SECONDS = 10
TARGET_GROWTH = 1.3
"""The most that the time for each attempt may grow from the small repository to the large one."""


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def submission(root, attempts):
    repo = new_repository(root)
    synthetic.populate(repo, attempts, trace_bytes=TRACE_BYTES, format=2)
    sigstore, run_ids = Sigstore(), repo.run_ids()
    sigstore.be_trusted_by(repo)
    for first in range(0, attempts, PER_ATTESTATION):
        sigstore.attest(repo, [read_bundle(repo.runs / r) for r in run_ids[first : first + PER_ATTESTATION]])
    git(repo.root, "config", "gc.auto", "0")
    commit_all(repo)
    return repo


def measure(repo):
    before = children_cpu()
    report = bench_json(repo, "verify", "--base", "main")
    assert report["attempts"] == report["attested"] == len(repo.run_ids())
    return children_cpu() - before


def main():
    sizes = 0, SMALL, LARGE
    with tempfile.TemporaryDirectory() as folder:
        repos = [submission(Path(folder) / str(size), size) for size in sizes]
        # In turn, so that a slow minute of the machine does not fall on one size alone.
        rounds = [list(map(measure, repos)) for _ in range(ROUNDS)]
    start_up, small, large = medians = list(map(median, zip(*rounds, strict=True)))
    for size, seconds in zip(sizes, medians, strict=True):
        print(f"{size:>5,} attempts: {seconds:.2f} s of CPU")
    growth = ((large - start_up) / LARGE) / ((small - start_up) / SMALL)
    print(
        f"Target for {LARGE:,}: {TARGET_SECONDS} s. Growth per attempt: {growth:.2f}, target {TARGET_GROWTH}."
    )
    return large > TARGET_SECONDS or growth > TARGET_GROWTH


if __name__ == "__main__":
    sys.exit(main())
