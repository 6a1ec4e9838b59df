"""The colours and symbols of the classes, and the styles that follow Textual's theme."""

from dataclasses import dataclass
from functools import cache

from rich.color import Color as RichColor
from rich.style import Style
from textual.app import App
from textual.color import Color

SYMBOLS = "●▲■◆▼★○△□◇▽☆♠♣♥♦◐◑◒◓ABCDEFGHJKLMNPQRSTUVWXYZ"
# The first six tell apart under the common kinds of colour blindness.
_COLOURS = (
    "#3d9be0", "#e69500", "#12a87c", "#d073a6", "#e0592a", "#8f7ff0", "#a8a820", "#22b5c4",
    "#b5764a", "#ec5a7c", "#6cb33f", "#8792a3", "#c060e0", "#5f78e8", "#c99a6b", "#4f9c9c",
    "#d9b310", "#a85a7a", "#7aa6d1", "#7f9c5a",
)  # fmt: skip
DIM, BOLD = Style(dim=True), Style(bold=True)


def symbol(label: int) -> str:
    return SYMBOLS[label % len(SYMBOLS)]


@cache
def foreground(label: int) -> Style:
    """The colour of a class, or of a plot's series."""
    return Style(color=_COLOURS[label % len(_COLOURS)])


@dataclass(frozen=True)
class Theme:
    """The styles that depend on Textual's theme."""

    background: str
    accent: RichColor
    alarm: RichColor
    colourful: bool

    @property
    def key(self) -> Style:
        return Style(color=self.accent, bold=True)

    @property
    def warning(self) -> Style:
        return Style(color=self.alarm, bold=True)

    def cursor(self, focused: bool) -> Style:
        if not self.colourful:
            return Style(bold=True, reverse=focused)
        return BOLD + _tint(
            self.background, self.accent.get_truecolor().hex, 0.28 if focused else 0.1
        )

    def tint(self, label: int, strength: float) -> Style:
        """The background, with some of a class's colour mixed in."""
        return _tint(self.background, _COLOURS[label % len(_COLOURS)], strength)


@cache
def _tint(background: str, colour: str, strength: float) -> Style:
    return Style(bgcolor=Color.parse(background).blend(Color.parse(colour), strength).hex6)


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
    )
