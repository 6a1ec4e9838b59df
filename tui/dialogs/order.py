"""The dialog in which a column's categories are put in order."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.table import Table, likely_order
from dtcore.text import clipped
from tui.dialogs.dialog import WIDTH, Dialog
from tui.widgets.lines import CursorList
from tui.widgets.panel import Strips, key_hints
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM, theme_of

MOST_LEVELS, FRAME_LINES = 200, 9
Take = Callable[[list[int], list[str] | None], None]
"""Gives some columns their levels, or takes their order away."""


class _Levels(CursorList):
    """The categories, lowest first."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    @property
    def length(self) -> int:
        return len(self.names)

    def carry(self, steps: int) -> None:
        """Move the cursor, and its category with it."""
        name = self.names.pop(self.cursor)
        self.cursor = max(min(self.cursor + steps, len(self.names)), 0)
        self.names.insert(self.cursor, name)

    def lines(self, width: int, height: int) -> list[Text]:
        ends = {len(self.names) - 1: "  highest", 0: "  lowest"}
        lines = []
        for at in self.listed(self.length, height):
            name = clipped(self.names[at], width - 16)
            line = Text.assemble((f"{at + 1:>3}  ", DIM), name, (ends.get(at, ""), DIM))
            lines.append(self.marked(line, width, at == self.cursor))
        return lines


class OrderDialog(Dialog):
    """A list of a column's categories, in which each can be moved."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("enter", "take(False)"),
        Binding("a", "take(True)"),
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("left,h,shift+up", "carry(-1)"),
        Binding("right,l,shift+down", "carry(1)"),
        *(Binding(str(place + 1), f"put({place})") for place in range(9)),
        Binding("r", "reverse"),
        Binding("x", "remove"),
    ]

    def __init__(self, table: Table, column: int, take: Take) -> None:
        fields = [one.field for one in table.columns]
        super().__init__(f"The order of {fields[column].name}")
        self.column, self.field, self.take = column, fields[column], take
        if self.field.kind != "category":
            raise DtreeError(
                f"{self.field.name} holds {self.field.kind}s, which are in order already. "
                "Press c to read them as categories."
            )
        if not 1 < len(self.field.categories) <= MOST_LEVELS:
            count = text.plural(len(self.field.categories), "category", "categories")
            raise DtreeError(
                f"{self.field.name} has {count}, and this list is for 2 to {MOST_LEVELS}. "
                "--ordinal takes any number."
            )
        self.levels = _Levels(likely_order(self.field, fields))
        names = set(self.levels.names)
        self.alike = {
            at: field.name
            for at, field in enumerate(fields)
            if at != column and not field.ordered and 1 < len(field.categories) <= len(names)
            if names.issuperset(field.categories)
        }
        """The other columns that the same order would fit."""
        self.body = Strips(id="levels")

    def compose(self) -> ComposeResult:
        with self.box:
            yield self.body

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        levels, theme, width = self.levels, theme_of(self.app), min(self.size.width - 4, WIDTH)
        levels.theme, levels.focused = theme, True
        lines = [*levels.lines(width, self.size.height - FRAME_LINES), Text(levels.position, DIM)]
        moves = [("↑↓", "select", ""), ("←→", "move it up, down", ""), ("1-9", "move it there", "")]
        moves.append(("r", "reverse", "screen.reverse"))
        ends = [("⏎", "apply", "screen.take(False)")]
        if self.alike:
            others = text.listed([*self.alike.values()], 4)
            lines += [*wrapped(plain(f"This order also fits {others}."), width)[:2], Text()]
            ends.append(("a", "apply to those too", "screen.take(True)"))
        ends += [("x", "no order", "screen.remove")] if self.field.ordered else []
        ends.append(("Esc", "cancel", "screen.dismiss"))
        lines += [key_hints(hints, width, theme) for hints in (moves, ends)]
        self.body.styles.height = len(lines)
        self.body.show(lines)

    def action_move(self, steps: int) -> None:
        self.levels.move(steps)
        self._draw()

    def action_carry(self, steps: int) -> None:
        self.levels.carry(steps)
        self._draw()

    def action_put(self, place: int) -> None:
        self.action_carry(place - self.levels.cursor)

    def action_reverse(self) -> None:
        self.levels.names.reverse()
        self._draw()

    def action_take(self, also_alike: bool) -> None:
        columns = [self.column, *(self.alike if also_alike else ())]
        self.close(lambda: self.take(columns, self.levels.names))

    def action_remove(self) -> None:
        if self.field.ordered:
            self.close(lambda: self.take([self.column], None))
