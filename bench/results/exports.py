"""The data as CSV, JSON and ATIF, and the schema of every stored record."""

import csv
import io
import json
from collections.abc import Iterable
from functools import cache

from pydantic import BaseModel

from bench.archive.bundles import read_bundle
from bench.archive.repository import Repository
from bench.model.attempt import Attempt
from bench.model.base import Stored
from bench.model.bundle import Manifest
from bench.model.category import Category
from bench.model.controls import ControlTable
from bench.model.drills import DrillLog
from bench.model.exchange import GatewayLog
from bench.model.job_log import JobLog
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.model.replay import Replay
from bench.model.review import NoteFile
from bench.model.setup import ProductFacts, ReportFile
from bench.model.state_file import StateFile
from bench.model.study import Study
from bench.model.text import visible
from bench.model.trace import Trace
from bench.model.verdict import Verdict
from bench.model.workspace import Workspace
from bench.results.atif import trajectory
from bench.results.collection import Results
from bench.results.columns import AttemptRow, Placing
from bench.study.provenance import Provenance
from bench.study.state import read_attempt_state

# Spreadsheets in East Asian locales take the full-width forms too.
FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


class Export(Stored):
    """Every attempt, and each provider's placing in each study."""

    attempts: tuple[AttemptRow, ...]
    rankings: tuple[Placing, ...]


TABLES: dict[str, type[BaseModel]] = {"attempts": AttemptRow, "rankings": Placing}
SCHEMAS: dict[str, tuple[type[BaseModel], str]] = {
    "results": (Export, "results.json, and the columns of both CSV files"),
    "manifest": (Manifest, "A bundle's list of files, with their hashes"),
    "attempt": (Attempt, "What was planned for an attempt, where it ran and how it ended"),
    "verdict": (Verdict, "The outcome and each check"),
    "gateway": (GatewayLog, "What the gateway witnessed"),
    "workspace": (Workspace, "What the agent left behind, and its test runs"),
    "trace": (Trace, "The agent's steps"),
    "study": (Study, "A study's plan"),
    "note": (NoteFile, "A review, a regrade or a withdrawal"),
    "report": (ReportFile, "A setup report or a documentation review"),
    "facts": (ProductFacts, "Product facts with their sources"),
    "drills": (DrillLog, "What a program did in each drill"),
    "job": (JobLog, "What an open job's program did, and the state that was read back"),
    "state": (StateFile, "How an open job's server is seeded, read back and cleaned up"),
    "replay": (Replay, "A later run of a program with newer dependencies"),
    "category": (Category, "A kind of API: its inputs, actions and guards"),
    "controls": (ControlTable, "The control agents' results"),
    "protocol": (Protocol, "A version of the protocol"),
    "provider": (Provider, "A revision of how a provider's API is read"),
}


def export_of(results: Results) -> Export:
    return Export(
        attempts=tuple(listing.row for listing in results.attempts.values()),
        rankings=tuple(placing for study in results.studies.values() for placing in study.placings),
    )


def as_json(export: Export) -> str:
    """ASCII only, so that nothing in it can steer a terminal."""
    file = io.StringIO()
    # `dumps` would hold every token as a string of its own, several times the text's size.
    json.dump(export.model_dump(mode="json"), file, indent=2)
    return file.getvalue() + "\n"


def as_csv(export: Export, table: str) -> str:
    """`table` is `attempts` or `rankings`."""
    rows: Iterable[BaseModel] = export.attempts if table == "attempts" else export.rankings
    file = io.StringIO()
    # Quoted, so that a reader that splits on semicolons or tabs finds no cell inside a text.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row.model_dump(mode="json").values()) for row in rows)
    return ",".join(TABLES[table].model_fields) + "\n" + file.getvalue()


def as_atif(repository: Repository, run_id: str, provenance: Provenance) -> str | None:
    """None if the evidence was purged."""
    if (state := read_attempt_state(repository, run_id)).summary is None:
        return None
    contents = read_bundle(repository.runs / run_id).contents
    return json.dumps(trajectory(contents, provenance.run_of(state)), indent=2) + "\n"


@cache
def schema_of(model: type[BaseModel]) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | model.model_json_schema(), indent=2) + "\n"


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    text = visible(value)
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(FORMULA_STARTS) else text
