"""A tree under construction, to which many nodes are added at a time."""

import numpy as np

from dtcore.errors import DtreeError
from dtcore.tree.splits import Splits
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, starts_of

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
