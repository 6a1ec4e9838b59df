"""A layout drawn in character cells: the cards' borders and the edges, as runs of text in lines.

    ╭─ x_0 ───────────────╮
    │ 12 rows  gini 0.500 │
    ╰──────────┬──────────╯    the *stem* comes down from the middle of a card,
    ╭── ≤ 5 ───┴─── > 5 ───╮   to the *crossbar*, from which each branch drops to its *port*

A port is the column in which an edge meets its card. A line's *weight* is its thickness: the path
from the top to the cursor is drawn in heavy lines. A previewed split is drawn in dashes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len

from dtcore import text
from dtcore.export.cell_faces import (
    SPACE,
    CellFace,
    CellFaces,
    Line,
    Piece,
    PieceRole,
    arm_length,
    line_width,
)
from dtcore.export.layout import Spot, TreeLayout
from dtcore.tree import Path

_NONE, _LIGHT, _HEAVY = range(3)
_JOINTS = " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"
"""Every box-drawing character, indexed by the weights of its four arms as digits in base 3."""
_DASHED = str.maketrans("─│", "┄┆")


class CellRun(NamedTuple):
    """Pieces that follow one another in a line. No two runs overlap."""

    x: int
    y: int
    pieces: Line
    card: Spot | None = None
    """The card that the run belongs to. It is None for an edge or a note."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """Draws a layout with its cards' faces. Only the part that is asked for is drawn."""

    layout: TreeLayout
    faces: CellFaces
    cursor: Path | None = None
    has_fills: bool = True
    """Whether the display fills cards with colour. If not, unboxed cards get a line each side."""

    def lines(self, xs: range, ys: range) -> list[list[CellRun]]:
        """For each of the lines `ys`, the runs that reach into the columns `xs`, in order."""
        lines: list[list[CellRun]] = [[] for _ in ys]
        for run in self._runs(xs, ys):
            if run.y in ys:
                lines[run.y - ys.start].append(run)
        return [sorted(line, key=lambda run: run.x) for line in lines]

    def _runs(self, xs: range, ys: range) -> Iterator[CellRun]:
        def is_in_sight(first: Spot, last: Spot, top: int, bottom: int) -> bool:
            left = first.x - first.box.condition_width
            right = last.x + last.box.width + last.box.condition_width
            return left < xs.stop and right > xs.start and top < ys.stop and bottom > ys.start

        if self.layout.top.depth:
            yield self._levels_above()
        for spot in self.layout.spots:
            if is_in_sight(spot, spot, top=spot.y, bottom=spot.bottom):
                for y, line in enumerate(self._card(spot), spot.y):
                    yield CellRun(spot.x, y, line, card=spot)
            below = spot.children
            if below and is_in_sight(below[0], below[-1], top=spot.y, bottom=below[0].y):
                yield from self._edges(spot)

    def _levels_above(self) -> CellRun:
        top = self.layout.top
        note = f"⋮ {text.plural(top.depth, 'level')} above"
        x = max(min(top.centre, self.layout.width - len(note)), 0)
        return CellRun(x, top.y - 1, [Piece(note, PieceRole.QUIET)])

    def _edge_weight(self, spot: Spot) -> int:
        """The weight of the edge that leads to a card."""
        is_on_path = self.cursor is not None and self.cursor[: spot.depth] == spot.item.path
        return _HEAVY if is_on_path and not spot.item.hidden_siblings else _LIGHT

    def _port(self, spot: Spot) -> int:
        """Where a card's edge meets it: at its middle, or further out to leave a condition room."""
        parent = spot.parent
        if parent is None or _has_condition_over(spot):
            return spot.centre
        arm = arm_length(self.faces.of(spot.item).condition)
        if spot is parent.children[0]:
            return min(spot.centre, parent.centre - arm)
        return max(spot.centre, parent.centre + arm)

    def _card(self, spot: Spot) -> list[Line]:
        face = self.faces.of(spot.item)
        is_cursor = spot.item.path == self.cursor and not spot.item.hidden_siblings
        if face.is_boxed:
            return self._boxed_card(spot, face, weight=_HEAVY if is_cursor else _LIGHT)
        if is_cursor:
            side = Piece("┃", PieceRole.BORDER, on_path=True)
        elif self.has_fills:
            side = SPACE
        else:
            side = Piece("│", PieceRole.BORDER)
        lines = [face.title, *(row.stretched(row.width) for row in face.rows)]
        return [[side, *_centred(line, face.text_width), side] for line in lines]

    def _boxed_card(self, spot: Spot, face: CellFace, weight: int) -> list[Line]:
        width = spot.box.width
        pen = _Pen(PieceRole.BORDER, is_dashed=self.faces.is_previewed(spot.item))
        across = _joint(right=weight, left=weight) * (width - 2)

        edge = self._edge_weight(spot) if spot.parent else _NONE
        top = [_joint(right=weight, down=weight), *across, _joint(down=weight, left=weight)]
        top[self._port(spot) - spot.x] = _joint(up=edge, right=weight, left=weight)

        stem = max(map(self._edge_weight, spot.children), default=_NONE)
        bottom = [_joint(up=weight, right=weight), *across, _joint(up=weight, left=weight)]
        bottom[width // 2] = _joint(right=weight, down=stem, left=weight)

        # The foot is in the middle, or at the right if the stem is there.
        spare = width - line_width(face.foot) - 2
        foot_start = spare - 1 if spot.children else spare // 2
        side = pen.stroke(_joint(up=weight, down=weight), weight)
        return [
            pen.border("".join(top), weight, words=face.title, start=2),
            *([side, SPACE, *row.stretched(face.text_width), SPACE, side] for row in face.rows),
            pen.border("".join(bottom), weight, words=face.foot, start=foot_start),
        ]

    def _edges(self, parent: Spot) -> Iterator[CellRun]:
        """The stem below a card, the crossbar that its branches hang from, and their conditions."""
        children = parent.children
        pen = _Pen(PieceRole.EDGE, is_dashed=self.faces.is_previewed(children[0].item))
        ports = {self._port(child): self._edge_weight(child) for child in children}
        left, right = min(ports), max(ports)
        bar_y = children[0].y - max(child.box.edge_height for child in children)
        yield from pen.vertical(parent.centre, range(parent.bottom, bar_y), max(ports.values()))

        def bar(start: int, stop: int) -> Line:
            return pen.crossbar(parent.centre, ports, range(start, stop))

        if _has_condition_over(children[0]):
            yield CellRun(left, bar_y, bar(left, right + 1))
            for child in children:
                yield from self._edge_to_card(child, pen, top=bar_y + 1)
            return

        # A two-way split has a condition in the middle of each arm.
        line: Line = []
        x = left
        for child, port in zip(children, ports, strict=True):
            words = [SPACE, self._condition(child, self.faces.of(child.item).condition), SPACE]
            start = (port + parent.centre + 1 - line_width(words)) // 2
            line += bar(x, start) + words
            x = start + line_width(words)
        yield CellRun(left, bar_y, line + bar(x, right + 1))

    def _edge_to_card(self, child: Spot, pen: "_Pen", top: int) -> Iterator[CellRun]:
        """The edge from a crossbar down to a card, which ends in the lines of its condition."""
        lines = self.faces.of(child.item).condition_lines
        condition_top = child.y - len(lines)
        yield from pen.vertical(child.centre, range(top, condition_top), self._edge_weight(child))
        for y, line in enumerate(lines, condition_top):
            yield CellRun(child.centre - cell_len(line) // 2, y, [self._condition(child, line)])

    def _condition(self, child: Spot, words: str) -> Piece:
        return Piece(words, PieceRole.CONDITION, on_path=self._edge_weight(child) == _HEAVY)


class _Pen(NamedTuple):
    """Draws box-drawing characters as a border or as an edge, solid or dashed."""

    role: PieceRole
    is_dashed: bool

    def stroke(self, glyphs: str, weight: int) -> Piece:
        if self.is_dashed:
            glyphs = glyphs.translate(_DASHED)
        return Piece(glyphs, self.role, on_path=weight == _HEAVY)

    def border(self, glyphs: str, weight: int, words: Line, start: int) -> Line:
        """A top or bottom border with words laid over it, even over the joint with an edge."""
        if not words:
            return [self.stroke(glyphs, weight)]
        before = self.stroke(glyphs[:start], weight)
        after = self.stroke(glyphs[start + line_width(words) + 2 :], weight)
        return [before, SPACE, *words, SPACE, after]

    def vertical(self, x: int, ys: range, weight: int) -> Iterator[CellRun]:
        for y in ys:
            yield CellRun(x, y, [self.stroke(_joint(up=weight, down=weight), weight)])

    def crossbar(self, stem: int, ports: dict[int, int], xs: range) -> Line:
        """The columns `xs` of the line that joins a stem to the ports of its branches.

        `ports` gives each branch's weight by its column. The line is heavy from the stem to a heavy
        branch.
        """
        whole = range(min(ports), max(ports))
        heavy_port = next((x for x, weight in ports.items() if weight == _HEAVY), stem)
        heavy = range(min(stem, heavy_port), max(stem, heavy_port))

        def weight_after(x: int) -> int:
            if x not in whole:
                return _NONE
            return _HEAVY if x in heavy else _LIGHT

        arms = []  # each column's weights, in the order that `_joint` takes them
        for x in xs:
            up = max(ports.values()) if x == stem else _NONE
            arms.append((up, weight_after(x), ports.get(x, _NONE), weight_after(x - 1)))
        return [
            self.stroke("".join(_joint(*weights) for weights in run), weight)
            for weight, run in groupby(arms, key=lambda weights: max(_LIGHT, *weights))
        ]


def _joint(up: int = _NONE, right: int = _NONE, down: int = _NONE, left: int = _NONE) -> str:
    """The box-drawing character whose arms have these weights."""
    return _JOINTS[27 * up + 9 * right + 3 * down + left]


def _has_condition_over(spot: Spot) -> bool:
    """Whether a card's condition stands over it. If not, its edge is only the crossbar's line."""
    return spot.box.edge_height > 1


def _centred(line: Line, width: int) -> Line:
    spare = width - line_width(line)
    return [Piece(" " * (spare // 2)), *line, Piece(" " * (spare - spare // 2))]
