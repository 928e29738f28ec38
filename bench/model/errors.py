"""The one kind of error that reaches a person without a traceback."""


class BenchError(Exception):
    """An expected failure. The message names the cause and the next step."""
