"""The rows at some nodes, in a database.

The histograms of all columns at all nodes of a batch take at most two scans. The first counts each
column by its values or, if it has many, on its grid. The second counts those on a grid again, more
finely, where a node's best threshold lies. The branches of a split mostly follow from the
histograms, with no scan of their own.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array
from dtcore.database.counting import CountCache, CountedNode, CountRequest
from dtcore.database.grid import EVERY_VALUE, BinGrid, Window
from dtcore.database.scan import Counts, Grouping
from dtcore.database.summary import MOST_NUMBERS
from dtcore.database.table import Key
from dtcore.fit.candidates import with_shared_out
from dtcore.fit.dataset import Children, Dataset, NodeBatch
from dtcore.fit.histogram import Histogram
from dtcore.fit.splitter import ColumnSplits, TwoWaySplits, is_allowed
from dtcore.lazy import lazy
from dtcore.table.sampling import sample
from dtcore.tree.region import Region
from dtcore.tree.route import node_rows_at
from dtcore.tree.split import MISSING, Split, Splits
from dtcore.tree.sql import case
from dtcore.tree.target import ROWS
from dtcore.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class CountedPart:
    """The training rows or the holdout of a table that stays in its database."""

    cache: CountCache
    grids: Mapping[int, BinGrid]
    """The grid of each column that has many values."""
    sample_values: Sequence[Array]
    """The columns of the table's sample."""
    sample_rows: Array
    """The rows of that sample that are in this part."""


class _ColumnCounts(NamedTuple):
    """A column's counts at one node."""

    counts: Counts
    is_on_grid: bool
    """Whether the values are the edges of bins, and not the column's own."""


class _Recount(NamedTuple):
    """How a column that is on a grid is counted a second time at one node."""

    coarse: Counts
    by_value: CountRequest | None
    """The request for each of its values, if the node may have few enough."""
    in_window: CountRequest | None
    """The request for finer bins around the best edge, if there can be any."""


class DatabaseBatch(NodeBatch):
    """Each statistic comes from what has been counted if it can, and else from one more scan."""

    def __init__(self, dataset: Dataset, part: CountedPart, nodes: Sequence[CountedNode]) -> None:
        self.dataset = dataset
        self._part = part
        self._cache = part.cache
        self._nodes = nodes
        self._histograms: dict[int, Histogram] = {}

    @lazy
    def stats(self) -> Array:
        return self._with_class_weights(self._cache.stats(self._nodes))

    def only(self, nodes: Array) -> "DatabaseBatch":
        return DatabaseBatch(self.dataset, self._part, [self._nodes[node] for node in nodes])

    def sample(self, most: int) -> Array:
        return sample(self._sample_rows[0], most)

    def expect(self, tree: Tree) -> None:
        self._cache.tree_stats(tree, self._nodes)

    @lazy
    def _sample_rows(self) -> list[Array]:
        """For each node, the rows of the sample that reach it."""
        values, rows = self._part.sample_values, self._part.sample_rows
        return [node_rows_at([*node.route], values, rows).rows for node in self._nodes]

    def _with_class_weights(self, stats: Array) -> Array:
        class_weights = self.dataset.target.class_weights
        return np.asarray(stats * (1, *class_weights)) if class_weights else stats

    # Histograms

    def column_splits(self) -> list[ColumnSplits]:
        self._make_histograms(self.dataset.features)
        with progress.quietly():
            return super().column_splits()

    def histogram(self, column: int) -> Histogram:
        self._make_histograms([column])
        return self._histograms[column]

    def is_on_grid(self, column: int) -> bool:
        return self.histogram(column).on_grid is not None

    def first_counts(self, columns: Sequence[int]) -> dict[int, list[Counts]]:
        """Count some columns at each node, by value or on their grids. Nothing is filled in."""
        self._cache.stats(self._nodes)
        groupings = map(self._first_grouping, columns)
        requests = [CountRequest(node, grouping) for grouping in groupings for node in self._nodes]
        answers = iter(self._cache.counts(requests))
        return {column: [next(answers) for _ in self._nodes] for column in columns}

    def _first_grouping(self, column: int) -> Grouping:
        sql_column = self._cache.rows.columns[column]
        if grid := self._part.grids.get(column):
            return Grouping(Key(grid.edge(sql_column.key.sql, sql_column.engine)))
        return Grouping(sql_column.key, sql_column if sql_column.is_looked_up else None)

    def _make_histograms(self, columns: Sequence[int]) -> None:
        columns = [column for column in columns if column not in self._histograms]
        if not columns:
            return
        progress.report("Counting", 0)
        grids = self._part.grids
        first = self.first_counts(columns)
        counted = {
            column: [_ColumnCounts(counts, column in grids) for counts in first[column]]
            for column in columns
        }
        coarse = {column: counted[column] for column in columns if column in grids}
        if coarse and not self.dataset.algorithm.significance:  # CHAID has wider bins of its own
            progress.report("Counting", 0.5)
            counted |= self._second_counts(coarse)
        for column, by_node in counted.items():
            for node, (counts, is_on_grid) in zip(self._nodes, by_node, strict=True):
                self._cache.keep(node, (column, is_on_grid), counts)  # for `_known_branches`
            self._histograms[column] = self._histogram(column, by_node)

    def _second_counts(
        self, coarse: Mapping[int, Sequence[_ColumnCounts]]
    ) -> dict[int, list[_ColumnCounts]]:
        """Count the columns that are on a grid again, in one scan, as finely as a node allows."""
        recounts = {}
        for column, by_node in coarse.items():
            best_edges = self._best_edges(column, by_node)
            recounts[column] = [
                self._recount(column, node, counted.counts, best_edges[node])
                for node, counted in enumerate(by_node)
            ]
        requests = []
        for recount in chain.from_iterable(recounts.values()):
            requests += [request for request in (recount.by_value, recount.in_window) if request]
        answers = dict(zip(requests, self._cache.counts(requests), strict=True))
        return {
            column: [self._finest(recount, answers) for recount in by_node]
            for column, by_node in recounts.items()
        }

    def _best_edges(self, column: int, by_node: Sequence[_ColumnCounts]) -> Array:
        """Each node's best threshold on a column's grid, or 0 if none is allowed."""
        bins = self.bins(self._histogram(column, by_node))
        scored = TwoWaySplits(self.dataset.constraints, bins)
        edges = np.zeros(len(self._nodes))
        nodes = np.flatnonzero(is_allowed(scored.drop[0]))
        if len(nodes):
            edges[nodes] = scored.splits(np.zeros_like(nodes), nodes).cut[::2]
        return edges

    def _recount(self, column: int, node: int, coarse: Counts, best_edge: float) -> _Recount:
        """Plan how a column is counted again at the node with this index."""
        known = _known_values(coarse)
        rows = float(coarse.stats[:known, ROWS].sum())
        if not rows:
            return _Recount(coarse, by_value=None, in_window=None)
        key = self._cache.rows.columns[column].key

        def request(window: Window) -> CountRequest:
            return CountRequest(self._nodes[node], Grouping(key, window=window))

        sampled = self._part.sample_values[column][self._sample_rows[node]]
        edges = coarse.values[:known]
        best = min(int(edges.searchsorted(best_edge)), known - 1)
        window = self._part.grids[column].window(edges, best)
        return _Recount(
            coarse,
            by_value=request(EVERY_VALUE) if _may_have_few_values(sampled, rows) else None,
            in_window=request(window) if window else None,
        )

    def _finest(self, recount: _Recount, answers: Mapping[CountRequest, Counts]) -> _ColumnCounts:
        """The counts by value if there are few, and else on the grid with a window set in."""
        coarse, by_value, in_window = recount
        if by_value and _known_values(answers[by_value]) <= MOST_NUMBERS:
            self._cache.check_adds_up(answers[by_value].stats, coarse.stats.sum(axis=0))
            return _ColumnCounts(answers[by_value], is_on_grid=False)
        if in_window and in_window.grouping.window:
            refined = self._set_in(coarse, in_window.grouping.window, answers[in_window])
            return _ColumnCounts(refined, is_on_grid=True)
        return _ColumnCounts(coarse, is_on_grid=_known_values(coarse) > 0)

    def _set_in(self, coarse: Counts, window: Window, fine: Counts) -> Counts:
        """Replace the coarse bins inside a window by its fine ones."""
        start, stop = coarse.values.searchsorted([window.low, window.high], "right")
        self._cache.check_adds_up(fine.stats, coarse.stats[start:stop].sum(axis=0))
        return Counts(
            np.concatenate((coarse.values[:start], fine.values, coarse.values[stop:])),
            np.concatenate((coarse.stats[:start], fine.stats, coarse.stats[stop:])),
        )

    def _histogram(self, column: int, by_node: Sequence[_ColumnCounts]) -> Histogram:
        filled = [self._filled(column, counted) for counted in by_node]
        sizes = np.array([len(counts.values) for counts in filled])
        values = np.concatenate([counts.values for counts in filled])
        stats = self._with_class_weights(np.concatenate([counts.stats for counts in filled]))
        histogram = Histogram.of(self.dataset.target, column, sizes, values, stats)
        on_grid = np.array([counted.is_on_grid for counted in by_node])
        return replace(histogram, on_grid=on_grid if on_grid.any() else None)

    def _filled(self, column: int, counted: _ColumnCounts) -> Counts:
        """Move the missing rows to the value that `--missing fill` puts in, if it does."""
        fill = self.dataset.schema.fills.get(column)
        counts = counted.counts
        if fill is None or not np.isnan(counts.values[-1]):
            return counts
        values = counts.values[:-1]
        stats = counts.stats[:-1].copy()
        position = int(values.searchsorted(fill))
        if position < len(values) and (counted.is_on_grid or values[position] == fill):
            stats[position] = self.dataset.target.merge(counts.stats[[position, -1]])
            return Counts(values, stats)
        missing = counts.stats[-1]
        return Counts(
            np.insert(values, position, fill), np.insert(stats, position, missing, axis=0)
        )

    # Branches

    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        width = len(self._cache.empty_stats)
        branches = [np.zeros((0, width))]
        missing = np.zeros((len(splits), width))
        for node, stats in self._count_branches(splits).items():
            branches.append(stats[:-1])
            missing[node] = stats[-1]
        return self._with_class_weights(np.concatenate(branches)), self._with_class_weights(missing)

    def divide(self, splits: Splits) -> Iterator[Children]:
        parents: list[int] = []
        branches: list[int] = []
        children: list[CountedNode] = []
        for index, split in _by_node(splits).items():
            self._infer_children(self._nodes[index], split)
            parents += [index] * split.branches
            branches += range(split.branches)
            children += self._nodes[index].children(split)
        if children:
            batch = DatabaseBatch(self.dataset, self._part, children)
            yield Children(np.array(parents), np.array(branches), batch)

    def _infer_children(self, node: CountedNode, split: Split) -> None:
        """Give a node's children their statistics, if those follow from what has been counted."""
        children = node.children(split)
        if all(child.stats is not None for child in children):
            return
        branches = self._known_branches(node, split)
        if branches is None:
            return
        shared_out = with_shared_out(self.dataset.target, split, branches[:-1], branches[-1])
        for child, stats in zip(children, shared_out, strict=True):
            if child.stats is None:
                offered = stats if stats[ROWS] else self._cache.empty_stats
                self._cache.offer_stats(child, offered, node.centre)

    def _count_branches(self, splits: Splits) -> dict[int, Array]:
        """For each node with a split, (branches + 1, statistics), with the missing rows last."""
        self._cache.stats(self._nodes)
        split_at = _by_node(splits)
        known = {
            index: self._known_branches(self._nodes[index], split)
            for index, split in split_at.items()
        }
        requests = {
            index: self._branch_request(self._nodes[index], split)
            for index, split in split_at.items()
            if known[index] is None
        }
        answers = dict(zip(requests, self._cache.counts([*requests.values()]), strict=True))
        return {
            index: self._by_branch(split_at[index], answers[index]) if stats is None else stats
            for index, stats in known.items()
        }

    def _known_branches(self, node: CountedNode, split: Split) -> Array | None:
        """What `_count_branches` gives for one node, or None if that would take a scan."""
        if node.stats is not None and not node.stats[ROWS]:
            return np.zeros((split.branches + 1, len(node.stats)))
        counts = node.counts.get((split.column, False))
        on_grid = node.counts.get((split.column, True))
        if counts is None and on_grid is not None and np.isin(split.cuts, on_grid.values).all():
            counts = on_grid
        if counts is None:
            by_branch = self._branch_request(node, split).kept
            return None if by_branch is None else self._by_branch(split, by_branch)
        values = np.nan_to_num(counts.values, nan=-1) if split.groups else counts.values
        branch = Splits.of([split]).branch_of(np.zeros(len(values), np.intp), values)
        return self._by_branch(split, Counts(branch, counts.stats))

    def _branch_request(self, node: CountedNode, split: Split) -> CountRequest:
        """The request to count a node's rows by the branch of their known value, or MISSING."""
        columns = self._cache.rows.columns
        field = columns.fields[split.column]
        known_only = split._replace(missing=(0.0,) * split.branches)
        whens = [
            (columns.passes(field, Region().through(known_only, branch)), branch)
            for branch in range(split.known_branches)
        ]
        return CountRequest(node, Grouping(Key(case(whens, otherwise=MISSING))))

    def _by_branch(self, split: Split, counts: Counts) -> Array:
        """Merge counts whose values are branches, into (branches + 1, statistics)."""
        merged = []
        for branch in (*range(split.branches), MISSING):
            stats = counts.stats[counts.values == branch]
            merged.append(
                self.dataset.target.merge(stats) if len(stats) else self._cache.empty_stats
            )
        return np.array(merged)


def _by_node(splits: Splits) -> dict[int, Split]:
    """The splits by their nodes' indexes, without the nodes that have none."""
    return dict(zip(np.flatnonzero(splits.branches).tolist(), splits.present(), strict=True))


def _known_values(counts: Counts) -> int:
    """How many of the values are not NaN, which comes last."""
    return int(np.count_nonzero(~np.isnan(counts.values)))


def _may_have_few_values(sampled: Array, rows: float) -> bool:
    """Whether a node may have no more than `MOST_NUMBERS` values, judging by a sample of its rows.

    Among so few, some would come up twice. With under a third of the repeats that even they would
    give, the node surely has more, and the database is spared sorting them.
    """
    sampled = sampled[~np.isnan(sampled)]
    drawn = len(sampled)
    different = len(np.unique(sampled))
    expected_repeats = drawn + MOST_NUMBERS * math.expm1(-drawn / MOST_NUMBERS)
    surely_has_more = drawn - different <= expected_repeats * (1 - MOST_NUMBERS / rows) / 3 - 5
    return different <= MOST_NUMBERS and not surely_has_more
