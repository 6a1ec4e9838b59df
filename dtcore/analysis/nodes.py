"""The table of nodes: each node's size, prediction and rate, in training and in other rows.

Whatever shows a node's figures takes them from here: the cards, the outline, the rules, the
segments, the evaluation and the report. A table is made for the nodes that are wanted, and each of
its columns is worked out when it is first read, so a few nodes of a huge tree cost little.

A node's *rate* is the share of its rows that have one class or, in a regression, their mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtcore.arrays import Array, ratio
from dtcore.lazy import lazy
from dtcore.tree import DEVIATION, MEAN, ROWS, Classification, Node, Schema

_Z_95 = 1.959963984540054
"""The z value for a two-sided 95% interval, or a two-sided test at 5%."""


@dataclass(frozen=True, eq=False)
class NodeTable:
    """The figures of some nodes of one tree. Every array has an element for each node.

    The rates are all of the class `label`. If that is None, each node gives the rate of the class
    that it predicts.
    """

    schema: Schema
    root: Node
    label: int | None
    stats: Array
    holdout_stats: Array | None
    bases: Array
    """The statistics that each node predicts from, as in `Tree.bases`."""

    @classmethod
    def of_nodes(
        cls, schema: Schema, root: Node, nodes: Sequence[Node], label: int | None = None
    ) -> "NodeTable":
        """The table of the given nodes, in a time that does not depend on the size of the tree."""
        holdout_stats = None
        if all(node.holdout_stats is not None for node in nodes):
            holdout_stats = np.array([node.holdout_stats for node in nodes])
        return cls(
            schema=schema,
            root=root,
            label=label,
            stats=np.array([node.stats for node in nodes]),
            holdout_stats=holdout_stats,
            bases=np.array([node.basis for node in nodes]),
        )

    @classmethod
    def of_tree(
        cls, schema: Schema, root: Node, label: int | None = None, leaves_only: bool = False
    ) -> "NodeTable":
        """The table of every node, or of every leaf, in preorder."""
        tree = root.tree
        nodes = tree.is_leaf if leaves_only else slice(None)
        return cls(
            schema=schema,
            root=root,
            label=label,
            stats=tree.stats[nodes],
            holdout_stats=None if tree.holdout_stats is None else tree.holdout_stats[nodes],
            bases=tree.bases[nodes],
        )

    @lazy
    def predicted(self) -> Array:
        """What each node predicts: a class's index, or a number."""
        target = self.schema.target
        return target.decide(target.value(self.bases))

    @lazy
    def classes(self) -> Array | None:
        """The class whose rate each node gives, or None in a regression."""
        if not self.schema.target.labels:
            return None
        return self.predicted if self.label is None else np.full(len(self.stats), self.label)

    @lazy
    def training(self) -> "NodeFigures":
        return self.figures_in(self.stats, self.root.stats)

    @lazy
    def holdout(self) -> "NodeFigures | None":
        if self.holdout_stats is None or self.root.holdout_stats is None:
            return None
        return self.figures_in(self.holdout_stats, self.root.holdout_stats)

    @lazy
    def holdout_differs(self) -> Array | None:
        """Whether each node's rate in the holdout differs from training's beyond chance."""
        return None if self.holdout is None else self.training.differs_from(self.holdout)

    def figures_in(self, stats: Array, root_stats: Array) -> "NodeFigures":
        """The figures of these nodes in any set of rows, given the statistics of those rows."""
        return NodeFigures(self.schema, stats, root_stats, self.classes)


@dataclass(frozen=True, eq=False)
class NodeFigures:
    """The figures of some nodes in one set of rows. A figure that a node lacks is NaN."""

    schema: Schema
    stats: Array
    root_stats: Array
    """The statistics of the whole set of rows."""
    classes: Array | None
    """The class whose rate each node gives, or None in a regression."""

    @property
    def rows(self) -> Array:
        return self.stats[:, ROWS]

    @property
    def total_rows(self) -> float:
        """The number of rows in the whole set."""
        return float(self.root_stats[ROWS])

    @lazy
    def share(self) -> Array:
        """Each node's share of all rows, by row weights but not class weights."""
        target = self.schema.target
        return ratio(target.weight_in_data(self.stats), target.weight_in_data(self.root_stats))

    @lazy
    def events(self) -> Array:
        """The weight of each node's rows that have the class in `classes`. Not for a regression."""
        target = self.schema.target
        assert isinstance(target, Classification)
        return np.asarray(target.counts(self.stats)[np.arange(len(self.stats)), self.classes])

    @lazy
    def rate(self) -> Array:
        return np.where(self.rows > 0, self._rates_in(self.stats), np.nan)

    @lazy
    def overall(self) -> Array:
        """The rate of each node's class among all rows, or the mean of all rows."""
        return self._rates_in(np.broadcast_to(self.root_stats, self.stats.shape))

    @lazy
    def lift(self) -> Array:
        """Each rate as a multiple of the overall rate, or NaN unless that is above 0."""
        with np.errstate(over="ignore"):  # the overall mean may be next to nothing
            return np.asarray(self.rate / np.where(self.overall > 0, self.overall, np.nan))

    @lazy
    def interval(self) -> tuple[Array, Array]:
        """The lower and the upper ends of each rate's 95% confidence interval."""
        if self.classes is not None:
            return _wilson_interval(self.rate, self.rows)
        has_interval = (self.rows >= 2) & self.schema.has_spread
        return _student_interval(self.stats, freedom=np.where(has_interval, self.rows - 1, np.nan))

    def differs_from(self, other: "NodeFigures") -> Array:
        """Whether each node's rates in the two sets of rows differ beyond chance.

        This is a two-sided z-test at 5% with a pooled deviation. Two proportions also get a
        continuity correction. The result is False at a node with no rows in one of the sets.
        """
        inverse_rows = ratio(1, self.rows) + ratio(1, other.rows)
        if self.classes is None:
            both = self.schema.target.merge(np.stack((self.stats, other.stats), axis=1))
            deviation = both[:, DEVIATION]
            correction = np.zeros_like(inverse_rows)
        else:
            pooled = ratio(self.rate * self.rows + other.rate * other.rows, self.rows + other.rows)
            deviation = np.sqrt(np.maximum(pooled * (1 - pooled), 0))
            correction = inverse_rows / 2
        # Both sides of the test are quartered, so that neither can overflow.
        difference = np.abs(self.rate / 4 - other.rate / 4) - correction / 4
        by_chance = deviation / 4 * _Z_95 * np.sqrt(inverse_rows)
        return np.asarray(difference > by_chance)

    def _rates_in(self, stats: Array) -> Array:
        if self.classes is None:
            return stats[:, MEAN]
        return np.asarray(self.schema.target.rates(stats)[np.arange(len(stats)), self.classes])


def _wilson_interval(rate: Array, rows: Array) -> tuple[Array, Array]:
    """Wilson's interval for a proportion, which stays between 0 and 1."""
    z2_per_row = _Z_95**2 / np.where(rows > 0, rows, np.nan)
    centre = rate + z2_per_row / 2
    margin = np.sqrt(z2_per_row * np.maximum(rate * (1 - rate), 0) + z2_per_row * z2_per_row / 4)
    low = (centre - margin) / (1 + z2_per_row)
    high = (centre + margin) / (1 + z2_per_row)
    return np.where(rate == 0, 0, low), np.where(rate == 1, 1, high)


def _student_interval(stats: Array, freedom: Array) -> tuple[Array, Array]:
    """Student's interval for a mean. It is NaN where the degrees of `freedom` are NaN."""
    from scipy.special import stdtrit

    # The quantile is slow to compute, and many nodes are of the same size.
    distinct, position = np.unique(freedom, return_inverse=True)
    quantile = stdtrit(distinct, 0.975)[position]
    with np.errstate(over="ignore"):
        # The stored deviation divides by n, so the mean's standard error divides by √(n − 1).
        margin = quantile * (stats[:, DEVIATION] / np.sqrt(freedom))
        return stats[:, MEAN] - margin, stats[:, MEAN] + margin
