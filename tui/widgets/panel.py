"""The widgets that put views on the screen."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import ClassVar, Protocol, runtime_checkable

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from tui.runtime.failures import describe
from tui.widgets.keys import clickable
from tui.widgets.lines import FAR, Lines
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM, Theme, theme_of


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


@runtime_checkable
class Performer(Protocol):
    """The screen that a panel is on."""

    def perform(self, act: Callable[[], object]) -> None: ...


class Panel(Strips):
    """A bordered box around a view, to which it passes what the mouse does."""

    def __init__(self, view: Lines, id: str | None = None) -> None:
        super().__init__(id=id)
        self.view = view
        self._borders: tuple[Text, Text] | None = None
        self.room = Size()
        """Inside the border, as `measure_panels` found it."""

    def resize_to(self, room: Size) -> None:
        if room != self.room:
            self.room = room
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self.view.wanted_height

    @property
    def is_on_show(self) -> bool:
        return bool(self.display and self.room.area)

    def request(self) -> None:
        if self.is_on_show:
            self.view.theme = theme_of(self.app)
            self.view.request(*self.room)

    def draw(self, focused: bool, title: Text | None = None) -> None:
        view, (width, height) = self.view, self.room
        view.theme, view.focused, view.width = theme_of(self.app), focused, width
        self.set_class(focused, "focused")
        if not self.is_on_show:
            return
        try:
            self.show(view.lines(width, height))
        except Exception as error:
            self.show(wrapped(describe(error), width))
        notes = [plain(view.caveat), view.key, plain(view.position)]
        notes = [note for note in notes if note.plain]
        while len(notes) > 1 and sum(note.cell_len + 3 for note in notes) + 1 > width:
            notes.pop()
        borders = title or plain(view.title), Text(" · ").join(notes)
        if borders != self._borders:
            self.border_title, self.border_subtitle = self._borders = borders

    def tell_screen(self, act: Callable[[], object]) -> None:
        if isinstance(self.screen, Performer):
            self.screen.perform(act)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is not None:
            self.tell_screen(partial(self.view.click, at.y, at.x))

    def on_mouse_scroll_down(self) -> None:
        self.tell_screen(partial(self.view.scroll, 1))

    def on_mouse_scroll_up(self) -> None:
        self.tell_screen(partial(self.view.scroll, -1))


def arrows(up_and_down: str, sideways: str = "") -> list[Binding]:
    """The arrow keys, with the footer's words for what they move through."""
    shown_as = "↑↓" if sideways else "↑↓←→"
    return [
        Binding("up", "screen.move(-1)", up_and_down, key_display=shown_as),
        Binding("left", "screen.sideways(-1)", sideways, show=bool(sideways), key_display="←→"),
    ]


class FocusablePanel(Panel, can_focus=True):
    """A panel whose view takes the arrows. A subclass names them in the footer with `arrows`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "screen.move(-1)", show=False),
        Binding("down", "screen.move(1)", show=False),
        Binding("left", "screen.sideways(-1)", show=False),
        Binding("right", "screen.sideways(1)", show=False),
        Binding("shift+left", "screen.sideways(-1, True)", show=False),
        Binding("shift+right", "screen.sideways(1, True)", show=False),
        Binding("pageup", "screen.page(-1)", show=False),
        Binding("pagedown", "screen.page(1)", show=False),
        Binding("home", f"screen.move({-FAR})", show=False),
        Binding("end", f"screen.move({FAR})", show=False),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch" or self.view.can_switch

    def action_switch(self) -> None:
        self.tell_screen(self.view.switch)


def measure_panels(container: Widget, size: Size | None = None) -> None:
    """Give each panel the room that the stylesheet allows it.

    Textual lays a screen out only as it paints, which would be a frame too late for the views.
    """
    children = list(container.displayed_children)
    for placement in container.layout.arrange(container, children, size or container.size):
        child = placement.widget
        room = placement.region.shrink(child.styles.gutter).size
        if isinstance(child, Panel):
            child.resize_to(room)
        elif any(isinstance(below, Panel) for below in child.walk_children()):
            measure_panels(child, room)


def tab_titles(titles: Mapping[str, str], open_tab: str, theme: Theme) -> Text:
    """A row of tabs for a border. `titles` has each one's words, by the action that opens it."""
    return Text(" │ ").join(
        plain(words, (theme.open_tab if action == open_tab else DIM) + clickable(action))
        for action, words in titles.items()
    )
