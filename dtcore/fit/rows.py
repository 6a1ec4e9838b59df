"""The rows of a data set in memory, and what each adds to the sums that score a split.

An *entry* is an element of a `NodeRows`: one row, or a fraction of one, at one node.
"""

from dataclasses import dataclass

import numpy as np

from dtcore.arrays import ONE, Array, ratio, to_fixed_point
from dtcore.lazy import lazy
from dtcore.tree import MEAN, ROWS, ColumnReader, NodeRows, Schema, is_missing


@dataclass(frozen=True, eq=False)
class Rows:
    """The columns, target and weight of every row of the table, as growing uses them."""

    schema: Schema
    columns: ColumnReader
    y: Array
    weight: Array | None
    """Each row's own weight times its class's, or None if all rows weigh 1."""

    def weights(self, node_rows: NodeRows) -> Array | None:
        """Each entry's weight, or None if all weigh 1."""
        if self.weight is None:
            return node_rows.share
        weight = self.weight.take(node_rows.rows)
        return weight if node_rows.share is None else weight * node_rows.share

    def stats(self, node_rows: NodeRows, group: Array, groups: int) -> Array:
        """The statistics of each group of entries. `group` numbers them from 0 to `groups` − 1."""
        y = self.y.take(node_rows.rows)
        return self.schema.target.stats(y, node_rows.share, self.weights(node_rows), group, groups)

    def filled_values(self, column: int, rows: Array) -> Array:
        """A column's values in some rows, with missing values filled under `--missing fill`."""
        values: Array = self.columns.values[column].take(rows)
        if column in self.schema.fills and column in self.schema.has_missing:
            values[is_missing(values)] = self.schema.fills[column]
        return values

    def filled_cells(self, column: Array, row: Array) -> Array:
        """Like `filled_values`, but with a column of numbers given for each row."""
        one_per_node = NodeRows(row, None, np.ones_like(row))
        values = self.columns.read(column, one_per_node)
        if self.schema.fills:
            fills = np.array([self.schema.fills[index] for index in column.tolist()])
            values = np.where(np.isnan(values), fills, values)
        return values


class RowWeights:
    """What each entry of a batch adds to the sums that score a split, whatever the column.

    Each node's weights are scaled to sum to 1 and held as fixed-point integers. Sums of them are
    then exact: they do not depend on the order of the rows, and a large node leaves no rounding
    error in the small one beside it.
    """

    is_uniform: bool
    """Whether all entries weigh the same, so that counting them is enough."""
    has_weights: bool
    """Whether there are row or class weights, so that `row_share` differs from `weight`."""
    classes: int
    """The number of classes, which is 0 for regression."""

    def __init__(self, rows: Rows, node_rows: NodeRows, stats: Array) -> None:
        self._target = rows.schema.target
        self._given_weight = rows.weights(node_rows)
        self.node_rows = node_rows
        self.stats = stats
        self.node_weight = self._target.weight(stats)
        self.y = rows.y.take(node_rows.rows)
        self.is_uniform = self._given_weight is None
        self.has_weights = rows.weight is not None
        self.classes = len(self._target.labels)

    def per_entry(self, per_node: Array) -> Array:
        """Each node's figure, repeated along the last axis for each of its entries."""
        return per_node.repeat(self.node_rows.sizes, axis=-1)

    @lazy
    def weight(self) -> Array:
        """Each entry's share of its node's weight. However light it is, it is not 0."""
        if self._given_weight is None:
            return self.per_entry(to_fixed_point(1 / self.node_weight))
        share = self._given_weight / self.per_entry(self.node_weight)
        return np.asarray(np.maximum(to_fixed_point(share), 1))

    @lazy
    def row_share(self) -> Array:
        """Each entry's share of its node's rows."""
        return to_fixed_point(self.node_rows.shares / self.per_entry(self.stats[:, ROWS]))

    @lazy
    def moment(self) -> Array:
        """Each entry's weight × its target's distance z from the node's mean.

        For regression, z is in the node's standard deviations. Two classes count as 0 and √2,
        since the variance is then 2p(1 − p), the gini. Each node's moments sum to exactly 0.
        """
        starts = self.node_rows.starts
        if self.classes:
            z = self.y - self.per_entry(ratio(self.stats[:, -1], self.node_weight))
            z *= np.sqrt(2)
        else:
            # Both are halved so that their difference cannot overflow.
            z = self.y / 2 - self.per_entry(self.stats[:, MEAN] / 2)
            z /= self.per_entry(self._target.unit(self.stats))
            z *= 2
            # The mean was rounded, so z is centred again.
            z -= self.per_entry(np.add.reduceat(z * self.weight, starts) / ONE)
        z *= self.weight
        moment: Array = np.rint(z, out=z).astype(np.int64)
        moment[starts] -= np.add.reduceat(moment, starts)  # what rounding has left over
        return moment
