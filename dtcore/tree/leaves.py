"""The numbers of a tree's leaves, and the names that users give them.

Users know leaves by their numbers, which change with every edit. So names are kept by path,
in `Schema.segment_names`. After an edit, `names_carried_over` moves them to the new tree's paths.
"""

from collections.abc import Mapping

import numpy as np

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.options import checked_number
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.split import Branch, Route, Split
from dtcore.tree.tree import Path

_LONGEST_NAME = 80
_LEAST_JACCARD = 0.5
"""Two groups of categories can be the same branch only if they share this part of their union."""


def leaf_number(root: Node, path: Path) -> int:
    """The number of the leaf at a path, or of the first one below it.

    Leaves are counted from 1, in reading order.
    """
    steps = zip(root.lineage(path), path, strict=False)
    earlier_siblings = (sibling for node, branch in steps for sibling in node.children[:branch])
    return 1 + sum(sibling.leaves for sibling in earlier_siblings)


def names_by_leaf(schema: Schema, root: Node) -> dict[int, str]:
    """The leaves' names by leaf number. A named node that is split or gone is left out."""
    return {
        leaf_number(root, path): name
        for path, name in sorted(schema.segment_names.items())
        if root.has_path(path) and not root.at(path).children
    }


def with_leaves_renamed(
    schema: Schema, root: Node, by_number: Mapping[int, str]
) -> dict[Path, str]:
    """All names by path, after some leaves are renamed. A blank takes a leaf's name away."""
    if not isinstance(by_number, Mapping):
        raise DtreeError("Names are given by the leaves' numbers, as in {3: 'Loyal'}.")
    new_names = dict(schema.segment_names)
    leaves = np.flatnonzero(root.tree.is_leaf)
    for typed_number, typed_name in by_number.items():
        number = checked_number("A leaf's number", typed_number, int, 1)
        if number > len(leaves):
            raise DtreeError(f"There is no leaf {number}: the tree has {text.leaves(len(leaves))}.")
        new_names[root.tree.path(leaves.item(number - 1))] = _checked_name(typed_name)
    return {path: name for path, name in new_names.items() if name}


def _checked_name(typed: object) -> str:
    """A name on one line, with single spaces."""
    name = "" if typed is None else " ".join(str(typed).split())
    if len(name) > _LONGEST_NAME:
        raise DtreeError(
            f"A name has at most {_LONGEST_NAME} characters, and this has {len(name)}."
        )
    if text.visible(name) != name:
        raise DtreeError(f"The name '{name}' holds a control character. Take it out.")
    return name


def names_carried_over(
    old_schema: Schema, old_root: Node, new_schema: Schema, new_root: Node
) -> dict[Path, str]:
    """An old tree's names by their paths in a new tree, for the nodes that it still has.

    A node is the same if the splits on the way to it are on the same columns, and it is on the
    same side of each. So a threshold may move, and a category may join or leave a group. Where two
    old nodes lead to one new node, the first keeps its name. Each named path must be in `old_root`.
    """

    def same_path(route: Route) -> Path | None:
        node = new_root
        path = []
        for old_branch in route:
            if node.split is None:
                return None
            old_field = old_schema.fields[old_branch.split.column]
            new_field = new_schema.fields[node.split.column]
            branch = _same_branch(old_branch, old_field, node.split, new_field)
            if branch is None:
                return None
            path.append(branch)
            node = node.children[branch]
        return tuple(path)

    names: dict[Path, str] = {}
    for old_path, name in old_schema.segment_names.items():
        new_path = same_path(old_root.route(old_path))
        if new_path is not None:
            names.setdefault(new_path, name)
    return names


def _same_branch(old: Branch, old_field: Field, new: Split, new_field: Field) -> int | None:
    """The branch of a new split that stands for a branch of an old one, if any does."""
    if (old_field.name, old_field.kind) != (new_field.name, new_field.kind):
        return None
    if old.number >= old.split.known_branches:  # the branch of the missing rows alone
        return new.known_branches if new.branches > new.known_branches else None
    if not old.split.groups:
        return old.number if len(old.split.cuts) == len(new.cuts) else None
    old_group = {old_field.categories[code] for code in old.split.groups[old.number]}
    new_groups = [{new_field.categories[code] for code in group} for group in new.groups]
    jaccard = [len(old_group & group) / len(old_group | group) for group in new_groups]
    largest = max(jaccard)
    return jaccard.index(largest) if largest >= _LEAST_JACCARD else None
