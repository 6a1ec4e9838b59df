"""Every figure means what it says."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import bundled, random_table, state, titles

import dtcore
from dtcore.explain.reasons import standing
from dtcore.session import parse_cuts, ranking_at
from dtcore.tree import CellFormat, Field


def rare_event(seed, rates):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"plan": random.integers(0, 3, 3000), "noise": random.normal(size=3000)})
    return frame.assign(left=random.random(3000) < np.array(rates)[frame.plan])


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_pruning_keeps_the_segments_of_a_rare_event(class_weight):
    options = {"prune": "cost-complexity", "min_samples_leaf": 50, "class_weight": class_weight}
    model = dtcore.grow(rare_event(0, [0.01, 0.06, 0.22]), **options)
    assert model.leaves > 1 and {title.split()[0] for title in titles(model)} == {"plan"}
    assert dtcore.grow(rare_event(0, [0.1] * 3), **options).leaves == 1


@pytest.mark.parametrize("name", ["penguins", "auto-mpg", "titanic"])
def test_holdouts_and_folds_ignore_the_order_of_rows_and_columns(dtree, name):
    frame, target = bundled(name), dtree("columns", name, "--json").json["target"]
    reports = []
    for other in (frame, frame[::-1], frame.sample(frac=1, random_state=0).iloc[:, ::-1]):
        other.reset_index(drop=True).to_csv("data.csv")  # and the rows are numbered anew
        features = [n for n in frame if n not in (target, "name", "Name", "Ticket", "Cabin")]
        options = ["--holdout", 0.3, "--prune", "cost-complexity", "--features", ",".join(features)]
        reports.append(dtree("grow", "data.csv", "--target", target, *options, "--json").json)
    for report in reports[1:]:
        assert report["leaves"] == reports[0]["leaves"]
        assert report["holdout"] == approx(reports[0]["holdout"])
        assert [s["cv_error"] for s in report["pruning"]] == approx(
            [s["cv_error"] for s in reports[0]["pruning"]]
        )


def test_resamples_ignore_the_order_of_rows():
    frame = bundled("penguins")
    one, other = (dtcore.splits(f, "species", stability=30).win_rate for f in (frame, frame[::-1]))
    assert one.tolist() == approx(other.tolist())


def test_equal_rows_may_fall_on_both_sides():
    frame = pd.DataFrame({"x": [0, 1] * 50, "y": ["a", "b"] * 50})
    assert state(dtcore.grow(frame, holdout=0.3)).root.holdout_stats.tolist() == [30, 15, 15]


def test_one_leaf_has_one_probability():
    frame = pd.DataFrame({"x": [0] * 80 + [1] * 20, "y": ["no"] * 95 + ["yes"] * 5})
    model = dtcore.grow(frame, class_weight="balanced")
    assert "x > 0.5 THEN y = yes  [20 rows, 25.0%]" in model.export("rules")
    assert model.predict_proba({"x": 1}).yes[0] == approx(5 / 20)


def test_weighted_figures_say_so(dtree):
    pd.DataFrame({"x": [0] * 4 + [1], "w": [1, 1, 1, 7, 1], "y": [*"aaaba"]}).to_csv("w.csv")
    shown = dtree("grow", "w.csv", "--weight", "w", "-o", "tree.json").out
    assert "4 rows → b (70.0% by weight)" in shown and "weighted accuracy 72.7%" in shown
    assert "[4 rows, 70.0% by weight]" in dtree("export", "tree.json").out
    assert dtree("grow", "w.csv", "--weight", "w", "--json").json["train"]["weighted"]
    assert dtree("splits", "w.csv", "--weight", "w").out.startswith("5 rows, weighted")
    model = dtcore.grow("w.csv", "x", task="regression", weight="w", max_depth=0)
    assert "weighted mean 0.09091" in model.export("rules")


def test_j48s_choice_never_trails_a_rival():
    model = dtcore.grow("credit", algorithm="j48", prune="none")
    for path, node, _ in state(model).root.walk(4):
        if node.split:
            found = ranking_at(state(model), path)
            assert "trails" not in standing(found, found.ranked[0].candidate, by_hand=False)


def test_j48_lists_the_score_that_it_ranks_by():
    found = dtcore.splits("credit", algorithm="j48")
    assert found[found.eligible].charged.is_monotonic_decreasing
    duration = found.set_index("column").loc["duration"]
    choices = len(dtcore.splits("credit", algorithm="j48", column="duration"))
    gain = duration.gain - np.log2(choices) / 1000
    assert duration.charged == approx(gain / duration.split_info)


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
@pytest.mark.parametrize("gaps", [0.05, 0.3])
def test_shared_out_rows_give_fewer_leaves_than_rows(algorithm, gaps):
    frame = random_table(0, 2, gaps, rows=1500)
    assert dtcore.grow(frame, algorithm=algorithm, missing="fractional").leaves < 1500


def test_the_watermelon_books_tree_keeps_its_fractions():
    """Melon 8 has no texture, so 3/15 of it is alone in a leaf below 模糊."""
    model = dtcore.grow("watermelon-missing", algorithm="id3")
    assert [title.split()[0] for title in titles(model)] == [
        "纹理", "色泽", "根蒂", "色泽", "触感", "敲声", "脐部",
    ]  # fmt: skip
    assert [leaf.rows for leaf in state(model).root.children[0].children] == approx(
        [3 / 15, 3, 3 / 15]
    )


def test_small_weights_do_not_stop_j48():
    frame = bundled("iris").assign(w=1 / 150)
    weighted = dtcore.grow(frame, "species", weight="w", algorithm="j48")
    assert titles(weighted) == titles(dtcore.grow("iris", algorithm="j48"))


@pytest.mark.parametrize(
    ("typed", "decimal", "cuts"),
    [
        ("1,500 2,000", "point", (1500, 2000)),
        ("1,500; 2,000.5", "point", (1500, 2000.5)),
        ("$1,500, $2,000", "point", (1500, 2000)),
        ("12,24,36", "point", (12, 24, 36)),
        ("5,10,100", "point", (5, 10, 100)),
        ("1,5 2,25", "comma", (1.5, 2.25)),
        ("50K 100K", "point", (50_000, 100_000)),
        ("1,500", "point", None),
        ("1,500,2,500", "point", None),
        ("1 000", "point", None),
        ("2,5 3,5", "point", None),
    ],
)
def test_typed_thresholds(typed, decimal, cuts):
    field = Field("x", "number", cell_format=CellFormat(decimal))
    if cuts:
        assert parse_cuts(typed, field) == cuts
    else:
        with pytest.raises(dtcore.DtreeError, match="Write"):
            parse_cuts(typed, field)
