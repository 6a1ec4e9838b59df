"""Changing a tree: growing below a node, giving a node a split, and refitting to other rows.

Each function gives a new tree and leaves the old one as it was. To *refit* a tree is to keep its
splits, and work out its figures again by sending rows down it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, ranges
from dtcore.fit.dataset import AT_THE_ROOT, Dataset, NodeBatch, depth_first
from dtcore.fit.growing import grow, grow_best_first, routed_for_missing
from dtcore.tree import (
    ROWS,
    STOP_CODES,
    Node,
    Path,
    Route,
    Split,
    Splits,
    Stop,
    Target,
    Tree,
    one_hot,
)

# Growing


def plant(dataset: Dataset) -> Node:
    """The tree that is only a root."""
    holdout_stats = None
    if dataset.has_holdout:
        holdout_stats = dataset.batch(AT_THE_ROOT, holdout=True).stats[0]
    return Node(dataset.batch(AT_THE_ROOT).stats[0], holdout_stats=holdout_stats)


def grow_below(dataset: Dataset, root: Node, path: Path) -> Node:
    """Let the algorithm decide everything below a node, except what was made by hand."""
    kept = skeleton(root.at(path))
    leaves = [path + below for below, node, _ in kept.walk() if not node.children and node.rows]
    return _grow_at(dataset, root.replaced(path, kept), leaves)


def grow_on(dataset: Dataset, root: Node) -> Node:
    """Keep every split, and grow below the leaves that could still be split.

    These are the leaves left by a limit on depth or on leaves, by pruning, or by a user.
    """
    tree = root.tree
    temporary_stops = [STOP_CODES[stop] for stop in (None, Stop.DEPTH, Stop.LEAVES, Stop.PRUNED)]
    is_open = tree.is_leaf & np.isin(tree.stop, temporary_stops) & (tree.stats[:, ROWS] > 0)
    return _grow_at(dataset, root, [tree.path(leaf) for leaf in np.flatnonzero(is_open).tolist()])


def skeleton(node: Node) -> Node:
    """A subtree with only its hand-made splits, and the splits on the way to them."""
    if not node.has_hand_made:
        return node.as_leaf()
    tree = node.tree.cut(~node.tree.has_hand_made, stop=None)
    return Node.of(replace(tree, stop=np.zeros_like(tree.stop)))


def _grow_at(dataset: Dataset, root: Node, leaves: list[Path]) -> Node:
    """Grow below some leaves, all in one batch."""
    if not leaves:
        return root
    routes = [root.route(leaf) for leaf in leaves]
    depth = np.array([len(leaf) for leaf in leaves])
    max_leaves = dataset.algorithm.limits.max_leaves
    if max_leaves is None:
        trees = grow(lambda: dataset.batch(routes), depth)
    else:
        spare_leaves = max_leaves - root.leaves
        trees = grow_best_first(lambda: dataset.batch(routes), depth, spare_leaves, root.stats)
    trees = with_holdout(dataset, trees, routes)
    for leaf, new_root in zip(leaves, trees.roots.tolist(), strict=True):
        root = root.replaced(leaf, Node.of(trees, new_root))
    return root


# Giving a node a split


def with_split(dataset: Dataset, root: Node, path: Path, split: Split, by_hand: bool) -> Node:
    """Give a node a split. Splits below it are kept, and all their figures worked out again."""
    old = root.at(path)
    routes = [root.route(path)]
    batch = dataset.batch(routes)
    children = [old.as_leaf()] * split.branches
    if old.split:
        for branch, old_branch in match_branches(batch, old.split, split).items():
            children[branch] = old.children[old_branch]
    shape = Node(old.stats, old.basis, split=split, children=tuple(children), by_hand=by_hand)
    tree = with_holdout(dataset, _refit(shape.tree, batch), routes)
    return root.replaced(path, Node.of(tree))


def match_branches(batch: NodeBatch, old: Split, new: Split) -> dict[int, int]:
    """For each new branch, the old branch whose subtree it takes over.

    Where only thresholds move, that is the branch in the same place. Otherwise the pairs that
    share most rows are matched first, and the branches left over are matched in order.
    """
    if old.column == new.column and len(old.cuts) == len(new.cuts) > 0:
        return {branch: branch for branch in range(min(old.branches, new.branches))}
    shared = branch_overlap(batch, old, new).ravel()
    pairs_by_rows = np.argsort(-shared, kind="stable")[: np.count_nonzero(shared)]
    matched: dict[int, int] = {}
    taken: set[int] = set()
    for pair in pairs_by_rows.tolist():
        branch, old_branch = divmod(pair, old.branches)
        if branch not in matched and old_branch not in taken:
            matched[branch] = old_branch
            taken.add(old_branch)
    unmatched = [branch for branch in range(new.branches) if branch not in matched]
    untaken = [old_branch for old_branch in range(old.branches) if old_branch not in taken]
    return matched | dict(zip(unmatched, untaken, strict=False))


def branch_overlap(batch: NodeBatch, old: Split, new: Split) -> Array:
    """How many of one node's rows take each pair of branches, as (new branches, old branches).

    A row that is shared out counts whole, in the branch that gets its largest share.
    """
    shared = np.zeros((new.branches, old.branches))
    for _, old_branch, children in batch.divide(Splits.of([_keeping_rows_whole(old)])):
        new_at_each = Splits.of([_keeping_rows_whole(new)]).take(np.zeros_like(old_branch))
        for child, new_branch, grandchildren in children.divide(new_at_each):
            shared[new_branch, old_branch[child]] = grandchildren.stats[:, ROWS]
    return shared


def _keeping_rows_whole(split: Split) -> Split:
    return split._replace(missing=one_hot(int(np.argmax(split.missing)), split.branches))


# Refitting


def refit_all(dataset: Dataset, shape: Node) -> Node:
    """A tree with the same splits, and figures from this data set."""
    return Node.of(with_holdout(dataset, _refit(shape.tree, dataset.batch(AT_THE_ROOT))))


def with_holdout(dataset: Dataset, tree: Tree, routes: Sequence[Route] = AT_THE_ROOT) -> Tree:
    """The tree with the holdout's statistics, if there is one. The routes lead to its roots."""
    if not dataset.has_holdout:
        return tree
    holdout_stats, _ = _send_down(tree, dataset.batch(routes, holdout=True), reroute=False)
    return replace(tree, holdout_stats=holdout_stats)


def stops_after_refit(target: Target, tree: Tree, stats: Array) -> Array:
    """Each node's `Stop` code under new statistics: empty, pure, still pruned, or none."""
    stop = np.where(tree.stop == STOP_CODES[Stop.PRUNED], tree.stop, STOP_CODES[None])
    stop[target.is_pure(stats)] = STOP_CODES[Stop.PURE]
    stop[stats[:, ROWS] == 0] = STOP_CODES[Stop.EMPTY]
    stop[~tree.is_leaf] = STOP_CODES[None]
    return stop


def _refit(shape: Tree, roots: NodeBatch) -> Tree:
    """The tree with figures from these training rows, and none from a holdout."""
    stats, splits = _send_down(shape, roots, reroute=True)
    stop = stops_after_refit(roots.dataset.target, shape, stats)
    return replace(shape, stats=stats, holdout_stats=None, fitted=None, splits=splits, stop=stop)


_Reached = tuple[Array, NodeBatch]
"""Some of a tree's nodes, and the batch of their rows."""


def _send_down(tree: Tree, roots: NodeBatch, reroute: bool) -> tuple[Array, Splits]:
    """The statistics of a batch's rows at every node, and the splits that they went by.

    With `reroute`, each branch's share of the missing rows is first worked out again from the rows
    that reach the split, as in growing.
    """
    if not reroute:
        roots.expect(tree)
    stats = np.zeros((len(tree), roots.stats.shape[1]))
    missing = tree.splits.missing.copy()
    nodes_done = 0

    def reach(nodes: Array, batch: NodeBatch) -> Iterator[_Reached]:
        """Record the nodes' statistics, and yield the nodes whose rows are to be divided."""
        nonlocal nodes_done
        stats[nodes] = batch.stats
        nodes_done += len(nodes)
        goes_on = ~tree.is_leaf[nodes]
        if not reroute:  # below a node with no rows there is then nothing to work out
            goes_on &= batch.stats[:, ROWS] > 0
        if goes_on.any():
            yield nodes[goes_on], batch.only(np.flatnonzero(goes_on))

    def divide(reached: _Reached) -> Iterator[_Reached]:
        nodes, batch = reached
        splits = tree.splits.take(nodes)
        first_branch = tree.splits.start[nodes]
        if reroute:
            splits = routed_for_missing(batch, splits)
            missing[ranges(first_branch, splits.branches)] = splits.missing
        for parent, branch, children in batch.divide(splits):
            yield from reach(tree.child[first_branch[parent] + branch], children)

    for _ in depth_first(reach(tree.roots, roots), divide):
        progress.report("Recomputing", nodes_done / len(tree))
    return stats, replace(tree.splits, missing=missing)
