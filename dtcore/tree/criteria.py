"""The criteria: gini, entropy, gain ratio, misclassification error and variance.

Each formula stands beside its *working*, which is the same formula written out with a node's
figures. A criterion takes a group of rows in either of two forms:

                             classification           regression
    stats, on the last axis  rows, each class weight  rows, weight, mean, deviation
    sums, on the first axis  each class weight        Σ w, Σ w·y

Nodes keep `stats`. The search adds up `sums`, which it scales to whole numbers so they are exact.

A column of many categories lowers the impurity even if it is pure noise. `chance_drop` is the drop
to be expected from noise, and CART takes it off such a column's drop as a charge.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE, Array, plogp, ratio, shares
from dtcore.text import MINUS, Sum, Term
from dtcore.tree.target import DEVIATION, Target

FREE_CATEGORIES = 32
"""A column with at most this many categories in training is not charged for chance."""

# Added to a weight before dividing by it, to avoid 0/0. Any other whole number stays as it is.
_NOT_ZERO = 1e-30


class Figure(NamedTuple):
    """A number that is reported for each candidate split."""

    key: str
    """What it is called in JSON, and in `Candidate.figures`."""
    heading: str
    """What it is called at the top of a table."""
    name: str
    """What it is called in a sentence."""


RATIO_FIGURE = Figure("gain_ratio", "ratio", "gain ratio")


class Criterion(ABC):
    """A measure of impurity, and how splits are ranked by it. It sees statistics, never rows."""

    option: str
    """Its value of `--criterion`."""
    impurity_name: str
    drop: Figure
    for_regression = False
    needs_average_gain = False
    """Whether a column must reach the columns' average drop to be chosen."""
    strictly_concave = True
    """Whether a split gains something as soon as its branches differ at all."""

    @abstractmethod
    def impurity(self, stats: Array, unit: Array | float = 1.0) -> Array:
        """The impurity of nodes with these statistics.

        A variance is divided by `unit`², where `unit` is a standard deviation from `Target.unit`.
        """

    @abstractmethod
    def weight(self, sums: Array) -> Array:
        """The total weight of each group of rows, from its sums."""

    @abstractmethod
    def weighted_impurity(self, sums: Array) -> Array:
        """Each group's weight × impurity. A term that no split changes may be left out."""

    def chance_drop(self, stats: Array, unit: Array, categories: Array, rows: Array) -> Array:
        """The expected drop of a split with one branch per category, if the column is noise."""
        return np.asarray((categories - 1) / (rows - 1) * self.impurity(stats, unit))

    def chance_working(self, stats: Array, categories: int, rows: str) -> str:
        """The formula of `chance_drop` with a node's figures put in."""
        impurity = text.figure(float(self.impurity(stats)), 4)
        return f"({categories:,} − 1)/({rows} − 1)·{impurity}"

    @property
    def after(self) -> Figure:
        """The impurity that is left after a split."""
        return Figure(self.impurity_name, self.impurity_name, self.impurity_name)

    @property
    def ranked_by(self) -> Figure:
        """The figure that splits are ranked by."""
        return self.drop

    def score(self, drop: Array, split_info: Array) -> Array:
        """The value of `ranked_by`. A criterion that ranks by its drop needs no `split_info`."""
        return drop

    def figures(self, after: Array, drop: Array, weights: Array) -> dict[str, Array]:
        """The figures of some splits, by `Figure.key`.

        Along its last axis, `weights` has each branch's weight and then the shared-out rows'.
        """
        return {self.impurity_name: after, self.drop.key: drop}

    @property
    def tabulated(self) -> list["Criterion"]:
        """The criteria that are worked out for every candidate: the usual ones, and this one."""
        usual: list[Criterion] = [VARIANCE] if self.for_regression else [GINI, ENTROPY]
        is_usual = any(isinstance(self, type(criterion)) for criterion in usual)
        return usual if is_usual else [*usual, self]


class ClassCriterion(Criterion):
    """A criterion that is a function of a node's class shares."""

    @abstractmethod
    def formula(self, p: Array) -> Array:
        """The impurity of the class shares along the first axis."""

    @abstractmethod
    def working(self, weights: Mapping[int, float], total: float) -> Sum:
        """The formula with a node's counts put in. `weights` omits the classes that it lacks."""

    def of_counts(self, counts: Array) -> Array:
        """The impurity of the class weights along the last axis. With no weight it is 0."""
        p = np.moveaxis(shares(counts), -1, 0)
        return np.where(counts.any(axis=-1), self.formula(p), 0.0)

    def impurity(self, stats: Array, unit: Array | float = 1.0) -> Array:
        return self.of_counts(stats[..., 1:])

    def weight(self, sums: Array) -> Array:
        return np.asarray(sums.sum(axis=0))

    def weighted_impurity(self, sums: Array) -> Array:
        weight = self.weight(sums)
        return np.asarray(weight * self.formula(sums / (weight + _NOT_ZERO)))


def _written_shares(weights: Mapping[int, float], total: float) -> list[tuple[int, str]]:
    """Each class with its share, written as (9/14)."""
    whole = text.count(total)
    return [(label, f"({text.count(weight)}/{whole})") for label, weight in weights.items()]


class Gini(ClassCriterion):
    """The chance that two rows drawn from a node differ in class."""

    option = impurity_name = "gini"
    drop = Figure("gini_drop", "gini gain", "gini gain")

    def formula(self, p: Array) -> Array:
        """1 − Σ p², as Σ p·(1 − p), which keeps its digits at a node that is nearly pure."""
        return np.asarray((p * (1 - p)).sum(axis=0))

    def working(self, weights: Mapping[int, float], total: float) -> Sum:
        squares = [Term(f"{p}²", MINUS, label) for label, p in _written_shares(weights, total)]
        return [Term("1"), *squares]


class Entropy(ClassCriterion):
    """The bits that it takes to name the class of a row drawn from a node."""

    option = impurity_name = "entropy"
    drop = Figure("gain", "info gain", "information gain")

    def formula(self, p: Array) -> Array:
        """−Σ p·log2 p, in bits."""
        return np.asarray(0.0 - plogp(p).sum(axis=0))  # a plain minus would give −0 if pure

    def working(self, weights: Mapping[int, float], total: float) -> Sum:
        return [Term(f"{p}·log₂{p}", MINUS, label) for label, p in _written_shares(weights, total)]

    def chance_drop(self, stats: Array, unit: Array, categories: Array, rows: Array) -> Array:
        """2·ln 2 · rows · gain is the G statistic, whose mean is its degrees of freedom."""
        classes = np.count_nonzero(stats[..., 1:], axis=-1)
        return np.asarray((categories - 1) * (classes - 1) / (2 * rows * np.log(2)))

    def chance_working(self, stats: Array, categories: int, rows: str) -> str:
        classes = np.count_nonzero(stats[1:])
        return f"({categories:,} − 1)·({classes} − 1)/(2·{rows}·ln 2)"

    def figures(self, after: Array, drop: Array, weights: Array) -> dict[str, Array]:
        split_info = self.of_counts(weights)
        ratios = {"split_info": split_info, RATIO_FIGURE.key: GAIN_RATIO.score(drop, split_info)}
        return super().figures(after, drop, weights) | ratios


class GainRatio(Entropy):
    """C4.5's: the gain over the split information, which is the entropy of the branches' sizes."""

    option = "gain-ratio"
    ranked_by = RATIO_FIGURE
    needs_average_gain = True

    def score(self, drop: Array, split_info: Array) -> Array:
        return ratio(drop, split_info)


class Misclassification(ClassCriterion):
    """The share of a node's rows that its commonest class gets wrong."""

    option = "misclassification"
    impurity_name = "error"
    drop = Figure("error_drop", "error gain", "error gain")
    strictly_concave = False

    def formula(self, p: Array) -> Array:
        """1 − the largest share."""
        return np.asarray(1 - p.max(axis=0))

    def working(self, weights: Mapping[int, float], total: float) -> Sum:
        commonest = max(weights, key=lambda label: weights[label])
        return [Term("1"), Term(text.fraction(weights[commonest], total), MINUS, commonest)]

    def chance_drop(self, stats: Array, unit: Array, categories: Array, rows: Array) -> Array:
        """Error is linear in a share's random deviation and gini is quadratic, hence the root."""
        return np.asarray(np.sqrt((categories - 1) / (rows - 1)) * self.impurity(stats))

    def chance_working(self, stats: Array, categories: int, rows: str) -> str:
        error = text.figure(float(self.impurity(stats)), 4)
        return f"√(({categories:,} − 1)/({rows} − 1))·{error}"


class Variance(Criterion):
    """The mean squared distance of the target from its mean."""

    option = "squared-error"
    impurity_name = "variance"
    drop = Figure("variance_drop", "reduction", "variance reduction")
    for_regression = True

    def impurity(self, stats: Array, unit: Array | float = 1.0) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray((stats[..., DEVIATION] / unit) ** 2)

    def weight(self, sums: Array) -> Array:
        return np.asarray(sums[0])

    def weighted_impurity(self, sums: Array) -> Array:
        """Σ w·(y − mean)² is Σ w·y² − (Σ w·y)² / Σ w, and no split changes the first part."""
        weight, moment = sums
        return np.asarray(moment * moment / (-_NOT_ZERO - weight))


GINI = Gini()
ENTROPY = Entropy()
GAIN_RATIO = GainRatio()
MISCLASSIFICATION = Misclassification()
VARIANCE = Variance()
CRITERIA: dict[str, Criterion] = {
    criterion.option: criterion
    for criterion in (GINI, ENTROPY, GAIN_RATIO, MISCLASSIFICATION, VARIANCE)
}
"""The criteria by their values of `--criterion`."""


def impurity_drop(target: Target, criterion: Criterion, stats: Array) -> tuple[Array, Array, Array]:
    """Score some splits. Return the impurity after each split, its drop, and a unit.

    `stats` is (splits, branches + 1, statistics), with the rows that are shared out last. As in
    C4.5, only the other, known rows are scored, and the drop is multiplied by their share.
    The unit is the known rows' `Target.unit`. The impurity and the drop are divided by its square.
    """
    branches = stats[:, :-1]
    known = target.merge(branches)
    unit = target.unit(known)
    weights = target.weight(stats)
    after = (shares(weights[:, :-1]) * criterion.impurity(branches, unit[:, None])).sum(axis=1)
    known_share = 1 - shares(weights)[:, -1]
    drop = known_share * (criterion.impurity(known, unit) - after)
    return after, np.where(drop > TOLERANCE / 1000, drop, 0), unit


def effective_share(weights: Array, rows: Array) -> Array:
    """Kish's effective sample size, (Σw)² / Σw², divided by the number of rows.

    It is 1 if all rows weigh the same. Along its last axis, `rows` counts the rows of each weight.
    """
    weights = weights / weights.max()
    return np.asarray((rows @ weights) ** 2 / (rows @ weights**2) / rows.sum(axis=-1))
