"""`bench verify`: checks a repository's files, and their difference from a base, one bundle at a time."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path

from bench.archive.bundles import MANIFEST, read_bundle
from bench.archive.changes import Change
from bench.archive.files import read_record
from bench.archive.matrices import find_plans
from bench.archive.records import (
    FACTS,
    StudyEntry,
    by_name,
    read_facts,
    read_note,
    read_report,
    read_study_file,
)
from bench.archive.repository import Repository
from bench.archive.shipped import SHIPPED
from bench.model.controls import ControlTable
from bench.model.errors import BenchError
from bench.model.review import Note
from bench.model.start import Start
from bench.model.text import counted
from bench.sanitizer.key_shapes import known_shapes
from bench.study.provenance import Provenance
from bench.study.state import AttemptState, StudyState, is_purged, state_of, study_state
from bench.verify.attestations import check_attestations
from bench.verify.bundles import Copies, check_attempt, check_notes, check_purged, is_in_future
from bench.verify.changes import Notes, check_addresses, check_published, check_regrades, check_replacements
from bench.verify.faults import FileFault, FileFaults
from bench.verify.figures import check_figures
from bench.verify.files import DataFiles, check_keys, list_files, rules_are_plain
from bench.verify.replays import check_replay
from bench.verify.studies import check_membership, check_plan
from bench.verify.submission import check_formats, check_submission
from bench.verify.versions import Versions


@dataclass(frozen=True)
class Verification:
    faults: list[FileFault]
    states: dict[str, AttemptState]
    studies: list[StudyState]
    provenance: Provenance


def verify(repository: Repository, change: Change | None = None) -> Verification:
    """Finds every fault in the stored files. With a change, also applies the rules for a pull request."""
    faults = FileFaults(repository.root)
    tree = list_files(repository, faults)
    if not rules_are_plain(repository, faults):
        return Verification(sorted(faults.found), {}, [], Provenance({}))
    versions = Versions(repository.catalog, faults)
    if repository.controls in tree.records:
        with faults.reading(repository.controls):
            read_record(ControlTable, repository.controls)
    _check_provider_records(repository, tree, change, faults)
    _check_starts(repository, tree, change, faults)
    notes = _read_notes(repository, tree, faults)
    states = _check_bundles(repository, tree, notes, change.added_files if change else (), versions, faults)
    plans = _read_plans(repository, tree, versions, faults)
    _check_settings(repository, plans, faults)
    studies = [study_state(entry, states) for entry in plans.values()]
    check_membership(repository, studies, states, faults)
    _check_all_keys(repository, tree, states, faults)
    for path in tree.under(repository.replays):
        check_replay(repository, path, faults)
    runs = check_attestations(repository, tree.under(repository.attestations), states, change, faults)
    if change:
        new_notes = {
            path: note for each in notes.values() for path, note in each.items() if change.adds(path)
        }
        check_published(change, states, faults)
        check_addresses(change, plans.values(), faults)
        check_regrades(change, new_notes, faults)
        check_submission(change, studies, new_notes, faults)
        check_formats(change, studies, states, faults)
        for study in studies:
            check_replacements(change, study, notes, faults)
    return Verification(sorted(faults.found), states, studies, Provenance(runs))


def require_no_faults(repository: Repository, change: Change | None = None) -> Verification:
    """Verifies, and raises BenchError with every fault."""
    report = verify(repository, change)
    if report.faults:
        against = f" against {change.base}" if change else ""
        listed = "".join(f"\nFault: {fault.message}" for fault in report.faults)
        raise BenchError(f"{counted(len(report.faults), 'fault')}{against}. Nothing was committed.{listed}")
    return report


def verify_bundle(start: Path, folder: Path) -> Verification:
    """One bundle by itself, under the rules of the repository around `start`, or else the shipped ones."""
    try:
        repository = Repository.find(start)
    except BenchError:
        repository = Repository(SHIPPED)
    folder = folder.resolve()
    faults, states = FileFaults(folder.parent), {}
    with faults.reading(folder):
        bundle = read_bundle(folder)
        states[bundle.run_id] = state_of(bundle, (), repository.catalog)
        shapes = known_shapes(repository, released=bundle.attempt.format == 1)
        for entry in bundle.manifest.files:
            check_keys(folder / entry.path, shapes, faults)
        check_attempt(bundle, {}, (), Versions(repository.catalog, faults), faults)
        check_figures(repository, bundle, faults, is_new=False)
    return Verification(sorted(faults.found), states, [], Provenance({}))


def _check_all_keys(
    repository: Repository, tree: DataFiles, states: Mapping[str, AttemptState], faults: FileFaults
) -> None:
    """A bundle of format 1 is held to the shapes of its release, whose runner could mask no others."""
    shapes, released = known_shapes(repository), known_shapes(repository, released=True)
    for folder, files in tree.bundles.items():
        summary = states[folder.name].summary
        with faults.reading(folder):
            for file in files:
                check_keys(file, released if summary and summary.attempt.format == 1 else shapes, faults)
    for path in tree.records:
        # An attestation is mostly base64, in which a key's shape can turn up by chance.
        if path.parent != repository.attestations:
            with faults.reading(path):
                check_keys(path, shapes, faults)


def _check_provider_records(
    repository: Repository, tree: DataFiles, change: Change | None, faults: FileFaults
) -> None:
    known = repository.catalog.all_provider_names()
    changed = {repository.root / name for name in change.paths} if change else set()
    for path in tree.under(repository.providers):
        if path.parent.name not in known:
            faults.add(path, "is about a provider that protocols/ does not have. Add the provider first.")
        with faults.reading(path):
            if path.name != FACTS:
                _check_date(path, read_report(path).date, faults)
                continue
            for fact in read_facts(repository, path.parent.name):
                # People type these dates, and one that is published must not stop the site.
                if path in changed:
                    _check_date(path, fact.date, faults)


def _check_date(path: Path, day: date, faults: FileFaults) -> None:
    if is_in_future(datetime.combine(day, time(), UTC)):
        faults.add(path, f"is dated {day}, in the future. Give the day on which the work was done.")


def _check_starts(repository: Repository, tree: DataFiles, change: Change | None, faults: FileFaults) -> None:
    for path in tree.under(repository.starts):
        with faults.reading(path):
            start = read_record(Start, path)
            if change:
                faults.add(
                    path,
                    f"says that {start.workflow_run} started this attempt and has not reported. Wait for it; "
                    "if that run is over, start the Study workflow again, which records the loss.",
                )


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
                find_plans(plans, featured)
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
    states, copies = {}, Copies(repository.catalog, faults)
    for folder in tree.bundles:
        run_id, about = folder.name, notes.get(folder.name, {})
        # A broken bundle keeps its place, so that it is not reported as missing too.
        states[run_id] = AttemptState(run_id, "", None, tuple(about.values()))
        with faults.reading(folder):
            if is_purged(about.values()):
                manifest_sha256 = check_purged(folder, repository.catalog, faults)
                check_notes(about, manifest_sha256, faults)
                states[run_id] = AttemptState(run_id, manifest_sha256, None, tuple(about.values()))
                continue
            bundle = read_bundle(folder)
            states[run_id] = state_of(bundle, about.values(), repository.catalog)
            check_notes(about, bundle.manifest_sha256, faults)
            check_attempt(bundle, about, added, versions, faults)
            check_figures(repository, bundle, faults, is_new=folder / MANIFEST in added)
            copies.check(bundle)
    return states
