"""The rows at some nodes, in memory."""

import threading
from collections.abc import Iterator
from itertools import chain

import numpy as np

from dtcore import progress
from dtcore.columns.sampling import sample
from dtcore.memory.binned import Binned, without_empty_bins
from dtcore.memory.index import Index, Indexer
from dtcore.memory.kernel import Kernel
from dtcore.memory.orders import SortedColumns
from dtcore.memory.rows import RowWeights
from dtcore.memory.scan import Scanner
from dtcore.training.column_splits import ColumnSplits, ThresholdScores
from dtcore.training.dataset import Children, Dataset, NodeBatch
from dtcore.training.histogram import Histogram
from dtcore.training.splitter import plain_splitter
from dtcore.tree.route import NodeRows, Step, assign, spread
from dtcore.tree.splits import MISSING, Splits
from dtcore.util.arrays import Array, owners, where
from dtcore.util.lazy import lazy
from dtcore.util.threads import in_threads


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
        with_rows = (
            constraints.limits_branches or constraints.algorithm.thresholds.charges_thresholds
        )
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
