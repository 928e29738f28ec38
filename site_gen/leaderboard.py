"""Each matrix's page, with its plot of pass rate against cost."""

import json
import math
from typing import NamedTuple

from bench.model.text import percent
from bench.results.collection import MatrixResults, Results
from bench.results.leaderboard import RULE, Standing, as_document
from site_gen.card import draw_card, matrix_card
from site_gen.sharing import describe_matrix
from site_gen.writer import Writer

HEIGHT = 280
"""Of the plot, in pixels. Its width follows the page, so places across it are shares."""
_LINE = 16


class Mark(NamedTuple):
    row: Standing
    x: float
    low: float
    high: float
    label_y: float


class Plot(NamedTuple):
    by_cost: bool
    """Otherwise no cost is known, and it is by time."""
    ticks: list[tuple[float, str]]
    marks: list[Mark]
    left_out: list[str]


def write_leaderboards(writer: Writer, results: Results) -> None:
    for name, matrix in results.matrices.items():
        writer.page(
            f"leaderboards/{name}",
            f"Leaderboard {name}",
            "leaderboard.html",
            describe_matrix(matrix),
            card=f"leaderboards/{name}/card.png",
            matrix=matrix,
            plot=plot_of(matrix.board.rankings["model"].rows),
            height=HEIGHT,
            rule=RULE,
        )
        picture = draw_card(writer.site.name, "Which model does the job best?", matrix_card(matrix))
        writer.file(f"leaderboards/{name}/card.png", picture)
        if not matrix.obstacles:
            document = json.dumps(as_document(matrix.board), indent=2)
            writer.file(f"leaderboards/{name}/leaderboard.json", document + "\n")


def leader(matrix: MatrixResults) -> str:
    """Which model did best, in a sentence."""
    rated = [row for row in matrix.board.rankings["model"].rows if row.rate is not None]
    if not rated:
        return "No cell has counted attempts for every model."
    rate, best = percent(rated[0].rate or 0), [row.name for row in rated if row.rank == 1]
    if not best:
        return "No model passed." if rated[1:] else f"{rated[0].name} has a rate of {rate}."
    if best[1:]:
        return f"{', '.join(best[:-1])} and {best[-1]} tie for first, at {rate}."
    doubt = "" if rated[0].is_ahead_of(rated[1]) else f", but the data cannot tell it from {rated[1].name}"
    return f"{best[0]} has the highest rate, at {rate}{doubt}."


def plot_of(rows: list[Standing]) -> Plot | None:
    by_cost = any(row.cost_per_pass for row in rows)
    placed = [(row, across) for row in rows if (across := row.cost_per_pass if by_cost else row.seconds)]
    if not (largest := max((estimate.value for _, estimate in placed), default=0)):
        return None
    # Four steps of a round size, with room to the right of the last point.
    least = largest * 1.1 / 4
    step = next(s for factor in (1, 2, 5, 10) if (s := factor * 10 ** math.floor(math.log10(least))) >= least)
    steps = math.ceil(largest * 1.1 / step)
    marks: list[Mark] = []
    for row, estimate in placed:
        x, low, high = (min((estimate.value if v is None else v) / (steps * step), 1) for v in estimate)
        # Rows come from the top down, so a label only has to keep below the one before it.
        y = max([(1 - (row.rate or 0)) * HEIGHT, *(mark.label_y + _LINE for mark in marks[-1:])])
        marks.append(Mark(row, x, low, high, y))
    unit = "{:g} s" if not by_cost else "${:.2f}" if 0.01 <= step < 1 else "${:g}"
    ticks = [(number / steps, unit.format(number * step)) for number in range(steps + 1)]
    return Plot(by_cost, ticks, marks, [row.name for row in rows if row not in (mark.row for mark in marks)])
