"""The words around a column's picture: each branch's rows, the missing rows and the legend."""

from collections.abc import Iterable, Sequence

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.export import CLASS_SHADES, class_symbol, rounded_count
from dtcore.fit import Candidate
from dtcore.tree import ROWS, Classification, Node, Schema, Split, Target
from tui.views.column_pictures.scatter import mean_colour
from tui.views.column_pictures.stacks import class_entry
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM, Theme, foreground

GAP = 2
LONGEST_CLASS = 28


def class_counts(target: Classification, stats: Array) -> Text:
    counts = target.counts(stats)
    marks = {label: class_symbol(label) for label in np.flatnonzero(counts > 0).tolist()}
    return Text(" ").join(
        Text.assemble(
            (mark + ":" * mark.isalpha(), foreground(label)), rounded_count(counts[label])
        )
        for label, mark in marks.items()
    )


def branch_figures(schema: Schema, candidate: Candidate, branch: int) -> list[Text]:
    """What a branch holds, in ever shorter words."""
    target, stats = schema.target, candidate.branches[branch]
    rows = Text(f"{rounded_count(stats[ROWS])} {'row' if stats[ROWS] == 1 else 'rows'}")
    if not stats[ROWS]:
        return [rows] * 3
    if isinstance(target, Classification):
        return [class_counts(target, stats)] * 2 + [rows]
    mean = Text.assemble((target.describe(stats), foreground(mean_colour(candidate, branch))))
    named = Text.assemble(("weighted mean " if schema.options.weight else "mean ", DIM), mean)
    return [Text.assemble(named, (f" of {rows}", DIM)), named, mean]


def spread_out(pieces: Sequence[Text], width: int) -> Text | None:
    """From edge to edge with even gaps, if they fit."""
    gaps, spare = max(len(pieces) - 1, 1), width - sum(piece.cell_len for piece in pieces)
    if spare < GAP * (len(pieces) - 1):
        return None
    line = pieces[0].copy()
    for at, piece in enumerate(pieces[1:]):
        line += Text(" " * ((spare + at) // gaps)) + piece
    return line


def first_that_fits(choices: Iterable[Sequence[Text]], width: int) -> Text | None:
    return next(filter(None, (spread_out(pieces, width) for pieces in choices)), None)


def branch_captions(schema: Schema, candidate: Candidate, tests: list[str]) -> list[list[Text]]:
    """Ways to caption the branches, the fullest first."""
    figures = [branch_figures(schema, candidate, branch) for branch in range(len(tests))]
    tested = [
        [
            Text.assemble((f"{test}: ", DIM), own[form])
            for test, own in zip(tests, figures, strict=True)
        ]
        for form in range(3)
    ]
    bare = [[own[form] for own in figures] for form in range(3)]
    if len(tests) > 2:  # only the two ends of a line say which branch they are
        return tested
    return [tested[0], tested[1], bare[1], tested[2], bare[2]]


def missing_notes(schema: Schema, split: Split, stats: Array, tests: list[str]) -> list[Text]:
    """The missing rows and where they go, in ever shorter words."""
    target, field, branch = schema.target, schema.fields[split.column], split.missing_branch
    before = after = how = ""
    if branch is None:
        before, after, how = "← ", " →", " shared out"
    elif split.branches > 2:
        after = f" → {tests[branch]}"
    else:
        before, after = ("", " →") if branch else ("← ", "")
    if (fill := schema.fills.get(split.column)) is not None:
        how = f" filled with {text.measure(fill) if field.kind == 'number' else field.show(fill)}"
    rows, counts = f"{rounded_count(stats[ROWS])} missing", Text()
    if isinstance(target, Classification):
        counts = Text(" ") + class_counts(target, stats)
    brief = how.partition(" with")[0].removesuffix(" out")
    return [
        Text.assemble((before, BOLD), (rows, DIM), own, plain(words, DIM), (after, BOLD))
        for own, words in ((counts, how), (counts, brief), (Text(), how), (Text(), brief))
    ]


def class_key(target: Target, node: Node, theme: Theme) -> list[Text]:
    """Which class is which at a node: of many, the largest first. Without colour it has shades."""
    if not isinstance(target, Classification):
        return []
    present = np.flatnonzero(node.stats[1:] > 0).tolist()
    is_many = len(present) > len(CLASS_SHADES)
    return [
        class_entry(label, text.clipped(target.names[label], LONGEST_CLASS), present, theme)
        for label in sorted(present, key=lambda label: -node.stats[1 + label] * is_many)
    ]


def flowed(entries: list[Text], width: int, most: int) -> list[Text]:
    """Whole entries on at most so many lines, which end in the number of any that are left."""
    lines: list[list[Text]] = [[]]
    for at, entry in enumerate(entries):
        is_last, left = len(lines) == most, len(entries) - at
        reserved = len(f"  +{left}") if is_last and left > 1 else 0
        needed = sum(one.cell_len + GAP for one in lines[-1]) + entry.cell_len + reserved
        if lines[-1] and needed > width:
            if is_last:
                lines[-1].append(Text(f"+{left}"))
                break
            lines.append([])
        lines[-1].append(entry)
    return [Text(" " * GAP).join(line) for line in lines]
