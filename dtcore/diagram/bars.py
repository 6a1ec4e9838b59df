"""Bars of character cells, exact to an eighth of a cell."""

from collections.abc import Sequence
from typing import NamedTuple

from dtcore.diagram.palette import shade

EIGHTHS = " ▏▎▍▌▋▊▉█"


class BarCell(NamedTuple):
    """So many eighths of one class, and the rest of another."""

    left: int
    eighths: int
    right: int

    @property
    def glyph(self) -> str:
        """To be drawn in the left class's colour on the right one's."""
        return EIGHTHS[self.eighths]

    @property
    def shaded(self) -> str:
        """Without colour. Only the solid shade can fill a part of a cell."""
        if shade(self.left) == EIGHTHS[8]:
            return self.glyph
        return shade(self.left if self.eighths >= 4 else self.right)


def apportioned(shares: Sequence[float], steps: int) -> list[int]:
    """Whole steps in proportion, by largest remainder. A mixture never looks pure."""
    total = sum(shares)
    exact = [share / total * steps for share in shares]
    whole = [int(part) for part in exact]
    by_remainder = sorted(range(len(exact)), key=lambda at: whole[at] - exact[at])
    for at in by_remainder[: steps - sum(whole)]:
        whole[at] += 1
    if max(whole) == steps > 1 and sum(map(bool, shares)) > 1:
        first, second = sorted(range(len(exact)), key=lambda at: -exact[at])[:2]
        whole[first], whole[second] = steps - 1, 1
    return whole


def stacked_bar(shares: Sequence[float], width: int) -> list[BarCell]:
    """The classes side by side, each as long as its share. With no shares there are no cells."""
    if width < 1 or not any(shares):
        return []
    steps = apportioned(shares, 8 * width)
    owners = [label for label, count in enumerate(steps) for _ in range(count)]
    cells = []
    for start in range(0, len(owners), 8):
        own = owners[start : start + 8]
        # A cell has two colours, so of more classes it keeps the two with most of it.
        kept = sorted(dict.fromkeys(own), key=own.count, reverse=True)[:2]
        left, right = min(kept), max(kept)
        eighths = 8 if left == right else own.index(right)
        cells.append(BarCell(left, eighths, right))
    return cells


def plain_bar(level: float, width: int) -> str:
    """A bar for a level from 0 to 1, padded to the width. Only 0 is drawn as nothing."""
    steps = max(round(min(level, 1) * width * 8), 1) if level > 0 else 0
    return (EIGHTHS[8] * (steps // 8) + EIGHTHS[steps % 8].strip()).ljust(width)
