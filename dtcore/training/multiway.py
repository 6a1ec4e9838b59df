"""Splits with a branch for each category."""

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.selection import BARRED
from dtcore.training.column_splits import ColumnSplits
from dtcore.training.constraints import Constraints
from dtcore.training.histogram import Bins
from dtcore.tree.splits import Splits
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, owners, ranges, starts_of, where
from dtcore.util.numeric import plogp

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
