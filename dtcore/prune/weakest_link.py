"""The nested trees that cost-complexity pruning passes through."""

import numpy as np

from dtcore import progress
from dtcore.analysis.importance import weighted_impurity
from dtcore.training.schema import Schema
from dtcore.tree.stop import Stop
from dtcore.tree.tree import Tree
from dtcore.util.arrays import Array, where
from dtcore.util.lazy import lazy

SAME = 1e-9
"""Alphas that differ by less than this share of themselves are tied."""


class WeakestLinks:
    """Each node's alpha, from which it is a leaf, is found once. Pruning is then a filter.

    Alphas and impurities are in units of `unit`².
    """

    def __init__(self, schema: Schema, tree: Tree, unit: float):
        self.tree, self.unit = tree, unit
        self.impurity = weighted_impurity(schema, tree, unit)
        self.alpha = _own_alphas(tree, self.impurity)
        for level in tree.levels[1:]:  # a node goes when its parent does, if not before
            self.alpha[level] = np.minimum(self.alpha[level], self.alpha[tree.parent[level]])

    @lazy
    def alphas(self) -> Array:
        """Of each step, from 0. Of tied alphas the least stands for all."""
        different = np.unique(np.append(self.alpha[np.isfinite(self.alpha)], 0))
        return np.asarray(different[np.diff(different, prepend=-1) > SAME * different])

    @lazy
    def steps(self) -> tuple[Array, Array]:
        """For each node, the range of `alphas` at which it is a leaf."""
        first = self.alphas.searchsorted(self.alpha, "right") - np.isfinite(self.alpha)
        return self._until_parent(first, len(self.alphas))

    @lazy
    def leaves(self) -> Array:
        """At each step."""
        ones = np.ones(len(self.tree))
        return sums_over_spans(*self.steps, ones, len(self.alphas)).round().astype(int)

    def spans(self, alphas: Array) -> tuple[Array, Array]:
        """For each node, the range of any ascending alphas at which it is a leaf."""
        return self._until_parent(np.searchsorted(alphas * (1 + SAME), self.alpha), len(alphas))

    def pruned(self, step: int) -> Tree:
        """The tree at one of `alphas`."""
        return self.tree.cut(self.steps[0] <= step, Stop.PRUNED)

    def _until_parent(self, first: Array, count: int) -> tuple[Array, Array]:
        stop = first[self.tree.parent]
        stop[self.tree.roots] = count
        return first, stop


def _own_alphas(tree: Tree, impurity: Array) -> Array:
    """The alpha at which each node's subtree, as pruned by then, is no longer worth its leaves.

    A *link* is a split together with those below it that go when it does. Its alpha is the impurity
    that they remove over the leaves that they add. Going up a level at a time, a node takes in the
    links below it that would outlast it. That raises its alpha, so some of them no longer would,
    and are given back, until none is.
    """
    removed = impurity - tree.sum_of_children(impurity)
    removed[removed <= 1e-12 * impurity] = 0
    added, alpha = tree.splits.branches - 1.0, np.zeros(len(tree))
    alpha[tree.has_hand_made] = np.inf
    prunable, place = ~(tree.is_leaf | tree.has_hand_made), np.zeros(len(tree), np.intp)
    links = top = np.zeros(0, np.intp)  # each link's node, and its ancestor on the level above
    for level in reversed(tree.levels):
        progress.checkpoint()
        level = level[prunable[level]]
        own = removed[level], added[level]
        alpha[level], place[level] = own[0] / own[1], np.arange(len(level))
        taken, count = where(alpha[links] > alpha[top]), -1
        while count != len(taken):
            count, taker = len(taken), place[top[taken]]
            for figure, alone in zip((removed, added), own, strict=True):
                figure[level] = alone + np.bincount(taker, figure[links[taken]], len(level))
            alpha[level] = removed[level] / added[level]
            taken = taken[alpha[links[taken]] > alpha[top[taken]]]
        stays = np.ones(len(links), bool)
        stays[taken] = False
        links, top = np.append(links[stays], level), tree.parent[np.append(top[stays], level)]
        if len(kept := where(prunable[top])) < len(top):
            links, top = links[kept], top[kept]
    return alpha


def sums_over_spans(first: Array, stop: Array, values: Array, steps: int) -> Array:
    """At each step, the sum of the values whose span holds it."""
    values = values * (first < stop)
    ends = [np.bincount(end, values, steps + 1) for end in (first, stop)]
    return np.maximum(np.cumsum(ends[0] - ends[1])[:-1], 0)
