"""A table of typed columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtcore.columns.column import Column
from dtcore.read.raw import Origin, row_number
from dtcore.util.arrays import Array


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
class Table:
    """The typed columns as they were read, before any is made the target or a feature."""

    origin: Origin
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    saved_conditions: tuple[str, ...] = ()
    """Those of the saved tree that it was read for. They may name categories that it lacks."""
    selection: Selection | None = None

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def values(self) -> list[Array]:
        return [column.values for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def whole(self) -> "Table":
        """With every row that was read, once."""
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
        if self.selection and other.selection:
            return np.array_equal(self.selection.rows, other.selection.rows)
        return self.selection is other.selection and self.rows == other.rows

    def row_name(self, row: int) -> str:
        """A row by its number in the source, for a message."""
        return row_number(int(self.source_rows(np.asarray(row))))

    def without_repeats(self, rows: Array) -> Array:
        """Of some rows in their order, one for each row of the source."""
        if self.frequency is None:
            return rows
        return rows.compress(np.diff(self.source_rows(rows), prepend=-1) != 0)
