"""Spark: a server by Spark Connect, or a DataFrame of the caller's.

For a server we make a session, and stop it again. A DataFrame stays in the caller's session, where
it is a temporary view for as long as the engine lives.
"""

import logging
import re
import uuid
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from dtcore.database.engine import (
    DATA,
    HASH_MODULUS,
    NAN,
    Engine,
    QueryColumn,
    SqlType,
    ValueType,
    as_sentence,
    import_driver,
    select_from_query,
)
from dtcore.read import Stored

_RETRIES = 3

_DOUBLE = "CAST({} AS DOUBLE)"
_LOCAL_MOMENT = (
    "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', CAST({} AS TIMESTAMP_NTZ))"
)
_TEXT = "CAST({} AS STRING)"
_DIGITS = "CAST(FLOOR({}) AS STRING)"
_TYPES = {
    "byte": SqlType(ValueType.WHOLE, Stored("number")),
    "short": SqlType(ValueType.WHOLE, Stored("number")),
    "integer": SqlType(ValueType.WHOLE, Stored("number")),
    "long": SqlType(ValueType.WHOLE, Stored("number")),
    "double": SqlType(ValueType.FLOAT, Stored("number", missing=NAN), _DOUBLE),
    "decimal": SqlType(ValueType.FLOAT, Stored("number"), _DOUBLE, digits=_DIGITS),
    "float": SqlType(ValueType.FLOAT_32, Stored("float32", missing=NAN)),
    "boolean": SqlType(ValueType.BOOLEAN, Stored("boolean"), "CAST({} AS INTEGER)"),
    "date": SqlType(ValueType.MOMENT, Stored("timestamp"), _LOCAL_MOMENT),
    "timestamp_ntz": SqlType(ValueType.MOMENT, Stored("timestamp"), _LOCAL_MOMENT),
    "timestamp": SqlType(ValueType.MOMENT, Stored("zoned"), "unix_micros({})"),
    "string": SqlType(ValueType.TEXT, Stored("text"), _TEXT),
}
_OTHER = SqlType(ValueType.TEXT, Stored("other"), _TEXT)


class Spark(Engine):
    name = "Spark"
    dialect = "spark"
    filters_before_join = False

    def __init__(self, address_or_frame: Any) -> None:
        super().__init__()
        is_address = isinstance(address_or_frame, str)
        self._address = address_or_frame if is_address else None
        self._frame = None if is_address else address_or_frame
        self._tag = f"dtree_{uuid.uuid4().hex}"
        """The tag on our queries, by which they are stopped. It also names the frame's view."""

    def close(self) -> None:
        if self._frame is None and self._connection is not None:
            self._connection = None
            with suppress(Exception):  # the server may have closed it already
                self._stop_session()

    def hashed(self, values: Sequence[str]) -> str:
        return f"pmod(xxhash64({', '.join(values)}), {HASH_MODULUS})"

    def ceiling(self, value: str) -> str:
        """Spark's CEIL fails beyond 64-bit integers. Doubles that large are whole already."""
        return f"CASE WHEN ABS({value}) < 9e18 THEN CEIL({value}) ELSE {value} END"

    def literal(self, words: str) -> str:
        """A string in SQL. The $ is escaped too, or Spark would expand ${env:HOME}."""
        escaped = re.sub(r"[\\'$\0]", lambda match: f"\\u{ord(match[0]):04x}", words)
        return f"'{escaped}'"

    def quoted(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def _tables(self) -> dict[str, list[str]]:
        if self._frame is not None:
            return {DATA: [DATA]}
        return {row.tableName: [row.tableName] for row in self._sql("SHOW TABLES").collect()}

    def _described(self, query: str) -> list[QueryColumn]:
        return [
            QueryColumn(field.name, _TYPES.get(field.dataType.typeName(), _OTHER))
            for field in self._sql(select_from_query(query)).schema.fields
        ]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        pyarrow = self._import("pyarrow")
        try:
            result = self._sql(sql).toArrow()
        except Exception as error:
            if "INVALID_HANDLE.SESSION" in str(error):  # it timed out, or the server restarted
                self.close()
            raise
        # The columns are numbered, since two may have one name.
        result = result.rename_columns([str(index) for index in range(result.num_columns)])
        yield result.to_pandas(types_mapper={pyarrow.int64(): pd.Int64Dtype()}.get)

    def _interrupt(self, connection: Any) -> None:
        connection.interruptTag(self._tag)

    def _cause(self, error: BaseException) -> str:
        if from_grpc := re.search(r'details = "(.*)"', str(error)):
            return as_sentence(from_grpc[1], error)
        return as_sentence(str(error).split(" SQLSTATE")[0], error)

    def _sql(self, sql: str) -> Any:
        """A query's DataFrame, which runs when its rows are asked for."""
        warnings.filterwarnings("ignore", "PySpark does not yet|.RETRIES_EXCEEDED")
        if self._connection is None:
            self._connection = self._new_session() if self._frame is None else self._frame_session()
        # A tag holds for one thread, and each query has a thread of its own.
        self._connection.addTag(self._tag)
        if self._frame is not None:
            sql = f"WITH {DATA} AS (SELECT * FROM {self._tag}) SELECT * FROM ({sql})"
        return self._connection.sql(sql)

    def _frame_session(self) -> Any:
        frame: Any = self._frame
        frame.createTempView(self._tag)
        dropping = weakref.finalize(self, _drop_view, frame.sparkSession, self._tag)
        dropping.atexit = False
        return frame.sparkSession

    def _new_session(self) -> Any:
        self._import("grpc")
        sessions = self._import("pyspark.sql.connect.session")
        # PySpark logs a failed query before it raises the error.
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            self._import("pyspark.logger").PySparkLogger.getLogger(name)
            logging.getLogger(name).disabled = True
        session = sessions.SparkSession(self._address)
        # By default a session tries to reach the server for ten minutes.
        retries = self._import("pyspark.sql.connect.client.retries")
        session.client.set_retry_policies([retries.DefaultPolicy(max_retries=_RETRIES)])
        # Left to itself at exit, a session may wait for ever for a thread that has gone.
        self._stop_session = weakref.finalize(self, session.stop)
        return session

    def _import(self, module: str) -> Any:
        return import_driver(module, self.name, "spark")


def _drop_view(session: Any, view: str) -> None:
    with suppress(Exception):  # the session may have been stopped
        session.catalog.dropTempView(view)
