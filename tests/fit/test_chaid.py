"""CHAID: against SPSS's output, a plain implementation, and calculations by hand."""

import math
import sqlite3

import chaid_oracle
import numpy as np
import pandas as pd
import pytest
from ordered import ordered_dataset
from pandas_dataset import PandasDataset
from pytest import approx
from scipy import special, stats
from support import bundled, leaves, random_table, shape, state, titles

import dtcore
from dtcore.fit import edit
from dtcore.session import hand_made_split, operations, ranking_at
from dtcore.state import fit
from dtcore.tree import MergeOrder, Stop, log_bonferroni, significance

FREE = {"algorithm": "chaid", "min_samples_split": 2, "min_samples_leaf": 1}
SPSS = FREE | {"max_depth": 4}


def counted(**counts):
    """A table from each category's rows of class a and of class b."""
    rows = [(x, y) for x, own in counts.items() for y in "a" * own[0] + "b" * own[1]]
    return pd.DataFrame(rows, columns=["x", "y"])


def test_every_split_of_iris_is_spss():
    model = dtcore.grow("iris", **SPSS)
    expected = {
        (): ("petal_width cut at 0.4, 1.3, 1.7", 258.6997, 6, 4.7597e-51),
        (1,): ("sepal_width ≤ 3", 30, 1, 2.5923e-7),
        (2,): ("petal_length ≤ 4.9", 11.2997, 1, 0.0046512),
        (2, 0): ("sepal_length ≤ 5", 20, 1, 6.1954e-5),
        (3,): ("petal_length ≤ 4.9", 6.8148, 1, 0.027121),
        (3, 0): ("sepal_width ≤ 3", 6, 1, 0.042918),
    }
    assert titles(model) == [title for title, *_ in expected.values()]
    assert [child.rows for child in state(model).root.children] == [48, 30, 26, 46]
    for path, (_, chi2, df, p) in expected.items():
        best = ranking_at(state(model), path).choice.candidate
        assert best.split == state(model).root.at(path).split
        assert (best.figures["chi2"], best.figures["df"]) == (approx(chi2, abs=5e-5), df)
        assert best.figures["p_value"] == approx(p, rel=2e-5, abs=0)
    assert state(model).root.at((2, 1)).stop is Stop.NOT_SIGNIFICANT


def test_credits_root_in_json_and_in_print(dtree):
    best = dtree("splits", "credit", "--algorithm", "chaid", "--json").json["candidates"][0]
    assert (best["column"], len(best["groups"]), best["df"]) == ("checking_status", 4, 3)
    assert best["chi2"] == approx(123.7209, abs=5e-5)
    assert best["p_value"] == approx(1.2189e-26, rel=5e-5, abs=0)
    printed = " ".join(dtree("splits", "credit", "--algorithm", "chaid").out.split())
    assert "checking_status (4 branches) 123.7209 3 1.2189e-26" in printed


@pytest.mark.parametrize("least", [1, 15])
@pytest.mark.parametrize("classes", [2, 3, 0])
def test_every_column_at_every_node_merges_as_the_plain_rules_do(classes, least):
    for seed in range(2):
        frame = random_table(seed, classes, gaps=0.1 * seed, rows=160)
        options = FREE | {"min_samples_leaf": least, "max_depth": 2, "alpha_merge": 0.2}
        model = dtcore.grow(frame, "y", **options)
        for path, node, _ in state(model).root.walk(1):
            ranking = ranking_at(state(model), path)
            rows = ranking.batch.node_rows.rows
            expected = chaid_oracle.best_splits(frame, "abcde", least, rows, 0.2)
            found = {frame.columns[one.column]: one.candidate for one in ranking.ranked}
            assert found.keys() == expected.keys()
            for name, (sizes, p) in expected.items():
                assert found[name].branches[:, 0].tolist() == sizes
                assert found[name].figures["p_value"] == approx(min(p, 1), rel=1e-7, abs=0)
            name = min(expected, key=lambda name: expected[name][1], default=None)
            is_split = name and expected[name][1] <= 0.05
            assert node.split == (found[name].split if is_split else None)


@pytest.mark.parametrize("order", MergeOrder)
def test_the_multiplier_counts_the_partitions(order):
    for categories in range(2, 11):
        for groups in range(2, categories + 1):
            ways = chaid_oracle.ways(categories, groups, order > 0, order == MergeOrder.FLOATING)
            assert math.exp(log_bonferroni(order, categories, groups)) == approx(ways)
    assert math.exp(log_bonferroni(MergeOrder.FREE, 10, 3)) == approx(9330)
    many = chaid_oracle.ways(500, 4, False, False)
    assert log_bonferroni(MergeOrder.FREE, 500, 4) == approx(math.log(many), rel=1e-13)


def test_unordered_categories_merge_across_and_ordered_ones_do_not():
    frame = counted(p=(30, 10), q=(10, 30), r=(30, 10), s=(10, 30))
    free = dtcore.splits(frame, **FREE).iloc[0]
    assert (free.groups, free.chi2) == ([["p", "r"], ["q", "s"]], approx(40))  # 4 × 20²/40
    assert free.p_value == approx(7 * math.erfc(math.sqrt(20)), rel=1e-9, abs=0)  # S(4, 2) = 7
    model = fit(ordered_dataset(frame, {"x": "opqxrst"}, **FREE))
    assert state(model).root.split.groups == ((0, 1), (2,), (3, 4), (5, 6))
    ranking = ranking_at(state(model), ())
    across = ranking.measure(hand_made_split(ranking, 0, groups=[(0, 1, 3, 4), (2, 5, 6)]))
    assert across.figures["p_value"] == approx(free.p_value, rel=1e-9, abs=0)


def test_missing_rows_join_the_group_that_is_most_like_them():
    frame = with_gaps(p=(30, 10), q=(30, 10), r=(10, 30), s=(30, 10), gap=(10, 30))
    best = dtcore.splits(frame, **FREE).iloc[0]
    assert best.branch_rows == [80, 80, 40]
    chi2 = stats.chi2_contingency([[60, 20], [20, 60], [30, 10]]).statistic
    assert best.p_value == approx(
        (3 + 3 * 3) * math.exp(-chi2 / 2), rel=1e-9, abs=0
    )  # C(3,1) + 3·C(3,2)
    shared = dtcore.splits(frame, missing="fractional", **FREE).iloc[0]
    chi2 = stats.chi2_contingency([[60, 20], [10, 30], [30, 10]]).statistic
    assert (shared.branch_rows, shared.p_value) == ([80, 40, 40], approx(3 * math.exp(-chi2 / 2)))


def with_gaps(**counts):
    """As `counted`, with p to s as the numbers 1 to 4, and any other category missing."""
    frame = counted(**counts)
    return frame.assign(x=frame.x.map({"p": 1, "q": 2, "r": 3, "s": 4}))


def test_missing_rows_wait_until_the_known_values_have_merged():
    # The missing rows equal 2, and with them 2 would differ from 1. Alone it does not.
    frame = with_gaps(p=(37, 15), q=(28, 22), r=(5, 45), gap=(280, 220))
    assert stats.chi2_contingency([[37, 15], [28, 22]], correction=False).pvalue > 0.05
    assert stats.chi2_contingency([[37, 15], [308, 242]], correction=False).pvalue < 0.05
    best = dtcore.splits(frame, **FREE).iloc[0]
    assert best.branch_rows == [602, 50]


def test_missing_rows_stay_apart_if_that_gives_the_smaller_p_and_they_are_enough():
    frame = with_gaps(p=(50, 10), q=(10, 50), gap=(15, 15))
    assert dtcore.splits(frame, **FREE).branch_rows[0] == [60, 60, 30]
    assert dtcore.splits(frame, algorithm="chaid").branch_rows[0] == [90, 60]
    solution = " ".join(dtcore.grow(frame, **FREE).explain().split())
    joined = stats.chi2_contingency([[65, 25], [10, 50]], correction=False).pvalue
    apart = math.exp(-80 / 3)  # χ² = 4 × 20²/30, on 2 df
    assert f"most like 1. Joined to it, the split has p = {joined:.3e}." in solution
    assert f"Kept apart, it has p = {apart:.3e}." in solution


def test_known_values_that_are_too_few_to_split_are_set_against_the_missing_rows():
    frame = with_gaps(p=(60, 0), q=(0, 10), gap=(0, 60))
    assert dtcore.splits(frame, algorithm="chaid").branch_rows[0] == [70, 60]


@pytest.mark.parametrize("least", [1, 25, 70])
@pytest.mark.parametrize("classes", [2, 3, 0])
def test_roots_with_a_fifth_missing_merge_as_the_plain_rules_do(classes, least):
    for seed in range(4):
        frame = random_table(seed, classes, gaps=0.2, rows=200)
        found = dtcore.splits(frame, "y", **FREE | {"min_samples_leaf": least}).set_index("column")
        expected = chaid_oracle.best_splits(frame, "abcde", least)
        assert {*found.index} == expected.keys()
        for name, (sizes, p) in expected.items():
            assert found.branch_rows[name] == sizes
            assert found.p_value[name] == approx(min(p, 1), rel=1e-7, abs=0)


def test_a_small_group_joins_the_one_most_like_it():
    frame = counted(p=(20, 80), q=(20, 0), r=(70, 30))
    assert dtcore.splits(frame, **FREE).groups[0] == [["p"], ["q"], ["r"]]
    assert dtcore.splits(frame, algorithm="chaid").groups[0] == [["p"], ["q", "r"]]
    assert (
        state(dtcore.grow(counted(p=(90, 10), q=(0, 40)), algorithm="chaid")).root.stop.name
        == "INSEPARABLE"
    )


def test_the_defaults_are_spss_and_the_options_overrule_them():
    model = dtcore.grow("credit", algorithm="chaid")
    assert model.depth == 3 and min(leaf.rows for leaf in leaves(model)) >= 50
    assert dtcore.grow("credit", algorithm="chaid", max_depth=0).leaves == 1
    assert dtcore.grow("credit", algorithm="chaid", min_samples_split=1001).leaves == 1
    strict = dtcore.grow("credit", algorithm="chaid", alpha_split=1e-27)
    assert state(strict).root.stop is Stop.NOT_SIGNIFICANT
    assert state(dtcore.grow("credit", algorithm="chaid", alpha_merge=0)).root.split.branches == 2
    assert state(dtcore.grow("credit", algorithm="chaid", min_gain=0.06)).root.stop is Stop.LOW_GAIN
    assert dtcore.grow("credit", algorithm="chaid", max_leaves=6).leaves == 6


def test_options_that_do_not_fit_are_refused(dtree):
    refusal = dtree("grow", "iris", "--algorithm", "chaid", "--criterion", "gini").refusal
    assert "Leave out --criterion" in refusal
    assert "--algorithm chaid" in dtree("grow", "iris", "--alpha-merge", "0.1").refusal


def test_the_far_tails_have_their_closed_forms():
    x, ones = np.array([1e3, 1.2e3, 3e3, 1e7]), np.ones(4)
    assert significance.chi2_log_p(x, 2 * ones) == approx(-x / 2, rel=1e-12)
    normal = special.log_ndtr(-np.sqrt(x)) + math.log(2)
    assert significance.chi2_log_p(x, ones) == approx(normal, rel=1e-12)
    for within in 400, 1e6:
        expected = -within / 2 * np.log1p(2 * x / within)
        assert significance.f_log_p(x, 2 * ones, within * ones) == approx(expected, rel=1e-9)
    # Between 1e-250 and the smallest float, SciPy has the figure too.
    chi2, df = np.array([1300.0, 14_900]), np.array([9, 9000])
    assert significance.chi2_log_p(chi2, df) == approx(stats.chi2.logsf(chi2, df), rel=1e-10)
    f, df = np.array([170.0, 10.3]), (np.array([9, 199]), np.array([3000, 1e5]))
    assert significance.f_log_p(f, *df) == approx(stats.f.logsf(f, *df), rel=1e-9)


def test_p_values_below_the_smallest_float_are_ranked_and_shown(dtree):
    y = np.arange(6000) % 3
    frame = pd.DataFrame({"weak": (y == 0) & (np.arange(6000) > 600), "strong": y == 0, "y": y})
    frame.to_csv("large.csv", index=False)
    found = dtcore.splits(frame, algorithm="chaid")
    assert ([*found.column], [*found.p_value]) == (["strong", "weak"], [0, 0])
    assert found.logworth[0] == approx(3000 / math.log(10))  # χ² = 6000 on 2 df: p = e^−3000
    assert "1.3078e-1303" in dtree("splits", "large.csv", "--algorithm", "chaid").out


def test_groups_with_one_value_each_have_a_p_of_0(dtree):
    pd.DataFrame({"z": range(120), "x": [*"ab"] * 60, "y": [0.1, 0.7] * 60}).to_csv("pure.csv")
    best = dtree("splits", "pure.csv", "--algorithm", "chaid", "--json").json["candidates"][0]
    assert (best["column"], best["p_value"]) == ("x", 0)


@pytest.mark.parametrize("classes", [3, 0])
def test_weights_add_no_significance(classes):
    frame = random_table(3, classes, rows=300)
    plain = dtcore.splits(frame, "y", **FREE)
    others = [dtcore.splits(frame.assign(w=1000), "y", weight="w", **FREE)]
    if classes:
        frame = frame.assign(y=frame.y.replace("k2", "k1"))
        plain, others = dtcore.splits(frame, "y", **FREE), []
        others.append(dtcore.splits(frame, "y", class_weight="balanced", **FREE))
        others.append(dtcore.splits(frame, "y", cost={"k0": 7}, **FREE))
    for other in others:
        assert ([*other.split], [*other.logworth]) == ([*plain.split], approx([*plain.logworth]))


def test_weights_set_the_shares_of_a_test():
    frame = counted(p=(20, 20), q=(20, 20))
    frame["w"] = np.where((frame.x == "p") == (frame.y == "a"), 30, 10)
    assert dtcore.splits(frame, "y", weight="w", **FREE).chi2[0] == approx(20)  # 4 × 10²/20


@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
@pytest.mark.parametrize("classes", [3, 0])
def test_stepping_another_dataset_and_shuffled_rows_give_the_same_tree(classes, missing):
    frame, options = random_table(5, classes, gaps=0.1, rows=300), FREE | {"missing": missing}
    model = dtcore.grow(frame, "y", **options)
    assert model.depth > 1
    assert titles(dtcore.grow(frame.sample(frac=1, random_state=0), "y", **options)) == titles(
        model
    )
    other = PandasDataset(state(model).data)
    assert shape(state(model).with_root(edit.grow_below(other, edit.plant(other), ()))) == shape(
        model
    )
    stepped = state(model).with_root(edit.plant(state(model).data))
    while next(operations.open_leaves(stepped.root, ()), None) is not None:
        stepped = operations.grow_one_step(stepped, ()).model
    assert (shape(stepped), stepped.root.has_hand_made) == (shape(model), False)


@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_a_columns_candidates_are_its_merges(missing):
    model = dtcore.grow(random_table(2, 2, gaps=0.1, rows=200), "y", missing=missing, **FREE)
    ranking = ranking_at(state(model), ())
    for ranked in ranking.ranked:
        choices = ranking.candidates(ranked)
        every = list(choices)
        assert [one.split.branches for one in every] == [*range(choices.count + 1, 1, -1)]
        assert every[choices.best].split == ranked.candidate.split
        for index, one in enumerate(every):
            assert choices.index_of(one.split) == index
            assert one.figures == approx(ranking.measure(one.split).figures, rel=1e-9, abs=1e-13)


def test_a_split_by_hand_is_tested_and_adjusted_too():
    ranking = ranking_at(state(dtcore.grow("iris", **SPSS)), ())
    figures = ranking.measure(hand_made_split(ranking, 3, [0.8])).figures
    assert (figures["chi2"], figures["p_value"]) == approx(
        (150, 9 * math.exp(-75)), abs=0, rel=1e-9
    )


def test_each_fold_has_bins_of_its_own():
    model = dtcore.grow("credit", algorithm="chaid", prune="cost-complexity")
    assert 1 < model.leaves <= dtcore.grow("credit", algorithm="chaid").leaves
    amount, data = bundled("credit").credit_amount, state(model).data
    column = data.table.names.index("credit_amount")
    for rows in np.arange(1000), np.arange(300):
        tops = data.trained_on(rows, rows[:0]).bin_tops[column]
        assert tops.tolist() == sorted({*chaid_oracle.binned(amount[rows])})


def test_stability_and_lookahead_go_by_the_test():
    frame = pd.DataFrame({"a": [*"ppqq"] * 50, "b": [*"rsrs"] * 50, "y": [*"noon"] * 50})
    ahead = dtcore.splits(frame, algorithm="chaid", lookahead=True)
    assert ([*ahead.p_value], [*ahead.lookahead]) == ([1, 1], [0.5, 0.5])
    firm = dtcore.splits("titanic", algorithm="chaid", stability=20).iloc[0]
    assert (firm.column, firm.win_rate) == ("Sex", 1)


@pytest.mark.parametrize("classes", [2, 0])
def test_thousands_of_categories_are_pooled_first(classes):
    codes = np.arange(30_000) % 3000
    y = (codes % 7 < 3) + np.random.default_rng(0).normal(0, 0.1, len(codes))
    frame = pd.DataFrame({"x": [f"c{code}" for code in codes], "y": y > 0.5 if classes else y})
    best = dtcore.splits(frame, algorithm="chaid", features="x").iloc[0]
    assert best.heuristic and best.eligible and sum(map(len, best.groups)) == 3000
    kinds = [{int(name[1:]) % 7 < 3 for name in group} for group in best.groups]
    assert sum(len(own) > 1 for own in kinds) <= 1  # one pool may hold both


@pytest.mark.parametrize("target", ["Pclass", "Fare"])
def test_the_saved_tree_and_its_exports_predict_alike(target):
    frame = bundled("titanic")
    model = dtcore.grow(frame, target, **FREE | {"min_samples_leaf": 5, "alpha_split": 0.5})
    assert any(len(node.children) > 2 for _, node, _ in state(model).root.walk())
    model.save("tree.json")
    loaded, expected = dtcore.load("tree.json"), approx(list(model.predict(frame)))
    assert [leaf.stop for leaf in leaves(loaded)] == [leaf.stop for leaf in leaves(model)]
    assert list(loaded.predict(frame)) == expected
    exec(loaded.export("python"), module := {})
    assert [module["predict"](row) for row in frame.to_dict("records")] == expected
    frame.to_sql("data", database := sqlite3.connect(":memory:"))
    assert [row[-1] for row in database.execute(loaded.export("sql", table="data"))] == expected
    database.close()


def test_the_solution_works_the_merges_and_the_test():
    solution = " ".join(dtcore.grow("iris", **SPSS).explain().split())
    for line in (
        "| 4: ≤ 1.1 | 2 | 10 | 0 | 12 |",
        "| 4 + 5 | 3.2143 | 1 | 0.07300 | alike |",  # 30·(2·18)²/(12·18·2·28)
        "| 4–5 + 6–7 | 7.7538 | 2 | 0.02071 | not merged |",
        "- χ² = (48 − 16)²/16 + (0 − 16)²/16 +",
        "- df = (4 − 1)·(3 − 1) = 6",
        "- Bonferroni = C(9, 3) = 84",
        "- adjusted p = 84·5.6663e-53 = 4.7597e-51",
        "It is a leaf because no split is significant, with an adjusted p of at most 0.05.",
    ):
        assert line in solution


def test_the_solution_works_an_f_test():
    frame = pd.DataFrame({"x": [*"pppqqq"], "y": [1, 2, 3, 7, 8, 9]})
    solution = dtcore.grow(frame, task="regression", **FREE).explain()
    assert "- squares between = 3·(2 − 5)² + 3·(8 − 5)² = 54.0000" in solution
    assert "- F = (54.0000/1)/(4.0000/4) = 54.0000" in solution
    assert f"= {stats.f.sf(54, 1, 4):.7f}" in solution
