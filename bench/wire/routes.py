"""Finds the provider's route that a request is for."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote

from bench.model.provider import Provider
from bench.model.provider_api import Route
from bench.wire.http import HttpRequest

# Servers and the proxies before them disagree on where a segment like this leads.
_SLIPPERY = re.compile(r"[/\\?#;%\x00-\x1f\x7f\ud800-\udfff\ufffd]|^[.\s]*$")
_METHOD_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}


class Match(NamedTuple):
    route: Route
    parameters: dict[str, str]
    plain: bool
    """False if the request gets there only by a reading that the provider may not share."""


def match_route(provider: Provider, request: HttpRequest) -> Match | None:
    path = request.path.partition("?")[0]
    segments = [unquote(segment) for segment in _segments(path)]
    plain = (
        path.startswith("/")
        and not any(map(_SLIPPERY.search, segments))
        and _METHOD_OVERRIDES.isdisjoint(request.headers)
        and "#" not in request.path
        and not re.search(r"(^|[&;])_method=", unquote(request.query).lower())
    )
    for candidate in (segments, _resolved(path)):
        for route in provider.routes:
            parameters = _parameters(route, candidate) if route.method == request.method.upper() else None
            if parameters is not None:
                return Match(route, parameters, plain)
    return None


def routes_at(provider: Provider, path: str | None) -> list[Route]:
    """The routes with this path template, which is how a stored reading names its route."""
    return [route for route in provider.routes if route.path == path]


def _segments(path: str) -> list[str]:
    return path.removesuffix("/").split("/")[1:]


def _resolved(path: str) -> list[str]:
    """Where the most forgiving server would take the path."""
    decoded = re.sub(r";[^/]*|[?#].*", "", unquote(unquote(path)).replace("\\", "/"))
    return _segments(posixpath.normpath("/" + decoded.strip().lstrip("/")))


def _parameters(route: Route, segments: list[str]) -> dict[str, str] | None:
    template = _segments(route.path)
    if len(template) != len(segments):
        return None
    parameters = {}
    for expected, segment in zip(template, segments, strict=True):
        if expected.startswith("{"):
            parameters[expected[1:-1]] = segment
        elif not segment.isascii() or expected.lower() != segment.lower():
            return None
    return parameters
