"""The plain splitter: it scores histograms with any criterion, for many nodes at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.arrays import (
    Array,
    owners,
    plogp,
    ranges,
    starts_of,
    where,
)
from dtcore.fit.constraints import Constraints
from dtcore.fit.cuts import (
    LEFT,
    RIGHT,
    UNPLACED,
    Cuts,
    grouping_splits,
    thresholds_between,
    two_way_splits,
)
from dtcore.fit.cuts import midpoints as midpoints
from dtcore.fit.grouping import lined_up
from dtcore.fit.histogram import Bins
from dtcore.tree.algorithms import Missing
from dtcore.tree.split import Splits
from dtcore.tree.target import ROWS

BARRED = -4.0


def allowed(drop: Array) -> Array:
    return drop > BARRED / 4


class ColumnSplits(ABC):
    """The best split of some columns at a run of a batch's nodes. Arrays are (columns, nodes)."""

    columns: Array
    first_node: int = 0
    drop: Array
    """In units of `Target.unit`², after the `charge`. It is BARRED where there is no split."""
    thresholds: Array | int = 0
    categories: Array | int = 0
    log_p: Array | float = 0.0
    """Of CHAID's adjusted p-value, before that is capped at 1."""

    def split_info(self) -> Array:
        """Of a splitter that serves the gain ratio."""
        raise NotImplementedError

    @abstractmethod
    def splits(self, column: Array, node: Array) -> Splits:
        """The splits at some places in the arrays. Growing makes only the winners."""


class ThresholdScores(NamedTuple):
    """Every allowed threshold of one column at one node, in ascending order."""

    below: Array
    """The last bin that is not above the threshold."""
    drop: Array
    side: Array
    """Where the missing rows do best."""


def first_best_cuts(
    constraints: Constraints, drop: Array, sizes: Array, best: Array, tolerance: Array
) -> Array:
    """In each segment of `drop`, the first cut that equals its best, up to rounding.

    Under misclassification, often no cut gains anything. The middle one is then taken, since the
    first would set one row apart at each level, and the tree would be as deep as the table is long.
    """
    starts = starts_of(sizes)
    near = where(drop >= (best - tolerance).repeat(sizes))
    chosen = near.searchsorted(starts)
    if not constraints.algorithm.criterion.strictly_concave:
        last = near.searchsorted(starts + sizes) - 1
        chosen = np.where(best > tolerance, chosen, (chosen + last) // 2)
    return near.take(chosen)


# Scoring the *cut* after every bin of some histograms, from running sums over the bins.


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
        if self.constraints.algorithm.charges_thresholds:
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
        if self.constraints.limits_cuts:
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
        return constraints.allows_cuts(
            rows=rows.min(axis=0),
            weight=weights.min(axis=0),
            known_rows=rows.sum(axis=0),
            neighbours=lambda: (bins.values[cuts], bins.next_values[cuts]),
        )


# Splits with a branch for each category.


# Above this, a category that no row at the node has gets no branch of its own.
EMPTY_BRANCHES_UP_TO = 50


class MultiwaySplits(ColumnSplits):
    """Scores the one split of each column of categories: a branch for each."""

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.constraints, self.columns, self.first_node = constraints, bins.columns, bins.first_node
        self.values, self.starts, self.has_missing = bins.values, bins.starts, bins.has_missing
        self.known_bins = bins.sizes - bins.has_missing
        criterion, limits = constraints.algorithm.criterion, constraints.algorithm.limits
        node = bins.node_of_bin
        scored = ~np.isnan(bins.values) | (not constraints.fractional)

        def per_segment(per_bin: Array) -> Array:
            return np.add.reduceat(per_bin * scored, bins.starts, axis=-1)

        weights = criterion.weight(bins.sums)
        whole = bins.per_node(weights)
        drop = criterion.weighted_impurity(per_segment(bins.sums).astype(float))
        drop -= per_segment(criterion.weighted_impurity(bins.sums.astype(float)))
        self.share = weights / whole[node]

        rows = self.share if bins.rows is None else bins.rows / bins.per_node(bins.rows)[node]
        weight = constraints.schema.target.weight(bins.node_stats)
        sizes = rows * bins.node_stats[node, ROWS], self.share * weight[node]
        fits = per_segment(constraints.large_enough(*sizes).astype(int)) >= 2
        if limits.on_branches and limits.in_every_branch:
            too_small = ~constraints.large_enough(*sizes, may_be_tiny=True)
            fits &= per_segment(too_small.astype(int)) == 0
        self.drop = self._by_column(np.where(fits, drop / whole.repeat(len(bins.columns)), BARRED))

    def _by_column(self, per_segment: Array) -> Array:
        return per_segment.reshape(-1, len(self.columns)).T

    def split_info(self) -> Array:
        return self._by_column(-np.add.reduceat(plogp(self.share), self.starts))

    def splits(self, column: Array, node: Array) -> Splits:
        segment = node * len(self.columns) + column
        sizes = self.known_bins[segment]
        bins = ranges(self.starts[segment], sizes)
        present = self.values[bins].astype(np.intp)
        known, codes = self._branches(column, sizes, present)
        # Under `learn` the missing rows get a last branch, since no other could do better for them.
        placed = self.has_missing[segment] & (self.constraints.algorithm.missing is Missing.LEARN)
        branches = known + placed
        of_category = ranges(starts_of(branches), known)
        named, weights = np.zeros(branches.sum(), np.intp), np.zeros(branches.sum())
        named[of_category] = 1
        at = ((owners(known) << 32) + codes).searchsorted((owners(sizes) << 32) + present)
        weights[of_category[at]] = self.share[bins]
        per_branch = np.full(len(named), np.inf), 1.0 - named, named
        splits = Splits(self.columns[column], branches, known, placed, *per_branch, codes)
        return self.constraints.settled(splits, weights)

    def _branches(self, column: Array, sizes: Array, present: Array) -> tuple[Array, Array]:
        """How many categories get a branch in each split, and their codes."""
        pool, starts, sizes = [present], starts_of(sizes), sizes.copy()
        for own in np.unique(column).tolist():
            every = self.constraints.categories(self.columns.item(own))
            if len(every) <= EMPTY_BRANCHES_UP_TO:
                splits = where(column == own)
                starts[splits], sizes[splits] = sum(map(len, pool)), len(every)
                pool.append(every)
        return sizes, np.concatenate(pool)[ranges(starts, sizes)]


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
            self.thresholds = cuts.thresholds.reshape(least.shape).T
        self.categories = (bins.sizes - bins.has_missing).reshape(least.shape).T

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
