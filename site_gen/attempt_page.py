"""An attempt's page. Long texts are previews, so that thousands of attempts fit a site."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from bench.archive.bundles import read_manifest
from bench.judge.state import expectations
from bench.model.attempt import Redaction
from bench.model.bundle import Contents
from bench.model.exchange import Exchange
from bench.model.parsing import parse_json
from bench.model.study import replacement_id
from bench.model.text import clip, one_line
from bench.model.trace import Event
from bench.model.verdict import Verdict
from bench.model.workspace import WorkspaceFile
from bench.results.outcomes import deciding_check, failure_labels
from bench.results.rows import Listing, Opened
from bench.results.setting import against
from bench.results.stumbles import step_during
from bench.wire.reply import read_reply
from site_gen.downloads import write_downloads
from site_gen.drills import attempt_context
from site_gen.formats import terminal
from site_gen.repeat import repeat_of
from site_gen.writer import Writer

TRACE_CHARACTERS = 40_000
DIFF_CHARACTERS = 60_000
FILE_CHARACTERS = 20_000
OUTPUT_CHARACTERS = 3000
KEY_SENDS = 3

# How node:test, TAP, Vitest, Jest, Mocha and pytest start the report of a failing test.
_FAILING_TEST = re.compile(
    r"^[ \t]*(?:not ok \d|[\u2716\u2715\u00d7\u25cf] |FAIL |\d+ failing|=+ (?:FAILURES|ERRORS))", re.MULTILINE
)
_PLACES = {"test output": "tests", "second test output": "tests-bite", "stderr": "stderr"}


class Milestone(NamedTuple):
    seconds: float
    what: str
    anchor: str


def write_attempts(
    writer: Writer, attempts: list[tuple[Listing, Opened | None]], *, recent: set[str]
) -> None:
    """`recent` names the newest attempts, whose archives are served whatever their size."""
    prepared = [_prepare(writer, listing, opened, recent) for listing, opened in attempts]
    for write_page in prepared:
        write_page()


def _prepare(writer: Writer, listing: Listing, opened: Opened | None, recent: set[str]) -> Callable[[], None]:
    """Writes an attempt's downloads, and gathers what its page shows."""
    repository, row, run_id = writer.repository, listing.row, listing.row.run_id
    manifest = opened.bundle.manifest if opened else read_manifest(repository.runs / run_id)[0]
    stored = opened.bundle.files if opened else {}
    downloads, archive = write_downloads(writer, manifest, stored, recent=run_id in recent)
    address = repository.settings.site.repository
    home = address and address.rstrip("/").removesuffix(".git")
    replacement = replacement_id(run_id)
    words = repository.catalog.category(row.category).words
    common: dict[str, Any] = {
        "listing": listing,
        "row": row,
        "category": words,
        "labels": opened.labels if opened else failure_labels(),
        "downloads": downloads,
        "archive": archive,
        "in_repository": home and f"{home}/tree/HEAD/data/runs/{run_id}",
        "dispute": home and f"{home}/issues/new?{_dispute_query(listing)}",
        "replacement": replacement if (repository.runs / replacement).exists() else None,
    }
    own: dict[str, Any]
    if opened is None:
        template, own = "purged.html", {"manifest": manifest}
    else:
        template, own = "attempt.html", _evidence(writer, listing, opened, words.request.capitalize())
        own |= attempt_context(repository, listing, opened)
    kind = {"live": "A live attempt", "lab": "A lab attempt", "rehearsal": "A rehearsal", None: "An attempt"}
    provider = (opened.provider if opened else repository.catalog.provider(row.provider).spec).title
    description = (
        f"{kind[row.mode]} against {against(row, provider)}, with its evidence: {listing.result.label}."
    )
    title = f"{run_id} ({row.mode or 'purged'}{', own server' * bool(row.own_server)})"
    return partial(writer.page, f"attempts/{run_id}", title, template, description, **common, **own)


def _evidence(writer: Writer, listing: Listing, opened: Opened, noun: str) -> dict[str, Any]:
    contents = opened.bundle.contents
    attempt = opened.bundle.attempt
    gateway, workspace = contents.evidence.gateway, contents.evidence.workspace
    preview = min(max(TRACE_CHARACTERS // max(len(contents.trace.events), 1), 300), 2000)
    during = {exchange.number: step_during(contents, exchange) for exchange in gateway.exchanges}
    moments = _moments(contents, listing, noun)
    times = [moment.seconds for moment in moments] + [exchange.seconds for exchange in gateway.exchanges]
    times += [event.seconds or 0 for event in contents.trace.events]
    sends, job = gateway.sends, contents.evidence.job
    decided = deciding_check(opened.verdict)
    deciding = decided.evidence.exchange if decided else None
    runs = {"tests": workspace.tests, "tests-bite": workspace.tests_bite}
    return {
        "attempt": attempt,
        "contents": contents,
        "gateway": gateway,
        "workspace": workspace,
        "verdict": opened.verdict,
        "protocol": opened.protocol,
        "revision": opened.provider.revision,
        "replies": {
            s.number: read_reply(opened.provider, s.reply, s.reading.route) for s in sends if s.reply
        },
        "deciding": deciding,
        "key_sends": _key_sends(sends, opened.verdict, deciding),
        "during": during,
        "sending": {step.step: send.number for send in reversed(sends) if (step := during[send.number])},
        "steps": [(event, _arguments(event, preview)) for event in contents.trace.events],
        "preview": preview,
        "last_words": next((e for e in reversed(contents.trace.events) if e.kind == "message"), None),
        "moments": moments,
        "span": max([1.0, *times]),
        "diffs": _diffs(workspace.files),
        "outputs": {
            name: _test_output(writer, attempt.run_id, name, run.output) for name, run in runs.items() if run
        },
        "findings": [(finding, _anchor(finding, contents)) for finding in attempt.findings],
        "repeat": repeat_of(opened),
        "expectations": job and expectations(opened.protocol.state_for(attempt.provider.name), job),
    }


def _key_sends(sends: tuple[Exchange, ...], verdict: Verdict, deciding: int | None) -> list[Exchange]:
    """The few to show beside the agent's claim: first the one that decided, then those that checks cite."""
    cited = {check.evidence.exchange for check in verdict.checks if check.status == "fail"}
    cited |= {check.evidence.exchange for check in verdict.checks if check.id == "accepted"}
    by_weight = sorted(
        sends, key=lambda s: (s.number == deciding, s.number in cited, s.forwarded, s.number), reverse=True
    )
    return sorted(by_weight[:KEY_SENDS], key=lambda send: send.number)


def _test_output(writer: Writer, run_id: str, name: str, output: str) -> tuple[str, str | None]:
    """An excerpt that holds the first failing test and the end, and the file with all of it if it was cut."""
    text = terminal(output).strip()
    if len(text) <= OUTPUT_CHARACTERS:
        return text, None
    writer.file(f"attempts/{run_id}/{name}.txt", text.encode(errors="replace") + b"\n")
    failing = _FAILING_TEST.search(text)
    start = failing.start() if failing else 0
    before = f"[… {start:,} characters cut …]\n" if start else ""
    return before + clip(text[start:], OUTPUT_CHARACTERS), f"{name}.txt"


def _anchor(finding: Redaction, contents: Contents) -> str | None:
    """Where on the page a finding's place is shown, if it is."""
    place = finding.place
    if place == "trace":
        mark = f"[{finding.kind}]"
        steps = (e.step for e in contents.trace.events if mark in e.text or mark in (e.arguments or ""))
        return f"step-{step}" if finding.is_leak and (step := next(steps, None)) else "trace"
    if place.startswith("file "):
        paths = [f"file {file.path}" for file in contents.evidence.workspace.files]
        return f"file-{paths.index(place) + 1}" if place in paths else "files"
    if request := re.search(r"request ([0-9]+)$", place):
        shown = request[1] in (str(exchange.number) for exchange in contents.evidence.gateway.exchanges)
        return f"exchange-{request[1]}" if shown else "gateway"
    return _PLACES.get(place) if place != "stderr" or contents.stderr else None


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


def _moments(contents: Contents, listing: Listing, noun: str) -> list[Milestone]:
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
    moments += [
        Milestone(x.seconds, _request(x, noun), f"exchange-{x.number}") for x in exchanges if x.is_send
    ][:5]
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


def _request(send: Exchange, noun: str) -> str:
    if send.refusal:
        return f"{noun} refused by the gateway"
    return f"{noun} answered {send.reply.status}" if send.reply else f"{noun} without a reply"


def _diffs(files: tuple[WorkspaceFile, ...]) -> list[tuple[WorkspaceFile, str | None]]:
    """Each file with as much of its diff as the page has room for. Short files come first to that room."""
    room, shown = DIFF_CHARACTERS, {}
    for file in sorted(files, key=lambda file: len(file.diff or "")):
        if file.diff and room > 0:
            shown[file] = clip(file.diff, FILE_CHARACTERS)
            room -= len(shown[file])
    return [(file, shown.get(file)) for file in files]


def _dispute_query(listing: Listing) -> str:
    row = listing.row
    body = (
        f"Attempt: {row.run_id}\nManifest: {row.manifest_sha256}\n\n"
        "Which check or figure is wrong?\n\nWhich evidence shows it?\n"
    )
    return urlencode({"title": f"Dispute {row.run_id}", "body": body})
