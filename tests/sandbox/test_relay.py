"""The relay in a real container, with a server that echoes in the gateway's place."""

import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from tests.rehearsing import host_for
from tests.sandbox.commands import printed

pytestmark = pytest.mark.docker

PRELUDE = """
import { randomBytes } from "node:crypto";
import dgram from "node:dgram";
import dns from "node:dns/promises";
import { once } from "node:events";
import net from "node:net";
import { buffer } from "node:stream/consumers";

const open = () => net.connect(443, "any.test").on("error", () => {});
async function echoes(bytes) {
  const socket = open(), sent = randomBytes(bytes), chunks = [];
  socket.write(sent);
  let size = 0;
  for await (const chunk of socket) if (chunks.push(chunk) && (size += chunk.length) >= bytes) break;
  return Buffer.concat(chunks).equals(sent);
}
"""


class Echo(BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(65536):
            if data == b"bye":
                self.request.sendall(bytes(20_000_000))
                return
            self.request.sendall(data)
        self.server.ended.release()


class Server(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 1024

    def handle_error(self, request, client_address):
        self.ended.release()


@pytest.fixture
def server():
    with Server(("127.0.0.1", 0), Echo) as server:
        server.ended = threading.Semaphore(0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def node(repo, server):
    limits = repo.catalog.protocol().spec.limits
    with host_for(repo, "docker").open("relay", limits, server.server_address[1]) as sandbox:
        command = "node", "--input-type=module", "-e"
        yield lambda program: printed(sandbox, *command, f"{PRELUDE}{program}; process.exit()").split()


def test_connections_side_by_side_keep_their_bytes_while_one_client_reads_nothing(node):
    program = """
    await new Promise((sent) => open().pause().write(Buffer.alloc(30e6), sent));
    console.log(...await Promise.all([1, 9, 70_000, 262_144, 5e6, 5e6].map(echoes)))"""
    assert node(program) == ["true"] * 6


def test_each_side_learns_that_the_other_has_ended(node, server):
    program = """
    const late = open();
    late.write("bye");
    await new Promise((waited) => setTimeout(waited, 200));
    console.log((await buffer(late)).length);
    await once(open().end().resume(), "close");
    const rude = open();
    await new Promise((sent) => rude.write(Buffer.alloc(10e6), sent));
    rude.resetAndDestroy();
    console.log(await echoes(10))"""
    assert node(program) == ["20000000", "true"]
    assert all(server.ended.acquire(timeout=30) for _ in range(3))


def test_connections_past_the_limit_are_closed_and_room_comes_back(node):
    program = """
    const held = [];
    for (let answered = true; answered; ) {
      const socket = open();
      socket.write("a");
      answered = await new Promise((is) => socket.on("data", () => is(true)).on("close", () => is(false)));
      if (answered) held.push(socket);
    }
    await once(held[0].end(), "close");
    console.log(held.length, await echoes(10))"""
    assert node(program) == ["512", "true"]


def test_every_name_has_one_address_even_after_broken_questions(node):
    program = """
    const socket = dgram.createSocket("udp4");
    for (const bytes of [Buffer.alloc(0), Buffer.alloc(5), Buffer.alloc(13), Buffer.alloc(9000, 255)])
      await new Promise((sent) => socket.send(bytes, 53, "127.0.0.1", sent));
    console.log(...await dns.resolve4("a.b.test"));
    console.log(await dns.resolve6("a.test").catch((error) => error.code))"""
    assert node(program) == ["127.0.0.2", "ENODATA"]
