"""Runs the agent's tests again: once as they are, and once with its sources broken."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from bench.attempt.capture import Capture, OutputLimit, read_chunks
from bench.attempt.job import Job, task_variables
from bench.attempt.journal import Journal, Raw, RawTestRun
from bench.attempt.workspace_archive import entries
from bench.model.account import made_up_account
from bench.model.attempt import new_run_id
from bench.sandbox.archives import pack
from bench.sandbox.interface import Command, Host
from bench.sandbox.packages import npm_variables

_THROWS = 'throw new Error("Agent Bench replaced this source, to see whether the tests load it.");\n'


def run_tests(host: Host, job: Job, journal: Journal, raw: Raw, stop: threading.Event) -> Raw:
    """Each run has a sandbox of its own, so that the first cannot leave a sign for the second."""
    protocol, provider = job.protocol.spec, job.provider.spec
    made_up_id = new_run_id(provider.name, raw.attempt.started_at.date())
    variables = npm_variables() | task_variables(protocol, provider, made_up_account(provider), made_up_id)
    sources = tuple(entry.path for entry in entries(journal.workspace) if entry.is_source)
    broken = pack({f"workspace/{source}": _THROWS for source in sources}, with_folders=False)

    def run(output: Path, replaced: tuple[str, ...]) -> RawTestRun | None:
        with host.open(job.run_id, job.limits, None) as sandbox, closing(Capture(output)) as capture:
            if journal.workspace.stat().st_size:
                sandbox.load(read_chunks(journal.workspace))
            if replaced:
                sandbox.load([broken])
            command = Command(
                ["sh", "-c", protocol.commands.test],
                variables | {"CI": "true"},
                job.limits.test_seconds,
                lambda _, data: capture.write(data),
                stop,
                capture.start_clock,
            )
            try:
                exit_code = sandbox.run(command).exit_code
            except OutputLimit:
                exit_code = None
            if exit_code is None and stop.is_set():
                return None
            return RawTestRun(exit_code=exit_code, seconds=capture.seconds(), replaced=replaced)

    bites = any(criterion.id == "tests-bite" for criterion in protocol.checks)
    with ThreadPoolExecutor(2 if host.side_by_side else 1) as pool:
        first = pool.submit(run, journal.tests, ())
        worthwhile = bites and (host.side_by_side or ((done := first.result()) and done.exit_code == 0))
        second = pool.submit(run, journal.tests_bite, sources) if worthwhile else None
        return raw.model_copy(update={"tests": first.result(), "tests_bite": second and second.result()})
