import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import tree as peer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import bundled, case, random_table

import dtcore
from dtcore.estimators import DecisionTreeClassifier, DecisionTreeRegressor


@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_check_estimator(estimator, check):
    check(estimator)


def test_only_the_import_changes():
    frame = bundled("twelve-points").to_numpy()
    X, y = frame[:, :2], frame[:, 2]
    assert DecisionTreeClassifier(criterion="gini", max_depth=1).fit(X, y).score(X, y) == approx(
        10 / 12
    )


def test_a_grid_search_over_text_and_gaps():
    frame = bundled("titanic")
    pipeline = make_pipeline(FunctionTransformer(), DecisionTreeClassifier())
    search = GridSearchCV(
        pipeline, {"decisiontreeclassifier__max_depth": [1, 3]}, cv=3, error_score="raise"
    )
    search.fit(frame.drop(columns=["Survived", "PassengerId"]), frame.Survived)
    assert search.cv_results_["mean_test_score"][0] == approx((233 + 468) / 891)
    assert search.best_params_ == {"decisiontreeclassifier__max_depth": 3}


def test_an_import_rounds_to_32_bits_as_its_source_does():
    frame = pd.read_csv(case("import_float32"))
    fitted = peer.DecisionTreeClassifier().fit(frame[["x"]], frame.y)
    model = dtcore.from_sklearn(fitted, frame[["x"]], frame.y)
    assert model.predict(pd.DataFrame({"x": [0.20000001]})).tolist() == ["a"]


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "estimator",
    [
        peer.DecisionTreeClassifier(),
        peer.DecisionTreeClassifier(class_weight="balanced", max_depth=4, criterion="log_loss"),
        peer.DecisionTreeClassifier(class_weight={"k0": 5, "k2": 0.1}, min_samples_leaf=0.05),
        peer.ExtraTreeClassifier(max_leaf_nodes=12),
        peer.DecisionTreeRegressor(max_depth=5),
        peer.DecisionTreeRegressor(criterion="absolute_error", max_depth=3),
    ],
    ids=str,
)
def test_an_import_predicts_exactly_as_its_source(estimator, gaps):
    classes = 3 * hasattr(estimator, "predict_proba")
    frame = random_table(0, classes, gaps, rows=200, categories=False)
    X, weights = frame.drop(columns="y"), np.random.default_rng(0).integers(0, 3, 200)
    fitted = estimator.set_params(random_state=0).fit(X, frame.y, sample_weight=weights)
    cuts = np.array([c for c in fitted.tree_.threshold if np.isfinite(c)])
    for given in (weights, None):
        model = dtcore.from_sklearn(fitted, X, frame.y, given)
        own = [cut for _, node, _ in model.root.walk() if node.split for cut in node.split.cuts]
        edges = np.concatenate([cuts, own, np.nextafter(own, np.inf), [np.nan] * 20])
        new = pd.concat(
            [X, pd.DataFrame(np.random.default_rng(1).choice(edges, (4000, 3)), columns=X.columns)]
        )
        assert model.predict(new).tolist() == fitted.predict(new).tolist()
        if classes:
            assert model.predict_proba(new).to_numpy() == approx(
                fitted.predict_proba(new), abs=1e-8
            )


def test_an_import_from_arrays_and_what_is_refused():
    X, y = bundled("iris").iloc[:, :4].to_numpy(), np.repeat([10, 2, 7], 50)
    fitted = peer.DecisionTreeClassifier().fit(X, y)
    assert dtcore.from_sklearn(fitted, X, y).predict(X).tolist() == y.tolist()
    with pytest.raises(dtcore.DtreeError, match="fitted"):
        dtcore.from_sklearn(peer.DecisionTreeClassifier(), X, y)
    with pytest.raises(dtcore.DtreeError, match="4 columns"):
        dtcore.from_sklearn(fitted, X[:, :2], y)


def test_balanced_classes_beside_row_weights():
    X, y, weight = [[0], [0], [1], [1]], [0, 1, 0, 1], [3, 1, 9, 1]
    fitted = peer.DecisionTreeClassifier(class_weight="balanced").fit(X, y, weight)
    own = DecisionTreeClassifier(class_weight="balanced").fit(X, y, weight)
    assert own.predict_proba(X) == approx(fitted.predict_proba(X))
    explained = dtcore.from_sklearn(fitted, X, y, weight).explain()
    assert "3/4 = 0.750" in explained and "other settings" not in explained


def test_an_estimator_uses_an_identifier_if_there_is_nothing_else():
    X = pd.DataFrame({"c": [*"abcd"]})
    assert DecisionTreeClassifier().fit(X, [0, 1, 0, 1]).predict(X).tolist() == [0, 1, 0, 1]
