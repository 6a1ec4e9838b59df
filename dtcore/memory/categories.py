"""Splits of categories: a branch for each, or the best two groups."""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from dtcore.algorithm.criteria import first_best, plogp, ratio
from dtcore.memory.batch import BLOCK_ELEMENTS, Block
from dtcore.memory.cuts import Bests, best_cut, score_cuts
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.scan import BARRED, ONE, Scanner
from dtcore.memory.sorting import MISSING
from dtcore.tree.split import Split
from dtcore.util.arrays import Array, ranges, starts_of

EXHAUSTIVE_UP_TO = 10
# Above this, a category that no row at the node has gets no branch of its own.
EMPTY_BRANCHES_UP_TO = 50
POWER_ITERATIONS = 6


class Cells:
    """A *cell* is the entries of one category, or the gaps, in one column at one node.

    A *segment* is a column at a node. Both are numbered along the block's flattened order, in
    which each is one run. So nothing here grows as nodes × categories.
    """

    def __init__(self, scanner: Scanner, block: Block) -> None:
        assert block.rank is not None
        self.scanner, self.block = scanner, block
        self.shape = len(block.columns), len(scanner.sizes)
        self.segments = self.shape[0] * self.shape[1]
        begins = np.ones(block.rank.shape, bool)
        np.not_equal(block.rank[:, 1:], block.rank[:, :-1], out=begins[:, 1:])
        begins[:, scanner.starts] = True
        self.start = np.flatnonzero(begins)
        self.size = np.diff(self.start, append=begins.size)
        self.code = block.rank.take(self.start)
        segment_start = np.arange(self.shape[0])[:, None] * block.order.shape[1] + scanner.starts
        self.first = np.searchsorted(self.start, segment_start.ravel())
        self.count = np.diff(self.first, append=len(self.start))
        self.segment = np.repeat(np.arange(self.segments), self.count)
        fractional = scanner.dataset.algorithm.missing == "fractional"
        self.scored = self.code != MISSING if fractional else np.ones(len(self.code), bool)
        self.weight = self.sum(scanner.weight) / ONE

    def sum(self, per_entry: Array) -> Array:
        return np.add.reduceat(per_entry.take(self.block.order).ravel(), self.start)

    def per_segment(self, per_cell: Array) -> Array:
        """The sum over each segment's scored cells."""
        return np.add.reduceat(per_cell * self.scored, self.first)

    @cached_property
    def rows(self) -> Array:
        share = self.scanner.entries.share
        return self.size if share is None else self.sum(share)

    @cached_property
    def true_weight(self) -> Array:
        """`weight` is a share of the node's, and this is not."""
        return np.asarray(self.weight * self.scanner.node_weight[self.segment % self.shape[1]])

    @cached_property
    def moment(self) -> Array:
        return self.sum(self.scanner.moment) / ONE

    @cached_property
    def classes(self) -> tuple[Array, Array, Array]:
        """The cell, class and weight of every class that a scored cell has, in order of cell."""
        scanner, order = self.scanner, self.block.order.ravel()
        cell = np.repeat(np.arange(len(self.size)), self.size)
        cell, label, weight = _sum_pairs(
            cell, scanner.y.take(order), scanner.weight.take(order) / ONE, scanner.classes
        )
        scored = self.scored[cell]
        return cell[scored], label[scored], weight[scored]


def _sum_pairs(
    group: Array, label: Array, weight: Array, classes: int
) -> tuple[Array, Array, Array]:
    """The weight of each (group, class) pair that occurs."""
    key = group * classes + label
    if key.max(initial=0) < 4 * len(key):
        sums = np.bincount(key, weight)
        pairs = np.flatnonzero(sums)
        sums = sums[pairs]
    else:
        pairs, index = np.unique(key, return_inverse=True)
        sums = np.bincount(index, weight)
    return pairs // classes, pairs % classes, sums


def _term(scanner: Scanner, part: Array) -> Array:
    """What a class's weight, or the moment, adds to `_purity`."""
    return plogp(part) if scanner.kind == "entropy" else part * part


def _purity(scanner: Scanner, terms: Array, weight: Array) -> Array:
    """−weight × impurity, but for a part that all splits of a node have in common."""
    return terms - plogp(weight) if scanner.kind == "entropy" else ratio(terms, weight)


def branch_for_each(scanner: Scanner, block: Block) -> Bests:
    cells, dataset = Cells(scanner, block), scanner.dataset
    if scanner.by_moments:
        terms, whole = cells.moment**2, cells.per_segment(cells.moment) ** 2
    else:
        cell, label, weight = cells.classes
        terms = np.bincount(cell, _term(scanner, weight), len(cells.size))
        segment, _, weight = _sum_pairs(cells.segment[cell], label, weight, scanner.classes)
        whole = np.bincount(segment, _term(scanner, weight), cells.segments)
    drop = cells.per_segment(_purity(scanner, terms, cells.weight))
    drop -= _purity(scanner, whole, cells.per_segment(cells.weight))
    sizes = cells.rows, cells.true_weight
    fits = cells.per_segment(dataset.large_enough(*sizes).astype(int)) >= 2
    if dataset.algorithm.limits_branches and not dataset.algorithm.j48:
        fits &= (
            cells.per_segment((~dataset.large_enough(*sizes, may_be_tiny=True)).astype(int)) == 0
        )
    split_info = -np.add.reduceat(plogp(cells.weight), cells.first)
    first, count, codes, weights = cells.first, cells.count, cells.code, cells.weight

    def splits(row: int, nodes: Array) -> list[Split]:
        column, made = int(block.columns[row]), []
        seen = dataset.seen[column]
        every = tuple((code,) for code in seen) if len(seen) <= EMPTY_BRANCHES_UP_TO else None
        for segment in (row * len(scanner.sizes) + nodes).tolist():
            own = slice(first[segment], first[segment] + count[segment])
            present = dict(zip(codes[own].tolist(), weights[own].tolist(), strict=True))
            gaps = present.pop(MISSING, 0)
            split = Split(column, groups=every or tuple((code,) for code in present))
            if gaps and dataset.algorithm.missing == "learn":  # no branch could do better for them
                made.append(split.with_missing_in(len(split.groups)))
            else:
                known = [present.get(code, 0.0) for (code,) in split.groups]
                made.append(
                    split.settled(known, dataset.algorithm.missing, dataset.fills.get(column))
                )
        return made

    shape = cells.shape
    return Bests(np.where(fits, drop, -BARRED).reshape(shape), split_info.reshape(shape), splits)


def two_groups(scanner: Scanner, block: Block) -> Bests:
    """Line the cells up so that the best grouping is a cut, and search them like a number."""
    cells = Cells(scanner, block)
    line = lined_up(cells)
    codes, sizes, weights = cells.code[line], cells.size[line], cells.weight[line]
    order = block.order.take(ranges(cells.start[line], sizes)).reshape(block.order.shape)
    rank = np.repeat(codes, sizes).reshape(order.shape)
    cut = best_cut(scanner, *score_cuts(scanner, replace(block, order=order, rank=rank)))
    flat = cut.position + np.arange(len(order))[:, None] * block.order.shape[1]
    middle = np.searchsorted(starts_of(sizes), flat, "right")
    first = cells.first.reshape(cells.shape)
    last = first + cells.count.reshape(cells.shape)

    def splits(row: int, nodes: Array) -> list[Split]:
        bounds = zip(*(edge[row, nodes].tolist() for edge in (first, middle, last)), strict=True)
        column = int(block.columns[row])
        return [
            grouping(scanner.dataset, column, codes[a:c].tolist(), weights[a:c].tolist(), b - a)
            for a, b, c in bounds
        ]

    return Bests(cut.drop, cut.split_info, splits)


def grouping(
    dataset: MemoryDataset, column: int, codes: list[int], weights: list[float], cut: int
) -> Split:
    """The split of the first `cut` cells from the rest. The earliest category goes left."""
    cells = list(zip(codes, weights, strict=True))
    sides = sorted((sorted(cells[:cut]), sorted(cells[cut:])))
    groups = [tuple(code for code, _ in side if code != MISSING) for side in sides]
    split = Split(column, groups=tuple(group for group in groups if group))
    if MISSING in codes and dataset.algorithm.missing == "learn":
        return split.with_missing_in(int(sides[1][-1][0] == MISSING))
    known = [sum(weight for code, weight in side if code != MISSING) for side in sides]
    return split.settled(known, dataset.algorithm.missing, dataset.fills.get(column))


def lined_up(cells: Cells) -> Array:
    """The cells, each segment's in an order that has its best grouping as a cut.

    For regression and two classes the order by mean does that (Fisher, Breiman). With more
    classes, or a limit on a branch's size, it may not, so few categories are tried in every
    grouping. Many are ordered along the first principal component of their class shares.
    """
    scanner = cells.scanner
    by_mean = scanner.classes in (0, 2)
    key = ratio(cells.moment, cells.weight) if by_mean else np.zeros(len(cells.size))
    if not by_mean or scanner.dataset.limits_branches:
        few = np.add.reduceat(cells.code != MISSING, cells.first, dtype=int) <= EXHAUSTIVE_UP_TO
        if not by_mean and not few.all():
            key = _principal_component(cells)
        scored = cells.per_segment(np.ones_like(cells.size))
        for size in np.unique(scored[few & (scored > 2)]).tolist():
            _mark_best_groupings(cells, np.flatnonzero(few & (scored == size)), size, key)
    return np.lexsort((np.where(cells.scored, key.round(9), np.inf), cells.segment))


@cache
def groupings(size: int) -> Array:
    """Every way to make two groups, as 1s for the right one. The first cell is always left."""
    return ((np.arange(1, 2 ** (size - 1))[:, None] << 1 >> np.arange(size)) & 1).astype(float)


def _mark_best_groupings(cells: Cells, segments: Array, size: int, key: Array) -> None:
    scanner, right = cells.scanner, groupings(size)
    width = 1 if scanner.by_moments else scanner.classes
    at_once = max(1, BLOCK_ELEMENTS // (len(right) * width))
    for start in range(0, len(segments), at_once):
        own = cells.first[segments[start : start + at_once], None] + np.arange(size)
        parts = cells.moment[own, None] if scanner.by_moments else _class_weights(cells, own)
        score = np.zeros((len(own), len(right)))
        for side in (right, 1 - right):
            terms = _term(scanner, side @ parts).sum(axis=-1)
            score += _purity(scanner, terms, cells.weight[own] @ side.T)
            sizes = cells.rows[own] @ side.T, cells.true_weight[own] @ side.T
            score -= 100 * ~scanner.dataset.large_enough(*sizes)
        key[own] = right[first_best(score)]


def _class_weights(cells: Cells, own: Array) -> Array:
    """The weights of some cells' classes, along a new last axis."""
    cell, label, weight = cells.classes
    start = np.searchsorted(cell, own.ravel())
    count = np.searchsorted(cell, own.ravel(), "right") - start
    pairs = ranges(start, count)
    dense = np.zeros((own.size, cells.scanner.classes))
    dense[np.repeat(np.arange(own.size), count), label[pairs]] = weight[pairs]
    return dense.reshape(*own.shape, -1)


def _principal_component(cells: Cells) -> Array:
    """Each cell's place on the axis along which its segment's class shares vary most."""
    cell, label, weight = cells.classes
    slot, index = np.unique(
        cells.segment[cell] * cells.scanner.classes + label, return_inverse=True
    )
    segment, label = np.divmod(slot, cells.scanner.classes)
    # Start from an axis that no two classes are alike on, and on which large ones stand out.
    axis = np.bincount(index, weight) + np.sqrt(label + 1) / 100
    known = cells.per_segment(cells.weight)
    for _ in range(POWER_ITERATIONS):
        place = ratio(np.bincount(cell, weight * axis[index], len(cells.size)), cells.weight)
        place -= ratio(cells.per_segment(place * cells.weight), known)[cells.segment]
        reach = np.maximum.reduceat(np.abs(place) * cells.scored, cells.first)
        place = ratio(place, (reach * (reach > 1e-12))[cells.segment])
        axis = np.bincount(index, weight * place[cell])
        axis = ratio(axis, np.bincount(segment, np.abs(axis))[segment])
    return place
