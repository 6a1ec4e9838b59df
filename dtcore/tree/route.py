"""Dividing the rows at many nodes among their children, keeping each child's rows together.

This is how rows go down a tree that is being grown, refitted or pruned. `assign_branches` finds
each row's branch from its value. The caller may then decide where missing rows go, and
`divide_rows` gathers the rows into children. For the leaves of a finished tree, `predict.descend`
is quicker.

A row that is shared out between branches is at several nodes at once, as a fraction at each. One
row, or fraction of a row, at one node is an *entry*.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, owners, ranges, run_starts, smallest_type, starts_of
from dtcore.lazy import lazy
from dtcore.tree.split import MISSING, NONE, Route, Split, Splits

STAYS = -2
"""The branch of an entry at a node that has no split."""
STEP_ENTRIES = 1 << 18
"""Shared-out rows multiply, so children are handed over in steps of about this many entries."""
STACKED_UP_TO = 1 << 21
"""A table with at most this many values has its columns copied into one array."""


@dataclass(frozen=True, eq=False)
class NodeRows:
    """The entries at some nodes: all of the first node's, then all of the second's, and so on."""

    rows: Array
    """Each entry's row."""
    share: Array | None
    """The fraction of its row that each entry is, or None if all are whole."""
    sizes: Array
    """Each node's number of entries."""

    @classmethod
    def at_one_node(cls, rows: Array, share: Array | None = None) -> "NodeRows":
        return cls(rows, share, np.array([len(rows)]))

    @classmethod
    def joined(cls, parts: Sequence["NodeRows"]) -> "NodeRows":
        """The nodes of all the parts, one part after another."""
        if len(parts) == 1:
            return parts[0]
        are_whole = all(part.share is None for part in parts)
        return cls(
            np.concatenate([part.rows for part in parts]),
            None if are_whole else np.concatenate([part.shares for part in parts]),
            np.concatenate([part.sizes for part in parts]),
        )

    @lazy
    def starts(self) -> Array:
        """Where each node's entries begin."""
        return starts_of(self.sizes)

    @lazy
    def node(self) -> Array:
        """Each entry's node."""
        return owners(self.sizes)

    @property
    def shares(self) -> Array:
        """`share`, with a 1 for each entry where that is None."""
        return np.ones(len(self.rows)) if self.share is None else self.share

    def positions(self, nodes: Array) -> Array:
        """The positions of some nodes' entries in `rows`."""
        return ranges(self.starts.take(nodes), self.sizes.take(nodes))

    def take(self, positions: Array, sizes: Array) -> "NodeRows":
        """The entries at some positions, divided into new nodes of these sizes."""
        share = None if self.share is None else self.share.take(positions)
        return NodeRows(self.rows.take(positions), share, sizes)

    def only(self, nodes: Array) -> "NodeRows":
        """Some of the nodes, with all of their entries."""
        return self.take(self.positions(nodes), self.sizes.take(nodes))


class ColumnReader:
    """A table's values, from which each node reads the column that it splits on."""

    def __init__(self, values: Sequence[Array]) -> None:
        self.values = values
        self.rows = len(values[0])

    @lazy
    def _stacked(self) -> Array | None:
        """A small table as one array, which spares a call for each column."""
        is_small = len(self.values) * self.rows <= STACKED_UP_TO
        return np.concatenate(self.values, dtype=float) if is_small else None

    def read(self, column: Array, node_rows: NodeRows) -> Array:
        """Each entry's value in its node's `column`. It is arbitrary where the column is NONE."""
        if self._stacked is not None:
            cells: Array = (column * self.rows).repeat(node_rows.sizes) + node_rows.rows
            return self._stacked.take(cells)
        values = np.zeros(len(node_rows.rows))
        by_column = column.argsort(kind="stable")
        for nodes in np.split(by_column, run_starts(column[by_column])[1:]):
            if len(nodes) and column[nodes[0]] != NONE:
                positions = node_rows.positions(nodes)
                rows = node_rows.rows.take(positions)
                values[positions] = self.values[column[nodes[0]]].take(rows)
        return values


@dataclass(frozen=True, eq=False)
class DivisionStep:
    """A batch of the children that `divide_rows` makes, in order of branch and then of parent."""

    parent: Array
    """Each child's parent, as an index into the nodes that were divided."""
    branch: Array
    node_rows: NodeRows
    source: Array
    """For each of the children's entries, the position of the parent's entry that it came from."""

    def only(self, children: Array) -> "DivisionStep":
        """Some of the children, which must be given in ascending order."""
        if len(children) == len(self.parent):
            return self
        positions = self.node_rows.positions(children)
        return DivisionStep(
            parent=self.parent.take(children),
            branch=self.branch.take(children),
            node_rows=self.node_rows.take(positions, self.node_rows.sizes.take(children)),
            source=self.source.take(positions),
        )


def assign_branches(splits: Splits, columns: ColumnReader, node_rows: NodeRows) -> Array:
    """Each entry's branch: MISSING if its value is missing, and STAYS if its node has no split."""
    progress.checkpoint()
    branch = splits.branch_of(node_rows.node, columns.read(splits.column, node_rows))
    if not splits.branches.all():
        branch[node_rows.positions(np.flatnonzero(splits.branches == 0))] = STAYS
    return branch


def divide_rows(splits: Splits, node_rows: NodeRows, branch: Array) -> Iterator[DivisionStep]:
    """Gather entries into children by their `branch`. MISSING ones go where their split says.

    Every branch gets a child, even with no entries. A child has its known entries, and then its
    parent's missing ones if it takes a share of them. Both keep their order.
    """
    if not len(splits.missing):
        return
    progress.checkpoint()
    # Branches are small numbers, which numpy sorts in linear time. A stable sort by branch is
    # enough, since branches and entries are in order of node already.
    key_type = smallest_type(int(splits.branches.max()) - STAYS)
    branch_numbers = ranges(0, splits.branches)
    child_order = branch_numbers.astype(key_type).argsort(kind="stable")
    child_branch = branch_numbers.take(child_order)
    parent = splits.node.take(child_order)

    keys = (branch - STAYS).astype(key_type)
    by_branch = keys.argsort(kind="stable")  # those that stay, then the missing, then the known
    staying_count = np.count_nonzero(keys == 0)
    known_from = staying_count + np.count_nonzero(keys == MISSING - STAYS)
    missing = by_branch[staying_count:known_from]
    known = by_branch[known_from:]

    progress.checkpoint()
    # The key branch · nodes + node ascends among the known entries, and among the children too.
    child_of_known = branch.take(known) * len(splits) + node_rows.node.take(known)
    known_starts = child_of_known.searchsorted(child_branch * len(splits) + parent)
    known_sizes = np.append(known_starts[1:], len(known)) - known_starts
    if not len(missing):
        yield DivisionStep(parent, child_branch, node_rows.take(known, known_sizes), known)
        return

    # Each child takes two runs from a pool of entries: its known ones, and its parent's missing
    # ones. The runs' starts, sizes and shares are (children, 2).
    pool = np.concatenate((known, missing))
    missing_share = splits.missing.take(child_order)
    missing_at_node = np.bincount(node_rows.node.take(missing), minlength=len(splits))
    missing_starts = len(known) + starts_of(missing_at_node).take(parent)
    missing_sizes = missing_at_node.take(parent) * (missing_share > 0)
    starts = np.array((known_starts, missing_starts)).T
    sizes = np.array((known_sizes, missing_sizes)).T
    child_sizes = known_sizes + missing_sizes
    makes_fractions = ((missing_share < 1) & (missing_sizes > 0)).any()
    if not makes_fractions:
        source = pool.take(ranges(starts.ravel(), sizes.ravel()))
        yield DivisionStep(parent, child_branch, node_rows.take(source, child_sizes), source)
        return

    shares = np.column_stack((np.ones(len(parent)), missing_share))
    step_starts = run_starts(starts_of(child_sizes) // STEP_ENTRIES)
    for children in np.split(np.arange(len(parent)), step_starts[1:]):
        source = pool[ranges(starts[children].ravel(), sizes[children].ravel())]
        share = np.repeat(shares[children].ravel(), sizes[children].ravel())
        if node_rows.share is not None:
            share *= node_rows.share.take(source)
        child_rows = NodeRows(node_rows.rows.take(source), share, child_sizes[children])
        yield DivisionStep(parent[children], child_branch[children], child_rows, source)


# Picking out the rows of one branch of one split. They keep their order, and the other branches
# cost nothing, so this is several times quicker than `divide_rows` where only one node is wanted.


def node_rows_at(route: Route, values: Sequence[Array], rows: Array) -> NodeRows:
    """The entries that reach the node at the end of a route, in the order of `rows`."""
    return next(node_rows_along([route], values, rows))


def node_rows_along(
    routes: Iterable[Route], values: Sequence[Array], rows: Array
) -> Iterator[NodeRows]:
    """`node_rows_at` for each route. A prefix shared with the previous route is followed once."""
    previous: Route = []
    trail = [NodeRows.at_one_node(rows)]  # the entries at each node of the previous route
    for route in routes:
        common = _common_prefix_length(route, previous)
        del trail[common + 1 :]
        for split, branch in route[common:]:
            above = trail[-1]
            taken = split.branches_of(values[split.column].take(above.rows))
            source, share = _in_branch(split, branch, taken, above.share)
            trail.append(NodeRows.at_one_node(above.rows.take(source), share))
        previous = route
        yield trail[-1]


def rows_by_branch(
    split: Split, values: Sequence[Array], node_rows: NodeRows
) -> Iterator[tuple[Array, Array | None]]:
    """For each branch of one node, the positions of the entries that take it, and their shares."""
    taken = split.branches_of(values[split.column].take(node_rows.rows))
    for branch in range(split.branches):
        yield _in_branch(split, branch, taken, node_rows.share)


def whole_branches(split: Split, values: Sequence[Array], rows: Array) -> Array:
    """Each row's branch. A row with a missing value gets the branch with its largest share."""
    taken = split.branches_of(values[split.column].take(rows))
    return np.where(taken == MISSING, int(np.argmax(split.missing)), taken)


def _in_branch(
    split: Split, branch: int, taken: Array, share: Array | None
) -> tuple[Array, Array | None]:
    """The positions of the entries that go down a branch, and the shares that they have there."""
    missing_share = split.missing[branch]
    goes_down = taken == branch
    if missing_share > 0:
        goes_down |= taken == MISSING
    source = np.flatnonzero(goes_down)
    if share is not None:
        share = share[source]
    if 0 < missing_share < 1:
        is_missing = taken[source] == MISSING
        if is_missing.any():
            factor = np.where(is_missing, missing_share, 1.0)
            share = factor if share is None else factor * share
    return source, share


def _common_prefix_length(route: Route, other: Route) -> int:
    for depth, (branch, other_branch) in enumerate(zip(route, other, strict=False)):
        if branch != other_branch:
            return depth
    return min(len(route), len(other))
