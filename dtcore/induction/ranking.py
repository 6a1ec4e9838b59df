"""One node's candidates: each column's best split, ranked as the algorithm ranks them."""

from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.algorithm.criteria import ratio
from dtcore.errors import Progress, silent
from dtcore.induction.growing import early_stops, late_stop
from dtcore.memory.batch import Batch, batch_of
from dtcore.memory.categories import EXHAUSTIVE_UP_TO
from dtcore.memory.choose import NONE, BestSplits, search
from dtcore.memory.cuts import allowed
from dtcore.memory.dataset import MemoryDataset
from dtcore.training.candidate import DROPS, Candidate, measure
from dtcore.training.column_candidates import ColumnCandidates, choices
from dtcore.tree.route import Entries
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, in_threads


@dataclass(frozen=True, eq=False)
class Ranked:
    candidate: Candidate
    tied_with: tuple[int, ...]
    """The other columns that score the same."""
    eligible: bool
    heuristic: bool
    """Whether the grouping is a good one that may not be the best."""
    charged_gain: float | None
    """J48's gain, after the cost of naming a threshold."""

    @property
    def column(self) -> int:
        return self.candidate.split.column


@dataclass(frozen=True, eq=False)
class Ranking:
    dataset: MemoryDataset
    entries: Entries
    stats: Array
    batch: Batch | None
    found: BestSplits | None
    ranked: list[Ranked]
    stop: Stop | None
    """Why the algorithm would leave the node a leaf. Otherwise it takes the first candidate."""

    @property
    def choice(self) -> Ranked | None:
        return None if self.stop else self.ranked[0]

    @property
    def unsplittable(self) -> list[int]:
        listed = {ranked.column for ranked in self.ranked}
        return [column for column in self.dataset.features if column not in listed]

    def is_choice(self, split: Split) -> bool:
        """Whether the algorithm would make this very split."""
        if self.choice is None:
            return False
        best = self.choice.candidate.split
        return split[:3] == best[:3] and (not split.placed or split.missing == best.missing)

    def of(self, column: int) -> Ranked | None:
        return next((ranked for ranked in self.ranked if ranked.column == column), None)

    def score(self, candidate: Candidate) -> float:
        """What the algorithm ranks a candidate by. J48 first charges its gain for the threshold."""
        algorithm, figures, best = (
            self.dataset.algorithm,
            candidate.figures,
            self.of(candidate.split.column),
        )
        name, charge = DROPS[algorithm.impurity], 0.0
        if best and best.charged_gain is not None:
            charge = best.candidate.figures[name] - best.charged_gain
        drop = figures[name] - charge
        return (
            float(ratio(drop, figures["split_info"]))
            if algorithm.criterion == "gain-ratio"
            else drop
        )

    def choices(self, ranked: Ranked, progress: Progress = silent) -> ColumnCandidates:
        assert self.batch is not None
        return choices(self.dataset, self.batch, self.stats, ranked.candidate, progress)


def rank_splits(
    dataset: MemoryDataset, entries: Entries, depth: int, progress: Progress = silent
) -> Ranking:
    stats = dataset.stats(entries.rows, entries.share, np.zeros(len(entries.rows), np.intp), 1)
    stop = early_stops(dataset, stats, depth)[0]
    if not stats[0, ROWS]:
        return Ranking(dataset, entries, stats[0], None, None, [], stop)
    batch = batch_of(dataset, entries, progress)
    found = search(dataset, batch, stats, progress)
    if stop is None and found.winner[0] == NONE:
        stop = late_stop(found, 0)

    def rank(item: tuple[int, list[int]]) -> Ranked:
        progress("Scoring", 1.0)
        feature, equals = item
        bests, row = found.sources[feature]
        split = bests.splits(row, np.zeros(1, int))[0]
        many = sum(map(len, split.groups)) > EXHAUSTIVE_UP_TO and not dataset.algorithm.multiway
        inexact = not dataset.regression and np.count_nonzero(stats[0, 1:]) > 2
        return Ranked(
            measure(dataset, split, entries),
            tuple(dataset.features[other] for other in equals[:20] if other != feature),
            bool(found.eligible[feature, 0]),
            bool(many and (inexact or dataset.limits_branches)),
            float(found.drop[feature, 0]) if dataset.algorithm.j48 and split.cuts else None,
        )

    order = [(feature, equals) for equals in _ranking(found) for feature in equals]
    ranked = in_threads(rank, order, batch.elements)
    return Ranking(dataset, entries, stats[0], batch, found, ranked, stop)


def _ranking(found: BestSplits) -> list[list[int]]:
    """The features that have a split, best first, in groups that tie."""
    score, eligible = found.score[:, 0].tolist(), found.eligible[:, 0].tolist()
    possible = np.flatnonzero(allowed(found.drop[:, 0])).tolist()
    groups: list[list[int]] = []
    for feature in sorted(possible, key=lambda feature: (not eligible[feature], -score[feature])):
        head = groups[-1][0] if groups else feature
        alike = eligible[head] == eligible[feature]
        if groups and alike and score[feature] >= score[head] - found.tolerance[0]:
            groups[-1].append(feature)
        else:
            groups.append([feature])
    return [sorted(group) for group in groups]
