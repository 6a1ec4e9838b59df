"""How well a tree predicts and ranks, and how much each column does for that.

`score` makes every score, from the `Predictions` for some rows. The functions after it only choose
where those predictions come from.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.analysis.predictions import (
    Errors,
    LeafPredictions,
    Predictions,
    leaf_classes,
    leaves_give_scores,
    predictions_for,
)
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.database.dataset import DatabaseDataset
from dtcore.database.scoring import PredictedClasses
from dtcore.fit.memory import TableDataset
from dtcore.fit.weakest_links import weighted_impurity
from dtcore.lazy import lazy
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.target import Classification
from dtcore.tree.tree import Tree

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
"""The name of each key of a score's `figures`."""


def score(predictions: Predictions) -> "Score":
    """How well a tree predicts a set of rows."""
    target = predictions.target
    if not isinstance(target, Classification):
        errors = predictions.errors()
        return NumberScore(
            rows=predictions.row_count,
            weighted=predictions.weighted,
            r2=_r2(errors),
            rmse=errors.rmse,
            mae=errors.mae,
        )
    label = target.positive or 0
    groups = predictions.classes(label)
    return ClassScore(
        rows=predictions.row_count,
        weighted=predictions.weighted,
        target=target,
        confusion=_confusion(groups, len(target.labels)),
        curve=RocCurve.of(groups, label) if len(target.labels) == 2 else None,
        training_rates=target.rates(predictions.root.stats),
    )


def tree_scores(schema: Schema, root: Node, dataset: TableDataset | None) -> dict[str, "Score"]:
    """The fullest scores that can be had, in `training` and in any `holdout`.

    Without its data, an imported tree whose leaves cannot tell its errors has none.
    """
    if dataset is None:
        has_scores = schema.has_spread and not schema.counts_fitted_rows
        return scores_of_leaves(schema, root) if has_scores else {}
    if dataset.regression:  # only the rows tell the MAE
        return {part: score(predictions_for(dataset, root, part)) for part in dataset.part_names}
    return dataset_scores(dataset, root)


def dataset_scores(dataset: TableDataset, root: Node) -> dict[str, "Score"]:
    """The `dataset_score` of `training` and of any `holdout`."""
    return {part: dataset_score(dataset, root, part) for part in dataset.part_names}


def dataset_score(dataset: TableDataset, root: Node, part: str) -> "Score":
    """The score in `training` or in the `holdout`.

    A database is spared a scan if the leaves can give the score, which then lacks the MAE.
    """
    if isinstance(dataset, DatabaseDataset) and leaves_give_scores(dataset.schema, root):
        return scores_of_leaves(dataset.schema, root)[part]
    return score(predictions_for(dataset, root, part))


def scores_of_leaves(schema: Schema, root: Node) -> dict[str, "Score"]:
    """The scores in `training` and in any `holdout`, from the leaves' statistics alone."""
    parts = {"training": root.tree.stats, "holdout": root.tree.holdout_stats}
    return {
        part: score(LeafPredictions(schema.target, root, stats, has_weights=schema.weighted))
        for part, stats in parts.items()
        if stats is not None
    }


def roc_curve(dataset: TableDataset, root: Node, part: str, label: int) -> "RocCurve | None":
    """One class's curve in `training` or the `holdout`, if that has rows in and out of it."""
    curve = RocCurve.of(predictions_for(dataset, root, part).classes(label), label)
    return curve if curve.has_both else None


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


def _r2(errors: Errors) -> float:
    """The share of the variance that is explained. Of a constant target, it is all or nothing."""
    if not errors.deviation:
        return 0.0 if errors.rmse > 0 else 1.0
    relative_error = min(errors.rmse / errors.deviation, 1e150)  # its square must not overflow
    return 1 - relative_error**2


@dataclass(frozen=True, eq=False)
class ClassScore(Score):
    """How well a tree predicts the classes of some rows."""

    target: Classification
    confusion: Array
    """The rows' weights, with actual classes down and predicted ones across."""
    curve: "RocCurve | None"
    """The positive class's curve, if there are two classes."""
    training_rates: Array
    """Each class's share of the training rows, from which the baselines take their class."""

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
        """The score with the rows of some more leaves. Negative `stats` take a leaf's rows away."""
        label = self.target.positive or 0
        groups = leaf_classes(self.target, stats, bases, label)
        confusion = self.confusion + _confusion(groups, len(self.confusion))
        curve = None if self.curve is None else self.curve.adding(RocCurve.of(groups, label))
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

    ROC, AUC and lift all come from this. Its curves have a point for taking no row, and then one
    for each different rate.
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
        return cls._pooled(groups.rate, events=has_class * weight, others=~has_class * weight)

    @classmethod
    def _pooled(cls, rates: Array, events: Array, others: Array) -> "RocCurve":
        """The curve of rates that come in any order. Those equal up to rounding are one."""
        pool, distinct = pd.factorize(rates.round(12))
        order = np.argsort(-distinct)
        return cls(
            rates=distinct[order],
            events=np.bincount(pool, events)[order],
            others=np.bincount(pool, others)[order],
        )

    def adding(self, other: "RocCurve") -> "RocCurve":
        """The curve of the rows of both."""
        return self._pooled(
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
        """At each point, the share of the class's rows that has been taken."""
        return _running_share(self.events)

    @lazy
    def false_alarms(self) -> Array:
        """At each point, the share of the other rows that has been taken."""
        return _running_share(self.others)

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms))

    def lift_at(self, taken: Array) -> Array:
        """How many times the overall rate the class has among the top shares of the rows."""
        return np.asarray(np.interp(taken, self.taken, self.hits) / taken)


def _running_share(weights: Array) -> Array:
    running_sum = np.concatenate(([0], weights.cumsum()))
    return np.asarray(running_sum / running_sum[-1])


def measure_of(*compared: Score) -> str:
    """The key of the measure by which to judge a score, or to compare several.

    It is the cost where costs are given. Otherwise it is R² or the accuracy, but AUC if every tree
    predicts the same class for all rows, so that the accuracy cannot move, and some tree still
    ranks the rows.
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
    """Whether a change leaves the measure that matters as it is, and shows in AUC."""
    if "auc" not in before.figures:
        return False

    def change_in(key: str) -> float:
        return abs(before.figures[key] - after.figures[key])

    return change_in(measure_of(before, after)) < 1e-9 < change_in("auc")


def importance(schema: Schema, tree: Tree) -> dict[int, float]:
    """Each used column's share of the impurity that the tree removes, the largest first.

    An imported regression has none beside other rows, whose spread does not fit its weights.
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
