"""What all records share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

FORMAT = 1

# These become file names, addresses and command arguments, so their alphabets are closed.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(?:[.-][a-z0-9]+)*$", max_length=64)]
Version = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}$")]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]*$", max_length=64)]
RUN_ID_PATTERN = r"[a-z0-9]+(?:[.-][a-z0-9]+)*-[0-9]{4}-[0-9]{2}-[0-9]{2}-[0-9a-f]{8}"
RunId = Annotated[str, StringConstraints(pattern=f"^{RUN_ID_PATTERN}$", max_length=84)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Stored(Record):
    """A record that is a file of its own."""

    format: Literal[1] = 1
    """The version of this file's format."""
