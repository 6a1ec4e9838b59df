"""A frozen tree on new rows, against hand calculation, pandas, SciPy and scikit-learn."""

import io
import json
import pickle
from math import log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chi2_contingency
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier
from support import bundled, random_table, state

import dtcore
from dtcore import DataWarning, DtreeError


def table(**cells):
    """From `low_yes=3`: three rows with x low and y yes."""
    rows = [name.split("_") for name, count in cells.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["x", "y"])


THEN = table(low_no=45, low_yes=5, high_no=20, high_yes=30)
NOW = table(low_no=8, low_yes=2, high_no=24, high_yes=6)


@pytest.fixture
def evaluate(dtree):
    def run(then, now, *options, **growing):
        dtcore.grow(then, "y", **growing).save("tree.json")
        Path("new.csv").write_text(now if isinstance(now, str) else now.to_csv(index=False))
        return dtree("evaluate", "tree.json", "new.csv", *options)

    return run


def test_figures_worked_by_hand(evaluate):
    found = evaluate(THEN, NOW, "--json", cost={"yes": 5}).json
    high, low = found["leaves"]
    assert (high["leaf"], high["rule"], high["rows"], high["train_rows"]) == (1, "x = high", 30, 50)
    assert (high["rate"], high["train_rate"], high["differs"]) == (approx(0.2), approx(0.6), True)
    assert (low["share"], low["rate"], low["differs"]) == (0.25, approx(0.2), False)
    assert [high["psi"], low["psi"]] == approx([0.25 * log(1.5), 0.25 * log(2)])
    assert (found["psi"], found["psi_reading"]) == (approx(0.25 * log(3)), "large shift")
    assert (found["rows"], found["accuracy"], found["auc"]) == (40, approx(14 / 40), approx(0.5))
    assert (found["cost"], found["cost_per_row"]) == (24 + 2 * 5, approx(34 / 40))
    assert (found["train"]["cost"], found["train"]["cost_per_row"]) == (45, approx(0.45))
    assert (found["r2"], found["holdout"], found["positive"]) == (None, None, "yes")
    root = found["nodes"][0]
    assert (root["leaf"], root["rows"], root["rate"], root["psi"]) == (None, 40, approx(0.2), None)


def test_the_text_and_an_unchanged_file(evaluate, dtree):
    evaluate(THEN, NOW)
    dtree("relabel", "tree.json", "--name", "1=At \\risk [b]")
    saved = Path("tree.json").read_bytes()
    out = dtree("evaluate", "tree.json", "new.csv").out
    words = " ".join(out.split())
    assert "training 100 75.0% 65.0% 0.775 now 40 35.0% 80.0% 0.500" in words
    assert "x = high 1 At \\risk [b] 50 30 50.0% 75.0% 60.0% 20.0% ! 0.101" in words
    assert "PSI 0.275: large shift" in words and "in 1 of 2 leaves" in words
    assert out == f"{dtcore.load('tree.json').evaluate('new.csv')}\n"
    assert Path("tree.json").read_bytes() == saved


def test_an_empty_leaf_counts_as_half_a_row(evaluate):
    result = evaluate(THEN, table(low_no=10))
    assert "An empty leaf counts as half a row" in result.out
    found = evaluate(THEN, table(low_no=10), "--json").json
    assert found["psi"] == approx((0.05 - 0.5) * log(0.05 / 0.5) + 0.5 * log(2))
    assert [found["leaves"][0][key] for key in ("rows", "rate", "differs")] == [0, None, None]
    assert found["auc"] is None
    small = evaluate(table(low_no=99, high_yes=1), table(low_no=10), "--json").json
    assert small["leaves"][0]["psi"] == 0  # a tenth of a row was to be expected


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_against_pandas_and_scikit_learn(classes, weighted):
    then, now = (random_table(seed, classes, gaps=0.1, rows=400) for seed in (1, 2))
    for frame in (then, now):
        frame["w"] = np.random.default_rng(3).integers(1, 5, 400) / 2 if weighted else 1.0
    options = {"class_weight": "balanced" if classes else None, "holdout": 0.25, "max_depth": 3}
    model = dtcore.grow(then, "y", weight="w" if weighted else None, **options)
    found, predicted, w = model.evaluate(now), model.predict(now), now.w
    leaves, leaf = found.leaves.set_index("leaf"), model.apply(now)
    if classes:
        assert found.accuracy == approx(metrics.accuracy_score(now.y, predicted, sample_weight=w))
        events = now.y == (found.positive if classes == 2 else predicted)
    else:
        assert found.r2 == approx(metrics.r2_score(now.y, predicted, sample_weight=w))
        assert found.mae == approx(metrics.mean_absolute_error(now.y, predicted, sample_weight=w))
        events = now.y
    if classes == 2:
        rates = model.predict_proba(now)[found.positive].round(12)
        assert found.auc == approx(metrics.roc_auc_score(events, rates, sample_weight=w))
    weights = w.groupby(leaf).sum()
    reached = leaves.loc[weights.index]
    assert reached.rows.tolist() == w.groupby(leaf).size().tolist()
    assert reached.share.tolist() == approx((weights / w.sum()).tolist())
    rates = (events * w).groupby(leaf).sum() / weights
    assert reached["rate" if classes else "mean"].tolist() == approx(rates.tolist())
    if classes != 3:
        root = found.nodes.iloc[0]
        assert root["rate" if classes else "mean"] == approx(np.average(events, weights=w))
    assert (found.train["rows"], found.holdout["rows"]) == (300, 100)


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_the_training_rows_give_the_trees_own_figures(algorithm, monkeypatch):
    monkeypatch.setattr("dtcore.analysis.evaluation._VISITS_AT_ONCE", 20)
    frame = random_table(4, gaps=0.2, rows=300)
    model = dtcore.grow(frame, algorithm=algorithm, max_depth=4)
    found = model.evaluate(frame)
    assert found.nodes.rows.tolist() == approx(
        [node.rows for _, node, _ in state(model).root.walk()]
    )
    assert found.nodes.rate.tolist() == approx(found.nodes.train_rate.tolist(), nan_ok=True)
    assert found.psi == approx(0) and not found.nodes.differs.any()
    assert found.accuracy == approx((model.predict(frame) == frame.y).mean())


def test_a_row_that_is_shared_out_counts_in_part():
    then = table(low_no=6, high_yes=2)
    found = dtcore.grow(then, algorithm="c45").evaluate(pd.DataFrame({"x": [None], "y": ["no"]}))
    assert found.leaves.rows.tolist() == approx([0.25, 0.75])
    assert (found.rows, found.accuracy) == (1, 1)


def test_beyond_chance_is_yates_test_at_five_percent():
    model, verdicts = dtcore.grow(THEN), set()
    for yes in range(8, 30):
        found = model.evaluate(table(high_yes=yes, high_no=30 - yes))
        verdicts.add(beyond := chi2_contingency([[30, 20], [yes, 30 - yes]]).pvalue < 0.05)
        assert found["leaves"][0]["differs"] == beyond
    assert len(verdicts) == 2


@pytest.mark.parametrize("now", [NOW[["x"]], NOW.assign(y=None)], ids=["absent", "blank"])
def test_without_the_target(evaluate, now):
    result = evaluate(THEN, now, "--json")
    found = result.json
    assert (found["rows"], found["accuracy"], found["leaves"][0]["rate"]) == (40, None, None)
    assert found["psi"] == approx(0.25 * log(3)) and "there are no scores" in result.err
    assert "now 40 – – –" in " ".join(evaluate(THEN, now).out.split())


def test_rows_with_no_target_count_in_the_shares_alone(evaluate):
    result = evaluate(THEN, pd.concat([NOW, table(low_=20)]), "--json")
    found = result.json
    assert (found["rows"], found["scored_rows"], found["accuracy"]) == (60, 40, approx(14 / 40))
    assert (found["psi"], found["leaves"][1]["rate"]) == (0, approx(0.2))
    assert "leave out 20 rows with no y" in result.err


def test_a_headerless_table_without_its_target_is_not_scored_on_another_column(dtree):
    Path("old.csv").write_text("1,1.5,7\n2,1.5,7\n8,9.5,7\n9,9.5,7\n")
    dtcore.grow("old.csv", "column_2").save("tree.json")
    Path("new.csv").write_text("1,7\n9,7\n")
    found = dtree("evaluate", "tree.json", "new.csv", "--json").json
    assert (found["rows"], found["r2"]) == (2, None)


def test_labels_that_end_in_a_dot_are_refused_with_the_way_out(evaluate):
    names = {"no": "<=50K", "yes": ">50K"}
    then, now = THEN.replace(names), NOW.assign(y=NOW.y.map(names) + ".")
    said = evaluate(then, now).refusal
    assert "y has '<=50K.', '>50K.' here, but the tree's classes are '<=50K', '>50K'" in said
    assert said.endswith("--label '<=50K.=<=50K' --label '>50K.=>50K'")
    mended = evaluate(then, now, "--label", "<=50K.=<=50K", "--label", ">50K.=>50K", "--json")
    assert mended.json["accuracy"] == approx(14 / 40)
    assert "'>50K.' here" in evaluate(then, now, "--label", "<=50K.=<=50K").refusal
    assert "no class of y called 'rich'" in evaluate(then, now, "--label", ">50K.=rich").refusal
    assert "LABEL=CLASS" in evaluate(then, now, "--label", "rich").refusal
    model = dtcore.grow(then)
    assert model.evaluate(now, {"<=50K.": "<=50K", ">50K.": ">50K"}).accuracy == approx(14 / 40)
    with pytest.raises(DtreeError, match="the tree's classes are"):
        model.evaluate(now)


def test_a_few_unknown_labels_are_left_out_and_counted(evaluate):
    result = evaluate(THEN, pd.concat([NOW, table(low_maybe=10)]), "--json")
    found = result.json
    assert (found["accuracy"], found["unknown_labels"]) == (approx(14 / 40), {"maybe": 10})
    assert "leave out 10 such rows; with them as errors, the accuracy is 28.0%" in result.err


def test_one_of_several_classes_that_is_spelled_otherwise_is_refused():
    iris = bundled("iris")
    with pytest.raises(DtreeError, match=r"--label setosa\.=setosa"):
        dtcore.grow(iris).evaluate(iris.replace({"setosa": "setosa."}))


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (["no", "yes"], [" NO", "Yes "]),
        (["no", "yes"], [False, True]),
        ([0, 1], ["0.0", "1.0"]),
        ([0, 1], [False, True]),
        ([False, True], [0, 1]),
        ([False, True], ["FALSE", "true"]),
        (["None", "Some"], ["None", "Some"]),
        (["not so", "so"], ["not  so", "so"]),
    ],
)
def test_labels_match_as_categories_do(evaluate, then, now):
    old, new = (pd.DataFrame({"x": [0, 9] * 3, "y": labels * 3}) for labels in (then, now))
    found = evaluate(old, new, "--json").json
    assert (found["scored_rows"], found["accuracy"]) == (6, 1)
    assert dtcore.grow(old).evaluate(new).accuracy == 1


def test_new_categories_and_missing_values(evaluate):
    then = THEN.assign(n=[None] + [1] * 99, kind="a", gone=1)
    now = "x,n,kind,y\nLOW,,a,no\nmid,NA,b,no\nmid,oops,,no\ntop,1,b,yes\n?,1,b,yes\n"
    found = {
        one.pop("column"): one for one in evaluate(then, now, "--json", max_depth=1).json["columns"]
    }
    assert found["x"] == {
        "used": True, "present": True, "missing": 1, "train_had_missing": False,
        "new_category_rows": 3, "new_categories": {"mid": 2, "top": 1},
    }  # fmt: skip
    assert (found["n"]["missing"], found["n"]["train_had_missing"]) == (2, True)
    assert (found["kind"]["missing"], found["kind"]["new_categories"]) == (1, None)
    assert (found["gone"]["present"], found["gone"]["missing"]) == (False, None)
    out = evaluate(then, now, max_depth=1).out
    assert "x none 1 (20.0%) mid (2), top (1)" in " ".join(out.split())


@pytest.mark.parametrize(
    ("then", "now", "options"),
    [
        ("x,y\n1.1,a\n1.10,b\n", "x,y\n1.10,b\n,\n1.1,a\n", {"categorical": "x"}),
        ("x,y\n1,a\n2,b\n", "x,y\n2,b\n1,a\n", {"categorical": "x"}),
        ("x,y\n007,a\n7,b\n", "x,y\n7,b\n007,a\n", {"categorical": "x"}),
        ("x;y\n2,5;a\n2.000,5;b\n", "x;y\n1.500;b\n;\n3;a\n", {}),
        ("x,y\n0.1,a\n0.5,b\n", "x,y\n0.3,a\n,\n0.30000000000000004,b\n", {}),
    ],
)
def test_cells_are_read_as_in_training_and_empty_rows_are_none(evaluate, then, now, options):
    Path("old.csv").write_text(then)
    found = evaluate("old.csv", now, "--json", features="x", task="classification", **options).json
    assert (found["rows"], found["accuracy"]) == (2, 1)


def test_weights_that_are_absent_zero_or_wrong(evaluate):
    then = THEN.assign(w=np.where(THEN.x == "low", 3, 1))
    result = evaluate(then, THEN, "--json", weight="w")
    assert (result.json["psi"], result.json["weighted"]) == (0, False)
    assert "weight column w is absent" in result.err
    assert evaluate(then, then, "--json", weight="w").json["leaves"][1]["train_share"] == 0.75
    result = evaluate(then, NOW.assign(w=[0] * 10 + [1] * 30), "--json", weight="w")
    assert result.json["rows"] == 30 and "Left out 10 rows" in result.err
    assert "line 3 has -1" in evaluate(then, "x,y,w\nlow,no,1\nlow,no,-1\n", weight="w").refusal


def test_bad_input_is_refused(evaluate):
    numbers = THEN.assign(y=np.arange(100) / 2)
    assert "lacks: x" in evaluate(THEN, "z,y\n1,no\n").refusal
    assert "no rows" in evaluate(THEN, "x,y\n").refusal
    assert "'much' on line 2" in evaluate(numbers, "x,y\nlow,much\n").refusal
    assert "infinite on line 2" in evaluate(numbers, "x,y\nlow,inf\n").refusal
    assert "needs classes" in evaluate(numbers, numbers, "--label", "a=b").refusal
    with pytest.raises(DtreeError, match="only options for reading"):
        dtcore.grow(THEN).evaluate(NOW, max_depth=1)
    with pytest.raises(DtreeError, match="no rows"):
        dtcore.grow(THEN).evaluate(NOW[:0])


def test_standard_input_with_options_for_reading(dtree, monkeypatch):
    dtcore.grow(THEN).save("tree.json")
    piped = "x|y\nlow|no\nhigh|open\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    found = dtree("evaluate", "tree.json", "-", "--separator", "|", "--gaps", "open", "--json").json
    assert (found["rows"], found["scored_rows"], found["unknown_labels"]) == (2, 1, {})


def test_python_has_the_commands_json(evaluate):
    command = evaluate(THEN, NOW, "--json", holdout=0.2).json
    found = dtcore.grow(THEN, holdout=0.2).evaluate(NOW)
    assert json.loads(json.dumps(dict(found))) == command
    assert found.psi == found["psi"] and "accuracy" in dir(found) and "PSI" in repr(found)
    assert found.leaves.rows.tolist() == [30, 10] and not hasattr(found, "gini")
    assert pickle.loads(pickle.dumps(found)).accuracy == found.accuracy
    with pytest.warns(DataWarning, match="no column y") as caught:
        dtcore.grow(THEN).evaluate(NOW[["x"]])
    assert caught[0].filename == __file__


def test_a_tree_from_scikit_learn():
    frame = bundled("wine")
    X, y = frame.drop(columns="cultivar"), frame.cultivar
    fitted = DecisionTreeClassifier(max_depth=2, class_weight="balanced", random_state=0)
    fitted.fit(X[::2], y[::2])
    found = dtcore.from_sklearn(fitted, X[::2], y[::2]).evaluate(frame[1::2])
    assert found.accuracy == approx(fitted.score(X[1::2], y[1::2]))
    assert found.leaves.rows.tolist() == np.unique_counts(fitted.apply(X[1::2])).counts.tolist()


def test_a_single_leaf(evaluate):
    found = evaluate(THEN, NOW, "--json", max_depth=0).json
    assert (found["psi"], found["accuracy"], found["leaves"][0]["rows"]) == (0, 0.8, 40)


def test_an_imported_trees_weights_are_not_looked_for_among_the_columns():
    frame = random_table(0, rows=200, categories=False).assign(weight=np.arange(200) + 50.0)
    weights = np.where(frame.y == "k0", 5, 1)
    fitted = DecisionTreeClassifier(max_depth=2).fit(frame[["a"]], frame.y, weights)
    with pytest.warns(dtcore.DataWarning, match="not weighted"):
        result = dtcore.from_sklearn(fitted, frame[["a"]], frame.y, weights).evaluate(frame)
    assert (result.accuracy, result.psi) == approx((fitted.score(frame[["a"]], frame.y), 0))
    assert not result.nodes["differs"].any()


def test_the_earlier_scores_of_shared_out_rows_are_exact_or_say_that_they_are_not(dtree):
    grown = dtree("grow", "titanic", "--algorithm", "c45", "--json", "-o", "tree.json").json
    checked = dtree("evaluate", "tree.json", "titanic", "--json").json
    assert checked["train"]["accuracy"] == checked["accuracy"] == grown["train"]["accuracy"]
    with pytest.warns(dtcore.DataWarning, match="approximate"):
        dtcore.load("tree.json").evaluate("titanic")
