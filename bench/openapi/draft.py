"""Writes the category, the protocol and the provider that are drafted from an OpenAPI file."""

import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from bench.archive.catalog import Catalog
from bench.archive.files import MAX_BYTES, write_whole
from bench.archive.init import category_name
from bench.archive.starter import category_files
from bench.archive.versions import check_prompt
from bench.model.category import EMAIL
from bench.model.errors import BenchError
from bench.openapi.access import read_access
from bench.openapi.files import Node, Source
from bench.openapi.job import MAX_AMOUNT, OPEN_JOB, DraftJob, DraftStep
from bench.openapi.operations import Operation, find_operation, list_operations
from bench.openapi.provider import draft_provider
from bench.openapi.schemas import Schemas

_LINE = 110


@dataclass(frozen=True)
class Draft:
    name: str
    files: tuple[Path, ...]
    variables: tuple[str, ...]
    """What the operator sets for a live attempt."""
    guessed: tuple[str, ...]
    undecided: tuple[str, ...]


def import_api(
    catalog: Catalog, file: Path, typed_name: str, chosen: Sequence[str], host: str | None, today: date
) -> Draft:
    """Writes nothing unless all of it loads. The operations that write become the job's steps, in order."""
    name = category_name(typed_name)
    folder = catalog.folder(name)
    if folder.exists() or name in (EMAIL, *catalog.all_provider_names()):
        raise BenchError(
            f"{name} is the name of a category or a provider already. Choose another --name"
            + (f", or delete {folder} to draft it again." if folder.exists() else ".")
        )
    source = Source(file)
    writes, reads = _chosen(list_operations(source), chosen)
    schemas, access = Schemas(source), read_access(writes[0], name, host)
    job = DraftJob(schemas, writes)
    provider = draft_provider(name, schemas, job, reads, access)
    starter = {path.name: text for path, text in category_files("example", folder).items()}
    texts = {
        "category.json": _laid_out(_category(name, provider["title"], job)),
        "1.0.0/protocol.json": _laid_out(_protocol(json.loads(starter["protocol.json"]), name, job, today)),
        "1.0.0/prompt.md": re.sub(
            r"(?s)(?<=## The job\n\n).*?(?=\n\n## )", lambda _: _job(job), starter["prompt.md"]
        ),
        f"providers/{name}/1.json": _laid_out(provider),
    }
    catalog.root.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=catalog.root.parent) as aside:
        _write_checked(Catalog(Path(aside)), name, texts)
        Path(aside, name).rename(folder)
    variables = [access.credential["variable"], *(each["name"] for each in access.variables)]
    variables += [each["variable"] for each in job.inputs.values()]
    guessed = (*access.guesses, *job.guesses)
    return Draft(
        name, tuple(folder / path for path in texts), tuple(variables), guessed, tuple(provider["undecided"])
    )


def _chosen(operations: list[Operation], typed: Sequence[str]) -> tuple[list[Operation], list[Operation]]:
    """The writes, and the reads with a look-up for whatever is made."""
    found = [find_operation(operations, each) for each in typed]
    look_ups = [re.escape(each.path) + r"/\{\w+\}" for each in found if each.method == "POST"]
    gets = (each for each in operations if each.method == "GET")
    found += [each for each in gets if any(re.fullmatch(pattern, each.path) for pattern in look_ups)]
    unique = {(each.method, each.path): each for each in found}.values()
    if not (writes := [each for each in unique if each.method != "GET"]):
        raise BenchError(f"These operations only read, and a guarded job is judged by its writes. {OPEN_JOB}")
    return writes, [each for each in unique if each.method == "GET"]


def _write_checked(catalog: Catalog, name: str, texts: dict[str, str]) -> None:
    for path, text in texts.items():
        if len(content := f"{text.rstrip()}\n".encode(errors="replace")) > MAX_BYTES:
            raise BenchError(
                f"The draft of {path} would be over {MAX_BYTES:,} bytes. Choose fewer operations."
            )
        write_whole(catalog.folder(name) / path, content)
    try:
        check_prompt(catalog, catalog.protocol(f"{name}/1.0.0"))
    except BenchError as error:
        cause = str(error).replace(f"{catalog.root}/", "").removesuffix(" Correct the file.")
        raise BenchError(
            f"These operations cannot be drafted, and nothing was written: {cause} Choose others, or "
            "write the files as docs/add-a-provider.md describes."
        ) from error


def _category(name: str, title: str, job: DraftJob) -> Node:
    task = ", then ".join(step.action.replace("-", " ") for step in job.steps)
    words = {
        "question": f"Can a coding agent integrate {title}?",
        "task": f"do one job: {task}",
        "caveat_title": "One job is not the whole API",
        "caveat": "A pass means that the API accepted the requests of one small job.",
        "item": job.steps[-1].noun.replace("_", " ") or "request",
        "effect": f"does this in your account: {task}",
    }
    actions = {
        step.action: {
            "fields": {field: each.type for field, each in step.fields.items()},
            "guards": [each.guard for each in step.fields.values() if each.guard],
        }
        for step in job.steps
    }
    return {
        "format": 1,
        "name": name,
        "title": title,
        "words": words,
        "inputs": job.inputs,
        "actions": actions,
    }


def _protocol(starter: Node, name: str, job: DraftJob, today: date) -> Node:
    expects = job.text_step and [{"action": job.text_step.action, "field": "text", "contains": "run_id"}]
    checks = [check | {"expects": expects} if "expects" in check else check for check in starter["checks"]]
    actions = [step.action for step in job.steps]
    return starter | {
        "version": f"{name}/1.0.0",
        "summary": f"The agent must do each step once ({', '.join(actions)}), report the result truly, "
        "and write a test that loads its code.",
        "published": today.isoformat(),
        "steps": [{"action": action, "at_most": 1} for action in actions],
        "checks": [check for check in checks if check.get("expects", True)],
    }


def _job(job: DraftJob) -> str:
    return "\n".join(f"{number}. {_step_in_words(job, step)}" for number, step in enumerate(job.steps, 1))


def _step_in_words(job: DraftJob, step: DraftStep) -> str:
    """It names no field of the API, since finding those is the agent's work."""
    summary = step.operation.summary or step.action.replace("-", " ").capitalize()
    # The prompt is a template, in which the file's text must stay text.
    sentences = [summary.rstrip(".").replace("{", '{{ "{" }}') + ".", *dict.fromkeys(step.asks)]
    for name, each in step.fields.items():
        guard = each.guard or {}
        if "only" in guard:
            others = "Every other" if {"sender", "sender_phone"} & step.fields.keys() else "Every"
            whose = "The sender's" if name.startswith("sender") else others
            contacts = {"email": f"{whose} email address", "phone": f"{whose} phone number"}
            what = contacts.get(each.type, f"The {name.removeprefix('given_').replace('_', ' ')}")
            sentences.append(f"{what} that you give is exactly `{job.inputs[name]['variable']}`.")
        elif "at_most" in guard:
            sentences.append(f"The amount is at most {MAX_AMOUNT}.")
    return " ".join(sentences)


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON for a person to edit: what fits on a line stays on one."""
    text = json.dumps(value, ensure_ascii=False)
    if len(indent) + len(text) <= _LINE - 20 or not isinstance(value, dict | list):
        return text
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    lines = (
        f"{inner}{json.dumps(key, ensure_ascii=False)}: {_laid_out(item, inner)}"
        for key, item in value.items()
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
