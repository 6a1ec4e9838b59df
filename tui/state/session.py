"""Where the cursor is in an exploration, and the results that the panels show for that place.

Results are asked for by a key that names all they depend on, so a stale one cannot be shown.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from dtcore.algorithm.algorithm import Stop
from dtcore.analysis.metrics import Score, scores
from dtcore.analysis.stability import Lookahead, Stability, look_ahead, resample_splits
from dtcore.errors import DtreeError
from dtcore.exploration.history import Change, Exploration
from dtcore.exploration.operations import ranking_at
from dtcore.exploration.rows import score_split, unused_columns
from dtcore.induction.ranking import Ranking
from dtcore.model import Model
from dtcore.prune.plan import Plan
from dtcore.training.candidate import Candidate
from dtcore.training.column_candidates import ColumnCandidates
from dtcore.tree.node import Node, Path
from dtcore.tree.split import Split
from tui.runtime.jobs import Job, Jobs, Work
from tui.state.folding import Folding

RESAMPLES = 200
SMALL_TABLE_CELLS, SMALL_TABLE_PATIENCE = 50_000, 0.25


class Message(NamedTuple):
    words: str = ""
    is_error: bool = False


@dataclass(frozen=True)
class Cursor:
    """The candidate at one node. `None` stands for the one that the panel would start on."""

    place: object = None
    column: int | None = None
    index: int | None = None
    analysis: str | None = None


class Pruning(NamedTuple):
    plan: Plan
    step: int


def same_branches(split: Split, other: Split | None) -> bool:
    """Whether two splits divide known values alike, whatever they do with missing ones."""
    if other is None:
        return False
    return (split.column, split.cuts, split.groups) == (other.column, other.cuts, other.groups)


class Session:
    def __init__(self, exploration: Exploration, jobs: Jobs) -> None:
        self.exploration, self.jobs = exploration, jobs
        self.path: Path = ()
        self.folding = Folding()
        self.message = Message()
        self.label: int | None = None
        """The class whose rate and lift the tree shows."""
        self.pruning: Pruning | None = None
        self.preview: Model | None = None
        """The tree at a step of the pruning that is being looked through."""
        self._step: Job[Change] | None = None
        self._cursor = Cursor()
        dataset = exploration.model.dataset
        cells = dataset.table.rows * len(dataset.fields) if dataset else 0
        jobs.patience = SMALL_TABLE_PATIENCE if cells <= SMALL_TABLE_CELLS else 0.0

    @property
    def model(self) -> Model:
        return self.preview or self.exploration.model

    @property
    def node(self) -> Node:
        return self.model.root.at(self.path)

    @property
    def place(self) -> object:
        """What decides the selected node's rows. Growing or cutting below it changes nothing."""
        splits = tuple(node.split for node in self.model.root.lineage(self.path)[:-1])
        return self.model.dataset, splits, self.path

    def select(self, path: Path) -> None:
        self.path = self.model.root.nearest(path)
        self.folding.reveal(self.path)

    def say(self, words: str, is_error: bool = False) -> None:
        self.message = Message(words, is_error)

    # Changes

    def change(
        self, doing: str, work: Work[Change], then: Callable[[], None] | None = None
    ) -> None:
        """Work a change out on the present model, and take it if that is still the present one."""
        before = self.exploration.model

        def finished(job: Job[Change]) -> None:
            if job.value is None:
                self.say(job.error or "", is_error=True)
            elif self.commit(before, job.value) and then:
                then()

        self.jobs.start("change", doing, work, finished)

    def split(self, doing: str, work: Work[Change]) -> None:
        """A change of a single split. It is soon done, so later keys wait for it."""
        self.change(doing, work)
        self._step = self.jobs.get("change")

    @property
    def is_splitting(self) -> bool:
        return self.jobs.busy("change") and self.jobs.get("change") is self._step

    def commit(self, before: Model, change: Change) -> bool:
        if taken := self.exploration.commit(before, change):
            self.folding.unfold_below(change.changed)
            self.moved(change.changed if change.select is None else change.select, change.message)
        return taken

    def moved(self, path: Path, message: str) -> None:
        """Follow the exploration to another model."""
        self.pruning = self.preview = None
        if self.label is not None and self.label >= len(self.model.classes or ()):
            self.label = None
        self.select(path)
        self.cursor = Cursor(analysis=self.cursor.analysis)
        self.say(message)

    def show_pruning(self, plan: Plan, step: int) -> None:
        step = min(max(step, 1), plan.steps)
        model, self.pruning = self.exploration.model, Pruning(plan, step)

        def arrived(job: Job[Model]) -> None:
            if self.pruning == (plan, step):
                self.preview = job.value
                self.select(plan.path(step))

        self.jobs.start("preview", "Pruning", lambda _: model.pruned(plan, step), arrived)

    # The cursor among the candidates

    @property
    def cursor(self) -> Cursor:
        return self._cursor if self._cursor.place == self.place else Cursor()

    @cursor.setter
    def cursor(self, cursor: Cursor) -> None:
        self._cursor = replace(cursor, place=self.place)

    @property
    def has_candidates(self) -> bool:
        node, target = self.node, self.model.schema.target
        settled = not node.children and (node.stop is Stop.EMPTY or target.is_pure(node.stats))
        return self.model.dataset is not None and bool(node.rows) and not settled

    @property
    def ranking(self) -> Ranking | None:
        if not self.has_candidates:
            return None
        model, path = self.model, self.path
        return self.jobs.need(
            "ranking", self.place, "Scoring", lambda p: ranking_at(model, path, p)
        )

    @property
    def columns(self) -> list[int]:
        """The lines of the candidates' table: ranked columns, then those with no split or use."""
        if (ranking := self.ranking) is None:
            return []
        ranked = list(self.lookahead or (ranked.column for ranked in ranking.ranked))
        return ranked + ranking.unsplittable + unused_columns(ranking.dataset)

    @property
    def column(self) -> int | None:
        columns, split = self.columns, self.node.split
        wanted = self.cursor.column
        if wanted is None and split and not self.lookahead:
            wanted = split.column
        return wanted if wanted in columns else next(iter(columns), None)

    @property
    def choices(self) -> ColumnCandidates | None:
        ranking, column = self.ranking, self.column
        if ranking is None or column is None or (ranked := ranking.of(column)) is None:
            return None
        return self.jobs.need(
            "choices", (ranking, column), "Scoring", lambda p: ranking.choices(ranked, p)
        )

    @property
    def own(self) -> Candidate | None:
        """The figures of the split that the node has."""
        ranking, split = self.ranking, self.node.split
        if ranking is None or split is None:
            return None
        return self.jobs.need(
            "own",
            (ranking, split),
            "Scoring",
            lambda _: score_split(ranking, split),
        )

    @property
    def candidate(self) -> Candidate | None:
        ranking, column, index = self.ranking, self.column, self.cursor.index
        if ranking is None or column is None:
            return None
        if index is not None and (choices := self.choices):
            return choices[index]
        if ahead := (self.lookahead or {}).get(column):
            return ahead.candidate
        if self.node.split and self.node.split.column == column:
            return self.own
        ranked = ranking.of(column)
        return ranked.candidate if ranked else None

    @property
    def index(self) -> int | None:
        """The candidate's place among its column's, if it is one of them."""
        if self.cursor.index is not None:
            return self.cursor.index
        choices, candidate = self.choices, self.candidate
        return choices.index_of(candidate.split) if choices and candidate else None

    def require_ranking(self) -> Ranking:
        """The survey, for an action that cannot do without."""
        _ = self.model.data
        if not self.has_candidates:
            stop = Stop.PURE if self.node.rows else Stop.EMPTY
            raise DtreeError(
                f"There is nothing to split here: {self.model.schema.algorithm.why(stop)}."
            )
        if (ranking := self.ranking) is None:
            raise DtreeError("The candidates are still being scored.")
        return ranking

    def move_column(self, lines: int) -> None:
        if (column := self.column) is not None:
            columns = self.columns
            line = min(max(columns.index(column) + lines, 0), len(columns) - 1)
            self.cursor = replace(self.cursor, column=columns[line], index=None)

    def step(self, steps: int, far: bool = False) -> None:
        if choices := self.choices:
            at, stride = self.index, max(choices.count // 10, 2) if far else 1
            index = choices.best if at is None else at + steps * stride
            index = min(max(index, 0), choices.count - 1)
            self.cursor = replace(self.cursor, column=self.column, index=index)

    def go_to_best(self) -> None:
        """The column's best and, from there, the best of all."""
        ranking, choices = self.require_ranking(), self.choices
        if choices and self.index != choices.best:
            self.cursor = replace(self.cursor, column=self.column, index=choices.best)
        elif ranking.ranked:
            self.cursor = replace(self.cursor, column=ranking.ranked[0].column, index=None)
            if self.node.split and (choices := self.choices):
                self.cursor = replace(self.cursor, index=choices.best)

    # Other results

    @property
    def stability(self) -> dict[int, Stability] | None:
        if self.cursor.analysis != "stability" or (ranking := self.ranking) is None:
            return None
        return self.jobs.need(
            "stability", ranking, "Resampling", lambda p: resample_splits(ranking, RESAMPLES, p)
        )

    @property
    def lookahead(self) -> dict[int, Lookahead] | None:
        if self.cursor.analysis != "lookahead" or (ranking := self.ranking) is None:
            return None
        return self.jobs.need(
            "lookahead", ranking, "Looking ahead", lambda p: look_ahead(ranking, p)
        )

    @property
    def scores(self) -> dict[str, Score] | None:
        dataset, root = self.model.dataset, self.model.root
        if dataset is None:
            return None
        return self.jobs.need(
            "scores", (dataset, root), "Predicting", lambda p: scores(dataset, root, p)
        )
