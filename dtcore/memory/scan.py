"""The drop in impurity at every cut of an order, for all of a batch's nodes in one pass.

Arrays are (columns, entries). Position i stands for the cut just after entry i of the order.
Variance, gini and entropy are rearranged here so that their cost does not grow with the number of
classes. Any other criterion is scored by its own formula.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.criteria import Criterion, Entropy, Gini, Variance
from dtcore.algorithm.selection import BARRED
from dtcore.memory.rows import RowWeights
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, run_starts, running, smallest_type
from dtcore.util.lazy import lazy
from dtcore.util.numeric import ONE, fixed, plogp, ratio

SUMS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Sides:
    """The weight on each side of every cut, as shares of the node's. One row may serve all."""

    left: Array
    right: Array
    total: Array
    """(columns, nodes): the share that is known."""
    weight: Array
    """The entries' own fixed-point weights."""


class _Sum(NamedTuple):
    """factor × a running sum of changes, to which `restart` is added as each node begins."""

    changes: Array
    restart: Array | int
    factor: Array | float


class Scanner:
    """Scans the orders of one batch. What its columns have in common is worked out once."""

    def __init__(self, criterion: Criterion, terms: RowWeights) -> None:
        self.criterion, self.terms, self.each = criterion, terms, terms.each
        self.starts, self.sizes = terms.entries.starts, terms.entries.sizes
        self.ends = self.starts + self.sizes - 1
        two_classes = isinstance(criterion, Gini) and terms.classes == 2
        self.by_moments = isinstance(criterion, Variance) or two_classes
        self.by_classes = isinstance(criterion, (Gini, Entropy)) and not two_classes
        # What the columns share is made here, before threads ask for it together.
        if self.by_moments:
            _ = terms.moment, terms.uniform and self._plain_factor
        elif self.by_classes:
            _ = self._class_runs, terms.uniform and self._plain_class_terms

    def scan(self, order: Array, known: Array | None = None) -> tuple[Array, Sides]:
        """The drops, in units of `Target.unit`², and the sides. Only `known` entries count."""
        if self.terms.uniform and known is None:
            sides = self._plain_sides
        else:
            weight = self.terms.weight.take(order)
            sides = self._sides(weight if known is None else weight * known)
        if self.by_moments:
            drop = self._variance_drop(order, known, sides)
        elif self.by_classes:
            drop = self._class_drop(order, known, sides)
        else:
            drop = self._any_drop(order, sides)
        drop[:, self.ends] = BARRED
        return drop, sides

    def rows(self, order: Array, known: Array | None, sides: Sides) -> tuple[Array, Array]:
        """The number of rows on the smaller side of every cut, and each node's known rows."""
        if self.terms.weighs_rows:
            rows = self.terms.rows.take(order)
            sides = self._sides(rows if known is None else rows * known)
        fewer: Array = np.minimum(sides.left, sides.right)
        fewer *= self.each(self.terms.stats[:, ROWS])
        return fewer, sides.total * self.terms.stats[:, ROWS]

    def _sides(self, weight: Array) -> Sides:
        left, total = running(weight, self.starts)
        right = self.each(total)
        right -= left
        return Sides(left * (1 / ONE), right * (1 / ONE), total / ONE, weight)

    @lazy
    def _plain_sides(self) -> Sides:
        return self._sides(self.terms.weight[None])

    def _factor(self, sides: Sides) -> Array:
        factor: Array = sides.left * sides.right
        factor += 1e-200  # an empty side has no moment either, and this spares a test for 0/0
        return np.divide(self.each(sides.total / ONE**2), factor, out=factor)

    @lazy
    def _plain_factor(self) -> Array:
        return self._factor(self._plain_sides)

    def _variance_drop(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """S²·W / (left·right), where S is the left side's moment about the mean of W."""
        moment = self.terms.moment.take(order)
        if known is None:
            drop: Array = np.cumsum(moment, axis=1, out=moment).astype(float)
        else:
            moment *= known
            sums, totals = running(moment, self.starts)
            drop = sums - sides.left * self.each(ratio(totals, sides.total))
            drop *= sides.right > 0
        drop *= drop
        drop *= self._plain_factor if self.terms.uniform and known is None else self._factor(sides)
        return drop

    def _any_drop(self, order: Array, sides: Sides) -> Array:
        """From each class's running weight, for a stretch of the order at a time."""
        impurity, classes = self.criterion.weighted_impurity, self.terms.classes
        drop, node, step = np.empty(order.shape), self.terms.entries.node, SUMS_AT_ONCE // classes
        weights = np.broadcast_to(sides.weight, order.shape)
        for own, label, weight in zip(drop, self.terms.y.take(order), weights, strict=True):
            totals = np.zeros((classes, len(self.sizes)), np.int64)
            np.add.at(totals.ravel(), label * np.intp(len(self.sizes)) + node, weight)
            upto, carried = totals.cumsum(axis=1), np.zeros((classes, 1), np.int64)
            own[:] = self.each(impurity(totals.astype(float)))
            for at in (slice(start, start + step) for start in range(0, len(node), step)):
                moved = ((label[at] == np.arange(classes)[:, None]) * weight[at]).cumsum(axis=1)
                right = upto.take(node[at], axis=1) - carried - moved
                left = totals.take(node[at], axis=1) - right
                own[at] -= impurity(left.astype(float)) + impurity(right.astype(float))
                carried += moved[:, -1:]
        return drop / ONE

    def _class_drop(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """Gini or entropy, at a cost that does not grow with the number of classes.

        Both need Σ f(class weight) on each side. Moving one entry across the cut changes only its
        own class's term. So the changes are worked out class by class, put back in the column's
        order, and summed as they come.
        """
        by_class = np.argsort(self._labels.take(order), axis=1, kind="stable")
        by_class[1:] += np.arange(1, len(order))[:, None] * order.shape[1]
        if self.terms.uniform and known is None:
            drop, sums = self._plain_class_terms
        else:
            drop, sums = self._class_terms(sides.weight.take(by_class), sides)
        for changes, restart, factor in sums:
            placed = np.empty(order.shape, np.int64)
            placed.reshape(-1)[by_class] = changes
            placed[:, self.starts] += restart
            term = np.cumsum(placed, axis=1, out=placed) * factor
            term += drop
            drop = term
        return drop

    @lazy
    def _labels(self) -> Array:
        return self.terms.y.astype(smallest_type(self.terms.classes))

    @lazy
    def _class_runs(self) -> tuple[Array, Array, Array]:
        """With entries in order of class and then node: each run's start, size and node."""
        by_class = np.argsort(self._labels, kind="stable")
        node = self.terms.entries.node.take(by_class)
        starts = run_starts(node * self.terms.classes + self.terms.y.take(by_class))
        return starts, np.diff(starts, append=len(node)), node[starts]

    @lazy
    def _plain_class_terms(self) -> tuple[Array, list[_Sum]]:
        _, sizes, node = self._class_runs
        weight = np.repeat(self.terms.weight[self.starts][node], sizes)
        return self._class_terms(weight[None], self._plain_sides)

    def _class_terms(self, weight: Array, sides: Sides) -> tuple[Array, list[_Sum]]:
        """The drop as a part that needs no running sum, and the sums to add to it."""
        starts, sizes, node = self._class_runs
        moved, totals = running(weight, starts)
        stayed = np.repeat(totals, sizes, axis=1)
        stayed -= moved
        left, right, whole = moved * (1 / ONE), stayed * (1 / ONE), totals / ONE

        def changes(term: Array, at_first: Array) -> Array:
            after = fixed(term)
            change = np.diff(after, prepend=0)
            change[:, starts] = after[:, starts] - fixed(at_first)
            return change

        if isinstance(self.criterion, Entropy):
            # A class that is all on one side has the same term on either, so nodes sum to 0.
            classes = changes(plogp(left) + plogp(right), plogp(whole))
            rest = self.each(plogp(sides.total)) - plogp(sides.left) - plogp(sides.right)
            return rest, [_Sum(classes, 0, 1 / ONE)]

        # Gini's drop is Σ left²/left + Σ right²/right − Σ whole²/whole.
        squares = np.zeros(sides.total.shape, np.int64)
        np.add.at(squares.T, node, fixed(whole**2).T)
        previous = np.pad(squares[:, :-1], ((0, 0), (1, 0)))
        return self.each(-ratio(squares / ONE, sides.total)), [
            _Sum(changes(left**2, whole * 0), -previous, ratio(1 / ONE, sides.left)),
            _Sum(changes(right**2, whole**2), squares, ratio(1 / ONE, sides.right)),
        ]
