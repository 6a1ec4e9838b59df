"""The tree as a top-down diagram that can be walked, folded, clicked and dragged."""

from rich.cells import cell_len
from rich.text import Text

from dtcore.diagram.drawing import Drawing
from dtcore.diagram.faces import Detail
from dtcore.diagram.fitting import Fit, Fitter
from dtcore.diagram.layout import Room, Spot
from dtcore.explain.labels import edge_test
from dtcore.exploration.preview import with_candidate
from dtcore.tree.stop import Stop
from dtcore.tree.tree import Path
from tui.views.caption import caption
from tui.views.view import TreeView
from tui.widgets.diagram import painted
from tui.widgets.marks import legend, scale_legend
from tui.widgets.theme import DIM

MOST_CARDS = 120
PREVIEW_NOTE = "Enter makes this split"
PREVIEW_LINES = 5
WHEEL_LINES = 3


class DiagramView(TreeView):
    """Cards shrink to fit the panel, and what still does not fit is folded around a focus."""

    arrows = "level", "node"
    _focus: Path = ()
    """It follows the cursor only when that leaves the picture, so that the picture keeps still."""
    _trail: Path = ()
    """The deepest node that was visited, which ↓ goes back towards."""
    _is_spread = False
    """Whether the user has unfolded more than fits."""
    _fitted: tuple[object, Fit, int] | None = None
    _root: object = None
    _followed: object = None
    _corner = 0, 0
    """The point of the layout that is at the panel's top left."""
    _sight = 0, 0

    # Keys and the mouse

    def move(self, lines: int) -> None:
        session = self.session
        path, node = session.path, session.node
        if lines < 0:
            self._trail = self._trail if self._trail[: len(path)] == path else path
            session.select(path[:lines])
            return
        to_the_end = lines > max(session.model.nodes, self.height)
        if to_the_end:
            path, node = (), session.model.root
        for _ in range(lines):
            if not node.children:
                break
            is_on_trail = len(self._trail) > len(path) and self._trail[: len(path)] == path
            branch = self._trail[len(path)] if is_on_trail else 0
            branch = min(len(node.children) if to_the_end else branch, len(node.children) - 1)
            path, node = (*path, branch), node.children[branch]
        session.select(path)

    def sideways(self, steps: int, far: bool = False) -> None:
        """To the next card of the level or, from its last, down the outermost branch."""
        if (spot := self._spot) is None or self._fitted is None:
            return
        level = [other for other in self._fitted[1].layout.spots if other.y == spot.y]
        beyond = level[level.index(spot) :: steps][1:]
        if beyond:
            self.session.select(beyond[-1 if far else 0].item.path)
        elif branches := len(self.session.node.children):
            self.session.select((*self.session.path, branches - 1 if steps > 0 else 0))

    def fold(self) -> None:
        path, spot = self.session.path, self._spot
        if spot and spot.item.is_folded:
            self.session.folding.folded.discard(path)
            self._focus = path
        else:
            super().fold()

    def fold_below(self) -> None:
        super().fold_below()
        self._focus, self._is_spread = self.session.path, False

    def unfold_below(self) -> None:
        super().unfold_below()
        self._focus, self._is_spread = self.session.path, True

    def click(self, line: int, column: int) -> None:
        if self._fitted is None or line >= self._sight[1]:
            return
        spot = self._fitted[1].layout.at(column + self._corner[0], line + self._corner[1])
        if spot and spot is self._spot and self.session.node.children:
            self.fold()
        elif spot:
            self.session.select(spot.item.path)

    def scroll(self, lines: int) -> None:
        if self._fitted and self._fitted[1].layout.height > self._sight[1]:
            self.drag(0, -lines * WHEEL_LINES)
        else:
            self.move(lines)

    def drag(self, right: int, down: int) -> None:
        """The picture follows the pointer, until its edge is in the middle of the panel."""
        if self._fitted:
            layout, (x, y), (width, height) = self._fitted[1].layout, self._corner, self._sight
            self._corner = (
                min(max(x - right, -width // 2), layout.width - width // 2),
                min(max(y - down, -height // 2), layout.height - height // 2),
            )

    @property
    def _spot(self) -> Spot | None:
        return self._fitted[1].layout.spot(self.session.path) if self._fitted else None

    # Fitting

    @property
    def _previews(self) -> bool:
        """A finished leaf has no preview while the tree is walked, so that nothing jumps."""
        node = self.session.node
        return not (node.children or (self.focused and node.stop not in (None, Stop.EMPTY)))

    def wanted_height(self, width: int) -> int | None:
        """What the whole tree takes in boxed cards, with a preview under any open leaf."""
        room = Room(MOST_CARDS // 3, width)
        fitter = Fitter(self.cards, room, self.session.folding.folded)
        if (fit := fitter.whole([Detail.FULL])) is None:
            return None
        leaves = [spot for spot in fit.layout.spots if spot.item.node.size == 1]
        bottoms = (s.y + s.box.height + PREVIEW_LINES for s in leaves if not s.item.node.stop)
        return max([fit.layout.height, *bottoms])

    def request(self, width: int, height: int) -> None:
        if not (self.session.node.children or self.session.pruning):
            self.session.request_candidates()

    def _fit(self, width: int, height: int) -> tuple[Fit, int]:
        """The picture, and the lines that are kept under it for the caption."""
        session, cards = self.session, self.cards
        trial = session.trial if self._previews else None
        if self._root is not cards.root:
            self._root, self._focus, self._is_spread = cards.root, session.path, False
        if not session.path and not self._is_spread:
            self._focus = ()
        about = cards, frozenset(session.folding.folded), width, height, self._is_spread

        def key() -> object:
            return about, self._focus, trial and (session.path, trial.split, self.focused)

        def fitted(lines: int) -> Fit:
            fitter = Fitter(cards, Room(MOST_CARDS, width, lines), session.folding.folded)
            if trial and not self.focused:
                return fitter.previewing(
                    with_candidate(session.model, session.path, trial), session.path
                )
            fit = fitter.plain(self._focus)
            if trial:
                root = with_candidate(session.model, session.path, trial)
                return fitter.previewing(root, session.path, [fit.faces.detail])
            if self._is_spread and not fit.layout.is_whole:
                spread = Fitter(cards, Room(MOST_CARDS), session.folding.folded)
                return spread.plain(self._focus, [fit.faces.detail])
            return fit

        if self._fitted is None or self._fitted[0] != key() or self._spot is None:
            if trial or (self._fitted and self._spot is None):
                self._focus = session.path
            fit, kept = fitted(height), 0
            if fit.layout.spot(session.path) is None:
                self._focus = session.path
                fit = fitted(height)
            if not fit.faces.detail.is_boxed or any(_is_cut(fit, s) for s in fit.layout.spots):
                kept = 1 if height < 20 else 2
                fit = fit if fit.layout.height + kept <= height else fitted(height - kept)
            if (
                not (trial or fit.faces.detail.is_boxed)
                and fit.layout.height + fit.layout.levels + kept <= height
            ):
                fit = fit._replace(layout=fit.layout.loosened(1))
            self._fitted = key(), fit, kept
        return self._fitted[1:]

    # Drawing

    def lines(self, width: int, height: int) -> list[Text]:
        (fit, kept), session = self._fit(width, height), self.session
        spot, target = self._spot, session.model.schema.target
        below: list[Text] = []
        if kept and spot:
            with_figures = not fit.faces.detail.is_boxed
            if with_figures or _is_cut(fit, spot):
                below = caption(self.cards, session.path, width - 2, kept, with_figures)
        below = [Text(" ") + line for line in below[: max(height // 2, 1)]]
        self._sight = width, height - max(kept, len(below))
        if self._followed != (followed := (fit, session.path, self._sight)):
            is_same = isinstance(self._followed, tuple) and self._followed[0] is fit
            self._followed = followed
            self._follow(fit, spot, is_same)
        self.height = fit.layout.levels
        nodes = sum(
            not s.item.siblings and not fit.faces.is_previewed(s.item) for s in fit.layout.spots
        )
        self.position = "" if fit.layout.is_whole else f"{nodes:,} of {session.model.nodes:,} nodes"
        room = width - len(self.position) - 10
        self.key = (
            legend(target, session.model.root, room)
            if session.model.classes
            else scale_legend(self.theme)
        )
        picture = self.remembered((followed, self._corner), lambda: self._picture(fit))
        return [*picture, *below]

    def _follow(self, fit: Fit, spot: Spot | None, is_same: bool) -> None:
        """Centre a picture that fits, and move a larger one just until the cursor is in sight."""
        layout, (width, height) = fit.layout, self._sight

        def start(now: int, at: int, size: int, total: int, room: int, share: int) -> int:
            if total <= room:
                return -((room - total) // share)
            now = now if is_same else at - (room - size) // share
            margin = min((room - size) // 2, room // 5)
            now = min(max(now, at + size + margin - room), at - margin)
            return min(max(now, 0), total - room)

        spot = spot or layout.spots[0]
        bottom = max(one.y + one.box.height for one in (spot, *spot.children[:1]))
        self._corner = (
            start(self._corner[0], spot.x, spot.box.width, layout.width, width, 2),
            start(self._corner[1], spot.y, min(bottom - spot.y, height), layout.height, height, 3),
        )

    def _picture(self, fit: Fit) -> list[Text]:
        (x, y), (width, height) = self._corner, self._sight
        drawing = Drawing(fit.layout, fit.faces, self.session.path)
        lines = painted(drawing, range(x, x + width), range(y, y + height), self.theme)
        tried = [spot for spot in fit.layout.spots if fit.faces.is_previewed(spot.item)]
        if tried and tried[0].parent:
            under = max(spot.y + spot.box.height for spot in tried) - y
            left = tried[0].parent.centre - x - len(PREVIEW_NOTE) // 2
            if 0 <= under < height and not lines[under].plain:
                left = min(left, width - len(PREVIEW_NOTE))
                lines[under] = Text(" " * left + PREVIEW_NOTE, DIM)
        return lines


def _is_cut(fit: Fit, spot: Spot) -> bool:
    """Whether the picture shortens the condition that leads to a card, or leaves it out."""
    item, faces = spot.item, fit.faces
    if item.parent is None or item.parent.split is None or faces.is_previewed(item):
        return False
    field = faces.cards.schema.fields[item.parent.split.column]
    whole = edge_test(item.parent.split, field, item.path[-1])
    is_long = cell_len(field.name) > faces.detail.value[0]
    return spot.parent is None or is_long or faces.of(item).condition != whole
