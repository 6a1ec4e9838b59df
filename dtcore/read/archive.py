"""Compressed files. Their size is checked first, since a small one can unpack to a vast one."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from dtcore import progress
from dtcore.errors import DtreeError
from dtcore.read.raw import PIECE, check_bytes
from dtcore.util import text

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
