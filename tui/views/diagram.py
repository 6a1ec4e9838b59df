"""The tree as a top-down diagram that can be walked, folded, clicked and dragged."""

from functools import lru_cache

from rich.text import Text
from textual.geometry import Offset, Region, Size

from dtcore.export import Drawing, FittedDiagram, Spot
from dtcore.tree import Path
from tui.state.session import Session
from tui.views.caption import caption
from tui.views.picture import Picture, Subject, is_cut
from tui.views.view import TreeView
from tui.widgets.diagram import painted
from tui.widgets.theme import DIM
from tui.widgets.viewport import Viewport

PREVIEW_NOTE = "Enter makes this split"
WHEEL_LINES = 3


class DiagramView(TreeView):
    """Cards shrink to fit the panel, and what still does not fit is folded around a focus."""

    arrows = "level", "node"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        # The focus follows the cursor only when that leaves the picture, which so keeps still.
        self._focus: Path = ()
        self._is_spread = False
        self._trail: Path = ()
        """The deepest node that was visited, which ↓ goes back towards."""
        self._passing: Path | None = None
        """A card that was reached sideways. If it is folded it stays so, and the level with it."""
        self._viewport = Viewport()
        self._fit: FittedDiagram | None = None
        self._followed: object = None
        self._picture = lru_cache(2)(Subject.picture)
        self._whole_height = lru_cache(2)(Subject.whole_height)

    # Keys and the mouse

    def move(self, lines: int) -> None:
        session = self.session
        path, node = session.path, session.node
        if self._trail[: len(path)] != path:
            self._trail = path
        to_the_end = lines > max(session.model.nodes, self.height)
        if to_the_end:
            path, node = (), session.model.root
        for _ in range(lines):
            if not node.children:
                break
            last = len(node.children) - 1
            visited = self._trail[len(path)] if len(self._trail) > len(path) else 0
            branch = last if to_the_end else min(visited, last)
            path, node = (*path, branch), node.children[branch]
        session.select(path[:lines] if lines < 0 else path)

    def sideways(self, steps: int, far: bool = False) -> None:
        """To the next card of the level or, from its last, down the outermost branch."""
        if (spot := self._spot) is None or self._fit is None:
            return
        level = [other for other in self._fit.layout.spots if other.y == spot.y]
        if beyond := level[level.index(spot) :: steps][1:]:
            self._passing = beyond[-1 if far else 0].item.path
            self.session.select(self._passing)
        elif branches := len(self.session.node.children):
            self.session.select((*self.session.path, branches - 1 if steps > 0 else 0))

    def fold(self) -> None:
        if (spot := self._spot) and spot.item.is_folded:
            self.session.folding.folded.discard(spot.item.path)
            self._focus = spot.item.path
        else:
            super().fold()

    def fold_below(self) -> None:
        super().fold_below()
        self._focus, self._is_spread = self.session.path, False

    def unfold_below(self) -> None:
        super().unfold_below()
        self._focus, self._is_spread = self.session.path, True

    def click(self, line: int, column: int) -> None:
        point = self._viewport.sight.offset + Offset(column, line)
        if (
            self._fit
            and self._viewport.sight.contains_point(point)
            and (spot := self._fit.layout.spot_at(*point))
        ):
            if spot is self._spot and self.session.node.children:
                self.fold()
            else:
                self.session.select(spot.item.path)

    def scroll(self, lines: int) -> None:
        if self._viewport.picture.height > self._viewport.sight.height:
            self.drag(0, -lines * WHEEL_LINES)
        else:
            self.move(lines)

    def drag(self, right: int, down: int) -> None:
        self._viewport.drag(Offset(right, down))

    @property
    def _spot(self) -> Spot | None:
        """The selected node's card, as it was last drawn."""
        is_current = self._fit is not None and self._fit.faces.cards is self.cards
        return self._fit.layout.spot(self.session.path) if self._fit and is_current else None

    # Drawing

    def wanted_height(self, width: int, most: int) -> int | None:
        closed = frozenset(self.session.folding.folded)
        return self._whole_height(Subject(self.session.model, self.cards, closed, width, most))

    def request(self, width: int, height: int) -> None:
        if not (self.session.node.children or self.session.pruning):
            self.session.request_candidates()

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.session
        fit, kept = self._picture_with_cursor(width, height)
        is_same, self._fit = fit is self._fit, fit
        spot, below = self._spot, list[Text]()
        assert spot is not None
        is_shortened = is_cut(fit, spot) or fit.faces.of(spot.item).cut_leaf
        if kept and (is_shortened or not fit.faces.detail.has_all_figures):
            said = caption(
                self.cards, session.path, width - 2, kept, not fit.faces.detail.has_all_figures
            )
            below = [Text(" ") + line for line in said[: height // 2]]
        size = Size(width, height - max(kept, len(below)))
        if self._followed != (followed := (fit, spot, size)):
            bottom = max(one.y + one.box.height for one in (spot, *spot.children[:1]))
            card = Region(spot.x, spot.y, spot.box.width, bottom - spot.y)
            self._viewport.follow(Size(fit.layout.width, fit.layout.height), size, card, is_same)
            self._followed = followed
        self.height, self.key = fit.layout.levels, self.legend(width)
        items = [spot.item for spot in fit.layout.spots]
        drawn = sum(not (item.hidden_siblings or fit.faces.is_previewed(item)) for item in items)
        nodes = session.model.nodes
        self.position = f"{drawn:,} of {nodes:,} nodes" if drawn < nodes else ""
        return [*self.remembered((followed, self._viewport.sight), lambda: self._draw(fit)), *below]

    def _picture_with_cursor(self, width: int, height: int) -> Picture:
        session, path = self.session, self.session.path
        if self._fit is None or self._fit.faces.cards.root is not session.model.root:
            self._focus, self._is_spread = path, False
        trial = session.trial
        is_hidden = any(
            self._focus[:at] in session.folding.folded for at in range(len(self._focus))
        )
        if trial or is_hidden or not (path or self._is_spread):
            self._focus = path

        def picture() -> Picture:
            closed = frozenset(session.folding.folded)
            about = session.model, self.cards, closed, width, height, self._focus, trial
            return self._picture(Subject(*about, bool(trial) and self.focused, self._is_spread))

        spot = picture().fit.layout.spot(path)
        is_shut = spot and spot.item.is_folded and path not in session.folding.folded
        if spot is None or (is_shut and path != self._passing):
            self._focus = path
        return picture()

    def _draw(self, fit: FittedDiagram) -> list[Text]:
        sight = self._viewport.sight
        drawing = Drawing(fit.layout, fit.faces, self.session.path, self.theme.colourful)
        lines = painted(drawing, sight.column_range, sight.line_range, self.theme)
        tried = [spot for spot in fit.layout.spots if fit.faces.is_previewed(spot.item)]
        under = max((spot.y + spot.box.height for spot in tried), default=sight.bottom) - sight.y
        if 0 <= under < sight.height and not lines[under].plain:
            left = (tried[0].centre + tried[-1].centre - len(PREVIEW_NOTE)) // 2 - sight.x
            lines[under] = Text(
                " " * min(left, sight.width - len(PREVIEW_NOTE)) + PREVIEW_NOTE, DIM
            )
        return lines
