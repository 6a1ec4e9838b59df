"""A pruning's steps, as a list and as a plot."""

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.explain import pruning_step_title
from dtcore.fit import CostComplexityPlan, PruningPlan
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.views.series import guide_meaning
from tui.views.view import PlotView, View
from tui.widgets.chart_caption import Meaning, axes_title, caption
from tui.widgets.inks import ink
from tui.widgets.plot import Axis, Chart
from tui.widgets.tabular import Column, table_lines, table_width
from tui.widgets.theme import DIM

PICK = "◀ its pick"


def _score_name(plan: PruningPlan) -> str:
    """The name of the score that cross-validation chooses by."""
    if isinstance(plan, CostComplexityPlan) and plan.schema.options.cost:
        return "cv cost"
    classes = isinstance(plan, CostComplexityPlan) and isinstance(
        plan.schema.target, Classification
    )
    return "cv Brier" if classes else "cv error"


class _PruningView(View):
    """A view in which every arrow moves through the pruning's steps."""

    arrows = "step", "step"
    moves_candidates = False

    @property
    def has_path(self) -> bool:
        return bool(
            self.session.pruning and isinstance(self.session.pruning.plan, CostComplexityPlan)
        )

    def move(self, lines: int) -> None:
        self.session.step_pruning(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        """Along a path the leaves grow to the right, where the earlier steps are."""
        if pruning := self.session.pruning:
            steps = -steps if self.has_path else steps
            self.move(steps * (max(pruning.plan.steps // 10, 2) if far else 1))


class StepsView(_PruningView):
    """The list of a pruning's steps."""

    @property
    def title(self) -> str:
        if self.session.depths:
            return "Depths"
        return f"Pruning: {self.session.pruning.plan.method}" if self.session.pruning else ""

    def click(self, line: int, column: int) -> None:
        if (pruning := self.session.pruning) and line:
            self.move(self.top + line - pruning.step)

    def lines(self, width: int, height: int) -> list[Text]:
        assert self.session.pruning is not None
        plan, current = self.session.pruning
        steps = [index + 1 for index in self.window(plan.steps, height - 1, current - 1)]
        columns = [
            Column("step", [Text(f"{step:,}", DIM) for step in steps]),
            Column("leaves", [f"{plan.leaves(step):,}" for step in steps]),
        ]
        if isinstance(plan, CostComplexityPlan):
            columns[1:1] = [Column("alpha", text.figures([*map(plan.alpha, steps)], 6))]
            if plan.validation:
                scores = [plan.cv_score(step) or 0 for step in steps]
                columns.append(Column(_score_name(plan), text.figures(scores, 4)))
            pick = Text(
                PICK if table_width(columns) + len(PICK) + 3 <= width else "◀", self.theme.key
            )
            marks: dict[int, Text] = {}
            if plan.validation:
                marks[plan.validation.within_one_se + 1] = Text("1 SE", DIM)
            marks[plan.chosen] = pick
            columns.append(Column("", [marks.get(step, "") for step in steps], False))
        elif depths := self.session.depths:
            columns[0] = Column("depth", [Text(f"{step - 1:,}", DIM) for step in steps])
            for part in depths.scores[0]:
                figures = [depths.scores[step - 1][part].value(depths.measure) for step in steps]
                columns.append(Column(part, figures))
        else:
            room = width - 3 - table_width(columns)
            columns[1:1] = [Column("", [self._decision(plan, s, room) for s in steps], False)]
        heading, *lines = table_lines(columns, 2 if table_width(columns) < width else 1)
        marked = (
            self.marked(line, width, s == current) for s, line in zip(steps, lines, strict=True)
        )
        return [Text(" ") + heading, *marked]

    def _decision(self, plan: PruningPlan, step: int, room: int) -> Text:
        last = " ◀ all steps taken" if step == plan.chosen else ""
        last = last if 2 * len(last) <= room else last[:2]
        title = clipped(pruning_step_title(plan, step), room - len(last))
        return Text.assemble(title, (last, self.theme.key))


class PathView(_PruningView, PlotView):
    """The cost-complexity path: the cross-validated score, or alpha, against the leaves."""

    name = "Path"

    @property
    def available(self) -> bool:
        return self.has_path

    def draw(self, width: int, height: int) -> list[Text]:
        assert self.session.pruning is not None
        plan, step = self.session.pruning
        assert isinstance(plan, CostComplexityPlan)
        return self.remembered(
            (plan, step, width, height), lambda: self._picture(plan, step, width, height)
        )

    def _picture(self, plan: CostComplexityPlan, step: int, width: int, height: int) -> list[Text]:
        checked, scale, key = plan.validation, min(plan.scale, 1e300), self.theme.key
        xs, ys = (
            np.log(plan.links.leaves),
            (checked.score if checked else plan.links.alphas) * scale,
        )
        limit = checked.limit * scale if checked else ys
        legend = [Meaning(Text("◆", key), "this step"), Meaning(Text("◇", key), "its pick")]
        legend += [guide_meaning("best + 1 SE")] if checked else []
        title = axes_title(_score_name(plan) if checked else "alpha", "leaves", width)
        words = caption(title, legend, [], width, height)
        axes = Axis.of_counts(plan.links.leaves), Axis.over(np.append(ys, limit))
        chart = Chart(width, height - words.height, *axes)
        chart.upright(xs[step - 1], DIM)
        if checked:
            chart.guide(xs, limit)
        chart.line(xs, ys, ink(self.theme, 0))
        for glyph, at in (("◇", plan.chosen), ("◆", step)):
            chart.points(xs[at - 1 : at], ys[at - 1 : at], glyph, key)
        return words.around(chart.lines())
