"""SQLite, through the standard library."""

import hashlib
import marshal
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from dtcore.engines.engine import HASHES, SOURCE, Described, Engine, Type, pieces_of, wrapped

MOST_ARGUMENTS = 100
WHOLE, FLOAT, TEXT, BYTES = range(4)


class SQLite(Engine):
    name = "SQLite"
    has_nan = False
    fence = " LIMIT -1 OFFSET 0"
    join = "CROSS JOIN"  # which keeps the large table in the outer loop

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def _cursor(self, sql: str) -> sqlite3.Cursor:
        if self._connection is None:
            address = f"{self._path.absolute().as_uri()}?mode=ro"
            self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
            self._connection.create_function("dtree_hash", -1, _hash, deterministic=True)
        cursor: sqlite3.Cursor = self._connection.execute(sql)
        return cursor

    def _tables(self) -> dict[str, list[str]]:
        listed = self._cursor(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        return {name: [name] for (name,) in listed}

    def _described(self, query: str) -> list[Described]:
        """Any cell may have any type, so the widest one counts. Blank text is no type."""
        names = [column[0] for column in self._cursor(f"{wrapped(query)} LIMIT 0").description]
        widest = (
            f"MAX(CASE typeof(NULLIF(c{at}, '')) WHEN 'real' THEN {FLOAT} WHEN 'text' THEN {TEXT} "
            f"WHEN 'blob' THEN {BYTES} ELSE {WHOLE} END)"
            for at in range(len(names))
        )
        sql = f"WITH {self.source(query, len(names))} SELECT {', '.join(widest)} FROM {SOURCE}"
        readings = [
            (Type.WHOLE, "NULLIF({}, '')"),
            (Type.FLOAT, "NULLIF({}, '')"),
            (Type.TEXT, "CAST({} AS TEXT) COLLATE BINARY"),
            (Type.TEXT, "hex({})"),
        ]
        found = zip(names, self._cursor(sql).fetchone(), strict=True)
        return [Described(name, *readings[own or WHOLE]) for name, own in found]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        return pieces_of(self._cursor(sql))

    def hashed(self, values: Sequence[str]) -> str:
        parts = range(0, len(values), MOST_ARGUMENTS)
        hashes = (f"dtree_hash({', '.join(values[at : at + MOST_ARGUMENTS])})" for at in parts)
        return next(hashes) if len(parts) == 1 else f"dtree_hash({', '.join(hashes)})"


def _hash(*values: float | str | None) -> int:
    """Version 2 of marshal gives equal values the same bytes, and is quicker than text."""
    return int.from_bytes(hashlib.blake2s(marshal.dumps(values, 2)).digest()) % HASHES
