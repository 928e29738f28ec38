"""What `bench status` reports: how far each study is, what it costs, and the next command."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from bench.archive.changes import Change
from bench.study.schedule import run_command, schedule
from bench.study.state import AttemptState, StudyState, is_inconclusive


@dataclass(frozen=True)
class NextStep:
    command: str
    why: str


@dataclass(frozen=True)
class AttemptStatus:
    run_id: str
    kind: str
    study: str | None
    outcome: str
    review: str


@dataclass(frozen=True)
class ProviderStatus:
    provider: str
    smoke: str
    planned: int
    done: int
    replacements: int
    reviewed: int
    outcomes: dict[str, int]


@dataclass(frozen=True)
class StudyStatus:
    name: str
    rehearsal: bool
    agent: str
    planned: int
    done: int
    replacements: int
    reviewed: int
    complete: bool
    cost_usd: float | None
    """None if attempts ran and none reported a cost."""
    attempts_without_cost: int
    cost_to_come_usd: float | None
    """The mean so far for each attempt still to run; None until there is a mean."""
    providers: list[ProviderStatus]
    attempts: list[AttemptStatus]
    missing: list[str]
    waiting: list[str]
    next: NextStep


def attempt_status(attempt: AttemptState) -> AttemptStatus:
    record = attempt.summary.attempt if attempt.summary else None
    link = record.study if record else None
    kind = "unknown" if record is None else "rehearsal" if record.rehearsal else "live"
    if link and (link.repetition is None or link.replaces):
        kind += " smoke" if link.repetition is None else " replacement"
    review = (
        "withdrawn" if attempt.withdrawal else attempt.review.decision if attempt.review else "unreviewed"
    )
    return AttemptStatus(attempt.run_id, kind, link.name if link else None, attempt.outcome, review)


def study_status(study: StudyState, unpublished: Change | None) -> StudyStatus:
    priced = [each for each in study.summaries if each.cost_usd is not None]
    # An attempt that a broken harness or model cut short says nothing about the next one's cost.
    typical = [each.cost_usd or 0.0 for each in priced if not is_inconclusive(each.verdict)]
    to_run = len(study.open_slots)
    return StudyStatus(
        name=study.entry.name,
        rehearsal=study.entry.spec.rehearsal,
        agent=study.entry.spec.agent,
        planned=study.planned,
        done=study.published,
        replacements=study.replaced,
        reviewed=len(study.attempts) - len(study.unreviewed),
        complete=study.complete,
        cost_usd=round(study.spent, 4) if priced or not study.run_ids else None,
        attempts_without_cost=len(study.run_ids) - len(priced),
        cost_to_come_usd=round(fmean(typical) * to_run, 4) if typical else None if to_run else 0.0,
        providers=[_provider_status(study, ref.name) for ref in study.entry.spec.providers],
        attempts=[attempt_status(attempt) for attempt in study.smoke_attempts + study.attempts],
        missing=[planned.run_id for planned in study.missing],
        waiting=schedule(study, smoke=False).waiting + _optional_replacements(study),
        next=next_step(study, unpublished),
    )


def next_step(study: StudyState, unpublished: Change | None) -> NextStep:
    name = study.entry.name
    if not study.complete:
        if any(not slot.attempts for slot in study.slots if slot.is_smoke):
            return NextStep(run_command(study.entry, smoke=True), "runs the smoke attempts")
        if study.unsigned:
            return NextStep(f"bench review --study {name}", "shows each smoke attempt for your sign-off")
        if schedule(study, smoke=False).attempts:
            return NextStep(run_command(study.entry, smoke=False), "runs the repetitions that are due")
        return NextStep(run_command(study.entry, smoke=True), "runs a new smoke attempt where one is wanted")
    if unpublished and study.run_ids & unpublished.new_attempts:
        return NextStep(f"bench submit {name}", "prepares the pull request")
    if not study.reviewed:
        return NextStep(f"bench review --study {name}", "is the maintainer's review")
    if unpublished and any(path.split("/")[-2] in study.run_ids for path in unpublished.added if "/" in path):
        return NextStep(f"bench submit {name}", "prepares the pull request for the reviews")
    return NextStep("bench site build", "builds the site with this study")


def overall_step(studies: list[StudyStatus], attempts: list[AttemptStatus]) -> NextStep:
    """For the newest study that has work left."""
    for study in reversed(studies):
        if study.next.command != "bench site build":
            return study.next
    if studies:
        return NextStep("bench site build", "builds the site")
    if attempts:
        return NextStep("bench plan NAME", "fixes a study; only a study is ranked")
    return NextStep("bench plan trial --rehearse --agent script", "fixes a study that needs no account")


def _optional_replacements(study: StudyState) -> list[str]:
    return [
        f"{slot.attempts[-1].run_id} was a harness error and not the agent's. "
        f"`{run_command(study.entry, smoke=False)}` runs a replacement, until a maintainer reviews."
        for slot in study.open_slots
        if slot.attempts and not slot.is_smoke
    ]


def _provider_status(study: StudyState, provider: str) -> ProviderStatus:
    own = study.only(provider)
    smoke = "not needed"
    for slot in own.slots:
        if slot.is_smoke and not slot.attempts:
            smoke = "to run"
        elif slot.is_smoke:
            smoke = (
                "signed off" if slot.signed_off else "to run again" if slot.wants_replacement else "to review"
            )
    return ProviderStatus(
        provider=provider,
        smoke=smoke,
        planned=own.planned,
        done=own.published,
        replacements=own.replaced,
        reviewed=len(own.attempts) - len(own.unreviewed),
        outcomes=dict(Counter(attempt.outcome for attempt in own.attempts)),
    )
