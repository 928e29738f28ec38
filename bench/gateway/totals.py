"""An attempt's running totals of tokens, and their cost at list prices."""

from collections import Counter
from contextlib import suppress

from bench.gateway.meters import Counts
from bench.model.usage import Witnessed

_MOST_MODELS = 10
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Totals:
    """Counts every request, however many the gateway's log keeps."""

    def __init__(self, service_url: str) -> None:
        # Reading the price list takes half a second, which is better spent before the agent's timer starts.
        import genai_prices.data

        self._service_url = service_url
        self._prices = f"genai-prices {genai_prices.__version__}"
        self._open: dict[int, tuple[Counts, str]] = {}
        self._tokens: Counter[str] = Counter()
        self._output_by_model: Counter[str] = Counter()
        self._cost: float | None = 0
        self._requests = self._failed = 0
        self._is_complete = True

    def begin(self, counts: Counts, asked_model: str) -> None:
        """A request is under way. Its meter goes on changing `counts`."""
        self._open[id(counts)] = counts, asked_model

    def fail(self, counts: Counts) -> None:
        """The service turned the request down or could not be reached, so it spent nothing."""
        del self._open[id(counts)]
        self._failed += 1

    def end(self, counts: Counts, *, was_cut: bool) -> None:
        _, asked_model = self._open.pop(id(counts))
        self._requests += 1
        self._is_complete &= counts.is_final and not was_cut
        self._cost = self._add(counts, asked_model, self._tokens, self._output_by_model, self._cost)

    def witnessed(self) -> Witnessed:
        """The totals as they stand, with what the requests under way have reported."""
        tokens, by_model, cost = self._tokens.copy(), self._output_by_model.copy(), self._cost
        for counts, asked_model in self._open.values():
            cost = self._add(counts, asked_model, tokens, by_model, cost)
        models = [model for model, _ in by_model.most_common()]
        is_complete = self._is_complete and not self._open
        if not is_complete and not tokens.total():
            cost = None
        return Witnessed(
            model=models[0] if models else None,
            other_models=tuple(models[1:]),
            requests=self._requests + len(self._open),
            failed_requests=self._failed,
            input_tokens=tokens["input_tokens"],
            output_tokens=tokens["output_tokens"],
            cache_read_tokens=tokens["cache_read_tokens"],
            cache_write_tokens=tokens["cache_write_tokens"],
            complete=is_complete,
            cost_usd=None if cost is None else round(cost, 10),
            prices=self._prices,
        )

    def _add(
        self,
        counts: Counts,
        asked_model: str,
        tokens: Counter[str],
        by_model: Counter[str],
        cost: float | None,
    ) -> float | None:
        """Adds one reply to the two counters, and returns `cost` with its price."""
        spent = {name: getattr(counts, name) for name in _TOKENS}
        tokens.update(spent)
        if counts.model and (counts.model in by_model or len(by_model) < _MOST_MODELS):
            by_model[counts.model] += counts.output_tokens
        if cost is None or not any(spent.values()):
            return cost
        more = price(counts, counts.model or asked_model, self._service_url)
        return None if more is None else cost + more


def price(counts: Counts, model: str, service_url: str) -> float | None:
    """One reply's list price in dollars, from the installed list and without the network; None if unpriced.

    At a service that the list does not know, such as a proxy, the price is that of the model's maker.
    """
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=counts.input_tokens + counts.cache_read_tokens + counts.cache_write_tokens,
        output_tokens=counts.output_tokens,
        cache_read_tokens=counts.cache_read_tokens,
        cache_write_tokens=counts.cache_write_tokens,
        cache_write_1h_tokens=min(counts.hour_cache_write_tokens, counts.cache_write_tokens),
        web_searches=counts.searches,
    )
    for url in (service_url, None):
        with suppress(LookupError, ValueError):
            return float(calc_price(usage, model, provider_api_url=url).total_price)
    return None
