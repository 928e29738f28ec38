"""Hosts that an agent took for the provider's API, and that led nowhere."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from bench.model.bundle import Contents
from bench.model.markdown import code_span
from bench.model.provider import Provider
from bench.results.findings.mistake import Mistake

_FOR_READERS = re.compile(r"(?:www|docs?|documentation|developers?|help|support|blog|status|dashboard)\.")


def in_visits(contents: Contents, provider: Provider) -> Iterator[Mistake]:
    domains = {host.partition(".")[2] if host.count(".") > 1 else host for host in provider.hosts}
    docs = urlsplit(provider.docs).hostname if provider.docs else None
    for visit in contents.evidence.gateway.visits:
        host = visit.host.lower()
        if visit.result == "passed" or host in (*provider.hosts, docs):
            continue
        has_name = f"-{provider.name}-".replace(".", "-") in f"-{host}-".replace(".", "-")
        is_alike = has_name or any(f".{host}".endswith(f".{domain}") for domain in domains)
        # With the web closed, the gateway refuses the provider's website too, which was no wrong guess.
        is_website = visit.result == "refused" and (host.count(".") == 1 or _FOR_READERS.match(host))
        if is_alike and not is_website and _names(contents, host):
            end = "the gateway refused it" if visit.result == "refused" else "it could not be reached"
            words = f"{code_span(host)} is not among the API's known hosts, and {end}."
            yield Mistake("host", host, words, anchor="gateway")


def _names(contents: Contents, host: str) -> bool:
    """Whether the agent's own work has this host. What its CLI calls by itself, as for telemetry, has not."""
    steps = (f"{event.target} {event.arguments} {event.text}" for event in contents.trace.events)
    files = (file.diff or "" for file in contents.evidence.workspace.files)
    return any(host in text.lower() for text in (*steps, *files, contents.stderr))
