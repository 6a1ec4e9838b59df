"""The only access that growing and editing have to rows, wherever the rows are kept."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads, owners, run_starts
from dtcore.fit.chaid import MergedSplits, bin_tops
from dtcore.fit.constraints import Constraints
from dtcore.fit.histogram import Bins, Histogram
from dtcore.fit.splitter import ColumnSplits, ThresholdScores, TwoWaySplits, plain_splitter
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read.raw import row_label
from dtcore.tree.algorithms import Algorithm
from dtcore.tree.field import Field
from dtcore.tree.schema import Schema
from dtcore.tree.split import Route, Splits
from dtcore.tree.target import ROWS, Regression, Target
from dtcore.tree.tree import Tree

# The only access that growing and editing have to rows, wherever the rows are kept.


class Dataset(ABC):
    """Training and holdout rows, of which it gives out statistics."""

    schema: Schema
    left_out: dict[int, str]
    """Why each column that is no feature is not."""

    @property
    @abstractmethod
    def constraints(self) -> Constraints:
        """What the training rows as a whole mean for a split."""

    @property
    @abstractmethod
    def has_holdout(self) -> bool: ...

    @abstractmethod
    def batch(self, routes: Sequence[Route], holdout: bool = False) -> "NodeBatch":
        """The training rows, or the holdout's, at the ends of some routes."""

    def source_rows(self, rows: Array) -> Array:
        """The places of some of its rows in the source, from 0."""
        return rows

    def row_labels(self, rows: Array) -> list[str]:
        """What some of its rows are called in the source."""
        return [row_label(row) for row in self.source_rows(rows).tolist()]

    @property
    def options(self) -> Options:
        return self.schema.options

    @property
    def algorithm(self) -> Algorithm:
        return self.schema.algorithm

    @property
    def target(self) -> Target:
        return self.schema.target

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.schema.fields

    @property
    def features(self) -> tuple[int, ...]:
        return self.schema.features

    @property
    def regression(self) -> bool:
        return isinstance(self.target, Regression)

    @lazy
    def bin_tops(self) -> dict[int, Array]:
        """For each feature of numbers or dates, the largest value in each of CHAID's bins."""
        root, is_category = self.batch([[]]), self.constraints.is_category
        numbers = [column for column in self.features if not is_category[column]]
        return {column: bin_tops(*root.rows_by_value(column)) for column in numbers}


class Children(NamedTuple):
    """Some children of a batch's nodes."""

    parent: Array
    branch: Array
    batch: "NodeBatch"


class NodeBatch(ABC):
    """The rows at some nodes, which are searched and divided together.

    Only the abstract methods touch rows. A data set may override the others to be faster.
    """

    dataset: Dataset

    @property
    @abstractmethod
    def stats(self) -> Array:
        """(nodes, statistics)."""

    @abstractmethod
    def histogram(self, column: int) -> Histogram:
        """A column's different values at each node. No node may be empty."""

    @abstractmethod
    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        """The statistics of each branch's known rows, and of each node's missing rows."""

    @abstractmethod
    def divide(self, splits: Splits) -> Iterator[Children]:
        """All children of the nodes that have a split, as many at a time as memory allows."""

    @abstractmethod
    def only(self, nodes: Array) -> "NodeBatch":
        """Some of the nodes. One may be given several times."""

    @abstractmethod
    def sample(self, most: int) -> Array:
        """The numbers of a single node's rows, in order: all, or a seeded sample of so many."""

    def expect(self, tree: Tree) -> None:  # noqa: B027
        """The rows are about to go down this tree, so all its nodes may be counted at once."""

    def is_on_grid(self, column: int) -> bool:
        """Whether only some of a column's thresholds are tried at a single node."""
        return False

    def column_splits(self) -> list[ColumnSplits]:
        """Every feature's best split at every node, by the plain splitter."""
        found, features = list[ColumnSplits](), self.dataset.features
        if self.dataset.algorithm.significance:
            return [self._merged_splits()]
        for done, column in enumerate(features):
            progress.report("Scoring", done / len(features))
            found += plain_splitter(self.dataset.constraints, self.bins(self.histogram(column)))
        return found

    def _merged_splits(self) -> MergedSplits:
        features, tops = self.dataset.features, self.dataset.bin_tops

        def count(at: int) -> Histogram:
            progress.report("Scoring", at / len(features))
            return self.binned(features[at], tops.get(features[at]))

        elements = int(self.stats[:, ROWS].sum()) * len(features)
        histograms = in_threads(count, range(len(features)), elements)
        return MergedSplits(self.dataset.constraints, histograms)

    def rows_by_value(self, column: int) -> tuple[Array, Array]:
        """The different known values of a column of numbers at a single node, and their rows."""
        histogram = self.histogram(column)
        known = ~np.isnan(histogram.values)
        return histogram.values[known], histogram.stats[known, ROWS]

    def binned(self, column: int, tops: Array | None) -> Histogram:
        """A histogram in which each number counts as the first of the `tops` that is not below it.

        Categories have no `tops`, and stay as they are.
        """
        histogram = self.histogram(column)
        if tops is None:
            return histogram
        node, place = owners(histogram.sizes), tops.searchsorted(histogram.values)
        starts = run_starts(node * (len(tops) + 1) + place)
        stats = histogram.stats_between(np.append(starts, len(node)))
        values = np.append(tops, np.nan).take(place[starts])
        return Histogram.of(self.dataset.target, column, np.bincount(node[starts]), values, stats)

    def threshold_scores(self, histogram: Histogram) -> ThresholdScores:
        """Every allowed threshold of a column of numbers, at a batch of one node."""
        return TwoWaySplits(self.dataset.constraints, self.bins(histogram)).every_threshold()

    def bins(self, histogram: Histogram) -> Bins:
        return Bins.of(histogram, self.dataset.target, self.stats, self.tolerance)

    @lazy
    def tolerance(self) -> Array:
        """For each node, how far two scores may differ and still count as equal."""
        noise = self.dataset.target.rounding_noise(self.stats)
        return np.asarray(self.dataset.algorithm.choice.tolerance + noise)


# Walking a tree of work with no recursion, and little memory.


T = TypeVar("T")
READ_AHEAD = 4


def depth_first(items: Iterator[T], expand: Callable[[T], Iterator[T]]) -> Iterator[None]:
    """Expand each item, and then all that it expands into. It yields once for each.

    An expansion is read a few items ahead. Most end within that, and let go of all that they hold
    before their items are expanded, so a chain of levels needs the memory of two, however long.
    """
    stack: list[tuple[deque[T], Iterator[T]]] = [(deque(), items)]
    del items
    while stack:
        ready, rest = stack.pop()
        ready.extend(islice(rest, READ_AHEAD - len(ready)))
        if ready:
            if len(ready) > 1:  # with fewer than were asked for, the rest is empty
                stack.append((ready, rest))
            stack.append((deque(), expand(ready.popleft())))
            del ready, rest
            yield None
