"""Columns whose entries are kept as the numbers of their bins, so that counting them is a pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtcore.memory.rows import RowWeights
from dtcore.training.histogram import Bins
from dtcore.tree.route import Step
from dtcore.util.arrays import Array, run_starts, smallest_type, starts_of, where
from dtcore.util.lazy import lazy
from dtcore.util.numeric import fixed

# Nodes are scored in runs that have about this many bins × classes.
SUMS_AT_ONCE = 1 << 20


class Coded(NamedTuple):
    """One column: some values in ascending order, and each entry's among them, or −1 if missing."""

    values: Array
    codes: Array


@dataclass(frozen=True, eq=False)
class Binned:
    """Some columns at a batch's nodes. A bin is a value that a column has at a node.

    Bins are numbered as in `Bins`: by node, then column, then value. None is empty, so the work
    never grows as nodes × values.
    """

    columns: Array
    bin: Array
    """(entries, columns)."""
    sizes: Array
    """(nodes, columns): the number of bins."""
    values: Array
    counts: Array
    """The number of entries in each bin."""

    @classmethod
    def of(cls, columns: Sequence[int], coded: Sequence[Coded]) -> "Binned":
        """At one node."""
        sizes = np.array([len(own.values) + 1 for own in coded])  # the last is for the missing
        values = np.concatenate([part for own in coded for part in (own.values, [np.nan])])
        codes = np.array([own.codes for own in coded], np.int32)
        codes += (codes < 0) * sizes[:, None].astype(np.int32)
        bin = np.add(codes.T, starts_of(sizes), order="C").ravel()
        bin, sizes, kept, counts = without_empty_bins(bin, sizes[None])
        return cls(np.array(columns), bin, sizes, values.take(kept), counts)

    @lazy
    def _edges(self) -> Array:
        """Where each node's bins begin, and where the last node's end."""
        return np.concatenate(([0], np.einsum("nc->n", self.sizes).cumsum()))

    def after(self, step: Step) -> "Binned":
        """At a step's children. Each gets a copy of its parent's bins, and the empty ones go."""
        sizes, start = self.sizes.take(step.parent, axis=0), self._edges.take(step.parent)
        shift = starts_of(self._edges.take(step.parent + 1) - start) - start
        bin = self.bin.take(step.source, axis=0).ravel()
        bin += shift.repeat(step.entries.sizes * len(self.columns))
        bin, sizes, kept, counts = without_empty_bins(bin, sizes)
        kept -= shift.repeat(np.einsum("nc->n", sizes))
        return Binned(self.columns, bin, sizes, self.values.take(kept), counts)

    def order(self, column: int) -> Array:
        """The entries, node after node, by their value in one column."""
        bin = self.bin[:, self.columns.tolist().index(column)]
        return bin.astype(smallest_type(len(self.values))).argsort(kind="stable")

    def histograms(self, terms: RowWeights, tolerance: Array, with_rows: bool) -> Iterator[Bins]:
        """With the sums of each bin, for runs of nodes."""
        edges, runs = self._edges, [0, len(self.sizes)]
        if len(self.values) * terms.classes > SUMS_AT_ONCE:
            runs[:1] = run_starts(edges[:-1] * terms.classes // SUMS_AT_ONCE).tolist()
        for first, stop in pairwise(runs):
            nodes, bins = slice(first, stop), slice(edges[first], edges[stop])
            start = terms.entries.starts[first]
            own = slice(start, start + terms.entries.sizes[nodes].sum())
            bin, counts = self.bin[own] - bins.start if first else self.bin[own], self.counts[bins]
            sums = np.zeros((terms.classes or 2, len(counts)), np.int64)
            if terms.classes:
                _count_classes(sums, bin, counts, terms, own)
            else:
                _add(sums[1], bin, terms.moment[own])
                if terms.uniform:
                    sums[0] = counts * fixed(1 / terms.node_weight).repeat(edges[1:] - edges[:-1])
                else:
                    _add(sums[0], bin, terms.weight[own])
            rows = None
            if with_rows and terms.weighs_rows:
                rows = _add(np.zeros(len(counts), np.int64), bin, terms.rows[own])
            layout = self.columns, self.sizes[nodes].ravel(), self.values[bins]
            yield Bins(first, terms.stats[nodes], tolerance[nodes], *layout, sums, rows)


def without_empty_bins(bin: Array, sizes: Array) -> tuple[Array, Array, Array, Array]:
    """Gives `bin` and `sizes` anew, the old numbers of the bins that are kept, and their counts."""
    edges = np.concatenate(([0], sizes.cumsum()))
    if edges[-1] > 8 * len(bin):  # as after a split with many branches
        kept, bin, counts = np.unique(bin, return_inverse=True, return_counts=True)
        edges = kept.searchsorted(edges)
    else:
        counts = np.bincount(bin, minlength=edges[-1])
        used, number = counts > 0, np.empty(edges[-1] + 1, np.intp)
        number[0], number[1:], kept = 0, used, where(used)
        number.cumsum(out=number)
        bin, edges, counts = number.take(bin), number.take(edges), counts.take(kept)
    columns = sizes.shape[1]
    return bin.reshape(-1, columns), (edges[1:] - edges[:-1]).reshape(-1, columns), kept, counts


def _add(sums: Array, bin: Array, per_entry: Array | int) -> Array:
    values = per_entry if isinstance(per_entry, int) else per_entry.repeat(bin.shape[1])
    np.add.at(sums.ravel(), bin.ravel(), values)
    return sums


def _count_classes(sums: Array, bin: Array, counts: Array, terms: RowWeights, own: slice) -> None:
    y = terms.y[own]
    if terms.uniform and len(sums) == 2:  # only the rarer class needs counting
        rarer = int(2 * np.count_nonzero(y) < len(y))
        _add(sums[rarer], bin.take(where(y == rarer), axis=0), 1)
        np.subtract(counts, sums[rarer], out=sums[1 - rarer])
    else:
        place = bin + (y.astype(np.intp) * len(counts))[:, None]
        _add(sums, place, 1 if terms.uniform else terms.weight[own])
