"""Checks on a pull request: it changes nothing that is published, and brings whole studies and no rules."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from pathlib import Path

from bench.archive.bundles import MANIFEST
from bench.archive.changes import Change, read_gained
from bench.archive.records import FACTS, StudyEntry, by_name
from bench.archive.repository import Repository
from bench.model.review import Note, NoteFile, Regrade, Review
from bench.model.study import Study
from bench.study.state import StudyState
from bench.verify.faults import FileFaults
from bench.verify.files import NEW_VERSION

CONTROLS = "data/controls.json"


def check_published(
    repository: Repository, change: Change, purged: Collection[str], faults: FileFaults
) -> None:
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
        elif name.startswith("data/") and name.endswith(".json") and name != CONTROLS and path.name != FACTS:
            faults.add(path, f"{what} Restore it; a correction is a new record.")


def check_addresses(
    repository: Repository, change: Change, plans: Collection[StudyEntry], faults: FileFaults
) -> None:
    added = {entry.path: entry for entry in plans if change.adds(repository, entry.path)}
    if not added:
        return
    published = {entry.path: entry for entry in plans if entry.path not in added}
    for path, spec in read_gained(repository, change, Study, repository.studies).items():
        published[path] = StudyEntry(spec.name, spec, "", path)
    before = by_name(published.values())
    for path, entry in added.items():
        after = by_name((published | {path: entry}).values())
        for name, holder in before.items():
            if name not in after or after[name].path != holder.path:
                faults.add(
                    path,
                    f"would take the name {name} from a study on {change.base}, whose address never moves. "
                    "Plan it under another name.",
                )


def check_replacements(
    repository: Repository,
    change: Change,
    study: StudyState,
    notes: Mapping[str, Mapping[Path, Note]],
    faults: FileFaults,
) -> None:
    """A new one needs grounds that hold today, and comes before the maintainer's review."""
    for slot in study.slots:
        for earlier, later in pairwise(slot.attempts):
            if slot.is_smoke or later.run_id not in change.new_attempts:
                continue
            if not (earlier.inconclusive or earlier.counts):
                faults.add(
                    repository.runs / later.run_id,
                    f"replaces {earlier.run_id}, which by its latest verdict is {earlier.outcome}. "
                    "Remove the replacement.",
                )
            if _is_reviewed_on_base(repository, change, study, notes):
                faults.add(
                    repository.runs / later.run_id,
                    f"is a replacement in {study.entry.name}, which a maintainer has reviewed on "
                    f"{change.base}. A ranking takes no late attempt: remove it, and plan a new study.",
                )


def _is_reviewed_on_base(
    repository: Repository, change: Change, study: StudyState, notes: Mapping[str, Mapping[Path, Note]]
) -> bool:
    published = []
    for run_id in study.run_ids:
        published += [
            note for path, note in notes.get(run_id, {}).items() if not change.adds(repository, path)
        ]
        gained = read_gained(repository, change, NoteFile, repository.reviews / run_id)
        published += [file.root for file in gained.values()]
    return any(isinstance(note, Review) and note.role == "maintainer" for note in published)


def check_regrades(
    repository: Repository, change: Change, notes: Mapping[str, Mapping[Path, Note]], faults: FileFaults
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
    studies: Collection[StudyState],
    notes: Mapping[str, Mapping[Path, Note]],
    faults: FileFaults,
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


def _check_whole(repository: Repository, study: StudyState, faults: FileFaults) -> None:
    name = study.entry.name
    for planned in study.missing:
        part = f"repetition {planned.repetition}" if planned.repetition else "the smoke attempt"
        faults.add(
            repository.runs / planned.run_id,
            f"is missing: {name} plans it as {part} for {planned.provider}. Every outcome is published: "
            f"restore it if it ran, and otherwise see `bench status {name}`.",
        )
