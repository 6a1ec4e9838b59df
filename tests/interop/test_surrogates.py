"""Imitating any model, growing on X and y, and what a notebook shows."""

import copy
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import bundled, state, titles

import dtcore


class Rule:
    def __init__(self, predict):
        self.predict = predict


def test_the_agreement_is_counted_on_rows_that_the_tree_has_not_seen():
    frame = bundled("credit")
    X, y = frame.select_dtypes("str").drop(columns="class"), frame["class"]
    forest = make_pipeline(OneHotEncoder(), RandomForestClassifier(20, max_depth=6)).fit(X, y)
    model = dtcore.approximate(forest, X)
    held = X.iloc[state(model).data.holdout]
    assert (model.leaves, len(held), state(model).root.rows) == (8, 300, 700)
    assert model.agreement == approx((model.predict(held) == forest.predict(held)).mean())
    assert f"RandomForestClassifier on {model.agreement:.1%} of 300 held-out rows" in str(model)
    assert all("held-out rows" in shown for shown in (repr(model), model._repr_html_()))


def test_a_rule_is_found_again():
    X = pd.DataFrame({"age": [*range(20, 70)] * 4, "plan": [*"aaab"] * 50})
    rule = Rule(lambda rows: np.where(rows.plan == "b", "yes", "no"))
    model = dtcore.approximate(rule, X, max_depth=3)
    assert (titles(model), model.agreement) == (["plan = a"], 1)
    assert str(model).endswith("a single leaf would on 75.0%.")


@pytest.mark.parametrize("others", [0, 120])
def test_a_column_that_the_model_ignores_explains_nothing(others):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2000, 2 + others))).add_prefix("c")
    rule = Rule(lambda rows: rows.c0 + rows.c1 > 3)  # true of about one row in sixty
    X["echo"] = X.c0 + X.c1
    with pytest.warns(dtcore.DataWarning, match="Left out .*echo"):
        model = dtcore.approximate(rule, X, max_leaves=4)
    assert {title.split()[0] for title in titles(model)} == {"c0", "c1"}


def test_a_regressor_is_imitated_by_a_regression_even_if_its_numbers_are_whole():
    X = np.arange(200).reshape(-1, 1) % 4
    model = dtcore.approximate(LinearRegression().fit(X, X[:, 0]), X, max_leaves=2)
    held = X[state(model).data.holdout]
    assert titles(model) == ["x0 ≤ 1.5"]
    assert model.agreement == approx(r2_score(held, model.predict(held)))


def test_clusters_are_classes_and_so_is_one_probability_if_that_is_asked():
    X = np.arange(240).reshape(-1, 1) % 12
    assert dtcore.approximate(Rule(lambda rows: rows[:, 0]), X).classes == (*range(12),)
    share = Rule(lambda rows: rows[:, 0] / 12)
    assert dtcore.approximate(share, X).classes is None
    assert titles(dtcore.approximate(share, X, task="classification")) == ["x0 ≤ 6.5"]


def test_probabilities_of_several_classes_stand_for_the_likeliest():
    X = np.arange(90).reshape(-1, 1) % 3
    model = dtcore.approximate(Rule(lambda rows: np.eye(3)[rows[:, 0]] * 0.7 + 0.1), X)
    assert model.predict([[2], [0]]).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("fitted", "options", "words"),
    [
        (object(), {}, "no predict"),
        (Rule(lambda rows: rows), {}, "several targets"),
        (Rule(lambda rows: rows[:3, 0]), {}, "one value for each row"),
        (Rule(lambda rows: rows[:, 0]), {"holdout": 0}, "measured on a holdout"),
        (LinearRegression(), {}, "not fitted"),
    ],
)
def test_what_cannot_be_imitated(fitted, options, words):
    with pytest.raises(dtcore.DtreeError, match=words):
        dtcore.approximate(fitted, np.arange(80).reshape(-1, 2) % 7, **options)


def test_growing_on_x_and_y():
    frame = bundled("iris")
    X, y, whole = frame.iloc[:, :4], frame.species, str(dtcore.grow(frame, "species"))
    for given in ((X, y), (X, [*y]), (X, y.to_frame()), (frame, y), (X[::-1], y[::-1].to_numpy())):
        assert str(dtcore.grow(*given)) == whole
    assert dtcore.splits(X, y).split[0] == "petal_length ≤ 2.45"
    for names, title in (((), "x2 ≤ 2.45"), ([*"abcd"], "c ≤ 2.45")):
        dtcore.grow(X.to_numpy(), y.to_numpy(), names=names).save("tree.json")
        assert titles(model := dtcore.load("tree.json"))[0] == title
        assert model.predict(X.to_numpy()).tolist() == y.tolist()
    assert dtcore.grow([[0], [1]], np.array([5, 7])).predict([[1]]).tolist() == [7]


def test_a_target_that_does_not_fit_its_rows_is_refused():
    frame = bundled("iris")
    X, y = frame.iloc[:, :4], frame.species
    for given, words in (
        ((X, y[1:]), "each of the 150 rows of X, and has 149"),
        ((X, X), "150 × 4"),
        ((X, y[::-1]), "different orders"),
        (("iris", y), "by name"),
    ):
        with pytest.raises(dtcore.DtreeError, match=words):
            dtcore.grow(*given)


def test_a_notebook_shows_the_diagram_and_the_formatted_solution():
    model = dtcore.grow("tennis", algorithm="id3")
    assert "overcast" in "".join(ElementTree.fromstring(model._repr_svg_()).itertext())
    solution = model.explain()
    assert isinstance(solution, str) and solution._repr_markdown_() == solution


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_pickle_and_a_copy_keep_the_agreement(task):
    X = np.arange(200).reshape(-1, 1) % 4
    model = dtcore.approximate(Rule(lambda rows: rows[:, 0]), X, max_leaves=2, task=task)
    held = X[state(model).data.holdout]
    measure = accuracy_score if task == "classification" else r2_score
    expected = measure(held[:, 0], model.predict(held))
    pickled = pickle.loads(pickle.dumps(model))
    for again in (pickled, pickle.loads(pickle.dumps(pickled)), copy.deepcopy(model)):
        assert state(again).dataset is None
        assert (again.agreement, str(again)) == (approx(expected), str(model))
    assert pickled.relabel(name={1: "low"}).agreement == approx(expected)
