"""What a program can see of Agent Bench, read only through the commands and the public names."""

import dataclasses
import inspect
import json
import shutil
import subprocess
import typing
from pathlib import Path

import click
from pydantic import BaseModel

from bench.archive.bundles import read_bundle
from bench.archive.repository import Repository
from bench.cli import main
from bench.judge import judge
from bench.model.bundle import Bundle
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from tests.rehearsing import invoke, invoke_json
from tests.support import new_repository

HERE = Path(__file__).parent
SAMPLE = HERE.parent / "formats" / "1"
PASSED = "resend-2026-12-25-35b38d7c"
RECORD_MODULES = ["attempt", "bundle", "exchange", "protocol", "provider", "trace", "verdict", "workspace"]
SCRIPTED = ["--rehearse", "--agent", "script", "--protocol", "2.0.0"]
NO_KEYS = dict.fromkeys(["RESEND_API_KEY", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"])


def pinned(name):
    return json.loads((HERE / f"{name}.json").read_text())


def sample_copy(folder):
    return Repository.find(shutil.copytree(SAMPLE, folder / "sample"))


def flags(command=main, name="bench"):
    """For each command: its options with their choices, what it requires, and how many arguments it takes."""
    options = [each for each in command.params if isinstance(each, click.Option)]
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    accepts = [f"{flag}{'' if each.is_flag else ' VALUE'}" for each in options for flag in each.opts]
    accepts += [
        f"{each.opts[0]}={choice}" for each in options for choice in getattr(each.type, "choices", ())
    ]
    accepts += [f"argument {n}{'...' if each.nargs < 0 else ''}" for n, each in enumerate(arguments, 1)]
    requires = [each.opts[0] for each in options if each.required]
    requires += [f"argument {n}" for n, each in enumerate(arguments, 1) if each.required]
    found = {name: {"accepts": accepts, "requires": requires}}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            found |= flags(command.get_command(context, child), f"{name} {child}")
    return found


def fields(value, path=""):
    """Each place in a JSON document, and the type of each value that is not null."""
    found = {path}
    if isinstance(value, dict):
        found.update(*(fields(child, f"{path}.{key}") for key, child in value.items()))
    elif isinstance(value, list):
        found.update(*(fields(child, f"{path}[]") for child in value))
    elif value is not None:
        found.add(f"{path}: {({bool: 'boolean', str: 'text'}).get(type(value), 'number')}")
    return found


def documents(folder):
    """What each command prints as JSON. The demo takes too long; its attempts are those of `run`."""
    sample, repo = sample_copy(folder), new_repository(folder / "benchmark")
    stream = HERE.parent / "fixtures" / "traces" / "claude-code" / "success.jsonl"
    body = json.dumps({"from": "a@a.example", "to": "b@b.example", "subject": "s", "text": "t"})
    headers = {"content-type": "application/json"}
    request = {
        "method": "POST",
        "host": "api.resend.com",
        "path": "/emails",
        "headers": headers,
        "body": body,
    }
    (folder / "request.json").write_text(json.dumps({"request": request}))
    (folder / "reply.json").write_text(json.dumps({"status": 200, "headers": headers, "body": '{"id": "1"}'}))
    (folder / "agent.sh").write_text("true\n")
    script = ["--sandbox", "local", "--script", folder / "agent.sh"]
    readiness = ["readiness", "resend", "--protocol", "2.0.0", "--agent", "claude-code"]
    found = {
        "init": invoke_json(repo, "init", folder / "new"),
        "readiness": invoke_json(repo, *readiness, status=1, env=NO_KEYS),
        "run": invoke_json(repo, "run", "resend", *SCRIPTED, *script),
        "submit": _submitted(repo),
        "plan": invoke_json(repo, "plan", "next", "resend", *SCRIPTED, "--affiliation", "none"),
        "status": invoke_json(sample, "status"),
        "status STUDY": invoke_json(sample, "status", "sample"),
        "show": invoke_json(sample, "show", PASSED),
        "verify": invoke_json(sample, "verify"),
        "export json": json.loads(invoke(sample, "export", "json").stdout),
        "export atif": json.loads(invoke(sample, "export", "atif", PASSED).stdout),
        "protocol list": invoke_json(sample, "protocol", "list"),
        "protocol show VERSION": invoke_json(sample, "protocol", "show", "2.0.0"),
        "protocol show PROVIDER": invoke_json(sample, "protocol", "show", "resend/1"),
        "protocol diff": invoke_json(sample, "protocol", "diff", "1.0.0", "2.0.0"),
        "provider try REQUEST": invoke_json(sample, "provider", "try", "resend", folder / "request.json"),
        "provider try REPLY": invoke_json(sample, "provider", "try", "resend", folder / "reply.json"),
        "trace": invoke_json(sample, "trace", stream, "--agent", "claude-code"),
    }
    (sample.runs / PASSED / "stdout.txt").write_text("changed")
    return found | {"verify FAULTY": invoke_json(sample, "verify", status=1)}


def _submitted(repo):
    document = invoke_json(repo, "submit", "--base", "main")
    subprocess.run(["git", "-C", repo.root, "switch", "--quiet", "main"], check=True)
    return document


def columns(folder):
    sample = sample_copy(folder)
    return {
        table: invoke(sample, "export", "csv", "--table", table).stdout.splitlines()[0].split(",")
        for table in ("attempts", "rankings")
    }


def addresses(folder):
    """Of pages and data. Styles, scripts and pictures may be renamed."""
    invoke(sample_copy(folder), "site", "build", "--out", folder / "site")
    files = [file.relative_to(folder / "site") for file in (folder / "site").rglob("*") if file.is_file()]
    return sorted(
        file.as_posix() for file in files if file.parts[0] != "assets" and not file.name.startswith(".")
    )


def records():
    """Each record that a public name takes or returns: where it imports from, and its attributes."""
    found, waiting = {}, [Bundle, Protocol, Provider]
    while waiting:
        kind = waiting.pop()
        waiting += typing.get_args(kind)
        if not inspect.isclass(kind) or not (dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel)):
            continue
        name = f"{kind.__module__}.{kind.__name__}"
        if name not in found and kind.__module__.removeprefix("bench.model.") in RECORD_MODULES:
            found[name] = attributes(kind)
            waiting += _field_types(kind).values()
    return found


def attributes(kind):
    own = [name for name in dir(kind) if not name.startswith("_") and not hasattr(BaseModel, name)]
    return sorted({*_field_types(kind), *own})


def _field_types(kind):
    if dataclasses.is_dataclass(kind):
        return typing.get_type_hints(kind)
    return {name: field.annotation for name, field in kind.model_fields.items()}


def parameters():
    catalog = Repository.find(SAMPLE).catalog
    functions = [Repository.find, read_bundle, judge, catalog.protocol, catalog.provider]
    return {function.__name__: list(inspect.signature(function).parameters) for function in functions}
