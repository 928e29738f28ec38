"""The agent's part of an attempt: a sandbox, a gateway beside it, and the coding timer."""

import threading
from contextlib import closing
from dataclasses import dataclass, replace

from bench.agents.adapter import Assignment, Launch
from bench.archive.prompt import render_prompt
from bench.attempt.capture import Capture, OutputLimit
from bench.attempt.empty_repository import empty_repository
from bench.attempt.faults import TOO_MUCH_OUTPUT, WORKSPACE_TOO_LARGE, breakdown
from bench.attempt.job import Job, Wiring, task_variables
from bench.attempt.journal import Journal, Raw
from bench.attempt.workspace_archive import MAX_RECORD_BYTES, MAX_WORKSPACE_BYTES
from bench.gateway.keys import KeySwap
from bench.gateway.log import Log
from bench.gateway.model_route import ModelRoute, ModelService
from bench.gateway.policy import Policy
from bench.gateway.provider_route import ProviderRoute
from bench.gateway.server import Gateway
from bench.model.attempt import Ending, Fault
from bench.model.exchange import Exchange
from bench.model.workspace import REQUEST_RECORD
from bench.sandbox.interface import Command, Host, Sandbox, SandboxError, Stream
from bench.sandbox.packages import npm_variables, trust_files, trust_variables
from bench.sanitizer.private import Kind, Private, key


@dataclass(frozen=True)
class Keys:
    provider: KeySwap
    model: KeySwap | None

    def as_private(self, *, real: bool) -> list[Private]:
        """The real keys or the stand-ins, for the sanitizer."""
        swaps: dict[Kind, KeySwap | None] = {"provider-key": self.provider, "model-key": self.model}
        return [
            key(swap.real if real else swap.stand_in, kind, swap.credential.shape)
            for kind, swap in swaps.items()
            if swap
        ]


class AgentRun:
    def __init__(self, job: Job, wiring: Wiring, keys: Keys, journal: Journal, stop: threading.Event) -> None:
        self._job, self._wiring, self._keys, self._journal, self._stop = job, wiring, keys, journal, stop
        self._log = Log()
        self._sandbox: Sandbox | None = None
        self._ending = Ending(how="not-started")
        self._seconds: float | None = None
        self._line_times: list[tuple[int, float]] = []

    def run(self, host: Host, raw: Raw) -> Raw:
        """Whatever breaks, what was witnessed until then is returned."""
        try:
            job, gateway = self._job, self._gateway()
            start = empty_repository(host, job.protocol.spec.commands, job.run_id, job.limits)
            with gateway.running() as port, host.open(job.run_id, job.limits, port) as sandbox:
                self._sandbox = sandbox
                sandbox.load([start])
                if not self._stop.is_set():
                    self._let_agent_work(sandbox, gateway.authority)
                    self._export_workspace(sandbox)
        except (SandboxError, OSError) as error:
            self._log.fault(breakdown(error))
        log = self._log.record()
        registry = self._wiring.upstreams.registry
        reached = {visit.result for visit in log.visits if (visit.host, visit.port) == registry}
        if reached == {"unreachable"} and not log.sends:
            detail = "The package registry could not be reached, and the agent made no send."
            self._log.fault(Fault(cause="registry-unreachable", party="harness", detail=detail))
        raw = raw.model_copy(update={"gateway": log, "line_times": tuple(self._line_times)})
        raw = raw.with_attempt(ending=self._ending, coding_seconds=self._seconds)
        return raw.with_faults(*self._log.faults).with_omissions(*self._log.omissions())

    def _gateway(self) -> Gateway:
        job, upstreams, log = self._job, self._wiring.upstreams, self._log
        policy = Policy(job.protocol.spec.rules, self._wiring.account.recipient)
        provider = ProviderRoute(
            job.provider.spec, self._keys.provider, policy, self._witness, upstreams.kind, log
        )
        model = None
        if job.agent and self._keys.model:
            service = ModelService(job.agent.hosts, job.agent.routes, job.agent.model_route, self._keys.model)
            model = ModelRoute(service, log)
        return Gateway(provider, model, upstreams, log)

    def _witness(self, exchange: Exchange) -> Exchange:
        is_arriving = exchange.reply is None and exchange.transport_error is None
        if exchange.is_send and is_arriving and self._sandbox:
            record = self._sandbox.peek(REQUEST_RECORD, MAX_RECORD_BYTES)
            if record is not None:
                exchange = exchange.model_copy(update={"request_record": record.decode(errors="replace")})
        self._journal.add_exchange(exchange)
        return exchange

    def _let_agent_work(self, sandbox: Sandbox, authority: str) -> None:
        job, keys = self._job, self._keys
        account = replace(self._wiring.account, key=keys.provider.stand_in)
        task = task_variables(job.protocol.spec, job.provider.spec, account, job.run_id)
        launch = self._launch(sandbox.home, tuple(task))
        variables = {**npm_variables(), **trust_variables(sandbox.home), **launch.variables, **task}
        if keys.model:
            variables[keys.model.credential.variable] = keys.model.stand_in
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
        job, script = self._job, self._wiring.script
        prompt = render_prompt(job.protocol, job.provider.spec, job.run_id, self._wiring.account.recipient)
        if job.agent and self._keys.model:
            model, key_variable = job.model or job.agent.default_model, self._keys.model.credential.variable
            return job.agent.launch(Assignment(prompt, model, job.limits.turns, key_variable, task_names))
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
