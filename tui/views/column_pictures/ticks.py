"""The axis under a column's rows, with its thresholds and its far values."""

import math
from decimal import Decimal
from itertools import pairwise

from rich.style import Style

from dtcore import text
from dtcore.explain import short_fractions
from dtcore.session import BarScale, ColumnBars
from dtcore.tree import Field
from tui.views.column_pictures.grid import UPRIGHT, Grid
from tui.widgets.plot import Axis
from tui.widgets.theme import BOLD, DIM
from tui.widgets.ticks import SEPARATED_FROM, Tick, number_labels

LONGEST_LABEL = 12


def value_label(field: Field, scale: BarScale, value: float) -> str:
    """A threshold, with separators if its axis has them, and … for a long fraction's far digits."""
    words = field.show(value)
    is_large = max(abs(scale.low), abs(scale.high), abs(value)) >= SEPARATED_FROM
    if field.kind == "number" and is_large and math.isfinite(value) and "e" not in words:
        words = f"{Decimal(words):,}"
    return words if len(words) <= LONGEST_LABEL else short_fractions(words)


def _column_ticks(field: Field, bars: ColumnBars) -> list[tuple[int, str]]:
    """The values themselves if they are few, or else the most round ones that leave room."""
    scale = bars.scale

    def placed(ticks: list[Tick]) -> list[tuple[int, str]]:
        return [(int(scale.place(value)), label) for value, label in ticks]

    def are_apart(ticks: list[tuple[int, str]], gap: int) -> bool:
        return all(b - a >= (len(x) + len(y)) / 2 + gap for (a, x), (b, y) in pairwise(ticks))

    if bars.apart:
        values = [value for value in bars.values.tolist() if scale.low <= value <= scale.high]
        labels = number_labels(values) if field.kind == "number" else map(field.show, values)
        if are_apart(ticks := placed(list(zip(values, labels, strict=True))), 2):
            return ticks
    # The axis goes a little beyond the values, and may reach a round one there.
    per_cell = (scale.high / 2 - scale.low / 2) / max(scale.stop - scale.start, 1) * 2
    low = scale.low - per_cell * (scale.start - scale.inner.start)
    high = scale.high + per_cell * (scale.inner.stop - scale.stop)
    if field.kind == "date" or not math.isfinite(high - low):
        low, high = scale.low, scale.high
    for most in range(max(scale.cells // 7, 3), 1, -1):
        if are_apart(ticks := placed(Axis(low, high, field.kind).ticks(most, 0)), 3):
            break
    return ticks


def _far_label(field: Field, value: float) -> str:
    if math.isinf(value):
        return text.exact(value)
    return field.show(value)[:10] if field.kind == "date" else text.measure(value)


def draw_axis(grid: Grid, field: Field, bars: ColumnBars, cuts: list[tuple[int, str]]) -> None:
    """The labels on the bottom row, under a line if there are two rows. A cut's comes first."""
    scale = bars.scale

    def label(cell: int, words: str, style: Style) -> bool:
        start = max(min(cell - len(words) // 2, grid.width - len(words)), 0)
        if is_free := not grid.taken(range(start - 1, start + len(words) + 1), 0):
            grid.write(start, 0, words, style)
        return is_free

    for cell, words in cuts:
        if not (label(cell, words, BOLD) or label(cell + len(words) // 2, words, BOLD)):
            grid.cells.setdefault((cell, 0), UPRIGHT)
    for cell, far, form in (0, scale.far_low, "{}…"), (grid.width, scale.far_high, "…{}"):
        if far is not None and not label(cell, form.format(_far_label(field, far)), DIM):
            label(cell, "…", DIM)
    ticks = _column_ticks(field, bars)
    for cell, words in ticks:
        if all(words != cut for _, cut in cuts):  # a threshold may be one of the values
            label(cell, words, DIM)
    if grid.height > 1:
        grid.write(0, 1, "┄" * grid.width, DIM)
        grid.write(scale.inner.start, 1, "─" * len(scale.inner), DIM)
        for cell, _ in ticks:
            grid.write(cell, 1, "┬", DIM)
        for cell, _ in cuts:
            grid.write(cell, 1, *UPRIGHT)
