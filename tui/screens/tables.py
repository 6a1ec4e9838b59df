"""The list of a database's tables."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.suggester import SuggestFromList

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.session import preview_database_table
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import WorkingForm
from tui.runtime.jobs import Task, Work
from tui.screens.first import HELP, LIST_KEYS
from tui.screens.opening import Opener, OpeningScreen
from tui.screens.preview import Content, Subject
from tui.state.loading import Catalog
from tui.widgets.lines import CursorList
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM


class _Names(CursorList):
    name = "Tables"

    def __init__(self, names: list[str]) -> None:
        self.names = names

    @property
    def length(self) -> int:
        return len(self.names)

    def lines(self, width: int, height: int) -> list[Text]:
        return [
            self.marked(
                plain(f" {text.clipped(self.names[at], width - 3)}"), width, at == self.cursor
            )
            for at in self.listed(self.length, height)
        ]


class TableChooser(OpeningScreen):
    """A database's tables and views, beside the first rows of the one under the cursor."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *LIST_KEYS,
        Binding("enter", "take"),
        Binding("slash", "type('table')"),
        Binding("s", "type('query')"),
    ]
    KEYS: ClassVar = {
        "Choosing a database's table": {
            "↑ ↓": "Preview another table",
            "Enter": "Open it",
            "/": "Type a table's name",
            "s": "Type a query in SQL, and open its rows",
            "Esc": "Cancel the reading, or go back",
            "q": "Quit",
        }
    }

    def __init__(
        self,
        opener: Opener,
        catalog: Catalog,
        work: Callable[[dict[str, str]], Work[Any]],
        then: Callable[[Any], object],
    ) -> None:
        """`work` reads the rows that an option names, and `then` gets its result."""
        self.catalog, self.reading, self.then = catalog, work, then
        self.names = _Names(catalog.tables)
        super().__init__(opener, self.names)

    @property
    def _chosen(self) -> str:
        return self.catalog.tables[self.names.cursor]

    @property
    def _previewed(self) -> Task[Content]:
        work = partial(preview_database_table, self.catalog.source, self._chosen)
        return Task("preview", self._chosen, "Reading", work)

    def prepare(self) -> None:
        self.place(*self.room().split_vertical(min(max(self.size.width * 30 // 100, 24), 52)))
        if self.jobs.running:
            self.pictures.cancel()
        else:
            self.pictures.resume()
            self.pictures.request(self._previewed)

    def draw(self) -> None:
        about = f" · {text.plural(len(self.catalog.tables), 'table')}"
        self.head.show([Text.assemble(" ", plain(self.catalog.name, BOLD), (about, DIM))])
        self.preview.subject = Subject(
            self._chosen, "", self.outcome(self._previewed) or "Reading…"
        )
        hints = [("↑↓", "choose", ""), ("⏎", "open", "screen.take")]
        hints += [("/", "find", "screen.type('table')"), ("s", "SQL query", "screen.type('query')")]
        self.draw_panels([*hints, ("Esc", "back", "screen.back"), HELP, ("q", "quit", "app.quit")])

    def action_take(self) -> None:
        work = self.reading({"table": self._chosen})
        self.attempt(lambda: self.jobs.start("open", "Reading", work, self.then))

    def action_type(self, option: str) -> None:
        def work(values: Values) -> Work[Any]:
            if not (typed := values[option].strip()):
                raise DtreeError(f"Type the {option}, or press Esc.")
            return self.reading({option: typed})

        if option == "query":
            entry = Entry(
                option, "Query", "", "SELECT … FROM …, in the database's own SQL", has_lines=True
            )
        else:
            names = SuggestFromList([*map(text.visible, self.catalog.tables)], case_sensitive=False)
            entry = Entry(option, "Table", "", "→ completes the name", suggester=names)
        self.open_dialog(WorkingForm(f"Open a {option}", [entry], work, self.then, "open"))
