"""What a tree says about rows."""

from collections.abc import Callable, Sequence

import numpy as np

from dtcore import progress
from dtcore.tree.descend import descend
from dtcore.tree.node import Node
from dtcore.tree.target import Target
from dtcore.tree.tree import Path, Tree
from dtcore.util.arrays import Array
from dtcore.util.threads import in_threads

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
