"""The widgets that put views on the screen."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Offset, Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from tui.runtime.failures import describe
from tui.runtime.jobs import Job
from tui.widgets.lines import Lines
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM, Theme, theme_of

Hint = tuple[str, str, str]
"""A key, what it does, and the action that a click on it runs, if any."""


class Strips(Widget):
    """Some lines of text, drawn as they are."""

    ALLOW_SELECT = False
    _shown: Sequence[Text] = ()
    _style = Style.null()

    def show(self, lines: Sequence[Text]) -> None:
        """Show other lines. Only those that differ are painted again."""
        before, self._shown = self._shown, lines
        if self._style != self.rich_style:
            self._style = self.rich_style
            self.refresh()
        elif lines is not before:
            pairs = enumerate(zip_longest(before, lines))
            changed = [y for y, (old, new) in pairs if old != new or old.style != new.style]
            if changed:
                self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        line = Text.assemble(self._shown[y]) if y < len(self._shown) else Text()
        if line.cell_len > width:
            line.truncate(width, overflow="ellipsis")
        style = self._style or self.rich_style
        segments = Segment.apply_style(line.render(self.app.console), style)
        return Strip(segments, line.cell_len).adjust_cell_length(width, style)


class Panel(Strips):
    """A bordered box for one view at a time. It tells the screen what the mouse does."""

    class Touched(Message):
        def __init__(self, panel: "Panel", act: Callable[[], None], takes_focus: bool) -> None:
            super().__init__()
            self.panel, self.act, self.takes_focus = panel, act, takes_focus

    class Resized(Message):
        pass

    def __init__(self, view: Lines, id: str | None = None) -> None:
        super().__init__(id=id)
        self.view = view
        self._borders: tuple[Text, Text] | None = None
        self._placed: Region | None = None
        self._grip: Offset | None = None
        self._was_dragged = False

    def place(self, view: Lines, region: Region) -> None:
        """Take a view and a place. It can be drawn at once, before Textual has laid it out."""
        self.view, self.display = view, region.width > 2 and region.height > 2
        if region != self._placed:
            self._placed, self.styles.offset = region, region.offset
            self.styles.width, self.styles.height = region.size

    @property
    def room(self) -> Size:
        """Inside the border."""
        return self._placed.size - (2, 2) if self._placed else self.size

    @property
    def is_on_show(self) -> bool:
        return bool(self.display and self.room.area)

    def request(self) -> None:
        if self.is_on_show:
            self.view.theme = theme_of(self.app)
            self.view.request(*self.room)

    def draw(self, focused: bool, title: Text | None = None, hint: str = "") -> None:
        view, (width, height) = self.view, self.room
        view.theme, view.focused, view.width = theme_of(self.app), focused, width
        self.set_class(focused, "focused")
        if not self.is_on_show:
            return
        try:
            self.show(view.lines(width, height))
        except Exception as error:
            self.show(wrapped(describe(error), width))
        notes = [
            plain(view.caveat),
            view.key,
            *map(plain, (view.position, view.hint, *hint.split(" · "))),
        ]
        notes = [note for note in notes if note.plain]
        while len(notes) > 1 and sum(note.cell_len + 3 for note in notes) + 1 > width:
            notes.pop()
        borders = title or plain(view.title), Text(" · ").join(notes)
        if borders != self._borders:
            self.border_title, self.border_subtitle = self._borders = borders

    def on_resize(self) -> None:
        if self._placed is None:
            self.post_message(self.Resized())

    def on_click(self, event: events.Click) -> None:
        view, at = self.view, None if self._was_dragged else event.get_content_offset(self)
        self.post_message(
            self.Touched(self, lambda: None if at is None else view.click(at.y, at.x), True)
        )

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._grip, self._was_dragged = event.screen_offset, False

    def on_mouse_up(self) -> None:
        self._grip = None

    def on_leave(self) -> None:
        self._grip = None

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._grip is not None and (moved := event.screen_offset - self._grip):
            view, self._grip, self._was_dragged = self.view, event.screen_offset, True
            self.post_message(self.Touched(self, lambda: view.drag(*moved), False))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Touched(self, lambda: self.view.scroll(1), False))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Touched(self, lambda: self.view.scroll(-1), False))


def clickable(action: str) -> Style:
    return Style(meta={"@click": action})


def are_crowded(hints: Sequence[Hint], width: int) -> bool:
    """Whether a footer of these keys would lack the room to keep them well apart."""
    return sum(len(key + label) + 3 for key, label, _ in hints) > width


def key_hints(hints: Sequence[Hint], width: int, theme: Theme) -> Text:
    """A footer of keys, closer together if they would not fit."""
    pieces = [
        Text.assemble(
            (theme.key_name(key), theme.key), f" {label}", style=clickable(action) if action else ""
        )
        for key, label, action in hints
    ]
    roomy = sum(piece.cell_len + 2 for piece in pieces) <= width
    return Text(" ") + Text("  " if roomy else " ").join(pieces)


def progress_line(job: Job[object], theme: Theme) -> Text:
    filled = round(min(max(job.done, 0), 1) * 20)
    bar = Text.assemble(("━" * filled, theme.key), ("─" * (20 - filled), DIM))
    return Text.assemble(f"{job.doing} ", bar, f" {job.done:.0%}", ("  Esc cancels", DIM))
