"""The data set whose rows stay in a database, and its batches of nodes.

The histograms of all columns at all nodes of a batch take at most two scans. The first counts each
column by its values or, if it has many, in the bins of its grid (see `grid.py`). The second counts
the columns with grids again, in finer bins around each node's best threshold. The statistics of a
split's branches mostly follow from the histograms, with no scan of their own.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, first_best, ratio, shares
from dtcore.database.cache import CountCache, CountedNode, CountRequest
from dtcore.database.columns import is_finite
from dtcore.database.counted_rows import COUNTED, sql_sum
from dtcore.database.grid import EVERY_VALUE, BinGrid, Window
from dtcore.database.remote import RemoteTable
from dtcore.database.scan import Counts, Grouping
from dtcore.database.summary import MOST_NUMBERS, TableSummary
from dtcore.database.table import Key, floats
from dtcore.errors import DtreeError
from dtcore.fit import (
    Children,
    ColumnSplits,
    Constraints,
    Histogram,
    MemoryDataset,
    NodeBatch,
    TableDataset,
    TwoWaySplits,
    is_allowed,
    with_shared_out,
)
from dtcore.lazy import lazy
from dtcore.table import Condition, Roles, fixed_sample, rows_meeting
from dtcore.tree import (
    MISSING,
    ROWS,
    Region,
    Route,
    Split,
    Splits,
    Tree,
    case,
    effective_share,
    node_rows_at,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class DatabaseDataset(TableDataset):
    """A data set in a database. Statistics are of all the rows; single rows are a sample's."""

    table: RemoteTable
    sample: MemoryDataset
    """The sample's rows as they were prepared. `local_rows` has them under the present schema."""
    parts: dict[str, CountCache]
    """The cache that counts the `training` rows, and another for any `holdout`."""
    grids: Mapping[int, BinGrid]
    """The grid of each column that has many values."""
    chosen_rows: int
    """The number of rows that meet `--where`, each counted by its frequency."""

    @property
    def size(self) -> int:
        return self.chosen_rows

    @property
    def used_rows(self) -> int:
        return self.size - self.schema.unused.total

    @property
    def has_holdout(self) -> bool:
        return "holdout" in self.parts

    @property
    def engine_name(self) -> str:
        return self.table.summary.table.engine.name

    @cached_property
    def local_rows(self) -> MemoryDataset:
        return replace(self.sample, table=self.table, schema=self.schema)

    def require_all_rows(self, what: str, way_out: str = "") -> MemoryDataset:
        raise needs_every_row(self.table.summary, what, way_out)

    def source_rows(self, rows: Array) -> Array:
        """A database's rows have no numbers, so this is empty."""
        return rows[:0]

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> "DatabaseBatch":
        part = self.parts["holdout" if holdout else "training"]
        sample_rows = self.sample.holdout if holdout else self.sample.train
        nodes = [part.root.below(route) for route in routes]
        return DatabaseBatch(self, nodes, cache=part, sample_rows=sample_rows)

    def batch_where(self, conditions: Sequence[str]) -> "DatabaseBatch":
        if not conditions:
            return self.batch([[]])
        train = self.sample.train
        is_met = rows_meeting(conditions, self.table)[train]
        training = self.parts["training"]
        columns = training.rows.columns
        in_sql = [columns.holds(Condition.parse(typed, self.fields)) for typed in conditions]
        part = CountCache(training.rows.meeting(*in_sql))
        part.root.rough_centre = training.root.rough_centre
        return DatabaseBatch(self, [part.root], cache=part, sample_rows=train[is_met])

    @property
    def fingerprint(self) -> str:
        # Saved trees hold these digests, so what goes into them must not change.
        summary, options = self.table.summary, self.options
        seed = options.seed if options.holdout else options.holdout
        of_holdout = (
            summary.size,
            summary.digest,
            sorted(self.table.names),
            options.frequency,
            options.holdout,
            seed,
            options.holdout_where,
        )
        of_training = (self.target.name, options.weight, *of_holdout)
        digests = [hashlib.sha256(repr(facts).encode()) for facts in (of_training, of_holdout)]
        return "/".join(digest.hexdigest() for digest in digests)

    @lazy
    def constraints(self) -> Constraints:
        root = self.batch([[]])
        stats = root.stats[0]
        counted = root.first_counts(self.features)
        values_of = {column: counts.values for column, (counts,) in counted.items()}

        @cache
        def training_values(column: int) -> Array:
            if column == self.schema.target_column:
                return np.flatnonzero(stats[1:])  # the classes that have weight
            fill = self.schema.fills.get(column, np.nan)
            return np.unique(np.nan_to_num(values_of[column], nan=fill))

        @cache
        def categories(column: int) -> Array:
            codes = np.arange(len(self.fields[column].categories))
            in_training = values_of[column] if column in values_of else training_values(column)
            is_only_declared = ~np.isin(codes, self.table.listed[column])
            return np.flatnonzero(np.isin(codes, in_training) | is_only_declared)

        return Constraints(
            self.schema,
            rows=round(stats[ROWS]),
            weight=float(self.target.weight(stats)),
            has_missing=any(np.isnan(values[-1]) for values in values_of.values()),
            categories=categories,
            training_values=training_values,
            effective_row_share=self._weights_share(),
        )

    def _weights_share(self) -> float:
        """The `effective_share` of the training rows' weights, as the sample shows it."""
        roles = Roles.of(self.table, self.options)
        train = self.sample.train
        if roles.weight is None or not len(train):
            return 1.0
        values = self.table.values
        rows = np.ones(len(train)) if roles.frequency is None else values[roles.frequency][train]
        return float(effective_share(values[roles.weight][train], rows))

    def typical_values(self) -> dict[int, float]:
        """What `--missing fill` puts in for each feature: the mean, or the commonest category."""
        typical: dict[int, float] = {}
        for column, (counts,) in self.batch([[]]).first_counts(self.features).items():
            known = np.isfinite(counts.values)
            values = counts.values[known]
            weight = shares(self.target.weight(counts.stats)[known])
            if self.fields[column].kind == "category":
                typical[column] = int(values[first_best(weight)]) if len(values) else 0
            elif len(values):  # about the first value, so that a large offset cancels no digits
                typical[column] = float(values[0] + weight @ (values - values[0]))
            else:
                typical[column] = 0.0

        # A grid's edges give no exact mean, so the database sums those columns.
        on_grid = [column for column in self.features if column in self.grids]
        typical.update(zip(on_grid, _means(self.parts["training"], on_grid), strict=True))
        for column in self.features:
            if self.fields[column].kind == "date":
                typical[column] = float(round(typical[column]))
        return typical


def _means(part: CountCache, columns: Sequence[int]) -> list[float]:
    """The weighted means of some columns' finite values, in one query."""
    if not columns:
        return []
    weight = part.rows.total_weight or "1e0"
    sums = []
    for column in columns:
        value = part.rows.columns[column].number
        sums.append(sql_sum(case([(is_finite(value), f"{weight} * {value}")])))
        sums.append(sql_sum(case([(is_finite(value), weight)])))
    result = part.query(f"SELECT {', '.join(sums)} FROM {COUNTED}")
    totals = np.nan_to_num(floats(result.iloc[0].astype("Float64")))
    return list(ratio(totals[0::2], totals[1::2]).tolist())


def needs_every_row(summary: TableSummary, what: str, way_out: str) -> DtreeError:
    """The error that refuses work which can be done only in memory."""
    fetching = "leave out --in-database" if summary.fits else "choose fewer with --query"
    return DtreeError(
        f"{what} needs every row in memory, and these stay in {summary.table.engine.name}. "
        f"To fetch them, {fetching}. {way_out}".strip()
    )


# The rows at some nodes


class DatabaseBatch(NodeBatch):
    """Some nodes' rows in a database. A statistic comes from the cache, or else from a scan."""

    dataset: DatabaseDataset

    def __init__(
        self,
        dataset: DatabaseDataset,
        nodes: Sequence[CountedNode],
        *,
        cache: CountCache,
        sample_rows: Array,
    ) -> None:
        """`sample_rows` are the indexes of the sampled rows that belong to the `cache`'s rows."""
        self.dataset = dataset
        self._nodes = nodes
        self._cache = cache
        self._sample_rows = sample_rows
        self._histograms: dict[int, Histogram] = {}

    def _batch_at(self, nodes: Sequence[CountedNode]) -> "DatabaseBatch":
        return DatabaseBatch(self.dataset, nodes, cache=self._cache, sample_rows=self._sample_rows)

    @lazy
    def stats(self) -> Array:
        return self._with_class_weights(self._cache.stats(self._nodes))

    def only(self, nodes: Array) -> "DatabaseBatch":
        return self._batch_at([self._nodes[node] for node in nodes])

    def sample(self, most: int) -> Array:
        return fixed_sample(self._sample_rows_by_node[0], most)

    def expect(self, tree: Tree) -> None:
        self._cache.tree_stats(tree, self._nodes)

    @lazy
    def _sample_rows_by_node(self) -> list[Array]:
        values = self.dataset.sample.table.values
        return [node_rows_at([*node.route], values, self._sample_rows).rows for node in self._nodes]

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
        """Count some columns at each node, by value or on their grids. Missing values stay NaN."""
        self._cache.stats(self._nodes)
        requests = {}
        for column in columns:
            grouping = self._first_grouping(column)
            requests[column] = [CountRequest(node, grouping) for node in self._nodes]
        answers = self._cache.counts(list(chain.from_iterable(requests.values())))
        counted = {}
        for column, by_node in requests.items():
            is_on_grid = column in self.dataset.grids
            counted[column] = [
                answers[request]._replace(is_on_grid=is_on_grid) for request in by_node
            ]
        return counted

    def _first_grouping(self, column: int) -> Grouping:
        sql_column = self._cache.rows.columns[column]
        if grid := self.dataset.grids.get(column):
            return Grouping(Key(grid.edge(sql_column.key.sql, sql_column.engine)))
        return Grouping(sql_column.key, sql_column if sql_column.is_looked_up else None)

    def _make_histograms(self, columns: Sequence[int]) -> None:
        columns = [column for column in columns if column not in self._histograms]
        if not columns:
            return
        progress.report("Counting", 0)
        counted = self.first_counts(columns)
        coarse = {column: counted[column] for column in columns if column in self.dataset.grids}
        if coarse and not self.dataset.algorithm.significance:  # CHAID has wider bins of its own
            progress.report("Counting", 0.5)
            counted |= self._second_counts(coarse)
        for column, by_node in counted.items():
            for node, counts in zip(self._nodes, by_node, strict=True):
                self._cache.keep(node, (column, counts.is_on_grid), counts)  # for `_known_branches`
            self._histograms[column] = self._histogram(column, by_node)

    def _second_counts(self, coarse: Mapping[int, Sequence[Counts]]) -> dict[int, list[Counts]]:
        """Count the columns that are on a grid again, in one scan, as finely as a node allows."""
        requests = {}
        for column, by_node in coarse.items():
            key = self._cache.rows.columns[column].key
            best_edges = self._best_edges(column, by_node)
            for index, node in enumerate(self._nodes):
                for window in self._windows(column, index, by_node[index], best_edges[index]):
                    grouping = Grouping(key, window=window)
                    requests[column, index, window] = CountRequest(node, grouping)
        answers = self._cache.counts(list(requests.values()))

        fine: dict[tuple[int, int], dict[Window, Counts]] = defaultdict(dict)
        for (column, index, window), request in requests.items():
            fine[column, index][window] = answers[request]
        return {
            column: [
                self._finest(counts, fine[column, index]) for index, counts in enumerate(by_node)
            ]
            for column, by_node in coarse.items()
        }

    def _best_edges(self, column: int, by_node: Sequence[Counts]) -> Array:
        """Each node's best threshold on a column's grid, or 0 if none is allowed."""
        bins = self.bins(self._histogram(column, by_node))
        scored = TwoWaySplits(self.dataset.constraints, bins)
        edges = np.zeros(len(self._nodes))
        nodes = np.flatnonzero(is_allowed(scored.drop[0]))
        if len(nodes):
            splits = scored.splits(np.zeros_like(nodes), nodes)
            edges[nodes] = splits.cut[::2]  # each split's threshold is the cut of its first branch
        return edges

    def _windows(self, column: int, node: int, coarse: Counts, best_edge: float) -> list[Window]:
        """The windows in which to count a column again at the node with this index, finest first.

        One is `EVERY_VALUE`, if the node may have few enough values. The other is around the best
        edge.
        """
        known = _count_known_values(coarse)
        rows = float(coarse.stats[:known, ROWS].sum())
        if not rows:
            return []
        windows = []
        sampled = self.dataset.sample.table.values[column][self._sample_rows_by_node[node]]
        if _may_have_few_values(sampled, rows):
            windows.append(EVERY_VALUE)
        edges = coarse.values[:known]
        best = min(int(edges.searchsorted(best_edge)), known - 1)
        if window := self.dataset.grids[column].window(edges, best):
            windows.append(window)
        return windows

    def _finest(self, coarse: Counts, by_window: Mapping[Window, Counts]) -> Counts:
        """The counts by value if the node has few values, and else the grid's with fine bins."""
        for window, fine in by_window.items():
            if window != EVERY_VALUE:
                return self._with_fine_bins(coarse, window, fine)
            if _count_known_values(fine) <= MOST_NUMBERS:
                self._cache.check_adds_up(fine.stats, coarse.stats.sum(axis=0))
                return fine
        return coarse._replace(is_on_grid=_count_known_values(coarse) > 0)

    def _with_fine_bins(self, coarse: Counts, window: Window, fine: Counts) -> Counts:
        """Replace the coarse bins inside a window by its fine ones."""
        start, stop = coarse.values.searchsorted([window.low, window.high], "right")
        self._cache.check_adds_up(fine.stats, coarse.stats[start:stop].sum(axis=0))
        return Counts(
            np.concatenate((coarse.values[:start], fine.values, coarse.values[stop:])),
            np.concatenate((coarse.stats[:start], fine.stats, coarse.stats[stop:])),
            is_on_grid=True,
        )

    def _histogram(self, column: int, by_node: Sequence[Counts]) -> Histogram:
        filled = [self._with_missing_filled(column, counts) for counts in by_node]
        sizes = np.array([len(counts.values) for counts in filled])
        values = np.concatenate([counts.values for counts in filled])
        stats = self._with_class_weights(np.concatenate([counts.stats for counts in filled]))
        histogram = Histogram.of(self.dataset.target, column, sizes, values, stats)
        on_grid = np.array([counts.is_on_grid for counts in by_node])
        return replace(histogram, on_grid=on_grid if on_grid.any() else None)

    def _with_missing_filled(self, column: int, counts: Counts) -> Counts:
        """Under `--missing fill`, move the missing rows to the value that is filled in."""
        fill = self.dataset.schema.fills.get(column)
        if fill is None or not np.isnan(counts.values[-1]):
            return counts
        values = counts.values[:-1]
        stats = counts.stats[:-1].copy()
        position = int(values.searchsorted(fill))
        if position < len(values) and (counts.is_on_grid or values[position] == fill):
            stats[position] = self.dataset.target.merge(counts.stats[[position, -1]])
            return Counts(values, stats)
        missing = counts.stats[-1]
        return Counts(
            np.insert(values, position, fill), np.insert(stats, position, missing, axis=0)
        )

    # Branches

    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        self._cache.stats(self._nodes)
        split_at = _splits_by_node(splits)
        known = {}
        requests = {}
        for index, split in split_at.items():
            known[index] = self._known_branches(self._nodes[index], split)
            if known[index] is None:
                requests[index] = CountRequest(self._nodes[index], self._branch_grouping(split))
        answers = self._cache.counts(list(requests.values()))

        width = len(self._cache.empty_stats)
        branches = [np.zeros((0, width))]
        missing = np.zeros((len(splits), width))
        for index, stats in known.items():
            if stats is None:
                stats = self._stats_by_branch(split_at[index], answers[requests[index]])
            branches.append(stats[:-1])
            missing[index] = stats[-1]
        return self._with_class_weights(np.concatenate(branches)), self._with_class_weights(missing)

    def divide(self, splits: Splits) -> Iterator[Children]:
        parents: list[int] = []
        branches: list[int] = []
        children: list[CountedNode] = []
        for index, split in _splits_by_node(splits).items():
            self._infer_children(self._nodes[index], split)
            parents += [index] * split.branches
            branches += range(split.branches)
            children += self._nodes[index].children(split)
        if children:
            yield Children(np.array(parents), np.array(branches), self._batch_at(children))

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

    def _known_branches(self, node: CountedNode, split: Split) -> Array | None:
        """A split's `_stats_by_branch` from the cache, or None if they would take a scan."""
        if node.stats is not None and not node.stats[ROWS]:
            return np.zeros((split.branches + 1, len(node.stats)))
        counts = node.counts.get((split.column, False))
        on_grid = node.counts.get((split.column, True))
        if counts is None and on_grid is not None and np.isin(split.cuts, on_grid.values).all():
            counts = on_grid
        if counts is None:
            by_branch = node.counts.get(self._branch_grouping(split))
            return None if by_branch is None else self._stats_by_branch(split, by_branch)
        values = np.nan_to_num(counts.values, nan=-1) if split.groups else counts.values
        branch = split.branches_of(values)
        return self._stats_by_branch(split, Counts(branch, counts.stats))

    def _branch_grouping(self, split: Split) -> Grouping:
        """A grouping by the branch that a row's value takes, or as MISSING if it takes none."""
        columns = self._cache.rows.columns
        field = columns.fields[split.column]
        known_only = split._replace(missing=(0.0,) * split.branches)
        whens = [
            (columns.passes(field, Region().through(known_only, branch)), branch)
            for branch in range(split.known_branches)
        ]
        return Grouping(Key(case(whens, otherwise=MISSING)))

    def _stats_by_branch(self, split: Split, counts: Counts) -> Array:
        """Merge counts by branch into (branches + 1, statistics), with the MISSING rows last."""
        merged = []
        for branch in (*range(split.branches), MISSING):
            stats = counts.stats[counts.values == branch]
            merged.append(
                self.dataset.target.merge(stats) if len(stats) else self._cache.empty_stats
            )
        return np.array(merged)


def _splits_by_node(splits: Splits) -> dict[int, Split]:
    """The splits by their nodes' indexes, without the nodes that have none."""
    return dict(zip(np.flatnonzero(splits.branches).tolist(), splits.present(), strict=True))


def _count_known_values(counts: Counts) -> int:
    """How many of the values are not NaN, which comes last."""
    return int(np.count_nonzero(~np.isnan(counts.values)))


def _may_have_few_values(sampled: Array, rows: float) -> bool:
    """Whether a node may have at most `MOST_NUMBERS` values, judging by a sample of its rows.

    A sample from so few values would repeat some. If it has under a third of the repeats expected
    of `MOST_NUMBERS` equally common values, the node surely has more, and the database is spared
    sorting them.
    """
    sampled = sampled[~np.isnan(sampled)]
    drawn = len(sampled)
    different = len(np.unique(sampled))
    expected_repeats = drawn + MOST_NUMBERS * math.expm1(-drawn / MOST_NUMBERS)
    expected_repeats *= 1 - MOST_NUMBERS / rows  # the sample is drawn without replacement
    surely_has_more = drawn - different <= expected_repeats / 3 - 5  # 5 is a margin for chance
    return different <= MOST_NUMBERS and not surely_has_more
