"""The formulas of an impurity and of a split's figures, with the real counts put in.

Each formula is written once, here. The explorer, the handouts, the table of candidates and practice
only choose which of them to show, and in what order.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain.blocks import Block, ClassCount, Formula, Prose, Tally, formula
from dtcore.explain.vocabulary import figure
from dtcore.fit import Candidate
from dtcore.text import MINUS, PLUS, Sum, Term, added, count, difference, fraction, written
from dtcore.tree import (
    DEVIATION,
    ENTROPY,
    GINI,
    MEAN,
    MISCLASSIFICATION,
    RATIO_FIGURE,
    ROWS,
    VARIANCE,
    ClassCriterion,
    Classification,
    Criterion,
    Schema,
    Target,
)

NAMES_IN_BRANCH = 3
"""Where room is short, a branch's condition names at most this many categories."""

_FEW_CLASSES = 6
"""If a node has at most this many classes, each branch lists them all, so the counts line up."""


# A node, or a branch


def node_working(schema: Schema, stats: Array, criterion: Criterion) -> list[Block]:
    """A node's counts, and the formula of its impurity."""
    return [tally(schema, "Node", stats), *impurity_working(schema, stats, criterion)]


def tally(schema: Schema, title: str, stats: Array, parent: Array | None = None) -> Tally:
    """The counts of a node or a branch. For a branch, `parent` is the statistics of its node."""
    target = schema.target
    total = float(target.weight(stats))
    if not total:
        return Tally(title, (), "no rows, so it adds nothing")
    size = f"weight {count(total)}" if schema.grows_by_weight else text.plural(total, "row")
    if not isinstance(target, Classification):
        return Tally(title, (), f"{size}, mean {_mean(stats)}")
    labels = classes_in(stats)
    if parent is not None and len(classes_in(parent)) <= _FEW_CLASSES:
        labels = classes_in(parent)
    counts = [ClassCount(label, target.names[label], count(stats[1 + label])) for label in labels]
    return Tally(title, counts, size)


def impurity_working(schema: Schema, stats: Array, criterion: Criterion) -> list[Formula]:
    """The formula of an impurity, as a list of one. The list is empty if there are no rows."""
    total = float(schema.target.weight(stats))
    if not total:
        return []
    name = criterion.impurity_name
    result = figure(float(criterion.impurity(stats)))
    if isinstance(criterion, ClassCriterion):
        weights = {label: stats.item(1 + label) for label in classes_in(stats)}
        return [formula(name, criterion.working(weights, total), result)]
    symbols = "Σw·(y − mean)²" if schema.grows_by_weight else "Σ(y − mean)²"
    squares = figure(sum_of_squares(schema.target, stats))
    return [formula(name, f"{symbols}/{count(total)}", f"{squares}/{count(total)}", result)]


def mean_working(target: Target, stats: Array) -> Formula:
    return formula("mean", f"Σy/{count(float(target.weight(stats)))}", _mean(stats))


def classes_in(stats: Array) -> list[int]:
    """The indexes of the classes that occur in these statistics."""
    return list(np.flatnonzero(stats[1:] > 0).tolist())


def sum_of_squares(target: Target, stats: Array) -> float:
    """The weighted sum of the squared distances of the targets from their mean."""
    return float(VARIANCE.impurity(stats)) * float(target.weight(stats))


def _mean(stats: Array) -> str:
    # A smaller spread gives more digits. If all values are equal, the mean is shown in full.
    spread = stats[DEVIATION] or abs(stats[MEAN]) / 1e12
    return text.measure(stats[MEAN], spread)


# A split


def branch_names(
    schema: Schema, candidate: Candidate, most: int | None = NAMES_IN_BRANCH
) -> list[str]:
    """Each branch's test, without the column's name."""
    split = candidate.split
    field = schema.fields[split.column]
    return [split.test(field, branch, most) for branch in range(split.branches)]


@dataclass(frozen=True, eq=False)
class SplitWorking:
    """A candidate's calculation by one criterion, in the steps that one would take on paper."""

    schema: Schema
    node: Array
    """The statistics of the node that is split."""
    candidate: Candidate
    criterion: Criterion

    def branches(self, most: int) -> list[Block]:
        """The counts and the impurity of each of the first `most` branches."""
        blocks: list[Block] = []
        for title, stats in self._titled_branches(most, NAMES_IN_BRANCH):
            blocks.append(tally(self.schema, title, stats, parent=self.node))
            blocks += impurity_working(self.schema, stats, self.criterion)
        return blocks

    def branch_impurities(self, most: int | None, most_names: int) -> list[Formula]:
        """The branches' impurities without their counts, each named as in gini(wind = weak)."""
        return [
            replace(impurity, name=f"{impurity.name}({title})")
            for title, stats in self._titled_branches(most, most_names)
            for impurity in impurity_working(self.schema, stats, self.criterion)
        ]

    def after(self) -> Formula:
        """The impurity after the split: the branches' impurities, averaged by their weights."""
        branches = self.candidate.nonempty_branches
        weights = self.schema.target.weight(branches).tolist()
        impurities = self.criterion.impurity(branches).tolist()
        total = float(self.schema.target.weight(self._known))
        terms = added(
            f"{fraction(weight, total)}·{figure(impurity)}"
            for weight, impurity in zip(weights, impurities, strict=True)
        )
        name = f"weighted {self.criterion.impurity_name}"
        return formula(name, terms, self._figure(self.criterion.after.key), label="Weighted")

    def gain(self) -> Formula:
        """The impurity before less that after, times the share of the rows with a known value."""
        target, criterion = self.schema.target, self.criterion
        before = figure(float(criterion.impurity(self._known)))
        drop = difference(before, self._figure(criterion.after.key))
        if missing := float(target.weight(self.candidate.shared_out)):
            known = float(target.weight(self._known))
            drop = [Term(f"{fraction(known, known + missing)}·({written(drop)})")]
        label = "Reduction" if criterion.for_regression else "Gain"
        return formula(criterion.drop.heading, drop, self._figure(criterion.drop.key), label=label)

    def ratio(self) -> list[Formula]:
        """The split information and the gain ratio, which only entropy has."""
        if self.criterion.drop != ENTROPY.drop:
            return []
        weights = self.schema.target.weight(self._all_parts).tolist()
        sizes = {branch: weight for branch, weight in enumerate(weights) if weight}
        # These terms stand for branches, and must not take the colours of classes.
        terms = [term._replace(label=None) for term in ENTROPY.working(sizes, sum(weights))]
        gain, split_info = self._figure(ENTROPY.drop.key), self._figure("split_info")
        ratio = self._figure(RATIO_FIGURE.key)
        return [
            formula("split info", terms, split_info, label="Split info"),
            formula(RATIO_FIGURE.name, f"{gain}/{split_info}", ratio, label="Gain ratio"),
        ]

    def charge(self) -> list[Formula]:
        """The formulas that subtract the charge and give the score. With no charge, it is empty."""
        charge = self.candidate.charge
        if charge is None:
            return []
        amount = figure(charge.amount)
        score = written(difference(figure(self.candidate.drop), amount))
        if self._ranks_by_ratio:
            score = f"({score})/{self._figure('split_info')}"
        charged = formula("charged", score, figure(self.candidate.score), label="Charged")
        if not charge.is_for_chance:
            return [charged]
        node = self.schema.target.merge(self._all_parts)
        chance = self.criterion.chance_working(
            node, charge.categories, count(charge.effective_rows)
        )
        return [formula("by chance", chance, amount, label="By chance"), charged]

    def to_score(self) -> list[Formula]:
        """The formulas that lead from the branches' impurities to the score."""
        ratio = self.ratio() if self._ranks_by_ratio else []
        return [self.after(), self.gain(), *ratio, *self.charge()]

    def beside_score(self) -> list[Formula]:
        """The formulas of the criterion's further figures, which do not affect the ranking."""
        if self.criterion.for_regression:
            return self._explained()
        return [] if self._ranks_by_ratio else self.ratio()

    def missing_note(self) -> list[Prose]:
        """A paragraph on how missing values entered the figures, if they did."""
        schema, column = self.schema, self.candidate.split.column
        field = schema.fields[column]
        if missing := self.candidate.shared_out[ROWS]:
            note = (
                f"{field.name} is missing in {text.plural(missing, 'row')}. The known rows are "
                "scored, and the result is scaled by their share. The others go down every branch "
                "in proportion, and count as one more branch in the split information."
            )
            if self.candidate.test:
                note += " The test is of the known rows alone."
            return [Prose(note)]
        if column in schema.fills and column in schema.has_missing:
            fill = schema.fills[column]
            value = text.figure(fill) if field.kind == "number" else field.show(fill)
            return [Prose(f"Missing values of {field.name} are filled with {value}.")]
        return []

    def _explained(self) -> list[Formula]:
        """The sum of squares within the branches, and the share of the node's that is explained."""
        target = self.schema.target
        whole = sum_of_squares(target, self.node)
        if not 0 < whole < math.inf:
            return []
        known = sum_of_squares(target, self._known)
        parts = [sum_of_squares(target, stats) for stats in self.candidate.nonempty_branches]
        within = figure(sum(parts))
        quotient = f"({written(difference(figure(known), within))})/{figure(whole)}"
        share = text.percent(max(known - sum(parts), 0) / whole)
        return [
            formula("residual sum of squares", added(map(figure, parts)), within, label="RSS"),
            formula("explained", quotient, share, label="Explained"),
        ]

    def _titled_branches(self, most: int | None, most_names: int) -> Iterator[tuple[str, Array]]:
        """The condition and the statistics of each of the first `most` branches.

        If missing rows are shared out, the known rows together come first, since the gain starts
        from their impurity.
        """
        split = self.candidate.split
        field = self.schema.fields[split.column]
        if self.candidate.shared_out[ROWS]:
            yield f"{field.name} is known", self._known
        for branch, stats in enumerate(self.candidate.branches[:most]):
            yield split.condition(field, branch, most_names), stats

    def _figure(self, key: str) -> str:
        return figure(self.candidate.figures[key])

    @property
    def _known(self) -> Array:
        """The statistics of the rows that go down a branch whole."""
        return self.schema.target.merge(self.candidate.branches)

    @property
    def _all_parts(self) -> Array:
        """The statistics of each branch, and then of the rows that are shared out."""
        return np.vstack((self.candidate.branches, self.candidate.shared_out))

    @property
    def _ranks_by_ratio(self) -> bool:
        return self.criterion.ranked_by is RATIO_FIGURE


# Class counts that a user types, for `dtree impurity` and the explorer's Counts screen


_CLASS_CRITERIA: tuple[ClassCriterion, ...] = GINI, ENTROPY, MISCLASSIFICATION
_COUNT = re.compile(r"\d{1,15}(?:\.\d{0,20})?|\.\d{1,20}")


def parse_counts(words: Sequence[str]) -> Array:
    """Read class counts that a user typed, as in `9 5` or, as books write them, [9, 5] or 9:5."""
    typed = " ".join(words)
    # On its own, `9,5` is two counts, but `9,500` may be one. In `9,5 3`, it may also mean 9.5.
    in_doubt = re.search(r"\d+,\d{3}\b" if len(words) == 1 else r"\d+,\d+", typed)
    if in_doubt:
        raise DtreeError(f"{in_doubt[0]} could be one count or two. Write counts as in 8 2.")
    pieces = [piece for piece in re.split(r"[\s,;:()\[\]]+", typed) if piece]
    for piece in pieces:
        if not _COUNT.fullmatch(piece):
            raise DtreeError(f"A count is a number of rows, as in 8 2, and not '{piece}'.")
    counts = np.array(pieces, float)
    if not counts.any():
        raise DtreeError("With no rows there is no impurity. Give a count above 0.")
    return counts


def counts_impurities(counts: Array) -> dict[str, float]:
    """The gini, the entropy and the error, by name."""
    return {
        criterion.impurity_name: float(criterion.of_counts(counts)) for criterion in _CLASS_CRITERIA
    }


def impurity_curves(counts: Array, label: int) -> tuple[Array, dict[str, Array]]:
    """One class's shares from 0 to 1, and each impurity if the others keep their proportions."""
    shares = np.linspace(0, 1, 201)
    others = np.delete(counts, label)
    proportions = others / others.sum() if others.any() else np.ones(1)
    mixes = np.column_stack((shares, np.outer(1 - shares, proportions)))
    curves = {criterion.impurity_name: criterion.of_counts(mixes) for criterion in _CLASS_CRITERIA}
    return shares, curves


def class_information(count: float, total: float) -> float:
    """The bits of information in a class that has `count` of the rows: −log₂ p."""
    return math.log2(total / count)


def counts_working(counts: Array, *, by_information: bool = False) -> list[Formula]:
    """Each criterion's formula with the counts put in, and then with each term's value.

    `by_information` gives the entropy one more step, as the mean of the classes' information.
    """
    weights = {label: weight for label, weight in enumerate(counts.tolist()) if weight}
    total = float(counts.sum())
    shares = {label: weight / total for label, weight in weights.items()}
    formulas = []
    for criterion in _CLASS_CRITERIA:
        steps = [criterion.working(weights, total)]
        if by_information and criterion is ENTROPY:
            steps.append(_mean_information(weights, total))
        if len(shares) > 1:
            steps += _term_values(criterion, shares)
        result = figure(float(criterion.of_counts(counts)))
        formulas.append(formula(criterion.impurity_name, *steps, result))
    return formulas


def _mean_information(weights: dict[int, float], total: float) -> Sum:
    """Each class's share times its information, as in 8/10·0.3219 + 2/10·2.3219."""
    return [
        Term(f"{fraction(weight, total)}·{figure(class_information(weight, total))}", PLUS, label)
        for label, weight in weights.items()
    ]


def _term_values(criterion: ClassCriterion, shares: dict[int, float]) -> list[Sum]:
    """The step with a value for each class, as in 1 − 0.6400 − 0.0400. The error has none."""
    if criterion is GINI:
        squares = [Term(figure(p * p), MINUS, label) for label, p in shares.items()]
        return [[Term("1"), *squares]]
    if criterion is ENTROPY:
        return [[Term(figure(-p * math.log2(p)), PLUS, label) for label, p in shares.items()]]
    return []


def counts_lines(counts: Array) -> Iterator[str]:
    """`counts_working` as plain text, with a line for each step."""
    total = float(counts.sum())
    shares = ", ".join(fraction(weight, total) for weight in counts.tolist())
    yield f"{text.plural(total, 'row')} · p = {shares}"
    for impurity in counts_working(counts):
        first, *later = impurity.right_sides
        yield ""
        yield f"{impurity.name:7} = {first}"
        for step in later:
            yield f"{'':7} = {step}"
