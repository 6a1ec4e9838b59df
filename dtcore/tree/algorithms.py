"""CART, ID3, C4.5, J48 and CHAID as plain values, and how the options change them.

An `Algorithm` only states the rules. `fit/choosing.py` applies the rules for choosing between
columns, and `fit/constraints.py` applies the rules for one column's splits.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum

from dtcore.arrays import TOLERANCE
from dtcore.errors import DtreeError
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
from dtcore.tree.tree import Stop

ROW_ROUNDING = 1e-6
"""How far rounding may move a count of rows, which is a sum of fractions once rows are shared."""


class Missing(Enum):
    """What is done with missing values. The values are the choices of `--missing`."""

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
        """The fewest rows that a node needs to be split, with an allowance for rounding.

        Under the default limits, anything above one row will do: 1.5 shared-out rows may be split.
        """
        asked = self.min_split if self.min_split > 2 else 0
        fewest = max(asked, 2 * self.fewest_in_branch)
        return max(fewest - ROW_ROUNDING, 1 + ROW_ROUNDING)

    @property
    def fewest_in_branch(self) -> float:
        """The fewest rows that a branch needs, with an allowance for rounding.

        Under the default limit of 1, any fraction of a row will do.
        """
        return self.min_leaf - ROW_ROUNDING if self.min_leaf > 1 else 0.0

    @property
    def on_branches(self) -> bool:
        """Whether there is any limit on a branch's rows or weight."""
        return bool(self.fewest_in_branch or self.min_weight_fraction)


@dataclass(frozen=True)
class ChoiceRules:
    """The fine print of choosing between columns. Only J48 departs from the defaults."""

    tolerance: float = TOLERANCE
    """Scores that are closer than this are tied."""
    needs_gain: bool = False
    """Whether a split that gains nothing is excluded."""
    slack: float | None = None
    """How far below the columns' average gain a column may be. None means the `tolerance`."""
    many_categories: float = math.inf
    """A column with at least this many categories per training row is left out of the average
    gain, unless every column would be."""


@dataclass(frozen=True)
class SignificanceLevels:
    """CHAID's alphas: a split needs p of at most `split`, and categories merge above `merge`."""

    split: float = 0.05
    merge: float = 0.05


@dataclass(frozen=True)
class Algorithm:
    """All that decides how a tree grows."""

    name: str
    criterion: Criterion
    multiway: bool
    """Whether a split of categories may have many branches, and not just two."""
    missing: Missing
    limits: Limits = Limits()
    choice: ChoiceRules = ChoiceRules()
    prune: str = "none"
    only_classifies: bool = False
    charges_chance: bool = False
    """Whether a column of many categories has the gain that chance would give taken off."""
    charges_thresholds: bool = False
    """Whether a column of numbers is charged for its many thresholds, as in Weka. This also turns
    on Weka's other rules in `Constraints.allows_cuts` and `Constraints.thresholds_for`.
    """
    significance: SignificanceLevels | None = None
    """If set, a significance test merges categories and ranks splits, in place of the criterion."""

    @property
    def title(self) -> str:
        """The algorithm and what it ranks by, such as `C4.5, gain ratio`."""
        if not self.significance:
            measure = self.criterion.option.replace("-", " ")
        elif self.criterion.for_regression:
            measure = "F test"
        else:
            measure = "chi-square"
        return f"{self.name}, {measure}"

    def may_charge(self, column: Field) -> bool:
        """Whether a column has enough categories in the whole table to be charged for chance.

        The answer settles how results are shown, and `Schema.charged` keeps it for a saved tree.
        The search charges such a column only if the training rows also have enough categories,
        which `Constraints.pays_for_chance` checks.
        """
        return self.charges_chance and has_many_categories(column)

    def why(self, stop: Stop) -> str:
        """The reason for a leaf, to follow 'because'."""
        limits = self.limits
        needed = max(limits.min_split, 2 * limits.min_leaf)
        alpha = (self.significance or SignificanceLevels()).split
        return {
            Stop.EMPTY: "no training row reaches it, so it predicts as its parent does",
            Stop.PURE: "all its rows have the same target",
            Stop.DEPTH: f"it is at the depth limit, {limits.max_depth}",
            Stop.SMALL: f"it has fewer than the {needed} rows that a split needs",
            Stop.INSEPARABLE: self._why_inseparable(),
            Stop.LOW_GAIN: f"no split gains the minimum, {limits.min_gain:g}",
            Stop.CHANCE: (
                "only columns of many categories separate its rows, and no better than chance would"
            ),
            Stop.LEAVES: f"splitting it would pass the limit of {limits.max_leaves} leaves",
            Stop.PRUNED: "its subtree was pruned",
            Stop.NOT_SIGNIFICANT: (
                f"no split is significant, with an adjusted p of at most {alpha:g}"
            ),
        }[stop]

    def _why_inseparable(self) -> str:
        """The reason for `Stop.INSEPARABLE`: the strictest rule that may have barred splits."""
        min_leaf = self.limits.min_leaf
        if self.choice.needs_gain:
            return f"no split passes {self.name}'s tests of size and gain"
        if self.limits.min_weight_fraction:
            return "no split leaves enough weight and rows in every branch"
        if min_leaf > 1 and self.significance:
            return f"merging leaves no column with two groups of {min_leaf} rows"
        if min_leaf > 1:
            return f"no split leaves {min_leaf} rows in every branch"
        if self.missing is Missing.FRACTIONAL:
            return "no column separates its rows, or sets more than a fraction of one apart"
        return "no column separates its rows"


CART = Algorithm("CART", GINI, multiway=False, missing=Missing.LEARN, charges_chance=True)
ID3 = Algorithm("ID3", ENTROPY, multiway=True, missing=Missing.FRACTIONAL)
C45 = Algorithm("C4.5", GAIN_RATIO, multiway=True, missing=Missing.FRACTIONAL)

J48 = Algorithm(
    "J48",
    GAIN_RATIO,
    multiway=True,
    missing=Missing.FRACTIONAL,
    limits=Limits(min_leaf=2, in_every_branch=False),
    choice=ChoiceRules(tolerance=1e-6, needs_gain=True, slack=1e-3, many_categories=0.3),
    prune="pessimistic",
    only_classifies=True,
    charges_thresholds=True,
)
"""Weka's C4.5. Its collapsing and pruning of the grown tree are in `fit/pessimistic.py`."""

CHAID = Algorithm(
    "CHAID",
    GINI,
    multiway=True,
    missing=Missing.LEARN,
    limits=Limits(max_depth=3, min_leaf=50, min_split=100),
    significance=SignificanceLevels(),
)
"""Kass's chi-square automatic interaction detection, with the defaults of SPSS."""

ALGORITHMS = {"cart": CART, "id3": ID3, "c45": C45, "j48": J48, "chaid": CHAID}
"""The algorithms by their values of `--algorithm`."""


def algorithm_for(options: Options, regression: bool) -> Algorithm:
    """The chosen algorithm, with whatever the other options overrule."""
    preset = ALGORITHMS[options.algorithm]
    significance = _significance(preset, options)
    criterion = _criterion(preset, options, regression)
    prune = options.prune or preset.prune
    if options.ccp_alpha is not None:
        prune = "cost-complexity"
    if regression and (preset.only_classifies or prune == "pessimistic" or options.class_weight):
        what = "--class-weight" if options.class_weight else "J48's pessimistic pruning"
        raise DtreeError(f"{what} needs classes. Leave it out, or give --task classification.")
    return replace(
        preset,
        criterion=criterion,
        missing=Missing(options.missing) if options.missing else preset.missing,
        limits=_limits(preset.limits, options),
        prune=prune,
        charges_chance=_charges_chance(options),
        significance=significance,
    )


def has_many_categories(column: Field) -> bool:
    """Whether a column has more than `FREE_CATEGORIES` categories, in no order.

    An ordered column is cut at thresholds, so it gains no more by chance than a number does.
    """
    return len(column.categories) > FREE_CATEGORIES and not column.ordered


def free_categories(options: Options) -> float:
    """How many categories a column may have before it is charged for chance."""
    return FREE_CATEGORIES if _charges_chance(options) else math.inf


def _charges_chance(options: Options) -> bool:
    return ALGORITHMS[options.algorithm].charges_chance and options.category_charge == "chance"


def _criterion(preset: Algorithm, options: Options, regression: bool) -> Criterion:
    if not options.criterion:
        return VARIANCE if regression else preset.criterion
    criterion = CRITERIA[options.criterion]
    if criterion.for_regression != regression:
        task = "regression" if regression else "classification"
        other = "classification" if regression else "regression"
        raise DtreeError(
            f"The criterion {criterion.option} does not fit {task}. "
            f"Choose another, or give --task {other}."
        )
    return criterion


def _limits(preset: Limits, options: Options) -> Limits:
    return replace(
        preset,
        max_depth=preset.max_depth if options.max_depth is None else options.max_depth,
        max_leaves=options.max_leaves,
        min_leaf=options.min_samples_leaf or preset.min_leaf,
        min_split=options.min_samples_split or preset.min_split,
        min_weight_fraction=options.min_weight_fraction_leaf or 0.0,
        min_gain=options.min_gain or 0.0,
    )


def _significance(preset: Algorithm, options: Options) -> SignificanceLevels | None:
    levels = {"split": options.alpha_split, "merge": options.alpha_merge}
    given = {name: alpha for name, alpha in levels.items() if alpha is not None}
    if preset.significance is None:
        if given:
            option = flag("alpha_split" if "split" in given else "alpha_merge")
            raise DtreeError(f"{option} belongs to CHAID. Leave it out, or give --algorithm chaid.")
        return None
    if options.criterion:
        raise DtreeError(
            "CHAID ranks splits by a significance test. Leave out --criterion, or choose another "
            "--algorithm."
        )
    return replace(preset.significance, **given)
