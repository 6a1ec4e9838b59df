"""Inputs on which other tree tools have gone wrong, and others of the same kinds."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import case, leaves, titles

import dtcore
from dtcore.fit.cuts import midpoints
from dtcore.fit.index import SortedColumns


def pure(model):
    return [leaf.stop.value for leaf in leaves(model)].count("pure")


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("timestamps", "epoch_s ≤ 1760000025"),
        ("adjacent_floats", "x ≤ 1.0000000000000002"),
        ("tiny_feature", "mol ≤ 5e-9"),
        ("infinite", "ratio ≤ 2"),
        ("tied_features", "p ≤ 2.5"),
        ("missing_direction", "x ≤ 4.5 or missing"),
        ("missing_only_split", "x is missing"),
        ("rounded_rule", "rate ≤ 0.0125"),
        ("markup_names", "mass [kg] ≤ 2.5"),
    ],
)
def test_one_split_gives_two_pure_leaves(name, split):
    model = dtcore.grow(case(name))
    assert (titles(model), pure(model)) == ([split], 2)


def test_an_offset_cancels_no_variance():
    assert dtcore.splits(case("target_offset"), task="regression").attrs["variance"] == 15 / 64
    model = dtcore.grow(case("target_offset"), task="regression")
    assert titles(model) == ["x ≤ 5.5"]
    assert model.predict(pd.DataFrame({"x": [1, 8]})).tolist() == [1e9, 1e9 + 1]
    assert "1,000,000,001" in str(model)


def test_rounding_noise_is_not_split():
    model = dtcore.grow(case("constant_target"))
    assert (model.leaves, model.predict(pd.DataFrame({"x": [1]})).tolist()) == (1, [19.99])
    assert dtcore.splits(case("constant_target")).attrs["variance"] == 0


def test_ties_are_marked_and_follow_the_order_of_the_features():
    assert dtcore.splits(case("tied_features")).tied_with.tolist() == [["q"], ["p"]]
    assert titles(dtcore.grow(case("tied_features"), features="q,p")) == ["q ≤ 25"]


def test_growth_goes_through_zero_gain():
    model = dtcore.grow(case("xor"))
    assert (titles(model), pure(model)) == (["p ≤ 0.5", "q ≤ 0.5", "q ≤ 0.5"], 4)


def test_gain_and_gain_ratio_differ():
    id3, c45 = (dtcore.splits(case("gain_ratio"), algorithm=a).iloc[0] for a in ("id3", "c45"))
    assert (id3.column, id3.gain, id3.gain_ratio) == approx(("tag", 1, 0.5))
    assert (c45.column, c45.gain, c45.gain_ratio) == approx(("flag", 0.548795, 0.574995), abs=5e-7)


def test_many_categories_take_a_labelled_heuristic():
    best = dtcore.splits(case("many_levels")).iloc[0]
    assert (best.gini_drop, best.heuristic) == (approx(3 / 8), True)
    assert dtcore.grow(case("many_levels")).leaves == 3


def test_a_deep_chain_is_grown_shown_saved_opened_and_pruned():
    model = dtcore.grow(case("deep_chain"))
    assert (model.leaves, model.depth, len(str(model).splitlines())) == (1200, 1199, 2399)
    model.save("chain.json")
    assert str(dtcore.load("chain.json")) == str(model)
    assert dtcore.grow(case("deep_chain"), ccp_alpha=0.01).leaves == 1


def test_missing_alone_drops_gini_by_twelve_25ths():
    assert dtcore.splits(case("missing_only_split")).gini_drop[0] == approx(12 / 25)


def test_an_unseen_category_is_missing():
    model = dtcore.grow(case("unseen_category"))
    assert model.predict(pd.DataFrame({"colour": ["violet", None]})).tolist() == ["yes", "yes"]


def test_na_and_none_are_categories(dtree):
    region = dtree("columns", case("loader_bom_na"), "--json").json["columns"][0]
    assert (region["name"], region["categories"], region["missing"]) == ("region", 3, 0)
    assert dtree("grow", case("loader_bom_na"), "--json").json["train"]["accuracy"] == 1


def test_a_lone_leaf(dtree):
    report = dtree("grow", case("root_only"), "--json").json
    assert (report["root"], report["leaves"], report["depth"]) == (None, 1, 0)
    assert dtcore.grow(case("root_only")).predict(pd.DataFrame({"x": [3]})).tolist() == ["a"]


@pytest.mark.parametrize(
    ("below", "above", "expected"),
    [
        (0.1, 0.2, 0.15),
        (-0.1, 0.1002, 0.0001),
        (1e308, 1.7e308, 1.35e308),
        (-1.7e308, 1.7e308, 0),
        (5e-324, 1e-323, 5e-324),
        (-np.inf, np.inf, 0),
        (-np.inf, 3, 0),
    ],
)
def test_midpoints(below, above, expected):
    assert midpoints(np.array([below], float), np.array([above], float)) == [expected]


def test_midpoints_are_those_of_the_decimals():
    random = np.random.default_rng(0)
    digits = random.integers(
        -(10 ** random.integers(1, 14, 5000)), 10 ** random.integers(1, 14, 5000)
    )
    steps, powers = random.integers(1, 1000, 5000), random.integers(-30, 30, 5000)
    pairs = [
        (Decimal(f"{d}e{p}"), Decimal(f"{d + s}e{p}"))
        for d, s, p in zip(digits, steps, powers, strict=True)
    ]
    assert midpoints(*np.array(pairs, float).T).tolist() == [float((a + b) / 2) for a, b in pairs]


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    random = np.random.default_rng(0)
    close = [1 + random.integers(0, 500, 400) * 2.0**-52, random.integers(-9, 9, 99) * 5e-324]
    extreme = [-np.inf, np.inf, 1.7976931348623157e308, np.inf, -0.0, np.nan]
    values = random.permutation(np.concatenate([*close, -close[0], extreme]))
    column = SortedColumns.of(0, values)
    order, rank = column.order[0], column.rank[0]
    assert np.array_equal(values[order], np.sort(values), equal_nan=True)
    assert rank[:-1].tolist() == np.unique(values[order[:-1]], return_inverse=True)[1].tolist()


@pytest.mark.parametrize(
    "y",
    [
        [1e-300, 2e-300, 3e-300, 9e-300],
        [-1.7e308, -1e308, 1e308, 1.7e308],
        [1e-200, 2e-200, 1, 1e200],
        [2.0**52, 2.0**52 + 1, 2.0**52 + 2, 2.0**52 + 4],
    ],
)
def test_extreme_targets_are_fitted_exactly(y, dtree):
    frame = pd.DataFrame({"x": range(4), "y": y})
    assert dtcore.grow(frame, task="regression").predict(frame).tolist() == y
    frame.to_csv("data.csv", index=False)
    assert dtree("grow", "data.csv", "--task", "regression", "--json").json["train"]["r2"] == 1
    assert dtree("splits", "data.csv", "--task", "regression", "--json").json["rows"] == 4


@pytest.mark.parametrize("missing", [False, True])
def test_whole_numbers_beyond_2_to_53_are_never_merged(missing, dtree):
    large = [2**53, 2**53, 2**53 + 1, 2**53 + 1] + [None] * missing
    frame = pd.DataFrame({"serial": pd.array(large, "Int64"), "y": [*"aabba"][: len(large)]})
    frame.to_csv("data.csv", index=False)
    for data in (frame, "data.csv"):
        with pytest.raises(dtcore.DtreeError, match=r"serial.*2\^53"):
            dtcore.grow(data)
        assert pure(dtcore.grow(data, categorical="serial")) == 2
    assert "2^53" in dtree("grow", "data.csv", "--target", "serial").refusal


def test_an_infinite_target_is_refused():
    with pytest.raises(dtcore.DtreeError, match="infinite in row 1"):
        dtcore.grow(pd.DataFrame({"x": [1, 2, 3], "y": [0.5, np.inf, 1]}))
