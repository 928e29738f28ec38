"""Which of a study's attempts may run now. It follows from the files alone, so shards agree unasked."""

from dataclasses import dataclass

from bench.archive.records import StudyEntry
from bench.archive.repository import Repository
from bench.model.attempt import SCRIPT, StudyLink
from bench.model.base import Record, RunId
from bench.model.errors import BenchError
from bench.model.provider import ProviderRef
from bench.model.study import replacement_id
from bench.study.state import Slot, StudyState, read_study_state


class PlannedRun(Record):
    """One attempt that is to run, under the run ID that it will have."""

    run_id: RunId
    provider: ProviderRef
    study: StudyLink | None = None


@dataclass(frozen=True)
class Schedule:
    attempts: list[PlannedRun]
    waiting: list[str]
    """What is held back, each with the command that frees it."""


def due(repository: Repository, entry: StudyEntry, *, smoke: bool, shard: tuple[int, int] | None) -> Schedule:
    """Ask once for each run, so that a replacement waits until the operator runs the study again.

    `shard` is (I, N), with I from 1 to N.
    """
    return schedule(read_study_state(repository, entry), smoke=smoke, shard=shard)


def spent(repository: Repository, entry: StudyEntry) -> float:
    return read_study_state(repository, entry).spent


def schedule(study: StudyState, *, smoke: bool, shard: tuple[int, int] | None = None) -> Schedule:
    slots = [slot for slot in study.slots if slot.is_smoke == smoke]
    if not slots:
        raise BenchError(
            f"Protocol {study.entry.spec.protocol.version} has no smoke attempts. "
            f"Run `{run_command(study.entry, smoke=False)}`."
        )
    if shard:
        # By place in the plan, never by what is left, which differs between machines.
        slots = slots[shard[0] - 1 :: shard[1]]
    may_run = {slot.planned for slot in study.open_slots}
    open_slots = [slot for slot in slots if slot.planned in may_run]
    unsigned = {slot.planned.provider: slot for slot in study.slots if slot.is_smoke and not slot.signed_off}
    if smoke:
        ready = open_slots
        holding = [slot for slot in slots if slot not in ready and not slot.signed_off]
    else:
        ready = [slot for slot in open_slots if slot.planned.provider not in unsigned]
        wanted = {slot.planned.provider for slot in open_slots}
        holding = [slot for provider, slot in unsigned.items() if provider in wanted]
    return Schedule(
        attempts=[_next_attempt(study.entry, slot) for slot in ready],
        waiting=[_why_held(study.entry, slot) for slot in holding],
    )


def run_command(entry: StudyEntry, *, smoke: bool) -> str:
    local = entry.spec.agent == SCRIPT  # It needs no container, so the command works without Docker.
    return f"bench run --study {entry.name}" + " --smoke" * smoke + " --sandbox local" * local


def _next_attempt(entry: StudyEntry, slot: Slot) -> PlannedRun:
    replaces = slot.attempts[-1].run_id if slot.attempts else None
    link = StudyLink(
        name=entry.spec.name, sha256=entry.sha256, repetition=slot.planned.repetition, replaces=replaces
    )
    provider = next(ref for ref in entry.spec.providers if ref.name == slot.planned.provider)
    run_id = replacement_id(replaces) if replaces else slot.planned.run_id
    return PlannedRun(run_id=run_id, provider=provider, study=link)


def _why_held(entry: StudyEntry, smoke: Slot) -> str:
    held = f"The repetitions for {smoke.planned.provider} wait for"
    run = f"`{run_command(entry, smoke=True)}`"
    if not smoke.attempts:
        return f"{held} a smoke attempt. Run {run}."
    last = smoke.attempts[-1]
    if smoke.wants_replacement:
        fate = "withdrawn" if last.withdrawal else "rejected" if last.discredited else "a harness error"
        return f"{held} a new smoke attempt, as {last.run_id} was {fate}. Fix the cause, then run {run}."
    return f"{held} a sign-off of the smoke attempt. Run `bench review {last.run_id}`."
