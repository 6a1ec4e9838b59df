"""Where each card goes: a tidy top-down layout, folded to fit a width and a height.

The units are the caller's, cells or pixels. Each subtree keeps its *contour*, the extent of each of
its levels about its own root, as in Reingold and Tilford's method. Siblings are pushed together
until their contours touch. Opening a node therefore changes only its ancestors' contours, and the
work depends on the cards that are drawn, not on the size of the tree.
"""

import heapq
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from dtcore.tree.node import Node
from dtcore.tree.tree import Path

STRAGGLE = 1
"""How far thin strands may run on beyond the nearest node that stays folded."""


class Item(NamedTuple):
    """What a card stands for: a node, or a run of siblings for which there is no room."""

    path: Path
    node: Node
    parent: Node | None
    is_folded: bool = False
    """Whether the node has branches that are not drawn."""
    siblings: int = 0
    """The length of that run. The path leads to the one that is nearest to those drawn."""


class Box(NamedTuple):
    """The room that a card needs, with the edge that leads to it."""

    width: int
    height: int
    above: int
    """The height of the edge."""
    slot: int = 0
    """The width of its condition, if that stands over the card."""
    reach: int = 0
    """The least distance sideways from the parent's centre, if the condition stands between."""


class Measure(Protocol):
    """The sizes of the cards of one kind of picture."""

    @property
    def gap(self) -> int:
        """Between neighbours."""

    def box(self, item: Item) -> Box: ...


class _Level(NamedTuple):
    left: int
    right: int
    above: int
    height: int


@dataclass(eq=False)
class Spot:
    """A card in its place. `x` and `y` are its top left corner."""

    item: Item
    box: Box
    parent: "Spot | None" = None
    children: list["Spot"] = field(default_factory=list)
    x: int = 0
    y: int = 0
    contour: list[_Level] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    """From its centre to each child's."""

    @property
    def centre(self) -> int:
        return self.x + self.box.width // 2


@dataclass(frozen=True, eq=False)
class Layout:
    """The cards of a picture, level by level and from left to right."""

    spots: list[Spot]
    width: int
    height: int

    @property
    def is_whole(self) -> bool:
        cut_off = (spot.item.is_folded or spot.item.siblings for spot in self.spots)
        return not (self.spots[0].item.path or any(cut_off))

    @property
    def levels(self) -> int:
        return len(self.spots[-1].item.path) - len(self.spots[0].item.path) + 1

    def loosened(self, extra: int) -> "Layout":
        """With longer edges between the levels. It takes over this layout's spots."""
        for spot in self.spots:
            spot.y += extra * (len(spot.item.path) - len(self.spots[0].item.path))
        return Layout(self.spots, self.width, self.height + extra * (self.levels - 1))

    def spot(self, path: Path) -> Spot | None:
        return next((s for s in self.spots if s.item.path == path and not s.item.siblings), None)

    def at(self, x: int, y: int) -> Spot | None:
        """The card that covers a point."""
        for spot in self.spots:
            if 0 <= x - spot.x < spot.box.width and 0 <= y - spot.y < spot.box.height:
                return spot
        return None


class Room(NamedTuple):
    """The most that a picture may take."""

    cards: int
    width: float = math.inf
    height: float = math.inf


@dataclass(frozen=True, eq=False)
class Arranger:
    """The layouts of one tree under one measure."""

    root: Node
    measure: Measure
    room: Room
    closed: Collection[Path] = ()
    """The nodes that stay folded, however much room there is."""
    max_depth: int | None = None

    def whole(self) -> Layout | None:
        """All that is not closed, if it fits."""
        hidden = sum(self.root.at(self.root.nearest(path)).size - 1 for path in self.closed)
        if self.root.size - hidden > self.room.cards and self.max_depth is None:
            return None
        level, spots, height = [self._spot((), self.root, None)], list[Spot](), 0
        while level:
            spots += level
            opened = [spot for spot in level if self._may_open(spot)]
            if len(spots) + sum(len(s.item.node.children) for s in opened) > self.room.cards:
                return None
            for spot in opened:
                self._open(spot, range(len(spot.item.node.children)))
            height += max(spot.box.above + spot.box.height for spot in level)
            if height > self.room.height or sum(s.box.width for s in level) > self.room.width:
                return None
            level = [child for spot in opened for child in spot.children]
        for spot in reversed(spots):
            self._shape(spot)
        return _placed(spots[0]) if self._fits(spots[0]) else None

    def around(self, focus: Path = ()) -> Layout:
        """The focus with its branches, as many ancestors as fit, and then the nearest nodes."""
        lineage = self.root.lineage(focus)
        top = self._spot(focus, lineage[-1], lineage[-2] if focus else None)
        if self._may_open(top):
            self._open_some(top, None)
        cards = 1 + len(top.children)
        for depth in reversed(range(len(focus))):
            above = self._spot(focus[:depth], lineage[depth], lineage[depth - 1] if depth else None)
            self._open_some(above, top)
            if cards + len(above.children) > self.room.cards or not self._fits(above):
                top.parent = None
                break
            top, cards = above, cards + len(above.children)

        def turn(spot: Spot) -> tuple[int, float, Path, Spot]:
            """What lies below the focus counts as nearer than what lies beside it."""
            path = spot.item.path
            forks = (at for at, branch in enumerate(focus) if path[at : at + 1] != (branch,))
            shared = next(forks, len(focus))
            return len(path) + 2 * len(focus) - 3 * shared, -spot.item.node.rows, path, spot

        waiting = sorted(turn(spot) for spot in _breadth_first(top) if self._may_open(spot))
        furthest = math.inf
        while waiting and waiting[0][0] <= furthest:
            distance, _, _, spot = heapq.heappop(waiting)
            branches = len(spot.item.node.children)
            if cards + branches <= self.room.cards and self._try_to_open(spot, top):
                cards += branches
                for child in filter(self._may_open, spot.children):
                    heapq.heappush(waiting, turn(child))
            else:
                furthest = min(furthest, distance + STRAGGLE)
        return _placed(top)

    def _spot(self, path: Path, node: Node, parent: Node | None, siblings: int = 0) -> Spot:
        item = Item(path, node, parent, node.size > 1 and not siblings, siblings)
        spot = Spot(item, self.measure.box(item))
        self._shape(spot)
        return spot

    def _may_open(self, spot: Spot) -> bool:
        path = spot.item.path
        return spot.item.is_folded and len(path) != self.max_depth and path not in self.closed

    def _open(self, spot: Spot, branches: range, kept: Spot | None = None) -> None:
        """Give a spot these children, and one card for the others on each side."""
        path, node = spot.item.path, spot.item.node

        def child(branch: int, siblings: int = 0) -> Spot:
            if kept and branch == kept.item.path[-1]:
                return kept
            return self._spot((*path, branch), node.children[branch], node, siblings)

        spot.item = spot.item._replace(is_folded=False)
        spot.box, after = self.measure.box(spot.item), len(node.children) - branches.stop
        spot.children = [
            *([child(branches.start - 1, branches.start)] if branches.start else []),
            *map(child, branches),
            *([child(branches.stop, after)] if after else []),
        ]
        for own in spot.children:
            own.parent = spot

    def _open_some(self, spot: Spot, kept: Spot | None) -> None:
        """As many neighbouring branches as there is width for, around one that is laid out."""
        count, middle = len(spot.item.node.children), kept.item.path[-1] if kept else 0

        def fits_with(shown: int) -> bool:
            start = min(max(middle - (shown - 1) // 2, 0), count - shown)
            self._open(spot, range(start, start + shown), kept)
            self._shape(spot)
            return _size(spot)[0] <= self.room.width

        if count <= max(self.room.cards // 2, 2) and (fits_with(count) or count <= 2):
            return
        fitting, too_many = 1, min(count, self.room.cards // 2 + 1)
        while too_many - fitting > 1:
            shown = (fitting + too_many) // 2
            fitting, too_many = (shown, too_many) if fits_with(shown) else (fitting, shown)
        fits_with(fitting)

    def _try_to_open(self, spot: Spot, top: Spot) -> bool:
        lineage = [spot]
        while above := lineage[-1].parent:
            lineage.append(above)
        folded, shapes = (spot.item, spot.box), [(own.contour, own.offsets) for own in lineage]
        self._open(spot, range(len(spot.item.node.children)))
        for own in lineage:
            self._shape(own)
        if self._fits(top):
            return True
        (spot.item, spot.box), spot.children = folded, []
        for own, shape in zip(lineage, shapes, strict=True):
            own.contour, own.offsets = shape
        return False

    def _fits(self, top: Spot) -> bool:
        width, height = _size(top)
        return width <= self.room.width and height <= self.room.height

    def _shape(self, spot: Spot) -> None:
        """Work out its contour from its children's."""
        box, gap = spot.box, self.measure.gap
        levels: list[_Level] = []
        centres: list[int] = []
        for child in spot.children:
            pairs = zip(levels, child.contour, strict=False)
            centre = max((placed.right + gap - own.left for placed, own in pairs), default=0)
            if centres and len(spot.children) == 2:
                centre = max(centre, spot.children[0].box.reach + child.box.reach)
            centres.append(centre)
            for depth, (left, right, above, height) in enumerate(child.contour):
                if depth == len(levels):
                    levels.append(_Level(left + centre, right + centre, above, height))
                else:
                    old = levels[depth]
                    tallest = max(old.above, above), max(old.height, height)
                    levels[depth] = _Level(old.left, right + centre, *tallest)
        middle = centres[-1] // 2 if centres else 0
        if len(centres) == 2:
            first, last = (child.box.reach for child in spot.children)
            middle = min(max(middle, first), centres[1] - last)
        elif centres and abs((near := centres[len(centres) // 2]) - middle) <= box.width // 4:
            middle = near  # a straight edge looks better than one that just misses
        width = max(box.width, box.slot)
        spot.offsets = [centre - middle for centre in centres]
        spot.contour = [
            _Level(-(width // 2), width - width // 2, box.above, box.height),
            *(_Level(left - middle, right - middle, a, h) for left, right, a, h in levels),
        ]


def _size(top: Spot) -> tuple[int, int]:
    lefts, rights, aboves, heights = zip(*top.contour, strict=True)
    return max(rights) - min(lefts), sum(aboves) + sum(heights)


def _breadth_first(top: Spot) -> list[Spot]:
    spots = [top]
    for spot in spots:
        spots += spot.children
    return spots


def _placed(top: Spot) -> Layout:
    tops, bottom = [], 0
    for level in top.contour:
        tops.append(bottom + level.above)
        bottom = tops[-1] + level.height
    top.x = -min(level.left for level in top.contour) - top.box.width // 2
    spots = _breadth_first(top)
    for spot in spots:
        spot.y = tops[len(spot.item.path) - len(top.item.path)]
        for child, offset in zip(spot.children, spot.offsets, strict=True):
            child.x = spot.centre + offset - child.box.width // 2
    return Layout(spots, *_size(top))
