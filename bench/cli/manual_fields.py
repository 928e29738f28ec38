"""Tables of a file's fields, from the JSON Schema of its record. A field's docstring is its text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

_FORMATS = {"date-time": "time", "date": "date", "jmespath": "expression"}
_TYPES = {"string": "text", "boolean": "true or false", "object": "object", "array": "list"}


def field_sections(roots: dict[type[BaseModel], str]) -> Iterator[str]:
    """A section for each root under its heading, then for each record in it that has none yet."""
    records = models_json_schema([(root, "validation") for root in roots])[1]["$defs"]
    headings = {root.__name__: heading for root, heading in roots.items()}
    seen = set(headings)
    for name, heading in headings.items():
        records[name]["anchor"] = re.sub(r"\W", "", heading)
    for root in roots:
        names = [root.__name__]
        for name in names:
            record, rows = records[name], []
            for field, schema in record.get("properties", {}).items():
                found: list[str] = []
                kind = _type(schema, records, found)
                names += [each for each in dict.fromkeys(found) if each not in seen]
                seen.update(found)
                default = "required" if field in record.get("required", ()) else _default(schema)
                rows.append((f"`{field}`", kind, default, schema.get("description", "")))
            yield f"## {headings[name]}\n" if name in headings else f"### {name}\n"
            if "description" in record:
                yield record["description"] + "\n"
            yield table(("Field", "Type", "Default", "Meaning"), rows)


def table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join([_row(*head), "|---" * len(head) + "|", *(_row(*row) for row in rows), ""])


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "&#124;") for cell in cells) + " |"


def _default(schema: dict[str, Any]) -> str:
    value = schema.get("default")
    return "" if value in (None, "", []) or isinstance(value, dict) else f"`{json.dumps(value)}`"


def _type(schema: Any, records: dict[str, Any], found: list[str]) -> str:
    """In words. `found` gains each record that it names."""

    def inner(part: Any) -> str:
        return _type(part, records, found)

    if not isinstance(schema, dict) or not schema:
        return "any JSON"
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if "properties" not in records[name]:
            return inner(records[name])
        found.append(name)
        return f"[{name}](#{records[name].get('anchor', name).lower()})"
    if choices := schema.get("enum", [schema["const"]] if "const" in schema else None):
        return ", ".join(f"`{choice}`" for choice in choices)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(inner(each) for each in options if each.get("type") != "null"))
    if "items" in schema:
        return f"list of {inner(schema['items'])}"
    if values := [
        *schema.get("patternProperties", {}).values(),
        *filter(None, [schema.get("additionalProperties")]),
    ]:
        return f"map of {inner(values[0])}".replace("map of any JSON", "object")
    kind: str = schema.get("type", "any JSON")
    return _FORMATS.get(schema.get("format", "")) or _TYPES.get(kind, kind)
