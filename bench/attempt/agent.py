"""The agent's stage of an attempt: a sandbox, a gateway beside it, and the coding timer."""

import threading
from contextlib import closing
from dataclasses import dataclass, field, replace

from bench.agents.adapter import Assignment, Launch
from bench.agents.conditions import signs
from bench.archive.prompts import render_prompt
from bench.attempt.connect import Connections
from bench.attempt.context import AttemptContext, read_record
from bench.attempt.ready import ReadyAttempt
from bench.attempt.sandboxes import empty_repository
from bench.attempt.task import task_variables
from bench.evidence.journal import (
    TOO_MUCH_OUTPUT,
    WORKSPACE_TOO_LARGE,
    Capture,
    Journal,
    JournalState,
    OutputLimit,
    breakdown,
)
from bench.evidence.tar import MAX_WORKSPACE_BYTES
from bench.gateway.docs import DraftDocs
from bench.gateway.log import Recorder
from bench.gateway.model import ModelRoute
from bench.gateway.open_route import OpenRoute
from bench.gateway.policy import ProviderPolicy
from bench.gateway.provider import ProviderRoute
from bench.gateway.server import Gateway
from bench.model.account import with_hosts_of
from bench.model.attempt import Ending, Fault
from bench.model.workspace import REQUEST_RECORD
from bench.sandbox.interface import Command, Sandbox, Stream
from bench.sandbox.packages import package_variables, trust_files, trust_variables


@dataclass
class _Seen:
    """What is seen of the agent, kept whatever breaks."""

    journal: Journal
    log: Recorder
    sandbox: Sandbox | None = None
    ending: Ending = field(default_factory=lambda: Ending(how="not-started"))
    seconds: float | None = None
    line_times: list[tuple[int, float]] = field(default_factory=list)

    def request_record(self) -> str | None:
        return read_record(self.sandbox, REQUEST_RECORD) if self.sandbox else None


class _OwnStop(threading.Event):
    """Ends this agent alone when it is set, and also counts as set once the whole run's is."""

    def __init__(self, of_run: threading.Event) -> None:
        super().__init__()
        self._of_run = of_run

    def is_set(self) -> bool:
        return super().is_set() or self._of_run.is_set()


def run_agent(context: AttemptContext, connections: Connections, state: JournalState) -> JournalState:
    """Lets the agent work. Whatever breaks, what was witnessed until then is returned."""
    ready, sandboxes, journal = context.ready, context.sandboxes, context.journal
    protocol, upstreams, log = ready.protocol.spec, connections.upstreams, Recorder(journal.add_exchange)
    seen, model, stop = _Seen(journal, log), None, _OwnStop(context.stop)
    docs = DraftDocs(ready.condition.pages if ready.condition else {}, upstreams)
    try:
        if ready.agent and connections.model and connections.model_key:
            expected = signs(ready.agent, ready.condition)
            model = ModelRoute(
                connections.model,
                connections.model_key,
                log,
                journal.add_usage,
                expected,
                ready.cost,
                stop.set,
            )
        provider = with_hosts_of(ready.provider.spec, connections.auth.for_agent.values)
        route: OpenRoute | ProviderRoute = OpenRoute(provider, connections.auth, log)
        if not protocol.is_open:
            policy = ProviderPolicy(protocol, provider, state.attempt.task, ready.run_id)
            route = ProviderRoute(
                provider, connections.auth, policy, upstreams.kind, log, seen.request_record
            )
        gateway = Gateway(route, model, upstreams, log, docs)
        start = empty_repository(sandboxes, context.language.commands(protocol), ready.run_id, ready.limits)
        with gateway.running() as port, sandboxes.open(ready.run_id, ready.limits, port) as sandbox:
            seen.sandbox = sandbox
            sandbox.load([start])
            if not stop.is_set():
                launch = _launch(ready, connections, sandbox.home)
                sandbox.put(trust_files(gateway.authority) | dict(launch.home_files))
                _work(sandbox, launch, ready.limits.seconds, seen, stop)
                _export_workspace(sandbox, seen)
    except Exception as error:
        log.fault(breakdown(error))

    if model:
        seen.ending = model.conclude(seen.ending)
    traffic = log.record()
    reached = {visit.result for visit in traffic.visits if (visit.host, visit.port) in upstreams.registries}
    if reached == {"unreachable"} and not (traffic.exchanges if protocol.is_open else traffic.sends):
        detail = "The package registry could not be reached, and the agent made no send."
        log.fault(Fault(cause="registry-unreachable", party="harness", detail=detail))
    # The gateway may log a request that was on its way when the agent ended.
    moments = [each.seconds for each in traffic.exchanges] + [call.seconds for call in traffic.model_calls]
    use = state.attempt.condition
    state = state.model_copy(update={"gateway": traffic, "line_times": tuple(seen.line_times)}).with_attempt(
        ending=seen.ending,
        coding_seconds=None if seen.seconds is None else max([seen.seconds, *moments]),
        witnessed=model.witnessed if model else None,
        condition=use and use.model_copy(update={"pages": docs.requests()}),
        omissions=tuple(log.omissions()),
    )
    return state.with_faults(*log.faults)


def _launch(ready: ReadyAttempt, connections: Connections, home: str) -> Launch:
    """The agent's command and files, with all its variables."""
    model, model_key = connections.model, connections.model_key
    account = connections.auth.for_agent
    given = task_variables(ready.protocol.spec, ready.provider.spec, account, ready.run_id)
    prompt = render_prompt(
        ready.protocol, ready.provider.spec, ready.run_id, account.recipient, ready.language
    )
    if ready.agent and model and model_key:
        name, variable = ready.settings.model or ready.agent.default_model, model.credential.variable
        launch = ready.agent.launch(
            Assignment(
                prompt, name, ready.limits.turns, variable, tuple(given), model.service, home, ready.condition
            )
        )
        given[variable] = model_key.for_agent.key
    else:
        assert connections.script, "only a rehearsal has no CLI, and it has a script"
        launch = Launch(("sh", f"{home}/agent.sh", prompt), home_files={"agent.sh": connections.script.text})
    return replace(
        launch, variables={**package_variables(), **trust_variables(home), **launch.variables, **given}
    )


def _work(sandbox: Sandbox, launch: Launch, seconds: int, seen: _Seen, stop: threading.Event) -> None:
    with closing(Capture(seen.journal.stdout)) as stdout, closing(Capture(seen.journal.stderr)) as stderr:

        def start() -> None:
            seen.ending, seen.line_times = Ending(how="stopped"), stdout.line_times
            stdout.start_clock()
            seen.log.start_clock()

        def write(stream: Stream, data: bytes) -> None:
            (stdout if stream == "stdout" else stderr).write(data)

        try:
            seen.ending = sandbox.run(Command(launch.command, launch.variables, seconds, write, stop, start))
        except OutputLimit:
            seen.log.fault(TOO_MUCH_OUTPUT)
        seen.seconds = stdout.seconds()


def _export_workspace(sandbox: Sandbox, seen: _Seen) -> None:
    # Under another name until it is whole, so that half an archive is never read as the workspace.
    partial = seen.journal.workspace.with_suffix(".part")
    try:
        with partial.open("wb") as file:
            for chunk in sandbox.export():
                file.write(chunk)
                if file.tell() > MAX_WORKSPACE_BYTES:
                    seen.log.fault(WORKSPACE_TOO_LARGE)
                    return
        partial.rename(seen.journal.workspace)
    finally:
        partial.unlink(missing_ok=True)
