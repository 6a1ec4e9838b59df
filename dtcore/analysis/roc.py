"""How well a tree ranks the rows of one class: what ROC, lift, gains and cut-offs come from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dtcore.database.dataset import Data
from dtcore.database.scoring import predicted_classes
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.node import Node
from dtcore.tree.predict import leaf_values
from dtcore.tree.target import Classification
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy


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


def roc_curve(dataset: Data, root: Node, part: str, label: int) -> RocCurve | None:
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
        y, _, rates, weight = predicted_classes(dataset.parts[part].counter, target, root, label)
    curve = curve_of_rows(rates, y == label, weight)
    return curve if curve.has_both else None
