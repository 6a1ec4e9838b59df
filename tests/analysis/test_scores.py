"""Scores, stability and lookahead against scikit-learn and brute force."""

import numpy as np
import oracle
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.tree import DecisionTreeRegressor
from support import bundled, random_table, state

import dtcore
from dtcore.analysis import NodeTable, column_importance, dataset_scores, roc_curves
from dtcore.fit import scores_by_size
from dtcore.tree import Node


def test_class_scores():
    frame = bundled("titanic").assign(w=lambda f: f.Pclass)
    model = dtcore.grow(frame, "Survived", algorithm="c45", holdout=0.3, max_depth=4, weight="w")
    dataset = state(model).data
    held, score = frame.iloc[dataset.holdout], dataset_scores(dataset, state(model).root)["holdout"]
    given = {"y_true": held.Survived, "y_pred": model.predict(held), "sample_weight": held.w}
    assert score.confusion == approx(metrics.confusion_matrix(**given))
    assert score.precision == approx(metrics.precision_score(**given, average=None))
    assert score.recall == approx(metrics.recall_score(**given, average=None))
    assert score.figures["baseline"] == approx(np.average(held.Survived == 0, weights=held.w))
    area = metrics.roc_auc_score(
        held.Survived, model.predict_proba(held)[1].round(12), sample_weight=held.w
    )
    assert roc_curves(dataset, state(model).root, 1)["holdout"].auc == approx(area)


def test_lift_of_the_women():
    model = dtcore.grow("titanic", max_depth=1)
    curve = roc_curves(state(model).data, state(model).root, 1)["training"]
    assert curve.lift_at(np.array([0.1, 1])) == approx([(233 / 314) / (342 / 891), 1])


def test_regression_scores_and_importance():
    frame = random_table(0, 0, rows=200, categories=False)
    model = dtcore.grow(frame, max_depth=3)
    pair = frame.y, model.predict(frame)
    expected = (
        metrics.r2_score(*pair),
        metrics.root_mean_squared_error(*pair),
        metrics.mean_absolute_error(*pair),
    )
    assert [
        *dataset_scores(state(model).data, state(model).root)["training"].figures.values()
    ] == approx(expected)
    peer = DecisionTreeRegressor(max_depth=3).fit(frame.drop(columns="y"), frame.y)
    shares = column_importance(state(model).schema, state(model).root.tree)
    assert [shares.get(column, 0) for column in range(3)] == approx(peer.feature_importances_)


@pytest.mark.parametrize(("classes", "key"), [(0, "r2"), (2, "accuracy")])
def test_scores_by_size_are_those_of_the_pruned_trees(classes, key):
    model = dtcore.grow(
        random_table(1, classes, 0.2, rows=80), algorithm="c45", holdout=0.3, ccp_alpha=0
    )
    dataset, plan = state(model).data, state(model).pruning
    curves = scores_by_size(dataset, plan.tree(0))
    each = [dataset_scores(dataset, plan.tree(step)) for step in range(1, plan.steps + 1)]
    for part in ("training", "holdout"):
        assert curves[part] == approx([scored[part].figures[key] for scored in each])


def test_disagreement_beyond_chance():
    model = dtcore.grow("titanic", holdout=0.3, max_depth=0)
    train = np.array([100.0, 80, 20])
    nodes = [
        Node(train, holdout_stats=np.array(held, float))
        for held in ([50, 25, 25], [50, 36, 14], [1, 0, 1], [0, 0, 0])
    ]
    table = NodeTable.of_nodes(state(model).schema, state(model).root, nodes)
    assert table.holdout_differs.tolist() == [True, False, False, False]


def test_tied_winners_share_the_win():
    found = dtcore.splits("iris", stability=200).set_index("column")
    assert found.win_rate[["petal_length", "petal_width"]].tolist() == approx([0.5, 0.5], abs=0.1)
    assert found.win_rate.sum() == approx(1)
    assert found.threshold_low["petal_width"] <= 0.8 <= found.threshold_high["petal_width"]


@pytest.mark.parametrize("classes", [0, 3])
def test_stability_is_a_loop_over_resampled_tables(classes):
    frame, random = random_table(2, classes, 0.1, rows=50), np.random.default_rng(3)
    frame = frame.sort_values([*frame])
    wins, cuts = dict.fromkeys("abcde", 0.0), []
    for _ in range(25):
        found = dtcore.splits(frame.iloc[random.integers(50, size=50)], "y").set_index("column")
        winners = [found.index[0], *found.tied_with.iloc[0]]
        wins |= {name: wins[name] + 1 / len(winners) / 25 for name in winners}
        cuts.append(found.threshold["a"])
    found = dtcore.splits(frame, "y", stability=25, seed=3).set_index("column")
    assert found.win_rate.to_dict() == approx(wins)
    assert found.threshold_high["a"] == np.nanquantile(cuts, 0.95, method="nearest")


def test_lookahead_sees_xor():
    found = dtcore.splits("xor", lookahead=True)
    assert found.column[:2].tolist() == ["a", "b"]
    assert found.gini_drop[:2].tolist() == approx([0, 0], abs=0.005)
    assert found.lookahead[:2].tolist() == approx([0.5, 0.5])
    assert abs(found.lookahead_threshold[0]) < 0.05


def test_lookahead_is_brute_forces():
    frame = random_table(4, 2, rows=25, categories=False)

    def best(rows):
        return max(
            [0, *(d for n in "abc" for d in oracle.drops(rows[n], rows.y, [1] * len(rows), "gini"))]
        )

    def total(name, value):
        sides = frame[frame[name] <= value], frame[frame[name] > value]
        first = oracle.drop([[(y, 1) for y in side.y] for side in sides], [], "gini")
        return first + sum(len(side) / len(frame) * best(side) for side in sides)

    expected = {n: max(total(n, v) for v in sorted(set(frame[n]))[:-1]) for n in "abc"}
    assert dtcore.splits(frame, lookahead=True).set_index("column").lookahead.to_dict() == approx(
        expected
    )


def test_a_grid_is_said_to_be_one(dtree, monkeypatch):
    monkeypatch.setattr("dtcore.analysis.stability._LOOKAHEAD_ELEMENTS", 100_000)
    result = dtree("splits", "xor", "--lookahead")
    assert "(grid)" in result.out and "tried a grid" in result.err
    assert result.out.splitlines()[3][0] in "ab"


def test_lookahead_tries_the_gaps_on_both_sides():
    # a ≤ 2.5 with the gap on the right, and then b, leaves every leaf pure: all of 12/25 goes.
    frame = pd.DataFrame({"a": [None, 2, 2, 3, 2], "b": [2, 1, 3, 3, 2], "y": [1, 0, 1, 0, 0]})
    assert dtcore.splits(frame, lookahead=True).set_index("column").lookahead["a"] == approx(
        12 / 25
    )
