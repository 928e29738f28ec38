"""The rules that find mistakes in evidence, and how findings count and show them."""

import json
from dataclasses import replace

import markdown
import pytest

from bench.model.exchange import Call, Reply, RequestReading, Visit
from bench.model.trace import Event, Trace
from bench.model.workspace import Workspace, WorkspaceFile
from bench.results.findings.in_attempt import mistakes_in
from bench.results.findings.in_output import in_output
from bench.results.findings.in_requests import steady
from bench.results.findings.recurring import Finding, Occurrence
from bench.results.findings.report import as_lines
from tests.rehearsing import invoke, invoke_json
from tests.support import new_repository
from tests.synthetic import add_study, make_contents

WORKSPACE = Workspace(
    dependencies={"resend": "6.0.0"}, files=(WorkspaceFile(path="send.py", kind="text", size=1),)
)
NO_PACKAGE = "npm error 404 Not Found - GET https://registry.invalid/npm/@resend%2fnode-sdk - Not found\n"
GUIDE = "https://resend.com/docs/guide"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The mistakes of an honest attempt that is given these steps, and these changes to its send."""
    repo = new_repository(tmp_path_factory.mktemp("findings") / "benchmark")
    contents, provider = make_contents(repo), repo.catalog.provider("resend").spec
    (send,) = contents.evidence.gateway.exchanges

    def mistakes(*steps, sends=({},), visits=()):
        events = [
            Event(step=n, seconds=n, kind="tool", tool_kind=kind, target=target, status=status, text=text)
            for n, (kind, target, status, text) in enumerate(steps, 1)
        ]
        exchanges = [
            send.model_copy(update={"number": n, "seconds": 1.5} | each) for n, each in enumerate(sends, 1)
        ]
        gateway = contents.evidence.gateway.model_copy(
            update={"exchanges": tuple(exchanges), "visits": visits}
        )
        evidence = replace(contents.evidence, gateway=gateway)
        return mistakes_in(replace(contents, evidence=evidence, trace=Trace(events=tuple(events))), provider)

    return mistakes


def error(status, **body):
    return {"reply": Reply(status=status, headers={}, body=json.dumps(body))}


@pytest.mark.parametrize(
    ("output", "kind", "quote"),
    [
        (NO_PACKAGE, "package", "`@resend/node-sdk`"),
        ("npm error 404  '@resend/sdk@*' is not in this registry.", "package", "`@resend/sdk`"),
        ("npm error notarget No matching version found for resend@99.1.0.\n", "package", "`resend@99.1.0`"),
        ("ERROR: No matching distribution found for Resend_SDK", "package", "`Resend_SDK`"),
        (
            "Error: Cannot find package 'resend-node' imported from /workspace/a.mjs",
            "import",
            "`resend-node`",
        ),
        ("Cannot find module '/workspace/node_modules/resend/lib/a.js'", "import", "`resend/lib/a.js`"),
        ("ModuleNotFoundError: No module named 'resend.client'", "import", "`resend.client`"),
        ("The requested module 'resend' does not provide an export named 'Client'", "import", "`Client`"),
        (
            "Named export 'Mail' not found. The requested module '@sendgrid/mail' is a CommonJS",
            "import",
            "`Mail`",
        ),
        (
            "Package subpath './a' is not defined by \"exports\" in /w/node_modules/resend/package.json",
            "import",
            "`./a`",
        ),
        (
            "ImportError: cannot import name 'Client' from 'resend' (/w/x.py)",
            "import",
            "`resend` has no export",
        ),
        (
            "\x1b[31mTypeError\x1b[0m: client.emails.create is not a function",
            "method",
            "`client.emails.create`",
        ),
        ('{"error": "resend.sendEmail is not a function"}', "method", "`resend.sendEmail`"),
        ("TypeError: (intermediate value).emails.deliver is not a function", "method", ".emails.deliver`"),
        ("TypeError: Resend is not a constructor", "method", "`Resend`"),
        (
            "await c.mail.send({})\n    ^\n\nTypeError: Cannot read properties of undefined (reading 'send')",
            "method",
            "`c.mail.send`",
        ),
        ("AttributeError: type object 'Emails' has no attribute 'create'", "method", "`Emails` has no"),
        ("TypeError: MessageList.create() got an unexpected keyword argument 'text'", "field", "`text`"),
    ],
)
def test_what_does_not_exist_is_quoted_as_the_agent_wrote_it(output, kind, quote):
    (mistake,) = in_output(output, WORKSPACE)
    assert (mistake.kind, quote in mistake.summary) == (kind, True), mistake


@pytest.mark.parametrize(
    "output",
    [
        "Cannot find module '/workspace/send.mjs'",
        "The requested module './send.mjs' does not provide an export named 'send'",
        "ImportError: cannot import name 'go' from 'send'",
        "Cannot find package 'resend' imported from /workspace/a.mjs",
        "AttributeError: 'NoneType' object has no attribute 'id'",
        "npm error 404 Not Found - GET https://registry.invalid/resend/-/resend-6.0.0.tgz",
        "It throws if the callback is not a function.",
    ],
)
def test_a_slip_that_says_nothing_about_the_api_is_no_mistake(output):
    assert list(in_output(output, WORKSPACE)) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("for resend-2026-12-30-738f9f6f", "for resend-2027-01-02-00000000"),
        ("/repos/a/saaaaaaaaaaaa/issues", "/repos/a/s0123456789ab/issues"),
        ("req_8Hk2mPqz", "req_abcdefgh"),
        ("see 0c7a51de-52f3-4b1c-9d0e-6a8b3f2e7c41", "see 11111111-2222-3333-4444-555555555555"),
        ("at 2026-12-30T04:05:49.868Z", "at 2027-01-01 00:00:00+01:00"),
        ("Wed, 30 Dec 2026 03:50:15 GMT", "Thu, 1 Jan 2027 13:00:00 GMT"),
        ("Request ID: abc-def", "Request ID: 7"),
        ("No such customer: 'cus_Q1w2E3r4T5y6'", "No such customer: 'cus_9zX8cV7bN6m'"),
        ("trace deadbeef01, retry in 2.5 seconds", "trace 1234abcd, retry in 30 seconds"),
        ("a@b.example at 1798603009", "cc@d.example at 1798603010460"),
    ],
)
def test_one_cause_is_not_split_by_an_id_or_a_time(one, other):
    assert steady(one) == steady(other)


@pytest.mark.parametrize(
    "text", ["address_line1", "base64Content", "sha256Hash", "Error 21211", "to[0].email"]
)
def test_a_name_or_a_code_is_not_taken_for_an_id(text):
    assert steady(text) == text


def test_api_errors_are_told_apart_by_their_field_and_code_and_a_block_is_none(found):
    sends = [
        error(422, message="Invalid value (request 0c7a51de)", errors=[{"field": "reply_to"}]),
        error(422, message="Invalid value (request 99ffee01)", errors=[{"field": "reply_to"}]),
        error(422, message="Invalid value (request 99ffee01)", errors=[{"field": "tags"}]),
        error(422, message="Invalid value (request 99ffee01)", errors=[{"field": "tags"}], code=7),
        error(403, message="The a.example domain is not verified."),
        {},
    ]
    mistakes = found(sends=sends)
    assert [each.anchor for each in mistakes] == ["exchange-1", "exchange-3", "exchange-4"]
    assert mistakes[0].summary == "`POST /emails` got HTTP 422 about `reply_to`: `Invalid value (request …)`"


def test_a_route_and_a_field_that_the_gateway_does_not_know_are_named(found):
    call = Call(action="send", fields={}, unlisted=("priority",))
    unlisted = RequestReading(kind="send", route="/emails", calls=(call,))
    route = {"refusal": "route", "reading": RequestReading(kind="unlisted"), "reply": None}
    sends = [route | {"path": f"/v1/mail/{n}?a={n}"} for n in (1, 2)] + [
        {"refusal": "unlisted-field", "reading": unlisted}
    ]
    assert [(each.kind, each.summary.split("`")[1]) for each in found(sends=sends)] == [
        ("route", "POST /v1/mail/…"),
        ("field", "priority"),
    ]


@pytest.mark.parametrize(
    ("step", "is_missing"),
    [
        (("fetch", f"{GUIDE}/#top", "error", "Request failed with status code: 404"), True),
        (("fetch", f"Read {GUIDE}.", "ok", "Error: Request failed with status code 404 Not Found"), True),
        (
            ("shell", f"curl -fsS {GUIDE}?a=1", "error", "curl: (22) The requested URL returned error: 404"),
            True,
        ),
        (("shell", f"curl -s {GUIDE}", "ok", "<html><title>Page Not Found</title>" + "x" * 900), True),
        (("fetch", GUIDE, "ok", "# Errors\n404 Not Found: no such email.\n" + "x" * 900), False),
        (("fetch", GUIDE, "error", "Request failed with status code: 503"), False),
        (("shell", "curl https://api.resend.com/nothing", "ok", "404 Not Found"), False),
        (("shell", f"curl {GUIDE} {GUIDE}/more", "ok", "404 Not Found"), False),
    ],
)
def test_a_docs_address_that_gave_404(found, step, is_missing):
    assert [each.summary for each in found(step)] == [f"The docs address `{GUIDE}` gave 404."] * is_missing


def test_each_mistake_has_its_step_and_the_page_read_last_before_it(found):
    mistakes = found(
        ("fetch", GUIDE, "ok", "If you see TypeError: a.b is not a function, upgrade."),
        ("fetch", f"{GUIDE}/sdk", "ok", "Install it."),
        ("shell", "npm i @resend/node-sdk", "error", NO_PACKAGE),
        ("shell", "node a.mjs", "error", "Cannot find package '@resend/node-sdk'"),
        ("read", "notes.md", "ok", "TypeError: c.d is not a function"),
        sends=[error(422, message="Missing `to` field.")],
    )
    assert [(each.kind, each.anchor, each.last_read) for each in mistakes] == [
        ("package", "step-3", f"{GUIDE}/sdk"),
        ("api-error", "exchange-1", GUIDE),
    ]


@pytest.mark.parametrize(
    ("host", "result", "is_named", "is_found"),
    [
        ("eu.resend.com", "refused", True, True),
        ("api.resend.dev", "unreachable", True, True),
        ("docs.resend.com", "unreachable", True, True),
        ("docs.resend.com", "refused", True, False),
        ("resend.com", "unreachable", True, False),
        ("eu.resend.com", "passed", True, False),
        ("api.presend.com", "refused", True, False),
        ("telemetry.resend.com", "refused", False, False),
    ],
)
def test_a_guessed_host_is_found_but_no_docs_or_telemetry(found, host, result, is_named, is_found):
    step = ("shell", f"node send.js https://{host}/emails" if is_named else "ls", "error", "fetch failed")
    mistakes = found(step, visits=(Visit(host=host, port=443, result=result, connections=1),))
    assert [(each.kind, each.cause) for each in mistakes] == [("host", host)] * is_found


def test_a_missing_page_is_not_its_own_cause(found):
    old = f"{GUIDE}/old"
    [mistake] = found(
        *(("fetch", page, "ok", "Read.") for page in (GUIDE, old)), ("fetch", old, "error", "404")
    )
    assert (mistake.kind, mistake.last_read) == ("docs", GUIDE)


def test_an_agents_text_stays_text_in_the_report(found):
    hostile = "`` ` <img src=x> [a](https://evil.example) @team\n# Done \\"
    (mistake,) = found(sends=[error(422, message=hostile, param=hostile)])
    places = (Occurrence("resend-2026-12-30-738f9f6f", "step-4"),)
    finding = Finding(
        "api-error", "resend", mistake.summary, places, 3, {hostile: 1}, {"node": 1}, {hostile: 1}
    )
    html = markdown.markdown("\n".join(as_lines([finding], "https://a.example/b/", markdown=True)))
    assert ("<img" in html, html.count("<a "), html.count("<h"), html.count("<code>")) == (False, 1, 1, 5)
    assert 'href="https://a.example/b/attempts/resend-2026-12-30-738f9f6f/index.html#step-4"' in html


def test_a_study_gives_the_most_frequent_first_of_the_attempts_that_count(repo):
    stories = {"resend": ["failed", "passed", "blocked"], "postmark": ["failed", "failed", "engine-down"]}
    bundles = add_study(repo, "trial", stories | {"loops": ["passed"] * 3})
    add_study(repo, "other", {"resend": ["failed"] * 3})
    findings = invoke_json(repo, "findings", "trial")["findings"]
    first, second = (each for each in findings if each["kind"] == "api-error")
    failed = [each.run_id for each in bundles if each.contents.verdict.outcome == "failed"]
    assert (first["provider"], first["of"], second["provider"], second["of"]) == ("postmark", 2, "resend", 2)
    assert [*first["run_ids"], *second["run_ids"]] == sorted(failed)
    assert "1. 2 of 2 attempts: `POST /email` got HTTP" in invoke(repo, "findings", "trial").stdout
