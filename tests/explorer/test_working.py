"""The Working panel: what it derives, in which order, and how much of it is in sight."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from driver import explore
from rich.cells import cell_len
from sklearn.tree import DecisionTreeRegressor
from support import state

import dtcore
from dtcore.api import dataset_of
from dtcore.export import class_colour
from dtcore.session import Exploration, change_settings, pruning_planner
from dtcore.state import ModelState
from tui.runtime.jobs import Jobs
from tui.state.session import Analysis, Cursor, Session
from tui.views.working import WorkingView
from tui.widgets.theme import PLAIN


def view_of(model):
    session = Session(Exploration(state(model)), Jobs(lambda _: None, lambda: None))
    session.jobs.patience = 60
    view = WorkingView(session)
    view.theme = replace(PLAIN, colourful=True)
    return view


def at_root(source, **options):
    return view_of(ModelState.planted(dataset_of(source, **options)))


def drawn(view, width=78, height=400):
    """The view's lines in a panel of this size."""
    view.request(width, height)
    lines = view.lines(width, height)
    assert max(line.cell_len for line in lines) <= width
    return lines


def read(view, width=78, height=400):
    return " ".join(" ".join(line.plain for line in drawn(view, width, height)).split())


def in_order(text, *pieces):
    for piece in pieces:
        assert piece in text
        text = text.partition(piece)[2]


def test_each_figure_is_derived_before_it_is_used():
    view = at_root("twelve-points")
    in_order(
        read(view),
        "Node ● 6 ▲ 6 12 rows gini = 1 − (6/12)² − (6/12)² = 0.5000",
        "x_0 ≤ 5 ● 5 ▲ 1 6 rows gini = 1 − (5/6)² − (1/6)² = 0.2778",
        "x_0 > 5 ● 1 ▲ 5 6 rows gini = 1 − (1/6)² − (5/6)² = 0.2778",
        "Weighted = 6/12·0.2778 + 6/12·0.2778 = 0.2778",
        "Gain = 0.5000 − 0.2778 = 0.2222 the best; x_1 has 0.1667",
        "● class 0 ▲ class 1 Space works it out by entropy.",
    )
    assert "log₂" not in read(view)


def test_switching_shows_the_other_criterion_instead():
    view = at_root("twelve-points")
    assert view.other_criterion == "entropy"
    view.switch()
    assert (view.title, view.other_criterion) == ("Working · entropy", "gini")
    assert "gini =" not in read(view)
    in_order(
        read(view),
        "entropy = −(5/6)·log₂(5/6) − (1/6)·log₂(1/6) = 0.6500",
        "Gain = 1.0000 − 0.6500 = 0.3500",
        "Split info = −(6/12)·log₂(6/12) − (6/12)·log₂(6/12) = 1.0000",
        "Gain ratio = 0.3500/1.0000 = 0.3500",
        "This tree grows by gini.",
    )


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"criterion": "misclassification"}, ["error", "gini", "entropy", "error"]),
        ({"algorithm": "chaid"}, ["χ² test", "gini", "entropy", "χ² test"]),
        ({"algorithm": "chaid", "target": "Fare"}, ["F test", "variance", "F test"]),
        ({"target": "Fare"}, ["variance", "variance"]),
    ],
)
def test_switching_goes_round_every_criterion(options, names):
    view = at_root("titanic", **options)
    for name in names:
        assert view.criterion == name and name in read(view)
        view.switch()


def test_choosing_another_criterion_for_the_tree_ends_the_switch():
    view = at_root("tennis")
    view.switch()
    model = view.session.model
    options = replace(model.schema.options, criterion="misclassification")
    view.session.commit(model, change_settings(model, options))
    assert view.criterion == "error"


async def test_space_switches_the_criterion():
    async with explore("twelve-points") as user:
        assert "0.5000 − 0.2778" in user["working"]
        await user.press("space")
        assert "1.0000 − 0.6500" in user["working"]


def test_the_gain_is_set_against_the_best():
    view = at_root("twelve-points")
    view.session.step(1)
    assert "x_0 ≤ 5 is best, with 0.2222" in read(view)
    view.session.move_column(1)
    assert "= 0.1667 x_0 is best, with 0.2222" in read(view)
    view = at_root("iris")
    assert "= 0.3333 tied for the best Tied with petal_width" in read(view)


@pytest.mark.parametrize(
    ("algorithm", "ranking"),
    [
        ("id3", "= 0.2467 the best; humidity has 0.1518 Split info"),
        ("c45", "Gain ratio = 0.2467/1.5774 = 0.1564 the best; humidity has 0.1518"),
    ],
)
def test_the_chosen_criterion_comes_first(algorithm, ranking):
    view = at_root("tennis", algorithm=algorithm)
    in_order(
        read(view),
        "entropy = −(5/14)·log₂(5/14) − (9/14)·log₂(9/14) = 0.9403",
        "Weighted = 4/14·0.0000 + 5/14·0.9710 + 5/14·0.9710 = 0.6935",
        ranking,
        "● no ▲ yes",
    )
    view.switch()
    assert "Gain = 0.4592 − 0.3429 = 0.1163" in read(view)


def test_equals_signs_line_up_and_one_figure_stands_out():
    view = at_root("twelve-points")
    lines = drawn(view, 78, 12)
    formulas = [line for line in lines if " = " in line.plain]
    assert len(formulas) == 5
    assert len({(line.plain.index("="), line.plain.rindex("=")) for line in formulas}) == 1
    styles = [
        (line.plain[span.start : span.end], span.style) for line in lines for span in line.spans
    ]
    assert [words for words, style in styles if style.reverse] == ["0.2222"]
    colours = {words: style.color.name for words, style in styles[:8] if style.color}
    assert colours["▲ 6  "] == class_colour(1)


@pytest.mark.parametrize("size", [(78, 11), (50, 12)])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain-ratio"])
def test_a_two_way_split_is_in_sight_down_to_its_gain(size, criterion):
    view = at_root("titanic", criterion=criterion)
    for _ in range(7):
        in_order(read(view, *size), "Node ● 549 ▲ 342", "Weighted =", "Gain = ")
        view.session.move_column(1)


def test_a_gain_out_of_sight_is_in_the_border():
    # Each of 40 categories is pure, and the two classes are even.
    frame = pd.DataFrame({"x": [f"c{n}" for n in range(40)] * 3, "y": ["a", "b"] * 60})
    view = at_root(frame, target="y", algorithm="id3")
    drawn(view, 78, 11)
    assert view.key.plain == "info gain 1.0000"
    view.move(1000)
    assert "● a ▲ b" in read(view, 78, 11)


def test_long_formulas_break_at_signs_under_the_equals_sign():
    frame = pd.DataFrame({"x": range(38), "y": [f"class {n // 2}" for n in range(38)]})
    view = at_root(frame, target="y", features="x")
    lines = [line.plain for line in drawn(view, 52)]
    first = next(at for at, line in enumerate(lines) if "gini" in line)
    column = lines[first].index("=")
    assert [line[: column + 1].strip() for line in lines[first + 1 : first + 4]] == ["−"] * 3
    assert "gini = 1" + " − (2/38)²" * 19 + " = 0.9474" in read(view, 52)  # 18/19


def test_hundreds_of_branches_are_summed_but_not_all_derived():
    frame = pd.DataFrame({"x": [f"c{n}" for n in range(200)] * 2, "y": ["a", "b"] * 200})
    view = at_root(frame, target="y", features="x", algorithm="id3")
    assert "for 140 more branches. Weighted = " + "2/400·0.0000 + " * 199 in read(view)


def test_regression_has_summed_squares_and_the_share_explained():
    frame = pd.DataFrame({"x": [0, 2, 4, 6], "y": [0, 1, 10, 12]})
    view = at_root(frame, target="y", task="regression")
    in_order(
        read(view),
        "Node 4 rows, mean 5.75 variance = Σ(y − mean)²/4 = 112.7500/4 = 28.1875",
        "x ≤ 3 2 rows, mean 0.5 variance = Σ(y − mean)²/2 = 0.5000/2 = 0.2500",
        "Weighted = 2/4·0.2500 + 2/4·1.0000 = 0.6250",
        "Reduction = 28.1875 − 0.6250 = 27.5625 the best",
        "RSS = 0.5000 + 2.0000 = 2.5000",
        "Explained = (112.7500 − 2.5000)/112.7500 = 97.8%",
    )


def test_missing_values_scale_the_gain():
    """Zhou's watermelons: texture is known for 15 of 17, and gains 0.424."""
    view = at_root("watermelon-missing", algorithm="id3")
    in_order(
        read(view),
        "纹理 is known ● 8 ▲ 7",
        "Gain = 15/17·(0.9968 − 0.5168) = 0.4236",
        "纹理 is missing in 2 rows",
    )
    lines = [line.plain for line in drawn(view, 78, 14) if "●" in line.plain]
    assert len({cell_len(line.partition("●")[0]) for line in lines}) == 1


def test_j48s_charge_comes_off_before_the_ranking():
    # Of the 7 thresholds, 5 leave two rows on each side: log₂(5)/8 = 0.2902.
    frame = pd.DataFrame({"x": range(8), "y": [*"aaaabbbb"]})
    view = at_root(frame, target="y", features="x", algorithm="j48")
    assert "Charged = (1.0000 − 0.2902)/1.0000 = 0.7098 the best J48 takes" in read(view)


def test_a_leaf_says_why_it_stopped_and_a_split_how_it_stands():
    view = view_of(dtcore.grow("tennis", algorithm="id3"))
    assert "The split taken. It leads humidity = high by 0.0949" in read(view)
    view.session.select((0,))
    in_order(
        read(view),
        "outlook = overcast ▲ 4 4 rows entropy = −(4/4)·log₂(4/4) = 0.0000",
        "A leaf, because all its rows have the same target.",
    )


def test_a_long_grouping_is_given_in_full():
    frame = pd.DataFrame({"x": [*"abcdexyz"] * 3, "y": [*"nnnnnyyy"] * 3})
    view = at_root(frame, target="y")
    in_order(read(view), "x in {a, b, c and 2 more}", "In full: x in {a, b, c, d, e}.")


def test_an_imported_tree_of_medians():
    X, y = np.array([[0], [0], [0], [1]]), [1, 2, 9, 50]
    fitted = DecisionTreeRegressor(criterion="absolute_error").fit(X, y)
    view = view_of(dtcore.from_sklearn(fitted, X, y))
    assert "It was fitted by absolute error, and predicts medians." in read(view)
    view.session.select((0,))
    assert "3 rows median = 2" in read(view)


def test_a_pruning_step():
    view = view_of(dtcore.grow("iris"))
    plan = pruning_planner(view.session.model, "cost-complexity")()
    view.session.show_pruning(plan, plan.steps)
    assert view.other_criterion == ""
    in_order(
        read(view),
        "Cut all rows: alpha = (0.666667 − 0.333333)/(2 − 1) = 0.333333",
        "CV Brier score = 0.6667",
    )


def test_under_the_lookahead_the_working_praises_no_other_column():
    view = at_root("xor")
    assert "noise2" in read(view)
    view.session.cursor = Cursor(analysis=Analysis.LOOKAHEAD)
    assert "two splits deep, a ≤ 0 gains 0.5000" in read(view)
    assert "noise2" not in read(view)


def test_the_working_begins_with_the_class_weights():
    view = at_root("titanic", class_weight="balanced")
    weights = f"{891 / 2 / 549:.4f} if 0, {891 / 2 / 342:.4f} if 1"
    assert read(view).startswith(f"A row weighs {weights}.")


def test_practice_is_named_where_the_rows_can_be_counted():
    assert "Practise" in read(at_root("tennis"))
    assert "Practise" not in read(at_root("titanic"))
