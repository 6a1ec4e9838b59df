"""The lesson on balls, pasted tables, the slider over depth, and handouts from the explorer."""

from pathlib import Path

import pytest
from driver import LARGE, SMALL, explore
from sklearn.tree import DecisionTreeRegressor
from support import bundled, state

import dtcore


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_balls_are_added_and_removed(size):
    async with explore(size=size) as user:
        await user.press("enter")
        assert "Type how many ● there are" in user["status"]
        assert "1 − (8/10)² − (2/10)²" in user["working"]
        assert all(f"= {figure}" in user["working"] for figure in ("0.3200", "0.7219", "0.2000"))
        at_80 = next(line.index("H") for line in user.lines("curves") if "H" in line)
        await user.press("left " * 6)
        assert "● 2 ● ●" in user["balls"] and "= 1.0000" in user["working"]
        assert next(line.index("H") for line in user.lines("curves") if "H" in line) < at_80
        await user.press("4 down right down 2 down right")
        assert "= 0.7000" in user["working"] and "1.8464" in user["working"]
        await user.press("1 2")
        assert "21 balls" in user["balls"]
        await user.press("0 backspace backspace backspace up 0 up 0 up 0")
        assert "no impurity" in user["working"]
        await user.press("escape")
        assert "twelve-points" in user.screen


async def test_entropy_is_the_mean_of_the_classes_information():
    async with explore(size=SMALL) as user:
        await user.press("enter 2 comma space 1 space 1")
        # Half of the balls tell 1 bit, and each quarter tells 2.
        assert user["balls"].count("25.0% 2.0000") == 2 and "50.0% 1.0000" in user["balls"]
        assert "2/4·1.0000 + 1/4·2.0000 + 1/4·2.0000" in user["working"]
        assert "= 1.5000" in user["working"]


async def test_long_working_keeps_its_results_in_sight_and_scrolls():
    async with explore(size=SMALL) as user:
        await user.burst("enter" + " 1 0 0 0 0 0 down" * 6)
        # Six equal classes: 5/6, log₂ 6 and 5/6.
        assert "gini 0.8333 · entropy 2.5850 · error 0.8333" in user["working"]
        assert "error = " not in user["working"]
        await user.press("tab end")
        assert "error = 1 − 100,000/600,000" in user["working"]


ROWS = [["Outlook", "Temp", "Play"], ["Sunny", "29", "No"], ["Sunny", "27", "No"]]
ROWS += [["Rain", "21", "Yes"], ["Rain", "28", "Yes"]]
SHEET = "".join("\t".join(row) + "\n" for row in ROWS)
PAGE = "\n" + "\n".join(" \t".join(row) + "\u00a0" for row in ROWS)
MARKDOWN = "Table 3.2\n\n| **Outlook** | Temp | Play |\n|:--|--:|---|\n" + "\n".join(
    f"| {' | '.join(row)} |" for row in ROWS[1:]
)


@pytest.mark.parametrize("pasted", [SHEET, PAGE, MARKDOWN], ids=["sheet", "page", "markdown"])
async def test_a_pasted_table_opens(pasted):
    async with explore() as user:
        assert "paste a table here" in user["status"]
        await user.paste(pasted)
        await user.press("enter")
        assert "pasted table · 4 rows · Play" in user["head"]
        assert user.cursor("splits").startswith("Outlook = Rain 0.000 0.500")


async def test_a_pasted_table_is_saved_beside_its_tree_and_recovered():
    async with explore() as user:
        await user.paste(SHEET)
        await user.press("enter g")
        user.app.recovery.flush()
        folder = user.app.recovery.folder
    async with explore() as user:
        await user.command("Restore unsaved work")
        await user.press("enter")
        assert "pasted table" in user["head"] and "training accuracy 100.0%" in user["head"]
        await user.command("Set up the table")
        await user.press("escape ctrl+s enter")
        (table,) = Path().glob("tree-*.txt")
        assert f"its table as {table}" in user["status"] and table.read_text() == SHEET
        assert "29" not in Path("tree.json").read_text().partition('"options"')[2]
        await user.press("q")
    assert [*folder.glob("*.txt"), *folder.glob("*.json")] == []
    async with explore("tree.json") as user:
        assert "Opened the tree with its data" in user["status"]


async def test_text_that_is_no_table_and_a_dropped_file():
    Path("a.csv").write_text(SHEET)
    async with explore() as user:
        await user.paste("a,b\n1,2\n3,4,5,6\n1,2\n")
        assert "Cannot read pasted table. Line 3" in user["status"]
        await user.paste("a.csv\n")
        assert "Open a file" in user.screen and "Sunny" in user["preview"]


async def test_the_slider_moves_the_tree_and_both_scores_and_changes_nothing_until_enter():
    async with explore("sine", holdout=0.3) as user:
        dataset, frame = state(user.app.model).data, bundled("sine")
        train, held = frame.iloc[dataset.train], frame.iloc[dataset.holdout]
        await user.command("Slide the depth")
        pictures = set()
        for depth in (1, 2, 3):
            peer = DecisionTreeRegressor(max_depth=depth).fit(train[["x"]], train.y)
            scores = [f"{peer.score(rows[['x']], rows.y):.3f}" for rows in (train, held)]
            assert f"training R² {scores[0]} · holdout {scores[1]}" in user["head"]
            assert all(words in user["size"] for words in (f"depth {depth},", *scores))
            pictures.add(tuple(user.lines("predictions")))
            await user.press("right")
        assert len(pictures) == 3 and user.app.model.leaves == 1
        await user.press("g")
        assert "First keep this tree" in user["status"]
        await user.press("escape")
        assert "1 leaf" in user["head"]
        await user.command("Slide the depth")
        await user.press("right enter g")
        assert "4 leaves" in user["head"] and state(user.app.model).schema.options.max_depth == 2
        assert "(optimistic)" in user["head"]
        await user.press("u u")
        assert "1 leaf" in user["head"]


async def test_the_slider_brings_a_holdout_unless_the_table_is_a_textbooks():
    async with explore("iris", SMALL) as user:
        await user.command("Slide the depth")
        assert "30% of the rows are held out" in user["status"]
        assert "holdout 66.7%" in user["size"]
        await user.press("left")
        assert "1 leaf" in user["head"] and "holdout 33.3%" in user["size"]
        await user.press("escape")
        assert "holdout" not in user["head"]
    async with explore("twelve-points") as user:
        await user.press("down enter")
        await user.command("Slide the depth")
        assert "training accuracy 75.0%" in user["head"]  # the hand-made split stays
        assert "holdout" not in user.screen


async def test_the_slider_starts_at_a_pruned_tree_as_it_is():
    async with explore("titanic", holdout=0.3, prune="cost-complexity") as user:
        await user.press("g")
        rules, leaves = user.app.model.export("rules"), user.app.model.leaves
        await user.command("Slide the depth")
        await user.press("1")
        assert user.cursor("steps").split()[:2] == [str(user.app.model.depth), str(leaves)]
        await user.press("enter")
        assert user.app.model.export("rules") == rules


async def test_a_paste_in_another_screen_is_answered():
    async with explore() as user:
        for key in ("Esc", "Ctrl+O"):
            await user.paste(SHEET)
            await user.paste(SHEET)
            assert f"press {key} and paste it there" in user["status"]
            await user.press("enter")


async def test_an_exercise_sheet_is_exported():
    async with explore("tennis") as user:
        await user.press("g ctrl+e")
        await user.fill(format="exercise sheet, to print")
        await user.press("enter")
    expected = dtcore.grow("tennis", algorithm="id3").export("exercise-html")
    assert Path("tennis_tree_exercise.html").read_text() == expected
