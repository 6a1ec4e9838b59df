import numpy as np
import pandas as pd
import polars
import pytest
from pytest import approx
from sklearn import tree as peer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import bundled, case, random_table, state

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
        own = [
            cut for _, node, _ in state(model).root.walk() if node.split for cut in node.split.cuts
        ]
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
    assert "1 − (3/4)² − (1/4)²" in explained and "other settings" not in explained


def test_an_estimator_uses_an_identifier_if_there_is_nothing_else():
    X = pd.DataFrame({"c": [*"abcd"]})
    assert DecisionTreeClassifier().fit(X, [0, 1, 0, 1]).predict(X).tolist() == [0, 1, 0, 1]


@pytest.mark.skipif(
    "categorical_features" not in peer.DecisionTreeClassifier().get_params(),
    reason="needs scikit-learn 1.10",
)
@pytest.mark.parametrize("make", [peer.DecisionTreeClassifier, peer.ExtraTreeClassifier])
def test_an_import_with_categorical_features(make):
    frame = bundled("credit")
    X, y = frame.drop(columns="class"), frame["class"]
    X = X.assign(purpose=X.purpose.where(X.age % 7 > 0), housing=pd.factorize(X.housing)[0] * 5)
    names = [*X.select_dtypes("str"), "housing"]
    fitted = make(categorical_features=names, random_state=0).fit(X, y)
    dtcore.from_sklearn(fitted, X[:100], y[:100]).save("tree.json")
    new = X.apply(lambda cells: cells.sample(frac=1, random_state=len(cells.name)).to_numpy())
    new.loc[::5, "job"] = "astronaut"
    for rows in (X, new):
        assert dtcore.load("tree.json").predict(rows).tolist() == fitted.predict(rows).tolist()


def test_an_import_that_would_differ_is_refused():
    class Contrary(peer.DecisionTreeRegressor):
        def predict(self, X):
            return -super().predict(X)

    X, y = [[0], [1]], [0, 5]
    with pytest.raises(dtcore.DtreeError, match="1 of the 2 rows differently, first row 2"):
        dtcore.from_sklearn(Contrary().fit(X, y), X, y)


def test_a_regression_beside_other_rows_says_which_it_counts():
    frame = bundled("iris")
    X, y = frame.iloc[:, :3], frame.petal_width
    fitted = peer.DecisionTreeRegressor(max_depth=1).fit(X[::2], y[::2])
    assert "fitted" not in str(dtcore.from_sklearn(fitted, X[::2], y[::2]))
    dtcore.from_sklearn(fitted, X[1::3], y[1::3]).save("tree.json")
    assert str(dtcore.load("tree.json")).startswith("all rows: 75 fitted rows")


def test_an_imports_own_criterion_is_named():
    X, y = [[0]] * 3 + [[1]] * 3, [1, 2, 9, 20, 21, 90]
    model = dtcore.from_sklearn(
        peer.DecisionTreeRegressor(criterion="absolute_error").fit(X, y), X, y
    )
    assert "[3 rows, median 2]" in model.export("rules")
    assert "scikit-learn, absolute error" in model.explain()
    model = dtcore.from_sklearn(peer.DecisionTreeRegressor(criterion="poisson").fit(X, y), X, y)
    assert "[3 rows, mean 4]" in model.export("rules")
    assert "scikit-learn, poisson" in model.explain()


def test_balanced_classes_keep_scikit_learns_shares():
    X, y = [[0]] * 4 + [[1]] * 2, [0, 0, 0, 0, 0, 1]
    fitted = peer.DecisionTreeClassifier(class_weight="balanced").fit(X, y)
    imported = dtcore.from_sklearn(fitted, X, y)
    own = DecisionTreeClassifier(class_weight="balanced").fit(X, y)
    assert own.predict_proba(X) == approx(fitted.predict_proba(X))
    assert imported.predict_proba(X).to_numpy() == approx(fitted.predict_proba(X))
    assert "y = 1  [2 rows, 50.0%]" in imported.export("rules")


def test_j48_under_adaboost():
    frame = bundled("iris")
    boosted = AdaBoostClassifier(DecisionTreeClassifier(algorithm="j48"), n_estimators=2)
    first = boosted.fit(frame.iloc[:, :4], frame.species).estimators_[0]
    assert first.get_n_leaves() == 5  # as Weka's


def test_an_estimator_uses_durations_and_tells_what_it_leaves_out():
    X = pd.DataFrame({"wait": pd.to_timedelta([1, 2, 8, 9], "h"), "name": [*"abcd"]})
    with pytest.warns(dtcore.DataWarning) as caught:
        fitted = DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    assert fitted.feature_importances_.tolist() == [1, 0]
    assert "Left out name (an identifier" in str(caught[-1].message)


@pytest.mark.parametrize("weights", [None, [1, 2]])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(class_weight="balnced"),
        DecisionTreeClassifier(class_weight={"Yes": 5}),
        DecisionTreeRegressor(class_weight="balanced"),
    ],
    ids=str,
)
def test_a_class_weight_that_means_nothing_is_refused(estimator, weights):
    with pytest.raises(dtcore.DtreeError, match="class"):
        estimator.fit([[0], [1]], ["0", "1"], weights)


def test_polars_keeps_its_names():
    frame = polars.from_pandas(bundled("iris"))
    X, y = frame.drop("species"), frame["species"]
    imported = dtcore.from_sklearn(peer.DecisionTreeClassifier(max_depth=1).fit(X, y), X, y)
    own = DecisionTreeClassifier(max_depth=1).fit(X, y).model_
    assert all("petal_" in str(model) for model in (imported, own))


def test_a_saved_import_finds_its_rows_in_a_file_with_more_columns():
    from dtcore.session import resume_tree

    frame = bundled("wine")
    X, y = frame.iloc[:, [4, 1]], frame["cultivar"]
    dtcore.from_sklearn(peer.DecisionTreeClassifier(max_depth=2).fit(X, y), X, y).save("tree.json")
    frame.to_csv("all.csv", index=False)
    opened = resume_tree("tree.json", "all.csv")
    assert opened.message == "Opened the tree with its data."
    assert sorted(opened.model.data.table.names) == sorted([*X, "cultivar"])


def test_a_random_state_may_be_a_generator():
    frame = bundled("iris")

    def held_out_tree(random_state):
        estimator = DecisionTreeClassifier(holdout=0.5, random_state=random_state)
        return str(estimator.fit(frame.iloc[:, :4], frame.species).model_)

    generator = np.random.RandomState(1)
    first, second = held_out_tree(generator), held_out_tree(generator)
    assert first == held_out_tree(np.random.RandomState(1))
    assert len({first, second, held_out_tree(np.random.RandomState(2)), held_out_tree(0)}) == 4
    assert held_out_tree(None) == held_out_tree(0)
    with pytest.raises(ValueError, match="cannot be used to seed"):
        held_out_tree("one")


@pytest.mark.parametrize("make", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("kind", [list, object, str, np.dtypes.StringDType()], ids=str)
def test_an_array_may_hold_text(make, kind):
    def held(rows):
        return rows if kind is list else np.array(rows, kind)

    rows = [["red", 1], ["red", 10], ["blue", 1], ["blue", 10], ["blue", np.nan]] * 3
    fitted = make().fit(held(rows), [0, 0, 1, 2, 2] * 3)
    new = [["red", 9], ["blue", 2], ["blue", 9], ["blue", np.nan]]
    assert fitted.predict(held(new)).tolist() == [0, 1, 2, 2]
    with pytest.raises(ValueError, match="expecting 2 features"):
        fitted.predict(held([["red"]]))


@pytest.mark.parametrize("make", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_an_estimator_has_no_size_before_it_is_fitted(make):
    for method in (make().get_depth, make().get_n_leaves):
        with pytest.raises(NotFittedError):
            method()


def test_an_estimator_takes_the_category_charge():
    # The 40 categories of three rows gain 1/18, and chance would give 39/119 of the gini of 1/2.
    X = pd.DataFrame({"c": [f"c{row // 3}" for row in range(120)]})
    y = [0, 1] * 60
    assert DecisionTreeClassifier().fit(X, y).get_n_leaves() == 1
    assert DecisionTreeClassifier(category_charge="off").fit(X, y).score(X, y) == approx(2 / 3)


def test_an_estimator_keeps_text_that_has_common_categories_beside_lone_ones():
    names = ["common"] * 100 + [f"lone{row}" for row in range(100)]
    X, y = pd.DataFrame({"kind": names, "noise": [0, 1] * 100}), [0] * 100 + [1] * 100
    assert DecisionTreeClassifier().fit(X, y).score(X, y) == 1
    assert DecisionTreeClassifier(category_charge="off").fit(X, y).score(X, y) == 0.5


def test_an_estimator_takes_the_prune_rule():
    frame = bundled("credit")
    X, y = frame.drop(columns="class"), frame["class"].rename("target")
    leaves = {}
    for rule in ("lowest", "one-se"):
        options = {"max_depth": 4, "prune": "cost-complexity", "prune_rule": rule}
        leaves[rule] = DecisionTreeClassifier(**options).fit(X, y).get_n_leaves()
        assert leaves[rule] == dtcore.grow(X, y, **options).leaves
    assert leaves["one-se"] < leaves["lowest"]


def test_the_solution_passes_over_a_split_that_no_given_row_reaches():
    frame = bundled("iris")
    X, y = frame[["petal_width"]], frame.species
    fitted = peer.DecisionTreeClassifier(max_depth=2).fit(X, y)
    assert (
        "0 rows. It grows on to 2 leaves." in dtcore.from_sklearn(fitted, X[:50], y[:50]).explain()
    )
