"""Running the studies of a matrix together."""

import re
from collections import Counter
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.batch import plan, runner
from bench.batch.members import interleaved
from bench.model.errors import BenchError
from tests.batch.stand_ins import MODELS, NO_CREDIT, MadeUpAttempts, add_settings
from tests.rehearsing import invoke, invoke_json


@pytest.fixture
def attempts(repo, monkeypatch):
    add_settings(repo, MODELS)
    invoke(repo, "plan", "m", "resend", "--lab", "--model", "dear", "--model", "cheap-1")
    return MadeUpAttempts(monkeypatch)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6))
def test_at_any_moment_each_study_has_had_its_share_of_the_run(sizes):
    order = interleaved([[(number, place) for place in range(size)] for number, size in enumerate(sizes)])
    done = Counter()
    for number, place in order:
        assert place == done[number]
        done[number] += 1
        assert all(done[n] >= place / sizes[number] * size - 0.5 for n, size in enumerate(sizes))
    assert list(map(done.get, range(len(sizes)))) == sizes


def test_models_take_turns_each_with_its_own_endpoint_and_key(repo, attempts):
    invoke(repo, "run", "--study", "M")
    assert attempts.models == ["dear", "cheap-1", "cheap-1", "dear", "dear", "cheap-1"]
    reached = {(job.model.endpoint.path, job.model.key) for job in attempts.jobs}
    assert reached == {("/dear", None), ("/cheap", "the-cheap-models-key")}
    status = invoke_json(repo, "status", "m")
    assert (status["done"], status["cost_usd"]) == (6, 2.4)
    assert status["next"]["command"] == "bench run --study m --smoke"


def test_spent_credit_pauses_one_model_and_the_same_command_catches_up(repo, attempts):
    attempts.faults["dear"] = NO_CREDIT
    assert invoke_json(repo, "run", "--study", "m")["paused"].startswith("dear: ")
    assert Counter(attempts.models) == {"dear": 1, "cheap-1": 3}
    attempts.faults.clear()
    assert invoke_json(repo, "run", "--study", "m")["paused"] is None
    assert Counter(attempts.models) == {"dear": 4, "cheap-1": 3}


def test_an_endpoint_that_is_down_holds_back_only_its_model(repo, attempts):
    attempts.outages["big-one"] = ["The endpoint did not answer."]
    assert invoke_json(repo, "run", "--study", "m")["paused"] == "dear: The endpoint did not answer."
    assert attempts.models == ["cheap-1"] * 3
    assert "Nothing was started" in invoke(repo, "run", "--study", "m", status=1).stderr


def test_a_missing_key_is_named_before_any_model_is_paid(repo, attempts, monkeypatch, tmp_path):
    monkeypatch.delenv("CHEAP_KEY")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    assert "CHEAP_KEY is not set" in invoke(repo, "run", "--study", "m", status=1).stderr
    assert not attempts.jobs


def test_an_endpoint_on_the_command_line_goes_to_one_model_only(repo, attempts):
    moved = "run", "--study", "m", "--endpoint", "http://127.0.0.1:1/moved"
    assert "Add --model" in invoke(repo, *moved, status=1).stderr
    assert "Did you mean dear?" in invoke(repo, *moved, "--model", "deer", status=1).stderr
    invoke(repo, *moved, "--model", "Dear")
    assert {(job.settings.model_name, job.model.endpoint.path) for job in attempts.jobs} == {
        ("dear", "/moved")
    }


def test_an_interrupted_matrix_resumes_as_one(repo, attempts, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(runner, "make_attempt", Mock(side_effect=RuntimeError))
        invoke(repo, "run", "--study", "m", "--max-cost", 50)
    invoke(repo, "run", "--resume")
    assert [set(attempts.models[n : n + 2]) for n in (0, 2, 4)] == [{"dear", "cheap-1"}] * 3
    assert len({job.cost.budget for job in attempts.jobs}) == 1
    assert not list(repo.private("batches").iterdir())


def test_the_announcement_names_each_sandbox_that_a_matrix_uses(repo, monkeypatch):
    add_settings(repo, MODELS + '[models.scripted]\nagent = "script"\n')
    invoke(repo, "plan", "m", "resend", "--rehearse", "--model", "dear", "--model", "scripted")
    MadeUpAttempts(monkeypatch)
    monkeypatch.setattr(runner, "make_attempt", Mock(return_value=None))
    monkeypatch.setattr(plan, "connect", Mock(side_effect=BenchError("There is no image for scripts.")))
    told = invoke(repo, "run", "--study", "m", "--smoke").stderr
    assert "in Docker and the local sandbox, which isolates nothing" in told


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ("--lab --model dear --model cheap-1", ""),
        ("--lab --model dear --model homeless --endpoint http://127.0.0.1:1", " --endpoint URL"),
        ("--lab --model dear --model cheap-1 --server http://127.0.0.1:1", " --server URL"),
        ("--rehearse --model scripted --model dear", ""),
        ("--rehearse --model scripted", " --sandbox local"),
    ],
)
def test_each_hint_has_the_flags_that_all_of_a_matrix_needs(repo, options, flags):
    add_settings(
        repo, MODELS + '[models.scripted]\nagent = "script"\n[models.homeless]\nagent = "claude-code"\n'
    )
    said = invoke(repo, "plan", "m", "resend", *options.split()).stdout
    assert f"bench publish m{flags}\n" in said
    assert re.search(f"Next: bench run --study m( --smoke)?{flags}\n", said)
