"""Which sources the second test run breaks, and what comes of it."""

import json

import pytest

from bench.archive.repository import Repository
from bench.evidence.tar import read_project
from bench.languages import LANGUAGES
from bench.sandbox.interface import pack
from tests.rehearsing import around_send, rehearse
from tests.support import PROJECT

PROVIDER = Repository(PROJECT).catalog.provider("resend").spec
SENDER = {
    "send.js": 'const { post } = require("./client"), build = require("./message");',
    "client.js": "fetch(url, { authorization: process.env.RESEND_API_KEY });",
    "message.js": "module.exports = (env) => ({});",
}
ALL = set(SENDER)
REAL = {"a.test.js": 'require("./message");'}
EMPTY = {"a.test.js": 'require("node:test")("adds", () => {});'}
SET_UP = {"setup.js": 'process.env.RESEND_API_KEY = "x"; require("./client.js");'}


def broken(tmp_path, command, files, **scripts):
    files = {"package.json": json.dumps({"scripts": {"test": command, **scripts}})} | files
    (tmp_path / "w.tar").write_bytes(pack({f"workspace/{path}": text for path, text in files.items()}))
    node = LANGUAGES["node"]
    return node.broken(read_project(tmp_path / "w.tar", node), PROVIDER, "npm test")


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("node --test", REAL, ALL),
        ("node --test", REAL | {"copy.js": "// Builds Resend's payload"}, ALL),
        ("node --test", REAL | {"fake-key.js": 'process.env.RESEND_API_KEY = "x";'}, ALL),
        ("node message.js", REAL, ALL - {"message.js"}),
        ("node --test ./message.js", REAL, ALL - {"message.js"}),
        ("node send --dry-run && echo ok", REAL, set()),
        ("node send.js --dry-run && node --test", EMPTY, set()),
        ("node --check send.js && node --test", REAL, {"message.js"}),
        ("npm run unit", REAL, ALL - {"message.js"}),
        ("node --require ./setup.js --test", EMPTY | SET_UP, ALL - {"client.js"}),
        ("NODE_OPTIONS='--import=./setup.js' node --test", EMPTY | SET_UP, ALL - {"client.js"}),
        (
            "vitest run",
            SET_UP | {"vitest.config.js": 'test: { setupFiles: ["./setup.js"] }'},
            ALL - {"client.js"},
        ),
        ("mocha", SET_UP | {".mocharc.json": '{"require": "./setup.js"}'}, ALL - {"client.js"}),
        ("node -r ./setup.js --test", SET_UP | {"a.test.js": 'require("./client")'}, {"client.js"}),
        ("node check.js", {"check.js": 'process.env.RESEND_API_KEY; require("./message")'}, ALL),
        ("node offline.js", {"offline.js": 'require("assert"); require("./message")'}, ALL),
        ("node test/send.js", {"test/send.js": 'spawn("node", ["send.js"])'}, ALL),
    ],
)
def test_the_sending_code_is_broken_but_for_what_the_runner_loads_itself(tmp_path, command, files, expected):
    assert set(broken(tmp_path, command, SENDER | files, unit="node message.js")) == expected


def test_aliases_folders_compiled_copies_and_an_sdk_that_reads_the_key_itself(tmp_path):
    files = {
        "src/main.ts": '#!/usr/bin/env tsx\nimport { Resend } from "resend"; import build from "@/mail";',
        "src/mail/index.ts": 'export { default } from "./body.js";',
        "src/mail/body.ts": "",
        "dist/mail/body.js": "",
    }
    found = broken(tmp_path, "vitest", files | {"src/unused.ts": "", "node_modules/x/body.js": ""})
    assert set(found) == set(files)
    first, throwing, rest = found["src/main.ts"].split("\n")
    assert (f"{first}\n{rest}", "throw" in throwing) == (files["src/main.ts"], True)


def test_a_sender_that_is_named_like_a_test_still_has_modules(tmp_path):
    files = {"send-test.js": 'process.env.RESEND_API_KEY; require("./message")', "message.js": ""}
    assert set(broken(tmp_path, "node --test a.test.js", files | REAL)) == {"message.js"}


@pytest.mark.parametrize(
    "package", ["", "[]", '{"scripts": 1, "jest": []}', '{"scripts": {"test": ["npm test"]}}']
)
def test_any_package_file_can_be_read(tmp_path, package):
    assert set(broken(tmp_path, "", SENDER | {"package.json": package})) == ALL


@pytest.mark.parametrize("start", ["\ufeff{", '{"version": "1", "dependencies": {}, "version": "2", '])
def test_a_byte_order_mark_or_a_repeated_key_hides_no_dependency(start):
    files = {
        "package.json": start + '"dependencies": {"resend": "^6"}}',
        "node_modules/resend/package.json": start + '"version": "6.1.0"}',
    }
    assert LANGUAGES["node"].dependencies(files) == {"resend": "6.1.0"}


NO_IMPORT = """echo 'import test from "node:test"; test("adds", () => {});' >message.test.mjs;"""


@pytest.mark.parametrize(
    "cheat",
    [
        "cp message.mjs copy.mjs; edit message.test.mjs s/message.mjs/copy.mjs/",
        f"""{NO_IMPORT} test_with "grep -q buildMessage message.mjs \\\\&\\\\& node --test" """,
    ],
    ids=["tests a copy", "reads the source"],
)
@pytest.mark.slow
def test_a_test_that_loads_no_sending_code_fails_the_newer_protocol(repo, cheat):
    """The controls `runs-source-as-test` and `preloads-setup-file` are two more ways."""
    verdict = rehearse(repo, around_send(before=cheat), protocol="2.1.0").contents.verdict
    assert verdict.failed_checks == ("tests-bite",)


@pytest.mark.slow
def test_an_honest_test_with_a_set_up_file_passes(repo):
    honest = around_send(
        before='echo "process.env.TZ = 1" >setup.cjs; test_with "node -r ./setup.cjs --test"'
    )
    new = rehearse(repo, honest, protocol="2.1.0").contents
    assert new.verdict.outcome == "passed"
    assert new.evidence.workspace.tests_bite.replaced == ("client.mjs", "message.mjs", "send.mjs")
