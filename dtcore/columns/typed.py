"""One number or date as a user types it."""

import numpy as np

from dtcore.columns.column import Field
from dtcore.errors import DtreeError
from dtcore.read import dates, numbers
from dtcore.read.shapes import Shapes


def typed_cell(typed: str, field: Field) -> float:
    """A row's number or date, or NaN where `predict` would take the cell for a missing value."""
    cell_format = field.cell_format
    if numbers.means_missing(numbers.without_unit(typed, cell_format.unit)):
        return np.nan
    try:
        return float(field.without_sentinels(np.array([typed_value(typed, field)]))[0])
    except DtreeError:
        if cell_format.lenient or typed in cell_format.missing_words:
            return np.nan
        raise


def typed_value(typed: str, field: Field) -> float:
    """Parse a number or date for a column. A value as `Field.show` writes it always parses."""
    typed, cell_format = typed.strip(), field.cell_format
    if cell_format.clock:
        if np.isnan(time := float(dates.times(Shapes([typed]))[0])):
            raise DtreeError(f"{field.name} needs a time of day such as 14:30, not '{typed}'.")
        return time
    if field.kind == "date":
        orders = [cell_format.date_order] if cell_format.date_order else dates.ORDERS[:2]
        cell = Shapes([typed])
        readings = {float(dates.dates(cell, order, cell_format.first_year)[0]) for order in orders}
        values = [value for value in readings if not np.isnan(value)]
        if len(values) != 1:
            raise DtreeError(f"{field.name} needs a date such as 2024-01-31, not '{typed}'.")
        return values[0]
    typed = numbers.without_unit(typed, cell_format.unit)
    marks = [cell_format.decimal or "point", *numbers.DECIMALS]
    for decimal in ["point"] if numbers.PLAIN.fullmatch(typed) else marks:
        for read in (numbers.number, numbers.shorthand):
            if not np.isnan(value := read(typed, decimal)):
                return value
    raise DtreeError(f"{field.name} needs a number, not '{typed}'.")
