"""SQLite, through the standard library.

SQLite's columns have no fixed types, so a scan finds which types their cells have. It has no hash
function, so Python supplies one. Reading a database must also leave no new files beside it.
"""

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
    HASH_MODULUS,
    SOURCE,
    Engine,
    QueryColumn,
    SqlType,
    ValueType,
    pieces_of,
    select_from_query,
    source_clause,
)
from dtcore.errors import QueryFailed
from dtcore.files import stamp_of
from dtcore.read import Stored

_MOST_ARGUMENTS = 100
"""SQLite limits the arguments of a function, so a wide row is hashed in parts."""
_INTEGER, _REAL, _TEXT, _BLOB = 1, 2, 4, 8
"""A bit for each type that a cell may have."""


class SQLite(Engine):
    name = "SQLite"
    dialect = "sqlite"
    has_nan = False
    join = "CROSS JOIN"  # which keeps the large table in the outer loop
    fence = " LIMIT -1 OFFSET 0"

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def hashed(self, values: Sequence[str]) -> str:
        hashes = [
            f"dtree_hash({', '.join(values[start : start + _MOST_ARGUMENTS])})"
            for start in range(0, len(values), _MOST_ARGUMENTS)
        ]
        return hashes[0] if len(hashes) == 1 else f"dtree_hash({', '.join(hashes)})"

    def _tables(self) -> dict[str, list[str]]:
        listing = (
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        with self._cursor(listing) as cursor:
            return {name: [name] for (name,) in cursor}

    def _described(self, query: str) -> list[QueryColumn]:
        with self._cursor(f"{select_from_query(query)} LIMIT 0") as cursor:
            names = [column[0] for column in cursor.description]
        source = source_clause(query, len(names))
        aggregates = ", ".join(_types_in(f"c{index}") for index in range(len(names)))
        with self._cursor(f"WITH {source} SELECT {aggregates} FROM {SOURCE}") as cursor:
            types = cursor.fetchone()
        return [
            QueryColumn(name, _widest_type(bits or 0))
            for name, bits in zip(names, types, strict=True)
        ]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        with self._cursor(sql) as cursor:
            yield from pieces_of(cursor)

    @contextmanager
    def _cursor(self, sql: str) -> Iterator[sqlite3.Cursor]:
        """Run a query on a connection of its own, since a writer may come or go between queries."""
        with _leaving_no_files(self._path.resolve()) as uri:
            self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            try:
                self._connection.create_function("dtree_hash", -1, _hash, deterministic=True)
                with closing(self._connection.execute(sql)) as cursor:
                    yield cursor
            finally:
                self.close()


def _hash(*values: float | str | None) -> int:
    """Hash a row. Marshal's version 2 gives equal values equal bytes, and is faster than text."""
    return int.from_bytes(hashlib.blake2s(marshal.dumps(values, 2)).digest()) % HASH_MODULUS


def _types_in(column: str) -> str:
    """An aggregate with the bits of the types that a column's cells have. Blank text has none."""
    return (
        f"SUM(DISTINCT CASE typeof(NULLIF({column}, '')) WHEN 'integer' THEN {_INTEGER} "
        f"WHEN 'real' THEN {_REAL} WHEN 'text' THEN {_TEXT} WHEN 'blob' THEN {_BLOB} END)"
    )


def _widest_type(bits: int) -> SqlType:
    """The type that can hold all of a column's cells."""
    if bits & _BLOB:
        return SqlType(ValueType.TEXT, Stored("bytes"), "hex({})")
    if bits & _TEXT:
        stored = Stored("text" if bits == _TEXT else "other")
        return SqlType(ValueType.TEXT, stored, "CAST({} AS TEXT) COLLATE BINARY")
    held_as = ValueType.FLOAT if bits & _REAL else ValueType.WHOLE
    return SqlType(held_as, Stored("number", missing=("",)), "NULLIF({}, '')")


# Reading a file without leaving a trace


def read_only_uri(path: PurePath) -> str:
    """A read-only URI. `Path.as_uri` would make a host of a UNC server, which SQLite refuses."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode=ro"


@contextmanager
def _leaving_no_files(path: Path) -> Iterator[str]:
    """A URI by which to read the database without making files beside it.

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
