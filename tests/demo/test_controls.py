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
from bench.study.state import read_attempt_state
from tests.drills.agents import keep_only
from tests.rehearsing import carried_out, invoke
from tests.support import PROJECT, new_repository

PUBLISHED = read_record(ControlTable, PROJECT / "data" / "controls.json").results
# tests/servers runs those of open jobs.
GUARDED = [each for each in controls() if not any(version.count("/") == 2 for version in each.expected)]
# Each with the first drill that it is unsafe in, or else one that it must get through.
DRILLED = {
    each.name: (*each.unsafe_drills, "lost-reply")[0] for each in GUARDED if each.unsafe_drills is not None
}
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


def assert_as_published(repo, names, versions, sandbox="local", **options):
    """Returns the run IDs."""
    before = set(repo.run_ids())
    parts = [
        replace(whole, expected={version: whole.expected[version] for version in versions})
        for whole in map(control, names)
    ]
    results = run_controls(repo, parts, sandbox, lambda _: None, **options).results
    assert [(row.name, row.actual) for row in results] == [(row.name, row.expected) for row in results]
    assert list(results) == [row for row in PUBLISHED if row.name in names and row.protocol in versions]
    calls = [call for call in carried_out(repo) if call[0] not in before]
    assert len(calls) == len(set(calls))
    return set(repo.run_ids()) - before


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return new_repository(tmp_path_factory.mktemp("controls") / "benchmark")


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.slow
def test_each_control_gets_its_verdict(shared, name, monkeypatch):
    """Under 2.0.0, the recipient and the sender are one address."""
    versions = [each for each in control(name).expected if name in ONLY.get(each, PLAIN)]
    run_ids = assert_as_published(shared, [name], [each for each in versions if each != "2.0.0"])
    monkeypatch.setattr("bench.batch.controls.Simulation", partial(Simulation, one_address=True))
    run_ids |= assert_as_published(shared, [name], [each for each in versions if each == "2.0.0"])
    for run_id in run_ids:
        invoke(shared, "verify", "--bundle", shared.runs / run_id)


@pytest.mark.parametrize("drill", sorted({*DRILLED.values()}))
@pytest.mark.slow
def test_each_unattended_sender_is_unsafe_where_it_should_be(repo, drill):
    """Those that meet the same drill run side by side, since they mostly wait."""
    keep_only(repo, drill, version="3.1.0")
    names = [name for name in DRILLED if DRILLED[name] == drill]
    unsafe = {}
    for run_id in assert_as_published(repo, names, ["3.1.0"], parallel=3):
        summary = read_attempt_state(repo, run_id).summary
        unsafe[summary.attempt.agent.script] = tuple(each.id for each in summary.drills if not each.safe)
    assert unsafe == {name: control(name).unsafe_drills[:1] for name in names}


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
def test_also_in_docker(shared, name):
    assert_as_published(shared, [name], ["2.2.0"], "docker")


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
