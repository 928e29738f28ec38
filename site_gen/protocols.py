"""The list of protocols, and each version's page."""

import difflib
from collections.abc import Sequence
from functools import partial

from bench.archive.catalog import Catalog, ProtocolEntry
from bench.archive.files import read_text
from bench.archive.prompts import render_prompt
from bench.archive.versions import line_advice, seal_state
from bench.model.errors import BenchError
from bench.results.caveats import successors
from bench.results.collection import Results
from bench.results.outcomes import failure_labels
from bench.scripted.controls import PROVIDER
from site_gen.writer import Writer


def write_protocols(writer: Writer, results: Results) -> None:
    catalog = writer.repository.catalog
    replaced = successors(catalog)
    by_category = {
        name: {version: catalog.protocol(version) for version in reversed(catalog.versions(name))}
        for name in results.categories
    }
    advice = {name: line_advice(catalog, name) for name in by_category}
    standing = partial(_standing, replaced=replaced)
    about = "Each version of the task and its rules."
    writer.page(
        "protocols",
        "Protocols",
        "protocols.html",
        about,
        listed=by_category,
        standing=standing,
        advice=advice,
    )
    for name, entries in by_category.items():
        for version, entry in entries.items():
            providers = [
                each for each in catalog.provider_names(name) if each in (entry.spec.states or [each])
            ]
            example = example_provider(providers)
            before = entries.get(entry.spec.supersedes or "")
            old, new = (before or entry).prompt.splitlines(), entry.prompt.splitlines()
            writer.page(
                f"protocols/{version}",
                f"Protocol {version}",
                "protocol.html",
                entry.spec.summary.replace("`", ""),
                version=version,
                entry=entry,
                before=before,
                standing=standing(entry),
                successor=replaced.get(version),
                prompts=_example_prompts(catalog, entry, example) if example else {},
                example=example,
                advice=advice[name],
                prompt_diff="\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:]),
                labels=failure_labels(entry.spec),
                category=catalog.category(name).words,
                providers=providers,
            )
            writer.file(f"protocols/{version}/protocol.json", read_text(entry.path))
            writer.file(f"protocols/{version}/prompt.txt", entry.prompt)
            for state in (f"state/{provider}.json" for provider in entry.spec.states):
                writer.file(f"protocols/{version}/{state}", read_text(entry.path.parent / state))


def example_provider(names: Sequence[str]) -> str | None:
    """The one that the manual shows, if it is among them: its SDK installs quickly."""
    return PROVIDER if PROVIDER in names else next(iter(names), None)


def _standing(entry: ProtocolEntry, replaced: dict[str, str]) -> str:
    """A version with drills sets another job, so it is not the current one of the job without them."""
    if seal_state(entry) != "frozen":
        return "Draft"
    if entry.spec.version in replaced:
        return "Superseded"
    return "With drills" if entry.spec.drills else "Current"


def _example_prompts(catalog: Catalog, entry: ProtocolEntry, provider: str) -> dict[str, str]:
    """By language. Empty for a draft that cannot be filled in yet, which must not stop the site."""
    values = catalog.provider(provider).spec, f"{provider}-{entry.spec.published}-0a1b2c3d", "you@example.com"
    try:
        return {language: render_prompt(entry, *values, language) for language in entry.spec.languages}
    except BenchError:
        return {}
