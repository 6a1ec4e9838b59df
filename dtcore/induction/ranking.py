"""One node's candidates: each column's best split, ranked as the algorithm ranks them."""

from dataclasses import dataclass, replace

import numpy as np

from dtcore import progress
from dtcore.algorithm.selection import Excluded, Selection
from dtcore.induction.growing import early_stops
from dtcore.training.best_splits import BestSplits
from dtcore.training.candidate import Candidate, Charge, measure, tested
from dtcore.training.column_candidates import ColumnCandidates, column_candidates
from dtcore.training.dataset import Dataset, NodeBatch
from dtcore.training.groupings import EXHAUSTIVE_UP_TO
from dtcore.training.merged_candidates import merged_candidates
from dtcore.training.merged_splits import Merging
from dtcore.tree.split import Split
from dtcore.tree.splits import NONE
from dtcore.tree.stop import STOPS, Stop
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, where
from dtcore.util.threads import in_threads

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
        average = self.best.selection.average_gain if self.best else None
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
    if stop is None and best.selection.winner[0] == NONE:
        stop = STOPS[best.stops(np.zeros(1, int))[0]]
    order = [(feature, equals) for equals in _ties(best.selection) for feature in equals]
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
        reason = best.selection.excluded.item(feature, 0)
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
    if dataset.constraints.is_charged[best.column]:
        unit = float(dataset.target.unit(batch.stats[0]))
        return Charge(
            amount * unit * unit,
            categories=sum(map(len, best.groups)),
            effective_rows=float(dataset.constraints.effective_rows(batch.stats[0])),
        )
    if dataset.algorithm.thresholds.charges_thresholds and best.cuts:
        return Charge(amount)
    return None


def _ties(selection: Selection) -> list[list[int]]:
    """The features that have a split, best first, in groups that tie."""
    score, excluded = selection.score[:, 0].tolist(), selection.excluded[:, 0]
    eligible = (excluded == 0).tolist()
    groups: list[list[int]] = []
    for feature in sorted(
        where(excluded != Excluded.NO_SPLIT).tolist(), key=lambda f: (not eligible[f], -score[f])
    ):
        head = groups[-1][0] if groups else feature
        alike = eligible[head] == eligible[feature]
        if groups and alike and score[feature] >= score[head] - selection.tolerance[0]:
            groups[-1].append(feature)
        else:
            groups.append([feature])
    return [sorted(group) for group in groups]
