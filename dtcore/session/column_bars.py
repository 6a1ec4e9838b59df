"""A histogram of one column of numbers or dates at a node, with bars that a threshold can divide.

The bars stand on an axis that is a row of terminal cells. They are made once for a column, and only
divided again as the threshold moves, so the picture keeps still. A bar holds a run of the column's
distinct values, so each side of a threshold shows exactly its own rows. The threshold itself is
drawn as an *upright*, a vertical line that is one cell wide.

The axis covers the *usual range* of the values. Outliers beyond it are *far* values. They get one
bar at their end of the axis, so that they do not squeeze all the others together.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.fit import Candidates, ValueBlocks
from dtcore.text import DAY
from dtcore.tree import ROWS

_FAR_BAR_WIDTH = 3
_FAR_CELLS = _FAR_BAR_WIDTH + 1
"""At an end of the axis, the cells for the bar of far values and for a gap beside it."""
_TAIL_SHARE = 0.02
_MANY_ROWS = 200
_MOST_BINS = 56
_WEEK = 7 * DAY
_EDGE_MARGIN = 0.01
"""A position stays this far inside its range of cells, so that it never rounds into the next."""


@dataclass(frozen=True)
class BarScale:
    """A linear axis, on which `low` stands at `start` and `high` at `stop`, counted in cells."""

    low: float
    high: float
    start: float
    stop: float
    cells: int
    far_low: float | None = None
    """The least value, if some lie far below the range."""
    far_high: float | None = None
    """The largest value, if some lie far above the range."""

    @property
    def inner(self) -> range:
        """The cells for the usual range, which are all but those reserved for far values."""
        start = 0 if self.far_low is None else _FAR_CELLS
        stop = self.cells if self.far_high is None else self.cells - _FAR_CELLS
        return range(start, stop)

    def place(self, values: Array | float) -> Array:
        """Positions in cells. Values beyond the axis stand at its ends."""
        share = _share_of_range(values, self.low, self.high)
        share = np.clip(share, -self.cells, self.cells)  # an infinite one could not be scaled
        position = self.start + share * (self.stop - self.start)
        return np.asarray(
            np.clip(position, self.inner.start + _EDGE_MARGIN, self.inner.stop - _EDGE_MARGIN)
        )


class ValueBar(NamedTuple):
    """One bar: a run of the column's distinct values, its cells, and its rows' statistics."""

    values: range
    """The values' indexes in the histogram."""
    cells: range
    stats: Array


class DividedBars(NamedTuple):
    """The bars of each branch, and the cell of the upright between each branch and the next."""

    branches: list[list[ValueBar]]
    uprights: list[int]

    @property
    def bars(self) -> list[ValueBar]:
        return [bar for bars in self.branches for bar in bars]


@dataclass(frozen=True, eq=False)
class ColumnBars:
    """The bars that have rows, in ascending order. Missing rows are in none."""

    candidates: Candidates
    scale: BarScale
    bars: list[ValueBar]
    apart: bool
    """Whether each value in the range has a bar of its own, with a gap beside it."""

    @classmethod
    def of(cls, candidates: Candidates, cells: int) -> "ColumnBars":
        """A column's bars on an axis that is `cells` wide."""
        values = candidates.blocks.values
        low, high = _usual_range_of_blocks(candidates.blocks)
        usual = slice(int(values.searchsorted(low)), int(values.searchsorted(high, "right")))
        scale = BarScale(
            low=low,
            high=high,
            start=0,
            stop=cells,
            cells=cells,
            far_low=float(values[0]) if usual.start else None,
            far_high=float(values[-1]) if usual.stop < len(values) else None,
        )
        shares = _share_of_range(values[usual], low, high)
        by_value = _bar_for_each_value(scale, shares)
        layout = by_value or _even_bins(scale, shares, candidates, first_value=usual.start)

        # The far values have the first bar and the last, which are dropped if there are none.
        edges = [0, *(usual.start + start for start in layout.starts), usual.stop, len(values)]
        spans = [range(_FAR_BAR_WIDTH), *layout.cells, range(cells - _FAR_BAR_WIDTH, cells)]
        stats = candidates.histogram.stats_between(np.array(edges))
        bars = [bar for bar in map(ValueBar, _ranges(edges), spans, stats) if bar.values]
        return cls(candidates, layout.scale, bars, apart=by_value is not None)

    @property
    def values(self) -> Array:
        """The column's distinct known values, ascending."""
        return self.candidates.blocks.values

    def place_cuts(self, cuts: Array) -> Array:
        """The positions of thresholds, in cells. One among far values is in their bar's middle."""
        scale, values = self.scale, self.values
        values_below = values.searchsorted(cuts, "right")
        positions = scale.place(cuts)
        if self.apart:  # a cut at a value stands after that value's bar
            value_stops = np.array([0, *(bar.values.stop for bar in self.bars)])
            cell_stops = np.array([0, *(bar.cells.stop for bar in self.bars)])
            bars_below = value_stops.searchsorted(values_below, "right") - 1
            positions = np.maximum(positions, cell_stops[bars_below])
        if scale.far_low is not None:
            is_far = values_below < values.searchsorted(scale.low)
            positions = np.where(is_far, _FAR_BAR_WIDTH / 2, positions)
        if scale.far_high is not None:
            is_far = values_below > values.searchsorted(scale.high) + 1
            positions = np.where(is_far, scale.cells - _FAR_BAR_WIDTH / 2, positions)
        return np.minimum(positions, scale.cells - _EDGE_MARGIN)

    def divided(self, cuts: tuple[float, ...]) -> DividedBars | None:
        """The bars with an upright at each cut, or None if there are too many for the cells.

        A bar that a cut falls in becomes two. Its neighbours grow narrower to make room.
        """
        cells = self.scale.cells
        values_below = self.values.searchsorted(cuts, "right").tolist()
        branches = [self._bars_within(run) for run in _ranges([0, *values_below, len(self.values)])]

        def has_room(branches: list[list[ValueBar]]) -> bool:
            return sum(map(len, branches)) + len(cuts) <= cells

        if not has_room(branches):
            branches = [self._merged(bars) for bars in branches]
        if not has_room(branches):
            return None
        cut_cells = self.place_cuts(np.array(cuts)).astype(int).tolist()
        wanted = list(map(self._upright_cell, cut_cells, values_below))
        uprights = _spaced(wanted, gaps=[len(bars) for bars in branches], room=range(cells))
        rooms = [range(left + 1, right) for left, right in pairwise([-1, *uprights, cells])]
        return DividedBars(list(map(_fitted, branches, rooms)), uprights)

    def _bars_within(self, run: range) -> list[ValueBar]:
        """The bars, or the parts of bars, that hold a range of the values' indexes."""
        bars = []
        for bar in self.bars:
            part = range(max(bar.values.start, run.start), min(bar.values.stop, run.stop))
            if part == bar.values:
                bars.append(bar)
            elif part:
                edges = np.array([part.start, part.stop])
                (stats,) = self.candidates.histogram.stats_between(edges)
                bars.append(ValueBar(part, bar.cells, stats))
        return bars

    def _merged(self, bars: list[ValueBar]) -> list[ValueBar]:
        if not bars:
            return []
        values = range(bars[0].values.start, bars[-1].values.stop)
        cells = range(bars[0].cells.start, bars[-1].cells.stop)
        stats = self.candidates.dataset.target.merge(np.array([bar.stats for bar in bars]))
        return [ValueBar(values, cells, stats)]

    def _upright_cell(self, cell: int, values_below: int) -> int:
        """The cell for a cut's upright. If the cut is between two bars, it is kept between them."""
        left = next((bar for bar in self.bars if bar.values.stop == values_below), None)
        right = next((bar for bar in self.bars if bar.values.start == values_below), None)
        if left is None or right is None:
            return cell
        least, most = sorted((left.cells.stop, right.cells.start - 1))
        return min(max(cell, least), most)


def _spaced(wanted: list[int], gaps: list[int], room: range) -> list[int]:
    """Move ascending cells apart as needed, keeping them inside the room.

    `gaps[i]` cells must stay free before cell i, and `gaps[-1]` after the last.
    """
    cells = list(wanted)
    previous = room.start - 1
    for index in range(len(cells)):  # push to the right
        cells[index] = max(cells[index], previous + 1 + gaps[index])
        previous = cells[index]
    following = room.stop
    for index in reversed(range(len(cells))):  # and back, where that went too far
        cells[index] = min(cells[index], following - 1 - gaps[index + 1])
        following = cells[index]
    return cells


def _fitted(bars: list[ValueBar], room: range) -> list[ValueBar]:
    """Move and narrow the bars to fit the room, leaving each at least a cell wide."""
    starts = _spaced([bar.cells.start for bar in bars], gaps=[0] * (len(bars) + 1), room=room)
    fitted = []
    for bar, (start, next_start) in zip(bars, pairwise([*starts, room.stop]), strict=True):
        stop = min(max(bar.cells.stop, start + 1), next_start)
        fitted.append(bar._replace(cells=range(start, stop)))
    return fitted


def _ranges(edges: list[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(edges)]


# Making the bars. A value's *share* is its place in the usual range, from 0 to 1.


class _Layout(NamedTuple):
    """The bars of the values in the usual range, and the scale that suits them."""

    scale: BarScale
    starts: list[int]
    """The index of each bar's first value, among the values in the usual range."""
    cells: list[range]


def _bar_for_each_value(scale: BarScale, shares: Array) -> _Layout | None:
    """Give each value its own bar, or return None if the closest two leave no room for a gap."""
    inner = scale.inner
    closest = float(np.diff(shares).min(initial=1))
    # The distance of the closest two in cells, if each end of the axis has a margin of half of it.
    pitch = len(inner) * closest / (1 + closest)
    if pitch < 3:
        return None
    margin = pitch / 2 if len(shares) > 1 else len(inner) / 2
    scale = replace(scale, start=inner.start + margin, stop=inner.stop - margin)
    width = min(int(pitch) - 1, max(len(inner) // 10, 9))
    centres = (scale.start + shares * (scale.stop - scale.start)).astype(int)
    cells = [range(left, left + width) for left in (centres - width // 2).tolist()]
    return _Layout(scale, starts=list(range(len(shares))), cells=cells)


def _even_bins(scale: BarScale, shares: Array, candidates: Candidates, first_value: int) -> _Layout:
    """Make bins of equal width, with an edge at the best threshold so that it divides no bar.

    `first_value` is the index in the histogram of the first of the `shares`.
    """
    inner = scale.inner
    gaps = np.diff(shares)
    usual_gap = float(np.quantile(gaps, 0.5, method="lower"))
    width = _bin_width(scale, gaps, usual_gap, candidates, first_value)

    threshold = min(candidates[candidates.best].split.cuts, default=np.inf)
    # The index in `shares` of the last value below that threshold.
    below = int(candidates.blocks.values.searchsorted(threshold, "right")) - 1 - first_value
    below = min(max(below, 0), len(gaps) - 1)
    # Just off halfway to the next value, so that no value falls on an edge.
    best_edge = float(shares[below] + 0.499 * min(gaps[below], usual_gap, width))
    first_edge = best_edge - math.ceil(best_edge / width) * width
    count = int((1 - first_edge) / width) + 1
    starts = shares.searchsorted(first_edge + width * np.arange(1, count), "right").tolist()

    # All bars are equally wide, unless that would leave too much of the axis unused.
    length = len(inner) // count * count
    if length <= 0.85 * len(inner):
        length = len(inner)
    left = inner.start + (len(inner) - length) // 2
    cells = _ranges([left + edge * length // count for edge in range(count + 1)])
    cells_per_share = length / (count * width)
    scale = replace(
        scale,
        start=left - first_edge * cells_per_share,
        stop=left + (1 - first_edge) * cells_per_share,
    )
    return _Layout(scale, starts=[0, *starts], cells=cells)


def _bin_width(
    scale: BarScale, gaps: Array, usual_gap: float, candidates: Candidates, first_value: int
) -> float:
    """A bin's width as a share of the range. `gaps` are those between neighbouring values."""
    cells = len(scale.inner)
    rows = float(candidates.blocks.stats[:, ROWS].sum())
    most_bins = _MOST_BINS if rows <= _MANY_ROWS else min(_MOST_BINS, int(3 * math.sqrt(rows)))
    cells_per_bin = max(math.ceil(cells / most_bins), 2)
    width = 1 / (cells // cells_per_bin - 1)  # shifting the edges may take one more bin

    # Bins that hold unequally many of the possible values would make a pattern of their own. So
    # the width becomes a multiple of the step that the values go in.
    step = usual_gap
    if candidates.histogram.on_grid is not None:
        # A database rounded the values to an uneven grid, so take the median step by rows.
        rows_below = candidates.histogram.stats[first_value : first_value + len(gaps), ROWS]
        step = float(np.quantile(gaps, 0.5, method="inverted_cdf", weights=rows_below))
    elif candidates.field.kind == "date":
        week = _WEEK / (scale.high - scale.low)
        if width > week / 2:
            step = max(step, week)
    has_many_values = len(gaps) >= cells // 4
    if has_many_values and step > width / 1000:
        return math.ceil(width / step - 1e-6) * step
    return width


# The range without far outliers


def usual_range(lows: Array, highs: Array, rows: Array) -> tuple[float, float]:
    """The lowest and the highest value, leaving out far outliers.

    The finite values are given as ascending runs: each run's least and greatest value, and its
    rows. The *core* is the range without 2% of the rows at each end. A tail is far if it is longer
    than the core or, among few rows, three times the core. A far tail is cut back to half the
    core's length.
    """
    low, high = float(lows[0]), float(highs[-1])
    total = float(rows.sum())
    tail_rows = max(total * _TAIL_SHARE, 1)
    first = int(np.searchsorted(rows.cumsum(), tail_rows, "right"))
    last = len(rows) - 1 - int(np.searchsorted(rows[::-1].cumsum(), tail_rows, "right"))
    if first >= last:  # nearly all rows have one value, so count each run once instead
        if (rows == 1).all():
            return low, high
        return usual_range(lows, highs, np.ones(len(rows)))

    core_low, core_high = float(lows[first]), float(highs[last])
    core = core_high - core_low
    far = core if total >= _MANY_ROWS else 3 * core
    if core and core_low - low > far:
        low = float(lows[np.searchsorted(lows, core_low - core / 2)])
    if core and high - core_high > far:
        high = float(highs[np.searchsorted(highs, core_high + core / 2, "right") - 1])
    return low, high


def _usual_range_of_blocks(blocks: ValueBlocks) -> tuple[float, float]:
    """A column's `usual_range`. The runs are its blocks, whose rows are already counted."""
    values = blocks.values
    first_finite = values.searchsorted(-np.inf, "right")
    last_finite = values.searchsorted(np.inf) - 1
    if first_finite > last_finite:
        return 0.0, 0.0
    starts = np.arange(0, len(values), blocks.size)
    firsts = np.maximum(starts, first_finite)
    lasts = np.minimum(starts + blocks.size - 1, last_finite)
    kept = firsts <= lasts
    rows = blocks.stats[1:-1, ROWS]  # without the empty block at each end
    return usual_range(values[firsts[kept]], values[lasts[kept]], rows[kept])


def _share_of_range(values: Array | float, low: float, high: float) -> Array:
    """Scale values to 0 at `low` and 1 at `high`. All are halved first, so none can overflow."""
    half_range = (high / 2 - low / 2) or 1
    with np.errstate(over="ignore"):
        return np.asarray((np.asarray(values) / 2 - low / 2) / half_range)
