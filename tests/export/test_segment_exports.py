"""Leaves' numbers, names and rates in the rules, in SQL and in Python."""

import io
import sqlite3

import pandas as pd
import pytest
from engines import DATABASES, check, check_added
from support import bundled, case, random_table

import dtcore

every_database = pytest.mark.parametrize("database", DATABASES)
either_way = pytest.mark.parametrize("missing", ["learn", "fractional"])


def four_rows(labels="aabb", **columns):
    return pd.DataFrame({"x": [1, 2, 3, 4], **columns, "y": [*labels]})


@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (0, {}),
        (2, {"algorithm": "id3", "features": "d,e"}),
        (2, {"cost": "k1=5"}),
        (2, {"cutoff": 0.25}),
        (2, {"cutoff": 0.7, "positive": "k0", "class_weight": "balanced"}),
        (3, {"class_weight": "balanced"}),
        (4, {"cost": ["k0=3", "k1:k2=0", "k3:k0=7"]}),
    ],
)
def test_exports_add_the_models_own_columns(classes, options, missing):
    frame = random_table(classes, classes, 0.15, rows=120).query("y != 'k1' or b > 1")
    model = dtcore.grow(frame, target="y", missing=missing, max_leaves=9, **options)
    model = model.relabel({1: "it's \\ %s {0}", model.leaves: '决策"; --'})
    new = random_table(9, classes, 0.3, rows=100)
    new.loc[::7, "d"] = "violet"
    check(model, new)
    assert len(set(check_added(model, new)["leaf"])) > 2


def test_a_row_that_is_shared_out_equally_has_the_first_leaf():
    model = dtcore.grow(four_rows(), missing="fractional").relabel({2: "High"})
    assert check_added(model, pd.DataFrame({"x": [4, None]})) == {
        "prediction": ["b", "a"],
        "p_a": [0, 0.5],
        "p_b": [1, 0.5],
        "leaf": [2, 1],
        "segment": ["High", None],
    }


def test_costs_change_the_label_and_not_the_rates():
    model = dtcore.grow(four_rows("aaab"), max_depth=0, cost="b=5")
    added = check_added(model, pd.DataFrame({"x": [1]}))
    assert added == {"prediction": ["b"], "p_a": [0.75], "p_b": [0.25], "leaf": [1]}


@pytest.mark.parametrize(("missing", "leaves"), [("learn", 1200), ("fractional", 60)])
def test_a_deep_tree(missing, leaves):
    frame = pd.read_csv(case("deep_chain")).head(leaves)
    model = dtcore.grow(frame, missing=missing).relabel({leaves: "Last"})
    added = check_added(model, frame.reindex([0, 5, 40, leaves - 1, -1]))
    assert added["leaf"][:4] == [1, 6, 41, leaves]


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], [0.5, 0.5, 2.0, 2.0], [True, True, False, False]])
def test_the_columns_are_those_of_the_predict_command(labels, dtree):
    frame = four_rows(labels, leaf=7, segment="old", prediction=0, leaf_2=8, p_0=0.5)
    dtcore.grow(frame, task="classification").relabel({2: "Two"}).save("tree.json")
    frame.to_csv("rows.csv", index=False)
    scored = dtree("predict", "tree.json", "rows.csv", "--leaf", "--proba").out
    query = dtree("export", "tree.json", "--format", "sql", "--leaf", "--proba").out
    for database in DATABASES:
        result = pd.DataFrame(dict(database(query, frame))).sort_values("x", ignore_index=True)
        expected = pd.read_csv(io.StringIO(scored))
        pd.testing.assert_frame_equal(
            result.fillna(""), expected.fillna(""), check_dtype=False, check_like=True
        )


@every_database
@either_way
def test_the_tables_own_columns_give_way_whatever_their_case(database, missing):
    frame = pd.DataFrame({"LEAF": [1, 2, 3, 4], "P_A b": 0, "y": ["a b", "a b", "c", "c"]})
    query = dtcore.grow(frame, missing=missing).export("sql", leaf=True, proba=True)
    result = dict(database(query, frame))
    assert [*result] == ["leaf_2", "p_a b_2", "y", "leaf", "prediction", "p_a b", "p_c"]
    assert sorted(zip(result["leaf_2"], result["leaf"], strict=True))[1:3] == [(2, 1), (3, 2)]


@either_way
@pytest.mark.parametrize("table", ["leaves", "main.Leaves"])
def test_a_table_called_leaves(table, missing):
    query = dtcore.grow(four_rows(), missing=missing).export("sql", table=table, leaf=True)
    with sqlite3.connect(":memory:") as database:
        four_rows().to_sql("leaves", database, index=False)
        assert [row[-2] for row in database.execute(query)] == [1, 1, 2, 2]


def test_a_named_leaf_adds_a_segment_beside_the_leaf():
    model = dtcore.grow("credit", max_leaves=9).relabel({3: "Third"})
    assert "segment" not in model.export("sql", proba=True)
    assert len(check_added(model, bundled("credit"))) == 5


@every_database
def test_a_few_rows_keep_their_order(database):
    model, frame = dtcore.grow("credit"), bundled("credit").head(5)
    result = dict(database(model.export("sql", leaf=True, proba=True), frame))
    assert result["credit_amount"] == frame["credit_amount"].tolist()


def test_classes_that_cannot_name_a_column_are_refused():
    longest = "é" * 30 + "a"  # 63 bytes with its p_
    check_added(dtcore.grow(four_rows([longest] * 2 + ["b"] * 2)), four_rows())
    for labels, reason in (([longest + "a", "b"], "too long"), ("aA", "only in case")):
        model = dtcore.grow(four_rows([*labels] * 2))
        assert "leaf" in model.export("sql", leaf=True)
        with pytest.raises(dtcore.DtreeError, match=reason):
            model.export("sql", proba=True)


def test_options_that_a_format_has_no_use_for_are_refused(dtree):
    dtree("grow", "sine", "--max-depth", 1, "-o", "tree.json")
    assert "needs classes" in dtree("export", "tree.json", "--format", "sql", "--proba").refusal
    assert "leaves" in dtree("export", "tree.json", "-o", "a.csv", "--max-depth", 1).refusal
    for form in ("rules", "diagram", "svg", "python", "segments", "html"):
        assert (
            "for --format sql" in dtree("export", "tree.json", "--format", form, "--leaf").refusal
        )


def test_rules_end_in_the_leaf_and_the_positive_rate():
    model = dtcore.grow("titanic", features="Sex", holdout_where="Pclass = 3", positive="1")
    # In the first two classes 161 of 170 women survived. In the third, 72 of 144.
    assert model.relabel({1: "Women"}).export("rules").splitlines()[0] == (
        "IF Sex = female THEN Survived = 1  [170 rows, 94.7%; holdout: 144 rows, 50.0%]"
        "  [leaf 1: Women; rate of class 1 94.7%, holdout 50.0%]"
    )
    # Of the men, 62 of 230 and 47 of 347.
    assert model.export("rules").endswith("[leaf 2; rate of class 1 27.0%, holdout 13.5%]\n")


def test_a_shortened_rule_names_the_leaves_that_it_stands_for():
    rules = dtcore.grow("iris", max_depth=3).export("rules", 2).splitlines()
    assert [rule.rpartition("[")[2] for rule in rules] == [
        *("leaf 1]", "leaves 2 to 3]", "leaves 4 to 5]")
    ]
