"""CSV that a spreadsheet opens without running any of it."""

import io
import re
from typing import TextIO

import numpy as np
import pandas as pd

from dtcore.read.numbers import is_number
from dtcore.read.raw import Cells

_FORMULA = re.compile(r"\s*(?:[=＝].|[-+@＋－＠].*\w)", re.DOTALL)


def _escaped(cell: object) -> object:
    """A cell with an apostrophe before a formula. Numbers and labels such as `-` need none."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.strip())
    return f"'{cell}" if runs else cell


def _escaped_column(cells: Cells) -> tuple[Cells, bool]:
    """The column to write, and whether a cell holds a carriage return."""
    if cells.dtype.kind in "iufbM":
        return cells.reset_index(drop=True), False
    is_text = isinstance(cells.dtype, pd.StringDtype)
    codes, different = pd.factorize(cells if is_text else cells.map(str, na_action="ignore"))
    words = different.tolist()
    escaped = np.array([*map(_escaped, words), ""], object)[codes]
    return pd.Series(escaped, dtype=object, copy=False), "\r" in "".join(words)


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    columns, breaks = zip(*(_escaped_column(cells) for _, cells in frame.items()), strict=True)
    safe = pd.DataFrame(dict(enumerate(columns)), copy=False)
    header = [str(_escaped(name)) for name in frame.columns]
    # With both characters as the line's end, a cell that holds either is put in quotes.
    safe.to_csv(stream, index=False, header=header, lineterminator="\r\n" if any(breaks) else "\n")


def csv_of(frame: pd.DataFrame) -> str:
    stream = io.StringIO(newline="")
    write_csv(frame, stream)
    return stream.getvalue()
