"""A picture as nodes and edges of plain lines, for a renderer that does its own layout."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dtcore.diagram.layout import Spot
from dtcore.diagram.palette import symbol
from dtcore.export.pictures.colours import BORDER, WHITE, fill, outline
from dtcore.export.pictures.faces import Row
from dtcore.export.pictures.legend import Legend
from dtcore.export.pictures.picture import Picture
from dtcore.export.pictures.wording import left_out

KEYS_IN_A_ROW = 7


class Vertex(NamedTuple):
    """A card, with the edge that leads to it."""

    name: str
    parent: str | None
    condition: list[str]
    left_out: str
    """What it stands for that is not drawn."""
    figures: Sequence[str] = ()
    column: Sequence[str] = ()
    leaf: Sequence[str] = ()
    fill: str = WHITE
    border: str = BORDER

    @property
    def is_leaf(self) -> bool:
        return not (self.column or self.left_out)

    def markup(self, escaped: Callable[[str], str]) -> str:
        """Its text in the HTML that both renderers know. What it decides stands out."""
        lines = [escaped(line) for line in self.figures]
        lines += [f"<b>{escaped(line)}</b>" for line in (*self.column, *self.leaf) if line]
        if self.is_leaf:
            lines[0] = f"<b>{lines[0]}</b>"
        return "<br/>".join(filter(None, [*lines, escaped(self.left_out)]))


def vertices(picture: Picture) -> Iterator[Vertex]:
    """In reading order, which keeps a renderer's branches in theirs."""
    spots = sorted(picture.layout.spots, key=lambda spot: spot.item.path)
    names: dict[Spot | None, str] = {spot: f"n{at}" for at, spot in enumerate(spots)}
    for spot in spots:
        item = spot.item
        own = names[spot], names.get(spot.parent), picture.faces.tag(item).lines, left_out(item)
        if item.siblings:
            yield Vertex(*own)
            continue
        face, card = picture.faces.of(item), picture.wording.of(item.node).card
        figures = [_line(row) for row in face.rows if row.runs]
        border = BORDER if face.column else outline(card.label)
        yield Vertex(*own, figures, face.column, face.leaf, fill(card.label, card.strength), border)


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
