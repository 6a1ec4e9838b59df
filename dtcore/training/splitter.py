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
from dtcore.util.arrays import Array, ranges, where

# Cuts are scored in runs of about this many sums, which stay in the cache.
SUMS_AT_ONCE = 1 << 15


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
    """Scores the *cut* after every bin, from running sums over the bins.

    Categories are first lined up so that their best grouping is a cut. What is kept for each cut is
    the weighted impurity that remains after it, which is infinite if the cut is not allowed.
    """

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.constraints, self.columns, self.first_node = constraints, bins.columns, bins.first_node
        self.values, self.starts, self.sizes = bins.values, bins.starts, bins.sizes
        self.tolerance, self.has_missing = bins.tolerance, bins.has_missing
        self.is_category = constraints.is_category.take(bins.columns)
        self.line = lined_up(constraints, bins)
        self._score(bins)
        shape = len(bins.node_stats), len(bins.columns)
        least = np.full(shape, np.inf)
        np.minimum.at(least.ravel(), bins.segment_of_bin, self.remaining)  # quicker than reduceat
        self.best = self.drop = np.maximum((self.impurity - least) / self.weight[:, None], BARRED).T
        if (rule := constraints.algorithm.thresholds).is_strict:
            weight = constraints.schema.target.weight(bins.node_stats)
            self.charge = charge = rule.charge(
                constraints, self.thresholds.reshape(shape).T, weight
            )
            self.drop = charged(self.best, charge, self.tolerance)

    def _score(self, bins: Bins) -> None:
        constraints, width, columns = self.constraints, len(bins.sums), len(bins.columns)
        criterion, rule = constraints.algorithm.criterion, constraints.algorithm.thresholds
        sums = bins.sums if bins.rows is None else np.vstack((bins.sums, bins.rows))
        totals, with_missing = bins.per_node(sums), where(bins.has_missing)
        missing = sums.take(bins.ends.take(with_missing), axis=1)
        self.weight = criterion.weight(totals[:width]).astype(float)
        self.missing_weight = np.zeros(len(bins.sizes))
        self.missing_weight[with_missing] = criterion.weight(missing[:width])

        # With the node's total taken off each segment's last bin, the running sum restarts there.
        left = sums.copy() if self.line is None else sums.take(self.line, axis=1)
        for own, total in zip(left, totals, strict=True):
            np.subtract.at(own, bins.ends, total.repeat(columns))
        left.cumsum(axis=1, out=left)
        self.left_weight = criterion.weight(left[:width])
        scored, scored_bins, barred = totals, bins.node_sizes, bins.ends
        if constraints.fractional:  # only the known rows are scored
            scored, scored_bins = totals.repeat(columns, axis=1), bins.sizes
            scored[:, with_missing] -= missing
            last_known = bins.ends.take(with_missing) - (bins.sizes.take(with_missing) > 1)
            barred = np.concatenate((barred, last_known))
        impurity = criterion.weighted_impurity(scored[:width].astype(float))
        self.impurity = impurity.reshape(len(self.weight), -1)
        both = scored.repeat(scored_bins, axis=1)

        def remaining(left: Array, cuts: Array | slice) -> Array:
            sides = np.empty((len(left), 2, left.shape[1]))
            sides[:, 0], sides[:, 1] = left, both[:, cuts] - left
            impurity: Array = np.add(*criterion.weighted_impurity(sides[:width]))
            if constraints.limits_branches or rule.is_strict:
                impurity[~self._allowed(bins, totals, sides, cuts)] = np.inf
            return impurity

        self.remaining, step = np.empty(len(bins.values)), max(SUMS_AT_ONCE // len(left), 1)
        for cuts in (slice(start, start + step) for start in range(0, len(bins.values), step)):
            self.remaining[cuts] = remaining(left[:, cuts], cuts)
        self.remaining[barred] = np.inf
        if rule.is_strict:
            self.thresholds = np.add.reduceat(self.remaining < np.inf, bins.starts, dtype=np.intp)

        # The order has the missing numbers on the right of every cut. They are tried on the left.
        self.missing_left = np.zeros(len(bins.values), bool)
        if constraints.algorithm.missing is Missing.LEARN and len(with_missing):
            count = np.maximum(bins.sizes.take(with_missing) - 2, 0)  # the next sets them alone
            count[self.is_category.take(with_missing % columns)] = 0
            at = ranges(bins.starts.take(with_missing), count)
            other = remaining(left.take(at, axis=1) + missing.repeat(count, axis=1), at)
            margin = (self.tolerance * self.weight).take(with_missing // columns).repeat(count)
            better = where(other < self.remaining.take(at) - margin)
            self.remaining[at[better]], self.missing_left[at[better]] = other[better], True

    def _allowed(self, bins: Bins, totals: Array, sides: Array, cuts: Array | slice) -> Array:
        """Which cuts keep to the limits on branches, and to the algorithm's rule for thresholds."""
        constraints, node = self.constraints, bins.node_of_bin[cuts]
        criterion, rule = constraints.algorithm.criterion, constraints.algorithm.thresholds
        weights = rows = criterion.weight(sides[: len(bins.sums)])
        all_rows = self.weight
        if bins.rows is not None:
            rows, all_rows = sides[-1], totals[-1]
        rows = rows * (bins.node_stats[:, ROWS] / all_rows).take(node)
        weights = weights * (constraints.schema.target.weight(bins.node_stats) / self.weight)[node]
        allowed = constraints.large_enough(rows.min(axis=0), weights.min(axis=0))
        if rule.is_strict:
            allowed &= rows.min(axis=0) >= rule.fewest_rows(constraints, rows.sum(axis=0))
            allowed &= ~rule.too_close(bins.values[cuts], bins.next_values[cuts])
        return allowed

    def _drops(self, cuts: Array, column: Array, node: Array, sizes: Array) -> Array:
        """Of the cuts of some segments."""
        impurity = self.impurity[node, column % self.impurity.shape[1]].repeat(sizes)
        return np.asarray((impurity - self.remaining.take(cuts)) / self.weight[node].repeat(sizes))

    def _best_cuts(self, column: Array, node: Array) -> tuple[Array, Cuts]:
        """The last bin on the left of some segments' best cuts, and the cuts."""
        segment = node * len(self.columns) + column
        sizes = self.sizes.take(segment)
        cuts = ranges(self.starts.take(segment), sizes)
        drops, best = self._drops(cuts, column, node, sizes), self.best[column, node]
        cut = cuts.take(first_best_cuts(self.constraints, drops, sizes, best, self.tolerance[node]))
        side, missing, whole = (
            self._side(segment, cut),
            self.missing_weight[segment],
            self.weight[node],
        )
        left = self.left_weight.take(cut) + missing * (side == LEFT)
        right = whole - left - missing if self.constraints.fractional else whole - left
        return cut, Cuts(side, left / whole, right / whole)

    def _side(self, segment: Array, cut: Array) -> Array:
        if self.constraints.algorithm.missing is not Missing.LEARN:
            return np.full(len(cut), UNPLACED)
        side = np.where(self.has_missing.take(segment), RIGHT, UNPLACED)
        side[self.missing_left.take(cut)] = LEFT
        return side

    def split_info(self) -> Array:
        split_info, possible = np.zeros(self.best.shape), allowed(self.best).nonzero()
        split_info[possible] = self._best_cuts(*possible)[1].split_info
        return split_info

    def splits(self, column: Array, node: Array) -> Splits:
        (cut, cuts), segment = self._best_cuts(column, node), node * len(self.columns) + column
        is_category, column = self.is_category.take(column), self.columns.take(column)
        threshold = np.full(len(cut), np.inf)
        if len(numbers := where(~is_category)):
            neighbours = self.values.take(cut[numbers]), self.values.take(cut[numbers] + 1)
            threshold[numbers] = thresholds_between(self.constraints, column[numbers], *neighbours)
        if len(numbers) == len(cut):
            return two_way_splits(self.constraints, column, cuts, threshold)
        sizes = self.sizes.take(segment) * is_category
        bins = ranges(self.starts.take(segment), sizes)
        right = bins > cut.repeat(sizes)
        if self.line is not None:  # back from the line's order to that of the codes
            right[self.line.take(bins) - bins + np.arange(len(bins))] = right.copy()
        groups = sizes, self.values.take(bins), right
        return grouping_splits(self.constraints, column, cuts, threshold, *groups)

    def every_threshold(self) -> ThresholdScores:
        """For one column at one node."""
        cuts, only = where(self.remaining < np.inf), np.zeros(1, int)
        drops = self._drops(cuts, only, only, np.array([len(cuts)]))
        return ThresholdScores(cuts, drops, self._side(np.zeros_like(cuts), cuts))
