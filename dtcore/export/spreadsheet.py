"""CSV that a spreadsheet opens without running any of it."""

import io
import re
from typing import TextIO

import numpy as np
import pandas as pd

from dtcore.read.numbers import is_number
from dtcore.read.raw import Cells

_FORMULA = re.compile(r"\s*(?:[=＝].|[-+@＋－＠].*\w)", re.DOTALL)
_MAY_BE_FORMULA = re.compile(r"\0(?:[\s=＝@＋－＠]|[-+](?![0-9]+(?:\.[0-9]+)?\0))")
"""For cells that are joined by NUL. It rules most columns out in one pass."""


def _escaped(cell: object) -> object:
    """A cell with an apostrophe before a formula. Numbers and labels such as `-` need none."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.strip())
    return f"'{cell}" if runs else cell


def _escaped_column(cells: Cells) -> tuple[Cells, bool]:
    """The column to write, and whether a cell holds a carriage return."""
    if cells.dtype.kind in "iufbM":
        return cells.reset_index(drop=True), False
    is_text = isinstance(cells.dtype, pd.StringDtype)
    written = cells if is_text else cells.map(str, na_action="ignore")
    words = written.to_numpy(object, na_value="")
    joined = "\0".join(["", *words.tolist(), ""])
    if _MAY_BE_FORMULA.search(joined):
        codes, different = pd.factorize(words)
        words = np.array([*map(_escaped, different.tolist())], object)[codes]
    return pd.Series(words, dtype=object, copy=False), "\r" in joined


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
