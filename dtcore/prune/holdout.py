"""Pruning by what the holdout rows say."""

from abc import abstractmethod

import numpy as np

from dtcore.explain.blocks import Block, Grid, Prose
from dtcore.explain.reasons import condition
from dtcore.prune.plan import Decision, Decisions
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.stop import Stop
from dtcore.tree.target import Classification
from dtcore.util import text

CUT, TIE, KEEP = "cut", "cut (tie)", "keep"


class _ByHoldout(Decisions):
    """Figures are the holdout's weight at the node, its loss as a leaf, and its loss if split."""

    uses_holdout = True
    alternative: str
    rule: str

    def __init__(self, schema: Schema, root: Node) -> None:
        self.schema, self.arrays, target = schema, root.tree, schema.target
        self.unit, holdout = float(target.unit(root.stats)), root.tree.holdout_stats
        assert holdout is not None
        self.loss = target.loss(holdout, root.tree.bases, self.unit).tolist()
        self.weight = target.weight(holdout).tolist()
        self.visits = list(root.walk())
        self.nodes = [node for _, node, _ in self.visits]
        super().__init__(schema, root, self.decide())

    @abstractmethod
    def decide(self) -> list[Decision]: ...

    def weigh(self, index: int, node: Node, split_loss: float) -> Decision:
        """`node` is the one at `index`, with any pruning below it done."""
        path, _, parent = self.visits[index]
        loss, weight = self.loss[index], self.weight[index]
        tie = abs(loss - split_loss) <= 1e-9 * max(loss, split_loss)
        outcome = KEEP if node.has_hand_made else TIE if tie else CUT if loss < split_loss else KEEP
        after = node if outcome == KEEP else node.as_leaf(Stop.PRUNED)
        name = condition(self.schema, parent, path, 3)
        figures = weight, loss, split_loss, node.has_hand_made
        return Decision(path, name, outcome, after, node.leaves - after.leaves, figures)

    def working(self, step: int) -> list[Block]:
        decision = self.decisions[step - 1]
        weight, *losses, has_hand_made = decision.figures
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
            if has_hand_made
            else "Splitting does better.",
        }
        return [grid, Prose(verdicts[decision.outcome]), Prose(self.rule)]


class ReducedError(_ByHoldout):
    """Reduced-error pruning, from the leaves up."""

    method, alternative = "reduced-error", "as a subtree"
    rule = "From the leaves up, a subtree is cut where the holdout is no worse for it."

    def decide(self) -> list[Decision]:
        nodes, losses, decisions = list(self.nodes), list(self.loss), []
        parents = np.flatnonzero(~self.arrays.is_leaf).tolist()
        for index in sorted(parents, key=lambda index: (index + nodes[index].size, -index)):
            children = self.arrays.children(index)
            below = sum(losses[child] for child in children)
            decision = self.weigh(
                index, nodes[index].with_children([nodes[c] for c in children]), below
            )
            assert decision.node is not None
            nodes[index] = decision.node
            losses[index] = below if decision.outcome == KEEP else losses[index]
            decisions.append(decision)
        return decisions


class EarlyStop(_ByHoldout):
    """A split never depends on those below it, so cutting from the top equals not growing."""

    method, alternative = "early-stop", "split once"
    rule = "From the root down, a split is made only where the holdout strictly improves."

    def decide(self) -> list[Decision]:
        nodes, decisions, index = self.nodes, [], 0
        while index < len(nodes):
            kept = True
            if nodes[index].children:
                once = sum(self.loss[child] for child in self.arrays.children(index))
                decision = self.weigh(index, nodes[index], once)
                kept = decision.outcome == KEEP
                decisions.append(decision._replace(node=None) if kept else decision)
            index += 1 if kept else nodes[index].size
        return decisions
