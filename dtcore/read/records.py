"""The lines of a text table: its records, the form of its numbers, and columns set apart by
spaces.
"""

import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.header import SAMPLE_ROWS, Row
from dtcore.read.numbers import ALWAYS_MISSING, DECIMALS, PLAIN, is_missing_word, number
from dtcore.read.raw import MAX_BYTES

# The records of a text table, read one by one with their line numbers.


# A `csv` module of our own, since its limit on a cell's length holds for the whole process.
_spec: Any = find_spec("_csv")
csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(MAX_BYTES - 1)


@dataclass(frozen=True)
class Records:
    """The bytes of a text table and its separator, to be read a record at a time."""

    data: bytes
    """The text in UTF-8."""
    separator: str
    path: Path | None = None
    """A file with these very bytes."""

    def reader(self, skipinitialspace: bool = True, strict: bool = False) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", "replace", newline="")
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=skipinitialspace, strict=strict
        )

    def rows(self) -> Iterator[Row]:
        """Every row with its line. This is slow: it is for the first rows, and for messages."""
        reader, line = self.reader(), 1
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1

    @property
    def is_padded(self) -> bool:
        """Whether some cell that is not blank starts with a space, outside any quotes."""
        if f"{self.separator} ".encode() not in self.data:
            return False
        data, separator = np.frombuffer(self.data, np.uint8), self.separator.encode()[-1]
        spaces = np.flatnonzero(data[1:-1] == ord(" ")) + 1
        spaces = spaces[data[spaces - 1] == separator]
        spaces = spaces[~np.isin(data[spaces + 1], [separator, *b"\r\n"])]
        quotes_before = np.flatnonzero(data == ord('"')).searchsorted(spaces)
        return bool((quotes_before % 2 == 0).any())

    def as_written(self, row: Row) -> dict[str, str]:
        """A map from each of a row's cells to the same cell with its surrounding spaces."""
        reader = self.reader(skipinitialspace=False)
        cells: list[str] = next((cells for cells in reader if reader.line_num >= row.line), [])
        return {cell.strip(): cell for cell in reversed(cells)}


def check_quotes(table: Records, count: int) -> list[str]:
    """Refuse or note a stray quote, which joins all lines up to the next quote into one cell.

    `count` is the number of records that were read.
    """
    if b'"' not in table.data:
        return []
    lines = max((table.data.count(end) for end in (b"\n", b"\r") if end in table.data), default=0)
    if not table.data.endswith((b"\n", b"\r")):
        lines += 1
    if lines <= count:
        return []
    reader, start, notes = table.reader(strict=True), 1, list[str]()
    while reader.line_num < lines:
        try:
            cells: list[str] = next(reader, [])
        except csv.Error:
            if reader.line_num > start:
                raise DtreeError(
                    f"The quote opened on line {start:,} runs on to line {reader.line_num:,}. "
                    'Remove it, or put the cell in quotes and write its own quote twice, as "".'
                ) from None
        else:
            joined = reader.line_num - start
            if joined and "".join(cells).count(table.separator) == joined * (len(cells) - 1):
                notes.append(
                    f"Lines {start:,} to {reader.line_num:,} are read as one row, since a quoted "
                    "cell spans them. If they are several rows, remove the quotes."
                )
        start = reader.line_num + 1
    return notes[:1]


# What a text table's first rows tell of its numbers, so that pandas can parse them.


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


# Tables whose columns are set apart by spaces.


Splitter = Callable[[str], list[str]]


def aligned_agreement(sample: str) -> float:
    """The share of the lines that spaces cut into the same number of cells, more than one."""
    return _best(_lines(sample)[:SAMPLE_ROWS])[0]


def with_tabs(table: str) -> str:
    """The same lines with tabs between the cells."""
    lines = _lines(table)
    _, split = _best(lines)
    result = io.StringIO()
    csv.writer(result, delimiter="\t", lineterminator="\n").writerows(map(split, lines))
    return result.getvalue()


def _lines(table: str) -> list[str]:
    return [line.expandtabs() for line in re.split(r"\r\n|\r|\n", table)]


def _best(lines: list[str]) -> tuple[float, Splitter]:
    """The splitter that gives the most lines one width, after their share of the lines.

    Cells may hold single spaces, or be blank, if the columns line up.
    """
    filled = [line for line in lines if line.strip()]

    def score(split: Splitter) -> tuple[float, Splitter]:
        widths = Counter(len(split(line)) for line in filled[:SAMPLE_ROWS])
        common = max((count for width, count in widths.items() if width > 1), default=0)
        return common / max(widths.total(), 1), split

    best = max(score(_at_spaces), score(_at_wide_spaces), key=lambda scored: scored[0])
    if best[0] < 1 and sum("  " in line for line in filled) > len(filled) / 2:
        in_place = score(_by_position(filled))
        width = len(best[1](filled[-1]))
        if in_place[0] > best[0] and len(in_place[1](filled[-1])) >= width:
            return in_place
    return best


def _at_spaces(line: str) -> list[str]:
    return list(next(csv.reader([line.strip()], delimiter=" ", skipinitialspace=True), []))


def _at_wide_spaces(line: str) -> list[str]:
    return re.split(r"  +", line.strip())


def _by_position(lines: list[str]) -> Splitter:
    """A splitter that cuts where every line below the titles has a space."""

    def on_screen(line: str) -> str:  # a wide character takes two places
        return line if line.isascii() else "".join(c.ljust(cell_len(c), "\0") for c in line)

    start = next(index for index, line in enumerate(lines) if "  " in line)
    used = np.zeros((2, max(len(on_screen(line)) for line in lines) + 1), bool)
    for at, line in enumerate(lines[start:]):
        for word in re.finditer(r"[^ ]+", on_screen(line)):
            used[min(at, 1), slice(*word.span())] = True
    spans = _spans(*used)
    titles = set(lines[:start])

    def split(line: str) -> list[str]:
        placed = on_screen(line)
        return [line] if line in titles else [placed[a:b].replace("\0", "") for a, b in spans]

    return split


def _spans(header: Array, below: Array) -> list[list[int]]:
    """Where the columns are. A word with nothing below it is part of a name one space away."""
    used = header | below
    for start, stop in _runs(used) if below.any() else ():
        if not below[start:stop].any():
            beside = (at for at in (stop, start - 1) if 0 < at < len(used) - 1)
            used[[at for at in beside if header[at - 1] and header[at + 1]][:1]] = True
    return _runs(used)


def _runs(used: Array) -> list[list[int]]:
    return [*np.flatnonzero(np.diff(used, prepend=False)).reshape(-1, 2).tolist()]
