"""The data set whose rows stay in a database."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, first_best, ratio, shares, where
from dtcore.database.columns import is_finite
from dtcore.database.counting import (
    COUNTED,
    CountCache,
    CountedNode,
    CountRequest,
    Counts,
    product,
    total,
)
from dtcore.database.grid import EVERY_VALUE, Grid, Window
from dtcore.database.sample import RemoteTable
from dtcore.database.table import MOST_NUMBERS, Key, TableSummary, floats
from dtcore.errors import DtreeError
from dtcore.fit.candidates import with_shared_out
from dtcore.fit.constraints import Constraints
from dtcore.fit.dataset import Children, Dataset, NodeBatch
from dtcore.fit.histogram import Histogram
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.fit.splitter import ColumnSplits, TwoWaySplits
from dtcore.lazy import lazy
from dtcore.table.conditions import Condition, meeting
from dtcore.table.prepare import Roles
from dtcore.table.sampling import sample
from dtcore.tree.algorithms import allowed
from dtcore.tree.criteria import effective_share
from dtcore.tree.region import Region
from dtcore.tree.route import entries_at
from dtcore.tree.split import MISSING, Branch, Route, Split, Splits
from dtcore.tree.sql import case
from dtcore.tree.target import DEVIATION, MEAN, ROWS
from dtcore.tree.tree import Tree

# The histograms of some columns at some nodes, in at most two scans.


class Histograms:
    """Counts each column by its values or, if it has many, on its grid."""

    def __init__(self, counter: CountCache, grids: Mapping[int, Grid]) -> None:
        self.counter, self.grids = counter, grids

    def first_ask(self, place: CountedNode, column: int) -> CountRequest:
        own = self.counter.columns[column]
        if column in self.grids:
            return CountRequest(
                place, Key(self.grids[column].edge(own.key.sql, own.summary.table.engine))
            )
        return CountRequest(place, own.key, own if own.is_looked_up else None)

    def first(
        self, places: Sequence[CountedNode], columns: Sequence[int]
    ) -> dict[int, list[Counts]]:
        """By column, and then by node."""
        self.counter.stats(places)
        asks = [self.first_ask(self.counter.root, column) for column in columns]
        found = iter(self.counter.counts([a._replace(place=p) for a in asks for p in places]))
        return {column: [next(found) for _ in places] for column in columns}

    def second(
        self,
        places: Sequence[CountedNode],
        first: Mapping[int, Sequence[Counts]],
        best_edges: Callable[[int], Array],
        sampled: Callable[[int, int], Array],
    ) -> dict[int, list[tuple[Counts, bool]]]:
        """The columns on a grid, counted again, each with whether it is still on one.

        `best_edges` gives a column's at each node, and `sampled` its values in the sample at one.
        """
        asks: dict[tuple[int, int, bool], CountRequest] = {}
        for column, own in first.items():
            key, grid = self.counter.columns[column].key, self.grids[column]
            for node, ((values, stats), best) in enumerate(
                zip(own, best_edges(column), strict=True)
            ):
                rows = float(stats[: _known(values), ROWS].sum())
                if not rows:
                    continue
                if _may_be_few(sampled(node, column), rows):
                    asks[column, node, True] = CountRequest(places[node], key, None, EVERY_VALUE)
                edges = values[: _known(values)]
                if window := grid.window(edges, min(int(edges.searchsorted(best)), len(edges) - 1)):
                    asks[column, node, False] = CountRequest(places[node], key, None, window)
        found = dict(zip(asks, self.counter.counts([*asks.values()]), strict=True))

        def finest(column: int, node: int) -> tuple[Counts, bool]:
            every, fine = (found.get((column, node, is_all)) for is_all in (True, False))
            coarse = first[column][node]
            if every and _known(every.values) <= MOST_NUMBERS:
                self.counter.check(every.stats, coarse.stats.sum(axis=0))
                return every, False
            if fine and (window := asks[column, node, False].window):
                return self._with_window(coarse, window, fine), True
            return coarse, bool(_known(coarse.values))

        return {column: [finest(column, node) for node in range(len(places))] for column in first}

    def _with_window(self, coarse: Counts, window: Window, fine: Counts) -> Counts:
        start, stop = coarse.values.searchsorted([window.low, window.high], "right")
        self.counter.check(fine.stats, coarse.stats[start:stop].sum(axis=0))
        pairs = zip(coarse, fine, strict=True)
        return Counts(*(np.concatenate((old[:start], new, old[stop:])) for old, new in pairs))


def _known(values: Array) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _may_be_few(sampled: Array, rows: float) -> bool:
    """Whether a node may have no more than `MOST_NUMBERS` values, judging by a sample of its rows.

    Among so few, some would come up twice. With under a third of the repeats that even they would
    give, the node surely has more, and the database is spared sorting them.
    """
    sampled = sampled[~np.isnan(sampled)]
    drawn, different = len(sampled), len(np.unique(sampled))
    expected = drawn + MOST_NUMBERS * math.expm1(-drawn / MOST_NUMBERS)
    is_varied = drawn - different <= expected * (1 - MOST_NUMBERS / rows) / 3 - 5
    return different <= MOST_NUMBERS and not is_varied


# The rows at some nodes, in a database.


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a data set's rows, such as its holdout: their counter, and those in the sample."""

    counter: CountCache
    grids: Mapping[int, Grid]
    values: Sequence[Array]
    """The sample's columns."""
    rows: Array


class DatabaseBatch(NodeBatch):
    """Each statistic comes from what has been counted if it can, and else from one more scan."""

    def __init__(self, dataset: Dataset, part: Part, places: Sequence[CountedNode]) -> None:
        self.dataset, self.part, self.places = dataset, part, places
        self.counter, self._counting = part.counter, Histograms(part.counter, part.grids)
        self._histograms: dict[int, Histogram] = {}

    @lazy
    def stats(self) -> Array:
        return self._weighted(self.counter.stats(self.places))

    def _weighted(self, stats: Array) -> Array:
        target = self.dataset.target
        if target.class_weights:
            return np.asarray(stats * (1, *target.class_weights))
        return stats

    def only(self, nodes: Array) -> "DatabaseBatch":
        return DatabaseBatch(self.dataset, self.part, [self.places[node] for node in nodes])

    def sample(self, most: int) -> Array:
        return sample(self._sampled[0], most)

    @lazy
    def _sampled(self) -> list[Array]:
        part = self.part
        return [entries_at([*place.route], part.values, part.rows).rows for place in self.places]

    # Histograms

    def column_splits(self) -> list[ColumnSplits]:
        self._count(self.dataset.features)
        with progress.quietly():
            return super().column_splits()

    def histogram(self, column: int) -> Histogram:
        self._count([column])
        return self._histograms[column]

    def is_on_grid(self, column: int) -> bool:
        return self.histogram(column).on_grid is not None

    def first_counts(self, columns: Sequence[int]) -> dict[int, list[Counts]]:
        """By each value, or on the grid. Missing values are not filled in."""
        return self._counting.first(self.places, columns)

    def _count(self, columns: Sequence[int]) -> None:
        if not (columns := [column for column in columns if column not in self._histograms]):
            return
        progress.report("Counting", 0)
        first, grids = self.first_counts(columns), self.part.grids
        found = {at: [(one, at in grids) for one in own] for at, own in first.items()}

        def best_edges(column: int) -> Array:
            bins = self.bins(self._histogram(column, found[column]))
            scored, edges = TwoWaySplits(self.dataset.constraints, bins), np.zeros(len(self.places))
            if len(nodes := where(allowed(scored.best[0]))):
                edges[nodes] = scored.splits(np.zeros_like(nodes), nodes).cut[::2]
            return edges

        def sampled(node: int, column: int) -> Array:
            return np.asarray(self.part.values[column][self._sampled[node]])

        coarse = {column: own for column, own in first.items() if column in grids}
        if coarse and not self.dataset.algorithm.significance:  # CHAID has wider bins of its own
            progress.report("Counting", 0.5)
            found |= self._counting.second(self.places, coarse, best_edges, sampled)
        for column, own in found.items():
            for place, (counts, is_grid) in zip(self.places, own, strict=True):
                self.counter.keep(place, (column, is_grid), counts)
            self._histograms[column] = self._histogram(column, own)

    def _histogram(self, column: int, found: Sequence[tuple[Counts, bool]]) -> Histogram:
        counts = [self._filled(column, *one) for one in found]
        values, stats = map(np.concatenate, zip(*counts, strict=True))
        sizes, on_grid = np.array([len(own) for own, _ in counts]), np.array([g for _, g in found])
        histogram = Histogram.of(self.dataset.target, column, sizes, values, self._weighted(stats))
        return replace(histogram, on_grid=on_grid if on_grid.any() else None)

    def _filled(self, column: int, counts: Counts, is_grid: bool) -> Counts:
        (values, stats), fill = counts, self.dataset.schema.fills.get(column)
        if fill is None or not np.isnan(values[-1]):
            return counts
        at, known = int(values[:-1].searchsorted(fill)), stats[:-1].copy()
        if at == len(known) or not (is_grid or values[at] == fill):
            return Counts(np.insert(values[:-1], at, fill), np.insert(known, at, stats[-1], axis=0))
        known[at] = self.dataset.target.merge(stats[[at, -1]])
        return Counts(values[:-1], known)

    # Branches

    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        missing = np.zeros((len(splits), len(self.counter.nothing)))
        branches = [missing[:0]]
        for node, own in self._branches(splits).items():
            branches.append(own[:-1])
            missing[node] = own[-1]
        return self._weighted(np.concatenate(branches)), self._weighted(missing)

    def divide(self, splits: Splits) -> Iterator[Children]:
        links, children = [], []
        for node in where(splits.branches).tolist():
            place, split = self.places[node], splits[node]
            assert split is not None
            own = [place.child(Branch(split, branch)) for branch in range(split.branches)]
            if any(child.stats is None for child in own):
                self._settle(place, split, own)
            links += [(node, branch) for branch in range(split.branches)]
            children += own
        if links:
            parent, branch = np.array(links).T
            yield Children(parent, branch, DatabaseBatch(self.dataset, self.part, children))

    def expect(self, tree: Tree) -> None:
        count_nodes(self.counter, tree, self.places)

    def _settle(self, place: CountedNode, split: Split, children: Sequence[CountedNode]) -> None:
        """Give children their statistics, if those follow from what is known."""
        if (stats := self._known_branches(place, split)) is None:
            return
        stats = with_shared_out(self.dataset.target, split, stats[:-1], stats[-1])
        for child, own in zip(children, stats, strict=True):
            if child.stats is None:
                centre = place.centre[0] if self.counter.is_regression else None
                child.settle(own if own[ROWS] else self.counter.nothing, centre)

    def _branches(self, splits: Splits) -> dict[int, Array]:
        """For each node with a split, (branches + 1, statistics), with the missing rows last."""
        made = dict(zip(where(splits.branches).tolist(), splits.made(), strict=True))
        self.counter.stats(self.places)
        found = {node: self._known_branches(self.places[node], made[node]) for node in made}
        unknown = [node for node, own in found.items() if own is None]
        asks = [CountRequest(self.places[node], self._branch_key(made[node])) for node in unknown]
        for node, (branch, stats) in zip(unknown, self.counter.counts(asks), strict=True):
            found[node] = self._by_branch(made[node], branch, stats)
        return {node: own for node, own in found.items() if own is not None}

    def _branch_key(self, split: Split) -> Key:
        columns, whole = self.counter.columns, split._replace(missing=(0.0,) * split.branches)
        field, branches = columns.fields[split.column], range(split.known_branches)
        tests = (columns.passes(field, Region().through(whole, branch)) for branch in branches)
        return Key(case(zip(tests, branches, strict=True), MISSING))

    def _known_branches(self, place: CountedNode, split: Split) -> Array | None:
        if place.stats is not None and not place.stats[ROWS]:
            return np.zeros((split.branches + 1, len(place.stats)))
        counts, coarse = (place.counts.get((split.column, on_grid)) for on_grid in (False, True))
        if counts is None and coarse is not None and np.isin(split.cuts, coarse.values).all():
            counts = coarse
        if counts is None:
            asked = place.counts.get(CountRequest(place, self._branch_key(split)).name)
            return None if asked is None else self._by_branch(split, *asked)
        values = np.nan_to_num(counts.values, nan=-1) if split.groups else counts.values
        branch = Splits.of([split]).branch_of(np.zeros(len(values), np.intp), values)
        return self._by_branch(split, branch, counts.stats)

    def _by_branch(self, split: Split, branch: Array, stats: Array) -> Array:
        merge, nothing = self.dataset.target.merge, self.counter.nothing
        groups = (stats[branch == own] for own in (*range(split.branches), MISSING))
        return np.array([merge(own) if len(own) else nothing for own in groups])


def count_nodes(counter: CountCache, tree: Tree, roots: Sequence[CountedNode]) -> Array:
    """The statistics of a tree's nodes: one scan counts the leaves, and the others are sums."""
    target, placed = counter.outcome.target, dict(zip(tree.roots.tolist(), roots, strict=True))
    for node, split in zip(where(~tree.is_leaf).tolist(), tree.splits.made(), strict=True):
        for branch, child in enumerate(tree.children(node)):
            placed[child] = placed[node].child(Branch(split, branch))
    places = [placed[node] for node in range(len(tree))]
    for place, basis in zip(places, tree.bases, strict=True):
        if counter.is_regression and place.guess is None:
            place.guess = basis.item(MEAN), basis.item(DEVIATION)
    stats = np.zeros((len(tree), len(counter.nothing)))
    stats[tree.is_leaf] = counter.stats([places[node] for node in where(tree.is_leaf)])
    stats = tree.merged_upwards(stats, target.merge)
    for place, own in zip(places, stats, strict=True):
        place.stats = own if place.stats is None else place.stats
    return stats


@dataclass(frozen=True, eq=False, kw_only=True)
class DatabaseDataset(TableDataset):
    """Its statistics are of all rows. Its `table` is a sample, as is all that is `local_rows`."""

    table: RemoteTable
    sample: MemoryDataset
    parts: dict[str, Part]
    """`training`, and any `holdout`."""
    chosen_rows: int

    @property
    def size(self) -> int:
        return self.chosen_rows

    @property
    def used_rows(self) -> int:
        return self.size - self.schema.unused.total

    @property
    def engine_name(self) -> str:
        return self.table.summary.table.engine.name

    @cached_property
    def local_rows(self) -> MemoryDataset:
        return replace(self.sample, table=self.table, schema=self.schema)

    def require_all_rows(self, what: str, way_out: str = "") -> MemoryDataset:
        raise needs_every_row(self.table.summary, what, way_out)

    @property
    def has_holdout(self) -> bool:
        return "holdout" in self.parts

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> DatabaseBatch:
        part = self.parts["holdout" if holdout else "training"]
        return DatabaseBatch(self, part, [part.counter.root.below(route) for route in routes])

    def batch_where(self, conditions: Sequence[str]) -> DatabaseBatch:
        if not conditions:
            return self.batch([[]])
        part = self.parts["training"]
        old, rows = part.counter, part.rows[meeting(conditions, self.table)[part.rows]]
        met = (old.columns.holds(Condition.parse(typed, self.fields)) for typed in conditions)
        counter = CountCache(old.summary, old.columns, old.population.meeting(*met), old.outcome)
        counter.root.guess = old.root.guess
        return DatabaseBatch(self, replace(part, counter=counter, rows=rows), [counter.root])

    def source_rows(self, rows: Array) -> Array:
        """A database's rows have no numbers."""
        return rows[:0]

    @lazy
    def constraints(self) -> Constraints:
        root = self.batch([[]])
        (stats,), counted = root.stats, root.first_counts(self.features)

        @cache
        def values(column: int) -> Array:
            if column == self.schema.target_column:
                return where(stats[1:])
            own = counted[column][0].values
            return np.unique(np.nan_to_num(own, nan=self.schema.fills.get(column, np.nan)))

        @cache
        def categories(column: int) -> Array:
            codes = np.arange(len(self.fields[column].categories))
            is_unused = ~np.isin(codes, self.table.listed[column])
            own = values(column) if column not in counted else counted[column][0].values
            return where(np.isin(codes, own) | is_unused)

        has_missing = any(np.isnan(own[0].values[-1]) for own in counted.values())
        return Constraints(
            self.schema,
            rows=round(stats[ROWS]),
            weight=float(self.target.weight(stats)),
            has_missing=has_missing,
            categories=categories,
            training_values=values,
            weights_share=self._weights_share(),
        )

    def _weights_share(self) -> float:
        """Judged by the sample."""
        roles, train = Roles.of(self.table, self.options), self.sample.train
        if roles.weight is None or not len(train):
            return 1.0
        values = self.table.values
        rows = np.ones(len(train)) if roles.frequency is None else values[roles.frequency][train]
        return float(effective_share(values[roles.weight][train], rows))

    @property
    def fingerprint(self) -> str:
        summary, options = self.table.summary, self.options
        drawn = options.holdout, options.holdout and options.seed, options.holdout_where
        rows = summary.size, summary.digest, sorted(self.table.names), options.frequency, *drawn
        parts = (self.target.name, options.weight, *rows), rows
        return "/".join(hashlib.sha256(repr(own).encode()).hexdigest() for own in parts)


def needs_every_row(summary: TableSummary, what: str, way_out: str) -> DtreeError:
    fetching = "leave out --in-database" if summary.fits else "choose fewer with --query"
    return DtreeError(
        f"{what} needs every row in memory, and these stay in {summary.table.engine.name}. "
        f"To fetch them, {fetching}. {way_out}".strip()
    )


# What `--missing fill` puts in, for the training rows in a database.


def fills_of(dataset: DatabaseDataset) -> dict[int, float]:
    """What `fill` puts in for each feature: the mean, or the commonest category."""
    root, fills = dataset.batch([[]]), dict[int, float]()
    on_grid = [column for column in dataset.features if column in root.part.grids]
    for column, ((values, stats),) in root.first_counts(dataset.features).items():
        known = np.isfinite(values)
        values, weight = values[known], shares(dataset.target.weight(stats)[known])
        if dataset.fields[column].kind == "category":
            fills[column] = int(values[first_best(weight)]) if len(values) else 0
        else:
            fills[column] = float(values[:1].sum() + weight @ (values - values[:1]))
    fills |= zip(on_grid, _means(root.counter, on_grid), strict=True)
    is_date = dataset.constraints.is_date
    return {column: float(round(own)) if is_date[column] else own for column, own in fills.items()}


def _means(counter: CountCache, columns: Sequence[int]) -> list[float]:
    weight, sums = product(*counter.amounts) or "1e0", []
    for value in (counter.columns[column].number for column in columns):
        sums += [total(case([(is_finite(value), x)])) for x in (f"{weight} * {value}", weight)]
    if not sums:
        return []
    found = floats(
        counter.sums(f"SELECT {', '.join(sums)} FROM {COUNTED}").iloc[0].astype("Float64")
    )
    return list(ratio(*np.nan_to_num(found).reshape(-1, 2).T).tolist())
