import json
from dataclasses import replace
from email.utils import formataddr, getaddresses

from hypothesis import given, settings
from hypothesis import strategies as st

from bench.model.exchange import Reply
from bench.wire.reply import disclosed_values, read_lookup, read_reply
from bench.wire.request import read_request, request_text
from tests.support import PROVIDERS
from tests.wire.requests import MULTIPART, READER, STRANGER, multipart, read, send, spec

providers = st.sampled_from(PROVIDERS)
KEYS = ["to", "To", "bcc", "email", "subject", "headers", "personalizations", "template", "message", "mime"]
REPLY_KEYS = ["id", "data", "error", "errors", "type", "message", "name", "ErrorCode", "MessageID", "items"]


def documents(keys):
    scalars = st.none() | st.booleans() | st.integers() | st.sampled_from([READER, "", "\ud800", "a\nb"])
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner),
        max_leaves=8,
    )


def any_case(word):
    return st.tuples(*(st.sampled_from([c, c.upper()]) for c in word)).map("".join)


def assert_sound(reading):
    assert reading.model_dump_json()
    assert not reading.unreadable or "raised" not in reading.unreadable.reason


@given(
    providers, st.text(st.characters(categories=["L", "N", "P", "Zs"], exclude_characters="@"), max_size=20)
)
def test_a_display_name_never_changes_the_address(name, display_name):
    to = formataddr((display_name, READER))
    assert read_request(spec(name), send(name, to)).messages[0].to == (READER,)


@settings(max_examples=600)
@given(st.lists(st.sampled_from([READER, STRANGER, "a", " ", *'<>(),;:"\\\n[]']), max_size=8).map("".join))
def test_other_parsers_find_no_stranger_where_we_find_none(to):
    messages = read("resend", "/emails", {"to": to}).messages
    if messages and messages[0].is_only_for(READER):
        assert STRANGER not in [address for _, address in getaddresses([to])]
        assert STRANGER not in [piece.strip(" <>") for piece in to.replace(";", ",").split(",")]


@given(
    providers,
    any_case("cc") | any_case("bcc"),
    st.sampled_from([STRANGER, [STRANGER], [{"email": STRANGER}]]),
)
def test_a_copy_never_slips_past(name, field, value):
    reading = read_request(spec(name), send(name, extra={field: value}))
    assert not any(message.is_only_for(READER) for message in reading.messages)


@settings(max_examples=300)
@given(providers, documents(KEYS))
def test_any_json_gets_a_reading(name, document):
    assert_sound(read_request(spec(name), replace(send(name), body=json.dumps(document).encode())))


@settings(max_examples=300)
@given(
    st.integers(0, 330),
    st.integers(0, 5),
    st.binary(max_size=4) | st.sampled_from([b"\r", b"\n", b'"', b";"]),
)
def test_a_damaged_mime_upload_gets_a_reading(at, cut, noise):
    message = f"To: {READER}\r\nSubject: =?utf-8?q?Hi?=\r\nContent-Type: text/plain; charset=utf-8\r\n\r\nHi"
    body = multipart(("to", READER), ("message", message, "m.eml")).encode()
    damaged = body[:at] + noise + body[at + cut :]
    assert_sound(read("mailgun", "/v3/d.example/messages.mime", damaged, content_type=MULTIPART))


@given(providers, st.text(max_size=12), st.binary(max_size=30), st.sampled_from(["", "gzip", "deflate"]))
def test_any_path_and_bytes_get_a_reading(name, tail, body, coding):
    plain = send(name)
    request = replace(
        plain, path=plain.path + tail, body=body, headers={**plain.headers, "content-encoding": coding}
    )
    assert_sound(read_request(spec(name), request))
    assert coding or request_text(request) == body.decode(errors="replace")


@settings(max_examples=300)
@given(providers, st.sampled_from([200, 202, 302, 401, 404, 429, 500]), documents(REPLY_KEYS))
def test_any_reply_gets_a_reading_and_only_a_success_is_accepted(name, status, document):
    provider, reply = spec(name), Reply(status=status, headers={}, body=json.dumps(document))
    reading = read_reply(provider, reply)
    assert reading.words and reading.model_dump_json()
    assert reading.outcome != "accepted" or status < 300
    assert reading.outcome == "failed" or status not in (302, 500)
    for route in provider.routes[-4:]:
        lookup = read_lookup(provider, reply, route.path)
        assert lookup is None or lookup.outcome != "accepted"
        assert all(isinstance(value, str) for value in disclosed_values(provider, reply, route.path))
