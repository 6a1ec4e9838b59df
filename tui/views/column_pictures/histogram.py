"""The upper half of the picture for classes: the node's rows as a histogram."""

import numpy as np

from dtcore.exploration.column_bars import Bar, ColumnBars, Divided
from dtcore.exploration.column_plot import are_whole_rows
from dtcore.training.schema import Schema
from dtcore.tree.target import ROWS, Classification
from dtcore.util import text
from tui.views.column_pictures.grid import Grid
from tui.views.column_pictures.stacks import Stack, draw_coloured, draw_shaded, draw_symbols
from tui.widgets.theme import Theme

MOST_SYMBOLS = 200


def unit_name(schema: Schema) -> str:
    return "weight" if schema.options.weight else "rows"


def is_countable(bars: ColumnBars, divided: Divided, height: int) -> bool:
    """Whether every row can have a symbol. A bar that a threshold may cut has one column."""
    thresholds = bars.thresholds
    if sum(bar.stats[ROWS] for bar in bars.bars) > MOST_SYMBOLS:
        return False

    def fits(bar: Bar) -> bool:
        columns = len(bar.cells) if bars.apart and len(bar.values) == 1 else 1
        return bool(round(bar.stats[ROWS]) <= height * columns)

    whole = are_whole_rows(thresholds.dataset.schema, thresholds.histogram.stats)
    return whole and all(map(fits, [*bars.bars, *divided.bars]))


def draw_histogram(
    grid: Grid, target: Classification, bars: ColumnBars, divided: Divided, theme: Theme
) -> None:
    """The rarest class is at the bottom, where its heights can be compared and are never cut."""
    thresholds = bars.thresholds
    totals = target.counts(thresholds.blocks.sum(axis=0) + thresholds.missing)
    present = [label for label in np.argsort(totals, kind="stable").tolist() if totals[label]]

    def stack(bar: Bar) -> Stack:
        counts = target.counts(bar.stats).tolist()
        return {label: counts[label] for label in present if counts[label] > 0}

    stacks = [(bar.cells, own) for bar in divided.bars if (own := stack(bar))]
    if is_countable(bars, divided, grid.height):
        for cells, own in stacks:
            draw_symbols(grid, cells, own)
        grid.labels[0] = "rows"
        return
    top = max(float(target.counts(bar.stats).sum()) for bar in [*bars.bars, *divided.bars])
    for cells, own in stacks:
        height = sum(own.values()) / top * grid.height
        if theme.colourful:
            draw_coloured(grid, cells, own, height)
        else:
            draw_shaded(grid, cells, own, height, present)
    grid.labels = {
        0: "0",
        grid.height - 2: unit_name(thresholds.dataset.schema),
        grid.height - 1: text.count(round(top) if top >= 10 else round(top, 2)),
    }
