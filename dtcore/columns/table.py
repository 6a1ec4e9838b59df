"""A table of typed columns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dtcore.columns.column import Column
from dtcore.engines.survey import TableSummary
from dtcore.read.raw import Origin, row_label
from dtcore.util.arrays import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Selection:
    """How a table's rows were chosen from all that were read."""

    whole: "Table"
    kept: Array
    """The whole table's rows that meet the conditions."""
    rows: Array
    """Those rows, each as often as it counts."""
    frequency: int | None
    """The column that says how often."""


@dataclass(frozen=True, eq=False)
class Remote:
    """What is known of all the rows of a table that stays in its database."""

    survey: TableSummary
    listed: dict[int, Array]
    """The value of each of the survey's listed cells."""
    missing: list[int]
    whole: "Table | None" = None
    """The table before `--where` chose its rows."""
    _kept: dict[object, Any] = field(default_factory=dict, init=False)

    def once(self, name: object, work: Callable[[], T]) -> T:
        """The result of some work on these rows, so that the database is not asked again."""
        if name not in self._kept:
            self._kept[name] = work()
        result: T = self._kept[name]
        return result


@dataclass(frozen=True, eq=False)
class Table:
    """The typed columns as they were read, before any is made the target or a feature."""

    origin: Origin
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    saved_conditions: tuple[str, ...] = ()
    """Those of the saved tree that it was read for. They may name categories that it lacks."""
    selection: Selection | None = None
    remote: Remote | None = None
    """With this, the columns hold only a sample of the rows."""
    index: "pd.Index[Any] | None" = None
    """The labels of all rows that were read, if the source is a DataFrame."""

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def values(self) -> list[Array]:
        return [column.values for column in self.columns]

    @property
    def finished(self) -> "Table":
        """With no `deferred` column."""
        deferred = [column for column in self.columns if column.deferred]
        if not deferred:
            return self
        notes = [note for one in deferred for note in one.finished.notes if note not in one.notes]
        columns = tuple(column.finished for column in self.columns)
        return replace(self, columns=columns, notes=(*self.notes, *notes))

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def size(self) -> int:
        """All its rows, also those that are not at hand."""
        return self.remote.survey.size if self.remote else self.rows

    @property
    def is_sample(self) -> bool:
        return self.rows < self.size

    def missing(self, column: int) -> int:
        return self.remote.missing[column] if self.remote else self.columns[column].missing

    @property
    def whole(self) -> "Table":
        """With every row that was read, once."""
        if self.remote:
            return self.remote.whole or self
        return self.selection.whole if self.selection else self

    @property
    def frequency(self) -> int | None:
        """The column by which the rows were repeated, if they were."""
        return self.selection.frequency if self.selection else None

    def source_rows(self, rows: Array) -> Array:
        """The places of some rows among all that were read, from 0. A row's repeats share one."""
        return self.selection.rows[rows] if self.selection else rows

    def has_rows_of(self, other: "Table") -> bool:
        """Whether another reading of the same source has the same rows in the same places."""
        if self.remote and other.remote:
            return self.remote.survey.digest == other.remote.survey.digest
        if self.selection and other.selection:
            return np.array_equal(self.selection.rows, other.selection.rows)
        return self.selection is other.selection and self.rows == other.rows

    def row_labels(self, rows: Array) -> list[str]:
        """What some rows are called in the source."""
        return [row_label(row, self.index) for row in self.source_rows(rows).tolist()]

    def row_name(self, row: int) -> str:
        """A row by its label, for a message."""
        (label,) = self.row_labels(np.array([row]))
        return f"row {label} of the sample" if self.remote else f"row {label}"

    def without_repeats(self, rows: Array) -> Array:
        """Of some rows in their order, one for each row of the source."""
        if self.frequency is None:
            return rows
        return rows.compress(np.diff(self.source_rows(rows), prepend=-1) != 0)
