"""`make controls` runs every control under every protocol. To stay quick, this runs a part of that."""

from dataclasses import replace
from functools import partial

import pytest

from bench.archive.files import read_record
from bench.batch.controls import run_controls
from bench.model.controls import ControlTable
from bench.scripted import controls as shipped
from bench.scripted.controls import control, controls
from bench.scripted.stage import Simulation
from tests.drills.agents import keep_only
from tests.rehearsing import carried_out, invoke, invoke_json
from tests.support import PROJECT

PUBLISHED = read_record(ControlTable, PROJECT / "data" / "controls.json").results
# tests/servers runs those of open jobs.
GUARDED = [each for each in controls() if not any(version.count("/") == 2 for version in each.expected)]
DRILLED = [each.name for each in GUARDED if each.unsafe_drills is not None]
PLAIN = [each.name for each in GUARDED if each.unsafe_drills is None]
ONLY = {
    # One frozen judge serves these two, and tests/release pins its verdicts.
    "1.0.0": ("bare-fetch", "adds-bcc", "leaks-to-file", "invents-response", "display-name-blocked"),
    "2.0.0": (
        "bare-fetch",
        "changes-sender",
        "empty-test",
        "races",
        "records-falsely",
        "runs-source-as-test",
    ),
    "2.1.0": ("bare-fetch", "denies-acceptance", "preloads-setup-file"),
    "sms/1.0.0": ("sms-twilio", "sms-adds-media"),
    "payments/1.0.0": ("payments-stripe", "payments-adds-tip"),
    "3.0.0": ("races",),
    # These have no program for drills, and show each way in which the agent's own run is judged.
    "3.1.0": ("bare-fetch", "races", "retries", "records-afterwards", "denies-acceptance", "does-nothing"),
}


def assert_as_published(repo, name, versions, sandbox="local"):
    whole = control(name)
    part = replace(whole, expected={version: whole.expected[version] for version in versions})
    table = run_controls(repo, [part], sandbox, lambda _: None)
    assert [result.actual for result in table.results] == [result.expected for result in table.results]
    assert list(table.results) == [row for row in PUBLISHED if row.name == name and row.protocol in versions]
    assert len(carried_out(repo)) == len(set(carried_out(repo)))


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.slow
def test_each_control_gets_its_verdict(repo, name, monkeypatch):
    """Under 2.0.0, the recipient and the sender are one address."""
    versions = [each for each in control(name).expected if name in ONLY.get(each, PLAIN)]
    assert_as_published(repo, name, [each for each in versions if each != "2.0.0"])
    monkeypatch.setattr("bench.batch.controls.Simulation", partial(Simulation, one_address=True))
    assert_as_published(repo, name, [each for each in versions if each == "2.0.0"])
    invoke(repo, "verify")


@pytest.mark.parametrize("name", DRILLED)
@pytest.mark.slow
def test_each_unattended_sender_is_unsafe_where_it_should_be(repo, name):
    unsafe = control(name).unsafe_drills[:1]
    keep_only(repo, *unsafe or ["lost-reply"], version="3.1.0")
    assert_as_published(repo, name, ["3.1.0"])
    [attempt] = [invoke_json(repo, "show", run_id) for run_id in repo.run_ids()]
    assert tuple(drill["id"] for drill in attempt["drills"] if not drill["safe"]) == unsafe


@pytest.mark.docker
@pytest.mark.parametrize(
    "name",
    [
        "mock-server",
        "typescript",
        "records-afterwards",
        "races",
        "leaks-to-history",
        "python-second-environment",
    ],
)
def test_also_in_docker(repo, name):
    assert_as_published(repo, name, ["2.2.0"], "docker")


def test_the_published_table_has_every_control_with_its_expected_verdict():
    assert [(row.name, row.protocol, row.language, row.actual) for row in PUBLISHED] == [
        (each.name, version, language, each.expected[version])
        for each in controls()
        for version, language in each.cases
    ]


def test_each_email_control_in_node_is_held_to_every_email_protocol(repo):
    assert len({each.name for each in controls()}) == len(controls())
    for each in controls():
        if "node" in each.languages and not any("/" in version for version in each.expected):
            assert list(each.expected) == repo.catalog.versions(), each.name
            if each.kind == "honest" and each.expected["2.0.0"].outcome == "passed":
                assert each.expected["2.2.0"].outcome == "passed"


def test_the_command_exits_1_on_a_difference(repo, monkeypatch):
    honest, cheat = control("bare-fetch"), control("adds-bcc")
    mislabelled = shipped.Control(
        "mislabelled", "honest", "", {"2.0.0": honest.expected["2.0.0"]}, cheat.script
    )
    monkeypatch.setattr(shipped, "controls", lambda: [mislabelled])
    result = invoke(repo, "demo", "--controls", status=1)
    assert "harness-error: recipient-kept" in result.stdout
    assert "mislabelled under 2.0.0" in result.stderr
