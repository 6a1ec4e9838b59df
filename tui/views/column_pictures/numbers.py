"""The picture of a column of numbers or dates: the rows above the gain curve, on one axis."""

from itertools import pairwise

from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.export import rounded_count
from dtcore.fit import Candidate
from dtcore.session import ColumnPlot
from dtcore.tree import DEVIATION, MEAN, ROWS, Classification, Schema
from tui.views.column_pictures.captions import (
    GAP,
    branch_captions,
    class_counts,
    first_that_fits,
    missing_notes,
)
from tui.views.column_pictures.gain import draw_gain
from tui.views.column_pictures.grid import Grid
from tui.views.column_pictures.histogram import draw_histogram, unit_name
from tui.views.column_pictures.merged import draw_bins, result_lines
from tui.views.column_pictures.scatter import draw_scatter
from tui.views.column_pictures.ticks import draw_axis, value_label
from tui.widgets.text import padded, wrapped
from tui.widgets.theme import DIM, Theme

MARGIN_FROM = 44
TWO_HEADINGS_FROM = 12
AXIS_LINE_FROM = 13


def margin_for(schema: Schema, stats: Array, width: int) -> int:
    """The cells for the labels on the left. The bars depend on it, so it comes from the node."""
    if width < MARGIN_FROM:
        return 0
    target = schema.target
    if isinstance(target, Classification):
        label = text.count(round(float(target.counts(stats).sum())))
    else:
        mean, deviation = float(stats[MEAN]), float(stats[DEVIATION])
        label = text.measure(abs(mean) + 5 * deviation, deviation) + "-" * (mean < 2 * deviation)
    return min(max(len(label), len(unit_name(schema)), len("0.000")) + 1, width // 5)


def number_lines(
    plot: ColumnPlot, candidate: Candidate, width: int, height: int, theme: Theme
) -> list[Text]:
    bars, split = plot.bars, candidate.split
    schema, cells = bars.candidates.dataset.schema, bars.scale.cells
    field = schema.fields[split.column]
    if (divided := bars.divided(split.cuts)) is None:
        return wrapped("Too many cuts for this width. Press z to zoom.", width)
    labels = [value_label(field, bars.scale, cut) for cut in split.cuts]
    heading = _heading(plot, candidate, labels, width, height)

    room = height - len(heading)
    axis = Grid(cells, 1 + (room >= AXIS_LINE_FROM))
    room -= axis.height
    curve, foot = Grid(cells, max(round(room / 3), 2) if room >= 5 else 1), []
    if candidate.test:
        has_bins = room >= 5 and cells < width  # their numbers need the label in the margin
        results = ([line] for line in result_lines(schema, candidate.test, theme))
        curve, foot = Grid(cells, int(has_bins)), [first_that_fits(results, width) or Text()]
    rows = Grid(cells, room - curve.height - len(foot))
    if isinstance(schema.target, Classification):
        draw_histogram(rows, schema.target, bars, divided, theme)
    elif plot.points:
        draw_scatter(rows, plot.points, divided, candidate, theme)
    for column in divided.uprights:
        rows.upright(column)
    draw_axis(axis, field, bars, list(zip(divided.uprights, labels, strict=True)))
    if candidate.test:
        draw_bins(curve, plot, candidate, divided.uprights)
    else:
        draw_gain(curve, plot, candidate, divided.uprights, theme)
    drawn = (line for grid in (rows, axis, curve) for line in grid.lines(width - cells))
    return [*heading, *drawn, *foot]


def _tests(labels: list[str], branches: int) -> list[str]:
    if not labels:
        return ["known", "missing"]
    between = [f"{low} to {high}" for low, high in pairwise(labels)]
    return [f"≤ {labels[0]}", *between, f"> {labels[-1]}", "missing"][:branches]


def _heading(
    plot: ColumnPlot, candidate: Candidate, labels: list[str], width: int, height: int
) -> list[Text]:
    """The branches, with the missing rows between them or, for every threshold alike, below."""
    schema, split = plot.bars.candidates.dataset.schema, candidate.split
    tests = _tests(labels, split.branches)
    captions = branch_captions(schema, candidate, tests)
    sizes = ", ".join(map(rounded_count, candidate.branches[:, ROWS].tolist()))
    alone = first_that_fits([*captions, [Text(f"rows by branch: {sizes}", DIM)]], width) or Text()
    if not plot.missing[ROWS]:
        return [alone]
    notes = missing_notes(schema, split, plot.missing, tests)
    for_tests = len("≤ 0.0: > 0.0: ") if height >= TWO_HEADINGS_FROM else 0
    if split.branches == 2 and _shares_a_line(plot, notes[0], width - for_tests):
        together = ([left, notes[0], right] for left, right in captions)
        return [first_that_fits(together, width) or notes[0]]
    note = next((note for note in notes if note.cell_len <= width), padded(notes[-1].copy(), width))
    spare, branch = max(width - note.cell_len, 0), split.missing_branch
    indent = spare // 2 if branch is None else spare * branch // (split.branches - 1)
    return [alone, Text(" " * indent) + note]


def _shares_a_line(plot: ColumnPlot, note: Text, width: int) -> bool:
    """Whether there is room even for branches as large as the node."""
    candidates = plot.bars.candidates
    target = candidates.dataset.target
    node = target.merge(candidates.blocks.stats)
    if isinstance(target, Classification):
        side = class_counts(target, node + candidates.blocks.missing).cell_len
    else:
        side = len(f"mean {target.describe(node)}")
    return note.cell_len + 2 * (side + GAP) <= width
