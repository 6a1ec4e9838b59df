"""Random keys, clicks, sizes and themes from each stop of a tour, so no seed misses a screen."""

import random
from pathlib import Path

import pytest
from driver import LARGE, SMALL, explore
from support import bundled, state
from textual.screen import Screen

from tui.actions.registry import ACTIONS
from tui.dialogs.dialog import Dialog
from tui.screens.explorer import Explorer
from tui.screens.panels import ViewPanel
from tui.screens.starting import Starting

LEAVING = {"quit", "open", "recover", "palette", "evaluate", "columns"}
EXPLORING = [
    action.keys.split(",")[0] or ":" + action.title.replace(" ", "_")
    for name, action in ACTIONS.items()
    if name not in LEAVING
]
EXPLORING += ["up", "left", "shift+left", "shift+right", "pageup", "pagedown", "home", "end"]
EXPLORING += ["enter"] * 8 + ["down", "right", "tab", "escape"] * 4 + ["n", "g", "1", "space"] * 2
TYPING = ["enter", "down", "right", "up", "left", "tab", "backspace", "minus", *"0159ay"]
NEVER = {"q", "ctrl+c", "ctrl+q", "escape"}
"""On other screens than the explorer, which are left when their keys have been pressed."""
SIZES = [(1, 1), (4, 3), (12, 6), (30, 5), (9, 30), (45, 14), SMALL, (110, 30), (181, 46)]

# The keys that lead from a grown tree's root to each dialog and screen, and its name.
OF_A_TREE = {
    "question_mark": "Help",
    "ctrl+p": "Commands",
    "slash": "Find a node",
    "1 e": "Split ",
    "end :Name": "Name leaf",
    "p": "Prune",
    "o": "Options",
    ":Costs": "Costs",
    ":axes": "Axes",
    "t": "Try a row",
    "ctrl+s": "Save the tree",
    "ctrl+e": "Export",
    ":Practise": "Practice",
    ":Set_up": "SetUp",
    ":Set_up down :in_order": "The order of",
    ":Set_up :Keep": "Keep only these rows",
    ":Set_up o": "How the table is read",
    ":Set_up down space escape": "Leave the set-up?",
}


def name_of(screen):
    return screen.heading if isinstance(screen, Dialog) else type(screen).__name__


class Monkey:
    """Presses keys at random, and notes what it has seen."""

    def __init__(self, user, seed):
        self.user, self.app, self.chance = user, user.app, random.Random(seed)
        self.size, self.seen, self.done = tuple(user.app.size), set(), []

    def check(self, did):
        self.done.append(did)
        for log in Path().rglob("errors.log"):
            pytest.fail(f"After {self.done[-30:]}:\n{self.user.screen}\n{log.read_text()}")
        screen = self.app.screen
        self.seen |= {type(screen), self.app.theme, tuple(self.app.size)}
        if isinstance(screen, Explorer):
            self.seen |= {type(panel) for panel in screen.workspace.panels if panel.display}

    async def press(self, keys):
        for key in keys.split():
            await self.user.burst(key)
            self.check(key)

    async def resize(self, size):
        await self.user.resize(size)
        self.check(size)

    def _key(self):
        screen = self.app.screen
        if isinstance(screen, Explorer):
            return self.chance.choice(EXPLORING)
        own = {key for key, (node, *_) in screen.active_bindings.items() if node is not self.app}
        keys = [*sorted(own - NEVER - {"slash"}), *TYPING]
        return self.chance.choice([k for k in keys if not (self._may_quit and k in ("y", "enter"))])

    @property
    def _may_quit(self):
        return name_of(self.app.screen) in ("Unsaved work", "Commands")

    async def click(self):
        """Anywhere but on the last line, which offers to quit."""
        width, height = self.app.size
        at = self.chance.randrange(width), self.chance.randrange(max(height - 1, 1))
        if height > 5 and not self._may_quit:
            await self.user.pilot.click(offset=at)
            await self.user.settle()
            self.check(f"click at {at}")

    async def wander(self, count):
        """The screen is drawn at a tiny size, and then half of the keys come at any other."""
        await self.resize(self.chance.choice(SIZES[:4]))
        for size in (self.chance.choice(SIZES), self.size):
            await self.resize(size)
            for _ in range(count // 2):
                await self.press(self._key())
            await self.click()

    async def back_to(self, is_there):
        for _ in range(12):
            if is_there():
                return
            await self.press("y" if name_of(self.app.screen) == "Leave the set-up?" else "escape")
        pytest.fail(f"Escape does not lead back:\n{self.user.screen}")

    async def back_to_the_tree(self):
        session = self.app.explorer.session
        await self.back_to(lambda: self.app.screen is self.app.explorer and not session.mode)

    async def undo_all(self):
        while "nothing to undo" not in self.app.explorer.message.words:
            await self.press("u")

    async def visit(self, keys, name, count=6):
        await self.press(keys)
        assert name_of(self.app.screen).startswith(name), f"{keys}:\n{self.user.screen}"
        await self.wander(count)


@pytest.fixture(autouse=True)
def no_way_out_of_the_folder(monkeypatch):
    monkeypatch.setattr("tui.screens.browser.parent_of", lambda folder: "")


@pytest.fixture
def seed(request):
    return request.node.name


async def tour_the_workspaces(monkey, count):
    app = monkey.app
    start = app.model
    stops = "2", "3", "4 tab tab", "5 tab tab", "2 home 1 slash", "1 tab tab tab", "s", "1 :Slide"
    for stop in (*stops, ":Slide 1", "2 home g p enter"):
        await monkey.press(stop)
        await monkey.wander(count)
        await monkey.back_to_the_tree()
    assert {*ViewPanel.__subclasses__()} <= monkey.seen
    await monkey.undo_all()
    assert state(app.model) is state(start) and "1 leaf" in monkey.user["head"]


@pytest.mark.parametrize(
    ("table", "size", "options"),
    [
        ("penguins", SMALL, {"holdout": 0.3}),
        ("watermelon-missing", LARGE, {"algorithm": "c45"}),
        ("auto-mpg", SMALL, {"max_depth": 5}),
        ("tennis-numeric", (200, 50), {"algorithm": "j48"}),
        ("sine", LARGE, {"holdout": 0.2, "max_leaves": 9}),
        ("titanic", SMALL, {"algorithm": "chaid"}),
    ],
)
async def test_no_keys_break_a_workspace_and_undo_returns_to_the_start(seed, table, size, options):
    async with explore(table, size, **options) as user:
        await tour_the_workspaces(Monkey(user, seed), 12)


@pytest.mark.parametrize(
    ("store", "stays"), [("sqlite", False), ("duckdb", True)], indirect=["store"]
)
async def test_no_keys_break_it_on_a_database(seed, store, stays, small_sample):
    store.put(bundled("iris"), "flowers")
    store.put(bundled("titanic"), "passengers")
    options = {"target": "Survived", "max_depth": 3, "holdout": 0.3, "in_database": stays}
    async with explore(store.source, SMALL, **options) as user:
        monkey, chooser = Monkey(user, seed), user.app.screen
        await monkey.visit("home enter", "Open a query")
        await monkey.back_to(lambda: user.app.screen is chooser)
        await monkey.resize(SIZES[1])
        await monkey.press("end enter")
        await monkey.resize(SMALL)
        assert state(user.app.model).data.table.is_sample == stays
        await tour_the_workspaces(monkey, 10)
        screens = {":Set_up": "SetUp", ":Evaluate": "TableChooser", ":Evaluate end enter": "Evalu"}
        for keys, name in screens.items():
            await monkey.visit(keys, name)
            await monkey.back_to_the_tree()


async def test_no_keys_break_a_dialog_or_a_screen(seed, store):
    store.put(bundled("iris"), "flowers")
    store.put(bundled("tennis"), "weather")
    rows = bundled("penguins")
    rows.replace("Gentoo", "gentu").to_csv("later.csv", index=False)
    async with explore("penguins", SMALL) as user:  # leaves unsaved work behind
        await user.press("enter")
    async with explore("penguins", SMALL, max_depth=3) as user:
        monkey = Monkey(user, seed)

        async def visit(keys, name, path=""):
            await monkey.undo_all()
            await monkey.press("2 home g home")
            if path:
                first, _, keys = keys.partition(" ")
                await monkey.press(first)
                await user.paste(path)
            await monkey.visit(keys, name)
            await monkey.back_to_the_tree()

        for keys, name in OF_A_TREE.items():
            await visit(keys, name)
        Path("taken.json").write_text("{}")
        await visit("ctrl+s enter", "Replace the file?", "taken.json")
        await visit(":Evaluate", "EvaluationBrowser")
        await visit(":Evaluate enter", "EvaluationScreen", "later.csv")
        await visit(":Evaluate enter :Match", "Which class", "later.csv")
        await visit(":Evaluate enter :Refit", "Refit", "later.csv")
        await visit(":Evaluate enter ctrl+e", "Export the evaluation", "later.csv")
        await visit(":Restore x", "Discard?")
        await visit("ctrl+o", "Chooser")
        await visit("ctrl+o ctrl+o", "Browser")
        await visit("ctrl+o ctrl+o :How", "How the file is read")
        await visit("ctrl+o :database", "Open a database")
        await visit("ctrl+o enter", "Counts")
        await visit("ctrl+o enter", "TableChooser", store.source)
        await visit("x n q", "Unsaved work")
    assert {one for one in all_below(Screen) if not one.__subclasses__()} <= monkey.seen | {
        Starting
    }


def all_below(base):
    """Our own subclasses, at any depth."""
    for one in base.__subclasses__():
        yield from [one] * one.__module__.startswith("tui.")
        yield from all_below(one)


async def test_a_failure_in_drawing_does_not_go_unnoticed(seed, monkeypatch):
    async with explore("iris", SMALL) as user:
        monkeypatch.setattr("tui.views.scores.ScoresView.lines", lambda *_: 1 / 0)
        with pytest.raises(pytest.fail.Exception, match="ZeroDivisionError"):
            await Monkey(user, seed).press("5")


async def test_no_keys_break_it_in_any_theme(seed):
    async with explore("penguins", SMALL, holdout=0.3, max_depth=3) as user:
        monkey, themes = Monkey(user, seed), sorted(user.app.available_themes)
        await monkey.press("g")
        for theme in themes:
            user.app.theme = theme
            await monkey.press(" ".join(["3", "4", "5", "1", monkey._key(), monkey._key()]))
            await monkey.back_to_the_tree()
        assert len(themes) > 10 and {*themes} <= monkey.seen
