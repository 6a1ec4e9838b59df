"""A block of cells to draw in, with a margin on its left for the labels of a scale."""

from itertools import groupby

from rich.style import Style
from rich.text import Text

from tui.widgets.theme import BOLD, DIM

Cell = tuple[str, Style]
PLAIN = Style.null()
BLANK: Cell = " ", PLAIN
UPRIGHT: Cell = "│", BOLD


class Grid:
    """Cells by column and row. Rows count up from the bottom, and glyphs are one cell wide."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.cells: dict[tuple[int, int], Cell] = {}
        self.labels: dict[int, str] = {}

    def write(self, column: int, row: int, words: str, style: Style) -> None:
        self.cells.update({(column + at, row): (glyph, style) for at, glyph in enumerate(words)})

    def taken(self, columns: range, row: int) -> int:
        return sum((column, row) in self.cells for column in columns)

    def upright(self, column: int) -> None:
        for row in range(self.height):
            self.cells[column, row] = UPRIGHT

    def lines(self, margin: int) -> list[Text]:
        """From the top. A label that does not fit the margin is left out."""
        lines = []
        for row in reversed(range(self.height)):
            label = self.labels.get(row, "")
            cells = (self.cells.get((column, row), BLANK) for column in range(self.width))
            runs = groupby(cells, key=lambda cell: cell[1])
            pieces = (("".join(glyph for glyph, _ in run), style) for style, run in runs)
            start = f"{label} ".rjust(margin) if len(label) < margin else " " * margin
            lines.append(Text.assemble((start, DIM), *pieces))
        return lines
