"""Python in the local sandbox reaches the gateway and nothing else. Its hosts here do not exist."""

import json
import subprocess
import sys
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.archive.repository import Repository
from bench.attempt.sandboxes import empty_repository
from bench.gateway.server import new_identity
from bench.languages import LANGUAGES
from bench.sandbox.interface import Command
from bench.sandbox.local import LocalFactory
from bench.sandbox.packages import trust_files, trust_variables
from tests.support import PROJECT

HOST = "api.made-up.invalid"
PROTOCOL = Repository(PROJECT).catalog.protocol("2.2.0").spec
URLLIB = f"import urllib.request as r; print(r.urlopen('https://{HOST}/urllib').read().decode())"
CLIENTS = f"""
import asyncio, ssl, sys
sys.path += sys.argv[1:]
import aiohttp, certifi, httpx, requests

async def later():
    async with httpx.AsyncClient() as client:
        print((await client.get("https://{HOST}/httpx-async")).text)
    async with aiohttp.ClientSession() as session:
        print(await (await session.get("https://{HOST}/aiohttp")).text())

print(requests.get("https://{HOST}/requests").text)
print(requests.get("https://{HOST}/own-bundle", verify=certifi.where()).text)
print(httpx.get("https://{HOST}/httpx").text)
asyncio.run(later())
"""
REFUSAL = f"""
import errno, socket, sys
try:
    socket.create_connection(("{HOST}", int(sys.argv[1])))
except OSError as error:
    print(errno.errorcode[error.errno])
"""


@pytest.fixture(scope="module")
def gateway():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-length", str(len(self.path)))
            self.end_headers()
            self.wfile.write(self.path.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.authority, context = new_identity([HOST])
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(tmp_path, gateway):
    def run(script, *arguments, language="python", offline=False):
        factory, output = LocalFactory(tmp_path.name, language), bytearray()
        start = empty_repository(factory, LANGUAGES[language].commands(PROTOCOL), "start", PROTOCOL.limits)
        with factory.open("run", PROTOCOL.limits, None if offline else gateway.server_port) as sandbox:
            sandbox.load([start])
            sandbox.put(trust_files(gateway.authority))
            words = ["sh", "-c", script, "sh", *map(str, arguments)]
            sandbox.run(
                Command(words, trust_variables(sandbox.home), 60, lambda _, data: output.extend(data))
            )
        return output.decode().split()

    return run


@pytest.mark.slow
def test_the_usual_clients_reach_the_gateway_and_trust_it(run, tmp_path):
    install = ["-m", "pip", "install", "--quiet", "--no-compile", "--target", tmp_path / "clients"]
    python = LocalFactory("tools", "python")._python_tools.parents[2] / "bin" / "python"
    subprocess.run([python, *install, "httpx"], check=True)
    printed = run('python -c "$@"', CLIENTS, tmp_path / "clients", sysconfig.get_path("purelib"))
    assert printed == ["/requests", "/own-bundle", "/httpx", "/httpx-async", "/aiohttp"]


@pytest.mark.parametrize(
    "python",
    [
        "python",
        "PYTHONPATH=src python",
        "python -I",
        "python -m venv --without-pip env && env/bin/python",
        "python -m venv --without-pip env && PYTHONPATH=src env/bin/python",
        "rm -r .venv && python3 -m venv --without-pip .venv && PYTHONPATH=src python",
    ],
)
def test_however_python_is_started(run, python):
    assert run(f'{python} -c "$1"', URLLIB) == ["/urllib"]


def test_a_task_in_node_may_call_python_too(run):
    python = json.dumps(sys._base_executable)
    assert (
        run(f'{python} -c "$1"; PYTHONPATH=src {python} -c "$1"', URLLIB, language="node") == ["/urllib"] * 2
    )


def test_other_ports_and_a_sandbox_without_a_gateway_are_offline(run):
    assert run('python -c "$1" 587; env -i .venv/bin/python -c "$1" 443', REFUSAL) == ["ENETUNREACH"] * 2
    assert run('python -c "$1" 443', REFUSAL, offline=True) == ["ENETUNREACH"]
