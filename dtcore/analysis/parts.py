"""Searching many parts of one node, such as its resamples, as the nodes of a batch."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from dtcore import progress
from dtcore.induction.ranking import Ranking
from dtcore.memory.batch import MemoryBatch
from dtcore.memory.dataset import MemoryDataset
from dtcore.training.best_splits import BestSplits
from dtcore.tree.route import NodeRows
from dtcore.util.arrays import Array

BATCH_ELEMENTS = 1 << 20

Part = tuple[Array, Array | None]
"""Some of a node's entries, by position, and the share of its row that each then has."""


def single_rows(ranking: Ranking) -> tuple[MemoryDataset, MemoryBatch]:
    """A node's rows, for work that statistics are not enough for."""
    assert isinstance(ranking.dataset, MemoryDataset) and isinstance(ranking.batch, MemoryBatch)
    return ranking.dataset, ranking.batch


def search_parts(
    node: MemoryBatch, dataset: MemoryDataset, parts: Iterable[Part]
) -> Iterator[BestSplits]:
    """The best splits of the parts, some at a time, by the algorithm of `dataset`."""
    parts, at_once = iter(parts), BATCH_ELEMENTS // node.index().elements + 1
    while some := list(islice(parts, at_once)):
        rows = node.entries.rows
        entries = NodeRows.joined([NodeRows.at_one_node(rows[at], share) for at, share in some])
        batch = node.parts(np.concatenate([at for at, _ in some]), entries, dataset)
        with progress.quietly():
            best = BestSplits(batch)
        yield best
