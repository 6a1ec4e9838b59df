"""The three pictures of the predictions: regions of classes, regions of numbers, and a line."""

from abc import ABC, abstractmethod

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.export import GREY_LABEL, HIGH_LABEL, LOW_LABEL, class_symbol
from dtcore.session import MapRows, cell_classes
from dtcore.state import ModelState
from dtcore.tree import Classification, Split
from tui.views.prediction_layout import Axes, Layout, is_line
from tui.views.series import draw_points, points_legend
from tui.widgets.braille import DOTS_ACROSS, dashed
from tui.widgets.chart_caption import Meaning, remark
from tui.widgets.inks import FAINT_REGION, REGION, ink, texture
from tui.widgets.plot import Axis, Chart
from tui.widgets.theme import BOLD, DIM, Theme

UPRIGHT, LEVEL = "┆", "┄"
FEW_CLASSES = 6
CROWD = 4
"""The rows in a cell from which a line may take every second such cell."""
RAMP = " .:-=+#"
"""From a low prediction to a high one, where there is no colour."""


class Picture(ABC):
    """A way to draw the predictions, with the rows on top."""

    def __init__(self, model: ModelState, around: MapRows, theme: Theme) -> None:
        self.model, self.around, self.theme = model, around, theme

    @abstractmethod
    def legend(self) -> list[Meaning]: ...

    def asides(self) -> list[Meaning]:
        return [Meaning(Text(UPRIGHT, BOLD), "split")]

    @abstractmethod
    def draw(self, chart: Chart, layout: Layout, split: Split | None) -> None: ...

    def _region(self, chart: Chart, cells: Array, glyph: str, tint: Style) -> None:
        if self.theme.colourful:
            chart.tint(cells, tint)
        else:
            chart.fill(cells, glyph, DIM)

    def _swatch(self, glyph: str, tint: Style) -> Text:
        return Text(" ", tint) if self.theme.colourful else Text(glyph, DIM)

    def _points(self, chart: Chart, layout: Layout, theme: Theme | None) -> None:
        """A regression's rows. Those outside the node are faint."""
        xs, ys, around = layout.across.places, layout.up.places, self.around
        chart.points(xs[~around.inside], ys[~around.inside], "·", DIM)
        parts = {"training": ~around.in_holdout, "holdout": around.in_holdout}
        own = {name: around.inside & part for name, part in parts.items()}
        draw_points(chart, {name: (xs[rows], ys[rows]) for name, rows in own.items()}, theme)

    def _outside(self) -> list[Meaning]:
        return [] if self.around.inside.all() else [Meaning(Text("·", DIM), "other nodes")]


class ClassRegions(Picture):
    """Each class's regions in its tint, and the rows as their classes' symbols."""

    def legend(self) -> list[Meaning]:
        target = self.model.schema.target
        assert isinstance(target, Classification)
        labels = np.flatnonzero(target.counts(self.model.root.at(self.around.frame).stats)).tolist()
        legend = []
        for label in labels:
            tint = self.theme.tint(label, REGION) if self.theme.colourful else Style.null()
            side = self._swatch(texture(label), tint)
            mark = Text(class_symbol(label), ink(self.theme, label) + tint)
            before = side if len(labels) <= FEW_CLASSES else ""
            legend.append(Meaning(Text.assemble(before, mark, side), target.names[label]))
        return legend

    def asides(self) -> list[Meaning]:
        rows = "rows" if self.model.root.holdout_stats is None else "training rows"
        return [
            remark(f"{rows} on predicted regions"),
            *super().asides(),
            *([] if self.around.inside.all() else [remark("faint: other nodes")]),
            remark("crowds in proportion"),
        ]

    def draw(self, chart: Chart, layout: Layout, split: Split | None) -> None:
        predicted, inside = _cells(chart, layout.grid.predicted), _cells(chart, layout.grid.inside)
        for label in np.unique(predicted).tolist():
            for part, strength in ((inside, REGION), (~inside, FAINT_REGION)):
                tint = self.theme.tint(label, strength)
                self._region(chart, part & (predicted == label), texture(label), tint)
        if split:
            _borders(chart, layout.grid.branches(split), BOLD)
        xs, ys, around = layout.across.places, layout.up.places, self.around
        known = ~(np.isnan(xs) | np.isnan(ys))
        for rows, weight in ((known & ~around.inside, DIM), (known & around.inside, BOLD)):
            shown = np.full(chart.shape, -1)
            cells = cell_classes(*chart.cells(xs[rows], ys[rows]), around.actual[rows])
            for (column, row), label in cells.items():
                shown[row, column] = label
            for label in set(cells.values()):
                chart.fill(shown == label, class_symbol(label), ink(self.theme, label) + weight)


class NumberRegions(Picture):
    """Regions from blue for a low prediction to orange for a high one. The rows have no colour."""

    @property
    def _range(self) -> Axis:
        """Without the rarest targets, which would leave all others in the middle."""
        return Axis.over(np.quantile(self.around.actual, [0.05, 0.95], method="nearest"), margin=0)

    def _tint(self, level: int, strength: float) -> Style:
        middle = len(RAMP) // 2
        distance = abs(level - middle) / middle
        return self.theme.tint(
            HIGH_LABEL if level > middle else LOW_LABEL, 2.5 * strength * distance
        )

    def legend(self) -> list[Meaning]:
        span = self._range
        low, high = (text.measure(end, span.high - span.low) for end in (span.low, span.high))
        ramp = [self._swatch(glyph, self._tint(at, REGION)) for at, glyph in enumerate(RAMP)]
        return [
            Meaning(Text.assemble(f"predicts {low} ", *ramp), high),
            *points_legend(self.model, None),
        ]

    def asides(self) -> list[Meaning]:
        return super().asides() + self._outside()

    def draw(self, chart: Chart, layout: Layout, split: Split | None) -> None:
        levels = self._range.place(_cells(chart, layout.grid.predicted), len(RAMP)).astype(int)
        inside = _cells(chart, layout.grid.inside)
        for level, glyph in enumerate(RAMP):
            for part, strength in ((inside, REGION), (~inside, FAINT_REGION)):
                self._region(chart, part & (levels == level), glyph, self._tint(level, strength))
        if split:
            _borders(chart, layout.grid.branches(split), BOLD)
        self._points(chart, layout, None)


class Steps(Picture):
    """A regression's line along one column."""

    @property
    def _band(self) -> Style:
        """Behind the line, so that it can be followed under the rows."""
        return self.theme.tint(GREY_LABEL, 0.22) if self.theme.colourful else Style.null()

    def legend(self) -> list[Meaning]:
        return [
            *points_legend(self.model, self.theme),
            Meaning(Text("⠒⠒⠒", BOLD + self._band), "the tree"),
        ]

    def asides(self) -> list[Meaning]:
        return [Meaning(Text(UPRIGHT, DIM), "split"), *self._outside()]

    def draw(self, chart: Chart, layout: Layout, split: Split | None) -> None:
        predicted = layout.grid.predicted
        if split:
            _borders(chart, layout.grid.branches(split)[::DOTS_ACROSS], DIM)
        dots = chart.trace(chart.x.centres(len(predicted)), predicted)
        chart.tint(dots > 0, self._band)
        chart.dots(dots, BOLD)
        self._points(chart, layout, self.theme)
        # Rows cover the line, and a crowd of them would hide it.
        crowded = chart.counts(layout.across.places, layout.up.places) >= CROWD
        chart.dots(dashed(dots * crowded), BOLD, in_turns=False)


def picture(model: ModelState, around: MapRows, axes: Axes, theme: Theme) -> Picture:
    if is_line(model, axes):
        return Steps(model, around, theme)
    return (NumberRegions if model.classes is None else ClassRegions)(model, around, theme)


def _cells(chart: Chart, values: Array) -> Array:
    """A value for each cell, from one for each cell or for each column of them."""
    return np.broadcast_to(values.reshape(-1, chart.columns), chart.shape)


def _borders(chart: Chart, branches: Array, style: Style) -> None:
    """The borders between a split's branches, inside the selected node."""
    branch = _cells(chart, branches)
    for glyph, other in (
        (UPRIGHT, np.column_stack((branch[:, 1:], branch[:, -1]))),
        (LEVEL, np.vstack((branch[1:], branch[-1]))),
    ):
        chart.fill((branch != other) & (branch >= 0) & (other >= 0), glyph, style)
