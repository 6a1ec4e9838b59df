"""The first rows of a file, for a preview. The work is small whatever the file holds."""

import codecs
import io
import stat
import zipfile
from pathlib import Path
from typing import NamedTuple

from dtcore.errors import DtreeError, missing_extra
from dtcore.options import Options
from dtcore.read.raw import Raw
from dtcore.read.source import WORKBOOK_STARTS, opener_of, parse
from dtcore.read.statistical import is_statistical
from dtcore.read.structured import as_frame

TEXT_BYTES, WHOLE_BYTES, UNPACKED_BYTES, CELLS = 1 << 18, 1 << 20, 1 << 22, 50_000
TOO_LARGE = "It is too large to preview."


class Head(NamedTuple):
    """A file's first rows, or all of them."""

    raw: Raw
    is_whole: bool
    rows: int | None = None
    """Of all the file, if it is not whole: an estimate for text, and unknown if compressed."""
    is_estimate: bool = False


def regular_size(path: Path) -> int:
    """The bytes in a file. A pipe or a device is refused, since reading it may never end."""
    about = path.stat()
    if not stat.S_ISREG(about.st_mode):
        raise DtreeError("It is a pipe or a device. To read it, name it on the command line.")
    return about.st_size


def read_head(path: Path, options: Options) -> Head:
    if not (size := regular_size(path)):
        raise DtreeError("It is empty.")
    with path.open("rb") as file:
        data = file.read(min(size, WHOLE_BYTES))
        file.seek(0)
        if data.startswith(b"PAR1") and b"\0" in data[:200]:
            return _parquet_head(file)
        is_packed = (opener := opener_of(data)) is not None
        data = opener(file).read(TEXT_BYTES + 1) if opener else data
    if opener_of(data) or (is_packed and _is_binary(data)):
        raise DtreeError("It is compressed, and has no preview.")
    if _is_binary(data):
        if size > WHOLE_BYTES or _unpacked_size(data) > UNPACKED_BYTES:
            raise DtreeError(TOO_LARGE)
    elif len(data) > TEXT_BYTES:
        return _text_head(data, None if is_packed else size, options)
    return Head(parse(data, None, options, False, None), True)


def _is_binary(data: bytes) -> bool:
    """Whether it is in a format that cannot be cut short."""
    return data.startswith((*WORKBOOK_STARTS, b"PAR1")) or is_statistical(data)


def _text_head(data: bytes, size: int | None, options: Options) -> Head:
    lines = _whole_lines(data[:TEXT_BYTES])
    try:
        raw = parse(lines, None, options, False, None)
    except DtreeError:
        raise DtreeError("It is large, and its first lines alone make no table.") from None
    if size is None or not raw.columns:
        return Head(raw, False)
    rows = len(raw.columns[0]) * size / len(lines)
    return Head(raw, False, int(float(f"{rows:.2g}")), is_estimate=True)


def _whole_lines(data: bytes) -> bytes:
    """Up to the last line end, and if possible one outside quotes."""
    lines = data.splitlines(keepends=True)[:-1]
    quotes = sum(line.count(b'"') for line in lines)
    for kept in range(len(lines), len(lines) // 2, -1):
        if not quotes % 2:
            lines = lines[:kept]
            break
        quotes -= lines[kept - 1].count(b'"')
    end = sum(map(len, lines))
    return data[: end + end % 2 if data.startswith(codecs.BOM_UTF16_LE) else end]


def _parquet_head(file: io.BufferedReader) -> Head:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise missing_extra("Parquet", "parquet") from None
    table = ParquetFile(file, buffer_size=TEXT_BYTES, pre_buffer=False)
    rows, most = table.metadata.num_rows, max(CELLS // max(table.metadata.num_columns, 1), 10)
    if not rows:
        raise DtreeError("It has no rows.")
    frame = as_frame(next(table.iter_batches(most, use_threads=False)))
    return Head(Raw.of(frame, {"format": "Parquet"}), len(frame) == rows, rows)


def _unpacked_size(data: bytes) -> int:
    if not data.startswith(b"PK"):
        return len(data)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())
