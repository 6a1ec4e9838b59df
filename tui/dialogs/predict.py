"""The dialog that predicts for a typed row, and says why."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.geometry import Size
from textual.suggester import SuggestFromList
from textual.widget import Widget

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.explain import Why
from dtcore.session import column_cells, explain_typed_row
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import PreviewForm
from tui.dialogs.host import Host
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.why import explanation, lit_diagram, verdict, wanted_height
from tui.widgets.panel import Hint, Strips
from tui.widgets.text import plain
from tui.widgets.theme import DIM, theme_of

WIDEST, TALLEST_TOP, LEAST_TOP = 150, 24, 7
FRAME = Size(4, 5)
"""The border and the padding, the keys, and the blank lines over them and over the result."""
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
    screen.open_dialog(_Predictor(session, screen, row))


class _Predictor(PreviewForm):
    """A field for each column that the tree uses, beside the row's path and over its steps."""

    DEFAULT_CLASSES = "why"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pagedown", "turn(1)", priority=True),
        Binding("pageup", "turn(-1)", priority=True),
    ]

    def __init__(self, session: Session, screen: Host, row: int | None) -> None:
        self.session, self.host, self.model, self.row = session, screen, session.model, row
        self.picture, self._size_used = Strips(id="lit"), Size()
        entries = []
        for column in self.model.columns_used:
            field = self.model.schema.fields[column]
            names = [text.visible(name) for name in field.categories[:1000]]
            hint = text.listed(names, 4) or f"a {field.kind}, or blank"
            suggester = SuggestFromList(names, case_sensitive=False)
            entries.append(Entry(str(column), field.name, self._cell(column), hint, {}, suggester))
        super().__init__(self._title, entries, "go to its leaf")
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
        return Horizontal(self.rows, self.picture, id="top")

    def hints(self) -> Iterator[Hint]:
        if self.model.dataset:
            yield "PgUp PgDn", "the table's rows", "screen.turn(1)"

    @property
    def _parts(self) -> tuple[Size, Size, Size]:
        """The room for the fields, the picture and the explanation, which no row changes."""
        size, entries = self.app.size, len(self.fields.entries)
        width = max(min(size.width, WIDEST) - FRAME.width, 0)
        height = max(size.height - FRAME.height, 0)
        below = min(wanted_height(self.model.root), max(height - LEAST_TOP, height // 2))
        top = min(height - below, TALLEST_TOP, max(entries, 7 * self.model.depth + 5))
        left = min(self.fields.margin + max(width // 6, 18), width * 2 // 3)
        return Size(left, top), Size(width - left - 1, top), Size(width, below)

    @property
    def room(self) -> Size:
        return self._parts[0]

    def on_mount(self) -> None:
        self._lay_out()

    def on_resize(self) -> None:
        if self._lay_out():
            self.update()

    def _lay_out(self) -> bool:
        """Tell whether the size is new."""
        fields, _, below = self._parts
        before, self._size_used = self._size_used, self.app.size
        self.box.styles.width = below.width + FRAME.width
        self.query_one("#top").styles.height = fields.height
        self.result.styles.height = below.height
        return before != self._size_used

    def action_turn(self, steps: int) -> None:
        if dataset := self.model.dataset:
            start = self.row if self.row is not None else -1 if steps > 0 else 0
            self.row = (start + steps) % dataset.table.rows
            self.box.border_title = plain(self._title)
            for column in self.model.columns_used:
                self.fields.put(str(column), self._cell(column))
            self.enter_field()
            self.input.action_end()
            self.update()

    def _request_answer(self) -> Why | None:
        typed = {int(column): value for column, value in self.fields.values.items()}

        def work() -> Why:
            why = explain_typed_row(self.model, typed)
            _ = why.steps, why.changes
            return why

        return self.request(Task("ask", typed, "Predicting", work))

    def show(self, lines: Sequence[Text]) -> None:
        self.result.display = True
        self.result.update(Text("\n").join(lines), layout=False)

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
