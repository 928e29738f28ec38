"""What breaks around the agent is never held against the agent or the provider."""

import errno
import itertools
import os
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bench.archive import bundles
from bench.attempt import connect as connecting
from bench.attempt import mishaps
from bench.batch import preflight
from bench.evidence.journal import Capture, Journal
from bench.sandbox.engine import connect
from tests.batch.test_interruptions import containers, printed, wait_until
from tests.rehearsing import around_send, delivered, invoke, invoke_json, rehearse, script_options


def no_space(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def blame(bundle):
    verdict = bundle.contents.verdict
    return verdict.outcome, verdict.cause, verdict.party, verdict.counts


def test_a_full_disk_stops_a_run_before_it_starts(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(preflight.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert "is full" in invoke(repo, "run", "resend", *script_options(tmp_path), status=1).stderr
    assert repo.run_ids() == []


def test_a_disk_that_fills_under_the_trace_pauses_the_run(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(Capture, "write", no_space)
    report = invoke_json(repo, "run", "resend", "--repeat", "3", *script_options(tmp_path))
    assert [(each["cause"], each["party"]) for each in report["attempts"]] == [("disk-full", "harness")]
    assert "disk was full" in report["paused"]


def test_a_send_that_cannot_be_journalled_is_not_forwarded(repo, monkeypatch):
    monkeypatch.setattr(Journal, "add_exchange", no_space)
    assert blame(rehearse(repo)) == ("harness-error", "journal-failed", "harness", False)
    assert delivered(repo) == []


def test_a_bundle_that_cannot_be_written_waits_in_the_journal(repo, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bundles, "write_durably", no_space)
        assert "No space left" in invoke(repo, "run", "resend", *script_options(tmp_path), status=1).stderr
    assert repo.run_ids() == []
    (recorded,) = invoke_json(repo, "run", "--resume")["attempts"]
    assert (recorded["outcome"], recorded["sends_forwarded"], len(delivered(repo))) == ("harness-error", 1, 1)


def test_an_unreachable_provider_leaves_delivery_unknown(repo, monkeypatch):
    original = connecting.upstreams
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(
            connecting,
            "upstreams",
            lambda real, **rest: original(replace(real, port=closed.getsockname()[1]), **rest),
        )
        assert blame(rehearse(repo)) == ("harness-error", "no-reply", "provider", False)


def test_a_host_that_slept_voids_the_attempt(repo, monkeypatch):
    times = itertools.chain([0], itertools.repeat(3600))
    monkeypatch.setattr(mishaps, "time", SimpleNamespace(time=lambda: next(times), monotonic=lambda: 0))
    assert blame(rehearse(repo, "true")) == ("harness-error", "host-slept", "harness", False)


def test_a_clock_that_only_drifts_does_not(repo, monkeypatch):
    times = itertools.count(step=2)
    monkeypatch.setattr(mishaps, "_WATCH_SECONDS", 0.005)
    monkeypatch.setattr(mishaps, "time", SimpleNamespace(time=lambda: next(times), monotonic=lambda: 0))
    assert rehearse(repo).contents.verdict.outcome == "passed"
    assert next(times) > 60


class EngineProxy:
    """A socket of the test's own in front of the engine, which can die as an engine would."""

    def __init__(self, path):
        self._engine = connect()._custom_adapter.socket_path
        self._sockets = [socket.create_server(str(path), family=socket.AF_UNIX)]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while client := self._sockets[0].accept()[0]:
                engine = socket.socket(socket.AF_UNIX)
                engine.connect(self._engine)
                self._sockets += [client, engine]
                for ends in ((client, engine), (engine, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def die(self):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@pytest.mark.docker
def test_an_engine_that_dies_ends_one_attempt_and_spends_no_other(repo, tmp_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("e") / "s"
    proxy = EngineProxy(path)
    threading.Thread(target=lambda: (wait_until(lambda: printed(repo, "asleep")), proxy.die())).start()
    options = script_options(tmp_path, around_send(before="echo asleep; sleep 600"), "docker")
    report = invoke_json(
        repo, "run", "resend", "--repeat", "2", *options, env={"DOCKER_HOST": f"unix://{path}"}
    )
    (only,) = report["attempts"]
    assert (only["outcome"], only["party"]) == ("harness-error", "harness")
    assert "Docker engine stopped answering" in only["reason"]
    assert "Removed container" in invoke(repo, "clean").stdout
    assert containers(repo, all=True) == []
