"""The exports, run on a DataFrame by Python and by each database."""

import os
import sqlite3
from contextlib import closing, contextmanager

import duckdb
import pandas as pd
import psycopg
import pytest
from pytest import approx

POSTGRES = os.environ.get("DTREE_TEST_POSTGRES")
needs_postgres = pytest.mark.skipif(not POSTGRES, reason="DTREE_TEST_POSTGRES names no server")
TYPES = {"b": "boolean", "i": "bigint", "f": "double precision", "M": "timestamp"}


@contextmanager
def postgres():
    """A connection that leaves nothing behind."""
    with psycopg.connect(POSTGRES) as database, database.transaction(force_rollback=True):
        database.execute("SET search_path = pg_temp")
        yield database


def by_python(model, frame):
    module = {}
    exec(model.export("python"), module)
    return [module["predict"](row) for row in frame.to_dict("records")]


def by_sqlite(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database, index=False)
        return [row[-1] for row in database.execute(model.export("sql"))]


def by_duckdb(model, frame):
    with duckdb.connect() as database:
        database.register("data", frame)
        return [row[-1] for row in database.execute(model.export("sql")).fetchall()]


def by_postgres(model, frame):
    columns = [
        '"{}" {}'.format(str(name).replace('"', '""'), TYPES.get(cells.dtype.kind, "text"))
        for name, cells in frame.items()
    ]
    with postgres() as database:
        database.execute(f"CREATE TABLE data ({', '.join(columns)})")
        with database.cursor().copy("COPY data FROM STDIN") as copy:
            for row in frame.astype(object).itertuples(index=False):
                copy.write_row([None if pd.isna(cell) else cell for cell in row])
        said = [row[-1] for row in database.execute(model.export("sql"))]
    return said if model.classes else [*map(float, said)]


def check(model, frame):
    """The model's predictions, once every export has given the same."""
    expected = model.predict(frame).tolist()
    for run in (by_python, by_sqlite, by_duckdb, *[by_postgres] * bool(POSTGRES)):
        said = run(model, frame)
        assert said == (expected if model.classes else approx(expected, rel=1e-12)), run
    return expected
