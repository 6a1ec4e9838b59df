"""Undo and redo: a list of the models that there have been."""

from typing import NamedTuple
from weakref import WeakSet

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.state import ModelState
from dtcore.tree.leaves import names_by_leaf
from dtcore.tree.tree import Path

MAX_STEPS = 1000
MAX_BYTES = 400_000_000
NODE_BYTES = 450


class Change(NamedTuple):
    """A new model, and what to tell the user of it."""

    model: ModelState
    name: str
    """A few words, to follow 'Undid'."""
    message: str
    changed: Path = ()
    """Nothing differs outside this node's subtree."""
    select: Path | None = None
    """Where to look next, if not at the changed node."""
    drops_tree: bool = False
    """Whether the tree went as a side effect, so that it still counts as unsaved work."""
    continues: bool = False
    """Whether it takes the place of a last step of the same name, so that one undo covers both."""
    stays: bool = False
    """Whether every node is where it was, so that the selection and the folds can stay."""
    is_choice: bool = True
    """False for a step that the algorithm would take itself, or that changes no prediction."""


class _Step(NamedTuple):
    change: Change
    size: int
    dropped: tuple[ModelState, ...]
    """The trees that this change and earlier ones set aside."""


class Exploration:
    """The current model, with those that undo and redo lead to."""

    def __init__(self, model: ModelState, saved: bool = True) -> None:
        self._steps = [_Step(Change(model, "", ""), 0, ())]
        self._at = 0
        self._saved = model if saved else None
        self._ever_saved = WeakSet([model] if saved else [])

    @property
    def model(self) -> ModelState:
        return self._steps[self._at].change.model

    @property
    def unsaved(self) -> list[ModelState]:
        """The trees that leaving now would lose, the present one last."""
        dropped = [one for one in self._steps[self._at].dropped if one not in self._ever_saved]
        model, saved = self.model, self._saved
        cut_back = (
            saved and saved.root.children and saved.schema.target.name == model.schema.target.name
        )
        changed = model is not saved and (
            model.root.children or model.schema.segment_names or cut_back
        )
        return [*dropped, model] if changed else dropped

    def mark_saved(self, model: ModelState) -> None:
        self._ever_saved.add(model)
        if model not in self._steps[self._at].dropped:
            self._saved = model

    def commit(self, before: ModelState, change: Change) -> Change | None:
        """Take a change, unless it was worked out on a model that is no longer the current one."""
        if before is not self.model:
            return None
        change = _with_names(before, change)
        change = change._replace(model=change.model.with_holdout_seen(self._is_steered(change)))
        if change.continues and self._at and self._steps[self._at].change.name == change.name:
            self._at -= 1
        dropped = self._steps[self._at].dropped + ((before,) if change.drops_tree else ())
        self._steps[self._at + 1 :] = [_Step(change, _bytes_added(before, change), dropped)]
        # The oldest steps give way, but the start stays, and so does the step before this one.
        while len(self._steps) > 3 and (
            len(self._steps) > MAX_STEPS or sum(step.size for step in self._steps) > MAX_BYTES
        ):
            del self._steps[1]
            kept = self._steps[1].change._replace(name="all earlier steps", changed=())
            self._steps[1] = self._steps[1]._replace(change=kept, size=_tree_bytes(kept, ()))
        self._move(len(self._steps) - 1, before)
        return change

    def _is_steered(self, change: Change) -> bool:
        """Whether the changed tree comes of any choice that was made with the holdout in sight.

        The holdout is in sight once it has scored a tree, even one that was then undone, and so
        it is to one who makes a first split by hand.
        """
        before, after = self.model, change.model
        target = after.schema.target.name
        if not after.has_holdout or target != before.schema.target.name:
            return False
        if before.schema.holdout_seen or after.schema.holdout_seen:
            return True
        if not change.is_choice:
            return False
        if before.has_holdout and after.leaves > 1:
            return True
        shown = (step.change.model for step in self._steps)
        return any(
            one.has_holdout and one.leaves > 1 and one.schema.target.name == target for one in shown
        )

    def undo(self) -> Change:
        if not self._at:
            raise DtreeError("There is nothing to undo.")
        self._move(self._at - 1, self.model)
        return self._steps[self._at + 1].change

    def redo(self) -> Change:
        if self._at + 1 == len(self._steps):
            raise DtreeError("There is nothing to redo.")
        self._move(self._at + 1, self.model)
        return self._steps[self._at].change

    def _move(self, step: int, before: ModelState) -> None:
        self._at = step
        before.root.release()
        if before.dataset is not None and before.dataset is not self.model.dataset:
            before.dataset.release()


def _with_names(before: ModelState, change: Change) -> Change:
    """The change, with the leaves' names that still hold, and a word on any that do not."""
    model, names = change.model, before.schema.segment_names
    if model.root is before.root or not names or change.drops_tree:
        return change
    model = model.with_names_of(before)
    shown = {*names_by_leaf(model.schema.segment_names, model.root).values()}
    lost = dict.fromkeys(
        name for name in names_by_leaf(names, before.root).values() if name not in shown
    )
    if not lost:
        return change._replace(model=model)
    said = f"No leaf is called {text.listed([*lost], 3)} now. Press u to go back."
    return change._replace(model=model, message=f"{change.message} {said}")


def _tree_bytes(change: Change, path: Path) -> int:
    root, plan = change.model.root, change.model.pruning
    nodes = root.at(path).size + len(path) + (2 * plan.leaves(0) if plan else 0)
    return nodes * (NODE_BYTES + 2 * root.stats.nbytes)


def _bytes_added(before: ModelState, change: Change) -> int:
    """Roughly what a step keeps alive that the one before it does not."""
    added, dataset = _tree_bytes(change, change.changed), change.model.dataset
    if dataset is not None and dataset is not before.dataset:
        table = dataset.table
        same_table = before.dataset is not None and before.dataset.table is table
        added += table.rows * 8 * (3 if same_table else len(table.columns))
    return added
