"""All of a repository's results: attempts, studies with their rankings, providers and categories."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from bench.archive.matrices import Plans, find_plans, matrices_of
from bench.archive.records import StudyEntry, read_facts, read_reports, read_studies
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.provider import Provider
from bench.model.run_settings import Mode
from bench.model.setup import Fact, ProviderReport, SetupReport
from bench.results.caveats import Caveat, study_caveats
from bench.results.columns import Placing
from bench.results.leaderboard import Leaderboard, leaderboard_of
from bench.results.ranking import REHEARSED, lacking, mode_of_study, obstacles, rank
from bench.results.rows import Listing, Opened, read_attempts
from bench.study.provenance import Provenance, label
from bench.study.state import StudyState, study_state

OPEN_AT_ONCE = 12
"""Taking a few attempts through each stage together keeps its code in the CPU's cache, and saves a tenth."""


class EvidenceStatus(NamedTuple):
    evidence: str
    run_status: str


@dataclass(frozen=True)
class StudyResults:
    entry: StudyEntry
    state: StudyState
    mode: Mode
    obstacles: list[str]
    placings: list[Placing]
    attempts: list[Listing]
    """In running order, with smoke attempts and every condition."""
    attested_by: tuple[str, ...]
    """The addresses of the workflow runs that signed it; empty if any of it is self-reported."""
    titles: Mapping[str, str]
    """Of its providers."""

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def category(self) -> str:
        return self.entry.spec.protocol.category_name

    @property
    def own_server(self) -> bool:
        return self.entry.spec.own_server

    @property
    def caveats(self) -> list[Caveat]:
        return list(study_caveats(self.entry.spec, attested=bool(self.attested_by)))

    @property
    def ranked(self) -> bool:
        return not self.obstacles

    @property
    def separates(self) -> bool:
        """Whether any two providers' intervals lie apart."""
        bounds = [(p.low, p.high) for p in self.placings if p.low is not None and p.high is not None]
        return any(low > high for low, _ in bounds for _, high in bounds)

    @property
    def compares(self) -> bool:
        """Several providers have a rank. A rank among one says nothing."""
        return sum(placing.rank is not None for placing in self.placings) > 1

    @property
    def overlaps(self) -> bool:
        """Several providers have a rank, and no two of their intervals lie apart."""
        return self.compares and not self.separates

    @property
    def other_models(self) -> list[str]:
        """The models that answered in place of the planned one."""
        return [] if self.mode == "rehearsal" else self.state.other_models

    def rank_of(self, placing: Placing) -> int | None:
        """As pages show it."""
        return placing.rank if self.compares else None

    def repetitions_of(self, provider: str) -> list[Listing]:
        """Those of the baseline."""
        own = (listing for listing in self.attempts if listing.row.provider == provider)
        return [listing for listing in own if not listing.row.smoke and listing.row.condition is None]

    def tally(self, provider: str) -> Counter[str]:
        """How many of those have each result."""
        return Counter(listing.row.result for listing in self.repetitions_of(provider))


@dataclass(frozen=True)
class MatrixResults:
    name: str
    members: list[StudyResults]
    obstacles: list[str]
    """Why it has no ranks. It has them only once every member that it was planned with is ranked."""

    @cached_property
    def board(self) -> Leaderboard:
        return leaderboard_of(self.name, [member.state for member in self.members])

    @property
    def attempts(self) -> list[Listing]:
        return [listing for member in self.members for listing in member.attempts]


@dataclass(frozen=True)
class ProviderResults:
    spec: Provider
    category: str
    status: EvidenceStatus
    attempts: list[Listing]
    placings: list[tuple[StudyResults, Placing]]
    reports: tuple[ProviderReport, ...]
    facts: tuple[Fact, ...]


@dataclass(frozen=True)
class CategoryResults:
    name: str
    question: str
    studies: list[StudyResults]
    providers: list[ProviderResults]


@dataclass(frozen=True)
class Results:
    """Attempts, studies and matrices are newest first."""

    attempts: dict[str, Listing]
    studies: dict[str, StudyResults]
    matrices: dict[str, MatrixResults]
    providers: dict[str, ProviderResults]
    categories: dict[str, CategoryResults]
    """Email first."""

    def matrix_of(self, study: StudyResults | None) -> MatrixResults | None:
        return next((m for m in self.matrices.values() if any(each is study for each in m.members)), None)


def read_results(
    repository: Repository,
    visit: Callable[[list[tuple[Listing, Opened | None]]], None] = lambda opened: None,
    *,
    rank_rehearsals: bool = False,
) -> Results:
    """`visit` sees a few attempts at a time while their evidence is open, which is too large to keep."""
    catalog, entries, provenance = repository.catalog, read_studies(repository), Provenance.read(repository)
    unread, listings = read_attempts(repository, entries, provenance), []
    while opened := list(islice(unread, OPEN_AT_ONCE)):
        visit(opened)
        listings += [listing for listing, _ in opened]
    attempts = {a.row.run_id: a for a in sorted(listings, key=_age, reverse=True)}
    states = {run_id: listing.state for run_id, listing in attempts.items()}
    studies = {
        entry.name: _study(repository, study_state(entry, states), attempts, provenance, rank_rehearsals)
        for entry in reversed(list(entries.values()))
    }
    providers = {}
    for name in catalog.all_provider_names():
        own = [listing for listing in attempts.values() if listing.row.provider == name]
        reports = read_reports(repository, name)
        providers[name] = ProviderResults(
            spec=catalog.provider(name).spec,
            category=catalog.category_of_provider(name),
            status=status_of(own, reports),
            attempts=own,
            placings=[(s, p) for s in studies.values() for p in s.placings if p.provider == name],
            reports=reports,
            facts=read_facts(repository, name),
        )
    categories = {
        name: CategoryResults(
            name,
            catalog.category(name).words.question,
            [study for study in studies.values() if study.category == name],
            _listed([provider for provider in providers.values() if provider.category == name]),
        )
        for name in catalog.categories()
    }
    matrices = {name: _matrix(matrix, studies) for name, matrix in reversed(matrices_of(entries).items())}
    return Results(attempts, studies, matrices, providers, categories)


def status_of(attempts: Sequence[Listing], reports: Sequence[ProviderReport]) -> EvidenceStatus:
    """A task run is a live attempt that supports a conclusion and still has its evidence."""
    live = [listing.state for listing in attempts if listing.row.mode == "live"]
    outcomes = {state.outcome for state in live if state.summary and not state.inconclusive}
    setups = [report for report in reports if isinstance(report, SetupReport)]
    setup_run = any(not report.blocked for report in setups)
    setup_attempt = any(report.blocked for report in setups)
    purged = any(state.summary is None for state in live)
    if not (outcomes or setups):
        run_status = "Live evidence was purged" if purged else "Not yet tested"
        return EvidenceStatus("Documentation review" if reports else "None", run_status)

    if outcomes and setup_run:
        kinds = ["task + setup runs"]
    else:
        kinds = ["task run"] * bool(outcomes) + ["setup run"] * setup_run
    evidence = " + ".join(kinds + ["setup attempt"] * setup_attempt).capitalize()
    retained = ["failed"] * ("failed" in outcomes) + ["blocked"] * ("blocked" in outcomes or setup_attempt)
    kept = [f"{' and '.join(retained)} outcome{'s' * (len(retained) > 1)} retained"] if retained else []
    return EvidenceStatus(evidence, "; ".join(["Completed", *kept, *["some evidence was purged"] * purged]))


def featured_study(results: Results, chosen: str | None, category: str | None = None) -> StudyResults | None:
    """The study for the home page, or for one category's page. `chosen` is the setting.

    Otherwise it is the newest ranked one: live before lab, and of the first category before the others.
    Where rehearsals are ranked, they are what is being previewed, so they come first.
    """
    if chosen is not None:
        try:
            plans = find_plans({name: each.entry for name, each in results.studies.items()}, chosen)
        except BenchError as error:
            raise BenchError(f"Correct featured_study in bench.toml. {error}") from error
        if category in (None, (study := results.studies[plans.members[0].name]).category):
            return study
    first = next(iter(results.categories), None)
    return min(
        (study for study in results.studies.values() if study.ranked and category in (None, study.category)),
        key=lambda study: (("rehearsal", "live", "lab").index(study.mode), study.category != first),
        default=None,
    )


def _listed(providers: list[ProviderResults]) -> list[ProviderResults]:
    """One that has no live service would stay "Not yet tested" for ever, so it waits until it is used."""
    return [
        each for each in providers if each.attempts or each.placings or not each.spec.self_hosted
    ] or providers


def _matrix(matrix: Plans, studies: Mapping[str, StudyResults]) -> MatrixResults:
    members = [studies[entry.name] for entry in matrix.members]
    held_back = [f"the plan of its member {name} is not published" for name in matrix.missing]
    if not (held_back or matrix.is_whole):
        held_back.append("one of its plans was replaced")
    held_back += lacking([planned for each in members for planned in each.state.missing])
    reasons = {each.name: each.obstacles[0] for each in members if each.obstacles}
    if set(reasons.values()) == {REHEARSED}:
        held_back.append(REHEARSED)
    else:
        held_back += [
            f"{name} is not ranked, as {why}" for name, why in reasons.items() if studies[name].state.complete
        ]
    return MatrixResults(matrix.name, members, held_back)


def _age(listing: Listing) -> float:
    return listing.row.started_at.timestamp() if listing.row.started_at else 0.0


def _study(
    repository: Repository,
    state: StudyState,
    attempts: Mapping[str, Listing],
    provenance: Provenance,
    rank_rehearsals: bool,
) -> StudyResults:
    entry, mode = state.entry, mode_of_study(state)
    try:
        needed = repository.catalog.protocol(entry.spec.protocol.version).spec.repetitions
        for provider in entry.spec.providers:
            repository.catalog.provider(provider.name, provider.revision)
    except BenchError as error:
        raise BenchError(f"The study in {entry.path} cannot be read. {error}") from error
    held_back = obstacles(state, rank_rehearsals=rank_rehearsals)
    if mode != "rehearsal" and (unattested := provenance.obstacle(state)):
        held_back.append(unattested)
    runs = provenance.runs_of(state)
    own = [attempts[attempt.run_id] for slot in state.slots for attempt in slot.attempts]
    titles = {ref.name: repository.catalog.provider(ref.name).spec.title for ref in entry.spec.providers}
    placings = rank(state, needed, held_back, label(runs))
    return StudyResults(entry, state, mode, held_back, placings, own, runs, titles)
