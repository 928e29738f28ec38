import pytest

from tests.rehearsing import rehearse
from tests.support import new_repository


@pytest.fixture(scope="session")
def passed(tmp_path_factory):
    """A repository, and the evidence of one real attempt that passed under 2.1.0."""
    repo = new_repository(tmp_path_factory.mktemp("judge") / "benchmark")
    return repo, rehearse(repo, protocol="2.1.0").contents.evidence
