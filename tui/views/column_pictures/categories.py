"""The picture of a column of categories: a bar for each, and the branch that it goes to."""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.export import class_symbol, rounded_count
from dtcore.fit import Candidate, Candidates
from dtcore.session import CategoryBar, are_whole_rows, category_bars
from dtcore.text import clipped, visible
from dtcore.tree import MEAN, ROWS, Classification, Schema
from tui.views.column_pictures.captions import branch_captions, first_that_fits
from tui.views.column_pictures.category_bars import mean_bars, rate_bar, size_bar, symbols_bar
from tui.views.column_pictures.gain import gain_name
from tui.views.column_pictures.merged import result_lines
from tui.widgets.text import padded
from tui.widgets.theme import BOLD, DIM, Theme, foreground

WORDS_FROM, SIZE_BARS_FROM = 50, 70
SHORTEST_BAR = 6
MOST_SYMBOLS = 20


@dataclass(frozen=True)
class CategoryPicture:
    """The categories of a column under one candidate, in a panel of some size."""

    schema: Schema
    candidates: Candidates
    candidate: Candidate
    label: int | None
    """The class whose rate is shown."""
    width: int
    height: int
    theme: Theme

    def bars(self) -> list[CategoryBar]:
        split = self.candidate.split
        return category_bars(self.candidates, split, self.label, self._room)

    def bar_on(self, line: int) -> CategoryBar | None:
        return dict(enumerate(self.bars())).get((line - 1) // (1 + self._is_airy))

    @property
    def _room(self) -> int:
        return self.height - 1 - self._has_footer

    @property
    def _is_airy(self) -> bool:
        """Whether there is room for two lines for each category."""
        return 2 * len(self.candidates.codes) <= self._room

    @property
    def _has_footer(self) -> bool:
        """It gives way if that lets every category be shown, and in a low panel."""
        count = len(self.candidates.codes)
        return count < self.height - 1 or (count >= self.height and self.height > 10)

    def lines(self) -> list[Text]:
        """A table. Names that are too long for it stand above their bars, if there is room."""
        bars = self.bars()
        heading, *figures = self._figures(bars)
        branches, names = list(map(self._branch, bars)), list(map(self._name, bars))
        branch_width, figure_width = _widest(branches), _widest(figures)
        rows_width = max(
            len(rounded_count(self.candidates.histogram.stats[:, ROWS].sum())), len("rows")
        )
        size_width = self.width // 10 if self.width >= SIZE_BARS_FROM else 0
        room = self.width - branch_width - rows_width - figure_width - 4
        room -= size_width + bool(size_width)
        name_width = max(map(cell_len, names))
        widest = max(room * 3 // 5, min(room - SHORTEST_BAR, 16), 1)
        above = self._is_airy and name_width > widest
        name_width = 0 if above else min(name_width, widest)
        bar_width, largest = room - name_width, max(bar.stats[ROWS] for bar in bars)

        left = branch_width + 1 + name_width
        start = f"{'branch' if left >= 6 else '':<{left}} {'rows':>{rows_width}}"
        lines = [Text.assemble((start, DIM), _right(heading, self.width - len(start)))]
        for bar, branch, name, drawn, figure in zip(
            bars, branches, names, self._drawn(bars, bar_width), figures, strict=True
        ):
            style = DIM if len(bar.codes) > 1 or bar.codes == [None] else ""
            fitted = _shortened(name, self.width - branch_width - 1 if above else name_width)
            label = Text.assemble(padded(branch, branch_width), " ", (fitted, style))
            rows = _right(Text(rounded_count(bar.stats[ROWS])), rows_width)
            cells = [padded(Text() if above else label, left), rows]
            if size_width:
                cells.append(size_bar(bar.stats[ROWS] / largest, size_width))
            cells += [padded(drawn, bar_width), _right(figure, figure_width)]
            line = Text(" ").join(cells)
            lines += [label, line] if above else [line, Text()] if self._is_airy else [line]
        lines += [Text()] * (1 + self._room - len(lines))
        return [*lines, self._footer()] if self._has_footer else lines

    def _name(self, bar: CategoryBar) -> str:
        column = self.candidate.split.column
        field, first, last = self.schema.fields[column], bar.codes[0], bar.codes[-1]
        if field.ordered and first is not None and last is not None and first < last:
            return visible(f"{field.show(first)} to {field.show(last)}")
        if len(bar.codes) > 1:
            return f"{len(bar.codes):,} others"
        if (code := bar.codes[0]) is None:
            return "(missing)"
        is_fill = column in self.schema.has_missing and self.schema.fills.get(column) == code
        return visible(field.show(code)) + " or missing" * is_fill

    def _branch(self, bar: CategoryBar) -> Text:
        """Left and right differ in colour and in place, so that the groups show at a glance."""
        has_words, key = self.width >= WORDS_FROM, self.theme.key
        if len(bar.branches) > 1:
            return Text("several" if has_words else "…", DIM)
        (branch,) = bar.branches
        if branch is None:
            return Text("shared" if has_words else "◀▶", DIM)
        if self.candidate.split.branches > 2:
            return Text(f"→ {branch + 1}", key)
        if branch:
            return Text("right ▶" if has_words else " ▶", BOLD)
        return Text("◀ left " if has_words else "◀ ", key)

    def _figures(self, bars: list[CategoryBar]) -> list[Text]:
        """The heading, and each bar's rate or mean."""
        target, label = self.schema.target, self.label
        weighted = "weighted " if self.schema.options.weight and self.width >= WORDS_FROM else ""
        if not isinstance(target, Classification):
            means = text.figures([bar.stats[MEAN] for bar in bars], self._places(bars))
            return [Text(f"{weighted}mean", DIM), *map(Text, means)]
        rates = [target.rates(bar.stats) for bar in bars]
        if label is not None:
            heading = Text.assemble(
                (class_symbol(label), foreground(label)), (f" {weighted}rate", DIM)
            )
            return [heading, *(Text(text.percent(own[label]).rjust(6)) for own in rates)]
        tops = [(int(own.argmax()), text.percent(own.max(), 0)) for own in rates]
        return [
            Text("commonest", DIM),
            *(
                Text.assemble((class_symbol(top), foreground(top)), f"{rate:>5}")
                for top, rate in tops
            ),
        ]

    def _places(self, bars: list[CategoryBar]) -> int:
        """The decimals to ask for, so that the means are as exact as a leaf's."""
        largest = max((bar.stats for bar in bars), key=lambda stats: abs(stats[MEAN]))
        whole, _, decimals = self.schema.target.describe(largest).lstrip("-").partition(".")
        return max(len(decimals) + max(len(whole.replace(",", "")) - 2, 0), 2)

    def _drawn(self, bars: list[CategoryBar], width: int) -> list[Text]:
        """The rated class comes first, so that its length is its rate."""
        target, stats = self.schema.target, self.candidates.histogram.stats
        if not isinstance(target, Classification):
            return mean_bars(bars, self.candidate, width)
        present = np.flatnonzero(stats[:, 1:].sum(axis=0) > 0).tolist()
        order = sorted(present, key=lambda label: label != self.label)
        counts = (target.counts(bar.stats)[order].tolist() for bar in bars)
        stacks = [dict(zip(order, own, strict=True)) for own in counts]
        most = max(bar.stats[ROWS] for bar in bars)
        if most <= min(width, MOST_SYMBOLS) and are_whole_rows(self.schema, stats):
            return [symbols_bar(stack, " " if 2 * most <= width else "") for stack in stacks]
        return [rate_bar(stack, self.label, width, self.theme) for stack in stacks]

    def _footer(self) -> Text:
        """CHAID's test, or the gain: between the two branches if there are two, and room."""
        if test := self.candidate.test:
            results = ([line] for line in result_lines(self.schema, test, self.theme))
            return first_that_fits(results, self.width) or Text()
        figure = text.figures([self.candidate.drop], 4)[0]
        name = clipped(gain_name(self.schema), self.width - len(figure) - 1)
        gain = Text.assemble((name, DIM), " ", (figure, self.theme.key))
        if self.candidate.split.branches > 2:
            return gain
        captions = branch_captions(self.schema, self.candidate, ["left", "right"])
        return (
            first_that_fits(([left, gain, right] for left, right in captions[:3]), self.width)
            or gain
        )


def _widest(cells: list[Text]) -> int:
    return max(cell.cell_len for cell in cells)


def _right(words: Text, width: int) -> Text:
    return Text(" " * (width - words.cell_len)) + words


def _shortened(name: str, width: int) -> str:
    """Long names often differ only at their ends, so the middle gives way."""
    if cell_len(name) <= width or width < 8:
        return clipped(name, width)
    return text.clipped_in_middle(name, width, width // 3)
