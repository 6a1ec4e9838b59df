"""The leaves' figures as a table of a given width, with their rules beside or beneath them."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore.diagram.palette import HIGH, LOW
from dtcore.exploration.rows import Leaves
from dtcore.model import Model
from dtcore.tree.target import MEAN, Classification, Regression
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.text import clipped
from tui.views.leaf_rules import LeafRules
from tui.widgets.marks import class_bar, class_name, level_bar, rate_heading
from tui.widgets.plot import Axis
from tui.widgets.tabular import Column, counts, measures, table_lines, table_width
from tui.widgets.text import wrapped
from tui.widgets.theme import DIM, Theme, foreground

SHORTEST_BAR, LONGEST_BAR = 8, 24
ROOM_FOR_RULES = 56
"""The cells that long rules need if they are to stand beside the figures."""
RULES_MEASURED = 16
RATE_CELLS = len("100.0%")
NEVER_REVERSED = Style(reverse=False)
"""Under the cursor of a screen with no colour, a bar would show the opposite."""


class LeafTable:
    """Its columns keep their widths and formats, whichever leaves are on show."""

    def __init__(
        self, model: Model, leaves: Leaves, label: int | None, width: int, theme: Theme
    ) -> None:
        self.model, self.leaves, self.label, self.theme = model, leaves, label, theme
        self.width, self._extremes = width, self._widest_leaves()
        self._bar_cells, self._gap = 0, 2 if width > 60 else 1
        spare = width - table_width(self._columns([]), self._gap) - self._gap
        first = range(min(len(leaves.stats), RULES_MEASURED))
        lengths = sorted(LeafRules(model, leaves, width).whole(leaf).cell_len for leaf in first)
        usual, longest = lengths[len(lengths) // 2], lengths[-1]
        self.beside = spare - self._gap - SHORTEST_BAR >= min(usual, ROOM_FOR_RULES)
        spare -= self._gap + min(longest, 2 * ROOM_FOR_RULES) if self.beside else 0
        self._bar_cells = min(max(spare, SHORTEST_BAR * self.beside), LONGEST_BAR)
        columns = self._columns([])
        self.indent = table_width(columns if self.beside else columns[:1], self._gap) + self._gap
        self.rules = LeafRules(model, leaves, max(width - self.indent, 4))

    def figures(self, leaves: Sequence[int]) -> list[Text]:
        """The headings' line, and then one for each leaf."""
        return table_lines(self._columns(leaves), self._gap)[: 1 + len(leaves)]

    def with_rule(self, figures: Text, rule: list[Text]) -> list[Text]:
        if self.beside:
            figures, rule = Text.assemble(figures, " " * self._gap, rule[0]), rule[1:]
        return [figures, *(Text(" " * self.indent) + line for line in rule)]

    def rule_height(self, rule: list[Text]) -> int:
        return len(rule) + (not self.beside)

    def packed(self, figures: Text, leaf: int) -> list[Text]:
        """With the whole rule in as few lines as can be."""
        return [figures, *wrapped(self.rules.whole(leaf), self.width)]

    def _widest_leaves(self) -> list[int]:
        """Those whose figures set the columns' widths and formats."""
        figures, target = self.leaves.figures, self.model.schema.target
        sizes = [np.arange(len(figures.rows)), figures.rate, -figures.rate]
        for rows in (figures.rows, figures.holdout_rows):
            sizes += [] if rows is None else [rows, np.abs(rows - rows.round())]
        if figures.holdout_rate is not None:
            sizes += [figures.holdout_rate, -figures.holdout_rate]
        if isinstance(target, Classification):
            sizes.append(np.array([*map(cell_len, target.names)])[figures.predicted])
        return [int(size.argmax()) for size in sizes]

    def _columns(self, leaves: Sequence[int]) -> list[Column]:
        figures, target = self.leaves.figures, self.model.schema.target
        at = [*leaves, *self._extremes]
        columns = [
            Column("leaf", [Text(f"{leaf + 1:,}", DIM) for leaf in at]),
            Column("rows", counts(figures.rows[at].tolist())),
        ]
        if self._bar_cells > 2:
            said = ["classes"] * isinstance(target, Classification)
            heading = clipped(", ".join(said + ["rule below"] * (not self.beside)), self._bar_cells)
            bars = [Text.assemble(bar, style=NEVER_REVERSED) for bar in self._bars(at)]
            columns.append(Column(heading, bars, right=False))
        if isinstance(target, Classification):
            most = max(self.width // 7, 6)
            labels = figures.predicted[at].tolist()
            names = [class_name(label, clipped(target.names[label], most)) for label in labels]
            columns.append(Column("predicts", names, right=False))
        columns.append(Column(self._rate_heading, self._rates(figures.rate[at], figures.rows[at])))
        rows, rate, disagrees = figures.holdout_rows, figures.holdout_rate, figures.disagrees
        if rows is not None and rate is not None and disagrees is not None:
            marks = [Text("!" if differs else " ", self.theme.warning) for differs in disagrees[at]]
            rates = zip(self._rates(rate[at], rows[at]), marks, strict=True)
            columns.append(Column("holdout", counts(rows[at].tolist())))
            columns.append(Column(self._rate_heading + " ", [Text.assemble(*r) for r in rates]))
        return columns

    @property
    def _rate_heading(self) -> Text:
        if self.label is not None:
            return rate_heading(self.label, RATE_CELLS)
        name = self.model.schema.statistic if self.model.classes is None else "rate"
        return Text(name.rjust(RATE_CELLS), DIM)

    def _rates(self, rates: Array, rows: Array) -> list[str]:
        target = self.model.schema.target
        if isinstance(target, Regression):
            written = measures(rates.tolist(), target.spread)
        else:
            written = [text.percent(rate) for rate in rates]
        return [words if own else "–" for words, own in zip(written, rows, strict=True)]

    def _bars(self, leaves: list[int]) -> list[Text]:
        target, figures, cells = self.model.schema.target, self.leaves.figures, self._bar_cells
        if isinstance(target, Classification):
            return [
                class_bar(own, cells, self.theme) for own in target.rates(self.leaves.stats[leaves])
            ]
        # The extreme means are among these leaves'. Bars start at 0, or at a negative mean.
        means, overall = figures.rate[leaves], self.model.root.stats[MEAN]
        levels = Axis.over(np.append(means, 0), margin=0).place(means, cells) / cells
        return [
            level_bar(level * bool(rows), cells, foreground(HIGH if mean > overall else LOW))
            for level, mean, rows in zip(levels, means, figures.rows[leaves], strict=True)
        ]
