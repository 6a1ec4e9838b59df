"""The data set whose rows are in memory."""

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from dtcore import progress, text
from dtcore.arrays import Array, first_best, in_threads, owners, ratio, where
from dtcore.fit.constraints import Constraints
from dtcore.fit.dataset import Children, Dataset, NodeBatch
from dtcore.fit.histogram import Histogram
from dtcore.fit.index import Binned, Index, Indexer, without_empty_bins
from dtcore.fit.rows import Rows, RowWeights
from dtcore.fit.sorted_scan import Kernel, Scanner, SortedColumns
from dtcore.fit.splitter import ColumnSplits, ThresholdScores, plain_splitter
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.table.conditions import meeting
from dtcore.table.roles import IGNORED, IS_FREQUENCY, NOT_CHOSEN, ROLES
from dtcore.table.sampling import digest, sample
from dtcore.table.table import Column, Table
from dtcore.tree.algorithms import Missing, algorithm_for
from dtcore.tree.costs import deciding, pinned
from dtcore.tree.criteria import effective_share
from dtcore.tree.field import is_missing
from dtcore.tree.route import Columns, NodeRows, Step, assign, entries_along, entries_at, spread
from dtcore.tree.schema import Schema
from dtcore.tree.split import MISSING, Route, Splits
from dtcore.tree.target import DEVIATION, MEAN, Regression, Target

# The rows at some nodes, in memory.


class MemoryBatch(NodeBatch):
    """Its index is made when it is first searched: from its parent's, if that had one."""

    def __init__(
        self,
        dataset: Dataset,
        indexer: Indexer,
        entries: NodeRows,
        parent: tuple[Index, Step] | None = None,
    ) -> None:
        self.dataset, self.indexer, self.entries = dataset, indexer, entries
        self.rows, self._parent = indexer.rows, parent
        self._index: Index | None = None
        self._indexing = threading.Lock()

    @lazy
    def stats(self) -> Array:
        return self.rows.stats(self.entries, self.entries.node, len(self.entries.sizes))

    def index(self) -> Index:
        with self._indexing:
            if self._parent is not None:
                self._index, self._parent = self._parent[0].after(self._parent[1]), None
            self._index = self._index or self.indexer.index(self.entries)
            return self._index

    def histogram(self, column: int) -> Histogram:
        entries = self.entries.take(self.index().order(column), self.entries.sizes)
        values = self.rows.searched(column, entries.rows)
        values = values if values.dtype.kind == "f" else np.where(values < 0, np.nan, values)
        begins = np.ones(len(values) + 1, bool)
        begins[1:-1] = (values[1:] != values[:-1]) & ~np.isnan(values[:-1])
        begins[entries.starts] = True
        first = where(begins)

        def stats_between(edges: Array) -> Array:
            edges = first.take(edges)
            own = entries.take(np.arange(edges[0], edges[-1]), np.diff(edges))
            return self.rows.stats(own, owners(own.sizes), len(own.sizes))

        sizes = np.diff(first.searchsorted(entries.starts), append=len(first) - 1)
        return Histogram(column, sizes, values.take(first[:-1]), stats_between)

    def rows_by_value(self, column: int) -> tuple[Array, Array]:
        values, share = self.rows.searched(column, self.entries.rows), self.entries.share
        known = ~np.isnan(values)
        if share is None:
            return np.unique(values[known], return_counts=True)
        different, place = np.unique(values[known], return_inverse=True)
        return different, np.bincount(place, share[known])

    def binned(self, column: int, tops: Array | None) -> Histogram:
        """In one pass over the rows, with no index."""
        values, nodes = self.rows.searched(column, self.entries.rows), len(self.entries.sizes)
        if tops is None:
            tops = np.arange(len(self.dataset.fields[column].categories), dtype=float)
            place = np.where(values < 0, len(tops), values.astype(np.intp))
        else:
            place = np.full(len(values), len(tops), np.int8)
            for top in tops:  # with so few, this is several times quicker than a search
                place -= values <= top
        width = len(tops) + 1
        bin = self.entries.node * width + place
        bin, sizes, used, _ = without_empty_bins(bin, np.full((nodes, 1), width))
        stats = self.rows.stats(self.entries, bin.ravel(), len(used))
        values = np.append(tops, np.nan).take(used % width)
        return Histogram.of(self.dataset.target, column, sizes.ravel(), values, stats)

    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        branch, node = assign(splits, self.rows.columns, self.entries), self.entries.node
        branches = len(splits.missing)
        group = branch + splits.start.take(node) if len(splits) > 1 else branch.copy()
        other = where(branch < 0)  # the missing, and then those at nodes with no split
        group[other] = branches + np.where(branch[other] == MISSING, node[other], len(splits))
        stats = self.rows.stats(self.entries, group, branches + len(splits) + 1)
        return stats[:branches], stats[branches:-1]

    def divide(self, splits: Splits) -> Iterator[Children]:
        branch = assign(splits, self.rows.columns, self.entries)
        for step in spread(splits, self.entries, branch):
            yield Children(step.parent, step.branch, self._after(self._index, step))

    def only(self, nodes: Array) -> "MemoryBatch":
        if self._parent is not None and (nodes[1:] > nodes[:-1]).all():
            batch = self._after(self._parent[0], self._parent[1].only(nodes))
            batch.index()  # now, so that the parent's can be freed
        else:
            entries = self.entries.take(self.entries.positions(nodes), self.entries.sizes[nodes])
            batch = MemoryBatch(self.dataset, self.indexer, entries)
        batch.stats = self.stats.take(nodes, axis=0)
        return batch

    def sample(self, most: int) -> Array:
        return sample(self.entries.rows, most)

    def parts(self, source: Array, entries: NodeRows, dataset: Dataset) -> "MemoryBatch":
        """As nodes, some `entries` that each come from a `source` entry of this single node.

        `dataset` may differ from its own in the algorithm.
        """
        nodes = np.arange(len(entries.sizes))
        parent = self.index(), Step(np.zeros_like(nodes), nodes, entries, source)
        return MemoryBatch(dataset, self.indexer, entries, parent)

    def _after(self, index: Index | None, step: Step) -> "MemoryBatch":
        parent = (index, step) if index else None
        return MemoryBatch(self.dataset, self.indexer, step.entries, parent)

    def column_splits(self) -> list[ColumnSplits]:
        if self.dataset.algorithm.significance:
            return super().column_splits()
        index, constraints = self.index(), self.dataset.constraints
        terms = RowWeights(self.rows, self.entries, self.stats)
        with_rows = constraints.limits_cuts
        kernel = self._kernel(terms) if index.orders else None
        blocks: list[Binned | SortedColumns] = [*index.binned, *index.blocks]

        def score(at: int) -> list[ColumnSplits]:
            progress.report("Scoring", at / len(blocks))
            if isinstance(block := blocks[at], Binned):
                histograms = block.histograms(terms, self.tolerance, with_rows)
                return [found for bins in histograms for found in plain_splitter(constraints, bins)]
            assert kernel is not None
            return [kernel.best_splits(block)]

        return [*chain.from_iterable(in_threads(score, range(len(blocks)), index.elements))]

    def threshold_scores(self, histogram: Histogram) -> ThresholdScores:
        if (orders := self.index().orders_of(histogram.column)) is None:
            return super().threshold_scores(histogram)
        return self._kernel(RowWeights(self.rows, self.entries, self.stats)).every_threshold(orders)

    def _kernel(self, terms: RowWeights) -> Kernel:
        scanner = Scanner(self.dataset.algorithm.criterion, terms)
        return Kernel(self.dataset.constraints, self.rows, scanner, self.tolerance)


# What the data sets that are prepared from a table share, wherever their rows are.


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    """A table made ready for growing. Columns are known by their positions in it."""

    table: Table
    schema: Schema
    left_out: dict[int, str]
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of chosen rows, whether they are used or not."""

    @property
    @abstractmethod
    def used_rows(self) -> int:
        """The number of rows in training and in the holdout."""

    @property
    def part_names(self) -> list[str]:
        """`training` and, if there is one, `holdout`."""
        return ["training", "holdout"] if self.has_holdout else ["training"]

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the training rows, a slash, and one of the holdout."""

    @property
    @abstractmethod
    def local_rows(self) -> "MemoryDataset":
        """The rows that can be looked at one by one: all of them, or a database's sample."""

    @abstractmethod
    def require_all_rows(self, what: str, way_out: str = "") -> "MemoryDataset":
        """All rows in memory, for work that no sample will do for. A database refuses."""

    @abstractmethod
    def batch_where(self, conditions: Sequence[str]) -> NodeBatch:
        """As one node, the training rows that meet some typed conditions."""

    def release(self) -> None:
        """Free what can be made again at once."""

    def reusing(self, other: "TableDataset") -> Self:
        """This data set, with what the other has worked out where that would be the same."""
        return self

    def with_algorithm(self, **changes: Any) -> Self:
        """With some of the algorithm's parts replaced, but not its way with missing values."""
        schema = replace(self.schema, algorithm=replace(self.algorithm, **changes))
        return replace(self, schema=schema).reusing(self)

    def with_max_leaves(self, leaves: int) -> Self:
        return self.with_algorithm(limits=replace(self.algorithm.limits, max_leaves=leaves))

    def with_settings(self, options: Options) -> Self:
        """With options that differ only in the limits, or in how to prune."""
        algorithm = algorithm_for(options, self.regression)
        schema = replace(self.schema, options=options, algorithm=algorithm)
        return replace(self, schema=schema).reusing(self)

    def with_deciding(self, options: Options, target: Target) -> Self:
        """With options and a target that differ only in how a leaf's class is decided."""
        schema = replace(self.schema, options=options, target=target)
        return replace(self, schema=schema).reusing(self)

    def with_table(self, table: Table) -> Self:
        """With a table that differs only in the categories that it declares, or its short cuts."""
        fields = tuple(column.field for column in table.columns)
        return replace(self, table=table, schema=replace(self.schema, fields=fields))

    @property
    def unusable(self) -> dict[int, str]:
        """The columns that were left out without being asked, and why."""
        asked = (*ROLES, IGNORED, NOT_CHOSEN)
        return {index: why for index, why in self.left_out.items() if why not in asked}

    @property
    def problems(self) -> tuple[str, ...]:
        troubled = (self.table.columns[index] for index in self.unusable)
        return tuple(f"Left out {one.name}: {one.problem}." for one in troubled if one.problem)

    @property
    def all_notes(self) -> list[str]:
        notes = [*self.problems, *self.table.notes, *self.notes]
        if not self.options.target:
            which = "the last column"
            if self.table.origin.target:
                which = "the table's own"
            elif self.left_out.get(len(self.fields) - 1) == IS_FREQUENCY:
                which += " before the frequencies"
            notes.append(f"The target is {self.target.name}, {which}; --target chooses another.")
        return notes

    @property
    def unused_notes(self) -> list[str]:
        """The empty columns and identifiers that were left out."""
        columns = self.table.columns
        unused = [
            f"{columns[i].name} ({w})" for i, w in self.unusable.items() if not columns[i].problem
        ]
        return [f"Left out {text.listed(unused, 6)}."] if unused else []


def trained(schema: Schema, stats: Array, fills: dict[int, float]) -> Schema:
    """With all that follows from the training rows' statistics, which lack class weights."""
    target = deciding(schema.target, schema.options, stats[1:])
    if isinstance(target, Regression):
        target = replace(target, spread=float(stats[DEVIATION]))
    return replace(schema, target=target, options=pinned(schema.options, target), fills=fills)


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryDataset(TableDataset):
    """Rows are known by their positions in the table."""

    y: Array
    row_weight: Array | None
    train: Array
    holdout: Array
    keeps_index: bool = True
    """Whether nodes may be searched again, as in the explorer, or one tree is all."""

    @property
    def has_holdout(self) -> bool:
        return bool(len(self.holdout))

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> MemoryBatch:
        rows = self.holdout if holdout else self.train
        return self.batch_of(NodeRows.joined([*entries_along(routes, self.table.values, rows)]))

    def batch_where(self, conditions: Sequence[str]) -> MemoryBatch:
        return self.batch_of(
            NodeRows.at_one_node(self.train[meeting(conditions, self.table)[self.train]])
        )

    @property
    def size(self) -> int:
        return self.table.rows

    @property
    def used_rows(self) -> int:
        return len(self.train) + len(self.holdout)

    @property
    def local_rows(self) -> "MemoryDataset":
        return self

    def require_all_rows(self, what: str, way_out: str = "") -> "MemoryDataset":
        return self

    def source_rows(self, rows: Array) -> Array:
        return self.table.source_rows(rows)

    def row_labels(self, rows: Array) -> list[str]:
        return self.table.row_labels(rows)

    def batch_of(self, entries: NodeRows) -> MemoryBatch:
        """Any entries as nodes. To be searched, they must be of training rows."""
        return MemoryBatch(self, self._indexer, entries)

    def entries(self, route: Route, holdout: bool = False) -> NodeRows:
        return entries_at(route, self.table.values, self.holdout if holdout else self.train)

    def weights_of(self, rows: Array) -> Array | None:
        """The rows' own weights, if they have any."""
        return None if self.row_weight is None else self.row_weight[rows]

    def growing_weights(self, rows: Array | slice = slice(None)) -> Array | None:
        """Their own weights times their classes', if there are either."""
        weight, target = None if self.row_weight is None else self.row_weight[rows], self.target
        if target.class_weights:
            by_class = np.array(target.class_weights)[self.y[rows]]
            weight = by_class if weight is None else by_class * weight
        return weight

    @cached_property
    def constraints(self) -> Constraints:
        rows, train, columns = self._indexer.rows, self.train, self.table.columns

        def categories(column: int) -> Array:
            codes, size = columns[column].values + 1, len(columns[column].field.categories) + 1
            used, trained = (np.bincount(c, minlength=size)[1:] > 0 for c in (codes, codes[train]))
            return where(trained | ~used)

        may_miss = self.schema.has_missing.intersection(self.features)
        weights_share = 1.0
        if (weights := self.weights_of(train)) is not None:
            weights_share = float(effective_share(weights, np.ones(len(train))))
        return Constraints(
            self.schema,
            rows=len(train),
            weight=len(train) if rows.weight is None else float(rows.weight[train].sum()),
            has_missing=any(is_missing(columns[at].values[train]).any() for at in may_miss),
            categories=cache(categories),
            training_values=cache(lambda column: np.unique(rows.searched(column, train))),
            weights_share=weights_share,
        )

    @cached_property
    def _indexer(self) -> Indexer:
        rows = Rows(self.schema, Columns(self.table.values), self.y, self.growing_weights())
        return Indexer(rows, self.train, self.keeps_index)

    def release(self) -> None:
        """Free the index of the training rows. It comes back when it is needed."""
        self._indexer.whole = None

    def reusing(self, other: TableDataset) -> Self:
        """This data set, with the other's index and fingerprint where those would be the same."""
        if not isinstance(other, MemoryDataset):
            return self
        alike = self.table is other.table and np.array_equal(self.train, other.train)
        if alike and self._indexer.depends_on == other._indexer.depends_on:
            self._indexer.whole = other._indexer.whole
        if alike and "fingerprint" in vars(other) and np.array_equal(self.holdout, other.holdout):
            vars(self)["fingerprint"] = other.fingerprint
        return self

    def trained_on(self, train: Array, holdout: Array) -> "MemoryDataset":
        """With other rows in training, and all that follows from those."""
        weight = self.weights_of(train)
        target, fills = self.target, {}
        stats = target.stats(self.y[train], None, weight, np.zeros_like(train), 1)[0]
        if self.algorithm.missing is Missing.FILL:
            fills = {at: _typical(self.table.columns[at], train, weight) for at in self.features}
        return replace(
            self, schema=trained(self.schema, stats, fills), train=train, holdout=holdout
        )

    @cached_property
    def fingerprint(self) -> str:
        return "/".join(digest(self.table, rows) for rows in (self.train, self.holdout))

    @property
    def parts(self) -> dict[str, Array]:
        """The rows of `training` and, if there are any, of the `holdout`."""
        both = {"training": self.train, "holdout": self.holdout}
        return {name: rows for name, rows in both.items() if len(rows)}


def _typical(column: Column, rows: Array, weight: Array | None) -> float:
    """What `fill` puts in for a missing value: the mean, or the commonest category."""
    values = column.values[rows]
    known = values >= 0 if column.is_category else np.isfinite(values)
    weight = None if weight is None else weight[known]
    if column.is_category:
        counts = np.bincount(values[known], weight, 1)
        return int(first_best(ratio(counts, counts.sum())))
    # Sorted first, so that the last digit, and the thresholds beside it, ignore row order.
    order = np.argsort(values[known]) if weight is None else np.lexsort((weight, values[known]))
    weight = None if weight is None else weight[order]
    stats = Regression("").stats(values[known][order], None, weight, np.zeros_like(order), 1)
    mean = float(stats[0, MEAN])
    return float(round(mean)) if column.field.kind == "date" else mean
