"""Nodes as segments of the rows: their sizes, and their rates with intervals."""

from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, ratio, run_starts, where
from dtcore.fit.memory import MemoryDataset
from dtcore.lazy import lazy
from dtcore.tree.node import Node, by_leaf, leaf_number
from dtcore.tree.predict import chunk_size, descend
from dtcore.tree.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target
from dtcore.tree.tree import Path

# Nodes as segments of the rows: their rates in training and holdout, and whether those agree.


BEYOND_CHANCE = 1.959963984540054
"""Standard errors, for a two-sided test at 5% or an interval of 95%."""


@dataclass(frozen=True, eq=False)
class Segments:
    """Arrays with an element per node. A *rate* is a class's share, or for regression the mean."""

    predicted: Array
    classes: Array | None
    """The class whose rate each node gives."""
    rows: Array
    rate: Array
    lift: Array
    holdout_rows: Array | None = None
    holdout_rate: Array | None = None
    disagrees: Array | None = None

    @classmethod
    def of(
        cls,
        target: Target,
        root: Array,
        stats: Array,
        bases: Array,
        holdout: Array | None,
        label: int | None,
    ) -> "Segments":
        """The rate is that of the class `label`, or else of the class that each node predicts."""
        predicted = target.decide(target.value(bases))
        classes = None
        if isinstance(target, Classification):
            classes = predicted if label is None else np.full(len(stats), label)
        rate = rates_of(target, stats, classes)
        overall = rates_of(target, np.broadcast_to(root, stats.shape), classes)
        with np.errstate(over="ignore"):  # the overall mean may be next to nothing
            own = predicted, classes, stats[:, ROWS], rate, ratio(rate, overall)
        if holdout is None:
            return cls(*own)
        holdout_rate, n, m = rates_of(target, holdout, classes), stats[:, ROWS], holdout[:, ROWS]
        # Both sides of the test are quartered, so that neither can overflow.
        spread, difference = ratio(1, n) + ratio(1, m), np.abs(rate / 4 - holdout_rate / 4)
        if isinstance(target, Classification):  # two proportions, with a continuity correction
            pooled = ratio(rate * n + holdout_rate * m, n + m)
            deviation = np.sqrt(np.maximum(pooled * (1 - pooled), 0))
            difference -= spread / 2 / 4
        else:
            deviation = target.merge(np.stack((stats, holdout), axis=1))[:, DEVIATION]
        beyond = difference > deviation / 4 * BEYOND_CHANCE * np.sqrt(spread)
        return cls(*own, m, holdout_rate, (n > 0) & (m > 0) & beyond)


def rates_of(target: Target, stats: Array, classes: Array | None) -> Array:
    """Each node's share of its class among `classes` or, for regression, its mean."""
    if classes is None:
        return stats[:, MEAN]
    return np.asarray(target.rates(stats)[np.arange(len(stats)), classes])


def segments(target: Target, root: Node, nodes: list[Node], label: int | None) -> Segments:
    """Of single nodes."""
    stats, bases = np.array([n.stats for n in nodes]), np.array([n.basis for n in nodes])
    holdout = None if root.holdout_stats is None else np.array([n.holdout_stats for n in nodes])
    return Segments.of(target, root.stats, stats, bases, holdout, label)


def rarest(target: Classification, root: Node) -> list[int]:
    """The classes that training has, the rarest first."""
    counts = target.counts(root.stats)
    return [label for label in np.argsort(counts, kind="stable").tolist() if counts[label]]


# A tree's leaves as a table of segments: sizes, rates with intervals, lift and capture.


Medians = dict[str, Array]
"""For `training` and any `holdout`, each leaf's median, or NaN."""


@dataclass(frozen=True, eq=False)
class Part:
    """The leaves' figures in the training rows, or in the holdout. Arrays have an element per leaf.

    A *rate* is a class's share or, for regression, the mean. What a leaf lacks is NaN.
    """

    schema: Schema
    stats: Array
    whole: Array
    """The root's statistics."""
    classes: Array | None
    """The class whose rate each leaf gives."""
    order: Array
    """The order in which the cumulative figures add the leaves up."""
    median: Array | None

    @property
    def target(self) -> Target:
        return self.schema.target

    @property
    def rows(self) -> Array:
        return self.stats[:, ROWS]

    @lazy
    def share(self) -> Array:
        """Of all rows, by their own weights."""
        return ratio(self.target.own_weight(self.stats), self.target.own_weight(self.whole))

    @lazy
    def events(self) -> Array:
        """The rows of the class or, for regression, the target's sum."""
        if isinstance(self.target, Classification):
            counts = self.target.counts(self.stats)
            return np.asarray(counts[np.arange(len(counts)), self.classes])
        with np.errstate(over="ignore"):
            return np.asarray(np.nan_to_num(self.rate) * self.target.own_weight(self.stats))

    @lazy
    def rate(self) -> Array:
        return np.where(self.rows > 0, rates_of(self.target, self.stats, self.classes), np.nan)

    @lazy
    def overall(self) -> Array:
        """The root's rate of each leaf's class."""
        return rates_of(self.target, np.broadcast_to(self.whole, self.stats.shape), self.classes)

    @lazy
    def lift(self) -> Array:
        with np.errstate(over="ignore"):  # the overall mean may be next to nothing
            return np.asarray(self.rate / np.where(self.overall > 0, self.overall, np.nan))

    @lazy
    def interval(self) -> tuple[Array, Array]:
        """The rate's, at 95%: Wilson's for a class, and Student's for a mean."""
        if self.classes is None:
            from scipy.special import stdtrit

            freedom = np.where((self.rows >= 2) & self.schema.has_spread, self.rows - 1, np.nan)
            different, at = np.unique(freedom, return_inverse=True)
            with np.errstate(over="ignore"):
                half = stdtrit(different, 0.975)[at] * (self.stats[:, DEVIATION] / np.sqrt(freedom))
                return self.stats[:, MEAN] - half, self.stats[:, MEAN] + half
        p, z2 = self.rate, BEYOND_CHANCE**2 / np.where(self.rows > 0, self.rows, np.nan)
        centre, half = p + z2 / 2, np.sqrt(z2 * np.maximum(p * (1 - p), 0) + z2 * z2 / 4)
        low, high = (centre - half) / (1 + z2), (centre + half) / (1 + z2)
        return np.where(p == 0, 0, low), np.where(p == 1, 1, high)

    @lazy
    def cumulative_share(self) -> Array:
        """Of all rows, those in this leaf and in the ones before it."""
        return self._so_far(self.share)

    @lazy
    def capture(self) -> Array:
        """Likewise, of all events. It needs one class for every leaf, or means from 0 up."""
        is_mixed = self.classes is not None and (self.classes != self.classes[0]).any()
        if is_mixed or (self.rate < 0).any() or self.schema.statistic != "mean":
            return np.full(len(self.stats), np.nan)
        return self._so_far(self.share * np.where(self.rows > 0, self.lift, 0))

    @property
    def gains(self) -> tuple[Array, Array]:
        """The points of the cumulative gains curve: 0, and then each leaf's in their order."""
        across, up = (
            np.append(0, own[self.order]) for own in (self.cumulative_share, self.capture)
        )
        return across, up

    def _so_far(self, parts: Array) -> Array:
        so_far = np.empty(len(parts))
        so_far[self.order] = np.minimum(parts[self.order].cumsum().round(12), 1)
        return so_far


class SegmentTable:
    """A tree's leaves, indexed from 0 in reading order. A leaf's number is its index + 1."""

    def __init__(
        self, schema: Schema, root: Node, label: int | None = None, medians: Medians | None = None
    ) -> None:
        """The rates are those of the class `label`, or else of the positive class, or else of
        each leaf's own prediction.
        """
        self.schema, self.root, target, tree = schema, root, schema.target, root.tree
        self.label = label = schema.positive if label is None else label
        self.nodes = nodes = where(tree.is_leaf)
        self.names = by_leaf(schema.segment_names, root)
        """By the leaves' numbers."""
        stats = tree.stats[nodes]
        held = None if tree.holdout_stats is None else tree.holdout_stats[nodes]
        own = Segments.of(target, root.stats, stats, tree.bases[nodes], held, label)
        self.predicted, self.disagrees = own.predicted, own.disagrees
        keys = [np.where(own.rows > 0, -own.rate, np.inf)]
        if own.classes is not None:
            keys = [keys[0].round(12), own.classes]
        self.order = np.lexsort(keys)
        """The leaves by their training rates, the highest first."""

        def part(name: str, stats: Array, whole: Array) -> Part:
            return Part(schema, stats, whole, own.classes, self.order, (medians or {}).get(name))

        self.training, self.holdout = part("training", stats, root.stats), None
        if held is not None and root.holdout_stats is not None:
            self.holdout = part("holdout", held, root.holdout_stats)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def parts(self) -> dict[str, Part]:
        return {"training": self.training} | ({"holdout": self.holdout} if self.holdout else {})

    def at(self, path: Path) -> int:
        """The index of the leaf at a path, or of the first below it."""
        return leaf_number(self.root, path) - 1

    def path(self, leaf: int) -> Path:
        return self.root.tree.path(self.nodes.item(leaf))


def leaf_medians(dataset: MemoryDataset, root: Node) -> Medians:
    """Of a regression's target. Rows count by their weights, and by their shares of a leaf."""
    tree, size, found = root.tree, chunk_size(root.tree), Medians()
    for name, rows in dataset.parts.items():
        visits = []
        for start in range(0, len(rows), size):
            progress.report("Summarising", start / len(rows))
            some = rows[start : start + size]
            for level in descend(tree, dataset.table.values, some):
                visits.append((some.take(level.row), level.node, level.shares))
        row, node, weight = map(np.concatenate, zip(*visits, strict=True))
        if (own := dataset.weights_of(row)) is not None:
            weight *= own
        found[name] = weighted_medians(dataset.y[row], weight, node, len(tree))[tree.is_leaf]
    return found


def weighted_medians(values: Array, weight: Array, group: Array, groups: int) -> Array:
    """The value at half of each group's weight, or the midpoint of the two that meet there."""
    order = values.argsort()
    order = order[group[order].argsort(kind="stable")]
    values, weight, group = values[order], weight[order], group[order]
    starts = run_starts(group)
    so_far = (weight / np.bincount(group, weight)[group]).cumsum()
    middle, medians = np.arange(len(starts)) + 0.5, np.full(groups, np.nan)
    low, high = (values[so_far.searchsorted(middle + nudge)] for nudge in (-1e-8, 1e-8))
    medians[group[starts]] = low / 2 + high / 2
    return medians
