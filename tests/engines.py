"""The exports, run on a DataFrame by Python and by each database."""

import sqlite3
from contextlib import closing, contextmanager
from decimal import Decimal

import duckdb
import numpy as np
import psycopg
from databases import POSTGRES, copy_to_postgres
from pytest import approx


@contextmanager
def postgres():
    """A connection that leaves nothing behind."""
    with psycopg.connect(POSTGRES) as database, database.transaction(force_rollback=True):
        database.execute("SET search_path = pg_temp")
        yield database


def python_module(model):
    module = {}
    exec(model.export("python"), module)
    return module


def by_python(model, frame):
    return [*map(python_module(model)["predict"], frame.to_dict("records"))]


def fetched(cursor):
    """A result's columns, each as its name and its cells."""
    rows = cursor.fetchall()
    return [
        (column[0], [float(c) if isinstance(c := row[at], Decimal) else c for row in rows])
        for at, column in enumerate(cursor.description)
    ]


def on_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database, index=False)
        return fetched(database.execute(query))


def on_duckdb(query, frame):
    with duckdb.connect() as database:
        database.register("data", frame)
        return fetched(database.execute(query))


def on_postgres(query, frame):
    with postgres() as database:
        copy_to_postgres(database, "data", frame)
        return fetched(database.execute(query))


DATABASES = [on_sqlite, on_duckdb, *[on_postgres] * bool(POSTGRES)]


def _predicting(database):
    return lambda model, frame: database(model.export("sql"), frame)[-1][1]


by_sqlite, by_duckdb, by_postgres = map(_predicting, (on_sqlite, on_duckdb, on_postgres))


def check(model, frame):
    """The model's predictions, once every export has given the same."""
    expected = model.predict(frame).tolist()
    for run in (by_python, by_sqlite, by_duckdb, *[by_postgres] * bool(POSTGRES)):
        said = run(model, frame)
        assert said == (expected if model.classes else approx(expected, rel=1e-12)), run
    return expected


def check_outside_sql(model, frame):
    """As `check`, for cells of another type or spelling than the SQL is written for."""
    expected = model.predict(frame).tolist()
    assert by_python(model, frame) == expected
    return expected


def check_added(model, frame):
    """The columns that --proba and --leaf add, once every export has given the model's own."""
    expected = {"leaf": model.apply(frame).tolist(), "prediction": model.predict(frame).tolist()}
    if model.classes:
        expected |= {f"p_{k}": rates.tolist() for k, rates in model.predict_proba(frame).items()}
    names = {leaf: name or None for leaf, name in model.segments()[["leaf", "name"]].values}
    segments = [names[leaf] for leaf in expected["leaf"]]
    expected |= {"segment": segments} if any(names.values()) else {}

    query = model.export("sql", leaf=True, proba=bool(model.classes))
    for database in DATABASES:
        result = database(query, frame.assign(row_id=range(len(frame))))
        order = np.argsort(dict(result)["row_id"])
        names = [name for name, _ in result if not name.endswith("_clean")]
        assert names == [*frame, "row_id", *expected], database
        for name, cells in result[-len(expected) :]:
            assert [cells[at] for at in order] == approx(expected[name]), (database, name)

    module, rows = python_module(model), frame.to_dict("records")
    assert [*map(module["predict"], rows)] == approx(expected["prediction"])
    assert [*map(module["leaf"], rows)] == expected["leaf"]
    assert [*map(module["segment"], rows)] == segments
    if model.classes:
        assert np.array([*map(module["values"], rows)]) == approx(model.predict_proba(frame).values)
    return expected
