from contextlib import ExitStack

import pytest

from bench.archive.repository import Repository
from tests.gateway.rig import Rig
from tests.support import PROJECT


@pytest.fixture(scope="session")
def shipped():
    """The project's own repository, for tests that only read."""
    return Repository(PROJECT)


@pytest.fixture
def rig(shipped):
    with ExitStack() as stack:
        yield lambda name, protocol, **options: Rig(stack, shipped, name, protocol, **options)
