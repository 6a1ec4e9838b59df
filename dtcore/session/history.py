"""A `Change` to the model, and the `Exploration` that keeps the changes for undo and redo.

A model never changes, and shares most of its nodes with the one before it. So the history is simply
a list of models. Every change passes through it, so it also enforces two rules: leaves keep their
names, and a holdout that steered a choice is marked as seen.
"""

from collections import Counter
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.explain import node_name
from dtcore.state import ModelState
from dtcore.tree import ROWS, Path, names_by_leaf

_MOST_STEPS = 1000
MAX_BYTES = 400_000_000
"""The memory that the history may keep alive. Beyond it, the oldest steps are forgotten."""
_FEWEST_STEPS = 3
"""The start, the latest step and the one before it are never forgotten."""
_NODE_BYTES = 450
_MOST_EMPTY_COMPARED = 500


class Change(NamedTuple):
    """A new model, and what to tell the user of it."""

    model: ModelState
    name: str
    """A few words for the change, to follow 'Undid'."""
    message: str
    changed: Path = ()
    """The path of the subtree that changed. The rest of the tree is as it was."""
    select: Path | None = None
    """The node to look at next, if that is not the changed one."""
    drops_tree: bool = False
    """Whether the old tree was discarded as a side effect, and so still counts as unsaved work."""
    joins_last_step: bool = False
    """Whether it replaces the last step if that has the same name, so that one undo covers both."""
    keeps_shape: bool = False
    """Whether every node is where it was, so that the selection and the folds can stay."""
    is_choice: bool = True
    """Whether the user's judgement went into it, which the holdout's score may have steered.

    It is False for a step that the algorithm would take itself, or that changes no prediction.
    """


class _Step(NamedTuple):
    change: Change
    bytes_added: int
    dropped: tuple[ModelState, ...]
    """The models that this change and earlier ones discarded: see `Change.drops_tree`."""


class Exploration:
    """The current model, with those that undo and redo lead to."""

    def __init__(self, model: ModelState, saved: bool = True) -> None:
        self._steps = [_Step(Change(model, name="", message=""), bytes_added=0, dropped=())]
        self._position = 0
        self._last_saved = model if saved else None
        self._ever_saved = WeakSet([model] if saved else [])

    @property
    def model(self) -> ModelState:
        return self._current.change.model

    @property
    def can_undo(self) -> bool:
        return self._position > 0

    @property
    def _current(self) -> _Step:
        return self._steps[self._position]

    def commit(self, before: ModelState, change: Change) -> Change | None:
        """Add a change to the history, and return it with any further notes in its message.

        `before` is the model that it was worked out on. If that is no longer the current model, the
        change is stale, and None is returned.
        """
        if before is not self.model:
            return None
        change = _with_names_carried(before, change)
        seen = self._is_steered_by_holdout(change)
        change = change._replace(model=change.model.with_holdout_seen(seen))

        repeats_last_step = self.can_undo and self._current.change.name == change.name
        if change.joins_last_step and repeats_last_step:
            self._position -= 1
        dropped = self._current.dropped
        if change.drops_tree:
            dropped += (before,)
        del self._steps[self._position + 1 :]
        self._steps.append(_Step(change, _bytes_added(before, change), dropped))
        self._forget_oldest_steps()
        self._move_to(len(self._steps) - 1, leaving=before)
        return change

    def undo(self) -> Change:
        """Go back a step, and return the change that was undone."""
        if not self.can_undo:
            raise DtreeError("There is nothing to undo.")
        undone = self._current.change
        self._move_to(self._position - 1, leaving=self.model)
        return undone

    def redo(self) -> Change:
        """Go forward a step, and return its change."""
        if self._position == len(self._steps) - 1:
            raise DtreeError("There is nothing to redo.")
        self._move_to(self._position + 1, leaving=self.model)
        return self._current.change

    @property
    def unsaved(self) -> list[ModelState]:
        """The trees that leaving now would lose, the current one last."""
        unsaved = [model for model in self._current.dropped if model not in self._ever_saved]
        if self.model is not self._last_saved and self._is_worth_saving():
            unsaved.append(self.model)
        return unsaved

    def mark_saved(self, model: ModelState) -> None:
        """Note that the current tree, or a dropped one, has been saved to a file."""
        self._ever_saved.add(model)
        if model not in self._current.dropped:
            self._last_saved = model

    def _is_worth_saving(self) -> bool:
        """A bare root holds no work, unless it has a name or the saved tree was cut back to it."""
        model, saved = self.model, self._last_saved
        if model.root.children or model.schema.segment_names:
            return True
        return saved is not None and saved.leaves > 1 and _have_same_target(saved, model)

    def _is_steered_by_holdout(self, change: Change) -> bool:
        """Whether any choice that led to the changed tree was made with the holdout in sight.

        The holdout is in sight once it has scored a tree, even one that was then undone. It is
        also in sight of a user who makes the first split by hand.
        """
        before, after = self.model, change.model
        if not (after.has_holdout and _have_same_target(before, after)):
            return False
        if before.schema.holdout_seen or after.schema.holdout_seen:
            return True
        if not change.is_choice:
            return False
        if before.has_holdout and after.leaves > 1:
            return True
        shown = (step.change.model for step in self._steps)
        return any(
            model.has_holdout and model.leaves > 1 and _have_same_target(model, after)
            for model in shown
        )

    def _forget_oldest_steps(self) -> None:
        """While the history is too large, merge its two oldest changes. The start is kept."""
        while len(self._steps) > _FEWEST_STEPS and self._is_too_large():
            second = self._steps[2]
            both = second.change._replace(name="all earlier steps", changed=())
            self._steps[1:3] = [_Step(both, _tree_bytes(both), second.dropped)]

    def _is_too_large(self) -> bool:
        total_bytes = sum(step.bytes_added for step in self._steps)
        return len(self._steps) > _MOST_STEPS or total_bytes > MAX_BYTES

    def _move_to(self, position: int, leaving: ModelState) -> None:
        """Make another step the current one, and free the caches of the model that is left."""
        self._position = position
        leaving.root.release()
        if leaving.dataset is not None and leaving.dataset is not self.model.dataset:
            leaving.dataset.release()


def _have_same_target(first: ModelState, second: ModelState) -> bool:
    return first.schema.target.name == second.schema.target.name


def _bytes_added(before: ModelState, change: Change) -> int:
    """Roughly how much memory a step keeps alive, beyond what the step before it does."""
    dataset = change.model.dataset
    if dataset is None or dataset is before.dataset:
        return _tree_bytes(change)
    table = dataset.table
    has_same_table = before.dataset is not None and before.dataset.table is table
    new_arrays = 3 if has_same_table else len(table.columns)  # each has 8 bytes for a row
    return _tree_bytes(change) + new_arrays * table.rows * 8


def _tree_bytes(change: Change) -> int:
    """The memory of the changed subtree, the nodes above it, and any tree it was pruned from."""
    root, plan = change.model.root, change.model.pruning
    nodes = root.at(change.changed).size + len(change.changed)
    if plan:
        nodes += 2 * plan.leaves(0)
    return nodes * (_NODE_BYTES + 2 * root.stats.nbytes)


def _with_names_carried(before: ModelState, change: Change) -> Change:
    """The change with the leaves' names carried over, and a note on any names that are lost."""
    if change.model.root is before.root or not before.schema.segment_names or change.drops_tree:
        return change
    after = change.model.with_names_of(before)
    return change._replace(model=after, message=change.message + _lost_names_note(before, after))


# Side effects that a change's message tells of. Each note is blank, or starts with a space.


def _lost_names_note(before: ModelState, after: ModelState) -> str:
    old_names = dict.fromkeys(names_by_leaf(before.schema, before.root).values())
    new_names = set(names_by_leaf(after.schema, after.root).values())
    lost = [name for name in old_names if name not in new_names]
    if not lost:
        return ""
    return f" No leaf is called {text.listed(lost, 3)} now. Press u to go back."


def imported_figures_note(before: ModelState) -> str:
    """The note for the first change to an imported tree."""
    if not before.schema.imported:
        return ""
    return " Every figure now comes from the rows at hand, and not from scikit-learn."


def emptied_note(before: ModelState, after: ModelState) -> str:
    """The note that names the branches from which a change took all training rows."""
    emptied = list((_empty_branches(after) - _empty_branches(before)).elements())
    if not emptied:
        return ""
    which = "the branch" if len(emptied) == 1 else "the branches"
    return f" No training row is left in {which} {text.listed(emptied, 2)}."


def _empty_branches(model: ModelState) -> Counter[str]:
    """The names of the nodes that have no rows although their parents have."""
    tree = model.root.tree
    has_rows = tree.stats[:, ROWS] > 0
    nodes = np.flatnonzero(~has_rows & has_rows[tree.parent])[:_MOST_EMPTY_COMPARED]
    return Counter(node_name(model.schema, model.root, tree.path(node)) for node in nodes.tolist())
