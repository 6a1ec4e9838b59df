"""The fast search against brute force and scikit-learn, on seeded random tables."""

import numpy as np
import oracle
import pandas as pd
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import leaves, random_table, sort_every_number, state

import dtcore
from dtcore.session import ranking_at

TASKS = {
    "gini, 2": (2, "gini", "gini", "gini_drop"),
    "gini, 4": (4, "gini", "gini", "gini_drop"),
    "entropy, 2": (2, "entropy", "entropy", "gain"),
    "entropy, 5": (5, "entropy", "entropy", "gain"),
    "error, 2": (2, "misclassification", "error", "error_drop"),
    "error, 3": (3, "misclassification", "error", "error_drop"),
    "regression": (0, "squared-error", "variance", "variance_drop"),
}


@pytest.fixture(autouse=True, params=["binned", "sorted"])
def index(request, monkeypatch):
    """Every test runs on the plain splitter, and on the kernel that large tables get."""
    if request.param == "sorted":
        sort_every_number(monkeypatch)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
@pytest.mark.parametrize("task", TASKS)
def test_every_columns_best_is_brute_forces(task, missing, algorithm):
    classes, criterion, kind, key = TASKS[task]
    for seed in range(6):
        frame = random_table(seed, classes, gaps=0.2 * (seed % 3 > 0))
        weights = np.random.default_rng(seed).uniform(0.1, 3, len(frame)) ** (seed % 2)
        min_leaf = 4 if seed > 3 else 1
        options = {"criterion": criterion, "missing": missing, "algorithm": algorithm}
        options |= {"weight": "w"} if seed % 2 else {"ignore": "w"}
        found = dtcore.splits(frame.assign(w=weights), "y", min_samples_leaf=min_leaf, **options)
        expected = {
            name: oracle.drops(
                frame[name], frame.y, weights, kind, missing, algorithm == "id3", min_leaf
            )
            for name in "abcde"
        }
        best = {name: max(drops) for name, drops in expected.items() if drops}
        assert dict(zip(found.column, found[key], strict=True)) == approx(best, abs=1e-10)
        assert found[key][0] == approx(max(best.values()))


@pytest.mark.parametrize("missing", ["learn", "fractional"])
@pytest.mark.parametrize("task", TASKS)
def test_every_node_of_a_grown_tree_has_the_best_split(task, missing):
    classes, criterion, kind, key = TASKS[task]
    frame = random_table(11, classes, gaps=0.15, rows=50)
    model = dtcore.grow(frame, "y", criterion=criterion, missing=missing, max_depth=5)
    for path, node, _ in state(model).root.walk():
        if node.split:
            found = ranking_at(state(model), path)
            rows, share = frame.iloc[found.batch.node_rows.rows], found.batch.node_rows.share
            weights = np.ones(len(rows)) if share is None else share
            usable = [name for name in "abcde" if rows[name].notna().any()]
            every = [
                d
                for n in usable
                for d in oracle.drops(
                    rows[n], rows.y, weights, kind, missing, least_weight=50 / 100
                )
            ]
            assert found.is_choice(node.split)
            assert found.ranked[0].candidate.figures[key] == approx(max(every), abs=1e-10)


@pytest.mark.parametrize("column", ["a", "c", "d"])
@pytest.mark.parametrize("task", TASKS)
def test_a_whole_column_lists_every_candidate(task, column, monkeypatch):
    monkeypatch.setattr("dtcore.fit.candidates._BLOCKS", 4)
    monkeypatch.setattr("dtcore.fit.candidates._CUTS_AT_ONCE", 5)
    classes, criterion, kind, key = TASKS[task]
    frame = random_table(3, classes, gaps=0.2)
    found = dtcore.splits(frame, "y", column=column, criterion=criterion, missing="fractional")
    expected = oracle.drops(frame[column], frame.y, [1] * len(frame), kind, "fractional")
    assert found[key].tolist() == approx(sorted(expected, reverse=True), abs=1e-10)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("task", [task for task in TASKS if "error" not in task])
def test_the_root_is_scikit_learns(task, gaps):
    classes, criterion, _, key = TASKS[task]
    for seed in range(5):
        frame = random_table(seed, classes, gaps, rows=200, categories=False)
        peer = DecisionTreeClassifier(criterion=criterion) if classes else DecisionTreeRegressor()
        tree = peer.set_params(max_depth=1).fit(frame.drop(columns="y"), frame.y).tree_
        mass = tree.impurity * tree.n_node_samples / len(frame)
        assert dtcore.splits(frame, "y", criterion=criterion)[key][0] == approx(
            mass[0] - mass[1:].sum()
        )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 3}, {"max_depth": 3}),
        ({"max_leaves": 9}, {"max_leaf_nodes": 9}),
        ({"min_samples_leaf": 12}, {"min_samples_leaf": 12}),
        ({"min_weight_fraction_leaf": 0.071}, {"min_weight_fraction_leaf": 0.071}),
        ({"min_samples_split": 40}, {"min_samples_split": 40}),
    ],
)
def test_limits_give_scikit_learns_tree(ours, theirs):
    frame = random_table(5, 0, rows=300, categories=False)
    X = frame.drop(columns="y")
    expected = DecisionTreeRegressor(**theirs).fit(X, frame.y).predict(X)
    assert dtcore.grow(frame, "y", **ours).predict(X) == approx(expected)


def test_min_gain_is_compared_with_the_nodes_own_drop():
    assert dtcore.grow("twelve-points", min_gain=0.2222).leaves == 4
    (root,) = leaves(dtcore.grow("twelve-points", min_gain=0.2223))
    assert root.stop.value == "low gain"


def test_gain_ratio_needs_at_least_the_average_gain():
    # `rare` isolates one row, which gives the best ratio from a small gain.
    frame = pd.DataFrame({"wide": [*"ppppqqqqrrrrssss"], "rare": [*"uuuuuuuuuuuuuuuv"]})
    frame["y"] = [*"aaaaaaaaaaabaabb"]
    found = dtcore.splits(frame, "y", algorithm="c45").set_index("column")
    assert found.gain_ratio["rare"] > found.gain_ratio["wide"]
    assert found.eligible.to_dict() == {"wide": True, "rare": False}
    assert found.index[0] == "wide"


def test_gaps_follow_the_heavier_branch_where_training_saw_none():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [*"aabbb"]})
    assert dtcore.grow(frame).predict(pd.DataFrame({"x": [None]})).tolist() == ["b"]


def test_known_rows_that_agree_are_not_split_to_share_gaps_out():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, None], "y": [*"aaaab"]})
    assert dtcore.grow(frame, algorithm="c45").leaves == 1
