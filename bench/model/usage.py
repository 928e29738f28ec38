"""A model's use, as the gateway witnessed it."""

from bench.model.base import Amount, Count, Record


class Witnessed(Record):
    """Totals over all of an attempt's requests to the model service."""

    model: str | None = None
    """The model that answered, by the service's own word."""
    requests: Count = 0
    input_tokens: Count = 0
    """Without cache reads and writes."""
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    complete: bool = True
    """False if a reply ended before it told its tokens, so that the totals are too low."""
    cost_usd: Amount | None = None
    """Null for a model that the price list lacks."""
    prices: str | None = None
    """The price list, with its version."""
