"""Undo and redo: a list of the models that there have been."""

from typing import NamedTuple

from dtcore.errors import DtreeError
from dtcore.model import Model
from dtcore.tree import Path

MAX_STEPS = 1000
MAX_BYTES = 400_000_000
NODE_BYTES = 450


class Change(NamedTuple):
    model: Model
    name: str
    """A few words, to follow 'Undid'."""
    message: str
    changed: Path = ()
    """Nothing differs outside this node's subtree."""
    select: Path | None = None
    """Where to look next, if not at the changed node."""


class Exploration:
    def __init__(self, model: Model, saved: bool = True) -> None:
        self._steps = [(Change(model, "", ""), 0)]
        self._at = 0
        self._saved = model if saved else None

    @property
    def model(self) -> Model:
        return self._steps[self._at][0].model

    @property
    def unsaved(self) -> bool:
        """Whether leaving now would lose a tree."""
        if self._saved is None:
            return bool(self.model.root.children)
        differs = self.model is not self._saved
        return differs and bool(self.model.root.children or self._saved.root.children)

    def mark_saved(self, model: Model) -> None:
        self._saved = model

    def commit(self, before: Model, change: Change) -> bool:
        """Take a change, unless it was worked out on a model that is no longer the current one."""
        if before is not self.model:
            return False
        self._steps[self._at + 1 :] = [(change, _bytes_added(before, change))]
        # The oldest steps give way, but the start stays, and so does the step before this one.
        while len(self._steps) > 3 and (
            len(self._steps) > MAX_STEPS or sum(size for _, size in self._steps) > MAX_BYTES
        ):
            del self._steps[1]
            kept = self._steps[1][0]
            self._steps[1] = (
                kept._replace(name="all earlier steps", changed=()),
                _tree_bytes(kept, ()),
            )
        self._move(len(self._steps) - 1, before)
        return True

    def undo(self) -> Change:
        if not self._at:
            raise DtreeError("There is nothing to undo.")
        self._move(self._at - 1, self.model)
        return self._steps[self._at + 1][0]

    def redo(self) -> Change:
        if self._at + 1 == len(self._steps):
            raise DtreeError("There is nothing to redo.")
        self._move(self._at + 1, self.model)
        return self._steps[self._at][0]

    def _move(self, step: int, before: Model) -> None:
        self._at = step
        if before.study is not None and before.study is not self.model.study:
            before.study.release()


def _tree_bytes(change: Change, path: Path) -> int:
    root, plan = change.model.root, change.model.pruning
    nodes = root.at(path).size + len(path) + (2 * plan.leaves(0) if plan else 0)
    return nodes * (NODE_BYTES + 2 * root.tally.nbytes)


def _bytes_added(before: Model, change: Change) -> int:
    """Roughly what a step keeps alive that the one before it does not."""
    added, study = _tree_bytes(change, change.changed), change.model.study
    if study is not None and study is not before.study:
        sheet = study.table.sheet
        same_sheet = before.study is not None and before.study.table.sheet is sheet
        added += sheet.rows * 8 * (3 if same_sheet else len(sheet.columns))
    return added
