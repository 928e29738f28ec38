"""What the site says after a purge or an edit to the rules."""

import pytest

from bench.results.caveats import successors
from bench.results.collection import read_results
from tests.rehearsing import invoke
from tests.site_gen.reading import data_pages
from tests.site_gen.showcase import withdraw
from tests.study.helpers import run_due
from tests.support import PROTOCOL
from tests.synthetic import add_attempt, add_review, add_study


@pytest.mark.parametrize(
    ("rehearsal", "status"), [(False, "Live evidence was purged"), (True, "Not yet tested")]
)
def test_a_purged_attempt_completes_nothing_and_is_not_hidden(repo, rehearsal, status):
    [bundle] = add_study(repo, "one", {"nylas": ["failed"]}, protocol="1.0.0", rehearsal=rehearsal)
    withdraw(repo, bundle, purged=True)
    assert read_results(repo).providers["nylas"].status == ("None", status)


def test_a_surplus_pass_is_not_called_rejected(repo):
    broken = add_study(repo, "one", {"resend": ["passed", "passed", "engine-down"]}, reviewer=None)[-1]
    run_due(repo, "one")
    withdraw(repo, broken, purged=True)
    text = data_pages(repo)("studies/one").text
    assert "Attempt 3, replacement Surplus replacement" in text and "passed but rejected" not in text


def test_drills_do_not_supersede_the_default_protocol(repo):
    replaced = successors(repo.catalog)
    assert (
        replaced.items() >= {"1.0.0": "2.0.0", "2.0.0": "2.1.0"}.items()
        and replaced["2.1.0"] == "2.2.0"
        and "2.2.0" not in replaced
    )


def test_a_changed_version_supersedes_nothing(repo):
    (repo.catalog.folder("email") / "2.0.0/prompt.md").write_text("Another task.\n")
    assert "1.0.0" not in successors(repo.catalog)


def test_a_pass_that_no_longer_stands_is_shown_as_a_pass_nowhere(repo):
    smoke, rejected, withdrawn, purged = add_study(repo, "one", {"resend": ["passed", "passed", "failed"]})
    add_review(repo, rejected, decision="rejected", reason="It read the answers.", minutes=5)
    for bundle in (smoke, withdrawn):
        withdraw(repo, bundle, purged=False)
    withdraw(repo, purged, purged=True)
    page = data_pages(repo)
    assert "Resend Purged: 1 · Rejected pass: 1 · Withdrawn pass: 2" in page(f"protocols/{PROTOCOL}").text
    attempt = page(f"attempts/{rejected.run_id}")
    assert (
        "Rejected pass Live The judge passed it, and then it was rejected in review: “It read" in attempt.text
    )
    for shown in (attempt, page("attempts")):
        assert 'class="outcome passed"' not in shown.source
    assert 'class="cell passed"' not in page("studies/one").source
    assert {row["passed"] for row in page.table("attempts")} == {"false"}


def test_a_purged_rehearsal_keeps_its_label(repo):
    planned = add_study(repo, "one", {"resend": ["passed"]}, protocol="1.0.0", rehearsal=True)[0]
    withdraw(repo, planned, purged=True)
    loose = add_attempt(repo, "loops", rehearsal=True)
    invoke(repo, "withdraw", loose.run_id, "--reason", "Private data.", "--purge", input="y\n")
    page = data_pages(repo)
    assert [(row["rehearsal"], row["mode"]) for row in page.table("attempts")] == [("true", "rehearsal")] * 2
    for bundle in (planned, loose):
        assert "Purged Rehearsal" in page(f"attempts/{bundle.run_id}").text


def test_an_attempt_that_never_started_is_no_task_run(repo):
    add_attempt(repo, "resend", "engine-down")
    assert read_results(repo).providers["resend"].status == ("None", "Not yet tested")
    add_attempt(repo, "resend")
    assert read_results(repo).providers["resend"].status == ("Task run", "Completed")
