"""Text in pixels. The reader's font is unknown, so widths are those of the widest common one."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from dtcore.export.pictures.colours import INK

# In ems: the larger of Arial's and DejaVu Sans's, rounded up.
_EMS = {
    letter: ems
    for ems, letters in {
        0.28: "'ijl",
        0.34: " ,.:;/\\|I·",
        0.42: "!()[]-frt",
        0.56: '"*?_`–JLcsz',
        0.64: "0123456789${}abdeghknopquvxyFT",
        0.70: "ABEKPSVXYZ",
        0.79: "&CDGHNOQRU",
        0.86: "#+<=>^~≤wM",
        1.02: "%@mW…→",
        1.10: "ÆŒœЖШЩЮЉЊ",
        0.95: "æжфшщюљњМФЫ",
    }.items()
    for letter in letters
}
BOLD = 1.17
"""How much wider bold letters are."""
# After a comma; else between words, but not after a sign; else in a name; else anywhere.
_BREAKS = [re.compile(at) for at in (r"(?<=, )", r"(?<=[^≤>] )", r"(?<=[_/])", r"(?<=.)")]


class Font(NamedTuple):
    """How a piece of text is set."""

    size: int
    ink: str = INK
    is_bold: bool = False

    @property
    def line_height(self) -> int:
        return round(self.size * 1.35)

    def width(self, words: str) -> float:
        return sum(map(_ems, words)) * self.size * (BOLD if self.is_bold else 1)

    def wrapped(self, words: str, width: float, overhang: float = 1.5) -> list[str]:
        """A word or a phrase may be `overhang` times the width before it is broken."""
        lines, used = [""], 0.0
        for piece in self._pieces(words, width * overhang):
            if used and used + self.width(piece.rstrip()) > width and self.width(piece.strip()):
                lines, used = [*lines, ""], 0
            lines[-1] += piece
            used += self.width(piece)
        return [line.strip() for line in lines]

    def _pieces(self, words: str, width: float) -> Iterator[str]:
        """The text, broken at the best places that make its pieces narrow enough."""
        waiting = [(words, 0)]
        while waiting:
            piece, level = waiting.pop()
            if level == len(_BREAKS) or self.width(piece) <= width:
                yield piece
            else:
                waiting += [(part, level + 1) for part in reversed(_BREAKS[level].split(piece))]


@lru_cache(4096)
def _ems(letter: str) -> float:
    if letter in _EMS:
        return _EMS[letter]
    kind = unicodedata.category(letter)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if kind == "So":  # emoji are wider than their em
        return 1.3
    if (base := unicodedata.normalize("NFD", letter)[0]) in _EMS:
        return _EMS[base]
    return {"Ll": 0.76, "Lu": 0.88}.get(kind, 1.05)
