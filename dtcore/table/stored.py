"""Finding out how the source holds each column, for the SQL that will read it there.

We read $1,200 as a number, but a database holds it as text. Exported SQL must send each row where
the tree does, so a column's `Stored` records its type in the source, and the form of any text:

- *Plain* text can be compared as it is, or after a cast.
- *Untidy* text needs a little cleaning first, which the export does: padding, or the T of a date.
- *Formatted* text, such as $1,200, cannot be cast, so the export refuses it. The refusal suggests a
  conversion in SQL, if one was found here that gives every one of the column's values.
"""

import re
from itertools import compress

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read import Cells, Stored, StoredType, has_nanoseconds, holds_32_bits
from dtcore.table.kinds import RawColumn
from dtcore.tree import Field, string_literal

_MOST_MISSING_CELLS = 20
"""With more different spellings of a missing value than this, a column counts as formatted."""
_MOST_AFFIXES = 6
"""With more different affixes than this, such as $, % or kg, no conversion is written."""
_AFFIX = re.compile(r"[^-+0-9.,\n\0]+")
_YEAR_MONTH_DAY_STARTS = {"dmy": (6, 3, 0), "mdy": (6, 0, 3), "ymd": (0, 5, 8)}
"""Where the year, the month and the day start in a date of fixed width."""
_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_SORTABLE = re.compile(rf"\d{{4}}-\d\d-\d\d(?: {_TIME}(?:\+00:00)?)?|{_TIME}", re.ASCII)
"""Dates and times that compare as text just as they do in time."""
_CASTABLE = re.compile(r" *[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? *", re.ASCII)
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")
_INFERRED_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def declared_storage(column: RawColumn) -> Stored:
    """How a column is held, by its type in its database or, for any other source, in pandas."""
    if column.is_from_database:
        return column.raw.stored[column.index]
    stored_type = _type_in_pandas(column.cells)
    is_padded = column.raw.is_padded and stored_type == "text"
    return Stored(stored_type, "untidy" if is_padded else "plain")


def parsed_storage(column: RawColumn, field: Field, values: Array) -> Stored:
    """How the source holds a column that we parsed as numbers or dates. `values` is by word.

    Only a database's text has a form. A file is assumed to get proper types when it is loaded into
    a database.
    """
    cells = column.evidence.cells
    declared = declared_storage(column)
    if not column.is_from_database:
        has_zone = field.kind == "date" and cells.shapes.where(_ZONE.search).any()
        return Stored("zoned" if has_zone else declared.type)
    if not declared.is_text:  # such as the number 20240131 for a date
        return declared._replace(form="formatted" if field.kind == "date" else "plain")

    written = list(map(str, cells.originals))
    values = values[:-1]  # the last word is the blank that stands for NULL
    is_missing = np.isnan(values)
    missing = sorted(compress(written, is_missing))
    if len(missing) > _MOST_MISSING_CELLS:
        return declared._replace(form="formatted")
    stored = declared._replace(missing=tuple(missing))
    known = list(compress(written, ~is_missing))
    values = values[~is_missing]
    if field.kind == "number":
        if all(map(_CASTABLE.fullmatch, known)) and np.array_equal(list(map(float, known)), values):
            return stored
        conversion = _number_conversion(known, values, field.cell_format.decimal)
    else:
        if all(map(_SORTABLE.fullmatch, known)):
            return stored
        if all(_SORTABLE.fullmatch(cell.replace("T", " ").removesuffix("Z")) for cell in known):
            return stored._replace(form="untidy")
        conversion = _date_conversion(known, values, field.cell_format.date_order)
    return stored._replace(form="formatted", conversion=conversion)


def _type_in_pandas(cells: Cells) -> StoredType:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _type_in_pandas(cells.cat.categories.to_series())
    if holds_32_bits(cells):
        return "float32"
    if cells.dtype.kind == "M":
        if cells.dt.tz:
            return "zoned"
        return "nanoseconds" if has_nanoseconds(cells) else "timestamp"
    inferred = pd.api.types.infer_dtype(cells)
    if inferred == "boolean":
        return "boolean"
    return "number" if inferred in _INFERRED_NUMBERS else "text"


def _number_conversion(cells: list[str], values: Array, decimal: str | None) -> str:
    """SQL that strips affixes and thousands marks from a cell, so that it can be cast.

    The result is blank unless that reproduces all of the `values`.
    """
    affixes = set(_AFFIX.findall("\n".join(cells)))
    if len(affixes) > _MOST_AFFIXES:
        return ""
    longest_first = sorted(affixes, key=lambda affix: (-len(affix), affix))
    replacements = {affix: "e-2" if "%" in affix else "" for affix in longest_first}
    if decimal == "comma":
        replacements |= {".": "", ",": "."}
    else:
        replacements |= {",": ""}

    sql = "{}"
    for old, new in replacements.items():
        if any(old in cell for cell in cells):
            cells = [cell.replace(old, new) for cell in cells]
            sql = f"REPLACE({sql}, {string_literal(old)}, '{new}')"
    if not all(map(_CASTABLE.fullmatch, cells)):
        return ""
    return sql if np.allclose(list(map(float, cells)), values, rtol=1e-15, atol=0) else ""


def _date_conversion(cells: list[str], values: Array, order: str | None) -> str:
    """SQL that rearranges a date into ISO's order. It is blank unless it gives all the `values`."""
    year, month, day = _YEAR_MONTH_DAY_STARTS[order or "ymd"]
    parts = [(year, 4), (month, 2), (day, 2)]
    for cell, value in zip(cells, values, strict=True):
        rearranged = "-".join(cell[start : start + length] for start, length in parts)
        if rearranged != text.moment(value):
            return ""
    return " || '-' || ".join(f"SUBSTR({{}}, {start + 1}, {length})" for start, length in parts)
