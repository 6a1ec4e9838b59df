"""The picture of a column of numbers or dates: the rows above the gain curve, on one axis.

The words *upright* and *far* are explained in `dtcore/session/column_bars.py`.
"""

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.arrays import TOLERANCE, Array
from dtcore.explain import short_fractions
from dtcore.export import rounded_count
from dtcore.fit import Candidate
from dtcore.session import ColumnPlot, DividedBars, ScatterPoints, ValueBar, are_whole_rows
from dtcore.tree import DEVIATION, MEAN, ROWS, Classification, Schema
from tui.views.column_pictures.captions import (
    branches_line,
    class_counts,
    gain_caption,
    gain_line,
)
from tui.widgets.canvas import AxisLabel, Canvas, x_axis
from tui.widgets.histogram import Stack, draw_stack, draw_symbols
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme
from tui.widgets.ticks import SEPARATED_FROM, Axis, number_labels

RULE_FROM = 13
"""The lines of picture from which the axis has a rule as well as labels."""
LONGEST_THRESHOLD = 12
MOST_CLASS_SYMBOLS, MOST_POINT_SYMBOLS = 200, 40
"""Up to so many rows, each is drawn as a symbol that can be counted."""
MANY_BARS, TOWERING = 5, 8
"""Among so many bars, one that is so many times as tall as the next is cut off."""
CELLS_PER_MARK = 4
"""With so much room for each, the thresholds are marked on the curve."""
LARGEST_GAIN = 1e300


def margin_for(schema: Schema, stats: Array, width: int) -> int:
    """The cells for the upright axis. The bars depend on it, so it comes from the node's stats."""
    target = schema.target
    if isinstance(target, Classification):
        label = text.count(round(float(target.counts(stats).sum())))
    else:
        mean, deviation = float(stats[MEAN]), float(stats[DEVIATION])
        label = text.measure(abs(mean) + 5 * deviation, deviation)
        if mean < 2 * deviation:
            label = f"-{label}"
    return min(max(len(label), len(_unit(schema)), len("0.000")) + 1, width // 5)


def number_lines(
    plot: ColumnPlot, candidate: Candidate, width: int, height: int, theme: Theme
) -> list[Text]:
    if (divided := plot.bars.divided(candidate.split.cuts)) is None:
        return wrapped("Too many thresholds for this width. Press z to zoom.", width)
    return _Picture(plot, candidate, divided, theme).lines(width, height)


def _unit(schema: Schema) -> str:
    return "weight" if schema.options.weight else "rows"


class _Picture:
    """A column's bars as one candidate divides them."""

    def __init__(
        self, plot: ColumnPlot, candidate: Candidate, divided: DividedBars, theme: Theme
    ) -> None:
        self.plot, self.candidate, self.divided, self.theme = plot, candidate, divided, theme
        self.bars, self.scale = plot.bars, plot.bars.scale
        self.schema = plot.bars.candidates.dataset.schema
        self.field = self.schema.fields[candidate.split.column]
        self.thresholds = [self._threshold(cut) for cut in candidate.split.cuts]

    def lines(self, width: int, height: int) -> list[Text]:
        columns = self.scale.cells
        margin = width - columns
        heading = [branches_line(self.schema, self.candidate, self._branches(), width)]
        if self.plot.missing[ROWS]:
            heading.append(self._missing_line(width))
        room = height - len(heading)
        rule, labels = x_axis(self._axis_labels(), columns, margin)
        axis = [rule, labels] if room >= RULE_FROM else [labels]
        room -= len(axis)

        if self.candidate.test:
            rows = self._rows(room - 2)
            test = gain_line(self.schema, self.candidate, width, self.theme)
            below = [*self._bins().lines(margin), test]
        else:
            rows = self._rows(room - max(round(room * 0.4), 2))
            below = self._gain(room - rows.rows).lines(margin)
        for column in self.divided.uprights:
            rows.upright(column, BOLD)
        return [*heading, *rows.lines(margin), *axis, *below]

    # The words above

    def _threshold(self, cut: float) -> str:
        """With separators if the axis has them, and … for a long fraction's far digits."""
        words = self.field.show(cut)
        is_large = max(abs(self.scale.low), abs(self.scale.high), abs(cut)) >= SEPARATED_FROM
        if self.field.kind == "number" and is_large and math.isfinite(cut) and "e" not in words:
            words = f"{Decimal(words):,}"
        return words if len(words) <= LONGEST_THRESHOLD else short_fractions(words)

    def _branches(self) -> list[str]:
        if not self.thresholds:
            return ["known", "missing"]
        between = [f"{low} to {high}" for low, high in pairwise(self.thresholds)]
        names = [f"≤ {self.thresholds[0]}", *between, f"> {self.thresholds[-1]}", "missing"]
        return names[: self.candidate.split.branches]

    def _missing_line(self, width: int) -> Text:
        """The missing rows, on the side that they go to. Their classes give way if they must."""
        split, stats, target = self.candidate.split, self.plot.missing, self.schema.target
        branch = split.missing_branch
        if (fill := self.schema.fills.get(split.column)) is not None:
            is_number = self.field.kind == "number"
            fate = f"filled with {text.measure(fill) if is_number else self.field.show(fill)}"
        elif branch is None:
            fate = "shared out"
        elif split.branches == 2:
            fate = "sent right" if branch else "sent left"
        elif branch > len(split.cuts):
            fate = "in their own branch"
        else:
            fate = f"sent to branch {branch + 1}"
        line = plain(f"{rounded_count(stats[ROWS])} missing, {fate}", DIM)
        if isinstance(target, Classification):
            with_classes = Text.assemble(line, (": ", DIM), class_counts(target, stats))
            line = with_classes if with_classes.cell_len <= width else line
        line.truncate(width, overflow="ellipsis")
        spare = max(width - line.cell_len, 0)
        indent = spare // 2 if branch is None else spare * branch // (split.branches - 1)
        return Text.assemble(" " * indent, line)

    # The axis

    def _axis_labels(self) -> list[AxisLabel]:
        """The thresholds come first, then the far values, and then the ticks."""
        scale = self.scale
        labels = [
            AxisLabel(column, words, BOLD, mark="│")
            for column, words in zip(self.divided.uprights, self.thresholds, strict=True)
        ]
        if scale.far_low is not None:
            labels.append(AxisLabel(0, f"{self._far(scale.far_low)}…", mark="┄"))
        if scale.far_high is not None:
            labels.append(AxisLabel(scale.cells - 1, f"…{self._far(scale.far_high)}", mark="┄"))
        for column in range(scale.cells):
            if column not in scale.inner:
                labels.append(AxisLabel(column, "", mark="┄"))
        for column, words in self._ticks().items():
            labels.append(AxisLabel(column, "" if words in self.thresholds else words))
        return labels

    def _far(self, value: float) -> str:
        if math.isinf(value):
            return text.exact(value)
        if self.field.kind == "date":
            return self.field.show(value)[: len("2000-01-01")]
        return text.measure(value)

    def _ticks(self) -> dict[int, str]:
        """The values themselves if each has a bar, or else round values, by their columns."""
        scale, field = self.scale, self.field
        if self.bars.apart:
            values = [each for each in self.bars.values.tolist() if scale.low <= each <= scale.high]
            words = number_labels(values) if field.kind == "number" else map(field.show, values)
            ticks = list(zip(values, words, strict=True))
        else:
            ticks = self._axis().ticks_across(scale.cells)
        return {int(scale.place(value)): label for value, label in ticks}

    def _axis(self) -> Axis:
        """It goes a little beyond the values, and may reach a round one there."""
        scale = self.scale
        per_cell = (scale.high - scale.low) / max(scale.stop - scale.start, 1)
        low = scale.low - per_cell * (scale.start - scale.inner.start)
        high = scale.high + per_cell * (scale.inner.stop - scale.stop)
        if self.field.kind == "date" or not math.isfinite(high - low):
            low, high = scale.low, scale.high
        return Axis(low, high, self.field.kind)

    # The rows

    def _rows(self, height: int) -> Canvas:
        """The node's rows, on at most so many lines."""
        target = self.schema.target
        if isinstance(target, Classification):
            if self._are_countable(height):
                return self._symbols(target, height)
            return self._histogram(target, height)
        assert self.plot.points is not None
        return self._scatter(self.plot.points, height)

    def _are_countable(self, height: int) -> bool:
        """Whether every row can have a symbol. A bar that a threshold may cut has one column."""
        bars = self.bars

        def fits(bar: ValueBar) -> bool:
            columns = len(bar.cells) if bars.apart and len(bar.values) == 1 else 1
            return bool(round(bar.stats[ROWS]) <= height * columns)

        return (
            sum(bar.stats[ROWS] for bar in bars.bars) <= MOST_CLASS_SYMBOLS
            and are_whole_rows(self.schema, bars.candidates.histogram.stats)
            and all(fits(bar) for bar in [*bars.bars, *self.divided.bars])
        )

    def _classes(self, target: Classification) -> list[int]:
        """The rarest is first, at the bottom, where its heights can be compared."""
        blocks = self.bars.candidates.blocks
        totals = target.counts(blocks.stats.sum(axis=0) + blocks.missing)
        return [label for label in np.argsort(totals, kind="stable").tolist() if totals[label]]

    def _stacks(self, target: Classification) -> dict[range, Stack]:
        classes, stacks = self._classes(target), {}
        for bar in self.divided.bars:
            counts = target.counts(bar.stats).tolist()
            if stack := {label: counts[label] for label in classes if counts[label] > 0}:
                stacks[bar.cells] = stack
        return stacks

    def _symbols(self, target: Classification, most_height: int) -> Canvas:
        """Low piles leave their spare lines to the curve."""
        tallest = round(max(bar.stats[ROWS] for bar in self.bars.bars))
        height = min(max(tallest + 1, most_height * 2 // 3), most_height)
        canvas = Canvas(self.scale.cells, height)
        for cells, stack in self._stacks(target).items():
            draw_symbols(canvas, cells, stack)
        canvas.y_labels = {0: "rows"}
        return canvas

    def _histogram(self, target: Classification, height: int) -> Canvas:
        """A bar that would flatten all the others is cut off, under an arrow."""
        canvas = Canvas(self.scale.cells, height)
        stacks, classes = self._stacks(target), self._classes(target)
        sizes = sorted(float(target.counts(bar.stats).sum()) for bar in self.bars.bars)
        tallest = max(*sizes, *(sum(stack.values()) for stack in stacks.values()))
        top, bar_rows = tallest, height
        if len(sizes) >= MANY_BARS and height >= 4 and sizes[-1] > TOWERING * sizes[-2] > 0:
            top, bar_rows = sizes[-2], height - 1
        for cells, stack in stacks.items():
            share = sum(stack.values()) / top
            draw_stack(canvas, cells, stack, min(share, 1) * bar_rows, classes, self.theme)
            if share > 1 + TOLERANCE:
                canvas.write(cells.start, bar_rows, "↑" * len(cells), DIM)
        canvas.y_labels = {
            0: "0",
            bar_rows - 2: _unit(self.schema),
            bar_rows - 1: rounded_count(top),
            height - 1: rounded_count(tallest),
        }
        return canvas

    def _scatter(self, points: ScatterPoints, height: int) -> Canvas:
        """A regression's rows, and each branch's mean as a line that hides none of them."""
        canvas, theme = Canvas(self.scale.cells, height), self.theme
        y = Axis.over(np.array([points.low, points.high]), margin=0.02)
        across, up = points.beside(self.divided), y.place(points.targets, height)
        counts = canvas.counts(across, up)

        means, labels = np.zeros(canvas.shape, bool), dict[int, str]()
        sides = pairwise([-1, *self.divided.uprights, canvas.columns])
        for (left, right), stats in zip(sides, self.candidate.branches, strict=False):
            if stats[ROWS]:
                row = int(y.place(stats[MEAN], height))
                means[row, left + 1 : right] = True
                labels[row] = "" if row in labels else self.schema.target.describe(stats)
        # A round value on a mean's row would be read as that mean.
        canvas.y_labels = y.labels_up(height) | labels
        canvas.fill(means, "━", theme.level)
        if theme.colourful:
            canvas.tint(means, theme.level_tint(0.4))

        if len(across) <= MOST_POINT_SYMBOLS:
            canvas.fill(counts == 1, "●", theme.training)
            canvas.fill(counts > 1, ord("0") + counts, theme.training)
            canvas.fill(counts > 9, "+", theme.training)
        else:
            dots = canvas.dots(across, up)
            canvas.fill(counts > 0, dots, theme.training + DIM)
            canvas.fill(counts > counts.max() / 16, dots, theme.training)
            if theme.colourful:
                canvas.fill(means & (counts > 0), dots, theme.level + BOLD)
            else:  # with no tint, a crowd would hide the line
                canvas.fill(means & (counts > 0), "┿", theme.level)
        for glyph, is_far in ("▴", points.targets > y.high), ("▾", points.targets < y.low):
            canvas.fill(canvas.counts(across[is_far], up[is_far]) > 0, glyph, DIM)
        return canvas

    # Below the axis

    def _gain(self, height: int) -> Canvas:
        """The gain at every threshold, under a line that gives the candidate's own."""
        canvas, theme = Canvas(self.scale.cells, height), self.theme
        places, gains = self.plot.places, self.plot.gains.clip(0, LARGEST_GAIN)
        drop = min(self.candidate.drop, LARGEST_GAIN)
        top, curve_rows = float(gains.max(initial=drop)), height - 1
        y = Axis(0, top * height / max(curve_rows, 1) * 1.001 or 1)
        if len(gains) and curve_rows:
            curve = canvas.curve(places, gains, Axis(0, canvas.columns), y)
            canvas.fill(*curve, Style(color=theme.accent))
            if len(gains) <= canvas.columns // CELLS_PER_MARK:
                canvas.fill(canvas.counts(places, y.place(gains, height)) > 0, "•", theme.key)
            canvas.y_labels = {0: "0"}
            if top:
                canvas.y_labels[curve_rows - 1] = text.figure(top)
        for column in self.divided.uprights:
            canvas.upright(column, BOLD)
            canvas.write(column, int(y.place(np.array(drop), height)), "◆", BOLD)
        words, figure = gain_caption(self.schema, self.candidate, canvas.columns)
        start = canvas.columns - len(f"{words} {figure}")
        canvas.write(start, height - 1, f"{words} ", DIM)
        canvas.write(start + len(words) + 1, height - 1, figure, theme.key)
        return canvas

    def _bins(self) -> Canvas:
        """Under CHAID: the bins' edges and, where there is room, their numbers in the working."""
        canvas = Canvas(self.scale.cells, 1)
        upright_at = dict(zip(self.candidate.split.cuts, self.divided.uprights, strict=True))
        edges = [upright_at.get(top, int(place)) for top, place in self.plot.bin_edges.items()]
        for number, (left, right) in enumerate(pairwise([-1, *edges, canvas.columns]), 1):
            if right - left > len(words := str(number)):
                canvas.write((left + right + 2 - len(words)) // 2, 0, words, DIM)
        for edge in edges:
            canvas.write(edge, 0, "┊", DIM)
        for column in self.divided.uprights:
            canvas.upright(column, BOLD)
        canvas.y_labels = {0: "bin"}
        return canvas
