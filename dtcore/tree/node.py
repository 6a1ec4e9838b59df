"""A tree node by node.

A grown tree is a `Tree` of arrays. Its nodes are views of the arrays, and are made on demand. An
edit makes new nodes along one path and shares all the others, so that old trees are cheap to keep
for undo. When an edited tree's arrays are needed, they are put together again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, ranges, starts_of
from dtcore.lazy import lazy
from dtcore.tree.split import Branch, Route, Split, Splits
from dtcore.tree.target import ROWS
from dtcore.tree.tree import STOP_CODES, STOPS, Path, Stop, Tree


class Node:
    """A node, and with it the tree below. It holds statistics, not rows, and never changes."""

    stats: Array
    """The `Target`'s statistics of the training rows that reach it."""
    basis: Array
    """The statistics that it predicts from, as in `Tree.bases`."""
    is_fitted: bool
    """Whether the basis is an imported tree's own value, from `Tree.fitted`."""
    holdout_stats: Array | None
    split: Split | None
    children: tuple["Node", ...]
    stop: Stop | None
    """Why it is a leaf. A leaf with no reason has not been tried yet."""
    by_hand: bool
    """Whether its own split was made by hand."""
    has_hand_made: bool
    """Whether any split in its subtree was made by hand."""
    size: int
    """The number of nodes in its subtree."""
    leaves: int
    height: int
    """The number of splits on the longest way down to a leaf."""

    def __init__(
        self,
        stats: Array,
        basis: Array | None = None,
        holdout_stats: Array | None = None,
        split: Split | None = None,
        children: tuple["Node", ...] = (),
        stop: Stop | None = None,
        by_hand: bool = False,
        is_fitted: bool = False,
    ) -> None:
        self.stats = stats
        self.basis = stats if basis is None else basis
        self.is_fitted = is_fitted
        self.holdout_stats = holdout_stats
        self.stop = stop
        self.by_hand = by_hand
        self.has_hand_made = by_hand or any(child.has_hand_made for child in children)
        self.size = 1 + sum(child.size for child in children)
        self.leaves = sum(child.leaves for child in children) if children else 1
        self.split = split
        self.children = children
        self.height = max((child.height + 1 for child in children), default=0)
        self._tree: Tree | None = None

    @staticmethod
    def of(tree: Tree, index: int = 0) -> "Node":
        """A view of one of a tree's nodes, by default its root."""
        return _View(tree, index)

    @property
    def rows(self) -> float:
        return float(self.stats[ROWS])

    @property
    def tree(self) -> Tree:
        """The subtree as arrays. After an edit they are put together when first asked for."""
        tree = self._tree  # read once, since another thread may release it
        if tree is None:
            tree = self._tree = _as_arrays(self)
        return tree

    def release(self) -> None:
        """Free the arrays that `tree` put together. They come back when they are needed."""
        self._tree = None

    # Going down a path

    def lineage(self, path: Path) -> list["Node"]:
        """The nodes from this one to the end of a path."""
        nodes = [self]
        for branch in path:
            nodes.append(nodes[-1].children[branch])
        return nodes

    def at(self, path: Path) -> "Node":
        """The node at the end of a path."""
        return self.lineage(path)[-1]

    def route(self, path: Path) -> Route:
        """A path's branches, each with its split."""
        steps = zip(self.lineage(path), path, strict=False)
        return [Branch(node.split, branch) for node, branch in steps if node.split]

    def has_path(self, path: Path) -> bool:
        return self.nearest(path) == path

    def nearest(self, path: Path) -> Path:
        """The longest start of a path that exists in this tree."""
        node = self
        for depth, branch in enumerate(path):
            if branch >= len(node.children):
                return path[:depth]
            node = node.children[branch]
        return path

    def walk(self, max_depth: int | None = None) -> Iterator[tuple[Path, "Node", "Node"]]:
        """Every path, with its node and that node's parent, in reading order.

        The root is given as its own parent.
        """
        waiting: list[tuple[Path, Node, Node]] = [((), self, self)]
        while waiting:
            path, node, parent = waiting.pop()
            yield path, node, parent
            if len(path) != max_depth:
                children = node.children
                for branch in reversed(range(len(children))):
                    waiting.append(((*path, branch), children[branch], node))

    # Making other trees

    def as_leaf(self, stop: Stop | None = None) -> "Node":
        return Node(self.stats, self.basis, self.holdout_stats, stop=stop, is_fitted=self.is_fitted)

    def with_children(self, children: Sequence["Node"]) -> "Node":
        return Node(
            stats=self.stats,
            basis=self.basis,
            holdout_stats=self.holdout_stats,
            split=self.split,
            children=tuple(children),
            by_hand=self.by_hand,
            is_fitted=self.is_fitted,
        )

    def replaced(self, path: Path, node: "Node") -> "Node":
        """This tree with another node at the end of a path."""
        ancestors = self.lineage(path)[:-1]
        for parent, branch in zip(reversed(ancestors), reversed(path), strict=True):
            children = list(parent.children)
            children[branch] = node
            node = parent.with_children(children)
        return node


class _View(Node):
    """A node of a `Tree`. Its split and its children are made when they are first asked for."""

    def __init__(self, source: Tree, index: int) -> None:
        # `Node.__init__` is not called, since it would need the children.
        self.source = source
        self.index = index
        self.stats = source.stats[index]
        self.basis = source.bases[index]
        self.is_fitted = source.fitted is not None
        self.holdout_stats = None if source.holdout_stats is None else source.holdout_stats[index]
        self.stop = STOPS[source.stop.item(index)]
        self.by_hand = source.by_hand.item(index)
        self.has_hand_made = source.has_hand_made.item(index)
        self.size = source.size.item(index)
        self.leaves = source.leaves.item(index)
        self._tree = None

    @lazy
    def split(self) -> Split | None:
        return self.source.splits[self.index]

    @lazy
    def children(self) -> tuple[Node, ...]:
        if self.size == 1:
            return ()
        return tuple([_View(self.source, child) for child in self.source.children(self.index)])

    @lazy
    def height(self) -> int:
        if self.size == 1:
            return 0
        depth = self.source.depth[self.index : self.index + self.size]
        return int(depth.max() - depth[0])


# Putting an edited tree's arrays together


class _Piece(NamedTuple):
    """A run of nodes that is copied from some arrays into those of an edited tree."""

    source_start: int
    start: int
    size: int
    depth: int
    """The depth of its first node in the edited tree."""


def _as_arrays(root: Node) -> Tree:
    """The arrays of the tree below a node: its views' slices, joined with its edited nodes."""
    if isinstance(root, _View) and root.size == len(root.source):
        return root.source
    parts = []
    order = np.empty(root.size, np.intp)  # each node's index in the joined parts
    taken = 0
    for source, pieces in _pieces_by_source(root).items():
        source_starts, starts, sizes, depths = np.array(pieces).T
        part = source.take(ranges(source_starts, sizes))
        deeper_by = (depths - part.depth[starts_of(sizes)]).repeat(sizes)
        parts.append(replace(part, depth=(part.depth + deeper_by).astype(np.int32)))
        order[ranges(starts, sizes)] = np.arange(taken, taken + len(part))
        taken += len(part)
    tree = Tree.joined(parts).take(order) if len(parts) > 1 else parts[0]
    return replace(tree, root_basis=root.basis)


def _pieces_by_source(root: Node) -> dict[Tree, list[_Piece]]:
    """The pieces of a tree in preorder, by the arrays that they come from.

    A view is one piece with all that is below it. The edited nodes get arrays of their own.
    """
    pieces: dict[Tree, list[_Piece]] = defaultdict(list)
    edited_nodes: list[Node] = []
    edited_pieces = []
    waiting = [(root, 0)]
    start = 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, _View):
            pieces[node.source].append(_Piece(node.index, start, node.size, depth))
            start += node.size
        else:
            edited_pieces.append(_Piece(len(edited_nodes), start, 1, depth))
            edited_nodes.append(node)
            start += 1
            waiting += [(child, depth + 1) for child in reversed(node.children)]
    if edited_nodes:
        pieces[_loose_nodes(edited_nodes)] = edited_pieces
    return pieces


def _loose_nodes(nodes: Sequence[Node]) -> Tree:
    """Some nodes as arrays, without their children. The result is no valid tree until joined."""
    holdout = [node.holdout_stats for node in nodes if node.holdout_stats is not None]
    are_fitted = any(node.is_fitted for node in nodes)
    return Tree(
        depth=np.zeros(len(nodes), np.int32),
        stats=np.array([node.stats for node in nodes]),
        holdout_stats=np.array(holdout) if len(holdout) == len(nodes) else None,
        splits=Splits.of([node.split for node in nodes]),
        stop=np.array([STOP_CODES[node.stop] for node in nodes], np.int8),
        by_hand=np.array([node.by_hand for node in nodes]),
        fitted=np.array([node.basis for node in nodes]) if are_fitted else None,
    )
