"""Changing a tree. Each function gives a new tree and leaves the old one as it was."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, starts_of
from dtcore.descend import depth_first, descend
from dtcore.errors import Progress, part, silent
from dtcore.growth import Seed, grow, grow_best_first
from dtcore.route import GAP, Entries, assign, spread
from dtcore.rules import Stop
from dtcore.search.batch import batch_of, sort
from dtcore.split import Split
from dtcore.table.table import Table
from dtcore.target import ROWS
from dtcore.tree import Draft, Node, Outline, Path


def plant(table: Table) -> Node:
    """The tree that is only a root."""
    everything = np.zeros(len(table.train), np.intp)
    root = Node(table.tally(table.train, None, everything, 1)[0])
    return count_holdout(table, root, Entries.at_one_node(table.holdout))


def count_holdout(table: Table, fresh: Node, held: Entries) -> Node:
    """Finish a tree that no other shares yet, by tallying the holdout rows at its nodes."""
    if len(table.holdout):
        nothing = np.zeros_like(fresh.tally)
        for node in Outline(fresh).nodes:
            node.held = nothing
        for nodes, entries in descend(fresh, table.sheet.values, held):
            tallies = table.tally(entries.rows, entries.share, entries.node, len(nodes))
            for node, tally in zip(nodes, tallies, strict=True):
                node.held = tally
    return fresh


def grown(table: Table, progress: Progress = silent) -> Node:
    """The whole tree, grown once with nothing kept for later."""
    root, train = plant(table), Entries.at_one_node(table.train)
    if table.rules.max_leaves is None:
        root = grow(table, Seed(sort(table, train, progress), root.tally, 0), progress)
    else:
        seeds = [Seed(sort(table, train, progress), root.tally, 0)]
        root = grow_best_first(table, seeds, root.tally, table.rules.max_leaves - 1, progress)[0]
    return count_holdout(table, root, Entries.at_one_node(table.holdout))


def skeleton(node: Node) -> Node:
    """Only the hand-made splits, and those on the way to them."""
    kept: list[Node] = []
    stack = [node]
    while stack:
        kept.append(stack.pop())
        stack += kept[-1].children if kept[-1].has_hand else ()
    made: dict[int, Node] = {}
    for old in reversed(kept):
        children = [made[id(child)] for child in old.children] if old.has_hand else []
        made[id(old)] = old.with_children(children) if children else old.as_leaf()
    return made[id(node)]


def grow_below(table: Table, root: Node, path: Path, progress: Progress = silent) -> Node:
    """Let the algorithm decide everything below a node, except what was made by hand."""
    kept = skeleton(root.at(path))
    root = root.replaced(path, kept)
    ends = [(*path, *below) for below, node, _ in kept.walk() if not node.children and node.rows]

    def seed(end: Path) -> Seed:
        return Seed(
            batch_of(table, table.entries(root, end), progress), root.at(end).tally, len(end)
        )

    if table.rules.max_leaves is None:
        trees = [
            grow(table, seed(end), part(progress, "Growing", index, len(ends)))
            for index, end in enumerate(ends)
        ]
    else:
        spare = table.rules.max_leaves - root.leaves
        trees = grow_best_first(table, [seed(end) for end in ends], root.tally, spare, progress)
    for end, tree in zip(ends, trees, strict=True):
        root = root.replaced(end, count_holdout(table, tree, table.held_entries(root, end)))
    return root


def with_split(
    table: Table, root: Node, path: Path, split: Split, by_hand: bool, progress: Progress = silent
) -> Node:
    """Give a node a split. Splits below it are kept, and all their figures worked out again."""
    old, entries = root.at(path), table.entries(root, path)
    children = [old.as_leaf()] * split.branches
    for branch, inherited in heirs(table, old.split, split, entries).items():
        children[branch] = old.children[inherited]
    shape = Node(old.tally, old.basis, None, split, tuple(children), None, by_hand)
    node = refit(table, shape, entries, progress)
    return root.replaced(path, count_holdout(table, node, table.held_entries(root, path)))


def heirs(table: Table, old: Split | None, new: Split, entries: Entries) -> dict[int, int]:
    """Which old branch's subtree each new branch takes over: the one it shares most rows with."""
    if old is None:
        return {}
    if old.column == new.column and len(old.cuts) == len(new.cuts) > 0:
        return {branch: branch for branch in range(min(old.branches, new.branches))}
    before, after = (whole_branches(split, table.sheet.values, entries) for split in (old, new))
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
    table: Table, splits: list[Split | None], entries: Entries, branch: Array
) -> list[Split | None]:
    """The splits, with their way for missing rows worked out from these entries."""
    counts = np.array([split.branches if split else 0 for split in splits])
    first, known = starts_of(counts), branch >= 0
    weight = table.weights(entries.rows, entries.share)
    child = first[entries.node[known]] + branch[known]
    sums = np.bincount(child, None if weight is None else weight[known], counts.sum()).tolist()
    return [
        split
        and split.settled(
            sums[at : at + split.branches], table.rules.missing, table.fills.get(split.column)
        )
        for split, at in zip(splits, first.tolist(), strict=True)
    ]


class _Visit(NamedTuple):
    numbers: list[int]
    nodes: list[Node]
    entries: Entries


def refit(table: Table, shape: Node, entries: Entries, progress: Progress = silent) -> Node:
    """A tree with the same splits, and figures from these entries."""
    draft = Draft()

    def below(visit: _Visit) -> Iterator[_Visit]:
        numbers, nodes, entries = visit
        splits = [node.split for node in nodes]
        branch = assign(splits, table.sheet.values, entries)
        splits = settle(table, splits, entries, branch)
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
        progress("Recomputing", len(draft.tally) / shape.size)
        tallies = table.tally(at.rows, at.share, at.node, len(nodes))
        pure = table.target.is_pure(tallies).tolist()
        for number, node, tally, is_pure in zip(numbers, nodes, tallies, pure, strict=True):
            draft.tally[number] = tally
            draft.stop[number] = node.stop if node.stop is Stop.PRUNED else None
            if is_pure:
                draft.stop[number] = Stop.PURE if tally[ROWS] else Stop.EMPTY
    return draft.build(shape.basis)


def refit_all(table: Table, shape: Node, progress: Progress = silent) -> Node:
    root = refit(table, shape, Entries.at_one_node(table.train), progress)
    return count_holdout(table, root, Entries.at_one_node(table.holdout))
