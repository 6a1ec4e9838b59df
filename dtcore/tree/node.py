"""The tree. It never changes: an edit makes a new one that shares all it can with the old."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.errors import DtreeError, Progress, paced, silent
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array

Path = tuple[int, ...]
"""The branches that lead from the root to a node."""

MAX_NODES = 5_000_000


class Node:
    """A node, and with it the tree below. It holds statistics, not rows."""

    __slots__ = (
        "basis",
        "by_hand",
        "children",
        "has_hand_made",
        "height",
        "holdout_stats",
        "leaves",
        "size",
        "split",
        "stats",
        "stop",
    )  # fmt: skip

    def __init__(
        self,
        stats: Array,
        basis: Array | None = None,
        holdout_stats: Array | None = None,
        split: Split | None = None,
        children: tuple["Node", ...] = (),
        stop: Stop | None = None,
        by_hand: bool = False,
    ) -> None:
        self.stats = stats
        # What it predicts from: its own tally or, with no rows, its nearest ancestor's.
        self.basis = stats if basis is None else basis
        self.holdout_stats = holdout_stats  # the tally of the holdout rows
        self.split = split
        self.children = children
        self.stop = stop  # a leaf with no reason to stop has not been tried yet
        self.by_hand = by_hand
        size, leaves, height, has_hand_made = 1, 0, -1, by_hand
        for child in children:
            size += child.size
            leaves += child.leaves
            height = child.height if child.height > height else height
            has_hand_made = has_hand_made or child.has_hand_made
        self.size: int = size
        self.leaves: int = leaves or 1
        self.height: int = height + 1
        self.has_hand_made: bool = has_hand_made

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a flat list, since pickle itself would recurse."""
        return Draft.build, (Draft.of(self),)

    @property
    def rows(self) -> float:
        return float(self.stats[ROWS])

    def as_leaf(self, stop: Stop | None = None) -> "Node":
        return Node(self.stats, self.basis, self.holdout_stats, stop=stop)

    def with_children(self, children: Sequence["Node"]) -> "Node":
        return Node(
            self.stats, self.basis, self.holdout_stats, self.split, (*children,), None, self.by_hand
        )

    def lineage(self, path: Path) -> list["Node"]:
        """The nodes from this one to the end of the path."""
        nodes = [self]
        for branch in path:
            nodes.append(nodes[-1].children[branch])
        return nodes

    def at(self, path: Path) -> "Node":
        return self.lineage(path)[-1]

    def nearest(self, path: Path) -> Path:
        """As much of the path as this tree has."""
        node = self
        for depth, branch in enumerate(path):
            if branch >= len(node.children):
                return path[:depth]
            node = node.children[branch]
        return path

    def replaced(self, path: Path, node: "Node") -> "Node":
        for parent, branch in zip(self.lineage(path)[-2::-1], path[::-1], strict=True):
            siblings = parent.children
            node = parent.with_children((*siblings[:branch], node, *siblings[branch + 1 :]))
        return node

    def walk(self, max_depth: int | None = None) -> Iterator[tuple[Path, "Node", "Node"]]:
        """Every path, node and parent, in reading order. The root is its own parent."""
        stack: list[tuple[Path, Node, Node]] = [((), self, self)]
        while stack:
            path, node, _ = visit = stack.pop()
            yield visit
            if len(path) != max_depth:
                for branch in range(len(node.children) - 1, -1, -1):
                    stack.append(((*path, branch), node.children[branch], node))


class Outline:
    """A tree as flat lists in reading order, for work on all of its nodes at once."""

    def __init__(self, root: Node, progress: Progress = silent) -> None:
        self.nodes: list[Node] = []
        self.parent: list[int] = []
        stack = [(root, -1)]
        for index in paced(range(root.size), progress):
            node, parent = stack.pop()
            self.nodes.append(node)
            self.parent.append(parent)
            for child in reversed(node.children):
                stack.append((child, index))

    @cached_property
    def stats(self) -> Array:
        return self._stacked([node.stats for node in self.nodes])

    @cached_property
    def bases(self) -> Array:
        return self._stacked([node.basis for node in self.nodes])

    @cached_property
    def holdout_stats(self) -> Array:
        return self._stacked([node.holdout_stats for node in self.nodes])

    @cached_property
    def is_leaf(self) -> Array:
        return np.array([not node.children for node in self.nodes])

    def _stacked(self, stats: list[Any]) -> Array:
        """In pieces, since one call for a large tree would hold up every other thread."""
        pieces = [np.array(stats[at : at + 4096]) for at in range(0, len(stats), 4096)]
        return np.concatenate(pieces)

    def children(self, index: int) -> list[int]:
        found, at = [], index + 1
        for child in self.nodes[index].children:
            found.append(at)
            at += child.size
        return found

    def path(self, index: int) -> Path:
        branches = []
        while index:
            branches.append(self.children(self.parent[index]).index(index))
            index = self.parent[index]
        return tuple(reversed(branches))


class Draft:
    """A tree under construction. Nodes are numbered, and a node's children come in one run."""

    def __init__(self) -> None:
        self.stats: list[Any] = [None]
        self.holdout_stats: list[Array | None] = [None]
        self.stop: list[Stop | None] = [None]
        self.splits: dict[int, tuple[Split, int, bool]] = {}
        """For each parent: its split, its first child's number, and whether it is hand-made."""

    @classmethod
    def of(cls, root: Node) -> "Draft":
        draft, nodes = cls(), [root]
        for number, node in enumerate(nodes):
            draft.stats[number], draft.holdout_stats[number] = node.stats, node.holdout_stats
            draft.stop[number] = node.stop
            if node.split is not None:
                draft.divide(number, node.split, node.by_hand)
                nodes += node.children
        return draft

    def divide(self, number: int, split: Split, by_hand: bool = False) -> int:
        """Give a node a split, and return its first child's number."""
        first, blanks = len(self.stats), [None] * len(split.missing)
        if first > MAX_NODES:
            raise DtreeError(
                f"The tree would pass the limit of {MAX_NODES:,} nodes. "
                "Give --max-depth or --min-samples-leaf."
            )
        self.splits[number] = split, first, by_hand
        self.stats += blanks
        self.holdout_stats += blanks
        self.stop += blanks
        return first

    def build(self, basis: Array | None = None, progress: Progress = silent) -> Node:
        """The tree. `basis` is what its root predicts from if it has no rows."""
        bases = list(self.stats)
        if basis is not None and not bases[0][ROWS]:
            bases[0] = basis
        for number, (split, first, _) in paced(self.splits.items(), progress):
            for child in range(first, first + len(split.missing)):
                if not bases[child][ROWS]:
                    bases[child] = bases[number]
        nodes: list[Any] = [None] * len(bases)
        for number in paced(range(len(bases) - 1, -1, -1), progress):
            common = self.stats[number], bases[number], self.holdout_stats[number]
            if number in self.splits:
                split, first, by_hand = self.splits[number]
                children = tuple(nodes[first : first + len(split.missing)])
                nodes[number] = Node(*common, split, children, None, by_hand)
            else:
                nodes[number] = Node(*common, None, (), self.stop[number])
        root: Node = nodes[0]
        return root
