"""The rows of a histogram's bars: stacked by class, or a symbol for each."""

import math
from collections import Counter
from collections.abc import Sequence

from rich.style import Style
from rich.text import Text

from dtcore.export import CLASS_SHADES, apportioned, class_colour, class_shade, class_symbol
from tui.views.column_pictures.grid import Cell, Grid
from tui.widgets.marks import class_name
from tui.widgets.theme import Theme, foreground

RISING = " ▁▂▃▄▅▆▇█"
_PARTS = {"█": RISING, "░": " ⣀⣀⣤⣤░░░░"}
Stack = dict[int, float]
"""The classes that a bar has, from the bottom up, with their counts."""


def filling(label: int, present: Sequence[int]) -> str:
    """What tells a class from the others where there is no colour."""
    shades_differ = len({other % len(CLASS_SHADES) for other in present}) == len(present)
    return class_shade(label) if shades_differ else class_symbol(label)


def class_entry(label: int, name: str, present: Sequence[int], theme: Theme) -> Text:
    """For a legend. Without colour it has the class's shade too."""
    fill = "" if theme.colourful else filling(label, present).replace(class_symbol(label), "")
    return Text.assemble((fill, foreground(label)), class_name(label, name))


def _owners(stack: Stack, steps: int) -> list[int]:
    """The class of each of about so many steps. Every class has one, if there are enough."""
    counts = apportioned(list(stack.values()), steps)
    for at, count in enumerate(counts):
        if not count and max(counts) > 1:
            counts[counts.index(max(counts))] -= 1
            counts[at] = 1
    return [label for label, count in zip(stack, counts, strict=True) for _ in range(count)]


def _cell(eighths: list[int], whole: Counter[int]) -> Cell:
    """A cell has two colours. Of more classes it keeps those that the rest of the bar lacks."""
    own = Counter(eighths)
    kept = sorted(own, key=lambda label: (own[label] < whole[label], -own[label]))[:2]
    lower, upper = min(kept, key=eighths.index), max(kept, key=eighths.index)
    if lower == upper or len(eighths) < 8:
        return RISING[len(eighths)], foreground(kept[0])
    return RISING[eighths.index(upper)], Style(
        color=class_colour(lower), bgcolor=class_colour(upper)
    )


def draw_coloured(grid: Grid, cells: range, stack: Stack, height: float) -> None:
    """A bar so many rows high, to an eighth of a row.

    The top cell's background is the panel's, so it holds one class unless it is full. A bar with
    more there is rounded to the nearest height that can be drawn. One too low for that has its
    classes side by side.
    """
    steps = max(round(height * 8), 1)
    if steps < 5 and len(stack) > 1:
        owners = _owners(stack, len(cells)) if len(cells) > 1 else list(stack)
        for column, label in zip(cells, owners, strict=False):
            grid.write(column, 0, RISING[steps], foreground(label))
        return
    owners, part = _owners(stack, steps), steps % 8
    top = owners[steps - part :]
    if len(set(top)) > 1:
        others = part - top.count(top[-1])
        if steps > 8 and others < min(part, 8 - part) and {*top[:others]} <= {*owners[:-part]}:
            owners[-part:] = [top[-1]] * part
        else:
            owners = _owners(stack, 8 * round(steps / 8))
    whole = Counter(owners)
    for row, start in enumerate(range(0, len(owners), 8)):
        glyph, style = _cell(owners[start : start + 8], whole)
        grid.write(cells.start, row, glyph * len(cells), style)


def draw_shaded(
    grid: Grid, cells: range, stack: Stack, height: float, present: Sequence[int]
) -> None:
    """Without colour a cell holds one class, and only some shades can fill a part of it."""
    is_smooth = filling([*stack][-1], present) in _PARTS
    rows = max(math.ceil(height - 1 / 16) if is_smooth else round(height), 1)
    part = min(max(round((height - rows + 1) * 8), 1), 8)
    if rows > max(len(stack), 2):
        owners = [label for label in _owners(stack, rows) for _ in cells]
    else:  # too low for a row of each class, so they share the area cell by cell
        area = max(round(height * len(cells)), min(len(stack), rows * len(cells)))
        owners = _owners(stack, area)[: rows * len(cells)]
        owners += owners[-1:] * (rows * len(cells) - len(owners))
    for at, label in enumerate(owners):
        (row, column), glyph = divmod(at, len(cells)), filling(label, present)
        if row == rows - 1 and glyph in _PARTS:
            glyph = _PARTS[glyph][part]
        grid.write(cells[column], row, glyph, foreground(label))


def draw_symbols(grid: Grid, cells: range, stack: Stack) -> None:
    """A symbol for each row, in as few columns as will hold them."""
    owners = [label for label, count in stack.items() for _ in range(round(count))]
    columns = math.ceil(len(owners) / grid.height)
    stride = 2 if 2 * columns - 1 <= len(cells) else 1
    start = cells.start + (len(cells) - (columns - 1) * stride) // 2
    for at, label in enumerate(owners):
        row, column = divmod(at, columns)
        grid.write(start + column * stride, row, class_symbol(label), foreground(label))
