"""Sending rows down a finished tree, and what the tree says about them.

All rows go down together, a level at a time. Each row only carries the number of the node that it
has reached, and nothing is gathered by node, so a step is a few look-ups in `Tree.links`.

Throughout, `values` has an array for each column of a table, and `rows` indexes the rows to send.
A *visit* is one row, or a fraction of a shared-out row, at one node.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads, ranges
from dtcore.tree.node import Node
from dtcore.tree.target import Target
from dtcore.tree.tree import NO_SINGLE_NODE, Path, Tree

CHUNK_ROWS = 1 << 15
"""Rows go down in chunks of at most this many, which stay in the cache."""
CHUNK_ELEMENTS = 1 << 21
"""The limit on a chunk's rows times its columns, and on its rows times a node's statistics."""
MOST_VISITS = 1 << 18
"""Shared-out rows multiply. Above this many visits, the two halves go down one after the other."""
_STEPS_PER_SWEEP = 3
"""A sweep removes the rows that are in leaves. It costs about as much as a step, so it is rarer."""

Figures = Callable[[Array], Array]
"""Turns the last axis of an array into some figures, as from statistics to rates."""


def predictions(root: Node, target: Target, values: Sequence[Array], rows: Array) -> Array:
    """Each row's predicted class index or, in a regression, its predicted value."""
    return leaf_values(root, target.value, values, rows, finish=target.decide)


def leaf_values(
    root: Node, figures: Figures, values: Sequence[Array], rows: Array, finish: Figures = np.asarray
) -> Array:
    """The `figures` of each row's leaf, as (rows, classes or 1), passed through `finish`.

    A row that is shared out gets the weighted average of its leaves' figures.
    """
    tree = root.tree
    if len(rows) == 1:
        leaf = _leaf_of_one_row(tree, values, rows.item(0))
        if leaf is not None:
            return finish(figures(tree.bases.take([leaf], axis=0)))
    if not tree.splits.shares_out and len(rows) >= len(tree):
        # With more rows than nodes, it is quicker to work out every node's answer first.
        return finish(figures(tree.bases)).take(_main_leaves(tree, values, rows), axis=0)

    def average(chunk: Array) -> Array:
        sums = np.zeros((len(figures(root.stats)), len(chunk)))
        for visits in descend(tree, values, chunk):
            parts = figures(tree.bases.take(visits.node, axis=0)).T * visits.shares
            for figure_sums, figure_parts in zip(sums, parts, strict=True):
                np.add.at(figure_sums, visits.row, figure_parts)
        return finish(sums.T)

    return _in_chunks(tree, rows, average)


def leaf_numbers(root: Node, values: Sequence[Array], rows: Array) -> Array:
    """Each row's leaf number, from 1. A shared-out row gets the leaf with its largest share."""
    return root.tree.is_leaf.cumsum().take(_main_leaves(root.tree, values, rows))


def decision_path(root: Node, values: Sequence[Array], row: int) -> list[tuple[Path, float]]:
    """The leaves that one row ends in, and its share in each, the largest first."""
    ends = Visits.joined(list(descend(root.tree, values, np.array([row]))))
    ends = ends.take(np.lexsort((ends.node, -ends.shares)))
    paths = [root.tree.path(node) for node in ends.node.tolist()]
    return list(zip(paths, ends.shares.tolist(), strict=True))


def _main_leaves(tree: Tree, values: Sequence[Array], rows: Array) -> Array:
    """Each row's leaf as a node index: the leaf with its largest share, and the first in a tie."""

    def leaves(chunk: Array) -> Array:
        # A row's share of a leaf is ranked in the high bits of a key, and the leaf is in the low
        # bits. So the least of a row's keys has the largest share and, of equals, the first leaf.
        least_key = np.zeros(len(chunk), np.int64)
        for row, leaf, share in descend(tree, values, chunk):
            if share is None:
                least_key[row] = leaf
            else:
                billionths = np.rint(share * 1e9).astype(np.int64)  # so that rounding is a tie
                rank = -1 - billionths
                np.minimum.at(least_key, row, rank * 2**32 + leaf)
        return least_key & (2**32 - 1)

    return _in_chunks(tree, rows, leaves)


def _leaf_of_one_row(tree: Tree, values: Sequence[Array], row: int) -> int | None:
    """One row's leaf, four times as fast as `descend`, or None if it meets a missing value."""
    node = 0
    while split := tree.splits[node]:
        branch = split.branch_of(values[split.column].item(row))
        if branch is None:
            return None
        node = tree.child.item(tree.splits.start.item(node) + branch)
    return node


def chunk_size(tree: Tree) -> int:
    """How many rows to give `descend` at a time."""
    width = max(len(tree.columns_used), tree.stats.shape[1])
    return min(CHUNK_ROWS, max(CHUNK_ELEMENTS // width, 1))


def _in_chunks(tree: Tree, rows: Array, work: Callable[[Array], Array]) -> Array:
    """Do some work on consecutive chunks of the rows, and join the results."""
    size = chunk_size(tree)
    count = max(len(rows), 1)  # with no rows, one empty chunk gives the result its shape

    def work_from(start: int) -> Array:
        progress.report("Predicting", start / count)
        return work(rows[start : start + size])

    elements = len(rows) * len(tree.columns_used)
    return np.concatenate(in_threads(work_from, range(0, count, size), elements))


# The way down


class Visits(NamedTuple):
    """Rows, or fractions of rows, each at a node. `row` indexes the `rows` given to `descend`."""

    row: Array
    node: Array
    share: Array | None
    """The fraction of its row that each visit is, or None if all are whole."""

    @classmethod
    def joined(cls, parts: Sequence["Visits"]) -> "Visits":
        are_whole = all(part.share is None for part in parts)
        return cls(
            np.concatenate([part.row for part in parts]),
            np.concatenate([part.node for part in parts]),
            None if are_whole else np.concatenate([part.shares for part in parts]),
        )

    def take(self, positions: Array) -> "Visits":
        share = None if self.share is None else self.share.take(positions)
        return Visits(self.row.take(positions), self.node.take(positions), share)

    @property
    def shares(self) -> Array:
        """`share`, with a 1 for each visit where that is None."""
        return np.ones(len(self.row)) if self.share is None else self.share


def descend(
    tree: Tree,
    values: Sequence[Array],
    rows: Array,
    roots: Array | None = None,
    every_node: bool = False,
) -> Iterator[Visits]:
    """The leaves that the rows end in or, with `every_node`, all the nodes on their way.

    The rows' values are copied, so give `chunk_size` rows at a time. If `tree` holds several
    trees, `roots` has the node at which each row starts.
    """
    stepper = Stepper(tree, values, rows)
    steps_per_sweep = 1 if every_node or tree.splits.shares_out else _STEPS_PER_SWEEP
    if roots is None:
        roots = np.zeros_like(rows)
    waiting = [Visits(np.arange(len(rows)), roots, None)]
    while waiting:
        progress.checkpoint()
        visits = waiting.pop()
        has_ended = tree.is_leaf.take(visits.node)
        if every_node or has_ended.any():
            yield visits if every_node else visits.take(np.flatnonzero(has_ended))
            visits = visits.take(np.flatnonzero(~has_ended))
        if not len(visits.row):
            continue
        for _ in range(steps_per_sweep):
            visits = stepper.step(visits)
        if len(visits.row) > MOST_VISITS:
            halves = np.array_split(np.arange(len(visits.row)), 2)
            waiting += [visits.take(half) for half in halves]
        else:
            waiting.append(visits)


class Stepper:
    """Takes some rows one level further down a tree. A row that is in a leaf stays there."""

    def __init__(self, tree: Tree, values: Sequence[Array], rows: Array) -> None:
        self._tree = tree
        self._row_count = len(rows)
        wanted = _as_slice_if_consecutive(rows)
        self._cells = np.empty((len(tree.columns_used), len(rows)))
        for place, column in enumerate(tree.columns_used):
            self._cells[place] = values[column][wanted]
        self._may_miss = bool(np.isnan(self._cells.max(initial=0)))

    def branches(self, row: Array, node: Array) -> Array:
        """The branch that each row's value takes at its node, or MISSING."""
        cell = self._tree.links.column.take(node)
        cell *= self._row_count
        cell += row
        return self._tree.splits.branch_of(node, self._cells.take(cell), self._may_miss)

    def step(self, visits: Visits) -> Visits:
        """The visits one level down. A shared-out visit becomes one for each of its branches."""
        tree = self._tree
        splits = tree.splits
        link = self.branches(visits.row, visits.node)
        link += tree.links.first.take(visits.node)
        moved = Visits(visits.row, tree.links.next_node.take(link), visits.share)
        if not splits.shares_out:
            return moved
        shared = np.flatnonzero(moved.node == NO_SINGLE_NODE)
        if not len(shared):
            return moved
        # Here `branch` indexes the branches of the whole tree, and `source` the visits.
        parent = visits.node[shared]
        branch = ranges(splits.start[parent], splits.branches[parent])
        source = shared.repeat(splits.branches[parent])
        with_a_share = np.flatnonzero(splits.missing[branch])
        branch = branch[with_a_share]
        parts = visits.take(source[with_a_share])
        fractions = Visits(parts.row, tree.child[branch], parts.shares * splits.missing[branch])
        return Visits.joined([moved.take(np.flatnonzero(moved.node != NO_SINGLE_NODE)), fractions])


def _as_slice_if_consecutive(rows: Array) -> Array | slice:
    """An index for the rows. A slice is copied from several times faster than an array."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return slice(rows[0], rows[-1] + 1)
    return rows
