"""The workspaces and their two layouts, the footer, the palette and the keys themselves."""

from itertools import combinations
from pathlib import Path

import pytest
from driver import LARGE, SMALL, explore
from support import state

from tui.actions.registry import ACTIONS

MEDIUM, HUGE = (120, 30), (200, 50)
PANELS = {
    "1": ["Tree", "Column", "Working", "Splits"],
    "2": ["Tree"],
    "3": ["Tree", "Predictions"],
    "4": ["Leaves", "Profile", "Rows"],
    "5": ["Scores", "Curves", "Size"],
}


def visible(user):
    return [panel for panel in user.app.screen.workspace.panels if panel.display]


def name(panel):
    return type(panel).__name__.removesuffix("Panel")


def shown(user):
    return [name(panel) for panel in visible(user)]


@pytest.mark.parametrize("size", [SMALL, MEDIUM, HUGE])
async def test_tab_reaches_every_panel_and_the_panels_fill_their_room(size):
    async with explore("titanic", size) as user:
        await user.press("g")
        assert user["bar"].startswith("1 Split 2 Tree 3 Predictions 4 Segments 5 Scores")
        for key, expected in PANELS.items():
            await user.press(key)
            assert size == SMALL or shown(user) == expected
            focused = []
            for _ in expected:
                focused.append(name(user.app.focused))
                regions = [panel.region for panel in visible(user)]
                assert not any(a.overlaps(b) for a, b in combinations(regions, 2))
                assert sum(region.area for region in regions) == size[0] * (size[1] - 4)
                assert all(panel.room == panel.size for panel in visible(user))
                assert 5 <= user.lines("foot")[0].strip().count("  ") + 1 <= 8
                assert "failed" not in user.screen
                await user.press("tab")
            assert sorted(focused) == sorted(expected)


async def test_on_a_small_screen_the_column_joins_the_tree_while_a_threshold_moves():
    async with explore("titanic", SMALL) as user:
        assert shown(user) == ["Tree", "Column", "Splits"]
        await user.press("enter")
        assert shown(user) == ["Tree", "Splits"]
        await user.press("down right")
        assert shown(user) == ["Tree", "Column", "Splits"]
        await user.press("w")
        assert shown(user) == ["Working", "Splits"] and "↑↓ column" in user["foot"]
        await user.click("working", "Tree")
        await user.press("enter")
        assert shown(user) == ["Tree", "Splits"]


async def test_the_tree_gets_the_room_of_the_working_that_is_put_away():
    async with explore("titanic", MEDIUM) as user:
        await user.press("g w")
        assert shown(user) == ["Tree", "Splits"] and user.widget("tree").region.width == 120
        await user.press("5 w")
        assert shown(user) == PANELS["1"]


async def test_the_splits_take_the_lines_that_they_need():
    heights = {}
    for table in ("twelve-points", "wine"):
        async with explore(table, HUGE) as user:
            heights[table] = len(user.lines("splits"))
    assert heights == {"twelve-points": 2 + 3, "wine": 13 + 3}


async def test_zoom_escape_and_clicks():
    async with explore("iris") as user:
        await user.press("enter tab z")
        assert shown(user) == ["Tree"] and "↑↓←→ node" in user["foot"]
        await user.press("tab")
        assert shown(user) == ["Column"]
        await user.press("escape")
        assert shown(user) == PANELS["1"]
        await user.click("working", "Gain")
        assert "↑↓ scroll" in user["foot"]
        await user.click("bar", "Scores")
        assert shown(user) == PANELS["5"]
        await user.press("escape")
        assert shown(user) == PANELS["1"] and "↑↓ column" in user["foot"]


async def test_the_first_screen_names_the_way_to_grow_to_export_and_to_all_else():
    async with explore("twelve-points", SMALL) as user:
        choosing = "↑↓ column ←→ threshold ⏎ split w working"
        assert user["foot"] == f"{choosing} g grow Tab panel n next step"
        await user.press("enter")
        assert user["foot"] == f"{choosing} g grow u undo Tab panel"
        await user.press("enter enter")
        assert user["status"].endswith("the tree is finished.")
        assert user["foot"] == f"{choosing} u undo Tab panel Ctrl+E export"
        await user.press("escape")
        assert "q to quit" in user["status"]
        assert user["bar"].endswith("Ctrl+P commands ? help")


def test_a_key_has_one_meaning_and_no_capital_has_any():
    keys = [key for action in ACTIONS.values() for key in action.keys.split(",") if key]
    assert len(keys) == len(set(keys)) and not any(key.isupper() for key in keys)


async def test_the_palette_has_every_command_and_can_be_typed_into_ahead():
    async with explore("iris", (100, 50)) as user:
        await user.press("ctrl+p")
        listed = user.screen
        await user.press("pagedown pagedown pagedown pagedown pagedown")
        listed += user.screen
        assert all(action.title in listed for action in ACTIONS.values() if not action.keys)
        assert "Next panel" not in listed
        await user.burst("z z z enter")
        assert "Commands" in user.screen
        await user.burst("escape colon a l l space g r o enter x")
        assert user["status"] == "Cut 9 leaves below all rows."


async def test_the_palette_changes_the_theme():
    async with explore("iris") as user:
        await user.command("theme")
        await user.press("down enter")
        assert user.app.theme == "textual-light" and "Splits" in user.screen


async def test_g_says_that_it_grew_a_part_and_then_grows_the_rest():
    async with explore("twelve-points") as user:
        await user.press("enter g")
        assert "3 leaves" in user["head"] and "press g again to grow the rest" in user["status"]
        await user.press("g")
        assert "4 leaves · training accuracy 100.0%" in user["head"]


async def test_another_sample_is_drawn_and_changes_nothing():
    async with explore("iris", max_leaves=4) as user:
        await user.press("g ] 3")
        before, tree, trees = state(user.app.model), user["tree"], set()
        for sample in (1, 2, 3):
            await user.press("s")
            assert user["status"].startswith(f"Sample {sample} ")
            trees.add(user["tree"])
        assert len(trees - {tree}) == 3 and "Esc back to your tree" in user["foot"]
        await user.press("x")
        assert "Esc goes back" in user["status"]
        await user.press("escape")
        assert state(user.app.model) is before and user["tree"] == tree


async def test_the_rows_follow_the_segments_cursor():
    async with explore("titanic", HUGE, max_depth=1) as user:
        await user.press("g 4")
        assert "of 314" in user["rows"]
        await user.press("2 right 4")
        assert "577" in user.cursor("leaves") and "of 577" in user["rows"]


async def test_escape_leaves_a_pruning_on_the_same_node_and_ends_an_analysis():
    async with explore("titanic", LARGE) as user:
        await user.press("g ] ] p enter escape")
        assert "Splits of Sex = female › Pclass ≤ 2.5" in user["splits"]
        plain = user["splits"]
        await user.command("Look two")
        assert user["splits"] != plain
        await user.press("escape")
        assert user["splits"] == plain


async def test_a_split_on_a_column_that_is_left_out_is_not_edited():
    async with explore("iris") as user:
        await user.press("g")
        await user.command("leave out")
        await user.press("e")
        assert user["status"].startswith("This column is left out.")


@pytest.mark.parametrize("form", ["diagram", "svg", "dot", "mermaid"])
async def test_every_picture_is_exported_as_the_model_gives_it(form):
    async with explore("twelve-points") as user:
        await user.press("g ctrl+e")
        await user.fill(format=form, path="picture")
        await user.press("enter")
        written = Path("picture").read_text(encoding="utf-8")
        assert written == user.app.model.export(form) and "0.278" in written
