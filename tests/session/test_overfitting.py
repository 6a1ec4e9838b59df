"""The scores against the number of leaves, beside those of scikit-learn's pruned trees."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from support import state

import dtcore
from dtcore.session import size_curves


def rare_event():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(4000, 2)).round(3), columns=["a", "b"])
    return X, (random.random(4000) < 0.12 / (1 + np.exp(-2 * X.a - X.b))).astype(int).rename("y")


def peers(X, y, **options):
    """By their numbers of leaves."""
    path = DecisionTreeClassifier(**options).cost_complexity_pruning_path(X, y)
    trees = (
        DecisionTreeClassifier(ccp_alpha=alpha * (1 + 1e-9), **options).fit(X, y)
        for alpha in path.ccp_alphas
    )
    return {tree.get_n_leaves(): tree for tree in trees}


@pytest.mark.parametrize("most", [60, 5])
@pytest.mark.parametrize("is_imported", [False, True])
def test_the_auc_of_each_pruned_tree(monkeypatch, most, is_imported):
    monkeypatch.setattr("dtcore.session.overfitting._MOST_TREES", most)
    X, y = rare_event()
    trees = peers(X[:3000], y[:3000], min_samples_leaf=200)
    if is_imported:
        held = X[3000:], y[3000:]
        model = dtcore.from_sklearn(trees[max(trees)], X[:3000], y[:3000], holdout=held)
    else:
        frame = X.assign(y=y, late=np.arange(4000) // 3000)
        model = dtcore.grow(frame, "y", min_samples_leaf=200, holdout_where="late = 1")
    curves = size_curves(state(model), "auc")
    assert curves.leaves[0] == max(trees) and curves.leaves[-1] == 1
    assert 3 < len(curves.leaves) <= most
    for part, rows in (("training", slice(3000)), ("holdout", slice(3000, None))):
        rates = [trees[leaves].predict_proba(X[rows])[:, 1] for leaves in curves.leaves]
        assert curves.scores[part] == approx([roc_auc_score(y[rows], rate) for rate in rates])


def test_the_cost_per_row_of_each_pruned_tree():
    X, y = rare_event()
    trees = peers(X, y, min_samples_leaf=200, class_weight={0: 1, 1: 15.5})
    curves = size_curves(state(dtcore.grow(X, y, min_samples_leaf=200, cost={1: 15.5})), "cost")
    wrong = [trees[leaves].predict(X) != y for leaves in curves.leaves]
    assert curves.scores["training"] == approx([(np.where(y, 15.5, 1) * x).mean() for x in wrong])
