"""What a column's picture shows under CHAID in place of the gain: the bins, and the test."""

from itertools import pairwise

from rich.text import Text

from dtcore.explain import chaid_summaries
from dtcore.fit import Candidate, Significance
from dtcore.session import ColumnPlot
from dtcore.tree import Schema
from tui.views.column_pictures.grid import Grid
from tui.widgets.theme import DIM, Theme


def result_lines(schema: Schema, test: Significance, theme: Theme) -> list[Text]:
    """In ever fewer words."""
    summaries = chaid_summaries(schema, test)
    return [Text.assemble((words, DIM), " ", (p, theme.key)) for words, p in summaries]


def draw_bins(grid: Grid, plot: ColumnPlot, candidate: Candidate, uprights: list[int]) -> None:
    """The bins' edges and, where there is room, the numbers that they have in the working."""
    at_cuts = dict(zip(candidate.split.cuts, uprights, strict=True))
    edges = [at_cuts.get(top, int(place)) for top, place in plot.bin_edges.items()]
    for number, (left, right) in enumerate(pairwise([-1, *edges, grid.width]), 1):
        if right - left > len(words := str(number)):
            grid.write((left + right + 2 - len(words)) // 2, 0, words, DIM)
    for edge in edges:
        grid.write(edge, 0, "┊", DIM)
    for column in uprights:
        grid.upright(column)
    grid.labels = {0: "bin"}
