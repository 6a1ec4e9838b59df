"""The arrays behind a data set in memory."""

from dataclasses import dataclass

import numpy as np

from dtcore.arrays import ONE, Array, fixed, ratio
from dtcore.lazy import lazy
from dtcore.tree.field import is_missing
from dtcore.tree.route import Columns, NodeRows
from dtcore.tree.schema import Schema
from dtcore.tree.target import MEAN, ROWS


@dataclass(frozen=True, eq=False)
class Rows:
    """Every row's values, target and weight in growing."""

    schema: Schema
    columns: Columns
    y: Array
    weight: Array | None

    def weights(self, entries: NodeRows) -> Array | None:
        if self.weight is None:
            return entries.share
        own = self.weight.take(entries.rows)
        return own if entries.share is None else own * entries.share

    def stats(self, entries: NodeRows, group: Array, groups: int) -> Array:
        y, weight = self.y.take(entries.rows), self.weights(entries)
        return self.schema.target.stats(y, entries.share, weight, group, groups)

    def searched(self, column: int, rows: Array) -> Array:
        """A column's values as the search sees them: with the missing filled in, if so asked."""
        values: Array = self.columns.values[column].take(rows)
        if column in self.schema.fills and column in self.schema.has_missing:
            values[is_missing(values)] = self.schema.fills[column]
        return values

    def searched_at(self, column: Array, rows: Array) -> Array:
        """Likewise, for one number in each of these columns."""
        values = self.columns.read(column, NodeRows(rows, None, np.ones_like(rows)))
        if self.schema.fills:
            fills = np.array([self.schema.fills[own] for own in column.tolist()])
            values = np.where(np.isnan(values), fills, values)
        return values


class RowWeights:
    """What each entry of a batch adds to the sums that score a split, whatever the column.

    Each node's weights are scaled to sum to 1 and held as fixed-point integers. Sums of them are
    then exact: they do not depend on the order of the rows, and a large node leaves no rounding
    error in the small one beside it.
    """

    def __init__(self, rows: Rows, entries: NodeRows, stats: Array) -> None:
        self.entries, self.stats, self.target = entries, stats, rows.schema.target
        self.y, self.node_weight = rows.y.take(entries.rows), self.target.weight(stats)
        self.classes = len(self.target.labels)
        self._weight = rows.weights(entries)
        self.uniform = self._weight is None
        self.weighs_rows = rows.weight is not None

    def each(self, per_node: Array) -> Array:
        """A node's figure beside each of its entries."""
        return per_node.repeat(self.entries.sizes, axis=-1)

    @lazy
    def weight(self) -> Array:
        if self._weight is None:
            return self.each(fixed(1 / self.node_weight))
        return np.asarray(np.maximum(fixed(self._weight / self.each(self.node_weight)), 1))

    @lazy
    def rows(self) -> Array:
        """Each entry's share of its node's rows."""
        return fixed(self.entries.shares / self.each(self.stats[:, ROWS]))

    @lazy
    def moment(self) -> Array:
        """Weight × the target's distance from the node's mean. Each node's sum is exactly 0.

        The unit is the node's standard deviation. Two classes count as 0 and √2, whose variance
        is their gini.
        """
        starts = self.entries.starts
        if self.classes:
            z = self.y - self.each(ratio(self.stats[:, -1], self.node_weight))
            z *= np.sqrt(2)
        else:
            z = self.y / 2 - self.each(self.stats[:, MEAN] / 2)
            z /= self.each(self.target.unit(self.stats))
            z *= 2
            z -= self.each(np.add.reduceat(z * self.weight, starts) / ONE)
        z *= self.weight
        moment: Array = np.rint(z, out=z).astype(np.int64)
        moment[starts] -= np.add.reduceat(moment, starts)
        return moment
