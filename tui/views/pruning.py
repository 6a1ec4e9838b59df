"""A pruning's steps, as a list and as a plot."""

import numpy as np
from rich.text import Text

from dtcore.prune.cost_complexity import CostComplexity
from dtcore.prune.plan import Plan
from dtcore.tree.target import Classification
from dtcore.util import text
from dtcore.util.text import clipped
from tui.views.view import PlotView, View
from tui.widgets.plot import Axis, Chart, axes_caption
from tui.widgets.text import padded
from tui.widgets.theme import DIM, foreground


def _score_name(plan: Plan) -> str:
    """The name of the score that cross-validation chooses by."""
    classes = isinstance(plan, CostComplexity) and isinstance(plan.schema.target, Classification)
    return "cv Brier" if classes else "cv error"


class _PruningView(View):
    """A view in which every arrow moves through the pruning's steps."""

    arrows = "step", "step"
    moves_candidates = False

    def move(self, lines: int) -> None:
        if pruning := self.session.pruning:
            self.session.show_pruning(pruning.plan, pruning.step + lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        if pruning := self.session.pruning:
            self.move(steps * (max(pruning.plan.steps // 10, 2) if far else 1))


class StepsView(_PruningView):
    """The list of a pruning's steps."""

    @property
    def title(self) -> str:
        return f"Pruning: {self.session.pruning.plan.method}" if self.session.pruning else ""

    def click(self, line: int, column: int) -> None:
        if (pruning := self.session.pruning) and line:
            self.move(self.top + line - pruning.step)

    def lines(self, width: int, height: int) -> list[Text]:
        assert self.session.pruning is not None
        plan, current = self.session.pruning
        checked = plan if isinstance(plan, CostComplexity) and plan.validation else None

        def row(step: str, title: Text, leaves: str, error: str) -> Text:
            tail = f" {leaves:>7}" + (f" {error:>9}" if checked else "")
            start = Text(f"{step:>{len(str(plan.steps))}} ", DIM)
            return Text.assemble(start, padded(title, width - 1 - len(tail) - start.cell_len), tail)

        lines = [Text.assemble(" ", row("", Text("step"), "leaves", _score_name(plan)), style=DIM)]
        for index in self.window(plan.steps, height - 1, current - 1):
            step = index + 1
            pick = ""
            if step == plan.chosen:
                pick = " ◀ its pick" if isinstance(plan, CostComplexity) else " ◀ all steps taken"
            title = Text.assemble(
                clipped(plan.title(step), width - 16 - len(pick)), (pick, self.theme.key)
            )
            error = text.figure(checked.cv_score(step) or 0, 4) if checked else ""
            line = row(str(step), title, f"{plan.leaves(step):,}", error)
            lines.append(self.marked(line, width, step == current))
        return lines


class PathView(_PruningView, PlotView):
    """The cost-complexity path: the cross-validated score, or alpha, against the leaves."""

    name = "Path"

    @property
    def available(self) -> bool:
        return bool(self.session.pruning and isinstance(self.session.pruning.plan, CostComplexity))

    def draw(self, width: int, height: int) -> list[Text]:
        assert self.session.pruning is not None
        plan, step = self.session.pruning
        assert isinstance(plan, CostComplexity)
        checked, scale = plan.validation, min(plan.scale, 1e300)
        # Leaves fall to the right, as the arrow keys move.
        xs, ys = (
            -np.log(plan.links.leaves),
            (checked.score if checked else plan.links.alphas) * scale,
        )
        limit = checked.limit * scale if checked else ys
        chart = Chart(width, height - 1, Axis.over(xs, "log"), Axis.over(np.append(ys, limit)))
        chart.upright(xs[step - 1], DIM)
        if checked:
            chart.line(xs, limit, DIM, "·")
        chart.line(xs, ys, foreground(0))
        chart.points(xs[step - 1 : step], ys[step - 1 : step], "◆", self.theme.key)
        name = _score_name(plan) if checked else "alpha"
        caption = axes_caption(name, "leaves") + Text("  ·· 1 SE" if checked else "", DIM)
        return [caption, *chart.lines()]
