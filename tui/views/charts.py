"""Plots of how well the whole tree does."""

from functools import partial
from typing import Generic, TypeVar

import numpy as np
from rich.text import Text

from dtcore.analysis.metrics import RocCurve
from dtcore.analysis.segments import rarest
from dtcore.exploration.plots import fit_points, roc_curves
from dtcore.model import Model
from dtcore.prune.losses import scores_by_size
from dtcore.tree.target import Classification
from dtcore.util.arrays import Array
from tui.runtime.jobs import Task
from tui.views.view import PlotView
from tui.widgets.marks import class_name
from tui.widgets.plot import Axis, Chart, axes_caption
from tui.widgets.text import wrapped
from tui.widgets.theme import DIM, foreground

T = TypeVar("T")
# Each set of rows: its mark as a point, the glyph of its line, and its colour.
PARTS = {"training": ("•", "braille", foreground(0)), "holdout": ("×", "×", foreground(1))}


def _key(model: Model, said: dict[str, str]) -> Text:
    return Text("  ").join(
        Text.assemble((PARTS[name][0], PARTS[name][2]), f" {model.schema.part_name(name)}{more}")
        for name, more in said.items()
    )


def _weighting(model: Model) -> str:
    return ", by weight" if model.schema.options.weight else ""


class _TaskPlot(PlotView, Generic[T]):
    """A plot of the result of one task."""

    @property
    def task(self) -> Task[T]:
        raise NotImplementedError

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.task)

    def draw(self, width: int, height: int) -> list[Text]:
        if (result := self.session.jobs.result(self.task)) is None:
            return self.waiting(width, self.task)
        return self.plot(result, width, height)

    def plot(self, result: T, /, width: int, height: int) -> list[Text]:
        raise NotImplementedError


class FitView(_TaskPlot[dict[str, tuple[Array, Array]]]):
    """A regression's predicted values against the actual ones."""

    name = "Fit"

    @property
    def available(self) -> bool:
        return self.session.model.classes is None

    @property
    def task(self) -> Task[dict[str, tuple[Array, Array]]]:
        model = self.session.model
        return Task("fit", model, "Plotting", lambda _: fit_points(model))

    def plot(self, pairs: dict[str, tuple[Array, Array]], width: int, height: int) -> list[Text]:
        model = self.session.model
        axis = Axis.over(np.concatenate([values for pair in pairs.values() for values in pair]))
        chart, ends = Chart(width, height - 2, axis, axis), np.array([axis.low, axis.high])
        chart.line(ends, ends, DIM)
        for name, (actual, predicted) in pairs.items():
            chart.points(actual, predicted, PARTS[name][0], PARTS[name][2])
        caption = axes_caption("predicted", f"actual {model.schema.target.name}")
        return [caption, *chart.lines(), _key(model, dict.fromkeys(pairs, ""))]


class _ClassPlot(_TaskPlot[dict[str, RocCurve]]):
    """A plot of how well the tree ranks the rows of one class: the chosen one, or the rarest."""

    caption: str

    @property
    def available(self) -> bool:
        return self.session.model.classes is not None

    @property
    def _class(self) -> tuple[int, str]:
        model, target = self.session.model, self.session.model.schema.target
        assert isinstance(target, Classification)
        label = rarest(target, model.root)[0] if self.session.label is None else self.session.label
        return label, target.names[label]

    @property
    def task(self) -> Task[dict[str, RocCurve]]:
        model, (label, _) = self.session.model, self._class
        return Task("roc", (model, label), "Predicting", partial(roc_curves, model, label))

    def plot(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        if not curves:
            return wrapped(
                "This needs rows both in and out of the class. Press c for another.", width
            )
        title = class_name(*self._class) + Text(f" (c)  {self.caption}", DIM)
        title.append(_weighting(self.session.model), DIM)
        return [title, *self.chart(curves, width, height - 1)]

    def chart(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        raise NotImplementedError


class RocView(_ClassPlot):
    """The ROC curve, with the area under it."""

    name, caption = "ROC", "↑ hits → false alarms"

    def chart(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        chart = Chart(width, height - 1, Axis(0, 1), Axis(0, 1))
        chart.line(np.arange(2.0), np.arange(2.0), DIM, "·")
        for name, curve in curves.items():
            chart.line(curve.false_alarms, curve.hits, PARTS[name][2], PARTS[name][1])
        key = Text("AUC ") + _key(
            self.session.model, {n: f" {curve.auc:.3f}" for n, curve in curves.items()}
        )
        if key.cell_len > width:
            marks = (
                Text.assemble((PARTS[n][0], PARTS[n][2]), f" {c.auc:.3f}")
                for n, c in curves.items()
            )
            key = Text("AUC  ") + Text(" held ").join(marks)
        return [*chart.lines(), key]


class LiftView(_ClassPlot):
    """The lift among the top shares of the rows."""

    name, caption = "Lift", "↑ lift → share of rows"

    def chart(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        shares = np.linspace(0.01, 1, 100)
        lifts = {name: curve.lift_at(shares) for name, curve in curves.items()}
        top = max(lift.max() for lift in lifts.values())
        chart = Chart(width, height - 1, Axis(0, 1), Axis(0, top * 1.1))
        chart.line(np.arange(2.0), np.ones(2), DIM, "·")
        for name, lift in lifts.items():
            chart.line(shares, lift, PARTS[name][2], PARTS[name][1])
        return [*chart.lines(), _key(self.session.model, dict.fromkeys(curves, ""))]


class SizeView(_TaskPlot[dict[str, Array]]):
    """The training and holdout scores against the number of leaves."""

    name = "Overfit"

    @property
    def task(self) -> Task[dict[str, Array]]:
        model = self.session.model
        return Task("size", model, "Scoring", lambda p: scores_by_size(model.data, model.root, p))

    def plot(self, curves: dict[str, Array], width: int, height: int) -> list[Text]:
        model = self.session.model
        scores = {name: np.maximum(curves[name], -1) for name in PARTS if name in curves}
        xs = np.log(curves["leaves"])
        chart = Chart(
            width, height - 2, Axis.over(xs, "log"), Axis.over(np.concatenate([*scores.values()]))
        )
        for name, values in scores.items():
            chart.line(xs, values, PARTS[name][2], PARTS[name][1])
        measure = "R²" if model.classes is None else "accuracy"
        caption = axes_caption(measure + _weighting(model), "leaves, as pruned")
        hint = Text("" if "holdout" in scores else "  o sets a holdout", DIM)
        return [caption, *chart.lines(), _key(model, dict.fromkeys(scores, "")) + hint]
