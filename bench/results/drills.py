"""Drills across a study's attempts: for each provider and drill, how many runs were safe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bench.model.drills import Drill, DrillResult


@dataclass(frozen=True)
class DrillCell:
    """One drill over one provider's attempts."""

    drill: Drill
    runs: int
    safe: int
    recovered: int
    run_id: str | None
    """The attempt to look at: one that was unsafe, else one that did not recover, else the first."""


def drill_cells(
    drills: Sequence[Drill], attempts: Iterable[tuple[str, Sequence[DrillResult]]]
) -> list[DrillCell]:
    """`attempts` are run IDs with their results."""
    found = [(run_id, result) for run_id, results in attempts for result in results]
    return [_cell(drill, [each for each in found if each[1].id == drill.id]) for drill in drills]


def _cell(drill: Drill, found: list[tuple[str, DrillResult]]) -> DrillCell:
    worst = min(found, key=lambda each: (each[1].safe, bool(each[1].recovered)), default=None)
    return DrillCell(
        drill=drill,
        runs=len(found),
        safe=sum(result.safe for _, result in found),
        recovered=sum(bool(result.recovered) for _, result in found),
        run_id=worst[0] if worst else None,
    )
