"""C4.5's pruning, as J48 does it: by an upper bound on the errors that training rows suggest."""

from dataclasses import replace

import numpy as np

from dtcore.explain.blocks import Block, Grid, Prose, formula
from dtcore.induction.refit import stops_after_refit, with_holdout
from dtcore.memory.dataset import MemoryDataset
from dtcore.prune.error_bound import CONFIDENCE, weight_and_errors
from dtcore.prune.plan import Decisions, NodeByNode
from dtcore.prune.raising import CUT, KEEP, RAISE, Pruner
from dtcore.tree.node import Node
from dtcore.tree.splits import NONE
from dtcore.tree.stop import CODE, Stop
from dtcore.tree.tree import Tree
from dtcore.util import text
from dtcore.util.arrays import Array, ranges, where

COLLAPSE, COLLAPSE_SLACK = "collapse", 1e-3


class Pessimistic(NodeByNode):
    """Collapsing, and then pruning and subtree raising from the leaves up.

    Figures are a node's weight and training errors, and then the errors that are estimated for it
    as a leaf, as a subtree and as its largest branch. A collapse goes by training errors instead.
    """

    method = "pessimistic"

    def __init__(self, dataset: MemoryDataset, root: Node) -> None:
        collapses = _collapses(root.tree, dataset.constraints.row_unit)
        is_leaf = root.tree.is_leaf.copy()
        is_leaf[collapses.node] = True
        pruner = Pruner(dataset, root.tree, is_leaf)
        super().__init__(dataset.schema, root, Decisions.joined([collapses, *pruner.run()]))
        self.dataset, self.refits, self.raised_child = dataset, pruner.refits, pruner.raised_child

    def tree(self, step: int) -> Node:
        """A node whose branch is raised goes, with its other branches. The rest stay in order."""
        changed = self.changed(step)
        gone = changed & (self.raised_child != NONE)
        if not gone.any():
            return super().tree(step)
        tree, cut = self._refitted(gone), changed & ~gone
        dropped = np.zeros_like(gone)
        dropped[self.arrays.child] = gone[tree.splits.node]
        dropped[self.raised_child[gone]] = False
        kept = where(~gone & ~dropped & (self.arrays.count_above(cut | dropped) == 0))
        tree.stop[cut] = CODE[Stop.PRUNED]
        return Node.of(with_holdout(self.dataset, tree.take(kept, cut[kept]), [[]]))

    def _refitted(self, gone: Array) -> Tree:
        """All the nodes, with the depths and figures that they have once some are gone."""
        tree = self.arrays
        stats, missing = tree.stats.copy(), tree.splits.missing.copy()
        for refit in self.refits:
            if (own := gone[refit.cause]).any():
                stats[refit.nodes[own]] = refit.stats[own]
                branches = ranges(tree.splits.start[refit.nodes[own]], refit.branches[own])
                missing[branches] = refit.missing[own.repeat(refit.branches)]
        rise = tree.count_above(gone).astype(np.int32)
        stop = stops_after_refit(self.schema.target, tree.stop, stats) * tree.is_leaf
        stop, splits = np.where(rise, stop, tree.stop), replace(tree.splits, missing=missing)
        return replace(tree, depth=tree.depth - rise, stats=stats, splits=splits, stop=stop)

    def working(self, step: int) -> list[Block]:
        node, outcome = self.decisions.node[step - 1], self.decisions.outcome[step - 1]
        weight, errors, *estimates = self.decisions.figures[step - 1].tolist()
        if outcome == COLLAPSE:
            named = zip(("as a leaf", "as a subtree"), estimates[:2], strict=True)
            return [
                Grid(["", "training errors"], [[name, text.count(value)] for name, value in named]),
                Prose("The subtree makes no fewer errors than a leaf, so it collapses."),
            ]
        named = zip(("as a leaf", "as a subtree", "largest branch"), estimates, strict=True)
        n, e = text.count(weight), text.count(errors)
        verdicts = {
            CUT: "Neither other beats the leaf by over 0.1, so the node is cut.",
            RAISE: "Its largest branch, given all the rows, is at most 0.1 worse, and replaces it.",
            KEEP: "It holds a hand-made split."
            if self.arrays.has_hand_made[node]
            else "The subtree is better by over 0.1.",
        }
        rate = text.figure(estimates[0] / weight if weight else 0)
        steps = f"{n}·U({e}, {n})", f"{n}·{rate}", text.figure(estimates[0])
        return [
            formula("as a leaf", *steps, label="As a leaf"),
            Grid(["", "estimated errors"], [[name, text.figure(value)] for name, value in named]),
            Prose(verdicts[outcome]),
            Prose(
                f"U(errors, rows) is the upper bound on the error rate at confidence {CONFIDENCE}. "
                "A subtree's estimate is the sum of its leaves'."
            ),
        ]


def _collapses(tree: Tree, row_unit: float) -> Decisions:
    """First, subtrees that make no fewer training errors than a leaf go."""
    weight, errors = weight_and_errors(tree.stats, row_unit)
    below = tree.merged_upwards(errors.copy(), lambda children: children.sum(axis=1))
    useless = (below >= errors - COLLAPSE_SLACK) & ~tree.has_hand_made & ~tree.is_leaf
    nodes = where(useless & (tree.count_above(useless) == 0))
    figures = np.column_stack((weight, errors, errors, below, errors))[nodes]
    return Decisions(nodes, np.full(len(nodes), COLLAPSE), tree.leaves[nodes] - 1, figures)
