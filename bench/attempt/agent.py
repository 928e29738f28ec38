"""The agent's part of an attempt: a sandbox, a gateway beside it, and the coding timer."""

import threading
from contextlib import closing
from dataclasses import replace

from bench.agents.adapter import Assignment, Launch
from bench.agents.conditions import signs
from bench.archive.prompts import render_prompt
from bench.attempt.job import Connections, Job
from bench.attempt.sandboxes import empty_repository
from bench.attempt.task import describe_task, task_variables
from bench.evidence.journal import (
    TOO_MUCH_OUTPUT,
    WORKSPACE_TOO_LARGE,
    Capture,
    Journal,
    JournalState,
    OutputLimit,
    breakdown,
)
from bench.evidence.tar import MAX_RECORD_BYTES, MAX_WORKSPACE_BYTES
from bench.gateway.docs import DraftDocs
from bench.gateway.log import Recorder
from bench.gateway.model import ModelRoute
from bench.gateway.policy import ProviderPolicy
from bench.gateway.provider import ProviderRoute
from bench.gateway.server import Gateway
from bench.model.attempt import Ending, Fault
from bench.model.exchange import Exchange
from bench.model.workspace import REQUEST_RECORD
from bench.sandbox.interface import Command, Sandbox, SandboxFactory, Stream
from bench.sandbox.packages import npm_variables, trust_files, trust_variables


class AgentRun:
    """Lets the agent work, and is the gateway's witness meanwhile."""

    def __init__(self, job: Job, connections: Connections, journal: Journal, stop: threading.Event) -> None:
        self._job, self._connections, self._journal, self._stop = job, connections, journal, stop
        self._log = Recorder()
        self._docs = DraftDocs(job.condition.pages if job.condition else {}, connections.upstreams)
        self._model: ModelRoute | None = None
        self._sandbox: Sandbox | None = None
        self._ending = Ending(how="not-started")
        self._seconds: float | None = None
        self._line_times: list[tuple[int, float]] = []

    def run(self, sandboxes: SandboxFactory, state: JournalState) -> JournalState:
        """Whatever breaks, what was witnessed until then is returned."""
        try:
            job, gateway = self._job, self._gateway()
            start = empty_repository(sandboxes, job.protocol.spec.commands, job.run_id, job.limits)
            with gateway.running() as port, sandboxes.open(job.run_id, job.limits, port) as sandbox:
                self._sandbox = sandbox
                sandbox.load([start])
                if not self._stop.is_set():
                    self._let_agent_work(sandbox, gateway.authority)
                    self._export_workspace(sandbox)
        except Exception as error:
            self._log.fault(breakdown(error))
        log = self._log.record()
        registry = self._connections.upstreams.registry
        reached = {visit.result for visit in log.visits if (visit.host, visit.port) == registry}
        if reached == {"unreachable"} and not log.sends:
            detail = "The package registry could not be reached, and the agent made no send."
            self._log.fault(Fault(cause="registry-unreachable", party="harness", detail=detail))
        state = state.model_copy(update={"gateway": log, "line_times": tuple(self._line_times)})
        # The gateway may log a request that was on its way when the agent ended.
        moments = [each.seconds for each in log.exchanges] + [call.seconds for call in log.model_calls]
        seconds = None if self._seconds is None else max([self._seconds, *moments])
        state = state.with_attempt(ending=self._ending, coding_seconds=seconds)
        if self._model:
            state = state.with_attempt(witnessed=self._model.witnessed)
            if self._ending.how not in ("stopped", "not-started") and (fault := self._model.load_fault()):
                self._log.fault(fault)
        if use := state.attempt.condition:
            state = state.with_attempt(condition=use.model_copy(update={"pages": self._docs.requests()}))
        return state.with_faults(*self._log.faults).with_omissions(*self._log.omissions())

    def _gateway(self) -> Gateway:
        job, upstreams, log = self._job, self._connections.upstreams, self._log
        task = describe_task(job.protocol.spec, job.provider.spec, self._connections.account, job.run_id)
        policy = ProviderPolicy(job.protocol.spec, job.provider.spec, task, job.run_id)
        provider = ProviderRoute(
            job.provider.spec, self._connections.provider_key, policy, self, upstreams.kind, log
        )
        connections = self._connections
        if job.agent and connections.model and connections.model_key:
            expected = signs(job.agent, job.condition)
            self._model = ModelRoute(
                connections.model, connections.model_key, log, self._journal.add_usage, expected
            )
        return Gateway(provider, self._model, upstreams, log, self._docs)

    def on_arrival(self, exchange: Exchange) -> Exchange:
        """Journals a request, and with a send the agent's record of it as that stands now."""
        if exchange.is_send and self._sandbox:
            record = self._sandbox.peek(REQUEST_RECORD, MAX_RECORD_BYTES)
            if record is not None:
                exchange = exchange.model_copy(update={"request_record": record.decode(errors="replace")})
        return self.on_answer(exchange)

    def on_answer(self, exchange: Exchange) -> Exchange:
        self._journal.add_exchange(exchange)
        return exchange

    def _let_agent_work(self, sandbox: Sandbox, authority: str) -> None:
        job, connections = self._job, self._connections
        account = replace(self._connections.account, key=connections.provider_key.stand_in)
        task = task_variables(job.protocol.spec, job.provider.spec, account, job.run_id)
        launch = self._launch(sandbox.home, tuple(task))
        variables = {**npm_variables(), **trust_variables(sandbox.home), **launch.variables, **task}
        if connections.model_key:
            variables[connections.model_key.credential.variable] = connections.model_key.stand_in
        sandbox.put(trust_files(authority) | dict(launch.home_files))
        with (
            closing(Capture(self._journal.stdout)) as stdout,
            closing(Capture(self._journal.stderr)) as stderr,
        ):

            def start() -> None:
                self._ending, self._line_times = Ending(how="stopped"), stdout.line_times
                stdout.start_clock()
                self._log.start_clock()

            def write(stream: Stream, data: bytes) -> None:
                (stdout if stream == "stdout" else stderr).write(data)

            try:
                command = Command(launch.command, variables, job.limits.seconds, write, self._stop, start)
                self._ending = sandbox.run(command)
            except OutputLimit:
                self._log.fault(TOO_MUCH_OUTPUT)
            self._seconds = stdout.seconds()

    def _launch(self, home: str, task_names: tuple[str, ...]) -> Launch:
        job, script = self._job, self._connections.script
        prompt = render_prompt(
            job.protocol, job.provider.spec, job.run_id, self._connections.account.recipient
        )
        if job.agent and self._connections.model:
            model, key_variable = (
                job.model or job.agent.default_model,
                self._connections.model.credential.variable,
            )
            return job.agent.launch(
                Assignment(
                    prompt,
                    model,
                    job.limits.turns,
                    key_variable,
                    task_names,
                    self._connections.model.service,
                    home,
                    job.condition,
                )
            )
        assert script, "only a rehearsal has no CLI, and it has a script"
        return Launch(("sh", f"{home}/agent.sh", prompt), home_files={"agent.sh": script.text})

    def _export_workspace(self, sandbox: Sandbox) -> None:
        # Under another name until it is whole, so that half an archive is never read as the workspace.
        partial = self._journal.workspace.with_suffix(".part")
        try:
            with partial.open("wb") as file:
                for chunk in sandbox.export():
                    file.write(chunk)
                    if file.tell() > MAX_WORKSPACE_BYTES:
                        self._log.fault(WORKSPACE_TOO_LARGE)
                        return
            partial.rename(self._journal.workspace)
        finally:
            partial.unlink(missing_ok=True)
