"""A tree, and a node's candidates, as plain text."""

from collections.abc import Iterator, Sequence

from dtcore import text
from dtcore.candidate import Candidate
from dtcore.explain.blocks import Grid
from dtcore.explain.reasons import condition, prediction, rows
from dtcore.probe import Firmness, Foresight
from dtcore.survey import Survey
from dtcore.table.column import Field
from dtcore.table.schema import Schema
from dtcore.target import Classes
from dtcore.tree import Node

CHARGED = "charged"
_CLASS_FIGURES = {
    "gini": "gini",
    "gini_drop": "drop",
    "entropy": "entropy",
    "gain": "gain",
    "gain_ratio": "ratio",
}
_NUMBER_FIGURES = {"variance": "variance", "variance_drop": "drop"}


def figure_headings(schema: Schema) -> dict[str, str]:
    """The figures that stand side by side in a table of candidates, with their headings."""
    return _CLASS_FIGURES if isinstance(schema.target, Classes) else _NUMBER_FIGURES


def candidate_figures(survey: Survey, candidate: Candidate) -> dict[str, float]:
    """By heading. J48 ranks by a figure of its own, after its charge for a threshold."""
    headings = figure_headings(survey.table.schema)
    figures = {heading: candidate.figures[key] for key, heading in headings.items()}
    return figures | {CHARGED: survey.score(candidate)} if survey.table.rules.j48 else figures


def candidate_grid(survey: Survey, candidates: Sequence[Candidate], places: int) -> Grid:
    figures = [candidate_figures(survey, candidate) for candidate in candidates]
    lines = [
        [
            candidate.split.title(survey.table.fields[candidate.split.column], 6),
            *(text.figure(value, places) for value in own.values()),
        ]
        for candidate, own in zip(candidates, figures, strict=True)
    ]
    return Grid(["split", *(figures[0] if figures else ())], lines)


def tree_lines(schema: Schema, root: Node, max_depth: int | None = None) -> Iterator[str]:
    guides: list[str] = []
    for path, node, parent in root.walk(max_depth):
        line = ""
        if path:
            last = path[-1] == len(parent.children) - 1
            del guides[len(path) - 1 :]
            line = "".join(guides) + ("└─ " if last else "├─ ")
            guides.append("   " if last else "│  ")
        line += f"{condition(schema, parent, path)}: {rows(schema, node.rows)}"
        if not node.children or len(path) == max_depth:
            line += f" → {prediction(schema, node)}"
        if node.stop or node.by_hand:
            line += f"  [{node.stop.value if node.stop else 'split by hand'}]"
        yield text.visible(line)


def firmness_cells(field: Field, firmness: Firmness) -> list[str]:
    ends = [field.show(end) for end in (firmness.low, firmness.high) if end is not None]
    return [text.percent(firmness.win_rate, 0), " to ".join(dict.fromkeys(ends))]


def foresight_cells(field: Field, foresight: Foresight, places: int) -> list[str]:
    grid = " (grid)" if foresight.tried < foresight.count else ""
    return [
        text.figure(foresight.total, places),
        foresight.candidate.split.summary(field, 3) + grid,
    ]
