"""Plots of how well the whole tree does."""

from functools import partial
from typing import Generic, TypeVar

import numpy as np
from rich.text import Text

from dtcore.analysis import MEASURES, RocCurve, measure_of, rarest_classes, roc_curves
from dtcore.session import SizeCurves, fit_points, size_curves
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.series import (
    Series,
    curves_legend,
    draw_curves,
    draw_points,
    guide_meaning,
    points_legend,
)
from tui.views.view import PlotView
from tui.widgets.chart_caption import Meaning, axes_title, caption, remark
from tui.widgets.marks import class_name
from tui.widgets.plot import Axis, Chart
from tui.widgets.text import wrapped

T = TypeVar("T")
SHARES = Axis(0, 1, "percent")


def _weighting(model: ModelState) -> str:
    return ", by weight" if model.schema.options.weight else ""


def plotted_class(session: Session) -> tuple[int, str]:
    """The class that is rated or else the rarest, and its name."""
    target = session.model.schema.target
    assert isinstance(target, Classification)
    label = (
        rarest_classes(target, session.model.root)[0] if session.rated is None else session.rated
    )
    return label, target.names[label]


class TaskPlot(PlotView, Generic[T]):
    """A plot of the result of one task."""

    @property
    def task(self) -> Task[T]:
        raise NotImplementedError

    @property
    def marks(self) -> object:
        """What else the picture depends on."""
        return None

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.task)

    def draw(self, width: int, height: int) -> list[Text]:
        if (result := self.session.jobs.result(task := self.task)) is None:
            return self.waiting(width, task)
        key = task.key, self.marks, width, height
        return self.remembered(key, lambda: self.plot(result, width, height))

    def plot(self, result: T, /, width: int, height: int) -> list[Text]:
        raise NotImplementedError


class FitView(TaskPlot[Series]):
    """A regression's predicted values against the actual ones."""

    name = "Fit"
    shows_rows = True

    @property
    def available(self) -> bool:
        return self.session.model.classes is None

    @property
    def task(self) -> Task[Series]:
        model = self.session.model
        return Task("fit", model, "Plotting", lambda: fit_points(model))

    def plot(self, pairs: Series, width: int, height: int) -> list[Text]:
        model = self.session.model
        title = axes_title("predicted", f"actual {model.schema.target.name}", width)
        legend = points_legend(model, self.theme)
        words = caption(title, legend, [guide_meaning("no error")], width, height)
        axis = Axis.over(np.concatenate([values for pair in pairs.values() for values in pair]))
        chart, ends = (
            Chart(width, height - words.height, axis, axis),
            np.array([axis.low, axis.high]),
        )
        chart.guide(ends, ends)
        draw_points(chart, pairs, self.theme)
        return words.around(chart.lines())


class _ClassPlot(TaskPlot[dict[str, RocCurve]]):
    """A plot of how well the tree ranks the rows of one class."""

    up: str
    across: str
    by_chance: tuple[float, float]
    """The height at each end of the line that a random ranking gives."""

    @property
    def available(self) -> bool:
        return self.session.model.classes is not None

    @property
    def task(self) -> Task[dict[str, RocCurve]]:
        model, (label, _) = self.session.model, plotted_class(self.session)
        return Task(
            "roc", (model, label), "Predicting", lambda: roc_curves(model.data, model.root, label)
        )

    def plot(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        if not curves:
            return wrapped(
                "This needs rows both in and out of the class. Press c for another.", width
            )
        model, (label, name) = self.session.model, plotted_class(self.session)
        title = class_name(label, clipped(name, width // 4)) + Text("  ")
        title += axes_title(self.up + _weighting(model), self.across, width - title.cell_len)
        legend = [*self.legend(curves), guide_meaning("chance")]
        words = caption(title, legend, [remark("c next class")], width, height)
        series, up = self.series(curves)
        chart = Chart(width, height - words.height, SHARES, up)
        chart.guide(np.arange(2.0), np.array(self.by_chance))
        draw_curves(chart, series, self.theme)
        return words.around(chart.lines())

    def legend(self, curves: dict[str, RocCurve]) -> list[Meaning]:
        return curves_legend(self.session.model.schema, curves, self.theme)

    def series(self, curves: dict[str, RocCurve]) -> tuple[Series, Axis]:
        """The curves' points, and the upward axis."""
        raise NotImplementedError


class RocView(_ClassPlot):
    """The ROC curve, with the area under it."""

    name, up, across, by_chance = "ROC", "true positive rate", "false positive rate", (0, 1)

    def legend(self, curves: dict[str, RocCurve]) -> list[Meaning]:
        return [
            Meaning(mark, f"{words} AUC {curve.auc:.3f}")
            for (mark, words), curve in zip(super().legend(curves), curves.values(), strict=True)
        ]

    def series(self, curves: dict[str, RocCurve]) -> tuple[Series, Axis]:
        return {name: (curve.false_alarms, curve.hits) for name, curve in curves.items()}, SHARES


class LiftView(_ClassPlot):
    """The lift among the top shares of the rows."""

    name, up, across, by_chance = "Lift", "lift", "top share of rows", (1, 1)

    def series(self, curves: dict[str, RocCurve]) -> tuple[Series, Axis]:
        shares = np.linspace(0.01, 1, 397)
        lifts = {name: (shares, curve.lift_at(shares)) for name, curve in curves.items()}
        return lifts, Axis(0, max(lift.max() for _, lift in lifts.values()) * 1.1)


class SizeView(TaskPlot[SizeCurves]):
    """The training and holdout scores against the number of leaves, in the header's measure."""

    name = "Overfit"
    shows_rows = True

    @property
    def measure(self) -> str:
        assert self.session.scores is not None
        return measure_of(self.session.scores["training"])

    @property
    def task(self) -> Task[SizeCurves]:
        model, measure = self.session.model, self.measure
        return Task("size", model, "Scoring", partial(size_curves, model, measure))

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.session.scores_task)
        if self.session.scores:
            super().request(width, height)

    def draw(self, width: int, height: int) -> list[Text]:
        if not self.session.scores:
            return self.waiting(width, self.session.scores_task)
        return super().draw(width, height)

    def plot(self, curves: SizeCurves, width: int, height: int) -> list[Text]:
        model, xs = self.session.model, np.log(curves.leaves)
        scores = {name: np.maximum(ys, -1) for name, ys in curves.scores.items()}
        name = "cost per row" if self.measure == "cost" else MEASURES[self.measure]
        title = axes_title(name + _weighting(model), "leaves, as pruned", width)
        hints = [] if model.data.has_holdout else [remark("o sets a holdout")]
        words = caption(
            title, curves_legend(model.schema, scores, self.theme), hints, width, height
        )
        kind = "percent" if self.measure == "accuracy" else "number"
        up = Axis.over(np.concatenate([*scores.values()]), kind)
        chart = Chart(width, height - words.height, Axis.of_counts(curves.leaves), up)
        draw_curves(chart, {name: (xs, ys) for name, ys in scores.items()}, self.theme)
        return words.around(chart.lines())


class CurvesView(RocView):
    """The ROC curve."""
