"""Searching every column of a batch, and choosing among them as the algorithm does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtcore.algorithm.criteria import first_best, ratio
from dtcore.errors import Progress, silent
from dtcore.memory.batch import Batch, Block
from dtcore.memory.categories import branch_for_each, two_groups
from dtcore.memory.cuts import Bests, allowed, scored_entries
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.scan import Scanner
from dtcore.memory.thresholds import best_thresholds
from dtcore.tree.split import Split
from dtcore.util.arrays import Array, in_threads

NONE = -1
J48_SLACK = 1e-3


@dataclass(frozen=True, eq=False)
class BestSplits:
    """Each feature's best split at each node. Arrays are (features, nodes)."""

    dataset: MemoryDataset
    drop: Array
    """In units of `Target.unit`². J48's is after its charge for the threshold."""
    split_info: Array
    futile: Array
    """Splits that could only share the gaps out, since the known rows already agree."""
    tolerance: Array
    sources: list[tuple[Bests, int]]
    least_drop: Array
    """`min_gain` in each node's units."""

    @cached_property
    def average_gain(self) -> Array:
        counted = allowed(self.drop)
        if self.dataset.algorithm.j48:
            seen, rows = self.dataset.seen, len(self.dataset.train)
            many = np.array([len(seen.get(f, ())) >= 0.3 * rows for f in self.dataset.features])
            counted = counted & (many.all() | ~many[:, None])
        total = counted.sum(axis=0)
        return np.where(total > 0, ratio((self.drop * counted).sum(axis=0), total), np.inf)

    @cached_property
    def gains_enough(self) -> Array:
        if not self.dataset.algorithm.min_gain:
            return allowed(self.drop)
        return np.asarray(self.drop >= self.least_drop - self.tolerance)

    @cached_property
    def score(self) -> Array:
        """What the criterion ranks by: the drop, or the gain ratio."""
        if self.dataset.algorithm.criterion != "gain-ratio":
            return self.drop
        return ratio(self.drop * (self.drop > self.tolerance), self.split_info)

    @cached_property
    def eligible(self) -> Array:
        algorithm = self.dataset.algorithm
        eligible: Array = self.gains_enough & ~self.futile
        if algorithm.criterion == "gain-ratio":
            eligible &= self.drop >= self.average_gain - (
                J48_SLACK if algorithm.j48 else self.tolerance
            )
        if algorithm.j48:
            eligible &= self.score > self.tolerance
        return eligible

    @cached_property
    def winner(self) -> Array:
        """The position among the features of each node's choice, or NONE."""
        best = first_best(np.where(self.eligible, self.score, -1), self.tolerance, axis=0)
        return np.where(self.eligible.any(axis=0), best, NONE)

    @cached_property
    def tied(self) -> Array:
        """The winner, and the features that score as well."""
        top = np.where(self.eligible, self.score, -1).max(axis=0)
        return np.asarray(self.eligible & (self.score >= top - self.tolerance))

    @property
    def winning_drop(self) -> Array:
        drop = np.take_along_axis(self.drop, self.winner[None], axis=0)[0]
        return np.where(self.winner == NONE, 0, drop)

    def splits(self, feature: Array) -> list[Split | None]:
        """The split of the given feature at each node."""
        splits: list[Split | None] = [None] * len(feature)
        for position in np.unique(feature[feature != NONE]).tolist():
            bests, row = self.sources[position]
            nodes = np.flatnonzero(feature == position)
            for node, split in zip(nodes.tolist(), bests.splits(row, nodes), strict=True):
                splits[node] = split
        return splits


def search(
    dataset: MemoryDataset, batch: Batch, stats: Array, progress: Progress = silent
) -> BestSplits:
    scanner = Scanner(dataset, batch.entries, stats)
    scanner.warm_up()
    blocks = batch.blocks()
    shape = len(dataset.features), len(stats)
    drop, split_info, futile = np.empty(shape), np.empty(shape), np.zeros(shape, bool)
    position = {column: index for index, column in enumerate(dataset.features)}
    sources: dict[int, tuple[Bests, int]] = {}

    def work(index: int) -> None:
        progress("Scoring", index / len(blocks))
        block = blocks[index]
        bests = best_of(scanner, block)
        own = [position[column] for column in block.columns.tolist()]
        drop[own], split_info[own] = bests.drop, bests.split_info
        futile[own] = _futile(scanner, block, bests.drop)
        sources.update({feature: (bests, row) for row, feature in enumerate(own)})

    in_threads(work, range(len(blocks)), batch.elements)
    unit = dataset.target.unit(stats)
    with np.errstate(over="ignore"):
        least_drop = dataset.algorithm.min_gain / unit / unit
    ordered = [sources[feature] for feature in range(len(sources))]
    return BestSplits(dataset, drop, split_info, futile, scanner.tolerance, ordered, least_drop)


def best_of(scanner: Scanner, block: Block) -> Bests:
    if not block.categories:
        return best_thresholds(scanner, block)
    return (branch_for_each if scanner.dataset.algorithm.multiway else two_groups)(scanner, block)


def _futile(scanner: Scanner, block: Block, drop: Array) -> Array | bool:
    gainless = allowed(drop) & (drop <= scanner.tolerance)
    known = scored_entries(scanner, block) if gainless.any() else None
    if known is None:
        return False
    y = scanner.y.take(block.order)
    differs = (y != scanner.each(y[:, scanner.starts])) & known
    return np.asarray(gainless & ~np.logical_or.reduceat(differs, scanner.starts, axis=1))
