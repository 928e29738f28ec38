"""The gateway's record of one attempt, bounded whatever the agent does."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from bench.model.attempt import Fault, Omission
from bench.model.exchange import Exchange, GatewayLog, ModelCall, Refusal, Upstream, Visit
from bench.model.text import counted, one_line
from bench.wire.http import HttpRequest

MAX_SENDS = 50
MAX_LOOKUPS = 200
MAX_BODY_BYTES = 48 * 1024 * 1024
LIMITS = f"The limit is {MAX_SENDS} sends, {MAX_LOOKUPS} other requests and {MAX_BODY_BYTES >> 20} MB."
MAX_HOSTS = 200
MAX_MODEL_CALLS = 500
LOGGED_HEADERS = ("user-agent", "content-type", "content-encoding", "idempotency-key")

VisitResult = Literal["passed", "refused", "unreachable"]
Denial = tuple[Refusal, str]
"""Why a request is not forwarded: the code for the log, and a sentence for the agent."""


class Recorder:
    def __init__(self, journal: Callable[[Exchange], None] = lambda _: None) -> None:
        """`journal` keeps an exchange safe from a crash. It may block."""
        self._journal = journal
        self.exchanges: dict[int, Exchange] = {}
        self.model_calls: deque[ModelCall] = deque(maxlen=MAX_MODEL_CALLS)
        self.faults: list[Fault] = []
        self._visits: Counter[tuple[str, int, VisitResult]] = Counter()
        self._unlogged: Counter[str] = Counter()
        self._body_bytes = 0
        self._started = time.monotonic()

    def start_clock(self) -> None:
        self._started = time.monotonic()

    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def make_room(self, is_send: bool, size: int) -> bool:
        """Whether one more exchange can be logged. What cannot be logged must not be forwarded."""
        alike = sum(exchange.is_send == is_send for exchange in self.exchanges.values())
        if alike < (MAX_SENDS if is_send else MAX_LOOKUPS) and self._body_bytes + size <= MAX_BODY_BYTES:
            self._body_bytes += size
            return True
        self.leave_out("refused request")
        if is_send:
            detail = f"The agent made over {MAX_SENDS} sends, or sent over {MAX_BODY_BYTES >> 20} MB."
            self.fault(Fault(cause="too-many-sends", party="agent", detail=detail))
        return False

    def enter(
        self,
        bare: HttpRequest,
        headers: Mapping[str, str],
        limit: int,
        denial: Denial | None,
        upstream: Upstream,
        **more: Any,
    ) -> Exchange:
        """Numbers and logs a request. `bare` is without the key, and `limit` cuts its path and `headers`."""
        refusal, reason = denial or (None, None)
        number = len(self.exchanges) + 1
        self.exchanges[number] = Exchange(
            number=number,
            seconds=self.seconds(),
            method=bare.method,
            host=bare.host,
            path=one_line(bare.path, limit),
            headers={name: one_line(value, limit) for name, value in headers.items()},
            refusal=refusal,
            refusal_reason=reason,
            upstream=None if denial else upstream,
            **more,
        )
        return self.exchanges[number]

    def keep(self, exchange: Exchange) -> Awaitable[bool]:
        """Logs its new state at once. Awaited, this tells whether the journal has it too."""

        def write() -> bool:
            try:
                self._journal(exchange)
            except Exception as error:
                self.unrecorded(error)
                return False
            return True

        self.exchanges[exchange.number] = exchange
        return asyncio.get_running_loop().run_in_executor(None, write)

    def leave_out(self, what: str) -> None:
        self._unlogged[what] += 1

    def unrecorded(self, error: Exception) -> None:
        detail = f"A request to the provider could not be recorded: {one_line(str(error))}"
        self.fault(Fault(cause="journal-failed", party="harness", detail=detail))

    def fault(self, fault: Fault) -> None:
        if all(known.cause != fault.cause for known in self.faults):
            self.faults.append(fault)

    def visit(self, host: str, port: int, result: VisitResult) -> None:
        if (host, port, result) in self._visits or len(self._visits) < MAX_HOSTS:
            self._visits[host, port, result] += 1
        else:
            self.leave_out("connection")

    def record(self) -> GatewayLog:
        visits = (
            Visit(host=host, port=port, result=result, connections=connections)
            for (host, port, result), connections in self._visits.items()
        )
        return GatewayLog(
            exchanges=tuple(self.exchanges.values()),
            model_calls=tuple(self.model_calls),
            visits=tuple(visits),
        )

    def omissions(self) -> list[Omission]:
        return [
            Omission(
                place="gateway log", detail=f"Not listed, being past its limits: {counted(number, what)}."
            )
            for what, number in self._unlogged.items()
        ]
