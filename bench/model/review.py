"""Records that are added to an attempt after it is published. None edits it."""

from typing import Annotated, Literal

from pydantic import Field, RootModel

from bench.model.base import Format, Moment, RunId, Sha256, Stored, Version, added
from bench.model.provider import ProviderRef
from bench.model.run_settings import Mode
from bench.model.verdict import Verdict


class _Note(Stored):
    run_id: RunId
    manifest_sha256: Sha256
    at: Moment
    by: str
    reason: str


class Review(_Note):
    kind: Literal["review"] = "review"
    role: Literal["sign-off", "maintainer"]
    """An operator signs off a smoke attempt; a maintainer reviews the others."""
    decision: Literal["accepted", "rejected"]


class Regrade(_Note):
    format: Format = 2
    kind: Literal["regrade"] = "regrade"
    provider: ProviderRef
    verdict: Verdict


class Withdrawal(_Note):
    format: Format = 2
    kind: Literal["withdrawal"] = "withdrawal"
    purged: bool
    """The evidence was removed, leaving the manifest."""
    mode: Mode | None = added(None)
    """With `protocol`, what a purged attempt was. Given only outside a study, where no plan tells."""
    protocol: Version | None = added(None)


Note = Review | Regrade | Withdrawal


class NoteFile(RootModel[Annotated[Note, Field(discriminator="kind")]]):
    """Any one file under `data/reviews/`."""
