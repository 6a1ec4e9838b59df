"""What a tree says about rows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dtcore.errors import Progress, silent
from dtcore.tree.descend import descend, into_branch
from dtcore.tree.node import Node, Outline, Path
from dtcore.tree.route import Entries
from dtcore.tree.target import Target
from dtcore.util.arrays import Array

# Class shares are worked out for this many rows × classes at a time.
CHUNK_ELEMENTS = 1 << 22


def landings(
    root: Node, values: Sequence[Array], rows: Array
) -> Iterator[tuple[list[Node], Entries]]:
    """The leaves that the rows end in, with their entries, many leaves at a time."""
    for nodes, entries in descend(root, values, Entries.at_one_node(rows)):
        if leaves := [index for index, node in enumerate(nodes) if not node.children]:
            yield [nodes[index] for index in leaves], entries.only(np.array(leaves))


def leaf_values(
    root: Node,
    figures: Callable[[Array], Array],
    values: Sequence[Array],
    rows: Array,
    progress: Progress = silent,
) -> Iterator[Array]:
    """The `figures` of each row's leaf, (rows, classes or 1), for consecutive chunks of rows.

    A row that is shared out gets the weighted average of its leaves.
    """
    width = len(figures(root.stats))
    position = np.zeros(int(rows.max(initial=0)) + 1, np.intp)
    size = max(CHUNK_ELEMENTS // width, 1)
    for start in range(0, max(len(rows), 1), size):
        chunk = rows[start : start + size]
        position[chunk] = np.arange(len(chunk))
        result, landed = np.zeros((len(chunk), width)), 0.0
        for leaves, entries in landings(root, values, chunk):
            progress("Predicting", (start + landed) / max(len(rows), 1))
            value = figures(np.array([leaf.basis for leaf in leaves]))
            if entries.share is None:
                result[position[entries.rows]] = value[entries.node]
                landed += len(entries.rows)
                continue
            for index in range(width):
                weighted = value[entries.node, index] * entries.share
                np.add.at(result[:, index], position[entries.rows], weighted)
            landed += float(entries.share.sum())
        yield result


def predictions(
    root: Node, target: Target, values: Sequence[Array], rows: Array, progress: Progress = silent
) -> Array:
    """Each row's class index, or its number."""
    chunks = leaf_values(root, target.value, values, rows, progress)
    return np.concatenate([target.decide(chunk) for chunk in chunks])


def leaf_numbers(root: Node, values: Sequence[Array], rows: Array) -> Array:
    """Each row's leaf, counted from 1. A shared-out row gets the first that has most of it."""
    leaves = (node for node in Outline(root).nodes if not node.children)
    number = {id(leaf): index for index, leaf in enumerate(leaves, 1)}
    best = np.zeros(int(rows.max(initial=0)) + 1, np.int64)
    for nodes, entries in landings(root, values, rows):
        own = np.array([number[id(node)] for node in nodes])[entries.node]
        share = np.rint((1.0 if entries.share is None else entries.share) * 1e9).astype(np.int64)
        np.maximum.at(best, entries.rows, share * (root.leaves + 1) + root.leaves - own)
    return np.asarray(root.leaves - best[rows] % (root.leaves + 1))


def decision_path(root: Node, values: Sequence[Array], row: int) -> list[tuple[Path, float]]:
    """The leaves that one row ends in, and its share in each, the largest first."""
    ends: list[tuple[Path, float]] = []
    stack: list[tuple[Path, Node, Entries]] = [((), root, Entries.at_one_node(np.array([row])))]
    while stack:
        path, node, entries = stack.pop()
        if node.split is None:
            ends.append((path, 1.0 if entries.share is None else float(entries.share[0])))
            continue
        for branch in reversed(range(node.split.branches)):
            if len((below := into_branch(node.split, branch, values, entries)).rows):
                stack.append(((*path, branch), node.children[branch], below))
    return sorted(ends, key=lambda end: -end[1])
