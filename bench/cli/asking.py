"""Questions to the person at the keyboard. They go to stderr, so results can be piped."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from bench.model.errors import BenchError

by_option = click.option("--by", metavar="NAME", help="Who is recorded. By default git's user.name.")


def ask(question: str, **options: Any) -> Any:
    return click.prompt(question, err=True, **options)


def ask_words(question: str) -> str:
    while not (words := str(ask(question)).strip()):
        pass
    return words


@contextmanager
def answers_or(flags: str) -> Iterator[None]:
    """Where nobody is there to answer, says which flags do instead."""
    try:
        yield
    except click.Abort as error:
        if isinstance(error.__context__, EOFError):
            click.echo(err=True)
            raise BenchError(
                f"The input ended before the answer. Without a terminal, give {flags}."
            ) from error
        raise
