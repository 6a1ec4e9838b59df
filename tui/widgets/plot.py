"""Charts: a pair of axes, and cells that hold lines, marks and tints."""

from itertools import pairwise

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Span, Text

from dtcore.arrays import Array, run_starts
from tui.widgets import braille
from tui.widgets.theme import DIM
from tui.widgets.ticks import Axis as Axis
from tui.widgets.ticks import Tick

SMALLEST = 20, 7
AXIS_LINES = 2


class Frame:
    """The cells that a chart of some size has for its data, and the axes beside them."""

    def __init__(self, width: int, height: int, x: Axis, y: Axis) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        self.rows = height - AXIS_LINES
        ticks = y.ticks(max(self.rows // 3, min(self.rows // 2, 5)), max(width // 5, 4))
        self._y_labels = _by_cell(y, ticks, self.rows)
        self.margin = min(max(map(cell_len, self._y_labels.values())), width // 2)
        self.columns = width - self.margin - 1

    def cells(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """The column and the row, counted up from the bottom, of points that are not NaN."""
        known = ~(np.isnan(xs) | np.isnan(ys))
        columns, rows = self.x.place(xs[known], self.columns), self.y.place(ys[known], self.rows)
        return columns.astype(int), rows.astype(int)

    def counts(self, xs: Array, ys: Array) -> Array:
        """How many points each cell has, as (rows, columns)."""
        columns, rows = self.cells(xs, ys)
        counts = np.bincount(rows * self.columns + columns, minlength=self.rows * self.columns)
        return counts.reshape(self.rows, self.columns)

    def y_axis(self, row: int) -> str:
        label = self._y_labels.get(row)
        if label is None or cell_len(label) > self.margin:
            return " " * self.margin + "│"
        return " " * (self.margin - cell_len(label)) + label + "┤"

    def x_axis(self) -> list[str]:
        """The rule and its labels. A tick whose label has no room is left out."""
        room = max(self.columns // max(len(self.x.names), 1) - 1, 2)
        longest = max(cell_len(label) for _, label in self.x.ticks(self.columns // 10, room))
        most = max(self.columns // max(longest + 5, 10), 2)
        # Two ticks may stand too close for their labels, and of more, two will be far enough apart.
        tries = [self._labelled(self.x.ticks(most * times, room)) for times in (1, 2, 4)]
        return next((lines for lines in tries if lines[0].count("┬") > 1), tries[0])

    def _labelled(self, ticks: list[Tick]) -> list[str]:
        rule, labels = ["─"] * self.columns, ""
        for column, label in _by_cell(self.x, ticks, self.columns).items():
            at, used, length = self.margin + 1 + column, cell_len(labels), cell_len(label)
            start = max(min(at - length // 2, self.width - length), used + bool(used))
            if start <= at and start + length <= self.width:
                rule[column] = "┬"
                labels += " " * (start - used) + label
        return [" " * self.margin + "└" + "".join(rule), labels]


def _by_cell(axis: Axis, ticks: list[Tick], cells: int) -> dict[int, str]:
    places = axis.place(np.array([value for value, _ in ticks], float), cells).astype(int)
    return dict(zip(places.tolist(), (label for _, label in ticks), strict=True))


class Chart(Frame):
    """A chart that is being drawn. What is drawn later covers what was drawn before.

    Its arrays, and those that it takes, are (rows, columns) from the bottom left.
    """

    def __init__(self, width: int, height: int, x: Axis, y: Axis) -> None:
        super().__init__(width, height, x, y)
        self.shape = self.rows, self.columns
        self._styles = {Style.null(): 0}
        self._glyphs = np.full(self.shape, ord(" "))
        self._ink, self._tint, self._dots = np.zeros((3, *self.shape), int)

    def _number(self, style: Style) -> int:
        return self._styles.setdefault(style, len(self._styles))

    def tint(self, cells: Array, style: Style) -> None:
        self._tint[cells] = self._number(style)

    def fill(self, cells: Array, glyph: str, style: Style) -> None:
        self._glyphs[cells], self._ink[cells] = ord(glyph), self._number(style)

    def points(self, xs: Array, ys: Array, glyph: str, style: Style) -> None:
        self.fill(self.counts(xs, ys) > 0, glyph, style)

    def upright(self, x: float, style: Style) -> None:
        self.points(np.full(self.rows, x), self.y.centres(self.rows), "│", style)

    def trace(self, xs: Array, ys: Array) -> Array:
        """The braille dots of a line through the points that are not NaN."""
        known = ~(np.isnan(xs) | np.isnan(ys))
        if not known.any():
            return np.zeros(self.shape, int)
        x, y = self.x.place(xs[known], self.columns), self.y.place(ys[known], self.rows)
        return braille.line_dots(x, y, self.columns, self.rows)

    def dots(self, dots: Array, style: Style, in_turns: bool = True) -> None:
        """Add dots to those of earlier lines. Where lines meet, their colours take turns."""
        shared = dots * (self._dots > 0) * in_turns
        self._ink[(dots - shared + braille.dashed(shared)) > 0] = self._number(style)
        self._dots |= dots
        self._glyphs[dots > 0] = braille.BLANK + self._dots[dots > 0]

    def line(self, xs: Array, ys: Array, style: Style) -> None:
        self.dots(self.trace(xs, ys), style)

    def guide(self, xs: Array, ys: Array) -> None:
        """A faint dotted line to compare with. Later lines replace its dots."""
        dots = braille.thinned(braille.dashed(self.trace(xs, ys)))
        self._glyphs[dots > 0] = braille.BLANK + dots[dots > 0]
        self._ink[dots > 0] = self._number(DIM)

    def lines(self) -> list[Text]:
        styles, lines = list(self._styles), []
        pairs = self._ink * len(styles) + self._tint
        both = {
            pair: styles[pair // len(styles)] + styles[pair % len(styles)]
            for pair in np.unique(pairs).tolist()
        }
        for row in reversed(range(self.rows)):
            axis, own = self.y_axis(row), pairs[row].tolist()
            runs, at = pairwise([*run_starts(pairs[row]).tolist(), self.columns]), len(axis)
            spans = [Span(at + a, at + b, both[own[a]]) for a, b in runs if own[a]]
            glyphs = "".join(map(chr, self._glyphs[row].tolist()))
            lines.append(Text(axis + glyphs, spans=[Span(0, at, DIM), *spans]))
        return [*lines, *(Text(line, DIM) for line in self.x_axis())]
