"""The canvas on which histograms, scatter plots and decision regions are drawn, cell by cell."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Span, Text

from dtcore.arrays import Array, run_starts
from tui.widgets.curves import DOTS_ACROSS, DOTS_UP, Line, bare_curve
from tui.widgets.theme import DIM
from tui.widgets.ticks import Axis, Frame, label_cells, uncrowded

SMALLEST = 20, 7
"""The least width and height in which a plot can be read."""
_BLANK_BRAILLE = 0x2800
_BRAILLE_BITS = np.array([[0x40, 0x80], [0x04, 0x20], [0x02, 0x10], [0x01, 0x08]])
"""The bit of each dot in a cell, as (rows, columns) from the bottom left."""


class Canvas:
    """Cells, each with a glyph on a tint. What is drawn later covers what was drawn before.

    Rows count up from the bottom. A *mask* picks cells, and is an array of booleans with the shape
    (rows, columns). Every glyph must be one cell wide.
    """

    def __init__(self, columns: int, rows: int) -> None:
        self.columns, self.rows = columns, rows
        self.shape = rows, columns
        self.y_labels: dict[int, str] = {}
        """The labels of the upright axis, by row."""
        self._styles = {Style.null(): 0}
        self._glyphs = np.full(self.shape, ord(" "))
        self._inks = np.zeros(self.shape, int)
        self._tints = np.zeros(self.shape, int)

    def write(self, column: int, row: int, glyphs: str, style: Style) -> None:
        cells = row, slice(column, column + len(glyphs))
        self._glyphs[cells] = [ord(glyph) for glyph in glyphs]
        self._inks[cells] = self._number(style)

    def upright(self, column: int, style: Style) -> None:
        self._glyphs[:, column] = ord("│")
        self._inks[:, column] = self._number(style)

    def fill(self, mask: Array, glyph: str | Array, style: Style) -> None:
        """Put one glyph in the cells or, from an array of code points, each cell's own."""
        self._glyphs[mask] = ord(glyph) if isinstance(glyph, str) else glyph[mask]
        self._inks[mask] = self._number(style)

    def tint(self, mask: Array, style: Style) -> None:
        self._tints[mask] = self._number(style)

    def counts(self, across: Array, up: Array) -> Array:
        """How many points each cell has, given their positions in cells. NaN is left out."""
        known = ~(np.isnan(across) | np.isnan(up))
        cells = up[known].astype(int) * self.columns + across[known].astype(int)
        return np.bincount(cells, minlength=self.rows * self.columns).reshape(self.shape)

    def dots(self, across: Array, up: Array) -> Array:
        """The code points that show a braille dot at each position in cells, for `fill`."""
        columns, dot_columns = np.divmod((across * DOTS_ACROSS).astype(int), DOTS_ACROSS)
        rows, dot_rows = np.divmod((up * DOTS_UP).astype(int), DOTS_UP)
        glyphs = np.full(self.shape, _BLANK_BRAILLE)
        np.bitwise_or.at(glyphs, (rows, columns), _BRAILLE_BITS[dot_rows, dot_columns])
        return glyphs

    def curve(self, xs: Array, ys: Array, x: Axis, y: Axis) -> tuple[Array, Array]:
        """The mask and the code points of a curve as plotext draws it, for `fill`."""
        glyphs = _curve_glyphs(tuple(xs.tolist()), tuple(ys.tolist()), x, y, shape=self.shape)
        return glyphs != ord(" "), glyphs

    def in_frame(self, frame: Frame) -> list[Text]:
        """The lines from the top, with both axes."""
        self.y_labels = frame.y_labels
        labels = [AxisLabel(*label) for label in frame.x_labels.items()]
        return [*self.lines(frame.margin), *x_axis(labels, self.columns, frame.margin)]

    def lines(self, margin: int) -> list[Text]:
        """The lines from the top, each after a margin for the upright axis and its labels."""
        styles = list(self._styles)
        pairs = self._inks * len(styles) + self._tints
        style_of = {
            pair: styles[pair // len(styles)] + styles[pair % len(styles)]
            for pair in np.unique(pairs).tolist()
        }
        lines = []
        for row in reversed(range(self.rows)):
            axis = self._y_axis(row, margin)
            spans = [Span(0, len(axis), DIM)]
            for start, stop in pairwise([*run_starts(pairs[row]).tolist(), self.columns]):
                if style := style_of[pairs[row, start]]:
                    spans.append(Span(len(axis) + start, len(axis) + stop, style))
            lines.append(Text(axis + "".join(map(chr, self._glyphs[row].tolist())), spans=spans))
        return lines

    def _y_axis(self, row: int, margin: int) -> str:
        """A label that is too long for the margin is left out."""
        label = self.y_labels.get(row)
        if not label or cell_len(label) >= margin:
            return " " * (margin - 1) + "│"
        return " " * (margin - 1 - cell_len(label)) + label + "┤"

    def _number(self, style: Style) -> int:
        return self._styles.setdefault(style, len(self._styles))


@lru_cache(maxsize=4)
def _curve_glyphs(
    xs: tuple[float, ...], ys: tuple[float, ...], x: Axis, y: Axis, *, shape: tuple[int, int]
) -> Array:
    """It is cached because a curve stays the same while a threshold moves along it."""
    rows, columns = shape
    lines = bare_curve(Line(np.array(xs), np.array(ys), DIM), x, y, columns=columns, rows=rows)
    return np.array([[ord(glyph) for glyph in line] for line in reversed(lines)])


class AxisLabel(NamedTuple):
    """A mark on the rule of a level axis, and the words under it."""

    column: int
    words: str
    style: Style = DIM
    mark: str = "┬"


def x_axis(labels: Sequence[AxisLabel], columns: int, margin: int) -> tuple[Text, Text]:
    """The rule under a canvas, and its labels. Where they clash, the earlier one is shown."""
    by_column: dict[int, AxisLabel] = {}
    for label in labels:
        by_column.setdefault(label.column, label)
    rule = Text.assemble(("└".rjust(margin), DIM))
    for start, stop in pairwise([-1, *sorted(by_column), columns]):
        rule.append("─" * (stop - start - 1), DIM)
        if stop in by_column:
            rule.append(by_column[stop].mark, by_column[stop].style)

    shown = uncrowded({column: label.words for column, label in by_column.items()}, columns)
    line = Text()
    for column, words in sorted(shown.items()):
        line.append(" " * (margin + label_cells(column, words, columns).start - line.cell_len))
        line.append(words, by_column[column].style)
    return rule, line
