"""An explanation's blocks, as lines of a given width."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import overload

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.color import Color

from dtcore.explain import Block, Formula, Grid, Heading, Legend, Prose, Tally
from dtcore.export import class_colour
from dtcore.text import clipped
from tui.widgets.formulas import Spans, set_formulas, set_legend, set_tallies
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme, foreground

Line = Text | Spans
MARGIN_FROM = 56
"""A page of this width can spare a cell for a margin."""
LONGEST_RULE = 76
LONGEST_HEADING, SHORTEST_NAME = 9, 12
"""What a table that is too wide cuts its headings to, and the least that it leaves of a name."""


class Page(Sequence[Text]):
    """Blocks that have been laid out. A line becomes `Text` only when it is shown.

    Blank lines part the steps of a derivation if the whole page then fits in `height`.
    """

    def __init__(self, blocks: Iterable[Block], width: int, height: int, theme: Theme) -> None:
        self._lines: list[Line] = []
        self._margin = " " if width >= MARGIN_FROM else ""
        self._theme = theme
        self.key: tuple[int, Formula] | None = None
        """The formula of the figure that matters most, and the number of its last line."""
        # The accent alone would be lost among the classes' colours.
        key_style = theme.key + Style(reverse=True)
        parts = list(_parts(blocks, width - len(self._margin), key_style))
        new_steps = {
            index
            for index, ((before, _), (block, _)) in enumerate(pairwise(parts), start=1)
            if _is_new_step(before, block)
        }
        has_room = sum(len(lines) for _, lines in parts) + len(new_steps) <= height
        for index, (block, lines) in enumerate(parts):
            if index in new_steps and (has_room or isinstance(block, Heading)):
                self._lines.append([])
            self._lines += lines
            if isinstance(block, Formula) and block.is_key:
                self.key = len(self._lines) - 1, block

    def __len__(self) -> int:
        return len(self._lines)

    @overload
    def __getitem__(self, index: int) -> Text: ...

    @overload
    def __getitem__(self, index: slice) -> list[Text]: ...

    def __getitem__(self, index: int | slice) -> Text | list[Text]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        if isinstance(line := self._lines[index], Text):
            return Text.assemble(self._margin, line)
        joined = Text(self._margin)
        for words, style in line:
            joined.append(words, _ink(style, self._theme) if isinstance(style, int) else style)
        joined.rstrip()
        return joined


@cache
def _ink(label: int, theme: Theme) -> Style:
    """A class's colour, deep enough for digits to be read in it."""
    if not theme.colourful:
        return Style.null()
    if not theme.is_light:
        return foreground(label)
    return Style(color=Color.parse(class_colour(label)).darken(0.16).hex6)


def _is_new_step(before: Block, block: Block) -> bool:
    if isinstance(before, Heading):
        return False
    if isinstance(block, Formula):
        return bool(block.label) and not (isinstance(before, Formula) and before.label)
    return not (isinstance(before, Prose | Legend) and isinstance(block, Prose))


def _parts(
    blocks: Iterable[Block], width: int, key: Style
) -> Iterator[tuple[Block, Sequence[Line]]]:
    """Each block with its lines. Formulas and tallies line up as far as the next heading."""
    for _, group in groupby(blocks, lambda block: isinstance(block, Heading)):
        section = [*group]
        formulas = iter(set_formulas([b for b in section if isinstance(b, Formula)], width, key))
        tallies = iter(set_tallies([b for b in section if isinstance(b, Tally)], width))
        for block in section:
            match block:
                case Formula():
                    yield block, next(formulas)
                case Tally():
                    yield block, next(tallies)
                case Legend():
                    yield block, set_legend(block, width)
                case Heading():
                    yield block, _heading(block, width)
                case Grid():
                    yield block, _grid(block, width)
                case Prose():
                    yield block, wrapped(block.text, width)


def _heading(heading: Heading, width: int) -> list[Text]:
    title = plain(heading.text, BOLD)
    if not heading.summary:
        return wrapped(title, width)
    rule = "─" * (min(width, LONGEST_RULE) - title.cell_len - cell_len(heading.summary) - 2)
    return wrapped(Text.assemble(title, (f" {rule} ", DIM), plain(heading.summary)), width)


def _grid(grid: Grid, width: int) -> list[Text]:
    """A table, with its headings and names shortened if it is too wide. Numbers are left whole."""
    lines = grid.lines()
    if max(map(cell_len, lines)) > width:
        header = [grid.header[0], *(clipped(cell, LONGEST_HEADING) for cell in grid.header[1:])]
        figures = Grid(header[1:], [row[1:] for row in grid.rows], labels=0, spacing=1).lines()
        room = max(width - max(map(cell_len, figures)) - 1, SHORTEST_NAME)
        header, *rows = ([clipped(name, room), *cells] for name, *cells in (header, *grid.rows))
        lines = Grid(header, rows, grid.labels, spacing=1).lines()
    return [Text(lines[0], DIM), *map(Text, lines[1:])]
