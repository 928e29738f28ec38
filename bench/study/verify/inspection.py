"""Runs every check in turn, holding one bundle at a time."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.archive.bundles import MANIFEST, read_bundle, read_manifest
from bench.archive.key_shapes import known_shapes
from bench.archive.notes import read_note
from bench.archive.repository import Repository
from bench.archive.setups import FACTS, read_facts, read_report
from bench.archive.studies import StudyEntry, by_name, find_study, read_study_file
from bench.model.controls import ControlTable
from bench.model.errors import BenchError
from bench.model.reading import read_record
from bench.model.review import Note
from bench.model.study import provider_of
from bench.study.change import Change
from bench.study.progress import StudyStanding, study_standing
from bench.study.standing import Standing, is_inconclusive, is_purged, standing_of
from bench.study.verify.attempt import check_attempt, check_notes
from bench.study.verify.copies import Copies
from bench.study.verify.fault import Fault, Faults
from bench.study.verify.keys import check_keys
from bench.study.verify.membership import Claim, check_membership, check_plan
from bench.study.verify.published import check_addresses, check_published, check_replacements
from bench.study.verify.submission import check_regrades, check_submission
from bench.study.verify.tree import Tree, rules_are_plain, survey
from bench.study.verify.versions import Versions

Notes = Mapping[str, Mapping[Path, Note]]
"""By run ID, oldest first."""


@dataclass(frozen=True)
class Report:
    faults: list[Fault]
    standings: dict[str, Standing]
    studies: list[StudyStanding]


def verify(repository: Repository, change: Change | None = None) -> Report:
    faults = Faults(repository.root)
    tree = survey(repository, faults)
    if not rules_are_plain(repository, faults):
        return Report(sorted(faults.found), {}, [])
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
    standings, claims = _check_bundles(repository, tree, notes, added, versions, faults)
    plans = _read_plans(repository, tree, versions, faults)
    _check_settings(repository, plans, faults)
    studies = [study_standing(entry, standings) for entry in plans.values()]
    check_membership(repository, studies, standings, claims, faults)
    if change:
        purged = {run_id for run_id, standing in standings.items() if is_purged(standing.notes)}
        check_published(repository, change, purged, faults)
        check_addresses(repository, change, plans.values(), faults)
        check_regrades(repository, change, notes, faults)
        check_submission(repository, change, studies, notes, faults)
        for study in studies:
            check_replacements(repository, change, study, notes, faults)
    return Report(sorted(faults.found), standings, studies)


def _check_provider_records(repository: Repository, tree: Tree, faults: Faults) -> None:
    known = repository.catalog.provider_names()
    for path in tree.under(repository.providers):
        if path.parent.name not in known:
            faults.add(path, "is about a provider that protocols/ does not have. Add the provider first.")
        with faults.reading(path):
            if path.name == FACTS:
                read_facts(repository, path.parent.name)
            else:
                read_report(path)


def _read_notes(repository: Repository, tree: Tree, faults: Faults) -> Notes:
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
    repository: Repository, tree: Tree, versions: Versions, faults: Faults
) -> dict[str, StudyEntry]:
    entries = []
    for path in tree.under(repository.studies):
        with faults.reading(path):
            entries.append(read_study_file(path))
            check_plan(entries[-1], versions, faults)
    return by_name(entries)


def _check_settings(repository: Repository, plans: Mapping[str, StudyEntry], faults: Faults) -> None:
    """An unknown featured study would stop the site from building."""
    with faults.reading(repository.root / "bench.toml"):
        if featured := repository.settings.site.featured_study:
            try:
                find_study(plans, featured)
            except BenchError as error:
                faults.add(repository.root / "bench.toml", f"needs another featured_study. {error}")


def _check_bundles(
    repository: Repository,
    tree: Tree,
    notes: Notes,
    added: Collection[Path],
    versions: Versions,
    faults: Faults,
) -> tuple[dict[str, Standing], dict[str, Claim]]:
    standings, claims = {}, {}
    copies = Copies(repository.catalog, faults)
    for folder in tree.bundles:
        run_id, about = folder.name, notes.get(folder.name, {})
        # A broken bundle keeps its place, so that it is not reported as missing too.
        standings[run_id] = Standing(run_id, "", None, tuple(about.values()))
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
            attempt, verdict = bundle.attempt, bundle.contents.verdict
            standings[run_id] = standing_of(attempt, verdict, bundle.manifest_sha256, about.values())
            claims[run_id] = Claim(
                link=attempt.study,
                rehearsal=attempt.rehearsal,
                protocol=attempt.protocol,
                provider=attempt.provider,
                agent=attempt.agent,
                started_at=attempt.started_at,
                first_inconclusive=is_inconclusive(verdict),
            )
            check_notes(about, bundle.manifest_sha256, faults)
            check_attempt(bundle, about, added, versions, faults)
            copies.check(bundle)
    return standings, claims
