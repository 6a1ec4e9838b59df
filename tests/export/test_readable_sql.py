"""The SQL reads like the rules, and a tree's query is never dropped without a word."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from engines import DATABASES, by_python, check, on_sqlite, python_module
from support import ROOT, bundled, file, state

import dtcore
from dtcore import DtreeError
from dtcore.session import explain_typed_row

PRICE = "select price/100 as price, y from data"


def in_duckdb(model, path, **options):
    """The last column of the query, run on a file as DuckDB loads it."""
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE data AS FROM '{path}'")
        return [row[-1] for row in database.execute(model.export("sql", **options)).fetchall()]


def test_the_whole_query_for_a_small_tree():
    frame = pd.DataFrame({"duration": [12, 12, 36, 36, 36, 12, 12]})
    frame["Purpose"] = ["car", "repairs", "tv", "tv", "car", "tv", "toys"]
    frame["risk"] = ["low", "low", "high", "high", "high", "medium", "medium"]
    assert dtcore.grow(frame).export("sql") == (
        "-- Predicts risk by a tree of 3 leaves. Written for SQLite, DuckDB or PostgreSQL.\n"
        "-- The table must have NULL for a missing value, and these types:\n"
        "--   duration: number\n"
        "--   Purpose: text, spelled as in training\n"
        "SELECT *,\n"
        "  CASE\n"
        "    WHEN duration > 24 THEN 'high'\n"
        "    WHEN data.\"Purpose\" IN ('toys', 'tv') THEN 'medium'\n"
        "    ELSE 'low'\n"
        "  END AS prediction\n"
        "FROM data;\n"
    )


def test_credits_query_has_no_guard_and_no_long_line():
    query = dtcore.grow("credit", max_depth=5).export("sql", leaf=True, proba=True)
    assert not re.search("CAST|TRIM|NULLIF|COALESCE", query)
    assert max(map(len, query.splitlines())) <= 110


def test_what_a_column_needs_is_done_once_at_the_top():
    frame = pd.DataFrame({"job": ["Cook", "cook ", "Clerk", "Pilot"] * 3, "age": [20, 40, -9] * 4})
    frame["y"] = [f"k{row}" for row in range(12)]
    model = dtcore.grow(frame, gaps="-9", task="classification")
    query = model.export("sql", leaf=True)
    step = query[query.index("WITH") : query.index("SELECT *")]
    assert "LOWER(TRIM(job)) AS job_clean" in step and "NULLIF(age, -9) AS age_clean" in step
    assert query.count("TRIM") == query.count("NULLIF") == 1
    check(model, frame.assign(job=[" PILOT", "clerk", "COOK"] * 4))
    listed = on_sqlite(model.export("sql", columns=[*frame]), frame)
    assert [name for name, _ in listed] == [*frame, "prediction"]


def test_a_file_with_a_space_after_each_comma():
    Path("padded.csv").write_text("n, job, y\n" + "1, cook, a\n1, clerk, b\n1, clerk, b\n")
    frame = pd.read_csv("padded.csv")
    assert frame[" job"][0] == " cook"
    assert check(dtcore.grow("padded.csv"), frame) == [*"abb"]
    assert "TRIM" not in dtcore.grow("titanic").export("sql")  # whose names hold ", "
    Path("blank.csv").write_text("job,n,y\ncook, ,a\nclerk,1,b\nclerk,1,b\n")
    assert "TRIM" not in dtcore.grow("blank.csv", features="job").export("sql")


def test_an_old_tree_did_not_keep_its_spellings_and_so_cleans_its_categories():
    model, frame = dtcore.load(ROOT / "tests/fixtures/version-3-chaid.json"), bundled("credit")
    words = frame.select_dtypes("str").columns
    check(model, frame.assign(**{name: " " + frame[name].str.upper() for name in words}))


@pytest.mark.parametrize("database", DATABASES)
def test_a_leaf_column_of_the_table_does_not_decide(database):
    query = dtcore.grow(file("leaf.csv")).export("sql", leaf=True)
    result = database(query, pd.read_csv(file("leaf_scored.csv")))
    assert result[-2:] == [("leaf", [1, 2, 1]), ("prediction", ["no", "yes", "no"])]


def test_nor_does_a_cleaned_column_that_an_earlier_run_left():
    model = dtcore.grow(pd.DataFrame({"job": ["a", "a ", "b"], "y": [*"ppq"]}))
    scored = pd.DataFrame({"job": ["b", "a"], "job_clean": ["a", "b"]})
    for database in DATABASES[:2]:  # PostgreSQL calls the name ambiguous
        assert database(model.export("sql"), scored)[-1][1] == [*"qp"]


@pytest.mark.parametrize("name", ["ns_time.parquet", "time.csv", "float32.parquet"])
def test_a_file_as_duckdb_loads_it(name):
    model = dtcore.grow(file(name))
    predicted = model.predict(file(name)).tolist()
    assert in_duckdb(model, file(name)) == predicted and len({*predicted}) > 1


def test_times_of_day_as_categories_and_in_python():
    expected = pd.read_csv(file("time.csv")).y.tolist()
    assert (
        in_duckdb(dtcore.grow(file("time.csv"), categorical="slot"), file("time.csv")) == expected
    )
    assert by_python(dtcore.grow(file("time.csv")), pd.read_csv(file("time.csv"))) == expected


def test_nanoseconds_on_a_threshold():
    moments = pd.to_datetime(np.array([999, 1000, 1999, 2000, 3001]) + 10**18, unit="ns")
    pd.DataFrame({"at": moments, "y": [*"aaabb"]}).drop(1).to_parquet("old.parquet")
    pd.DataFrame({"at": moments}).to_parquet("new.parquet")
    assert in_duckdb(dtcore.grow("old.parquet"), "new.parquet") == [*"aaabb"]


def test_the_exports_say_which_type_a_column_needs(dtree):
    dtree("grow", str(file("yearmonth.csv")), "-o", "tree.json")
    exported = dtree("export", "tree.json", "--format", "sql")
    assert "month: date or timestamp" in exported.err
    assert "--   month: date or timestamp" in exported.out
    with pytest.raises(ValueError, match="month is '2024-01', and must be a date or timestamp"):
        by_python(dtcore.load("tree.json"), pd.read_csv(file("yearmonth.csv")))
    assert "power: number in hp" in dtcore.grow(file("units.csv"), features="power").export("sql")


@pytest.mark.parametrize("word", ["None", "none", "NONE", "null", "n/a"])
def test_one_rule_for_a_word_in_a_number_column(word):
    model = dtcore.grow(pd.DataFrame({"x": [1, 2, 8, 9, None], "y": [*"aabbc"]}))
    Path("new.csv").write_text(f"x,z\n{word},0\n1,0\n")
    assert model.predict("new.csv").tolist() == ["c", "a"]
    assert python_module(model)["predict"]({"x": word}) == "c"
    assert explain_typed_row(state(model), {0: word}).predicted == model.classes.index("c")


@pytest.mark.parametrize("option", [{"table": "x"}, {"columns": ["a"]}, {"lower_case": True}])
def test_an_option_of_sql_is_refused_for_another_format(option):
    with pytest.raises(DtreeError, match="are for --format sql"):
        dtcore.grow("tennis").export("rules", **option)


def test_sql_and_rules_grow_in_step_with_a_splits_branches():
    def size(categories):
        kinds = pd.Series([f"c{row % categories:04}" for row in range(categories * 6)])
        frame = pd.DataFrame(
            {"kind": kinds.mask(kinds.index % 11 == 0), "side": [*"llr"] * len(kinds[::3])}
        )
        frame["y"] = np.random.default_rng(0).choice([*"ab"], len(frame))
        model = dtcore.grow(frame, algorithm="id3", features="kind,side")
        return len(model.export("sql", leaf=True)), len(model.export("rules"))

    assert (np.divide(size(1001), size(101)) < 12).all()


@pytest.mark.parametrize("command", ["predict", "evaluate", "why"])
def test_a_command_refuses_rows_that_did_not_come_through_the_query(dtree, command):
    data = str(file("query.csv"))
    dtree("grow", data, "--query", PRICE, "-o", "tree.json")
    row = ["--row", "1"] if command == "why" else []
    assert PRICE in dtree(command, "tree.json", data, *row).refusal
    assert dtree(command, "tree.json", data, *row, "--query", PRICE).code == 0


def test_so_does_python_and_the_sql_runs_the_query():
    model, frame = dtcore.grow(file("query.csv"), query=PRICE), pd.read_csv(file("query.csv"))
    expected = ["no", "no", "yes", "yes"]
    with pytest.raises(DtreeError, match="works out price"):
        model.predict(frame)
    assert model.predict(frame, query=PRICE).tolist() == expected
    derived = frame.assign(price=frame.price / 100)
    assert model.predict(derived, query="SELECT * FROM data").tolist() == expected
    assert python_module(model)["QUERY"] == PRICE

    assert in_duckdb(model, file("query.csv")) == expected
    cents = frame.assign(price=[100, 499, 501, 900])  # which SQLite would divide as whole numbers
    assert on_sqlite(model.export("sql", dialect="sqlite"), cents)[-1][1] == expected
    of_result = model.export("sql", table="data")
    assert f"must hold the result of: {PRICE}" in of_result
    assert on_sqlite(of_result, derived)[-1][1] == expected


@pytest.mark.parametrize(
    ("query", "is_refused"),
    [
        ("select * replace (a * 2 as a) from data", True),
        ("select b as a, y from data", True),
        ("select a, y from (select b as a, y from data)", True),
        ("select a, y from data where a > 0", False),
        ("select a as a, y from data", False),
        ("select * from data", False),
    ],
)
def test_which_queries_change_a_column(query, is_refused):
    frame = pd.DataFrame({"a": [1, 2, 8, 9], "b": [10, 20, 80, 90], "y": [*"ppqq"]})
    model = dtcore.grow(frame, "y", query=query, features="a")
    if is_refused:
        with pytest.raises(DtreeError, match="works out a"):
            model.predict(frame)
    else:
        assert model.predict(frame).tolist() == [*"ppqq"]


def test_evaluating_needs_the_target_as_the_query_gives_it_and_says_that_it_was_not_run():
    frame = pd.DataFrame({"x": [1, 2, 8, 9], "y": [10.5, 20.5, 80.5, 90.5]})
    with pytest.raises(DtreeError, match="works out y"):
        dtcore.grow(frame, query="select x, ln(y) as y from data").evaluate(frame)
    with pytest.warns(dtcore.DataWarning, match="did not come through the tree's query"):
        dtcore.grow(frame, query="select * from data where x > 1").evaluate(frame)


def test_the_querys_input_is_read_as_it_was_in_training():
    frame = pd.DataFrame({"price": [2, 4, 80, 90, -999], "qty": 2, "y": [*"aabbb"]})
    query = "select price / qty as unit, y from data"
    dtcore.grow(frame, query=query, gaps="-999").save("tree.json")
    model = dtcore.load("tree.json")
    assert model.predict(frame, query=query).tolist() == [*"aabbb"]
    assert model.evaluate(frame, query=query)["accuracy"] == 1
    comment = " ".join(model.export("sql").partition("WITH")[0].replace("--", "").split())
    assert "price, qty: numbers" in comment and "NULL in place of -999" in comment


def test_a_query_finds_a_category_whichever_spelling_a_file_has_most():
    frame = pd.DataFrame({"city": ["Paris", "Paris", "paris", "Rome"], "y": [*"aaab"]})
    query = "select (city = 'Paris')::int as paris, y from data"
    new = frame.assign(city=["paris", "paris", "Paris", "Rome"])
    assert dtcore.grow(frame, query=query).predict(new, query=query).tolist() == [*"aaab"]


def test_a_saved_query_that_is_no_single_query_gets_into_no_sql():
    dtcore.grow(file("query.csv"), query=PRICE).save("tree.json")
    saved = Path("tree.json").read_text().replace(PRICE, "select 1) select 1; drop table data; --")
    Path("tree.json").write_text(saved)
    with pytest.raises(DtreeError, match="Make a view of it"):
        dtcore.load("tree.json").export("sql")
