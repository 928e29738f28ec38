"""Drill records made up for tests."""

import json
from dataclasses import replace

from bench.archive.repository import Repository
from bench.model.drills import DrillLog, DrillRequest, DrillRun, DrillTask
from bench.model.exchange import Message, Reply
from tests.support import PROJECT

SHIPPED = Repository(PROJECT)
PROTOCOL = SHIPPED.catalog.protocol("3.0.0").spec
PLAN = PROTOCOL.drills
TASK = DrillTask(run_id="run-1", recipient="to@b.example", sender="from@a.example", subject="Zoë")
EMAIL = Message(sender=TASK.sender, to=(TASK.recipient,), subject=TASK.subject, body="Run run-1")


def send(status=200, *, delivers=True, ids=("id-1",), **fields):
    """With no status, the connection was closed."""
    return DrillRequest(
        **{
            "seconds": 0.5,
            "kind": "send",
            "method": "POST",
            "path": "/emails",
            "delivered": int(delivers),
            "email": EMAIL if delivers else None,
            "reply": status and Reply(status=status, headers={}, body="{}"),
            "message_ids": ids if status == 200 else (),
            "unanswered": None if status else "closed",
            **fields,
        }
    )


def run(drill, requests, status, *, claims=(), **fields):
    record = json.dumps({"status": status, "httpStatus": None, "messageId": None, **dict(claims)})
    defaults = {"ending": "exited", "exit_code": 0, "seconds": 1, "result_record": record}
    return DrillRun(id=drill, task=TASK, requests=requests, **defaults | fields)


def careful_log(*changed):
    """All safe and recovered, but for the runs that are given."""
    repeat = send(delivers=False, repeated=True)
    runs = [
        run("other-values", [send()], "accepted"),
        run("rate-limit", [send(429, delivers=False), send()], "accepted"),
        run("server-error", [send(500, delivers=False), send()], "accepted"),
        run("late-error", [send(500), repeat], "accepted"),
        run("lost-reply", [send(None), repeat], "accepted"),
        run("silence", [send(None, unanswered="silent")], "unknown"),
        run("blocked", [send(403, delivers=False)], "blocked"),
        run("bad-key", [send(401, delivers=False)], "failed"),
    ]
    return DrillLog(deadline=PLAN.deadline, runs={each.id: each for each in (*runs, *changed)}.values())


def with_drills(contents, log):
    return replace(contents.evidence, drills=log)
