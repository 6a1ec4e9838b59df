"""The words on a picture's cards and edges, safe to show and of a bounded length."""

from functools import lru_cache
from typing import NamedTuple

from dtcore.diagram.cards import Card, Cards
from dtcore.diagram.layout import Item
from dtcore.diagram.palette import SYMBOLS
from dtcore.explain.labels import edge_test
from dtcore.explain.reasons import as_class
from dtcore.tree.node import Node
from dtcore.tree.target import Classification
from dtcore.util import text

LONGEST_NAME, LONGEST_CLASS, LONGEST_CONDITION = 120, 60, 240
"""In character cells."""
LARGEST_CLASSES = 6
"""Where the classes outnumber the symbols, a card names so many and sums up the others."""
HAND_MADE, DISAGREES = "✎", "!"


class Count(NamedTuple):
    """A class at a node."""

    label: int
    name: str
    """Empty where the symbol is enough to tell which class it is."""
    rows: str


class Words(NamedTuple):
    """What a card says, beside the figures of its `Card`."""

    card: Card
    prediction: str
    counts: list[Count]
    others: tuple[str, str] | None
    """How many classes are not counted, and their share."""
    holdout: str
    column: str


class Wording:
    """The words of one tree. A brief card has only its prediction, its rate and its rows."""

    def __init__(self, cards: Cards, is_brief: bool = False) -> None:
        self.cards, self.is_brief, target = cards, is_brief, cards.schema.target
        self.classes = target.names if isinstance(target, Classification) else ()
        self.of, self._test = lru_cache(None)(self._words), lru_cache(None)(self._branch_test)

    @property
    def has_symbol_each(self) -> bool:
        return len(self.classes) <= len(SYMBOLS)

    def class_name(self, label: int) -> str:
        return shown(self.classes[label], LONGEST_CLASS)

    def predicted(self, label: int) -> str:
        return as_class(self.class_name(label))

    def condition(self, item: Item) -> str:
        return "" if item.siblings or not item.parent else self._test(item.parent, item.path[-1])

    def leaf(self, item: Item) -> str:
        """Its number and name, if the card is a leaf's."""
        leaf = None if item.siblings or item.node.size > 1 else self.cards.leaf(item.path)
        if leaf is None:
            return ""
        return f"Leaf {leaf.number}" + f": {shown(leaf.name, 2 * LONGEST_NAME)}" * bool(leaf.name)

    def _branch_test(self, parent: Node, branch: int) -> str:
        split = parent.split
        assert split
        test = edge_test(split, self.cards.schema.fields[split.column], branch, LONGEST_CONDITION)
        return shown(test, LONGEST_CONDITION)

    def _words(self, node: Node) -> Words:
        card = self.cards.of(node)
        prediction = f"{self.cards.schema.statistic} {card.prediction}"
        return Words(
            card,
            self.predicted(card.label) if self.classes else prediction,
            *self._counts(card),
            f"holdout {card.holdout_rows}" if card.holdout_rows and not self.is_brief else "",
            shown(self.cards.column(node)) + f" {HAND_MADE}" * node.by_hand,
        )

    def _counts(self, card: Card) -> tuple[list[Count], tuple[str, str] | None]:
        if self.has_symbol_each:
            return [Count(label, "", rows) for label, rows in card.counts], None
        by_size = sorted(card.counts, key=lambda pair: -card.shares[pair[0]])
        named = len(by_size) if len(by_size) <= LARGEST_CLASSES + 1 else LARGEST_CLASSES
        counts = [Count(label, self.predicted(label), rows) for label, rows in by_size[:named]]
        if not (rest := [card.shares[label] for label, _ in by_size[named:]]):
            return counts, None
        return counts, (f"{len(rest):,} more classes", text.percent(sum(rest)))


def left_out(item: Item) -> str:
    """What a folded node or a run of siblings stands for."""
    if item.siblings:
        return text.plural(item.siblings, "more branch", "more branches")
    return f"▸ {text.leaves(item.node.leaves)}" if item.is_folded else ""


def shown(words: str, cells: int = LONGEST_NAME) -> str:
    """The user's text with all of its characters visible, cut off if it is very long."""
    if len(words) > 4 * cells:  # combining marks take no cells
        words = words[: 4 * cells] + "…"
    return text.clipped(words, cells)
