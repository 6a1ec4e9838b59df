"""A split that might be made at a node, with every figure that judges it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.selection import Excluded
from dtcore.training.dataset import Batch
from dtcore.training.schema import Schema
from dtcore.tree.split import Split
from dtcore.tree.splits import Splits
from dtcore.util.arrays import Array
from dtcore.util.numeric import TOLERANCE, shares


@dataclass(frozen=True, eq=False)
class Candidate:
    """A split at one node, with its statistics and the score that ranks it."""

    split: Split
    branches: Array
    """Each branch's statistics, of the rows that go there whole."""
    shared_out: Array
    """The statistics of the rows that are shared out between the branches."""
    figures: dict[str, float]
    """Those of every criterion that is reported, by key."""
    drop: float
    """The drop in the algorithm's own impurity."""
    charge: float | None
    """What the algorithm takes off that drop for naming a threshold, if it does."""
    score: float
    """What the algorithm ranks it by."""
    excluded: Excluded | None = None
    """Why the algorithm passes it over, if it is its column's best and that is so."""


def candidates(
    schema: Schema, splits: Sequence[Split], stats: Array, charge: float | None = None
) -> list[Candidate]:
    """`stats` is (splits, branches + 1, …), with the rows that are shared out last."""
    target, own = schema.target, schema.algorithm.criterion
    branches, known = stats[:, :-1], target.merge(stats[:, :-1])
    weights = target.weight(stats)
    share, known_share = shares(weights[:, :-1]), 1 - shares(weights)[:, -1]
    unit = target.unit(known)
    figures: dict[str, Array] = {}
    for criterion in own.tabulated:
        after = (share * criterion.impurity(branches, unit[:, None])).sum(axis=1)
        drop = known_share * (criterion.impurity(known, unit) - after)
        drop = np.where(drop > TOLERANCE / 1000, drop, 0)
        with np.errstate(over="ignore"):
            figures |= criterion.figures(after * unit * unit, drop * unit * unit, weights)
    drop = figures[own.drop.key]
    scores = own.score(drop - (charge or 0), figures.get("split_info", drop))
    rows = np.column_stack([drop, scores, *figures.values()]).tolist()
    return [
        Candidate(
            split, one[:-1], one[-1], dict(zip(figures, row, strict=True)), drop, charge, score
        )
        for split, one, (drop, score, *row) in zip(splits, stats, rows, strict=True)
    ]


def measure(batch: Batch, split: Split, charge: float | None = None) -> Candidate:
    """The figures of any split at a batch of one node."""
    schema = batch.dataset.schema
    stats = np.vstack(batch.branch_stats(Splits.of([split])))
    shared_out = schema.algorithm.missing is Missing.FRACTIONAL and not split.placed
    if not shared_out and (branch := split.missing_branch) is not None:
        stats[branch], stats[-1] = schema.target.merge(stats[[branch, -1]]), 0
    return candidates(schema, [split], stats[None], charge)[0]
