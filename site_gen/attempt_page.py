"""An attempt's page and its downloads. Long texts are previews, so that thousands of attempts fit a site."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from isal import igzip

from bench.archive.bundles import MANIFEST, read_manifest
from bench.archive.repository import Repository
from bench.model.attempt import Attempt
from bench.model.bundle import Contents, ManifestEntry
from bench.model.exchange import Exchange
from bench.model.parsing import parse_json
from bench.model.study import replacement_id
from bench.model.text import clip, one_line
from bench.model.trace import Event
from bench.model.workspace import WorkspaceFile
from bench.results.rows import Listing, Opened
from bench.results.stumbles import step_during
from bench.wire.reply import read_reply
from site_gen.writer import Writer

COMPRESS_FROM = 16_000
"""Smaller files are served as they are, so that a browser opens them."""
TRACE_CHARACTERS = 40_000
DIFF_CHARACTERS = 60_000
FILE_CHARACTERS = 20_000


class Milestone(NamedTuple):
    seconds: float
    what: str
    anchor: str


def write_attempt(repository: Repository, writer: Writer, listing: Listing, opened: Opened | None) -> None:
    run_id = listing.row.run_id
    source, page = repository.runs / run_id, f"attempts/{run_id}/index.html"
    manifest = opened.bundle.manifest if opened else read_manifest(source)[0]
    itself = ManifestEntry(
        path=MANIFEST, size=(source / MANIFEST).stat().st_size, sha256=listing.row.manifest_sha256
    )
    entries = [itself, *manifest.files] if opened else [itself]
    address = repository.settings.site.repository
    home = address and address.rstrip("/").removesuffix(".git")
    replacement = replacement_id(run_id)
    common = {
        "listing": listing,
        "row": listing.row,
        "downloads": {entry.path: (entry, _publish(writer, source, entry)) for entry in entries},
        "in_repository": home and f"{home}/tree/HEAD/data/runs/{run_id}",
        "dispute": home and f"{home}/issues/new?{_dispute_query(listing)}",
        "replacement": replacement if (repository.runs / replacement).exists() else None,
    }
    if opened is None:
        writer.page(page, run_id, "purged.html", manifest=manifest, **common)
    else:
        writer.page(page, run_id, "attempt.html", **common, **_evidence(repository, listing, opened))


def _publish(writer: Writer, source: Path, entry: ManifestEntry) -> str | None:
    """The name that a bundle's file is served under. Raw evidence is never served as HTML."""
    large = entry.size >= COMPRESS_FROM
    if large and entry.path == "trace.json":
        return None  # It repeats stdout.txt, and would take a third of the site's room.
    content = (source / entry.path).read_bytes()
    if large:
        # With zlib, compressing is the largest single cost of a build.
        name, content = f"{entry.path}.gz", igzip.compress(content, compresslevel=1, mtime=0)
    else:
        name = entry.path if entry.path.endswith((".json", ".txt")) else f"{entry.path}.txt"
    writer.file(f"attempts/{source.name}/{name}", content)
    return name


def _evidence(repository: Repository, listing: Listing, opened: Opened) -> dict[str, object]:
    contents = opened.bundle.contents
    attempt = opened.bundle.attempt
    gateway, workspace = contents.evidence.gateway, contents.evidence.workspace
    protocol = repository.catalog.protocol(attempt.protocol.version).spec
    preview = min(max(TRACE_CHARACTERS // max(len(contents.trace.events), 1), 300), 2000)
    during = {exchange.number: step_during(contents, exchange) for exchange in gateway.exchanges}
    moments = _moments(contents, listing)
    times = [moment.seconds for moment in moments] + [exchange.seconds for exchange in gateway.exchanges]
    times += [event.seconds or 0 for event in contents.trace.events]
    sends = gateway.sends
    return {
        "attempt": attempt,
        "contents": contents,
        "gateway": gateway,
        "workspace": workspace,
        "verdict": opened.verdict,
        "protocol": protocol,
        "replies": {
            s.number: read_reply(opened.provider, s.reply, s.reading.route) for s in sends if s.reply
        },
        "during": during,
        "sending": {step.step: send.number for send in reversed(sends) if (step := during[send.number])},
        "steps": [(event, _arguments(event, preview)) for event in contents.trace.events],
        "preview": preview,
        "last_words": next((e for e in reversed(contents.trace.events) if e.kind == "message"), None),
        "moments": moments,
        "span": max([1.0, *times]),
        "diffs": _diffs(workspace.files),
        "repeat": _repeat_command(attempt),
    }


def _arguments(event: Event, limit: int) -> list[tuple[str, str]]:
    """A tool's arguments as people read them: a file's text with its line breaks, not as JSON."""
    if not event.arguments:
        return [("target", clip(event.target, limit))] if event.target else []
    try:
        arguments = parse_json(event.arguments)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict) or len(arguments) > 12:
        return [("arguments", clip(event.arguments, limit))]
    return [
        (one_line(name, 60), clip(value if isinstance(value, str) else json.dumps(value), limit))
        for name, value in arguments.items()
    ]


def _moments(contents: Contents, listing: Listing) -> list[Milestone]:
    attempt, stumbles = contents.evidence.attempt, listing.stumbles
    assert stumbles
    firsts = {
        "First search": stumbles.searches and stumbles.searches.anchor,
        "First page fetched": stumbles.fetches and stumbles.fetches.anchor,
        "SDK installed": stumbles.client_anchor,
        "First tool error": stumbles.tool_errors and stumbles.tool_errors.anchor,
    }
    times = {f"step-{e.step}": e.seconds for e in contents.trace.events if e.seconds is not None}
    moments = [Milestone(times[at], what, at) for what, at in firsts.items() if at and at in times]
    exchanges = contents.evidence.gateway.exchanges
    moments += [Milestone(x.seconds, _request(x), f"exchange-{x.number}") for x in exchanges if x.is_send][:5]
    moments += [
        Milestone((help.at - attempt.started_at).total_seconds(), "Human help", "interventions")
        for help in attempt.interventions
    ]
    if attempt.coding_seconds is not None:
        endings = {"exited": "Agent ended", "timeout": "Time ran out", "out-of-memory": "Memory ran out"}
        moments.append(
            Milestone(attempt.coding_seconds, endings.get(attempt.ending.how, "Stopped"), "counts")
        )
    return sorted(moments, key=lambda moment: moment.seconds)


def _request(send: Exchange) -> str:
    if send.refusal:
        return "Send refused by the gateway"
    return f"Send answered {send.reply.status}" if send.reply else "Send without a reply"


def _diffs(files: tuple[WorkspaceFile, ...]) -> list[tuple[WorkspaceFile, str | None]]:
    """Each file with as much of its diff as the page has room for. Short files come first to that room."""
    room, shown = DIFF_CHARACTERS, {}
    for file in sorted(files, key=lambda file: len(file.diff or "")):
        if file.diff and room > 0:
            shown[file] = clip(file.diff, FILE_CHARACTERS)
            room -= len(shown[file])
    return [(file, shown.get(file)) for file in files]


def _repeat_command(attempt: Attempt) -> str:
    agent = attempt.agent
    command = ["bench", "run", attempt.provider.name, "--protocol", attempt.protocol.version]
    command += ["--agent", agent.name]
    if agent.model:
        command += ["--model", agent.model]
    if agent.is_script and agent.script:
        command += ["--script", agent.script]
    if attempt.rehearsal:
        command += ["--rehearse", "--sandbox", attempt.environment.sandbox]
    return shlex.join(command)


def _dispute_query(listing: Listing) -> str:
    row = listing.row
    body = (
        f"Attempt: {row.run_id}\nManifest: {row.manifest_sha256}\n\n"
        "Which check or figure is wrong?\n\nWhich evidence shows it?\n"
    )
    return urlencode({"title": f"Dispute {row.run_id}", "body": body})
