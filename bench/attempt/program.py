"""An open job's last stage: the agent's program on a second seed, and the server's state afterwards."""

import threading
from contextlib import closing, suppress
from pathlib import Path

from bench.archive.repository import Repository
from bench.attempt.connect import provider_keys, seed_for
from bench.attempt.ready import ReadyAttempt
from bench.attempt.state_client import OVER_THE_LIMIT, ServerFailure
from bench.attempt.task import task_variables
from bench.evidence.journal import Capture, Journal, JournalState, OutputLimit, read_chunks
from bench.gateway.auth import Authenticator, authenticator
from bench.gateway.log import Recorder
from bench.gateway.open_route import OpenRoute
from bench.gateway.own_server import parse_server
from bench.gateway.server import Gateway
from bench.gateway.upstream import Upstreams
from bench.judge.state import expectations
from bench.languages import LANGUAGES
from bench.model.account import with_hosts_of
from bench.model.attempt import Fault
from bench.model.exchange import Exchange
from bench.model.job_log import JobLog, ProgramRun
from bench.sandbox.interface import Command, SandboxFactory
from bench.sandbox.packages import package_variables, trust_files, trust_variables

_MAX_OUTPUT_BYTES = 50 * 1024 * 1024


def run_program(
    repository: Repository,
    sandboxes: SandboxFactory,
    ready: ReadyAttempt,
    journal: Journal,
    state: JournalState,
    stop: threading.Event,
) -> JournalState:
    protocol, seed, cause = ready.protocol.spec, seed_for(repository, ready, stop), "seed-failed"
    try:
        with seed.planted():
            auth = authenticator(ready.provider.spec.credential, seed.account)
            hidden = (*state.hidden, *provider_keys(auth, real=False))
            state = state.model_copy(update={"hidden": hidden, "seeded": (*state.seeded, *seed.sent)})
            log = JobLog(values=seed.values, runs=(), read_backs=())
            for number in range(protocol.program_runs):
                run, faults = _run(sandboxes, ready, auth, journal.workspace, journal.program(number), stop)
                log = log.model_copy(update={"runs": (*log.runs, run)})
                state = state.model_copy(update={"job": log}).with_faults(*faults)
            cause = "read-back-failed"
            log = log.model_copy(update={"read_backs": seed.read_back()})
    except ServerFailure as failure:
        fault = Fault(cause=cause, party="harness", detail=failure.public)
        return state if stop.is_set() else state.with_faults(fault)
    is_done = all(each.is_met for each in expectations(protocol.state_for(ready.provider.spec.name), log))
    # Only a loss that the server caused, and that no retry mended, can be why the job is not done.
    last = {(each.method, each.path, each.body): each for run in log.runs for each in run.exchanges}.values()
    lost = [each for each in last if each.transport_error and OVER_THE_LIMIT not in each.transport_error]
    if lost and not is_done:
        detail = f"The server gave the program no complete reply: {lost[0].transport_error}."
        state = state.with_faults(Fault(cause="no-reply", party="provider", detail=detail))
    return state.model_copy(update={"job": log})


class _Unjournalled:
    """A run that is cut short is not judged, so its requests need not outlive a crash."""

    def on_arrival(self, exchange: Exchange) -> Exchange:
        return exchange

    on_answer = on_arrival


def _run(
    sandboxes: SandboxFactory,
    ready: ReadyAttempt,
    auth: Authenticator,
    workspace: Path,
    output: Path,
    stop: threading.Event,
) -> tuple[ProgramRun, list[Fault]]:
    """In a fresh sandbox that reaches only the API."""
    assert ready.server
    provider = with_hosts_of(ready.provider.spec, auth.for_agent.values)
    language, log, exit_code = LANGUAGES[ready.language], Recorder(), None
    route = OpenRoute(provider, auth, _Unjournalled(), log)
    gateway = Gateway(route, None, Upstreams(server=parse_server(ready.server)), log)
    # A container ends itself some time after this, so it must cover copying the workspace in.
    limits = ready.limits.model_copy(update={"seconds": 2 * ready.limits.test_seconds})
    with (
        gateway.running() as port,
        sandboxes.open(ready.run_id, limits, port) as sandbox,
        closing(Capture(output, _MAX_OUTPUT_BYTES)) as capture,
    ):
        if workspace.stat().st_size:
            sandbox.load(read_chunks(workspace))
        sandbox.put(trust_files(gateway.authority))
        given = task_variables(ready.protocol.spec, provider, auth.for_agent, ready.run_id)
        variables = {**package_variables(), **trust_variables(sandbox.home), **language.offline, **given}

        def start() -> None:
            capture.start_clock()
            log.start_clock()

        with suppress(OutputLimit):
            arguments, seconds = ["sh", "-c", language.launch], limits.test_seconds
            command = Command(arguments, variables, seconds, lambda _, data: capture.write(data), stop, start)
            exit_code = sandbox.run(command).exit_code
        took = capture.seconds()
    return ProgramRun(
        exit_code=exit_code, seconds=took, output="", exchanges=log.record().exchanges
    ), log.faults
