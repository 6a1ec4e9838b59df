"""What the tree predicts over two columns, or along one, with the rows on top."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore.diagram.palette import symbol
from dtcore.exploration.plots import (
    Plane,
    Positions,
    Scene,
    held_along,
    plane,
    positions,
    scene,
    useful_columns,
)
from dtcore.model import Model
from dtcore.tree.split import Split
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.text import clipped
from tui.runtime.jobs import Task
from tui.views.view import PlotView
from tui.widgets.marks import whole_legend
from tui.widgets.plot import Axis, Chart, Frame, axes_caption
from tui.widgets.text import wrapped
from tui.widgets.theme import BOLD, DIM, foreground

DOTS_ACROSS = 2
"""The dots of a line across one cell."""


@dataclass(frozen=True, eq=False)
class _Scale:
    """A column on an axis. Categories stand side by side, with their rows spread out in each."""

    name: str
    axis: Axis
    places: Array
    codes: Array | None = None

    @classmethod
    def of(cls, rows: Positions) -> "_Scale":
        if rows.codes is None:
            return cls(rows.field.name, Axis.over(rows.places, rows.field.kind), rows.places)
        return cls(rows.field.name, Axis.of_names(rows.names), rows.places, rows.codes)

    def values(self, cells: int) -> Array:
        centres = self.axis.centres(cells)
        return centres if self.codes is None else self.codes[np.floor(centres + 0.5).astype(int)]


@dataclass(frozen=True, eq=False)
class _Layout:
    """The axes and predictions of a plot of some size, which are worked out in the background."""

    across: _Scale
    up: _Scale
    frame: Frame
    grid: Plane
    steps: bool
    """Whether it is a regression's line, with two points to a cell, and not regions."""
    notes: list[Text]


def _lay_out(
    model: Model, path: Path, around: Scene, axes: tuple[int, int | None], width: int, height: int
) -> _Layout:
    dataset, (x, y) = model.data, axes
    across = _Scale.of(positions(model, x, around.rows, 0))
    up = _Scale.of(positions(model, y, around.rows, 1))
    notes = _notes(
        model, around, axes, np.isnan(across.places) | np.isnan(up.places), width, height
    )
    frame = Frame(width, height - 1 - len(notes), across.axis, up.axis)
    steps = dataset.regression and y is None
    points = {x: across.values(frame.columns * DOTS_ACROSS if steps else frame.columns)}
    if steps:
        points |= held_along(model, around, x, points[x])
    elif y is not None:
        points = {
            x: np.tile(points[x], frame.rows),
            y: np.repeat(up.values(frame.rows), frame.columns),
        }
    return _Layout(across, up, frame, plane(model, path, around.held, points), steps, notes)


def _notes(
    model: Model,
    around: Scene,
    axes: tuple[int, int | None],
    hidden: Array,
    width: int,
    height: int,
) -> list[Text]:
    said = []
    fields, total = model.schema.fields, model.root.at(around.frame).rows
    others = [column for column in around.used if column not in axes]
    room = 2 if height > 8 else height // 6
    along = model.classes is None and axes[1] is None
    held = [fields[column].name for column in others]
    if not along:
        held = [f"{fields[c].name} {fields[c].show(around.held[c]) or 'missing'}" for c in others]
    for most in range(max(width // 22, 2), 0, -1) if held else ():
        said = [
            f"Held as typical {'along the line' if along else 'here'}: {text.listed(held, most)}."
        ]
        if len(wrapped(said[0], width)) <= room:
            break
    if around.frame:
        said.append(f"Zoomed to {text.plural(round(total), 'row')}.")
    if len(around.rows) < total - 0.5:
        said.append(f"{len(around.rows):,} rows drawn.")
    if hidden.any():
        said.append(f"{hidden.sum():,} off the axes.")
    while len(said) > 1 and len(wrapped(" ".join(said), width)) > room:
        said.pop()
    return wrapped(" ".join(said), width)[:room] if said else []


class PredictionsView(PlotView):
    """The decision regions over two columns, or a regression's steps along one."""

    name = "Predictions"
    chosen: tuple[int, int | None] | None = None
    """The columns that the user has put on the axes. `None` upwards is the target."""

    _ranked: tuple[Model, list[int]] | None = None

    def _useful(self, model: Model) -> list[int]:
        if self._ranked is None or self._ranked[0] is not model:
            self._ranked = model, useful_columns(model)
        return self._ranked[1]

    def axes(self) -> tuple[int, int | None]:
        session, dataset = self.session, self.session.model.data
        if self.chosen and all(c is None or c in dataset.features for c in self.chosen):
            return self.chosen
        candidate = None if session.pruning else session.candidate
        ranked = (
            [r.column for r in ranking.ranked]
            if not session.pruning and (ranking := session.ranking)
            else []
        )
        best = list(dict.fromkeys([*self._useful(session.model), *ranked, *dataset.features]))
        best = best[: 1 if dataset.regression else 2]
        # A cut can only be drawn if its column is on an axis.
        exploring = session.cursor.column is not None or not session.node.children
        if candidate and exploring and candidate.split.column not in best:
            best[-1] = candidate.split.column
        return best[0], best[1] if len(best) > 1 else None

    @property
    def _scene_task(self) -> Task[Scene] | None:
        model, path = self.session.model, self.session.path
        if model.dataset is None:
            return None
        return Task("scene", (model, path), "Plotting", lambda _: scene(model, path))

    def _layout_task(self, width: int, height: int) -> Task[_Layout] | None:
        if (around := self.session.jobs.result(self._scene_task)) is None:
            return None
        model, path, axes = self.session.model, self.session.path, self.axes()
        key = around, axes, width, height
        return Task("plane", key, "Plotting", lambda _: _lay_out(model, path, *key))

    def request(self, width: int, height: int) -> None:
        if self.fits(width, height):
            self.session.jobs.request(self._scene_task)
            if not self.session.pruning:
                self.session.request_candidates()
            self.session.jobs.request(self._layout_task(width, height))

    def draw(self, width: int, height: int) -> list[Text]:
        session, task = self.session, self._layout_task(width, height)
        around, layout = session.jobs.result(self._scene_task), session.jobs.result(task)
        if around is None or layout is None:
            return self.waiting(width, self._scene_task, task)
        candidate = None if session.pruning else session.candidate
        split = candidate.split if candidate and candidate.split.column in self.axes() else None
        return self.remembered((layout, split), lambda: self._picture(layout, around, split, width))

    def _picture(
        self, layout: _Layout, around: Scene, split: Split | None, width: int
    ) -> list[Text]:
        model, across, up, grid = self.session.model, layout.across, layout.up, layout.grid
        regression = model.classes is None
        chart = Chart(layout.frame.width, layout.frame.height, across.axis, up.axis)
        if layout.steps:
            chart.line(
                across.axis.centres(len(grid.predicted)), grid.predicted, foreground(1) + BOLD
            )
        else:
            self._regions(chart, grid, regression)
        if split:
            branches = grid.branches(split)
            self._cut(chart, branches[::DOTS_ACROSS] if layout.steps else branches)
        self._rows(chart, regression, around, across.places, up.places)
        up_name, across_name = (clipped(scale.name, (width - 6) // 2) for scale in (up, across))
        caption = axes_caption(up_name, across_name)
        if key := whole_legend(model.schema.target, model.root, width - caption.cell_len - 3):
            caption += Text("   ") + key
        return [caption, *chart.lines(), *layout.notes]

    def _regions(self, chart: Chart, grid: Plane, regression: bool) -> None:
        shape = chart.rows, chart.columns
        predicted, inside = (
            np.broadcast_to(a.reshape(-1, shape[1]), shape) for a in (grid.predicted, grid.inside)
        )
        labels, strength = predicted, np.where(inside, 0.3, 0.12)
        if regression:  # from blue for low to orange for high
            level = Axis.over(grid.predicted).place(predicted, 9).astype(int) - 4
            labels, strength = (level > 0).astype(int), strength * np.abs(level) / 2
        if not self.theme.colourful:
            for label in np.unique(labels).tolist():
                rows, columns = np.nonzero(labels == label)
                chart.marks(columns, rows, " ·:/\\=~'"[label % 8], DIM)
            return
        for row, (own, strengths) in enumerate(
            zip(labels.tolist(), strength.tolist(), strict=True)
        ):
            tints = map(self.theme.tint, own, strengths)
            chart.background.update({(column, row): tint for column, tint in enumerate(tints)})

    def _cut(self, chart: Chart, branch: Array) -> None:
        """The candidate's borders, inside the selected node."""
        branch = np.broadcast_to(branch.reshape(-1, chart.columns), (chart.rows, chart.columns))
        for glyph, one, other in (
            ("│", branch[:, :-1], branch[:, 1:]),
            ("─", branch[:-1], branch[1:]),
        ):
            rows, columns = np.nonzero((one != other) & (one >= 0) & (other >= 0))
            chart.marks(columns, rows, glyph, BOLD, under=True)

    def _rows(self, chart: Chart, regression: bool, around: Scene, xs: Array, ys: Array) -> None:
        if regression:
            many, style = (
                len(xs) > chart.columns,
                Style.null() if chart.background else foreground(0),
            )
            chart.points(xs[~around.inside], ys[~around.inside], "·", DIM, under=True)
            chart.points(xs[around.inside], ys[around.inside], "•", style, under=many)
            return
        drawn = ~(np.isnan(xs) | np.isnan(ys))
        columns, rows = chart.cells(xs[drawn], ys[drawn])
        inside, labels = around.inside[drawn], around.actual[drawn]
        # A cell shows its commonest class, and the node's own rows cover the others.
        drawn_rows = zip(
            inside.tolist(), labels.tolist(), columns.tolist(), rows.tolist(), strict=True
        )
        counted = sorted(Counter(drawn_rows).items(), key=lambda item: (item[0][0], item[1]))
        for (own, label, column, row), _ in counted:
            chart.mark(column, row, symbol(label), foreground(label) + (BOLD if own else DIM))
