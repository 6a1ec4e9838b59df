"""Practice: three questions at each node, and which of the usual mistakes a wrong answer shows.

A `PracticeRound` asks for the node's impurity, for one split's gain, and for the best split. A
wrong number is diagnosed by comparing it with what each of the usual mistakes would have given.
"""

import ast
import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain import (
    NAMES_IN_BRANCH,
    Block,
    CandidateTable,
    Prose,
    SplitWorking,
    Vocabulary,
    choosing_rules,
    figure,
    figure_grid,
    node_working,
    route_name,
    split_title,
    why_chosen,
    why_not_best,
)
from dtcore.fit import Candidate, FigureTable, MemoryDataset, Ranking, rank_splits
from dtcore.lazy import lazy
from dtcore.read import PLAIN_NUMBER
from dtcore.tree import (
    ENTROPY,
    GINI,
    MISCLASSIFICATION,
    RATIO_FIGURE,
    ROWS,
    Branch,
    Criterion,
    NodeRows,
    Route,
    Schema,
    Target,
)

MOST_PRACTICE_ROWS = 100
"""More rows than this cannot be counted by hand."""
_MOST_CHOICES = 8
_MOST_BRANCHES_WORKED = 12

_SLACK = 0.0015
"""How far off a right answer may be because the learner rounded the steps on the way."""
_MOST_ROUNDING = 0.005
"""How far off a right answer may be because it is itself rounded: two decimals are enough."""
_NO_DIAGNOSIS = "Not that. Check your counts; Space shows them."


class Verdict(NamedTuple):
    """Whether an answer is right, and the reply to it."""

    is_right: bool
    words: str


class _Mistake(NamedTuple):
    """The number that a usual mistake gives, and the reply that explains the mistake."""

    result: float
    words: str


@dataclass(frozen=True, eq=False)
class NumberQuestion:
    """A question whose answer is a number: an impurity or a gain."""

    name: str
    prompt: str
    answer: float
    unit: float
    """The scale of the tolerances: 1 in a classification, and else the node's variance."""
    mistakes: list[_Mistake]
    working: list[Block]
    column: int | None = None
    """The column whose gain is asked for, or None for the node's impurity."""

    @property
    def solution(self) -> str:
        return figure(self.answer)

    def judge(self, typed: str) -> Verdict:
        """Judge a typed answer. If it can be read in two ways, the better verdict counts."""
        verdicts = [self._judge_number(_typed_number(reading)) for reading in _readings(typed)]
        return max(verdicts, key=lambda verdict: (verdict.is_right, verdict.words != _NO_DIAGNOSIS))

    def _judge_number(self, typed: "_TypedNumber") -> Verdict:
        rounding = min(typed.rounding, _MOST_ROUNDING * self.unit)
        slack = _SLACK * self.unit
        noise = 1e-9 * self.unit
        error = abs(typed.value - self.answer)
        # The slack is at most 25% of the answer, or any small number would pass for a tiny gain.
        if error <= max(rounding, min(slack, self.answer / 4)) + noise:
            return Verdict(True, f"Right: {self.solution}.")

        def distance(mistake: _Mistake) -> float:
            return abs(typed.value - mistake.result)

        matching = [
            mistake
            for mistake in self.mistakes
            if distance(mistake) <= min(max(rounding, slack), abs(mistake.result) / 4) + noise
        ]
        if matching:  # on a tie `min` takes the first, and the likeliest mistakes come first
            nearest = min(matching, key=lambda mistake: round(distance(mistake) / self.unit, 9))
            return Verdict(False, nearest.words)

        has_decimals = typed.rounding < 0.5
        is_close = error <= 0.01 * self.unit or (has_decimals and error <= typed.rounding)
        if typed.value and is_close:
            return Verdict(False, "Close. Keep more decimals as you go, and give three.")
        return Verdict(False, _NO_DIAGNOSIS)


@dataclass(frozen=True, eq=False)
class ChoiceQuestion:
    """The question of which column's best split the algorithm takes."""

    ranking: Ranking
    choices: list[Candidate]
    name = "best split"
    column = None

    def title(self, candidate: Candidate) -> str:
        return _title(self.ranking.schema, candidate)

    @property
    def prompt(self) -> str:
        schema = self.ranking.schema
        question = f"Which split is best, by {Vocabulary.of(schema).score_name}?"
        return " ".join([question, *choosing_rules(schema)])

    @property
    def solution(self) -> str:
        return self.title(self.ranking.ranked[0].candidate)

    @property
    def working(self) -> list[Block]:
        schema, words = self.ranking.schema, Vocabulary.of(self.ranking.schema)
        deciding = schema.algorithm.criterion.drop, words.leading
        figures = [shown for shown in words.figures if shown in deciding]
        grid = figure_grid(schema, FigureTable.of(self.choices), figures)
        return [grid, Prose(why_chosen(self.ranking))]

    def judge(self, index: int) -> Verdict:
        best = self.ranking.ranked[0]
        picked = self.ranking.for_column(self.choices[index].split.column)
        assert picked is not None
        if picked is best:
            return Verdict(True, f"Right: {self.solution}.")
        if picked.column in best.tied_with:
            return Verdict(True, f"Right. It ties with {self.solution}, which comes first.")
        return Verdict(False, why_not_best(self.ranking, picked, self.choices))


PracticeQuestion = NumberQuestion | ChoiceQuestion


@dataclass(frozen=True, eq=False)
class PracticeRound:
    """The questions at one node. The node is given by its route, so no tree is needed."""

    dataset: MemoryDataset
    route: Route
    ranking: Ranking
    asked: Candidate | None = None
    """The candidate whose gain is asked for, if the user has chosen one."""

    @classmethod
    def at(
        cls, dataset: MemoryDataset, route: Route, asked: Candidate | None = None
    ) -> "PracticeRound | None":
        """The round at the end of a route, or None if the algorithm would not split there."""
        ranking = rank_splits(dataset.batch([route]), depth=len(route))
        return cls(dataset, route, ranking, asked) if ranking.choice else None

    @property
    def name(self) -> str:
        return route_name(self.dataset.schema, self.route, NAMES_IN_BRANCH)

    @property
    def branches(self) -> list[Route]:
        """The routes to the children that the algorithm's split would make."""
        split = self.ranking.ranked[0].candidate.split
        return [[*self.route, Branch(split, branch)] for branch in range(split.branches)]

    @lazy
    def questions(self) -> list[PracticeQuestion]:
        questions: list[PracticeQuestion] = [self._impurity_question(), self._gain_question()]
        if len(self.choices) > 1:
            questions.append(ChoiceQuestion(self.ranking, self.choices))
        return questions

    @lazy
    def table(self) -> CandidateTable:
        return CandidateTable(self.ranking)

    @lazy
    def choices(self) -> list[Candidate]:
        """The best split of each of the best few columns, in the data's order of columns."""
        best_few = self.ranking.ranked[:_MOST_CHOICES]
        return [ranked.candidate for ranked in self.table.columns if ranked in best_few]

    @lazy
    def candidate(self) -> Candidate:
        """The split whose gain is asked for. A gain above 0 is best, to tell mistakes apart."""
        if self.asked:
            return self.asked
        gaining = (candidate for candidate in self.choices if candidate.drop > 1e-9)
        return next(gaining, self.choices[0])

    @property
    def has_few_rows(self) -> bool:
        """Whether the node's rows can be counted by hand."""
        if self.ranking.stats[ROWS] > MOST_PRACTICE_ROWS:
            return False
        # Rows that are shared out count as fractions above, but each is a line to read.
        return len(self._node_rows.rows) <= MOST_PRACTICE_ROWS

    def rows_by(self, column: int | None) -> tuple[Array, Array]:
        """The node's rows and their weights, sorted by a column if one is given."""
        rows, weights = self._node_rows.rows, self._node_rows.shares
        row_weights = self.dataset.growing_weights(rows)
        if row_weights is not None:
            weights = weights * row_weights
        keys = rows if column is None else self.dataset.table.values[column][rows]
        order = keys.argsort(kind="stable")
        return rows[order], weights[order]

    def targets(self, rows: Array) -> Array:
        return np.asarray(self.dataset.y[rows])

    @lazy
    def _node_rows(self) -> NodeRows:
        return self.dataset.entries(self.route)

    @property
    def _unit(self) -> float:
        criterion = self.dataset.algorithm.criterion
        return float(criterion.impurity(self.ranking.stats)) if criterion.for_regression else 1.0

    def _impurity_question(self) -> NumberQuestion:
        schema, stats = self.dataset.schema, self.ranking.stats
        criterion = schema.algorithm.criterion
        rows = text.plural(stats[ROWS], "row")
        prompt = f"What is the {criterion.impurity_name} of {schema.target.name} in these {rows}"
        prompt += ", in bits?" if criterion.drop == ENTROPY.drop else "?"
        if schema.grows_by_weight:
            prompt += " Each counts by its weight."
        return NumberQuestion(
            name=criterion.impurity_name,
            prompt=prompt,
            answer=float(criterion.impurity(stats)),
            unit=self._unit,
            mistakes=list(_impurity_mistakes(schema.target, criterion, stats)),
            working=node_working(schema, stats, criterion),
        )

    def _gain_question(self) -> NumberQuestion:
        schema, candidate = self.dataset.schema, self.candidate
        criterion = schema.algorithm.criterion
        title = _title(schema, candidate)
        working = SplitWorking(schema, self.ranking.stats, candidate, criterion)
        branches = working.branches(most=_MOST_BRANCHES_WORKED)
        return NumberQuestion(
            name=f"{criterion.drop.heading} of {title}",
            prompt=f"What is the {criterion.drop.name} of splitting on {title}?",
            answer=candidate.drop,
            unit=self._unit,
            mistakes=list(_gain_mistakes(schema.target, criterion, candidate)),
            working=[*branches, working.after(), working.gain(), *working.missing_note()],
            column=candidate.split.column,
        )


def next_practice_round(
    dataset: MemoryDataset, waiting: list[Route]
) -> tuple[PracticeRound | None, list[Route]]:
    """The round at the first waiting node that can be split, and the nodes that wait after it."""
    for index, route in enumerate(waiting):
        if first := PracticeRound.at(dataset, route):
            return first, waiting[index + 1 :]
    return None, []


def _title(schema: Schema, candidate: Candidate) -> str:
    """A split with a branch for each category goes by its column's name alone, as in a book."""
    split = candidate.split
    if split.groups and all(len(group) == 1 for group in split.groups):
        return schema.fields[split.column].name
    return split_title(schema, split, NAMES_IN_BRANCH)


# The usual mistakes, the likeliest first


_NATURAL_LOGS = "natural logarithms"
_ONE_BIT_IN = {_NATURAL_LOGS: math.log(2), "logarithms to base 10": math.log10(2)}
_IN_BITS = "Entropy is in bits: log₂ x = ln x / ln 2."


def _impurity_mistakes(target: Target, criterion: Criterion, stats: Array) -> Iterator[_Mistake]:
    name = criterion.impurity_name
    right = float(criterion.impurity(stats))
    if criterion.for_regression:
        yield from _variance_mistakes(right, weight=float(target.weight(stats)))
        return
    if name == ENTROPY.impurity_name:
        for logarithms, bit in _ONE_BIT_IN.items():
            yield _Mistake(right * bit, f"You used {logarithms}. {_IN_BITS}")
        words = "The sign is wrong. Entropy is −Σ p·log₂ p, which is never negative."
        yield _Mistake(-right, words)
    elif name == GINI.impurity_name:
        yield _Mistake(1 - right, "That is Σ p². The gini is 1 minus that.")
    else:
        yield _Mistake(1 - right, "That is the largest share. The error is 1 minus that.")
    for other in (GINI, ENTROPY, MISCLASSIFICATION):
        if other.impurity_name != name:
            words = f"That is the {other.impurity_name}, and the {name} is asked for."
            yield _Mistake(float(other.impurity(stats)), words)


def _variance_mistakes(variance: float, weight: float) -> Iterator[_Mistake]:
    squares, deviation = variance * weight, math.sqrt(variance)
    if weight > 1:
        yield _Mistake(squares / (weight - 1), "You divided by n − 1. A tree divides by n.")
    yield _Mistake(squares, "That is the sum of squares. Divide it by the number of rows.")
    yield _Mistake(deviation, "That is the standard deviation. The variance is its square.")


def _gain_mistakes(
    target: Target, criterion: Criterion, candidate: Candidate
) -> Iterator[_Mistake]:
    name, gain = criterion.impurity_name, criterion.drop
    right = candidate.drop
    before = float(criterion.impurity(target.merge(candidate.branches)))
    after = candidate.figures[criterion.after.key]
    in_branches = criterion.impurity(candidate.nonempty_branches)
    plain_average, plain_sum = float(in_branches.mean()), float(in_branches.sum())
    weigh = f"Weight each branch's {name} by its share of the rows."
    subtract = f"The {gain.name} is the node's {name} minus that."

    not_subtracted = _Mistake(after, f"That is the weighted {name}, after the split. {subtract}")
    not_weighted = _Mistake(before - plain_average, f"The branches are not weighted. {weigh}")
    yield not_subtracted
    yield not_weighted
    yield _Mistake(before - plain_sum, f"The branches are added, but not weighted. {weigh}")
    yield _Mistake(plain_average, f"That is the branches' plain average. {weigh} {subtract}")
    words = f"You subtracted the wrong way round. It is the node's {name} that comes first."
    yield _Mistake(-right, words)
    if candidate.shared_out[ROWS]:
        words = "That is the gain among the known rows. Multiply it by their share of all rows."
        yield _Mistake(before - after, words)

    if name == ENTROPY.impurity_name:
        for logarithms, bit in _ONE_BIT_IN.items():
            yield _Mistake(right * bit, f"You used {logarithms}. {_IN_BITS}")
            words = f"You used {logarithms} for the branches. {_IN_BITS}"
            yield _Mistake(before - after * bit, words)
        for mistake in (not_subtracted, not_weighted):
            words = f"{mistake.words} You also used {_NATURAL_LOGS}."
            yield _Mistake(mistake.result * _ONE_BIT_IN[_NATURAL_LOGS], words)
        yield _Mistake(
            candidate.figures[RATIO_FIGURE.key],
            "That is the gain ratio. The information gain is not divided by the split's entropy.",
        )

    for other in criterion.tabulated:
        if other.impurity_name != name:
            words = f"That is the {other.drop.name}, and the {gain.name} is asked for."
            yield _Mistake(candidate.figures[other.drop.key], words)
    yield _Mistake(before, f"That is the node's own {name}. Take off what is left after the split.")


# Reading a typed answer


_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class _TypedNumber(NamedTuple):
    value: float
    rounding: float
    """Half a unit of the last digit: 0.005 for 0.25. It is 0 for a sum such as 1 - 3/4."""


def _readings(typed: str) -> list[str]:
    """An answer without its commas, in each way that they can be read: 1,585 is 1585 or 1.585."""
    typed = typed.replace(" ", "").replace("−", "-")
    as_decimal_mark = typed.replace(",", ".")
    if not _IN_THOUSANDS.fullmatch(typed):
        return [as_decimal_mark]
    as_thousands = typed.replace(",", "")
    return [as_thousands, as_decimal_mark] if as_decimal_mark.count(".") == 1 else [as_thousands]


def _typed_number(typed: str) -> _TypedNumber:
    if PLAIN_NUMBER.fullmatch(typed):
        mantissa, _, exponent = typed.lower().partition("e")
        decimals = len(mantissa.partition(".")[2])
        scale = float(f"1e{exponent or 0}")  # unlike 10.0 ** 999, this cannot raise an error
        return _TypedNumber(float(typed), rounding=0.5 * 10.0**-decimals * scale)
    try:
        return _TypedNumber(_evaluated(ast.parse(typed, mode="eval").body), rounding=0.0)
    except ZeroDivisionError:
        raise DtreeError("A fraction cannot have 0 below the line.") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise DtreeError("Type a number such as 0.25, or a sum such as 1 - 3/4.") from None


def _evaluated(term: ast.expr) -> float:
    """The value of numbers joined by +, -, * and /. Anything else raises ValueError."""
    match term:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluated(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return float(_OPERATORS[type(sign)](_evaluated(left), _evaluated(right)))
    raise ValueError
