"""Against a base: a submission brings whole studies, and neither it nor a regrade brings its own rules."""

from collections.abc import Collection, Mapping
from pathlib import Path

from bench.archive.repository import Repository
from bench.model.review import Note, Regrade, Review
from bench.study.change import Change
from bench.study.progress import StudyStanding
from bench.study.verify.fault import Faults
from bench.study.verify.published import CONTROLS


def check_regrades(
    repository: Repository, change: Change, notes: Mapping[str, Mapping[Path, Note]], faults: Faults
) -> None:
    """Whoever could bring the rules along with a regrade could choose its verdict."""
    added = [
        note for about in notes.values() for path, note in about.items() if change.adds(repository, path)
    ]
    if any(isinstance(note, Regrade) for note in added):
        for name in change.paths:
            if name.startswith("protocols/"):
                faults.add(
                    repository.root / name,
                    "changes together with regrades. Merge the revision first, in a change of its own, "
                    "and regrade after that.",
                )


def check_submission(
    repository: Repository,
    change: Change,
    studies: Collection[StudyStanding],
    notes: Mapping[str, Mapping[Path, Note]],
    faults: Faults,
) -> None:
    """A submission is a change that adds attempts."""
    if not change.new_attempts:
        return
    for name in change.paths:
        if not name.startswith("data/") or name == CONTROLS:
            faults.add(
                repository.root / name,
                "changes together with new attempts. A submission holds only its data: "
                "propose this in a change of its own, and merge that first if the attempts need it. "
                "If it is not committed, `git stash --include-untracked -- PATH` sets it aside.",
            )
    own = set(change.new_attempts)
    for study in studies:
        if study.run_ids & change.new_attempts:
            own |= {attempt.run_id for attempt in study.smoke_attempts}
            _check_whole(repository, study, faults)
    for run_id, about in notes.items():
        for path, note in about.items():
            if not change.adds(repository, path):
                continue
            if isinstance(note, Review) and note.role == "maintainer":
                faults.add(
                    path,
                    f"is a maintainer's review of {run_id}, which cannot come with new attempts. "
                    "Move the file away: that review is a change of its own, after the merge.",
                )
            elif run_id not in own:
                faults.add(path, "is about an attempt outside this submission. Propose it separately.")


def _check_whole(repository: Repository, study: StudyStanding, faults: Faults) -> None:
    name = study.entry.name
    for planned in study.missing:
        part = f"repetition {planned.repetition}" if planned.repetition else "the smoke attempt"
        faults.add(
            repository.runs / planned.run_id,
            f"is missing: {name} plans it as {part} for {planned.provider}. Every outcome is published: "
            f"restore it if it ran, and otherwise see `bench status {name}`.",
        )
