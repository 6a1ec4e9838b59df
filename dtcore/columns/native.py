"""Columns and classes whose type the format or the DataFrame has already settled."""

from decimal import Decimal

import numpy as np
import pandas as pd

from dtcore.columns.column import Column, Field, Spelling
from dtcore.columns.words import as_text
from dtcore.read import dates, numbers
from dtcore.read.raw import Cells

TOO_LONG = (
    "it has whole numbers beyond 2^53 that 64-bit arithmetic cannot tell apart; "
    "subtract an offset, or give it to --categorical"
)


def label(original: object) -> str | int | float | bool:
    """A class as a value that can be saved."""
    original = original.item() if isinstance(original, (np.number, np.bool_)) else original
    return original if isinstance(original, (str, int, float)) else as_text(original)


def number_label(original: object) -> str | int | float | bool:
    return float(original) if isinstance(original, Decimal) else label(original)


def native_column(name: str, cells: Cells) -> Column:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        originals = cells.dtype.categories.tolist()
        names = [as_text(original) for original in originals]
        names = names if len(set(names)) == len(names) else [str(o) for o in originals]
        field = Field(name, "category", tuple(names), Spelling(keep_case=True))
        codes = cells.cat.codes.to_numpy(np.int32)
        return Column(field, codes, labels=tuple(map(label, originals)))
    if cells.dtype.kind == "M":
        values = dates.microseconds(cells)
        fine = cells.dt.unit == "ns" and bool((cells.dt.nanosecond > 0).any())
        merged = fine and cells.nunique() > pd.Series(values).nunique()
        problem = "it has times less than a microsecond apart; round them" if merged else None
        spelling = Spelling(first_year=dates.century_around(values))
        return Column(Field(name, "date", (), spelling), values, problem)
    if cells.dtype.kind == "m":
        seconds = cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
        note = f"{name} holds durations, which are read as seconds."
        return Column(Field(name, "number", (), Spelling(duration=True)), seconds, None, (note,))
    plain = isinstance(cells.dtype, np.dtype)
    values = np.ascontiguousarray(cells if plain else cells.to_numpy(float, na_value=np.nan), float)
    large = cells.dtype.kind in "iu" and bool((np.abs(values) >= numbers.EXACT_BELOW).any())
    merged = large and cells.nunique() > pd.Series(values).nunique()
    return Column(Field(name, "number"), values, TOO_LONG if merged else None)
