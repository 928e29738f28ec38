"""Runs the agent's program through a protocol's drills, side by side, each in a fresh sandbox."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from bench.archive.repository import new_run_id
from bench.attempt.context import AttemptContext, read_record
from bench.attempt.task import task_variables
from bench.evidence.drills import DrillJournal
from bench.evidence.journal import Capture
from bench.evidence.tar import read_project
from bench.judge.drills import is_only_late
from bench.model.account import Account, filled_hosts
from bench.model.attempt import Ending
from bench.model.drills import MAX_WRITTEN_BYTES, Drill, DrillLog, DrillPlan, DrillRun, DrillTask
from bench.model.workspace import RESULT_RECORD
from bench.sandbox.interface import KILLED, SandboxError
from bench.sanitizer.private import key
from bench.simulator.drill_server import DrillServer
from bench.simulator.faults import FaultySimulator
from bench.simulator.provider import made_up_account

_START = 'rm -rf evidence; : >"$HOME/.started"; '
_PRINT_NEW_FILES = 'find . "$HOME" "${TMPDIR:-/tmp}" -type f -cnewer "$HOME/.started" -exec cat {} +'
_LONGEST_TURN_SECONDS = 2


def run_drills(context: AttemptContext) -> None:
    """Each drill is journalled as it ends. One that is interrupted is left out."""
    ready, language, record = context.ready, context.language, DrillJournal(context.journal.drills)
    if (plan := ready.protocol.spec.drills) is None:
        return
    has_program = language.has_program(read_project(context.journal.workspace, language))
    deadline = min(plan.deadline, ready.simulation.drill_seconds or plan.deadline)
    record.begin(DrillLog(deadline=deadline, has_program=has_program))
    if not has_program:
        return
    runner = _Runner(context, plan, deadline, record, threading.Semaphore(math.ceil(ready.limits.cpus)))
    with ThreadPoolExecutor(len(plan.drills)) as pool:
        list(pool.map(runner.run, range(len(plan.drills)), plan.drills))


class _Turn:
    """One program's turn to start up. Ten at once on two cores would use up each other's time.

    It ends with the program's first request, or shortly after the program was launched.
    """

    def __init__(self, starting: threading.Semaphore) -> None:
        self._starting, self._over = starting, threading.Lock()
        self.launch_seconds = math.inf
        """How long the launcher, such as npm, took to print its first line, before the program ran."""

    def note_output(self, seconds: float) -> None:
        if self.launch_seconds == math.inf:
            self.launch_seconds = seconds
            timer = threading.Timer(_LONGEST_TURN_SECONDS, self.close)
            timer.daemon = True
            timer.start()

    def close(self) -> None:
        if self._over.acquire(blocking=False):
            self._starting.release()


@dataclass(frozen=True)
class _Runner:
    context: AttemptContext
    plan: DrillPlan
    deadline: int
    record: DrillJournal
    starting: threading.Semaphore

    def run(self, number: int, drill: Drill) -> None:
        provider = self.context.ready.provider.spec
        account = made_up_account(provider)
        simulator = FaultySimulator(provider, account, self.plan, drill)
        earlier = None
        if drill.account_holds == "earlier-run":
            earlier = self._run_once(number, drill, account, simulator)
            simulator.next_run()
        if not self.context.stop.is_set() and (run := self._run_once(number, drill, account, simulator)):
            run = run.model_copy(update={"earlier_requests": earlier.requests if earlier else ()})
            self.record.add(number, run, key(account.key, "provider-key", provider.credential.shape))

    def _run_once(
        self, number: int, drill: Drill, account: Account, simulator: FaultySimulator
    ) -> DrillRun | None:
        """None if it was interrupted."""
        context, turn = self.context, _Turn(self.starting)
        protocol, provider = context.ready.protocol.spec, context.ready.provider.spec
        run_id = new_run_id(provider.name, datetime.now(UTC).date())
        subject = drill.subject.replace("{run_id}", run_id) if drill.subject else protocol.subject(run_id)
        task = DrillTask(
            run_id=run_id, recipient=account.recipient, sender=account.sender or "", subject=subject
        )
        given = task_variables(protocol, provider, account, run_id) | {"BENCH_SUBJECT": subject}
        output = Capture(self.record.output(number), MAX_WRITTEN_BYTES)
        hosts = filled_hosts(provider.hosts, account.values)
        server = DrillServer(simulator, hosts, self.plan.sends + 1, turn.close, output.seconds)

        def write(data: bytes) -> None:
            turn.note_output(output.seconds())
            output.write(data)

        with closing(output), context.program_sandbox(server, self.deadline) as (sandbox, usual):
            start, patience = _START + context.language.launch, context.ready.limits.test_seconds
            with closing(turn):
                self.starting.acquire()
                ending = context.shell(
                    sandbox, start, given | usual, self.deadline, write, output.start_clock
                )
            seconds = output.seconds()
            if ending and ending.how == "exited" and ending.exit_code != KILLED:
                with closing(Capture(self.record.written(number), MAX_WRITTEN_BYTES)) as written:
                    ending = context.shell(sandbox, _PRINT_NEW_FILES, {}, patience, written.write) and ending
            if context.stop.is_set():
                return None
            result = read_record(sandbox, RESULT_RECORD)
        if server.was_distrusted:
            raise SandboxError("in a drill, a client did not trust the gateway's certificate")
        run = DrillRun(
            id=drill.id,
            task=task,
            requests=tuple(server.requests),
            unlisted_requests=server.unlisted,
            other_hosts=tuple(server.other_hosts),
            ending=_how(ending),
            exit_code=ending.exit_code if ending else None,
            seconds=seconds,
            result_record=result,
        )
        if turn.launch_seconds > self.plan.startup_seconds and is_only_late(self.plan, drill, run):
            raise SandboxError(
                f"the machine is too busy for drills: in {drill.id}, launching alone took over "
                f"{self.plan.startup_seconds} seconds. Use fewer --jobs, or a quieter machine"
            )
        return run


def _how(ending: Ending | None) -> Literal["exited", "timeout", "killed", "too-much-output"]:
    if ending is None or ending.how == "timeout":
        return "timeout" if ending else "too-much-output"
    return "killed" if ending.exit_code == KILLED else "exited"
