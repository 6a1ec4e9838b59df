"""The upper half of the picture for classes: the node's rows as a histogram."""

import numpy as np

from dtcore.arrays import TOLERANCE
from dtcore.export import rounded_count
from dtcore.session import ColumnBars, DividedBars, ValueBar, are_whole_rows
from dtcore.tree import ROWS, Classification, Schema
from tui.views.column_pictures.grid import Grid
from tui.views.column_pictures.stacks import Stack, draw_coloured, draw_shaded, draw_symbols
from tui.widgets.theme import DIM, Theme

MOST_SYMBOLS = 200
MANY_BARS, TOWERING = 5, 8


def unit_name(schema: Schema) -> str:
    return "weight" if schema.options.weight else "rows"


def is_countable(bars: ColumnBars, divided: DividedBars, height: int) -> bool:
    """Whether every row can have a symbol. A bar that a threshold may cut has one column."""
    candidates = bars.candidates
    if sum(bar.stats[ROWS] for bar in bars.bars) > MOST_SYMBOLS:
        return False

    def fits(bar: ValueBar) -> bool:
        columns = len(bar.cells) if bars.apart and len(bar.values) == 1 else 1
        return bool(round(bar.stats[ROWS]) <= height * columns)

    whole = are_whole_rows(candidates.dataset.schema, candidates.histogram.stats)
    return whole and all(map(fits, [*bars.bars, *divided.bars]))


def draw_histogram(
    grid: Grid, target: Classification, bars: ColumnBars, divided: DividedBars, theme: Theme
) -> None:
    """The rarest class is at the bottom, where its heights can be compared and are never cut."""
    candidates = bars.candidates
    totals = target.counts(candidates.blocks.stats.sum(axis=0) + candidates.blocks.missing)
    present = [label for label in np.argsort(totals, kind="stable").tolist() if totals[label]]

    def stack(bar: ValueBar) -> Stack:
        counts = target.counts(bar.stats).tolist()
        return {label: counts[label] for label in present if counts[label] > 0}

    stacks = [(bar.cells, own) for bar in divided.bars if (own := stack(bar))]
    if is_countable(bars, divided, grid.height):
        for cells, own in stacks:
            draw_symbols(grid, cells, own)
        grid.labels[0] = "rows"
        return
    sizes = [float(target.counts(bar.stats).sum()) for bar in bars.bars]
    tallest = max(*sizes, *(sum(own.values()) for _, own in stacks))
    top = _top(sorted(sizes), grid.height) or tallest
    rows = grid.height - (top < tallest)
    for cells, own in stacks:
        share = sum(own.values()) / top
        if theme.colourful:
            draw_coloured(grid, cells, own, min(share, 1) * rows)
        else:
            draw_shaded(grid, cells, own, min(share, 1) * rows, present)
        if share > 1 + TOLERANCE:
            grid.write(cells.start, rows, "↑" * len(cells), DIM)
    grid.labels = {0: "0", rows - 2: unit_name(candidates.dataset.schema)}
    grid.labels |= {rows - 1: rounded_count(top), grid.height - 1: rounded_count(tallest)}


def _top(sizes: list[float], height: int) -> float | None:
    """The top of the scale, if one of many bars would flatten all others and so goes beyond it."""
    if len(sizes) >= MANY_BARS and height >= 4 and sizes[-1] > TOWERING * sizes[-2]:
        return sizes[-2]
    return None
