"""What `bench status` reports: how far each study is, what it costs, and the next command."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from types import MappingProxyType

from bench.archive.changes import Change
from bench.archive.repository import Repository
from bench.archive.spent import Whereabouts
from bench.model.run_settings import Mode
from bench.model.study import provider_of
from bench.study.provenance import Provenance, label
from bench.study.schedule import run_command, schedule, spent_elsewhere
from bench.study.state import AttemptState, Slot, StudyState, is_inconclusive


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
    mode: Mode | None
    """None once the evidence is purged."""
    condition: str | None
    unrecognised_refusal: bool
    """The provider refused the send in words that its file has no rule for."""


@dataclass(frozen=True)
class _Counts:
    planned: int
    done: int
    replacements: int
    reviewed: int


@dataclass(frozen=True)
class ProviderStatus(_Counts):
    provider: str
    smoke: str
    outcomes: dict[str, int]


@dataclass(frozen=True)
class StudyStatus(_Counts):
    name: str
    rehearsal: bool
    agent: str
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
    mode: Mode
    elsewhere: dict[str, str]
    """For each attempt that has run and is not in this work tree, where its evidence is."""
    other_models: list[str]
    conditions: list[str]
    provenance: str
    attestation_urls: list[str]
    model: str
    language: str
    own_server: bool
    matrix: str | None


@dataclass(frozen=True)
class MatrixStatus(_Counts):
    name: str
    mode: Mode
    complete: bool
    cost_usd: float | None
    """None if a member's is unknown."""
    cost_to_come_usd: float | None
    members: list[StudyStatus]
    next: NextStep


def attempt_status(attempt: AttemptState) -> AttemptStatus:
    record = attempt.summary.attempt if attempt.summary else None
    link = record.study if record else None
    kind: str = record.mode if record else "unknown"
    if link and (link.repetition is None or link.replaces):
        kind += " smoke" if link.repetition is None else " replacement"
    review = (
        "withdrawn" if attempt.withdrawal else attempt.review.decision if attempt.review else "unreviewed"
    )
    return AttemptStatus(
        run_id=attempt.run_id,
        kind=kind,
        study=link.name if link else None,
        outcome=attempt.outcome,
        review=review,
        mode=record.mode if record else None,
        condition=record.condition.name if record and record.condition else None,
        unrecognised_refusal=attempt.summary is not None and attempt.summary.verdict.cause == "unrecognised",
    )


def unrecognised_advice(run_id: str) -> str:
    provider = provider_of(run_id)
    return (
        f"{run_id} failed on a refusal that the file of {provider} does not recognise. If the account caused "
        f"it, add a rule to a new revision with `bench protocol new {provider}`, freeze that, and run "
        f"`bench regrade {run_id}`."
    )


def study_statuses(
    repository: Repository, studies: Sequence[StudyState], unpublished: Change | None, provenance: Provenance
) -> list[StudyStatus]:
    """Those that are in one matrix have one next step."""
    groups: defaultdict[str, list[StudyState]] = defaultdict(list)
    for study in studies:
        groups[study.entry.command_name].append(study)
    reports = {}
    for group in groups.values():
        spent = {study.entry.name: spent_elsewhere(repository, study) for study in group}
        step = next_step(repository, group, unpublished, ChainMap(*spent.values()))
        for study in group:
            reports[study.entry.name] = _study_status(
                repository, study, spent[study.entry.name], step, provenance
            )
    return [reports[study.entry.name] for study in studies]


def matrix_status(name: str, members: list[StudyStatus]) -> MatrixStatus:
    def total(amounts: list[float | None]) -> float | None:
        return None if None in amounts else round(sum(filter(None, amounts)), 4)

    return MatrixStatus(
        planned=sum(each.planned for each in members),
        done=sum(each.done for each in members),
        replacements=sum(each.replacements for each in members),
        reviewed=sum(each.reviewed for each in members),
        name=name,
        mode=members[0].mode,
        complete=all(each.complete for each in members),
        cost_usd=total([each.cost_usd for each in members]),
        cost_to_come_usd=total([each.cost_to_come_usd for each in members]),
        members=members,
        next=members[0].next,
    )


def _study_status(
    repository: Repository,
    study: StudyState,
    elsewhere: Mapping[str, Whereabouts],
    step: NextStep,
    provenance: Provenance,
) -> StudyStatus:
    spec, runs = study.entry.spec, provenance.runs_of(study)
    priced = [each for each in study.summaries if each.cost_usd is not None]
    # An attempt that a broken harness or model cut short says nothing about the next one's cost.
    typical = [each.cost_usd or 0.0 for each in priced if not is_inconclusive(each.verdict)]
    to_run = len(study.open_slots) - len(elsewhere)
    return StudyStatus(
        *_counts(study),
        name=study.entry.name,
        rehearsal=spec.rehearsal,
        agent=spec.agent,
        complete=study.complete,
        cost_usd=round(study.spent, 4) if priced or not study.run_ids else None,
        attempts_without_cost=len(study.run_ids) - len(priced),
        cost_to_come_usd=round(fmean(typical) * to_run, 4) if typical else None if to_run else 0.0,
        providers=[_provider_status(study, ref.name) for ref in spec.providers],
        attempts=[attempt_status(attempt) for attempt in study.smoke_attempts + study.attempts],
        missing=[planned.run_id for planned in study.missing],
        waiting=schedule(repository, study, elsewhere, smoke=False).waiting
        + _optional_replacements(repository, study, elsewhere),
        next=step,
        mode=spec.mode,
        elsewhere={run_id: where.place for run_id, where in sorted(elsewhere.items())},
        other_models=study.other_models,
        conditions=[ref.name for ref in spec.conditions],
        provenance=label(runs),
        attestation_urls=list(runs),
        model=spec.model_label,
        language=spec.language,
        own_server=spec.own_server,
        matrix=study.entry.matrix,
    )


def next_step(
    repository: Repository,
    studies: Sequence[StudyState],
    unpublished: Change | None,
    elsewhere: Mapping[str, Whereabouts] = MappingProxyType({}),
) -> NextStep:
    """For one study, or for all of a matrix."""
    name, run_ids = studies[0].entry.command_name, {run_id for s in studies for run_id in s.run_ids}
    for where in elsewhere.values():
        if where.command:
            return NextStep(where.command, "leads to attempts of this study that have run already")
    if any(planned.run_id in elsewhere for study in studies for planned in study.missing):
        return NextStep(f"bench plan NAME --from {name}", "starts afresh, as this study has lost evidence")
    if steps := [_step_to_complete(repository, study, elsewhere) for study in studies if not study.complete]:
        return min(steps, key=lambda step: step[0])[1]
    if unpublished and run_ids & unpublished.new_attempts:
        return NextStep(f"bench submit {name}", "prepares the pull request")
    if not all(study.reviewed for study in studies):
        return NextStep(f"bench review --study {name}", "is the maintainer's review")
    if unpublished and any(path.split("/")[-2] in run_ids for path in unpublished.added if "/" in path):
        return NextStep(f"bench submit {name}", "prepares the pull request for the reviews")
    return NextStep("bench site build", "builds the site with this study")


def _step_to_complete(
    repository: Repository, study: StudyState, elsewhere: Mapping[str, Whereabouts]
) -> tuple[int, NextStep]:
    """With its place in the order of the steps."""
    entry = study.entry
    smoke, repeat = (run_command(repository, entry, smoke=is_smoke) for is_smoke in (True, False))
    repetitions = NextStep(repeat, "runs the repetitions that are due")
    if not entry.spec.waits_for_sign_off and any(planned.repetition for planned in study.missing):
        return 0, repetitions
    if any(not slot.attempts for slot in study.slots if slot.is_smoke):
        return 1, NextStep(smoke, "runs the smoke attempts")
    if study.unsigned:
        review = f"bench review --study {entry.command_name}"
        return 2, NextStep(review, "shows each smoke attempt for your sign-off")
    if schedule(repository, study, elsewhere, smoke=False).attempts:
        return 3, repetitions
    return 4, NextStep(smoke, "runs a new smoke attempt where one is wanted")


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


def _optional_replacements(
    repository: Repository, study: StudyState, elsewhere: Mapping[str, Whereabouts]
) -> list[str]:
    return [
        f"{slot.attempts[-1].run_id} was a harness error and not the agent's. "
        f"`{run_command(repository, study.entry, smoke=False)}` runs a replacement, "
        "until a maintainer reviews."
        for slot in study.open_slots
        if slot.attempts and not slot.is_smoke and slot.next_run_id not in elsewhere
    ]


def _counts(study: StudyState) -> tuple[int, int, int, int]:
    return study.planned, study.published, study.replaced, len(study.attempts) - len(study.unreviewed)


def _provider_status(study: StudyState, provider: str) -> ProviderStatus:
    own = study.only(provider)
    smoke = next((_smoke_status(slot) for slot in own.slots if slot.is_smoke), "not needed")
    return ProviderStatus(
        *_counts(own), provider, smoke, dict(Counter(each.outcome for each in own.attempts))
    )


def _smoke_status(slot: Slot) -> str:
    if not slot.attempts:
        return "to run"
    return "signed off" if slot.signed_off else "to run again" if slot.wants_replacement else "to review"
