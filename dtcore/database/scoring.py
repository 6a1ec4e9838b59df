"""What a tree predicts for the rows in a database, summed there."""

from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.database.counting import COUNTED, CountCache, product, total
from dtcore.database.table import floats
from dtcore.read.raw import Cells
from dtcore.tree.node import Node
from dtcore.tree.predict import Figures
from dtcore.tree.sql import first_largest, float_literal
from dtcore.tree.target import Classification, Target

RATE_STEPS = 100_000
"""Shared-out rows may each have a rate of their own, so a large table's are rounded."""


class Predicted(NamedTuple):
    """Rows in groups: their class, the predicted one, one class's rate, their weight."""

    y: Array
    predicted: Array
    rate: Array
    weight: Array


def predicted_classes(
    counter: CountCache, target: Classification, root: Node, label: int
) -> Predicted:
    classes = range(len(target.labels))

    def figures(stats: Array) -> Array:
        return np.append(target.value(stats), target.rates(stats)[label])

    rate = f"s{len(classes)}"
    if counter.summary.size > RATE_STEPS:
        rate = f"FLOOR({rate} * {RATE_STEPS} + 5e-1) / {RATE_STEPS}e0"
    decided = first_largest([f"s{at}" for at in classes], [*map(str, classes)])
    y, *others = _summed(
        counter, root, figures, f"y, {decided}, {rate}, SUM(amount)", "GROUP BY 1, 2, 3"
    )
    assert counter.outcome.classes_of is not None
    predicted, rates, weight = map(floats, others)
    return Predicted(counter.outcome.classes_of(y), predicted.astype(np.intp), rates, weight)


def errors(counter: CountCache, target: Target, root: Node) -> tuple[float, float]:
    """The root mean squared error, and the mean absolute error."""
    unit = float(target.unit(root.stats))
    error = f"(ABS(y - s0) / {float_literal(unit)})"
    sums = ", ".join(total(product("amount", *[error] * power)) for power in range(3))
    weight, absolute, squared = (
        floats(own).item() for own in _summed(counter, root, target.value, sums, "")
    )
    return (squared / weight) ** 0.5 * unit, absolute / weight * unit


def _summed(
    counter: CountCache, root: Node, figures: Figures, selected: str, end: str
) -> list[Cells]:
    """A query of the rows with their `y`, their `amount`, and their leaves' figures s0, s1…"""
    columns, engine = counter.columns, counter.summary.table.engine
    leaves = np.array([*map(figures, root.tree.bases[root.tree.is_leaf])])
    said = [columns.tree(root, [*map(float_literal, own)]) for own in leaves.T.tolist()]
    if any(map(columns.shares_out, root.tree.splits.made())):
        mixed = zip(said, columns.averages(root, figures), strict=True)
        said = [f"COALESCE({whole}, {shared})" for whole, shared in mixed]
    named = ", ".join(f"{engine.as_double(own)} AS s{at}" for at, own in enumerate(said))
    amount = engine.as_double(product(*counter.amounts) or "1")
    clause = (
        f"dtree_said AS (SELECT {counter.outcome.sql} AS y, {amount} AS amount, {named} "
        f"FROM {COUNTED}{engine.fence})"
    )
    found = counter.sums(f"SELECT {selected} FROM dtree_said {end}", clause)
    return [cells for _, cells in found.items()]
