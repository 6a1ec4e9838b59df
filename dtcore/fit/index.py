"""The index of a data set in memory: each feature's values, in the form that is quickest to search.

Sorting a column's values afresh at every node would take most of the time in growing. So each
column is indexed once, at the root, and the children's index is derived from their parents'.

An *entry* is one row, or a fraction of one, at one node. Entries are numbered through all the nodes
of a batch. A column's index has one of two forms, and both give the same splits:

- **Binned.** Each different value at a node is a *bin*, and each entry has its bin's number, so a
  histogram takes one pass of adding. This suits categories, and numbers with few different values.
  `splitter.py` scores the histograms.
- **Sorted.** The entries are kept in order of value. This suits numbers that mostly differ, whose
  bins would hold one entry each. `sorted_scan.py` scores these columns.

Columns are worked on in *blocks*, which are small enough to stay in the cache, and large enough
that a small table needs only a few calls into numpy. "Saves a tenth", in a comment below, means a
tenth of the whole time for growing, on a table that the shortcut suits.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.arrays import (
    Array,
    in_threads,
    ranges,
    run_starts,
    smallest_type,
    starts_of,
    to_fixed_point,
)
from dtcore.fit.histogram import Bins
from dtcore.fit.rows import Rows, RowWeights
from dtcore.lazy import lazy
from dtcore.tree import DivisionStep, NodeRows

SORTED_ELEMENTS = 1 << 18
"""About how many entries × columns a block of sorted columns has."""
BINNED_ELEMENTS = 1 << 19
"""The same for binned columns. Scoring those takes more calls, so larger blocks save a tenth."""
SUMS_AT_ONCE = 1 << 20
"""To bound memory, histograms are made for runs of nodes with about this many bins × classes."""

FEW_SUMS = 1 << 10
"""A column of numbers is binned if its different values × classes are at most this."""
MOST_SUMS = 1 << 16
"""In a small table the other columns of numbers are binned too, if together their different
values × classes are at most this. Having no sorted blocks at all saves up to a third."""
# A table is small if its rows × features × classes are at most this.
_SMALL_TABLE = 1 << 22
# Even a small table is sorted if over this share of its values differ. That saves a quarter.
_MOSTLY_DIFFERENT = 0.7

# Nodes with less than this share of the rows are indexed afresh. For a small node of a large table,
# that is up to ten times as fast as picking its rows out of the root's index.
_SMALL_NODE = 0.1
# An index of up to so many rows × features is always kept. It takes little memory, and
# cross-validation is a fifth faster if its folds share it.
_ALWAYS_KEPT = 1 << 20

MISSING_RANK = np.iinfo(np.int32).max
"""The rank of a missing value in `SortedColumns`, which is above all others."""


@dataclass(frozen=True, eq=False)
class Index:
    """The index of every feature at a batch's nodes."""

    binned: list["BinnedColumns"]
    """The binned columns, in blocks."""
    sorted: list["SortedColumns"]
    """The sorted columns, grouped by whether they have equal values and missing values. The groups
    are cut into blocks anew at each level, since the number of entries changes."""

    @property
    def elements(self) -> int:
        """The number of entries × columns."""
        binned = sum(columns.bin.size for columns in self.binned)
        return binned + sum(columns.order.size for columns in self.sorted)

    @property
    def sorted_blocks(self) -> list["SortedColumns"]:
        return [columns[block] for columns in self.sorted for block in columns.blocks]

    def sorted_column(self, column: int) -> "SortedColumns | None":
        """One column alone, or None if it is binned."""
        for columns in self.sorted:
            if column in columns.columns:
                place = columns.columns.tolist().index(column)
                return columns[place : place + 1]
        return None

    def order(self, column: int) -> Array:
        """The entries' numbers, node after node, and within a node sorted by one column."""
        if alone := self.sorted_column(column):
            return np.asarray(alone.order[0])
        return next(block for block in self.binned if column in block.columns).order(column)

    def after(self, step: DivisionStep) -> "Index":
        """The index of the children into which `step` divides these nodes."""
        binned = in_threads(lambda block: block.after(step), self.binned, self.elements)
        return Index(binned, _sorted_after(self.sorted, step, self.elements))


class Indexer:
    """Indexes the training rows once, when first needed, for all the nodes that are searched."""

    def __init__(self, rows: Rows, train: Array, keeps_root: bool) -> None:
        """`keeps_root` keeps the root's index for later searches even if the index is large."""
        schema = rows.schema
        self.rows = rows
        self.root: Index | None = None
        self._train = train
        self._keeps_root = keeps_root or len(train) * len(schema.features) <= _ALWAYS_KEPT
        self._sums_per_bin = len(schema.target.labels) or 2  # a regression has two sums
        self._lock = threading.Lock()
        # Two indexers of the same rows make the same index if their `depends_on` are equal.
        self.depends_on = schema.features, schema.fills, self._sums_per_bin

    def index(self, node_rows: NodeRows) -> Index:
        """The index of some nodes. Within each node, the rows must be in ascending order.

        One node that has all these rows is indexed first, and then divided into the given nodes.
        """
        is_one_node = len(node_rows.sizes) == 1
        if self._keeps_root and len(node_rows.rows) >= _SMALL_NODE * len(self._train):
            rows = self._train
            with self._lock:
                index = self.root or self._of_one_node(rows)
                self.root = index
        else:
            rows = node_rows.rows
            if not is_one_node:  # each row once, which np.unique would find far more slowly
                rows = np.flatnonzero(np.bincount(rows))
            index = self._of_one_node(rows)
        if is_one_node and len(rows) == len(node_rows.rows):
            return index
        entry_of_row = np.empty(len(self.rows.y), np.intp)
        entry_of_row[rows] = np.arange(len(rows))
        return index.after(step_to_parts(node_rows, source=entry_of_row.take(node_rows.rows)))

    def _of_one_node(self, rows: Array) -> Index:
        """A new index of some rows, taken as one node."""
        coded = self._columns_to_bin(rows)
        to_bin = [column for column in self.rows.schema.features if column in coded]
        to_sort = [column for column in self.rows.schema.features if column not in coded]

        def sort(place: int) -> SortedColumns:
            progress.report("Sorting", place / len(to_sort))
            return SortedColumns.of(to_sort[place], self.rows.filled_values(to_sort[place], rows))

        binned = []
        for block in _blocks(len(to_bin), len(rows), BINNED_ELEMENTS):
            columns = to_bin[block]
            binned.append(BinnedColumns.of(columns, [coded.pop(column) for column in columns]))
        kinds = defaultdict(list)
        for column in in_threads(sort, range(len(to_sort)), len(rows) * len(to_sort)):
            kinds[column.has_missing, column.rank is None].append(column)
        return Index(binned, [SortedColumns.joined(alike) for alike in kinds.values()])

    def _columns_to_bin(self, rows: Array) -> dict[int, "_Coded"]:
        """The columns that are to be binned, with their codes.

        These are the categories, the numbers with few values and, in a small table, all the rest.
        """
        schema = self.rows.schema
        elements = len(rows) * len(schema.features)
        few = FEW_SUMS // self._sums_per_bin

        def code(column: int, most: int = few) -> _Coded | None:
            progress.checkpoint()
            values = self.rows.filled_values(column, rows)
            if schema.fields[column].kind == "category":
                return _Coded(np.arange(int(values.max()) + 1.0), values)
            return _coded_numbers(values, most)

        results = zip(schema.features, in_threads(code, schema.features, elements), strict=True)
        coded = {column: result for column, result in results if result}
        if elements * self._sums_per_bin > _SMALL_TABLE:
            return coded

        # The other numbers are binned all together or not at all. `room` counts different values.
        room = int(min(MOST_SUMS / self._sums_per_bin, _MOSTLY_DIFFERENT * elements))
        room -= sum(len(result.values) for result in coded.values() if len(result.values) > few)
        others = {}
        for column in schema.features:
            if column not in coded:
                result = code(column, most=max(room, 0))
                if result is None:
                    return coded
                others[column] = result
                room -= len(result.values)
        return coded | others


def step_to_parts(parts: NodeRows, source: Array) -> DivisionStep:
    """A step that treats any subsets of a single node's rows as that node's children.

    `source` has, for each entry of the `parts`, the number of the same row's entry in the node.
    """
    branch = np.arange(len(parts.sizes))
    return DivisionStep(np.zeros_like(branch), branch, parts, source)


def _blocks(columns: int, entries: int, elements: int) -> list[slice]:
    """Divide the columns evenly into blocks, each of about `elements` entries × columns."""
    count = min(max(round(columns * entries / elements), 1), columns)
    return [slice(n * columns // count, (n + 1) * columns // count) for n in range(count)]


# Binned columns


class _Coded(NamedTuple):
    """A column as ascending `values`, and each entry's position among them, or −1 if missing."""

    values: Array
    codes: Array


def _coded_numbers(values: Array, most: int) -> _Coded | None:
    """A column of numbers as codes, or None if it has more different values than `most`."""
    if len(values) > 8 * most:  # a sample may show that there are too many, which saves a fifth
        sample = values[:: len(values) // (4 * most + 1)]
        if len(pd.unique(sample)) > most:
            return None
    codes, different = pd.factorize(values)
    if len(different) > most:
        return None
    order = different.argsort()
    place = np.full(len(different) + 1, -1, np.int32)  # a missing code, −1, reads the last place
    place[order] = np.arange(len(order))
    return _Coded(different.take(order), place.take(codes))


@dataclass(frozen=True, eq=False)
class BinnedColumns:
    """Some columns at a batch's nodes, as the bin that each entry is in, for each column.

    Bins are numbered as in `Bins`: by node, then column, then value. No bin is empty, so the work
    never grows as nodes × values.
    """

    columns: Array
    bin: Array
    """(entries, columns): the bins' numbers."""
    sizes: Array
    """(nodes, columns): the number of bins."""
    values: Array
    """The value of each bin."""
    counts: Array
    """The number of entries in each bin."""

    @classmethod
    def of(cls, columns: Sequence[int], coded: Sequence[_Coded]) -> "BinnedColumns":
        """Some columns at one node. Missing values go in each column's last bin."""
        sizes = np.array([len(column.values) + 1 for column in coded])
        values = np.concatenate([np.append(column.values, np.nan) for column in coded])
        codes = np.array([column.codes for column in coded], np.int32)
        # The missing code, −1, becomes the column's last code.
        codes += (codes < 0) * sizes[:, None].astype(np.int32)
        bin = np.add(codes.T, starts_of(sizes), order="C")
        used = used_bins(bin.ravel(), sizes[None])
        return cls(
            columns=np.array(columns),
            bin=used.bin,
            sizes=used.sizes,
            values=values.take(used.old_numbers),
            counts=used.counts,
        )

    def after(self, step: DivisionStep) -> "BinnedColumns":
        """The columns at a step's children. A child copies its parent's bins, less the empty."""
        # A child's copy of a bin is numbered `shift` higher than the parent's bin is.
        start = self._node_edges.take(step.parent)
        stop = self._node_edges.take(step.parent + 1)
        shift = starts_of(stop - start) - start
        bin = self.bin.take(step.source, axis=0).ravel()
        bin += shift.repeat(step.node_rows.sizes * len(self.columns))

        used = used_bins(bin, self.sizes.take(step.parent, axis=0))
        in_parent = used.old_numbers - shift.repeat(used.sizes.sum(axis=1))
        return BinnedColumns(
            columns=self.columns,
            bin=used.bin,
            sizes=used.sizes,
            values=self.values.take(in_parent),
            counts=used.counts,
        )

    def order(self, column: int) -> Array:
        """The entries' numbers, node after node, and within a node sorted by one column."""
        bin = self.bin[:, self.columns.tolist().index(column)]
        return bin.astype(smallest_type(len(self.values))).argsort(kind="stable")

    def histograms(self, weights: RowWeights, tolerance: Array, with_rows: bool) -> Iterator[Bins]:
        """The bins with their sums, for a run of nodes at a time."""
        edges, node_rows = self._node_edges, weights.node_rows
        first_nodes = [0]
        if len(self.values) * weights.classes > SUMS_AT_ONCE:
            first_nodes = run_starts(edges[:-1] * weights.classes // SUMS_AT_ONCE).tolist()
        for first, stop in pairwise([*first_nodes, len(self.sizes)]):
            nodes = slice(first, stop)
            bins = slice(edges[first], edges[stop])
            first_entry = node_rows.starts[first]
            entries = slice(first_entry, first_entry + node_rows.sizes[nodes].sum())
            bin = self.bin[entries] - bins.start if first else self.bin[entries]
            counts = self.counts[bins]

            if weights.classes:
                sums = _class_sums(weights, entries, bin, counts)
            else:  # `classes` is 0 in a regression, so the nodes were not divided into runs
                sums = self._regression_sums(weights)
            rows = None
            if with_rows and weights.has_weights:
                rows = _summed(weights.row_share[entries], bin, len(counts))
            yield Bins(
                first_node=first,
                node_stats=weights.stats[nodes],
                tolerance=tolerance[nodes],
                columns=self.columns,
                sizes=self.sizes[nodes].ravel(),
                values=self.values[bins],
                sums=sums,
                rows=rows,
            )

    def _regression_sums(self, weights: RowWeights) -> Array:
        """(2, bins): each bin's sums of `RowWeights.weight` and `RowWeights.moment`."""
        if weights.is_uniform:
            weight = self.counts * to_fixed_point(1 / weights.node_weight).repeat(
                np.diff(self._node_edges)
            )
        else:
            weight = _summed(weights.weight, self.bin, len(self.counts))
        return np.array((weight, _summed(weights.moment, self.bin, len(self.counts))))

    @lazy
    def _node_edges(self) -> Array:
        """Where each node's bins begin, and where the last node's end."""
        return np.concatenate(([0], self.sizes.sum(axis=1).cumsum()))


def _class_sums(weights: RowWeights, entries: slice, bin: Array, counts: Array) -> Array:
    """(classes, bins): each class's weight in each bin, or its count if all entries weigh alike."""
    y, bins = weights.y[entries], len(counts)
    if weights.is_uniform and weights.classes == 2:  # counting only the rarer class saves an eighth
        rarer = int(2 * np.count_nonzero(y) < len(y))
        sums = np.empty((2, bins), np.int64)
        sums[rarer] = _summed(1, bin.take(np.flatnonzero(y == rarer), axis=0), bins)
        sums[1 - rarer] = counts - sums[rarer]
        return sums
    class_and_bin = (y.astype(np.intp) * bins)[:, None] + bin
    weight = 1 if weights.is_uniform else weights.weight[entries]
    return _summed(weight, class_and_bin, weights.classes * bins).reshape(-1, bins)


def _summed(per_entry: Array | int, bin: Array, bins: int) -> Array:
    """Sum the entries' integers by bin, exactly. `np.bincount` would round them to floats."""
    terms = per_entry if isinstance(per_entry, int) else per_entry.repeat(bin.shape[1])
    sums = np.zeros(bins, np.int64)
    np.add.at(sums, bin.ravel(), terms)
    return sums


class UsedBins(NamedTuple):
    """The bins that are not empty, numbered afresh."""

    bin: Array
    """(entries, columns): the new numbers."""
    sizes: Array
    """(nodes, columns): how many bins are left."""
    old_numbers: Array
    counts: Array
    """The number of entries in each bin."""


def used_bins(bin: Array, sizes: Array) -> UsedBins:
    """Drop empty bins. `bin` is (entries, columns) flattened; `sizes` is (nodes, columns)."""
    edges = np.concatenate(([0], sizes.cumsum()))
    if edges[-1] > 8 * len(bin):  # after a split with many branches, sorting saves a fifth
        old_numbers, bin, counts = np.unique(bin, return_inverse=True, return_counts=True)
        edges = old_numbers.searchsorted(edges)
    else:
        counts = np.bincount(bin, minlength=edges[-1])
        is_used = counts > 0
        old_numbers = np.flatnonzero(is_used)
        counts = counts.take(old_numbers)
        # A bin's new number is how many are in use before it.
        used_before = np.zeros(edges[-1] + 1, np.intp)
        used_before[1:] = is_used
        used_before.cumsum(out=used_before)
        bin = used_before.take(bin)
        edges = used_before.take(edges)
    return UsedBins(
        bin=bin.reshape(-1, sizes.shape[1]),
        sizes=np.diff(edges).reshape(sizes.shape),
        old_numbers=old_numbers,
        counts=counts,
    )


# Sorted columns


@dataclass(frozen=True, eq=False)
class SortedColumns:
    """Some columns of numbers at a batch's nodes. `order` and `rank` are (columns, entries)."""

    columns: Array
    order: Array
    """The entries, node after node, and by value within a node, with the missing last."""
    rank: Array | None
    """For each place in `order`, the value's dense rank, which equal values share, or MISSING_RANK.
    It is None if no value is missing and no two are equal."""
    has_missing: bool

    @classmethod
    def of(cls, column: int, values: Array) -> "SortedColumns":
        """One column at one node."""
        is_missing = np.isnan(values)
        has_missing = bool(is_missing.any())
        if has_missing:
            known = np.flatnonzero(~is_missing)
            order, rises = _sort_known(values.take(known))
            order = np.concatenate((known.take(order), np.flatnonzero(is_missing)))
        else:
            order, rises = _sort_known(values)
        rank = None
        if has_missing or not rises.all():
            rank = np.full((1, len(values)), MISSING_RANK, np.int32)
            if not is_missing.all():
                rank[0, 0] = 0
                np.cumsum(rises, out=rank[0, 1 : len(rises) + 1])
        return cls(np.array([column]), order.astype(np.int32)[None], rank, has_missing=has_missing)

    @classmethod
    def joined(cls, alike: Sequence["SortedColumns"]) -> "SortedColumns":
        """Stack columns that agree in whether they have ranks and in `has_missing`."""
        ranks = [part.rank for part in alike if part.rank is not None]
        return cls(
            columns=np.concatenate([part.columns for part in alike]),
            order=np.concatenate([part.order for part in alike]),
            rank=np.concatenate(ranks) if ranks else None,
            has_missing=alike[0].has_missing,
        )

    def __getitem__(self, block: slice) -> "SortedColumns":
        """Some of the columns, as views of the same arrays."""
        rank = None if self.rank is None else self.rank[block]
        return replace(self, columns=self.columns[block], order=self.order[block], rank=rank)

    @property
    def blocks(self) -> list[slice]:
        return _blocks(len(self.columns), self.order.shape[1], SORTED_ELEMENTS)

    def allocated(self, entries: int) -> "SortedColumns":
        """The same columns with new arrays for this many entries, which are yet to be filled."""
        shape = len(self.columns), entries
        rank = None if self.rank is None else np.empty(shape, np.int32)
        return replace(self, order=np.empty(shape, np.int32), rank=rank)


def _sort_known(values: Array) -> tuple[Array, Array]:
    """`values.argsort()`, and whether each value in that order is below the next.

    numpy's `sort` is three times as fast as its `argsort`, and using it saves a tenth to a fifth.
    So each value's lowest bits are overwritten with its position, which is read back after a plain
    sort. The few values that differed only in those bits are then sorted again, exactly.
    """
    position_bits = (1 << len(values).bit_length()) - 1
    largest = np.finfo(float).max
    keys = np.clip(values, -largest, largest)  # infinity has no bits to spare
    key_bits = keys.view(np.int64)
    key_bits &= ~position_bits
    key_bits |= np.arange(len(values))
    keys.sort()
    order = key_bits & position_bits
    key_bits &= ~position_bits
    rises = keys[1:] != keys[:-1]

    # A value is in doubt if its key, without the position, equals a neighbour's.
    is_in_doubt = np.zeros(len(values), bool)
    is_in_doubt[1:] = ~rises
    is_in_doubt[:-1] |= ~rises
    in_doubt = np.flatnonzero(is_in_doubt)
    exact = values.take(order.take(in_doubt))
    if (exact[1:] < exact[:-1]).any():
        exact_order = exact.argsort()
        order[in_doubt] = order[in_doubt[exact_order]]
        exact = exact[exact_order]
    rises[in_doubt[:-1]] = exact[1:] != exact[:-1]
    return order, rises


def _sorted_after(
    parents: list[SortedColumns], step: DivisionStep, elements: int
) -> list[SortedColumns]:
    """Sorted columns at a step's children. Dividing an order stably leaves each part sorted."""
    if not parents:
        return []
    old_entries, new_entries = parents[0].order.shape[1], len(step.source)
    # Picking takes a pass for each branch. With two branches it is twice as fast as sorting, and
    # with a thousand over ten times slower. The two methods break even at about six branches.
    branches = len(run_starts(step.branch))
    divider: _BranchPicker | _BranchSorter
    if branches * old_entries <= 3 * (old_entries + new_entries):
        divider = _BranchPicker(step, old_entries)
    else:
        divider = _BranchSorter(step, old_entries)

    def divide(pair: tuple[SortedColumns, SortedColumns]) -> None:
        progress.checkpoint()
        divider.divide(*pair)

    children = [columns.allocated(new_entries) for columns in parents]
    pairs = []
    for old, new in zip(parents, children, strict=True):
        pairs += [(old[block], new[block]) for block in old.blocks]
    in_threads(divide, pairs, elements)
    return children


class _BranchPicker:
    """Divides orders among a few branches, by picking out the entries of one branch at a time.

    A step has the children of every first branch, then those of every second, and so on. So each
    branch, at all nodes together, is one *stretch* of the new entries. Each entry in a parent's
    order is replaced by its new number, and a branch then picks the numbers within its stretch.
    """

    def __init__(self, step: DivisionStep, old_entries: int) -> None:
        starts = step.node_rows.starts[run_starts(step.branch)].tolist()
        stretches = [slice(start, stop) for start, stop in pairwise([*starts, len(step.source)])]

        def new_numbers(stretch: slice) -> Array:
            """Each old entry's new number, or −1 if the entry is not in this stretch."""
            numbers = np.full(old_entries, -1, np.int32)
            numbers[step.source[stretch]] = np.arange(stretch.start, stretch.stop, dtype=np.int32)
            return numbers

        # One numbering for all branches saves a tenth. It works unless a row is shared out.
        numbers = new_numbers(slice(0, len(step.source)))
        if np.count_nonzero(numbers >= 0) == len(step.source):
            self.numberings = [(numbers, stretches)]
        else:
            self.numberings = [(new_numbers(stretch), [stretch]) for stretch in stretches]

    def divide(self, old: SortedColumns, new: SortedColumns) -> None:
        for numbers, stretches in self.numberings:
            order = numbers.take(old.order)
            for stretch in stretches:
                takes_branch = (order >= stretch.start) & (order < stretch.stop)
                picked = np.flatnonzero(takes_branch).reshape(len(order), -1)
                # Wrapping never happens. It spares the copy that checking the bounds would make.
                order.take(picked, out=new.order[:, stretch], mode="wrap")
                if old.rank is not None and new.rank is not None:
                    old.rank.take(picked, out=new.rank[:, stretch], mode="wrap")


class _BranchSorter:
    """Divides orders among any number of branches, by a stable sort on the branch.

    An old entry may have several copies among the new ones, if its row is shared out, or none.
    """

    def __init__(self, step: DivisionStep, old_entries: int) -> None:
        self.copies = np.bincount(step.source, minlength=old_entries)
        self.first_copy = starts_of(self.copies)
        self.by_source = np.argsort(step.source, kind="stable")
        branch_type = smallest_type(int(step.branch[-1]) + 1)
        self.branch = step.branch.astype(branch_type).repeat(step.node_rows.sizes)

    def divide(self, old: SortedColumns, new: SortedColumns) -> None:
        # Replace each old entry in the order by its copies, and then sort those by branch.
        copies = self.copies.take(old.order.ravel())
        first_copy = self.first_copy.take(old.order.ravel())
        order = self.by_source.take(ranges(first_copy, copies)).reshape(new.order.shape)
        by_branch = np.argsort(self.branch.take(order), axis=1, kind="stable")
        new.order[:] = np.take_along_axis(order, by_branch, axis=1)
        if old.rank is not None and new.rank is not None:
            rank = old.rank.ravel().repeat(copies).reshape(new.order.shape)
            new.rank[:] = np.take_along_axis(rank, by_branch, axis=1)
