"""Cards set in pixels, for SVG, DOT and Mermaid.

A card's *face* is its text broken into lines, with its colours and the room that it takes. The
reader's font is unknown, so text is measured as if it were set in the widest of the common ones.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dtcore import text
from dtcore.explain import as_class
from dtcore.export.cards import (
    DISAGREES_MARK,
    HAND_MADE_MARK,
    LISTED_IN_FULL,
    LONGEST_NAME,
    Card,
    CardCount,
    Cards,
    folded_leaves,
    shown,
)
from dtcore.export.layout import Box, Item
from dtcore.export.palette import BORDER, CLASS_SYMBOLS, INK, QUIET, WARNING, WHITE, fill, outline
from dtcore.tree import Schema

# Measuring text


_LETTERS_BY_EMS = {
    0.28: "'ijl",
    0.34: " ,.:;/\\|I·",
    0.42: "!()[]-frt",
    0.56: '"*?_`–JLcsz',
    0.64: "0123456789${}abdeghknopquvxyFT",
    0.70: "ABEKPSVXYZ",
    0.79: "&CDGHNOQRU",
    0.86: "#+<=>^~≤wM",
    0.95: "æжфшщюљњМФЫ",
    1.02: "%@mW…→",
    1.10: "ÆŒœЖШЩЮЉЊ",
}
"""Letters by their width in ems: the larger of Arial's and DejaVu Sans's, rounded up."""
_EMS = {letter: ems for ems, letters in _LETTERS_BY_EMS.items() for letter in letters}
_BOLD = 1.17
"""How much wider bold letters are."""
# The places to break a text, the best first.
_BREAKS = [
    re.compile(r"(?<=, )"),  # after a comma
    re.compile(r"(?<=[^≤>] )"),  # between words, but not after ≤ or >
    re.compile(r"(?<=[_/])"),  # between the parts of a name
    re.compile(r"(?<=.)"),  # anywhere
]


class Font(NamedTuple):
    """How a piece of text is set."""

    size: int
    ink: str = INK
    is_bold: bool = False

    @property
    def line_height(self) -> int:
        return round(self.size * 1.35)

    def width(self, words: str) -> float:
        return sum(map(_ems, words)) * self.size * (_BOLD if self.is_bold else 1)

    def wrapped(self, words: str, width: float, overhang: float = 1.5) -> list[str]:
        """Text in lines. A word or phrase may be `overhang` times the width before it is broken."""
        lines = [""]
        used = 0.0
        for piece in self._pieces(words, width * overhang):
            overflows = used + self.width(piece.rstrip()) > width
            if overflows and used and self.width(piece.strip()):
                lines.append("")
                used = 0
            lines[-1] += piece
            used += self.width(piece)
        return [line.strip() for line in lines]

    def _pieces(self, words: str, width: float, level: int = 0) -> Iterator[str]:
        """The text, broken at the best places that make its pieces narrow enough."""
        if level == len(_BREAKS) or self.width(words) <= width:
            yield words
            return
        for part in _BREAKS[level].split(words):
            yield from self._pieces(part, width, level + 1)


@lru_cache(4096)
def _ems(letter: str) -> float:
    if letter in _EMS:
        return _EMS[letter]
    category = unicodedata.category(letter)
    if category in ("Mn", "Me", "Cf"):  # combining marks and invisible controls
        return 0
    if category == "So":  # emoji are wider than their em
        return 1.3
    unaccented = unicodedata.normalize("NFD", letter)[0]
    if unaccented in _EMS:
        return _EMS[unaccented]
    return {"Ll": 0.76, "Lu": 0.88}.get(category, 1.05)  # lower case, upper case, and all else


# The parts of a face


PLAIN_FONT = Font(13)
COLUMN_FONT = Font(14, WHITE, is_bold=True)
CONDITION_FONT = Font(14)
LEAF_FONT = Font(14, is_bold=True)
_HEADING = Font(14, is_bold=True)
_BRIEF_FONT = Font(14)
_SMALL = Font(12, QUIET)
_SMALL_WARNING = Font(12, WARNING, is_bold=True)

PADDING = 10
"""The room at each side of a card's text."""
RIM = 6
"""The room above a card's first line and below its last."""
STEM = 6
"""The height of an edge below its condition."""
_CURVE, _BRIEF_CURVE = 38, 24
"""The height of an edge above its condition."""
SYMBOL_ROOM = 15
FOLD_HEIGHT = 22
_SIBLINGS_HEIGHT = 36
_SPACE = 10
"""The least room between the texts on a line."""

_NARROWEST = 100
_NAME_WIDTH = 150
_BRIEF_WIDTH = 115
_MANY_COUNTS_WIDTH = 200
_RATED_NAME_WIDTH = 70
_CONDITION_WIDTH = 170
"""A condition is wrapped at this width, which is enough that no threshold is ever broken."""

# The user's text is cut off at so many character cells.
LONGEST_CONDITION = 240
_LONGEST_CLASS = 60

_LARGEST_CLASSES = 6
"""If the classes outnumber the symbols, a card names this many and adds up the others."""


class PixelText(NamedTuple):
    """Some text on one line, after a class's symbol if it has a `label`."""

    words: str
    font: Font
    label: int | None = None

    @property
    def width(self) -> float:
        return self.font.width(self.words) + (0 if self.label is None else SYMBOL_ROOM)


class PixelRow(NamedTuple):
    """A line of a card. Its texts stand in `columns`, or else at its two ends."""

    texts: Sequence[PixelText]
    columns: int = 0
    column_width: float = 0

    @property
    def width(self) -> float:
        if self.columns:
            return (self.column_width + _SPACE) * self.columns - _SPACE
        return sum(part.width + _SPACE for part in self.texts) - _SPACE

    @property
    def height(self) -> int:
        return self.texts[0].font.line_height


@dataclass(frozen=True)
class PixelBar:
    """A line of a card with the classes' shares side by side. It stretches to any width."""

    shares: dict[int | None, float]
    """Each class's share by its label. None stands for the classes that are summed up."""
    width = 0
    height = 16


class Tag(NamedTuple):
    """A condition, on the edge above its card."""

    lines: Sequence[str] = ()
    width: int = 0
    height: int = 0


class PixelFace(NamedTuple):
    """A card: its figures, and below them the column that it is split on or which leaf it is."""

    box: Box
    condition: Tag
    left_out: str
    """Such as `▸ 5 leaves` on a folded node, or `3 more branches` alone for a run of siblings."""
    rows: Sequence[PixelRow | PixelBar] = ()
    column: Sequence[str] = ()
    """The lines of the name of a split's column."""
    leaf: Sequence[str] = ()
    """The lines of a leaf's number and name."""
    fill: str = WHITE
    border: str = BORDER


class PixelFaces:
    """The faces of a tree's cards. It is the `CardMeasure` of a layout in pixels.

    A brief card has only its prediction, its rate and its rows.
    """

    gap = 14

    def __init__(self, cards: Cards, is_brief: bool) -> None:
        self.cards = cards
        self.is_brief = is_brief
        self.of = lru_cache(None)(self._face)
        self._least_width = _NARROWEST if is_brief else self._common_width()

    def box(self, item: Item) -> Box:
        return self.of(item).box

    def _common_width(self) -> float:
        """The least width of every card, so that most are alike. Few are wider than the root's."""
        root = self.cards.of(self.cards.root)
        rows = _size_rows(root) + _holdout_rows(root)
        classes = len(root.shares)
        if classes <= LISTED_IN_FULL:
            widest_rate = self._rate(text.percent(1))
            for label in range(classes):
                rows += self._class_rows(label, _HEADING, widest_rate)
        return max(_NARROWEST, *(row.width for row in rows))

    def _face(self, item: Item) -> PixelFace:
        tag = _tag(shown(self.cards.condition(item, LONGEST_CONDITION), LONGEST_CONDITION))
        edge_height = self._edge_height(item, tag)
        if item.hidden_siblings:
            left_out = text.plural(item.hidden_siblings, "more branch", "more branches")
            width = math.ceil(PLAIN_FONT.width(left_out)) + 2 * PADDING
            return PixelFace(Box(width, _SIBLINGS_HEIGHT, edge_height), tag, left_out)

        card = self.cards.of(item.node)
        rows = self._brief_rows(card) if self.is_brief else self._full_rows(card)
        room = _BRIEF_WIDTH if self.is_brief else max(self._least_width, _NAME_WIDTH)
        column = _column_lines(card, room)
        leaf = self._leaf_lines(item, room) if card.is_leaf else []

        widths = [
            *(row.width for row in rows),
            *map(COLUMN_FONT.width, column),
            *map(LEAF_FONT.width, leaf),
        ]
        height = sum(row.height for row in rows) + 2 * RIM
        height += len(column) * COLUMN_FONT.line_height + len(leaf) * LEAF_FONT.line_height + RIM
        if item.is_folded:
            height += FOLD_HEIGHT
        box = Box(
            width=_padded(max(self._least_width, *widths), PADDING),
            height=height,
            edge_height=edge_height,
            condition_width=tag.width,
        )
        return PixelFace(
            box=box,
            condition=tag,
            left_out=folded_leaves(item.node) if item.is_folded else "",
            rows=rows,
            column=column,
            leaf=leaf,
            fill=fill(card.label, card.strength),
            border=outline(card.label) if card.is_leaf else BORDER,
        )

    def _edge_height(self, item: Item, tag: Tag) -> int:
        if item.parent is None:
            return 0
        curve = _BRIEF_CURVE if self.is_brief else _CURVE
        fan = 6 * min(len(item.parent.children) - 2, 16)  # many branches need height to fan out
        return curve + fan + tag.height + STEM

    def _leaf_lines(self, item: Item, room: float) -> list[str]:
        leaf = self.cards.leaf(item.path)
        assert leaf is not None
        words = f"Leaf {leaf.number}"
        if leaf.name:
            words += f": {shown(leaf.name, 2 * LONGEST_NAME)}"
        return LEAF_FONT.wrapped(words, room, overhang=1)

    def _full_rows(self, card: Card) -> Sequence[PixelRow | PixelBar]:
        if card.average:
            return [_row(str(card.average), _HEADING), *_size_rows(card), *_holdout_rows(card)]
        rows: list[PixelRow | PixelBar] = []
        rows += self._class_rows(card.label, _HEADING, self._rate(card.rate))
        rows += _size_rows(card)
        if card.counts and has_symbol_each(self.cards.schema):
            rows += self._counts_by_symbol(card)
        elif card.counts:
            rows += self._counts_by_name(card)
        return rows + _holdout_rows(card)

    def _brief_rows(self, card: Card) -> Sequence[PixelRow | PixelBar]:
        """The lines of a brief card. Each has only one text, which keeps the card narrow."""
        size = _row(card.rows, _BRIEF_FONT)
        if card.average:
            return [_row(str(card.average), _HEADING), size]
        rate = self._rate(card.rate)._replace(font=_BRIEF_FONT)
        return [*self._class_rows(card.label, _HEADING), PixelRow([rate]), size]

    def _rate(self, rate: str) -> PixelText:
        """A rate as text. It has any chosen class's name or, if that is long, its symbol."""
        label = self.cards.label
        if label is None:
            return PixelText(rate, PLAIN_FONT)
        name = class_in_words(self.cards.schema, label)
        if PLAIN_FONT.width(name) > _RATED_NAME_WIDTH:
            return PixelText(rate, PLAIN_FONT, label)
        return PixelText(f"{rate} {name}", PLAIN_FONT)

    def _class_rows(self, label: int, font: Font, *figures: PixelText) -> list[PixelRow]:
        """A class's symbol and name in as many lines as they take, with any figure on the first."""
        name = class_in_words(self.cards.schema, label)
        first, *rest = font.wrapped(name, _BRIEF_WIDTH if self.is_brief else _NAME_WIDTH)
        rows = [PixelRow([PixelText(first, font, label), *figures])]
        return rows + [_row(line, font) for line in rest]

    def _counts_by_symbol(self, card: Card) -> list[PixelRow | PixelBar]:
        """The bar, and under it each count after its symbol: at the bar's ends, or in a grid."""
        bar = PixelBar({count.label: card.shares[count.label] for count in card.counts})
        texts = [PixelText(count.rows, PLAIN_FONT, count.label) for count in card.counts]
        if len(card.shares) == 2:
            return [bar, PixelRow(texts)]
        room = max(self._least_width, _MANY_COUNTS_WIDTH) if len(texts) > 9 else self._least_width
        return [bar, *_in_columns(texts, room)]

    def _counts_by_name(self, card: Card) -> list[PixelRow | PixelBar]:
        """The bar, and under it a line for each of the largest classes and one for the others."""
        named = card.counts_by_size
        others: list[CardCount] = []
        if len(named) > _LARGEST_CLASSES + 1:  # naming one more takes no more room than a sum
            named, others = named[:_LARGEST_CLASSES], named[_LARGEST_CLASSES:]
        bar = PixelBar({count.label: card.shares[count.label] for count in named})
        rows: list[PixelRow | PixelBar] = [bar]
        for count in named:
            rows += self._class_rows(count.label, _SMALL, PixelText(count.rows, PLAIN_FONT))
        if others:
            bar.shares[None] = 1 - sum(bar.shares.values())
            more = f"{len(others):,} more classes"
            share = text.percent(sum(card.shares[count.label] for count in others))
            rows.append(PixelRow([PixelText(more, _SMALL), PixelText(share, _SMALL)]))
        return rows


def has_symbol_each(schema: Schema) -> bool:
    """Whether a symbol is enough to tell which class is meant."""
    return len(schema.target.labels) <= len(CLASS_SYMBOLS)


def shown_class(schema: Schema, label: int) -> str:
    """A class's name, safe to show and of a bounded length."""
    return shown(schema.target.names[label], _LONGEST_CLASS)


def class_in_words(schema: Schema, label: int) -> str:
    """A class's name for use beside figures: `class 1`, since a bare 1 would read as a figure."""
    return as_class(shown_class(schema, label))


def _row(words: str, font: Font) -> PixelRow:
    return PixelRow([PixelText(words, font)])


def _size_rows(card: Card) -> list[PixelRow]:
    """The rows and the impurity, which in a regression are too long to share a line."""
    if not card.has_classes:
        return [_row(card.rows, _SMALL), _row(str(card.impurity), _SMALL)]
    return [PixelRow([PixelText(card.rows, _SMALL), PixelText(str(card.impurity), _SMALL)])]


def _holdout_rows(card: Card) -> list[PixelRow]:
    if not card.holdout_rows:
        return []
    rate = PixelText(card.holdout_rate, _SMALL)
    if card.holdout_differs:
        rate = PixelText(f"{card.holdout_rate} {DISAGREES_MARK}", _SMALL_WARNING)
    return [PixelRow([PixelText(f"holdout {card.holdout_rows}", _SMALL), rate])]


def _in_columns(texts: list[PixelText], room: float) -> list[PixelRow]:
    """Texts in equal columns, in as few lines as fit, and spread evenly: four go two by two."""
    column_width = max(part.width for part in texts)
    most_columns = max(int((room + _SPACE) // (column_width + _SPACE)), 3)
    lines = math.ceil(len(texts) / most_columns)
    columns = math.ceil(len(texts) / lines)
    starts = range(0, len(texts), columns)
    return [PixelRow(texts[start : start + columns], columns, column_width) for start in starts]


def _column_lines(card: Card, room: float) -> list[str]:
    if card.column is None:
        return []
    name = shown(card.column)
    return COLUMN_FONT.wrapped(f"{name} {HAND_MADE_MARK}" if card.by_hand else name, room)


def _tag(condition: str) -> Tag:
    if not condition:
        return Tag()
    # A long condition is set wider, so as to take about five lines at most.
    lines = CONDITION_FONT.wrapped(
        condition, max(_CONDITION_WIDTH, CONDITION_FONT.width(condition) / 4)
    )
    width = _padded(max(map(CONDITION_FONT.width, lines)), RIM)
    return Tag(lines, width, height=len(lines) * CONDITION_FONT.line_height + RIM)


def _padded(width: float, padding: int) -> int:
    """A width with padding at both sides, made even so that its centre is on a whole pixel."""
    return 2 * math.ceil(width / 2 + padding)
