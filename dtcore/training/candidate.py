"""A split that might be made at a node, with every figure that judges it."""

from dataclasses import dataclass

import numpy as np

from dtcore.algorithm import criteria
from dtcore.algorithm.criteria import TOLERANCE, ratio
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.route import GAP, Entries, assign
from dtcore.tree.split import Split
from dtcore.tree.target import Regression, Target
from dtcore.util.arrays import Array

# The name of each impurity's drop.
DROPS = {"gini": "gini_drop", "entropy": "gain", "variance": "variance_drop"}


@dataclass(frozen=True, eq=False)
class Candidate:
    split: Split
    branches: Array
    """A tally per branch, of the rows that go there whole."""
    unknown: Array
    """The tally of the rows that are shared out between the branches."""
    figures: dict[str, float]
    """`gini`, `entropy` or `variance` after the split, their drops, `split_info`, `gain_ratio`."""


def impurities(target: Target) -> tuple[str, ...]:
    return ("variance",) if isinstance(target, Regression) else ("gini", "entropy")


def candidates(target: Target, splits: list[Split], stats: Array) -> list[Candidate]:
    """`stats` is (splits, branches + 1, …), with the rows that are shared out last."""
    branches, known = stats[:, :-1], target.merge(stats[:, :-1])
    weights = target.weight(stats)
    share = criteria.shares(weights[:, :-1])
    known_share = 1 - criteria.shares(weights)[:, -1]
    unit = target.unit(known)
    figures = {}
    for kind in impurities(target):
        after = (share * target.impurity(branches, kind, unit[:, None])).sum(axis=1)
        drop = known_share * (target.impurity(known, kind, unit) - after)
        with np.errstate(over="ignore"):
            figures[kind] = after * unit * unit
            figures[DROPS[kind]] = np.where(drop > TOLERANCE / 1000, drop, 0) * unit * unit
    if "gain" in figures:
        figures["split_info"] = criteria.entropy(weights)
        figures["gain_ratio"] = ratio(figures["gain"], figures["split_info"])
    rows = np.column_stack(list(figures.values())).tolist()
    return [
        Candidate(split, own[:-1], own[-1], dict(zip(figures, row, strict=True)))
        for split, own, row in zip(splits, stats, rows, strict=True)
    ]


def shares_gaps_out(dataset: MemoryDataset, split: Split) -> bool:
    return dataset.algorithm.missing == "fractional" and not split.placed


def measure(dataset: MemoryDataset, split: Split, entries: Entries) -> Candidate:
    """The figures of any split over one node's entries."""
    branch = assign([split], dataset.table.values, entries)
    whole = None if shares_gaps_out(dataset, split) else split.missing_branch
    branch[branch == GAP] = split.branches if whole is None else whole
    stats = dataset.stats(entries.rows, entries.share, branch, split.branches + 1)
    return candidates(dataset.target, [split], stats[None])[0]
