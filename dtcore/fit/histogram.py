"""A column's values at some nodes, counted: all that the search for a split needs of the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dtcore.arrays import Array, fixed, owners, ranges, starts_of, where
from dtcore.lazy import lazy
from dtcore.tree.target import MEAN, ROWS, Regression, Target


@dataclass(frozen=True, eq=False)
class Histogram:
    """One column, with a *bin* for each different value at each node."""

    column: int
    sizes: Array
    """The number of bins at each node."""
    values: Array
    """Node after node, ascending. A category is its code. A missing value is NaN, and is last."""
    stats_between: Callable[[Array], Array]
    """Given ascending edges, the statistics of the bins from each edge up to the next."""
    on_grid: Array | None = None
    """For each node, whether a bin holds all values up to its own, which is then the threshold."""

    @classmethod
    def of(
        cls, target: Target, column: int, sizes: Array, values: Array, stats: Array
    ) -> "Histogram":
        """From each bin's statistics."""
        nothing = np.zeros_like(stats[:1])

        def stats_between(edges: Array) -> Array:
            if (np.diff(edges) == 1).all():
                return stats[edges[:-1]]
            runs = (np.vstack((nothing, stats[start:stop])) for start, stop in pairwise(edges))
            return np.array([*map(target.merge, runs)])

        return cls(column, sizes, values, stats_between)

    @lazy
    def stats(self) -> Array:
        """Each bin's."""
        return self.stats_between(np.arange(len(self.values) + 1))


@dataclass(frozen=True, eq=False)
class Bins:
    """The histograms of several columns, in the form that the splitter scores.

    A *segment* is one column at one node. Segments come node after node.
    """

    first_node: int
    """Where its nodes begin among the batch's."""
    node_stats: Array
    tolerance: Array
    columns: Array
    sizes: Array
    """The number of bins in each segment."""
    values: Array
    sums: Array
    """(sums, bins): each class's weight or, for regression, Σ w and Σ w·z, where z is the target in
    standard deviations from the node's mean. They are integers, in any unit of the node's own."""
    rows: Array | None
    """Each bin's rows, likewise. It may be left out where they are in proportion to the weight."""
    on_grid: Array | None = None
    """For each segment, as in a `Histogram`."""

    @classmethod
    def of(cls, histogram: Histogram, target: Target, nodes: Array, tolerance: Array) -> "Bins":
        stats, node = histogram.stats, nodes.repeat(histogram.sizes, axis=0)
        if isinstance(target, Regression):
            weight = target.weight(stats) / target.weight(node)
            z = (stats[:, MEAN] / 2 - node[:, MEAN] / 2) / target.unit(node) * 2
            # The means were rounded, so z is centred again.
            z -= np.add.reduceat(weight * z, starts_of(histogram.sizes)).repeat(histogram.sizes)
            sums = np.array((weight, weight * z))
        else:
            sums = stats[:, 1:].T / target.weight(node)
        layout = np.array([histogram.column]), histogram.sizes, histogram.values
        rows = fixed(stats[:, ROWS] / node[:, ROWS])
        return cls(0, nodes, tolerance, *layout, fixed(sums), rows, histogram.on_grid)

    @lazy
    def starts(self) -> Array:
        return starts_of(self.sizes)

    @lazy
    def ends(self) -> Array:
        """Each segment's last bin."""
        return np.asarray(self.starts + self.sizes - 1)

    @lazy
    def has_missing(self) -> Array:
        """For each segment, whether its last bin is of missing values."""
        return np.asarray(np.isnan(self.values.take(self.ends)))

    @lazy
    def node_sizes(self) -> Array:
        """The number of bins at each node."""
        width = len(self.columns)
        return np.asarray(self.ends[width - 1 :: width] + 1 - self.starts[::width])

    @property
    def segment_of_bin(self) -> Array:
        begins = np.zeros(len(self.values), np.intp)
        begins[self.starts[1:]] = 1
        return begins.cumsum(out=begins)

    @lazy
    def node_of_bin(self) -> Array:
        return owners(self.node_sizes)

    @lazy
    def next_values(self) -> Array:
        return np.append(self.values[1:], np.nan)

    def per_node(self, per_bin: Array) -> Array:
        """The sum, along the last axis, over each node's bins in any one column."""
        sizes = self.sizes[:: len(self.columns)]
        own = per_bin.take(ranges(self.starts[:: len(self.columns)], sizes), axis=-1)
        return np.add.reduceat(own, starts_of(sizes), axis=-1)

    def only(self, columns: Array) -> "Bins":
        """The marked columns."""
        if columns.all():
            return self
        kept = where(np.tile(columns, len(self.node_stats)))
        bins = ranges(self.starts[kept], self.sizes[kept])
        return replace(
            self,
            columns=self.columns[columns],
            sizes=self.sizes[kept],
            values=self.values[bins],
            sums=self.sums.take(bins, axis=1),
            rows=None if self.rows is None else self.rows[bins],
            on_grid=None if self.on_grid is None else self.on_grid[kept],
        )
