"""Reads `bench.toml` and `.env`."""

import io
import os
import tomllib
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from bench.model.errors import BenchError
from bench.model.reading import read_text, to_record
from bench.model.settings import Settings

MAX_SETTINGS_BYTES = 64 * 1024
_INVISIBLE = "\u200b\ufeff"


def read_settings(path: Path) -> Settings:
    text = read_text(path, MAX_SETTINGS_BYTES).replace("\xa0", " ")
    try:
        return to_record(Settings, _tidy(tomllib.loads(text), path), path)
    except tomllib.TOMLDecodeError as error:
        raise BenchError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError as error:
        raise BenchError(f"{path} nests too deeply. It needs only [site] and [defaults].") from error


def read_variables(path: Path) -> dict[str, str]:
    """The process's environment over `.env`, without blank values. Errors never quote a value."""
    saved: dict[str, str] = {}
    text = read_text(path, MAX_SETTINGS_BYTES) if path.exists() else ""
    text = text.replace("\xa0", " ").translate(dict.fromkeys(map(ord, _INVISIBLE)))
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            raise BenchError(f"{path}, line {line}, is not NAME=value. Correct it, or start it with #.")
        if not binding.key or not (value := (binding.value or "").strip()):
            continue
        name = binding.key.upper()
        if saved.setdefault(name, value) != value:
            raise BenchError(f"{path}, line {line}, gives {name} a second value. Keep one.")
    return saved | {name: value.strip() for name, value in os.environ.items() if value.strip()}


def _tidy(table: dict[str, Any], path: Path) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in tidy:
            raise BenchError(f"{path} sets {name} twice. Keep one.")
        if isinstance(value, dict):
            tidy[name] = _tidy(value, path)
        elif not isinstance(value, str):
            tidy[name] = value
        elif value.strip():
            tidy[name] = value.strip()
    return tidy
