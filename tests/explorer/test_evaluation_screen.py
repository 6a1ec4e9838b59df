"""Evaluating a frozen tree in the explorer, and refitting it."""

import threading
from pathlib import Path

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from support import bundled, case, state

import dtcore
from dtcore import DtreeError, progress
from tui.app import ExplorerApp


def table(low_no, low_yes, high_no, high_yes):
    rows = [("low", "no")] * low_no + [("low", "yes")] * low_yes
    rows += [("high", "no")] * high_no + [("high", "yes")] * high_yes
    return pd.DataFrame(rows, columns=["x", "y"])


@pytest.fixture(autouse=True)
def months(private_folders):
    table(45, 5, 20, 30).to_csv("june.csv", index=False)
    table(8, 2, 24, 6).to_csv("july.csv", index=False)
    dtcore.grow("june.csv").relabel({1: "At [b]risk"}).save("tree.json")


async def evaluate_on(user, name):
    await user.command("Evaluate")
    await user.type(name)
    await user.press("enter")


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_evaluating_the_present_tree_changes_nothing(size):
    async with explore("june.csv", size, target="y") as user:
        await user.press("g")
        await user.command("Evaluate")
        model = user.app.model
        await user.type("july.csv")
        assert "Evaluate the tree" in user.screen
        await user.press("enter")
        assert "july.csv · 40 rows" in user["head"]
        assert "training 100 75.0%" in user["summary"] and "now 40 35.0%" in user["summary"]
        assert "PSI 0.275: large shift" in user["summary"]
        await user.press("right")
        assert user.cursor("nodes").startswith("├ x = high 1 ")
        assert " 30 50.0% 75.0% 60.0% 20.0% ! 0.101" in user.cursor("nodes")
        await user.press("end enter")
        assert state(user.app.model) is state(model) and user.app.screen.session.path == (1,)


async def test_other_data_is_evaluated_first_and_refitted_only_on_request():
    async with explore("tree.json", SMALL, data="july.csv") as user:
        saved = user.app.model
        assert "not the rows that the tree was grown on" in user["status"]
        await user.press("down")
        assert "Leaf 1 At [b]risk, 50 rows then and 30 now: x = high" in user["status"]
        await user.press("y r")
        assert state(user.app.model) is state(saved) and "Ctrl+P refit" in user["foot"]
        await user.command("Refit")
        assert "The splits stay" in user.screen
        await user.press("escape escape")
        assert state(user.app.model) is state(saved) and "no data" in user["head"]
        await user.command("Evaluate")
        await user.press("enter")
        await user.command("Refit")
        await user.press("y")
        assert "Refitted the same splits to the 40 rows of july.csv" in user["status"]
        segments = user.app.model.segments().set_index("leaf")
        assert segments.loc[1, ["name", "rows", "prediction"]].tolist() == ["At [b]risk", 30, "no"]
        await user.press("u")
        assert state(user.app.model) is state(saved) and "Undid the refit" in user["status"]


async def test_after_a_refit_the_table_is_the_new_one():
    async with explore("june.csv", target="y", holdout_where="x = low") as user:
        Path("high.csv").write_text("x;y\nhigh;no\nhigh;yes\nhigh;yes\n")
        await evaluate_on(user, "high.csv")
        await user.command("Refit")
        await user.press("y")
        await user.command("Set up the table")
        await user.press("o")
        await user.fill(gaps="none")
        await user.press("enter")
        assert "high.csv · 3 rows" in user["head"]


@pytest.mark.parametrize("data", [None, "june.csv"])
async def test_other_data_without_the_target(data):
    Path("june.csv").write_text("x,id\nlow,1\nmid,2\n,3\nhigh,4\n")
    async with explore("tree.json", SMALL, data=data) as user:
        assert "no column y, so there are no scores" in user["summary"]
        assert "New categories in x" in user["summary"] and "refit" not in user["foot"]
        await user.press("tab")
        assert user.cursor("changes") == "x none 1 (25.0%) mid (1)"
        await user.command("Refit")
        assert "Refitting needs y" in user["status"]


async def test_data_that_the_tree_cannot_use():
    Path("june.csv").write_text("z,y\n1,no\n2,yes\n")
    with pytest.raises(DtreeError, match="lacks: x"):
        ExplorerApp("tree.json", {}, "june.csv")
    async with explore("tree.json") as user:
        assert "open without it" in user["status"] and "lacks: x" in user["status"]
        await evaluate_on(user, "june.csv")
        assert "lacks: x" in user["status"]
        await user.type("july.csv")
        await user.press("enter")
        assert "now 40" in user["summary"]


async def test_labels_that_are_spelled_otherwise_can_be_matched():
    dotted = table(8, 2, 24, 6).assign(y=lambda frame: frame.y + ".")
    async with explore("tree.json", SMALL, data=dotted) as user:
        assert "y has 'no.', 'yes.' here" in user["summary"] and "now 40 – –" in user["summary"]
        assert "Match the labels" in user["summary"]
        await user.command("Match the labels")
        await user.press("enter")
        assert "now 40 35.0%" in user["summary"] and "'no.'" not in user["summary"]


async def test_a_regression_tree_zoomed():
    cars = bundled("auto-mpg")
    dtcore.grow(cars[:200], "mpg", max_depth=4).save("cars.json")
    async with explore("cars.json", SMALL, data=cars[200:]) as user:
        then, now = cars.mpg[:200].mean(), cars.mpg[200:].mean()
        assert f"{then:.4g} {now:.4g} !" in user.cursor("nodes") and "R²" in user["summary"]
        await user.press("z")
        assert "Nodes" in user.screen and "R²" not in user.screen
        await user.press("escape question_mark tab")
        assert "population stability index" in user.screen


async def test_a_deep_tree_on_a_tiny_screen():
    frame = pd.read_csv(case("deep_chain"))
    dtcore.grow(frame).save("deep.json")
    async with explore("deep.json", SMALL, data=frame[1:]) as user:
        await user.press("end")
        assert "Leaf 1200" in user["status"]
        await user.pilot.resize_terminal(30, 8)
        for key in ("tab", "z", "tab", "tab", "home", "z"):
            await user.press(key)
            assert "That failed" not in user.screen


async def test_escape_cancels_a_long_evaluation(monkeypatch):
    stopped = threading.Event()

    def endless(schema, root, scores, name, sample):
        try:
            while not stopped.wait(0.01):
                progress.report("Evaluating", 0.5)
        finally:
            stopped.set()

    monkeypatch.setattr("dtcore.state.compare_with_new_rows", endless)
    async with explore("tree.json") as user:
        await user.command("Evaluate")
        await user.type("july.csv")
        await user.pilot.press("enter")
        await user.press("escape")
        assert "Cancelled" in user["status"] and stopped.wait(10)
