"""A category of one's own, edited from the example as a newcomer edits it."""

import json

import pytest
from click.testing import CliRunner

from bench.archive.init import init_repository
from bench.archive.repository import Repository
from bench.archive.versions import check_prompt
from bench.cli import main
from bench.model.errors import BenchError
from bench.scripted.integrations.rest import rest_api
from tests.wire.requests import CATALOG

PROVIDER = "providers/notes-example/1.json"
EITHER = "body.notes[0].ref || body.project.token"


@pytest.fixture
def root(tmp_path):
    init_repository(tmp_path, ["notes"])
    return tmp_path


def edit(root, name, old, new):
    path = root / "protocols" / "notes" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def accept(root, *rules):
    """Gives the two steps their IDs in different places, and an accepted rule for each (when, message_id)."""
    path = root / "protocols" / "notes" / PROVIDER
    file = json.loads(path.read_text())
    file["routes"][0]["example"]["body"] = {"project": {"name": "A", "token": "prj_{hex:12}"}}
    file["routes"][1]["example"]["body"] = {"notes": [{"ref": "note_{hex:12}"}]}
    file["replies"][:1] = [
        {"outcome": "accepted", "cause": "created", "when": when, "message_id": found}
        for when, found in rules
    ]
    path.write_text(json.dumps(file))


def steps(root):
    catalog = Repository(root).catalog
    return rest_api(catalog.provider("notes-example").spec, catalog.protocol("notes/1.0.0").spec)["steps"]


def bench(root, command):
    return CliRunner().invoke(main, ["--root", str(root), *command.split()])


@pytest.mark.parametrize(
    "rules",
    [
        [(EITHER, EITHER)],
        [("body.notes", "body.notes[0].ref"), ("body.project", "body.project.token")],
        [("body", "not_null(body.notes[-1].ref, body.*.token)")],
    ],
)
def test_each_steps_id_is_found_where_the_rules_say(root, rules):
    accept(root, *rules)
    paths = [step["idPath"] for step in steps(root)]
    assert paths == [["body", "project", "token"], ["body", "notes", "0", "ref"]]


@pytest.mark.slow
def test_such_an_api_passes_its_rehearsal(root):
    accept(root, (EITHER, EITHER))
    done = bench(root, "run notes-example --rehearse --agent script --sandbox local")
    assert done.exit_code == 0 and "passed" in done.stdout.lower(), done.output


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (("body.notes", EITHER), "accepts the example reply to the step create-project"),
        (("body", "body.notes[0].ref"), "needs {create-project.id}, but no ID is found"),
        (("body", f"join('-', ['a', {EITHER}])"), "computes the ID of the step create-project"),
    ],
)
def test_an_id_that_cannot_be_found_is_refused_before_the_attempt(root, rule, message):
    accept(root, rule)
    done = bench(root, "run notes-example --rehearse --agent script --sandbox local")
    assert done.exit_code != 0 and message in done.output
    assert not list(root.glob("data/runs/*"))


@pytest.mark.parametrize("typed", ["{create-project.token}", "{add-note.id}", "{runid}", "{hex:8}"])
def test_an_unknown_placeholder_is_refused_with_the_valid_ones(root, typed):
    edit(root, PROVIDER, "{run_id}", typed)
    with pytest.raises(BenchError) as refusal:
        steps(root)
    valid = "{run_id}, {text}, {owner}, {create-project.id}"
    assert str(refusal.value).endswith(f"unknown placeholder {typed}. Choose from: {valid}.")


@pytest.mark.parametrize("typed", ["{runId}", "{BENCH_RUN_ID}", "{{name}}"])
def test_other_spellings_and_the_providers_own_braces_pass(root, typed):
    edit(root, PROVIDER, "{run_id}", typed)
    assert steps(root)[1]["fields"] == {"text": f"Run {typed}"}


@pytest.mark.parametrize(
    ("names", "old", "new", "message"),
    [
        (["category.json"], "BENCH_OWNER", "BENCH_GUEST", "names BENCH_OWNER, which the agent is not given"),
        (["1.0.0/prompt.md"], "BENCH_RUN_ID", "the run's ID", "never names BENCH_RUN_ID"),
        (["category.json", "1.0.0/protocol.json", PROVIDER], "add-note", "book", "still the example's"),
    ],
)
def test_a_stale_prompt_is_not_frozen(root, names, old, new, message):
    for name in names:
        edit(root, name, old, new)
    done = bench(root, "protocol freeze notes/1.0.0 notes-example")
    assert done.exit_code == 1 and message in done.stderr
    assert not list(root.rglob("*.sha256"))


def test_the_example_freezes(root):
    assert "Froze notes/1.0.0" in bench(root, "protocol freeze notes/1.0.0").stdout


@pytest.mark.parametrize("version", CATALOG.all_versions())
def test_a_copy_of_a_shipped_prompt_can_be_frozen(version):
    assert check_prompt(CATALOG, CATALOG.protocol(version)) is None
