"""The splits that might be made at one node, with every figure that judges them.

Growing only needs each column's best split. This module is for a user who wants to see the others.
A `Candidate` is one split with its figures, and `Candidates` are all those of one column.

The *statistics* of some splits are an array of (splits, branches + 1, statistics): the rows that go
down each branch whole, and last the missing rows that are shared out between the branches.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array
from dtcore.fit.chaid import SHARED_OUT, Merging
from dtcore.fit.constraints import Constraints
from dtcore.fit.cuts import (
    LEFT,
    RIGHT,
    UNPLACED,
    Cuts,
    grouping_splits,
    is_same_split,
    thresholds_between,
    two_way_splits,
)
from dtcore.fit.dataset import NodeBatch
from dtcore.fit.grouping import EXHAUSTIVE_UP_TO, groupings, lined_up
from dtcore.fit.histogram import Histogram
from dtcore.fit.splitter import ThresholdScores
from dtcore.lazy import lazy
from dtcore.tree import (
    LEAST_LOG_P,
    ROWS,
    MergeOrder,
    Schema,
    Split,
    Splits,
    Target,
    compare_groups,
    impurity_drop,
    log_bonferroni,
)

_BLOCKS = 512
"""A column's values are summed in at most this many blocks: see `ValueBlocks`."""
_CUTS_AT_ONCE = 5000

# For a column of many categories: limits on the groupings listed, and on groupings × categories.
_MOST_GROUPINGS = 1000
_MOST_CATEGORIES_NAMED = 2_000_000


# One split


class Significance(NamedTuple):
    """CHAID's test of a split."""

    statistic: float
    df: int
    df_within: float | None
    """The second degrees of freedom, which only F has."""
    log_p: float
    """The logarithm of the p-value, before it is adjusted."""
    order: MergeOrder
    categories: int
    groups: int

    @property
    def log_multiplier(self) -> float:
        """The logarithm of the number of ways to merge the `categories` into the `groups`."""
        return log_bonferroni(self.order, self.categories, self.groups)

    @property
    def log_adjusted(self) -> float:
        return min(self.log_p + self.log_multiplier, 0.0)

    @property
    def logworth(self) -> float:
        """−log₁₀ of the adjusted p, which tells apart even p-values that round to 0."""
        return 0.0 - self.log_adjusted / math.log(10)

    @property
    def figures(self) -> dict[str, float]:
        if self.df_within is None:
            test = {"chi2": self.statistic, "df": self.df}
        else:
            test = {"f": self.statistic, "df": self.df, "df_within": self.df_within}
        return test | {"p_value": math.exp(self.log_adjusted), "logworth": self.logworth}


class Charge(NamedTuple):
    """What the algorithm takes off the drop of each of a column's splits at one node.

    It is either for choosing among many thresholds, or for what many categories gain by chance.
    """

    amount: float
    categories: int = 0
    """The number of categories at the node if the charge is for chance, and otherwise 0."""
    effective_rows: float = 0.0

    @property
    def is_for_chance(self) -> bool:
        return self.categories > 0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A split at one node, with its statistics and the score that ranks it."""

    split: Split
    branches: Array
    """Each branch's statistics, of the rows that go there whole."""
    shared_out: Array
    """The statistics of the rows that are shared out between the branches."""
    figures: dict[str, float]
    """The figures of every criterion that is reported, by `Figure.key`."""
    drop: float
    """The drop in the algorithm's own impurity."""
    charge: Charge | None
    score: float
    """What the algorithm ranks it by. More is better, so under CHAID it is the logworth."""
    test: Significance | None = None

    @property
    def nonempty_branches(self) -> Array:
        """The statistics of the branches that have rows."""
        return np.asarray(self.branches[self.branches[:, ROWS] > 0])

    def divides_rows_like(self, other: "Candidate") -> bool:
        """Whether the two make the same branches of the node's rows.

        An imported split may do so with a threshold that differs in its last digits, or with its
        groups in another order.
        """
        if self.split.column != other.split.column or self.branches.shape != other.branches.shape:
            return False
        mine, theirs = self.branches.tolist(), other.branches.tolist()
        if self.split.groups:
            mine, theirs = sorted(mine), sorted(theirs)
        return np.allclose(mine, theirs, rtol=1e-12, atol=0)


def measure(
    batch: NodeBatch, split: Split, charge: Charge | None, merging: Merging | None
) -> Candidate:
    """Score any split at a batch of one node. `charge` and `merging` are those of its column."""
    schema, constraints = batch.dataset.schema, batch.dataset.constraints
    stats = np.vstack(batch.branch_stats(Splits.of([split])))
    is_shared_out = constraints.shares_out_missing and not split.placed
    branch = split.missing_branch
    if branch is not None and not is_shared_out:
        stats[branch] = schema.target.merge(stats[[branch, -1]])
        stats[-1] = 0
    (candidate,) = _as_candidates(constraints, [split], stats[None], charge)
    if schema.algorithm.significance:
        return _with_significance(schema, candidate, merging)
    return candidate


def with_shared_out(target: Target, split: Split, branches: Array, missing: Array) -> Array:
    """Each branch's statistics, with its share of those of the missing rows."""
    portions = target.portions(missing, np.array(split.missing))
    return target.merge(np.stack((branches, portions), axis=1))


def _as_candidates(
    constraints: Constraints, splits: Sequence[Split], stats: Array, charge: Charge | None
) -> list[Candidate]:
    """Some splits of one column as candidates, given their statistics."""
    schema = constraints.schema
    if schema.weighs_classes:  # where missing rows go does not depend on the classes' weights
        weights = schema.target.weight_in_data(stats[:, :-1]).ravel()
        splits = list(constraints.with_missing_routed(Splits.of(splits), weights).present())
    figures, scores = _figures(schema, stats, charge)
    drops = figures[schema.algorithm.criterion.drop.key]
    return [
        Candidate(
            split=split,
            branches=stats[index, :-1],
            shared_out=stats[index, -1],
            figures={key: values.item(index) for key, values in figures.items()},
            drop=drops.item(index),
            charge=charge,
            score=scores.item(index),
        )
        for index, split in enumerate(splits)
    ]


def _figures(schema: Schema, stats: Array, charge: Charge | None) -> tuple[dict[str, Array], Array]:
    """Each reported figure of the splits with these statistics, and the scores that rank them."""
    own_criterion = schema.algorithm.criterion
    weights = schema.target.weight(stats)
    figures: dict[str, Array] = {}
    for criterion in own_criterion.tabulated:
        after, drop, unit = impurity_drop(schema.target, criterion, stats)
        with np.errstate(over="ignore"):
            figures |= criterion.figures(after * unit * unit, drop * unit * unit, weights)
    drop = figures[own_criterion.drop.key]
    charged = drop - charge.amount if charge else drop
    return figures, own_criterion.score(charged, figures.get("split_info", drop))


def _with_significance(schema: Schema, candidate: Candidate, merging: Merging | None) -> Candidate:
    """The candidate scored by CHAID's test, adjusted for its column's categories at the node."""
    groups = len(candidate.nonempty_branches)
    # Ordered categories may have been grouped across their order, by hand.
    neighbours = pairwise(sorted(candidate.split.groups))
    keeps_order = not any(lower[-1] > upper[0] for lower, upper in neighbours)
    result = compare_groups(schema.target, candidate.branches[None])
    test = Significance(
        statistic=result.statistic.item(),
        df=result.df.item(),
        df_within=None if result.df_within is None else result.df_within.item(),
        log_p=result.log_p.item(),
        order=merging.order if merging and keeps_order else MergeOrder.FREE,
        categories=merging.categories if merging else groups,
        groups=groups,
    )
    score = min(test.logworth, -LEAST_LOG_P)
    return replace(candidate, figures=candidate.figures | test.figures, score=score, test=test)


# Many splits


class FigureTable(NamedTuple):
    """What is reported of some candidates, as arrays, since there may be a million of them."""

    splits: Splits
    figures: dict[str, Array]
    scores: Array
    branch_rows: Array
    """The rows in each branch, split after split."""
    tests: Sequence[Significance] = ()
    """Each split's test, if the algorithm is CHAID."""

    @classmethod
    def of(cls, candidates: Sequence[Candidate]) -> "FigureTable":
        keys = candidates[0].figures if candidates else ()
        figures = [candidate.figures for candidate in candidates]
        branches = [branch for candidate in candidates for branch in candidate.branches]
        return cls(
            splits=Splits.of([candidate.split for candidate in candidates]),
            figures={key: np.array([by_key[key] for by_key in figures]) for key in keys},
            scores=np.array([candidate.score for candidate in candidates]),
            branch_rows=np.array([branch[ROWS] for branch in branches]),
            tests=[candidate.test for candidate in candidates if candidate.test],
        )

    @classmethod
    def joined(cls, parts: Sequence["FigureTable"]) -> "FigureTable":
        keys = parts[0].figures
        return cls(
            splits=Splits.joined([part.splits for part in parts]),
            figures={key: np.concatenate([part.figures[key] for part in parts]) for key in keys},
            scores=np.concatenate([part.scores for part in parts]),
            branch_rows=np.concatenate([part.branch_rows for part in parts]),
            tests=[test for part in parts for test in part.tests],
        )


def order_by_drop(drops: Iterable[float]) -> list[int]:
    """The indexes of the drops, largest first. Drops equal up to rounding keep their order."""
    rounded = np.array([float(f"{drop:.11g}") for drop in drops])
    return list((-rounded).argsort(kind="stable").tolist())


class ValueBlocks:
    """A column's different values at one node, with statistics summed in a few hundred blocks.

    The rows on each side of a threshold are then some whole blocks and a part of one, so they can
    be counted in a moment however many values there are.
    """

    def __init__(self, target: Target, histogram: Histogram) -> None:
        self._target = target
        self._histogram = histogram
        has_missing = np.isnan(histogram.values[-1])
        self.values = histogram.values[:-1] if has_missing else histogram.values
        """The known values, ascending."""
        self.size = len(self.values) // _BLOCKS + 1
        """How many values a block has."""
        known = len(self.values)
        edges = [0, *range(0, known, self.size), known, known, len(histogram.values)]
        stats = histogram.stats_between(np.array(edges))
        self.stats = stats[:-1]
        """Each block's statistics. An empty block is added at each end, to simplify `sides`."""
        self.missing = stats[-1]
        """The statistics of the missing rows."""

    def sides(self, below: Array) -> tuple[Array, Array]:
        """The statistics of the known rows on the left, and on the right, of some ascending cuts.

        `below` has the index of the last value on each cut's left. The sides are running sums over
        pieces: the whole blocks before the cuts, the runs from cut to cut, and the blocks after.
        """
        target = self._target
        first_block = below[0] // self.size
        stop_block = below[-1] // self.size + 1
        start = first_block * self.size
        stop = min(stop_block * self.size, len(self.values))
        before = target.merge(self.stats[: first_block + 1])
        runs = self._histogram.stats_between(np.concatenate(([start], below + 1, [stop])))
        after = target.merge(self.stats[stop_block + 1 :])
        pieces = np.vstack((before, runs, after))
        up_to_piece = target.accumulate(pieces)
        from_piece = target.accumulate(pieces[::-1])[::-1]
        return up_to_piece[1:-2], from_piece[2:-1]


class Candidates:
    """Every candidate of one column at one node, numbered, to be stepped through or listed.

    Numbers, dates and ordered categories have `cuts`, from the lowest to the highest, of which the
    last may set the missing rows alone. There may be a million, so a cut's figures are only worked
    out when they are asked for. Other candidates are few, and are `listed` from the start:
    groupings with the best first, or CHAID's groups before any merge and after each one.
    """

    cuts: ThresholdScores | None = None
    """The search's arrays: where each cut is, its drop, and its side for missing rows."""
    merging: Merging | None
    """Under CHAID, the merges that the listed candidates are the steps of."""

    def __init__(self, batch: NodeBatch, best: Candidate, merging: Merging | None) -> None:
        """The batch is one node, and `best` is the column's best split there."""
        self.dataset = dataset = batch.dataset
        self.column = column = best.split.column
        self.field = dataset.fields[column]
        self.merging = merging
        self._charge = best.charge
        self._latest: tuple[int, Candidate] | None = None

        is_category = self.field.kind == "category"
        if merging and is_category:  # CHAID has counted the categories already
            sizes = np.array([len(merging.values)])
            histogram = Histogram.of(dataset.target, column, sizes, merging.values, merging.stats)
        else:
            histogram = batch.histogram(column)
        self.histogram = histogram
        progress.report("Scoring", 0.3)

        self._listed: list[Candidate] = []
        if merging:
            self._listed = list(_merge_steps(dataset.constraints, merging))
        elif is_category and dataset.algorithm.multiway:
            self._listed = [best]
        elif is_category and not self.field.ordered:
            self._listed = [best, *_other_groupings(batch, histogram, best)]
        else:
            self.cuts = batch.threshold_scores(histogram)
            progress.report("Scoring", 0.7)

        self.blocks = ValueBlocks(dataset.target, histogram)
        self.count = len(self._listed) if self.cuts is None else len(self.cuts.below)
        self.best = self.index_of(best.split) or 0
        """The index of the candidate that the algorithm finds best."""

    def __getitem__(self, index: int) -> Candidate:
        """One candidate. The latest is cached, since each of the explorer's panels asks for it."""
        latest = self._latest
        if latest is None or latest[0] != index:
            latest = index, self._in_range(index, index + 1)[0]
            self._latest = latest
        return latest[1]

    def __iter__(self) -> Iterator[Candidate]:
        for start in range(0, self.count, _CUTS_AT_ONCE):
            yield from self._in_range(start, start + _CUTS_AT_ONCE)

    def table(self) -> FigureTable:
        """The figures of all candidates. For cuts, this is many times quicker than iterating."""
        if self.cuts is None:
            return FigureTable.of(self._listed)
        parts = []
        for start in range(0, self.count, _CUTS_AT_ONCE):
            progress.report("Scoring", start / self.count)
            splits, stats = self._cut_splits(self.cuts, slice(start, start + _CUTS_AT_ONCE))
            figures, scores = _figures(self.dataset.schema, stats, self._charge)
            parts.append(FigureTable(splits, figures, scores, stats[:, :2, ROWS].flatten()))
        return FigureTable.joined(parts)

    def index_of(self, split: Split) -> int | None:
        """The index of the candidate that divides the node's rows as this split does, or None."""
        if self.cuts is not None:
            threshold = _as_threshold(split)
            return None if threshold is None else self._index_of_cut(self.cuts, threshold)
        if self.merging:
            return self.merging.merges_to(self.dataset.constraints, split)
        for index, candidate in enumerate(self._listed):
            if is_same_split(candidate.split, split):
                return index
        return None

    def with_category_moved(self, split: Split, code: int) -> int | None:
        """The index of the candidate that moves a category to a two-way split's other branch.

        In an ordered column the cut moves just past the category, so others may move with it.
        """
        if self.cuts is not None:
            is_right = bool(split.branch_of(code))
            return self._index_of_cut(self.cuts, code if is_right else code - 1)
        if self.dataset.algorithm.multiway:
            return None
        wanted = {frozenset(group) ^ {code} for group in split.groups}
        for index, candidate in enumerate(self._listed):
            if set(map(frozenset, candidate.split.groups)) == wanted:
                return index
        return None

    @lazy
    def codes(self) -> list[int | None]:
        """For a column of categories, the code of each of the histogram's bins. None is missing."""
        return [None if math.isnan(code) else int(code) for code in self.histogram.values.tolist()]

    @lazy
    def thresholds(self) -> Array:
        """The threshold of each cut, except a last cut that only sets the missing rows apart."""
        if self.cuts is None:
            return np.zeros(0)
        below = self.cuts.below
        return self._thresholds_above(below[below < len(self.blocks.values) - 1])

    def _in_range(self, start: int, stop: int) -> Sequence[Candidate]:
        if self.cuts is None:
            return self._listed[start:stop]
        splits, stats = self._cut_splits(self.cuts, slice(start, stop))
        return _as_candidates(self.dataset.constraints, list(splits.present()), stats, self._charge)

    def _cut_splits(self, cuts: ThresholdScores, wanted: slice) -> tuple[Splits, Array]:
        """Some of the cuts as splits, and their statistics."""
        target = self.dataset.target
        below, missing_side = cuts.below[wanted], cuts.side[wanted]

        def missing_rows(side: int) -> Array:
            return np.where((missing_side == side)[:, None], self.blocks.missing, 0)

        known_left, known_right = self.blocks.sides(below)
        left = target.merge(np.stack((known_left, missing_rows(LEFT)), axis=1))
        right = target.merge(np.stack((known_right, missing_rows(RIGHT)), axis=1))
        splits = two_way_splits(
            self.dataset.constraints,
            column=np.full(len(below), self.column),
            cuts=Cuts(missing_side, target.weight(left), target.weight(right)),
            threshold=self._thresholds_above(below),
        )
        return splits, np.stack((left, right, missing_rows(UNPLACED)), axis=1)

    def _thresholds_above(self, below: Array) -> Array:
        """The thresholds that follow some of the histogram's bins."""
        return thresholds_between(
            self.dataset.constraints,
            column=np.full(len(below), self.column),
            below=self.histogram.values[below],
            above=self.histogram.values[below + 1],
            on_grid=self.histogram.on_grid,
        )

    def _index_of_cut(self, cuts: ThresholdScores, threshold: float) -> int | None:
        below = np.searchsorted(self.blocks.values, threshold, "right") - 1
        is_at_edge = threshold in (self.histogram.values[below], np.inf)
        if self.histogram.on_grid is not None and not is_at_edge:
            return None  # it divides one of the grid's bins
        index = int(np.searchsorted(cuts.below, below))
        return index if index < self.count and cuts.below[index] == below else None


def _as_threshold(split: Split) -> float | None:
    """The largest value or ordered category that a split sends left, if the split is one cut."""
    if split.known_branches > 2:
        return None
    if not split.groups:
        return split.cuts[0] if split.cuts else np.inf
    last_left = max(split.groups[0])
    if len(split.groups) == 2 and last_left > min(split.groups[1]):
        return None
    return last_left


# The candidates that are listed


def _merge_steps(constraints: Constraints, merging: Merging) -> Iterator[Candidate]:
    """CHAID's groups before any merge and after each one, also beyond where CHAID stops."""
    schema, target = constraints.schema, constraints.schema.target
    shared_out = merging.stats[merging.slot == SHARED_OUT].sum(axis=0)
    # Each group's statistics, by its first slot. A merge changes only one group.
    groups = {
        slot: target.merge(merging.slot_stats[[slot]]) for slot in range(len(merging.slot_stats))
    }
    for merges in range(len(merging.pairs) + 1):
        progress.checkpoint()
        if merges:
            kept, gone = merging.pairs[merges - 1].tolist()
            branch = merging.branches(merges)
            groups[kept] = target.merge(merging.slot_stats[branch == branch[kept]])
            del groups[gone]
        split = merging.split(constraints, merges)
        stats = np.array([*groups.values(), shared_out])
        (candidate,) = _as_candidates(constraints, [split], stats[None], charge=None)
        yield _with_significance(schema, candidate, merging)


def _other_groupings(batch: NodeBatch, histogram: Histogram, best: Candidate) -> list[Candidate]:
    """The allowed two-way groupings of the categories, other than the best, by falling drop."""
    constraints, target = batch.dataset.constraints, batch.dataset.target
    goes_right = _groupings_to_try(batch, histogram)
    bins = goes_right.shape[1]
    grouped = histogram.stats[:bins]
    shared_out = histogram.stats[bins:].sum(axis=0)
    stats = np.array(
        [
            (target.merge(grouped[~right]), target.merge(grouped[right]), shared_out)
            for right in goes_right
        ]
    )
    weights = target.weight(stats[:, :2])
    allowed = constraints.large_enough(stats[:, :2, ROWS], weights).all(axis=1)
    count = int(allowed.sum())
    if not count:
        return []
    splits = grouping_splits(
        constraints,
        column=np.full(count, histogram.column),
        cuts=Cuts(np.full(count, UNPLACED), weights[allowed, 0], weights[allowed, 1]),
        threshold=np.full(count, np.inf),
        sizes=np.full(count, bins),
        values=np.tile(histogram.values[:bins], count),
        bin_is_right=goes_right[allowed].ravel(),
    )
    scored = _as_candidates(constraints, list(splits.present()), stats[allowed], best.charge)
    others = [other for other in scored if not is_same_split(other.split, best.split)]
    return [others[index] for index in order_by_drop(other.drop for other in others)]


def _groupings_to_try(batch: NodeBatch, histogram: Histogram) -> Array:
    """(groupings, bins): whether each bin goes right. Rows that are shared out have no bin here.

    Few categories are tried in every grouping. Many are lined up, and cut at even steps.
    """
    constraints = batch.dataset.constraints
    categories = int(np.count_nonzero(~np.isnan(histogram.values)))
    bins = categories if constraints.shares_out_missing else len(histogram.values)
    if categories <= EXHAUSTIVE_UP_TO:
        return groupings(bins).astype(bool)
    line = lined_up(constraints, batch.bins(histogram))
    assert line is not None
    place_in_line = line[:bins].argsort()
    most = max(2, min(_MOST_GROUPINGS, _MOST_CATEGORIES_NAMED // bins))
    cuts = np.unique(np.linspace(1, bins - 1, most).astype(int))
    is_beyond = place_in_line >= cuts[:, None]
    return np.asarray(is_beyond != is_beyond[:, :1])  # the earliest category goes left
