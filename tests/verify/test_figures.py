"""In a bundle of format 2, the trace, tokens, cost, model and time are derived again."""

import shutil
from dataclasses import replace

import pytest

from bench.archive.git import commit
from tests import synthetic
from tests.rehearsing import around_send, rehearse
from tests.study.helpers import cli, faults, forge, rehash, says
from tests.support import new_repository

GAP = "\n[… 70,000 bytes cut …]\n"


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    repo = new_repository(tmp_path_factory.mktemp("figures") / "benchmark")
    made = synthetic.add_attempt(repo, format=2, trace_bytes=120_000)
    cli(repo, "verify")
    return made


@pytest.fixture
def bundle(repo, verified):
    return replace(verified, path=shutil.copytree(verified.path, repo.runs / verified.run_id))


@pytest.mark.parametrize(
    ("part", "field", "value", "source"),
    [
        ("usage", "cost_usd", 0.01, "stdout.txt"),
        ("usage", "output_tokens", 5, "stdout.txt"),
        ("usage", "turns", 2, "stdout.txt"),
        ("usage", "model", "a-smaller-model", "stdout.txt"),
        ("witnessed", "cost_usd", 0.01, "gateway.json"),
        ("witnessed", "input_tokens", 5, "gateway.json"),
        ("witnessed", "model", "a-smaller-model", "gateway.json"),
    ],
)
def test_an_edited_figure_is_named(repo, bundle, part, field, value, source):
    forge(bundle.path / "attempt.json", lambda attempt: attempt[part].update({field: value}))
    [message] = faults(repo)
    assert f"{source} on {field}." in message


def test_the_gateways_totals_cannot_be_left_out(repo, bundle):
    forge(bundle.path / "attempt.json", lambda attempt: attempt.pop("witnessed"))
    assert says(faults(repo), "differs from the totals")
    forge(bundle.path / "gateway.json", lambda log: log.pop("totals"))
    assert says(faults(repo), "lacks the gateway's totals")


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(9, "has a request or step after"), (590, "whole attempt took"), (None, "no coding time")],
)
def test_the_coding_time_stays_between_the_last_step_and_the_end(repo, bundle, seconds, words):
    forge(bundle.path / "attempt.json", lambda attempt: attempt.update(coding_seconds=seconds))
    assert says(faults(repo), words)


@pytest.mark.parametrize(
    "edit",
    [
        lambda trace: trace.update(events=[]),
        lambda trace: trace.update(events=[], events_dropped=30),
        lambda trace: trace["events"].pop(),
        lambda trace: trace["events"][2].update(text="Nothing to see."),
    ],
)
def test_an_edited_trace_is_refused_also_if_the_stream_is_called_cut(repo, bundle, edit):
    forge(bundle.path / "trace.json", edit)
    omission = {"place": "stdout", "detail": "Most was cut."}
    forge(bundle.path / "attempt.json", lambda attempt: attempt.update(omissions=[omission]))
    [message] = faults(repo)
    assert "trace.json is not the trace of stdout.txt" in message


def test_a_cut_stream_is_held_to_its_first_steps_and_the_gateways_totals(repo, bundle):
    stdout = bundle.contents.stdout
    (bundle.path / "stdout.txt").write_text(stdout[:40_000] + GAP + stdout[-10_000:])
    rehash(bundle.path)
    cli(repo, "verify")
    forge(bundle.path / "trace.json", lambda trace: trace.update(events=trace["events"][-3:]))
    forge(bundle.path / "attempt.json", lambda attempt: attempt["witnessed"].update(cost_usd=0.01))
    messages = faults(repo)
    assert says(messages, "is not the trace") and says(messages, "gateway.json on cost_usd")


@pytest.mark.parametrize(
    "noise",
    [
        r"printf 'a\0b\377\r\n\n'; sleep 0.3; printf 're_Zq8xKm3P_7Hs2Lw9Vb4Nc6Tf1Yd5Rg0Ja\nno line end'",
        "seq 200000",
    ],
    ids=["odd bytes", "cut"],
)
def test_what_the_runner_writes_verifies_whatever_the_agent_prints(repo, noise):
    made = rehearse(repo, around_send(before=noise))
    cli(repo, "verify")
    forge(made.path / "trace.json", lambda trace: trace.update(events=[]))
    assert says(faults(repo), "is not the trace")


def test_format_1_is_not_derived_and_the_pull_request_says_so(repo, tmp_path):
    bundles = synthetic.add_study(repo, "winter", {"resend": ["passed"] * 3}, reviewer=None, format=1)
    commit(repo, [repo.studies], "Plan")
    forge(bundles[1].path / "trace.json", lambda trace: trace.update(events=[]))
    cli(repo, "verify", "--base", "main", env={"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")})
    assert "unchecked in 4 attempts of format 1" in (tmp_path / "summary").read_text()
