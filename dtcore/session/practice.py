"""Practice: three questions at each node, and which of the usual mistakes a wrong answer shows."""

import ast
import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain import arithmetic, reasons
from dtcore.explain.arithmetic import NAMES_IN_BRANCH, figure
from dtcore.explain.blocks import Block, Grid, Prose
from dtcore.explain.labels import route_name
from dtcore.explain.listing import CandidateTable, candidate_grid, leading_figure, table_figures
from dtcore.explain.reasons import remarks, score_of, why_chosen
from dtcore.fit.candidates import Candidate, Ranking, rank_splits
from dtcore.fit.memory import MemoryDataset
from dtcore.lazy import lazy
from dtcore.read import numbers
from dtcore.tree.criteria import ENTROPY, GINI, MISCLASSIFICATION, RATIO, Criterion
from dtcore.tree.route import NodeRows
from dtcore.tree.split import Branch, Route
from dtcore.tree.target import ROWS, Target

# What the usual mistakes give for an impurity or a gain, so that a wrong answer can be traced.


LOGARITHMS = {
    "natural logarithms": math.log(2),
    "logarithms to base 10": math.log10(2),
}
"""What each makes of one bit."""
IN_BITS = "Entropy is in bits: log₂ x = ln x / ln 2."


class Mistake(NamedTuple):
    result: float
    words: str


def of_impurity(target: Target, criterion: Criterion, stats: Array) -> Iterator[Mistake]:
    name, right = criterion.impurity_name, float(criterion.impurity(stats))
    if criterion.for_regression:
        weight = float(target.weight(stats))
        if weight > 1:
            yield Mistake(
                right * weight / (weight - 1), "You divided by n − 1. A tree divides by n."
            )
        yield Mistake(
            right * weight, "That is the sum of squares. Divide it by the number of rows."
        )
        yield Mistake(
            math.sqrt(right), "That is the standard deviation. The variance is its square."
        )
        return
    if name == ENTROPY.impurity_name:
        for logarithms, bit in LOGARITHMS.items():
            yield Mistake(right * bit, f"You used {logarithms}. {IN_BITS}")
        yield Mistake(-right, "The sign is wrong. Entropy is −Σ p·log₂ p, which is never negative.")
    elif name == GINI.impurity_name:
        yield Mistake(1 - right, "That is Σ p². The gini is 1 minus that.")
    else:
        yield Mistake(1 - right, "That is the largest share. The error is 1 minus that.")
    for other in (GINI, ENTROPY, MISCLASSIFICATION):
        if other.impurity_name != name:
            said = f"That is the {other.impurity_name}, and the {name} is asked for."
            yield Mistake(float(other.impurity(stats)), said)


def of_gain(target: Target, criterion: Criterion, candidate: Candidate) -> Iterator[Mistake]:
    name, gain = criterion.impurity_name, criterion.drop
    right, branches = candidate.figures[gain.key], candidate.branches
    before, after = float(criterion.impurity(target.merge(branches))), candidate.figures[name]
    each = criterion.impurity(branches[branches[:, ROWS] > 0])
    weigh = f"Weight each branch's {name} by its share of the rows."
    subtract = f"The {gain.name} is the node's {name} minus that."
    plain = [
        Mistake(after, f"That is the {name} after the split. {subtract}"),
        Mistake(before - float(np.mean(each)), f"The branches are not weighted. {weigh}"),
        Mistake(before - float(each.sum()), f"The branches are added, but not weighted. {weigh}"),
        Mistake(float(np.mean(each)), f"That is the branches' plain average. {weigh} {subtract}"),
        Mistake(
            -right, f"You subtracted the wrong way round. It is the node's {name} that comes first."
        ),
    ]
    if candidate.shared_out[ROWS]:
        said = "That is the gain among the known rows. Multiply it by their share of all rows."
        plain.append(Mistake(before - after, said))
    yield from plain
    if name == ENTROPY.impurity_name:
        for logarithms, bit in LOGARITHMS.items():
            yield Mistake(right * bit, f"You used {logarithms}. {IN_BITS}")
            said = f"You used {logarithms} for the branches. {IN_BITS}"
            yield Mistake(before - after * bit, said)
        bit = LOGARITHMS["natural logarithms"]
        for one in plain[:2]:
            yield Mistake(one.result * bit, f"{one.words} You also used natural logarithms.")
        said = "That is the gain ratio. The information gain is not divided by the split's entropy."
        yield Mistake(candidate.figures[RATIO.key], said)
    for other in criterion.tabulated:
        if other.impurity_name != name:
            said = f"That is the {other.drop.name}, and the {gain.name} is asked for."
            yield Mistake(candidate.figures[other.drop.key], said)
    yield Mistake(before, f"That is the node's own {name}. Take off what is left after the split.")


# Practice: three questions at each node, and what a wrong answer says of the mistake.


SLACK = 0.0015
"""How far figures that were rounded on the way may carry a right answer off."""
ROUGHEST = 0.005
"""Two decimals are enough."""
MOST_CHOICES, MOST_ROWS = 8, 100
UNKNOWN = "Not that. Check your counts; Tab shows them."
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Verdict(NamedTuple):
    is_right: bool
    words: str


@dataclass(frozen=True, eq=False)
class NumberQuestion:
    """A figure to work out. `unit` is the size of the node's figures: 1, or its variance."""

    name: str
    prompt: str
    answer: float
    unit: float
    mistakes: list[Mistake]
    working: list[Block]
    column: int | None = None

    @property
    def solution(self) -> str:
        return figure(self.answer)

    def judge(self, typed: str) -> Verdict:
        """A comma may be a decimal mark or stand between thousands. Either reading may be right."""
        typed = typed.replace(" ", "").replace("−", "-")
        readings = [typed.replace(",", "")] * bool(_GROUPED.fullmatch(typed))
        readings += [typed.replace(",", ".")] * (
            not readings or typed.count(",") + typed.count(".") == 1
        )
        verdicts = [self._judged(*_number(reading)) for reading in readings]
        return max(verdicts, key=lambda one: (one.is_right, one.words != UNKNOWN))

    def _judged(self, value: float, half_step: float) -> Verdict:
        rounding, error = min(half_step, ROUGHEST * self.unit), abs(value - self.answer)
        noise = 1e-9 * self.unit
        if error <= max(rounding, min(SLACK * self.unit, self.answer / 4)) + noise:
            return Verdict(True, f"Right: {self.solution}.")

        def gives(result: float) -> bool:
            room = min(max(rounding, SLACK * self.unit), abs(result) / 4)
            return abs(value - result) <= room + noise

        if found := [one for one in self.mistakes if gives(one.result)]:
            nearest = min(found, key=lambda one: round(abs(one.result - value) / self.unit, 9))
            return Verdict(False, nearest.words)
        if value and error <= max(half_step * (half_step < 0.5), 0.01 * self.unit):
            return Verdict(False, "Close. Keep more decimals as you go, and give three.")
        return Verdict(False, UNKNOWN)


def _number(typed: str) -> tuple[float, float]:
    """A typed number and half of its last digit's worth, or else what a typed sum comes to."""
    if numbers.PLAIN.fullmatch(typed):
        return float(typed), 0.5 * 10.0 ** -len(typed.partition(".")[2])
    try:
        return _worked_out(ast.parse(typed, mode="eval").body), 0.0
    except ZeroDivisionError:
        raise DtreeError("A fraction cannot have 0 below the line.") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise DtreeError("Type a number such as 0.25, or a sum such as 1 - 3/4.") from None


def _worked_out(term: ast.expr) -> float:
    match term:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return -_worked_out(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return float(_OPERATORS[type(sign)](_worked_out(left), _worked_out(right)))
    raise ValueError


@dataclass(frozen=True, eq=False)
class ChoiceQuestion:
    """Which of the columns' best splits the algorithm takes."""

    ranking: Ranking
    choices: list[Candidate]
    name = "best split"
    column = None

    def title(self, candidate: Candidate) -> str:
        field, split = self.ranking.dataset.fields[candidate.split.column], candidate.split
        is_by_value = all(len(group) == 1 for group in split.groups) and split.groups
        return field.name if is_by_value else split.title(field, NAMES_IN_BRANCH)

    @property
    def prompt(self) -> str:
        algorithm = self.ranking.dataset.algorithm
        asked = f"Which split is best, by {reasons.ranking_name(algorithm)}?"
        return " ".join([asked, *reasons.choosing(self.ranking.dataset.schema)])

    @property
    def solution(self) -> str:
        return self.title(self.ranking.ranked[0].candidate)

    @property
    def working(self) -> list[Block]:
        schema = self.ranking.dataset.schema
        grid = candidate_grid(schema, self.choices, arithmetic.PLACES)
        figures = table_figures(schema)
        shown = {schema.algorithm.criterion.drop, leading_figure(schema)}
        kept = [0, *(at for at, own in enumerate(figures, 1) if own in shown)]
        header, *rows = ([row[at] for at in kept] for row in (grid.header, *grid.rows))
        return [Grid(header, rows), Prose(why_chosen(self.ranking))]

    def judge(self, index: int) -> Verdict:
        chosen, best = self.choices[index], self.ranking.ranked[0]
        if chosen is best.candidate:
            return Verdict(True, f"Right: {self.solution}.")
        if chosen.split.column in best.tied_with:
            return Verdict(True, f"Right. It ties with {self.solution}, which comes first.")
        return Verdict(False, self._mistake(chosen))

    def _mistake(self, chosen: Candidate) -> str:
        algorithm = self.ranking.dataset.algorithm
        own = algorithm.criterion

        def leads(key: str, sign: int = 1) -> bool:
            figures = [sign * one.figures.get(key, 0) for one in self.choices]
            return sign * chosen.figures.get(key, 0) >= max(figures) > min(figures)

        name, ranked = reasons.ranking_name(algorithm), self.ranking.of(chosen.split.column)
        if (
            ranked
            and (chosen.excluded or chosen.charge is not None)
            and leads(own.drop.key) | leads(own.ranked_by.key)
        ):
            return " ".join(remarks(self.ranking, replace(ranked, tied_with=())))
        if leads(own.drop.key):
            return f"It has the highest {own.drop.name}, but {algorithm.name} ranks by the {name}."
        if leads(own.drop.key, -1):
            return f"That has the lowest {own.drop.name}. The best split has the highest."
        for other in (GINI, ENTROPY):
            if other.impurity_name != own.impurity_name and leads(other.drop.key):
                return f"That is the best by {other.impurity_name}, not by {own.impurity_name}."
        charged = ", once charged," * (chosen.charge is not None)
        return f"Its {name}{charged} is {score_of(chosen)}, and another split does better."


Question = NumberQuestion | ChoiceQuestion


@dataclass(frozen=True, eq=False)
class Round:
    """The questions at one node. No tree is changed: a node is only the way to its rows."""

    dataset: MemoryDataset
    route: Route
    ranking: Ranking
    asked: Candidate | None = None
    """The candidate whose gain is asked for, if the user has chosen one."""

    @classmethod
    def at(
        cls, dataset: MemoryDataset, route: Route, asked: Candidate | None = None
    ) -> "Round | None":
        """There is none where the algorithm would not split."""
        ranking = rank_splits(dataset.batch([route]), len(route))
        return cls(dataset, route, ranking, asked) if ranking.choice else None

    @property
    def name(self) -> str:
        return route_name(self.dataset.schema, self.route, NAMES_IN_BRANCH)

    @property
    def branches(self) -> list[Route]:
        """Of the algorithm's split."""
        split = self.ranking.ranked[0].candidate.split
        return [[*self.route, Branch(split, branch)] for branch in range(split.branches)]

    @lazy
    def _entries(self) -> NodeRows:
        return self.dataset.entries(self.route)

    @property
    def has_few_rows(self) -> bool:
        """Whether they can be counted by hand."""
        return bool(self.ranking.stats[0] <= MOST_ROWS) and len(self._entries.rows) <= MOST_ROWS

    def rows_by(self, column: int | None) -> tuple[Array, Array]:
        """The node's rows, in the order of any column, and the weight that each counts with."""
        dataset, rows, weight = self.dataset, self._entries.rows, self._entries.shares
        if (own := dataset.growing_weights(rows)) is not None:
            weight = weight * own
        by = rows if column is None else dataset.table.values[column][rows]
        order = by.argsort(kind="stable")
        return rows[order], weight[order]

    def targets(self, rows: Array) -> Array:
        return np.asarray(self.dataset.y[rows])

    @lazy
    def table(self) -> CandidateTable:
        return CandidateTable(self.ranking)

    @lazy
    def choices(self) -> list[Candidate]:
        """The best few columns' splits, in the table's order."""
        few = {ranked.column for ranked in self.ranking.ranked[:MOST_CHOICES]}
        return [candidate for candidate in self.table.best if candidate.split.column in few]

    @lazy
    def candidate(self) -> Candidate:
        """Unless one was chosen, the first that gains and so can show most mistakes."""
        gaining = (one for one in self.choices if one.drop > 1e-9)
        return self.asked or next(gaining, self.choices[0])

    @lazy
    def questions(self) -> list[Question]:
        return [*self._questions(self.dataset.algorithm.criterion)]

    def _questions(self, criterion: Criterion) -> Iterator[Question]:
        schema, stats, candidate = self.dataset.schema, self.ranking.stats, self.candidate
        name, impurity = criterion.impurity_name, float(criterion.impurity(stats))
        unit = impurity if criterion.for_regression else 1.0
        node: list[Block] = [
            arithmetic.tally(schema, "Node", stats, stats),
            *arithmetic.impurity_working(schema, stats, criterion),
        ]
        bits = ", in bits" * (name == ENTROPY.impurity_name)
        rows = text.plural(stats[0], "row")
        prompt = f"What is the {name} of {schema.target.name} in these {rows}{bits}?"
        prompt += " Each counts by its weight." * schema.grows_by_weight
        wrong = of_impurity(schema.target, criterion, stats)
        yield NumberQuestion(name, prompt, impurity, unit, [*wrong], node)

        choice = ChoiceQuestion(self.ranking, self.choices)
        working = [
            *arithmetic.branch_workings(schema, stats, candidate, criterion, NAMES_IN_BRANCH, 12),
            *arithmetic.gain_working(schema, candidate, criterion),
            *arithmetic.missing_note(schema, candidate),
        ]
        title, gain = choice.title(candidate), criterion.drop
        prompt = f"What is the {gain.name} of splitting on {title}?"
        wrong = of_gain(schema.target, criterion, candidate)
        figures = candidate.figures[gain.key], unit, [*wrong], working, candidate.split.column
        yield NumberQuestion(f"{gain.heading} of {title}", prompt, *figures)
        if len(self.choices) > 1:
            yield choice


def next_round(dataset: MemoryDataset, waiting: list[Route]) -> tuple[Round | None, list[Route]]:
    """The first of some nodes that has a round, and the nodes after it."""
    for at, route in enumerate(waiting):
        if found := Round.at(dataset, route, None):
            return found, waiting[at + 1 :]
    return None, []
