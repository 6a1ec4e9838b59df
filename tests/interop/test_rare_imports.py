"""A tree that scikit-learn fitted on rebalanced classes: its predictions, and the real rows' rates.

Of 800 rows with x = 0, 8 are events. Of 200 with x = 1, 20 are.
"""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from support import bundled, public, state

import dtcore
from dtcore.session import operations, resume_tree

ROWS = pd.DataFrame({"x": [0] * 800 + [1] * 200, "y": [1] * 8 + [0] * 792 + [1] * 20 + [0] * 180})
X, Y = ROWS[["x"]], ROWS.y
BOTH = pd.DataFrame({"x": [0, 1]})


def fitted_on(rows):
    return DecisionTreeClassifier().fit(rows[["x"]], rows.y)


@pytest.fixture(params=["balanced", "by class", "upsampled", "downsampled", "forest"])
def pair(request):
    """scikit-learn's tree, and its import."""
    events, others = ROWS[Y == 1], ROWS[Y == 0]
    if request.param == "forest":
        forest = RandomForestClassifier(1, class_weight="balanced", random_state=0).fit(X, Y)
        return forest, dtcore.from_sklearn(forest, X, Y, tree=0)
    fitted = {
        "balanced": DecisionTreeClassifier(class_weight="balanced").fit(X, Y),
        "by class": DecisionTreeClassifier(class_weight={1: 35}).fit(X, Y),
        "upsampled": fitted_on(pd.concat([others, *[events] * 35])),
        "downsampled": fitted_on(pd.concat([others[::36], events])),
    }[request.param]
    return fitted, dtcore.from_sklearn(fitted, X, Y)


def reopened(model):
    model.save("tree.json")
    return dtcore.load("tree.json")


def test_baselines_rates_and_tests_count_the_real_rows(pair):
    for model in (pair[1], reopened(pair[1])):
        assert state(model).schema.positive == 1
        figures = state(model).scores()["training"].figures
        assert (figures["accuracy"], figures["baseline"]) == approx((0.812, 0.972))
        segments = model.segments()
        assert segments.rows.tolist() == [200, 800]
        assert segments.rate.tolist() == approx([0.1, 0.01])
        assert segments.cumulative_capture.tolist() == [approx(20 / 28), 1]
        again = model.evaluate(ROWS)
        assert (again["baseline"], again.psi) == approx((0.972, 0))
        assert not again.nodes["differs"].any()
        assert "99.9%" not in model.export("html")


def test_predictions_and_probabilities_stay_scikit_learns(pair):
    fitted, imported = pair
    expected = fitted.predict_proba(BOTH)
    for model in (imported, reopened(imported), pickle.loads(pickle.dumps(imported))):
        assert model.predict(BOTH).tolist() == fitted.predict(BOTH).tolist() == [0, 1]
        assert model.predict_proba(BOTH).to_numpy() == approx(expected)
        assert model.relabel(positive=0).predict_proba(BOTH).to_numpy() == approx(expected)
        assert f"{expected[1, 1]:.1%}" in str(model.why({"x": 1}))


def test_the_exports_give_scikit_learns_probabilities(pair):
    fitted, model = pair
    expected = fitted.predict_proba(BOTH)
    exec(model.export("python"), module := {})
    assert [module["predict"]({"x": x}) for x in (0, 1)] == [0, 1]
    assert module["values"]({"x": 1}) == approx(expected[1])
    with closing(sqlite3.connect(":memory:")) as database:
        BOTH.to_sql("data", database, index=False)
        found = pd.read_sql(model.export("sql", table="data", proba=True), database)
    assert found.iloc[:, -2:].to_numpy() == approx(expected)


def test_a_cut_off_and_costs_go_by_the_real_rates(pair):
    model = pair[1]
    assert model.relabel(cutoff=0.05).predict(BOTH).tolist() == [0, 1]
    assert reopened(model.relabel(cutoff=0.2)).predict(BOTH).tolist() == [0, 0]
    dear = model.relabel(cost={1: 100})  # 8 · 100 is more than 792
    assert dear.predict(BOTH).tolist() == [1, 1]
    assert dear.predict_proba(BOTH)[1].tolist() == approx([0.01, 0.1])


def test_a_holdout_of_the_same_rows_agrees():
    fitted = DecisionTreeClassifier(class_weight="balanced").fit(X, Y)
    model = dtcore.from_sklearn(fitted, X, Y, holdout=(X, Y))
    assert not state(model).segment_table().holdout_differs.any()
    assert state(model).scores()["holdout"].figures["baseline"] == approx(0.972)


def test_a_balanced_import_finds_its_rows_again_and_stays_balanced_when_it_is_grown():
    fitted = DecisionTreeClassifier(class_weight="balanced").fit(X, Y)
    dtcore.from_sklearn(fitted, X, Y).save("tree.json")
    ROWS.to_csv("rows.csv", index=False)
    model = resume_tree("tree.json", "rows.csv").model
    assert public(model).predict_proba(BOTH).to_numpy() == approx(fitted.predict_proba(BOTH))
    grown = operations.grow_subtree(model, ()).model
    assert public(grown).predict(BOTH).astype(int).tolist() == [0, 1]
    assert grown.scores()["training"].figures["baseline"] == approx(0.972)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"setosa": 0}, {"virginica": 3}])
def test_a_cut_keeps_the_fitted_probabilities_of_nodes_that_no_given_row_reaches(class_weight):
    frame = bundled("iris")
    features, species = frame.iloc[:, :4], frame.species
    fitted = DecisionTreeClassifier(class_weight=class_weight, random_state=0)
    fitted.fit(features[10:], species[10:])
    model = dtcore.from_sklearn(fitted, features[:60], species[:60])
    assert state(model).root.rows == 60
    assert model.predict_proba(features).to_numpy() == approx(fitted.predict_proba(features))
    expected = fitted.predict_proba(features)
    right = fitted.tree_.children_right[0]
    expected[fitted.decision_path(features).toarray()[:, right] == 1] = fitted.tree_.value[right]
    cut = reopened(operations.cut_subtree(state(model), (1,)).model)
    assert cut.predict_proba(features).to_numpy() == approx(expected)
    stump = reopened(operations.cut_subtree(state(model), ()).model)
    assert stump.predict_proba(features[:1]).to_numpy() == approx(fitted.tree_.value[0])


def test_row_weights_still_count_beside_balanced_classes():
    weights = np.where(X.x == 1, 2, 1)
    fitted = DecisionTreeClassifier(class_weight="balanced").fit(X, Y, weights)
    model = dtcore.from_sklearn(fitted, X, Y, weights)
    assert not state(model).schema.other_rows
    assert state(model).scores()["training"].figures["baseline"] == approx(1 - 48 / 1200)
