"""How one column is scored: the plain splitter, which finds its best split from its histogram.

A column of numbers may be *cut* after any of its bins. The running sum of the bins gives each
cut's left side, and the node's total less that gives its right side. The criterion turns those
sums into the impurity that remains, and the best cut is the one that leaves least. Categories that
are to form two groups are lined up first (`grouping.py`), and then cut in the same way. Where each
category gets a branch, there is only one split to score.

This works with any criterion, and on many columns and nodes at once. `sorted_scan.py` is a faster
way to the same results for numbers with many different values. `choosing.py` chooses among the
columns, and `cuts.py` makes splits of the cuts that win.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dtcore.arrays import Array, owners, plogp, ranges, slices, starts_of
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
from dtcore.fit.grouping import lined_up
from dtcore.fit.histogram import Bins
from dtcore.tree import NONE, ROWS, Criterion, Schema, Splits

BARRED = -4.0
"""Stands for the drop of a split that is not allowed. A real drop is from 0 to 1, or in bits."""
SUMS_AT_ONCE = 1 << 15
"""To bound memory, cuts are scored in runs that have about this many sums."""

# Up to this many categories, a multiway split also has branches for those that its node lacks.
_EMPTY_BRANCHES_UP_TO = 50


def is_allowed(drop: Array) -> Array:
    """Which drops are not BARRED. `sorted_scan.py` bars by adding BARRED, so any near it count."""
    return drop > BARRED / 4


class ColumnSplits(ABC):
    """What a splitter gives: the best split of some columns at a run of a batch's nodes.

    Arrays are (columns, nodes). A figure that a splitter's algorithms do not use is left at 0.
    """

    columns: Array
    first_node: int = 0
    drop: Array
    """The drop in impurity, or BARRED. In a regression it is a share of the node's variance."""
    thresholds: Array | int = 0
    """How many thresholds were allowed, for J48's charge."""
    categories: Array | int = 0
    """How many categories the node has, for CART's charge."""
    log_p: Array | float = 0.0
    """The logarithm of CHAID's adjusted p-value, before that is capped at 1."""

    def split_info(self) -> Array | float:
        """The entropy of the branches' sizes, for the gain ratio."""
        return 0.0

    @abstractmethod
    def splits(self, column: Array, node: Array) -> Splits:
        """The split at each [column, node] of the arrays. Growing asks only for the winners."""


class Offers:
    """The best split of every feature at every node of a batch, as one table.

    The splitters give the splits in *parts*, each covering some features at a run of the nodes.
    A *feature* is a position in `Schema.features`.
    """

    def __init__(self, parts: list[ColumnSplits], schema: Schema, nodes: int) -> None:
        features = list(schema.features)
        feature_of_column = np.empty(len(schema.fields), np.intp)
        feature_of_column[features] = np.arange(len(features))

        self.parts = parts
        self._areas: list[tuple[Array, slice]] = []  # the features and nodes of each part
        self._part = np.empty((len(features), nodes), np.int32)
        self._place_in_part = np.empty(len(features), np.intp)
        for index, part in enumerate(self.parts):
            part_features = feature_of_column[part.columns]
            part_nodes = slice(part.first_node, part.first_node + part.drop.shape[1])
            self._areas.append((part_features, part_nodes))
            self._part[part_features, part_nodes] = index
            self._place_in_part[part_features] = np.arange(len(part_features))

    def gathered(self, figure: Callable[[ColumnSplits], ArrayLike]) -> Array:
        """One figure of every part, as (features, nodes)."""
        table = np.zeros(self._part.shape)
        for part, area in zip(self.parts, self._areas, strict=True):
            table[area] = figure(part)
        return table

    def splits(self, feature: Array, node: Array) -> Splits:
        """The split for each pair of a feature and a node. A feature of NONE gives no split."""
        wanted = np.flatnonzero(feature != NONE)
        part_of_split = self._part[feature[wanted], node[wanted]]
        pieces = []
        for index in np.flatnonzero(np.bincount(part_of_split)).tolist():
            part = self.parts[index]
            asked = wanted[part_of_split == index]
            splits = part.splits(self._place_in_part[feature[asked]], node[asked] - part.first_node)
            pieces.append((asked, splits))
        return Splits.scattered(pieces, len(node))


class ThresholdScores(NamedTuple):
    """Every allowed threshold of one column at one node, in ascending order."""

    below: Array
    """The index of the last bin on the threshold's left."""
    drop: Array
    side: Array
    """Where the missing rows do best: LEFT, RIGHT or UNPLACED."""


def plain_splitter(constraints: Constraints, bins: Bins) -> list[ColumnSplits]:
    """The best split of each column of the bins, at each of their nodes."""
    if not constraints.algorithm.multiway:
        return [TwoWaySplits(constraints, bins)]
    is_category = constraints.is_category[bins.columns]
    parts: list[ColumnSplits] = []
    if is_category.any():
        parts.append(_MultiwaySplits(constraints, bins.only(is_category)))
    if not is_category.all():
        parts.append(TwoWaySplits(constraints, bins.only(~is_category)))
    return parts


class TwoWaySplits(ColumnSplits):
    """The best cut of each *node column*, which is one column at one node, as in `Bins`.

    A cut has the number of the last bin on its left. A weighted impurity is weight × impurity.
    Weights and weighted impurities are in the units of `Bins.sums`.
    """

    _node_weight: Array
    _impurity: Array
    """(nodes, columns): the weighted impurity of the rows that are scored, before any cut."""
    _missing_weight: Array
    """For each node column, the weight of its missing rows."""
    _remaining: Array
    """For each cut, the weighted impurity of its two sides. It is infinite if the cut is barred."""
    _left_weight: Array
    """For each cut, the weight of the bins on its left."""
    _missing_left: Array
    """For each cut, whether it does better with the missing rows on its left."""

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.columns = bins.columns
        self.first_node = bins.first_node
        self._constraints = constraints
        # The bins themselves are not kept, since their sums take most of the memory.
        self._values = bins.values
        self._starts = bins.starts
        self._sizes = bins.sizes
        self._has_missing = bins.has_missing
        self._on_grid = bins.on_grid
        self._tolerance = bins.tolerance

        self._line = lined_up(constraints, bins)
        scorer = _CutScorer(constraints, bins, self._line)
        self._node_weight = scorer.node_weight
        self._impurity = scorer.impurity_before()
        self._missing_weight = np.zeros(len(bins.sizes))
        self._missing_weight[scorer.with_missing] = scorer.weight(scorer.missing_sums)
        self._remaining = scorer.remaining_after()
        self._left_weight = scorer.weight(scorer.left)

        self.categories = bins.known_sizes.reshape(bins.shape).T
        if constraints.algorithm.charges_thresholds:
            thresholds = np.add.reduceat(self._remaining < np.inf, bins.starts, dtype=np.intp)
            self.thresholds = thresholds.reshape(bins.shape).T

        self._missing_left = np.zeros(len(bins.values), bool)
        if constraints.places_missing and len(scorer.with_missing):
            cut, less_remaining = scorer.better_with_missing_left(self._remaining)
            self._missing_left[cut] = True
            self._remaining[cut] = less_remaining

        least_remaining = np.full(bins.shape, np.inf)
        np.minimum.at(least_remaining.ravel(), owners(bins.sizes), self._remaining)
        drop = (self._impurity - least_remaining) / self._node_weight[:, None]
        self.drop = np.maximum(drop, BARRED).T

    def split_info(self) -> Array:
        column, node = np.nonzero(is_allowed(self.drop))
        _, cuts = self._best_cuts(column, node)
        split_info = np.zeros(self.drop.shape)
        split_info[column, node] = cuts.split_info
        return split_info

    def splits(self, column: Array, node: Array) -> Splits:
        cut, cuts = self._best_cuts(column, node)
        node_column = node * len(self.columns) + column
        table_column = self.columns[column]
        is_grouping = self._constraints.is_unordered[table_column]

        threshold = np.full(len(cut), np.inf)
        numbers = np.flatnonzero(~is_grouping)
        if len(numbers):
            threshold[numbers] = thresholds_between(
                self._constraints,
                table_column[numbers],
                below=self._values[cut[numbers]],
                above=self._values[cut[numbers] + 1],
                on_grid=None if self._on_grid is None else self._on_grid[node_column[numbers]],
            )
        if len(numbers) == len(cut):
            return two_way_splits(self._constraints, table_column, cuts, threshold)

        sizes = np.where(is_grouping, self._sizes[node_column], 0)
        bins = ranges(self._starts[node_column], sizes)
        return grouping_splits(
            self._constraints,
            table_column,
            cuts,
            threshold=threshold,
            sizes=sizes,
            values=self._values[bins],
            bin_is_right=self._places_in_line(bins) > cut.repeat(sizes),
        )

    def every_threshold(self) -> ThresholdScores:
        """All allowed cuts, where the bins are those of one column of numbers at one node."""
        cut = np.flatnonzero(self._remaining < np.inf)
        drop = (self._impurity[0, 0] - self._remaining[cut]) / self._node_weight[0]
        return ThresholdScores(cut, drop, self._missing_side(np.zeros_like(cut), cut))

    def _best_cuts(self, column: Array, node: Array) -> tuple[Array, Cuts]:
        """The best cut at each [column, node] of the arrays: its number, and its sides."""
        node_column = node * len(self.columns) + column
        sizes = self._sizes[node_column]
        whole = self._node_weight[node]

        every_cut = ranges(self._starts[node_column], sizes)
        impurity = self._impurity[node, column].repeat(sizes)
        drop = (impurity - self._remaining[every_cut]) / whole.repeat(sizes)
        chosen = first_best_cuts(
            self._constraints.algorithm.criterion,
            drop,
            sizes=sizes,
            best=self.drop[column, node],
            tolerance=self._tolerance[node],
        )
        cut = every_cut[chosen]

        side = self._missing_side(node_column, cut)
        missing = self._missing_weight[node_column]
        left = self._left_weight[cut] + np.where(side == LEFT, missing, 0)
        right = whole - left
        if self._constraints.shares_out_missing:
            right -= missing
        return cut, Cuts(side, left / whole, right / whole)

    def _missing_side(self, node_column: Array, cut: Array) -> Array:
        """The side that the missing rows take, for each pair of a node column and a cut in it."""
        if not self._constraints.places_missing:
            return np.full(len(cut), UNPLACED)
        side = np.where(self._has_missing[node_column], RIGHT, UNPLACED)
        side[self._missing_left[cut]] = LEFT
        return side

    def _places_in_line(self, bins: Array) -> Array:
        """Each bin's position after `lined_up`. `bins` must cover whole node columns."""
        if self._line is None:
            return bins
        place = np.empty_like(self._line)
        place[self._line[bins]] = bins
        return np.asarray(place[bins])


def first_best_cuts(
    criterion: Criterion, drop: Array, sizes: Array, best: Array, tolerance: Array
) -> Array:
    """In each run of `drop`, the place of the first cut that equals its `best`, up to rounding.

    Under misclassification, often no cut gains anything. The middle one is then taken, since the
    first would set one row apart at each level, and the tree would be as deep as the table is long.
    """
    starts = starts_of(sizes)
    as_good = np.flatnonzero(drop >= (best - tolerance).repeat(sizes))
    first = as_good.searchsorted(starts)
    if criterion.strictly_concave:
        return as_good[first]
    last = as_good.searchsorted(starts + sizes) - 1
    return as_good[np.where(best > tolerance, first, (first + last) // 2)]


class _CutScorer:
    """Scores the cut after every bin. A `line`, from `lined_up`, puts the bins in another order.

    Along its first axis, an array of sums has the `Bins.sums` and then, if given, the `Bins.rows`.
    """

    def __init__(self, constraints: Constraints, bins: Bins, line: Array | None) -> None:
        """Work out the sums on the `left` of every cut, and those on `both_sides` together."""
        self.constraints = constraints
        self.criterion = constraints.algorithm.criterion
        self.bins = bins
        self.criterion_sums = slice(len(bins.sums))
        sums = bins.sums if bins.rows is None else np.vstack((bins.sums, bins.rows))

        self.node_totals = bins.per_node(sums)
        self.node_weight = self.weight(self.node_totals).astype(float)
        self.with_missing = np.flatnonzero(bins.has_missing)  # these are node columns
        self.missing_sums = sums.take(bins.ends[self.with_missing], axis=1)

        # With the node's total taken off a node column's last bin, the running sum restarts there.
        self.left = sums.copy() if line is None else sums.take(line, axis=1)
        for one_sum, node_total in zip(self.left, self.node_totals, strict=True):
            np.subtract.at(one_sum, bins.ends, node_total.repeat(len(bins.columns)))
        self.left.cumsum(axis=1, out=self.left)

        # Rows that are shared out are not scored, so each node column then has a total of its own.
        if constraints.shares_out_missing:
            self.scored = self.node_totals.repeat(len(bins.columns), axis=1)
            self.scored[:, self.with_missing] -= self.missing_sums
            self.both_sides = self.scored.repeat(bins.sizes, axis=1)
        else:
            self.scored = self.node_totals
            self.both_sides = self.scored.repeat(bins.node_sizes, axis=1)

    def impurity_before(self) -> Array:
        """(nodes, columns): the weighted impurity of the rows that are scored."""
        impurity = self.criterion.weighted_impurity(self.scored[self.criterion_sums].astype(float))
        return np.broadcast_to(impurity.reshape(len(self.bins.node_stats), -1), self.bins.shape)

    def remaining_after(self) -> Array:
        """The weighted impurity that each cut leaves, with any missing rows on its right."""
        bins, constraints = self.bins, self.constraints
        remaining = np.empty(len(bins.values))
        for run in slices(len(remaining), max(SUMS_AT_ONCE // len(self.left), 1)):
            remaining[run] = self._remaining(self.left[:, run], run)
        # There is no cut after the last bin that is scored.
        remaining[bins.ends] = np.inf
        if constraints.shares_out_missing:
            last_known = bins.starts + np.maximum(bins.known_sizes - 1, 0)
            remaining[last_known[self.with_missing]] = np.inf
        return remaining

    def better_with_missing_left(self, remaining: Array) -> tuple[Array, Array]:
        """The cuts that do better with the missing rows on their left, and the impurity they leave.

        In `remaining` the missing rows are on the right of every cut, since their bin is the last.
        Missing categories need no second try: they were lined up like any other category.
        """
        bins = self.bins
        node, column = np.divmod(self.with_missing, len(bins.columns))
        # These are the cuts between known values. The cut after them sets the missing rows apart.
        count = np.maximum(bins.known_sizes[self.with_missing] - 1, 0)
        count[self.constraints.is_unordered[bins.columns[column]]] = 0
        cut = ranges(bins.starts[self.with_missing], count)

        left = self.left.take(cut, axis=1) + self.missing_sums.repeat(count, axis=1)
        other = self._remaining(left, cut)
        margin = (bins.tolerance * self.node_weight)[node].repeat(count)
        better = np.flatnonzero(other < remaining[cut] - margin)
        return cut[better], other[better]

    def _remaining(self, left: Array, cut: Array | slice) -> Array:
        """The weighted impurity that some cuts leave, given the sums on their left."""
        sides = np.empty((len(left), 2, left.shape[1]))  # (sums, left and right, cuts)
        sides[:, 0] = left
        np.subtract(self.both_sides[:, cut], left, out=sides[:, 1])
        on_left, on_right = self.criterion.weighted_impurity(sides[self.criterion_sums])
        remaining: Array = on_left + on_right
        if self.constraints.limits_cuts:
            remaining[~self._allowed(sides, cut)] = np.inf
        return remaining

    def _allowed(self, sides: Array, cut: Array | slice) -> Array:
        """Which cuts the constraints allow, with their sums turned back into rows and weight."""
        bins, target = self.bins, self.constraints.schema.target
        node = bins.node_of_bin[cut]
        weight_sums = self.weight(sides)
        if bins.rows is None:
            row_sums, node_row_sums = weight_sums, self.node_weight
        else:
            row_sums, node_row_sums = sides[-1], self.node_totals[-1]
        rows = row_sums * (bins.node_stats[:, ROWS] / node_row_sums)[node]
        weight = weight_sums * (target.weight(bins.node_stats) / self.node_weight)[node]
        return self.constraints.allows_cuts(
            rows=rows.min(axis=0),
            weight=weight.min(axis=0),
            known_rows=rows.sum(axis=0),
            neighbours=lambda: (bins.values[cut], bins.next_values[cut]),
        )

    def weight(self, sums: Array) -> Array:
        return self.criterion.weight(sums[self.criterion_sums])


class _MultiwaySplits(ColumnSplits):
    """The only split of each node column of categories, with a branch for each category."""

    def __init__(self, constraints: Constraints, bins: Bins) -> None:
        self.columns = bins.columns
        self.first_node = bins.first_node
        self._constraints = constraints
        # The bins themselves are not kept, since their sums take most of the memory.
        self._values = bins.values
        self._starts = bins.starts
        self._known_sizes = bins.known_sizes
        self._has_missing = bins.has_missing

        criterion = constraints.algorithm.criterion
        weight = criterion.weight(bins.sums)
        node_weight = bins.per_node(weight)
        self._weight_share = weight / node_weight[bins.node_of_bin]
        self._is_scored = ~np.isnan(bins.values) if constraints.shares_out_missing else True

        before = criterion.weighted_impurity(self._total(bins.sums).astype(float))
        after = self._total(criterion.weighted_impurity(bins.sums.astype(float)))
        drop = (before - after) / node_weight.repeat(len(bins.columns))
        self.drop = np.where(self._keeps_to_limits(bins), drop, BARRED).reshape(bins.shape).T

    def _total(self, per_bin: Array) -> Array:
        """Each node column's total along the last axis, without the rows that are shared out."""
        return np.add.reduceat(per_bin * self._is_scored, self._starts, axis=-1)

    def _keeps_to_limits(self, bins: Bins) -> Array:
        """Whether each split has two large enough branches and, except in J48, none too small."""
        constraints, node = self._constraints, bins.node_of_bin
        row_share = self._weight_share
        if bins.rows is not None:
            row_share = bins.rows / bins.per_node(bins.rows)[node]
        rows = row_share * bins.node_stats[node, ROWS]
        weight = self._weight_share * constraints.schema.target.weight(bins.node_stats)[node]

        fits = self._total(constraints.large_enough(rows, weight).astype(int)) >= 2
        limits = constraints.algorithm.limits
        if limits.on_branches and limits.in_every_branch:
            too_small = ~constraints.large_enough(rows, weight, may_be_tiny=True)
            fits &= self._total(too_small.astype(int)) == 0
        return fits

    def split_info(self) -> Array:
        entropy = -np.add.reduceat(plogp(self._weight_share), self._starts)
        return entropy.reshape(-1, len(self.columns)).T

    def splits(self, column: Array, node: Array) -> Splits:
        node_column = node * len(self.columns) + column
        sizes = self._known_sizes[node_column]
        bins = ranges(self._starts[node_column], sizes)
        present = self._values[bins].astype(np.intp)
        known_branches, codes = self._categories_with_branches(column, sizes, present)

        # If the search places missing rows, they get a last branch of their own, which scores best.
        placed = self._has_missing[node_column] & self._constraints.places_missing
        branches = known_branches + placed
        branch_of_code = ranges(starts_of(branches), known_branches)
        group_sizes = np.zeros(branches.sum(), np.intp)
        group_sizes[branch_of_code] = 1
        splits = Splits(
            column=self.columns[column],
            branches=branches,
            known_branches=known_branches,
            placed=placed,
            cut=np.full(len(group_sizes), np.inf),
            missing=1.0 - group_sizes,
            group_sizes=group_sizes,
            codes=codes,
        )

        # With its split in the high bits of each code, one search finds every bin's branch.
        branch_keys = (owners(known_branches) << 32) + codes
        bin_keys = (owners(sizes) << 32) + present
        weights = np.zeros(len(group_sizes))
        weights[branch_of_code[branch_keys.searchsorted(bin_keys)]] = self._weight_share[bins]
        return self._constraints.with_missing_routed(splits, weights)

    def _categories_with_branches(
        self, column: Array, sizes: Array, present: Array
    ) -> tuple[Array, Array]:
        """How many categories get a branch in each split, and their codes.

        `present` has the codes that occur at each split's node, in runs of `sizes`. Those get the
        branches, unless the column has few categories: then all do, as in the textbooks.
        """
        pool = [present]
        pool_size = len(present)
        starts = starts_of(sizes)
        sizes = sizes.copy()
        for index in np.unique(column).tolist():
            every_code = self._constraints.categories(self.columns.item(index))
            if len(every_code) <= _EMPTY_BRANCHES_UP_TO:
                starts[column == index] = pool_size
                sizes[column == index] = len(every_code)
                pool.append(every_code)
                pool_size += len(every_code)
        return sizes, np.concatenate(pool)[ranges(starts, sizes)]
