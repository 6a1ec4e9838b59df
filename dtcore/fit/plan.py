"""A pruning as a series of steps, which a user can go through one by one.

Every method gives a `PruningPlan`. It holds the tree after each step and the figures that decided
the step. `explain/pruning.py` puts those into words.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.tree import Node, Path, Schema, Stop


class PruningPlan(ABC):
    """The steps of one pruning. They are numbered from 1, and step 0 is the tree as it was."""

    method: str
    """The value of `--prune` that gives this plan."""
    steps: int
    """The number of the last step."""
    chosen: int
    """The step at which the method stops."""
    uses_holdout = False

    @abstractmethod
    def tree(self, step: int) -> Node:
        """The tree at the end of a step."""

    @abstractmethod
    def leaves(self, step: int) -> int:
        """The number of leaves at the end of a step, which is known without making the tree."""

    @abstractmethod
    def path(self, step: int) -> Path:
        """The path to the node that a step is about."""


class Fate(IntEnum):
    """What a step does with its node."""

    KEPT = 0
    CUT = 1
    CUT_ON_TIE = 2
    COLLAPSED = 3
    """The node is cut because its subtree makes no fewer training errors than a leaf would."""
    REPLACED = 4
    """The node's largest branch is raised into its place."""


class Decisions(NamedTuple):
    """What was decided at some nodes of a tree. Each array has an element for each decision."""

    node: Array
    fate: Array
    leaves_removed: Array
    figures: Array
    """(decisions, figures). Each method has figures of its own."""

    def take(self, positions: Array) -> "Decisions":
        return Decisions(*(array[positions] for array in self))

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


class NodeByNodePlan(PruningPlan):
    """A plan in which each step decides the `Fate` of one node. The last step is `chosen`."""

    def __init__(self, schema: Schema, root: Node, decisions: Decisions) -> None:
        self.schema = schema
        self.decisions = decisions
        self.unpruned = root.tree
        self.steps = self.chosen = len(decisions.node)
        self._leaves = root.leaves - np.append(0, decisions.leaves_removed.cumsum())

    @property
    def cuts(self) -> int:
        """The number of steps that make the tree smaller."""
        return int(np.count_nonzero(self.decisions.leaves_removed))

    def tree(self, step: int) -> Node:
        return Node.of(self.unpruned.cut(self._lost_split(step), Stop.PRUNED))

    def leaves(self, step: int) -> int:
        return int(self._leaves[step])

    def path(self, step: int) -> Path:
        return tuple(branch for _, branch in self._ancestors(step))

    def fate(self, step: int) -> Fate:
        return Fate(self.decisions.fate.item(step - 1))

    def node(self, step: int) -> Node:
        """The node that a step decides on, as it was before pruning."""
        return Node.of(self.unpruned, self.decisions.node.item(step - 1))

    def parent(self, step: int) -> Node:
        """The parent of a step's node when the step begins. The root is its own parent."""
        ancestors = self._ancestors(step)
        if not ancestors:
            return Node.of(self.unpruned)
        parent, _ = ancestors[-1]
        return Node.of(self.unpruned, parent)

    def _lost_split(self, step: int) -> Array:
        """Whether each node has lost its split by the end of a step."""
        has_lost = np.zeros(len(self.unpruned), bool)
        has_lost[self.decisions.node[np.flatnonzero(self.decisions.leaves_removed[:step])]] = True
        return has_lost

    def _ancestors(self, step: int) -> list[tuple[int, int]]:
        """The nodes above a step's node, from the root down, and the branch taken at each.

        A node that has been replaced by one of its branches is no longer among them.
        """
        is_replaced = self._lost_split(step - 1)
        ancestors = []
        node = 0
        for branch in self.unpruned.path(self.decisions.node.item(step - 1)):
            if not is_replaced[node]:
                ancestors.append((node, branch))
            node = self.unpruned.children(node)[branch]
        return ancestors


def rows_to_prune(dataset: TableDataset) -> MemoryDataset:
    """The data set in memory, for a method that needs single rows. A database refuses."""
    work = "Cross-validation" if dataset.algorithm.prune == "cost-complexity" else "Subtree raising"
    return dataset.require_all_rows(work, "Or prune by reduced-error, on a holdout.")
