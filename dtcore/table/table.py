"""A table of typed columns: the data as it was read, before any column has a role.

A `Column` is a `Field` and one array. A `Table` is the columns together, and knows where its rows
came from in the source. `columns.py` makes one from what a reader gave.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.read import PLAIN_NUMBER, Origin, as_text, row_label
from dtcore.tree import Field, is_missing

_SAMPLED_ROWS = 2000
"""This many of a column's first rows are searched for examples of its values."""


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns of equal length, which may hold a selection of the rows that were read."""

    origin: Origin
    columns: tuple["Column", ...]
    notes: tuple[str, ...] = ()
    saved_conditions: tuple[str, ...] = ()
    """The `--where` of the saved tree that this was read for. It may name absent categories."""
    selection: "Selection | None" = None
    index: "pd.Index[Any] | None" = None
    """The labels of all rows that were read, if the source is a DataFrame."""

    @lazy
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @lazy
    def values(self) -> list[Array]:
        return [column.values for column in self.columns]

    @property
    def finished(self) -> "Table":
        """The table with no column `deferred`, and with the notes that finishing them gave."""
        deferred = [column for column in self.columns if column.deferred]
        if not deferred:
            return self
        notes = list(self.notes)
        for column in deferred:
            notes += [note for note in column.finished.notes if note not in column.notes]
        columns = tuple(column.finished for column in self.columns)
        return replace(self, columns=columns, notes=tuple(notes))

    # The table's size. The subclass for a table that stays in its database overrides these.

    @property
    def rows(self) -> int:
        """The number of rows that the columns hold."""
        return len(self.columns[0].values)

    @property
    def size(self) -> int:
        """The number of rows in all, including any that stay in a database."""
        return self.rows

    @property
    def is_remote(self) -> bool:
        """Whether the rows stay elsewhere, and the columns hold only a sample of them."""
        return False

    @property
    def is_sample(self) -> bool:
        return self.rows < self.size

    def missing(self, column: int) -> int:
        """The number of a column's missing values, in all the rows."""
        return self.columns[column].missing

    # Where the rows are in the source.

    @property
    def whole(self) -> "Table":
        """The table as it was read, before any rows were dropped or repeated."""
        return self.selection.whole if self.selection else self

    @property
    def frequency(self) -> int | None:
        """The index of the column by which the rows were repeated, if they were."""
        return self.selection.frequency if self.selection else None

    def source_rows(self, rows: Array) -> Array:
        """The indexes of these rows in the `whole` table. A row's repeats share its index."""
        return self.selection.rows[rows] if self.selection else rows

    def without_repeats(self, rows: Array) -> Array:
        """The rows without the repeats that frequencies made. `rows` must be in rising order."""
        if self.frequency is None:
            return rows
        return rows.compress(np.diff(self.source_rows(rows), prepend=-1) != 0)

    def has_rows_of(self, other: "Table") -> bool:
        """Whether another reading of the same source has the same rows in the same places."""
        if self.selection and other.selection:
            return np.array_equal(self.selection.rows, other.selection.rows)
        return self.selection is None and other.selection is None and self.rows == other.rows

    def row_labels(self, rows: Array) -> list[str]:
        """What some rows are called in the source."""
        return [row_label(row, self.index) for row in self.source_rows(rows).tolist()]

    def row_name(self, row: int) -> str:
        """What a message calls a row, such as `row 12`."""
        (label,) = self.row_labels(np.array([row]))
        return f"row {label}"


@dataclass(frozen=True, eq=False)
class Selection:
    """How a table's rows were chosen from all that were read."""

    whole: Table
    kept: Array
    """The whole table's rows that meet the conditions."""
    rows: Array
    """The `kept` rows, each repeated as often as its frequency says."""
    frequency: int | None
    """The index of the column of frequencies, if there is one."""


@dataclass(frozen=True, eq=False)
class Column:
    """A typed column: a `Field` and a value for each row.

    Numbers, and dates as microseconds since 1970, are floats with NaN for a missing value.
    Categories are codes, with −1 for a missing value.
    """

    field: Field
    values: Array
    problem: str | None = None
    """Why the values cannot be trusted, and how to mend that. Such a column is never split."""
    notes: tuple[str, ...] = ()
    labels: tuple[Any, ...] | None = None
    """A DataFrame's own object for each distinct value, in order, to return as a class."""
    declared: bool = False
    """Whether the categories were listed beforehand, and so stay even if no row has them."""
    deferred: Callable[[], "Column"] | None = None
    """For free text and identifiers, a function that gives the finished column.

    Until then, the categories are the cells as they came. Merging their spellings and sorting them
    is slow, and seldom needed.
    """

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def is_category(self) -> bool:
        return self.field.kind == "category"

    @lazy
    def missing(self) -> int:
        """The number of missing values."""
        return int(np.count_nonzero(is_missing(self.values)))

    @property
    def present_categories(self) -> list[str]:
        """The categories that some row has."""
        categories = self.field.categories
        counts = np.bincount(self.values + 1, minlength=len(categories) + 1)[1:]
        return [categories[code] for code in np.flatnonzero(counts).tolist()]

    def samples(self, most: int = 4) -> list[str]:
        """The first few different values, as text."""
        head = self.values[:_SAMPLED_ROWS]
        distinct = list(dict.fromkeys(head[~is_missing(head)].tolist()))
        return [self.field.show(value) for value in distinct[:most]]

    @property
    def finished(self) -> "Column":
        """The column itself or, if it is `deferred`, the column with its proper categories."""
        return self.deferred() if self.deferred else self

    @property
    def canonical(self) -> "Column":
        """The column with the codes that rows are sorted and fingerprinted by.

        They do not depend on any order that was given to the categories.
        """
        return self.in_usual_order() if self.field.ordered else self.finished

    def in_usual_order(self) -> "Column":
        """The column with only the categories that occur, in the order that a text file gives."""
        present = self.present_categories
        return self.with_categories([present[index] for index in usual_order(present)])

    def with_categories(self, names: Sequence[str]) -> "Column":
        """The column recoded to these categories, in this order. Any other becomes missing."""
        old_names = self.field.categories
        if tuple(names) == old_names:
            return self
        new_code = {name: code for code, name in enumerate(names)}
        recoded = [new_code.get(name, -1) for name in old_names]
        recoded.append(-1)  # a missing value's code, −1, indexes this last element
        aliases = {name: words for name, words in self.field.aliases.items() if name in new_code}
        return replace(
            self,
            field=replace(self.field, categories=tuple(names), aliases=aliases),
            values=np.array(recoded, np.int32)[self.values],
            labels=self._labels_of(names),
        )

    def _labels_of(self, names: Sequence[str]) -> tuple[Any, ...] | None:
        """The labels of these categories. It is None if any lacks one: classes need one type."""
        label_by_name = dict(zip(self.field.categories, self.labels or (), strict=False))
        if not label_by_name.keys() >= set(names):
            return None
        return tuple(label_by_name[name] for name in names)


def usual_order(names: Sequence[str]) -> list[int]:
    """The indexes that sort categories: by value if all are numbers, and else by the alphabet."""
    keys: list[Any]
    if all(map(PLAIN_NUMBER.fullmatch, names)):
        keys = list(map(float, names))
    else:
        keys = list(map(str.casefold, names))
    if len(set(keys)) < len(keys):  # pairs are slower to sort, so they are made only for ties
        keys = list(zip(keys, names, strict=True))
    return sorted(range(len(names)), key=keys.__getitem__)


def as_label(original: object) -> str | int | float | bool:
    """A DataFrame's cell as one of a column's `labels`, which have to be fit for JSON."""
    if isinstance(original, (np.number, np.bool_)):
        original = original.item()
    return original if isinstance(original, (str, int, float)) else as_text(original)
