"""From a source to raw columns: getting its bytes, and handing them to the reader of their format.

    read_source
      origin_of      what the source is called, and where it is
      _file_bytes    its bytes, unless it is standard input or a DataFrame already
      parse_bytes    unpack them, and choose a reader by how they begin; text is decoded first
      with_names     give the columns the names of --names

A database does not come through here, but is read by `dtcore.database`.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, TypeAlias

import pandas as pd

from dtcore import progress, text
from dtcore.errors import DtreeError, NoTableChosen, unknown
from dtcore.files import expanded, refuse_pickle
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read.arff import is_arff, read_arff
from dtcore.read.bundled import BUNDLED
from dtcore.read.delimited import read_delimited
from dtcore.read.footer import is_blank
from dtcore.read.names import comma_line
from dtcore.read.raw import (
    GIVEN_NAMES,
    REPLACED_NAMES,
    Origin,
    Pasted,
    Raw,
    check_bytes,
    row_name,
)
from dtcore.read.statistical import is_statistical, read_statistical
from dtcore.read.structured import as_frame, is_json, is_parquet, read_json, read_parquet
from dtcore.read.workbook import ZIP_START, is_workbook, read_workbook

Source: TypeAlias = str | Path | bytes | pd.DataFrame
"""A path, an address or a bundled table's name, the bytes of standard input, or a DataFrame."""
SERVER_ADDRESS = re.compile(r"\s*([a-zA-Z][\w+:]+)://")
"""The start of a server's address. Its group is the scheme."""
_READ_AT_ONCE = 1 << 24


def read_source(
    source: Source, options: Options, to_predict: bool = False, usual_encoding: str | None = None
) -> tuple[Origin, Raw]:
    """Read a source into raw columns.

    Rows that are `to_predict` are kept even if all their cells are blank. `usual_encoding` is the
    encoding of an earlier file of the same table, which settles a doubt between code pages.
    """
    origin, raw = read_unnamed(source, options, to_predict, usual_encoding)
    with while_reading(origin):
        raw = with_names(raw, options.names)
    return replace(origin, layout=raw.layout), raw


def read_unnamed(
    source: Source, options: Options, to_predict: bool, usual_encoding: str | None
) -> tuple[Origin, Raw]:
    """As `read_source`, but without applying `--names`, which only helps to find the header."""
    if not isinstance(source, Source):
        source = as_frame(source)
    origin = origin_of(source)
    if origin.location in BUNDLED or origin.pasted:
        options = replace(options, encoding=options.encoding or "utf-8")
    with while_reading(origin):
        if isinstance(source, pd.DataFrame):
            raw = Raw.of(source, {"format": "DataFrame"})
            raw = replace(raw, index=source.index, place=partial(row_name, index=source.index))
        else:
            data = source if isinstance(source, bytes) else _file_bytes(origin)
            raw = parse_bytes(
                data,
                options,
                path=path_of(origin),
                to_predict=to_predict,
                usual_encoding=usual_encoding,
            )
        if not raw.columns:
            raise DtreeError("It has no rows.")
    return replace(origin, layout=raw.layout), raw


def parse_bytes(
    content: bytes,
    options: Options,
    *,
    path: Path | None = None,
    to_predict: bool = False,
    usual_encoding: str | None = None,
) -> Raw:
    """Read bytes with the reader of their format. `path` is where they came from, if anywhere."""
    data = _unpacked(_unpacked(content))  # twice, since a zip may hold a workbook, which is a zip
    if is_parquet(data):
        return read_parquet(data)
    if is_workbook(data):
        return read_workbook(data, options, to_predict)
    refuse_pickle(data)
    if is_statistical(data):
        return read_statistical(data)

    data, encoding = _as_utf8(data, options.encoding, usual_encoding)
    if is_arff(data):
        raw = read_arff(data.decode())
    elif is_json(data, path):
        raw = read_json(data.decode())
    else:
        # `data` is still the same object only if nothing was unpacked, recoded or trimmed.
        is_as_on_disk = data is content and path is not None and path.is_file()
        raw = read_delimited(data, path if is_as_on_disk else None, options, to_predict)

    notes = raw.notes
    if not options.encoding and _is_code_page(encoding):
        notes += (f"The text is read as {encoding}. If its letters look wrong, give --encoding.",)
    layout = {"format": raw.layout["format"], "encoding": encoding} | raw.layout
    return replace(raw, layout=layout, notes=notes)


@contextmanager
def while_reading(origin: Origin) -> Iterator[None]:
    """Start the message of any error raised inside with "Cannot read" and the data's name."""
    try:
        yield
    except NoTableChosen:
        raise
    except DtreeError as error:
        raise type(error)(f"Cannot read {origin.name}. {error}") from None


# Finding a source, and getting its bytes


def is_address(source: object) -> bool:
    """Whether a source names a server, as postgresql://host/name does."""
    return isinstance(source, str) and bool(SERVER_ADDRESS.match(source))


def origin_of(source: Source) -> Origin:
    """What a source is called and where it is. A file wins over a bundled table of that name."""
    if isinstance(source, Pasted):
        return Origin("pasted table", pasted=source)
    if isinstance(source, bytes):
        return Origin("standard input")
    if isinstance(source, pd.DataFrame):
        return Origin("the DataFrame")
    path = expanded(source)
    if isinstance(source, str) and not path.is_file() and source.lower() in BUNDLED:
        table = BUNDLED[source.lower()]
        return Origin(table.name, location=table.name, target=table.target)
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")] if path.parent.is_dir() else []
        raise unknown("file or bundled table", without_passwords(str(source)), [*BUNDLED, *beside])
    return Origin(path.name or str(path), location=str(path.absolute()))


def path_of(origin: Origin) -> Path | None:
    """The file or folder that the data came from, or None if it came from neither."""
    if origin.location is None or is_address(origin.location):
        return None
    if origin.location in BUNDLED:
        return BUNDLED[origin.location].path
    return Path(origin.location)


def _file_bytes(origin: Origin) -> bytes:
    path = path_of(origin)
    assert path is not None
    try:
        check_bytes(path.stat().st_size)
        with path.open("rb") as stream:
            return stream.read() if path.is_file() else read_stream(stream)
    except OSError as error:
        raise DtreeError(f"{error.strerror}.") from None


def read_stream(stream: IO[bytes]) -> bytes:
    """Read all of a stream whose size is not known beforehand, up to the limit."""
    data = io.BytesIO()
    while piece := stream.read(_READ_AT_ONCE):
        check_bytes(data.tell() + len(piece))
        data.write(piece)
    return data.getvalue()


# Unpacking. The size is checked first, since a small file can unpack to a vast one.


class Compression(NamedTuple):
    name: str
    signature: bytes
    """A pattern for the first bytes of a file."""
    open: Callable[[IO[bytes]], Any]


_COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b", gzip.open),
    Compression("bzip2", rb"BZh\d1AY&SY", bz2.open),
    Compression("xz", rb"\xfd7zXZ", lzma.open),
)
_DAMAGED = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
"""A zip with one of these files is a workbook: xlsx or ods."""
_NOT_A_TABLE = re.compile(
    r"(?i)^[._]|^(?:read.?me|licen[cs]e)(?:\.txt)?$|\.(?:md|pdf|names|docx?)$"
)


def compression_of(data: bytes) -> Compression | None:
    """How a stream that starts with these bytes is compressed, if it is."""
    return next((kind for kind in _COMPRESSIONS if re.match(kind.signature, data)), None)


def _unpacked(data: bytes) -> bytes:
    """The table in a compressed file. Other data, a workbook included, comes back as it is."""
    compression = compression_of(data)
    try:
        if compression:
            return _decompressed(data, compression)
        return _only_table_in_zip(data) if data.startswith(ZIP_START) else data
    except _DAMAGED as error:
        kind = compression.name if compression else "zip file or workbook"
        raise DtreeError(f"It is a {kind} that cannot be unpacked ({error}).") from None


def _decompressed(data: bytes, compression: Compression) -> bytes:
    """The decompressed data. A stream does not state its size, so a first pass checks that."""
    with compression.open(io.BytesIO(data)) as stream:
        while stream.read(_READ_AT_ONCE):
            progress.report("Unpacking", 0.0)
            check_bytes(stream.tell())
        stream.seek(0)
        return bytes(stream.read())


def _only_table_in_zip(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        files = [member.filename for member in archive.infolist() if not member.is_dir()]
        if _WORKBOOK_PARTS.intersection(files):
            return data
        tables = [name for name in files if not _NOT_A_TABLE.search(PurePosixPath(name).name)]
        if len(tables) != 1:
            contents = text.listed(files, 5) or "no file"
            raise DtreeError(f"It is a zip of {contents}. Unpack it, and name one table.")
        return archive.read(tables[0])


# Decoding text


_ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be",
    "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949",
]  # fmt: skip
"""The encodings that can be detected. cp1250 is left out, since it would take £ for Ł."""
_DETECTED_BYTES = 1 << 24
"""The encoding is judged from this many bytes. All of a large file takes longer than parsing."""
_DECODED_AT_ONCE = 1 << 16
_DOS_END_OF_FILE = b"\x1a"


def _as_utf8(data: bytes, asked: str | None, usual: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the name of the encoding that it had. Binary data is refused."""
    if not data:
        raise DtreeError("It is empty.")
    data, encoding = _recoded(data, asked or _detected_encoding(data, usual))
    if b"\0" in data:
        raise _binary_data(_line_at(data, data.index(b"\0")))
    return data.removeprefix(codecs.BOM_UTF8).removesuffix(_DOS_END_OF_FILE), encoding


def _detected_encoding(data: bytes, usual: str | None) -> str | None:
    if data.isascii() and b"\0" not in data:  # UTF-16 has a zero byte in each ASCII character
        return "ascii"
    import chardet  # not before: it is slow to load, and most tables have no need of it

    detected = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=_DETECTED_BYTES)
    encoding = detected["encoding"]
    if _is_code_page(encoding) and _is_code_page(usual):
        encoding = usual  # the earlier file is better evidence than a few new rows
    return "cp950" if encoding == "Big5" else encoding  # which is Big5 as Windows writes it


def _is_code_page(encoding: str | None) -> bool:
    """Whether an encoding is neither Unicode nor ASCII, and so is easily taken for another."""
    return encoding is not None and not encoding.lower().startswith(("utf", "ascii"))


def _recoded(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and Python's name for its encoding. UTF-8 is checked, but not copied."""
    # chardet names no encoding for text with control characters. That and ASCII are valid UTF-8.
    tried = "utf-8" if encoding is None or encoding == "ascii" else encoding
    pieces = []
    start = 0
    try:
        "".encode(tried)  # refuses codecs that are not for text
        name = codecs.lookup(tried).name
        decoder = codecs.getincrementaldecoder(tried)()
        for start in range(0, len(data), _DECODED_AT_ONCE):
            progress.checkpoint()
            stop = start + _DECODED_AT_ONCE
            piece = decoder.decode(data[start:stop], stop >= len(data))
            if name != "utf-8":
                pieces.append(piece.encode(errors="replace"))
    except LookupError:
        raise DtreeError(f"There is no encoding '{tried}'. Try utf-8, gbk or cp1252.") from None
    except UnicodeError as error:
        line = _line_at(data, start + getattr(error, "start", 0))
        if encoding is None:
            raise _binary_data(line) from None
        raise DtreeError(f"Line {line:,} is not {tried}. Give the right --encoding.") from None
    return data if name == "utf-8" else b"".join(pieces), name


def _line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1


def _binary_data(line: int) -> DtreeError:
    return DtreeError(
        f"Line {line:,} holds binary data, not text. Save the table as CSV, Excel or Parquet."
    )


# Giving the columns the names that the user typed


def with_names(raw: Raw, names: Sequence[str]) -> Raw:
    """The table with its columns renamed, unless `names` is empty. The layout records that."""
    if not (names and raw.columns):
        return raw
    names = checked_names(names)
    raw = without_empty_last_columns(raw, len(names))
    has_header = any(raw.header)
    if len(names) != len(raw.columns):
        first_row = [
            str(cell).removesuffix(".0") for cells in raw.columns for cell in cells.head(1)
        ]
        raise DtreeError(
            f"It has {text.plural(len(raw.columns), 'column')}, and --names has "
            f"{text.plural(len(names), 'name')}. Give one for each of: "
            f"{text.listed(raw.names if has_header else first_row, 20)}."
        )

    layout = raw.layout | {GIVEN_NAMES: comma_line(names)}
    if has_header:
        layout[REPLACED_NAMES] = comma_line(raw.names)
    notes = raw.notes
    if raw.names != names and sorted(raw.names) == sorted(names):
        notes += ("The header has the names of --names in another order. They go by position.",)
    return replace(raw, header=names, layout=layout, notes=notes)


def checked_names(typed: Sequence[str]) -> list[str]:
    """The names without surrounding spaces. A blank or a repeated one is refused."""
    names = [name.strip() for name in typed]
    if "" in names:
        raise DtreeError(f"Name {names.index('') + 1} of --names is blank. Name every column.")
    for name, times in Counter(names).items():
        if times > 1:
            raise DtreeError(f"--names has '{name}' twice. Give each column a name of its own.")
    return names


def without_empty_last_columns(raw: Raw, fewest: int) -> Raw:
    """Drop the empty, nameless columns that trailing separators make, but keep `fewest` columns."""
    width = len(raw.columns)
    while width > fewest and not raw.header[width - 1] and is_blank(raw.columns[width - 1]).all():
        width -= 1
    return replace(raw, header=raw.header[:width], columns=raw.columns[:width])
