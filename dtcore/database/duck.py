"""DuckDB: its own files, Parquet files, and tables in memory.

Each connection is to an empty database in memory, to which the rows are attached. The library is
imported by the first query, so that the program starts faster when it needs no database.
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
    DATA,
    HASH_MODULUS,
    INFINITIES,
    NAN,
    Engine,
    QueryColumn,
    SqlType,
    ValueType,
    select_from_query,
)
from dtcore.errors import DtreeError
from dtcore.read import Stored
from dtcore.tree import quoted_name, string_literal

_MEMORY_LIMIT = "1GB"
"""Beyond this limit, DuckDB spills to a temporary folder."""
_RESERVED_NAMES = ("memory", "temp", "system", "main")
"""The names under which DuckDB does not attach a database."""

_DOUBLE = "CAST({} AS DOUBLE)"
_MOMENT = "epoch_us({})"
_TEXT = 'CAST({} AS TEXT) COLLATE "binary"'
_DIGITS = "CAST({} AS TEXT)"
_WHOLE_DIGITS = "CAST(FLOOR({}) AS TEXT)"
_TYPES = {
    r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT": SqlType(ValueType.WHOLE, Stored("number")),
    r"UBIGINT": SqlType(ValueType.WHOLE, Stored("number"), digits=_DIGITS),
    r"U?HUGEINT": SqlType(ValueType.FLOAT, Stored("number"), _DOUBLE, digits=_DIGITS),
    r"DECIMAL\(\d+, ?\d+\)": SqlType(
        ValueType.FLOAT, Stored("number"), _DOUBLE, digits=_WHOLE_DIGITS
    ),
    r"FLOAT": SqlType(ValueType.FLOAT_32, Stored("float32", missing=NAN)),
    r"DOUBLE": SqlType(ValueType.FLOAT, Stored("number", missing=NAN), _DOUBLE),
    r"BOOLEAN": SqlType(ValueType.BOOLEAN, Stored("boolean"), "CAST({} AS INTEGER)"),
    r"TIMESTAMP_NS": SqlType(ValueType.MOMENT, Stored("nanoseconds", missing=INFINITIES), _MOMENT),
    r"TIMESTAMP.*ZONE": SqlType(ValueType.MOMENT, Stored("zoned", missing=INFINITIES), _MOMENT),
    r"DATE|TIMESTAMP[A-Z_ ]*": SqlType(
        ValueType.MOMENT, Stored("timestamp", missing=INFINITIES), _MOMENT
    ),
    r"VARCHAR": SqlType(ValueType.TEXT, Stored("text"), _TEXT),
}
"""Keyed by a pattern for the name of DuckDB's type. The first pattern that matches counts."""
_OTHER = SqlType(ValueType.TEXT, Stored("other"), _TEXT)


class DuckDB(Engine):
    name = "DuckDB"
    dialect = "duckdb"

    def __init__(self, set_up: Callable[[Any], object], is_database_file: bool = False) -> None:
        """`set_up` gives a new connection its tables."""
        super().__init__()
        self._set_up = set_up
        self._is_database_file = is_database_file

    @classmethod
    def of_file(cls, path: Path) -> "DuckDB":
        name = quoted_name(f"{path.stem}_db" if path.stem in _RESERVED_NAMES else path.stem)
        attach = (
            f"ATTACH {string_literal(str(path))} AS {name} (TYPE duckdb, READ_ONLY); USE {name}"
        )
        return cls(lambda connection: connection.execute(attach), is_database_file=True)

    @classmethod
    def of_parquet(cls, files: Sequence[Path]) -> "DuckDB":
        listed = ", ".join(map(_path_literal, files))
        return cls._of_view(f"read_parquet([{listed}], union_by_name = true)")

    @classmethod
    def of_text(cls, file: Path) -> "DuckDB":
        return cls._of_view(f"read_csv({_path_literal(file)})")

    @classmethod
    def _of_view(cls, rows: str) -> "DuckDB":
        return cls(lambda connection: connection.execute(f"CREATE VIEW {DATA} AS FROM {rows}"))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "DuckDB":
        def set_up(connection: Any) -> None:
            connection.execute("RESET memory_limit")  # the rows are in memory anyway
            connection.from_df(frame).create(DATA)

        return cls(set_up)

    def hashed(self, values: Sequence[str]) -> str:
        return f"CAST(hash(hash({', '.join(values)})) % {HASH_MODULUS} AS BIGINT)"

    def _tables(self) -> dict[str, list[str]]:
        listing = (
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_catalog = current_database() ORDER BY table_schema <> 'main', 1, 2"
        )
        with self._result(listing) as result:
            return {
                name if schema == "main" else f"{schema}.{name}": [schema, name]
                for schema, name in result.fetchall()
            }

    def _described(self, query: str) -> list[QueryColumn]:
        import duckdb

        if len(duckdb.connect().extract_statements(select_from_query(query))) > 1:
            raise DtreeError("--query is one SELECT, with no other statement.")
        with self._result(select_from_query(query)) as result:
            return [
                QueryColumn(name, _type_named(str(duckdb_type)))
                for name, duckdb_type in zip(result.columns, result.types, strict=True)
            ]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        with self._result(sql) as result:
            yield result.df()

    def _cause(self, error: BaseException) -> str:
        message = str(error)
        if "Table with name" in message and not self._is_database_file:
            return f"{message.splitlines()[0].rstrip('!')}. The rows are called data."
        if re.search("Could not set lock|file handle conflict", message):
            return "Another connection has the file open for writing. Close that one."
        return super()._cause(error)

    @contextmanager
    def _result(self, sql: str) -> Iterator[Any]:
        """A query as a DuckDB relation, which runs only when its rows are asked for."""
        try:
            if self._connection is None:
                self._connection = self._new_connection()
            yield self._connection.sql(sql)
        finally:
            if self._is_database_file:  # the file is locked for as long as it is attached
                self.close()

    def _new_connection(self) -> Any:
        import duckdb

        spill = Path(tempfile.gettempdir(), f"dtree-{uuid.uuid4().hex}")
        connection = duckdb.connect(
            config={
                "memory_limit": _MEMORY_LIMIT,
                "temp_directory": str(spill),
                "autoinstall_known_extensions": False,
            }
        )
        connection.execute("SET enable_progress_bar = false")
        self._set_up(connection)
        return connection


def _path_literal(path: Path) -> str:
    """A path as a string in SQL, escaped so that DuckDB takes no * or [ in it for a pattern."""
    return string_literal(glob.escape(str(path)))


def _type_named(name: str) -> SqlType:
    for pattern, sql_type in _TYPES.items():
        if re.fullmatch(pattern, name, re.DOTALL):
            return sql_type
    return _OTHER


class DuckRelation(DuckDB):
    """A DuckDB relation that the caller made. Its queries cannot be interrupted.

    They run on the relation's own connection, to which we have no handle.
    """

    def __init__(self, relation: Any) -> None:
        super().__init__(set_up=lambda _: None)
        self._relation = relation
        self._view = f"dtree_{uuid.uuid4().hex}"

    def _tables(self) -> dict[str, list[str]]:
        return {DATA: [DATA]}

    @contextmanager
    def _result(self, sql: str) -> Iterator[Any]:
        """The relation is a view for as long as the query lasts, so nothing is left behind."""
        with_data = f"WITH {DATA} AS (FROM {self._view}) FROM ({sql})"
        try:
            yield self._relation.query(self._view, with_data)
        finally:
            self._relation.query(self._view, f"DROP VIEW {self._view}")
