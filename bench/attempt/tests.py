"""Runs the agent's tests again: once as they are, and once with its sources broken."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from bench.archive.repository import new_run_id
from bench.attempt.context import AttemptContext
from bench.attempt.task import task_variables
from bench.evidence.journal import Capture, JournalState, RawTestRun, read_chunks
from bench.evidence.tar import read_project
from bench.languages.node_sending import is_source
from bench.sandbox.interface import pack
from bench.sandbox.packages import package_variables
from bench.simulator.provider import made_up_account

_THROWS = 'throw new Error("Agent Bench replaced this source, to see whether the tests load it.");\n'


def run_tests(context: AttemptContext, state: JournalState) -> JournalState:
    """Each run has a sandbox of its own, so that the first cannot leave a sign for the second."""
    ready, sandboxes, journal, language = context.ready, context.sandboxes, context.journal, context.language
    protocol, provider = ready.protocol.spec, ready.provider.spec
    made_up_id = new_run_id(provider.name, state.attempt.started_at.date())
    given = task_variables(protocol, provider, made_up_account(provider), made_up_id)
    variables = package_variables() | given | {"CI": "true"}
    if protocol.is_open:
        seeded = protocol.state_for(provider.name).variables
        variables = {name: state.attempt.task.values.get(name, "") for name in seeded} | variables
    test, seconds = language.commands(protocol).test, ready.limits.test_seconds
    files = read_project(journal.workspace, language)
    if protocol.rules.tests_load == "sending-code":
        sources = language.broken(files, provider, test)
    else:
        sources = dict.fromkeys(filter(is_source, files), _THROWS)
    broken = pack({f"workspace/{path}": text for path, text in sources.items()}, with_folders=False)

    def run(output: Path, replaced: tuple[str, ...]) -> RawTestRun | None:
        with sandboxes.open(ready.run_id, ready.limits, None) as sandbox, closing(Capture(output)) as capture:
            sandbox.load(read_chunks(journal.workspace))
            if replaced:
                sandbox.load([broken])
            ending = context.shell(sandbox, test, variables, seconds, capture.write, capture.start_clock)
            exit_code = ending.exit_code if ending else None
            if exit_code is None and context.stop.is_set():
                return None
            return RawTestRun(exit_code=exit_code, seconds=capture.seconds(), replaced=replaced)

    bites = ready.has_check("tests-bite")
    with ThreadPoolExecutor(2 if sandboxes.side_by_side else 1) as pool:
        first = pool.submit(run, journal.tests, ())
        worthwhile = bites and (sandboxes.side_by_side or ((done := first.result()) and done.exit_code == 0))
        second = pool.submit(run, journal.tests_bite, tuple(sources)) if worthwhile else None
        return state.model_copy(update={"tests": first.result(), "tests_bite": second and second.result()})
