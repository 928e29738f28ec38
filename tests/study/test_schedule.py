import itertools

import pytest

from bench.archive.records import read_study
from bench.study.plan import plan_study
from bench.study.schedule import due
from bench.study.state import read_study_state
from tests import synthetic
from tests.study.helpers import cli, run_due, state
from tests.support import PROVIDERS


def due_ids(repo, smoke=False, shard=None):
    return [a.run_id for a in due(repo, read_study(repo, "winter"), smoke=smoke, shard=shard).attempts]


def decide(repo, bundle, decision):
    cli(repo, "review", bundle.run_id, f"--{decision}", "--reason", "Read it.")


def test_repetitions_wait_for_their_own_providers_sign_off(repo):
    entry = plan_study(repo, "winter", providers=["resend", "loops"])
    assert "--smoke" in due(repo, entry, smoke=False, shard=None).waiting[0]
    resend, loops = run_due(repo, "winter", smoke=True)
    assert due_ids(repo) == due_ids(repo, smoke=True) == []
    decide(repo, resend, "accept")
    schedule = due(repo, entry, smoke=False, shard=None)
    assert [(a.provider.name, a.study.repetition) for a in schedule.attempts] == [
        ("resend", n) for n in (1, 2, 3)
    ]
    [sentence] = schedule.waiting
    assert f"bench review {loops.run_id}" in sentence


@pytest.mark.parametrize("fate", ["rejected", "withdrawn", "engine-down"])
def test_a_bad_smoke_attempt_gets_a_new_one(repo, fate):
    plan_study(repo, "winter", providers=["resend"], model=synthetic.MODEL)
    [first] = run_due(repo, "winter", [fate if fate == "engine-down" else "blocked"], smoke=True)
    if fate == "rejected":
        decide(repo, first, "reject")
    elif fate == "withdrawn":
        cli(repo, "withdraw", first.run_id, "--reason", "The wrong account.")
    assert due_ids(repo) == []
    [second] = run_due(repo, "winter", smoke=True)
    assert second.attempt.study.replaces == first.run_id
    decide(repo, second, "accept")
    assert len(due_ids(repo)) == 3 and due_ids(repo, smoke=True) == []


def test_only_a_harness_error_that_does_not_count_is_replaced(repo):
    stories = {"resend": ["failed", "blocked", "timeout"], "loops": ["leak", "engine-down", "passed"]}
    [broken] = [
        b for b in synthetic.add_study(repo, "winter", stories, reviewer=None) if not b.attempt.coding_seconds
    ]
    [second] = run_due(repo, "winter", ["engine-down"])
    [third] = run_due(repo, "winter")
    assert [b.attempt.study.replaces for b in (second, third)] == [broken.run_id, second.run_id]
    assert due_ids(repo) == []
    study = state(repo, "winter")
    assert (study.planned, study.published, study.replaced, study.complete) == (6, 6, 2, True)
    cli(repo, "verify")


def test_each_round_holds_every_provider_and_starts_with_another(repo):
    planned = [p for p in plan_study(repo, "winter").spec.attempts if p.repetition]
    rounds = [[p.provider for p in group] for _, group in itertools.groupby(planned, lambda p: p.repetition)]
    assert [sorted(order) for order in rounds] == [PROVIDERS] * 3
    assert len({order[0] for order in rounds}) == 3


@pytest.mark.parametrize("count", [1, 2, 3, 7, 20])
def test_shards_agree_whatever_the_others_have_done(repo, count):
    stories = {"resend": ["engine-down", None, None], "loops": [None] * 3, "nylas": ["passed", None, None]}
    synthetic.add_study(repo, "winter", stories, reviewer=None)
    wanted = due_ids(repo)
    shards = [(index, count) for index in range(1, count + 1)]
    at_the_start = [due_ids(repo, shard=shard) for shard in shards]
    one_after_another = [[b.run_id for b in run_due(repo, "winter", shard=shard)] for shard in shards]
    assert at_the_start == one_after_another
    assert sorted(itertools.chain(*at_the_start)) == sorted(wanted) and len(wanted) == 8


def test_what_was_spent_includes_smoke_attempts_and_no_other_study(repo):
    bundles = synthetic.add_study(repo, "winter", {"resend": ["passed", "timeout", "failed"]})
    synthetic.add_attempt(repo)
    costs = [bundle.attempt.usage.cost_usd or 0 for bundle in bundles]
    assert read_study_state(repo, read_study(repo, "winter")).spent == pytest.approx(sum(costs))
