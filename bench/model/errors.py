"""The errors that reach a person without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BenchError(Exception):
    """An expected failure. The message names the cause and the next step."""


class NotReady(BenchError):
    """Something cannot start. It lists every problem, so that all can be mended in one go."""

    def __init__(self, *problems: str) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(self.problems))


@contextmanager
def collect_into(problems: list[str]) -> Iterator[None]:
    """Adds an expected failure in the block to `problems`, and goes on after the block."""
    try:
        yield
    except BenchError as error:
        problems += error.problems if isinstance(error, NotReady) else [str(error)]


def nothing_started(problems: Iterable[str]) -> BenchError:
    return BenchError("\n  - ".join(["Nothing was started:", *dict.fromkeys(problems)]))
