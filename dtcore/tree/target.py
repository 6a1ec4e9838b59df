"""The thing predicted, and the statistics of it that a node keeps.

A node's `stats` lie along an array's last axis. They start with the number of rows. Then come each
class's weight or, for regression, the weight, the mean and the standard deviation. The deviation is
kept in place of the variance because it cannot overflow where the values do not.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.lazy import lazy
from dtcore.tree.field import Field

ROWS, WEIGHT, MEAN, DEVIATION = 0, 1, 2, 3
Label = str | int | float | bool


@dataclass(frozen=True)
class Target(ABC):
    """The column to predict, and all that differs between classification and regression.

    A regression has no labels and no way of deciding, so code that only asks for those need not
    tell the two apart.
    """

    name: str
    labels: tuple[Label, ...] = ()
    """The classes in order, as the data had them."""
    class_weights: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    """Of each prediction: true classes down, predicted across."""
    positive: int | None = None
    """The class whose rate is shown and exported. Of two classes there always is one."""
    cutoff: float | None = None
    """Of two classes, the rate from which the positive one is predicted."""

    task: ClassVar[str]
    """Its value of `--task`."""
    estimate_name: ClassVar[str]
    """What a leaf's `rates` are called."""

    @lazy
    def names(self) -> tuple[str, ...]:
        """The labels as text."""
        return tuple(text.exact(x) if isinstance(x, float) else str(x) for x in self.labels)

    @lazy
    def worth(self) -> Array | None:
        """What each prediction is worth for each true class, unless the largest share decides."""
        if self.cutoff is not None:
            cutoff = self.cutoff - 100 * TOLERANCE  # so that a rate equal to it is positive
            return np.diag([cutoff, 1 - cutoff] if self.positive else [1 - cutoff, cutoff])
        return None if self.costs is None else 1 - np.array(self.costs) / np.max(self.costs)

    @property
    @abstractmethod
    def width(self) -> int:
        """How many statistics a node has."""

    @abstractmethod
    def as_labels(self, decided: Array) -> Array:
        """What `decide` gives, as the data had it: classes in place of their indexes."""

    @abstractmethod
    def stats(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        """Each group's statistics. No `share` means whole rows, no `weight` a weight of 1."""

    @abstractmethod
    def merge(self, stats: Array) -> Array:
        """The statistics of the groups along the last axis but one, taken together."""

    @abstractmethod
    def accumulate(self, stats: Array) -> Array:
        """The statistics of the first group, the first two, the first three and so on."""

    @abstractmethod
    def weight(self, stats: Array) -> Array: ...

    def own_weight(self, stats: Array) -> Array:
        """The rows' own, without class weights."""
        return self.weight(stats)

    @abstractmethod
    def is_pure(self, stats: Array) -> Array: ...

    @abstractmethod
    def all_agree(self, stats: Array, starts: Array) -> Array:
        """For each run of groups, whether all of their rows have the same target."""

    @abstractmethod
    def rounding_noise(self, stats: Array) -> Array:
        """How far the rounding of the target itself may move a node's scores."""

    @abstractmethod
    def value(self, stats: Array) -> Array:
        """What a leaf decides by, as a vector that can be averaged over leaves.

        It is its weighted class shares, what predicting each class is worth, or its mean alone.
        """

    def rates(self, stats: Array) -> Array:
        """What a leaf estimates: its class shares as they are in the data, or its mean."""
        return self.value(stats)

    @abstractmethod
    def decide(self, values: Array) -> Array:
        """The prediction for a value: a class's index, or the number."""

    @abstractmethod
    def unit(self, stats: Array) -> Array:
        """The square root of the unit in which a node's impurities are compared."""

    @abstractmethod
    def loss(self, stats: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        """The weight misclassified, cost or squared error when `basis` predicts for `stats`."""

    @abstractmethod
    def describe(self, stats: Array) -> str:
        """A leaf's prediction in words."""


@dataclass(frozen=True)
class Classification(Target):
    """A target of classes."""

    task = "classification"
    estimate_name = "rate"

    @property
    def width(self) -> int:
        return 1 + len(self.labels)

    @lazy
    def field(self) -> Field:
        """The classes as a column's categories. Its `code_of` finds a class however it is typed."""
        return Field(self.name, "category", self.names)

    def as_labels(self, decided: Array) -> Array:
        plain = not any(isinstance(label, str) for label in self.labels)
        return np.asarray(np.array(self.labels, None if plain else object)[decided])

    def stats(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        width = self.width
        stats = np.bincount(group * width + y + 1, weight, groups * width).astype(float)
        stats = stats.reshape(groups, width)
        stats[:, ROWS] = _summed(stats) if weight is share else np.bincount(group, share, groups)
        return stats

    def merge(self, stats: Array) -> Array:
        return np.asarray(stats.sum(axis=-2))

    def accumulate(self, stats: Array) -> Array:
        return np.cumsum(stats, axis=0)

    def weight(self, stats: Array) -> Array:
        return _summed(stats[..., 1:])

    def own_weight(self, stats: Array) -> Array:
        return _summed(self.counts(stats)) if self.class_weights else self.weight(stats)

    def is_pure(self, stats: Array) -> Array:
        return np.asarray(_summed(np.sign(stats[..., 1:])) <= 1)

    def all_agree(self, stats: Array, starts: Array) -> Array:
        return self.is_pure(np.add.reduceat(stats, starts))

    def rounding_noise(self, stats: Array) -> Array:
        return np.zeros(len(stats))

    def value(self, stats: Array) -> Array:
        return shares(stats[..., 1:]) if self.worth is None else self.rates(stats) @ self.worth

    def counts(self, stats: Array) -> Array:
        """The classes' weights as they are in the data, with class weighting taken out again."""
        return ratio(stats[..., 1:], self.class_weights or 1.0)

    def rates(self, stats: Array) -> Array:
        return shares(self.counts(stats))

    def decide(self, values: Array) -> Array:
        return first_best(values)

    def unit(self, stats: Array) -> Array:
        return np.ones(stats.shape[:-1])

    def loss(self, stats: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        predicted = self.decide(self.value(basis))
        if self.costs is not None:
            return np.asarray((self.counts(stats) * np.array(self.costs).T[predicted]).sum(axis=-1))
        wrong = np.arange(len(self.labels)) != predicted[..., None]
        return np.asarray((stats[..., 1:] * wrong).sum(axis=-1))

    def describe(self, stats: Array) -> str:
        return self.names[self.decide(self.value(stats))]


@dataclass(frozen=True)
class Regression(Target):
    """A target of numbers."""

    spread: float = 0.0
    """The training rows' standard deviation, which sets how many digits a mean is shown with."""

    task = "regression"
    estimate_name = "mean"

    @property
    def width(self) -> int:
        return 4

    def as_labels(self, decided: Array) -> Array:
        return decided

    def stats(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        # Each group is moved to its own centre and scaled by a power of two. That is exact for
        # equal values, cancels no digits under a large offset, and keeps the squares in range.
        centre = np.zeros(groups)
        centre[group] = y
        offset = y / 2 - (centre / 2)[group]
        extent = np.zeros(groups)
        np.maximum.at(extent, group, np.abs(offset))
        scale = np.ldexp(0.5, np.frexp(extent)[1])
        offset /= scale[group]

        rows = np.bincount(group, share, groups)
        total = rows if weight is share else np.bincount(group, weight, groups)

        def average(values: Array) -> Array:
            weighted = values if weight is None else values * weight
            return ratio(np.bincount(group, weighted, groups), total)

        mean = average(offset)
        offset -= mean[group]
        deviation = np.sqrt(average(offset * offset)) * scale * 2
        return np.column_stack((rows, total, (centre / 2 + mean * scale) * 2, deviation))

    def merge(self, stats: Array) -> Array:
        rows, weight, mean, deviation = np.moveaxis(stats, -1, 0)
        share = shares(weight)
        centre = np.take_along_axis(mean, weight.argmax(axis=-1, keepdims=True), axis=-1)
        offset = np.where(weight > 0, mean / 2 - centre / 2, 0)
        shift = (share * offset).sum(axis=-1, keepdims=True)
        spread = np.hypot.reduce(np.sqrt(share) * np.hypot(deviation / 2, offset - shift), axis=-1)
        merged = rows.sum(-1), weight.sum(-1), (centre / 2 + shift)[..., 0] * 2, spread * 2
        return np.stack(merged, axis=-1)

    def accumulate(self, stats: Array) -> Array:
        merged, extent = stats.copy(), 1
        while extent < len(merged):  # each pass doubles the groups that an entry covers
            merged[extent:] = self.merge(np.stack((merged[:-extent], merged[extent:]), axis=1))
            extent *= 2
        return merged

    def weight(self, stats: Array) -> Array:
        return stats[..., WEIGHT]

    def is_pure(self, stats: Array) -> Array:
        return np.asarray(stats[..., DEVIATION] == 0)

    def all_agree(self, stats: Array, starts: Array) -> Array:
        mean = np.where(stats[:, ROWS] > 0, stats[:, MEAN], np.nan)
        same = np.fmin.reduceat(mean, starts) == np.fmax.reduceat(mean, starts)
        return np.asarray(same & np.logical_and.reduceat(self.is_pure(stats), starts))

    def rounding_noise(self, stats: Array) -> Array:
        # A target far from 0 was itself rounded when it was stored.
        stored = np.spacing(np.abs(stats[:, MEAN])) / self.unit(stats)
        return np.asarray(np.minimum(2 * stored / np.sqrt(np.maximum(stats[:, ROWS], 1)), 1e-5))

    def value(self, stats: Array) -> Array:
        return stats[..., MEAN : MEAN + 1]

    def decide(self, values: Array) -> Array:
        return values[..., 0]

    def unit(self, stats: Array) -> Array:
        return np.where(stats[..., DEVIATION] > 0, stats[..., DEVIATION], 1.0)

    def loss(self, stats: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        bias = np.where(stats[..., WEIGHT] > 0, stats[..., MEAN] / 2 - basis[..., MEAN] / 2, 0)
        with np.errstate(over="ignore"):
            squares = (stats[..., DEVIATION] / unit) ** 2 + (bias / unit * 2) ** 2
        return np.asarray(stats[..., WEIGHT] * squares)

    def describe(self, stats: Array) -> str:
        return text.measure(stats[MEAN], self.spread)


def _summed(counts: Array) -> Array:
    """The sum along the last axis. That is short, which makes `sum` several times slower."""
    return np.asarray(np.einsum("...c->...", counts))
