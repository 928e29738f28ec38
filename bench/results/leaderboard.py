"""A matrix's leaderboard: the only place where the results of several studies are put together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from bench.model.text import counted
from bench.results.comparison.measures import COST, TIME, TOKENS
from bench.results.intervals import Estimate, cost_per_pass, difference, mean_rate, median_of
from bench.results.ranking import rank_among
from bench.study.state import AttemptState, StudyState

if TYPE_CHECKING:
    import pandas as pd

RULE = (
    "A model's rate is the mean of its rates with each provider, job and language. "
    "A provider's rate is the mean over the models, jobs and languages.",
    "A ranking uses only the cells in which every row has counted attempts, and names those left out. "
    "A row without any counted attempt is unranked.",
    "A rate's 95% interval is Wilson's with a continuity correction, so that it holds for a mean over small "
    "cells. That makes it wider than the one on a study's page, even for the same attempts.",
    "Equal rates share a rank. Two neighbours are told apart if the 95% interval of their difference "
    "leaves out zero.",
    "Cost per pass is all that the counted attempts cost, over the passes. It is unknown if one of those "
    "costs is. Time, tokens and cost never break a tie.",
)


class CellKey(NamedTuple):
    model: str
    provider: str
    protocol: str
    language: str


@dataclass(frozen=True)
class Cell:
    """One provider's repetitions in one member of the matrix."""

    key: CellKey
    study: str
    attempts: list[AttemptState]
    """Also those that do not count."""

    @property
    def passed(self) -> int:
        return sum(attempt.passed for attempt in self.attempts)

    @property
    def counted(self) -> int:
        return sum(attempt.counts for attempt in self.attempts)


@dataclass(frozen=True)
class Standing:
    """One row of a ranking. Its figures cover the cells that the ranking uses."""

    name: str
    passed: int = 0
    counted: int = 0
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    rank: int | None = None
    cost_per_pass: Estimate | None = None
    seconds: Estimate | None = None
    """The median, as for `tokens`."""
    tokens: Estimate | None = None

    def is_ahead_of(self, other: "Standing") -> bool:
        """Whether the interval of their difference leaves out zero. Both must have a rate."""
        before, after = ([row.rate or 0, row.low or 0, row.high or 0] for row in (other, self))
        return difference(before, after)[1] > 0


@dataclass(frozen=True)
class Ranking:
    rows: list[Standing]
    """Best first, and then the unranked."""
    left_out: list[str]
    """The cells that some row lacks, each named by what tells it from the others."""

    @property
    def too_close(self) -> list[list[str]]:
        """The longest runs of neighbours of which the data cannot tell any two apart."""
        runs: list[list[Standing]] = [[]]
        for row in (row for row in self.rows if row.rate is not None):
            if ahead := [place for place, above in enumerate(runs[-1]) if above.is_ahead_of(row)]:
                runs.append(runs[-1][ahead[-1] + 1 :])
            runs[-1].append(row)
        return [[row.name for row in run] for run in runs if run[1:]]


@dataclass(frozen=True)
class Leaderboard:
    name: str
    members: Sequence[StudyState]
    cells: list[Cell]
    rankings: dict[str, Ranking]
    """By a field of CellKey. `protocol` and `language` are there only if the matrix has several."""

    @property
    def grid(self) -> dict[str, dict[str, Cell]]:
        """Each member's cells by provider, under what sets that member apart. The best model first."""
        order = [row.name for row in self.rankings["model"].rows]
        grid: dict[str, dict[str, Cell]] = {}
        for cell in sorted(self.cells, key=lambda cell: order.index(cell.key.model)):
            label = ", ".join(getattr(cell.key, by) for by in self.rankings if by != "provider")
            grid.setdefault(label, {})[cell.key.provider] = cell
        return grid

    @property
    def notes(self) -> list[str]:
        """What a reader must know before comparing the rates."""
        notes = [
            f"The rates put together the {noun} {' and '.join(sorted(row.name for row in ranking.rows))}."
            for by, noun in (("language", "languages"), ("protocol", "jobs"))
            if (ranking := self.rankings.get(by))
        ]
        if len({member.entry.spec.protocol.category_name for member in self.members}) > 1:
            notes.append("Providers of different categories did different jobs.")
        if missing := sum(member.planned - member.published for member in self.members):
            notes.append(f"It still lacks {counted(missing, 'planned attempt')}, so all of this may change.")
        return notes


def leaderboard_of(name: str, members: Sequence[StudyState]) -> Leaderboard:
    """Smoke attempts and attempts with a condition are in none of its figures."""
    import pandas as pd  # Slow to import, and most repositories have no matrix.

    cells = []
    for member in members:
        plan = member.entry.spec
        for provider in plan.providers:
            key = CellKey(plan.model_label, provider.name, plan.protocol.version, plan.language)
            cells.append(Cell(key, member.entry.name, member.baseline.only(provider.name).attempts))
    counting = [(*cell.key, *_measures(each)) for cell in cells for each in cell.attempts if each.counts]
    frame = pd.DataFrame(counting, columns=[*CellKey._fields, "passed", "cost", "seconds", "tokens"])
    keys = pd.DataFrame([cell.key for cell in cells])
    ranked_by = [by for by in CellKey._fields if by in ("model", "provider") or keys[by].nunique() > 1]
    return Leaderboard(name, members, cells, {by: _ranking(frame, keys, by) for by in ranked_by})


def _measures(state: AttemptState) -> tuple[bool, float | None, float | None, float | None]:
    return state.passed, COST.of(state), TIME.of(state), TOKENS.of(state)


def _ranking(attempts: "pd.DataFrame", keys: "pd.DataFrame", by: str) -> Ranking:
    """`attempts` are those that count, and `keys` those of every planned cell."""
    across = [field for field in CellKey._fields if field != by]
    # A row that has nothing must not empty the ranking, and none is asked for a cell that it was not given.
    expected = keys[keys[by].isin(attempts[by])].groupby(across).size().rename("expected")
    present = attempts.groupby(across)[by].transform("nunique")
    used = attempts[present == attempts.join(expected, on=across)["expected"]]
    rated = {str(name): _standing(str(name), own, across) for name, own in used.groupby(by)}
    rows = sorted(rated.values(), key=lambda row: -(row.rate or 0.0))
    if len(rows) > 1:
        rows = [replace(row, rank=rank_among(row.rate, [each.rate for each in rows])) for row in rows]
    rows += [Standing(name) for name in sorted(set(keys[by]) - set(rated))]
    telling = [field for field in across if keys[field].nunique() > 1] or across[:1]
    planned, kept = (set(each[telling].itertuples(index=False, name=None)) for each in (keys, used))
    return Ranking(rows, [", ".join(cell) for cell in sorted(planned - kept)])


def _standing(name: str, attempts: "pd.DataFrame", across: list[str]) -> Standing:
    cells = attempts.groupby(across)["passed"].agg(["sum", "size"])
    passed, costs = int(cells["sum"].sum()), attempts["cost"]
    return Standing(
        name,
        passed,
        len(attempts),
        *mean_rate(cells.to_numpy(dtype=int).tolist()),
        cost_per_pass=cost_per_pass(costs.tolist(), passed) if passed and costs.notna().all() else None,
        seconds=median_of(attempts["seconds"].dropna().tolist()),
        tokens=median_of(attempts["tokens"].dropna().tolist()),
    )


def as_document(board: Leaderboard) -> dict[str, Any]:
    """For `bench leaderboard --json` and the site's `leaderboard.json`."""
    plan = board.members[0].entry.spec
    return {
        "name": board.name,
        "mode": plan.mode,
        "own_server": plan.own_server,
        **{f"{by}s": [_row_document(row) for row in each.rows] for by, each in board.rankings.items()},
        "cells": [_cell_document(cell) for cell in board.cells],
        "left_out": {f"{by}s": each.left_out for by, each in board.rankings.items()},
        "too_close": {f"{by}s": each.too_close for by, each in board.rankings.items()},
        "notes": board.notes,
    }


def _row_document(row: Standing) -> dict[str, Any]:
    document = {
        name: getattr(row, name) for name in ("name", "rank", "passed", "counted", "rate", "low", "high")
    }
    estimates = {
        "cost_per_pass_usd": row.cost_per_pass,
        "median_seconds": row.seconds,
        "median_tokens": row.tokens,
    }
    for name, estimate in estimates.items():
        document |= zip((name, f"{name}_low", f"{name}_high"), estimate or (None,) * 3, strict=True)
    return document


def _cell_document(cell: Cell) -> dict[str, Any]:
    rate = cell.passed / cell.counted if cell.counted else None
    figures = {"study": cell.study, "passed": cell.passed, "counted": cell.counted, "rate": rate}
    return cell.key._asdict() | figures | {"run_ids": [attempt.run_id for attempt in cell.attempts]}
