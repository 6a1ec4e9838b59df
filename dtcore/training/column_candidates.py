"""Every candidate of one column at one node, to be stepped through without searching again."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from dtcore import progress
from dtcore.training.candidate import Candidate, Charge, candidates
from dtcore.training.column_splits import (
    LEFT,
    RIGHT,
    UNPLACED,
    Cuts,
    thresholds_between,
    two_way_splits,
)
from dtcore.training.dataset import Dataset, NodeBatch
from dtcore.training.groupings import EXHAUSTIVE_UP_TO, grouping_splits, groupings, lined_up
from dtcore.training.histogram import Histogram
from dtcore.tree.split import Split
from dtcore.tree.splits import Splits
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy

# A threshold's figures come from the stored statistics of about so many blocks of values, and
# from the values in its own block.
BLOCKS = 512
MOST_GROUPINGS = 1000


class ColumnCandidates(ABC):
    """One column's candidates, numbered."""

    column: int
    count: int
    best: int
    are_cuts = False
    """Whether they are the cuts of an order, from its low end to its high end."""
    _last: tuple[int, Candidate] | None = None

    @abstractmethod
    def between(self, start: int, stop: int) -> list[Candidate]: ...

    @abstractmethod
    def index_of(self, split: Split) -> int | None:
        """The candidate that divides the node's rows as this split does."""

    def __getitem__(self, index: int) -> Candidate:
        """The last one is kept, since every panel of a frame asks for it."""
        last = self._last
        if last is None or last[0] != index:
            last = self._last = index, self.between(index, index + 1)[0]
        return last[1]


def column_candidates(batch: NodeBatch, best: Candidate) -> ColumnCandidates:
    histogram = batch.histogram(best.split.column)
    progress.report("Scoring", 0.3)
    if not best.split.groups:
        return Thresholds(batch, histogram, best)
    if batch.dataset.fields[histogram.column].ordered and not batch.dataset.algorithm.multiway:
        return OrderedCuts(Thresholds(batch, histogram, best))
    return FreeGroupings(batch, histogram, best)


def by_drop(drops: Iterable[float]) -> list[int]:
    """Their places, the largest first. Those that are equal up to rounding keep their order."""
    rounded = np.array([float(f"{drop:.11g}") for drop in drops])
    return [*(-rounded).argsort(kind="stable").tolist()]


class NumberCandidates(ColumnCandidates):
    """The candidates of a column of numbers or dates."""

    best_below: int
    """The last value that is not above the best candidate's first threshold."""

    def __init__(self, dataset: Dataset, histogram: Histogram) -> None:
        self.dataset, self.histogram = dataset, histogram
        self.column, self.values = histogram.column, histogram.values
        self.known = len(self.values) - int(np.isnan(self.values[-1]))
        # An empty block at each end, and then the missing rows.
        self.block = self.known // BLOCKS + 1
        inner = np.arange(0, self.known, self.block)
        edges = np.concatenate(([0], inner, [self.known, self.known, len(self.values)]))
        stats = histogram.stats_between(edges)
        self.blocks, self.missing = stats[:-1], stats[-1]


class Thresholds(NumberCandidates):
    """In ascending order. The last may set the missing rows alone."""

    are_cuts = True

    def __init__(self, batch: NodeBatch, histogram: Histogram, best: Candidate) -> None:
        self.scores, self.charge = batch.threshold_scores(histogram), best.charge
        progress.report("Scoring", 0.7)
        super().__init__(batch.dataset, histogram)
        self.count = len(self.scores.below)
        self.best = self.index_of(best.split) or 0
        self.best_below = int(self.scores.below[self.best])
        self.unit = float(self.dataset.target.unit(batch.stats[0]))

    def index_of(self, split: Split) -> int | None:
        if split.known_branches > 2:
            return None
        cut = split.cuts[0] if split.cuts else np.inf
        if split.groups:  # of ordered categories
            cut = max(split.groups[0])
            if cut > min(split.groups[-1]) and len(split.groups) > 1:
                return None
        return self.index_at(cut)

    def index_at(self, cut: float) -> int | None:
        """The candidate that divides the node's rows as this threshold does."""
        below = np.searchsorted(self.values[: self.known], cut, "right") - 1
        if self.histogram.on_grid is not None and cut not in (self.values[below], np.inf):
            return None
        index = int(np.searchsorted(self.scores.below, below))
        return index if self.scores.below[index : index + 1].tolist() == [below] else None

    def between(self, start: int, stop: int) -> list[Candidate]:
        splits, stats = self.arrays(start, stop)
        return candidates(self.dataset.schema, list(splits.made()), stats, self.charge)

    def arrays(self, start: int, stop: int) -> tuple[Splits, Array]:
        """Some splits, and the statistics of their two branches and of the rows shared out."""
        target, constraints = self.dataset.target, self.dataset.constraints
        below, side = self.scores.below[start:stop], self.scores.side[start:stop]
        first, last = below[0] // self.block, below[-1] // self.block + 1
        ends = [first * self.block], [min(last * self.block, self.known)]
        pieces = np.vstack(
            (
                target.merge(self.blocks[: first + 1]),
                self.histogram.stats_between(np.concatenate((ends[0], below + 1, ends[1]))),
                target.merge(self.blocks[last + 1 :]),
            )
        )
        known = target.accumulate(pieces)[1:-2], target.accumulate(pieces[::-1])[-3:0:-1]
        *placed, shared_out = (
            np.where((side == own)[:, None], self.missing, 0) for own in (LEFT, RIGHT, UNPLACED)
        )
        left, right = (target.merge(np.stack(pair, 1)) for pair in zip(known, placed, strict=True))
        column = np.full(len(below), self.column)
        cuts = Cuts(side, target.weight(left), target.weight(right))
        splits = two_way_splits(constraints, column, cuts, self._above(below))
        return splits, np.stack((left, right, shared_out), axis=1)

    def _above(self, below: Array) -> Array:
        """The thresholds that follow some bins."""
        column, values = np.full(len(below), self.column), self.values
        return thresholds_between(
            self.dataset.constraints,
            column,
            values[below],
            values[below + 1],
            self.histogram.on_grid,
        )

    @lazy
    def curve(self) -> tuple[Array, Array]:
        """The threshold and the drop of each candidate, but for one that sets the missing alone."""
        count = int(np.searchsorted(self.scores.below, self.known - 1))
        at = self._above(self.scores.below[:count])
        with np.errstate(over="ignore"):
            return at, np.maximum(self.scores.drop[:count], 0) * self.unit * self.unit


class Groupings(ColumnCandidates):
    """The candidates of a column of categories."""

    def __init__(self, dataset: Dataset, histogram: Histogram) -> None:
        self.ordered = dataset.fields[histogram.column].ordered
        self.column, self.stats = histogram.column, histogram.stats
        self.codes = [int(code) if code >= 0 else None for code in histogram.values.tolist()]
        """Each category of `stats`, and None for the missing rows."""

    def with_category_moved(self, split: Split, code: int) -> int | None:
        """The candidate nearest to a two-way split that has this category in the other branch."""
        return None


class OrderedCuts(Groupings):
    """The cuts of ordered categories, which are the thresholds of their codes."""

    are_cuts = True

    def __init__(self, thresholds: Thresholds) -> None:
        super().__init__(thresholds.dataset, thresholds.histogram)
        self.thresholds, self.count, self.best = thresholds, thresholds.count, thresholds.best

    def between(self, start: int, stop: int) -> list[Candidate]:
        return self.thresholds.between(start, stop)

    def index_of(self, split: Split) -> int | None:
        return self.thresholds.index_of(split)

    def with_category_moved(self, split: Split, code: int) -> int | None:
        return self.thresholds.index_at(code if split.branch_of(code) else code - 1)


class FreeGroupings(Groupings):
    """All groupings of a few categories, best first, or the cuts of a line-up of many."""

    def __init__(self, batch: NodeBatch, histogram: Histogram, best: Candidate) -> None:
        super().__init__(batch.dataset, histogram)
        self.listed = [best]
        if not batch.dataset.algorithm.multiway:
            every = _groupings(batch, histogram, best.charge)
            others = [one for one in every if not _alike(one.split, best.split)]
            self.listed += [others[at] for at in by_drop(one.drop for one in others)]
        self.count, self.best = len(self.listed), 0

    def between(self, start: int, stop: int) -> list[Candidate]:
        return self.listed[start:stop]

    def index_of(self, split: Split) -> int | None:
        return next((at for at, one in enumerate(self.listed) if _alike(one.split, split)), None)

    def with_category_moved(self, split: Split, code: int) -> int | None:
        wanted = {frozenset(group) ^ {code} for group in split.groups}
        groups = ({*map(frozenset, one.split.groups)} for one in self.listed)
        return next((at for at, own in enumerate(groups) if own == wanted), None)


def _groupings(batch: NodeBatch, histogram: Histogram, charge: Charge | None) -> list[Candidate]:
    constraints, target, stats = batch.dataset.constraints, batch.dataset.target, histogram.stats
    known = int(np.count_nonzero(~np.isnan(histogram.values)))
    scored = known if constraints.fractional else len(stats)
    if known <= EXHAUSTIVE_UP_TO:
        right = groupings(scored).astype(bool)
    else:
        line = lined_up(constraints, batch.bins(histogram))
        assert line is not None
        most = max(2, min(MOST_GROUPINGS, 2_000_000 // scored))
        cuts = np.unique(np.linspace(1, scored - 1, most).astype(int))
        right = line[:scored].argsort() >= cuts[:, None]
        right ^= right[:, :1].copy()  # the earliest category goes left
    own, shared_out = stats[:scored], stats[scored:].sum(axis=0)
    sides = np.array([(target.merge(own[~r]), target.merge(own[r]), shared_out) for r in right])
    fits = constraints.large_enough(sides[:, :2, ROWS], target.weight(sides[:, :2])).all(axis=1)
    right, sides, count = right[fits], sides[fits], int(fits.sum())
    if not count:
        return []
    splits = grouping_splits(
        constraints,
        np.full(count, histogram.column),
        Cuts(np.full(count, UNPLACED), *target.weight(sides[:, :2]).T),
        np.full(count, np.inf),
        np.full(count, scored),
        np.tile(histogram.values[:scored], count),
        right.ravel(),
    )
    return candidates(batch.dataset.schema, list(splits.made()), sides, charge)


def _alike(one: Split, other: Split) -> bool:
    return one.groups == other.groups and (not one.placed or one.missing == other.missing)
