"""Checks on a bundle: it ran under the rules it names, its verdict follows, and it is not a copy."""

from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import filterfalse
from pathlib import Path

from bench.archive.bundles import MANIFEST, REQUIRED_FILES, read_manifest
from bench.archive.catalog import Catalog, ProtocolEntry, ProviderEntry
from bench.archive.desktop import is_desktop_file
from bench.archive.files import sha256_of
from bench.archive.prompts import render_prompt
from bench.judge import judge
from bench.model.bundle import Bundle, Evidence
from bench.model.review import Note, Regrade
from bench.model.study import provider_of
from bench.model.verdict import Verdict
from bench.study.state import latest_regrade
from bench.verify.faults import RESTORE, FileFaults, differing_fields
from bench.verify.versions import Versions
from bench.wire.reply import read_reply

CLOCK_SKEW = timedelta(days=1)
_NO_REGRADE = f"A regrade does not mend the verdict of a new attempt. {RESTORE}"
_CALLED = {"live": "live", "lab": "a lab attempt"}


def is_in_future(moment: datetime) -> bool:
    return moment > datetime.now(UTC) + CLOCK_SKEW


def check_notes(notes: Mapping[Path, Note], manifest_sha256: str, faults: FileFaults) -> None:
    for path, note in notes.items():
        if note.manifest_sha256 != manifest_sha256:
            faults.add(path, f"is about other evidence than {note.run_id} now holds. {RESTORE}")
        if is_in_future(note.at):
            faults.add(path, "is dated in the future, so it would overrule later records. Record it again.")


def check_purged(folder: Path, catalog: Catalog, faults: FileFaults) -> str:
    """Only the manifest of a whole bundle is left. Returns its SHA-256."""
    manifest, manifest_sha256 = read_manifest(folder)
    sizes = {entry.path: entry.size for entry in manifest.files}
    if not (sizes.keys() >= REQUIRED_FILES and sizes["attempt.json"] and sizes["verdict.json"]):
        faults.add(folder / MANIFEST, "does not list the files of a bundle, so no attempt ran. Remove it.")
    if provider_of(folder.name) not in catalog.all_provider_names():
        faults.add(folder, "is an attempt on a provider that protocols/ does not have. Restore it.")
    for left in set(filterfalse(is_desktop_file, folder.iterdir())) - {folder / MANIFEST}:
        faults.add(left, f"is left of a purged attempt. Run `bench withdraw {folder.name} --purge` again.")
    return manifest_sha256


def check_attempt(
    bundle: Bundle,
    notes: Mapping[Path, Note],
    added: Collection[Path],
    versions: Versions,
    faults: FileFaults,
) -> None:
    """`notes` are oldest first. `added` are the files that a change brings."""
    attempt, record = bundle.attempt, bundle.path / "attempt.json"
    evidence, live = bundle.contents.evidence, attempt.mode == "live"
    if provider_of(attempt.run_id) != attempt.provider.name:
        faults.add(record, f"is an attempt on {attempt.provider.name}, which its run ID denies. {RESTORE}")
    if is_in_future(attempt.started_at):
        faults.add(record, f"is dated in the future. Check this machine's clock. {RESTORE}")
    if sign := _sign_of_other_mode(evidence):
        faults.add(record, f"calls the attempt {_CALLED[attempt.mode]}, but {sign}. {RESTORE}")
    for exchange in evidence.gateway.exchanges:
        if exchange.upstream and (exchange.upstream == "server") != attempt.own_server:
            faults.add(record, f"differs from gateway.json on the operator's own server. {RESTORE}")
    protocol = versions.protocol(attempt.protocol, record, live=live)
    provider = versions.provider(attempt.provider, record, live=live)
    if protocol and provider:
        if provider.spec.category.name != protocol.spec.category.name:
            faults.add(
                record, f"pairs {attempt.provider.name} with a protocol of another category. {RESTORE}"
            )
            return
        _check_task(bundle, protocol, provider, faults)

    regrades = {path: note for path, note in notes.items() if isinstance(note, Regrade)}
    mend = (
        "If it was edited, restore it; if the judge was corrected since, run `bench regrade "
        f"{bundle.run_id}`, and remove any earlier regrade that is not published yet."
    )
    # Only a first verdict that is published already may come from an earlier judge.
    if protocol and provider and (not regrades or bundle.path / MANIFEST in added):
        path, stated = bundle.path / "verdict.json", bundle.contents.verdict
        if (derived := judge(protocol.spec, provider.spec, evidence)) != stated:
            faults.add(path, _does_not_follow(stated, derived, _NO_REGRADE if path in added else mend))
    revision, latest = attempt.provider.revision, latest_regrade(regrades.values())
    for path, regrade in regrades.items():
        used = versions.provider(regrade.provider, path, live=live)
        if regrade.provider.name != attempt.provider.name or regrade.provider.revision < revision:
            faults.add(
                path,
                "uses another provider, or an older revision, than the attempt or an earlier regrade. "
                "Remove it.",
            )
        revision = max(revision, regrade.provider.revision)
        # A published regrade that was overruled may come from an earlier judge.
        if protocol and used and (regrade is latest or path in added):
            derived = judge(protocol.spec, used.spec, evidence)
            if derived != regrade.verdict:
                faults.add(path, _does_not_follow(regrade.verdict, derived, mend))


def _check_task(bundle: Bundle, protocol: ProtocolEntry, provider: ProviderEntry, faults: FileFaults) -> None:
    attempt, record = bundle.attempt, bundle.path / "attempt.json"
    name = f"protocol {protocol.spec.version}"
    if bundle.contents.prompt != render_prompt(
        protocol, provider.spec, attempt.run_id, attempt.task.recipient, attempt.language
    ):
        faults.add(bundle.path / "prompt.txt", f"is not the prompt of {name}. {RESTORE}")
    for what, fixed in protocol.spec.fixed_inputs(attempt.run_id).items():
        if attempt.task.inputs.get(what) != fixed:
            faults.add(record, f"gives another {what} than {name}. {RESTORE}")
    limits = attempt.environment.limits
    if attempt.lab and attempt.study is None and limits.seconds < protocol.spec.limits.seconds:
        limits = limits.model_copy(update={"seconds": protocol.spec.limits.seconds})  # --timeout
    if attempt.mode != "rehearsal" and limits != protocol.spec.limits:
        faults.add(record, f"gives other limits than {name}, which only a rehearsal may. {RESTORE}")


def _sign_of_other_mode(evidence: Evidence) -> str | None:
    """These catch a careless relabelling. Whoever also removes them is caught only by attestation."""
    attempt = evidence.attempt
    if attempt.mode == "live" and attempt.own_server:
        return "it ran against the operator's own server"
    for exchange in evidence.gateway.exchanges:
        headers = exchange.reply.headers if exchange.reply else {}
        is_simulated = exchange.upstream == "simulator" or "x-bench-simulator" in map(str.lower, headers)
        if attempt.mode == "live" and is_simulated:
            return f"its gateway log names a simulator in exchange {exchange.number}"
        if attempt.mode == "lab" and exchange.upstream == "provider":
            return f"its gateway log names a real provider in exchange {exchange.number}"
    if attempt.mode == "rehearsal":
        return None
    if attempt.agent.is_script or attempt.agent.script is not None:
        return "its agent was scripted"
    if attempt.environment.sandbox == "local":
        return "it ran in the local sandbox"
    if attempt.staging and (
        attempt.mode == "live" or attempt.staging.model_state or attempt.staging.leak_key
    ):
        return "it was staged with options for a simulation"
    return None


def _does_not_follow(stated: Verdict, derived: Verdict, advice: str) -> str:
    if stated.outcome != derived.outcome:
        how = f"it says {stated.outcome}, and the judge derives {derived.outcome}"
    elif checks := sorted({check.id for check in set(stated.checks) ^ set(derived.checks)}):
        how = f"the judge differs on {', '.join(checks)}"
    else:
        how = f"the judge derives another value for {differing_fields(stated, derived)}"
    return f"does not follow from the evidence: {how}. {advice}"


class Copies:
    """Keeps a digest of each thing that two real attempts never share. One match is enough."""

    def __init__(self, catalog: Catalog, faults: FileFaults) -> None:
        self._catalog = catalog
        self._faults = faults
        self._first: dict[tuple[str, str], Path] = {}

    def check(self, bundle: Bundle) -> None:
        shared: dict[Path, list[str]] = {}
        for what, text in self._traits(bundle):
            digest = sha256_of(text.replace(bundle.run_id, "").encode(errors="replace"))
            first = self._first.setdefault((what, digest), bundle.path)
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
