"""A pruning's steps: moving through them, and their list."""

from rich.text import Text

from dtcore import text
from dtcore.explain import cv_score_name, pruning_step_title
from dtcore.fit import CostComplexityPlan, PruningPlan
from dtcore.session import Depths
from tui.views.view import View
from tui.widgets.tabular import Column, Stretch, fitted_table, with_cursor, words_column
from tui.widgets.theme import DIM


class PruningView(View):
    """A view in which every arrow moves through the steps of the pruning, if there is one."""

    def move(self, lines: int) -> None:
        self.session.step_pruning(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        """As in the chart, smaller trees are to the left. Only depths grow with their steps."""
        if pruning := self.session.pruning:
            if not self.session.depths:
                steps = -steps
            stride = max(pruning.plan.steps // 10, 2) if far else 1
            self.move(steps * stride)


class StepsView(PruningView):
    """The list of a pruning's steps."""

    name = "Steps"

    @property
    def title(self) -> str:
        if self.session.depths:
            return "Depths"
        return f"Pruning: {self.session.pruning.plan.method}" if self.session.pruning else self.name

    @property
    def wanted_height(self) -> int:
        """For the headings and every step."""
        return 1 + (self.session.pruning.plan.steps if self.session.pruning else 0)

    def click(self, line: int, column: int) -> None:
        if (pruning := self.session.pruning) and line:
            self.move(self.top + line - pruning.step)

    def lines(self, width: int, height: int) -> list[Text]:
        if self.session.pruning is None:
            return []
        plan, current = self.session.pruning
        steps = [index + 1 for index in self.window(plan.steps, height - 1, current - 1)]
        if isinstance(plan, CostComplexityPlan):
            columns = self._path_columns(plan, steps)
        elif isinstance(plan, Depths):
            columns = self._depth_columns(plan, steps)
        else:
            columns = self._decision_columns(plan, steps)
        return with_cursor(self, fitted_table(columns, width - 1), width, current - steps[0])

    def _path_columns(self, plan: CostComplexityPlan, steps: list[int]) -> list[Column | Stretch]:
        columns: list[Column | Stretch] = [
            _numbers("step", steps, priority=1),
            Column("alpha", text.figures([plan.alpha(step) for step in steps], 6)),
            _leaves(plan, steps),
        ]
        notes = {}
        if plan.validation:
            scores = text.figures([plan.cv_score(step) or 0 for step in steps], 4)
            columns.append(Column(f"CV {cv_score_name(plan.schema)}", scores))
            notes[plan.validation.within_one_se + 1] = Text("within 1 SE", DIM)
        notes[plan.chosen] = Text("◀ its pick", self.theme.key)
        return [*columns, _notes(notes, steps)]

    def _depth_columns(self, plan: Depths, steps: list[int]) -> list[Column | Stretch]:
        columns = [_numbers("depth", [step - 1 for step in steps]), _leaves(plan, steps)]
        for part, score in plan.scores[0].items():
            figures = [plan.scores[step - 1][part].value(plan.measure) for step in steps]
            heading = f"{part} {score.name(plan.measure)}" if part == "training" else part
            columns.append(Column(heading, figures))
        return [*columns, _notes({plan.chosen: Text("◀ best", self.theme.key)}, steps)]

    def _decision_columns(self, plan: PruningPlan, steps: list[int]) -> list[Column | Stretch]:
        decisions = words_column("decision", [pruning_step_title(plan, step) for step in steps])
        notes = _notes({plan.chosen: Text("◀ the end", self.theme.key)}, steps)
        return [_numbers("step", steps), _leaves(plan, steps), decisions, notes]


def _numbers(heading: str, numbers: list[int], priority: int = 0) -> Column:
    return Column(heading, [Text(f"{number:,}", DIM) for number in numbers], priority=priority)


def _leaves(plan: PruningPlan, steps: list[int]) -> Column:
    return Column("leaves", [f"{plan.leaves(step):,}" for step in steps])


def _notes(notes: dict[int, Text], steps: list[int]) -> Stretch:
    return words_column("", [notes.get(step, "") for step in steps])
