"""What must hold of any tree, on seeded random tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import public, random_table, shape, sort_every_number, state, titles

import dtcore
from dtcore.session import Exploration, operations
from dtcore.state import ModelState
from dtcore.tree import ROWS

SETTINGS = [
    {},
    {"algorithm": "id3"},
    {"algorithm": "c45", "missing": "learn"},
    {"missing": "fractional", "max_depth": 6},
    {"missing": "fill", "max_leaves": 8},
]
every_setting = pytest.mark.parametrize("options", SETTINGS, ids=str)
every_task = pytest.mark.parametrize("classes", [0, 2, 4])


@every_setting
@every_task
def test_children_sum_to_their_parent(classes, options):
    model = dtcore.grow(random_table(1, classes, 0.2), "y", **options)
    for _, node, _ in state(model).root.walk():
        if node.children:
            stats = np.array([child.stats for child in node.children])
            assert stats[:, ROWS].sum() == approx(node.rows)
            assert state(model).schema.target.merge(stats) == approx(node.stats, abs=1e-9)


@every_setting
@every_task
def test_row_order_does_not_matter(classes, options):
    for seed in range(3):
        frame = random_table(seed, classes, 0.2, rows=120)
        model, shuffled = (
            dtcore.grow(f, "y", **options) for f in (frame, frame.sample(frac=1, random_state=1))
        )
        assert (titles(shuffled), shape(shuffled)) == (titles(model), shape(model))


@every_task
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-200, 0), (1e200, 0), (1e-9, 0), (0.1, 1e6), (1, 1e9), (1e307, 0)]
)
def test_units_do_not_matter(classes, scale, offset):
    frame = random_table(2, classes, 0.1, rows=100)
    names = ["a", "b", "c"] + ["y"] * (not classes)
    converted = frame.assign(**{name: frame[name] * scale + offset for name in names})
    task = "classification" if classes else "regression"
    assert shape(dtcore.grow(converted, "y", task=task)) == shape(dtcore.grow(frame, "y"))


@every_task
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_doubling_every_row_keeps_the_tree(classes, algorithm):
    frame = random_table(4, classes, 0.1)
    options = {"algorithm": algorithm, "missing": "learn"}
    expected = titles(dtcore.grow(frame, "y", **options))
    assert titles(dtcore.grow(pd.concat([frame, frame]), "y", **options)) == expected
    assert titles(dtcore.grow(frame.assign(w=2.5), "y", weight="w", **options)) == expected


@every_task
def test_a_weight_is_that_many_copies_of_the_row(classes):
    frame = random_table(6, classes, 0.1)
    copies = np.random.default_rng(0).integers(0, 4, len(frame))
    weighted = dtcore.grow(frame.assign(w=copies), "y", weight="w")
    assert titles(weighted) == titles(dtcore.grow(frame.loc[frame.index.repeat(copies)], "y"))


@every_setting
@every_task
@pytest.mark.parametrize("sort", [False, True])
def test_blocks_steps_and_threads_do_not_matter(classes, options, sort, monkeypatch):
    frame = random_table(7, classes, 0.2, rows=150)
    expected = dtcore.grow(frame, "y", **options)
    monkeypatch.setattr("dtcore.fit.index.SORTED_ELEMENTS", 64)
    if sort:
        sort_every_number(monkeypatch)
    monkeypatch.setattr("dtcore.fit.index.BINNED_ELEMENTS", 64)
    monkeypatch.setattr("dtcore.fit.index.SUMS_AT_ONCE", 40)
    monkeypatch.setattr("dtcore.fit.splitter.SUMS_AT_ONCE", 40)
    monkeypatch.setattr("dtcore.tree.route.STACKED_UP_TO", 0)
    monkeypatch.setattr("dtcore.tree.split.LOOKUP_PLACES", 0)
    monkeypatch.setattr("dtcore.tree.predict.MOST_VISITS", 9)
    monkeypatch.setattr("dtcore.tree.route.STEP_ENTRIES", 40)
    monkeypatch.setattr("dtcore.arrays.THREADED_FROM", 0)
    monkeypatch.setattr("dtcore.tree.predict.CHUNK_ELEMENTS", 50)
    model = dtcore.grow(frame, "y", **options)
    assert (titles(model), shape(model)) == (titles(expected), shape(expected))
    assert model.predict(frame).tolist() == approx(expected.predict(frame).tolist())


@every_setting
def test_stepping_growing_and_the_api_agree(options):
    grown = dtcore.grow(random_table(8, 3, 0.1, rows=40), "y", **options)
    start = ModelState.planted(state(grown).data)
    stepped = Exploration(start)
    while next(operations.open_leaves(stepped.model.root, ()), None) is not None:
        stepped.commit(stepped.model, operations.grow_one_step(stepped.model, ()))
    at_once = operations.grow_subtree(start, ()).model
    assert str(public(stepped.model)) == str(public(at_once)) == str(grown)
    assert not stepped.model.root.has_hand_made


def test_a_change_to_an_earlier_state_is_not_taken():
    start = ModelState.planted(state(dtcore.grow("iris")).data)
    exploration, late = Exploration(start), operations.grow_subtree(start, ())
    assert exploration.commit(start, operations.grow_one_step(start, ()))
    assert not exploration.commit(start, late)
    assert exploration.model.leaves == 2


def test_history_is_bounded_and_still_reaches_the_start(monkeypatch):
    monkeypatch.setattr("dtcore.session.history.MAX_BYTES", 30_000)
    start = ModelState.planted(state(dtcore.grow("iris")).data)
    exploration, undone = Exploration(start), 0
    for _ in range(20):
        exploration.commit(exploration.model, operations.grow_subtree(exploration.model, ()))
    while exploration.model is not start:
        exploration.undo()
        undone += 1
    assert 2 <= undone <= 4


def test_an_edit_shares_the_rest_of_the_tree():
    model = dtcore.grow("titanic", max_depth=3)
    cut = operations.cut_subtree(state(model), (0,)).model
    assert cut.root.children[1] is state(model).root.children[1]
    assert state(model).root.children[0].children


def test_a_tree_pickles_however_deep():
    frame = pd.DataFrame({"x": range(1200), "y": [0, 1] * 600})
    model = dtcore.grow(frame)
    assert shape(pickle.loads(pickle.dumps(model))) == shape(model)


def test_row_order_does_not_change_a_weighted_fill():
    for seed in range(15):
        frame = random_table(seed, 2, 0.2, rows=80)
        frame["w"] = np.random.default_rng(seed).uniform(0.1, 3, 80)
        one, other = (dtcore.grow(f, "y", missing="fill", weight="w") for f in (frame, frame[::-1]))
        assert state(one).schema.fills == state(other).schema.fills


def test_rows_that_weighed_nothing_cannot_become_the_holdout_of_a_tree_that_saw_them():
    frame = random_table(0, rows=100).assign(w=np.arange(100) % 2, y=np.arange(100) % 3 == 0)
    model = dtcore.grow(frame, "y", ignore="w")
    model = operations.change_settings(
        state(model), state(model).data.options.changed({"weight": "w"})
    ).model
    options = model.data.options.changed({"weight": None, "holdout_where": "w = 0"})
    assert "grown again without them" in operations.change_settings(state(model), options).message


def test_a_filter_keeps_the_splits_where_the_holdout_only_loses_rows():
    model = dtcore.grow("credit", holdout_where="duration > 30", max_depth=2)
    change = operations.change_settings(
        state(model), state(model).data.options.changed({"where": "age < 50"})
    )
    assert "The splits were kept" in change.message
