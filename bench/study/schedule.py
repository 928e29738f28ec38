"""Which of a study's attempts may run now. It follows from the files alone, so shards agree unasked."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bench.archive.catalog import job_of
from bench.archive.records import StudyEntry
from bench.archive.repository import Repository
from bench.archive.shipped import SHIPPED
from bench.archive.spent import Whereabouts, find_elsewhere
from bench.model.attempt import StudyLink
from bench.model.base import Record, RunId, added
from bench.model.condition import ConditionRef
from bench.model.errors import BenchError
from bench.model.provider import ProviderRef
from bench.model.run_settings import SCRIPT
from bench.study.choices import named_model
from bench.study.state import Slot, StudyState, read_study_state


class PlannedRun(Record):
    """One attempt that is to run, under the run ID that it will have."""

    run_id: RunId
    provider: ProviderRef
    study: StudyLink | None = None
    condition: ConditionRef | None = added(None)


class Schedule(NamedTuple):
    attempts: list[PlannedRun]
    waiting: list[str]
    """What is held back, each with the command that frees it."""


def due(repository: Repository, entry: StudyEntry, *, smoke: bool, shard: tuple[int, int] | None) -> Schedule:
    """Ask once for each run, so that a replacement waits until the operator runs the study again.

    `shard` is (I, N), with I from 1 to N.
    """
    study = read_study_state(repository, entry)
    return schedule(repository, study, spent_elsewhere(repository, study), smoke=smoke, shard=shard)


def spent_elsewhere(repository: Repository, study: StudyState) -> dict[str, Whereabouts]:
    """The study's attempts that look open in this work tree, but have run."""
    return find_elsewhere(repository, [slot.next_run_id for slot in study.open_slots])


def schedule(
    repository: Repository,
    study: StudyState,
    elsewhere: Mapping[str, Whereabouts],
    *,
    smoke: bool,
    shard: tuple[int, int] | None = None,
) -> Schedule:
    slots = [slot for slot in study.slots if slot.is_smoke == smoke]
    if not slots:
        raise BenchError(
            f"Protocol {study.entry.spec.protocol.version} has no smoke attempts. "
            f"Run `{run_command(repository, study.entry, smoke=False)}`."
        )
    if shard:
        # By place in the plan, never by what is left, which differs between machines.
        slots = slots[shard[0] - 1 :: shard[1]]
    may_run = {slot.planned for slot in study.open_slots if slot.next_run_id not in elsewhere}
    open_slots = [slot for slot in slots if slot.planned in may_run]
    unsigned = {slot.planned.provider: slot for slot in study.slots if slot.is_smoke and not slot.signed_off}
    if not (smoke or study.entry.spec.waits_for_sign_off):
        unsigned = {}
    if smoke:
        ready = open_slots
        holding = [slot for slot in slots if slot not in ready and not slot.signed_off]
    else:
        ready = [slot for slot in open_slots if slot.planned.provider not in unsigned]
        wanted = {slot.planned.provider for slot in open_slots}
        holding = [slot for provider, slot in unsigned.items() if provider in wanted]
    held = [_why_held(repository, study.entry, slot) for slot in holding if slot.next_run_id not in elsewhere]
    attempts = [_next_attempt(study.entry, slot) for slot in ready]
    return Schedule(attempts, [*_where_they_are(elsewhere), *held])


def run_command(repository: Repository, entry: StudyEntry, *, smoke: bool) -> str:
    return f"bench run --study {entry.command_name}" + " --smoke" * smoke + _flags(repository, entry)


def publish_command(repository: Repository, entry: StudyEntry) -> str:
    return f"bench publish {entry.command_name}" + _flags(repository, entry)


def _flags(repository: Repository, entry: StudyEntry) -> str:
    """What no plan stores, for the study or for all of its matrix."""
    studies = entry.matrix_plans or [entry.spec]
    jobs = {job_of(study.protocol.version) for study in studies}
    has_own_open_job = any("/" in job and not (SHIPPED / "protocols" / job).is_dir() for job in jobs)
    lacks_endpoint = any(
        study.own_endpoint and not named_model(repository, study.model_name, study.model).endpoint
        for study in studies
    )
    return (
        " --sandbox local" * all(study.agent == SCRIPT for study in studies)  # To work without Docker.
        + " --script FILE" * (entry.spec.mode == "rehearsal" and has_own_open_job)
        + " --endpoint URL" * lacks_endpoint
        + " --server URL" * entry.spec.own_server
    )


def _next_attempt(entry: StudyEntry, slot: Slot) -> PlannedRun:
    replaces = slot.attempts[-1].run_id if slot.attempts else None
    link = StudyLink(
        name=entry.spec.name, sha256=entry.sha256, repetition=slot.planned.repetition, replaces=replaces
    )
    provider = next(ref for ref in entry.spec.providers if ref.name == slot.planned.provider)
    condition = next((ref for ref in entry.spec.conditions if ref.name == slot.planned.condition), None)
    return PlannedRun(run_id=slot.next_run_id, provider=provider, study=link, condition=condition)


def _where_they_are(elsewhere: Mapping[str, Whereabouts]) -> Iterator[str]:
    places: dict[Whereabouts, list[str]] = {}
    for run_id, where in sorted(elsewhere.items()):
        places.setdefault(where, []).append(run_id)
    for where, (first, *others) in places.items():
        which = f"{first} and {len(others)} more have" if others else f"{first} has"
        way = f"`{where.command}` leads there." if where.command else "To measure again, plan a new study."
        yield f"{which} run, and a run ID never runs twice. The evidence is {where.place}. {way}"


def _why_held(repository: Repository, entry: StudyEntry, smoke: Slot) -> str:
    held = f"The repetitions for {smoke.planned.provider} wait for"
    run = f"`{run_command(repository, entry, smoke=True)}`"
    if not smoke.attempts:
        return f"{held} a smoke attempt. Run {run}."
    last = smoke.attempts[-1]
    if smoke.wants_replacement:
        fate = "withdrawn" if last.withdrawal else "rejected" if last.discredited else "a harness error"
        return f"{held} a new smoke attempt, as {last.run_id} was {fate}. Fix the cause, then run {run}."
    return f"{held} a sign-off of the smoke attempt. Run `bench review {last.run_id}`."
