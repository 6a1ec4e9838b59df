"""What practice shows: the questions, and beside them the rows, their counts or the working."""

from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import fitted_condition
from dtcore.fit import Candidate
from dtcore.session import (
    ChoiceQuestion,
    NumberQuestion,
    PracticeQuestion,
    PracticeRound,
    Verdict,
    aligned_cells,
)
from dtcore.state import ModelState
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.widgets.blocks import Page
from tui.widgets.lines import CursorList, Lines
from tui.widgets.marks import class_name
from tui.widgets.tabular import Column, table_lines, table_width
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM

WIDEST_CELL = 16


@dataclass
class Attempt:
    """How far a round has come."""

    round: PracticeRound
    at: int = 0
    typed: str = ""
    verdict: Verdict | None = None
    """Of the last answer to the present question."""
    is_settled: bool = False
    """Whether that question has been answered rightly, or given up."""
    at_first_try: list[bool] = field(default_factory=list)
    """For each question that has had an answer."""

    @property
    def question(self) -> PracticeQuestion:
        return self.round.questions[self.at]


class Questions(CursorList):
    """The questions so far, the present one with its answer, and the choices if it has any."""

    attempt: Attempt | None = None
    _first_choice = 0

    @property
    def title(self) -> str:
        if (attempt := self.attempt) is None:
            return "Practice"
        return f"Question {attempt.at + 1} of {len(attempt.round.questions)}"

    @property
    def length(self) -> int:
        question = self.attempt and self.attempt.question
        return len(question.choices) if isinstance(question, ChoiceQuestion) else 1

    def click(self, line: int, column: int) -> None:
        if 0 <= line - self._first_choice < self.length:
            self.cursor = line - self._first_choice

    def lines(self, width: int, height: int) -> list[Text]:
        if (attempt := self.attempt) is None:
            return []
        question, room = attempt.question, width - 2
        earlier = zip(attempt.round.questions[: attempt.at], attempt.at_first_try, strict=False)
        done = [self._done(one, is_right, room) for one, is_right in earlier]
        asked = wrapped(plain(question.prompt, BOLD), room)
        answer = self._answer(attempt, room)
        said = self._said(attempt, room)
        air = [Text()] * (len(done + asked + answer + said) + 3 <= height)
        above = [*done, *air * bool(done), *asked, *air]
        above = above[max(len(above + answer + said) - height, 0) :]
        self._first_choice = len(above)
        return [Text.assemble(" ", line) for line in (*above, *answer, *air, *said)]

    def _done(self, question: PracticeQuestion, is_right: bool, width: int) -> Text:
        name = clipped(question.name, width - len(question.solution) - 5)
        mark = ("✓ ", self.theme.key) if is_right else "  "
        return Text.assemble(mark, (f"{name} = ", DIM), question.solution)

    def _answer(self, attempt: Attempt, width: int) -> list[Text]:
        if isinstance(question := attempt.question, NumberQuestion):
            caret = "" if attempt.is_settled else "▏"
            return [self.marked(Text(f" {attempt.typed}{caret}"), min(width, 24), True)]
        return [
            self.marked(
                plain(f" {self._choice(question, candidate, width - 2)}"), width, at == self.cursor
            )
            for at, candidate in enumerate(question.choices)
        ]

    def _choice(self, question: ChoiceQuestion, candidate: Candidate, width: int) -> str:
        """A long one gives up its categories and its name, and never a part of its threshold."""
        if cell_len(title := question.title(candidate)) <= width:
            return title
        field = question.ranking.dataset.fields[candidate.split.column]
        return fitted_condition(candidate.split, field, None, width).words

    def _said(self, attempt: Attempt, width: int) -> list[Text]:
        verdict = attempt.verdict
        if verdict and verdict.is_right:
            return wrapped(plain(f"✓ {verdict.words}", self.theme.key), width)
        if attempt.is_settled:
            return wrapped(plain(f"The answer is {attempt.question.solution}.", BOLD), width)
        if verdict:
            return wrapped(Text.assemble(("✗ ", self.theme.warning), plain(verdict.words)), width)
        return []


class Aid(Lines):
    """A panel beside the questions. It scrolls, and holds no figure that is still being asked."""

    attempt: Attempt


class RowsAid(Aid):
    """The node's rows: the target, and then the columns from the one that is asked about."""

    name = "Rows"
    first_column = hidden = 0

    def __init__(self, model: ModelState) -> None:
        self.model = model

    def columns(self, width: int, gap: int) -> list[Column]:
        dataset, asked = self.model.data, self.attempt.question.column
        rows, weight = self.attempt.round.rows_by(asked)
        labels = [clipped(label, WIDEST_CELL) for label in dataset.row_labels(rows)]
        numbers = Column("", [plain(label, DIM) for label in labels])
        last = [self._target(rows)]
        if (weight != 1).any():
            last.append(Column("weight", [*map(text.count, weight.tolist())]))
        features = [*dataset.features]
        self.first_column = min(max(self.first_column, 0), len(features) - 1)
        shown: dict[int, Column] = {}
        for at in dict.fromkeys([*[asked] * (asked is not None), *features[self.first_column :]]):
            assert at is not None
            column = self._column(at, rows, at == asked)
            if shown and table_width([numbers, *shown.values(), column, *last], gap) > width:
                break
            shown[at] = column
        self.hidden = len(features) - len(shown)
        return [numbers, *(shown[at] for at in features if at in shown), *last]

    def _column(self, column: int, rows: Array, is_asked: bool) -> Column:
        field, style = self.model.schema.fields[column], BOLD if is_asked else ""
        cells = (
            clipped(cell or "?", WIDEST_CELL) for cell in aligned_cells(self.model, column, rows)
        )
        heading = Text(clipped(field.name, WIDEST_CELL), self.theme.key if is_asked else DIM)
        return Column(heading, [Text(cell, style) for cell in cells], field.kind == "number")

    def _target(self, rows: Array) -> Column:
        dataset = self.model.data
        if not isinstance(target := dataset.target, Classification):
            return self._column(dataset.schema.target_column, rows, False)
        names = (
            class_name(y, clipped(target.names[y], WIDEST_CELL))
            for y in self.attempt.round.targets(rows).tolist()
        )
        return Column(clipped(target.name, WIDEST_CELL), [*names], right=False)

    def wanted_width(self, most: int) -> int:
        return table_width(self.columns(most, 2))

    def lines(self, width: int, height: int) -> list[Text]:
        gap, columns = 2, self.columns(width - 1, 2)
        if self.hidden:
            gap, columns = 1, self.columns(width, 1)
        header, *rows = (Text.assemble(" " * (gap - 1), line) for line in table_lines(columns, gap))
        shown = self.in_sight(rows, height - 1)
        self.key = Text(f"←→ {self.hidden} more columns") if self.hidden else Text()
        return [header, *shown]


class CountsAid(Aid):
    """The counts in the node, and in the branches of the splits that are asked about."""

    name = "Counts"

    def lines(self, width: int, height: int) -> list[Text]:
        attempt, own = self.attempt, self.attempt.round
        splits: list[Candidate] = [[], [own.candidate], own.choices][attempt.at]
        table, names, counts = (
            own.table,
            [Text("Node", BOLD)],
            [own.table.counts(own.ranking.stats)],
        )
        for candidate in splits:
            field = own.dataset.fields[candidate.split.column]
            names.append(plain(field.name, BOLD))
            counts.append([""] * len(counts[0]))
            for test, in_branch in table.branch_counts(candidate):
                names.append(plain(f"  {test}"))
                counts.append(in_branch)
        headings: list[str | Text] = [*table.count_names]
        if table.labels:
            headings = [
                class_name(at, clipped(n, 9))
                for at, n in zip(table.labels, table.count_names, strict=True)
            ]
        figures = [Column(name, cells) for name, *cells in zip(headings, *counts, strict=True)]
        for name in names:
            name.truncate(max(width - table_width(figures) - 3, 8), overflow="ellipsis")
        header, *lines = (
            Text(" ") + line for line in table_lines([Column("", names, False), *figures])
        )
        return [header, *self.in_sight(lines, height - 1)]


class WorkingAid(Aid):
    """The working of a question that is settled."""

    name = "Working"

    def lines(self, width: int, height: int) -> list[Text]:
        return self.in_sight(Page(self.attempt.question.working, width, height, self.theme), height)
