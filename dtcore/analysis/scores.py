"""How well a tree predicts and ranks, and how important each column is to it.

A `Score` is made from a few sums, and there are three places to get them: rows in memory, rows in a
database, and the statistics that the tree's leaves keep of their rows. Rows count by row
weights, but not by class weights. A *part* is `training` or the `holdout`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.database import (
    CountCache,
    DatabaseDataset,
    PredictedClasses,
    mean_errors,
    predicted_classes,
)
from dtcore.fit import MemoryDataset, TableDataset, weighted_impurity
from dtcore.lazy import lazy
from dtcore.tree import (
    DEVIATION,
    MEAN,
    ROWS,
    WEIGHT,
    Classification,
    Node,
    Schema,
    Target,
    Tree,
    leaf_values,
    predictions,
)

MEASURES = {
    "accuracy": "accuracy",
    "baseline": "majority",
    "auc": "AUC",
    "cost": "cost",
    "baseline_cost": "baseline cost",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
"""The name that users see for each key of a score's `figures`."""


@dataclass(frozen=True, eq=False)
class Score(ABC):
    """How well a tree predicts some rows."""

    rows: int
    weighted: bool

    @property
    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The measures that apply, by their keys in `MEASURES` and in JSON."""

    def name(self, key: str) -> str:
        return f"weighted {MEASURES[key]}" if self.weighted else MEASURES[key]

    def value(self, key: str) -> str:
        """A measure as it is shown, or a dash if this score lacks it."""
        figure = self.figures.get(key)
        if figure is None:
            return "–"
        if key in ("accuracy", "baseline"):
            return text.percent(figure)
        if key in ("cost", "baseline_cost"):
            return text.count(figure)
        if key in ("auc", "r2"):
            return f"{figure:z.3f}"
        return text.measure(figure)

    def headline(self, key: str) -> str:
        return f"{self.name(key)} {self.value(key)}"


@dataclass(frozen=True, eq=False)
class NumberScore(Score):
    """How well a tree predicts the numbers of some rows."""

    r2: float
    rmse: float | None = None
    mae: float | None = None

    @property
    def figures(self) -> dict[str, float]:
        figures = {"r2": self.r2, "rmse": self.rmse, "mae": self.mae}
        return {key: figure for key, figure in figures.items() if figure is not None}


@dataclass(frozen=True, eq=False)
class ClassScore(Score):
    """How well a tree predicts the classes of some rows."""

    target: Classification
    confusion: Array
    """The rows' weights, with actual classes down and predicted ones across."""
    curve: "RocCurve | None"
    """The positive class's curve, if there are two classes."""
    training_rates: Array
    """Each class's share of the training rows. `majority` and `cheapest` are chosen by these."""

    @classmethod
    def of(
        cls, target: Classification, root: Node, groups: PredictedClasses, rows: int, weighted: bool
    ) -> "ClassScore":
        """The score of some groups of rows, whose predicted rates are of the positive class."""
        class_count = len(target.labels)
        return cls(
            rows=rows,
            weighted=weighted,
            target=target,
            confusion=_confusion(groups, class_count),
            curve=RocCurve.of(groups, target.positive or 0) if class_count == 2 else None,
            training_rates=target.rates(root.stats),
        )

    @property
    def figures(self) -> dict[str, float]:
        total = self.confusion.sum()
        figures = {
            "accuracy": float(self.confusion.trace() / total),
            "baseline": float(self.confusion[self.majority].sum() / total),
        }
        if self.curve is not None and self.curve.has_both:
            figures["auc"] = self.curve.auc
        if self.target.costs:
            costs = np.array(self.target.costs)
            figures["cost"] = _total_cost(self.confusion, costs)
            figures["baseline_cost"] = _total_cost(self.confusion, costs[:, [self.cheapest]])
        return figures

    @property
    def majority(self) -> int:
        """The training rows' commonest class."""
        return int(first_best(self.training_rates))

    @property
    def cheapest(self) -> int:
        """The class that would cost least if it were predicted for every training row."""
        assert self.target.costs is not None
        expected_costs = self.training_rates @ self.target.costs
        return int(first_best(-expected_costs / np.max(self.target.costs)))

    @property
    def precision(self) -> Array:
        """Each class's precision, or NaN if it is never predicted."""
        predicted = self.confusion.sum(axis=0)
        return np.where(predicted > 0, ratio(self.confusion.diagonal(), predicted), np.nan)

    @property
    def recall(self) -> Array:
        """Each class's recall, or NaN if no row has it."""
        actual = self.confusion.sum(axis=1)
        return np.where(actual > 0, ratio(self.confusion.diagonal(), actual), np.nan)

    def with_leaves(self, stats: Array, bases: Array) -> "ClassScore":
        """The score after adding some leaves' rows. Negative `stats` take a leaf's rows away."""
        label = self.target.positive or 0
        groups = _classes_in_leaves(self.target, stats, bases, label)
        confusion = self.confusion + _confusion(groups, len(self.confusion))
        curve = None if self.curve is None else self.curve.merged_with(RocCurve.of(groups, label))
        return replace(self, confusion=confusion, curve=curve)


def _confusion(groups: PredictedClasses, class_count: int) -> Array:
    cells = groups.actual * class_count + groups.predicted
    return np.bincount(cells, groups.weight, class_count**2).reshape(class_count, class_count)


def _total_cost(confusion: Array, costs: Array) -> float:
    """The cost of all predictions, rounded to take off the noise of adding fractions."""
    return float(f"{(confusion * costs).sum():.13g}")


@dataclass(frozen=True, eq=False)
class RocCurve:
    """Rows taken in order of one class's predicted rate, the highest first.

    ROC, AUC and lift all come from this. The curves `taken`, `hits` and `false_alarms` start with a
    point for taking no row, and then have a point for each different rate.
    """

    rates: Array
    events: Array
    """At each rate, the weight of the rows that have the class."""
    others: Array
    """At each rate, the weight of the rows that do not."""

    @classmethod
    def of(cls, groups: PredictedClasses, label: int) -> "RocCurve":
        has_class = groups.actual == label
        weight = 1.0 if groups.weight is None else groups.weight
        return cls._with_equal_rates_pooled(
            groups.rate, events=has_class * weight, others=~has_class * weight
        )

    @classmethod
    def _with_equal_rates_pooled(cls, rates: Array, events: Array, others: Array) -> "RocCurve":
        """Make a curve of unsorted rates, pooling any that are equal up to rounding."""
        pool, distinct = pd.factorize(rates.round(12))
        order = np.argsort(-distinct)
        return cls(
            rates=distinct[order],
            events=np.bincount(pool, events)[order],
            others=np.bincount(pool, others)[order],
        )

    def merged_with(self, other: "RocCurve") -> "RocCurve":
        return self._with_equal_rates_pooled(
            rates=np.concatenate((self.rates, other.rates)),
            events=np.concatenate((self.events, other.events)),
            others=np.concatenate((self.others, other.others)),
        )

    @property
    def has_both(self) -> bool:
        """Whether there are rows both in and out of the class, as the shares below need."""
        return bool(self.events.sum() > 0 and self.others.sum() > 0)

    @lazy
    def taken(self) -> Array:
        """At each point, the share of all rows that has been taken."""
        return _running_share(self.events + self.others)

    @lazy
    def hits(self) -> Array:
        """The true positive rate: at each point, the share of the class's rows taken so far."""
        return _running_share(self.events)

    @lazy
    def false_alarms(self) -> Array:
        """The false positive rate: at each point, the share of the other rows taken so far."""
        return _running_share(self.others)

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms))

    def lift_at(self, taken: Array) -> Array:
        """For each top share of the rows, the class's rate there over its overall rate."""
        return np.asarray(np.interp(taken, self.taken, self.hits) / taken)


def _running_share(weights: Array) -> Array:
    running_sum = np.concatenate(([0], weights.cumsum()))
    return np.asarray(running_sum / running_sum[-1])


# Choosing where the sums come from


def tree_scores(schema: Schema, root: Node, dataset: TableDataset | None) -> dict[str, Score]:
    """Each part's score, with as many measures as can be had with or without the data.

    Without its data, an imported tree has no scores if its leaves' statistics do not give its
    errors.
    """
    if dataset is None:
        has_scores = schema.has_spread and not schema.counts_fitted_rows
        return scores_of_leaves(schema, root) if has_scores else {}
    if dataset.regression:  # the MAE needs the rows themselves
        return {part: _score_of_rows(dataset, root, part) for part in dataset.part_names}
    return dataset_scores(dataset, root)


def dataset_scores(dataset: TableDataset, root: Node) -> dict[str, Score]:
    return {part: dataset_score(dataset, root, part) for part in dataset.part_names}


def dataset_score(dataset: TableDataset, root: Node, part: str) -> Score:
    """One part's score. In a database it comes from the leaves if it can, and then has no MAE."""
    if isinstance(dataset, DatabaseDataset) and leaves_give_scores(dataset.schema, root):
        return scores_of_leaves(dataset.schema, root)[part]
    return _score_of_rows(dataset, root, part)


def _score_of_rows(dataset: TableDataset, root: Node, part: str) -> Score:
    if isinstance(dataset, DatabaseDataset):
        return score_in_database(dataset.target, root, dataset.parts[part])
    return score_in_memory(dataset.target, root, _rows_of_part(dataset, part))


def roc_curves(dataset: TableDataset, root: Node, label: int) -> dict[str, RocCurve]:
    """One class's curve in each part that has rows both in and out of the class."""
    curves = {}
    for part in dataset.part_names:
        if isinstance(dataset, DatabaseDataset):
            groups = predicted_classes(dataset.parts[part], dataset.target, root, label)
        else:
            groups = _classes_of_rows(dataset.target, root, _rows_of_part(dataset, part), label)
        curve = RocCurve.of(groups, label)
        if curve.has_both:
            curves[part] = curve
    return curves


def leaves_give_scores(schema: Schema, root: Node) -> bool:
    """Whether the leaves' statistics give the very scores that the rows would."""
    return schema.imported is None and not has_shared_out_rows(schema, root)


def has_shared_out_rows(schema: Schema, root: Node) -> bool:
    """Whether any row was shared out among several branches."""
    tree = root.tree
    splits = tree.splits
    if not splits.shares_out:
        return False
    is_partial = (splits.missing > 0) & (splits.missing < 1)
    sharing_columns = splits.column[splits.node[is_partial]]
    if np.isin(sharing_columns, list(schema.has_missing)).any():
        return True
    # A category that only the holdout has is shared out too, and leaves fractions of rows.
    stats = tree.stats if tree.holdout_stats is None else tree.holdout_stats
    rows = stats[:, ROWS]
    return bool((np.abs(rows - np.rint(rows)) > 1e-9).any())


# The three ways to a score


class LabelledRows(NamedTuple):
    """Some rows of a table in memory, with their targets and any weights."""

    values: Sequence[Array]
    """The columns of the whole table."""
    rows: Array
    y: Array
    weight: Array | None


def _rows_of_part(dataset: TableDataset, part: str) -> LabelledRows:
    assert isinstance(dataset, MemoryDataset)
    rows = dataset.parts[part]
    return LabelledRows(
        dataset.table.values, rows, y=dataset.y[rows], weight=dataset.weights_of(rows)
    )


def score_in_memory(target: Target, root: Node, labelled: LabelledRows) -> Score:
    """The score of rows that are sent down the tree."""
    values, rows, y, weight = labelled
    weighted = weight is not None
    if isinstance(target, Classification):
        groups = _classes_of_rows(target, root, labelled, target.positive or 0)
        return ClassScore.of(target, root, groups, rows=len(rows), weighted=weighted)

    def stats_of(numbers: Array) -> list[float]:
        stats = target.stats(numbers, None, weight, group=np.zeros_like(rows), groups=1)
        return list(stats[0].tolist())

    # Halving keeps the difference of two very large numbers in range.
    half_errors = y / 2 - predictions(root, target, values, rows) / 2
    error_stats = stats_of(half_errors)
    rmse = 2 * float(np.hypot(error_stats[MEAN], error_stats[DEVIATION]))
    mae = 2 * stats_of(np.abs(half_errors))[MEAN]
    r2 = _r2(rmse, stats_of(y)[DEVIATION])
    return NumberScore(len(rows), weighted, r2=r2, rmse=rmse, mae=mae)


def _classes_of_rows(
    target: Target, root: Node, labelled: LabelledRows, label: int
) -> PredictedClasses:
    # One trip down the tree gives both the class and the rate, which goes along as a last column.
    def values_and_rate(stats: Array) -> Array:
        rate = target.rates(stats)[..., label : label + 1]
        return np.concatenate((target.value(stats), rate), axis=-1)

    def class_and_rate(figures: Array) -> Array:
        return np.column_stack((target.decide(figures[:, :-1]), figures[:, -1]))

    by_row = leaf_values(root, values_and_rate, labelled.values, labelled.rows, class_and_rate)
    return PredictedClasses(
        actual=labelled.y.astype(np.intp),
        predicted=by_row[:, 0].astype(np.intp),
        rate=by_row[:, 1],
        weight=labelled.weight,
    )


def score_in_database(target: Target, root: Node, cache: CountCache) -> Score:
    """The score of rows that stay in a database, which sends them down the tree in SQL."""
    stats = cache.root_stats().tolist()
    rows = round(stats[ROWS])
    weighted = bool(cache.rows.weight)
    if isinstance(target, Classification):
        groups = predicted_classes(cache, target, root, target.positive or 0)
        return ClassScore.of(target, root, groups, rows=rows, weighted=weighted)
    rmse, mae = mean_errors(cache, target, root)
    return NumberScore(rows, weighted, r2=_r2(rmse, stats[DEVIATION]), rmse=rmse, mae=mae)


def scores_of_leaves(schema: Schema, root: Node) -> dict[str, Score]:
    """Each part's score from the leaves' statistics. That needs no data, but gives no MAE.

    The score is approximate if rows were shared out. Such a row counts here in part at each of its
    leaves, whereas its real prediction is the average of those leaves.
    """
    target, tree = schema.target, root.tree
    bases = tree.bases[tree.is_leaf]

    def score_of_part(stats: Array) -> Score:
        whole, leaves = stats[0], stats[tree.is_leaf]
        rows = round(whole.item(ROWS))
        if isinstance(target, Classification):
            groups = _classes_in_leaves(target, leaves, bases, target.positive or 0)
            return ClassScore.of(target, root, groups, rows=rows, weighted=schema.weighted)
        unit = float(target.unit(whole))
        rmse = unit * float(np.sqrt(target.loss(leaves, bases, unit).sum() / whole[WEIGHT]))
        return NumberScore(rows, schema.weighted, r2=_r2(rmse, whole.item(DEVIATION)), rmse=rmse)

    parts = {"training": tree.stats, "holdout": tree.holdout_stats}
    return {part: score_of_part(stats) for part, stats in parts.items() if stats is not None}


def _classes_in_leaves(
    target: Classification, stats: Array, bases: Array, label: int
) -> PredictedClasses:
    """A group of rows for each leaf and actual class. The leaves predict from their `bases`."""
    class_count = len(target.labels)
    return PredictedClasses(
        actual=np.tile(np.arange(class_count), len(stats)),
        predicted=target.decide(target.value(bases)).repeat(class_count),
        rate=target.rates(bases)[:, label].repeat(class_count),
        weight=target.counts(stats).ravel(),
    )


def _r2(rmse: float, deviation: float) -> float:
    """The share of the variance explained. For a constant target it is 1 with no error, else 0."""
    if not deviation:
        return 0.0 if rmse > 0 else 1.0
    relative_error = min(rmse / deviation, 1e150)  # its square must not overflow
    return 1 - relative_error**2


# Comparing scores, and ranking columns


def measure_of(*compared: Score) -> str:
    """The key of the measure by which to judge a score, or to compare several.

    It is R² for a regression, the cost where costs are given, and otherwise the accuracy. But if
    every tree predicts the same class for all rows, the accuracy cannot move. Then it is AUC,
    provided that some tree's AUC differs from 0.5.
    """
    of_classes = [score for score in compared if isinstance(score, ClassScore)]
    if not of_classes:
        return "r2"
    if of_classes[0].target.costs:
        return "cost"
    predicted = np.sum([score.confusion.sum(axis=0) for score in of_classes], axis=0)
    predicts_one_class = np.count_nonzero(predicted > predicted.sum() * 1e-12) == 1
    ranks_rows = any(abs(score.figures.get("auc", 0.5) - 0.5) > 1e-12 for score in of_classes)
    return "auc" if predicts_one_class and ranks_rows else "accuracy"


def only_auc_moves(before: Score, after: Score) -> bool:
    """Whether a change to a tree moves its AUC, but not the measure that `measure_of` chooses."""
    if "auc" not in before.figures:
        return False

    def change_in(key: str) -> float:
        return abs(before.figures[key] - after.figures[key])

    return change_in(measure_of(before, after)) < 1e-9 < change_in("auc")


def column_importance(schema: Schema, tree: Tree) -> dict[int, float]:
    """Each used column's share of the impurity that the tree removes, the largest first.

    The result is empty for an imported regression that was given other rows than it was fitted on.
    Its nodes mix the fitted rows' weights with the given rows' deviations, so have no true
    impurity.
    """
    if schema.other_rows and schema.algorithm.criterion.for_regression:
        return {}
    impurity = weighted_impurity(schema, tree, float(schema.target.unit(tree.stats[0])))
    removed = impurity - tree.sum_of_children(impurity)
    removed[np.abs(removed) < TOLERANCE * impurity] = 0  # rounding noise must not take a share

    is_split = ~tree.is_leaf
    by_column = np.bincount(tree.splits.column[is_split], removed[is_split])
    share = shares(np.maximum(by_column, 0))
    largest_first = sorted(tree.columns_used, key=lambda column: -share[column])
    return {column: float(share[column]) for column in largest_first}
