"""A tree node by node, and the names of its leaves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array, ranges, starts_of, where
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.options import checked_number
from dtcore.tree.field import Field
from dtcore.tree.split import Branch, Route, Split, Splits
from dtcore.tree.target import ROWS
from dtcore.tree.tree import CODE, STOPS, Path, Stop, Tree

# A tree node by node. An edit makes new nodes along one path, and shares all the others.


class Node:
    """A node, and with it the tree below. It holds statistics, not rows, and never changes."""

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
        self.basis = stats if basis is None else basis  # as in `Tree.bases`
        self.is_fitted = is_fitted  # whether that basis is one of `Tree.fitted`
        self.holdout_stats = holdout_stats
        self.stop = stop  # a leaf with no reason to stop has not been tried yet
        self.by_hand = by_hand
        self.size: int = 1 + sum(child.size for child in children)
        self.leaves: int = sum(child.leaves for child in children) or 1
        self.has_hand_made: bool = by_hand or any(child.has_hand_made for child in children)
        self._split, self._children = split, children
        self._height: int = max((child.height + 1 for child in children), default=0)
        self._tree: Tree | None = None

    @staticmethod
    def of(tree: Tree, index: int = 0) -> "Node":
        """A view of one of a tree's nodes."""
        return _View(tree, index)

    @property
    def split(self) -> Split | None:
        return self._split

    @property
    def children(self) -> tuple["Node", ...]:
        return self._children

    @property
    def height(self) -> int:
        return self._height

    @property
    def rows(self) -> float:
        return float(self.stats[ROWS])

    @property
    def tree(self) -> Tree:
        """The subtree as arrays. After an edit they are put together when first asked for."""
        tree = self._tree = self._tree or _flattened(self)
        return tree

    def release(self) -> None:
        """Free the arrays that `tree` put together. They come back when they are needed."""
        self._tree = None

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

    def lineage(self, path: Path) -> list["Node"]:
        """The nodes from this one to the end of the path."""
        nodes = [self]
        for branch in path:
            nodes.append(nodes[-1].children[branch])
        return nodes

    def at(self, path: Path) -> "Node":
        return self.lineage(path)[-1]

    def route(self, path: Path) -> Route:
        steps = zip(self.lineage(path), path, strict=False)
        return [Branch(node.split, branch) for node, branch in steps if node.split]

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
                children = node.children
                for branch in range(len(children) - 1, -1, -1):
                    stack.append(((*path, branch), children[branch], node))


class _View(Node):
    """A node of a `Tree`. Its split and its children are made when they are first asked for."""

    def __init__(self, source: Tree, index: int) -> None:
        self.source, self.index, self._tree = source, index, None
        self.stats, self.basis = source.stats[index], source.bases[index]
        self.is_fitted = source.fitted is not None
        self.holdout_stats = None if source.holdout_stats is None else source.holdout_stats[index]
        self.stop, self.by_hand = STOPS[source.stop.item(index)], source.by_hand.item(index)
        self.size, self.leaves = source.size.item(index), source.leaves.item(index)
        self.has_hand_made = source.has_hand_made.item(index)

    @lazy
    def split(self) -> Split | None:
        return self.source.splits[self.index]

    @lazy
    def children(self) -> tuple[Node, ...]:
        below = self.source.children(self.index) if self.size > 1 else ()
        return tuple([_View(self.source, child) for child in below])

    @lazy
    def height(self) -> int:
        depth = self.source.depth[self.index : self.index + self.size]
        return int(depth.max() - depth[0]) if self.size > 1 else 0


def _flattened(root: Node) -> Tree:
    """The slices that the views stand for, and the edited nodes between them, as one tree."""
    if isinstance(root, _View) and root.size == len(root.source):
        return root.source
    edited: list[Node] = []
    # For each source, its pieces: where each begins there and here, its size and its depth here.
    pieces: dict[Tree | None, list[tuple[int, int, int, int]]] = {}
    stack, place = [(root, 0)], 0
    while stack:
        node, depth = stack.pop()
        if isinstance(node, _View):
            pieces.setdefault(node.source, []).append((node.index, place, node.size, depth))
            place += node.size
        else:
            pieces.setdefault(None, []).append((len(edited), place, 1, depth))
            place += 1
            edited.append(node)
            stack += [(child, depth + 1) for child in reversed(node.children)]
    parts, order, taken = [], np.empty(root.size, np.intp), 0
    for source, own in pieces.items():
        there, here, sizes, depths = np.array(own).T
        part = source.take(ranges(there, sizes)) if source else _single_nodes(edited)
        deeper = (depths - part.depth[starts_of(sizes)]).repeat(sizes)
        parts.append(replace(part, depth=(part.depth + deeper).astype(np.int32)))
        order[ranges(here, sizes)] = np.arange(taken, taken := taken + len(part))
    tree = Tree.joined(parts).take(order) if len(parts) > 1 else parts[0]
    return replace(tree, root_basis=root.basis)


def _single_nodes(nodes: Sequence[Node]) -> Tree:
    holdout = [node.holdout_stats for node in nodes if node.holdout_stats is not None]
    are_fitted = any(node.is_fitted for node in nodes)
    return Tree(
        np.zeros(len(nodes), np.int32),
        np.array([node.stats for node in nodes]),
        np.array(holdout) if len(holdout) == len(nodes) else None,
        Splits.of([node.split for node in nodes]),
        np.array([CODE[node.stop] for node in nodes], np.int8),
        np.array([node.by_hand for node in nodes]),
        fitted=np.array([node.basis for node in nodes]) if are_fitted else None,
    )


# The names of leaves, and which of them still hold after the tree has changed.


LONGEST = 80
Described = tuple[Node, Sequence[Field]]
"""A tree, and the columns that its splits refer to."""


def leaf_number(root: Node, path: Path) -> int:
    """Of the leaf at a path, or of the first below it: counted from 1, in reading order."""
    steps = zip(root.lineage(path), path, strict=False)
    return 1 + sum(child.leaves for node, branch in steps for child in node.children[:branch])


def by_leaf(names: Mapping[Path, str], root: Node) -> dict[int, str]:
    """The names of the nodes that are leaves, by their numbers."""
    return {
        leaf_number(root, path): name
        for path, name in sorted(names.items())
        if root.nearest(path) == path and not root.at(path).children
    }


def renamed(names: Mapping[Path, str], root: Node, by_number: Mapping[int, str]) -> dict[Path, str]:
    """With other names for some leaves. A blank one takes the name away."""
    if not isinstance(by_number, Mapping):
        raise DtreeError("Names are given by the leaves' numbers, as in {3: 'Loyal'}.")
    changed, leaves = dict(names), where(root.tree.is_leaf)
    for typed, name in by_number.items():
        if (number := checked_number("A leaf's number", typed, int, 1)) > len(leaves):
            raise DtreeError(f"There is no leaf {number}: the tree has {text.leaves(len(leaves))}.")
        if len(name := " ".join(str("" if name is None else name).split())) > LONGEST:
            raise DtreeError(f"A name has at most {LONGEST} characters, and this has {len(name)}.")
        if text.visible(name) != name:
            raise DtreeError(f"The name '{name}' holds a control character. Take it out.")
        changed[root.tree.path(leaves.item(number - 1))] = name
    return {path: name for path, name in changed.items() if name}


def carried(names: Mapping[Path, str], old: Described, new: Described) -> dict[Path, Path]:
    """Where each named node is in another tree, if that still has it.

    A node is the same if the splits on the way to it are on the same columns, and it is on the
    same side of each. So a threshold may move, and a category may join or leave a group.
    """
    found: dict[Path, Path] = {}
    for path in names:
        node, there = new[0], list[int]()
        for split, branch in old[0].route(path):
            own = node.split and _same_branch(split, branch, node.split, old[1], new[1])
            if own is None:
                break
            node = node.children[own]
            there.append(own)
        else:
            if tuple(there) not in found.values():
                found[path] = tuple(there)
    return found


def _same_branch(
    old: Split, branch: int, new: Split, old_fields: Sequence[Field], new_fields: Sequence[Field]
) -> int | None:
    before, after = old_fields[old.column], new_fields[new.column]
    if (before.name, before.kind) != (after.name, after.kind):
        return None
    if branch >= old.known_branches:
        return new.known_branches if new.branches > new.known_branches else None
    if not old.groups:
        return branch if len(old.cuts) == len(new.cuts) else None
    own = {before.categories[code] for code in old.groups[branch]}
    groups = [{after.categories[code] for code in group} for group in new.groups]
    alike = [len(own & group) / len(own | group) for group in groups]
    return alike.index(max(alike)) if max(alike) >= 0.5 else None
