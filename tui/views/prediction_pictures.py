"""The pictures of the predictions: regions of classes, regions of numbers, steps, and errors."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import as_class
from dtcore.export import GREY_LABEL, class_symbol
from dtcore.session import MapPlane, MapPositions, MapRows, cell_classes
from dtcore.state import ModelState
from dtcore.tree import Classification, Path, Split
from tui.widgets.canvas import Canvas
from tui.widgets.curves import DOTS_ACROSS
from tui.widgets.legend import Meaning, chart_caption, remark
from tui.widgets.marks import ink
from tui.widgets.theme import BOLD, DIM, Theme
from tui.widgets.ticks import Axis, Frame

Axes = tuple[int, int | None]
"""The columns across and upwards. `None` is the target."""
Points = Mapping[str, tuple[Array, Array]]
"""The values across and upwards of the `training` rows and, if there is one, of the `holdout`."""

UPRIGHT, LEVEL = "┆", "┄"
REGION, FAINT_REGION = 0.14, 0.06
"""How much of a class's colour a region has, inside the selected node and outside it."""
TEXTURES = " ·:/\\=~'-,;^`_\"!<>+|"
"""What fills each class's regions where there is no colour."""
FEW_CLASSES = 6
CROWD = 4
"""The rows in a cell from which a regression's line takes every second such cell."""
RAMP = " .:-=+#"
"""From a low prediction to a high one, where there is no colour."""
TINTS = 21
"""The number of tints from a low prediction to a high one."""


@dataclass(frozen=True, eq=False)
class Plane:
    """The rows and the predictions in a frame. This is worked out in the background."""

    frame: Frame
    xs: Array
    ys: Array
    predictions: MapPlane

    @classmethod
    def of(
        cls,
        model: ModelState,
        path: Path,
        *,
        around: MapRows,
        positions: tuple[MapPositions, MapPositions],
        axes: Axes,
        size: tuple[int, int],
    ) -> "Plane":
        across, up = positions
        frame = Frame(_axis(across), _axis(up), *size)
        x, y = axes
        is_line = y is None and model.classes is None  # which has two dots to a cell
        xs = _values_at(across, frame.x.centres(frame.columns * (DOTS_ACROSS if is_line else 1)))
        if y is not None:
            points = {x: np.tile(xs, frame.rows)}
            points[y] = np.repeat(_values_at(up, frame.y.centres(frame.rows)), frame.columns)
        else:
            points = {x: xs}
        return cls(
            frame=frame,
            xs=across.places,
            ys=up.places,
            predictions=MapPlane.of(model, path, around.held, points),
        )

    def by_cell(self, values: Array) -> Array:
        """A value for each cell, from one for each cell or for each column of cells."""
        rows, columns = self.frame.rows, self.frame.columns
        return np.broadcast_to(values.reshape(-1, columns), (rows, columns))


def _texture(label: int) -> str:
    return TEXTURES[label % len(TEXTURES)]


def _axis(positions: MapPositions) -> Axis:
    if positions.levels is None:
        return Axis.over(positions.extent, positions.field.kind)
    return Axis.of_names(positions.names)


def _values_at(positions: MapPositions, centres: Array) -> Array:
    """The column's values at some places on its axis."""
    if positions.levels is None:
        return centres
    return np.asarray(positions.levels[np.floor(centres + 0.5).astype(int)])


class Picture(ABC):
    """A way to draw the predictions, with the rows on top."""

    has_regions = True

    def __init__(self, model: ModelState, around: MapRows, theme: Theme) -> None:
        self.model, self.around, self.theme = model, around, theme

    @abstractmethod
    def legend(self) -> list[Meaning]: ...

    @abstractmethod
    def draw(self, canvas: Canvas, plane: Plane, split: Split | None) -> None: ...

    def _region(self, canvas: Canvas, mask: Array, glyph: str, tint: Style) -> None:
        if self.theme.colourful:
            canvas.tint(mask, tint)
        else:
            canvas.fill(mask, glyph, DIM)

    def _swatch(self, glyph: str, tint: Style) -> Text:
        return Text(" ", tint) if self.theme.colourful else Text(glyph, DIM)

    def _points(self, canvas: Canvas, plane: Plane) -> None:
        """A regression's rows. Those outside the node are faint."""
        inside, in_holdout = self.around.inside, self.around.in_holdout
        outside = canvas.counts(*plane.frame.place(plane.xs[~inside], plane.ys[~inside]))
        canvas.fill(outside > 0, "·", DIM)
        parts = {"training": inside & ~in_holdout, "holdout": inside & in_holdout}
        points = {part: (plane.xs[rows], plane.ys[rows]) for part, rows in parts.items()}
        _draw_points(canvas, plane.frame, points, self.theme)

    def _points_legend(self) -> list[Meaning]:
        legend = _points_legend(self.model, self.theme)
        if not self.around.inside.all():
            legend.append(Meaning(Text("·", DIM), "other nodes"))
        return legend


class ClassRegions(Picture):
    """Each class's regions in its tint, and the rows as their classes' symbols."""

    def legend(self) -> list[Meaning]:
        target = self.model.schema.target
        assert isinstance(target, Classification)
        labels = np.flatnonzero(target.counts(self.model.root.at(self.around.frame).stats)).tolist()
        legend = []
        for label in labels:
            tint = self.theme.tint(label, REGION) if self.theme.colourful else Style.null()
            region = self._swatch(_texture(label), tint)
            mark = Text.assemble((class_symbol(label), ink(self.theme, label) + tint), region)
            if len(labels) <= FEW_CLASSES:
                mark = Text.assemble(region, mark)
            legend.append(Meaning(mark, as_class(target.names[label])))
        if not self.around.inside.all():
            legend.append(remark("faint: other nodes"))
        return legend

    def draw(self, canvas: Canvas, plane: Plane, split: Split | None) -> None:
        predicted = plane.by_cell(plane.predictions.predicted)
        inside = plane.by_cell(plane.predictions.inside)
        for label in np.unique(predicted).tolist():
            for part, strength in ((inside, REGION), (~inside, FAINT_REGION)):
                tint = self.theme.tint(label, strength)
                self._region(canvas, part & (predicted == label), _texture(label), tint)
        if split:
            _draw_borders(canvas, plane.by_cell(plane.predictions.branches(split)), BOLD)

        around = self.around
        known = ~(np.isnan(plane.xs) | np.isnan(plane.ys))
        for rows, weight in ((known & ~around.inside, DIM), (known & around.inside, BOLD)):
            across, up = plane.frame.place(plane.xs[rows], plane.ys[rows])
            shown = cell_classes(across, up, around.actual[rows], canvas.shape)
            for label in np.unique(shown[shown >= 0]).tolist():
                canvas.fill(shown == label, class_symbol(label), ink(self.theme, label) + weight)


class NumberRegions(Picture):
    """Regions that are deeper for a higher prediction. Those outside the node are grey."""

    @property
    def _range(self) -> Axis:
        """Without the rarest targets, which would leave all others in the middle."""
        return Axis.over(np.quantile(self.around.actual, [0.05, 0.95], method="nearest"), margin=0)

    def legend(self) -> list[Meaning]:
        span = self._range
        low, high = (text.measure(end, span.high - span.low) for end in (span.low, span.high))
        ramp = [
            self._swatch(glyph, self.theme.level_tint(step / (len(RAMP) - 1)))
            for step, glyph in enumerate(RAMP)
        ]
        return [Meaning(Text.assemble(f"→ {low} ", *ramp), "", high), *self._points_legend()]

    def draw(self, canvas: Canvas, plane: Plane, split: Split | None) -> None:
        count = TINTS if self.theme.colourful else len(RAMP)
        steps = self._range.place(plane.by_cell(plane.predictions.predicted), count).astype(int)
        inside = plane.by_cell(plane.predictions.inside)
        for step in np.unique(steps).tolist():
            glyph, level = RAMP[step * len(RAMP) // count], step / (count - 1)
            grey = self.theme.tint(GREY_LABEL, round(0.3 * level, 2))
            self._region(canvas, inside & (steps == step), glyph, self.theme.level_tint(level))
            self._region(canvas, ~inside & (steps == step), glyph, grey)
        if split:
            _draw_borders(canvas, plane.by_cell(plane.predictions.branches(split)), BOLD)
        self._points(canvas, plane)


class Steps(Picture):
    """A regression's line along one column."""

    has_regions = False

    @property
    def _band(self) -> Style:
        """Behind the line, so that it can be followed under the rows."""
        return self.theme.level_tint(0.35) if self.theme.colourful else Style.null()

    def legend(self) -> list[Meaning]:
        line = Text("⠒⠒⠒", self.theme.level + BOLD + self._band)
        return [Meaning(line, "prediction"), *self._points_legend()]

    def draw(self, canvas: Canvas, plane: Plane, split: Split | None) -> None:
        frame, predicted = plane.frame, plane.predictions.predicted
        if split:
            branches = plane.predictions.branches(split)[::DOTS_ACROSS]
            _draw_borders(canvas, plane.by_cell(branches), DIM)
        style = self.theme.level + BOLD
        on_line, dots = canvas.curve(frame.x.centres(len(predicted)), predicted, frame.x, frame.y)
        canvas.tint(on_line, self._band)
        canvas.fill(on_line, dots, style)
        self._points(canvas, plane)
        # Rows cover the line, and a crowd of them would hide it.
        crowded = canvas.counts(*frame.place(plane.xs, plane.ys)) >= CROWD
        every_second = np.indices(canvas.shape).sum(axis=0) % 2 == 0
        canvas.fill(on_line & crowded & every_second, dots, style)


def picture_for(model: ModelState, around: MapRows, axes: Axes, theme: Theme) -> Picture:
    if model.classes is not None:
        return ClassRegions(model, around, theme)
    if axes[1] is None:
        return Steps(model, around, theme)
    return NumberRegions(model, around, theme)


def predicted_against_actual(
    model: ModelState, points: Points, width: int, height: int, theme: Theme
) -> list[Text]:
    name = model.schema.target.name
    legend = [*_points_legend(model, theme), Meaning(Text("⠂ ⠂", DIM), "no error")]
    caption = chart_caption(
        f"predicted {name}", f"actual {name}", legend, width=width, height=height
    )
    axis = Axis.over(np.concatenate([values for pair in points.values() for values in pair]))
    frame = Frame(axis, axis, width, height - caption.height)
    canvas, exact = Canvas(frame.columns, frame.rows), axis.centres(frame.columns // 2)
    diagonal = frame.place(exact, exact)
    canvas.fill(canvas.counts(*diagonal) > 0, canvas.dots(*diagonal), DIM)
    _draw_points(canvas, frame, points, theme)
    return caption.around(canvas.in_frame(frame))


def _draw_points(canvas: Canvas, frame: Frame, points: Points, theme: Theme) -> None:
    """The training rows and the holdout, so that neither hides the other."""
    training = canvas.counts(*frame.place(*points["training"])) > 0
    canvas.fill(training, "•", theme.training)
    if "holdout" in points:
        holdout = canvas.counts(*frame.place(*points["holdout"])) > 0
        canvas.fill(holdout, "○", theme.holdout)
        canvas.fill(holdout & training, "◉", theme.holdout)


def _points_legend(model: ModelState, theme: Theme) -> list[Meaning]:
    legend = [Meaning(Text("•", theme.training), model.schema.part_name("training"))]
    if model.root.holdout_stats is not None:
        legend.append(Meaning(Text("○", theme.holdout), "holdout"))
        legend.append(Meaning(Text("◉", theme.holdout), "both"))
    return legend


def _draw_borders(canvas: Canvas, branches: Array, style: Style) -> None:
    """The borders between a split's branches. Cells outside the selected node have branch −1."""
    to_the_right = np.column_stack((branches[:, 1:], branches[:, -1]))
    above = np.vstack((branches[1:], branches[-1]))
    for glyph, neighbours in ((UPRIGHT, to_the_right), (LEVEL, above)):
        canvas.fill((branches != neighbours) & (branches >= 0) & (neighbours >= 0), glyph, style)
