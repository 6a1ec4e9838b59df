"""Telling the rows of data from empty rows, repeated headers, totals and remarks."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read.numbers import numbers
from dtcore.read.raw import Cells, unique_names
from dtcore.read.top import Top, is_value, is_word

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}


def is_blank(cells: Cells) -> Array:
    if cells.dtype.kind in "iufM":
        return cells.isna().to_numpy()
    return _among(cells, lambda cell: not cell)


def _among(cells: Cells, test: Callable[[str], bool]) -> Array:
    """Which cells pass a test, asked once for each different cell. No cell counts as blank."""
    codes, different = pd.factorize(cells)
    passed = [test(str(cell).strip()) for cell in different.tolist()]
    return np.array([*passed, test("")])[codes]


def trimmed(
    frame: pd.DataFrame, top: Top, records: Callable[[], Collection[int]] | None = None
) -> tuple[list[str], pd.DataFrame, list[str]]:
    """The names, the data without empty rows and nameless empty columns, and notes on the rest.

    The frame's columns are numbered from 0, and its index is kept. `records` is for when no row may
    be lost: it gives the rows to keep even if they are empty, and then totals have to add up.
    """
    header = top.header.cells if top.header else []
    name: dict[Any, str] = dict(enumerate(header))
    frame = frame[[i for i in frame.columns if name.get(i) or not is_blank(frame[i]).all()]]
    # Columns of numbers are the quickest to rule rows out, so they go first.
    columns = sorted(frame.columns, key=lambda index: frame[index].dtype.kind not in "iuf")

    def rows_where(words: Mapping[Any, str]) -> Array:
        rows = np.arange(len(frame))
        for index in columns:
            cells, word = frame[index].iloc[rows], words.get(index, "")
            if word and cells.dtype.kind in "iufM":
                return rows[:0]
            rows = rows[_among(cells, word.__eq__) if word else is_blank(cells)]
            if not len(rows):
                break
        return rows

    notes, dropped = [*top.notes], rows_where({})
    if len(dropped) and records:
        dropped = np.setdiff1d(dropped, list(records())).astype(int)
    if header and len(repeats := rows_where(name)):
        notes.append(f"Skipped {text.plural(len(repeats), 'repeat')} of the header.")
        dropped = np.concatenate((dropped, repeats))
    if len(dropped):
        frame = frame.drop(index=frame.index[dropped])
    if footer := _footer_rows(frame, proven=records is not None):
        start = next(cell for cell in _texts(frame, -footer) if cell)
        notes.append(f"Skipped {text.plural(footer, 'line')} below the table, from '{start[:40]}'.")
        frame = frame.iloc[:-footer]
    return unique_names([name.get(index, "") for index in frame.columns]), frame, notes


def _texts(frame: pd.DataFrame, row: int) -> list[str]:
    return ["" if pd.isna(cell) else str(cell).strip() for cell in frame.iloc[row].tolist()]


def _adds_up(cells: Cells) -> bool:
    """Whether the last cell is the sum of those above it."""
    words = [str(cell).strip() for cell in cells.tolist()]
    readings = (numbers(words, decimal) for decimal in ("point", "comma"))
    return any(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3) for values in readings)


def _footer_rows(frame: pd.DataFrame, proven: bool) -> int:
    """How many of the last rows are totals, or remarks set apart by an empty row."""
    footer = 0
    for back in range(1, min(6, len(frame) - 1)):
        filled = [cell for cell in _texts(frame, -back) if cell]
        if not filled:
            break
        if len(filled) == 1 and frame.shape[1] > 1 and is_word(filled[0]):
            above = frame.iloc[0, _texts(frame, -back).index(filled[0])]
            could_be_a_row = proven and not is_value(str(above).strip())
            if frame.index[-back] > frame.index[-back - 1] + 1 and not could_be_a_row:
                footer = back
            continue
        label = filled[0].lower().rstrip(":")
        if label not in _TOTALS or any(map(is_word, filled[1:])):
            break
        column = frame.iloc[:, _texts(frame, -back).index(filled[0])]
        if (column == filled[0]).sum() > 1:
            break
        like_a_row = filled[0].islower() and len(filled) == frame.shape[1]
        upto = frame.iloc[: len(frame) - back + 1]
        sums = sum(_adds_up(cells) for _, cells in upto.items()) if proven or like_a_row else None
        if sums is not None and sums <= (len(filled) - 1) / 2:
            break
        footer = back
    return footer
