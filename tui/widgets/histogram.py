"""The upright bars of histograms: on one line, stacked by class, or as a symbol for each row."""

import math
from collections import Counter
from collections.abc import Sequence

from rich.style import Style

from dtcore.export import apportioned, class_colour, class_symbol
from tui.widgets.canvas import Canvas
from tui.widgets.marks import filling
from tui.widgets.theme import Theme, foreground

RISING = " ▁▂▃▄▅▆▇█"
"""A cell that is filled from below by 0 to 8 eighths."""
_RISING_SHADES = {"█": RISING, "░": " ⣀⣀⣤⣤░░░░"}

Stack = dict[int, float]
"""The classes that a bar has, from the bottom up, with their counts."""


def rising_bars(counts: Sequence[float]) -> str:
    """A histogram on one line, with a cell for each count. Only 0 is drawn as nothing.

    Seven eighths at most keep it apart from the line above.
    """
    tallest = max(counts, default=0)
    return "".join(RISING[max(round(count / tallest * 7), 1)] if count else " " for count in counts)


def draw_bar(canvas: Canvas, cells: range, height: float, style: Style) -> None:
    """A bar of one colour in some columns, `height` rows high."""
    eighths = max(round(height * 8), 1)
    for row, below in enumerate(range(0, eighths, 8)):
        canvas.write(cells.start, row, RISING[min(eighths - below, 8)] * len(cells), style)


def draw_stack(
    canvas: Canvas, cells: range, stack: Stack, height: float, present: Sequence[int], theme: Theme
) -> None:
    """A bar in some columns, `height` rows high. `present` lists the classes of all the bars."""
    if theme.colourful:
        _draw_coloured(canvas, cells, stack, height)
    else:
        _draw_shaded(canvas, cells, stack, height, present)


def draw_symbols(canvas: Canvas, cells: range, stack: Stack) -> None:
    """A symbol for each row, in as few of the columns as will hold them."""
    labels = [label for label, count in stack.items() for _ in range(round(count))]
    columns = math.ceil(len(labels) / canvas.rows)
    stride = 2 if 2 * columns - 1 <= len(cells) else 1
    start = cells.start + (len(cells) - (columns - 1) * stride) // 2
    for index, label in enumerate(labels):
        row, column = divmod(index, columns)
        canvas.write(start + column * stride, row, class_symbol(label), foreground(label))


def _step_classes(stack: Stack, steps: int) -> list[int]:
    """The class of each of a bar's steps. Every class has one, if there are enough."""
    counts = apportioned(list(stack.values()), steps)
    for index, count in enumerate(counts):
        if not count and max(counts) > 1:
            counts[counts.index(max(counts))] -= 1
            counts[index] = 1
    return [label for label, count in zip(stack, counts, strict=True) for _ in range(count)]


def _draw_coloured(canvas: Canvas, cells: range, stack: Stack, height: float) -> None:
    """A bar that is exact to an eighth of a row.

    The top cell's background is the panel's, so it holds one class unless it is full. A bar with
    more there is rounded to the nearest height that can be drawn. One too low for that has its
    classes side by side.
    """
    steps = max(round(height * 8), 1)
    if steps < 5 and len(stack) > 1:
        labels = _step_classes(stack, len(cells)) if len(cells) > 1 else list(stack)
        for column, label in zip(cells, labels, strict=False):
            canvas.write(column, 0, RISING[steps], foreground(label))
        return

    eighths = _step_classes(stack, steps)
    in_top = steps % 8
    below, top = eighths[: steps - in_top], eighths[steps - in_top :]
    if len(set(top)) > 1:
        others = [label for label in top if label != top[-1]]
        if len(others) < min(in_top, 8 - in_top) and set(others) <= set(below):
            eighths = below + [top[-1]] * in_top
        else:
            eighths = _step_classes(stack, 8 * round(steps / 8))
    in_bar = Counter(eighths)
    for row, start in enumerate(range(0, len(eighths), 8)):
        glyph, style = _coloured_cell(eighths[start : start + 8], in_bar)
        canvas.write(cells.start, row, glyph * len(cells), style)


def _coloured_cell(eighths: list[int], in_bar: Counter[int]) -> tuple[str, Style]:
    """A cell has two colours. Of more classes it keeps those that the rest of the bar lacks."""
    in_cell = Counter(eighths)
    kept = sorted(in_cell, key=lambda label: (in_cell[label] < in_bar[label], -in_cell[label]))[:2]
    lower, upper = min(kept, key=eighths.index), max(kept, key=eighths.index)
    if lower == upper or len(eighths) < 8:
        return RISING[len(eighths)], foreground(kept[0])
    style = Style(color=class_colour(lower), bgcolor=class_colour(upper))
    return RISING[eighths.index(upper)], style


def _draw_shaded(
    canvas: Canvas, cells: range, stack: Stack, height: float, present: Sequence[int]
) -> None:
    """Without colour a cell holds one class, and only some shades can fill a part of it."""
    is_smooth = filling(list(stack)[-1], present) in _RISING_SHADES
    rows = max(math.ceil(height - 1 / 16) if is_smooth else round(height), 1)
    top_eighths = min(max(round((height - rows + 1) * 8), 1), 8)
    if rows > max(len(stack), 2):
        labels = [label for label in _step_classes(stack, rows) for _ in cells]
    else:  # too low for a row of each class, so they share the area cell by cell
        room = rows * len(cells)
        area = max(round(height * len(cells)), min(len(stack), room))
        labels = _step_classes(stack, area)[:room]
        labels += [labels[-1]] * (room - len(labels))
    for index, label in enumerate(labels):
        row, column = divmod(index, len(cells))
        glyph = filling(label, present)
        if row == rows - 1 and glyph in _RISING_SHADES:
            glyph = _RISING_SHADES[glyph][top_eighths]
        canvas.write(cells[column], row, glyph, foreground(label))
