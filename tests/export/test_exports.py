"""SQL and Python are run, and must predict as the model does."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from engines import check, check_added, on_sqlite
from markdown_it import MarkdownIt
from sklearn.tree import DecisionTreeClassifier
from support import ROOT, bundled, case, public, random_table, state

import dtcore
from dtcore.export import csv_of
from dtcore.session import operations, trials


@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
@pytest.mark.parametrize("algorithm", ["cart", "c45"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_random_trees(classes, algorithm, missing):
    model = dtcore.grow(
        random_table(classes, classes, 0.15, rows=70), algorithm=algorithm, missing=missing
    )
    new = random_table(9, classes, 0.3, rows=150)
    new.loc[::7, "d"], new.loc[1::7, "d"] = "violet", "red"
    cuts = [cut for _, node, _ in state(model).root.walk() if node.split for cut in node.split.cuts]
    new.loc[: len(cuts) - 1, "a"] = cuts
    check(model, new)


@pytest.mark.parametrize("missing", ["learn", "fractional"])
@pytest.mark.parametrize(
    "name", [path.stem for path in sorted((ROOT / "tests/cases").glob("*.csv"))]
)
def test_cases(name, missing):
    frame = pd.read_csv(case(name), keep_default_na=False, na_values=[""])
    model = dtcore.grow(case(name), missing=missing)
    predicted = check(model, frame.reindex(range(len(frame) + 1)))
    if missing == "learn" and name != "root_only":
        assert predicted[:-1] == frame.y.tolist()


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_deep_tree_that_shares_rows_out_fits_in_sqlites_parser(classes):
    """Dates make the longest tests, and each split's inner branch is the last term of its sum."""
    days = pd.Series(pd.date_range("2024-01-01", periods=14)).mask(np.arange(14) == 3, "1900-01-01")
    frame = pd.DataFrame({"day": days, "y": np.arange(14) % (classes or 2)})
    task = "classification" if classes else "regression"
    model = dtcore.grow(frame, missing="fractional", gaps="1900-01-01", task=task)
    assert model.depth > 8
    expected = check_added(model, frame)["prediction"]
    query = model.export("sql").rstrip(";\n")
    wrapped = on_sqlite(f"SELECT prediction FROM ({query})", frame)
    assert wrapped == [("prediction", pytest.approx(expected))]


@pytest.mark.parametrize("name", ["cleaned", "place", "result", "share"])
def test_names_that_the_query_has_for_its_own_parts(name):
    frame = pd.DataFrame({name: [1, 2, 3, 3, -9], "y": [*"abccc"]})
    model = dtcore.grow(frame, missing="fractional", gaps="-9")
    assert check_added(model, frame)["prediction"] == [*"abccc"]
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(name, database, index=False)
        assert [row[-1] for row in database.execute(model.export("sql", table=name))] == [*"abccc"]


def test_an_unseen_category():
    model = dtcore.grow(case("unseen_category"))
    assert check(model, pd.DataFrame({"colour": ["violet", "blue"]})) == ["yes", "no"]


@pytest.mark.parametrize("missing", ["learn", "fractional"])
@pytest.mark.parametrize("step", ["2D", "90min", "2ms"])
def test_dates(step, missing):
    moments = pd.Series(pd.date_range("2024-01-01", periods=12, freq=step))
    model = dtcore.grow(pd.DataFrame({"at": moments, "y": [*"aabbbaababbb"]}), missing=missing)
    between = moments + pd.Timedelta(step) / 2
    assert len(set(check(model, pd.DataFrame({"at": [*moments, *between, pd.NaT]})))) == 2


def test_truth_values_numbers_and_accents_as_categories():
    frame = pd.DataFrame(
        {
            "flag": [True, False] * 6,
            "size": [1, 2, 3] * 4,
            "été": ["Été", "été ", "hiver", "ÉTÉ"] * 3,
        }
    )
    frame["y"] = np.arange(12) % 5 > 1
    model = dtcore.grow(frame, categorical="size", algorithm="id3")
    assert len(state(model).columns_used) == 3
    check(model, frame.assign(size=frame["size"].where(frame.index > 0)))


def test_look_alike_spellings_survive_saving():
    towns = ["New York", "New York", "New\u00a0York", "Ｎｅｗ York", *["Newark"] * 5]
    frame = pd.DataFrame({"town": towns, "y": [*"aaaabbbbb"]})
    dtcore.grow(frame).save("tree.json")
    assert check(dtcore.load("tree.json"), frame) == [*"aaaabbbbb"]


@pytest.mark.parametrize("town", ["İzmir", "ΒΟΛΟΣ", "Straße", "IŞIK"])
def test_letters_that_databases_lower_in_their_own_way(town):
    frame = pd.DataFrame({"town": [town] * 2 + ["Ankara"] * 3, "y": [*"aabbb"]})
    assert check(dtcore.grow(frame), frame) == [*"aabbb"]


def test_a_code_for_missing_values():
    frame = pd.DataFrame({"x": [1, 2, -999, 5, 6], "y": [*"aabbb"]})
    assert check(dtcore.grow(frame, gaps="-999"), frame) == [*"aabbb"]


def test_a_filled_date_is_a_whole_microsecond():
    moments = pd.to_datetime([1, 2, None], unit="us")
    frame = pd.DataFrame({"at": moments, "y": [*"abb"]})
    assert check(dtcore.grow(frame, missing="fill"), frame) == [*"abb"]


def test_imported_dummies():
    X, y = pd.get_dummies(pd.DataFrame({"sex": [*"mmfff"]})), [0, 0, 1, 1, 1]
    model = dtcore.from_sklearn(DecisionTreeClassifier().fit(X, y), X, y)
    assert check(model, X) == model.predict(X.astype(float)).tolist() == y


def test_hand_made_bands_with_the_missing_values_alone():
    model = dtcore.grow("titanic", max_depth=0)
    ranking = operations.ranking_at(state(model), ())
    split = trials.hand_made_split(
        ranking, state(model).data.table.names.index("Age"), (6, 60), missing_branch=3
    )
    model = operations.split_node(state(model), (), split, ranking).model
    check(public(model), bundled("titanic"))
    assert [line.split(" THEN")[0] for line in public(model).export("rules").splitlines()] == [
        "IF Age ≤ 6", "IF 6 < Age ≤ 60", "IF Age > 60", "IF Age is missing",
    ]  # fmt: skip


def test_a_lone_leaf_is_a_bare_value():
    model = dtcore.grow(case("root_only"))
    assert model.export("sql").endswith("\nSELECT *,\n  'a' AS prediction\nFROM data;\n")
    assert model.export("rules") == "ALWAYS y = a  [3 rows, 66.7%]  [leaf 1; rate of b 33.3%]\n"


NASTY = [
    "it's",
    'say "hi"',
    "a\\",
    "x'); DROP TABLE data; --",
    '"""\nimport os',
    "<b>&amp;",
    "{0} %s",
    "|`*_#",
]


def nasty():
    frame = pd.DataFrame({"na\"me'; -- {x}": NASTY * 2, "y": [f"={word}" for word in NASTY] * 2})
    return dtcore.grow(frame, algorithm="id3"), frame


def test_text_stays_text_in_sql_and_python():
    model, frame = nasty()
    assert check(model, frame) == frame.y.tolist()


def test_text_stays_text_in_markdown():
    tokens = MarkdownIt("gfm-like").parse(nasty()[0].explain())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert {"=" + word.replace("\n", "\\n") for word in NASTY} <= {
        child.content for child in inline
    }


def test_rules_merge_a_columns_conditions():
    rules = dtcore.grow("iris", max_depth=3).export("rules").splitlines()
    assert rules[1] == (
        "IF 2.45 < petal_length ≤ 4.95 and petal_width ≤ 1.75 "
        "THEN species = versicolor  [48 rows, 97.9%]  [leaf 2]"
    )
    assert (
        dtcore.grow(case("missing_direction"))
        .export("rules")
        .startswith("IF x ≤ 4.5 or missing THEN y = a")
    )


def test_a_depth_shortens_rules_and_is_refused_for_predictors():
    model = dtcore.grow("line")
    assert len(model.export("rules", max_depth=2).splitlines()) == 4
    with pytest.raises(dtcore.DtreeError, match="would not predict"):
        model.export("sql", max_depth=2)


def test_what_sql_cannot_say_is_refused():
    twins = pd.DataFrame({"x": [1, 2], "X": [2, 1], "y": [0, 1]})
    with pytest.raises(dtcore.DtreeError, match="only in case"):
        dtcore.grow(twins).export("sql")
    with pytest.raises(dtcore.DtreeError, match="NUL"):
        dtcore.grow(pd.DataFrame({"a\0b": [1, 2], "y": [0, 1]})).export("sql")


def test_another_table_and_a_missing_column():
    query = dtcore.grow("iris", max_depth=1).export("sql", table="main.my flowers")
    with sqlite3.connect(":memory:") as database:
        bundled("iris").to_sql("my flowers", database, index=False)
        assert next(database.execute(query))[-1] == "setosa"
        database.execute('ALTER TABLE "my flowers" DROP petal_length')
        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            database.execute(query)


def test_csv_has_each_type_as_pandas_writes_it():
    frame = pd.DataFrame(
        {
            "single": np.array([1.7, np.nan, 1.7], np.float32),
            "whole": pd.array([-3, None, 2**60], "Int64"),
            "day": pd.to_datetime(["2020-01-01", None, "2020-01-02"]),
            "truth": [True, False, True],
            "words": ['a "b", c', None, "-1.5"],
        }
    )
    assert csv_of(frame) == frame.to_csv(index=False, lineterminator="\n")
