"""Parses a request's body and query (JSON, form or multipart) into one document, and looks up its fields.

Parsing is stricter than any server's, so that a request cannot mean one thing here and another there.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from email.message import Message
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

import jmespath

from bench.model.parsing import MAX_NESTING, parse_json
from bench.model.provider_api import CallLayout, Layout
from bench.model.state_file import as_text
from bench.wire.http import HttpRequest, UncertainError, plain_body

_ENCODINGS = {"application/x-www-form-urlencoded": "form", "multipart/form-data": "multipart"}
_LOOKS_LIKE_A_FIELD = re.compile(rb"&[\w%:\[\]]{2,60}=|(?i:form-data)")

MAX_FIELDS = 2000
MAX_HEADER_CHARACTERS = 2000

FormField = tuple[str, str | bytes]
"""A file's content is bytes."""


def read_document(layout: Layout | CallLayout, request: HttpRequest) -> Any:
    """The request's fields. An email's form may also have some in the query; a call's query is not read."""
    body = plain_body(request)
    media_type, parameters = header_parameters(request.headers.get("content-type", ""))
    names, json_part, query = None, None, []
    gather: Callable[..., Any] = partial(nested_document, brackets="nested-form" in layout.encodings)
    if isinstance(layout, Layout):
        gather = gather if "nested-form" in layout.encodings else as_document
        names, json_part = {fold(name) for name in layout.field_names}, layout.json_part
        query = urlencoded_fields(request.query, names)
    encodings = {encoding.removeprefix("nested-") for encoding in layout.encodings}
    if not body and "form" in encodings:
        return gather(query)
    if not body and isinstance(layout, CallLayout):
        return {}

    # A provider that takes JSON either reads a vaguely labelled body as JSON or rejects it.
    vague = media_type in ("", "text/plain", "text/json", "application/octet-stream")
    # One that takes forms too might find other fields in it, which a call may not have.
    vague = vague and (isinstance(layout, Layout) or encodings == {"json"})
    is_json = vague or re.fullmatch(r"application/([\w.-]+\+)?json", media_type)
    encoding = "json" if is_json else _ENCODINGS.get(media_type)
    if encoding not in encodings:
        raise UncertainError(f"this route does not take the content type {media_type[:60] or '(none)'}")
    if encoding == "json" or json_part:
        if any(stem(name) in (names or ()) for name, _ in query):
            raise UncertainError("a field of the message is in the query string")
        query = []
    if encoding == "json":
        return json_document(decoded(body, parameters))

    if body != request.body and _LOOKS_LIKE_A_FIELD.search(request.body):
        raise UncertainError("the form would also have fields for a server that does not decompress it")
    if encoding == "form":
        fields = urlencoded_fields(decoded(body, parameters), names)
    else:
        fields = multipart_fields(body, parameters.get("boundary", ""))
    return _with_json_part(gather([*query, *fields]), json_part)


def json_document(text: str) -> Any:
    try:
        return parse_json(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise UncertainError(f"the body is not plain JSON: {error}") from error


def _with_json_part(form: dict[str, Any], name: str | None) -> dict[str, Any]:
    parts = [key for key in form if name and fold(key) == fold(name)]
    if not parts:
        return form
    part = form.pop(parts[0])
    if len(parts) > 1 or not isinstance(part, str | bytes):
        raise UncertainError(f"the field {name!r} appears twice")
    document = json_document(part if isinstance(part, str) else decoded(part, {}))
    if not isinstance(document, dict) or not form.keys().isdisjoint(document):
        raise UncertainError(f"the field {name!r} is not an object, or repeats another field")
    return form | document


def find(expression: str | None, document: Any) -> Any:
    try:
        return jmespath.search(expression, document) if expression else None
    except (ValueError, TypeError, OverflowError) as error:
        raise UncertainError("a field has the wrong type") from error


def find_or_none(expression: str | None, document: Any) -> Any:
    """For replies, in which a field of an unexpected type simply is not what was looked for."""
    with suppress(UncertainError):
        return find(expression, document)


def leaves(value: Any) -> Iterator[str]:
    """Every string and number in a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
        yield storable(str(value))


def filled_json(template: Any, fill: Callable[[str], Any]) -> Any:
    """A copy with what `fill` gives for each string. A key is left out if its `{?...}` gives null."""
    if isinstance(template, dict):
        copy = {key: filled_json(item, fill) for key, item in template.items()}
        kept = (key for key in copy if copy[key] is not None or str(template[key])[:2] != "{?")
        return {as_text(fill(key)): copy[key] for key in kept}
    if isinstance(template, list):
        return [filled_json(item, fill) for item in template]
    return fill(template) if isinstance(template, str) else template


def flattened(value: Any) -> Iterator[Any]:
    """The items of nested lists, without those that stand for nothing."""
    if isinstance(value, list):
        for item in value:
            yield from flattened(item)
    elif value is not None and value is not False and value != "":
        yield value


def storable(text: str) -> str:
    """JSON can spell lone surrogates, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def fold(name: str) -> str:
    """Names that any parser might take for the same fold alike: Go's reads a long s as an s."""
    return name.strip().upper().casefold()


def respelled(value: Any, names: Iterable[str]) -> Any:
    """A copy in which every key that is one of `names`, in whatever letter case, is spelled like it."""
    spellings = {fold(name): name for name in names}

    def respell(value: Any) -> Any:
        if isinstance(value, list):
            return [respell(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {}
        for key, item in value.items():
            name = spellings.get(fold(key), key)
            if name in copy:
                raise UncertainError(f"the key {name!r} appears twice, in different letter case")
            copy[name] = respell(item)
        return copy

    return respell(value)


def header_parameters(value: str) -> tuple[str, dict[str, str]]:
    """The main value and the parameters of a Content-Type or Content-Disposition."""
    if len(value) > MAX_HEADER_CHARACTERS or not value.replace("\t", " ").isprintable():
        raise UncertainError("a content header is too long or holds a control character")
    if re.search(r"(?i);\s*(?!filename\*)[\w-]+\*", value):
        raise UncertainError("a content header has an encoded parameter", malformed=False)
    holder = Message()
    holder["content-type"] = re.sub(r"(?i)(;\s*filename)\*", r"\1-encoded", value)
    (main, _), *pairs = holder.get_params() or [("", "")]
    parameters = {name.lower(): collapse_rfc2231_value(text) for name, text in pairs if name}
    if len(parameters) < sum(bool(name) for name, _ in pairs):
        raise UncertainError("a content header repeats a parameter")
    return main.lower(), parameters


def decoded(content: bytes, parameters: dict[str, str]) -> str:
    charset = parameters.get("charset", "utf-8").lower()
    agrees_with_utf8 = content.isascii() and charset in ("us-ascii", "iso-8859-1", "latin1", "windows-1252")
    if charset not in ("utf-8", "utf8") and not agrees_with_utf8:
        raise UncertainError(f"the charset {charset[:40]!r} is not supported", malformed=False)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise UncertainError("the body is not valid UTF-8") from error


def urlencoded_fields(text: str, names: Collection[str] | None) -> list[FormField]:
    """`names` are those that matter, folded; None if all do."""
    # Older servers take a semicolon for an ampersand.
    after_semicolon = set(re.findall(r";([^=&;]*)=", text))
    if any(names is None or stem(unquote_plus(name)) in names for name in after_semicolon):
        raise UncertainError("a semicolon in the form may start another field")
    try:
        return list(parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS))
    except ValueError as error:
        raise UncertainError(f"the form is not valid UTF-8, or has over {MAX_FIELDS:,} fields") from error


def multipart_fields(body: bytes, boundary: str) -> list[FormField]:
    # The standard library's parser forgives stray delimiters, which could hide a field from us.
    delimiter = b"--" + boundary.encode()
    if not boundary or not 0 < body.count(delimiter) <= MAX_FIELDS:
        raise UncertainError(f"the multipart body lacks its boundary, or has over {MAX_FIELDS:,} parts")
    preamble, *parts, end = body.split(delimiter)
    newline = b"\r\n" if not parts or parts[0].startswith(b"\r\n") else b"\n"
    if (
        (preamble and not preamble.endswith(newline))
        or end.rstrip() != b"--"
        or not all(part.startswith(newline) and part.endswith(newline) for part in parts)
    ):
        raise UncertainError("the multipart body is cut short or has a stray boundary")
    return [_part(part[len(newline) : -len(newline)], newline) for part in parts]


def as_document(fields: Iterable[FormField]) -> dict[str, Any]:
    """A repeated field, or `to[0]`, makes a list. `h:Cc` becomes `Cc` in an object named `h`."""
    values: dict[str, list[Any]] = {}
    for name, value in fields:
        name, indexed, _ = name.partition("[")
        values.setdefault(name, []).append([value] if indexed else value)
    document: dict[str, Any] = {}
    for name, given in values.items():
        prefix, colon, rest = name.partition(":")
        if colon and prefix in values:
            raise UncertainError(f"{prefix[:40]!r} is both a field and a prefix")
        holder = document.setdefault(prefix, {}) if colon else document
        holder[rest if colon else name] = given[0] if len(given) == 1 else given
    return document


def nested_document(fields: Iterable[FormField], *, brackets: bool = True) -> dict[str, Any]:
    """`a[b]` is the field `b` of the object `a`. A repeated field, `a[]` or `a[0]` makes a list."""
    top: dict[str, Any] = {}
    for name, value in fields:
        *parents, last = _keys(name) if brackets else [name]
        holder: Any = top
        for key in parents:
            holder = holder.setdefault(key, {}) if isinstance(holder, dict) else holder
        if not isinstance(holder, dict) or not isinstance(holder.setdefault(last, []), list):
            raise UncertainError("a field of the form is both a value and an object")
        holder[last].append(value)
    return {key: _unwrapped(item) for key, item in top.items()}


def _keys(name: str) -> list[str]:
    if not re.fullmatch(r"[^\[\]]+(\[[^\[\]]*\])*", name) or name.count("[") > MAX_NESTING:
        raise UncertainError(f"a key of the form has unmatched brackets, or over {MAX_NESTING} pairs")
    return name.replace("]", "").split("[")


def _unwrapped(node: dict[str, Any] | list[Any]) -> Any:
    if isinstance(node, list):
        return node[0] if len(node) == 1 else node
    items = {key: _unwrapped(item) for key, item in node.items()}
    if all(not key or key.isdecimal() for key in items):
        return [each for item in items.values() for each in (item if isinstance(item, list) else [item])]
    return items


def stem(name: str) -> str:
    """The key under which a field ends up in the document, folded."""
    return fold(re.split(r"[\[:]", name, maxsplit=1)[0])


def _part(part: bytes, newline: bytes) -> FormField:
    head, separator, content = part.partition(newline * 2)
    if not separator or len(head) > MAX_HEADER_CHARACTERS:
        raise UncertainError("a multipart field has no headers, or too many")
    headers = HeaderParser().parsestr(decoded(head, {}))
    dispositions = headers.get_all("content-disposition", [])
    repeated = len({name.lower() for name in headers}) < len(headers)
    if headers.defects or headers.get_payload() or repeated or not dispositions:
        raise UncertainError("a multipart field has broken headers")
    kind, parameters = header_parameters(re.sub(r"\r?\n", "", dispositions[0]))
    name = parameters.get("name", "")
    if (
        kind != "form-data"
        or not name
        or re.search(r'[\\"%]', name)
        or re.search(r'\bname="[^"]*\\', dispositions[0])
    ):
        raise UncertainError("a multipart field has no plain name")
    if headers.get("content-transfer-encoding", "binary").strip().lower() not in ("7bit", "8bit", "binary"):
        raise UncertainError("a multipart field has a transfer encoding", malformed=False)
    if "filename" in parameters or "filename-encoded" in parameters:
        return name, content
    return name, decoded(content, header_parameters(headers.get("content-type", ""))[1])
