"""What all forms share: moving between fields, choosing, and the screen behind them."""

import threading

import pytest
from driver import SMALL, explore
from support import state

from dtcore.session import grow_subtree


async def test_a_letter_goes_to_the_next_choice_that_starts_with_it():
    async with explore("iris", SMALL) as user:
        await user.press("g E")
        assert "sql · python" in user["result"]
        for key, chosen in (("s", "svg"), ("s", "sql"), ("z", "sql"), ("H", "html report")):
            await user.press(key)
            assert f"‹ {chosen} ›" in user["entries"]


async def test_each_field_keeps_its_text_and_the_cursor_wraps():
    async with explore("iris", SMALL) as user:
        await user.press("o")
        await user.fill(max_depth="2", max_leaves="3")
        await user.press("shift+tab 4")
        assert user.app.screen.fields.current.name == "max_depth"
        await user.press("up up up up up")
        assert user.app.screen.fields.current.name == "frequency"
        await user.press("tab enter")
        options = state(user.app.model).schema.options
        assert (options.max_depth, options.max_leaves) == (4, 3)


async def test_fields_scroll_on_a_low_screen():
    async with explore("iris", (80, 12)) as user:
        await user.press("o")
        assert "1–9 of 19" in user.screen and "frequency" not in user.screen
        await user.press("up x y")
        assert "11–19 of 19" in user.screen and "frequency          xy" in user.screen


async def test_a_click_chooses_a_field_and_turns_a_choice():
    async with explore("iris", SMALL) as user:
        await user.press("o")
        await user.click("entries", "max depth")
        await user.press("2")
        await user.click("entries", "off")
        await user.press("enter")
        options = state(user.app.model).schema.options
        assert (options.max_depth, options.class_weight) == (2, "balanced")


async def test_a_password_stays_hidden_once_its_field_is_left():
    async with explore(size=SMALL) as user:
        await user.press("d down x y z")
        assert "Password  •••" in user.screen
        await user.press("up")
        assert "Password  •••" in user.screen and "xyz" not in user.screen


@pytest.mark.parametrize("key", ["slash", "ctrl+p"])
async def test_the_screen_behind_is_dimmed(key):
    def brightness():
        *_, foot = user.app.screen._compositor.render_strips()
        return next(sum(one.style.color.triplet) for one in foot if "quit" in one.text)

    async with explore("iris", (140, 50)) as user:
        before = brightness()
        await user.press(key)
        assert brightness() < 0.6 * before


async def test_keys_that_arrive_at_once_go_to_their_own_fields():
    async with explore("iris", SMALL) as user:
        await user.burst("o down down down down 1 2 down 3 4 enter")
        options = state(user.app.model).schema.options
        assert (options.max_depth, options.max_leaves) == (12, 34)


async def test_the_screen_behind_follows_its_work_and_the_size(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(
        "tui.actions.commands.grow_subtree",
        lambda *given: release.wait(60) and grow_subtree(*given),
    )
    async with explore("iris") as user:
        await user.pilot.press("g", "slash")
        assert "Find a node" in user.screen and "1 leaf" in user.screen
        release.set()
        await user.settle()
        await user.pilot.pause(0.1)
        assert "9 leaves" in user.screen
        await user.resize(SMALL)
        await user.pilot.pause(0.1)
        assert "q quit" in user.screen.splitlines()[23]
