"""The best thresholds of columns that are kept in order. It gives what the plain splitter would."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.selection import BARRED, allowed
from dtcore.memory.orders import Orders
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
    charged,
    first_best_cuts,
    thresholds_between,
    two_way_splits,
)
from dtcore.training.constraints import Constraints
from dtcore.tree.splits import Splits
from dtcore.util.arrays import Array, ranges, where


class _Best(NamedTuple):
    """One cut for each column and node."""

    drop: Array
    position: Array
    left: Array
    right: Array


class Kernel:
    """Scores the cuts of one batch's orders, and bars those that the algorithm does not allow."""

    def __init__(
        self, constraints: Constraints, rows: Rows, scanner: Scanner, tolerance: Array
    ) -> None:
        self.constraints, self.rows, self.scanner = constraints, rows, scanner
        self.tolerance, self.entries = tolerance, scanner.terms.entries

    def best_splits(self, block: Orders) -> ColumnSplits:
        constraints, tolerance, starts = self.constraints, self.tolerance, self.scanner.starts
        drop, sides = self._score(block)
        best = self._best(drop, sides)
        side = np.full(best.drop.shape, UNPLACED, np.int8)
        if (missing := self._missing_to_place(block)) is not None:
            other = self._best(*self._score_missing_first(block, missing))
            other = other._replace(position=np.maximum(other.position - missing, starts))
            ahead = other.drop - best.drop
            lower = (ahead >= -tolerance) & (other.position < best.position)
            if not constraints.algorithm.criterion.strictly_concave:
                lower &= best.drop > tolerance
            better = (missing > 0) & ((ahead > tolerance) | lower)
            best = _Best(*(np.where(better, *pair) for pair in zip(other, best, strict=True)))
            side = np.where(better, LEFT, np.where(missing > 0, RIGHT, UNPLACED))
        found = _OrderedSplits(self, block, best, side)
        if (rule := constraints.algorithm.thresholds).is_strict:
            thresholds = np.add.reduceat(allowed(drop), starts, axis=1)
            found.charge = charge = rule.charge(
                constraints, thresholds, self.scanner.terms.node_weight
            )
            found.drop = charged(best.drop, charge, tolerance)
        return found

    def every_threshold(self, block: Orders) -> ThresholdScores:
        """Of one column at one node."""
        drop = self._score(block)[0][0]
        side = np.full(len(drop), UNPLACED, np.int8)
        missing = self._missing_to_place(block)
        if missing is not None and missing.any():
            other = np.roll(self._score_missing_first(block, missing)[0][0], -missing.item())
            better = other > drop + self.tolerance
            drop, side = np.where(better, other, drop), np.where(better, LEFT, RIGHT)
        below = position = where(allowed(drop))
        if block.rank is not None:
            below = where(block.rank[0, 1:] != block.rank[0, :-1]).searchsorted(position)
        return ThresholdScores(below, drop[position], side[position])

    def _score(self, block: Orders) -> tuple[Array, Sides]:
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
        if constraints.limits_branches or rule.is_strict:
            (rows, known_rows), weight = scanner.rows(block.order, known, sides), np.zeros(1)
            if constraints.algorithm.limits.min_weight_fraction:
                weight = np.minimum(sides.left, sides.right) * scanner.each(
                    scanner.terms.node_weight
                )
            bar(drop, ~constraints.large_enough(rows, weight))
            if rule.is_strict:
                bar(drop, rows < scanner.each(rule.fewest_rows(constraints, known_rows)))
                for row, column in enumerate(block.columns.tolist()):
                    x = self.rows.searched(column, self.entries.rows.take(block.order[row]))
                    bar(drop[row, :-1], rule.too_close(x[:-1], x[1:]))
        return drop, sides

    def _best(self, drop: Array, sides: Sides) -> _Best:
        columns, size = drop.shape
        best = np.maximum.reduceat(drop, self.scanner.starts, axis=1)
        sizes, tolerance = (np.tile(own, columns) for own in (self.scanner.sizes, self.tolerance))
        flat = first_best_cuts(self.constraints, drop.ravel(), sizes, best.ravel(), tolerance)
        flat = flat.reshape(columns, -1)
        position = flat - np.arange(columns)[:, None] * size
        index = flat if len(sides.left) > 1 else position
        return _Best(best, position, sides.left.take(index), sides.right.take(index))

    def _missing_to_place(self, block: Orders) -> Array | None:
        """Under `learn`, the number of missing entries for each column and node."""
        learns = self.constraints.algorithm.missing is Missing.LEARN
        if block.rank is None or not (block.has_missing and learns):
            return None
        missing = block.rank == MISSING_RANK
        return np.add.reduceat(missing, self.scanner.starts, axis=1, dtype=np.intp)

    def _score_missing_first(self, block: Orders, missing: Array) -> tuple[Array, Sides]:
        """An order has the missing on the right of every cut. Rotated, it has them on the left."""
        assert block.rank is not None
        columns, size = block.order.shape
        start = np.arange(columns)[:, None] * size + self.scanner.starts
        known = self.scanner.sizes - missing
        starts, sizes = np.dstack((start + known, start)), np.dstack((missing, known))
        rotation = ranges(starts.ravel(), sizes.ravel()).reshape(columns, size)
        order, rank = block.order.take(rotation), block.rank.take(rotation)
        drop, sides = self._score(replace(block, order=order, rank=rank))
        # The missing alone were scored in the sorted order already.
        drop.reshape(-1)[(start + missing - 1)[missing > 0]] = BARRED
        return drop, sides


class _OrderedSplits(ColumnSplits):
    """The kernel's best threshold for each column of a block, at each node."""

    def __init__(self, kernel: Kernel, block: Orders, best: _Best, side: Array) -> None:
        self.constraints, self.rows = kernel.constraints, kernel.rows
        self.columns, self.drop = block.columns, best.drop
        self.cuts = Cuts(side, best.left, best.right)
        # The rows on either side of each cut. A node of one entry has no cut, and reads its own.
        position = best.position + np.arange(len(side))[:, None] * block.order.shape[1]
        neighbours = block.order.take((position, position + 1), mode="clip")
        self.neighbours = kernel.entries.rows.take(neighbours)

    def split_info(self) -> Array:
        return self.cuts.split_info

    def splits(self, column: Array, node: Array) -> Splits:
        cuts = Cuts(*(own[column, node] for own in self.cuts))
        rows, column = self.neighbours[:, column, node], self.columns.take(column)
        below, above = self.rows.searched_at(np.tile(column, 2), rows.ravel()).reshape(2, -1)
        threshold = thresholds_between(self.constraints, column, below, above)
        return two_way_splits(self.constraints, column, cuts, threshold)
