"""The picture of a column of categories: a bar for each, and the branch that it goes to."""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore.diagram.bars import BarCell, plain_bar, stacked_bar
from dtcore.diagram.palette import HIGH, LOW, symbol
from dtcore.exploration.column_categories import CategoryBar, category_bars
from dtcore.exploration.column_plot import are_whole_rows
from dtcore.training.candidate import Candidate
from dtcore.training.column_candidates import Groupings
from dtcore.training.schema import Schema
from dtcore.tree.target import MEAN, ROWS, Classification
from dtcore.util import text
from dtcore.util.text import clipped, visible
from tui.views.column_pictures.captions import amount, branch_captions, first_that_fits
from tui.views.column_pictures.gain import gain_name
from tui.views.column_pictures.stacks import filling
from tui.widgets.marks import bar_cell
from tui.widgets.text import padded, plain
from tui.widgets.theme import DIM, Theme, foreground

WORDS_FROM, SIZE_BARS_FROM = 50, 70
SHORTEST_BAR, LONGEST_BAR = 6, 90
MOST_SYMBOLS = 20


@dataclass(frozen=True)
class CategoryPicture:
    """The categories of a column under one candidate, in a panel of some size."""

    schema: Schema
    groupings: Groupings
    candidate: Candidate
    label: int | None
    """The class whose rate is shown."""
    width: int
    height: int
    theme: Theme

    def bars(self) -> dict[int, CategoryBar]:
        """By the line that each is on."""
        room, split = self.height - 1 - self._has_footer, self.candidate.split
        bars = category_bars(self.schema.target, self.groupings, split, self.label, room)
        stride = 2 if 2 * len(self.groupings.codes) < room else 1
        return {stride * (at + 1): bar for at, bar in enumerate(bars)}

    @property
    def _has_footer(self) -> bool:
        """It gives way if that lets every category be shown, and in a low panel."""
        count = len(self.groupings.codes)
        return count < self.height - 1 or (count >= self.height and self.height > 10)

    def lines(self) -> list[Text]:
        placed = self.bars()
        bars, width = list(placed.values()), self.width
        goes = [Text("branch" if width >= WORDS_FROM else "", DIM), *map(self._branch, bars)]
        rows = [Text("rows", DIM), *(Text(amount(bar.stats[ROWS])) for bar in bars)]
        figures, names = self._figures(bars), ["", *map(self._name, bars)]
        goes_width, rows_width, figures_width = map(_widest, (goes, rows, figures[1:]))
        rows_width = max(rows_width, len(amount(self.groupings.stats[:, ROWS].sum())))
        sizes_width = width // 10 if width >= SIZE_BARS_FROM else 0
        room = width - goes_width - rows_width - figures_width - sizes_width - 4 - bool(sizes_width)
        names_width = min(
            max(map(cell_len, names)), max(room * 3 // 5, min(room - SHORTEST_BAR, 16))
        )
        bar_width = min(room - names_width, LONGEST_BAR)
        drawn = self._class_bars(bars, bar_width) or self._mean_bars(bars, bar_width)
        largest = max(bar.stats[ROWS] for bar in bars)

        def start(at: int) -> Text:
            name = Text(_shortened(names[at], names_width))
            count = Text(" " * (rows_width - rows[at].cell_len)) + rows[at]
            cells = [padded(goes[at], goes_width), padded(name, names_width), count]
            if sizes_width:
                size = bars[at - 1].stats[ROWS] / largest if at else 0
                cells.append(Text(plain_bar(size, sizes_width), DIM))
            return Text(" ").join([*cells, Text()])

        def end(before: Text, figure: Text) -> Text:
            spare = bar_width + 1 + figures_width - before.cell_len - figure.cell_len
            return Text.assemble(before, " " * spare, figure)

        lines = {0: start(0) + end(Text(), figures[0])}
        for at, line in enumerate(placed, 1):
            lines[line] = start(at) + end(drawn[at - 1], figures[at])
        if self._has_footer:
            lines[self.height - 1] = self._footer()
        return [lines.get(line, Text()) for line in range(self.height)]

    def _name(self, bar: CategoryBar) -> str:
        column = self.candidate.split.column
        if len(bar.codes) > 1:
            return f"{len(bar.codes):,} others"
        if (code := bar.codes[0]) is None:
            return "(missing)"
        is_fill = column in self.schema.has_missing and self.schema.fills.get(column) == code
        return visible(self.schema.fields[column].show(code)) + " or missing" * is_fill

    def _branch(self, bar: CategoryBar) -> Text:
        """Left and right stand in lanes of their own, so that the groups show at a glance."""
        has_words, key = self.width >= WORDS_FROM, self.theme.key
        if len(bar.branches) > 1:
            return Text("several" if has_words else "…", DIM)
        (branch,) = bar.branches
        if branch is None:
            return Text("shared" if has_words else "◀▶", DIM)
        if self.candidate.split.branches > 2:
            return Text(f"{branch + 1:>{6 if has_words else 2}}", key)
        if branch:
            return Text("right ▶" if has_words else " ▶")
        return Text("◀ left " if has_words else "◀ ", key)

    def _figures(self, bars: list[CategoryBar]) -> list[Text]:
        """The heading, and each bar's rate or mean."""
        target, label = self.schema.target, self.label
        weighted = "weighted " if self.schema.options.weight else ""
        if not isinstance(target, Classification):
            means = text.figures([bar.stats[MEAN] for bar in bars], self._places(bars))
            return [Text(f"{weighted}mean", DIM), *map(Text, means)]
        rates = [target.rates(bar.stats) for bar in bars]
        if label is not None:
            heading = Text.assemble((symbol(label), foreground(label)), (f" {weighted}rate", DIM))
            return [heading, *(Text(text.percent(own[label]).rjust(6)) for own in rates)]
        tops = [(int(own.argmax()), text.percent(own.max(), 0)) for own in rates]
        return [
            Text("commonest", DIM),
            *(Text.assemble((symbol(top), foreground(top)), f"{rate:>5}") for top, rate in tops),
        ]

    def _places(self, bars: list[CategoryBar]) -> int:
        """The decimals to ask for, so that the means are as exact as a leaf's."""
        largest = max((bar.stats for bar in bars), key=lambda stats: abs(stats[MEAN]))
        whole, _, decimals = self.schema.target.describe(largest).lstrip("-").partition(".")
        return max(len(decimals) + max(len(whole.replace(",", "")) - 2, 0), 2)

    def _class_bars(self, bars: list[CategoryBar], width: int) -> list[Text]:
        """The rated class comes first, so that its length is its rate."""
        target, stats = self.schema.target, self.groupings.stats
        if not isinstance(target, Classification):
            return []
        present = np.flatnonzero(stats[:, 1:].sum(axis=0)).tolist()
        order = sorted(present, key=lambda label: label != self.label)
        counts = [target.counts(bar.stats)[order].tolist() for bar in bars]
        most = max(bar.stats[ROWS] for bar in bars)
        if most <= min(width, MOST_SYMBOLS) and are_whole_rows(self.schema, stats):
            gap = " " if 2 * most <= width else ""
            return [
                Text.assemble(
                    *(
                        ((symbol(label) + gap) * round(count), foreground(label))
                        for label, count in zip(order, own, strict=True)
                    )
                )
                for own in counts
            ]

        def drawn(cell: BarCell) -> Text:
            left, right = order[cell.left], order[cell.right]
            if self.theme.colourful:
                return Text.assemble(bar_cell(BarCell(left, cell.eighths, right), True))
            label = left if cell.eighths >= 4 else right
            return Text.assemble((filling(label, present), foreground(label)))

        return [Text().join(map(drawn, stacked_bar(own, width))) for own in counts]

    def _mean_bars(self, bars: list[CategoryBar], width: int) -> list[Text]:
        """From zero, in the colour of a mean below or above the node's."""
        overall = self.schema.target.merge(self.groupings.stats)[MEAN]
        halves = [float(bar.stats[MEAN]) / 2 for bar in bars]
        low, high = min(*halves, 0), max(*halves, 0)
        zero = round(-low / (high - low or 1) * width)
        lines = []
        for bar, half in zip(bars, halves, strict=True):
            if half < 0:
                drawn = ("█" * max(round(half / low * zero), 1)).rjust(zero)
            else:
                drawn = " " * zero + plain_bar(half / (high or 1), width - zero)
            colour = foreground(LOW if bar.stats[MEAN] < overall else HIGH)
            lines.append(Text.assemble((drawn, colour)))
        return lines

    def _footer(self) -> Text:
        """The gain, between the two branches if there are two and there is room."""
        figure = text.figures([self.candidate.drop], 4)[0]
        gain = Text.assemble(plain(gain_name(self.schema), DIM), " ", (figure, self.theme.key))
        if self.candidate.split.branches > 2:
            return gain
        captions = branch_captions(self.schema, self.candidate, ["◀ left", "right ▶"])
        return (
            first_that_fits(([left, gain, right] for left, right in captions[:3]), self.width)
            or gain
        )


def _widest(cells: list[Text]) -> int:
    return max(cell.cell_len for cell in cells)


def _shortened(name: str, width: int) -> str:
    """Long names often differ only at their ends, so the middle gives way."""
    if cell_len(name) <= width or width < 8:
        return clipped(name, width)
    end = clipped(name[::-1], width // 3 + 1)[::-1].removeprefix("…")
    return clipped(name, width - cell_len(end)) + end
