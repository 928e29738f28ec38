"""What leaves the site: a study in a sentence, its citation, the feed, the sitemap and the badges."""

import hashlib
import heapq
import re
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from bench.languages import LANGUAGES
from bench.model.text import one_line, percent
from bench.results.collection import MatrixResults, ProviderResults, Results, StudyResults
from bench.results.setting import sentence_of
from site_gen.formats import day
from site_gen.writer import Writer

NOT_SEPARATED = "This study does not separate the providers: their intervals all overlap."
FEED_ENTRIES = 50


class Citation(NamedTuple):
    text: str
    bibtex: str


class Badge(NamedTuple):
    text: str
    markdown: str | None
    """To embed it; None without the site's address."""


def study_title(study: StudyResults) -> str:
    kind = {"live": "Study", "lab": "Lab study", "rehearsal": "Rehearsed study"}[study.mode]
    return f"{kind} {study.name}" + " (own server)" * study.own_server


def agent_of(study: StudyResults) -> str:
    return f"{study.entry.spec.agent} in {languages_of([study])}"


def languages_of(studies: Sequence[StudyResults]) -> str:
    return " and ".join(dict.fromkeys(LANGUAGES[study.entry.spec.language].title for study in studies))


def headline(study: StudyResults) -> str:
    """Who did best in a ranked study. It names all who share the first rank."""
    ranked = [placing for placing in study.placings if placing.rate is not None]
    leaders = ranked if len(ranked) == 1 else [placing for placing in ranked if placing.rank == 1]
    if not leaders:
        return "No provider passed." if ranked else "No provider has enough counted attempts for a rank."
    first, names = leaders[0], [study.titles[placing.provider] for placing in leaders]
    if len(leaders) == 1:
        verb = "passed" if len(ranked) == 1 else "has the highest rate, with"
        return f"{names[0]} {verb} {first.passes} of {first.counted}."
    rate = percent(first.passes / first.counted)
    if len(leaders) == len(ranked):
        return f"{'Both' if len(ranked) == 2 else f'All {len(ranked)}'} ranked providers tie, at {rate}."
    return f"{', '.join(names[:-1])} and {names[-1]} tie for first, at {rate}."


def describe(study: StudyResults) -> str:
    """For a page's description and the feed. It holds no text from a bundle or a plan, but for names."""
    sentences = [f"{study_title(study)}, with {agent_of(study)}.", sentence_of(study)]
    sentences.append(headline(study) if study.ranked else "It is not ranked.")
    sentences += [NOT_SEPARATED] * study.overlaps
    sentences += ["The model ran at the operator's own endpoint."] * study.entry.spec.own_endpoint
    sentences += ["Another model answered than was planned."] * bool(study.other_models)
    return " ".join([*sentences, _declared([study])])


def describe_matrix(matrix: MatrixResults) -> str:
    """It names no model, since a model's ID is a plan's free text."""
    about = f"Leaderboard {matrix.name}: models and providers, in {languages_of(matrix.members)}."
    return f"{about} {sentence_of(matrix.members[0])} {_declared(matrix.members)}"


def trust(*studies: StudyResults) -> str:
    """On whose word they rest, for a picture."""
    affiliations = "; ".join(dict.fromkeys(study.entry.spec.affiliation for study in studies))
    return f"{_provenance(studies)}, affiliation: {one_line(affiliations, 40)}"


def _declared(studies: Sequence[StudyResults]) -> str:
    has_one = any(study.entry.spec.affiliation.casefold() != "none" for study in studies)
    return (
        f"{_provenance(studies).capitalize()}. The operator declares {'an' if has_one else 'no'} affiliation."
    )


def _provenance(studies: Sequence[StudyResults]) -> str:
    return "attested" if all(study.attested_by for study in studies) else "self-reported"


def last_day(study: StudyResults) -> datetime:
    """When its last attempt ended, or else when it was planned."""
    return max([study.entry.spec.planned_at, *(each.attempt.ended_at for each in study.state.summaries)])


def citation(writer: Writer, study: StudyResults) -> Citation:
    spec, when = study.entry.spec, last_day(study).astimezone(UTC)
    simulated = "" if study.mode == "live" or study.own_server else " (simulated providers)"
    title = f"{study_title(study)}{simulated}: {agent_of(study)} under protocol {spec.protocol.version}"
    url = writer.base and writer.address(f"studies/{study.name}/index.html")
    note = f"{_provenance([study]).capitalize()}. Plan SHA-256 {study.entry.sha256}"
    name = one_line(writer.site.name)
    fields = {"author": f"{{{_tex(name)}}}", "title": f"{{{title}}}", "year": when.year}
    fields |= {"date": when.date(), "url": url.replace("{", "%7B").replace("}", "%7D"), "note": note}
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
    text = f"{name} ({when.year}). {title}. {day(when)}. {note}. {url}"
    return Citation(text.strip(), f"@misc{{{study.name}-{study.entry.sha256[:8]},\n{lines}}}\n")


def write_feed(writer: Writer, results: Results, since: datetime) -> None:
    """A study enters it with its first published attempt. `since` dates a feed that has none."""
    published = (study for study in results.studies.values() if study.attempts)
    entries = [
        (uuid.UUID(study.entry.sha256[:32]).urn, _changed(study), study)
        for study in heapq.nlargest(FEED_ENTRIES, published, key=_changed)
    ]
    feed_id = writer.base or uuid.UUID(hashlib.sha256(writer.site.name.encode()).hexdigest()[:32]).urn
    writer.file(
        "feed.xml", writer.render("feed.xml", id=feed_id, base=writer.base, since=since, entries=entries)
    )


def write_badge(writer: Writer, provider: ProviderResults) -> Badge | None:
    """From the newest live study in which the provider has a rate. Without one there is no badge."""
    found = (pair for pair in provider.placings if pair[0].mode == "live" and pair[1].rate is not None)
    if not (newest := next(found, None)):
        return None
    study, placing = newest
    left = one_line(writer.site.name, 40)
    right = f"{provider.spec.title}: {placing.passes} of {placing.counted} passed"
    right += f" · {study.name}, {languages_of([study])}, {day(last_day(study))} · {trust(study)}"
    path = f"providers/{placing.provider}/badge.svg"
    widths = {"left_width": round(len(left) * 6.5) + 12, "right_width": round(len(right) * 6.2) + 12}
    writer.file(path, writer.render("badge.svg", left=left, right=right, **widths))
    page = writer.address(f"providers/{placing.provider}/index.html")
    markdown = f"[![Benchmark result]({writer.address(path)})]({page})" if writer.base else None
    return Badge(f"{left}: {right}", markdown)


def _changed(study: StudyResults) -> datetime:
    notes = (note.at for listing in study.attempts for note in listing.state.notes)
    return max([last_day(study), *notes]).astimezone(UTC).replace(microsecond=0)


def _tex(text: str) -> str:
    return re.sub(r"[&%$#_]", r"\\\g<0>", re.sub(r"[\\{}~^]", " ", text))
