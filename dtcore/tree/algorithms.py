"""CART, ID3, C4.5, J48 and CHAID as values: all that decides how a tree grows."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from functools import lru_cache
from typing import Protocol

import numpy as np

from dtcore.arrays import TOLERANCE, Array, ratio, run_starts, where
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.options import Options, flag
from dtcore.tree.criteria import (
    CRITERIA,
    ENTROPY,
    FREE_CATEGORIES,
    GAIN_RATIO,
    GINI,
    VARIANCE,
    Criterion,
)
from dtcore.tree.field import Field
from dtcore.tree.split import NONE
from dtcore.tree.tree import Stop

# Which thresholds an algorithm allows, and where it puts them.


class TrainingFacts(Protocol):
    """What an algorithm may ask about the training rows as a whole."""

    @property
    def rows(self) -> int: ...

    @property
    def class_count(self) -> int: ...

    @property
    def row_unit(self) -> float: ...

    @property
    def category_counts(self) -> Array: ...

    def training_values(self, column: int) -> Array: ...


class ThresholdRule:
    """The usual rule: any two different values may be separated, halfway between them, for free."""

    charges_thresholds = False
    """Whether `fewest_rows`, `too_close` and `charge` need to be asked."""

    def fewest_rows(self, facts: TrainingFacts, known_rows: Array) -> Array:
        """The rows that each side of a threshold needs, at nodes with so many known values."""
        return np.zeros_like(known_rows)

    def too_close(self, below: Array, above: Array) -> Array:
        """Which neighbouring values may not be separated."""
        return np.zeros(below.shape, bool)

    def charge(self, facts: TrainingFacts, thresholds: Array, weight: Array) -> Array:
        """What is taken off the drop of a column with so many allowed thresholds."""
        return np.zeros(thresholds.shape)

    def moved(self, facts: TrainingFacts, column: Array, midpoint: Array) -> Array:
        """The thresholds that stand for these midpoints."""
        return midpoint


# Choosing each node's split among the best splits of its columns.


BARRED = -4.0
"""The drop of a split that is not allowed. All others lie between 0 and 1, or as many bits."""


def allowed(drop: Array) -> Array:
    return drop > BARRED / 4


class Excluded(IntEnum):
    """Why a column's best split cannot be chosen. 0 in an array means that it can."""

    NO_SPLIT = 1
    LOW_GAIN = 2
    NO_GAIN = 3
    BELOW_AVERAGE = 4
    MANY_CATEGORIES = 5
    NOT_SIGNIFICANT = 6
    CHANCE = 7


@dataclass(frozen=True, eq=False)
class Scores:
    """Each feature's best split at each node. Arrays are (features, nodes)."""

    drop: Array
    """In units of `Target.unit`², and after any charge."""
    split_info: Array
    """Worked out only for a criterion that ranks by more than the drop."""
    futile: Array
    """Splits that could only share the missing rows out, since the known rows already agree."""
    is_charged: Array
    """For each feature, whether it has paid for chance."""
    least_drop: Array | None
    """For each node, `--min-gain` in its units."""
    tolerance: Array
    log_p: Array | None = None
    """Of CHAID's adjusted p-values."""
    alpha: float = 1.0
    """The largest of those p-values that is significant."""


@dataclass(frozen=True, eq=False)
class Selection:
    """The scores that ranked the features, and those that were excluded, at each node."""

    score: Array
    excluded: Array
    tolerance: Array
    average_gain: Array | None

    @lazy
    def tied(self) -> Array:
        """The winner, and the features that score as well."""
        eligible = self.excluded == 0
        score = np.where(eligible, self.score, -np.inf)
        return np.asarray(eligible & (score >= score.max(axis=0) - self.tolerance))

    @lazy
    def winner(self) -> Array:
        """The position among the features of each node's choice, or NONE. The earliest wins."""
        return np.where(self.tied.any(axis=0), self.tied.argmax(axis=0), NONE)


class Selector:
    """The usual choice: the highest score wins, even if it is 0, as XOR needs."""

    tolerance = TOLERANCE
    needs_gain = False
    slack: float | None = None
    """How far below the average a gain may be, if by more than rounding."""
    refusal = ""
    """Why it may find no split, if for reasons of its own, to follow 'because'."""

    def select(self, criterion: Criterion, facts: TrainingFacts, scores: Scores) -> Selection:
        drop, tolerance, average = scores.drop, scores.tolerance, None
        possible, gains = allowed(drop), drop > tolerance
        score = criterion.score(drop * gains, scores.split_info)
        excluded = np.zeros_like(drop, np.int8)  # a later reason overrules an earlier one
        if criterion.needs_average_gain:
            counted = possible & self.in_average(facts)[:, None]
            columns = counted.sum(axis=0)
            average = ratio((drop * counted).sum(axis=0), columns)
            excluded[drop < average - (self.slack or tolerance)] = Excluded.BELOW_AVERAGE
            excluded[:, columns == 0] = Excluded.MANY_CATEGORIES
        excluded[score <= tolerance if self.needs_gain else scores.futile] = Excluded.NO_GAIN
        if scores.least_drop is not None:
            excluded[(drop < scores.least_drop - tolerance) & ~scores.futile] = Excluded.LOW_GAIN
        excluded[scores.is_charged[:, None] & ~gains] = Excluded.CHANCE
        excluded += (np.int8(Excluded.NO_SPLIT) - excluded) * ~possible
        return Selection(score, excluded, tolerance, average)

    def in_average(self, facts: TrainingFacts) -> Array:
        """Which features count in the average gain."""
        return np.ones(len(facts.category_counts), bool)


# An algorithm as a value: all that decides how a tree grows.


class Missing(Enum):
    """What is done with missing values. Each value is one of `--missing`."""

    LEARN = "learn"
    FRACTIONAL = "fractional"
    FILL = "fill"


@dataclass(frozen=True)
class Limits:
    """When growing stops, and how small a branch may be."""

    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: int = 1
    min_split: int = 2
    min_weight_fraction: float = 0.0
    min_gain: float = 0.0
    in_every_branch: bool = True
    """Whether all branches with rows must be large enough, and not just two of them."""

    @property
    def fewest_to_split(self) -> float:
        """The rows a node needs, less rounding. By default anything above one row will do."""
        fewest = max(self.min_split if self.min_split > 2 else 0, 2 * self.fewest_in_branch)
        return max(fewest - 1e-6, 1 + 1e-6)

    @property
    def fewest_in_branch(self) -> float:
        """The rows a branch needs, less rounding. By default any fraction of a row will do."""
        return self.min_leaf - 1e-6 if self.min_leaf > 1 else 0.0

    @property
    def on_branches(self) -> bool:
        return bool(self.fewest_in_branch or self.min_weight_fraction)


@dataclass(frozen=True)
class SignificanceLevels:
    """CHAID's levels of significance."""

    split: float = 0.05
    merge: float = 0.05


@dataclass(frozen=True)
class Algorithm:
    """A criterion, rules for categories, thresholds and missing values, a selector and limits."""

    name: str
    criterion: Criterion
    multiway: bool
    """Whether a split of categories may have many branches, and not just two."""
    missing: Missing
    thresholds: ThresholdRule = field(default_factory=ThresholdRule)
    selector: Selector = field(default_factory=Selector)
    limits: Limits = Limits()
    prune: str = "none"
    only_classifies: bool = False
    charges_chance: bool = False
    """Whether a column of many categories pays for what they would gain by chance."""
    significance: SignificanceLevels | None = None
    """With these, categories are merged and splits ranked by a test, and not by the criterion."""

    @property
    def title(self) -> str:
        if self.significance:
            return f"{self.name}, {'F test' if self.criterion.for_regression else 'chi-square'}"
        return f"{self.name}, {self.criterion.option.replace('-', ' ')}"

    def may_charge(self, column: Field) -> bool:
        """Whether a column pays for chance, if the training rows have enough of its categories."""
        return self.charges_chance and has_many_categories(column)

    def why(self, stop: Stop) -> str:
        """The reason for a leaf, to follow 'because'."""
        limits, inseparable = self.limits, "no column separates its rows"
        if self.selector.refusal:
            inseparable = self.selector.refusal
        elif limits.min_weight_fraction:
            inseparable = "no split leaves enough weight and rows in every branch"
        elif limits.min_leaf > 1 and self.significance:
            inseparable = f"merging leaves no column with two groups of {limits.min_leaf} rows"
        elif limits.min_leaf > 1:
            inseparable = f"no split leaves {limits.min_leaf} rows in every branch"
        elif self.missing is Missing.FRACTIONAL:
            inseparable += ", or sets more than a fraction of one apart"
        return {
            Stop.EMPTY: "no training row reaches it, so it predicts as its parent does",
            Stop.PURE: "all its rows have the same target",
            Stop.DEPTH: f"it is at the depth limit, {limits.max_depth}",
            Stop.SMALL: f"it has fewer than the {max(limits.min_split, 2 * limits.min_leaf)} rows "
            "that a split needs",
            Stop.INSEPARABLE: inseparable,
            Stop.LOW_GAIN: f"no split gains the minimum, {limits.min_gain:g}",
            Stop.CHANCE: "only columns of many categories separate its rows, and no better than "
            "chance would",
            Stop.LEAVES: f"splitting it would pass the limit of {limits.max_leaves} leaves",
            Stop.PRUNED: "its subtree was pruned",
            Stop.NOT_SIGNIFICANT: "no split is significant, with an adjusted p of at most "
            f"{(self.significance or SignificanceLevels()).split:g}",
        }[stop]


def has_many_categories(column: Field) -> bool:
    """An ordered column is cut as numbers are, and so has no more luck than they have."""
    return len(column.categories) > FREE_CATEGORIES and not column.ordered


# J48: the rules by which Weka's C4.5 grows differently from the textbook's.
#
# Its collapsing and pruning of the grown tree are in `prune/pessimistic.py`.


class J48Thresholds(ThresholdRule):
    """Weka's rules for the thresholds of a column of numbers."""

    charges_thresholds = True

    def fewest_rows(self, facts: TrainingFacts, known_rows: Array) -> Array:
        """Each side needs a tenth of the known rows per class, but never more than 25."""
        return np.asarray(np.minimum(0.1 * known_rows / facts.class_count, 25) - 1e-6)

    def too_close(self, below: Array, above: Array) -> Array:
        return np.asarray(below + 1e-5 >= above)

    def charge(self, facts: TrainingFacts, thresholds: Array, weight: Array) -> Array:
        """The bits that it takes to name a threshold, for each row."""
        return np.asarray(np.log2(np.maximum(thresholds, 1)) / (weight / facts.row_unit))

    def moved(self, facts: TrainingFacts, column: Array, midpoint: Array) -> Array:
        """A threshold moves down to a value that some training row has."""
        moved = midpoint.copy()
        for own in np.unique(column).tolist():
            at, values = where(column == own), facts.training_values(own)
            moved[at] = values[values.searchsorted(midpoint[at], "right") - 1]
        return np.where(np.isfinite(moved) & np.isfinite(midpoint), moved, midpoint)


class J48Selector(Selector):
    """Weka's rules for choosing a column. It must gain something, and nearly the average."""

    tolerance = 1e-6
    needs_gain = True
    slack = 1e-3
    refusal = "no split passes J48's tests of size and gain"

    def in_average(self, facts: TrainingFacts) -> Array:
        """A column with as many categories as 0.3 × the rows stays out, unless all would."""
        many = facts.category_counts >= 0.3 * facts.rows
        return np.asarray(many.all() | ~many)


J48 = Algorithm(
    "J48",
    GAIN_RATIO,
    multiway=True,
    missing=Missing.FRACTIONAL,
    thresholds=J48Thresholds(),
    selector=J48Selector(),
    limits=Limits(min_leaf=2, in_every_branch=False),
    prune="pessimistic",
    only_classifies=True,
)


# CHAID: Kass's chi-square automatic interaction detection, with the defaults of SPSS.
#
# A column's categories, or its bins of numbers, are merged while some are alike
# (`training/merging.py`). The column whose groups then differ most significantly is split on.


BINS = 10
LEAST_LOG_P = -1e300
"""Stands for p = 0 wherever scores are subtracted."""


class Order(IntEnum):
    """Which of a column's categories may merge."""

    FREE = 0
    NEIGHBOURS = 1
    FLOATING = 2
    """Neighbours, and after those the missing rows with any group."""


def bin_tops(values: Array, rows: Array) -> Array:
    """The largest value of each bin, given a column's different values in order and their rows.

    A value's bin is ⌊average rank · 10 / (N + 1)⌋, so equal values stay together.
    """
    if not len(values):
        return values
    twice_rank = 2 * rows.cumsum() - rows + 1
    bins = np.floor(twice_rank * BINS / (2 * (rows.sum() + 1)))
    return np.asarray(values[np.append(run_starts(bins)[1:], len(values)) - 1])


@lru_cache(maxsize=4096)
def log_bonferroni(order: int, categories: int, groups: int) -> float:
    """The logarithm of the number of ways to merge so many categories into so many groups."""
    if not 1 < groups < categories:
        return 0.0
    if order == Order.NEIGHBOURS:
        return math.log(math.comb(categories - 1, groups - 1))
    if order == Order.FLOATING:
        alone, joined = (math.comb(categories - 2, groups - less) for less in (2, 1))
        return math.log(alone + groups * joined)
    # The Stirling number of the second kind. With many categories only its first term counts.
    if categories > 40 * groups:
        return categories * math.log(groups) - math.lgamma(groups + 1)
    terms = ((-1) ** k * math.comb(groups, k) * (groups - k) ** categories for k in range(groups))
    return math.log(sum(terms) // math.factorial(groups))


def log_alpha(alpha: float) -> float:
    return math.log(alpha) if alpha else -math.inf


class ChaidSelector(Selector):
    """The smallest adjusted p wins, if it is small enough."""

    def select(self, criterion: Criterion, facts: TrainingFacts, scores: Scores) -> Selection:
        assert scores.log_p is not None
        excluded = super().select(criterion, facts, scores).excluded
        weak = np.minimum(scores.log_p, 0) > log_alpha(scores.alpha)
        excluded[weak & (excluded != Excluded.NO_SPLIT)] = Excluded.NOT_SIGNIFICANT
        # The rounding in log p grows with its size. On this scale one tolerance fits all sizes.
        score = np.arcsinh(-np.maximum(scores.log_p, LEAST_LOG_P))
        return Selection(score, excluded, scores.tolerance, None)


CHAID = Algorithm(
    "CHAID",
    GINI,
    multiway=True,
    missing=Missing.LEARN,
    selector=ChaidSelector(),
    limits=Limits(max_depth=3, min_leaf=50, min_split=100),
    significance=SignificanceLevels(),
)


# CART, ID3, C4.5, J48 and CHAID, and how the options change them.


ALGORITHMS = {
    "cart": Algorithm("CART", GINI, multiway=False, missing=Missing.LEARN, charges_chance=True),
    "id3": Algorithm("ID3", ENTROPY, multiway=True, missing=Missing.FRACTIONAL),
    "c45": Algorithm("C4.5", GAIN_RATIO, multiway=True, missing=Missing.FRACTIONAL),
    "j48": J48,
    "chaid": CHAID,
}
"""By their values of `--algorithm`."""


def algorithm_for(options: Options, regression: bool) -> Algorithm:
    """The chosen algorithm, with whatever the other options overrule."""
    preset = ALGORITHMS[options.algorithm]
    preset = replace(preset, significance=_significance(preset, options))
    criterion = VARIANCE if regression else preset.criterion
    if options.criterion:
        criterion = CRITERIA[options.criterion]
    prune = "cost-complexity" if options.ccp_alpha is not None else options.prune or preset.prune
    if criterion.for_regression != regression:
        task = "regression" if regression else "classification"
        other = "classification" if regression else "regression"
        raise DtreeError(
            f"The criterion {criterion.option} does not fit {task}. "
            f"Choose another, or give --task {other}."
        )
    if regression and (preset.only_classifies or prune == "pessimistic" or options.class_weight):
        what = "--class-weight" if options.class_weight else "J48's pessimistic pruning"
        raise DtreeError(f"{what} needs classes. Leave it out, or give --task classification.")
    limits = replace(
        preset.limits,
        max_depth=preset.limits.max_depth if options.max_depth is None else options.max_depth,
        max_leaves=options.max_leaves,
        min_leaf=options.min_samples_leaf or preset.limits.min_leaf,
        min_split=options.min_samples_split or preset.limits.min_split,
        min_weight_fraction=options.min_weight_fraction_leaf or 0.0,
        min_gain=options.min_gain or 0.0,
    )
    missing = Missing(options.missing) if options.missing else preset.missing
    return replace(
        preset,
        criterion=criterion,
        missing=missing,
        limits=limits,
        prune=prune,
        charges_chance=charges_chance(options),
    )


def charges_chance(options: Options) -> bool:
    return ALGORITHMS[options.algorithm].charges_chance and options.category_charge == "chance"


def free_categories(options: Options) -> float:
    """How many categories a column may have before it is charged for chance."""
    return FREE_CATEGORIES if charges_chance(options) else math.inf


def _significance(preset: Algorithm, options: Options) -> SignificanceLevels | None:
    asked = {"split": options.alpha_split, "merge": options.alpha_merge}
    given = {name: alpha for name, alpha in asked.items() if alpha is not None}
    if preset.significance is None:
        if given:
            option = flag(f"alpha_{next(iter(given))}")
            raise DtreeError(f"{option} belongs to CHAID. Leave it out, or give --algorithm chaid.")
        return None
    if options.criterion:
        raise DtreeError(
            "CHAID ranks splits by a significance test. Leave out --criterion, or choose another "
            "--algorithm."
        )
    return replace(preset.significance, **given)
