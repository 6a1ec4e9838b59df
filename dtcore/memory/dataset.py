"""The data set whose rows are in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.chance import effective_share
from dtcore.columns.column import Column, is_missing
from dtcore.columns.fingerprint import digest
from dtcore.columns.selection import meeting
from dtcore.memory.batch import MemoryBatch
from dtcore.memory.index import Indexer
from dtcore.memory.rows import Rows
from dtcore.training.constraints import Constraints
from dtcore.training.table_dataset import TableDataset, trained
from dtcore.tree.route import Columns, NodeRows, entries_along, entries_at
from dtcore.tree.split import Route
from dtcore.tree.target import MEAN, Classification, Regression
from dtcore.util.arrays import Array, where
from dtcore.util.numeric import first_best, ratio


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryDataset(TableDataset):
    """Rows are known by their positions in the table."""

    y: Array
    row_weight: Array | None
    train: Array
    holdout: Array
    keeps_index: bool = True
    """Whether nodes may be searched again, as in the explorer, or one tree is all."""

    @property
    def has_holdout(self) -> bool:
        return bool(len(self.holdout))

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> MemoryBatch:
        rows = self.holdout if holdout else self.train
        return self.batch_of(NodeRows.joined([*entries_along(routes, self.table.values, rows)]))

    def batch_where(self, conditions: Sequence[str]) -> MemoryBatch:
        return self.batch_of(
            NodeRows.at_one_node(self.train[meeting(conditions, self.table)[self.train]])
        )

    @property
    def size(self) -> int:
        return self.table.rows

    @property
    def used_rows(self) -> int:
        """In training and in the holdout."""
        return len(self.train) + len(self.holdout)

    @property
    def local_rows(self) -> "MemoryDataset":
        """The rows that can be looked at one by one. Here those are all."""
        return self

    def require_all_rows(self, what: str, way_out: str = "") -> "MemoryDataset":
        """For work that no sample will do for. A database's data set refuses it."""
        return self

    def source_rows(self, rows: Array) -> Array:
        return self.table.source_rows(rows)

    def row_labels(self, rows: Array) -> list[str]:
        return self.table.row_labels(rows)

    def batch_of(self, entries: NodeRows) -> MemoryBatch:
        """Any entries as nodes. To be searched, they must be of training rows."""
        return MemoryBatch(self, self._indexer, entries)

    def entries(self, route: Route, holdout: bool = False) -> NodeRows:
        return entries_at(route, self.table.values, self.holdout if holdout else self.train)

    def weights_of(self, rows: Array) -> Array | None:
        """The rows' own weights, if they have any."""
        return None if self.row_weight is None else self.row_weight[rows]

    def growing_weights(self, rows: Array | slice = slice(None)) -> Array | None:
        """Their own weights times their classes', if there are either."""
        weight, target = None if self.row_weight is None else self.row_weight[rows], self.target
        if isinstance(target, Classification) and target.class_weights:
            by_class = np.array(target.class_weights)[self.y[rows]]
            weight = by_class if weight is None else by_class * weight
        return weight

    @cached_property
    def constraints(self) -> Constraints:
        rows, train, columns = self._indexer.rows, self.train, self.table.columns

        def categories(column: int) -> Array:
            codes, size = columns[column].values + 1, len(columns[column].field.categories) + 1
            used, trained = (np.bincount(c, minlength=size)[1:] > 0 for c in (codes, codes[train]))
            return where(trained | ~used)

        may_miss = self.schema.has_missing.intersection(self.features)
        weights_share = 1.0
        if (weights := self.weights_of(train)) is not None:
            weights_share = float(effective_share(weights, np.ones(len(train))))
        return Constraints(
            self.schema,
            rows=len(train),
            weight=len(train) if rows.weight is None else float(rows.weight[train].sum()),
            has_missing=any(is_missing(columns[at].values[train]).any() for at in may_miss),
            categories=cache(categories),
            training_values=cache(lambda column: np.unique(rows.searched(column, train))),
            weights_share=weights_share,
        )

    @cached_property
    def _indexer(self) -> Indexer:
        rows = Rows(self.schema, Columns(self.table.values), self.y, self.growing_weights())
        return Indexer(rows, self.train, self.keeps_index)

    def release(self) -> None:
        """Free the index of the training rows. It comes back when it is needed."""
        self._indexer.whole = None

    def reusing(self, other: TableDataset) -> Self:
        """This data set, with the other's index and fingerprint where those would be the same."""
        if not isinstance(other, MemoryDataset):
            return self
        alike = self.table is other.table and np.array_equal(self.train, other.train)
        if alike and self._indexer.depends_on == other._indexer.depends_on:
            self._indexer.whole = other._indexer.whole
        if alike and "fingerprint" in vars(other) and np.array_equal(self.holdout, other.holdout):
            vars(self)["fingerprint"] = other.fingerprint
        return self

    def trained_on(self, train: Array, holdout: Array) -> "MemoryDataset":
        """With other rows in training, and all that follows from those."""
        weight = self.weights_of(train)
        target, fills = self.target, {}
        stats = target.stats(self.y[train], None, weight, np.zeros_like(train), 1)[0]
        if self.algorithm.missing is Missing.FILL:
            fills = {at: _typical(self.table.columns[at], train, weight) for at in self.features}
        return replace(
            self, schema=trained(self.schema, stats, fills), train=train, holdout=holdout
        )

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the training rows, a slash, and one of the holdout."""
        return "/".join(digest(self.table, rows) for rows in (self.train, self.holdout))

    @property
    def parts(self) -> dict[str, Array]:
        """The rows of `training` and, if there are any, of the `holdout`."""
        both = {"training": self.train, "holdout": self.holdout}
        return {name: rows for name, rows in both.items() if len(rows)}


def _typical(column: Column, rows: Array, weight: Array | None) -> float:
    """What `fill` puts in for a missing value: the mean, or the commonest category."""
    values = column.values[rows]
    known = values >= 0 if column.is_category else np.isfinite(values)
    weight = None if weight is None else weight[known]
    if column.is_category:
        counts = np.bincount(values[known], weight, 1)
        return int(first_best(ratio(counts, counts.sum())))
    # Sorted first, so that the last digit, and the thresholds beside it, ignore row order.
    order = np.argsort(values[known]) if weight is None else np.lexsort((weight, values[known]))
    weight = None if weight is None else weight[order]
    stats = Regression("").stats(values[known][order], None, weight, np.zeros_like(order), 1)
    mean = float(stats[0, MEAN])
    return float(round(mean)) if column.field.kind == "date" else mean
