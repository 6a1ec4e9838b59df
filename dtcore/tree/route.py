"""The one router: it sends rows through the splits of many nodes at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from dtcore.tree.split import Split
from dtcore.util.arrays import Array, ranges, run_starts, smallest_type, starts_of

GAP, STAYS = -1, -2
# Shared-out rows multiply, so children are handed over in steps of about this many entries.
STEP_ENTRIES = 1 << 18


@dataclass(frozen=True, eq=False)
class Entries:
    """Rows, or fractions of rows, at some nodes: all of the first node's, then the second's…"""

    rows: Array
    share: Array | None
    """The fraction of its row that each entry is; none if all are whole."""
    sizes: Array

    @classmethod
    def at_one_node(cls, rows: Array, share: Array | None = None) -> "Entries":
        return cls(rows, share, np.array([len(rows)]))

    @cached_property
    def starts(self) -> Array:
        return starts_of(self.sizes)

    @cached_property
    def node(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def positions(self, nodes: Array) -> Array:
        return ranges(self.starts[nodes], self.sizes[nodes])

    def take(self, positions: Array, sizes: Array) -> "Entries":
        share = None if self.share is None else self.share.take(positions)
        return Entries(self.rows.take(positions), share, sizes)

    def only(self, nodes: Array) -> "Entries":
        return self.take(self.positions(nodes), self.sizes[nodes])


@dataclass(frozen=True, eq=False)
class Step:
    """Some children of some nodes, in order of branch and then of parent."""

    parent: Array
    branch: Array
    entries: Entries
    source: Array
    """For each of the children's entries, the parents' entry that it came from."""

    def only(self, children: Array) -> "Step":
        if len(children) == len(self.parent):
            return self
        positions = self.entries.positions(children)
        entries = self.entries.take(positions, self.entries.sizes[children])
        return Step(self.parent[children], self.branch[children], entries, self.source[positions])


def route(
    splits: Sequence[Split | None], values: Sequence[Array], entries: Entries
) -> Iterator[Step]:
    """The children of every node that has a split. `values` holds the table's columns."""
    return spread(splits, entries, assign(splits, values, entries))


def assign(splits: Sequence[Split | None], values: Sequence[Array], entries: Entries) -> Array:
    """Each entry's branch by its value alone: GAP if it has none, STAYS if there is no split."""
    column = np.array([-1 if split is None else split.column for split in splits])
    branch = np.full(len(entries.rows), STAYS, np.int32)
    nodes = np.argsort(column, kind="stable")
    for same in np.split(nodes, run_starts(column[nodes])[1:]):
        chosen = [split for node in same.tolist() if (split := splits[node]) is not None]
        if chosen:
            positions = entries.positions(same)
            x = values[chosen[0].column].take(entries.rows.take(positions))
            divide = _by_group if chosen[0].groups else _by_cut
            branch[positions] = divide(chosen, x, entries.sizes[same])
    return branch


def _by_cut(splits: list[Split], x: Array, sizes: Array) -> Array:
    branch = np.zeros(len(x), np.int32)
    for index in range(max(len(split.cuts) for split in splits)):
        cuts = [split.cuts[index] if index < len(split.cuts) else np.inf for split in splits]
        branch += x > np.repeat(cuts, sizes)
    branch -= np.isnan(x)  # a gap is above no cut, so this makes it GAP
    return branch


def _by_group(splits: list[Split], x: Array, sizes: Array) -> Array:
    """Look each (node, category) pair up among the pairs that the splits name."""
    groups = [group for split in splits for group in split.groups]
    counts = np.array([len(split.groups) for split in splits])
    lengths = [len(group) for group in groups]
    node = np.arange(len(splits)) << 32
    named = np.repeat(np.repeat(node, counts), lengths) + np.fromiter(chain(*groups), np.int64)
    branch = np.repeat(ranges(np.zeros_like(counts), counts), lengths)
    order = np.argsort(named)
    asked = np.repeat(node, sizes) + x
    found = order.take(np.searchsorted(named[order], asked), mode="clip")
    return np.where(named[found] == asked, branch[found], GAP)


def spread(splits: Sequence[Split | None], entries: Entries, branch: Array) -> Iterator[Step]:
    """Gather assigned entries into children, and send the gaps the way each split says."""
    missing = [() if split is None else split.missing for split in splits]
    counts = np.fromiter(map(len, missing), np.intp, len(missing))
    parent = np.repeat(np.arange(len(splits)), counts)
    child_branch = ranges(np.zeros_like(counts), counts)
    gap_share = np.fromiter(chain.from_iterable(missing), float, len(parent))
    order = np.argsort(child_branch, kind="stable")
    parent, child_branch, gap_share = parent[order], child_branch[order], gap_share[order]
    if not len(parent):
        return

    # Sorting by branch alone is enough: the entries are in order of node already.
    widest = int(counts.max())
    keys = (branch - STAYS).astype(smallest_type(widest - STAYS))
    by_branch = np.argsort(keys, kind="stable")
    stays, gaps = np.count_nonzero(branch == STAYS), np.count_nonzero(branch == GAP)
    gap_entries, known = by_branch[stays : stays + gaps], by_branch[stays + gaps :]
    place = branch.take(known) * np.int64(len(splits)) + entries.node.take(known)
    known_starts = np.searchsorted(place, child_branch * len(splits) + parent)
    known_sizes = np.diff(known_starts, append=len(known))
    if not gaps:
        yield Step(parent, child_branch, entries.take(known, known_sizes), known)
        return

    gaps_at = np.bincount(entries.node[gap_entries], minlength=len(splits))
    gap_sizes = np.where(gap_share > 0, gaps_at[parent], 0)
    pool = np.concatenate((known, gap_entries))
    starts = np.column_stack((known_starts, len(known) + starts_of(gaps_at)[parent]))
    sizes = np.column_stack((known_sizes, gap_sizes))
    shares = np.column_stack((np.ones(len(parent)), gap_share))
    shared_out = ((gap_share < 1) & (gap_sizes > 0)).any()
    step = starts_of(sizes.sum(axis=1)) // STEP_ENTRIES if shared_out else np.zeros(len(parent))
    for some in np.split(np.arange(len(parent)), run_starts(step)[1:]):
        source = pool[ranges(starts[some].ravel(), sizes[some].ravel())]
        children = entries.take(source, sizes[some].sum(axis=1))
        if shared_out:
            share = np.repeat(shares[some].ravel(), sizes[some].ravel())
            share *= 1.0 if children.share is None else children.share
            children = Entries(children.rows, share, children.sizes)
        yield Step(parent[some], child_branch[some], children, source)
