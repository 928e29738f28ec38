"""A process's stdin, stdout and stderr, as the Docker engine carries them over one socket."""

import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bench.sandbox.interface import Stream

_HEADER = struct.Struct(">BxxxL")
_STDERR = 2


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
        while len(header := self._read(_HEADER.size)) == _HEADER.size:
            stream, size = _HEADER.unpack(header)
            yield "stderr" if stream == _STDERR else "stdout", self._read(size)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        # In this order, since over SSH only closing the socket wakes a thread that reads the response.
        for part in (self._socket, getattr(self._handle, "_response", self._handle), self._handle):
            with suppress(OSError, ValueError):
                part.close()

    def _read(self, size: int) -> bytes:
        data = b""
        with suppress(OSError, ValueError):
            while len(data) < size and (chunk := self._socket.recv(size - len(data))):
                data += chunk
        return data
