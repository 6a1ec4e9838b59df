"""The leaves' figures as a table of a given width, with their rules beside or beneath them."""

from collections.abc import Callable, Sequence

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from dtcore.diagram.palette import HIGH, LOW
from dtcore.tree.target import MEAN, Classification
from dtcore.util.text import clipped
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
"""The cells that long rules need if they are to stand beside the figures, and the most they get."""
RULES_MEASURED = 16
NEVER_REVERSED = Style(reverse=False)
"""Under the cursor of a screen with no colour, a bar would show the opposite."""

# The columns in their order. Those with the highest numbers give way first.
COLUMNS = {
    "leaf": 0, "name": 0, "rows": 1, "share": 7, "events": 10, "bar": 9, "rate": 0, "interval": 8,
    "median": 4, "lift": 5, "capture": 6, "predicts": 3, "holdout": 2, "its rows": 11,
    "its lift": 12,
}  # fmt: skip
BEFORE_RULES = 6, 9
"""The columns up to this number do not give way to the rules: the second, if all have names."""


class LeafTable:
    """Its columns keep their widths and formats, whichever leaves are on show."""

    def __init__(self, listing: Listing, width: int, theme: Theme) -> None:
        self.listing, self.table, self.width, self.theme = listing, listing.table, width, theme
        self._bar_cells, self._gap = SHORTEST_BAR, 2 if width > 100 else 1
        ranked = sorted(COLUMNS, key=COLUMNS.__getitem__)
        widths = {key: column.width for key in ranked if (column := self._column(key, [0]))}
        first = range(min(len(self.table), RULES_MEASURED))
        lengths = sorted(LeafRules(self.table, width).whole(leaf).cell_len for leaf in first)
        usual, longest = map(min, (lengths[len(lengths) // 2], lengths[-1]), ROOM_FOR_RULES)
        last = BEFORE_RULES[len(self.table.names) == len(self.table)]
        needed = sum(own + self._gap for key, own in widths.items() if COLUMNS[key] <= last)
        self.beside = width - needed >= usual
        spare = max(needed, width - longest) if self.beside else width + self._gap
        kept = set()
        for key, own in widths.items():
            if own + self._gap <= spare or not COLUMNS[key]:
                kept.add(key)
                spare -= own + self._gap
        self._keys = [key for key in COLUMNS if key in kept]
        if self._gap == 1 and spare >= len(kept):
            self._gap, spare = 2, spare - len(kept)
        self._bar_cells = min(SHORTEST_BAR + max(spare, 0), LONGEST_BAR)
        columns = self._columns([0])
        self.indent = table_width(columns if self.beside else columns[:1], self._gap) + self._gap
        self.rules = LeafRules(self.table, max(width - self.indent, 4))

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

    def rule_height(self, rule: list[Text]) -> int:
        return len(rule) + (not self.beside)

    def rules_within(self, room: int) -> tuple[Callable[[int], list[Text]], int]:
        """Each leaf's rule, whole if the list and its details then fit, and the lines to spare."""
        leaves = range(len(self.table))
        if len(leaves) > room:
            return self._brief_rule, 0
        longest = max(leaves, key=self.rules.length)
        for rule_of, is_brief in ((self.rules.in_lines, False), (self._brief_rule, True)):
            spare = room - sum(self.rule_height(rule_of(leaf)) for leaf in leaves)
            if (spare := spare - len(self.details(longest, is_brief))) >= 0:
                break
        return rule_of, spare

    def _brief_rule(self, leaf: int) -> list[Text]:
        """A name stands for a rule that would take a line of its own."""
        return self.rules.short(leaf) if self.beside or leaf + 1 not in self.table.names else []

    def details(self, leaf: int, with_rule: bool) -> list[Text]:
        """What the list has no room to say of a leaf, under its number and name."""
        name = self.table.names.get(leaf + 1, "")
        lines = self.rules.across(leaf, self.width) if with_rule else []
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

    @property
    def _name_cells(self) -> int:
        longest = max(map(cell_len, self.table.names.values()), default=0)
        return min(longest, self.width * 2 // 7)

    def _columns(self, leaves: Sequence[int]) -> list[Column]:
        return [column for key in self._keys if (column := self._column(key, leaves))]

    def _column(self, key: str, leaves: Sequence[int]) -> Column | None:
        """None for one that this tree does not have."""
        table, target = self.table, self.table.schema.target
        training, holdout = (self.listing.figures.get(part, {}) for part in ("training", "holdout"))
        if figure := training.get(key):
            return Column(figure.heading, figure.cells(leaves))
        if key.startswith("its ") and (figure := holdout.get(key.removeprefix("its "))):
            return Column(key, figure.cells(leaves))
        if key == "holdout" and table.disagrees is not None:
            marks = [("!" if own else " ", self.theme.warning) for own in table.disagrees[leaves]]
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
        means, overall = np.nan_to_num(part.rate[leaves]), part.whole[MEAN]
        levels = Axis.over(np.append(part.rate, 0), margin=0).place(means, cells) / cells
        return [
            level_bar(level * bool(rows), cells, foreground(HIGH if mean > overall else LOW))
            for level, mean, rows in zip(levels, means, part.rows[leaves], strict=True)
        ]


def _words(heading: str, cells: list[Text], width: int) -> Column:
    return Column(heading.ljust(width), cells, right=False)
