"""Tables: columns of styled cells under their headings, fitted to a width."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.export import GREY_LABEL
from tui.widgets.lines import Lines
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import DIM, Theme

_MORE = Text("…", DIM)


class Column:
    """A heading and its cells, which are never cut. Numbers stand to the right.

    A column of `priority` 0 is essential. The others are dropped from a table that is too wide,
    starting with the highest number.
    """

    def __init__(
        self,
        heading: str | Text,
        cells: Sequence[str | Text],
        right: bool = True,
        *,
        priority: int = 0,
    ) -> None:
        heading = plain(heading, DIM) if isinstance(heading, str) else heading
        self.cells = [heading, *map(_as_text, cells)]
        self.right = right
        self.priority = priority
        self.width = max(cell.cell_len for cell in self.cells)


@dataclass(eq=False)
class Stretch:
    """A column that takes the room which the others leave, such as one of bars or of words.

    `draw` makes its cells for a width. Optional columns are dropped to give it `least` cells, and
    it takes no more than `most`.
    """

    heading: str | Text
    draw: Callable[[int], Sequence[str | Text]]
    least: int
    most: int
    priority: int = 0
    narrowest: int = 8
    """The cells that it keeps when the table has nothing optional left to drop."""

    def at(self, width: int) -> Column:
        heading = plain(self.heading, DIM) if isinstance(self.heading, str) else self.heading
        heading, *cells = (
            padded(_as_text(cell).copy(), width) for cell in (heading, *self.draw(width))
        )
        return Column(heading, cells, right=False)


def words_column(
    heading: str | Text, cells: Sequence[str | Text], *, least: int = 24, priority: int = 0
) -> Stretch:
    """Names or phrases. They stay whole up to `least` cells, and beyond that if there is room."""
    longest = Column(heading, cells).width
    return Stretch(
        heading, lambda _: cells, least=min(least, longest), most=longest, priority=priority
    )


def thin_bar(level: float, width: int, style: Style, theme: Theme) -> Text:
    """A bar for a level from 0 to 1, on a faint track. Thin bars stay apart in a table's lines."""
    halves = max(round(min(level, 1) * width * 2), 1) if level > 0 else 0
    bar = "━" * (halves // 2) + "╸" * (halves % 2)
    if not theme.colourful or theme.is_ascii:
        return Text.assemble((bar.ljust(width), style))
    return Text.assemble((bar, style), ("─" * (width - len(bar)), theme.ink(GREY_LABEL, 0.25)))


def fitted_table(columns: Sequence[Column | Stretch], width: int, gap: int = 2) -> list[Text]:
    """The headings' line and a line for each row, all equally wide and no wider than `width`.

    Optional columns are dropped until the rest fit. If the essential ones are still too wide, the
    gaps close to one space, the stretching columns shrink, and at last figures are dropped from
    the right. Spare room goes to the stretching columns, by priority and then from the left.
    """
    widths = {one: one.least if isinstance(one, Stretch) else one.width for one in columns}

    def spare() -> int:
        return width - sum(widths.values()) - gap * (len(widths) - 1)

    by_priority = sorted(columns, key=lambda column: column.priority)
    for column in reversed(by_priority):
        if column.priority and spare() < 0:
            del widths[column]
    stretching = [one for one in by_priority if isinstance(one, Stretch) and one in widths]
    if spare() < 0:
        gap = 1
        for column in stretching:
            widths[column] = min(column.least, column.narrowest)
        for column in reversed([*widths]):
            if isinstance(column, Column) and spare() < 0 and len(widths) > 1:
                del widths[column]
    for column in stretching:
        widths[column] = max(min(widths[column] + spare(), column.most), 1)
    kept = [one.at(cells) if isinstance(one, Stretch) else one for one, cells in widths.items()]
    return table_lines(kept, gap)


def table_width(columns: Sequence[Column], gap: int = 2) -> int:
    return sum(column.width + gap for column in columns) - gap


def table_lines(columns: Sequence[Column], gap: int = 2) -> list[Text]:
    """The headings' line, and then a line for each row. All are equally wide."""
    lines = [Text() for _ in columns[0].cells]
    for index, column in enumerate(columns):
        indent = gap if index else 0
        for line, cell in zip(lines, column.cells, strict=True):
            spare = column.width - cell.cell_len
            before, after = (spare, 0) if column.right else (0, spare)
            line.append(" " * (indent + before))
            line.append_text(cell)
            line.append(" " * after)
    return lines


def flowed(
    pieces: Sequence[Text], width: int, between: Text, most_lines: int | None = None
) -> list[Text]:
    """Lines that break between the pieces, and inside one only if it is longer than a line.

    If they take more than `most_lines`, the last pieces give way to a …
    """
    lines: list[list[Text]] = []

    def has_room_for(piece: Text) -> bool:
        return sum(one.cell_len + between.cell_len for one in lines[-1]) + piece.cell_len <= width

    for piece in pieces:
        if lines and has_room_for(piece):
            lines[-1].append(piece)
        elif piece.cell_len <= width:
            lines.append([piece])
        else:
            lines += [[part] for part in wrapped(piece, width)]
        if most_lines is not None and len(lines) > most_lines:
            del lines[max(most_lines, 1) :]
            while len(lines[-1]) > 1 and not has_room_for(_MORE):
                lines[-1].pop()
            last = between.join([*lines[-1], _MORE])
            last.truncate(width, overflow="ellipsis")
            lines[-1] = [last]
            break
    return [between.join(line) for line in lines]


def indented(lines: Iterable[Text]) -> list[Text]:
    """After the cell that a list keeps for its cursor's mark."""
    return [Text.assemble(" ", line) for line in lines]


def with_cursor(view: Lines, table: Sequence[Text], width: int, cursor: int) -> list[Text]:
    """A table's headings and rows as a view's list. `cursor` counts from its first row."""
    headings, *rows = table
    marked = [view.marked(row, width, place == cursor) for place, row in enumerate(rows)]
    return [*indented([headings]), *marked]


def _as_text(cell: str | Text) -> Text:
    return plain(cell) if isinstance(cell, str) else cell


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
