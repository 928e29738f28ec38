"""Limits on what a model may cost: for one attempt, and for all the attempts of a run together.

A reply's cost is known only when it ends, so a limit is kept by refusing the next request.
"""

import asyncio
import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from bench.model.attempt import Fault
from bench.model.text import dollars
from bench.model.usage import DEFAULT_ATTEMPT_USD

FIRST_COST_SECONDS = 30.0
"""How long requests wait for a model's first reply, which tells what its requests cost."""
_POLL_SECONDS = 0.05
_RAISE_IT = "That is the default, and --max-attempt-cost sets another."


class Budget:
    """An amount that requests share, also from attempts that run side by side in threads of their own.

    Near the limit requests take turns, so that only one of them can go over it.
    """

    def __init__(self, limit: float | None = None, spent: float = 0, *, waits_for_first: bool = True) -> None:
        self.limit, self.spent = limit, spent
        self._patience = FIRST_COST_SECONDS if waits_for_first else 0
        self._lock = threading.Lock()
        self._under_way: Counter[str] = Counter()
        self._dearest: dict[str, float] = {}
        self._first_asked: dict[str, float] = {}

    @property
    def is_spent(self) -> bool:
        return self.limit is not None and self.spent >= self.limit

    async def admit(self, model: str) -> bool:
        """Waits until a request can be afforded, or returns False. Each admitted one must be charged."""
        while True:
            with self._lock:
                if self.is_spent:
                    return False
                if self.limit is None or self.spent + self._reserved() < self.limit:
                    self._under_way[model] += 1
                    self._first_asked.setdefault(model, time.monotonic())
                    return True
            await asyncio.sleep(_POLL_SECONDS)

    def charge(self, model: str, cost: float | None) -> None:
        """Ends an admitted request. The cost is None if the service turned it down."""
        with self._lock:
            self._under_way[model] -= 1
            if cost is not None:
                self.spent = round(self.spent + cost, 10)
                self._dearest[model] = max(cost, self._dearest.get(model, 0))

    def _reserved(self) -> float:
        """What the requests under way may cost. Prompts grow, so each may be twice the dearest so far."""
        reserved = 0.0
        for model, requests in (+self._under_way).items():
            is_new = time.monotonic() - self._first_asked[model] < self._patience
            reserved += 2 * requests * self._dearest.get(model, math.inf if is_new else 0)
        return reserved


@dataclass(frozen=True)
class CostLimits:
    """What one attempt may spend, in US dollars."""

    attempt_usd: float | None = DEFAULT_ATTEMPT_USD
    is_planned: bool = False
    """The limit is a plan's own, so reaching it counts against the agent."""
    budget: Budget = field(default_factory=Budget)
    """`--max-cost`: one for all the attempts of a run."""


class Allowance:
    """One attempt's spending, against its own limit and its run's."""

    def __init__(self, limits: CostLimits) -> None:
        self._limits, self._run = limits, limits.budget
        # Waiting here would slow every attempt whose CLI starts with two requests.
        self._own = Budget(limits.attempt_usd, waits_for_first=False)
        self.held_seconds = 0.0
        """For how long other attempts' requests kept this one's waiting."""

    async def admit(self, model: str) -> Fault | None:
        """Why the attempt must stop. If it need not, the request must be charged when it ends."""
        if not await self._own.admit(model):
            spent, limit = dollars(self._own.spent), dollars(self._own.limit)
            detail = f"The attempt was stopped at {spent}; its limit is {limit}."
            if self._limits.is_planned:
                return Fault(cause="cost-limit", party="agent", detail=detail)
            return Fault(cause="default-cost-limit", party="harness", detail=f"{detail} {_RAISE_IT}")
        began, is_admitted = time.monotonic(), False
        try:
            is_admitted = await self._run.admit(model)
        finally:
            self.held_seconds += time.monotonic() - began
            if not is_admitted:
                self._own.charge(model, None)
        return None if is_admitted else self.run_fault()

    def charge(self, model: str, cost: float | None) -> None:
        self._own.charge(model, cost)
        self._run.charge(model, cost)

    def run_fault(self) -> Fault:
        spent, limit = dollars(self._run.spent), dollars(self._run.limit)
        detail = f"The run has spent {spent}, and --max-cost is {limit}."
        return Fault(cause="max-cost", party="harness", detail=detail)
