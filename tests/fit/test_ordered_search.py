"""Ordered categories: against rpart, brute force and the same column as numbers."""

import numpy as np
import oracle
import pandas as pd
import pytest
from ordered import SAVINGS, ordered_dataset
from pandas_dataset import PandasDataset
from pytest import approx
from support import public, random_table, shape, state

import dtcore
from dtcore.fit import edit
from dtcore.session import category_bars, ranking_at, splits_report
from dtcore.state import fit

LEVELS = [f"{letter}{at}" for at, letter in enumerate("qwertyuiopasdfg")]


def tables(seed, classes):
    """With a column `o` of ordered categories, and with their places in the order."""
    frame = random_table(seed, classes, gaps=0.2 * (seed % 2), rows=70)
    places = (frame.a * 2 + 7).round().clip(1, 13)
    frame = frame.drop(columns="a")
    return frame.assign(o=places.map(dict(enumerate(LEVELS)))), frame.assign(o=places)


def test_credits_savings_are_cut_as_rpart_cuts_them():
    options = {"features": "savings_status"}
    dataset = ordered_dataset("credit", {"savings_status": SAVINGS}, **options)
    (best,) = splits_report(dataset).records()
    assert best["groups"] == [[SAVINGS[0]], [*SAVINGS[1:]]]
    assert (best["branch_rows"], best["gini_drop"]) == ([183, 817], approx(0.007015, abs=5e-7))
    free = dtcore.splits("credit", **options).iloc[0]
    assert (sorted(free.branch_rows), free.gini_drop) == ([294, 706], approx(0.014806, abs=5e-7))


@pytest.mark.parametrize("missing", ["learn", "fractional"])
@pytest.mark.parametrize(("classes", "kind"), [(2, "gini"), (4, "gini"), (0, "variance")])
def test_the_best_cut_is_brute_forces(classes, kind, missing):
    for seed in range(6):
        named, numbers = tables(seed, classes)
        least = 1 + 7 * (seed > 3)
        options = {"features": "o", "missing": missing, "min_samples_leaf": least}
        dataset = ordered_dataset(named, {"o": LEVELS}, target="y", **options)
        (best,) = splits_report(dataset).records()
        drops = oracle.drops(numbers.o, numbers.y, np.ones(70), kind, missing, min_leaf=least)
        assert best[f"{kind}_drop"] == approx(max(drops))
        assert [level for group in best["groups"] for level in group] == LEVELS
        assert not best["heuristic"]


@pytest.mark.parametrize("missing", ["learn", "fractional"])
@pytest.mark.parametrize("classes", [2, 4, 0])
def test_the_tree_is_that_of_the_same_column_as_numbers(classes, missing):
    for seed in range(4):
        named, numbers = tables(seed, classes)
        model = fit(ordered_dataset(named, {"o": LEVELS}, target="y", missing=missing))
        twin = dtcore.grow(numbers, "y", missing=missing)
        assert shape(model) == shape(twin)
        # Every row is given every level, also those that no training row has.
        for place, level in enumerate(LEVELS):
            said = public(model).predict(named.assign(o=level))
            assert list(said) == list(twin.predict(numbers.assign(o=place)))
        other = PandasDataset(model.data)
        assert shape(model.with_root(edit.grow_below(other, edit.plant(other), ()))) == shape(model)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_candidates_are_the_cuts_in_order(seed):
    named, numbers = tables(seed, 3)
    steps = []
    for model in (
        fit(ordered_dataset(named, {"o": LEVELS}, target="y", features="o", max_depth=0)),
        dtcore.grow(numbers, "y", features="o", max_depth=0),
    ):
        ranking = ranking_at(state(model), ())
        choices = ranking.candidates(ranking.ranked[0])
        every = list(choices)
        assert [choices.index_of(one.split) for one in every] == [*range(choices.count)]
        assert every[choices.best].split == ranking.ranked[0].candidate.split
        steps.append([(one.branches.tolist(), one.split.missing) for one in every])
    assert steps[0] == steps[1]


def test_the_picture_keeps_the_order_and_pools_only_neighbours():
    frame = pd.DataFrame({"o": LEVELS * 2, "y": [*"aaaaabbbbbbbbbb", *"aaaaabbabbbabbb"]})
    ranking = ranking_at(fit(ordered_dataset(frame, {"o": LEVELS}, max_depth=0)), ())
    choices, split = ranking.candidates(ranking.ranked[0]), ranking.ranked[0].candidate.split

    def codes(most):
        return [bar.codes for bar in category_bars(choices, split, 1, most)]

    assert codes(20) == [[code] for code in range(15)]
    assert codes(3) == [[*range(5)], [*range(5, 10)], [*range(10, 15)]]
    for code, left in (2, 2), (9, 10):  # a click takes a level across, and all between
        assert choices[choices.with_category_moved(split, code)].split.groups[0] == (*range(left),)
