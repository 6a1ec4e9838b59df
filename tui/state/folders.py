"""Folders as the file browser lists them, and paths as they are typed."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dtcore import progress
from dtcore.errors import DtreeError
from dtcore.files import expanded
from dtcore.text import visible

MOST_LISTED, MOST_SIZED = 100_000, 5_000
_ESCAPE = re.compile(r"\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4})")
_TABLE_ENDINGS = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".json", ".jsonl", ".ndjson", ".arff"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".sav", ".dta", ".sas7bdat", ".xpt"),
    *(".gz", ".bz2", ".xz", ".zip", ".duckdb", ".sqlite", ".sqlite3", ".db"),
)


class File(NamedTuple):
    """A file or a sub-folder."""

    name: str
    """With its control characters spelled out, and a / at the end if it is a folder."""
    size: int | None = None

    @property
    def is_folder(self) -> bool:
        return self.name.endswith("/")

    @property
    def looks_like_table(self) -> bool:
        return self.name.casefold().endswith(_TABLE_ENDINGS)


PARENT = File("../")
ALL_PARQUET = File("*.parquet")
"""Stands for the folder itself, as one table."""


@dataclass(frozen=True, eq=False)
class Listing:
    """A folder's sub-folders and then its files, each in the order of their names."""

    folder: Path
    files: list[File]
    folders: int
    """How many of the files are folders."""
    hidden: list[File]
    """Those whose names start with a dot, which are listed once a dot is typed."""
    is_whole: bool

    @property
    def is_table(self) -> bool:
        """Whether it has several Parquet files, or partitions such as year=2024/."""
        first_folders = self.files[: min(self.folders, 9)]
        first_files = self.files[self.folders : self.folders + MOST_SIZED]
        parts = sum(file.name.endswith(".parquet") for file in first_files)
        return parts > 1 or any("=" in folder.name for folder in first_folders)

    def offered(self, typed: str) -> list[File]:
        """The files among which to look for a name that has been begun."""
        parent = [PARENT] if self.folder != self.folder.parent else []
        if typed.startswith("."):
            return self.hidden + parent + self.files
        if typed:
            return self.files
        if self.is_table:
            return [*parent, ALL_PARQUET, *self.files]
        return parent + self.files


def list_folder(typed: str) -> Listing:
    found = []
    try:
        folder = expanded(real_path(typed) or ".").resolve()
        with os.scandir(folder) as items:
            for index, item in zip(range(MOST_LISTED), items, strict=False):
                if not index % 200:
                    progress.checkpoint()
                found.append(item)
            is_whole = next(items, None) is None
    except OSError as error:
        raise DtreeError(f"{error.strerror}.") from None
    folders: list[File] = []
    files: list[File] = []
    hidden: list[File] = []
    for index, item in enumerate(found):
        if not index % 200:
            progress.checkpoint()
        file = _file(item, with_size=len(found) <= MOST_SIZED)
        if file.name.startswith("."):
            hidden.append(file)
        elif file.is_folder:
            folders.append(file)
        else:
            files.append(file)
    for part in (folders, files, hidden):
        part.sort(key=lambda file: file.name.casefold())
    return Listing(
        folder=folder, files=folders + files, folders=len(folders), hidden=hidden, is_whole=is_whole
    )


def _file(item: os.DirEntry[str], with_size: bool) -> File:
    name = visible(item.name)
    with suppress(OSError):
        if item.is_dir():
            return File(f"{name}/")
        if with_size and item.is_file():
            return File(name, item.stat().st_size)
    return File(name)


def split_path(typed: str) -> tuple[str, str]:
    """The folder, with its last slash, and the start of a name in it."""
    path = typed.strip()[1:].removesuffix(typed.strip()[0]) if _is_quoted(typed) else typed.lstrip()
    name = os.path.split(path)[1]
    return path.removesuffix(name), name


def _is_quoted(typed: str) -> bool:
    """A dropped file is pasted in quotes."""
    return typed.lstrip().startswith(("'", '"')) and not exists(typed)


def real_path(shown: str) -> str:
    """The path that is meant by one with spare spaces, or with control characters spelled out."""
    unspelled = _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), shown)
    return next(filter(exists, (shown, unspelled)), shown.strip())


def exists(path: str) -> bool:
    try:
        return bool(path) and os.path.lexists(Path(path).expanduser())
    except (RuntimeError, ValueError):  # no such user's home
        return False


def parent_of(folder: str) -> str:
    """The typed folder's parent, as one would type it."""
    above, name = split_path(folder.rstrip("/" + os.sep))
    if folder and not name:
        return folder
    return f"{folder}../" if name in ("", ".", "..", "~") else above


def size_in_words(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 4)
    value = size / 1000**power
    decimals = 1 if power > 0 and value < 10 else 0
    unit = ("B", "kB", "MB", "GB", "TB")[power]
    return f"{value:.{decimals}f} {unit}"
