"""Colours, symbols and the fitting of text into cells."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.color import Color as RichColor
from rich.style import Style
from rich.text import Text
from textual.color import Color

from dtcore.util.arrays import Array
from dtcore.util.text import visible

SYMBOLS = "●▲■◆▼★○△□◇▽☆♠♣♥♦◐◑◒◓ABCDEFGHJKLMNPQRSTUVWXYZ"
# The first six tell apart under the common kinds of colour blindness.
_COLOURS = (
    "#3d9be0", "#e69500", "#12a87c", "#d073a6", "#e0592a", "#8f7ff0", "#a8a820", "#22b5c4",
    "#b5764a", "#ec5a7c", "#6cb33f", "#8792a3", "#c060e0", "#5f78e8", "#c99a6b", "#4f9c9c",
    "#d9b310", "#a85a7a", "#7aa6d1", "#7f9c5a",
)  # fmt: skip
_LONG_FRACTION = re.compile(r"(\.0*\d{4})\d{5,}\b")
_CUT_NUMBER = re.compile(r"[-\d.e:]+…$")
DIM, BOLD = Style(dim=True), Style(bold=True)


def symbol(label: int) -> str:
    return SYMBOLS[label % len(SYMBOLS)]


@cache
def ink(label: int) -> Style:
    return Style(color=_COLOURS[label % len(_COLOURS)])


@dataclass(frozen=True)
class Look:
    """What depends on the theme."""

    paper: str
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
        return BOLD + _wash(self.paper, self.accent.get_truecolor().hex, 0.28 if focused else 0.1)

    def wash(self, label: int, strength: float) -> Style:
        return _wash(self.paper, _COLOURS[label % len(_COLOURS)], strength)


@cache
def _wash(paper: str, colour: str, strength: float) -> Style:
    return Style(bgcolor=Color.parse(paper).blend(Color.parse(colour), strength).hex6)


def plain(words: str, style: Style | str = "") -> Text:
    """Text that is shown as it is: never read as markup, and with no control character."""
    return Text(visible(words), style, end="")


def class_name(label: int, name: str) -> Text:
    return Text.assemble((symbol(label), ink(label)), " ", plain(name))


def rate_heading(label: int, width: int) -> Text:
    """The heading over one class's rates."""
    return Text.assemble(" " * (width - 5), (symbol(label), ink(label)), ("rate"[: width - 1], DIM))


def class_bar(shares: Array, width: int) -> Text:
    """Each class's symbol, as often as its share of the width. A second class is never hidden."""
    if not shares.any() or width < 1:
        return Text(" " * width)
    exact = shares * width
    cells = exact.astype(int)
    cells[np.argsort(cells - exact, kind="stable")[: width - cells.sum()]] += 1
    if cells.max() == width > 1 and np.count_nonzero(shares) > 1:
        cells[np.argsort(-shares, kind="stable")[:2]] = width - 1, 1
    present = np.flatnonzero(cells).tolist()
    return Text.assemble(*((symbol(label) * cells[label], ink(label)) for label in present))


def level_bar(level: float, width: int, style: Style) -> Text:
    filled = round(min(max(level, 0), 1) * width) if level == level else 0
    return Text.assemble(("━" * filled, style), ("─" * (width - filled), DIM))


def clipped(words: str, width: int) -> str:
    words = visible(words)
    if cell_len(words) <= width:
        return words
    return set_cell_size(words, width - 1).rstrip() + "…" if width > 0 else ""


def short_fractions(words: str) -> str:
    """With … for the far digits of thresholds such as those of an imported tree."""
    return _LONG_FRACTION.sub(r"\1…", words)


def name_and_test(name: str, test: str, width: int) -> str:
    """A condition in so many cells. The column's name gives way before a threshold does."""
    name, test = visible(name), visible(test)
    if cell_len(name) + 1 + cell_len(test) > width:
        test = test.replace(" or missing", " or ?")
        test = "∈ " + test[4:].replace("}", "", 1) if test.startswith("in {") else test
    numeric = test[0] in "≤>"
    if numeric and cell_len(name) + 1 + cell_len(test) > width:
        test = short_fractions(test)
    least = min(cell_len(name), 3 if numeric else max(width // 2 - 1, 4))
    name = clipped(name, max(width - 1 - cell_len(test), least))
    whole = f"{name} {test}"
    if numeric and cell_len(whole) > width:  # a part of a number would read as another number
        return clipped(_CUT_NUMBER.sub("…", clipped(whole, width)), width)
    return clipped(whole, width)


def padded(text: Text, width: int) -> Text:
    text.truncate(max(width, 0), overflow="ellipsis", pad=True)
    return text
