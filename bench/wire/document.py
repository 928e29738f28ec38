"""Turns a request's body and query into one document, whatever their encoding."""

import re
from typing import Any

from bench.model.provider_api import Layout
from bench.model.reading import parse_json
from bench.wire import forms
from bench.wire.fields import fold
from bench.wire.http import HttpRequest, UncertainError, plain_body

_ENCODINGS = {"application/x-www-form-urlencoded": "form", "multipart/form-data": "multipart"}
_LOOKS_LIKE_A_FIELD = re.compile(rb"&[\w%:\[\]]{2,60}=|(?i:form-data)")


def read_document(layout: Layout, request: HttpRequest) -> Any:
    body = plain_body(request)
    media_type, parameters = forms.header_parameters(request.headers.get("content-type", ""))
    names = {fold(name) for name in layout.field_names}
    query = forms.urlencoded_fields(request.query, names)
    if not body and "form" in layout.encodings:
        return forms.as_document(query)

    # A provider that takes JSON either reads a vaguely labelled body as JSON or rejects it.
    vague = media_type in ("", "text/plain", "text/json", "application/octet-stream")
    is_json = vague or re.fullmatch(r"application/([\w.-]+\+)?json", media_type)
    encoding = "json" if is_json else _ENCODINGS.get(media_type)
    if encoding not in layout.encodings:
        raise UncertainError(f"this route does not take the content type {media_type[:60] or '(none)'}")
    if encoding == "json" or layout.json_part:
        if any(forms.stem(name) in names for name, _ in query):
            raise UncertainError("a field of the message is in the query string")
        query = []
    if encoding == "json":
        return json_document(forms.decoded(body, parameters))

    if body != request.body and _LOOKS_LIKE_A_FIELD.search(request.body):
        raise UncertainError("the form would also have fields for a server that does not decompress it")
    if encoding == "form":
        fields = forms.urlencoded_fields(forms.decoded(body, parameters), names)
    else:
        fields = forms.multipart_fields(body, parameters.get("boundary", ""))
    return _with_json_part(forms.as_document([*query, *fields]), layout.json_part)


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
    document = json_document(part if isinstance(part, str) else forms.decoded(part, {}))
    if not isinstance(document, dict) or not form.keys().isdisjoint(document):
        raise UncertainError(f"the field {name!r} is not an object, or repeats another field")
    return form | document
