"""The tree that is open in the explorer: its selected node, its changes and a pruning's preview."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from dtcore.errors import DtreeError
from dtcore.files import Input, Stamp
from dtcore.fit import PruningPlan
from dtcore.session import Change, Depths, Exploration
from dtcore.state import ModelState
from dtcore.tree import Node, Path
from tui.runtime.jobs import Job, Jobs, Work
from tui.state.folding import Folding

SMALL_TABLE_CELLS, SMALL_TABLE_PATIENCE = 50_000, 0.25


class Message(NamedTuple):
    """The status line's text."""

    words: str = ""
    is_error: bool = False


class Pruning(NamedTuple):
    """A pruning that is being previewed, and the step on show."""

    plan: PruningPlan
    step: int


def _chosen_class(model: ModelState) -> int | None:
    return None if model.schema.options.positive is None else model.schema.positive


class OpenTree:
    """An open exploration, with the selected node and the changes that are under way."""

    def __init__(self, exploration: Exploration, jobs: Jobs) -> None:
        self.exploration, self.jobs = exploration, jobs
        self.path: Path = ()
        self.folding = Folding()
        self.message = Message()
        self.label = _chosen_class(exploration.model)
        """The class whose rate and lift the tree shows."""
        self._classes = exploration.model.classes, exploration.model.schema.positive
        self.pruning: Pruning | None = None
        self.preview: ModelState | None = None
        """The tree at a step of a pruning, or of another sample. It is shown, and is not kept."""
        self.sample = 0
        """The number of the other sample whose tree is being previewed, if there is one."""
        self.partly_grown: tuple[ModelState, Path] | None = None
        """The tree and the selected node, as growing below that node alone has left them."""
        self.last_search = ""
        self.saved_as: str | None = None
        self.saved_stamp: Stamp | None = None
        """Of that file, as it was opened or last saved."""
        self.piped: Input = None
        """The file behind standard input, which nothing may replace."""
        self._step: Job[Change] | None = None
        self._before_preview: Path = ()
        dataset = exploration.model.dataset
        cells = dataset.table.rows * len(dataset.fields) if dataset else 0
        is_small = cells <= SMALL_TABLE_CELLS and not (dataset and dataset.table.is_remote)
        jobs.patience = SMALL_TABLE_PATIENCE if is_small else 0.0

    @property
    def model(self) -> ModelState:
        return self.preview or self.exploration.model

    @property
    def has_every_row(self) -> bool:
        """Whether the tree has its data, and that does not stay in a database."""
        return self.model.dataset is not None and not self.model.dataset.table.is_remote

    @property
    def rated(self) -> int | None:
        """The class that segments and curves are about: the one on show, or the positive one."""
        return self.model.schema.positive if self.label is None else self.label

    @property
    def node(self) -> Node:
        return self.model.root.at(self.path)

    @property
    def place(self) -> object:
        """A key for the selected node's rows. Growing or cutting below the node leaves it equal."""
        splits = tuple(node.split for node in self.model.root.lineage(self.path)[:-1])
        return self.model.dataset, splits, self.path

    def select(self, path: Path) -> None:
        self.path = self.model.root.nearest(path)
        self.folding.reveal(self.path)

    def move_node(self, step: int) -> None:
        """To the next node in reading order, or for -1 the previous, past any folds."""
        neighbour = self.folding.after if step > 0 else self.folding.before
        self.select(neighbour(self.model.root, self.path))

    def say(self, words: str, is_error: bool = False) -> None:
        self.message = Message(words, is_error)

    # Changes

    def check_free(self) -> None:
        """Refuse a change while another is being worked out, or a pruning is being previewed."""
        if self.jobs.busy("change"):
            raise DtreeError("Wait for the work in progress, or press Esc to cancel it.")
        if self.pruning:
            raise DtreeError("First keep this tree with Enter, or go back with Esc.")
        if self.sample:
            raise DtreeError("This is the tree of another sample. Esc goes back to yours.")

    def change(
        self, doing: str, work: Work[Change], then: Callable[[], None] | None = None
    ) -> None:
        """Work a change out on the present model, and take it if that is still the present one."""
        before = self.exploration.model

        def finished(change: Change) -> None:
            if self.commit(before, change) and then:
                then()

        self.jobs.start("change", doing, work, finished)

    def split(self, doing: str, work: Work[Change]) -> None:
        """A change of a single split. It is soon done, so later keys wait for it."""
        self.change(doing, work)
        self.hold_keys()

    def hold_keys(self) -> None:
        """Make later keys wait for the change that has just been started."""
        self._step = self.jobs.get("change")

    @property
    def is_splitting(self) -> bool:
        return self.jobs.busy("change") and self.jobs.get("change") is self._step

    def commit(self, before: ModelState, change: Change) -> bool:
        if taken := self.exploration.commit(before, change):
            path = change.changed if change.select is None else change.select
            if not change.keeps_shape:
                self.folding.unfold_below(change.changed)
            self.moved(self.path if change.keeps_shape else path, taken.message)
        return taken is not None

    def moved(self, path: Path, message: str) -> None:
        """Follow the exploration to another model."""
        self.pruning, self.preview, self.sample = None, None, 0
        if self._classes != (classes := (self.model.classes, self.model.schema.positive)):
            self._classes, self.label = classes, _chosen_class(self.model)
        self.select(path)
        self.say(message)

    def show_pruning(self, plan: PruningPlan, step: int) -> None:
        step = min(max(step, 1), plan.steps)
        self._before_preview = self._before_preview if self.pruning else self.path
        model, self.pruning = self.exploration.model, Pruning(plan, step)

        def arrived(preview: ModelState) -> None:
            if self.pruning == (plan, step):
                self.preview = preview
                self.select(plan.path(step))

        pruned = self.depths.model if self.depths else partial(model.pruned, plan)
        self.jobs.start("preview", "Pruning", lambda: pruned(step), arrived)

    def step_pruning(self, steps: int) -> None:
        if self.pruning:
            self.show_pruning(self.pruning.plan, self.pruning.step + steps)

    @property
    def depths(self) -> Depths | None:
        """The slider's trees, while it is open. It is previewed as a pruning is."""
        return plan if self.pruning and isinstance(plan := self.pruning.plan, Depths) else None

    def show_sample(self, grown: ModelState, sample: int) -> None:
        if not self.sample:
            self._before_preview = self.path
        self.preview, self.sample = grown, sample
        self.select(())

    def leave_preview(self) -> None:
        self.moved(self._before_preview, "The tree is as it was.")
