"""The first screen: a bundled table, or a file."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dtcore.read.bundled import BUNDLED
from dtcore.read.source import Source
from dtcore.util import text
from tui.dialogs.form import Entry, Form, PathSuggester
from tui.runtime.recovery import Recovery
from tui.screens.base import BaseScreen
from tui.widgets.lines import CursorList
from tui.widgets.panel import Panel, key_hints
from tui.widgets.theme import BOLD, DIM, theme_of

# A file that fails to open may need one of these.
READ_HERE = ("encoding", "separator", "header")


class Opener(Protocol):
    """The application, as the chooser sees it."""

    @property
    def recovery(self) -> Recovery: ...

    def open(
        self, source: Source, screen: BaseScreen, reading: dict[str, Any] | None = None
    ) -> None: ...

    def offer_recovery(self) -> None: ...


class _Item(NamedTuple):
    name: str
    size: str
    about: str
    open: Callable[[], object]


class _Tables(CursorList):
    name = "Choose a table"
    first_line = 0

    def __init__(self) -> None:
        self.entries: list[_Item] = []

    @property
    def length(self) -> int:
        return len(self.entries)

    def lines(self, width: int, height: int) -> list[Text]:
        lines = []
        for index in self.listed(len(self.entries), height):
            name, rows, about, _ = self.entries[index]
            line = Text.assemble((f" {name:<19}", BOLD), (f"{rows:>10}  ", DIM), about)
            lines.append(self.marked(line, width, index == self.cursor))
        return lines


class Chooser(BaseScreen):
    """The list of bundled tables, with a way to a file and to unsaved work."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("home,pageup", "move(-100)"),
        Binding("end,pagedown", "move(100)"),
        Binding("enter", "take"),
        Binding("f", "file"),
        Binding("R", "recover"),
        Binding("escape", "back"),
        Binding("q,ctrl+c", "app.quit"),
    ]

    def __init__(self, opener: Opener, can_go_back: bool) -> None:
        super().__init__()
        self.opener, self.can_go_back = opener, can_go_back
        self.tables = _Tables()
        self.panel = Panel(self.tables, "list")
        self._typed = ""

    def compose(self) -> ComposeResult:
        yield from (self.head, self.panel, self.status, self.foot)

    def on_screen_resume(self) -> None:
        opener = self.opener
        items = [
            _Item(one.name, f"{one.rows:,} rows", one.teaches, partial(opener.open, one.name, self))
            for one in BUNDLED.values()
        ]
        items.append(
            _Item(
                "A file of yours…", "", "CSV, Excel, SAS and more; a saved tree", self.action_file
            )
        )
        if copies := opener.recovery.left_behind():
            size, about = text.plural(len(copies), "tree"), text.visible(copies[0].about)
            unsaved = _Item("Unsaved work", size, about, opener.offer_recovery)
            items = [unsaved, *items] if copies[0].is_recent else [*items, unsaved]
        self.tables.entries = items
        self.tables.move(0)

    def draw(self) -> None:
        self.head.show(
            [Text.assemble((" dtree-tui", BOLD), (" · decision trees, one split at a time", DIM))]
        )
        self.panel.draw(focused=True)
        hints = [("↑↓", "choose", ""), ("⏎", "open", "screen.take"), ("f", "a file", "screen.file")]
        if self.can_go_back:
            hints.append(("Esc", "back", "screen.back"))
        hints.append(("q", "quit", "app.quit"))
        self.foot.show([key_hints(hints, self.size.width, theme_of(self.app))])

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        before = self.tables.cursor
        self.attempt(touched.act)
        if touched.takes_focus and self.tables.cursor == before:
            self.action_take()

    def action_move(self, lines: int) -> None:
        self.attempt(lambda: self.tables.move(lines))

    def action_take(self) -> None:
        self.attempt(self.tables.entries[self.tables.cursor].open)

    def action_recover(self) -> None:
        self.attempt(self.opener.offer_recovery)

    def action_file(self) -> None:
        def take(values: dict[str, str]) -> Callable[[], None]:
            self._typed = values["path"]
            path = self._typed.strip()
            if not os.path.lexists(path):  # a dropped file is pasted in quotes
                path = path.strip("'\"")
            reading = {name: values[name] for name in READ_HERE if values[name]}
            return lambda: self.attempt(lambda: self.opener.open(path or ".", self, reading))

        entries = [
            Entry("path", "File", self._typed, "a path; → completes it", suggester=PathSuggester())
        ]
        entries += [Entry(name, name.capitalize(), hint="found by itself") for name in READ_HERE]
        self.app.push_screen(Form("Open a file", entries, take, "open"))

    def action_back(self) -> None:
        if self.jobs.cancel():
            self.attempt(lambda: self.say("Cancelled."))
        elif self.can_go_back:
            self.app.pop_screen()
