"""Braille dots, and lines of them from plotext. A cell's dots are the bits of one number.

plotext is only ever given finite positions inside the frame, since others can abort the process,
and it is only called from the interface's thread, since all lines share a figure.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from dtcore.arrays import Array, run_starts

BLANK = 0x2800
DOTS_ACROSS, DOTS_UP = 2, 4
_BITS = (0x40, 0x04, 0x02, 0x01), (0x80, 0x20, 0x10, 0x08)
_ROWS_OF_DOTS = 0x09, 0x12, 0x24, 0xC0


def dot(x: int, y: int) -> tuple[tuple[int, int], int]:
    """The cell of a dot, counted from the bottom left, and its bit there."""
    return (x // DOTS_ACROSS, y // DOTS_UP), _BITS[x % DOTS_ACROSS][y % DOTS_UP]


def braille(bits: int) -> str:
    return chr(BLANK + bits)


@cache
def shared_figure() -> Any:
    """Not plotext's own figure, on which a program that calls the explorer may be drawing."""
    import plotext  # not before: it is slow to load, and the first frame has no need of it

    return type(plotext.terminal)().limit(False, False)._master


def line_dots(x: Array, y: Array, columns: int, rows: int) -> Array:
    """The dots of a line through positions in cells, as (rows, columns) from the bottom left."""
    # Of a run of points in one column of dots, the ends and the extremes draw the same.
    runs = np.split(np.arange(len(x)), run_starts((DOTS_ACROSS * x).astype(int))[1:])
    kept = sorted({at for r in runs for at in (r[0], r[y[r].argmin()], r[y[r].argmax()], r[-1])})
    return _drawn(tuple(x[kept].tolist()), tuple(y[kept].tolist()), columns, rows)


@lru_cache(maxsize=8)
def _drawn(x: tuple[float, ...], y: tuple[float, ...], columns: int, rows: int) -> Array:
    figure = shared_figure()
    figure.clear()
    figure.plot_size(columns, rows)
    figure.axes(False)
    for name, cells in (("x", columns), ("y", rows)):
        ruler = figure.ruler(name)
        ruler.lim(0, cells)
        ruler.alignment(lim="edge")
        ruler.ticks([])
    figure.draw(figure.signal(list(x), list(y), marker="braille").lines())
    lines = figure.build().string(colorless=True).split("\n")[:rows]
    codes = np.array([[*map(ord, line)] for line in reversed(lines)])
    return np.asarray(np.maximum(codes - BLANK, 0))


def thinned(dots: Array) -> Array:
    """One dot of each cell."""
    return np.asarray(dots & -dots)


def dashed(dots: Array) -> Array:
    """Every second cell of a line."""
    columns, rows = (along[1::2] for along in np.nonzero(dots.T))
    result = dots.copy()
    result[rows, columns] = 0
    return result


def beads(dots: Array) -> Array:
    """In every second cell of a line, a square of four dots at the line's height."""
    rows, columns = np.nonzero(dashed(dots))
    in_row = (dots[rows, columns, None] & _ROWS_OF_DOTS) > 0
    middle = (in_row * np.arange(4)).sum(axis=1) / in_row.sum(axis=1)
    top = np.minimum(middle.astype(int), 2)
    result = np.zeros_like(dots)
    result[rows, columns] = np.take(_ROWS_OF_DOTS, top) | np.take(_ROWS_OF_DOTS, top + 1)
    return result
