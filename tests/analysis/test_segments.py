"""The table of segments, the leaves' names, and round thresholds."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.tree import DecisionTreeRegressor
from support import bundled, public, random_table, state

import dtcore
from dtcore.session import Exploration, operations, rounded_split, trials


def with_leaves(model, frame):
    frame = frame.assign(leaf=model.apply(frame))
    return {
        "": frame.iloc[state(model).data.train],
        "holdout_": frame.iloc[state(model).data.holdout],
    }


def test_the_figures_of_classes():
    model = dtcore.grow("credit", holdout=0.3, max_leaves=6, cost="bad=5")
    table = model.segments()
    assert table["rate"].is_monotonic_decreasing
    for prefix, rows in with_leaves(model, bundled("credit")).items():
        counts = pd.crosstab(rows["leaf"], rows["class"], margins=True)
        own, (bad, _, size) = counts.loc[table["leaf"]], counts.loc["All"]
        wilson = [
            stats.binomtest(k, n).proportion_ci(method="wilson") for k, _, n in own.to_numpy()
        ]
        expected = {
            "rows": own.All,
            "share": own.All / size,
            "events": own.bad,
            "rate": own.bad / own.All,
            "rate_low": [one.low for one in wilson],
            "rate_high": [one.high for one in wilson],
            "lift": own.bad / own.All / (bad / size),
            "cumulative_share": own.All.cumsum() / size,
            "cumulative_capture": own.bad.cumsum() / bad,
        }
        for name, values in expected.items():
            assert table[prefix + name].tolist() == approx(list(values)), prefix + name


@pytest.mark.parametrize("how", ["grown", "saved", "pickled"])
def test_the_figures_of_a_regression(how, tmp_path):
    frame = random_table(3, classes=0, rows=150)
    frame["y"] += 10
    model = dtcore.grow(frame, "y", holdout=0.4, max_depth=2)
    model.save(tmp_path / "tree.json")
    copies = {
        "saved": dtcore.load(tmp_path / "tree.json"),
        "pickled": pickle.loads(pickle.dumps(model)),
    }
    table = copies.get(how, model).segments()
    for prefix, rows in with_leaves(model, frame).items():
        groups = [rows.y[rows.leaf == leaf] for leaf in table["leaf"]]
        low, high = zip(
            *(stats.ttest_1samp(y, 0).confidence_interval() for y in groups), strict=True
        )
        expected = {
            "mean": [y.mean() for y in groups],
            "median": [y.median() for y in groups],
            "mean_low": low,
            "mean_high": high,
            "cumulative_capture": np.cumsum([y.sum() for y in groups]) / rows.y.sum(),
        }
        for name, values in expected.items():
            assert table[prefix + name].tolist() == approx(list(values)), prefix + name


def test_a_weighted_median_is_that_of_the_repeated_rows():
    frame = random_table(4, classes=0, rows=80).assign(w=np.arange(80) % 4 + 1)
    model = dtcore.grow(frame, "y", weight="w", max_depth=2)
    repeated = frame.assign(leaf=model.apply(frame)).loc[frame.index.repeat(frame.w)]
    medians = model.segments().set_index("leaf")["median"].sort_index()
    assert medians.tolist() == approx(repeated.groupby("leaf").y.median().tolist())


def test_of_more_classes_each_leaf_gives_its_own_unless_one_is_positive():
    table = dtcore.grow("iris", max_depth=2).segments()
    assert table["class"].tolist() == ["setosa", "versicolor", "virginica"]
    assert table["events"].tolist() == [50, 49, 45]
    assert table["cumulative_capture"].isna().all()
    table = dtcore.grow("iris", max_depth=2, positive="virginica").segments()
    assert table["cumulative_capture"].tolist() == [45 / 50, 1, 1]


def test_a_leaf_with_no_rows_has_no_rate_and_comes_last():
    table = dtcore.grow("watermelon", algorithm="id3").segments()
    assert table["rows"].iloc[-1] == 0
    assert table["rate"].isna().tolist() == [False] * 8 + [True]


def test_names_stay_text_in_the_csv():
    names = {1: "=1+1", 2: 'a, "b"'}
    model = dtcore.grow("credit", max_depth=1).relabel(names)
    table = pd.read_csv(io.StringIO(model.export("segments")))
    assert dict(zip(table["leaf"], table["name"], strict=True)) == names | {1: "'=1+1"}


@pytest.mark.parametrize(
    ("names", "said"),
    [({3: "x"}, "no leaf 3"), ({0: "x"}, "at least 1"), ({1: "x" * 81}, "at most 80"),
     ({1: "\x1b[2J"}, "control character"), (["x"], "by the leaves' numbers")],
)  # fmt: skip
def test_bad_names(names, said):
    with pytest.raises(dtcore.DtreeError, match=said):
        dtcore.grow("credit", max_depth=1).relabel(names)


def names_of(model):
    return public(model).segments().sort_values("leaf")["name"].tolist()


def test_a_name_follows_its_leaf_through_changes():
    model = dtcore.grow("credit", max_depth=2).relabel(dict(enumerate("abcd", 1)))
    steps = Exploration(state(model))

    def take(change):
        return steps.commit(steps.model, change).message

    def split_at(path, column, cuts):
        ranking = operations.ranking_at(steps.model, path)
        split = trials.hand_made_split(ranking, state(model).data.table.names.index(column), cuts)
        return take(operations.split_node(steps.model, path, split, ranking))

    split_at((0,), "duration", [24])
    take(operations.grow_subtree(steps.model, ()))
    assert names_of(steps.model) == ["a", "b", "c", "d"]
    assert "No leaf is called a now" in split_at((0, 0), "age", [30])
    assert names_of(steps.model) == ["", "", "b", "c", "d"]
    take(operations.cut_subtree(steps.model, (0, 0)))
    assert names_of(steps.model) == ["a", "b", "c", "d"]
    assert "No leaf is called c, d now" in split_at((1,), "age", [30])
    assert names_of(steps.model) == ["a", "b", "", ""]


def roundings(values, cut, times=1):
    frame = pd.DataFrame({"x": values, "y": np.arange(len(values)) % 2})
    model = dtcore.grow(frame, "y", features=["x"], max_depth=0)
    ranking, field = operations.ranking_at(state(model), ()), state(model).schema.fields[0]
    split, found = trials.hand_made_split(ranking, 0, trials.parse_cuts(cut, field)), []
    for _ in range(times):
        split = rounded_split(ranking, split)
        found.append(" ".join(map(field.show, split.cuts)))
    return found


@pytest.mark.parametrize(
    ("values", "cut", "expected"),
    [
        (np.arange(20, 120, 0.25), "68.625", ["70", "50", "100"]),
        (np.arange(1900, 2011), "1984.5", ["1980", "2000"]),  # 4 of 111 rows move; 2000 moves 16
        (np.arange(1, 11).repeat(9), "7.5", ["7", "5"]),  # no row moves, and 8 would move a tenth
        (np.arange(0, 1e5, 50), "7073.5", ["7000"]),  # 5000 is more than a tenth away
        (np.arange(-300, 300) / 1e5, "-0.001235", ["-0.0012"]),
        (np.arange(400) / 100, "1.405", ["1.4", "1.5"]),  # as short as 1.5, and it moves no row
        (np.arange(100), "23.5 61.5", ["25 60"]),
        (pd.date_range("2020-01-01", "2023-12-31"), "2022-01-20", ["2021-12-31"]),
        (pd.date_range("2022-01-01", "2022-12-31"), "2022-05-05", ["2022-04-30", "2022-03-31"]),
    ],
)
def test_round_thresholds(values, cut, expected):
    assert roundings(values, cut, len(expected)) == expected


def test_rounding_never_leaves_a_side_without_rows():
    with pytest.raises(dtcore.DtreeError, match="No rounder threshold"):
        roundings(np.arange(1, 5).repeat(5), "3")


def test_a_cut_without_the_data_keeps_the_other_medians(tmp_path):
    dtcore.grow("auto-mpg", max_depth=2).save(tmp_path / "tree.json")
    model = dtcore.load(tmp_path / "tree.json")
    before, after = (
        public(one).segments().sort_values("leaf")["median"].tolist()
        for one in (model, operations.cut_subtree(state(model), (0,)).model)
    )
    assert np.isnan(after[0]) and after[1:] == before[2:]


def test_an_imported_tree_of_medians_gives_them_as_such():
    frame = random_table(1, classes=0, rows=99, categories=False)
    x = frame.iloc[:, :3]
    fitted = DecisionTreeRegressor(criterion="absolute_error", max_depth=2).fit(x, frame.y)
    model = dtcore.from_sklearn(fitted, x, frame.y)
    table = model.segments().sort_values("leaf")
    assert table["median"].tolist() == approx(frame.y.groupby(model.apply(x)).median().tolist())
    assert table[["mean", "mean_low", "cumulative_capture"]].isna().all(axis=None)
    assert not model.evaluate(frame).nodes["differs"].any()


def test_a_name_does_not_move_to_another_leaf_in_pruning():
    model = dtcore.grow("titanic", algorithm="j48", prune="none")
    model = model.relabel({leaf: f"was {leaf}" for leaf in range(1, model.leaves + 1)})
    plan = operations.pruning_planner(state(model), "pessimistic")()
    old, new = (
        model.segments().set_index("name"),
        public(state(model).pruned(plan, plan.chosen)).segments(),
    )
    named = new[new["name"] != ""]
    assert len(named) and named["rule"].tolist() == old["rule"][named["name"]].tolist()
