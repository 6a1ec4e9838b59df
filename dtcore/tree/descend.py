"""Sending rows down a finished tree, a level per step."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, ranges, where

# Shared-out rows multiply, so more visits than this are followed half at a time.
MOST_VISITS = 1 << 18
STEPS_PER_SWEEP = 3


class Visits(NamedTuple):
    """Rows, or fractions of rows, each at a node. A row is known by its place among those given."""

    row: Array
    node: Array
    share: Array | None

    def take(self, at: Array) -> "Visits":
        share = None if self.share is None else self.share.take(at)
        return Visits(self.row.take(at), self.node.take(at), share)

    @property
    def shares(self) -> Array:
        return np.ones(len(self.row)) if self.share is None else self.share


def descend(
    tree: Tree,
    values: Sequence[Array],
    rows: Array,
    roots: Array | None = None,
    every_node: bool = False,
) -> Iterator[Visits]:
    """The leaves that the rows end in or, with `every_node`, all the nodes on their way.

    The rows' values are copied, so give a few thousand at a time. `roots` has each row's tree.
    """
    column_of, first_link, links = tree.links
    cells = np.empty((len(tree.columns_used), len(rows)))
    in_a_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    for own, column in zip(cells, tree.columns_used, strict=True):
        own[:] = values[column][slice(rows[0], rows[-1] + 1) if in_a_run else rows]
    may_miss = bool(np.isnan(cells.max(initial=0)))

    def step(visits: Visits) -> Visits:
        row, node, share = visits
        at = column_of.take(node)
        at *= len(rows)
        at += row
        branch = tree.splits.branch_of(node, cells.take(at), may_miss)
        branch += first_link.take(node)
        after = Visits(row, links.take(branch), share)
        return _shared_out(tree, node, after) if tree.splits.shares_out else after

    stack = [Visits(np.arange(len(rows)), np.zeros_like(rows) if roots is None else roots, None)]
    while stack:
        visits = stack.pop()
        ended = tree.is_leaf.take(visits.node)
        if every_node or ended.any():
            yield visits if every_node else visits.take(where(ended))
            visits = visits.take(where(~ended))
        # Picking out the rows that have ended costs about as much as a step.
        for _ in range(1 if every_node or tree.splits.shares_out else STEPS_PER_SWEEP):
            visits = step(visits) if len(visits.row) else visits
        if len(visits.row) > MOST_VISITS:
            stack += map(visits.take, np.array_split(np.arange(len(visits.row)), 2))
        elif len(visits.row):
            stack.append(visits)


def _shared_out(tree: Tree, parent: Array, visits: Visits) -> Visits:
    """A visit that has no single next node becomes one for each branch with a share of it."""
    if not len(shared := where(visits.node < 0)):
        return visits
    splits, parent = tree.splits, parent[shared]
    branch = ranges(splits.start[parent], splits.branches[parent])
    taken = where(splits.missing[branch])
    branch, source = branch[taken], shared.repeat(splits.branches[parent])[taken]
    others, shares = where(visits.node >= 0), visits.shares
    return Visits(
        visits.row[np.concatenate((others, source))],
        np.concatenate((visits.node[others], tree.child[branch])),
        np.concatenate((shares[others], shares[source] * splits.missing[branch])),
    )
