"""Writes every page that is made from data."""

import difflib
import json
from collections.abc import Iterable

from bench.archive.files import read_record, read_text
from bench.archive.records import read_studies
from bench.archive.repository import Repository
from bench.archive.versions import seal_state
from bench.model.controls import ControlTable
from bench.results.caveats import Caveat, successors
from bench.results.collection import Results, featured_study, gather
from bench.results.exports import SCHEMAS, as_csv, as_json, export_of, schema_of
from bench.results.rows import Listing, read_attempts
from site_gen.attempt_page import write_attempt
from site_gen.writer import Writer

PAGE_SIZE = 100


def write_pages(repository: Repository, writer: Writer, *, demo: bool) -> None:
    catalog = repository.catalog
    titles = {name: catalog.provider(name).spec.title for name in catalog.provider_names()}
    writer.templates.globals.update(demo=demo, titles=titles, by_caveat=_by_caveat)
    studies = read_studies(repository)
    listings = []
    for listing, opened in read_attempts(repository, studies):
        write_attempt(repository, writer, listing, opened)
        listings.append(listing)
    results = gather(repository, studies, listings, demo=demo)

    featured = featured_study(results, repository.settings.site.featured_study)
    writer.page("index.html", "Results", "home.html", results=results, study=featured)
    writer.page("studies/index.html", "Studies", "studies.html", results=results)
    for name, study in results.studies.items():
        writer.page(f"studies/{name}/index.html", f"Study {name}", "study.html", results=results, study=study)
        writer.file(f"studies/{name}/study.json", study.entry.path.read_bytes())
    writer.page("providers/index.html", "Providers", "providers.html", results=results)
    for name, provider in results.providers.items():
        writer.page(f"providers/{name}/index.html", titles[name], "provider.html", provider=provider)
    _write_attempt_list(writer, results)
    _write_protocols(repository, writer, results)
    _write_controls(repository, writer)
    _write_data(writer, results)


def _by_caveat(listings: Iterable[Listing]) -> dict[Caveat, list[str]]:
    concerned: dict[Caveat, list[str]] = {}
    for listing in listings:
        for caveat in listing.caveats:
            concerned.setdefault(caveat, []).append(listing.row.run_id)
    return concerned


def _write_attempt_list(writer: Writer, results: Results) -> None:
    listings = list(results.attempts.values())
    rows = [writer.render("attempt_row.html", root="..", row=listing.row) for listing in listings]
    starts = range(0, max(len(rows), 1), PAGE_SIZE)
    names = ["index.html", *(f"page-{number}.html" for number in range(2, len(starts) + 1))]
    for number, start in enumerate(starts, 1):
        writer.page(
            f"attempts/{names[number - 1]}",
            "Attempts" if number == 1 else f"Attempts, page {number}",
            "attempts.html",
            rows=rows[start : start + PAGE_SIZE],
            total=len(rows),
            page_size=PAGE_SIZE,
            number=number,
            names=names,
        )
    # A script and not JSON, which a page opened from disk may not fetch.
    writer.file("attempts/rows.js", f"window.attemptRows = {json.dumps(rows)};\n")


def _write_protocols(repository: Repository, writer: Writer, results: Results) -> None:
    catalog = repository.catalog
    entries = {version: catalog.protocol(version) for version in reversed(catalog.versions())}
    common = {
        "results": results,
        "frozen": {version for version, entry in entries.items() if seal_state(entry) == "frozen"},
        "successors": successors(catalog),
    }
    writer.page("protocols/index.html", "Protocols", "protocols.html", entries=entries, **common)
    for version, entry in entries.items():
        before = entries.get(entry.spec.supersedes or "")
        lines = difflib.unified_diff(
            (before or entry).prompt.splitlines(), entry.prompt.splitlines(), lineterm=""
        )
        writer.page(
            f"protocols/{version}/index.html",
            f"Protocol {version}",
            "protocol.html",
            entry=entry,
            before=before,
            prompt_diff="\n".join(list(lines)[2:]),
            **common,
        )
        writer.file(f"protocols/{version}/protocol.json", read_text(entry.path))
        writer.file(f"protocols/{version}/prompt.txt", entry.prompt)
    for name in catalog.provider_names():
        for revision in catalog.revisions(name):
            writer.file(f"providers/{name}/{revision}.json", read_text(catalog.provider(name, revision).path))


def _write_controls(repository: Repository, writer: Writer) -> None:
    controls = read_record(ControlTable, repository.controls).results if repository.controls.exists() else ()
    versions = repository.catalog.versions()
    writer.page("controls/index.html", "Controls", "controls.html", controls=controls, versions=versions)
    if controls:
        writer.file("controls/controls.json", read_text(repository.controls))


def _write_data(writer: Writer, results: Results) -> None:
    export = export_of(results)
    writer.file("data/results.json", as_json(export))
    for table in ("attempts", "rankings"):
        writer.file(f"data/{table}.csv", as_csv(export, table))
    for name, (model, _) in SCHEMAS.items():
        writer.file(f"data/schemas/{name}.json", schema_of(model))
    writer.page("data/index.html", "Data", "data.html", export=export, schemas=SCHEMAS)
