"""Columns of styled cells, lined up under their headings."""

import math
from collections.abc import Sequence

from rich.text import Text

from dtcore import text
from tui.widgets.text import plain
from tui.widgets.theme import DIM


class Column:
    """A heading and its cells. Numbers stand to the right, and words to the left."""

    def __init__(
        self, heading: str | Text, cells: Sequence[str | Text], right: bool = True
    ) -> None:
        heading = plain(heading, DIM) if isinstance(heading, str) else heading
        self.cells = [heading, *(plain(cell) if isinstance(cell, str) else cell for cell in cells)]
        self.right, self.width = right, max(cell.cell_len for cell in self.cells)


def table_width(columns: Sequence[Column], gap: int = 2) -> int:
    return sum(column.width + gap for column in columns) - gap


def table_lines(columns: Sequence[Column], gap: int = 2) -> list[Text]:
    """The headings' line, and then a line for each row. All are equally wide."""
    lines = [Text() for _ in columns[0].cells]
    for index, column in enumerate(columns):
        for line, cell in zip(lines, column.cells, strict=True):
            spare = column.width - cell.cell_len
            line.append(" " * (gap * bool(index) + spare * column.right))
            line.append_text(cell)
            line.append(" " * spare * (not column.right))
    return lines


def measures(values: Sequence[float], spread: float) -> list[str]:
    """Values of a target in one format, whose decimals show three digits of its spread."""
    top = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if not (1e-7 <= top < 1e12 and 0 < spread < math.inf):
        return text.figures(values, 4)
    decimals = min(max(2 - math.floor(math.log10(spread)), 0), 12)
    return text.figures(values, decimals + max(len(f"{top:.0f}") - 2, 0))


def counts(values: Sequence[float]) -> list[str]:
    """Numbers of rows in one format, with a decimal if rows are shared out or weighted."""
    if all(abs(value - round(value)) < 1e-9 for value in values):
        return [text.count(value) for value in values]
    return text.figures(values, 1) if max(values) < 1 else [f"{value:,.1f}" for value in values]
