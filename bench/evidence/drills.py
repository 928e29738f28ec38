"""Drills in the journal, and their way from there into a bundle."""

from pathlib import Path

from bench.archive.files import write_whole
from bench.evidence.journal import read_chunks
from bench.evidence.redactor import Redactor
from bench.model.base import Record
from bench.model.drills import DrillLog, DrillRequest, DrillRun, DrillTask
from bench.model.exchange import Message
from bench.model.parsing import dump_record
from bench.model.workspace import RESULT_RECORD
from bench.sanitizer.private import Private
from bench.sanitizer.replace import Sanitizer

_OUTPUT_BYTES = 6_000
_RESULT_BYTES = 4_000
_BODIES_BYTES = 30_000
"""For all the requests and replies of one drill."""
_MOST_BODY_BYTES = 3_000
_MOST_ADDRESSES = 3


class _RawRun(Record):
    run: DrillRun
    key: Private


class DrillJournal:
    """A folder of unsanitized files. Drills are numbered in the protocol's order."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.log = folder, folder / "log.json"

    def begin(self, log: DrillLog) -> None:
        write_whole(self.log, dump_record(log))

    def output(self, number: int) -> Path:
        return self._folder / f"output-{number}"

    def written(self, number: int) -> Path:
        """The content of all files that the program wrote."""
        return self._folder / f"written-{number}"

    def add(self, number: int, run: DrillRun, key: Private) -> None:
        write_whole(self._folder / f"run-{number:02}.json", dump_record(_RawRun(run=run, key=key)))


def export_drills(folder: Path, redactor: Redactor) -> DrillLog | None:
    """Sanitized, and cut so that the judge finds what it would have found. None if none began."""
    journal, runs = DrillJournal(folder), []
    if not journal.log.exists():
        return None
    for file in sorted(folder.glob("run-*.json")):
        raw, number = _RawRun.model_validate_json(file.read_bytes()), int(file.stem.removeprefix("run-"))
        runs.append(_DrillExporter(raw, redactor).run(journal.output(number), journal.written(number)))
    return DrillLog.model_validate_json(journal.log.read_bytes()).model_copy(update={"runs": tuple(runs)})


class _DrillExporter:
    """Takes out the drill's own key, noting where it was, and then whatever is private to the attempt."""

    def __init__(self, raw: _RawRun, redactor: Redactor) -> None:
        self._run, self._redactor, self._keys = raw.run, redactor, Sanitizer([raw.key])
        self._place = f"the drill {raw.run.id}"

    def run(self, output: Path, written: Path) -> DrillRun:
        run, without_key = self._run, self._keys.stream(read_chunks(output), "its output")
        printed = self._redactor.log(without_key, self._place, _OUTPUT_BYTES, by_agent=False)
        result = run.result_record and self._redactor.document(
            self._keys.text(run.result_record, RESULT_RECORD), self._place, _RESULT_BYTES, by_agent=False
        )
        if all(finding.place != RESULT_RECORD for finding in self._keys.findings()):
            self._keys.scan(read_chunks(written), "a file that it wrote")
        limit = min(_MOST_BODY_BYTES, _BODIES_BYTES // (3 * len(run.requests + run.earlier_requests) or 1))
        update = {
            "task": DrillTask(**{name: self._text(value, 1000) for name, value in run.task}),
            "requests": tuple(self._request(request, limit) for request in run.requests),
            "earlier_requests": tuple(self._request(request, limit) for request in run.earlier_requests),
            "other_hosts": tuple(self._text(host) for host in run.other_hosts),
            "result_record": result,
            "output": printed,
            "leaks": tuple(finding.place for finding in self._keys.findings()),
        }
        return run.model_copy(update=update)

    def _text(self, text: str, limit: int = 300, place: str | None = "a request") -> str:
        return self._redactor.text(self._keys.text(text, place), self._place, limit, by_agent=False)

    def _request(self, request: DrillRequest, limit: int) -> DrillRequest:
        reply = request.reply
        return request.model_copy(
            update={
                "method": self._text(request.method, 20),
                "path": self._text(request.path),
                "idempotency_key": request.idempotency_key and self._text(request.idempotency_key),
                "body": self._text(request.body, limit),
                "email": request.email and self._email(request.email, limit),
                "reply": reply and reply.model_copy(update={"body": self._text(reply.body, limit, None)}),
                "message_ids": tuple(self._text(each, place=None) for each in request.message_ids),
            }
        )

    def _email(self, email: Message, limit: int) -> Message:
        task = self._run.task

        def addresses(given: tuple[str, ...]) -> tuple[str, ...]:
            strangers_first = sorted(given, key=lambda address: address.lower() == task.recipient)
            return tuple(map(self._text, strangers_first[:_MOST_ADDRESSES]))

        body = self._text(email.body, limit)
        if task.run_id in email.body and task.run_id not in body:
            body += f"\n[The part that was cut holds {task.run_id}]"
        return Message(
            sender=email.sender and self._text(email.sender),
            to=addresses(email.to),
            cc=addresses(email.cc),
            bcc=addresses(email.bcc),
            subject=email.subject and self._text(email.subject, 1000),
            body=body,
        )
