"""Sending rows down an existing tree."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from dtcore.tree.node import Node, Path
from dtcore.tree.route import GAP, Entries, assign, route
from dtcore.tree.split import Split
from dtcore.util.arrays import Array

T = TypeVar("T")
READ_AHEAD = 4


def descend(
    root: Node, values: Sequence[Array], entries: Entries
) -> Iterator[tuple[list[Node], Entries]]:
    """Every node that a row reaches, with its entries, many nodes at a time."""

    def below(nodes: list[Node], entries: Entries) -> Iterator[tuple[list[Node], Entries]]:
        for step in route([node.split for node in nodes], values, entries):
            step = step.only(np.flatnonzero(step.entries.sizes))
            links = zip(step.parent.tolist(), step.branch.tolist(), strict=True)
            if children := [nodes[parent].children[branch] for parent, branch in links]:
                yield children, step.entries

    return depth_first(([root], entries), lambda visit: below(*visit))


def depth_first(first: T, expand: Callable[[T], Iterator[T]]) -> Iterator[T]:
    """Visit an item, then all that it expands into, with no recursion.

    An expansion is read a few items ahead. Most end within that, and let go of all that they hold
    before their items are visited, so a chain of levels needs the memory of two, however long.
    """
    stack: list[tuple[deque[T], Iterator[T]]] = [(deque([first]), iter(()))]
    del first
    while stack:
        ready, rest = stack[-1]
        ready.extend(islice(rest, READ_AHEAD - len(ready)))
        if ready:
            yield ready[0]
            stack.append((deque(), expand(ready.popleft())))
        else:
            stack.pop()


def branch_entries(
    split: Split, values: Sequence[Array], entries: Entries, branches: Iterable[int] | None = None
) -> Iterator[tuple[Array, Array | None]]:
    """For each branch of one node: which entries take it, and their shares of a row then."""
    taken = assign([split], values, entries)
    for branch in range(split.branches) if branches is None else branches:
        gap_share = split.missing[branch]
        source = np.flatnonzero((taken == branch) | ((taken == GAP) & (gap_share > 0)))
        share = None if entries.share is None else entries.share[source]
        if 0 < gap_share < 1 and (gaps := taken[source] == GAP).any():
            share = np.where(gaps, gap_share, 1.0) * (1.0 if share is None else share)
        yield source, share


def into_branch(split: Split, branch: int, values: Sequence[Array], entries: Entries) -> Entries:
    source, share = next(branch_entries(split, values, entries, [branch]))
    return Entries.at_one_node(entries.rows.take(source), share)


def entries_at(root: Node, path: Path, values: Sequence[Array], rows: Array) -> Entries:
    """Of the given rows, those that reach a node, in the order given."""
    entries = Entries.at_one_node(rows)
    for node, branch in zip(root.lineage(path), path, strict=False):
        assert node.split is not None
        entries = into_branch(node.split, branch, values, entries)
    return entries
