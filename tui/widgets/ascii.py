"""The filter behind --ascii, through which every line passes on its way to the terminal."""

import re
import sys
from collections.abc import Iterator
from itertools import accumulate

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

from dtcore.ascii import GLYPHS, can_encode, to_ascii

_MOSTLY_FILLED = re.compile("([▄-▌]+)")
_KEYS = {
    "↑↓←→": "Arrows",
    "↑↓": "Up/Dn",
    "←→": "Lt/Rt",
    "⏎": "Enter",
    "↑": "Up",
    "↓": "Down",
    "←": "Left",
    "→": "Right",
}


class AsciiFilter(LineFilter):
    """It is on if that is asked for, or if the terminal's encoding cannot hold the glyphs."""

    def __init__(self, asked_for: bool, colourful: bool) -> None:
        self.colourful = colourful
        terminal = sys.__stdout__ if sys.platform == "win32" else sys.__stderr__  # as in Textual
        self.encoding: str = getattr(terminal, "encoding", None) or "utf-8"
        super().__init__(asked_for or not can_encode(GLYPHS, self.encoding))

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        """The line is changed as a whole, and each cell keeps its style."""
        if all(segment.text.isascii() for segment in segments):
            return segments
        if self.colourful:
            segments = [part for segment in segments for part in _painted(segment)]
        line = "".join(segment.text for segment in segments)
        shown = [segment for segment in segments if segment.cell_length]
        ends = accumulate(segment.cell_length for segment in shown)
        parts = Segment.divide([Segment(to_ascii(line, self.encoding))], ends)
        return [
            Segment("".join(piece.text for piece in part), segment.style)
            for part, segment in zip(parts, shown, strict=False)
        ]


def _painted(segment: Segment) -> Iterator[Segment]:
    """Blocks that fill most of their cells become spaces of their colour, so bars stay solid."""
    style = segment.style or Style.null()
    for at, part in enumerate(_MOSTLY_FILLED.split(segment.text)):
        if at % 2:
            yield Segment(" " * len(part), style + Style(reverse=not style.reverse))
        else:
            yield Segment(part, segment.style)


def key_names(keys: str) -> str:
    """With words for the keys that are usually drawn, which no one character can stand for."""
    return re.sub("|".join(_KEYS), lambda match: _KEYS[match[0]], keys)
