"""All that is drawn of a column of numbers or dates, whichever threshold is looked at."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.exploration.column_bars import ColumnBars, Divided, column_bars
from dtcore.exploration.column_scale import usual_range
from dtcore.model import Model
from dtcore.training.column_candidates import NumberCandidates, Thresholds
from dtcore.training.dataset import NodeBatch
from dtcore.training.merged_candidates import MergedBins
from dtcore.training.schema import Schema
from dtcore.tree.split import Split
from dtcore.tree.splits import Splits
from dtcore.tree.target import MEAN, ROWS, Classification
from dtcore.util.arrays import Array, run_starts
from dtcore.util.numeric import TOLERANCE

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
    model: Model, batch: NodeBatch, thresholds: NumberCandidates, cells: int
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


def _points(model: Model, batch: NodeBatch, bars: ColumnBars) -> Points:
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
