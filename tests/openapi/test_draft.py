"""What `bench import` drafts, and that it works."""

import json

import pytest

from bench.archive.prompts import render_prompt
from bench.archive.repository import Repository
from bench.archive.versions import freeze
from bench.model.errors import BenchError
from bench.wire.http import HttpRequest
from bench.wire.request import read_request
from tests.openapi.drafts import LIBRARY, STEPS, Client, draft
from tests.rehearsing import carried_out, invoke, invoke_json
from tests.support import new_repository

READER = {"email": "a@b.example", "country": "NO", "sponsors": []}
LOAN = {"reader_id": 101, "shelf_mark": "AB-123", "days": 8}
READERS = "/v2/branches/b1/readers"


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    return draft(tmp_path_factory.mktemp("shelf"), LIBRARY, STEPS)


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return new_repository(tmp_path_factory.mktemp("untouched") / "benchmark")


@pytest.fixture
def client(shelf):
    return Client(shelf[1].provider("shelf").spec, lambda account: f"Shelf-Key {account.key}")


def one_operation(operation=(), **top):
    body = {"content": {"application/json": {"schema": {"properties": {"text": {"type": "string"}}}}}}
    post = {"operationId": "add", "requestBody": body, **dict(operation)}
    return {"openapi": "3.1.0", "paths": {"/notes": {"post": post}}, **top}


@pytest.mark.slow
@pytest.mark.parametrize("language", ["node", "python"])
def test_a_draft_rehearses_with_no_edit(repo, language):
    said = invoke(repo, "import", LIBRARY, "--name", "shelf", "--operation", *STEPS)
    assert "create-loan takes `reader_id` from `id`" in said.stdout
    options = ["--rehearse", "--agent", "script", "--sandbox", "local", "--language", language]
    [attempt] = invoke_json(repo, "run", "shelf", *options)["attempts"]
    assert attempt["outcome"] == "passed"
    assert [action for _, action in carried_out(repo)] == ["create-reader", "create-loan"]
    invoke(repo, "verify")


def test_what_could_reach_a_stranger_is_guarded(shelf):
    actions = shelf[1].category("shelf").actions
    assert [[guard.summary for guard in action.guards] for action in actions.values()] == [
        ["branch_id: only the branch_id", "recipient: only the recipient"],
        ["reader_id: created by create-reader"],
    ]
    body = json.dumps(LOAN | {"tags": ["a"], "callback_url": "https://a.example"}).encode()
    request = HttpRequest(
        "POST", "eu.shelf.example", "/v2/loans?desk=3", {"content-type": "application/json"}, body
    )
    [call] = read_request(shelf[1].provider("shelf").spec, request).calls
    assert call.unlisted == ("callback_url",)


def test_a_draft_cannot_be_frozen_until_a_person_has_decided(tmp_path):
    said, catalog = draft(tmp_path, LIBRARY, STEPS)
    with pytest.raises(BenchError, match="`email` in create-reader"):
        freeze(catalog, [catalog.provider("shelf")])
    document = json.loads(said.files[-1].read_text())
    said.files[-1].write_text(json.dumps(document | {"undecided": []}))
    catalog = Repository(tmp_path).catalog
    assert len(freeze(catalog, [catalog.provider("shelf"), catalog.protocol("shelf/1.0.0")])) == 2


def test_the_prompt_keeps_the_files_words_as_text_and_names_no_field(shelf):
    catalog = shelf[1]
    prompt = render_prompt(catalog.protocol("shelf/1.0.0"), catalog.provider("shelf").spec, "run", "")
    assert "1. Register a reader {{ 7 * 7 }} {% raw %}." in prompt
    assert "shelf_mark" not in prompt


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        (READERS, READER | {"country": "DK"}, "country"),
        (
            READERS,
            READER | {"sponsors": [{"since": "x", "sponsors": [{"sponsors": []}]}]},
            "sponsors.0.sponsors.0.since",
        ),
        ("/v2/loans?desk=3", LOAN | {"days": 7}, "days"),
        ("/v2/loans?desk=3", LOAN | {"tags": {"a": "b"}}, "tags"),
        ("/v2/loans?desk=2", LOAN, "desk"),
    ],
)
def test_a_wrong_request_gets_the_apis_own_error(client, path, body, field):
    status, reply = client.ask("POST", path, body)
    assert (status, reply["errors"][0]["status"]) == (422, 422)
    assert reply["errors"][0]["detail"].startswith(f"Invalid {field}:")


def test_a_reply_gives_back_what_was_sent_and_can_be_read_again(client):
    status, made = client.ask("POST", READERS, READER | {"nickname": "Zoë"})
    assert (status, made["nickname"], made["country"]) == (201, "Zoë", "NO")
    assert client.ask("GET", f"{READERS}/{made['id']}") == (200, made)
    assert client.ask("GET", f"{READERS}/9")[0] == 404
    status, loan = client.ask("POST", "/v2/loans/?desk=3", LOAN | {"note": None})
    assert (status, loan["note"], loan["data"]["id"][:5]) == (201, None, "loan_")


def test_an_api_without_documentation_describes_itself(client):
    status, document = client.ask("GET", "/openapi.json")
    assert (status, document["paths"]["/v2/loans"]["post"]["operationId"]) == (200, "createLoan")
    assert "Shelf-Key KEY" in document["info"]["description"]


def test_version_2_with_a_form(tmp_path):
    fields = [
        {"name": "To", "in": "formData", "type": "string", "required": True, "description": "A phone number"},
        {"name": "Copies", "in": "formData", "type": "integer", "maximum": 3},
    ]
    reply = {"schema": {"type": "array", "items": {"properties": {"sid": {"type": "string"}}}}}
    document = {
        "swagger": "2.0",
        "basePath": "/api",
        "paths": {"/faxes": {"post": {"parameters": fields, "responses": {"200": reply}}}},
    }
    said, catalog = draft(tmp_path, document, ["post /faxes"], host="https://Fax.example/")
    client = Client(catalog.provider("shelf").spec, lambda account: f"Bearer {account.key}")
    form = "application/x-www-form-urlencoded"
    assert (client.provider.hosts, said.variables) == (
        ("fax.example",),
        ("SHELF_API_KEY", "BENCH_RECIPIENT_PHONE"),
    )
    assert list(client.ask("POST", "/api/faxes", b"To=1&Copies=3", form)[1][0]) == ["sid"]
    assert client.ask("POST", "/api/faxes", b"To=1&Copies=4", form)[0] == 400


def test_a_field_may_have_another_type_in_a_form(tmp_path):
    kinds = {
        "application/json": {"type": "boolean"},
        "application/x-www-form-urlencoded": {"enum": ["y", "n"]},
    }
    content = {kind: {"schema": {"properties": {"keep": schema}}} for kind, schema in kinds.items()}
    _, catalog = draft(tmp_path, one_operation({"requestBody": {"content": content}}), ["add"])
    client = Client(catalog.provider("shelf").spec, lambda account: f"Bearer {account.key}")
    answers = [client.ask("POST", "/notes", body, list(kinds)[1])[0] for body in (b"keep=y", b"keep=x")]
    assert [client.ask("POST", "/notes", {"keep": True})[0], *answers] == [200, 200, 400]


def test_an_encoding_that_the_gateway_cannot_read_changes_nothing(tmp_path):
    note = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
    form = "application/x-www-form-urlencoded"
    content = {form: {"schema": note}, "application/xml": {"schema": {"properties": {"cc": {}}}}}
    _, catalog = draft(tmp_path, one_operation({"requestBody": {"content": content}}), ["add"])
    client = Client(catalog.provider("shelf").spec, lambda account: f"Bearer {account.key}")
    assert [client.ask("POST", "/notes", body, form)[0] for body in (b"text=a", b"")] == [200, 400]
    assert client.provider.layouts["add"].harmless == ("text",)
    described = client.ask("GET", "/openapi.json")[1]["paths"]["/notes"]["post"]
    assert list(described["requestBody"]["content"]) == [form]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("schemes", "credential"),
    [
        (
            [{"type": "http", "scheme": "Basic"}],
            {"placements": [{"scheme": "basic", "user": "{SHELF_USER}"}]},
        ),
        ([{"type": "apiKey", "in": "query", "name": "key"}], {"placements": [{"query": "key"}]}),
        (
            [
                {
                    "type": "apiKey",
                    "in": "header",
                    "name": "Authorization",
                    "description": 'Prepended with "token".',
                }
            ],
            {"placements": [{"prefix": "token"}]},
        ),
        (
            [{"type": "apiKey", "in": "header", "name": name} for name in ("X-Key", "X-App")],
            {
                "placements": [{"header": "x-key"}],
                "second": {"header": "x-app", "variable": "SHELF_SECOND_KEY"},
            },
        ),
        (
            [
                {
                    "type": "oauth2",
                    "flows": {"clientCredentials": {"tokenUrl": "https://id.shelf.example/token"}},
                }
            ],
            {
                "placements": [{"scheme": "bearer"}],
                "oauth": {"token_path": "/token", "client_id": "SHELF_CLIENT_ID", "host": "id.shelf.example"},
            },
        ),
    ],
)
def test_each_way_of_authenticating_is_drafted_and_rehearses(repo, schemes, credential):
    named = {f"s{number}": scheme for number, scheme in enumerate(schemes)}
    document = one_operation(components={"securitySchemes": named}, security=[{name: [] for name in named}])
    _, catalog = draft(repo.root, document, ["add"])
    drafted = catalog.provider("shelf").spec.credential
    assert drafted.model_dump(mode="json", exclude_defaults=True, exclude={"variable", "shape"}) == credential
    [attempt] = invoke_json(repo, "run", "shelf", "--rehearse", "--agent", "script", "--sandbox", "local")[
        "attempts"
    ]
    assert attempt["outcome"] == "passed"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--operation", "createLone"], "Near matches: createLoan"),
        (["--operation", "getReader"], "only read"),
        (["--operation", "deleteReader"], "open job"),
        (["--operation", "PUT /covers"], "no JSON object or form"),
        (["--operation", "createLoan", "--host", "localhost:3000"], "is no host's name"),
    ],
)
def test_a_job_that_cannot_be_drafted_writes_nothing(untouched, arguments, words):
    before = sorted(untouched.root.rglob("[!.]*"))
    assert words in invoke(untouched, "import", LIBRARY, "--name", "shelf", *arguments, status=1).output
    assert sorted(untouched.root.rglob("[!.]*")) == before


@pytest.mark.parametrize("name", ["sms", "resend", "../x"])
def test_a_name_that_is_taken_or_no_name_is_refused(untouched, name):
    said = invoke(untouched, "import", LIBRARY, "--name", name, "--operation", "createLoan", status=1).output
    assert "already" in said or "cannot name" in said


def test_without_an_operation_they_are_listed(untouched):
    listed = invoke_json(untouched, "import", LIBRARY)["operations"]
    assert [each["id"] for each in listed] == [
        "createReader",
        "getReader",
        "deleteReader",
        "createLoan",
        "PUT /covers",
    ]
    assert "Lend a book to a reader" in invoke(untouched, "import", LIBRARY, "--name", "shelf").stdout
