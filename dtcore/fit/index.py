"""Every feature's values at a batch's nodes, in the form that is quickest to search."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.arrays import Array, fixed, in_threads, run_starts, smallest_type, starts_of, where
from dtcore.fit.histogram import Bins
from dtcore.fit.rows import Rows, RowWeights
from dtcore.fit.sorted_scan import MISSING_RANK, Divider, SortedColumns, sort_numbers
from dtcore.lazy import lazy
from dtcore.tree.route import NodeRows, Step
from dtcore.tree.target import Classification

# Columns whose entries are kept as the numbers of their bins, so that counting them is a pass.


# Nodes are scored in runs that have about this many bins × classes.
SUMS_AT_ONCE = 1 << 20


class Coded(NamedTuple):
    """One column: some values in ascending order, and each entry's among them, or −1 if missing."""

    values: Array
    codes: Array


@dataclass(frozen=True, eq=False)
class Binned:
    """Some columns at a batch's nodes. A bin is a value that a column has at a node.

    Bins are numbered as in `Bins`: by node, then column, then value. None is empty, so the work
    never grows as nodes × values.
    """

    columns: Array
    bin: Array
    """(entries, columns)."""
    sizes: Array
    """(nodes, columns): the number of bins."""
    values: Array
    counts: Array
    """The number of entries in each bin."""

    @classmethod
    def of(cls, columns: Sequence[int], coded: Sequence[Coded]) -> "Binned":
        """At one node."""
        sizes = np.array([len(own.values) + 1 for own in coded])  # the last is for the missing
        values = np.concatenate([part for own in coded for part in (own.values, [np.nan])])
        codes = np.array([own.codes for own in coded], np.int32)
        codes += (codes < 0) * sizes[:, None].astype(np.int32)
        bin = np.add(codes.T, starts_of(sizes), order="C").ravel()
        bin, sizes, kept, counts = without_empty_bins(bin, sizes[None])
        return cls(np.array(columns), bin, sizes, values.take(kept), counts)

    @lazy
    def _edges(self) -> Array:
        """Where each node's bins begin, and where the last node's end."""
        return np.concatenate(([0], np.einsum("nc->n", self.sizes).cumsum()))

    def after(self, step: Step) -> "Binned":
        """At a step's children. Each gets a copy of its parent's bins, and the empty ones go."""
        sizes, start = self.sizes.take(step.parent, axis=0), self._edges.take(step.parent)
        shift = starts_of(self._edges.take(step.parent + 1) - start) - start
        bin = self.bin.take(step.source, axis=0).ravel()
        bin += shift.repeat(step.entries.sizes * len(self.columns))
        bin, sizes, kept, counts = without_empty_bins(bin, sizes)
        kept -= shift.repeat(np.einsum("nc->n", sizes))
        return Binned(self.columns, bin, sizes, self.values.take(kept), counts)

    def order(self, column: int) -> Array:
        """The entries, node after node, by their value in one column."""
        bin = self.bin[:, self.columns.tolist().index(column)]
        return bin.astype(smallest_type(len(self.values))).argsort(kind="stable")

    def histograms(self, terms: RowWeights, tolerance: Array, with_rows: bool) -> Iterator[Bins]:
        """With the sums of each bin, for runs of nodes."""
        edges, runs = self._edges, [0, len(self.sizes)]
        if len(self.values) * terms.classes > SUMS_AT_ONCE:
            runs[:1] = run_starts(edges[:-1] * terms.classes // SUMS_AT_ONCE).tolist()
        for first, stop in pairwise(runs):
            nodes, bins = slice(first, stop), slice(edges[first], edges[stop])
            start = terms.entries.starts[first]
            own = slice(start, start + terms.entries.sizes[nodes].sum())
            bin, counts = self.bin[own] - bins.start if first else self.bin[own], self.counts[bins]
            sums = np.zeros((terms.classes or 2, len(counts)), np.int64)
            if terms.classes:
                _count_classes(sums, bin, counts, terms, own)
            else:
                _add(sums[1], bin, terms.moment[own])
                if terms.uniform:
                    sums[0] = counts * fixed(1 / terms.node_weight).repeat(edges[1:] - edges[:-1])
                else:
                    _add(sums[0], bin, terms.weight[own])
            rows = None
            if with_rows and terms.weighs_rows:
                rows = _add(np.zeros(len(counts), np.int64), bin, terms.rows[own])
            layout = self.columns, self.sizes[nodes].ravel(), self.values[bins]
            yield Bins(first, terms.stats[nodes], tolerance[nodes], *layout, sums, rows)


def without_empty_bins(bin: Array, sizes: Array) -> tuple[Array, Array, Array, Array]:
    """Gives `bin` and `sizes` anew, the old numbers of the bins that are kept, and their counts."""
    edges = np.concatenate(([0], sizes.cumsum()))
    if edges[-1] > 8 * len(bin):  # as after a split with many branches
        kept, bin, counts = np.unique(bin, return_inverse=True, return_counts=True)
        edges = kept.searchsorted(edges)
    else:
        counts = np.bincount(bin, minlength=edges[-1])
        used, number = counts > 0, np.empty(edges[-1] + 1, np.intp)
        number[0], number[1:], kept = 0, used, where(used)
        number.cumsum(out=number)
        bin, edges, counts = number.take(bin), number.take(edges), counts.take(kept)
    columns = sizes.shape[1]
    return bin.reshape(-1, columns), (edges[1:] - edges[:-1]).reshape(-1, columns), kept, counts


def _add(sums: Array, bin: Array, per_entry: Array | int) -> Array:
    values = per_entry if isinstance(per_entry, int) else per_entry.repeat(bin.shape[1])
    np.add.at(sums.ravel(), bin.ravel(), values)
    return sums


def _count_classes(sums: Array, bin: Array, counts: Array, terms: RowWeights, own: slice) -> None:
    y = terms.y[own]
    if terms.uniform and len(sums) == 2:  # only the rarer class needs counting
        rarer = int(2 * np.count_nonzero(y) < len(y))
        _add(sums[rarer], bin.take(where(y == rarer), axis=0), 1)
        np.subtract(counts, sums[rarer], out=sums[1 - rarer])
    else:
        place = bin + (y.astype(np.intp) * len(counts))[:, None]
        _add(sums, place, 1 if terms.uniform else terms.weight[own])


# Columns are worked on in blocks of about this many elements: few enough to stay in the cache,
# and enough that a small table needs only a few calls into numpy.
BLOCK_ELEMENTS, BINNED_ELEMENTS = 1 << 18, 1 << 19
# A column of numbers is binned if its different values × the classes are no more than FEW_SUMS.
# In a table whose elements × classes are few, so are the others, up to MOST_SUMS between them:
# a second kind of block would cost more calls than it saves. But bins save nothing on a table
# whose values mostly differ.
FEW_SUMS, SMALL_TABLE, MOST_SUMS, MOSTLY_DIFFERENT = 1 << 10, 1 << 22, 1 << 16, 0.7
# Nodes with less than this share of the rows are quicker indexed afresh than picked out.
SMALL_NODE = 0.1
KEPT_UP_TO = 1 << 20


def blocks_of(columns: int, entries: int, binned: bool = False) -> list[slice]:
    """Runs of columns, of equal length."""
    elements = BINNED_ELEMENTS if binned else BLOCK_ELEMENTS
    count = min(max(round(columns * entries / elements), 1), columns)
    return [slice(at * columns // count, (at + 1) * columns // count) for at in range(count)]


@dataclass(frozen=True, eq=False)
class Index:
    """The features, each either binned or in order."""

    binned: list[Binned]
    orders: list[SortedColumns]

    @property
    def elements(self) -> int:
        return sum(one.bin.size for one in self.binned) + sum(o.order.size for o in self.orders)

    @property
    def blocks(self) -> list[SortedColumns]:
        return [own[some] for own in self.orders for some in blocks_of(*own.order.shape)]

    def after(self, step: Step) -> "Index":
        """The index of a step's children."""
        after = Index(self.binned.copy(), [own.empty(len(step.source)) for own in self.orders])

        def rebin(at: int) -> None:
            after.binned[at] = self.binned[at].after(step)

        jobs: list[Callable[[], None]] = [partial(rebin, at) for at in range(len(self.binned))]
        if self.orders:
            divide = Divider(step, self.orders[0].order.shape[1])
            for old, new in zip(self.orders, after.orders, strict=True):
                jobs += [partial(divide, old[at], new[at]) for at in blocks_of(*old.order.shape)]

        def work(job: Callable[[], None]) -> None:
            progress.checkpoint()
            job()

        in_threads(work, jobs, self.elements)
        return after

    def orders_of(self, column: int) -> SortedColumns | None:
        """One column, if it is kept in order."""
        for own in self.orders:
            if column in own.columns:
                row = own.columns.tolist().index(column)
                return own[row : row + 1]
        return None

    def order(self, column: int) -> Array:
        """The entries, node after node, by their value in one column."""
        if own := self.orders_of(column):
            return np.asarray(own.order[0])
        return next(own for own in self.binned if column in own.columns).order(column)


class Indexer:
    """Indexes the training rows once, when first needed, for all the nodes that are searched."""

    def __init__(self, rows: Rows, train: Array, keeps: bool) -> None:
        """Unless it `keeps` the index, it lets go of a large one as soon as growing does."""
        self.rows, self.train = rows, train
        self.keeps = keeps or len(train) * len(rows.schema.features) <= KEPT_UP_TO
        target = rows.schema.target
        self.classes = len(target.labels) if isinstance(target, Classification) else 2
        self.depends_on = rows.schema.features, rows.schema.fills, self.classes
        self.whole: Index | None = None
        self._lock = threading.Lock()

    def index(self, entries: NodeRows) -> Index:
        """Each node's rows come in ascending order."""
        one_node = len(entries.sizes) == 1
        if len(entries.rows) < SMALL_NODE * len(self.train) or not self.keeps:
            rows = entries.rows if one_node else np.unique(entries.rows)
            index = self._fresh(rows)
        else:
            with self._lock:
                rows, index = self.train, self.whole or self._fresh(self.train)
                self.whole = index
        if one_node and len(rows) == len(entries.rows):
            return index
        place, nodes = np.empty(len(self.rows.y), np.intp), np.arange(len(entries.sizes))
        place[rows] = np.arange(len(rows))
        return index.after(Step(0 * nodes, nodes, entries, place.take(entries.rows)))

    def _fresh(self, rows: Array) -> Index:
        """Of one node."""
        features, coded = self.rows.schema.features, self._coded(rows)
        others = [column for column in features if column not in coded]

        def sort(position: int) -> SortedColumns:
            progress.report("Sorting", position / len(others))
            order, rank = sort_numbers(self.rows.searched(others[position], rows))
            missing = rank is not None and bool(rank[-1] == MISSING_RANK)
            ranks = None if rank is None else rank[None]
            return SortedColumns(np.array([others[position]]), order[None], ranks, missing)

        kinds: dict[tuple[bool, bool], list[SortedColumns]] = {}
        for own in in_threads(sort, range(len(others)), len(rows) * len(others)):
            kinds.setdefault((own.has_missing, own.rank is None), []).append(own)
        groups = [[*coded][some] for some in blocks_of(len(coded), len(rows), binned=True)]
        binned = [Binned.of(group, [coded.pop(column) for column in group]) for group in groups]
        return Index(binned, [_stacked(alike) for alike in kinds.values()])

    def _coded(self, rows: Array) -> dict[int, Coded]:
        """The features that are to be binned."""
        schema, few = self.rows.schema, FEW_SUMS // self.classes
        elements = len(rows) * len(schema.features)
        is_small = elements * self.classes <= SMALL_TABLE
        room = min(MOST_SUMS / self.classes, MOSTLY_DIFFERENT * elements)
        many: dict[int, int] = {}  # the columns with more than a few values, and how many

        def code(column: int) -> Coded | None:
            progress.checkpoint()
            values = self.rows.searched(column, rows)
            if schema.fields[column].kind == "category":
                own: Coded | None = Coded(np.arange(int(values.max()) + 1.0), values)
            else:
                has_room = is_small and sum([*many.values()]) <= room
                own = _coded_numbers(values, len(rows) if has_room else few)
            if own and len(own.values) > few:
                many[column] = len(own.values)
            return own

        every = in_threads(code, schema.features, elements)
        coded = {column: own for column, own in zip(schema.features, every, strict=True) if own}
        if sum(many.values()) > room:
            for column in many:
                if schema.fields[column].kind != "category":
                    del coded[column]
        return coded


def _coded_numbers(values: Array, most: int) -> Coded | None:
    """None if there are more different values than `most`. A sample may show that."""
    if len(values) > 8 * most and len(pd.unique(values[:: len(values) // (4 * most + 1)])) > most:
        return None
    codes, different = pd.factorize(values)
    if len(different) > most:
        return None
    order, place = different.argsort(), np.full(len(different) + 1, -1, np.int32)
    place[order] = np.arange(len(order))
    return Coded(different.take(order), place.take(codes))


def _stacked(single: list[SortedColumns]) -> SortedColumns:
    """Single columns as one. They are taken from the list, so that memory is not needed twice."""
    columns = np.concatenate([own.columns for own in single[::-1]])
    stacked = SortedColumns(columns, single[0].order, single[0].rank, single[0].has_missing)
    stacked = stacked.empty(stacked.order.shape[1])
    for row in range(len(columns)):
        own = single.pop()
        stacked.order[row] = own.order[0]
        if stacked.rank is not None and own.rank is not None:
            stacked.rank[row] = own.rank[0]
    return stacked
