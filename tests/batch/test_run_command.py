import pytest

from bench.archive.git import git
from bench.model.errors import BenchError
from tests.rehearsing import HONEST, invoke, invoke_json, script_options
from tests.support import new_repository


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """One committed rehearsal, by a script saved on Windows, beside a staged file and a broken `.env`."""
    folder = tmp_path_factory.mktemp("ran")
    repo, options = new_repository(folder / "benchmark"), script_options(folder)
    (folder / "agent.sh").write_text(HONEST + 'echo "$1"\n', "utf-8-sig", newline="\r\n")
    (repo.root / ".env").write_bytes(b"\xff not even text")
    (repo.root / "notes.txt").write_text("mine")
    git(repo.root, "add", "notes.txt")
    (attempt,) = invoke_json(repo, "run", "Resend", "--commit", *options)["attempts"]
    return repo, attempt


def test_run_and_show_give_the_same_object_and_commit_only_the_bundle(ran):
    repo, attempt = ran
    fixed = {
        "provider": "resend",
        "protocol": repo.settings.defaults.protocol,
        "outcome": "passed",
        "failed_checks": [],
        "sends_forwarded": 1,
    }
    assert fixed.items() <= attempt.items() <= invoke_json(repo, "show", attempt["run_id"][-8:]).items()
    committed = git(repo.root, "show", "--name-only", "--format=").split()
    assert {path.rpartition("/")[0] for path in committed} == {f"data/runs/{attempt['run_id']}"}
    assert git(repo.root, "status", "--porcelain") == "A  notes.txt\n"
    assert "says nothing about the provider" in invoke(repo, "show", attempt["bundle"]).stdout


def test_a_rehearsal_never_reads_dot_env(ran):
    repo, attempt = ran
    assert attempt["outcome"] == "passed"
    with pytest.raises(BenchError):
        repo.variables()


def test_a_script_saved_on_windows_runs_and_gets_the_prompt(ran):
    repo, attempt = ran
    folder = repo.runs / attempt["run_id"]
    assert attempt["outcome"] == "passed"
    assert (folder / "prompt.txt").read_text() in (folder / "stdout.txt").read_text()


def test_a_terminal_escape_from_the_agent_is_shown_as_text(repo, tmp_path):
    script = HONEST.replace("\nsend\n", "\nBENCH_SUBJECT=\"$(printf '\\033[2J[bold]')\" node send.mjs\n")
    result = invoke(repo, "run", "resend", *script_options(tmp_path, script), color=True)
    assert "\\u001b[2J[bold]" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.slow
def test_a_rehearsal_does_without_docker_and_says_so(repo, tmp_path):
    result = invoke(repo, "run", "resend", "--rehearse", env={"DOCKER_HOST": f"unix://{tmp_path}/none"})
    assert "local sandbox, which isolates nothing" in result.stderr
    assert "passed" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("resnd --rehearse", 1, "Did you mean resend?"),
        ("resend --rehearse --agent claude", 1, "claude-code"),
        ("resend --rehearse --protocol 9.0.0", 1, "1.0.0, 2.0.0"),
        ("resend --rehearse --sandbox local --account nonsense", 1, "unverified-sender"),
        ("resend --account unverified-sender", 2, "needs --rehearse"),
        ("resend --timeout 5", 2, "needs --rehearse"),
        ("--smoke", 2, "needs --study"),
        ("--study x --shard 4/3", 2, "I from 1 to N"),
        ("--study x --repeat 2", 2, "plan fixes"),
        ("resend --rehearse --max-cost nan", 2, "--max-cost"),
    ],
)
def test_mistakes_name_the_next_step_and_start_nothing(repo, arguments, status, words):
    assert words in invoke(repo, "run", *arguments.split(), status=status).stderr
    assert repo.run_ids() == []


@pytest.mark.docker
def test_a_study_pauses_at_a_bad_model_key_and_at_its_cost_with_the_rest_unspent(repo, tmp_path):
    invoke(repo, "plan", "trial", "resend", "--rehearse", "--protocol", "1.0.0", "--repeat", "3")
    (tmp_path / "idle.sh").write_text("true")
    run = ["run", "--study", "trial", "--script", tmp_path / "idle.sh"]
    report = invoke_json(repo, *run, "--model-state", "no-credit")
    assert [attempt["cause"] for attempt in report["attempts"]] == ["model-credit-spent"]
    report = invoke_json(repo, *run, "--max-cost", "0.001")
    assert ([attempt["cause"] for attempt in report["attempts"]], len(repo.run_ids())) == (["max-cost"], 2)
    assert "--max-cost" in report["paused"]
    assert invoke_json(repo, *run, "--max-cost", "0.001")["attempts"] == []
    invoke(repo, "verify")


def test_a_script_may_be_a_shipped_control(repo):
    run = ["run", "resend", "--rehearse", "--sandbox", "local", "--script"]
    assert invoke_json(repo, *run, "adds-bcc")["attempts"][0]["failed_checks"][0] == "recipient-kept"
    assert "does not exist" in invoke(repo, *run, "adds-bc", status=2).stderr
