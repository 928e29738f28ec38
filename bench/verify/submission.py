"""Rules for a submission, which is a change that adds attempts.

It brings whole studies as they ran, and touches nothing else that a reader of the site would see.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from bench.archive.changes import Change
from bench.archive.records import FACTS
from bench.archive.repository import Repository
from bench.model.review import Note, Review, Withdrawal
from bench.model.study import provider_of
from bench.study.state import AttemptState, StudyState, is_purged
from bench.verify.faults import FileFaults

_APART = "Restore it here, and propose that in a change of its own."


def check_submission(
    change: Change, studies: Collection[StudyState], new_notes: Mapping[Path, Note], faults: FileFaults
) -> None:
    if not change.new_attempts:
        return
    _check_other_files(change, faults)
    own, passes = set(change.new_attempts), set[str]()
    # A matrix comes whole, so that no member is left out for its results.
    submitted = {study.entry.command_name for study in studies if study.run_ids & change.new_attempts}
    for study in studies:
        if study.entry.command_name in submitted:
            own |= {attempt.run_id for attempt in study.smoke_attempts}
            passes |= {attempt.run_id for attempt in study.attempts if attempt.outcome == "passed"}
            _check_whole(change.repository, study, faults)
            _check_purges(change, study, faults)
    for path, note in new_notes.items():
        if isinstance(note, Review) and note.role == "maintainer":
            faults.add(
                path,
                f"is a maintainer's review of {note.run_id}, which cannot come with new attempts "
                f"such as {min(change.new_attempts)}. Reviews are a change of their own, after the "
                "merge. `bench submit STUDY` leaves out the attempts that are not that study's.",
            )
        elif note.run_id not in own:
            faults.add(path, "is about an attempt outside this submission. Propose it separately.")
        elif isinstance(note, Withdrawal) and note.run_id in passes:
            faults.add(
                path,
                f"withdraws the pass {note.run_id} in the submission that brings it, which lowers "
                f"{provider_of(note.run_id)}'s rate. Remove the file, and propose the withdrawal after "
                "the merge.",
            )
    for path in (change.repository.root / name for name in change.added_under("data/replays")):
        if path.parent.name not in own:
            faults.add(path, "replays an attempt outside this submission. Propose it separately.")


def check_formats(
    change: Change, studies: Collection[StudyState], states: Mapping[str, AttemptState], faults: FileFaults
) -> None:
    """The figures of a format 1 bundle cannot be checked, so only a study that is under way may add one."""
    under_way: set[str] = set()
    for study in studies:
        if study.entry.spec.format > 1:
            continue
        if change.adds(study.entry.path):
            again = f"bench plan NAME --from {study.entry.name}"
            faults.add(study.entry.path, f"is a new plan in format 1. Plan it again with `{again}`.")
        under_way |= study.run_ids
    for run_id in change.new_attempts - under_way:
        if (state := states.get(run_id)) and state.summary and state.summary.attempt.format == 1:
            faults.add(
                change.repository.runs / run_id,
                "is a new attempt in format 1, whose figures cannot be checked. That is accepted only in "
                "a study whose format 1 plan is merged. Run it again with this release.",
            )


def _check_other_files(change: Change, faults: FileFaults) -> None:
    repository = change.repository
    for name in change.outside_records:
        faults.add(
            repository.root / name,
            "changes together with new attempts. A submission holds only its data: "
            "propose this in a change of its own, and merge that first if the attempts need it. "
            "If it is not committed, `git stash --include-untracked -- PATH` sets it aside.",
        )
    for name in change.edited | change.removed:
        path, verb = repository.root / name, "deletes" if name in change.removed else "rewrites"
        if path.parent.parent == repository.providers and path.name == FACTS:
            faults.add(
                path, f"holds {path.parent.name}'s product facts, which this submission {verb}. {_APART}"
            )
        elif path.parent == repository.attestations:
            faults.add(path, f"is a published attestation, which this submission {verb}. {_APART}")


def _check_whole(repository: Repository, study: StudyState, faults: FileFaults) -> None:
    name = study.entry.name
    for planned in study.missing:
        if planned.repetition is None and not study.entry.spec.waits_for_sign_off:
            continue  # Such a study can be compared without smoke attempts, though not ranked.
        part = f"repetition {planned.repetition}" if planned.repetition else "the smoke attempt"
        faults.add(
            repository.runs / planned.run_id,
            f"is missing: {name} plans it as {part} for {planned.provider}. Every outcome is published: "
            f"restore it if it ran, and otherwise see `bench status {name}`.",
        )


def _check_purges(change: Change, study: StudyState, faults: FileFaults) -> None:
    """Private data must be able to stay out of git, so one repetition may arrive purged. More would let
    an operator lower a rate, or claim attempts, with no evidence at all."""
    purged = [a for a in study.attempts if a.run_id in change.new_attempts and is_purged(a.notes)]
    for attempt in purged:
        if len(purged) > 1 or len(study.only(attempt.provider).attempts) == 1:
            faults.add(
                change.repository.runs / attempt.run_id,
                f"is purged before anybody else has seen it. A submission may purge one repetition of "
                f"{study.entry.name}, and not a provider's only one. Restore the evidence, or run the study "
                f"again with `bench plan NAME --from {study.entry.name}`.",
            )
