"""All of a repository's results: attempts, studies with their rankings, and providers with their status."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.archive.records import StudyEntry, find_study, read_facts, read_reports, read_studies
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.provider import Provider
from bench.model.setup import Fact, ProviderReport, SetupReport
from bench.results.ranking import Placing, obstacles, rank, separates
from bench.results.rows import Listing, read_attempts
from bench.study.state import AttemptState, StudyState, study_state


class EvidenceStatus(NamedTuple):
    evidence: str
    run_status: str


def status_of(
    attempts: Sequence[AttemptState],
    reports: Sequence[ProviderReport],
    planned_live: Collection[str],
    *,
    demo: bool = False,
) -> EvidenceStatus:
    """`planned_live` holds run IDs, since only its plan tells whether a purged attempt was live."""
    results = [attempt.summary for attempt in attempts if attempt.summary]
    live = [result for result in results if not result.attempt.rehearsal]
    task_run = bool(live) or any(attempt.run_id in planned_live for attempt in attempts)
    setups = [report for report in reports if isinstance(report, SetupReport)]
    setup_run = any(not report.blocked for report in setups)
    setup_attempt = any(report.blocked for report in setups)
    if not (task_run or setups):
        if demo and results:
            return EvidenceStatus("Rehearsal", "Simulated")
        return EvidenceStatus("Documentation review" if reports else "None", "Not yet tested")

    if task_run and setup_run:
        kinds = ["task + setup runs"]
    else:
        kinds = ["task run"] * task_run + ["setup run"] * setup_run
    evidence = " + ".join(kinds + ["setup attempt"] * setup_attempt).capitalize()
    outcomes = {result.verdict.outcome for result in live} | ({"blocked"} if setup_attempt else set())
    retained = [outcome for outcome in ("failed", "blocked") if outcome in outcomes]
    if not retained:
        return EvidenceStatus(evidence, "Completed")
    noun = "outcome" if len(retained) == 1 else "outcomes"
    return EvidenceStatus(evidence, f"Completed; {' and '.join(retained)} {noun} retained")


@dataclass(frozen=True)
class StudyResults:
    entry: StudyEntry
    state: StudyState
    obstacles: list[str]
    placings: list[Placing]
    attempts: list[Listing]
    """In running order, with smoke attempts."""

    standing = property(lambda self: self.state)  # The templates' name.

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def ranked(self) -> bool:
        return not self.obstacles

    @property
    def separates(self) -> bool:
        return separates(self.placings)

    def repetitions_of(self, provider: str) -> list[Listing]:
        return [a for a in self.attempts if a.row.provider == provider and not a.row.smoke]


@dataclass(frozen=True)
class ProviderResults:
    spec: Provider
    status: EvidenceStatus
    attempts: list[Listing]
    placings: list[tuple[StudyResults, Placing]]
    reports: tuple[ProviderReport, ...]
    facts: tuple[Fact, ...]


@dataclass(frozen=True)
class Results:
    """Attempts and studies are newest first."""

    attempts: dict[str, Listing]
    studies: dict[str, StudyResults]
    providers: dict[str, ProviderResults]


def read_results(repository: Repository) -> Results:
    studies = read_studies(repository)
    return gather(repository, studies, (listing for listing, _ in read_attempts(repository, studies)))


def gather(
    repository: Repository,
    entries: Mapping[str, StudyEntry],
    listings: Iterable[Listing],
    *,
    demo: bool = False,
) -> Results:
    attempts = {a.row.run_id: a for a in sorted(listings, key=_age, reverse=True)}
    states = {run_id: listing.state for run_id, listing in attempts.items()}
    studies = {
        entry.name: _study(repository, entry, attempts, states, demo)
        for entry in reversed(list(entries.values()))
    }
    live = {run_id for s in studies.values() if not s.entry.spec.rehearsal for run_id in s.state.run_ids}
    providers = {}
    for name in repository.catalog.provider_names():
        own = [listing for listing in attempts.values() if listing.row.provider == name]
        reports = read_reports(repository, name)
        providers[name] = ProviderResults(
            spec=repository.catalog.provider(name).spec,
            status=status_of([listing.state for listing in own], reports, live, demo=demo),
            attempts=own,
            placings=[(s, p) for s in studies.values() for p in s.placings if p.provider == name],
            reports=reports,
            facts=read_facts(repository, name),
        )
    return Results(attempts, studies, providers)


def featured_study(results: Results, chosen: str | None) -> StudyResults | None:
    if chosen is None:
        return next((study for study in results.studies.values() if study.ranked), None)
    try:
        entry = find_study({name: study.entry for name, study in results.studies.items()}, chosen)
    except BenchError as error:
        raise BenchError(f"Correct featured_study in bench.toml. {error}") from error
    return results.studies[entry.name]


def _age(listing: Listing) -> float:
    return listing.row.started_at.timestamp() if listing.row.started_at else 0.0


def _study(
    repository: Repository,
    entry: StudyEntry,
    attempts: Mapping[str, Listing],
    states: Mapping[str, AttemptState],
    demo: bool,
) -> StudyResults:
    try:
        needed = repository.catalog.protocol(entry.spec.protocol.version).spec.repetitions
        for provider in entry.spec.providers:
            repository.catalog.provider(provider.name, provider.revision)
    except BenchError as error:
        raise BenchError(f"The study in {entry.path} cannot be read. {error}") from error
    state = study_state(entry, states)
    own = [attempts[attempt.run_id] for slot in state.slots for attempt in slot.attempts]
    return StudyResults(entry, state, obstacles(state, demo=demo), rank(state, needed, demo=demo), own)
