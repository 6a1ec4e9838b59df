"""The splits that might be made at one node, with every figure that judges them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads, where
from dtcore.fit.chaid import SHARED_OUT, Merging
from dtcore.fit.choosing import BestSplits, Excluded
from dtcore.fit.cuts import (
    LEFT,
    RIGHT,
    UNPLACED,
    Cuts,
    grouping_splits,
    thresholds_between,
    two_way_splits,
)
from dtcore.fit.dataset import Dataset, NodeBatch
from dtcore.fit.grouping import EXHAUSTIVE_UP_TO, groupings, lined_up
from dtcore.fit.growing import early_stops
from dtcore.fit.histogram import Histogram
from dtcore.lazy import lazy
from dtcore.tree.algorithms import Missing
from dtcore.tree.criteria import impurity_drop
from dtcore.tree.schema import Schema
from dtcore.tree.significance import LEAST_LOG_P, Order, compare, log_bonferroni
from dtcore.tree.split import NONE, Split, Splits
from dtcore.tree.target import ROWS, WEIGHT, Classification, Target
from dtcore.tree.tree import STOPS, Stop

# A split that might be made at a node, with every figure that judges it.


class Significance(NamedTuple):
    """CHAID's test of a split."""

    statistic: float
    df: int
    df_within: float | None
    log_p: float
    """Before it is adjusted."""
    order: Order
    categories: int
    groups: int

    @property
    def log_multiplier(self) -> float:
        return log_bonferroni(self.order, self.categories, self.groups)

    @property
    def log_adjusted(self) -> float:
        return min(self.log_p + self.log_multiplier, 0.0)

    @property
    def figures(self) -> dict[str, float]:
        """`logworth` is −log₁₀ of the adjusted p, and still tells those apart that round to 0."""
        own = {"chi2": self.statistic, "df": self.df}
        if self.df_within is not None:
            own = {"f": self.statistic, "df": self.df, "df_within": self.df_within}
        logworth = 0.0 - self.log_adjusted / math.log(10)
        return own | {"p_value": math.exp(self.log_adjusted), "logworth": logworth}


class Charge(NamedTuple):
    """What the algorithm takes off the drop of each of a column's splits at one node."""

    amount: float
    categories: int | None = None
    """How many the node has, if the charge is for chance. Otherwise it is for a threshold."""
    effective_rows: float = 0.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A split at one node, with its statistics and the score that ranks it."""

    split: Split
    branches: Array
    """Each branch's statistics, of the rows that go there whole."""
    shared_out: Array
    """The statistics of the rows that are shared out between the branches."""
    figures: dict[str, float]
    """Those of every criterion that is reported, by key."""
    drop: float
    """The drop in the algorithm's own impurity."""
    charge: Charge | None
    score: float
    """What the algorithm ranks it by."""
    excluded: Excluded | None = None
    """Why the algorithm passes it over, if it is its column's best and that is so."""
    test: Significance | None = None


def candidates(
    schema: Schema, splits: Sequence[Split], stats: Array, charge: Charge | None = None
) -> list[Candidate]:
    """`stats` is (splits, branches + 1, …), with the rows that are shared out last."""
    target, own = schema.target, schema.algorithm.criterion
    if schema.weighs_classes:  # where missing rows go does not depend on the classes' weights
        way = schema.algorithm.missing is Missing.FRACTIONAL, schema.fills
        splits = [*Splits.of(splits).settled(target.own_weight(stats[:, :-1]).ravel(), *way).made()]
    figures, scores = figures_of(schema, stats, charge)
    rows = np.column_stack([figures[own.drop.key], scores, *figures.values()]).tolist()
    return [
        Candidate(
            split, one[:-1], one[-1], dict(zip(figures, row, strict=True)), drop, charge, score
        )
        for split, one, (drop, score, *row) in zip(splits, stats, rows, strict=True)
    ]


def figures_of(
    schema: Schema, stats: Array, charge: Charge | None
) -> tuple[dict[str, Array], Array]:
    """Each reported figure of some splits, and the scores that rank them."""
    own, weights = schema.algorithm.criterion, schema.target.weight(stats)
    figures: dict[str, Array] = {}
    for criterion in own.tabulated:
        after, drop, unit = impurity_drop(schema.target, criterion, stats)
        with np.errstate(over="ignore"):
            figures |= criterion.figures(after * unit * unit, drop * unit * unit, weights)
    drop = figures[own.drop.key]
    charged = drop - charge.amount if charge else drop
    return figures, own.score(charged, figures.get("split_info", drop))


def with_shared_out(target: Target, split: Split, branches: Array, missing: Array) -> Array:
    """Each branch's statistics, with its share of those of the missing rows."""
    parts = np.tile(missing, (len(branches), 1))
    summed = slice(None) if isinstance(target, Classification) else slice(WEIGHT + 1)
    parts[:, summed] *= np.array(split.missing)[:, None]
    return target.merge(np.stack((branches, parts), axis=1))


def tested(schema: Schema, candidate: Candidate, merging: Merging | None) -> Candidate:
    """With CHAID's test, adjusted for the categories that its column has at the node."""
    groups = int(np.count_nonzero(candidate.branches[:, ROWS]))
    statistic, df, within, log_p = compare(schema.target, candidate.branches[None])
    order, categories = (merging.order, merging.categories) if merging else (Order.FREE, groups)
    if any(low[-1] > high[0] for low, high in pairwise(sorted(candidate.split.groups))):
        order = Order.FREE  # as when ordered categories are grouped across their order, by hand
    degrees = df.item(), None if within is None else within.item()
    test = Significance(statistic.item(), *degrees, log_p.item(), order, categories, groups)
    score = min(test.figures["logworth"], -LEAST_LOG_P)
    return replace(candidate, figures=candidate.figures | test.figures, score=score, test=test)


def measure(batch: NodeBatch, split: Split, charge: Charge | None = None) -> Candidate:
    """The figures of any split at a batch of one node."""
    schema = batch.dataset.schema
    stats = np.vstack(batch.branch_stats(Splits.of([split])))
    shared_out = schema.algorithm.missing is Missing.FRACTIONAL and not split.placed
    if not shared_out and (branch := split.missing_branch) is not None:
        stats[branch], stats[-1] = schema.target.merge(stats[[branch, -1]]), 0
    return candidates(schema, [split], stats[None], charge)[0]


# Every candidate of one column at one node, to be stepped through without searching again.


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


# A column's candidates under CHAID: its groups before any merge, and after each one.


def merged_candidates(batch: NodeBatch, merging: Merging, best: Candidate) -> ColumnCandidates:
    if best.split.groups:
        return MergedCategories(batch.dataset, merging)
    return MergedBins(batch.dataset, merging, batch.histogram(merging.column), best.split)


class MergeSteps(ColumnCandidates):
    """A candidate's number is its merges. The `best` is where CHAID stops, and later ones go on."""

    def __init__(self, dataset: Dataset, merging: Merging) -> None:
        self.dataset, self.merging, self.column = dataset, merging, merging.column
        self.count, self.best = len(merging.pairs) + 1, merging.made

    def between(self, start: int, stop: int) -> list[Candidate]:
        return [self._after(merges) for merges in range(start, min(stop, self.count))]

    def index_of(self, split: Split) -> int | None:
        return self.merging.merges_to(self.dataset.constraints, split)

    def _after(self, merges: int) -> Candidate:
        schema, merging = self.dataset.schema, self.merging
        split, branch = merging.split(self.dataset.constraints, merges), merging.branches(merges)
        groups = (schema.target.merge(merging.slots[branch == at]) for at in range(split.branches))
        stats = np.array([*groups, merging.stats[merging.slot == SHARED_OUT].sum(axis=0)])
        return tested(schema, candidates(schema, [split], stats[None])[0], merging)


class MergedCategories(MergeSteps, Groupings):
    """Of a column of categories."""

    def __init__(self, dataset: Dataset, merging: Merging) -> None:
        layout = merging.column, np.array([len(merging.values)]), merging.values
        Groupings.__init__(self, dataset, Histogram.of(dataset.target, *layout, merging.stats))
        MergeSteps.__init__(self, dataset, merging)


class MergedBins(MergeSteps, NumberCandidates):
    """Of a column of numbers or dates. The histogram has all its different values."""

    def __init__(
        self, dataset: Dataset, merging: Merging, histogram: Histogram, best: Split
    ) -> None:
        NumberCandidates.__init__(self, dataset, histogram)
        MergeSteps.__init__(self, dataset, merging)
        self.best_below = int(self.values.searchsorted(min(best.cuts, default=np.inf), "right")) - 1


# One node's candidates: each column's best split, ranked as the algorithm ranks them.


MOST_TIES_NAMED = 20


@dataclass(frozen=True, eq=False)
class Ranked:
    """A column's best split, as it stands among the others."""

    candidate: Candidate
    tied_with: tuple[int, ...]
    """The other columns that score the same."""
    heuristic: bool
    """Whether the grouping is a good one that may not be the best."""
    on_grid: bool
    """Whether the column has so many values that only a grid of thresholds was tried."""

    @property
    def column(self) -> int:
        return self.candidate.split.column

    @property
    def eligible(self) -> bool:
        return self.candidate.excluded is None


@dataclass(frozen=True, eq=False)
class Ranking:
    """The columns' best splits at one node, best first."""

    batch: NodeBatch
    best: BestSplits | None
    ranked: list[Ranked]
    stop: Stop | None
    """Why the algorithm would leave the node a leaf. Otherwise it takes the first candidate."""

    @property
    def dataset(self) -> Dataset:
        return self.batch.dataset

    @property
    def stats(self) -> Array:
        return np.asarray(self.batch.stats[0])

    @property
    def choice(self) -> Ranked | None:
        return None if self.stop else self.ranked[0]

    @property
    def average_gain(self) -> float | None:
        """What a column's gain must reach, if the criterion asks that."""
        average = self.best.average_gain if self.best else None
        return None if average is None else float(average[0])

    @property
    def unsplittable(self) -> list[int]:
        listed = {ranked.column for ranked in self.ranked}
        return [column for column in self.dataset.features if column not in listed]

    def is_choice(self, split: Split) -> bool:
        """Whether the algorithm would make this very split."""
        if self.choice is None:
            return False
        best = self.choice.candidate.split
        return split.divides_like(best) and (not split.placed or split.missing == best.missing)

    def of(self, column: int) -> Ranked | None:
        return next((ranked for ranked in self.ranked if ranked.column == column), None)

    def measure(self, split: Split) -> Candidate:
        """The figures of any split here. It is charged as its column's best is."""
        own = self.of(split.column)
        candidate = measure(self.batch, split, own.candidate.charge if own else None)
        if not self.dataset.algorithm.significance:
            return candidate
        return tested(self.dataset.schema, candidate, self.merging(split.column))

    def merging(self, column: int) -> Merging | None:
        """How CHAID merges a column's categories here."""
        return self.best.merging(column) if self.best else None

    def choices(self, ranked: Ranked) -> ColumnCandidates:
        if merging := self.merging(ranked.column):
            return merged_candidates(self.batch, merging, ranked.candidate)
        return column_candidates(self.batch, ranked.candidate)


def rank_splits(batch: NodeBatch, depth: int) -> Ranking:
    """`batch` is one node, at this depth."""
    dataset, stats = batch.dataset, batch.stats[0]
    algorithm, stop = dataset.algorithm, STOPS[early_stops(dataset.schema, batch.stats, depth)[0]]
    if not stats[ROWS]:
        return Ranking(batch, None, [], stop)
    best = BestSplits(batch)
    if stop is None and best.winner[0] == NONE:
        stop = STOPS[best.stops(np.zeros(1, int))[0]]
    order = [(feature, equals) for equals in _ties(best) for feature in equals]
    features = np.array([feature for feature, _ in order], np.intp)
    splits = list(best.splits_at(features, np.zeros_like(features)).made())
    many_classes = not dataset.regression and np.count_nonzero(stats[1:]) > 2
    may_miss_best = not algorithm.multiway and (many_classes or dataset.constraints.limits_branches)

    def rank(place: int) -> Ranked:
        progress.report("Scoring", 1.0)
        (feature, equals), split = order[place], splits[place]
        candidate = measure(batch, split, _charge(batch, split, best.charge.item(feature, 0)))
        is_free = dataset.constraints.is_unordered[split.column]
        heuristic = may_miss_best and is_free and sum(map(len, split.groups)) > EXHAUSTIVE_UP_TO
        if merging := best.merging(split.column):
            candidate, heuristic = tested(dataset.schema, candidate, merging), merging.is_pooled
        reason = best.excluded.item(feature, 0)
        if reason == Excluded.CHANCE:  # all that are left with nothing would count as tied
            equals = []
        return Ranked(
            replace(candidate, excluded=Excluded(reason) if reason else None),
            tuple(
                dataset.features[other] for other in equals[:MOST_TIES_NAMED] if other != feature
            ),
            bool(heuristic),
            batch.is_on_grid(split.column),
        )

    ranked = in_threads(rank, range(len(order)), int(stats[ROWS]) * len(order))
    return Ranking(batch, best, ranked, stop)


def _charge(batch: NodeBatch, best: Split, amount: float) -> Charge | None:
    """What a column pays, given its best split and the amount in the search's units."""
    dataset = batch.dataset
    if dataset.constraints.pays_for_chance[best.column]:
        unit = float(dataset.target.unit(batch.stats[0]))
        return Charge(
            amount * unit * unit,
            categories=sum(map(len, best.groups)),
            effective_rows=float(dataset.constraints.effective_rows(batch.stats[0])),
        )
    if dataset.algorithm.charges_thresholds and best.cuts:
        return Charge(amount)
    return None


def _ties(best: BestSplits) -> list[list[int]]:
    """The features that have a split, best first, in groups that tie."""
    score, excluded = best.score[:, 0].tolist(), best.excluded[:, 0]
    eligible = (excluded == 0).tolist()
    groups: list[list[int]] = []
    for feature in sorted(
        where(excluded != Excluded.NO_SPLIT).tolist(), key=lambda f: (not eligible[f], -score[f])
    ):
        head = groups[-1][0] if groups else feature
        alike = eligible[head] == eligible[feature]
        if groups and alike and score[feature] >= score[head] - best.tolerance[0]:
            groups[-1].append(feature)
        else:
            groups.append([feature])
    return [sorted(group) for group in groups]
