"""`TableDataset`, a data set prepared from a table, and its subclass for rows in memory.

`TableDataset` is what the commands and the explorer work with, wherever the rows are. Its other
subclass is in `database/dataset.py`. A data set never changes: each `with_…` method gives a copy.
A copy with the same table reuses the index of the training rows, if that is still valid.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from dtcore import text
from dtcore.arrays import Array, first_best, ratio
from dtcore.fit.constraints import Constraints
from dtcore.fit.dataset import Dataset, NodeBatch
from dtcore.fit.index import Indexer
from dtcore.fit.memory_batch import MemoryBatch
from dtcore.fit.rows import Rows
from dtcore.options import Options
from dtcore.table import (
    IGNORED,
    IS_FREQUENCY,
    NOT_CHOSEN,
    ROLES,
    Column,
    Table,
    rows_digest,
    rows_meeting,
)
from dtcore.tree import (
    DEVIATION,
    MEAN,
    ColumnReader,
    Missing,
    NodeRows,
    Regression,
    Route,
    Schema,
    Target,
    algorithm_for,
    effective_share,
    is_missing,
    node_rows_along,
    node_rows_at,
    with_decision_rule,
    with_positive_pinned,
)


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    """A table made ready for growing. Columns are known by their positions in it."""

    table: Table
    schema: Schema
    left_out: dict[int, str]
    """For each column that is not a feature, the reason."""
    notes: tuple[str, ...] = ()

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of rows that pass the filters, whether they are used or not."""

    @property
    @abstractmethod
    def used_rows(self) -> int:
        """The number of rows in training and in the holdout."""

    @property
    def part_names(self) -> list[str]:
        """`training` and, if there is one, `holdout`."""
        return ["training", "holdout"] if self.has_holdout else ["training"]

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the training rows, a slash, and one of the holdout."""

    @property
    @abstractmethod
    def local_rows(self) -> "MemoryDataset":
        """The rows that can be looked at one by one: all of them, or a database's sample."""

    @abstractmethod
    def require_all_rows(self, what: str, way_out: str = "") -> "MemoryDataset":
        """All rows in memory, for work that a sample cannot serve.

        A database refuses, with an error that names `what` needs the rows and any `way_out`.
        """

    @abstractmethod
    def batch_where(self, conditions: Sequence[str]) -> NodeBatch:
        """As one node, the training rows that meet conditions such as `age > 30`."""

    def release(self) -> None:
        """Free any cached work that is quick to do again."""

    def reusing(self, other: "TableDataset") -> Self:
        """This data set, after taking over any of the other's cached work that is valid here."""
        return self

    def with_algorithm(self, **changes: Any) -> Self:
        """A copy with parts of the algorithm replaced. `missing` must stay as it is."""
        return self._with_schema(algorithm=replace(self.algorithm, **changes))

    def with_max_leaves(self, leaves: int) -> Self:
        return self.with_algorithm(limits=replace(self.algorithm.limits, max_leaves=leaves))

    def with_settings(self, options: Options) -> Self:
        """A copy with options that differ only in the limits, or in how to prune."""
        return self._with_schema(options=options, algorithm=algorithm_for(options, self.regression))

    def with_decision_rule(self, options: Options, target: Target) -> Self:
        """A copy with options and a target that differ only in positive class, costs or cut-off."""
        return self._with_schema(options=options, target=target)

    def _with_schema(self, **changes: Any) -> Self:
        return replace(self, schema=replace(self.schema, **changes)).reusing(self)

    def with_table(self, table: Table) -> Self:
        """A copy with a table of the same cells, whose fields the schema takes over.

        A field may only have more `categories`, which no row has, or other `shown_thresholds`.
        """
        fields = tuple(column.field for column in table.columns)
        return replace(self, table=table, schema=replace(self.schema, fields=fields))

    # What to tell the user about how the table was prepared

    @property
    def unusable(self) -> dict[int, str]:
        """The columns that were left out although the user did not ask for that, and why."""
        asked = (*ROLES, IGNORED, NOT_CHOSEN)
        return {index: why for index, why in self.left_out.items() if why not in asked}

    @property
    def problems(self) -> tuple[str, ...]:
        """A note for each column that was left out because something is wrong with its cells."""
        columns = [self.table.columns[index] for index in self.unusable]
        troubled = [column for column in columns if column.problem]
        return tuple(f"Left out {column.name}: {column.problem}." for column in troubled)

    @property
    def all_notes(self) -> list[str]:
        """The problems, the notes from reading and preparing, and which target was assumed."""
        notes = [*self.problems, *self.table.notes, *self.notes]
        if not self.options.target:
            which = "the last column"
            if self.table.origin.target:
                which = "the table's own"
            elif self.left_out.get(len(self.fields) - 1) == IS_FREQUENCY:
                which += " before the frequencies"
            notes.append(f"The target is {self.target.name}, {which}; --target chooses another.")
        return notes

    @property
    def unused_notes(self) -> list[str]:
        """A note that names the empty columns and identifiers that were left out, if any were."""
        columns = self.table.columns
        unused = [
            f"{columns[index].name} ({why})"
            for index, why in self.unusable.items()
            if not columns[index].problem
        ]
        return [f"Left out {text.listed(unused, 6)}."] if unused else []


def trained_schema(schema: Schema, stats: Array, fills: dict[int, float]) -> Schema:
    """Complete a schema with what the training rows settle: decision rule, spread and fills.

    `stats` are the statistics of all training rows, without class weights.
    """
    target = with_decision_rule(schema.target, schema.options, stats[1:])
    if isinstance(target, Regression):
        target = replace(target, spread=float(stats[DEVIATION]))
    return replace(
        schema, target=target, options=with_positive_pinned(schema.options, target), fills=fills
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryDataset(TableDataset):
    """A data set with all its rows in memory. Rows are known by their positions in the table."""

    y: Array
    """Each row's target: the index of its class, or its number."""
    row_weight: Array | None
    train: Array
    holdout: Array
    keeps_index: bool = True
    """Whether to keep even a large root's `Index` for later searches, as the explorer needs."""

    @property
    def has_holdout(self) -> bool:
        return bool(len(self.holdout))

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> MemoryBatch:
        rows = self.holdout if holdout else self.train
        nodes = list(node_rows_along(routes, self.table.values, rows))
        return self.batch_of(NodeRows.joined(nodes))

    def batch_where(self, conditions: Sequence[str]) -> MemoryBatch:
        meets = rows_meeting(conditions, self.table)
        return self.batch_of(NodeRows.at_one_node(self.train[meets[self.train]]))

    @property
    def size(self) -> int:
        return self.table.rows

    @property
    def used_rows(self) -> int:
        return len(self.train) + len(self.holdout)

    @property
    def local_rows(self) -> "MemoryDataset":
        return self

    def require_all_rows(self, what: str, way_out: str = "") -> "MemoryDataset":
        return self

    def source_rows(self, rows: Array) -> Array:
        return self.table.source_rows(rows)

    def row_labels(self, rows: Array) -> list[str]:
        return self.table.row_labels(rows)

    def batch_of(self, node_rows: NodeRows) -> MemoryBatch:
        """Any rows as a batch of nodes. To be searched, they must be training rows."""
        return MemoryBatch(self, self._indexer, node_rows)

    def entries(self, route: Route, holdout: bool = False) -> NodeRows:
        """The training rows, or the holdout's, that reach the end of a route."""
        return node_rows_at(route, self.table.values, self.holdout if holdout else self.train)

    def weights_of(self, rows: Array | slice) -> Array | None:
        """The rows' own weights, if they have any."""
        return None if self.row_weight is None else self.row_weight[rows]

    def growing_weights(self, rows: Array | slice = slice(None)) -> Array | None:
        """The rows' own weights times their classes', or None if there are neither."""
        weight = self.weights_of(rows)
        if not self.target.class_weights:
            return weight
        by_class: Array = np.array(self.target.class_weights)[self.y[rows]]
        return by_class if weight is None else by_class * weight

    @cached_property
    def constraints(self) -> Constraints:
        rows, train, columns = self._indexer.rows, self.train, self.table.columns

        def categories(column: int) -> Array:
            """The codes that occur in training, and the declared ones that no row has at all."""
            in_training = _occurring(columns[column], train)
            in_table = _occurring(columns[column], slice(None))
            return np.flatnonzero(in_training | ~in_table)

        def training_values(column: int) -> Array:
            return np.unique(rows.filled_values(column, train))

        may_miss = self.schema.has_missing.intersection(self.features)
        has_missing = any(is_missing(columns[column].values[train]).any() for column in may_miss)
        weights = self.weights_of(train)
        effective_row_share = 1.0
        if weights is not None:
            effective_row_share = float(effective_share(weights, np.ones(len(train))))
        return Constraints(
            self.schema,
            rows=len(train),
            weight=len(train) if rows.weight is None else float(rows.weight[train].sum()),
            has_missing=has_missing,
            categories=cache(categories),
            training_values=cache(training_values),
            effective_row_share=effective_row_share,
        )

    @cached_property
    def _indexer(self) -> Indexer:
        rows = Rows(self.schema, ColumnReader(self.table.values), self.y, self.growing_weights())
        return Indexer(rows, self.train, self.keeps_index)

    def release(self) -> None:
        """Free the index of the training rows. It comes back when it is needed."""
        self._indexer.root = None

    def reusing(self, other: TableDataset) -> Self:
        """This data set, with the other's index and fingerprint where those would be the same."""
        if not isinstance(other, MemoryDataset):
            return self
        if self.table is not other.table or not np.array_equal(self.train, other.train):
            return self
        if self._indexer.depends_on == other._indexer.depends_on:
            self._indexer.root = other._indexer.root
        has_fingerprint = "fingerprint" in vars(other)  # where `cached_property` keeps it
        if has_fingerprint and np.array_equal(self.holdout, other.holdout):
            vars(self)["fingerprint"] = other.fingerprint
        return self

    def trained_on(self, train: Array, holdout: Array) -> "MemoryDataset":
        """A copy with these training and holdout rows, and its schema trained on them anew."""
        weight = self.weights_of(train)
        fills = {}
        if self.algorithm.missing is Missing.FILL:
            for column in self.features:
                fills[column] = _fill_value(self.table.columns[column], train, weight)
        schema = trained_schema(self.schema, _stats(self.target, self.y[train], weight), fills)
        return replace(self, schema=schema, train=train, holdout=holdout)

    @cached_property
    def fingerprint(self) -> str:
        return "/".join(rows_digest(self.table, rows) for rows in (self.train, self.holdout))

    @property
    def parts(self) -> dict[str, Array]:
        """The rows of `training` and, if there are any, of the `holdout`."""
        both = {"training": self.train, "holdout": self.holdout}
        return {name: rows for name, rows in both.items() if len(rows)}


def _occurring(column: Column, rows: Array | slice) -> Array:
    """Marks the categories that occur in these rows."""
    # A missing value's code is −1, so all are counted one place further up.
    counts = np.bincount(column.values[rows] + 1, minlength=len(column.field.categories) + 1)
    return counts[1:] > 0


def _stats(target: Target, y: Array, weight: Array | None) -> Array:
    """The statistics of some whole rows, taken as one node."""
    one_group = np.zeros(len(y), np.intp)
    return np.asarray(target.stats(y, share=None, weight=weight, group=one_group, groups=1)[0])


def _fill_value(column: Column, rows: Array, weight: Array | None) -> float:
    """What `fill` puts in for a missing value: the mean, or the commonest category."""
    values = column.values[rows]
    is_known = values >= 0 if column.is_category else np.isfinite(values)
    values = values[is_known]
    weight = None if weight is None else weight[is_known]
    if column.is_category:
        counts = np.bincount(values, weight, minlength=1)
        return int(first_best(ratio(counts, counts.sum())))
    # Sorted first, so that the last digit, and the thresholds beside it, ignore row order.
    order = np.argsort(values) if weight is None else np.lexsort((weight, values))
    weight = None if weight is None else weight[order]
    mean = float(_stats(Regression(""), values[order], weight)[MEAN])
    return float(round(mean)) if column.field.kind == "date" else mean
