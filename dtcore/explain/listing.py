"""A tree, and a node's candidates, as plain text."""

from collections.abc import Iterator, Sequence

from dtcore.analysis.stability import Lookahead, Stability
from dtcore.columns.column import Field
from dtcore.explain.blocks import Grid
from dtcore.explain.reasons import condition, prediction, rows
from dtcore.induction.ranking import Ranking
from dtcore.training.candidate import Candidate
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.target import Classification
from dtcore.util import text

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
    return _CLASS_FIGURES if isinstance(schema.target, Classification) else _NUMBER_FIGURES


def candidate_figures(ranking: Ranking, candidate: Candidate) -> dict[str, float]:
    """By heading. J48 ranks by a figure of its own, after its charge for a threshold."""
    headings = figure_headings(ranking.dataset.schema)
    figures = {heading: candidate.figures[key] for key, heading in headings.items()}
    return (
        figures | {CHARGED: ranking.score(candidate)} if ranking.dataset.algorithm.j48 else figures
    )


def candidate_grid(ranking: Ranking, candidates: Sequence[Candidate], places: int) -> Grid:
    figures = [candidate_figures(ranking, candidate) for candidate in candidates]
    lines = [
        [
            candidate.split.title(ranking.dataset.fields[candidate.split.column], 6),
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


def stability_cells(field: Field, stability: Stability) -> list[str]:
    ends = [field.show(end) for end in (stability.low, stability.high) if end is not None]
    return [text.percent(stability.win_rate, 0), " to ".join(dict.fromkeys(ends))]


def lookahead_cells(field: Field, lookahead: Lookahead, places: int) -> list[str]:
    grid = " (grid)" if lookahead.tried < lookahead.count else ""
    return [
        text.figure(lookahead.total, places),
        lookahead.candidate.split.summary(field, 3) + grid,
    ]
