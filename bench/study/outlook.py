"""What attempts may cost, before they run."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from bench.archive.agents import find_cli
from bench.archive.files import read_record
from bench.archive.repository import Repository
from bench.gateway.meters import Counts
from bench.gateway.totals import price
from bench.model.attempt import Attempt
from bench.model.errors import BenchError
from bench.model.run_settings import RunSettings
from bench.model.study import Study, provider_of
from bench.model.text import dollars
from bench.model.usage import DEFAULT_ATTEMPT_USD
from bench.study.choices import named_model

_ATTEMPTS_TO_SAMPLE = 200


@dataclass(frozen=True)
class Share:
    """Attempts that one model is to make."""

    settings: RunSettings
    attempts: int
    has_price: bool
    limit: float | None
    """For each attempt, in US dollars."""


@dataclass(frozen=True)
class Outlook:
    attempts: int
    likely_usd: float | None
    """From earlier attempts with the same models; None if one has none."""
    at_most_usd: float | None
    """For the models that have a price; None if an attempt has no limit."""
    unpriced: list[str]

    def sentences(self, max_cost: float | None = None) -> list[str]:
        lines = []
        if self.likely_usd is not None:
            lines.append(f"That may cost about {dollars(self.likely_usd)}, going by earlier attempts here.")
        if max_cost is not None:
            lines.append(f"The run stops once {dollars(max_cost)} is spent.")
        elif self.at_most_usd is None:
            lines.append("The cost has no limit; --max-cost sets one.")
        elif self.at_most_usd:
            lines.append(
                f"If every attempt reaches its cost limit, that is {dollars(self.at_most_usd)}. "
                "--max-cost limits a whole run."
            )
        return lines + [
            f"{name} has no price, so only the limits on time and turns hold for it. "
            "Give one under [models.NAME] in bench.toml."
            for name in self.unpriced
        ]


def planned_share(repository: Repository, study: Study) -> Share:
    cli, named = find_cli(repository, study.agent), named_model(repository, study.model_name, study.model)
    url = named.endpoint or (f"https://{cli.service.host}" if cli else "")
    is_paid = study.mode != "rehearsal"
    has_price = is_paid and price(Counts(input_tokens=1), study.model or "", url, named.price) is not None
    return Share(
        study.settings, len(study.attempts), has_price, study.max_attempt_cost or DEFAULT_ATTEMPT_USD
    )


def outlook(repository: Repository, shares: Sequence[Share]) -> Outlook:
    paid = [share for share in shares if share.settings.mode != "rehearsal"]
    newest = sorted(repository.run_ids(), key=lambda run_id: run_id.removeprefix(provider_of(run_id)))
    costs: dict[str | None, list[float]] = {}
    for attempt in readable_attempts(repository, newest[-_ATTEMPTS_TO_SAMPLE:] if paid else ()):
        if attempt.mode != "rehearsal" and attempt.cost_usd:
            costs.setdefault(attempt.agent.model, []).append(attempt.cost_usd)
    priced = [share for share in paid if share.has_price]
    is_known = bool(priced) and all(share.settings.model in costs for share in priced)
    is_limited = all(share.limit is not None for share in priced)
    return Outlook(
        attempts=sum(share.attempts for share in shares),
        likely_usd=sum(fmean(costs[s.settings.model]) * s.attempts for s in priced) if is_known else None,
        at_most_usd=sum((share.limit or 0) * share.attempts for share in priced) if is_limited else None,
        unpriced=list(dict.fromkeys(share.settings.model_label for share in paid if not share.has_price)),
    )


def readable_attempts(repository: Repository, run_ids: Iterable[str]) -> list[Attempt]:
    attempts = []
    for run_id in run_ids:
        with suppress(BenchError):
            attempts.append(read_record(Attempt, repository.runs / run_id / "attempt.json"))
    return attempts
