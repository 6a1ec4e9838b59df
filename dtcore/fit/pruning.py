"""The pruning methods by name, and the two that go by the holdout."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array, where
from dtcore.errors import DtreeError
from dtcore.explain.blocks import Block, Grid, Prose
from dtcore.fit.cost_complexity import CostComplexity
from dtcore.fit.memory import TableDataset
from dtcore.fit.pessimistic import Pessimistic
from dtcore.fit.plan import Decisions, NodeByNode, Plan, rows_to_prune
from dtcore.options import Options
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.target import Classification
from dtcore.tree.tree import Tree

# Pruning by what the holdout rows say.


CUT, TIE, KEEP = "cut", "cut (tie)", "keep"


class _ByHoldout(NodeByNode):
    """Figures are the holdout's weight at the node, its loss as a leaf, and its loss if split."""

    uses_holdout = True
    alternative: str
    rule: str

    def __init__(self, schema: Schema, root: Node) -> None:
        tree, target = root.tree, schema.target
        assert tree.holdout_stats is not None
        self.unit = float(target.unit(root.stats))
        loss = target.loss(tree.holdout_stats, tree.bases, self.unit)
        nodes, split_loss, leaves = self.weigh(tree, loss)
        outcome = np.where(_stays(tree, loss, split_loss), KEEP, CUT)
        outcome = np.where((outcome == CUT) & _ties(loss, split_loss), TIE, outcome)
        figures = np.column_stack((target.weight(tree.holdout_stats), loss, split_loss))
        decisions = Decisions(
            np.arange(len(tree)), outcome, (leaves - 1) * (outcome != KEEP), figures
        )
        super().__init__(schema, root, decisions.take(nodes))

    @abstractmethod
    def weigh(self, tree: Tree, loss: Array) -> tuple[Array, Array, Array]:
        """The nodes that are weighed, in turn. For every node, its loss and leaves if it stays."""

    def working(self, step: int) -> list[Block]:
        node, outcome = self.decisions.node[step - 1], self.decisions.outcome[step - 1]
        weight, *losses = self.decisions.figures[step - 1].tolist()
        named = zip(("as a leaf", self.alternative), losses, strict=True)
        title = "holdout, by weight" if self.schema.grows_by_weight else "holdout"
        if self.schema.options.cost:
            title = "holdout, by weight" if self.schema.weighted else "holdout"
            grid = Grid([title, "cost"], [[name, text.count(loss)] for name, loss in named])
        elif isinstance(self.schema.target, Classification):
            rows = [[name, text.count(weight - loss), text.count(loss)] for name, loss in named]
            grid = Grid([title, "right", "wrong"], rows)
        else:
            rows = [[name, text.figure(loss * self.unit * self.unit)] for name, loss in named]
            grid = Grid([title, "squared error"], rows)
        verdicts = {
            CUT: "The leaf does better, so the node is cut.",
            TIE: "It is a tie, so the smaller tree wins and the node is cut.",
            KEEP: "It holds a hand-made split, so it stays."
            if self.arrays.has_hand_made[node]
            else "Splitting does better.",
        }
        return [grid, Prose(verdicts[outcome]), Prose(self.rule)]


class ReducedError(_ByHoldout):
    """Reduced-error pruning, from the leaves up."""

    method, alternative = "reduced-error", "as a subtree"
    rule = "From the leaves up, a subtree is cut where the holdout is no worse for it."

    def weigh(self, tree: Tree, loss: Array) -> tuple[Array, Array, Array]:
        split_loss, leaves = np.zeros(len(tree)), np.zeros(len(tree), np.intp)
        for level in tree.levels[:0:-1]:
            stays = ~tree.is_leaf[level] & _stays(tree, loss, split_loss, level)
            parent = tree.parent[level]
            np.add.at(split_loss, parent, np.where(stays, split_loss[level], loss[level]))
            np.add.at(leaves, parent, np.where(stays, leaves[level], 1))
        inner = where(~tree.is_leaf)
        return inner[tree.postorder[inner].argsort()], split_loss, leaves


class EarlyStop(_ByHoldout):
    """A split never depends on those below it, so cutting from the top equals not growing."""

    method, alternative = "early-stop", "split once"
    rule = "From the root down, a split is made only where the holdout strictly improves."

    def weigh(self, tree: Tree, loss: Array) -> tuple[Array, Array, Array]:
        split_loss = tree.sum_of_children(loss)
        is_reached = tree.count_above(~_stays(tree, loss, split_loss)) == 0
        return where(is_reached & ~tree.is_leaf), split_loss, tree.leaves


def _ties(loss: Array, split_loss: Array) -> Array:
    return np.isclose(loss, split_loss, rtol=1e-9, atol=0)


def _stays(tree: Tree, loss: Array, split_loss: Array, at: Array | slice = slice(None)) -> Array:
    """Whether splits do better than leaves, or have a hand-made one to keep."""
    loss, split_loss = loss[at], split_loss[at]
    return np.asarray(tree.has_hand_made[at] | ((split_loss < loss) & ~_ties(loss, split_loss)))


# The pruning methods by name.


NEED_A_HOLDOUT = ("reduced-error", "early-stop")


def check_pruning(dataset: TableDataset) -> None:
    """Refuse, before anything is grown, a method that will not be able to run."""
    if dataset.algorithm.prune in NEED_A_HOLDOUT and not dataset.has_holdout:
        raise DtreeError(f"{dataset.algorithm.prune} pruning needs a holdout. Give --holdout 0.3.")
    if needs_rows(dataset.algorithm.prune, dataset.options):
        rows_to_prune(dataset)


def needs_rows(method: str, options: Options) -> bool:
    return method == "pessimistic" or (method == "cost-complexity" and options.ccp_alpha is None)


def plan_pruning(dataset: TableDataset, root: Node) -> Plan | None:
    """The plan of the algorithm's own pruning method, if it has one."""
    check_pruning(dataset)
    if isinstance(target := dataset.target, Classification) and target.cutoff is not None:
        # A cut-off only relabels the tree that is left, so it can be moved afterwards.
        options = replace(dataset.options, cutoff=None)
        dataset = dataset.with_deciding(options, replace(target, cutoff=None))
    match dataset.algorithm.prune:
        case "cost-complexity":
            return CostComplexity(dataset, root)
        case "reduced-error":
            return ReducedError(dataset.schema, root)
        case "early-stop":
            return EarlyStop(dataset.schema, root)
        case "pessimistic":
            return Pessimistic(rows_to_prune(dataset), root)
    return None
