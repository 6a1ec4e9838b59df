"""Automatic growth: a level at a time, or best split first under a limit on leaves."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.descend import depth_first
from dtcore.errors import Progress, paced, silent
from dtcore.route import route
from dtcore.rules import Stop
from dtcore.search.batch import Batch
from dtcore.search.choose import NONE, Found, search
from dtcore.search.cuts import allowed
from dtcore.split import Split
from dtcore.table.table import Table
from dtcore.target import ROWS
from dtcore.tree import Draft, Node

_EARLY_STOPS = (None, Stop.EMPTY, Stop.PURE, Stop.DEPTH, Stop.SMALL)


def early_stops(table: Table, tallies: Array, depth: int) -> list[Stop | None]:
    """The reasons to stop that need no search."""
    rules = table.rules
    too_deep = rules.max_depth is not None and depth >= rules.max_depth
    reasons = [
        tallies[:, ROWS] == 0,
        table.target.is_pure(tallies),
        np.full(len(tallies), too_deep),
        tallies[:, ROWS] < rules.fewest_to_split,
    ]
    return [_EARLY_STOPS[index] for index in np.select(reasons, [1, 2, 3, 4]).tolist()]


def late_stop(found: Found, node: int) -> Stop:
    """Why the search chose nothing."""
    possible = allowed(found.drop[:, node]) & ~found.futile[:, node]
    low = possible.any() and not (possible & found.gains_enough[:, node]).any()
    return Stop.LOW_GAIN if low else Stop.INSEPARABLE


def priority(table: Table, tallies: Array, found: Found, root: Array) -> Array:
    """How much of the whole tree's impurity each node's best split removes."""
    target = table.target
    weight = target.weight(tallies) / target.weight(root)
    removed = weight * found.winning_drop * (target.unit(tallies) / target.unit(root)) ** 2
    return np.array([float(f"{value:.10g}") for value in removed])  # equal up to rounding


class Seed(NamedTuple):
    """A leaf to grow from, which must have rows."""

    batch: Batch
    tally: Array
    depth: int


@dataclass(frozen=True, eq=False)
class _Level:
    """Nodes of one depth that are to be searched."""

    draft: Draft
    numbers: Array
    batch: Batch
    tallies: Array
    depth: int


def grow(table: Table, seed: Seed, progress: Progress = silent) -> Node:
    """The tree below a leaf, with no limit on its leaves."""
    grower = _Grower(table, progress, float(seed.tally[ROWS]), seed.depth)
    draft, level = grower.plant(seed)
    del seed  # a large batch is let go as soon as it has been divided
    if level is not None:
        levels = depth_first(level, grower.expand)
        del level
        while next(levels, None) is not None:
            pass
    return draft.build(progress=progress)


def grow_best_first(
    table: Table, seeds: Sequence[Seed], root: Array, spare: int, progress: Progress = silent
) -> list[Node]:
    """The trees below some leaves, which may add `spare` leaves between them."""
    grower = _Grower(table, lambda *_: progress("Growing", 1 - spare / at_first), 1.0, 0)
    at_first = max(spare, 1)
    queue: list[tuple[float, tuple[int, ...], _Level, Split]] = []

    def enqueue(level: _Level, places: list[tuple[int, ...]]) -> None:
        found, splits = grower.search(level)
        for node, worth in enumerate(priority(table, level.tallies, found, root).tolist()):
            if (split := splits[node]) is not None:
                own = slice(node, node + 1)
                parts = level.numbers[own], level.batch.node(node), level.tallies[own]
                alone = _Level(level.draft, *parts, level.depth)
                heapq.heappush(queue, (-worth, places[node], alone, split))

    drafts = []
    for index, seed in enumerate(seeds):
        draft, level = grower.plant(seed)
        drafts.append(draft)
        if level is not None:
            enqueue(level, [(index,)])
    while queue:
        _, place, level, split = heapq.heappop(queue)
        if split.branches - 1 > spare:
            level.draft.stop[level.numbers[0]] = Stop.LEAVES
            continue
        spare -= split.branches - 1
        first = len(level.draft.tally)
        for children in grower.divide(level, [split]):
            enqueue(children, [(*place, number - first) for number in children.numbers.tolist()])
    return [draft.build() for draft in drafts]


class _Grower:
    def __init__(self, table: Table, progress: Progress, rows: float, depth: int) -> None:
        self.table, self.progress = table, progress
        limit = table.rules.max_depth
        levels = 1.5 * np.log2(rows + 1) if limit is None else limit - depth
        self.expected, self.searched = max(rows * min(levels, 1.5 * np.log2(rows + 1)), 1), 0.0

    def report(self, *_: object) -> None:
        self.progress("Growing", min(self.searched / self.expected, 0.99))

    def plant(self, seed: Seed) -> tuple[Draft, _Level | None]:
        draft, tallies = Draft(), seed.tally[None]
        draft.tally[0], draft.stop = seed.tally, early_stops(self.table, tallies, seed.depth)
        level = _Level(draft, np.zeros(1, int), seed.batch, tallies, seed.depth)
        return draft, None if draft.stop[0] else level

    def search(self, level: _Level) -> tuple[Found, list[Split | None]]:
        found = search(self.table, level.batch, level.tallies, self.report)
        for node in np.flatnonzero(found.winner == NONE).tolist():
            level.draft.stop[level.numbers[node]] = late_stop(found, node)
        self.searched += float(level.tallies[:, ROWS].sum())
        return found, found.splits(found.winner)

    def expand(self, level: _Level) -> Iterator[_Level]:
        return self.divide(level, self.search(level)[1])

    def divide(self, level: _Level, splits: Sequence[Split | None]) -> Iterator[_Level]:
        """Record the splits and their children, and give the children that may grow on."""
        table, draft, depth = self.table, level.draft, level.depth + 1
        pairs = paced(zip(level.numbers.tolist(), splits, strict=True), self.report)
        first = np.array([0 if split is None else draft.divide(n, split) for n, split in pairs])
        for step in route(splits, table.sheet.values, level.batch.entries):
            entries, numbers = step.entries, first[step.parent] + step.branch
            tallies = table.tally(entries.rows, entries.share, entries.node, len(numbers))
            stops = early_stops(table, tallies, depth)
            children = zip(numbers.tolist(), tallies, stops, strict=True)
            for number, tally, stop in paced(children, self.report):
                draft.tally[number], draft.stop[number] = tally, stop
            live = np.flatnonzero([stop is None for stop in stops])
            if len(live):
                batch = level.batch.after(step.only(live), self.report)
                yield _Level(draft, numbers[live], batch, tallies[live], depth)
