"""A node's rows along one column of numbers or dates, as bars that a threshold can cut."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore.exploration.column_scale import (
    FAR_CELLS,
    MANY_ROWS,
    Scale,
    share_of_range,
    usual_range,
)
from dtcore.training.column_candidates import NumberCandidates
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array
from dtcore.util.text import DAY

MOST_BINS = 56
WEEK = 7 * DAY


class Bar(NamedTuple):
    """The rows of a run of the column's different values."""

    values: range
    """Their places in the histogram."""
    cells: range
    stats: Array


class Divided(NamedTuple):
    """The bars of each branch, and the cell of the upright between each branch and the next."""

    branches: list[list[Bar]]
    uprights: list[int]

    @property
    def bars(self) -> list[Bar]:
        return [bar for bars in self.branches for bar in bars]


@dataclass(frozen=True, eq=False)
class ColumnBars:
    """The bars that have rows, in ascending order. Missing rows are in none."""

    thresholds: NumberCandidates
    scale: Scale
    bars: list[Bar]
    apart: bool
    """Whether each value in the range has a bar of its own, with a gap beside it."""

    @property
    def values(self) -> Array:
        return self.thresholds.values[: self.thresholds.known]

    def place_cuts(self, cuts: Array) -> Array:
        """Positions in cells. A cut that divides far values is in the middle of their bar."""
        scale, values = self.scale, self.values
        after = np.searchsorted(values, cuts, "right")
        first, last = np.searchsorted(values, scale.low), np.searchsorted(values, scale.high)
        at = scale.place(cuts)
        if self.apart:  # a cut at a value stands after that value's bar
            ends = np.array([(0, 0), *((bar.values.stop, bar.cells.stop) for bar in self.bars)])
            at = np.maximum(at, ends[ends[:, 0].searchsorted(after, "right") - 1, 1])
        if scale.far_low is not None:
            at = np.where(after < first, (FAR_CELLS - 1) / 2, at)
        if scale.far_high is not None:
            at = np.where(after > last + 1, scale.cells - (FAR_CELLS - 1) / 2, at)
        return np.minimum(at, scale.cells - 0.01)

    def divided(self, cuts: tuple[float, ...]) -> Divided | None:
        """With an upright at each cut, or none if there are too many for the cells.

        A bar that a cut falls in becomes two. Its neighbours grow narrower to make room.
        """
        cells, ends = self.scale.cells, np.searchsorted(self.values, cuts, "right").tolist()
        runs = [range(*pair) for pair in pairwise([0, *ends, len(self.values)])]
        branches = [self._within(run) for run in runs]
        if sum(map(len, branches)) + len(cuts) > cells:
            branches = [self._merged(bars) for bars in branches]
        if sum(map(len, branches)) + len(cuts) > cells:
            return None
        places = self.place_cuts(np.array(cuts)).astype(int).tolist()
        wanted = [self._upright(*pair) for pair in zip(places, ends, strict=True)]
        uprights = _spaced(wanted, [len(bars) for bars in branches], range(cells))
        rooms = [range(left + 1, right) for left, right in pairwise([-1, *uprights, cells])]
        return Divided([_fitted(*pair) for pair in zip(branches, rooms, strict=True)], uprights)

    def _within(self, run: range) -> list[Bar]:
        """The bars, or the parts of them, that hold a run of the values."""
        bars = []
        for bar in self.bars:
            own = range(max(bar.values.start, run.start), min(bar.values.stop, run.stop))
            if own == bar.values:
                bars.append(bar)
            elif own:
                (stats,) = self.thresholds.histogram.stats_between(np.array([own.start, own.stop]))
                bars.append(Bar(own, bar.cells, stats))
        return bars

    def _merged(self, bars: list[Bar]) -> list[Bar]:
        if not bars:
            return []
        stats = self.thresholds.dataset.target.merge(np.array([bar.stats for bar in bars]))
        values = range(bars[0].values.start, bars[-1].values.stop)
        return [Bar(values, range(bars[0].cells.start, bars[-1].cells.stop), stats)]

    def _upright(self, cell: int, end: int) -> int:
        """A cut's cell, moved off the bars that it does not divide if there is a gap for it."""
        left = next((bar.cells for bar in self.bars if bar.values.stop == end), None)
        right = next((bar.cells for bar in self.bars if bar.values.start == end), None)
        if left is None or right is None:
            return cell
        least, most = sorted((left.stop, right.start - 1))
        return min(max(cell, least), most)


def _spaced(wanted: list[int], gaps: list[int], room: range) -> list[int]:
    """Cells near the wanted ones, with so many others free before each, and after the last."""
    cells, before, after = list(wanted), room.start - 1, room.stop
    for at in range(len(cells)):
        cells[at] = before = max(cells[at], before + 1 + gaps[at])
    for at in reversed(range(len(cells))):
        cells[at] = after = min(cells[at], after - 1 - gaps[at + 1])
    return cells


def _fitted(bars: list[Bar], room: range) -> list[Bar]:
    """The bars inside the room, each at least a cell wide."""
    starts = _spaced([bar.cells.start for bar in bars], [0] * (len(bars) + 1), room)
    return [
        bar._replace(cells=range(start, min(max(bar.cells.stop, start + 1), limit)))
        for bar, (start, limit) in zip(bars, pairwise([*starts, room.stop]), strict=True)
    ]


class _Bins(NamedTuple):
    """The bins of the values in the range: where each begins among them, and its cells."""

    scale: Scale
    starts: list[int]
    cells: list[range]


def column_bars(thresholds: NumberCandidates, cells: int) -> ColumnBars:
    """The bars for so many cells. They do not depend on the threshold that is looked at."""
    values = thresholds.values[: thresholds.known]
    low, high = _range(thresholds)
    first, stop = int(values.searchsorted(low)), int(values.searchsorted(high, "right"))
    far_low = float(values[0]) if first else None
    far_high = float(values[-1]) if stop < len(values) else None
    scale = Scale(low, high, 0, cells, cells, far_low, far_high)
    shares = share_of_range(values[first:stop], low, high)
    apart = _apart(scale, shares)
    bins = apart or _even(scale, shares, thresholds, first)
    edges = [0, *(first + start for start in bins.starts), stop, len(values)]
    spans = [range(FAR_CELLS - 1), *bins.cells, range(cells - FAR_CELLS + 1, cells)]
    stats = thresholds.histogram.stats_between(np.array(edges))
    bars = map(Bar, (range(*pair) for pair in pairwise(edges)), spans, stats)
    return ColumnBars(thresholds, bins.scale, [bar for bar in bars if bar.values], bool(apart))


def _range(thresholds: NumberCandidates) -> tuple[float, float]:
    """From the blocks of values whose statistics are at hand."""
    values = thresholds.values[: thresholds.known]
    first, stop = values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf)
    if first >= stop:
        return 0.0, 0.0
    starts = np.arange(0, len(values), thresholds.block)
    lows, highs = np.maximum(starts, first), np.minimum(starts + thresholds.block, stop) - 1
    finite, rows = lows <= highs, thresholds.blocks[1:-1, ROWS]
    return usual_range(values[lows[finite]], values[highs[finite]], rows[finite])


def _apart(scale: Scale, shares: Array) -> _Bins | None:
    """A bar for each value, if the closest two leave room for that and a gap."""
    inner, gap = scale.inner, float(np.diff(shares).min(initial=1))
    pitch = len(inner) * gap / (1 + gap)
    if pitch < 3:
        return None
    margin = pitch / 2 if len(shares) > 1 else len(inner) / 2
    scale = replace(scale, start=inner.start + margin, stop=inner.stop - margin)
    width = min(int(pitch) - 1, max(len(inner) // 10, 9))
    centres = (scale.start + shares * (scale.stop - scale.start)).astype(int)
    starts = (centres - width // 2).tolist()
    return _Bins(scale, list(range(len(shares))), [range(at, at + width) for at in starts])


def _even(scale: Scale, shares: Array, thresholds: NumberCandidates, first: int) -> _Bins:
    """Bins of one width, with an edge at the best threshold, so that this cuts no bar."""
    inner, rows = scale.inner, float(thresholds.blocks[:, ROWS].sum())
    most = MOST_BINS if rows <= MANY_ROWS else min(MOST_BINS, int(3 * math.sqrt(rows)))
    pitch = max(math.ceil(len(inner) / most), 2)
    width = 1 / (len(inner) // pitch - 1)

    # Bins that hold unequally many of the possible values would make a pattern of their own.
    gaps = np.diff(shares)
    grain = step = float(np.quantile(gaps, 0.5, method="lower"))
    if thresholds.histogram.on_grid is not None:  # most rows are in its wider steps
        rows_below = thresholds.histogram.stats[first : first + len(gaps), ROWS]
        step = float(np.quantile(gaps, 0.5, method="inverted_cdf", weights=rows_below))
    elif thresholds.dataset.fields[thresholds.column].kind == "date":
        week = WEEK / (scale.high - scale.low)
        step = max(step, week) if width > week / 2 else step
    if len(shares) > len(inner) // 4 and step > width / 1000:
        width = math.ceil(width / step - 1e-6) * step

    below = min(max(thresholds.best_below - first, 0), len(gaps) - 1)
    anchor = float(shares[below] + 0.499 * min(gaps[below], grain, width))  # just off halfway
    origin = anchor - math.ceil(anchor / width) * width
    count = int((1 - origin) / width) + 1
    length = len(inner) // count * count
    length = length if length > 0.85 * len(inner) else len(inner)
    left, stretch = inner.start + (len(inner) - length) // 2, length / (count * width)
    scale = replace(scale, start=left - origin * stretch, stop=left + (1 - origin) * stretch)
    starts = shares.searchsorted(origin + width * np.arange(1, count), "right").tolist()
    edges = [left + at * length // count for at in range(count + 1)]
    return _Bins(scale, [0, *starts], [range(*pair) for pair in pairwise(edges)])
