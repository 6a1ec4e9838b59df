"""Splits of numbers and dates."""

from dataclasses import dataclass, replace

import numpy as np

from dtcore.algorithm.criteria import TOLERANCE
from dtcore.memory.batch import Block
from dtcore.memory.cuts import Bests, Cut, allowed, best_cut, score_cuts
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.scan import BARRED, Scanner, Sides
from dtcore.memory.sorting import MISSING
from dtcore.tree.split import PAIRS, Split, midpoints
from dtcore.util.arrays import Array, ranges

UNPLACED, LEFT, RIGHT = -1, 0, 1
J48_CLOSEST = 1e-5


def best_thresholds(scanner: Scanner, block: Block) -> Bests:
    drop, sides = _score(scanner, block)
    cut = best_cut(scanner, drop, sides)
    side = np.full(cut.drop.shape, UNPLACED, np.int8)
    if (gaps := _gaps_to_place(scanner, block)) is not None:
        other = best_cut(scanner, *_score_gaps_first(scanner, block, gaps))
        other = replace(other, position=np.maximum(other.position - gaps, scanner.starts))
        ahead = other.drop - cut.drop
        lower = (ahead >= -scanner.tolerance) & (other.position < cut.position)
        better = (gaps > 0) & ((ahead > scanner.tolerance) | lower)
        cut = cut.replaced(better, other)
        side = np.where(better, LEFT, np.where(gaps > 0, RIGHT, UNPLACED))
    if scanner.dataset.algorithm.j48:
        cut = _charged(scanner, cut, np.add.reduceat(allowed(drop), scanner.starts, axis=1))
    dataset, rows = scanner.dataset, scanner.entries.rows

    def splits(row: int, nodes: Array) -> list[Split]:
        column, order, at = int(block.columns[row]), block.order[row], cut.position[row, nodes]
        below, above = (dataset.searched(column, rows[order[at + step]]) for step in (0, 1))
        parts = side[row, nodes], cut.left[row, nodes], cut.right[row, nodes]
        return threshold_splits(dataset, column, below, above, *parts)

    return Bests(cut.drop, cut.split_info, splits)


@dataclass(frozen=True, eq=False)
class Thresholds:
    """Every allowed threshold of one column at one node, in ascending order."""

    drop: Array
    position: Array
    """The last entry, in the column's order, that is not above the threshold."""
    side: Array
    """Where the missing rows do best."""


def all_thresholds(scanner: Scanner, block: Block) -> Thresholds:
    drop = _score(scanner, block)[0][0]
    side = np.full(len(drop), UNPLACED, np.int8)
    gaps = _gaps_to_place(scanner, block)
    if gaps is not None and gaps.any():
        other = np.roll(_score_gaps_first(scanner, block, gaps)[0][0], -gaps.item())
        better = other > drop + scanner.tolerance
        drop, side = np.where(better, other, drop), np.where(better, LEFT, RIGHT)
    position = np.flatnonzero(allowed(drop))
    return Thresholds(drop[position], position, side[position])


def threshold_splits(
    dataset: MemoryDataset,
    column: int,
    below: Array,
    above: Array,
    side: Array,
    left: Array,
    right: Array,
) -> list[Split]:
    """The splits between neighbouring values. A missing `above` sets the gaps alone."""
    date = dataset.fields[column].kind == "date"
    method, fill = dataset.algorithm.missing, dataset.fills.get(column)
    thresholds = midpoints(below, above, date)
    if dataset.algorithm.j48:  # down to a value that some training row has
        values = dataset.training_values(column)
        moved = values[values.searchsorted(thresholds, "right") - 1]
        thresholds = np.where(np.isfinite(moved) & ~np.isnan(above), moved, thresholds).tolist()
    cuts = [(threshold,) if threshold == threshold else () for threshold in thresholds]
    if method == "learn":  # what `settled` would do, for all at once
        heavier = right * (1 - TOLERANCE) > left
        ways = zip(
            cuts,
            np.where(side == UNPLACED, heavier, side).tolist(),
            (side != UNPLACED).tolist(),
            strict=True,
        )
        return [Split(column, cut, (), PAIRS[branch], placed) for cut, branch, placed in ways]
    weighed = zip(cuts, left.tolist(), right.tolist(), strict=True)
    return [Split(column, cut).settled(weights, method, fill) for cut, *weights in weighed]


def _score(scanner: Scanner, block: Block) -> tuple[Array, Sides]:
    drop, sides = score_cuts(scanner, block)
    if scanner.dataset.algorithm.j48:
        for row, column in enumerate(block.columns.tolist()):
            x = scanner.dataset.searched(column, scanner.entries.rows.take(block.order[row]))
            drop[row, :-1] -= BARRED * (x[:-1] + J48_CLOSEST >= x[1:])
    return drop, sides


def _gaps_to_place(scanner: Scanner, block: Block) -> Array | None:
    """Under `learn`, the number of gaps for each column and node."""
    if block.rank is None or not block.gaps or scanner.dataset.algorithm.missing != "learn":
        return None
    return np.add.reduceat(block.rank == MISSING, scanner.starts, axis=1, dtype=np.intp)


def _score_gaps_first(scanner: Scanner, block: Block, gaps: Array) -> tuple[Array, Sides]:
    """A sorted order has the gaps on the right of every cut. Rotated, it has them on the left."""
    assert block.rank is not None
    columns, size = block.order.shape
    start = np.arange(columns)[:, None] * size + scanner.starts
    known = scanner.sizes - gaps
    rotation = ranges(np.dstack((start + known, start)).ravel(), np.dstack((gaps, known)).ravel())
    order, rank = (part.take(rotation).reshape(columns, size) for part in (block.order, block.rank))
    drop, sides = _score(scanner, replace(block, order=order, rank=rank))
    # The gaps alone were scored in the sorted order already.
    drop.reshape(-1)[(start + gaps - 1)[gaps > 0]] = -BARRED
    return drop, sides


def _charged(scanner: Scanner, cut: Cut, choices: Array) -> Cut:
    """J48 takes the cost of naming a threshold off its gain, and wants something left."""
    rows = scanner.node_weight / scanner.dataset.row_unit
    drop = cut.drop - np.log2(np.maximum(choices, 1)) / rows
    return replace(cut, drop=np.where(drop > scanner.tolerance, drop, -BARRED))
