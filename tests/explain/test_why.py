"""One row's path and counterfactuals. Brute force over a grid of values is the oracle."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import bundled, random_table

import dtcore

SUNNY = {"outlook": "sunny", "humidity": "high", "windy": False}


def test_the_steps_of_a_tennis_day():
    why = dtcore.grow("tennis", algorithm="id3").why(SUNNY)
    assert (why.prediction, why.probabilities) == ("no", {"no": 1, "yes": 0})
    assert [(step["condition"], step["value"], step["rows"]) for step in why.path] == [
        ("outlook = sunny", "sunny", 5),
        ("humidity = high", "high", 3),
    ]
    assert [(step["before"]["no"], step["after"]["no"]) for step in why.path] == [
        approx((5 / 14, 3 / 5)),
        approx((3 / 5, 1)),
    ]
    assert [change["set"] for change in why.changes] == [
        {"outlook": "overcast"},
        {"humidity": "normal"},
    ]
    lines = [" ".join(line.split()) for line in str(why).splitlines()]
    assert "outlook sunny sunny 5 35.7% → 60.0% 64.3% → 40.0%" in lines
    assert "humidity high → normal gives yes (100.0%, leaf 5)" in lines
    assert "┃ #4 → no ┃" in " ".join(lines)


def test_a_change_is_the_nearest_value_that_the_column_could_have():
    frame = pd.DataFrame({"duration": [12, 39, 40, 42], "rate": [0.1] * 4, "y": [*"ggbb"]})
    model = dtcore.grow(frame)
    assert "duration 42 → 39 gives g" in str(model.why({"duration": 42}))
    assert model.why({"duration": 12}).changes[0]["set"] == {"duration": 40}
    iris = dtcore.grow("iris", max_depth=2).why({"petal_length": 1.0, "petal_width": 0.2})
    assert [(change["prediction"], change["set"]) for change in iris.changes] == [
        ("versicolor", {"petal_length": 2.5}),
        ("virginica", {"petal_length": 2.5, "petal_width": 1.8}),
    ]


def test_dates_and_ordered_categories_move_by_the_least_step():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-04"]), "y": [*"ab"]})
    (change,) = dtcore.grow(days).why({"day": "2024-03-01"}).changes
    assert change["set"] == {"day": "2024-01-02"}
    sizes = pd.DataFrame({"size": ["S", "M", "L", "XL"] * 2, "y": [*"aabb"] * 2})
    (change,) = dtcore.grow(sizes, ordinal="size=S,M,L,XL").why({"size": "XL"}).changes
    assert change["set"] == {"size": "M"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("gaps", "options"),
    [
        (0, {}),
        (0.2, {}),
        (0.2, {"algorithm": "c45"}),
        (0.1, {"algorithm": "id3", "missing": "fill"}),
    ],
    ids=["whole", "learn", "fractional", "multiway"],
)
def test_every_change_holds_and_none_needs_fewer_columns(seed, gaps, options):
    frame = random_table(seed, 2 + seed % 2, gaps, rows=60)
    model, X = dtcore.grow(frame, max_depth=4, **options), frame.drop(columns="y")
    grid = {name: cells.dropna().unique() for name, cells in X.items()}
    for _, row in X[:6].iterrows():
        why = model.why(row)
        assert why.prediction == model.predict(row.to_dict())[0]
        changed = pd.DataFrame([{**row, **change["set"]} for change in why.changes])
        assert model.predict(changed).tolist() == [change["prediction"] for change in why.changes]
        assert why.prediction not in [change["prediction"] for change in why.changes]
        sizes = [len(change["set"]) for change in why.changes]
        assert sizes == sorted(sizes)
        for names in combinations(X, sizes[0] - 1) if 1 < sizes[0] < 4 else ():
            tried = pd.DataFrame(product(*(grid[name] for name in names)), columns=names)
            tried = tried.assign(**{name: row[name] for name in X if name not in names})
            assert set(model.predict(tried)) == {why.prediction}


def test_a_regression_shows_the_leaves_on_either_side():
    model = dtcore.grow(pd.DataFrame({"x": [1, 2, 3, 4], "y": [10.5, 20.5, 30.5, 40.5]}))
    why = model.why({"x": 3})
    assert {c["set"]["x"]: c["prediction"] for c in why.changes} == {2: 20.5, 4: 40.5}
    assert (why.path[0]["before"], why.path[-1]["after"]) == (25.5, 30.5)
    assert "Neighbouring leaves" in str(why) and "x 3 → 2 gives 20.5 (−10, leaf 2)" in str(why)


def test_missing_values_and_unseen_categories_are_named():
    why = dtcore.grow("tennis", algorithm="id3").why(SUNNY | {"outlook": "foggy"})
    # It goes down all three branches, and only the five sunny days say no.
    assert why.probabilities["no"] == approx(5 / 14)
    assert why.path[0]["value"] == "foggy"
    assert "over 3 leaves" in why.notes[0] and "no foggy in training" in why.notes[1]


def test_a_pipelines_changes_are_in_its_own_columns_and_types():
    frame = bundled("titanic").dropna(subset="Age")
    X, y = frame[["Pclass", "Sex", "Age"]], frame.Survived
    columns = make_column_transformer(
        (OneHotEncoder(), ["Pclass", "Sex"]), (StandardScaler(), ["Age"])
    )
    fitted = make_pipeline(columns, DecisionTreeClassifier(max_depth=4, random_state=0)).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    for at in range(10):
        for change in model.why(X.iloc[at]).changes:
            assert fitted.predict(X.iloc[[at]].assign(**change["set"])) == change["prediction"]


def test_the_exact_threshold_is_shown_where_the_short_one_would_mislead():
    X, y = np.array([[1.9], [3.0]]), [0, 1]
    model = dtcore.from_sklearn(DecisionTreeClassifier().fit(X, y), X, y)
    assert model.why([2.9]).path[0]["condition"] == "x0 > 2.45"
    assert model.why([2.45]).path[0]["condition"].startswith("x0 > 2.4499999")


def test_the_command_agrees_with_python(dtree):
    model = dtcore.grow("credit", max_depth=4)
    model.save("tree.json")
    why = model.why(bundled("credit").iloc[3])
    assert dtree("why", "tree.json", "credit", "--row", 4, "--json").json == why
    assert dtree("why", "tree.json", "credit", "--row", 4).out.startswith("Row 4 is predicted bad")
    for row in (0, 1001):
        assert "rows 1 to 1,000" in dtree("why", "tree.json", "credit", "--row", row).refusal


def test_a_single_leaf_and_too_many_rows():
    model = dtcore.grow("tennis", max_depth=0)
    assert model.why(SUNNY).path == model.why(SUNNY).changes == []
    with pytest.raises(dtcore.DtreeError, match=r"one row.*has 14"):
        model.why(bundled("tennis"))


def test_text_stays_text():
    frame = pd.DataFrame({"<b>\x1b[2J": ["<i>", "<u>"] * 2, "y": ["<script>", "b"] * 2})
    why = dtcore.grow(frame).why(frame.iloc[0])
    assert "\x1b" not in str(why) and "<script>" in str(why)
    assert why._repr_html_().count("<") == 2


def test_a_change_holds_once_the_pipeline_has_derived_its_columns_anew():
    frame = bundled("titanic").dropna(subset="Age")
    X, y = frame[["Age", "Fare"]], frame.Survived
    derive = FunctionTransformer(lambda rows: rows.assign(per=rows.Fare / rows.Age))
    fitted = make_pipeline(derive, DecisionTreeClassifier(max_depth=4, random_state=0)).fit(X, y)
    model, of_the_table = dtcore.from_sklearn(fitted, X, y), 0
    for row in X[:25].to_dict("records"):
        for change in model.why(row).changes:
            new = pd.DataFrame([row | change["set"]])
            oracle = model if "per" in change["set"] else fitted
            assert oracle.predict(new) == change["prediction"]
            of_the_table += oracle is fitted
    assert of_the_table > 10


def test_a_filled_value_and_an_unseen_one_are_told_apart():
    X, y = pd.DataFrame({"c": [*"aaaaaabbbccc"]}), [1] * 6 + [0] * 6
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    model = dtcore.from_sklearn(make_pipeline(*steps, DecisionTreeClassifier()).fit(X, y), X, y)
    filled, unseen = model.why({"c": np.nan}), model.why({"c": "zz"})
    assert (filled.prediction, filled.path[0]["value"], unseen.prediction) == (1, None, 0)
    assert filled.notes + unseen.notes == [
        "c is missing, which is read as a.",
        "c had no zz in training.",
    ]
