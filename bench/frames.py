"""A repository's results as pandas DataFrames, for notebooks.

Each function takes the repository's folder, or one inside it. Times are in UTC, names and closed sets are
categories, and what was not reported is missing, never zero.
"""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd
from pandas.api.types import pandas_dtype
from pydantic import BaseModel

from bench.archive.records import read_studies
from bench.archive.repository import Repository
from bench.model.base import Record
from bench.model.bundle import Evidence
from bench.model.exchange import Exchange
from bench.results.collection import read_results
from bench.results.columns import AttemptRow, Placing
from bench.results.exports import export_of
from bench.results.rows import Listing, Opened, read_attempts
from bench.study.provenance import Provenance

_NAMES = {"provider", "study", "cause", "protocol", "agent", "cli_version", "model", "category", "condition"}
_NAMES |= {"cost_source", "result", "language", "model_name", "matrix"}
_NAMES |= {"check", "method", "host", "kind", "refusal"}
_DTYPES = {"boolean": "boolean", "integer": "Int64", "number": "Float64", "string": "string", "array": "O"}

Sender = Literal["agent", "program"]


class CheckRow(Record):
    run_id: str
    provider: str
    check: str
    status: Literal["pass", "fail", "not-applicable"]
    reason: str
    request: int | None


class RequestRow(Record):
    run_id: str
    provider: str
    sent_by: Sender
    request: int
    seconds: float
    method: str
    host: str
    path: str
    kind: str
    forwarded: bool
    refusal: str | None
    status: int | None


def attempts(path: str | PathLike[str] = ".") -> pd.DataFrame:
    """A row for each attempt, newest first, with the columns of `bench export csv`."""
    return _frame(AttemptRow, export_of(read_results(Repository.find(Path(path)))).attempts)


def rankings(path: str | PathLike[str] = ".") -> pd.DataFrame:
    """A row for each provider in each study, with the columns of `bench export csv --table rankings`."""
    return _frame(Placing, export_of(read_results(Repository.find(Path(path)))).rankings)


def checks(path: str | PathLike[str] = ".") -> pd.DataFrame:
    """A row for each check of each attempt's latest verdict. `request` is the one that decided it."""
    rows = (
        CheckRow(
            run_id=listing.row.run_id,
            provider=listing.row.provider,
            check=check.id,
            status=check.status,
            reason=check.reason,
            request=check.evidence.exchange,
        )
        for listing, opened in _evidence(path)
        for check in opened.verdict.checks
    )
    return _frame(CheckRow, rows)


def requests(path: str | PathLike[str] = ".") -> pd.DataFrame:
    """A row for each request to a provider: the agent's, and then those of an open job's program."""
    rows = (
        RequestRow(
            run_id=listing.row.run_id,
            provider=listing.row.provider,
            sent_by=sender,
            request=exchange.number,
            kind=exchange.reading.kind,
            forwarded=exchange.forwarded,
            status=exchange.reply.status if exchange.reply else None,
            **exchange.model_dump(include={"seconds", "method", "host", "path", "refusal"}),
        )
        for listing, opened in _evidence(path)
        for sender, exchange in _exchanges(opened.bundle.contents.evidence)
    )
    return _frame(RequestRow, rows)


def _exchanges(evidence: Evidence) -> Iterator[tuple[Sender, Exchange]]:
    yield from (("agent", exchange) for exchange in evidence.gateway.exchanges)
    for run in evidence.job.runs if evidence.job else ():
        yield from (("program", exchange) for exchange in run.exchanges)


def _evidence(path: str | PathLike[str]) -> Iterator[tuple[Listing, Opened]]:
    """Of each attempt that was not purged."""
    repository = Repository.find(Path(path))
    found = read_attempts(repository, read_studies(repository), Provenance({}))
    return ((listing, opened) for listing, opened in found if opened)


def _frame(model: type[BaseModel], rows: Iterable[BaseModel]) -> pd.DataFrame:
    """The types follow from the row's schema, so an empty table has them too."""
    frame = pd.DataFrame([row.model_dump() for row in rows], columns=list(model.model_fields), dtype=object)
    for name, field in model.model_json_schema()["properties"].items():
        schema = field.get("anyOf", [field])[0]
        if schema.get("format") == "date-time":
            frame[name] = pd.to_datetime(frame[name], utc=True).dt.as_unit("us")
        elif "enum" in schema or name in _NAMES:
            frame[name] = pd.Categorical(frame[name].astype("string"), categories=schema.get("enum"))
        else:
            # An agent's CLI can report a count that no 64 bits hold.
            is_huge = schema["type"] == "integer" and frame[name].dropna().abs().gt(2**63 - 1).any()
            frame[name] = frame[name].astype(pandas_dtype("Float64" if is_huge else _DTYPES[schema["type"]]))
    return frame
