"""Reading a text table a record at a time, and finding the records that are malformed.

A record is one row of the file, which spans several lines if a quoted cell does. Reading them in
Python is slow, but gives line numbers, which pandas does not. So it serves for the first rows, and
for naming the line at fault once a quick test has shown that something may be wrong.
"""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.read.footer import is_blank
from dtcore.read.header import SAMPLE_ROWS, Header, Row
from dtcore.read.raw import MAX_BYTES

_SEARCHED_AT_ONCE = 1 << 20


def _private_csv() -> Any:
    """A private copy of `csv`'s C module, so that raising its limit on cells affects no others."""
    spec: Any = find_spec("_csv")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_BYTES - 1)
    return module


csv = _private_csv()


@dataclass(frozen=True)
class Records:
    """The bytes of a text table, and the character between its cells."""

    data: bytes
    """The text in UTF-8."""
    separator: str
    path: Path | None = None
    """A file that holds exactly `data`, if there is one."""

    @classmethod
    def of_cells(cls, rows: Iterable[Sequence[str]]) -> "Records":
        """Records from rows that are already cut into cells, by writing them with tabs."""
        written = io.StringIO()
        csv.writer(written, delimiter="\t", lineterminator="\n").writerows(rows)
        return cls(written.getvalue().encode(), "\t")

    def reader(self, skipinitialspace: bool = True, strict: bool = False) -> Any:
        """A `csv.reader` from the first line."""
        lines = io.TextIOWrapper(io.BytesIO(self.data), "utf-8", "replace", newline="")
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=skipinitialspace, strict=strict
        )

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        """The records in a range of indexes. An empty line is a record with no cells."""
        return islice(self._all_rows(), start, stop)

    def _all_rows(self) -> Iterator[Row]:
        reader = self.reader()
        line = 1
        for cells in reader:
            next_line = reader.line_num + 1
            yield Row(line, [cell.strip() for cell in cells], line_count=next_line - line)
            line = next_line

    def cells_with_padding(self, row: Row) -> dict[str, str]:
        """A map from each of a row's trimmed cells to its first spelling with its spaces."""
        reader = self.reader(skipinitialspace=False)
        for cells in reader:
            if reader.line_num >= row.line:
                return {cell.strip(): cell for cell in reversed(cells)}
        return {}

    def is_padded(self) -> bool:
        """Whether some cell that is not blank starts with a space, outside any quotes."""
        if b" " not in self.data or not _holds(self.data, f"{self.separator} ".encode()):
            return False
        data = np.frombuffer(self.data, np.uint8)
        separator = ord(self.separator)
        spaces = np.flatnonzero(data[1:-1] == ord(" ")) + 1
        spaces = spaces[data[spaces - 1] == separator]  # those that start a cell
        spaces = spaces[~np.isin(data[spaces + 1], [separator, *b"\r\n"])]  # and do not end it
        quotes_before = np.flatnonzero(data == ord('"')).searchsorted(spaces)
        return bool((quotes_before % 2 == 0).any())


def _holds(data: bytes, wanted: bytes) -> bool:
    """`wanted in data`, a piece at a time, since no other thread can run during a search."""
    return any(
        data.find(wanted, start, start + _SEARCHED_AT_ONCE + len(wanted)) >= 0
        for start in range(0, len(data), _SEARCHED_AT_ONCE)
    )


# Stray quotes


def check_quotes(records: Records, count: int) -> list[str]:
    """Refuse or note a stray quote, which joins all lines up to the next quote into one cell.

    `count` is the number of records that were read. With as many records as lines, none was joined.
    """
    if b'"' not in records.data:
        return []
    lines = _count_lines(records.data)
    if lines <= count:
        return []

    notes = []
    reader = records.reader(strict=True)
    while reader.line_num < lines:
        first_line = reader.line_num + 1
        try:
            cells: list[str] = next(reader, [])
        except csv.Error:
            if reader.line_num > first_line:
                raise DtreeError(
                    f"The quote opened on line {first_line:,} runs on to line {reader.line_num:,}. "
                    'Remove it, or put the cell in quotes and write its own quote twice, as "".'
                ) from None
            continue
        # A cell that has swallowed rows holds a row's worth of separators for each line break.
        breaks = reader.line_num - first_line
        if breaks and "".join(cells).count(records.separator) == breaks * (len(cells) - 1):
            notes.append(
                f"Lines {first_line:,} to {reader.line_num:,} are read as one row, since a quoted "
                "cell spans them. If they are several rows, remove the quotes."
            )
    return notes[:1]


def _count_lines(data: bytes) -> int:
    # Searching is quicker than counting, and most files have only one kind of line end.
    ends = max((data.count(end) for end in (b"\n", b"\r") if end in data), default=0)
    return ends if data.endswith((b"\n", b"\r")) else ends + 1


def unclosed_quote(records: Records, header: Header, width: int) -> int | None:
    """The line of a row whose quote never closes, unless a row wider than `width` comes first."""
    # Two more line ends make an empty last row, unless they fall inside an open quote.
    extended = Records(records.data + b"\n\n", records.separator)
    last = Row(0, [])
    for row in extended.rows(header.first_data):
        if len(last.cells) > width:
            return None
        last = row
    return last.line if last.cells else None


# Rows with too many cells, or too few


class _RowWidth(NamedTuple):
    """The number of cells that is expected of a row."""

    written: int
    named: int
    """The width up to the header's last name. Separators after that name add to `written`."""


def _expected_width(records: Records, header: Header) -> _RowWidth:
    """The header's width or, with no header, the commonest among the first rows."""
    if header.row:
        return _RowWidth(written=len(header.row.cells), named=max(header.names) + 1)
    rows = records.rows(header.first_data, header.first_data + SAMPLE_ROWS)
    [(commonest, _)] = Counter(len(row.cells) for row in rows if row.filled_cells).most_common(1)
    return _RowWidth(written=commonest, named=commonest)


def check_widths(records: Records, header: Header, frame: pd.DataFrame) -> list[str]:
    """Refuse a row with too many cells, and note rows with too few. `frame` is the parsed rows."""
    width = _expected_width(records, header)
    unnamed = frame.columns[width.named :]
    overflowing = max((np.count_nonzero(~is_blank(frame[column])) for column in unnamed), default=0)
    if not overflowing and not _may_have_short_rows(records, header, frame, width):
        return []

    # Cells beyond the last name are a nameless column if most rows have one, and else a fault.
    have_spilled = bool(0 < overflowing < len(frame) / 2)
    rows = checked_rows(records, header, only_named=have_spilled)
    short = [row.line for row in rows if row.filled_cells and len(row.cells) < width.named]
    if not short:
        return []
    return [
        f"{text.plural(len(short), 'row has', 'rows have')} too few cells, first on line "
        f"{short[0]:,}. The last columns count as missing there."
    ]


def _may_have_short_rows(
    records: Records, header: Header, frame: pd.DataFrame, width: _RowWidth
) -> bool:
    """Whether a row may have too few cells. Three tests can rule that out, the quickest first."""
    if not frame[width.named - 1].isna().any():
        return False
    rows = len(frame) + 1 if header.row else len(frame)
    separators = records.data.count(records.separator.encode())
    if separators == rows * (width.written - 1) and b'"' not in records.data:
        return False
    return not set(map(len, records.reader())) <= {0, width.written}


def checked_rows(records: Records, header: Header, only_named: bool = False) -> Iterator[Row]:
    """The rows of data. A row that is too wide is refused, unless its extra cells are blank.

    With `only_named`, a row is too wide as soon as it goes beyond the header's last name.
    """
    width = _expected_width(records, header)
    most_cells = width.named if only_named else width.written
    for row in records.rows(header.first_data):
        if len(row.cells) > most_cells and any(row.cells[width.named :]):
            raise DtreeError(
                f"Line {row.line:,} has {len(row.cells):,} cells where {most_cells:,} are "
                "expected. Quote a cell that holds the separator, give the header a name for every "
                "column, or give --separator or --header."
            )
        yield row
