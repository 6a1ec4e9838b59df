import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeRegressor
from support import bundled, case, random_table, shape, state, titles

import dtcore
from dtcore.explain import pruning_step_working
from dtcore.fit import Fate
from dtcore.fit.pessimistic import estimated_errors
from dtcore.table import deal_folds

MELON = [
    *("watermelon", "--algorithm", "id3", "--features", "脐部,色泽,根蒂,敲声,纹理,触感"),
    *("--holdout-where", "编号 in 4,5,8,9,11,12,13", "--json"),
]


def path_of(dtree, *arguments):
    return pd.DataFrame(
        dtree("grow", *arguments, "--prune", "cost-complexity", "--json").json["pruning"]
    )


def test_iris_alphas(dtree):
    expected = [0, 0.006522, 0.008889, 0.013056, 0.029660, 0.259796, 0.333333]
    assert path_of(dtree, "iris").alpha.tolist() == approx(expected, abs=5e-7)


def test_tied_links_go_together(dtree):
    path = path_of(dtree, case("prune_tied_alphas"), "--task", "regression")
    assert (path.alpha.tolist(), path.leaves.tolist()) == (approx([0, 0.5, 25]), [4, 2, 1])


def test_a_given_alpha_prunes_as_scikit_learn_does():
    frame = random_table(0, 0, rows=200, categories=False)
    X = frame.drop(columns="y")
    for alpha in (0.01, 0.03, 0.2):
        expected = DecisionTreeRegressor(ccp_alpha=alpha).fit(X, frame.y).predict(X)
        assert dtcore.grow(frame, ccp_alpha=alpha).predict(X) == approx(expected)


@pytest.mark.parametrize(
    ("classes", "more"), [(0, {}), (3, {}), (3, {"class_weight": "balanced"}), (2, {"weight": "b"})]
)
@pytest.mark.parametrize("missing", ["learn", "fractional", "fill"])
def test_cross_validation_is_a_plain_loop(classes, more, missing):
    frame = random_table(1, classes, 0.15, rows=40).assign(b=lambda f: f.b.fillna(0) + 1)
    frame = frame.sort_values([*frame])
    options = {"missing": missing, "max_depth": 3, "seed": 5, **more}
    model = dtcore.grow(frame, prune="cost-complexity", **options)
    plan, fold = state(model).pruning, deal_folds(state(model).data.y, 10, 5, bool(classes))
    steps, weights = range(1, plan.steps + 1), frame.b if "weight" in more else None
    alphas = np.array([*map(plan.alpha, steps)])
    errors, squares = np.zeros((2, plan.steps, len(frame)))
    for step, alpha in enumerate([*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]):
        for own in (fold == index for index in range(10)):
            tree, test = dtcore.grow(frame[~own], ccp_alpha=alpha, **options), frame[own]
            if classes:
                actual = test.y.to_numpy()[:, None] == np.array(tree.classes)
                errors[step, own] = tree.predict(test) != test.y
                squares[step, own] = ((tree.predict_proba(test) - actual) ** 2).sum(axis=1)
            else:
                errors[step, own] = squares[step, own] = (tree.predict(test) - test.y) ** 2
    scores = np.average(squares, 1, weights)
    assert [*map(plan.cv_error, steps)] == approx(np.average(errors, 1, weights))
    assert [*map(plan.cv_brier, steps)] == (approx(scores) if classes else [None] * plan.steps)
    excess = squares - squares[np.flatnonzero(np.isclose(scores, scores.min()))[-1]]
    mean = np.average(excess, 1, weights)
    spread = np.sqrt(np.average((excess - mean[:, None]) ** 2, 1, weights) / len(frame))
    assert plan.validation.standard_error * plan.scale == approx(spread, abs=1e-6)
    assert model.leaves == plan.leaves(np.flatnonzero(mean <= 1e-12)[-1] + 1)
    cautious = dtcore.grow(frame, prune="cost-complexity", prune_rule="one-se", **options)
    assert cautious.leaves == plan.leaves(np.flatnonzero(mean <= spread + 1e-12)[-1] + 1)


def test_pruned_trees_nest():
    plan = state(
        dtcore.grow(random_table(2, 2, 0.1, rows=150), algorithm="c45", ccp_alpha=0)
    ).pruning
    paths = [{path for path, _, _ in plan.tree(step).walk()} for step in range(1, plan.steps + 1)]
    assert all(smaller < larger for larger, smaller in zip(paths, paths[1:], strict=False))  # noqa: RUF007
    assert [plan.tree(step).leaves for step in range(plan.steps + 1)] == [
        *map(plan.leaves, range(plan.steps + 1))
    ]
    assert paths[-1] == {()}


@pytest.mark.parametrize(
    ("rows", "count"), [(1, 0), (2, 2), (3, 2), (5, 2), (7, 3), (19, 9), (20, 10), (30, 10)]
)
def test_small_tables_get_fewer_folds(dtree, rows, count):
    Path("rare.csv").write_text("x,y\n" + "0,no\n" * (rows - 1) + "5,yes\n")
    arguments = "rare.csv", "--features", "x"
    root = path_of(dtree, *arguments).iloc[-1]
    assert root.leaves == 1
    if not count:
        assert root.cv_brier is None
        return
    assert f"\n{count}-fold " in dtree("grow", *arguments, "--prune", "cost-complexity").out
    # A lone leaf scores 2 on the yes, 0 on the rest of its fold, and 2/n² on any other row, where
    # n is the number of rows outside that row's fold. The yes may be in any fold.
    sizes = np.array([len(fold) for fold in np.array_split(range(rows), count)])
    scores = sizes * 2 / (rows - sizes) ** 2
    assert root.cv_brier in [approx((2 + scores.sum() - own) / rows) for own in scores]


@pytest.mark.parametrize(
    ("method", "right"), [("none", 3), ("early-stop", 5), ("reduced-error", 5)]
)
def test_the_watermelon_books_pruning(dtree, method, right):
    holdout = dtree("grow", *MELON, "--prune", method).json["holdout"]
    assert (holdout["rows"], holdout["accuracy"]) == (7, approx(right / 7))
    assert holdout["chose_pruning"] == (method != "none")


def test_reduced_error_marks_ties_and_never_hurts_the_holdout(dtree):
    plan = state(dtcore.grow("credit", holdout=0.3, prune="reduced-error")).pruning
    assert {*plan.decisions.fate} == {Fate.CUT, Fate.CUT_ON_TIE, Fate.KEPT}
    for table, key in (("credit", "accuracy"), ("auto-mpg", "r2")):
        before, after = (
            dtree("grow", table, "--holdout", 0.3, "--prune", method, "--json").json["holdout"][key]
            for method in ("none", "reduced-error")
        )
        assert after > before


def test_holdout_pruning_needs_a_holdout(dtree):
    assert "--holdout" in dtree("grow", "iris", "--prune", "early-stop").refusal


def test_pessimistic_estimates():
    # With no errors the bound is 1 − 0.25^(1/N), which is 0.206, 0.143 and 0.750 for these sizes.
    assert [estimated_errors(n, 0) / n for n in (6, 9, 1)] == approx([0.206, 0.143, 0.75], abs=5e-4)
    # Wilson: f = 1.5/16, z = 0.6745; (f + z²/32 + z·√(f(1 − f)/16 + z²/1024)) / (1 + z²/16).
    assert estimated_errors(16, 1) / 16 == approx(0.1547, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "sunny"), [("tennis", "humidity = high"), ("tennis-numeric", "humidity ≤ 75")]
)
def test_j48_on_tennis(name, sunny):
    model = dtcore.grow(name, algorithm="j48")
    assert titles(model) == ["outlook (3 branches)", "windy = FALSE", sunny]
    assert [rows for _, column, rows in shape(model) if column is None][:3] == [4, 3, 2]


def test_j48_on_the_bundled_iris_and_credit():
    iris = ["petal_width ≤ 0.6", "petal_width ≤ 1.7", "petal_length ≤ 4.9", "petal_width ≤ 1.5"]
    assert (
        titles(
            dtcore.grow(
                "iris",
                algorithm="j48",
                features="sepal_length,sepal_width,petal_length,petal_width",
            )
        )
        == iris
    )
    # Weka 3.6.14's size and confusion matrix, with the categories declared in sorted order.
    credit, frame = dtcore.grow("credit", algorithm="j48"), bundled("credit")
    assert (credit.leaves, credit.nodes, credit.depth) == (98, 135, 12)
    confusion = pd.crosstab(frame["class"], credit.predict(frame))
    assert confusion.to_numpy().tolist() == [[189, 111], [34, 666]]


# The tree splits on a, and then on b on both sides. A leaf would say no at the root and at a = p,
# and yes at a = q.
HELD_OUT = (
    "a,b,part,y\n"
    + "p,u,train,no\n" * 4
    + "p,v,train,yes\nq,v,train,no\n"
    + "q,u,train,yes\n" * 3
    + "p,u,test,no\nq,v,test,no\n"
    + "p,v,test,no\nq,u,test,yes\n" * 2
)
BY_HOLDOUT = ["--algorithm", "id3", "--features", "a,b", "--holdout-where", "part = test"]


@pytest.mark.parametrize(
    ("method", "table", "options", "steps", "leaves"),
    [
        # The pairs have variances of 1/4 and 1, and half the rows each. The root has 28.1875.
        (
            "cost-complexity",
            "x,y\n0,0\n2,1\n4,10\n6,12\n",
            ["--task", "regression", "--ccp-alpha", 0.2],
            {
                "alpha 0.000000": [],
                "alpha 0.125000": ["x ≤ 3", "(0.125000 − 0.000000)/(2 − 1) = 0.125000"],
                "alpha 0.500000": ["x > 3", "(0.500000 − 0.000000)/(2 − 1) = 0.500000"],
                "alpha 27.562500": ["all rows", "(28.187500 − 0.625000)/(2 − 1) = 27.562500"],
            },
            3,
        ),
        # The figures are the holdout's right and wrong rows.
        (
            "reduced-error",
            HELD_OUT,
            BY_HOLDOUT,
            {
                "cut a = p": ["leaf | 3 | 0 |", "subtree | 1 | 2 |"],
                "keep a = q": ["leaf | 2 | 1 |", "subtree | 3 | 0 |"],
                "keep all rows": ["leaf | 4 | 2 |", "subtree | 6 | 0 |"],
            },
            3,
        ),
        (
            "early-stop",
            HELD_OUT,
            BY_HOLDOUT,
            {
                "keep all rows": ["leaf | 4 | 2 |", "once | 5 | 1 |"],
                "cut a = p": ["leaf | 3 | 0 |", "once | 1 | 2 |"],
                "keep a = q": ["leaf | 2 | 1 |", "once | 3 | 0 |"],
            },
            3,
        ),
        # By Wilson's bound, 1 error in 5 rows is estimated as 2.250, 1 in 4 as 2.172 and 4 in 9 as
        # 5.487. A pure leaf has N(1 − 0.25^(1/N)), which is 0.750, 1.110 and 1.172 for 1, 3 and 4.
        # Given all the rows, the split on b has 3 errors in 7 rows and 1 in 2: 4.365 + 1.791.
        (
            "pessimistic",
            HELD_OUT,
            BY_HOLDOUT,
            {
                "keep a = p": ["leaf | 2.250 |", "subtree | 1.922 |"],
                "keep a = q": ["leaf | 2.172 |", "subtree | 1.860 |"],
                "keep all rows": ["leaf | 5.487 |", "subtree | 3.782 |", "branch | 6.156 |"],
            },
            4,
        ),
    ],
    ids=["cost-complexity", "reduced-error", "early-stop", "pessimistic"],
)
def test_every_step_has_its_working(dtree, method, table, options, steps, leaves):
    Path("table.csv").write_text(table)
    command = "grow", "table.csv", "--prune", method, *options
    solution = re.sub(" +", " ", dtree(*command, "--explain").out)
    parts = [part.partition("\n") for part in solution.split("### Step ")]
    headings = [f"{number}: {title}" for number, title in enumerate(steps, 1)]
    assert [title for title, _, _ in parts[1:]] == headings
    for (_, _, working), figures in zip(parts[1:], steps.values(), strict=True):
        assert [figure for figure in figures if figure not in working] == [], working
    assert dtree(*command, "--json").json["leaves"] == leaves


def test_the_holdout_is_seeded_and_stratified():
    def held(seed):
        return state(dtcore.grow("credit", holdout=0.3, seed=seed, max_depth=0)).data.holdout

    assert bundled("credit")["class"][held(1)].value_counts().to_dict() == {"good": 210, "bad": 90}
    assert held(1).tolist() == held(1).tolist() != held(2).tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "fill"},
        {"algorithm": "id3"},
        {"algorithm": "j48"},
        {"class_weight": "balanced"},
        {"prune": "cost-complexity"},
    ],
)
def test_held_out_rows_influence_nothing(options):
    train = random_table(3, 3, 0.2, rows=80).assign(part=0)
    other = random_table(4, 4, 0.2, rows=40).assign(part=1, a=lambda f: f.a * 50, d="violet")
    both = dtcore.grow(pd.concat([other, train]), "y", holdout_where="part = 1", **options)
    assert str(both) == str(dtcore.grow(train, "y", **options))


def test_balanced_weights_let_a_rare_class_win_a_leaf(dtree):
    Path("rare.csv").write_text("x,y\n" + "0,no\n" * 80 + "1,no\n" * 15 + "1,yes\n" * 5)
    new = pd.DataFrame({"x": [1]})
    assert dtcore.grow("rare.csv").predict(new).tolist() == ["no"]
    assert dtcore.grow("rare.csv", class_weight="balanced").predict(new).tolist() == ["yes"]
    assert (
        dtree("grow", "rare.csv", "--class-weight", "balanced", "--json").json["train"]["accuracy"]
        == 0.85
    )


def test_an_error_of_0_stays_0_where_squares_of_the_target_overflow():
    frame = pd.DataFrame({"x": [0, 1] * 10, "y": [1e200, 3e200] * 10})
    plan = state(dtcore.grow(frame, "y", task="regression", prune="cost-complexity")).pruning
    assert plan.cv_error(1) == 0
    assert "nan" not in repr([pruning_step_working(plan, step) for step in (1, 2)])
