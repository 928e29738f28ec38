"""Reads a folder under `conditions/`, and hashes its content so that a plan can freeze it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bench.archive.catalog import unknown
from bench.archive.files import read_bytes, read_record, read_text, sha256_of
from bench.archive.repository import Repository
from bench.model.base import Name
from bench.model.condition import BASELINE, Condition, ConditionRef, McpFile, McpServer
from bench.model.errors import BenchError
from bench.model.parsing import is_valid
from bench.model.provider import Host

MAX_FILES = 2000
MAX_TOTAL_BYTES = 20 * 1024 * 1024
MAX_DEPTH = 12

_PARTS = "instructions.md, skills/NAME/SKILL.md, mcp.json and docs/HOST/PATH"
_IGNORED = re.compile(r"\.DS_Store|Thumbs\.db|desktop\.ini|\.git(keep|ignore|attributes)?|\._.*|.*~")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|$)", re.S)


def condition_names(repository: Repository) -> list[str]:
    return sorted(folder.name for folder in repository.conditions.glob("*/") if folder.is_dir())


def read_condition(repository: Repository, typed: str) -> Condition | None:
    """The condition that a person means by its name or folder. None for the baseline."""
    name = Path(typed.strip()).name.lower()
    if name == BASELINE:
        return None
    if name not in (names := condition_names(repository)):
        advice = f"A condition is a folder of conditions/, named in lower case, with any of {_PARTS}."
        raise BenchError(f"{unknown('condition', name, [BASELINE, *names])} {advice}")
    folder = repository.conditions / name
    check_name(Name, name, f"{folder} needs a name of letters and digits, with single hyphens between them.")
    instructions, size = None, 0
    servers: dict[str, McpServer] = {}
    skills: dict[str, dict[str, str | bytes]] = {}
    pages: dict[str, dict[str, bytes]] = {}
    for count, path in enumerate(_files(folder, MAX_DEPTH), 1):
        size += path.stat().st_size
        if count > MAX_FILES or size > MAX_TOTAL_BYTES:
            limit = f"{MAX_FILES:,} files or {MAX_TOTAL_BYTES >> 20} MB"
            raise BenchError(f"{folder} is over the limit of {limit}. Keep only what the agent should get.")
        match path.relative_to(folder).parts:
            case ("instructions.md",):
                instructions = read_text(path).strip() or None
            case ("mcp.json" | ".mcp.json",) if not servers:
                servers = read_record(McpFile, path).servers
            case ("skills", skill, *rest) if rest:
                skills.setdefault(skill, {})["/".join(rest)] = _read_skill_file(path)
            case ("docs", host, *rest) if rest:
                check_name(
                    Host, host, f"{folder / 'docs' / host} needs a host's name, such as docs.acme.com."
                )
                pages.setdefault(host.lower(), {})["/".join(rest)] = _read_page(path)
            case ("README.md",):
                pass
            case _:
                raise BenchError(
                    f"{path} is no part of a condition, which holds {_PARTS}. Move or rename it."
                )
    for skill, files in skills.items():
        _check_skill(folder / "skills" / skill, files.get("SKILL.md"))
    digests = {host: {path: sha256_of(page) for path, page in files.items()} for host, files in pages.items()}
    listed = {server: spec.content for server, spec in servers.items()}
    content = json.dumps(
        [instructions, skills, listed, digests], sort_keys=True, default=lambda raw: [sha256_of(raw)]
    )
    sha256 = sha256_of(content.encode())
    condition = Condition(ConditionRef(name=name, sha256=sha256), instructions, skills, servers, pages)
    if not condition.parts:
        raise BenchError(f"{folder} gives the agent nothing. Add any of {_PARTS}.")
    return condition


def read_planned(repository: Repository, ref: ConditionRef) -> Condition:
    """Raises if the folder is no longer as it was planned."""
    condition = read_condition(repository, ref.name)
    if condition is None or condition.ref != ref:
        raise BenchError(
            f"{repository.conditions / ref.name} changed after these attempts were planned. "
            "Restore it, or plan again."
        )
    return condition


def _files(folder: Path, depth: int) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _IGNORED.fullmatch(path.name):
            continue
        # A link could hand the agent any file of this machine, such as `.env`.
        if folder.is_symlink() or path.is_symlink() or not (path.is_dir() or path.is_file()):
            raise BenchError(f"{path} is a link, or is behind one. Put the file itself there.")
        if path.is_dir() and not depth:
            raise BenchError(f"{path} is over the limit of {MAX_DEPTH} nested folders. Move it up.")
        yield from _files(path, depth - 1) if path.is_dir() else [path]


def _read_page(path: Path) -> bytes:
    """Text is served as UTF-8, and hashed alike whatever line endings git checked it out with."""
    is_text = path.suffix.lower() in ("", ".md", ".mdx", ".txt", ".html", ".json", ".yaml", ".yml", ".xml")
    return read_text(path, MAX_TOTAL_BYTES).encode() if is_text else read_bytes(path, MAX_TOTAL_BYTES)


def _read_skill_file(path: Path) -> str | bytes:
    try:
        return read_text(path, MAX_TOTAL_BYTES)
    except BenchError:
        if path.name == "SKILL.md":
            raise
        return read_bytes(path, MAX_TOTAL_BYTES)


def _check_skill(folder: Path, text: str | bytes | None) -> None:
    """Agents skip a skill with a broken header in silence, which would make the condition a baseline."""
    check_name(Name, folder.name, f"{folder} needs a name of small letters, digits and single hyphens.")
    if not isinstance(text, str):
        raise BenchError(f"{folder} has no SKILL.md. Add one.")
    header = _FRONT_MATTER.match(text)
    try:
        # Every value stays text, so that none can be an impossible date or number.
        fields = yaml.load(header[1][:10_000], yaml.BaseLoader) if header else None
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("name") != folder.name or not fields.get("description"):
        raise BenchError(
            f"{folder / 'SKILL.md'} must start with a YAML header between two --- lines, "
            f"with `name: {folder.name}` and a `description`. Quote a description that holds a colon."
        )


def check_name(kind: Any, value: str, otherwise: str) -> None:
    if not is_valid(kind, value):
        raise BenchError(f"{otherwise} Rename it.")
