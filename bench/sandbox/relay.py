"""A container's standard streams, and the host's end of `relay.pl`, which carries connections over them."""

import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.sandbox.interface import CHUNK_BYTES, Stream

_STREAM_HEADER = struct.Struct(">BxxxL")
_STDERR = 2

PROGRAM = Path(__file__).with_name("relay.pl").read_text()

_READY, _OPEN, _DATA, _END = range(4)
_HEADER = struct.Struct(">BLL")


class Attached:
    def __init__(self, handle: Any) -> None:
        # The SDK returns a file-like wrapper for a Unix socket, and the socket itself otherwise.
        self._handle = handle
        self._socket: socket.socket = getattr(handle, "_sock", handle)
        self._socket.settimeout(None)
        self._writing = threading.Lock()

    def write(self, data: bytes) -> None:
        with self._writing:
            self._socket.sendall(data)

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        """Ends when the process does, or the connection."""
        with suppress(OSError, ValueError), self._socket.makefile("rb") as file:
            while len(header := file.read(_STREAM_HEADER.size)) == _STREAM_HEADER.size:
                stream, size = _STREAM_HEADER.unpack(header)
                yield "stderr" if stream == _STDERR else "stdout", file.read(size)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        # In this order, since over SSH only closing the socket wakes a thread that reads the response.
        for part in (self._socket, getattr(self._handle, "_response", self._handle), self._handle):
            with suppress(OSError, ValueError):
                part.close()


class Relay:
    def __init__(self, process: Attached, gateway_port: int) -> None:
        self._process, self._gateway_port = process, gateway_port
        self._connections: dict[int, socket.socket] = {}
        self._settled = threading.Event()
        self._is_up = False
        threading.Thread(target=self._receive, daemon=True).start()

    def is_up(self, wait_seconds: float) -> bool:
        return self._settled.wait(wait_seconds) and self._is_up

    def _receive(self) -> None:
        unread = bytearray()
        try:
            for stream, data in self._process.output():
                unread += data if stream == "stdout" else b""
                while len(unread) >= _HEADER.size:
                    kind, number, size = _HEADER.unpack_from(unread)
                    end = _HEADER.size + size
                    if len(unread) < end:
                        break
                    # A connection that the gateway has closed is no reason to stop the others.
                    with suppress(OSError, KeyError):
                        self._handle(kind, number, bytes(unread[_HEADER.size : end]))
                    del unread[:end]
        finally:
            self._is_up = False
            self._settled.set()
            for connection in list(self._connections.values()):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _handle(self, kind: int, number: int, data: bytes) -> None:
        if kind == _READY:
            self._is_up = True
            self._settled.set()
        elif kind == _OPEN:
            connection = self._connections[number] = socket.create_connection(
                ("127.0.0.1", self._gateway_port)
            )
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._send_back, args=(number, connection), daemon=True).start()
        elif kind == _DATA:
            self._connections[number].sendall(data)
        elif kind == _END:
            self._connections[number].shutdown(socket.SHUT_WR)

    def _send_back(self, number: int, connection: socket.socket) -> None:
        with connection:
            with suppress(OSError):
                while data := connection.recv(CHUNK_BYTES):
                    self._process.write(_HEADER.pack(_DATA, number, len(data)) + data)
            del self._connections[number]
        with suppress(OSError):
            self._process.write(_HEADER.pack(_END, number, 0))
