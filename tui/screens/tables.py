"""The list of a database's tables."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

from rich.text import Text

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.session import preview_database_table
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import WorkingForm
from tui.runtime.jobs import Task, Work
from tui.screens.browser import Opener
from tui.screens.picker import Picker, narrowed
from tui.screens.preview import Content, Subject
from tui.state.loading import Catalog
from tui.widgets.text import plain
from tui.widgets.theme import BOLD


class _Choice(NamedTuple):
    name: str
    is_table: bool = True


QUERY = _Choice("A query in SQL…", is_table=False)
ABOUT_QUERY = "Press Enter to type a SELECT, in the database's own SQL, and open its rows."
NOT_LISTED = "No table in the list has that name. Press Enter to ask the database for it."


class TableChooser(Picker[_Choice]):
    """A database's tables and views, beside the first rows of the one under the cursor."""

    KEYS: ClassVar = {
        "Choosing a database's table": {
            "↑ ↓": "Preview another table",
            "typing": "Narrow the list",
            "Enter": "Open the table. On the first line, type a query",
            "Esc": "Cancel the reading, or go back",
            "Ctrl+C": "Quit",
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
        tables = text.plural(len(catalog.tables), "table")
        super().__init__(catalog.name, about=tables, prompt="Type to find a table")
        self.catalog = catalog
        self.reading = work
        self.then = then

    def matches(self) -> list[_Choice]:
        tables = [_Choice(name) for name in self.catalog.tables]
        if typed := self.search.value.strip():
            return narrowed([*tables, QUERY], typed, lambda choice: text.visible(choice.name))
        return [QUERY, *tables]

    def starts_on(self, item: _Choice) -> bool:
        return item.is_table

    def line(self, item: _Choice, width: int) -> Text:
        return plain(item.name, "" if item.is_table else BOLD)

    def list_title(self) -> str:
        return "Tables"

    @property
    def _previewed(self) -> Task[Content] | None:
        if self.selected is None or not self.selected.is_table:
            return None
        name = self.selected.name
        work = partial(preview_database_table, self.catalog.source, name)
        return Task(lane="preview", key=name, doing="Reading", work=work)

    def request_preview(self) -> None:
        if self.jobs.running:  # the database is left to the table that is being opened
            self.pictures.cancel()
        else:
            self.pictures.resume()
            self.pictures.request(self._previewed)

    def subject(self) -> Subject:
        if self.selected is None:
            return Subject(content=NOT_LISTED)
        if not self.selected.is_table:
            return Subject(self.selected.name, content=ABOUT_QUERY)
        return Subject(self.selected.name, content=self.outcome(self._previewed) or "Reading…")

    def take(self) -> None:
        if self.selected is QUERY:
            self._ask_for_query()
        else:
            name = self.selected.name if self.selected else self.search.value.strip()
            self.jobs.start("open", "Reading", self.reading({"table": name}), self.then)

    def _ask_for_query(self) -> None:
        def work(values: Values) -> Work[Any]:
            if not (typed := values["query"].strip()):
                raise DtreeError("Type the query, or press Esc.")
            return self.reading({"query": typed})

        hint = "SELECT … FROM …, in the database's own SQL"
        entry = Entry("query", "Query", hint=hint, has_lines=True)
        self.open_dialog(WorkingForm("Open a query", [entry], work, self.then, verb="open"))
