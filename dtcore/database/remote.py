"""A table that stays in its database, as the rest of the package sees it.

Its columns are typed from a sample of the rows, together with every different cell of the columns
that have few (the *listed* cells). The typed columns then hold only the sample, and facts about all
the rows come from the table's `TableSummary`.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.database.summary import TableSummary
from dtcore.database.table import DatabaseTable
from dtcore.options import Options
from dtcore.read import COUNTED_IN, Origin, Raw
from dtcore.table import Column, Table, typed_table
from dtcore.tree import Field, is_missing

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteRaw(Raw):
    """The raw columns of a table in a database: each has its sample, and then any listed cells."""

    summary: TableSummary


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteTable(Table):
    """A table whose columns hold only a sample of its rows."""

    summary: TableSummary
    listed: dict[int, Array]
    """By column, the value of each cell that the summary lists."""
    missing_counts: list[int]
    """Each column's number of missing values, among all the rows."""
    chosen_from: "RemoteTable | None" = None
    """The table before `--where` chose its rows, if it did."""
    _results: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def is_remote(self) -> bool:
        return True

    @property
    def size(self) -> int:
        return self.summary.size

    def missing(self, column: int) -> int:
        return self.missing_counts[column]

    @property
    def whole(self) -> "RemoteTable":
        return self.chosen_from or self

    def has_rows_of(self, other: Table) -> bool:
        if isinstance(other, RemoteTable):
            return self.summary.digest == other.summary.digest
        return super().has_rows_of(other)

    def row_name(self, row: int) -> str:
        return f"{super().row_name(row)} of the sample"

    @property
    def rows_changed(self) -> bool:
        """Whether two queries have disagreed, so that the table has to be read again."""
        return self.summary.table.engine.rows_changed

    def cached(self, name: Hashable, work: Callable[[], T]) -> T:
        """Do some work once and keep its result by name, to spare the database a second query."""
        if name not in self._results:
            self._results[name] = work()
        result: T = self._results[name]
        return result


def summarised(origin: Origin, table: DatabaseTable) -> RemoteRaw:
    """Read a table's summary, and leave its rows where they are."""
    summary = TableSummary.of(table)
    columns = [cells for _, cells in summary.sample.items()]
    rows: list[Array | None] = [None] * len(columns)
    for index, listed in summary.listed.items():
        columns[index] = pd.concat([columns[index], summary.listed_cells(index)], ignore_index=True)
        # The listed cells stand for all of the table's rows, and so the sample's stand for none.
        rows[index] = np.concatenate((np.zeros(len(summary.sample)), listed.rows))
    return RemoteRaw(
        header=[column.name for column in table.columns],
        columns=columns,
        layout=origin.layout | {COUNTED_IN: table.engine.name},
        place=lambda _: "one of its rows",
        row_counts=rows,
        stored=table.stored(has_missing=[count > 0 for count in summary.missing]),
        summary=summary,
    )


def typed_remote_table(
    origin: Origin, raw: RemoteRaw, options: Options, trained: Mapping[int, Field]
) -> RemoteTable:
    """Type the cells as a file's are, and then separate the listed cells from the sample."""
    typed = typed_table(origin, raw, options, trained)
    summary = raw.summary
    sampled_rows = len(summary.sample)
    columns = []
    listed = {}
    missing_counts = []
    for index, column in enumerate(typed.columns):
        problem = column.problem or summary.problem(index, column.field.kind)
        sampled = replace(column, values=column.values[:sampled_rows], problem=problem)
        columns.append(sampled)
        if index in summary.listed:
            listed[index] = column.values[sampled_rows:]
            rows_of_cells = summary.listed[index].rows
            missing_counts.append(int(rows_of_cells[is_missing(listed[index])].sum()))
        else:
            missing_counts.append(_estimated_missing(sampled, summary, index))
    return RemoteTable(
        origin=typed.origin,
        columns=tuple(columns),
        notes=typed.notes,
        saved_conditions=typed.saved_conditions,
        summary=summary,
        listed=listed,
        missing_counts=missing_counts,
    )


def _estimated_missing(sampled: Column, summary: TableSummary, index: int) -> int:
    """Count the missing values of a column whose cells are not listed.

    The database has counted the NULLs. How often a number such as -999 stands for a missing value
    is judged by the sample.
    """
    sentinels = sampled.missing - int(summary.sample[index].isna().sum())
    return summary.missing[index] + round(sentinels * summary.size / max(len(summary.sample), 1))


def with_every_value(table: RemoteTable) -> RemoteTable:
    """Add made-up rows to the sample, so that it shows all classes and which values repeat.

    Afterwards the sample has every listed value, and has it twice if the database has it twice or
    more. The target's classes and the identifier columns are found from these rows.
    """
    lacking = {index: _lacking_values(table, index) for index in table.listed}
    added_rows = max(map(len, lacking.values()), default=0)
    columns = []
    for index, column in enumerate(table.columns):
        added = np.full(added_rows, -1 if column.is_category else np.nan, column.values.dtype)
        if index in lacking:
            added[: len(lacking[index])] = lacking[index]
        columns.append(replace(column, values=np.concatenate((column.values, added))))
    return replace(table, columns=tuple(columns))


def _lacking_values(table: RemoteTable, index: int) -> Array:
    """The values to add so that a column's sample has each as often as the table, up to twice."""
    listed = table.listed[index]
    known = ~is_missing(listed)
    values, value_of_cell = np.unique(listed[known], return_inverse=True)
    in_table = np.bincount(value_of_cell, table.summary.listed[index].rows[known])
    sampled = np.sort(table.values[index])
    in_sample = sampled.searchsorted(values, "right") - sampled.searchsorted(values)
    shortfall = np.maximum(np.minimum(in_table, 2) - in_sample, 0)
    return values.repeat(shortfall.astype(np.intp))
