"""Finding the table in the first rows of a text file or a worksheet."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.dates import is_date
from dtcore.read.numbers import ALWAYS_GAPS, GAP_WORDS, is_number, numbers
from dtcore.read.raw import Cells, unique_names

MOST_TITLE_ROWS = 40
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    """Without surrounding spaces."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_rule(self) -> bool:
        """Whether it is a line of dashes under a header."""
        drawn = "".join(self.cells)
        return any("---" in c or "===" in c for c in self.cells) and not drawn.strip("-=+:")


@dataclass(frozen=True)
class Top:
    """What stands above the data."""

    header: Row | None
    first_data: int
    """The index of the first row of data."""
    skipped: int

    @property
    def layout(self) -> dict[str, str]:
        header = f"line {self.header.line}" if self.header else "none"
        return {"header": header, "skipped": text.plural(self.skipped, "line")}


def find_top(rows: Sequence[Row], options: Options) -> Top:
    first_line = options.header or (options.skip or 0) + 1
    used = [i for i, row in enumerate(rows) if row.line >= first_line and row.filled]
    used = [index for index in used if not rows[index].is_rule]
    if not used:
        raise DtreeError(
            "It is empty." if first_line == 1 else f"It ends before line {first_line}."
        )
    if not options.header and options.skip is None:
        used = used[_comment_rows([rows[index] for index in used], options) :]
        used = used[_title_rows([rows[index] for index in used]) :]
    first, body = rows[used[0]], [rows[index] for index in used[1:]]
    has_header = _is_header(first, body, options) if options.header is None else options.header
    if not has_header:
        return Top(None, used[0], first.line - 1)
    if not body:
        raise DtreeError("It has a header but no rows. If that line is data, give --header 0.")
    rules = [index for index in range(used[0], used[1]) if rows[index].is_rule]
    return Top(first, max(rules, default=used[0]) + 1, first.line - 1)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_word(cell: str) -> bool:
    return cell not in ALWAYS_GAPS and cell.lower() not in GAP_WORDS and not _is_value(cell)


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [row.cells[index] for row in rows if index < len(row.cells) and row.cells[index]]


def _over_values(row: Row, body: Sequence[Row]) -> list[str]:
    """The row's cells that stand above columns of numbers or dates."""
    over = []
    for index, cell in enumerate(row.cells[:200]):
        below = _column(body[:30], index)
        values = sum(map(_is_value, below))
        if values > 2 * sum(map(_is_word, below)):
            over.append(cell)
    return over


def _comment_rows(rows: Sequence[Row], options: Options) -> int:
    """The first lines that begin with #, unless the last of them is the only header there is."""
    marked = (row.cells[0].startswith("#") and row.cells[0] != "#" for row in rows)
    count = next((index for index, is_marked in enumerate(marked) if not is_marked), 0)
    headed = count and rows[count + 1 :] and _is_header(rows[count], rows[count + 1 :], options)
    return count if headed else 0


def _title_rows(rows: Sequence[Row]) -> int:
    """How many rows come before the one that is as wide as the table."""
    width = max(Counter(row.filled for row in rows).items(), key=lambda pair: pair[::-1])[0]
    for index, row in enumerate(rows[: min(MOST_TITLE_ROWS, len(rows) - 1)]):
        above = rows[:index]
        if row.filled < max(width, 2) - (width > 3) or any(r.filled >= row.filled for r in above):
            continue
        if not above:
            if row.filled >= width:
                return 0
            continue
        # A header with an empty name is narrow too. It is a title only if what follows is a header,
        # or if it is very narrow or set apart.
        over = _over_values(row, rows[index + 1 :])
        named = bool(over) and any(map(_is_word, over)) and not any(map(_is_value, over))
        narrow = all(r.filled == 1 and (width > 2 or r.cells[0]) for r in above)
        apart = row.line > above[-1].line + 1 and above[-1].filled <= width / 2
        if named or ((narrow or apart) and not any(_is_value(c) for r in above for c in r.cells)):
            return index
        if row.filled >= width:
            break
    return 0


def _is_header(first: Row, body: Sequence[Row], options: Options) -> bool:
    over = _over_values(first, body)
    if not body or any(map(_is_word, over)):
        return True
    words = [(cell, _column(body, i)) for i, cell in enumerate(first.cells[:200]) if _is_word(cell)]
    recurring = sum(cell in below for cell, below in words)
    # In a column with few categories, a word that never comes again is a name.
    unlike = any(cell not in below and len(set(below)) <= len(below) / 4 for cell, below in words)
    if not any(map(_is_value, over)):
        return recurring <= len(words) / 2
    # Numbers are names when they count up, as years or 0, 1, 2 do, and the rows below do not.
    whole = [cell for cell in over if cell]
    if not all(cell.isdecimal() for cell in whole):
        return False
    asked = any(cell == options.target and cell not in below for cell, below in words)
    steps = {int(b) - int(a) for a, b in pairwise(whole)}
    counting = len(steps) == 1 and min(steps) > 0
    usual = whole[0] == "0" or 1900 <= int(whole[0]) <= 2100
    alone = len(whole) > 2 and steps == {1} and usual
    return not recurring and (asked or alone or (unlike and (counting or not steps)))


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

    notes, dropped = [], rows_where({})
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
        if len(filled) == 1 and frame.shape[1] > 1 and _is_word(filled[0]):
            if frame.index[-back] > frame.index[-back - 1] + 1:
                footer = back
            continue
        label = filled[0].lower().rstrip(":")
        if label not in _TOTALS or any(map(_is_word, filled[1:])):
            break
        column = frame.iloc[:, _texts(frame, -back).index(filled[0])]
        if (column == filled[0]).sum() > 1:
            break
        if proven and not any(_adds_up(c) for _, c in frame.iloc[: len(frame) - back + 1].items()):
            break
        footer = back
    return footer
