"""The rows at some nodes, in a database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dtcore import progress
from dtcore.algorithm.selection import allowed
from dtcore.columns.sampling import sample
from dtcore.database.counting import CountCache
from dtcore.database.grid import Grid
from dtcore.database.histograms import Histograms
from dtcore.database.places import CountedNode, CountRequest, Counts
from dtcore.engines.table import Key
from dtcore.training.candidate import with_shared_out
from dtcore.training.column_splits import ColumnSplits
from dtcore.training.dataset import Children, Dataset, NodeBatch
from dtcore.training.histogram import Histogram
from dtcore.training.splitter import TwoWaySplits
from dtcore.tree.region import Region
from dtcore.tree.route import entries_at
from dtcore.tree.split import Branch, Split
from dtcore.tree.splits import MISSING, Splits
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, where
from dtcore.util.lazy import lazy
from dtcore.util.sql import case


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
        if isinstance(target, Classification) and target.class_weights:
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
