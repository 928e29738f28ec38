"""Everything that the site says across attempts: studies with their rankings, and providers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bench.archive.repository import Repository
from bench.archive.setups import read_facts, read_reports
from bench.archive.studies import StudyEntry, find_study, read_studies
from bench.model.errors import BenchError
from bench.model.provider import Provider
from bench.model.setup import Fact, Report
from bench.study.progress import StudyStanding, study_standing
from bench.study.standing import Standing
from site_gen.attempts import Listing, read_attempts
from site_gen.ranking import Placing, obstacles, rank, separates
from site_gen.status import Status, status_of


@dataclass(frozen=True)
class StudyResults:
    entry: StudyEntry
    standing: StudyStanding
    obstacles: list[str]
    placings: list[Placing]
    attempts: list[Listing]
    """In running order, with smoke attempts."""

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
    status: Status
    attempts: list[Listing]
    placings: list[tuple[StudyResults, Placing]]
    reports: tuple[Report, ...]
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
    standings = {run_id: listing.standing for run_id, listing in attempts.items()}
    studies = {
        entry.name: _study(repository, entry, attempts, standings, demo)
        for entry in reversed(list(entries.values()))
    }
    live = {run_id for s in studies.values() if not s.entry.spec.rehearsal for run_id in s.standing.run_ids}
    providers = {}
    for name in repository.catalog.provider_names():
        own = [listing for listing in attempts.values() if listing.row.provider == name]
        reports = read_reports(repository, name)
        providers[name] = ProviderResults(
            spec=repository.catalog.provider(name).spec,
            status=status_of([listing.standing for listing in own], reports, live, demo=demo),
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
    standings: Mapping[str, Standing],
    demo: bool,
) -> StudyResults:
    try:
        needed = repository.catalog.protocol(entry.spec.protocol.version).spec.repetitions
        for provider in entry.spec.providers:
            repository.catalog.provider(provider.name, provider.revision)
    except BenchError as error:
        raise BenchError(f"The study in {entry.path} cannot be read. {error}") from error
    standing = study_standing(entry, standings)
    own = [attempts[attempt.run_id] for slot in standing.slots for attempt in slot.attempts]
    return StudyResults(
        entry, standing, obstacles(standing, demo=demo), rank(standing, needed, demo=demo), own
    )
