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
    charged,
    first_best_cuts,
    thresholds_between,
    two_way_splits,
)
from dtcore.training.constraints import Constraints
from dtcore.training.groupings import grouping_splits, lined_up
from dtcore.training.histogram import Bins
from dtcore.training.multiway import MultiwaySplits
from dtcore.tree.splits import Splits
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, owners, ranges, starts_of, where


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
    """Scores a *cut* between every two neighbouring bins, from running sums over the bins.

    Categories are first lined up so that their best grouping is a cut. Only the segments that have
    a cut are kept, and `segment` counts among those.
    """

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.constraints, self.columns, self.first_node = constraints, bins.columns, bins.first_node
        self.values, criterion = bins.values, constraints.algorithm.criterion
        scored = bins.sizes - bins.has_missing if constraints.fractional else bins.sizes
        self.kept = kept = where(scored > 1)
        self.shape = len(bins.node_stats), len(bins.columns)
        self.start, self.size = bins.starts.take(kept), bins.sizes.take(kept)
        self.column, node = bins.column.take(kept), bins.node.take(kept)
        self.tolerance, self.count = bins.tolerance.take(node), scored.take(kept) - 1
        self.is_category = constraints.is_category.take(self.column)
        self.placed = bins.has_missing.take(kept) & (constraints.algorithm.missing is Missing.LEARN)

        self.line = lined_up(constraints, bins, kept[self.is_category & (self.count > 1)], scored)
        sums = bins.sums if bins.rows is None else np.vstack((bins.sums, bins.rows))
        running = np.zeros((len(sums), len(bins.values) + 1), np.int64)  # it may wrap around
        (sums if self.line is None else sums.take(self.line, axis=1)).cumsum(1, out=running[:, 1:])
        self.running_weight = criterion.weight(running[: len(bins.sums)]).copy()

        self.first_cut = starts_of(self.count)
        self._score(bins, node, running)
        self.best = drop = np.maximum.reduceat(self.cut_drop, self.first_cut)
        if (rule := constraints.algorithm.thresholds).is_strict:
            weight = constraints.schema.target.weight(bins.node_stats)[node]
            charge = rule.charge(constraints, self.thresholds, weight)
            drop, self.charge = charged(drop, charge, self.tolerance), self._by_column(charge, 0)
        self.drop = self._by_column(drop, BARRED)

    def _score(self, bins: Bins, node: Array, running: Array) -> None:
        """Find every cut's drop, and those that do better with the missing rows on the left."""
        constraints, width = self.constraints, len(bins.sums)
        criterion, rule = constraints.algorithm.criterion, constraints.algorithm.thresholds
        segment, after = owners(self.count), ranges(self.start + 1, self.count)
        before = running.take(self.start, axis=1)
        known = running.take(self.start + self.count + 1, axis=1) - before
        whole = running.take(self.start + self.size, axis=1) - before
        weight = criterion.weight(whole[:width]).astype(float)
        impurity = criterion.weighted_impurity(known[:width].astype(float))

        def drops(left: Array, segment: Array, after: Array) -> Array:
            sides = np.empty((len(left), 2, len(segment)))
            sides[:, 0] = left
            np.subtract(known.take(segment, axis=1), left, out=sides[:, 1])
            remaining = criterion.weighted_impurity(sides[:width])
            drop: Array = impurity.take(segment)
            drop -= remaining[0]
            drop -= remaining[1]
            drop /= weight.take(segment)
            if constraints.limits_branches or rule.is_strict:
                drop[~large_enough(sides, segment)] = BARRED
            if rule.is_strict:
                drop[rule.too_close(self.values.take(after - 1), self.values.take(after))] = BARRED
            return drop

        def large_enough(sides: Array, segment: Array) -> Array:
            def rows_in(sums: Array) -> Array:
                return criterion.weight(sums) if bins.rows is None else sums[-1]

            per_row = bins.node_stats[node, ROWS] / rows_in(whole)
            per_weight = constraints.schema.target.weight(bins.node_stats)[node] / weight
            rows = rows_in(sides).min(axis=0) * per_row.take(segment)
            lighter = criterion.weight(sides[:width]).min(axis=0) * per_weight.take(segment)
            fewest = rule.fewest_rows(constraints, rows_in(known) * per_row).take(segment)
            return np.asarray(constraints.large_enough(rows, lighter) & (rows >= fewest))

        left = running.take(after, axis=1)
        left -= before.take(segment, axis=1)
        self.cut_drop = drop = drops(left, segment, after)
        self.missing_left: Array | None = None
        if rule.is_strict:
            self.thresholds = np.add.reduceat(allowed(drop), self.first_cut, dtype=np.intp)
        # The order has the missing numbers on the right of every cut. They are tried on the left.
        if len(tried := where(self.placed & ~self.is_category)):
            count = self.count.take(tried) - 1  # the last cut sets them alone
            cuts, own = ranges(self.first_cut.take(tried), count), tried.repeat(count)
            last = (self.start + self.size).take(own)
            missing = running.take(last, axis=1) - running.take(last - 1, axis=1)
            other = drops(left.take(cuts, axis=1) + missing, own, after.take(cuts))
            better = where(other > drop.take(cuts) + self.tolerance.take(own))
            self.missing_left = np.zeros(len(drop), bool)
            drop[cuts[better]], self.missing_left[cuts[better]] = other[better], True

    def _by_column(self, per_segment: Array, otherwise: float) -> Array:
        every = np.full(self.shape, otherwise, float)
        every.ravel()[self.kept] = per_segment
        return every.T

    def _best_cuts(self, segment: Array) -> tuple[Array, Cuts]:
        """The first bin on the right of each segment's best cut, and the cut."""
        count, start = self.count.take(segment), self.start.take(segment)
        cuts, near = ranges(self.first_cut.take(segment), count), self.tolerance.take(segment)
        drop, best = self.cut_drop.take(cuts), self.best.take(segment)
        cut = cuts.take(first_best_cuts(self.constraints, drop, count, best, near))
        after, stop = (
            start + 1 + cut - self.first_cut.take(segment),
            start + self.size.take(segment),
        )
        edges = self.running_weight.take((start, after, start + count + 1, stop, stop - 1))
        left, right, whole = edges[1:4] - edges[[0, 1, 0]]
        side = self._side(segment, cut)
        moved = (edges[3] - edges[4]) * (side == LEFT)
        return after, Cuts(side, (left + moved) / whole, (right - moved) / whole)

    def _side(self, segment: Array, cut: Array) -> Array:
        side = np.where(self.placed.take(segment), RIGHT, UNPLACED)
        if self.missing_left is not None:
            side[self.missing_left.take(cut)] = LEFT
        return side

    def split_info(self) -> Array:
        return self._by_column(self._best_cuts(np.arange(len(self.kept)))[1].split_info, 0)

    def splits(self, column: Array, node: Array) -> Splits:
        segment = self.kept.searchsorted(node * self.shape[1] + column)
        (after, cuts), column = self._best_cuts(segment), self.column.take(segment)
        is_category, threshold = self.is_category.take(segment), np.full(len(segment), np.inf)
        if len(numbers := where(~is_category)):
            above = after.take(numbers)
            neighbours = self.values.take(above - 1), self.values.take(above)
            threshold[numbers] = thresholds_between(self.constraints, column[numbers], *neighbours)
        if len(numbers) == len(segment):
            return two_way_splits(self.constraints, column, cuts, threshold)
        sizes = self.size.take(segment) * is_category
        bins = ranges(self.start.take(segment), sizes)
        right = bins >= after.repeat(sizes)
        if self.line is not None:  # back from the line's order to that of the codes
            right[self.line.take(bins) - bins + np.arange(len(bins))] = right.copy()
        groups = sizes, self.values.take(bins), right
        return grouping_splits(self.constraints, column, cuts, threshold, *groups)

    def every_threshold(self) -> ThresholdScores:
        """For one column at one node."""
        cuts = where(allowed(self.cut_drop))
        return ThresholdScores(cuts, self.cut_drop[cuts], self._side(np.zeros_like(cuts), cuts))
