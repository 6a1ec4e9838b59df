"""The styles of the classes, and those that follow Textual's theme."""

from dataclasses import dataclass, replace
from functools import cache

from rich.color import Color as RichColor
from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.theme import BUILTIN_THEMES

from dtcore.export import class_colour
from tui.widgets.ascii import AsciiFilter, key_names

# Textual's own accent is an orange, which would be taken for the second class.
_ACCENTS = {"textual-dark": "#a48fff", "textual-light": "#6a4fe0"}
THEMES = [replace(BUILTIN_THEMES[name], accent=accent) for name, accent in _ACCENTS.items()]
DIM, BOLD = Style(dim=True), Style(bold=True)


@cache
def foreground(label: int) -> Style:
    """The colour of a class, or of a plot's series."""
    return Style(color=class_colour(label))


@dataclass(frozen=True)
class Theme:
    """The styles that depend on Textual's theme."""

    background: str
    accent: RichColor
    alarm: RichColor
    colourful: bool
    is_ascii: bool = False

    @property
    def key(self) -> Style:
        return Style(color=self.accent, bold=True)

    @property
    def open_tab(self) -> Style:
        return self.key + Style(reverse=not self.colourful or None)

    @property
    def warning(self) -> Style:
        return Style(color=self.alarm, bold=True)

    @property
    def bar(self) -> Style:
        """The accent, faded so that a stack of bars does not outshine its figures."""
        faded = _ink(_tint(self.background, self.accent.get_truecolor().hex, 0.6))
        return faded if self.colourful else Style.null()

    def key_name(self, keys: str) -> str:
        return key_names(keys) if self.is_ascii else keys

    def cursor(self, focused: bool) -> Style:
        if not self.colourful:
            return Style(bold=True, reverse=focused)
        return BOLD + _tint(
            self.background, self.accent.get_truecolor().hex, 0.28 if focused else 0.1
        )

    def ink(self, label: int, strength: float) -> Style:
        """A class's colour, faded towards the background."""
        return _ink(self.tint(label, strength))

    def tint(self, label: int, strength: float) -> Style:
        """The background, with some of a class's colour mixed in."""
        return _tint(self.background, class_colour(label), strength)


PLAIN = Theme("#000000", RichColor.default(), RichColor.default(), colourful=False)
"""Enough to measure a view that has not been shown yet."""


@cache
def _tint(background: str, added: str, strength: float) -> Style:
    return Style(bgcolor=Color.parse(background).blend(Color.parse(added), strength).hex6)


@cache
def _ink(tint: Style) -> Style:
    return Style(color=tint.bgcolor)


def theme_of(app: App[None]) -> Theme:
    """The present theme. One of the terminal's own colours has no known background to tint."""
    colours = app.theme_variables
    background, accent, alarm = (
        Color.parse(colours[n]) for n in ("background", "text-accent", "text-error")
    )
    return Theme(
        background.hex6,
        accent.rich_color,
        alarm.rich_color,
        not app.no_color and background.ansi is None,
        any(isinstance(one, AsciiFilter) for one in app.get_line_filters()),
    )
