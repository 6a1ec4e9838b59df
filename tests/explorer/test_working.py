"""The Working panel: what it derives, in which order, and how much of it is in sight."""

import numpy as np
import pandas as pd
import pytest
from driver import explore
from rich.cells import cell_len
from sklearn.tree import DecisionTreeRegressor

import dtcore
from dtcore.export import class_colour


def drawn(user, width=78, height=400):
    """The view's lines in a panel of this size."""
    view = user.app.screen.workspace.views.working
    lines = view.lines(width, height)
    assert max(line.cell_len for line in lines) <= width
    return lines


def read(user, width=78, height=400):
    return " ".join(" ".join(line.plain for line in drawn(user, width, height)).split())


def in_order(text, *pieces):
    for piece in pieces:
        assert piece in text
        text = text.partition(piece)[2]


async def test_each_figure_is_derived_before_it_is_used():
    async with explore("twelve-points") as user:
        assert "Node ● 6 ▲ 6" in user["working"]
        in_order(
            read(user),
            "Node ● 6 ▲ 6 12 rows gini = 1 − (6/12)² − (6/12)² = 0.5000",
            "x_0 ≤ 5 ● 5 ▲ 1 6 rows gini = 1 − (5/6)² − (1/6)² = 0.2778",
            "x_0 > 5 ● 1 ▲ 5 6 rows gini = 1 − (1/6)² − (5/6)² = 0.2778",
            "After = 6/12·0.2778 + 6/12·0.2778 = 0.2778",
            "Gain = 0.5000 − 0.2778 = 0.2222 the best; x_1 has 0.1667",
            "By entropy",
            "info gain 0.3500 · ratio 0.3500",
            "entropy = −(5/6)·log₂(5/6) − (1/6)·log₂(1/6) = 0.6500",
            "Gain = 1.0000 − 0.6500 = 0.3500",
            "Split info = −(6/12)·log₂(6/12) − (6/12)·log₂(6/12) = 1.0000",
            "Gain ratio = 0.3500/1.0000 = 0.3500",
            "Classes ● 0 ▲ 1",
        )


async def test_the_gain_is_set_against_the_best():
    async with explore("twelve-points") as user:
        await user.press("right")
        assert "x_0 ≤ 5 is best, with 0.2222" in read(user)
        await user.press("down")
        assert "= 0.1667 x_0 is best, with 0.2222" in read(user)
    async with explore("iris") as user:
        assert "= 0.3333 tied for the best Tied with petal_width" in read(user)


@pytest.mark.parametrize(
    ("algorithm", "ranking"),
    [
        ("id3", "= 0.2467 the best; humidity has 0.1518 Split info"),
        ("c45", "Gain ratio = 0.2467/1.5774 = 0.1564 the best; humidity has 0.1518"),
    ],
)
async def test_the_chosen_criterion_comes_first(algorithm, ranking):
    async with explore("tennis", algorithm=algorithm) as user:
        in_order(
            read(user),
            "entropy = −(5/14)·log₂(5/14) − (9/14)·log₂(9/14) = 0.9403",
            "After = 4/14·0.0000 + 5/14·0.9710 + 5/14·0.9710 = 0.6935",
            ranking,
            "By gini",
            "Gain = 0.4592 − 0.3429 = 0.1163",
            "● no ▲ yes",
        )


async def test_equals_signs_line_up_and_one_figure_stands_out():
    async with explore("twelve-points") as user:
        lines = drawn(user, 78, 12)
        formulas = [line for line in lines if " = " in line.plain]
        assert len(formulas) == 5
        assert len({(line.plain.index("="), line.plain.rindex("=")) for line in formulas}) == 1
        styles = [
            (line.plain[span.start : span.end], span.style) for line in lines for span in line.spans
        ]
        assert [words for words, style in styles if style.reverse] == ["0.2222"]
        colours = {words: style.color.name for words, style in styles[:8] if style.color}
        assert colours["▲ 6  "] == class_colour(1)


@pytest.mark.parametrize("size", [(78, 12), (52, 15)])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain-ratio"])
async def test_a_two_way_split_is_in_sight_down_to_its_gain(size, criterion):
    async with explore("titanic", criterion=criterion) as user:
        for _ in range(7):
            in_order(read(user, *size), "Node ● 549 ▲ 342", "After =", "Gain = ")
            await user.press("down")


async def test_a_gain_out_of_sight_is_in_the_border():
    # Each of 40 categories is pure, and the two classes are even.
    frame = pd.DataFrame({"x": [f"c{n}" for n in range(40)] * 3, "y": ["a", "b"] * 60})
    async with explore(frame, target="y", algorithm="id3") as user:
        assert "info gain 1.0000" in user.lines("working")[-1]
        await user.click("working", "Node")
        await user.press("end")
        assert "● a ▲ b" in user["working"]


async def test_long_formulas_break_at_signs_under_the_equals_sign():
    frame = pd.DataFrame({"x": range(38), "y": [f"class {n // 2}" for n in range(38)]})
    async with explore(frame, target="y", features="x") as user:
        lines = [line.plain for line in drawn(user, 52)]
        first = next(at for at, line in enumerate(lines) if "gini =" in line)
        column = lines[first].index("=")
        assert [line[: column + 1].strip() for line in lines[first + 1 : first + 4]] == ["−"] * 3
        assert "gini = 1" + " − (2/38)²" * 19 + " = 0.9474" in read(user, 52)  # 18/19


async def test_hundreds_of_branches_are_summed_but_not_all_derived():
    frame = pd.DataFrame({"x": [f"c{n}" for n in range(200)] * 2, "y": ["a", "b"] * 200})
    async with explore(frame, target="y", features="x", algorithm="id3") as user:
        assert "for 140 more branches. After = " + "2/400·0.0000 + " * 199 in read(user)


async def test_regression_has_summed_squares_and_the_share_explained():
    frame = pd.DataFrame({"x": [0, 2, 4, 6], "y": [0, 1, 10, 12]})
    async with explore(frame, target="y", task="regression") as user:
        in_order(
            read(user),
            "Node 4 rows, mean 5.75 variance = Σ(y − mean)²/4 = 112.7500/4 = 28.1875",
            "x ≤ 3 2 rows, mean 0.5 variance = Σ(y − mean)²/2 = 0.5000/2 = 0.2500",
            "After = 2/4·0.2500 + 2/4·1.0000 = 0.6250",
            "Reduction = 28.1875 − 0.6250 = 27.5625 the best",
            "Squares = 0.5000 + 2.0000 = 2.5000",
            "Explained = (112.7500 − 2.5000)/112.7500 = 97.8%",
        )


async def test_missing_values_scale_the_gain():
    """Zhou's watermelons: texture is known for 15 of 17, and gains 0.424."""
    async with explore("watermelon-missing", algorithm="id3") as user:
        in_order(
            read(user),
            "纹理 is known ● 8 ▲ 7",
            "Gain = 15/17·(0.9968 − 0.5168) = 0.4236",
            "纹理 is missing in 2 rows",
        )
        lines = [line.plain for line in drawn(user, 78, 14) if "●" in line.plain]
        assert len({cell_len(line.partition("●")[0]) for line in lines}) == 1


async def test_j48s_charge_comes_off_before_the_ranking():
    # Of the 7 thresholds, 5 leave two rows on each side: log₂(5)/8 = 0.2902.
    frame = pd.DataFrame({"x": range(8), "y": [*"aaaabbbb"]})
    async with explore(frame, target="y", features="x", algorithm="j48") as user:
        assert "Charged = (1.0000 − 0.2902)/1.0000 = 0.7098 the best J48 takes" in read(user)


async def test_a_leaf_says_why_it_stopped_and_a_split_how_it_stands():
    async with explore("tennis", algorithm="id3") as user:
        await user.press("g")
        assert "The split taken. It leads humidity = high by 0.0949" in read(user)
        user.app.screen.session.select((0,))
        await user.press("escape")
        in_order(
            read(user),
            "outlook = overcast ▲ 4 4 rows entropy = −(4/4)·log₂(4/4) = 0.0000",
            "A leaf, because all its rows have the same target.",
        )


async def test_a_long_grouping_is_given_in_full():
    frame = pd.DataFrame({"x": [*"abcdexyz"] * 3, "y": [*"nnnnnyyy"] * 3})
    async with explore(frame, target="y") as user:
        in_order(read(user), "x in {a, b, c and 2 more}", "In full: x in {a, b, c, d, e}.")


async def test_an_imported_tree_of_medians():
    X, y = np.array([[0], [0], [0], [1]]), [1, 2, 9, 50]
    fitted = DecisionTreeRegressor(criterion="absolute_error").fit(X, y)
    async with explore(dtcore.from_sklearn(fitted, X, y)) as user:
        assert "It was fitted by absolute error, and predicts medians." in read(user)
        user.app.screen.session.select((0,))
        await user.press("escape")
        assert "3 rows median = 2" in read(user)


async def test_a_pruning_step():
    async with explore("iris") as user:
        await user.press("g p enter end")
        in_order(
            read(user),
            "Cut all rows: alpha = (0.666667 − 0.333333)/(2 − 1) = 0.333333",
            "CV Brier score = 0.6667",
        )


async def test_under_the_lookahead_the_working_praises_no_other_column():
    async with explore("xor") as user:
        await user.press("d")
        assert "two splits deep, a ≤ 0 gains 0.5000" in user["working"]
        assert "noise2" not in user["working"]
        await user.press("d down down")
        assert "noise2 is best" in user["working"]
