"""The lower half of the picture: the gain at every threshold."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from rich.style import Style

from dtcore import text
from dtcore.arrays import Array
from dtcore.fit import Candidate
from dtcore.session import ColumnPlot
from dtcore.tree import Schema
from tui.views.column_pictures.grid import Grid
from tui.widgets.braille import DOTS_ACROSS, DOTS_UP, braille, dot
from tui.widgets.theme import BOLD, DIM, Theme

LARGEST = 1e300
LONGEST_LABEL = 5
CELLS_PER_MARK = 6
"""With so much room for each, the thresholds are marked on the curve."""


def gain_name(schema: Schema) -> str:
    name = schema.algorithm.criterion.drop.name
    return f"class-weighted {name}" if schema.options.class_weight or schema.options.cost else name


def draw_gain(
    grid: Grid, plot: ColumnPlot, candidate: Candidate, uprights: list[int], theme: Theme
) -> None:
    gains, drop = plot.gains.clip(0, LARGEST), min(candidate.drop, LARGEST)
    top = float(gains.max(initial=drop))
    per_gain = (grid.height * DOTS_UP - 2) / top if top > 1 / LARGEST else 0
    if len(gains) and grid.height > 1:
        _draw_curve(
            grid,
            (plot.places * DOTS_ACROSS).astype(int),
            gains * per_gain,
            Style(color=theme.accent),
        )
        if len(gains) <= grid.width // CELLS_PER_MARK:
            for place, gain in zip(plot.places.tolist(), gains.tolist(), strict=True):
                grid.write(int(place), round(gain * per_gain) // DOTS_UP, "•", theme.key)
        if not top:
            grid.labels = {0: "0"}
        elif len(label := text.figure(top)) <= LONGEST_LABEL:
            grid.labels = {0: "0", grid.height - 1: label}
    for column in uprights:
        grid.upright(column)
        grid.write(column, round(drop * per_gain) // DOTS_UP, "◆", BOLD)
    name, (_, figure) = gain_name(plot.bars.candidates.dataset.schema), text.figures([top, drop], 4)
    _draw_caption(grid, name, figure, uprights, theme)


def _draw_curve(grid: Grid, xs: Array, ys: Array, style: Style) -> None:
    """A line through ascending columns of dots."""
    columns = np.arange(xs[0], xs[-1] + 1)
    levels = np.interp(columns, xs, ys).round().astype(int).tolist()
    dots = defaultdict[tuple[int, int], int](int)
    for x, (before, y) in zip(columns.tolist(), pairwise([levels[0], *levels]), strict=True):
        for level in range(min(before + 1, y), max(before - 1, y) + 1):
            cell, bit = dot(x, level)
            dots[cell] |= bit
    grid.cells.update({cell: (braille(bits), style) for cell, bits in dots.items()})


def _draw_caption(grid: Grid, name: str, figure: str, uprights: list[int], theme: Theme) -> None:
    """Where it covers the least of the curve: at the top right, if that is free."""

    def cost(spot: tuple[int, int, int]) -> int:
        start, row, length = spot
        around = range(start - 1, start + length + 1)
        return grid.taken(around, row) + 100 * sum(column in around for column in uprights)

    whole = len(name) + 1 + len(figure)
    spots = [
        (start, row, length)
        for length in (whole, len(name))
        for starts in ([grid.width - length, 0], range(grid.width - length, 0, -2))
        for row in reversed(range(grid.height))
        for start in starts
        if length <= grid.width
    ]
    free = next((spot for spot in spots if not cost(spot)), None)
    start, row, length = free or min(spots, key=cost, default=(0, 0, 0))
    if not start and row in grid.labels:  # the two would read as one phrase
        grid.labels = {}
    marks = {at: cell for at, cell in grid.cells.items() if cell[0] == "◆"}
    grid.write(start, row, text.clipped(name, grid.width), DIM)
    if length == whole:
        grid.write(start + len(name), row, f" {figure}", theme.key)
    grid.cells.update(marks)
