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


class Entry(NamedTuple):
    """A file or a sub-folder."""

    name: str
    """With its control characters spelled out, and a / at the end if it is a folder."""
    folded: str
    size: int | None = None

    @property
    def is_folder(self) -> bool:
        return self.name.endswith("/")


PARENT = Entry("../", "../")
ALL_PARQUET = Entry("*.parquet", "*.parquet")
"""Stands for the folder itself, as one table."""


@dataclass(frozen=True, eq=False)
class Listing:
    """A folder's sub-folders and then its files, each in the order of their names."""

    folder: Path
    entries: list[Entry]
    folders: int
    """How many of the entries are folders."""
    hidden: list[Entry]
    """Those whose names start with a dot, which are listed once a dot is typed."""
    is_whole: bool

    @property
    def is_table(self) -> bool:
        """Whether it has several Parquet files, or partitions such as year=2024/."""
        first_files = self.entries[self.folders :][:MOST_SIZED]
        parts = sum(entry.name.endswith(".parquet") for entry in first_files)
        return parts > 1 or any("=" in entry.name for entry in self.entries[: self.folders][:9])

    def matching(self, typed: str) -> list[Entry]:
        """The very name, then names that start so, then names that hold it."""
        parent = [PARENT] if self.folder != self.folder.parent else []
        if not typed:
            return parent + [ALL_PARQUET] * self.is_table + self.entries
        folded, exact = typed.casefold(), (typed, f"{typed}/")
        entries = self.hidden + parent + self.entries if typed[0] == "." else self.entries
        same: list[Entry] = []
        starting: list[Entry] = []
        holding: list[Entry] = []
        for entry in entries:
            if (at := entry.folded.find(folded)) >= 0:
                (holding if at else same if entry.name in exact else starting).append(entry)
        return same + starting + holding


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
    folders: list[Entry] = []
    files: list[Entry] = []
    hidden: list[Entry] = []
    for index, item in enumerate(found):
        if not index % 200:
            progress.checkpoint()
        entry = _entry(item, len(found) <= MOST_SIZED)
        (hidden if entry.name[0] == "." else folders if entry.is_folder else files).append(entry)
    for part in (folders, files, hidden):
        part.sort(key=lambda entry: entry.folded)
    return Listing(folder, folders + files, len(folders), hidden, is_whole)


def _entry(item: os.DirEntry[str], sized: bool) -> Entry:
    name, size = visible(item.name), None
    with suppress(OSError):
        if item.is_dir():
            name += "/"
        elif sized and item.is_file():
            size = item.stat().st_size
    return Entry(name, name.casefold(), size)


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
    return f"{value:.{int(power > 0 and value < 10)}f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"
