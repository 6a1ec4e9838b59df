"""Charts. plotext draws the frame, axes and lines; colours and marks are laid over its cells.

It is only ever given finite positions inside the frame, since others can abort the process, and
it is only called from the interface's thread, since all charts share a figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import plotext
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore.util import text
from dtcore.util.arrays import Array, run_starts
from dtcore.util.text import clipped
from tui.widgets.text import plain
from tui.widgets.theme import DIM

SMALLEST = 20, 7
# Not plotext's own figure, on which a program that calls the explorer may be drawing.
_FIGURE = type(plotext.terminal)().limit(False, False)._master
_NO_STYLE = Style.null()
_LARGEST_FLOAT = np.finfo(float).max


@dataclass(frozen=True)
class Axis:
    """The range of a chart's axis, and the kind of its values."""

    low: float
    high: float
    kind: str = "number"
    """number, date, log, or category, whose `names` stand at 0, 1, 2…"""
    names: tuple[str, ...] = ()

    @classmethod
    def over(cls, values: Array, kind: str = "number", margin: float = 0.03) -> "Axis":
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        room = (high / 2 - low / 2) * 2 * margin if low / 2 < high / 2 else abs(low) / 2 or 1.0
        room = min(room, 86_400e6) if kind == "date" and low == high else room
        return cls(max(low - room, -_LARGEST_FLOAT), min(high + room, _LARGEST_FLOAT), kind)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Axis":
        return cls(-0.5, len(names) - 0.5, "category", tuple(names))

    def place(self, values: Array, cells: int) -> Array:
        """Positions from 0 to `cells`. Infinite values stand at the edge; NaN stays NaN."""
        inside = np.clip(values, self.low, self.high) / 2 - self.low / 2
        share = inside / (self.high / 2 - self.low / 2 or 1)
        return np.asarray(np.clip(share * cells, 0.01, cells - 0.01))

    def centres(self, cells: int) -> Array:
        share = (np.arange(cells) + 0.5) / cells
        return np.asarray(self.low * (1 - share) + self.high * share)

    def ticks(self, most: int, width: int) -> list[tuple[float, str]]:
        """Round values, with labels. A category's may be cut to `width`."""
        if self.kind == "category":
            return [(index, clipped(name, width)) for index, name in enumerate(self.names)]
        if self.kind == "log":  # of a count, which may be negated to run the other way
            sign = 1 if self.high > -self.low else -1
            rounds = [
                (sign * math.log(m * 10**p), f"{m * 10**p:,}") for p in range(8) for m in (1, 2, 5)
            ]
            inside = [tick for tick in rounds if self.low <= tick[0] <= self.high]
            stride = max(math.ceil(len(inside) / max(most, 1)), 1)
            return inside[::stride]
        span = self.high / 2 - self.low / 2
        unit = 1.0 if self.kind != "date" else 86_400e6 if span > 86_400e6 else 60e6
        rough = max(span / unit / max(most, 2) * 2, 1e-300)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(m * power for m in (1, 2, 5, 10) if m * power >= rough * 0.8)
        step = (step if self.kind == "number" else max(step, 1)) * unit
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        values = [count * step for count in counts[: 3 * most]]
        if self.kind == "date":
            return [(value, _date(value)) for value in values]
        return [(value, text.measure(value, step)) for value in values]


def _date(microseconds: float) -> str:
    try:
        return text.moment(microseconds)[:16]
    except OverflowError:  # the margin beyond the year 9999
        return ""


class Frame:
    """The cells that a chart of some size has for its data."""

    def __init__(self, width: int, height: int, x: Axis, y: Axis) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        self.rows = height - 3
        self.y_ticks = y.ticks(max(self.rows // 3, 3), max(width // 5, 4))
        self.margin = min(max((cell_len(s) for _, s in self.y_ticks), default=1), width // 2)
        self.columns = width - self.margin - 2


def axes_caption(up: str, across: str) -> Text:
    return Text.assemble(("↑ ", DIM), plain(up), ("  → ", DIM), plain(across))


class Chart(Frame):
    """A chart that is being drawn: lines, marks and tinted cells inside a frame."""

    def __init__(self, width: int, height: int, x: Axis, y: Axis) -> None:
        super().__init__(width, height, x, y)
        self.background: dict[tuple[int, int], Style] = {}
        self._marks: dict[tuple[int, int], tuple[str, Style, bool]] = {}
        self._line_styles: dict[str, Style] = {}

        self.figure = _FIGURE
        self.figure.clear()
        self.figure.plot_size(width, height)
        room = self.columns // max(len(x.names), 1) - 1
        x_ticks = x.ticks(self.columns // (14 if x.kind == "date" else 8), max(room, 2))
        y_labels = [
            (v, " " * (self.margin - cell_len(s)) + s)
            for v, s in self.y_ticks
            if cell_len(s) <= self.margin
        ]
        self._ruler("x", x, self.columns, x_ticks)
        self._ruler("y", y, self.rows, y_labels or [(y.low, " " * self.margin)])

    def _ruler(self, name: str, axis: Axis, cells: int, ticks: list[tuple[float, str]]) -> None:
        ruler, ticks = self.figure.ruler(name), ticks or [(axis.low, " ")]
        ruler.lim(0, cells)
        ruler.alignment(lim="edge")
        places = axis.place(np.array([value for value, _ in ticks], float), cells)
        labels = dict(zip((np.floor(places) + 0.5).tolist(), (s for _, s in ticks), strict=True))
        ruler.ticks(list(labels), list(labels.values()))

    def cells(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """The column and the row, counted up from the bottom, of points that are not NaN."""
        return self.x.place(xs, self.columns).astype(int), self.y.place(ys, self.rows).astype(int)

    def line(self, xs: Array, ys: Array, style: Style, glyph: str = "braille") -> None:
        known = ~(np.isnan(xs) | np.isnan(ys))
        if known.any():
            x, y = self.x.place(xs[known], self.columns), self.y.place(ys[known], self.rows)
            # Of a run of points in one column of dots, the ends and the extremes draw the same.
            runs = np.split(np.arange(len(x)), run_starts((2 * x).astype(int))[1:])
            kept = sorted(
                {at for r in runs for at in (r[0], r[y[r].argmin()], r[y[r].argmax()], r[-1])}
            )
            x, y = x[kept], y[kept]
            self.figure.draw(self.figure.signal(x.tolist(), y.tolist(), marker=glyph).lines())
            self._line_styles[glyph] = style

    def points(self, xs: Array, ys: Array, glyph: str, style: Style, under: bool = False) -> None:
        known = ~(np.isnan(xs) | np.isnan(ys))
        self.marks(*self.cells(xs[known], ys[known]), glyph, style, under)

    def marks(
        self, columns: Array, rows: Array, glyph: str, style: Style, under: bool = False
    ) -> None:
        """Put a glyph in cells. It covers earlier marks, and lines unless it goes `under` them."""
        cells = zip(columns.tolist(), rows.tolist(), strict=True)
        self._marks.update(dict.fromkeys(cells, (glyph, style, under)))

    def mark(self, column: int, row: int, glyph: str, style: Style) -> None:
        self._marks[column, row] = glyph, style, False

    def upright(self, x: float, style: Style) -> None:
        self.points(np.full(self.rows, x), self.y.centres(self.rows), "│", style, under=True)

    def lines(self) -> list[Text]:
        drawn = self.figure.build().string(colorless=True).split("\n")[: self.height]
        result = [Text(line, DIM) for line in drawn]
        for row in range(self.rows):
            line = drawn[self.rows - row]
            left, inside, right = line[: -self.columns - 1], line[-self.columns - 1 : -1], line[-1]
            styled = (self._cell(glyph, (at, row)) for at, glyph in enumerate(inside))
            runs = groupby(styled, key=lambda cell: (id(cell[1]), id(cell[2])))
            pieces = []
            for glyphs, foregrounds, backgrounds in (zip(*run, strict=True) for _, run in runs):
                pieces.append(("".join(glyphs), foregrounds[0] + backgrounds[0]))
            result[self.rows - row] = Text.assemble((left, DIM), *pieces, (right, DIM))
        return result

    def _cell(self, glyph: str, cell: tuple[int, int]) -> tuple[str, Style, Style | None]:
        """A cell's glyph, foreground and background."""
        mark = self._marks.get(cell)
        if mark and (glyph == " " or not mark[2]):
            return mark[0], mark[1], self.background.get(cell)
        kind = "braille" if "\u2800" <= glyph <= "\u28ff" else glyph
        return glyph, self._line_styles.get(kind, _NO_STYLE), self.background.get(cell)
