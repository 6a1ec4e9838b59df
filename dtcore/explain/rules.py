"""The rules that a tree is grown by, in words, for one who is to follow them by hand."""

from collections.abc import Iterator

from dtcore.algorithm.algorithm import Algorithm, Missing
from dtcore.training.schema import Schema
from dtcore.util import text

_MISSING = {
    Missing.FRACTIONAL: "A column is scored on its known rows, and its gain is scaled by their "
    "share. A row with a missing value goes down every branch, in proportion.",
    Missing.LEARN: "Rows with a missing value are tried in each branch, and go where they do best.",
    Missing.FILL: "A missing value is filled with the column's mean, or its commonest category.",
}


def ranking_name(algorithm: Algorithm) -> str:
    return "adjusted p" if algorithm.alphas else algorithm.criterion.ranked_by.name


def choosing(algorithm: Algorithm) -> Iterator[str]:
    """What decides between splits, besides the figure that ranks them."""
    if algorithm.thresholds.is_strict:
        yield "A threshold's gain is first charged log₂(number of thresholds)/rows."
    if algorithm.criterion.needs_average_gain:
        yield "Only a column with at least the average information gain can be chosen."


def growing(schema: Schema) -> Iterator[str]:
    """All of the rules, and the limits that the algorithm has of itself or was given."""
    algorithm, limits = schema.algorithm, schema.algorithm.limits
    yield from choosing(algorithm)
    if algorithm.thresholds.is_strict:
        yield "A column with as many categories as 0.3 times the rows stays out of that average."
    if algorithm.alphas:
        yield (
            f"Categories are merged while their p is above {algorithm.alphas.merge:g}, and a split "
            f"needs an adjusted p of at most {algorithm.alphas.split:g}."
        )
    yield "A tie goes to the earlier column, and then to the lower threshold."
    if schema.has_missing.intersection(schema.features):
        yield _MISSING[algorithm.missing]
    if limits.min_split > 2:
        yield f"A node needs {limits.min_split:,} rows to be split."
    if limits.min_leaf > 1:
        which = "Every branch needs" if limits.in_every_branch else "Two branches need"
        yield f"{which} {limits.min_leaf:,} rows."
    if limits.max_depth is not None:
        yield f"The tree stops at depth {limits.max_depth:,}."
    if limits.max_leaves is not None:
        yield f"It stops at {text.leaves(limits.max_leaves)}, with the most rewarding splits first."
