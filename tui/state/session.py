"""Where the cursor is in an exploration, and the results that the panels show for that place.

Each result has a task, whose key names all that it depends on, so a stale one cannot be shown.
A property only reads, and gives `None` for a result that has not arrived. The `request_` methods
start the work.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from dtcore.analysis import Lookahead, Score, Stability, dataset_scores, look_ahead, resample_splits
from dtcore.errors import DtreeError
from dtcore.fit import Candidate, Candidates, Ranking
from dtcore.session import (
    Exploration,
    ranking_at,
    trial_needs_rows,
    trial_score_from_rows,
    trial_score_from_stats,
    unused_columns,
)
from dtcore.tree import Path, Stop
from tui.runtime.jobs import Jobs, Task, Work
from tui.state.open_tree import OpenTree

RESAMPLES = 200


class Analysis(Enum):
    """An extra set of figures in the table of candidates."""

    STABILITY = auto()
    LOOKAHEAD = auto()


@dataclass(frozen=True)
class Cursor:
    """The position among a node's candidates. `None` stands for where the panel would start."""

    place: object = None
    column: int | None = None
    index: int | Candidate | None = None
    """Among the column's candidates, or one whose threshold has been rounded."""
    analysis: Analysis | None = None
    filter: str | None = None
    """What the listed columns' names must hold, while that is being typed."""


class Session(OpenTree):
    """An open tree, with the cursor among the selected node's candidates, and their results."""

    def __init__(self, exploration: Exploration, jobs: Jobs) -> None:
        super().__init__(exploration, jobs)
        self.is_choosing = True
        """Whether the keys are on the candidates. If not, a finished leaf gets no preview."""
        self._cursor = Cursor()

    def moved(self, path: Path, message: str) -> None:
        super().moved(path, message)
        self.cursor = Cursor(analysis=self.cursor.analysis)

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
    def columns(self) -> list[int]:
        """The lines of the candidates' table: ranked columns, then those with no split or use."""
        if (ranking := self.ranking) is None:
            return []
        ranked = list(self.lookahead or (ranked.column for ranked in ranking.ranked))
        columns = ranked + ranking.unsplittable + unused_columns(ranking.dataset)
        if typed := (self.cursor.filter or "").casefold():
            return [c for c in columns if typed in ranking.dataset.fields[c].name.casefold()]
        return columns

    @property
    def mode(self) -> str:
        """What the keys are taken up with, if anything: pruning, sampling or filtering."""
        if self.pruning:
            return "pruning"
        if self.sample:
            return "sampling"
        return "" if self.cursor.filter is None else "filtering"

    def filter_columns(self, typed: str) -> None:
        self.cursor = replace(self.cursor, filter=typed, column=None, index=None)

    def stop_filtering(self) -> None:
        """List every column again, and stay on the one that was found."""
        if self.cursor.filter is not None:
            self.cursor = replace(self.cursor, column=self.column, filter=None)

    @property
    def column(self) -> int | None:
        columns, split = self.columns, self.node.split
        wanted = self.cursor.column
        if wanted is None and split and not self.lookahead:
            wanted = split.column
        return wanted if wanted in columns else next(iter(columns), None)

    @property
    def candidate(self) -> Candidate | None:
        ranking, column, index = self.ranking, self.column, self.cursor.index
        if ranking is None or column is None:
            return None
        if isinstance(index, Candidate):
            return index
        if index is not None and (choices := self.choices):
            return choices[index]
        if ahead := (self.lookahead or {}).get(column):
            return ahead.candidate
        if self.node.split and self.node.split.column == column:
            return self.applied
        ranked = ranking.for_column(column)
        return ranked.candidate if ranked else None

    def has_split(self, candidate: Candidate) -> bool:
        """Whether the node has it. An imported threshold is known by its short form."""
        split, own = candidate.split, self.node.split
        if own is None or split.divides_like(own):
            return own is not None
        short = self.model.schema.fields[own.column].shown_thresholds
        return split.divides_like(own._replace(cuts=tuple(short.get(cut, cut) for cut in own.cuts)))

    @property
    def trial(self) -> Candidate | None:
        """The candidate under the cursor, if it would split a leaf."""
        is_finished = self.node.stop is not None and not self.is_choosing
        return None if self.pruning or self.node.children or is_finished else self.candidate

    @property
    def index(self) -> int | None:
        """The candidate's place among its column's, if it is one of them."""
        if isinstance(self.cursor.index, int):
            return self.cursor.index
        choices, candidate = self.choices, self.candidate
        return choices.index_of(candidate.split) if choices and candidate else None

    def move_column(self, lines: int) -> None:
        self.jobs.require(self.ranking_task)
        self.jobs.request(self.lookahead_task)
        if (column := self.column) is not None:
            columns = self.columns
            line = min(max(columns.index(column) + lines, 0), len(columns) - 1)
            self.cursor = replace(self.cursor, column=columns[line], index=None)

    def step(self, steps: int, far: bool = False) -> None:
        """Move among the column's thresholds or groupings, by a tenth of them if `far`."""
        self._require_candidates()
        if choices := self.choices:
            at, stride = self.index, max(choices.count // 10, 2) if far else 1
            index = choices.best if at is None else at + steps * stride
            index = min(max(index, 0), choices.count - 1)
            self.cursor = replace(self.cursor, column=self.column, index=index)

    def go_to_best(self) -> None:
        """Move to the column's best candidate and, from there, to the best of all."""
        ranking, choices = self.require_ranking(), self.choices
        if choices and (self.index != choices.best or isinstance(self.cursor.index, Candidate)):
            self.cursor = replace(self.cursor, column=self.column, index=choices.best)
        elif ranking.ranked:
            self.cursor = replace(self.cursor, column=ranking.ranked[0].column, index=None)
            self.request_candidates()
            if self.node.split and (choices := self.choices):
                self.cursor = replace(self.cursor, index=choices.best)

    def move_to(self, work: Work[Candidate], then: Callable[[Candidate], None]) -> None:
        """Put the cursor on a split that is none of the column's candidates. Later keys wait."""
        place = self.place

        def arrived(own: Candidate) -> None:
            if self.place == place:
                self.cursor = replace(self.cursor, column=own.split.column, index=own)
                then(own)

        self.jobs.start("change", "Scoring", work, arrived)
        self.hold_keys()

    # Requests. A task may need the result before it, which a small table has at once.

    def request_ranking(self) -> None:
        """Start on what orders the columns."""
        self.jobs.request(self.ranking_task)
        self.jobs.request(self.lookahead_task)

    def request_candidates(self) -> None:
        """Start on all that the candidate under the cursor depends on."""
        self.request_ranking()
        self.jobs.request(self.choices_task)
        self.jobs.request(self.applied_task)

    def _require_candidates(self) -> None:
        """Make an action wait for the candidate under the cursor."""
        self.jobs.require(self.ranking_task)
        self.request_candidates()
        self.jobs.require(self.choices_task)

    def require_ranking(self) -> Ranking:
        """Request the candidates for an action, and refuse the action if there is no ranking."""
        algorithm = self.model.data.algorithm
        if not self.has_candidates:
            stop = Stop.PURE if self.node.rows else Stop.EMPTY
            raise DtreeError(f"There is nothing to split here: {algorithm.why(stop)}.")
        self._require_candidates()
        if (ranking := self.ranking) is None:
            raise DtreeError(self.jobs.error(self.ranking_task) or "The scoring was cancelled.")
        return ranking

    # Results, each after its task

    @property
    def ranking_task(self) -> Task[Ranking] | None:
        if not self.has_candidates:
            return None
        return Task("ranking", self.place, "Scoring", partial(ranking_at, self.model, self.path))

    @property
    def ranking(self) -> Ranking | None:
        """Each column's best split at the node."""
        return self.jobs.result(self.ranking_task)

    @property
    def choices_task(self) -> Task[Candidates] | None:
        ranking, column = self.ranking, self.column
        if ranking is None or column is None or (ranked := ranking.for_column(column)) is None:
            return None
        return Task("choices", (ranking, column), "Scoring", partial(ranking.candidates, ranked))

    @property
    def choices(self) -> Candidates | None:
        """Every threshold or grouping of the column under the cursor."""
        return self.jobs.result(self.choices_task)

    @property
    def applied_task(self) -> Task[Candidate] | None:
        ranking, split = self.ranking, self.node.split
        if ranking is None or split is None:
            return None
        return Task("applied", (ranking, split), "Scoring", lambda: ranking.measure(split))

    @property
    def applied(self) -> Candidate | None:
        """The split that the node has, with its figures."""
        return self.jobs.result(self.applied_task)

    @property
    def stability_task(self) -> Task[dict[int, Stability]] | None:
        if self.cursor.analysis is not Analysis.STABILITY or (ranking := self.ranking) is None:
            return None
        work = partial(resample_splits, ranking, RESAMPLES)
        return Task("stability", ranking, "Resampling", work)

    @property
    def stability(self) -> dict[int, Stability] | None:
        return self.jobs.result(self.stability_task)

    @property
    def lookahead_task(self) -> Task[dict[int, Lookahead]] | None:
        if self.cursor.analysis is not Analysis.LOOKAHEAD or (ranking := self.ranking) is None:
            return None
        return Task("lookahead", ranking, "Looking ahead", partial(look_ahead, ranking))

    @property
    def lookahead(self) -> dict[int, Lookahead] | None:
        return self.jobs.result(self.lookahead_task)

    @property
    def scores_task(self) -> Task[dict[str, Score]] | None:
        dataset, root = self.model.dataset, self.model.root
        if dataset is None:
            return None
        return Task("scores", (dataset, root), "Predicting", partial(dataset_scores, dataset, root))

    @property
    def scores(self) -> dict[str, Score] | None:
        """The whole tree's scores, in `training` and in the `holdout`."""
        return self.jobs.result(self.scores_task)

    @property
    def trial_score_task(self) -> Task[Score] | None:
        model, path, trial = self.model, self.path, self.trial
        if trial is None or not trial_needs_rows(model) or model.data.table.is_remote:
            return None
        work = partial(trial_score_from_rows, model, path, trial)
        return Task("trial", (model, path, trial.split), "Predicting", work)

    @property
    def trial_score(self) -> Score | None:
        """The training score that the tree would have with the `trial` split."""
        if task := self.trial_score_task:
            return self.jobs.result(task)
        trial, now = self.trial, self.scores
        if trial is None or now is None or trial_needs_rows(self.model):
            return None
        return trial_score_from_stats(self.model, self.path, trial, now["training"])
