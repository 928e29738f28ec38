import hashlib
import json
import os
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from socketserver import UnixStreamServer

import pytest

from bench.attempt.sandboxes import owner_of
from bench.model.errors import BenchError
from bench.sandbox import docker
from bench.sandbox.containers import OWNER_LABEL, RUN_LABEL
from bench.sandbox.engine import connect
from bench.sandbox.interface import Command, SandboxError, pack
from tests.rehearsing import around_send, host_for, rehearse
from tests.sandbox.commands import printed


@pytest.mark.docker
def test_the_container_has_no_privilege_no_host_file_and_no_way_out_but_the_gateway(repo, tmp_path):
    (tmp_path / "canary").touch()
    look = f"""
        echo "uid $(id -u)"; grep -E 'CapBnd|NoNewPrivs' /proc/self/status | tr -d '\t'
        echo "routes $(tail -n +2 /proc/net/route | wc -l)"
        echo "links $(node -p 'Object.keys(os.networkInterfaces())+""')"
        ls {tmp_path}/canary {repo.root} /var/run/docker.sock 2>/dev/null
        node -e 'fetch("https://docs.invalid").catch(() => console.log("refused"))'
        node -e 'try {{ process.kill(1, 0) }} catch (error) {{ console.log(error.code) }}'
    """
    bundle = rehearse(repo, around_send(before=look), sandbox="docker")
    expected = [
        "uid 1000",
        "CapBnd:0000000000000000",
        "NoNewPrivs:1",
        "routes 0",
        "links lo",
        "refused",
        "EPERM",
    ]
    assert bundle.contents.stdout.splitlines()[:-1] == expected
    assert [(visit.host, visit.result) for visit in bundle.contents.evidence.gateway.visits] == [
        ("docs.invalid", "refused")
    ]
    assert bundle.contents.verdict.outcome == "passed"


@pytest.mark.docker
def test_the_protocols_limits_are_set_and_nothing_is_mounted(repo):
    limits = repo.catalog.protocol().spec.limits
    with host_for(repo, "docker").open("limits", limits, None) as sandbox:
        details = connect().inspect_container(sandbox._container)
    wanted = {
        "NanoCpus": 2e9,
        "Memory": 4 << 30,
        "MemorySwap": 4 << 30,
        "PidsLimit": 512,
        "NetworkMode": "none",
    }
    assert wanted.items() <= details["HostConfig"].items()
    assert details["Mounts"] == []


@pytest.mark.docker
def test_localhost_has_a_name_which_the_agent_cannot_change(repo):
    script = """node -e 'dns.lookup("localhost", 4, (_, a) => console.log(a, dns.getServers()[0]))'
        find /etc -writable ! -type l 2>/dev/null"""
    with host_for(repo, "docker").open("names", repo.catalog.protocol().spec.limits, None) as sandbox:
        assert printed(sandbox, "sh", "-c", script) == "127.0.0.1 127.0.0.1\n"


@pytest.mark.docker
def test_a_workspace_arrives_as_it_left_and_a_later_archive_replaces_its_files(repo):
    limits, host = repo.catalog.protocol().spec.limits, host_for(repo, "docker")
    make = """mkdir locked shut; echo old | tee plain twin locked/a shut/a >/dev/null; ln twin other
        head -c 300000 /dev/zero >zeros; mkfifo pipe; ln -s /etc/passwd link; ln -s ../nowhere dangling
        touch "$(printf 'caf\\351\\n%0200d' 0)"; touch -d 2200-01-01 future; touch -d 1960-01-01 past
        cp plain secret; chmod 0 secret shut; chmod 555 locked; chmod 2777 zeros
    """
    look = "find . -mindepth 1 -printf '%p %M %u %n %l\\n' 2>&1 | sort; cksum zeros"
    with host.open("first", limits, None) as sandbox:
        before, exported = printed(sandbox, "sh", "-c", make + look), b"".join(sandbox.export())
    assert "./pipe prw" in before and "./shut d---------" in before
    with host.open("second", limits, None) as sandbox:
        sandbox.load(exported[start : start + 7000] for start in range(0, len(exported), 7000))
        assert printed(sandbox, "sh", "-c", look) == before
    replaced = ["plain", "twin", "link", "locked/a", "shut/a"]
    with host.open("third", limits, None) as sandbox:
        sandbox.load([exported])
        sandbox.load([pack({f"workspace/{name}": "new " for name in replaced}, with_folders=False)])
        sandbox.put({".c/d": "home "})
        found = printed(sandbox, "sh", "-c", f"chmod u+x shut; cat {' '.join(replaced)} other ~/.c/d")
        owners = printed(sandbox, "sh", "-c", "stat -c %u /home ~/.c /etc/hosts")
    assert found.split() == [*["new"] * len(replaced), "old", "home"]
    assert owners.split() == ["0", "1000", "65534"]


@pytest.mark.docker
def test_a_commands_variables_reach_it_and_do_not_change_its_files(repo):
    variables = {"TAR_OPTIONS": "--exclude=a", "LD_PRELOAD": "missing.so", "why": "w", "size": "s"}
    output = {"stdout": bytearray(), "stderr": bytearray()}
    script = ["sh", "-c", "cat a; echo $TAR_OPTIONS $why $size"]
    with host_for(repo, "docker").open("variables", repo.catalog.protocol().spec.limits, None) as sandbox:
        sandbox.load([pack({"workspace/a": "here "})])
        sandbox.run(Command(script, variables, 60, lambda stream, data: output[stream].extend(data)))
    assert output["stdout"] == b"here --exclude=a w s\n"


@pytest.mark.docker
def test_a_command_whose_files_did_not_arrive_never_runs(repo):
    command = Command(["mkdir", "ran"], {}, 60, lambda *_: None)
    with host_for(repo, "docker").open("files", repo.catalog.protocol().spec.limits, None) as sandbox:
        sandbox.load([b"not a tar" * 500_000])
        with pytest.raises(SandboxError, match="copy files in: This does not look like a tar"):
            sandbox.run(command)
        assert sandbox.run(command).exit_code == 0


@pytest.mark.docker
def test_a_container_ends_itself_at_its_deadline_and_an_agent_at_its_memory(repo, monkeypatch):
    limits = repo.catalog.protocol().spec.limits.model_copy(update={"memory_mb": 64})
    host = host_for(repo, "docker")
    command = Command(["sleep", "600"], {}, 600, lambda *_: None, threading.Event())
    with host.open("memory", limits, None) as sandbox:
        assert sandbox.run(replace(command, arguments=["tail", "/dev/zero"])).how == "out-of-memory"
    monkeypatch.setattr(docker, "SPARE_SECONDS", 2 - limits.test_seconds)
    with host.open("deadline", limits, None) as sandbox, pytest.raises(SandboxError):
        sandbox.run(command)


@pytest.mark.docker
def test_a_sandbox_that_was_started_ahead_is_fresh_used_once_and_replaced_if_it_is_gone(repo):
    client, limits, factory = connect(), repo.catalog.protocol().spec.limits, host_for(repo, "docker")

    def containers(run_id, **options):
        labels = [f"{OWNER_LABEL}={owner_of(repo)}", f"{RUN_LABEL}={run_id}"]
        return {each["Id"] for each in client.containers(filters={"label": labels}, **options)}

    for run_id in ("next", "next", "next", "never"):
        factory.prepare(run_id, limits, with_gateway=False)
    deadline = time.monotonic() + 120
    while not containers("never") and time.monotonic() < deadline:
        time.sleep(0.1)
    gone, *ahead = containers("next")
    client.remove_container(gone, force=True)
    mark = Command(["mkdir", "/tmp/mark", "mark"], {}, 60, lambda *_: None, threading.Event())
    used = []
    for _ in range(3):
        with factory.open("next", limits, None) as sandbox:
            assert sandbox.run(mark).exit_code == 0
            used.append(sandbox._container)
    factory.settle()
    assert (len(set(used)), set(used) & {gone, *ahead}) == (3, set(ahead))
    assert containers("next", all=True) | containers("never", all=True) == set()


def test_the_engine_is_the_one_that_dockers_context_names(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("c")
    endpoint = f"unix://{folder}/s"
    meta = folder / "contexts" / "meta" / hashlib.sha256(b"mine").hexdigest()
    meta.mkdir(parents=True)
    context = {
        "Name": "mine",
        "Metadata": {},
        "Endpoints": {"docker": {"Host": endpoint, "SkipTLSVerify": False}},
    }
    (meta / "meta.json").write_text(json.dumps(context))
    (folder / "config.json").write_text('{"currentContext": "mine"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(BenchError, match=f"No Docker engine answers at {endpoint}"):
        connect()

    class Engine(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"ApiVersion": "1.99"}')

    with UnixStreamServer(str(folder / "s"), Engine) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert connect().api_version == "1.99"


@pytest.mark.docker
def test_an_engine_behind_ssh_works_alike(repo, tmp_path, monkeypatch):
    """This `ssh` dials no host: it joins its streams to the test's own engine, as the real one would."""
    engine = f"unix://{connect()._custom_adapter.socket_path}"
    (tmp_path / "ssh").write_text(f"#!/bin/sh\nexec docker --host {engine} system dial-stdio\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("DOCKER_HOST", "ssh://localhost")
    assert rehearse(repo, sandbox="docker").contents.verdict.outcome == "passed"
