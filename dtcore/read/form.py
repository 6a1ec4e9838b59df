"""What a text table's first rows tell of its numbers, so that pandas can parse them."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from dtcore.options import Options
from dtcore.read.header import Row
from dtcore.read.numbers import ALWAYS_MISSING, DECIMALS, PLAIN, is_missing_word, number
from dtcore.read.records import Records

MOST_CELLS, FEWEST_ROWS = 30_000, 20
_NOT_A_WORD = re.compile(r"[-+.,\de]*|true|false", re.IGNORECASE)
_SWAP_MARKS = str.maketrans(".,", ",.")


class ParsePlan(NamedTuple):
    """Columns are known by their places. pandas is strict, so a later cell cannot be misread: one
    that does not fit turns its column into text.
    """

    decimal: str
    numbers: dict[int, frozenset[str]]
    """The columns of plain numbers, each with the words that it has for a missing value."""
    words: frozenset[int]
    """The columns that pandas will find to be text, which is three times as fast as telling it."""

    def without(self, columns: Collection[int]) -> "ParsePlan":
        """The form in which these columns are read as text."""
        numbers = {at: words for at, words in self.numbers.items() if at not in columns}
        return ParsePlan(self.decimal, numbers, self.words.difference(columns))


def find_parse_plan(table: Records, body: Sequence[Row], width: int, options: Options) -> ParsePlan:
    sample = [row.cells for row in body[: max(MOST_CELLS // width, FEWEST_ROWS)]]
    columns = [{*cells} - {""} for cells in zip_longest(*sample, [""] * width, fillvalue="")]
    # A number such as -999 is parsed, and taken out later however it is written.
    gaps = {word.strip() for word in options.gaps}
    gaps = {word for word in gaps if not np.isfinite([number(word, m) for m in DECIMALS]).any()}
    missing = [
        frozenset(c for c in cells if c in ALWAYS_MISSING or c in gaps or is_missing_word(c))
        for cells in columns
    ]
    values = {at: own for at, cells in enumerate(columns) if (own := cells - missing[at])}
    whole = {at for at, own in values.items() if _are_plain(own, "point") and _are_whole(own)}
    marked = {
        mark: {
            at
            for at, own in values.items()
            if at not in whole and _are_plain(own, mark) and (options.decimal or _show(own, mark))
        }
        for mark in DECIMALS
    }
    decimal = options.decimal or ("comma" if marked["comma"] and not marked["point"] else "point")
    if any(all(map(str.isdecimal, values[at])) for at in whole) and _has_leading_zeros(table):
        whole = {at for at in whole if not all(map(str.isdecimal, values[at]))}
    numbers = {at: missing[at] | gaps for at in sorted(whole | marked[decimal])}
    wordy = (at for at, own in values.items() if not all(map(_NOT_A_WORD.fullmatch, own)))
    return ParsePlan(decimal, numbers, frozenset(wordy).difference(numbers))


def _are_plain(cells: Collection[str], mark: str) -> bool:
    swapped = (cell.translate(_SWAP_MARKS) for cell in cells) if mark == "comma" else cells
    return all(map(PLAIN.fullmatch, swapped))


def _are_whole(cells: Collection[str]) -> bool:
    return not any("." in cell for cell in cells)


def _show(cells: Collection[str], mark: str) -> bool:
    """Whether a cell can have no other decimal mark. 1.250 may be a thousand and more."""
    (other,) = set(DECIMALS) - {mark}
    return any(np.isnan(number(cell, other)) for cell in cells)


def _has_leading_zeros(table: Records) -> bool:
    """Whether some cell is digits only and starts with 0, wherever in the file it is."""
    edge, digit = np.zeros(256, bool), np.zeros(256, bool)
    edge[list(f'{table.separator}\r\n" '.encode())] = digit[list(b"0123456789")] = True
    data, step = np.frombuffer(table.data, np.uint8), 1 << 18
    if re.match(rb"0\d", table.data):
        return True
    for start in range(0, len(data), step):
        piece = data[start : start + step + 2]
        after_edge = (piece[:-2] <= ord('"')) | (piece[:-2] == ord(table.separator))
        zero_first = after_edge & (piece[1:-1] == ord("0")) & (piece[2:] - np.uint8(ord("0")) < 10)
        at = start + 3 + np.flatnonzero(zero_first)
        while len(at):
            if at[-1] == len(data) or edge[data[at]].any():
                return True
            at = at[digit[data[at]]] + 1
    return False
