"""What practice shows beside its questions: the rows, their counts or the working."""

from dataclasses import dataclass, field

from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.fit import Candidate
from dtcore.session import (
    ChoiceQuestion,
    PracticeQuestion,
    PracticeRound,
    Verdict,
    aligned_cells,
)
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.widgets.blocks import Page
from tui.widgets.lines import Lines
from tui.widgets.marks import class_name
from tui.widgets.tabular import Column, fitted_table, indented, table_width, words_column
from tui.widgets.text import plain
from tui.widgets.theme import BOLD, DIM

WIDEST_CELL, WIDEST_CLASS_HEADING = 16, 9
NARROWEST_COLUMN = 2
"""With its gap. It tells how many columns are worth making for a width."""


@dataclass
class Attempt:
    """How far a round has come."""

    round: PracticeRound
    index: int = 0
    """The number of the present question, from 0."""
    verdict: Verdict | None = None
    """The verdict on the last answer to the present question."""
    is_settled: bool = False
    """Whether that question has been answered rightly, or given up."""
    at_first_try: list[bool] = field(default_factory=list)
    """For each question that has had an answer, whether the first one was right."""

    @property
    def question(self) -> PracticeQuestion:
        return self.round.questions[self.index]

    def record(self, verdict: Verdict | None) -> None:
        """Take the verdict on an answer, or None for giving up."""
        is_right = verdict is not None and verdict.is_right
        if len(self.at_first_try) == self.index:
            self.at_first_try.append(is_right)
        self.verdict, self.is_settled = verdict, is_right or verdict is None


class Aid(Lines):
    """A view beside the questions. It scrolls, and holds no figure that is still being asked."""

    attempt: Attempt

    def _under_headings(self, table: list[Text], height: int) -> list[Text]:
        headings, *rows = table
        return indented([headings, *self.in_sight(rows, height - 1)])


class RowsAid(Aid):
    """The node's rows. The target and the column that is asked about are always in sight."""

    name = "Rows"

    def __init__(self, model: ModelState) -> None:
        self._model = model
        self._first_feature = 0
        self._has_more_on_right = False

    def sideways(self, steps: int, far: bool = False) -> None:
        if steps < 0 or self._has_more_on_right:
            last = len(self._model.data.features) - 1
            self._first_feature = min(max(self._first_feature + steps, 0), last)

    def lines(self, width: int, height: int) -> list[Text]:
        room = width - 1
        columns = self._columns(most_features=room // NARROWEST_COLUMN + 1)
        gap = 2 if table_width(columns, gap=2) <= room else 1
        self._has_more_on_right = table_width(columns, gap) > room
        self.key = Text()
        if self._has_more_on_right or self._first_feature:
            self.key = Text(f"some of {len(self._model.data.features):,} columns")
        return self._under_headings(fitted_table(columns, room, gap), height)

    def _columns(self, most_features: int) -> list[Column]:
        dataset, asked = self._model.data, self.attempt.question.column
        rows, weights = self.attempt.round.rows_by(asked)
        labels = [plain(clipped(label, WIDEST_CELL), DIM) for label in dataset.row_labels(rows)]
        columns = [Column("", labels)]
        wanted = range(self._first_feature, self._first_feature + most_features)
        for place, feature in enumerate(dataset.features):
            if feature == asked:
                columns.append(self._column(feature, rows, is_asked=True))
            elif place in wanted:
                columns.append(self._column(feature, rows, priority=place + 1))
        columns.append(self._target(rows))
        if (weights != 1).any():
            columns.append(Column("weight", [text.count(weight) for weight in weights.tolist()]))
        return columns

    def _column(
        self, column: int, rows: Array, *, is_asked: bool = False, priority: int = 0
    ) -> Column:
        field = self._model.schema.fields[column]
        heading = Text(clipped(field.name, WIDEST_CELL), self.theme.key if is_asked else DIM)
        is_number = field.kind == "number"
        cells = [
            plain(cell if is_number else clipped(cell, WIDEST_CELL), BOLD if is_asked else "")
            for cell in (cell or "?" for cell in aligned_cells(self._model, column, rows))
        ]
        return Column(heading, cells, right=is_number, priority=priority)

    def _target(self, rows: Array) -> Column:
        dataset = self._model.data
        target = dataset.target
        if not isinstance(target, Classification):
            return self._column(dataset.schema.target_column, rows)
        names = [
            class_name(label, clipped(target.names[label], WIDEST_CELL))
            for label in self.attempt.round.targets(rows).tolist()
        ]
        return Column(clipped(target.name, WIDEST_CELL), names, right=False)


class CountsAid(Aid):
    """The counts in the node, and in the branches of the splits that are asked about."""

    name = "Counts"

    def lines(self, width: int, height: int) -> list[Text]:
        this_round = self.attempt.round
        table = this_round.table
        names, counts = [Text("Node", BOLD)], [table.counts(this_round.ranking.stats)]
        for candidate in self._splits_asked_about():
            names.append(plain(this_round.dataset.fields[candidate.split.column].name, BOLD))
            counts.append([""] * len(table.count_names))
            for test, in_branch in table.branch_counts(candidate):
                names.append(plain(f"  {test}"))
                counts.append(in_branch)
        headings: list[str | Text] = [*table.count_names]
        if table.labels:
            headings = [
                class_name(label, clipped(name, WIDEST_CLASS_HEADING))
                for label, name in zip(table.labels, table.count_names, strict=True)
            ]
        figures = [Column(name, cells) for name, *cells in zip(headings, *counts, strict=True)]
        lines = fitted_table([words_column("", names), *figures], width - 1)
        return self._under_headings(lines, height)

    def _splits_asked_about(self) -> list[Candidate]:
        question = self.attempt.question
        if isinstance(question, ChoiceQuestion):
            return question.choices
        return [] if question.column is None else [self.attempt.round.candidate]


class WorkingAid(Aid):
    """The working of a question that is settled."""

    name = "Working"

    def lines(self, width: int, height: int) -> list[Text]:
        return self.in_sight(Page(self.attempt.question.working, width, height, self.theme), height)
