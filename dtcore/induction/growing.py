"""Automatic growth: a level at a time, or best split first under a limit on leaves."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.errors import Progress, paced, silent
from dtcore.memory.batch import Batch
from dtcore.memory.choose import NONE, BestSplits, search
from dtcore.memory.cuts import allowed
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.descend import depth_first
from dtcore.tree.node import Draft, Node
from dtcore.tree.route import route
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array

_EARLY_STOPS = (None, Stop.EMPTY, Stop.PURE, Stop.DEPTH, Stop.SMALL)


def early_stops(dataset: MemoryDataset, stats: Array, depth: int) -> list[Stop | None]:
    """The reasons to stop that need no search."""
    algorithm = dataset.algorithm
    too_deep = algorithm.max_depth is not None and depth >= algorithm.max_depth
    reasons = [
        stats[:, ROWS] == 0,
        dataset.target.is_pure(stats),
        np.full(len(stats), too_deep),
        stats[:, ROWS] < algorithm.fewest_to_split,
    ]
    return [_EARLY_STOPS[index] for index in np.select(reasons, [1, 2, 3, 4]).tolist()]


def late_stop(found: BestSplits, node: int) -> Stop:
    """Why the search chose nothing."""
    possible = allowed(found.drop[:, node]) & ~found.futile[:, node]
    low = possible.any() and not (possible & found.gains_enough[:, node]).any()
    return Stop.LOW_GAIN if low else Stop.INSEPARABLE


def priority(dataset: MemoryDataset, stats: Array, found: BestSplits, root: Array) -> Array:
    """How much of the whole tree's impurity each node's best split removes."""
    target = dataset.target
    weight = target.weight(stats) / target.weight(root)
    removed = weight * found.winning_drop * (target.unit(stats) / target.unit(root)) ** 2
    return np.array([float(f"{value:.10g}") for value in removed])  # equal up to rounding


class Seed(NamedTuple):
    """A leaf to grow from, which must have rows."""

    batch: Batch
    stats: Array
    depth: int


@dataclass(frozen=True, eq=False)
class _Level:
    """Nodes of one depth that are to be searched."""

    draft: Draft
    numbers: Array
    batch: Batch
    stats: Array
    depth: int


def grow(dataset: MemoryDataset, seed: Seed, progress: Progress = silent) -> Node:
    """The tree below a leaf, with no limit on its leaves."""
    grower = _Grower(dataset, progress, float(seed.stats[ROWS]), seed.depth)
    draft, level = grower.plant(seed)
    del seed  # a large batch is let go as soon as it has been divided
    if level is not None:
        levels = depth_first(level, grower.expand)
        del level
        while next(levels, None) is not None:
            pass
    return draft.build(progress=progress)


def grow_best_first(
    dataset: MemoryDataset,
    seeds: Sequence[Seed],
    root: Array,
    spare: int,
    progress: Progress = silent,
) -> list[Node]:
    """The trees below some leaves, which may add `spare` leaves between them."""
    grower = _Grower(dataset, lambda *_: progress("Growing", 1 - spare / at_first), 1.0, 0)
    at_first = max(spare, 1)
    queue: list[tuple[float, tuple[int, ...], _Level, Split]] = []

    def enqueue(level: _Level, places: list[tuple[int, ...]]) -> None:
        found, splits = grower.search(level)
        for node, worth in enumerate(priority(dataset, level.stats, found, root).tolist()):
            if (split := splits[node]) is not None:
                own = slice(node, node + 1)
                parts = level.numbers[own], level.batch.node(node), level.stats[own]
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
        first = len(level.draft.stats)
        for children in grower.divide(level, [split]):
            enqueue(children, [(*place, number - first) for number in children.numbers.tolist()])
    return [draft.build() for draft in drafts]


class _Grower:
    def __init__(self, dataset: MemoryDataset, progress: Progress, rows: float, depth: int) -> None:
        self.dataset, self.progress = dataset, progress
        limit = dataset.algorithm.max_depth
        levels = 1.5 * np.log2(rows + 1) if limit is None else limit - depth
        self.expected, self.searched = max(rows * min(levels, 1.5 * np.log2(rows + 1)), 1), 0.0

    def report(self, *_: object) -> None:
        self.progress("Growing", min(self.searched / self.expected, 0.99))

    def plant(self, seed: Seed) -> tuple[Draft, _Level | None]:
        draft, stats = Draft(), seed.stats[None]
        draft.stats[0], draft.stop = seed.stats, early_stops(self.dataset, stats, seed.depth)
        level = _Level(draft, np.zeros(1, int), seed.batch, stats, seed.depth)
        return draft, None if draft.stop[0] else level

    def search(self, level: _Level) -> tuple[BestSplits, list[Split | None]]:
        found = search(self.dataset, level.batch, level.stats, self.report)
        for node in np.flatnonzero(found.winner == NONE).tolist():
            level.draft.stop[level.numbers[node]] = late_stop(found, node)
        self.searched += float(level.stats[:, ROWS].sum())
        return found, found.splits(found.winner)

    def expand(self, level: _Level) -> Iterator[_Level]:
        return self.divide(level, self.search(level)[1])

    def divide(self, level: _Level, splits: Sequence[Split | None]) -> Iterator[_Level]:
        """Record the splits and their children, and give the children that may grow on."""
        dataset, draft, depth = self.dataset, level.draft, level.depth + 1
        pairs = paced(zip(level.numbers.tolist(), splits, strict=True), self.report)
        first = np.array([0 if split is None else draft.divide(n, split) for n, split in pairs])
        for step in route(splits, dataset.table.values, level.batch.entries):
            entries, numbers = step.entries, first[step.parent] + step.branch
            stats = dataset.stats(entries.rows, entries.share, entries.node, len(numbers))
            stops = early_stops(dataset, stats, depth)
            children = zip(numbers.tolist(), stats, stops, strict=True)
            for number, own, stop in paced(children, self.report):
                draft.stats[number], draft.stop[number] = own, stop
            live = np.flatnonzero([stop is None for stop in stops])
            if len(live):
                batch = level.batch.after(step.only(live), self.report)
                yield _Level(draft, numbers[live], batch, stats[live], depth)
