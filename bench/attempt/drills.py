"""Runs the agent's program through a protocol's drills, side by side, each in a fresh sandbox."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from bench.archive.repository import new_run_id
from bench.attempt.ready import ReadyAttempt
from bench.attempt.task import task_variables
from bench.evidence.drills import DrillJournal
from bench.evidence.journal import Capture, Journal, OutputLimit, read_chunks
from bench.evidence.tar import MAX_RECORD_BYTES, read_project
from bench.judge.drills import is_only_late
from bench.languages import LANGUAGES
from bench.model.account import Account, filled_hosts
from bench.model.attempt import Ending
from bench.model.drills import MAX_WRITTEN_BYTES, Drill, DrillLog, DrillPlan, DrillRun, DrillTask
from bench.model.workspace import RESULT_RECORD
from bench.sandbox.interface import Command, Sandbox, SandboxError, SandboxFactory
from bench.sandbox.packages import package_variables, trust_files, trust_variables
from bench.sanitizer.private import key
from bench.simulator.drill_server import DrillServer
from bench.simulator.faults import FaultySimulator
from bench.simulator.provider import made_up_account

_START = 'rm -rf evidence; : >"$HOME/.started"; '
_PRINT_NEW_FILES = 'find . "$HOME" "${TMPDIR:-/tmp}" -type f -cnewer "$HOME/.started" -exec cat {} +'
_LONGEST_TURN_SECONDS = 2
_KILLED = 128 + 9


def run_drills(
    sandboxes: SandboxFactory, ready: ReadyAttempt, journal: Journal, stop: threading.Event
) -> None:
    """Each drill is journalled as it ends. One that is interrupted is left out."""
    plan, record = ready.protocol.spec.drills, DrillJournal(journal.drills)
    if plan is None:
        return
    language = LANGUAGES[ready.language]
    has_program = language.has_program(read_project(journal.workspace, language))
    deadline = min(plan.deadline, ready.simulation.drill_seconds or plan.deadline)
    record.begin(DrillLog(deadline=deadline, has_program=has_program))
    if not has_program:
        return
    starting = threading.Semaphore(math.ceil(ready.limits.cpus))
    runner = _Runner(sandboxes, ready, plan, deadline, journal.workspace, record, starting, stop)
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
    sandboxes: SandboxFactory
    ready: ReadyAttempt
    plan: DrillPlan
    deadline: int
    workspace: Path
    record: DrillJournal
    starting: threading.Semaphore
    stop: threading.Event

    def run(self, number: int, drill: Drill) -> None:
        provider = self.ready.provider.spec
        account = made_up_account(provider)
        simulator = FaultySimulator(provider, account, self.plan, drill)
        earlier = None
        if drill.account_holds == "earlier-run":
            earlier = self._run_once(number, drill, account, simulator)
            simulator.next_run()
        if not self.stop.is_set() and (run := self._run_once(number, drill, account, simulator)):
            run = run.model_copy(update={"earlier_requests": earlier.requests if earlier else ()})
            self.record.add(number, run, key(account.key, "provider-key", provider.credential.shape))

    def _run_once(
        self, number: int, drill: Drill, account: Account, simulator: FaultySimulator
    ) -> DrillRun | None:
        """None if it was interrupted."""
        protocol, provider = self.ready.protocol.spec, self.ready.provider.spec
        run_id = new_run_id(provider.name, datetime.now(UTC).date())
        subject = drill.subject.replace("{run_id}", run_id) if drill.subject else protocol.subject(run_id)
        task = DrillTask(
            run_id=run_id, recipient=account.recipient, sender=account.sender or "", subject=subject
        )
        variables = task_variables(protocol, provider, account, run_id) | {"BENCH_SUBJECT": subject}
        language, turn = LANGUAGES[self.ready.language], _Turn(self.starting)
        start = _START + language.launch
        output = Capture(self.record.output(number), MAX_WRITTEN_BYTES)
        hosts = filled_hosts(provider.hosts, account.values)
        server = DrillServer(simulator, hosts, self.plan.sends + 1, turn.close, output.seconds)
        # A container ends itself some time after this, so it must cover copying the workspace in.
        limits = self.ready.limits.model_copy(
            update={"seconds": self.ready.limits.test_seconds + self.deadline}
        )
        with (
            closing(output),
            server.running() as port,
            self.sandboxes.open(self.ready.run_id, limits, port) as sandbox,
        ):
            sandbox.load(read_chunks(self.workspace))
            sandbox.put(trust_files(server.authority))
            variables |= package_variables() | trust_variables(sandbox.home) | dict(language.offline)

            def write(data: bytes) -> None:
                turn.note_output(output.seconds())
                output.write(data)

            with closing(turn):
                self.starting.acquire()
                ending = self._shell(sandbox, start, variables, self.deadline, write, output.start_clock)
            seconds = output.seconds()
            if ending and ending.how == "exited" and ending.exit_code != _KILLED:
                with closing(Capture(self.record.written(number), MAX_WRITTEN_BYTES)) as written:
                    if not self._shell(sandbox, _PRINT_NEW_FILES, {}, limits.test_seconds, written.write):
                        ending = None
            if self.stop.is_set():
                return None
            result = sandbox.peek(RESULT_RECORD, MAX_RECORD_BYTES)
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
            result_record=None if result is None else result.decode(errors="replace"),
        )
        if turn.launch_seconds > self.plan.startup_seconds and is_only_late(self.plan, drill, run):
            raise SandboxError(
                f"the machine is too busy for drills: in {drill.id}, launching alone took over "
                f"{self.plan.startup_seconds} seconds. Use fewer --jobs, or a quieter machine"
            )
        return run

    def _shell(
        self,
        sandbox: Sandbox,
        script: str,
        variables: dict[str, str],
        seconds: int,
        write: Callable[[bytes], None],
        on_start: Callable[[], None] = lambda: None,
    ) -> Ending | None:
        """None if it printed too much."""
        shell = ["sh", "-c", script]
        command = Command(shell, variables, seconds, lambda _, data: write(data), self.stop, on_start)
        with suppress(OutputLimit):
            return sandbox.run(command)
        return None


def _how(ending: Ending | None) -> Literal["exited", "timeout", "killed", "too-much-output"]:
    if ending is None or ending.how == "timeout":
        return "timeout" if ending else "too-much-output"
    return "killed" if ending.exit_code == _KILLED else "exited"
