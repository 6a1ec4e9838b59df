"""The column that a tree predicts, and the statistics of it that each node keeps.

`Target` holds what differs between classification and regression, so that other code can handle a
node's `stats` without knowing what is in them. They lie along the last axis of an array:

    classification:  rows, the weight of class 0, the weight of class 1, …
    regression:      rows, weight, mean, standard deviation

The deviation is kept in place of the variance because it cannot overflow where the values do not.
For the same reason, values are halved before one is subtracted from another.

A leaf predicts in two steps. `value` turns its statistics into a vector, and `decide` turns that
into a class or a number. A row that is shared out between leaves gets the average of their values.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.lazy import lazy
from dtcore.tree.field import Field

ROWS, WEIGHT, MEAN, DEVIATION = range(4)
"""Places in a regression's statistics. A classification's also start with the `ROWS`."""

Label = str | int | float | bool
"""A class, as the data had it."""


@dataclass(frozen=True)
class Target(ABC):
    """The column to predict, and all that differs between classification and regression.

    The attributes for classes are declared here, and are empty in a regression, so that code which
    reads them need not ask which task it has.
    """

    name: str
    labels: tuple[Label, ...] = ()
    """The classes in order, as the data had them."""
    class_weights: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    """What each prediction costs, with the true classes down and the predicted ones across."""
    positive: int | None = None
    """The class whose rate is shown and exported. A target of two classes always has one."""
    cutoff: float | None = None
    """The lowest rate at which the positive class is predicted, for a target of two classes."""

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
        """What each prediction is worth, as (true classes, predicted classes).

        A leaf predicts the class of the greatest expected worth. This is None where there are no
        costs and no cut-off, and a leaf simply predicts its heaviest class.
        """
        if self.cutoff is not None:
            cutoff = self.cutoff - 100 * TOLERANCE  # so that a rate equal to it is positive
            # The positive class wins where rate · (1 − cutoff) > (1 − rate) · cutoff.
            return np.diag([cutoff, 1 - cutoff] if self.positive == 1 else [1 - cutoff, cutoff])
        if self.costs is not None:
            return np.asarray(1 - np.array(self.costs) / np.max(self.costs))
        return None

    # Making statistics

    @property
    @abstractmethod
    def width(self) -> int:
        """How many statistics a node has."""

    @abstractmethod
    def stats(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        """The statistics of some groups of rows, as (groups, statistics).

        Each array has an element for each row. `share` is the fraction of the row that is in its
        `group`, and `weight` is the row's weight times that share. Either is None if it is all 1.
        """

    @abstractmethod
    def merge(self, stats: Array) -> Array:
        """Combine groups into one: (…, groups, statistics) becomes (…, statistics)."""

    @abstractmethod
    def accumulate(self, stats: Array) -> Array:
        """The statistics of the first group, the first two, the first three and so on."""

    @abstractmethod
    def portions(self, stats: Array, fractions: Array) -> Array:
        """One group's statistics with its rows scaled by each fraction: (fractions, statistics)."""

    # Reading statistics

    @abstractmethod
    def weight(self, stats: Array) -> Array:
        """The total weight of a node's rows, with any class weights in it."""

    def weight_in_data(self, stats: Array) -> Array:
        """The total weight that a node's rows have in the data, without class weights."""
        return self.weight(stats)

    @abstractmethod
    def is_pure(self, stats: Array) -> Array:
        """Whether all of a node's rows have the same target."""

    @abstractmethod
    def all_agree(self, stats: Array, starts: Array) -> Array:
        """Whether each run of nodes would be pure if merged. `starts` has where the runs begin."""

    @abstractmethod
    def unit(self, stats: Array) -> Array:
        """A node's standard deviation, or 1 for classes.

        Impurities and losses are compared in units of its square, so that the scale of the target
        can neither overflow them nor hide them below a tolerance.
        """

    @abstractmethod
    def rounding_noise(self, stats: Array) -> Array:
        """How far the rounding of the target itself may move a node's scores."""

    # Predicting

    @abstractmethod
    def value(self, stats: Array) -> Array:
        """What a leaf decides by, as a vector that can be averaged over leaves.

        For classes it is the weighted class shares or, under costs or a cut-off, each prediction's
        expected `worth`. For a regression it holds only the mean.
        """

    def rates(self, stats: Array) -> Array:
        """What a leaf estimates: its class shares as they are in the data, or its mean."""
        return self.value(stats)

    @abstractmethod
    def decide(self, values: Array) -> Array:
        """The prediction for a value: a class's index, or the number."""

    @abstractmethod
    def as_labels(self, decided: Array) -> Array:
        """What `decide` gives, as the data had it: classes in place of their indexes."""

    @abstractmethod
    def loss(self, stats: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        """The total loss of the rows in `stats`, when they are predicted from this `basis`.

        It is the weight that is misclassified, its cost, or the squared error in units of `unit`².
        """

    @abstractmethod
    def describe(self, stats: Array) -> str:
        """A leaf's prediction in words."""


@dataclass(frozen=True)
class Classification(Target):
    """A target of classes."""

    task = "classification"
    estimate_name = "rate"

    @lazy
    def field(self) -> Field:
        """The classes as a column's categories. Its `code_of` finds a class however it is typed."""
        return Field(self.name, "category", self.names)

    def counts(self, stats: Array) -> Array:
        """The classes' weights as they are in the data, with class weighting taken out again."""
        return ratio(stats[..., 1:], self.class_weights or 1.0)

    @property
    def width(self) -> int:
        return 1 + len(self.labels)

    def stats(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        width = self.width
        cell = group * width + y + 1
        stats = np.bincount(cell, weight, groups * width).astype(float).reshape(groups, width)
        is_unweighted = weight is share
        stats[:, ROWS] = _summed(stats) if is_unweighted else np.bincount(group, share, groups)
        return stats

    def merge(self, stats: Array) -> Array:
        return np.asarray(stats.sum(axis=-2))

    def accumulate(self, stats: Array) -> Array:
        return np.cumsum(stats, axis=0)

    def portions(self, stats: Array, fractions: Array) -> Array:
        return np.outer(fractions, stats)

    def weight(self, stats: Array) -> Array:
        return _summed(stats[..., 1:])

    def weight_in_data(self, stats: Array) -> Array:
        return _summed(self.counts(stats)) if self.class_weights else self.weight(stats)

    def is_pure(self, stats: Array) -> Array:
        classes_present = _summed(np.sign(stats[..., 1:]))
        return np.asarray(classes_present <= 1)

    def all_agree(self, stats: Array, starts: Array) -> Array:
        return self.is_pure(np.add.reduceat(stats, starts))

    def unit(self, stats: Array) -> Array:
        return np.ones(stats.shape[:-1])

    def rounding_noise(self, stats: Array) -> Array:
        return np.zeros(len(stats))

    def value(self, stats: Array) -> Array:
        if self.worth is None:
            return shares(stats[..., 1:])
        return np.asarray(self.rates(stats) @ self.worth)

    def rates(self, stats: Array) -> Array:
        return shares(self.counts(stats))

    def decide(self, values: Array) -> Array:
        return first_best(values)

    def as_labels(self, decided: Array) -> Array:
        has_text = any(isinstance(label, str) for label in self.labels)
        labels = np.array(self.labels, dtype=object if has_text else None)
        return np.asarray(labels[decided])

    def loss(self, stats: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        predicted = self.decide(self.value(basis))
        if self.costs is not None:
            cost_by_class = np.array(self.costs).T[predicted]
            return np.asarray((self.counts(stats) * cost_by_class).sum(axis=-1))
        is_wrong = np.arange(len(self.labels)) != predicted[..., None]
        return np.asarray((stats[..., 1:] * is_wrong).sum(axis=-1))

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

    def stats(
        self, y: Array, share: Array | None, weight: Array | None, group: Array, groups: int
    ) -> Array:
        # Each group is moved to its own centre and scaled by a power of two. That is exact for
        # equal values, cancels no digits under a large offset, and keeps the squares in range.
        centre = np.zeros(groups)
        centre[group] = y  # any one of the group's values will do
        offset = y / 2 - (centre / 2)[group]
        extent = np.zeros(groups)
        np.maximum.at(extent, group, np.abs(offset))
        _, exponent = np.frexp(extent)
        scale = np.ldexp(0.5, exponent)
        offset /= scale[group]

        rows = np.bincount(group, share, groups)
        is_unweighted = weight is share
        total = rows if is_unweighted else np.bincount(group, weight, groups)

        def average(values: Array) -> Array:
            weighted = values if weight is None else values * weight
            return ratio(np.bincount(group, weighted, groups), total)

        mean_offset = average(offset)
        offset -= mean_offset[group]
        mean = (centre / 2 + mean_offset * scale) * 2
        deviation = np.sqrt(average(offset * offset)) * scale * 2
        return np.column_stack((rows, total, mean, deviation))

    def merge(self, stats: Array) -> Array:
        rows, weight, mean, deviation = np.moveaxis(stats, -1, 0)
        share = shares(weight)
        # Means are measured from the heaviest group's mean, so that equal means merge exactly.
        heaviest = weight.argmax(axis=-1, keepdims=True)
        centre = np.take_along_axis(mean, heaviest, axis=-1)
        offset = np.where(weight > 0, mean / 2 - centre / 2, 0)
        mean_offset = (share * offset).sum(axis=-1, keepdims=True)
        merged_mean = (centre / 2 + mean_offset)[..., 0] * 2
        # The variances within and between groups add up. `hypot` adds them without overflow.
        from_merged_mean = np.hypot(deviation / 2, offset - mean_offset)
        merged_deviation = np.hypot.reduce(np.sqrt(share) * from_merged_mean, axis=-1) * 2
        return np.stack((rows.sum(-1), weight.sum(-1), merged_mean, merged_deviation), axis=-1)

    def accumulate(self, stats: Array) -> Array:
        merged = stats.copy()
        covered = 1
        while covered < len(merged):  # each pass doubles the groups that an element covers
            pairs = np.stack((merged[:-covered], merged[covered:]), axis=1)
            merged[covered:] = self.merge(pairs)
            covered *= 2
        return merged

    def portions(self, stats: Array, fractions: Array) -> Array:
        portions = np.tile(stats, (len(fractions), 1))
        portions[:, [ROWS, WEIGHT]] *= fractions[:, None]  # the mean and the deviation stay
        return portions

    def weight(self, stats: Array) -> Array:
        return stats[..., WEIGHT]

    def is_pure(self, stats: Array) -> Array:
        return np.asarray(stats[..., DEVIATION] == 0)

    def all_agree(self, stats: Array, starts: Array) -> Array:
        mean = np.where(stats[:, ROWS] > 0, stats[:, MEAN], np.nan)
        same_mean = np.fmin.reduceat(mean, starts) == np.fmax.reduceat(mean, starts)
        all_pure = np.logical_and.reduceat(self.is_pure(stats), starts)
        return np.asarray(same_mean & all_pure)

    def unit(self, stats: Array) -> Array:
        return np.where(stats[..., DEVIATION] > 0, stats[..., DEVIATION], 1.0)

    def rounding_noise(self, stats: Array) -> Array:
        # A target far from 0 was itself rounded when it was stored.
        in_one_row = np.spacing(np.abs(stats[:, MEAN])) / self.unit(stats)
        in_the_mean = 2 * in_one_row / np.sqrt(np.maximum(stats[:, ROWS], 1))
        return np.asarray(np.minimum(in_the_mean, 1e-5))

    def value(self, stats: Array) -> Array:
        return stats[..., MEAN : MEAN + 1]

    def decide(self, values: Array) -> Array:
        return values[..., 0]

    def as_labels(self, decided: Array) -> Array:
        return decided

    def loss(self, stats: Array, basis: Array, unit: Array | float = 1.0) -> Array:
        weight = stats[..., WEIGHT]
        half_bias = np.where(weight > 0, stats[..., MEAN] / 2 - basis[..., MEAN] / 2, 0)
        with np.errstate(over="ignore"):
            mean_square = (stats[..., DEVIATION] / unit) ** 2 + (half_bias / unit * 2) ** 2
        return np.asarray(weight * mean_square)

    def describe(self, stats: Array) -> str:
        return text.measure(stats[MEAN], self.spread)


def _summed(counts: Array) -> Array:
    """The sum along the last axis. On so short an axis, `sum` is several times slower."""
    return np.asarray(np.einsum("...c->...", counts))
