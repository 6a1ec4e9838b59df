"""Changing a tree. Each function gives a new tree and leaves the old one as it was."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.errors import Progress, part, silent
from dtcore.induction.growing import Seed, grow, grow_best_first
from dtcore.memory.batch import batch_of, sort
from dtcore.memory.dataset import MemoryDataset
from dtcore.tree.descend import depth_first, descend
from dtcore.tree.node import Draft, Node, Outline, Path
from dtcore.tree.route import GAP, Entries, assign, spread
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, starts_of


def plant(dataset: MemoryDataset) -> Node:
    """The tree that is only a root."""
    everything = np.zeros(len(dataset.train), np.intp)
    root = Node(dataset.stats(dataset.train, None, everything, 1)[0])
    return count_holdout(dataset, root, Entries.at_one_node(dataset.holdout))


def count_holdout(dataset: MemoryDataset, fresh: Node, held: Entries) -> Node:
    """Finish a tree that no other shares yet, by tallying the holdout rows at its nodes."""
    if len(dataset.holdout):
        nothing = np.zeros_like(fresh.stats)
        for node in Outline(fresh).nodes:
            node.holdout_stats = nothing
        for nodes, entries in descend(fresh, dataset.table.values, held):
            stats = dataset.stats(entries.rows, entries.share, entries.node, len(nodes))
            for node, own in zip(nodes, stats, strict=True):
                node.holdout_stats = own
    return fresh


def grown(dataset: MemoryDataset, progress: Progress = silent) -> Node:
    """The whole tree, grown once with nothing kept for later."""
    root, train = plant(dataset), Entries.at_one_node(dataset.train)
    if dataset.algorithm.max_leaves is None:
        root = grow(dataset, Seed(sort(dataset, train, progress), root.stats, 0), progress)
    else:
        seeds = [Seed(sort(dataset, train, progress), root.stats, 0)]
        root = grow_best_first(
            dataset, seeds, root.stats, dataset.algorithm.max_leaves - 1, progress
        )[0]
    return count_holdout(dataset, root, Entries.at_one_node(dataset.holdout))


def skeleton(node: Node) -> Node:
    """Only the hand-made splits, and those on the way to them."""
    kept: list[Node] = []
    stack = [node]
    while stack:
        kept.append(stack.pop())
        stack += kept[-1].children if kept[-1].has_hand_made else ()
    made: dict[int, Node] = {}
    for old in reversed(kept):
        children = [made[id(child)] for child in old.children] if old.has_hand_made else []
        made[id(old)] = old.with_children(children) if children else old.as_leaf()
    return made[id(node)]


def grow_below(dataset: MemoryDataset, root: Node, path: Path, progress: Progress = silent) -> Node:
    """Let the algorithm decide everything below a node, except what was made by hand."""
    kept = skeleton(root.at(path))
    root = root.replaced(path, kept)
    ends = [(*path, *below) for below, node, _ in kept.walk() if not node.children and node.rows]

    def seed(end: Path) -> Seed:
        return Seed(
            batch_of(dataset, dataset.entries(root, end), progress), root.at(end).stats, len(end)
        )

    if dataset.algorithm.max_leaves is None:
        trees = [
            grow(dataset, seed(end), part(progress, "Growing", index, len(ends)))
            for index, end in enumerate(ends)
        ]
    else:
        spare = dataset.algorithm.max_leaves - root.leaves
        trees = grow_best_first(dataset, [seed(end) for end in ends], root.stats, spare, progress)
    for end, tree in zip(ends, trees, strict=True):
        root = root.replaced(end, count_holdout(dataset, tree, dataset.holdout_entries(root, end)))
    return root


def with_split(
    dataset: MemoryDataset,
    root: Node,
    path: Path,
    split: Split,
    by_hand: bool,
    progress: Progress = silent,
) -> Node:
    """Give a node a split. Splits below it are kept, and all their figures worked out again."""
    old, entries = root.at(path), dataset.entries(root, path)
    children = [old.as_leaf()] * split.branches
    for branch, inherited in match_branches(dataset, old.split, split, entries).items():
        children[branch] = old.children[inherited]
    shape = Node(old.stats, old.basis, None, split, tuple(children), None, by_hand)
    node = refit(dataset, shape, entries, progress)
    return root.replaced(path, count_holdout(dataset, node, dataset.holdout_entries(root, path)))


def match_branches(
    dataset: MemoryDataset, old: Split | None, new: Split, entries: Entries
) -> dict[int, int]:
    """Which old branch's subtree each new branch takes over: the one it shares most rows with."""
    if old is None:
        return {}
    if old.column == new.column and len(old.cuts) == len(new.cuts) > 0:
        return {branch: branch for branch in range(min(old.branches, new.branches))}
    before, after = (whole_branches(split, dataset.table.values, entries) for split in (old, new))
    pairs, shared = np.unique(after * old.branches + before, return_counts=True)
    found: dict[int, int] = {}
    for pair in pairs[np.argsort(-shared, kind="stable")].tolist():
        branch, inherited = divmod(pair, old.branches)
        if branch not in found and inherited not in found.values():
            found[branch] = inherited
    spare = [branch for branch in range(old.branches) if branch not in found.values()]
    return found | dict(
        zip([b for b in range(new.branches) if b not in found], spare, strict=False)
    )


def whole_branches(split: Split, values: Sequence[Array], entries: Entries) -> Array:
    """Each entry's branch, taking a gap to be where most of it goes."""
    branch = assign([split], values, entries).astype(np.int64)
    return np.where(branch == GAP, int(np.argmax(split.missing)), branch)


def settle(
    dataset: MemoryDataset, splits: list[Split | None], entries: Entries, branch: Array
) -> list[Split | None]:
    """The splits, with their way for missing rows worked out from these entries."""
    counts = np.array([split.branches if split else 0 for split in splits])
    first, known = starts_of(counts), branch >= 0
    weight = dataset.weights(entries.rows, entries.share)
    child = first[entries.node[known]] + branch[known]
    sums = np.bincount(child, None if weight is None else weight[known], counts.sum()).tolist()
    return [
        split
        and split.settled(
            sums[at : at + split.branches],
            dataset.algorithm.missing,
            dataset.fills.get(split.column),
        )
        for split, at in zip(splits, first.tolist(), strict=True)
    ]


class _Visit(NamedTuple):
    numbers: list[int]
    nodes: list[Node]
    entries: Entries


def refit(
    dataset: MemoryDataset, shape: Node, entries: Entries, progress: Progress = silent
) -> Node:
    """A tree with the same splits, and figures from these entries."""
    draft = Draft()

    def below(visit: _Visit) -> Iterator[_Visit]:
        numbers, nodes, entries = visit
        splits = [node.split for node in nodes]
        branch = assign(splits, dataset.table.values, entries)
        splits = settle(dataset, splits, entries, branch)
        first = [
            draft.divide(number, split, node.by_hand) if split else 0
            for number, node, split in zip(numbers, nodes, splits, strict=True)
        ]
        for step in spread(splits, entries, branch):
            links = list(zip(step.parent.tolist(), step.branch.tolist(), strict=True))
            children = [nodes[parent].children[branch] for parent, branch in links]
            yield _Visit(
                [first[parent] + branch for parent, branch in links], children, step.entries
            )

    for numbers, nodes, at in depth_first(_Visit([0], [shape], entries), below):
        progress("Recomputing", len(draft.stats) / shape.size)
        stats = dataset.stats(at.rows, at.share, at.node, len(nodes))
        pure = dataset.target.is_pure(stats).tolist()
        for number, node, own, is_pure in zip(numbers, nodes, stats, pure, strict=True):
            draft.stats[number] = own
            draft.stop[number] = node.stop if node.stop is Stop.PRUNED else None
            if is_pure:
                draft.stop[number] = Stop.PURE if own[ROWS] else Stop.EMPTY
    return draft.build(shape.basis)


def refit_all(dataset: MemoryDataset, shape: Node, progress: Progress = silent) -> Node:
    root = refit(dataset, shape, Entries.at_one_node(dataset.train), progress)
    return count_holdout(dataset, root, Entries.at_one_node(dataset.holdout))
