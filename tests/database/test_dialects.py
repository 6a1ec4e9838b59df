"""The exported SQL, run on each database that there is a server for."""

import json
import re
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pymysql
import pytest
import sqlglot
from databases import MARIADB, needs_mariadb, needs_postgres, needs_spark, spark, spark_frame
from engines import fetched, on_duckdb, on_postgres, on_sqlite, postgres
from pytest import approx
from support import bundled, file

import dtcore
from dtcore.export.dialects import BY_NAME, PORTABLE
from dtcore.options import DIALECTS

SQLITE_KEYWORDS = {
    "autoincrement",
    "fail",
    "indexed",
    "plan",
    "query",
    "raise",
    "regexp",
    "virtual",
}
"""Those that neither DuckDB nor PostgreSQL lists."""


def on_spark(query, frame):
    spark_frame(frame).createOrReplaceTempView("data")
    result = spark().sql(query).toArrow()
    cells = ([float(c) if isinstance(c, Decimal) else c for c in own.to_pylist()] for own in result)
    return [*zip(result.column_names, cells, strict=True)]


def on_mariadb(query, frame):
    types = {"b": "BIT(1)", "i": "BIGINT", "f": "DOUBLE", "M": "DATETIME(6)"}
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


def on_clickhouse(query, frame):
    """Through chdb, which is large, and so is in no extra."""
    sessions = pytest.importorskip("chdb.session")
    frame.to_parquet("data.parquet")
    with sessions.Session() as database:
        database.query("SET max_query_size = 10000000, max_ast_elements = 1000000")
        database.query("CREATE TABLE data ENGINE = Memory AS SELECT * FROM file('data.parquet')")
        result = json.loads(database.query(query, "JSONCompactColumns").bytes())
        names = json.loads(database.query(query, "JSONColumns").bytes())
        database.query("DROP TABLE data")
    return [*zip(names, result, strict=True)]


RUN = {
    "sqlite": on_sqlite,
    "duckdb": on_duckdb,
    "postgres": on_postgres,
    "spark": on_spark,
    "mariadb": on_mariadb,
    "clickhouse": on_clickhouse,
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
def test_every_spelling_of_training_is_known_and_none_is_invisible(dialect):
    cities = [
        "Oslo",
        "ROME\t",
        "Köln",
        "città",
        "是",
        "  oslo",
        "Rome",
        "\u00a0KÖLN ",
        "città",
        "是",
    ]
    frame = pd.DataFrame({"city": cities * 2, "rate": [1.5, 2, 10, 0] * 5})
    frame["y"] = [f"k{row % 5}{row % 4}" for row in range(20)]
    model = dtcore.grow(frame, "y", algorithm="id3", categorical="rate", task="classification")
    assert check(dialect, model, frame, leaf=True)["prediction"] == frame.y.tolist()
    check(dialect, model, frame.assign(city=["OSLO ", "rome", "Paris", None, ""] * 4), leaf=True)
    assert model.export("sql", dialect=dialect).replace("\n", "").isprintable()


@each_database
def test_zero_and_dates_go_where_the_model_sends_them(dialect):
    moments = pd.to_datetime(
        ["1931-03-01", "1931-03-01 00:00:00.25", "2024-03-02", None], format="ISO8601"
    )
    frame = pd.DataFrame({"x": [-1, 0, 1.6, 1.8, None] * 4, "at": [*moments] * 5, "y": range(20)})
    model = dtcore.grow(frame, "y", task="regression")
    assert model.leaves == 20
    check(dialect, model, frame)


@each_database
@pytest.mark.parametrize("algorithm", ["cart", "j48"])
def test_numbers_of_32_bits_on_and_beside_a_threshold(dialect, algorithm):
    short = np.float32([-2.3, -0.1, 0, 0.7, 1.5, 1.7, 5.1, 123456.7])
    values = np.sort([*short, *np.nextafter(short[[0, 3, 5, 7]], np.float32(np.inf))])
    frame = pd.DataFrame({"x": values.repeat(3), "y": np.arange(len(values)).repeat(3) * 2.5})
    if algorithm == "j48":  # whose thresholds are values of the data
        frame = frame.drop(frame.index[frame.x.diff().between(1e-9, 1e-3).to_numpy()])
    model = dtcore.grow(frame, algorithm=algorithm, task="classification", prune="none")
    assert model.leaves >= len(short)
    check(dialect, model, frame)


@each_database
def test_true_and_false_as_categories_and_as_classes(dialect):
    frame = pd.read_csv(file("mysql_bit.csv"))
    assert check(dialect, dtcore.grow(file("mysql_bit.csv")), frame)["prediction"] == [*frame.y]
    query = dtcore.grow(frame, "active").export("sql", dialect=dialect)
    assert RUN[dialect](query, frame)[-1] == ("prediction", frame.active.tolist())


@each_database
def test_a_split_of_many_branches_shares_rows_out(dialect):
    codes = [f"c{row % 120}" for row in range(360)]
    frame = pd.DataFrame({"kind": codes, "side": [*"lr"] * 90 + [*"rl"] * 90})
    frame["y"] = [
        f"k{(row % 120) % 3}" if row % 120 > 8 else f"k{row // 180}" for row in range(360)
    ]
    frame.loc[::50, "kind"] = None
    model = dtcore.grow(frame, algorithm="id3").relabel({2: "Second"})
    assert model.leaves > 120
    new = pd.concat([frame.iloc[:12], frame.iloc[:2].assign(kind="unseen")], ignore_index=True)
    check(dialect, model, new, leaf=True, proba=True)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_is_one_select_in_its_own_syntax(dialect):
    model = dtcore.grow("titanic", algorithm="c45", max_depth=3)
    query = model.export("sql", dialect=dialect, leaf=True, proba=True, table="Sales.Orders")
    own = {"mariadb": "mysql", "sqlserver": "tsql"}.get(dialect, dialect)
    (parsed,) = sqlglot.parse(query, own)
    wanted = {"snowflake": "ORDERS", "oracle": "ORDERS", "mysql": "Orders", "clickhouse": "Orders"}
    tables = {table.name for table in parsed.find_all(sqlglot.exp.Table)} - {"dtree_shares"}
    assert tables == {wanted.get(own, "Orders" if own == "bigquery" else "orders")}


def test_the_options_list_every_dialect():
    assert {*DIALECTS} == {*BY_NAME}


@needs_postgres
def test_every_keyword_that_cannot_be_a_name_is_quoted():
    """It is tried as a name in each database, since their lists do not all say which can."""
    with (
        duckdb.connect() as duck,
        postgres() as server,
        closing(sqlite3.connect(":memory:")) as lite,
    ):
        words = {
            word
            for (word,) in duck.execute("SELECT keyword_name FROM duckdb_keywords()").fetchall()
        }
        words |= {word for (word,) in server.execute("SELECT word FROM pg_get_keywords()")}
        words |= SQLITE_KEYWORDS
        for word in sorted(words - {"true", "false"}):  # SQLite renames these in a subquery
            name = PORTABLE.name(word)
            table = f'(SELECT 7 AS "{word}") AS "{word}"'
            query = f"SELECT {name}, CASE WHEN {name} <= 7 THEN {name}.{name} END FROM {table}"
            for database in duck, server, lite:
                assert database.execute(query).fetchall() == [(7, 7)], word


def case_depth(node):
    inner = max(map(case_depth, node.iter_expressions()), default=0)
    return inner + isinstance(node, (sqlglot.exp.Case, sqlglot.exp.Coalesce))


@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_sql_server_gets_national_text_bits_and_no_more_than_ten_nested_cases(missing):
    query = dtcore.grow(file("dialect_text.csv")).export("sql", dialect="sqlserver")
    assert "N'否'" in query and not re.search(r"[ (]'[^\x00-\x7f]", query)
    flags = dtcore.grow(pd.read_csv(file("mysql_bit.csv")), "active")
    assert "THEN 1\n    ELSE 0" in flags.export("sql", dialect="sqlserver")
    deep = dtcore.grow("titanic", "Pclass", missing=missing, task="classification")
    assert deep.depth > 10
    query = deep.export("sql", dialect="sqlserver", leaf=True, proba=True)
    assert case_depth(sqlglot.parse_one(query, "tsql")) <= 10


def test_oracle_gets_a_qualified_star_and_no_list_of_over_a_thousand():
    frame = pd.DataFrame({"kind": [f"c{row}" for row in range(2400)] * 3, "y": [*"ab"] * 3600})
    query = dtcore.grow(frame, features="kind").export(
        "sql", dialect="oracle", table="sales.orders"
    )
    assert 'SELECT "ORDERS".*,' in query and query.endswith('FROM "SALES"."ORDERS";\n')
    lists = sqlglot.parse_one(query, "oracle").find_all(sqlglot.exp.In)
    assert sorted(len(one.expressions) for one in lists) == [200, 1000]
    assert "CAST" not in query and "TRIM" not in query


def test_the_command_takes_a_dialect_and_suggests_one(dtree):
    dtree("grow", "tennis", "-o", "t.json")
    assert (
        "`outlook`"
        in dtree("export", "t.json", "--format", "sql", "--dialect", "Spark").out.lower()
    )
    query = dtree("export", "t.json", "--format", "sql", "--dialect", "postgresql").out
    assert "Written for PostgreSQL" in query
    assert (
        "Did you mean 'snowflake'"
        in dtree("export", "t.json", "-o", "t.sql", "--dialect", "snowflak").refusal
    )
    assert "for --format sql" in dtree("export", "t.json", "--dialect", "spark").refusal
