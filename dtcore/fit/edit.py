"""Changing a tree. Each function gives a new tree and leaves the old one as it was."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dtcore import progress
from dtcore.arrays import Array, ranges, where
from dtcore.fit.dataset import Dataset, NodeBatch, depth_first
from dtcore.fit.growing import grow, settled
from dtcore.tree.node import Node
from dtcore.tree.split import Route, Split, Splits, one_hot
from dtcore.tree.target import ROWS, Target
from dtcore.tree.tree import CODE, Path, Stop, Tree

# Working a tree's figures out again from some rows, with its splits as they are.


def refit(shape: Tree, roots: NodeBatch) -> Tree:
    """The tree with figures from these training rows, and none from a holdout."""
    missing = shape.splits.missing.copy()
    stats = stats_below(shape, roots, missing)
    stop = stops_after_refit(roots.dataset.target, shape.stop, stats) * shape.is_leaf
    splits = replace(shape.splits, missing=missing)
    return replace(shape, stats=stats, holdout_stats=None, fitted=None, splits=splits, stop=stop)


def stops_after_refit(target: Target, stop: Array, stats: Array) -> Array:
    """The reasons to stop that still hold when leaves have these other statistics."""
    stop = np.where(stop == CODE[Stop.PRUNED], stop, 0)
    stop[target.is_pure(stats)] = CODE[Stop.PURE]
    stop[stats[:, ROWS] == 0] = CODE[Stop.EMPTY]
    return stop


def with_holdout(dataset: Dataset, tree: Tree, routes: Sequence[Route]) -> Tree:
    """With the holdout's statistics, if there is one. The routes lead to the tree's roots."""
    if not dataset.has_holdout:
        return tree
    return replace(tree, holdout_stats=stats_below(tree, dataset.batch(routes, holdout=True)))


def stats_below(tree: Tree, roots: NodeBatch, missing: Array | None = None) -> Array:
    """Every node's statistics. Given `missing`, each split is settled first, and noted there."""
    if missing is None:
        roots.expect(tree)
    stats, done = np.zeros((len(tree), roots.stats.shape[1])), 0

    def reached(nodes: Array, batch: NodeBatch) -> Iterator[tuple[Array, NodeBatch]]:
        nonlocal done
        stats[nodes], done = batch.stats, done + len(nodes)
        goes_on = ~tree.is_leaf[nodes] & ((batch.stats[:, ROWS] > 0) | (missing is not None))
        if len(inner := where(goes_on)):
            yield nodes[inner], batch.only(inner)

    def below(level: tuple[Array, NodeBatch]) -> Iterator[tuple[Array, NodeBatch]]:
        nodes, batch = level
        splits, start = tree.splits.take(nodes), tree.splits.start[nodes]
        if missing is not None:
            splits = settled(batch, splits)
            missing[ranges(start, splits.branches)] = splits.missing
        for parent, branch, children in batch.divide(splits):
            yield from reached(tree.child[start[parent] + branch], children)

    for _ in depth_first(reached(tree.roots, roots), below):
        progress.report("Recomputing", done / len(tree))
    return stats


def plant(dataset: Dataset) -> Node:
    """The tree that is only a root."""
    holdout = dataset.batch([[]], holdout=True).stats[0] if dataset.has_holdout else None
    return Node(dataset.batch([[]]).stats[0], None, holdout)


def skeleton(node: Node) -> Node:
    """Only the hand-made splits, and those on the way to them."""
    if not node.has_hand_made:
        return node.as_leaf()
    tree = node.tree.cut(~node.tree.has_hand_made, None)
    return Node.of(replace(tree, stop=np.zeros_like(tree.stop)))


def grow_below(dataset: Dataset, root: Node, path: Path) -> Node:
    """Let the algorithm decide everything below a node, except what was made by hand."""
    kept = skeleton(root.at(path))
    root = root.replaced(path, kept)
    ends = [(*path, *below) for below, node, _ in kept.walk() if not node.children and node.rows]
    return _grown_at(dataset, root, ends)


def grow_on(dataset: Dataset, root: Node) -> Node:
    """Keep every split, and grow below the leaves that only a limit, pruning or a user stopped."""
    tree, stops = root.tree, [CODE[stop] for stop in (None, Stop.DEPTH, Stop.LEAVES, Stop.PRUNED)]
    is_open = tree.is_leaf & np.isin(tree.stop, stops) & (tree.stats[:, ROWS] > 0)
    return _grown_at(dataset, root, [*map(tree.path, np.flatnonzero(is_open).tolist())])


def _grown_at(dataset: Dataset, root: Node, ends: list[Path]) -> Node:
    if not ends:
        return root
    routes, depths = [root.route(end) for end in ends], np.array([len(end) for end in ends])
    limit = dataset.algorithm.limits.max_leaves
    spare = None if limit is None else limit - root.leaves
    trees = grow(lambda: dataset.batch(routes), depths, spare, root.stats)
    trees = with_holdout(dataset, trees, routes)
    for end, index in zip(ends, trees.roots.tolist(), strict=True):
        root = root.replaced(end, Node.of(trees, index))
    return root


def refit_all(dataset: Dataset, shape: Node) -> Node:
    """A tree with the same splits, and figures from this data set."""
    return Node.of(with_holdout(dataset, refit(shape.tree, dataset.batch([[]])), [[]]))


def with_split(dataset: Dataset, root: Node, path: Path, split: Split, by_hand: bool) -> Node:
    """Give a node a split. Splits below it are kept, and all their figures worked out again."""
    old, routes = root.at(path), [root.route(path)]
    batch, children = dataset.batch(routes), [old.as_leaf()] * split.branches
    if old.split:
        for branch, inherited in match_branches(batch, old.split, split).items():
            children[branch] = old.children[inherited]
    shape = Node(old.stats, old.basis, None, split, tuple(children), None, by_hand)
    tree = with_holdout(dataset, refit(shape.tree, batch), routes)
    return root.replaced(path, Node.of(tree))


def match_branches(batch: NodeBatch, old: Split, new: Split) -> dict[int, int]:
    """Which old branch's subtree each new branch takes over: the one it shares most rows with."""
    if old.column == new.column and len(old.cuts) == len(new.cuts) > 0:
        return {branch: branch for branch in range(min(old.branches, new.branches))}
    shared = shared_rows(batch, old, new).ravel()
    matched: dict[int, int] = {}
    taken: set[int] = set()
    for pair in np.argsort(-shared, kind="stable")[: np.count_nonzero(shared)].tolist():
        branch, inherited = divmod(pair, old.branches)
        if branch not in matched and inherited not in taken:
            matched[branch] = inherited
            taken.add(inherited)
    unmatched = (branch for branch in range(new.branches) if branch not in matched)
    spare = (branch for branch in range(old.branches) if branch not in taken)
    return matched | dict(zip(unmatched, spare, strict=False))


def shared_rows(batch: NodeBatch, old: Split, new: Split) -> Array:
    """The rows of one node by (new branch, old branch). A missing one is where most of it goes."""

    def whole(split: Split) -> Splits:
        most = one_hot(int(np.argmax(split.missing)), split.branches)
        return Splits.of([split._replace(missing=most)])

    shared = np.zeros((new.branches, old.branches))
    for _, before, children in batch.divide(whole(old)):
        for parent, after, both in children.divide(whole(new).take(np.zeros_like(before))):
            shared[after, before[parent]] = both.stats[:, ROWS]
    return shared
