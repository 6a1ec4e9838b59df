"""Formulas and counts, set as a book sets them: in columns, and broken under the equals sign.

Lines are lists of spans, which cost far less than `Text` where there are thousands.
"""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style

from dtcore.explain import Formula, Legend, Tally, as_class
from dtcore.export import class_symbol
from dtcore.text import clipped, visible
from tui.widgets.text import wrapped
from tui.widgets.theme import BOLD, DIM

Span = tuple[str, Style | str | int]
"""Words with their style, or with the label of the class whose colour they have."""
Spans = list[Span]

LAST_COLUMN = 68
"""Results line up no further right than this. The eye would lose its line over a longer gap."""
GAP = 2
SIGN = len(" = ")


def set_formulas(formulas: Sequence[Formula], width: int, key: Style) -> list[list[Spans]]:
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


def set_tallies(tallies: Sequence[Tally], width: int) -> list[list[Spans]]:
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


def set_legend(legend: Legend, width: int) -> list[Spans]:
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
