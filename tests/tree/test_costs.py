"""Costs, the positive class and the cut-off."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from support import bundled, public, random_table, shape, state, titles

import dtcore
from dtcore.analysis import scores_of_leaves
from dtcore.session import change_settings, move_cutoff, ranking_at
from dtcore.table import deal_folds, sorted_by_value

RPART = {"max_depth": 2, "min_samples_split": 20, "min_samples_leaf": 7}
MATRIX = {("k0", "k1"): 4, ("k0", "k2"): 0.5, ("k2", "k1"): 9, ("k1", "k0"): 0}


def as_array(cells):
    costs = 1 - np.eye(3)
    for (true, predicted), cost in cells.items():
        costs[int(true[1]), int(predicted[1])] = cost
    return costs


@pytest.mark.parametrize("cost", ["bad=5", {"bad": 5}, ["bad:good=5"], {("BAD", "good"): "5"}])
def test_credit_grows_as_rpart_does_under_its_loss_matrix(cost):
    model = dtcore.grow("credit", cost=cost, **RPART)
    leaves = model.segments().sort_values("rows")
    assert leaves["rows"].tolist() == [76, 86, 381, 457]
    assert leaves["rate"].tolist() == approx([0.289474, 0.220930, 0.099738, 0.483589], abs=1e-6)
    assert leaves["prediction"].tolist() == ["bad", "bad", "good", "bad"]
    score = state(model).scores()["training"]
    assert score.confusion.tolist() == [[262, 38], [357, 343]]
    assert score.figures["cost"] == 547
    assert "duration ≤ 11.5" in titles(model)
    assert "duration ≤ 22.5" in titles(dtcore.grow("credit", **RPART))


@pytest.mark.parametrize("algorithm", ["cart", "j48"])
def test_the_unit_of_cost_changes_no_tree(algorithm):
    one, other = (
        dtcore.grow(
            "credit", cost={"bad": 5 * unit, "good": unit}, algorithm=algorithm, max_depth=4
        )
        for unit in (1, 250)
    )
    assert shape(one) == shape(other)
    assert (
        state(other).scores()["training"].figures["cost"]
        == 250 * state(one).scores()["training"].figures["cost"]
    )


@pytest.mark.parametrize("seed", range(4))
def test_growing_weighs_each_class_by_the_sum_of_its_row(seed):
    frame = random_table(seed, classes=3, rows=200, categories=False)
    weights = dict(zip(["k0", "k1", "k2"], as_array(MATRIX).sum(axis=1), strict=True))
    peer = DecisionTreeClassifier(max_depth=2, class_weight=weights).fit(frame.iloc[:, :3], frame.y)
    model = dtcore.grow(frame, "y", cost=MATRIX, max_depth=2)
    assert [rows for _, _, rows in shape(model)] == peer.tree_.n_node_samples.tolist()


@pytest.mark.parametrize("options", [{}, {"missing": "fractional"}, {"class_weight": "balanced"}])
def test_a_prediction_has_the_least_expected_cost(options):
    frame = random_table(1, classes=3, rows=300, gaps=0.15)
    model = dtcore.grow(frame, "y", cost=MATRIX, max_depth=3, **options)
    with pytest.warns(dtcore.DataWarning):
        expected, said = (
            model.predict_proba(frame).to_numpy() @ as_array(MATRIX),
            model.predict(frame),
        )
    chosen = np.array([int(label[1]) for label in said])
    assert expected[np.arange(300), chosen] == approx(expected.min(axis=1))
    total = sum(as_array(MATRIX)[int(y[1]), at] for y, at in zip(frame.y, chosen, strict=True))
    assert state(model).scores()["training"].figures["cost"] == approx(total)


def test_relabelling_keeps_the_splits_and_the_rates_and_costs_least():
    frame, plain = bundled("credit"), dtcore.grow("credit", max_leaves=8)
    model = plain.relabel(cost={"bad": 5})
    by_leaf = pd.crosstab(plain.apply(frame), frame["class"])
    assert (
        state(model).scores()["training"].figures["cost"]
        == np.minimum(5 * by_leaf.bad, by_leaf.good).sum()
    )
    assert titles(model) == titles(plain)
    assert model.predict_proba(frame).to_numpy() == approx(plain.predict_proba(frame).to_numpy())
    assert list(model.relabel(cost=None).predict(frame)) == list(plain.predict(frame))


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_rate_equal_to_the_cutoff_is_positive(positive):
    frame, model = bundled("credit"), dtcore.grow("credit", max_leaves=8, positive=positive)
    rates = model.predict_proba(frame)[positive]
    for cutoff in [0, *rates.unique(), 1]:
        assert list(model.relabel(cutoff=cutoff).predict(frame) == positive) == list(
            rates >= cutoff
        )


def test_the_cutoff_slides_past_one_rate_at_a_time():
    frame, model = bundled("credit"), dtcore.grow("credit", max_leaves=6).relabel(cutoff=0)
    rates, is_bad = model.predict_proba(frame)["bad"], frame["class"] == "bad"
    for rate in sorted(rates.unique())[1:]:
        change = move_cutoff(state(model), 1)
        model, said = change.model, rates >= rate
        assert list(public(model).predict(frame) == "bad") == list(said)
        precision, recall = precision_score(is_bad, said), recall_score(is_bad, said)
        assert f"precision {precision:.1%}, recall {recall:.1%}" in change.message
    model = move_cutoff(state(model), 1).model
    assert set(public(model).predict(frame)) == {"good"}
    with pytest.raises(dtcore.DtreeError, match="No leaf predicts bad"):
        move_cutoff(state(model), 1)


def test_the_positive_class_is_the_rarer_of_two():
    def positive(labels, **options):
        model = dtcore.grow(pd.DataFrame({"x": [1, 1, 2, 2], "y": labels}), "y", **options)
        return model.segments()["class"][0]

    assert positive(["a", "b", "b", "b"]) == "a"
    assert positive(["a", "a", "a", "b"], cost="b=10") == "b"
    assert positive([0, 0, 1, 1]) == 1
    assert positive([0.0, 1.0, 1.0, 1.0], positive="1.0") == 1
    assert positive([False, True, True, True], positive=True)


def test_a_class_may_hold_the_signs_that_a_cost_is_written_with():
    frame = pd.DataFrame({"x": [1, 2, 3] * 2, "y": ["<=50K", "a:b", "a"] * 2})
    model = dtcore.grow(frame, "y", cost=["<=50K=2", "a:b=3", "a:b:<=50K=7"])
    assert model.classes == ("<=50K", "a", "a:b")
    assert state(model).schema.target.costs == ((0, 2, 2), (1, 0, 1), (7, 3, 0))


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        ("credit", {"cost": "bda=5"}, "Did you mean 'bad'"),
        ("credit", {"cost": "5"}, "CLASS=5"),
        ("credit", {"cost": "bad=-1"}, "at least 0"),
        ("credit", {"cost": "bad=nan"}, "at least 0"),
        ("credit", {"cost": "bad=0"}, "more than 0"),
        ("credit", {"cost": "bad=1e12"}, "times another"),
        ("credit", {"cost": "bad:bad=2"}, "A right prediction costs nothing"),
        ("credit", {"cost": "bad=5,good=2"}, "once for each"),
        ("credit", {"positive": "maybe"}, "no class of class called 'maybe'"),
        ("credit", {"cutoff": 30}, "from 0 to 1"),
        ("iris", {"cutoff": 0.3}, "needs two classes"),
        ("line", {"cost": "1=2"}, "--cost needs classes"),
    ],
)
def test_bad_input_is_named(table, options, said):
    with pytest.raises(dtcore.DtreeError, match=said):
        dtcore.grow(table, **options)


def test_cross_validation_goes_by_cost():
    frame = random_table(5, rows=120, categories=False)
    model = dtcore.grow(frame, "y", cost="k1=3", prune="cost-complexity", max_depth=3)
    plan, rows, fold = (
        state(model).pruning,
        sorted_by_value(state(model).data.table, np.arange(120)),
        np.zeros(120),
    )
    fold[rows] = deal_folds(state(model).data.y[rows], 10, 0, True)
    alphas = np.array([plan.alpha(step) for step in range(1, plan.steps + 1)])
    lost = np.zeros((plan.steps, 120))
    for step, alpha in enumerate([*np.sqrt(alphas[:-1] * alphas[1:]), 1]):
        for test in (fold == own for own in range(10)):
            part = dtcore.grow(frame[~test], "y", cost="k1=3", ccp_alpha=alpha, max_depth=3)
            wrong = part.predict(frame[test]) != frame.y[test]
            lost[step, test] = wrong * np.where(frame.y[test] == "k1", 3, 1)
    assert [plan.cv_cost(step + 1) for step in range(plan.steps)] == approx(lost.mean(axis=1))
    excess = lost - lost[plan.steps - 1 - lost.sum(axis=1)[::-1].argmin()]
    assert plan.chosen == np.flatnonzero(excess.mean(1) <= excess.std(1) / 120**0.5)[-1] + 1


def test_reduced_error_pruning_lowers_the_holdouts_cost():
    options = {"cost": "bad=5", "holdout": 0.3, "max_depth": 2}
    pruned = dtcore.grow("credit", prune="reduced-error", **options)
    whole = dtcore.grow("credit", **options)

    def least(node):
        bad, good = node.holdout_stats[1] / 5, node.holdout_stats[2]
        own = good if node.stats[1] >= node.stats[2] else 5 * bad
        return min(own, sum(map(least, node.children))) if node.children else own

    assert state(pruned).scores()["holdout"].figures["cost"] == least(state(whole).root)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_leaves_alone_give_the_rows_scores(classes):
    frame = random_table(2, classes, rows=200).assign(w=np.arange(200) % 3 + 0.5)
    costs = {"cost": "k1=3"} if classes else {}
    model = dtcore.grow(frame, "y", holdout=0.3, max_depth=3, weight="w", **costs)
    for name, score in scores_of_leaves(state(model).schema, state(model).root).items():
        theirs = state(model).scores()[name].figures
        assert score.figures == approx({key: x for key, x in theirs.items() if key != "mae"})
    if classes == 2:
        held = frame.iloc[state(model).data.holdout]
        area = roc_auc_score(held.y, model.predict_proba(held)["k1"], sample_weight=held.w)
        assert theirs["auc"] == approx(area)


def test_a_cutoff_stays_with_its_class_when_the_other_becomes_the_rarer():
    for model in (
        dtcore.grow("titanic", max_depth=2, cutoff=0.2),
        dtcore.grow("titanic", max_depth=2).relabel(cutoff=0.2),
    ):
        women = change_settings(
            state(model), state(model).data.options.changed({"where": "Sex = female"})
        ).model
        table = public(women).segments().dropna(subset="rate")
        assert set(table["class"]) == {1}
        assert table["prediction"].tolist() == (table["rate"] >= 0.2).tolist()
    model = dtcore.grow("titanic", max_depth=2)
    change = change_settings(
        state(model), state(model).data.options.changed({"where": "Sex = female"})
    )
    assert "The positive class is now 0" in change.message


@pytest.mark.parametrize("prune", ["reduced-error", "cost-complexity"])
def test_a_cutoff_steers_no_pruning(prune):
    options = {"holdout": 0.3, "max_depth": 4, "prune": prune, "cost": "bad=5"}
    plain = dtcore.grow("credit", **options)
    assert all(
        titles(dtcore.grow("credit", cutoff=x, **options)) == titles(plain) for x in (0.1, 0.9)
    )


def test_the_cutoff_slides_past_leaves_with_no_rows():
    frame, model = bundled("credit"), dtcore.grow("credit", algorithm="j48")
    fewer, same, more = (
        (public(one).predict(frame) == "bad").sum()
        for one in (
            move_cutoff(state(model), 1).model,
            model,
            move_cutoff(state(model), -1).model,
        )
    )
    assert fewer < same < more


@pytest.mark.parametrize("steering", [{"cost": {1: 10}}, {"class_weight": "balanced"}])
def test_missing_values_go_by_the_rows_own_weights(steering):
    frame = bundled("titanic")
    model = dtcore.grow("titanic", algorithm="c45", features="Age", max_depth=1, **steering)
    young = (frame.Age.dropna() <= state(model).root.split.threshold).mean()
    again = change_settings(state(model), state(model).data.options.changed({"seed": 1})).model
    for split in (
        state(model).root.split,
        again.root.split,
        ranking_at(state(model), ()).choice.candidate.split,
    ):
        assert split.missing == approx((young, 1 - young))
    # The men are the more, though the women weigh more.
    assert state(dtcore.grow("titanic", features="Sex", cost={1: 10})).root.split.missing == (0, 1)


def test_relabelling_an_imported_tree_does_not_refit_it():
    frame = random_table(0, rows=300, categories=False)
    x, y = frame.iloc[:, :3], frame.y
    fitted = DecisionTreeClassifier(max_depth=4).fit(x[:150], y[:150])
    model = dtcore.from_sklearn(fitted, x[150:], y[150:]).relabel(positive="k1")
    assert model.predict(x).tolist() == fitted.predict(x).tolist()


def test_a_new_category_in_the_holdout_is_scored_as_it_is_predicted():
    frame = pd.DataFrame({"c": [*"aaaabb", "z"], "y": [*"nnnnyy", "n"], "t": [0] * 6 + [1]})
    model = dtcore.grow(frame, "y", algorithm="c45", features="c", holdout_where="t = 1")
    assert state(model).quick_scores()["holdout"].figures["accuracy"] == 1  # 2/3 of the row says n
