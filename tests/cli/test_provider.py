import base64
import json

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
    assert tried(fixture["provider"], path).items() >= fixture["expect"].items()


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
    chunked = {"body_base64": base64.b64encode(chunks).decode(), "headers": {"Transfer-Encoding": "chunked"}}
    for change in (chunked, {"body": json.loads(body)}):
        assert tried("resend", saved(tmp_path, {"request": request | change})) == tried("resend", PLAIN)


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
