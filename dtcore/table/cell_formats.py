"""Deciding how numbers and dates are written: their decimal mark, date order and century.

A cell such as 1,234 or 01/02/24 can be read in several ways. The options have the first word, then
the column's other cells, then a saved tree, and then the table's other columns. If doubt remains,
a decimal mark is guessed with a note, and a date order is not guessed at all.

The result is a `CellFormat`, under which `Field.read` then reads the cells. `new_rows.py` weighs
new cells against the format of training with the helpers here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.read import dates, numbers
from dtcore.read.cells import DistinctCells, Readings, has_fractions
from dtcore.table.table import RawColumn
from dtcore.tree.field import CellFormat, Field


@dataclass(frozen=True)
class Conventions:
    """What a table's unambiguous columns agree on, by which its other columns are read."""

    decimal: str | None
    date_order: str | None
    missing_words: frozenset[str]
    """The words, such as NA, that its number columns have for a missing value."""


@dataclass(frozen=True)
class FormatDecision:
    """How a column of training is written, and what the user should know about that."""

    cell_format: CellFormat
    """What the tree keeps, to read new rows by."""
    notes: tuple[str, ...] = ()
    problem: str | None = None
    """Why the values cannot be trusted, with the way out."""
    read_as: CellFormat | None = None
    """The format to read these very cells by, if it differs.

    Dates are read in some order even where the tree is to keep the order open, and the century
    that is kept for new rows does not apply to a column that needs none.
    """


def native_format(column: RawColumn, conventions: Conventions) -> CellFormat:
    """The format for a column that came typed, in case its new rows come as text."""
    decimal = conventions.decimal
    parsed = column.raw.parsed
    if parsed and (column.options.decimal or has_fractions(column.cells)):
        decimal = parsed.decimal
    return CellFormat(
        decimal=decimal, missing_words=column.options.gaps, as_held=column.trained_format.as_held
    )


# Numbers.


def number_format(
    column: RawColumn, cells: DistinctCells, conventions: Conventions, with_shorthand: bool
) -> FormatDecision:
    """The format of a column of numbers. Without `with_shorthand`, 125K and <5 are just words."""
    trained = column.trained_format
    readings = cells.number_readings(with_shorthand)
    notes: list[str] = []
    decimal = column.options.decimal or readings.winner or trained.decimal or conventions.decimal
    if decimal is None and (example := ambiguous_number(readings)):
        separator = column.raw.layout.get("separator")
        decimal = likely_decimal(example, separator)
        if is_doubtful(example, separator, decimal):
            notes.append(ambiguity_note(column.name, example, decimal))
    cell_format = CellFormat(
        decimal=decimal,
        percent=cells.has_percentages,
        no_shorthand=trained.no_shorthand or not with_shorthand,
        unit=cells.unit,
        as_held=trained.as_held,
    )
    notes += _number_notes(column, cells, cell_format)
    return FormatDecision(cell_format, tuple(notes))


def _number_notes(column: RawColumn, cells: DistinctCells, cell_format: CellFormat) -> list[str]:
    """Notes on the numbers that are not read just as they are written."""
    name = column.name
    notes = []
    if cell_format.percent:
        notes.append(f"{name} has percentages, which are read as fractions: 5% is 0.05.")
    values = Field(name, "number", cell_format=cell_format).read(cells)
    shorthand = cells.shorthand & ~np.isnan(values)
    if shorthand.any():
        value = text.exact(values[cells.first(shorthand)])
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


def ambiguous_number(readings: Readings) -> str | None:
    """A word such as 1,234, which is another number under each decimal mark, if there is one."""
    ambiguous = readings.ambiguous("point", "comma")
    return readings.cells.words[ambiguous.argmax()] if ambiguous.any() else None


def likely_decimal(example: str, separator: str | None) -> str:
    """The decimal mark to guess for an ambiguous number, by the separator of its file."""
    if "€" in example and "." in example:  # no price has three decimals
        return "comma"
    return "comma" if separator == "semicolon" and "," in example else "point"


def is_doubtful(example: str, separator: str | None, decimal: str) -> bool:
    """Whether a guess deserves a note. A plain 1.234 with no decimal comma in sight does not."""
    return "," in example or separator == "semicolon" or decimal == "comma"


def ambiguity_note(name: str, example: str, decimal: str) -> str:
    value = DistinctCells.of_words([example]).as_numbers(decimal)[0]
    other = "point" if decimal == "comma" else "comma"
    return (
        f"{name}: '{example}' is ambiguous, and is read as {text.exact(value)}. "
        f"If that is wrong, give --decimal {other}."
    )


# Dates.


def date_format(
    column: RawColumn, cells: DistinctCells, conventions: Conventions
) -> FormatDecision:
    """The format of a column of dates: first the order of day and month, and then the century."""
    order = column.options.date_order
    readings = cells.date_readings(also=order)
    problem = None
    if len(readings.values) == 1:  # no cell depends on the order, but a new one may
        order = order or conventions.date_order
    elif order is None:
        hints = [column.trained_format.date_order, conventions.date_order]
        order = settled_order(readings, hints)
        if order is None:
            problem = order_problem(readings)
    reading_order = readings.chosen(order)
    values = readings.values[reading_order]

    has_short_year = cells.shapes.where(dates.has_short_year) & ~np.isnan(values)
    given_year = column.options.first_year or column.trained_format.first_year
    first_year = given_year or dates.century_around(values[~has_short_year])
    if problem or not has_short_year.any():
        return FormatDecision(
            CellFormat(date_order=order, first_year=first_year),
            problem=problem,
            read_as=CellFormat(date_order=reading_order),
        )

    first_year = first_year or dates.tightest_century(values[has_short_year])
    notes = []
    if not given_year:
        guessed = cells.as_dates(reading_order, first_year)[has_short_year]
        notes.append(_century_note(column.name, guessed))
    return FormatDecision(
        CellFormat(date_order=order, first_year=first_year),
        notes=tuple(notes),
        read_as=CellFormat(date_order=reading_order, first_year=first_year),
    )


def settled_order(readings: Readings, hints: Sequence[str | None] = ()) -> str | None:
    """The date order that the cells show, or else the first hint that fits them as well as any."""
    if readings.winner:
        return readings.winner
    if dates.is_dotted(readings.cells.shapes):
        hints = [*hints, "dmy"]
    return next((hint for hint in hints if hint in readings.likeliest), None)


def order_problem(readings: Readings) -> str | None:
    """Why dates whose order is not settled cannot be read. It is None if the order is harmless."""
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
    years = dates.years(values)
    first, last = years.min(), years.max()
    span = f"{first}" if first == last else f"{first} to {last}"
    return (
        f"{name} has two-digit years, which are read as {span}. "
        "If that is wrong, give --first-year."
    )


# A single value that a user types. It need not be written as the column's cells were.


def typed_cell(typed: str, field: Field) -> float:
    """A row's number or date, or NaN where `predict` would take the cell for a missing value."""
    cell_format = field.cell_format
    if numbers.means_missing(numbers.without_unit(typed, cell_format.unit)):
        return np.nan
    try:
        value = typed_value(typed, field)
    except DtreeError:
        if cell_format.lenient or typed in cell_format.missing_words:
            return np.nan
        raise
    return np.nan if value in field.missing_sentinels else value


def typed_value(typed: str, field: Field) -> float:
    """A number or date to compare a column with. What `Field.show` writes always parses."""
    cell = DistinctCells.of_words([typed]).without_unit(field.cell_format.unit)
    literal = field.with_format(missing_words=(), no_shorthand=False)
    if field.kind == "date":
        return _typed_date(cell, literal)
    return _typed_number(cell, literal)


def _typed_number(cell: DistinctCells, field: Field) -> float:
    """A plain 1.5 always has a decimal point. Any other number tries the column's mark first."""
    typed = cell.words[0]
    if numbers.PLAIN.fullmatch(typed):
        marks = ["point"]
    else:
        marks = [field.cell_format.decimal or "point", *numbers.DECIMALS]
    for decimal in marks:
        value = float(field.with_format(decimal=decimal).read(cell)[0])
        if not np.isnan(value):
            return value
    raise DtreeError(f"{field.name} needs a number, not '{typed}'.")


def _typed_date(cell: DistinctCells, field: Field) -> float:
    """If the column's order is open, a date is accepted only where it can mean just one day."""
    order = field.cell_format.date_order
    orders = [order] if order else ["dmy", "mdy"]
    values = {float(field.with_format(date_order=order).read(cell)[0]) for order in orders}
    meanings = [value for value in values if not np.isnan(value)]
    if len(meanings) == 1:
        return meanings[0]
    if field.cell_format.clock:
        raise DtreeError(f"{field.name} needs a time of day such as 14:30, not '{cell.words[0]}'.")
    raise DtreeError(f"{field.name} needs a date such as 2024-01-31, not '{cell.words[0]}'.")
