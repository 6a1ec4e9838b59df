"""What an algorithm's limits come to on one set of training rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.tree.algorithms import Algorithm, Missing
from dtcore.tree.criteria import FREE_CATEGORIES, effective_share
from dtcore.tree.schema import Schema
from dtcore.tree.split import Splits
from dtcore.tree.target import ROWS


@dataclass(frozen=True, eq=False)
class Constraints:
    """The few facts about all training rows that the search at any one node depends on."""

    schema: Schema
    rows: int
    weight: float
    has_missing: bool
    """Whether some feature is missing in some training row."""
    categories: Callable[[int], Array]
    """Gives the codes of a column's, or the target's, categories that are in use or declared."""
    training_values: Callable[[int], Array]
    """Gives a column's different values, in order."""
    weights_share: float = 1.0
    """The `effective_share` of the rows under their own weights."""

    @property
    def algorithm(self) -> Algorithm:
        return self.schema.algorithm

    @lazy
    def is_category(self) -> Array:
        return np.array([field.kind == "category" for field in self.schema.fields])

    @lazy
    def levels(self) -> Array:
        """For each column of ordered categories, how many its order has. Others have none."""
        return np.array([len(field.categories) * field.ordered for field in self.schema.fields])

    @lazy
    def is_unordered(self) -> Array:
        """The columns whose categories may be grouped freely. Ordered ones are cut like numbers."""
        return np.asarray(self.is_category & (self.levels == 0))

    @lazy
    def is_charged(self) -> Array:
        """The columns that pay for what their many categories would gain by chance."""
        is_charged = np.zeros(len(self.schema.fields), bool)
        for column in self.schema.features:
            if self.algorithm.may_charge(self.schema.fields[column]):
                in_training = np.count_nonzero(self.training_values(column) >= 0)
                is_charged[column] = in_training > FREE_CATEGORIES
        return is_charged

    def effective_rows(self, stats: Array) -> Array:
        """What the rows of some nodes are worth against chance, under row and class weights."""
        target, rows = self.schema.target, stats[..., ROWS] * self.weights_share
        if target.class_weights:
            rows = rows * effective_share(np.array(target.class_weights), target.rates(stats))
        return np.maximum(rows, 2)

    @lazy
    def is_date(self) -> Array:
        return np.array([field.kind == "date" for field in self.schema.fields])

    @lazy
    def category_counts(self) -> Array:
        """For each feature. Numbers have none."""
        features = self.schema.features
        return np.array([len(self.categories(f)) if self.is_category[f] else 0 for f in features])

    @lazy
    def class_count(self) -> int:
        column = self.schema.target_column
        return len((self.categories if self.is_category[column] else self.training_values)(column))

    @property
    def row_unit(self) -> float:
        """The weight that C4.5's estimates take for one row: 1, or the mean if that is less."""
        return min(self.weight / self.rows, 1.0)

    @lazy
    def fractional(self) -> bool:
        return self.algorithm.missing is Missing.FRACTIONAL

    @lazy
    def smallest_fraction(self) -> float:
        """The rows that two branches need where rows are shared out, less rounding.

        Without it, a tree splits off ever smaller fractions and has more leaves than rows. It is
        one row, and less on a table small enough for a textbook, whose trees have such branches.
        """
        return min(self.rows / 100, 1) - 1e-6 if self.fractional and self.has_missing else 0.0

    @lazy
    def limits_branches(self) -> bool:
        return self.algorithm.limits.on_branches or bool(self.smallest_fraction)

    def large_enough(self, rows: Array, weight: Array, may_be_tiny: bool = False) -> Array:
        """Whether branches with these rows and this weight keep to the limits."""
        limits = self.algorithm.limits
        fewest = max(limits.fewest_in_branch, 0 if may_be_tiny else self.smallest_fraction)
        enough = np.asarray(rows >= fewest)
        if limits.min_weight_fraction:
            enough &= weight >= limits.min_weight_fraction * self.weight * (1 - 1e-9)
        return enough

    def settled(self, splits: Splits, weights: Array) -> Splits:
        """With the algorithm's way for missing rows, given each branch's known weight."""
        return splits.settled(weights, self.fractional, self.schema.fills)
