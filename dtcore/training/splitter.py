"""The plain splitter: it scores histograms with any criterion, for many nodes at once."""

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.selection import BARRED, allowed
from dtcore.training.column_splits import (
    LEFT,
    RIGHT,
    UNPLACED,
    ColumnSplits,
    Cuts,
    ThresholdScores,
    first_best_cuts,
    thresholds_between,
    two_way_splits,
)
from dtcore.training.constraints import Constraints
from dtcore.training.cuts import CutScorer
from dtcore.training.groupings import grouping_splits, lined_up
from dtcore.training.histogram import Bins
from dtcore.training.multiway import MultiwaySplits
from dtcore.tree.splits import Splits
from dtcore.util.arrays import Array, ranges, where


def plain_splitter(constraints: Constraints, bins: Bins) -> list[ColumnSplits]:
    if not constraints.algorithm.multiway:
        return [TwoWaySplits(constraints, bins)]
    categories, found = constraints.is_category[bins.columns], list[ColumnSplits]()
    if categories.any():
        found.append(MultiwaySplits(constraints, bins.only(categories)))
    if not categories.all():
        found.append(TwoWaySplits(constraints, bins.only(~categories)))
    return found


class TwoWaySplits(ColumnSplits):
    """Each segment's best cut. Unordered categories are lined up so that a grouping is a cut."""

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.constraints, self.columns, self.first_node = constraints, bins.columns, bins.first_node
        self.values, self.starts, self.sizes = bins.values, bins.starts, bins.sizes
        self.tolerance, self.has_missing = bins.tolerance, bins.has_missing
        self.on_grid = bins.on_grid
        self.line = lined_up(constraints, bins)
        self.cuts = cuts = CutScorer(constraints, bins, self.line).scores()
        least = np.full((len(bins.node_stats), len(bins.columns)), np.inf)
        np.minimum.at(least.ravel(), bins.segment_of_bin, cuts.remaining)  # quicker than reduceat
        self.best = self.drop = np.maximum((cuts.impurity - least) / cuts.weight[:, None], BARRED).T
        if cuts.thresholds is not None:
            thresholds = cuts.thresholds.reshape(least.shape).T
            self.charge_for(constraints, thresholds, bins.node_stats, self.tolerance)
        if constraints.is_charged[bins.columns].any():
            self._charge_for_chance(bins)

    def _charge_for_chance(self, bins: Bins) -> None:
        """A split that is left with nothing stays a candidate, so that its working can be read."""
        constraints, stats = self.constraints, bins.node_stats
        categories = (bins.sizes - bins.has_missing).reshape(-1, len(bins.columns)).T
        charge = constraints.algorithm.criterion.chance_drop(
            stats,
            unit=constraints.schema.target.unit(stats),
            categories=np.maximum(categories, 1),
            rows=constraints.effective_rows(stats),
        )
        self.charge = charge * constraints.is_charged[bins.columns, None]
        self.drop = np.where(allowed(self.best), np.maximum(self.best - self.charge, 0), BARRED)

    def _drops(self, cuts: Array, column: Array, node: Array, sizes: Array) -> Array:
        """Of the cuts of some segments."""
        impurity = self.cuts.impurity[node, column % self.cuts.impurity.shape[1]].repeat(sizes)
        return np.asarray(
            (impurity - self.cuts.remaining.take(cuts)) / self.cuts.weight[node].repeat(sizes)
        )

    def _best_cuts(self, column: Array, node: Array) -> tuple[Array, Cuts]:
        """The last bin on the left of some segments' best cuts, and the cuts."""
        segment = node * len(self.columns) + column
        sizes = self.sizes.take(segment)
        cuts = ranges(self.starts.take(segment), sizes)
        drops, best = self._drops(cuts, column, node, sizes), self.best[column, node]
        cut = cuts.take(first_best_cuts(self.constraints, drops, sizes, best, self.tolerance[node]))
        side = self._side(segment, cut)
        missing, whole = self.cuts.missing_weight[segment], self.cuts.weight[node]
        left = self.cuts.left_weight.take(cut) + missing * (side == LEFT)
        right = whole - left - missing if self.constraints.fractional else whole - left
        return cut, Cuts(side, left / whole, right / whole)

    def _side(self, segment: Array, cut: Array) -> Array:
        if self.constraints.algorithm.missing is not Missing.LEARN:
            return np.full(len(cut), UNPLACED)
        side = np.where(self.has_missing.take(segment), RIGHT, UNPLACED)
        side[self.cuts.missing_left.take(cut)] = LEFT
        return side

    def split_info(self) -> Array:
        split_info, possible = np.zeros(self.best.shape), allowed(self.best).nonzero()
        split_info[possible] = self._best_cuts(*possible)[1].split_info
        return split_info

    def splits(self, column: Array, node: Array) -> Splits:
        (cut, cuts), segment = self._best_cuts(column, node), node * len(self.columns) + column
        column = self.columns.take(column)
        is_unordered = self.constraints.is_unordered.take(column)
        threshold = np.full(len(cut), np.inf)
        if len(numbers := where(~is_unordered)):
            neighbours = self.values.take(cut[numbers]), self.values.take(cut[numbers] + 1)
            on_grid = None if self.on_grid is None else self.on_grid[segment[numbers]]
            threshold[numbers] = thresholds_between(
                self.constraints, column[numbers], *neighbours, on_grid
            )
        if len(numbers) == len(cut):
            return two_way_splits(self.constraints, column, cuts, threshold)
        sizes = self.sizes.take(segment) * is_unordered
        bins = ranges(self.starts.take(segment), sizes)
        right = bins > cut.repeat(sizes)
        if self.line is not None:  # back from the line's order to that of the codes
            right[self.line.take(bins) - bins + np.arange(len(bins))] = right.copy()
        groups = sizes, self.values.take(bins), right
        return grouping_splits(self.constraints, column, cuts, threshold, *groups)

    def every_threshold(self) -> ThresholdScores:
        """For one column at one node."""
        cuts, only = where(self.cuts.remaining < np.inf), np.zeros(1, int)
        drops = self._drops(cuts, only, only, np.array([len(cuts)]))
        return ThresholdScores(cuts, drops, self._side(np.zeros_like(cuts), cuts))
