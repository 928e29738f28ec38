import json
import re

import pytest
from click.testing import CliRunner

from bench.archive.bundles import read_bundle
from bench.archive.git import git
from bench.archive.repository import Repository
from bench.cli import main
from bench.verify import verify
from tests.rehearsing import rehearse


@pytest.fixture
def run(repo):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["--root", str(repo.root), *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def listed(run):
    document = json.loads(run("protocol", "list", "--json"))
    return {entry["label"]: entry["state"] for entry in (*document["protocols"], *document["providers"])}


def test_a_new_version_from_draft_to_frozen(repo, run):
    run("protocol", "new", "2.7.0", "--from", "2.0.0")
    edit(repo.catalog.folder("email") / "2.7.0" / "protocol.json", '"turns": 40', '"turns": 50')
    assert '+    "turns": 50' in run("protocol", "diff", "2.0.0", "v2.7.0")
    shown = json.loads(run("protocol", "show", "2.7.0", "--json"))
    assert (shown["state"], shown["supersedes"], shown["changes"]) == ("draft", "2.0.0", [])
    assert "2.7.0" in run("protocol", "freeze", status=2)
    assert "Froze 2.7.0" in run("protocol", "freeze", "2.7.0")
    assert "frozen already" in run("protocol", "freeze", "2.7.0")
    assert listed(run)["2.7.0"] == "frozen"
    assert "50 turns" in run("protocol", "show")


def test_a_providers_next_revision(repo, run):
    run("protocol", "freeze", "resend")
    newest = repo.catalog.revisions("resend")[-1]
    run("protocol", "new", "Resend")
    assert "still a draft" in run("protocol", "new", "resend", status=1)
    assert f'+  "revision": {newest + 1}' in run("protocol", "diff", "resend/1", "resend")
    assert "/emails/batch" in run("protocol", "show", f"resend/{newest + 1}")


@pytest.mark.parametrize(
    ("name", "file", "old"),
    [
        ("2.0.0", "2.0.0/prompt.md", "Nobody"),
        ("2.0.0", "2.0.0/protocol.json", "Three"),
        ("resend/1", "providers/resend/1.json", "only send testing"),
    ],
)
def test_what_is_frozen_never_changes(repo, run, name, file, old):
    run("protocol", "freeze", name)
    run("protocol", "new", "9.0.0")
    run("verify")
    edit(repo.catalog.folder("email") / file, old, "Other")
    assert "make a new version" in run("verify", status=1)
    assert "make a new version" in run("protocol", "freeze", "9.0.0", name, status=1)
    assert (listed(run)[name], listed(run)["9.0.0"]) == ("changed", "draft")


def test_a_prompt_that_cannot_be_filled_in_is_not_frozen(repo, run):
    run("protocol", "new", "9.0.0", "--from", "2.0.0")
    edit(repo.catalog.folder("email") / "9.0.0" / "prompt.md", "{{ turns }}", "{{ tunrs }}")
    assert "tunrs" in run("protocol", "freeze", "9.0.0", status=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["new", "2.0.0"], "exists already"),
        (["new", "../3"], "neither a version"),
        (["new", "1.5.0", "--from", "2.0.0"], "is below"),
        (["new", "resend", "--from", "loops"], "revision of resend"),
        (["new", "fax/1.0.0"], "no category 'fax'"),
        (["new", "sms/1.9.0", "--from", "2.0.0"], "must be a version of sms"),
        (["show", "resnd"], "Did you mean resend"),
        (["show", "resend/9"], "Choose from: 1"),
        (["diff", "1.0.0", "resend"], "two of one kind"),
    ],
)
def test_misuse_names_the_next_step(run, arguments, words):
    assert words in run("protocol", *arguments, status=1)


@pytest.mark.parametrize(("new", "copied"), [("2.9.0", "2.2.0"), ("SMS/v1.9.0", "sms/1.1.0")])
def test_a_draft_copies_the_newest_version_of_its_own_category_and_major_version(run, new, copied):
    run("protocol", "new", "8.0.0", "--from", "2.1.0")
    run("protocol", "freeze", "8.0.0")
    run("protocol", "new", new)
    assert json.loads(run("protocol", "show", new, "--json"))["supersedes"] == copied
    assert run("protocol", "show").startswith("2.2.0:")


def test_a_protocol_is_shown_with_its_steps_and_their_guards(run):
    shown = run("protocol", "show", "payments/1.0.0")
    assert "customer: created by create-customer; amount: at most 1000" in shown


@pytest.mark.parametrize(
    ("category", "old", "new"),
    [
        ("payments", '"at_most": 1000', '"at_most": 2000'),
        ("payments", '"create-customer"', '"add-customer"'),
        ("notes", '"variable": "', '"variable": "OUR_'),
    ],
)
def test_an_edit_to_a_category_is_blamed_on_its_file_alone(repo, run, category, old, new):
    if category == "notes":
        run("init", str(repo.root), "--category", category)
        run("protocol", "freeze", "notes/1.0.0", "notes-example")
        git(repo.root, "add", ".")
        git(repo.root, "commit", "--quiet", "--message", "Add notes")
    path = repo.catalog.folder(category) / "category.json"
    path.write_text(path.read_text().replace(old, new))
    (fault,) = verify(Repository(repo.root)).faults
    assert fault.path == f"protocols/{category}/category.json"
    assert f"{category}/1.0.0" in fault.message


def test_the_list_says_which_email_line_to_use(run):
    assert re.search(
        r"Email: Use 2\.\d\.0, the default, .* 3\.\d\.0 .* unattended\.", run("protocol", "list")
    )


@pytest.mark.slow
def test_freezing_sets_aside_only_the_trials_of_a_drafts_earlier_text(repo, run):
    def trial(version):
        return rehearse(Repository(repo.root), "true", protocol=version).run_id

    run("protocol", "new", "2.7.0", "--from", "2.1.0")
    stale, of_frozen = trial("2.7.0"), trial("2.1.0")
    for version in ("2.7.0", "2.1.0"):
        edit(repo.catalog.folder("email") / version / "protocol.json", '"turns": 40', '"turns": 50')
    current = trial("2.7.0")
    assert "`bench clean` sets it aside" in run("verify", status=1)
    assert stale in run("protocol", "freeze", "2.7.0")
    assert set(repo.run_ids()) == {of_frozen, current}
    assert read_bundle(repo.private("set-aside") / stale).run_id == stale
