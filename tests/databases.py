"""A DataFrame stored in each kind of database, on the servers that .ci/run has started."""

import os
import sqlite3
import time
import uuid
import warnings
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

import duckdb
import pandas as pd
import psycopg
import pyarrow
import pytest
from support import state

POSTGRES, SPARK, MARIADB = (
    os.environ.get(f"DTREE_TEST_{name}") for name in ("POSTGRES", "SPARK", "MARIADB")
)
needs_postgres = pytest.mark.skipif(not POSTGRES, reason="DTREE_TEST_POSTGRES names no server")
needs_spark = pytest.mark.skipif(not SPARK, reason="DTREE_TEST_SPARK names no server")
needs_mariadb = pytest.mark.skipif(not MARIADB, reason="DTREE_TEST_MARIADB names no socket")
EMBEDDED = ["duckdb", "sqlite"]
QUICK = [*EMBEDDED, pytest.param("postgres", marks=needs_postgres)]
ENGINES = [*QUICK, pytest.param("spark", marks=needs_spark)]
PATIENCE = 60
PASSWORD = "s3cr@t/word"
TYPES = {"b": "boolean", "i": "bigint", "f": "double precision", "M": "timestamp"}


@cache
def spark():
    from pyspark.sql.connect.session import SparkSession

    with warnings.catch_warnings(action="ignore"):
        return SparkSession(SPARK)


def spark_frame(frame):
    return spark().createDataFrame(pyarrow.Table.from_pandas(frame, preserve_index=False))


def quoted(name):
    return '"{}"'.format(str(name).replace('"', '""'))


def copy_to_postgres(database, name, frame):
    kinds = {own: TYPES.get(cells.dtype.kind, "text") for own, cells in frame.items()}
    kinds |= {own: "real" for own, cells in frame.items() if cells.dtype == "float32"}
    columns = ", ".join(f"{quoted(own)} {kind}" for own, kind in kinds.items())
    database.execute(f"CREATE TABLE {quoted(name)} ({columns})")
    with database.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
        for row in frame.astype(object).itertuples(index=False):
            copy.write_row([None if pd.isna(cell) else cell for cell in row])


class Store(ExitStack):
    """One database. `source` is what DATA would be, and `put` gives the name for --table."""

    def __init__(self, engine):
        super().__init__()
        self.engine, self.own = engine, f"test_{uuid.uuid4().hex}"
        self.source = SPARK if engine == "spark" else str(Path(f"shop.{engine}").absolute())
        if engine == "postgres":
            self.server = self.enter_context(psycopg.connect(POSTGRES, autocommit=True))
            self.execute(f"CREATE DATABASE {self.own}")
            self.callback(self.server.execute, f"DROP DATABASE {self.own} WITH (FORCE)")
            given = psycopg.conninfo.conninfo_to_dict(POSTGRES)
            self.server = self.enter_context(
                psycopg.connect(**given | {"dbname": self.own}, autocommit=True)
            )
            user = given.pop("user", "postgres")
            password = quote(given.pop("password", PASSWORD), safe="")
            given = {name: value for name, value in given.items() if name != "dbname"}
            self.source = f"postgresql://{user}:{password}@/{self.own}?{urlencode(given, safe='/')}"

    def put(self, frame, name="orders"):
        if self.engine == "duckdb":
            with duckdb.connect(self.source) as database:
                database.execute(f"CREATE TABLE {quoted(name)} AS FROM frame")
        elif self.engine == "sqlite":
            with closing(sqlite3.connect(self.source)) as database:
                frame.to_sql(name, database, index=False)
        elif self.engine == "postgres":
            copy_to_postgres(self.server, name, frame)
        else:
            name = f"{name}_{self.own}"
            spark_frame(frame).coalesce(1).write.saveAsTable(name)
            self.callback(spark().sql, f"DROP TABLE IF EXISTS {name}")
        return name

    def execute(self, sql):
        """The rows of any statement, which may write."""
        if self.engine == "spark":
            return [*map(tuple, spark().sql(sql).collect())]
        if self.engine == "postgres":
            cursor = self.server.execute(sql)
            return cursor.fetchall() if cursor.description else []
        module = duckdb if self.engine == "duckdb" else sqlite3
        with closing(module.connect(self.source)) as database:
            rows = database.execute(sql).fetchall()
            database.commit()
            return rows


def queries(model):
    """How many queries have read the rows of a model's table so far."""
    return state(model).data.table.summary.table.engine.queries


SLEEPING = "SELECT 1 AS a WHERE pg_sleep(1000) IS NULL"


def wait_for_sleeping_queries(store, count):
    """Until so many run in the store's database on PostgreSQL."""
    running = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
    running += " AND wait_event = 'PgSleep'"
    deadline = time.monotonic() + PATIENCE
    while len(store.execute(running)) != count:
        assert time.monotonic() < deadline
        time.sleep(0.05)
