"""The exported SQL, run on each database that there is a server for."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pymysql
import pytest
import sqlglot
from databases import MARIADB, needs_mariadb, needs_postgres, needs_spark, spark, spark_frame
from engines import fetched, on_duckdb, on_postgres, on_sqlite
from pytest import approx
from support import bundled

import dtcore
from dtcore.options import DIALECTS


def on_spark(query, frame):
    spark_frame(frame).createOrReplaceTempView("data")
    result = spark().sql(query).toArrow()
    cells = ([float(c) if isinstance(c, Decimal) else c for c in own.to_pylist()] for own in result)
    return [*zip(result.column_names, cells, strict=True)]


def on_mariadb(query, frame):
    types = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE", "M": "DATETIME(6)"}
    columns = ", ".join(
        "`{}` {}".format(
            name.replace("`", "``"),
            "FLOAT" if cells.dtype == "float32" else types.get(cells.dtype.kind, "TEXT"),
        )
        for name, cells in frame.items()
    )
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    with pymysql.connect(unix_socket=MARIADB) as database, database.cursor() as cursor:
        own = f"test_{uuid.uuid4().hex}"
        for sql in (f"CREATE DATABASE {own}", f"USE {own}", f"CREATE TABLE data ({columns})"):
            cursor.execute(sql)
        try:
            cursor.executemany(
                f"INSERT INTO data VALUES ({', '.join(['%s'] * frame.shape[1])})", rows
            )
            cursor.execute(query)
            return fetched(cursor)
        finally:
            cursor.execute(f"DROP DATABASE {own}")


RUN = {
    "sqlite": on_sqlite,
    "duckdb": on_duckdb,
    "postgres": on_postgres,
    "spark": on_spark,
    "mariadb": on_mariadb,
}
MARKS = {"postgres": needs_postgres, "spark": needs_spark, "mariadb": needs_mariadb}
each_database = pytest.mark.parametrize(
    "dialect", [pytest.param(name, marks=MARKS.get(name, ())) for name in RUN]
)


def check(dialect, model, frame, **added):
    expected = {"prediction": model.predict(frame).tolist()}
    if added:
        expected["leaf"] = model.apply(frame).tolist()
    if added.get("proba"):
        expected |= {f"p_{k}": rates.tolist() for k, rates in model.predict_proba(frame).items()}
    query = model.export("sql", dialect=dialect, **added)
    result = dict(RUN[dialect](query, frame.assign(row_id=range(len(frame)))))
    order = np.argsort(result["row_id"])
    for name, cells in expected.items():
        assert [result[name][at] for at in order] == approx(cells), name
    return result


@each_database
@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("titanic", {"target": "survived", "max_depth": 11}),
        ("titanic", {"target": "survived", "algorithm": "c45", "max_depth": 4, "cost": "1=3"}),
        ("titanic", {"target": "fare", "algorithm": "id3", "max_depth": 3}),
        ("credit", {"algorithm": "chaid"}),
    ],
)
def test_every_row_gets_the_models_prediction_leaf_and_rates(dialect, table, options):
    frame = bundled(table)
    model = dtcore.grow(frame, **options)
    check(dialect, model, frame)
    check(dialect, model, frame, leaf=True, proba=bool(model.classes))


@each_database
def test_names_and_categories_stay_text(dialect):
    words = [
        "it's",
        "back\\slash\\",
        'a "b"',
        "${env:HOME}",
        "50%_",
        "'; DROP TABLE data; --",
        "猫",
    ]
    words += ["é", "e", "Aa", "aa", "AA", "{x}", "two\nlines"]
    frame = pd.DataFrame({"se`le\"ct' --": words * 2, "y": [f"{w}!" for w in words] * 2})
    model = dtcore.grow(frame, "y", algorithm="id3", case="keep", task="classification")
    model = model.relabel({1: "it's \\ ${first}"})
    assert model.leaves == len(words)
    assert "it's \\ ${first}" in check(dialect, model, frame, leaf=True)["segment"]


@each_database
def test_categories_match_whatever_their_case_blanks_and_trailing_zeros(dialect):
    frame = pd.DataFrame({"city": ["Oslo", "Rome", "Köln"] * 4, "rate": [1.5, 2, 10, 0] * 3})
    frame["y"] = frame.city + frame.rate.astype(str)
    model = dtcore.grow(frame, "y", algorithm="id3", categorical="rate", task="classification")
    new = frame.assign(city=["  oslo", "ROME\t", "\u00a0KÖLN ", "Paris", None, ""] * 2)
    check(dialect, model, new, leaf=True)


@each_database
def test_zero_dates_and_numbers_of_32_bits_go_where_the_model_sends_them(dialect):
    moments = pd.to_datetime(
        ["2024-03-01", "2024-03-01 00:00:00.25", "2024-03-02", None], format="ISO8601"
    )
    frame = pd.DataFrame({"x": [-1, 0, 1.6, 1.8, None] * 4, "at": [*moments] * 5, "y": range(20)})
    model = dtcore.grow(frame, "y", task="regression")
    assert model.leaves == 20
    check(dialect, model, frame)
    if dialect != "sqlite":
        check(dialect, model, frame.assign(x=np.float32([1.7, 1.7000002, 0, 1.6] * 5)))


@needs_spark
def test_nan_is_a_missing_value_on_spark():
    model = dtcore.grow(pd.DataFrame({"x": [1, 2, 8, 9, None], "y": [*"aabba"]}), "y")
    query = model.export("sql", dialect="spark")
    spark().sql("SELECT CAST('NaN' AS DOUBLE) AS x").createOrReplaceTempView("data")
    assert spark().sql(query).collect()[0].prediction == "a"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select_in_its_own_syntax(dialect):
    model = dtcore.grow("titanic", algorithm="c45", max_depth=3)
    query = model.export("sql", dialect=dialect, leaf=True, proba=True, table="Sales.Orders")
    own = {"mariadb": "mysql", "sqlserver": "tsql"}.get(dialect, dialect)
    (parsed,) = sqlglot.parse(query, own)
    wanted = {"snowflake": "ORDERS", "oracle": "ORDERS", "mysql": "Orders", "clickhouse": "Orders"}
    tables = {table.name for table in parsed.find_all(sqlglot.exp.Table)} - {"leaves"}
    assert tables == {wanted.get(own, "Orders" if own == "bigquery" else "orders")}


def test_the_command_takes_a_dialect_and_suggests_one(dtree):
    dtree("grow", "tennis", "-o", "t.json")
    assert (
        "`outlook`"
        in dtree("export", "t.json", "--format", "sql", "--dialect", "Spark").out.lower()
    )
    plain = dtree("export", "t.json", "--format", "sql").out
    assert dtree("export", "t.json", "--format", "sql", "--dialect", "postgresql").out == plain
    assert (
        "Did you mean 'snowflake'"
        in dtree("export", "t.json", "-o", "t.sql", "--dialect", "snowflak").refusal
    )
    assert "for --format sql" in dtree("export", "t.json", "--dialect", "spark").refusal
