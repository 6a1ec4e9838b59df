"""The cumulative gains chart: how much of a class, or of a total, the best leaves hold."""

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.analysis import SegmentTable
from dtcore.text import clipped
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.charts import SHARES, TaskPlot, plotted_class
from tui.views.leaves import LeavesView
from tui.views.series import curves_legend, draw_curves, guide_meaning
from tui.widgets.chart_caption import Meaning, axes_title, caption
from tui.widgets.plot import Chart
from tui.widgets.text import wrapped


class GainsView(TaskPlot[SegmentTable]):
    """The leaves in order of their training rates. The arrows move through the list of leaves."""

    name = "Gains"
    arrows = "leaf", "leaf"
    moves_candidates = False
    needs_data = False

    def __init__(self, session: Session, leaves: LeavesView) -> None:
        super().__init__(session)
        self._leaves = leaves

    def move(self, lines: int) -> None:
        self._leaves.move(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        self._leaves.move(steps)

    @property
    def task(self) -> Task[SegmentTable]:
        schema, root = self.session.model.schema, self.session.model.root
        label = plotted_class(self.session)[0] if self.session.model.classes else None
        return Task("gains", (root, label), "Plotting", lambda: SegmentTable(schema, root, label))

    @property
    def marks(self) -> object:
        return self.session.path

    def plot(self, table: SegmentTable, width: int, height: int) -> list[Text]:
        model, self.key = self.session.model, Text()
        series = {name: part.gains for name, part in table.parts.items()}
        series = {name: own for name, own in series.items() if not np.isnan(own[1]).any()}
        if "training" not in series:
            return wrapped(
                "No training row is of this class. Press c for another."
                if model.classes
                else "A share of the total needs a total above 0, and no leaf with a mean below 0.",
                width,
            )
        whole = plotted_class(self.session)[1] if model.classes else model.schema.target.name
        whole = f"{'all' if model.classes else 'total'} {clipped(whole, width // 4)}"
        across = "share of weight" if model.schema.weighted else "share of rows"
        title = axes_title(f"share of {whole}", across, width)
        legend = [*curves_legend(model.schema, series, self.theme), guide_meaning("chance")]
        first, count = table.at(self.session.path), self.session.node.leaves
        marked = slice(first, first + count * bool(self.session.path))
        xs, ys = table.training.cumulative_share[marked], table.training.capture[marked]
        if len(xs):
            words = f"leaf {first + 1:,}" if count == 1 else "its leaves"
            legend.append(Meaning(Text("◆", self.theme.key), words))
        if len(xs) == 1:
            said = f"top {text.percent(xs[0])} hold {text.percent(ys[0])}"
            self.key = Text.assemble(("◆ ", self.theme.key), said)
        around = caption(title, legend, [], width, height)
        chart = Chart(width, height - around.height, SHARES, SHARES)
        if len(xs) == 1:  # the leaf's own stretch of the rows
            start, end = SHARES.place(
                xs[0] - np.array([table.training.share[first], 0]), chart.columns
            )
            band = np.zeros(chart.shape, bool)
            band[:, int(start) : int(end) + 1] = self.theme.colourful
            chart.tint(band, self.theme.cursor(False).background_style)
        chart.guide(np.arange(2.0), np.arange(2.0))
        draw_curves(chart, series, self.theme)
        chart.points(xs, ys, "◆", self.theme.key)
        return around.around(chart.lines())
