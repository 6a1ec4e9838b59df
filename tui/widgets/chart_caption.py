"""A chart's caption and legend, fitted into few lines."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from dtcore.text import clipped, clipped_in_middle, visible
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM

GAP = 2
SHORTEST_NAME = 5


class Meaning(NamedTuple):
    """A mark as it is drawn, and what it stands for. One with no mark is a remark."""

    mark: Text
    words: str

    def shown(self) -> Text:
        return (
            Text.assemble(self.mark, " ", plain(self.words))
            if self.mark
            else plain(self.words, DIM)
        )

    def cells(self, most: int = 1000) -> int:
        own = min(cell_len(visible(self.words)), most)
        return own + self.mark.cell_len + 1 if self.mark else own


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


def axes_title(up: str, across: str, width: int) -> Text:
    room = width - 6
    up = clipped(up, max(room // 2, room - cell_len(across)))
    across = clipped(across, room - cell_len(up))
    return Text.assemble(("↑ ", DIM), plain(up, BOLD), ("  → ", DIM), plain(across, BOLD))


def caption(
    title: Text, legend: Sequence[Meaning], asides: Sequence[Meaning], width: int, height: int
) -> Caption:
    """The legend stands beside the title if it leaves room for the first aside, or else below.

    The asides follow the title for as long as they fit.
    """

    def fits(meanings: Sequence[Meaning]) -> bool:
        return title.cell_len + 1 + sum(GAP + one.cells() for one in meanings) <= width

    in_one_line = fits([*legend, *asides[:1]])
    beside = [*legend] if in_one_line else []
    for aside in asides:
        beside += [aside] if fits([*beside, aside]) else []
    right = _joined([one.shown() for one in beside])
    top = apart(title, right, width)
    return Caption([top], [] if in_one_line else _legend(legend, width, max(height // 4, 1)))


def _legend(legend: Sequence[Meaning], width: int, most_lines: int) -> list[Text]:
    """Names are shortened until all fit. If none will do, the last give way to their number."""
    longest = min(max((one.cells() for one in legend), default=0), width - 4)
    most = next(
        (
            m
            for m in range(longest, SHORTEST_NAME, -1)
            if len(_flowed(legend, m, width)) <= most_lines
        ),
        SHORTEST_NAME,
    )
    legend = _shortened(legend, most)
    lines, kept = _flowed(legend, most, width), min(len(legend), most_lines * width // 4)
    while len(lines) > most_lines:
        kept -= 1
        lines = _flowed([*legend[:kept], remark(f"+{len(legend) - kept}")], most, width)
    return [_joined([one.shown() for one in line]) for line in lines]


def _shortened(legend: Sequence[Meaning], most: int) -> list[Meaning]:
    """Names that begin alike keep their ends too."""
    starts = Counter(clipped(one.words, most) for one in legend)

    def short(words: str) -> str:
        start = clipped(words, most)
        if starts[start] == 1 or start == visible(words):
            return start
        return clipped_in_middle(words, most, most // 2)

    return [Meaning(mark, short(words)) for mark, words in legend]


def _flowed(legend: Sequence[Meaning], most: int, width: int) -> list[list[Meaning]]:
    lines: list[list[Meaning]] = []
    used = width
    for one in legend:
        used += GAP + (cells := one.cells(most))
        if used > width:
            lines.append([])
            used = cells
        lines[-1].append(one)
    return lines


def _joined(pieces: Sequence[Text]) -> Text:
    return Text(" " * GAP).join(pieces)
