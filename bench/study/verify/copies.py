"""No attempt is another one under a new run ID."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from bench.archive.catalog import Catalog
from bench.model.bundle import Bundle
from bench.study.verify.fault import Faults
from bench.wire.reply import read_reply


class Copies:
    """Keeps a digest of each thing that two real attempts never share. One match is enough."""

    def __init__(self, catalog: Catalog, faults: Faults) -> None:
        self._catalog = catalog
        self._faults = faults
        self._first: dict[bytes, Path] = {}

    def check(self, bundle: Bundle) -> None:
        shared: dict[Path, list[str]] = {}
        for what, text in self._traits(bundle):
            text = f"{what}\n{text}".replace(bundle.run_id, "")
            first = self._first.setdefault(
                hashlib.sha256(text.encode(errors="replace")).digest(), bundle.path
            )
            if first != bundle.path:
                shared.setdefault(first, []).append(what)
        for other, traits in shared.items():
            self._faults.add(
                bundle.path,
                f"and {other.name} have the same {', '.join(traits)}, so one is a copy of the other. "
                "Remove the copy, and run the attempt.",
            )

    def _traits(self, bundle: Bundle) -> Iterator[tuple[str, str]]:
        attempt, evidence = bundle.attempt, bundle.contents.evidence
        if attempt.coding_seconds is not None:
            yield "start and end", f"{attempt.started_at.timestamp()} {attempt.ended_at.timestamp()}"
        # A script prints the same each time; a CLI's stream has its own identifiers.
        if not attempt.agent.is_script and attempt.usage.tool_calls:
            yield "trace", bundle.contents.stdout
        answered = [(send, send.reply) for send in evidence.gateway.sends if send.reply]
        if answered and (tests := evidence.workspace.tests):
            timings = [event.seconds for event in bundle.contents.trace.events]
            if not any(send.request_record for send, _ in answered):
                timings.append(attempt.coding_seconds)  # Without the record's time, the rest could coincide.
            runs = tests, evidence.workspace.tests_bite
            yield "requests, test runs and timings", repr((answered, runs, timings))
        for send, reply in answered:
            provider = self._catalog.provider(attempt.provider.name, attempt.provider.revision).spec
            answer = read_reply(provider, reply, send.reading.route)
            # Pseudonyms repeat, so only an ID that keeps a long part of its own says anything.
            own_part = (answer.message_id or "").partition("@")[0]
            if answer.outcome == "accepted" and not answer.test_mode and len(own_part) >= 16:
                yield "message ID", f"{provider.name} {answer.message_id}"
