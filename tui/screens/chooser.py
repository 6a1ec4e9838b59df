"""The first screen: a bundled table, or a file."""

import os
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dtcore.read.bundled import BUNDLED
from dtcore.util import text
from tui.dialogs.form import Entry, Form, PathSuggester
from tui.runtime.recovery import RecoveryCopy
from tui.screens.base import BaseScreen
from tui.widgets.lines import CursorList
from tui.widgets.panel import Panel, key_hints
from tui.widgets.theme import BOLD, DIM, theme_of

# A file that fails to open may need one of these.
READ_HERE = ("encoding", "separator", "header")


class _Tables(CursorList):
    name = "Choose a table"
    first_line = 0

    def __init__(self) -> None:
        self.entries: list[tuple[str, str, str, Callable[[], object]]] = []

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

    def __init__(self) -> None:
        super().__init__()
        self.tables = _Tables()
        self.panel = Panel(self.tables, "list")
        self._typed = ""

    def compose(self) -> ComposeResult:
        yield from (self.head, self.panel, self.status, self.foot)

    def on_screen_resume(self) -> None:
        app, entries = self.app, self.tables.entries
        entries.clear()
        copies = app.recovery.left_behind()
        if copies and copies[0].is_recent:
            entries.append(self._unsaved(copies))
        for one in BUNDLED.values():
            entries.append(
                (one.name, f"{one.rows:,} rows", one.teaches, partial(app.open, one.name, self))
            )
        entries.append(
            (
                "A file of yours…",
                "",
                "CSV, Excel, SAS and more; a saved tree",
                self.action_file,
            )
        )

        if copies and not copies[0].is_recent:
            entries.append(self._unsaved(copies))
        self.tables.move(0)

    def _unsaved(self, copies: list[RecoveryCopy]) -> tuple[str, str, str, Callable[[], object]]:
        size = text.plural(len(copies), "tree")
        return "Unsaved work", size, text.visible(copies[0].about), self.app.offer_recovery

    def draw(self) -> None:
        self.head.show(
            [Text.assemble((" dtree-tui", BOLD), (" · decision trees, one split at a time", DIM))]
        )
        self.panel.draw(focused=True)
        hints = [("↑↓", "choose", ""), ("⏎", "open", "screen.take"), ("f", "a file", "screen.file")]
        hints += [("Esc", "back", "screen.back")] * (self.app.explorer is not None) + [
            ("q", "quit", "app.quit")
        ]
        self.foot.show([key_hints(hints, self.size.width, theme_of(self.app))])

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        before = self.tables.cursor
        self.attempt(touched.act)
        if touched.takes_focus and self.tables.cursor == before:
            self.action_take()

    def action_move(self, lines: int) -> None:
        self.attempt(lambda: self.tables.move(lines))

    def action_take(self) -> None:
        self.attempt(self.tables.entries[self.tables.cursor][-1])

    def action_recover(self) -> None:
        self.attempt(self.app.offer_recovery)

    def action_file(self) -> None:
        def take(values: dict[str, str]) -> Callable[[], None]:
            self._typed = values["path"]
            path = self._typed.strip()
            if not os.path.lexists(path):  # a dropped file is pasted in quotes
                path = path.strip("'\"")
            reading = {name: values[name] for name in READ_HERE if values[name]}
            return lambda: self.attempt(lambda: self.app.open(path or ".", self, reading))

        entries = [
            Entry("path", "File", self._typed, "a path; → completes it", suggester=PathSuggester())
        ]
        entries += [Entry(name, name.capitalize(), hint="found by itself") for name in READ_HERE]
        self.app.push_screen(Form("Open a file", entries, take, "open"))

    def action_back(self) -> None:
        if self.jobs.cancel():
            self.attempt(lambda: self.say("Cancelled."))
        elif self.app.explorer is not None:
            self.app.pop_screen()
