"""Keys that arrive all at once do what they do when typed slowly."""

import re
import threading
import time
from pathlib import Path

import pytest
from driver import SMALL, explore
from support import bundled, random_table, state, titles
from textual.timer import Timer

import dtcore
from dtcore.loading import prepare
from dtcore.model import Model
from dtcore.session import evaluate_tree


async def test_a_threshold_typed_into_a_dialog_that_is_still_opening():
    async with explore("credit", SMALL) as user:
        await user.burst("down down down e ctrl+u 2 4 enter")
        assert titles(user.app.model) == ["duration ≤ 24"]
        assert "✎" in user["tree"] and "duration ≤ 24" in user["tree"]


async def test_a_file_name_and_an_option():
    async with explore("iris") as user:
        await user.burst("o down down 1 enter g ctrl+s ctrl+u o u t enter")
        assert "2 leaves" in user["head"] and "Saved as out" in user["status"]
        assert Path("out").exists()


@pytest.mark.parametrize("keys", ["n n n n", "enter down enter right right enter u up enter"])
async def test_keys_wait_for_the_scores_of_a_large_table(keys):
    frame, trees = random_table(0, 2, 0, rows=30_000), []
    for way in ("press", "burst"):
        async with explore(frame, SMALL, target="y") as user:
            await getattr(user, way)(keys)
            trees.append(user["tree"])
            assert user.app.model.leaves > 3
    assert trees[0] == trees[1]


@pytest.fixture
def large(monkeypatch):
    """A table that is too large for a key's result to be waited for, and is slow to prepare."""

    def slowly(*arguments):
        time.sleep(0.3)
        return prepare(*arguments)

    monkeypatch.setattr("tui.state.setting.prepare", slowly)
    monkeypatch.setattr("dtcore.session.operations.prepare", slowly)
    return random_table(0, 2, 0, rows=30_000)


def in_use(model):
    return [state(model).schema.fields[column].name for column in state(model).schema.features]


async def test_no_key_is_lost_while_the_set_up_view_works(large):
    async with explore(large, SMALL, target="y", max_depth=2) as user:
        await user.press("g :Set_up")
        await user.burst("space down space down space enter")
        assert in_use(user.app.model) == ["d", "e"]


async def test_escape_drops_the_keys_that_wait_in_the_set_up_view(large, monkeypatch):
    async with explore(large, SMALL, target="y") as user:
        await user.press(":Set_up")
        release = threading.Event()
        monkeypatch.setattr("tui.state.setting.prepare", lambda *_: release.wait(60))
        await user.pilot.press("space", "down", "space")
        await user.pilot.pause(0.3)
        assert "Your keys are waiting." in user["foot"]
        await user.press("escape")
        release.set()
        assert "Cancelled" in user["status"] and "–" not in user["list"]


async def test_no_key_is_lost_while_a_column_is_left_out(large):
    async with explore(large, SMALL, target="y") as user:
        await user.burst(":leave_out home :leave_out home :leave_out")
        assert len(in_use(user.app.model)) == 2


async def test_a_waiting_key_goes_on_though_textual_skips_its_timers(large, monkeypatch):
    """Textual drops a timer's only tick if a worker holds the interpreter as the timer starts."""
    run = Timer._run

    async def skipping(timer):
        if timer._repeat != 0:
            await run(timer)

    monkeypatch.setattr(Timer, "_run", skipping)
    monkeypatch.setattr("driver.PATIENCE", 20)
    async with explore(large, SMALL, target="y") as user:
        await user.burst("enter enter enter")
        assert "4 leaves" in user["head"]


async def test_a_second_export_does_not_cancel_the_first(monkeypatch):
    release, handout = threading.Event(), Model.export

    def once_released(*given, **named):
        release.wait(60)
        return handout(*given, **named)

    monkeypatch.setattr(Model, "export", once_released)
    async with explore("tennis") as user:
        await user.press("g ctrl+e")
        await user.fill(format="worked solution, in Markdown")
        await user.pilot.press("enter", "ctrl+e", "enter")
        release.set()
        await user.settle()
    assert len([*Path().glob("tennis_tree*")]) == 2


async def test_an_export_waits_for_the_labels_that_are_being_matched(monkeypatch):
    def slowly(*arguments):
        time.sleep(1)
        return evaluate_tree(*arguments)

    frame = bundled("tennis")
    dtcore.grow("tennis").save("tree.json")
    frame.assign(play=frame.play + ".").to_csv("new.csv", index=False)
    async with explore("tree.json", data="new.csv") as user:
        monkeypatch.setattr("tui.screens.evaluation.evaluate_tree", slowly)
        await user.burst(":Match enter ctrl+e enter")
    assert re.search(r"now +14 +100.0%", Path("tennis_tree_evaluation.txt").read_text())
