"""The words around a chart: the titles of its axes, and its legend."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from dtcore.text import clipped, clipped_in_middle, visible
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM

GAP = 2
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

    The legend stands beside a title if it fits there, and else has lines of its own.
    """
    whole_legend = _joined([meaning.shown() for meaning in legend])
    room_beside = width - whole_legend.cell_len - 2 * GAP
    if height >= TWO_TITLES_FROM:
        title, lower_title = plain(clipped(up, width), BOLD), plain(clipped(across, width), BOLD)
        if lower_title.cell_len <= room_beside < title.cell_len:
            return Caption([title], [apart(whole_legend, lower_title, width)])
        below = [Text(" " * ((width - lower_title.cell_len) // 2)) + lower_title]
    else:
        room = width - len(" by ")
        up = clipped(up, max(room // 2, room - cell_len(across)))
        across = clipped(across, room - cell_len(up))
        title = Text.assemble(plain(up, BOLD), (" by ", DIM), plain(across, BOLD))
        below = []
    if title.cell_len <= room_beside:
        return Caption([apart(title, whole_legend, width)], below)
    return Caption([title], below + legend_lines(legend, width, most_lines=max(height // 4, 1)))


def legend_lines(legend: Sequence[Meaning], width: int, most_lines: int = 1) -> list[Text]:
    """A legend in few lines. Names are shortened to fit, and then the last give way to a count."""

    def fits(lines: list[list[Meaning]]) -> bool:
        return len(lines) <= most_lines and all(_width(line) <= width for line in lines)

    legend = list(legend)
    name_width = min(max((cell_len(meaning.words) for meaning in legend), default=0), width)
    lines = _flowed(legend, width)
    while not fits(lines) and name_width > SHORTEST_NAME:
        name_width -= 1
        lines = _flowed(_shortened(legend, name_width), width)
    shortest = _shortened(legend, SHORTEST_NAME)
    kept = min(len(legend), most_lines * width // 4)
    while not fits(lines) and kept > 0:
        kept -= 1
        lines = _flowed([*shortest[:kept], remark(f"+{len(legend) - kept}")], width)
    return [_joined([meaning.shown() for meaning in line]) for line in lines]


def _shortened(legend: list[Meaning], width: int) -> list[Meaning]:
    """Names that begin alike keep their ends too."""
    starts = [clipped(meaning.words, width) for meaning in legend]
    shortened = []
    for meaning, start in zip(legend, starts, strict=True):
        if starts.count(start) > 1 and cell_len(meaning.words) > width:
            start = clipped_in_middle(meaning.words, width, width // 2)
        shortened.append(meaning._replace(words=start))
    return shortened


def _flowed(legend: list[Meaning], width: int) -> list[list[Meaning]]:
    lines: list[list[Meaning]] = []
    for meaning in legend:
        if lines and _width([*lines[-1], meaning]) <= width:
            lines[-1].append(meaning)
        else:
            lines.append([meaning])
    return lines


def _width(line: list[Meaning]) -> int:
    pieces = [
        piece for mark, words, figure in line for piece in (mark.plain, words, figure) if piece
    ]
    return cell_len(visible(" ".join(pieces))) + (GAP - 1) * (len(line) - 1)


def _joined(pieces: Sequence[Text]) -> Text:
    return Text(" " * GAP).join(pieces)
