"""What the site says after a purge or an edit to the rules."""

import pytest

from bench.results.caveats import successors
from bench.results.collection import read_results
from tests.site_gen.reading import data_pages
from tests.site_gen.showcase import withdraw
from tests.study.helpers import run_due
from tests.synthetic import add_study


@pytest.mark.parametrize(("rehearsal", "evidence"), [(False, "Task run"), (True, "None")])
def test_a_purged_attempt_is_a_task_run_if_its_plan_was_live(repo, rehearsal, evidence):
    [bundle] = add_study(repo, "one", {"nylas": ["failed"]}, protocol="1.0.0", rehearsal=rehearsal)
    withdraw(repo, bundle, purged=True)
    assert read_results(repo).providers["nylas"].status.evidence == evidence


def test_a_surplus_pass_is_not_called_rejected(repo):
    broken = add_study(repo, "one", {"resend": ["passed", "passed", "engine-down"]}, reviewer=None)[-1]
    run_due(repo, "one")
    withdraw(repo, broken, purged=True)
    text = data_pages(repo)("studies/one").text
    assert "1 passed but replaced an attempt" in text and "passed but rejected" not in text


def test_a_changed_version_supersedes_nothing(repo):
    (repo.catalog.path / "2.0.0/prompt.md").write_text("Another task.\n")
    assert successors(repo.catalog) == {}
