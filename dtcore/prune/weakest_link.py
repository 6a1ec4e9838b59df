"""The nested trees that cost-complexity pruning passes through, and their errors on any rows."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.analysis.metrics import weighted_impurity
from dtcore.errors import Progress, paced, silent
from dtcore.memory.dataset import MemoryDataset
from dtcore.training.schema import Schema
from dtcore.tree.descend import descend
from dtcore.tree.node import Node, Outline
from dtcore.tree.route import Entries
from dtcore.tree.target import MEAN, Classification
from dtcore.util.arrays import Array, run_starts

SAME = 1e-9
"""Alphas that differ by less than this share of themselves are tied."""
ROWS_AT_ONCE = 100_000


class WeakestLinks:
    """Each node's alpha, from which it is a leaf, is found once. Pruning is then a filter.

    Alphas and impurities are in the root's units, `Target.unit`².
    """

    def __init__(self, schema: Schema, root: Node, progress: Progress = silent) -> None:
        self.outline = outline = Outline(root, progress)
        self.impurity = weighted_impurity(schema, outline)
        own = _own_alphas(outline, self.impurity.tolist(), progress)
        finite = np.unique(np.append(own[np.isfinite(own)], 0))
        new = np.diff(finite, prepend=-1) > SAME * finite
        for index, parent in paced(enumerate(outline.parent[1:], 1), progress):
            if own[parent] < own[index]:  # it goes when its parent does
                own[index] = own[parent]
        self.alpha = np.where(
            np.isfinite(own), finite[new][finite[new].searchsorted(own, "right") - 1], own
        )
        self.alphas: Array = np.unique(np.append(self.alpha[np.isfinite(self.alpha)], 0))
        self.leaves = self.along(np.ones(len(own)), self.alphas).round().astype(int)

    def spans(self, alphas: Array) -> tuple[Array, Array]:
        """For each node, the range of these ascending alphas at which it is a leaf."""
        first = np.searchsorted(alphas * (1 + SAME), self.alpha)
        stop = first[self.outline.parent]
        stop[0] = len(alphas)
        return first, stop

    def along(self, per_node: Array, alphas: Array) -> Array:
        """The sum of a figure over the leaves, at each alpha."""
        return _over_spans(*self.spans(alphas), per_node, len(alphas))

    def tree(self, alpha: float) -> Node:
        nodes, cut = self.outline.nodes, (self.alpha <= alpha * (1 + SAME)).tolist()
        kept, index = [], 0
        while index < len(nodes):
            kept.append(index)
            index += nodes[index].size if cut[index] else 1
        made: dict[int, Node] = {}
        for index in reversed(kept):
            node = nodes[index]
            if not cut[index]:
                children = tuple(made.pop(child) for child in self.outline.children(index))
                node = node if children == node.children else node.with_children(children)
            made[index] = node.as_leaf(Stop.PRUNED) if cut[index] and node.children else node
        return made[0]


def _own_alphas(outline: Outline, impurity: list[float], progress: Progress) -> Array:
    """The alpha at which each node's subtree, as pruned by then, is no longer worth its leaves.

    Going up the tree, a node keeps a heap of the links below it as (−alpha, impurity removed,
    leaves added). A link that would outlast the node is folded into it: they go together.
    """
    alphas = [0.0] * len(impurity)
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for index in paced(np.flatnonzero(~outline.is_leaf)[::-1].tolist(), progress):
        children = outline.children(index)
        heap, *smaller = sorted((heaps.pop(child, []) for child in children), key=len, reverse=True)
        if outline.nodes[index].has_hand_made:
            alphas[index] = np.inf
            continue
        for link in (link for other in smaller for link in other):
            heapq.heappush(heap, link)
        removed = impurity[index] - sum(impurity[child] for child in children)
        removed, added = removed if removed > 1e-12 * impurity[index] else 0.0, len(children) - 1
        while heap and -heap[0][0] > removed / added:
            _, more_removed, more_added = heapq.heappop(heap)
            removed, added = removed + more_removed, added + more_added
        alphas[index] = removed / added
        heapq.heappush(heap, (-alphas[index], removed, added))
        heaps[index] = heap
    return np.array(alphas)


def _over_spans(first: Array, stop: Array, values: Array, steps: int) -> Array:
    """At each step, the sum of the values whose span holds it."""
    live = first < stop
    ends = [np.bincount(end[live], values[live], steps + 1) for end in (first, stop)]
    return np.maximum(np.cumsum(ends[0] - ends[1])[:-1], 0)


@dataclass(frozen=True, eq=False)
class Losses:
    """Each element is one row over a span of steps, in which its prediction stays the same."""

    row: Array
    begin: Array
    end: Array
    error: Array
    """1 for a wrong class, or the squared error."""
    squared: Array
    """The Brier score, Σ (p − 1 or 0)² over the classes, or the squared error."""

    def total(self, figure: Array, weight: Array | None, steps: int) -> Array:
        """At each step, the sum of a figure over the rows."""
        weighted = figure * (1.0 if weight is None else weight[self.row])
        return _over_spans(self.begin, self.end, weighted, steps)


def losses(
    dataset: MemoryDataset,
    links: WeakestLinks,
    alphas: Array,
    rows: Array,
    unit: float,
    progress: Progress = silent,
) -> Iterator[Losses]:
    """What predicting with each pruned tree would lose, from one pass down the whole tree.

    Squared errors are in units of `unit`².
    """
    target, outline = dataset.target, links.outline
    first, stop = links.spans(alphas)
    number = {id(node): index for index, node in paced(enumerate(outline.nodes), progress)}
    centre = 0.0 if isinstance(target, Classification) else outline.stats[0, MEAN]
    value = (target.value(outline.bases) - centre) / unit
    width = value.shape[1]
    if isinstance(target, Classification) and target.class_weights:
        value = np.hstack((value, target.rates(outline.bases)))
    at_once = max(ROWS_AT_ONCE // value.shape[1], 1)
    for start in range(0, len(rows), at_once):
        progress("Scoring", start / len(rows))
        visits = []
        chunk = Entries.at_one_node(rows[start : start + at_once])
        for nodes, entries in descend(outline.nodes[0], dataset.table.values, chunk):
            progress("", 0)
            node = np.array([number[id(one)] for one in nodes])[entries.node]
            share = np.ones(len(node)) if entries.share is None else entries.share
            ever = first[node] < stop[node]
            visits.append((entries.rows[ever], node[ever], share[ever]))
        row, node, share = map(np.concatenate, zip(*visits, strict=True))
        begin, end, predicted = first[node], stop[node], value[node] * share[:, None]
        if (share < 1).any():
            row, begin, end, predicted = _mixtures(row, begin, end, predicted, len(alphas))
        y = dataset.y[row]
        if isinstance(target, Classification):
            error, rates = target.decide(predicted[:, :width]) != y, predicted[:, -width:]
            squared = (rates * rates).sum(axis=1) - 2 * rates[np.arange(len(y)), y] + 1
        else:
            error = squared = (predicted[:, 0] - (y - centre) / unit) ** 2
        row, begin, end = (part.astype(np.int32) for part in (row, begin, end))
        yield Losses(row, begin, end, error, squared)


def _mixtures(
    row: Array, begin: Array, end: Array, value: Array, steps: int
) -> tuple[Array, Array, Array, Array]:
    """A shared-out row is in several leaves at once. Cut its spans wherever one of them changes."""
    when = np.concatenate((begin, end)) + np.tile(row, 2) * (steps + 1)
    order = np.argsort(when, kind="stable")
    starts = run_starts(when[order])
    mixed = np.add.reduceat(np.concatenate((value, -value))[order], starts).cumsum(axis=0)
    row, step = np.divmod(when[order][starts], steps + 1)
    inside = np.flatnonzero(step < steps)
    return row[inside], step[inside], step[inside + 1], mixed[inside]
