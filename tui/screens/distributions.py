"""A column's distribution: on one line, or as a picture of any size."""

import math
import sys

from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.export import apportioned, plain_bar
from dtcore.session import CategoryShares, Distribution, EvenBins, NumberSpread
from dtcore.text import clipped
from tui.widgets.canvas import AxisLabel, Canvas, x_axis
from tui.widgets.histogram import draw_bar, draw_stack, rising_bars
from tui.widgets.legend import GAP
from tui.widgets.marks import class_bar, class_name
from tui.widgets.tabular import Column, Stretch, fitted_table, flowed, words_column
from tui.widgets.text import plain
from tui.widgets.theme import DIM, Theme, foreground
from tui.widgets.ticks import AXIS_LINES, Axis

WIDEST_BAR, LONGEST_BAR, FEW_BARS = 8, 100, 7


def _number_ink(theme: Theme, is_target: bool) -> Style:
    return theme.level if is_target else theme.bar


def _category_ink(theme: Theme, place: int) -> Style:
    """Neighbours take turns, so that they can be told apart. No class has either colour."""
    if not theme.colourful:
        return Style.null()
    return theme.bar if place % 2 else Style(color=theme.accent)


def sparkline(
    values: Distribution, width: int, theme: Theme, *, is_target: bool, in_use: bool = True
) -> Text:
    """A histogram of numbers, or the shares of categories side by side."""
    if values is None:
        return Text(" " * width)
    if isinstance(values, CategoryShares):
        return _share_bar(values, width, theme, in_use)
    bars = rising_bars(values.densities(width))
    cells_each = (width + 1) // len(bars)
    if cells_each > 1 and len(bars) <= FEW_BARS:
        line = " ".join(bar * (cells_each - 1) for bar in bars).ljust(width)
    else:
        line = "".join(bars[cell * len(bars) // width] for cell in range(width))
    return Text.assemble((line, _number_ink(theme, is_target) if in_use else DIM))


def _share_bar(shares: CategoryShares, width: int, theme: Theme, in_use: bool) -> Text:
    """Categories too rare for a cell of their own make up a thin line at the end."""
    totals = shares.totals
    if not (shares.are_classes or shares.are_ordered):
        totals = [rows for rows in totals if rows * width >= shares.rows / 2]
    *lengths, rest = apportioned([*totals, shares.rows - sum(totals)], width)
    bar = Text()
    for place, length in enumerate(lengths):
        if theme.colourful and in_use:
            ink = foreground(place) if shares.are_classes else _category_ink(theme, place)
            bar.append("▄" * length, ink)
        else:  # only their heights tell neighbours apart
            bar.append("▅▃"[place % 2] * length, "" if in_use else DIM)
    return bar.append("▁" * rest, theme.bar if in_use else DIM)


def summary(values: Distribution, width: int, with_counts: bool = False) -> Text:
    """The range of numbers, or as many categories as fit, with their shares."""
    if values is None:
        return Text("no values", DIM)
    if isinstance(values, NumberSpread):
        return Text(_range(values, width))
    if values.are_ordered and not with_counts:
        return Text(clipped(" < ".join(values.names), width))
    pieces = []
    for place, name in enumerate(values.names[:width]):
        rows = values.totals[place]
        share = text.percent(rows / values.rows, 0)
        name = clipped(name, max(width - len(share) - 7, 6))
        piece = class_name(place, name) if values.are_classes else plain(name)
        figures = f"{text.plural(rows, 'row')}, {share}" if with_counts else share
        pieces.append(piece.append(f": {figures}", DIM))
    if len(pieces) < values.categories:
        pieces.append(Text("…", DIM))
    return Text().join(flowed(pieces, width, GAP, most_lines=1))


def _range(spread: NumberSpread, width: int) -> str:
    """Dates that do not fit lose their time, then their day, then their month."""
    ends = [spread.show(end) for end in (spread.low, spread.high)]
    lengths = (None, 10, 7, 4) if spread.are_dates else (None,)
    forms = [" to ".join(dict.fromkeys(end[:length] for end in ends)) for length in lengths]
    return next((form for form in forms if len(form) <= width), forms[-1])


def picture(
    values: Distribution, width: int, height: int, theme: Theme, *, is_target: bool
) -> list[Text]:
    if isinstance(values, NumberSpread):
        return _histogram(values, width, height, theme, _number_ink(theme, is_target))
    return _category_bars(values, width, height, theme) if values else []


def _histogram(
    spread: NumberSpread, width: int, height: int, theme: Theme, ink: Style
) -> list[Text]:
    """Upright bars over an axis. They are stacked by class if counted so, and else of `ink`."""
    all_rows = int(spread.fine.counts.sum())
    margin = len(text.count(all_rows)) + 1
    room, height = max(width - margin, 2), max(height - AXIS_LINES, 1)
    bins = spread.bins(min(room, max(round(1.5 * math.sqrt(all_rows)), 12)))
    counts: list[list[int]] = bins.counts.tolist()
    tallest = max(map(sum, counts))
    cells_each = min(room // len(counts), WIDEST_BAR)
    gap = 1 if cells_each > 2 else 0
    canvas = Canvas(room, height)
    canvas.y_labels = {0: "0", height - 1: text.count(tallest)}
    for place, by_class in enumerate(counts):
        cells = range(place * cells_each, (place + 1) * cells_each - gap)
        bar_height = sum(by_class) / tallest * height
        stack = {label: float(rows) for label, rows in enumerate(by_class[:-1]) if rows}
        if stack:
            draw_stack(canvas, cells, stack, bar_height, range(spread.classes), theme)
        elif bar_height:
            draw_bar(canvas, cells, bar_height, ink)
    return [*canvas.lines(margin), *x_axis(_ticks(spread, bins, cells_each), room, margin)]


def _ticks(spread: NumberSpread, bins: EvenBins, cells_each: int) -> list[AxisLabel]:
    """Ticks at round values. Where a bar is one value, its tick is in its middle."""
    length = len(bins.counts) * cells_each
    step = bins.step * spread.unit
    high = spread.high * spread.unit
    if spread.are_dates:
        axis = Axis(spread.low * spread.unit, high, "date")
    else:
        axis = Axis(max(bins.first * step, -sys.float_info.max), high)
    is_one_value = bins.step == spread.fine.step
    into_bar = max(cells_each - 2, 0) // 2 if is_one_value else 0
    labels = []
    for value, words in axis.ticks_across(length):
        place = round(value / step - bins.first, 6)
        column = int(place * cells_each) + into_bar
        is_between_values = is_one_value and place % 1
        if 0 <= column < length and not is_between_values:
            labels.append(AxisLabel(column, words))
    return labels


def _category_bars(shares: CategoryShares, width: int, height: int, theme: Theme) -> list[Text]:
    """A line for each category, with a bar that is divided by class if they are counted so."""
    shown = len(shares.names) if shares.categories <= height else max(height - 1, 1)
    totals = shares.totals[:shown]

    def bars(room: int) -> list[Text]:
        return [bar(place, rows / max(*totals, 1), room) for place, rows in enumerate(totals)]

    def bar(place: int, level: float, room: int) -> Text:
        by_class = shares.counts[place, :-1]
        if by_class.any():
            return class_bar(by_class, max(round(level * room), 1), theme)
        ink = foreground(place) if shares.are_classes else _category_ink(theme, place)
        return Text(plain_bar(level, room), ink)

    names = [
        class_name(place, name) if shares.are_classes else plain(name)
        for place, name in enumerate(shares.names[:shown])
    ]
    percents = [Text(text.percent(rows / shares.rows, 0), DIM) for rows in totals]
    columns: list[Column | Stretch] = [
        words_column("", names, least=width // 3),
        Column("", [text.count(rows) for rows in totals]),
        Column("", percents),
        Stretch("", bars, least=width // 3, most=LONGEST_BAR),
    ]
    _, *lines = fitted_table(columns, width)
    if 2 * shares.categories - 1 <= height:
        lines = [spaced for line in lines for spaced in (line, Text())]
    if more := shares.categories - len(totals):
        rest = text.plural(shares.rows - sum(totals), "row")
        lines.append(Text(f"and {more:,} more, with {rest}", DIM))
    return lines
