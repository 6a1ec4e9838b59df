"""A tree as arrays, for work on all of its nodes at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from dtcore.arrays import Array, followed, ranges, run_starts, smallest_type, starts_of, where
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.tree.split import MISSING, NONE, Splits
from dtcore.tree.target import ROWS

# The reasons for which a node is a leaf.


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
"""By their codes in arrays. 0 is a node with a split, or a leaf that has not been tried."""
CODE = {stop: code for code, stop in enumerate(STOPS)}


Path = tuple[int, ...]
"""The branches that lead from the root to a node."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Each array has an element per node, in preorder, so a subtree is a slice. It never changes.

    Several trees, such as those of cross-validation's folds, may follow one another in it.
    """

    depth: Array
    stats: Array
    holdout_stats: Array | None
    splits: Splits
    stop: Array
    """Codes of `STOPS`."""
    by_hand: Array
    root_basis: Array | None = None
    """What a root with no rows predicts from."""
    fitted: Array | None = None
    """What each node of an imported tree predicts from, if that is not its own statistics."""

    @classmethod
    def joined(cls, parts: Sequence["Tree"]) -> "Tree":
        """One after the other. There are holdout statistics if every part has them."""
        holdout = [part.holdout_stats for part in parts if part.holdout_stats is not None]
        fitted = None
        if any(part.fitted is not None for part in parts):
            fitted = np.concatenate(
                [part.stats if part.fitted is None else part.fitted for part in parts]
            )
        return cls(
            np.concatenate([part.depth for part in parts]),
            np.concatenate([part.stats for part in parts]),
            np.concatenate(holdout) if len(holdout) == len(parts) else None,
            Splits.joined([part.splits for part in parts]),
            np.concatenate([part.stop for part in parts]),
            np.concatenate([part.by_hand for part in parts]),
            fitted=fitted,
        )

    def __len__(self) -> int:
        return len(self.depth)

    def take(self, nodes: Array, as_leaf: Array | None = None) -> "Tree":
        """Some nodes, of which those marked `as_leaf` lose their splits."""
        as_leaf = np.zeros(len(nodes), bool) if as_leaf is None else as_leaf
        return Tree(
            self.depth.take(nodes),
            self.stats.take(nodes, axis=0),
            None if self.holdout_stats is None else self.holdout_stats.take(nodes, axis=0),
            self.splits.take(np.where(as_leaf, NONE, nodes)),
            self.stop.take(nodes),
            self.by_hand.take(nodes) & ~as_leaf,
            self.root_basis,
            fitted=None if self.fitted is None else self.fitted.take(nodes, axis=0),
        )

    def cut(self, cut: Array, stop: Stop | None) -> "Tree":
        """The tree in which the marked nodes are leaves. Those that had splits get this `stop`."""
        cut = cut & ~self.is_leaf
        kept = where(self.count_above(cut) == 0)
        tree = self.take(kept, cut[kept])
        tree.stop[cut[kept]] = CODE[stop]
        return tree

    @lazy
    def is_leaf(self) -> Array:
        return np.asarray(self.splits.branches == 0)

    @lazy
    def roots(self) -> Array:
        return where(self.depth == 0)

    @lazy
    def root(self) -> Array:
        """Each node's root."""
        return self.roots.repeat(self.size[self.roots])

    @lazy
    def _by_depth(self) -> Array:
        return self.depth.astype(smallest_type(self.depth.max() + 1)).argsort(kind="stable")

    @lazy
    def levels(self) -> list[Array]:
        """The nodes at each depth."""
        return np.split(self._by_depth, run_starts(self.depth[self._by_depth])[1:])

    @lazy
    def child(self) -> Array:
        """The node at the end of each branch of `splits`."""
        # In order of depth, the nodes below the roots come in the order of their parents' branches.
        order, splits = self._by_depth, self.splits
        child = np.empty(len(splits.missing), np.intp)
        child[ranges(splits.start[order], splits.branches[order])] = order[len(self.roots) :]
        return child

    @lazy
    def parent(self) -> Array:
        """A root is its own parent."""
        parent = np.arange(len(self))
        parent[self.child] = self.splits.node
        return parent

    @lazy
    def size(self) -> Array:
        """The number of nodes in each subtree, which ends with its last child's last child…"""
        inner, last = where(self.splits.branches), np.arange(len(self))
        last[inner] = self.child[self.splits.start[inner] + self.splits.branches[inner] - 1]
        return followed(last) - np.arange(len(self)) + 1

    @lazy
    def postorder(self) -> Array:
        """Each node's place in the order that has a node after all those below it."""
        return np.asarray(np.arange(len(self)) + self.size - 1 - self.depth)

    @lazy
    def leaves(self) -> Array:
        """The number of leaves in each subtree."""
        return self._count_below(self.is_leaf)

    @lazy
    def has_hand_made(self) -> Array:
        """Whether each subtree holds a hand-made split."""
        return self._count_below(self.by_hand) > 0 if self.by_hand.any() else self.by_hand

    @lazy
    def bases(self) -> Array:
        """What each node predicts from: its statistics or, with no rows, its nearest ancestor's."""
        if self.fitted is not None:
            return self.fitted
        empty = self.stats[:, ROWS] == 0
        if not empty.any():
            return self.stats
        source = followed(np.where(empty, self.parent, np.arange(len(self))))
        bases: Array = self.stats[source]
        if self.root_basis is not None:
            bases[empty[source]] = self.root_basis
        return bases

    @lazy
    def columns_used(self) -> list[int]:
        return list(where(np.bincount(self.splits.column + 1)[1:]).tolist())

    @property
    def is_grown_out(self) -> bool:
        """Whether every leaf has a reason of the algorithm's to stop."""
        return not np.isin(self.stop[self.is_leaf], (CODE[None], CODE[Stop.PRUNED])).any()

    @lazy
    def links(self) -> tuple[Array, Array, Array]:
        """The way down, in the form that takes fewest passes over many rows.

        Gives each node's column, counted among `columns_used`, each node's first link, and the
        links. At first + branch stands the next node, also for the branch MISSING, unless such
        rows are shared out: then it is −1. A leaf links to itself.
        """
        splits, nodes = self.splits, np.arange(len(self))
        first = splits.start + 2 * nodes + 1
        links = nodes.repeat(splits.branches + 2)
        links[ranges(first, splits.branches)] = self.child
        links[first[~self.is_leaf] + MISSING] = -1
        whole = where(splits.missing == 1)
        links[first[splits.node[whole]] + MISSING] = self.child[whole]
        return np.searchsorted(self.columns_used, splits.column), first, links

    def merged_upwards(self, stats: Array, merge: Callable[[Array], Array]) -> Array:
        """Fill in the inner nodes' statistics from their children's, the deepest first."""
        branches = self.splits.branches
        for level in reversed(self.levels):
            for count in np.unique(branches[level][branches[level] > 0]).tolist():
                nodes = level[branches[level] == count]
                children = self.child[self.splits.start[nodes, None] + np.arange(count)]
                stats[nodes] = merge(stats[children])
        return stats

    def children(self, node: int) -> list[int]:
        start = self.splits.start.item(node)
        return list(self.child[start : start + self.splits.branches.item(node)].tolist())

    def sum_of_children(self, per_node: Array) -> Array:
        return np.bincount(self.splits.node, per_node[self.child], len(self))

    def path(self, node: int) -> Path:
        branches = []
        while (parent := self.parent.item(node)) != node:
            branches.append(self.children(parent).index(node))
            node = parent
        return tuple(reversed(branches))

    def index(self, path: Path) -> int:
        node = 0
        for branch in path:
            node = self.children(node)[branch]
        return node

    def count_above(self, marked: Array) -> Array:
        """How many of each node's ancestors are marked."""
        nodes = where(marked)
        ended = np.bincount(nodes + self.size[nodes], minlength=len(self) + 1)[:-1]
        return np.asarray((marked - ended).cumsum() - marked)

    def _count_below(self, marked: Array) -> Array:
        before = np.concatenate(([0], marked.cumsum()))
        return np.asarray(before[np.arange(len(self)) + self.size] - before[:-1])


# A tree under construction, to which many nodes are added at a time.


MAX_NODES = 5_000_000


class TreeBuilder:
    """Nodes are numbered as they are made: the roots first, and a node's children in one run."""

    def __init__(self, roots: int) -> None:
        self.roots = self.count = roots
        self._stats: list[tuple[Array, Array]] = []
        self._stops: list[tuple[Array, Array]] = []
        self._splits: list[tuple[Array, Splits]] = []

    def describe(self, nodes: Array, stats: Array) -> None:
        self._stats.append((nodes, stats))

    def stop(self, nodes: Array, codes: Array) -> None:
        self._stops.append((nodes, codes))

    def split(self, nodes: Array, splits: Splits) -> Array:
        """Give some nodes their splits, and return the number of each one's first child."""
        first = self.count + splits.start
        self.count += len(splits.missing)
        if self.count > MAX_NODES:
            raise DtreeError(
                f"The tree would pass the limit of {MAX_NODES:,} nodes. "
                "Give --max-depth or --min-samples-leaf."
            )
        self._splits.append((nodes, splits))
        return first

    def build(self) -> tuple[Tree, Array]:
        """The tree, and where each of the numbered nodes is in it."""
        place, depth = self._preorder()
        stats = np.empty((self.count, self._stats[0][1].shape[1]))
        for nodes, own in self._stats:
            stats[place[nodes]] = own
        stop = np.zeros(self.count, np.int8)
        for nodes, codes in self._stops:
            stop[place[nodes]] = codes
        splits = Splits.scattered([(place[nodes], own) for nodes, own in self._splits], self.count)
        return Tree(depth, stats, None, splits, stop, np.zeros(self.count, bool)), place

    def _preorder(self) -> tuple[Array, Array]:
        """Each numbered node's place in preorder, and the depth at each place."""
        size, stop = np.ones(self.count, np.intp), self.count
        links = []
        for nodes, splits in reversed(self._splits):
            children, parent = slice(stop - len(splits.missing), stop), nodes.take(splits.node)
            np.add.at(size, parent, size[children].copy())
            links.append((children, parent, splits))
            stop = children.start
        place, depth = np.empty(self.count, np.intp), np.zeros(self.count, np.int32)
        place[: self.roots] = starts_of(size[: self.roots])
        for children, parent, splits in reversed(links):
            before = starts_of(size[children])
            before -= before.take(splits.start.take(splits.node))  # now only earlier siblings
            parent = place.take(parent)
            place[children] = parent + 1 + before
            depth[place[children]] = depth.take(parent) + 1
        return place, depth
