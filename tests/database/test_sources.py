"""Naming a table: in a database, in a folder of Parquet files, or by a query."""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from databases import ENGINES, QUICK, needs_postgres, needs_spark
from support import bundled, state

import dtcore


@pytest.mark.parametrize("store", QUICK, indirect=True)
def test_the_only_table_needs_no_name_and_several_are_listed(store, dtree):
    store.put(bundled("tennis"), "Week's weather")
    assert dtree("grow", store.source, "--json").json["train"]["rows"] == 14
    store.put(bundled("iris"), "iris")
    assert (
        "2 tables: Week's weather, iris. Choose one with --table"
        in dtree("grow", store.source).refusal
    )
    assert dtree("columns", store.source, "--table", "IRIS", "--json").json["rows"] == 150
    assert "Did you mean 'iris'?" in dtree("grow", store.source, "--table", "irs").refusal


@pytest.mark.parametrize("store", ENGINES, indirect=True)
@pytest.mark.parametrize("staying", [(), ("--in-database",)])
def test_a_query_chooses_rows_and_derives_columns(store, dtree, staying):
    name = store.put(pd.DataFrame({"a": range(40), "b": [3, 11] * 20, "y": [*"ny"] * 20}))
    query = f"select a * b as area, y from {name} where a > 9 -- the later ones\n;"
    report = dtree("columns", store.source, "--query", query, "--json", *staying).json
    assert (report["rows"], [c["name"] for c in report["columns"]]) == (30, ["area", "y"])


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_a_query_may_end_in_semicolons_and_comments(store, dtree):
    name = store.put(pd.DataFrame({"a": ["x; -- y", "x; -- y", "z"], "y": [*"nyn"]}))
    for ending in (
        "",
        "; -- a comment",
        "; -- Ann's rows; all of them\n-- and more",
        " /* it's; */ ; /* so\n it's */ ;\n",
        " -- no end; here",
    ):
        query = f"-- Ann's; query\nselect * from {name} where a = 'x; -- y'{ending}"
        assert dtree("columns", store.source, "--query", query, "--json").json["rows"] == 2
    assert "failed" in dtree("columns", store.source, "--query", "select 'open; -- ").refusal


@pytest.mark.parametrize(
    ("store", "value"),
    [
        ("duckdb", "$$it's; --$$"),
        ("sqlite", "1 as [it's; --]"),
        pytest.param("postgres", r"E'it\'s; --'", marks=needs_postgres),
        pytest.param("spark", r"'it\'s; --'", marks=needs_spark),
    ],
    indirect=["store"],
)
def test_a_querys_end_is_found_by_the_databases_own_quotes(store, dtree, value):
    query = f"select {value}, * from {store.put(bundled('tennis'))}; -- done"
    assert dtree("columns", store.source, "--query", query, "--json").json["rows"] == 14


@pytest.mark.parametrize(
    "store", ["duckdb", pytest.param("postgres", marks=needs_postgres)], indirect=True
)
@pytest.mark.parametrize("staying", [False, True])
def test_each_of_the_databases_types_is_read_as_what_it_means(store, staying):
    store.execute("CREATE SCHEMA sales")
    store.execute(
        "CREATE TABLE sales.kinds AS SELECT CAST(i AS NUMERIC(9, 2)) / 4 AS price, "
        "DATE '2024-01-01' + CAST(i % 3 AS INTEGER) AS day, i % 2 = 0 AS flag, "
        "CAST(i % 5 AS REAL) AS single, "
        "TIMESTAMPTZ '2024-01-01 12:00:00+02' AS moment, ARRAY[i % 2, 1] AS list, "
        "CAST(NULL AS INTEGER) AS nothing, i % 4 AS y FROM generate_series(1, 40) AS t(i)"
    )
    table = state(
        dtcore.grow(store.source, "y", table="sales.kinds", in_database=staying)
    ).data.table
    kinds = [column.field.kind for column in table.columns]
    assert kinds[:6] == ["number", "date", "category", "number", "date", "category"]
    assert table.columns[4].samples() == ["2024-01-01 10:00:00"]
    assert table.values[0].max() == 10 and table.missing(6) == 40


@pytest.mark.parametrize("store", QUICK, indirect=True)
@pytest.mark.parametrize("staying", [(), ("--in-database",)])
def test_names_that_are_the_tables_own_in_another_order_get_a_note(store, dtree, staying):
    store.put(pd.DataFrame({"a": range(6), "b": [3, 11] * 3, "y": [*"ny"] * 3}))
    result = dtree("grow", store.source, "--names", "b,a,y", *staying)
    assert "The header has the names of --names in another order." in result.err


def test_sqlite_cells_may_have_any_type(dtree):
    with sqlite3.connect("mixed.db") as database:
        database.execute("CREATE TABLE t (x REAL, word TEXT COLLATE NOCASE, raw BLOB, y)")
        rows = [(x, word, b"\0\xff", x != 1) for x in (1, 2.5, "") for word in ("Aa", "aa", "AA")]
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    database.close()
    for staying in ((), ("--in-database",)):
        x, word, *_ = dtree("columns", "mixed.db", "--json", *staying).json["columns"]
        assert (x["kind"], x["missing"], word["categories"]) == ("number", 3, 3)


def test_a_folder_of_parquet_files_is_one_table_with_its_partitions(dtree):
    frame = bundled("iris")
    frame.to_parquet("flowers [2024]", partition_cols=[frame.columns[-1]])
    Path("flowers [2024]", "_SUCCESS").touch()
    for staying in ((), ("--in-database",)):
        report = dtree("grow", "flowers [2024]", "--json", *staying).json
        assert (report["train"]["rows"], report["leaves"]) == (150, dtcore.grow("iris").leaves)
    Path("empty").mkdir()
    assert "a folder with no Parquet files" in dtree("grow", "empty").refusal


def test_a_query_on_a_file_sees_it_as_it_is_read(dtree):
    lines = [
        "Preis;Tag;PLZ;y",
        "1,50;13.01.2024;01234;a",
        "NA;14.01.2024;01234;b",
        "8,00;15.01.2024;99999;b",
    ]
    Path("käufe.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    query = "select ln(Preis) as log, dayofmonth(Tag) as day, PLZ, y from data"
    log, day, code, _ = state(dtcore.grow("käufe.csv", query=query)).data.table.columns
    assert log.values.tolist() == pytest.approx(
        [0.405465, float("nan"), 2.079442], 1e-5, nan_ok=True
    )
    assert (day.values.tolist(), code.field.categories) == ([13, 14, 15], ("01234", "99999"))
    assert "A --query calls it data" in dtree("grow", "käufe.csv", "--table", "t").refusal
    assert "price" in dtree("grow", "käufe.csv", "--query", "select price from data").refusal


def test_a_derived_column_is_predicted_with_the_same_query(dtree):
    query = 'select *, "petal_length" * "petal_width" as area from data'
    dtree("grow", "iris", "--query", query, "--features", "area", "-o", "t.json")
    assert "give its --query again" in dtree("predict", "t.json", "iris").refusal
    said = dtree("predict", "t.json", "iris", "--query", query).out.splitlines()
    assert len(said) == 151 and said[1].endswith("setosa")


def test_a_table_that_does_not_fit_stays_and_says_what_cannot_run(store, dtree, monkeypatch):
    monkeypatch.setattr("dtcore.database.table.FETCHED_CELLS", 1000)
    store.put(bundled("credit"))
    grown = dtree("grow", store.source, "-o", "t.json", "--json")
    assert grown.json["depth"] == 6
    assert "too many to fetch, so DuckDB counts them" in grown.err and "to depth 6" in grown.err
    assert dtree("grow", store.source, "--max-depth", 7, "--json").json["depth"] == 7
    assert dtree("evaluate", "t.json", store.source, "--json").json["rows"] == 1000
    assert "export --format sql" in dtree("predict", "t.json", store.source).refusal
    for command, *asked in (
        ("grow", "--prune", "cost-complexity"),
        ("grow", "--prune", "pessimistic"),
        ("grow", "--algorithm", "j48"),
        ("grow", "--explain"),
        ("splits", "--stability", 5),
        ("splits", "--lookahead"),
    ):
        assert (
            "needs every row in memory, and these stay in DuckDB"
            in dtree(command, store.source, *asked).refusal
        )
    assert "gini" in dtree("splits", store.source, "--explain").out
    assert len(dtcore.grow(store.source, max_leaves=4).segments()) == 4


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_file_past_the_limit_goes_to_duckdb(dtree, monkeypatch, form):
    getattr(bundled("iris"), f"to_{form}")(f"big.{form}", index=False)
    monkeypatch.setattr("dtcore.read.raw.MAX_BYTES", 1000)
    if form == "csv":
        assert "give --in-database" in dtree("grow", "big.csv").refusal
    asked = ["--in-database"] * (form == "csv")
    assert dtree("grow", f"big.{form}", "--json", *asked).json["train"]["accuracy"] == 1


def test_text_with_too_many_values_is_left_out_with_the_way_out(dtree):
    query = "select 'u' || i as name, cast(i / 7 as text) as price, i % 2 as a, i % 2 as y"
    query += " from range(11000) t(i)"
    result = dtree("grow", "iris", "--query", query, "--in-database", "--target", "y")
    assert "Left out name: it has over 10,000 different values" in result.err
    assert "as text; cast it in --query" in result.err and "a ≤ 0.5" in result.out
    options = "--query", query, "--in-database", "--target", "y"
    refusal = dtree("splits", "iris", *options, "--where", "name = u5").refusal
    assert "'name' cannot be used: it has over 10,000 different values" in refusal


@pytest.mark.parametrize(
    ("module", "source", "said"),
    [
        ("psycopg", "postgresql:///shop", "postgres extra. Run: pip install 'psycopg[binary]'"),
        ("grpc", "sc://127.0.0.1:1", "spark extra. Run: pip install 'pyspark[connect]'"),
    ],
)
def test_a_missing_driver_says_how_to_get_it(dtree, monkeypatch, module, source, said):
    monkeypatch.setitem(sys.modules, module, None)
    assert dtree("grow", source).refusal.endswith(said)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_sqlite_needs_no_extra(store, dtree, monkeypatch):
    store.put(bundled("tennis"))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert json.loads(dtree("grow", store.source, "--in-database", "--json").out)["leaves"] == 7


def test_a_file_is_grown_and_exported_without_importing_duckdb_or_sqlglot():
    code = "import sys, dtcore, tui.app; dtcore.grow('tennis').export('sql'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pandas" in imported and not {"duckdb", "sqlglot"} & {*imported}


THROUGH_DUCKDB = [{"query": "select * from data; -- all of it"}, {"in_database": True}]


@pytest.mark.parametrize("through", THROUGH_DUCKDB)
@pytest.mark.parametrize(
    ("training", "new"),
    [
        ("1.10;p 2.20;q X;q 1.1;q", "1.10;p 2.20;q"),
        ("1,250;p 2,500;p 3,5;q 7,25;q", "1,250;p 4,000;q"),
        ("13/01/2024;p 05/02/2024;p 20/03/2024;q", "03/02/2024;p 01/04/2024;q"),
    ],
)
def test_a_file_that_goes_through_duckdb_is_read_as_in_training(through, training, new):
    for name, rows in (("training.csv", training), ("new.csv", new)):
        Path(name).write_text("x;y\n" + "\n".join(rows.split() * 5))
    for growing, applying in ((through, {}), ({}, through), (through, through)):
        model = dtcore.grow("training.csv", "y", **growing)
        assert model.predict("new.csv", **applying).tolist() == ["p", "q"] * 5
        assert model.evaluate("new.csv", **applying)["accuracy"] == 1


def test_a_query_that_uses_a_column_up_still_reads_it_as_in_training():
    Path("training.csv").write_text("x;age;y\n" + "1,250;20;p\n3,5;70;q\n" * 5)
    Path("new.csv").write_text("x,age,y\n" + '"1,250",25,p\n"4,000",80,q\n')
    for derived in ("ln(x) as log", "case when age > 60 then 'old' else 'young' end as age"):
        query = f"select {derived}, y from data"
        model = dtcore.grow("training.csv", query=query)
        assert model.predict("new.csv", query=query).tolist() == ["p", "q"]
        assert "must hold the result of" in model.export("sql", table="derived")


@pytest.mark.parametrize("through", THROUGH_DUCKDB)
def test_a_dataframes_categories_keep_their_kind_and_order(through):
    size = pd.Categorical(["low", "mid", "high"] * 8, ["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"size": size, "code": pd.Categorical([0, 1, 2, 1] * 6)})
    frame["y"] = (frame["size"] == "mid") ^ (frame.code == 1)
    assert str(dtcore.grow(frame, "y", **through)) == str(dtcore.grow(frame, "y"))


@pytest.mark.parametrize(
    "store", ["duckdb", pytest.param("postgres", marks=needs_postgres)], indirect=True
)
def test_a_columns_collation_changes_nothing(store):
    one, other = ("NOCASE", "NOACCENT") if store.engine == "duckdb" else ('"C"', '"POSIX"')
    store.execute(f"CREATE TABLE t (x TEXT COLLATE {one}, z TEXT COLLATE {other}, y INTEGER)")
    store.execute(
        "INSERT INTO t VALUES " + ", ".join(["('a', 'é', 1), ('A', 'e', 0), ('b', 'e', 1)"] * 4)
    )
    counted = dtcore.grow(store.source, in_database=True, algorithm="id3")
    assert str(counted) == str(dtcore.grow(store.source, algorithm="id3")) and counted.leaves == 3


def test_whole_numbers_as_categories(store, dtree):
    codes = pd.DataFrame({"zip": [*range(1500)] * 2, "long": [2**60, 2**60 + 1] * 1500})
    store.put(codes.assign(y=codes.zip % 3 == 0))
    result = dtree("grow", store.source, "--in-database", "--categorical", "zip,long", "--json")
    assert (result.json["leaves"], result.json["train"]["accuracy"]) == (2, 1)
    assert "Left out long: it has whole numbers beyond 2^53" in result.err


def test_a_date_beyond_the_calendar_leaves_its_column_out(dtree):
    query = "select *, date '2024-01-01' + (Age > 70)::int * 9000000 as day from data"
    for staying in ((), ("--in-database",)):
        result = dtree("columns", "titanic", "--query", query, *staying)
        assert result.code == 0 and "Left out day: it has dates outside the years" in result.err


def test_a_mistyped_file_is_not_blamed_on_its_table(store, dtree):
    store.put(bundled("tennis"))
    assert "Did you mean 'shop.duckdb'?" in dtree("grow", "shp.duckdb", "--table", "orders").refusal
    with duckdb.connect(store.source):
        assert "has the file open for writing" in dtree("grow", store.source).refusal


def test_the_exports_name_the_table_and_how_it_was_counted(store):
    store.put(bundled("credit"), "Loans 2024")
    model = dtcore.grow(store.source, max_depth=2, holdout=0.3, in_database=True)
    assert len(store.execute(model.export("sql"))) == 1000
    assert "counted in" in model.export("html") and "hash of each row" in model.export("html")
