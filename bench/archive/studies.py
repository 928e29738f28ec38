"""`data/studies/`: one file for each plan, named by the study and its hash so that two never collide."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.archive.catalog import unknown
from bench.archive.repository import Repository, write_whole
from bench.model.errors import BenchError
from bench.model.reading import dump_record, read_bytes, read_record
from bench.model.study import Study


@dataclass(frozen=True)
class StudyEntry:
    name: str
    """Unique in the repository: the study's own name, or its file's if an earlier plan has that name."""
    spec: Study
    sha256: str
    path: Path


def read_studies(repository: Repository) -> dict[str, StudyEntry]:
    """By name, oldest first."""
    return by_name(map(read_study_file, sorted(repository.studies.glob("*.json"))))


def read_study(repository: Repository, name: str) -> StudyEntry:
    return find_study(read_studies(repository), name)


def read_study_file(path: Path) -> StudyEntry:
    spec = read_record(Study, path)
    return StudyEntry(spec.name, spec, hashlib.sha256(read_bytes(path)).hexdigest(), path)


def by_name(entries: Iterable[StudyEntry]) -> dict[str, StudyEntry]:
    """The earliest plan keeps its name, which is its address on the site. A file's name is always free."""
    ordered = sorted(entries, key=lambda entry: (entry.spec.planned_at, entry.path.name))
    reserved = {entry.path.stem for entry in ordered}
    named: dict[str, StudyEntry] = {}
    for entry in ordered:
        name = entry.path.stem if entry.spec.name in named or entry.spec.name in reserved else entry.spec.name
        named[name] = replace(entry, name=name)
    return named


def find_study(studies: Mapping[str, StudyEntry], typed: str) -> StudyEntry:
    """The study that a person means by its name or its file, in any letter case."""
    name = typed.strip().lower()
    for entry in studies.values():
        if name in (entry.name, entry.path.stem) or Path(name).name == entry.path.name:
            return entry
    raise BenchError(f"{unknown('study', name, list(studies))} `bench plan NAME` fixes a new one.")


def study_file_name(name: str, sha256: str) -> str:
    return f"{name}-{sha256[:8]}.json"


def add_study(repository: Repository, study: Study) -> StudyEntry:
    content = dump_record(study)
    sha256 = hashlib.sha256(content).hexdigest()
    path = repository.studies / study_file_name(study.name, sha256)
    write_whole(path, content)
    return StudyEntry(study.name, study, sha256, path)
