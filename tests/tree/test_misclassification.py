"""`--criterion misclassification` through every way in, against figures worked by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import bundled, random_table, state, titles

import dtcore
from dtcore.estimators import DecisionTreeClassifier
from dtcore.options import OPTIONS
from dtcore.tree import ALGORITHMS, CRITERIA

BY_ERROR = "--criterion", "misclassification"


def test_the_options_offer_every_criterion_and_algorithm():
    assert {*OPTIONS["criterion"].metadata["choices"]} == {*CRITERIA}
    assert {*OPTIONS["algorithm"].metadata["choices"]} == {*ALGORITHMS}


def test_tennis(dtree):
    # 5 of 14 are wrong at the root. Outlook leaves 2 + 0 + 2 wrong, and humidity 3 + 1.
    found = dtree("splits", "tennis", "--algorithm", "id3", *BY_ERROR, "--json").json
    assert found["error"] == approx(5 / 14)
    drops = {candidate["column"]: candidate["error_drop"] for candidate in found["candidates"]}
    assert drops == approx({"outlook": 1 / 14, "humidity": 1 / 14, "temperature": 0, "windy": 0})
    assert found["candidates"][0]["tied_with"] == ["humidity"]
    assert found["candidates"][0]["gain"] == approx(0.2467, abs=5e-5)


def test_error_ties_two_splits_that_gini_tells_apart():
    # Of 400 and 400, `even` makes (300, 100) and (100, 300), and `pure` (200, 400) and (200, 0).
    frame = pd.DataFrame({"y": ["a"] * 400 + ["b"] * 400})
    frame["even"] = np.repeat([0, 1, 0, 1], [300, 100, 100, 300])
    frame["pure"] = np.repeat([0, 1, 0], [200, 200, 400])
    by_error = dtcore.splits(frame, "y", criterion="misclassification")
    assert by_error.error_drop.tolist() == approx([0.25, 0.25])
    assert by_error.column.tolist() == ["even", "pure"]
    assert dtcore.splits(frame, "y").column.tolist() == ["pure", "even"]


def test_the_table_and_the_working(dtree):
    lines = dtree("splits", "tennis", "--algorithm", "id3", *BY_ERROR).out.splitlines()
    assert lines[0].endswith("error 0.3571 · ID3, misclassification")
    assert " ".join(lines[2].split()) == "split error error gain gini entropy info gain"
    assert lines[3].split()[3:] == ["0.2857", "0.0714", "0.3429", "0.6935", "0.2467", "tie"]
    assert "has the best error gain, 0.0714" in lines[-1]
    working = dtree("grow", "tennis", "--algorithm", "id3", *BY_ERROR, "--explain").out
    assert "- error = 1 − 9/14 = 0.3571" in working
    assert "- weighted error = 4/14·0.0000 + 5/14·0.4000 + 5/14·0.4000 = 0.2857" in working
    assert "- error gain = 0.3571 − 0.2857 = 0.0714" in working


def test_alphas_count_wrong_rows(dtree):
    # On iris the root has 100 wrong, two leaves have 50, and three have 6.
    path = dtree("grow", "iris", *BY_ERROR, "--prune", "cost-complexity", "--json").json["pruning"]
    assert [step["alpha"] for step in path[-2:]] == approx([44 / 150, 50 / 150])


@pytest.mark.parametrize("prune", ["cost-complexity", "reduced-error", "early-stop", "pessimistic"])
def test_it_is_pruned_saved_and_exported(prune):
    model = dtcore.grow("penguins", criterion="misclassification", holdout=0.3, prune=prune)
    model.save("tree.json")
    loaded = dtcore.load("tree.json")
    assert state(loaded).schema.title == "CART, misclassification"
    assert loaded.export("sql") == model.export("sql")
    assert (loaded.predict("penguins") == bundled("penguins").species).mean() > 0.9


def test_stability_and_lookahead():
    found = dtcore.splits("xor", criterion="misclassification", lookahead=True, stability=20)
    assert found.column[:2].tolist() == ["a", "b"]
    assert found.lookahead[0] == approx(found.attrs["error"])
    assert found.win_rate.sum() == approx(1)


def test_the_estimator():
    X, y = [[0], [1], [2], [3], [4]], [0, 0, 1, 1, 1]
    fitted = DecisionTreeClassifier(criterion="misclassification").fit(X, y)
    assert (fitted.predict(X).tolist(), fitted.feature_importances_.tolist()) == (y, [1])


def test_where_no_threshold_gains_the_middle_one_is_taken():
    # No side of any cut has more b than a, until the b is nearly alone.
    frame = pd.DataFrame({"x": range(4096), "y": ["a"] * 4096})
    frame.loc[2730, "y"] = "b"
    model = dtcore.grow(frame, "y", criterion="misclassification", features="x")
    assert titles(model)[:2] == ["x ≤ 2047.5", "x ≤ 3071.5"]
    assert model.depth <= 12 and (model.predict(frame) == frame.y).all()


def test_it_needs_classes(dtree):
    assert "does not fit regression" in dtree("grow", "auto-mpg", *BY_ERROR).refusal


def test_splits_that_gain_nothing_are_made_in_reading_order_whatever_the_weights_unit():
    options = {"criterion": "misclassification", "max_leaves": 6, "weight": "w"}
    for seed in range(20):
        frame = random_table(seed, rows=30)
        weights = np.random.default_rng(seed).integers(1, 5, 30)
        one, other = (
            dtcore.grow(frame.assign(w=weights * unit), "y", **options) for unit in (1, 0.1)
        )
        assert titles(one) == titles(other)
