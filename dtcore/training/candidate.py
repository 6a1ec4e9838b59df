"""A split that might be made at a node, with every figure that judges it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.algorithm.chaid import LEAST_LOG_P, Order, log_bonferroni
from dtcore.algorithm.selection import Excluded
from dtcore.algorithm.significance import compare
from dtcore.training.column_splits import impurity_drop
from dtcore.training.dataset import NodeBatch
from dtcore.training.merged_splits import Merging
from dtcore.training.schema import Schema
from dtcore.tree.split import Split
from dtcore.tree.splits import Splits
from dtcore.tree.target import ROWS, WEIGHT, Classification, Target
from dtcore.util.arrays import Array


class Significance(NamedTuple):
    """CHAID's test of a split."""

    statistic: float
    df: int
    df_within: float | None
    log_p: float
    """Before it is adjusted."""
    order: Order
    categories: int
    groups: int

    @property
    def log_multiplier(self) -> float:
        return log_bonferroni(self.order, self.categories, self.groups)

    @property
    def log_adjusted(self) -> float:
        return min(self.log_p + self.log_multiplier, 0.0)

    @property
    def figures(self) -> dict[str, float]:
        """`logworth` is −log₁₀ of the adjusted p, and still tells those apart that round to 0."""
        own = {"chi2": self.statistic, "df": self.df}
        if self.df_within is not None:
            own = {"f": self.statistic, "df": self.df, "df_within": self.df_within}
        logworth = 0.0 - self.log_adjusted / math.log(10)
        return own | {"p_value": math.exp(self.log_adjusted), "logworth": logworth}


class Charge(NamedTuple):
    """What the algorithm takes off the drop of each of a column's splits at one node."""

    amount: float
    categories: int | None = None
    """How many the node has, if the charge is for chance. Otherwise it is for a threshold."""
    effective_rows: float = 0.0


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
    charge: Charge | None
    score: float
    """What the algorithm ranks it by."""
    excluded: Excluded | None = None
    """Why the algorithm passes it over, if it is its column's best and that is so."""
    test: Significance | None = None


def candidates(
    schema: Schema, splits: Sequence[Split], stats: Array, charge: Charge | None = None
) -> list[Candidate]:
    """`stats` is (splits, branches + 1, …), with the rows that are shared out last."""
    target, own = schema.target, schema.algorithm.criterion
    if schema.weighs_classes:  # where missing rows go does not depend on the classes' weights
        way = schema.algorithm.missing is Missing.FRACTIONAL, schema.fills
        splits = [*Splits.of(splits).settled(target.own_weight(stats[:, :-1]).ravel(), *way).made()]
    figures, scores = figures_of(schema, stats, charge)
    rows = np.column_stack([figures[own.drop.key], scores, *figures.values()]).tolist()
    return [
        Candidate(
            split, one[:-1], one[-1], dict(zip(figures, row, strict=True)), drop, charge, score
        )
        for split, one, (drop, score, *row) in zip(splits, stats, rows, strict=True)
    ]


def figures_of(
    schema: Schema, stats: Array, charge: Charge | None
) -> tuple[dict[str, Array], Array]:
    """Each reported figure of some splits, and the scores that rank them."""
    own, weights = schema.algorithm.criterion, schema.target.weight(stats)
    figures: dict[str, Array] = {}
    for criterion in own.tabulated:
        after, drop, unit = impurity_drop(schema.target, criterion, stats)
        with np.errstate(over="ignore"):
            figures |= criterion.figures(after * unit * unit, drop * unit * unit, weights)
    drop = figures[own.drop.key]
    charged = drop - charge.amount if charge else drop
    return figures, own.score(charged, figures.get("split_info", drop))


def with_shared_out(target: Target, split: Split, branches: Array, missing: Array) -> Array:
    """Each branch's statistics, with its share of those of the missing rows."""
    parts = np.tile(missing, (len(branches), 1))
    summed = slice(None) if isinstance(target, Classification) else slice(WEIGHT + 1)
    parts[:, summed] *= np.array(split.missing)[:, None]
    return target.merge(np.stack((branches, parts), axis=1))


def tested(schema: Schema, candidate: Candidate, merging: Merging | None) -> Candidate:
    """With CHAID's test, adjusted for the categories that its column has at the node."""
    groups = int(np.count_nonzero(candidate.branches[:, ROWS]))
    statistic, df, within, log_p = compare(schema.target, candidate.branches[None])
    order, categories = (merging.order, merging.categories) if merging else (Order.FREE, groups)
    if any(low[-1] > high[0] for low, high in pairwise(sorted(candidate.split.groups))):
        order = Order.FREE  # as when ordered categories are grouped across their order, by hand
    degrees = df.item(), None if within is None else within.item()
    test = Significance(statistic.item(), *degrees, log_p.item(), order, categories, groups)
    score = min(test.figures["logworth"], -LEAST_LOG_P)
    return replace(candidate, figures=candidate.figures | test.figures, score=score, test=test)


def measure(batch: NodeBatch, split: Split, charge: Charge | None = None) -> Candidate:
    """The figures of any split at a batch of one node."""
    schema = batch.dataset.schema
    stats = np.vstack(batch.branch_stats(Splits.of([split])))
    shared_out = schema.algorithm.missing is Missing.FRACTIONAL and not split.placed
    if not shared_out and (branch := split.missing_branch) is not None:
        stats[branch], stats[-1] = schema.target.merge(stats[[branch, -1]]), 0
    return candidates(schema, [split], stats[None], charge)[0]
