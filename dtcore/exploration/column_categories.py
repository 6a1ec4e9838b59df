"""A node's rows in each category of a column, in their own order or that of their rates."""

from itertools import groupby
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
    order of their commonest class, and then of its share. Ordered categories keep their order, and
    only neighbours are pooled.
    """
    codes, stats = groupings.codes, groupings.stats
    branch_of = {code: branch for branch, group in enumerate(split.groups) for code in group}
    branches = [branch_of.get(-1 if code is None else code, split.missing_branch) for code in codes]

    def bar(own: list[int]) -> CategoryBar:
        merged = target.merge(stats[own])
        return CategoryBar([codes[at] for at in own], merged, {branches[at] for at in own})

    known = len(codes) - (codes[-1] is None)
    missing = [bar([known])] if known < len(codes) else []
    if groupings.ordered:
        return [*map(bar, _runs(branches[:known], max(most - len(missing), 1))), *missing]
    by_size = np.argsort(-stats[:known, ROWS], kind="stable")
    pools = 2 if split.branches == 2 else 1
    kept = known if len(codes) <= most else max(most - len(missing) - pools, 0)
    large, small = by_size[:kept], by_size[kept:].tolist()
    pooled = [[at for at in small if (pools == 2 and branches[at] == 1) == b] for b in (0, 1)]
    bars = [*(bar([at]) for at in large.tolist()), *(bar(own) for own in pooled if own)]
    order = _order(target, np.array([one.stats for one in bars]), label).tolist() if bars else []
    return [*(bars[at] for at in order), *missing]


def _runs(branches: list[int | None], most: int) -> list[list[int]]:
    """At most so many runs of neighbours. If there is room, none crosses from branch to branch."""
    places = range(len(branches))
    whole = [[*own] for _, own in groupby(places, branches.__getitem__)]
    runs = whole if len(whole) <= most else [[*places]]
    parts = [1] * len(runs)
    for _ in range(min(most, len(places)) - len(runs)):
        parts[max(range(len(runs)), key=lambda at: len(runs[at]) / parts[at])] += 1
    return [own.tolist() for pair in zip(runs, parts, strict=True) for own in np.array_split(*pair)]


def _order(target: Target, stats: Array, label: int | None) -> Array:
    if not isinstance(target, Classification):
        return np.argsort(-stats[:, MEAN], kind="stable")
    rates = target.rates(stats)
    if label is None:
        return np.lexsort((-rates.max(axis=1), rates.argmax(axis=1)))
    return np.argsort(-rates[:, label], kind="stable")
