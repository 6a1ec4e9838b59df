"""Searching every feature at a batch's nodes, and choosing among them as the algorithm does."""

from dataclasses import replace

import numpy as np

from dtcore.arrays import Array, where
from dtcore.fit.chaid import MergedSplits, Merging
from dtcore.fit.dataset import NodeBatch
from dtcore.tree.algorithms import Excluded, Scores, allowed
from dtcore.tree.split import NONE, Splits
from dtcore.tree.tree import CODE, Stop


class BestSplits:
    """Each feature's best split at each node, and the choice. Arrays are (features, nodes)."""

    def __init__(self, batch: NodeBatch) -> None:
        dataset, self.stats = batch.dataset, batch.stats
        algorithm, self.features = dataset.algorithm, np.array(dataset.features)
        self._parts = batch.column_splits()
        shape = len(self.features), len(self.stats)
        self.drop, self.charge, split_info, log_p = np.zeros((4, *shape))
        # Which part has each feature at each node, and where among its columns.
        self._part = np.empty(shape, np.int32)
        self._row = np.empty(len(self.features), np.intp)
        position = np.empty(len(dataset.fields), np.intp)
        position[self.features] = np.arange(len(self.features))
        for index, part in enumerate(self._parts):
            features = position.take(part.columns)
            own = features, slice(part.first_node, part.first_node + part.drop.shape[1])
            self.drop[own], self._part[own] = part.drop, index
            self._row[features] = np.arange(len(features))
            self.charge[own] = part.charge
            if algorithm.significance:
                log_p[own] = part.log_p
            if algorithm.criterion.ranked_by != algorithm.criterion.drop:
                split_info[own] = part.split_info()
        least_drop = None
        if algorithm.limits.min_gain:
            unit = dataset.target.unit(self.stats)
            with np.errstate(over="ignore"):
                least_drop = algorithm.limits.min_gain / unit / unit
        scores = Scores(
            drop=self.drop,
            split_info=split_info,
            futile=self._futile(batch),
            is_charged=dataset.constraints.is_charged[self.features],
            least_drop=least_drop,
            tolerance=batch.tolerance,
        )
        if algorithm.significance:
            scores = replace(scores, log_p=log_p, alpha=algorithm.significance.split)
        self.selection = algorithm.selector.select(algorithm.criterion, dataset.constraints, scores)

    def _futile(self, batch: NodeBatch) -> Array:
        """The splits that would only share out missing rows, since the known rows agree."""
        futile, dataset = np.zeros(self.drop.shape, bool), batch.dataset
        if dataset.constraints.smallest_fraction:
            may_miss = np.isin(self.features, list(dataset.schema.has_missing))[:, None]
            gains_nothing = allowed(self.drop) & (self.drop <= batch.tolerance)
            feature, node = (gains_nothing & may_miss).nonzero()
            if len(node):
                splits = self.splits_at(feature, node)
                known = batch.only(node).branch_stats(splits)[0]
                futile[feature, node] = dataset.target.all_agree(known, splits.start)
        return futile

    @property
    def winning_drop(self) -> Array:
        winner = self.selection.winner
        return np.where(winner == NONE, 0, self.drop[winner, np.arange(len(winner))])

    def stops(self, nodes: Array) -> Array:
        """The codes of the reasons for which nothing was chosen at some nodes."""
        reasons = self.selection.excluded[:, nodes]
        low = reasons == Excluded.LOW_GAIN
        unusable = (reasons == Excluded.NO_SPLIT) | (reasons == Excluded.NO_GAIN)
        weak, lucky = reasons == Excluded.NOT_SIGNIFICANT, reasons == Excluded.CHANCE
        stops = np.full(len(nodes), CODE[Stop.INSEPARABLE])  # a later reason overrules an earlier
        stops[lucky.any(axis=0)] = CODE[Stop.CHANCE]
        stops[weak.any(axis=0)] = CODE[Stop.NOT_SIGNIFICANT]
        stops[low.any(axis=0) & (low | unusable | weak | lucky).all(axis=0)] = CODE[Stop.LOW_GAIN]
        return stops

    def merging(self, column: int) -> Merging | None:
        """How CHAID merges one of the table's columns at the first node."""
        part = self._parts[0]
        return part.merging(column) if isinstance(part, MergedSplits) else None

    def splits(self, feature: Array) -> Splits:
        """The best split of the given feature at each node. NONE gives no split."""
        node = where(feature != NONE)
        made = self._made(feature.take(node), node)
        return Splits.scattered([(node.take(own), splits) for own, splits in made], len(feature))

    def splits_at(self, feature: Array, node: Array) -> Splits:
        """The best splits of some features, each at a node of its own."""
        return Splits.scattered(self._made(feature, node), len(node))

    def _made(self, feature: Array, node: Array) -> list[tuple[Array, Splits]]:
        """For each part, which of these splits are its own, and those."""
        index, row, made = self._part[feature, node], self._row.take(feature), []
        for used in where(np.bincount(index)).tolist():
            own, part = where(index == used), self._parts[used]
            made.append((own, part.splits(row.take(own), node.take(own) - part.first_node)))
        return made
