"""A matrix: studies that were planned together. It has no file, since each member's plan names them all."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.archive.records import StudyEntry, find_study, read_studies
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.study import MatrixLink, hash_of_members


@dataclass(frozen=True)
class Matrix:
    name: str
    link: MatrixLink
    members: tuple[StudyEntry, ...]
    """Those whose plan is here, in the planned order."""

    @property
    def missing(self) -> tuple[str, ...]:
        present = {entry.spec.name for entry in self.members}
        return tuple(name for name in self.link.members if name not in present)

    @property
    def is_whole(self) -> bool:
        return not self.missing and hash_of_members(e.spec for e in self.members) == self.link.sha256

    def require_whole(self) -> None:
        if not self.is_whole:
            fault = f"lacks {', '.join(self.missing)}" if self.missing else "has a plan that was replaced"
            raise BenchError(
                f"The matrix {self.name} {fault}. Its members stay together, whatever their results: "
                "restore what was planned."
            )


def matrices_of(studies: Mapping[str, StudyEntry]) -> dict[str, Matrix]:
    """By name, in the order of `studies`."""
    links = {e.matrix: e.spec.matrix for e in studies.values() if e.matrix and e.spec.matrix}
    matrices = {}
    for name, link in links.items():
        own = [entry for entry in studies.values() if entry.matrix == name]
        ordered = [entry for member in link.members for entry in own if entry.spec.name == member]
        matrices[name] = Matrix(name, link, tuple(ordered))
    return matrices


@dataclass(frozen=True)
class Plans:
    """What a command means by a name: one study, or all members of a matrix."""

    name: str
    members: tuple[StudyEntry, ...]
    is_matrix: bool


def find_plans(studies: Mapping[str, StudyEntry], typed: str) -> Plans:
    if matrix := matrices_of(studies).get(typed.strip().lower()):
        matrix.require_whole()
        return Plans(matrix.name, matrix.members, is_matrix=True)
    entry = find_study(studies, typed)
    return Plans(entry.name, (entry,), is_matrix=False)


def read_plans(repository: Repository, typed: str) -> Plans:
    return find_plans(read_studies(repository), typed)


def read_whole_plans(repository: Repository, typed: str) -> Plans:
    """For publishing, where one study of a matrix will not do."""
    plans = read_plans(repository, typed)
    if not plans.is_matrix and (matrix := plans.members[0].matrix):
        raise BenchError(
            f"{plans.name} is in the matrix {matrix}, which is published whole or not at all. "
            f"Give the name {matrix}."
        )
    return plans
