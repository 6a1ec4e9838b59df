"""The nested trees that cost-complexity pruning passes through, and the loss of each on given rows.

At a price of *alpha* for each leaf, the best pruned tree is the one with the least impurity plus
price. As alpha rises, nodes become leaves one after another, the *weakest link* first, and never
split again. Each alpha at which the tree shrinks is a *step*. So each node is a leaf for one *span*
of steps: from its own alpha up to its parent's.

Everything here works on those spans, and none of the pruned trees is made. In particular, rows go
down the whole tree once, and that gives their losses at every step.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, run_starts
from dtcore.fit.memory import MemoryDataset
from dtcore.lazy import lazy
from dtcore.tree import MEAN, Node, Schema, Stop, Target, Tree, Visits, chunk_size, descend

TIE_TOLERANCE = 1e-9
"""Alphas, or scores, that differ by less than this share of themselves are tied."""


class Spans(NamedTuple):
    """Some ranges of steps, each from its `first` up to but not including its `stop`."""

    first: Array
    stop: Array
    steps: int
    """The number of all steps. They are counted from 0."""

    def take(self, positions: Array) -> "Spans":
        return Spans(self.first.take(positions), self.stop.take(positions), self.steps)

    def holds(self, step: int) -> Array:
        """Marks the spans that include this step."""
        return np.asarray((self.first <= step) & (step < self.stop))

    def sums(self, values: Array) -> Array:
        """Given a value for each span, each step's total over the spans that include it."""
        values = values * (self.first < self.stop)
        begun = np.bincount(self.first, values, self.steps + 1)
        ended = np.bincount(self.stop, values, self.steps + 1)
        return np.maximum(np.cumsum(begun - ended)[:-1], 0)


class WeakestLinks:
    """The alpha from which each node of a tree is a leaf, and the steps that follow from that.

    Alphas and impurities are in units of `unit`². `unit` is the root's `Target.unit`, so in a
    regression they are shares of the root's variance.
    """

    def __init__(self, schema: Schema, tree: Tree, unit: float) -> None:
        self.tree = tree
        self.unit = unit
        self.impurity = weighted_impurity(schema, tree, unit)
        alpha = _subtree_alphas(tree, self.impurity)
        for level in tree.levels[1:]:  # a node is cut no later than its parent
            alpha[level] = np.minimum(alpha[level], alpha[tree.parent[level]])
        self._node_alpha = alpha

    @lazy
    def alphas(self) -> Array:
        """Each step's alpha, in ascending order from 0. Of tied alphas the least stands for all."""
        finite = self._node_alpha[np.isfinite(self._node_alpha)]
        different = np.unique(np.append(finite, 0))
        rise = np.diff(different, prepend=-1)
        return np.asarray(different[rise > TIE_TOLERANCE * different])

    @lazy
    def spans(self) -> Spans:
        """For each node, the steps at which it is a leaf."""
        steps = len(self.alphas)
        first = self.alphas.searchsorted(self._node_alpha, "right") - 1
        first[~np.isfinite(self._node_alpha)] = steps
        return self._spans_from(first, steps)

    def spans_at(self, alphas: Array) -> Spans:
        """For each node, the span of these ascending alphas at which it is a leaf."""
        first = np.searchsorted(alphas * (1 + TIE_TOLERANCE), self._node_alpha)
        return self._spans_from(first, len(alphas))

    @lazy
    def leaves(self) -> Array:
        """The number of leaves at each step."""
        return self.spans.sums(np.ones(len(self.tree))).round().astype(int)

    def pruned(self, step: int) -> Tree:
        return self.tree.cut(self.spans.first <= step, Stop.PRUNED)

    def _spans_from(self, first: Array, steps: int) -> Spans:
        """A node is a leaf from its own first step until its parent's."""
        stop = first[self.tree.parent]
        stop[self.tree.roots] = steps
        return Spans(first, stop, steps)


def weighted_impurity(schema: Schema, tree: Tree, unit: float) -> Array:
    """Each node's impurity times its share of its root's weight, in units of `unit`²."""
    weight = schema.target.weight(tree.stats)
    impurity = schema.algorithm.criterion.impurity(tree.stats, unit)
    return np.asarray(weight / weight[tree.root] * impurity)


def _subtree_alphas(tree: Tree, impurity: Array) -> Array:
    """The alpha at which each node's subtree, as pruned by then, is no longer worth its leaves.

    A *link* is a split, together with the splits below it that are cut at the same time. A link has
    the number of its top node, and its alpha is the impurity `removed` divided by the leaves
    `added`. Each split starts as a link of its own. Then, a level at a time from the bottom up, it
    absorbs the links below it that have a higher alpha, since those cannot outlast their ancestor.

    A leaf's alpha is 0. A node with a hand-made split at or below it is never cut.
    """
    removed = impurity - tree.sum_of_children(impurity)
    removed[removed <= 1e-12 * impurity] = 0
    added = tree.splits.branches - 1.0
    is_prunable = ~(tree.is_leaf | tree.has_hand_made)

    links = np.zeros(0, np.intp)  # the links below this level that are not yet absorbed
    ancestors = np.zeros(0, np.intp)  # each link's ancestor in this level
    place_in_level = np.zeros(len(tree), np.intp)
    for level in reversed(tree.levels):
        progress.checkpoint()
        nodes = level[is_prunable[level]]
        place_in_level[nodes] = np.arange(len(nodes))
        is_unabsorbed = np.ones(len(links), bool)
        is_unabsorbed[_absorb(nodes, links, place_in_level[ancestors], removed, added)] = False
        links = np.append(links[is_unabsorbed], nodes)
        ancestors = tree.parent[np.append(ancestors[is_unabsorbed], nodes)]
        may_be_absorbed = is_prunable[ancestors]
        links = links[may_be_absorbed]
        ancestors = ancestors[may_be_absorbed]

    alpha = np.where(tree.has_hand_made, np.inf, 0.0)
    alpha[is_prunable] = removed[is_prunable] / added[is_prunable]
    return alpha


def _absorb(nodes: Array, links: Array, owner: Array, removed: Array, added: Array) -> Array:
    """Let nodes absorb the links below them with a higher alpha, and give those links' positions.

    `owner` is the position in `nodes` of each link's ancestor. `removed` and `added` are updated in
    place. Absorbing raises a node's alpha, perhaps above that of some absorbed links. Those links
    are given back, which raises the node's alpha again, until no link is left to give back.
    """
    removed_alone = removed[nodes]
    added_alone = added[nodes]
    link_alpha = removed[links] / added[links]
    absorbed = np.flatnonzero(link_alpha > (removed_alone / added_alone)[owner])
    while True:
        owners = owner[absorbed]
        removed[nodes] = removed_alone + np.bincount(owners, removed[links[absorbed]], len(nodes))
        added[nodes] = added_alone + np.bincount(owners, added[links[absorbed]], len(nodes))
        outlasts = link_alpha[absorbed] > (removed[nodes] / added[nodes])[owners]
        if outlasts.all():
            return absorbed
        absorbed = absorbed[outlasts]


# The rows' losses at every step


def scores_by_size(dataset: MemoryDataset, root: Node) -> dict[str, Array]:
    """The `leaves` at each step, and the scores there on `training` and on any `holdout`.

    A score is the cost per row where costs are given, and otherwise the accuracy or R².
    """
    target = dataset.target
    links = WeakestLinks(dataset.schema, root.tree, float(target.unit(root.stats)))
    curves = {"leaves": links.leaves}
    for part, rows in dataset.parts.items():
        at_root = np.zeros_like(rows)
        (stats,) = target.stats(dataset.y[rows], None, dataset.weights_of(rows), at_root, 1)
        unit = float(target.unit(stats))  # so that a mean squared error is 1 − R²
        total = np.zeros(len(links.alphas))
        for losses in step_losses(dataset, links.tree, links.spans, rows, at_root, unit):
            loss = losses.error if losses.cost is None else losses.cost
            total += losses.total(loss, dataset.row_weight)
        per_row = total / target.weight(stats)
        curves[part] = per_row if dataset.options.cost else 1 - per_row
    return curves


@dataclass(frozen=True, eq=False)
class Losses:
    """Rows' losses, with an element for each row and span of steps with the same prediction."""

    row: Array
    spans: Spans
    error: Array
    """1 for a wrong class, or the squared error."""
    squared: Array
    """The Brier score, Σ (p − 1 or 0)² over the classes, or the squared error."""
    cost: Array | None
    """What the prediction costs, where costs are given."""

    @property
    def score(self) -> Array:
        """The loss that cross-validation goes by."""
        return self.squared if self.cost is None else self.cost

    def total(self, loss: Array, row_weight: Array | None) -> Array:
        """At each step, the weighted sum of a loss over the rows."""
        return self.spans.sums(loss * (1.0 if row_weight is None else row_weight[self.row]))


def step_losses(
    dataset: MemoryDataset, tree: Tree, spans: Spans, rows: Array, roots: Array, unit: float
) -> Iterator[Losses]:
    """The rows' losses in each pruned tree, for a chunk of the rows at a time.

    `spans` has the steps at which each node is a leaf, and `roots` the node at which each row
    starts, since `tree` may hold the trees of several folds. Squared errors are in `unit`².
    """
    target = dataset.target
    estimates = target.value(tree.bases)  # (nodes, figures): what each node predicts from
    if dataset.regression:  # numbers are measured from the root's mean, to lose no digits
        centre = tree.stats[0, MEAN]
        estimates = (estimates - centre) / unit
    elif target.class_weights or target.worth is not None:
        # The class is decided from `value`, but the Brier score needs `rates`. Here the two
        # differ, so a node's estimate holds both, side by side.
        estimates = np.hstack((estimates, target.rates(tree.bases)))
    size = chunk_size(tree)
    if tree.splits.shares_out:  # `_averaged_over_leaves` copies an estimate for each row and node
        size = max(size // estimates.shape[1], 1)
    is_ever_a_leaf = spans.first < spans.stop

    for start in range(0, len(rows), size):
        chunk = slice(start, start + size)
        levels = []
        for level in descend(
            tree, dataset.table.values, rows[chunk], roots[chunk], every_node=True
        ):
            progress.report("Scoring", start / len(rows))
            levels.append(level.take(np.flatnonzero(is_ever_a_leaf.take(level.node))))
        visits = Visits.joined(levels)
        row = rows[chunk].take(visits.row)
        predicted = _Predictions(row, spans.take(visits.node), estimates, visits.node)
        if (visits.shares < 1).any():
            predicted = _averaged_over_leaves(predicted, visits.shares)
        y = dataset.y.take(predicted.row)
        if dataset.regression:
            estimate = predicted.estimates[:, 0].take(predicted.estimate_index)
            error = squared = (estimate - (y - centre) / unit) ** 2
            cost = None
        else:
            error, squared, cost = _class_losses(target, predicted, y)
        # Cross-validation keeps all chunks at once, so int32 saves memory.
        first, stop, steps = predicted.spans
        yield Losses(
            row=predicted.row.astype(np.int32),
            spans=Spans(first.astype(np.int32), stop.astype(np.int32), steps),
            error=error,
            squared=squared,
            cost=cost,
        )


class _Predictions(NamedTuple):
    """Each element is one row over a span of steps, in which it gets one of the `estimates`."""

    row: Array
    spans: Spans
    estimates: Array
    """(estimates, figures). Many rows may have the same one."""
    estimate_index: Array
    """Each element's place among the estimates."""


def _averaged_over_leaves(predicted: _Predictions, share: Array) -> _Predictions:
    """The predictions for shared-out rows, which are in several leaves at once.

    A row's estimate is the sum, over its leaves, of its share × the leaf's estimate. Each such part
    is added at the step where the leaf's span begins, and taken off where it ends. A running sum
    over these *events*, by row and then by step, gives the estimate from each event to the next.
    """
    first, stop, steps = predicted.spans
    part = predicted.estimates[predicted.estimate_index] * share[:, None]
    change = np.concatenate((part, -part))
    event = np.tile(predicted.row, 2) * (steps + 1) + np.concatenate((first, stop))
    order = np.argsort(event, kind="stable")
    starts = run_starts(event[order])
    estimates = np.add.reduceat(change[order], starts).cumsum(axis=0)
    row, step = np.divmod(event[order][starts], steps + 1)
    begins = np.flatnonzero(step < steps)  # a row's last event only ends a span
    spans = Spans(step[begins], step[begins + 1], steps)
    return _Predictions(row[begins], spans, estimates[begins], np.arange(len(begins)))


def _class_losses(
    target: Target, predicted: _Predictions, y: Array
) -> tuple[Array, Array, Array | None]:
    """For each prediction, whether it is wrong, its Brier score, and any cost."""
    classes = len(target.labels)
    values = predicted.estimates[:, :classes]
    rates = predicted.estimates[:, -classes:]
    decided = target.decide(values).take(predicted.estimate_index)
    sum_of_squares = np.einsum("nc,nc->n", rates, rates).take(predicted.estimate_index)
    brier = sum_of_squares - 2 * rates[predicted.estimate_index, y] + 1
    cost = None if target.costs is None else np.array(target.costs)[y, decided]
    return decided != y, brier, cost
