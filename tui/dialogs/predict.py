"""The dialog that predicts for a typed row, and says why."""

from rich.text import Text
from textual.containers import Horizontal
from textual.geometry import Size
from textual.suggester import SuggestFromList
from textual.widget import Widget

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.explain import Why
from dtcore.session import column_cells, explain_typed_row
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import MOST_FIELDS, PreviewForm
from tui.dialogs.host import Host
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.why import explanation, lit_diagram, verdict, wanted_height
from tui.widgets.keys import Hint
from tui.widgets.panel import Strips
from tui.widgets.text import plain
from tui.widgets.theme import DIM, theme_of

WIDEST, TALLEST_TOP, LEAST_TOP = 150, 24, 7
FRAME = Size(4, 6)
"""The border and the padding, the hint, the keys, and two blank lines."""
PATIENCE = 0.02
LONGEST_TITLE = 60


def predict(session: Session, screen: Host) -> None:
    if not session.model.root.children:
        raise DtreeError("A single leaf predicts the same for every row. Split it first.")
    rows = screen.rows
    row = None
    if screen.is_shown(rows):
        rows.request()
        row = rows.row
    screen.open_dialog(RowPredictor(session, screen, row))


class RowPredictor(PreviewForm):
    """A field for each column that the tree uses, beside the row's path and over its steps."""

    DEFAULT_CSS = """
    RowPredictor {
        align: center middle;

        #lit { width: 1fr; height: 100%; margin-left: 1; }
        #hint { margin-top: 0; }
    }
    """

    def __init__(self, session: Session, screen: Host, row: int | None) -> None:
        self.session, self.host, self.model, self.row = session, screen, session.model, row
        self.picture, self._size_used = Strips(id="lit"), Size()
        entries = []
        for column in self.model.columns_used:
            field = self.model.schema.fields[column]
            names = [text.visible(name) for name in field.categories[:1000]]
            hint = f"Type a {field.kind}, or leave it blank."
            if names:
                hint = f"Type a category (Right completes it): {text.listed(names, 8)}"
            entry = Entry(
                str(column),
                field.name,
                self._cell(column),
                hint=hint,
                suggester=SuggestFromList(names, case_sensitive=False),
                blank="missing",
            )
            entries.append(entry)
        super().__init__(self._title, entries, verb="go to its leaf")
        self.jobs.patience = max(session.jobs.patience, PATIENCE)

    def _cell(self, column: int) -> str:
        return "" if self.row is None else column_cells(self.model, column, [self.row])[0]

    @property
    def _title(self) -> str:
        if self.row is None:
            return "Try a row"
        name = text.clipped(self.model.data.table.row_name(self.row), LONGEST_TITLE)
        return name[0].upper() + name[1:]

    def top(self) -> Widget:
        return Horizontal(self.fields, self.picture, id="top")

    def paging_hints(self) -> list[Hint]:
        return [("PgUp PgDn", "the table's rows", "screen.turn(1)")] if self.model.dataset else []

    @property
    def _parts(self) -> tuple[Size, Size, Size]:
        """The room for the fields, the picture and the explanation, which no row changes."""
        size, entries = self.app.size, len(self.fields.entries)
        width = max(min(size.width, WIDEST) - FRAME.width, 0)
        height = max(size.height - FRAME.height, 0)
        below = min(wanted_height(self.model.root), max(height - LEAST_TOP, height // 2))
        top = min(height - below, TALLEST_TOP, max(entries, 7 * self.model.depth + 5))
        left = min(self.fields.label_width + max(width // 6, 18), width * 2 // 3)
        return Size(left, top), Size(width - left - 1, top), Size(max(width - 2, 0), below)

    @property
    def page_size(self) -> int:
        return max(min(self._parts[0].height, MOST_FIELDS), 1)

    @property
    def text_width(self) -> int:
        return self._parts[2].width

    def on_resize(self) -> None:
        if self._size_used != self.app.size:
            self.update()

    def lay_out(self, result_lines: int) -> None:
        fields, _, below = self._parts
        self._size_used = self.app.size
        self.box.styles.width = below.width + 2 + FRAME.width
        self.query_one("#top").styles.height = fields.height
        self.fields.styles.width, self.fields.styles.height = fields
        self.result.styles.height = below.height

    def action_turn(self, steps: int) -> None:
        """The paging keys go through the table's rows, and the arrows through all the fields."""
        if dataset := self.model.dataset:
            if self.row is None:
                self.row = 0 if steps > 0 else dataset.table.rows - 1
            else:
                self.row = (self.row + steps) % dataset.table.rows
            self.box.border_title = plain(self._title)
            for column in self.model.columns_used:
                self.fields.put(str(column), self._cell(column))
            self.update()

    def _request_answer(self) -> Why | None:
        typed = {int(column): value for column, value in self.fields.values.items()}

        def work() -> Why:
            why = explain_typed_row(self.model, typed)
            _ = why.steps, why.changes  # cached, so that the slow part is done in the background
            return why

        return self.request(Task("ask", typed, "Predicting", work))

    def preview(self) -> list[Text]:
        _, picture, below = self._parts
        if not below.area or (why := self._request_answer()) is None:
            return [Text("Working…", DIM)]
        if min(picture) > 0:
            cards = self.host.diagram.cards
            self.picture.show(lit_diagram(why, cards, picture, theme_of(self.app)))
        lines = explanation(why, *below)
        for line in lines:
            line.truncate(below.width, overflow="ellipsis")
        return lines

    def fail(self, error: str) -> None:
        self.picture.show([])
        super().fail(error)

    def submit(self, values: Values) -> None:
        if (why := self._request_answer()) is None:
            raise DtreeError("The prediction is still being worked out.")

        def go() -> None:
            self.session.select(why.path)
            self.session.say(verdict(why).plain)

        self.close(go)
