"""Dividing the rows at many nodes among their children, so that each child's stay together."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from dtcore.arrays import Array, owners, ranges, run_starts, smallest_type, starts_of, where
from dtcore.lazy import lazy
from dtcore.tree.split import MISSING, NONE, Route, Split, Splits

STAYS = -2
"""The branch of an entry at a node that has no split."""
# Shared-out rows multiply, so children are handed over in steps of about this many entries.
STEP_ENTRIES = 1 << 18
# Columns are copied into one array if they have no more values than this between them.
STACKED_UP_TO = 1 << 21


@dataclass(frozen=True, eq=False)
class NodeRows:
    """Rows, or fractions of rows, at some nodes: all of the first node's, then the second's…"""

    rows: Array
    share: Array | None
    """The fraction of its row that each entry is; none if all are whole."""
    sizes: Array

    @classmethod
    def at_one_node(cls, rows: Array, share: Array | None = None) -> "NodeRows":
        return cls(rows, share, np.array([len(rows)]))

    @classmethod
    def joined(cls, parts: Sequence["NodeRows"]) -> "NodeRows":
        if len(parts) == 1:
            return parts[0]
        whole = all(part.share is None for part in parts)
        return cls(
            np.concatenate([part.rows for part in parts]),
            None if whole else np.concatenate([part.shares for part in parts]),
            np.concatenate([part.sizes for part in parts]),
        )

    @lazy
    def starts(self) -> Array:
        return starts_of(self.sizes)

    @lazy
    def node(self) -> Array:
        return owners(self.sizes)

    @property
    def shares(self) -> Array:
        return np.ones(len(self.rows)) if self.share is None else self.share

    def positions(self, nodes: Array) -> Array:
        return ranges(self.starts.take(nodes), self.sizes.take(nodes))

    def take(self, positions: Array, sizes: Array) -> "NodeRows":
        share = None if self.share is None else self.share.take(positions)
        return NodeRows(self.rows.take(positions), share, sizes)


class Columns:
    """A table's values, from which each node of a batch reads a column of its own."""

    def __init__(self, values: Sequence[Array]) -> None:
        self.values, self.rows = values, len(values[0])

    @lazy
    def _stacked(self) -> Array | None:
        """A small table as one array, which spares a call for each column."""
        small = len(self.values) * self.rows <= STACKED_UP_TO
        return np.concatenate(self.values, dtype=float) if small else None

    def read(self, column: Array, entries: NodeRows) -> Array:
        """Each entry's value in its node's column. It means nothing where that is NONE."""
        if self._stacked is not None:
            places: Array = (column * self.rows).repeat(entries.sizes) + entries.rows
            return self._stacked.take(places)
        values, nodes = np.zeros(len(entries.rows)), column.argsort(kind="stable")
        for same in np.split(nodes, run_starts(column[nodes])[1:]):
            if len(same) and column[same[0]] != NONE:
                positions = entries.positions(same)
                values[positions] = self.values[column[same[0]]].take(entries.rows.take(positions))
        return values


@dataclass(frozen=True, eq=False)
class Step:
    """Some children of some nodes, in order of branch and then of parent."""

    parent: Array
    branch: Array
    entries: NodeRows
    source: Array
    """For each of the children's entries, the parents' entry that it came from."""

    def only(self, children: Array) -> "Step":
        if len(children) == len(self.parent):
            return self
        positions = self.entries.positions(children)
        entries = self.entries.take(positions, self.entries.sizes.take(children))
        links = self.parent.take(children), self.branch.take(children)
        return Step(*links, entries, self.source.take(positions))


def assign(splits: Splits, columns: Columns, entries: NodeRows) -> Array:
    """Each entry's branch by its value alone: MISSING if it has none, STAYS with no split."""
    branch = splits.branch_of(entries.node, columns.read(splits.column, entries))
    if not splits.branches.all():
        branch[entries.positions(where(splits.branches == 0))] = STAYS
    return branch


def spread(splits: Splits, entries: NodeRows, branch: Array) -> Iterator[Step]:
    """Gather assigned entries into children, and send the missing the way each split says."""
    if not len(splits.missing):
        return
    # Sorting by branch alone is enough: the entries are in order of node already.
    key_type = smallest_type(int(splits.branches.max()) - STAYS)
    child_branch = ranges(0, splits.branches)
    order = child_branch.astype(key_type).argsort(kind="stable")
    parent, child_branch = splits.node.take(order), child_branch.take(order)
    keys = (branch - STAYS).astype(key_type)
    by_branch = keys.argsort(kind="stable")
    stays, missing = (np.count_nonzero(keys == mark - STAYS) for mark in (STAYS, MISSING))
    missing_entries, known = by_branch[stays : stays + missing], by_branch[stays + missing :]
    place = branch.take(known) * len(splits) + entries.node.take(known)
    wanted = child_branch * len(splits) + parent
    known_starts = place.searchsorted(wanted)
    known_sizes = np.append(known_starts[1:], len(known)) - known_starts
    if not missing:
        yield Step(parent, child_branch, entries.take(known, known_sizes), known)
        return

    missing_share = splits.missing.take(order)
    missing_at = np.bincount(entries.node.take(missing_entries), minlength=len(splits))
    missing_sizes = missing_at.take(parent) * (missing_share > 0)
    pool = np.concatenate((known, missing_entries))
    starts = np.array((known_starts, len(known) + starts_of(missing_at).take(parent))).T
    sizes, totals = np.array((known_sizes, missing_sizes)).T, known_sizes + missing_sizes
    if not ((missing_share < 1) & (missing_sizes > 0)).any():
        source = pool.take(ranges(starts.ravel(), sizes.ravel()))
        yield Step(parent, child_branch, entries.take(source, totals), source)
        return

    shares = np.column_stack((np.ones(len(parent)), missing_share))
    steps = run_starts(starts_of(totals) // STEP_ENTRIES)
    for some in np.split(np.arange(len(parent)), steps[1:]):
        source = pool[ranges(starts[some].ravel(), sizes[some].ravel())]
        share = np.repeat(shares[some].ravel(), sizes[some].ravel())
        if entries.share is not None:
            share *= entries.share.take(source)
        children = NodeRows(entries.rows.take(source), share, totals[some])
        yield Step(parent[some], child_branch[some], children, source)


def branches_of(split: Split, values: Sequence[Array], rows: Array) -> Array:
    """The branch that each row's value takes at one split, or MISSING."""
    return Splits.of([split]).branch_of(np.zeros_like(rows), values[split.column].take(rows))


def whole_branches(split: Split, values: Sequence[Array], rows: Array) -> Array:
    """Each row's branch, taking one with a missing value to be where most of it goes."""
    branch = branches_of(split, values, rows)
    return np.where(branch == MISSING, int(np.argmax(split.missing)), branch)


def branch_entries(
    split: Split, values: Sequence[Array], entries: NodeRows, branches: Iterable[int] | None = None
) -> Iterator[tuple[Array, Array | None]]:
    """For each branch of one node: which entries take it, and their shares of a row then."""
    taken = branches_of(split, values, entries.rows)
    for branch in range(split.branches) if branches is None else branches:
        missing_share = split.missing[branch]
        source = where((taken == branch) | ((taken == MISSING) & (missing_share > 0)))
        share = None if entries.share is None else entries.share[source]
        if 0 < missing_share < 1 and (missing := taken[source] == MISSING).any():
            share = np.where(missing, missing_share, 1.0) * (1.0 if share is None else share)
        yield source, share


def entries_at(route: Route, values: Sequence[Array], rows: Array) -> NodeRows:
    """Of the given rows, those that reach a node, in the order given."""
    return next(entries_along([route], values, rows))


def entries_along(
    routes: Iterable[Route], values: Sequence[Array], rows: Array
) -> Iterator[NodeRows]:
    """Likewise for each route. The way that one shares with the last is not gone again."""
    last, trail = Route(), [NodeRows.at_one_node(rows)]
    for route in routes:
        shared = sum(takewhile(bool, map(operator.eq, route, last)))
        del trail[shared + 1 :]
        for split, branch in route[shared:]:
            source, share = next(branch_entries(split, values, trail[-1], [branch]))
            trail.append(NodeRows.at_one_node(trail[-1].rows.take(source), share))
        last = route
        yield trail[-1]
