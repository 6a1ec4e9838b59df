"""The growing loop: every node of a level is searched, and divided, at once."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, where
from dtcore.fit.choosing import BestSplits
from dtcore.fit.dataset import NodeBatch, depth_first
from dtcore.tree.schema import Schema
from dtcore.tree.split import NONE, Splits
from dtcore.tree.target import ROWS, Target
from dtcore.tree.tree import CODE, Stop, Tree, TreeBuilder

# Growing under a limit on leaves, where the splits that remove most impurity are made first.
#
# Splitting one node at a time would be slow. So the tree is grown a level at a time as usual, but
# only as far as best-first growth could reach, and its order is then played through on the result.


def worth(target: Target, best: BestSplits, whole: Array) -> Array:
    """How much of the whole tree's impurity each node's best split removes."""
    weight = target.weight(best.stats) / target.weight(whole)
    drop = best.winning_drop * (best.winning_drop > best.tolerance)
    removed = weight * drop * (target.unit(best.stats) / target.unit(whole)) ** 2
    mantissa, exponent = np.frexp(removed)  # rounded, so that those that differ by noise tie
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**33), exponent - 33))


class Budget:
    """Keeps growth to the splits that may be among the first `allowance` to be made.

    A split's *bottleneck* is the least worth on the way to it, its own included. Best-first growth
    makes splits in the order of their bottlenecks, so only the largest of those can be reached.
    """

    def __init__(self, allowance: int, whole: Array) -> None:
        self.allowance, self.whole = allowance, whole
        self._largest = np.zeros(0)
        self._found: list[tuple[Array, Array, Array]] = []

    def afford(
        self, numbers: Array, batch: NodeBatch, best: BestSplits, splits: Splits, above: Array
    ) -> tuple[Splits, Array]:
        """The splits that are within reach, and each node's bottleneck."""
        own = worth(batch.dataset.target, best, self.whole)
        self._found.append((numbers, own, splits.branches))
        bottleneck = np.minimum(own, above)
        self._largest = np.concatenate((self._largest, bottleneck[splits.branches > 0]))
        if len(self._largest) > self.allowance:
            self._largest = np.partition(self._largest, -self.allowance)[-self.allowance :]
            within = bottleneck >= self._largest[0]
            splits = splits.take(np.where(within, np.arange(len(splits)), NONE))
        return splits, bottleneck

    def spend(self, tree: Tree, place: Array, spare: int) -> Tree | None:
        """The tree that best-first growth makes with so many more leaves.

        There is none if that needs a split that seemed out of reach. It can, where a split with
        many branches does not fit, and leaves room for others.
        """
        worths, branches = np.zeros(len(tree)), np.zeros(len(tree), np.intp)
        for numbers, own, counts in self._found:
            worths[place[numbers]], branches[place[numbers]] = own, counts
        unmade = branches > 0
        queue = [(-worths.item(root), root) for root in tree.roots.tolist() if unmade[root]]
        heapq.heapify(queue)
        while queue and spare > 0:
            node = heapq.heappop(queue)[1]  # of equals, the first in reading order
            if (added := branches.item(node) - 1) <= spare:
                if not (children := tree.children(node)):
                    return None
                spare, unmade[node] = spare - added, False
                for child in children:
                    if branches.item(child):
                        heapq.heappush(queue, (-worths.item(child), child))
        tree.stop[where(unmade)] = CODE[Stop.LEAVES]
        return tree.cut(unmade, Stop.LEAVES)


def settled(batch: NodeBatch, splits: Splits) -> Splits:
    """The splits, with their way for missing rows worked out from these rows."""
    weights = batch.dataset.target.own_weight(batch.branch_stats(splits)[0])
    return batch.dataset.constraints.settled(splits, weights)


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
        winner = best.winner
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
