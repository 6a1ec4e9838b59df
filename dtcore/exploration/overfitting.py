"""The scores of the trees that pruning passes through, in the measure that the header shows."""

from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.analysis.metrics import leaves_give_scores, scores, scores_of_leaves
from dtcore.model import Model
from dtcore.prune.losses import scores_by_size
from dtcore.prune.weakest_link import WeakestLinks
from dtcore.tree.node import Node
from dtcore.util.arrays import Array

MOST_TREES = 60
"""For the AUC. It is no sum over the rows, so each tree has to be scored on its own."""


class SizeCurves(NamedTuple):
    """A measure against the size of the pruned tree."""

    leaves: Array
    scores: dict[str, Array]
    """In `training` and in any `holdout`. A cost is per row."""


def size_curves(model: Model, measure: str) -> SizeCurves:
    """`measure` is what `measure_of` gives for the whole tree."""
    if measure == "auc":
        return _auc_by_size(model)
    curves = scores_by_size(model.data.local_rows, model.root)
    leaves = curves.pop("leaves")
    return SizeCurves(leaves, curves)


def _auc_by_size(model: Model) -> SizeCurves:
    """A part with only one class has no AUC, and so no curve."""
    links = WeakestLinks(model.schema, model.root.tree, 1.0)
    steps = _spread_steps(links.leaves)
    from_leaves = leaves_give_scores(model.schema, model.root) and not model.data.table.is_sample
    curves: dict[str, list[float]] = {}
    for done, step in enumerate(steps.tolist()):
        progress.report("Scoring", done / len(steps))
        pruned = Node.of(links.pruned(step))
        if from_leaves:
            by_part = scores_of_leaves(model.schema, pruned)
        else:
            by_part = scores(model.data.local_rows, pruned)
        for part, score in by_part.items():
            if "auc" in score.figures:
                curves.setdefault(part, []).append(score.figures["auc"])
    return SizeCurves(links.leaves[steps], {part: np.array(auc) for part, auc in curves.items()})


def _spread_steps(leaves: Array) -> Array:
    """Every step of a short path. Of a long one, those with evenly spread logarithms of leaves."""
    if len(leaves) <= MOST_TREES:
        return np.arange(len(leaves))
    wanted = np.geomspace(leaves[-1], leaves[0], MOST_TREES)
    return np.unique(np.abs(leaves - wanted[:, None]).argmin(axis=1))
