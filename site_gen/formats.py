"""How values read on a page. What is not known says so, and is never shown as zero."""

import statistics
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Any

from bench.model.text import clip, counted, one_line
from site_gen.highlight import highlight_diff

UNKNOWN = "not reported"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if round(seconds, 1) < 10:
        return f"{seconds:.1f}\xa0s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,}\xa0h\xa0{minutes % 60:02}\xa0min"
    return f"{minutes}\xa0min\xa0{rest:02}\xa0s" if minutes else f"{rest}\xa0s"


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}:{rest:02}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{int(value):,}" if value == int(value) else f"{value:,.1f}"


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def size(length: int) -> str:
    if length < 1000:
        return f"{length}\xa0B"
    return f"{length / 1e3:.1f}\xa0kB" if length < 10**6 else f"{length // 10**5 / 10:,}\xa0MB"


def day(when: date) -> str:
    when = when.astimezone(UTC) if isinstance(when, datetime) else when
    return f"{when.day}\xa0{MONTHS[when.month - 1]}\xa0{when.year}"


def moment(when: datetime) -> str:
    return f"{day(when)}, {when.astimezone(UTC):%H:%M}\xa0UTC"


def median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def words(name: str) -> str:
    return name.replace("-", " ").capitalize()


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(duration, clock, dollars, number, percent, size, day, moment, median, words),
        *(clip, counted, one_line, highlight_diff),
    )
}
