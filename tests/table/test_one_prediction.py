"""A row gets the same answer from a file, a DataFrame, SQL and the Python export."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases import needs_postgres
from engines import (
    by_python,
    check,
    check_outside_sql,
    postgres,
)
from pytest import approx
from support import ROOT, bundled, file, random_table, state

import dtcore
from dtcore import DataWarning, DtreeError
from dtcore.options import Options
from dtcore.session import explain_typed_row


def written(content, name="new.csv", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return name


def trained(content, **options):
    """Through a saved file, which has to hold all that reading needs."""
    dtcore.grow(written(content, "old.csv"), **options).save("tree.json")
    return dtcore.load("tree.json")


def said(model, content, **reading):
    return model.predict(written(content), **reading).tolist()


def test_another_column_does_not_change_the_decimal_mark():
    model = dtcore.grow(file("decimal_train.csv"))
    assert model.predict(file("decimal_new.csv")).tolist() == ["low"]
    assert model.predict({"amount": "1,250", "app": "2.5"}).tolist() == ["low"]


def test_another_row_does_not_change_it_silently():
    model = dtcore.grow(file("decimal_train.csv"))
    with pytest.raises(DtreeError, match=r"'2\.5' on line 3.*'1,250' on line 2.*--decimal point"):
        said(model, "amount;z\n1,250;a\n2.5;a\n")
    assert said(model, "amount;z\n1,250;a\n2.5;a\n", decimal="point") == ["high", "low"]
    assert said(model, "amount;z\n901.5;a\n2.5;a\n") == ["high", "low"]


def test_whole_numbers_keep_the_mark_of_their_file():
    model = trained("n;rate;y\n1;0,5;low\n2;0,5;low\n1500;0,5;high\n")
    assert said(model, "n\n1.250\n") == ["high"]


def test_a_file_saved_again_with_decimal_commas():
    model = trained("x,y\n1.1,low\n2.5,low\n900.5,high\n")
    assert said(model, "x;z\n1,250;a\n2,5;a\n") == ["low", "low"]


def test_another_column_does_not_change_the_order_of_day_and_month():
    model = trained("day,y\n13/01/2024,early\n14/02/2024,early\n15/09/2024,late\n")
    assert said(model, "day,other\n12/01/2024,01/13/2024\n") == ["early"]


def test_one_columns_missing_code_is_no_other_trees_business():
    model = trained("x,y\n1,a\n2,a\n-999,b\n8,b\n9,b\n", gaps="-999")
    assert check(model, pd.DataFrame({"x": [-999, -998]})) == ["b", "a"]


def test_two_digit_years_keep_the_century_of_training():
    model = dtcore.grow(file("two_digit_years.csv"))
    assert said(model, "born\n15/06/40\n15/06/01\n") == ["yes", "no"]
    assert check(model, pd.DataFrame({"born": pd.to_datetime(["1940-06-15"])})) == ["yes"]


def test_a_few_new_rows_keep_the_code_page_of_training():
    rows = "город,y\n" + "Москва,a\nКазань,b\nСанкт-Петербург,b\nуж,c\n" * 9
    model = dtcore.grow(written(rows, "old.csv", "cp1251"))
    assert model.predict(written("город\nуж\n", encoding="cp1251")).tolist() == ["c"]


def test_codes_that_lost_their_leading_zeros():
    model = dtcore.grow(file("zip_train.csv"))
    assert model.predict(file("zip_new.csv")).tolist() == ["yes", "yes", "no"]
    assert check(model, pd.read_csv(file("zip_new.csv"))) == ["yes", "yes", "no"]
    assert check(model, pd.DataFrame({"zip": [2134, None]})) == ["yes", "no"]
    from_frame = dtcore.grow(pd.read_csv(file("zip_train.csv")), categorical="zip")
    assert check_outside_sql(from_frame, pd.DataFrame({"zip": ["02134", "10001"]})) == ["yes", "no"]


def test_a_code_that_two_categories_could_claim_is_unseen():
    model = trained("code,y\n" + "007,a\n07,b\nx,c\nx,c\nx,c\n" * 2)
    assert check(model, pd.DataFrame({"code": ["007", "07", "7"]})) == ["a", "b", "c"]


@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
@pytest.mark.parametrize("word", ["NA", "None", "n/a"])
def test_nan_is_the_word_that_pandas_made_it_from(word, missing):
    model = trained("alley,y\n" + f"{word},a\npaved,b\npaved,b\ngravel,b\n" * 2, missing=missing)
    frame = pd.read_csv("old.csv")
    assert frame.alley.isna().sum() == 2
    assert check(model, frame) == model.predict("old.csv").tolist() == [*"abbb"] * 2
    assert (
        said(model, "alley,z\n,1\n") == ["a"]
        and explain_typed_row(state(model), {0: ""}).predicted == 0
    )
    assert check(model, pd.DataFrame({"alley": ["cobbles"]})) == ["b"]


def test_a_frame_that_lost_the_difference_is_pointed_out():
    model = trained("alley,y\n" + "NA,a\npaved,b\n,b\n" * 2)
    with pytest.warns(DataWarning) as caught:
        model.predict(pd.read_csv("old.csv"))
    assert "keep_default_na=False" in str(caught[-1].message)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply"])
def test_the_api_gives_the_notes_of_the_command(dtree, method):
    model = trained("g,y\np,a\nq,b\nq,b\n")
    notes = dtree("predict", "tree.json", written("g,z\np,1\nr,2\n,3\n")).err
    with pytest.warns(DataWarning) as caught:
        getattr(model, method)("new.csv")
    assert "g: 1 missing value and 1 unseen category" in notes
    assert [str(one.message) for one in caught] == notes.splitlines()
    assert caught[0].filename == __file__


def test_classes_that_are_spelled_otherwise_are_pointed_out(dtree):
    trained("x,y\n1,<=50K\n2,<=50K\n8,>50K\n")
    notes = dtree("predict", "tree.json", written("x,y\n1,<=50K.\n8,>50K.\n")).err
    assert "y has '<=50K.', '>50K.' here, but the tree's classes are '<=50K', '>50K'" in notes


def test_columns_that_pandas_names_in_its_own_way():
    model = trained("a,a,,y\n" + "0,0,0,p\n0,1,0,q\n0,1,1,r\n" * 2)
    assert model.predict(pd.read_csv("old.csv")).tolist() == [*"pqr"] * 2
    model = trained("5,0,p\n5,1,q\n5,1,q\n")
    assert model.predict(pd.read_csv("old.csv", header=None)).tolist() == [*"pqq"]


def test_columns_with_no_names_may_not_shift():
    model = trained("p,1,7\np,2,7\nq,8,7\nq,9,7\n", target="1")
    with pytest.raises(DtreeError, match="2 columns where training had 3"):
        said(model, "1,7\n2,7\n")


@pytest.mark.parametrize("header", ["age ,y", "z, age,y", '"age\n(years)",y'])
def test_exports_run_on_the_original_table(dtree, header):
    start = "0," * header.startswith("z")
    model = trained(f"{header}\n" + "".join(f"{start}{r}\n" for r in ("1,a", "2,a", "8,b", "9,b")))
    frame = pd.read_csv("old.csv")
    assert check(model, frame) == [*"aabb"]
    assert by_python(model, frame.rename(columns=lambda name: " ".join(name.split()))) == [*"aabb"]
    assert dtree("predict", "tree.json", "old.csv").out.startswith(f"{header},prediction\n")


@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_blanks_and_decomposed_accents(missing):
    frame = pd.DataFrame({"g": ["café", "café", *["tea"] * 3], "y": [*"aabbb"]})
    cells = ["café\t", "\u00a0café", "cafe\u0301", "CAFE\u0301", "café\r\n", "café\u3000", "cafe"]
    model = dtcore.grow(frame, missing=missing)
    assert check_outside_sql(model, pd.DataFrame({"g": cells})) == [*"aaaaaab"]


def test_any_spelling_of_training_is_known():
    frame = pd.DataFrame({"g": ["p\u2003", "p\x0b", *["q"] * 3], "y": [*"aabbb"]})
    assert check(dtcore.grow(frame), frame) == [*"aabbb"]


@pytest.mark.parametrize("words", [("Yes", "No"), ("t", "f"), ("TRUE", "FALSE"), ("Y", "N")])
def test_a_boolean_column_for_words_that_mean_one(words):
    model = trained("g,y\n{0},a\n{1},b\n{1},b\n".format(*words))
    assert check_outside_sql(model, pd.DataFrame({"g": [True, False]})) == ["a", "b"]


def test_32_bit_values_on_a_threshold():
    frame, model = bundled("iris"), dtcore.grow("iris", algorithm="j48")
    narrow = frame.astype(dict.fromkeys(frame.columns[:4], "float32"))
    expected, module = model.predict(frame).tolist(), {}
    for rows in (narrow, frame.iloc[:, :4].astype("float32[pyarrow]")):
        assert model.predict(rows).tolist() == expected
    assert [row[-1] for row in duckdb.query_df(narrow, "data", model.export("sql")).fetchall()] == (
        expected
    )
    exec(model.export("python"), module)
    rows = narrow.iloc[:, :4].to_numpy()
    assert [module["predict"](dict(zip(frame, row, strict=False))) for row in rows] == expected


def test_a_date_that_means_missing():
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-03-01", "9999-12-31"])
    frame = pd.DataFrame({"day": days, "y": [*"aaba"]})
    model = dtcore.grow(frame, gaps="9999-12-31")
    assert (model.leaves, check(model, frame)) == (2, [*"aaba"])


def test_iso_text_for_dates():
    days = ["2024-01-01T10:00:00Z", "2024-01-01 10:30:00", "2024-01-01T10:30:00.5", "2024-01-02"]
    model = trained("at,y\n2024-01-01 10:00,a\n2024-01-01 11:00,b\n")
    days += ["20240101T103000", "20240101T103001"]
    assert check_outside_sql(model, pd.DataFrame({"at": days})) == [*"aabbab"]


def test_timestamps_a_millisecond_apart():
    moments = pd.Series(pd.date_range("2024-01-01", periods=4, freq="ms", unit="ms"))
    frame = pd.DataFrame({"at": moments, "y": [*"abab"]})
    assert check(dtcore.grow(frame), frame) == [*"abab"]


def test_predicting_keeps_a_last_row_that_only_resembles_a_summary():
    model = trained("age,y\n20,a\n50,b\n")
    assert said(model, "name,age\nAnn,23\nBob,45\nEve,31\nMax,45\n") == [*"abab"]
    assert said(model, "level,age\nLow,20\nHigh,60\nAverage,40\n") == [*"abb"]


def test_durations_are_seconds():
    frame = pd.DataFrame({"wait": pd.to_timedelta([1, 2, 60, 61], "min"), "y": [*"aabb"]})
    model = dtcore.grow(frame)
    assert state(model).root.split.cuts == (31 * 60,)
    assert model.predict(frame).tolist() == by_python(model, frame) == [*"aabb"]
    with pytest.raises(DtreeError, match="durations"):
        model.export("sql")


def test_python_refuses_text_that_it_would_misread():
    model = dtcore.grow(file("decimal_train.csv"))
    with pytest.raises(ValueError, match="decimal commas"):
        by_python(model, pd.DataFrame({"amount": ["1.500"]}))


@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_class_weights_steer_the_label_in_every_export(missing):
    frame = random_table(0, 3, 0.2, rows=90).query("y != 'k0' or a < -1")
    model, module = dtcore.grow(frame, class_weight="balanced", missing=missing, max_depth=2), {}
    check(model, frame)
    exec(model.export("python"), module)
    shares = [module["values"](row) for row in frame.to_dict("records")]
    assert np.array(shares) == approx(model.predict_proba(frame).to_numpy())


@pytest.mark.parametrize("in_training", [True, False])
def test_an_old_prediction_column_gives_way(in_training):
    frame = pd.DataFrame({"x": [1, 9], "Prediction": ["old", "old"], "y": ["a", "b"]})
    model = dtcore.grow(frame if in_training else frame[["x", "y"]])
    query = model.export("sql", columns=() if in_training else [*frame]).rstrip(";\n")
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database, index=False)
        rows = database.execute(f"SELECT prediction, prediction_2 FROM ({query})").fetchall()
    assert rows == [("a", "old"), ("b", "old")]


TYPED = """
    CREATE TABLE Loans AS SELECT
        i % 3 = 0 AS Insured,
        CAST(i % 23 / 10.0 AS numeric(3, 1)) AS Rate,
        CAST(i % 4 * 0.5 AS numeric(8, 3)) AS Band,
        CASE WHEN i % 11 > 0 THEN CAST(i % 17 AS double precision) END AS Score,
        CAST(CASE WHEN i % 13 > 0 THEN chr(97 + i % 5) || 'x' END AS char(6)) AS Kind,
        DATE '2024-01-01' + i % 9 AS Opened,
        TIMESTAMPTZ '2024-03-01 00:00Z' + i % 7 * INTERVAL '1 hour' AS Seen,
        CAST(i % 6 AS smallint) AS Term,
        0 AS Prediction
    FROM generate_series(1, 400) AS i
"""


@needs_postgres
@pytest.mark.parametrize("algorithm", ["cart", "j48"])
@pytest.mark.parametrize(
    "outcome",
    [
        "insured",
        "rate > 1.75",
        "band IN (0, 1)",
        "score < 8 OR score IS NULL",
        "COALESCE(kind IN ('ax', 'dx'), true)",
        "opened > '2024-01-04'",
        "seen > '2024-03-01 03:00Z'",
        "(rate > 0.15) = (term > 1)",
    ],
)
def test_a_postgresql_table_dumped_by_copy(outcome, algorithm):
    with postgres() as database:
        database.execute("SET TIME ZONE 'Asia/Kolkata'")
        database.execute(TYPED)
        database.execute("ALTER TABLE Loans ADD Outcome text")
        database.execute(f"UPDATE Loans SET Outcome = CASE WHEN {outcome} THEN 'a' ELSE 'b' END")
        with database.cursor().copy("COPY Loans TO STDOUT (FORMAT csv, HEADER)") as copy:
            Path("dump.csv").write_bytes(b"".join(copy))
        model = dtcore.grow("dump.csv", algorithm=algorithm, categorical="band")
        database.execute("ALTER TABLE Loans ALTER Band TYPE numeric(12, 5)")
        query = model.export("sql", table="Loans").rstrip(";\n")
        rows = database.execute(f"SELECT prediction, outcome FROM ({query}) AS scored").fetchall()
    assert [row[0] for row in rows] == model.predict("dump.csv").tolist()
    assert len({row[0] for row in rows}) == 2


@needs_postgres
def test_names_that_postgresql_folded_or_kept(dtree):
    dtree("grow", "titanic", "--features", "Sex", "-o", "tree.json")
    with postgres() as database:
        database.execute("CREATE TABLE People AS SELECT 'female' AS Sex")
        database.execute("""CREATE TABLE "People" AS SELECT 'male' AS "Sex" """)
        folded = dtree("export", "tree.json", "--format=sql", "--table=People", "--lower-case")
        kept = dtree("export", "tree.json", "--format=sql", '--table="People"')
        assert [database.execute(q.out).fetchone()[-1] for q in (folded, kept)] == [1, 0]


def test_new_rows_of_floats_are_not_copied():
    frame = pd.DataFrame({"x": [1.5, 2.5, np.nan, 8.5, 9.5], "y": [*"aaabb"]})
    model = dtcore.grow(frame)
    rows = state(model).reader.conform(state(model).reader.read(frame, Options())[1], Options())
    assert np.shares_memory(rows.values[0], frame["x"].to_numpy())
    assert rows.notes == ("x: 1 missing value.",)


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
@pytest.mark.parametrize("na_value", [np.nan, pd.NA])
def test_every_kind_of_string_column_gives_one_tree(storage, na_value):
    frame = pd.DataFrame({"x": ["p", "p", None, "q", "q", None], "y": [*"aabccb"]}, dtype=object)
    strings = frame.astype(pd.StringDtype(storage, na_value))
    assert str(dtcore.grow(strings)) == str(dtcore.grow(frame))


@pytest.mark.filterwarnings("ignore::dtcore.DataWarning")
@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_a_row_alone_is_predicted_as_it_is_among_others(algorithm, missing):
    frame = pd.read_csv(ROOT / "datasets/titanic.csv")
    model = dtcore.grow(frame, "Survived", algorithm=algorithm, missing=missing)
    rows = frame.iloc[:60].assign(Embarked=[*frame.Embarked[:59], "unseen"])
    alone = pd.concat(model.predict_proba(rows.iloc[[at]]) for at in range(len(rows)))
    pd.testing.assert_frame_equal(alone, model.predict_proba(rows))


def test_arrays_are_predicted_as_scikit_learn_does_however_often():
    from sklearn.tree import DecisionTreeRegressor

    X = np.random.default_rng(0).integers(50, size=(300, 4)).astype(float)
    y = X[:, 3] * 2 + X[:, 1]
    model, peer = dtcore.grow(X, y, max_depth=3), DecisionTreeRegressor(max_depth=3).fit(X, y)
    for rows in X, X[:1], X[5:6].astype(int), X[::-1]:
        np.testing.assert_allclose(predicted := model.predict(rows), peer.predict(rows))
        predicted[:] = 0  # it is the caller's own
    with pytest.warns(dtcore.DataWarning, match="x3: 1 missing value"):
        model.predict(np.array([[1, 2, 3, np.nan]]))
    with pytest.raises(dtcore.DtreeError, match="lacks"):
        model.predict(X[:, :2])


def test_the_api_can_be_found_by_completion():
    assert {"grow", "from_sklearn", "load"} <= set(dir(dtcore))
    with pytest.raises(dtcore.DtreeError, match=r"X.iloc\[3\]"):
        dtcore.grow("iris").why(3)
