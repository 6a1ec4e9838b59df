"""Where each card goes: a tidy top-down layout, folded to fit a width and a height.

One layout serves every picture. It knows a card only as a `Box` that the picture has measured, in
character cells or in pixels.

Placing follows Reingold and Tilford. Each subtree keeps its *contour*: how far each of its levels
reaches to the left and to the right of the subtree's root. Siblings are pushed together from left
to right until their contours touch, and the parent is centred over them. Every position is
relative to the parent until one last pass down the tree makes them absolute.

Folding starts from one node, the *focus*, and opens the nodes around it one at a time, the nearest
first, for as long as the picture fits. Opening a node changes only the contours of its ancestors,
so the work depends on the cards that are drawn and not on the size of the tree.
"""

import heapq
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from dtcore.tree import Node, Path

_NOTE_HEIGHT = 1
"""The room over the top card for a note on the levels above it, if it is not the root's."""


class Item(NamedTuple):
    """What a card stands for: a node, or several siblings for which there is no room."""

    path: Path
    node: Node
    parent: Node | None
    is_folded: bool = False
    """Whether the node has branches that are not drawn."""
    hidden_siblings: int = 0
    """How many siblings it stands for, if any. `path` then leads to the one beside the drawn."""


class Box(NamedTuple):
    """The room that a card needs, with the edge that leads to it."""

    width: int
    height: int
    edge_height: int
    condition_width: int = 0
    """The width of the edge's condition, if that stands over the card."""
    has_crossbar: bool = False
    """Whether its height includes a line that reaches from its first branch to its last."""


class CardMeasure(Protocol):
    """The sizes of the cards in one kind of picture."""

    @property
    def gap(self) -> int:
        """The least room between neighbouring cards."""

    def box(self, item: Item) -> Box: ...


class Room(NamedTuple):
    """The limits of a picture: its number of cards, its width and its height."""

    cards: int
    width: float = math.inf
    height: float = math.inf

    def holds(self, width: int, height: int) -> bool:
        return width <= self.width and height <= self.height


class _Extent(NamedTuple):
    """One level of a contour. Its sides are measured from the centre of the subtree's root."""

    left: int
    right: int
    edge_height: int
    height: int

    def shifted(self, distance: int) -> "_Extent":
        left, right, edge_height, height = self
        return _Extent(left + distance, right + distance, edge_height, height)

    def joined(self, neighbour: "_Extent") -> "_Extent":
        """This extent together with one that lies to its right."""
        edge_height = max(self.edge_height, neighbour.edge_height)
        return _Extent(self.left, neighbour.right, edge_height, max(self.height, neighbour.height))


@dataclass(eq=False)
class Spot:
    """A card in its place. `x` and `y` are its top left corner."""

    item: Item
    box: Box
    parent: "Spot | None" = None
    children: list["Spot"] = field(default_factory=list)
    x: int = 0
    y: int = 0
    contour: list[_Extent] = field(default_factory=list)
    """The extent of each level of its subtree, starting with the card itself."""
    offsets: list[int] = field(default_factory=list)
    """The distance from its centre to each child's."""

    @property
    def centre(self) -> int:
        return self.x + self.box.width // 2

    @property
    def bottom(self) -> int:
        return self.y + self.box.height

    @property
    def depth(self) -> int:
        return len(self.item.path)


@dataclass(frozen=True, eq=False)
class TreeLayout:
    """The cards of a picture, level by level and from left to right."""

    spots: list[Spot]
    width: int
    height: int

    @property
    def top(self) -> Spot:
        """The highest card, which is the root's unless the levels above it are folded away."""
        return self.spots[0]

    @property
    def levels(self) -> int:
        return self.spots[-1].depth - self.top.depth + 1

    @property
    def is_whole(self) -> bool:
        hides_nodes = any(spot.item.is_folded or spot.item.hidden_siblings for spot in self.spots)
        return self.top.depth == 0 and not hides_nodes

    @property
    def nodes(self) -> list[Node]:
        """The nodes that have a card of their own."""
        return [spot.item.node for spot in self.spots if not spot.item.hidden_siblings]

    def spot(self, path: Path) -> Spot | None:
        """The card of the node at a path, if it has one."""
        for spot in self.spots:
            if spot.item.path == path and not spot.item.hidden_siblings:
                return spot
        return None

    def spot_at(self, x: int, y: int) -> Spot | None:
        """The card that covers a point, if any does."""
        for spot in self.spots:
            if spot.x <= x < spot.x + spot.box.width and spot.y <= y < spot.bottom:
                return spot
        return None

    def lengthen_edges(self) -> "TreeLayout":
        """Move the spots so that every edge is a line longer. Use the result in place of `self`."""
        for spot in self.spots:
            spot.y += spot.depth - self.top.depth
        return TreeLayout(self.spots, self.width, self.height + self.levels - 1)


@dataclass(frozen=True, eq=False)
class Arranger:
    """Lays out one tree within a room. To *open* a node is to draw its branches."""

    root: Node
    measure: CardMeasure
    room: Room
    closed: Collection[Path] = ()
    """The nodes that stay folded, however much room there is."""
    max_depth: int | None = None

    def whole(self) -> TreeLayout | None:
        """The whole tree, except below closed nodes and `max_depth`, or None if it does not fit.

        It goes down a level at a time, and gives up at the first level that is plainly too large.
        """
        hidden = sum(self.root.at(self.root.nearest(path)).size - 1 for path in self.closed)
        if self.max_depth is None and self.root.size - hidden > self.room.cards:
            return None
        spots: list[Spot] = []
        level = [self._unopened_spot((), self.root, None)]
        height = 0
        while level:
            spots += level
            parents = [spot for spot in level if self._may_open(spot)]
            if len(spots) + sum(map(_branch_count, parents)) > self.room.cards:
                return None
            for spot in parents:
                self._open(spot, range(_branch_count(spot)))
            height += max(spot.box.edge_height + spot.box.height for spot in level)
            if not self.room.holds(sum(spot.box.width for spot in level), height):
                return None
            level = [child for spot in parents for child in spot.children]
        for spot in reversed(spots):
            if spot.children:
                self._update_contour(spot)
        top = spots[0]
        return _placed(top) if self._fits(top) else None

    def around(self, focus: Path = (), steps_past_a_misfit: float = 1) -> TreeLayout:
        """The focus with its branches, as many ancestors as fit, and then the nearest nodes.

        Once a node does not fit, another may still open if it is at most so many steps further
        away. Few steps give an even picture, and many fill the room.
        """
        top = self._open_lineage(focus)
        self._open_nearest(top, focus, steps_past_a_misfit)
        return _placed(top)

    def _open_lineage(self, focus: Path) -> Spot:
        """Open the focus, and then its ancestors while they fit. Returns the topmost spot."""
        nodes = self.root.lineage(focus)
        parents = [None, *nodes]

        def spot_on_path(depth: int) -> Spot:
            return self._unopened_spot(focus[:depth], nodes[depth], parents[depth])

        top = spot_on_path(len(focus))
        if self._may_open(top):
            self._open_widest_run(top, kept=None)
        cards = 1 + len(top.children)
        for depth in reversed(range(len(focus))):
            ancestor = spot_on_path(depth)
            self._open_widest_run(ancestor, kept=top)
            cards += len(ancestor.children)
            if cards > self.room.cards or not self._fits(ancestor):
                top.parent = None
                break
            top = ancestor
        return top

    def _open_nearest(self, top: Spot, focus: Path, steps_past_a_misfit: float) -> None:
        """Open folded nodes while they fit: the nearest to the focus first, then the largest."""
        queue: list[tuple[int, float, Path, Spot]] = []

        def enqueue(spots: list[Spot]) -> None:
            for spot in filter(self._may_open, spots):
                path = spot.item.path
                heapq.heappush(queue, (_distance(focus, path), -spot.item.node.rows, path, spot))

        spots = _breadth_first(top)
        enqueue(spots)
        cards = len(spots)
        furthest = math.inf
        while queue:
            distance, _, _, spot = heapq.heappop(queue)
            if distance > furthest:
                break
            if cards + _branch_count(spot) <= self.room.cards and self._open_if_it_fits(spot):
                cards += _branch_count(spot)
                enqueue(spot.children)
            else:
                furthest = min(furthest, distance + steps_past_a_misfit)

    def _open_if_it_fits(self, spot: Spot) -> bool:
        """Open a node, and fold it again if the picture then outgrows the room."""
        lineage = [spot]
        while lineage[-1].parent:
            lineage.append(lineage[-1].parent)
        folded_item = spot.item
        folded_box = spot.box
        old_shapes = [(member.contour, member.offsets) for member in lineage]

        self._open(spot, range(_branch_count(spot)))
        for member in lineage:
            self._update_contour(member)
        if self._fits(lineage[-1]):
            return True

        spot.item = folded_item
        spot.box = folded_box
        spot.children = []
        for member, shape in zip(lineage, old_shapes, strict=True):
            member.contour, member.offsets = shape
        return False

    def _open_widest_run(self, spot: Spot, kept: Spot | None) -> None:
        """Open a spot, and draw the longest run of neighbouring branches that fits the width.

        The run is centred on `kept`, a child that is laid out already, or else starts at the first
        branch. A two-way split always shows both of its branches.
        """
        branches = _branch_count(spot)
        middle = kept.item.path[-1] if kept else 0

        def open_run(length: int) -> None:
            start = min(max(middle - (length - 1) // 2, 0), branches - length)
            self._open(spot, range(start, start + length), kept)
            self._update_contour(spot)

        def is_narrow_enough() -> bool:
            width, _ = _size(spot)
            return width <= self.room.width

        most_branches = self.room.cards // 2  # the other half is left for the other levels
        if branches <= max(most_branches, 2):
            open_run(branches)
            if branches <= 2 or is_narrow_enough():
                return
        # Bisect between a length that is always drawn and one that is too long.
        fitting = 1
        too_long = min(branches, most_branches + 1)
        while too_long - fitting > 1:
            length = (fitting + too_long) // 2
            open_run(length)
            if is_narrow_enough():
                fitting = length
            else:
                too_long = length
        open_run(fitting)

    def _may_open(self, spot: Spot) -> bool:
        item = spot.item
        return item.is_folded and len(item.path) != self.max_depth and item.path not in self.closed

    def _fits(self, top: Spot) -> bool:
        width, height = _size(top)
        return self.room.holds(width, height)

    def _open(self, spot: Spot, branches: range, kept: Spot | None = None) -> None:
        """Give a spot a child for each of `branches`, and a card for the rest on either side."""
        node = spot.item.node

        def child(branch: int, hidden_siblings: int = 0) -> Spot:
            if kept and branch == kept.item.path[-1]:
                return kept
            path = (*spot.item.path, branch)
            return self._unopened_spot(path, node.children[branch], node, hidden_siblings)

        spot.item = spot.item._replace(is_folded=False)
        spot.box = self.measure.box(spot.item)
        spot.children = [child(branch) for branch in branches]
        if before := branches.start:
            spot.children.insert(0, child(branches.start - 1, hidden_siblings=before))
        if after := len(node.children) - branches.stop:
            spot.children.append(child(branches.stop, hidden_siblings=after))
        for below in spot.children:
            below.parent = spot

    def _unopened_spot(
        self, path: Path, node: Node, parent: Node | None, hidden_siblings: int = 0
    ) -> Spot:
        is_folded = node.size > 1 and not hidden_siblings
        item = Item(path, node, parent, is_folded=is_folded, hidden_siblings=hidden_siblings)
        box = self.measure.box(item)
        return Spot(item, box, contour=[_extent_of(box)])

    def _update_contour(self, spot: Spot) -> None:
        """Work out an open spot's contour and offsets from the contours of its children."""
        centres, below = _pushed_together(spot.children, self.measure.gap)
        centre = _centre_over(spot, centres)
        spot.offsets = [child_centre - centre for child_centre in centres]
        level = _extent_of(spot.box)
        if spot.box.has_crossbar:
            left = min(level.left, spot.offsets[0])
            right = max(level.right, spot.offsets[-1] + 1)
            level = _Extent(left, right, level.edge_height, level.height)
        spot.contour = [level] + [extent.shifted(-centre) for extent in below]


def _branch_count(spot: Spot) -> int:
    return len(spot.item.node.children)


def _distance(focus: Path, path: Path) -> int:
    """The steps from the focus to a node. A step up counts double, to favour its descendants."""
    shared = 0
    for focus_branch, branch in zip(focus, path, strict=False):
        if branch != focus_branch:
            break
        shared += 1
    return 2 * (len(focus) - shared) + len(path) - shared


def _extent_of(box: Box) -> _Extent:
    width = max(box.width, box.condition_width)
    left = -(width // 2)
    return _Extent(left, left + width, box.edge_height, box.height)


def _pushed_together(siblings: list[Spot], gap: int) -> tuple[list[int], list[_Extent]]:
    """Each sibling's centre, and the contour of them all, measured from the first one's centre."""
    first, *others = siblings
    centres = [0]
    contour = list(first.contour)
    for sibling in others:
        side_by_side = zip(contour, sibling.contour, strict=False)
        centre = gap + max(placed.right - extent.left for placed, extent in side_by_side)
        centres.append(centre)
        for level, extent in enumerate(sibling.contour):
            if level < len(contour):
                contour[level] = contour[level].joined(extent.shifted(centre))
            else:
                contour.append(extent.shifted(centre))
    return centres, contour


def _centre_over(parent: Spot, centres: list[int]) -> int:
    """Where a parent stands over children with these centres: in the middle, or close to it."""
    middle = centres[-1] // 2
    if len(centres) == 2:
        return middle
    middle_child = centres[len(centres) // 2]
    if abs(middle_child - middle) <= parent.box.width // 4:
        return middle_child  # a straight edge looks better than one that just misses
    return middle


def _size(top: Spot) -> tuple[int, int]:
    """The width and the height of a spot's subtree."""
    lefts, rights, edge_heights, heights = zip(*top.contour, strict=True)
    return max(rights) - min(lefts), _note_height(top) + sum(edge_heights) + sum(heights)


def _note_height(top: Spot) -> int:
    return _NOTE_HEIGHT if top.depth else 0


def _breadth_first(top: Spot) -> list[Spot]:
    spots = [top]
    for spot in spots:  # the list grows as it is walked
        spots += spot.children
    return spots


def _placed(top: Spot) -> TreeLayout:
    """The last pass, which turns offsets into positions. The cards of a level share their top."""
    level_tops = []
    y = _note_height(top)
    for extent in top.contour:
        level_tops.append(y + extent.edge_height)
        y += extent.edge_height + extent.height
    top.x = -min(extent.left for extent in top.contour) - top.box.width // 2
    spots = _breadth_first(top)
    for spot in spots:
        spot.y = level_tops[spot.depth - top.depth]
        for child, offset in zip(spot.children, spot.offsets, strict=True):
            child.x = spot.centre + offset - child.box.width // 2
    width, height = _size(top)
    return TreeLayout(spots, width, height)
