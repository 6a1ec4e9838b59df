"""A tree's leaves as segments of the rows, ranked by their rates (in a regression, their means).

This is the table of nodes for the leaves alone, with what only leaves have: numbers, names,
medians, and the cumulative figures that come from taking them in order.
"""

from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.analysis.nodes import NodeFigures, NodeTable
from dtcore.arrays import Array, run_starts
from dtcore.fit import MemoryDataset
from dtcore.lazy import lazy
from dtcore.tree import (
    Classification,
    Node,
    Path,
    Schema,
    chunk_size,
    descend,
    leaf_number,
    names_by_leaf,
)

LeafMedians = dict[str, Array]
"""Each leaf's median, or NaN, in `training` and in any `holdout`."""


class SegmentTable:
    """A tree's leaves, indexed from 0 in reading order. A leaf's number is its index + 1.

    The rates are those of the class `label`, or else of the positive class, or else of the class
    that each leaf predicts.
    """

    def __init__(
        self,
        schema: Schema,
        root: Node,
        label: int | None = None,
        medians: LeafMedians | None = None,
    ) -> None:
        self.schema = schema
        self.root = root
        self.label = schema.positive if label is None else label
        self.names = names_by_leaf(schema, root)
        """The names that the user gave to leaves, by leaf number."""
        self._nodes = np.flatnonzero(root.tree.is_leaf)

        leaves = NodeTable.of_tree(schema, root, self.label, leaves_only=True)
        self.predicted = leaves.predicted
        self.holdout_differs = leaves.holdout_differs
        """Whether each leaf's holdout rate differs from its training rate beyond chance."""
        self.order = _highest_rate_first(leaves.training)
        """The leaves' indexes, highest training rate first. The holdout keeps this order too."""

        medians = medians or {}
        self.parts = {
            part: SegmentFigures(
                schema=schema,
                stats=figures.stats,
                root_stats=figures.root_stats,
                classes=figures.classes,
                order=self.order,
                median=medians.get(part),
            )
            for part, figures in (("training", leaves.training), ("holdout", leaves.holdout))
            if figures is not None
        }
        self.training = self.parts["training"]
        self.holdout = self.parts.get("holdout")

    def __len__(self) -> int:
        return len(self._nodes)

    @property
    def total_rows(self) -> float:
        """The number of rows in training and in the holdout together."""
        return sum(part.total_rows for part in self.parts.values())

    def at(self, path: Path) -> int:
        """The index of the leaf at a path or, for an inner node, of the first leaf below it."""
        return leaf_number(self.root, path) - 1

    def path(self, leaf: int) -> Path:
        return self.root.tree.path(self._nodes.item(leaf))


@dataclass(frozen=True, eq=False)
class SegmentFigures(NodeFigures):
    """The figures of all the leaves in one set of rows, with their running totals."""

    order: Array
    """The order in which the running totals add the leaves up."""
    median: Array | None

    @lazy
    def cumulative_share(self) -> Array:
        """The share of all rows that is in each leaf and in the leaves before it in `order`."""
        return self._running_total(self.share)

    @lazy
    def capture(self) -> Array:
        """The cumulative share of a class's rows, or of the target's sum, up to each leaf.

        It is NaN unless the rates are all of one class, or are means of which none is negative.
        """
        mixes_classes = self.classes is not None and (self.classes != self.classes[0]).any()
        if mixes_classes or (self.rate < 0).any() or self.schema.statistic != "mean":
            return np.full(len(self.stats), np.nan)
        return self._running_total(self.share * np.where(self.rows > 0, self.lift, 0))

    @lazy
    def has_capture(self) -> bool:
        return bool(np.isfinite(self.capture).all())

    @lazy
    def has_lift(self) -> bool:
        """Whether lifts are worth showing. A ratio says nothing of numbers that may be negative."""
        return bool(np.isfinite(self.lift).any() and not (self.rate < 0).any())

    def captured_by(self, taken: float) -> float:
        """The capture when the best share `taken` of the rows is taken, linear within a leaf."""
        return float(np.interp(taken, *self.gains))

    @property
    def gains(self) -> tuple[Array, Array]:
        """The cumulative gains curve, as the shares taken and captured. It starts at (0, 0)."""
        taken = np.append(0, self.cumulative_share[self.order])
        captured = np.append(0, self.capture[self.order])
        return taken, captured

    def _running_total(self, shares: Array) -> Array:
        totals = np.empty(len(shares))
        totals[self.order] = np.minimum(shares[self.order].cumsum().round(12), 1)
        return totals


def _highest_rate_first(leaves: NodeFigures) -> Array:
    """Order the leaves by class and then by falling rate, with each class's empty leaves last."""
    descending = np.where(leaves.rows > 0, -leaves.rate, np.inf)
    if leaves.classes is None:
        return descending.argsort(kind="stable")
    return np.lexsort((descending.round(12), leaves.classes))


def rarest_classes(target: Classification, root: Node) -> list[int]:
    """The classes that occur in the training rows, the rarest first."""
    counts = target.counts(root.stats)
    return [label for label in np.argsort(counts, kind="stable").tolist() if counts[label]]


def leaf_medians(dataset: MemoryDataset, root: Node) -> LeafMedians:
    """The median of a regression's target in each leaf.

    A row counts by its weight, and by its share of the leaf.
    """
    tree = root.tree
    step = chunk_size(tree)
    medians = LeafMedians()
    for part, part_rows in dataset.parts.items():
        arrivals = []
        for start in range(0, len(part_rows), step):
            progress.report("Summarising", start / len(part_rows))
            chunk = part_rows[start : start + step]
            for visits in descend(tree, dataset.table.values, chunk):
                arrivals.append((chunk.take(visits.row), visits.node, visits.shares))
        rows, nodes, weights = map(np.concatenate, zip(*arrivals, strict=True))
        row_weights = dataset.weights_of(rows)
        if row_weights is not None:
            weights *= row_weights
        by_node = weighted_medians(dataset.y[rows], weights, nodes, len(tree))
        medians[part] = by_node[tree.is_leaf]
    return medians


def weighted_medians(values: Array, weight: Array, group: Array, groups: int) -> Array:
    """Each group's weighted median. If two values meet at half its weight, it is their midpoint.

    The values are sorted by group and then by size, and each group's weights are scaled to add up
    to 1. The middle of the k-th group is then where their running sum passes k + ½. A group that
    has no values gets NaN.
    """
    order = values.argsort()
    order = order[group[order].argsort(kind="stable")]
    values, weight, group = values[order], weight[order], group[order]

    running_sum = (weight / np.bincount(group, weight)[group]).cumsum()
    present = group[run_starts(group)]
    middles = np.arange(len(present)) + 0.5
    below = values[running_sum.searchsorted(middles - 1e-8)]
    above = values[running_sum.searchsorted(middles + 1e-8)]

    medians = np.full(groups, np.nan)
    medians[present] = below / 2 + above / 2
    return medians
