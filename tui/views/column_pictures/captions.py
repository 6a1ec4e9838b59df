"""The words around a column's picture: each branch's rows, the missing rows and the legend."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from dtcore.diagram.palette import symbol
from dtcore.training.candidate import Candidate
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS, Classification, Target
from dtcore.util import text
from dtcore.util.arrays import Array, where
from tui.views.column_pictures.scatter import mean_style
from tui.views.column_pictures.stacks import filling
from tui.widgets.marks import class_name, legend
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM, Theme, foreground

GAP = 2


def amount(value: float) -> str:
    """A number of rows, with a fraction only where that matters."""
    return text.count(round(value, 1) if value >= 1 else value)


def class_counts(target: Classification, stats: Array) -> Text:
    counts = target.counts(stats)
    return Text(" ").join(
        Text.assemble((symbol(label), foreground(label)), amount(counts[label]))
        for label in where(counts > 0).tolist()
    )


def branch_figures(schema: Schema, candidate: Candidate, branch: int) -> list[Text]:
    """What a branch holds, in ever shorter words."""
    target, stats = schema.target, candidate.branches[branch]
    rows = Text(f"{amount(stats[ROWS])} {'row' if stats[ROWS] == 1 else 'rows'}")
    if not stats[ROWS]:
        return [rows] * 3
    if isinstance(target, Classification):
        return [class_counts(target, stats)] * 2 + [rows]
    mean = Text.assemble((target.describe(stats), mean_style(candidate, branch) + BOLD))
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
            Text.assemble((test, DIM), " ", own[form])
            for test, own in zip(tests, figures, strict=True)
        ]
        for form in range(3)
    ]
    bare = [[own[form] for own in figures] for form in range(3)]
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
    rows, counts = f"{amount(stats[ROWS])} missing", Text()
    if isinstance(target, Classification):
        counts = Text(" ") + class_counts(target, stats)
    brief = how.partition(" with")[0].removesuffix(" out")
    return [
        Text.assemble((before, BOLD), (rows, DIM), own, plain(words, DIM), (after, BOLD))
        for own, words in ((counts, how), (counts, brief), (Text(), how), (Text(), brief))
    ]


def class_key(target: Target, node: Node, width: int, theme: Theme) -> Text:
    """Which class is which. Without colour it shows their shades too."""
    if theme.colourful or not isinstance(target, Classification):
        return legend(target, node, width)
    present, entries = where(node.stats[1:] > 0).tolist(), []
    for label in present[:width]:
        fill = filling(label, present).replace(symbol(label), "")
        entries.append(
            Text.assemble((fill, foreground(label)), class_name(label, target.names[label]))
        )
    key = Text("  ").join(entries)
    key.truncate(max(width, 1), overflow="ellipsis")
    return key
