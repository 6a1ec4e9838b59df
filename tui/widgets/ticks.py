"""A chart's axes, and the round values to mark on them."""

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
CELLS_PER_TICK, ENOUGH_TICKS, MOST_TICKS = 10, 4, 100
EVEN_STEPS = 2, 5, 10, 20, 25, 50, 100
"""Times a power of ten. With only 1, 2 and 5, a low chart could lose a third of its rows."""
LEAST_FILLED = 0.75
"""The share of a chart's rows that even ticks must leave to the data."""
LABEL_GAP = 2
AXIS_LINES = 2
"""Under a chart: the rule, and its labels."""
_LARGEST_FLOAT = np.finfo(float).max


@dataclass(frozen=True)
class Axis:
    """The range of a chart's axis, from the edge of its first cell to the edge of its last."""

    low: float
    high: float
    kind: str = "number"
    """number, whole, percent, date, log (of a count), or category, with `names` at 0, 1, 2…"""
    names: tuple[str, ...] = ()
    step: float = 0
    """If set, the ticks are its multiples."""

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

    def ticks(self, most: int, width: int = 0) -> list[Tick]:
        """Round values, with labels. A category's may be cut to `width`."""
        if self.kind == "category":
            return [(index, clipped(name, width)) for index, name in enumerate(self.names)]
        if self.kind == "date":
            return _date_ticks(self.low, self.high, most)
        if self.kind == "log":
            return _log_ticks(self.low, self.high, most)
        low, high = self.low, self.high
        if self.kind == "percent":
            low, high = max(low, 0), min(high, 1)
        if self.step:
            values = _multiples_of(self.step, low, high)
        else:
            values = _round_values(low, high, most, 1 if self.kind == "whole" else 1e-300)
        if self.kind == "percent":
            labels = [f"{label}%" for label in number_labels([value * 100 for value in values])]
        else:
            labels = number_labels(values)
        ticks = zip(values, labels, strict=True)
        return [tick for tick in ticks if self.kind != "whole" or tick[0] % 1 == 0]

    def ticks_across(self, columns: int) -> list[Tick]:
        """About as many as a level axis has room to label."""
        name_width = max(columns // max(len(self.names), 1) - LABEL_GAP, 2)
        usual_ticks = self.ticks(columns // CELLS_PER_TICK, name_width)
        longest = max((cell_len(label) for _, label in usual_ticks), default=0)
        return self.ticks(columns // max(longest + 4, CELLS_PER_TICK), name_width)

    def evened(self, rows: int) -> "Axis":
        """The axis, made a little longer so that its ticks are a whole number of rows apart.

        Ticks that are three or four rows apart by turns would look like a fault. Of the round
        steps, the best one fills the most rows, and each of its first ticks counts as two rows.
        """
        span = float(self.high) - float(self.low)
        is_ordinary = max(abs(self.low) / 1e9, 1e-12) < span < 1e15
        if self.kind not in ("number", "whole", "percent") or not is_ordinary:
            return self
        best, best_worth = self, 0.0
        power = 10.0 ** math.floor(math.log10(span / 20))
        for step in (multiple * power for multiple in EVEN_STEPS):
            ticks = math.floor(self.high / step) - math.ceil(self.low / step) + 1
            if ticks < 2 or (self.kind == "whole" and step % 1):
                continue
            for rows_apart in range(max(rows // 7, 2), rows):
                per_row = step / rows_apart
                bottom, top = round(self.low / per_row), round(self.high / per_row)
                filled = span / per_row
                worth = filled + 2 * min(ticks, ENOUGH_TICKS)
                if top - bottom < rows and filled >= LEAST_FILLED * rows and worth > best_worth:
                    low = (bottom - 0.5) * per_row
                    best = replace(self, low=low, high=low + rows * per_row, step=step)
                    best_worth = worth
        return best

    def labels_up(self, rows: int, width: int = 0) -> dict[int, str]:
        """An upright axis's labels, by their rows from the bottom. Names are cut to `width`."""
        most = max(rows // 3, min(rows // 2, 5))
        return self._by_cell(self.ticks(most, width), rows)

    def labels_across(self, columns: int) -> dict[int, str]:
        """The labels of a level axis that have room beside each other, by their ticks' columns."""
        return uncrowded(self._by_cell(self.ticks_across(columns), columns), columns)

    def _by_cell(self, ticks: list[Tick], cells: int) -> dict[int, str]:
        places = self.place(np.array([value for value, _ in ticks], float), cells).astype(int)
        return dict(zip(places.tolist(), (label for _, label in ticks), strict=True))


SHARES = Axis(0, 1, "percent")


class Frame:
    """A pair of axes in a space of some size, and the cells that they leave for the data."""

    def __init__(self, x: Axis, y: Axis, width: int, height: int) -> None:
        self.rows = max(height - AXIS_LINES, 1)
        self.x, self.y = x, y.evened(self.rows)
        labels = self.y.labels_up(self.rows, max(width // 5, 4))
        self.y_labels = {row: one for row, one in labels.items() if cell_len(one) < width // 2}
        self.margin = max(map(cell_len, self.y_labels.values()), default=0) + 1
        """The cells before the first column of data."""
        self.columns = max(width - self.margin, 1)
        self.x_labels = x.labels_across(self.columns)

    def place(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """Values as positions in the cells of the data."""
        return self.x.place(xs, self.columns), self.y.place(ys, self.rows)

    def columns_of(self, xs: Array) -> Array:
        """Positions in a line of the whole chart. The whole part of each is its cell."""
        return np.asarray(self.margin + self.x.place(xs, self.columns))


def label_cells(column: int, label: str, columns: int) -> range:
    """A label is centred under its tick, unless that would pass an end of the axis."""
    start = max(min(column - cell_len(label) // 2, columns - cell_len(label)), 0)
    return range(start, start + cell_len(label))


def uncrowded(labels: dict[int, str], columns: int) -> dict[int, str]:
    """The labels, by their columns, without any that would touch an earlier one."""
    kept: dict[int, str] = {}
    taken: set[int] = set()
    for column, label in labels.items():
        cells = label_cells(column, label, columns)
        if label and cells.stop <= columns and taken.isdisjoint(cells):
            kept[column] = label
            taken.update(range(cells.start - 1, cells.stop + 1))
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


def _date_ticks(low: float, high: float, most: int) -> list[Tick]:
    """Of microseconds since 1970."""
    if high - low > 2 * MONTH and len(months := _month_ticks(low, high, most)) >= 2:
        return months
    unit = next((unit for unit in (DAY, MINUTE) if high - low > 2 * unit), SECOND)
    values = _round_values(low / unit, high / unit, most, least_step=1)
    return [(value * unit, _date(value * unit)[: 19 if unit == SECOND else 16]) for value in values]


def _log_ticks(low: float, high: float, most: int) -> list[Tick]:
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


def _month_ticks(low: float, high: float, most: int) -> list[Tick]:
    step = next((n for n in MONTH_STEPS if n * MONTH * most >= high - low), MONTH_STEPS[-1])
    first, last = np.array([low, high]).astype("datetime64[us]").astype("datetime64[M]")
    months = np.arange(first.astype(int), last.astype(int) + 1).astype("datetime64[M]")
    months = months[(months.astype(int) + 1970 * 12) % step == 0]
    moments = months.astype("datetime64[us]").astype(float).tolist()
    ticks = zip(moments, months.astype(str).tolist(), strict=True)
    return [(at, label[:4] if step >= 12 else label) for at, label in ticks if at >= low]


def _round_values(low: float, high: float, most: int, least_step: float) -> list[float]:
    """About `most` multiples of a round step, and at least two. Failing that, the ends."""
    rough = max((high / 2 - low / 2) / max(most, 2) * 2, least_step)
    for step in _round_steps(rough * 0.8):
        if step >= least_step and len(values := _multiples_of(step, low, high)) >= 2:
            return values
    return [low, high]


def _multiples_of(step: float, low: float, high: float) -> list[float]:
    counts = range(math.ceil(low / step), math.floor(high / step) + 1)
    return sorted({count * step for count in counts[:MOST_TICKS]})


def _round_steps(least: float) -> Iterator[float]:
    """The smallest step of 1, 2 or 5 times a power of ten from `least` up, then smaller ones."""
    power = 10.0 ** math.floor(math.log10(least))
    steps = [m * power for m in (0.2, 0.5, 1, 2, 5, 10) if math.isfinite(m * power)]
    first = next((at for at, step in enumerate(steps) if step >= least), len(steps) - 1)
    return reversed(steps[: first + 1])


def _date(microseconds: float) -> str:
    try:
        return text.moment(microseconds)
    except OverflowError:  # the margin beyond the year 9999
        return ""
