"""A column's candidates under CHAID: its groups before any merge, and after each one."""

import numpy as np

from dtcore.training.candidate import Candidate, candidates, tested
from dtcore.training.column_candidates import ColumnCandidates, Groupings, NumberCandidates
from dtcore.training.dataset import Dataset, NodeBatch
from dtcore.training.histogram import Histogram
from dtcore.training.merged_splits import SHARED_OUT, Merging
from dtcore.tree.split import Split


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
