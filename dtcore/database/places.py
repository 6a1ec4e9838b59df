"""The nodes that a database has been asked about, and what it is asked there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dtcore.database.columns import SqlColumn
from dtcore.database.grid import Window
from dtcore.engines.table import Key
from dtcore.tree.split import Branch
from dtcore.tree.target import DEVIATION, MEAN, ROWS
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy

# A deviation is worked out from sums about a centre, and loses digits if it is far smaller than
# the distance to that.
LEAST_DEVIATION = 1e-3


class CountedNode:
    """A node, wherever it stands in a tree, with all that has been counted there."""

    def __init__(self, parent: "CountedNode | None" = None, branch: Branch | None = None) -> None:
        self.parent = parent
        self.route: tuple[Branch, ...] = (*parent.route, branch) if parent and branch else ()
        self.stats: Array | None = None
        """Without class weights."""
        self.guess: tuple[float, float] | None = None
        """Of a regression's mean and deviation here."""
        self.counts: dict[object, Counts] = {}
        self.children: dict[Branch, CountedNode] = {}

    def child(self, branch: Branch) -> "CountedNode":
        return self.children.get(branch) or self.children.setdefault(
            branch, CountedNode(self, branch)
        )

    def below(self, route: Sequence[Branch]) -> "CountedNode":
        place = self
        for branch in route:
            place = place.child(branch)
        return place

    @lazy
    def smaller_siblings(self) -> list["CountedNode"]:
        """The other branches that have rows, if this is the largest and all rows are whole."""
        if self.parent is None:
            return []
        split = self.route[-1].split
        places = [self.parent.child(Branch(split, branch)) for branch in range(split.branches)]
        rows = [math.inf if own.stats is None else own.stats.item(ROWS) for own in places]
        is_whole = all(branch.split.missing_branch is not None for branch in self.route)
        if not is_whole or max(rows) == math.inf or places[rows.index(max(rows))] is not self:
            return []
        return [own for own, size in zip(places, rows, strict=True) if size and own is not self]

    @property
    def centre(self) -> tuple[float, float]:
        """The nearest guess, for the sums to be taken about."""
        place: CountedNode | None = self
        while place and place.guess is None:
            place = place.parent
        mean, deviation = place.guess if place and place.guess else (0.0, 1.0)
        return mean, deviation or 1.0

    def settle(self, stats: Array, centre: float | None = None) -> None:
        """Take these statistics, unless they are a regression's about too distant a `centre`."""
        if centre is not None and stats[ROWS]:
            self.guess = stats.item(MEAN), stats.item(DEVIATION)
            if 0 < stats[DEVIATION] < LEAST_DEVIATION * abs(stats[MEAN] - centre):
                return
        self.stats = stats


class Counts(NamedTuple):
    """A key's different values at a node, in order and with NaN last, and their statistics."""

    values: Array
    stats: Array


class CountRequest(NamedTuple):
    """To count a node's rows by a key."""

    place: CountedNode
    key: Key
    column: SqlColumn | None = None
    """The one whose cells the key gives, if those are looked up."""
    window: Window | None = None

    @property
    def name(self) -> object:
        return self.key, self.window
