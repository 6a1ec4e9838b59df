"""What the screens before the explorer share: a list, a picture beside it, and help."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Region
from textual.widget import Widget

from tui.runtime.jobs import Jobs, T, Task
from tui.screens.base import BaseScreen
from tui.widgets.lines import FAR, CursorList, Lines
from tui.widgets.panel import Hint, Panel, are_crowded, key_hints
from tui.widgets.theme import theme_of

HELP: Hint = ("?", "help", "screen.help")
LIST_KEYS = [
    Binding("up,k", "move(-1)"),
    Binding("down,j", "move(1)"),
    Binding("pageup", "move(-10)"),
    Binding("pagedown", "move(10)"),
    Binding("home", f"move({-FAR})"),
    Binding("end", f"move({FAR})"),
    Binding("question_mark,f1", "help"),
    Binding("escape", "back"),
    Binding("q,ctrl+c", "app.quit"),
]


class FirstScreen(BaseScreen):
    """A list, and a picture of what is under its cursor."""

    def __init__(self, items: CursorList, picture: Lines) -> None:
        super().__init__()
        self.items = items
        self.panel, self.beside = Panel(items, "list"), Panel(picture, "preview")
        self.pair = Widget(self.panel, self.beside, id="panels")
        self.pictures = Jobs(self.call_later, self._update_soon)
        """Work that only fills in pictures. Unlike `jobs` it has no bar, and holds up no key."""

    def compose(self) -> ComposeResult:
        yield from (self.head, self.pair, self.status, self.foot)

    def on_unmount(self) -> None:
        self.pictures.cancel()

    @property
    def settled(self) -> bool:
        return super().settled and not self.pictures.running

    def outcome(self, task: Task[T] | None) -> T | str | None:
        """A picture's data, or why there is none, once either is known."""
        return self.pictures.result(task) or self.pictures.error(task)

    def place(self, items: Region, picture: Region) -> None:
        self.panel.place(self.items, items)
        self.beside.place(self.beside.view, picture)

    def draw_panels(self, hints: Sequence[Hint]) -> None:
        """The first hint is left out if the footer would be crowded."""
        self.panel.draw(focused=True)
        self.beside.draw(focused=False)
        crowded = are_crowded(hints, self.size.width)
        self.foot.show([key_hints(hints[crowded:], self.size.width, theme_of(self.app))])

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        before = self.items.cursor
        self.attempt(touched.act)
        if touched.takes_focus and touched.panel is self.panel and self.items.cursor == before:
            self.clicked_again()

    def clicked_again(self) -> None:
        """A click on the line that has the cursor."""

    def action_move(self, lines: int) -> None:
        self.attempt(lambda: self.items.move(lines))
