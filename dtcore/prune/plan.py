"""What every pruning method gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from dtcore.database.dataset import Data
from dtcore.explain.blocks import Block
from dtcore.memory.dataset import MemoryDataset
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.tree import Path
from dtcore.util import text


def rows_to_prune(dataset: Data) -> MemoryDataset:
    """For a method that sends the rows down other trees."""
    what = "Cross-validation" if dataset.algorithm.prune == "cost-complexity" else "Subtree raising"
    return dataset.every_row(what, "Or prune by reduced-error, on a holdout.")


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


class Decision(NamedTuple):
    """One node weighed. `node` is what stands there afterwards, if that is known by then."""

    path: Path
    name: str
    outcome: str
    node: Node | None
    removed: int
    """The number of leaves that it takes away."""
    figures: tuple[float, ...]


class Decisions(Plan):
    """A plan that weighs one node after another."""

    def __init__(self, schema: Schema, root: Node, decisions: Sequence[Decision]) -> None:
        self.schema, self.root, self.decisions = schema, root, decisions
        self.steps = self.chosen = len(decisions)
        self._leaves = [root.leaves]
        for decision in decisions:
            self._leaves.append(self._leaves[-1] - decision.removed)
        cuts = sum(bool(decision.removed) for decision in decisions)
        self.verdict = (
            f"{self.method.capitalize()} pruning makes {text.plural(cuts, 'cut')}, "
            f"from {root.leaves:,} to {text.leaves(self._leaves[-1])}."
            if cuts
            else f"{self.method.capitalize()} pruning finds nothing to cut."
        )

    def tree(self, step: int) -> Node:
        # A later decision at a node, or above it, has the earlier ones in it already.
        last: list[tuple[Path, Node]] = []
        for decision in reversed(self.decisions[:step]):
            covered = last and decision.path[: len(last[-1][0])] == last[-1][0]
            if decision.node is not None and not covered:
                last.append((decision.path, decision.node))
        root = self.root
        for path, node in reversed(last):
            root = root.replaced(path, node)
        return root

    def leaves(self, step: int) -> int:
        return self._leaves[step]

    def title(self, step: int) -> str:
        decision = self.decisions[step - 1]
        return f"{decision.outcome} {decision.name}"

    def path(self, step: int) -> Path:
        return self.decisions[step - 1].path
