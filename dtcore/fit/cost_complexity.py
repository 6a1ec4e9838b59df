"""Cost-complexity pruning, with the alpha given or chosen by cross-validation.

`weakest_links.py` finds the steps. To choose among them, a tree is grown without each fold of the
training rows, pruned at an alpha for each step, and scored on the fold that it has not seen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, in_threads
from dtcore.fit.edit import grow_below, refit_all, skeleton
from dtcore.fit.growing import grow
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.fit.plan import PruningPlan, rows_to_prune
from dtcore.fit.weakest_links import TIE_TOLERANCE, Losses, WeakestLinks, step_losses
from dtcore.table import deal_folds, sorted_by_value
from dtcore.tree import Missing, Node, NodeRows, Path, Tree

FOLDS = 10
BATCH_ELEMENTS = 1 << 21
"""Folds are grown as the roots of one batch, up to about this many rows × features."""
_NOISE = 1e-14
"""What rounding leaves in a running sum of scores that should be 0."""


class CutLink(NamedTuple):
    """The figures that give a node its alpha. Impurities are weighted, in the target's units."""

    path: Path
    impurity: float
    leaves: int
    """How many leaves are below the node just before it is cut."""
    impurity_of_leaves: float


class CostComplexityPlan(PruningPlan):
    """Each step cuts the weakest links. Step 1 has alpha 0, and cuts splits that gain nothing.

    `links` and `validation` count the same steps from 0, so a step's place there is `step − 1`.
    """

    method = "cost-complexity"

    def __init__(self, dataset: TableDataset, root: Node) -> None:
        self.schema = dataset.schema
        self.root = root
        unit = float(dataset.target.unit(root.stats))
        self.links = WeakestLinks(dataset.schema, root.tree, unit)
        self.scale = unit * unit
        """The factor that puts a figure of `links` or `validation` in the target's own units."""
        self.steps = len(self.links.alphas)
        self.validation: CrossValidation | None = None

        options = dataset.options
        if options.ccp_alpha is not None:
            alpha = options.ccp_alpha / unit / unit
            self.chosen = int(self.links.alphas.searchsorted(alpha * (1 + TIE_TOLERANCE), "right"))
        elif root.rows < 2:
            self.chosen = 1
        else:
            self.validation = _cross_validate(rows_to_prune(dataset), self.links)
            if options.prune_rule == "lowest":
                self.chosen = self.validation.best + 1
            else:
                self.chosen = self.validation.within_one_se + 1

    def tree(self, step: int) -> Node:
        return Node.of(self.links.pruned(step - 1)) if step else self.root

    def leaves(self, step: int) -> int:
        return int(self.links.leaves[step - 1]) if step else self.root.leaves

    def path(self, step: int) -> Path:
        return self.links.tree.path(min(self.cut_nodes(step), default=0))

    def alpha(self, step: int) -> float:
        return self.unscaled(self.links.alphas[step - 1]) if step > 1 else 0.0

    def cut_nodes(self, step: int) -> list[int]:
        """The nodes that become leaves at a step. There are several where links tie."""
        spans = self.links.spans
        is_new_leaf = spans.holds(step - 1) & (spans.first == step - 1)
        return list(np.flatnonzero(is_new_leaf & ~self.links.tree.is_leaf).tolist())

    def cut_link(self, step: int, node: int) -> CutLink:
        """The figures of one of a step's `cut_nodes`."""
        tree = self.links.tree
        was_leaf = self.links.spans.holds(step - 2) if step > 1 else tree.is_leaf
        subtree = slice(node, node + tree.size[node])
        leaf_impurities = self.links.impurity[subtree][was_leaf[subtree]]
        return CutLink(
            path=tree.path(node),
            impurity=self.unscaled(self.links.impurity[node]),
            leaves=len(leaf_impurities),
            impurity_of_leaves=self.unscaled(leaf_impurities.sum()),
        )

    def unscaled(self, figure: float) -> float:
        """The figure × `scale`, in two steps, since `scale` may be infinite and 0 must stay 0."""
        return float(figure) * self.links.unit * self.links.unit

    # A step's cross-validated figures. Each is None where it does not apply.

    def cv_score(self, step: int) -> float | None:
        return self.unscaled(self.validation.score[step - 1]) if self.validation else None

    def cv_error(self, step: int) -> float | None:
        return self.unscaled(self.validation.error[step - 1]) if self.validation else None

    def cv_brier(self, step: int) -> float | None:
        if self.validation is None or not self.schema.target.labels:
            return None
        return float(self.validation.squared[step - 1])

    def cv_cost(self, step: int) -> float | None:
        return self.cv_score(step) if self.schema.options.cost else None


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Cross-validated figures at each step. Squared errors are shares of the root's variance."""

    folds: int
    error: Array
    """The share of wrong classes, or the mean squared error."""
    squared: Array
    """The Brier score, or the mean squared error."""
    score: Array
    """What the choice goes by: the cost of a row where costs are given, and else `squared`."""
    standard_error: Array
    """The standard error of the row-by-row difference between each step's score and the best's."""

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
        """The step with the smallest tree that is within one standard error of the best."""
        return _last_within(self.score, self.limit)


def _last_within(scores: Array, limit: Array) -> int:
    """The last step whose score is at most the limit, up to rounding."""
    return int(np.flatnonzero(scores <= limit * (1 + TIE_TOLERANCE) + _NOISE)[-1])


def _cross_validate(dataset: MemoryDataset, links: WeakestLinks) -> CrossValidation:
    folding = _Folds(dataset, links)
    chunks = folding.losses()
    rows = len(dataset.train)
    row_weight = dataset.row_weight
    total_weight = rows if row_weight is None else row_weight[dataset.train].sum()

    def mean(loss_of: Callable[[Losses], Array]) -> Array:
        """At each step, the mean of a loss over all training rows."""
        totals = [chunk.total(loss_of(chunk), row_weight) for chunk in chunks]
        return np.asarray(np.sum(totals, axis=0) / total_weight)

    score = mean(lambda chunk: chunk.score)
    best = _last_within(score, score.min())
    score_at_best = np.zeros(dataset.table.rows)  # for each row
    for chunk in chunks:
        is_at_best = chunk.spans.holds(best)
        score_at_best[chunk.row[is_at_best]] = chunk.score[is_at_best]
    mean_square = mean(lambda chunk: (chunk.score - score_at_best[chunk.row]) ** 2)
    variance = np.maximum(mean_square - (score - score[best]) ** 2, 0)
    return CrossValidation(
        folds=folding.count,
        error=score if dataset.regression else mean(lambda chunk: chunk.error),
        squared=mean(lambda chunk: chunk.squared) if dataset.options.cost else score,
        score=score,
        standard_error=np.sqrt(variance / rows),
    )


class _Folds:
    """Divides the training rows into folds, and predicts each from a tree of the others."""

    def __init__(self, dataset: MemoryDataset, links: WeakestLinks) -> None:
        self.root = Node.of(links.tree)
        self.unit = links.unit
        if not links.tree.is_grown_out:  # the folds' trees must then stop at the same size
            dataset = dataset.with_max_leaves(self.root.leaves)
        self.dataset = dataset
        self.folds_share_batches = _rules_suit_every_fold(dataset) and not self.root.has_hand_made
        """Whether the trees of several folds can be grown at once."""

        # A step's tree is the best from its alpha up to the next. Their geometric mean stands for
        # that range, and the last range has no end.
        alphas = links.alphas
        self.alphas = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), 1e300)

        self.count = min(FOLDS, max(len(dataset.train) // 2, 2))
        rows = sorted_by_value(dataset.table, dataset.train)
        fold = np.zeros(dataset.table.rows, np.int8)
        fold[rows] = deal_folds(
            dataset.y[rows], self.count, dataset.options.seed, not dataset.regression
        )
        self.fold = fold[dataset.train]
        """Each training row's fold."""

    def losses(self) -> list[Losses]:
        """Every training row's loss at each step, in the tree that was grown without it."""
        elements = len(self.dataset.train) * len(self.dataset.features)
        batches = np.array_split(np.arange(self.count), self._batch_count(elements))
        done = np.zeros(len(batches))

        def run_batch(index: int) -> list[Losses]:
            def overall(share: float) -> float:
                done[index] = max(done[index], share)
                return float(done.mean())

            with progress.step("Cross-validating", overall):
                return self._losses_of(batches[index])

        # The folds of a large table run one by one, since in parallel they would multiply the
        # memory needed. The threads then work on the columns within each fold instead.
        is_large = 2 * elements > BATCH_ELEMENTS
        shared_work = 0 if is_large else self.count * elements
        by_batch = in_threads(run_batch, range(len(batches)), shared_work)
        return [chunk for chunks in by_batch for chunk in chunks]

    def _batch_count(self, elements: int) -> int:
        """How many batches the folds are grown in. An even number keeps two threads busy."""
        if not self.folds_share_batches:
            return self.count
        pairs = self.count * elements // (2 * BATCH_ELEMENTS) + 1
        return min(2 * pairs, self.count)

    def _losses_of(self, batch: Array) -> list[Losses]:
        """The losses of the rows in one batch of folds."""
        dataset, trees = self._grow_without(batch)
        unseen = [self.dataset.train[self.fold == fold] for fold in batch]
        roots = trees.roots.repeat([len(rows) for rows in unseen])
        spans = WeakestLinks(dataset.schema, trees, self.unit).spans_at(self.alphas)
        return list(step_losses(dataset, trees, spans, np.concatenate(unseen), roots, self.unit))

    def _grow_without(self, batch: Array) -> tuple[MemoryDataset, Tree]:
        """For each fold of a batch, grow a tree without it. Also give the data set grown on."""
        dataset = self.dataset
        training = [dataset.train[self.fold != fold] for fold in batch]
        if self.folds_share_batches:
            roots = NodeRows.joined([NodeRows.at_one_node(rows) for rows in training])
            return dataset, grow(lambda: dataset.batch_of(roots), np.zeros(len(batch), int))
        (rows,) = training
        smaller = dataset.trained_on(rows, holdout=rows[:0])
        hand_made = refit_all(smaller, skeleton(self.root))
        return smaller, grow_below(smaller, hand_made, ()).tree


def _rules_suit_every_fold(dataset: MemoryDataset) -> bool:
    """Whether no rule of growing depends on which rows train, so that folds can share a batch."""
    algorithm = dataset.algorithm
    return not (
        algorithm.missing is not Missing.LEARN
        or algorithm.multiway
        or algorithm.charges_thresholds
        or algorithm.limits.max_leaves
        or algorithm.limits.min_weight_fraction
        or dataset.options.class_weight
    )
