"""The leaves as segments, in a list that can be sorted."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore.arrays import Array
from dtcore.export import HIGH_LABEL, LOW_LABEL
from dtcore.tree import Path
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.cutoff_line import CutoffLine
from tui.views.leaf_figures import Listing
from tui.views.leaf_table import LeafTable
from tui.views.view import ListView
from tui.widgets.marks import whole_legend
from tui.widgets.text import padded
from tui.widgets.theme import DIM, Theme, foreground

ORDERS = ("highest {}", "lowest {}", "rows", "tree order")
"""The names of a listing's `orders`."""


class LeavesView(ListView):
    """The list of leaves, over the details of the one under the cursor."""

    name = "Leaves"
    arrows = "leaf", "sort"
    needs_data = False
    _order = 0
    _listing: Listing | None = None
    _leaf: Path = ()
    """The leaf under the cursor."""
    _followed: object = None
    _detour: tuple[Path, Path] | None = None
    """The node that was selected when the list was opened, and the leaf that took its place."""
    _wanted: int | None = None
    _owners: tuple[int, ...] = ()
    """For each line on show, the place in the list of the leaf that it belongs to."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._table, self._whole_height = lru_cache(2)(LeafTable), lru_cache(1)(self._measure)

    # The cursor and the selected node

    def sideways(self, steps: int, far: bool = False) -> None:
        self._order = (self._order + steps) % len(ORDERS)
        self.move(-self.cursor)

    def move(self, lines: int) -> None:
        """The other views follow."""
        if (path := self.path_after(lines)) is not None:
            self.session.select(path)
            self._detour = None
            self._go_to(path)

    def click(self, line: int, column: int) -> None:
        if line < len(self._owners):
            self.move(self._owners[line] - self.cursor)

    @property
    def path(self) -> Path | None:
        return self.path_after(0)

    def path_after(self, places: int) -> Path | None:
        """Of the leaf so far down the list from the cursor, or of the one at that end."""
        if (listing := self.listing) is None:
            return None
        order = listing.orders[self._order]
        return listing.table.path(int(order[min(max(self.cursor + places, 0), len(order) - 1)]))

    def follow(self) -> None:
        """Put the cursor on the selected leaf. On opening, and after a change, select one."""
        session = self.session
        session.jobs.request(self.task)
        self._listing = self.listing
        if self._listing is None:
            return
        is_new, self._followed = self._followed is not session.model, session.model
        if is_new and session.node.children and not session.pruning:
            above, leaf = session.path, self._leaf_below(self._listing)
            session.select(leaf)
            self._detour = above, leaf
        self._go_to(self._leaf_below(self._listing))

    def close(self, is_passing: bool = False) -> None:
        """Someone who only passes through gets back the node that was selected."""
        if is_passing and self._detour and self._detour[1] == self.session.path:
            self.session.select(self._detour[0])
        self._followed = self._detour = None

    def _leaf_below(self, listing: Listing) -> Path:
        """Of the selected node's leaves, the one under the cursor or else the first in the list."""
        root, path, leaf = self.session.model.root, self.session.path, self._leaf
        if leaf[: len(path)] == path and root.has_path(leaf) and not root.at(leaf).children:
            return leaf
        order, first = listing.orders[self._order], listing.table.at(path)
        is_below = (order >= first) & (order < first + root.at(path).leaves)
        return listing.table.path(int(order[is_below.argmax()]))

    def _go_to(self, leaf: Path) -> None:
        if listing := self.listing:
            is_it = listing.orders[self._order] == listing.table.at(leaf)
            self._leaf, self.cursor = leaf, int(is_it.argmax())

    # Results

    @property
    def task(self) -> Task[Listing]:
        model, label = self.session.model, self.session.rated
        return Task("leaves", (model, label), "Listing", partial(Listing, model, label))

    @property
    def listing(self) -> Listing | None:
        """The last one stays while its leaves are renamed or relabelled, and so does the cursor."""
        last, session = self._listing, self.session
        stays = last and last.table.root is session.model.root and last.table.label == session.rated
        return session.jobs.result(self.task) or (last if stays else None)

    # Drawing

    @property
    def wanted_height(self) -> int:
        """For the headings, every leaf, the cut-off and the selected leaf's details."""
        return self.session.model.root.leaves + 7

    def whole_height(self, width: int, most: int) -> int | None:
        """What shows every leaf, if that fits. While they are being listed, it is as last time."""
        if (listing := self.listing) is not None:
            self._wanted = self._whole_height(listing, width, most, self.theme)
        return self._wanted and min(self._wanted, most)

    def _measure(self, listing: Listing, width: int, most: int, theme: Theme) -> int | None:
        if len(listing.table) > most:
            return None
        around = 1 + bool(listing.scores)
        height = self._table(listing, width - 2, most - around, theme).height(most) + around
        if height < most and listing.scores:
            everything = range(len(listing.table))
            height += len(CutoffLine(listing, True).lines(everything, width - 2, 2, theme)) - 1
        return height if height <= most else None

    def lines(self, width: int, height: int) -> list[Text]:
        if (listing := self.listing) is None:
            self._owners, self.key = (), Text()
            return self.waiting(width, self.task)
        table = self._table(listing, width - 2, height - 1 - bool(listing.scores), self.theme)
        self.cursor = min(self.cursor, len(listing.table) - 1)
        key = table, self._order, self.cursor, self.session.path, self.focused, height
        return self.remembered(key, lambda: self._page(table, width, height))

    def _page(self, table: LeafTable, width: int, height: int) -> list[Text]:
        order = table.listing.orders[self._order]
        selected = int(order[self.cursor])
        has_cutoff = table.listing.scores and self._order < 2
        cutoff = CutoffLine(table.listing, not self._order) if has_cutoff else None
        room = height - 1 - bool(cutoff)
        details = table.details(selected)
        if len(details) > (most := room - table.height_of(selected)):
            details = [*details[: most - 1], Text("… The rest needs more room.", DIM)] * (most > 1)
        shown = self._fitting(
            len(order), room - len(details), lambda at: table.height_of(int(order[at]))
        )
        leaves, entries = order[shown].tolist(), list[tuple[int, list[Text]]]()
        heading, *figures = table.figures(leaves)
        for place, leaf, own in zip(shown, leaves, figures, strict=True):
            mark = self._mark(table, leaf, selected)
            entries.append(
                (place, self._entry(table.with_rule(own, table.rule(leaf)), width, mark))
            )
        if cutoff:
            spare = room - table.height(room) if len(shown) == len(order) else 0
            across = cutoff.lines(shown, table.width, 1 + (spare > 0), self.theme)
            at = max(cutoff.place - shown.start, 0)
            entries.insert(at, (self.cursor, self._entry(across, width, " ")))
        entries.insert(0, (shown.start, [Text(" ") + heading]))
        self._owners = tuple(place for place, entry in entries for _ in entry)
        self.key = self._key(table, order[shown], width)
        lines = [line for _, entry in entries for line in entry]
        blank = [Text()] * (height - len(lines) - len(details))
        return [*lines, *blank, *self._entry(details, width, " ")][:height]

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

    def _mark(self, table: LeafTable, leaf: int, under_cursor: int) -> str:
        """For the cursor, and for the other leaves of the selected node."""
        if leaf == under_cursor:
            return "▶"
        below = leaf - table.table.at(self.session.path)
        return "▹" if 0 <= below < self.session.node.leaves else " "

    def _entry(self, lines: list[Text], width: int, mark: str) -> list[Text]:
        entry = [
            Text.assemble((" " if at else mark, self.theme.key), line)
            for at, line in enumerate(lines)
        ]
        # The cursor's tint goes under the lines, so that a bar keeps both of its colours.
        for line in entry if mark == "▶" else ():
            padded(line, width).stylize_before(self.theme.cursor(self.focused))
            line.stylize(Style(dim=False))
        return entry

    def _key(self, table: LeafTable, shown: Array, width: int) -> Text:
        """The order and the caveats, and then as much as fits of what the marks mean."""
        model, disagrees = self.session.model, table.table.holdout_differs
        schema, is_number = model.schema, model.classes is None
        order = ORDERS[self._order].format(schema.statistic if is_number else "rate")
        is_by_class = not is_number and table.table.label is None and self._order < 2
        said = [f"sorted by {'class and ' * is_by_class}{order}"]
        said += ["by weight"] * schema.weighted + ["the fitted rows"] * schema.counts_fitted_rows
        key, marks = Text(" · ".join(said)), []
        if disagrees is not None and np.any(disagrees[shown]):
            marks.append(Text.assemble(("!", self.theme.warning), " holdout differs"))
        if self._order and table.shows("capture"):
            marks.append(Text("capture adds up from the highest"))
        if is_number and self.theme.colourful and table.shows("bar"):
            below, above = (("█", foreground(side)) for side in (LOW_LABEL, HIGH_LABEL))
            marks.append(Text.assemble(below, " below ", above, " above the mean"))
        for mark in [*marks, whole_legend(schema.target, model.root, width)]:
            if mark and mark.cell_len + key.cell_len + len(self.position) + 12 <= width:
                key = Text.assemble(mark, " · ", key)
        return key
