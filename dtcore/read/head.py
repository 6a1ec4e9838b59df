"""The first rows of a file, for a preview. The work is small whatever the file holds.

Text is cut after some lines, and Parquet after some rows. The other formats cannot be cut short,
so they have a preview only if they are small.
"""

import codecs
import io
import stat
import zipfile
from pathlib import Path
from typing import NamedTuple

from dtcore.errors import DtreeError, missing_extra
from dtcore.options import Options
from dtcore.read.raw import Raw
from dtcore.read.source import compression_of, parse_bytes
from dtcore.read.statistical import is_statistical
from dtcore.read.structured import PARQUET_MARK, as_frame, starts_as_parquet
from dtcore.read.workbook import ZIP_START, is_workbook

TOO_LARGE_TO_PREVIEW = "It is too large to preview."
MOST_PREVIEWED_BYTES = 1 << 20
"""The largest file that is read whole, where its format cannot be cut short."""
_UNPACKED_BYTES = 1 << 22
"""The most that a file which is read whole may unpack to."""
_TEXT_BYTES = 1 << 18
_PARQUET_CELLS = 50_000


class Head(NamedTuple):
    """A file's first rows, or all of them."""

    raw: Raw
    is_whole: bool
    rows: int | None = None
    """The number of rows in the whole file, if only a part was read. None means unknown."""
    is_estimate: bool = False
    """Whether `rows` is judged from the file's size."""


def regular_size(path: Path) -> int:
    """A file's size in bytes. A pipe or a device is refused, since reading it may never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise DtreeError("It is a pipe or a device. To read it, name it on the command line.")
    return status.st_size


def read_head(path: Path, options: Options) -> Head:
    size = regular_size(path)
    if not size:
        raise DtreeError("It is empty.")
    with path.open("rb") as file:
        data = file.read(min(size, MOST_PREVIEWED_BYTES))
        file.seek(0)
        if starts_as_parquet(data):
            return _parquet_head(file)
        if compression := compression_of(data):
            data = compression.open(file).read(_TEXT_BYTES + 1)
            if compression_of(data) or _must_be_whole(data):
                raise DtreeError("It is compressed, and has no preview.")
            return _text_head(data, None, options)
    if not _must_be_whole(data):
        return _text_head(data, size, options)
    if size > MOST_PREVIEWED_BYTES or _unpacked_size(data) > _UNPACKED_BYTES:
        raise DtreeError(TOO_LARGE_TO_PREVIEW)
    return Head(parse_bytes(data, options), is_whole=True)


def _must_be_whole(data: bytes) -> bool:
    """Whether the data is in a format whose first bytes alone cannot be read."""
    return is_workbook(data) or data.startswith(PARQUET_MARK) or is_statistical(data)


def _unpacked_size(data: bytes) -> int:
    if not data.startswith(ZIP_START):
        return len(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())


def _text_head(data: bytes, size: int | None, options: Options) -> Head:
    """The head of a text that begins with `data`. `size` is the whole text's bytes, if known."""
    if len(data) <= _TEXT_BYTES:
        return Head(parse_bytes(data, options), is_whole=True)
    lines = _whole_lines(data[:_TEXT_BYTES])
    try:
        raw = parse_bytes(lines, options)
    except DtreeError:
        raise DtreeError("It is large, and its first lines alone make no table.") from None
    if size is None or not raw.columns:
        return Head(raw, is_whole=False)
    rows = len(raw.columns[0]) * size / len(lines)
    to_two_digits = int(float(f"{rows:.2g}"))
    return Head(raw, is_whole=False, rows=to_two_digits, is_estimate=True)


def _whole_lines(data: bytes) -> bytes:
    """The data cut after its last line end outside quotes, or else after its last line end.

    Only the second half is searched, since a stray quote makes all that follows seem quoted.
    """
    lines = data.splitlines(keepends=True)[:-1]  # the last may have been cut short
    quotes = sum(line.count(b'"') for line in lines)
    for kept in range(len(lines), len(lines) // 2, -1):
        if quotes % 2 == 0:
            lines = lines[:kept]
            break
        quotes -= lines[kept - 1].count(b'"')
    end = sum(map(len, lines))
    if data.startswith(codecs.BOM_UTF16_LE):  # The line end has a second byte.
        end += end % 2
    return data[:end]


def _parquet_head(file: io.BufferedReader) -> Head:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise missing_extra("Parquet", "parquet") from None
    table = ParquetFile(file, buffer_size=_TEXT_BYTES, pre_buffer=False)
    rows = table.metadata.num_rows
    if not rows:
        raise DtreeError("It has no rows.")
    most_rows = max(_PARQUET_CELLS // max(table.metadata.num_columns, 1), 10)
    frame = as_frame(next(table.iter_batches(most_rows, use_threads=False)))
    return Head(Raw.of(frame, {"format": "Parquet"}), is_whole=len(frame) == rows, rows=rows)
