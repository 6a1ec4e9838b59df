"""Legends, and the titles of a chart's axes that stand beside them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from dtcore.text import clipped, clipped_in_middle
from tui.widgets.tabular import flowed
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM

GAP = Text("  ")
SHORTEST_NAME = 5
TWO_TITLES_FROM = 14
"""The height from which each axis has its title beside it. Below that they share a line."""


class Meaning(NamedTuple):
    """A mark as it is drawn, and what it stands for. One with no mark is a remark."""

    mark: Text
    words: str
    figure: str = ""
    """What follows the words, and is never cut short."""

    def shown(self) -> Text:
        words = f"{self.words} {self.figure}".strip()
        return Text.assemble(self.mark, " ", plain(words)) if self.mark else plain(words, DIM)


def remark(words: str) -> Meaning:
    return Meaning(Text(), words)


class Caption(NamedTuple):
    """The lines above and below a chart."""

    above: list[Text]
    below: list[Text]

    @property
    def height(self) -> int:
        return len(self.above) + len(self.below)

    def around(self, chart: list[Text]) -> list[Text]:
        return [*self.above, *chart, *self.below]


def chart_caption(
    up: str, across: str, legend: Sequence[Meaning], *, width: int, height: int
) -> Caption:
    """The titles of the upright and the level axis, and the legend, for a panel of this size.

    The legend stands beside the upper title if it fits there, and else has lines of its own.
    """
    if height >= TWO_TITLES_FROM:
        title, lower_title = plain(clipped(up, width), BOLD), plain(clipped(across, width), BOLD)
        below = [Text(" " * ((width - lower_title.cell_len) // 2)) + lower_title]
    else:
        room = width - len(" by ")
        up = clipped(up, max(room // 2, room - cell_len(across)))
        across = clipped(across, room - cell_len(up))
        title = Text.assemble(plain(up, BOLD), (" by ", DIM), plain(across, BOLD))
        below = []
    whole_legend = GAP.join(meaning.shown() for meaning in legend)
    if title.cell_len + GAP.cell_len + whole_legend.cell_len <= width:
        return Caption([apart(title, whole_legend, width)], below)
    return Caption([title], below + legend_lines(legend, width, most_lines=max(height // 4, 1)))


def legend_lines(legend: Sequence[Meaning], width: int, most_lines: int = 1) -> list[Text]:
    """A legend in few lines. If it needs more, the entries get equal room, and names are cut."""
    legend = legend[: most_lines * width]
    lines = flowed([meaning.shown() for meaning in legend], width, GAP)
    if len(lines) <= most_lines:
        return lines
    room = (width + GAP.cell_len) // math.ceil(len(legend) / most_lines) - GAP.cell_len
    besides_name = max(meaning.shown().cell_len - cell_len(meaning.words) for meaning in legend)
    shortened = _shortened(legend, max(room - besides_name, SHORTEST_NAME))
    return flowed([meaning.shown() for meaning in shortened], width, GAP, most_lines)


def _shortened(legend: Sequence[Meaning], width: int) -> list[Meaning]:
    """Names that begin alike keep their ends too."""
    starts = [clipped(meaning.words, width) for meaning in legend]
    shortened = []
    for meaning, start in zip(legend, starts, strict=True):
        if starts.count(start) > 1 and cell_len(meaning.words) > width:
            start = clipped_in_middle(meaning.words, width, width // 2)
        shortened.append(meaning._replace(words=start))
    return shortened
