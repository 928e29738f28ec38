import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from bench.agents import adapter, adapter_names
from bench.archive.repository import Repository
from bench.attempt.sandboxes import recipe_for
from bench.gateway import model
from bench.model.errors import BenchError
from bench.sandbox.engine import connect
from bench.sandbox.image import ensure_image
from tests.support import PROJECT, PROTOCOL, new_repository

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@cache
def missing(marker):
    """Why tests with this marker cannot run here."""
    if marker == "browser":
        return None if shutil.which("chromium") else "chromium is not on PATH"
    old, protocol = (Repository(PROJECT).catalog.protocol(version).spec for version in ("2.0.0", PROTOCOL))
    recipes = [recipe_for(protocol, agent) for agent in (None, *map(adapter, adapter_names()))]
    recipes += [recipe_for(protocol, None, "python"), recipe_for(old, None)]
    try:
        with FileLock(Path(tempfile.gettempdir(), "agent-bench-test-images.lock")):
            ensure_image(connect(), recipes[0], print)  # The others share its layers.
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda recipe: ensure_image(connect(), recipe, print), recipes[1:]))
    except BenchError as error:
        return str(error)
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


@pytest.fixture(autouse=True)
def no_waiting_for_a_failed_model(monkeypatch):
    monkeypatch.setattr(model, "RIDE_OUT_SECONDS", 0)
