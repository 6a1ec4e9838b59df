"""One number or date as a user types it."""

import numpy as np

from dtcore.columns.column import Field
from dtcore.errors import DtreeError
from dtcore.read import dates, numbers
from dtcore.read.shapes import Shapes


def typed_value(typed: str, field: Field) -> float:
    """Parse a number or date for a column. A value as `Field.show` writes it always parses."""
    typed, spelling = typed.strip(), field.spelling
    if field.kind == "date":
        orders = [spelling.date_order] if spelling.date_order else dates.ORDERS[:2]
        cell = Shapes([typed])
        readings = {float(dates.dates(cell, order, spelling.first_year)[0]) for order in orders}
        values = [value for value in readings if not np.isnan(value)]
        if len(values) != 1:
            raise DtreeError(f"{field.name} needs a date such as 2024-01-31, not '{typed}'.")
        return values[0]
    marks = [spelling.decimal or "point", *numbers.DECIMALS]
    for decimal in ["point"] if numbers.PLAIN.fullmatch(typed) else marks:
        for read in (numbers.number, numbers.shorthand):
            if not np.isnan(value := read(typed, decimal)):
                return value
    raise DtreeError(f"{field.name} needs a number, not '{typed}'.")
