"""`bench verify`: checks a repository's files, and their difference from a base, one bundle at a time."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.archive.bundles import MANIFEST, read_bundle, read_manifest
from bench.archive.changes import Change
from bench.archive.files import read_record
from bench.archive.records import (
    FACTS,
    StudyEntry,
    by_name,
    find_study,
    read_facts,
    read_note,
    read_report,
    read_study_file,
)
from bench.archive.repository import Repository
from bench.model.controls import ControlTable
from bench.model.errors import BenchError
from bench.model.review import Note
from bench.model.study import provider_of
from bench.sanitizer.key_shapes import known_shapes
from bench.study.state import AttemptState, StudyState, is_purged, state_of, study_state
from bench.verify.bundles import Copies, check_attempt, check_notes
from bench.verify.changes import (
    check_addresses,
    check_published,
    check_regrades,
    check_replacements,
    check_submission,
)
from bench.verify.faults import FileFault, FileFaults
from bench.verify.files import DataFiles, Versions, check_keys, list_files, rules_are_plain
from bench.verify.studies import check_membership, check_plan

Notes = Mapping[str, Mapping[Path, Note]]
"""By run ID, oldest first."""


@dataclass(frozen=True)
class Verification:
    faults: list[FileFault]
    states: dict[str, AttemptState]
    studies: list[StudyState]


def verify(repository: Repository, change: Change | None = None) -> Verification:
    """Finds every fault in the stored files. With a change, also applies the rules for a pull request."""
    faults = FileFaults(repository.root)
    tree = list_files(repository, faults)
    if not rules_are_plain(repository, faults):
        return Verification(sorted(faults.found), {}, [])
    versions = Versions(repository.catalog, faults)
    shapes = known_shapes(repository)
    for path in tree.records + tree.evidence:
        with faults.reading(path):
            check_keys(path, shapes, faults)
    if repository.controls in tree.records:
        with faults.reading(repository.controls):
            read_record(ControlTable, repository.controls)
    _check_provider_records(repository, tree, faults)
    notes = _read_notes(repository, tree, faults)
    added = {repository.root / name for name in change.added} if change else set()
    states = _check_bundles(repository, tree, notes, added, versions, faults)
    plans = _read_plans(repository, tree, versions, faults)
    _check_settings(repository, plans, faults)
    studies = [study_state(entry, states) for entry in plans.values()]
    check_membership(repository, studies, states, faults)
    if change:
        purged = {run_id for run_id, state in states.items() if is_purged(state.notes)}
        check_published(repository, change, purged, faults)
        check_addresses(repository, change, plans.values(), faults)
        check_regrades(repository, change, notes, faults)
        check_submission(repository, change, studies, notes, faults)
        for study in studies:
            check_replacements(repository, change, study, notes, faults)
    return Verification(sorted(faults.found), states, studies)


def _check_provider_records(repository: Repository, tree: DataFiles, faults: FileFaults) -> None:
    known = repository.catalog.provider_names()
    for path in tree.under(repository.providers):
        if path.parent.name not in known:
            faults.add(path, "is about a provider that protocols/ does not have. Add the provider first.")
        with faults.reading(path):
            if path.name == FACTS:
                read_facts(repository, path.parent.name)
            else:
                read_report(path)


def _read_notes(repository: Repository, tree: DataFiles, faults: FileFaults) -> Notes:
    read: dict[Path, Note] = {}
    for path in tree.under(repository.reviews):
        with faults.reading(path):
            read[path] = read_note(path)
    notes: defaultdict[str, dict[Path, Note]] = defaultdict(dict)
    for path, note in sorted(read.items(), key=lambda item: item[1].at):
        notes[note.run_id][path] = note
    for run_id in notes.keys() - {folder.name for folder in tree.bundles}:
        faults.add(repository.runs / run_id, "is missing, though data/reviews/ speaks of it. Restore it.")
    return notes


def _read_plans(
    repository: Repository, tree: DataFiles, versions: Versions, faults: FileFaults
) -> dict[str, StudyEntry]:
    entries = []
    for path in tree.under(repository.studies):
        with faults.reading(path):
            entries.append(read_study_file(path))
            check_plan(entries[-1], versions, faults)
    return by_name(entries)


def _check_settings(repository: Repository, plans: Mapping[str, StudyEntry], faults: FileFaults) -> None:
    """An unknown featured study would stop the site from building."""
    with faults.reading(repository.root / "bench.toml"):
        if featured := repository.settings.site.featured_study:
            try:
                find_study(plans, featured)
            except BenchError as error:
                faults.add(repository.root / "bench.toml", f"needs another featured_study. {error}")


def _check_bundles(
    repository: Repository,
    tree: DataFiles,
    notes: Notes,
    added: Collection[Path],
    versions: Versions,
    faults: FileFaults,
) -> dict[str, AttemptState]:
    states = {}
    copies = Copies(repository.catalog, faults)
    for folder in tree.bundles:
        run_id, about = folder.name, notes.get(folder.name, {})
        # A broken bundle keeps its place, so that it is not reported as missing too.
        states[run_id] = AttemptState(run_id, "", None, tuple(about.values()))
        with faults.reading(folder):
            if is_purged(about.values()):
                check_notes(about, read_manifest(folder)[1], faults)
                if provider_of(run_id) not in repository.catalog.provider_names():
                    faults.add(
                        folder, "is an attempt on a provider that protocols/ does not have. Restore it."
                    )
                for left in set(folder.iterdir()) - {folder / MANIFEST}:
                    faults.add(
                        left, f"is left of a purged attempt. Run `bench withdraw {run_id} --purge` again."
                    )
                continue
            bundle = read_bundle(folder)
            states[run_id] = state_of(bundle, about.values())
            check_notes(about, bundle.manifest_sha256, faults)
            check_attempt(bundle, about, added, versions, faults)
            copies.check(bundle)
    return states
