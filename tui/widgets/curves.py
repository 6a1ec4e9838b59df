"""Curve charts, which plotext draws: lines, guides, marks and the frame, with our ticks.

A NaN, or a point far outside its limits, makes plotext abort the process. So it is given only
positions in cells, which `Axis.place` keeps inside the frame, and only as many as the cells show.
Call it from the interface's thread.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Span, Text

from dtcore.arrays import Array, run_starts
from tui.widgets.theme import DIM
from tui.widgets.ticks import Axis

AXIS_LINES = 2
DOTS_ACROSS, DOTS_UP = 2, 4
"""The braille dots of a cell."""
_FIRST_COLOUR = 16
"""plotext is given palette numbers from this one up, each of which stands for one of our styles."""
_COLOUR_CODE = re.compile(r"\x1b\[(?:38;5;(\d+)|[\d;]*)m")


class Line(NamedTuple):
    """A line through points, from left to right. Where lines coincide their colours take turns."""

    xs: Array
    ys: Array
    style: Style
    bead: str = ""
    """If set, the line is a string of this glyph, between which other lines show."""


class Guide(NamedTuple):
    """A faint dotted line to compare with."""

    xs: Array
    ys: Array


class Upright(NamedTuple):
    """A rule from the bottom of the chart to its top."""

    x: float
    style: Style = DIM


class Marks(NamedTuple):
    """A glyph at each of some points."""

    xs: Array
    ys: Array
    glyph: str
    style: Style


Shape = Line | Guide | Upright | Marks


@dataclass(frozen=True)
class CurveChart:
    """A drawn chart, and where its values stand across it."""

    lines: list[Text]
    margin: int
    """The cells before the first column of data."""
    x: Axis
    columns: int
    rows: slice
    """The lines that hold the data."""

    def tint(self, low: float, high: float, style: Style) -> None:
        """Give a background to the columns between two values."""
        start, end = self.columns_of(np.array([low, high])).astype(int).tolist()
        for line in self.lines[self.rows]:
            line.stylize_before(style, start, end + 1)

    def columns_of(self, xs: Array) -> Array:
        """Positions in a line of the chart. The whole part of each is its cell."""
        return np.asarray(self.margin + self.x.place(xs, self.columns))


def curve_chart(
    shapes: Sequence[Shape],
    x: Axis,
    y: Axis,
    *,
    width: int,
    height: int,
    margin: int | None = None,
    x_axis: bool = True,
) -> CurveChart:
    """Draw the shapes in a frame. Later ones cover earlier ones, and marks cover all the others.

    Points with a NaN are left out, and those beyond an axis stand at its edge. To line up with
    another picture, give the `margin`: the cells for the upright axis with its labels, or 0 for
    none. `x` then spans exactly the other cells.
    """
    room_for_rows = max(height - AXIS_LINES if x_axis else height, 1)
    if margin is None:
        y, rows = y.evened(room_for_rows, least_apart=2)
        y_labels = y.labels_up(rows, width // 5)
        margin = min(max(map(cell_len, y_labels.values())) + 1, width // 2)
        x, columns = x.evened(max(width - margin, 1), least_apart=8)
    else:
        rows, columns = room_for_rows, max(width - margin, 1)
        y_labels = y.labels_up(rows, width // 5)

    figure = _Figure(x, y, columns=columns, rows=rows)
    figure.frame(x.labels_across(columns) if x_axis else None, y_labels, margin)
    figure.draw(shapes)
    lines = figure.lines()
    unused = [Text() for _ in range(room_for_rows - rows)]
    return CurveChart(
        lines=unused + lines,
        margin=margin,
        x=x,
        columns=columns,
        rows=slice(len(unused), room_for_rows),
    )


class _Figure:
    """A plotext figure whose coordinates are cells, counted from the bottom left."""

    def __init__(self, x: Axis, y: Axis, *, columns: int, rows: int) -> None:
        import plotext  # not before: it is slow to load, and the first frame has no need of it

        self._x, self._y, self._columns, self._rows = x, y, columns, rows
        self._styles: list[Style] = []
        self._margin = self._indent = 0
        self._plotext = plotext
        # A new figure on a new terminal: a program that calls the explorer may be using plotext's.
        terminal = type(plotext.terminal)().limit(False, False)
        self._figure = type(plotext.figure)(terminal)
        self._figure.theme("colorless")

    def frame(self, x_labels: dict[int, str] | None, y_labels: dict[int, str], margin: int) -> None:
        """The axes at the left and below. A label that is too long for the margin is left out."""
        figure, self._margin = self._figure, margin
        y_labels = {
            row: " " * (margin - 1 - cell_len(label)) + label
            for row, label in y_labels.items()
            if cell_len(label) < margin
        }
        # plotext makes the margin as wide as its labels, so with none it must be padded here.
        self._indent = 0 if y_labels else max(margin - 1, 0)
        lines_below = 0 if x_labels is None else 1 + bool(x_labels)
        figure.plot_size(margin - self._indent + self._columns, self._rows + lines_below)
        figure.axes(False)
        figure.axes(x_labels is not None, axis="x", side="lower")
        figure.axes(margin > 0, axis="y", side="left")
        for name, cells, labels in (
            ("x", self._columns, x_labels or {}),
            ("y", self._rows, y_labels),
        ):
            ruler = figure.ruler(name).lim(0, cells).alignment(lim="edge")
            ruler.ticks([cell + 0.5 for cell in labels], list(labels.values()))

    def draw(self, shapes: Sequence[Shape]) -> None:
        earlier: list[tuple[Array, Style]] = []
        for shape in shapes:
            if isinstance(shape, Upright):
                heights = self._y.centres(self._rows)
                points = self._placed(np.full(self._rows, shape.x), heights)
                self._signal(points, "│", shape.style)
            elif isinstance(shape, Guide):
                self._signal(_one_in_each_cell(self._course(shape))[::2], "braille", DIM)
            elif isinstance(shape, Line) and not shape.bead:
                course = self._course(shape)
                self._signal(course, "braille", shape.style, joined=True)
                earlier.append((course, shape.style))
        # Every second cell of a line is drawn again, so that a later line cannot hide it.
        for course, style in earlier[:-1]:
            self._signal(_one_in_each_cell(course)[1::2], "braille", style)
        for shape in shapes:
            if isinstance(shape, Line) and shape.bead:
                self._signal(_one_in_each_cell(self._course(shape))[::2], shape.bead, shape.style)
            elif isinstance(shape, Marks):
                points = self._placed(shape.xs, shape.ys)
                _, first_in_cell = np.unique(_cell_numbers(points), return_index=True)
                self._signal(np.floor(points[first_in_cell]) + 0.5, shape.glyph, shape.style)

    def lines(self) -> list[Text]:
        drawn = self._figure.build().string().splitlines()
        return [self._styled(line, is_axis=at >= self._rows) for at, line in enumerate(drawn)]

    def _placed(self, xs: Array, ys: Array) -> Array:
        """The positions of the points that are not NaN, as (points, 2)."""
        xs, ys = np.asarray(xs, float), np.asarray(ys, float)
        known = ~(np.isnan(xs) | np.isnan(ys))
        across, up = self._x.place(xs[known], self._columns), self._y.place(ys[known], self._rows)
        return np.column_stack([across, up])

    def _course(self, line: Line | Guide) -> Array:
        """The points that draw a line. Of a run in one column, the ends and extremes do."""
        points = self._placed(line.xs, line.ys)
        if len(points) <= self._columns:
            return points
        starts = run_starts(points[:, 0].astype(int)).tolist()
        kept: set[int] = set()
        for start, stop in pairwise([*starts, len(points)]):
            heights = points[start:stop, 1]
            kept |= {start, start + int(heights.argmin()), start + int(heights.argmax()), stop - 1}
        return points[sorted(kept)]

    def _signal(self, points: Array, glyph: str, style: Style, joined: bool = False) -> None:
        if not len(points):
            return
        if style not in self._styles:
            self._styles.append(style)
        colour = self._plotext.pixel(foreground=_FIRST_COLOUR + self._styles.index(style))
        xs, ys = points.T.tolist()
        signal = self._figure.signal(xs, ys, marker=self._plotext.marker(glyph, colour))
        self._figure.draw(signal.lines(joined))

    def _styled(self, line: str, is_axis: bool) -> Text:
        """A line of plotext's, with our styles in place of its colour codes."""
        start, *pieces = _COLOUR_CODE.split(line)
        words, spans = " " * self._indent + start, []
        for colour, piece in zip(pieces[::2], pieces[1::2], strict=True):
            if colour:
                style = self._styles[int(colour) - _FIRST_COLOUR]
                spans.append(Span(len(words), len(words) + len(piece), style))
            words += piece
        frame = Span(0, len(words) if is_axis else self._margin, DIM)
        return Text(words, spans=[frame, *spans])


def _cell_numbers(points: Array) -> Array:
    """A number for each point, which is the same for those in one cell."""
    columns, rows = points.astype(int).T
    return np.asarray(rows * (columns.max(initial=0) + 1) + columns)


def _one_in_each_cell(course: Array) -> Array:
    """Points on a line, one in the middle of its way through each cell."""
    if len(course) < 2:
        return course
    steps = np.abs(np.diff(course, axis=0)).max(axis=1)
    covered = np.append(0, steps.cumsum())
    along = np.linspace(0, covered[-1], int(covered[-1] * DOTS_UP) + 1)
    points = np.column_stack([np.interp(along, covered, values) for values in course.T])
    starts = run_starts(_cell_numbers(points))
    stops = np.append(starts[1:], len(points))
    return np.asarray(points[(starts + stops) // 2])
