"""A picture as nodes and edges of plain lines, for a renderer that does its own layout."""

from collections.abc import Iterator
from typing import NamedTuple

from dtcore.diagram.layout import Spot
from dtcore.diagram.palette import symbol
from dtcore.export.pictures.colours import BORDER, WHITE, fill, outline
from dtcore.export.pictures.faces import Row
from dtcore.export.pictures.legend import Legend
from dtcore.export.pictures.picture import Picture
from dtcore.export.pictures.wording import left_out


class Vertex(NamedTuple):
    """A card, with the edge that leads to it."""

    name: str
    lines: list[str]
    fill: str
    border: str
    is_leaf: bool
    is_cut_off: bool
    """Whether it stands for nodes that are not drawn."""
    parent: str | None
    condition: list[str]


def vertices(picture: Picture) -> Iterator[Vertex]:
    """In reading order, which keeps a renderer's branches in theirs."""
    spots = sorted(picture.layout.spots, key=lambda spot: spot.item.path)
    names: dict[Spot | None, str] = {spot: f"n{at}" for at, spot in enumerate(spots)}
    for spot in spots:
        item = spot.item
        lines, paint, border, is_leaf = [], WHITE, BORDER, False
        if not item.siblings:
            face, card = picture.faces.of(item.node), picture.wording.of(item.node).card
            lines = [*(_line(row) for row in face.rows if row.runs), *face.column]
            lines[0] = "→ " * bool(card.shares) + lines[0]
            paint, is_leaf = fill(card.label, card.strength), not face.column
            border = outline(card.label) if is_leaf else BORDER
        cut_off = left_out(item)
        lines += [cut_off] * bool(cut_off)
        edge = names.get(spot.parent), picture.faces.tag(item).lines
        yield Vertex(names[spot], lines, paint, border, is_leaf, bool(cut_off), *edge)


def keys(legend: Legend) -> Iterator[tuple[str, str]]:
    """The words and the fill of each entry of the legend."""
    for words, label, strength in legend.swatches:
        yield words if legend.is_scale else f"{symbol(label)} {words}", fill(label, strength)
    if legend.more:
        yield legend.more, WHITE


def _line(row: Row) -> str:
    texts = (
        run.words if run.label is None else f"{symbol(run.label)} {run.words}" for run in row.runs
    )
    return " · ".join(texts)
