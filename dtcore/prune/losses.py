"""The errors that each of the nested pruned trees makes on some rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.memory.dataset import MemoryDataset
from dtcore.prune.weakest_link import WeakestLinks, sums_over_spans
from dtcore.tree.descend import descend
from dtcore.tree.node import Node
from dtcore.tree.predict import chunk_size
from dtcore.tree.target import DEVIATION, MEAN, Classification
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, run_starts, where


@dataclass(frozen=True, eq=False)
class Losses:
    """Each element is one row over a span of steps, in which its prediction stays the same."""

    row: Array
    begin: Array
    end: Array
    error: Array
    """1 for a wrong class, or the squared error."""
    squared: Array
    """The Brier score, Σ (p − 1 or 0)² over the classes, or the squared error."""
    cost: Array | None
    """Of the prediction, where costs are given."""

    @property
    def score(self) -> Array:
        """What cross-validation goes by."""
        return self.squared if self.cost is None else self.cost

    def total(self, figure: Array, weight: Array | None, steps: int) -> Array:
        """At each step, the sum of a figure over the rows."""
        weighted = figure * (1.0 if weight is None else weight[self.row])
        return sums_over_spans(self.begin, self.end, weighted, steps)


def losses(
    dataset: MemoryDataset,
    tree: Tree,
    spans: tuple[Array, Array],
    rows: Array,
    roots: Array,
    unit: float,
) -> Iterator[Losses]:
    """What predicting with each pruned tree would lose, from one pass down the whole tree.

    `spans` has the steps at which each node is a leaf, and `roots` each row's tree. Squared errors
    are in units of `unit`².
    """
    target, (first, stop) = dataset.target, spans
    centre = 0.0 if isinstance(target, Classification) else tree.stats[0, MEAN]
    value = (target.value(tree.bases) - centre) / unit
    width, ever_a_leaf = value.shape[1], first < stop
    if isinstance(target, Classification) and (target.class_weights or target.worth is not None):
        value = np.hstack((value, target.rates(tree.bases)))
    size = max(chunk_size(tree) // (value.shape[1] if tree.splits.shares_out else 1), 1)
    for chunk in (slice(start, start + size) for start in range(0, len(rows), size)):
        visits = []
        for level in descend(
            tree, dataset.table.values, rows[chunk], roots[chunk], every_node=True
        ):
            progress.report("Scoring", chunk.start / len(rows))
            level = level.take(where(ever_a_leaf.take(level.node)))
            visits.append((rows[chunk].take(level.row), level.node, level.shares))
        row, node, share = map(np.concatenate, zip(*visits, strict=True))
        begin, end, predicted, at = first.take(node), stop.take(node), value, node
        if (share < 1).any():
            shared = value[node] * share[:, None]
            row, begin, end, predicted = _mixtures(row, begin, end, shared, int(stop[0]))
            at = np.arange(len(row))
        y, cost = dataset.y.take(row), None
        if isinstance(target, Classification):
            decided, rates = target.decide(predicted[:, :width]).take(at), predicted[:, -width:]
            error = decided != y
            cost = None if target.costs is None else np.array(target.costs)[y, decided]
            squared = np.einsum("nc,nc->n", rates, rates).take(at) - 2 * rates[at, y] + 1
        else:
            error = squared = (predicted[:, 0].take(at) - (y - centre) / unit) ** 2
        row, begin, end = (part.astype(np.int32) for part in (row, begin, end))
        yield Losses(row, begin, end, error, squared, cost)


def _mixtures(
    row: Array, begin: Array, end: Array, value: Array, steps: int
) -> tuple[Array, Array, Array, Array]:
    """A shared-out row is in several leaves at once. Cut its spans wherever one of them changes."""
    when = np.concatenate((begin, end)) + np.tile(row, 2) * (steps + 1)
    order = np.argsort(when, kind="stable")
    starts = run_starts(when[order])
    mixed = np.add.reduceat(np.concatenate((value, -value))[order], starts).cumsum(axis=0)
    row, step = np.divmod(when[order][starts], steps + 1)
    inside = np.flatnonzero(step < steps)
    return row[inside], step[inside], step[inside + 1], mixed[inside]


def scores_by_size(dataset: MemoryDataset, root: Node) -> dict[str, Array]:
    """`leaves` along the weakest-link path, and the scores on `training` and `holdout`.

    A score is the cost per row where costs are given, and otherwise the accuracy or R².
    """
    links = WeakestLinks(dataset.schema, root.tree, float(dataset.target.unit(root.stats)))
    curves = {"leaves": links.leaves}
    for name, rows in dataset.parts.items():
        weight = dataset.weights_of(rows)
        at_root = np.zeros_like(rows)
        stats = dataset.target.stats(dataset.y[rows], None, weight, at_root, 1)[0]
        unit = float(stats[DEVIATION] or 1) if dataset.regression else 1.0
        lost = losses(dataset, links.tree, links.steps, rows, at_root, unit)
        total = np.zeros(len(links.alphas))
        for one in lost:
            loss = one.error if one.cost is None else one.cost
            total += one.total(loss, dataset.row_weight, len(total))
        per_row = total / dataset.target.weight(stats)
        curves[name] = per_row if dataset.options.cost else 1 - per_row
    return curves
