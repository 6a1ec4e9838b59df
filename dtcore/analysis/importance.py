"""How much of the impurity each node holds, and each column removes."""

import numpy as np

from dtcore.training.schema import Schema
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array
from dtcore.util.numeric import TOLERANCE, shares


def weighted_impurity(schema: Schema, tree: Tree, unit: float) -> Array:
    """Each node's share of its tree's weight × its impurity, in units of `unit`²."""
    weight = schema.target.weight(tree.stats)
    return np.asarray(
        weight / weight[tree.root] * schema.algorithm.criterion.impurity(tree.stats, unit)
    )


def importance(schema: Schema, tree: Tree) -> dict[int, float]:
    """Each used column's share of the impurity that the tree removes, the largest first.

    An imported regression has none beside other rows, whose spread does not fit its weights.
    """
    if schema.other_rows and schema.algorithm.criterion.for_regression:
        return {}
    impurity = weighted_impurity(schema, tree, float(schema.target.unit(tree.stats[0])))
    removed, inner = impurity - tree.sum_of_children(impurity), ~tree.is_leaf
    removed[np.abs(removed) < TOLERANCE * impurity] = 0  # rounding noise must not take a share
    share = shares(np.maximum(np.bincount(tree.splits.column[inner], removed[inner]), 0))
    return {at: float(share[at]) for at in sorted(tree.columns_used, key=lambda at: -share[at])}
