"""What the tree predicts over two columns, or along one, with the rows on top."""

from functools import lru_cache

from rich.text import Text

from dtcore.session import MapRows, columns_worth_plotting
from dtcore.tree import Split
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.depth_slider import DepthSlider
from tui.views.prediction_layout import Axes, Layout, lay_out
from tui.views.prediction_pictures import picture
from tui.views.view import PlotView
from tui.widgets.chart_caption import Caption, axes_title, caption
from tui.widgets.plot import Chart


class PredictionsView(PlotView):
    """The decision regions over two columns, or a regression's steps along one."""

    name = "Predictions"
    shows_rows = True
    chosen: Axes | None = None
    """The columns that the user has put on the axes."""

    _captioned: tuple[object, Caption] | None = None

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._useful = lru_cache(1)(columns_worth_plotting)

    def axes(self) -> Axes:
        """The columns that matter most. Of two, the earlier in the table goes across.

        A regression is a line only while its splits are all on one column.
        """
        session, dataset = self.session, self.session.model.data
        if self.chosen and all(c is None or c in dataset.features for c in self.chosen):
            return self.chosen
        ranking = None if session.pruning else session.ranking
        whole = session.depths.whole if session.depths else session.model  # the axes keep still
        ranked = [r.column for r in ranking.ranked] if ranking else []
        split_on = self._useful(whole)[:2]
        # A cut can only be drawn if its column is on an axis.
        exploring = session.cursor.column is not None or not session.node.children
        if (split := self._split) and exploring and split.column not in split_on:
            split_on = [*split_on[:1], split.column]
        count = 1 if dataset.regression and len(split_on) < 2 else 2
        best = list(dict.fromkeys([*split_on, *ranked, *dataset.features]))[:count]
        return min(best), max(best) if len(best) > 1 else None

    @property
    def _split(self) -> Split | None:
        candidate = None if self.session.pruning else self.session.candidate
        return candidate.split if candidate else None

    def _caption(self, around: MapRows, axes: Axes, width: int, height: int) -> Caption:
        key = around, axes, width, height, self.theme
        if self._captioned is None or self._captioned[0] != key:
            model, (x, y) = self.session.model, axes
            up = model.schema.target if y is None else model.schema.fields[y]
            title = axes_title(up.name, model.schema.fields[x].name, width)
            own = picture(model, around, axes, self.theme)
            self._captioned = key, caption(title, own.legend(), own.asides(), width, height)
        return self._captioned[1]

    @property
    def _scene_task(self) -> Task[MapRows] | None:
        model, path = self.session.model, self.session.path
        if model.dataset is None:
            return None
        return Task("scene", (model, path), "Plotting", lambda: MapRows.of(model, path))

    def _layout_task(self, width: int, height: int) -> Task[Layout] | None:
        if (around := self.session.jobs.result(self._scene_task)) is None:
            return None
        model, path, axes = self.session.model, self.session.path, self.axes()
        key = around, axes, width, height - self._caption(around, axes, width, height).height
        return Task("plane", key, "Plotting", lambda: lay_out(model, path, *key))

    def _slider(self, width: int) -> DepthSlider | None:
        plan, pruning = self.session.depths, self.session.pruning
        return DepthSlider(plan, pruning.step, width) if plan and pruning else None

    def move(self, lines: int) -> None:
        if self.session.depths:
            self.session.step_pruning(lines)
        else:
            super().move(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        if self.session.depths:
            self.session.step_pruning(steps * (5 if far else 1))
        else:
            super().sideways(steps, far)

    def click(self, line: int, column: int) -> None:
        if (slider := self._slider(self.width)) and line < slider.height:
            self.session.step_pruning(slider.step_at(column) - slider.depth - 1)

    def lines(self, width: int, height: int) -> list[Text]:
        above = slider.lines(self.theme) if (slider := self._slider(width)) else []
        return above + super().lines(width, height - len(above))

    def request(self, width: int, height: int) -> None:
        height -= slider.height if (slider := self._slider(width)) else 0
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
        axes, split = self.axes(), self._split
        split = split if split and split.column in axes else None

        def drawn() -> list[Text]:
            chart = Chart(width, layout.frame.height, layout.across.axis, layout.up.axis)
            picture(session.model, around, axes, self.theme).draw(chart, layout, split)
            return self._caption(around, axes, width, height).around(chart.lines()) + layout.notes

        return self.remembered((layout, split, height), drawn)
