"""The list of work that earlier runs left unsaved."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dtcore.util import text
from dtcore.util.text import clipped
from tui.dialogs.form import Question
from tui.runtime.recovery import RecoveryCopy
from tui.screens.base import BaseScreen
from tui.widgets.lines import CursorList
from tui.widgets.panel import Panel, key_hints
from tui.widgets.text import padded
from tui.widgets.theme import BOLD, DIM, theme_of


class _Copies(CursorList):
    name = "Trees that were never saved"
    first_line = 0

    def __init__(self, copies: list[RecoveryCopy]) -> None:
        self.copies = copies

    @property
    def length(self) -> int:
        return len(self.copies)

    def lines(self, width: int, height: int) -> list[Text]:
        lines = []
        for index in self.listed(len(self.copies), height):
            copy = self.copies[index]
            name = padded(Text(clipped(copy.table, 40), BOLD), 42)
            line = Text.assemble(" ", name, (f"{copy.when:%Y-%m-%d %H:%M}", DIM))
            lines.append(self.marked(line, width, index == self.cursor))
        return lines


class Unsaved(BaseScreen):
    """The screen on which recovery copies are restored or discarded."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("enter,y", "restore"),
        Binding("d", "discard(False)"),
        Binding("D", "discard(True)"),
        Binding("escape", "back"),
        Binding("q,ctrl+c", "app.quit"),
    ]

    def __init__(
        self, copies: list[RecoveryCopy], restore: Callable[[RecoveryCopy, BaseScreen], None]
    ) -> None:
        super().__init__()
        self.list, self.restore = _Copies(copies), restore
        self.panel = Panel(self.list, "list")

    def compose(self) -> ComposeResult:
        yield from (self.head, self.panel, self.status, self.foot)

    def draw(self) -> None:
        size = text.plural(len(self.list.copies), "tree")
        self.head.show([Text.assemble((" Unsaved work", BOLD), f" · {size}")])
        self.panel.draw(focused=True)
        hints = [("↑↓", "choose", ""), ("⏎", "restore", "screen.restore")]
        hints += [("d", "discard", "screen.discard(False)")]
        hints += [("D", "discard all", "screen.discard(True)"), ("Esc", "back", "screen.back")]
        self.foot.show([key_hints(hints, self.size.width, theme_of(self.app))])

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        self.attempt(touched.act)

    def action_move(self, lines: int) -> None:
        self.attempt(lambda: self.list.move(lines))

    def action_restore(self) -> None:
        self.attempt(lambda: self.restore(self.list.copies[self.list.cursor], self))

    def action_discard(self, every: bool) -> None:
        copies = self.list.copies
        chosen = [*copies] if every else [copies[self.list.cursor]]

        def discard() -> None:
            for copy in chosen:
                copy.discard()
                copies.remove(copy)
            self.list.move(0)
            self.say(f"Discarded {text.plural(len(chosen), 'tree')}.")
            if not copies:
                self.app.pop_screen()
                if isinstance(below := self.app.screen, BaseScreen):
                    below.attempt(lambda: below.say(self.message.words))

        which = f"All {len(chosen)} trees" if chosen[1:] else f"The tree on {chosen[0].about},"
        answers = [("y", "discard", lambda: self.attempt(discard))]
        self.app.push_screen(Question("Discard?", f"{which} will be gone for good.", answers))

    def action_back(self) -> None:
        if self.jobs.cancel():
            self.update()
        else:
            self.app.pop_screen()
