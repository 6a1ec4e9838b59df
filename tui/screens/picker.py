"""The picker: a list that typing narrows, beside a preview of what is under its cursor.

The chooser, the file browser, the list of a database's tables and the list of unsaved work are
pickers. Each supplies its items, their preview and what Enter does.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding, BindingType
from textual.containers import Horizontal
from textual.css.styles import RulesMap
from textual.geometry import clamp
from textual.message import Message
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from dtcore.text import visible
from tui.runtime.jobs import Jobs, Task
from tui.screens.base import BaseScreen
from tui.screens.preview import Content, Preview, Subject
from tui.widgets.lines import FAR
from tui.widgets.marked_list import MarkedList
from tui.widgets.panel import Panel
from tui.widgets.text import padded, plain
from tui.widgets.theme import BOLD, DIM

Item = TypeVar("Item")

MOST_SHOWN = 1000
"""An `OptionList` measures every option, so it is given no more matches than this."""
ROOMY_FROM = 36
"""From this height on, a blank line sets groups apart."""
SHORTEST_NAME = 18
"""A note beside a name is dropped before the name is cut to less than this."""


def narrowed(items: Iterable[Item], typed: str, name_of: Callable[[Item], str]) -> list[Item]:
    """The item of that very name, then those whose names start so, then those that hold it."""
    folded = typed.casefold()
    same: list[Item] = []
    starting: list[Item] = []
    holding: list[Item] = []
    for item in items:
        name = name_of(item)
        place = name.casefold().find(folded)
        if place > 0:
            holding.append(item)
        elif place == 0 and name.removesuffix("/") == typed:
            same.append(item)
        elif place == 0:
            starting.append(item)
    return same + starting + holding


def in_footer_order(keys: Iterable[ActiveBinding]) -> list[ActiveBinding]:
    """The arrows and Enter, a screen's own keys, and then those that every screen has."""
    places = {"up": -2, "enter": -1, "escape": 1, "ctrl+p": 2, "question_mark": 3}
    return sorted(keys, key=lambda active: places.get(active.binding.key, 0))


def first_line(pasted: str) -> str:
    return visible(pasted.strip("\r\n").partition("\n")[0].partition("\r")[0])


def name_and_note(name: Text, note: str, width: int) -> Text:
    """A line of a picker's list. The note, such as a size, is shown whole or not at all."""
    room = width - len(note) - 1
    if not note or room < SHORTEST_NAME:
        return padded(name, width)
    return Text.assemble(padded(name, room), " ", (note, DIM))


class _Line(Visual):
    """An option's line, which is made only when it comes into sight and its width is known."""

    def __init__(self, make: Callable[[int], Text], owner: BaseScreen) -> None:
        self.make = make
        self.owner = owner

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return 1

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        line = padded(Text.assemble(" ", self.make(max(width - 2, 1))), width)
        segments = line.render(self.owner.app.console)
        return [Strip(Segment.apply_style(segments, style.rich_style))]


class _List(MarkedList, can_focus=False):
    class Resized(Message):
        pass

    def on_resize(self) -> None:
        self.scroll_to_highlight()
        self.post_message(self.Resized())


class _Search(Input):
    """What is typed. The screen decides what a paste means."""

    @property
    def is_before_name(self) -> bool:
        """Whether the next letter would be the first of a name, as it is after a folder's slash."""
        return self.cursor_at_end and self.value[-1:] in ("", "/", "\\")

    def check_consume_key(self, key: str, character: str | None) -> bool:
        if key == "question_mark" and self.is_before_name:
            return False
        return super().check_consume_key(key, character)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default()


class Picker(BaseScreen, Generic[Item]):
    """A screen on which one item is picked from a list."""

    DEFAULT_CSS = """
    Picker #search, Picker #search:focus {
        height: 1;
        padding: 0 1;
        background: $surface;
        background-tint: $background 0%;
    }
    Picker #pair { height: 1fr; }
    Picker #list {
        width: 30%;
        min-width: 34;
        max-width: 52;
        height: 1fr;
        border: round $accent;
        border-title-color: $foreground;
        border-title-style: bold;
        border-subtitle-color: $foreground 60%;
        scrollbar-size-vertical: 0;
    }
    Picker #list:nocolor { border: heavy $foreground; }
    """
    AUTO_FOCUS = "#search"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", "choose", key_display="↑↓", priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("home", f"jump({-FAR})", show=False, priority=True),
        Binding("end", f"jump({FAR})", show=False, priority=True),
        Binding("enter", "take", "open", priority=True),
        Binding("question_mark", "help", "help", priority=True),
        Binding("escape", "back", "back"),
        Binding("ctrl+c", "app.quit", show=False, priority=True),
    ]

    def __init__(self, heading: str, about: str = "", prompt: str = "") -> None:
        """`prompt` stands where the user types. Without one, letters are left for commands."""
        super().__init__()
        self.heading = heading
        self.about = about
        placeholder = f" {prompt}"  # the cursor stands on the space
        self.search = _Search(
            placeholder=placeholder, id="search", select_on_focus=False, compact=True
        )
        self.search.cursor_blink = False
        self.search.display = self.search.can_focus = bool(prompt)
        self.options = _List(id="list")
        self.preview = Preview()
        self.preview_panel = Panel(self.preview, id="preview")
        self.pictures = Jobs(self.call_later, self._update_soon)
        """Work that only fills in the list and the preview. It shows no progress bar."""
        self.items: Sequence[Item] = ()
        """All that match what is typed."""
        self.was_moved = False
        """Whether the user has moved the cursor since the list last changed."""
        self._rows: list[Item | None] = []
        """The item on each line of the list. A heading or a blank line has None."""
        self._listed_for: object = None
        self._drawn_row: int | None = None

    # What a subclass supplies

    def listed_for(self) -> object:
        """All that `matches` depends on. The list is made again when this changes."""
        return self.search.value

    def matches(self) -> Sequence[Item]:
        raise NotImplementedError

    def line(self, item: Item, width: int) -> Text:
        raise NotImplementedError

    def group_of(self, item: Item) -> str:
        """The heading that the item stands under, if any."""
        return ""

    def list_title(self) -> str:
        raise NotImplementedError

    def request_preview(self) -> None:
        """Start the work whose outcome `subject` will read."""
        raise NotImplementedError

    def subject(self) -> Subject:
        raise NotImplementedError

    def take(self) -> None:
        """Act on Enter."""
        raise NotImplementedError

    # The list

    @property
    def selected(self) -> Item | None:
        row = self.options.highlighted
        return None if row is None else self._rows[row]

    def select(self, is_wanted: Callable[[Item], bool]) -> None:
        """Put the cursor on the first such item, if there is one."""
        for row, item in enumerate(self._rows):
            if item is not None and is_wanted(item):
                self.options.highlighted = row
                return

    def starts_on(self, item: Item) -> bool:
        """Whether the cursor may start on the item. If none will do, it starts on the first."""
        return True

    def refresh_list(self) -> None:
        """Bring the list up to date. An action calls this, since it may follow a letter at once."""
        if (listed_for := self.listed_for()) == self._listed_for:
            return
        self._listed_for = listed_for
        self.items = self.matches()
        self.was_moved = False
        self._rows = []
        options: list[Option] = []
        group = ""
        for item in self.items[:MOST_SHOWN]:
            if self.group_of(item) != group:
                if group and self.app.size.height >= ROOMY_FROM:
                    self._rows.append(None)
                    options.append(Option(" ", disabled=True))
                group = self.group_of(item)
                self._rows.append(None)
                options.append(Option(_Line(partial(self._heading, group), self), disabled=True))
            self._rows.append(item)
            options.append(Option(_Line(partial(self._item_line, item), self)))
        self.options.set_options(options)
        self.options.action_first()
        self.select(self.starts_on)

    def _heading(self, group: str, width: int) -> Text:
        return Text(f"{group} ".ljust(width, "─"), DIM)

    def _item_line(self, item: Item, width: int) -> Text:
        return Text.assemble(" ", self.line(item, max(width - 1, 1)))

    def list_position(self) -> str:
        """What the list's border says of the items that are out of sight."""
        count = len(self.items)
        if count > MOST_SHOWN:
            return f"first {MOST_SHOWN:,} of {count:,}"
        top = self.options.scroll_offset.y
        below = self._rows[top + self.options.size.height :]
        if more := sum(item is not None for item in below):
            return f"↓ {more:,} more"
        return ""

    # Drawing

    def compose(self) -> ComposeResult:
        yield self.head
        yield self.search
        yield Horizontal(self.options, self.preview_panel, id="pair")
        yield self.status
        yield self.foot

    def on_mount(self) -> None:
        self.watch(self.options, "scroll_y", self._draw_list_border, init=False)

    def on_unmount(self) -> None:
        self.pictures.cancel()

    @property
    def settled(self) -> bool:
        return super().settled and not self.pictures.running

    def outcome(self, task: Task[Any] | None) -> Content | None:
        """A preview's content, or why there is none, once either is known."""
        content: Content | None = self.pictures.result(task)
        return content or self.pictures.error(task)

    def prepare(self) -> None:
        self.refresh_list()
        self.request_preview()

    def draw(self) -> None:
        about = f" · {self.about}" if self.about else ""
        self.head.show([Text.assemble(" ", plain(self.heading, BOLD), plain(about, DIM))])
        self._draw_list_border()
        self._drawn_row = self.options.highlighted
        self.preview.subject = self.subject()
        self.preview_panel.draw(focused=False)

    def footer_keys(self) -> list[ActiveBinding]:
        return in_footer_order(super().footer_keys())

    @on(_List.Resized)
    def _draw_list_border(self) -> None:
        self.options.border_title = plain(self.list_title())
        self.options.border_subtitle = plain(self.list_position())

    # Keys, pastes and the mouse

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "jump":  # Home and End belong to any text that has been typed
            return not self.search.value
        return super().check_action(action, parameters)

    def before_key(self) -> None:
        """Make sure that a key acts on the list that goes with what is typed."""
        self.refresh_list()

    def action_move(self, lines: int) -> None:
        self.attempt(partial(self._move, lines))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.options.size.height - 1, 1))

    def action_jump(self, lines: int) -> None:
        self.action_move(lines)

    def _move(self, lines: int) -> None:
        self.before_key()
        if self.options.highlighted is None:
            return
        item_rows = [row for row, item in enumerate(self._rows) if item is not None]
        place = item_rows.index(self.options.highlighted) + lines
        self.options.highlighted = item_rows[clamp(place, 0, len(item_rows) - 1)]
        self.was_moved = True
        if place <= 0:  # the first heading comes into sight too
            self.options.scroll_home(animate=False, immediate=True)

    def action_take(self) -> None:
        def take() -> None:
            self.refresh_list()
            self.take()

        self.attempt(take)

    def on_input_changed(self) -> None:
        self.update()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.paste(event.text)

    def paste(self, pasted: str) -> None:
        if self.search.display:
            self.search.replace(first_line(pasted), *self.search.selection)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """A click selects an item, and a click on the selected item opens it."""
        self.was_moved = True
        if event.option_index == self._drawn_row:
            self.action_take()
        else:
            self.update()
