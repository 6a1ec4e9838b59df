"""The palette: every command by name. Unlike Textual's, it can be typed into ahead of time."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.widgets import Input

from tui.dialogs.dialog import WIDTH, Dialog
from tui.widgets.marked_list import MarkedList
from tui.widgets.text import apart, plain
from tui.widgets.theme import theme_of

SCROLLBAR = 2


class Palette(Dialog):
    """A list of commands that typing narrows."""

    DEFAULT_CSS = """
    Palette .dialog { height: 100%; max-height: 40; }
    Palette Input { margin-bottom: 1; }
    Palette MarkedList { height: 1fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("enter", "choose", priority=True),
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
    ]

    def __init__(self, heading: str, commands: Sequence[SystemCommand]) -> None:
        super().__init__(heading)
        self._commands = commands
        self._matches = list(commands)
        self._typed = ""
        self.input = Input(placeholder="Type a few letters of what you want to do", compact=True)
        self.list = MarkedList(*map(self._line, commands))
        self.list.can_focus = False

    def compose(self) -> ComposeResult:
        with self.box:
            yield from (self.input, self.list)
            hints = [("↑↓", "choose", ""), ("⏎", "do it", "screen.choose")]
            yield self.key_line([*hints, ("Esc", "cancel", "screen.dismiss")])

    def on_mount(self) -> None:
        self.set_focus(self.input)

    def _line(self, command: SystemCommand) -> Text:
        theme = theme_of(self.app)
        width = min(self.app.size.width - 4, WIDTH) - SCROLLBAR
        return apart(
            plain(f"  {command.title}"), plain(theme.key_name(command.help), theme.key), width
        )

    def _narrow(self) -> None:
        """List the commands that have every typed word, those that start with the first on top."""
        if self.input.value == self._typed:
            return
        self._typed = self.input.value
        words = self._typed.casefold().split()
        matches = [one for one in self._commands if all(w in one.title.casefold() for w in words)]
        start = self._typed.casefold().strip()
        self._matches = sorted(matches, key=lambda one: not one.title.casefold().startswith(start))
        self.list.set_options([self._line(command) for command in self._matches])
        self.list.highlighted = 0 if matches else None

    def on_input_changed(self) -> None:
        self._narrow()

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    def action_move(self, lines: int) -> None:
        self._narrow()
        if self.list.highlighted is not None:
            self.list.highlighted += lines

    def action_choose(self) -> None:
        self._narrow()
        if self.list.highlighted is not None:
            self.close(self._matches[self.list.highlighted].callback)


def theme_command(app: App[None]) -> SystemCommand:
    """The command that lists the themes, with the dark and the light one first."""

    def choose() -> None:
        names = sorted(app.available_themes, key=lambda name: not name.startswith("textual-"))
        themes = [SystemCommand(name, "", partial(setattr, app, "theme", name)) for name in names]
        app.push_screen(Palette("Theme", themes))

    return SystemCommand("Change the theme, light or dark", "", choose)
