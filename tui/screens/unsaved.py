"""The list of work that earlier runs left unsaved."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.session import preview_file
from dtcore.text import clipped
from tui.dialogs.dialog import Question
from tui.runtime.jobs import Task
from tui.runtime.recovery import RecoveryCopy
from tui.screens.base import BaseScreen
from tui.screens.first import HELP, LIST_KEYS, FirstScreen
from tui.screens.preview import Content, Preview, Subject
from tui.widgets.lines import CursorList
from tui.widgets.text import padded
from tui.widgets.theme import BOLD, DIM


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
            name = padded(Text(clipped(copy.table, width - 20), BOLD), width - 19)
            line = Text.assemble(" ", name, (f"{copy.when:%Y-%m-%d %H:%M}", DIM))
            lines.append(self.marked(line, width, index == self.cursor))
        return lines


class Unsaved(FirstScreen):
    """The screen on which recovery copies are restored or discarded."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *LIST_KEYS,
        Binding("enter,y", "restore"),
        Binding("d", "discard(False)"),
        Binding("D", "discard(True)"),
    ]
    KEYS: ClassVar = {
        "Unsaved work": {
            "↑ ↓": "Preview another tree",
            "Enter": "Restore it",
            "d D": "Discard it; discard all",
            "Esc": "Go back",
        }
    }

    def __init__(
        self, copies: list[RecoveryCopy], restore: Callable[[RecoveryCopy, BaseScreen], None]
    ) -> None:
        self.list, self.restore, self.preview = _Copies(copies), restore, Preview()
        super().__init__(self.list, self.preview)

    @property
    def _previewed(self) -> Task[Content] | None:
        if not self.list.copies:
            return None
        path = str(self.list.copies[self.list.cursor].path)
        return Task("preview", path, "Reading", partial(preview_file, path, {}))

    def prepare(self) -> None:
        self.place(*self.room().split_vertical(min(self.size.width // 2, 62)))
        self.pictures.request(self._previewed)

    def draw(self) -> None:
        size = text.plural(len(self.list.copies), "tree")
        self.head.show([Text.assemble((" Unsaved work", BOLD), f" · {size}")])
        self.preview.subject = Subject("Preview", "", self.outcome(self._previewed))
        hints = [("↑↓", "choose", ""), ("⏎", "restore", "screen.restore")]
        hints += [("d", "discard", "screen.discard(False)")]
        hints += [("D", "discard all", "screen.discard(True)"), ("Esc", "back", "screen.back")]
        self.draw_panels([*hints, HELP])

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
        answers = [("y", "discard", discard)]
        self.app.push_screen(Question("Discard?", f"{which} will be gone for good.", answers))
