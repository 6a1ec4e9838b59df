"""From the root to a grown, plotted tree."""

import threading

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from rich.cells import cell_len
from support import case

import dtcore


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_it_opens_on_the_best_split_and_enter_makes_it(size):
    async with explore("titanic", size) as user:
        assert "split gini drop entropy gain ratio" in user["splits"]
        assert user.cursor("splits") == "Sex = female 0.333 0.140 0.743 0.218 0.232"
        assert "⏎ split" in user["foot"] and user["foot"].endswith("q quit")
        await user.press("enter")
        assert "2 leaves · training accuracy 78.7%" in user["head"]
        assert user.cursor("tree").startswith("├─ Sex = female ●")
        assert user.cursor("tree").endswith("▲ 314 ▲ 1 74%")
        assert user.cursor("splits").startswith("Pclass ≤ 2.5 2/2 0.284 0.099")


async def test_the_arrows_step_through_columns_and_thresholds():
    async with explore("iris") as user:
        assert user.cursor("splits").startswith("petal_length ≤ 2.45 9/42 tie")
        await user.press("right")
        assert user.cursor("splits").startswith("petal_length ≤ 3.15 10/42")
        assert "≤ 3.15 51 50 1 0" in user["working"]
        assert "at petal_length ≤ 3.15" in user["side"]
        await user.press("shift+right h")
        assert "13/42" in user.cursor("splits")
        await user.press("j j l b")
        assert user.cursor("splits").startswith("sepal_length ≤ 5.45")
        await user.press("b")
        assert user.cursor("splits").startswith("petal_length ≤ 2.45")


async def test_every_grouping_can_be_reached_and_applied():
    async with explore("tennis") as user:
        seen = set()
        for _ in range(3):
            seen.add(user.cursor("splits").split("/3")[0][:-2])
            await user.press("right")
        assert seen == {
            "outlook = overcast",
            "outlook in {overcast, rainy}",
            "outlook in {overcast, sunny}",
        }
        assert "overcast 4 ▲▲▲" in user["side"]
        await user.press("enter")
        assert "✎" in user["tree"] and "by hand" in user["status"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_working_is_all_there(size):
    panel = "side" if size == SMALL else "working"
    async with explore("tennis", size, algorithm="c45") as user:
        await user.press("tab tab")
        read = [line[1:-1] for line in user.lines(panel)[1:-2]]
        for _ in range(70):
            if (line := user.lines(panel)[-2][1:-1]) != read[-1]:
                read.append(line)
            await user.press("down")
    read = " ".join(" ".join(read).split())
    for expected in (
        "entropy after = 4/14·0.000 + 5/14·0.971 + 5/14·0.971 = 0.694",
        "gain = 0.940 − 0.694 = 0.247",
        "split info = 4/14·1.807 + 5/14·1.485 + 5/14·1.485 = 1.577",
        "gain ratio = 0.247/1.577 = 0.156",
        "yes 9/14 = 0.643 0.637",
        "gini = 1 − (3/5)² − (2/5)² = 0.480",
    ):
        assert expected in read


async def test_next_takes_the_algorithms_steps_and_says_why():
    async with explore("twelve-points") as user:
        await user.press("n")
        assert "x_0 ≤ 5 has the best drop in gini, 0.222" in user["status"]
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
        await user.press("g tab end")
        assert "a leaf: max depth" in user["splits"]
        assert "depth limit, 2" in user["working"]
        await user.press("left left")
        assert "▸petal_length > 2.45 +2" in user.cursor("tree")
        assert "petal_width" not in user["tree"]
        await user.press("right home minus")
        assert "petal_width" not in user["tree"]
        await user.press("plus down")
        assert "petal_width" in user["tree"]
        assert "all its rows have the same target" in user["splits"]
        await user.press("backspace space")
        assert "petal" not in user["tree"]


async def test_options_change_without_a_restart():
    async with explore("tennis") as user:
        await user.press("g o")
        await user.fill(algorithm="id3", max_depth="deep")
        await user.press("enter")
        assert "whole number" in user["result"]
        await user.fill(max_depth="1")
        await user.press("enter g")
        assert "ID3, entropy 3 leaves" in user["head"]
        await user.press("u u")
        assert "CART, gini 7 leaves" in user["head"]


async def test_a_wide_table_is_turned_to_fit_a_small_screen():
    async with explore("iris", SMALL) as user:
        assert "virginica 50 0 50" in user["side"] and "gini 0.667 0.000 0.500" in user["side"]


async def test_large_figures_are_stacked_to_fit_a_small_screen():
    frame = pd.DataFrame({"x": [1e9, 2e9, 3e9, 4e9], "y": [0, 200_000, 600_000, 800_000]})
    async with explore(frame, SMALL, target="y", task="regression") as user:
        # The mean is 400,000, and the squares are 2 × (16 + 4) × 10^10 over four rows.
        assert "variance 100,000,000,000" in user["side"]


async def test_a_deep_tree_shows_its_depths():
    async with explore("titanic", SMALL) as user:
        await user.press("g tab" + " down" * 12)
        depth = len(user.app.screen.session.path)
        assert depth > 6 and user.cursor("tree").startswith(str(depth))


async def test_a_change_of_kind_cuts_only_that_columns_splits():
    async with explore("titanic", features="Sex,Pclass") as user:
        await user.press("g T down down c enter")
        assert "splits on Pclass no longer fit" in user["status"] and "2 leaves" in user["head"]


async def test_one_key_brings_an_identifier_in():
    async with explore("watermelon", algorithm="id3") as user:
        await user.press("end")
        assert "编号 left out" in user.cursor("splits")
        await user.press("i")
        assert user.cursor("splits").startswith("编号 ≤ 8.5")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_categories_are_plotted_and_chinese_lines_up(size):
    async with explore("watermelon", size, algorithm="id3") as user:
        await user.press("g")
        assert {cell_len(line) for line in user.screen.splitlines()} == {size[0]}
        assert "模糊 清晰 稍糊" in user["side"]
        assert "Held as typical here" in user["side"]
        assert "no rows" in user["tree"] or size == SMALL


def background(user, x, y):
    """The background at a share of the way across and down the plot."""
    area = user.app.screen.query_one("#side").content_region
    return user.app.screen.get_style_at(
        area.x + int(area.width * x), area.y + int(area.height * y)
    ).bgcolor


async def test_regions_follow_the_tree_and_the_axes_can_change():
    async with explore("iris") as user:
        await user.view("Predictions")
        assert "↑ petal_width → petal_length" in user["side"]
        assert background(user, 0.15, 0.3) == background(user, 0.9, 0.7)
        cut = user.lines("side")[4].index("│", 10)
        await user.press("L L")
        assert user.lines("side")[4].index("│", 10) > cut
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
        await user.press("a")
        await user.fill(y="sepal_width")
        await user.press("enter")
        assert "↑ sepal_width" in user["side"] and "petal_width 1.3" in user["side"]


async def test_the_steps_follow_the_data_where_columns_vary_together():
    async with explore("auto-mpg", max_depth=4) as user:
        await user.press("g")
        assert "Held as typical along the line: horsepower, weight" in user["side"]
        dots = [
            (column, row)
            for row, line in enumerate(user.lines("side"))
            for column, glyph in enumerate(line)
            if "\u2800" < glyph <= "\u28ff"
        ]
        # The smallest engines average over 30 mpg and the largest under 15: a third of the axis.
        assert max(dots)[1] - min(dots)[1] >= 4


async def test_regression_has_steps_and_predicted_against_actual():
    async with explore("line") as user:
        assert "split variance drop" in user["splits"]
        await user.press("g")
        assert "1,000 leaves · training R² 1.000" in user["head"]
        assert "↑ y → x" in user["side"] and any("\u2800" < c <= "\u28ff" for c in user["side"])
        await user.press("tab end")
        assert "of 1,999" in user["tree"] and "Zoomed" in user["side"]
        await user.view("Fit")
        assert "↑ predicted → actual y" in user["side"] and "•" in user["side"]


async def test_zoom_gives_a_panel_the_screen():
    async with explore("iris", SMALL) as user:
        await user.press("v z")
        assert "Tree" not in user.screen and len(user.lines("side")[0]) == 80
        await user.press("right")
        assert "≤ 3.15" in user["side"]
        await user.press("z")
        assert "Tree" in user.screen


async def test_help_and_palette_come_from_the_actions():
    async with explore("iris", (100, 70)) as user:
        await user.press("question_mark")
        assert "Cut the node back to a leaf" in user.screen
        await user.press("escape ctrl+p")
        await user.pilot.press(*"grow everything")
        await user.app.workers.wait_for_complete()
        await user.pilot.pause(0.3)
        await user.press("enter")
        await user.pilot.pause()
        await user.settle()
        assert "9 leaves" in user["head"]


async def test_the_mouse():
    async with explore("iris") as user:
        await user.pilot.click("#splits", offset=(5, 4))
        assert user.cursor("splits").startswith("sepal_length")
        await user.pilot.click("#foot", offset=(user.lines("foot")[0].index("grow"), 0))
        await user.settle()
        await user.pilot.click("#tree", offset=(9, 3))
        assert "petal_length > 2.45" in user.cursor("tree")
        await user.pilot.click("#side", offset=(user.lines("side")[0].index("Scores"), 0))
        await user.settle()
        assert "majority 33.3%" in user["side"]


async def test_a_failure_is_a_message_and_the_tree_stays(monkeypatch):
    async with explore("iris") as user:
        await user.press("enter")
        monkeypatch.setattr("dtcore.induction.edit.grow_below", lambda *_: 1 / 0)
        await user.press("g")
        assert "ZeroDivisionError" in user["status"] and "2 leaves" in user["head"]


async def test_long_work_shows_progress_and_escape_cancels_it(monkeypatch):
    release, grow = threading.Event(), dtcore.grow("iris").root

    def slow(table, root, path, progress):
        progress("Growing", 0.4)
        release.wait(20)
        return grow

    monkeypatch.setattr("dtcore.induction.edit.grow_below", slow)
    async with explore("iris") as user:
        await user.pilot.press("g", "down", "down", "x")
        await user.pilot.pause(0.3)
        assert (
            "Growing" in user["status"] and "40%" in user["status"] and "Wait for" in user["status"]
        )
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
    async with explore(frame, target="y") as user:
        for key in ("enter", "backspace", *"vvvvvvvv", "t", "escape", "a", "escape", "T"):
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
async def test_awkward_tables_survive_every_view(name):
    async with explore(case(name), target="y") as user:
        for keys in ("right", "g", "tab end", "backspace"):
            await user.press(keys)
            for _ in user.app.screen.workspace.tabs:
                await user.press("v")
                assert "That failed" not in user.screen


async def test_a_threshold_is_shown_in_full():
    async with explore(case("rounded_rule"), SMALL, target="y") as user:
        assert "≤ 0.0125" in user.cursor("splits") and "≤ 0.0125" in user["side"]
        await user.press("enter")
        assert "rate ≤ 0.0125" in user["tree"]


async def test_without_colour_the_regions_still_differ(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore("iris") as user:
        await user.press("g")
        assert "····" in user["side"] and "::::" in user["side"]


async def test_resizing_moves_the_working():
    async with explore("iris", SMALL) as user:
        assert "Working │ Gain curve" in user.screen
        for size in ((200, 50), (30, 8), (200, 50)):
            await user.pilot.resize_terminal(*size)
            await user.settle()
            assert "That failed" not in user.screen
        assert "gain ratio = 0.918/0.918" in user["working"] and "◆" in user["side"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_misclassification_is_chosen_ranked_and_worked_out(size):
    async with explore("twelve-points", size) as user:
        await user.press("o")
        await user.fill(criterion="misclassification")
        await user.press("enter")
        assert "Now CART, misclassification." in user["status"]
        assert "error drop gini entropy gain" in " ".join(user.screen.split())
        await user.press("g")
        assert "100.0%" in user["head"]
    async with explore("tennis", size, algorithm="id3", criterion="misclassification") as user:
        # Outlook leaves 4 of the 14 wrong, where the root has 5.
        screen = " ".join(user.screen.split())
        assert "tie 0.286 0.071 0.343 0.694 0.247" in screen or "tie 0.2857 0.0714" in screen
        await user.press("tab tab")
        assert "drop = 0.357 − 0.286 = 0.071" in " ".join(user.screen.split())
