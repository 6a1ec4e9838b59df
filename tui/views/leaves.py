"""The leaves with their rules, as a list that can be sorted."""

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore.analysis.segments import Segments
from dtcore.diagram.palette import symbol
from dtcore.explain.reasons import ROOT
from dtcore.explain.region import region_of, rule
from dtcore.exploration.rows import Leaves
from dtcore.tree.target import Classification, Regression
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.arrays import Array
from tui.runtime.jobs import Task
from tui.views.view import ListView
from tui.widgets.marks import rate_heading
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM, foreground

ORDERS = ("rows", "highest rate", "lowest rate", "tree order")
RULE_LINES = 4


class LeavesView(ListView):
    """The list of leaves, with their rates and rules."""

    name = "Leaves"
    arrows = "leaf", "sort"
    _order = 0

    def sideways(self, steps: int, far: bool = False) -> None:
        self._order = (self._order + steps) % len(ORDERS)

    @property
    def _task(self) -> Task[Leaves]:
        model, label = self.session.model, self.session.label
        return Task("leaves", (model, label), "Listing", lambda _: Leaves(model, label))

    def request(self, width: int, height: int) -> None:
        self.about((self._task.key, self._order))
        self.session.jobs.request(self._task)

    def _leaves(self) -> tuple[Leaves, Array] | None:
        """The leaves, and their numbers in the order chosen."""
        if (leaves := self.session.jobs.result(self._task)) is None:
            return None
        rows, rate = leaves.figures.rows, leaves.figures.rate
        keys = (
            -rows,
            np.where(rows > 0, -rate, np.inf),
            np.where(rows > 0, rate, np.inf),
            np.arange(len(rows)),
        )
        return leaves, np.argsort(keys[self._order], kind="stable")

    @property
    def path(self) -> Path | None:
        if (listed := self._leaves()) is None:
            return None
        leaves, order = listed
        return leaves.path(int(order[min(self.cursor, len(order) - 1)]))

    def lines(self, width: int, height: int) -> list[Text]:
        if (listed := self._leaves()) is None:
            return wrapped("Working…", width)
        (leaves, order), model = listed, self.session.model
        below = min(RULE_LINES, height // 3)
        lines, whole = [], ""
        for line in self.listed(len(order), height - 1 - below):
            leaf = int(order[line])
            path = leaves.path(leaf)
            region = region_of(model.root, path)
            said = rule(model.schema, region, 6) or ROOT
            whole = said if line == self.cursor else whole
            figures = self._figures(leaves.figures, leaf)
            # Rules begin alike, so it is the beginning that gives way.
            while cell_len(said) >= width - figures.cell_len and len(region) > 1:
                region = dict([*region.items()][1:])
                said = f"… and {rule(model.schema, region, 6)}"
            lines.append(self.marked(figures + plain(said), width, line == self.cursor))
        header = Text(f" {'rows':>7}   ", DIM)
        if (label := self.session.label) is None:
            header.append(f"{model.schema.statistic if model.classes is None else 'rate':>6}")
        else:
            header.append_text(rate_heading(label, 6))
        if model.root.holdout_stats is not None:
            header.append(f" {'held':>6} {'mean' if model.classes is None else 'rate':>6} ")
        header.append(f" rule, sorted by {ORDERS[self._order]}")
        if model.schema.weighted:
            header.append(" · by weight")
        if model.schema.other_rows:
            header.append(" · the fitted rows")
        return [header, *lines, *wrapped(whole, width)[:below]]

    def _figures(self, figures: Segments, leaf: int) -> Text:
        target = self.session.model.schema.target

        def rate(value: float, rows: float) -> str:
            if isinstance(target, Regression):
                return text.measure(value, target.spread) if rows else "–"
            return text.percent(value) if rows else "–"

        label = int(figures.predicted[leaf]) if isinstance(target, Classification) else None
        label = label if self.session.label is None else self.session.label
        line = Text(f"{text.count(round(figures.rows[leaf], 1)):>7} ")
        line.append(" " if label is None else symbol(label), foreground(label or 0))
        line.append(f" {rate(figures.rate[leaf], figures.rows[leaf]):>6} ")
        if (
            figures.holdout_rows is not None
            and figures.holdout_rate is not None
            and figures.disagrees is not None
        ):
            held = figures.holdout_rows[leaf]
            line.append(
                f"{text.count(round(held, 1)):>6} {rate(figures.holdout_rate[leaf], held):>6}"
            )
            line.append("! " if figures.disagrees[leaf] else "  ", self.theme.warning)
        return line
