"""A form's fields: their descriptions, a widget for each kind, and the page that holds them.

A field reports a change by a call and not by a message, which the next key could overtake.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import ClassVar

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Offset
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input

from dtcore.text import clipped, visible
from tui.widgets.keys import clickable
from tui.widgets.marked_list import MarkedList
from tui.widgets.panel import Strips
from tui.widgets.text import apart, padded, plain
from tui.widgets.theme import BOLD, DIM, theme_of

LONGEST_LABEL = 28
LINE_BREAK = "↵"
Values = dict[str, str]


@dataclass(frozen=True)
class Entry:
    """The description of one field of a form."""

    name: str
    label: str
    value: str = ""
    hint: str = ""
    """What the field is for. It has a line of its own while the field has the focus."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The values to choose from, each with its label. Without any, the value is typed."""
    suggester: Suggester | None = None
    applies: Callable[[Values], bool] = lambda _: True
    """Given the form's values, whether the field is shown."""
    is_secret: bool = False
    has_lines: bool = False
    """Whether its text may have line breaks, as a pasted query does."""
    blank: str = ""
    """What is in force while nothing is typed, such as "no limit"."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """A few words on each choice."""
    remark: str = ""
    """What stands to the right of the choices, for comparing one field with the next."""
    group: str = ""
    """The name of its page. A group's entries must be neighbours."""
    is_list: bool = False
    """Whether its choices are the form's main question, and so a list above the other fields."""

    def held(self, value: str) -> str:
        """A value as the field holds it: one of the choices, or else one line of plain text."""
        if self.choices:
            return value if value in self.choices else next(iter(self.choices))
        return visible(_in_one_line(value) if self.has_lines else value)

    def choice_after(self, value: str, letter: str) -> str:
        """The next choice that starts with the letter, or the same one if none does."""
        values = list(self.choices)
        start = values.index(value) + 1
        for candidate in values[start:] + values[:start]:
            if self.choices[candidate].casefold().startswith(letter.casefold()):
                return candidate
        return value


def _in_one_line(words: str) -> str:
    return re.sub(r"\r\n?|\n", LINE_BREAK, words).replace("\t", " ")


Changed = Callable[[str, str], None]
"""Hears a field's name and its value."""


class TextField(Input):
    """A typed value. It is selected as it gets the focus, so that typing replaces it.

    `compact=True` and validation each set a class, which costs a pass over the stylesheet.
    """

    DEFAULT_CSS = """
    TextField, TextField:focus {
        height: 1;
        border: none;
        padding: 0 1 0 2;
        background-tint: transparent;
    }
    TextField:focus { background: $accent 25%; }
    TextField > .input--placeholder { color: $foreground 65%; }
    TextField:nocolor > .input--selection { text-style: underline; }
    TextField:nocolor > .input--cursor { text-style: reverse; }
    TextField:nocolor > .input--suggestion, TextField:nocolor > .input--placeholder {
        text-style: dim;
    }
    """

    def __init__(self, entry: Entry, value: str, changed: Changed) -> None:
        self.entry, self._changed = entry, changed
        super().__init__(
            value,
            placeholder=visible(entry.blank),
            password=entry.is_secret,
            suggester=entry.suggester,
            validate_on=(),
        )
        self.cursor_blink = False

    def present(self, entry: Entry, value: str) -> None:
        self.entry, self.placeholder = entry, visible(entry.blank)
        if value != self.value:
            self.value = value
            self.select_all()

    def watch_value(self, value: str) -> None:
        self._changed(self.entry.name, value)

    def on_paste(self, event: events.Paste) -> None:
        """This runs before the input's own handler, which keeps only the first line."""
        if self.entry.has_lines:
            event.text = _in_one_line(event.text.strip())


class ChoiceField(Widget, can_focus=True):
    """The choices side by side or, if they do not fit, the chosen one. Space lists them all.

    Textual's `Select` is six widgets, and takes 16 ms to mount where this takes 2.
    """

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    ChoiceField {
        height: 1;
        background: $surface;
        &:focus { background: $accent 25%; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)"),
        Binding("right", "turn(1)"),
        Binding("space", "open"),
    ]

    def __init__(self, entry: Entry, value: str, changed: Changed) -> None:
        super().__init__()
        self.entry, self.value, self._changed = entry, value, changed

    def present(self, entry: Entry, value: str) -> None:
        if (entry, value) != (self.entry, self.value):
            self.entry, self.value = entry, value
            self.refresh()

    def render(self) -> Text:
        remark = plain(f"{self.entry.remark} ", DIM)
        width = self.size.width - remark.cell_len
        if sum(cell_len(label) + 3 for label in self.entry.choices.values()) <= width:
            line = self._side_by_side()
        else:
            chosen = clipped(self.entry.choices[self.value], max(width - 5, 4))
            line = Text.assemble("  ", (chosen, BOLD), (" ▾", DIM), style=clickable("open"))
        return padded(apart(line, remark, self.size.width), self.size.width)

    def _side_by_side(self) -> Text:
        line = Text()
        for index, (value, label) in enumerate(self.entry.choices.items()):
            if value == self.value:
                line.append(f" [{visible(label)}]", theme_of(self.app).key)
            else:
                line.append(f"  {visible(label)} ", DIM + Style(meta={"choice": index}))
        return line

    def on_click(self, event: events.Click) -> None:
        if (index := event.style.meta.get("choice")) is not None:
            self._changed(self.entry.name, list(self.entry.choices)[index])

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.character and event.key != "space":
            self._changed(self.entry.name, self.entry.choice_after(self.value, event.character))

    def action_turn(self, steps: int) -> None:
        values = list(self.entry.choices)
        self._changed(self.entry.name, values[(values.index(self.value) + steps) % len(values)])

    def action_open(self) -> None:
        menu = Menu(self, self._changed)
        self.screen.mount(menu)
        self.screen.set_focus(menu, scroll_visible=False)


class ChoiceList(MarkedList):
    """Choices one to a line, each with its note. The highlighted one is the value."""

    def __init__(self, entry: Entry, value: str, changed: Changed) -> None:
        super().__init__()
        self.entry, self._changed = entry, changed
        self.present(entry, value)

    @property
    def value(self) -> str:
        return list(self.entry.choices)[self.highlighted or 0]

    def present(self, entry: Entry, value: str) -> None:
        if entry is not self.entry or not self.options:
            self.entry = entry
            self.set_options(self._choice_lines())
        self.highlighted = list(entry.choices).index(value)

    def _choice_lines(self) -> list[Text]:
        lines = {value: plain(f"  {label}") for value, label in self.entry.choices.items()}
        width = max(line.cell_len for line in lines.values()) + 2
        for value, note in self.entry.notes.items():
            if value in lines:
                padded(lines[value], width).append(plain(note, DIM))
        return list(lines.values())

    def watch_highlighted(self, highlighted: int | None) -> None:
        super().watch_highlighted(highlighted)
        if highlighted is not None:
            self._changed(self.entry.name, self.value)

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.character:
            self.present(self.entry, self.entry.choice_after(self.value, event.character))


class Menu(ChoiceList):
    """The list that drops from a `ChoiceField`. Nothing changes until a choice is picked."""

    DEFAULT_CSS = """
    Menu, Menu:focus {
        position: absolute;
        overlay: screen;
        constrain: inside inside;
        max-height: 14;
        border: round $accent;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "select"),
        Binding("escape,tab,shift+tab", "close"),
    ]

    def __init__(self, opener: ChoiceField, picked: Changed) -> None:
        super().__init__(replace(opener.entry, notes={}), opener.value, lambda name, value: None)
        self._opener, self._picked = opener, picked
        self.absolute_offset = opener.region.offset + Offset(-1, 1)
        widest = max(map(cell_len, opener.entry.choices.values()))
        self.styles.width = min(widest + 7, opener.region.width + 1)

    def action_select(self) -> None:
        self.action_close()
        self._picked(self.entry.name, self.value)

    def action_close(self) -> None:
        self.screen.set_focus(self._opener, scroll_visible=False)
        self.display = False

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.remove()


Field = TextField | ChoiceField | ChoiceList


class Fields(Strips):
    """A form's values, and the page of its fields that is in sight. It draws their labels itself.

    A form may have hundreds of fields, and each takes milliseconds to mount, so only those of the
    present page have widgets. A group starts a new page, and so does the end of the room.
    """

    DEFAULT_CSS = "Fields { layout: vertical; }"

    def __init__(self, entries: Sequence[Entry], changed: Callable[[], None]) -> None:
        super().__init__(id="entries")
        self.entries = {entry.name: entry for entry in entries}
        self.page_size = 1
        self._held = {entry.name: entry.held(entry.value) for entry in entries}
        self._changed = changed
        self._current = self.shown[0].name
        self._widgets: dict[str, Field] = {}
        self.list: ChoiceList | None = None
        """The main question. The form places it, above this page."""
        if entries[0].is_list:
            self.list = ChoiceList(entries[0], self._held[entries[0].name], self._take)
        widest = max((cell_len(entry.label) for entry in entries if not entry.is_list), default=0)
        self.label_width = min(widest, LONGEST_LABEL) + 4

    # The values

    @property
    def values(self) -> Values:
        return {
            name: value.replace(LINE_BREAK, "\n") if self.entries[name].has_lines else value
            for name, value in self._held.items()
        }

    def put(self, name: str, value: str) -> None:
        self._held[name] = self.entries[name].held(value)

    def revise(self, entry: Entry) -> None:
        """Describe a field anew. It keeps its value, unless that is no longer a choice."""
        self.entries[entry.name] = entry
        self.put(entry.name, self._held[entry.name])

    def _take(self, name: str, value: str) -> None:
        if value != self._held[name]:
            self.put(name, value)
            self._changed()

    # The cursor and the pages

    @property
    def shown(self) -> list[Entry]:
        """The entries that apply, on every page."""
        values = self.values
        return [entry for entry in self.entries.values() if entry.applies(values)]

    @property
    def current(self) -> Entry:
        return self.entries[self._current]

    def go_to(self, name: str) -> None:
        self._current = name

    def move(self, steps: int) -> None:
        names = [entry.name for entry in self.shown]
        self.go_to(names[(names.index(self._current) + steps) % len(names)])

    @property
    def pages(self) -> list[list[Entry]]:
        pages = []
        rows = [entry for entry in self.shown if not entry.is_list]
        for _, members in groupby(rows, lambda entry: entry.group):
            group, size = list(members), self.page_size
            pages += [group[start : start + size] for start in range(0, len(group), size)]
        return pages or [[]]

    @property
    def page(self) -> list[Entry]:
        pages = self.pages
        return next((page for page in pages if self.current in page), pages[0])

    def turn_page(self, steps: int) -> None:
        pages = self.pages
        if len(pages) > 1:
            self.go_to(pages[(pages.index(self.page) + steps) % len(pages)][0].name)

    @property
    def position(self) -> str:
        """For the border, if the group takes more than one page."""
        page = self.page
        group = [entry for part in self.pages for entry in part if entry.group == page[0].group]
        if len(group) == len(page):
            return ""
        first = group.index(page[0])
        return f"{first + 1:,}–{first + len(page):,} of {len(group):,}"

    # The widgets

    def compose(self) -> ComposeResult:
        yield from map(self._new_widget, self.page)

    def _new_widget(self, entry: Entry) -> Field:
        kind = ChoiceField if entry.choices else TextField
        widget = self._widgets[entry.name] = kind(entry, self._held[entry.name], self._take)
        widget.styles.margin = (0, 0, 0, self.label_width)
        return widget

    def draw(self) -> None:
        """Bring the widgets, the focus and the labels up to date."""
        if self.current not in self.shown:
            self.go_to(self.shown[0].name)
        page = self.page
        names = [entry.name for entry in page]
        for index, entry in enumerate(page):
            if entry.name in self._widgets:
                self._widgets[entry.name].present(entry, self._held[entry.name])
            elif index:
                self.mount(self._new_widget(entry), after=self._widgets[names[index - 1]])
            else:
                self.mount(self._new_widget(entry), before=0 if self.children else None)
        if self.list:
            name = self.list.entry.name
            self.list.present(self.entries[name], self._held[name])
        if not isinstance(self.screen.focused, Menu):
            focused = self._widgets.get(self._current, self.list)
            self.screen.set_focus(focused, scroll_visible=False)
        for name in self._widgets.keys() - names:
            gone = self._widgets.pop(name)
            gone.display = False
            gone.remove()
        self.show([self._label(entry) for entry in page])

    def _label(self, entry: Entry) -> Text:
        label = clipped(entry.label, self.label_width - 4)
        if entry is self.current:
            return Text.assemble((f"▶ {label}", theme_of(self.app).key))
        return Text(f"  {label}")

    def on_click(self, event: events.Click) -> None:
        """A click on a label goes to its field."""
        x, y = event.screen_offset - self.region.offset
        if x < self.label_width and 0 <= y < len(self.page):
            self.screen.set_focus(self._widgets[self.page[y].name], scroll_visible=False)
