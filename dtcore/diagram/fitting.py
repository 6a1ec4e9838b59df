"""Fitting a tree into a panel: first its cards shrink, and then it is folded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dtcore.diagram.cards import Cards, Leaf
from dtcore.diagram.faces import CELLS_TO_A_LEAF, Detail, Faces, Growth
from dtcore.diagram.layout import Arranger, Layout, Room
from dtcore.tree.node import Node
from dtcore.tree.tree import Path

WITH_FIGURES = Detail.FULL, Detail.NARROW, Detail.BARE
BRIEF = Detail.TWO_LINES, Detail.ONE_LINE
SHORTEST_CONDITION = 12
TWO_LINES_FROM = 14
"""The height from which a folded tree has two lines to a card, and still five levels."""
TALL_FROM = 24
"""The height from which it may have tall cards."""


class Fit(NamedTuple):
    """A layout, and the faces that it was made for."""

    layout: Layout
    faces: Faces

    @property
    def cut_leaves(self) -> list[Leaf]:
        """The leaves whose cards lack the room for their whole number and name."""
        return sorted(filter(None, (self.faces.of(s.item).cut_leaf for s in self.layout.spots)))


@dataclass(frozen=True, eq=False)
class Fitter:
    """The pictures of a tree that fit some room."""

    cards: Cards
    room: Room
    closed: Collection[Path] = ()
    _tried: dict[Detail, Fit | None] = field(default_factory=dict, init=False)

    def whole(self, details: Sequence[Detail]) -> Fit | None:
        """The whole tree, in the first of the details that fits."""
        is_crowded = not self.closed and self.cards.root.leaves * CELLS_TO_A_LEAF > self.room.width
        for detail in details:
            if detail.is_tall and is_crowded:  # not worth the time to try
                continue
            # Where the smallest card of its kind does not fit, the larger ones need no trial.
            smallest = next((kind[-1] for kind in (WITH_FIGURES, BRIEF) if detail in kind), detail)
            if self._whole(smallest) and (fit := self._whole(detail)):
                return fit
        return None

    def _whole(self, detail: Detail) -> Fit | None:
        if detail not in self._tried:
            faces = Faces(self.cards, detail)
            layout = self._arranger(self.cards.root, faces).whole()
            self._tried[detail] = Fit(layout, faces) if layout else None
        return self._tried[detail]

    def plain(self, focus: Path, details: Sequence[Detail] = tuple(Detail)) -> Fit:
        """The whole tree, or else the part around the focus, in tall cards if it is no smaller."""
        if whole := self.whole(details):
            return whole
        fit = self._around(focus, self._folded_faces(details))
        has_height = self.room.height >= max(TALL_FROM, fit.layout.height * 3 // 2)
        if has_height and Detail.STACKED in details and fit.faces.detail is Detail.TWO_LINES:
            tall = self._around(focus, replace(fit.faces, detail=Detail.STACKED))
            if len(tall.layout.spots) >= len(fit.layout.spots):
                return tall
        return fit

    def _around(self, focus: Path, faces: Faces) -> Fit:
        return Fit(self._arranger(self.cards.root, faces).around(focus), faces)

    def whole_with_preview(
        self, root: Node, at: Path, details: Sequence[Detail], tried: Sequence[Detail]
    ) -> Fit | None:
        """`root` has a trial split at a node, whose branches are drawn in one of `tried`."""
        for detail in (detail for detail in details if self.whole([detail])):
            for own in tried:
                faces = Faces(self.cards, detail, at, own)
                is_odd = (detail, own) == (Detail.NARROW, Detail.FULL)
                if not is_odd and (layout := self._arranger(root, faces).whole()):
                    return Fit(layout, faces)
        return None

    def previewing(self, root: Node, at: Path, details: Sequence[Detail] = tuple(Detail)) -> Fit:
        """Likewise, or else a part. The trial's branches keep their figures as long as can be."""
        for tried in (WITH_FIGURES, BRIEF):
            if whole := self.whole_with_preview(root, at, details, tried):
                return whole
            for own in tried:
                faces = replace(self._folded_faces(details), preview=at, preview_detail=own)
                part = self._arranger(root, faces).around(at)
                has_all = not any(
                    s.item.siblings and faces.is_previewed(s.item) for s in part.spots
                )
                if has_all and part.width <= self.room.width and part.height <= self.room.height:
                    return Fit(part, faces)
        return Fit(part, faces)

    def enlarged(self, fit: Fit) -> Fit:
        """With cards that have room for the leaves' numbers and names, if it then still fits."""
        for growth in (Growth.WIDER, Growth.TALLER):
            if fit.layout.is_whole and fit.cut_leaves:
                faces = replace(fit.faces, growth=growth)
                if layout := self._arranger(fit.layout.spots[0].item.node, faces).whole():
                    fit = Fit(layout, faces)
        return fit

    def _arranger(self, root: Node, faces: Faces) -> Arranger:
        return Arranger(root, faces, self.room, self.closed)

    def _folded_faces(self, details: Sequence[Detail]) -> Faces:
        """Long conditions would take the room of whole subtrees, so they are shorter here."""
        has_height = self.room.height >= TWO_LINES_FROM
        detail = Detail.TWO_LINES if has_height and Detail.TWO_LINES in details else details[-1]
        longest = int(min(max(self.room.width / 6, SHORTEST_CONDITION), 100))
        return Faces(self.cards, detail, longest_condition=longest)
