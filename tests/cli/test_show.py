from dataclasses import replace

import click
import pytest

from bench.archive.bundles import write_bundle
from bench.cli import main
from bench.cli.option import StrictOption
from bench.model.exchange import Reply, Visit
from bench.simulator.provider import Simulator
from tests.rehearsing import around_send, invoke, invoke_json, rehearse
from tests.synthetic import add_attempt, add_review, make_contents


def test_a_rejected_or_withdrawn_pass_is_not_shown_as_a_plain_pass(repo):
    rejected, withdrawn = add_attempt(repo, seed=1), add_attempt(repo, seed=2)
    add_review(repo, rejected, decision="rejected")
    invoke(repo, "withdraw", withdrawn.run_id, "--reason", "A test.")
    for bundle, word in ((rejected, "rejected"), (withdrawn, "withdrawn")):
        assert f"passed, but {word}" in invoke(repo, "show", bundle.run_id).stdout.splitlines()[0]
    assert invoke_json(repo, "show", rejected.run_id)["review"] == "rejected"
    assert invoke_json(repo, "show", withdrawn.run_id)["withdrawn"]


def test_a_refusal_that_no_rule_knows_is_marked_with_the_way_to_regrade(repo, monkeypatch):

    monkeypatch.setattr(
        Simulator, "answer", lambda *_: Reply(status=403, headers={}, body='{"message": "No."}')
    )
    run_id = rehearse(repo, around_send()).run_id
    for command in (["status"], ["show", run_id]):
        words = invoke(repo, *command).stdout
        assert "bench protocol new resend" in words and f"bench regrade {run_id}" in words


@pytest.mark.parametrize(
    "typed",
    [
        "run resend --rehearse --agent codex --agent script",
        "run resend --model=a --model b",
        "export csv --table attempts --table rankings",
    ],
)
def test_an_option_with_two_values_is_refused(repo, typed):
    assert "takes one value" in invoke(repo, *typed.split(), status=2).stderr


def test_the_same_value_twice_is_no_fault(repo):
    assert "run_id" in invoke(repo, "export", "csv", "--table", "attempts", "--table", "attempts").stdout


def test_clean_removes_what_a_killed_review_left(repo):
    folder = repo.reviews / add_attempt(repo).run_id
    folder.mkdir(parents=True)
    (folder / ".20260101T000000Z-review-00000000.json.0a1b2c3d.part").write_text("{")
    invoke(repo, "verify", status=1)
    assert "half-written" in invoke(repo, "clean").stdout
    invoke(repo, "verify")


def test_every_option_with_a_value_refuses_two():
    waiting = [main]
    for command in waiting:
        valued = [each for each in command.params if isinstance(each, click.Option) and not each.is_flag]
        assert [each.name for each in valued if not isinstance(each, StrictOption)] == []
        if isinstance(command, click.Group):
            context = click.Context(command)
            waiting += [command.get_command(context, name) for name in command.list_commands(context)]


def test_a_host_that_was_not_reached_is_named(repo):
    contents = make_contents(repo, story="failed")
    results = {"eu.shelf.example": "refused", "down.example": "unreachable", "docs.example": "passed"}
    visits = tuple(Visit(host=host, port=443, result=results[host], connections=1) for host in results)
    gateway = contents.evidence.gateway.model_copy(update={"visits": visits})
    bundle = write_bundle(repo, replace(contents, evidence=replace(contents.evidence, gateway=gateway)))
    rows = [
        line.split() for line in invoke(repo, "show", bundle.run_id).stdout.splitlines() if ":443" in line
    ]
    assert rows == [["eu.shelf.example:443", "refused", "1"], ["down.example:443", "unreachable", "1"]]


def test_findings_of_a_provider_or_an_attempt_lead_to_a_study(repo):
    for name in ("Resend", add_attempt(repo).run_id):
        words = invoke(repo, "findings", name, status=1).stderr
        assert "counted over a study" in words and "bench plan" in words
