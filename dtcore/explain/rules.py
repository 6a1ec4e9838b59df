"""The rules that a tree is grown by, in words, for one who is to follow or check them."""

from collections.abc import Iterator

from dtcore.algorithm.algorithm import Algorithm, Missing
from dtcore.algorithm.chance import FREE_CATEGORIES
from dtcore.training.schema import Schema
from dtcore.util import text

MISSING = {
    Missing.FRACTIONAL: "A column is scored on its known rows, and its gain is scaled by their "
    "share. A row with a missing value goes down every branch, in proportion.",
    Missing.LEARN: "Rows with a missing value are tried in each branch, and go where they do best.",
    Missing.FILL: "A missing value is filled with the column's mean, or its commonest category.",
}
CHARGE = (
    f"A column of over {FREE_CATEGORIES} categories is first charged what they would gain by "
    "chance, and is not taken if nothing is left."
)


def ranking_name(algorithm: Algorithm) -> str:
    return "adjusted p" if algorithm.significance else algorithm.criterion.ranked_by.name


def choosing(schema: Schema) -> Iterator[str]:
    """What decides between splits, besides the figure that ranks them."""
    algorithm = schema.algorithm
    if schema.may_charge_chance:
        yield CHARGE
    if algorithm.thresholds.charges_thresholds:
        yield "A threshold's gain is first charged log₂(number of thresholds)/rows."
    if algorithm.criterion.needs_average_gain:
        yield "Only a column with at least the average information gain can be chosen."


def merging(algorithm: Algorithm) -> Iterator[str]:
    if significance := algorithm.significance:
        yield (
            f"Categories are merged while their p is above {significance.merge:g}, and a split "
            f"needs an adjusted p of at most {significance.split:g}."
        )


def limiting(algorithm: Algorithm) -> Iterator[str]:
    """The limits that the algorithm has of itself or was given."""
    limits = algorithm.limits
    if limits.min_split > 2:
        yield f"A node needs {limits.min_split:,} rows to be split."
    if limits.min_leaf > 1:
        which = "Every branch needs" if limits.in_every_branch else "Two branches need"
        yield f"{which} {limits.min_leaf:,} rows."
    if limits.min_weight_fraction:
        yield f"A branch needs {text.exact_percent(limits.min_weight_fraction)} of all the weight."
    if limits.min_gain:
        yield f"A split needs a gain of {limits.min_gain:g}."
    if limits.max_depth is not None:
        yield f"The tree stops at depth {limits.max_depth:,}."
    if limits.max_leaves is not None:
        leaves = text.leaves(limits.max_leaves)
        yield f"The tree stops at {leaves}, with the most rewarding splits first."


def growing(schema: Schema) -> Iterator[str]:
    """All of the rules."""
    algorithm = schema.algorithm
    yield from choosing(schema)
    if algorithm.thresholds.charges_thresholds:
        yield "A column with as many categories as 0.3 times the rows stays out of that average."
    yield from merging(algorithm)
    yield "A tie goes to the earlier column, and then to the lower threshold."
    if schema.has_missing.intersection(schema.features):
        yield MISSING[algorithm.missing]
    yield from limiting(algorithm)
