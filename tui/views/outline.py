"""The tree as an outline: a line for each node."""

from collections.abc import Iterable

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.analysis import NodeTable
from dtcore.arrays import Array
from dtcore.explain import ROOT_NAME, fitted_condition
from dtcore.export import class_symbol, rounded_count
from dtcore.text import clipped
from dtcore.tree import DEVIATION, MEAN, Classification, Node, Path, Regression, Target, leaf_number
from tui.views.caption import caption
from tui.views.view import TreeView
from tui.widgets.marks import class_bar, level_bar, rate_heading
from tui.widgets.text import padded, plain
from tui.widgets.theme import BOLD, DIM, foreground

LABEL_CELLS, LEAST_LABEL_CELLS, NAME_CELLS = 30, 28, 12
GIVING_WAY = "holdout", "lift", "rows", "rate"
"""The order in which figures leave their room to the conditions."""


class OutlineView(TreeView):
    """The tree as an outline that folds."""

    arrows = "node", "level"

    def wanted_height(self, width: int, most: int) -> int:
        return self.session.folding.count(self.session.model.root) + 1

    def move(self, lines: int) -> None:
        self.session.move_node(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        session, folded = self.session, self.session.folding.folded
        is_open = session.node.children and session.path not in folded
        if steps > 0:
            folded.discard(session.path)
            session.select((*session.path, 0) if is_open else session.path)
        elif is_open:
            folded.add(session.path)
        else:
            session.select(session.path[:-1])

    def click(self, line: int, column: int) -> None:
        session = self.session
        path = session.folding.path_at(session.model.root, self.top + line - 1)
        if path == session.path:
            self.fold()
        session.select(path)

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.session
        state = session.model, session.path, frozenset(session.folding.folded), session.label
        return self.remembered(
            (state, width, height, self.focused), lambda: self._lines(width, height)
        )

    def _lines(self, width: int, height: int) -> list[Text]:
        """Under the list stands the selected condition and name, if their line has no room."""
        lines = self._table(width, height)
        if self._is_whole:
            return lines
        below = caption(self.cards, self.session.path, width - 2, 1, False)[: height // 2]
        lines = self._table(width, height - len(below))
        blank = [Text()] * (height - len(lines) - len(below))
        return [*lines, *blank, *(Text(" ") + line for line in below)]

    def _table(self, width: int, height: int) -> list[Text]:
        session, root = self.session, self.session.model.root
        self._is_whole = True
        cursor = session.folding.line_of(root, session.path)
        shown = self.window(session.folding.count(root), height - 1, cursor)
        paths = [session.folding.path_at(root, line) for line in shown]
        lineages = [root.lineage(path) for path in paths]
        nodes = [lineage[-1] for lineage in lineages]
        columns = self._columns(nodes, width - 1)
        room = width - 1 - _width(columns)

        # Deep in a tree, the levels that all lines share are left out, and a level takes one cell.
        depths = [len(path) for path in paths]
        spare = max(room - LABEL_CELLS, room // 3, 1)
        step = 2 if 2 * max(depths) <= spare else 1
        skipped = max(min(max(depths), len(session.path) + spare // 2) - spare // step, 0)
        lines = []
        for index, (path, lineage) in enumerate(zip(paths, lineages, strict=True), 1):
            guides = _guides(path, lineage, skipped, step)
            guides = guides if len(guides) <= spare else guides[: spare - 1] + guides[-1]
            if max(depths) > spare:  # the indent alone no longer tells the depth
                guides = f"{len(path):>{len(str(max(depths)))}}{guides}"
            label = Text.assemble((guides, DIM), self._label(path, lineage, room - len(guides)))
            line = Text(" ").join([padded(label, room), *(cells[index] for cells in columns)])
            lines.append(self.marked(line, width, path == session.path))
        header = Text(" ").join(
            [padded(Text("  node", DIM), room + 1), *(cells[0] for cells in columns)]
        )
        self.key = Text() if self._names_shown else self.legend(width)
        return [header, *lines]

    def _label(self, path: Path, lineage: list[Node], width: int) -> Text:
        node, schema = lineage[-1], self.session.model.schema
        folded = path in self.session.folding.folded
        mark = "▸" if folded else "▾" if node.children else " "
        tag = f"+{node.leaves:,}" if folded else node.stop.value if node.stop else ""
        hand = " ✎" if path and lineage[-2].by_hand else ""
        name = "" if node.children else schema.segment_names.get(path, "")
        number = "" if node.children else f" #{leaf_number(self.session.model.root, path):,}"
        words, is_whole, room = ROOT_NAME, True, width - 1 - len(hand) - len(number)
        if path and (split := lineage[-2].split):
            least = min(cell_len(name) + 1, NAME_CELLS, room // 3) * bool(name)
            field = schema.fields[split.column]
            words, is_whole = fitted_condition(split, field, path[-1], room - least)
        short = clipped(name, room - cell_len(words) - 1)
        self._is_whole &= (is_whole and short == name) or path != self.session.path
        label = Text.assemble((mark, DIM), words, (hand, self.theme.key), (number, DIM))
        label.append(f" {short}" * bool(short), BOLD)
        return label.append(
            f" {tag}" if not name and label.cell_len + len(tag) < width else "", DIM
        )

    def _columns(self, nodes: list[Node], width: int) -> list[list[Text]]:
        """The figures beside the labels: for each column its heading, then a cell per node."""
        session, target, root = (
            self.session,
            self.session.model.schema.target,
            self.session.model.root,
        )
        figures = NodeTable.of_nodes(session.model.schema, root, nodes, session.rated)
        own = self._figures(figures, nodes)
        for first in GIVING_WAY:
            if width - _width(own.values()) < LEAST_LABEL_CELLS:
                own = {name: cells for name, cells in own.items() if not name.startswith(first)}
        # The labels come first, then a short bar, then the class's name, then a longer bar.
        spare = width - max(LABEL_CELLS, width * 45 // 100) - _width(own.values())
        spare -= NAME_CELLS * bool(session.model.schema.segment_names)
        named, self._names_shown = [], True
        if session.label is not None:  # the predicted class would be taken for the rate's
            self._names_shown = False
        elif isinstance(target, Classification):
            room = min(max(map(cell_len, target.names)), 14)
            room = room if spare >= room + 8 else 0
            self._names_shown = bool(room)
            named = [self._predictions(target, figures, room)]
            spare -= named[0][0].cell_len + 1
        bar = min(spare - 1, max(width // 7, 6), 16)
        bars = [[Text(" " * bar), *(self._bar(node, bar) for node in nodes)]] if bar >= 4 else []
        columns = [*own.values()]
        # The predicted class stands before the rate only if the rate is that class's.
        at = int("rows" in own) if session.rated is None else len(columns)
        return [*bars, *columns[:at], *named, *columns[at:]]

    def _figures(self, figures: NodeTable, nodes: list[Node]) -> dict[str, list[Text]]:
        model, rated = self.session.model, self.session.rated
        target = model.schema.target

        def rates(values: Array, rows: Array) -> list[Text]:
            cells = _rates(target, values, rows, self.session.label)
            column = _column("rate" if model.classes else "mean", cells, 4 + (rated is not None))
            if rated is not None:
                column[0] = rate_heading(rated, column[0].cell_len)
            return column

        training, holdout = figures.training, figures.holdout
        own = {
            "rows": _column(
                "rows", [*map(rounded_count, training.rows)], len(rounded_count(model.root.rows))
            )
        }
        if model.classes:
            own["rate"] = rates(training.rate, training.rows)
        else:
            own["rate"] = _column(model.schema.statistic, [target.describe(n.basis) for n in nodes])
        if self.session.label is not None:
            own["lift"] = _column("lift", [f"×{lift:.1f}" for lift in np.nan_to_num(training.lift)])
        if holdout is not None and figures.holdout_differs is not None:
            own["holdout rows"] = _column("holdout", [*map(rounded_count, holdout.rows)])
            own["holdout rate"] = heading, *cells = rates(holdout.rate, holdout.rows)
            for cell, node, differs in zip(cells, nodes, figures.holdout_differs, strict=True):
                cell.append("!" if differs and not node.children else " ", self.theme.warning)
            heading.append(" ")
        return own

    def _predictions(self, target: Classification, figures: NodeTable, room: int) -> list[Text]:
        cells = [Text("predicts" if room > 5 else "", DIM)]
        for label in figures.predicted.tolist():
            name = f" {clipped(target.names[label], room)}" if room else ""
            cells.append(Text.assemble((class_symbol(label), foreground(label)), name))
        return [padded(cell, room + 2 if room else 1) for cell in cells]

    def _bar(self, node: Node, width: int) -> Text:
        target, root = self.session.model.schema.target, self.session.model.root.stats
        if isinstance(target, Classification):
            return class_bar(target.rates(node.stats), width, self.theme)
        distance = (node.basis[MEAN] / 2 - root[MEAN] / 2) / (root[DEVIATION] or 1)
        return level_bar(0.5 + distance / 2, width, foreground(0))


def _rates(target: Target, rates: Array, rows: Array, label: int | None) -> list[str]:
    def spelled(rate: float) -> str:
        if isinstance(target, Regression):
            return text.measure(rate, target.spread)
        return text.percent(rate, 0 if label is None else 1)

    return [spelled(rate) if size else "–" for rate, size in zip(rates, rows, strict=True)]


def _width(columns: Iterable[list[Text]]) -> int:
    return sum(cells[0].cell_len + 1 for cells in columns)


def _column(heading: str, cells: list[str], least: int = 0) -> list[Text]:
    width = max(least, *map(len, cells))
    width = max(width, len(heading))
    return [plain(heading.rjust(width), DIM), *(Text(cell.rjust(width)) for cell in cells)]


def _guides(path: Path, lineage: list[Node], skipped: int, step: int) -> str:
    guides = ""
    for depth in range(skipped, len(path)):
        last = path[depth] == len(lineage[depth].children) - 1
        own = ("└─" if last else "├─") if depth == len(path) - 1 else ("  " if last else "│ ")
        guides += own[:step]
    return guides
