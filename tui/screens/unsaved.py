"""The list of work that earlier runs left unsaved."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.session import preview_file
from tui.dialogs.dialog import Question
from tui.runtime.jobs import Task
from tui.runtime.recovery import RecoveryCopy
from tui.screens.base import BaseScreen
from tui.screens.picker import Picker
from tui.screens.preview import Content, Subject
from tui.widgets.text import plain
from tui.widgets.theme import DIM


class Unsaved(Picker[RecoveryCopy]):
    """The screen on which recovery copies are restored or discarded."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "take", "restore", priority=True),
        Binding("x", "discard", "discard"),
        Binding("ctrl+p", "palette", "more"),
        Binding("q", "app.quit", show=False),
    ]
    KEYS: ClassVar = {
        "Unsaved work": {
            "↑ ↓": "Preview another tree",
            "Enter": "Restore it",
            "x": "Discard it",
            "Ctrl+P": "Discard all",
            "Esc": "Go back",
        }
    }

    def __init__(
        self, copies: list[RecoveryCopy], restore: Callable[[RecoveryCopy, BaseScreen], None]
    ) -> None:
        super().__init__("Unsaved work", about="trees that were never saved")
        self.copies = copies
        self.restore = restore

    def listed_for(self) -> object:
        return len(self.copies)

    def matches(self) -> list[RecoveryCopy]:
        return [*self.copies]

    def group_of(self, item: RecoveryCopy) -> str:
        return f"{item.when:%Y-%m-%d}"

    def line(self, item: RecoveryCopy, width: int) -> Text:
        return Text.assemble((f"{item.when:%H:%M}  ", DIM), plain(item.table))

    def list_title(self) -> str:
        return text.plural(len(self.copies), "tree")

    @property
    def _previewed(self) -> Task[Content] | None:
        if self.selected is None:
            return None
        path = str(self.selected.path)
        return Task(lane="preview", key=path, doing="Reading", work=partial(preview_file, path, {}))

    def request_preview(self) -> None:
        self.pictures.request(self._previewed)

    def subject(self) -> Subject:
        title = self.selected.table if self.selected else ""
        return Subject(title, content=self.outcome(self._previewed))

    def commands(self) -> Iterable[SystemCommand]:
        discard_all = partial(self._ask_to_discard, [*self.copies])
        yield SystemCommand("Discard all unsaved work", "", discard_all)

    def take(self) -> None:
        if self.selected:
            self.restore(self.selected, self)

    def action_discard(self) -> None:
        if self.selected:
            self._ask_to_discard([self.selected])

    def _ask_to_discard(self, chosen: list[RecoveryCopy]) -> None:
        which = f"All {len(chosen)} trees" if len(chosen) > 1 else f"The tree on {chosen[0].about},"
        answers = [("y", "discard", partial(self._discard, chosen))]
        self.open_dialog(Question("Discard?", f"{which} will be gone for good.", answers))

    def _discard(self, chosen: list[RecoveryCopy]) -> None:
        place = self.copies.index(chosen[0])
        for copy in chosen:
            copy.discard()
            self.copies.remove(copy)
        said = f"Discarded {text.plural(len(chosen), 'tree')}."
        if self.copies:
            following = self.copies[min(place, len(self.copies) - 1)]
            self.refresh_list()
            self.select(lambda copy: copy is following)
            self.say(said)
            return
        self.app.pop_screen()
        if isinstance(below := self.app.screen, BaseScreen):
            below.attempt(lambda: below.say(said))
