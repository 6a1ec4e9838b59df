"""A layout in character cells: the cards' borders and the edges, as pieces of text in lines."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.diagram.faces import SPACE, Faces, Line, Piece, Role, length
from dtcore.diagram.layout import Layout, Spot
from dtcore.tree.tree import Path
from dtcore.util import text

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
