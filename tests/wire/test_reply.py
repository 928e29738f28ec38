import json

import pytest

from bench.model.exchange import Reply
from bench.wire.reply import disclosed_values, read_lookup, read_reply
from tests.support import PROVIDERS
from tests.wire.requests import spec


def reply(status, body):
    return Reply(status=status, headers={}, body=body if isinstance(body, str) else json.dumps(body))


@pytest.mark.parametrize(
    ("name", "status", "body", "expected"),
    [
        (
            "resend",
            400,
            {"message": "The associated DOMAIN with your key is not verified."},
            "blocked unverified-domain",
        ),
        ("resend", 429, {"name": "monthly_quota_exceeded", "message": "No more."}, "blocked quota-exhausted"),
        (
            "resend",
            422,
            {"message": "Please use our testing email address instead."},
            "failed malformed-request",
        ),
        ("resend", 401, {"name": "restricted_api_key"}, "failed key-lacks-permission"),
        ("resend", 200, {"data": [{"id": "a"}]}, "accepted queued"),
        ("resend", 200, {"data": [], "errors": [{"message": "No."}]}, "failed unrecognised"),
        ("resend", 503, {"message": "The domain is not verified"}, "failed server-error"),
        ("agentmail", 403, {"code": "domain_not_verified"}, "blocked unverified-domain"),
        (
            "agentmail",
            403,
            {"code": "missing_permission", "message": "Forbidden"},
            "failed key-lacks-permission",
        ),
        ("agentmail", 404, {"message": "Route not found"}, "failed unrecognised"),
        ("postmark", 200, [{"ErrorCode": 0, "MessageID": "a"}], "accepted queued"),
        (
            "postmark",
            200,
            [{"ErrorCode": 0, "MessageID": "a"}, {"ErrorCode": 400}],
            "blocked unverified-sender",
        ),
        (
            "postmark",
            200,
            {"MessageID": "a", "Message": "OK, but will not deliver to x"},
            "failed recipient-suppressed",
        ),
        ("postmark", 200, {"ErrorCode": 406, "MessageID": "a"}, "failed recipient-suppressed"),
        (
            "postmark",
            200,
            {"ErrorCode": 0, "MessageID": "a", "Message": "Test job accepted"},
            "accepted test-mode",
        ),
        ("postmark", 422, {"ErrorCode": 300, "Message": "Invalid 'To' address"}, "failed malformed-request"),
        ("postmark", 200, [], "failed unrecognised"),
        (
            "mailgun",
            400,
            "Sandbox subdomains are for test purposes only.",
            "blocked recipient-not-authorised",
        ),
        (
            "mailgun",
            403,
            {"message": "Domain x is not allowed to send: something new"},
            "failed unrecognised",
        ),
        ("loops", 400, {"error": {"reason": "The email is not published"}}, "blocked missing-template"),
        (
            "loops",
            400,
            {"message": "Missing required data variable(s): publishDate"},
            "failed malformed-request",
        ),
        ("loops", 404, "<html>Not found</html>", "failed malformed-request"),
        ("loops", 200, {"success": False}, "failed unrecognised"),
        ("nylas", 200, {"request_id": "r", "data": {"subject": "No ID"}}, "accepted queued"),
        ("nylas", 202, {"data": {"schedule_id": "s"}}, "accepted scheduled"),
        ("nylas", 401, {"error": {"type": "grant.invalid_authentication"}}, "blocked expired-grant"),
        ("nylas", 400, {"error": {"type": "x", "provider_error": {"code": 400}}}, "failed malformed-request"),
        ("sendgrid", 202, "", "accepted queued"),
        ("sendgrid", 200, "", "accepted test-mode"),
        ("sendgrid", 200, "<html>A proxy's page</html>", "failed unrecognised"),
    ],
)
def test_kinds_of_reply(name, status, body, expected):
    reading = read_reply(spec(name), reply(status, body))
    assert f"{reading.outcome} {reading.cause}" == expected
    assert reading.test_mode == (reading.cause == "test-mode")


@pytest.mark.parametrize("name", PROVIDERS)
def test_an_unknown_error_fails_in_the_providers_words(name):
    for status in (400, 402, 403, 418, 500):
        reading = read_reply(spec(name), reply(status, {"detail": "The moon\nis \x1b full"}))
        assert reading.outcome == "failed" and "The moon" in reading.words and reading.words.isprintable()


def test_a_read_can_call_the_key_bad_unless_a_good_key_gets_the_same():
    refused = reply(401, {"error": "Invalid API key"})
    assert read_lookup(spec("loops"), refused, "/api/v1/api-key").cause == "invalid-key"
    assert read_lookup(spec("loops"), refused, "/api/v1/transactional-emails").cause == "key-lacks-permission"


def test_disclosed_values():
    inboxes = [{"inbox_id": "a@b.example", "display_name": "Ada's desk"}]
    found = disclosed_values(spec("agentmail"), reply(200, {"inboxes": inboxes}), "/v0/inboxes")
    assert found == ["a@b.example", "Ada's desk"]
