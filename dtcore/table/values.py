"""Making a `Column` of numbers or dates from their text, or of cells that have a type already.

A cell such as 1,234 or 01/02/24 can be read in several ways. The options decide first, then the
column's other cells, then a saved tree, and then the table's other columns. If doubt remains,
a decimal mark is guessed with a note, and a date order is not guessed at all. `new_rows.py` weighs
new cells against the format of training with the same helpers.

The result is a `CellFormat`, under which `Field.read` reads the cells. What is left is to notice
what went wrong: stray words, and different cells that come out as one 64-bit float.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from dtcore import progress, text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import (
    EXACT_BELOW,
    Cells,
    DistinctCells,
    Readings,
    as_text,
    as_written,
    first_year_around,
    has_fractions,
    has_nanoseconds,
    has_short_year,
    holds_32_bits,
    is_dotted,
    native_values,
    tightest_first_year,
    years_of,
)
from dtcore.table.kinds import RawColumn, serials_note
from dtcore.table.stored import declared_storage, parsed_storage
from dtcore.table.table import Column, as_label
from dtcore.tree import CellFormat

_MOST_LABELS = 1000
"""A column with more distinct cells than this will not be a target of classes."""
_FIRST_MOMENT, _LAST_MOMENT = np.array(["0001", "10000"], "M8[us]").astype(float)
_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:\.0+)?")
_TOO_LONG = (
    "it has whole numbers beyond 2^53 that 64-bit arithmetic cannot tell apart; "
    "subtract an offset, or give it to --categorical"
)


@dataclass(frozen=True)
class Conventions:
    """What a table's unambiguous columns agree on, by which its other columns are read."""

    decimal: str | None
    date_order: str | None
    missing_words: frozenset[str]
    """The words, such as NA, that its number columns have for a missing value."""

    @classmethod
    def of(cls, columns: Sequence[RawColumn], options: Options) -> "Conventions":
        """The table has a decimal mark or date order if all the columns that show one agree."""
        decimals: set[str] = set()
        orders: set[str] = set()
        missing_words: set[str] = set()
        for column in columns:
            progress.report("Reading columns", 0.0)
            if column.native_kind:
                parsed = column.raw.parsed
                if parsed and column.index in parsed.missing_words:
                    missing_words |= parsed.missing_words[column.index]
                    if parsed.decimal not in decimals and has_fractions(column.cells):
                        decimals.add(parsed.decimal)
            elif column.kind == "number":
                missing_words |= column.evidence.cells.missing_words
                readings = column.evidence.number_readings
                if readings and readings.winner:
                    decimals.add(readings.winner)
            elif column.kind == "date":
                readings = column.evidence.date_readings
                if readings and readings.winner:
                    orders.add(readings.winner)
        return cls(
            decimal=decimals.pop() if len(decimals) == 1 else None,
            date_order=orders.pop() if len(orders) == 1 else None,
            missing_words=frozenset(missing_words) - set(options.not_gaps),
        )


# Numbers that are written as text.


def number_column(column: RawColumn, conventions: Conventions) -> Column:
    cells = column.evidence.cells
    trained = column.trained_format
    with_shorthand = column.asked_kind is not None or column.evidence.shorthand_is_meant
    readings = cells.number_readings(with_shorthand)
    notes: list[str] = []
    decimal = column.options.decimal or readings.winner or trained.decimal or conventions.decimal
    if decimal is None and (example := ambiguous_number(readings)):
        separator = column.raw.layout.get("separator")
        decimal = likely_decimal(example, separator)
        if deserves_note(example, separator, decimal):
            notes.append(ambiguity_note(column.name, example, decimal))
    cell_format = CellFormat(
        decimal=decimal,
        percent=cells.has_percentages,
        no_shorthand=trained.no_shorthand or not with_shorthand,
        unit=cells.unit,
        as_held=trained.as_held,
    )
    notes += _number_notes(column, cell_format)
    problem = _TOO_LONG if _merges_whole_numbers(cells, decimal) else None
    return _parsed_column(column, cell_format, notes=notes, problem=problem)


def _number_notes(column: RawColumn, cell_format: CellFormat) -> list[str]:
    """Notes on the numbers that are not read just as they are written."""
    name = column.name
    cells = column.evidence.cells
    notes = []
    if cell_format.percent:
        notes.append(f"{name} has percentages, which are read as fractions: 5% is 0.05.")
    values = column.field(cell_format).read(cells)
    shorthand = cells.shorthand & ~np.isnan(values)
    if shorthand.any():
        first_word = cells.codes[cells.first_row(shorthand)]
        value = text.exact(values[first_word])
        notes.append(
            f"{name}: {cells.cite(shorthand, column.raw)} is read as {value}; "
            "--categorical reads the column as text."
        )
    if cell_format.unit:
        notes.append(
            f"{name} is read as numbers, in {cell_format.unit}; "
            "--categorical reads the column as text."
        )
    return notes


def _merges_whole_numbers(cells: DistinctCells, decimal: str | None) -> bool:
    """Whether different whole numbers are so long that they come out as one value."""
    values = cells.as_numbers(decimal or "point")
    value_by_digits = {}
    for index in np.flatnonzero(np.abs(values) >= EXACT_BELOW).tolist():
        if whole := _WHOLE.fullmatch(cells.words[index]):
            value_by_digits[whole[1]] = values[index]
    return len(set(value_by_digits.values())) < len(value_by_digits)


def ambiguous_number(readings: Readings) -> str | None:
    """A word such as 1,234, whose value depends on the decimal mark, if there is one."""
    ambiguous = readings.ambiguous("point", "comma")
    return readings.cells.words[ambiguous.argmax()] if ambiguous.any() else None


def likely_decimal(example: str, separator: str | None) -> str:
    """The decimal mark to guess for an ambiguous number, by the separator of its file."""
    if "€" in example and "." in example:  # €1.250 is 1250, since no price has three decimals
        return "comma"
    return "comma" if separator == "semicolon" and "," in example else "point"


def deserves_note(example: str, separator: str | None, decimal: str) -> bool:
    """Whether a guessed mark deserves a note. A plain 1.234 with no comma in sight does not."""
    return "," in example or separator == "semicolon" or decimal == "comma"


def ambiguity_note(name: str, example: str, decimal: str) -> str:
    value = DistinctCells.of_words([example]).as_numbers(decimal)[0]
    other = "point" if decimal == "comma" else "comma"
    return (
        f"{name}: '{example}' is ambiguous, and is read as {text.exact(value)}. "
        f"If that is wrong, give --decimal {other}."
    )


# Dates and times of day that are written as text.


def date_column(column: RawColumn, conventions: Conventions) -> Column:
    """Make a column of dates or times. The date order is decided first, and then the century."""
    trained = column.trained_format
    is_clock = trained.clock if column.trained else column.evidence.time_readings is not None
    if is_clock:
        return _parsed_column(column, CellFormat(clock=True))

    cells = column.evidence.cells
    order = column.options.date_order
    readings = cells.date_readings(extra_order=order)
    problem = None
    if len(readings.values) == 1:  # no cell depends on the order, but a new one may
        order = order or conventions.date_order
    elif order is None:
        order = settled_order(readings, hints=[trained.date_order, conventions.date_order])
        if order is None:
            problem = order_problem(readings)
    # These cells must be read in some order, even if the tree saves the order as unknown.
    reading_order = readings.preferred_or_likeliest(order)
    read_as = CellFormat(date_order=reading_order)
    values = readings.values[reading_order]

    is_short_year = cells.shapes.where(has_short_year) & ~np.isnan(values)
    given_year = column.options.first_year or trained.first_year
    # The tree keeps a century for new rows, even if these cells need none.
    first_year = given_year or first_year_around(values[~is_short_year])
    notes = []
    if is_short_year.any() and not problem:
        first_year = first_year or tightest_first_year(values[is_short_year])
        read_as = replace(read_as, first_year=first_year)
        if not given_year:
            guessed = column.field(read_as).read(cells)[is_short_year]
            notes.append(_century_note(column.name, guessed))
    cell_format = CellFormat(date_order=order, first_year=first_year)
    return _parsed_column(column, cell_format, notes=notes, problem=problem, read_as=read_as)


def settled_order(readings: Readings, hints: Sequence[str | None] = ()) -> str | None:
    """The date order that the cells show, or else the first hint among the likeliest, or None."""
    if readings.winner:
        return readings.winner
    if is_dotted(readings.cells.shapes):
        hints = [*hints, "dmy"]
    return next((hint for hint in hints if hint in readings.likeliest), None)


def order_problem(readings: Readings) -> str | None:
    """Why dates whose order is not settled cannot be read, or None if the order does not matter."""
    words = readings.cells.words
    one, other = readings.likeliest[0], readings.likeliest[-1]
    only_one = readings.only_under(one, other)
    if only_one.any():
        only_other = readings.only_under(other, one)
        return (
            f"it mixes two orders, as in '{words[only_one.argmax()]}' and "
            f"'{words[only_other.argmax()]}'; correct one"
        )
    ambiguous = readings.ambiguous(one, other)
    if ambiguous.any():
        return (
            f"day and month cannot be told apart in '{words[ambiguous.argmax()]}'; "
            f"give --date-order {' or '.join(readings.likeliest)}"
        )
    return None


def _century_note(name: str, values: Array) -> str:
    years = years_of(values)
    first, last = years.min(), years.max()
    span = f"{first}" if first == last else f"{first} to {last}"
    return (
        f"{name} has two-digit years, which are read as {span}. "
        "If that is wrong, give --first-year."
    )


# Reading the text in the format that was decided.


def _parsed_column(
    column: RawColumn,
    cell_format: CellFormat,
    *,
    notes: Sequence[str] = (),
    problem: str | None = None,
    read_as: CellFormat | None = None,
) -> Column:
    """Parse the text into a column, with its stray words as missing values.

    The field keeps `cell_format` for new rows. These cells are read by `read_as`, if given.
    """
    cells = column.evidence.cells
    reading_format = replace(read_as or cell_format, missing_words=column.gaps)
    values = column.field(reading_format).read(cells)

    notes = list(notes)
    strays = cells.strays(values, column.always_missing)
    if strays.any():
        kind = column.kind
        stray = f"{column.name} has {cells.cite(strays, column.raw)}"
        if column.asked_kind and np.isnan(values).all():
            raise DtreeError(f"{stray}, and no {kind} at all. It cannot be read as {kind}s.")
        such_cells = text.plural(cells.count(strays), "such cell is", "such cells are")
        notes.append(
            f"{stray}, which is no {kind}. "
            f"{such_cells} taken as missing; --categorical reads the column as text."
        )
        if note := serials_note(column):
            notes.append(note)

    field = column.field(cell_format)
    field = field.with_format(missing_words=column.options.gaps, lenient=bool(strays.any()))
    values = field.without_sentinels(values)
    return Column(
        replace(field, stored=parsed_storage(column, field, values)),
        values[cells.codes],
        problem=problem,
        notes=tuple(notes),
        labels=_labels_by_value(cells, values) if column.raw.is_frame else None,
    )


def _labels_by_value(cells: DistinctCells, values: Array) -> tuple[Any, ...] | None:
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


def native_column(column: RawColumn, conventions: Conventions) -> Column:
    """Make a column from cells that have a type already. It gets a format for new rows of text."""
    cell_format = CellFormat(
        missing_words=column.options.gaps, as_held=column.trained_format.as_held
    )
    if column.kind == "category":
        typed = _native_categories(column)
    elif column.kind == "date":
        typed = _native_dates(column, cell_format)
    else:
        decimal = conventions.decimal
        parsed = column.raw.parsed
        if parsed and (column.options.decimal or has_fractions(column.cells)):
            decimal = parsed.decimal
        typed = _native_numbers(column, replace(cell_format, decimal=decimal))
    return replace(typed, field=replace(typed.field, stored=declared_storage(column)))


def _native_categories(column: RawColumn) -> Column:
    originals = column.cells.cat.categories.tolist()
    names = [as_text(original) for original in originals]
    if len(set(names)) < len(names):  # trimming made two names equal
        names = [str(original) for original in originals]
    field = column.field(CellFormat(keep_case=True))
    return Column(
        replace(field, categories=tuple(names), ordered=bool(column.cells.cat.ordered)),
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
    cell_format = replace(cell_format, first_year=first_year_around(values))
    field = column.field(cell_format)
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
    field = column.field(cell_format)
    return Column(field, field.without_sentinels(values), problem, tuple(notes))


def _were_merged(cells: Cells, values: Array) -> bool:
    """Whether different cells came out as one value."""
    return cells.nunique() > pd.Series(values).nunique()
