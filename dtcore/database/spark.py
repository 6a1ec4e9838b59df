"""Spark: a server by Spark Connect, or a DataFrame of the caller's."""

import logging
import re
import uuid
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from dtcore.database.duck import DATA
from dtcore.database.engine import HASHES, NAN, Described, Engine, Reading, Type, driver, wrapped
from dtcore.read.raw import Stored

RETRIES = 3
_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_LOCAL_MOMENT = f"timestampdiff(MICROSECOND, {_EPOCH}, CAST({{}} AS TIMESTAMP_NTZ))"
_TYPES: dict[str, Reading] = {
    **dict.fromkeys(("byte", "short", "integer", "long"), (Type.WHOLE, Stored("number"), "{}")),
    **dict.fromkeys(("date", "timestamp_ntz"), (Type.MOMENT, Stored("timestamp"), _LOCAL_MOMENT)),
    "double": (Type.FLOAT, Stored("number", missing=NAN), "CAST({} AS DOUBLE)"),
    "decimal": (Type.FLOAT, Stored("number"), "CAST({} AS DOUBLE)", "CAST(FLOOR({}) AS STRING)"),
    "timestamp": (Type.MOMENT, Stored("zoned"), "unix_micros({})"),
    "float": (Type.FLOAT_32, Stored("float32", missing=NAN), "{}"),
    "boolean": (Type.TRUTH, Stored("boolean"), "CAST({} AS INTEGER)"),
    "string": (Type.TEXT, Stored("text"), "CAST({} AS STRING)"),
}


class Spark(Engine):
    name = "Spark"
    dialect = "spark"
    sifts = False

    def __init__(self, address_or_frame: Any) -> None:
        super().__init__()
        self._given, self._tag = address_or_frame, f"dtree_{uuid.uuid4().hex}"
        self._frame = None if isinstance(address_or_frame, str) else address_or_frame

    def _spark(self) -> Any:
        """The session. What this thread runs from now on has a tag, by which it can be stopped."""
        warnings.filterwarnings("ignore", "PySpark does not yet|.RETRIES_EXCEEDED")
        self._connection = self._connection or self._connected()
        self._connection.addTag(self._tag)
        return self._connection

    def _connected(self) -> Any:
        if self._frame is not None:
            self._frame.createTempView(self._tag)
            weakref.finalize(self, _drop, self._frame.sparkSession, self._tag).atexit = False
            return self._frame.sparkSession
        for module in ("grpc", "pyspark.sql.connect.session"):
            connect = driver(module, self.name, "spark")
        # PySpark logs a failed query before it raises the error.
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            driver("pyspark.logger", self.name, "spark").PySparkLogger.getLogger(name)
            logging.getLogger(name).disabled = True
        session = connect.SparkSession(self._given)
        # By default it tries to reach the server for ten minutes.
        retries = driver("pyspark.sql.connect.client.retries", self.name, "spark")
        session.client.set_retry_policies([retries.DefaultPolicy(max_retries=RETRIES)])
        # Left to itself at exit, a session may wait for ever for a thread that has gone.
        self._stop_session = weakref.finalize(self, session.stop)
        return session

    def _sql(self, sql: str) -> Any:
        named = f"WITH {DATA} AS (SELECT * FROM {self._tag}) SELECT * FROM ({sql})"
        return self._spark().sql(sql if self._frame is None else named)

    def _tables(self) -> dict[str, list[str]]:
        if self._frame is not None:
            return {DATA: [DATA]}
        return {row.tableName: [row.tableName] for row in self._sql("SHOW TABLES").collect()}

    def table_name(self, parts: Sequence[str]) -> str:
        return ".".join("`" + part.replace("`", "``") + "`" for part in parts)

    def _described(self, query: str) -> list[Described]:
        fields = self._sql(wrapped(query)).schema.fields
        other = Type.TEXT, Stored("other"), "CAST({} AS STRING)"
        return [Described(own.name, *_TYPES.get(own.dataType.typeName(), other)) for own in fields]

    def _pieces(self, sql: str) -> Iterator[pd.DataFrame]:
        arrow = driver("pyarrow", self.name, "spark")
        try:
            result = self._sql(sql).toArrow()
        except Exception as error:
            if "INVALID_HANDLE.SESSION" in str(error):  # it timed out, or the server restarted
                self.close()
            raise
        result = result.rename_columns([*map(str, range(result.num_columns))])
        yield result.to_pandas(types_mapper={arrow.int64(): pd.Int64Dtype()}.get)

    def _interrupt(self, connection: Any) -> None:
        connection.interruptTag(self._tag)

    def close(self) -> None:
        if self._frame is None and self._connection is not None:
            self._connection = None
            with suppress(Exception):  # the server may have closed it already
                self._stop_session()

    def _cause(self, error: BaseException) -> str:
        said = re.search(r'details = "(.*)"', str(error))
        return super()._cause(Exception(said[1] if said else str(error).split(" SQLSTATE")[0]))

    def ceiling(self, value: str) -> str:
        """Its own gives a whole number of 64 bits, and fails beyond those."""
        return f"CASE WHEN ABS({value}) < 9e18 THEN CEIL({value}) ELSE {value} END"

    def literal(self, words: str) -> str:
        """Spark would also fill in a variable such as ${env:HOME}, and so the $ is escaped."""
        return "'" + re.sub(r"[\\'$\0]", lambda sign: f"\\u{ord(sign[0]):04x}", words) + "'"

    def hashed(self, values: Sequence[str]) -> str:
        return f"pmod(xxhash64({', '.join(values)}), {HASHES})"


def _drop(session: Any, view: str) -> None:
    with suppress(Exception):  # the session may have been stopped
        session.catalog.dropTempView(view)
