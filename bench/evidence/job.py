"""An open job's evidence, sanitized. What was read back is never cut, since the verdict rests on it."""

from collections.abc import Iterator

from pydantic import JsonValue

from bench.evidence.exchanges import export_requests
from bench.evidence.journal import Journal, JournalState, read_chunks
from bench.evidence.redactor import Redactor
from bench.judge.state import expectations
from bench.model.attempt import Fault
from bench.model.exchange import Reply
from bench.model.job_log import JobLog
from bench.model.state_file import StateFile, as_text

_REQUEST_BYTES = 600_000
_OUTPUT_BYTES = 30_000


def export_job(log: JobLog, journal: Journal, redactor: Redactor) -> JobLog:
    own, runs = redactor.sanitizer.text, []
    for number, run in enumerate(log.runs):
        place = f"the program's run {number + 1}"
        printed = read_chunks(journal.program(number))
        output = redactor.log(printed, f"the output of {place}", _OUTPUT_BYTES)
        exchanges = export_requests(run.exchanges, redactor, place, _REQUEST_BYTES // len(log.runs))
        runs.append(run.model_copy(update={"output": output, "exchanges": exchanges}))

    def value(given: JsonValue) -> JsonValue:
        text = own(as_text(given))
        return given if text == as_text(given) else text

    def reply(given: Reply) -> Reply:
        headers = {name: own(text) for name, text in given.headers.items()}
        return Reply(status=given.status, headers=headers, body=own(given.body))

    return JobLog(
        values={name: value(given) for name, given in log.values.items()},
        runs=tuple(runs),
        read_backs=tuple(
            each.model_copy(update={"path": own(each.path), "reply": each.reply and reply(each.reply)})
            for each in log.read_backs
        ),
    )


def changed_by_pseudonyms(state: StateFile, raw: JobLog, published: JobLog) -> Iterator[Fault]:
    """The judge sees pseudonyms, so an expectation about a private value could come out wrong."""
    for before, after in zip(expectations(state, raw), expectations(state, published), strict=True):
        if before.is_met != after.is_met:
            detail = (
                f'"{before.label}" looks at a private value, which the bundle hides. Expect something else.'
            )
            yield Fault(cause="read-back-failed", party="harness", detail=detail)


def server_said(state: JournalState) -> Iterator[str]:
    """What the server told beside its replies to the agent. The sanitizer looks there for private values."""
    log = state.job or JobLog(values={}, runs=(), read_backs=())
    yield from (each.reply.body for run in log.runs for each in run.exchanges if each.reply)
    yield from (*state.attempt.task.values.values(), *map(as_text, log.values.values()))
    yield from (each.reply.body for each in log.read_backs if each.reply)
