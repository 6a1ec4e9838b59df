"""Choosing each node's split among the best splits of its columns."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dtcore.algorithm.criteria import Criterion
from dtcore.algorithm.thresholds import TrainingFacts
from dtcore.tree.splits import NONE
from dtcore.util.arrays import Array
from dtcore.util.lazy import lazy
from dtcore.util.numeric import TOLERANCE, ratio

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
