"""Walks an exported workspace. It is never unpacked on the host, so no link is ever followed."""

import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bench.languages.interface import Files, Language
from bench.sandbox.interface import CHUNK_BYTES

MAX_WORKSPACE_BYTES = 2 * 1024**3
MAX_FILES = 200_000
MAX_RECORD_BYTES = 256 * 1024
MAX_READ_BYTES = 32 * 1024**2
_MAX_SOURCE_BYTES = 1024**2

_COMPRESSED = re.compile(r"\.git/objects/([0-9a-f]{2}/[0-9a-f]+|pack/[^/]+\.pack)$|\.t?gz$")
_OFFSET_DELTA, _REFERENCE_DELTA = 6, 7


class TooManyFiles(Exception):
    pass


@dataclass(frozen=True)
class TarEntry:
    path: str
    member: tarfile.TarInfo
    content: IO[bytes] | None
    """For a plain file; good until the next entry is asked for."""

    @property
    def is_compressed(self) -> bool:
        return _COMPRESSED.search(self.path) is not None

    def chunks(self) -> Iterator[bytes]:
        while self.content and (chunk := self.content.read(CHUNK_BYTES)):
            yield chunk

    def unpacked(self) -> Iterator[bytes]:
        """What git or gzip compressed in it, as far as that can be read."""
        if not (self.content and self.member.size):
            return
        self.content.seek(0)
        with suppress(zlib.error, IndexError):
            yield from (_pack_objects if self.path.endswith(".pack") else _inflate)(self.content)


def entries(archive: Path) -> Iterator[TarEntry]:
    if not archive.stat().st_size:
        return
    with tarfile.open(archive, "r:", errors="replace") as tar:
        for count, member in enumerate(iter(tar.next, None)):
            if count > MAX_FILES:
                raise TooManyFiles
            if path := member.name.partition("/")[2]:
                yield TarEntry(path, member, tar.extractfile(member) if member.isfile() else None)
            # tarfile would otherwise remember every member.
            tar.members.clear()  # type: ignore[attr-defined]


def read_project(archive: Path, language: Language) -> Files:
    """The agent's code and what configures it. A link, or a file that is too large to read, is empty."""
    files, room = {}, MAX_READ_BYTES
    for entry in entries(archive):
        path, member = entry.path, entry.member
        is_wanted = path == language.manifest or language.code.search(path) or language.settings.search(path)
        if is_wanted and not (member.isdir() or language.vendored.search(path)):
            fits = member.size <= min(_MAX_SOURCE_BYTES, room)
            files[path] = (
                entry.content.read().decode("utf-8-sig", "replace") if fits and entry.content else ""
            )
            room -= len(files[path])
    return files


def _inflate(file: IO[bytes]) -> Iterator[bytes]:
    """One zlib or gzip stream. Leaves the file at its end."""
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
    while not stream.eof:
        data = stream.unconsumed_tail or file.read(16 * 1024)
        output = stream.decompress(data, CHUNK_BYTES)
        if not data and not output:
            return
        yield output
    file.seek(-len(stream.unused_data), 1)


def _pack_objects(file: IO[bytes]) -> Iterator[bytes]:
    """Deltas are not applied: whatever text one adds stands in it as it is."""
    for _ in range(int.from_bytes(file.read(12)[8:])):
        first = file.read(1)[0]
        _skip_number(file, first)
        if first >> 4 & 7 == _OFFSET_DELTA:
            _skip_number(file, file.read(1)[0])
        elif first >> 4 & 7 == _REFERENCE_DELTA:
            file.read(20)
        yield from _inflate(file)


def _skip_number(file: IO[bytes], byte: int) -> None:
    while byte & 0x80:
        byte = file.read(1)[0]
