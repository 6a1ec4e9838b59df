"""A form's fields. They are lines of text, since a widget for each takes too long to mount."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.suggester import Suggester
from textual.widgets import Input

from dtcore.export import GREY_LABEL
from dtcore.text import clipped, visible
from tui.widgets.lines import CursorList
from tui.widgets.text import padded, plain
from tui.widgets.theme import DIM

LONGEST_LABEL, LINE_BREAK = 28, "↵"
Values = dict[str, str]


@dataclass(frozen=True)
class Entry:
    """The description of one field of a form."""

    name: str
    label: str
    value: str = ""
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The values to choose from, each with its label. Without any, the value is typed."""
    suggester: Suggester | None = None
    applies: Callable[[Values], bool] = lambda _: True
    """Given the form's values, whether the field is shown."""
    is_secret: bool = False
    has_lines: bool = False
    """Whether its text may have line breaks, as a pasted query does."""

    def held(self, value: str) -> str:
        """A value as the field holds it: one of the choices, or else one line of plain text."""
        if self.choices:
            return value if value in self.choices else next(iter(self.choices))
        return visible(_in_one_line(value) if self.has_lines else value)


def _in_one_line(words: str) -> str:
    return re.sub(r"\r\n?|\n", LINE_BREAK, words).replace("\t", " ")


class Fields(CursorList):
    """The entries that apply, each with its label and its value."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self.held = {entry.name: entry.held(entry.value) for entry in entries}
        self.margin = min(max(cell_len(entry.label) for entry in entries), LONGEST_LABEL) + 2

    @property
    def values(self) -> Values:
        return {
            name: value.replace(LINE_BREAK, "\n") if self.entries[name].has_lines else value
            for name, value in self.held.items()
        }

    @property
    def shown(self) -> list[Entry]:
        values = self.values
        return [entry for entry in self.entries.values() if entry.applies(values)]

    @property
    def length(self) -> int:
        return len(self.shown)

    @property
    def current(self) -> Entry:
        return self.shown[self.cursor]

    def go_to(self, name: str) -> None:
        self.cursor = self.shown.index(self.entries[name])

    def put(self, name: str, value: str) -> None:
        """The cursor stays on its field, though others may come or go."""
        current = self.current
        self.held[name] = self.entries[name].held(value)
        self.cursor = self.shown.index(current)

    def offer(self, name: str, choices: Mapping[str, str]) -> None:
        """Change a field's choices, and keep its value if that is still one of them."""
        self.entries[name] = replace(self.entries[name], choices=choices)
        self.put(name, self.held[name])

    def turn(self, steps: int) -> None:
        name, choices = self.current.name, [*self.current.choices]
        self.put(name, choices[(choices.index(self.held[name]) + steps) % len(choices)])

    def turn_to(self, letter: str) -> None:
        """The next choice that starts with it, if any does."""
        for _ in self.current.choices:
            self.turn(1)
            label = self.current.choices[self.held[self.current.name]]
            if label.casefold().startswith(letter.casefold()):
                break

    def lines(self, width: int, height: int) -> list[Text]:
        shown = self.shown
        return [
            self._line(shown[at], width, at == self.cursor)
            for at in self.listed(len(shown), height)
        ]

    def _line(self, entry: Entry, width: int, is_current: bool) -> Text:
        theme, value = self.theme, self.held[entry.name]
        label = Text(clipped(entry.label, self.margin - 2))
        if entry.choices:
            chosen = ("‹ ", DIM), plain(entry.choices[value]), (" ›  ", DIM)
            content = Text.assemble(*chosen, plain(entry.hint, DIM))
        else:
            content = Text("•" * len(value) if entry.is_secret else value) or plain(entry.hint, DIM)
        content = padded(Text.assemble(content), width - self.margin)
        if is_current:
            label.stylize(theme.key + Style(reverse=not theme.colourful))
        if theme.colourful:
            tint = (
                theme.cursor(True).background_style if is_current else theme.tint(GREY_LABEL, 0.12)
            )
            content.stylize_before(tint)
        return Text.assemble(padded(label, self.margin), content)


class FieldInput(Input):
    """The one input of a form, which lies over the field that is being typed in."""

    entry: Entry | None = None

    def edit(self, entry: Entry, value: str) -> None:
        """The text is selected, so that typing replaces it."""
        self.entry, self.suggester = entry, None
        with self.prevent(Input.Changed):
            self.value = value
        self.password, self.suggester = entry.is_secret, entry.suggester
        self.select_all()

    def _on_paste(self, event: events.Paste) -> None:
        """An input keeps only the first line of a paste."""
        if self.entry and self.entry.has_lines:
            event.text = _in_one_line(event.text.strip())
