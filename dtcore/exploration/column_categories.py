"""A node's rows in each category of a column, in the order of their rates or means."""

from typing import NamedTuple

import numpy as np

from dtcore.training.column_candidates import Groupings
from dtcore.tree.split import Split
from dtcore.tree.target import MEAN, ROWS, Classification, Target
from dtcore.util.arrays import Array, where


class CategoryBar(NamedTuple):
    """One category, the missing rows, or several small categories taken together."""

    codes: list[int | None]
    """`None` stands for the missing rows."""
    stats: Array
    branches: set[int | None]
    """Where its rows go. `None` stands for being shared out."""


def rated_class(target: Classification, stats: Array, chosen: int | None) -> int | None:
    """The chosen class, or else the rarer of a node's two. More have none that stands for all."""
    counts = target.counts(stats)
    present = where(counts > 0).tolist()
    if chosen is not None or len(present) > 2:
        return chosen
    return int(min(reversed(present), key=lambda label: counts[label]))


def category_bars(
    target: Target, groupings: Groupings, split: Split, label: int | None, most: int
) -> list[CategoryBar]:
    """At most so many bars: the largest categories, the others pooled, and the missing rows.

    The others are pooled by branch if there are two. With no class to rate, categories are in the
    order of their commonest class, and then of its share.
    """
    codes, stats = groupings.codes, groupings.stats
    branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
    branches = [branch_of.get(-1 if code is None else code, split.missing_branch) for code in codes]

    def bar(own: list[int]) -> CategoryBar:
        merged = target.merge(stats[own])
        return CategoryBar([codes[at] for at in own], merged, {branches[at] for at in own})

    known = len(codes) - (codes[-1] is None)
    missing = [bar([known])] if known < len(codes) else []
    by_size = np.argsort(-stats[:known, ROWS], kind="stable")
    pools = 2 if split.branches == 2 else 1
    kept = known if len(codes) <= most else max(most - len(missing) - pools, 0)
    large, small = by_size[:kept], by_size[kept:].tolist()
    pooled = [[at for at in small if (pools == 2 and branches[at] == 1) == b] for b in (0, 1)]
    bars = [*(bar([at]) for at in large.tolist()), *(bar(own) for own in pooled if own)]
    order = _order(target, np.array([one.stats for one in bars]), label).tolist() if bars else []
    return [*(bars[at] for at in order), *missing]


def _order(target: Target, stats: Array, label: int | None) -> Array:
    if not isinstance(target, Classification):
        return np.argsort(-stats[:, MEAN], kind="stable")
    rates = target.rates(stats)
    if label is None:
        return np.lexsort((-rates.max(axis=1), rates.argmax(axis=1)))
    return np.argsort(-rates[:, label], kind="stable")


def with_category_moved(groupings: Groupings, split: Split, code: int) -> int | None:
    """The best candidate that differs from a two-way split in this category's branch alone."""
    wanted = {frozenset(group) ^ {code} for group in split.groups}
    groups = ({*map(frozenset, one.split.groups)} for one in groupings.listed)
    return next((at for at, own in enumerate(groups) if own == wanted), None)
