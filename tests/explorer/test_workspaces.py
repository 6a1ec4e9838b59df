"""The workspaces, their panels, the footer, and the table of candidates."""

from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from support import random_table

MEDIUM, HUGE = (120, 30), (200, 50)


def shown(user):
    return [panel.view.name for panel in user.app.screen.panels if panel.display]


@pytest.mark.parametrize("size", [SMALL, MEDIUM, HUGE])
async def test_each_workspace_is_complete_at_every_size(size):
    expected = {
        "1": ["Sex = female", "▸", "gini = 1 −", "female"],
        "2": ["of 407 nodes"],
        "3": ["↑ "],
        "4": ["capture", "chance", "against", "actual"],
        "5": ["majority", "AUC", "lift", "leaves"],
    }
    async with explore("titanic", size) as user:
        await user.press("g 2")
        assert user["workspaces"].startswith("1 Split 2 Tree 3 Predictions 4 Segments 5 Scores")
        for key, words in expected.items():
            seen = ""
            for _ in range(4):  # the same key again goes through the workspace's tabs
                await user.press(key)
                seen += user.screen
                regions = [panel.region for panel in user.app.screen.panels if panel.display]
                assert not any(a.overlaps(b) for a, b in combinations(regions, 2))
                assert sum(region.area for region in regions) == size[0] * (size[1] - 4)
            assert [one for one in words if one not in seen] == [] and "failed" not in seen


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("key", ["v", "V"])
async def test_v_still_reaches_every_view(size, key):
    async with explore("auto-mpg", size, max_depth=2) as user:
        await user.press("g")
        seen = set()
        for _ in range(13):
            await user.press(key)
            seen |= {*shown(user)}
    assert seen == {
        *("Splits", "Tree", "Column", "Working", "Predictions"),
        *("Fit", "Leaves", "Gains", "Profile", "Rows", "Scores", "Overfit"),
    }


async def test_on_a_small_screen_the_rows_appear_while_a_threshold_moves():
    async with explore("titanic", SMALL) as user:
        assert shown(user) == ["Splits", "Tree", "Column"]
        await user.press("enter")
        assert shown(user) == ["Splits", "Tree"]
        await user.press("down right")
        assert shown(user) == ["Splits", "Tree", "Column"]
        await user.press("v")
        assert shown(user) == ["Splits", "Working"]
        await user.click("working", "Tree")
        await user.press("enter")
        assert shown(user) == ["Splits", "Tree"]


async def test_panels_take_the_room_that_their_content_needs():
    heights = {}
    for table in ("twelve-points", "wine"):
        async with explore(table, HUGE) as user:
            heights[table] = len(user.lines("splits"))
    assert heights == {"twelve-points": 2 + 3, "wine": 13 + 3}


async def test_tab_zoom_escape_and_clicks():
    async with explore("iris") as user:
        await user.press("enter tab")
        assert "↑↓ level" in user["foot"]
        await user.press("z")
        assert shown(user) == ["Tree"]
        await user.press("tab")
        assert shown(user) == ["Working"]
        await user.press("escape")
        assert len(shown(user)) == 4
        await user.click("workspaces", "Scores")
        assert "Scores" in shown(user)
        await user.press("escape")
        assert "Splits" in shown(user) and "↑↓ column" in user["foot"]


async def test_the_footer_at_120_columns():
    async with explore("iris", MEDIUM) as user:
        for hint in ("e edit", "o options", "c class", "E export", "? help", "q quit"):
            assert hint in user["foot"]


@pytest.mark.parametrize("size", [SMALL, (110, 30), HUGE])
@pytest.mark.parametrize("keys", ["", "f", "d"])
async def test_splits_always_shows_gini_entropy_and_gain(size, keys):
    async with explore("tennis", size, algorithm="c45") as user:
        await user.press(keys)
        heading = user.lines("splits")[1]
        assert all(name in heading for name in ("gini", "entropy", "gain"))
        assert ("lookahead ▾" if keys == "d" else "ratio ▾") in heading
        (outlook,) = (line for line in user.lines("splits") if "0.343" in line)
        assert "0.694" in outlook and "0.247" in outlook


async def test_the_ranking_figure_has_a_bar_and_small_figures_share_a_format():
    async with explore("titanic", HUGE) as user:
        lines = user.lines("splits")[2:9]
        # 0.1396 for Sex and 0.0491 for Pclass.
        assert lines[1].count("█") == int(lines[0].count("█") * 0.0491 / 0.1396)
    async with explore("credit", HUGE) as user:
        await user.press("end")
        assert "e-" not in user["splits"] and " 0.000" in user["splits"]


async def test_the_other_columns_fold_into_one_line_with_their_reasons():
    async with explore("titanic", HUGE) as user:
        await user.press("enter")
        assert "▸ no split here: Sex · an identifier: PassengerId, Name" in user["splits"]
        await user.press("end")
        assert "left out (press i to use): an identifier" in user.cursor("splits")
        await user.press("up up up")
        assert user.cursor("splits").startswith("PassengerId left out")


async def test_typing_filters_a_long_list():
    frame = random_table(0, 2, 0, rows=60)[["y"]]
    names = [*(f"column {n}" for n in range(30)), "quit gain", "Quite"]
    columns = {name: (frame.index * (n + 3)) % 7 for n, name in enumerate(names)}
    async with explore(pd.DataFrame(columns).join(frame), SMALL, target="y") as user:
        assert "F filter" in user["splits"]
        await user.burst("F q u i t x")
        assert "No column" in user["splits"]
        await user.press("backspace")
        assert "Filter: quit" in user["splits"] and "column" not in user["splits"]
        assert "quit gain" in user["splits"] and "Quite" in user["splits"]
        await user.press("e enter")
        assert user.cursor("splits").startswith("Quite") and "column" in user["splits"]
        assert "1 leaf" in user["head"]
        await user.press("enter")
        assert "on Quite" in user["status"]


async def test_the_rows_and_the_tree_follow_the_segments_cursor():
    async with explore("titanic", HUGE, max_depth=1) as user:
        await user.press("g 4")
        assert "Rows of Sex = female" in user["rows"] and "of 314" in user["rows"]
        assert "┃ 314 rows" in user["tree"] and "┆" not in user["tree"]
        await user.press("2 right 4")
        assert "577" in user.cursor("leaves")


async def test_a_deep_node_is_named_by_its_path():
    async with explore("titanic", SMALL) as user:
        await user.press("g ] ]")
        assert "Splits of Sex = female › Pclass ≤ 2.5" in user["splits"]


async def test_escape_leaves_a_pruning_on_the_same_node_and_ends_an_analysis():
    async with explore("titanic") as user:
        await user.press("g ] ] p enter escape")
        assert "Splits of Sex = female › Pclass ≤ 2.5" in user["splits"]
        await user.press("d escape")
        assert "lookahead" not in user["splits"]


async def test_a_split_on_a_column_that_is_left_out_is_not_edited():
    async with explore("iris") as user:
        await user.press("g i e")
        assert user["status"] == "This column is left out. Press i to use it."


async def test_figures_of_the_known_rows_alone_are_marked():
    async with explore("watermelon-missing") as user:
        assert user.cursor("splits").startswith("纹理 (3 branches) known")


async def test_the_working_begins_with_the_class_weights():
    async with explore("titanic", class_weight="balanced") as user:
        assert (
            f"A row weighs {891 / 2 / 549:.4f} if 0, {891 / 2 / 342:.4f} if 1." in user["working"]
        )


@pytest.mark.parametrize("form", ["diagram", "svg", "dot", "mermaid"])
async def test_every_picture_is_exported_as_the_model_gives_it(form):
    async with explore("twelve-points") as user:
        await user.press("g E")
        await user.fill(format=form, path="picture")
        await user.press("enter")
        written = Path("picture").read_text(encoding="utf-8")
        assert written == user.app.model.export(form) and "0.278" in written
