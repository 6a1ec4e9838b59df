"""A split that might be made at a node, with every figure that judges it."""

from dataclasses import dataclass

import numpy as np

from dtcore import criteria
from dtcore.arrays import Array
from dtcore.criteria import TOLERANCE, ratio
from dtcore.route import GAP, Entries, assign
from dtcore.split import Split
from dtcore.table.table import Table
from dtcore.target import Quantity, Target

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
    return ("variance",) if isinstance(target, Quantity) else ("gini", "entropy")


def candidates(target: Target, splits: list[Split], tallies: Array) -> list[Candidate]:
    """`tallies` is (splits, branches + 1, …), with the rows that are shared out last."""
    branches, known = tallies[:, :-1], target.merge(tallies[:, :-1])
    weights = target.weight(tallies)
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
        for split, own, row in zip(splits, tallies, rows, strict=True)
    ]


def shares_gaps_out(table: Table, split: Split) -> bool:
    return table.rules.missing == "fractional" and not split.placed


def measure(table: Table, split: Split, entries: Entries) -> Candidate:
    """The figures of any split over one node's entries."""
    branch = assign([split], table.sheet.values, entries)
    whole = None if shares_gaps_out(table, split) else split.gap_branch
    branch[branch == GAP] = split.branches if whole is None else whole
    tallies = table.tally(entries.rows, entries.share, branch, split.branches + 1)
    return candidates(table.target, [split], tallies[None])[0]
