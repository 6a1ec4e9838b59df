"""An algorithm's rules for a split, applied to one set of training rows.

The search at a node sees only that node's rows, but some rules depend on all of them: a limit
that is a share of the whole weight, for example, or the values to which J48 moves a threshold.
Every splitter asks `Constraints`, so that each such rule is written once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.tree import (
    FREE_CATEGORIES,
    ROW_ROUNDING,
    ROWS,
    Algorithm,
    Missing,
    Schema,
    Splits,
    effective_share,
)

# Each side of a J48 threshold needs min(0.1 × known rows / classes, 25) rows.
_J48_SIDE_SHARE = 0.1
_J48_SIDE_ROWS = 25
# J48 does not separate values that are as close as this.
_J48_CLOSEST = 1e-5


@dataclass(frozen=True, eq=False)
class Constraints:
    """A few facts about all training rows, and the rules for a split that follow from them."""

    schema: Schema
    rows: int
    weight: float
    """The total weight of the training rows, with class weights."""
    has_missing: bool
    """Whether some feature is missing in some training row."""
    categories: Callable[[int], Array]
    """Gives the codes of a column's categories that occur in training or were only declared."""
    training_values: Callable[[int], Array]
    """Gives a column's different values in the training rows, in ascending order."""
    effective_row_share: float = 1.0
    """Kish's effective sample size under the row weights, as a share of the number of rows."""

    @property
    def algorithm(self) -> Algorithm:
        return self.schema.algorithm

    # The kinds of column. These arrays have an element for each of the table's columns.

    @lazy
    def is_category(self) -> Array:
        return np.array([field.kind == "category" for field in self.schema.fields])

    @lazy
    def is_date(self) -> Array:
        return np.array([field.kind == "date" for field in self.schema.fields])

    @lazy
    def levels(self) -> Array:
        """The number of categories in a column of ordered categories, and 0 for other columns."""
        fields = self.schema.fields
        return np.array([len(field.categories) if field.ordered else 0 for field in fields])

    @lazy
    def is_unordered(self) -> Array:
        """The columns whose categories may be grouped freely. Ordered ones are cut like numbers."""
        return np.asarray(self.is_category & (self.levels == 0))

    # What choosing between columns needs

    @lazy
    def pays_for_chance(self) -> Array:
        """The columns that the search charges for what their many categories would gain by chance.

        They are those that the algorithm `may_charge`, if enough categories occur in training.
        """
        pays = np.zeros(len(self.schema.fields), bool)
        for column in self.schema.features:
            if self.algorithm.may_charge(self.schema.fields[column]):
                in_training = np.count_nonzero(self.training_values(column) >= 0)
                pays[column] = in_training > FREE_CATEGORIES
        return pays

    def effective_rows(self, stats: Array) -> Array:
        """Kish's effective sample size of each node under row and class weights, or at least 2."""
        target = self.schema.target
        rows = stats[..., ROWS] * self.effective_row_share
        if target.class_weights:
            rows = rows * effective_share(np.array(target.class_weights), target.rates(stats))
        return np.maximum(rows, 2)

    @lazy
    def category_counts(self) -> Array:
        """How many categories each feature has. A column of numbers has 0."""
        features = self.schema.features
        return np.array([len(self.categories(f)) if self.is_category[f] else 0 for f in features])

    @property
    def row_unit(self) -> float:
        """The weight that counts as one row in C4.5's formulas: 1, or the mean weight if less."""
        return min(self.weight / self.rows, 1.0)

    # Missing values

    @lazy
    def shares_out_missing(self) -> bool:
        """Whether missing rows are shared out between the branches, and so are not scored."""
        return self.algorithm.missing is Missing.FRACTIONAL

    @lazy
    def places_missing(self) -> bool:
        """Whether the search chooses the branch that missing rows take."""
        return self.algorithm.missing is Missing.LEARN

    def with_missing_routed(self, splits: Splits, weights: Array) -> Splits:
        """The splits with each branch's share of missing rows set, from its known rows' weight."""
        return splits.with_missing_routed(weights, self.shares_out_missing, self.schema.fills)

    # Which splits are allowed

    @lazy
    def smallest_fraction(self) -> float:
        """The fewest rows that two of a split's branches must have, or 0 if no row is shared out.

        Without this limit, a tree splits off ever smaller fractions and has more leaves than rows.
        It is one row, or 1% of a table under 100 rows, since textbooks' trees have such branches.
        """
        if self.shares_out_missing and self.has_missing:
            return min(self.rows / 100, 1) - ROW_ROUNDING
        return 0.0

    @lazy
    def limits_branches(self) -> bool:
        """Whether `large_enough` can refuse a branch."""
        return self.algorithm.limits.on_branches or bool(self.smallest_fraction)

    def large_enough(self, rows: Array, weight: Array, may_be_tiny: bool = False) -> Array:
        """Whether branches with these rows and this weight keep to the limits.

        A branch that `may_be_tiny` need not have the `smallest_fraction`.
        """
        limits = self.algorithm.limits
        fewest = limits.fewest_in_branch
        if not may_be_tiny:
            fewest = max(fewest, self.smallest_fraction)
        enough = np.asarray(rows >= fewest)
        if limits.min_weight_fraction:
            enough &= weight >= limits.min_weight_fraction * self.weight * (1 - 1e-9)
        return enough

    @lazy
    def limits_cuts(self) -> bool:
        """Whether `allows_cuts` can refuse a cut. If not, a splitter need not ask it."""
        return self.limits_branches or self.algorithm.charges_thresholds

    def allows_cuts(
        self,
        *,
        rows: Array,
        weight: Array,
        known_rows: Array,
        neighbours: Callable[[], tuple[Array, Array]],
    ) -> Array:
        """Which two-way cuts keep to the limits on branches, and to J48's rules for thresholds.

        `rows` and `weight` are those of each cut's smaller side, and `known_rows` is the rows of
        both sides. `neighbours` gives the values just below the cuts and the values just above.
        """
        allowed = self.large_enough(rows, weight)
        if not self.algorithm.charges_thresholds:
            return allowed
        fewest = np.minimum(_J48_SIDE_SHARE / self._class_count * known_rows, _J48_SIDE_ROWS)
        below, above = neighbours()
        too_close = below + _J48_CLOSEST >= above
        return np.asarray(allowed & (rows >= fewest - ROW_ROUNDING) & ~too_close)

    def thresholds_for(self, column: Array, midpoint: Array) -> Array:
        """The threshold to use for each pair of a column and a midpoint between its values.

        J48 moves a midpoint down to the nearest training value. Other algorithms keep it.
        """
        if not self.algorithm.charges_thresholds:
            return midpoint
        moved = midpoint.copy()
        for index in np.unique(column).tolist():
            values = self.training_values(index)
            in_column = column == index
            moved[in_column] = values[values.searchsorted(midpoint[in_column], "right") - 1]
        return np.where(np.isfinite(moved) & np.isfinite(midpoint), moved, midpoint)

    @lazy
    def _class_count(self) -> int:
        column = self.schema.target_column
        if self.is_category[column]:
            return len(self.categories(column))
        return len(self.training_values(column))
