"""An explanation's blocks, as lines of a given width."""

from collections.abc import Iterable
from itertools import product

from rich.cells import cell_len
from rich.text import Text

from dtcore.explain.blocks import Block, Formula, Grid, Heading
from dtcore.explain.labels import short_fractions
from dtcore.util.text import clipped, visible
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM


def rendered(blocks: Iterable[Block], width: int) -> list[Text]:
    lines: list[Text] = []
    for block in blocks:
        if isinstance(block, Grid):
            lines += _grid(block, width)
        elif isinstance(block, Heading):
            if lines:
                lines.append(Text())
            lines += wrapped(plain(block.text, BOLD), width)
        elif isinstance(block, Formula):
            lines += _formula(block, width)
        else:
            lines += wrapped(block.text, width)
    return lines


def _grid(grid: Grid, width: int) -> list[Text]:
    header, *rows = _narrowed(grid, width).lines()
    if not grid.turns or max(map(cell_len, [header, *rows])) <= width:
        return [Text(header, DIM), *map(Text, rows)]
    lines = []  # a figure to a line
    for name, *cells in grid.rows:
        figures = Grid(["", ""], [*zip(grid.header[1:], cells, strict=True)]).lines()[1:]
        lines += [*wrapped(name, width), *(Text(f" {line}") for line in figures)]
    return lines


def _narrowed(grid: Grid, width: int) -> Grid:
    """A table that fits, if turning it or shortening its names will do. Numbers are left whole."""

    def name(cell: str, most: int) -> str:
        if cell not in grid.thresholds:
            return clipped(cell, most)
        return cell if most > 24 else short_fractions(cell)

    tried, ways = [], [grid, grid.turned()] if grid.turns else [grid]
    for most, one in product((1000, 24, 14, 9, 6), ways):
        header = [name(cell, max(most, 7)) for cell in one.header]
        rows = [[name(row[0], 2 * most), *row[1:]] for row in one.rows]
        narrow = Grid(header, rows, one.labels, 2 if most > 24 else 1)
        tried.append((max(map(cell_len, narrow.lines())), narrow))
        if tried[-1][0] <= width:
            break
    return min(tried, key=lambda one: one[0])[1]


def _formula(formula: Formula, width: int) -> list[Text]:
    """Lines break between steps, or before a sign, and the result is in bold."""
    pieces = [visible(formula.name)]
    for step in map(visible, formula.steps):
        whole = len(step) + 4 <= width
        signed = f"= {step}".replace(" + ", "\0+ ").replace(" − ", "\0− ")
        pieces += [f"= {step}"] if whole else signed.split("\0")
    lines = [Text(pieces[0])]
    for index, piece in enumerate(pieces[1:], 2):
        if lines[-1].cell_len + 1 + len(piece) > width:
            lines.append(Text(" "))
        lines[-1].append(" " + piece, BOLD if index == len(pieces) else None)
    return lines
