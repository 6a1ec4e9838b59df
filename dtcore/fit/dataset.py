"""The only access that growing and editing have to rows, wherever the rows are kept.

A `Dataset` gives out the rows at some nodes as a `NodeBatch`, which gives out only statistics:
of its nodes, of a column's values, and of a split's branches. The whole search is built on those,
so a new source of rows needs nothing but the abstract methods. `tests/pandas_dataset.py` is a
small example.
"""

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
from dtcore.read import row_label
from dtcore.tree import ROWS, Algorithm, Field, Regression, Route, Schema, Splits, Target, Tree

T = TypeVar("T")

AT_THE_ROOT: Sequence[Route] = [[]]
"""The routes to the root alone. A *route* lists the branches taken from the root to a node."""

_READ_AHEAD = 4


class Dataset(ABC):
    """The training and holdout rows, which are seen only through their statistics."""

    schema: Schema
    left_out: dict[int, str]
    """The columns that are not features, each with the reason."""

    @property
    @abstractmethod
    def constraints(self) -> Constraints:
        """The rules for a split that depend on the training rows as a whole."""

    @property
    @abstractmethod
    def has_holdout(self) -> bool: ...

    @abstractmethod
    def batch(self, routes: Sequence[Route], holdout: bool = False) -> "NodeBatch":
        """The training rows, or the holdout's, at the ends of some routes."""

    def source_rows(self, rows: Array) -> Array:
        """The positions that these rows have in the file or other source, counted from 0."""
        return rows

    def row_labels(self, rows: Array) -> list[str]:
        """The names by which a user can find these rows in the source."""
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
        root = self.batch(AT_THE_ROOT)
        numbers = [column for column in self.features if not self.constraints.is_category[column]]
        return {column: bin_tops(*root.rows_by_value(column)) for column in numbers}


class Children(NamedTuple):
    """Some children of a batch's nodes: each child's parent and branch, and their own batch."""

    parent: Array
    branch: Array
    batch: "NodeBatch"


class NodeBatch(ABC):
    """The rows at some nodes, which are searched and divided together.

    The nodes are usually a level of a tree, but may also be folds or resamples. Only the abstract
    methods touch rows. A subclass may override the others to be faster.
    """

    dataset: Dataset

    @property
    @abstractmethod
    def stats(self) -> Array:
        """The nodes' statistics, as (nodes, statistics)."""

    @abstractmethod
    def histogram(self, column: int) -> Histogram:
        """A column's different values at each node. No node may be empty."""

    @abstractmethod
    def branch_stats(self, splits: Splits) -> tuple[Array, Array]:
        """The statistics of each branch's known rows, and of each node's rows that lack a value."""

    @abstractmethod
    def divide(self, splits: Splits) -> Iterator[Children]:
        """All children of the nodes that have a split, as many at a time as memory allows."""

    @abstractmethod
    def only(self, nodes: Array) -> "NodeBatch":
        """A batch of some of the nodes. A node may be given several times."""

    @abstractmethod
    def sample(self, most: int) -> Array:
        """The row numbers of a batch of one node, in order: all, or a seeded sample of `most`."""

    def expect(self, tree: Tree) -> None:  # noqa: B027
        """A hint that the rows will go down this tree, so that its nodes may be counted at once."""

    def is_on_grid(self, column: int) -> bool:
        """For a batch of one node, whether only a grid of the column's thresholds is tried."""
        return False

    @lazy
    def tolerance(self) -> Array:
        """For each node, how far two scores may differ and still count as equal."""
        noise = self.dataset.target.rounding_noise(self.stats)
        return np.asarray(self.dataset.algorithm.choice.tolerance + noise)

    def column_splits(self) -> list[ColumnSplits]:
        """Every feature's best split at every node, for `BestSplits` to choose from."""
        if alpha := self.dataset.algorithm.significance:
            return [MergedSplits(self.dataset.constraints, self._chaid_histograms(), alpha.merge)]
        return self.splits_by_criterion()

    # The search by a criterion

    def splits_by_criterion(self) -> list[ColumnSplits]:
        """Every feature's split with the largest drop in impurity, by the plain splitter."""
        features = self.dataset.features
        parts = []
        for done, column in enumerate(features):
            progress.report("Scoring", done / len(features))
            parts += plain_splitter(self.dataset.constraints, self.bins(self.histogram(column)))
        return parts

    def threshold_scores(self, histogram: Histogram) -> ThresholdScores:
        """Every allowed threshold of a column of numbers, where the batch is one node."""
        return TwoWaySplits(self.dataset.constraints, self.bins(histogram)).every_threshold()

    def bins(self, histogram: Histogram) -> Bins:
        """One of this batch's histograms, in the form that the splitter scores."""
        return Bins.of(histogram, self.dataset.target, self.stats, self.tolerance)

    # CHAID's bins

    def _chaid_histograms(self) -> list[Histogram]:
        features, tops = self.dataset.features, self.dataset.bin_tops

        def count(place: int) -> Histogram:
            progress.report("Scoring", place / len(features))
            column = features[place]
            return self.binned(column, tops.get(column))

        elements = int(self.stats[:, ROWS].sum()) * len(features)
        return in_threads(count, range(len(features)), elements)

    def rows_by_value(self, column: int) -> tuple[Array, Array]:
        """For a batch of one node, a column's different known numbers and the rows with each."""
        histogram = self.histogram(column)
        is_known = ~np.isnan(histogram.values)
        return histogram.values[is_known], histogram.stats[is_known, ROWS]

    def binned(self, column: int, tops: Array | None) -> Histogram:
        """A histogram in which each number is rounded up to the nearest of the `tops`.

        Categories have no `tops`, and stay as they are.
        """
        histogram = self.histogram(column)
        if tops is None:
            return histogram
        node = owners(histogram.sizes)
        place = tops.searchsorted(histogram.values)  # the missing come after all tops
        starts = run_starts(node * (len(tops) + 1) + place)
        return Histogram.of(
            self.dataset.target,
            column,
            sizes=np.bincount(node[starts]),
            values=np.append(tops, np.nan).take(place[starts]),
            stats=histogram.stats_between(np.append(starts, len(node))),
        )


def depth_first(items: Iterator[T], expand: Callable[[T], Iterator[T]]) -> Iterator[None]:
    """Call `expand` on each item, and depth first on the items that it gives. Yield after each.

    This is how batches go down a tree with no recursion and little memory. Each generator is read
    a few items ahead. Most generators end within those, and so free their parent batch before the
    children are expanded. A chain of levels then needs the memory of only two, however long it is.
    """
    stack: list[tuple[deque[T], Iterator[T]]] = [(deque(), items)]
    del items  # like `ready` and `rest` below, this name would keep a batch alive
    while stack:
        ready, rest = stack.pop()
        ready.extend(islice(rest, _READ_AHEAD - len(ready)))
        if ready:
            if len(ready) > 1:  # with one item or none, `rest` is used up
                stack.append((ready, rest))
            stack.append((deque(), expand(ready.popleft())))
            del ready, rest
            yield None
