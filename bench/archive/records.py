"""The files under `data/` beside the bundles: study plans, notes on attempts, and reports on providers.

Each is named by a hash of its content, so that two people's records never collide.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from typing import TypeVar

from bench.archive.catalog import unknown
from bench.archive.files import read_bytes, read_record, sha256_of, write_whole
from bench.archive.repository import Repository
from bench.model.base import Stored
from bench.model.errors import BenchError
from bench.model.parsing import dump_record
from bench.model.replay import Replay
from bench.model.review import Note, NoteFile
from bench.model.setup import Fact, ProductFacts, ProviderReport, ReportFile
from bench.model.study import MatrixLink, Study

FACTS = "facts.json"
AboutAttempt = TypeVar("AboutAttempt", bound=Note | Replay)
AboutProvider = TypeVar("AboutProvider", bound=ProductFacts | ProviderReport)


@dataclass(frozen=True)
class StudyEntry:
    name: str
    """Unique in the repository: the study's own name, or its file's if an earlier plan has that name."""
    spec: Study
    sha256: str
    path: Path
    matrix: str | None = None
    """Its matrix's name, which is unique too: with a part of its hash if an earlier plan has that name."""
    matrix_plans: tuple[Study, ...] = ()
    """Those of its matrix that are here, with its own."""

    @property
    def command_name(self) -> str:
        """What the next command should name: its matrix, if it is in one."""
        return self.matrix or self.name


def read_studies(repository: Repository) -> dict[str, StudyEntry]:
    """By name, oldest first."""
    return by_name(map(read_study_file, sorted(repository.studies.glob("[!.]*.json"))))


def read_study(repository: Repository, name: str) -> StudyEntry:
    return find_study(read_studies(repository), name)


def read_study_file(path: Path) -> StudyEntry:
    spec = read_record(Study, path)
    return StudyEntry(spec.name, spec, sha256_of(read_bytes(path)), path)


def by_name(entries: Iterable[StudyEntry]) -> dict[str, StudyEntry]:
    """The earliest plan keeps its name, which is its address on the site. A file's name is always free."""
    ordered = sorted(entries, key=lambda entry: (entry.spec.planned_at, entry.path.name))
    taken = {entry.path.stem for entry in ordered}
    matrices: dict[MatrixLink | None, str] = {}
    plans: dict[MatrixLink | None, tuple[Study, ...]] = {}
    named: dict[str, StudyEntry] = {}
    for entry in ordered:
        if (link := entry.spec.matrix) and link not in matrices:
            matrices[link] = link.name
            while matrices[link] in taken:
                matrices[link] += f"-{link.sha256[:8]}"
            taken.add(matrices[link])
            plans[link] = tuple(each.spec for each in ordered if each.spec.matrix == link)
        name = entry.path.stem if entry.spec.name in taken else entry.spec.name
        taken.add(name)
        named[name] = replace(entry, name=name, matrix=matrices.get(link), matrix_plans=plans.get(link, ()))
    return named


def find_study(studies: Mapping[str, StudyEntry], typed: str) -> StudyEntry:
    """The study that a person means by its name or its file, in any letter case."""
    name = typed.strip().lower()
    for entry in studies.values():
        if name in (entry.name, entry.path.stem) or Path(name).name == entry.path.name:
            return entry
    if members := [e.name for e in studies.values() if e.matrix == name]:
        raise BenchError(f"{name} is a matrix. Name one of its studies: {', '.join(members)}.")
    matrices = dict.fromkeys(entry.matrix for entry in studies.values() if entry.matrix)
    raise BenchError(f"{unknown('study', name, [*matrices, *studies])} `bench plan NAME` fixes a new one.")


def hashed_file_name(name: str, sha256: str) -> str:
    return f"{name}-{sha256[:8]}.json"


def add_study(repository: Repository, study: Study) -> StudyEntry:
    return read_study_file(_add(repository.studies, study.name, study))


def read_notes(repository: Repository, run_id: str) -> tuple[Note, ...]:
    """Oldest first."""
    notes = map(read_note, sorted((repository.reviews / run_id).glob("[!.]*.json")))
    return tuple(sorted(notes, key=lambda note: note.at))


def read_note(path: Path) -> Note:
    return with_its_attempt(path, read_record(NoteFile, path).root)


def with_its_attempt(path: Path, record: AboutAttempt) -> AboutAttempt:
    if record.run_id != path.parent.name:
        raise BenchError(f"{path} is about {record.run_id}. A record cannot be moved to another attempt.")
    return record


def add_note(repository: Repository, note: Note) -> Path:
    return _add(
        repository.reviews / note.run_id, f"{note.at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{note.kind}", note
    )


def read_facts(repository: Repository, provider: str) -> tuple[Fact, ...]:
    path = repository.providers / provider / FACTS
    return _in_its_folder(path, read_record(ProductFacts, path)).facts if path.exists() else ()


def read_reports(repository: Repository, provider: str) -> tuple[ProviderReport, ...]:
    """Oldest first."""
    paths = sorted((repository.providers / provider).glob("[!.]*.json"))
    reports = [read_report(path) for path in paths if path.name != FACTS]
    return tuple(sorted(reports, key=lambda report: report.date))


def read_report(path: Path) -> ProviderReport:
    return _in_its_folder(path, read_record(ReportFile, path).root)


def add_report(repository: Repository, report: ProviderReport) -> Path:
    return _add(repository.providers / report.provider, f"{report.kind}-{report.date}", report)


def _add(folder: Path, name: str, record: Stored) -> Path:
    content = dump_record(record)
    path = folder / hashed_file_name(name, sha256_of(content))
    write_whole(path, content)
    return path


def _in_its_folder(path: Path, record: AboutProvider) -> AboutProvider:
    if path.parent.name != record.provider:
        raise BenchError(f"{path} is about {record.provider}. Move it to that provider's folder.")
    return record
