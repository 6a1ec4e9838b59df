"""A column's distribution: on one line, or as a picture of any size."""

import math
import sys

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.export import GREY_LABEL, apportioned
from dtcore.session import CategoryShares, Distribution, EvenBins, NumberSpread
from dtcore.text import clipped
from tui.views.column_pictures.grid import Grid
from tui.views.column_pictures.stacks import RISING, Stack, draw_coloured, draw_shaded
from tui.widgets.marks import class_bar, class_name, level_bar
from tui.widgets.plot import Axis
from tui.widgets.text import padded, plain
from tui.widgets.theme import DIM, Theme, foreground

NUMBERS, CATEGORIES, LEFT_OUT = 7, 5, GREY_LABEL
"""The palette's colours for rows that are not told apart by class."""
STRENGTHS = 1.0, 0.58
WIDEST_BAR, LONGEST_BAR, TICKS_APART, FEW_BARS = 8, 100, 8, 7


def _ink(hue: int, theme: Theme, turn: int = 0) -> Style:
    """Neighbours take turns, so that they can be told apart."""
    if not theme.colourful:
        return DIM if hue == LEFT_OUT else Style.null()
    return theme.ink(hue, STRENGTHS[1 if hue == LEFT_OUT else turn % 2])


def sparkline(values: Distribution, width: int, theme: Theme, in_use: bool = True) -> Text:
    """A histogram of numbers, or the shares of categories side by side."""
    if values is None:
        return Text(" " * width)
    if isinstance(values, CategoryShares):
        return _share_bar(values, width, theme, CATEGORIES if in_use else LEFT_OUT)
    rows = values.densities(width)
    # Seven eighths at most keep a line apart from the one above.
    bars = [RISING[max(round(own / max(rows) * 7), 1) if own else 0] for own in rows]
    if (each := (width + 1) // len(bars)) > 1 and len(bars) <= FEW_BARS:
        line = " ".join(bar * (each - 1) for bar in bars).ljust(width)
    else:
        line = "".join(bars[cell * len(bars) // width] for cell in range(width))
    return Text.assemble((line, _ink(NUMBERS if in_use else LEFT_OUT, theme)))


def _share_bar(shares: CategoryShares, width: int, theme: Theme, hue: int) -> Text:
    """Categories too rare for a cell of their own make up a thin line at the end."""
    totals = shares.totals
    if not (shares.are_classes or shares.are_ordered):
        totals = [rows for rows in totals if rows * width >= shares.rows / 2]
    *cells, rest = apportioned([*totals, shares.rows - sum(totals)], width)
    bar = Text()
    for label, length in enumerate(cells):
        style = _ink(hue, theme, label)
        style = foreground(label) if shares.are_classes and theme.colourful else style
        told_apart = theme.colourful and hue != LEFT_OUT
        bar.append(("▄" if told_apart else "▅▃"[label % 2]) * length, style)
    return bar.append("▁" * rest, _ink(hue, theme, 1))


def summary(values: Distribution, width: int, counts: bool = False) -> Text:
    """The range of numbers, or as many categories as fit, with their shares."""
    if values is None:
        return Text("no values", DIM)
    if isinstance(values, NumberSpread):
        return Text(_range(values, width))
    if values.are_ordered and not counts:
        return Text(clipped(" → ".join(values.names), width))
    line = Text()
    for label, (name, rows) in enumerate(zip(values.names, values.totals, strict=True)):
        share = text.percent(rows / values.rows, 0)
        name = clipped(name, max(width - len(share) - 5, 6))
        piece = class_name(label, name) if values.are_classes else plain(name)
        piece.append(f": {text.plural(rows, 'row')}, {share} " if counts else f" {share}", DIM)
        longer = Text("  ").join([line, piece]) if label else piece
        if label and longer.cell_len + 2 * (label + 1 < values.categories) > width:
            return line.append(" …", DIM)
        line = longer
    return line


def _range(spread: NumberSpread, width: int) -> str:
    """Dates that do not fit lose their time, then their day, then their month."""
    ends = [spread.show(end) for end in (spread.low, spread.high)]
    lengths = (None, 10, 7, 4) if spread.are_dates else (None,)
    forms = [" to ".join(dict.fromkeys(end[:length] for end in ends)) for length in lengths]
    return next((form for form in forms if len(form) <= width), forms[-1])


def picture(values: Distribution, width: int, height: int, theme: Theme) -> list[Text]:
    if isinstance(values, NumberSpread):
        return _histogram(values, width, height, theme)
    return _category_bars(values, width, height, theme) if values else []


def _histogram(spread: NumberSpread, width: int, height: int, theme: Theme) -> list[Text]:
    """Upright bars over an axis, stacked by class if they are counted so."""
    rows = int(spread.fine.counts.sum())
    margin = len(text.count(rows)) + 1
    room, height = max(width - margin, 2), max(height - 2, 1)
    bins = spread.bins(min(room, max(round(1.5 * math.sqrt(rows)), 12)))
    counts: list[list[int]] = bins.counts.tolist()
    most, each = max(map(sum, counts)), min(room // len(counts), WIDEST_BAR)
    grid = Grid(room, height)
    grid.labels = {0: "0", height - 1: text.count(most)}
    for at, own in enumerate(counts):
        cells = range(at * each, (at + 1) * each - (each > 2))
        stack: Stack = {label: rows for label, rows in enumerate(own[:-1]) if rows}
        if stack and not theme.colourful:
            draw_shaded(grid, cells, stack, sum(own) / most * height, range(spread.classes))
        elif any(own):
            draw_coloured(grid, cells, stack or {NUMBERS: 1}, sum(own) / most * height)
    return [*grid.lines(margin), *_axis(spread, bins, each, room).lines(margin)]


def _axis(spread: NumberSpread, bins: EvenBins, each: int, room: int) -> Grid:
    """A line with ticks at round values. Where a bar is one value, its tick is in its middle."""
    grid, length, step = Grid(room, 2), len(bins.counts) * each, bins.step * spread.unit
    grid.write(0, 1, "─" * length, DIM)
    ends = spread.low * spread.unit, spread.high * spread.unit
    low = ends[0] if spread.are_dates else max(bins.first * step, -sys.float_info.max)
    kind, is_one_value = "date" if spread.are_dates else "number", bins.step == spread.fine.step
    for value, name in Axis(low, ends[1], kind).ticks(max(length // TICKS_APART, 2), 0):
        place = round(value / step - bins.first, 6)
        at = int(place * each) + is_one_value * (max(each - 2, 0) // 2)
        start = max(min(at - len(name) // 2, room - len(name)), 0)
        is_free = not grid.taken(range(start - 2, start + len(name)), 0)
        if is_free and 0 <= at < length and not (is_one_value and place % 1):
            grid.write(at, 1, "┬", DIM)
            grid.write(start, 0, name, DIM)
    return grid


def _category_bars(shares: CategoryShares, width: int, height: int, theme: Theme) -> list[Text]:
    """A line for each category, with a bar that is divided by class if they are counted so."""
    shown = len(shares.names) if shares.categories <= height else max(height - 1, 1)
    totals = shares.totals[:shown]
    names = [
        class_name(label, name) if shares.are_classes else plain(name)
        for label, name in enumerate(shares.names[:shown])
    ]
    name_room = min(max(name.cell_len for name in names), width // 3)
    count_room = cell_len(text.count(max(totals)))
    room = min(max(width - name_room - count_room - 10, 1), LONGEST_BAR)
    lines = []
    for label, (name, rows) in enumerate(zip(names, totals, strict=True)):
        level, by_class = rows / max(*totals, 1), shares.counts[label, :-1]
        if by_class.any():
            bar = class_bar(by_class, max(round(level * room), 1), theme)
        else:
            style = foreground(label) if shares.are_classes else _ink(CATEGORIES, theme, label)
            bar = level_bar(level, room, style)
        figures = f"  {text.count(rows):>{count_room}}"
        share = f" {text.percent(rows / shares.rows, 0):>4}  "
        lines.append(Text.assemble(padded(name, name_room), figures, (share, DIM), bar))
        lines += [Text()] if 2 * shares.categories - 1 <= height else []
    if more := shares.categories - len(totals):
        rest = text.plural(shares.rows - sum(totals), "row")
        lines.append(Text(f"and {more:,} more, with {rest}", DIM))
    return lines
