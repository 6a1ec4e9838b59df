"""PostgreSQL, through psycopg."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from dtcore.database.engine import (
    HASH_MODULUS,
    INFINITIES,
    NAN,
    Engine,
    QueryColumn,
    SqlType,
    ValueType,
    as_sentence,
    import_driver,
    pieces_of,
    select_from_query,
)
from dtcore.errors import DtreeError
from dtcore.passwords import postgres_settings
from dtcore.read import Stored
from dtcore.tree import string_literal

_CONNECT_SECONDS = 10
_EARLIER_ATTEMPTS = re.compile(r"(?s)^connection .*failed: (?:FATAL: +)?")
"""In the message of a failure to connect, all that comes before the last attempt's reason."""

_DOUBLE = "CAST({} AS FLOAT8)"
_MOMENT = "CASE WHEN isfinite({0}) THEN CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS BIGINT) END"
_TEXT = 'CAST({} AS TEXT) COLLATE "C"'
_DIGITS = 'CAST(FLOOR({}) AS TEXT) COLLATE "C"'
_TYPES = {
    "int2": SqlType(ValueType.WHOLE, Stored("number")),
    "int4": SqlType(ValueType.WHOLE, Stored("number")),
    "int8": SqlType(ValueType.WHOLE, Stored("number")),
    "float8": SqlType(ValueType.FLOAT, Stored("number", missing=NAN), _DOUBLE),
    "numeric": SqlType(ValueType.FLOAT, Stored("number", missing=NAN), _DOUBLE, digits=_DIGITS),
    "money": SqlType(ValueType.FLOAT, Stored("money"), "CAST(CAST({} AS NUMERIC) AS FLOAT8)"),
    "float4": SqlType(ValueType.FLOAT_32, Stored("float32", missing=NAN)),
    "bool": SqlType(ValueType.BOOLEAN, Stored("boolean"), "CAST({} AS INTEGER)"),
    "date": SqlType(ValueType.MOMENT, Stored("timestamp", missing=INFINITIES), _MOMENT),
    "timestamp": SqlType(ValueType.MOMENT, Stored("timestamp", missing=INFINITIES), _MOMENT),
    "timestamptz": SqlType(ValueType.MOMENT, Stored("zoned", missing=INFINITIES), _MOMENT),
    "text": SqlType(ValueType.TEXT, Stored("text"), _TEXT),
    "varchar": SqlType(ValueType.TEXT, Stored("text"), _TEXT),
    "bpchar": SqlType(ValueType.TEXT, Stored("text"), _TEXT),
}
_OTHER = SqlType(ValueType.TEXT, Stored("other"), _TEXT)


class PostgreSQL(Engine):
    name = "PostgreSQL"
    dialect = "postgres"
    double = "FLOAT8"
    fence = " OFFSET 0"

    def __init__(self, address: str) -> None:
        super().__init__()
        self._psycopg = import_driver("psycopg", self.name, "postgres")
        try:
            given = postgres_settings(address)
        except ValueError as error:
            cause = f" ({error})" if str(error) else ""
            raise DtreeError(
                f"The address is not valid{cause}. Its form is postgresql://user@host/name, and "
                "then any settings, as in ?sslmode=require. In a name or a password, write @ as "
                "%40, / as %2F, & as %26, % as %25 and a space as %20."
            ) from None
        defaults = {"connect_timeout": _CONNECT_SECONDS, "application_name": "dtree"}
        self._settings = defaults | given | {"client_encoding": "utf8"}

    def hashed(self, values: Sequence[str]) -> str:
        return f"ABS(hash_record_extended(ROW({', '.join(values)}), 0) % {HASH_MODULUS})"

    def literal(self, words: str) -> str:
        """An E'…' string, in which a backslash means the same under any setting of the server."""
        return "E" + string_literal(words).replace("\\", "\\\\")

    def _tables(self) -> dict[str, list[str]]:
        listing = """
            SELECT nspname, relname, pg_table_is_visible(t.oid)
            FROM pg_class t JOIN pg_namespace s ON s.oid = relnamespace
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
              AND nspname !~ '^(pg_|information_schema$)' AND has_table_privilege(t.oid, 'SELECT')
            ORDER BY 3 DESC, 1, 2"""
        with self._cursor(listing) as cursor:
            return {
                name if is_visible else f"{schema}.{name}": [schema, name]
                for schema, name, is_visible in cursor
            }

    def _described(self, query: str) -> list[QueryColumn]:
        registry = self._psycopg.postgres.types
        by_code = {registry[name].oid: sql_type for name, sql_type in _TYPES.items()}
        with self._cursor(f"{select_from_query(query)} LIMIT 0") as cursor:
            return [
                QueryColumn(column.name, by_code.get(column.type_code, _OTHER))
                for column in cursor.description
            ]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        with self._cursor(sql) as cursor:
            yield from pieces_of(cursor)

    def _interrupt(self, connection: Any) -> None:
        connection.cancel_safe(timeout=_CONNECT_SECONDS)

    def _cause(self, error: BaseException) -> str:
        reason = _EARLIER_ATTEMPTS.sub("", str(error)).split("\n\t")[0]  # without libpq's hints
        cause = as_sentence(reason, error)
        if isinstance(error, self._psycopg.OperationalError) and "password" in reason:
            return f"{cause} Give it in PGPASSWORD, in ~/.pgpass or in the address."
        if self._connection is None and reason != str(error):
            return f"No connection: {cause}"
        return cause

    @contextmanager
    def _cursor(self, sql: str) -> Iterator[Any]:
        """Run a query in a read-only transaction of its own, so that no lock outlasts it."""
        if self._connection is None or self._connection.closed:
            self._connection = self._psycopg.connect(**self._settings)
            self._connection.read_only = True
        with self._connection.transaction(force_rollback=True):
            # Compiling a long CASE takes longer than running it.
            self._connection.execute("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'")
            # Asking for binary results also makes the server refuse a second statement.
            yield self._connection.execute(sql, binary=True, prepare=False)
