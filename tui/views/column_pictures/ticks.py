"""Round values along an axis, in one format, and the row of cells that shows them."""

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np
from rich.style import Style

from dtcore.columns.column import Field
from dtcore.explain.labels import short_fractions
from dtcore.exploration.column_bars import ColumnBars
from dtcore.exploration.column_scale import Scale
from dtcore.util import text
from tui.views.column_pictures.grid import UPRIGHT, Grid
from tui.widgets.plot import Axis
from tui.widgets.theme import BOLD, DIM

Ticks = list[tuple[float, str]]
MONTH = 30.44 * 86_400e6
MONTH_STEPS = 1, 2, 3, 6, *(12 * years * 10**power for power in range(4) for years in (1, 2, 5))
SEPARATED_FROM = 10_000
LONGEST_LABEL = 12


def number_labels(values: list[float]) -> list[str]:
    """With the same decimals, and with separators in all if the largest has five digits."""
    top = max(map(abs, values), default=0)
    exact = [Decimal(f"{value + 0.0:.15g}").normalize() for value in values]
    if top and not 1e-6 <= top < 1e15:
        return [text.exact(float(value)) for value in exact]
    decimals = max((-int(value.as_tuple().exponent) for value in exact), default=0)
    thousands = "," if top >= SEPARATED_FROM else ""
    return [f"{value:{thousands}.{max(decimals, 0)}f}" for value in exact]


def round_ticks(low: float, high: float, kind: str, most: int) -> Ticks:
    if kind == "date" and high - low > 2 * MONTH:
        return _month_ticks(low, high, most)
    if kind == "date":
        return Axis(low, high, kind).ticks(most, 0)
    ticks = Axis(low, high).ticks(most, 0) if high - low > abs(low) * 1e-13 else []
    values = [value for value, _ in ticks if math.isfinite(value)] or [low]
    return list(zip(values, number_labels(values), strict=True))


def _month_ticks(low: float, high: float, most: int) -> Ticks:
    step = next((n for n in MONTH_STEPS if n * MONTH * most >= high - low), MONTH_STEPS[-1])
    first, last = np.array([low, high]).astype("datetime64[us]").astype("datetime64[M]")
    months = np.arange(first, last + 1)
    months = months[(months.astype(int) + 1970 * 12) % step == 0]
    moments = months.astype("datetime64[us]").astype(float).tolist()
    ticks = zip(moments, months.astype(str).tolist(), strict=True)
    return [(at, label[:4] if step >= 12 else label) for at, label in ticks if at >= low]


def value_label(field: Field, scale: Scale, value: float) -> str:
    """A threshold, with separators if its axis has them, and … for a long fraction's far digits."""
    words = field.show(value)
    is_large = max(abs(scale.low), abs(scale.high), abs(value)) >= SEPARATED_FROM
    if field.kind == "number" and is_large and math.isfinite(value) and "e" not in words:
        words = f"{Decimal(words):,}"
    return words if len(words) <= LONGEST_LABEL else short_fractions(words)


def _column_ticks(field: Field, bars: ColumnBars) -> list[tuple[int, str]]:
    """The values themselves if they are few, or else the most round ones that leave room."""
    scale = bars.scale

    def placed(ticks: Ticks) -> list[tuple[int, str]]:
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
        if are_apart(ticks := placed(round_ticks(low, high, field.kind, most)), 3):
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
        label(cell, words, DIM)
    if grid.height > 1:
        grid.write(0, 1, "┄" * grid.width, DIM)
        grid.write(scale.inner.start, 1, "─" * len(scale.inner), DIM)
        for cell, _ in ticks:
            grid.write(cell, 1, "┬", DIM)
        for cell, _ in cuts:
            grid.write(cell, 1, *UPRIGHT)
