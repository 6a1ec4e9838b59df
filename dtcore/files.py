"""Paths as users type them, and writing a file whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from dtcore.errors import DtreeError
from dtcore.options import FORMATS

Input = Path | os.stat_result | None
"""A file that was read, as its path or, for standard input, as its `os.fstat`."""

Stamp = tuple[int, int, int]
"""A file's inode, size and time of modification, which change whenever it is written."""

_EXPORT_ENDINGS = {ending for endings in FORMATS.values() for ending in endings}
_OTHER_ENDINGS = {
    ".csv", ".tsv", ".json", ".jsonl", ".arff", ".parquet", ".sav", ".dta", ".sas7bdat",
    ".xlsx", ".xls", ".ods", ".docx", ".pptx", ".pdf", ".html", ".htm", ".gz", ".zip",
    ".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".eps",
}  # fmt: skip
_SPECIFIC_ENDINGS = (_EXPORT_ENDINGS | _OTHER_ENDINGS) - {".txt", ".md"}
"""The endings that promise one kind of file. Any text may go into a .txt or a .md."""


def expanded(path: str | Path) -> Path:
    """The path with ~ expanded. It need not exist, but a path that cannot be checked is refused."""
    try:
        path = Path(path).expanduser()
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise DtreeError(f"Cannot use the path {path}: {cause}.") from None
    return Path(path)


def stamp_of(path: str | Path) -> Stamp | None:
    """The file's stamp, or None if there is no such file."""
    try:
        status = expanded(path).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def check_ending(path: str | Path, allowed: Sequence[str], content: str) -> None:
    """Refuse an ending that promises another kind of file, such as tree.csv for a saved tree."""
    ending = Path(path).suffix.lower()
    if ending in _SPECIFIC_ENDINGS and ending not in allowed:
        raise DtreeError(
            f"This writes {content}, and not a {ending} file. End {path} in {allowed[0]}."
        )


def refuse_pickle(start: bytes) -> None:
    """Refuse a file whose first bytes show that it is a pickle."""
    if re.match(rb"\x80[\x02-\x05]", start):
        raise DtreeError(
            "This is a pickle, which could run code, and is never loaded. To open a fitted model, "
            "run this in Python: dtcore.from_sklearn(fitted, X, y).save('tree.json')"
        )


def check_destination(path: str | Path, inputs: Iterable[Input] = ()) -> Path:
    """The expanded path. It is refused if writing there would fail or destroy an input."""
    path = expanded(path)
    if path.is_dir():
        raise DtreeError(f"{path} is a folder. Name a file in it.")
    if not path.parent.is_dir():
        raise DtreeError(f"There is no folder {path.parent}. Make it, or name another.")
    if path.is_file() and any(_is_same(path, other) for other in inputs):
        raise DtreeError(f"{path} is an input, and is never overwritten. Choose another name.")
    if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise DtreeError(f"{path} is read-only. Choose another name, or make it writable.")
    return path


def _is_same(path: Path, other: Input | int) -> bool:
    """Whether `path` and `other` are the same file. `other` may also be a file descriptor."""
    if other is None:
        return False
    try:
        status = other if isinstance(other, os.stat_result) else os.stat(other)  # noqa: PTH116
        # On Windows, NUL, the console and pipes all have the inode 0.
        return status.st_ino != 0 and os.path.samestat(path.stat(), status)
    except OSError:
        return False


def _stream_descriptor(path: Path) -> int | None:
    """A descriptor to append to if the path is a stream or a device, or None for a plain file."""
    for descriptor in (1, 2):
        if _is_same(path, descriptor):  # as in -o /dev/stdout >> log
            return os.dup(descriptor)
    names_descriptor = re.fullmatch(r"/(?:dev|proc/\w+)/fd/\d+", path.as_posix())
    if names_descriptor or (path.exists() and not path.is_file()):
        return os.open(path, os.O_WRONLY | os.O_APPEND)
    return None


@contextmanager
def writing(path: str | Path, inputs: Iterable[Input] = ()) -> Iterator[TextIO]:
    """A UTF-8 stream whose text replaces the file only once all of it is on the disk."""
    path = check_destination(path, inputs)
    try:
        descriptor = _stream_descriptor(path)
        if descriptor is not None:
            with os.fdopen(
                descriptor, "a", encoding="utf-8", errors="backslashreplace", newline=""
            ) as device:
                yield device
        else:
            with _replacing(path.resolve()) as stream:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DtreeError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def _replacing(file: Path) -> Iterator[TextIO]:
    """Write a draft beside the file, and rename it to the file at the end."""
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        if draft.exists():
            draft.unlink()
