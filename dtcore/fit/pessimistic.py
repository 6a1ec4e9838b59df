"""C4.5's pessimistic pruning, as J48 does it.

A leaf's *estimate* is an upper confidence bound on its errors, worked out from its training rows.
A subtree's estimate is the sum of its leaves' estimates.

First, subtrees that make no fewer training errors than a leaf *collapse* into leaves. Then comes
this recursion, from Quinlan's book:

    prune(node, rows):
        divide the rows among the children, and prune each child
        for these rows, make three estimates: of a leaf, of the subtree, and of its largest branch
        if the leaf is no worse than the others, cut the node
        else if the branch is no worse than the subtree, raise it: node = prune(branch, rows)

`_Pruner` takes the same decisions, with two shortcuts.

- It handles all the nodes of a level at once. Node by node, growing and pruning a large table
  takes up to twice as long.
- To *try* the largest branch is to estimate its errors with all of the node's rows. The branch's
  own *steady* rows are not sent down again, since they would end where they already are. A row is
  steady unless it lacks a value at a split that routes missing rows by its branches' weights, which
  change as other rows arrive. Sending every row takes up to a third longer.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dtcore import progress
from dtcore.arrays import Array, ranges, run_starts, starts_of
from dtcore.fit.dataset import AT_THE_ROOT, depth_first
from dtcore.fit.edit import stops_after_refit, with_holdout
from dtcore.fit.memory import MemoryDataset
from dtcore.fit.plan import Decisions, Fate, NodeByNodePlan
from dtcore.tree import (
    MISSING,
    NONE,
    STAYS,
    STOP_CODES,
    Node,
    NodeRows,
    Splits,
    Stepper,
    Stop,
    Tree,
    Visits,
    divide_rows,
)

PESSIMISTIC_CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - PESSIMISTIC_CONFIDENCE)
_SLACK = 0.1 + 1e-6
"""A simpler tree counts as no worse if its estimate is at most this much higher."""
_COLLAPSE_SLACK = 1e-3


class NodeErrors(NamedTuple):
    """The figures by which one node is kept, cut or replaced.

    The last three are estimated errors, except in a collapse, where they are training errors.
    """

    weight: float
    training_errors: float
    """The weight of the rows that are outside the node's commonest class."""
    as_leaf: float
    as_subtree: float
    as_branch: float


class PessimisticPlan(NodeByNodePlan):
    """A step for each collapse, and then one for each decision of the recursion, in its order."""

    method = "pessimistic"

    def __init__(self, dataset: MemoryDataset, root: Node) -> None:
        collapses = _collapses(root.tree, dataset.constraints.row_unit)
        pruner = _Pruner(dataset, root.tree, collapsed=collapses.node)
        super().__init__(dataset.schema, root, Decisions.joined([collapses, *pruner.run()]))
        self._dataset = dataset
        self._refits = pruner.refits
        self._raised_child = pruner.raised_child

    def errors(self, step: int) -> NodeErrors:
        """The figures that decided a step."""
        return NodeErrors(*self.decisions.figures[step - 1].tolist())

    def tree(self, step: int) -> Node:
        """The tree at the end of a step.

        A node that was replaced by its largest branch is dropped, along with its other branches.
        The remaining nodes are still in preorder, so they form the new tree as they stand.
        """
        unpruned = self.unpruned
        has_lost_split = self._lost_split(step)
        is_replaced = has_lost_split & (self._raised_child != NONE)
        if not is_replaced.any():
            return super().tree(step)
        is_cut = has_lost_split & ~is_replaced
        is_other_branch = np.zeros(len(unpruned), bool)
        is_other_branch[unpruned.child] = is_replaced[unpruned.splits.node]
        is_other_branch[self._raised_child[is_replaced]] = False
        is_below_cut_or_dropped = unpruned.count_above(is_cut | is_other_branch) > 0
        kept = np.flatnonzero(~(is_replaced | is_other_branch | is_below_cut_or_dropped))

        refitted = self._refitted(is_replaced)
        refitted.stop[is_cut] = STOP_CODES[Stop.PRUNED]
        pruned = refitted.take(kept, as_leaf=is_cut[kept])
        return Node.of(with_holdout(self._dataset, pruned))

    def _refitted(self, is_replaced: Array) -> Tree:
        """The unpruned tree, with the depths and figures that hold after these replacements."""
        tree = self.unpruned
        stats = tree.stats.copy()
        missing = tree.splits.missing.copy()
        for refit in self._refits:
            applies = is_replaced[refit.cause]
            if applies.any():
                nodes = refit.nodes[applies]
                stats[nodes] = refit.stats[applies]
                branches = ranges(tree.splits.start[nodes], refit.branches[applies])
                missing[branches] = refit.missing[applies.repeat(refit.branches)]
        levels_raised = tree.count_above(is_replaced).astype(np.int32)
        new_stop = stops_after_refit(self.schema.target, tree, stats)
        return replace(
            tree,
            depth=tree.depth - levels_raised,
            stats=stats,
            splits=replace(tree.splits, missing=missing),
            stop=np.where(levels_raised > 0, new_stop, tree.stop),
        )


def estimated_errors(weight: ArrayLike, errors: ArrayLike) -> Array:
    """The errors that C4.5 expects of leaves, given their training rows' weight and errors.

    The estimate is the upper Wilson bound, with a continuity correction. With no errors it is the
    exact binomial bound, and between 0 and 1 errors it is interpolated.
    """
    n = np.maximum(weight, 1e-100)
    at_least_one = np.maximum(errors, 1)
    rate = np.minimum((at_least_one + 0.5) / n, 1)
    z2_over_n = _Z * _Z / n
    margin = _Z * np.sqrt(rate * (1 - rate) / n + z2_over_n / n / 4)
    wilson = np.maximum(n * (rate + z2_over_n / 2 + margin) / (1 + z2_over_n), at_least_one)
    with_no_errors = n * (1 - PESSIMISTIC_CONFIDENCE ** (1 / n))
    return np.asarray(with_no_errors + np.minimum(errors, 1) * (wilson - with_no_errors))


def _weight_and_errors(stats: Array, row_unit: float) -> tuple[Array, Array]:
    """Each node's weight in rows, and how much of it is outside the commonest class."""
    by_class = np.divide(stats[:, 1:].T, row_unit, order="C")
    weight = by_class.sum(axis=0)
    return weight, weight - by_class.max(axis=0)


def _collapses(tree: Tree, row_unit: float) -> Decisions:
    """The highest nodes whose subtrees make no fewer training errors than a leaf would."""
    weight, errors = _weight_and_errors(tree.stats, row_unit)
    subtree_errors = tree.merged_upwards(errors.copy(), lambda children: children.sum(axis=1))
    is_useless = (subtree_errors >= errors - _COLLAPSE_SLACK) & ~tree.has_hand_made & ~tree.is_leaf
    nodes = np.flatnonzero(is_useless & (tree.count_above(is_useless) == 0))
    return Decisions(
        node=nodes,
        fate=np.full(len(nodes), Fate.COLLAPSED),
        leaves_removed=tree.leaves[nodes] - 1,
        figures=np.column_stack((weight, errors, errors, subtree_errors, errors))[nodes],
    )


# The recursion, for a level of nodes at a time


_Jobs = Iterator[Callable[[], "_Jobs"]]
"""The calls that a recursive function would make, in order. Trees are too deep to recurse."""


class _PruningLevel(NamedTuple):
    """Some nodes, none of them below another, with the training rows that reach them."""

    nodes: Array
    node_rows: NodeRows
    cause: Array
    """For each node, the replaced ancestor because of which it is pruned again, or else NONE."""

    def only(self, positions: Array) -> "_PruningLevel":
        node_rows = self.node_rows.only(positions)
        return _PruningLevel(self.nodes[positions], node_rows, self.cause[positions])


class _Refit(NamedTuple):
    """The figures that some nodes have once their `cause` has been replaced by its branch."""

    nodes: Array
    cause: Array
    stats: Array
    branches: Array
    """Each node's number of branches."""
    missing: Array
    """Each branch's share of its node's missing rows."""


class _Families(NamedTuple):
    """The children of some nodes, in one run for each node."""

    children: Array
    starts: Array
    sizes: Array

    def sums(self, per_node: Array) -> Array:
        """Given a figure for every node of the tree, its sum over each run of children."""
        return np.add.reduceat(per_node[self.children], self.starts)

    def last_heaviest(self, child_weights: Array) -> Array:
        """The heaviest child's place in each run. Of equals, J48 takes the last."""
        most = np.maximum.reduceat(child_weights, self.starts)
        heaviest = np.flatnonzero(child_weights >= most.repeat(self.sizes) - 1e-6)
        last = heaviest[heaviest.searchsorted(self.starts + self.sizes) - 1]
        return np.asarray(last - self.starts)


class _Pruner:
    """Prunes one tree. A node keeps its number in the unpruned tree, even after it is raised."""

    def __init__(self, dataset: MemoryDataset, tree: Tree, collapsed: Array) -> None:
        self.dataset = dataset
        self.tree = tree
        self.rows = dataset.batch(AT_THE_ROOT).rows
        self.placed_branch = tree.splits.placed_branches()
        self.stepper = Stepper(tree, dataset.table.values, np.arange(dataset.table.rows))

        # The tree as pruned so far. Raising moves a node to another *place* in the tree, and a
        # place has the number of the node that was there before pruning.
        self.is_leaf = tree.is_leaf.copy()
        self.is_leaf[collapsed] = True
        self.node_in_place = np.arange(len(tree))
        self.place_of_node = np.arange(len(tree))
        self.stats = tree.stats.copy()
        self.is_steady = np.ones(dataset.table.rows, bool)
        self.steady_stats = np.zeros_like(tree.stats)

        # For each subtree that has been pruned: its leaves, and the sums of their estimated errors.
        self.leaves = np.zeros(len(tree), np.intp)
        self.estimate = np.zeros(len(tree))
        self.steady_estimate = np.zeros(len(tree))  # counting only the steady rows

        # What has been done, from which the tree at any step can be made.
        self.raised_child = np.full(len(tree), NONE)
        self.refits: list[_Refit] = []
        self.decisions: list[Decisions] = []
        self.causes: list[Array] = []
        self.nodes_reached = 0

    def run(self) -> list[Decisions]:
        """All decisions, in the order of the recursion. The list is empty for a lone leaf."""
        if self.is_leaf[0]:
            return []
        all_rows = NodeRows.at_one_node(self.dataset.train)
        root = _PruningLevel(np.array([0]), all_rows, cause=np.array([NONE]))
        for _ in depth_first(self._prune(root), lambda job: job()):
            self._report_progress()
        decisions = Decisions.joined(self.decisions)
        order = _order_of_recursion(self.tree, decisions.node, np.concatenate(self.causes))
        return [decisions.take(order)]

    def _report_progress(self) -> None:
        progress.report("Pruning", min(self.nodes_reached / len(self.tree) / 2, 0.99))

    # On the way down

    def _prune(self, level: _PruningLevel) -> _Jobs:
        """Divide the rows of some nodes among their children, prune those, and then decide."""
        nodes, node_rows, cause = level
        self.nodes_reached += len(nodes)
        is_leaf = self.is_leaf[nodes]
        splits = self.tree.splits.take(np.where(is_leaf, NONE, nodes))
        branch = self._branches(node_rows.rows, nodes.take(node_rows.node))
        rows_in_leaves = node_rows.positions(np.flatnonzero(is_leaf))
        branch[rows_in_leaves] = STAYS
        if (cause != NONE).any():  # the nodes now get other rows than they were grown on
            splits = self._with_missing_routed(splits, node_rows, branch)
            stats = self.rows.stats(node_rows, node_rows.node, len(nodes))
            self.stats[nodes] = stats
            self.refits.append(_Refit(nodes, cause, stats, splits.branches, splits.missing))

        # The leaves count their steady rows now. Other nodes sum their children's in `_decide`.
        self.is_steady[node_rows.rows[branch == MISSING]] = False
        steady = rows_in_leaves[self.is_steady[node_rows.rows[rows_in_leaves]]]
        steady_rows = NodeRows.at_one_node(node_rows.rows[steady])
        self.steady_stats[nodes] = self.rows.stats(steady_rows, node_rows.node[steady], len(nodes))
        self._count_as_leaves(nodes)

        for step in divide_rows(splits, node_rows, branch):
            children = self._children(self.tree.splits.start[nodes[step.parent]] + step.branch)
            yield partial(self._prune, _PruningLevel(children, step.node_rows, cause[step.parent]))
        inner = np.flatnonzero(~is_leaf)
        if len(inner):
            # Every level holds this array until all below it is pruned, so int32 saves memory.
            inner_branch = branch[branch != STAYS].astype(np.int32)
            yield partial(self._decide, level.only(inner), inner_branch)

    def _branches(self, rows: Array, nodes: Array) -> Array:
        """Each row's branch at its node. A missing value gives MISSING unless `Split.placed`."""
        branch = self.stepper.branches(rows, nodes)
        missing = np.flatnonzero(branch == MISSING)
        branch[missing] = self.placed_branch.take(nodes.take(missing))
        return branch

    def _with_missing_routed(
        self, splits: Splits, node_rows: NodeRows, branch: Array, already_there: Array | float = 0
    ) -> Splits:
        """The splits, with missing rows routed by the weight of the known rows in each branch.

        `already_there` is the weight of further known rows in each branch.
        """
        known = np.flatnonzero(branch >= 0)
        weight = self.dataset.weights_of(node_rows.rows[known])
        if node_rows.share is not None:
            weight = node_rows.share[known] * (1.0 if weight is None else weight)
        among_all_branches = splits.start.take(node_rows.node.take(known)) + branch.take(known)
        branch_weights = np.bincount(among_all_branches, weight, len(splits.missing))
        return self.dataset.constraints.with_missing_routed(splits, branch_weights + already_there)

    def _children(self, branches: Array) -> Array:
        """The nodes that are now at the ends of some of the tree's branches."""
        return self.node_in_place.take(self.tree.child.take(branches))

    def _families(self, nodes: Array) -> _Families:
        sizes = self.tree.splits.branches[nodes]
        children = self._children(ranges(self.tree.splits.start[nodes], sizes))
        return _Families(children, starts_of(sizes), sizes)

    def _count_as_leaves(self, nodes: Array) -> None:
        """Give some nodes the figures that they would have as leaves."""
        both = np.concatenate((self.stats[nodes], self.steady_stats[nodes]))
        self.estimate[nodes], self.steady_estimate[nodes] = self._estimates(both).reshape(2, -1)
        self.leaves[nodes] = 1

    def _estimates(self, stats: Array) -> Array:
        """The estimated errors of leaves with these statistics."""
        return estimated_errors(*self._weight_and_errors(stats))

    def _weight_and_errors(self, stats: Array) -> tuple[Array, Array]:
        return _weight_and_errors(stats, self.dataset.constraints.row_unit)

    # On the way back up

    def _decide(self, level: _PruningLevel, branch: Array) -> _Jobs:
        """Cut, replace or keep some nodes whose children have been pruned.

        `branch` is the branch that each of the level's rows takes.
        """
        nodes = level.nodes
        families = self._families(nodes)
        self.steady_stats[nodes] = families.sums(self.steady_stats)
        self._count_as_leaves(nodes)
        as_leaf = self.estimate[nodes]
        as_subtree = families.sums(self.estimate)

        child_weights, _ = self._weight_and_errors(self.stats[families.children])
        largest_branch = families.last_heaviest(child_weights)
        largest = families.children[families.starts + largest_branch]
        may_change = ~self.tree.has_hand_made[nodes]
        is_tried = may_change & ~self.is_leaf[largest]
        as_branch = as_leaf.copy()  # a branch that is a leaf would make the node a leaf
        if is_tried.any():
            is_in_largest = branch == largest_branch.repeat(level.node_rows.sizes)
            moving = self._moving_rows(level.node_rows, largest, is_tried, is_in_largest)
            as_branch[is_tried] = self._try_branches(largest[is_tried], moving)

        is_cut = may_change & (as_leaf <= np.minimum(as_subtree, as_branch) + _SLACK)
        is_replaced = is_tried & ~is_cut & (as_branch <= as_subtree + _SLACK)
        fate = np.full(len(nodes), Fate.KEPT, np.int8)
        fate[is_cut] = Fate.CUT
        fate[is_replaced] = Fate.REPLACED

        self.is_leaf[nodes] = is_cut
        for per_subtree in (self.leaves, self.estimate, self.steady_estimate):
            per_subtree[nodes] = np.where(is_cut, per_subtree[nodes], families.sums(per_subtree))
        leaves_left = self.leaves[np.where(is_replaced, largest, nodes)]
        leaves_removed = families.sums(self.leaves) - leaves_left
        weight, errors = self._weight_and_errors(self.stats[nodes])
        figures = np.array((weight, errors, as_leaf, as_subtree, as_branch)).T
        self.decisions.append(Decisions(nodes, fate, leaves_removed, figures))
        self.causes.append(level.cause)

        if is_replaced.any():
            yield self._raise(level.only(np.flatnonzero(is_replaced)), largest_branch[is_replaced])

    def _raise(self, level: _PruningLevel, branch: Array) -> Callable[[], _Jobs]:
        """Replace each node by its child on `branch`. The job returned prunes those again."""
        branches = self.tree.splits.start[level.nodes] + branch
        raised = self._children(branches)
        places = self.place_of_node[level.nodes]
        self.node_in_place[places] = raised
        self.place_of_node[raised] = places
        self.raised_child[level.nodes] = self.tree.child[branches]
        return partial(self._prune, _PruningLevel(raised, level.node_rows, cause=level.nodes))

    # Trying a largest branch

    def _moving_rows(
        self, node_rows: NodeRows, largest: Array, is_tried: Array, is_in_largest: Array
    ) -> Visits:
        """The rows to send down each tried branch: its parent's rows, less its own steady rows.

        `largest` and `is_tried` have an element for each node, and `is_in_largest` for each row.
        """
        stays_put = is_in_largest & self.is_steady.take(node_rows.rows)
        moves = is_tried.repeat(node_rows.sizes) & ~stays_put
        at_largest = Visits(node_rows.rows, largest.repeat(node_rows.sizes), node_rows.share)
        return at_largest.take(np.flatnonzero(moves))

    def _try_branches(self, roots: Array, moving: Visits) -> Array:
        """The estimates of some subtrees, if the `moving` rows joined their steady rows."""
        estimates: Array = self.steady_estimate[roots]
        by_number = roots.argsort()

        def send(visits: Visits) -> Iterator[Visits]:
            """Send rows down in step, so that all that are bound for one leaf arrive together."""
            arrived = []
            while len(visits.row):
                is_at_leaf = self.is_leaf.take(visits.node)
                at_leaf = np.flatnonzero(is_at_leaf)
                if len(at_leaf):
                    arrived.append(visits.take(at_leaf))
                    visits = visits.take(np.flatnonzero(~is_at_leaf))
                branch = self._branches(visits.row, visits.node)
                if branch.min(initial=0) == MISSING:
                    # `depth_first` sends each part on.
                    yield from self._divide_with_missing(visits, branch)
                    break
                children = self._children(self.tree.splits.start.take(visits.node) + branch)
                visits = Visits(visits.row, children, visits.share)
            if arrived:
                leaves, added = self._added_errors(Visits.joined(arrived))
                # Nodes are in preorder, so a leaf is below the last of the roots that precedes it.
                root = by_number[roots.searchsorted(leaves, sorter=by_number) - 1]
                np.add.at(estimates, root, added)

        for _ in depth_first(iter([moving]), send):
            self._report_progress()
        return estimates

    def _divide_with_missing(self, visits: Visits, branch: Array) -> Iterator[Visits]:
        """Take rows one level down, when some of them lack a value.

        Missing rows are routed by the branches' weights, which include the steady rows there.
        """
        by_node = visits.node.argsort(kind="stable")
        visits = visits.take(by_node)
        branch = branch.take(by_node)
        starts = run_starts(visits.node)
        nodes = visits.node[starts]
        node_rows = NodeRows(visits.row, visits.share, np.diff(starts, append=len(by_node)))

        splits = self.tree.splits.take(nodes)
        children = self._families(nodes).children
        steady_weights = self.dataset.target.weight_in_data(self.steady_stats[children])
        splits = self._with_missing_routed(splits, node_rows, branch, steady_weights)
        for step in divide_rows(splits, node_rows, branch):
            child = children[splits.start[step.parent] + step.branch]
            yield Visits(
                step.node_rows.rows, child.repeat(step.node_rows.sizes), step.node_rows.share
            )

    def _added_errors(self, arrived: Visits) -> tuple[Array, Array]:
        """The leaves that rows have arrived in, and what the rows add to their estimates."""
        leaves, leaf_of_row = np.unique(arrived.node, return_inverse=True)
        new_rows = NodeRows.at_one_node(arrived.row, arrived.share)
        stats = self.rows.stats(new_rows, leaf_of_row, len(leaves)) + self.steady_stats[leaves]
        return leaves, self._estimates(stats) - self.steady_estimate[leaves]


def _order_of_recursion(tree: Tree, nodes: Array, causes: Array) -> Array:
    """Sort the decisions, which were taken level by level, into the order of the recursion.

    The order is postorder, except that a raised branch is pruned again straight after the decision
    to raise it. So a decision's sort key is its cause's key, followed by its node's postorder.
    """
    keys = []
    last_key: dict[int, tuple[int, ...]] = {NONE: ()}
    places = tree.postorder[nodes].tolist()
    for node, cause, place in zip(nodes.tolist(), causes.tolist(), places, strict=True):
        key = (*last_key[cause], place)
        keys.append(key)
        last_key[node] = key  # being replaced is a node's last decision
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))
