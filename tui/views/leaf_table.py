"""The leaves' figures as a table of a given width, with their rules beside or beneath them."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore.export import HIGH_LABEL, LOW_LABEL
from dtcore.text import clipped
from dtcore.tree import MEAN, Classification
from tui.views.leaf_figures import Listing
from tui.views.leaf_rules import LeafRules
from tui.widgets.dividers import ruled
from tui.widgets.marks import class_bar, class_name, level_bar
from tui.widgets.plot import Axis
from tui.widgets.tabular import Column, table_lines, table_width
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme, foreground

SHORTEST_BAR, LONGEST_BAR = 8, 20
ROOM_FOR_RULES = 56, 80
"""The cells that long rules need to stand beside the figures, and before more figures join."""
RULES_MEASURED = 16
NEVER_REVERSED = Style(reverse=False)
"""Under the cursor of a screen with no colour, a bar would show the opposite."""

# The columns in their order. Those with the highest numbers give way first.
COLUMNS = {
    "leaf": 0, "name": 0, "rows": 1, "share": 7, "events": 10, "bar": 9, "rate": 0, "interval": 8,
    "median": 4, "lift": 5, "capture": 6, "predicts": 3, "holdout": 2,
    "holdout rows": 11, "holdout lift": 12,
}  # fmt: skip
NEEDED, WANTED, WITH_BAR = 6, 8, 9
"""Up to which number the columns do not give way to the rules: see `LeafTable`."""


class LeafTable:
    """Its columns keep their widths and formats, whichever leaves are on show.

    If `room` lines can hold every leaf with its whole rule, they do, with the `WANTED` figures if
    possible. Otherwise a leaf gets two lines, and the `NEEDED` figures. Where all leaves have
    names, these matter more than the rules, and the figures `WITH_BAR` stay.
    """

    def __init__(self, listing: Listing, width: int, room: int, theme: Theme) -> None:
        self.listing, self.table, self.width, self.theme = listing, listing.table, width, theme
        self.rules, count = LeafRules(self.table, width), len(self.table)
        lengths = sorted(map(self.rules.length, range(min(count, RULES_MEASURED))))
        self._longest = lengths[-1]
        self._most_beside = width - min(lengths[len(lengths) // 2], ROOM_FOR_RULES[0])
        """The cells that the figures may take, if the rules are to stand beside them."""
        longest_name = max(map(cell_len, self.table.names.values()), default=0)
        self._name_cells, self._bar_cells = min(longest_name, width * 2 // 7), SHORTEST_BAR
        self._least_gap = 2 if width > 100 else 1
        ranked = sorted(COLUMNS, key=COLUMNS.__getitem__)
        self._widths = {key: own.width for key in ranked if (own := self._column(key, [0]))}
        self._is_named, self._is_whole = len(self.table.names) == count, True
        if count > room or not self._arrange_whole(room):
            self._is_whole = False
            self._arrange(self._cells_beside_short_rules())

    def _arrange_whole(self, room: int) -> bool:
        for last in (WITH_BAR, None) if self._is_named else (WANTED, None, NEEDED):
            if last is None or self._cells(last) <= self._most_beside:
                self._arrange(None if last is None else self._cells(last))
                if self.height(room) <= room:
                    return True
        return False

    def _cells_beside_short_rules(self) -> int | None:
        """Until all leaves have names, these do not push the rules onto lines of their own."""
        cells = self._cells(WITH_BAR if self._is_named else NEEDED)
        if self.table.names and not self._is_named:
            others = cells - self._widths["name"] - self._least_gap
            if others <= self._most_beside < cells:
                spare = self._most_beside - others - self._least_gap
                self._name_cells = min(self._name_cells, max(spare, self.width // 8))
                self._widths["name"], cells = max(self._name_cells, len("name")), self._most_beside
        if cells > self._most_beside:
            return None
        return max(cells, min(self._cells(WANTED), self.width - ROOM_FOR_RULES[1]))

    def _cells(self, last: int) -> int:
        """Of the columns up to a number."""
        widths = (own for key, own in self._widths.items() if COLUMNS[key] <= last)
        return sum(own + self._least_gap for own in widths)

    def _arrange(self, cells: int | None) -> None:
        """Give the figures at least so many cells beside the rules or, for none, a whole line."""
        self.beside, self._gap = cells is not None, self._least_gap
        spare = self.width + self._gap if cells is None else max(cells, self.width - self._longest)
        kept = set()
        for key, own in self._widths.items():
            if own + self._gap <= spare or not COLUMNS[key]:
                kept.add(key)
                spare -= own + self._gap
        self._keys = [key for key in COLUMNS if key in kept]
        if self._gap == 1 and spare >= len(kept):
            self._gap, spare = 2, spare - len(kept)
        self._bar_cells = min(SHORTEST_BAR + max(spare, 0), LONGEST_BAR)
        columns = self._columns([0])
        self.indent = table_width(columns if self.beside else columns[:1], self._gap) + self._gap
        self.rules.width = max(self.width - self.indent, 4)

    def shows(self, column: str) -> bool:
        return column in self._keys

    def figures(self, leaves: Sequence[int]) -> list[Text]:
        """The headings' line, and then one for each leaf."""
        heading, *lines = table_lines(self._columns(leaves), self._gap)
        return [self.with_rule(heading, [Text("rule", DIM)] * self.beside)[0], *lines]

    def with_rule(self, figures: Text, rule: list[Text]) -> list[Text]:
        if self.beside:
            figures, rule = Text.assemble(figures, " " * self._gap, rule[0]), rule[1:]
        return [figures, *(Text(" " * self.indent) + line for line in rule)]

    def rule(self, leaf: int) -> list[Text]:
        """Where room is short, a name stands for a rule that would take a line of its own."""
        if self._is_whole:
            return self.rules.in_lines(leaf)
        if self.beside:
            return self.rules.short(leaf, 2)
        return [] if leaf + 1 in self.table.names else self.rules.short(leaf, 1)

    def _is_shortened(self, leaf: int) -> bool:
        def words(lines: list[Text]) -> str:
            return "".join(line.plain for line in lines).replace(" ", "")

        return not self._is_whole and words(self.rule(leaf)) != words(self.rules.in_lines(leaf))

    def height_of(self, leaf: int) -> int:
        return len(self.rule(leaf)) + (not self.beside)

    def height(self, most: int) -> int:
        """Of all leaves and the longest details. Counting stops somewhere beyond `most`."""
        leaves, names, height = range(len(self.table)), self.table.names, 0
        for leaf in leaves:
            if (height := height + self.height_of(leaf)) > most:
                return height
        longest_rule = max(
            leaves, key=lambda leaf: self._is_shortened(leaf) * self.rules.length(leaf)
        )
        longest_name = max(leaves, key=lambda leaf: cell_len(names.get(leaf + 1, "")))
        return height + max(len(self.details(leaf)) for leaf in {longest_rule, longest_name})

    def details(self, leaf: int) -> list[Text]:
        """What the list has no room to say of a leaf, under its number and name."""
        name = self.table.names.get(leaf + 1, "")
        lines = self.rules.across(leaf, self.width) if self._is_shortened(leaf) else []
        if self.table.holdout or not {*self.listing.figures["training"]} <= {*self._keys}:
            lines += self._both_parts(leaf)
        if not lines and cell_len(name) <= self._name_cells:
            return []
        title = Text.assemble(f"Leaf {leaf + 1:,}", (" · " * bool(name), DIM), plain(name, BOLD))
        if "predicts" not in self._keys and (said := self._column("predicts", [leaf])):
            title = Text.assemble(title, (" · predicts ", DIM), said.cells[1])
        fits = title.cell_len + 4 <= self.width
        return [*([ruled(title, self.width)] if fits else wrapped(title, self.width)), *lines]

    def _both_parts(self, leaf: int) -> list[Text]:
        """Every figure of one leaf, with the holdout's under the training rows'."""
        parts = self.listing.figures
        names = Column("", [Text(name, DIM) for name in parts], right=False)
        blocks = [[names]]
        for key, figure in parts["training"].items():
            cells = [
                own[key].cells([leaf])[0].strip() if key in own else "–" for own in parts.values()
            ]
            column = Column(figure.heading, cells)
            if table_width([*blocks[-1], column], 1) > self.width:
                blocks.append([names])
            blocks[-1].append(column)
        gaps = (2 if table_width(block) <= self.width else 1 for block in blocks)
        return [line for lines in map(table_lines, blocks, gaps) for line in lines]

    def _columns(self, leaves: Sequence[int]) -> list[Column]:
        return [column for key in self._keys if (column := self._column(key, leaves))]

    def _column(self, key: str, leaves: Sequence[int]) -> Column | None:
        """None for one that this tree does not have."""
        table, target = self.table, self.table.schema.target
        training, holdout = (self.listing.figures.get(part, {}) for part in ("training", "holdout"))
        if figure := training.get(key):
            return Column(figure.heading, figure.cells(leaves))
        if key.startswith("holdout ") and (figure := holdout.get(key.removeprefix("holdout "))):
            return Column(key, figure.cells(leaves))
        if key == "holdout" and table.holdout_differs is not None:
            marks = [
                ("!" if own else " ", self.theme.warning) for own in table.holdout_differs[leaves]
            ]
            return Column("holdout ", [*map(Text.assemble, holdout["rate"].cells(leaves), marks)])
        if key == "leaf":
            room = len(f"{len(table):,}")
            return Column(key, [Text(f"{leaf + 1:{room},}", DIM) for leaf in leaves])
        if key == "name" and table.names:
            names = [table.names.get(leaf + 1, "") for leaf in leaves]
            return _words(
                key,
                [plain(clipped(own, self._name_cells), BOLD) for own in names],
                self._name_cells,
            )
        if key == "bar":
            bars = [Text.assemble(bar, style=NEVER_REVERSED) for bar in self._bars(leaves)]
            return Column("classes" * isinstance(target, Classification), bars, right=False)
        if key == "predicts" and isinstance(target, Classification):
            room = min(max(map(cell_len, target.names)), max(self.width // 7, 6))
            labels = table.predicted[leaves].tolist()
            said = [class_name(label, clipped(target.names[label], room)) for label in labels]
            return _words(key, said, room + 2)
        return None

    def _bars(self, leaves: Sequence[int]) -> list[Text]:
        target, part, cells = self.table.schema.target, self.table.training, self._bar_cells
        if isinstance(target, Classification):
            return [class_bar(own, cells, self.theme) for own in target.rates(part.stats[leaves])]
        # Bars start at 0, or at the lowest mean if that is negative.
        means, overall = np.nan_to_num(part.rate[leaves]), part.root_stats[MEAN]
        levels = Axis.over(np.append(part.rate, 0), margin=0).place(means, cells) / cells
        return [
            level_bar(
                level * bool(rows), cells, foreground(HIGH_LABEL if mean > overall else LOW_LABEL)
            )
            for level, mean, rows in zip(levels, means, part.rows[leaves], strict=True)
        ]


def _words(heading: str, cells: list[Text], width: int) -> Column:
    return Column(heading.ljust(width), cells, right=False)
