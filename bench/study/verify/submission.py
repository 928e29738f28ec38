"""Against a base: nothing published changes, and a submission brings whole studies and nothing else."""

from collections.abc import Collection, Mapping
from pathlib import Path

from bench.archive.bundles import MANIFEST
from bench.archive.repository import Repository
from bench.archive.setups import FACTS
from bench.model.review import Note, Review
from bench.study.change import Change
from bench.study.standing import StudyStanding
from bench.study.verify.fault import Faults
from bench.study.verify.versions import NEW_VERSION

_CONTROLS = "data/controls.json"


def check_published(repository: Repository, change: Change, purged: Collection[str], faults: Faults) -> None:
    for name in change.edited | change.removed:
        path, removed = repository.root / name, name in change.removed
        what = f"is published on {change.base}, and this change {'removes' if removed else 'edits'} it."
        if name.startswith("protocols/") and name.endswith(".sha256"):
            faults.add(path, f"{what} {NEW_VERSION}")
        elif path.parent.parent == repository.runs and removed and not path.parent.exists():
            faults.add(path.parent, f"{what} Restore it; `bench withdraw` retracts an attempt.")
        elif path.parent.parent == repository.runs:
            if not (removed and path.parent.name in purged and path.name != MANIFEST):
                faults.add(path, f"{what} Restore it; `bench regrade` and `bench withdraw` add a correction.")
        elif name.startswith("data/") and name.endswith(".json") and name != _CONTROLS and path.name != FACTS:
            faults.add(path, f"{what} Restore it; a correction is a new record.")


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
        if not name.startswith("data/") or name == _CONTROLS:
            faults.add(
                repository.root / name,
                "changes together with new attempts. A submission holds only its data: "
                "propose this in a change of its own, or set it aside with `git stash`.",
            )
    own = set(change.new_attempts)
    for study in studies:
        if study.run_ids & change.new_attempts:
            own |= {attempt.run_id for attempt in study.smoke_attempts}
            _check_whole(repository, study, faults)
    for run_id, about in notes.items():
        for path, note in about.items():
            if path.relative_to(repository.root).as_posix() not in change.added:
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
