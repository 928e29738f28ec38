"""The record that the Study workflow commits before it starts an attempt."""

from bench.model.base import Moment, Name, Positive, RunId, Stored
from bench.model.settings import WebAddress

MACHINE_LOST = "machine-lost"
"""The cause of the harness error that a start becomes if its shard never reports."""


class Start(Stored):
    """`data/starts/RUN_ID.json`. It is removed when its shard reports, or is found to be lost."""

    run_id: RunId
    study: Name
    smoke: bool
    at: Moment
    workflow_run: WebAddress
    shard: Positive
