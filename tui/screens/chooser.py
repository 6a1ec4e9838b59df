"""The first screen: the lesson on balls, the bundled tables, and the ways to the user's own."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.read import BUNDLED, Pasted
from tui.dialogs.connecting import connection_form
from tui.runtime.jobs import Task, after
from tui.runtime.recovery import RecoveryCopy
from tui.screens.browser import Browser, Opener, previewing
from tui.screens.counts import Counts
from tui.screens.picker import Picker, name_and_note, narrowed
from tui.screens.preview import Balls, Content, Subject
from tui.widgets.text import plain
from tui.widgets.theme import DIM, theme_of

START, YOURS = "Start here", "Your own data"
GROUP_FROM = {
    "twelve-points": START,
    "tennis": "From the textbooks",
    "iris": "Real data",
    "blobs": "Synthetic data",
}
"""The bundled tables that start a group, each with its heading."""
UNSAVED = "Unsaved work"
FORMATS = """
CSV and other text, in any common encoding
Excel, Parquet, JSON and ARFF
SAS, SPSS and Stata
A tree that you saved

Press Enter to browse, or drop a file on this window. You can also paste a table here."""
DATABASES = """
postgresql://user@host/database
sc://host:15002, for Spark Connect
A DuckDB or SQLite file, or a folder of Parquet files

A table that is too large to fetch stays where it is, and the database counts it. Nothing is \
written there."""
PASTING = "You can also paste a table here, from a spreadsheet, a web page or Markdown."
NO_MATCH = """Nothing in the list has that name.

Press Enter to look for it among your files, Esc to see the whole list, or Ctrl+C to quit."""
WIDE_FROM, CAPTIONS_AT = 180, 30
"""On a wide screen, each name has its caption beside it."""
FIRST_FRAME = 0.04
"""The seconds that Textual may still take to send the first frame, once it is laid out."""


class _Entry(NamedTuple):
    name: str
    group: str
    caption: str
    open: Callable[[], object]
    note: str = ""
    content: Content | None = None
    """Its preview, unless it is a bundled table, which has to be read."""


class Chooser(Picker[_Entry]):
    """The list of all that there is to open."""

    DEFAULT_CSS = "Chooser.-wide #list { width: 90; max-width: 90; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+o", "file", "your files"),
        Binding("escape", "back", "back"),
        Binding("escape", "clear", "whole list"),
        Binding("escape", "quit", "quit"),
    ]
    KEYS: ClassVar = {
        "Choosing a table": {
            "↑ ↓": "Preview another table",
            "typing": "Narrow the list",
            "Enter": "Open it, with the algorithm of its lesson",
            "Ctrl+O": "Browse your files, or type a path",
            "Paste": "Open a table from a spreadsheet, a web page or Markdown",
            "Esc": "Cancel the reading, clear what is typed, or leave",
            "Ctrl+C": "Quit",
        },
        "In the preview": {
            "▂▅▇▃▁": "A histogram of the column, or the shares of its categories",
            "?": "A missing value",
            "dim column": "Left out, as an identifier is",
        },
    }

    def __init__(self, opener: Opener, can_go_back: bool) -> None:
        super().__init__(
            "dtree-tui", about="decision trees, one split at a time", prompt="Type to find a table"
        )
        self.opener = opener
        self.can_go_back = can_go_back
        self.copies = opener.recovery.left_behind()
        self._last_path = ""
        self._is_painted = False
        self.say(self._welcome())

    def _welcome(self) -> str:
        if not self.copies:
            return PASTING
        return f'Choose "{UNSAVED}" to restore the tree on {self.copies[0].about}.'

    def on_screen_resume(self) -> None:
        """Work may have been restored or discarded meanwhile."""
        if (copies := self.opener.recovery.left_behind()) == self.copies:
            return
        was_welcoming = self.message.words == self._welcome()
        self.copies = copies
        if was_welcoming:
            self.say(self._welcome())

    # The list

    def _entries(self) -> list[_Entry]:
        balls = _Entry(
            name="Gini and entropy, with balls",
            group=START,
            caption="How mixed is a bag of balls?",
            open=lambda: self.app.push_screen(Counts()),
            content=Balls(),
        )
        first_table, *other_tables = self._tables()
        return [balls, first_table, *self._ways_to_your_own(), *other_tables]

    def _tables(self) -> Iterable[_Entry]:
        group = ""
        for name, table in BUNDLED.items():
            group = GROUP_FROM.get(name, group)
            yield _Entry(
                name=name,
                group=group,
                caption=table.teaches[0].upper() + table.teaches[1:],
                open=partial(self.opener.open, name, self),
                note=f"{table.rows:,} rows",
            )

    def _ways_to_your_own(self) -> Iterable[_Entry]:
        yield _Entry(
            name="A file…",
            group=YOURS,
            caption="A table of your own, or a saved tree",
            open=self.action_file,
            content=FORMATS,
        )
        yield _Entry(
            name="A database…",
            group=YOURS,
            caption="PostgreSQL, Spark, DuckDB or SQLite",
            open=self.ask_for_database,
            content=DATABASES,
        )
        if self.copies:
            yield _Entry(
                name=UNSAVED,
                group=YOURS,
                caption="Press Enter to restore or discard",
                open=self.opener.offer_recovery,
                note=text.plural(len(self.copies), "tree"),
                content=_listed(self.copies),
            )

    def listed_for(self) -> object:
        return self.search.value, self.copies

    def matches(self) -> list[_Entry]:
        if typed := self.search.value.strip():
            return narrowed(self._entries(), typed, attrgetter("name"))
        return self._entries()

    def group_of(self, item: _Entry) -> str:
        return "" if self.search.value.strip() else item.group

    def line(self, item: _Entry, width: int) -> Text:
        style = theme_of(self.app).key if item.name == UNSAVED else ""
        name = plain(item.name, style)
        if self.has_class("-wide"):
            name = Text.assemble(name, " " * (CAPTIONS_AT - name.cell_len), (item.caption, DIM))
        return name_and_note(name, item.note, width)

    def arrange_panels(self) -> None:
        self.set_class(self.size.width >= WIDE_FROM, "-wide")

    def list_title(self) -> str:
        return "Choose"

    # The preview

    def _reading(self, entry: _Entry | None) -> Task[Content] | None:
        """Each table has a lane to itself, which keeps its preview."""
        if entry is None or entry.name not in BUNDLED:
            return None
        return previewing(self.opener, lane=entry.name, source=entry.name, reading={})

    @property
    def settled(self) -> bool:
        return super().settled and (self._is_painted or not self.is_active)

    def request_preview(self) -> None:
        """The neighbours are read too, so that an arrow finds its preview ready."""
        if not self._is_painted:  # the first frame waits for no table
            self.call_after_refresh(after, FIRST_FRAME, self, self._start_previews)
            return
        if not (self.is_active and self.selected):
            return
        self.pictures.request(task := self._reading(self.selected))
        if not self.pictures.is_pending(task):
            place = self.items.index(self.selected)
            for neighbour in self.items[max(place - 1, 0) : place + 2]:
                self.pictures.request(self._reading(neighbour))

    def _start_previews(self) -> None:
        if not self._is_painted:
            self._is_painted = True
            self.update()

    def subject(self) -> Subject:
        if (entry := self.selected) is None:
            return Subject(content=NO_MATCH)
        content = entry.content or self.outcome(self._reading(entry))
        return Subject(title=entry.name, caption=entry.caption, content=content, is_bundled=True)

    # Keys

    def commands(self) -> Iterable[SystemCommand]:
        yield SystemCommand("Open a file", "Ctrl+O", self.action_file)
        yield SystemCommand("Open a database", "", self.ask_for_database)
        restore = partial(self.attempt, self.opener.offer_recovery)
        yield SystemCommand("Restore unsaved work", "", restore)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Esc has one of three meanings, and the footer says which."""
        if action not in ("back", "clear", "quit"):
            return super().check_action(action, parameters)
        if self.jobs.running:
            return action == "back"
        if self.search.value:
            return action == "clear"
        return action == ("back" if self.can_go_back else "quit")

    def action_clear(self) -> None:
        self.search.clear()

    async def action_quit(self) -> None:
        await self.app.action_quit()

    def leave(self) -> None:
        if self.can_go_back:
            self.app.pop_screen()

    def take(self) -> None:
        if self.selected:
            self.selected.open()
        else:
            self._browse(self.search.value)

    def paste(self, pasted: str) -> None:
        """Several lines are a table, and one is a path, as when a file is dropped."""
        lines = pasted.strip().splitlines()
        if len(lines) > 1 and not os.path.lexists(lines[0].strip("'\" ")):
            self.attempt(lambda: self.opener.open(Pasted.of(pasted), self))
        else:
            self._browse(pasted)

    def action_file(self) -> None:
        self._browse(self._last_path)

    def _browse(self, typed: str) -> None:
        def remember(path: str) -> None:
            self._last_path = path

        self.search.clear()
        self.app.push_screen(Browser(self.opener, typed, remember))

    def ask_for_database(self) -> None:
        opener = self.opener
        work = partial(opener.loading, reading={})
        self.open_dialog(connection_form(opener.database, work, opener.show_loaded))


def _listed(copies: list[RecoveryCopy]) -> str:
    return "".join(f"\n{text.visible(copy.about)}" for copy in copies)
