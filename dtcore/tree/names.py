"""The names of leaves, and which of them still hold after the tree has changed."""

from collections.abc import Mapping, Sequence

from dtcore.columns.column import Field
from dtcore.errors import DtreeError
from dtcore.options import checked_number
from dtcore.tree.node import Node
from dtcore.tree.split import Split
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.arrays import where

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
