"""The parts of the list of leaves: a line for each leaf, the cut-off, and one leaf's details."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.explain import as_class
from dtcore.session import decision_figures
from dtcore.tree import Classification, Target
from tui.views.leaf_figures import Listing
from tui.widgets.marks import class_name
from tui.widgets.tabular import (
    Column,
    Stretch,
    fitted_table,
    flowed,
    table_lines,
    table_width,
    thin_bar,
)
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM, Theme, foreground

LONGEST_CLASS, SHORTEST_BAR, LONGEST_BAR = 14, 8, 32
FURTHER_FIGURES = {"lift": 5, "share": 6, "capture": 7, "median": 8, "interval": 9}
"""The figures that follow the holdout's rate where there is room, with their priorities."""
_DOT = Text.assemble((" · ", DIM))


# A line for each leaf


def leaf_lines(listing: Listing, leaves: Sequence[int], width: int, theme: Theme) -> list[Text]:
    """The headings, and a line for each leaf. The columns are the same for any leaves."""
    table, training = listing.table, listing.figures["training"]
    digits = len(f"{len(table):,}")
    longest = max(listing.longest_label, len("name or rule"))
    columns: list[Column | Stretch] = [
        Column("leaf", [Text(f"{leaf + 1:{digits},}", DIM) for leaf in leaves]),
        Stretch(
            "name or rule" if table.names else "rule",
            lambda cells: [listing.label(leaf, cells) for leaf in leaves],
            least=min(longest, max(width // 2 - 6, 20)),
            most=longest,
        ),
        Column("rows", training["rows"].cells(leaves)),
        Stretch(
            "",
            lambda cells: _rate_bars(listing, leaves, cells, theme),
            least=max(width // 10, SHORTEST_BAR),
            most=LONGEST_BAR,
            priority=3,
        ),
    ]
    rate, *prediction = _rate_and_prediction(listing, leaves)
    columns.append(rate)
    if table.holdout_differs is not None:
        rates = listing.figures["holdout"]["rate"].cells(leaves)
        marks = ["!" if differs else " " for differs in table.holdout_differs[leaves]]
        cells = [
            Text.assemble(held_out, (mark, theme.warning))
            for held_out, mark in zip(rates, marks, strict=True)
        ]
        columns.append(Column("holdout ", cells, priority=1))
    columns += prediction
    for key, priority in FURTHER_FIGURES.items():
        if figure := training.get(key):
            columns.append(Column(figure.heading, figure.cells(leaves), priority=priority))
    for key in ("rows", "lift"):
        if figure := listing.figures.get("holdout", {}).get(key):
            columns.append(Column(f"holdout {key}", figure.cells(leaves), priority=10))
    return fitted_table(columns, width)


def _rate_and_prediction(listing: Listing, leaves: Sequence[int]) -> list[Column]:
    """A regression has one column for both, since it predicts its means."""
    if means := listing.predicted_means:
        cells = [Text.assemble(("→ ", DIM), (cell, BOLD)) for cell in means.cells(leaves)]
        return [Column(means.heading, cells)]
    target, rate = listing.table.schema.target, listing.figures["training"]["rate"]
    assert isinstance(target, Classification)
    rates = Column(rate.heading, [Text(cell, BOLD) for cell in rate.cells(leaves)])
    longest = min(max(cell_len(as_class(name)) for name in target.names), LONGEST_CLASS)
    predictions = [_prediction(listing, leaf) for leaf in leaves]
    heading = "predicts".ljust(len("→ ● ") + longest)
    # With two classes the cut-off's line gives the predictions, so they go before the bars do.
    priority = 4 if listing.scores else 2
    return [rates, Column(heading, predictions, right=False, priority=priority)]


def _prediction(listing: Listing, leaf: int) -> Text:
    """The class that a leaf predicts, after its arrow."""
    table = listing.table
    return Text.assemble(("→ ", DIM), named_class(table.schema.target, table.predicted.item(leaf)))


def named_class(target: Target, label: int) -> Text:
    """A class's symbol and name, which cannot be taken for a count."""
    return class_name(label, text.clipped(as_class(target.names[label]), LONGEST_CLASS))


def _rate_bars(listing: Listing, leaves: Sequence[int], width: int, theme: Theme) -> list[Text]:
    """Rates run from 0 to 100%. Means run from 0, or from the lowest if that is negative."""
    table, rates = listing.table, listing.table.training.rate
    if isinstance(table.schema.target, Classification):
        low, high = 0.0, 1.0
        labels = [table.predicted[leaf] if table.label is None else table.label for leaf in leaves]
        styles = [foreground(int(label)) for label in labels]
    else:
        low, high = np.nanmin(rates, initial=0), np.nanmax(rates, initial=0)
        styles = [theme.level for _ in leaves]
    # Halving keeps the differences of very large numbers in range.
    levels = np.nan_to_num((rates[leaves] / 2 - low / 2) / (high / 2 - low / 2 or 1))
    return [
        thin_bar(level, width, style, theme) for level, style in zip(levels, styles, strict=True)
    ]


# The cut-off


class CutoffLine:
    """The line where the prediction turns to the other class, in a list sorted by rate."""

    def __init__(self, listing: Listing, highest_first: bool) -> None:
        table = listing.table
        self._scores = listing.scores
        self._target = table.schema.target
        assert self._target.positive is not None
        self._positive = self._target.positive
        self._positive_is_above = highest_first == (table.label == self._positive)
        above = self._positive if self._positive_is_above else 1 - self._positive
        self.place = int(np.count_nonzero((table.predicted == above) & (table.training.rows > 0)))
        """The number of leaves above the line."""

    def lines(self, width: int, theme: Theme) -> list[Text]:
        """The line across the list."""
        which = "Above" if self._positive_is_above else "Below"
        said = self._said(which, width - len("─ "))
        return [_ruled(line, width, theme.key) for line in said]

    def summary(self, width: int) -> list[Text]:
        """What stands over the list while the line's place is out of sight."""
        leaves = text.leaves(self.place)
        first = f"The first {leaves}" if self._positive_is_above else f"After the first {leaves}"
        return self._said(first, width)

    def _said(self, which: str, width: int) -> list[Text]:
        pieces = [Text.assemble(f"{which} → ", named_class(self._target, self._positive))]
        if self._target.cutoff is not None:
            pieces.append(_named("cut-off", text.exact_percent(self._target.cutoff)))
        pieces += self._figures("training")
        if "holdout" in self._scores:
            pieces.append(Text("holdout: ") + _DOT.join(self._figures("holdout")))
        return flowed(pieces, width, _DOT)

    def _figures(self, part: str) -> list[Text]:
        score = self._scores[part]
        figures = decision_figures(score)
        pieces = [_named(name, figures[name]) for name in ("precision", "recall")]
        if self._target.costs:
            pieces.insert(0, _named("cost", score.value("cost")))
        return pieces


def _named(name: str, figure: str) -> Text:
    return Text.assemble((f"{name} ", DIM), figure)


def _ruled(words: Text, width: int, style: Style = DIM) -> Text:
    """A line across the panel that bears some words near its start."""
    line = Text.assemble(("─ ", style), words)
    if (rest := width - line.cell_len - 1) > 0:
        line.append(" " + "─" * rest, style)
    return line


# The selected leaf


def leaf_details(listing: Listing, leaf: int, width: int, height: int) -> list[Text]:
    """A leaf's title, its whole rule and all its figures, in at most `height` lines."""
    title = Text.assemble(("Selected: ", DIM), (f"leaf {leaf + 1:,}", BOLD))
    if name := listing.name(leaf):
        title = Text.assemble(title, _DOT, plain(name, BOLD))
    if isinstance(listing.table.schema.target, Classification):
        title = Text.assemble(title, " ", _prediction(listing, leaf))
    figures = _all_figures(listing, leaf, width)
    rule = flowed(listing.rule(leaf), width, Text(" "), most_lines=height - 1 - len(figures))
    return [_ruled(title, width), *rule, *figures][:height]


def _all_figures(listing: Listing, leaf: int, width: int) -> list[Text]:
    """The holdout's figures under the training rows'. Those that do not fit start a new table."""
    parts = listing.figures
    names = Column("", [Text(name, DIM) for name in parts], right=False)
    tables = [[names]]
    for key, figure in parts["training"].items():
        cells = [part[key].cells([leaf])[0] if key in part else "–" for part in parts.values()]
        column = Column(figure.heading, cells)
        if table_width([*tables[-1], column]) > width:
            tables.append([names])
        tables[-1].append(column)
    return [line for columns in tables for line in table_lines(columns)]
