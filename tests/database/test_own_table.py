"""The SQL of a tree that was grown in a database is right on its table, or is refused."""

import re
from datetime import timedelta

import pandas as pd
import psycopg
import pytest
from databases import ENGINES, POSTGRES, QUICK, Store, needs_postgres, needs_spark
from engines import python_module
from support import bundled

import dtcore
from dtcore import DtreeError

pytestmark = pytest.mark.filterwarnings("ignore::dtcore.DataWarning")


def table_of(store, declared, cells):
    """A column x of these SQL values, in a table where each row is a class of its own."""
    name = f"t_{store.own}"
    store.execute(f"CREATE TABLE {name} (x {declared}, y VARCHAR(9))")
    if store.engine == "spark":
        store.callback(store.execute, f"DROP TABLE {name}")
    rows = ", ".join(f"({cell}, '{label}')" for label, own in cells.items() for cell in own)
    store.execute(f"INSERT INTO {name} VALUES {rows}, {rows}")
    return name


def check_on_its_table(store, **options):
    """Every row gets its own class, from a tree that has been saved and opened."""
    dtcore.grow(store.source, "y", **options).save("tree.json")
    query = dtcore.load("tree.json").export("sql")
    rows = store.execute(f"SELECT y, prediction FROM ({query.rstrip().rstrip(';')}) AS scored")
    assert rows and [row[1] for row in rows] == [row[0] for row in rows]
    assert ("\nSELECT x, y,\n" if "cleaned" in query else "\nSELECT *,\n") in query.replace("`", "")
    assert "must have" not in query
    return query


def classes(*cells):
    return {f"k{at}": [cell] if isinstance(cell, str) else cell for at, cell in enumerate(cells)}


NAN = classes("1.5", "2.5", ["NULL", "CAST('NaN' AS FLOAT)"], "9.5")
INFINITE = classes("'2024-01-01'", ["NULL", "'infinity'", "'-infinity'"], "'2024-03-01'")
ZONED = classes("'2024-03-01 10:00:00Z'", "'2024-03-01 11:00:00Z'", "'2024-03-01 12:00:00Z'")
NUMBERS_AS_TEXT = classes("'9'", "' 10.5 '", "'100'", "'1e3'", ["''", "' '", "'NA'", "NULL"])
DATES_AS_TEXT = classes(
    "'2024-01-01'", "'2024-01-02 00:00:00'", "'2024-01-02 00:00:00.000001'", "''"
)
ISO = classes("'2024-01-01T10:00:00Z'", "'2024-01-01 10:00:01'", "'2024-01-01T10:00:02.5'", "'NA'")
CODES = classes("'AA'", "'Aa'", "'aa'")
TIMES = classes("'09:30'", "'11:00'", "'14:00:30'", "NULL")
TRUTHS = classes("TRUE", "FALSE", "NULL")
TYPED = {
    "sqlite": [
        ("TEXT", NUMBERS_AS_TEXT),
        ("DATE", DATES_AS_TEXT),
        ("TEXT", ISO),
        ("TEXT COLLATE NOCASE", CODES),
        ("REAL", classes("1.5", "2.5", ["''", "NULL"], "9.5")),
        ("", classes("1", "'one'", "2", "'two'", "'three'")),
        ("BLOB", classes("X'FF'", "X'AB'", "X'CD'")),
    ],
    "duckdb": [
        ("DOUBLE", NAN),
        ("FLOAT", NAN),
        ("DATE", INFINITE),
        (
            "TIMESTAMP_NS",
            classes("'2024-01-01 00:00:00.000000999'", "'2024-01-01 00:00:00.000001'"),
        ),
        ("VARCHAR", NUMBERS_AS_TEXT),
        ("VARCHAR COLLATE NOCASE", CODES),
        ("TIME", TIMES),
        ("BOOLEAN", TRUTHS),
        ("INTEGER[]", classes("[1]", "[1, 2]")),
        ("ENUM ('low', 'high')", classes("'low'", "'high'")),
    ],
    "postgres": [
        ("money", classes("25.5", "1051", "NULL")),
        ("bit", classes("B'1'", "B'0'")),
        ("bit(3)", classes("B'101'", "B'010'", "B'001'")),
        ("numeric", NAN),
        ("real", NAN),
        ("date", INFINITE),
        ("timestamptz", ZONED),
        ("text", NUMBERS_AS_TEXT),
        ("text", DATES_AS_TEXT),
        ("char(6)", classes("'ab'", "'cd'")),
        ("time", TIMES),
        ("boolean", TRUTHS),
        ("inet", classes("'10.0.0.1'", "'10.0.0.2'")),
    ],
    "spark": [("DOUBLE", NAN), ("STRING", NUMBERS_AS_TEXT), ("BOOLEAN", TRUTHS)],
}
MARKS = {"postgres": needs_postgres, "spark": needs_spark}


@pytest.mark.parametrize("in_database", [False, True])
@pytest.mark.parametrize(
    ("engine", "declared", "cells"),
    [
        pytest.param(
            engine, declared, cells, marks=MARKS.get(engine, ()), id=f"{engine} {declared}"
        )
        for engine, columns in TYPED.items()
        for declared, cells in columns
    ],
)
def test_a_column_of_each_type(engine, declared, cells, in_database):
    with Store(engine) as store:
        table = table_of(store, declared, cells)
        if engine == "postgres":
            store.execute("SET TIME ZONE 'Asia/Kolkata'")
        check_on_its_table(store, table=table, in_database=in_database, features="x")


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("postgres", marks=needs_postgres)])
def test_long_codes_as_categories(engine):
    with Store(engine) as store:
        table_of(store, "NUMERIC(20, 0)", classes(*(str(10**19 + n) for n in range(3))))
        check_on_its_table(store, categorical="x")


@pytest.mark.parametrize("engine", QUICK)
def test_a_column_with_null_alone_gets_no_guard(engine):
    with Store(engine) as store:
        table_of(store, "DOUBLE PRECISION", classes("1.5", "2.5", "NULL"))
        query = check_on_its_table(store)
    assert "WITH" not in query and re.search(r"WHEN x (<=|>) 2 THEN", query)


@pytest.mark.parametrize("engine", QUICK)
@pytest.mark.parametrize(
    "cells",
    [
        classes("'13/01/2024'", "'14/02/2023'", "'15/03/2022'"),
        classes("'1,200'", "'950'", "'12,000.5'"),
        classes("'$1,200.00'", "'-$9.50'", "'$3'", "'NA'"),
        classes("'1.479,50 €'", "'2,25 €'", "'10 €'"),
        classes("'01/13/2024'", "'02/14/2023'", "'03/15/2022'", "''"),
        classes("'1,5'", "'2,25'", "'10'"),
        classes("'5%'", "'12.5%'", "'100%'"),
        classes("'98 hp'", "'124 hp'", "'300 hp'"),
    ],
)
def test_formatted_text_is_refused_with_a_cast_that_mends_it(engine, cells):
    with Store(engine) as store:
        table = table_of(store, "TEXT", cells)
        kind = {"dates" if "/" in cells["k0"][0] else "numeric": "x"}
        with pytest.raises(DtreeError, match="with a --query that converts it") as refusal:
            dtcore.grow(store.source, "y", **kind).export("sql")
        cast = str(refusal.value).partition("such as: ")[2]
        check_on_its_table(store, query=f"SELECT {cast} AS x, y FROM {table}")


@pytest.mark.parametrize(
    "cells",
    [
        classes("'138K'", "'950'", "'1.2M'", "'7'"),
        classes("'2/27/2024'", "'12/1/2023'"),
        classes("'24-Sep-2024'", "'02-Oct-2024'"),
        classes("'04:32 AM'", "'04:32 PM'"),
        classes("'2024-08-31T20:11:00+02:00'", "'2024-08-31T20:11:00+05:00'"),
    ],
)
def test_no_conversion_is_suggested_that_would_change_a_value(cells):
    with Store("sqlite") as store:
        table_of(store, "TEXT", cells)
        with pytest.raises(DtreeError, match="with a --query that converts it, by a CAST"):
            dtcore.grow(store.source, "y").export("sql")


@pytest.mark.parametrize("engine", QUICK)
@pytest.mark.parametrize("selected", ["x * 2", "x + 0, x * 2", "0 AS x, x"])
def test_a_query_whose_columns_have_no_names_of_their_own(engine, selected):
    with Store(engine) as store:
        table = table_of(store, "INTEGER", classes("1", "2", "3"))
        check_on_its_table(store, query=f"SELECT {selected}, y FROM {table}")


def test_python_refuses_a_drivers_object_for_what_was_read_as_text():
    with Store("duckdb") as store:
        table_of(store, "INTERVAL", classes("'1 month'", "'2 months'"))
        predict = python_module(dtcore.grow(store.source, "y"))["predict"]
    assert predict({"x": "2 months"}) == "k1"
    with pytest.raises(ValueError, match="must be cast to text"):
        predict({"x": timedelta(days=60)})


@pytest.mark.parametrize("engine", ENGINES)
def test_the_query_is_for_the_database_and_the_table_of_training(engine):
    frame = bundled("titanic")
    with Store(engine) as store:
        model = dtcore.grow(store.source, "Survived", table=store.put(frame), max_depth=5)
        rows = store.execute(model.export("sql"))
    said = {row[0]: row[-1] for row in rows}
    assert [said[key] for key in frame.iloc[:, 0]] == model.predict(frame).tolist()
    assert "Age, " in model.export("sql", dialect="snowflake").partition("SELECT")[0]


@needs_postgres
def test_a_database_in_latin_1():
    with Store("postgres") as store, psycopg.connect(POSTGRES, autocommit=True) as server:
        name = f"{store.own}_latin"
        server.execute(f"CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
        store.callback(store.server.execute, f"DROP DATABASE {name} WITH (FORCE)")
        store.source = store.source.replace(store.own, name)
        store.server = store.enter_context(psycopg.connect(POSTGRES, dbname=name, autocommit=True))
        store.put(
            pd.DataFrame({"x": ["Köln", "KÖLN\u00a0", "Évry", "Oslo"] * 2, "y": [*"aabc"] * 2})
        )
        check_on_its_table(store)
