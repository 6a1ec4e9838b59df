"""A layout drawn in character cells: the cards' borders and the edges, as runs of text in lines.

            ╭─── all rows ───╮
            │ ●6 ████░░░░ ▲6 │
            ╰─── 12 rows ────╯
            ╭────────┴───────╮       the *crossbar*, from which each branch drops to its card
    ╭─── x_0 ≤ 5 ───╮ ╭─── x_0 > 5 ───╮

A *stem* joins a card to its crossbar where the two are further apart. A line's *weight* is its
thickness: the path from the top to the cursor is drawn in heavy lines. A previewed split is drawn
in dashes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dtcore import text
from dtcore.export.cards import HAND_MADE_MARK
from dtcore.export.cell_faces import SPACE, CellFace, CellFaces, Line, Piece, PieceRole, line_width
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
    """Draws a layout with its cards' faces."""

    layout: TreeLayout
    faces: CellFaces
    cursor: Path | None = None
    preview: Path | None = None
    """The path of the node whose split is previewed: it is drawn, but is not yet in the tree."""
    has_fills: bool = True
    """Whether the display fills cards with colour. If not, small cards get a line each side."""

    def lines(self) -> list[list[CellRun]]:
        """The runs of each line, from left to right."""
        lines: list[list[CellRun]] = [[] for _ in range(self.layout.height)]
        for run in self._runs():
            lines[run.y].append(run)
        return [sorted(line, key=lambda run: run.x) for line in lines]

    def is_previewed(self, spot: Spot) -> bool:
        """Whether a card is a branch of the previewed split."""
        return spot.parent is not None and spot.parent.item.path == self.preview

    def is_cursor(self, spot: Spot) -> bool:
        return spot.item.path == self.cursor and not spot.item.hidden_siblings

    def _runs(self) -> Iterator[CellRun]:
        if self.layout.top.depth:
            yield self._levels_above()
        for spot in self.layout.spots:
            lines = self._card(spot)
            for y, line in enumerate(lines, spot.y):
                yield CellRun(spot.x, y, line, card=spot)
            if spot.children:
                yield from self._edges(spot, top=spot.y + len(lines))

    def _levels_above(self) -> CellRun:
        top = self.layout.top
        note = f"⋮ {text.plural(top.depth, 'level')} above"
        x = max(min(top.centre, self.layout.width - len(note)), 0)
        return CellRun(x, 0, [Piece(note, PieceRole.QUIET)])

    def _edge_weight(self, spot: Spot) -> int:
        """The weight of the edge that leads to a card."""
        is_on_path = self.cursor is not None and self.cursor[: spot.depth] == spot.item.path
        return _HEAVY if is_on_path and not spot.item.hidden_siblings else _LIGHT

    def _card(self, spot: Spot) -> list[Line]:
        face = self.faces.of(spot.item)
        weight = _HEAVY if self.is_cursor(spot) else _LIGHT
        pen = _Pen(PieceRole.BORDER, is_dashed=self.is_previewed(spot))
        if face.is_boxed:
            return _boxed_card(face, pen, weight)
        side = pen.upright(weight)
        if self.has_fills and weight == _LIGHT and not pen.is_dashed:
            side = SPACE
        return [[side, *line, side] for line in face.lines]

    def _edges(self, parent: Spot, top: int) -> Iterator[CellRun]:
        """The stem from the line `top` down, and the crossbar that the branches hang from."""
        children = parent.children
        pen = _Pen(PieceRole.EDGE, is_dashed=self.is_previewed(children[0]))
        weights = {child.centre: self._edge_weight(child) for child in children}
        bar_y = children[0].y - 1
        for y in range(top, bar_y):
            yield CellRun(parent.centre, y, [pen.upright(max(weights.values()))])
        mark: Line = []
        if parent.item.node.by_hand:
            mark = [SPACE, Piece(HAND_MADE_MARK, PieceRole.HAND_MADE), SPACE]
        yield CellRun(children[0].centre, bar_y, pen.crossbar(parent.centre, weights, words=mark))


@lru_cache(512)
def _boxed_card(face: CellFace, pen: "_Pen", weight: int) -> list[Line]:
    def border(words: Line, up: int, down: int) -> Line:
        if line_width(words) + 4 <= face.box.width:
            words = [SPACE, *words, SPACE]
        spare = face.box.width - 2 - line_width(words)
        dash = _joint(right=weight, left=weight)
        left = _joint(up=up, right=weight, down=down) + dash * (spare // 2)
        right = dash * (spare - spare // 2) + _joint(up=up, down=down, left=weight)
        return [pen.stroke(left, weight), *words, pen.stroke(right, weight)]

    side = pen.upright(weight)
    return [
        border(face.rows[0].left, up=_NONE, down=weight),
        *([side, *line, side] for line in face.lines[1:-1]),
        border(face.rows[-1].left, up=weight, down=_NONE),
    ]


class _Pen(NamedTuple):
    """Draws box-drawing characters as a border or as an edge, solid or dashed."""

    role: PieceRole
    is_dashed: bool

    def stroke(self, glyphs: str, weight: int) -> Piece:
        if self.is_dashed:
            glyphs = glyphs.translate(_DASHED)
        return Piece(glyphs, self.role, on_path=weight == _HEAVY)

    def upright(self, weight: int) -> Piece:
        return self.stroke(_joint(up=weight, down=weight), weight)

    def crossbar(self, stem: int, branches: dict[int, int], words: Line) -> Line:
        """The line that joins a stem to its branches, whose weights are given by their columns.

        The line is heavy from the stem to a heavy branch. Any words are laid over it at the stem.
        """
        first, last = min(branches), max(branches)
        heavy_branch = next((x for x, weight in branches.items() if weight == _HEAVY), stem)
        heavy = range(min(stem, heavy_branch), max(stem, heavy_branch))

        def weight_after(x: int) -> int:
            if not first <= x < last:
                return _NONE
            return _HEAVY if x in heavy else _LIGHT

        def arms(x: int) -> tuple[int, int, int, int]:
            up = max(branches.values()) if x == stem else _NONE
            return up, weight_after(x), branches.get(x, _NONE), weight_after(x - 1)

        def strokes(start: int, stop: int) -> Line:
            """The columns from `start` up to `stop`. The line is alike between two joints."""
            changes = {x + step for x in (stem, *branches) for step in (0, 1)}
            ends = sorted({start, stop, *(x for x in changes if start < x < stop)})
            return [
                self.stroke(_joint(*arms(x)) * (end - x), max(arms(x))) for x, end in pairwise(ends)
            ]

        width = line_width(words)
        start = max(min(stem - width // 2, last - width), first + 1)
        return [*strokes(first, start), *words, *strokes(start + width, last + 1)]


def _joint(up: int = _NONE, right: int = _NONE, down: int = _NONE, left: int = _NONE) -> str:
    """The box-drawing character whose arms have these weights."""
    return _JOINTS[27 * up + 9 * right + 3 * down + left]
