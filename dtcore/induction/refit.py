"""Working a tree's figures out again from some rows, with its splits as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dtcore import progress
from dtcore.training.dataset import Dataset, NodeBatch
from dtcore.tree.split import Route
from dtcore.tree.splits import Splits
from dtcore.tree.stop import CODE, Stop
from dtcore.tree.target import ROWS, Target
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, ranges, where
from dtcore.util.walk import depth_first


def settled(batch: NodeBatch, splits: Splits) -> Splits:
    """The splits, with their way for missing rows worked out from these rows."""
    weights = batch.dataset.target.own_weight(batch.branch_stats(splits)[0])
    return batch.dataset.constraints.settled(splits, weights)


def refit(shape: Tree, roots: NodeBatch) -> Tree:
    """The tree with figures from these training rows, and none from a holdout."""
    missing = shape.splits.missing.copy()
    stats = stats_below(shape, roots, missing)
    stop = stops_after_refit(roots.dataset.target, shape.stop, stats) * shape.is_leaf
    splits = replace(shape.splits, missing=missing)
    return replace(shape, stats=stats, holdout_stats=None, fitted=None, splits=splits, stop=stop)


def stops_after_refit(target: Target, stop: Array, stats: Array) -> Array:
    """The reasons to stop that still hold when leaves have these other statistics."""
    stop = np.where(stop == CODE[Stop.PRUNED], stop, 0)
    stop[target.is_pure(stats)] = CODE[Stop.PURE]
    stop[stats[:, ROWS] == 0] = CODE[Stop.EMPTY]
    return stop


def with_holdout(dataset: Dataset, tree: Tree, routes: Sequence[Route]) -> Tree:
    """With the holdout's statistics, if there is one. The routes lead to the tree's roots."""
    if not dataset.has_holdout:
        return tree
    return replace(tree, holdout_stats=stats_below(tree, dataset.batch(routes, holdout=True)))


def stats_below(tree: Tree, roots: NodeBatch, missing: Array | None = None) -> Array:
    """Every node's statistics. Given `missing`, each split is settled first, and noted there."""
    if missing is None:
        roots.expect(tree)
    stats, done = np.zeros((len(tree), roots.stats.shape[1])), 0

    def reached(nodes: Array, batch: NodeBatch) -> Iterator[tuple[Array, NodeBatch]]:
        nonlocal done
        stats[nodes], done = batch.stats, done + len(nodes)
        goes_on = ~tree.is_leaf[nodes] & ((batch.stats[:, ROWS] > 0) | (missing is not None))
        if len(inner := where(goes_on)):
            yield nodes[inner], batch.only(inner)

    def below(level: tuple[Array, NodeBatch]) -> Iterator[tuple[Array, NodeBatch]]:
        nodes, batch = level
        splits, start = tree.splits.take(nodes), tree.splits.start[nodes]
        if missing is not None:
            splits = settled(batch, splits)
            missing[ranges(start, splits.branches)] = splits.missing
        for parent, branch, children in batch.divide(splits):
            yield from reached(tree.child[start[parent] + branch], children)

    for _ in depth_first(reached(tree.roots, roots), below):
        progress.report("Recomputing", done / len(tree))
    return stats
