"""Every candidate of one column at one node, to be stepped through without searching again."""

from abc import ABC, abstractmethod

import numpy as np

from dtcore.errors import Progress
from dtcore.memory.batch import Batch
from dtcore.memory.categories import EXHAUSTIVE_UP_TO, Cells, grouping, groupings, lined_up
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.scan import Scanner
from dtcore.memory.sorting import MISSING
from dtcore.memory.thresholds import LEFT, RIGHT, all_thresholds, threshold_splits
from dtcore.training.candidate import DROPS, Candidate, candidates
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array

# A threshold's figures come from stored tallies of blocks of this many rows, and one block's rows.
BLOCK_ROWS = 2048
CURVE_POINTS = 600


class ColumnCandidates(ABC):
    count: int
    best: int

    @abstractmethod
    def between(self, start: int, stop: int) -> list[Candidate]: ...

    @abstractmethod
    def index_of(self, split: Split) -> int | None:
        """The candidate that divides the node's rows as this split does."""

    def __getitem__(self, index: int) -> Candidate:
        return self.between(index, index + 1)[0]


def choices(
    dataset: MemoryDataset, batch: Batch, stats: Array, best: Candidate, progress: Progress
) -> ColumnCandidates:
    batch = batch.column(best.split.column)
    scanner = Scanner(dataset, batch.entries, stats[None])
    if best.split.groups:
        return Groupings(scanner, batch, best)
    return Thresholds(scanner, batch, best, progress)


class Thresholds(ColumnCandidates):
    """In ascending order. The last may set the gaps alone."""

    def __init__(self, scanner: Scanner, batch: Batch, best: Candidate, progress: Progress) -> None:
        self.dataset, self.column = scanner.dataset, best.split.column
        self.found = all_thresholds(scanner, batch.stacks[0])
        progress("Scoring", 0.4)
        self.sorted = batch.entries.take(batch.stacks[0].order[0], batch.entries.sizes)
        self.values = self.dataset.searched(self.column, self.sorted.rows)
        self.known = len(self.values) - int(np.count_nonzero(np.isnan(self.values)))
        self.count = len(self.found.position)
        self.best = self.index_of(best.split) or 0
        self.unit = float(self.dataset.target.unit(scanner.stats[0]))

        progress("Scoring", 0.7)

        # An empty block at each end, and then the gaps.
        blocks = -(-self.known // BLOCK_ROWS) + 2
        group = np.arange(len(self.values)) // BLOCK_ROWS + 1
        group[self.known :] = blocks
        stats = self.dataset.stats(self.sorted.rows, self.sorted.share, group, blocks + 1)
        self.blocks, self.gaps = stats[:-1], stats[-1]
        progress("Scoring", 0.9)
        self.curve = self._curve()

    def index_of(self, split: Split) -> int | None:
        if len(split.cuts) > 1:
            return None
        cut = split.cuts[0] if split.cuts else np.inf
        position = np.searchsorted(self.values[: self.known], cut, "right") - 1
        index = int(np.searchsorted(self.found.position, position))
        return index if self.found.position[index : index + 1].tolist() == [position] else None

    def between(self, start: int, stop: int) -> list[Candidate]:
        target = self.dataset.target
        position, side = self.found.position[start:stop], self.found.side[start:stop]
        first, last = position[0] // BLOCK_ROWS, position[-1] // BLOCK_ROWS + 1
        near = np.arange(first * BLOCK_ROWS, min(last * BLOCK_ROWS, self.known))
        entries = self.sorted.take(near, self.sorted.sizes)
        stretch = np.searchsorted(position, near)
        pieces = np.vstack(
            (
                target.merge(self.blocks[: first + 1]),
                self.dataset.stats(entries.rows, entries.share, stretch, len(position) + 1),
                target.merge(self.blocks[last + 1 :]),
            )
        )
        known = target.accumulate(pieces)[1:-2], target.accumulate(pieces[::-1])[-3:0:-1]
        gaps = [np.where(where[:, None], self.gaps, 0) for where in (side == LEFT, side == RIGHT)]
        left, right = (target.merge(np.stack(pair, 1)) for pair in zip(known, gaps, strict=True))
        unknown = np.where((side < LEFT)[:, None], self.gaps, 0)
        neighbours = self.values[position], self.values[position + 1]
        weights = target.weight(left), target.weight(right)
        splits = threshold_splits(self.dataset, self.column, *neighbours, side, *weights)
        return candidates(target, splits, np.stack((left, right, unknown), axis=1))

    def _curve(self) -> tuple[Array, Array]:
        """Thresholds and their drops: all, or the best in each stretch if there are very many."""
        x = self.values[self.found.position] / 2 + self.values[self.found.position + 1] / 2
        drawn = np.isfinite(x)
        x, drop = x[drawn], np.maximum(self.found.drop[drawn], 0)
        if len(x) > CURVE_POINTS:
            starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], CURVE_POINTS)))
            x, drop = x[starts], np.maximum.reduceat(drop, starts)
        with np.errstate(over="ignore"):
            return x, drop * self.unit * self.unit


class Groupings(ColumnCandidates):
    """All groupings of a few categories, best first, or the cuts of an order of many."""

    def __init__(self, scanner: Scanner, batch: Batch, best: Candidate) -> None:
        self.dataset, self.column = scanner.dataset, best.split.column
        cells = Cells(scanner, batch.stacks[0])
        entries = batch.entries.take(batch.stacks[0].order[0], batch.entries.sizes)
        cell = np.repeat(np.arange(len(cells.size)), cells.size)
        self.codes: Array = cells.code
        self.stats = self.dataset.stats(entries.rows, entries.share, cell, len(cells.size))
        self.exhaustive = np.count_nonzero(cells.code != MISSING) <= EXHAUSTIVE_UP_TO
        self.listed = [best]
        if not self.dataset.algorithm.multiway:
            self.listed += self._others(cells, best)
        self.count, self.best = len(self.listed), 0

    def _others(self, cells: Cells, best: Candidate) -> list[Candidate]:
        dataset, target = self.dataset, self.dataset.target
        scored = np.flatnonzero(cells.scored)
        if self.exhaustive:
            right = groupings(len(scored)).astype(bool)
        else:
            scored = lined_up(cells)[: len(scored)]
            most = max(2, min(1000, 2_000_000 // len(scored)))
            cuts = np.unique(np.linspace(1, len(scored) - 1, most).astype(int))
            right = np.arange(len(scored)) >= cuts[:, None]
            right ^= right[:, [scored.argmin()]]  # the earliest category goes left
        stats, weights = self.stats[scored], target.weight(self.stats)
        unknown = self.stats[-1] * (not cells.scored[-1])
        splits, sides = [], []
        for mask in right:
            left_right = target.merge(stats[~mask]), target.merge(stats[mask])
            if all(dataset.large_enough(side[ROWS], target.weight(side)) for side in left_right):
                line = np.concatenate((scored[~mask], scored[mask]))
                lined = self.codes[line].tolist(), weights[line].tolist()
                splits.append(grouping(dataset, self.column, *lined, int((~mask).sum())))
                sides.append((*left_right, unknown))
        made = candidates(target, splits, np.array(sides))
        others = [one for one in made if not _same_groups(one.split, best.split)]
        return sorted(others, key=lambda one: -one.figures[DROPS[dataset.algorithm.impurity]])

    def between(self, start: int, stop: int) -> list[Candidate]:
        return self.listed[start:stop]

    def index_of(self, split: Split) -> int | None:
        return next(
            (i for i, one in enumerate(self.listed) if _same_groups(one.split, split)), None
        )


def _same_groups(one: Split, other: Split) -> bool:
    return one.groups == other.groups and (not one.placed or one.missing == other.missing)
