"""Turns text into JSON and JSON into records, within stated limits."""

import json
from collections import Counter
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from bench.model.base import PATTERN_ADVICE, Format, Stored
from bench.model.errors import BenchError

MAX_NESTING = 64
_TOO_DEEP = f"it nests deeper than {MAX_NESTING} levels"

R = TypeVar("R", bound=BaseModel)


def parse_json(text: str, *, allow_repeats: bool = False) -> Any:
    """JSON that every reader takes alike. Raises ValueError on a repeated key, NaN or deep nesting."""
    gather = None if allow_repeats else _without_repeats
    try:
        document = json.loads(text, object_pairs_hook=gather, parse_constant=_refuse_constant)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    # Most documents have too few brackets to be that deep.
    level = [document] if text.count("{") + text.count("[") > MAX_NESTING else []
    for _ in range(MAX_NESTING + 1):
        if not (containers := [value for value in level if type(value) in (dict, list)]):
            return document
        level = [item for each in containers for item in (each.values() if type(each) is dict else each)]
    raise ValueError(_TOO_DEEP)


def json_object(text: str, *, allow_repeats: bool = False) -> dict[str, Any] | None:
    """None for anything but a JSON object. For files that an agent wrote, where that is a finding."""
    try:
        document = parse_json(text, allow_repeats=allow_repeats)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def parse_document(text: str, source: object) -> Any:
    try:
        return parse_json(text)
    except ValueError as error:
        raise BenchError(f"{source} is not valid JSON: {error}. Correct the file.") from error


def to_record(model: type[R], document: Any, source: object) -> R:
    """Validates a parsed document. `source` names it in errors."""
    stated = document.get("format") if isinstance(document, dict) else None
    newest = model.model_fields["format"].default if issubclass(model, Stored) else max(get_args(Format))
    if isinstance(stated, int) and stated > newest:
        raise BenchError(
            f"{source} has format {stated}, and this release reads up to {newest}. Upgrade api-agent-bench."
        )
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise BenchError(f"{source} is not valid: {describe(error)}. Correct the file.") from error


def is_valid(kind: Any, value: object) -> bool:
    """Whether a field of this type would take the value."""
    try:
        TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return False
    return True


def dump_record(record: BaseModel) -> bytes:
    return record.model_dump_json(indent=2).encode() + b"\n"


def describe(error: ValidationError) -> str:
    """The first few faults of a document, each with its field."""
    found = error.errors()
    # A list whose only item is bad is also called too short, which would hide the real fault.
    holders = {fault["loc"][:depth] for fault in found for depth in range(len(fault["loc"]))}
    faults = [
        f"{'.'.join(map(str, fault['loc']))[:120] or 'top level'}: " + _in_words(fault)
        for fault in found
        if not (fault["type"] == "too_short" and fault["loc"] in holders)
    ]
    return "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if len(faults) > 5 else "")


def _in_words(fault: ErrorDetails) -> str:
    if fault["type"] == "extra_forbidden":
        return "unknown field"
    message = fault["msg"].removeprefix("Value error, ")
    return PATTERN_ADVICE.get(fault.get("ctx", {}).get("pattern", ""), message)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:60]!r} appears twice")
    return document


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
