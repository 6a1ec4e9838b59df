"""Plots of how well the whole tree does."""

import numpy as np
from rich.text import Text

from dtcore.analysis.metrics import RocCurve
from dtcore.analysis.segments import rarest
from dtcore.exploration.plots import fit_points, roc_curves
from dtcore.model import Model
from dtcore.prune.cost_complexity import scores_by_size
from dtcore.tree.target import Classification
from tui.views.view import PlotView
from tui.widgets.marks import class_name
from tui.widgets.plot import Axis, Chart, axes_caption
from tui.widgets.text import wrapped
from tui.widgets.theme import DIM, foreground

# Each set of rows: its mark as a point, the glyph of its line, and its colour.
PARTS = {"training": ("•", "braille", foreground(0)), "holdout": ("×", "×", foreground(1))}


def _key(model: Model, said: dict[str, str]) -> Text:
    return Text("  ").join(
        Text.assemble((PARTS[name][0], PARTS[name][2]), f" {model.schema.part_name(name)}{more}")
        for name, more in said.items()
    )


def _whose(model: Model) -> str:
    return ", by weight" * bool(model.schema.options.weight)


class FitView(PlotView):
    name = "Fit"

    @property
    def available(self) -> bool:
        return self.session.model.classes is None

    def draw(self, width: int, height: int) -> list[Text]:
        model = self.session.model
        if (
            pairs := self.session.jobs.need("fit", model, "Plotting", lambda _: fit_points(model))
        ) is None:
            return self.waiting(width, "fit")
        axis = Axis.over(np.concatenate([values for pair in pairs.values() for values in pair]))
        chart, ends = Chart(width, height - 2, axis, axis), np.array([axis.low, axis.high])
        chart.line(ends, ends, DIM)
        for name, (actual, predicted) in pairs.items():
            chart.points(actual, predicted, PARTS[name][0], PARTS[name][2])
        caption = axes_caption("predicted", f"actual {model.schema.target.name}")
        return [caption, *chart.lines(), _key(model, dict.fromkeys(pairs, ""))]


class _RocCurveView(PlotView):
    caption: str

    @property
    def available(self) -> bool:
        return self.session.model.classes is not None

    def draw(self, width: int, height: int) -> list[Text]:
        model, target = self.session.model, self.session.model.schema.target
        assert isinstance(target, Classification)
        label = rarest(target, model.root)[0] if self.session.label is None else self.session.label

        curves = self.session.jobs.need(
            "roc", (model, label), "Predicting", lambda p: roc_curves(model, label, p)
        )
        if curves is None:
            return self.waiting(width, "roc")
        if not curves:
            return wrapped(
                "This needs rows both in and out of the class. c chooses another.", width
            )
        title = class_name(label, target.names[label]) + Text(f" (c)  {self.caption}", DIM)
        title.append(_whose(model), DIM)
        return [title, *self.plot(curves, width, height - 1)]

    def plot(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        raise NotImplementedError


class RocView(_RocCurveView):
    name, caption = "ROC", "↑ hits → false alarms"

    def plot(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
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


class LiftView(_RocCurveView):
    name, caption = "Lift", "↑ lift → share of rows"

    def plot(self, curves: dict[str, RocCurve], width: int, height: int) -> list[Text]:
        shares = np.linspace(0.01, 1, 100)
        lifts = {name: curve.lift_at(shares) for name, curve in curves.items()}
        top = max(lift.max() for lift in lifts.values())
        chart = Chart(width, height - 1, Axis(0, 1), Axis(0, top * 1.1))
        chart.line(np.arange(2.0), np.ones(2), DIM, "·")
        for name, lift in lifts.items():
            chart.line(shares, lift, PARTS[name][2], PARTS[name][1])
        return [*chart.lines(), _key(self.session.model, dict.fromkeys(curves, ""))]


class SizeView(PlotView):
    name = "Overfit"

    def draw(self, width: int, height: int) -> list[Text]:
        model = self.session.model
        curves = self.session.jobs.need(
            "size", model, "Scoring", lambda p: scores_by_size(model.data, model.root, p)
        )
        if curves is None:
            return self.waiting(width, "size")
        scores = {name: np.maximum(curves[name], -1) for name in PARTS if name in curves}
        xs = np.log(curves["leaves"])
        chart = Chart(
            width, height - 2, Axis.over(xs, "log"), Axis.over(np.concatenate([*scores.values()]))
        )
        for name, values in scores.items():
            chart.line(xs, values, PARTS[name][2], PARTS[name][1])
        measure = "R²" if model.classes is None else "accuracy"
        caption = axes_caption(measure + _whose(model), "leaves, as pruned")
        hint = Text("  o sets a holdout" * (len(scores) < 2), DIM)
        return [caption, *chart.lines(), _key(model, dict.fromkeys(scores, "")) + hint]
