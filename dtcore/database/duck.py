"""DuckDB: its own files, Parquet files, and tables in memory.

The library is imported by the first query, so that a start with no database is spared it.
"""

import glob
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from dtcore.database.engine import (
    HASHES,
    INFINITIES,
    NAN,
    Described,
    Engine,
    Reading,
    Type,
    wrapped,
)
from dtcore.errors import DtreeError
from dtcore.read.raw import Stored
from dtcore.tree.sql import quoted_name, string_literal

MEMORY = "1GB"
"""Beyond it, DuckDB works in a temporary folder."""
DATA = "data"
"""What a query calls a file."""
_DOUBLE, _MOMENT, _DIGITS = "CAST({} AS DOUBLE)", "epoch_us({})", "CAST({} AS TEXT)"
_TEXT = 'CAST({} AS TEXT) COLLATE "binary"'
_TYPES: dict[str, Reading] = {
    r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT": (Type.WHOLE, Stored("number"), "{}"),
    r"UBIGINT": (Type.WHOLE, Stored("number"), "{}", _DIGITS),
    r"U?HUGEINT": (Type.FLOAT, Stored("number"), _DOUBLE, _DIGITS),
    r"DECIMAL\(\d+, ?\d+\)": (Type.FLOAT, Stored("number"), _DOUBLE, "CAST(FLOOR({}) AS TEXT)"),
    r"FLOAT": (Type.FLOAT_32, Stored("float32", missing=NAN), "{}"),
    r"DOUBLE": (Type.FLOAT, Stored("number", missing=NAN), _DOUBLE),
    r"BOOLEAN": (Type.TRUTH, Stored("boolean"), "CAST({} AS INTEGER)"),
    r"TIMESTAMP_NS": (Type.MOMENT, Stored("nanoseconds", missing=INFINITIES), _MOMENT),
    r"TIMESTAMP.*ZONE": (Type.MOMENT, Stored("zoned", missing=INFINITIES), _MOMENT),
    r"DATE|TIMESTAMP[A-Z_ ]*": (Type.MOMENT, Stored("timestamp", missing=INFINITIES), _MOMENT),
    r"VARCHAR": (Type.TEXT, Stored("text"), _TEXT),
    r".*": (Type.TEXT, Stored("other"), _TEXT),
}


class DuckDB(Engine):
    name = "DuckDB"
    dialect = "duckdb"

    def __init__(self, set_up: Callable[[Any], object], locks: bool = False) -> None:
        """`set_up` gives a new connection its tables. One that `locks` them lasts for one query."""
        super().__init__()
        self._set_up, self._locks = set_up, locks

    @classmethod
    def of_file(cls, path: Path) -> "DuckDB":
        name = quoted_name(re.sub("^(memory|temp|system|main)$", r"\1_db", path.stem))
        attach = f"ATTACH {string_literal(str(path))} AS {name} (TYPE duckdb, READ_ONLY)"
        return cls(lambda connection: connection.execute(f"{attach}; USE {name}"), locks=True)

    @classmethod
    def of_parquet(cls, files: Sequence[Path]) -> "DuckDB":
        listed = ", ".join(string_literal(glob.escape(str(file))) for file in files)
        return cls._of_view(f"read_parquet([{listed}], union_by_name = true)")

    @classmethod
    def of_text(cls, file: Path) -> "DuckDB":
        return cls._of_view(f"read_csv({string_literal(glob.escape(str(file)))})")

    @classmethod
    def _of_view(cls, rows: str) -> "DuckDB":
        return cls(lambda connection: connection.execute(f"CREATE VIEW {DATA} AS FROM {rows}"))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "DuckDB":
        def set_up(connection: Any) -> None:
            connection.execute("RESET memory_limit")  # the rows are in memory as it is
            connection.from_df(frame).create(DATA)

        return cls(set_up)

    def _connected(self) -> Any:
        import duckdb

        if self._connection is None:
            spill = Path(tempfile.gettempdir(), f"dtree-{uuid.uuid4().hex}")
            settings = {"memory_limit": MEMORY, "temp_directory": str(spill)}
            connection = duckdb.connect(config={**settings, "autoinstall_known_extensions": False})
            connection.execute("SET enable_progress_bar = false")
            self._set_up(connection)
            self._connection = connection
        return self._connection

    @contextmanager
    def _result(self, sql: str) -> Iterator[Any]:
        """A relation, which runs when its rows are asked for."""
        try:
            yield self._connected().sql(sql)
        finally:
            if self._locks:
                self.close()

    def _tables(self) -> dict[str, list[str]]:
        listing = (
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_catalog = current_database() ORDER BY table_schema <> 'main', 1, 2"
        )
        with self._result(listing) as listed:
            return {
                name if schema == "main" else f"{schema}.{name}": [schema, name]
                for schema, name in listed.fetchall()
            }

    def _described(self, query: str) -> list[Described]:
        import duckdb

        if len(duckdb.connect().extract_statements(wrapped(query))) > 1:
            raise DtreeError("--query is one SELECT, with no other statement.")
        with self._result(wrapped(query)) as result:
            pairs = zip(result.columns, map(str, result.types), strict=True)
        return [Described(name, *_reading(own)) for name, own in pairs]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        with self._result(sql) as result:
            yield result.df()

    def _cause(self, error: BaseException) -> str:
        if "Table with name" in str(error) and not self._locks:
            return f"{str(error).splitlines()[0].rstrip('!')}. The rows are called data."
        if re.search("Could not set lock|file handle conflict", str(error)):
            return "Another connection has the file open for writing. Close that one."
        return super()._cause(error)

    def hashed(self, values: Sequence[str]) -> str:
        return f"CAST(hash(hash({', '.join(values)})) % {HASHES} AS BIGINT)"


def _reading(type: str) -> Reading:
    return next(how for types, how in _TYPES.items() if re.fullmatch(types, type, re.DOTALL))


class DuckRelation(DuckDB):
    """A relation of the caller's, on its own connection. That gives no way to stop a query."""

    def __init__(self, relation: Any) -> None:
        super().__init__(lambda _: None)
        self._relation, self._view = relation, f"dtree_{uuid.uuid4().hex}"

    @contextmanager
    def _result(self, sql: str) -> Iterator[Any]:
        named = f"WITH {DATA} AS (FROM {self._view}) FROM ({sql})"
        try:
            yield self._relation.query(self._view, named)
        finally:
            self._relation.query(self._view, f"DROP VIEW {self._view}")

    def _tables(self) -> dict[str, list[str]]:
        return {DATA: [DATA]}
