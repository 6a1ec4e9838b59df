"""Formulas and counts, set as a book sets them: in columns, and broken under the equals sign.

Lines are lists of spans, which cost far less than `Text` where there are thousands.
"""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.style import Style

from dtcore.explain import Formula, Legend, Tally
from dtcore.export import class_symbol
from dtcore.text import clipped, visible
from tui.widgets.text import wrapped
from tui.widgets.theme import BOLD, DIM

Span = tuple[str, Style | str | int]
"""Words with their style, or with the label of the class whose colour they have."""
Spans = list[Span]

LONGEST_LEAP = 48
"""How far a result moves to line up with others. The eye would lose its line over more."""
GAP = 2


def set_formulas(formulas: Sequence[Formula], width: int, key: Style) -> list[list[Spans]]:
    """Each formula's lines. The first equals signs line up, and so do those of the results."""
    names = [visible(formula.label or f"  {formula.name}") for formula in formulas]
    indent = max(map(len, names), default=0) + 1
    bodies = [_steps(formula, indent, width) for formula in formulas]
    columns = _columns(end for _, end in bodies if end)
    for formula, name, (lines, end) in zip(formulas, names, bodies, strict=True):
        result = len(formula.result) + 3
        if end:
            column = min(columns[end], width - result)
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
    end = width
    for terms in formula.steps:
        if end + sum(len(term.text) + 3 for term in terms) > width:
            end = width  # a step that must be broken starts a line
        for at, term in enumerate(terms):
            sign, words = (term.sign, term.text) if at else ("=", term.leading)
            # The last term of a long sum goes down with the result, which then lines up.
            is_last = at == len(terms) - 1 > 1 and terms is formula.steps[-1]
            if end + 3 + len(words) + is_last * (3 + len(formula.result)) > width:
                lines.append([(" " * indent, ""), (f"{sign} ", "")])
                end = indent - 1
            else:
                lines[-1].append((f" {sign} ", ""))
            lines[-1].append((words, "" if term.label is None else term.label))
            end += 3 + len(words)
    return lines, end if end + 3 + len(formula.result) <= width else 0


def _columns(ends: Iterable[int]) -> dict[int, int]:
    """For each end of a line, the column that it is padded to. Near ones share a column."""
    columns: dict[int, int] = {}
    column = 0
    for end in sorted(set(ends), reverse=True):
        if not 0 <= column - end <= LONGEST_LEAP:
            column = end
        columns[end] = column
    return columns


def set_tallies(tallies: Sequence[Tally], width: int) -> list[list[Spans]]:
    """Each tally's lines. The counts line up, beside their titles or else under them."""
    digits = max((len(count.weight) for tally in tallies for count in tally.counts), default=0)
    cell = digits + 2 + GAP
    titles = [visible(tally.title) for tally in tallies]
    needs = [
        cell * len(tally.counts) - GAP if tally.counts else len(tally.size) for tally in tallies
    ]
    room = width - GAP - max(needs, default=0)
    column = max((cells for cells in map(cell_len, titles) if cells <= room), default=0) + GAP
    with_size = all(
        column + need + GAP + len(tally.size) <= width
        for tally, need in zip(tallies, needs, strict=True)
        if tally.counts
    )
    all_lines = []
    lines: list[Spans]
    for tally, title in zip(tallies, titles, strict=True):
        cells: Spans = [
            (f"{class_symbol(label)} {weight}".ljust(cell), DIM if weight == "0" else label)
            for label, _, weight in tally.counts
        ]
        if with_size or not cells:
            cells.append((tally.size, DIM if cells else ""))
        if (length := cell_len(title)) <= room:
            lines = [[(title, BOLD), (" " * (column - length), ""), *cells]]
        else:
            parts = [title] if length <= width else [one.plain for one in wrapped(title, width)]
            lines = [[(part, BOLD)] for part in parts]
            per_line = len(cells) if with_size else max((width - column + GAP) // cell, 1)
            lines += _in_rows(cells, per_line, column)
        all_lines.append(lines)
    return all_lines


def set_legend(legend: Legend, width: int) -> list[Spans]:
    """The classes' symbols and names, in as many columns as fit."""
    names = [clipped(count.name, width - 2) for count in legend.counts]
    cell = max(map(cell_len, names)) + 2 + GAP
    spans: Spans = []
    for count, name in zip(legend.counts, names, strict=True):
        padding = " " * (cell - 2 - cell_len(name))
        spans += [(class_symbol(count.label), count.label), (f" {name}{padding}", "")]
    return _in_rows(spans, 2 * max((width + GAP) // cell, 1), 0)


def _in_rows(spans: Spans, per_line: int, indent: int) -> list[Spans]:
    starts = range(0, len(spans), per_line)
    return [[(" " * indent, ""), *spans[start : start + per_line]] for start in starts]
