"""A tree as arrays, for work on all of its nodes at once, and the builder that growing fills.

Nodes are numbered in preorder: a node, then all that is below its first branch, then all that is
below its second. So a subtree is a slice of every array, and the nodes' depths alone fix the shape.
Children, parents and sizes are worked out from the depths when they are first needed. Nothing
recurses, since a tree may be over a thousand levels deep.

`node.py` shows the same tree node by node.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, chain_ends, ranges, run_starts, smallest_type, starts_of
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.tree.split import MISSING, NONE, Splits
from dtcore.tree.target import ROWS

MAX_NODES = 5_000_000

Path = tuple[int, ...]
"""The numbers of the branches that lead from the root to a node."""


class Stop(Enum):
    """Why a leaf is a leaf. The value is the short form shown beside it."""

    EMPTY = "no rows"
    PURE = "pure"
    DEPTH = "max depth"
    SMALL = "too few rows"
    INSEPARABLE = "no split"
    LOW_GAIN = "low gain"
    LEAVES = "max leaves"
    PRUNED = "pruned"
    NOT_SIGNIFICANT = "not significant"
    CHANCE = "only chance"


STOPS = (None, *Stop)
"""Each `Stop`, at its code in `Tree.stop`. 0 is a node with a split, or a leaf not yet tried."""
STOP_CODES = {stop: code for code, stop in enumerate(STOPS)}

NO_SINGLE_NODE = -1
"""The `Links.next_node` of a missing value that is shared out between branches."""


class Links(NamedTuple):
    """The way down a tree, in the form that takes the fewest passes over many rows.

    From a node, a branch leads to `next_node[first[node] + branch]`. That holds for the branch
    MISSING too. A leaf leads to itself.
    """

    column: Array
    """Each node's column, as its place among `Tree.columns_used`."""
    first: Array
    next_node: Array


@dataclass(frozen=True, eq=False)
class Tree:
    """Each array has an element for each node. A tree never changes once it has been handed out.

    One `Tree` may hold several trees end to end, such as one for each fold of a cross-validation.
    """

    depth: Array
    stats: Array
    """(nodes, statistics), of the training rows."""
    holdout_stats: Array | None
    splits: Splits
    stop: Array
    """Codes of `STOPS`."""
    by_hand: Array
    """Whether each node's split was made by hand."""
    root_basis: Array | None = None
    """What a root with no rows predicts from."""
    fitted: Array | None = None
    """What each node of an imported tree predicts from, if that is not its own statistics."""

    def __len__(self) -> int:
        return len(self.depth)

    # Making other trees

    @classmethod
    def joined(cls, parts: Sequence["Tree"]) -> "Tree":
        """The parts, one after another. There are holdout statistics if every part has them."""
        holdout = [part.holdout_stats for part in parts if part.holdout_stats is not None]
        fitted = None
        if any(part.fitted is not None for part in parts):
            fitted = np.concatenate(
                [part.stats if part.fitted is None else part.fitted for part in parts]
            )
        return cls(
            depth=np.concatenate([part.depth for part in parts]),
            stats=np.concatenate([part.stats for part in parts]),
            holdout_stats=np.concatenate(holdout) if len(holdout) == len(parts) else None,
            splits=Splits.joined([part.splits for part in parts]),
            stop=np.concatenate([part.stop for part in parts]),
            by_hand=np.concatenate([part.by_hand for part in parts]),
            fitted=fitted,
        )

    def take(self, nodes: Array, as_leaf: Array | None = None) -> "Tree":
        """Some nodes, of which those marked `as_leaf` lose their splits."""
        if as_leaf is None:
            as_leaf = np.zeros(len(nodes), bool)
        holdout_stats = self.holdout_stats
        return Tree(
            depth=self.depth.take(nodes),
            stats=self.stats.take(nodes, axis=0),
            holdout_stats=None if holdout_stats is None else holdout_stats.take(nodes, axis=0),
            splits=self.splits.take(np.where(as_leaf, NONE, nodes)),
            stop=self.stop.take(nodes),
            by_hand=self.by_hand.take(nodes) & ~as_leaf,
            root_basis=self.root_basis,
            fitted=None if self.fitted is None else self.fitted.take(nodes, axis=0),
        )

    def cut(self, marked: Array, stop: Stop | None) -> "Tree":
        """The tree cut back so that the marked nodes are leaves. New leaves get this `stop`."""
        is_cut = marked & ~self.is_leaf
        kept = np.flatnonzero(self.count_above(is_cut) == 0)
        tree = self.take(kept, as_leaf=is_cut[kept])
        tree.stop[is_cut[kept]] = STOP_CODES[stop]
        return tree

    # The shape

    @lazy
    def is_leaf(self) -> Array:
        return np.asarray(self.splits.branches == 0)

    @lazy
    def roots(self) -> Array:
        return np.flatnonzero(self.depth == 0)

    @lazy
    def root(self) -> Array:
        """Each node's root."""
        return self.roots.repeat(self.size[self.roots])

    @lazy
    def _by_depth(self) -> Array:
        """The nodes level by level, and in reading order within a level."""
        return self.depth.astype(smallest_type(self.depth.max() + 1)).argsort(kind="stable")

    @lazy
    def levels(self) -> list[Array]:
        """The nodes at each depth."""
        return np.split(self._by_depth, run_starts(self.depth[self._by_depth])[1:])

    @lazy
    def child(self) -> Array:
        """The node at the end of each branch of `splits`."""
        # Level by level, the nodes below the roots come in the order of their parents' branches.
        nodes = self._by_depth
        branches = ranges(self.splits.start[nodes], self.splits.branches[nodes])
        child = np.empty(len(branches), np.intp)
        child[branches] = nodes[len(self.roots) :]
        return child

    @lazy
    def parent(self) -> Array:
        """Each node's parent. A root is its own."""
        parent = np.arange(len(self))
        parent[self.child] = self.splits.node
        return parent

    @lazy
    def size(self) -> Array:
        """The number of nodes in each subtree."""
        # A subtree ends with the leaf that is reached by always taking the last branch.
        inner = np.flatnonzero(self.splits.branches)
        last_child = np.arange(len(self))
        last_child[inner] = self.child[self.splits.start[inner] + self.splits.branches[inner] - 1]
        return chain_ends(last_child) - np.arange(len(self)) + 1

    @lazy
    def leaves(self) -> Array:
        """The number of leaves in each subtree."""
        return self._count_within(self.is_leaf)

    @lazy
    def postorder(self) -> Array:
        """Each node's place in postorder, in which a node comes after all of its descendants."""
        return np.asarray(np.arange(len(self)) + self.size - 1 - self.depth)

    def children(self, node: int) -> list[int]:
        start = self.splits.start.item(node)
        return list(self.child[start : start + self.splits.branches.item(node)].tolist())

    def path(self, node: int) -> Path:
        """The path to a node from its root."""
        branches = []
        while self.parent.item(node) != node:
            parent = self.parent.item(node)
            branches.append(self.children(parent).index(node))
            node = parent
        return tuple(reversed(branches))

    def index(self, path: Path) -> int:
        """The node at the end of a path from the first root."""
        node = 0
        for branch in path:
            node = self.children(node)[branch]
        return node

    # Sums over the shape

    def sum_of_children(self, per_node: Array) -> Array:
        """For each node, the sum of a figure over its children."""
        return np.bincount(self.splits.node, per_node[self.child], len(self))

    def merged_upwards(self, stats: Array, merge: Callable[[Array], Array]) -> Array:
        """Fill in the inner nodes' statistics from their children's, the deepest first.

        `merge` takes (nodes, children, …) to (nodes, …). The array is changed in place.
        """
        for level in reversed(self.levels):
            branches = self.splits.branches[level]
            for count in np.unique(branches[branches > 0]).tolist():
                nodes = level[branches == count]
                children = self.child[self.splits.start[nodes, None] + np.arange(count)]
                stats[nodes] = merge(stats[children])
        return stats

    def count_above(self, marked: Array) -> Array:
        """How many of each node's ancestors are marked."""
        # In preorder, count the marked subtrees that began before the node and have not yet ended.
        nodes = np.flatnonzero(marked)
        ending_here = np.bincount(nodes + self.size[nodes], minlength=len(self) + 1)[:-1]
        return np.asarray((marked - ending_here).cumsum() - marked)

    def _count_within(self, marked: Array) -> Array:
        """How many nodes of each subtree are marked."""
        before = np.concatenate(([0], marked.cumsum()))
        return np.asarray(before[np.arange(len(self)) + self.size] - before[:-1])

    # What the nodes hold

    @lazy
    def has_hand_made(self) -> Array:
        """Whether each subtree holds a hand-made split."""
        return self._count_within(self.by_hand) > 0 if self.by_hand.any() else self.by_hand

    @lazy
    def is_grown_out(self) -> bool:
        """Whether the algorithm itself stopped at every leaf, so that none is untried or pruned."""
        untried_or_pruned = STOP_CODES[None], STOP_CODES[Stop.PRUNED]
        return not np.isin(self.stop[self.is_leaf], untried_or_pruned).any()

    @lazy
    def bases(self) -> Array:
        """What each node predicts from: its statistics or, with no rows, its nearest ancestor's."""
        if self.fitted is not None:
            return self.fitted
        is_empty = self.stats[:, ROWS] == 0
        if not is_empty.any():
            return self.stats
        source = chain_ends(np.where(is_empty, self.parent, np.arange(len(self))))
        bases: Array = self.stats[source]
        if self.root_basis is not None:
            bases[is_empty[source]] = self.root_basis
        return bases

    @lazy
    def columns_used(self) -> list[int]:
        """The columns that some node splits on, in ascending order."""
        splits_by_column = np.bincount(self.splits.column[~self.is_leaf])
        return list(np.flatnonzero(splits_by_column).tolist())

    @lazy
    def links(self) -> Links:
        splits = self.splits
        nodes = np.arange(len(self))
        # In `next_node`, each node has a slot for MISSING, a slot for each branch, and one spare.
        # The spare slot is a leaf's branch 0, which leads back to the leaf.
        next_node = nodes.repeat(splits.branches + 2)
        first = splits.start + 2 * nodes + 1
        next_node[ranges(first, splits.branches)] = self.child
        next_node[first[~self.is_leaf] + MISSING] = NO_SINGLE_NODE
        takes_missing = np.flatnonzero(splits.missing == 1)
        next_node[first[splits.node[takes_missing]] + MISSING] = self.child[takes_missing]
        return Links(np.searchsorted(self.columns_used, splits.column), first, next_node)


class _Division(NamedTuple):
    """Some nodes that a builder was given splits for, and the numbers of all their children."""

    nodes: Array
    splits: Splits
    children: slice


class TreeBuilder:
    """A tree under construction, to which many nodes are added at a time.

    Nodes are numbered as they are made: the roots first, and a node's children in one run. Only
    `build` puts them in preorder.
    """

    def __init__(self, roots: int) -> None:
        self._roots = roots
        self._count = roots
        self._stats: list[tuple[Array, Array]] = []
        self._stops: list[tuple[Array, Array]] = []
        self._divisions: list[_Division] = []

    def describe(self, nodes: Array, stats: Array) -> None:
        """Give some nodes their statistics. Every node must get them."""
        self._stats.append((nodes, stats))

    def stop(self, nodes: Array, codes: Array) -> None:
        """Give some nodes their reasons to stop, in place of any that they had."""
        self._stops.append((nodes, codes))

    def split(self, nodes: Array, splits: Splits) -> Array:
        """Give some nodes their splits, and return the number of each one's first child."""
        children = slice(self._count, self._count + len(splits.missing))
        if children.stop > MAX_NODES:
            raise DtreeError(
                f"The tree would pass the limit of {MAX_NODES:,} nodes. "
                "Give --max-depth or --min-samples-leaf."
            )
        self._divisions.append(_Division(nodes, splits, children))
        self._count = children.stop
        return np.asarray(children.start + splits.start)

    def build(self) -> tuple[Tree, Array]:
        """The tree, and each node's index in it, by the number that the builder gave the node."""
        place, depth = self._preorder()
        _, first_stats = self._stats[0]
        stats = np.empty((self._count, first_stats.shape[1]))
        for nodes, node_stats in self._stats:
            stats[place[nodes]] = node_stats
        stop = np.zeros(self._count, np.int8)
        for nodes, codes in self._stops:
            stop[place[nodes]] = codes
        placed_splits = [(place[nodes], splits) for nodes, splits, _ in self._divisions]
        tree = Tree(
            depth=depth,
            stats=stats,
            holdout_stats=None,
            splits=Splits.scattered(placed_splits, self._count),
            stop=stop,
            by_hand=np.zeros(self._count, bool),
        )
        return tree, place

    def _preorder(self) -> tuple[Array, Array]:
        """Each node's place in preorder, by its number in the builder, and the depth at each place.

        Subtrees are sized from the last division to the first. Then, from the first to the last,
        each child is placed after its parent and after the subtrees of its earlier siblings.
        """
        size = np.ones(self._count, np.intp)
        for nodes, splits, children in reversed(self._divisions):
            np.add.at(size, nodes.take(splits.node), size[children].copy())

        place = np.empty(self._count, np.intp)
        depth = np.zeros(self._count, np.int32)
        place[: self._roots] = starts_of(size[: self._roots])
        for nodes, splits, children in self._divisions:
            before = starts_of(size[children])
            before_first_sibling = before.take(splits.start.take(splits.node))
            parent_place = place.take(nodes.take(splits.node))
            place[children] = parent_place + 1 + before - before_first_sibling
            depth[place[children]] = depth.take(parent_place) + 1
        return place, depth
