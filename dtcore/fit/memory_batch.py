"""The rows at some nodes, in memory: the `NodeBatch` that most trees are grown on."""

import threading
from collections.abc import Iterator

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads, owners
from dtcore.fit.dataset import Children, Dataset, NodeBatch
from dtcore.fit.histogram import Histogram
from dtcore.fit.index import BinnedColumns, Index, Indexer, SortedColumns, step_to_parts, used_bins
from dtcore.fit.rows import RowWeights
from dtcore.fit.sorted_scan import SortedSplitter
from dtcore.fit.splitter import ColumnSplits, ThresholdScores, plain_splitter
from dtcore.lazy import lazy
from dtcore.table import fixed_sample
from dtcore.tree import MISSING, DivisionStep, NodeRows, Splits, assign_branches, divide_rows


class MemoryBatch(NodeBatch):
    """Some nodes' rows, with their `Index` once they have been searched.

    The index comes from that of the nodes' parents, if those were searched, and otherwise from the
    data set's `Indexer`.
    """

    def __init__(
        self,
        dataset: Dataset,
        indexer: Indexer,
        node_rows: NodeRows,
        parent: tuple[Index, DivisionStep] | None = None,
    ) -> None:
        """`parent` is the parents' index, and the step that leads from it to these nodes."""
        self.dataset = dataset
        self.node_rows = node_rows
        self._indexer = indexer
        self.rows = indexer.rows
        self._parent = parent
        self._index: Index | None = None
        self._indexing = threading.Lock()

    @lazy
    def stats(self) -> Array:
        return self.rows.stats(self.node_rows, self.node_rows.node, len(self.node_rows.sizes))

    def sample(self, most: int) -> Array:
        return fixed_sample(self.node_rows.rows, most)

    def index(self) -> Index:
        """The features at these nodes. It is made when it is first asked for."""
        with self._indexing:
            if self._parent is not None:
                parent_index, step = self._parent
                self._index = parent_index.after(step)
                self._parent = None  # so that the parents' index can be freed
            elif self._index is None:
                self._index = self._indexer.index(self.node_rows)
            return self._index

    # Searching

    def splits_by_criterion(self) -> list[ColumnSplits]:
        """The best splits from the index, with its blocks of columns shared between threads."""
        index, constraints = self.index(), self.dataset.constraints
        weights = RowWeights(self.rows, self.node_rows, self.stats)
        sorted_splitter = self._sorted_splitter(weights) if index.sorted else None
        blocks: list[BinnedColumns | SortedColumns] = [*index.binned, *index.sorted_blocks]

        def score(place: int) -> list[ColumnSplits]:
            progress.report("Scoring", place / len(blocks))
            block = blocks[place]
            if isinstance(block, SortedColumns):
                assert sorted_splitter is not None
                return [sorted_splitter.best_splits(block)]
            parts = []
            for bins in block.histograms(weights, self.tolerance, constraints.limits_cuts):
                parts += plain_splitter(constraints, bins)
            return parts

        results = in_threads(score, range(len(blocks)), index.elements)
        return [part for parts in results for part in parts]

    def threshold_scores(self, histogram: Histogram) -> ThresholdScores:
        column = self.index().sorted_column(histogram.column)
        if column is None:
            return super().threshold_scores(histogram)
        weights = RowWeights(self.rows, self.node_rows, self.stats)
        splitter = self._sorted_splitter(weights)
        progress.checkpoint()
        return splitter.every_threshold(column)

    def _sorted_splitter(self, weights: RowWeights) -> SortedSplitter:
        return SortedSplitter(self.dataset.constraints, self.rows, weights, self.tolerance)

    # Histograms

    def histogram(self, column: int) -> Histogram:
        in_order = self.node_rows.take(self.index().order(column), self.node_rows.sizes)
        values = self.rows.filled_values(column, in_order.rows)
        if values.dtype.kind != "f":  # a category's code is −1 where it is missing
            values = np.where(values < 0, np.nan, values)

        progress.checkpoint()
        # A bin begins with each node, and wherever the value changes. The missing come last.
        begins_bin = np.ones(len(values), bool)
        begins_bin[1:] = (values[1:] != values[:-1]) & ~np.isnan(values[:-1])
        begins_bin[in_order.starts] = True
        bin_starts = np.flatnonzero(begins_bin)
        bin_edges = np.append(bin_starts, len(values))

        def stats_between(edges: Array) -> Array:
            entry_edges = bin_edges.take(edges)
            sizes = np.diff(entry_edges)
            runs = in_order.take(np.arange(entry_edges[0], entry_edges[-1]), sizes)
            return self.rows.stats(runs, owners(sizes), len(sizes))

        return Histogram(
            column=column,
            sizes=np.diff(bin_starts.searchsorted(in_order.starts), append=len(bin_starts)),
            values=values.take(bin_starts),
            stats_between=stats_between,
        )

    # `rows_by_value` and `binned` let CHAID work without an index, which halves its time on a
    # large table.

    def rows_by_value(self, column: int) -> tuple[Array, Array]:
        values = self.rows.filled_values(column, self.node_rows.rows)
        is_known = ~np.isnan(values)
        if self.node_rows.share is None:
            return np.unique(values[is_known], return_counts=True)
        different, place = np.unique(values[is_known], return_inverse=True)
        return different, np.bincount(place, self.node_rows.share[is_known])

    def binned(self, column: int, tops: Array | None) -> Histogram:
        values = self.rows.filled_values(column, self.node_rows.rows)
        # `tops` are the bins' largest values, or None for categories. An entry's `place` is its
        # bin's position among the tops, or `len(tops)` if its value is missing.
        if tops is None:
            tops = np.arange(len(self.dataset.fields[column].categories), dtype=float)
            place = np.where(values < 0, len(tops), values.astype(np.intp))
        else:
            place = np.full(len(values), len(tops), np.int8)
            for top in tops:  # with so few bins, this is several times quicker than a search
                place -= values <= top
        places = len(tops) + 1
        sizes = np.full((len(self.node_rows.sizes), 1), places)
        used = used_bins(self.node_rows.node * places + place, sizes)
        return Histogram.of(
            self.dataset.target,
            column,
            sizes=used.sizes.ravel(),
            values=np.append(tops, np.nan).take(used.old_numbers % places),
            stats=self.rows.stats(self.node_rows, used.bin.ravel(), len(used.counts)),
        )

    # Dividing

    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        node = self.node_rows.node
        branch = assign_branches(splits, self.rows.columns, self.node_rows)
        # The groups are all branches, then each node's missing rows, and last the rows at any
        # nodes that have no split.
        branches = len(splits.missing)
        unsplit = branches + len(splits)
        group = branch + splits.start.take(node)
        other = np.flatnonzero(branch < 0)
        group[other] = np.where(branch[other] == MISSING, branches + node[other], unsplit)
        stats = self.rows.stats(self.node_rows, group, unsplit + 1)
        return stats[:branches], stats[branches:unsplit]

    def divide(self, splits: Splits) -> Iterator[Children]:
        branch = assign_branches(splits, self.rows.columns, self.node_rows)
        for step in divide_rows(splits, self.node_rows, branch):
            yield Children(step.parent, step.branch, self._children(self._index, step))

    def only(self, nodes: Array) -> "MemoryBatch":
        if self._parent is not None and (nodes[1:] > nodes[:-1]).all():
            parent_index, step = self._parent
            batch = self._children(parent_index, step.only(nodes))
            batch.index()  # now, so that the parents' index can be freed
        else:
            positions = self.node_rows.positions(nodes)
            node_rows = self.node_rows.take(positions, self.node_rows.sizes[nodes])
            batch = MemoryBatch(self.dataset, self._indexer, node_rows)
        batch.stats = self.stats.take(nodes, axis=0)
        return batch

    def parts(self, source: Array, node_rows: NodeRows, dataset: Dataset) -> "MemoryBatch":
        """Any subsets of this single node's rows, such as resamples, as the nodes of a new batch.

        `source` has, for each entry of `node_rows`, the position of the same row in this node.
        `dataset` may differ from this batch's in its algorithm.
        """
        parent = self.index(), step_to_parts(node_rows, source)
        return MemoryBatch(dataset, self._indexer, node_rows, parent)

    def _children(self, parent_index: Index | None, step: DivisionStep) -> "MemoryBatch":
        parent = None if parent_index is None else (parent_index, step)
        return MemoryBatch(self.dataset, self._indexer, step.node_rows, parent)
