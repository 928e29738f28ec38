"""Against a base: no published record, address or ranking changes."""

from collections.abc import Collection, Mapping
from itertools import filterfalse, pairwise
from pathlib import Path

from bench.archive.bundles import MANIFEST
from bench.archive.changes import CONTROLS, Change
from bench.archive.desktop import is_desktop_file
from bench.archive.records import FACTS, StudyEntry, by_name
from bench.model.review import Note, NoteFile, Regrade, Review
from bench.model.study import Study
from bench.study.state import AttemptState, StudyState, is_purged
from bench.verify.faults import FileFaults
from bench.verify.versions import NEW_VERSION

Notes = Mapping[str, Mapping[Path, Note]]
"""By run ID, oldest first."""


def check_published(change: Change, states: Mapping[str, AttemptState], faults: FileFaults) -> None:
    repository = change.repository
    purged = {run_id for run_id, state in states.items() if is_purged(state.notes)}
    for name in change.added | change.edited:
        # Nothing else looks inside one, so it could carry anything.
        if name.startswith("data/") and any(map(is_desktop_file, name.split("/"))):
            faults.add(repository.root / name, "was left by a file manager. Remove it with `git rm`.")
    for name in filterfalse(is_desktop_file, change.edited | change.removed):
        path, removed = repository.root / name, name in change.removed
        what = f"is published on {change.base}, and this change {'removes' if removed else 'edits'} it."
        if name.startswith("protocols/") and name.endswith(".sha256"):
            faults.add(path, f"{what} {NEW_VERSION}")
        elif path.parent.parent == repository.runs and removed and not path.parent.exists():
            faults.add(path.parent, f"{what} Restore it; `bench withdraw` retracts an attempt.")
        elif path.parent.parent == repository.runs:
            if not (removed and path.parent.name in purged and path.name != MANIFEST):
                faults.add(path, f"{what} Restore it; `bench regrade` and `bench withdraw` add a correction.")
        elif name.startswith("data/") and name.endswith(".json") and not _may_change(name, removed=removed):
            faults.add(path, f"{what} Restore it; a correction is a new record.")


def _may_change(name: str, *, removed: bool) -> bool:
    """An attestation must be able to go, since its workflow may stop being accepted."""
    is_facts = name.startswith("data/providers/") and name.endswith(f"/{FACTS}")
    return (
        name == CONTROLS or is_facts or (removed and name.startswith(("data/attestations/", "data/starts/")))
    )


def check_addresses(change: Change, plans: Collection[StudyEntry], faults: FileFaults) -> None:
    if not (new := [entry for entry in plans if change.adds(entry.path)]):
        return
    published = {entry.path: entry for entry in plans if not change.adds(entry.path)}
    for path, spec in change.read_gained(Study, change.repository.studies).items():
        published[path] = StudyEntry(spec.name, spec, "", path)
    before = by_name(published.values())
    for added in new:
        after = {entry.path: entry for entry in by_name((published | {added.path: added}).values()).values()}
        for holder in before.values():
            for name in {holder.name, holder.matrix} - {after[holder.path].name, after[holder.path].matrix}:
                faults.add(
                    added.path,
                    f"would take the name {name} from a study or matrix on {change.base}, whose address "
                    "never moves. Plan it under another name.",
                )


def check_replacements(change: Change, study: StudyState, notes: Notes, faults: FileFaults) -> None:
    """A new one needs grounds that hold today, and comes before the maintainer's review."""
    repository = change.repository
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
            if _is_reviewed_on_base(change, study, notes):
                faults.add(
                    repository.runs / later.run_id,
                    f"is a replacement in {study.entry.name}, which a maintainer has reviewed on "
                    f"{change.base}. A ranking takes no late attempt: remove it, and plan a new study.",
                )


def _is_reviewed_on_base(change: Change, study: StudyState, notes: Notes) -> bool:
    published: list[Note] = []
    for run_id in study.run_ids:
        published += (note for path, note in notes.get(run_id, {}).items() if not change.adds(path))
        gained = change.read_gained(NoteFile, change.repository.reviews / run_id)
        published += (file.root for file in gained.values())
    return any(isinstance(note, Review) and note.role == "maintainer" for note in published)


def check_regrades(change: Change, new_notes: Mapping[Path, Note], faults: FileFaults) -> None:
    """Whoever could bring the rules along with a regrade could choose its verdict."""
    if any(isinstance(note, Regrade) for note in new_notes.values()):
        for name in change.paths:
            if name.startswith("protocols/"):
                faults.add(
                    change.repository.root / name,
                    "changes together with regrades. Merge the revision first, in a change of its own, "
                    "and regrade after that.",
                )
