"""What a provider documents for retrying a send safely. The drills' simulator offers exactly this."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, StringConstraints, field_validator, model_validator

from bench.model.base import HandWritten, Positive, Record, added, matching
from bench.model.provider_api import Example, Expression, HeaderName, Status

Citation = Annotated[str, matching(r"^https://[^\s<>\"]+$", "give a web address that starts with https://")]


class Idempotency(Record):
    """A key with which a repeated send delivers nothing."""

    header: HeaderName = "idempotency-key"
    longest: Positive | None = None
    """The most characters that a key may have. A longer one is a malformed request."""
    repeat: Example | None = None
    """The reply to the same key with the same request. By default, the first reply again."""
    repeat_headers: dict[HeaderName, str] = Field(default_factory=dict)
    """Added to a first reply that is given again."""
    repeats_errors: bool = False
    """The first reply is given again even if it was a server error."""
    conflict: Example
    """The reply to the same key with another request."""
    source: Citation
    """Where the provider documents it."""


class RateLimit(Record):
    """How a 429 says when to try again. Its body is the example of the `rate-limit` reply."""

    headers: dict[HeaderName, str]
    """Values may hold `{wait_seconds}`, `{reset_epoch}`, `{reset_epoch_ms}` and `{reset_date}`."""
    source: Citation
    """Where the provider documents it."""


class Filter(HandWritten):
    """What one parameter of a search does. Letter case never matters."""

    match: Literal["equals", "contains", "words", "pair", "since", "until", "limit", "offset", "clauses"]
    """`equals` and `contains` take alternatives between commas, and `words` between `OR`s. A `pair` is
    `key:value`. `clauses` holds further parameters, as in `subject = 'Hi' AND created > "2026-01-01"`."""
    field: Expression | None = None
    """Over the item: the part that is compared."""

    @model_validator(mode="after")
    def _has_its_field(self) -> Self:
        if bool(self.field) != (self.match in ("equals", "contains", "words", "pair")):
            raise ValueError("`field` goes with equals, contains, words and pair, and they need it")
        return self


class Search(HandWritten):
    """A route that lists sent messages, so that a sender which got no ID can find its own.

    Only drills answer it.
    """

    method: Literal["GET", "POST"] = "GET"
    path: Annotated[str, StringConstraints(pattern=r"^(/([\w.:~-]+|\{\w+\}))+$")]
    """It may hold an account `{VARIABLE}`."""
    status: Status = 200
    """Of the reply."""
    body: JsonValue
    """The reply, in which the string "{items}" becomes the list and "{count}" its length."""
    item: dict[str, JsonValue]
    """One email. Beside an example's placeholders: `{message_id}` (without <>), `{body}`, `{sent_at}`
    (ISO 8601) and "{sent_epoch}" (a number)."""
    copies: dict[str, Expression] = Field(default_factory=dict)
    """Fields of the item, with dots for nesting, that repeat a part of the send's body if it has it."""
    message_ids: Expression
    """Over the reply's `body`: each ID that a program may report as its message's."""
    source: Citation
    """Where the provider documents it."""
    filters: dict[str, Filter] = added({})
    """By parameter of the query or the JSON body. Others are ignored. `metadata_*` is a `pair` whose key is
    the rest of the name, and a clause that compares has its sign in the name: `created>`."""
    terms: Expression | None = added(None)
    """Over those parameters: further ones, as a list of names and values."""
    required: dict[str, str] = added({})
    """Parameters without which the search is malformed, each with a value for rehearsals."""
    lag_seconds: Positive | None = added(None)
    """How long a new email stays out of the list, under a protocol with `logs_lag`."""

    @field_validator("body")
    @classmethod
    def _lists_its_items(cls, body: JsonValue) -> JsonValue:
        if "'{items}'" not in repr(body):
            raise ValueError('it needs "{items}" where the list goes')
        return body


class Retrying(Record):
    idempotency: Idempotency | None = None
    rate_limit: RateLimit | None = None
    searches: tuple[Search, ...] = ()
    note: str | None = None
    """What was looked for and not found, or could not be confirmed. Pages show it."""
