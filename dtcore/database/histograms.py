"""The histograms of some columns at some nodes, in at most two scans."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dtcore.database.counting import CountCache
from dtcore.database.grid import EVERY_VALUE, Grid, Window
from dtcore.database.places import CountedNode, CountRequest, Counts
from dtcore.engines.survey import MOST_NUMBERS
from dtcore.engines.table import Key
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array


class Histograms:
    """Counts each column by its values or, if it has many, on its grid."""

    def __init__(self, counter: CountCache, grids: Mapping[int, Grid]) -> None:
        self.counter, self.grids = counter, grids

    def first_ask(self, place: CountedNode, column: int) -> CountRequest:
        own = self.counter.columns[column]
        if column in self.grids:
            return CountRequest(
                place, Key(self.grids[column].edge(own.key.sql, own.survey.table.engine))
            )
        return CountRequest(place, own.key, own if own.is_looked_up else None)

    def first(
        self, places: Sequence[CountedNode], columns: Sequence[int]
    ) -> dict[int, list[Counts]]:
        """By column, and then by node."""
        self.counter.stats(places)
        asks = [self.first_ask(self.counter.root, column) for column in columns]
        found = iter(self.counter.counts([a._replace(place=p) for a in asks for p in places]))
        return {column: [next(found) for _ in places] for column in columns}

    def second(
        self,
        places: Sequence[CountedNode],
        first: Mapping[int, Sequence[Counts]],
        best_edges: Callable[[int], Array],
        sampled: Callable[[int, int], Array],
    ) -> dict[int, list[tuple[Counts, bool]]]:
        """The columns on a grid, counted again, each with whether it is still on one.

        `best_edges` gives a column's at each node, and `sampled` its values in the sample at one.
        """
        asks: dict[tuple[int, int, bool], CountRequest] = {}
        for column, own in first.items():
            key, grid = self.counter.columns[column].key, self.grids[column]
            for node, ((values, stats), best) in enumerate(
                zip(own, best_edges(column), strict=True)
            ):
                rows = float(stats[: _known(values), ROWS].sum())
                if not rows:
                    continue
                if _may_be_few(sampled(node, column), rows):
                    asks[column, node, True] = CountRequest(places[node], key, None, EVERY_VALUE)
                edges = values[: _known(values)]
                if window := grid.window(edges, min(int(edges.searchsorted(best)), len(edges) - 1)):
                    asks[column, node, False] = CountRequest(places[node], key, None, window)
        found = dict(zip(asks, self.counter.counts([*asks.values()]), strict=True))

        def finest(column: int, node: int) -> tuple[Counts, bool]:
            every, fine = (found.get((column, node, is_all)) for is_all in (True, False))
            coarse = first[column][node]
            if every and _known(every.values) <= MOST_NUMBERS:
                self.counter.check(every.stats, coarse.stats.sum(axis=0))
                return every, False
            if fine and (window := asks[column, node, False].window):
                return self._with_window(coarse, window, fine), True
            return coarse, bool(_known(coarse.values))

        return {column: [finest(column, node) for node in range(len(places))] for column in first}

    def _with_window(self, coarse: Counts, window: Window, fine: Counts) -> Counts:
        start, stop = coarse.values.searchsorted([window.low, window.high], "right")
        self.counter.check(fine.stats, coarse.stats[start:stop].sum(axis=0))
        pairs = zip(coarse, fine, strict=True)
        return Counts(*(np.concatenate((old[:start], new, old[stop:])) for old, new in pairs))


def _known(values: Array) -> int:
    return int(np.count_nonzero(~np.isnan(values)))


def _may_be_few(sampled: Array, rows: float) -> bool:
    """Whether a node may have no more than `MOST_NUMBERS` values, judging by a sample of its rows.

    Among so few, some would come up twice. With under a third of the repeats that even they would
    give, the node surely has more, and the database is spared sorting them.
    """
    sampled = sampled[~np.isnan(sampled)]
    drawn, different = len(sampled), len(np.unique(sampled))
    expected = drawn + MOST_NUMBERS * math.expm1(-drawn / MOST_NUMBERS)
    is_varied = drawn - different <= expected * (1 - MOST_NUMBERS / rows) / 3 - 5
    return different <= MOST_NUMBERS and not is_varied
