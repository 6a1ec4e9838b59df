"""One column's candidates at a glance."""

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore.exploration.plots import CategoryStats, GainCurve, category_stats, gain_curve
from dtcore.training.candidate import Candidate
from dtcore.tree.target import MEAN, ROWS, Classification
from dtcore.util import text
from dtcore.util.text import clipped
from tui.views.view import PlotView
from tui.widgets.marks import class_bar, legend, level_bar
from tui.widgets.plot import Axis, Chart
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import DIM, foreground


class ColumnView(PlotView):
    """The gain at every threshold of a column, or the target in each of its categories."""

    name = "Column"

    def request(self, width: int, height: int) -> None:
        self.session.request_candidates()

    def draw(self, width: int, height: int) -> list[Text]:
        session = self.session
        choices, candidate = session.choices, session.candidate
        if session.model.dataset and not session.has_candidates:
            return wrapped("There is nothing to split here.", width)
        if (
            (ranking := session.ranking)
            and session.column is not None
            and not ranking.of(session.column)
        ):
            return wrapped("This column has no split here.", width)
        if choices and candidate and (categories := category_stats(choices)):
            return self._categories(categories, candidate, width, height)
        if choices and candidate and (curve := gain_curve(choices)):
            key = choices, candidate.split, width, height
            return self.remembered(key, lambda: self._thresholds(curve, candidate, width, height))
        return self.waiting(width, session.ranking_task, session.choices_task)

    def _thresholds(
        self, curve: GainCurve, candidate: Candidate, width: int, height: int
    ) -> list[Text]:
        schema = self.session.model.schema
        field, gain = schema.fields[candidate.split.column], schema.algorithm.criterion.drop
        (xs, drops), drop = curve, candidate.drop
        cuts = np.array(candidate.split.cuts)
        if not len(xs):
            return wrapped(f"{field.name} has no threshold to plot here.", width)
        top = min(max(float(drops.max()), drop), 1e300) or 1.0
        chart = Chart(
            width, height - 1, Axis.over(np.append(xs, cuts), field.kind), Axis(0, top * 1.08)
        )
        for cut in cuts:
            chart.upright(cut, DIM)
        chart.line(xs, drops, foreground(0))
        if len(xs) <= chart.columns // 3:
            chart.points(xs, drops, "•", foreground(0))
        chart.points(cuts, np.full(len(cuts), drop), "◆", self.theme.key)
        at = f" {text.figure(drop)} at {candidate.split.title(field)}"
        caption = Text.assemble(("◆ ", self.theme.key), gain.name if width > 50 else "", plain(at))
        return [caption, *chart.lines()]

    def _categories(
        self, categories: CategoryStats, candidate: Candidate, width: int, height: int
    ) -> list[Text]:
        """Categories have no curve, so show what is in each, and where the candidate sends it."""
        schema, split = self.session.model.schema, candidate.split
        target, field = schema.target, schema.fields[split.column]
        codes, stats = categories
        branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
        shown = np.argsort(-stats[:, ROWS], kind="stable")[: height - 2].tolist()
        known = {i: code for i in shown if (code := codes[i]) is not None}
        names = {i: field.show(known[i]) if i in known else "(missing)" for i in shown}
        cells = sorted((branch_of.get(code, split.missing_branch), i) for i, code in known.items())
        missing_branch = split.missing_branch if split.placed else None
        cells += [(missing_branch, i) for i in shown if i not in known]
        room = min(max(map(cell_len, names.values())), width // 3)
        counts = {i: text.count(round(stats[i, ROWS], 1)) for i in shown}
        digits = max(map(len, counts.values()))
        lines = [plain(f"{field.name}: rows by branch", DIM)]
        for branch, i in cells:
            start = Text(f"{'*' if branch is None else branch + 1:>2} ", self.theme.key)
            line = Text.assemble(
                start, padded(Text(clipped(names[i], room)), room), f" {counts[i]:>{digits}} "
            )
            if isinstance(target, Classification):
                line += class_bar(
                    target.rates(stats[i]), min(width - line.cell_len, 40), self.theme
                )
            else:
                level = Axis.over(stats[:, MEAN], margin=0.1).place(stats[i, MEAN], 1)
                line += level_bar(float(level), min(width - line.cell_len - 9, 40), foreground(0))
                line.append(f" {target.describe(stats[i])}")
            lines.append(line)
        more = len(stats) - len(shown)
        last = (
            plain(f"and {more:,} smaller categories", DIM)
            if more
            else legend(target, self.session.node, width)
        )
        return [*lines, last]
