"""Reading OpenAPI files as people save them, and refusing what is none."""

import json
import socket

import pytest
import yaml

from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.openapi import files
from bench.openapi.files import Source
from tests.openapi.drafts import LIBRARY, Client, draft
from tests.rehearsing import invoke

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


def referring(reference):
    body = {"content": {"application/json": {"schema": {"$ref": reference}}}}
    return {"openapi": "3.1.0", "paths": {"/notes": {"post": {"operationId": "add", "requestBody": body}}}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["api.yml", "api.json", "api.txt"])
def test_a_file_reads_alike_however_it_is_saved(tmp_path, name, encoding):
    clean = Source(LIBRARY).root
    text = LIBRARY.read_text() if name == "api.yml" else json.dumps(clean, indent="\t")
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert Source(tmp_path / name).root == clean


def test_yaml_is_read_as_the_json_that_it_stands_for(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "200: [NO, on, 2026-01-05, 010, 1.5, -3, '4', ~, True]\nb: &b {x: 1}\nc: {<<: *b, y: 2}"
    )
    assert Source(tmp_path / "a.yaml").root == {
        "200": ["NO", "on", "2026-01-05", "010", 1.5, -3, "4", None, True],
        "b": {"x": 1},
        "c": {"x": 1, "y": 2},
    }
    plain = yaml.safe_dump(Source(LIBRARY).root)
    (tmp_path / "b.yaml").write_text(plain)
    assert Source(tmp_path / "b.yaml").root == yaml.safe_load(plain)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", '{"name": "a package"}', "no `openapi` or `swagger`"),
        ("a.yaml", "", "is not OpenAPI"),
        ("a.html", "<html><body>Swagger UI</body></html>", "is not OpenAPI"),
        ("a.yaml", "openapi: 4.0.0", "has the version 4.0.0"),
        ("a.yaml", "openapi: 3.1.0\npaths: []", "has no operation"),
        ("a.json", '{"openapi": "3.1.0",', "line 1 column 21"),
        ("a.yaml", "a: [1\nb: 2", "line 2"),
        ("a.yaml", "a: &a [*a]", "before the end"),
        ("a.yaml", LAUGHS, "over 5,000,000 values"),
        ("a.yaml", "[" * 300 + "]" * 300, "deeper than 200"),
        ("a.json", "[" * 100_000, "nests too deeply"),
    ],
    ids=range(11),
)
def test_what_is_no_openapi_gets_the_cause(tmp_path, name, text, words):
    repo = Repository(tmp_path)
    (repo.root / name).write_text(text)
    assert words in invoke(repo, "import", repo.root / name, status=1).output


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(BenchError, match="over the limit of 1,000 bytes"):
        Source(LIBRARY)


def test_a_reference_to_a_file_in_the_folder_is_followed(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/note.yaml").write_text(
        "Note: {properties: {size: {$ref: 'size.yaml'}, next: {$ref: '#/Note'}}}"
    )
    (tmp_path / "parts/size.yaml").write_text("{type: integer, maximum: 9}")
    _, catalog = draft(tmp_path, referring("./parts/note.yaml#/Note"), ["add"])
    assert {"type": "integer", "maximum": 9} in catalog.provider("shelf").spec.definitions.values()


@pytest.mark.parametrize(
    "reference",
    ["../outside.json", "link.json", "ABSOLUTE", "file://ABSOLUTE", "%2e%2e/outside.json", "LOOPBACK"],
)
def test_no_reference_leads_out_of_the_folder(tmp_path, reference):
    outside, folder = tmp_path / "outside.json", tmp_path / "api"
    outside.write_text('{"type": "object"}')
    folder.mkdir()
    (folder / "link.json").symlink_to(outside)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/note.json"
        reference = reference.replace("ABSOLUTE", str(outside)).replace("LOOPBACK", address)
        with pytest.raises(BenchError, match="no file in its folder"):
            draft(folder, referring(reference), ["add"])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("target", "words"), [("#/a", "leads back to itself"), ("#/b", "which is not there")]
)
def test_a_broken_reference_is_named(tmp_path, target, words):
    with pytest.raises(BenchError, match=words):
        draft(tmp_path, referring("#/a") | {"a": {"$ref": target}}, ["add"])


@pytest.mark.slow
def test_schemas_that_all_refer_to_each_other_give_a_draft_of_bounded_size(tmp_path):
    def thing(number):
        links = {f"link_{n}": {"$ref": f"#/things/{(number * 31 + n) % 2000}"} for n in range(30)}
        return {"properties": {"size": {"type": "integer"}, **links}}

    said, catalog = draft(
        tmp_path, referring("#/things/0") | {"things": list(map(thing, range(2000)))}, ["add"]
    )
    client = Client(catalog.provider("shelf").spec, lambda account: f"Bearer {account.key}")
    assert [client.ask("POST", "/notes", {"link_3": {"size": size}})[0] for size in (1, "one")] == [200, 400]
    assert said.files[-1].stat().st_size < 600_000
