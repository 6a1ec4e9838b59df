"""Each column's best split at one node, ranked as the algorithm ranks them.

Growing runs the same search, so the split that ranks first is the split that growing would make.
"""

from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads
from dtcore.fit.candidates import Candidate, Candidates, Charge, measure
from dtcore.fit.chaid import MergedSplits, Merging
from dtcore.fit.choosing import BestSplits, Excluded, early_stops
from dtcore.fit.cuts import is_same_split
from dtcore.fit.dataset import Dataset, NodeBatch
from dtcore.fit.grouping import EXHAUSTIVE_UP_TO
from dtcore.tree import NONE, ROWS, STOPS, Schema, Split, Stop

_MOST_TIES_NAMED = 20


@dataclass(frozen=True, eq=False)
class RankedColumn:
    """A column's best split, as it stands among the others."""

    candidate: Candidate
    excluded: Excluded | None
    """Why the algorithm passes it over, if it does."""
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
        return self.excluded is None


@dataclass(frozen=True, eq=False)
class Ranking:
    """The columns that can be split at one node: the eligible, then the excluded, each by score."""

    batch: NodeBatch
    ranked: list[RankedColumn]
    stop: Stop | None
    """Why the algorithm would leave the node a leaf, or None if it would take the first column."""
    search: BestSplits | None
    """The search that found the splits, or None for a node without rows."""

    @property
    def dataset(self) -> Dataset:
        return self.batch.dataset

    @property
    def schema(self) -> Schema:
        return self.batch.dataset.schema

    @property
    def stats(self) -> Array:
        """The node's statistics."""
        return np.asarray(self.batch.stats[0])

    @property
    def choice(self) -> RankedColumn | None:
        """The column that the algorithm would split on."""
        return None if self.stop else self.ranked[0]

    @property
    def average_gain(self) -> float | None:
        """What a column's gain must reach, if the criterion asks that."""
        average = self.search.average_gain if self.search else None
        return None if average is None else float(average[0])

    @property
    def unsplittable(self) -> list[int]:
        """The features that have no split here."""
        listed = {ranked.column for ranked in self.ranked}
        return [column for column in self.dataset.features if column not in listed]

    def for_column(self, column: int) -> RankedColumn | None:
        """A column's entry in the ranking, or None if it has no split here."""
        return next((ranked for ranked in self.ranked if ranked.column == column), None)

    def is_choice(self, split: Split) -> bool:
        """Whether the algorithm would make this very split."""
        return self.choice is not None and is_same_split(split, self.choice.candidate.split)

    def measure(self, split: Split) -> Candidate:
        """The figures of any split here. It is charged as its column's best is."""
        ranked = self.for_column(split.column)
        charge = ranked.candidate.charge if ranked else None
        return measure(self.batch, split, charge, self.merging(split.column))

    def candidates(self, ranked: RankedColumn) -> Candidates:
        """Every candidate of one of the columns."""
        return Candidates(self.batch, ranked.candidate, self.merging(ranked.column))

    def merging(self, column: int) -> Merging | None:
        """How a column's categories merge here, if the algorithm is CHAID."""
        return _merging(self.search, column) if self.search else None


def rank_splits(batch: NodeBatch, depth: int) -> Ranking:
    """Search a batch of one node, which is at this depth in its tree."""
    dataset = batch.dataset
    rows = batch.stats[0, ROWS]
    stop = STOPS[early_stops(dataset.schema, batch.stats, depth)[0]]
    if not rows:
        return Ranking(batch, ranked=[], stop=stop, search=None)
    search = BestSplits(batch)
    if stop is None and search.winner[0] == NONE:
        stop = STOPS[search.stops(np.zeros(1, int))[0]]

    # A feature is a column's position among the data set's features, as in the search's arrays.
    tie_of = {feature: tie for tie in _ties(search) for feature in tie}
    features = np.array(list(tie_of), np.intp)
    splits = search.offers.splits(features, np.zeros_like(features))
    split_of = dict(zip(tie_of, splits.present(), strict=True))

    def rank(feature: int) -> RankedColumn:
        progress.report("Scoring", 1.0)
        split = split_of[feature]
        merging = _merging(search, split.column)
        charge = _charge(batch, split, search.charge.item(feature, 0))
        reason = search.excluded.item(feature, 0)
        tied = [other for other in tie_of[feature][:_MOST_TIES_NAMED] if other != feature]
        if reason == Excluded.CHANCE:  # all such columns score 0, which is no real tie
            tied = []
        return RankedColumn(
            candidate=measure(batch, split, charge, merging),
            excluded=Excluded(reason) if reason else None,
            tied_with=tuple(dataset.features[other] for other in tied),
            heuristic=merging.is_pooled if merging else _may_miss_best_grouping(batch, split),
            on_grid=batch.is_on_grid(split.column),
        )

    ranked = in_threads(rank, list(tie_of), elements=int(rows) * len(tie_of))
    return Ranking(batch, ranked=ranked, stop=stop, search=search)


def _merging(search: BestSplits, column: int) -> Merging | None:
    part = search.offers.parts[0]  # CHAID gives all columns in one part
    return part.merging(column) if isinstance(part, MergedSplits) else None


def _ties(search: BestSplits) -> list[list[int]]:
    """The features that have a split, best first, in groups that tie."""
    score = search.score[:, 0].tolist()
    is_passed_over = (search.excluded[:, 0] != 0).tolist()
    features = np.flatnonzero(search.possible[:, 0]).tolist()
    features.sort(key=lambda feature: (is_passed_over[feature], -score[feature]))

    def are_tied(leader: int, other: int) -> bool:
        is_close = score[other] >= score[leader] - search.tolerance[0]
        return bool(is_close) and is_passed_over[leader] == is_passed_over[other]

    groups: list[list[int]] = []
    for feature in features:
        if groups and are_tied(groups[-1][0], feature):
            groups[-1].append(feature)
        else:
            groups.append([feature])
    return [sorted(group) for group in groups]


def _charge(batch: NodeBatch, best: Split, amount: float) -> Charge | None:
    """A column's charge, if any, given its best split and its amount in `BestSplits.charge`."""
    dataset, stats = batch.dataset, batch.stats[0]
    if dataset.constraints.pays_for_chance[best.column]:
        unit = float(dataset.target.unit(stats))
        return Charge(
            amount * unit * unit,
            categories=sum(map(len, best.groups)),
            effective_rows=float(dataset.constraints.effective_rows(stats)),
        )
    if dataset.algorithm.charges_thresholds and best.cuts:
        return Charge(amount)
    return None


def _may_miss_best_grouping(batch: NodeBatch, best: Split) -> bool:
    """Whether a column's categories were too many to try every way to make two groups of them.

    Sorting the categories by the target and cutting that order still finds the best grouping,
    unless there are over two classes or limits on a branch's size.
    """
    dataset = batch.dataset
    if dataset.algorithm.multiway or not dataset.constraints.is_unordered[best.column]:
        return False
    if sum(map(len, best.groups)) <= EXHAUSTIVE_UP_TO:
        return False
    has_many_classes = not dataset.regression and np.count_nonzero(batch.stats[0, 1:]) > 2
    return bool(has_many_classes or dataset.constraints.limits_branches)
