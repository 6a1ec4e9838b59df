"""The panels of the evaluation: the scores, every node then and now, and the columns."""

from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.analysis import MODERATE_SHIFT, NOW, Comparison
from dtcore.explain import PSI_SCALE, EvaluationText, FigureColumn
from tui.widgets.lines import CursorList, Lines
from tui.widgets.marks import level_bar
from tui.widgets.tabular import Column, table_lines, table_width
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme

LABEL_CELLS, WIDEST_LABEL, SHORTEST_BAR, LONGEST_BAR = 30, 72, 6, 24
MATCH_LABELS = "Press m to say which class each means."
SPARE = [("rate", "holdout"), ("mean", "holdout"), ("rows", "then"), ("rows", NOW)]
"""The figures that give way to the conditions in a narrow panel, in this order."""


class Summary(Lines):
    """The scores, the PSI, and all that qualifies them."""

    name = "Scores and stability"

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.words = EvaluationText(comparison)

    def lines(self, width: int, height: int) -> list[Text]:
        lines = self.remembered(width, lambda: self.content(width - 2, self.theme))
        return [Text.assemble(" ", line) for line in self.in_sight(lines, height)]

    def content(self, width: int, theme: Theme) -> list[Text]:
        comparison, labels = self.comparison, self.comparison.new_data.labels
        head, *parts, now = self.words.scores_grid().lines()
        lines = [plain(head, DIM), *map(plain, parts), plain(now, BOLD)]
        notes = [plain(said, DIM) for said in self.words.remarks(MATCH_LABELS)]
        alarm = [plain(notes.pop(0).plain, theme.warning)] if labels and labels.unknown else []
        style = BOLD if comparison.psi < MODERATE_SHIFT else theme.warning
        psi = Text.assemble((self.words.psi_headline, style), (f" ({PSI_SCALE})", DIM))
        verdicts = self.words.leaves_verdict, self.words.columns_verdict
        said = [*alarm, psi, *map(plain, filter(None, verdicts)), *notes]
        return [*lines, *(line for words in said for line in wrapped(words, width))]


class Nodes(CursorList):
    """A line for each node, with its figures in training and in the new rows."""

    name = "Nodes"
    first_line = 2

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.words = EvaluationText(comparison)
        is_leaf = comparison.leaf > 0
        shares = comparison.then.share[is_leaf], comparison.now.share[is_leaf]
        self._largest_share = max(float(own.max()) for own in shares)
        self._longest_name = max(map(cell_len, comparison.names.values()), default=-1)

    @property
    def length(self) -> int:
        return self.comparison.root.size

    def lines(self, width: int, height: int) -> list[Text]:
        nodes = self.listed(self.length, height - self.first_line)
        gap = 1 if width < 100 else 2
        leaves = self._leaves(nodes, width)
        # The root's figures are the widest, and keep the columns still while the list scrolls.
        figures = self.words.node_cells([*nodes, 0])
        for spare in [*SPARE, None]:
            above, table = self._table(figures, gap)
            room = width - 2 - leaves.width - table[0].cell_len - 2 * gap
            if room >= LABEL_CELLS:
                break
            figures = [column for column in figures if column[:2] != spare]
        labels = [self.words.node_label(node, max(room, 1)) for node in nodes]
        needed = max(cell_len(guides + words) for guides, words in labels)
        bar = min((room - min(max(needed, LABEL_CELLS), WIDEST_LABEL)) // 2 - 2, LONGEST_BAR)
        bars = self._bars(nodes, bar) if bar >= SHORTEST_BAR else []
        if bars:
            room = min(room - table_width(bars) - gap, WIDEST_LABEL)
            labels = [self.words.node_label(node, room) for node in nodes]
        conditions = [Text.assemble((guides, DIM), words) for guides, words in labels]
        first = [padded(one, room) for one in (Text.assemble(("node", DIM)), *conditions)]
        pieces = [first, table_lines([leaves]), table, *([table_lines(bars)] if bars else [])]
        head, *lines = (Text(" " * gap).join(cells) for cells in zip(*pieces, strict=True))
        above.pad_left(1 + room + leaves.width + 2 * gap)
        self.key = plain(self.words.rate_name)
        return [
            above,
            Text.assemble(" ", head),
            *(
                self.marked(line, width, node == self.cursor)
                for node, line in zip(nodes, lines, strict=True)
            ),
        ]

    def _leaves(self, nodes: range, width: int) -> Column:
        """Their numbers and, as far as there is room, their names."""
        comparison, digits = self.comparison, len(str(self.comparison.root.leaves))
        room = min(self._longest_name, (width - 72) // 2, 32)

        def cell(leaf: int) -> Text:
            name = text.clipped(comparison.names.get(leaf, ""), room) if room >= 6 else ""
            return Text.assemble(f"{leaf:>{digits}} " if leaf else "", (name, BOLD))

        return Column("leaf", [cell(comparison.leaf.item(node)) for node in nodes], right=False)

    def _table(self, figures: list[FigureColumn], gap: int) -> tuple[Text, list[Text]]:
        """The line that names each group of figures, and the lines of the figures."""
        columns, groups = [], dict[str, int]()
        for figure, period, cells in figures:
            style = self.theme.warning if not period else DIM if period != NOW and figure else ""
            column = Column(period, [plain(cell, style) for cell in cells])
            is_first = bool(figure and groups) and figure not in groups
            column.width = max(column.width, len(figure), 1) + is_first
            groups[figure] = groups.get(figure, -gap) + column.width + gap
            columns.append(column)
        names = (
            (f" {name} " if name else "").center(size - bool(at), "─" if name else " ").rjust(size)
            for at, (name, size) in enumerate(groups.items())
        )
        return Text((" " * gap).join(names), DIM), table_lines(columns, gap)[:-1]

    def _bars(self, nodes: range, width: int) -> list[Column]:
        """The leaves' shares of the rows, on one scale."""
        comparison = self.comparison
        periods = {"then": (comparison.then, DIM), NOW: (comparison.now, self.theme.bar)}
        return [
            Column(
                f"share {name}",
                [
                    level_bar(period.share[node] / self._largest_share, width, style)
                    if comparison.leaf[node]
                    else ""
                    for node in nodes
                ],
                right=False,
            )
            for name, (period, style) in periods.items()
        ]


class Changes(CursorList):
    """A line for each of the tree's features: its missing values and its new categories."""

    name = "Columns"
    first_line = 1

    def __init__(self, comparison: Comparison) -> None:
        self.words = EvaluationText(comparison)
        self.columns = self.words.ranked_columns

    @property
    def length(self) -> int:
        return len(self.columns)

    def lines(self, width: int, height: int) -> list[Text]:
        shown = self.listed(self.length, height - 1)
        columns, warning = self.columns[shown.start : shown.stop], self.theme.warning
        names = [
            plain(text.clipped(one.name, width // 4), "" if one.is_used else DIM) for one in columns
        ]
        missing = [
            plain(
                self.words.missing_now(one),
                warning if one.is_newly_missing else "" if one.missing else DIM,
            )
            for one in columns
        ]
        new = [
            plain(self.words.new_categories(one, 1 + width // 50), warning if one.is_used else DIM)
            for one in columns
        ]
        then = [plain("some") if one.had_missing else plain("none", DIM) for one in columns]
        cells = {"column": names, "missing then": then, NOW: missing, "new categories (rows)": new}
        head, *lines = table_lines([Column(*column, right=False) for column in cells.items()])
        for line in (head, *lines):
            line.rstrip()
        return [
            Text.assemble(" ", head),
            *(
                self.marked(line, width, at == self.cursor)
                for at, line in zip(shown, lines, strict=True)
            ),
        ]
