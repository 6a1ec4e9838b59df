"""The growing loop: every node of a level is searched, and divided, at once.

Under a limit on leaves, growth is *best-first*: the next split is the one with the most *worth*,
which is the impurity that it removes from the whole tree. Splitting one node at a time would be
slow. So the tree is grown by levels as usual, but only as far as best-first growth could reach.
The splits are then taken in best-first order until the limit is met, and the others are cut off.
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
"""Makes the batch to grow from. Passing the batch itself would keep it alive during all growth."""


def grow(roots: Roots, depth: Array) -> Tree:
    """Grow a tree below each node of a batch. `depth` has each node's depth in the whole tree."""
    tree, _ = _Grower(len(depth)).grow(roots, depth)
    return tree


def grow_best_first(roots: Roots, depth: Array, spare_leaves: int, root_stats: Array) -> Tree:
    """Like `grow`, but best-first, and adding at most `spare_leaves` leaves in all.

    `root_stats` is the statistics at the root of the whole tree, which the new trees will join.
    """
    allowance = max(spare_leaves, 1)
    while True:
        budget = _Budget(allowance, root_stats)
        grown, place = _Grower(len(depth), budget).grow(roots, depth)
        tree = budget.cut_to_limit(grown, place, spare_leaves)
        if tree is not None:
            return tree
        allowance *= 4  # too little was grown: see `_Budget.cut_to_limit`


def routed_for_missing(batch: NodeBatch, splits: Splits) -> Splits:
    """The splits, with each branch's share of missing rows set from the batch's known rows."""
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
    """Under a `_Budget`, the least worth of any split on the path to each node."""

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
        """The tree, and an array that turns the builder's numbers of nodes into the tree's."""
        with progress.step("Growing", overall=lambda _: self._share_done()):
            for _ in depth_first(self._add_roots(roots(), depth), self._split):
                progress.report("Growing", self._share_done())
        return self.builder.build()

    def _add_roots(self, batch: NodeBatch, depth: Array) -> Iterator[_OpenNodes]:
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
        """Put new nodes in the tree, and give those to search, as a list of one batch or none."""
        stop = early_stops(nodes.batch.dataset.schema, nodes.batch.stats, nodes.depth)
        self.builder.describe(nodes.numbers, nodes.batch.stats)
        self.builder.stop(nodes.numbers, stop)
        to_search = np.flatnonzero(stop == STOP_CODES[None])
        return [nodes.only(to_search)] if len(to_search) else []

    def _split(self, nodes: _OpenNodes) -> Iterator[_OpenNodes]:
        """Split each node in the best way, and give the children that are to be searched."""
        splits, bottleneck = self._search(nodes)
        if nodes.batch.dataset.schema.weighs_classes:
            # The search saw class weights, which must not affect where missing rows go.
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


def winning_worth(target: Target, best: BestSplits, root_stats: Array) -> Array:
    """How much of the whole tree's impurity each node's best split removes."""
    share_of_weight = target.weight(best.stats) / target.weight(root_stats)
    drop = best.winning_drop * (best.winning_drop > best.tolerance)
    removed = share_of_weight * drop * (target.unit(best.stats) / target.unit(root_stats)) ** 2
    # The worth is rounded to 33 bits, so that splits that differ only by noise tie.
    mantissa, exponent = np.frexp(removed)
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**33), exponent - 33))


class _Budget:
    """Keeps growth to the splits that may be among the first `allowance` to be made.

    A split's *bottleneck* is the least worth on the path to it, its own included. Best-first growth
    makes splits by falling bottleneck, so only the `allowance` largest bottlenecks can be reached.
    """

    def __init__(self, allowance: int, root_stats: Array) -> None:
        self.allowance = allowance
        self.root_stats = root_stats
        self._largest_bottlenecks = np.zeros(0)
        self._searched: list[tuple[Array, Array, Array]] = []
        """For each search: the nodes' numbers, and their best splits' worths and branches."""

    def afford(self, nodes: _OpenNodes, best: BestSplits, splits: Splits) -> tuple[Splits, Array]:
        """The nodes' best splits, less any that are out of reach, and every node's bottleneck."""
        worths = winning_worth(nodes.batch.dataset.target, best, self.root_stats)
        self._searched.append((nodes.numbers, worths, splits.branches))
        bottleneck = np.minimum(worths, nodes.bottleneck)
        largest = np.concatenate((self._largest_bottlenecks, bottleneck[splits.branches > 0]))
        if len(largest) > self.allowance:
            largest = np.partition(largest, -self.allowance)[-self.allowance :]
            is_within_reach = bottleneck >= largest[0]  # partitioning puts the least first
            splits = splits.take(np.where(is_within_reach, np.arange(len(splits)), NONE))
        self._largest_bottlenecks = largest
        return splits, bottleneck

    def cut_to_limit(self, tree: Tree, place: Array, spare_leaves: int) -> Tree | None:
        """The part of a grown tree that best-first growth makes by adding `spare_leaves` leaves.

        The result is None if that takes a split that was not grown, as it seemed out of reach. This
        can happen where a split with many branches does not fit, and so leaves room for others.
        `place` turns the builder's numbers of nodes into the tree's.
        """
        worths = np.zeros(len(tree))
        branches = np.zeros(len(tree), np.intp)
        for numbers, searched_worths, searched_branches in self._searched:
            worths[place[numbers]] = searched_worths
            branches[place[numbers]] = searched_branches
        is_unmade = branches > 0

        # The queue gives the split of most worth and, of equals, the first in preorder.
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
