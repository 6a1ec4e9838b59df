"""A column's values at some nodes, counted: all that the search for a split needs of the rows.

A *bin* is one of the different values that a column has at a node, with the rows that have it.
A data set gives out a `Histogram`, whose bins hold the same statistics as a node does. The
splitter scores `Bins`, which hold whole numbers instead, so that running sums over them are exact.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dtcore.arrays import Array, owners, ranges, starts_of, to_fixed_point
from dtcore.lazy import lazy
from dtcore.tree import MEAN, ROWS, Target


@dataclass(frozen=True, eq=False)
class Histogram:
    """The bins of one column at some nodes."""

    column: int
    sizes: Array
    """The number of bins at each node."""
    values: Array
    """Each bin's number or category code, ascending within each node. Missing is NaN, and last."""
    stats_between: Callable[[Array], Array]
    """Gives the statistics of runs of bins: for the edges [0, 2, 5], of bins 0–1 and bins 2–4.

    A column may have a million bins, so their statistics are worked out only where asked for.
    """
    on_grid: Array | None = None
    """For each node, whether the values were rounded up to a *grid*, as a database does if there
    are very many. A bin then holds a range of values, and its own value is the threshold."""

    @classmethod
    def of(
        cls, target: Target, column: int, sizes: Array, values: Array, stats: Array
    ) -> "Histogram":
        """The histogram whose bins have these statistics."""
        no_rows = np.zeros_like(stats[:1])  # so that an empty run of bins can be merged too

        def stats_between(edges: Array) -> Array:
            if (np.diff(edges) == 1).all():
                return stats[edges[:-1]]
            runs = (np.vstack((no_rows, stats[start:stop])) for start, stop in pairwise(edges))
            return np.array([target.merge(run) for run in runs])

        return cls(column=column, sizes=sizes, values=values, stats_between=stats_between)

    @lazy
    def stats(self) -> Array:
        """The statistics of every bin."""
        return self.stats_between(np.arange(len(self.values) + 1))


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of several columns at a run of a batch's nodes, in the form that is scored.

    A *node column* is one column at one node. Node columns come node after node, and the bins of
    each are ordered as in a `Histogram`. With two columns, x and y:

        node           0                    1
        node column    0 (x)       1 (y)    2 (x)    3 (y)
        bin            0  1  2     3  4     5  6     7
        value          1  2  NaN   0  5     2  7     5
    """

    first_node: int
    """The position in the batch of the first of these nodes."""
    node_stats: Array
    tolerance: Array
    """For each node, how far two scores may differ and still count as equal."""
    columns: Array
    sizes: Array
    """The number of bins in each node column."""
    values: Array
    sums: Array
    """(sums, bins): each class's weight or, for regression, Σ w and Σ w·z, where z is the target in
    standard deviations from the node's mean. They are integers, on a scale of each node's own."""
    rows: Array | None
    """Each bin's rows, also as scaled integers. It may be None if the rows are in proportion to the
    weight, or if no limit needs them."""
    on_grid: Array | None = None
    """For each node column, as in a `Histogram`."""

    @classmethod
    def of(
        cls, histogram: Histogram, target: Target, node_stats: Array, tolerance: Array
    ) -> "Bins":
        """One column's bins, with each sum as a fixed-point share of its node's weight."""
        stats = histogram.stats
        whole = node_stats.repeat(histogram.sizes, axis=0)
        if target.labels:
            sums = stats[:, 1:].T / target.weight(whole)
        else:
            weight = target.weight(stats) / target.weight(whole)
            # The means are halved so that their difference cannot overflow.
            z = (stats[:, MEAN] / 2 - whole[:, MEAN] / 2) / target.unit(whole) * 2
            # The means were also rounded, so z is centred again.
            z -= np.add.reduceat(weight * z, starts_of(histogram.sizes)).repeat(histogram.sizes)
            sums = np.array((weight, weight * z))
        return cls(
            first_node=0,
            node_stats=node_stats,
            tolerance=tolerance,
            columns=np.array([histogram.column]),
            sizes=histogram.sizes,
            values=histogram.values,
            sums=to_fixed_point(sums),
            rows=to_fixed_point(stats[:, ROWS] / whole[:, ROWS]),
            on_grid=histogram.on_grid,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """(nodes, columns), to which an array with an element per node column can be reshaped."""
        return len(self.node_stats), len(self.columns)

    # For each node column

    @lazy
    def starts(self) -> Array:
        """The first bin of each node column."""
        return starts_of(self.sizes)

    @lazy
    def ends(self) -> Array:
        """The last bin of each node column."""
        return np.asarray(self.starts + self.sizes - 1)

    @lazy
    def has_missing(self) -> Array:
        """For each node column, whether its last bin is of missing values."""
        return np.asarray(np.isnan(self.values.take(self.ends)))

    @lazy
    def known_sizes(self) -> Array:
        """The number of bins in each node column, without that of the missing values."""
        return np.asarray(self.sizes - self.has_missing)

    # For each node

    @lazy
    def node_sizes(self) -> Array:
        """The number of bins at each node."""
        return np.asarray(self.sizes.reshape(self.shape).sum(axis=1))

    def per_node(self, per_bin: Array) -> Array:
        """Each node's total along the last axis. The first column's bins hold all its rows."""
        first_column = slice(None, None, len(self.columns))
        sizes = self.sizes[first_column]
        of_first_column = per_bin.take(ranges(self.starts[first_column], sizes), axis=-1)
        return np.add.reduceat(of_first_column, starts_of(sizes), axis=-1)

    # For each bin

    @lazy
    def node_of_bin(self) -> Array:
        return owners(self.node_sizes)

    @lazy
    def next_values(self) -> Array:
        """For each bin, the value of the next bin. At the end of a node column it means nothing."""
        return np.append(self.values[1:], np.nan)

    def only(self, is_kept: Array) -> "Bins":
        """The bins of the marked columns."""
        if is_kept.all():
            return self
        node_columns = np.flatnonzero(np.tile(is_kept, len(self.node_stats)))
        bins = ranges(self.starts[node_columns], self.sizes[node_columns])
        return replace(
            self,
            columns=self.columns[is_kept],
            sizes=self.sizes[node_columns],
            values=self.values[bins],
            sums=self.sums.take(bins, axis=1),
            rows=None if self.rows is None else self.rows[bins],
            on_grid=None if self.on_grid is None else self.on_grid[node_columns],
        )
