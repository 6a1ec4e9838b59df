"""No theme, size or failure traps the user or shows their data."""

from pathlib import Path

import pytest
from driver import SMALL, explore
from textual.theme import BUILTIN_THEMES


async def test_every_theme_draws():
    async with explore("iris") as user:
        await user.press("g 3")
        for theme in BUILTIN_THEMES:
            user.app.theme = theme
            await user.press("right o")
            assert "Options" in user.screen
            await user.press("escape")
            assert "failed" not in user.screen and "petal_" in user["predictions"], theme


async def test_a_failure_in_drawing_is_a_message_and_a_log(monkeypatch):
    def headline(session, width, theme):
        secret = session.model.data.fields[-1].categories
        return secret[width]

    async with explore("iris") as user:
        monkeypatch.setattr("tui.screens.explorer.headline", headline)
        await user.press("right")
        assert "That failed" in user["status"] and "IndexError" in user["status"]
        await user.pilot.press("q")
        assert user.app.navigation.left_on_purpose
    (log,) = Path().rglob("errors.log")
    assert "secret[width]" in log.read_text() and "setosa" not in log.read_text()


@pytest.mark.parametrize("size", [(80, 7), (80, 3), (12, 4), (1, 1)])
async def test_a_terminal_of_a_few_lines(size):
    async with explore("iris", size) as user:
        await user.press("g end :Set_up end down right home pagedown enter ctrl+o end up up")
        await user.pilot.resize_terminal(*SMALL)
        await user.settle()
        assert user.cursor("list").startswith("xor") and not list(Path().rglob("errors.log"))


@pytest.mark.parametrize(
    ("broken", "keys"),
    [
        ("tui.actions.commands.cut_subtree", "enter backspace x"),
        ("tui.actions.commands.grow_subtree", "g"),
        ("tui.views.candidates.CandidatesView.request", "down"),
        ("tui.views.candidates.CandidatesView.lines", "down"),
        ("tui.dialogs.editing.parse_cuts", "e"),
        ("tui.dialogs.saving.check_ending", "ctrl+s enter"),
        ("dtcore.state.ModelState.save", "enter"),
    ],
)
async def test_every_handler_logs_the_traceback(monkeypatch, broken, keys):
    def fail_on_purpose(*_):
        raise ZeroDivisionError

    async with explore("iris") as user:
        monkeypatch.setattr(broken, fail_on_purpose)
        await user.press(keys)
        user.app.recovery.flush()
        await user.press("down")
        (log,) = Path().rglob("errors.log")
        assert "fail_on_purpose" in log.read_text()


async def test_a_forms_error_goes_when_a_value_changes():
    async with explore("iris") as user:
        await user.press("g p")
        await user.fill(method="reduced-error")
        await user.press("enter")
        assert "needs a holdout" in user.screen
        await user.press("down")
        assert "needs a holdout" not in user.screen
