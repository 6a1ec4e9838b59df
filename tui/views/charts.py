"""Charts of the whole tree: how well it ranks the rows, and how its score goes with its size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.analysis import (
    MEASURES,
    RocCurve,
    SegmentTable,
    measure_of,
    rarest_classes,
    roc_curves,
)
from dtcore.arrays import Array
from dtcore.explain import as_class, cv_score_name
from dtcore.export import class_symbol
from dtcore.fit import CostComplexityPlan, NodeByNodePlan, PruningPlan
from dtcore.session import Depths, SizeCurves, size_curves
from dtcore.text import clipped
from dtcore.tree import Classification, Schema
from tui.runtime.jobs import Task
from tui.views.pruning import PruningView
from tui.views.view import PlotView
from tui.widgets.curves import Guide, Line, Marks, Shape, Upright, curve_chart
from tui.widgets.legend import Meaning, chart_caption, remark
from tui.widgets.text import wrapped
from tui.widgets.theme import BOLD, DIM, Theme
from tui.widgets.ticks import SHARES, Axis, Frame

LINE_MARK, GUIDE_MARK, HOLDOUT_BEAD = "⠒⠒", "⠂ ⠂", "○"
LONGEST_NAME = 16
SMALLEST_SIZE_CHART = 20, 5
LOWEST_R2 = -1
"""A holdout's R² has no lower bound. One far below this would flatten the rest of the chart."""
_ENDS = np.array([0.0, 1.0])


@dataclass
class _Chart:
    """What a chart shows, apart from its size. Each shape that is added joins the legend."""

    theme: Theme
    up: str
    across: str
    x: Axis
    y: Axis
    shapes: list[Shape] = field(default_factory=list)
    legend: list[Meaning] = field(default_factory=list)

    def add_part(self, part: str, schema: Schema, xs: Array, ys: Array, figure: str = "") -> None:
        """The curve of the `training` rows or of the `holdout`, which without colour is beads."""
        style = self.theme.holdout if part == "holdout" else self.theme.training
        bead = HOLDOUT_BEAD if part == "holdout" and not self.theme.colourful else ""
        self.shapes.append(Line(xs, ys, style, bead))
        self.legend.append(Meaning(Text(bead or LINE_MARK, style), schema.part_name(part), figure))

    def add_guide(self, words: str, xs: Array, ys: Array) -> None:
        self.shapes.insert(0, Guide(xs, ys))
        self.legend.append(Meaning(Text(GUIDE_MARK, DIM), words))

    def add_mark(self, glyph: str, words: str, x: float, y: float) -> None:
        self.shapes.append(Marks(np.array([x]), np.array([y]), glyph, BOLD))
        self.legend.append(Meaning(Text(glyph, BOLD), words))

    def drawn(
        self, width: int, height: int, band: tuple[float, float] | None = None
    ) -> tuple[list[Text], Frame]:
        """The lines, and the frame that is among them. A `band` of x values gets a tint."""
        caption = chart_caption(self.up, self.across, self.legend, width=width, height=height)
        frame = Frame(self.x, self.y, width, height - caption.height)
        lines = curve_chart(self.shapes, frame)
        if band and self.theme.colourful:
            start, end = frame.columns_of(np.array(band)).astype(int).tolist()
            for line in lines[: frame.rows]:
                line.stylize_before(self.theme.cursor(False).background_style, start, end + 1)
        return caption.around(lines), frame


def _by_weight(words: str, schema: Schema) -> str:
    return f"weighted {words}" if schema.options.weight else words


# ROC, gains and lift


class Curve(Enum):
    """What `CurvesView` can show. The value is its name in the title."""

    ROC, GAINS, LIFT = "ROC", "gains", "lift"


class CurvesView(PlotView):
    """How well the tree ranks the rows. The arrows select a leaf, in the order of the rates."""

    name = "Curves"
    needs_data = False
    _chosen = Curve.ROC

    @property
    def offered(self) -> list[Curve]:
        """Gains are known from the leaves alone. The others need classes, and the rows."""
        model = self.session.model
        return [Curve.GAINS] if model.classes is None or model.dataset is None else list(Curve)

    @property
    def curve(self) -> Curve:
        return self._chosen if self._chosen in self.offered else Curve.GAINS

    @property
    def title(self) -> str:
        whose = ""
        if self._label is not None:
            whose = f" for {class_symbol(self._label)} {as_class(self._subject)}"
        return f"{self.name}: {self.curve.value}{whose}"

    @property
    def can_switch(self) -> bool:
        return len(self.offered) > 1

    def switch(self) -> None:
        offered = self.offered
        self._chosen = offered[(offered.index(self.curve) + 1) % len(offered)]

    def move(self, lines: int) -> None:
        """From an inner node, the first step is to its best leaf."""
        self.session.jobs.request(self._leaves_task)
        if (table := self.session.jobs.result(self._leaves_task)) is None:
            return
        rank = int(np.isin(table.order, self._selected_leaves(table)).argmax())
        if not self.session.node.children or abs(lines) > 1:
            rank = min(max(rank + lines, 0), len(table) - 1)
        self.session.select(table.path(int(table.order[rank])))

    def sideways(self, steps: int, far: bool = False) -> None:
        self.move(steps * max(self.session.model.leaves // 10, 2) if far else steps)

    @property
    def _label(self) -> int | None:
        """The class that is rated, or else the rarest. A regression has none."""
        model = self.session.model
        if not isinstance(model.schema.target, Classification):
            return None
        if self.session.rated is not None:
            return self.session.rated
        return rarest_classes(model.schema.target, model.root)[0]

    @property
    def _subject(self) -> str:
        """The name of that class, or of a regression's target."""
        target, label = self.session.model.schema.target, self._label
        if isinstance(target, Classification) and label is not None:
            return clipped(target.names[label], LONGEST_NAME)
        return clipped(target.name, LONGEST_NAME)

    @property
    def _leaves_task(self) -> Task[SegmentTable]:
        model, label = self.session.model, self._label
        work = partial(SegmentTable, model.schema, model.root, label)
        return Task("gains", (model.root, label), "Plotting", work)

    @property
    def _rows_task(self) -> Task[dict[str, RocCurve]] | None:
        model, label = self.session.model, self._label
        if self.curve is Curve.GAINS or label is None:
            return None
        work = partial(roc_curves, model.data, model.root, label)
        return Task("roc", (model, label), "Predicting", work)

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self._leaves_task)
        self.session.jobs.request(self._rows_task)

    def draw(self, width: int, height: int) -> list[Text]:
        jobs, leaves_task, rows_task = self.session.jobs, self._leaves_task, self._rows_task
        table, curves = jobs.result(leaves_task), jobs.result(rows_task)
        self.key = Text()
        if table is None or (rows_task and curves is None):
            return self.waiting(width, leaves_task, rows_task)
        if problem := self._problem(table, curves):
            return wrapped(problem, width)
        self.key = self._figures(table, curves or {})
        subject = table, self.session.model, self.curve, self.session.path, width, height
        return self.remembered(subject, partial(self._drawn, table, curves or {}, width, height))

    def _problem(self, table: SegmentTable, curves: Mapping[str, RocCurve] | None) -> str:
        """Why there is no curve, if there is none."""
        if curves is not None:
            return "" if curves else "This needs rows in and out of the class. Press c for another."
        if table.training.has_capture:
            return ""
        if self.session.model.classes:
            return "No training row is of this class. Press c for another."
        return "A share of the total needs a total above 0, and no leaf with a mean below 0."

    def _selected_leaves(self, table: SegmentTable) -> Array:
        first = table.at(self.session.path)
        return np.arange(first, first + self.session.node.leaves)

    def _figures(self, table: SegmentTable, curves: Mapping[str, RocCurve]) -> Text:
        """For the border: what is marked, and the areas under the ROC curves."""
        session, training, notes = self.session, table.training, []
        if session.path and session.node.children:
            notes.append(Text.assemble(("◆", self.theme.key), " its leaves"))
        elif session.path:
            leaf = table.at(session.path)
            words = f" leaf {leaf + 1:,}"
            taken, captured = training.cumulative_share[leaf], training.capture[leaf]
            if self.curve is not Curve.ROC and training.has_capture:
                words += f": the top {text.percent(taken)} hold {text.percent(captured)}"
            notes.append(Text.assemble(("◆", self.theme.key), words))
        if self.curve is Curve.ROC:
            name = session.model.schema.part_name
            areas = [f"{name(part)} {curve.auc:.3f}" for part, curve in curves.items()]
            notes.append(Text(f"AUC {', '.join(areas)}"))
        return Text(" · ").join(notes)

    def _drawn(
        self, table: SegmentTable, curves: Mapping[str, RocCurve], width: int, height: int
    ) -> list[Text]:
        """A selected leaf is marked where the training curve has taken its last row."""
        leaves = self._selected_leaves(table)
        taken = table.training.cumulative_share[leaves] if self.session.path else np.empty(0)
        if self.curve is Curve.ROC:
            chart = self._roc_chart(curves, taken)
        elif self.curve is Curve.LIFT:
            chart = self._lift_chart(curves, taken)
        else:
            chart = self._gains_chart(table, taken)
        band = None
        if self.curve is not Curve.ROC and len(taken) == 1:
            band = taken[0] - table.training.share[leaves[0]], taken[0]
        lines, _ = chart.drawn(width, height, band)
        return lines

    def _roc_chart(self, curves: Mapping[str, RocCurve], taken: Array) -> _Chart:
        schema = self.session.model.schema
        up = _by_weight("true positive rate", schema)
        chart = _Chart(self.theme, up=up, across="false positive rate", x=SHARES, y=SHARES)
        for part, curve in curves.items():
            chart.add_part(part, schema, curve.false_alarms, curve.hits)
        chart.add_guide("chance", _ENDS, _ENDS)
        if training := curves.get("training"):
            xs = np.interp(taken, training.taken, training.false_alarms)
            ys = np.interp(taken, training.taken, training.hits)
            chart.shapes.append(Marks(xs, ys, "◆", self.theme.key))
        return chart

    def _lift_chart(self, curves: Mapping[str, RocCurve], taken: Array) -> _Chart:
        schema = self.session.model.schema
        shares = np.linspace(0.01, 1, 100)
        lifts = {part: curve.lift_at(shares) for part, curve in curves.items()}
        y = Axis(0, max(lift.max() for lift in lifts.values()) * 1.1)
        chart = _Chart(self.theme, up="lift", across=_top_share(schema), x=SHARES, y=y)
        for part, lift in lifts.items():
            chart.add_part(part, schema, shares, lift)
        chart.add_guide("chance", _ENDS, np.ones(2))
        if "training" in lifts:
            ys = np.interp(taken, shares, lifts["training"])
            chart.shapes.append(Marks(taken, ys, "◆", self.theme.key))
        return chart

    def _gains_chart(self, table: SegmentTable, taken: Array) -> _Chart:
        model = self.session.model
        up = f"share of {'class' if model.classes else 'total'} {self._subject}"
        chart = _Chart(self.theme, up=up, across=_top_share(model.schema), x=SHARES, y=SHARES)
        for part, figures in table.parts.items():
            if figures.has_capture:
                chart.add_part(part, model.schema, *figures.gains)
        chart.add_guide("chance", _ENDS, _ENDS)
        captured = np.interp(taken, *table.training.gains)
        chart.shapes.append(Marks(taken, captured, "◆", self.theme.key))
        return chart


def _top_share(schema: Schema) -> str:
    return "top share of weight" if schema.weighted else "top share of rows"


# The tree's size


class SizeView(PruningView, PlotView):
    """The scores against the leaves or, during a pruning, its curve with the present step."""

    name = "Size"
    shows_rows = True
    _step_columns: Array | None = None
    """Where each step of a pruning stands across the chart on show."""

    @property
    def title(self) -> str:
        if self.session.pruning is None:
            return self.name
        plan, step = self.session.pruning
        depth = f"{plan.title(step)}, " if isinstance(plan, Depths) else ""
        return f"{self.name}: {depth}{text.leaves(plan.leaves(step))}"

    @property
    def caveat(self) -> str:
        """A pruning's figures are of all the rows."""
        return "" if self.session.pruning else super().caveat

    @property
    def can_switch(self) -> bool:
        return False

    @staticmethod
    def fits(width: int, height: int) -> bool:
        """A low chart still shows where the present step is."""
        return width >= SMALLEST_SIZE_CHART[0] and height >= SMALLEST_SIZE_CHART[1]

    def click(self, line: int, column: int) -> None:
        """Go to the nearest step. Of several in one column, that is the one nearest its middle."""
        if (pruning := self.session.pruning) and self._step_columns is not None:
            step = int(np.abs(self._step_columns - column - 0.5).argmin()) + 1
            self.move(step - pruning.step)

    @property
    def _task(self) -> Task[SizeCurves] | None:
        """The curves are in the header's measure, so they wait for the scores."""
        model, scores = self.session.model, self.session.scores
        if self.session.pruning or not scores:
            return None
        work = partial(size_curves, model, measure_of(scores["training"]))
        return Task("size", model, "Scoring", work)

    def request(self, width: int, height: int) -> None:
        self.session.jobs.request(self.session.scores_task)
        self.session.jobs.request(self._task)

    def draw(self, width: int, height: int) -> list[Text]:
        session = self.session
        if pruning := session.pruning:
            draw = partial(self._draw_plan, *pruning, width, height)
            return self.remembered((pruning, width, height), draw)
        task, scores = self._task, session.scores
        if (curves := session.jobs.result(task)) is None or not scores:
            return self.waiting(width, session.scores_task, task)
        if not session.model.root.children:
            return wrapped("Grow the tree to see its score at each size.", width)
        chart = partial(self._scores_chart, curves, measure_of(scores["training"]))
        subject = session.model, width, height
        return self.remembered(subject, lambda: chart().drawn(width, height)[0])

    def _scores_chart(self, curves: SizeCurves, measure: str) -> _Chart:
        model = self.session.model
        chart = _Chart(
            self.theme,
            up=_measure_name(measure, model.schema),
            across="leaves, as the tree is pruned",
            x=Axis.of_counts(curves.leaves),
            y=_score_axis(measure, curves.scores),
        )
        for part, scores in curves.scores.items():
            chart.add_part(part, model.schema, np.log(curves.leaves), scores)
        if not model.data.has_holdout:
            chart.legend.append(remark("no holdout"))
        return chart

    def _draw_plan(self, plan: PruningPlan, step: int, width: int, height: int) -> list[Text]:
        if isinstance(plan, CostComplexityPlan):
            xs = np.log(plan.links.leaves)
            chart = self._path_chart(plan, step, xs)
        elif isinstance(plan, Depths):
            xs = np.arange(plan.steps)
            chart = self._depths_chart(plan, step, xs)
        else:
            assert isinstance(plan, NodeByNodePlan)
            xs = np.arange(plan.steps)[::-1]
            chart = self._decisions_chart(plan, step)
        chart.shapes.insert(0, Upright(xs[step - 1], self.theme.bar))
        lines, frame = chart.drawn(width, height)
        self._step_columns = frame.columns_of(xs)
        return lines

    def _path_chart(self, plan: CostComplexityPlan, step: int, xs: Array) -> _Chart:
        """The cross-validated score against the leaves, or alpha if that was given."""
        validation, scale = plan.validation, min(plan.scale, 1e300)
        if validation:
            up = f"cross-validated {cv_score_name(plan.schema)}"
            ys, limit = validation.score * scale, validation.limit * scale
        else:
            up = "alpha"
            ys = limit = plan.links.alphas * scale
        x, y = Axis.of_counts(plan.links.leaves), Axis.over(np.append(ys, limit))
        chart = _Chart(self.theme, up=up, across="leaves", x=x, y=y)
        chart.shapes.append(Line(xs, ys, Style(color=self.theme.accent)))
        chart.add_mark("◇", "its pick", xs[plan.chosen - 1], ys[plan.chosen - 1])
        chart.add_mark("◆", "now", xs[step - 1], ys[step - 1])
        if validation:
            chart.add_guide("best + 1 SE", xs, limit)
        return chart

    def _depths_chart(self, plan: Depths, step: int, depths: Array) -> _Chart:
        schema = plan.whole.schema
        chart = _Chart(
            self.theme,
            up=_measure_name(plan.measure, schema),
            across="depth",
            x=Axis.over(depths, "whole"),
            y=_score_axis(plan.measure, plan.curves),
        )
        for part, scores in plan.curves.items():
            figure = plan.scores[step - 1][part].value(plan.measure)
            if plan.measure == "cost":
                figure = text.figure(scores[step - 1])
            chart.add_part(part, schema, depths, scores, figure)
        judged = plan.curves["holdout" if plan.uses_holdout else "training"]
        chart.add_mark("◇", "best", depths[plan.chosen - 1], judged[plan.chosen - 1])
        for part, scores in plan.curves.items():
            style = self.theme.holdout if part == "holdout" else self.theme.training
            now = slice(step - 1, step)
            chart.shapes.append(Marks(depths[now], scores[now], "◆", style))
        return chart

    def _decisions_chart(self, plan: NodeByNodePlan, step: int) -> _Chart:
        """The leaves after each step. The last step is at the left, as the smallest tree is."""
        leaves = plan.leaves(0) - np.append(0, plan.decisions.leaves_removed.cumsum())
        steps = np.arange(len(leaves))[::-1]
        x, y = Axis.over(steps, "whole"), Axis.over(leaves, "whole")
        chart = _Chart(self.theme, up="leaves", across="steps to go", x=x, y=y)
        chart.shapes.append(Line(steps, leaves, Style(color=self.theme.accent)))
        chart.add_mark("◆", "now", steps[step], leaves[step])
        return chart


def _measure_name(measure: str, schema: Schema) -> str:
    return _by_weight("cost per row" if measure == "cost" else MEASURES[measure], schema)


def _score_axis(measure: str, curves: Mapping[str, Array]) -> Axis:
    scores = np.concatenate([np.empty(0), *curves.values()])
    return Axis.over(
        np.maximum(scores, LOWEST_R2), "percent" if measure == "accuracy" else "number"
    )
