"""Choosing the pruning method, and the two methods that judge by the holdout.

Reduced-error pruning and early stopping need no rows, since a tree keeps the holdout's statistics
at every node. Cost-complexity and pessimistic pruning have modules of their own.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.fit.cost_complexity import CostComplexityPlan
from dtcore.fit.memory import TableDataset
from dtcore.fit.pessimistic import PessimisticPlan
from dtcore.fit.plan import Decisions, Fate, NodeByNodePlan, PruningPlan, rows_to_prune
from dtcore.options import Options
from dtcore.tree import Node, Schema, Tree

NEED_A_HOLDOUT = ("reduced-error", "early-stop")


def plan_pruning(dataset: TableDataset, root: Node) -> PruningPlan | None:
    """The plan by which the data set's algorithm prunes a tree, or None if it does not prune."""
    check_pruning(dataset)
    if dataset.target.cutoff is not None:
        # Pruning ignores a cut-off, so that moving the cut-off later only relabels the same tree.
        options = replace(dataset.options, cutoff=None)
        dataset = dataset.with_decision_rule(options, replace(dataset.target, cutoff=None))
    match dataset.algorithm.prune:
        case "cost-complexity":
            return CostComplexityPlan(dataset, root)
        case "reduced-error" | "early-stop":
            return HoldoutPlan(dataset.schema, root)
        case "pessimistic":
            return PessimisticPlan(rows_to_prune(dataset), root)
    return None


def check_pruning(dataset: TableDataset) -> None:
    """Refuse, before anything is grown, a method that will not be able to run."""
    method = dataset.algorithm.prune
    if method in NEED_A_HOLDOUT and not dataset.has_holdout:
        raise DtreeError(f"{method} pruning needs a holdout. Give --holdout 0.3.")
    if needs_rows(method, dataset.options):
        rows_to_prune(dataset)  # raises if they are in a database


def needs_rows(method: str, options: Options) -> bool:
    """Whether a method needs every training row in memory."""
    cross_validates = method == "cost-complexity" and options.ccp_alpha is None
    return cross_validates or method == "pessimistic"


class HoldoutLosses(NamedTuple):
    """The figures by which the holdout decides at one node. Losses are `Target.loss`."""

    weight: float
    """The weight of the holdout's rows at the node."""
    as_leaf: float
    if_split: float


class HoldoutPlan(NodeByNodePlan):
    """A node keeps its split only if the holdout's loss is lower with the split than without.

    Reduced-error pruning goes from the leaves up, and compares each node with its pruned subtree.
    Early stopping goes from the root down, and compares each node with its children as leaves. A
    split never depends on the splits below it, so cutting from the top equals not growing.
    """

    uses_holdout = True

    def __init__(self, schema: Schema, root: Node) -> None:
        self.method = schema.algorithm.prune
        tree = root.tree
        assert tree.holdout_stats is not None
        self._unit = float(schema.target.unit(root.stats))
        weight = schema.target.weight(tree.holdout_stats)
        leaf_loss = schema.target.loss(tree.holdout_stats, tree.bases, self._unit)
        if self.method == "reduced-error":
            split_loss, split_leaves = _pruned_subtrees(tree, leaf_loss)
        else:
            split_loss, split_leaves = tree.sum_of_children(leaf_loss), tree.leaves

        is_kept = tree.has_hand_made | _is_lower(split_loss, leaf_loss)
        is_tie = _is_tie(split_loss, leaf_loss)
        decisions = Decisions(
            node=np.arange(len(tree)),
            fate=np.select([is_kept, is_tie], [Fate.KEPT, Fate.CUT_ON_TIE], Fate.CUT),
            leaves_removed=np.where(is_kept, 0, split_leaves - 1),
            figures=np.column_stack((weight, leaf_loss, split_loss)),
        )

        inner = np.flatnonzero(~tree.is_leaf)
        if self.method == "reduced-error":
            weighed = inner[tree.postorder[inner].argsort()]
        else:  # a node below one that was cut is never reached
            weighed = inner[tree.count_above(~is_kept)[inner] == 0]
        super().__init__(schema, root, decisions.take(weighed))

    def losses(self, step: int) -> HoldoutLosses:
        """The figures that decided a step, in the target's own units."""
        weight, as_leaf, if_split = self.decisions.figures[step - 1].tolist()
        unit = self._unit  # its square may overflow, and a loss of 0 must stay 0
        return HoldoutLosses(weight, as_leaf * unit * unit, if_split * unit * unit)


def _pruned_subtrees(tree: Tree, leaf_loss: Array) -> tuple[Array, Array]:
    """Each node's loss and number of leaves if it keeps its split, once its children are pruned."""
    split_loss = np.zeros(len(tree))
    split_leaves = np.zeros(len(tree), np.intp)
    for level in reversed(tree.levels[1:]):
        is_worth_it = _is_lower(split_loss[level], leaf_loss[level]) & ~tree.is_leaf[level]
        is_kept = is_worth_it | tree.has_hand_made[level]
        parent = tree.parent[level]
        np.add.at(split_loss, parent, np.where(is_kept, split_loss[level], leaf_loss[level]))
        np.add.at(split_leaves, parent, np.where(is_kept, split_leaves[level], 1))
    return split_loss, split_leaves


def _is_tie(split_loss: Array, leaf_loss: Array) -> Array:
    return np.isclose(leaf_loss, split_loss, rtol=1e-9, atol=0)


def _is_lower(split_loss: Array, leaf_loss: Array) -> Array:
    """Whether each split's loss is below the leaf's, by more than rounding."""
    return np.asarray((split_loss < leaf_loss) & ~_is_tie(split_loss, leaf_loss))
