"""All the mistakes of one attempt, with the docs that it read on the way."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bench.model.bundle import Contents
from bench.model.markdown import code_span
from bench.model.provider import Provider
from bench.model.trace import Event
from bench.results.findings.in_output import in_output
from bench.results.findings.in_requests import in_request
from bench.results.findings.in_visits import in_visits
from bench.results.findings.mistake import Mistake

MAX_MISTAKES = 100
"""Different ones, of one attempt."""

_ADDRESS = re.compile(r"https?://([\w.-]+)(:\d+)?(/[\w.~%@+/-]*)?", re.ASCII)
_DOWNLOADS = re.compile(r"\b(?:curl|wget)\s|\b(?:fetch|urlopen|requests\.get|httpx\.get)\(")
_WRITES_OR_RUNS = re.compile(r"<<|\b(?:npm|pip) (?:i|install|test)\b")
_NO_DOCS = re.compile(r"localhost|[\d.]+|registry\..*|.*\.(invalid|pythonhosted\.org)")
_NOT_FOUND_PAGE = re.compile(r"(?im)^HTTP/\S+ 404|<title>[^<]{0,80}(?:404|not found)")
_NOT_FOUND = re.compile(
    rf"{_NOT_FOUND_PAGE.pattern}|(?:error|code|status)[:= ]+404\b|^\W*404\W*$|\b404\W+(?:page )?not found"
)


def mistakes_in(contents: Contents, provider: Provider) -> tuple[Mistake, ...]:
    """Each once, where it first shows. Those that the agent recovered from are included."""
    first: dict[tuple[str, str], Mistake] = {}
    for mistake in _all(contents, provider):
        # A package that could not be installed cannot be imported either, which is no second mistake.
        if mistake.kind != "import" or ("package", mistake.cause) not in first:
            first.setdefault((mistake.kind, mistake.cause), mistake)
        if len(first) == MAX_MISTAKES:
            break
    return tuple(first.values())


def _all(contents: Contents, provider: Provider) -> Iterator[Mistake]:
    evidence = contents.evidence
    pages: list[tuple[float, str | None]] = [(-1, None)]
    for event in contents.trace.events:
        found, page = [], _page(event, provider)
        if page and _is_missing(event):
            found = [_missing_page(page)]
        elif page and event.status == "ok":
            # What a page quotes did not happen to the agent.
            pages.append((event.seconds or 0, page))
        elif event.kind == "output" or event.tool_kind == "shell":
            found = list(in_output(event.text, evidence.workspace))
        for each in found:
            # A page that is missing now cannot be the one that led to it.
            last_read = next((read for _, read in reversed(pages) if read != page), None)
            yield replace(each, anchor=f"step-{event.step}", last_read=last_read)
    yield from (replace(each, anchor="stderr") for each in in_output(contents.stderr, evidence.workspace))
    yield from in_visits(contents, provider)
    for exchange in evidence.gateway.exchanges:
        page = next(page for seconds, page in reversed(pages) if seconds <= max(0, exchange.seconds))
        for each in in_request(exchange, provider):
            yield replace(each, anchor=f"exchange-{exchange.number}", last_read=page)
    for number, run in enumerate(evidence.job.runs if evidence.job else (), 1):
        for exchange in run.exchanges:
            anchor = f"program-{number}-{exchange.number}"
            yield from (replace(each, anchor=anchor) for each in in_request(exchange, provider))
    for asked in evidence.attempt.condition.pages if evidence.attempt.condition else ():
        if asked.status == 404:
            page = f"https://{asked.host}{asked.path.partition('?')[0]}".rstrip("/")
            yield replace(_missing_page(page), anchor="condition")


def _page(event: Event, provider: Provider) -> str | None:
    """The one page that this step fetched. Of several in one command, the output cannot be told apart."""
    target = event.target or ""
    is_download = (
        event.tool_kind == "shell" and _DOWNLOADS.search(target) and not _WRITES_OR_RUNS.search(target)
    )
    if event.tool_kind != "fetch" and not is_download:
        return None
    found = {(host.lower(), path.rstrip("/.")) for host, _, path in _ADDRESS.findall(target)}
    if len(found) != 1:
        return None
    host, path = found.pop()
    return None if host in provider.hosts or _NO_DOCS.fullmatch(host) else f"https://{host}{path}"


def _is_missing(event: Event) -> bool:
    """A page that was read may well list 404 among an API's errors, so only its start is searched."""
    if event.status == "error":
        return re.search(r"\b404\b", _ADDRESS.sub("", event.text)) is not None
    searched, start = _NOT_FOUND if len(event.text) < 400 else _NOT_FOUND_PAGE, event.text[:1500]
    # Most pages have neither, which is far quicker to see.
    return ("404" in start or "not found" in start.lower()) and searched.search(start) is not None


def _missing_page(page: str) -> Mistake:
    return Mistake("docs", page, f"The docs address {code_span(page)} gave 404.")
