"""Planning a matrix, and publishing it only whole."""

import hashlib
import json
import shutil

import pytest

from bench.archive.git import git
from bench.archive.matrices import read_plans
from bench.archive.records import read_studies
from bench.archive.repository import Repository
from tests.batch.stand_ins import MODELS, add_settings
from tests.rehearsing import script_options
from tests.study.helpers import cli, cli_json, commit_all, faults, says, state
from tests.support import new_repository

SCRIPTS = '[models.a]\nagent = "script"\n[models.b]\nagent = "script"\n'
TWO = "--model", "dear", "--model", "cheap-1"


def test_each_combination_is_a_study_with_the_providers_of_its_category(repo):
    add_settings(repo, MODELS + 'version = "2.0.1"\n')
    jobs = "--protocol", "2.2.0", "--protocol", "sms/1.1.0"
    plan = cli_json(repo, "plan", "M", "resend", "twilio", "--rehearse", *TWO, *jobs, "--language", "python")
    members = {m["name"]: (m["model"], m["language"], m["providers"][0]["name"]) for m in plan["members"]}
    assert members == {
        "m.dear.2.2.0": ("big-one", "python", "resend"),
        "m.dear.sms-1.1.0": ("big-one", "python", "twilio"),
        "m.cheap-1.2.2.0": ("small-one", "python", "resend"),
        "m.cheap-1.sms-1.1.0": ("small-one", "python", "twilio"),
    }
    assert plan["members"][2]["cli_version"] == "2.0.1" != plan["members"][0]["cli_version"]
    assert "127.0.0.1" not in "".join(path.read_text() for path in repo.studies.iterdir())
    assert cli_json(repo, "verify")["ok"]
    again = cli_json(repo, "plan", "n", "--from", "m", "--model", "dear")
    assert [member["name"] for member in again["members"]] == ["n.2.2.0", "n.sms-1.1.0"]


def test_a_default_model_brings_its_agent_and_yields_to_another(repo):
    (repo.root / "bench.toml").write_text('[defaults]\nmodel = "GPT"\n[models.gpt]\nagent = "codex"\n')
    assert cli_json(repo, "plan", "a", "resend")["agent"] == "codex"
    assert "model_name" not in cli_json(repo, "plan", "b", "resend", "--agent", "claude-code")


def test_a_model_that_is_given_twice_is_planned_once(repo):
    add_settings(repo, MODELS)
    plan = cli_json(repo, "plan", "one", "resend", "--lab", "--model", "dear", "--model", "DEAR")
    assert (plan["name"], plan["model_name"], "matrix" in plan) == ("one", "dear", False)


def test_two_names_may_share_a_models_id_and_odd_ids_get_plain_names(repo):
    add_settings(repo, MODELS.replace("small-one", "big-one"))
    assert len(cli_json(repo, "plan", "m", "resend", "--lab", *TWO)["members"]) == 2
    odd = "--model", "Org/Big:8B", "--model", "org/big-8b", "--endpoint", "http://127.0.0.1:1"
    assert [m["name"] for m in cli_json(repo, "plan", "n", "resend", "--lab", *odd)["members"]] == [
        "n.1",
        "n.2",
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--model", "dear", "--model", "gpt-5.5"], "--agent codex"),
        ([*TWO, "--agent", "codex"], "runs the model dear with claude-code"),
        (["--language", "node", "--language", "python", "--protocol", "2.1.0"], "one of: 2.2.0"),
        (["--protocol", "sms/1.0.0", "--protocol", "sms/1.1.0"], "resend is a provider of email"),
        ([f"--model=claude-{n}" for n in range(101)], "at most 100"),
    ],
)
def test_one_bad_member_and_nothing_is_planned(repo, options, words):
    add_settings(repo, MODELS)
    assert words in cli(repo, "plan", "m", "resend", "--lab", *options, status=1).stderr
    assert not repo.studies.exists()


def test_a_matrix_and_a_study_do_not_share_a_name(repo):
    cli(
        repo,
        "plan",
        "m",
        "resend",
        "--rehearse",
        "--protocol",
        "2.2.0",
        "--language=node",
        "--language=python",
    )
    assert "exists" in cli(repo, "plan", "m", status=1).stderr
    assert "Did you mean m.node?" in cli(repo, "status", "m.nod", status=1).stderr


def test_a_matrix_may_be_the_featured_study(repo):
    (repo.root / "bench.toml").write_text(f'[site]\nfeatured_study = "m"\n{SCRIPTS}')
    cli(repo, "plan", "m", "resend", "--rehearse", "--model", "a", "--model", "b")
    cli(repo, "verify")


@pytest.mark.parametrize("later", [(), ("--language=node", "--language=python")], ids=["study", "matrix"])
@pytest.mark.parametrize("earlier", [(), ("--model=a", "--model=b")], ids=["study", "matrix"])
def test_of_two_peoples_plans_with_one_name_each_keeps_its_own(repo, tmp_path, earlier, later):
    add_settings(repo, SCRIPTS)
    plan = "plan", "m", "resend", "--rehearse", "--agent", "script", "--protocol", "2.2.0"
    cli(repo, *plan, *earlier)
    aside = repo.studies.rename(tmp_path / "aside")
    cli(repo, *plan, *later)
    published = set(repo.studies.iterdir())
    commit_all(repo)
    shutil.copytree(aside, repo.studies, dirs_exist_ok=True)

    assert says(faults(repo, "--base", "main"), "would take the name m ")
    for entry in read_studies(repo).values():
        assert (entry.command_name == "m") == (entry.path not in published)
        assert entry in read_plans(repo, entry.command_name).members


@pytest.fixture(scope="module")
def half_run(tmp_path_factory):
    """A rehearsed matrix of which only the model `a` has run."""
    folder = tmp_path_factory.mktemp("matrix")
    repo = new_repository(folder / "benchmark")
    add_settings(repo, SCRIPTS)
    commit_all(repo)
    cli(repo, "plan", "m", "resend", "--rehearse", "--model", "a", "--model", "b")
    run = "run", "--study", "m", *script_options(folder), "--jobs", 2
    cli(repo, *run, "--smoke")
    cli(repo, "review", "--study", "m", "--accept", "--reason", "It ran.")
    cli(repo, *run, "--model", "a")
    return repo, run


@pytest.fixture
def copy(half_run, tmp_path):
    return Repository(shutil.copytree(half_run[0].root, tmp_path / "copy"))


def remove_member(repo, name):
    study = state(repo, name)
    for run_id in study.run_ids:
        shutil.rmtree(repo.runs / run_id)
        shutil.rmtree(repo.reviews / run_id, ignore_errors=True)
    study.entry.path.unlink()
    return study.entry


@pytest.mark.slow
def test_a_matrix_is_submitted_under_one_name_once_all_of_it_has_run(copy, half_run):
    assert "m.b plans it as repetition 1" in cli(copy, "submit", "m", status=1).stderr
    assert "whole or not at all" in cli(copy, "submit", "m.a", status=1).stderr
    assert "whole or not at all" in cli(copy, "publish", "m.a", status=1).stderr
    assert {each["next"]["command"] for each in cli_json(copy, "status")["studies"]} == {
        "bench run --study m --sandbox local"
    }
    cli(copy, *half_run[1])
    assert cli_json(copy, "submit", "m")["title"] == "Add the matrix m"
    assert git(copy.root, "status", "--porcelain") == ""

    assert "m is committed" in cli(copy, "publish", "m", input="a\nIt is sound.\n" * 6).stdout
    assert git(copy.root, "log", "-1", "--format=%s") == "Publish the matrix m\n"
    assert cli_json(copy, "status", "m")["reviewed"] == 6


@pytest.mark.slow
def test_a_member_cannot_be_left_out(copy):
    remove_member(copy, "m.b")
    assert says(faults(copy), "The matrix m lacks m.b")
    assert "lacks m.b" in cli(copy, "publish", "m", status=1).stderr


@pytest.mark.slow
def test_a_member_cannot_be_planned_again_for_a_better_result(copy):
    link = read_plans(copy, "m").members[0].spec.matrix
    remove_member(copy, "m.b")
    path = copy.root / cli_json(copy, "plan", "m.b", "resend", "--rehearse", "--model", "b")["path"]
    text = json.dumps(json.loads(path.read_text()) | {"matrix": link.model_dump()})
    path.unlink()
    (copy.studies / f"m.b-{hashlib.sha256(text.encode()).hexdigest()[:8]}.json").write_text(text)
    assert says(faults(copy), "has a plan that was replaced")
