"""The allowed cuts of an order, and the best of them at each node."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtcore.algorithm.criteria import plogp
from dtcore.memory.batch import Block
from dtcore.memory.scan import BARRED, Scanner, Sides
from dtcore.memory.sorting import MISSING
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array


@dataclass(frozen=True, eq=False)
class Bests:
    """The best split of each of a block's columns at each node. Arrays are (columns, nodes)."""

    drop: Array
    """Below −1 where the column has no split."""
    split_info: Array
    splits: Callable[[int, Array], list[Split]]
    """Makes one column's splits at some nodes. Only the winners are ever made."""


@dataclass(frozen=True, eq=False)
class Cut:
    """One cut for each column and node."""

    drop: Array
    position: Array
    left: Array
    right: Array

    @property
    def split_info(self) -> Array:
        unknown = np.maximum(1 - self.left - self.right, 0)
        terms = plogp(self.left) + plogp(self.right) + plogp(unknown * (unknown > 1e-9))
        return np.asarray(-terms)

    def replaced(self, where: Array, other: "Cut") -> "Cut":
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return Cut(*(np.where(where, new, old) for new, old in pairs))


def allowed(drop: Array) -> Array:
    return drop > -1


def scored_entries(scanner: Scanner, block: Block) -> Array | None:
    """Which entries count: under `fractional` the known ones, and otherwise all."""
    if block.gaps and block.rank is not None and scanner.dataset.algorithm.missing == "fractional":
        return np.asarray(block.rank != MISSING)
    return None


def score_cuts(scanner: Scanner, block: Block) -> tuple[Array, Sides]:
    """The drop at every position, with those barred that are no split or break a limit."""
    known = scored_entries(scanner, block)
    drop, sides = scanner.scan(block.order, known)
    if block.rank is not None:
        barred = block.rank[:, 1:] == block.rank[:, :-1]
        if known is not None:
            barred |= ~known[:, 1:]
        drop[:, :-1] -= barred.view(np.int8) * BARRED
    algorithm = scanner.dataset.algorithm
    if scanner.dataset.limits_branches or algorithm.j48:
        rows, weight = scanner.fewer_rows(block.order, known, sides), np.zeros(1)
        if algorithm.min_weight_fraction:
            weight = np.minimum(sides.left, sides.right) * scanner.each(scanner.node_weight)
        barred = ~scanner.dataset.large_enough(rows, weight)
        if algorithm.j48:
            tenth = 0.1 * sides.total * scanner.stats[:, ROWS] / scanner.dataset.class_count
            barred |= rows < scanner.each(np.minimum(tenth, 25) - 1e-6)
        drop -= barred.view(np.int8) * BARRED
    return drop, sides


def best_cut(scanner: Scanner, drop: Array, sides: Sides) -> Cut:
    """Each node's first cut that equals its best, up to rounding."""
    columns, size = drop.shape
    best = np.maximum.reduceat(drop, scanner.starts, axis=1)
    near = np.flatnonzero(drop >= scanner.each(best - scanner.tolerance))
    offset = np.arange(columns)[:, None] * size
    flat = near[np.searchsorted(near, offset + scanner.starts)]
    position = flat - offset
    index = flat if len(sides.left) > 1 else position
    return Cut(best, position, sides.left.take(index), sides.right.take(index))
