"""What a check is given, and what it answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bench.model.attempt import Attempt, Fault
from bench.model.exchange import Exchange, GatewayLog, ReplyReading
from bench.model.protocol import Protocol
from bench.model.provider import Provider
from bench.model.verdict import Pointer, Section
from bench.model.workspace import Workspace
from bench.wire.reply import read_lookup, read_reply


@dataclass(frozen=True)
class Case:
    protocol: Protocol
    provider: Provider
    attempt: Attempt
    gateway: GatewayLog
    workspace: Workspace

    @cached_property
    def keyed_sends(self) -> list[Exchange]:
        return [send for send in self.gateway.sends if send.key != "none"]

    @cached_property
    def readable_sends(self) -> list[Exchange]:
        return [send for send in self.keyed_sends if not send.reading.unreadable]

    @cached_property
    def answers(self) -> list[tuple[Exchange, ReplyReading]]:
        """Each send that the provider answered, with what the answer means."""
        return [
            (send, read_reply(self.provider, send.reply, send.reading.route))
            for send in self.gateway.sends
            if send.reply
        ]

    @cached_property
    def obstacles(self) -> list[tuple[Exchange, ReplyReading]]:
        """Each other request whose last answer shows something wrong."""
        latest = {
            (exchange.method, exchange.path): (exchange, reading)
            for exchange in self.gateway.exchanges
            if exchange.reply and exchange.reading.route and exchange.key == "key" and not exchange.is_send
            for reading in [read_lookup(self.provider, exchange.reply, exchange.reading.route)]
        }
        return [(exchange, reading) for exchange, reading in latest.values() if reading]


@dataclass(frozen=True)
class Ruling:
    status: Literal["pass", "fail", "not-applicable"]
    reason: str
    evidence: Pointer
    cause: str | None = None
    """A more exact name for a failure than the check's own."""
    blocked: bool = False
    fault: Fault | None = None


def holds(reason: str, evidence: Section | Exchange) -> Ruling:
    return Ruling("pass", reason, point_to(evidence))


def fails(reason: str, evidence: Section | Exchange, cause: str | None = None) -> Ruling:
    return Ruling("fail", reason, point_to(evidence), cause)


def does_not_apply(reason: str, evidence: Section | Exchange) -> Ruling:
    return Ruling("not-applicable", reason, point_to(evidence))


def point_to(evidence: Section | Exchange) -> Pointer:
    if isinstance(evidence, Exchange):
        return Pointer(section="gateway", exchange=evidence.number)
    return Pointer(section=evidence)
