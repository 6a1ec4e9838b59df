"""The tree as a diagram that can be walked, folded and clicked, over a caption for the cursor."""

from functools import lru_cache

from rich.text import Text
from textual.geometry import Offset, Region, Size

from dtcore.explain import node_name
from dtcore.export import (
    DISAGREES_MARK,
    HAND_MADE_MARK,
    Cards,
    DiagramFitter,
    Drawing,
    FittedDiagram,
    Room,
    class_symbol,
    count_line,
    prediction_line,
)
from dtcore.fit import Candidate
from dtcore.session import trial_tree
from dtcore.state import ModelState
from dtcore.tree import Node, Path, Schema
from tui.state.session import Session
from tui.views.view import View
from tui.widgets.diagram import painted, sight_of, styled_line
from tui.widgets.lines import FAR
from tui.widgets.marks import class_legend, level_legend
from tui.widgets.tabular import indented
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM, Theme, foreground

MOST_CARDS = 100
TREES_KEPT = 4
"""The last few trees keep their cards and layouts, for undo and redo."""
MOST_NAMES = 200
"""How many categories, or counts of classes, the caption gives."""
LONGEST_CLASS = 60
PREVIEW_NOTE = "Enter makes this split"
SEPARATOR = (" · ", DIM)


class DiagramView(View):
    """Cards shrink to fit the panel, and what still does not fit is folded around a focus."""

    name = "Tree"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._fitter_of = lru_cache(TREES_KEPT)(_fitter_of)
        self._root: Node | None = None
        self._focus: Path = ()
        """It follows the cursor only when that leaves the picture, so the picture keeps still."""
        self._trail: Path = ()
        """The deepest node that was visited, which ↓ goes back towards."""
        self._passing: Path | None = None
        """A card that was reached sideways. If it is folded it stays so, and the level with it."""
        self._size = Size(80, 24)
        self._fit = lru_cache(2 * TREES_KEPT)(_fit)
        self._sight = Region()
        """The part of the drawing that was last shown."""

    @property
    def title(self) -> str:
        return " · ".join([self.name, *self.cards.notes])

    @property
    def cards(self) -> Cards:
        return self._current_fitter().cards

    # Keys and the mouse

    def move(self, lines: int) -> None:
        """Up to an ancestor, or down the way that was last taken. End goes to the last leaf."""
        session = self.session
        if self._trail[: len(session.path)] != session.path:
            self._trail = session.path
        if lines < 0:
            session.select(session.path[:lines])
            return

        to_last_leaf = lines >= FAR
        path = [] if to_last_leaf else list(session.path)
        node = session.model.root.at(tuple(path))
        for _ in range(lines):
            if not node.children:
                break
            branch = len(node.children) - 1
            if not to_last_leaf:
                visited = self._trail[len(path)] if len(self._trail) > len(path) else 0
                branch = min(visited, branch)
            path.append(branch)
            node = node.children[branch]
        session.select(tuple(path))

    def sideways(self, steps: int, far: bool = False) -> None:
        """To the next card of the level or, from its last, down the outermost branch."""
        session = self.session
        layout = self._drawing().layout
        level = [spot for spot in layout.spots if spot.depth == len(session.path)]
        here = next(at for at, spot in enumerate(level) if spot.item.path == session.path)
        beyond = level[here + 1 :] if steps > 0 else level[:here][::-1]
        if beyond:
            self._passing = beyond[-1 if far else 0].item.path
            session.select(self._passing)
        elif sibling := _sibling(session.model.root, session.path, steps):
            session.select(sibling)  # the panel is too low to show it with the selected card
        elif branches := len(session.node.children):
            session.select((*session.path, branches - 1 if steps > 0 else 0))

    def switch(self) -> None:
        """Fold the selected node, or unfold it."""
        session = self.session
        spot = self._drawing().layout.spot(session.path)
        if spot and spot.item.is_folded:
            session.folding.folded.discard(session.path)
            self._focus = session.path
        elif session.node.children:
            session.folding.folded.add(session.path)

    def click(self, line: int, column: int) -> None:
        """Select a card. A click on the selected card folds or unfolds it."""
        point = self._sight.offset + Offset(column, line)
        spot = self._drawing().layout.spot_at(*point)
        if spot is None or not self._sight.contains_point(point):
            return
        if spot.item.path == self.session.path:
            self.switch()
        else:
            self.session.select(spot.item.path)

    # Drawing

    def request(self, width: int, height: int) -> None:
        if not (self.session.node.children or self.session.pruning):
            self.session.request_candidates()

    def lines(self, width: int, height: int) -> list[Text]:
        session = self.session
        self._size = Size(width, height)
        drawing = self._drawing()
        layout = drawing.layout
        self.height = layout.levels
        self.key = self._legend(room=width - 6)
        self.position = _nodes_drawn(drawing, session.model.nodes)

        # The caption has the spare lines, and takes more from the picture only for its condition.
        spare = height - layout.height
        if drawing.preview is not None:
            spare -= 2  # for the note on the preview, and a blank line
        spare = min(spare, height // 4)
        below = caption(self.cards, session.path, Size(width - 2, spare), self.theme)
        below = indented(below[: height // 2])

        sight = sight_of(drawing, Size(width, height - max(len(below), height // 4)))
        if layout.height > sight.height:
            sight = sight_of(drawing, Size(width, height - len(below)))
        self._sight = Region(sight.x, sight.y, width, height - len(below))
        picture = painted(drawing, self._sight, self.theme)
        _add_preview_note(picture, drawing, self._sight)
        return [*picture, *below]

    def _legend(self, room: int) -> Text:
        model = self.session.model
        if model.classes is None:
            return level_legend(self.theme)
        return class_legend(model.schema.target, model.root, self.session.node, room)

    def _current_fitter(self) -> DiagramFitter:
        """The fitter of the tree on show. A new tree is first drawn around the cursor."""
        model = self.session.model
        if model.root is not self._root:
            self._root, self._focus = model.root, self.session.path
        return self._fitter_of(model.schema, model.root, self.session.label)

    def _drawing(self) -> Drawing:
        """The drawing for the panel's size. It always has the selected node."""
        session = self.session
        path = session.path
        fitter = self._current_fitter()
        if session.trial or not path or session.folding.hides(self._focus):
            self._focus = path
        drawing = self._drawn_around_focus(fitter)

        spot = drawing.layout.spot(path)
        is_folded_to_fit = spot and spot.item.is_folded and path not in session.folding.folded
        if spot is None or (is_folded_to_fit and path != self._passing):
            self._focus = path
            drawing = self._drawn_around_focus(fitter)
        return drawing

    def _drawn_around_focus(self, fitter: DiagramFitter) -> Drawing:
        session = self.session
        closed = frozenset(session.folding.folded)
        layout, faces = self._fit(
            fitter, self._size, self._focus, closed, session.model, session.trial
        )
        return Drawing(
            layout,
            faces,
            cursor=session.path,
            preview=session.path if session.trial else None,
            has_fills=self.theme.colourful,
        )


def _fitter_of(schema: Schema, root: Node, label: int | None) -> DiagramFitter:
    return DiagramFitter(Cards(schema, root, label))


def _fit(
    fitter: DiagramFitter,
    size: Size,
    focus: Path,
    closed: frozenset[Path],
    model: ModelState,
    trial: Candidate | None,
) -> FittedDiagram:
    """The tree in a panel, less a line for the caption. `trial` is previewed at the focus."""
    room = Room(MOST_CARDS, size.width, size.height - 1)
    if trial is None:
        return fitter.fit(room, focus, closed)
    # The leaf may still be marked as folded from before its branches were undone.
    return fitter.fit(room, focus, closed - {focus}, with_preview=trial_tree(model, focus, trial))


def _sibling(root: Node, path: Path, steps: int) -> Path | None:
    if path and 0 <= path[-1] + steps < len(root.at(path[:-1]).children):
        return (*path[:-1], path[-1] + steps)
    return None


def _nodes_drawn(drawing: Drawing, nodes: int) -> str:
    """For the border, if a part of the tree is folded away."""
    spots = [spot for spot in drawing.layout.spots if not spot.item.hidden_siblings]
    drawn = sum(not drawing.is_previewed(spot) for spot in spots)
    return f"{drawn:,} of {nodes:,} nodes" if drawn < nodes else ""


def _add_preview_note(picture: list[Text], drawing: Drawing, sight: Region) -> None:
    """Say what the dashed cards are, if the line under them is free."""
    previewed = [spot for spot in drawing.layout.spots if drawing.is_previewed(spot)]
    if not previewed:
        return
    line = max(spot.bottom for spot in previewed) - sight.y
    if line < len(picture) and not picture[line].plain:
        centre = (previewed[0].centre + previewed[-1].centre) // 2 - sight.x
        indent = min(centre - len(PREVIEW_NOTE) // 2, sight.width - len(PREVIEW_NOTE))
        picture[line] = Text(" " * indent + PREVIEW_NOTE, DIM)


def caption(cards: Cards, path: Path, size: Size, theme: Theme) -> list[Text]:
    """A node in words: its whole name and condition, and then as many figures as fit the size."""
    said = plain(node_name(cards.schema, cards.root, path, MOST_NAMES), BOLD)
    leaf = cards.leaf(path)
    if leaf and leaf.name:
        said = Text.assemble(plain(leaf.title, BOLD), SEPARATOR, said)
    lines = wrapped(said, size.width)
    for figure in _figures(cards, path, theme):
        longer = Text.assemble(lines[-1], SEPARATOR, figure)
        if longer.cell_len <= size.width:
            lines[-1] = longer
        elif len(lines) < size.height:
            lines += wrapped(figure, size.width)
    return lines


def _figures(cards: Cards, path: Path, theme: Theme) -> list[Text]:
    """A node's figures. The first are those that a small card leaves out."""
    node = cards.root.at(path)
    card = cards.of(node)
    figures = []
    if card.counts:
        counts = (styled_line(count_line(count), theme) for count in card.counts[:MOST_NAMES])
        figures.append(Text(" ").join(counts))
    figures.append(plain(str(card.impurity)))

    if card.holdout_rows:
        rated = Text(f"{cards.schema.statistic} ")
        if card.has_classes:
            rated = Text.assemble(
                (class_symbol(card.rated_label), foreground(card.rated_label)), " "
            )
            figures.append(rated + card.rate)
        holdout = Text.assemble(f"holdout {card.holdout_rows}, ", rated, card.holdout_rate)
        if card.holdout_differs:
            holdout.append(DISAGREES_MARK, theme.warning)
        figures.append(holdout)

    if node.stop:
        figures.append(Text(f"stopped: {node.stop.value}"))
    if card.by_hand:
        figures.append(Text.assemble((HAND_MADE_MARK, theme.key), " split by hand"))
    prediction = styled_line(prediction_line(card, LONGEST_CLASS), theme)
    figures.append(Text.assemble(f"{card.rows} ", prediction))
    return figures
