"""The leaves with their rules, as a list that can be sorted."""

from collections.abc import Callable

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore.diagram.palette import HIGH, LOW
from dtcore.exploration.rows import Leaves
from dtcore.tree.tree import Path
from dtcore.util.arrays import Array
from tui.runtime.jobs import Task
from tui.views.leaf_table import LeafTable
from tui.views.view import ListView
from tui.widgets.marks import whole_legend
from tui.widgets.text import padded, wrapped
from tui.widgets.theme import DIM, foreground

ORDERS = ("rows", "highest {}", "lowest {}", "tree order")


class LeavesView(ListView):
    """The list of leaves, with their rates and rules. The selected leaf's rule is whole."""

    name = "Leaves"
    arrows = "leaf", "sort"
    _order = 0
    _followed: object = None
    _sorted: tuple[Leaves, int, Array] | None = None
    _table: LeafTable | None = None
    _owners: tuple[int, ...] = ()
    """For each line on show, the place in the list of the leaf that it belongs to."""

    def sideways(self, steps: int, far: bool = False) -> None:
        self._order = (self._order + steps) % len(ORDERS)
        self.about((self._task.key, self._order))
        self.move(0)

    def move(self, lines: int) -> None:
        """The tree and the rows follow."""
        super().move(lines)
        if (path := self.path) is not None:
            self.session.select(path)

    def click(self, line: int, column: int) -> None:
        if self._owners:
            self.move(self._owners[min(line, len(self._owners) - 1)] - self.cursor)

    @property
    def _task(self) -> Task[Leaves]:
        model, label = self.session.model, self.session.label
        return Task("leaves", (model, label), "Listing", lambda _: Leaves(model, label))

    def request(self, width: int, height: int) -> None:
        self.about((self._task.key, self._order))
        self.session.jobs.request(self._task)
        if (listed := self._leaves()) and self._followed != (self._task.key, self.session.path):
            self._followed = self._task.key, self.session.path
            if not self.session.node.children:
                self.cursor = int(np.argmax(listed[1] == listed[0].at(self.session.path)))

    def _leaves(self) -> tuple[Leaves, Array] | None:
        """The leaves, and their numbers in the order chosen."""
        if (leaves := self.session.jobs.result(self._task)) is None:
            return None
        if self._sorted is None or self._sorted[:2] != (leaves, self._order):
            rows, rate = leaves.figures.rows, leaves.figures.rate
            keys = (
                -rows,
                np.where(rows > 0, -rate, np.inf),
                np.where(rows > 0, rate, np.inf),
                np.arange(len(rows)),
            )
            self._sorted = leaves, self._order, np.argsort(keys[self._order], kind="stable")
        return leaves, self._sorted[2]

    @property
    def path(self) -> Path | None:
        if (listed := self._leaves()) is None:
            return None
        leaves, order = listed
        return leaves.path(int(order[min(self.cursor, len(order) - 1)]))

    def lines(self, width: int, height: int) -> list[Text]:
        if (listed := self._leaves()) is None:
            return wrapped("Working…", width)
        (leaves, order), table, session = listed, self._table, self.session
        if not table or (table.leaves, table.width, table.theme) != (leaves, width - 1, self.theme):
            table = LeafTable(session.model, leaves, session.label, width - 1, self.theme)
        self._table, self.cursor = table, min(self.cursor, len(order) - 1)
        key = table, self._order, self.cursor, self.focused, height
        return self.remembered(key, lambda: self._page(table, order, width, height))

    def _page(self, table: LeafTable, order: Array, width: int, height: int) -> list[Text]:
        selected = int(order[self.cursor])
        whole = {self.cursor: table.rules.in_lines(selected)}
        if len(order) < height:
            every = dict(enumerate(map(table.rules.in_lines, order.tolist())))
            whole = every if sum(map(table.rule_height, every.values())) < height else whole

        def rule(place: int) -> list[Text]:
            return whole.get(place) or table.rules.short(int(order[place]))

        shown = self._fitting(len(order), height - 1, lambda at: table.rule_height(rule(at)))
        heading, *figures = table.figures(order[shown].tolist())
        lines, owners = (
            [Text(" ") + table.with_rule(heading, [Text("rule", DIM)])[0]],
            [shown.start],
        )
        for place, own in zip(shown, figures, strict=True):
            entry = table.with_rule(own, rule(place))
            if len(entry) >= height:
                entry = table.packed(own, selected)
            lines += self._entry(entry, width, place == self.cursor)
            owners += [place] * len(entry)
        self._owners, self.key = tuple(owners), self._key(table, order[shown], width)
        if len(lines) > height + 2:
            return [*lines[2 : height + 1], Text(" … The rest needs more room.", DIM)]
        return lines[-height:]

    def _fitting(self, count: int, room: int, height_of: Callable[[int], int]) -> range:
        """The places to show: the cursor's, as many before it as last time, and all that fit."""
        start, stop = self.cursor, self.cursor + 1
        room -= height_of(self.cursor)
        for first, last in ((self.top, stop), (start, count), (0, stop)):
            while start > first and height_of(start - 1) <= room:
                start -= 1
                room -= height_of(start)
            while stop < last and height_of(stop) <= room:
                room -= height_of(stop)
                stop += 1
        self.top = start
        return self.window(count, stop - start)

    def _entry(self, lines: list[Text], width: int, is_cursor: bool) -> list[Text]:
        if not is_cursor:
            return [Text(" ") + line for line in lines]
        # The cursor's tint goes under the lines, so that a bar keeps both of its colours.
        tint = self.theme.cursor(self.focused)
        first, *others = (padded(Text(" ") + line, width) for line in lines)
        entry = [Text.assemble(("▶", self.theme.key), first[1:]), *others]
        for line in entry:
            line.stylize_before(tint)
            line.stylize(Style(dim=False))
        return entry

    def _key(self, table: LeafTable, shown: Array, width: int) -> Text:
        """The order and the caveats, and then as much as fits of what the marks mean."""
        model, disagrees = self.session.model, table.leaves.figures.disagrees
        schema, is_number = model.schema, model.classes is None
        said = [
            f"sorted by {ORDERS[self._order].format(schema.statistic if is_number else 'rate')}"
        ]
        said += ["by weight"] * schema.weighted + ["the fitted rows"] * schema.other_rows
        key, marks = Text(" · ".join(said)), []
        if disagrees is not None and disagrees[shown].any():
            marks.append(Text.assemble(("!", self.theme.warning), " holdout differs"))
        if is_number and self.theme.colourful:
            below, above = (("█", foreground(side)) for side in (LOW, HIGH))
            marks.append(Text.assemble(below, " below ", above, " above the mean"))
        for mark in [*marks, whole_legend(schema.target, model.root, width)]:
            if mark and mark.cell_len + key.cell_len + len(self.position) + 12 <= width:
                key = Text.assemble(mark, " · ", key)
        return key
