"""What all views have in common."""

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import product

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from dtcore.explain.blocks import Block, Formula, Grid, Heading
from dtcore.tree.node import Node
from dtcore.tree.target import Classification, Target
from dtcore.util.text import visible
from tui.look import BOLD, DIM, Look, class_name, clipped, padded, plain, short_fractions
from tui.plot import SMALLEST
from tui.session import Session

NO_DATA = "This needs the tree's data. Start with: dtree-tui TREE.json --data FILE"
_WRAPPER = Console(file=io.StringIO())


class Lines:
    """Anything that a panel can show. It is asked only for the lines that fit."""

    name = ""
    look: Look
    focused = False
    top = 0
    """The first line on show."""
    position = ""
    """Where that is, for the border."""
    key = Text()
    """What its symbols mean, for the border, if the lines do not say."""
    height = 1
    _made: tuple[object, list[Text]] | None = None

    @property
    def title(self) -> str:
        return self.name

    def lines(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError

    def move(self, lines: int) -> None:
        """Up and down."""

    def click(self, line: int, column: int) -> None: ...

    def remembered(self, key: object, make: Callable[[], list[Text]]) -> list[Text]:
        """The lines as last time, if the key says that nothing they depend on has changed."""
        if self._made is None or self._made[0] != (key, self.look):
            self._made = (key, self.look), make()
        return self._made[1]

    def window(self, count: int, height: int, cursor: int | None = None) -> range:
        """The lines to show, scrolled so that the cursor has a line in sight on each side."""
        self.height = height = max(height, 1)
        if cursor is not None:
            margin = int(height > 3)
            self.top = min(max(self.top, cursor + margin + 1 - height), cursor - margin)
        self.top = max(min(self.top, count - height), 0)
        shown = range(self.top, min(self.top + height, count))
        self.position = f"{shown.start + 1:,}–{shown.stop:,} of {count:,}" if count > height else ""
        return shown

    def marked(self, line: Text, width: int, is_cursor: bool) -> Text:
        """A line of a list, after a cell that holds the cursor's mark."""
        line = padded(Text.assemble(("▶" if is_cursor else " ", self.look.key), line), width)
        if is_cursor:
            line.stylize(self.look.cursor(self.focused))
        return line


class Cursored(Lines):
    """A list with a cursor of its own."""

    cursor = 0
    first_line = 1
    """The lines of heading above the list."""
    _about: object = None

    @property
    def length(self) -> int | None:
        """Of the list, if that is known before it is drawn."""
        return None

    def move(self, lines: int) -> None:
        self.cursor = max(min(self.cursor + lines, (self.length or sys.maxsize) - 1), 0)

    def click(self, line: int, column: int) -> None:
        self.move(self.top + max(line - self.first_line, 0) - self.cursor)

    def about(self, subject: object) -> None:
        """Start from the top when the list is of something else."""
        if subject != self._about:
            self._about, self.cursor = subject, 0

    def listed(self, count: int, height: int) -> range:
        self.cursor = max(min(self.cursor, count - 1), 0)
        return self.window(count, height, self.cursor)


class View(Lines):
    """Unless it has a use of its own for the arrows, they move through the candidates."""

    arrows = "column", "threshold"
    needs_width = False
    """Whether, on a small screen, it takes the tree's place as well as its own."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @property
    def available(self) -> bool:
        return True

    def move(self, lines: int) -> None:
        self.session.move_column(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        self.session.step(steps, far)

    def waiting(self, width: int, *lanes: str) -> list[Text]:
        """What to show while a result is not there, with the reason."""
        self.position = ""
        if self.session.model.dataset is None:
            return wrapped(NO_DATA, width)
        jobs = [job for lane in lanes if (job := self.session.jobs.get(lane))]
        if error := next((job.error for job in jobs if job.error), None):
            return wrapped(error, width)
        stopped = any(job.cancelled for job in jobs) and not any(job.running for job in jobs)
        return wrapped("Cancelled. Any key goes on." if stopped else "Working…", width)


class ListView(Cursored, View):
    needs_width = True


class PlotView(View):
    def lines(self, width: int, height: int) -> list[Text]:
        self.position = ""
        if width < SMALLEST[0] or height < SMALLEST[1]:
            return wrapped("Too small for a plot. z zooms.", width)
        return self.draw(width, height)

    def draw(self, width: int, height: int) -> list[Text]:
        raise NotImplementedError


class Document(View):
    """Text that scrolls, sideways too if a table in it is too wide."""

    arrows = "scroll", "sideways"
    left = 0
    _overflow = 0

    def move(self, lines: int) -> None:
        self.top += lines

    def sideways(self, steps: int, far: bool = False) -> None:
        self.left += steps * (24 if far else 6)

    def page(self, lines: Sequence[Text], width: int, height: int) -> list[Text]:
        shown = [lines[index] for index in self.window(len(lines), height)]
        self._overflow = max((line.cell_len - width for line in shown), default=0)
        self.left = max(min(self.left, self._overflow), 0)
        if self._overflow > 0:
            self.position = f"{'←→' if self.focused else '…'} {self.position}".strip()
        return [shifted(line, self.left) if line.cell_len > width else line for line in shown]


def shifted(line: Text, cells: int) -> Text:
    """A line without its first cells. Half a wide character leaves a space."""
    if not cells:
        return line
    hidden = chop_cells(line.plain, cells)[0]
    if cell_len(hidden) < cells:
        return Text(" ") + line[len(hidden) + 1 :]
    return line[len(hidden) :]


def wrapped(words: str | Text, width: int) -> list[Text]:
    line = plain(words, DIM) if isinstance(words, str) else words
    return list(line.wrap(_WRAPPER, max(width, 4)))


def rendered(blocks: Iterable[Block], width: int) -> list[Text]:
    lines: list[Text] = []
    for block in blocks:
        if isinstance(block, Grid):
            lines += _grid(block, width)
        elif isinstance(block, Heading):
            lines += [Text()] * bool(lines) + wrapped(plain(block.text, BOLD), width)
        elif isinstance(block, Formula):
            lines += _formula(block, width)
        else:
            lines += wrapped(block.text, width)
    return lines


def _grid(grid: Grid, width: int) -> list[Text]:
    header, *rows = _narrowed(grid, width).lines()
    if not grid.turns or max(map(cell_len, [header, *rows])) <= width:
        return [Text(header, DIM), *map(Text, rows)]
    lines = []  # a figure to a line
    for name, *cells in grid.rows:
        figures = Grid(["", ""], [*zip(grid.header[1:], cells, strict=True)]).lines()[1:]
        lines += [*wrapped(name, width), *(Text(f" {line}") for line in figures)]
    return lines


def _narrowed(grid: Grid, width: int) -> Grid:
    """A table that fits, if turning it or shortening its names will do. Numbers are left whole."""

    def name(cell: str, most: int) -> str:
        if cell[:1] not in ("≤", ">"):
            return clipped(cell, most)
        return cell if most > 24 else short_fractions(cell)

    tried = []
    for most, one in product((1000, 24, 14, 9, 6), [grid, grid.turned()][: 1 + grid.turns]):
        header = [name(cell, max(most, 7)) for cell in one.header]
        rows = [[name(row[0], 2 * most), *row[1:]] for row in one.rows]
        narrow = Grid(header, rows, one.labels, 2 if most > 24 else 1)
        tried.append((max(map(cell_len, narrow.lines())), narrow))
        if tried[-1][0] <= width:
            break
    return min(tried, key=lambda one: one[0])[1]


def _formula(formula: Formula, width: int) -> list[Text]:
    """Lines break between steps, or before a sign, and the result is in bold."""
    pieces = [visible(formula.name)]
    for step in map(visible, formula.steps):
        whole = len(step) + 4 <= width
        signed = f"= {step}".replace(" + ", "\0+ ").replace(" − ", "\0− ")
        pieces += [f"= {step}"] if whole else signed.split("\0")
    lines = [Text(pieces[0])]
    for index, piece in enumerate(pieces[1:], 2):
        if lines[-1].cell_len + 1 + len(piece) > width:
            lines.append(Text(" "))
        lines[-1].append(" " + piece, BOLD if index == len(pieces) else None)
    return lines


def legend(target: Target, node: Node, width: int) -> Text:
    """The classes that a node has. It ends in … if they do not all fit."""
    if not isinstance(target, Classification):
        return Text()
    present = [label for label, weight in enumerate(node.stats[1:].tolist()) if weight][:width]
    key = Text("  ").join(class_name(label, target.names[label]) for label in present)
    key.truncate(max(width, 1), overflow="ellipsis")
    return key
