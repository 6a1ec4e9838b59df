"""Cards set in character cells, for the explorer and for plain text.

A card's *face* is its text as lines of styled pieces, with the room that those take. How much it
says is a `Detail`, and `CARD_DETAILS` lists them from the largest to the smallest:

    FULL                      BARE           TALL          TWO_LINES      ONE_LINE
    ╭─ → ▲ class 1 ──────╮    #2 → ▲ 1       #2 ▲1         #2 → ▲ 1       #2 ▲1 83.3%
    │ 6 rows  gini 0.278 │     6 rows        6 rows      ▲ 83.3% ×1.7
    │ ●1 ██░░░░░░░░░░ ▲5 │   gini 0.278   ▲ 83.3% ×1.7
    │ ▲ 83.3% ×1.7       │      ●1 ▲5
    ╰──────── #2 ────────╯  ▲ 83.3% ×1.7

A face depends only on a detail's fields, so a size is added or dropped in that one table. Which
size to use is decided in `diagram`.

A card's *title* is its first line, and a boxed card's *foot* is the text on its bottom border. The
*stem* is the line that leads down from a card to its branches, as `drawing` shows.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from dtcore.explain import as_class, short_fractions
from dtcore.export.cards import (
    DISAGREES_MARK,
    HAND_MADE_MARK,
    Card,
    CardCount,
    Cards,
    Leaf,
    NamedFigure,
    folded_leaves,
)
from dtcore.export.layout import Box, Item
from dtcore.export.palette import CLASS_SHADES, BarCell, class_symbol, stacked_bar
from dtcore.text import clipped, visible
from dtcore.tree import Node, Path

CELLS_PER_LEAF = 6
"""Where width is short, a condition may take this many cells for each leaf below it."""
_SHORTEST_BAR = 5
_SHORTEST_NAME = 4
_MOST_NAME_LINES = 4
_LONGEST_WORD = 20
_MOST_EQUAL_SIBLINGS = 4
"""Siblings are given the same width if there are at most this many."""
_COUNTS_KEPT_TOGETHER = 3
"""With at most this many classes, all counts go on one line, however wide that makes it."""


class Content(Enum):
    """Which of a card's figures stand under its title."""

    ALL = auto()
    TALL = auto()
    """Short lines: any leaf's name, then the rows, then the rate or the mean."""
    ONE_FIGURE = auto()
    """One line, with the rate, the counts, the mean or the rows."""
    NONE = auto()
    """There is only the title, which includes the rate of a chosen class."""


@dataclass(frozen=True, eq=False)
class Detail:
    """One size of card: what it says, and how that is set. Lengths are in cells."""

    content: Content
    is_boxed: bool = False
    is_wide: bool = False
    """Whether figures go two to a line, with room for a bar and for the word `class`."""
    gap: int = 1
    """The least room between neighbouring cards."""
    longest_title: int = 20
    longest_condition: int = 22
    counts_width: int = 16
    wraps_at: int = 14
    """The width at which a name or a condition is wrapped, unless the card is wider."""
    names_mean: bool = True
    """Whether a tall card of a split has room for the word `mean`."""
    wraps_conditions: bool = False
    """Whether a condition that stands over its card may take several lines."""
    stacks_conditions: bool = False
    """Whether even a two-way split has its conditions over its cards, and not between them."""
    limits_conditions_by_leaves: bool = False
    """Whether a condition has only `CELLS_PER_LEAF` for each leaf of its split."""
    is_plain_text: bool = False
    """Whether every class and digit must be given, as no colour or caption will add to them."""

    @property
    def has_all_figures(self) -> bool:
        return self.content is Content.ALL

    @property
    def is_tall(self) -> bool:
        return self.content is Content.TALL


FULL = Detail(
    Content.ALL,
    is_boxed=True,
    is_wide=True,
    longest_title=30,
    longest_condition=40,
    counts_width=22,
)
NARROW = Detail(Content.ALL, is_boxed=True, wraps_conditions=True)
BARE = Detail(Content.ALL, gap=2)
TALL = Detail(Content.TALL, wraps_conditions=True)
STACKED = Detail(
    Content.TALL, wraps_at=9, names_mean=False, wraps_conditions=True, stacks_conditions=True
)
SLIM = Detail(
    Content.TALL,
    wraps_at=9,
    names_mean=False,
    wraps_conditions=True,
    limits_conditions_by_leaves=True,
)
TWO_LINES = Detail(Content.ONE_FIGURE, gap=2)
ONE_LINE = Detail(Content.NONE, gap=2)
CARD_DETAILS = FULL, NARROW, BARE, TALL, STACKED, SLIM, TWO_LINES, ONE_LINE


class Growth(Enum):
    """How a leaf's card may grow to hold its number and name. Without growth they may be cut."""

    NONE = auto()
    WIDER = auto()
    TALLER = auto()
    """The name gets lines of its own."""


class PieceRole(Enum):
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
    role: PieceRole = PieceRole.PLAIN
    label: int = 0
    """The class that gives the piece its colour."""
    cell: BarCell | None = None
    """For one character of a bar, the two classes that share the character."""
    on_path: bool = False
    """Whether the piece lies on the path from the root to the cursor."""


Line = list[Piece]
SPACE = Piece(" ")
_ARROW = Piece("→ ", PieceRole.QUIET)


def line_width(line: Sequence[Piece]) -> int:
    return sum(cell_len(piece.text) for piece in line)


class CellRow(NamedTuple):
    """A line of a card: text at each end, and between them a bar of shares if there is room."""

    left: Line
    right: Sequence[Piece] = ()
    shares: Sequence[float] = ()
    between: int = 2
    """The least room between the two ends."""

    @property
    def width(self) -> int:
        if not self.right:
            return line_width(self.left)
        return line_width(self.left) + self.between + line_width(self.right)

    def stretched(self, width: int) -> Line:
        """The row as a line of this width, filled out with its bar or with blanks."""
        end = [SPACE, *self.right] if self.right else []
        cells = stacked_bar(self.shares, width - line_width(self.left) - 1 - line_width(end))
        if len(cells) < _SHORTEST_BAR:
            blank = Piece(" " * (width - line_width(self.left) - line_width(self.right)))
            return [*self.left, blank, *self.right]
        bar = [Piece(cell.shaded, PieceRole.BAR, cell=cell) for cell in cells]
        return [*self.left, SPACE, *bar, *end]


@dataclass
class CellFace:
    """A card's text, with the condition on its edge and the room that both take."""

    title: Line
    rows: list[CellRow]
    foot: Line
    """The words on the bottom border of a boxed card."""
    is_boxed: bool
    text_width: int
    box: Box = field(init=False)
    condition: str = ""
    condition_lines: Sequence[str] = ()
    """The condition in lines, if it stands over the card and not beside its parent's stem."""
    cut_leaf: Leaf | None = None
    """The card's leaf, if its number or its name had to be cut."""


@dataclass(frozen=True, eq=False)
class CellFaces:
    """The faces of a tree's cards at one detail. It is the `CardMeasure` of a layout in cells."""

    cards: Cards
    detail: Detail
    preview: Path | None = None
    """The path of the node whose split is previewed: it is drawn, but is not yet in the tree."""
    preview_detail: Detail = FULL
    """The detail of that split's branches."""
    longest_condition: int = 100
    growth: Growth = Growth.NONE
    _faces: dict[Item, CellFace] = field(default_factory=dict, init=False)
    _rows_by_node: dict[tuple[Node, Detail], list[CellRow]] = field(
        default_factory=dict, init=False
    )

    @property
    def gap(self) -> int:
        return self.detail.gap

    def box(self, item: Item) -> Box:
        return self.of(item).box

    def of(self, item: Item) -> CellFace:
        if item not in self._faces:
            self._faces[item] = self._face(item)
        return self._faces[item]

    def is_previewed(self, item: Item) -> bool:
        """Whether a card is a branch of the previewed split."""
        return item.parent is not None and item.path[:-1] == self.preview

    def _face(self, item: Item) -> CellFace:
        if item.hidden_siblings:
            title = [Piece(f"{item.hidden_siblings:,} more", PieceRole.QUIET)]
            face = CellFace(title, rows=[], foot=[], is_boxed=False, text_width=line_width(title))
            face.box = Box(width=face.text_width + 2, height=1, edge_height=2)
            return face

        detail = self.preview_detail if self.is_previewed(item) else self.detail
        card = self.cards.of(item.node)
        has_preview = item.path == self.preview
        title = _title(card, detail, has_preview)
        foot: Line = []
        if item.is_folded and detail.is_boxed:
            foot = [Piece(folded_leaves(item.node))]
        elif item.is_folded:
            title = [Piece(folded_leaves(item.node))]
        rows = self._rows(item.node, detail)
        widths = [line_width(title), *(row.width for row in rows)]
        if detail.is_boxed:  # a dash of the border stands on each side of the title
            widths += [
                line_width(title) + 2,
                line_width(foot),
                self._common_width_of_siblings(item, detail),
            ]
        face = CellFace(title, rows, foot, is_boxed=detail.is_boxed, text_width=max(widths))

        if card.is_leaf and (leaf := self.cards.leaf(item.path)):
            self._add_leaf(face, leaf, card, detail)
        if detail.is_boxed:  # the title is on the top border, and a space pads each side
            face.box = Box(width=face.text_width + 4, height=len(face.rows) + 2, edge_height=0)
            if not (card.is_leaf or item.is_folded or has_preview):
                right_half = face.box.width - face.box.width // 2
                face.foot = _class_beside_stem(card, room=right_half - 4)
        else:
            face.box = Box(width=face.text_width + 2, height=len(face.rows) + 1, edge_height=0)
        if item.parent:
            self._add_edge(face, item, detail)
        return face

    def _rows(self, node: Node, detail: Detail) -> list[CellRow]:
        if (node, detail) not in self._rows_by_node:
            self._rows_by_node[node, detail] = _figure_rows(self.cards.of(node), detail)
        return self._rows_by_node[node, detail]

    def _common_width_of_siblings(self, item: Item, detail: Detail) -> int:
        """The width of the widest figures among a card and its siblings, or 0 if they are many.

        Previewed branches are also as wide as their parent, so that they keep still as they change.
        """
        if item.parent is None or len(item.parent.children) > _MOST_EQUAL_SIBLINGS:
            return 0
        rows = [row for sibling in item.parent.children for row in self._rows(sibling, detail)]
        if self.is_previewed(item):
            height = len(self._rows(item.node, detail))
            rows += self._rows(item.parent, detail)[:height]
        return max(row.width for row in rows)

    def _add_leaf(self, face: CellFace, leaf: Leaf, card: Card, detail: Detail) -> None:
        """Put a leaf's number on a box's foot, or else before the title.

        Its name follows the number, or has lines of its own under the title.
        """
        inline = leaf
        name_lines: list[str] = []
        if detail.is_tall or self.growth is Growth.TALLER:
            room = max(face.text_width, detail.wraps_at) if detail.is_tall else face.text_width
            name_lines = _name_lines(leaf.name, room)
            inline = leaf._replace(name="")
            face.rows = [CellRow([Piece(line, PieceRole.TITLE)]) for line in name_lines] + face.rows

        # With `Growth.WIDER` the number and the name get this much room, even on a narrower card.
        granted = len(leaf.mark) + 1 + detail.longest_title if self.growth is Growth.WIDER else 0
        if detail.is_boxed:
            face.foot = _number_and_name(inline, max(face.text_width, granted))
        elif detail.is_tall:
            space = [SPACE] if card.has_classes else []
            face.title = [Piece(leaf.mark, PieceRole.QUIET), *space, *face.title]
        else:
            face.title = _numbered_title(face, inline, card=card, granted=granted)

        numbered = face.foot if detail.is_boxed else face.title
        face.text_width = max(face.text_width, line_width(numbered), *map(cell_len, name_lines))
        shows_all_inline = "".join(piece.text for piece in numbered).startswith(inline.title)
        if not shows_all_inline or (name_lines and name_lines[-1].endswith("…")):
            face.cut_leaf = leaf

    def _add_edge(self, face: CellFace, item: Item, detail: Detail) -> None:
        """Add the condition that leads to a card, and the room that it takes."""
        parent = item.parent
        assert parent is not None and parent.split is not None
        longest = min(detail.longest_condition, self.longest_condition)
        if detail.limits_conditions_by_leaves:
            longest = min(longest, CELLS_PER_LEAF * parent.leaves)
        face.condition = self.cards.condition(item, longest, is_brief=not detail.is_boxed)
        if parent.split.cuts and not detail.is_plain_text:
            face.condition = short_fractions(face.condition)

        # Only a two-way split has room for its conditions between its branches.
        if len(parent.children) == 2 and not self.detail.stacks_conditions:
            # The edge may come down anywhere over the card but on a corner.
            slack = (face.box.width - 1) // 2 - 1
            least_offset = max(arm_length(face.condition) - slack, 1)
            face.box = face.box._replace(edge_height=1, least_offset=least_offset)
            return
        lines = [face.condition]
        if detail.wraps_conditions:
            room = max(face.box.width - 1, detail.wraps_at, CELLS_PER_LEAF * item.node.leaves)
            lines = condition_lines(face.condition, room)
        widest = max(map(cell_len, lines))
        face.condition_lines = lines
        face.box = face.box._replace(edge_height=1 + len(lines), condition_width=widest + 1)


def arm_length(condition: str) -> int:
    """The distance from a stem to a branch that leaves room for a condition between the two."""
    return cell_len(condition) + 3


def condition_lines(condition: str, width: int) -> list[str]:
    """A condition broken between words, but not after ≤, > or =, or before ?, = or `+3`."""
    return wrap_phrases(re.split(r"(?<![≤>=]) (?![+?=])", condition), width, between=" ")


def wrap_phrases(phrases: Iterable[str], width: int, between: str) -> list[str]:
    """Lines that each hold as many whole phrases as fit in the width, and at least one."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and cell_len(lines[-1] + between + phrase) <= width:
            lines[-1] += between + phrase
        else:
            lines.append(phrase)
    return lines


# A card's title


def _title(card: Card, detail: Detail, has_preview: bool) -> Line:
    """A split's column or a leaf's prediction. A small card adds its rate and warning here."""
    if card.column is None:
        title = _leaf_title(card, detail)
    else:
        column = clipped(card.column, detail.longest_title)
        title = [Piece(f"{column}?" if has_preview else column, PieceRole.TITLE)]
        if card.by_hand:
            title.append(Piece(f" {HAND_MADE_MARK}", PieceRole.HAND_MADE))
    if card.lift and detail.content is Content.NONE:
        title.append(Piece(f" {card.rate}"))
    if card.holdout_differs and not detail.has_all_figures:
        title.append(Piece(f" {DISAGREES_MARK}", PieceRole.WARNING))
    return title


def _leaf_title(card: Card, detail: Detail) -> Line:
    if not card.has_classes:  # a tall card gives the mean on a line of its own
        return [] if detail.is_tall else [_ARROW, Piece(card.prediction, PieceRole.TITLE)]
    if detail.is_tall:
        return [
            _symbol(card.label),
            Piece(clipped(card.prediction, detail.wraps_at), PieceRole.TITLE),
        ]
    name = as_class(card.prediction) if detail.is_wide else card.prediction
    start = [_ARROW, _symbol(card.label, after=" ")]
    return [*start, Piece(clipped(name, detail.longest_title - line_width(start)), PieceRole.TITLE)]


def _class_beside_stem(card: Card, room: int) -> Line:
    """The foot of a split's card: as much of its predicted class as fits, if it has one."""
    if not card.has_classes:
        return []
    bare = [_ARROW, _symbol(card.label)]
    named = [*bare, Piece(f" {visible(as_class(card.prediction))}", PieceRole.QUIET)]
    for line in (named, bare):
        if line_width(line) <= room:
            return line
    return []


# A leaf's number and name


def _number_and_name(leaf: Leaf, room: int) -> Line:
    """A leaf's number, and as much of its name as there is room for."""
    room_for_name = room - len(leaf.mark) - 1
    if leaf.name and room_for_name >= min(_SHORTEST_NAME, cell_len(leaf.name)):
        name = clipped(leaf.name, room_for_name)
        return [Piece(f"{leaf.mark} ", PieceRole.QUIET), Piece(name, PieceRole.TITLE)]
    return [Piece(leaf.mark, PieceRole.QUIET)] if len(leaf.mark) <= room else []


def _numbered_title(face: CellFace, leaf: Leaf, card: Card, granted: int) -> Line:
    """A card's title with the leaf's number and name before it, as in `#2 risky → ▲ yes`.

    To make room, the title loses its arrow and then, for a named leaf, the name of its class. The
    number and the name get at least the `granted` room, even if the card has to widen for it.
    """
    whole = face.title
    compact = shortest = whole[1:]  # without the arrow
    if card.has_classes:
        class_name, *marks = whole[2:]  # what follows the arrow and the symbol
        compact = [_symbol(card.label), class_name, *marks]
        shortest = [_symbol(card.label), *marks]
    # Each form of the title, the best first, with the least room that must be left before it.
    in_full = cell_len(leaf.title)
    forms = [(whole, in_full), (compact, in_full)]
    if leaf.name:
        forms.append((shortest, min(in_full, len(leaf.mark) + 1 + _SHORTEST_NAME)))
        forms += [(whole, len(leaf.mark)), (compact, len(leaf.mark))]
    for title, least_room in forms:
        room = max(face.text_width - line_width(title) - 1, granted)
        if room >= least_room:
            return [*_number_and_name(leaf, room), SPACE, *title]
    return whole


def _name_lines(name: str, width: int) -> list[str]:
    """A name broken between words. A long word widens the card, and only a very long one breaks."""
    longest = max(width, _LONGEST_WORD)
    wrapped = textwrap.wrap(visible(name), width, break_long_words=False)
    lines = [part for line in wrapped for part in chop_cells(line, longest)]
    if len(lines) > _MOST_NAME_LINES:
        lines = lines[:_MOST_NAME_LINES]
        lines[-1] = clipped(f"{lines[-1]}…", longest)
    return lines


# A card's figures


def _figure_rows(card: Card, detail: Detail) -> list[CellRow]:
    if detail.content is Content.NONE:
        return []
    if card.average:
        return _regression_rows(card, card.average, detail)
    return _class_rows(card, detail)


def _regression_rows(card: Card, average: NamedFigure, detail: Detail) -> list[CellRow]:
    size = [Piece(card.rows)]
    if detail.content is Content.ONE_FIGURE:  # a leaf's mean is its title
        return [CellRow(size if card.is_leaf else _named(average))]
    if detail.is_tall:
        if detail.names_mean and not card.is_leaf:
            return [CellRow(size), CellRow(_named(average))]
        return [CellRow(size), CellRow([Piece(average.value, PieceRole.TITLE)])]
    rows = [*_two_figures(size, _named(average), detail), CellRow(_named(card.impurity))]
    if card.holdout_rate:
        rows.append(CellRow(_holdout(card)))
    return rows


def _class_rows(card: Card, detail: Detail) -> list[CellRow]:
    size = [Piece(card.rows)]
    if detail.content is Content.ONE_FIGURE:
        return [CellRow(_rate(card) if card.lift else _largest_counts(card, detail.counts_width))]
    if detail.is_tall:
        return [CellRow(size), CellRow(_rate(card))]
    rows = _two_figures(size, _named(card.impurity), detail) + _count_rows(card, detail)
    if card.holdout_rate:
        rows += _two_figures(_rate(card), _holdout(card), detail)
    elif card.lift:
        rows.append(CellRow(_rate(card)))
    return rows


def _two_figures(first: Line, second: Line, detail: Detail) -> list[CellRow]:
    """Two figures, side by side on a wide card and otherwise one over the other."""
    return [CellRow(first, second)] if detail.is_wide else [CellRow(first), CellRow(second)]


def _count_rows(card: Card, detail: Detail) -> list[CellRow]:
    """The classes' counts, with their bar between two counts or after several."""
    if len(card.shares) == 2:
        first, second = map(_count, card.counts)
        between = _SHORTEST_BAR + 2 if detail.is_wide else 1
        return [CellRow(first, second, shares=card.shares, between=between)]
    if not detail.is_plain_text:
        return [CellRow(_largest_counts(card, detail.counts_width), shares=card.shares)]
    *lines, last = _all_counts(card, detail.counts_width)
    has_shade_each = len(card.shares) <= len(CLASS_SHADES)
    return [*map(CellRow, lines), CellRow(last, shares=card.shares if has_shade_each else ())]


def _largest_counts(card: Card, width: int) -> Line:
    """One line with as many of the largest counts as fit, and the number of the other classes."""
    if len(card.counts) <= _COUNTS_KEPT_TOGETHER:
        return _counts(card.counts)
    classes_present = sum(share != 0 for share in card.shares)
    kept = card.counts_by_size[:width]
    others: Line = []
    while len(kept) > 1 and line_width(_counts(kept)) + line_width(others) > width:
        kept.pop()
        if classes_present > len(kept):
            others = [Piece(f" +{classes_present - len(kept):,}", PieceRole.QUIET)]
    return _counts(sorted(kept)) + others


def _all_counts(card: Card, width: int) -> list[Line]:
    """Every count, in as many lines as that takes."""
    if len(card.counts) <= _COUNTS_KEPT_TOGETHER:
        return [_counts(card.counts)]
    lines: list[list[CardCount]] = [[]]
    for count in card.counts:
        if line_width(_counts(lines[-1])) + line_width(_count(count)) >= width:
            lines.append([])
        lines[-1].append(count)
    return [_counts(line) for line in lines]


def _counts(counts: Iterable[CardCount]) -> Line:
    line: Line = []
    for count in counts:
        if line:
            line.append(SPACE)
        line += _count(count)
    return line


def _count(count: CardCount) -> Line:
    is_letter = class_symbol(count.label).isalpha()
    return [_symbol(count.label, after=":" if is_letter else ""), Piece(count.rows)]


def _rate(card: Card) -> Line:
    return [_symbol(card.rated_label), Piece(f" {card.rate} {card.lift}".rstrip())]


def _holdout(card: Card) -> Line:
    line = _named(NamedFigure("holdout", card.holdout_rate))
    if card.holdout_differs:
        line.append(Piece(DISAGREES_MARK, PieceRole.WARNING))
    return line


def _named(figure: NamedFigure) -> Line:
    return [Piece(f"{figure.name} ", PieceRole.QUIET), Piece(figure.value)]


def _symbol(label: int, after: str = "") -> Piece:
    return Piece(class_symbol(label) + after, PieceRole.CLASS, label)
