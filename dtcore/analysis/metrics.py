"""How well a tree predicts."""

from dataclasses import dataclass

import numpy as np

from dtcore.errors import Progress, silent
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.node import Node
from dtcore.tree.predict import leaf_values, predictions
from dtcore.tree.target import DEVIATION, MEAN, Classification
from dtcore.util import text
from dtcore.util.arrays import Array, run_starts
from dtcore.util.numeric import ratio


@dataclass(frozen=True, eq=False)
class ClassScore:
    """How well a tree predicts the classes of some rows."""

    rows: int
    confusion: Array
    """Weights: actual classes down, predicted across."""
    majority: int
    """The training rows' commonest class."""
    weighted: bool

    @property
    def figures(self) -> dict[str, float]:
        total = self.confusion.sum()
        accuracy, baseline = self.confusion.trace(), self.confusion[self.majority].sum()
        return {"accuracy": float(accuracy / total), "baseline": float(baseline / total)}

    @property
    def value(self) -> str:
        return text.percent(self.figures["accuracy"])

    @property
    def headline(self) -> str:
        return f"{'weighted accuracy' if self.weighted else 'accuracy'} {self.value}"

    @property
    def precision(self) -> Array:
        """NaN for a class that is never predicted."""
        predicted = self.confusion.sum(axis=0)
        return np.where(predicted > 0, ratio(self.confusion.diagonal(), predicted), np.nan)

    @property
    def recall(self) -> Array:
        actual = self.confusion.sum(axis=1)
        return np.where(actual > 0, ratio(self.confusion.diagonal(), actual), np.nan)


@dataclass(frozen=True, eq=False)
class NumberScore:
    """How well a tree predicts the numbers of some rows."""

    rows: int
    figures: dict[str, float]
    weighted: bool

    @property
    def value(self) -> str:
        return f"{self.figures['r2']:z.3f}"

    @property
    def headline(self) -> str:
        return f"{'weighted R²' if self.weighted else 'R²'} {self.value}"


Score = ClassScore | NumberScore


def score(dataset: MemoryDataset, root: Node, rows: Array, progress: Progress = silent) -> Score:
    """Rows count by their own weights. Class weights steer growing and do not count here."""
    target, y = dataset.target, dataset.y[rows]
    predicted = predictions(root, target, dataset.table.values, rows, progress)
    weight = None if dataset.row_weight is None else dataset.row_weight[rows]
    if isinstance(target, Classification):
        size = len(target.labels)
        confusion = np.bincount(y.astype(np.intp) * size + predicted, weight, size * size)
        majority = int(target.decide(target.rates(root.stats)))
        return ClassScore(len(rows), confusion.reshape(size, size), majority, weight is not None)

    def stats(values: Array) -> Array:
        return np.asarray(target.stats(values, None, weight, np.zeros_like(rows), 1)[0])

    half_error = y / 2 - predicted / 2
    rmse = 2 * float(np.hypot(*stats(half_error)[[MEAN, DEVIATION]]))
    spread = float(stats(y)[DEVIATION])
    unexplained = min(rmse / spread, 1e150) ** 2 if spread else float(rmse > 0)
    mae = 2 * float(stats(np.abs(half_error))[MEAN])
    figures = {"r2": 1 - unexplained, "rmse": rmse, "mae": mae}
    return NumberScore(len(rows), figures, weight is not None)


def scores(dataset: MemoryDataset, root: Node, progress: Progress = silent) -> dict[str, Score]:
    return {name: score(dataset, root, rows, progress) for name, rows in dataset.parts.items()}


@dataclass(frozen=True, eq=False)
class RocCurve:
    """Rows taken in order of one class's predicted share, with a point for each share."""

    taken: Array
    """The share of all rows."""
    hits: Array
    """The share of the class's rows."""
    false_alarms: Array
    """The share of the other rows."""

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms))

    def lift_at(self, taken: Array) -> Array:
        """How many times the overall rate the class has among the top shares of the rows."""
        return np.asarray(np.interp(taken, self.taken, self.hits) / taken)


def roc_curve(
    dataset: MemoryDataset, root: Node, rows: Array, label: int, progress: Progress = silent
) -> RocCurve | None:
    """What ROC and lift are drawn from. It needs rows both in and out of the class."""

    def rate(stats: Array) -> Array:
        return dataset.target.rates(stats)[..., label : label + 1]

    share = leaf_values(root, rate, dataset.table.values, rows, progress)[:, 0].round(12)
    order = np.argsort(-share)
    weight = np.ones(len(rows)) if dataset.row_weight is None else dataset.row_weight[rows[order]]
    inside, starts = dataset.y[rows[order]] == label, run_starts(share[order])
    hits, others = (
        np.concatenate(([0], np.add.reduceat(weight * which, starts).cumsum()))
        for which in (inside, ~inside)
    )
    if not (hits[-1] and others[-1]):
        return None
    return RocCurve((hits + others) / (hits + others)[-1], hits / hits[-1], others / others[-1])
