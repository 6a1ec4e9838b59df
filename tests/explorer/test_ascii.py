"""The explorer under --ascii."""

import io
import sys
from functools import partial

import driver
import pytest
from driver import LARGE, SMALL, explore
from rich.cells import cell_len
from test_process import running

from tui.app import ExplorerApp

TOUR = (
    "down right enter 2 3 space space 4 tab tab 5 tab space space tab 1 g c tab tab z z w w "
    ":Stability :Look escape s escape question_mark tab tab escape "
    ":Practise 7 enter w enter w enter w escape :Slide right escape "
    "o escape t escape ctrl+e escape 2 slash escape p enter up escape :Set_up escape "
    "ctrl+o escape ctrl+p escape q"
)


@pytest.fixture
def in_ascii(monkeypatch):
    monkeypatch.setattr(driver, "ExplorerApp", partial(ExplorerApp, ascii=True))


@pytest.mark.usefixtures("in_ascii")
@pytest.mark.parametrize(
    ("table", "size"), [("penguins", LARGE), ("tennis", SMALL), ("sine", LARGE)]
)
async def test_no_screen_has_any_other_character(table, size):
    async with explore(table, size, holdout=0.3, max_depth=3, algorithm="cart") as user:
        for key in TOUR.split():
            await user.press(key)
            assert user.screen.isascii(), f"{key}:\n{user.screen}"
            assert {*map(len, user.screen.split("\n"))} == {size[0]}


@pytest.mark.usefixtures("in_ascii")
async def test_the_first_screen():
    async with explore() as user:
        for keys in ("question_mark", "escape down up", "enter"):
            assert user.screen.isascii(), user.screen
            await user.press(keys)
        assert user.screen.isascii() and "Balls" in user.screen, user.screen


@pytest.mark.usefixtures("in_ascii")
async def test_conditions_formulas_keys_and_colours_survive():
    async with explore("twelve-points") as user:
        assert "x_0 <=5 @ 5 ^ 1 6 rows" in user["working"]
        assert "gini = 1 - (5/6)^2 -(1/6)^2 = 0.2778" in user["working"]
        assert "Enter split" in user["foot"] and "Up/Dn" in user["foot"]
        panel = user.widget("working")
        line = panel.render_lines(panel.outer_size.region)[1]
        colours = {one.text.strip(): one.style.color.triplet for one in line}
        blue, orange = colours["@ 6"], colours["^ 6"]
        assert blue.blue > blue.red and orange.red > orange.blue
        await user.press("question_mark tab")
        assert "Shift+Left" in user.screen


@pytest.mark.usefixtures("in_ascii")
async def test_bars_are_still_there_without_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore("twelve-points") as user:
        assert user.screen.isascii() and "0.2222 ===" in user["splits"]


@pytest.mark.usefixtures("in_ascii")
async def test_a_tables_own_letters_stay():
    async with explore("watermelon", algorithm="id3") as user:
        assert "纹理 = 清晰" in user["working"]
        assert {*map(cell_len, user.screen.split("\n"))} == {LARGE[0]}


async def test_it_turns_itself_on_where_the_glyphs_cannot_be_encoded(monkeypatch):
    for name in ("__stdout__", "__stderr__"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "latin-1"))
    async with explore("watermelon", algorithm="id3") as user:
        assert user.screen.isascii() and "???? = ????" in user["working"]


@pytest.mark.parametrize(
    ("code", "environment"),
    [
        ("from tui.launch import main; main(['twelve-points', '--ascii'])", {}),
        ("import tui; tui.explore('twelve-points', ascii=True)", {}),
        (
            "from tui.launch import main; main(['twelve-points'])",
            {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        ),
    ],
    ids=["flag", "explore", "locale"],
)
def test_in_a_real_terminal(monkeypatch, code, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with running(code) as terminal:
        terminal.wait_for("x_0 <=5")
        terminal.press("q", "")
        assert terminal.exit_code() == 0
        assert terminal.shown.isascii() and b"\\u" not in terminal.shown
