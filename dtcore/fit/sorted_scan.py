"""The best thresholds of columns that are kept in sorted order.

The results equal those of `splitter.py`, as a test checks. This module exists for speed: where
most of a column's values differ, a histogram has a bin for every row and a sum for every class in
each, and large tables would take 4 to 13 times as long to grow.

An *entry* is one row, or a fraction of one, at one node. A *cut* is a place for a threshold.

1. `index.py` keeps each column's entries in order of value within each node. Arrays here are
   (columns, entries) in that order, and position i stands for the cut just after entry i.
2. A running sum of the entries' weights gives the weight on each side of every cut. The weights
   are shares of their node's, in *fixed point*: integers in which `ONE` stands for 1. So one sum
   can run through all nodes and restart exactly at each.
3. The drop in impurity at every cut comes from one or two more running sums, however many classes
   there are. For that, variance, gini and entropy are rearranged: see `_MomentScan` and
   `_ClassScan`. Any other criterion is scored by its own formula, in `_FormulaScan`.
4. Cuts between equal values, and cuts that the constraints do not allow, get the drop `BARRED`.
5. Missing values come last in an order, and so lie on the right of every cut. If the search is to
   *place* the missing rows on their better side, it scans again with those rows first. If they are
   shared out, they are not scored: they weigh nothing here.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtcore.arrays import (
    ONE,
    Array,
    plogp,
    ranges,
    ratio,
    run_starts,
    running_sums,
    slices,
    smallest_type,
    to_fixed_point,
)
from dtcore.fit.constraints import Constraints
from dtcore.fit.cuts import LEFT, RIGHT, UNPLACED, Cuts, thresholds_between, two_way_splits
from dtcore.fit.index import MISSING_RANK, SortedColumns
from dtcore.fit.rows import Rows, RowWeights
from dtcore.fit.splitter import BARRED, ColumnSplits, ThresholdScores, first_best_cuts, is_allowed
from dtcore.tree import ROWS, Criterion, Entropy, Gini, Splits, Variance

SUMS_AT_ONCE = 1 << 16
"""To bound memory, `_FormulaScan` works on this many entries × classes at a time."""


@dataclass(frozen=True, eq=False)
class _Sides:
    """The weight on each side of every cut, as shares of the node's weight.

    Arrays are (columns, entries), or (1, entries) if equal weights make every column's the same.
    """

    left: Array
    right: Array
    total: Array
    """(columns, nodes): the share that is scored. It is 1 unless missing rows are shared out."""
    weight: Array
    """The entries' own weights, in fixed point."""

    @classmethod
    def of(cls, weight: Array, weights: RowWeights) -> "_Sides":
        left, total = running_sums(weight, weights.node_rows.starts)
        right = weights.per_entry(total)
        right -= left
        return cls(left=left * (1 / ONE), right=right * (1 / ONE), total=total / ONE, weight=weight)


@dataclass(frozen=True, eq=False)
class _ScoredCuts:
    """Every cut of a block of columns, with the missing rows on the side where they do better."""

    drop: Array
    sides: _Sides
    """The sides with the missing rows on the right."""
    thresholds: Array | int
    """(columns, nodes): how many cuts are allowed, if the algorithm charges for that."""
    missing: Array
    """(columns, nodes): the number of missing entries, or 0 if the search does not place them."""
    missing_left: Array | None
    """Whether each cut does better with the missing rows on its left, if that was tried."""

    def missing_side(self, cut: Array) -> Array:
        """Where the missing rows go at some cuts, given as positions in the flattened `drop`.

        `cut` is (columns, nodes), or (1, any number) if there is only one column and one node.
        """
        if self.missing_left is None:
            return np.full(cut.shape, UNPLACED)
        otherwise = np.where(self.missing > 0, RIGHT, UNPLACED)
        return np.where(self.missing_left.take(cut), LEFT, otherwise)


class SortedSplitter:
    """Scores the sorted columns of one batch. Several threads may use it, each for a block."""

    def __init__(
        self, constraints: Constraints, rows: Rows, weights: RowWeights, tolerance: Array
    ) -> None:
        self._constraints = constraints
        self._rows = rows
        self._weights = weights
        self._tolerance = tolerance
        self._node_rows = weights.node_rows
        self._ends = weights.node_rows.starts + weights.node_rows.sizes - 1
        self._scan = _scan_for(constraints.algorithm.criterion, weights)

    def best_splits(self, block: SortedColumns) -> ColumnSplits:
        """The best threshold of each of the block's columns, at each node."""
        scored = self._scored_cuts(block)
        columns, entries = block.order.shape
        best = np.maximum.reduceat(scored.drop, self._node_rows.starts, axis=1)
        # The best cuts, as (columns, nodes). Each is a position in the flattened `drop`.
        cut = first_best_cuts(
            self._constraints.algorithm.criterion,
            scored.drop.ravel(),
            sizes=np.tile(self._node_rows.sizes, columns),
            best=best.ravel(),
            tolerance=np.tile(self._tolerance, columns),
        ).reshape(columns, -1)

        # Where the sides are (1, entries), wrapping maps every column's positions onto them.
        left = scored.sides.left.take(cut, mode="wrap")
        right = scored.sides.right.take(cut, mode="wrap")
        side = scored.missing_side(cut)
        if scored.missing_left is not None:
            last_known = np.arange(columns)[:, None] * entries + self._ends - scored.missing
            missing_weight = scored.sides.right.take(last_known, mode="wrap")
            moved = np.where(side == LEFT, missing_weight, 0)
            left += moved
            right -= moved

        # A node of one entry has no cut, and whatever is read for it is not used.
        return _SortedSplits(
            constraints=self._constraints,
            rows=self._rows,
            columns=block.columns,
            drop=best,
            thresholds=scored.thresholds,
            cuts=Cuts(side, left, right),
            row_below=self._node_rows.rows.take(block.order.take(cut)),
            row_above=self._node_rows.rows.take(block.order.take(cut + 1, mode="clip")),
        )

    def every_threshold(self, column: SortedColumns) -> ThresholdScores:
        """All allowed cuts of one column, where the batch is one node."""
        scored = self._scored_cuts(column)
        cut = np.flatnonzero(is_allowed(scored.drop))
        bin_below = cut
        if column.rank is not None:  # equal values share a bin
            bin_ends = np.flatnonzero(column.rank[0, 1:] != column.rank[0, :-1])
            bin_below = bin_ends.searchsorted(cut)
        return ThresholdScores(bin_below, scored.drop.take(cut), scored.missing_side(cut[None])[0])

    def _scored_cuts(self, block: SortedColumns) -> _ScoredCuts:
        starts = self._node_rows.starts
        drop, sides = self._drops(block)
        thresholds: Array | int = 0
        if self._constraints.algorithm.charges_thresholds:
            thresholds = np.add.reduceat(is_allowed(drop), starts, axis=1)

        missing = np.zeros((len(block.columns), len(starts)), np.intp)
        missing_left = None
        if block.has_missing and self._constraints.places_missing:
            missing = np.add.reduceat(block.rank == MISSING_RANK, starts, axis=1, dtype=np.intp)
            drop_if_left = self._drops_with_missing_left(block, missing)
            missing_left = drop_if_left > drop + self._weights.per_entry(self._tolerance)
            np.maximum(drop, drop_if_left, out=drop)
        return _ScoredCuts(
            drop=drop,
            sides=sides,
            thresholds=thresholds,
            missing=missing,
            missing_left=missing_left,
        )

    def _drops(self, block: SortedColumns) -> tuple[Array, _Sides]:
        """Every cut's drop, or BARRED, and its sides, with the entries in the block's order."""
        is_known = None  # None means that every entry is scored
        if block.has_missing and self._constraints.shares_out_missing:
            is_known = np.asarray(block.rank != MISSING_RANK)
        sides = self._scan.sides(block.order, is_known)
        drop = self._scan.drops(block.order, is_known, sides)

        drop[:, self._ends] = BARRED
        if block.rank is not None:
            separates_nothing = block.rank[:, 1:] == block.rank[:, :-1]
            if is_known is not None:
                separates_nothing |= ~is_known[:, 1:]
            _bar(drop[:, :-1], separates_nothing)
        if self._constraints.limits_cuts:
            _bar(drop, ~self._allowed(block, is_known, sides))
        return drop, sides

    def _allowed(self, block: SortedColumns, is_known: Array | None, sides: _Sides) -> Array:
        """Which cuts the constraints allow, with their shares turned back into rows and weight."""
        weights = self._weights
        rows_at_node = weights.stats[:, ROWS]

        def lesser_side(sides: _Sides, whole: Array) -> Array:
            lesser: Array = np.minimum(sides.left, sides.right)
            lesser *= weights.per_entry(whole)
            return lesser

        def neighbours() -> tuple[Array, Array]:
            """The values just below and just above each cut."""
            columns, entries = block.order.shape
            values = np.full((columns, entries + 1), np.nan)
            for place, column in enumerate(block.columns.tolist()):
                rows_in_order = self._node_rows.rows.take(block.order[place])
                values[place, :-1] = self._rows.filled_values(column, rows_in_order)
            return values[:, :-1], values[:, 1:]

        row_sides = sides
        rows = weight = lesser_side(sides, weights.node_weight)
        if weights.has_weights:
            row_sides = _Sides.of(_in_order(weights.row_share, block.order, is_known), weights)
            rows = lesser_side(row_sides, rows_at_node)
        return self._constraints.allows_cuts(
            rows=rows,
            weight=weight,
            known_rows=weights.per_entry(row_sides.total * rows_at_node),
            neighbours=neighbours,
        )

    def _drops_with_missing_left(self, block: SortedColumns, missing: Array) -> Array:
        """Every cut's drop with the missing rows on its left, by rotating them to the front."""
        assert block.rank is not None
        columns, entries = block.order.shape
        start = np.arange(columns)[:, None] * entries + self._node_rows.starts
        known = self._node_rows.sizes - missing
        # For each column and node, the places of the missing entries, and then of the known.
        starts = np.dstack((start + known, start))
        sizes = np.dstack((missing, known))
        rotation = ranges(starts.ravel(), sizes.ravel()).reshape(columns, entries)
        rotated = replace(block, order=block.order.take(rotation), rank=block.rank.take(rotation))

        rotated_drop, _ = self._drops(rotated)
        drop = np.empty((columns, entries))
        drop.ravel()[rotation] = rotated_drop
        drop[:, self._ends] = BARRED  # the cut that sets the missing alone was scored already
        return drop


def _bar(drop: Array, is_barred: Array) -> None:
    """Bar the marked cuts by adding BARRED to their drops.

    Assigning through so irregular a mask would make a table with many ties a fifth slower to grow.
    """
    drop += is_barred.view(np.int8) * int(BARRED)


def _in_order(per_entry: Array, order: Array, is_known: Array | None) -> Array:
    """`per_entry` arranged in each column's order, with 0 for entries that are not scored."""
    figures: Array = per_entry.take(order)
    if is_known is not None:
        figures *= is_known
    return figures


@dataclass(eq=False, kw_only=True)
class _SortedSplits(ColumnSplits):
    """The best cuts of a block, each with the two rows between whose values it lies."""

    constraints: Constraints
    rows: Rows
    columns: Array
    drop: Array
    thresholds: Array | int
    cuts: Cuts
    row_below: Array
    row_above: Array

    def split_info(self) -> Array:
        return self.cuts.split_info

    def splits(self, column: Array, node: Array) -> Splits:
        place = column, node
        table_column = self.columns[column]
        below = self.rows.filled_cells(table_column, self.row_below[place])
        above = self.rows.filled_cells(table_column, self.row_above[place])
        threshold = thresholds_between(self.constraints, table_column, below, above)
        cuts = Cuts(self.cuts.missing_side[place], self.cuts.left[place], self.cuts.right[place])
        return two_way_splits(self.constraints, table_column, cuts, threshold)


# The drop in impurity at every cut, by criterion


def _scan_for(criterion: Criterion, weights: RowWeights) -> "_Scan":
    if isinstance(criterion, Variance) or (isinstance(criterion, Gini) and weights.classes == 2):
        return _MomentScan(weights)
    if isinstance(criterion, Gini):
        return _GiniScan(weights)
    if isinstance(criterion, Entropy):
        return _EntropyScan(weights)
    return _FormulaScan(weights, criterion)


class _Scan(ABC):
    """Works out the drops for one batch. What all columns share is made once, at the start.

    If all entries weigh the same and all are scored, the weight on each side of a cut does not
    depend on the order. All columns then share the `uniform_sides`, and whatever follows from them.
    """

    def __init__(self, weights: RowWeights) -> None:
        self.weights = weights
        self.starts = weights.node_rows.starts
        self.uniform_sides = None
        if weights.is_uniform:
            self.uniform_sides = _Sides.of(weights.weight[None], weights)

    def sides(self, order: Array, is_known: Array | None) -> _Sides:
        if self.uniform_sides and is_known is None:
            return self.uniform_sides
        return _Sides.of(_in_order(self.weights.weight, order, is_known), self.weights)

    @abstractmethod
    def drops(self, order: Array, is_known: Array | None, sides: _Sides) -> Array:
        """The drop at every cut, in the units of `ColumnSplits.drop`.

        The figure at a node's last entry means nothing, since no cut follows that entry.
        """


class _MomentScan(_Scan):
    """Variance, and the gini of two classes, which is a variance too.

    The drop is S² · W / (left · right). W is the weight that is scored, and left and right are its
    two parts. S is the left side's *moment*, Σ weight · (y − mean of the scored rows), which is one
    running sum.
    """

    def __init__(self, weights: RowWeights) -> None:
        super().__init__(weights)
        self.moment = weights.moment
        if self.uniform_sides:
            self.uniform_factor = self._factor(self.uniform_sides)

    def drops(self, order: Array, is_known: Array | None, sides: _Sides) -> Array:
        moment = _in_order(self.moment, order, is_known)
        if is_known is None:  # each node's moments sum to 0, so the sum restarts by itself
            drop: Array = np.cumsum(moment, axis=1, out=moment).astype(float)
        else:  # the known rows have a mean of their own
            left_moment, known_moment = running_sums(moment, self.starts)
            known_mean = ratio(known_moment, sides.total)
            drop = left_moment - sides.left * self.weights.per_entry(known_mean)
            drop *= sides.right > 0
        drop *= drop
        drop *= self.uniform_factor if sides is self.uniform_sides else self._factor(sides)
        return drop

    def _factor(self, sides: _Sides) -> Array:
        """W / (left · right), scaled to take S² out of fixed point."""
        product: Array = sides.left * sides.right
        product += 1e-200  # avoids dividing by 0 at an empty side, where S is 0 too
        return np.divide(self.weights.per_entry(sides.total / ONE**2), product, out=product)


class _RunningTerm(NamedTuple):
    """A term of the drop that is `factor` × a running sum of `changes` in fixed point."""

    changes: Array
    """What each entry adds as it moves to the left, with the entries in order of class."""
    restart: Array | int
    """What is added to the sum as each node begins."""
    factor: Array | float


class _ClassScan(_Scan):
    """Gini or entropy, at a cost that does not grow with the number of classes.

    Both need Σ f(class weight) on each side of a cut, where f(w) is w² or w·log₂ w. Moving one
    entry across the cut changes only its own class's term. So a column's entries are sorted stably
    by class, which puts the entries of one class at one node in a *class run*. A running sum of
    weight within each class run gives the change that each entry makes. The changes are put back in
    the column's order, where their running sum gives Σ f at every cut.
    """

    def __init__(self, weights: RowWeights) -> None:
        super().__init__(weights)
        self.labels = weights.y.astype(smallest_type(weights.classes))
        # The class runs lie in the same places whatever the column.
        by_class = np.argsort(self.labels, kind="stable")
        node = weights.node_rows.node.take(by_class)
        self.run_starts = run_starts(node * weights.classes + weights.y.take(by_class))
        self.run_sizes = np.diff(self.run_starts, append=len(node))
        self.run_node = node[self.run_starts]
        if self.uniform_sides:
            weight = weights.weight.take(by_class)
            self.uniform_terms = self._terms_for(weight[None], self.uniform_sides)

    def drops(self, order: Array, is_known: Array | None, sides: _Sides) -> Array:
        by_class = np.argsort(self.labels.take(order), axis=1, kind="stable")
        by_class[1:] += np.arange(1, len(order))[:, None] * order.shape[1]  # as flat positions
        if sides is self.uniform_sides:
            drop, terms = self.uniform_terms
        else:
            drop, terms = self._terms_for(sides.weight.take(by_class), sides)
        for term in terms:
            changes = np.empty(order.shape, np.int64)
            changes.ravel()[by_class] = term.changes
            changes[:, self.starts] += term.restart
            total = np.cumsum(changes, axis=1, out=changes) * term.factor
            total += drop  # `drop += total` would overwrite the shared `uniform_terms`
            drop = total
        return drop

    def _terms_for(self, weight: Array, sides: _Sides) -> tuple[Array, list[_RunningTerm]]:
        """The `terms`, from the entries' weights in order of class."""
        left, whole = running_sums(weight, self.run_starts)
        right = np.repeat(whole, self.run_sizes, axis=1)
        right -= left
        return self.terms(left * (1 / ONE), right * (1 / ONE), whole / ONE, sides)

    @abstractmethod
    def terms(
        self, left: Array, right: Array, whole: Array, sides: _Sides
    ) -> tuple[Array, list[_RunningTerm]]:
        """The part of the drop that needs no running sum, and the terms to add to it.

        `left` and `right` are the weight of each entry's own class on each side, once the entry
        has moved left. `whole` is the weight of each class run.
        """

    def changes(self, after: Array, before_run: Array) -> Array:
        """How much each entry changes its class's term, in fixed point.

        `after` is the term once each entry has moved left, and `before_run` is its value at the
        start of each class run.
        """
        after = to_fixed_point(after)
        change = np.diff(after, prepend=0)
        change[:, self.run_starts] = after[:, self.run_starts] - to_fixed_point(before_run)
        return change


class _EntropyScan(_ClassScan):
    """With f(w) = w·log₂ w, weight × entropy is f(weight) − Σ f(class weight)."""

    def terms(
        self, left: Array, right: Array, whole: Array, sides: _Sides
    ) -> tuple[Array, list[_RunningTerm]]:
        # A class that is all on one side has the same term on either, so each node sums to 0.
        changes = self.changes(plogp(left) + plogp(right), before_run=plogp(whole))
        weight_terms = self.weights.per_entry(plogp(sides.total))
        weight_terms -= plogp(sides.left)
        weight_terms -= plogp(sides.right)
        return weight_terms, [_RunningTerm(changes, restart=0, factor=1 / ONE)]


class _GiniScan(_ClassScan):
    """With Q = Σ (class weight)², the drop is Q/weight of the left + of the right − of the node."""

    def terms(
        self, left: Array, right: Array, whole: Array, sides: _Sides
    ) -> tuple[Array, list[_RunningTerm]]:
        node_squares = np.zeros(sides.total.shape, np.int64)
        np.add.at(node_squares.T, self.run_node, to_fixed_point(whole**2).T)
        node_term = self.weights.per_entry(-ratio(node_squares / ONE, sides.total))
        # On the left, Q rises from 0 to the node's Q, which is taken off as the next node begins.
        previous_squares = np.pad(node_squares[:, :-1], ((0, 0), (1, 0)))
        on_left = _RunningTerm(
            self.changes(left**2, before_run=np.zeros_like(whole)),
            restart=-previous_squares,
            factor=ratio(1 / ONE, sides.left),
        )
        # On the right, Q falls from the node's Q to 0.
        on_right = _RunningTerm(
            self.changes(right**2, before_run=whole**2),
            restart=node_squares,
            factor=ratio(1 / ONE, sides.right),
        )
        return node_term, [on_left, on_right]


class _FormulaScan(_Scan):
    """Any criterion of classes, from every class's running weight, one column at a time."""

    def __init__(self, weights: RowWeights, criterion: Criterion) -> None:
        super().__init__(weights)
        self.criterion = criterion

    def drops(self, order: Array, is_known: Array | None, sides: _Sides) -> Array:
        weight = np.broadcast_to(sides.weight, order.shape)
        drop = np.empty(order.shape)
        for column, entries in enumerate(order):
            drop[column] = self._column_drops(self.weights.y.take(entries), weight[column]) / ONE
        return drop

    def _column_drops(self, label: Array, weight: Array) -> Array:
        classes, node = self.weights.classes, self.weights.node_rows.node
        nodes = len(self.starts)
        node_totals = np.zeros((classes, nodes), np.int64)
        np.add.at(node_totals.ravel(), label * np.intp(nodes) + node, weight)
        drop = self.weights.per_entry(self._impurity(node_totals))

        # Each class's weight is summed from the start of the order, through all nodes.
        sum_to_node_end = node_totals.cumsum(axis=1)
        sum_before_stretch = np.zeros((classes, 1), np.int64)
        for stretch in slices(len(node), SUMS_AT_ONCE // classes):
            is_of_class = label[stretch] == np.arange(classes)[:, None]
            sum_to_cut = sum_before_stretch + (is_of_class * weight[stretch]).cumsum(axis=1)
            right = sum_to_node_end.take(node[stretch], axis=1) - sum_to_cut
            left = node_totals.take(node[stretch], axis=1) - right
            drop[stretch] -= self._impurity(left) + self._impurity(right)
            sum_before_stretch = sum_to_cut[:, -1:]
        return drop

    def _impurity(self, sums: Array) -> Array:
        return self.criterion.weighted_impurity(sums.astype(float))
