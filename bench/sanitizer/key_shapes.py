"""Finds text that looks like a real key, by the shapes that providers and agents declare."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from bench.agents.services import KEY_SHAPES
from bench.archive.repository import Repository
from bench.model.credential import SHAPE_PLACEHOLDER
from bench.model.errors import BenchError

# A little wider than the alphabets of made-up keys, since a shape is only a hint.
_CLASSES = {"hex": "[0-9a-f]", "alnum": "[A-Za-z0-9]", "base58": "[A-Za-z0-9]", "base64url": r"[\w-]"}
_MIN_ANCHOR = 3
_TELLING_PREFIX = 6
_RELEASED_MODEL_SHAPES = (
    "AIza{base64url:35}",
    "sk-ant-api03-{base64url:93}AA",
    "sk-ant-oat01-{base64url:93}AA",
    "sk-proj-{base64url:156}",
)


class _Shape(NamedTuple):
    anchor: bytes
    """Its most telling literal part."""
    offset: int
    pattern: re.Pattern[bytes]
    """Its groups are the random parts. It matches a bounded length, which keeps the search linear."""


def known_shapes(repository: Repository, *, released: bool = False) -> frozenset[str]:
    """The key shapes of every provider revision and every agent's model service.

    With `released`, only those that the first release looked for, and so masked: its model services' and
    the email providers'. Files of format 1 are held to these, so that no new shape fails an old file.
    """
    shapes = set(_RELEASED_MODEL_SHAPES if released else KEY_SHAPES)
    for name in repository.catalog.provider_names() if released else repository.catalog.all_provider_names():
        for revision in repository.catalog.revisions(name):
            with suppress(BenchError):  # The check of versions reports a broken provider file.
                credential = repository.catalog.provider(name, revision).spec.credential
                shapes.update(each.shape for each in (credential, credential.second) if each)
    return frozenset(shapes)


def key_like_spans(text: str, shapes: Iterable[str]) -> list[tuple[int, int]]:
    """Start and end of each key-like value, in order and without overlap.

    A shape with no distinctive literal part is skipped, or every UUID and digest would be a key.
    """
    known, anchors = _compile(frozenset(shapes))
    content = text.encode("ascii", "replace")  # One byte for each character, so positions carry over.
    found = []
    for _, first, last in anchors.find_matches_as_indexes(content):
        # A search without overlap is ten times faster, but another anchor may start inside this one.
        for at in range(first, last):
            for shape in known.get(content[at : at + _MIN_ANCHOR], ()):
                match = content.startswith(shape.anchor, at) and shape.pattern.match(
                    content, at - shape.offset
                )
                if match and _looks_random(b"".join(match.groups())):
                    found.append(match.span())
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


@cache
def _compile(shapes: frozenset[str]) -> tuple[dict[bytes, list[_Shape]], BytesAhoCorasick]:
    """The shapes by the start of their anchors, and a search for those."""
    known: dict[bytes, list[_Shape]] = {}
    for shape in filter(None, map(_read_shape, sorted(shapes))):
        known.setdefault(shape.anchor[:_MIN_ANCHOR], []).append(shape)
    return known, BytesAhoCorasick(list(known), MatchKind.LeftmostFirst)


def _read_shape(shape: str) -> _Shape | None:
    pieces = SHAPE_PLACEHOLDER.split(shape)
    literals, alphabets, lengths = pieces[::3], pieces[1::3], [int(length) for length in pieces[2::3]]
    telling = [each for each in literals if len(each) >= _MIN_ANCHOR and re.search("[A-Za-z]", each)]
    if not telling:
        return None
    before = literals.index(telling[0])
    if len(literals[0]) >= _TELLING_PREFIX:
        # Such a prefix speaks for itself, so a key that was cut or has grown is found as well.
        rest = sum(lengths) + sum(map(len, literals[1:]))
        pattern = rf"{re.escape(literals[0])}([\w.-]{{{min(32, rest)},{rest}}})"
    else:
        parts = zip(alphabets, lengths, literals[1:], strict=True)
        pattern = re.escape(literals[0]) + "".join(
            f"({_CLASSES[alphabet]}{{{length}}}){re.escape(literal)}" for alphabet, length, literal in parts
        )
    offset = sum(map(len, literals[:before])) + sum(lengths[:before])
    return _Shape(telling[0].encode(), offset, re.compile(pattern.encode()))


def _looks_random(value: bytes) -> bool:
    """False for `xxxx`, `abcd1234` and `deadbeefdeadbeef`, where most characters follow from the last."""
    surprises = {(first, second) for first, second in pairwise(value) if abs(first - second) > 1}
    return len(surprises) >= min(len(value), 128) / 4
