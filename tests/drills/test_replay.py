"""`bench replay`, against a package registry of our own on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from bench.archive.replays import add_replay, read_replay
from bench.batch.replay import _content
from bench.cli import main
from bench.evidence.workspace import _as_added
from tests.drills.agents import CAREFUL, keep_only
from tests.rehearsing import invoke, invoke_json, rehearse
from tests.synthetic import add_attempt

REPLAY = ("replay", "--sandbox", "local")
WORKS = "exports.keep = (value) => value;"
DROPS_STATUS = "exports.keep = (value) => ({ ...value, status: 'ok' });"


@pytest.fixture
def registry():
    """Serves the package `tiny-sdk`. Its `releases` map a version to the source, newest last."""
    releases = {"1.0.0": WORKS}

    def tarball(version):
        files = {
            "package.json": json.dumps({"name": "tiny-sdk", "version": version}),
            "index.js": releases[version],
        }
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(f"package/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        return buffer.getvalue()

    def described(version):
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(tarball(version)).digest()).decode()
        dist = {"tarball": f"{server.url}tiny-sdk/-/tiny-sdk-{version}.tgz", "integrity": integrity}
        return {"name": "tiny-sdk", "version": version, "dist": dist}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not releases:
                self.send_error(404)
                return
            if self.path.endswith(".tgz"):
                body = tarball(self.path.removesuffix(".tgz").rpartition("-")[2])
            else:
                versions = {version: described(version) for version in releases}
                body = json.dumps({"versions": versions, "dist-tags": {"latest": [*releases][-1]}}).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.releases = f"http://127.0.0.1:{server.server_port}/", releases
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(repo, registry, monkeypatch, tmp_path):
    keep_only(repo, "bad-key")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    variables = {
        "npm_config_registry": registry.url,
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
    }
    monkeypatch.setattr("bench.attempt.agent.package_variables", lambda: variables)

    def publish(more=""):
        uses_sdk = """edit src/send.mjs 's/await deliver(env)/(await import("tiny-sdk")).keep(&)/'"""
        bundle = rehearse(repo, f"{CAREFUL}\nnpm install tiny-sdk\n{uses_sdk}\n{more}\n", protocol="3.0.0")
        assert bundle.contents.verdict.outcome == "passed"
        return bundle

    return publish


@pytest.mark.slow
def test_a_replay_names_the_update_and_what_it_broke(repo, registry, publish):
    bundle = publish()
    registry.releases["1.1.0"] = WORKS
    printed = invoke(repo, *REPLAY, bundle.run_id[-8:]).stdout
    assert "survived. With 1 update" in printed
    assert "tiny-sdk: 1.0.0 -> 1.1.0" in printed

    registry.releases["2.0.0"] = DROPS_STATUS
    [replay] = invoke_json(repo, *REPLAY, bundle.run_id)["replays"]
    assert (replay["outcome"], replay["changed"]) == (
        "broke",
        [{"package": "tiny-sdk", "before": "1.0.0", "after": "2.0.0"}],
    )
    assert [breakage["what"] for breakage in replay["broke"]] == ["bad-key"]
    assert invoke_json(repo, "show", bundle.run_id)["outcome"] == "passed"
    assert repo.run_ids() == [bundle.run_id]
    assert replay_faults(repo) == []

    path = repo.root / replay["path"]
    record = read_replay(path)
    path.write_text(path.read_text().replace("tiny-sdk", "other-sdk"))
    add_replay(repo, record.model_copy(update={"outcome": "survived"}))
    add_replay(repo, record.model_copy(update={"outcome": "too-cut", "newest": None}))
    add_replay(repo, record.model_copy(update={"manifest_sha256": "0" * 64}))
    faults = " ".join(replay_faults(repo))
    for words in (
        "was edited",
        "says survived, but its runs show broke",
        "and they are not",
        "another bundle",
    ):
        assert words in faults


def replay_faults(repo):
    """The test's protocol is a draft, which `verify` may object to."""
    printed = CliRunner().invoke(main, ["--root", str(repo.root), "verify", "--json"]).stdout
    return [fault["message"] for fault in json.loads(printed)["faults"] if "replays" in fault["path"]]


@pytest.mark.slow
def test_what_the_bundle_left_out_is_not_blamed_on_an_update(repo, publish):
    bundle = publish("printf '\\0' >needed.bin; npm pkg set scripts.prestart='test -f needed.bin'")
    [replay] = invoke_json(repo, *REPLAY, bundle.run_id)["replays"]
    assert replay["outcome"] == "not-reproduced"


@pytest.mark.slow
def test_files_that_are_too_cut_are_not_run(repo, publish):
    bundle = publish("seq 30000 >src/table.json")
    assert (
        "too cut to run. The bundle lacks the content of src/table.json"
        in invoke(repo, *REPLAY, bundle.run_id).stdout
    )
    assert replay_faults(repo) == []


@pytest.mark.slow
def test_nothing_is_recorded_without_docker_or_the_registry(repo, registry, publish, monkeypatch, tmp_path):
    """A bundle runs on the host only when that is asked for."""
    bundle = publish()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    assert "No Docker engine" in invoke(repo, "replay", bundle.run_id, status=1).stderr
    registry.releases.clear()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert "nothing was recorded" in invoke(repo, *REPLAY, bundle.run_id, status=1).stderr
    assert not repo.replays.exists()


def test_an_attempt_without_drills_is_refused(repo):
    assert "which has no drills" in invoke(repo, "replay", add_attempt(repo).run_id, status=1).stderr


@pytest.mark.parametrize("text", ["", "\n", "a", "a\n", "+a\r\n\n\\ b", "\\\n", "a\u2028b\x0c\n"])
def test_a_published_file_is_restored_exactly(text):
    assert _content(_as_added(text)) == text
