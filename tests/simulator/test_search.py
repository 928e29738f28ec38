import json

from bench.model.retrying import Search
from bench.simulator.search import SentEmail, listing


def test_the_id_that_a_program_may_report_is_the_one_that_the_search_showed():
    search = Search(
        path="/events",
        body={"events": "{items}", "total": "{count}"},
        item={"id": "{alnum:20}", "subject": "{subject}", "at": "{sent_epoch:integer}"},
        message_ids="body.events[].id",
        source="https://docs.example/events",
    )
    email = SentEmail({"message_id": "<m1>", "subject": "{sent_epoch}"}, {}, 7.0)
    reply, [(_, ids)] = listing(search, [], [email], {})
    assert json.loads(reply.body) == {
        "events": [{"id": ids[0], "subject": "{sent_epoch}", "at": 7}],
        "total": 1,
    }
    assert ids[1:] == ["m1"]
