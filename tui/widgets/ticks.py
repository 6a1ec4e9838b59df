"""Round values to mark on an axis, with their labels. There are always two at least."""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from dtcore import text
from dtcore.text import DAY

Tick = tuple[float, str]
SECOND, MINUTE = 1e6, 60e6
MONTH = 30.44 * DAY
MONTH_STEPS = 1, 2, 3, 6, *(12 * years * 10**power for power in range(4) for years in (1, 2, 5))
SEPARATED_FROM = 10_000


def number_labels(values: list[float]) -> list[str]:
    """With the same decimals, and with separators in all if the largest has five digits."""
    top = max(map(abs, values), default=0)
    exact = [Decimal(f"{value + 0.0:.15g}").normalize() for value in values]
    if top and not 1e-6 <= top < 1e15:
        return [text.exact(float(value)) for value in exact]
    decimals = max((-int(value.as_tuple().exponent) for value in exact), default=0)
    thousands = "," if top >= SEPARATED_FROM else ""
    return [f"{value:{thousands}.{max(decimals, 0)}f}" for value in exact]


def number_ticks(low: float, high: float, most: int) -> list[Tick]:
    values, _ = _multiples(low, high, most)
    return list(zip(values, number_labels(values), strict=True))


def percent_ticks(low: float, high: float, most: int) -> list[Tick]:
    values, step = _multiples(max(low, 0), min(high, 1), most)
    return [(value, f"{value:z.{_decimals(step * 100)}%}") for value in values]


def date_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Of microseconds since 1970."""
    if high - low > 2 * MONTH and len(months := _month_ticks(low, high, most)) >= 2:
        return months
    unit = next((unit for unit in (DAY, MINUTE) if high - low > 2 * unit), SECOND)
    values, _ = _multiples(low / unit, high / unit, most, least_step=1)
    return [(value * unit, _date(value * unit)[: 19 if unit == SECOND else 16]) for value in values]


def log_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Of the logarithm of a count. A short range has every whole number to choose from."""
    for leading in ((1, 2, 5), range(1, 10)):
        counts = [m * 10**p for p in range(10) for m in leading]
        if len(inside := [count for count in counts if low <= math.log(count) <= high]) > 2:
            break
    if len(inside) < 2:
        inside = [math.ceil(math.exp(low)), math.floor(math.exp(high))]
    stride = math.ceil(len(inside) / max(most, 2))
    return [(math.log(count), f"{count:,}") for count in inside[::stride] if count]


def _month_ticks(low: float, high: float, most: int) -> list[Tick]:
    step = next((n for n in MONTH_STEPS if n * MONTH * most >= high - low), MONTH_STEPS[-1])
    first, last = np.array([low, high]).astype("datetime64[us]").astype("datetime64[M]")
    months = np.arange(first.astype(int), last.astype(int) + 1).astype("datetime64[M]")
    months = months[(months.astype(int) + 1970 * 12) % step == 0]
    moments = months.astype("datetime64[us]").astype(float).tolist()
    ticks = zip(moments, months.astype(str).tolist(), strict=True)
    return [(at, label[:4] if step >= 12 else label) for at, label in ticks if at >= low]


def _multiples(
    low: float, high: float, most: int, least_step: float = 1e-300
) -> tuple[list[float], float]:
    """About `most` multiples of a round step, and the step. Failing that, the ends."""
    rough = max((high / 2 - low / 2) / max(most, 2) * 2, least_step)
    for step in _round_steps(rough * 0.8):
        counts = range(math.ceil(low / step), math.floor(high / step) + 1)
        values = sorted({count * step for count in counts[: 3 * max(most, 2)]})
        if len(values) >= 2 and step >= least_step:
            return values, step
    return [low, high], rough


def _round_steps(least: float) -> Iterator[float]:
    """The smallest step of 1, 2 or 5 times a power of ten from `least` up, then smaller ones."""
    power = 10.0 ** math.floor(math.log10(least))
    steps = [m * power for m in (0.2, 0.5, 1, 2, 5, 10) if math.isfinite(m * power)]
    first = next((at for at, step in enumerate(steps) if step >= least), len(steps) - 1)
    return reversed(steps[: first + 1])


def _decimals(step: float) -> int:
    return max(-math.floor(math.log10(step) + 1e-9), 0)


def _date(microseconds: float) -> str:
    try:
        return text.moment(microseconds)
    except OverflowError:  # the margin beyond the year 9999
        return ""
