"""How well a tree predicts and ranks, and how much each column does for that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.database import scoring
from dtcore.database.counting import CountCache
from dtcore.database.dataset import DatabaseDataset
from dtcore.database.scoring import predicted_classes
from dtcore.fit.cost_complexity import weighted_impurity
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.lazy import lazy
from dtcore.tree.node import Node
from dtcore.tree.predict import leaf_values, predictions
from dtcore.tree.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, ROWS, WEIGHT, Classification, Target
from dtcore.tree.tree import Tree

# How well a tree ranks the rows of one class: what ROC, lift, gains and cut-offs come from.


@dataclass(frozen=True, eq=False)
class RocCurve:
    """Rows taken in order of one class's predicted rate. A curve has a point for none, and then
    one for each different rate.
    """

    rates: Array
    """The highest first."""
    events: Array
    """At each rate, the weight of the class's rows."""
    others: Array

    @classmethod
    def of(cls, rate: Array, events: Array, others: Array) -> "RocCurve":
        """From rows or leaves, in any order."""
        group, rates = pd.factorize(rate.round(12))
        order = np.argsort(-rates)
        return cls(rates[order], *(np.bincount(group, own)[order] for own in (events, others)))

    def adding(self, other: "RocCurve") -> "RocCurve":
        mine, theirs = ((one.rates, one.events, one.others) for one in (self, other))
        return RocCurve.of(*map(np.concatenate, zip(mine, theirs, strict=True)))

    @property
    def has_both(self) -> bool:
        """Whether there are rows both in and out of the class, as the shares below need."""
        return bool(self.events.sum() > 0 and self.others.sum() > 0)

    @lazy
    def taken(self) -> Array:
        """The share of all rows."""
        return _share_so_far(self.events + self.others)

    @lazy
    def hits(self) -> Array:
        """The share of the class's rows."""
        return _share_so_far(self.events)

    @lazy
    def false_alarms(self) -> Array:
        """The share of the other rows."""
        return _share_so_far(self.others)

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms))

    def lift_at(self, taken: Array) -> Array:
        """How many times the overall rate the class has among the top shares of the rows."""
        return np.asarray(np.interp(taken, self.taken, self.hits) / taken)


def _share_so_far(weights: Array) -> Array:
    so_far = np.concatenate(([0], weights.cumsum()))
    return np.asarray(so_far / so_far[-1])


def curve_of_rows(rate: Array, inside: Array, weight: Array | None) -> RocCurve:
    return RocCurve.of(
        rate, *(own * (1.0 if weight is None else weight) for own in (inside, ~inside))
    )


def roc_curve(dataset: TableDataset, root: Node, part: str, label: int) -> RocCurve | None:
    """Of `training` or the `holdout`. It needs rows both in and out of the class."""
    target = dataset.target
    assert isinstance(target, Classification)

    def rate(stats: Array) -> Array:
        return target.rates(stats)[..., label : label + 1]

    weight: Array | None
    if isinstance(dataset, MemoryDataset):
        rows = dataset.parts[part]
        rates = leaf_values(root, rate, dataset.table.values, rows)[:, 0]
        y, weight = dataset.y[rows], dataset.weights_of(rows)
    else:
        assert isinstance(dataset, DatabaseDataset)
        y, _, rates, weight = predicted_classes(dataset.parts[part].counter, target, root, label)
    curve = curve_of_rows(rates, y == label, weight)
    return curve if curve.has_both else None


# How well a tree predicts.


MEASURES = {
    "accuracy": "accuracy", "baseline": "majority", "auc": "AUC", "cost": "cost",
    "baseline_cost": "baseline cost", "r2": "R²", "rmse": "RMSE", "mae": "MAE",
}  # fmt: skip
"""The name of each key of a score's `figures`."""


class _Score:
    """Figures by their keys in JSON. Only those that apply are there."""

    figures: dict[str, float]
    weighted: bool

    def value(self, key: str) -> str:
        figure = self.figures.get(key)
        if figure is None:
            return "–"
        if key in ("accuracy", "baseline"):
            return text.percent(figure)
        if key in ("cost", "baseline_cost"):
            return text.count(figure)
        return f"{figure:z.3f}" if key in ("auc", "r2") else text.measure(figure)

    def name(self, key: str) -> str:
        return "weighted " * self.weighted + MEASURES[key]

    def headline(self, key: str) -> str:
        return f"{self.name(key)} {self.value(key)}"


@dataclass(frozen=True, eq=False)
class ClassScore(_Score):
    """How well a tree predicts the classes of some rows."""

    target: Classification
    rows: int
    confusion: Array
    """Weights: actual classes down, predicted across."""
    training_rates: Array
    """Each class's share of the training rows, from which the baselines take their class."""
    weighted: bool
    curve: RocCurve | None
    """Of the positive class, where there are two."""

    @property
    def majority(self) -> int:
        """The training rows' commonest class."""
        return int(first_best(self.training_rates))

    @property
    def cheapest(self) -> int:
        """The class that would cost least if it were predicted for every training row."""
        assert self.target.costs is not None
        expected = self.training_rates @ self.target.costs
        return int(first_best(-expected / np.max(self.target.costs)))

    @property
    def figures(self) -> dict[str, float]:  # type: ignore[override]
        total = self.confusion.sum()
        accuracy, baseline = self.confusion.trace(), self.confusion[self.majority].sum()
        figures = {"accuracy": float(accuracy / total), "baseline": float(baseline / total)}
        if self.curve and self.curve.has_both:
            figures["auc"] = self.curve.auc
        if self.target.costs:
            costs = np.array(self.target.costs)
            figures["cost"] = _total(self.confusion * costs)
            figures["baseline_cost"] = _total(self.confusion * costs[:, [self.cheapest]])
        return figures

    @property
    def precision(self) -> Array:
        """NaN for a class that is never predicted."""
        predicted = self.confusion.sum(axis=0)
        return np.where(predicted > 0, ratio(self.confusion.diagonal(), predicted), np.nan)

    @property
    def recall(self) -> Array:
        actual = self.confusion.sum(axis=1)
        return np.where(actual > 0, ratio(self.confusion.diagonal(), actual), np.nan)

    def with_leaves(self, stats: Array, bases: Array) -> "ClassScore":
        """With the rows of some more leaves. Negative `stats` take a leaf's rows away."""
        target, confusion, curve = self.target, self.confusion.astype(float), self.curve
        counts = target.counts(stats)
        np.add.at(confusion.T, target.decide(target.value(bases)), counts)
        if curve and (label := target.positive) is not None:
            rates = target.rates(bases)[:, label]
            curve = curve.adding(RocCurve.of(rates, counts[:, label], counts[:, 1 - label]))
        return replace(self, confusion=confusion, curve=curve)


@dataclass(frozen=True, eq=False)
class NumberScore(_Score):
    """How well a tree predicts the numbers of some rows."""

    rows: int
    figures: dict[str, float]
    weighted: bool


Score = ClassScore | NumberScore


def measure_of(*compared: Score) -> str:
    """The key of the measure that matters: cost where given, and AUC where accuracy cannot move.

    It cannot where the trees that are compared predict one class for every row.
    """
    first = compared[0]
    if not isinstance(first, ClassScore):
        return "r2"
    if first.target.costs:
        return "cost"
    predicted = sum(one.confusion.sum(axis=0) for one in compared if isinstance(one, ClassScore))
    is_stuck = np.count_nonzero(predicted > np.sum(predicted) * 1e-12) == 1
    ranks = any(abs(one.figures.get("auc", 0.5) - 0.5) > 1e-12 for one in compared)
    return "auc" if is_stuck and ranks else "accuracy"


def only_auc_moves(before: Score, after: Score) -> bool:
    """Whether a change leaves the measure that matters as it is, and shows in AUC."""
    one, other, key = before.figures, after.figures, measure_of(before, after)
    return "auc" in one and abs(one[key] - other[key]) < 1e-9 < abs(one["auc"] - other["auc"])


def score_rows(
    target: Target, root: Node, values: Sequence[Array], rows: Array, y: Array, weight: Array | None
) -> Score:
    """`y` and `weight` are those of the `rows`. Class weights steer growing and do not count."""
    if isinstance(target, Classification):
        size, label, curve = len(target.labels), target.positive, None
        if size == 2 and label is not None:

            def both(stats: Array) -> Array:
                return np.concatenate((target.value(stats), target.rates(stats)), axis=-1)

            def decided(own: Array) -> Array:
                return np.column_stack((target.decide(own[:, :2]), own[:, 2 + label]))

            predicted, rate = leaf_values(root, both, values, rows, decided).T
            predicted, curve = predicted.astype(np.intp), curve_of_rows(rate, y == label, weight)
        else:
            predicted = predictions(root, target, values, rows)
        confusion = np.bincount(y.astype(np.intp) * size + predicted, weight, size * size)
        confusion, trained = confusion.reshape(size, size), target.rates(root.stats)
        return ClassScore(target, len(rows), confusion, trained, weight is not None, curve)

    def stats(values: Array) -> Array:
        return np.asarray(target.stats(values, None, weight, np.zeros_like(rows), 1)[0])

    half_error = y / 2 - predictions(root, target, values, rows) / 2
    rmse = 2 * float(np.hypot(*stats(half_error)[[MEAN, DEVIATION]]))
    mae = 2 * float(stats(np.abs(half_error))[MEAN])
    figures = {"r2": _r2(rmse, float(stats(y)[DEVIATION])), "rmse": rmse, "mae": mae}
    return NumberScore(len(rows), figures, weight is not None)


def _total(costs: Array) -> float:
    """Without the noise of adding fractions."""
    return float(f"{costs.sum():.13g}")


def _r2(rmse: float, spread: float) -> float:
    return 1 - (min(rmse / spread, 1e150) ** 2 if spread else float(rmse > 0))


def counted_score(target: Target, root: Node, counter: CountCache) -> Score:
    """Of the rows in a database, which predicts them in one scan."""
    (stats,), weighted = counter.stats([counter.root]), bool(counter.population.weight)
    if not isinstance(target, Classification):
        rmse, mae = scoring.errors(counter, target, root)
        figures = {"r2": _r2(rmse, float(stats[DEVIATION])), "rmse": rmse, "mae": mae}
        return NumberScore(round(stats[ROWS]), figures, weighted)
    y, predicted, rate, weight = scoring.predicted_classes(
        counter, target, root, target.positive or 0
    )
    size = len(target.labels)
    confusion = np.bincount(y * size + predicted, weight, size * size).reshape(size, size)
    curve = curve_of_rows(rate, y == target.positive, weight) if size == 2 else None
    return ClassScore(
        target, round(stats[ROWS]), confusion, target.rates(root.stats), weighted, curve
    )


def score(dataset: TableDataset, root: Node, part: str) -> Score:
    """Of `training` or the `holdout`. In a database it lacks the MAE, if that spares a scan."""
    if isinstance(dataset, MemoryDataset):
        rows = dataset.parts[part]
        own = dataset.table.values, rows, dataset.y[rows], dataset.weights_of(rows)
        return score_rows(dataset.target, root, *own)
    if leaves_give_scores(dataset.schema, root):
        return scores_of_leaves(dataset.schema, root)[part]
    assert isinstance(dataset, DatabaseDataset)
    return counted_score(dataset.target, root, dataset.parts[part].counter)


def scores(dataset: TableDataset, root: Node) -> dict[str, Score]:
    return {part: score(dataset, root, part) for part in dataset.part_names}


def tree_scores(schema: Schema, root: Node, dataset: TableDataset | None) -> dict[str, Score]:
    """From the rows if they are at hand, or else from the leaves if those can give any."""
    if isinstance(dataset, DatabaseDataset) and dataset.regression:
        parts = dataset.parts.items()
        return {name: counted_score(schema.target, root, part.counter) for name, part in parts}
    if dataset is not None:
        return scores(dataset, root)
    return (
        scores_of_leaves(schema, root)
        if schema.has_spread and not schema.counts_fitted_rows
        else {}
    )


def shares_rows(schema: Schema, root: Node) -> bool:
    """Whether any row went down several branches."""
    tree, splits = root.tree, root.tree.splits
    if not splits.shares_out:
        return False
    columns = splits.column[splits.node[(splits.missing > 0) & (splits.missing < 1)]]
    rows = (tree.stats if tree.holdout_stats is None else tree.holdout_stats)[:, ROWS]
    is_fraction = np.abs(rows - np.rint(rows)) > 1e-9  # as a new category in the holdout makes
    return bool(np.isin(columns, [*schema.has_missing]).any() or is_fraction.any())


def leaves_give_scores(schema: Schema, root: Node) -> bool:
    """Whether the leaves' statistics give the very scores that the rows would."""
    return schema.imported is None and not shares_rows(schema, root)


def scores_of_leaves(schema: Schema, root: Node) -> dict[str, Score]:
    """The scores of a tree that is without its data. They lack the MAE.

    A row that is shared out counts in part at each leaf, where a prediction would mix the leaves.
    """
    target, tree, found = schema.target, root.tree, dict[str, Score]()
    for name, every in (("training", tree.stats), ("holdout", tree.holdout_stats)):
        if every is None:
            continue
        stats, bases, rows = every[tree.is_leaf], tree.bases[tree.is_leaf], round(every[0, ROWS])
        if isinstance(target, Classification):
            size = len(target.labels)
            curve = RocCurve(*np.zeros((3, 0))) if size == 2 else None
            empty = np.zeros((size, size)), target.rates(root.stats), schema.weighted, curve
            found[name] = ClassScore(target, rows, *empty).with_leaves(stats, bases)
        else:
            unit = float(target.unit(every[0]))
            rmse = unit * float(np.sqrt(target.loss(stats, bases, unit).sum() / every[0, WEIGHT]))
            figures = {"r2": _r2(rmse, float(every[0, DEVIATION])), "rmse": rmse}
            found[name] = NumberScore(rows, figures, schema.weighted)
    return found


# How much of the impurity each node holds, and each column removes.


def importance(schema: Schema, tree: Tree) -> dict[int, float]:
    """Each used column's share of the impurity that the tree removes, the largest first.

    An imported regression has none beside other rows, whose spread does not fit its weights.
    """
    if schema.other_rows and schema.algorithm.criterion.for_regression:
        return {}
    impurity = weighted_impurity(schema, tree, float(schema.target.unit(tree.stats[0])))
    removed, inner = impurity - tree.sum_of_children(impurity), ~tree.is_leaf
    removed[np.abs(removed) < TOLERANCE * impurity] = 0  # rounding noise must not take a share
    share = shares(np.maximum(np.bincount(tree.splits.column[inner], removed[inner]), 0))
    return {at: float(share[at]) for at in sorted(tree.columns_used, key=lambda at: -share[at])}
