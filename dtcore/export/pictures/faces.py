"""Cards in pixels: their lines, and the room that they take."""

import math
from functools import lru_cache
from typing import NamedTuple

from dtcore.diagram.cards import LISTED_IN_FULL
from dtcore.diagram.layout import Box, Item
from dtcore.export.pictures.colours import QUIET, WARNING, WHITE
from dtcore.export.pictures.elements import Run
from dtcore.export.pictures.typeset import Font
from dtcore.export.pictures.wording import DISAGREES, Wording, Words, left_out
from dtcore.tree.node import Node
from dtcore.util.text import percent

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
