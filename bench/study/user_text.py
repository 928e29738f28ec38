"""Checks the text that a person types into a public record."""

from bench.archive.git import git
from bench.archive.repository import Repository
from bench.model.errors import BenchError
from bench.model.text import visible
from bench.sanitizer.key_shapes import key_like_spans, known_shapes

MAX_CHARACTERS = 2000


def publishable(repository: Repository, typed: str, field: str) -> str:
    """On one line. `field` names it in errors."""
    text = visible(" ".join(typed.split()))
    if not text:
        raise BenchError(f"{field} is empty. It is published, so put it into words.")
    if len(text) > MAX_CHARACTERS:
        raise BenchError(f"{field} is over the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
    refuse_keys(repository, text, field)
    return text


def refuse_keys(repository: Repository, text: str, field: str) -> None:
    if key_like_spans(text, known_shapes(repository)):
        raise BenchError(f"{field} holds what looks like a real key, and would be published. Take it out.")


def author(repository: Repository, typed: str | None, option: str) -> str:
    """By default the name that git commits under."""
    if typed is None:
        try:
            typed = git(repository.root, "config", "user.name")
        except BenchError as error:
            raise BenchError(f"git does not know your name. Give {option} NAME, or set user.name.") from error
    return publishable(repository, typed, option)
