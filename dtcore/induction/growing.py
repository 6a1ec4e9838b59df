"""The growing loop: every node of a level is searched, and divided, at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.induction.best_first import Budget
from dtcore.induction.refit import settled
from dtcore.training.best_splits import BestSplits
from dtcore.training.dataset import NodeBatch
from dtcore.training.schema import Schema
from dtcore.tree.builder import TreeBuilder
from dtcore.tree.splits import NONE
from dtcore.tree.stop import CODE, Stop
from dtcore.tree.target import ROWS
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, where
from dtcore.util.walk import depth_first


def early_stops(schema: Schema, stats: Array, depth: Array | int) -> Array:
    """The codes of the reasons to stop that need no search. A later one overrules an earlier."""
    limits, rows, stop = schema.algorithm.limits, stats[:, ROWS], np.zeros(len(stats), np.int8)
    stop[rows < limits.fewest_to_split] = CODE[Stop.SMALL]
    if limits.max_depth is not None:
        stop[depth >= limits.max_depth] = CODE[Stop.DEPTH]
    stop[schema.target.is_pure(stats)] = CODE[Stop.PURE]
    stop[rows == 0] = CODE[Stop.EMPTY]
    return stop


def grow(
    roots: Callable[[], NodeBatch],
    depth: Array,
    spare_leaves: int | None = None,
    whole: Array | None = None,
) -> Tree:
    """A tree below each node of the batch that `roots` gives. They start at these depths.

    With `spare_leaves`, they add no more leaves than that between them, best split first. `whole`
    is then the statistics of the root of the tree that they are to become part of.
    """
    if spare_leaves is None or whole is None:
        return _Grower().grow(roots, depth)[0]
    allowance = max(spare_leaves, 1)
    while True:
        budget = Budget(allowance, whole)
        if tree := budget.spend(*_Grower(budget).grow(roots, depth), spare_leaves):
            return tree
        allowance *= 4


class _Level(NamedTuple):
    """Nodes that are to be searched."""

    numbers: Array
    batch: NodeBatch
    depth: Array
    bottleneck: Array
    """The least that any split on the way to each is worth, under a budget."""


class _Grower:
    """One run of the growing loop."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget = budget
        self.searched, self.expected = 0.0, 1.0

    def grow(self, roots: Callable[[], NodeBatch], depth: Array) -> tuple[Tree, Array]:
        self.builder = TreeBuilder(len(depth))
        with progress.step("Growing", overall=lambda _: self._share_done()):
            for _ in depth_first(self._plant(roots, depth), self._expand):
                progress.report("Growing", self._share_done())
        return self.builder.build()

    def _plant(self, roots: Callable[[], NodeBatch], depth: Array) -> Iterator[_Level]:
        batch = roots()
        rows, limit = batch.stats[:, ROWS], batch.dataset.algorithm.limits.max_depth
        levels = np.minimum(1.5 * np.log2(rows + 1), np.inf if limit is None else limit - depth)
        self.expected = max(float(rows @ levels), 1)
        return self._open(_Level(np.arange(len(depth)), batch, depth, np.full(len(depth), np.inf)))

    def _open(self, level: _Level) -> Iterator[_Level]:
        """Record some new nodes, and give those that may be split."""
        numbers, batch, depth, bottleneck = level
        stop = early_stops(batch.dataset.schema, batch.stats, depth)
        self.builder.describe(numbers, batch.stats)
        self.builder.stop(numbers, stop)
        if not len(live := where(stop == 0)):
            return iter(())
        batch = batch.only(live)
        return iter([_Level(numbers[live], batch, depth[live], bottleneck[live])])

    def _expand(self, level: _Level) -> Iterator[_Level]:
        """Split each node in the best way, and give the children that may grow on."""
        numbers, batch, depth, bottleneck = level
        best = BestSplits(batch)
        self.searched += float(batch.stats[:, ROWS].sum())
        winner = best.selection.winner
        if len(stopped := where(winner == NONE)):
            self.builder.stop(numbers[stopped], best.stops(stopped))
        splits = best.splits(winner)
        if self.budget:
            splits, bottleneck = self.budget.afford(numbers, batch, best, splits, bottleneck)
        del best
        if batch.dataset.schema.weighs_classes:  # the search knows only weights that include them
            splits = settled(batch, splits)
        first = self.builder.split(numbers, splits)
        for parent, branch, children in batch.divide(splits):
            own = first[parent] + branch, children, depth[parent] + 1, bottleneck[parent]
            yield from self._open(_Level(*own))

    def _share_done(self) -> float:
        return min(self.searched / self.expected, 0.99)
