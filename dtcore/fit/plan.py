"""What every pruning method gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array, where
from dtcore.explain.blocks import Block
from dtcore.explain.labels import condition
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.tree.node import Node
from dtcore.tree.schema import Schema
from dtcore.tree.tree import Path, Stop


def rows_to_prune(dataset: TableDataset) -> MemoryDataset:
    """For a method that sends the rows down other trees."""
    what = "Cross-validation" if dataset.algorithm.prune == "cost-complexity" else "Subtree raising"
    return dataset.require_all_rows(what, "Or prune by reduced-error, on a holdout.")


class Plan(ABC):
    """Steps are numbered from 1. Step 0 is the tree as it was."""

    method: str
    steps: int
    chosen: int
    """The step at which the method stops."""
    verdict: str
    uses_holdout = False

    @abstractmethod
    def tree(self, step: int) -> Node: ...

    @abstractmethod
    def leaves(self, step: int) -> int: ...

    @abstractmethod
    def title(self, step: int) -> str: ...

    @abstractmethod
    def working(self, step: int) -> list[Block]: ...

    @abstractmethod
    def path(self, step: int) -> Path:
        """The node that the step is about."""


class Decisions(NamedTuple):
    """Some nodes of a tree, and what was decided at each. Arrays have an element per decision."""

    node: Array
    outcome: Array
    removed: Array
    """The number of leaves that it takes away."""
    figures: Array
    """(decisions, figures): what it went by."""

    def take(self, at: Array) -> "Decisions":
        return Decisions(*(own[at] for own in self))

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class NodeByNode(Plan):
    """A plan with a step for each node that it weighs."""

    def __init__(self, schema: Schema, root: Node, decisions: Decisions) -> None:
        self.schema, self.root, self.decisions = schema, root, decisions
        self.arrays = root.tree
        self.steps = self.chosen = len(decisions.node)
        self._leaves = root.leaves - np.append(0, decisions.removed.cumsum())
        cuts = int(np.count_nonzero(decisions.removed))
        self.verdict = (
            f"{self.method.capitalize()} pruning makes {text.plural(cuts, 'cut')}, "
            f"from {root.leaves:,} to {text.leaves(self.leaves(self.steps))}."
            if cuts
            else f"{self.method.capitalize()} pruning finds nothing to cut."
        )

    def changed(self, step: int) -> Array:
        """Whether each node has lost its split by the end of a step."""
        changed = np.zeros(len(self.arrays), bool)
        changed[self.decisions.node[where(self.decisions.removed[:step])]] = True
        return changed

    def tree(self, step: int) -> Node:
        return Node.of(self.arrays.cut(self.changed(step), Stop.PRUNED))

    def leaves(self, step: int) -> int:
        return int(self._leaves[step])

    def title(self, step: int) -> str:
        parent = Node.of(self.arrays, route[-1][0] if (route := self._route(step)) else 0)
        name = condition(self.schema, parent, self.path(step), 3)
        return f"{self.decisions.outcome[step - 1]} {name}"

    def path(self, step: int) -> Path:
        return tuple(branch for _, branch in self._route(step))

    def _route(self, step: int) -> list[tuple[int, int]]:
        """The nodes on the way to a step's own that still stand, and the branch from each."""
        route, node, changed = [], 0, self.changed(step - 1)
        for branch in self.arrays.path(self.decisions.node.item(step - 1)):
            if not changed[node]:
                route.append((node, branch))
            node = self.arrays.children(node)[branch]
        return route
