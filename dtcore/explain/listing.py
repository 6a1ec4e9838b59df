"""A tree, and a node's candidates, as plain text."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dtcore.algorithm.criteria import ENTROPY, GINI, RATIO, Entropy, Figure, Gini
from dtcore.algorithm.significance import from_log
from dtcore.analysis.lookahead import Lookahead
from dtcore.analysis.stability import Stability
from dtcore.columns.column import Field
from dtcore.explain.blocks import Grid
from dtcore.explain.reasons import condition, prediction, rows
from dtcore.explain.significance import degrees
from dtcore.training.candidate import Candidate
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.util import text
from dtcore.util.arrays import Array

CHARGED = Figure("charged", "charged", "score after the charge")
CHI2, F = Figure("chi2", "χ²", "χ²"), Figure("f", "F", "F")
DF, P_VALUE = Figure("df", "df", "degrees of freedom"), Figure("p_value", "adj. p", "adjusted p")


def has_charges(schema: Schema) -> bool:
    """Whether some candidates may rank by less than their gain."""
    return schema.algorithm.thresholds.charges_thresholds or schema.may_charge_chance


def table_figures(schema: Schema) -> list[Figure]:
    """The figures that stand side by side in a table of candidates."""
    criterion = schema.algorithm.criterion
    own = [criterion.after, criterion.drop]
    if schema.algorithm.significance:
        usual = own if criterion.for_regression else [GINI.after, ENTROPY.after, ENTROPY.drop]
        figures = [F if criterion.for_regression else CHI2, DF, P_VALUE, *usual]
    elif criterion.for_regression:
        figures = own
    elif isinstance(criterion, (Gini, Entropy)):
        figures = [GINI.after, GINI.drop, ENTROPY.after, ENTROPY.drop, RATIO]
    else:
        figures = [*own, GINI.after, ENTROPY.after, ENTROPY.drop]
    return [*figures, CHARGED] if has_charges(schema) else figures


def leading_figure(schema: Schema) -> Figure:
    """The one among them that the candidates are ranked by."""
    if schema.algorithm.significance:
        return P_VALUE
    return CHARGED if has_charges(schema) else schema.algorithm.criterion.ranked_by


def value_of(candidate: Candidate, figure: Figure) -> float:
    """For a p-value it is the logworth, which is larger for a better split, as a gain is."""
    return candidate.score if figure in (CHARGED, P_VALUE) else candidate.figures[figure.key]


def written_apart(candidate: Candidate, figure: Figure, digits: int) -> str | None:
    """A figure that has a form of its own, and not a number of decimals."""
    if (test := candidate.test) is None or figure not in (DF, P_VALUE):
        return None
    return degrees(test.df, test.df_within) if figure is DF else from_log(test.log_adjusted, digits)


def candidate_grid(schema: Schema, candidates: Sequence[Candidate], places: int) -> Grid:
    def cells(figure: Figure) -> list[str]:
        return [
            written_apart(one, figure, places + 1) or text.figure(value_of(one, figure), places)
            for one in candidates
        ]

    titles = [one.split.title(schema.fields[one.split.column], 6) for one in candidates]
    return figure_grid(schema, titles, cells)


def figure_grid(
    schema: Schema, titles: Sequence[str], cells: Callable[[Figure], Sequence[str]]
) -> Grid:
    figures = table_figures(schema)
    rows = zip(titles, *map(cells, figures), strict=True)
    return Grid(["split", *(figure.heading for figure in figures)], [*rows])


def figure_cells(values: Array, places: int) -> list[str]:
    """`text.figure` of very many values."""
    # For most, it comes to a fixed number of decimals, which is far quicker.
    # It differs for those that are small, large, or within rounding of halfway between two.
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.abs(values) * 10.0**places
        is_usual = (steps > 1.001) & (steps < 999 * 10**places) & (np.abs(steps % 1 - 0.5) > 0.001)
    usual = f".{places}f"
    return [
        format(value, usual) if plain else text.figure(value, places)
        for value, plain in zip(values.tolist(), is_usual.tolist(), strict=True)
    ]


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
