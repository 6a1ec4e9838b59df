"""Making a `Column` of numbers or dates from their text, or of cells that have a type already.

The kind and the format have been decided by now. What is left is to read the values, and to notice
what went wrong: stray words, and different cells that come out as one 64-bit float.
"""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.read import dates
from dtcore.read.cells import (
    DistinctCells,
    as_text,
    as_written,
    has_nanoseconds,
    holds_32_bits,
    native_values,
)
from dtcore.read.numbers import EXACT_BELOW
from dtcore.read.raw import Cells
from dtcore.table.cell_formats import FormatDecision
from dtcore.table.stored import declared_storage, parsed_storage
from dtcore.table.table import Column, RawColumn, as_label
from dtcore.tree.field import CellFormat, Kind

_MOST_LABELS = 1000
"""A column with more distinct cells than this will not be a target of classes."""
_FIRST_MOMENT, _LAST_MOMENT = np.array(["0001", "10000"], "M8[us]").astype(float)
_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:\.0+)?")
_TOO_LONG = (
    "it has whole numbers beyond 2^53 that 64-bit arithmetic cannot tell apart; "
    "subtract an offset, or give it to --categorical"
)


# Numbers and dates that are written as text.


def parsed_column(
    column: RawColumn, cells: DistinctCells, kind: Kind, decision: FormatDecision
) -> Column:
    """Read a column of text in the format that was decided. Stray words count as missing."""
    reading_format = decision.read_as or decision.cell_format
    reading_format = replace(reading_format, missing_words=column.gaps)
    values = column.field(kind, reading_format).read(cells)

    notes = list(decision.notes)
    strays = cells.strays(values, column.always_missing)
    if strays.any():
        stray = f"{column.name} has {cells.cite(strays, column.raw)}"
        if column.asked_kind and np.isnan(values).all():
            raise DtreeError(f"{stray}, and no {kind} at all. It cannot be read as {kind}s.")
        such_cells = text.plural(cells.count(strays), "such cell is", "such cells are")
        notes.append(
            f"{stray}, which is no {kind}. "
            f"{such_cells} taken as missing; --categorical reads the column as text."
        )

    problem = decision.problem
    if kind == "number" and _merges_whole_numbers(cells, reading_format):
        problem = _TOO_LONG

    field = column.field(kind, decision.cell_format)
    field = field.with_format(missing_words=column.options.gaps, lenient=bool(strays.any()))
    values = field.without_sentinels(values)
    return Column(
        replace(field, stored=parsed_storage(column, field, cells, values)),
        values[cells.codes],
        problem=problem,
        notes=tuple(notes),
        labels=_labels(cells, values) if column.raw.is_frame else None,
    )


def _merges_whole_numbers(cells: DistinctCells, cell_format: CellFormat) -> bool:
    """Whether different whole numbers are so long that they come out as one value."""
    values = cells.as_numbers(cell_format.decimal or "point")
    value_by_digits = {}
    for index in np.flatnonzero(np.abs(values) >= EXACT_BELOW).tolist():
        if whole := _WHOLE.fullmatch(cells.words[index]):
            value_by_digits[whole[1]] = values[index]
    return len(set(value_by_digits.values())) < len(value_by_digits)


def _labels(cells: DistinctCells, values: Array) -> tuple[Any, ...] | None:
    """For each distinct value in rising order, the first of a DataFrame's objects that has it."""
    if len(cells.originals) > _MOST_LABELS:
        return None
    label_by_value: dict[float, Any] = {}
    for value, original in zip(values[:-1].tolist(), cells.originals, strict=True):
        label = float(original) if isinstance(original, Decimal) else as_label(original)
        label_by_value.setdefault(value, label)
    distinct = np.unique(values[~np.isnan(values)])
    return tuple(label_by_value[value] for value in distinct.tolist())


# Columns whose type the file's format or the DataFrame has settled.


def native_column(column: RawColumn, cell_format: CellFormat) -> Column:
    """A column of the type that its cells have. `cell_format` is that of the table's numbers."""
    if isinstance(column.cells.dtype, pd.CategoricalDtype):
        typed = _native_categories(column, column.cells.dtype)
    elif column.cells.dtype.kind == "M":
        typed = _native_dates(column, cell_format)
    else:
        typed = _native_numbers(column, cell_format)
    return replace(typed, field=replace(typed.field, stored=declared_storage(column)))


def _native_categories(column: RawColumn, dtype: pd.CategoricalDtype) -> Column:
    originals = dtype.categories.tolist()
    names = [as_text(original) for original in originals]
    if len(set(names)) < len(names):  # tidying them would join two
        names = [str(original) for original in originals]
    field = column.field("category", CellFormat(keep_case=True))
    return Column(
        replace(field, categories=tuple(names), ordered=bool(dtype.ordered)),
        column.cells.cat.codes.to_numpy(np.int32),
        labels=tuple(map(as_label, originals)),
        declared=True,
    )


def _native_dates(column: RawColumn, cell_format: CellFormat) -> Column:
    values = native_values(column.cells)
    problem = None
    if np.fmin.reduce(values) < _FIRST_MOMENT or np.fmax.reduce(values) > _LAST_MOMENT:
        problem = "it has dates outside the years 1 to 9999; correct them"
    elif has_nanoseconds(column.cells) and _were_merged(column.cells, values):
        problem = "it has times less than a microsecond apart; round them"
    cell_format = replace(cell_format, decimal=None, first_year=dates.century_around(values))
    field = column.field("date", cell_format)
    return Column(field, field.without_sentinels(values), problem)


def _native_numbers(column: RawColumn, cell_format: CellFormat) -> Column:
    cells = column.cells
    values = native_values(cells)
    problem = None
    notes = []
    if cells.dtype.kind == "m":
        notes.append(f"{column.name} holds durations, which are read as seconds.")
        cell_format = replace(cell_format, duration=True)
    elif holds_32_bits(cells) and not cell_format.as_held:
        values = as_written(values)
    elif cells.dtype.kind in "iu":
        largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
        if largest >= EXACT_BELOW and _were_merged(cells, values):
            problem = _TOO_LONG
    field = column.field("number", cell_format)
    return Column(field, field.without_sentinels(values), problem, tuple(notes))


def _were_merged(cells: Cells, values: Array) -> bool:
    """Whether different cells came out as one value."""
    return cells.nunique() > pd.Series(values).nunique()
