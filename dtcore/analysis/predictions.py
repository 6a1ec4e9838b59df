"""What a tree predicts for a set of rows, beside what is true of them.

Every score is made from the same few sums, and there are three places to get them: rows in memory,
rows in a database, and the statistics that the tree's leaves keep of their rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.database.counting import CountCache
from dtcore.database.dataset import DatabaseDataset
from dtcore.database.scoring import PredictedClasses, mean_errors, predicted_classes
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.lazy import lazy
from dtcore.tree.node import Node
from dtcore.tree.predict import leaf_values, predictions
from dtcore.tree.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, ROWS, WEIGHT, Classification, Target


class Errors(NamedTuple):
    """How far a regression's predictions are from the target."""

    rmse: float
    mae: float | None
    """None if it cannot be told."""
    deviation: float
    """The target's standard deviation, which is the RMSE of always predicting its mean."""


@dataclass(frozen=True, eq=False)
class Predictions(ABC):
    """A tree's predictions for a set of rows. Rows count by their weights, not their classes'."""

    target: Target
    root: Node

    @property
    @abstractmethod
    def row_count(self) -> int: ...

    @property
    @abstractmethod
    def weighted(self) -> bool:
        """Whether the rows have weights."""

    @abstractmethod
    def classes(self, label: int) -> PredictedClasses:
        """A classification's actual and predicted classes, with the predicted rate of `label`."""

    @abstractmethod
    def errors(self) -> Errors:
        """A regression's errors."""


def predictions_for(dataset: TableDataset, root: Node, part: str) -> Predictions:
    """The predictions for the `training` rows or the `holdout`, wherever their data set is."""
    if isinstance(dataset, DatabaseDataset):
        return DatabasePredictions(dataset.target, root, dataset.parts[part].cache)
    assert isinstance(dataset, MemoryDataset)
    rows = dataset.parts[part]
    return MemoryPredictions(
        target=dataset.target,
        root=root,
        values=dataset.table.values,
        rows=rows,
        y=dataset.y[rows],
        weight=dataset.weights_of(rows),
    )


@dataclass(frozen=True, eq=False)
class MemoryPredictions(Predictions):
    """Rows in memory, which are sent down the tree."""

    values: Sequence[Array]
    """The columns of the whole table."""
    rows: Array
    y: Array
    """The targets of the `rows`."""
    weight: Array | None
    """The weights of the `rows`, if they have any."""

    @property
    def row_count(self) -> int:
        return len(self.rows)

    @property
    def weighted(self) -> bool:
        return self.weight is not None

    def classes(self, label: int) -> PredictedClasses:
        target = self.target

        # One trip down the tree gives both: the rate goes along as a last column.
        def values_and_rate(stats: Array) -> Array:
            rate = target.rates(stats)[..., label : label + 1]
            return np.concatenate((target.value(stats), rate), axis=-1)

        def class_and_rate(figures: Array) -> Array:
            return np.column_stack((target.decide(figures[:, :-1]), figures[:, -1]))

        by_row = leaf_values(self.root, values_and_rate, self.values, self.rows, class_and_rate)
        return PredictedClasses(
            actual=self.y.astype(np.intp),
            predicted=by_row[:, 0].astype(np.intp),
            rate=by_row[:, 1],
            weight=self.weight,
        )

    def errors(self) -> Errors:
        # Halving keeps the difference of two very large numbers in range.
        half_errors = self.y / 2 - predictions(self.root, self.target, self.values, self.rows) / 2
        signed = self._stats_of(half_errors)
        return Errors(
            rmse=2 * float(np.hypot(signed[MEAN], signed[DEVIATION])),
            mae=2 * float(self._stats_of(np.abs(half_errors))[MEAN]),
            deviation=float(self._stats_of(self.y)[DEVIATION]),
        )

    def _stats_of(self, numbers: Array) -> Array:
        """The weighted mean and deviation of a number for each row, as a node would keep them."""
        one_group = np.zeros_like(self.rows)
        stats = self.target.stats(numbers, None, self.weight, group=one_group, groups=1)
        return np.asarray(stats[0])


@dataclass(frozen=True, eq=False)
class DatabasePredictions(Predictions):
    """Rows in a database, which predicts them itself."""

    cache: CountCache

    @lazy
    def _stats(self) -> Array:
        return self.cache.root_stats()

    @property
    def row_count(self) -> int:
        return round(float(self._stats[ROWS]))

    @property
    def weighted(self) -> bool:
        return bool(self.cache.rows.population.weight)

    def classes(self, label: int) -> PredictedClasses:
        return predicted_classes(self.cache, self.target, self.root, label)

    def errors(self) -> Errors:
        rmse, mae = mean_errors(self.cache, self.target, self.root)
        return Errors(rmse, mae, deviation=float(self._stats[DEVIATION]))


@dataclass(frozen=True, eq=False)
class LeafPredictions(Predictions):
    """The rows that the tree's leaves have counted. This needs no data, but tells no MAE.

    A row that is shared out counts in part at each leaf, where a prediction would mix the leaves.
    """

    stats: Array
    """Every node's statistics, in training or in the holdout."""
    has_weights: bool

    @property
    def row_count(self) -> int:
        return round(float(self.stats[0, ROWS]))

    @property
    def weighted(self) -> bool:
        return self.has_weights

    def classes(self, label: int) -> PredictedClasses:
        assert isinstance(self.target, Classification)
        tree = self.root.tree
        return leaf_classes(self.target, self.stats[tree.is_leaf], tree.bases[tree.is_leaf], label)

    def errors(self) -> Errors:
        tree = self.root.tree
        root_stats = self.stats[0]
        unit = float(self.target.unit(root_stats))
        squared_errors = self.target.loss(self.stats[tree.is_leaf], tree.bases[tree.is_leaf], unit)
        rmse = unit * float(np.sqrt(squared_errors.sum() / root_stats[WEIGHT]))
        return Errors(rmse, mae=None, deviation=float(root_stats[DEVIATION]))


def leaf_classes(
    target: Classification, stats: Array, bases: Array, label: int
) -> PredictedClasses:
    """A group for each class in each of some leaves, which predict from their `bases`."""
    class_count = len(target.labels)
    return PredictedClasses(
        actual=np.tile(np.arange(class_count), len(stats)),
        predicted=target.decide(target.value(bases)).repeat(class_count),
        rate=target.rates(bases)[:, label].repeat(class_count),
        weight=target.counts(stats).ravel(),
    )


def leaves_give_scores(schema: Schema, root: Node) -> bool:
    """Whether the leaves' statistics give the very scores that the rows would."""
    return schema.imported is None and not shares_rows(schema, root)


def shares_rows(schema: Schema, root: Node) -> bool:
    """Whether any row went down several branches."""
    tree = root.tree
    splits = tree.splits
    if not splits.shares_out:
        return False
    takes_a_part = (splits.missing > 0) & (splits.missing < 1)
    sharing_columns = splits.column[splits.node[takes_a_part]]
    if np.isin(sharing_columns, list(schema.has_missing)).any():
        return True
    # A category that only the holdout has is shared out too, and leaves fractions of rows.
    stats = tree.stats if tree.holdout_stats is None else tree.holdout_stats
    rows = stats[:, ROWS]
    return bool((np.abs(rows - np.rint(rows)) > 1e-9).any())
