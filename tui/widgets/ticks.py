"""A chart's axis, and the round values to mark on it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
from rich.cells import cell_len

from dtcore import text
from dtcore.arrays import Array
from dtcore.text import DAY, clipped

Tick = tuple[float, str]
SECOND, MINUTE = 1e6, 60e6
MONTH = 30.44 * DAY
MONTH_STEPS = 1, 2, 3, 6, *(12 * years * 10**power for power in range(4) for years in (1, 2, 5))
SEPARATED_FROM = 10_000
CELLS_PER_TICK = 10
LABEL_GAP = 2
_LARGEST_FLOAT = np.finfo(float).max


@dataclass(frozen=True)
class Axis:
    """The range of a chart's axis, from the edge of its first cell to the edge of its last."""

    low: float
    high: float
    kind: str = "number"
    """number, whole, percent, date, log (of a count), or category, with `names` at 0, 1, 2…"""
    names: tuple[str, ...] = ()
    parts: int = 0
    """If set, the ticks divide 0% to 100% into so many equal parts."""

    @classmethod
    def over(cls, values: Array, kind: str = "number", margin: float = 0.03) -> "Axis":
        """The range of the finite values, and a share of it more at each end."""
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        half_range = high / 2 - low / 2  # the whole difference may overflow
        room = half_range * 2 * margin
        if not half_range:
            room = abs(low) / 2 or 1.0
        if kind == "date" and low == high:
            room = min(room, DAY)
        return cls(max(low - room, -_LARGEST_FLOAT), min(high + room, _LARGEST_FLOAT), kind)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Axis":
        return cls(-0.5, len(names) - 0.5, "category", tuple(names))

    @classmethod
    def of_counts(cls, counts: Array) -> "Axis":
        """For their logarithms. It starts at 1, and reaches 2 at least."""
        return cls.over(np.log([1, max(counts.max(), 2)]), "log")

    def place(self, values: Array, cells: int) -> Array:
        """Positions from 0 to `cells`. Infinite values stand at the edge; NaN stays NaN."""
        inside = np.clip(values, self.low, self.high) / 2 - self.low / 2
        share = inside / (self.high / 2 - self.low / 2 or 1)
        return np.asarray(np.clip(share * cells, 0.01, cells - 0.01))

    def centres(self, cells: int) -> Array:
        """The value in the middle of each cell."""
        share = (np.arange(cells) + 0.5) / cells
        return np.asarray(self.low * (1 - share) + self.high * share)

    def ticks(self, most: int, width: int) -> list[Tick]:
        """Round values, with labels. A category's may be cut to `width`."""
        if self.parts:
            return [
                (part / self.parts, f"{part / self.parts:.0%}") for part in range(self.parts + 1)
            ]
        if self.kind == "category":
            return [(index, clipped(name, width)) for index, name in enumerate(self.names)]
        return _TICKS[self.kind](self.low, self.high, most)

    def evened(self, cells: int, least_apart: int) -> tuple["Axis", int]:
        """`SHARES` with its ticks in the middles of evenly spaced cells, and the cells it takes.

        That may leave a few of the cells unused. Any other axis is returned as it is.
        """
        if self != SHARES or cells < 2:
            return self, cells
        most_unused = max(cells // 15, 1)
        parts, apart = 1, cells - 1
        for more_parts in (2, 4, 5):
            closer, unused = divmod(cells - 1, more_parts)
            if closer >= least_apart and unused <= most_unused:
                parts, apart = more_parts, closer
        half_cell = 0.5 / (parts * apart)
        return replace(self, low=-half_cell, high=1 + half_cell, parts=parts), parts * apart + 1

    def labels_up(self, rows: int, width: int) -> dict[int, str]:
        """An upright axis's labels, by their rows from the bottom. Names are cut to `width`."""
        most = max(rows // 3, min(rows // 2, 5))
        return self._by_cell(self.ticks(most, width), rows)

    def labels_across(self, columns: int) -> dict[int, str]:
        """The labels of a level axis that have room beside each other, by their ticks' columns."""
        name_width = max(columns // max(len(self.names), 1) - LABEL_GAP, 2)
        usual_ticks = self.ticks(columns // CELLS_PER_TICK, name_width)
        longest = max(cell_len(label) for _, label in usual_ticks)
        most = max(columns // max(longest + 5, CELLS_PER_TICK), 2)
        # Two ticks may stand too close for their labels, and of more, two will be far enough apart.
        for times in (1, 2, 4):
            ticks = self.ticks(most * times, name_width)
            labels = _uncrowded(self._by_cell(ticks, columns), columns)
            if len(labels) > 1:
                break
        return labels

    def _by_cell(self, ticks: list[Tick], cells: int) -> dict[int, str]:
        places = self.place(np.array([value for value, _ in ticks], float), cells).astype(int)
        return dict(zip(places.tolist(), (label for _, label in ticks), strict=True))


SHARES = Axis(0, 1, "percent")


def label_start(column: int, label: str, columns: int) -> int:
    """Where a label begins: centred under its tick, unless that would pass an end of the axis."""
    return max(min(column - cell_len(label) // 2, columns - cell_len(label)), 0)


def _uncrowded(labels: dict[int, str], columns: int) -> dict[int, str]:
    kept, free_from = {}, 0
    for column, label in labels.items():
        start = label_start(column, label, columns)
        if start >= free_from and start + cell_len(label) <= columns:
            kept[column] = label
            free_from = start + cell_len(label) + LABEL_GAP
    return kept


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


def whole_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Of whole numbers, such as depths. A range that holds only one has that one."""
    values, _ = _multiples(low, high, most, least_step=1)
    values = [value for value in values if value == round(value)] or [round(low / 2 + high / 2)]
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
    counts = [digit * 10**power for power in range(10) for digit in range(1, 10)]
    inside = [count for count in counts if low <= math.log(count) <= high]
    round_counts = [count for count in inside if str(count)[0] in "125"]
    if len(inside) > most and len(round_counts) > 2:
        inside = round_counts
    if len(inside) < 2:
        inside = [math.ceil(math.exp(low)), math.floor(math.exp(high))]
    stride = math.ceil(len(inside) / max(most, 2))
    return [(math.log(count), f"{count:,}") for count in inside[::stride] if count]


_TICKS = {
    "number": number_ticks,
    "whole": whole_ticks,
    "percent": percent_ticks,
    "date": date_ticks,
    "log": log_ticks,
}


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
