"""Having pandas parse the rows of a text table, with its plain numbers as numbers.

pandas parses numbers many times faster than we do from their text. So the first rows give a
`ParsePlan`: which columns hold plain numbers, with which decimal mark, and which words mean a
missing value. pandas is strict, so a later cell cannot be misread: a cell that does not fit turns
its column into text. `TextBody.parse_checked` sees that, and parses again.

Columns are known by their indexes throughout.
"""

import io
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.header import Header, Row
from dtcore.read.numbers import (
    ALWAYS_MISSING,
    DECIMAL_MARKS,
    EXACT_BELOW,
    PLAIN_NUMBER,
    is_missing_word,
    parse_number,
)
from dtcore.read.raw import MAX_COLUMNS, Cells
from dtcore.read.records import Records, checked_rows, unclosed_quote

_PLANNED_CELLS = 30_000
"""A plan is made from about this many cells, and so from fewer rows of a wide table."""
_FEWEST_PLANNED_ROWS = 20
_SCANNED_AT_ONCE = 1 << 18
"""This many bytes stay in the processor's cache while they are compared several times."""
_MAY_BE_CONVERTED = re.compile(r"[-+.,\de]*|true|false", re.IGNORECASE)
"""Cells that pandas, left to itself, may take for numbers or booleans."""
_SWAP_MARKS = str.maketrans(".,", ",.")


# The plan


class ParsePlan(NamedTuple):
    """How pandas is to read each column. Columns in neither list get `dtype=str`."""

    decimal: str
    numbers: dict[int, frozenset[str]]
    """The columns of plain numbers, each with the words that it has for a missing value."""
    surely_text: frozenset[int]
    """Columns that pandas will infer to be text, which is three times as fast as `dtype=str`."""

    def with_text(self, columns: Collection[int]) -> "ParsePlan":
        """The plan in which these columns are read as text."""
        numbers = {column: words for column, words in self.numbers.items() if column not in columns}
        return ParsePlan(self.decimal, numbers, self.surely_text.difference(columns))


def find_parse_plan(
    records: Records, first_rows: Sequence[Row], width: int, options: Options
) -> ParsePlan:
    """The plan that fits the first rows of data."""
    # --gaps lists cells that mean missing. A number there, such as -999, is parsed like any other
    # and made missing later, so that -999.0 matches too.
    gaps = {gap.strip() for gap in options.gaps if not _is_finite_number(gap.strip())}
    missing_words: dict[int, frozenset[str]] = {}
    values: dict[int, set[str]] = {}
    for column, cells in enumerate(_distinct_cells(first_rows, width)):
        missing = {c for c in cells if c in ALWAYS_MISSING or c in gaps or is_missing_word(c)}
        if cells != missing:
            missing_words[column] = frozenset(missing | gaps)
            values[column] = cells - missing

    whole = {column for column, cells in values.items() if _are_whole(cells)}
    others = {column: cells for column, cells in values.items() if column not in whole}
    decimal, fractional = _find_decimal(others, options.decimal)
    # pandas would make 7 of a code such as 007, which may come anywhere in a column of digits.
    only_digits = {column for column in whole if all(map(str.isdecimal, values[column]))}
    if only_digits and _has_leading_zeros(records):
        whole -= only_digits

    numbers = {column: missing_words[column] for column in sorted(whole | fractional)}
    surely_text = frozenset(
        column
        for column, cells in values.items()
        if column not in numbers and not all(map(_MAY_BE_CONVERTED.fullmatch, cells))
    )
    return ParsePlan(decimal, numbers, surely_text)


def _distinct_cells(rows: Sequence[Row], width: int) -> list[set[str]]:
    """Each column's different cells in the first rows, without the blank one."""
    rows = rows[: max(_PLANNED_CELLS // width, _FEWEST_PLANNED_ROWS)]
    return [
        {row.cells[column] for row in rows if column < len(row.cells)} - {""}
        for column in range(width)
    ]


def _find_decimal(values: dict[int, set[str]], asked: str | None) -> tuple[str, set[int]]:
    """The decimal mark, and the columns of plain numbers that have it.

    Unless the mark was asked for, a column must prove it, since 1.250 may mean 1250.
    """
    if asked:
        return asked, {column for column, cells in values.items() if _are_plain(cells, asked)}
    with_point = {column for column, cells in values.items() if _prove_mark(cells, "point")}
    if with_point:
        return "point", with_point
    with_comma = {column for column, cells in values.items() if _prove_mark(cells, "comma")}
    return "comma" if with_comma else "point", with_comma


def _prove_mark(cells: Collection[str], decimal: str) -> bool:
    """Whether all cells are plain numbers under this mark, and some cell fails under the other."""
    other = "comma" if decimal == "point" else "point"
    return _are_plain(cells, decimal) and any(np.isnan(parse_number(cell, other)) for cell in cells)


def _are_plain(cells: Collection[str], decimal: str) -> bool:
    """Whether pandas can read the cells as numbers: with no thousands mark, currency and so on."""
    if decimal == "comma":
        return all(PLAIN_NUMBER.fullmatch(cell.translate(_SWAP_MARKS)) for cell in cells)
    return all(map(PLAIN_NUMBER.fullmatch, cells))


def _are_whole(cells: Collection[str]) -> bool:
    return all("." not in cell and PLAIN_NUMBER.fullmatch(cell) for cell in cells)


def _is_finite_number(cell: str) -> bool:
    return any(np.isfinite(parse_number(cell, decimal)) for decimal in DECIMAL_MARKS)


def _has_leading_zeros(records: Records) -> bool:
    """Whether any cell in the whole file is a code such as 007: only digits, starting with 0.

    A regular expression would take longer than parsing. This finds the cells that start with 0 and
    a digit, and then steps through all of them together, a byte at a time, while they have digits.
    """
    if re.match(rb"0\d", records.data):
        return True
    ends_cell = _byte_mask(f'{records.separator}\r\n" ')
    is_digit = _byte_mask("0123456789")
    data = np.frombuffer(records.data, np.uint8)
    for start in range(0, len(data), _SCANNED_AT_ONCE):
        piece = data[start : start + _SCANNED_AT_ONCE + 2]
        before, first, second = piece[:-2], piece[1:-1], piece[2:]
        # Comparing is quicker than `ends_cell`. Line ends and spaces have lower codes than a quote.
        starts_cell = (before <= ord('"')) | (before == ord(records.separator))
        second_is_digit = second - np.uint8(ord("0")) < 10  # bytes below '0' wrap round
        suspects = np.flatnonzero(starts_cell & (first == ord("0")) & second_is_digit)
        following = start + suspects + 3  # in `data`, the byte after each suspect's two digits
        while len(following):
            if following[-1] == len(data) or ends_cell[data[following]].any():
                return True
            following = following[is_digit[data[following]]] + 1
    return False


def _byte_mask(characters: str) -> Array:
    """For each of the 256 bytes, whether it is one of these characters."""
    mask = np.zeros(256, bool)
    mask[list(characters.encode())] = True
    return mask


# Parsing


@dataclass
class TextBody:
    """The rows below a text table's header, which pandas parses into a row for each record."""

    records: Records
    header: Header
    first_line: int
    width: int
    """The most cells that a row is known to have. It grows if parsing meets a wider row."""

    def parse_checked(self, plan: ParsePlan) -> tuple[pd.DataFrame, ParsePlan]:
        """Parse by the plan, and again with any column that did not fit it read as text.

        Return the cells, and the plan that they were parsed by in the end.
        """
        frame = self.parse(plan)
        unfit = {column for column in plan.surely_text if not _are_text(frame[column])}
        unfit |= {column for column in plan.numbers if not _are_exact_numbers(frame[column])}
        if self._has_row_of_missing_words(frame, plan):
            unfit |= {column for column, words in plan.numbers.items() if words}
        if not unfit:
            return frame, plan
        plan = plan.with_text(unfit)
        return self.parse(plan), plan

    def parse(self, plan: ParsePlan) -> pd.DataFrame:
        try:
            return self._read_csv(plan)
        except pd.errors.ParserError as error:
            self.width = self._wider_width(error)
        return self.parse(plan)

    def _read_csv(self, plan: ParsePlan) -> pd.DataFrame:
        records = self.records
        start = _start_of_line(records.data, self.first_line)
        path = self._path_for_pandas(start)
        columns = list(range(self.width))
        left_to_pandas = plan.surely_text.union(plan.numbers)
        missing: dict[Any, list[str]] = {
            column: ["", *plan.numbers.get(column, ())] for column in columns
        }
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                path or _ProgressBytes(records.data, start),
                skiprows=self.header.first_data if path else 0,
                compression=None,
                sep=records.separator,
                decimal="," if plan.decimal == "comma" else ".",
                header=None,
                names=columns,
                dtype={column: str for column in columns if column not in left_to_pandas},
                index_col=False,
                skipinitialspace=b" " in records.data,  # it slows the parser by half
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=missing,
                low_memory=path is not None,
            )

    def _path_for_pandas(self, start: int) -> Path | None:
        """The file's path if pandas can read from it, which it does in parallel, or else None.

        pandas must then skip to the data itself, so each record above it must be one ordinary line.
        """
        if self.records.path is None:
            return None
        is_line_per_record = self.first_line == self.header.first_data + 1
        has_bare_return = b"\r" in self.records.data[:start].replace(b"\r\n", b"")
        return self.records.path if is_line_per_record and not has_bare_return else None

    def _wider_width(self, error: pd.errors.ParserError) -> int:
        """The width to try next, if pandas failed on extra blank cells. Else raise an error."""
        if line := unclosed_quote(self.records, self.header, self.width):
            raise DtreeError(f"A quote opened on line {line:,} is never closed.") from None
        widest = max(len(row.cells) for row in checked_rows(self.records, self.header))
        if not self.width < widest <= MAX_COLUMNS:
            raise DtreeError(f"Its rows cannot be told apart ({str(error).strip()}).") from None
        return widest

    def _has_row_of_missing_words(self, frame: pd.DataFrame, plan: ParsePlan) -> bool:
        """Whether there is a row such as NA,NA, which in the frame looks like an empty line."""
        words = {word for words in plan.numbers.values() for word in words}
        if not (words and frame.isna().all(axis=1).any()):
            return False
        word = "|".join(map(re.escape, words))
        blank = f'[{re.escape(self.records.separator)}" ]'
        line = rf"[\r\n]{blank}*+(?:(?:{word}){blank}*+)+(?![^\r\n])"
        return bool(re.search(line.encode(), self.records.data))


def _start_of_line(data: bytes, line: int) -> int:
    """The offset of a line, counting lines from 1."""
    start = 0
    for line_end in islice(re.finditer(rb"\r\n|\r|\n", data), line - 1):
        start = line_end.end()
    return start


def _are_text(cells: Cells) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def _are_exact_numbers(cells: Cells) -> bool:
    """Whether pandas found numbers, all small enough that no two can have become one float."""
    if cells.dtype.kind not in "iuf":
        return False
    values = cells.to_numpy(float)
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    return bool(np.isnan(largest) or largest < EXACT_BELOW)


class _ProgressBytes(io.BytesIO):
    """Bytes that report how far they have been read, which also lets the reading be cancelled."""

    def __init__(self, data: bytes, start: int) -> None:
        super().__init__(data)
        self.size = len(data)
        self.seek(start)

    def read1(self, size: int | None = -1, /) -> bytes:
        progress.report("Reading", self.tell() / self.size)
        return super().read1(size)
