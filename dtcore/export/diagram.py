"""The tree drawn in character cells, for the explorer and as plain text."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from numbers import Integral
from typing import NamedTuple

from rich.cells import cell_len

from dtcore import text
from dtcore.ascii import to_ascii
from dtcore.errors import DtreeError
from dtcore.explain.labels import as_class, edge_test
from dtcore.export.cards import Cards, Leaf, category_note, fold_note, subtitle, symbol, title
from dtcore.export.faces import (
    CELLS_TO_A_LEAF,
    SPACE,
    Detail,
    Faces,
    Growth,
    Line,
    Piece,
    Role,
    length,
)
from dtcore.export.layout import Arranger, Layout, Room, Spot
from dtcore.tree.costs import decision_rule
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.target import Classification
from dtcore.tree.tree import Path

# A layout in character cells: the cards' borders and the edges, as pieces of text in lines.


NONE, LIGHT, HEAVY = range(3)
_JOINTS = " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"
_DASHED = str.maketrans("─│", "┄┆")


def joint(up: int = NONE, right: int = NONE, down: int = NONE, left: int = NONE) -> str:
    """The box-drawing character with these arms."""
    return _JOINTS[27 * up + 9 * right + 3 * down + left]


class Run(NamedTuple):
    """Pieces that follow one another in a line. No two runs overlap."""

    x: int
    y: int
    pieces: Line
    card: Spot | None = None
    """The card that it is a line of."""


class Drawing:
    """A layout's runs, with the way to the cursor in heavy lines."""

    def __init__(
        self, layout: Layout, faces: Faces, cursor: Path | None = None, has_fills: bool = True
    ) -> None:
        """Where no colour fills a card that has no box, a line marks each of its sides."""
        self.side = SPACE if has_fills else Piece("│", Role.BORDER)
        self.layout, self.faces, self.cursor = layout, faces, cursor

    def lines(self, xs: range, ys: range) -> list[list[Run]]:
        """For each of the lines `ys`, the runs that reach into the columns `xs`, in order."""
        lines: list[list[Run]] = [[] for _ in ys]
        for run in self._runs(xs, ys):
            if run.y in ys:
                lines[run.y - ys.start].append(run)
        return [sorted(line, key=lambda run: run.x) for line in lines]

    def _runs(self, xs: range, ys: range) -> Iterator[Run]:
        def in_sight(first: Spot, last: Spot, top: int, bottom: int) -> bool:
            left = first.x - first.box.slot
            right = last.x + last.box.width + last.box.slot
            return left < xs.stop and right > xs.start and top < ys.stop and bottom > ys.start

        top = self.layout.spots[0]
        if top.item.path:
            note = f"⋮ {text.plural(len(top.item.path), 'level')} above"
            x = max(min(top.centre, self.layout.width - len(note)), 0)
            yield Run(x, top.y - 1, [Piece(note, Role.QUIET)])
        for spot in self.layout.spots:
            if in_sight(spot, spot, spot.y, spot.y + spot.box.height):
                for down, line in enumerate(self._card(spot)):
                    yield Run(spot.x, spot.y + down, line, spot)
            if (below := spot.children) and in_sight(below[0], below[-1], spot.y, below[0].y):
                yield from self._edges(spot)

    def _weight(self, spot: Spot) -> int:
        """Of the edge that leads to it."""
        path = spot.item.path
        is_on_path = self.cursor is not None and self.cursor[: len(path)] == path
        return HEAVY if is_on_path and not spot.item.siblings else LIGHT

    def _port(self, spot: Spot) -> int:
        """Where its edge comes down: over its middle, or further out to leave a condition room."""
        if spot.parent is None or len(spot.parent.children) != 2 or spot.box.above != 1:
            return spot.centre
        stem, room = spot.parent.centre, cell_len(self.faces.of(spot.item).condition) + 3
        if spot is spot.parent.children[0]:
            return min(spot.centre, stem - room)
        return max(spot.centre, stem + room)

    def _card(self, spot: Spot) -> list[Line]:
        face, width = self.faces.of(spot.item), spot.box.width
        is_cursor = spot.item.path == self.cursor and not spot.item.siblings
        if not face.is_boxed:
            lines = [face.title, *(row.line(row.width) for row in face.rows)]
            side = Piece("┃", Role.BORDER, on_path=True) if is_cursor else self.side
            return [[side, *_centred(line, width - 2), side] for line in lines]
        own = HEAVY if is_cursor else LIGHT
        dashes = _DASHED if self.faces.is_previewed(spot.item) else {}

        def border(glyphs: str) -> Piece:
            return Piece(glyphs.translate(dashes), Role.BORDER, on_path=own == HEAVY)

        def rule(corners: str, words: Line, start: int, port: int, tick: str) -> Line:
            """A top or bottom border. Words that lie where the edge meets it hide the tick."""
            glyphs = [corners[0], *joint(right=own, left=own) * (width - 2), corners[1]]
            glyphs[port] = tick
            if not words:
                return [border("".join(glyphs))]
            before, after = glyphs[:start], glyphs[start + length(words) + 2 :]
            return [border("".join(before)), SPACE, *words, SPACE, border("".join(after))]

        above = self._weight(spot) if spot.parent else NONE
        below = max(map(self._weight, spot.children), default=NONE)
        foot = length(face.foot) + 2
        start = width - foot - 1 if spot.children else (width - foot) // 2
        side = border(joint(up=own, down=own))
        return [
            rule(
                joint(right=own, down=own) + joint(down=own, left=own),
                face.title,
                2,
                self._port(spot) - spot.x,
                joint(above, own, NONE, own),
            ),
            *([side, SPACE, *row.line(width - 4), SPACE, side] for row in face.rows),
            rule(
                joint(up=own, right=own) + joint(up=own, left=own),
                face.foot,
                start,
                width // 2,
                joint(NONE, own, below, own),
            ),
        ]

    def _edges(self, spot: Spot) -> Iterator[Run]:
        """The stem below a card, the bar that its branches hang from, and their conditions."""
        children, stem = spot.children, spot.centre
        ports = {self._port(child): self._weight(child) for child in children}
        heavy = next((port for port, weight in ports.items() if weight == HEAVY), stem)
        stem_weight, first, last = max(ports.values()), min(ports), max(ports)
        dashes = _DASHED if self.faces.is_previewed(children[0].item) else {}

        def edge(glyphs: str, is_heavy: bool) -> Piece:
            return Piece(glyphs.translate(dashes), Role.EDGE, on_path=is_heavy)

        def upright(x: int, ys: range, weight: int) -> Iterator[Run]:
            return (Run(x, y, [edge(joint(up=weight, down=weight), weight == HEAVY)]) for y in ys)

        def weight_after(x: int) -> int:
            if not first <= x < last:
                return NONE
            return HEAVY if min(stem, heavy) <= x < max(stem, heavy) else LIGHT

        def bar(start: int, stop: int) -> Line:
            arms = (
                (stem_weight * (x == stem), weight_after(x), ports.get(x, 0), weight_after(x - 1))
                for x in range(start, stop)
            )
            runs = groupby(arms, key=lambda own: HEAVY in own)
            return [edge("".join(joint(*own) for own in run), is_heavy) for is_heavy, run in runs]

        def condition(child: Spot, words: str) -> Piece:
            return Piece(words, Role.CONDITION, on_path=self._weight(child) == HEAVY)

        y = children[0].y - max(child.box.above for child in children)
        yield from upright(stem, range(spot.y + spot.box.height, y), stem_weight)
        if children[0].box.above > 1:
            yield Run(first, y, bar(first, last + 1))
            for child in children:
                over = self.faces.of(child.item).over
                top = child.y - len(over)
                yield from upright(child.centre, range(y + 1, top), self._weight(child))
                for down, line in enumerate(over, top):
                    yield Run(child.centre - cell_len(line) // 2, down, [condition(child, line)])
            return
        pieces, at = [], first
        for child, (start, stop) in zip(children, ((first, stem), (stem, last)), strict=True):
            words = [SPACE, condition(child, self.faces.of(child.item).condition), SPACE]
            begin = (start + stop + 1 - length(words)) // 2
            pieces += bar(at, begin) + words
            at = begin + length(words)
        yield Run(first, y, pieces + bar(at, last + 1))


def _centred(line: Line, width: int) -> Line:
    room = width - length(line)
    return [Piece(" " * (room // 2)), *line, Piece(" " * (room - room // 2))]


# Fitting a tree into a panel: first its cards shrink, and then it is folded.


WITH_FIGURES = Detail.FULL, Detail.NARROW, Detail.BARE
BRIEF = Detail.TWO_LINES, Detail.ONE_LINE
SHORTEST_CONDITION = 12
TWO_LINES_FROM = 14
"""The height from which a folded tree has two lines to a card, and still five levels."""
TALL_FROM = 24
"""The height from which it may have tall cards."""


class Fit(NamedTuple):
    """A layout, and the faces that it was made for."""

    layout: Layout
    faces: Faces

    @property
    def cut_leaves(self) -> list[Leaf]:
        """The leaves whose cards lack the room for their whole number and name."""
        return sorted(filter(None, (self.faces.of(s.item).cut_leaf for s in self.layout.spots)))


@dataclass(frozen=True, eq=False)
class Fitter:
    """The pictures of a tree that fit some room."""

    cards: Cards
    room: Room
    closed: Collection[Path] = ()
    _tried: dict[Detail, Fit | None] = field(default_factory=dict, init=False)

    def whole(self, details: Sequence[Detail]) -> Fit | None:
        """The whole tree, in the first of the details that fits."""
        is_crowded = not self.closed and self.cards.root.leaves * CELLS_TO_A_LEAF > self.room.width
        for detail in details:
            if detail.is_tall and is_crowded:  # not worth the time to try
                continue
            # Where the smallest card of its kind does not fit, the larger ones need no trial.
            smallest = next((kind[-1] for kind in (WITH_FIGURES, BRIEF) if detail in kind), detail)
            if self._whole(smallest) and (fit := self._whole(detail)):
                return fit
        return None

    def _whole(self, detail: Detail) -> Fit | None:
        if detail not in self._tried:
            faces = Faces(self.cards, detail)
            layout = self._arranger(self.cards.root, faces).whole()
            self._tried[detail] = Fit(layout, faces) if layout else None
        return self._tried[detail]

    def plain(self, focus: Path, details: Sequence[Detail] = tuple(Detail)) -> Fit:
        """The whole tree, or else the part around the focus, in tall cards if it is no smaller."""
        if whole := self.whole(details):
            return whole
        fit = self._around(focus, self._folded_faces(details))
        has_height = self.room.height >= max(TALL_FROM, fit.layout.height * 3 // 2)
        if has_height and Detail.STACKED in details and fit.faces.detail is Detail.TWO_LINES:
            tall = self._around(focus, replace(fit.faces, detail=Detail.STACKED))
            if len(tall.layout.spots) >= len(fit.layout.spots):
                return tall
        return fit

    def _around(self, focus: Path, faces: Faces) -> Fit:
        return Fit(self._arranger(self.cards.root, faces).around(focus), faces)

    def whole_with_preview(
        self, root: Node, at: Path, details: Sequence[Detail], tried: Sequence[Detail]
    ) -> Fit | None:
        """`root` has a trial split at a node, whose branches are drawn in one of `tried`."""
        for detail in (detail for detail in details if self.whole([detail])):
            for own in tried:
                faces = Faces(self.cards, detail, at, own)
                is_odd = (detail, own) == (Detail.NARROW, Detail.FULL)
                if not is_odd and (layout := self._arranger(root, faces).whole()):
                    return Fit(layout, faces)
        return None

    def previewing(self, root: Node, at: Path, details: Sequence[Detail] = tuple(Detail)) -> Fit:
        """Likewise, or else a part. The trial's branches keep their figures as long as can be."""
        for tried in (WITH_FIGURES, BRIEF):
            if whole := self.whole_with_preview(root, at, details, tried):
                return whole
            for own in tried:
                faces = replace(self._folded_faces(details), preview=at, preview_detail=own)
                part = self._arranger(root, faces).around(at)
                has_all = not any(
                    s.item.siblings and faces.is_previewed(s.item) for s in part.spots
                )
                if has_all and part.width <= self.room.width and part.height <= self.room.height:
                    return Fit(part, faces)
        return Fit(part, faces)

    def enlarged(self, fit: Fit) -> Fit:
        """With cards that have room for the leaves' numbers and names, if it then still fits."""
        for growth in (Growth.WIDER, Growth.TALLER):
            if fit.layout.is_whole and fit.cut_leaves:
                faces = replace(fit.faces, growth=growth)
                if layout := self._arranger(fit.layout.spots[0].item.node, faces).whole():
                    fit = Fit(layout, faces)
        return fit

    def _arranger(self, root: Node, faces: Faces) -> Arranger:
        return Arranger(root, faces, self.room, self.closed)

    def _folded_faces(self, details: Sequence[Detail]) -> Faces:
        """Long conditions would take the room of whole subtrees, so they are shorter here."""
        has_height = self.room.height >= TWO_LINES_FROM
        detail = Detail.TWO_LINES if has_height and Detail.TWO_LINES in details else details[-1]
        longest = int(min(max(self.room.width / 6, SHORTEST_CONDITION), 100))
        return Faces(self.cards, detail, longest_condition=longest)


# The tree drawn in plain text.


NARROWEST, USUAL_WIDTH, MOST_CARDS = 40, 200, 500
MOST_LINES, MOST_NAMES = 400, 100
PATH_CARDS, PATH_LINES = 31, 30


class Page(NamedTuple):
    """Where the diagram is to be shown."""

    width: int | None = None
    is_ascii: bool = False


def diagram(
    schema: Schema, root: Node, max_depth: int | None, page: Page, is_brief: bool = False
) -> str:
    """A brief one is for a page that has its own title, and has no use for rates and lifts."""
    width = USUAL_WIDTH if page.width is None else page.width
    if not isinstance(width, Integral) or width < NARROWEST:
        raise DtreeError(f"--width takes a whole number of at least {NARROWEST}.")
    cards, room = (
        Cards(schema, root, None if is_brief else schema.positive),
        Room(MOST_CARDS, width, MOST_LINES),
    )
    for detail, growth in product((Detail.FULL, Detail.NARROW), (Growth.WIDER, Growth.NONE)):
        faces = Faces(cards, detail, is_plain_text=True, growth=growth)
        arranger = Arranger(root, faces, room, max_depth=max_depth)
        if layout := arranger.whole():
            break
    layout = layout or arranger.around()
    heading = text.visible(f"{title(cards)} · {subtitle(cards)}")
    lines = [*textwrap.wrap("" if is_brief else heading, width), *_legend(cards, room)]
    lines += [*(line for remark in _remarks(cards) for line in textwrap.wrap(remark, width)), ""]
    lines += _picture(layout, faces)
    notes = [
        *_shortened(layout, faces),
        *textwrap.wrap(category_note(schema, layout), width),
        fold_note(layout, max_depth),
    ]
    lines += ["", *filter(None, notes)] if any(notes) else []
    drawn = "".join(f"{text.visible(line)}\n" for line in lines)
    return to_ascii(drawn) if page.is_ascii else drawn


def path_lines(schema: Schema, root: Node, path: Path, width: int) -> list[str]:
    """The tree in brief cards, folded around a path, which has heavy lines."""
    cards, room = Cards(schema, root, None), Room(PATH_CARDS, max(width, NARROWEST), PATH_LINES)
    layout, faces = Fitter(cards, room).plain(path, BRIEF)
    return [*_legend(cards, room), *_picture(layout.loosened(1), faces, path)]


def _picture(layout: Layout, faces: Faces, cursor: Path | None = None) -> Iterator[str]:
    for runs in Drawing(layout, faces, cursor).lines(range(layout.width), range(layout.height)):
        line = ""
        for run in runs:
            line += " " * (run.x - cell_len(line)) + "".join(piece.text for piece in run.pieces)
        yield line.rstrip()


def _legend(cards: Cards, room: Room) -> list[str]:
    if not isinstance(target := cards.schema.target, Classification):
        return []
    lines = [""]
    for label, _ in cards.of(cards.root).counts:
        entry = f"{symbol(label)} {text.visible(target.names[label])}"
        if lines[-1] and cell_len(lines[-1] + entry) + 3 > room.width:
            lines.append("")
        lines[-1] += "   " * bool(lines[-1]) + entry
    return lines


def _remarks(cards: Cards) -> Iterator[str]:
    if isinstance(target := cards.schema.target, Classification) and cards.label is not None:
        rated = text.visible(as_class(target.names[cards.label]))
        yield f"Each node gives the rate of {rated}, and its lift."
    yield text.visible(decision_rule(target))


def _shortened(layout: Layout, faces: Faces) -> Iterator[str]:
    """The conditions and the leaves' names that there was no room for, in full."""
    for spot in layout.spots:
        item = spot.item
        if item.parent and (split := item.parent.split) and not item.siblings:
            field, shown = faces.cards.schema.fields[split.column], faces.of(item).condition
            if shown != edge_test(split, field, item.path[-1]):
                yield f"{shown}: {split.condition(field, item.path[-1], MOST_NAMES)}"
    yield from (leaf.title for leaf in Fit(layout, faces).cut_leaves)
