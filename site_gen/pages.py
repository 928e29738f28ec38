"""Writes every page that is made from data."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, time
from functools import partial

from bench.archive.catalog import job_of
from bench.archive.files import read_text
from bench.languages import LANGUAGES
from bench.model.condition import BASELINE
from bench.model.errors import BenchError
from bench.model.field_docs import field_docs
from bench.model.text import one_line
from bench.results.caveats import Caveat
from bench.results.collection import Results, StudyResults, featured_study, read_results
from bench.results.exports import SCHEMAS, TABLES, as_csv, as_json, export_of, schema_of
from bench.results.findings.recurring import findings_of
from bench.results.outcomes import RESULTS
from bench.results.rows import Listing
from bench.results.setting import against, sentence_of
from site_gen import sharing
from site_gen.attempt_page import write_attempts
from site_gen.card import Card, draw_card, matrix_card, study_card
from site_gen.comparison import write_comparisons
from site_gen.controls import write_controls
from site_gen.downloads import newest
from site_gen.drills import drill_rows
from site_gen.findings import write_findings
from site_gen.leaderboard import leader, write_leaderboards
from site_gen.protocols import example_provider, write_protocols
from site_gen.writer import PLAIN_CARD, Writer
from site_gen.written import WrittenPages, source_of

PAGE_SIZE = 100


def write_pages(writer: Writer, written: WrittenPages, *, rank_rehearsals: bool) -> None:
    """With `rank_rehearsals`, rehearsed studies are ranked too."""
    repository, catalog = writer.repository, writer.repository.catalog
    titles = {name: catalog.provider(name).spec.title for name in catalog.all_provider_names()}
    categories = {name: catalog.category(name) for name in catalog.categories()}
    if not catalog.all_versions():
        raise BenchError(f"{catalog.root} holds no protocols. `bench init` lays them down.")
    writer.templates.globals.update(
        rank_rehearsals=rank_rehearsals,
        titles=titles,
        categories={name: category.words for name, category in categories.items()},
        category_titles={name: category.title for name, category in categories.items()},
        sentence_of=sentence_of,
        against=against,
        findings_of=findings_of,
        languages=LANGUAGES,
        manual=written.address,
        articles=written.articles,
        drill_rows=partial(drill_rows, repository),
        by_caveat=_by_caveat,
        result_labels=RESULTS,
        result_columns=_result_columns,
        headline=sharing.headline,
        describe=sharing.describe,
        study_title=sharing.study_title,
        leader=leader,
    )
    visit = partial(write_attempts, writer, recent=newest(repository.run_ids()))
    results = read_results(repository, visit, rank_rehearsals=rank_rehearsals)
    writer.templates.globals["results"] = results
    writer.templates.globals["comparisons"] = write_comparisons(writer, results)
    write_leaderboards(writer, results)
    _write_rankings(writer, results)
    _write_studies(writer, results)
    _write_providers(writer, results)
    write_findings(writer, results, with_rehearsals=rank_rehearsals)
    _write_attempt_list(writer, results)
    write_protocols(writer, results)
    write_controls(writer)
    _write_data(writer, results)
    _write_how_to_run(writer)
    first_published = min(catalog.protocol(version).spec.published for version in catalog.all_versions())
    sharing.write_feed(writer, results, datetime.combine(first_published, time(), UTC))
    addresses = map(writer.address, {*(page.path for page in writer.pages), *written.urls.values()})
    writer.file("sitemap.xml", writer.render("sitemap.xml", addresses=sorted(addresses)))


def _by_caveat(listings: Iterable[Listing]) -> dict[Caveat, list[str]]:
    concerned: dict[Caveat, list[str]] = {}
    for listing in listings:
        for caveat in listing.caveats:
            concerned.setdefault(caveat, []).append(listing.row.run_id)
    return concerned


def _result_columns(listings: Iterable[Listing]) -> dict[str, str]:
    """Passed, failed, and each other result that a ranking of these attempts has."""
    found = {each.row.result for each in listings if not each.row.smoke and each.row.condition is None}
    return {name: label for name, label in RESULTS.items() if name in {"passed", "failed", *found}}


def _write_rankings(writer: Writer, results: Results) -> None:
    """The home page, and a page for each category."""
    site = writer.site
    featured = {name: featured_study(results, site.featured_study, name) for name in results.categories}
    first = featured_study(results, site.featured_study)
    attempts = Counter(listing.row.category for listing in results.attempts.values())
    home = first.category if first else max(results.categories, key=lambda name: attempts[name])
    title = site.title or results.categories[home].question
    writer.file("card.png", draw_card(site.name, title, _shared(results, first)[2]))
    if not (writer.folder / PLAIN_CARD).exists():  # The editor's own, from docs/.
        writer.file(PLAIN_CARD, draw_card(site.name, title, None))
    for name, shown in results.categories.items():
        question, (about, card, _) = shown.question, _shared(results, featured[name])
        common = {"shown": shown, "featured": featured}
        if name == home:
            intro = one_line(site.introduction) if site.introduction else f"{question} {about}"
            writer.page("", title, "home.html", intro, "card.png", is_home=True, **common)
        writer.page(f"categories/{name}", question, "home.html", about, card, is_home=False, **common)


def _shared(results: Results, study: StudyResults | None) -> tuple[str, str, Card | None]:
    """The description, and the card's path and content, of a featured study or else of its matrix."""
    if matrix := results.matrix_of(study):
        return sharing.describe_matrix(matrix), f"leaderboards/{matrix.name}/card.png", matrix_card(matrix)
    if study is None:
        return "No study is ranked yet.", PLAIN_CARD, None
    return sharing.describe(study), f"studies/{study.name}/card.png", study_card(study)


def _write_studies(writer: Writer, results: Results) -> None:
    writer.page("studies", "Studies", "studies.html", "Every published study, with its plan and ranking.")
    for name, study in results.studies.items():
        folder, citation = f"studies/{name}", sharing.citation(writer, study)
        title, about, card = sharing.study_title(study), sharing.describe(study), f"{folder}/card.png"
        writer.page(folder, title, "study.html", about, card, study=study, citation=citation)
        writer.file(f"{folder}/study.json", study.entry.path.read_bytes())
        writer.file(f"{folder}/citation.bib", citation.bibtex)
        question = results.categories[study.category].question
        writer.file(card, draw_card(writer.site.name, question, study_card(study)))


def _write_providers(writer: Writer, results: Results) -> None:
    writer.page("providers", "Providers", "providers.html", "What evidence there is about each provider.")
    for name, provider in results.providers.items():
        title, badge = provider.spec.title, sharing.write_badge(writer, provider)
        about = f"How coding agents fare with {title}'s API."
        about += f" Status: {provider.status.run_status.lower()}."
        writer.page(f"providers/{name}", title, "provider.html", about, provider=provider, badge=badge)
        for revision in writer.repository.catalog.revisions(name):
            path = writer.repository.catalog.provider(name, revision).path
            writer.file(f"providers/{name}/{revision}.json", read_text(path))


def _write_attempt_list(writer: Writer, results: Results) -> None:
    listings = results.attempts.values()
    rows = [writer.render("attempt_row.html", root="..", listing=listing) for listing in listings]
    starts = range(0, max(len(rows), 1), PAGE_SIZE)
    names = ["index.html", *(f"page-{number}.html" for number in range(2, len(starts) + 1))]
    conditions = [BASELINE, *sorted({each.row.condition for each in listings if each.row.condition})]
    for number, start in enumerate(starts, 1):
        writer.page(
            f"attempts/{names[number - 1]}",
            "Attempts" if number == 1 else f"Attempts, page {number}",
            "attempts.html",
            "Every published attempt, whatever its outcome.",
            rows=rows[start : start + PAGE_SIZE],
            total=len(rows),
            page_size=PAGE_SIZE,
            number=number,
            names=names,
            outcomes=RESULTS | {"harness-error": "Any harness error"},
            versions=writer.repository.catalog.all_versions(),
            conditions=conditions,
            language_titles={name: language.title for name, language in LANGUAGES.items()},
            model_names=sorted({each.row.model_name for each in listings if each.row.model_name}),
        )
    # A script and not JSON, which a page opened from disk may not fetch.
    writer.file("attempts/rows.js", f"window.attemptRows = {json.dumps(rows)};\n")


def _write_data(writer: Writer, results: Results) -> None:
    export = export_of(results)
    writer.file("data/results.json", as_json(export))
    for table in TABLES:
        writer.file(f"data/{table}.csv", as_csv(export, table))
    for name, (model, _) in SCHEMAS.items():
        writer.file(f"data/schemas/{name}.json", schema_of(model))
    writer.page(
        "data",
        "Data",
        "data.html",
        "The results as CSV and JSON, with the ranking rule and the meaning of each column.",
        export=export,
        schemas=SCHEMAS,
        columns={table: field_docs(row) for table, row in TABLES.items()},
        attestation_required=writer.repository.settings.attestation.required,
    )


def _write_how_to_run(writer: Writer) -> None:
    about = "How to get and install bench, check the results, make an attempt and send in a study."
    catalog = writer.repository.catalog
    specs = [catalog.protocol(version).spec for version in catalog.all_versions()]
    # A guarded job can be tried with no server, so it is the example wherever there is one.
    spec = min(specs, key=lambda spec: spec.is_open)
    provider = example_provider(list(spec.states or catalog.provider_names(spec.category_name)))
    job, source = job_of(spec.version) if spec.is_open else None, source_of(writer.repository)
    writer.page("run", "Run it yourself", "run.html", about, source=source, provider=provider, job=job)
