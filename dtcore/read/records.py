"""The records of a text table, read one by one with their line numbers."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.errors import DtreeError
from dtcore.read.header import Row
from dtcore.read.raw import MAX_BYTES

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
