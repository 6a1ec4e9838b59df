"""C4.5's pruning, as J48 does it: by an upper bound on the errors that training rows suggest."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dtcore import progress, text
from dtcore.arrays import Array, ranges, run_starts, starts_of, where
from dtcore.explain.blocks import Block, Grid, Prose, formula
from dtcore.fit.dataset import depth_first
from dtcore.fit.edit import stops_after_refit, with_holdout
from dtcore.fit.memory import MemoryDataset
from dtcore.fit.plan import Decisions, NodeByNode
from dtcore.tree.node import Node
from dtcore.tree.predict import Visits
from dtcore.tree.route import STAYS, NodeRows, spread
from dtcore.tree.split import MISSING, NONE, Splits
from dtcore.tree.tree import CODE, Stop, Tree

# The errors that C4.5 expects of a leaf, from those that it makes on its training rows.


CONFIDENCE = 0.25
Z = NormalDist().inv_cdf(1 - CONFIDENCE)


def weight_and_errors(stats: Array, row_unit: float) -> tuple[Array, Array]:
    """Each node's weight in rows, and how much of it is outside the commonest class."""
    classes = np.divide(stats[:, 1:].T, row_unit, order="C")
    weight = classes.sum(axis=0)
    return weight, weight - classes.max(axis=0)


def estimated_errors(weight: ArrayLike, errors: ArrayLike) -> Array:
    """The upper Wilson bound on the errors, with a continuity correction.

    With no errors the bound is the exact one, and up to one error it is interpolated.
    """
    n, whole = np.maximum(weight, 1e-100), np.maximum(errors, 1)
    rate, spread = np.minimum((whole + 0.5) / n, 1), Z * Z / n
    root = np.sqrt(rate * (1 - rate) / n + spread / n / 4)
    bound = np.maximum(n * (rate + spread / 2 + Z * root) / (1 + spread), whole)
    with_none = n * (1 - CONFIDENCE ** (1 / n))
    return np.asarray(with_none + np.minimum(errors, 1) * (bound - with_none))


# C4.5's choice between a subtree, a leaf and its largest branch, for a level of nodes at a time.
#
# Rows go down the tree, and nodes are weighed on the way back up. A branch is *tried* by sending
# the node's rows down it. Most of the branch's own rows would only end where they are, so they are
# not sent again. Those are the *steady* rows. The others lack a value at some split whose way for
# missing rows depends on the rows that it gets.


SLACK = 0.1 + 1e-6
CUT, RAISE, KEEP = "cut", "raise a branch of", "keep"
LEAVES, ESTIMATE, STEADY_ESTIMATE = range(3)

Jobs = Iterator[Callable[[], "Jobs"]]
"""Work that is to be done next, in order. It stands for recursion."""


class Refit(NamedTuple):
    """What some nodes have once a branch above them has been raised."""

    nodes: Array
    cause: Array
    """For each, the node whose branch that was."""
    stats: Array
    branches: Array
    missing: Array
    """For each of their branches, as in `Splits`."""


class Pruner:
    """Prunes one tree. Nodes keep their numbers in it, and only the links between them change."""

    def __init__(self, dataset: MemoryDataset, tree: Tree, is_leaf: Array):
        """`is_leaf` also marks the nodes that have collapsed."""
        self.dataset, self.tree = dataset, tree
        self.rows, splits, count = dataset.batch([[]]).rows, tree.splits, len(tree)
        self.cells = np.array([dataset.table.values[at] for at in tree.columns_used], float)
        self.first_cell = tree.links[0] * dataset.table.rows
        self.missing_branch = np.full(count, MISSING)  # where missing rows were placed
        placed = where((splits.missing == 1) & splits.placed[splits.node])
        self.missing_branch[splits.node[placed]] = placed - splits.start[splits.node[placed]]

        # The tree as it now stands. A last, spare branch leads to the root.
        self.child, self.is_leaf, self.stats = np.append(tree.child, 0), is_leaf, tree.stats.copy()
        self.branch_into = self.child.argsort()
        self.is_steady = np.ones(dataset.table.rows, bool)
        self.steady_stats = np.zeros_like(tree.stats)
        self.below = np.zeros((count, 3))  # each subtree's LEAVES, and sums over them
        self.cause = np.full(count, NONE)  # the node above whose branch was raised last

        self.raised_child = np.full(count, NONE)
        self.refits = list[Refit]()
        self._decisions = list[Decisions]()
        self._causes = list[Array]()
        self._reached = 0

    def run(self) -> list[Decisions]:
        """The decisions in C4.5's order: from the leaves up, and through a raised branch again."""
        self._do(self._descend(np.zeros(1, np.intp), NodeRows.at_one_node(self.dataset.train)))
        if not self._decisions:
            return []
        decisions, causes = Decisions.joined(self._decisions), np.concatenate(self._causes)
        keys, key_of_raise = [], {NONE: tuple[int, ...]()}
        columns = decisions.node, causes, self.tree.postorder[decisions.node]
        for node, cause, place in zip(*(own.tolist() for own in columns), strict=True):
            keys.append((*key_of_raise[cause], place))
            key_of_raise[node] = keys[-1]  # a raise is a node's last decision
        return [decisions.take(np.array(sorted(range(len(keys)), key=keys.__getitem__)))]

    def _do(self, jobs: Jobs) -> None:
        for _ in depth_first(jobs, lambda job: job()):
            progress.report("Pruning", min(self._reached / len(self.tree) / 2, 0.99))

    def _descend(self, nodes: Array, entries: NodeRows) -> Jobs:
        """Prune below some nodes, and then weigh them. Under a raise, they are refitted first."""
        is_leaf, cause = self.is_leaf[nodes], self.cause[nodes]
        splits, node = self.tree.splits.take(np.where(is_leaf, NONE, nodes)), entries.node
        branches = ranges(self.tree.splits.start[nodes], splits.branches)
        branch = self._branch_of(nodes.take(node), entries.rows) if len(branches) else 0 * node
        branch[ended := entries.positions(where(is_leaf))] = STAYS
        if cause[0] != NONE:
            splits = self._settled(splits, entries, branch)
            self.stats[nodes] = stats = self.rows.stats(entries, node, len(nodes))
            self.refits.append(Refit(nodes, cause, stats, splits.branches, splits.missing))
        self.is_steady[entries.rows[branch == MISSING]] = False
        ended = ended[self.is_steady[entries.rows[ended]]]
        steady = NodeRows.at_one_node(entries.rows[ended])
        self.steady_stats[nodes] = self.rows.stats(steady, node[ended], len(nodes))
        self.below[nodes] = self._as_leaves(nodes)
        self._reached += len(nodes)
        self.cause[self.child[branches]] = cause[splits.node]
        for children, below in self._children(nodes, splits, entries, branch):
            yield partial(self._descend, children, below)
        if len(inner := where(~is_leaf)):
            at = entries.positions(inner)
            waiting = entries.take(at, entries.sizes[inner]), branch[at].astype(np.int32)
            yield partial(self._weigh, nodes[inner], *waiting)

    def _weigh(self, nodes: Array, entries: NodeRows, branch: Array) -> Jobs:
        """Decide at nodes whose children are pruned."""
        first, counts = self.tree.splits.start[nodes], self.tree.splits.branches[nodes]
        children, starts = self.child[ranges(first, counts)], starts_of(counts)
        self.steady_stats[nodes] = np.add.reduceat(self.steady_stats[children], starts)
        leaf, subtree = self._as_leaves(nodes), np.add.reduceat(self.below[children], starts)
        as_leaf, as_subtree = leaf[:, ESTIMATE], subtree[:, ESTIMATE]

        weights = self._errors(self.stats[children])[0]
        heavy = where(weights >= np.maximum.reduceat(weights, starts).repeat(counts) - 1e-6)
        way = heavy[heavy.searchsorted(starts + counts) - 1] - starts  # of equals, the last
        largest, is_free = children[starts + way], ~self.tree.has_hand_made[nodes]
        is_tried, as_branch = is_free & ~self.is_leaf[largest], as_leaf.copy()
        if is_tried.any():
            stays = (branch == way.repeat(entries.sizes)) & self.is_steady.take(entries.rows)
            visits = Visits(entries.rows, largest.repeat(entries.sizes), entries.share)
            moving = visits.take(where(is_tried.repeat(entries.sizes) & ~stays))
            as_branch[is_tried] = self._try(largest[is_tried], moving)

        is_cut = is_free & (as_leaf <= np.minimum(as_subtree, as_branch) + SLACK)
        is_raised = is_tried & ~is_cut & (as_branch <= as_subtree + SLACK)
        self.is_leaf[nodes], self.below[nodes] = is_cut, np.where(is_cut[:, None], leaf, subtree)
        removed = subtree[:, LEAVES] - self.below[np.where(is_raised, largest, nodes), LEAVES]
        outcome = np.where(is_cut, CUT, np.where(is_raised, RAISE, KEEP))
        figures = np.array((*self._errors(self.stats[nodes]), as_leaf, as_subtree, as_branch)).T
        self._decisions.append(Decisions(nodes, outcome, removed.astype(np.intp), figures))
        self._causes.append(self.cause[nodes])
        if len(at := where(is_raised)):
            gone, raised = nodes[at], largest[at]
            self.raised_child[gone], self.cause[raised] = self.tree.child[first + way][at], gone
            self.branch_into[raised] = self.branch_into[gone]
            self.child[self.branch_into[raised]] = raised
            entries = entries.take(entries.positions(at), entries.sizes[at])
            yield partial(self._descend, raised, entries)

    def _try(self, roots: Array, moving: Visits) -> Array:
        """The estimates of some subtrees, given these rows as well as their steady ones."""
        estimates, order = self.below[roots, STEADY_ESTIMATE], roots.argsort()

        def arrive(ends: list[Visits]) -> None:
            leaves, leaf = np.unique(
                np.concatenate([end.node for end in ends]), return_inverse=True
            )
            entries = NodeRows.joined([NodeRows.at_one_node(end.row, end.share) for end in ends])
            stats = self.rows.stats(entries, leaf, len(leaves)) + self.steady_stats[leaves]
            added = estimated_errors(*self._errors(stats)) - self.below[leaves, STEADY_ESTIMATE]
            # In preorder, a leaf's root is the last one before it.
            np.add.at(estimates, order[roots.searchsorted(leaves, sorter=order) - 1], added)

        def send(visits: Visits) -> Jobs:
            ends = []
            while len(visits.row):
                if len(ended := where(is_leaf := self.is_leaf.take(visits.node))):
                    ends.append(visits.take(ended))
                    visits = visits.take(where(~is_leaf))
                branch = self._branch_of(visits.node, visits.row)
                if branch.min(initial=0) == MISSING:
                    yield from (partial(send, some) for some in self._shared_out(visits, branch))
                    break
                branch += self.tree.splits.start.take(visits.node)
                visits = Visits(visits.row, self.child.take(branch), visits.share)
            if ends:
                arrive(ends)

        self._do(send(moving))
        return np.asarray(estimates)

    def _shared_out(self, visits: Visits, branch: Array) -> Iterator[Visits]:
        """The next visits where some are missing, and the steady rows have a say in their way."""
        order = visits.node.argsort(kind="stable")
        visits, branch = visits.take(order), branch.take(order)
        starts = run_starts(visits.node)
        nodes, sizes = visits.node[starts], np.diff(starts, append=len(order))
        splits, entries = self.tree.splits.take(nodes), NodeRows(visits.row, visits.share, sizes)
        children = self.child[ranges(self.tree.splits.start[nodes], splits.branches)]
        steady = self.dataset.target.own_weight(self.steady_stats[children])
        splits = self._settled(splits, entries, branch, steady)
        for children, below in self._children(nodes, splits, entries, branch):
            yield Visits(below.rows, children.repeat(below.sizes), below.share)

    def _branch_of(self, node: Array, rows: Array) -> Array:
        """Missing rows that were placed count as known."""
        values = self.cells.take(self.first_cell.take(node) + rows)
        branch = self.tree.splits.branch_of(node, values)
        missing = where(branch == MISSING)
        branch[missing] = self.missing_branch.take(node.take(missing))
        return branch

    def _children(
        self, nodes: Array, splits: Splits, entries: NodeRows, branch: Array
    ) -> Iterator[tuple[Array, NodeRows]]:
        for step in spread(splits, entries, branch):
            yield self.child[self.tree.splits.start[nodes[step.parent]] + step.branch], step.entries

    def _settled(
        self, splits: Splits, entries: NodeRows, branch: Array, more: Array | float = 0
    ) -> Splits:
        """With the way for missing rows that these entries, and `more` in each branch, lead to."""
        known = where(branch >= 0)
        weight = None if entries.share is None else entries.share[known]
        if (own := self.dataset.weights_of(entries.rows[known])) is not None:
            weight = own if weight is None else own * weight
        place = splits.start.take(entries.node.take(known)) + branch.take(known)
        weights = np.bincount(place, weight, len(splits.missing)) + more
        return self.dataset.constraints.settled(splits, weights)

    def _errors(self, stats: Array) -> tuple[Array, Array]:
        return weight_and_errors(stats, self.dataset.constraints.row_unit)

    def _as_leaves(self, nodes: Array) -> Array:
        """What they would have in `below`."""
        both = np.concatenate((self.stats[nodes], self.steady_stats[nodes]))
        estimates = estimated_errors(*self._errors(both)).reshape(2, -1)
        return np.array((np.ones(len(nodes)), *estimates)).T


COLLAPSE, COLLAPSE_SLACK = "collapse", 1e-3


class Pessimistic(NodeByNode):
    """Collapsing, and then pruning and subtree raising from the leaves up.

    Figures are a node's weight and training errors, and then the errors that are estimated for it
    as a leaf, as a subtree and as its largest branch. A collapse goes by training errors instead.
    """

    method = "pessimistic"

    def __init__(self, dataset: MemoryDataset, root: Node) -> None:
        collapses = _collapses(root.tree, dataset.constraints.row_unit)
        is_leaf = root.tree.is_leaf.copy()
        is_leaf[collapses.node] = True
        pruner = Pruner(dataset, root.tree, is_leaf)
        super().__init__(dataset.schema, root, Decisions.joined([collapses, *pruner.run()]))
        self.dataset, self.refits, self.raised_child = dataset, pruner.refits, pruner.raised_child

    def tree(self, step: int) -> Node:
        """A node whose branch is raised goes, with its other branches. The rest stay in order."""
        changed = self.changed(step)
        gone = changed & (self.raised_child != NONE)
        if not gone.any():
            return super().tree(step)
        tree, cut = self._refitted(gone), changed & ~gone
        dropped = np.zeros_like(gone)
        dropped[self.arrays.child] = gone[tree.splits.node]
        dropped[self.raised_child[gone]] = False
        kept = where(~gone & ~dropped & (self.arrays.count_above(cut | dropped) == 0))
        tree.stop[cut] = CODE[Stop.PRUNED]
        return Node.of(with_holdout(self.dataset, tree.take(kept, cut[kept]), [[]]))

    def _refitted(self, gone: Array) -> Tree:
        """All the nodes, with the depths and figures that they have once some are gone."""
        tree = self.arrays
        stats, missing = tree.stats.copy(), tree.splits.missing.copy()
        for refit in self.refits:
            if (own := gone[refit.cause]).any():
                stats[refit.nodes[own]] = refit.stats[own]
                branches = ranges(tree.splits.start[refit.nodes[own]], refit.branches[own])
                missing[branches] = refit.missing[own.repeat(refit.branches)]
        rise = tree.count_above(gone).astype(np.int32)
        stop = stops_after_refit(self.schema.target, tree.stop, stats) * tree.is_leaf
        stop, splits = np.where(rise, stop, tree.stop), replace(tree.splits, missing=missing)
        return replace(tree, depth=tree.depth - rise, stats=stats, splits=splits, stop=stop)

    def working(self, step: int) -> list[Block]:
        node, outcome = self.decisions.node[step - 1], self.decisions.outcome[step - 1]
        weight, errors, *estimates = self.decisions.figures[step - 1].tolist()
        if outcome == COLLAPSE:
            named = zip(("as a leaf", "as a subtree"), estimates[:2], strict=True)
            return [
                Grid(["", "training errors"], [[name, text.count(value)] for name, value in named]),
                Prose("The subtree makes no fewer errors than a leaf, so it collapses."),
            ]
        named = zip(("as a leaf", "as a subtree", "largest branch"), estimates, strict=True)
        n, e = text.count(weight), text.count(errors)
        verdicts = {
            CUT: "Neither other beats the leaf by over 0.1, so the node is cut.",
            RAISE: "Its largest branch, given all the rows, is at most 0.1 worse, and replaces it.",
            KEEP: "It holds a hand-made split."
            if self.arrays.has_hand_made[node]
            else "The subtree is better by over 0.1.",
        }
        rate = text.figure(estimates[0] / weight if weight else 0)
        steps = f"{n}·U({e}, {n})", f"{n}·{rate}", text.figure(estimates[0])
        return [
            formula("as a leaf", *steps, label="As a leaf"),
            Grid(["", "estimated errors"], [[name, text.figure(value)] for name, value in named]),
            Prose(verdicts[outcome]),
            Prose(
                f"U(errors, rows) is the upper bound on the error rate at confidence {CONFIDENCE}. "
                "A subtree's estimate is the sum of its leaves'."
            ),
        ]


def _collapses(tree: Tree, row_unit: float) -> Decisions:
    """First, subtrees that make no fewer training errors than a leaf go."""
    weight, errors = weight_and_errors(tree.stats, row_unit)
    below = tree.merged_upwards(errors.copy(), lambda children: children.sum(axis=1))
    useless = (below >= errors - COLLAPSE_SLACK) & ~tree.has_hand_made & ~tree.is_leaf
    nodes = where(useless & (tree.count_above(useless) == 0))
    figures = np.column_stack((weight, errors, errors, below, errors))[nodes]
    return Decisions(nodes, np.full(len(nodes), COLLAPSE), tree.leaves[nodes] - 1, figures)
