"""Pipelines, searches and forests from scikit-learn. The fitted object itself is the oracle."""

import pickle
import sqlite3

import numpy as np
import pandas as pd
import polars
import pytest
from pytest import approx
from sklearn import ensemble, preprocessing
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import bundled, random_table, state, titles

import dtcore
from dtcore.explain import against_rivals
from dtcore.session import ranking_at

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS, CATEGORIES = ["a", "b", "c"], ["d", "e"]


def tree(**settings):
    return DecisionTreeClassifier(random_state=0, **settings)


def titanic():
    frame = bundled("titanic")
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    columns = make_column_transformer(
        (numbers, ["Age", "Fare"]), (categories, ["Sex", "Pclass", "Embarked"])
    )
    return columns, frame.drop(columns="Survived"), frame.Survived


def hard_rows(model, X, rows=3000):
    """Values on each threshold and just beyond it, missing values and unseen categories."""
    random, new = np.random.default_rng(1), {}
    for name, cells in X.items():
        cuts = [
            cut
            for _, node, _ in state(model).root.walk()
            if node.split and state(model).schema.fields[node.split.column].name == name
            for cut in node.split.cuts
        ]
        if cells.dtype.kind in "if":
            values = np.concatenate([cells.unique(), cuts, np.nextafter(cuts, np.inf), [np.nan]])
        else:
            values = np.array([*cells.dropna().unique(), np.nan, "unheard of"], object)
        new[name] = random.choice(values, rows)
    return pd.DataFrame(new)


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize(
    ("numbers", "categories"),
    [
        ([SimpleImputer(), StandardScaler()], [OneHotEncoder(handle_unknown="ignore")]),
        (
            [SimpleImputer(strategy="median", add_indicator=True), preprocessing.MinMaxScaler()],
            [SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")],
        ),
        (
            [preprocessing.RobustScaler(), FunctionTransformer(np.negative)],
            [
                SimpleImputer(strategy="constant", fill_value="none given"),
                OneHotEncoder(drop="first", handle_unknown="ignore", sparse_output=False),
            ],
        ),
        (
            [SimpleImputer(strategy="constant", fill_value=-9), preprocessing.PowerTransformer()],
            [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
        ),
        (
            [
                SimpleImputer(),
                preprocessing.KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
            ],
            [OneHotEncoder(max_categories=3, handle_unknown="infrequent_if_exist")],
        ),
        (["passthrough"], [preprocessing.TargetEncoder(), StandardScaler()]),
    ],
)
def test_an_imported_pipeline_predicts_exactly_as_its_source(numbers, categories, gaps):
    frame = random_table(3, 3, gaps, rows=300)
    X, y = frame.drop(columns="y"), frame.y
    parts = (make_pipeline(*numbers), NUMBERS), (make_pipeline(*categories), CATEGORIES)
    fitted = make_pipeline(make_column_transformer(*parts, sparse_threshold=0), tree()).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    assert {title.split()[0] for title in titles(model)} == {*NUMBERS, *CATEGORIES}
    model.save("tree.json")
    new = hard_rows(model, X)
    for copy in (model, dtcore.load("tree.json"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(new).tolist() == fitted.predict(new).tolist()
    assert model.predict_proba(new).to_numpy() == approx(fitted.predict_proba(new), abs=1e-8)
    exported = {}
    exec(model.export("python"), exported)
    assert [*map(exported["predict"], new.to_dict("records"))] == fitted.predict(new).tolist()
    with sqlite3.connect(":memory:") as database:
        new.to_sql("data", database, index=False)
        in_sql = pd.read_sql(model.export("sql"), database).prediction
    assert in_sql.tolist() == fitted.predict(new).tolist()


def test_splits_read_in_the_tables_own_columns_and_units():
    columns, X, y = titanic()
    fitted = make_pipeline(columns, tree(max_depth=2)).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    # The splits of every textbook's tree on this table. The median age, 28, is above 6.5.
    assert titles(model) == ["Sex = female", "Pclass = 3", "Age ≤ 6.5"]
    assert "Age > 6.5 or missing: 553 rows" in str(model)
    assert "fitted rows" not in str(model)


def test_a_threshold_is_shown_short_and_applied_exactly():
    X, y = pd.DataFrame({"x": [40.0, 43, 44, 50]}), [0, 0, 1, 1]
    dtcore.from_sklearn(tree().fit(X, y), X, y).save("tree.json")
    model = dtcore.load("tree.json")
    for form in ("rules", "diagram", "svg", "dot", "segments", "html"):
        assert "≤ 43.5" in model.export(form) and "43.50000" not in model.export(form)
    # 32 bits step by 2⁻¹⁸ here, so up to 43.5 + 2⁻¹⁹ rounds to 43.5.
    assert f"<= {43.5 + 2**-19!r}" in model.export("sql")
    assert model.predict({"x": [43.500001, 43.500002]}).tolist() == [0, 1]


def test_every_row_is_on_the_same_side_of_a_short_threshold():
    # scikit-learn's threshold between 1.9 and 3 is just below 2.45 in 32 bits.
    X, y = pd.DataFrame({"x": [1.9, 3.0]}), [0, 1]
    fitted, given = tree().fit(X, y), pd.DataFrame({"x": [1.9, 2.45]})
    assert fitted.predict(given).tolist() == y
    assert titles(dtcore.from_sklearn(fitted, X, y)) == ["x ≤ 2.45"]
    assert titles(dtcore.from_sklearn(fitted, given, y)) == ["x ≤ 2.44999"]


def test_an_order_that_an_encoder_was_given_is_kept():
    X, y = pd.DataFrame({"size": ["S", "M", "L", "XL"] * 2}), [0, 0, 1, 1] * 2
    fitted = make_pipeline(OrdinalEncoder(categories=[["S", "M", "L", "XL"]]), tree()).fit(X, y)
    assert titles(dtcore.from_sklearn(fitted, X, y)) == ["size ≤ M"]


def test_a_logarithm_and_a_selection_are_undone():
    frame = bundled("auto-mpg")
    X, y = frame[["cylinders", "weight", "acceleration"]], frame.mpg
    steps = (
        FunctionTransformer(np.log),
        StandardScaler(),
        SelectKBest(lambda *_: np.r_[0, 1, 0], k=1),
    )
    fitted = make_pipeline(*steps, DecisionTreeRegressor(max_depth=1)).fit(X, y)
    (title,) = titles(dtcore.from_sklearn(fitted, X, y))
    low = X.weight[fitted.predict(X) > y.mean()].max()
    assert float(title.removeprefix("weight ≤ ")) == approx(
        np.sqrt(low * X.weight[X.weight > low].min()), rel=1e-6
    )


def test_a_step_that_cannot_be_undone_is_named_and_its_outputs_are_used():
    frame = bundled("iris")
    X, y = frame.iloc[:, :4], frame.species
    fitted = make_pipeline(StandardScaler(), PCA(2), preprocessing.MinMaxScaler(), tree()).fit(X, y)
    with pytest.warns(dtcore.DataWarning, match=r"The step 'pca' \(PCA\) cannot be undone"):
        model = dtcore.from_sklearn(fitted, X, y)
    assert {title.split()[0] for title in titles(model)} == {"pca0", "pca1"}
    outputs = pd.DataFrame(fitted[:2].transform(X), columns=["pca0", "pca1"])
    model.save("tree.json")
    for predicted in (model.predict(X), dtcore.load("tree.json").predict(outputs)):
        assert predicted.tolist() == fitted.predict(X).tolist()
    assert model.evaluate(frame)["accuracy"] == fitted.score(X, y)
    with pytest.raises(dtcore.DtreeError, match="lacks: pca0"):
        dtcore.load("tree.json").predict(X)


def test_the_other_columns_are_undone_beside_a_step_that_is_not():
    frame = random_table(1, gaps=0.1, rows=200)
    X, y = frame.drop(columns="y"), frame.y
    columns = ColumnTransformer(
        [
            ("knn", KNNImputer(), ["a", "c"]),
            ("text", OneHotEncoder(), make_column_selector(dtype_exclude="number")),
        ],
        remainder=make_union(SimpleImputer(), make_pipeline(SimpleImputer(), PCA())),
    )
    fitted = make_pipeline(columns, tree()).set_output(transform="default").fit(X, y)
    with pytest.warns(dtcore.DataWarning, match="'knn'"):
        model = dtcore.from_sklearn(fitted, X, y)
    assert {"knn__a", "b", "d"} <= {title.split()[0] for title in titles(model)}
    assert model.predict(X).tolist() == fitted.predict(X).tolist()


def test_an_output_that_differs_from_its_column_gets_another_name():
    X, y = pd.DataFrame({"x": [1.0, 2, 3, 4], "z": [0.0, 1, 0, 1]}), [0, 0, 1, 1]
    change = FunctionTransformer(lambda rows: rows.assign(x=rows.x * 10))
    fitted = make_pipeline(change, StandardScaler(), tree()).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    assert titles(model) == ["x after functiontransformer ≤ 25"]
    assert model.predict(X).tolist() == y
    assert pickle.loads(pickle.dumps(model)).leaves == 2


def test_a_step_of_the_users_own_is_given_a_dataframe():
    class Family(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return X.assign(Family=X.SibSp + X.Parch)[["Family", "Sex"]]

    frame = bundled("titanic")
    X, y = frame[["Sex", "SibSp", "Parch"]], frame.Survived
    columns = make_column_transformer((OneHotEncoder(), ["Sex"]), remainder=StandardScaler())
    fitted = make_pipeline(Family(), columns, tree(max_depth=2)).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    assert titles(model)[:2] == ["Sex = female", "Family ≤ 3.5"]
    assert model.predict(frame).tolist() == fitted.predict(X).tolist()


def test_nameless_outputs_are_named_after_their_columns_and_densifying_is_undone():
    frame = bundled("titanic")
    X, y = frame[["Sex", "Fare", "Ticket"]], frame.Survived
    log = FunctionTransformer(lambda x: np.log(x + 1))
    columns = ColumnTransformer(
        [("log", log, ["Fare"]), ("hot", OneHotEncoder(), ["Sex", "Ticket"])]
    )
    dense = FunctionTransformer(lambda rows: rows.toarray())
    model = dtcore.from_sklearn(make_pipeline(columns, dense, tree(max_depth=2)).fit(X, y), X, y)
    assert [title.partition(" ≤")[0] for title in titles(model)[:2]] == [
        "Sex = female",
        "Fare after log",
    ]


def test_blank_text_is_a_missing_value_unless_the_model_tells_them_apart():
    X, y = pd.DataFrame({"c": ["a"] * 4 + [""] * 2 + [np.nan] * 2}), [0] * 4 + [1, 1, 0, 0]
    fitted = make_pipeline(OneHotEncoder(handle_unknown="ignore"), tree())
    with pytest.raises(
        dtcore.DtreeError, match=r"tells blank text in 'c' from missing.*approximate"
    ):
        dtcore.from_sklearn(fitted.fit(X, y), X, y)
    model, new = (
        dtcore.from_sklearn(fitted.fit(X[:6], y[:6]), X[:6], y[:6]),
        pd.DataFrame({"c": ["a", "", "z"]}),
    )
    assert model.predict(new).tolist() == fitted.predict(new).tolist()


def test_missing_values_are_named_only_where_they_can_arrive():
    X, y = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, np.nan]}), [0, 1, 1, 2, 2, 2, 2]
    listing = str(dtcore.from_sklearn(tree().fit(X, y), X, y))
    assert "x > 3.5 or missing" in listing and listing.count("missing") == 1


def test_text_through_a_vectorizer():
    X, y = ["good film", "bad film", "good book", "bad book"], ["+", "-", "+", "-"]
    model = dtcore.from_sklearn(make_pipeline(CountVectorizer(), tree()).fit(X, y), X, y)
    assert titles(model) in (["good ≤ 0.5"], ["bad ≤ 0.5"])
    assert model.predict(["a bad play", "good"]).tolist() == ["-", "+"]


@pytest.mark.parametrize("form", [polars.from_pandas, pd.DataFrame.to_numpy, np.float32])
def test_other_kinds_of_table(form):
    frame = bundled("iris")
    X, y = form(frame.iloc[:, :4]), frame.species.to_numpy()
    fitted = make_pipeline(StandardScaler(), tree()).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    assert titles(model)[0] in ("petal_width ≤ 0.8", "x3 ≤ 0.8")
    assert model.predict(X).tolist() == y.tolist()


def test_a_search_with_its_test_rows():
    columns, X, y = titanic()
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    grid = {"decisiontreeclassifier__max_depth": [1, 3]}
    search = GridSearchCV(make_pipeline(columns, tree()), grid, cv=3).fit(X, y)
    model = dtcore.from_sklearn(search, X, y, holdout=(X_test, y_test))
    scores = state(model).scores()
    assert (model.depth, scores["training"].rows, scores["holdout"].rows) == (3, 668, 223)
    assert scores["holdout"].figures["accuracy"] == approx(search.score(X_test, y_test))
    with pytest.raises(dtcore.DtreeError, match=r"\(X_test, y_test\)"):
        dtcore.from_sklearn(search, X, y, holdout=0.3)


@pytest.mark.parametrize(
    "forest",
    [
        ensemble.RandomForestClassifier(5),
        ensemble.RandomForestClassifier(5, class_weight="balanced"),
        ensemble.RandomForestClassifier(5, class_weight="balanced_subsample", max_samples=0.5),
        ensemble.ExtraTreesClassifier(5),
        ensemble.BaggingClassifier(n_estimators=5, max_features=0.5),
        ensemble.RandomForestRegressor(5),
    ],
    ids=str,
)
def test_one_tree_of_a_forest(forest):
    is_classifier = hasattr(forest, "predict_proba")
    frame = random_table(2, 3 * is_classifier, rows=200)
    X, y = frame.drop(columns="y"), frame.y
    columns = make_column_transformer((OneHotEncoder(), CATEGORIES), remainder="passthrough")
    fitted = make_pipeline(columns, forest.set_params(random_state=0)).fit(X, y)
    model, own = dtcore.from_sklearn(fitted, X, y, tree=3), forest.estimators_[3]
    features = getattr(forest, "estimators_features_", [slice(None)] * 5)[3]
    expected = own.predict(columns.transform(X)[:, features])
    expected = forest.classes_[expected.astype(int)] if is_classifier else expected
    assert model.predict(X).tolist() == expected.tolist()
    # Its figures are those of its own bootstrap sample, and the other rows are its holdout.
    drawn = len(set(forest.estimators_samples_[3]))
    if getattr(forest, "class_weight", None):  # its sample would not have the real rates
        drawn = 200
    assert str(model).startswith(f"all rows: {drawn} rows")
    assert len(state(model).data.holdout) == 200 - drawn


@pytest.mark.skipif(
    "categorical_features" not in ensemble.RandomForestClassifier().get_params(),
    reason="needs scikit-learn 1.10",
)
def test_a_forest_with_categorical_features():
    frame = bundled("credit")
    X, y = frame.drop(columns="class"), frame["class"]
    names = [*X.select_dtypes("str")]
    forest = ensemble.RandomForestClassifier(1, categorical_features=names, random_state=0).fit(
        X, y
    )
    new = X.apply(lambda cells: cells.sample(frac=1, random_state=len(cells.name)).to_numpy())
    model = dtcore.from_sklearn(forest, X, y, tree=0)
    assert model.predict(new).tolist() == forest.predict(new).tolist()


@pytest.mark.parametrize(
    ("fitted", "given", "words"),
    [
        (ensemble.RandomForestClassifier(4), {}, "4 trees. Give tree=0 to tree=3.*approximate"),
        (ensemble.RandomForestClassifier(4), {"tree": 4}, "no tree=4"),
        (ensemble.GradientBoostingClassifier(n_estimators=2), {"tree": 0}, "dtcore.approximate"),
        (make_pipeline(StandardScaler(), LogisticRegression()), {}, "Logistic.*approximate"),
        (tree(), {"tree": 0}, "chooses from a forest"),
        (GridSearchCV(tree(), {"max_depth": [1]}, refit=False), {}, "refit=True"),
        (StandardScaler(), {}, "no predict"),
    ],
)
def test_refusals_name_the_way_out(fitted, given, words):
    frame = bundled("iris")
    X, y = frame.iloc[:, :4], frame.species
    with pytest.raises(dtcore.DtreeError, match=words):
        dtcore.from_sklearn(fitted.fit(X, y), X, y, **given)


def test_an_imported_split_does_not_tie_with_itself():
    X, y = pd.DataFrame({"x": [0.3, 1.9, 3.0, 7.7], "z": [0.5, 1.5, 0.5, 1.5]}), [0, 0, 1, 1]
    model = dtcore.from_sklearn(make_pipeline(StandardScaler(), tree()).fit(X, y), X, y)
    ranking = ranking_at(state(model), ())
    assert state(model).root.split.cuts != ranking.ranked[0].candidate.split.cuts
    assert (
        against_rivals(ranking, ranking.measure(state(model).root.split))
        == "the best; z has 0.0000"
    )


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]"])
def test_columns_of_short_floats_are_predicted_as_by_scikit_learn(kind):
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(3000, 2)).round(2) * [1, 1000], columns=["a", "b"])
    every = numbers.astype(kind)
    X, y = every[:500], random.integers(0, 2, 500)
    for steps in ([], [StandardScaler()]):
        fitted = make_pipeline(*steps, DecisionTreeClassifier(random_state=0)).fit(X, y)
        model = dtcore.from_sklearn(fitted, X, y)
        assert state(model).schema.imported is None
        model.save("tree.json")
        for own in (model, dtcore.load("tree.json")):
            assert own.predict(every).tolist() == fitted.predict(every).tolist()


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
@pytest.mark.parametrize("pattern", ["c{}", "{} hp", "10:{:02}", "{:05}"])
def test_many_categories_are_predicted_as_by_scikit_learn(encoder, pattern):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"c": [pattern.format(code) for code in random.integers(0, 60, 600)]})
    y = random.integers(0, 2, 600)
    fitted = make_pipeline(encoder(), DecisionTreeClassifier(random_state=0)).fit(X, y)
    model = dtcore.from_sklearn(fitted, X, y)
    model.save("tree.json")
    for own in (model, dtcore.load("tree.json")):
        assert own.predict_proba(X).to_numpy() == approx(fitted.predict_proba(X))
    # scikit-learn charges nothing for them, so the candidates that explain its choice do not.
    assert state(model).schema.options.category_charge == "off"
