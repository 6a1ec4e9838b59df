"""The leaves as segments, in a list that can be sorted."""

from functools import partial

from rich.text import Text

from dtcore.arrays import Array
from dtcore.tree import Classification, Path
from tui.runtime.jobs import Task
from tui.views.leaf_figures import Listing
from tui.views.leaf_table import CutoffLine, leaf_details, leaf_lines, named_class
from tui.views.view import ListView
from tui.widgets.lines import FAR
from tui.widgets.tabular import indented, with_cursor

ORDERS = HIGHEST, LOWEST, BY_ROWS, AS_IN_TREE = range(4)
"""The places of the orders in a listing's `orders`."""
DETAILS_HEADINGS = 2
FEWEST_LISTED = 3
"""The lines that the list keeps, however long the selected leaf's rule is."""


class LeavesView(ListView):
    """The list of leaves, over the details of the one under the cursor."""

    name = "Leaves"
    needs_data = False
    _order = HIGHEST
    _listing: Listing | None = None
    _leaf: Path = ()
    """The leaf under the cursor."""
    _followed: object = None
    """The model in which a leaf was last selected."""
    _places: tuple[int | None, ...] = ()
    """For each line on show, the place in the list of its leaf."""

    # The cursor and the selected node

    def sideways(self, steps: int, far: bool = False) -> None:
        """Sort in another order, and go to the top."""
        self._require_listing()
        self._order = (self._order + steps) % len(ORDERS)
        self.move(-FAR)

    def move(self, lines: int) -> None:
        """Select another leaf. The other views follow."""
        self._require_listing()
        if (path := self.path_after(lines)) is not None:
            self.session.select(path)
            self._go_to(path)

    def click(self, line: int, column: int) -> None:
        if line < len(self._places) and (place := self._places[line]) is not None:
            self.move(place - self.cursor)

    @property
    def path(self) -> Path | None:
        return self.path_after(0)

    def path_after(self, places: int) -> Path | None:
        """The path of the leaf so far down the list from the cursor, or of the one at that end."""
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
        leaf = self._leaf_below(self._listing)
        if self._followed is not session.model and not session.pruning:
            session.select(leaf)
        self._followed = session.model
        self._go_to(leaf)

    def close(self) -> None:
        """Make the next `follow` select a leaf."""
        self._followed = None

    def _require_listing(self) -> None:
        """Make a key wait for the listing, and start from the leaf that the list opens on."""
        if self.listing is None:
            self.session.jobs.require(self.task)
        self.follow()

    def _leaf_below(self, listing: Listing) -> Path:
        """Of the selected node's leaves, the one under the cursor or else the first in the list."""
        root, path, leaf = self.session.model.root, self.session.path, self._leaf
        if leaf[: len(path)] == path and root.has_path(leaf) and not root.at(leaf).children:
            return leaf
        order = listing.orders[self._order]
        return listing.table.path(int(order[self._are_selected(listing, order).argmax()]))

    def _are_selected(self, listing: Listing, leaves: Array) -> Array:
        """Whether each leaf is the selected node or lies below it."""
        first = listing.table.at(self.session.path)
        return (leaves >= first) & (leaves < first + self.session.node.leaves)

    def _go_to(self, leaf: Path) -> None:
        if listing := self.listing:
            self._leaf = leaf
            self.cursor = int((listing.orders[self._order] == listing.table.at(leaf)).argmax())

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
        """The lines for the headings, every leaf, the cut-off and the selected leaf's details."""
        model = self.session.model
        cutoff = 1 if len(model.classes or ()) == 2 else 0
        rule = 2 if model.root.height > 2 else 1
        parts = 1 if model.root.holdout_stats is None else 2
        return 1 + model.root.leaves + cutoff + DETAILS_HEADINGS + rule + parts

    def lines(self, width: int, height: int) -> list[Text]:
        if (listing := self.listing) is None:
            self._places, self.key = (), Text()
            return self.waiting(width, self.task)
        self.cursor = min(self.cursor, len(listing.table) - 1)
        key = listing, self._order, self.cursor, self.session.path, self.focused, width, height
        return self.remembered(key, lambda: self._page(listing, width, height))

    def _page(self, listing: Listing, width: int, height: int) -> list[Text]:
        order, inner = listing.orders[self._order], width - 2
        cutoff = None
        if listing.scores and self._order in (HIGHEST, LOWEST):
            cutoff = CutoffLine(listing, highest_first=self._order == HIGHEST)
        across = cutoff.lines(inner, self.theme) if cutoff else []
        summary = cutoff.summary(inner) if cutoff else []
        room = height - 1 - max(len(across), len(summary))
        spare = max(room - min(len(order), FEWEST_LISTED), 0)
        details = indented(leaf_details(listing, order.item(self.cursor), inner, spare))

        shown = self.listed(len(order), room - len(details))
        leaves = order[shown]
        table = leaf_lines(listing, leaves.tolist(), inner, self.theme)
        lines = with_cursor(self, table, width, self.cursor - shown.start)
        for row in self._are_selected(listing, leaves).nonzero()[0]:
            if shown[row] != self.cursor:
                lines[1 + row] = Text.assemble(("▹", self.theme.key), table[1 + row])
        places: list[int | None] = [None, *shown]
        if cutoff and room > 0:
            at, said = 0, summary
            if shown.start <= cutoff.place <= shown.stop:
                at, said = 1 + cutoff.place - shown.start, across
            lines[at:at] = indented(said)
            places[at:at] = [None for _ in said]
        self._places = tuple(places)
        self.key = self._key(listing, leaves, has_capture="capture" in table[0].plain)
        blank = [Text()] * (height - len(lines) - len(details))
        return [*lines, *blank, *details][:height]

    def _key(self, listing: Listing, leaves: Array, has_capture: bool) -> Text:
        """The order of the list, and what qualifies its figures."""
        table, schema = listing.table, listing.table.schema
        notes = [self._order_in_words(listing)]
        if schema.weighted:
            notes.append(Text("by weight"))
        if schema.counts_fitted_rows:
            notes.append(Text("the fitted rows"))
        if table.holdout_differs is not None and table.holdout_differs[leaves].any():
            notes.append(Text.assemble(("!", self.theme.warning), " holdout differs"))
        if has_capture and self._order != HIGHEST:
            notes.append(Text("capture adds up from the highest"))
        return Text(" · ").join(notes)

    def _order_in_words(self, listing: Listing) -> Text:
        schema, label = listing.table.schema, listing.table.label
        if self._order == BY_ROWS:
            return Text("most rows first")
        if self._order == AS_IN_TREE:
            return Text("in the tree's order")
        end = "highest" if self._order == HIGHEST else "lowest"
        if not isinstance(schema.target, Classification):
            return Text(f"{end} {schema.statistic} first")
        if label is None:
            return Text(f"by class, {end} rate first")
        return Text.assemble(f"{end} rate of ", named_class(schema.target, label), " first")
