"""What the header says of the rows, the costs and the holdout."""

import json
from pathlib import Path

import pandas as pd
import pytest
from driver import SMALL, explore
from support import ROOT, bundled

import dtcore

LABEL = "(optimistic)"
CAVEAT = "Choices were made with the holdout in sight"
CREDIT = {"holdout": 0.3, "max_depth": 2}


async def test_a_cost_has_its_baseline():
    """Refusing every loan costs 1 for each good one, and those are 70% of either part."""
    async with explore("credit", cost="bad=5") as user:
        assert user["head"].endswith(", baseline 700")
    async with explore("credit", SMALL, cost="bad=5", **CREDIT) as user:
        for keys in ("g", "x", "down"):
            await user.press(keys)
            assert user["head"].startswith("credit") and user["head"].endswith(", baseline 0.700")
        assert "→" in user["head"] and LABEL in user["head"]
        await user.press("5 z")
        assert "baseline cost 490 210" in user["scores"]


@pytest.mark.parametrize(
    "keys",
    [
        "down enter",  # another column
        "down m enter",
        "down e 2 4 enter",
        "g ] x",
        "g >",
        "g :Costs 5 enter",
        "g :leave_out",
        "g p enter up up up enter",
        "g :Slide enter",
    ],
)
async def test_every_choice_gives_one_label_and_undo_takes_it_back(keys):
    async with explore("credit", **CREDIT) as user:
        await user.press(keys)
        assert LABEL in user["head"]
        await user.press("u")
        assert LABEL not in user["head"]


async def test_the_algorithms_own_steps_and_names_are_no_choices():
    async with explore("credit", holdout=0.3) as user:
        await user.press("o")
        await user.fill(max_depth="3")  # before any tree was scored
        await user.press("enter enter n home g p enter enter")
        assert "Pruned from" in user["status"]
        await user.press("4 enter a enter")
        assert "is called a" in user["status"] and LABEL not in user["head"]


async def test_a_setting_is_a_choice_once_a_tree_was_scored_even_if_that_was_undone():
    async with explore("credit", **CREDIT) as user:
        await user.press("g u o")
        await user.fill(max_depth="3")
        await user.press("enter g")
        assert LABEL in user["head"]


async def test_a_first_holdout_is_not_labelled_and_nor_is_that_of_another_target():
    async with explore("credit", max_depth=2) as user:
        await user.press("g ] x o")
        await user.fill(holdout="0.3")
        await user.press("enter")
        assert "holdout" in user["head"] and LABEL not in user["head"]
        await user.press("home x")
        assert LABEL in user["head"]
        await user.press(":Set_up home right enter g")
        assert "holdout" in user["head"] and LABEL not in user["head"]


async def test_the_label_outlasts_growing_and_saving_and_reaches_what_is_handed_over():
    async with explore("credit", **CREDIT) as user:
        await user.press("g x g 5")
        assert LABEL in user["head"] and "in sight" in user["scores"]
        user.app.model.save("tree.json")
    model = dtcore.load("tree.json")
    assert CAVEAT in model.export("html") and CAVEAT in model.export("svg")
    assert any(CAVEAT in note for note in model.evaluate("credit")["notes"])
    async with explore("tree.json") as user:
        assert LABEL in user["head"]


@pytest.mark.parametrize("reasons", [[], ["editing"], ["pruning", "depth"]])
def test_an_older_files_reasons_become_the_label(reasons):
    saved = json.loads((ROOT / "tests/fixtures/version-2-holdout.json").read_text())
    Path("old.json").write_text(json.dumps(saved | {"holdout_seen": reasons}))
    assert (CAVEAT in dtcore.load("old.json").export("html")) == bool(reasons)


@pytest.mark.parametrize("in_database", [False, True])
async def test_one_count_of_rows_and_the_number_left_out(dtree, in_database):
    frame = bundled("penguins")
    frame.to_csv("p.csv", index=False)
    assert (len(frame), frame["sex"].isna().sum()) == (344, 11)
    async with explore("p.csv", target="sex", in_database=in_database) as user:
        assert "333 rows (11 left out)" in user["head"] and "333 rows" in user["tree"]
        assert "Left out 11 rows with no sex." in user["status"]
        await user.press(":Set_up")
        assert "333 rows (11 left out)" in user.screen
        assert "Left out 11 rows with no sex." in user.screen
    assert "333 rows (11 left out)" in dtree("columns", "p.csv", "--target", "sex").out


async def test_the_count_is_the_same_without_the_data():
    frame = pd.DataFrame({"x": [1, 2] * 6, "y": [*"ab" * 5, None, None]})
    async with explore(frame, target="y", holdout=0.4) as user:
        assert "10 rows (2 left out)" in user["head"]
        user.app.model.save("tree.json")
    async with explore("tree.json") as user:
        assert "10 rows (2 left out)" in user["head"] and "no data" in user["head"]


async def test_a_long_name_gives_way_to_the_last_figure():
    bundled("credit").to_csv("loans_of_last_january.csv", index=False)
    options = {"target": "class", "cost": "bad=5", **CREDIT}
    async with explore("loans_of_last_january.csv", SMALL, **options) as user:
        await user.press("g x down")
        assert "→" in user["head"] and LABEL in user["head"]
        assert user["head"].startswith("loans") and user["head"].endswith(", baseline 0.700")
