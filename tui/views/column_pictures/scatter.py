"""The upper half of the picture for regression: the node's rows as points, and each side's mean."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
from rich.style import Style

from dtcore.arrays import Array
from dtcore.export import GREY_LABEL, HIGH_LABEL, LOW_LABEL
from dtcore.fit import Candidate
from dtcore.session import DividedBars, ScatterPoints, share_of_range
from dtcore.tree import MEAN, ROWS
from tui.views.column_pictures.grid import PLAIN, Cell, Grid
from tui.widgets.braille import DOTS_ACROSS, DOTS_UP, braille, dot
from tui.widgets.theme import BOLD, DIM, Theme, foreground
from tui.widgets.ticks import number_ticks

MOST_SYMBOLS = 40
CROWD = 16
"""The rows in one cell from which its dots no longer show how many there are."""


def mean_colour(candidate: Candidate, branch: int) -> int:
    """By whether the branch's mean is below the middle of them all."""
    means = candidate.branches[candidate.branches[:, ROWS] > 0, MEAN]
    is_low = candidate.branches[branch, MEAN] < means.min() / 2 + means.max() / 2
    return LOW_LABEL if is_low else HIGH_LABEL


def draw_scatter(
    grid: Grid, points: ScatterPoints, divided: DividedBars, candidate: Candidate, theme: Theme
) -> None:
    def level(values: Array | float) -> Array:
        """In dots, from the bottom."""
        share = share_of_range(values, points.low, points.high).clip(0, 1)
        return np.asarray((share * (grid.height * DOTS_UP - 1)).round().astype(int))

    for value, words in number_ticks(points.low, points.high, max(grid.height // 3, 3)):
        grid.labels.setdefault(int(level(value)) // DOTS_UP, words)

    xs, ys = (points.beside(divided) * DOTS_ACROSS).astype(int), level(points.targets)
    dots, crowds = defaultdict[tuple[int, int], int](int), Counter[tuple[int, int]]()
    for cell, bit in map(dot, xs.tolist(), ys.tolist()):
        dots[cell] |= bit
        crowds[cell] += 1
    is_countable, most = len(xs) <= MOST_SYMBOLS, max(crowds.values(), default=1)
    is_crowded = most >= CROWD and not is_countable
    for cell, count in crowds.items():
        if is_countable:
            grid.cells[cell] = "●" if count == 1 else str(count) if count < 10 else "+", PLAIN
        else:
            style = _density(count / most, theme) if is_crowded else PLAIN
            grid.cells[cell] = braille(dots[cell]), style
    for glyph, far in ("▴", points.targets > points.high), ("▾", points.targets < points.low):
        for x, y in zip(xs[far].tolist(), ys[far].tolist(), strict=True):
            grid.cells[dot(x, y)[0]] = glyph, DIM

    sides = pairwise([-1, *divided.uprights, grid.width])
    for branch, ((left, right), stats) in enumerate(zip(sides, candidate.branches, strict=False)):
        if stats[ROWS]:
            row, label = int(level(stats[MEAN])) // DOTS_UP, mean_colour(candidate, branch)
            for column in range(left + 1, right):
                cell = column, row
                if is_crowded:
                    grid.cells[cell] = _over_crowd(crowds[cell] / most, label, theme)
                else:
                    grid.cells[cell] = _under_points(grid.cells.get(cell), label, theme)


def _density(share: float, theme: Theme) -> Style:
    """For a cell with this share of the rows of the most crowded one."""
    if theme.colourful:
        return DIM + theme.tint(GREY_LABEL, round(share**0.7 * 13) / 20)
    return DIM if share < 1 / 5 else PLAIN if share < 1 / 2 else BOLD


def _over_crowd(share: float, label: int, theme: Theme) -> Cell:
    """A cell of a mean's line. Its background, or else a cross, tells of the points behind it."""
    if share and theme.colourful:
        return "━", _density(max(share, 0.1), theme).background_style + foreground(label)
    return "┿" if share else "━", foreground(label)


def _under_points(points: Cell | None, label: int, theme: Theme) -> Cell:
    """A cell of a mean's line, which hides no point. A band of its colour joins its pieces."""
    glyph, style = points or ("━", foreground(label))
    return glyph, style + theme.tint(label, 0.2) if theme.colourful else style
