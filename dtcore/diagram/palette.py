"""The symbol, colour and shading of each class, which are the same in every picture."""

SYMBOLS = "●▲■◆▼★○△□◇▽☆♠♣♥♦◐◑◒◓ABCDEFGHJKLMNPQRSTUVWXYZ"
SHADES = "█░▒▓"
# The first six tell apart under the common kinds of colour blindness.
COLOURS = (
    "#3d9be0", "#e69500", "#12a87c", "#d073a6", "#e0592a", "#8f7ff0", "#a8a820", "#22b5c4",
    "#b5764a", "#ec5a7c", "#6cb33f", "#8792a3", "#c060e0", "#5f78e8", "#c99a6b", "#4f9c9c",
    "#d9b310", "#a85a7a", "#7aa6d1", "#7f9c5a",
)  # fmt: skip
LOW, HIGH = 0, 1
"""The classes whose colours stand for a mean below and above the overall one."""
GREY = 11
"""The class whose colour is neutral."""


def symbol(label: int) -> str:
    return SYMBOLS[label % len(SYMBOLS)]


def colour(label: int) -> str:
    return COLOURS[label % len(COLOURS)]


def shade(label: int) -> str:
    """What fills a class's part of a bar where there is no colour."""
    return SHADES[label % len(SHADES)]
