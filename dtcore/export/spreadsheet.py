"""CSV that a spreadsheet opens without running any of it."""

import csv
import io
import re
from typing import TextIO

import numpy as np
import pandas as pd

from dtcore.read.numbers import is_number
from dtcore.read.raw import Cells
from dtcore.util.arrays import Array

_FORMULA = re.compile(r"\s*(?:[=＝].|[-+@＋－＠].*\w)", re.DOTALL)
_MAY_BE_FORMULA = re.compile(r"\0(?:[\s=＝@＋－＠]|[-+](?![0-9]+(?:\.[0-9]+)?\0))")
"""For cells that are joined by NUL. It rules most columns out in one pass."""


def _escaped(cell: object) -> object:
    """A cell with an apostrophe before a formula. Numbers and labels such as `-` need none."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.strip())
    return f"'{cell}" if runs else cell


def _written(cells: Cells) -> tuple[Array, bool]:
    """Each cell's text, and whether one holds a carriage return. Equal cells are done once."""
    codes, different = pd.factorize(
        cells.map(str, na_action="ignore") if cells.dtype == object else cells
    )
    words = different.to_series().astype("str").to_numpy(object).tolist()
    joined = "\0".join(["", *words, ""])
    some_cell_holds_nul = joined.count("\0") > len(words) + 1
    if some_cell_holds_nul or _MAY_BE_FORMULA.search(joined):
        words = [*map(_escaped, words)]
    return np.array([*words, ""], object).take(codes), "\r" in joined


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    columns, breaks = zip(*(_written(cells) for _, cells in frame.items()), strict=True)
    # With both characters as the line's end, a cell that holds either is put in quotes.
    writer = csv.writer(stream, lineterminator="\r\n" if any(breaks) else "\n")
    writer.writerow(map(_escaped, frame.columns))
    writer.writerows(zip(*columns, strict=True))


def csv_of(frame: pd.DataFrame) -> str:
    stream = io.StringIO(newline="")
    write_csv(frame, stream)
    return stream.getvalue()
