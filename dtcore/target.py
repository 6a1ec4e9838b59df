"""The thing predicted, and the statistics of it that a node keeps.

A *tally* is those statistics, along an array's last axis. It starts with the number of rows. Then
come each class's weight or, for regression, the weight, the mean and the standard deviation. The
deviation is kept in place of the variance because it cannot overflow where the values do not.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtcore import criteria, text
from dtcore.arrays import Array
from dtcore.criteria import ratio

ROWS, WEIGHT, MEAN, DEVIATION = 0, 1, 2, 3
Label = str | int | float | bool


@dataclass(frozen=True)
class Target(ABC):
    name: str

    @abstractmethod
    def tally(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        """One tally per group of rows. No `share` means whole rows, no `weight` a weight of 1."""

    @abstractmethod
    def merge(self, tallies: Array) -> Array:
        """The tally of the groups along the last axis but one, taken together."""

    @abstractmethod
    def accumulate(self, tallies: Array) -> Array:
        """The tallies of the first group, the first two, the first three and so on."""

    @abstractmethod
    def weight(self, tally: Array) -> Array: ...

    @abstractmethod
    def is_pure(self, tally: Array) -> Array: ...

    @abstractmethod
    def value(self, tally: Array) -> Array:
        """What a leaf decides by, as a vector: its weighted class shares, or its mean alone."""

    def rates(self, tally: Array) -> Array:
        """What a leaf estimates: `value` without class weights, which steer only the label."""
        return self.value(tally)

    @abstractmethod
    def decide(self, values: Array) -> Array:
        """The prediction for a value: a class's index, or the number."""

    @abstractmethod
    def unit(self, tally: Array) -> Array:
        """The square root of the unit in which a node's impurities are compared."""

    @abstractmethod
    def impurity(self, tally: Array, kind: str, unit: Array | float = 1.0) -> Array: ...

    @abstractmethod
    def loss(self, tally: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        """The weight misclassified, or the squared error, when `basis` predicts for `tally`."""

    @abstractmethod
    def describe(self, tally: Array) -> str:
        """A leaf's prediction in words."""


@dataclass(frozen=True)
class Classes(Target):
    labels: tuple[Label, ...]
    class_weights: tuple[float, ...] | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(text.exact(x) if isinstance(x, float) else str(x) for x in self.labels)

    def tally(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        width = 1 + len(self.labels)
        tally = np.bincount(group * width + y + 1, weight, groups * width).astype(float)
        tally = tally.reshape(groups, width)
        tally[:, ROWS] = tally.sum(axis=1) if weight is share else np.bincount(group, share, groups)
        return tally

    def merge(self, tallies: Array) -> Array:
        return np.asarray(tallies.sum(axis=-2))

    def accumulate(self, tallies: Array) -> Array:
        return np.cumsum(tallies, axis=0)

    def weight(self, tally: Array) -> Array:
        return np.asarray(tally[..., 1:].sum(axis=-1))

    def is_pure(self, tally: Array) -> Array:
        return np.asarray(np.count_nonzero(tally[..., 1:], axis=-1) <= 1)

    def value(self, tally: Array) -> Array:
        return criteria.shares(tally[..., 1:])

    def counts(self, tally: Array) -> Array:
        """The classes' weights as they are in the data, with class weighting taken out again."""
        return ratio(tally[..., 1:], self.class_weights or 1.0)

    def rates(self, tally: Array) -> Array:
        return criteria.shares(self.counts(tally))

    def decide(self, values: Array) -> Array:
        return criteria.first_best(values)

    def unit(self, tally: Array) -> Array:
        return np.ones(tally.shape[:-1])

    def impurity(self, tally: Array, kind: str, unit: Array | float = 1.0) -> Array:
        return (criteria.gini if kind == "gini" else criteria.entropy)(tally[..., 1:])

    def loss(self, tally: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        wrong = np.arange(len(self.labels)) != self.decide(self.value(basis))[..., None]
        return np.asarray((tally[..., 1:] * wrong).sum(axis=-1))

    def describe(self, tally: Array) -> str:
        return self.names[self.decide(self.value(tally))]


@dataclass(frozen=True)
class Quantity(Target):
    spread: float = 0.0
    """The training rows' standard deviation, which sets how many digits a mean is shown with."""

    def tally(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        # Each group is moved to its own centre and scaled by a power of two. That is exact for
        # equal values, cancels no digits under a large offset, and keeps the squares in range.
        centre = np.zeros(groups)
        centre[group] = y
        offset = y / 2 - (centre / 2)[group]
        reach = np.zeros(groups)
        np.maximum.at(reach, group, np.abs(offset))
        scale = np.ldexp(0.5, np.frexp(reach)[1])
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

    def merge(self, tallies: Array) -> Array:
        rows, weight, mean, deviation = np.moveaxis(tallies, -1, 0)
        share = criteria.shares(weight)
        centre = np.take_along_axis(mean, weight.argmax(axis=-1, keepdims=True), axis=-1)
        offset = np.where(weight > 0, mean / 2 - centre / 2, 0)
        shift = (share * offset).sum(axis=-1, keepdims=True)
        spread = np.hypot.reduce(np.sqrt(share) * np.hypot(deviation / 2, offset - shift), axis=-1)
        merged = rows.sum(-1), weight.sum(-1), (centre / 2 + shift)[..., 0] * 2, spread * 2
        return np.stack(merged, axis=-1)

    def accumulate(self, tallies: Array) -> Array:
        merged, reach = tallies.copy(), 1
        while reach < len(merged):  # each pass doubles the groups that an entry covers
            merged[reach:] = self.merge(np.stack((merged[:-reach], merged[reach:]), axis=1))
            reach *= 2
        return merged

    def weight(self, tally: Array) -> Array:
        return tally[..., WEIGHT]

    def is_pure(self, tally: Array) -> Array:
        return np.asarray(tally[..., DEVIATION] == 0)

    def value(self, tally: Array) -> Array:
        return tally[..., MEAN : MEAN + 1]

    def decide(self, values: Array) -> Array:
        return values[..., 0]

    def unit(self, tally: Array) -> Array:
        return np.where(tally[..., DEVIATION] > 0, tally[..., DEVIATION], 1.0)

    def impurity(self, tally: Array, kind: str, unit: Array | float = 1.0) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray((tally[..., DEVIATION] / unit) ** 2)

    def loss(self, tally: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        bias = np.where(tally[..., WEIGHT] > 0, tally[..., MEAN] / 2 - basis[..., MEAN] / 2, 0)
        squares = self.impurity(tally, "variance", unit) + (bias / unit * 2) ** 2
        return np.asarray(tally[..., WEIGHT] * squares)

    def describe(self, tally: Array) -> str:
        return text.measure(tally[MEAN], self.spread)
