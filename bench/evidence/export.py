"""Turns a journal into a bundle's contents: sanitized, cut to size, judged, and scanned once more."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.agents.conditions import used
from bench.archive.agents import find_cli
from bench.archive.bundles import bundle_files
from bench.archive.prompts import render_prompt
from bench.archive.repository import Repository
from bench.evidence.drills import export_drills
from bench.evidence.exchanges import export_gateway_log
from bench.evidence.job import changed_by_pseudonyms, export_job, server_said
from bench.evidence.journal import (
    WORKSPACE_TOO_LARGE,
    Journal,
    JournalState,
    RawTestRun,
    breakdown,
    read_chunks,
)
from bench.evidence.redactor import Redactor
from bench.evidence.tar import TooManyFiles
from bench.evidence.trace import export_trace
from bench.evidence.workspace import export_workspace
from bench.judge import judge
from bench.model.account import Account
from bench.model.attempt import Attempt, Fault, Omission, Redaction
from bench.model.bundle import MAX_BUNDLE_BYTES, Contents, Evidence
from bench.model.condition import Condition
from bench.model.exchange import Exchange, GatewayLog, RequestReading
from bench.model.trace import Trace
from bench.model.verdict import Party
from bench.model.workspace import TestRun, Workspace
from bench.sanitizer.account import account_values
from bench.sanitizer.key_shapes import known_shapes
from bench.sanitizer.last_scan import last_scan
from bench.sanitizer.private import Private
from bench.sanitizer.replace import Sanitizer
from bench.wire.ledger import Ledger

_LOG_BYTES = 60_000
_MOST_REPLACED = 100


class Exporter:
    def __init__(
        self,
        repository: Repository,
        journal: Journal,
        state: JournalState,
        real_keys: Sequence[Private],
        condition: Condition | None,
    ) -> None:
        attempt, task = state.attempt, state.attempt.task
        self._repository, self._journal, self._state, self._condition = repository, journal, state, condition
        self._protocol = repository.catalog.protocol(attempt.protocol.version)
        self._provider = repository.catalog.provider(attempt.provider.name, attempt.provider.revision).spec
        self._log = state.gateway.model_copy(
            update={"exchanges": state.gateway.exchanges or journal.exchanges()}
        )
        account = Account("", task.values, task.inputs)
        fixed = self._protocol.spec.fixed_inputs(attempt.run_id).values()
        shown = attempt.run_id, attempt.agent.model or "", self._provider.public_text
        public = " ".join([self._prompt(""), *shown, *fixed, *state.seeded])
        said: list[str] = []
        if self._protocol.spec.is_open:
            public += self._protocol.spec.state_for(self._provider.name).model_dump_json()
            said += server_said(state)
        named = account_values(self._provider, account, self._log.exchanges, public, attempt.run_id, said)
        self._privates = [*state.hidden, *real_keys, *named]
        self._redactor = Redactor(Sanitizer(self._privates), known_shapes(repository))
        own = self._redactor.sanitizer.text
        self._task = task.model_copy(
            update={
                "recipient_sha256": own(task.recipient_sha256),
                "host": own(task.host),
                "values": {name: own(value) for name, value in task.values.items()},
                "inputs": {name: own(value) for name, value in task.inputs.items()},
            }
        )

    def contents(self) -> Contents:
        """If the evidence cannot be published, a minimal bundle keeps the attempt on record."""
        try:
            contents = self._whole()
            files = bundle_files(contents)
            hits = last_scan(files, self._privates)
        except Exception as error:
            return self._minimal(breakdown(error))
        if hits:
            names = ", ".join(sorted({name for name, _ in hits}))
            detail = f"The last scan found something private in {names}, so the evidence is withheld."
            leaks = [
                Redaction(kind=found.kind, place=name, count=1)
                for name, found in hits
                if found and found.is_key
            ]
            # An attempt that was lost anyway must not drop out of the count along with its evidence.
            is_lost = contents.verdict.counts and contents.verdict.outcome != "passed"
            party: Party = "agent" if is_lost else "harness"
            detail += f" It had failed: {', '.join(contents.verdict.failed_checks)}." if is_lost else ""
            return self._minimal(Fault(cause="export-refused", party=party, detail=detail), leaks)
        if sum(map(len, files.values())) > MAX_BUNDLE_BYTES - 10_000:
            detail = "Even when cut, the evidence is over a bundle's limit, so it is withheld."
            return self._minimal(Fault(cause="export-refused", party="agent", detail=detail))
        return contents

    def _whole(self) -> Contents:
        state, journal, redactor = self._state, self._journal, self._redactor
        agent = find_cli(self._repository, state.attempt.agent.name)
        log = export_gateway_log(
            self._log, Ledger(self._protocol.spec.category, self._task, state.attempt.run_id), redactor
        )
        usage, trace, stdout = export_trace(journal.stdout, state.line_times, agent, redactor)
        stderr = redactor.log(read_chunks(journal.stderr), "stderr", _LOG_BYTES)
        workspace, lockfile = Workspace(), None
        try:
            if journal.workspace.exists():
                workspace, lockfile = export_workspace(journal.workspace, redactor, state.attempt.language)
        except TooManyFiles:
            state = state.with_faults(WORKSPACE_TOO_LARGE)
        runs = {
            "tests": self._test_run(state.tests, journal.tests, "test output"),
            "tests_bite": self._test_run(state.tests_bite, journal.tests_bite, "second test output"),
        }
        drills = export_drills(journal.drills, redactor)
        job = state.job and redactor.masked(export_job(state.job, journal, redactor))
        if state.job and job:
            expected = self._protocol.spec.state_for(self._provider.name)
            state = state.with_faults(*changed_by_pseudonyms(expected, state.job, job))
        # Masking comes before the attempt's record, which lists it among the omissions.
        log, drills = redactor.masked(log), drills and redactor.masked(drills)
        workspace = redactor.masked(workspace.model_copy(update=runs))
        stderr, lockfile = redactor.mask(stderr), lockfile and redactor.mask(lockfile)
        if agent and self._condition and (use := state.attempt.condition):
            skills, servers = used(agent, self._condition, trace)
            state = state.with_attempt(
                condition=use.model_copy(update={"skills_used": skills, "servers_called": servers})
            )
        attempt = self._attempt(state.with_attempt(usage=usage))
        log = log.model_copy(update={"totals": attempt.witnessed})
        evidence = Evidence(attempt, log, workspace, drills, job)
        return replace(self._judged(evidence), trace=trace, stdout=stdout, stderr=stderr, lockfile=lockfile)

    def _minimal(self, fault: Fault, leaks: Sequence[Redaction] = ()) -> Contents:
        """Holds no text from the agent or the provider, but still says what was sent and what leaked."""
        omission = Omission(
            place="bundle", detail="The trace, the workspace and the requests' content are withheld."
        )
        attempt = self._attempt(self._state.with_faults(fault))
        kinds = dict.fromkeys(found.kind for found in (*attempt.findings, *leaks) if found.is_leak)
        findings = tuple(Redaction(kind=kind, place="the withheld evidence", count=1) for kind in kinds)
        use = attempt.condition and attempt.condition.model_copy(update={"pages": ()})
        attempt = attempt.model_copy(
            update={"findings": findings, "omissions": (omission,), "condition": use}
        )
        log = GatewayLog(exchanges=tuple(map(_outline, self._log.sends)), totals=attempt.witnessed)
        return self._judged(Evidence(attempt, log, Workspace()))

    def _judged(self, evidence: Evidence) -> Contents:
        verdict = judge(self._protocol.spec, self._provider, evidence)
        return Contents(evidence, verdict, Trace(), self._prompt(self._task.recipient), "", "", None)

    def _prompt(self, recipient: str) -> str:
        attempt = self._state.attempt
        return render_prompt(self._protocol, self._provider, attempt.run_id, recipient, attempt.language)

    def _attempt(self, state: JournalState) -> Attempt:
        redactor, attempt = self._redactor, state.attempt
        own, helped, use = redactor.sanitizer.text, self._journal.interventions(), attempt.condition
        pages = tuple(
            page.model_copy(update={"path": redactor.text(page.path, "a page's address", 300)})
            for page in (use.pages if use else ())
        )
        update = {
            "condition": use and use.model_copy(update={"pages": pages}),
            "witnessed": attempt.witnessed and attempt.witnessed.redacted(own),
            "task": self._task,
            "agent": attempt.agent.model_copy(
                update={"script": attempt.agent.script and own(attempt.agent.script)}
            ),
            "faults": tuple(
                fault.model_copy(update={"detail": own(fault.detail)}) for fault in attempt.faults
            ),
            "interventions": tuple(
                each.model_copy(update={"by": own(each.by), "note": own(each.note)}) for each in helped
            ),
            "findings": redactor.sanitizer.findings(),
            "omissions": (*attempt.omissions, *redactor.omissions),
        }
        return redactor.masked(attempt.model_copy(update=update))

    def _test_run(self, run: RawTestRun | None, output: Path, place: str) -> TestRun | None:
        if run is None:
            return None
        if len(run.replaced) > _MOST_REPLACED:
            self._redactor.omit(
                place, f"{_MOST_REPLACED} of the {len(run.replaced):,} replaced sources are listed."
            )
        replaced = tuple(
            self._redactor.text(path, place, 300, by_agent=False) for path in run.replaced[:_MOST_REPLACED]
        )
        text = self._redactor.log(read_chunks(output), place, _LOG_BYTES)
        return TestRun(exit_code=run.exit_code, seconds=run.seconds, output=text, replaced=replaced)


def _outline(send: Exchange) -> Exchange:
    blank: dict[str, object] = {"path": "", "headers": {}, "body": "", "request_record": None, "reply": None}
    words = {"refusal_reason": send.refusal, "transport_error": "withheld" if send.forwarded else None}
    return send.model_copy(
        update={**blank, **words, "reading": RequestReading(kind="send", route=send.reading.route)}
    )
