"""Cards set in character cells, for the explorer and for plain text.

A card's *face* is its text as lines of styled pieces. There is one design, in three sizes:

    FULL                 COMPACT              SMALL
    ╭─── x_0 > 5 ───╮    ╭─── x_0 > 5 ───╮      x_0 > 5       the condition that leads to the node
    │ ●1 █░░░░░░ ▲5 │    │ ●1 █░░░░░░ ▲5 │    6 rows █░░░░    its classes, or a regression's mean
    │  gini 0.278   │    │ #2 → class 1  │    #2 → class 1    a leaf's number and prediction
    │ #2 → class 1  │    ╰─── 6 rows ────╯
    ╰─── 6 rows ────╯

Two rules keep a card from being misread. Everything on it is about its own rows, so it never names
the column that splits it next. And a class's symbol stands only before a count or a rate, while a
prediction is the class's name after an arrow.

Where width is short, a card's text is wrapped onto more lines.

Which size to use is decided in `diagram`.
"""

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from dtcore.explain import ROOT_NAME, as_class, short_fractions
from dtcore.export.cards import (
    DISAGREES_MARK,
    Card,
    CardCount,
    Cards,
    Leaf,
    NamedFigure,
    folded_leaves,
)
from dtcore.export.layout import Box, Item
from dtcore.export.palette import CLASS_SHADES, BarCell, class_symbol, stacked_bar
from dtcore.lazy import lazy
from dtcore.text import clipped, visible
from dtcore.tree import CategoryList, Field, Split, range_test

_SHORTEST_BAR = 3
_LONGEST_SMALL_BAR = 8
_USUAL_BOX_WIDTH = 22
"""A box is widened to this, for the sake of its bar, as far as its share of the room allows."""
_USUAL_SMALL_WIDTH = 15
_ROWS_BESIDE_BAR = 13
"""From this width of text, a small card has its rows and its bar on one line."""
_LONGEST_WORD = 20
"""A name of up to this many cells is never cut: it widens its card."""
_LEAST_ROOM_FOR_CATEGORIES = 14
_COUNTS_KEPT_TOGETHER = 3
"""With at most this many classes, a box gives every count, however wide that makes it."""


class CardSize(Enum):
    """How much a card says, from the most to the least."""

    FULL = auto()
    """A box with every figure."""
    COMPACT = auto()
    """A box without the impurity and the holdout's rate."""
    SMALL = auto()
    """No box, and the rows in place of each class's count."""


class CardStyle(NamedTuple):
    """A size of card, and the widths in cells at which it is set."""

    size: CardSize
    wraps_at: int
    """The width at which a card's text goes on to another line."""
    share: int
    """The width that each card can have without crowding the others."""
    longest_title: int
    """The width at which a condition is wrapped, unless its card is narrow and has few leaves."""
    is_narrow: bool = False
    """Whether a box may lose the blanks inside its sides, and a long name may be broken."""
    unbroken: int = 0
    """The width up to which a name is never broken."""
    gap: int = 1
    """The least room between neighbouring cards."""
    is_plain_text: bool = False
    """Whether every class, digit and name must be given, as there is no colour or caption."""

    @property
    def is_boxed(self) -> bool:
        return self.size is not CardSize.SMALL

    @property
    def lines_for_names(self) -> int:
        """About how many lines a list of categories, or a leaf's name, may take."""
        return 3 if self.size is CardSize.FULL else 1


class PieceRole(Enum):
    """What a piece of a picture is, for a display that has styles."""

    PLAIN = auto()
    QUIET = auto()
    TITLE = auto()
    CLASS = auto()
    PREDICTED_CLASS = auto()
    BAR = auto()
    BORDER = auto()
    EDGE = auto()
    HAND_MADE = auto()
    WARNING = auto()


class Piece(NamedTuple):
    """Some text in one style."""

    text: str
    role: PieceRole = PieceRole.PLAIN
    label: int = 0
    """The class that gives the piece its colour."""
    cell: BarCell | None = None
    """For a part of a bar, the two classes that share each of its characters."""
    on_path: bool = False
    """Whether the piece lies on the path from the root to the cursor."""


Line = list[Piece]
SPACE = Piece(" ")


def line_width(line: Sequence[Piece]) -> int:
    return cell_len("".join([piece.text for piece in line]))


class CellRow(NamedTuple):
    """A line of a card: centred text, or a bar of shares with text at its ends."""

    left: Line
    shares: Sequence[float] | None = None
    right: Sequence[Piece] = ()

    @property
    def width(self) -> int:
        """The least width that it needs."""
        if self.shares is None:
            return line_width(self.left)
        ends = [end for end in (self.left, self.right) if end]
        return _SHORTEST_BAR + sum(line_width(end) + 1 for end in ends)

    def set_in(self, width: int, is_boxed: bool) -> Line:
        """The row as a line of this width. In a box, a bar takes all that the margins leave."""
        if self.shares is None:
            return _centred(self.left, width)
        spare = width - self.width
        if not is_boxed:
            spare = min(spare, _LONGEST_SMALL_BAR - _SHORTEST_BAR)
        elif spare >= 2:
            spare -= 2
        line = _bar(self.shares, _SHORTEST_BAR + spare)
        if self.left:
            line = [*self.left, SPACE, *line]
        if self.right:
            line = [*line, SPACE, *self.right]
        return _centred(line, width)


@dataclass(frozen=True, eq=False)
class CellFace:
    """A card's text, and the room that it takes."""

    rows: list[CellRow]
    """Its lines, without the sides. Those of a box include the words on its top and its bottom."""
    box: Box
    is_boxed: bool
    cuts_condition: bool = False

    @lazy
    def lines(self) -> list[Line]:
        """The rows, each set to the width between the card's sides."""
        return [row.set_in(self.box.width - 2, self.is_boxed) for row in self.rows]


class CellFaces:
    """The faces of a tree's cards in one style. It is the `CardMeasure` of a layout in cells."""

    def __init__(self, cards: Cards, style: CardStyle) -> None:
        self.cards = cards
        self.style = style
        self.gap = style.gap
        self.of = lru_cache(1024)(self._face)

    def box(self, item: Item) -> Box:
        return self.of(item).box

    def _face(self, item: Item) -> CellFace:
        if item.hidden_siblings:
            row = CellRow([Piece(f"{item.hidden_siblings:,} more", PieceRole.QUIET)])
            return CellFace([row], Box(row.width + 2, height=1, edge_height=0), is_boxed=False)

        style = self.style
        card = self.cards.of(item.node)
        has_crossbar = not (card.is_leaf or item.is_folded)
        title = self._title(item, has_crossbar)
        rows = [CellRow([Piece(line, PieceRole.TITLE)]) for line in title.lines]
        rows += _figure_rows(card, style)

        if item.is_folded:
            rows.append(CellRow([Piece(folded_leaves(item.node))]))
        elif card.is_leaf:
            leaf = self.cards.leaf(item.path)
            room = max(style.wraps_at, *(row.width for row in rows))
            rows += map(CellRow, _outcome(card, leaf, room, style))
        if style.is_boxed:
            rows.append(CellRow([Piece(card.rows)]))

        width = _card_width(rows, style)
        height = len(rows) + 1 if has_crossbar else len(rows)
        return CellFace(
            rows=rows,
            box=Box(width, height, edge_height=0, has_crossbar=has_crossbar),
            is_boxed=style.is_boxed,
            cuts_condition=title.is_cut,
        )

    def _title(self, item: Item, has_crossbar: bool) -> "_Title":
        """The condition that leads to a card.

        It is broken between its column, its bounds or categories, and `or missing`. On a narrow
        card, one of those that is too long for a line is broken between its words.
        """
        style = self.style
        if item.parent is None:
            return _Title([ROOT_NAME] if style.is_boxed else [])
        split = item.parent.split
        assert split is not None
        field = self.cards.schema.fields[split.column]
        column = clipped(field.name, max(style.longest_title, _LONGEST_WORD))
        cuts_column = column != visible(field.name)

        width = style.longest_title
        if style.is_narrow:
            leaves_below = item.node.leaves if has_crossbar else 1
            corners = 2 if style.is_boxed else 0  # a box has its condition on its top
            width = min(width, style.wraps_at * leaves_below - corners)
        room = width * style.lines_for_names - cell_len(column) - 1
        test, cuts_test = _test(split, field, item.path[-1], room, style)
        phrases = [column, *test]
        if style.is_narrow:
            widest = max(width, style.unbroken)
            phrases = [part for phrase in phrases for part in _broken(phrase, widest)]
        return _Title(wrap_phrases(phrases, width, " "), is_cut=cuts_column or cuts_test)


class _Title(NamedTuple):
    lines: list[str]
    is_cut: bool = False


def _card_width(rows: list[CellRow], style: CardStyle) -> int:
    """The width of a card with its sides."""
    tight = max(row.width for row in rows) + 2
    if not style.is_boxed:
        return max(tight, min(style.share, _USUAL_SMALL_WIDTH))
    padded = tight + 2
    least = max(tight, rows[0].width + 4) if style.is_narrow else padded
    return max(least, min(style.share, max(padded, _USUAL_BOX_WIDTH)))


# Setting text in lines


def wrap_phrases(phrases: Iterable[str], width: int, between: str) -> list[str]:
    """Lines that each hold as many whole phrases as fit in the width, and at least one."""
    lines: list[str] = []
    for phrase in phrases:
        if lines and cell_len(lines[-1] + between + phrase) <= width:
            lines[-1] += between + phrase
        else:
            lines.append(phrase)
    return lines


def _broken(phrase: str, width: int) -> list[str]:
    """A phrase in lines of a width.

    A line ends after a word, an `=` or an underscore, but not before an ending such as `_mm`.
    """
    words = re.split(r"(?<=[\w,=] )(?=\w)|(?<=\w_)(?=\w{3})", phrase)
    return [line.rstrip() for line in wrap_phrases(words, width, between="")]


def _wrap_pieces(phrases: Iterable[Line], width: int, between: str) -> list[Line]:
    """Like `wrap_phrases`, for styled text."""
    lines: list[Line] = []
    for phrase in phrases:
        if lines and line_width(lines[-1]) + len(between) + line_width(phrase) <= width:
            lines[-1] = [*lines[-1], Piece(between), *phrase]
        else:
            lines.append(phrase)
    return lines


def _centred(line: Line, width: int) -> Line:
    spare = width - line_width(line)
    return [Piece(" " * (spare // 2)), *line, Piece(" " * (spare - spare // 2))]


def _bar(shares: Sequence[float], width: int) -> Line:
    """A class bar. A node with no rows has blanks in its place."""
    cells = stacked_bar(shares, width)
    if not cells:
        return [Piece(" " * width)]
    runs = ((cell, len(list(run))) for cell, run in groupby(cells))
    return [Piece(cell.shaded * length, PieceRole.BAR, cell=cell) for cell, length in runs]


# The condition


def _test(
    split: Split, field: Field, branch: int, room: int, style: CardStyle
) -> tuple[list[str], bool]:
    """A branch's test in phrases, and whether it had to be shortened for so many cells of room."""
    if branch >= split.known_branches or split.known_branches == 1:
        return [split.test(field, branch)], False

    longest = max(style.wraps_at, _LONGEST_WORD)
    if bounds := split.bounds(field, branch):
        low, high = (_short_bound(bound, split, longest, style) for bound in bounds)
        is_cut = (low, high) != tuple(map(visible, bounds))
        if low and high:
            phrases = [range_test(low, ""), f"and {range_test('', high)}"]
        else:
            phrases = [range_test(low, high)]
    else:
        listing = split.listing(field, branch)
        room_for_names = max(room - len(listing.around("")), _LEAST_ROOM_FOR_CATEGORIES)
        phrases, is_cut = _category_test(listing, field, room_for_names, longest)
        if style.lines_for_names == 1:
            phrases = [" ".join(phrases)]
    if split.placed and split.missing[branch]:
        phrases.append("or missing")
    return phrases, is_cut


def _short_bound(bound: str, split: Split, longest: int, style: CardStyle) -> str:
    """An ordered category may be cut. A threshold can lose only its far decimals."""
    if split.groups:
        return clipped(bound, longest)
    return bound if style.is_plain_text else short_fractions(bound)


def _category_test(
    listing: CategoryList, field: Field, room: int, longest: int
) -> tuple[list[str], bool]:
    """A test such as `in {car, tv, …}`, in phrases, and whether it leaves anything out.

    It names as many categories as fit in the room, and at least one.
    """
    names: list[str] = []
    is_cut = False
    for code in listing.codes:
        whole = visible(field.categories[code])
        name = clipped(whole, longest)
        if not names and len(listing.codes) > 1:
            name = clipped(name, room - len(", …"))
        is_last = len(names) == len(listing.codes) - 1
        with_name = [*names, name] if is_last else [*names, name, "…"]
        if names and cell_len(", ".join(with_name)) > room:
            names[-1] += ", …"
            is_cut = True
            break
        names.append(name)
        is_cut = is_cut or name != whole
    # A line break cannot be in a name, where `visible` has spelled it out.
    return listing.around(",\n".join(names)).split("\n"), is_cut


# A leaf's number, name and prediction


def _outcome(card: Card, leaf: Leaf | None, room: int, style: CardStyle) -> list[Line]:
    """The lines that end a leaf's card. A previewed branch has no `leaf`, and so no number."""
    prediction = prediction_line(card, longest=max(room, _LONGEST_WORD))
    if card.holdout_differs and style.size is not CardSize.FULL:
        prediction.append(Piece(f" {DISAGREES_MARK}", PieceRole.WARNING))
    if leaf is None:
        return [prediction]

    phrases = [[Piece(leaf.mark, PieceRole.QUIET)]]
    phrases += [[Piece(line, PieceRole.TITLE)] for line in _name_lines(leaf.name, room, style)]
    return _wrap_pieces([*phrases, prediction], room, between=" ")


def prediction_line(card: Card, longest: int) -> Line:
    """What a node predicts, after its arrow. `longest` limits the name of a class."""
    arrow = Piece("→ ")
    if not card.has_classes:
        return [arrow, Piece(card.prediction, PieceRole.TITLE)]
    name = clipped(as_class(card.prediction), longest)
    return [arrow, Piece(name, PieceRole.PREDICTED_CLASS, card.label)]


def _name_lines(name: str, width: int, style: CardStyle) -> list[str]:
    """A name broken between words. Where a caption can give it whole, a long one is cut."""
    longest = max(width, _LONGEST_WORD)
    wrapped = textwrap.wrap(visible(name), width, break_long_words=False)
    lines = [part for line in wrapped for part in chop_cells(line, longest)]
    most = style.lines_for_names + 1
    if len(lines) <= most or style.is_plain_text:
        return lines
    return [*lines[: most - 1], clipped(f"{lines[most - 1]}…", longest)]


# The figures


def _figure_rows(card: Card, style: CardStyle) -> list[CellRow]:
    """The bar, if there are classes, and then the other figures that the size has room for."""
    rows: list[CellRow] = []
    figures: list[Line] = []
    if not card.has_classes:
        if not style.is_boxed:
            figures.append([Piece(card.rows)])
        if not card.is_leaf and card.average:  # a leaf's mean is its prediction
            figures.append(_named(card.average))
    elif style.is_boxed:
        rows += _count_rows(card, style)
    elif style.wraps_at < _ROWS_BESIDE_BAR:
        rows += [CellRow([], card.shares), CellRow([Piece(card.rows)])]
    else:
        rows.append(CellRow([Piece(card.rows)], card.shares))

    is_full = style.size is CardSize.FULL
    shows_holdout = is_full and card.holdout_rate != ""
    if is_full:
        figures.append(_named(card.impurity))
    if card.lift or (shows_holdout and card.has_classes):
        figures.append([_symbol(card.rated_label), Piece(f" {card.rate} {card.lift}".rstrip())])
    if shows_holdout:
        figures.append(_holdout(card))
    return rows + [CellRow(line) for line in _wrap_pieces(figures, style.wraps_at, between="  ")]


def _count_rows(card: Card, style: CardStyle) -> list[CellRow]:
    """The classes' counts, with their bar between two counts or after several."""
    if len(card.shares) == 2:
        first, second = map(count_line, card.counts)
        return [CellRow(first, card.shares, second)]

    width = min(style.wraps_at, _USUAL_BOX_WIDTH)
    if len(card.counts) <= _COUNTS_KEPT_TOGETHER:
        lines = _wrap_pieces(map(count_line, card.counts), sys.maxsize, between=" ")
    elif style.is_plain_text:
        lines = _wrap_pieces(map(count_line, card.counts), width, between=" ")
    else:
        lines = [_largest_counts(card, width)]

    if style.is_plain_text and len(card.shares) > len(CLASS_SHADES):  # shades would repeat
        return [CellRow(line) for line in lines]
    if len(lines) == 1 and CellRow(lines[0], card.shares).width <= style.wraps_at:
        return [CellRow(lines[0], card.shares)]
    return [CellRow([], card.shares), *map(CellRow, lines)]


def _largest_counts(card: Card, width: int) -> Line:
    """As many of the largest counts as fit in a line, with a … if there are other classes."""
    present = [count for count in card.counts_by_size if card.shares[count.label]]
    kept = present[:1]
    for count in present[1:]:
        if sum(line_width(count_line(one)) + 1 for one in [*kept, count]) >= width:
            break
        kept.append(count)
    phrases = [count_line(count) for count in sorted(kept)]
    if len(kept) < len(present):
        phrases.append([Piece("…", PieceRole.QUIET)])
    return [piece for phrase in phrases for piece in (SPACE, *phrase)][1:]


def count_line(count: CardCount) -> Line:
    """A class's symbol and its rows. A colon parts them where the symbol is a letter."""
    symbol = _symbol(count.label)
    if symbol.text.isalpha():
        symbol = symbol._replace(text=f"{symbol.text}:")
    return [symbol, Piece(count.rows)]


def _holdout(card: Card) -> Line:
    line = _named(NamedFigure("holdout", card.holdout_rate))
    if card.holdout_differs:
        line.append(Piece(DISAGREES_MARK, PieceRole.WARNING))
    return line


def _named(figure: NamedFigure) -> Line:
    return [Piece(f"{figure.name} ", PieceRole.QUIET), Piece(figure.value)]


def _symbol(label: int) -> Piece:
    return Piece(class_symbol(label), PieceRole.CLASS, label)
