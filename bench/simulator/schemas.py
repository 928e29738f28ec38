"""A request as the provider's server would parse it, and how it breaks the schemas of its route."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from bench.model.errors import BenchError
from bench.model.provider import Provider
from bench.model.provider_api import CallLayout, Example, Layout, Route, nested_objects
from bench.model.text import one_line
from bench.wire.documents import nested_document, read_document, respelled, urlencoded_fields
from bench.wire.http import HttpRequest, UncertainError
from bench.wire.request import match_route

if TYPE_CHECKING:
    from jsonschema import FormatChecker, ValidationError

MAX_VALUES = 20_000

_ANY_BODY = CallLayout(action="any", fields={}, encodings=("json", "form", "multipart"))
_PROBLEMS = {
    "required": "is required",
    "additionalProperties": "is not a known field",
    "type": "must be of type {}",
    "enum": "must be one of: {}",
    "const": "must be {}",
    "format": "must be a valid {}",
    "pattern": "is not in a valid format",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have a length of at least {}",
    "maxItems": "must have a length of at most {}",
    "uniqueItems": "must not repeat an item",
}


@dataclass(frozen=True)
class SchemaError:
    keys: tuple[str, ...]
    """These lead to the field."""
    keyword: str
    problem: str
    """Completes a sentence that starts with the field's name."""

    @property
    def field(self) -> str:
        return ".".join(self.keys) or "body"

    @property
    def placeholders(self) -> dict[str, str]:
        """The field in each of the ways in which providers name one."""
        first, *rest = keys = self.keys or ("body",)
        return {
            "field": self.field,
            "field_name": next((key for key in reversed(keys) if not key.isdecimal()), first),
            "field_brackets": first + "".join(f"[{key}]" for key in rest),
            "field_pointer": "".join(f"/{key}" for key in self.keys),
            "problem": self.problem,
        }

    def example(self, provider: Provider) -> Example | None:
        """The provider's own error for it, if its file has one."""
        for reply in provider.simulation.schema_errors:
            is_for_field = any(fnmatchcase(self.field, each) for each in reply.fields or ("*",))
            if is_for_field and self.keyword in (reply.keywords or (self.keyword,)):
                return reply.example
        return None


def parsed_request(provider: Provider, request: HttpRequest) -> dict[str, Any]:
    """What the expressions of examples and cases see. A part that cannot be parsed is null."""
    match = match_route(provider, request)
    parts: dict[str, Any] = {"method": request.method, "headers": dict(request.headers)}
    if match is None:
        return parts
    route, parts["path"] = match.route, match.parameters
    has_brackets = any("nested-form" in each.encodings for each in provider.layouts.values())
    with suppress(UncertainError):
        query = nested_document(urlencoded_fields(request.query, ()), brackets=has_brackets)
        parts["query"] = _typed(query, [route.query_schema], provider, is_flat=not has_brackets)
    with suppress(UncertainError):
        layout = provider.layouts.get(route.layout or "", _ANY_BODY)
        body = read_document(layout, request)
        if route.request_schema and provider.simulation.ignores_case:
            objects = nested_objects([route.request_schema, provider.definitions])
            body = respelled(body, [name for each in objects for name in each.get("properties", ())])
        is_form = "form" in request.headers.get("content-type", "").lower().partition(";")[0]
        if is_form and not (isinstance(layout, Layout) and layout.json_part):
            body = _typed(body, [route.request_schema], provider, is_flat=not has_brackets)
        # A file's content is bytes, which JSON lacks.
        text = json.dumps(body, default=lambda file: file.decode(errors="replace"))
        parts["body"] = json.loads(
            text, object_hook=_without_nulls if provider.simulation.takes_null else None
        )
    return parts


def schema_errors(provider: Provider, request: HttpRequest, most: int = 20) -> list[SchemaError]:
    """The first few ways in which the request breaks the schemas of its route. Empty if it is valid."""
    match = match_route(provider, request)
    if match is None or not match.route.schemas:
        return []
    parts = parsed_request(provider, request)
    values = [parts.get("body")]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(values) > MAX_VALUES:
            return [SchemaError((), "maxItems", f"has over {MAX_VALUES:,} values")]
    errors = (
        error
        for part, schema in match.route.schemas.items()
        for error in _errors(provider, match.route, schema, parts.get(part))
    )
    return list(dict.fromkeys(islice(errors, most)))


def check_schemas(provider: Provider) -> None:
    """Raises BenchError unless each is valid JSON Schema. Loading a file skips this: the import is slow."""
    named = {
        f"{route.path} ({part})": each for route in provider.routes for part, each in route.schemas.items()
    }
    for place, schema in (named | provider.definitions).items():
        if problem := _schema_problem(json.dumps(schema)):
            raise BenchError(
                f"The schema of {place} in revision {provider.revision} of {provider.name} is not valid at "
                f"{problem}. Correct the file."
            )


@cache
def _schema_problem(schema: str) -> str | None:
    """Cached, since each attempt and each drill starts a simulator."""
    import jsonschema

    try:
        jsonschema.Draft202012Validator.check_schema(json.loads(schema))
    except jsonschema.SchemaError as error:
        return f"{error.json_path}: {one_line(error.message, 200)}"
    return None


def _errors(provider: Provider, route: Route, schema: dict[str, Any], value: Any) -> Iterator[SchemaError]:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # With a registry of its own, the library fetches no reference.
    validator = Draft202012Validator(
        schema | {"$defs": provider.definitions}, registry=Registry(), format_checker=_formats()
    )
    try:
        for error in validator.iter_errors(value):
            yield from _worded(error)
    except RecursionError as error:
        raise BenchError(
            f"A schema of {route.path} in {provider.name} refers to itself without end. Correct the file."
        ) from error


def _worded(error: "ValidationError") -> Iterator[SchemaError]:
    """The library's own messages quote the value, as Python writes it."""
    # Of several alternatives, the one that got furthest into the value says most.
    while error.context:
        error = max(error.context, key=lambda each: (len(each.absolute_path), each.validator != "type"))
    keys, keyword = tuple(map(str, error.absolute_path)), str(error.validator)
    found: Any = error.instance
    wanted: Any = error.validator_value
    schema: Any = error.schema
    choices = [
        each for each in (wanted if isinstance(wanted, list) else [wanted]) if each not in (None, "null")
    ]
    problem = _PROBLEMS.get(keyword, "is not valid").format(one_line(", ".join(map(str, choices)), 200))
    if keyword == "required":
        names = [name for name in wanted if name not in found]
    elif keyword == "additionalProperties":
        patterns = schema.get("patternProperties", ())
        unknown = (name for name in found if name not in schema.get("properties", ()))
        names = [name for name in unknown if not any(re.search(each, name) for each in patterns)]
    else:
        names = []
    for place in [(*keys, one_line(name, 100)) for name in names] or [keys]:
        yield SchemaError(place, keyword, problem)


@cache
def _formats() -> "FormatChecker":
    """Lenient on purpose: these refuse only what no server would take."""
    from jsonschema import FormatChecker

    tests = {
        "email": re.compile(r"[^@\s<>]+@[^@\s<>]+").fullmatch,
        "uri": re.compile(r"[A-Za-z][\w+.-]*:\S+").fullmatch,
        "date-time": lambda text: "T" in text.upper() and datetime.fromisoformat(text.upper()),
    }
    checker = FormatChecker(())
    for name, test in tests.items():
        checker.checks(name, ValueError)(lambda value, test=test: not isinstance(value, str) or test(value))
    return checker


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _typed(value: Any, schemas: list[Any], provider: Provider, *, is_flat: bool) -> Any:
    """A form has only text, which a server converts to the type that it expects, where it can.

    Without brackets in its keys (`is_flat`), a lone value may be a list, and 1 and 0 are true and false.
    """
    options = _alternatives(schemas, provider)
    listed = [each.get("type") for each in options]
    types = {name for each in listed for name in (each if isinstance(each, list) else [each])}
    if isinstance(value, list) and "object" in types and "array" not in types:
        value = {str(index): item for index, item in enumerate(value)}
    if is_flat and isinstance(value, str | bytes) and "array" in types and "string" not in types:
        value = [value]
    if isinstance(value, dict):
        return {
            name: _typed(
                item,
                [each.get("properties", {}).get(name, each.get("additionalProperties")) for each in options],
                provider,
                is_flat=is_flat,
            )
            for name, item in value.items()
        }
    if isinstance(value, list):
        items = [each.get("items") for each in options]
        return [_typed(item, items, provider, is_flat=is_flat) for item in value]
    if isinstance(value, str):
        if "boolean" in types and value.lower() in ("true", "false"):
            return value.lower() == "true"
        if is_flat and "boolean" in types and value in ("0", "1") and not types & {"integer", "number"}:
            return value == "1"
        if types & {"integer", "number"} and re.fullmatch(r"-?[0-9]{1,18}", value):
            return int(value)
        if "number" in types and re.fullmatch(r"-?[0-9]{0,18}\.[0-9]{1,18}", value):
            return float(value)
    return value


def _alternatives(schemas: list[Any], provider: Provider) -> list[dict[str, Any]]:
    """The schemas, with each that they refer to or are made of."""
    found = [each for each in schemas if isinstance(each, dict)]
    for schema in found:
        parts = [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]
        parts.append(provider.definitions.get(schema.get("$ref", "").rpartition("/")[2]))
        found += [part for part in parts if isinstance(part, dict) and part not in found]
    return found
