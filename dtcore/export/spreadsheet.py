"""CSV that a spreadsheet opens without running any of it."""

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


def _escaped_column(cells: Cells) -> Cells:
    if cells.dtype.kind in "iufbM":
        return cells
    codes, different = pd.factorize(cells.map(str, na_action="ignore"))
    return pd.Series(np.array([*map(_escaped, different.tolist()), ""], object)[codes])


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    safe = pd.concat([_escaped_column(c).reset_index(drop=True) for _, c in frame.items()], axis=1)
    # With both characters as the line's end, a cell that holds either is put in quotes.
    breaks = any(
        c.astype(str).str.contains("\r").any()
        for _, c in safe.select_dtypes([object, "str"]).items()
    )
    header = [str(_escaped(name)) for name in frame.columns]
    safe.to_csv(stream, index=False, header=header, lineterminator="\r\n" if breaks else "\n")
