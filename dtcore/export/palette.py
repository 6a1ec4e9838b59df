"""How a class looks in every picture: its symbol, its colour and shade, and its part of a bar.

A class is known by its `label`, which is its index among the target's classes.
"""

from collections.abc import Sequence
from typing import NamedTuple

CLASS_SYMBOLS = "●▲■◆▼★○△□◇▽☆♠♣♥♦◐◑◒◓ABCDEFGHJKLMNPQRSTUVWXYZ"
CLASS_SHADES = "█░▒▓"
# The first six can be told apart under the common kinds of colour blindness.
CLASS_COLOURS = (
    "#3d9be0", "#e69500", "#12a87c", "#d073a6", "#e0592a", "#8f7ff0", "#a8a820", "#22b5c4",
    "#b5764a", "#ec5a7c", "#6cb33f", "#8792a3", "#c060e0", "#5f78e8", "#c99a6b", "#4f9c9c",
    "#d9b310", "#a85a7a", "#7aa6d1", "#7f9c5a",
)  # fmt: skip
LOW_LABEL, HIGH_LABEL = 0, 1
"""The labels whose colours stand for a mean below and above the overall one."""
GREY_LABEL = 11
"""The label whose colour is neutral."""


def class_symbol(label: int) -> str:
    return CLASS_SYMBOLS[label % len(CLASS_SYMBOLS)]


def class_colour(label: int) -> str:
    return CLASS_COLOURS[label % len(CLASS_COLOURS)]


def class_shade(label: int) -> str:
    """The character that fills a class's part of a bar where there is no colour."""
    return CLASS_SHADES[label % len(CLASS_SHADES)]


# Colours on a white ground


WHITE = "#ffffff"
INK = "#1c2430"
QUIET = "#414b5a"
WARNING = "#8a120c"
MIST = "#f1f3f7"
EDGE = "#b4bcc8"
BORDER = "#9aa4b2"
SLATE = "#3b475c"
_PALEST, _DEEPEST = 0.04, 0.46
"""The share of a class's colour in a fill. Text has a contrast ratio of 4.5 on the deepest."""


def fill(label: int, strength: float) -> str:
    """A card's background: a tint of a class's colour, for a strength from 0 to 1."""
    return _mixed(WHITE, class_colour(label), _PALEST + (_DEEPEST - _PALEST) * strength)


def outline(label: int) -> str:
    """A class's colour, made dark enough to stand out from its own fill."""
    return _mixed(class_colour(label), INK, 0.25)


def _mixed(first: str, second: str, share_of_second: float) -> str:
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share_of_second) for a, b in channels).hex()


# Bars


_EIGHTHS = " ▏▎▍▌▋▊▉█"
_SOLID = _EIGHTHS[8]


class BarCell(NamedTuple):
    """One character of a bar: so many eighths of the class `left`, and the rest of `right`."""

    left: int
    eighths: int
    right: int

    @property
    def glyph(self) -> str:
        """The character to draw in the left class's colour, on a ground of the right one's."""
        return _EIGHTHS[self.eighths]

    @property
    def shaded(self) -> str:
        """The character to draw without colour. Only the solid shade can fill part of a cell."""
        if class_shade(self.left) == _SOLID:
            return self.glyph
        return class_shade(self.left if self.eighths >= 4 else self.right)


def apportioned(shares: Sequence[float], steps: int) -> list[int]:
    """Divide a number of steps in proportion to the shares, by the largest remainder method.

    If several shares are above 0, no share gets all of the steps, so a mixture never looks pure.
    """
    total = sum(shares)
    exact = [share / total * steps for share in shares]
    whole = [int(part) for part in exact]
    labels = range(len(shares))
    by_remainder = sorted(labels, key=lambda label: whole[label] - exact[label])
    for label in by_remainder[: steps - sum(whole)]:
        whole[label] += 1
    looks_pure = steps > 1 and max(whole) == steps
    if looks_pure and sum(share != 0 for share in shares) > 1:
        largest, second = sorted(labels, key=lambda label: -exact[label])[:2]
        whole[largest] = steps - 1
        whole[second] = 1
    return whole


def stacked_bar(shares: Sequence[float], width: int) -> list[BarCell]:
    """The classes side by side, exact to an eighth of a cell. With no shares there are no cells."""
    if width < 1 or not any(shares):
        return []
    lengths = apportioned(shares, 8 * width)
    labels = [label for label, eighths in enumerate(lengths) for _ in range(eighths)]
    return [_bar_cell(labels[start : start + 8]) for start in range(0, len(labels), 8)]


def _bar_cell(labels: list[int]) -> BarCell:
    """One cell, given the class of each eighth. It can show only the two commonest classes."""
    kept = sorted(dict.fromkeys(labels), key=labels.count, reverse=True)[:2]
    left, right = min(kept), max(kept)
    return BarCell(left, 8 if left == right else labels.index(right), right)


def plain_bar(level: float, width: int) -> str:
    """A bar for a level from 0 to 1, padded to the width. Only 0 is drawn as nothing."""
    eighths = max(round(min(level, 1) * width * 8), 1) if level > 0 else 0
    cells, rest = divmod(eighths, 8)
    return (_SOLID * cells + _EIGHTHS[rest].strip()).ljust(width)
