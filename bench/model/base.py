"""What all records share."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    StringConstraints,
    ValidationInfo,
    field_validator,
)
from pydantic_core import CoreSchema

from bench.model.field_docs import field_docs

LARGEST = 10**24
"""Above any real figure and any sum in a trace, and far below where arithmetic on floats overflows."""

T = TypeVar("T")


def _in_our_era(moment: datetime) -> datetime:
    """At the calendar's ends, a change of time zone overflows."""
    if not 1970 <= moment.year <= 2999:
        raise ValueError("the year must be from 1970 to 2999")
    return moment


def _not_a_page(name: str) -> str:
    if name.endswith(".html"):
        raise ValueError("this names a folder of the site, so it cannot end in .html")
    return name


def _not_true_or_false(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


PATTERN_ADVICE: dict[str, str] = {}
"""What to say in place of each pattern, to a person whose value does not match it."""


def matching(pattern: str, advice: str, **constraints: Any) -> StringConstraints:
    PATTERN_ADVICE[pattern] = advice
    return StringConstraints(pattern=pattern, **constraints)


# These become file names, addresses and command arguments, so their alphabets are closed.
Name = Annotated[
    str,
    matching(
        r"^[a-z0-9]+(?:[.-][a-z0-9]+)*$",
        "use small letters and digits, with single hyphens between them",
        max_length=64,
    ),
]
Version = Annotated[
    str,
    matching(
        r"^(?:[a-z][a-z0-9]*(?:-[a-z0-9]+)*/){0,2}[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}$",
        "write a version such as 2.1.0 or sms/1.0.0, or CATEGORY/JOB/1.0.0 for an open job",
        max_length=80,
    ),
]
"""A protocol's version, such as `sms/1.0.0` or `gitea/triage/1.0.0`. A bare one is email's."""
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Variable = Annotated[
    str,
    matching(r"^[A-Z][A-Z0-9_]*$", "use capitals, digits and underscores, as in ACME_API_KEY", max_length=64),
]
RUN_ID_PATTERN = r"[a-z0-9]+(?:[.-][a-z0-9]+)*-[0-9]{4}-[0-9]{2}-[0-9]{2}-[0-9a-f]{8}"
RunId = Annotated[str, StringConstraints(pattern=f"^{RUN_ID_PATTERN}$", max_length=84)]
FolderName = Annotated[Name, AfterValidator(_not_a_page)]

Moment = Annotated[AwareDatetime, AfterValidator(_in_our_era)]
Integer = Annotated[int, Field(ge=-LARGEST, le=LARGEST)]
Count = Annotated[int, Field(ge=0, le=LARGEST)]
Positive = Annotated[int, Field(ge=1, le=LARGEST)]
Number = Annotated[float, Field(ge=-float(LARGEST), le=float(LARGEST))]
Amount = Annotated[float, Field(ge=0, le=float(LARGEST))]
NoBoolean = BeforeValidator(_not_true_or_false)
"""For a number that a person types, where `true` would otherwise pass for 1."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for name, text in field_docs(cls).items():
            if text:
                properties[name]["description"] = text
        return schema


class HandWritten(Record):
    """Part of a file that people type, where a choice such as `POST` may come in any letter case."""

    @field_validator("*", mode="before")
    @classmethod
    def _as_listed(cls, value: object, field: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        annotation = cls.model_fields[field.field_name or ""].annotation
        if get_origin(annotation) is not Literal:
            return value
        return {choice.lower(): choice for choice in get_args(annotation)}.get(value.strip().lower(), value)


def added(default: T) -> T:
    """Declares a field that an older format lacks. It is left out of the file while it has its default.

    Some stored hashes cover a record as it is written again, so an old record must not gain a key.
    """
    return Field(default=default, exclude_if=lambda value: value == default)


Format = Literal[1, 2, 3]


class Stored(Record):
    """A record that is a file of its own. Each kind gives its newest format as the default."""

    format: Format = 1
    """The version of this file's format."""
