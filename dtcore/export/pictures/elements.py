"""SVG elements. They carry their own styles and no ids, so that pictures can share a page."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from dtcore.diagram.palette import colour, symbol
from dtcore.export.pictures.colours import WHITE, outline
from dtcore.export.pictures.typeset import Font

SYMBOL_ROOM = 15
# Outlines about the origin, ten pixels across. A font may lack the characters.
_CIRCLE = "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0Z"
_SOLID = {
    "●": _CIRCLE,
    "▲": "M0-4.8L5 4.2H-5Z",
    "■": "M-4-4H4V4H-4Z",
    "◆": "M0-5.2L5.2 0L0 5.2L-5.2 0Z",
    "▼": "M0 4.8L5-4.2H-5Z",
    "★": "M0-5.4L1.4-1.6L5.4-1.4L2.2 1.1L3.3 5L0 2.7L-3.3 5L-2.2 1.1L-5.4-1.4L-1.4-1.6Z",
    "♠": "M0-5.2C8 1 3 4.5 .4 1.6L1.6 5H-1.6L-.4 1.6C-3 4.5-8 1 0-5.2Z",
    "♣": "M-1-1A2.2 2.2 0 1 1 1-1A2.2 2.2 0 1 1 .5 1.5L1.5 5H-1.5L-.5 1.5A2.2 2.2 0 1 1-1-1Z",
    "♥": "M0 4.8C-9-2-2.5-7 0-2.5C2.5-7 9-2 0 4.8Z",
    "♦": "M0-5.5Q1-2 3.2 0Q1 2 0 5.5Q-1 2-3.2 0Q-1-2 0-5.5Z",
}
_HOLLOW = dict(zip("○△□◇▽☆", _SOLID.values(), strict=False))
_HALVES = {
    "◐": "M0-4.5a4.5 4.5 0 0 0 0 9Z",
    "◑": "M0-4.5a4.5 4.5 0 0 1 0 9Z",
    "◒": "M-4.5 0a4.5 4.5 0 0 0 9 0Z",
    "◓": "M-4.5 0a4.5 4.5 0 0 1 9 0Z",
}


class Run(NamedTuple):
    """Some text on one line, after a class's symbol if it has a `label`."""

    words: str
    font: Font
    label: int | None = None

    @property
    def width(self) -> float:
        return self.font.width(self.words) + (0 if self.label is None else SYMBOL_ROOM)

    def drawn(self, x: float, middle: float, anchor: str = "start") -> str:
        """With its start, its middle or its end at `x`. A symbol cannot be centred with it."""
        before = ""
        if self.label is not None:
            before = mark(self.label, (x if anchor == "start" else x - self.width) + 5, middle)
            x += SYMBOL_ROOM * (anchor == "start")
        return before + element(
            "text",
            escape(self.words, quote=False),
            x=x,
            y=middle + 0.35 * self.font.size,
            font_size=self.font.size,
            font_weight="bold" if self.font.is_bold else None,
            fill=self.font.ink,
            text_anchor=None if anchor == "start" else anchor,
        )


def element(name: str, content: str = "", **attributes: str | float | None) -> str:
    """The content is markup. No attribute may hold the user's text."""
    given = "".join(
        f' {key.strip("_").replace("_", "-")}="{value if isinstance(value, str) else px(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{given}>{content}</{name}>" if content else f"<{name}{given}/>"


def group(kind: str, parts: Iterable[str], **attributes: str | float | None) -> str:
    return element("g", "\n".join(["", *parts, ""]), class_=f"dtree-{kind}", **attributes)


def rect(x: float, y: float, width: float, height: float, **attributes: str | float | None) -> str:
    return element("rect", "", x=x, y=y, width=width, height=height, **attributes)


def px(length: float) -> str:
    return f"{length:.2f}".rstrip("0").rstrip(".")


def mark(label: int, x: float, y: float, on_bar: bool = False) -> str:
    """A class's symbol about a point. On the class's own colour it is small and white."""
    sign = symbol(label)
    solid, line = (WHITE, WHITE) if on_bar else (colour(label), outline(label))
    if sign in _SOLID:
        shape = element("path", d=_SOLID[sign], fill=solid, stroke=line, stroke_width=0.7)
    elif sign in _HOLLOW or sign in _HALVES:
        ring, inside = _HOLLOW.get(sign, _CIRCLE), "none" if on_bar else WHITE
        shape = element("path", d=ring, fill=inside, stroke=line, stroke_width=1.3)
        shape += element("path", d=_HALVES[sign], fill=line) if sign in _HALVES else ""
    else:
        shape = Run(sign, Font(12, line, is_bold=True)).drawn(0, 0, "middle")
    return element("g", shape, transform=f"translate({px(x)} {px(y)})" + " scale(.65)" * on_bar)
