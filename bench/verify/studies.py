"""Each study is a sound plan, and its attempts are the ones that it planned."""

from collections.abc import Collection, Mapping
from itertools import pairwise

from bench.archive.matrices import matrices_of
from bench.archive.records import StudyEntry, hashed_file_name
from bench.archive.repository import Repository
from bench.model.attempt import StudyLink
from bench.model.review import Regrade
from bench.model.study import replacement_id
from bench.study.matrix import matrix_problems
from bench.study.state import AttemptState, Slot, StudyState, is_inconclusive
from bench.verify.bundles import CLOCK_SKEW, is_in_future
from bench.verify.faults import FileFaults
from bench.verify.versions import Versions


def check_plan(entry: StudyEntry, versions: Versions, faults: FileFaults) -> None:
    study, must_be_frozen = entry.spec, entry.spec.mode != "rehearsal"
    if entry.path.name != hashed_file_name(study.name, entry.sha256):
        faults.add(entry.path, "was edited or renamed. A plan never changes: restore it, or plan anew.")
    if is_in_future(study.planned_at):
        faults.add(entry.path, "is dated in the future. Check this machine's clock, and plan anew.")
    for ref in study.providers:
        provider = versions.provider(ref, entry.path, live=must_be_frozen)
        if provider and provider.spec.category.name != study.protocol.category_name:
            faults.add(entry.path, f"pairs {ref.name} with a protocol of another category. Plan anew.")
    if protocol := versions.protocol(study.protocol, entry.path, live=must_be_frozen):
        name = f"protocol {protocol.spec.version}"
        if study.language not in protocol.spec.languages:
            faults.add(entry.path, f"plans a language that {name} does not take. Plan it with `bench plan`.")
        if study.repetitions < protocol.spec.repetitions:
            faults.add(entry.path, f"plans fewer repetitions than {name} asks. Plan it with `bench plan`.")
        if any(planned.repetition is None for planned in study.attempts) != protocol.spec.smoke:
            faults.add(entry.path, f"differs from {name} on smoke attempts. Plan it with `bench plan`.")


def check_membership(
    repository: Repository,
    studies: Collection[StudyState],
    states: Mapping[str, AttemptState],
    faults: FileFaults,
) -> None:
    """Each attempt that a study plans agrees with the plan, and no other claims a place in it."""
    owners: dict[str, StudyEntry] = {}
    for study in studies:
        for slot in study.slots:
            for run_id in {slot.planned.run_id} | {attempt.run_id for attempt in slot.attempts}:
                if (owner := owners.setdefault(run_id, study.entry)) is not study.entry:
                    faults.add(
                        study.entry.path, f"plans {run_id}, and so does {owner.path}. Remove the copy."
                    )
            _check_slot(repository, study.entry, slot, faults)
        if study.entry.spec.waits_for_sign_off:
            _check_sign_offs(repository, study, faults)
    _check_matrices([study.entry for study in studies], faults)
    smoke = {attempt.run_id for study in studies for attempt in study.smoke_attempts}
    for run_id, state in states.items():
        link = state.summary.attempt.study if state.summary else None
        if link and run_id not in owners:
            faults.add(repository.runs / run_id, _why_outside(run_id, link, studies))
        elif any((review.role == "sign-off") != (run_id in smoke) for review in state.reviews):
            faults.add(
                repository.reviews / run_id,
                "holds a review in the wrong role: a smoke attempt is signed off, and a maintainer reviews "
                "the others. Remove it, and use `bench review`.",
            )


def _check_matrices(entries: Collection[StudyEntry], faults: FileFaults) -> None:
    for matrix in matrices_of({entry.name: entry for entry in entries}).values():
        path = matrix.members[0].path
        with faults.reading(path):
            matrix.require_whole()
        for problem in matrix_problems([entry.spec for entry in matrix.members]):
            faults.add(path, f"is in the matrix {matrix.name}. {problem}")


def _check_slot(repository: Repository, entry: StudyEntry, slot: Slot, faults: FileFaults) -> None:
    study, is_lab, replaces = entry.spec, entry.spec.mode == "lab", None
    condition = next((ref for ref in study.conditions if ref.name == slot.planned.condition), None)
    for attempt in slot.attempts:
        if attempt.summary:
            record, path = attempt.summary.attempt, attempt.summary.path / "attempt.json"
            link = StudyLink(
                name=study.name, sha256=entry.sha256, repetition=slot.planned.repetition, replaces=replaces
            )
            agrees = {
                "the plan's hash or its place in the plan": record.study == link,
                "the mode": record.mode == study.mode,
                "the operator's own endpoint": record.own_endpoint == study.own_endpoint,
                "the web being closed": record.no_web == study.no_web or (is_lab and record.no_web),
                "the condition": (record.condition and record.condition.ref) == condition,
                # It would set one provider's attempts apart from the others in a ranking.
                "the simulated account's state": not (is_lab and record.staging and record.staging.account),
                "the protocol": record.protocol == study.protocol,
                "the provider revision": record.provider in study.providers,
                "the agent": record.agent.name == study.agent,
                "the agent's file": record.agent.sha256 == study.agent_sha256,
                # Unknown if the sandbox never started.
                "the CLI's version": record.agent.cli_version in (None, study.cli_version),
                "the model": record.agent.model == study.model,
                "the model's name": record.model_name == study.model_name,
                "the language": record.language == study.language,
                "the operator's own server": record.own_server == study.own_server,
                "the limit on its cost": record.max_attempt_cost == study.max_attempt_cost,
            }
            if differences := [what for what, same in agrees.items() if not same]:
                faults.add(
                    path,
                    f"differs from {entry.path} on {', '.join(differences)}. Restore whichever was edited.",
                )
            if record.started_at < study.planned_at - CLOCK_SKEW:
                faults.add(
                    path,
                    f"started before {entry.path} was planned. A plan comes first: restore whichever "
                    "was edited, or check the clocks and plan anew.",
                )
        replaces = attempt.run_id
    for earlier, later in pairwise(slot.attempts):
        if not _was_replaceable(earlier, slot.is_smoke):
            faults.add(
                repository.runs / later.run_id,
                f"replaces {earlier.run_id}, which was no harness error outside the agent's control. "
                "Nothing else is run again: remove the replacement.",
            )


def _was_replaceable(attempt: AttemptState, smoke: bool) -> bool:
    """At any time, since a later regrade or review cannot undo a replacement."""
    if attempt.summary is None:
        return True
    if smoke and (attempt.withdrawal or any(review.decision == "rejected" for review in attempt.reviews)):
        return True
    regrades = [note.verdict for note in attempt.notes if isinstance(note, Regrade)]
    return attempt.summary.first_inconclusive or any(map(is_inconclusive, regrades))


def _check_sign_offs(repository: Repository, study: StudyState, faults: FileFaults) -> None:
    started = {attempt.provider for attempt in study.attempts}
    for slot in study.slots:
        decisions = [review.decision for attempt in slot.attempts for review in attempt.reviews]
        if slot.is_smoke and slot.planned.provider in started and "accepted" not in decisions:
            run_id = slot.attempts[-1].run_id if slot.attempts else slot.planned.run_id
            faults.add(
                repository.runs / run_id,
                f"is the smoke attempt for {slot.planned.provider} in {study.entry.name}, and repetitions "
                f"ran without {'its sign-off' if slot.attempts else 'it'}. Restore what is missing.",
            )


def _why_outside(run_id: str, link: StudyLink, studies: Collection[StudyState]) -> str:
    if not any(study.entry.sha256 == link.sha256 for study in studies):
        return f"belongs to the study {link.name}, whose plan is missing or was edited. Restore the plan."
    if link.replaces and replacement_id(link.replaces) == run_id:
        return f"replaces {link.replaces}, which is missing from the study {link.name}. Restore that attempt."
    return f"claims a place in the study {link.name}, which planned no such attempt. Remove it."
