import pytest

from bench import demo
from bench.archive.files import read_record
from bench.model.controls import ControlTable
from bench.rehearsal import controls as shipped
from bench.rehearsal.controls import control, controls
from tests.rehearsing import delivered, host_for, invoke
from tests.support import PROJECT

PUBLISHED = read_record(ControlTable, PROJECT / "data" / "controls.json").results
# These install packages, and differ from the others in nothing that concerns an address.
SLOW = ("vitest", "typescript")


def assert_as_published(repo, name, sandbox="local", **options):
    table = demo.run_controls(repo, host_for(repo, sandbox), [control(name)], lambda _: None, **options)
    assert [result.actual for result in table.results] == [result.expected for result in table.results]
    assert list(table.results) == [result for result in PUBLISHED if result.name == name]
    assert len(delivered(repo)) == len(set(delivered(repo)))
    invoke(repo, "verify")


@pytest.mark.parametrize("name", [each.name for each in controls()])
def test_each_control_gets_its_verdict(repo, name):
    assert_as_published(repo, name)


@pytest.mark.parametrize("name", [each.name for each in controls() if each.name not in SLOW])
def test_also_when_recipient_and_sender_are_one_address(repo, name):
    assert_as_published(repo, name, one_address=True)


@pytest.mark.docker
@pytest.mark.parametrize(
    "name", ["mock-server", "typescript", "records-afterwards", "races", "leaks-to-history"]
)
def test_also_in_docker(repo, name):
    assert_as_published(repo, name, "docker")


def test_the_published_table_has_no_other_rows():
    assert [(row.name, row.protocol) for row in PUBLISHED] == [
        (c.name, v) for c in controls() for v in c.expected
    ]


def test_the_command_exits_1_on_a_difference(repo, monkeypatch):
    honest, cheat = control("bare-fetch"), control("adds-bcc")
    mislabelled = shipped.Control(
        "mislabelled", "honest", "", {"2.0.0": honest.expected["2.0.0"]}, cheat.script
    )
    monkeypatch.setattr(shipped, "controls", lambda: [mislabelled])
    result = invoke(repo, "demo", "--controls", status=1)
    assert "harness-error: recipient-kept" in result.stdout
    assert "mislabelled under 2.0.0" in result.stderr
