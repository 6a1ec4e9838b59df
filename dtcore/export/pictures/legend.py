"""What a picture's colours, symbols and marks stand for."""

from typing import NamedTuple

from dtcore.diagram.captions import category_note
from dtcore.diagram.cards import Card
from dtcore.diagram.layout import Layout
from dtcore.diagram.palette import HIGH, LOW, SYMBOLS
from dtcore.export.pictures.wording import DISAGREES, HAND_MADE, LONGEST_CONDITION, Wording, shown
from dtcore.training.schema import SEEN_CAVEAT
from dtcore.tree.costs import decision_rule
from dtcore.tree.node import Node


class Swatch(NamedTuple):
    """A class, or a point on the scale of means."""

    words: str
    label: int
    strength: float = 1


class Legend(NamedTuple):
    """The key to one picture. It explains only what is drawn."""

    heading: str
    swatches: list[Swatch]
    is_scale: bool
    more: str
    """How many classes it does not list."""
    remarks: list[str]


def legend(wording: Wording, layout: Layout) -> Legend:
    schema = wording.cards.schema
    nodes = [spot.item.node for spot in layout.spots if not spot.item.siblings]
    name, remarks = shown(schema.target.name), _remarks(wording, nodes)
    remarks += filter(None, [category_note(schema, layout)])
    if not wording.classes:
        cards = [wording.of(node).card for node in nodes]
        return Legend(f"{schema.statistic} {name}", _scale(cards), True, "", remarks)
    labels = list(range(len(wording.classes)))
    if not wording.has_symbol_each:
        predicted = dict.fromkeys(wording.of(node).card.label for node in nodes)
        rated = [] if wording.cards.label is None else [wording.cards.label]
        labels = sorted({*rated, *list(predicted)[: len(SYMBOLS) - len(rated)]})
    unlisted = len(wording.classes) - len(labels)
    swatches = [Swatch(wording.class_name(label), label) for label in labels]
    return Legend(name, swatches, False, f"and {unlisted:,} more" if unlisted else "", remarks)


def _scale(cards: list[Card]) -> list[Swatch]:
    """The lowest mean that is drawn, the root's and the highest."""

    def end(label: int) -> list[Swatch]:
        side = [card for card in cards if card.label == label and card.strength]
        if not side:
            return []
        card = max(side, key=lambda card: card.strength)
        return [Swatch(card.prediction, label, card.strength)]

    return [*end(LOW), Swatch(cards[0].prediction, LOW, 0), *end(HIGH)]


def _remarks(wording: Wording, nodes: list[Node]) -> list[str]:
    schema, remarks = wording.cards.schema, []
    rated = wording.cards.label
    figure = "its share" if rated is None else f"the rate of {wording.predicted(rated)}"
    if rule := decision_rule(schema.target):
        remarks += [
            f"A node shows the predicted class and {figure}.",
            shown(rule, 2 * LONGEST_CONDITION),
            "So a node may predict its minority class. Its colour is its prediction's, "
            "the paler the closer the decision.",
        ]
    elif wording.classes:
        remarks.append(f"A node shows the predicted class and {figure}. Purer nodes are darker.")
    if wording.of(nodes[0]).holdout:
        if rated is None:
            figure = "that class's share" if wording.classes else "their mean"
        remarks.append(f"Holdout: the rows that were not trained on, and {figure}.")
        if schema.holdout_seen:
            remarks.append(SEEN_CAVEAT)
        if any(wording.of(node).card.disagrees for node in nodes):
            remarks.append(f"{DISAGREES} Training and holdout differ beyond chance.")
    if any(node.by_hand for node in nodes):
        remarks.append(f"{HAND_MADE} The split was made by hand.")
    return remarks
