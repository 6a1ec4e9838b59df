"""A tree made ready to draw in pixels: its cards, what fits, and the words around it."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import NamedTuple, Self

from dtcore import text
from dtcore.explain.labels import edge_test
from dtcore.explain.reasons import as_class
from dtcore.export.cards import (
    HIGH,
    LISTED_IN_FULL,
    LOW,
    SYMBOLS,
    Card,
    Cards,
    category_note,
    colour,
    fold_note,
    subtitle,
    symbol,
    title,
)
from dtcore.export.layout import Arranger, Box, Item, Layout, Room
from dtcore.text import percent
from dtcore.tree.costs import decision_rule
from dtcore.tree.node import Node
from dtcore.tree.schema import SEEN_CAVEAT, Schema

# The colours of a picture on a white ground.


WHITE, INK, QUIET, WARNING = "#ffffff", "#1c2430", "#414b5a", "#8a120c"
MIST, EDGE, BORDER, SLATE = "#f1f3f7", "#b4bcc8", "#9aa4b2", "#3b475c"
PALEST, DEEPEST = 0.04, 0.46
"""How much of a class's colour a fill has. All text keeps a contrast of 4.5 on the deepest."""


def fill(label: int, strength: float) -> str:
    return _mixed(WHITE, colour(label), PALEST + (DEEPEST - PALEST) * strength)


def outline(label: int) -> str:
    """A class's colour, dark enough to stand out from its own fill."""
    return _mixed(colour(label), INK, 0.25)


def _mixed(first: str, second: str, share: float) -> str:
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


# Text in pixels. The reader's font is unknown, so widths are those of the widest common one.


# In ems: the larger of Arial's and DejaVu Sans's, rounded up.
_EMS = {
    letter: ems
    for ems, letters in {
        0.28: "'ijl",
        0.34: " ,.:;/\\|I·",
        0.42: "!()[]-frt",
        0.56: '"*?_`–JLcsz',
        0.64: "0123456789${}abdeghknopquvxyFT",
        0.70: "ABEKPSVXYZ",
        0.79: "&CDGHNOQRU",
        0.86: "#+<=>^~≤wM",
        1.02: "%@mW…→",
        1.10: "ÆŒœЖШЩЮЉЊ",
        0.95: "æжфшщюљњМФЫ",
    }.items()
    for letter in letters
}
BOLD = 1.17
"""How much wider bold letters are."""
# After a comma; else between words, but not after a sign; else in a name; else anywhere.
_BREAKS = [re.compile(at) for at in (r"(?<=, )", r"(?<=[^≤>] )", r"(?<=[_/])", r"(?<=.)")]


class Font(NamedTuple):
    """How a piece of text is set."""

    size: int
    ink: str = INK
    is_bold: bool = False

    @property
    def line_height(self) -> int:
        return round(self.size * 1.35)

    def width(self, words: str) -> float:
        return sum(map(_ems, words)) * self.size * (BOLD if self.is_bold else 1)

    def wrapped(self, words: str, width: float, overhang: float = 1.5) -> list[str]:
        """A word or a phrase may be `overhang` times the width before it is broken."""
        lines, used = [""], 0.0
        for piece in self._pieces(words, width * overhang):
            if used and used + self.width(piece.rstrip()) > width and self.width(piece.strip()):
                lines, used = [*lines, ""], 0
            lines[-1] += piece
            used += self.width(piece)
        return [line.strip() for line in lines]

    def _pieces(self, words: str, width: float) -> Iterator[str]:
        """The text, broken at the best places that make its pieces narrow enough."""
        waiting = [(words, 0)]
        while waiting:
            piece, level = waiting.pop()
            if level == len(_BREAKS) or self.width(piece) <= width:
                yield piece
            else:
                waiting += [(part, level + 1) for part in reversed(_BREAKS[level].split(piece))]


@lru_cache(4096)
def _ems(letter: str) -> float:
    if letter in _EMS:
        return _EMS[letter]
    kind = unicodedata.category(letter)
    if kind in ("Mn", "Me", "Cf"):
        return 0
    if kind == "So":  # emoji are wider than their em
        return 1.3
    if (base := unicodedata.normalize("NFD", letter)[0]) in _EMS:
        return _EMS[base]
    return {"Ll": 0.76, "Lu": 0.88}.get(kind, 1.05)


# The words on a picture's cards and edges, safe to show and of a bounded length.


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
        self.classes = target.names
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


# SVG elements. They carry their own styles and no ids, so that pictures can share a page.


SYMBOL_ROOM = 15
# Outlines about the origin, ten pixels across. A font may lack the characters.
_CIRCLE = "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0Z"
_SOLID = {
    "●": _CIRCLE,
    "▲": "M0-4.8L5 4.2H-5Z",
    "■": "M-4-4H4V4H-4Z",
    "◆": "M0-5.2L5.2 0L0 5.2L-5.2 0Z",
    "▼": "M0 4.8L5-4.2H-5Z",
    "★": "M0-5.4L1.4-1.6L5.4-1.4L2.2 1.1L3.3 5L0 2.7L-3.3 5L-2.2 1.1L-5.4-1.4L-1.4-1.6Z",
    "♠": "M0-5.2C8 1 3 4.5 .4 1.6L1.6 5H-1.6L-.4 1.6C-3 4.5-8 1 0-5.2Z",
    "♣": "M-1-1A2.2 2.2 0 1 1 1-1A2.2 2.2 0 1 1 .5 1.5L1.5 5H-1.5L-.5 1.5A2.2 2.2 0 1 1-1-1Z",
    "♥": "M0 4.8C-9-2-2.5-7 0-2.5C2.5-7 9-2 0 4.8Z",
    "♦": "M0-5.5Q1-2 3.2 0Q1 2 0 5.5Q-1 2-3.2 0Q-1-2 0-5.5Z",
}
_HOLLOW = dict(zip("○△□◇▽☆", _SOLID.values(), strict=False))
_HALVES = {
    "◐": "M0-4.5a4.5 4.5 0 0 0 0 9Z",
    "◑": "M0-4.5a4.5 4.5 0 0 1 0 9Z",
    "◒": "M-4.5 0a4.5 4.5 0 0 0 9 0Z",
    "◓": "M-4.5 0a4.5 4.5 0 0 1 9 0Z",
}


class Run(NamedTuple):
    """Some text on one line, after a class's symbol if it has a `label`."""

    words: str
    font: Font
    label: int | None = None

    @property
    def width(self) -> float:
        return self.font.width(self.words) + (0 if self.label is None else SYMBOL_ROOM)

    def drawn(self, x: float, middle: float, anchor: str = "start") -> str:
        """With its start, its middle or its end at `x`. A symbol cannot be centred with it."""
        before = ""
        if self.label is not None:
            before = mark(self.label, (x if anchor == "start" else x - self.width) + 5, middle)
            x += SYMBOL_ROOM * (anchor == "start")
        return before + element(
            "text",
            escape(self.words, quote=False),
            x=x,
            y=middle + 0.35 * self.font.size,
            font_size=self.font.size,
            font_weight="bold" if self.font.is_bold else None,
            fill=self.font.ink,
            text_anchor=None if anchor == "start" else anchor,
        )


def element(name: str, content: str = "", **attributes: str | float | None) -> str:
    """The content is markup. No attribute may hold the user's text."""
    given = "".join(
        f' {key.strip("_").replace("_", "-")}="{value if isinstance(value, str) else px(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{given}>{content}</{name}>" if content else f"<{name}{given}/>"


def group(kind: str, parts: Iterable[str], **attributes: str | float | None) -> str:
    return element("g", "\n".join(["", *parts, ""]), class_=f"dtree-{kind}", **attributes)


def rect(x: float, y: float, width: float, height: float, **attributes: str | float | None) -> str:
    return element("rect", "", x=x, y=y, width=width, height=height, **attributes)


def px(length: float) -> str:
    return f"{length:.2f}".rstrip("0").rstrip(".")


def mark(label: int, x: float, y: float, on_bar: bool = False) -> str:
    """A class's symbol about a point. On the class's own colour it is small and white."""
    sign = symbol(label)
    solid, line = (WHITE, WHITE) if on_bar else (colour(label), outline(label))
    if sign in _SOLID:
        shape = element("path", d=_SOLID[sign], fill=solid, stroke=line, stroke_width=0.7)
    elif sign in _HOLLOW or sign in _HALVES:
        ring, inside = _HOLLOW.get(sign, _CIRCLE), "none" if on_bar else WHITE
        shape = element("path", d=ring, fill=inside, stroke=line, stroke_width=1.3)
        shape += element("path", d=_HALVES[sign], fill=line) if sign in _HALVES else ""
    else:
        shape = Run(sign, Font(12, line, is_bold=True)).drawn(0, 0, "middle")
    return element("g", shape, transform=f"translate({px(x)} {px(y)})" + " scale(.65)" * on_bar)


# Cards in pixels: their lines, and the room that they take.


PLAIN, SMALL = Font(13), Font(12, QUIET)
HEADING, COLUMN, CONDITION = Font(14, is_bold=True), Font(14, WHITE, is_bold=True), Font(14)
LEAF, BRIEF = Font(14, is_bold=True), Font(14)
PADDING, SPACE, GAP = 10, 10, 14
"""At a card's sides, between the texts on a line, and between cards."""
RIM = 6
"""Above a card's first line and below its last."""
BAR_ROW, FOLD_ROW = 16, 22
CURVE, BRIEF_CURVE, STEM = 38, 24, 6
"""The height of an edge above its condition, and below it."""
NARROWEST, NAME_WIDTH, COUNTS_WIDTH, RATED_WIDTH = 100, 150, 200, 70
BRIEF_WIDTH = 115
CONDITION_WIDTH = 170
"""Enough that no threshold is ever broken."""


class Row(NamedTuple):
    """A line of a card. Its texts stand in `columns`, or else at its two ends."""

    runs: tuple[Run, ...]
    columns: int = 0
    cell: float = 0
    """The width of a column."""

    @property
    def width(self) -> float:
        if self.columns:
            return (self.cell + SPACE) * self.columns - SPACE
        return sum(run.width + SPACE for run in self.runs) - SPACE

    @property
    def height(self) -> int:
        return self.runs[0].font.line_height if self.runs else BAR_ROW


BAR = Row(())


class Face(NamedTuple):
    """A node's card: its figures, and below them the column it is split on or which leaf it is."""

    rows: list[Row]
    column: list[str]
    leaf: list[str]
    width: int

    @property
    def body_height(self) -> int:
        return sum(row.height for row in self.rows) + 2 * RIM

    @property
    def foot_height(self) -> int:
        return len(self.column) * COLUMN.line_height + len(self.leaf) * LEAF.line_height + RIM


class Tag(NamedTuple):
    """A condition, on the edge above its card."""

    lines: list[str]
    width: int
    height: int


class Faces:
    """The faces of a tree's cards. It is the `Measure` of a layout in pixels."""

    gap = GAP

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.of, self._tag = lru_cache(None)(self._face), lru_cache(None)(_tag)
        # Cards look best alike, and few have longer figures than the root's.
        root = wording.of(wording.cards.root)
        rows = _figures(root) + _holdout(root)
        for label in range(len(wording.classes)) if len(wording.classes) <= LISTED_IN_FULL else ():
            rows += _named(wording.predicted(label), HEADING, label, self._rate(percent(1)))
        self._least = (
            NARROWEST if wording.is_brief else max(NARROWEST, *(row.width for row in rows))
        )

    def box(self, item: Item) -> Box:
        tag = self.tag(item)
        curve = BRIEF_CURVE if self.wording.is_brief else CURVE
        above = curve + _fan(item.parent) + tag.height + STEM if item.parent else 0
        if item.siblings:
            return Box(math.ceil(PLAIN.width(left_out(item))) + 2 * PADDING, 36, above)
        face = self.of(item)
        height = face.body_height + face.foot_height + FOLD_ROW * item.is_folded
        return Box(face.width, height, above, tag.width)

    def tag(self, item: Item) -> Tag:
        words = self.wording.condition(item)
        return self._tag(words) if words else Tag([], 0, 0)

    def _rate(self, rate: str) -> Run:
        """The positive class's rate bears that class's name or, if that is long, its symbol."""
        if (label := self.wording.cards.label) is None:
            return Run(rate, PLAIN)
        if PLAIN.width(name := self.wording.predicted(label)) > RATED_WIDTH:
            return Run(rate, PLAIN, label)
        return Run(f"{rate} {name}", PLAIN)

    def _face(self, item: Item) -> Face:
        words, room = self.wording.of(item.node), max(self._least, NAME_WIDTH)
        rate = self._rate(words.card.rate)
        if self.wording.is_brief:
            rows, room = _brief(words, rate), BRIEF_WIDTH
        else:
            rows = _heading(words, rate)
            rows += [*_figures(words), *_counts(words, self._least), *_holdout(words)]
        column = COLUMN.wrapped(words.column, room) if item.node.split else []
        leaf = [] if column else LEAF.wrapped(self.wording.leaf(item), room, overhang=1)
        widths = *(row.width for row in rows), *map(COLUMN.width, column), *map(LEAF.width, leaf)
        inner = max(self._least, *widths)
        return Face(rows, column, leaf, 2 * math.ceil(inner / 2 + PADDING))


def _fan(parent: Node) -> int:
    """Many branches need more height to fan out."""
    return 6 * min(len(parent.children) - 2, 16)


def _tag(words: str) -> Tag:
    """A long condition is set wider, so as to take about five lines at most."""
    lines = CONDITION.wrapped(words, max(CONDITION_WIDTH, CONDITION.width(words) / 4))
    width = 2 * math.ceil(max(map(CONDITION.width, lines)) / 2 + RIM)
    return Tag(lines, width, len(lines) * CONDITION.line_height + RIM)


def _heading(words: Words, rate: Run) -> list[Row]:
    if not words.card.shares:
        return [Row((Run(words.prediction, HEADING),))]
    return _named(words.prediction, HEADING, words.card.label, rate)


def _brief(words: Words, rate: Run) -> list[Row]:
    """One text to a line, which keeps the card narrow."""
    runs = [Run(words.prediction, HEADING)]
    if words.card.shares:
        first, *rest = HEADING.wrapped(words.prediction, BRIEF_WIDTH)
        runs = [Run(first, HEADING, words.card.label), *(Run(line, HEADING) for line in rest)]
        runs.append(rate._replace(font=BRIEF))
    return [Row((run,)) for run in (*runs, Run(words.card.rows, BRIEF))]


def _named(name: str, font: Font, label: int, figure: Run) -> list[Row]:
    first, *rest = font.wrapped(name, NAME_WIDTH)
    return [Row((Run(first, font, label), figure)), *(Row((Run(line, font),)) for line in rest)]


def _figures(words: Words) -> list[Row]:
    runs = Run(words.card.rows, SMALL), Run(words.card.impurity, SMALL)
    return [Row(runs)] if words.card.shares else [Row((run,)) for run in runs]


def _counts(words: Words, width: float) -> list[Row]:
    if not words.counts:
        return []
    if words.counts[0].name:
        named = (_named(name, SMALL, label, Run(rows, PLAIN)) for label, name, rows in words.counts)
        others = [Row(tuple(Run(part, SMALL) for part in words.others))] if words.others else []
        return [BAR, *(row for rows in named for row in rows), *others]
    runs = tuple(Run(count.rows, PLAIN, count.label) for count in words.counts)
    if len(runs) == len(words.card.shares) == 2:
        return [BAR, Row(runs)]
    room = max(width, COUNTS_WIDTH) if len(runs) > 9 else width
    cell = max(run.width for run in runs)
    fitting = max(int((room + SPACE) // (cell + SPACE)), 3)
    columns = math.ceil(len(runs) / math.ceil(len(runs) / fitting))  # four go two by two
    starts = range(0, len(runs), columns)
    return [BAR, *(Row(runs[at : at + columns], columns, cell) for at in starts)]


def _holdout(words: Words) -> list[Row]:
    if not words.holdout:
        return []
    rate = Run(words.card.holdout_rate, SMALL)
    if words.card.disagrees:
        rate = Run(f"{rate.words} {DISAGREES}", Font(SMALL.size, WARNING, is_bold=True))
    return [Row((Run(words.holdout, SMALL), rate))]


# What a picture's colours, symbols and marks stand for.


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


# A tree made ready to draw: as much of it as fits, and the words around it.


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
        return shown(title(self.wording.cards), 2 * LONGEST_NAME)

    @property
    def subtitle(self) -> str:
        return shown(subtitle(self.wording.cards), 2 * LONGEST_NAME)

    @property
    def legend(self) -> Legend:
        return legend(self.wording, self.layout)

    @property
    def note(self) -> str:
        return fold_note(self.layout, self.max_depth)
