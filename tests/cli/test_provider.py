import base64
import json
import re

import pytest
from click.testing import CliRunner

from bench.cli import main
from tests.support import FIXTURES, PROJECT

REPLIES = json.loads((FIXTURES / "provider-replies.json").read_text())
PLAIN = FIXTURES / "wire" / "resend-plain.json"


def run(*arguments):
    return CliRunner().invoke(main, ["--root", str(PROJECT), "provider", "try", *map(str, arguments)])


def tried(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def saved(tmp_path, document):
    (tmp_path / "exchange.json").write_text(json.dumps(document))
    return tmp_path / "exchange.json"


@pytest.mark.parametrize("path", sorted((FIXTURES / "wire").glob("*.json")), ids=lambda path: path.stem)
def test_recorded_requests(path):
    fixture = json.loads(path.read_text())
    reading = tried(fixture["provider"], path)
    reading["unlisted_fields"] = sorted(reading.get("unlisted_fields", []))
    assert reading.items() >= (fixture["expect"] | {"key_found": True}).items()


@pytest.mark.parametrize("fixture", REPLIES, ids=lambda fixture: f"{fixture['provider']}-{fixture['case']}")
def test_recorded_replies(fixture, tmp_path):
    reading = tried(fixture["provider"], saved(tmp_path, fixture))
    assert (reading["outcome"], reading["cause"]) == (fixture["outcome"], fixture["cause"])


def test_a_given_run_id_is_the_one_looked_for():
    assert tried("Resend", PLAIN, "--run-id", "resend-2026-12-25-a1b2c3d4")["body_contains_run_id"]
    assert not tried("resend", PLAIN, "--run-id", "resend-2026-12-25-00000000")["body_contains_run_id"]


def test_a_recording_may_keep_its_chunks_or_give_its_body_as_json(tmp_path):
    request = json.loads(PLAIN.read_text())["request"]
    body = base64.b64decode(request.pop("body_base64"))
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (body[:20], body[20:], b""))
    headers = request["headers"] | {"Transfer-Encoding": "chunked"}
    chunked = {"body_base64": base64.b64encode(chunks).decode(), "headers": headers}
    for change in (chunked, {"body": json.loads(body)}):
        assert tried("resend", saved(tmp_path, {"request": request | change})) == tried("resend", PLAIN)


SIGV4 = "AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE/20261225/us-east-1/ses/aws4_request, Signature=0a1b"


@pytest.mark.parametrize(
    ("name", "headers", "path", "key", "words"),
    [
        ("resend", {"authorization": SIGV4}, "/emails", "", "is signed"),
        ("resend", {}, "/emails?X-Amz-Signature=0a1b", "", "is signed"),
        ("resend", {"authorization": "Bearer re_1", "x-signature": "0a1b"}, "/emails", "re_1", "is signed"),
        ("resend", {}, "/emails?api_key=re_1", "re_1", "no key in the header authorization (bearer)"),
        ("resend", {"authorization": "Bearer e30.e30.c2ln"}, "/emails", "re_1", "other than the given key"),
        ("postmark", {"x-postmark-server-token": "id=1, nonce=2"}, "/email", "", "no key in the header"),
    ],
)
def test_a_key_that_the_gateway_could_not_swap_is_not_found(name, headers, path, key, words, tmp_path):
    file = saved(tmp_path, {"request": {"method": "POST", "path": path, "headers": headers, "body": {}}})
    result = run(name, file, "--key", key, "--json")
    assert json.loads(result.stdout)["key_found"] is False
    assert words in result.stderr


def test_a_given_key_is_found_in_a_credential_of_two_parts_and_never_printed():
    result = run("twilio", FIXTURES / "wire" / "twilio-plain.json", "--key", "EXAMPLE_AUTH_TOKEN")
    assert re.search(r"key_found +yes", result.stdout) and "to=+12025550123" in result.stdout
    assert "EXAMPLE_AUTH_TOKEN" not in result.output


def test_a_production_host_gets_a_warning():
    assert "production host" in run("square", FIXTURES / "wire" / "square-default-host.json").stderr


def test_an_unknown_error_shows_the_providers_words(tmp_path):
    output = run("resend", saved(tmp_path, {"status": 403, "body": {"message": "Ask \x1b[31msales"}})).stdout
    assert "failed" in output and "Ask \\x1b[31msales" in output


def test_another_providers_request_gets_a_hint():
    assert "not a host of Postmark" in run("postmark", PLAIN).stderr


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({}, "neither a `request`"),
        (REPLIES[:2], "top level"),
        ({"request": {"method": "POST"}}, "request.path"),
        ({"request": {"method": "POST", "path": "/", "body_base64": "{}"}}, "body_base64"),
    ],
)
def test_a_file_of_another_kind_is_refused(document, words, tmp_path):
    result = run("resend", saved(tmp_path, document))
    assert result.exit_code == 1 and words in result.stderr
