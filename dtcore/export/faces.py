"""Cards in character cells: what each says at each level of detail, and the room that it takes."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from dtcore import text
from dtcore.explain.labels import as_class, edge_test, short_fractions
from dtcore.export.cards import SHADES, Card, Cards, Leaf, shade, symbol
from dtcore.export.layout import Box, Item
from dtcore.text import clipped, visible
from dtcore.tree.node import Node
from dtcore.tree.tree import Path

# Bars of character cells, exact to an eighth of a cell.


EIGHTHS = " ▏▎▍▌▋▊▉█"


class BarCell(NamedTuple):
    """So many eighths of one class, and the rest of another."""

    left: int
    eighths: int
    right: int

    @property
    def glyph(self) -> str:
        """To be drawn in the left class's colour on the right one's."""
        return EIGHTHS[self.eighths]

    @property
    def shaded(self) -> str:
        """Without colour. Only the solid shade can fill a part of a cell."""
        if shade(self.left) == EIGHTHS[8]:
            return self.glyph
        return shade(self.left if self.eighths >= 4 else self.right)


def apportioned(shares: Sequence[float], steps: int) -> list[int]:
    """Whole steps in proportion, by largest remainder. A mixture never looks pure."""
    total = sum(shares)
    exact = [share / total * steps for share in shares]
    whole = [int(part) for part in exact]
    by_remainder = sorted(range(len(exact)), key=lambda at: whole[at] - exact[at])
    for at in by_remainder[: steps - sum(whole)]:
        whole[at] += 1
    if max(whole) == steps > 1 and sum(map(bool, shares)) > 1:
        first, second = sorted(range(len(exact)), key=lambda at: -exact[at])[:2]
        whole[first], whole[second] = steps - 1, 1
    return whole


def stacked_bar(shares: Sequence[float], width: int) -> list[BarCell]:
    """The classes side by side, each as long as its share. With no shares there are no cells."""
    if width < 1 or not any(shares):
        return []
    steps = apportioned(shares, 8 * width)
    owners = [label for label, count in enumerate(steps) for _ in range(count)]
    cells = []
    for start in range(0, len(owners), 8):
        own = owners[start : start + 8]
        # A cell has two colours, so of more classes it keeps the two with most of it.
        kept = sorted(dict.fromkeys(own), key=own.count, reverse=True)[:2]
        left, right = min(kept), max(kept)
        eighths = 8 if left == right else own.index(right)
        cells.append(BarCell(left, eighths, right))
    return cells


def plain_bar(level: float, width: int) -> str:
    """A bar for a level from 0 to 1, padded to the width. Only 0 is drawn as nothing."""
    steps = max(round(min(level, 1) * width * 8), 1) if level > 0 else 0
    return (EIGHTHS[8] * (steps // 8) + EIGHTHS[steps % 8].strip()).ljust(width)


# Names and conditions, broken into lines of character cells.


NAME_LINES, LONGEST_WORD = 4, 20


def name_lines(name: str, width: int) -> list[str]:
    """Broken between words. A long word widens the card, and only a very long one is broken."""
    longest = max(width, LONGEST_WORD)
    wrapped = textwrap.wrap(visible(name), width, break_long_words=False)
    lines = [part for line in wrapped for part in chop_cells(line, longest)]
    if len(lines) > NAME_LINES:
        lines[NAME_LINES - 1 :] = [clipped(f"{lines[NAME_LINES - 1]}…", longest)]
    return lines


def condition_lines(condition: str, width: int) -> list[str]:
    """Broken between words, but not after a sign or before a count such as `+3`."""
    lines: list[str] = []
    for word in re.split(r"(?<![≤>=]) (?![+?=])", condition):
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


# Cards in character cells: what each says at each level of detail, and the room that takes.


SHORTEST_BAR, SHORTEST_NAME = 5, 4
ALIKE_UP_TO = 4
"""Up to so many siblings have the same width."""
CELLS_TO_A_LEAF = 6
"""Where width is short, what a condition may take for each leaf that is drawn below it."""


class Role(Enum):
    """What a piece of a picture is, for a display that has styles."""

    PLAIN = auto()
    QUIET = auto()
    TITLE = auto()
    CLASS = auto()
    BAR = auto()
    BORDER = auto()
    EDGE = auto()
    CONDITION = auto()
    HAND_MADE = auto()
    WARNING = auto()


class Piece(NamedTuple):
    """Some text in one style."""

    text: str
    role: Role = Role.PLAIN
    label: int = 0
    """The class whose colour it has."""
    cell: BarCell | None = None
    on_path: bool = False
    """Whether it is part of the way to the cursor."""


Line = list[Piece]
SPACE = Piece(" ")


def length(line: Sequence[Piece]) -> int:
    return sum(cell_len(piece.text) for piece in line)


class Detail(Enum):
    """How much a card says, the most first."""

    FULL = auto()
    NARROW = auto()
    BARE = auto()
    """All that a narrow card says, with no box."""
    TALL = auto()
    """A short line each for a leaf's number, the parts of its name, the rate and the rows."""
    STACKED = auto()
    """Narrower, with each condition in lines over its card."""
    SLIM = auto()
    """As narrow, with shorter conditions between the cards, which takes less height."""
    TWO_LINES = auto()
    ONE_LINE = auto()

    @property
    def is_boxed(self) -> bool:
        return self in (Detail.FULL, Detail.NARROW)

    @property
    def has_all_figures(self) -> bool:
        return self.is_boxed or self is Detail.BARE

    @property
    def is_tall(self) -> bool:
        return self in (Detail.TALL, Detail.STACKED, Detail.SLIM)

    @property
    def wraps_at(self) -> int:
        """The width of a name or a condition that is set in lines, unless the card is wider."""
        return 9 if self in (Detail.STACKED, Detail.SLIM) else 14

    @property
    def longest_title(self) -> int:
        return 30 if self is Detail.FULL else 20

    @property
    def longest_condition(self) -> int:
        return 40 if self is Detail.FULL else 22


class Growth(Enum):
    """How a leaf's card may grow for its number and name, which otherwise take what room it has."""

    NONE = auto()
    WIDER = auto()
    TALLER = auto()
    """The name gets lines of its own."""


class Row(NamedTuple):
    """A line of a card: text at each end, and between them a bar of shares if there is room."""

    left: Line
    right: Sequence[Piece] = ()
    shares: Sequence[float] = ()
    between: int = 2
    """The least room between the two."""

    @property
    def width(self) -> int:
        return length(self.left) + (self.between + length(self.right) if self.right else 0)

    def line(self, width: int) -> Line:
        room, after = width - length(self.left) - length(self.right), [SPACE] * bool(self.right)
        cells = stacked_bar(self.shares, room - 1 - len(after))
        if len(cells) < SHORTEST_BAR:
            return [*self.left, Piece(" " * room), *self.right]
        bar = [Piece(cell.shaded, Role.BAR, cell=cell) for cell in cells]
        return [*self.left, SPACE, *bar, *after, *self.right]


class Face(NamedTuple):
    """A card's text."""

    title: Line
    rows: Sequence[Row]
    foot: Line
    """For the bottom border of a boxed card."""
    condition: str
    is_boxed: bool
    box: Box
    over: Sequence[str] = ()
    """The condition in lines, if it stands over the card."""
    cut_leaf: Leaf | None = None
    """Its leaf, if it lacks the room for the whole number and name."""


@dataclass(frozen=True, eq=False)
class Faces:
    """The faces of a tree's cards. It is the `Measure` of a layout in cells."""

    cards: Cards
    detail: Detail
    preview: Path | None = None
    """The node whose split is only being tried."""
    preview_detail: Detail = Detail.FULL
    longest_condition: int = 100
    is_plain_text: bool = False
    """Then there are no colours, and a card takes more lines so as to count every class."""
    growth: Growth = Growth.NONE

    def __post_init__(self) -> None:
        object.__setattr__(self, "of", lru_cache(None)(self.of))
        object.__setattr__(self, "_rows", lru_cache(None)(self._rows))

    @property
    def gap(self) -> int:
        return 1 if self.detail.is_boxed or self.detail.is_tall else 2

    def box(self, item: Item) -> Box:
        return self.of(item).box

    def is_previewed(self, item: Item) -> bool:
        return item.parent is not None and item.path[:-1] == self.preview

    def of(self, item: Item) -> Face:
        split = item.parent.split if item.parent else None
        is_over = self.detail is Detail.STACKED or (split is not None and split.branches > 2)
        above = 0 if split is None else 2 if is_over else 1
        if item.siblings:
            title = [Piece(f"{item.siblings:,} more", Role.QUIET)]
            return Face(title, (), [], "", False, Box(length(title) + 2, 1, above))
        detail = self.preview_detail if self.is_previewed(item) else self.detail
        title, rows = self._title(item, detail), self._rows(item.node, detail)
        foot = _fold_note(item.node) if item.is_folded and detail.is_boxed else []
        inner = max([length(title), *(row.width for row in rows)])
        if detail.is_boxed:
            inner = max(inner, length(title) + 2, length(foot), self._family_width(item, detail))
        cut_leaf = None
        if item.node.size == 1 and (leaf := self.cards.leaf(item.path)):
            own, name = leaf, list[str]()
            if detail.is_tall or self.growth is Growth.TALLER:
                room = max(inner, detail.wraps_at * detail.is_tall)
                own, name = leaf._replace(name=""), name_lines(leaf.name, room)
                rows = [*(Row([Piece(line, Role.TITLE)]) for line in name), *rows]
            if detail.is_boxed:
                foot = _numbered(own, self._room_for(own, inner, detail))
            else:
                title = self._numbered_title(item, own, title, inner, detail)
            inner = max(inner, length(title), length(foot), *map(cell_len, name))
            said = "".join(piece.text for piece in (foot if detail.is_boxed else title))
            if not said.startswith(own.title) or (name and name[-1].endswith("…")):
                cut_leaf = leaf
        width = inner + (4 if detail.is_boxed else 2)
        if detail.is_boxed and not foot and item.node.split and item.path != self.preview:
            foot = _prediction(self.cards.of(item.node), width - width // 2 - 4)
        box = Box(width, len(rows) + (2 if detail.is_boxed else 1), above)
        face = Face(title, rows, foot, "", detail.is_boxed, box, cut_leaf=cut_leaf)
        return self._led_to(face, item, detail)

    def _led_to(self, face: Face, item: Item, detail: Detail) -> Face:
        """With the condition on its edge, and the room that takes."""
        if item.parent is None or (split := item.parent.split) is None:
            return face
        field, box = self.cards.schema.fields[split.column], face.box
        most = min(detail.longest_condition, self.longest_condition)
        if detail is Detail.SLIM:
            most = min(most, CELLS_TO_A_LEAF * item.parent.leaves)
        condition = edge_test(split, field, item.path[-1], most, not detail.is_boxed)
        if split.cuts and not self.is_plain_text:
            condition = short_fractions(condition)
        if box.above == 1:  # the edge may end anywhere over the card but on a corner
            reach = max(cell_len(condition) + 3 - ((box.width - 1) // 2 - 1), 1)
            return face._replace(condition=condition, box=box._replace(reach=reach))
        over = [condition]
        if detail.is_tall or (detail is Detail.NARROW and not self.is_plain_text):
            room = max(box.width - 1, detail.wraps_at, CELLS_TO_A_LEAF * item.node.leaves)
            over = condition_lines(condition, room)
        box = box._replace(above=1 + len(over), slot=max(map(cell_len, over)) + 1)
        return face._replace(condition=condition, box=box, over=over)

    def _room_for(self, leaf: Leaf, spare: int, detail: Detail) -> int:
        widest = len(leaf.mark) + 1 + detail.longest_title
        return max(spare, widest) if self.growth is Growth.WIDER else spare

    def _numbered_title(
        self, item: Item, leaf: Leaf, title: Line, inner: int, detail: Detail
    ) -> Line:
        """For a card with no box. The arrow gives way, and to a name so does the class's."""
        if detail.is_tall:
            return [
                Piece(leaf.mark, Role.QUIET),
                *[SPACE] * bool(self.cards.of(item.node).shares),
                *title,
            ]
        _, *said = title
        forms = [title, said]
        if self.cards.of(item.node).shares:
            sign = said[0]._replace(text=said[0].text.rstrip())
            forms = [title, [sign, *said[1:]], [sign, *said[2:]]]
        # Each form, with the least room that must be left beside it.
        tries = [(form, cell_len(leaf.title)) for form in forms[:2]]
        if leaf.name:
            tries.append((forms[-1], min(cell_len(leaf.title), len(leaf.mark) + 1 + SHORTEST_NAME)))
            tries += [(form, len(leaf.mark)) for form in forms[:2]]
        for form, least in tries:
            if (room := self._room_for(leaf, inner - length(form) - 1, detail)) >= least:
                return [*_numbered(leaf, room), SPACE, *form]
        return title

    def _family_width(self, item: Item, detail: Detail) -> int:
        """Siblings are alike. Previewed ones are as wide as their parent, so as to keep still."""
        if item.parent is None or len(item.parent.children) > ALIKE_UP_TO:
            return 0
        rows = [row for node in item.parent.children for row in self._rows(node, detail)]
        if self.is_previewed(item):
            rows += self._rows(item.parent, detail)[: len(self._rows(item.node, detail))]
        return max(row.width for row in rows)

    def _title(self, item: Item, detail: Detail) -> Line:
        node, most = item.node, detail.longest_title
        if item.is_folded and not detail.is_boxed:
            return _fold_note(node)
        card = self.cards.of(node)
        if node.split is None and detail.is_tall:
            sign = Piece(symbol(card.label), Role.CLASS, card.label)
            name = clipped(card.prediction, detail.wraps_at)
            title = [sign, Piece(name, Role.TITLE)] if card.shares else []
        elif node.split is None:
            mark = [Piece(f"{symbol(card.label)} ", Role.CLASS, card.label)] if card.shares else []
            name = card.prediction
            if card.shares:
                name = clipped(as_class(name) if detail is Detail.FULL else name, most - 4)
            title = [Piece("→ ", Role.QUIET), *mark, Piece(name, Role.TITLE)]
        else:
            name = clipped(self.cards.column(node), most) + "?" * (item.path == self.preview)
            title = [Piece(name, Role.TITLE), *[Piece(" ✎", Role.HAND_MADE)] * node.by_hand]
        if detail is Detail.ONE_LINE and card.lift:
            title.append(Piece(f" {card.rate}"))
        if card.disagrees and not detail.has_all_figures:
            title.append(Piece(" !", Role.WARNING))
        return title

    def _rows(self, node: Node, detail: Detail) -> list[Row]:
        card = self.cards.of(node)
        if detail is Detail.ONE_LINE:
            return []
        mean = _named(self.cards.schema.statistic, card.prediction)
        rows, impurity = [Piece(card.rows)], _named(*card.impurity.rsplit(" ", 1))
        if detail.is_tall:
            if card.shares:
                return [Row(rows), Row(self._rate(card))]
            is_named = node.split and detail is Detail.TALL
            return [Row(rows), Row(mean if is_named else [Piece(card.prediction, Role.TITLE)])]
        if detail is Detail.TWO_LINES:
            if card.shares:
                return [Row(self._rate(card) if card.lift else _packed(card, 16, 1)[0])]
            return [Row(mean if node.split else rows)]
        pairs = [(rows, impurity)] if card.shares else [(rows, mean), (impurity, [])]
        checks = []
        if card.lift or card.holdout_rate:
            holdout = _named("holdout", card.holdout_rate) if card.holdout_rate else []
            holdout += [Piece("!", Role.WARNING)] * card.disagrees
            checks = [(self._rate(card), holdout) if card.shares else (holdout, [])]

        def lined(own: Sequence[tuple[Line, Line]]) -> list[Row]:
            if detail is Detail.FULL:
                return [Row(*pair) for pair in own]
            return [Row(part) for pair in own for part in pair if part]

        return [*lined(pairs), *self._counts(card, detail), *lined(checks)]

    def _counts(self, card: Card, detail: Detail) -> list[Row]:
        if not card.shares:
            return []
        if len(card.counts) == len(card.shares) == 2:
            left, right = (_count(*pair) for pair in card.counts)
            return [Row(left, right, card.shares, SHORTEST_BAR + 2 if detail is Detail.FULL else 1)]
        width = 22 if detail is Detail.FULL else 16
        *lines, last = _packed(card, width, None if self.is_plain_text else 1)
        is_told_apart = len(card.shares) <= len(SHADES) or not self.is_plain_text
        return [*map(Row, lines), Row(last, (), card.shares if is_told_apart else ())]

    def _rate(self, card: Card) -> Line:
        label = card.label if self.cards.rated is None else self.cards.rated
        words = f" {card.rate} {card.lift}".rstrip()
        return [Piece(symbol(label), Role.CLASS, label), Piece(words)]


def _named(name: str, value: str) -> Line:
    return [Piece(f"{name} ", Role.QUIET), Piece(value)]


def _prediction(card: Card, room: int) -> Line:
    """An inner node's class, for beside its stem. A regression's card has its mean already."""
    mark = [Piece("→ ", Role.QUIET), Piece(symbol(card.label), Role.CLASS, card.label)]
    named = [*mark, Piece(f" {text.visible(as_class(card.prediction))}", Role.QUIET)]
    return next((own for own in (named, mark) if card.shares and length(own) <= room), [])


def _numbered(leaf: Leaf, room: int) -> Line:
    """A leaf's number, and as much of its name as there is room for."""
    left = room - len(leaf.mark) - 1
    if not leaf.name or left < min(SHORTEST_NAME, cell_len(leaf.name)):
        return [Piece(leaf.mark, Role.QUIET)] if len(leaf.mark) <= room else []
    return [Piece(f"{leaf.mark} ", Role.QUIET), Piece(clipped(leaf.name, left), Role.TITLE)]


def _fold_note(node: Node) -> Line:
    return [Piece(f"▸ {text.leaves(node.leaves)}")]


def _count(label: int, count: str) -> Line:
    mark = symbol(label)
    return [Piece(f"{mark}:" if mark.isalpha() else mark, Role.CLASS, label), Piece(count)]


def _packed(card: Card, width: int, most_lines: int | None) -> list[Line]:
    """The counts in lines. If one line must do for many classes, it has the largest."""
    counts, more = list(card.counts), Line()
    if most_lines and len(counts) > 3:
        by_size = sorted(counts, key=lambda pair: -card.shares[pair[0]])[:width]
        while len(by_size) > 1 and (
            sum(length(_count(*pair)) + 1 for pair in by_size) - 1 + length(more) > width
        ):
            by_size.pop()
            others = sum(map(bool, card.shares)) - len(by_size)
            more = [Piece(f" +{others:,}", Role.QUIET)] if others > 0 else []
        counts = sorted(by_size)
    lines: list[Line] = [[]]
    for pair in counts:
        if not most_lines and len(counts) > 3 and length(lines[-1] + _count(*pair)) >= width:
            lines.append([])
        lines[-1] += [SPACE] * bool(lines[-1]) + _count(*pair)
    return [*lines[:-1], lines[-1] + more]
