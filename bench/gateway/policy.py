"""Which requests to a provider are forwarded."""

from dataclasses import dataclass

from bench.model.exchange import Exchange, Refusal, Reply, RequestReading
from bench.model.protocol import Rules
from bench.model.provider import Provider
from bench.wire.reply import read_reply


@dataclass
class Policy:
    rules: Rules
    recipient: str
    _spent: bool = False

    def admit(self, reading: RequestReading, has_key: bool) -> tuple[Refusal, str] | None:
        """Why the request is refused. Admitting a send takes the one forward at once, so two cannot race."""
        if reading.kind == "unlisted" or (reading.kind == "setup" and not self.rules.setup_routes):
            return "route", "This route is not open to the agent."
        if not has_key:
            return "no-key", "The request does not carry the key in the provider's authentication header."
        if reading.unreadable:
            return "unreadable", f"The request cannot be read with certainty: {reading.unreadable.reason}."
        if reading.kind != "send":
            return None
        if not all(message.is_only_for(self.recipient) for message in reading.messages):
            return "recipient", "A send must be for the recipient and nobody else."
        if len(reading.messages) != 1:
            return "not-one-message", f"A send must be one message, and this is {len(reading.messages)}."
        if self._spent:
            return "already-sent", "A send has been forwarded already."
        self._spent = True
        return None

    def settle(self, provider: Provider, send: Exchange, reply: Reply) -> None:
        """Frees the forward if the protocol allows that and the answered send surely delivered nothing."""
        answer = read_reply(provider, reply, send.reading.route)
        rejected = answer.outcome != "accepted" and 400 <= reply.status < 500 and reply.status != 408
        confirms_tests = any(rule.test_mode for rule in provider.replies)
        only_a_test = answer.test_mode if confirms_tests else send.is_test_mode(answer)
        if self.rules.sends == "until-accepted" and (rejected or only_a_test):
            self._spent = False
