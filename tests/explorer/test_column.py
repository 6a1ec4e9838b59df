"""The Column view: the rows under the moving threshold."""

import re
from dataclasses import replace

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

SIZES = (20, 6), (34, 8), (34, 11), (62, 10), (115, 20), (198, 46)


def inside(user):
    return [line[1:-1] for line in user.lines("side")[1:-1]]


def upper_half(user):
    """The lines of rows, down to the axis."""
    lines = inside(user)
    drawn = [at for at, line in enumerate(lines) if "│" in line]
    stop = next(at for at in range(drawn[0], len(lines)) if at not in drawn or "┬" in lines[at])
    return lines[drawn[0] : stop]


def sides(user):
    """All that is drawn between the uprights."""
    return [
        "".join(side) for side in zip(*(line.split("│") for line in upper_half(user)), strict=True)
    ]


def symbols(user):
    return [(side.count("●"), side.count("▲")) for side in sides(user)]


def view_of(source, colourful=True, **options):
    """The view alone, to be drawn at any size."""
    jobs = Jobs(lambda _: None, lambda: None)
    view = ColumnView(
        Session(Exploration(state(dtcore.grow(source, max_depth=0, **options))), jobs)
    )
    jobs.patience = 60
    view.theme = Theme("#000000", Color.parse("#ffffff"), Color.parse("#ff0000"), colourful)
    return view


def drawn(view, width, height):
    view.request(width, height)
    return view.lines(width, height)


async def test_twelve_points_can_be_counted_on_each_side():
    async with explore("twelve-points") as user:
        await user.view("Column")
        assert "x_0" in user.lines("side")[0] and "● 0 ▲ 1" in user["side"]
        assert symbols(user) == [(5, 1), (1, 5)]
        # 1/2 − (1 − (5/6)² − (1/6)²)
        assert "≤ 5: ●5 ▲1 > 5: ●1 ▲5" in user["side"] and "gini gain 0.2222" in user["side"]
        await user.press("left")
        assert symbols(user) == [(4, 1), (2, 5)]
        upright = upper_half(user)[0].index("│")
        assert [line.index("◆") for line in inside(user) if "◆" in line] == [upright]
        assert any(line[upright - 1 : upright + 2] == "3.5" for line in inside(user))


async def test_a_click_moves_the_threshold():
    async with explore("twelve-points") as user:
        await user.view("Column")
        y, axis = next((y, s) for y, s in enumerate(user.lines("side")) if re.search("8 +9", s))
        await user.pilot.click(user.widget("side"), (axis.index("8") + 2, y - 2))
        await user.settle()
        assert symbols(user) == [(6, 5), (0, 1)]
        await user.press("enter")
        assert state(user.app.model).root.split.cuts == (8.5,)


async def test_each_cut_of_a_split_by_hand_has_an_upright():
    async with explore("twelve-points") as user:
        await user.view("Column")
        await user.press("e")
        await user.fill(cuts="2.5, 7.5")
        await user.press("enter backspace")
        assert symbols(user) == [(3, 1), (3, 2), (0, 3)]
        assert user["side"].count("◆") == 2 and "2.5 to 7.5: ●3 ▲2" in user["side"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "177 missing ●125 ▲52 →"),
        ({"algorithm": "c4.5"}, "← 177 missing ●125 ▲52 shared out →"),
        ({"missing": "fill"}, "177 missing ●125 ▲52 filled with 29.7 →"),
    ],
)
async def test_missing_rows_are_counted_with_their_way(options, said):
    frame = bundled("titanic")[["Age", "Survived"]]
    assert frame[frame["Age"].isna()]["Survived"].value_counts().tolist() == [125, 52]
    async with explore(frame, target="Survived", **options) as user:
        await user.view("Column")
        assert said in user["side"] and "≤ 6" in user["side"] and "●14 ▲33" in user["side"]
        assert ("information gain" if "algorithm" in options else "gini gain") in user["side"]


async def test_rows_that_are_weighted_or_shared_out_are_not_drawn_singly():
    frame = bundled("twelve-points").assign(w=1.5)
    async with explore(frame, target="y", weight="w", class_weight="balanced") as user:
        await user.view("Column")
        assert symbols(user) == [(0, 0), (0, 0)] and "weight " in user["side"]
        assert "≤ 5: ●7.5 ▲1.5" in user["side"] and "class-weighted gini gain" in user["side"]
    frame = pd.DataFrame({"k": [*"pppqqq", None], "x": [1, 2, 3] * 2 + [3], "y": [*"aabbbbb"]})
    async with explore(frame, target="y", missing="fractional", features=["k", "x"]) as user:
        await user.view("Column")
        await user.press("enter")
        assert symbols(user) == [(0, 0), (0, 0)] and "> 2.5: ▲1.5" in user["side"]


async def test_without_colour_classes_differ_by_shade(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    frame = pd.DataFrame({"x": [1, 2] * 300, "y": ["a", "b"] * 300})
    async with explore(frame, target="y") as user:
        await user.view("Column")
        assert [{*side} & {*"█░"} for side in sides(user)] == [{"█"}, {"░"}]
        assert "█● a ░▲ b" in user["side"]


async def test_far_values_and_a_towering_bar_are_announced():
    x = [*[0] * 5000, *range(1, 501), 9_999_999]
    async with explore(pd.DataFrame({"x": x, "y": [str(v > 250) for v in x]}), target="y") as user:
        await user.view("Column")
        assert "…9,999,999" in user["side"] and " 400 " in user["side"]
        assert "↑" in sides(user)[0] and "↑" not in sides(user)[1]


async def test_dates_have_round_ticks():
    days = pd.date_range("2019-03-17", "2024-08-02")
    frame = pd.DataFrame({"day": days, "y": np.where(days < "2020-03-01", "a", "b")})
    async with explore(frame, target="y") as user:
        await user.view("Column")
        assert "≤ 2020-02-29" in user["side"] and "2022 2023 2024" in user["side"]


async def test_regression_shows_the_points_and_each_mean():
    frame = pd.DataFrame({"x": range(6), "y": [10.5, 12.5, 13, 30.5, 31, 37.5]})
    async with explore(frame, target="y") as user:
        await user.view("Column")
        assert symbols(user) == [(3, 0), (3, 0)]
        assert "≤ 2.5: mean 12 of 3 rows > 2.5: mean 33 of 3 rows" in user["side"]
        halves = [line.split("│") for line in upper_half(user)]
        low, high = ([at for at, line in enumerate(halves) if "━" in line[s]] for s in (0, 1))
        assert len(low) == len(high) == 1 and high < low
        assert "variance reduction" in user["side"] and "sample" not in user["side"]


async def test_a_sample_of_points_says_so():
    frame = pd.DataFrame({"x": np.arange(4000) % 100, "y": np.arange(4000) % 100 + 0.5})
    async with explore(frame, target="y") as user:
        await user.view("Column")
        assert "a sample of 3,000 rows" in user["side"] and "mean 25 of 2,000 rows" in user["side"]


async def test_categories_are_in_the_order_of_their_rates():
    frame = bundled("titanic")[["Embarked", "Survived"]].dropna()
    ports = frame.groupby("Embarked")["Survived"].agg(["size", "mean"])

    def listed(user):
        found = (re.search(r"(left|right)\W+([CQS]) +(\d+) .* (\S+%)", s) for s in inside(user))
        return [match.groups() for match in found if match]

    def expected(left):
        return [
            ("left" if port in left else "right", port, f"{rows:.0f}", f"{rate:.1%}")
            for port, (rows, rate) in ports.sort_values("mean", ascending=False).iterrows()
        ]

    async with explore(frame, target="Survived") as user:
        await user.view("Column")
        assert "▲ rate" in user["side"] and listed(user) == expected("C")
        await user.click("side", " Q ")
        assert listed(user) == expected("CQ")
        user.app.screen.session.label = 0
        await user.press("left")
        assert "● rate" in user["side"] and [row[1] for row in listed(user)] == [*"SQC"]


async def test_a_multiway_split_numbers_its_branches():
    async with explore("tennis", algorithm="id3") as user:
        await user.view("Column")
        assert (
            "→ 3 sunny 5 ● ● ● ▲ ▲ 60.0% → 2 rainy 5 ● ● ▲ ▲ ▲ 40.0% → 1 overcast 4 ▲ ▲ ▲ ▲ 0.0%"
            in " ".join(re.sub("[│━╸]", "", user["side"]).split())
        )


async def test_a_pure_leaf_and_a_column_with_no_split_get_a_line():
    frame = pd.DataFrame({"x": [1, 2, 1, 2, 1, 2], "z": [1, 1, 2, 2, 1, 1], "y": [*"abccab"]})
    async with explore(frame, target="y") as user:
        await user.view("Column")
        await user.press("enter down")
        assert "This column has no split here." in user["side"]
        await user.press("right_square_bracket")
        assert "There is nothing to split here." in user["side"]
        assert "Column" in user.lines("side")[0]


def test_many_categories_are_pooled_and_no_row_is_lost():
    frame = pd.DataFrame({"shop": [f"支店 {n % 50}" for n in range(1000)]})
    frame["y"] = ["a" if n % 50 < 20 else "b" for n in range(1000)]
    lines = [line.plain for line in drawn(view_of(frame), 62, 10)]
    rows = [re.search(r"(支店 \d+|\d+ others) +(\d+)", line) for line in lines[1:]]
    assert sum(int(match[2]) for match in rows) == 1000 and "others" in lines[-1]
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
async def test_a_column_that_gains_nothing_has_a_flat_curve(criterion):
    async with explore("xor", criterion=criterion) as user:
        await user.press("down down")
        assert user.cursor("splits").startswith("a ≤")
        lines = inside(user)
        with_curve = [line for line in lines if re.search("[\u2801-\u28ff]", line)]
        assert with_curve == [lines[-1]]
        assert set(re.findall("[\u2801-\u28ff]", lines[-1])) <= set("⣀⡀⢀")
