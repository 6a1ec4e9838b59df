"""The panels of the evaluation: the scores, every node then and now, and the columns."""

from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size

from dtcore.analysis import MODERATE_SHIFT, NOW, Comparison
from dtcore.explain import PSI_SCALE, EvaluationText, FigureColumn
from dtcore.table import ColumnChange
from tui.widgets.lines import CursorList, Lines
from tui.widgets.panel import FocusablePanel, arrows
from tui.widgets.tabular import (
    Column,
    Stretch,
    fitted_table,
    indented,
    thin_bar,
    with_cursor,
    words_column,
)
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM

USUAL_LABEL, WIDEST_LABEL, SHORTEST_BAR, LONGEST_BAR, LONGEST_NAME = 26, 60, 10, 24, 32
MATCH_LABELS = 'Choose "Match the labels" in Ctrl+P.'
PRIORITIES = {("rows", NOW): 1, ("rows", "then"): 2, ("rate", "holdout"): 3, ("mean", "holdout"): 3}
"""Of the figures that give way to the conditions in a narrow panel."""


class Summary(Lines):
    """The scores, the PSI, and all that qualifies them."""

    name = "Scores and stability"

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.words = EvaluationText(comparison)

    def lines(self, width: int, height: int) -> list[Text]:
        return self.in_sight(self.content(width), height)

    def content(self, width: int) -> list[Text]:
        def lines() -> list[Text]:
            said = [line for words in self._sentences() for line in wrapped(words, width - 2)]
            return indented([*self._scores(width - 2), *said])

        return self.remembered(width, lines)

    def _scores(self, width: int) -> list[Text]:
        """The new rows' scores are in the last line."""
        grid = self.words.scores_grid()
        names, *figures = zip(grid.header, *grid.rows, strict=True)
        columns = [Column(names[0], names[1:], right=False)]
        columns += [Column(heading, cells) for heading, *cells in figures]
        lines = fitted_table(columns, width)
        lines[-1].stylize(BOLD)
        return lines

    def _sentences(self) -> list[Text]:
        comparison, words, warning = self.comparison, self.words, self.theme.warning
        psi_style = BOLD if comparison.psi < MODERATE_SHIFT else warning
        said = [Text.assemble((words.psi_headline, psi_style), (f" ({PSI_SCALE})", DIM))]
        said += [plain(one) for one in (words.leaves_verdict, words.columns_verdict) if one]
        remarks = [*words.remarks(MATCH_LABELS)]
        if (labels := comparison.new_data.labels) and labels.unknown:
            said.insert(0, plain(remarks.pop(0), warning))
        return [*said, *(plain(remark, DIM) for remark in remarks)]


class Nodes(CursorList):
    """A line for each node, with its figures in training and in the new rows."""

    name = "Nodes"
    first_line = 2

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.words = EvaluationText(comparison)
        self.key = plain(self.words.rate_name)
        is_leaf = comparison.leaf > 0
        periods = comparison.then, comparison.now
        self._largest_share = max(float(period.share[is_leaf].max()) for period in periods)
        self._longest_name = max(map(cell_len, comparison.names.values()), default=0)

    @property
    def length(self) -> int:
        return self.comparison.root.size

    def sideways(self, steps: int, far: bool = False) -> None:
        """Go to the next leaf that differs beyond chance, or to the one before."""
        differing = self.comparison.differing_leaves
        if not len(differing):
            return
        if steps > 0:
            place = differing.searchsorted(self.cursor, "right")
        else:
            place = differing.searchsorted(self.cursor, "left") - 1
        self.cursor = differing.item(place % len(differing))

    def lines(self, width: int, height: int) -> list[Text]:
        """Each column has two lines of heading, of which the second is its first cell."""
        nodes = self.listed(self.length, height - self.first_line)
        columns = [
            self._conditions(nodes),
            *self._leaves(nodes),
            *self._figures(nodes),
            *self._share_bars(nodes),
        ]
        above, *table = fitted_table(columns, width - 2, gap=1 if width < 100 else 2)
        return [*indented([above]), *with_cursor(self, table, width, self.cursor - nodes.start)]

    def _conditions(self, nodes: range) -> Stretch:
        def draw(width: int) -> list[Text]:
            labels = [self.words.node_label(node, width) for node in nodes]
            cells = [Text.assemble((guides, DIM), words) for guides, words in labels]
            return [Text("node", DIM), *cells]

        return Stretch("", draw, least=USUAL_LABEL, most=WIDEST_LABEL)

    def _leaves(self, nodes: range) -> list[Column | Stretch]:
        """The leaves' numbers and names. An inner node has the number 0."""
        comparison, leaves = self.comparison, self.comparison.leaf[nodes].tolist()
        digits = len(f"{comparison.root.leaves:,}")
        numbers = [f"{leaf:{digits},}" if leaf else "" for leaf in leaves]
        columns: list[Column | Stretch] = [Column("", [Text("leaf", DIM), *numbers])]
        if longest := min(self._longest_name, LONGEST_NAME):
            names = [plain(comparison.names.get(leaf, ""), BOLD) for leaf in leaves]
            cells = [Text("name", DIM), *names]
            longest = max(longest, len("name"))
            columns.append(
                Stretch("", lambda _: cells, least=min(longest, 12), most=longest, priority=4)
            )
        return columns

    def _figures(self, nodes: range) -> list[Column]:
        """The root's figures are the widest, and keep the columns still while the list scrolls."""

        def column_of(figure: FigureColumn) -> Column:
            style = DIM if figure.period in ("then", "holdout") else ""
            *cells, of_root = (plain(cell, style) for cell in figure.cells)
            if not figure.period:  # the marks of a difference beyond chance
                return Column(" ", ["", *(plain(cell.plain, self.theme.warning) for cell in cells)])
            period = Text(figure.period, DIM)
            priority = PRIORITIES.get((figure.figure, figure.period), 0)
            column = Column(figure.figure, [period, *cells], priority=priority)
            column.width = max(column.width, of_root.cell_len)
            if figure.period == "then":  # a wider gap sets each pair of figures apart
                column.width += 1
            return column

        return [column_of(figure) for figure in self.words.node_cells([*nodes, 0])]

    def _share_bars(self, nodes: range) -> list[Stretch]:
        """The leaves' shares of the rows then and now, side by side on one scale."""
        comparison, theme = self.comparison, self.theme

        def draw(width: int) -> list[Text]:
            cells = (width - 2) // 2
            lines = [Text("then".ljust(cells + 2) + NOW, DIM)]
            for node in nodes:
                then, now = (
                    thin_bar(period.share[node] / self._largest_share, cells, style, theme)
                    for period, style in ((comparison.then, DIM), (comparison.now, theme.key))
                )
                lines.append(Text.assemble(then, "  ", now) if comparison.leaf[node] else Text())
            return lines

        least, most = 2 * SHORTEST_BAR + 2, 2 * LONGEST_BAR + 2
        return [Stretch("share of the rows", draw, least=least, most=most, priority=5)]


class Changes(CursorList):
    """A line for each of the tree's features: its missing values and its new categories."""

    name = "Columns"

    def __init__(self, comparison: Comparison) -> None:
        self.words = EvaluationText(comparison)
        self.columns = self.words.ranked_columns

    @property
    def length(self) -> int:
        return len(self.columns)

    @property
    def wanted_height(self) -> int:
        return 1 + self.length

    def lines(self, width: int, height: int) -> list[Text]:
        shown = self.listed(self.length, height - 1)
        columns, warning = self.columns[shown.start : shown.stop], self.theme.warning
        names, then, now = [], [], []
        for column in columns:
            names.append(plain(column.name, "" if column.is_used else DIM))
            then.append(plain("some") if column.had_missing else plain("none", DIM))
            style = "" if column.missing else DIM
            missing = self.words.missing_now(column)
            now.append(plain(missing, warning if column.is_newly_missing else style))

        def new_categories(cells: int) -> list[Text]:
            return [
                plain(self._new_categories(column, cells), warning if column.is_used else DIM)
                for column in columns
            ]

        table: list[Column | Stretch] = [
            words_column("column", names),
            Column("missing then", then, right=False),
            Column(NOW, now, right=False),
            Stretch("new categories (rows)", new_categories, least=22, most=width),
        ]
        return with_cursor(self, fitted_table(table, width - 2), width, self.cursor - shown.start)

    def _new_categories(self, column: ColumnChange, width: int) -> str:
        """The commonest of them, or only their number if those do not fit."""
        listing = self.words.new_categories(column, 1 + width // 30)
        if cell_len(listing) <= width or not column.is_used:
            return listing
        return f"{len(column.new_categories):,} new"


class SummaryPanel(FocusablePanel):
    BINDINGS: ClassVar = [Binding("up", "screen.move(-1)", "scroll", key_display="↑↓")]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """Its sentences take more lines in a narrow panel."""
        assert isinstance(self.view, Summary)
        return len(self.view.content(width))


class NodesPanel(FocusablePanel):
    BINDINGS: ClassVar = [*arrows("node", "next !"), Binding("enter", "screen.go_to", "go to")]


class ChangesPanel(FocusablePanel):
    BINDINGS: ClassVar = [Binding("up", "screen.move(-1)", "column", key_display="↑↓")]
