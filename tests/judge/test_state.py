"""An open job's expectations, against replies."""

import json

import pytest

from bench.judge.state import expectations
from bench.model.exchange import Reply
from bench.model.job_log import JobLog, ReadBack
from bench.model.state_file import StateFile


def weighed(*pairs, values=None):
    """Each pair is an expectation's fields, and its reply's status and body."""
    state = StateFile(expect=[{"label": "It", "path": "/", **fields} for fields, _ in pairs])
    replies = [
        given and Reply(status=given[0], headers={"x-total": "7"}, body=json.dumps(given[1]))
        for _, given in pairs
    ]
    log = JobLog(
        values=values or {}, runs=(), read_backs=[ReadBack(path="/", reply=each) for each in replies]
    )
    return [(each.is_met, each.found) for each in expectations(state, log)]


@pytest.mark.parametrize(
    ("holds", "status", "body", "is_met", "found"),
    [
        ("length(body) == `0`", 200, [], True, "0"),
        ("`0` == length(body)", 200, [1, 2], False, "2"),
        ("status == `200` && body.state == 'closed'", 200, {"state": "open"}, False, '"open"'),
        ('to_number(headers."x-total") > `5`', 200, [], True, "7"),
        ("body.count", 200, {"count": 0}, True, "0"),
        ("body.items", 200, {"items": []}, False, "[]"),
        ("!(body.archived)", 200, {"archived": True}, False, "true"),
        ("!(body.archived)", 404, {"message": "Not found"}, False, "HTTP 404"),
        ("body.status != 'open'", 404, {}, False, "HTTP 404"),
        ("!(body[?assignee == null && status == 'open'])", 500, {}, False, "HTTP 500"),
        ("status == `404`", 404, {}, True, "HTTP 404"),
        ("length(body.items) == `0`", 200, {}, False, 'no field "items" for length(body.items) == `0`'),
        ("length(body.a)", 200, {"a": None}, False, "a value of another type for length(body.a)"),
        ("body.totl == `0`", 200, {"total": 0}, False, 'no field "totl"'),
        ("body.count > `1`", 200, {"count": "many"}, False, '"many"'),
    ],
)
def test_what_holds_and_what_was_found(holds, status, body, is_met, found):
    assert weighed(({"holds": holds}, (status, body))) == [(is_met, found)]


@pytest.mark.parametrize("name", ["O'Brien", "x' || 'y", "a`b", "Zoë", "back\\slash", "ends\\", 'say "hi"'])
@pytest.mark.parametrize("holds", ["body.name == '{NAME}'", 'body.name == `"{NAME}"`', "body.name == {NAME}"])
def test_a_kept_value_stays_a_value(holds, name):
    for given, is_met in ((name, True), ("other", False)):
        assert weighed(({"holds": holds}, (200, {"name": given})), values={"NAME": name})[0][0] is is_met


def test_an_expectation_may_use_what_an_earlier_one_found():
    first = {"holds": "length(body) == `1`", "keep": {"ID": "body[0].id"}}
    second = {"path": "/{ID}", "holds": "body.id == `{ID}`"}
    assert weighed((first, (200, [{"id": 4}])), (second, (200, {"id": 4}))) == [(True, "1"), (True, "4")]
    assert weighed((first, (200, [])), (second, None)) == [(False, "0"), (False, "nothing to ask for")]


def test_a_reply_with_a_byte_order_mark_is_still_json():
    state = StateFile(expect=[{"label": "It", "path": "/", "holds": "length(body) == `0`"}])
    read = ReadBack(path="/", reply=Reply(status=200, headers={}, body="\ufeff[]"))
    assert expectations(state, JobLog(values={}, runs=(), read_backs=[read]))[0].is_met


def test_a_read_back_that_was_removed_is_not_met():
    state = StateFile(expect=[{"label": "It", "path": "/", "holds": "body"}] * 2)
    only = ReadBack(path="/", reply=Reply(status=200, headers={}, body="plain text"))
    results = expectations(state, JobLog(values={}, runs=(), read_backs=[only]))
    assert [each.is_met for each in results] == [True, False]
