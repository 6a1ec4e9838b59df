"""Nodes as segments of the rows: their rates in training and holdout, and whether those agree."""

from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.criteria import ratio
from dtcore.tree.node import Node
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target
from dtcore.util.arrays import Array

BEYOND_CHANCE = 1.96
"""Standard errors between two rates, for a two-sided test at 5%."""


@dataclass(frozen=True, eq=False)
class Segments:
    """Arrays with an element per node. A *rate* is a class's share, or for regression the mean."""

    predicted: Array
    rows: Array
    rate: Array
    lift: Array
    holdout_rows: Array | None = None
    holdout_rate: Array | None = None
    disagrees: Array | None = None


def segments(target: Target, root: Node, nodes: list[Node], label: int | None) -> Segments:
    """The rate is that of the class `label`, or else of the class that each node predicts."""
    train = np.array([node.stats for node in nodes])
    predicted = target.decide(target.value(np.array([node.basis for node in nodes])))

    def rate_in(stats: Array) -> Array:
        if not isinstance(target, Classification):
            return stats[:, MEAN]
        which = predicted if label is None else np.full(len(nodes), label)
        return np.take_along_axis(target.rates(stats), which[:, None], axis=1)[:, 0]

    rate = rate_in(train)
    own = (
        predicted,
        train[:, ROWS],
        rate,
        ratio(rate, rate_in(np.broadcast_to(root.stats, train.shape))),
    )
    if root.holdout_stats is None:
        return Segments(*own)
    held = np.array([node.holdout_stats for node in nodes])
    holdout_rate, n, m = rate_in(held), train[:, ROWS], held[:, ROWS]
    spread, gap = ratio(1, n) + ratio(1, m), np.abs(rate - holdout_rate)
    if isinstance(target, Classification):  # two proportions, with a continuity correction
        pooled = ratio(rate * n + holdout_rate * m, n + m)
        deviation, gap = np.sqrt(np.maximum(pooled * (1 - pooled), 0)), gap - spread / 2
    else:
        deviation = target.merge(np.stack((train, held), axis=1))[:, DEVIATION]
    disagrees = (n > 0) & (m > 0) & (gap > BEYOND_CHANCE * deviation * np.sqrt(spread)) & (gap > 0)
    return Segments(*own, m, holdout_rate, disagrees)


def rarest(target: Classification, root: Node) -> list[int]:
    """The classes that training has, the rarest first."""
    counts = target.counts(root.stats)
    return [label for label in np.argsort(counts, kind="stable").tolist() if counts[label]]
