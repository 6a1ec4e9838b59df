"""Which thresholds an algorithm allows, and where it puts them."""

from typing import Protocol

import numpy as np

from dtcore.util.arrays import Array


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
