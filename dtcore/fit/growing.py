"""The growing loop: every node of a level is searched, and divided, at once.

Under a limit on leaves, the splits that remove most impurity are to be made first. Splitting one
node at a time would be slow. So the tree is grown by levels as usual, but only as far as best-first
growth could reach, and the best-first order is then played through on the result.
"""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array
from dtcore.fit.choosing import BestSplits, early_stops
from dtcore.fit.dataset import NodeBatch, depth_first
from dtcore.tree import NONE, ROWS, STOP_CODES, Splits, Stop, Target, Tree, TreeBuilder

Roots = Callable[[], NodeBatch]
"""Makes the batch to grow from. No caller then holds it, so it is freed after the first level."""


def grow(roots: Roots, depth: Array) -> Tree:
    """A tree below each node of a batch. `depth` has each one's depth in the whole tree."""
    tree, _ = _Grower(len(depth)).grow(roots, depth)
    return tree


def grow_best_first(roots: Roots, depth: Array, spare_leaves: int, whole: Array) -> Tree:
    """The same, but the trees add at most so many leaves between them, by the best splits first.

    `whole` is the statistics of the root of the tree that they are to become part of.
    """
    allowance = max(spare_leaves, 1)
    while True:
        budget = _Budget(allowance, whole)
        grown, place = _Grower(len(depth), budget).grow(roots, depth)
        tree = budget.spend(grown, place, spare_leaves)
        if tree is not None:
            return tree
        allowance *= 4


def routed_for_missing(batch: NodeBatch, splits: Splits) -> Splits:
    """The splits, with their way for missing rows worked out from the batch's known rows."""
    known_stats, _ = batch.branch_stats(splits)
    weights = batch.dataset.target.weight_in_data(known_stats)
    return batch.dataset.constraints.with_missing_routed(splits, weights)


class _OpenNodes(NamedTuple):
    """Some nodes of the growing tree that have no split yet."""

    numbers: Array
    """Their numbers in the `TreeBuilder`."""
    batch: NodeBatch
    depth: Array
    bottleneck: Array
    """Under a `_Budget`, the least that any split on the way to each of them is worth."""

    def only(self, nodes: Array) -> "_OpenNodes":
        return _OpenNodes(
            numbers=self.numbers[nodes],
            batch=self.batch.only(nodes),
            depth=self.depth[nodes],
            bottleneck=self.bottleneck[nodes],
        )


class _Grower:
    """One run of the growing loop."""

    def __init__(self, roots: int, budget: "_Budget | None" = None) -> None:
        self.builder = TreeBuilder(roots)
        self.budget = budget
        # Progress is the rows that have been searched, over a guess at how many will be.
        self.rows_searched = 0.0
        self.rows_expected = 1.0

    def grow(self, roots: Roots, depth: Array) -> tuple[Tree, Array]:
        """The tree, and the place in it of each node that the builder numbered."""
        with progress.step("Growing", overall=lambda _: self._share_done()):
            for _ in depth_first(self._plant(roots(), depth), self._split):
                progress.report("Growing", self._share_done())
        return self.builder.build()

    def _plant(self, batch: NodeBatch, depth: Array) -> Iterator[_OpenNodes]:
        rows = batch.stats[:, ROWS]
        expected_levels = 1.5 * np.log2(rows + 1)
        max_depth = batch.dataset.algorithm.limits.max_depth
        if max_depth is not None:
            expected_levels = np.minimum(expected_levels, max_depth - depth)
        self.rows_expected = max(float(rows @ expected_levels), 1)
        roots = _OpenNodes(
            numbers=np.arange(len(depth)),
            batch=batch,
            depth=depth,
            bottleneck=np.full(len(depth), np.inf),
        )
        return iter(self._add(roots))

    def _add(self, nodes: _OpenNodes) -> list[_OpenNodes]:
        """Put new nodes in the tree, and give those that are to be searched, if there are any."""
        stop = early_stops(nodes.batch.dataset.schema, nodes.batch.stats, nodes.depth)
        self.builder.describe(nodes.numbers, nodes.batch.stats)
        self.builder.stop(nodes.numbers, stop)
        to_search = np.flatnonzero(stop == STOP_CODES[None])
        return [nodes.only(to_search)] if len(to_search) else []

    def _split(self, nodes: _OpenNodes) -> Iterator[_OpenNodes]:
        """Split each node in the best way, and give the children that are to be searched."""
        splits, bottleneck = self._search(nodes)
        if nodes.batch.dataset.schema.weighs_classes:
            # Missing rows go by the weights without the classes', which the search does not know.
            splits = routed_for_missing(nodes.batch, splits)
        first_child = self.builder.split(nodes.numbers, splits)
        for parent, branch, batch in nodes.batch.divide(splits):
            children = _OpenNodes(
                numbers=first_child[parent] + branch,
                batch=batch,
                depth=nodes.depth[parent] + 1,
                bottleneck=bottleneck[parent],
            )
            yield from self._add(children)

    def _search(self, nodes: _OpenNodes) -> tuple[Splits, Array]:
        """The splits to make, and the bottlenecks that the nodes' children are to have."""
        best = BestSplits(nodes.batch)
        self.rows_searched += float(nodes.batch.stats[:, ROWS].sum())
        stopped = np.flatnonzero(best.winner == NONE)
        if len(stopped):
            self.builder.stop(nodes.numbers[stopped], best.stops(stopped))
        splits = best.winning_splits()
        if self.budget is None:
            return splits, nodes.bottleneck
        return self.budget.afford(nodes, best, splits)

    def _share_done(self) -> float:
        return min(self.rows_searched / self.rows_expected, 0.99)


# Growing under a limit on leaves


def winning_worth(target: Target, best: BestSplits, whole: Array) -> Array:
    """How much of the whole tree's impurity each node's best split removes."""
    share_of_weight = target.weight(best.stats) / target.weight(whole)
    drop = best.winning_drop * (best.winning_drop > best.tolerance)
    removed = share_of_weight * drop * (target.unit(best.stats) / target.unit(whole)) ** 2
    # It is rounded to 33 bits, so that splits that differ only by noise tie.
    mantissa, exponent = np.frexp(removed)
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**33), exponent - 33))


class _Budget:
    """Keeps growth to the splits that may be among the first `allowance` to be made.

    A split's *bottleneck* is the least worth on the way to it, its own included. Best-first growth
    makes splits in the order of their bottlenecks, so only the largest of those can be reached.
    """

    def __init__(self, allowance: int, whole: Array) -> None:
        self.allowance = allowance
        self.whole = whole
        self._largest_bottlenecks = np.zeros(0)
        self._searched: list[tuple[Array, Array, Array]] = []
        """For each search: the nodes' numbers, and their best splits' worths and branches."""

    def afford(self, nodes: _OpenNodes, best: BestSplits, splits: Splits) -> tuple[Splits, Array]:
        """Those of the nodes' best splits that are within reach, and the bottlenecks of all."""
        worths = winning_worth(nodes.batch.dataset.target, best, self.whole)
        self._searched.append((nodes.numbers, worths, splits.branches))
        bottleneck = np.minimum(worths, nodes.bottleneck)
        largest = np.concatenate((self._largest_bottlenecks, bottleneck[splits.branches > 0]))
        if len(largest) > self.allowance:
            largest = np.partition(largest, -self.allowance)[-self.allowance :]
            is_within_reach = bottleneck >= largest[0]  # partitioning puts the least first
            splits = splits.take(np.where(is_within_reach, np.arange(len(splits)), NONE))
        self._largest_bottlenecks = largest
        return splits, bottleneck

    def spend(self, tree: Tree, place: Array, spare_leaves: int) -> Tree | None:
        """The part of a grown tree that best-first growth makes with so many more leaves.

        It is None if that needs a split that seemed out of reach. This can happen where a split
        with many branches does not fit, and so leaves room for others.
        """
        worths = np.zeros(len(tree))
        branches = np.zeros(len(tree), np.intp)
        for numbers, searched_worths, searched_branches in self._searched:
            worths[place[numbers]] = searched_worths
            branches[place[numbers]] = searched_branches
        is_unmade = branches > 0

        # The queue gives the split of most worth and, of equals, the first in reading order.
        queue: list[tuple[float, int]] = []

        def offer(nodes: list[int]) -> None:
            for node in nodes:
                if branches.item(node):
                    heapq.heappush(queue, (-worths.item(node), node))

        offer(tree.roots.tolist())
        while queue and spare_leaves > 0:
            _, node = heapq.heappop(queue)
            added_leaves = branches.item(node) - 1
            if added_leaves > spare_leaves:
                continue
            children = tree.children(node)
            if not children:
                return None
            spare_leaves -= added_leaves
            is_unmade[node] = False
            offer(children)
        tree.stop[is_unmade] = STOP_CODES[Stop.LEAVES]
        return tree.cut(is_unmade, Stop.LEAVES)
