"""From the root to a grown, plotted tree."""

import re
import threading
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from rich.cells import cell_len
from support import case, state

import dtcore
from dtcore import progress
from tui.screens.panels import StepsPanel, ViewPanel


def without_bars(text):
    return " ".join(re.sub("[█▏▎▍▌▋▊▉━╸─]", " ", text).split())


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_it_opens_on_the_best_split_and_enter_makes_it(size):
    async with explore("titanic", size) as user:
        assert "split gini gini gain ▾ entropy info gain" in user["splits"]
        # 342 of 891 survived, and 233 of 314 women: gini falls from 0.47301 to 0.33337.
        assert without_bars(user.cursor("splits")).startswith(
            "Sex = female 0.333 0.1396 0.743 0.218"
        )
        assert "⏎ split" in user["foot"] and "? help" in user["bar"]
        await user.press("enter")
        assert "2 leaves · training accuracy 78.7%" in user["head"]
        assert "Splits of Sex = female" in user["splits"] and "314 rows" in user["tree"]
        # 161 of 170 and 72 of 144 survived: from 0.38284 to 0.28359.
        assert user.cursor("splits").startswith("Pclass ≤ 2.5 0.284 0.0992")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_gain_ratio_is_listed_beside_short_conditions(size):
    async with explore("titanic", size) as user:
        assert "info gain ratio" in user["splits"]
        assert user.cursor("splits").endswith("0.218 0.232")


async def test_the_arrows_step_through_columns_and_thresholds():
    async with explore("iris") as user:
        assert user.cursor("splits").startswith("petal_length ≤ 2.45 tie")
        assert "threshold 9 of 42" in user["splits"]
        await user.press("right")
        assert user.cursor("splits").startswith("petal_length ≤ 3.15")
        assert "petal_length ≤ 3.15 ● 50 ▲ 1 ■ 0 51 rows" in user["working"]
        assert "≤ 3.15: ●50 ▲1 > 3.15: ▲49 ■50" in user["column"]
        await user.press("shift+right left")
        assert "threshold 13 of 42" in user["splits"]
        await user.press("down down right b")
        assert user.cursor("splits").startswith("sepal_length ≤ 5.45")
        await user.press("b")
        assert user.cursor("splits").startswith("petal_length ≤ 2.45")


async def test_every_grouping_can_be_reached_and_applied():
    async with explore("tennis", algorithm="cart") as user:
        seen = set()
        for _ in range(3):
            seen.add(re.split(r" \d", user.cursor("splits"))[0])
            await user.press("right")
        assert seen == {
            "outlook = overcast",
            "outlook in {overcast, rainy}",
            "outlook in {overcast, sunny}",
        }
        assert "overcast 4 ▲ ▲ ▲ ▲ 0.0%" in user["column"]
        await user.press("enter")
        assert "✎" in user["tree"] and "by hand" in user["status"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_working_is_all_there(size):
    async with explore("tennis", size, algorithm="c45") as user:
        await user.focus("working")
        read = [line[1:-1] for line in user.lines("working")[1:-1]]
        for _ in range(40):
            before = user.lines("working")[1:-1]
            await user.press("down")
            if (after := user.lines("working")[1:-1]) != before:
                read.append(after[-1][1:-1])
    read = " ".join(" ".join(read).split())
    # Quinlan's 0.940, 0.971, 0.694, 0.247, 1.577 and 0.156, to one more place.
    for expected in (
        "entropy = −(5/14)·log₂(5/14) − (9/14)·log₂(9/14) = 0.9403",
        "Weighted = 4/14·0.0000 + 5/14·0.9710 + 5/14·0.9710 = 0.6935",
        "Gain = 0.9403 − 0.6935 = 0.2467",
        "Split info = −(4/14)·log₂(4/14) − (5/14)·log₂(5/14) − (5/14)·log₂(5/14) = 1.5774",
        "Gain ratio = 0.2467/1.5774 = 0.1564",
        "● no ▲ yes",
    ):
        assert expected in read


async def test_next_takes_the_algorithms_steps_and_says_why():
    async with explore("twelve-points") as user:
        await user.press("n")
        assert "x_0 ≤ 5 has the best gini gain, 0.2222" in user["status"]
        await user.press("n")
        assert user["status"].startswith("At x_0 ≤ 5: x_1 ≤ 8")
        await user.press("n n")
        assert "complete" in user["status"]
        assert "4 leaves · training accuracy 100.0%" in user["head"]


async def test_grow_cut_undo_and_redo():
    async with explore("iris") as user:
        for keys, leaves in (("g", 9), ("] ] x", 2), ("u", 9), ("r", 2), ("u u", 1)):
            await user.press(keys)
            assert f" {leaves} lea" in user["head"]
        await user.press("u")
        assert user["status"] == "There is nothing to undo."
        await user.press("x")
        assert "a leaf already" in user["status"]


async def test_folding_and_why_a_leaf_stopped():
    async with explore("iris", max_depth=2) as user:
        await user.press("g 2 end 1")
        assert "a leaf: max depth" in user["splits"]
        assert "depth limit, 2" in user["working"]
        await user.press("2 up space")
        assert "▸ 2 leaves" in user["tree"] and "petal_width" not in user["tree"]
        await user.press("space left 1")
        assert "petal_width" in user["tree"]
        assert "all its rows have the same target" in user["splits"]


async def test_options_change_without_a_restart():
    async with explore("tennis", algorithm="cart") as user:
        await user.press("g o")
        await user.fill(algorithm="id3", max_depth="deep")
        await user.press("enter")
        assert "whole number" in user["result"]
        await user.fill(max_depth="1")
        await user.press("enter g")
        assert "ID3, entropy 3 leaves" in user["head"]
        await user.press("u u")
        assert "CART, gini 7 leaves" in user["head"]


async def test_the_working_of_three_classes_fits_a_small_screen():
    async with explore("iris", SMALL) as user:
        await user.press("w")
        for words in (
            "Node ● 50 ▲ 50 ■ 50",
            "≤ 2.45 ● 50 ▲ 0 ■ 0",
            "> 2.45 ● 0 ▲ 50 ■ 50",
            "(50/150)² = 0.6667",
            "(50/50)² = 0.0000",
            "(50/100)² = 0.5000",
        ):
            assert words in user["working"]


async def test_large_figures_fit_a_small_screen():
    frame = pd.DataFrame({"x": [1e9, 2e9, 3e9, 4e9], "y": [0, 200_000, 600_000, 800_000]})
    async with explore(frame, SMALL, target="y", task="regression") as user:
        # The mean is 400,000, and the squares are 2 × (16 + 4) × 10^10 over four rows.
        assert f"std dev {1e11**0.5:,.0f}" in user["tree"]
        await user.press("w")
        assert "= 400,000,000,000/4 = 100,000,000,000" in user["working"]


async def test_a_deep_tree_shows_its_depths():
    async with explore("titanic", (28, 24)) as user:
        await user.press("g 2 end")
        assert len(user.app.screen.session.path) > 4 and "levels above" in user["tree"]


async def test_a_change_of_kind_cuts_only_that_columns_splits():
    async with explore("titanic", features="Sex,Pclass") as user:
        await user.press("g :Set_up down down e")
        await user.fill(kind="category")
        await user.press("enter enter")
        assert "splits on Pclass no longer fit" in user["status"] and "2 leaves" in user["head"]


async def test_one_key_brings_an_identifier_in():
    async with explore("watermelon", algorithm="id3") as user:
        await user.press("end")
        assert "编号 is left out" in user.cursor("splits")
        await user.press("enter")
        assert user.cursor("splits").startswith("编号 (17 branches)")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_categories_are_plotted_and_chinese_lines_up(size):
    async with explore("watermelon", size, algorithm="id3") as user:
        await user.press("g")
        assert {cell_len(line) for line in user.screen.splitlines()} == {size[0]}
        await user.press("2")
        assert "色泽 = 浅白" in user["tree"] and "0 rows" in user["tree"]
        await user.press("3")
        assert {cell_len(line) for line in user.screen.splitlines()} == {size[0]}
        assert "模糊 清晰 稍糊" in user["predictions"]
        assert "Predictions for 色泽 = " in user["predictions"]


def axes(user):
    """The names under the plot and over it."""
    lines = [line[1:-1].split() for line in user.lines("predictions")[1:-1]]
    return next(words[0] for words in lines[:0:-1] if len(words) == 1), lines[0][0]


def background(user, x, y):
    """The background at a share of the way across and down the plot."""
    area = user.widget("predictions").content_region
    return user.app.screen.get_style_at(
        area.x + int(area.width * x), area.y + int(area.height * y)
    ).bgcolor


async def test_regions_follow_the_tree_and_the_axes_can_change():
    async with explore("iris") as user:
        await user.press("3")
        assert axes(user) == ("petal_length", "petal_width")
        assert background(user, 0.15, 0.3) == background(user, 0.9, 0.7)
        cut = user.lines("predictions")[4].index("┆")
        await user.press("shift+right shift+right")
        assert user.lines("predictions")[4].index("┆") > cut
        await user.press("g")
        assert (
            len(
                {
                    background(user, 0.15, 0.3),
                    background(user, 0.5, 0.75),
                    background(user, 0.9, 0.2),
                }
            )
            == 3
        )
        await user.press(":axes")
        await user.fill(y="sepal_width")
        await user.press("enter")
        assert axes(user)[1] == "sepal_width" and "petal_width = 1.3" in user["predictions"]


def players():
    """Pay is 100 up to 4 years. After that it is 400, or 900 with over 100 hits.

    The hits swing up and down with the years, so their typical value crosses 100 again and again.
    """
    years = np.arange(480) // 24 + 1
    hits = np.where(years % 4 < 2, 120, 60) + np.arange(480) % 24
    pay = np.where(years <= 4, 100, np.where(hits > 100, 900, 400))
    return pd.DataFrame({"years": years, "hits": hits, "pay": pay})


async def test_a_regression_on_two_columns_is_drawn_over_both():
    async with explore(players(), target="pay", task="regression") as user:
        await user.press("g 3")
        assert "3 leaves" in user["head"] and axes(user) == ("years", "hits")
        corners = [(0.15, 0.25), (0.15, 0.75), (0.85, 0.25), (0.85, 0.75)]
        new_high, new_low, old_high, old_low = (background(user, *at) for at in corners)
        assert new_high == new_low and len({new_low, old_low, old_high}) == 3


async def test_a_line_along_one_column_has_only_the_trees_steps():
    async with explore(players(), target="pay", task="regression") as user:
        await user.press("g 3 :axes")
        await user.fill(y="pay")
        await user.press("enter")
        view = user.app.screen.predictions
        line = user.app.screen.jobs.get("plane").value.plane.predictions.predicted
        assert view.axes() == (0, None)
        assert [round(pay) for pay, _ in groupby(line)] == [100, 400]
        assert "Predictions for hits = 83." in user["predictions"]  # the lower median


async def test_regression_has_steps_and_predicted_against_actual():
    async with explore("line") as user:
        assert "variance reduction ▾" in user["splits"]
        await user.press("g")
        assert "1,000 leaves · training R² 1.000" in user["head"]
        await user.press("3")
        assert axes(user) == ("x", "y")
        assert any("\u2800" < dots <= "\u28ff" for dots in user["predictions"])
        await user.press("tab end")
        assert "of 1,999" in user["tree"] and "Zoomed" in user["predictions"]
        await user.press("tab space")
        assert "actual y" in user["predictions"] and "•" in user["predictions"]


async def test_zoom_gives_a_panel_the_screen():
    async with explore("iris", SMALL) as user:
        await user.focus("working")
        await user.press("z")
        assert "Splits of" not in user.screen and user.widget("working").outer_size == (80, 20)
        await user.press("right")
        assert "≤ 3.15" in user["working"]
        await user.press("z")
        assert "Splits of" in user.screen and user.widget("working").outer_size.height < 20


async def test_help_and_palette_come_from_the_actions():
    async with explore("iris", (100, 70)) as user:
        await user.press("question_mark tab")
        assert "Cut the node back to a leaf" in user.screen
        await user.press("escape :grow_all")
        assert "9 leaves" in user["head"]


async def test_the_mouse():
    async with explore("iris") as user:
        await user.click("splits", "sepal_length")
        assert user.cursor("splits").startswith("sepal_length")
        await user.click("foot", "grow")
        assert "9 leaves" in user["head"]
        await user.click("tree", "> 2.45")
        assert "Splits of petal_length > 2.45" in user["splits"]
        await user.click("bar", "Scores")
        assert "majority 33.3%" in user["scores"]


async def test_a_failure_is_a_message_and_the_tree_stays(monkeypatch):
    async with explore("iris") as user:
        await user.press("enter")
        monkeypatch.setattr("dtcore.session.operations.grow_below", lambda *_: 1 / 0)
        await user.press("g")
        assert "ZeroDivisionError" in user["status"] and "2 leaves" in user["head"]


async def test_long_work_shows_progress_and_escape_cancels_it(monkeypatch):
    release, grow = threading.Event(), state(dtcore.grow("iris")).root

    def slow(table, root, path):
        progress.report("Growing", 0.4)
        release.wait(20)
        return grow

    monkeypatch.setattr("dtcore.session.operations.grow_below", slow)
    async with explore("iris") as user:
        await user.pilot.press("g", "down", "down", "x")
        await user.pilot.pause(0.3)
        assert "Growing" in user["foot"] and "40%" in user["foot"] and "Wait for" in user["status"]
        assert user.cursor("splits").startswith("sepal_length")
        await user.press("escape")
        release.set()
        user.app.screen.jobs.get("change").ended.wait(20)
        await user.settle()
        assert "Cancelled" in user["status"] and "1 leaf" in user["head"]


async def test_users_text_is_shown_as_typed():
    async with explore(case("markup_names"), target="y") as user:
        await user.press("g")
        assert all(words in user["tree"] for words in ("mass [kg] ≤ 2.5", "[low]", "[/high]"))
        await user.press("e")
        assert "Split mass [kg] by hand" in user.screen
    frame = pd.DataFrame({"a\x1b[31m[/]": ["\x07p", "q"] * 2, "y": ["[b", "x\ny"] * 2})
    tour = "enter backspace 2 3 4 5 1 t escape :axes escape :Set_up"
    async with explore(frame, target="y") as user:
        for key in tour.split():
            await user.press(key)
            assert not {"\x1b", "\x07"} & set(user.screen) and "That failed" not in user.screen


@pytest.mark.parametrize(
    "name",
    [
        "infinite",
        "root_only",
        "constant_target",
        "adjacent_floats",
        "tiny_feature",
        "missing_only_split",
        "deep_chain",
        "many_levels",
    ],
)
@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_awkward_tables_survive_every_view(name, size):
    async with explore(case(name), size, target="y") as user:
        screen, seen = user.app.screen, set()
        for keys in ("right", "g", "2 end", "2 backspace"):
            await user.burst(keys)
            for number, workspace in enumerate(screen.workspaces.values(), 1):
                for key in (str(number), *["tab"] * (len(workspace.in_use) - 1)):
                    await user.burst(key)
                    assert "That failed" not in user.screen, user.screen
                    seen.add(type(screen.focused))
            await user.burst("1 slash x escape" if screen.session.has_candidates else "1")
        assert seen == {*ViewPanel.__subclasses__()} - {StepsPanel}
        assert not list(Path().rglob("errors.log"))


async def test_a_threshold_is_shown_in_full():
    async with explore(case("rounded_rule"), SMALL, target="y") as user:
        assert "≤ 0.0125" in user.cursor("splits") and "≤ 0.0125" in user["column"]
        await user.press("enter")
        assert "rate ≤ 0.0125" in user["tree"] and "rate > 0.0125" in user["tree"]


async def test_without_colour_the_regions_still_differ(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore("iris") as user:
        await user.press("g 3")
        assert "····" in user["predictions"] and "::::" in user["predictions"]


async def test_resizing_moves_the_working():
    async with explore("iris", SMALL) as user:
        assert "Tree │ Working" in user.screen and "Column · petal_length" in user["column"]
        for size in ((200, 50), (30, 8), (200, 50)):
            await user.pilot.resize_terminal(*size)
            await user.settle()
            assert "That failed" not in user.screen
        assert "Gain = 0.6667 − 0.3333" in user["working"] and "◆" in user["column"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_misclassification_is_chosen_ranked_and_worked_out(size):
    async with explore("twelve-points", size) as user:
        await user.press("o")
        await user.fill(criterion="misclassification")
        await user.press("enter")
        assert "Now CART, misclassification." in user["status"]
        assert "error gain ▾ gini entropy info gain" in user["splits"]
        await user.press("g")
        assert "100.0%" in user["head"]
    async with explore("tennis", size, algorithm="id3", criterion="misclassification") as user:
        # Outlook leaves 4 of the 14 wrong, where the root has 5.
        assert without_bars(user.cursor("splits")).endswith("tie 0.0714 0.343 0.694 0.247")
        await user.focus("working")
        assert "Gain = 0.3571 − 0.2857 = 0.0714" in user["working"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_misclassification_lists_the_error_that_a_split_leaves(size):
    async with explore("twelve-points", size, criterion="misclassification") as user:
        # The best split leaves 2 of the 12 wrong, where the root has 6.
        assert "split error error gain ▾" in user["splits"]
        assert "0.167 0.3333" in user.cursor("splits")


async def test_escape_leaves_a_pruning_whose_preview_is_still_being_worked_out(monkeypatch):
    release = threading.Event()
    async with explore("iris") as user:
        await user.press("g p enter")
        monkeypatch.setattr("dtcore.state.ModelState.pruned", lambda *_: release.wait(60))
        await user.pilot.press("up", "escape")
        release.set()
        await user.settle()
        assert "The tree is as it was" in user["status"]


async def test_the_question_on_quitting_the_command_promises_no_tree():
    async with explore("iris") as user:
        await user.press("g q")
        assert "changes that are not saved" in user.screen and "returns" not in user.screen


async def test_a_large_tree_gets_a_warning_unless_rows_are_held_out():
    for options, is_warned in (({}, True), ({"holdout": 0.3}, False), ({"max_depth": 2}, False)):
        async with explore("titanic", SMALL, **options) as user:
            await user.press("g")
            assert ("It may overfit" in user["status"]) == is_warned
