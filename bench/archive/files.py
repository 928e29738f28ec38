"""Reads files within a size limit, and writes them so that a crash never leaves half of one."""

import hashlib
import json
import os
import secrets
from pathlib import Path

from bench.model.errors import BenchError
from bench.model.parsing import R, parse_document, to_record

MAX_BYTES = 1024 * 1024


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > limit:
        raise BenchError(f"{path} is over the limit of {limit:,} bytes. Check that it is the right file.")
    return content


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a file that a person typed: UTF-8 or marked UTF-16, with any line ending."""
    content = read_bytes(path, limit)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise BenchError(f"{path} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise BenchError(f"{path} holds a NUL byte, so it is not text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_record(model: type[R], path: Path, limit: int = MAX_BYTES) -> R:
    return to_record(model, parse_document(read_text(path, limit), path), path)


def write_whole(path: Path, content: bytes) -> None:
    """Writes aside and renames, so that no reader and no crash leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        write_durably(aside, content)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
