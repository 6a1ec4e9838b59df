"""What a tree predicts for the rows in a database, summed there in one scan."""

from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.database.cache import CountCache
from dtcore.database.counted_rows import COUNTED, sql_product, sql_sum
from dtcore.database.table import floats
from dtcore.read import Cells
from dtcore.tree import Figures, Node, Target, first_largest, float_literal

_RATE_STEPS = 100_000
"""In a table of more rows than this, rates are rounded to this many steps from 0 to 1. Otherwise
each shared-out row could have a rate, and so a group, of its own.
"""


class PredictedClasses(NamedTuple):
    """Groups of rows, each of one class and with one prediction. A group may be a single row."""

    actual: Array
    predicted: Array
    rate: Array
    """The predicted rate of the class that was asked for."""
    weight: Array | None
    """Each group's weight, or None if every weight is 1."""


def predicted_classes(
    cache: CountCache, target: Target, root: Node, label: int
) -> PredictedClasses:
    """The rows, grouped by their class, the predicted class and the predicted rate of `label`."""
    classes = range(len(target.labels))

    def values_and_rate(stats: Array) -> Array:
        return np.append(target.value(stats), target.rates(stats)[label])

    decision = first_largest([f"s{k}" for k in classes], [str(k) for k in classes])
    rate = f"s{len(classes)}"
    if cache.rows.summary.size > _RATE_STEPS:
        rate = f"FLOOR({rate} * {_RATE_STEPS} + 5e-1) / {_RATE_STEPS}e0"
    query = f"SELECT y, {decision}, {rate}, SUM(amount) FROM dtree_predicted GROUP BY 1, 2, 3"
    actual, predicted, rates, weights = _query_predictions(query, cache, root, values_and_rate)

    assert cache.rows.y.classes_of is not None
    return PredictedClasses(
        actual=cache.rows.y.classes_of(actual),
        predicted=floats(predicted).astype(np.intp),
        rate=floats(rates),
        weight=floats(weights),
    )


def mean_errors(cache: CountCache, target: Target, root: Node) -> tuple[float, float]:
    """A regression's root mean squared error, and its mean absolute error."""
    # Errors are summed in the root's standard deviations, so that their squares stay in range.
    unit = float(target.unit(root.stats))
    error = f"(ABS(y - s0) / {float_literal(unit)})"
    terms = ["amount", sql_product("amount", error), sql_product("amount", error, error)]
    query = f"SELECT {', '.join(map(sql_sum, terms))} FROM dtree_predicted"
    sums = _query_predictions(query, cache, root, target.value)

    weight, absolute, squared = (floats(column).item() for column in sums)
    return (squared / weight) ** 0.5 * unit, absolute / weight * unit


def _query_predictions(query: str, cache: CountCache, root: Node, figures: Figures) -> list[Cells]:
    """Run a query of the table `dtree_predicted`, and give the result's columns.

    That table has each row's target as `y`, its weight as `amount`, and the `figures` of its leaf
    as `s0`, `s1` and so on.
    """
    engine = cache.rows.table.engine
    amount = engine.as_double(cache.rows.total_weight or "1")
    named_figures = ", ".join(
        f"{engine.as_double(figure)} AS s{place}"
        for place, figure in enumerate(_figures_sql(cache, root, figures))
    )
    clause = (
        f"dtree_predicted AS (SELECT {cache.rows.y.sql} AS y, {amount} AS amount, {named_figures} "
        f"FROM {COUNTED}{engine.fence})"
    )
    return [cells for _, cells in cache.query(query, clause).items()]


def _figures_sql(cache: CountCache, root: Node, figures: Figures) -> list[str]:
    """An expression for each figure of a row's leaf. A shared-out row gets its leaves' average."""
    columns = cache.rows.columns
    tree = root.tree
    by_leaf = np.array([figures(basis) for basis in tree.bases[tree.is_leaf]])
    of_whole_rows = [
        columns.leaf_case(root, [float_literal(value) for value in values])
        for values in by_leaf.T.tolist()
    ]
    if not any(map(columns.shares_out, tree.splits.present())):
        return of_whole_rows
    of_shared_rows = columns.averages(root, figures)
    return [
        f"COALESCE({whole}, {shared})"
        for whole, shared in zip(of_whole_rows, of_shared_rows, strict=True)
    ]
