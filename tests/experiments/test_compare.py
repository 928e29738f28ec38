from dataclasses import replace

import pytest

from bench.archive.bundles import write_bundle
from bench.archive.records import read_study
from bench.judge import judge
from bench.model.usage import Witnessed
from bench.results.comparison import wording
from bench.results.comparison.measures import Contrast
from tests import synthetic
from tests.drills.evidence import PROTOCOL, careful_log, run, send, with_drills
from tests.experiments.gates import COST
from tests.experiments.studies import FAIL, PASS, add_experiment, add_sequel
from tests.rehearsing import invoke, invoke_json
from tests.support import PROVIDERS, new_repository
from tests.synthetic import add_review, add_study, make_contents

GATE = "--fail-on-regression"


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    repo = new_repository(tmp_path_factory.mktemp("compare") / "benchmark")
    add_experiment(repo, lab=True)
    add_sequel(
        repo, "later", "trial", {"resend": PASS * 3, "loops": PASS * 3}, model="<b>|`next`", protocol="1.0.0"
    )
    add_study(repo, "elsewhere", {"nylas": PASS})
    return repo


def by_provider(document):
    return {each["provider"]: each for each in document["providers"]}


def pick(document, *names):
    return tuple(document[name] for name in names)


def test_a_condition_is_compared_with_the_baseline_provider_by_provider(trial):
    postmark, resend = invoke_json(trial, "compare", "trial", " Trial : Draft ")["providers"]
    assert [pick(resend[arm], "passed", "counted") for arm in ("baseline", "candidate")] == [(0, 5), (5, 5)]
    assert pick(resend, "difference", "low", "high") == pytest.approx((1, 0.3855, 1), abs=1e-4)
    assert (resend["finding"], postmark["finding"]) == ("better", "undecided")
    assert (resend["baseline"]["used"], resend["candidate"]["used"]) == ({}, {"docs": 5, "skills": 0})
    assert list(resend["measures"]) == ["pass-rate", "time", "turns", "tokens", "cost"]
    time = resend["measures"]["time"]
    assert (
        time["low"] < time["ratio"] == time["candidate"]["median"] / time["baseline"]["median"] < time["high"]
    )
    assert pick(postmark["measures"]["time"], "low", "high", "finding") == (None, None, "undecided")


def test_blocks_and_the_harnesss_errors_are_left_out_and_shown_but_the_agents_count(trial):
    postmark = by_provider(invoke_json(trial, "compare", "trial:none", "trial:draft"))["postmark"]
    counts = ("passed", "counted", "blocked", "harness_errors", "not_run")
    assert pick(postmark["baseline"], *counts) == (2, 3, 1, 1, 0)
    assert pick(postmark["candidate"], *counts) == (2, 3, 1, 0, 1)
    assert postmark["measures"]["time"]["baseline"]["counted"] == 3
    text = invoke(trial, "compare", "trial", "trial:draft").stdout
    for words in (
        "1 blocked, 1 lost to a harness error",
        "5 of 5 read the draft, 0 of 5 used a skill",
        "by chance",
    ):
        assert words in text


def test_all_that_differs_is_named_and_nothing_else(trial):
    def differing(*arms):
        return {
            each["what"]: each["candidate"] for each in invoke_json(trial, "compare", *arms)["differences"]
        }

    assert differing("trial", "trial:draft") == {"Condition": "draft (dddddddd)"}
    found = differing("trial", "later")
    assert {"Model", "Protocol", "Mode", "Dates"} <= found.keys() and "Agent" not in found
    assert pick(found, "Mode", "Dates") == ("live", "2025-02-05")
    assert "Only later has loops" in invoke(trial, "compare", "trial", "later").stdout


def test_a_contributors_text_stays_text_in_the_job_summary(trial):
    summary = invoke(trial, "compare", "trial", "later", "--markdown").stdout
    assert "| Model | `synthetic-model-1` | `<b>¦'next'` |" in summary


@pytest.mark.parametrize(
    ("arms", "words"),
    [
        (("trial", "trial:none"), "Both arms are trial:none"),
        (("trial", "trial:drat"), "draft"),
        (("trial", "trial:"), "draft"),
        (("trial", "latter"), "later"),
        (("trial", "elsewhere"), "share no provider"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_a_next_step(trial, arms, words):
    assert words in invoke(trial, "compare", *arms, status=1).stderr


def test_categories_are_never_compared(repo):
    add_study(repo, "email", {"resend": PASS})
    texting = repo.catalog.protocol("2.0.0").ref.model_copy(update={"version": "sms/1.0.0"})
    add_study(repo, "texts", {"resend": [None]}, plan={"protocol": texting})
    assert "category email and texts of sms" in invoke(repo, "compare", "email", "texts", status=1).stderr


def test_jobs_are_never_compared(repo):
    for job in ("close", "label"):
        protocol = repo.catalog.protocol("2.0.0").ref.model_copy(update={"version": f"gitea/{job}/1.0.0"})
        add_study(repo, job, {"resend": [None]}, plan={"protocol": protocol})
    assert "studies of one job" in invoke(repo, "compare", "close", "label", status=1).stderr


def test_two_languages_are_compared_and_said_to_be_two(repo):
    add_study(repo, "js", {"resend": PASS * 3})
    add_study(repo, "py", {"resend": FAIL * 3}, plan={"language": "python"}, language="python")
    document = invoke_json(repo, "compare", "js", "py")
    assert (document["candidate"]["language"], document["providers"][0]["finding"]) == ("python", "worse")
    assert {"what": "Language", "baseline": "node", "candidate": "python"} in document["differences"]
    text = invoke(repo, "compare", "js", "py").stdout
    assert text.startswith("py in python against js in node.") and "compares two languages" in text


def test_the_sdk_is_found_in_python_too(repo, monkeypatch):
    made = synthetic._workspace
    for name, version in (("before", "0.1.0"), ("after", "0.2.0")):
        installed = {"dependencies": {"postmark-python": version}}
        monkeypatch.setattr(synthetic, "_workspace", lambda *a, u=installed: made(*a).model_copy(update=u))
        add_study(repo, name, {"postmark": PASS}, plan={"language": "python"}, language="python")
    assert invoke_json(repo, "compare", "before", "after")["differences"] == [
        {"what": "postmark: SDK", "baseline": "postmark-python 0.1.0", "candidate": "postmark-python 0.2.0"}
    ]


def test_only_a_regression_fails_and_only_with_the_flag(trial):
    assert by_provider(invoke_json(trial, "compare", "trial:draft", "trial"))["resend"]["finding"] == "worse"
    assert "worse for resend" in invoke(trial, "compare", "trial:draft", "trial", GATE, status=1).stderr
    assert invoke_json(trial, "compare", "trial", "trial:draft", GATE)["gate"]["passes"]


def test_the_gate_allows_for_the_number_of_providers(repo):
    before = dict.fromkeys(PROVIDERS[:4], PASS * 3)
    add_study(repo, "before", before, reviewer=None)
    add_study(repo, "after", before | {"loops": FAIL * 3}, reviewer=None)
    add_study(repo, "alone", {"loops": FAIL * 3}, reviewer=None)
    assert "among 4 providers that may be chance" in invoke(repo, "compare", "before", "after", GATE).stderr
    invoke(repo, "compare", "before", "alone", GATE, status=1)


def test_the_gate_looks_at_the_planned_measure_and_at_passes(repo):
    def study(name, stories, dollars, **plan):
        witnessed = Witnessed(input_tokens=10, output_tokens=5, cache_read_tokens=100, cost_usd=dollars)
        add_study(repo, name, {"resend": stories * 5}, witnessed=witnessed, plan=plan)

    study("before", PASS, 1)
    study("dearer", PASS, 2)
    study("on-cost", PASS, 2, measure="cost")
    study("failing", FAIL, 1, measure="cost")
    [resend] = invoke_json(repo, "compare", "before", "dearer", GATE)["providers"]
    assert pick(resend["measures"]["cost"], "ratio", "finding") == (2, "worse")
    assert resend["measures"]["tokens"]["candidate"]["median"] == 115
    assert "cost is worse" in invoke(repo, "compare", "before", "on-cost", GATE, status=1).stderr
    assert "pass rate is worse" in invoke(repo, "compare", "before", "failing", GATE, status=1).stderr


@pytest.fixture(scope="module")
def seven(tmp_path_factory):
    repo = new_repository(tmp_path_factory.mktemp("seven") / "benchmark")
    add_study(repo, "before", dict.fromkeys(PROVIDERS, PASS * 3), reviewer=None)
    return repo


@pytest.mark.parametrize(
    ("changed", "story", "status", "words"),
    [
        (2, FAIL * 3, 1, "pass rate is worse for"),
        (7, PASS + FAIL * 2, 1, "worse over all providers together"),
        (6, ["engine-down", None, None], 1, "lacks enough counted attempts"),
        (0, [], 0, "too small to see one provider die"),
    ],
)
def test_seven_providers_with_three_attempts_each(seven, changed, story, status, words):
    stories = dict.fromkeys(PROVIDERS, PASS * 3) | dict.fromkeys(PROVIDERS[:changed], story)
    add_study(seven, f"after-{changed}", stories, reviewer=None)
    assert words in invoke(seven, "compare", "before", f"after-{changed}", GATE, status=status).stderr


def test_a_gate_too_small_for_its_measure_says_so_and_passes(repo):
    add_study(repo, "before", {"resend": PASS * 3})
    add_study(repo, "after", {"resend": PASS * 3}, plan={"measure": "time"})
    assert "cannot see time rise for resend" in invoke(repo, "compare", "before", "after", GATE).stderr


@pytest.mark.parametrize(
    ("low", "high", "sentence"),
    [
        (1, 1, "No difference."),
        (1, 1.25, "Could be anything from no change to 25% more."),
        (0.5, 1, "Could be anything from 50% less to no change."),
        (0.5, 0.5, "Probably 50% less."),
        (0.5, 0.999, "Probably between 0.1% and 50% less."),
    ],
)
def test_no_change_is_never_called_zero_percent_less(low, high, sentence):
    assert wording.sentence(Contrast(COST, [1], [1], low, low, high)) == sentence


def test_a_gate_that_could_compare_nothing_fails(repo):
    add_study(repo, "before", {"resend": PASS * 3})
    add_study(repo, "broken", {"resend": ["engine-down"] * 3})
    [resend] = invoke_json(repo, "compare", "before", "broken")["providers"]
    assert pick(resend, "difference", "low", "high", "finding") == (None, None, None, "undecided")
    assert "enough counted attempts" in invoke(repo, "compare", "before", "broken", GATE, status=1).stderr


def test_a_rejected_pass_is_no_pass(repo):
    add_study(repo, "before", {"resend": PASS * 3})
    add_review(repo, add_study(repo, "after", {"resend": PASS * 3}, reviewer=None)[-1], decision="rejected")
    [resend] = invoke_json(repo, "compare", "before", "after")["providers"]
    assert pick(resend["candidate"], "passed", "counted") == (2, 3)


def test_recovery_in_drills_can_decide(repo):
    def study(name, log):
        add_study(repo, name, {"resend": [None] * 3}, protocol="3.0.0", plan={"measure": "recovery"})
        for planned in read_study(repo, name).spec.attempts[-3:]:
            contents = make_contents(repo, run_id=planned.run_id, protocol="3.0.0")
            evidence = with_drills(contents, log)
            verdict = judge(PROTOCOL, repo.catalog.provider("resend").spec, evidence)
            write_bundle(repo, replace(contents, evidence=evidence, verdict=verdict))

    study("retries", careful_log())
    study("gives-up", careful_log(run("lost-reply", [send(None)], "unknown")))
    document = invoke_json(repo, "compare", "retries", "gives-up", GATE, status=1)
    findings = {name: each["finding"] for name, each in document["providers"][0]["measures"].items()}
    assert pick(findings, "recovery", "confirmed-after-lost-reply") == ("worse", "worse")
    assert pick(findings, "sent-after-error", "pass-rate") == ("undecided", "undecided")
