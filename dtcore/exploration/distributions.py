"""How a column's values are spread over all of a table's rows, as ready data for a picture."""

import math
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.columns.column import Column
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.target import Classification
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.text import DAY

FINE_BINS, PIECE = 200, 1 << 16
MOST_CATEGORIES, MOST_CLASSES = 60, 20


class Bins(NamedTuple):
    """A histogram whose bin i runs from (first + i) · step to the next."""

    first: int
    step: float
    counts: Array
    """Bins × classes. A last column counts the rows without a class."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The finite values of a column of numbers, or of dates as days since 1970."""

    low: float
    high: float
    mean: float
    are_dates: bool
    fine: Bins
    """Its step is a power of ten, so that wider bins with round edges are sums of these."""

    @property
    def classes(self) -> int:
        """How many are counted apart."""
        return int(self.fine.counts.shape[1]) - 1

    def bins(self, most: int) -> Bins:
        """The narrowest bins with round edges of which there are at most so many."""
        first, step, counts = self.fine
        last = first + len(counts) - 1
        sizes = chain((1, 2, 5), (n * 10**power for power in count() for n in (10, 20, 25, 50)))
        size = next(n for n in sizes if last // n - first // n < max(most, 2))
        starts = np.arange(-(first % size), len(counts), size).clip(0)
        return Bins(first // size, step * size, np.add.reduceat(counts, starts))

    def densities(self, most: int) -> list[float]:
        """The heights of at most so many bins, from the lowest value to the highest."""
        parts = np.array_split(self.fine.counts.sum(axis=1), min(most, len(self.fine.counts)))
        return [float(part.mean()) for part in parts]

    @property
    def unit(self) -> float:
        """The column's own values are so many times these."""
        return DAY if self.are_dates else 1.0

    def show(self, value: float) -> str:
        """A value in short. Dates that span days lose their time."""
        if not self.are_dates:
            return text.measure(value, self.high - self.low)
        days = min(max(value, self.low), self.high)
        if self.high - self.low > 2:
            return text.moment(math.floor(days) * DAY)
        return text.moment(round(days * DAY, -6))


@dataclass(frozen=True, eq=False)
class Shares:
    """A column's commonest categories, or its ordered ones, or a target's classes in order."""

    names: list[str]
    counts: Array
    """Names × classes. A last column counts the rows without a class."""
    rows: float
    """All that have a value, also of categories that are not named."""
    categories: int
    are_classes: bool = False
    are_ordered: bool = False

    @classmethod
    def of_classes(cls, target: Classification, counts: Array) -> "Shares":
        return cls([*target.names], counts[:, None], float(counts.sum()), len(counts), True)

    @property
    def classes(self) -> int:
        """How many are counted apart."""
        return int(self.counts.shape[1]) - 1

    @property
    def totals(self) -> list[float]:
        return list(self.counts.sum(axis=1).tolist())


Distribution = Spread | Shares | None
"""A column without values has none."""


def distribution(column: Column, dataset: MemoryDataset | None, by_class: bool) -> Distribution:
    """`by_class` counts each class apart, if the data set has a few classes."""
    classes, y = 0, None
    if dataset and isinstance(target := dataset.target, Classification):
        if column.name == target.name:
            counts = np.bincount(dataset.y + 1, minlength=len(target.names) + 1)
            return Shares.of_classes(target, counts[1:])
        if by_class and len(target.names) <= MOST_CLASSES:
            classes, y = len(target.names), dataset.y
    return (_shares if column.is_category else _spread)(column, y, classes)


def _counted(bins: Array, size: int, y: Array | None, classes: int) -> Array:
    cells = bins if y is None else bins * (classes + 1) + np.where(y < 0, classes, y)
    return np.bincount(cells, minlength=size * (classes + 1)).reshape(size, classes + 1)


def _shares(column: Column, y: Array | None, classes: int) -> Shares | None:
    categories = column.field.categories
    totals = np.bincount(column.values + 1, minlength=len(categories) + 1)[1:]
    if not totals.any():
        return None
    progress.checkpoint()
    ordered = column.field.ordered
    top = np.arange(len(totals)) if ordered else np.argsort(-totals, kind="stable")
    top = top[:MOST_CATEGORIES]
    counts = totals[top, None]
    if y is not None:
        rank = np.full(len(categories) + 1, len(top))  # the last is for a missing value
        rank[top] = range(len(top))
        counts = _counted(rank[column.values], len(top) + 1, y, classes)[:-1]
    names = [categories[code] for code in top]
    return Shares(names, counts, int(totals.sum()), len(categories), are_ordered=ordered)


def _spread(column: Column, y: Array | None, classes: int) -> Spread | None:
    values, are_dates = column.values, column.field.kind == "date"
    if not (finite := np.isfinite(values)).all():
        values, y = values[finite], None if y is None else y[finite]
    if not len(values):
        return None
    values = values / DAY if are_dates else values
    low, high = float(values.min()), float(values.max())
    finest = max(high / FINE_BINS - low / FINE_BINS, max(-low, high) * 1e-12, 1e-300)
    step = 10.0 ** math.floor(math.log10(finest))
    nudge = 1e-6  # 0.3 / 0.1 falls just short of 3
    first, last = (math.floor(end / step + nudge) for end in (low, high))
    counts, mean = np.zeros((last - first + 1, classes + 1), np.int64), 0.0
    for start in range(0, len(values), PIECE):
        progress.checkpoint()
        piece = slice(start, start + PIECE)
        bins = np.floor(values[piece] / step + nudge).astype(np.int64) - first
        counts += _counted(bins, len(counts), None if y is None else y[piece], classes)
        mean += float((values[piece] / len(values)).sum())
    # Bins finer than the values' own digits would leave gaps that mean nothing.
    while len(counts) > 1 and not ((first + np.flatnonzero(counts.any(axis=1))) % 10).any():
        first, step, counts = first // 10, step * 10, counts[::10]
    return Spread(low, high, mean, are_dates, Bins(first, step, counts))
