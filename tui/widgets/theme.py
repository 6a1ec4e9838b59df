"""The styles of the classes, and those that follow Textual's theme."""

from dataclasses import dataclass
from functools import cache

from rich.color import Color as RichColor
from rich.style import Style
from textual.app import App
from textual.color import Color

from dtcore.export import class_colour
from tui.widgets.ascii import AsciiFilter, key_names

HOLDOUT_COLOURS = {"dark": "#ff7ad9", "light": "#c2128f"}
LEVEL_COLOUR = "#14b8a6"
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

    @property
    def is_light(self) -> bool:
        return Color.parse(self.background).brightness > 0.5

    @property
    def training(self) -> Style:
        """For the training rows in a chart. They have the colour of the text."""
        return Style.null()

    @property
    def holdout(self) -> Style:
        """For the holdout in a chart, in a colour that no class has."""
        return Style(color=HOLDOUT_COLOURS["light" if self.is_light else "dark"])

    def level_tint(self, level: float) -> Style:
        """The background for a regression's value, from 0 for the lowest to 1 for the highest."""
        return _tint(self.background, LEVEL_COLOUR, 0.04 + 0.46 * round(level, 2))

    @property
    def level(self) -> Style:
        """For the bars and marks of a regression's values."""
        return Style(color=LEVEL_COLOUR)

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
