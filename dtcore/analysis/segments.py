"""Nodes as segments of the rows: their rates in training and holdout, and whether those agree."""

from dataclasses import dataclass

import numpy as np

from dtcore.tree.node import Node
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target
from dtcore.util.arrays import Array
from dtcore.util.numeric import ratio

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
