"""An open job's last stage: the agent's program on a second seed, and the server's state afterwards."""

from contextlib import closing

from bench.attempt.connect import provider_keys, seed_for
from bench.attempt.context import AttemptContext
from bench.attempt.state_client import ServerFailure
from bench.attempt.task import task_variables
from bench.evidence.journal import Capture, JournalState
from bench.gateway.auth import Authenticator, authenticator
from bench.gateway.log import Recorder
from bench.gateway.open_route import OpenRoute
from bench.gateway.outlet import OVER_THE_LIMIT
from bench.gateway.own_server import parse_server
from bench.gateway.server import Gateway
from bench.gateway.upstream import Upstreams
from bench.judge.state import expectations
from bench.model.account import with_hosts_of
from bench.model.attempt import Fault
from bench.model.job_log import JobLog, ProgramRun

_MAX_OUTPUT_BYTES = 50 * 1024 * 1024


def run_program(context: AttemptContext, state: JournalState) -> JournalState:
    ready, stop = context.ready, context.stop
    protocol, seed, cause = ready.protocol.spec, seed_for(context.repository, ready, stop), "seed-failed"
    try:
        with seed.planted():
            auth = authenticator(ready.provider.spec.credential, seed.account)
            hidden = (*state.hidden, *provider_keys(auth, real=False))
            state = state.model_copy(update={"hidden": hidden, "seeded": (*state.seeded, *seed.sent)})
            log = JobLog(values=seed.values, runs=(), read_backs=())
            for number in range(protocol.program_runs):
                run, faults = _run(context, auth, number)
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


def _run(context: AttemptContext, auth: Authenticator, number: int) -> tuple[ProgramRun, list[Fault]]:
    """A run that is cut short is not judged, so its requests need not outlive a crash."""
    ready, log, seconds = context.ready, Recorder(), context.ready.limits.test_seconds
    assert ready.server
    provider = with_hosts_of(ready.provider.spec, auth.for_agent.values)
    gateway = Gateway(OpenRoute(provider, auth, log), None, Upstreams(server=parse_server(ready.server)), log)
    with (
        context.program_sandbox(gateway, seconds) as (sandbox, variables),
        closing(Capture(context.journal.program(number), _MAX_OUTPUT_BYTES)) as output,
    ):
        variables |= task_variables(ready.protocol.spec, provider, auth.for_agent, ready.run_id)
        launch = context.language.launch
        ending = context.shell(sandbox, launch, variables, seconds, output.write, log.start_clock)
        exit_code, took = ending.exit_code if ending else None, log.seconds()
    run = ProgramRun(exit_code=exit_code, seconds=took, output="", exchanges=log.record().exchanges)
    return run, log.faults
