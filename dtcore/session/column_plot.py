"""A node's rows along one column, as ready data for the explorer's plot of its candidates.

A column of numbers or dates has a `ColumnPlot`, which stays the same as the threshold moves. Its
bars, and the words *upright* and *far*, are explained in `column_bars`. A column of categories has
a bar for each category, which shows the branch that it goes to.
"""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import TOLERANCE, Array, run_starts
from dtcore.fit import Candidates, NodeBatch
from dtcore.session.column_bars import ColumnBars, DividedBars, usual_range
from dtcore.state import ModelState
from dtcore.tree import MEAN, ROWS, Classification, Schema, Split, Splits, Target

MOST_SCATTER_POINTS = 3000
_GOLDEN = 0.6180339887
"""The golden ratio less 1. The fractional parts of its multiples spread evenly from 0 to 1."""


# Numbers and dates. A *place* is a position along the axis, counted in cells.


class ScatterPoints(NamedTuple):
    """A regression's rows as points of target against column, without those that lack a value."""

    values: Array
    """The index of each row's value in the histogram."""
    places: Array
    targets: Array
    low: float
    high: float
    """The range of the targets, without far outliers."""
    sampled: bool
    """Whether they are only a sample of the node's rows."""

    def beside(self, divided: DividedBars) -> Array:
        """The points' places, moved where needed to keep each on its own side of every upright."""
        places = self.places.copy()
        limits = [-1, *divided.uprights, np.inf]
        for branch, bars in enumerate(divided.branches):
            if not bars:
                continue
            inside = (self.values >= bars[0].values.start) & (self.values < bars[-1].values.stop)
            places[inside] = places[inside].clip(limits[branch] + 1, limits[branch + 1] - 0.01)
        return places


@dataclass(frozen=True, eq=False)
class ColumnPlot:
    """A column at one node, laid out along a row of cells."""

    bars: ColumnBars
    places: Array
    gains: Array
    """The gain curve, whose x values are `places`: the best gain in each half of a cell."""
    nearest: list[int]
    """For each cell, the index of the candidate nearest to it. It is empty with no thresholds."""
    missing: Array
    """The statistics of the rows where the column is missing, even if those are filled in."""
    points: ScatterPoints | None
    bin_edges: dict[float, float]
    """Under CHAID, which has no gain curve: the place of each threshold between two bins."""

    @classmethod
    def of(
        cls, model: ModelState, batch: NodeBatch, candidates: Candidates, cells: int
    ) -> "ColumnPlot":
        """The plot of a column of numbers or dates at a batch of one node."""
        bars = ColumnBars.of(candidates, cells)
        progress.report("Drawing", 0.4)
        places = bars.place_cuts(candidates.thresholds)
        progress.report("Drawing", 0.7)
        curve_places, gains = _gain_curve(batch, candidates, places)
        return cls(
            bars=bars,
            places=curve_places,
            gains=gains,
            nearest=_nearest_to_cells(places, cells),
            missing=_missing_rows(batch, candidates),
            points=_points(model, batch, bars) if batch.dataset.regression else None,
            bin_edges=_bin_edges(bars),
        )


def _gain_curve(batch: NodeBatch, candidates: Candidates, places: Array) -> tuple[Array, Array]:
    """Thin the gain curve to a point for each half of a cell: its first place and its best gain.

    `places` has the place of every threshold.
    """
    if candidates.cuts is None or not len(places):
        return np.zeros(0), np.zeros(0)
    drops = candidates.cuts.drop[: len(places)]
    drops = np.where(drops < TOLERANCE, 0.0, drops)  # or the plot would stretch the noise to fit
    unit = float(batch.dataset.target.unit(batch.stats[0]))
    starts = run_starts((2 * places).astype(int))
    with np.errstate(over="ignore"):
        return places[starts], np.maximum.reduceat(drops, starts) * unit * unit


def _nearest_to_cells(places: Array, cells: int) -> list[int]:
    if not len(places):
        return []
    halfway = places[:-1] / 2 + places[1:] / 2
    return list(halfway.searchsorted(np.arange(cells) + 0.5).tolist())


def _missing_rows(batch: NodeBatch, candidates: Candidates) -> Array:
    """The statistics of the rows that lack a value in the column.

    Under `--missing fill` the histogram holds them as known values, so they are counted again.
    """
    schema, column = batch.dataset.schema, candidates.column
    if column not in schema.fills or column not in schema.has_missing:
        return np.asarray(candidates.blocks.missing)
    _, missing = batch.branch_stats(Splits.of([candidates[candidates.best].split]))
    return np.asarray(missing[0])


def _bin_edges(bars: ColumnBars) -> dict[float, float]:
    merging = bars.candidates.merging
    if merging is None:
        return {}
    tops = merging.values[~np.isnan(merging.values)]
    thresholds = tops[:-1]
    return dict(zip(thresholds.tolist(), bars.place_cuts(thresholds).tolist(), strict=True))


def _points(model: ModelState, batch: NodeBatch, bars: ColumnBars) -> ScatterPoints:
    column, local_rows = bars.candidates.column, model.data.local_rows
    sample = batch.sample(MOST_SCATTER_POINTS + 1)
    rows = sample[:MOST_SCATTER_POINTS]
    xs = local_rows.table.values[column][rows]
    xs = np.where(np.isnan(xs), model.schema.fills.get(column, np.nan), xs)
    is_known = ~np.isnan(xs)
    xs = xs[is_known]
    targets = local_rows.y[rows][is_known]

    in_order = np.sort(targets if len(targets) else batch.stats[:, MEAN])
    low, high = usual_range(in_order, in_order, rows=np.ones(len(in_order)))
    values = bars.values.searchsorted(xs)
    return ScatterPoints(
        values=values,
        places=_point_places(bars, xs, values),
        targets=targets,
        low=low,
        high=high,
        sampled=len(sample) > MOST_SCATTER_POINTS or model.data.table.is_sample,
    )


def _point_places(bars: ColumnBars, xs: Array, values: Array) -> Array:
    """Each row's place, which is normally that of its value `xs`. `values` are indexes of values.

    In a bar of one value or of far values, the rows stand in the middle of the bar instead or, if
    the plot is crowded, are spread over its width.
    """
    scale = bars.scale
    bar_of_row = np.searchsorted([bar.values.stop for bar in bars.bars], values, "right")
    starts = np.array([bar.cells.start for bar in bars.bars])[bar_of_row]
    widths = np.array([len(bar.cells) for bar in bars.bars])[bar_of_row]
    is_crowded = len(xs) > scale.cells
    spread = (np.arange(len(xs)) * _GOLDEN) % 1 if is_crowded else 0.5
    goes_by_bar = bars.apart | (xs < scale.low) | (xs > scale.high)
    return np.where(goes_by_bar, starts + spread * widths, scale.place(xs))


def are_whole_rows(schema: Schema, stats: Array) -> bool:
    """Whether the statistics count whole, unweighted rows, which can be drawn one by one."""
    if schema.options.weight:
        return False
    target = schema.target
    counts = target.counts(stats) if isinstance(target, Classification) else stats[..., ROWS]
    return np.allclose(counts, counts.round(), rtol=0, atol=1e-6)


# Categories. A *bin* is a category's index in the histogram, where the missing rows are last.


class CategoryBar(NamedTuple):
    """One category, the missing rows, or several small categories taken together."""

    codes: list[int | None]
    """`None` stands for the missing rows."""
    stats: Array
    branches: set[int | None]
    """Where its rows go. `None` stands for being shared out."""


def category_bars(
    candidates: Candidates, split: Split, label: int | None, most: int
) -> list[CategoryBar]:
    """At most `most` bars: the largest categories, the others pooled, and the missing rows.

    The bars are sorted by their rate of the class `label`. Ordered categories keep their own order,
    and only neighbours are pooled.
    """
    target = candidates.dataset.target
    codes, stats = candidates.codes, candidates.histogram.stats
    branch_of: dict[int | None, int] = {
        code: branch for branch, group in enumerate(split.groups) for code in group
    }
    branches = [branch_of.get(code, split.missing_branch) for code in codes]

    def bar(bins: list[int]) -> CategoryBar:
        return CategoryBar(
            codes=[codes[index] for index in bins],
            stats=target.merge(stats[bins]),
            branches={branches[index] for index in bins},
        )

    known = len(candidates.blocks.values)
    missing = [bar([known])] if known < len(codes) else []
    room = most - len(missing)
    if candidates.field.ordered:
        return [*map(bar, _runs(branches[:known], max(room, 1))), *missing]
    pooled = _pooled(stats[:known, ROWS], branches, room, is_two_way=split.branches == 2)
    return _by_rate(target, [bar(bins) for bins in pooled], label) + missing


def rated_class(target: Classification, stats: Array, chosen: int | None) -> int | None:
    """The class whose rate is plotted: `chosen`, or the rarer of a node's two, or else None."""
    counts = target.counts(stats)
    present = np.flatnonzero(counts > 0).tolist()
    if chosen is not None or len(present) > 2:
        return chosen
    return int(min(reversed(present), key=lambda label: counts[label]))  # on a tie, the later


def _pooled(
    rows: Array, branches: list[int | None], room: int, is_two_way: bool
) -> list[list[int]]:
    """The bins of each bar. Beyond `room`, the smallest are pooled, by branch if there are two."""
    by_size = np.argsort(-rows, kind="stable").tolist()
    alone = len(by_size)
    if alone > room:
        alone = max(room - (2 if is_two_way else 1), 0)
    small = by_size[alone:]
    pools = [small]
    if is_two_way:
        left = [index for index in small if branches[index] != 1]
        right = [index for index in small if branches[index] == 1]
        pools = [left, right]
    return [[index] for index in by_size[:alone]] + [pool for pool in pools if pool]


def _runs(branches: list[int | None], most: int) -> list[list[int]]:
    """Divide ordered bins into at most `most` runs. If there is room, no run spans two branches."""
    bins = range(len(branches))
    stretches = [list(run) for _, run in groupby(bins, key=lambda index: branches[index])]
    if len(stretches) > most:
        stretches = [list(bins)]
    # Each further bar goes to the stretch whose bars are longest so far.
    parts = [1] * len(stretches)
    for _ in range(min(most, len(bins)) - len(stretches)):
        lengths = [len(stretch) / count for stretch, count in zip(stretches, parts, strict=True)]
        parts[lengths.index(max(lengths))] += 1
    return [
        run.tolist()
        for stretch, count in zip(stretches, parts, strict=True)
        for run in np.array_split(stretch, count)
    ]


def _by_rate(target: Target, bars: list[CategoryBar], label: int | None) -> list[CategoryBar]:
    """Sort bars by falling rate. With no `label`, sort by commonest class and then by its share."""
    if not bars:
        return []
    rates = target.rates(np.array([bar.stats for bar in bars]))  # for regression, the mean alone
    if label is None:
        order = np.lexsort((-rates.max(axis=1), rates.argmax(axis=1)))
    else:
        order = np.argsort(-rates[:, label], kind="stable")
    return [bars[index] for index in order]
