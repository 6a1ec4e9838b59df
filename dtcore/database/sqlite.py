"""SQLite, through the standard library."""

import hashlib
import marshal
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pandas as pd

from dtcore.database.engine import (
    HASHES,
    SOURCE,
    Described,
    Engine,
    Reading,
    Type,
    pieces_of,
    wrapped,
)
from dtcore.errors import QueryFailed
from dtcore.files import stamp_of
from dtcore.read.raw import Stored

MOST_ARGUMENTS = 100
WHOLE, FLOAT, TEXT, BYTES = 1, 2, 4, 8


class SQLite(Engine):
    name = "SQLite"
    dialect = "sqlite"
    has_nan = False
    fence = " LIMIT -1 OFFSET 0"
    join = "CROSS JOIN"  # which keeps the large table in the outer loop

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    @contextmanager
    def _cursor(self, sql: str) -> Iterator[sqlite3.Cursor]:
        """Each query has a connection of its own, since a writer may come or go between two."""
        with _leaving_no_files(self._path.resolve()) as uri:
            self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            try:
                self._connection.create_function("dtree_hash", -1, _hash, deterministic=True)
                with closing(self._connection.execute(sql)) as cursor:
                    yield cursor
            finally:
                self.close()

    def _tables(self) -> dict[str, list[str]]:
        listing = (
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        with self._cursor(listing) as cursor:
            return {name: [name] for (name,) in cursor}

    def _described(self, query: str) -> list[Described]:
        """Any cell may have any type, so the widest one counts. Blank text is no type."""
        with self._cursor(f"{wrapped(query)} LIMIT 0") as cursor:
            names = [column[0] for column in cursor.description]
        types = (
            f"SUM(DISTINCT CASE typeof(NULLIF(c{at}, '')) WHEN 'integer' THEN {WHOLE} "
            f"WHEN 'real' THEN {FLOAT} WHEN 'text' THEN {TEXT} WHEN 'blob' THEN {BYTES} END)"
            for at in range(len(names))
        )
        sql = f"WITH {self.source(query, len(names))} SELECT {', '.join(types)} FROM {SOURCE}"
        with self._cursor(sql) as cursor:
            found = zip(names, cursor.fetchone(), strict=True)
        return [Described(name, *_reading(types or WHOLE)) for name, types in found]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        with self._cursor(sql) as cursor:
            yield from pieces_of(cursor)

    def hashed(self, values: Sequence[str]) -> str:
        parts = range(0, len(values), MOST_ARGUMENTS)
        hashes = (f"dtree_hash({', '.join(values[at : at + MOST_ARGUMENTS])})" for at in parts)
        return next(hashes) if len(parts) == 1 else f"dtree_hash({', '.join(hashes)})"


def _reading(types: int) -> Reading:
    """For a column, given the sum of the types that its cells have."""
    if types >= BYTES:
        return Type.TEXT, Stored("bytes"), "hex({})"
    if types >= TEXT:
        stored = Stored("text" if types == TEXT else "other")
        return Type.TEXT, stored, "CAST({} AS TEXT) COLLATE BINARY"
    number = Type.FLOAT if types >= FLOAT else Type.WHOLE
    return number, Stored("number", missing=("",)), "NULLIF({}, '')"


def read_only_uri(path: PurePath) -> str:
    """`Path.as_uri` would make a host of the server in a UNC path, which SQLite refuses."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode=ro"


@contextmanager
def _leaving_no_files(path: Path) -> Iterator[str]:
    """A URI by which to read the database.

    In WAL mode SQLite makes a log and the log's index if they are absent, even to read, and a
    reader cannot remove them. So such a file is read without locks, and must not change meanwhile.
    """
    log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    if (log.exists() and index.exists()) or not _is_in_wal_mode(path):
        yield read_only_uri(path)
        return
    before = stamp_of(path)
    if log.exists():  # as in a backup; its rows cannot be read without an index
        with TemporaryDirectory() as folder:
            shutil.copyfile(log, Path(folder, log.name))
            yield read_only_uri(shutil.copyfile(path, Path(folder, path.name)))
    else:
        yield f"{read_only_uri(path)}&immutable=1"
    if stamp_of(path) != before:
        raise QueryFailed("The SQLite file was written to while it was read. Try again.")


def _is_in_wal_mode(path: Path) -> bool:
    """Bytes 18 and 19 of the header are the versions of the format, which are 2 in that mode."""
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\2\2"


def _hash(*values: float | str | None) -> int:
    """Version 2 of marshal gives equal values the same bytes, and is quicker than text."""
    return int.from_bytes(hashlib.blake2s(marshal.dumps(values, 2)).digest()) % HASHES
