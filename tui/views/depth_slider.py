"""The slider over depth, with each depth's scores under it."""

from rich.text import Text

from dtcore.analysis import MEASURES
from dtcore.session import Depths
from tui.widgets.theme import BOLD, DIM, Theme


class DepthSlider:
    """The depths that fit in a width, around the present one."""

    def __init__(self, plan: Depths, step: int, width: int) -> None:
        self.plan, self.depth = plan, step - 1
        self.figures = {
            part: [own[part].value(plan.measure) for own in plan.scores] for part in plan.scores[0]
        }
        self.labels = ["depth", *(f"{part} {MEASURES[plan.measure]}" for part in self.figures)]
        self.margin = max(map(len, self.labels)) + 2
        self.cell = max(len(figure) for own in self.figures.values() for figure in own) + 2
        count = min(max((width - self.margin) // self.cell, 1), plan.steps)
        self.cell = max(min((width - self.margin) // count, self.cell + 2), self.cell)
        first = min(max(self.depth - count // 2, 0), plan.steps - count)
        self.shown = range(first, first + count)

    @property
    def height(self) -> int:
        return len(self.labels)

    def step_at(self, column: int) -> int:
        return self.shown.start + max(column - self.margin, 0) // self.cell + 1

    def lines(self, theme: Theme) -> list[Text]:
        lines = [Text.assemble((f" {label}".ljust(self.margin), DIM)) for label in self.labels]
        for depth in self.shown:
            is_here, start = depth == self.depth, lines[0].cell_len
            knob = f"┫{depth}┣" if is_here else f" {depth} "
            before, after = (self.cell - len(knob) + 1) // 2, (self.cell - len(knob)) // 2
            left = " " if not depth else "━" if depth <= self.depth else "─"
            right = " " if depth == self.plan.steps - 1 else "━" if depth < self.depth else "─"
            lines[0].append(left * before + knob, theme.key if depth <= self.depth else DIM)
            lines[0].append(right * after, theme.key if depth < self.depth else DIM)
            for line, (part, figures) in zip(lines[1:], self.figures.items(), strict=True):
                figure, spare = figures[depth], self.cell - len(figures[depth])
                is_best = part == "holdout" and depth == self.plan.chosen - 1
                line.append(" " * ((spare + 1) // 2)).append(figure, theme.key if is_best else "")
                line.append(" " * (spare // 2))
                line.stylize(BOLD + theme.cursor(True), start if is_here else len(line))
        return lines
