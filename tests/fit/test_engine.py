"""The parts of the engine against each other, and against plain loops."""

import numpy as np
import pandas as pd
import pytest
from pandas_dataset import PandasDataset
from pytest import approx
from support import public, random_table, shape, sort_every_number, state, titles

import dtcore
from dtcore.export.handout import Solution
from dtcore.fit import edit
from dtcore.session import operations
from dtcore.state import ModelState
from dtcore.tree import Split

SETTINGS = [
    {},
    {"criterion": "entropy", "missing": "fill"},
    {"criterion": "misclassification"},
    {"criterion": "misclassification", "missing": "fractional", "weight": "w"},
    {"algorithm": "id3", "missing": "learn", "min_samples_leaf": 3},
    {"algorithm": "c45", "weight": "w", "min_samples_leaf": 2},
    {"algorithm": "j48", "prune": "none"},
    {"algorithm": "j48", "prune": "none", "missing": "learn"},
    {"missing": "fractional", "min_weight_fraction_leaf": 0.05, "weight": "w"},
    {"max_leaves": 6, "holdout": 0.25},
]
CASES = [
    (classes, options)
    for options in SETTINGS
    for classes in (0, 2, 4)
    if classes or not ("criterion" in options or options.get("algorithm") == "j48")
]


def weighted_table(seed, classes, rows):
    frame = random_table(seed, classes, 0.15, rows=rows)
    return frame.assign(w=np.random.default_rng(seed).integers(1, 9, rows) / 2)


@pytest.mark.parametrize(("classes", "options"), CASES, ids=str)
def test_the_kernel_grows_the_plain_splitters_tree(classes, options, monkeypatch):
    frames = [weighted_table(seed, classes, 150) for seed in range(3)]
    plain = [str(dtcore.grow(frame, "y", **options)) for frame in frames]
    sort_every_number(monkeypatch)
    monkeypatch.setattr("dtcore.fit.sorted_scan.SUMS_AT_ONCE", 50)
    assert [str(dtcore.grow(frame, "y", **options)) for frame in frames] == plain


@pytest.mark.parametrize(("classes", "options"), CASES, ids=str)
def test_another_dataset_grows_the_same_tree(classes, options):
    model = dtcore.grow(weighted_table(1, classes, 40), "y", max_depth=3, **options)
    other = PandasDataset(state(model).data)
    grown = ModelState(state(model).schema, edit.grow_below(other, edit.plant(other), ()))
    assert public(grown).export("rules") == model.export("rules")


@pytest.mark.parametrize("classes", [0, 3])
def test_another_dataset_can_be_edited_and_explained(classes):
    model = dtcore.grow(weighted_table(2, classes, 25), "y", max_depth=2, holdout=0.2)
    by_hand = Split(1, (0.5, 2.5), missing=(0.0, 1.0, 0.0))
    one, other = (
        Solution(
            state(model).schema, data, edit.with_split(data, state(model).root, (), by_hand, True)
        ).markdown()
        for data in (state(model).data, PandasDataset(state(model).data))
    )
    assert "chosen by hand" in one and other == one


def one_split_at_a_time(model):
    stepped = ModelState.planted(state(model).data)
    while next(operations.open_leaves(stepped.root, ()), None) is not None:
        stepped = operations.grow_one_step(stepped, ()).model
    return stepped


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("leaves", [1, 2, 4, 7, 12])
def test_a_limit_on_leaves_takes_the_best_split_first(algorithm, leaves):
    for seed in range(3):
        frame = random_table(seed, 3 * (seed % 2), 0.1, rows=80)
        model = dtcore.grow(frame, "y", algorithm=algorithm, max_leaves=leaves)
        assert str(model) == str(public(one_split_at_a_time(model)))


def test_a_wide_split_that_does_not_fit_leaves_room_for_narrow_ones():
    # On the left, `wide` and the splits below it are worth the most, but it needs eight leaves.
    left = pd.DataFrame({"side": "l", "wide": [*"abcdefgh"] * 2, "x": [0] * 8 + [1] * 8})
    left["y"] = [100 * (row % 8) + 30 * (row // 8) for row in range(16)]
    right = pd.DataFrame({"side": "r", "wide": "a", "x": range(4), "y": [9000, 9001, 9004, 9006]})
    model = dtcore.grow(pd.concat([left, right]), "y", algorithm="id3", max_leaves=4)
    assert titles(model) == ["side = l", "x ≤ 1.5", "x ≤ 2.5"]
    assert state(model).root.children[0].stop.value == "max leaves"


def weakest_links(node, impurity):
    """Breiman's loop: cut the weakest link, and work every link out again."""
    cut, path = set(), []

    def leaves(node):
        below = () if node in cut else node.children
        return [leaf for child in below for leaf in leaves(child)] or [node]

    def links(node):
        if len(own := leaves(node)) > 1:
            yield (impurity(node) - sum(map(impurity, own))) / (len(own) - 1), node
            yield from (link for child in node.children for link in links(child))

    while found := [*links(node)]:
        alpha = max(min(alpha for alpha, _ in found), 0)
        cut |= {node for own, node in found if own <= alpha * (1 + 1e-9) + 1e-15}
        path.append((alpha, len(leaves(node))))
    return path


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_the_pruning_path_is_breimans(algorithm):
    for seed in range(25):
        frame = random_table(seed, 2 + seed % 2, 0.1 * (seed % 3), rows=70)
        plan = state(dtcore.grow(frame, algorithm=algorithm, criterion="gini", ccp_alpha=0)).pruning
        expected = weakest_links(plan.tree(0), lambda n: dtcore.gini(n.stats[1:]) * n.rows / 70)
        path = [(plan.alpha(step), plan.leaves(step)) for step in range(1, plan.steps + 1)]
        assert np.array(path[-len(expected) :]) == approx(np.array(expected))
        assert path[0][1] in (expected[0][1], plan.leaves(0))


@pytest.mark.parametrize("elements", [1, 2000, 10**9])
def test_folds_grow_alike_alone_and_in_batches(elements, monkeypatch):
    frame = random_table(5, 3, 0.1, rows=120)
    with monkeypatch.context() as patch:
        patch.setattr("dtcore.fit.cost_complexity._rules_suit_every_fold", lambda _: False)
        alone = state(dtcore.grow(frame, prune="cost-complexity")).pruning.validation
    monkeypatch.setattr("dtcore.fit.cost_complexity.BATCH_ELEMENTS", elements)
    monkeypatch.setattr("dtcore.arrays.THREADED_FROM", 0)
    together = state(dtcore.grow(frame, prune="cost-complexity")).pruning.validation
    assert together.score == approx(alone.score)
    assert together.standard_error == approx(alone.standard_error, abs=1e-8)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_an_edited_tree_has_the_arrays_of_its_nodes(algorithm):
    model = dtcore.grow(random_table(3, 3, 0.1, rows=150), algorithm=algorithm, holdout=0.2)
    random = np.random.default_rng(0)
    for _ in range(6):
        inner = [
            path for path, node, _ in state(model).root.walk() if node.children and len(path) > 1
        ]
        path = inner[random.integers(len(inner))]
        model = operations.cut_subtree(state(model), path).model
        model = operations.grow_one_step(model, path).model
    tree, visits = model.root.tree, list(model.root.walk())
    assert len(tree) == len(visits)
    for index, (path, node, parent) in enumerate(visits):
        assert (tree.path(index), tree.index(path), tree.depth[index]) == (path, index, len(path))
        assert visits[tree.parent[index]][1] is parent
        assert (tree.size[index], tree.leaves[index]) == (node.size, node.leaves)
        assert tree.splits[index] == node.split
        assert tree.bases[index].tolist() == node.basis.tolist()
        assert tree.holdout_stats[index].tolist() == node.holdout_stats.tolist()


def test_growing_makes_no_object_for_a_node(monkeypatch):
    frame, made = random_table(0, 0, rows=2000), []
    monkeypatch.setattr("dtcore.tree.split.Split", lambda *parts: made.append(parts))
    model = dtcore.grow(frame, prune="cost-complexity")
    model.predict(frame)
    assert state(model).pruning.leaves(0) > 1500 and not made


def test_a_column_with_thousands_of_categories():
    names = np.arange(6000) % 3000
    frame = pd.DataFrame({"name": [f"n{name}" for name in names], "x": np.arange(6000) // 3000})
    frame["y"] = names * 10.0 + frame.x
    model = dtcore.grow(frame, "y", algorithm="id3", features="name,x")
    assert (model.leaves, shape(model)[1][1:]) == (6000, (1, 2))
    assert model.predict(frame) == approx(frame.y)
