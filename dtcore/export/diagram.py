"""Fitting a tree into a grid of character cells: a panel of the explorer, or a page of plain text.

The cards have the largest of their three sizes at which the whole tree fits. If it fits at none, it
is *folded*: only the part around one node, the focus, is drawn.
"""

import math
import textwrap
from collections.abc import Collection
from functools import lru_cache, partial
from numbers import Integral
from typing import NamedTuple

from rich.cells import cell_len

from dtcore import text
from dtcore.ascii import to_ascii
from dtcore.errors import DtreeError
from dtcore.explain import as_class, node_name
from dtcore.export.cards import Cards, category_note, fold_note
from dtcore.export.cell_faces import CardSize, CardStyle, CellFaces, wrap_phrases
from dtcore.export.drawing import Drawing
from dtcore.export.layout import Arranger, Box, CardMeasure, Item, Room, TreeLayout
from dtcore.export.palette import class_symbol
from dtcore.tree import Node, Path, Schema, decision_rule

_WIDE_TEXT, _NARROW_TEXT = 36, 10
"""The most and the least width at which a card's text is wrapped."""
_WIDEST_TITLE = 50
_FOLDED_TEXT = 16
"""The width at which it is wrapped in a folded tree, where a long line would oust a subtree."""
_LEAST_SHARE_FOR_A_GAP = {CardSize.FULL: 16, CardSize.COMPACT: 16, CardSize.SMALL: 12}
"""Narrower cards stand side by side. Their sides still keep their text apart."""
_LINES_PER_LEVEL = {CardSize.FULL: 5, CardSize.COMPACT: 4, CardSize.SMALL: 3}
"""The least that a level takes, with its crossbar."""
_HEIGHT_FOR_FOLDED_BOXES = 32
"""From this height a folded tree keeps its boxes, since six levels of them fit."""


class FittedDiagram(NamedTuple):
    """Where each card goes, and the text of each card at the size that was chosen."""

    layout: TreeLayout
    faces: CellFaces


class DiagramFitter:
    """Fits one tree into rooms. It keeps the cards that it has set, so the next fit is quicker."""

    def __init__(self, cards: Cards) -> None:
        self.cards = cards
        self._faces = lru_cache(16)(partial(CellFaces, cards))

    def fit(
        self,
        room: Room,
        focus: Path = (),
        closed: Collection[Path] = (),
        with_preview: Node | None = None,
        sizes: Collection[CardSize] = tuple(CardSize),
    ) -> FittedDiagram:
        """The whole tree, or else the part around the focus.

        `closed` has the nodes that the user has folded. `with_preview` is the tree with one more
        split, to be drawn in its place.
        """
        root = with_preview or self.cards.root
        sizes_to_try = [size for size in sizes if closed or _may_be_low_enough(size, room, root)]
        if sizes_to_try and self._may_be_narrow_enough(root, room, closed):
            for size in sizes_to_try:
                if whole := self._whole(size, root, room, closed):
                    return whole

        if room.height >= _HEIGHT_FOR_FOLDED_BOXES and CardSize.COMPACT in sizes:
            faces = self._faces(_folded_style(CardSize.COMPACT, room))
            measures: list[CardMeasure] = [_Tucked(faces, faces.gap)]
        else:
            faces = self._faces(_folded_style(CardSize.SMALL, room))
            measures = _measures(faces)
        layouts = [
            Arranger(root, measure, room, closed).around(focus, steps_past_a_misfit=math.inf)
            for measure in measures
        ]
        fitting = [layout for layout in layouts if room.holds(layout.width, layout.height)]
        if not fitting:  # even the focus and its branches are too large
            return FittedDiagram(min(layouts, key=lambda layout: layout.height), faces)
        return _with_air(max(fitting, key=lambda layout: len(layout.spots)), faces, room)

    def _whole(
        self, size: CardSize, root: Node, room: Room, closed: Collection[Path]
    ) -> FittedDiagram | None:
        for style in _styles(size, room, root):
            faces = self._faces(style)
            for measure in _measures(faces):
                if layout := Arranger(root, measure, room, closed).whole():
                    return _with_air(layout, faces, room)
        return None

    def _may_be_narrow_enough(self, root: Node, room: Room, closed: Collection[Path]) -> bool:
        """Whether the narrowest cards fit the width with no gaps. If not, no others are tried."""
        _, narrow = _styles(CardSize.SMALL, room, root)
        measure = _Tucked(self._faces(narrow), gap=0)
        any_height = room._replace(height=math.inf)
        return Arranger(root, measure, any_height, closed).whole() is not None


def _may_be_low_enough(size: CardSize, room: Room, root: Node) -> bool:
    return root.size <= room.cards and root.height * _LINES_PER_LEVEL[size] < room.height


def _measures(faces: CellFaces) -> list[CardMeasure]:
    """The ways to space cards, the better first. Only boxes look well with no line between them."""
    if faces.style.is_boxed:
        return [faces, _Tucked(faces, faces.gap)]
    return [_Tucked(faces, faces.gap), faces]


class _Tucked:
    """A measure that trades height for width.

    A crossbar usually shares its line with the last line of the leaves beside its card, and so
    pushes them aside. Here it has a line of its own, and may pass under them.
    """

    def __init__(self, faces: CellFaces, gap: int) -> None:
        self.faces = faces
        self.gap = gap

    def box(self, item: Item) -> Box:
        face = self.faces.of(item)
        return Box(face.box.width, height=len(face.rows), edge_height=1 if item.parent else 0)


def _styles(size: CardSize, room: Room, root: Node) -> list[CardStyle]:
    """The ways to set a size: in long lines, and then wrapped to a leaf's share of the width."""
    share = _within((room.width + 1) / root.leaves - 1, 0, _WIDE_TEXT)
    longest_title = _within(room.width / 4, _WIDE_TEXT, _WIDEST_TITLE)
    wide = CardStyle(size, wraps_at=_WIDE_TEXT, share=share, longest_title=longest_title)
    gap = 1
    if share < _LEAST_SHARE_FOR_A_GAP[size]:
        gap = 0
        share = int(room.width // root.leaves)
    narrow = CardStyle(
        size,
        wraps_at=max(share - 2, _NARROW_TEXT),
        share=share,
        longest_title=_within(room.width / 2 - 4, _NARROW_TEXT, _WIDE_TEXT),
        is_narrow=True,
        gap=gap,
    )
    return [wide, narrow]


def _folded_style(size: CardSize, room: Room) -> CardStyle:
    half = _within(room.width / 2 - 3, _NARROW_TEXT, _WIDE_TEXT)  # two cards must fit
    width = min(half, _FOLDED_TEXT)
    return CardStyle(
        size, wraps_at=width, share=0, longest_title=width, is_narrow=True, unbroken=half
    )


def _within(width: float, least: int, most: int) -> int:
    return int(min(max(width, least), most))


def _with_air(layout: TreeLayout, faces: CellFaces, room: Room) -> FittedDiagram:
    """The diagram with its levels a line further apart, if that still leaves room to spare."""
    if layout.height + layout.levels < room.height:
        layout = layout.lengthen_edges()
    return FittedDiagram(layout, faces)


# The diagram as plain text


NARROWEST_DIAGRAM = 40
_USUAL_WIDTH = 200
_MOST_CARDS = 500
_MOST_LINES = 400
_MOST_CATEGORIES = 100
"""How many categories a note lists, for a condition that its card had no room for."""
_PATH_CARDS = 31
_PATH_LINES = 30


class DiagramOptions(NamedTuple):
    """The width of a diagram in plain text, and whether it may use only ASCII."""

    width: int | None = None
    is_ascii: bool = False


def diagram(
    schema: Schema, root: Node, max_depth: int | None, page: DiagramOptions, is_brief: bool = False
) -> str:
    """The tree as plain text, with its title and legend above and its notes below.

    A brief diagram has no title, rates or lifts. It is for a handout, which has its own title.
    """
    width = _USUAL_WIDTH if page.width is None else page.width
    if not isinstance(width, Integral) or width < NARROWEST_DIAGRAM:
        raise DtreeError(f"--width takes a whole number of at least {NARROWEST_DIAGRAM}.")
    cards = Cards(schema, root, label=None if is_brief else schema.positive)
    fit = _fit_for_text(cards, Room(_MOST_CARDS, width, _MOST_LINES), max_depth)

    lines = []
    if not is_brief:
        lines += _paragraph(f"{cards.title} · {cards.subtitle}", width)
    lines += _legend(cards, width)
    if cards.label is not None:
        rated = as_class(schema.target.names[cards.label])
        lines += _paragraph(f"Each node gives the rate of {rated}, and its lift.", width)
    lines += _paragraph(decision_rule(schema.target), width)
    lines += ["", *_text_lines(Drawing(fit.layout, fit.faces, has_fills=False))]

    notes = _conditions_in_full(fit)
    notes += _paragraph(category_note(schema, fit.layout), width)
    if not fit.layout.is_whole:
        notes.append(fold_note(fit.layout, max_depth))
    if notes:
        lines += ["", *notes]
    drawn = "".join(f"{text.visible(line)}\n" for line in lines)
    return to_ascii(drawn) if page.is_ascii else drawn


def path_lines(schema: Schema, root: Node, path: Path, width: int) -> list[str]:
    """The tree in small cards, with one path in heavy lines. A large tree is folded around it."""
    cards = Cards(schema, root)
    width = max(width, NARROWEST_DIAGRAM)
    room = Room(_PATH_CARDS, width, _PATH_LINES)
    layout, faces = DiagramFitter(cards).fit(room, focus=path, sizes=[CardSize.SMALL])
    return _legend(cards, width) + _text_lines(Drawing(layout, faces, path, has_fills=False))


def _fit_for_text(cards: Cards, room: Room, max_depth: int | None) -> FittedDiagram:
    """The diagram for plain text, which is folded rather than shown with fewer figures.

    Unlike the explorer, text has no cursor to reveal what a card leaves out.
    """
    for style in (*_styles(CardSize.FULL, room, cards.root), _folded_style(CardSize.FULL, room)):
        faces = CellFaces(cards, style._replace(is_plain_text=True))
        arranger = Arranger(cards.root, faces, room, max_depth=max_depth)
        if layout := arranger.whole():
            return FittedDiagram(layout, faces)
    return FittedDiagram(arranger.around(), faces)


def _text_lines(drawing: Drawing) -> list[str]:
    lines = []
    for runs in drawing.lines():
        line = ""
        for run in runs:
            line += " " * (run.x - cell_len(line))
            line += "".join(piece.text for piece in run.pieces)
        lines.append(line.rstrip())
    return lines


def _paragraph(words: str, width: int) -> list[str]:
    return textwrap.wrap(text.visible(words), width)


def _legend(cards: Cards, width: int) -> list[str]:
    """The symbol and the name of each class that the root counts. A regression has no legend."""
    names = cards.schema.target.names
    labels = [count.label for count in cards.of(cards.root).counts]
    entries = [f"{class_symbol(label)} {text.visible(as_class(names[label]))}" for label in labels]
    return wrap_phrases(entries, width, between="   ")


def _conditions_in_full(fit: FittedDiagram) -> list[str]:
    """A note for each condition that its card had to shorten."""
    cards = fit.faces.cards
    items = (spot.item for spot in fit.layout.spots)
    paths = [item.path for item in items if fit.faces.of(item).cuts_condition]
    names = (node_name(cards.schema, cards.root, path, _MOST_CATEGORIES) for path in paths)
    return [f"In full: {name}" for name in names]
