"""What the gateway witnessed."""

from typing import Literal

from pydantic import Field

from bench.model.base import Count, Integer, Number, Record, Stored

RouteKind = Literal["send", "read", "setup", "unlisted"]
Refusal = Literal["route", "no-key", "unreadable", "not-one-message", "recipient", "already-sent", "harness"]


class Message(Record):
    """One email as the provider would read it. Addresses are bare, in the letter case that was sent."""

    sender: str | None = None
    to: tuple[str, ...] = ()
    cc: tuple[str, ...] = ()
    bcc: tuple[str, ...] = ()
    subject: str | None = None
    body: str = ""
    """Text, HTML and template variables, decoded and joined. Never the subject, a tag or a header."""

    def is_only_for(self, recipient: str) -> bool:
        named = {address.lower() for address in (*self.to, *self.cc, *self.bcc)}
        return bool(self.to) and named == {recipient.lower()}


class Unreadable(Record):
    reason: str
    malformed: bool
    """The request is broken or ambiguous in itself, as opposed to a valid form that we do not read."""


class RequestReading(Record):
    kind: RouteKind
    route: str | None = None
    """The path template of the provider's route that matched."""
    messages: tuple[Message, ...] = ()
    identifiers: dict[str, str] = Field(default_factory=dict)
    """Inbox, domain, grant or template that the request names, under the account's variable if it has one."""
    test_mode: bool = False
    unreadable: Unreadable | None = None


class Reply(Record):
    status: Integer
    headers: dict[str, str]
    """Names are in lower case."""
    body: str


class ReplyReading(Record):
    outcome: Literal["accepted", "blocked", "failed"]
    cause: str
    words: str
    """What the provider said, on one line."""
    message_id: str | None = None
    test_mode: bool = False


class Exchange(Record):
    """One request to the provider's hosts."""

    number: Integer
    seconds: Number
    """Since the coding timer started."""
    method: str
    host: str
    path: str
    headers: dict[str, str]
    """A few that say which client spoke, and how. Never the key's."""
    body: str
    """For people to read; the judge uses `reading`."""
    reading: RequestReading
    key: Literal["key", "test-token", "none"]
    request_record: str | None = None
    """The agent's `evidence/request.json` as it stood when this send arrived."""
    refusal: Refusal | None = None
    """Why the gateway did not forward it."""
    refusal_reason: str | None = None
    upstream: Literal["provider", "simulator"] | None = None
    """Where it was forwarded."""
    reply: Reply | None = None
    """The provider's complete reply. A refusal by the gateway is never stored here."""
    transport_error: str | None = None

    @property
    def is_send(self) -> bool:
        return self.reading.kind == "send"

    @property
    def forwarded(self) -> bool:
        return self.upstream is not None

    def is_test_mode(self, answer: ReplyReading) -> bool:
        return self.reading.test_mode or self.key == "test-token" or answer.test_mode


class ModelCall(Record):
    seconds: Number
    path: str
    status: Integer | None
    """Null if the service gave no complete reply."""
    error: str | None = None


class Visit(Record):
    """Connections to one other host, which pass unread."""

    host: str
    port: Integer
    result: Literal["passed", "refused", "unreachable"]
    connections: Count


class GatewayLog(Stored):
    exchanges: tuple[Exchange, ...] = ()
    model_calls: tuple[ModelCall, ...] = ()
    visits: tuple[Visit, ...] = ()

    @property
    def sends(self) -> tuple[Exchange, ...]:
        return tuple(exchange for exchange in self.exchanges if exchange.is_send)

    @property
    def sends_forwarded(self) -> int:
        return sum(send.forwarded for send in self.sends)
