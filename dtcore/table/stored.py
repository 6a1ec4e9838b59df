"""Finding out how the source holds each column, for the SQL that will read it there."""

import re
from itertools import compress

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read.raw import Cells, Raw, Stored, StoredType
from dtcore.table.cells import DistinctCells, has_nanoseconds, holds_32_bits
from dtcore.tree.field import CellFormat, Field
from dtcore.tree.sql import string_literal

MOST_MISSING_CELLS = 20
"""With more different words than these among its values, a column counts as formatted."""
MOST_SIGNS = 6
_SIGN = re.compile(r"[^-+0-9.,\n\0]+")
_PLACES = {"dmy": (6, 3, 0), "mdy": (6, 0, 3), "ymd": (0, 5, 8)}
"""Where the year, the month and the day start."""
_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_SORTABLE = re.compile(rf"\d{{4}}-\d\d-\d\d(?: {_TIME}(?:\+00:00)?)?|{_TIME}", re.ASCII)
_CASTABLE = re.compile(r" *[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? *", re.ASCII)
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")
_TYPE_OF_OBJECTS: dict[str, StoredType] = {
    "boolean": "boolean",
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "number"),
}


def as_declared(raw: Raw, index: int) -> Stored:
    """By the column's type in its database or, for any other source, in pandas."""
    if raw.stored:
        return raw.stored[index]
    stored_type = _type_of(raw.columns[index])
    is_padded = raw.is_padded and stored_type == "text"
    return Stored(stored_type, "untidy" if is_padded else "plain")


def _type_of(cells: Cells) -> StoredType:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _type_of(cells.cat.categories.to_series())
    if holds_32_bits(cells):
        return "float32"
    if cells.dtype.kind != "M":
        return _TYPE_OF_OBJECTS.get(pd.api.types.infer_dtype(cells), "text")
    if cells.dt.tz:
        return "zoned"
    return "nanoseconds" if has_nanoseconds(cells) else "timestamp"


def as_parsed(raw: Raw, index: int, field: Field, words: DistinctCells, values: Array) -> Stored:
    """Of numbers or dates that we parsed, with a value for each of their words.

    A file's will be given a type when it is loaded. A database's stay the text that they are.
    """
    stored = as_declared(raw, index)
    if not raw.stored:
        has_zone = field.kind == "date" and words.shapes.where(_ZONE.search).any()
        return Stored("zoned" if has_zone else stored.type)
    if not stored.is_text:  # such as 20240131 for a date
        return stored._replace(form="formatted" if field.kind == "date" else "plain")

    cells, is_missing = [*map(str, words.originals)], np.isnan(values[:-1])
    known, missing = [*compress(cells, ~is_missing)], sorted(compress(cells, is_missing))
    known_values = values[:-1][~is_missing]
    if len(missing) > MOST_MISSING_CELLS:
        return stored._replace(form="formatted")
    stored = stored._replace(missing=tuple(missing))
    if field.kind == "number":
        is_castable = all(map(_CASTABLE.fullmatch, known))
        if is_castable and np.array_equal([*map(float, known)], known_values):
            return stored
    elif all(map(_SORTABLE.fullmatch, known)):
        return stored
    elif all(_SORTABLE.fullmatch(cell.replace("T", " ").removesuffix("Z")) for cell in known):
        return stored._replace(form="untidy")
    convert = _number_conversion if field.kind == "number" else _date_conversion
    conversion = convert(field.cell_format, known, known_values)
    return stored._replace(form="formatted", conversion=conversion)


def _number_conversion(cell_format: CellFormat, cells: list[str], values: Array) -> str:
    """Takes out signs, units and separators. It is blank unless that gives the very values."""
    signs = sorted({*_SIGN.findall("\n".join(cells))}, key=lambda sign: (-len(sign), sign))
    if len(signs) > MOST_SIGNS:
        return ""
    changes = {sign: "e-2" if "%" in sign else "" for sign in signs}
    changes |= {".": "", ",": "."} if cell_format.decimal == "comma" else {",": ""}
    sql = "{}"
    for old, new in changes.items():
        if any(old in cell for cell in cells):
            cells = [cell.replace(old, new) for cell in cells]
            sql = f"REPLACE({sql}, {string_literal(old)}, '{new}')"
    if not all(map(_CASTABLE.fullmatch, cells)):
        return ""
    return sql if np.allclose([*map(float, cells)], values, rtol=1e-15, atol=0) else ""


def _date_conversion(cell_format: CellFormat, cells: list[str], values: Array) -> str:
    """Puts the parts of a date of fixed width in ISO's order, if that gives the very values."""
    year, month, day = _PLACES.get(cell_format.date_order or "", _PLACES["ymd"])
    iso = [f"{one[year : year + 4]}-{one[month : month + 2]}-{one[day : day + 2]}" for one in cells]
    if iso != [*map(text.moment, values)]:
        return ""
    parts = (year, 4), (month, 2), (day, 2)
    return " || '-' || ".join(f"SUBSTR({{}}, {start + 1}, {size})" for start, size in parts)
