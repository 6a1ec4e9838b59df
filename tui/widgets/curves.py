"""Curve charts, which plotext draws: lines, guides, marks and the frame, with our ticks.

A NaN, or a point far outside its limits, makes plotext abort the process. So it is given only
positions in cells, which `Axis.place` keeps inside the frame, and only as many as the cells show.
Call it from the interface's thread.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rich.style import Style
from rich.text import Span, Text

from dtcore.arrays import Array, run_starts
from tui.widgets.theme import DIM
from tui.widgets.ticks import Axis, Frame

DOTS_ACROSS, DOTS_UP = 2, 4
"""The braille dots of a cell."""
DOT = "braille"
"""plotext's name for one of them."""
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


def curve_chart(shapes: Sequence[Shape], frame: Frame) -> list[Text]:
    """Draw the shapes in a frame. Later ones cover earlier ones, and marks cover all the others.

    Points with a NaN are left out, and those beyond an axis stand at its edge.
    """
    figure = _Figure(frame.x, frame.y, columns=frame.columns, rows=frame.rows)
    figure.add_axes(frame)
    figure.draw(shapes)
    return figure.lines()


def bare_curve(line: Line, x: Axis, y: Axis, *, columns: int, rows: int) -> list[str]:
    """A line's dots with no axes, for a picture that has more in it than curves."""
    figure = _Figure(x, y, columns=columns, rows=rows)
    figure.draw([line])
    return [row.plain for row in figure.lines()]


class _Figure:
    """plotext's figure, with coordinates that are cells counted from the bottom left."""

    def __init__(self, x: Axis, y: Axis, *, columns: int, rows: int) -> None:
        import plotext  # not before: it is slow to load, and the first frame has no need of it

        self._x, self._y, self._columns, self._rows = x, y, columns, rows
        self._styles: list[Style] = []
        self._margin = 0
        self._plotext, self._figure = plotext, plotext.figure
        plotext.terminal.limit(False, False)
        self._figure.clear().theme("colorless").plot_size(columns, rows).axes(False)
        for name, cells in ("x", columns), ("y", rows):
            self._figure.ruler(name).lim(0, cells).alignment(lim="edge").ticks([], [])

    def add_axes(self, frame: Frame) -> None:
        """At the left and below, around the cells of the data."""
        figure, self._margin = self._figure, frame.margin
        figure.plot_size(frame.margin + frame.columns, frame.rows + 1 + bool(frame.x_labels))
        for name, side, labels in ("x", "lower", frame.x_labels), ("y", "left", frame.y_labels):
            figure.axes(True, axis=name, side=side)
            figure.ruler(name).ticks([cell + 0.5 for cell in labels], list(labels.values()))

    def draw(self, shapes: Sequence[Shape]) -> None:
        earlier: list[tuple[Array, Style]] = []
        for shape in shapes:
            if isinstance(shape, Upright):
                heights = self._y.centres(self._rows)
                points = self._placed(np.full(self._rows, shape.x), heights)
                self._signal(points, "│", shape.style)
            elif isinstance(shape, Guide):
                self._signal(_one_in_each_cell(self._course(shape))[::2], DOT, DIM)
            elif isinstance(shape, Line) and not shape.bead:
                course = self._course(shape)
                self._signal(course, DOT, shape.style, joined=True)
                earlier.append((course, shape.style))
        # Every second cell of a line is drawn again, so that a later line cannot hide it.
        for course, style in earlier[:-1]:
            self._signal(_one_in_each_cell(course)[1::2], DOT, style)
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
        words, *pieces = _COLOUR_CODE.split(line)
        spans = []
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
