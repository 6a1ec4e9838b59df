"""Sending rows down a finished tree, and what it says about them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads, ranges, where
from dtcore.tree.node import Node
from dtcore.tree.target import Target
from dtcore.tree.tree import Path, Tree

# Sending rows down a finished tree, a level per step.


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


# What a tree says about rows.


# Rows go down in chunks that stay in the cache, and have no more values, or class shares, than so.
CHUNK_ROWS, CHUNK_ELEMENTS = 1 << 15, 1 << 21

Figures = Callable[[Array], Array]


def chunk_size(tree: Tree) -> int:
    width = max(len(tree.columns_used), tree.stats.shape[1])
    return min(CHUNK_ROWS, max(CHUNK_ELEMENTS // width, 1))


def _in_chunks(tree: Tree, rows: Array, work: Callable[[Array], Array]) -> Array:
    """`work` on consecutive chunks of the rows, joined."""
    size = chunk_size(tree)

    def chunk(start: int) -> Array:
        progress.report("Predicting", start / max(len(rows), 1))
        return work(rows[start : start + size])

    starts = range(0, max(len(rows), 1), size)
    return np.concatenate(in_threads(chunk, starts, len(rows) * len(tree.columns_used)))


def leaf_values(
    root: Node, figures: Figures, values: Sequence[Array], rows: Array, finish: Figures = np.asarray
) -> Array:
    """The `figures` of each row's leaf, (rows, classes or 1), and then `finish` of those.

    A row that is shared out gets the weighted average of its leaves' figures.
    """
    tree = root.tree
    if len(rows) == 1 and (leaf := _plain_leaf(tree, values, rows.item(0))) is not None:
        return finish(figures(tree.bases.take([leaf], axis=0)))
    if not tree.splits.shares_out and len(rows) >= len(tree):
        leaves = _main_leaves(tree, values, rows)
        return finish(figures(tree.bases)).take(leaves, axis=0)

    def average(chunk: Array) -> Array:
        result = np.zeros((len(figures(root.stats)), len(chunk)))
        for visits in descend(tree, values, chunk):
            weighted = figures(tree.bases.take(visits.node, axis=0)).T * visits.shares
            for sums, own in zip(result, weighted, strict=True):
                np.add.at(sums, visits.row, own)
        return finish(result.T)

    return _in_chunks(tree, rows, average)


def _plain_leaf(tree: Tree, values: Sequence[Array], row: int) -> int | None:
    """One row's leaf, unless it meets a missing value. Arrays of one take four times as long."""
    node = 0
    while split := tree.splits[node]:
        if (branch := split.branch_of(values[split.column].item(row))) is None:
            return None
        node = tree.child.item(tree.splits.start.item(node) + branch)
    return node


def predictions(root: Node, target: Target, values: Sequence[Array], rows: Array) -> Array:
    """Each row's class index, or its number."""
    return leaf_values(root, target.value, values, rows, target.decide)


def leaf_numbers(root: Node, values: Sequence[Array], rows: Array) -> Array:
    """Each row's leaf, counted from 1. A shared-out row gets the first that has most of it."""
    return root.tree.is_leaf.cumsum().take(_main_leaves(root.tree, values, rows))


def decision_path(root: Node, values: Sequence[Array], row: int) -> list[tuple[Path, float]]:
    """The leaves that one row ends in, and its share in each, the largest first."""
    ends = [
        (-share, node)
        for visits in descend(root.tree, values, np.array([row]))
        for node, share in zip(visits.node.tolist(), visits.shares.tolist(), strict=True)
    ]
    return [(root.tree.path(node), -share) for share, node in sorted(ends)]


def _main_leaves(tree: Tree, values: Sequence[Array], rows: Array) -> Array:
    def leaves(chunk: Array) -> Array:
        # Share and leaf are packed in one number, which is least for the first largest share.
        best = np.zeros(len(chunk), np.int64)
        for row, node, share in descend(tree, values, chunk):
            if share is None:
                best[row] = node
            else:
                np.minimum.at(best, row, node - (np.rint(share * 1e9).astype(np.int64) + 1 << 32))
        return best & 0xFFFFFFFF

    return _in_chunks(tree, rows, leaves)
