"""The reasons for which a node is a leaf."""

from enum import Enum


class Stop(Enum):
    """Why a leaf is a leaf. The value is the short form shown beside it."""

    EMPTY = "no rows"
    PURE = "pure"
    DEPTH = "max depth"
    SMALL = "too few rows"
    INSEPARABLE = "no split"
    LOW_GAIN = "low gain"
    LEAVES = "max leaves"
    PRUNED = "pruned"
    NOT_SIGNIFICANT = "not significant"
    CHANCE = "only chance"


STOPS = (None, *Stop)
"""By their codes in arrays. 0 is a node with a split, or a leaf that has not been tried."""
CODE = {stop: code for code, stop in enumerate(STOPS)}
