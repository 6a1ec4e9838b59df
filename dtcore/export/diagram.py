"""Fitting a tree into a grid of character cells: a panel of the explorer, or a page of plain text.

First the cards shrink, from one `Detail` (a size of card, from `cell_faces`) to the next. If the
whole tree fits at no size, it is *folded*: only the part around one node, the focus, is drawn.
"""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import NamedTuple

from rich.cells import cell_len

from dtcore import text
from dtcore.ascii import to_ascii
from dtcore.errors import DtreeError
from dtcore.explain import as_class
from dtcore.export.cards import Cards, Leaf, category_note, fold_note
from dtcore.export.cell_faces import (
    CARD_DETAILS,
    CELLS_PER_LEAF,
    FULL,
    NARROW,
    STACKED,
    TWO_LINES,
    CellFaces,
    Detail,
    Growth,
    wrap_phrases,
)
from dtcore.export.drawing import Drawing
from dtcore.export.layout import Arranger, Room, TreeLayout
from dtcore.export.palette import class_symbol
from dtcore.tree import Node, Path, Schema, decision_rule

DETAILS_WITH_FIGURES = tuple(detail for detail in CARD_DETAILS if detail.has_all_figures)
_BRIEF_DETAILS = tuple(
    detail for detail in CARD_DETAILS if not (detail.has_all_figures or detail.is_tall)
)
_SHORTEST_CONDITION, _LONGEST_CONDITION = 12, 100
"""In a folded tree a condition has a sixth of the width, within these bounds."""
_HEIGHT_FOR_TWO_LINES = 14
"""From this height a folded tree has cards of two lines, since five levels of them fit."""
_HEIGHT_FOR_TALL_CARDS = 24


class FittedDiagram(NamedTuple):
    """Where each card goes, and the text of each card at the size that was chosen."""

    layout: TreeLayout
    faces: CellFaces

    @property
    def cut_leaves(self) -> list[Leaf]:
        """The leaves whose cards lack the room for their whole number and name."""
        faces = (self.faces.of(spot.item) for spot in self.layout.spots)
        return sorted(face.cut_leaf for face in faces if face.cut_leaf)


@dataclass(frozen=True, eq=False)
class DiagramFitter:
    """Finds the most detailed picture of a tree that fits the room.

    In each method, `details` lists the sizes of card that may be used, the largest first.
    """

    cards: Cards
    room: Room
    closed: Collection[Path] = ()
    """The nodes that the user has folded."""
    _whole_by_detail: dict[Detail, FittedDiagram | None] = field(default_factory=dict, init=False)

    def whole(self, details: Sequence[Detail]) -> FittedDiagram | None:
        """The whole tree in the first of the details that fits, or None."""
        for detail in details:
            if self._is_worth_trying(detail) and (fit := self._whole_in(detail)):
                return fit
        return None

    def whole_or_part(self, focus: Path, details: Sequence[Detail] = CARD_DETAILS) -> FittedDiagram:
        """The whole tree, or else the part around the focus."""
        if whole := self.whole(details):
            return whole
        root = self.cards.root
        fit = self._part_around(root, self._faces_for_folding(details), focus)
        # Spare height goes to tall cards, unless fewer of those fit.
        has_spare_height = self.room.height >= max(
            _HEIGHT_FOR_TALL_CARDS, fit.layout.height * 3 // 2
        )
        if has_spare_height and STACKED in details and fit.faces.detail is TWO_LINES:
            tall = self._part_around(root, replace(fit.faces, detail=STACKED), focus)
            if len(tall.layout.spots) >= len(fit.layout.spots):
                return tall
        return fit

    def whole_with_preview(
        self, root: Node, path: Path, details: Sequence[Detail], preview_details: Sequence[Detail]
    ) -> FittedDiagram | None:
        """The whole tree with a preview of a split, or None if it does not fit.

        `root` is the tree with that split made at `path`. The split's branches are drawn in one of
        the `preview_details`.
        """
        for detail in details:
            if not self.whole([detail]):
                continue
            for preview_detail in preview_details:
                if detail is NARROW and preview_detail is FULL:  # two kinds of box look odd
                    continue
                faces = CellFaces(self.cards, detail, preview=path, preview_detail=preview_detail)
                if fit := self._whole_of(root, faces):
                    return fit
        return None

    def previewing(
        self, root: Node, path: Path, details: Sequence[Detail] = CARD_DETAILS
    ) -> FittedDiagram:
        """The whole tree with a preview of a split, or else the part around that split.

        Folding the tree is preferred to leaving any figures off the previewed branches.
        """
        folded = replace(self._faces_for_folding(details), preview=path)
        for preview_details in (DETAILS_WITH_FIGURES, _BRIEF_DETAILS):
            if whole := self.whole_with_preview(root, path, details, preview_details):
                return whole
            for preview_detail in preview_details:
                part = self._part_around(root, replace(folded, preview_detail=preview_detail), path)
                if self._shows_whole_preview(part):
                    return part
        return part  # the smallest there is

    def enlarged(self, fit: FittedDiagram) -> FittedDiagram:
        """The diagram with its leaves' cards grown to hold their names, if the tree still fits."""
        for growth in (Growth.WIDER, Growth.TALLER):
            if fit.layout.is_whole and fit.cut_leaves:
                root = fit.layout.top.item.node
                fit = self._whole_of(root, replace(fit.faces, growth=growth)) or fit
        return fit

    def _is_worth_trying(self, detail: Detail) -> bool:
        """A cheap test of whether the whole tree might fit in a detail. A layout takes longer."""
        if detail.is_tall:
            least_width = self.cards.root.leaves * CELLS_PER_LEAF
            return bool(self.closed) or least_width <= self.room.width
        smallest_of_its_kind = (
            DETAILS_WITH_FIGURES[-1] if detail.has_all_figures else _BRIEF_DETAILS[-1]
        )
        return self._whole_in(smallest_of_its_kind) is not None

    def _faces_for_folding(self, details: Sequence[Detail]) -> CellFaces:
        """Small cards for a folded tree. Long conditions are cut, or they would oust subtrees."""
        has_height = self.room.height >= _HEIGHT_FOR_TWO_LINES
        detail = TWO_LINES if has_height and TWO_LINES in details else details[-1]
        longest = min(max(self.room.width / 6, _SHORTEST_CONDITION), _LONGEST_CONDITION)
        return CellFaces(self.cards, detail, longest_condition=int(longest))

    def _shows_whole_preview(self, part: FittedDiagram) -> bool:
        items = (spot.item for spot in part.layout.spots)
        if any(item.hidden_siblings and part.faces.is_previewed(item) for item in items):
            return False
        return self.room.holds(part.layout.width, part.layout.height)

    def _whole_in(self, detail: Detail) -> FittedDiagram | None:
        if detail not in self._whole_by_detail:
            self._whole_by_detail[detail] = self._whole_of(
                self.cards.root, CellFaces(self.cards, detail)
            )
        return self._whole_by_detail[detail]

    def _whole_of(self, root: Node, faces: CellFaces) -> FittedDiagram | None:
        layout = Arranger(root, faces, self.room, closed=self.closed).whole()
        return FittedDiagram(layout, faces) if layout else None

    def _part_around(self, root: Node, faces: CellFaces, focus: Path) -> FittedDiagram:
        return FittedDiagram(
            Arranger(root, faces, self.room, closed=self.closed).around(focus), faces
        )


# The diagram as plain text


NARROWEST_DIAGRAM = 40
_USUAL_WIDTH = 200
_MOST_CARDS = 500
_MOST_LINES = 400
_MOST_CATEGORIES = 100
"""How many categories a note lists, for a condition that its edge had no room for."""
_PATH_CARDS = 31
_PATH_LINES = 30
_TEXT_DETAILS = (
    replace(FULL, is_plain_text=True),
    replace(NARROW, is_plain_text=True, wraps_conditions=False),
)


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
    lines += ["", *_text_lines(Drawing(fit.layout, fit.faces))]

    notes = _conditions_in_full(fit) + [leaf.title for leaf in fit.cut_leaves]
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
    layout, faces = DiagramFitter(cards, Room(_PATH_CARDS, width, _PATH_LINES)).whole_or_part(
        path, _BRIEF_DETAILS
    )
    return _legend(cards, width) + _text_lines(Drawing(layout.lengthen_edges(), faces, cursor=path))


def _fit_for_text(cards: Cards, room: Room, max_depth: int | None) -> FittedDiagram:
    """The diagram for plain text, which is folded rather than shown with fewer figures.

    Unlike the explorer, text has no cursor to reveal what a card leaves out.
    """
    for detail in _TEXT_DETAILS:
        for growth in (Growth.WIDER, Growth.NONE):
            faces = CellFaces(cards, detail, growth=growth)
            arranger = Arranger(cards.root, faces, room, max_depth=max_depth)
            if layout := arranger.whole():
                return FittedDiagram(layout, faces)
    return FittedDiagram(arranger.around(), faces)  # with the smallest faces


def _text_lines(drawing: Drawing) -> list[str]:
    lines = []
    for runs in drawing.lines(range(drawing.layout.width), range(drawing.layout.height)):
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
    entries = [f"{class_symbol(label)} {text.visible(names[label])}" for label in labels]
    return wrap_phrases(entries, width, between="   ")


def _conditions_in_full(fit: FittedDiagram) -> list[str]:
    """A note for each condition that had to be shortened."""
    cards = fit.faces.cards
    notes = []
    for spot in fit.layout.spots:
        item = spot.item
        on_edge = fit.faces.of(item).condition
        if on_edge != cards.condition(item):
            assert item.parent is not None and item.parent.split is not None
            split = item.parent.split
            in_full = split.condition(
                cards.schema.fields[split.column], item.path[-1], _MOST_CATEGORIES
            )
            notes.append(f"{on_edge}: {in_full}")
    return notes
