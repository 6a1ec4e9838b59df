"""A tree made ready for SVG, DOT or Mermaid: as much of it as fits, and the words around it."""

from typing import NamedTuple

from dtcore.export.cards import (
    DISAGREES_MARK,
    HAND_MADE_MARK,
    LONGEST_NAME,
    Card,
    Cards,
    category_note,
    fold_note,
    shown,
)
from dtcore.export.layout import Arranger, Room
from dtcore.export.palette import CLASS_SYMBOLS, HIGH_LABEL, LOW_LABEL
from dtcore.export.pixel_faces import (
    LONGEST_CONDITION,
    PixelFaces,
    class_in_words,
    has_symbol_each,
    shown_class,
)
from dtcore.tree import SEEN_CAVEAT, Node, Schema, decision_rule

LARGEST_ROOM = Room(cards=1023)
"""The most that any picture draws."""
_ROOM_WHEN_FOLDED = Room(cards=31, width=2_200, height=1_300)


class Swatch(NamedTuple):
    """An entry of a legend: a class, or a point on the scale of means."""

    words: str
    label: int
    strength: float = 1


class PictureLegend(NamedTuple):
    """The key to a picture's colours and symbols. It explains only what is drawn."""

    heading: str
    swatches: list[Swatch]
    is_scale: bool = False
    """Whether the swatches are points on a scale of means, and not classes."""
    more: str = ""
    """Such as `and 12 more`, if some classes are not listed."""


class PixelPicture:
    """The cards, layout, title, legend and notes that SVG, DOT and Mermaid all draw.

    Control characters in its text are spelled out, but each format must still escape the text.
    """

    def __init__(
        self, schema: Schema, root: Node, max_depth: int | None, room: Room, is_brief: bool = False
    ) -> None:
        """The tree is drawn down to `max_depth` if that fits the room, and is folded if not."""
        cards = Cards(schema, root, schema.positive)
        faces = PixelFaces(cards, is_brief)
        layout = Arranger(root, faces, room, max_depth=max_depth).whole()
        if layout is None:
            less_room = _ROOM_WHEN_FOLDED._replace(cards=min(room.cards, _ROOM_WHEN_FOLDED.cards))
            layout = Arranger(root, faces, less_room, max_depth=max_depth).around()
        if not schema.target.labels:  # the scale of colours depends on which nodes are drawn
            cards = Cards(schema, root, drawn=layout.nodes)
            faces = PixelFaces(cards, is_brief)
        self.faces = faces
        self.layout = layout

        drawn = [cards.of(node) for node in layout.nodes]  # the root's comes first
        self.title = shown(cards.title, 2 * LONGEST_NAME)
        self.subtitle = shown(cards.subtitle, 2 * LONGEST_NAME)
        self.fold_note = fold_note(layout, max_depth)
        if schema.target.labels:
            self.legend = _legend_of_classes(cards, drawn)
            remarks = _remarks_on_classes(cards)
        else:
            self.legend = _scale_of_means(schema, drawn)
            remarks = []
        if drawn[0].holdout_rows and not is_brief:
            remarks += _remarks_on_holdout(cards, drawn)
        if any(card.by_hand for card in drawn):
            remarks.append(f"{HAND_MADE_MARK} The split was made by hand.")
        if note := category_note(schema, layout):
            remarks.append(note)
        self.remarks = remarks
        """The sentences that say how to read the cards, and what their marks mean."""


def _legend_of_classes(cards: Cards, drawn: list[Card]) -> PictureLegend:
    """A legend of all classes. Of very many, it has only the positive and predicted ones."""
    schema = cards.schema
    classes = len(schema.target.labels)
    labels = list(range(classes))
    if not has_symbol_each(schema):
        rated = [] if cards.label is None else [cards.label]
        predicted = list(dict.fromkeys(card.label for card in drawn))
        labels = sorted({*rated, *predicted[: len(CLASS_SYMBOLS) - len(rated)]})
    unlisted = classes - len(labels)
    return PictureLegend(
        heading=shown(schema.target.name),
        swatches=[Swatch(shown_class(schema, label), label) for label in labels],
        more=f"and {unlisted:,} more" if unlisted else "",
    )


def _scale_of_means(schema: Schema, drawn: list[Card]) -> PictureLegend:
    """A regression's legend: the lowest mean that is drawn, the root's mean, and the highest."""

    def end(label: int) -> list[Swatch]:
        side = [card for card in drawn if card.label == label and card.strength]
        if not side:
            return []
        furthest = max(side, key=lambda card: card.strength)
        return [Swatch(furthest.prediction, label, furthest.strength)]

    middle = Swatch(drawn[0].prediction, LOW_LABEL, strength=0)
    heading = f"{schema.statistic} {shown(schema.target.name)}"
    return PictureLegend(heading, [*end(LOW_LABEL), middle, *end(HIGH_LABEL)], is_scale=True)


def _remarks_on_classes(cards: Cards) -> list[str]:
    figure = "its share" if cards.label is None else _rate_of(cards.schema, cards.label)
    remark = f"A node shows the predicted class and {figure}."
    rule = decision_rule(cards.schema.target)
    if not rule:
        return [f"{remark} Purer nodes are darker."]
    return [
        remark,
        shown(rule, 2 * LONGEST_CONDITION),
        "So a node may predict its minority class. Its colour is its prediction's, "
        "the paler the closer the decision.",
    ]


def _remarks_on_holdout(cards: Cards, drawn: list[Card]) -> list[str]:
    schema = cards.schema
    if cards.label is not None:
        figure = _rate_of(schema, cards.label)
    elif schema.target.labels:
        figure = "that class's share"
    else:
        figure = "their mean"
    remarks = [f"Holdout: the rows that were not trained on, and {figure}."]
    if schema.holdout_seen:
        remarks.append(SEEN_CAVEAT)
    if any(card.holdout_differs for card in drawn):
        remarks.append(f"{DISAGREES_MARK} Training and holdout differ beyond chance.")
    return remarks


def _rate_of(schema: Schema, label: int) -> str:
    return f"the rate of {class_in_words(schema, label)}"
