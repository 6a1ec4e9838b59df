"""The Column view: the rows under the moving threshold."""

import re
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd
import pytest
from driver import explore
from rich.cells import cell_len
from rich.color import Color
from support import ROOT, bundled, case, state

import dtcore
from dtcore.export import class_colour
from dtcore.session import Exploration
from tui.runtime.jobs import Jobs
from tui.state.session import Session
from tui.views.column import ColumnView
from tui.widgets.theme import Theme

SIZES = (20, 7), (38, 13), (50, 10), (78, 13), (82, 19), (198, 46)
RED = Color.parse("#ff0000")


def view_of(source, colourful=True, **options):
    """The view of a lone root, to be drawn at any size."""
    jobs = Jobs(lambda _: None, lambda: None)
    model = dtcore.grow(source, max_depth=0, **options)
    view = ColumnView(Session(Exploration(state(model)), jobs))
    jobs.patience = 60
    view.theme = Theme("#000000", Color.parse("#ffffff"), RED, colourful)
    return view


def drawn(view, width=82, height=19):
    view.request(width, height)
    return view.lines(width, height)


def plain(view, *size):
    return [line.plain for line in drawn(view, *size)]


def words(view, *size):
    return " ".join(" ".join(plain(view, *size)).split())


def inside(user):
    return [line[1:-1] for line in user.lines("column")[1:-1]]


def upper_half(lines):
    """The cells of the rows, without the axes."""
    found = (re.match(r"[^│┤└]{0,9}[│┤](.*)", line) for line in lines)
    from_top = dropwhile(lambda match: match is None, found)
    return [match[1] for match in takewhile(bool, from_top)]


def sides(lines):
    """All that is drawn between the uprights."""
    pieces = (line.split("│") for line in upper_half(lines))
    return ["".join(side) for side in zip(*pieces, strict=True)]


def symbols(lines):
    return [(side.count("●"), side.count("▲")) for side in sides(lines)]


@pytest.mark.parametrize("size", SIZES[1:])
def test_twelve_points_can_be_counted_on_each_side(size):
    view = view_of("twelve-points")
    assert symbols(plain(view, *size)) == [(5, 1), (1, 5)]
    assert "x_0" in view.title and view.key.plain == "y: ● class 0  ▲ class 1"
    # 1/2 − (1 − (5/6)² − (1/6)²)
    assert "≤ 5: ●5 ▲1 > 5: ●1 ▲5" in words(view, *size)
    assert "gini gain 0.2222" in words(view, *size)
    view.sideways(-1)
    lines = plain(view, *size)
    assert symbols(lines) == [(4, 1), (2, 5)]
    upright = lines[1].rindex("│")
    assert [line.index("◆") for line in lines if "◆" in line] == [upright]
    assert any(line[upright - 1 : upright + 2] == "3.5" for line in lines[1:])


@pytest.mark.parametrize("size", SIZES[1:4])
def test_the_caption_never_hides_the_threshold_on_the_curve(size):
    x = np.arange(40)
    view = view_of(pd.DataFrame({"x": x, "y": np.where(x < 35, "a", "b")}))
    view.sideways(-99)
    for below in range(1, 40):
        a_below = min(below, 35)
        impure = a_below * (below - a_below) / below + (35 - a_below) * 5 / (40 - below)
        gain = 2 * (35 * 5 / 40 - impure) / 40
        said = words(view, *size)
        assert said.count("◆") == 1
        assert float(re.search(r"gini gain ([\d.]+)", said)[1]) == pytest.approx(gain, abs=6e-5)
        view.sideways(1)


async def test_a_click_moves_the_threshold():
    async with explore("twelve-points") as user:
        lines = user.lines("column")
        y, axis = next((y, line) for y, line in enumerate(lines) if re.search("8 +9", line))
        await user.pilot.click(user.widget("column"), (axis.index("8") + 2, y - 2))
        await user.settle()
        assert symbols(inside(user)) == [(6, 5), (0, 1)]
        await user.press("enter")
        assert state(user.app.model).root.split.cuts == (8.5,)


async def test_each_cut_of_a_split_by_hand_has_an_upright():
    async with explore("twelve-points") as user:
        await user.press("e")
        await user.fill(cuts="2.5, 7.5")
        await user.press("enter backspace")
        assert symbols(inside(user)) == [(3, 1), (3, 2), (0, 3)]
        assert user["column"].count("◆") == 2 and "2.5 to 7.5: ●3 ▲2" in user["column"]


@pytest.mark.parametrize(
    ("options", "fate"),
    [
        ({}, "sent right"),
        ({"algorithm": "c4.5"}, "shared out"),
        ({"missing": "fill"}, "filled with 29.7"),
    ],
)
def test_missing_rows_are_counted_with_their_way(options, fate):
    frame = bundled("titanic")[["Age", "Survived"]]
    assert frame[frame["Age"].isna()]["Survived"].value_counts().tolist() == [125, 52]
    said = words(view_of(frame, target="Survived", **options), 50, 10)
    assert f"177 missing, {fate}: ●125 ▲52" in said and "≤ 6" in said and "●14 ▲33" in said
    assert ("information gain" if "algorithm" in options else "gini gain") in said


def test_weighted_rows_are_not_drawn_singly():
    frame = bundled("twelve-points").assign(w=1.5)
    view = view_of(frame, target="y", weight="w", class_weight="balanced")
    assert symbols(plain(view)) == [(0, 0), (0, 0)] and "weight┤" in words(view)
    assert "≤ 5: ●7.5 ▲1.5" in words(view) and "class-weighted gini gain" in words(view)


async def test_rows_that_are_shared_out_are_not_drawn_singly():
    frame = pd.DataFrame({"k": [*"pppqqq", None], "x": [1, 2, 3] * 2 + [3], "y": [*"aabbbbb"]})
    async with explore(frame, target="y", missing="fractional", features=["k", "x"]) as user:
        await user.press("enter")
        assert symbols(inside(user)) == [(0, 0), (0, 0)] and "> 2.5: ▲1.5" in user["column"]


def test_without_colour_classes_differ_by_shade():
    view = view_of(pd.DataFrame({"x": [1, 2] * 300, "y": ["a", "b"] * 300}), colourful=False)
    assert [{*side} & {*"█░"} for side in sides(plain(view))] == [{"█"}, {"░"}]
    assert "█● a  ░▲ b" in view.key.plain


def test_far_values_and_a_towering_bar_are_announced():
    x = [*[0] * 5000, *range(1, 501), 9_999_999]
    view = view_of(pd.DataFrame({"x": x, "y": [str(value > 250) for value in x]}))
    assert "…9,999,999" in words(view) and " 400 " in words(view)
    assert ["↑" in side for side in sides(plain(view))] == [True, False]


def test_dates_have_round_ticks():
    days = pd.date_range("2019-03-17", "2024-08-02")
    said = words(view_of(pd.DataFrame({"day": days, "y": np.where(days < "2020-03", "a", "b")})))
    assert "≤ 2020-02-29" in said and "2022 2023 2024" in said


def test_regression_shows_the_points_and_each_mean():
    view = view_of(pd.DataFrame({"x": range(6), "y": [10.5, 12.5, 13, 30.5, 31, 37.5]}), target="y")
    lines = plain(view)
    assert symbols(lines) == [(3, 0), (3, 0)]
    assert "≤ 2.5: mean 12 of 3 rows > 2.5: mean 33 of 3 rows" in words(view)
    high, low = (line.strip().split("│") for line in lines if "━" in line)
    assert high[0].startswith("33┤") and "━" in high[1] and "━" not in high[0]
    assert low[0].startswith("12┤━") and "━" not in low[1]
    assert "variance reduction" in words(view) and not view.position


def test_a_sample_of_points_says_so():
    frame = pd.DataFrame({"x": np.arange(4000) % 100, "y": np.arange(4000) % 100 + 0.5})
    view = view_of(frame, target="y")
    assert "mean 25 of 2,000 rows" in words(view) and view.position == "a sample of 3,000 rows"


@pytest.mark.parametrize("size", [(38, 7), (50, 10), (82, 19)])
def test_categories_are_in_the_order_of_their_rates(size):
    frame = bundled("titanic")[["Embarked", "Survived"]].dropna()
    ports = frame.groupby("Embarked")["Survived"].agg(["size", "mean"])
    view = view_of(frame, target="Survived")

    def listed():
        return re.findall(r"(left|right) ([CQS]) (\d+) \S+ (\S+%)", words(view, *size))

    def expected(left):
        return [
            ("left" if port in left else "right", port, f"{rows:.0f}", f"{rate:.1%}")
            for port, (rows, rate) in ports.sort_values("mean", ascending=False).iterrows()
        ]

    assert "▲ rate" in words(view, *size) and listed() == expected("C")
    view.click(next(y for y, line in enumerate(plain(view, *size)) if " Q " in line), 0)
    assert listed() == expected("CQ")
    view.session.label = 0
    assert "● rate" in words(view, *size) and [row[1] for row in listed()] == [*"SQC"]


def test_a_multiway_split_numbers_its_branches():
    assert "3 sunny 5 ● ● ● ▲ ▲ 60.0% 2 rainy 5 ● ● ▲ ▲ ▲ 40.0% 1 overcast 4 ▲ ▲ ▲ ▲ 0.0%" in words(
        view_of("tennis", algorithm="id3")
    )


def test_long_names_keep_their_ends():
    shops = [f"the shop at the far end of the high street, number {n % 3}" for n in range(90)]
    said = words(view_of(pd.DataFrame({"shop": shops, "y": [*"aab"] * 30})), 50, 10)
    assert all(f"ber {number} 30" in said for number in range(3))


async def test_a_pure_leaf_and_a_column_with_no_split_get_a_line():
    frame = pd.DataFrame({"x": [1, 2, 1, 2, 1, 2], "z": [1, 1, 2, 2, 1, 1], "y": [*"abccab"]})
    async with explore(frame, target="y") as user:
        await user.press("enter down")
        assert "This column has no split here." in user["column"]
        await user.press("right_square_bracket")
        assert "There is nothing to split here." in user["column"]


def test_many_categories_are_pooled_and_no_row_is_lost():
    frame = pd.DataFrame({"shop": [f"支店 {n % 50}" for n in range(1000)]})
    frame["y"] = ["a" if n % 50 < 20 else "b" for n in range(1000)]
    lines = [line.plain for line in drawn(view_of(frame), 62, 10)]
    rows = [re.search(r"(支店 \d+|\d+ others) +(\d+)", line) for line in lines[1:-2]]
    assert sum(int(match[2]) for match in rows) == 1000 and "others" in lines[-3]
    assert {cell_len(line) for line in lines} == {62}


@pytest.mark.parametrize("size", SIZES)
def test_one_row_of_a_rare_class_does_not_vanish(size):
    x = np.random.default_rng(0).normal(size=5000).round(2)
    frame = pd.DataFrame({"x": [*x, 0.0], "y": ["common"] * 5000 + ["rare"]})
    styles = [span.style for line in drawn(view_of(frame), *size)[1:] for span in line.spans]
    assert any(class_colour(1) in str(style) for style in styles)
    assert any("░" in line.plain for line in drawn(view_of(frame, colourful=False), *size))


AWKWARD = {path.stem: case(path.stem) for path in sorted((ROOT / "tests" / "cases").glob("*.csv"))}
AWKWARD |= {
    name: pd.DataFrame({"x": x, "y": y})
    for name, x in {
        "huge": [-1.7e308, -1e308, 0, 1, 1e308, 1.7e308],
        "tiny": [0, 5e-324, 1e-323, 2e-323, 1e-320, 1e-319],
        "endless": [-np.inf] * 3 + [np.inf] * 3,
        "dates": ["0001-01-01", "1970-01-01", "1970-01-02", "2000-01-01", None, "9999-12-31"],
    }.items()
    for name, y in ((name, [*"aababb"]), (f"{name} means", [-1.5e308, 0.5, 1, 2, 3, 1.5e308]))
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_fit_every_size(name):
    view = view_of(AWKWARD[name], colourful=len(name) % 2 == 0)
    session = view.session
    session.request_ranking()
    for column in session.columns:
        session.cursor = replace(session.cursor, column=column, index=None)
        for (width, height), steps in zip(SIZES, (0, -9999, 1, 9999, -1, 0), strict=True):
            session.step(steps)
            lines = drawn(view, width, height)
            assert not session.jobs.error(view._plot_task(width))
            assert len(lines) <= height and max(line.cell_len for line in lines) <= width
            view.click(height // 2, width // 2)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_column_that_gains_nothing_has_a_flat_curve(criterion):
    lines = plain(view_of("xor", criterion=criterion, features=["a"]))
    with_curve = [line for line in lines if re.search("[\u2801-\u28ff]", line)]
    assert with_curve == [lines[-1]]
    assert set(re.findall("[\u2801-\u28ff]", lines[-1])) <= set("⣀⡀⢀")
