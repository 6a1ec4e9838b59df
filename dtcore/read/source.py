"""Getting a table's bytes, and handing them to the reader for their format."""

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
from typing import IO, Any, TypeAlias

import chardet
import pandas as pd

from dtcore import progress, text
from dtcore.errors import DtreeError, NoTableChosen, unknown
from dtcore.files import expanded, refuse_pickle
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read.arff import read_arff
from dtcore.read.bundled import BUNDLED
from dtcore.read.delimited import header_line, read_delimited, read_markdown
from dtcore.read.footer import is_blank
from dtcore.read.names import comma_line
from dtcore.read.raw import (
    GIVEN_NAMES,
    PIECE,
    REPLACED_NAMES,
    Origin,
    Pasted,
    Raw,
    check_bytes,
    row_name,
)
from dtcore.read.statistical import read_statistical
from dtcore.read.structured import as_frame, read_json, read_parquet
from dtcore.read.workbook import read_workbook

# Compressed files. Their size is checked first, since a small one can unpack to a vast one.


_OPENERS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_NOT_A_TABLE = re.compile(
    r"(?i)^[._]|^(?:read.?me|licen[cs]e)(?:\.txt)?$|\.(?:md|pdf|names|docx?)$"
)


def opener_of(data: bytes) -> Callable[[IO[bytes]], Any] | None:
    """What unpacks a stream that starts with these bytes, if it is compressed."""
    return next((opener for magic, opener in _OPENERS.values() if re.match(magic, data)), None)


def unpacked(data: bytes) -> bytes:
    """The table in a compressed file. Other data, a workbook included, comes back as it is."""
    form = "zip file or workbook"
    try:
        if data.startswith(b"PK\x03\x04"):
            return _only_table(data)
        for form, (magic, opener) in _OPENERS.items():  # noqa: B007
            if re.match(magic, data):
                with opener(io.BytesIO(data)) as stream:
                    while stream.read(PIECE):
                        progress.report("Unpacking", 0.0)
                        check_bytes(stream.tell())
                    stream.seek(0)
                    return bytes(stream.read())
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise DtreeError(f"It is a {form} that cannot be unpacked ({e}).") from None
    return data


def _only_table(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        files = [member.filename for member in archive.infolist() if not member.is_dir()]
        if _WORKBOOK_PARTS.intersection(files):
            return data
        tables = [name for name in files if not _NOT_A_TABLE.search(PurePosixPath(name).name)]
        if len(tables) != 1:
            held = text.listed(files, 5) or "no file"
            raise DtreeError(f"It is a zip of {held}. Unpack it, and name one table.")
        return archive.read(tables[0])


# Giving raw columns the names that the user typed.


def named(raw: Raw, names: Sequence[str]) -> Raw:
    """The columns under these names, if there are any. The layout records them."""
    if not (names and raw.columns):
        return raw
    names = checked_names(names)
    raw = without_padding(raw, len(names))
    if len(names) != len(raw.columns):
        first = [str(cell).removesuffix(".0") for cells in raw.columns for cell in cells.iloc[:1]]
        raise DtreeError(
            f"It has {text.plural(len(raw.columns), 'column')}, and --names has "
            f"{text.plural(len(names), 'name')}. Give one for each of: "
            f"{text.listed(raw.names if any(raw.header) else first, 20)}."
        )
    layout, notes = raw.layout | {GIVEN_NAMES: comma_line(names)}, raw.notes
    if any(raw.header):
        layout[REPLACED_NAMES] = comma_line(raw.names)
    if raw.names != names and sorted(raw.names) == sorted(names):
        notes += ("The header has the names of --names in another order. They go by position.",)
    return replace(raw, header=names, layout=layout, notes=notes)


def checked_names(typed: Sequence[str]) -> list[str]:
    """Names without surrounding spaces. A blank or a repeated one is refused."""
    names = [name.strip() for name in typed]
    if "" in names:
        raise DtreeError(f"Name {names.index('') + 1} of --names is blank. Name every column.")
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise DtreeError(f"--names has '{twice[0]}' twice. Give each column a name of its own.")
    return names


def without_padding(raw: Raw, fewest: int) -> Raw:
    """Without the empty, nameless columns that separators at the ends of the lines make."""
    width = len(raw.columns)
    while width > fewest and not raw.header[width - 1] and is_blank(raw.columns[width - 1]).all():
        width -= 1
    return replace(raw, header=raw.header[:width], columns=raw.columns[:width])


ADDRESS = re.compile(r"\s*([a-zA-Z][\w+:]+)://")


def is_address(source: object) -> bool:
    return isinstance(source, str) and bool(ADDRESS.match(source))


Source: TypeAlias = str | Path | bytes | pd.DataFrame
"""A path, an address or a bundled table's name, the bytes of standard input, or a DataFrame."""

ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"),  # cp1250 would take £ for Ł
]
DECODED = 1 << 16
JUDGED = 1 << 24
"""The bytes that tell the encoding. Judging all of a large file takes longer than parsing it."""
WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ARFF = re.compile(rb"(?:\s|%[^\r\n]*)*+@relation\s", re.IGNORECASE)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON = re.compile(rb'\s*(?:\[\s*[\[{\]]|\{\s*["}])')


def read(
    source: Source,
    options: Options,
    needs_all_rows: bool = False,
    usual_encoding: str | None = None,
) -> tuple[Origin, Raw]:
    """Read a source into raw columns.

    `needs_all_rows` keeps the rows whose cells are all blank. `usual_encoding` is that of
    an earlier file of the same table.
    """
    origin, raw = read_unnamed(source, options, needs_all_rows, usual_encoding)
    with reading(origin):
        raw = named(raw, options.names)
    return replace(origin, layout=raw.layout), raw


def read_unnamed(
    source: Source, options: Options, needs_all_rows: bool, usual_encoding: str | None
) -> tuple[Origin, Raw]:
    """As `read`, but `--names` only helps to tell a header from a row."""
    if not isinstance(source, Source):
        source = as_frame(source)
    origin = origin_of(source)
    if origin.location in BUNDLED or origin.pasted:
        options = replace(options, encoding=options.encoding or "utf-8")
    with reading(origin):
        if isinstance(source, pd.DataFrame):
            raw = Raw.of(source, {"format": "DataFrame"})
            raw = replace(raw, index=source.index, place=partial(row_name, index=source.index))
        else:
            data = source if isinstance(source, bytes) else _file(origin)
            raw = parse(data, path_of(origin), options, needs_all_rows, usual_encoding)
        if not raw.columns:
            raise DtreeError("It has no rows.")
    return replace(origin, layout=raw.layout), raw


@contextmanager
def reading(origin: Origin) -> Iterator[None]:
    """Put the data's name before an error in reading it."""
    try:
        yield
    except DtreeError as error:
        if isinstance(error, NoTableChosen):
            raise
        raise type(error)(f"Cannot read {origin.name}. {error}") from None


def origin_of(source: Source) -> Origin:
    if isinstance(source, Pasted):
        return Origin("pasted table", pasted=source)
    if isinstance(source, (pd.DataFrame, bytes)):
        return Origin("standard input" if isinstance(source, bytes) else "the DataFrame")
    path = expanded(source)
    if isinstance(source, str) and not path.is_file() and source.lower() in BUNDLED:
        table = BUNDLED[source.lower()]
        return Origin(table.name, table.name, target=table.target)
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")] if path.parent.is_dir() else []
        raise unknown("file or bundled table", without_passwords(str(source)), [*BUNDLED, *beside])
    return Origin(path.name or str(path), str(path.absolute()))


def path_of(origin: Origin) -> Path | None:
    if origin.location is None or is_address(origin.location):
        return None
    return BUNDLED[origin.location].path if origin.location in BUNDLED else Path(origin.location)


def drain(stream: IO[bytes]) -> bytes:
    """Read all of a stream whose size is not known beforehand, up to the limit."""
    data = io.BytesIO()
    while piece := stream.read(PIECE):
        check_bytes(data.tell() + len(piece))
        data.write(piece)
    return data.getvalue()


def _file(origin: Origin) -> bytes:
    path = path_of(origin)
    assert path is not None
    try:
        check_bytes(path.stat().st_size)
        with path.open("rb") as stream:
            return stream.read() if path.is_file() else drain(stream)
    except OSError as error:
        raise DtreeError(f"{error.strerror}.") from None


def parse(
    data: bytes,
    path: Path | None,
    options: Options,
    needs_all_rows: bool,
    usual_encoding: str | None,
) -> Raw:
    on_disk = data if path and path.is_file() else None
    data = unpacked(unpacked(data))  # a zip may hold a workbook
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:200]):
        return read_parquet(data)
    if data.startswith(WORKBOOK_STARTS):
        return read_workbook(data, options, needs_all_rows)
    refuse_pickle(data)
    if raw := read_statistical(data):
        return raw
    data, encoding = _as_utf8(data, options.encoding, usual_encoding)
    if _ARFF.match(data):
        raw = read_arff(data.decode())
    elif _JSON.match(data) or (path and path.suffix.lower() in _JSON_SUFFIXES):
        raw = read_json(data.decode())
    elif (header := header_line(data, options)) is not None:
        raw = read_markdown(data, header, options, needs_all_rows)
    else:
        raw = read_delimited(data, path if data is on_disk else None, options, needs_all_rows)
    notes = list(raw.notes)
    if not options.encoding and _is_code_page(encoding):
        notes.append(f"The text is read as {encoding}. If its letters look wrong, give --encoding.")
    layout = {"format": "", "encoding": encoding} | raw.layout
    return replace(raw, layout=layout, notes=tuple(notes))


def _as_utf8(data: bytes, asked: str | None, usual: str | None) -> tuple[bytes, str]:
    if not data:
        raise DtreeError("It is empty.")
    found = asked or chardet.detect(data, include_encodings=ENCODINGS, max_bytes=JUDGED)["encoding"]
    if not asked and _is_code_page(found) and _is_code_page(usual):
        found = usual  # a few rows say less about it than the earlier file did
    # UTF-8 holds ASCII, and the control characters for which chardet names no encoding.
    encoding = "utf-8" if found in (None, "ascii") else str(found)
    encoding = "cp950" if found == "Big5" and not asked else encoding  # as Windows writes it
    pieces, start = [], 0
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        name, decoder = codecs.lookup(encoding).name, codecs.getincrementaldecoder(encoding)()
        for start in range(0, len(data), DECODED):
            progress.checkpoint()
            piece = decoder.decode(data[start : start + DECODED], start + DECODED >= len(data))
            if name != "utf-8":
                pieces.append(piece.encode(errors="replace"))
    except LookupError:
        raise DtreeError(f"There is no encoding '{encoding}'. Try utf-8, gbk or cp1252.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, start + getattr(error, "start", 0)) + 1
        if found is None:
            raise _binary(line) from None
        raise DtreeError(f"Line {line:,} is not {encoding}. Give the right --encoding.") from None
    data = b"".join(pieces) if pieces else data
    if (at := data.find(b"\0")) >= 0:
        raise _binary(data.count(b"\n", 0, at) + 1)
    return data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a"), name


def _is_code_page(encoding: str | None) -> bool:
    return encoding is not None and not encoding.lower().startswith(("utf", "ascii"))


def _binary(line: int) -> DtreeError:
    return DtreeError(
        f"Line {line:,} holds binary data, not text. Save the table as CSV, Excel or Parquet."
    )
