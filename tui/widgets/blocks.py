"""An explanation's blocks, as lines of a given width.

Formulas and counts are set as a book sets them: in columns, and broken under the equals sign.
Their lines are lists of spans, which cost far less than `Text` where there are thousands.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import overload

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore.explain import Block, Formula, Grid, Heading, Legend, Prose, Tally, as_class
from dtcore.export import class_symbol
from dtcore.text import clipped, visible
from tui.widgets.marks import ink
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme, foreground

Span = tuple[str, Style | str | int]
"""Words with their style, or with the label of the class whose colour they have."""
Spans = list[Span]
Line = Text | Spans

LAST_COLUMN = 68
"""Results line up no further right than this. The eye would lose its line over a longer gap."""
GAP = 2
SIGN = len(" = ")
MARGIN_FROM = 56
"""A page of this width can spare a cell for a margin."""
LONGEST_RULE = 76
LONGEST_HEADING, SHORTEST_NAME = 9, 12
"""What a table that is too wide cuts its headings to, and the least that it leaves of a name."""


class Page(Sequence[Text]):
    """Blocks that have been laid out. A line becomes `Text` only when it is shown.

    Blank lines part the steps of a derivation if the whole page then fits in `height`.
    """

    def __init__(self, blocks: Iterable[Block], width: int, height: int, theme: Theme) -> None:
        self._lines: list[Line] = []
        self._margin = " " if width >= MARGIN_FROM else ""
        self._theme = theme
        self.key: tuple[int, Formula] | None = None
        """The formula of the figure that matters most, and the number of its last line."""
        # The accent alone would be lost among the classes' colours.
        key_style = theme.key + Style(reverse=True)
        parts = list(_parts(blocks, width - len(self._margin), key_style))
        new_steps = {
            index
            for index, ((before, _), (block, _)) in enumerate(pairwise(parts), start=1)
            if _is_new_step(before, block)
        }
        has_room = sum(len(lines) for _, lines in parts) + len(new_steps) <= height
        for index, (block, lines) in enumerate(parts):
            if index in new_steps and (has_room or isinstance(block, Heading)):
                self._lines.append([])
            self._lines += lines
            if isinstance(block, Formula) and block.is_key:
                self.key = len(self._lines) - 1, block

    def __len__(self) -> int:
        return len(self._lines)

    @overload
    def __getitem__(self, index: int) -> Text: ...

    @overload
    def __getitem__(self, index: slice) -> list[Text]: ...

    def __getitem__(self, index: int | slice) -> Text | list[Text]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        if isinstance(line := self._lines[index], Text):
            return Text.assemble(self._margin, line)
        joined = Text(self._margin)
        for words, style in line:
            joined.append(words, self._colour(style) if isinstance(style, int) else style)
        joined.rstrip()
        return joined

    def _colour(self, label: int) -> Style:
        """On a light background a class's own colour is too pale for digits."""
        return ink(self._theme, label) if self._theme.is_light else foreground(label)


def _is_new_step(before: Block, block: Block) -> bool:
    if isinstance(before, Heading):
        return False
    if isinstance(block, Formula):
        return bool(block.label) and not (isinstance(before, Formula) and before.label)
    return not (isinstance(before, Prose | Legend) and isinstance(block, Prose))


def _parts(
    blocks: Iterable[Block], width: int, key: Style
) -> Iterator[tuple[Block, Sequence[Line]]]:
    """Each block with its lines. Formulas and tallies line up as far as the next heading."""
    for _, group in groupby(blocks, lambda block: isinstance(block, Heading)):
        section = [*group]
        formulas = iter(_set_formulas([b for b in section if isinstance(b, Formula)], width, key))
        tallies = iter(_set_tallies([b for b in section if isinstance(b, Tally)], width))
        for block in section:
            match block:
                case Formula():
                    yield block, next(formulas)
                case Tally():
                    yield block, next(tallies)
                case Legend():
                    yield block, _set_legend(block, width)
                case Heading():
                    yield block, _heading(block, width)
                case Grid():
                    yield block, _grid(block, width)
                case Prose():
                    yield block, wrapped(block.text, width)


def _heading(heading: Heading, width: int) -> list[Text]:
    title = plain(heading.text, BOLD)
    if not heading.summary:
        return wrapped(title, width)
    rule = "─" * (min(width, LONGEST_RULE) - title.cell_len - cell_len(heading.summary) - 2)
    return wrapped(Text.assemble(title, (f" {rule} ", DIM), plain(heading.summary)), width)


def _grid(grid: Grid, width: int) -> list[Text]:
    """A table, with its headings and names shortened if it is too wide. Numbers are left whole."""
    lines = grid.lines()
    if max(map(cell_len, lines)) > width:
        header = [grid.header[0], *(clipped(cell, LONGEST_HEADING) for cell in grid.header[1:])]
        figures = Grid(header[1:], [row[1:] for row in grid.rows], labels=0, spacing=1).lines()
        room = max(width - max(map(cell_len, figures)) - 1, SHORTEST_NAME)
        header, *rows = ([clipped(name, room), *cells] for name, *cells in (header, *grid.rows))
        lines = Grid(header, rows, grid.labels, spacing=1).lines()
    return [Text(lines[0], DIM), *map(Text, lines[1:])]


# Formulas and counts


def _set_formulas(formulas: Sequence[Formula], width: int, key: Style) -> list[list[Spans]]:
    """Each formula's lines. The first equals signs line up, and so do those of the results."""
    names = [visible(formula.label or f"  {formula.name}") for formula in formulas]
    indent = max(map(len, names), default=0) + 1
    bodies = [_steps(formula, indent, width) for formula in formulas]
    results_at = max((end for _, end in bodies if end <= LAST_COLUMN), default=0)
    for formula, name, (lines, end) in zip(formulas, names, bodies, strict=True):
        result = SIGN + len(formula.result)
        if end:
            column = max(end, min(results_at, width - result))
            lines[-1].append((" " * (column - end + 1), ""))
        else:
            column = indent - 1
            lines.append([(" " * indent, "")])
        lines[0][0] = name.ljust(indent), BOLD if formula.label else ""
        lines[-1] += [("= ", ""), (formula.result, key if formula.is_key else BOLD)]
        if formula.remark:
            _add_remark(lines, visible(formula.remark), column + result, width)
    return [lines for lines, _ in bodies]


def _add_remark(lines: list[Spans], remark: str, end: int, width: int) -> None:
    """Beside the result, or else under it, so that a rival's figure lines up with it."""
    length = cell_len(remark)
    if end + GAP + length <= width:
        lines[-1].append((" " * GAP + remark, ""))
    elif length <= width:
        lines.append([(" " * (end - length) + remark, "")])
    else:
        lines += [[(line.plain, "")] for line in wrapped(remark, width)]


def _steps(formula: Formula, indent: int, width: int) -> tuple[list[Spans], int]:
    """The lines up to the result, and where the last ends: 0 if the result has no room there."""
    lines: list[Spans] = []
    result = SIGN + len(formula.result)
    end = width
    for terms in formula.steps:
        # The last term of the last sum goes down with the result, which then lines up.
        follows = result if terms is formula.steps[-1] and len(terms) > 1 else 0
        if end + sum(SIGN + len(term.text) for term in terms) + follows > width:
            end = width  # a step that must be broken starts a line
        for index, term in enumerate(terms):
            sign, words = (term.sign, term.text) if index else ("=", term.leading)
            needed = SIGN + len(words)
            if index == len(terms) - 1:
                needed += follows
            if end + needed > width:
                lines.append([(" " * indent, ""), (f"{sign} ", "")])
                end = indent - 1
            else:
                lines[-1].append((f" {sign} ", ""))
            lines[-1].append((words, "" if term.label is None else term.label))
            end += SIGN + len(words)
    return lines, end if end + result <= width else 0


def _set_tallies(tallies: Sequence[Tally], width: int) -> list[list[Spans]]:
    """Each tally's lines. The counts line up, beside their titles or else under them."""
    digits = max((len(count.weight) for tally in tallies for count in tally.counts), default=0)
    cell = len("● ") + digits + GAP
    all_cells = [_tally_cells(tally, cell) for tally in tallies]
    widest = max((sum(len(words) for words, _ in cells) for cells in all_cells), default=0)
    titles = [visible(tally.title) for tally in tallies]
    room = width - GAP - widest
    column = max((cells for cells in map(cell_len, titles) if cells <= room), default=0) + GAP

    all_lines: list[list[Spans]] = []
    for title, cells in zip(titles, all_cells, strict=True):
        if cell_len(title) <= room:
            all_lines.append([[(title, BOLD), (" " * (column - cell_len(title)), ""), *cells]])
            continue
        lines: list[Spans] = [[(line.plain, BOLD)] for line in wrapped(title, width)]
        if column + widest <= width:
            lines.append([(" " * column, ""), *cells])
        else:  # so many classes take several lines, and leave out the size
            lines += _in_rows(cells[:-1] or cells, max(width // cell, 1), column)
        all_lines.append(lines)
    return all_lines


def _tally_cells(tally: Tally, cell: int) -> Spans:
    """Each class's symbol and count, padded to `cell`, and then the size."""
    if not tally.counts:
        return [(tally.size, "")]
    cells: Spans = [
        (f"{class_symbol(label)} {weight}".ljust(cell), DIM if weight == "0" else label)
        for label, _, weight in tally.counts
    ]
    return [*cells, (tally.size, DIM)]


def _set_legend(legend: Legend, width: int) -> list[Spans]:
    """The classes' symbols and names, in as many columns as fit."""
    names = [clipped(as_class(count.name), width - 2) for count in legend.counts]
    cell = max(map(cell_len, names)) + 2 + GAP
    spans: Spans = []
    for count, name in zip(legend.counts, names, strict=True):
        padding = " " * (cell - 2 - cell_len(name))
        spans += [(class_symbol(count.label), count.label), (f" {name}{padding}", "")]
    return _in_rows(spans, 2 * max((width + GAP) // cell, 1), 0)


def _in_rows(spans: Spans, per_line: int, indent: int) -> list[Spans]:
    starts = range(0, len(spans), per_line)
    return [[(" " * indent, ""), *spans[start : start + per_line]] for start in starts]
