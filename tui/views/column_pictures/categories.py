"""The picture of a column of categories: a bar for each, and the branch that it goes to."""

from functools import partial

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.export import GREY_LABEL, BarCell, plain_bar, rounded_count, stacked_bar
from dtcore.fit import Candidate, Candidates
from dtcore.session import CategoryBar, are_whole_rows, category_bars
from dtcore.tree import MEAN, ROWS, Classification, Regression
from tui.views.column_pictures.captions import branches_line, gain_line
from tui.widgets.histogram import Stack
from tui.widgets.marks import class_mark, class_name, filling
from tui.widgets.tabular import Column, Stretch, fitted_table, measures
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM, Theme, foreground

SHORTEST_BAR = 6
WIDE_GAPS_FROM = 50
MOST_SYMBOLS = 20
"""Up to so many rows in a category, each is drawn as a symbol that can be counted."""
FADED = 0.22


class CategoryPicture:
    """The categories of a column under one candidate, in a panel of some size.

    `label` is the class whose rate is shown.
    """

    def __init__(
        self,
        candidates: Candidates,
        candidate: Candidate,
        *,
        label: int | None,
        width: int,
        height: int,
        theme: Theme,
    ) -> None:
        self.candidates, self.candidate = candidates, candidate
        self.label, self.width, self.theme = label, width, theme
        self.schema = candidates.dataset.schema
        self.is_two_way = candidate.split.branches == 2
        self._footer = [gain_line(self.schema, candidate, width, theme)]
        if self.is_two_way:
            self._footer.insert(0, branches_line(self.schema, candidate, ["left", "right"], width))
        self._room = height - 1 - len(self._footer)
        self.bars = category_bars(candidates, candidate.split, label, self._room)
        self._lines_per_bar = 2 if 2 * len(self.bars) - 1 <= self._room else 1

    def bar_on(self, line: int) -> CategoryBar | None:
        index = (line - 1) // self._lines_per_bar
        return self.bars[index] if 0 <= index < len(self.bars) else None

    def lines(self) -> list[Text]:
        width = self.width
        names = [self._name(bar) for bar in self.bars]
        longest = max(name.cell_len for name in names)
        columns: list[Column | Stretch] = [
            Column(
                "goes" if self.is_two_way else "branch",
                [self._branch(bar) for bar in self.bars],
                right=False,
            ),
            Stretch("", partial(_shortened, names), least=min(longest, width // 2), most=longest),
            Column("rows", [rounded_count(bar.stats[ROWS]) for bar in self.bars]),
            Stretch("", self._drawn, least=SHORTEST_BAR, most=width),
            self._figures(),
        ]
        heading, *bars = fitted_table(columns, width, gap=2 if width >= WIDE_GAPS_FROM else 1)
        lines = [heading]
        for bar in bars:
            lines.append(bar)
            if self._lines_per_bar == 2 or bar is bars[-1]:
                lines.append(Text())
        return [*lines[: 1 + self._room], *self._footer]

    def _name(self, bar: CategoryBar) -> Text:
        column = self.candidate.split.column
        field, first, last = self.schema.fields[column], bar.codes[0], bar.codes[-1]
        if field.ordered and first is not None and last is not None and first < last:
            return plain(f"{field.show(first)} to {field.show(last)}")
        if len(bar.codes) > 1:
            return plain(f"{len(bar.codes):,} others", DIM)
        if first is None:
            return plain("(missing)", DIM)
        if column in self.schema.has_missing and self.schema.fills.get(column) == first:
            return plain(f"{field.show(first)} or missing")
        return plain(field.show(first))

    def _branch(self, bar: CategoryBar) -> Text:
        """Left and right differ in colour, so that the groups show at a glance."""
        if len(bar.branches) > 1:
            return Text("several", DIM)
        (branch,) = bar.branches
        if branch is None:
            return Text("shared", DIM)
        if not self.is_two_way:
            return Text(str(branch + 1), self.theme.key)
        return Text("right", BOLD) if branch else Text("left", self.theme.key)

    def _figures(self) -> Column:
        """Each bar's rate or mean."""
        target, label = self.schema.target, self.label
        weighted = "weighted " if self.schema.options.weight else ""
        if isinstance(target, Regression):
            means = [bar.stats[MEAN] for bar in self.bars]
            return Column(f"{weighted}mean", measures(means, target.spread))
        assert isinstance(target, Classification)
        rates_by_bar = [target.rates(bar.stats) for bar in self.bars]
        if label is not None:
            heading = class_name(label, f"{weighted}rate", DIM)
            return Column(heading, [text.percent(rates[label]).rjust(6) for rates in rates_by_bar])
        commonest = [
            Text.assemble(class_mark(int(rates.argmax())), text.percent(rates.max(), 0).rjust(5))
            for rates in rates_by_bar
        ]
        return Column("majority", commonest)

    def _drawn(self, width: int) -> list[Text]:
        """The bars. The rated class comes first in each, so that its length is its rate."""
        target, stats = self.schema.target, self.candidates.histogram.stats
        if not isinstance(target, Classification):
            return self._mean_bars(width)
        present = np.flatnonzero(stats[:, 1:].sum(axis=0) > 0).tolist()
        order = sorted(present, key=lambda label: label != self.label)
        stacks = [
            dict(zip(order, target.counts(bar.stats)[order].tolist(), strict=True))
            for bar in self.bars
        ]
        most = max(bar.stats[ROWS] for bar in self.bars)
        if most <= min(width, MOST_SYMBOLS) and are_whole_rows(self.schema, stats):
            gap = Text(" " if 2 * most - 1 <= width else "")
            return [gap.join(_symbols(stack)) for stack in stacks]
        return [self._rate_bar(stack, width) for stack in stacks]

    def _rate_bar(self, stack: Stack, width: int) -> Text:
        """The classes' shares, in the stack's order. If one is rated, the others are grey."""
        order, theme = list(stack), self.theme

        def shade(label: int) -> tuple[int, float]:
            return (label, 1) if self.label in (label, None) else (GREY_LABEL, FADED)

        def drawn(cell: BarCell) -> tuple[str, Style]:
            left, right = order[cell.left], order[cell.right]
            if theme.colourful:
                return cell.glyph, theme.ink(*shade(left)) + theme.tint(*shade(right))
            label = left if cell.eighths >= 4 else right
            return filling(label, order), foreground(label)

        return Text.assemble(*map(drawn, stacked_bar(list(stack.values()), width)))

    def _mean_bars(self, width: int) -> list[Text]:
        """Bars from zero. The means are halved, so that their range cannot overflow."""
        halves = [float(bar.stats[MEAN]) / 2 for bar in self.bars]
        low, high = min(*halves, 0), max(*halves, 0)
        zero = round(-low / (high - low or 1) * width)
        lines = []
        for half in halves:
            if half < 0:
                drawn = ("█" * max(round(half / low * zero), 1)).rjust(zero)
            else:
                drawn = " " * zero + plain_bar(half / (high or 1), width - zero)
            lines.append(Text(drawn[:width], self.theme.level))
        return lines


def _symbols(stack: Stack) -> list[Text]:
    return [class_mark(label) for label, count in stack.items() for _ in range(round(count))]


def _shortened(names: list[Text], width: int) -> list[Text]:
    """Long names often differ only at their ends, so the middle gives way."""
    return [
        name
        if cell_len(name.plain) <= width
        else Text(text.clipped_in_middle(name.plain, width, width // 3), name.style)
        for name in names
    ]
