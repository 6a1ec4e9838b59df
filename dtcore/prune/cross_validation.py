"""Cross-validating the steps of cost-complexity pruning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.algorithm.algorithm import Missing
from dtcore.columns.sampling import by_value, folds
from dtcore.induction.edit import grow_below, refit_all, skeleton
from dtcore.induction.growing import grow
from dtcore.memory.dataset import MemoryDataset
from dtcore.prune.losses import Losses, losses
from dtcore.prune.weakest_link import SAME, WeakestLinks
from dtcore.tree.node import Node
from dtcore.tree.route import NodeRows
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, owners
from dtcore.util.threads import in_threads

FOLDS = 10
NOISE = 1e-14
"""What rounding leaves in a running sum of scores that should be 0."""
# Folds are grown as the roots of one batch, up to about this many rows × features.
BATCH_ELEMENTS = 1 << 21


@dataclass(frozen=True, eq=False)
class Validation:
    """Cross-validated figures at each step. Squared errors are in the root's units."""

    folds: int
    error: Array
    """The share of wrong classes, or the mean squared error."""
    squared: Array
    """The Brier score, or the mean squared error."""
    score: Array
    """What the choice goes by: that or, where costs are given, the cost of a row."""
    standard_error: Array
    """Of the row-by-row difference between each step's score and the best one's."""

    @property
    def best(self) -> int:
        """The step with the lowest score and, of equals, the smallest tree."""
        return _last_within(self.score, self.score.min())

    @property
    def limit(self) -> Array:
        """The highest score with which each step still counts as no worse than the best."""
        return np.asarray(self.score[self.best] + self.standard_error)

    @property
    def within_one_se(self) -> int:
        """The smallest tree that is within one standard error of the best."""
        return _last_within(self.score, self.limit)


def _last_within(scores: Array, limit: Array) -> int:
    return int(np.flatnonzero(scores <= limit * (1 + SAME) + NOISE)[-1])


def fold_count(rows: int) -> int:
    return min(FOLDS, max(rows // 2, 2))


def cross_validate(dataset: MemoryDataset, links: WeakestLinks) -> Validation:
    """Grow a tree without each fold, prune it to stand for each step, and predict the fold."""
    # A step's tree is the best from its alpha up to the next. Their geometric mean stands for it.
    typical = np.append(np.sqrt(links.alphas[:-1]) * np.sqrt(links.alphas[1:]), 1e300)
    count, steps, weight = fold_count(len(dataset.train)), len(typical), dataset.row_weight
    lost = _fold_losses(dataset, links, typical, count)

    def mean(figure: Callable[[Losses], Array]) -> Array:
        total = np.sum([one.total(figure(one), weight, steps) for one in lost], axis=0)
        return np.asarray(
            total / (len(dataset.train) if weight is None else weight[dataset.train].sum())
        )

    score, at_best = mean(lambda one: one.score), np.zeros(dataset.table.rows)
    best = _last_within(score, score.min())
    for one in lost:
        there = (one.begin <= best) & (best < one.end)
        at_best[one.row[there]] = one.score[there]
    variance = mean(lambda one: (one.score - at_best[one.row]) ** 2) - (score - score[best]) ** 2
    standard_error = np.sqrt(np.maximum(variance, 0) / len(dataset.train))
    error = score if dataset.regression else mean(lambda one: one.error)
    squared = mean(lambda one: one.squared) if dataset.options.cost else score
    return Validation(count, error, squared, score, standard_error)


def _fold_losses(
    dataset: MemoryDataset, links: WeakestLinks, alphas: Array, count: int
) -> list[Losses]:
    root, train = Node.of(links.tree), dataset.train
    if not links.tree.is_grown_out:  # so the folds' trees must not be either
        dataset = dataset.with_max_leaves(root.leaves)
    rows, fold = by_value(dataset.table, train), np.zeros(dataset.table.rows, np.int8)
    fold[rows] = folds(dataset.y[rows], count, dataset.options.seed, not dataset.regression)
    fold, elements = fold[train], len(train) * len(dataset.features)
    together = _grow_alike(dataset) and not root.has_hand_made
    batches = min(2 * (count * elements // BATCH_ELEMENTS // 2 + 1), count) if together else count
    groups, done = np.array_split(np.arange(count), batches), np.zeros(batches)

    def work(index: int) -> list[Losses]:
        def overall(share: float) -> float:
            done[index] = max(done[index], share)
            return float(done.mean())

        with progress.step("Cross-validating", overall):
            return group_losses(index)

    def group_losses(index: int) -> list[Losses]:
        rests = [train[fold != own] for own in groups[index]]
        if together:
            grower, entries = dataset, NodeRows.joined([*map(NodeRows.at_one_node, rests)])
            trees = grow(lambda: dataset.batch_of(entries), np.zeros(len(rests), int))
        else:
            grower = dataset.trained_on(rests[0], train[:0])
            trees = _grown_again(grower, root)
        tests = NodeRows.joined([NodeRows.at_one_node(train[fold == own]) for own in groups[index]])
        spans = WeakestLinks(grower.schema, trees, links.unit).spans(alphas)
        roots = trees.roots[owners(tests.sizes)]
        return list(losses(grower, trees, spans, tests.rows, roots, links.unit))

    # A large table's columns share the threads. Its folds would need their memory side by side.
    side_by_side = count * elements if 2 * elements <= BATCH_ELEMENTS else 0
    return [one for own in in_threads(work, range(batches), side_by_side) for one in own]


def _grow_alike(dataset: MemoryDataset) -> bool:
    """Whether no rule of growing depends on which rows train, so that folds can share a batch."""
    algorithm, limits = dataset.algorithm, dataset.algorithm.limits
    by_rows = (
        algorithm.multiway
        or algorithm.thresholds.charges_thresholds
        or dataset.options.class_weight
    )
    limited = limits.max_leaves or limits.min_weight_fraction
    return algorithm.missing is Missing.LEARN and not by_rows and not limited


def _grown_again(dataset: MemoryDataset, root: Node) -> Tree:
    return grow_below(dataset, refit_all(dataset, skeleton(root)), ()).tree
