"""A node's rows along one column, as ready data for the plot of its candidates."""

import math
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import TOLERANCE, Array, run_starts, where
from dtcore.fit.candidates import Groupings, MergedBins, NumberCandidates, Thresholds
from dtcore.fit.dataset import NodeBatch
from dtcore.state import ModelState
from dtcore.text import DAY
from dtcore.tree.schema import Schema
from dtcore.tree.split import Split, Splits
from dtcore.tree.target import MEAN, ROWS, Classification, Target

# Where a column's values stand along a row of cells, and which of them are too far to be there.


FAR_CELLS = 4
"""At an end of the axis, for the one bar of the values beyond its range."""
TAIL = 0.02
MANY_ROWS = 200


def usual_range(lows: Array, highs: Array, rows: Array) -> tuple[float, float]:
    """The range without far outliers, of ascending runs of finite values with so many rows each.

    The core is all but 2% of the rows at each end. A tail is far if it is longer than the core,
    or, among few rows, than three times the core. Its part within half a core's length is kept.
    """
    total = float(rows.sum())
    tail = max(total * TAIL, 1)
    first = int(np.searchsorted(rows.cumsum(), tail, "right"))
    last = len(rows) - 1 - int(np.searchsorted(rows[::-1].cumsum(), tail, "right"))
    low, high = float(lows[0]), float(highs[-1])
    if first >= last:  # nearly all rows have one value, so the different values count instead
        is_even = bool((rows == 1).all())
        return (low, high) if is_even else usual_range(lows, highs, np.ones(len(rows)))
    start, stop = float(lows[first]), float(highs[last])
    core = stop - start
    far = core * (1 if total >= MANY_ROWS else 3)
    if core and start - low > far:
        low = float(lows[np.searchsorted(lows, start - core / 2)])
    if core and high - stop > far:
        high = float(highs[np.searchsorted(highs, stop + core / 2, "right") - 1])
    return low, high


def share_of_range(values: Array | float, low: float, high: float) -> Array:
    """0 at `low` and 1 at `high`. Halves are subtracted, since those cannot overflow."""
    with np.errstate(over="ignore"):
        return np.asarray((np.asarray(values) / 2 - low / 2) / (high / 2 - low / 2 or 1))


@dataclass(frozen=True)
class Scale:
    """A linear axis, on which `low` stands at `start` and `high` at `stop`, counted in cells."""

    low: float
    high: float
    start: float
    stop: float
    cells: int
    far_low: float | None = None
    """The least value, if some lie far below the range."""
    far_high: float | None = None

    @property
    def inner(self) -> range:
        """The cells that are not kept for far values."""
        before, after = (FAR_CELLS * (far is not None) for far in (self.far_low, self.far_high))
        return range(before, self.cells - after)

    def place(self, values: Array | float) -> Array:
        """Positions in cells. Values beyond the axis stand at its ends."""
        share = np.clip(share_of_range(values, self.low, self.high), -self.cells, self.cells)
        at, inner = self.start + share * (self.stop - self.start), self.inner
        return np.asarray(np.clip(at, inner.start + 0.01, inner.stop - 0.01))


# A node's rows along one column of numbers or dates, as bars that a threshold can cut.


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


# A node's rows in each category of a column, in their own order or that of their rates.


class CategoryBar(NamedTuple):
    """One category, the missing rows, or several small categories taken together."""

    codes: list[int | None]
    """`None` stands for the missing rows."""
    stats: Array
    branches: set[int | None]
    """Where its rows go. `None` stands for being shared out."""


def rated_class(target: Classification, stats: Array, chosen: int | None) -> int | None:
    """The chosen class, or else the rarer of a node's two. More have none that stands for all."""
    counts = target.counts(stats)
    present = where(counts > 0).tolist()
    if chosen is not None or len(present) > 2:
        return chosen
    return int(min(reversed(present), key=lambda label: counts[label]))


def category_bars(
    target: Target, groupings: Groupings, split: Split, label: int | None, most: int
) -> list[CategoryBar]:
    """At most so many bars: the largest categories, the others pooled, and the missing rows.

    The others are pooled by branch if there are two. With no class to rate, categories are in the
    order of their commonest class, and then of its share. Ordered categories keep their order, and
    only neighbours are pooled.
    """
    codes, stats = groupings.codes, groupings.stats
    branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
    branches = [branch_of.get(-1 if code is None else code, split.missing_branch) for code in codes]

    def bar(own: list[int]) -> CategoryBar:
        merged = target.merge(stats[own])
        return CategoryBar([codes[at] for at in own], merged, {branches[at] for at in own})

    known = len(codes) - (codes[-1] is None)
    missing = [bar([known])] if known < len(codes) else []
    if groupings.ordered:
        return [*map(bar, _runs(branches[:known], max(most - len(missing), 1))), *missing]
    by_size = np.argsort(-stats[:known, ROWS], kind="stable")
    pools = 2 if split.branches == 2 else 1
    kept = known if len(codes) <= most else max(most - len(missing) - pools, 0)
    large, small = by_size[:kept], by_size[kept:].tolist()
    pooled = [[at for at in small if (pools == 2 and branches[at] == 1) == b] for b in (0, 1)]
    bars = [*(bar([at]) for at in large.tolist()), *(bar(own) for own in pooled if own)]
    order = _order(target, np.array([one.stats for one in bars]), label).tolist() if bars else []
    return [*(bars[at] for at in order), *missing]


def _runs(branches: list[int | None], most: int) -> list[list[int]]:
    """At most so many runs of neighbours. If there is room, none crosses from branch to branch."""
    places = range(len(branches))
    whole = [[*own] for _, own in groupby(places, branches.__getitem__)]
    runs = whole if len(whole) <= most else [[*places]]
    parts = [1] * len(runs)
    for _ in range(min(most, len(places)) - len(runs)):
        parts[max(range(len(runs)), key=lambda at: len(runs[at]) / parts[at])] += 1
    return [own.tolist() for pair in zip(runs, parts, strict=True) for own in np.array_split(*pair)]


def _order(target: Target, stats: Array, label: int | None) -> Array:
    if not isinstance(target, Classification):
        return np.argsort(-stats[:, MEAN], kind="stable")
    rates = target.rates(stats)
    if label is None:
        return np.lexsort((-rates.max(axis=1), rates.argmax(axis=1)))
    return np.argsort(-rates[:, label], kind="stable")


# All that is drawn of a column of numbers or dates, whichever threshold is looked at.


MOST_POINTS = 3000
_GOLDEN = 0.6180339887  # its multiples fill an interval evenly


class Points(NamedTuple):
    """A node's rows for regression, without those where the column is missing."""

    values: Array
    """Each row's place in the histogram."""
    places: Array
    """In cells. Rows that have a bar to themselves are spread over its width."""
    targets: Array
    low: float
    high: float
    """The range of the targets, without far outliers."""
    sampled: bool

    def beside(self, divided: Divided) -> Array:
        """The places, with those that are on or beyond an upright moved to their own side of it."""
        places = self.places.copy()
        limits = [-1, *divided.uprights, np.inf]
        for branch, bars in enumerate(divided.branches):
            if bars:
                own = (self.values >= bars[0].values.start) & (self.values < bars[-1].values.stop)
                places[own] = places[own].clip(limits[branch] + 1, limits[branch + 1] - 0.01)
        return places


@dataclass(frozen=True, eq=False)
class ColumnPlot:
    """A column at one node, laid out along a row of cells."""

    bars: ColumnBars
    places: Array
    gains: Array
    """With `places`, the gain curve: the best threshold of each half of a cell that has any."""
    nearest: list[int]
    """For each cell, the candidate whose threshold is nearest to it. There may be none at all."""
    missing: Array
    """The statistics of the rows where the column is missing, even if those are filled in."""
    points: Points | None
    bin_edges: dict[float, float]
    """Under CHAID, which has no gain curve: the place of each threshold between two bins."""


def column_plot(
    model: ModelState, batch: NodeBatch, thresholds: NumberCandidates, cells: int
) -> ColumnPlot:
    bars = column_bars(thresholds, cells)
    progress.report("Drawing", 0.4)
    cuts, gains = _gain_curve(thresholds)
    places, nearest = bars.place_cuts(cuts), []
    progress.report("Drawing", 0.7)
    if len(cuts):
        halfway = places[:-1] / 2 + places[1:] / 2
        nearest = halfway.searchsorted(np.arange(cells) + 0.5).tolist()
        starts = run_starts((2 * places).astype(int))
        places, gains = places[starts], np.maximum.reduceat(gains, starts)
    missing = filled_rows(batch, thresholds[thresholds.best].split)
    points = _points(model, batch, bars) if batch.dataset.regression else None
    missing, edges = thresholds.missing if missing is None else missing, {}
    if isinstance(thresholds, MergedBins):
        tops = thresholds.merging.values[~np.isnan(thresholds.merging.values)][:-1]
        edges = dict(zip(tops.tolist(), bars.place_cuts(tops).tolist(), strict=True))
    return ColumnPlot(bars, places, gains, nearest, missing, points, edges)


def _gain_curve(thresholds: NumberCandidates) -> tuple[Array, Array]:
    """The thresholds and their gains. Rounding noise is 0, or the plot would stretch it to fit."""
    if not isinstance(thresholds, Thresholds):
        return np.zeros(0), np.zeros(0)
    cuts, gains = thresholds.curve
    noise = TOLERANCE * thresholds.unit * thresholds.unit
    return cuts, np.where(gains < noise, 0.0, gains)


def filled_rows(batch: NodeBatch, split: Split) -> Array | None:
    """The statistics of the rows whose missing value is filled in, if the column has such."""
    schema = batch.dataset.schema
    if split.column not in schema.fills or split.column not in schema.has_missing:
        return None
    return np.asarray(batch.branch_stats(Splits.of([split]))[1][0])


def are_whole_rows(schema: Schema, stats: Array) -> bool:
    """Whether the classes' counts in these statistics are of rows that could be drawn singly."""
    target = schema.target
    counts = target.counts(stats) if isinstance(target, Classification) else stats[..., ROWS]
    return not schema.options.weight and np.allclose(counts, counts.round(), rtol=0, atol=1e-6)


def _points(model: ModelState, batch: NodeBatch, bars: ColumnBars) -> Points:
    column, scale, rows = bars.thresholds.column, bars.scale, batch.sample(MOST_POINTS + 1)
    sampled = len(rows) > MOST_POINTS or model.data.table.is_sample
    rows = rows[:MOST_POINTS]
    xs = model.data.local_rows.table.values[column][rows]
    xs = np.where(np.isnan(xs), model.schema.fills.get(column, np.nan), xs)
    xs, targets = xs[~np.isnan(xs)], model.data.local_rows.y[rows][~np.isnan(xs)]
    values = bars.values.searchsorted(xs)

    own = np.searchsorted([bar.values.stop for bar in bars.bars], values, "right")
    start, width = np.array([(bar.cells.start, len(bar.cells)) for bar in bars.bars])[own].T
    is_crowd = len(xs) > scale.cells
    spread = np.arange(len(xs)) * _GOLDEN % 1 if is_crowd else 0.5
    in_bar = bars.apart | (xs < scale.low) | (xs > scale.high)
    places = np.where(in_bar, start + spread * width, scale.place(xs))

    ordered = np.sort(targets if len(targets) else batch.stats[:, MEAN])
    low, high = usual_range(ordered, ordered, np.ones(len(ordered)))
    return Points(values, places, targets, low, high, sampled)
