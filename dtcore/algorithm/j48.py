"""J48: the rules by which Weka's C4.5 grows differently from the textbook's.

Its collapsing and pruning of the grown tree are in `prune/pessimistic.py`.
"""

import numpy as np

from dtcore.algorithm.algorithm import Algorithm, Limits, Missing
from dtcore.algorithm.criteria import GAIN_RATIO
from dtcore.algorithm.selection import Selector
from dtcore.algorithm.thresholds import ThresholdRule, TrainingFacts
from dtcore.util.arrays import Array, where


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
