"""An algorithm as a value: all that decides how a tree grows."""

from dataclasses import dataclass, field
from enum import Enum

from dtcore.algorithm.chance import FREE_CATEGORIES
from dtcore.algorithm.criteria import Criterion
from dtcore.algorithm.selection import Selector
from dtcore.algorithm.thresholds import ThresholdRule
from dtcore.columns.column import Field
from dtcore.tree.stop import Stop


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
