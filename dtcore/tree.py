"""The tree. It never changes: an edit makes a new one that shares all it can with the old."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dtcore.arrays import Array
from dtcore.errors import DtreeError, Progress, paced, silent
from dtcore.rules import Stop
from dtcore.split import Split
from dtcore.target import ROWS

Path = tuple[int, ...]
"""The branches that lead from the root to a node."""

MAX_NODES = 5_000_000


class Node:
    """A node, and with it the tree below. It holds statistics, not rows."""

    __slots__ = (
        "basis", "by_hand", "children", "has_hand", "height", "held", "leaves", "size", "split",
        "stop", "tally",
    )  # fmt: skip

    def __init__(
        self,
        tally: Array,
        basis: Array | None = None,
        held: Array | None = None,
        split: Split | None = None,
        children: tuple["Node", ...] = (),
        stop: Stop | None = None,
        by_hand: bool = False,
    ) -> None:
        self.tally = tally
        # What it predicts from: its own tally or, with no rows, its nearest ancestor's.
        self.basis = tally if basis is None else basis
        self.held = held  # the tally of the holdout rows
        self.split = split
        self.children = children
        self.stop = stop  # a leaf with no reason to stop has not been tried yet
        self.by_hand = by_hand
        size, leaves, height, has_hand = 1, 0, -1, by_hand
        for child in children:
            size += child.size
            leaves += child.leaves
            height = child.height if child.height > height else height
            has_hand = has_hand or child.has_hand
        self.size: int = size
        self.leaves: int = leaves or 1
        self.height: int = height + 1
        self.has_hand: bool = has_hand

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a flat list, since pickle itself would recurse."""
        return Draft.build, (Draft.of(self),)

    @property
    def rows(self) -> float:
        return float(self.tally[ROWS])

    def as_leaf(self, stop: Stop | None = None) -> "Node":
        return Node(self.tally, self.basis, self.held, stop=stop)

    def with_children(self, children: Sequence["Node"]) -> "Node":
        return Node(self.tally, self.basis, self.held, self.split, (*children,), None, self.by_hand)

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
    def tallies(self) -> Array:
        return self._stacked([node.tally for node in self.nodes])

    @cached_property
    def bases(self) -> Array:
        return self._stacked([node.basis for node in self.nodes])

    @cached_property
    def held(self) -> Array:
        return self._stacked([node.held for node in self.nodes])

    @cached_property
    def is_leaf(self) -> Array:
        return np.array([not node.children for node in self.nodes])

    def _stacked(self, tallies: list[Any]) -> Array:
        """In pieces, since one call for a large tree would hold up every other thread."""
        pieces = [np.array(tallies[at : at + 4096]) for at in range(0, len(tallies), 4096)]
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
        self.tally: list[Any] = [None]
        self.held: list[Array | None] = [None]
        self.stop: list[Stop | None] = [None]
        self.splits: dict[int, tuple[Split, int, bool]] = {}
        """For each parent: its split, its first child's number, and whether it is hand-made."""

    @classmethod
    def of(cls, root: Node) -> "Draft":
        draft, nodes = cls(), [root]
        for number, node in enumerate(nodes):
            draft.tally[number], draft.held[number] = node.tally, node.held
            draft.stop[number] = node.stop
            if node.split is not None:
                draft.divide(number, node.split, node.by_hand)
                nodes += node.children
        return draft

    def divide(self, number: int, split: Split, by_hand: bool = False) -> int:
        """Give a node a split, and return its first child's number."""
        first, blanks = len(self.tally), [None] * len(split.missing)
        if first > MAX_NODES:
            raise DtreeError(
                f"The tree would pass the limit of {MAX_NODES:,} nodes. "
                "Give --max-depth or --min-samples-leaf."
            )
        self.splits[number] = split, first, by_hand
        self.tally += blanks
        self.held += blanks
        self.stop += blanks
        return first

    def build(self, basis: Array | None = None, progress: Progress = silent) -> Node:
        """The tree. `basis` is what its root predicts from if it has no rows."""
        bases = list(self.tally)
        if basis is not None and not bases[0][ROWS]:
            bases[0] = basis
        for number, (split, first, _) in paced(self.splits.items(), progress):
            for child in range(first, first + len(split.missing)):
                if not bases[child][ROWS]:
                    bases[child] = bases[number]
        nodes: list[Any] = [None] * len(bases)
        for number in paced(range(len(bases) - 1, -1, -1), progress):
            common = self.tally[number], bases[number], self.held[number]
            if number in self.splits:
                split, first, by_hand = self.splits[number]
                children = tuple(nodes[first : first + len(split.missing)])
                nodes[number] = Node(*common, split, children, None, by_hand)
            else:
                nodes[number] = Node(*common, None, (), self.stop[number])
        root: Node = nodes[0]
        return root
