"""Columns and classes whose type the format or the DataFrame has already settled."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from dtcore.columns.column import CellFormat, Column, Field
from dtcore.columns.words import as_text
from dtcore.read import dates, numbers
from dtcore.read.raw import Cells
from dtcore.util.arrays import Array

FIRST_MOMENT, LAST_MOMENT = np.array(["0001", "10000"], "M8[us]").astype(float)
AT_ONCE = 1 << 14
_POWERS = 10.0 ** np.arange(23)
TOO_LONG = (
    "it has whole numbers beyond 2^53 that 64-bit arithmetic cannot tell apart; "
    "subtract an offset, or give it to --categorical"
)


def label(original: object) -> str | int | float | bool:
    """A class label as a value that can be saved."""
    original = original.item() if isinstance(original, (np.number, np.bool_)) else original
    return original if isinstance(original, (str, int, float)) else as_text(original)


def number_label(original: object) -> str | int | float | bool:
    return float(original) if isinstance(original, Decimal) else label(original)


def native_column(name: str, cells: Cells, spelling: CellFormat) -> Column:
    """A column of the type that its cells have. `spelling` is that of the table's numbers."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        originals = dtype.categories.tolist()
        names = [as_text(original) for original in originals]
        names = names if len(set(names)) == len(names) else [str(o) for o in originals]
        field = Field(
            name, "category", tuple(names), CellFormat(keep_case=True), ordered=bool(dtype.ordered)
        )
        codes = cells.cat.codes.to_numpy(np.int32)
        return Column(field, codes, labels=tuple(map(label, originals)), declared=True)
    values, problem, notes = native_values(cells), None, list[str]()
    if dtype.kind == "M":
        if has_nanoseconds(cells) and _were_merged(cells, values):
            problem = "it has times less than a microsecond apart; round them"
        if np.fmin.reduce(values) < FIRST_MOMENT or np.fmax.reduce(values) > LAST_MOMENT:
            problem = "it has dates outside the years 1 to 9999; correct them"
        spelling = replace(spelling, decimal=None, first_year=dates.century_around(values))
    elif dtype.kind == "m":
        notes.append(f"{name} holds durations, which are read as seconds.")
        spelling = replace(spelling, duration=True)
    elif holds_32_bits(cells) and not spelling.as_held:
        values = as_written(values)
    elif dtype.kind in "iu":
        large = max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= numbers.EXACT_BELOW
        problem = TOO_LONG if large and _were_merged(cells, values) else None
    field = Field(name, "date" if dtype.kind == "M" else "number", (), spelling)
    return Column(field, field.without_sentinels(values), problem, tuple(notes))


def native_values(cells: Cells) -> Array:
    """Numbers, dates or durations as 64-bit floats. A contiguous array of those is not copied."""
    dtype = cells.dtype
    if dtype.kind == "M":
        return dates.microseconds(cells)
    if dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
    plain = isinstance(dtype, np.dtype)
    values = cells.to_numpy() if plain else cells.to_numpy(float, na_value=np.nan)
    return np.ascontiguousarray(values, float)


def has_nanoseconds(moments: Cells) -> bool:
    return moments.dt.unit == "ns" and bool((moments.dt.nanosecond > 0).any())


def holds_32_bits(cells: Cells) -> bool:
    return bool(getattr(cells.dtype, "numpy_dtype", cells.dtype) == np.float32)


def as_written(values: Array) -> Array:
    """32-bit numbers as the decimals of up to seven digits that they stand for, such as 1.7.

    Such a decimal rounds to that very 32-bit number, so no two merge and their order stays.
    A value that 32 bits cannot hold is left as it is.
    """
    written = values.copy()
    for start in range(0, len(values), AT_ONCE):
        part = written[start : start + AT_ONCE]
        with np.errstate(all="ignore"):
            places = 6 - np.floor(np.log10(np.abs(part))).astype(int)
            scale = _POWERS.take(places, mode="clip")
            short = np.rint(part * scale) / scale
            np.copyto(part, short, where=short.astype(np.float32) == part)
    return written


def last_in_32_bits(threshold: float) -> np.float32:
    """The greatest 32-bit number that is at most a threshold, once it is read `as_written`."""
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
    is_above = as_written(np.array([nearest], float))[0] > threshold
    return np.nextafter(nearest, np.float32(-np.inf)) if is_above else nearest


def _were_merged(cells: Cells, values: Array) -> bool:
    """Whether different cells came out as one value."""
    return cells.nunique() > pd.Series(values).nunique()
