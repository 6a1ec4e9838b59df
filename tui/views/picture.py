"""What the diagram shows in a panel of some size: a layout, and room for a caption under it."""

from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.export import (
    CARD_DETAILS,
    DETAILS_WITH_FIGURES,
    Cards,
    DiagramFitter,
    FittedDiagram,
    Room,
    Spot,
)
from dtcore.fit import Candidate
from dtcore.session import trial_tree
from dtcore.state import ModelState
from dtcore.tree import Path

MOST_CARDS = 120
PREVIEW_LINES = 5
SPREAD = 4
"""How many panels wide and high an unfolded picture may be."""
ENLARGES_FROM = 81
"""The width of a panel in which cards may grow for the leaves' numbers and names."""


class Picture(NamedTuple):
    """A fitted tree, and the lines under it that are kept for the selected node's caption."""

    fit: FittedDiagram
    caption_lines: int


@dataclass(frozen=True)
class Subject:
    """All that a picture depends on."""

    model: ModelState
    cards: Cards
    closed: frozenset[Path]
    width: int
    height: int
    focus: Path = ()
    trial: Candidate | None = None
    """A split of the focus, to be previewed."""
    keeps_detail: bool = False
    """Whether the cards are to be as they are without the preview."""
    is_spread: bool = False
    """Whether the user has unfolded more than fits."""

    def picture(self) -> Picture:
        fit = self._fit(self.height, has_all=True)
        if fit and not any(is_cut(fit, spot) for spot in fit.layout.spots):
            fit = self._enlarged(fit, 0)
            # A name that is cut short is worth a spare line, but not smaller cards.
            kept = int(bool(fit.cut_leaves) and fit.layout.height < self.height)
            return Picture(self._with_air(fit, kept), kept)
        fields = [self.model.schema.fields[column] for column in self.model.schema.features[:200]]
        is_wordy = any(len(", ".join(field.categories[:40])) > 2 * self.width for field in fields)
        kept = 2 if self.height >= 20 or (is_wordy and self.height >= 14) else 1
        fit = self._fit(self.height - kept)
        assert fit is not None
        return Picture(self._with_air(self._enlarged(fit, kept), kept), kept)

    def _enlarged(self, fit: FittedDiagram, kept: int) -> FittedDiagram:
        room = Room(MOST_CARDS, self.width, self.height - kept)
        return DiagramFitter(self.cards, room).enlarged(fit) if self.width >= ENLARGES_FROM else fit

    def _with_air(self, fit: FittedDiagram, kept: int) -> FittedDiagram:
        """Cards with no box read better a line further apart."""
        layout = fit.layout
        has_room = layout.height + layout.levels + kept <= self.height
        is_loose = has_room and not (self.trial or fit.faces.detail.is_boxed)
        return fit._replace(layout=layout.lengthen_edges()) if is_loose else fit

    def whole_height(self) -> int | None:
        """Of the tree with all its figures and a preview under any open leaf, if that fits."""
        room = Room(MOST_CARDS // 3, self.width, self.height)
        if (
            fit := DiagramFitter(self.cards, room, self.closed).whole(DETAILS_WITH_FIGURES)
        ) is None:
            return None
        leaves = [spot for spot in fit.layout.spots if spot.item.node.size == 1]
        bottoms = (s.y + s.box.height + PREVIEW_LINES for s in leaves if not s.item.node.stop)
        return max([fit.layout.height, *bottoms])

    def _fit(self, height: int, has_all: bool = False) -> FittedDiagram | None:
        """`has_all` asks only for the whole tree with all its figures, which may not fit."""
        fitter = DiagramFitter(self.cards, Room(MOST_CARDS, self.width, height), self.closed)
        details = DETAILS_WITH_FIGURES if has_all else CARD_DETAILS
        if self.trial is None:
            fit = fitter.whole(details) if has_all else fitter.whole_or_part(self.focus)
            if fit is None or fit.layout.is_whole or not self.is_spread:
                return fit
            room = Room(MOST_CARDS, SPREAD * self.width, SPREAD * height)
            return DiagramFitter(self.cards, room, self.closed).whole_or_part(
                self.focus, [fit.faces.detail]
            )
        root = trial_tree(self.model, self.focus, self.trial)
        if has_all:
            return fitter.whole_with_preview(
                root, self.focus, DETAILS_WITH_FIGURES, DETAILS_WITH_FIGURES
            )
        if self.keeps_detail:
            details = (fitter.whole_or_part(self.focus).faces.detail,)
        return fitter.previewing(root, self.focus, details)


def is_cut(fit: FittedDiagram, spot: Spot) -> bool:
    """Whether the picture shortens the condition that leads to a card, or leaves it out."""
    item, faces = spot.item, fit.faces
    if item.parent is None or item.parent.split is None or faces.is_previewed(item):
        return False
    field = faces.cards.schema.fields[item.parent.split.column]
    is_long = cell_len(field.name) > faces.detail.longest_title
    is_shortened = faces.of(item).condition != faces.cards.condition(item)
    return spot.parent is None or bool(item.hidden_siblings) or is_long or is_shortened
