"""The best thresholds of columns that are kept in order. It gives what the plain splitter would."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.selection import BARRED, allowed
from dtcore.memory.orders import SortedColumns
from dtcore.memory.rows import Rows
from dtcore.memory.scan import Scanner, Sides
from dtcore.memory.sorting import MISSING_RANK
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
from dtcore.tree.splits import Splits
from dtcore.util.arrays import Array, ranges, where


class _Scores(NamedTuple):
    """Every cut of some orders, with the missing rows on the side where they do better."""

    drop: Array
    sides: Sides
    """With the missing rows on the right."""
    missing: Array | None
    """(columns, nodes): the number of missing entries, if their side is to be chosen."""
    missing_left: Array | None
    thresholds: Array | None
    """(columns, nodes): how many cuts are allowed, if the algorithm charges for that."""

    def side(self, flat: Array, has_missing: Array | bool) -> Array:
        """Where the missing rows go at some cuts, which are counted through all columns."""
        if self.missing_left is None:
            return np.full(flat.shape, UNPLACED)
        return np.where(self.missing_left.take(flat), LEFT, np.where(has_missing, RIGHT, UNPLACED))


class Kernel:
    """Scores the cuts of one batch's orders, and bars those that the algorithm does not allow."""

    def __init__(
        self, constraints: Constraints, rows: Rows, scanner: Scanner, tolerance: Array
    ) -> None:
        self.constraints, self.rows, self.scanner = constraints, rows, scanner
        self.tolerance, self.entries = tolerance, scanner.terms.entries

    def best_splits(self, block: SortedColumns) -> ColumnSplits:
        constraints, scanner, scores = self.constraints, self.scanner, self._scores(block)
        columns, size = block.order.shape
        best = np.maximum.reduceat(scores.drop, scanner.starts, axis=1)
        sizes, tolerance = (np.tile(own, columns) for own in (scanner.sizes, self.tolerance))
        flat = first_best_cuts(constraints, scores.drop.ravel(), sizes, best.ravel(), tolerance)
        flat = flat.reshape(columns, -1)
        # One row of sides may serve all columns, and wrapping then finds the place in it.
        left, right = (
            own.take(flat, mode="wrap") for own in (scores.sides.left, scores.sides.right)
        )
        side = scores.side(flat, scores.missing is not None and scores.missing > 0)
        if scores.missing is not None:
            last_known = np.arange(columns)[:, None] * size + scanner.ends - scores.missing
            moved = scores.sides.right.take(last_known, mode="wrap") * (side == LEFT)
            left, right = left + moved, right - moved
        # A node of one entry has no cut, and whatever is read for it is not used.
        neighbours = self.entries.rows.take(block.order.take((flat, flat + 1), mode="clip"))
        found = _OrderedSplits(self, block.columns, best, Cuts(side, left, right), neighbours)
        if scores.thresholds is not None:
            found.charge_for(constraints, scores.thresholds, scanner.terms.stats, self.tolerance)
        return found

    def every_threshold(self, block: SortedColumns) -> ThresholdScores:
        """Of one column at one node."""
        scores = self._scores(block)
        below = cuts = where(allowed(scores.drop))
        if block.rank is not None:
            below = where(block.rank[0, 1:] != block.rank[0, :-1]).searchsorted(cuts)
        side = scores.side(cuts, scores.missing is not None and bool(scores.missing.any()))
        return ThresholdScores(below, scores.drop.take(cuts), side)

    def _scores(self, block: SortedColumns) -> _Scores:
        algorithm, scanner = self.constraints.algorithm, self.scanner
        (drop, sides), missing, missing_left, thresholds = self._score(block), None, None, None
        if algorithm.thresholds.charges_thresholds:
            thresholds = np.add.reduceat(allowed(drop), scanner.starts, axis=1)
        if block.has_missing and algorithm.missing is Missing.LEARN:
            is_missing = block.rank == MISSING_RANK
            missing = np.add.reduceat(is_missing, scanner.starts, axis=1, dtype=np.intp)
            other = self._score_missing_left(block, missing)
            missing_left = other > drop + scanner.each(self.tolerance)
            np.maximum(drop, other, out=drop)
        return _Scores(drop, sides, missing, missing_left, thresholds)

    def _score(self, block: SortedColumns) -> tuple[Array, Sides]:
        constraints, scanner, known = self.constraints, self.scanner, None
        if block.has_missing and block.rank is not None and constraints.fractional:
            known = block.rank != MISSING_RANK
        drop, sides = scanner.scan(block.order, known)

        def bar(drop: Array, cuts: Array) -> None:
            drop += cuts.view(np.int8) * int(BARRED)  # quicker than assigning through a mask

        if block.rank is not None:
            same = block.rank[:, 1:] == block.rank[:, :-1]
            bar(drop[:, :-1], same if known is None else same | ~known[:, 1:])
        rule = constraints.algorithm.thresholds
        if constraints.limits_branches or rule.charges_thresholds:
            (rows, known_rows), weight = scanner.rows(block.order, known, sides), np.zeros(1)
            if constraints.algorithm.limits.min_weight_fraction:
                lighter = np.minimum(sides.left, sides.right)
                weight = lighter * scanner.each(scanner.terms.node_weight)
            bar(drop, ~constraints.large_enough(rows, weight))
            if rule.charges_thresholds:
                bar(drop, rows < scanner.each(rule.fewest_rows(constraints, known_rows)))
                for row, column in enumerate(block.columns.tolist()):
                    x = self.rows.searched(column, self.entries.rows.take(block.order[row]))
                    bar(drop[row, :-1], rule.too_close(x[:-1], x[1:]))
        return drop, sides

    def _score_missing_left(self, block: SortedColumns, missing: Array) -> Array:
        """An order has the missing on the right of every cut. Rotated, it has them on the left."""
        assert block.rank is not None
        columns, size = block.order.shape
        start = np.arange(columns)[:, None] * size + self.scanner.starts
        known = self.scanner.sizes - missing
        starts, sizes = np.dstack((start + known, start)), np.dstack((missing, known))
        rotation = ranges(starts.ravel(), sizes.ravel()).reshape(columns, size)
        order, rank = block.order.take(rotation), block.rank.take(rotation)
        drop = np.empty(order.shape)
        drop.ravel()[rotation] = self._score(replace(block, order=order, rank=rank))[0]
        drop[:, self.scanner.ends] = BARRED  # the missing alone were scored already
        return drop


class _OrderedSplits(ColumnSplits):
    """The kernel's best threshold for each column of a block, at each node."""

    def __init__(
        self, kernel: Kernel, columns: Array, drop: Array, cuts: Cuts, neighbours: Array
    ) -> None:
        """`neighbours` has the rows just below the cuts, and then those just above."""
        self.constraints, self.rows = kernel.constraints, kernel.rows
        self.columns, self.drop, self.cuts, self.neighbours = columns, drop, cuts, neighbours

    def split_info(self) -> Array:
        return self.cuts.split_info

    def splits(self, column: Array, node: Array) -> Splits:
        cuts = Cuts(*(own[column, node] for own in self.cuts))
        rows, column = self.neighbours[:, column, node], self.columns.take(column)
        below, above = self.rows.searched_at(np.tile(column, 2), rows.ravel()).reshape(2, -1)
        threshold = thresholds_between(self.constraints, column, below, above)
        return two_way_splits(self.constraints, column, cuts, threshold)
