"""A tree made ready to draw: as much of it as fits, and the words around it."""

from dataclasses import dataclass
from typing import Self

from dtcore.diagram import captions
from dtcore.diagram.cards import Cards
from dtcore.diagram.layout import Arranger, Layout, Room
from dtcore.export.pictures.faces import Faces
from dtcore.export.pictures.legend import Legend, legend
from dtcore.export.pictures.wording import LONGEST_NAME, Wording, shown
from dtcore.training.schema import Schema
from dtcore.tree.node import Node

LIMIT = Room(1023)
"""The most that any picture draws."""
READABLE = Room(127, 12_000, 6_000)
"""A tree that can be read whole, with some zooming."""
FOLDED = Room(31, 2_200, 1_300)
"""What is drawn of a tree that is too large."""


@dataclass(frozen=True, eq=False)
class Picture:
    """All that SVG, DOT and Mermaid have in common."""

    faces: Faces
    layout: Layout
    max_depth: int | None

    @classmethod
    def of(
        cls, schema: Schema, root: Node, max_depth: int | None, room: Room, is_brief: bool = False
    ) -> Self:
        """The tree down to `max_depth` if it fits the room, and otherwise its top."""
        faces = Faces(Wording(Cards(schema, root, schema.positive), is_brief))
        layout = Arranger(root, faces, room, max_depth=max_depth).whole()
        if layout is None:
            less = FOLDED._replace(cards=min(room.cards, FOLDED.cards))
            layout = Arranger(root, faces, less, max_depth=max_depth).around()
        if not faces.wording.classes:  # only now is it known how far the colours must reach
            drawn = [spot.item.node for spot in layout.spots if not spot.item.siblings]
            faces = Faces(Wording(Cards(schema, root, drawn=drawn), is_brief))
        return cls(faces, layout, max_depth)

    @property
    def wording(self) -> Wording:
        return self.faces.wording

    @property
    def title(self) -> str:
        return shown(captions.title(self.wording.cards), 2 * LONGEST_NAME)

    @property
    def subtitle(self) -> str:
        return shown(captions.subtitle(self.wording.cards), 2 * LONGEST_NAME)

    @property
    def legend(self) -> Legend:
        return legend(self.wording, self.layout)

    @property
    def note(self) -> str:
        return captions.fold_note(self.layout, self.max_depth)
