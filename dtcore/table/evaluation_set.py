"""Reading the new rows that a tree is evaluated on, with their weights and their target.

Only the tree's population is kept, which is the rows that meet the `--where` it was grown with.
Nothing is left to decide, since the tree's schema gives each column its kind and its role.

`read_evaluation_set` has the steps, for rows in memory and in a database alike. It works on cells.
In memory a cell is one row's, but a database gives each distinct cell once, with its number of
rows. The work on the rows themselves is left to an `EvaluationReader`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtcore import progress, text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import Raw, find_name
from dtcore.table.columns import typed_table
from dtcore.table.conditions import Condition, column_and_operator
from dtcore.table.labels import Meanings, NewLabels
from dtcore.table.new_rows import (
    NewColumn,
    NewRows,
    is_short_and_nameless,
    position_of,
    read_new_rows,
)
from dtcore.table.selection import check_weights
from dtcore.tree import Classification, Schema, is_missing

ONE_CLASS = Classification("", ("",))
"""A stand-in target for just counting rows. Its statistics are their number and their weight."""


@dataclass(frozen=True)
class ColumnChange:
    """How one of a tree's features differs in the new rows from what training had."""

    name: str
    is_used: bool
    """Whether the tree splits on it."""
    had_missing: bool
    """Whether it had missing values in training."""
    missing: float | None
    """The number of rows with a missing value, or None if the new rows lack the column."""
    new_categories: dict[str, float]
    """The unseen categories with their rows, the commonest first. Empty for an unused column."""

    @property
    def is_newly_missing(self) -> bool:
        return bool(self.missing and not self.had_missing)

    @property
    def has_changed(self) -> bool:
        return self.missing is None or self.is_newly_missing or bool(self.new_categories)


@dataclass(frozen=True, eq=False)
class EvaluationRows:
    """The rows that go down the tree. One subclass is for memory, and one for a database."""

    unknown_weight: float
    """The weight of the rows whose label is no class."""


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """The rows that a tree is evaluated on, and all that reading them has shown."""

    rows: EvaluationRows
    has_frequencies: bool
    is_weighted: bool
    has_target: bool
    """Whether some row has a target, even if none can be scored."""
    labels: NewLabels | None
    """The labels, if the rows have a target and the tree has classes."""
    columns: list[ColumnChange]
    outside: int
    """How many of the table's rows do not meet the tree's conditions."""
    notes: tuple[str, ...]


class NewTarget(NamedTuple):
    """The target column of new rows, in which at least one row has a value."""

    column: NewColumn
    y: Array | None
    """Each cell's class or number, or None if unknown labels would spoil the scores."""
    labels: NewLabels | None


class CellTest(NamedTuple):
    """One of a tree's conditions, applied to a column of new rows."""

    column: NewColumn
    condition: Condition
    is_met: Array
    """For each of the column's cells."""


class EvaluationReader(ABC):
    """Holds a table of new rows, in memory or in a database, and drops rows step by step."""

    def __init__(self, raw: Raw, schema: Schema, options: Options, size: int) -> None:
        self.raw = raw
        """The cells of the rows that are left."""
        self.size = size
        """The number of rows that are left."""
        self.schema = schema
        self.options = options
        self.notes = [*raw.notes]

    def column(self, index: int) -> NewColumn | None:
        """The column for one of the schema's fields, or None if the table lacks it."""
        schema = self.schema
        position = position_of(schema.fields[index], self.raw)
        may_have_moved = is_short_and_nameless(self.raw, schema) and index >= schema.target_column
        if position is None or may_have_moved:
            return None
        return NewColumn(
            trained=schema.fields[index],
            raw=self.raw,
            position=position,
            options=self.options,
            trained_layout=schema.origin.layout,
            notes=self.notes,
        )

    @abstractmethod
    def keep_meeting(self, tests: Sequence[CellTest]) -> None:
        """Keep only the rows that pass every test."""

    @abstractmethod
    def weigh(self, frequency: NewColumn | None, weight: NewColumn | None) -> None:
        """Check the frequencies and the weights, and keep only the rows in which neither is 0."""

    @abstractmethod
    def rows_per_cell(self, column: NewColumn) -> Array | None:
        """How many rows each of a column's cells stands for, with frequencies. None means 1."""

    @abstractmethod
    def evaluation_rows(self, new_rows: NewRows, target: NewTarget | None) -> EvaluationRows:
        """The rows that are left. `new_rows` has the values of the columns that the tree uses."""


def read_evaluation_set(
    reader: EvaluationReader, used: Collection[int], meanings: Meanings
) -> EvaluationSet:
    """Read a table as a tree's data was read. The tree splits on the columns that are `used`."""
    if not reader.size:
        raise DtreeError("The table has no rows to evaluate the tree on.")
    outside = _keep_population(reader)
    frequency, weight = _frequency_and_weight(reader)
    _drop_zero_weights(reader, frequency, weight)
    new_rows = read_new_rows(reader.raw, reader.schema, used, reader.options)
    reader.notes += new_rows.cautions
    target = _read_target(reader, meanings)
    changes = _column_changes(reader, new_rows, {*used})
    rows = reader.evaluation_rows(new_rows, target)
    return EvaluationSet(
        rows=rows,
        has_frequencies=frequency is not None,
        is_weighted=weight is not None,
        has_target=target is not None,
        labels=target.labels if target else None,
        columns=changes,
        outside=outside,
        notes=tuple(dict.fromkeys(reader.notes)),
    )


def _keep_population(reader: EvaluationReader) -> int:
    """Apply the conditions that the tree was grown with. Return the number of rows dropped."""
    conditions = reader.schema.options.where
    size_before = reader.size
    reader.keep_meeting([_cell_test(reader, typed) for typed in conditions])
    rule = " and ".join(conditions)
    if not reader.size:
        raise DtreeError(f"No row meets the tree's condition {rule}. Give it rows that do.")
    outside = size_before - reader.size
    if outside:
        rows = text.plural(outside, "row")
        reader.notes.append(f"Left out {rows} outside the tree's population: {rule}.")
    return outside


def _cell_test(reader: EvaluationReader, typed: str) -> CellTest:
    """Apply a typed condition to the cells of its column."""
    fields = [*reader.schema.fields]
    index, _ = column_and_operator(typed, [field.name for field in fields])
    field = fields[index]
    column = reader.column(index)
    if column is None:
        raise DtreeError(
            f"The tree is for rows with {typed}, and the data lacks {field.name}. Add that column."
        )
    if field.kind == "category" and not field.ordered:
        # The tree may not have saved this column's categories, and an unseen one must not count
        # as missing in a condition. So the column is typed afresh.
        raw = reader.raw
        alone = Raw([field.name], [raw.columns[column.position]], raw.layout, place=raw.place)
        retyped = typed_table(reader.schema.origin, alone, reader.options, {0: field}).columns[0]
        fields[index] = retyped.field
        values = retyped.values
    else:
        values = column.values
    condition = Condition.parse(typed, fields, lenient=True)
    return CellTest(column, condition, condition.holds(values))


def _frequency_and_weight(reader: EvaluationReader) -> tuple[NewColumn | None, NewColumn | None]:
    """Find the columns of the frequencies and of the weights, and note any that is absent."""
    schema = reader.schema

    def column_named(name: str | None, role: str, consequence: str) -> NewColumn | None:
        if not name:
            return None
        index = find_name(name, [field.name for field in schema.fields])
        column = reader.column(index)
        if column is None:
            absent = schema.fields[index].name
            reader.notes.append(f"The tree's {role} column {absent} is absent, so {consequence}.")
        return column

    frequency = column_named(schema.options.frequency, "frequency", "each row counts once")
    # An imported tree's weight column was made by the import, so new rows cannot have it.
    weight_name = None if schema.imported else schema.options.weight
    weight = column_named(weight_name, "weight", "the new rows are not weighted")
    if schema.weighted and not weight_name:
        reader.notes.append("The tree was fitted with weights. The new rows are not weighted.")
    return frequency, weight


def _drop_zero_weights(
    reader: EvaluationReader, frequency: NewColumn | None, weight: NewColumn | None
) -> None:
    """Drop the rows whose frequency or weight is 0, as training does."""
    size_before = reader.size
    reader.weigh(frequency, weight)
    if not reader.size:
        raise DtreeError("Every row has a weight or frequency of zero. Correct that column.")
    if reader.size < size_before:
        rows = text.plural(size_before - reader.size, "row")
        reader.notes.append(f"Left out {rows} with a weight or frequency of 0.")


def _read_target(reader: EvaluationReader, meanings: Meanings) -> NewTarget | None:
    """Read the target, or note why no row has one."""
    target = reader.schema.target
    if meanings and not isinstance(target, Classification):
        raise DtreeError("--label needs classes, and this tree predicts a number.")
    column = reader.column(reader.schema.target_column)
    if column is None:
        reader.notes.append(f"There is no column {target.name}, so there are no scores.")
        return None

    rows_per_cell = reader.rows_per_cell(column)
    if isinstance(target, Classification):
        labels = NewLabels.read(column, target, meanings, rows_per_cell)
        if labels.spoil_the_scores:
            return NewTarget(column, y=None, labels=labels)
        y = labels.y
        is_blank = (y < 0) & ~labels.is_unknown
    else:
        labels = None
        y = column.values
        is_blank = np.isnan(y)
        if np.isinf(y).any():
            place = reader.raw.place(int(np.isinf(y).argmax()))
            raise DtreeError(f"{target.name} is infinite on {place}. Correct it or leave it blank.")

    if is_blank.all():
        reader.notes.append(f"{target.name} is blank in every row, so there are no scores.")
        return None
    if unscored := _total(is_blank, rows_per_cell):
        rows = text.plural(unscored, "row")
        reader.notes.append(f"The scores leave out {rows} with no {target.name}.")
    return NewTarget(column, y, labels)


def _column_changes(
    reader: EvaluationReader, new_rows: NewRows, used: set[int]
) -> list[ColumnChange]:
    """Count each feature's missing values and new categories."""
    schema = reader.schema
    features = sorted(used.union(schema.features))
    changes = []
    for done, index in enumerate(features):
        progress.report("Comparing columns", done / len(features))
        missing = None
        new_categories = {}
        if column := reader.column(index):
            rows_per_cell = reader.rows_per_cell(column)
            values = new_rows.values[index] if index in used else None
            missing = _total(_missing_cells(column, values), rows_per_cell)
            if index in used and column.field.kind == "category":
                new_categories = column.rows_by_word(column.unseen_words, rows_per_cell)
        change = ColumnChange(
            name=schema.fields[index].name,
            is_used=index in used,
            had_missing=index in schema.has_missing,
            missing=missing,
            new_categories=new_categories,
        )
        changes.append(change)
    return changes


def _missing_cells(column: NewColumn, values: Array | None) -> Array:
    """A mask of a column's missing cells. `values` is None if the tree does not use the column."""
    if values is None and column.is_native:
        return np.asarray(np.isnan(column.values))
    if values is None:  # An unused column is not parsed, so that a bad cell in it is no error.
        return column.surely_missing.take(column.cells.codes)
    if column.field.kind == "category":  # an unseen category has no code, but is not missing
        return np.asarray((values < 0) & column.missing_words.take(column.cells.codes))
    return np.asarray(np.isnan(values))


def _total(chosen: Array, amounts: Array | None) -> float:
    """The sum of the `chosen` amounts, or their number if `amounts` is None."""
    return float(chosen.sum() if amounts is None else amounts[chosen].sum())


# Rows in memory


@dataclass(frozen=True, eq=False)
class MemoryEvaluationRows(EvaluationRows):
    """The rows of an evaluation set in memory. Each array has an element for each row."""

    values: list[Array]
    """An array for each of the schema's fields. Those that the tree does not test are empty."""
    size: int
    frequency: Array | None
    weight: Array | None
    """The rows' own weights, without their frequencies."""
    y: Array | None
    """Each row's class or number, or None if no row can be scored."""

    @property
    def labelled(self) -> Array:
        """The indexes of the rows that have a target, and so are scored."""
        return np.arange(0) if self.y is None else np.flatnonzero(~is_missing(self.y))

    @property
    def total_weight(self) -> Array | None:
        return _product(self.frequency, self.weight)


class MemoryEvaluationReader(EvaluationReader):
    """The reader for rows in memory, where each cell belongs to one row."""

    def __init__(self, raw: Raw, schema: Schema, options: Options) -> None:
        super().__init__(raw, schema, options, size=len(raw.columns[0]))
        self._frequency: Array | None = None
        self._weight: Array | None = None

    def keep_meeting(self, tests: Sequence[CellTest]) -> None:
        self._keep([test.is_met for test in tests])

    def weigh(self, frequency: NewColumn | None, weight: NewColumn | None) -> None:
        columns = [column for column in (frequency, weight) if column]
        for column in columns:
            check_weights(column.field, column.values, self.raw.place)
        kept = self._keep([column.values > 0 for column in columns])
        self._frequency = frequency.values[kept] if frequency else None
        self._weight = weight.values[kept] if weight else None

    def rows_per_cell(self, column: NewColumn) -> Array | None:
        return self._frequency

    def evaluation_rows(self, new_rows: NewRows, target: NewTarget | None) -> MemoryEvaluationRows:
        unknown_weight = 0.0
        if target and target.labels:
            total_weight = _product(self._frequency, self._weight)
            unknown_weight = _total(target.labels.is_unknown, total_weight)
        return MemoryEvaluationRows(
            unknown_weight=unknown_weight,
            values=new_rows.values,
            size=self.size,
            frequency=self._frequency,
            weight=self._weight,
            y=target.y if target else None,
        )

    def _keep(self, masks: Sequence[Array]) -> Array:
        """Keep only the rows that are in every mask, and return the mask of the rows kept."""
        kept = np.ones(self.size, bool)
        for mask in masks:
            kept &= mask
        if not kept.all():
            rows = np.flatnonzero(kept)
            place_before = self.raw.place
            self.raw = replace(
                self.raw,
                columns=[cells.iloc[rows] for cells in self.raw.columns],
                place=lambda row: place_before(rows.item(row)),
            )
            self.size = len(rows)
        return kept


def _product(frequency: Array | None, weight: Array | None) -> Array | None:
    """Each row's weight times its frequency, where None stands for ones."""
    if frequency is None:
        return weight
    if weight is None:
        return frequency
    return np.asarray(weight * frequency)
