"""The drop in impurity at every cut of an order, for all of a batch's nodes in one pass.

Arrays are (columns, entries). Position i stands for the cut just after entry i of the order.

Each node's weights are scaled to sum to 1 and held as fixed-point integers. Running sums of them
are then exact: they do not depend on the order of equal values, and a large node leaves no
rounding error in the small one beside it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.criteria import TOLERANCE, plogp, ratio
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.route import Entries
from dtcore.tree.target import DEVIATION, MEAN, ROWS
from dtcore.util.arrays import Array, run_starts, running, smallest_type

ONE = 2.0**60
# Drops lie between 0 and 1, so subtracting this marks a cut that is not allowed.
BARRED = 4
WEKA_TOLERANCE = 1e-6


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
    """Everything about a batch's target that its columns have in common."""

    def __init__(self, dataset: MemoryDataset, entries: Entries, stats: Array) -> None:
        self.dataset, self.entries, self.stats = dataset, entries, stats
        self.starts, self.sizes = entries.starts, entries.sizes
        self.ends = self.starts + self.sizes - 1
        self.y = dataset.y.take(entries.rows)
        self.node_weight = dataset.target.weight(stats)
        weight = dataset.weights(entries.rows, entries.share)
        self.uniform = weight is None
        if weight is None:
            self.weight = self.each(_fixed(1 / self.node_weight))
        else:
            self.weight = np.maximum(_fixed(weight / self.each(self.node_weight)), 1)

        self.classes = 0 if dataset.regression else stats.shape[1] - 1
        self.kind = dataset.algorithm.impurity
        self.tolerance = np.full(
            len(self.sizes), WEKA_TOLERANCE if dataset.algorithm.j48 else TOLERANCE
        )
        if dataset.regression:
            # A target far from 0 was itself rounded when it was stored.
            stored = np.spacing(np.abs(stats[:, MEAN])) / dataset.target.unit(stats)
            self.tolerance += np.minimum(2 * stored / np.sqrt(self.sizes), 1e-5)

    def each(self, per_node: Array) -> Array:
        """A node's figure beside each of its entries."""
        return np.repeat(per_node, self.sizes, axis=-1)

    @property
    def by_moments(self) -> bool:
        """Whether the impurity is a variance. Two classes' gini is: twice that of 0s and 1s."""
        return self.kind == "variance" or (self.kind == "gini" and self.classes == 2)

    @cached_property
    def moment(self) -> Array:
        """Weight × the target's distance from the node's mean. Each node's sum is exactly 0."""
        if self.classes:
            z = self.y - self.each(ratio(self.stats[:, -1], self.node_weight))
            z *= np.sqrt(2)
        else:
            z = self.y / 2 - self.each(self.stats[:, MEAN] / 2)
            z /= self.each(np.where(self.stats[:, DEVIATION] > 0, self.stats[:, DEVIATION], 1))
            z *= 2
            z -= self.each(np.add.reduceat(z * self.weight, self.starts) / ONE)
        z *= self.weight
        moment: Array = np.rint(z, out=z).astype(np.int64)
        moment[self.starts] -= np.add.reduceat(moment, self.starts)
        return moment

    def warm_up(self) -> None:
        """Work out what the columns share before threads ask for it together."""
        if self.by_moments:
            _ = self.moment, self.uniform and self._plain_factor
        else:
            _ = self._class_runs, self.uniform and self._plain_class_terms

    def scan(self, order: Array, known: Array | None = None) -> tuple[Array, Sides]:
        """The drops, in units of `Target.unit`², and the sides. Only `known` entries count."""
        if self.uniform and known is None:
            sides = self._plain_sides
        else:
            weight = self.weight.take(order)
            sides = self._sides(weight if known is None else weight * known)
        drop = (self._variance_drop if self.by_moments else self._class_drop)(order, known, sides)
        drop[:, self.ends] = -BARRED
        return drop, sides

    def fewer_rows(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """The number of rows on the smaller side of every cut."""
        rows = self.each(self.stats[:, ROWS])
        if self.dataset.weight is not None:
            share = 1.0 if self.entries.share is None else self.entries.share
            scaled = _fixed(share / rows).take(order)
            sides = self._sides(scaled if known is None else scaled * known)
        fewer: Array = np.minimum(sides.left, sides.right)
        fewer *= rows
        return fewer

    def _sides(self, weight: Array) -> Sides:
        left, total = running(weight, self.starts)
        right = self.each(total)
        right -= left
        return Sides(left * (1 / ONE), right * (1 / ONE), total / ONE, weight)

    @cached_property
    def _plain_sides(self) -> Sides:
        return self._sides(self.weight[None])

    def _factor(self, sides: Sides) -> Array:
        factor: Array = sides.left * sides.right
        factor += 1e-200  # an empty side has no moment either, and this spares a test for 0/0
        return np.divide(self.each(sides.total / ONE**2), factor, out=factor)

    @cached_property
    def _plain_factor(self) -> Array:
        return self._factor(self._plain_sides)

    def _variance_drop(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """S²·W / (left·right), where S is the left side's moment about the mean of W."""
        moment = self.moment.take(order)
        if known is None:
            drop: Array = np.cumsum(moment, axis=1, out=moment).astype(float)
        else:
            moment *= known
            sums, totals = running(moment, self.starts)
            drop = sums - sides.left * self.each(ratio(totals, sides.total))
            drop *= sides.right > 0
        drop *= drop
        drop *= self._plain_factor if self.uniform and known is None else self._factor(sides)
        return drop

    def _class_drop(self, order: Array, known: Array | None, sides: Sides) -> Array:
        """Gini or entropy, at a cost that does not grow with the number of classes.

        Both need Σ f(class weight) on each side. Moving one entry across the cut changes only its
        own class's term. So the changes are worked out class by class, put back in the column's
        order, and summed as they come.
        """
        by_class = np.argsort(self._labels.take(order), axis=1, kind="stable")
        by_class[1:] += np.arange(1, len(order))[:, None] * order.shape[1]
        if self.uniform and known is None:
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

    @cached_property
    def _labels(self) -> Array:
        return self.y.astype(smallest_type(self.classes))

    @cached_property
    def _class_runs(self) -> tuple[Array, Array, Array]:
        """With entries in order of class and then node: each run's start, size and node."""
        by_class = np.argsort(self._labels, kind="stable")
        node = self.entries.node.take(by_class)
        starts = run_starts(node * self.classes + self.y.take(by_class))
        return starts, np.diff(starts, append=len(node)), node[starts]

    @cached_property
    def _plain_class_terms(self) -> tuple[Array, list[_Sum]]:
        _, sizes, node = self._class_runs
        weight = np.repeat(self.weight[self.starts][node], sizes)
        return self._class_terms(weight[None], self._plain_sides)

    def _class_terms(self, weight: Array, sides: Sides) -> tuple[Array, list[_Sum]]:
        """The drop as a part that needs no running sum, and the sums to add to it."""
        starts, sizes, node = self._class_runs
        moved, totals = running(weight, starts)
        stayed = np.repeat(totals, sizes, axis=1)
        stayed -= moved
        left, right, whole = moved * (1 / ONE), stayed * (1 / ONE), totals / ONE

        def changes(term: Array, at_first: Array) -> Array:
            after = _fixed(term)
            change = np.diff(after, prepend=0)
            change[:, starts] = after[:, starts] - _fixed(at_first)
            return change

        if self.kind == "entropy":
            # A class that is all on one side has the same term on either, so nodes sum to 0.
            classes = changes(plogp(left) + plogp(right), plogp(whole))
            rest = self.each(plogp(sides.total)) - plogp(sides.left) - plogp(sides.right)
            return rest, [_Sum(classes, 0, 1 / ONE)]

        # Gini's drop is Σ left²/left + Σ right²/right − Σ whole²/whole.
        squares = np.zeros(sides.total.shape, np.int64)
        np.add.at(squares.T, node, _fixed(whole**2).T)
        previous = np.pad(squares[:, :-1], ((0, 0), (1, 0)))
        return self.each(-ratio(squares / ONE, sides.total)), [
            _Sum(changes(left**2, whole * 0), -previous, ratio(1 / ONE, sides.left)),
            _Sum(changes(right**2, whole**2), squares, ratio(1 / ONE, sides.right)),
        ]


def _fixed(values: Array) -> Array:
    return (values * ONE).astype(np.int64)
