"""C4.5's pruning, as J48 does it: by an upper bound on the errors that training rows suggest."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from dtcore.errors import Progress
from dtcore.explain.blocks import Block, Grid, Prose, formula
from dtcore.explain.reasons import condition
from dtcore.induction.refit import refit, stats_below
from dtcore.memory.dataset import MemoryDataset
from dtcore.prune.plan import Decision, Decisions
from dtcore.tree.node import Node
from dtcore.tree.route import Entries, into_branch
from dtcore.tree.stop import Stop
from dtcore.tree.tree import Path
from dtcore.util import text
from dtcore.util.arrays import Array

CONFIDENCE = 0.25
Z = NormalDist().inv_cdf(1 - CONFIDENCE)
SLACK, COLLAPSE_SLACK = 0.1 + 1e-6, 1e-3
COLLAPSE, CUT, RAISE, KEEP = "collapse", "cut", "raise a branch of", "keep"


def estimated_errors(weight: float, errors: float) -> float:
    """The upper Wilson bound on the errors, with a continuity correction."""
    if weight <= 0:
        return 0.0
    if errors < 1:
        with_none = weight * (1 - math.pow(CONFIDENCE, 1 / weight))
        return with_none + errors * (max(estimated_errors(weight, 1), 1) - with_none)
    if errors + 0.5 >= weight:
        return max(weight, errors)
    rate, spread = (errors + 0.5) / weight, Z * Z / weight
    root = math.sqrt(rate * (1 - rate) / weight + spread / weight / 4)
    return weight * (rate + spread / 2 + Z * root) / (1 + spread)


@dataclass
class _Frame:
    """A node whose children are being pruned."""

    node: Node
    path: Path
    children: list[Node] = field(default_factory=list)
    estimate: float = 0.0
    entries: tuple[Entries, Entries] | None = None
    """Its training and holdout entries, found only if a branch is tried on them."""


class Pessimistic(Decisions):
    """Collapsing, and then pruning and subtree raising from the leaves up."""

    method = "pessimistic"

    def __init__(self, dataset: MemoryDataset, root: Node, progress: Progress) -> None:
        self.dataset, self.schema, self.root = dataset, dataset.schema, root
        self.row_unit = dataset.constraints.row_unit
        self.decisions = made = self._collapses(root)
        self._prune(self.tree(len(made)), made, progress)
        super().__init__(dataset.schema, root, made)

    def _errors(self, stats: Array) -> tuple[float, float]:
        """A node's weight, and how much of it is outside the commonest class."""
        weights = (stats[1:] / self.row_unit).tolist()
        return sum(weights), sum(weights) - max(weights)

    def _collapses(self, root: Node) -> list[Decision]:
        """First, subtrees that make no fewer training errors than a leaf go."""
        tree, decisions, after = root.tree, [], 0
        own = (tree.stats[:, 1:].sum(axis=1) - tree.stats[:, 1:].max(axis=1)) / self.row_unit
        below = own * tree.is_leaf
        for level in tree.levels[:0:-1]:
            np.add.at(below, tree.parent[level], below[level])
        useless = (below >= own - COLLAPSE_SLACK) & ~tree.has_hand_made & ~tree.is_leaf
        for index in np.flatnonzero(useless).tolist():
            if index >= after:  # it is not within the last one
                node, path, after = Node.of(tree, index), tree.path(index), index + tree.size[index]
                name = condition(self.schema, Node.of(tree, tree.parent[index]), path, 3)
                leaf, figures = node.as_leaf(Stop.PRUNED), (own[index], below[index])
                decisions.append(Decision(path, name, COLLAPSE, leaf, node.leaves - 1, figures))
        return decisions

    def _prune(self, root: Node, decisions: list[Decision], progress: Progress) -> None:
        everything = (
            Entries.at_one_node(self.dataset.train),
            Entries.at_one_node(self.dataset.holdout),
        )
        stack = [_Frame(root, (), entries=everything)]
        while stack:
            frame = stack[-1]
            if (done := len(frame.children)) < len(frame.node.children):
                stack.append(_Frame(frame.node.children[done], (*frame.path, done)))
                continue
            node, estimate = frame.node, estimated_errors(*self._errors(frame.node.stats))
            if node.children:
                progress("Pruning", min(len(decisions) / (root.size - root.leaves), 1))
                decision = self._weigh(stack)
                decisions.append(decision)
                assert decision.node is not None
                node, estimate = (
                    decision.node,
                    estimate if decision.outcome == CUT else frame.estimate,
                )
                if decision.outcome == RAISE:
                    stack[-1] = _Frame(node, frame.path, entries=frame.entries)
                    continue
            stack.pop()
            if stack:
                stack[-1].children.append(node)
                stack[-1].estimate += estimate

    def _weigh(self, stack: list[_Frame]) -> Decision:
        frame = stack[-1]
        node = after = frame.node.with_children(frame.children)
        weight, errors = self._errors(node.stats)
        as_leaf = as_branch = estimated_errors(weight, errors)
        weights = [self._errors(child.stats)[0] for child in node.children]
        largest = node.children[max(i for i, w in enumerate(weights) if w >= max(weights) - 1e-6)]
        raised = None
        if largest.size > 1 and not node.has_hand_made:
            raised = refit(largest.tree, self.dataset.batch_of(self._entries(stack)[0]))
            leaves = raised.stats[raised.is_leaf]
            as_branch = sum(estimated_errors(*self._errors(leaf)) for leaf in leaves)
        outcome = KEEP
        if not node.has_hand_made and as_leaf <= min(frame.estimate, as_branch) + SLACK:
            outcome, after = CUT, node.as_leaf(Stop.PRUNED)
        elif raised and as_branch <= frame.estimate + SLACK:
            if self.dataset.has_holdout:
                holdout = self.dataset.batch_of(self._entries(stack)[1])
                raised = replace(raised, holdout_stats=stats_below(raised, holdout))
            outcome, after = RAISE, Node.of(raised)
        name = condition(self.schema, stack[max(len(stack) - 2, 0)].node, frame.path, 3)
        figures = weight, errors, as_leaf, frame.estimate, as_branch, node.has_hand_made
        return Decision(frame.path, name, outcome, after, node.leaves - after.leaves, figures)

    def _entries(self, stack: list[_Frame]) -> tuple[Entries, Entries]:
        values, entries = self.dataset.table.values, stack[0].entries
        for parent, frame in pairwise(stack):
            if frame.entries is None and entries and (split := parent.node.split):
                train, holdout = (into_branch(split, frame.path[-1], values, e) for e in entries)
                frame.entries = train, holdout
            entries = frame.entries
        assert entries is not None
        return entries

    def working(self, step: int) -> list[Block]:
        decision = self.decisions[step - 1]
        if decision.outcome == COLLAPSE:
            named = zip(("as a leaf", "as a subtree"), decision.figures, strict=True)
            return [
                Grid(["", "training errors"], [[name, text.count(value)] for name, value in named]),
                Prose("The subtree makes no fewer errors than a leaf, so it collapses."),
            ]
        weight, errors, *estimates, has_hand_made = decision.figures
        named = zip(("as a leaf", "as a subtree", "largest branch"), estimates, strict=True)
        n, e = text.count(weight), text.count(errors)
        verdicts = {
            CUT: "Neither other beats the leaf by over 0.1, so the node is cut.",
            RAISE: "Its largest branch, given all the rows, is at most 0.1 worse, and replaces it.",
            KEEP: "It holds a hand-made split."
            if has_hand_made
            else "The subtree is better by over 0.1.",
        }
        rate = text.figure(estimates[0] / weight if weight else 0)
        steps = f"{n}·U({e}, {n})", f"{n}·{rate}", text.figure(estimates[0])
        return [
            formula("as a leaf", *steps, label="As a leaf"),
            Grid(["", "estimated errors"], [[name, text.figure(value)] for name, value in named]),
            Prose(verdicts[decision.outcome]),
            Prose(
                f"U(errors, rows) is the upper bound on the error rate at confidence {CONFIDENCE}. "
                "A subtree's estimate is the sum of its leaves'."
            ),
        ]
