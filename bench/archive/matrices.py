"""A matrix: studies that were planned together. It has no file, since each member's plan names them all."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.archive.records import StudyEntry, find_study, read_studies
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.study import MatrixLink, hash_of_members


@dataclass(frozen=True)
class Plans:
    """What a command means by a name: one study, or the members of a matrix."""

    name: str
    members: tuple[StudyEntry, ...]
    """Those whose plan is here, in the planned order."""
    link: MatrixLink | None = None
    """None for one study, even of a matrix."""

    @property
    def is_matrix(self) -> bool:
        return self.link is not None

    @property
    def missing(self) -> list[str]:
        present = {entry.spec.name for entry in self.members}
        return [name for name in self.link.members if name not in present] if self.link else []

    @property
    def is_whole(self) -> bool:
        sha256 = hash_of_members(entry.spec for entry in self.members)
        return not self.link or (not self.missing and sha256 == self.link.sha256)

    def require_whole(self) -> None:
        if not self.is_whole:
            fault = f"lacks {', '.join(self.missing)}" if self.missing else "has a plan that was replaced"
            raise BenchError(
                f"The matrix {self.name} {fault}. Its members stay together, whatever their results: "
                "restore what was planned."
            )


def matrices_of(studies: Mapping[str, StudyEntry]) -> dict[str, Plans]:
    """By name, in the order of `studies`."""
    links = {e.matrix: e.spec.matrix for e in studies.values() if e.matrix and e.spec.matrix}
    matrices = {}
    for name, link in links.items():
        own = [entry for entry in studies.values() if entry.matrix == name]
        ordered = [entry for member in link.members for entry in own if entry.spec.name == member]
        matrices[name] = Plans(name, tuple(ordered), link)
    return matrices


def find_plans(studies: Mapping[str, StudyEntry], typed: str) -> Plans:
    if matrix := matrices_of(studies).get(typed.strip().lower()):
        matrix.require_whole()
        return matrix
    entry = find_study(studies, typed)
    return Plans(entry.name, (entry,))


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
