"""The first screen: a bundled table, or a file."""

import os
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.read import BUNDLED, Pasted
from tui.dialogs.connecting import connection_form
from tui.runtime.jobs import Task
from tui.screens.browser import Browser
from tui.screens.counts import Counts
from tui.screens.first import HELP, LIST_KEYS
from tui.screens.opening import Opener, OpeningScreen
from tui.screens.preview import Content, Subject
from tui.widgets.lines import CursorList
from tui.widgets.theme import BOLD, DIM

GROUPS = {"twelve-points": "From the textbooks", "iris": "Real data", "blobs": "Synthetic data"}
"""The heading over each table that starts a group."""
FORMATS = """
CSV and other text, in any common encoding
Excel, Parquet, JSON and ARFF
SAS, SPSS and Stata
A tree that you saved

Press Enter to browse, or drop a file on this window."""
DATABASES = """
postgresql://user@host/database
sc://host:15002, for Spark Connect
A DuckDB or SQLite file, or a folder of Parquet files

A table that is too large to fetch stays where it is, and the database counts it. Nothing is \
written there."""
COUNTS = """
● ● ● ● ● ● ● ● ▲ ▲

Add and remove balls, or type the counts from a book. Each impurity is worked out, and moves \
along its curve."""
PASTING = "You can also paste a table here, from a spreadsheet, a web page or Markdown."
NAME_ROOM, SIZE_ROOM, CAPTION_ROOM = 19, 11, 48
SIZES_FROM, CAPTIONS_FROM = 100, 160
FIRST_FRAME = 0.04
"""The seconds that Textual may still take to send the first frame, once it is laid out."""


class _Item(NamedTuple):
    name: str
    size: str
    caption: str
    open: Callable[[], object]
    group: str = ""
    more: str = ""


class _Tables(CursorList):
    name = "Choose a table"
    clicked_entry = False
    """Whether the last click was on an entry, and not on a heading."""

    def __init__(self) -> None:
        self.entries: list[_Item] = []
        self._shown: list[int | str] = []
        """On each line, the index of an entry or else a heading."""

    @property
    def length(self) -> int:
        return len(self.entries)

    def lines(self, width: int, height: int) -> list[Text]:
        grouped: list[int | str] = []
        for index, item in enumerate(self.entries):
            grouped += ["", item.group, index] if item.group else [index]
        grouped = grouped[grouped[:1] == [""] :]
        listed = self.listed(len(self.entries), height)
        self._shown = grouped if len(grouped) <= height else [*listed]
        return [
            Text(f"  {own}", DIM) if isinstance(own, str) else self._line(own, width)
            for own in self._shown
        ]

    def _line(self, index: int, width: int) -> Text:
        item = self.entries[index]
        line = Text.assemble((f" {item.name:<{NAME_ROOM}}", BOLD))
        if width > NAME_ROOM + SIZE_ROOM:
            line.append(f"{item.size:>{SIZE_ROOM}}", DIM)
        if width > NAME_ROOM + SIZE_ROOM + CAPTION_ROOM:
            line.append(f"  {item.caption}")
        return self.marked(line, width, index == self.cursor)

    def click(self, line: int, column: int) -> None:
        own = self._shown[line] if line < len(self._shown) else ""
        self.clicked_entry = isinstance(own, int)
        self.cursor = own if isinstance(own, int) else self.cursor


class Chooser(OpeningScreen):
    """The list of bundled tables, with a way to a file and to unsaved work."""

    LEAST_STATUS_LINES = 1  # so that all entries are in sight at 80×24
    BINDINGS: ClassVar[list[BindingType]] = [
        *LIST_KEYS,
        Binding("enter", "take"),
        Binding("f", "file"),
        Binding("d", "database"),
        Binding("R", "recover"),
    ]
    KEYS: ClassVar = {
        "Choosing a table": {
            "↑ ↓": "Preview another table",
            "Enter": "Open it, with the algorithm of its lesson",
            "f": "Browse your files, or type a path",
            "d": "Open a database by its address",
            "Paste": "Open a table from a spreadsheet, a web page or Markdown",
            "R": "Restore unsaved work",
            "Esc": "Cancel the reading, or go back to the tree",
            "q": "Quit",
        },
        "In the preview": {
            "▂▅▇▃▁": "A histogram of the column, or the shares of its categories",
            "?": "A missing value",
            "dim column": "Left out, as an identifier is",
        },
    }

    def __init__(self, opener: Opener, can_go_back: bool) -> None:
        self.tables, self.can_go_back = _Tables(), can_go_back
        super().__init__(opener, self.tables)
        self._typed, self._painted = "", False
        self.say(PASTING)

    def on_screen_resume(self) -> None:
        opener = self.opener
        items = [
            _Item(
                name,
                f"{one.rows:,} rows",
                one.teaches[0].upper() + one.teaches[1:],
                partial(opener.open, name, self),
                GROUPS.get(name, ""),
            )
            for name, one in BUNDLED.items()
        ]
        caption = "Gini, entropy and error of some balls"
        items.append(_Item("Counts alone", "", caption, self.action_counts, "Your own", COUNTS))
        caption = "A table of your own, or a saved tree"
        items.append(_Item("A file of yours…", "", caption, self.action_file, "", FORMATS))
        caption = "PostgreSQL, Spark, DuckDB or SQLite"
        items.append(_Item("A database…", "", caption, self.action_database, "", DATABASES))
        if copies := opener.recovery.left_behind():
            size, about = text.plural(len(copies), "tree"), [text.visible(c.about) for c in copies]
            more = "\n".join([*about[1:], "", "Press Enter to restore or discard."])
            unsaved = _Item("Unsaved work", size, about[0], opener.offer_recovery, "", more)
            items = [unsaved, *items] if copies[0].is_recent else [*items, unsaved]
        self.tables.entries = items
        self.tables.move(0)

    def _previewed(self, index: int) -> Task[Content] | None:
        """Each table has a lane to itself, which keeps its preview."""
        names = [item.name for item in self.tables.entries[max(index, 0) : index + 1]]
        return self.previewing(names[0], names[0], {}) if names and names[0] in BUNDLED else None

    @property
    def settled(self) -> bool:
        return super().settled and (self._painted or not self.is_active)

    def prepare(self) -> None:
        width = self.size.width
        sizes, captions = SIZE_ROOM * (width >= SIZES_FROM), CAPTION_ROOM * (width >= CAPTIONS_FROM)
        self.place(*self.room().split_vertical(NAME_ROOM + 4 + sizes + bool(sizes) + captions))
        if not self._painted:  # the first frame waits for no table
            self.call_after_refresh(self.set_timer, FIRST_FRAME, self._start_previews)
        elif self.is_active:
            self.pictures.request(task := self._previewed(self.tables.cursor))
            for step in () if self.pictures.is_pending(task) else (1, -1):
                self.pictures.request(self._previewed(self.tables.cursor + step))

    def _start_previews(self) -> None:
        if not self._painted:
            self._painted = True
            self.update()

    def draw(self) -> None:
        self.draw_head()
        for item in self.tables.entries[self.tables.cursor :][:1]:
            read = self.outcome(self._previewed(self.tables.cursor))
            self.preview.subject = Subject(
                item.name, item.caption, item.more or read, is_bundled=True
            )
        hints = [("↑↓", "choose", ""), ("⏎", "open", "screen.take"), ("f", "a file", "screen.file")]
        hints.append(("d", "a database", "screen.database"))
        if self.can_go_back:
            hints.append(("Esc", "back", "screen.back"))
        self.draw_panels([*hints, HELP, ("q", "quit", "app.quit")])

    def clicked_again(self) -> None:
        if self.tables.clicked_entry:
            self.action_take()

    def on_paste(self, event: events.Paste) -> None:
        """Several lines are a table, and one is a path, as when a file is dropped."""
        lines = event.text.strip().splitlines()
        if len(lines) > 1 and not os.path.lexists(lines[0].strip("'\" ")):
            self.attempt(lambda: self.opener.open(Pasted.of(event.text), self))
        else:
            self._typed = event.text
            self.action_file()

    def action_counts(self) -> None:
        self.app.push_screen(Counts())

    def action_database(self) -> None:
        opener = self.opener
        work = partial(opener.loading, reading={})
        self.open_dialog(connection_form(opener.database, work, opener.show_loaded))

    def action_take(self) -> None:
        self.attempt(self.tables.entries[self.tables.cursor].open)

    def action_recover(self) -> None:
        self.attempt(self.opener.offer_recovery)

    def action_file(self) -> None:
        self.app.push_screen(Browser(self.opener, self._typed, partial(setattr, self, "_typed")))

    def leave(self) -> None:
        if self.can_go_back:
            self.app.pop_screen()
