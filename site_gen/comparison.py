"""The comparison page of each study that has conditions or was planned from another."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bench.archive.conditions import read_planned
from bench.archive.repository import Repository
from bench.model.condition import BASELINE, Condition
from bench.model.errors import BenchError
from bench.results.collection import Results, StudyResults
from bench.results.comparison import wording
from bench.results.comparison.compare import Comparison, Incomparable, compare_arms, planned_pairs
from bench.results.comparison.measures import Contrast
from bench.results.outcomes import result_of
from bench.results.setting import sentence_of
from site_gen.sharing import study_title
from site_gen.writer import Writer

WIDEST_RATIO = 4
"""A drawing of medians runs from this many times as much to as little."""


class StudyComparison(NamedTuple):
    """One comparison on a study's page."""

    anchor: str
    question: str
    answer: str
    baseline_label: str
    candidate_label: str
    comparison: Comparison
    condition: Condition | None
    """The help that was tested; None if there was none, or its folder has changed since."""


def write_comparisons(writer: Writer, results: Results) -> dict[str, list[StudyComparison]]:
    """Returns each study's sections, which `comparison_teaser.html` reads from the global `comparisons`."""
    found = {}
    for name, study in results.studies.items():
        found[name] = sections = list(_sections(writer.repository, results, study))
        if sections:
            writer.page(
                f"studies/{name}/comparison",
                f"{study_title(study)}: comparison",
                "comparison.html",
                f"{sections[0].question} {sections[0].answer} {sentence_of(study)}",
                study=study,
                sections=sections,
                wording=wording,
                result_of=result_of,
                position=_position,
                widest_ratio=WIDEST_RATIO,
            )
    return found


def _sections(repository: Repository, results: Results, study: StudyResults) -> Iterator[StudyComparison]:
    for baseline, candidate in planned_pairs(study.state, (each.state for each in results.studies.values())):
        # A study may be planned from another and then be given other providers.
        with suppress(Incomparable):
            comparison = compare_arms(repository.catalog, baseline, candidate)
            answer = wording.headline(comparison, lambda name: study.titles[name])
            name = candidate.condition
            if baseline.study == candidate.study:
                anchor, question, labels = f"with_{name}", f"Did {name} help?", ("No help", f"With {name}")
            else:
                anchor, labels = f"since_{name}", (baseline.study, candidate.study)
                question = f"What changed since {baseline.study}{f', with {name}' * (name != BASELINE)}?"
            tested = _tested(repository, study, name)
            yield StudyComparison(anchor, question, answer, *labels, comparison, tested)


def _tested(repository: Repository, study: StudyResults, name: str) -> Condition | None:
    ref = next((ref for ref in study.entry.spec.conditions if ref.name == name), None)
    try:
        return read_planned(repository, ref) if ref else None
    except BenchError:
        return None


def _position(contrast: Contrast, amount: float) -> str:
    """Where a change lies across a drawing. No change is in the middle, and better is always to the right."""
    if not contrast.measure.is_rate:
        amount = -math.log(min(max(amount, 1 / WIDEST_RATIO), WIDEST_RATIO), WIDEST_RATIO)
    return f"{50 + 50 * amount:.1f}%"
