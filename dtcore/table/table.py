"""A table of typed columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.read.numbers import PLAIN
from dtcore.read.raw import Origin, row_label
from dtcore.tree.field import Field, is_missing

# A typed column, its description without values, and finding columns by name.


@dataclass(frozen=True, eq=False)
class Column:
    """A typed column: a `Field` and a value for each row.

    Numbers, and dates as microseconds since 1970, are floats with NaN for a missing value.
    Categories are codes, with −1 for a missing value.
    """

    field: Field
    values: Array
    problem: str | None = None
    """Why the values cannot be trusted, with the way out. Such a column is never split."""
    notes: tuple[str, ...] = ()
    labels: tuple[Any, ...] | None = None
    """A DataFrame's own objects for the different values, in order, to give back as classes."""
    declared: bool = False
    """Whether the categories were listed beforehand, and so stay even if no row has them."""
    deferred: Callable[[], "Column"] | None = None
    """Of free text or identifiers, whose categories are the cells as they came: gives the column
    with those merged and sorted, which takes far longer than reading it and is seldom needed.
    """

    @property
    def finished(self) -> "Column":
        return self.deferred() if self.deferred else self

    @property
    def canonical(self) -> "Column":
        """With the codes that rows are sorted and fingerprinted by, whatever order was given."""
        return self.as_text_is_read() if self.field.ordered else self.finished

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def is_category(self) -> bool:
        return self.field.kind == "category"

    @cached_property
    def missing(self) -> int:
        """The number of missing values."""
        return int(np.count_nonzero(is_missing(self.values)))

    @property
    def present_categories(self) -> list[str]:
        """The categories that some row has."""
        categories = self.field.categories
        counts = np.bincount(self.values + 1, minlength=len(categories) + 1)[1:]
        return [categories[code] for code in np.flatnonzero(counts).tolist()]

    def with_categories(self, names: Sequence[str]) -> "Column":
        """The column with the codes of these categories. Any other counts as missing."""
        old = self.field
        if tuple(names) == old.categories:
            return self
        code = {name: at for at, name in enumerate(names)}
        codes = np.array([*(code.get(name, -1) for name in old.categories), -1], np.int32)
        aliases = {name: own for name, own in old.aliases.items() if name in code}
        label = dict(zip(old.categories, self.labels or (), strict=False))
        # Classes have one type, which a level that no row has would break.
        labels = tuple(label[name] for name in names) if label.keys() >= code.keys() else None
        new = replace(old, categories=tuple(names), aliases=aliases)
        return replace(self, field=new, values=codes[self.values], labels=labels)

    def as_text_is_read(self) -> "Column":
        """With the categories that a text file of these rows would give, in that order."""
        present = self.present_categories
        return self.with_categories([present[at] for at in usual_order(present)])

    def samples(self, most: int = 4) -> list[str]:
        """The first few different values."""
        head = self.values[:2000]
        different = list(dict.fromkeys(head[~is_missing(head)].tolist()))
        return [self.field.show(value) for value in different[:most]]


def usual_order(names: Sequence[str]) -> list[int]:
    """The places of categories by their value if all are numbers, and else by the alphabet."""
    are_numbers = all(map(PLAIN.fullmatch, names))
    keys: list[Any] = [*map(float, names)] if are_numbers else [*map(str.casefold, names)]
    if len(set(keys)) < len(keys):
        keys = [*zip(keys, names, strict=True)]
    return sorted(range(len(names)), key=keys.__getitem__)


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
    def is_remote(self) -> bool:
        """Whether the rows stay elsewhere, and the columns hold only a sample of them."""
        return False

    @property
    def size(self) -> int:
        """The number of all its rows, also those that the columns do not hold."""
        return self.rows

    @property
    def is_sample(self) -> bool:
        return self.rows < self.size

    def missing(self, column: int) -> int:
        return self.columns[column].missing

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

    def row_labels(self, rows: Array) -> list[str]:
        """What some rows are called in the source."""
        return [row_label(row, self.index) for row in self.source_rows(rows).tolist()]

    def row_name(self, row: int) -> str:
        """A row by its label, for a message."""
        (label,) = self.row_labels(np.array([row]))
        return f"row {label}"

    def without_repeats(self, rows: Array) -> Array:
        """Of some rows in their order, one for each row of the source."""
        if self.frequency is None:
            return rows
        return rows.compress(np.diff(self.source_rows(rows), prepend=-1) != 0)
