"""The limits that a run hands to the gateway, and its pauses. `tests/agents` has the gateway keep them."""

import pytest

from bench.model.attempt import Fault
from tests.batch.stand_ins import MODELS, MadeUpAttempts, add_settings
from tests.rehearsing import invoke, invoke_json

LOOSE = "run", "resend", "--lab", "--repeat", 5
UNPRICED = "--model", "home-made", "--endpoint", "http://127.0.0.1:1/v1"


@pytest.fixture
def attempts(repo, monkeypatch):
    add_settings(repo, MODELS)
    return MadeUpAttempts(monkeypatch)


@pytest.mark.parametrize(
    ("planned", "typed", "limit"),
    [
        ([], [], (5, False)),
        ([], ["--max-attempt-cost", "$8"], (8, False)),
        ([], ["--max-attempt-cost", "None"], (None, False)),
        (["--max-attempt-cost", "2"], [], (2, True)),
    ],
)
def test_only_a_plans_own_limit_counts_against_the_agent(repo, attempts, planned, typed, limit):
    invoke(repo, "plan", "trial", "resend", "--lab", "--model", "dear", *planned)
    invoke(repo, "run", "--study", "trial", "--smoke", *typed)
    [job] = attempts.jobs
    assert (job.cost.attempt_usd, job.cost.is_planned) == limit


def test_a_run_cannot_change_a_plans_own_limit(repo, attempts):
    invoke(repo, "plan", "trial", "resend", "--lab", "--model", "dear", "--max-attempt-cost", 2)
    refusal = invoke(repo, "run", "--study", "trial", "--max-attempt-cost", 9, status=1)
    assert "fixes its limit as $2.00" in refusal.stderr
    assert invoke_json(repo, "plan", "again", "--from", "trial")["max_attempt_cost"] == 2


@pytest.mark.parametrize("amount", ["nan", "inf", "-1", "1,50", "", "lots"])
def test_a_limit_is_an_amount_or_none(repo, amount):
    assert "give an amount in US dollars" in invoke(repo, *LOOSE, "--max-cost", amount, status=2).stderr


def test_the_default_limit_pauses_the_run_until_it_is_raised(repo, attempts):
    attempts.faults["dear"] = Fault(cause="default-cost-limit", party="harness", detail="Stopped at $5.")
    assert "Stopped at $5" in invoke_json(repo, *LOOSE, "--model", "dear")["paused"]
    attempts.faults.clear()
    assert invoke_json(repo, "run", "--resume", "--max-attempt-cost", 9)["paused"] is None
    assert [job.cost.attempt_usd for job in attempts.jobs] == [5, 9, 9, 9, 9]


def test_the_limit_of_a_run_is_kept_changed_and_lifted_on_resuming(repo, attempts):
    assert "$0.80 is spent" in invoke_json(repo, *LOOSE, "--model", "dear", "--max-cost", 0.5)["paused"]
    for typed, made in ([], 2), (["--max-cost", 1], 3), (["--max-cost", "none"], 5):
        invoke(repo, "run", "--resume", *typed)
        assert len(attempts.jobs) == made


def test_a_model_with_no_price_is_announced_and_runs(repo, attempts):
    attempts.cost = None
    told = invoke(repo, *LOOSE, *UNPRICED).stderr
    assert told.index("home-made has no price, so only the limits on time and turns") < told.index("started")
    assert len(attempts.jobs) == 5


def test_under_max_cost_a_model_waits_for_its_price(repo, attempts):
    assert "has no price" in invoke_json(repo, *LOOSE, *UNPRICED, "--max-cost", 9)["paused"]
    assert not attempts.jobs
    add_settings(
        repo, '[models.mine]\nagent = "codex"\nmodel = "home-made"\nprice = {input = 1, output = 2}\n'
    )
    assert len(invoke_json(repo, "run", "--resume")["attempts"]) == 5
    assert attempts.jobs[0].model.price.output == 2


def test_under_max_cost_a_model_that_tells_no_usage_pauses(repo, attempts):
    attempts.cost = None
    assert "no token counts" in invoke_json(repo, *LOOSE, "--model", "dear", "--max-cost", 9)["paused"]
    assert len(invoke_json(repo, "run", "--resume", "--max-cost", "none")["attempts"]) == 4


def test_an_earlier_attempt_of_unknown_cost_is_charged_as_the_dearest(repo, attempts):
    invoke(repo, "plan", "trial", "resend", "--lab", "--model", "dear")
    invoke(repo, "run", "--study", "trial", "--smoke")
    attempts.cost = None
    invoke(repo, "run", "--study", "trial", "--shard", "1/2")
    assert "$1.20 is spent" in invoke_json(repo, "run", "--study", "trial", "--max-cost", 1)["paused"]


def test_a_matrix_has_one_budget_which_its_shards_share_out(repo, attempts):
    invoke(repo, "plan", "m", "resend", "--lab", "--model", "dear", "--model", "cheap-1")
    invoke(repo, "run", "--study", "m", "--smoke")
    invoke(repo, "run", "--study", "m", "--shard", "1/2", "--max-cost", 10.8)
    [budget] = {job.cost.budget for job in attempts.jobs[2:]}
    assert budget.limit == pytest.approx(0.8 + 5)


def test_a_plan_says_what_it_may_cost(repo, attempts):
    plan = "resend", "loops", "--lab", "--model", "dear", "--model", "cheap-1"
    assert "16 attempts" in (said := invoke(repo, "plan", "m", *plan).stdout) and "$80.00" in said
    invoke(repo, "run", "--study", "m", "--smoke")
    cost = invoke_json(repo, "plan", "n", *plan, "--max-attempt-cost", 1)["outlook"]
    assert cost == {"attempts": 16, "likely_usd": pytest.approx(6.4), "at_most_usd": 16, "unpriced": []}


def test_a_limit_of_under_a_cent_is_not_shown_as_zero(repo, attempts):
    attempts.cost = 0.004
    paused = invoke_json(repo, *LOOSE, "--model", "dear", "--max-cost", 0.003)["paused"]
    assert "$0.004 is spent, and --max-cost allows this run $0.003" in paused
    assert "$0.004" in invoke(repo, "show", repo.run_ids()[0]).stdout
    assert "cost $0.002" in invoke(repo, "plan", "trial", "--lab", "--max-attempt-cost", 0.002).stdout
