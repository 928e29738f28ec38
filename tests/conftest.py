import os
import shutil
import subprocess
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from bench.archive.repository import Repository
from tests.support import new_repository

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@cache
def missing(marker):
    """Why tests with this marker cannot run here."""
    if marker == "browser":
        return None if shutil.which("chromium") else "chromium is not on PATH"
    if not shutil.which("docker") or subprocess.run(["docker", "version"], capture_output=True).returncode:
        return "no Docker engine answers"
    return None


def pytest_runtest_setup(item):
    for marker in ("docker", "browser"):
        if item.get_closest_marker(marker) and missing(marker):
            pytest.skip(missing(marker))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("BENCH_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"CI allows no skipped test: {report.longrepr}"
    return report


@pytest.fixture
def repo(tmp_path) -> Repository:
    """A git repository with the shipped protocols and no data."""
    return new_repository(tmp_path / "benchmark")
