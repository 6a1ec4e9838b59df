"""A tree that a database counts for is the one that is grown in memory."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases import ENGINES, QUICK, needs_spark, queries, spark_frame
from pytest import approx
from support import bundled, state

import dtcore


def mixed_table(seed, task, rows=240):
    """Every kind of column, with missing values, repeats, and an effect that can be found."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.normal(50, 20, rows).round(1),
            "visits": random.integers(0, 9, rows),
            "region": random.choice(["north", "South", "east", "it's west", "Ünïon"], rows),
            "size": random.choice(["S", "M", "L"], rows),
            "member": random.random(rows) < 0.4,
            "joined": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 90, rows), "D"),
            "w": random.integers(0, 4, rows),
        }
    )
    effect = frame.amount / 20 + (frame.region == "east") + frame.member * (frame.visits > 4)
    effect += (frame.joined > "2024-02-15") + random.normal(0, 0.6, rows)
    classes = {"two": ["no", "yes"], "three": [1, 2, 3]}.get(task)
    frame["y"] = (
        pd.qcut(effect, len(classes), classes).tolist() if classes else effect.round(2) + 1e6
    )
    for name in ("amount", "region", "joined", "y"):
        frame.loc[random.random(rows) < (0.03 if name == "y" else 0.12), name] = None
    return frame


def assert_same(counted, expected):
    ours, theirs = state(counted).root.tree, state(expected).root.tree
    assert state(counted).schema.features == state(expected).schema.features
    assert (ours.depth.tolist(), ours.stop.tolist()) == (
        theirs.depth.tolist(),
        theirs.stop.tolist(),
    )
    for one, other in zip(ours.splits.present(), theirs.splits.present(), strict=True):
        assert (one.column, one.groups, one.placed) == (other.column, other.groups, other.placed)
        assert (*one.cuts, *one.missing) == approx((*other.cuts, *other.missing), rel=1e-12)
    assert ours.stats == approx(theirs.stats, rel=1e-7, abs=1e-9)
    assert (ours.holdout_stats is None) == (theirs.holdout_stats is None)
    if theirs.holdout_stats is not None:
        assert ours.holdout_stats == approx(theirs.holdout_stats, rel=1e-7, abs=1e-9)
    for part, score in state(expected).scores().items():
        assert state(counted).scores()[part].figures == approx(score.figures, rel=1e-6)
        assert state(counted).scores()[part].rows == score.rows


CHAID = {"algorithm": "chaid", "min_samples_leaf": 5, "min_samples_split": 10}
SETTINGS = [
    ("two", {}),
    ("three", {"algorithm": "id3"}),
    ("two", {"algorithm": "c45", "max_depth": 6}),
    ("three", CHAID),
    ("number", {}),
    ("number", {"algorithm": "c45", "max_depth": 4}),
    ("number", {**CHAID, "weight": "w"}),
    ("two", {"cost": "yes=4", "min_samples_leaf": 7, "missing": "fractional"}),
    ("three", {"class_weight": "balanced", "max_leaves": 9, "criterion": "entropy"}),
    ("two", {"frequency": "w", "missing": "fill", "max_depth": 4}),
    ("number", {"weight": "w", "missing": "fill", "max_depth": 3, "ccp_alpha": 0.01}),
    ("two", {"holdout_where": "visits > 6", "prune": "reduced-error", "algorithm": "c45"}),
    ("number", {"holdout_where": "region in east,north", "prune": "early-stop"}),
    ("three", {"where": ["region != north", "amount > 30"], "algorithm": "id3", "max_depth": 3}),
    ("two", {"ordinal": "size=S,M,L", "categorical": "visits", "gaps": "3", "max_depth": 4}),
]


def check(store, seed, task, options):
    frame, options = mixed_table(seed, task), {"target": "y", **options}
    if store.engine == "sqlite":  # it has no such type
        frame["member"] = frame.member.astype(int)
    counted = dtcore.grow(store.source, table=store.put(frame), in_database=True, **options)
    assert state(counted).data.table.is_remote and counted.leaves > 1
    assert_same(counted, dtcore.grow(frame, **options))


@pytest.mark.parametrize("store", QUICK, indirect=True)
@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_the_tree_and_its_scores_equal_those_in_memory(store, seed):
    check(store, seed, *SETTINGS[seed])


@needs_spark
@pytest.mark.parametrize("store", ["spark"], indirect=True)
@pytest.mark.parametrize("seed", [0, 5, 6, 11])
def test_they_do_on_spark_too(store, seed):
    task, options = SETTINGS[seed]
    check(store, seed, task, options | {"max_depth": 3})


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_a_table_that_fits_is_fetched_and_has_every_feature(store):
    frame = mixed_table(1, "two").drop(columns="member")
    options = {"target": "y", "holdout": 0.3, "prune": "cost-complexity"}
    fetched = dtcore.grow(store.source, table=store.put(frame), **options)
    assert not state(fetched).data.table.is_remote
    assert_same(fetched, dtcore.grow(frame, **options))


def test_rare_classes_and_categories_count_though_the_sample_lacks_them(small_sample):
    frame = mixed_table(3, "two", rows=4000).assign(amount=lambda f: f.amount.round())
    frame.loc[17, ["y", "region"]] = "rare", "elsewhere"
    frame.insert(0, "n", range(1, 4001))
    counted = dtcore.grow(frame, "y", algorithm="id3", max_depth=3, in_database=True)
    assert state(counted).data.table.rows < 500
    assert "rare" not in state(counted).data.table.columns[-1].present_categories
    assert state(counted).data.left_out[0] == "an identifier: it numbers the rows"
    assert_same(counted, dtcore.grow(frame, "y", algorithm="id3", max_depth=3))


@pytest.mark.parametrize("store", ENGINES, indirect=True)
def test_text_is_read_as_a_file_would_be(store):
    frame = pd.DataFrame(
        {
            "price": ["1,50", "2,25", "NA", "7,00", "8,75", "", "3,10", "9,90"] * 5,
            "day": ["13.01.2024", "02.02.2024", "?", "28.03.2024"] * 10,
            "answer": ["Yes", " yes", "no", "NO ", "yes"] * 8,
            "y": ["a", "a", "b", "b", "b", "a", "b", "b", "a", "b"] * 4,
        }
    )
    counted = dtcore.grow(store.source, "y", table=store.put(frame), in_database=True, max_depth=3)
    assert [field.kind for field in state(counted).schema.fields[:3]] == [
        "number",
        "date",
        "category",
    ]
    assert len(state(counted).schema.fields[2].categories) == 2
    assert_same(counted, dtcore.grow(frame, "y", max_depth=3))


def test_nan_is_missing_and_infinities_are_values():
    rows = duckdb.sql(
        "SELECT CASE i % 9 WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN 'inf'::DOUBLE "
        "WHEN 2 THEN '-inf'::DOUBLE WHEN 3 THEN NULL ELSE i % 20 END AS x, "
        "(i % 9 < 2 OR i % 20 = 7)::INTEGER AS y FROM range(180) t(i)"
    )
    assert_same(dtcore.grow(rows, "y", in_database=True), dtcore.grow(rows.df(), "y"))


def test_a_small_spread_beside_a_far_outlier_keeps_its_digits():
    frame = pd.DataFrame({"x": np.arange(50.0) + 0.5, "y": [*np.arange(49) % 7 / 1000, 1e12]})
    counted = dtcore.grow(frame, "y", max_depth=2, in_database=True)
    assert state(counted).root.children[0].stats[-1] == approx(frame.y[:49].std(ddof=0), rel=1e-9)
    assert_same(counted, dtcore.grow(frame, "y", max_depth=2))


@pytest.mark.parametrize("algorithm", ["cart", "c45", "chaid"])
def test_the_candidates_at_a_node_are_the_same(algorithm):
    asked = {"where": ["sex = female", "pclass > 0"], "algorithm": algorithm}
    for column in (None, "age"):
        counted = dtcore.splits("titanic", column=column, in_database=True, **asked)
        expected = dtcore.splits("titanic", column=column, **asked)
        pd.testing.assert_frame_equal(
            *(one.drop(columns="branch_rows", errors="ignore") for one in (counted, expected))
        )
        assert counted.attrs == approx(expected.attrs)


def test_a_duckdb_relation_is_counted_on_its_own_connection():
    with duckdb.connect() as database:
        database.from_df(frame := bundled("credit")).create("credit")
        rows = database.table("credit").filter("age > 25")
        counted = dtcore.grow(rows, max_depth=3, in_database=True)
        assert_same(counted, dtcore.grow(frame[frame.age > 25], max_depth=3))
        assert database.sql("SHOW TABLES").fetchall() == [("credit",)]


@needs_spark
def test_a_spark_dataframe_is_counted_or_fetched():
    frame = mixed_table(2, "two")
    rows, expected = spark_frame(frame), dtcore.grow(frame, "y", max_depth=2)
    assert_same(dtcore.grow(rows, "y", max_depth=2, in_database=True), expected)
    assert_same(dtcore.grow(rows, "y", max_depth=2), expected)
    assert expected.predict(rows).tolist() == expected.predict(frame).tolist()


def test_a_level_of_columns_with_few_values_takes_one_scan_however_many_nodes_it_has():
    grown = [dtcore.grow("credit", max_depth=depth, in_database=True) for depth in (1, 7)]
    assert grown[1].leaves > 40
    assert queries(grown[1]) - queries(grown[0]) == 6


@pytest.mark.parametrize("store", ENGINES, indirect=True)
@pytest.mark.parametrize("seed", [2, 5, 9, 10, 13])
def test_evaluating_on_counts_gives_what_the_rows_would(store, seed):
    if store.engine == "spark" and seed != 2:
        pytest.skip("one case is enough for the slowest engine")
    task, options = SETTINGS[seed]
    training, new = (mixed_table(s, task).drop(columns="member") for s in (seed, 100 + seed))
    new.loc[:9, "region"], new.loc[5:25, "size"] = "overseas", None
    if task == "two":
        new.loc[30:33, "y"] = "maybe"
    model = dtcore.grow(training, "y", **options | {"max_depth": 3})
    counted = model.evaluate(store.source, table=store.put(new), in_database=True)
    assert_alike(dict(counted), dict(model.evaluate(new)))


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs.keys() - {"data", "source"}:
            assert_alike(ours[key], theirs[key])
    elif isinstance(theirs, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_alike(one, other)
    else:
        assert ours == (approx(theirs, rel=1e-6, abs=1e-9) if isinstance(theirs, float) else theirs)


def test_a_class_that_counts_no_times_is_no_class():
    frame = pd.DataFrame({"x": range(12), "y": [*"aaaabbbbcccc"], "n": [2] * 8 + [0] * 4})
    counted = dtcore.grow(frame, "y", frequency="n", features="x", in_database=True)
    assert counted.classes == ("a", "b")
    assert_same(counted, dtcore.grow(frame, "y", frequency="n", features="x"))


def test_an_evaluations_notes_count_rows():
    model = dtcore.grow(pd.DataFrame({"c": ["NA", "x"] * 9, "y": [*"pq"] * 9}), "y")
    new = duckdb.sql("SELECT CASE WHEN i < 20 THEN NULL ELSE 'x' END AS c FROM range(30) t(i)")
    assert "c: 20 missing values read as" in " ".join(
        model.evaluate(new, in_database=True)["notes"]
    )
