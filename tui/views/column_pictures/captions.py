"""The words around a column's picture: what each branch holds, and what the split gains."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import chaid_summaries
from dtcore.export import class_symbol, rounded_count
from dtcore.fit import Candidate
from dtcore.tree import ROWS, Classification, Schema
from tui.widgets.tabular import flowed
from tui.widgets.text import apart, plain
from tui.widgets.theme import BOLD, DIM, Theme, foreground

GAP = 2
MEAN_WITH_ROWS_FROM = 70
"""The width from which a branch's mean is followed by its number of rows."""


def class_counts(target: Classification, stats: Array) -> Text:
    counts, pieces = target.counts(stats), []
    for label in np.flatnonzero(counts > 0).tolist():
        mark = class_symbol(label)
        if mark.isalpha():  # or A5 would read as a name
            mark += ":"
        pieces.append(Text.assemble((mark, foreground(label)), rounded_count(counts[label])))
    return Text(" ").join(pieces)


def branches_line(schema: Schema, candidate: Candidate, names: Sequence[str], width: int) -> Text:
    """What each branch holds or, if that is too long for a line, only its rows."""
    contents = [_contents(schema, stats, width) for stats in candidate.branches]
    named = [
        Text.assemble(plain(f"{name}: ", DIM), content)
        for name, content in zip(names, contents, strict=True)
    ]
    if _share_a_line(named, width):
        return _spread_out(named, width)
    if len(names) == 2 and _share_a_line(contents, width):  # its two ends say which is which
        return _spread_out(contents, width)
    sizes = [Text(rounded_count(stats[ROWS])) for stats in candidate.branches]
    sizes[0] = Text.assemble(("rows by branch: ", DIM), sizes[0])
    return flowed(sizes, width, Text(" + "), most_lines=1)[0]


def _share_a_line(pieces: Sequence[Text], width: int) -> bool:
    return sum(piece.cell_len + GAP for piece in pieces) - GAP <= width


def _spread_out(pieces: Sequence[Text], width: int) -> Text:
    """From edge to edge, with even gaps."""
    spare = width - sum(piece.cell_len for piece in pieces)
    line = pieces[0].copy()
    for index, piece in enumerate(pieces[1:]):
        line += Text(" " * ((spare + index) // (len(pieces) - 1))) + piece
    return line


def gain_caption(schema: Schema, candidate: Candidate, width: int) -> tuple[str, str]:
    """The words and the figure for what a split gains or, under CHAID, for its test."""
    if candidate.test:
        summaries = chaid_summaries(schema, candidate.test)
        fitting = [(words, p) for words, p in summaries if len(words) + len(p) < width]
        words, figure = fitting[0] if fitting else summaries[-1]
    else:
        words = schema.algorithm.criterion.drop.name
        if schema.options.class_weight or schema.options.cost:
            words = f"class-weighted {words}"
        (figure,) = text.figures([candidate.drop], 4)
    return text.clipped(words, width - len(figure) - 1), figure


def gain_line(schema: Schema, candidate: Candidate, width: int, theme: Theme) -> Text:
    words, figure = gain_caption(schema, candidate, width)
    return apart(Text(), Text.assemble((f"{words} ", DIM), (figure, theme.key)), width)


def _rows(stats: Array) -> str:
    return f"{rounded_count(stats[ROWS])} {'row' if stats[ROWS] == 1 else 'rows'}"


def _contents(schema: Schema, stats: Array, width: int) -> Text:
    target = schema.target
    if not stats[ROWS]:
        return Text(_rows(stats))
    if isinstance(target, Classification):
        return class_counts(target, stats)
    name = "weighted mean " if schema.options.weight else "mean "
    mean = Text.assemble((name, DIM), (target.describe(stats), BOLD))
    if width >= MEAN_WITH_ROWS_FROM:
        mean.append(f" of {_rows(stats)}", DIM)
    return mean
