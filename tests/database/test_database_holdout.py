"""A holdout that a database draws from its rows' hashes."""

import numpy as np
import pandas as pd
import pytest
from databases import ENGINES
from pytest import approx
from support import state

import dtcore


def table(rows, distinct):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.integers(0, 3, rows), "y": random.choice(["n", "p"], rows)})
    return frame.assign(b=random.random(rows)) if distinct else frame


def grown(source, **options):
    return dtcore.grow(source, "y", in_database=True, **{"holdout": 0.3, "max_depth": 1} | options)


@pytest.mark.parametrize("store", ENGINES, indirect=True)
@pytest.mark.parametrize("distinct", [True, False])
def test_it_is_that_share_of_every_kind_of_row_even_if_most_are_equal(store, distinct):
    frame = table(6000, distinct)
    tree = state(grown(store.source, table=store.put(frame), features="a")).root.tree
    assert tree.stats[0] + tree.holdout_stats[0] == approx(
        [6000, *frame.y.value_counts().sort_index()]
    )
    assert tree.holdout_stats / (tree.stats + tree.holdout_stats) == approx(0.3, abs=0.06)


def test_it_depends_on_the_seed_and_not_on_the_order_of_rows_or_columns():
    frame = table(2000, True)
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    held = [state(grown(one)).root.holdout_stats.tolist() for one in (frame, shuffled)]
    assert held[0] == held[1] != state(grown(frame, seed=1)).root.holdout_stats.tolist()
    assert held[0] == state(grown(frame, ignore="b")).root.holdout_stats.tolist()


def test_a_row_with_a_frequency_is_divided():
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "y": [*"npnp"], "n": [9000, 1000, 2000, 8000]})
    tree = state(grown(frame, frequency="n")).root.tree
    assert (tree.stats + tree.holdout_stats)[1:, 1:].tolist() == [[9000, 1000], [2000, 8000]]
    assert tree.holdout_stats[1:, 1:] == approx(np.array([[2700, 300], [600, 2400]]), rel=0.1)


def test_the_sample_holds_out_the_rows_that_the_database_does():
    model = grown(table(500, True))
    sample = state(model).data.local_rows
    assert (
        np.bincount(sample.y[sample.holdout]).tolist()
        == state(model).root.holdout_stats[1:].tolist()
    )


def test_a_sample_of_mostly_equal_rows_has_them_in_proportion(small_sample):
    frame = table(8000, True)
    frame.loc[:3999] = 9, "p", 0.5
    sample = state(grown(frame)).data.table
    assert sample.rows == approx(400, rel=0.2)
    assert (sample.values[0] == 9).mean() == approx(0.5, abs=0.07)


def test_held_out_targets_may_be_far_beyond_those_that_train():
    frame = pd.DataFrame({"a": [0, 1] * 6, "late": [0] * 8 + [1] * 4})
    frame["y"] = [1, 5, 2, 6] * 2 + [1e200, 1e200, 3e200, 7e200]
    options = {"holdout": None, "holdout_where": "late = 1", "task": "regression"}
    means_and_deviations = state(grown(frame, **options)).root.tree.holdout_stats[:, 2:]
    assert means_and_deviations / 1e200 == approx(np.array([[3, 6**0.5], [2, 1], [4, 3]]))


@pytest.mark.parametrize("in_database", [False, True])
def test_a_date_that_chooses_the_holdout_and_is_a_feature_too_gets_a_note(in_database):
    frame = table(40, False).assign(day=pd.date_range("2024-01-01", periods=20).repeat(2))
    options = {"holdout_where": "day > 2024-01-15", "in_database": in_database, "max_depth": 1}
    with pytest.warns(dtcore.DataWarning, match="day chooses the holdout"):
        dtcore.grow(frame, "y", **options)
    assert not state(dtcore.grow(frame, "y", ignore="day", **options)).data.notes


@pytest.mark.parametrize("in_database", [False, True])
@pytest.mark.parametrize(
    ("weights", "said"),
    [
        ([1, -1, 1, 1], "'w' must hold numbers from 0 to 1e100, (but row 1 has -1|and 1 row br)"),
        ([1, None, 1, 1], "'w' must hold numbers from 0 to 1e100, (but row 1 has none|and 1 row)"),
        ([0, 0, 0, 0], "Every row with a y has a weight or frequency of zero"),
        ([*"abab"], "'w' does not hold numbers. Give --weight another column"),
    ],
)
def test_weights_are_refused_alike_wherever_the_rows_are(in_database, weights, said):
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "w": weights, "y": [*"npnp"]})
    with pytest.raises(dtcore.DtreeError, match=said):
        dtcore.grow(frame, "y", weight="w", in_database=in_database)
