"""Scoring the *cut* after every bin of some histograms, from running sums over the bins."""

from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.training.constraints import Constraints
from dtcore.training.histogram import Bins
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, ranges, where

# Cuts are scored in runs of about this many sums, which stay in the cache.
SUMS_AT_ONCE = 1 << 15


@dataclass(eq=False)
class CutScores:
    """Weights and weighted impurities are in the units of each node's `Bins.sums`."""

    # For each node:
    weight: Array
    impurity: Array
    """(nodes, 1), or (nodes, columns) where only a column's known rows are scored."""
    # For each segment:
    missing_weight: Array
    thresholds: Array | None
    """How many cuts are allowed, if the algorithm charges for that."""
    # For each cut:
    remaining: Array
    """The weighted impurity of its two sides. It is infinite if the cut is not allowed."""
    left_weight: Array
    missing_left: Array
    """Whether it does better with the missing rows on the left. `left_weight` lacks them."""


class CutScorer:
    """Scores the cuts of the bins in their own order, or in that of a `line`."""

    def __init__(self, constraints: Constraints, bins: Bins, line: Array | None) -> None:
        self.constraints, self.bins = constraints, bins
        self.criterion = constraints.algorithm.criterion
        self.rule = constraints.algorithm.thresholds
        # The rows, if they are needed, are summed along with the criterion's `width` sums.
        self.width, columns = len(bins.sums), len(bins.columns)
        sums = bins.sums if bins.rows is None else np.vstack((bins.sums, bins.rows))
        self.totals, self.with_missing = bins.per_node(sums), where(bins.has_missing)
        self.weight = self.criterion.weight(self.totals[: self.width]).astype(float)
        self.missing = sums.take(bins.ends.take(self.with_missing), axis=1)

        # With the node's total taken off each segment's last bin, the running sum restarts there.
        self.left = sums.copy() if line is None else sums.take(line, axis=1)
        for own, total in zip(self.left, self.totals, strict=True):
            np.subtract.at(own, bins.ends, total.repeat(columns))
        self.left.cumsum(axis=1, out=self.left)

        self.scored, scored_bins, self.no_cuts = self.totals, bins.node_sizes, bins.ends
        if constraints.fractional:  # only the known rows are scored
            self.scored, scored_bins = self.totals.repeat(columns, axis=1), bins.sizes
            self.scored[:, self.with_missing] -= self.missing
            last_known = (bins.ends - (bins.sizes > 1)).take(self.with_missing)
            self.no_cuts = np.concatenate((bins.ends, last_known))
        self.both_sides = self.scored.repeat(scored_bins, axis=1)

    def scores(self) -> CutScores:
        bins, criterion, width = self.bins, self.criterion, self.width
        remaining, step = np.empty(len(bins.values)), max(SUMS_AT_ONCE // len(self.left), 1)
        for cuts in (slice(start, start + step) for start in range(0, len(remaining), step)):
            remaining[cuts] = self._remaining(self.left[:, cuts], cuts)
        remaining[self.no_cuts] = np.inf
        thresholds, missing_weight = None, np.zeros(len(bins.sizes))
        if self.rule.charges_thresholds:
            thresholds = np.add.reduceat(remaining < np.inf, bins.starts, dtype=np.intp)
        missing_weight[self.with_missing] = criterion.weight(self.missing[:width])
        missing_left = np.zeros(len(remaining), bool)
        if self.constraints.algorithm.missing is Missing.LEARN and len(self.with_missing):
            self._try_missing_left(remaining, missing_left)
        impurity = criterion.weighted_impurity(self.scored[:width].astype(float))
        per_node = self.weight, impurity.reshape(len(self.weight), -1)
        per_cut = remaining, criterion.weight(self.left[:width]), missing_left
        return CutScores(*per_node, missing_weight, thresholds, *per_cut)

    def _try_missing_left(self, remaining: Array, missing_left: Array) -> None:
        """The order has missing numbers on the right of every cut. Note where left is better."""
        bins, segments = self.bins, self.with_missing
        node, column = np.divmod(segments, len(bins.columns))
        count = np.maximum(bins.sizes.take(segments) - 2, 0)  # the next cut sets them alone
        count[self.constraints.is_unordered.take(bins.columns.take(column))] = 0
        cuts = ranges(bins.starts.take(segments), count)
        left = self.left.take(cuts, axis=1) + self.missing.repeat(count, axis=1)
        other, margin = self._remaining(left, cuts), (bins.tolerance * self.weight).take(node)
        better = where(other < remaining.take(cuts) - margin.repeat(count))
        remaining[cuts[better]], missing_left[cuts[better]] = other[better], True

    def _remaining(self, left: Array, cuts: Array | slice) -> Array:
        sides = np.empty((len(left), 2, left.shape[1]))
        sides[:, 0] = left
        np.subtract(self.both_sides[:, cuts], left, out=sides[:, 1])
        remaining: Array = np.add(*self.criterion.weighted_impurity(sides[: self.width]))
        if self.constraints.limits_branches or self.rule.charges_thresholds:
            remaining[~self._allowed(sides, cuts)] = np.inf
        return remaining

    def _allowed(self, sides: Array, cuts: Array | slice) -> Array:
        """Which cuts keep to the limits on branches, and to the algorithm's rule for thresholds."""
        constraints, bins, node = self.constraints, self.bins, self.bins.node_of_bin[cuts]
        weights = rows = self.criterion.weight(sides[: self.width])
        all_rows = self.weight
        if bins.rows is not None:
            rows, all_rows = sides[-1], self.totals[-1]
        rows = rows * (bins.node_stats[:, ROWS] / all_rows).take(node)
        weights = weights * (constraints.schema.target.weight(bins.node_stats) / self.weight)[node]
        allowed = constraints.large_enough(rows.min(axis=0), weights.min(axis=0))
        if self.rule.charges_thresholds:
            allowed &= rows.min(axis=0) >= self.rule.fewest_rows(constraints, rows.sum(axis=0))
            allowed &= ~self.rule.too_close(bins.values[cuts], bins.next_values[cuts])
        return allowed
