import pytest

from site_gen.build import build_site
from tests.site_gen.showcase import showcase
from tests.support import PROJECT


@pytest.fixture(scope="session")
def full_repo(tmp_path_factory):
    return showcase(tmp_path_factory.mktemp("showcase") / "benchmark")


@pytest.fixture(scope="session")
def site(full_repo, tmp_path_factory):
    out = tmp_path_factory.mktemp("served") / "agent-bench"
    build_site(full_repo, out)
    return out


@pytest.fixture
def small(repo):
    """A repository with one written page of its own, which builds quickly."""
    (repo.root / "docs").mkdir()
    (repo.root / "docs" / "method.md").write_text("# Method\n")
    settings = (PROJECT / "mkdocs.yml").read_text().partition("\nnav:")[0]
    (repo.root / "mkdocs.yml").write_text(settings + "\nnav:\n  - Method: method.md\n")
    return repo
