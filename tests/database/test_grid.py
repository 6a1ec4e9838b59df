"""Columns with many values: the search is on a grid, and every figure is still exact."""

import numpy as np
import pandas as pd
import pytest
from databases import ENGINES, queries
from pytest import approx
from support import state

import dtcore
from dtcore.database.grid import BinGrid


def wide_table(seed, rows=6000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "even": random.normal(0, 1, rows),
            "skewed": random.lognormal(3, 2.5, rows),
            "cents": random.uniform(-20, 20, rows).round(2),
            "at": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 10**8, rows), "s"),
            "far": 1e9 + random.integers(0, 50_000, rows),
        }
    )
    effect = frame.even + np.log(frame.skewed) / 2 + frame.cents / 9 + (frame["at"] > "2021-06")
    frame["y"] = np.where(effect + random.normal(0, 1, rows) > 2, "yes", "no")
    frame.loc[random.random(rows) < 0.1, "cents"] = None
    frame.loc[:3, "even"] = np.inf, -np.inf, 1e300, -1e300
    return frame


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_each_nodes_counts_are_those_of_the_rows_that_reach_it(store):
    frame = wide_table(0)
    if store.engine == "sqlite":  # its dates are text
        frame["at"] = frame["at"].astype("int64")
    depth = 2 if store.engine == "spark" else 5
    model = dtcore.grow(
        store.source, "y", table=store.put(frame), in_database=True, max_depth=depth
    )
    counts = pd.crosstab(model.apply(frame), frame.y).to_numpy()
    assert (
        state(model).root.tree.stats[state(model).root.tree.is_leaf, 1:].tolist() == counts.tolist()
    )
    exact = state(dtcore.grow(frame, "y", max_depth=depth)).scores()["training"].figures["accuracy"]
    assert state(model).scores()["training"].figures["accuracy"] == approx(exact, abs=0.005)


@pytest.mark.parametrize("missing", ["learn", "fill"])
@pytest.mark.parametrize("column", ["even", "skewed", "cents", "at", "far"])
def test_every_candidates_rows_are_exact_and_the_best_is_nearly_the_best_of_all(column, missing):
    frame = wide_table(1)
    options = {"column": column, "missing": missing}
    every = dtcore.splits(frame, "y", in_database=True, **options).dropna(subset="threshold")
    assert every.grid.all() and 100 < len(every) < 2000
    values = frame[column]
    values = values.fillna(values.mean()) if missing == "fill" and column == "cents" else values
    for threshold, (left, _) in zip(every.threshold, every.branch_rows, strict=True):
        below = (values <= threshold).sum()
        assert left in (below, below + values.isna().sum())
    best = dtcore.splits(frame, "y", **options).gini_drop[0]
    assert best * (0.5 if column == "far" else 0.99) <= every.gini_drop.iloc[0] <= best + 1e-12


def test_the_second_search_finds_a_threshold_between_the_edges():
    frame = pd.DataFrame({"x": np.arange(5000) / 100, "y": np.arange(5000) > 1237})
    (best,) = dtcore.splits(frame, "y", in_database=True).itertuples()
    assert (best.threshold, best.branch_rows) == (12.37, [1238, 3762])


def test_a_column_with_few_values_at_a_node_is_exact_there(small_sample):
    random = np.random.default_rng(4)
    group = random.choice(["few", "many"], 9000)
    x = np.where(group == "few", random.integers(0, 900, 9000) / 7, random.uniform(0, 130, 9000))
    frame = pd.DataFrame({"group": group, "x": x, "y": random.random(9000) < x / 130})
    for where, is_grid in (("group = few", False), ("group = many", True)):
        counted = dtcore.splits(frame, "y", where=where, column="x", in_database=True)
        assert ("grid" in counted) is is_grid
    exact = dtcore.splits(frame, "y", where="group = few", column="x")
    counted = dtcore.splits(frame, "y", where="group = few", column="x", in_database=True)
    assert sorted(counted.threshold) == sorted(exact.threshold)


@pytest.mark.parametrize("options", [{}, {"algorithm": "c45"}, {"holdout": 0.3, "cost": "yes=2"}])
def test_a_level_takes_two_scans_however_many_nodes_it_has(options):
    frame = wide_table(2)
    low, high = (
        dtcore.grow(frame, "y", in_database=True, max_depth=depth, **options) for depth in (1, 6)
    )
    assert high.leaves > 8
    assert queries(high) - queries(low) <= 2 * 5


def test_chaid_bins_a_column_near_its_deciles():
    frame = wide_table(3)
    model = dtcore.grow(frame, "y", algorithm="chaid", features="skewed", in_database=True)
    shares = [(frame.skewed <= cut).mean() for cut in state(model).root.split.cuts]
    assert len(shares) > 4 and shares == approx(np.round(shares, 1), abs=0.03)
    assert [child.rows for child in state(model).root.children] == approx(
        np.diff([0, *shares, 1]) * 6000
    )


@pytest.mark.parametrize("seed", range(12))
def test_no_bin_of_a_grid_holds_much_of_any_column(seed):
    random = np.random.default_rng(seed)
    values = [
        random.lognormal(0, 6, 5000),
        -random.pareto(0.5, 5000),
        random.normal(random.choice([-1e6, 0, 1e9], 5000), 1e-3),
        random.standard_cauchy(5000) * 1e-40,
    ][seed % 4]
    grid = BinGrid.of(values, False)
    step = np.array(grid.steps)[np.searchsorted(grid.tops, values)]
    edges = np.ceil(values / step) * step
    different, counts = np.unique(edges, return_counts=True)
    assert counts.max() <= 0.04 * 5000 and len(different) < 1000
    assert [(values <= edge).sum() for edge in different] == counts.cumsum().tolist()
