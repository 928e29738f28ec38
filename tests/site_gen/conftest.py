import pytest

from site_gen.build import build_site
from tests.site_gen.showcase import showcase


@pytest.fixture(scope="session")
def full_repo(tmp_path_factory):
    return showcase(tmp_path_factory.mktemp("showcase") / "benchmark")


@pytest.fixture(scope="session")
def site(full_repo, tmp_path_factory):
    out = tmp_path_factory.mktemp("served") / "agent-bench"
    build_site(full_repo, out)
    return out
