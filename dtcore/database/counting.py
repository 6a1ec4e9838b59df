"""Counting a population's rows, and asking the database nothing twice."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from dtcore.database.columns import SqlColumns
from dtcore.database.places import CountedNode, CountRequest, Counts
from dtcore.database.population import Population
from dtcore.database.query import CountedRows, Outcome
from dtcore.engines.engine import wait_for
from dtcore.engines.survey import TableSummary
from dtcore.engines.table import Key
from dtcore.tree.target import ROWS, Classification
from dtcore.util.arrays import Array

KEPT_BYTES, ANSWER_BYTES = 400_000_000, 600
ALL_ROWS = Key("0")


class CountCache(CountedRows):
    """What it has counted it keeps, in the places below its `root`."""

    def __init__(
        self, survey: TableSummary, columns: SqlColumns, population: Population, outcome: Outcome
    ) -> None:
        super().__init__(survey, columns, population, outcome)
        self.root, target = CountedNode(), outcome.target
        self.nothing = np.zeros(1 + len(target.labels) if isinstance(target, Classification) else 4)
        self._sums: dict[bytes, pd.DataFrame] = {}
        self._asking, self._kept, self._bytes = threading.Lock(), set[CountedNode](), 0

    def stats(self, places: Sequence[CountedNode]) -> Array:
        """(nodes, statistics)."""
        for is_last in (False, True):
            unknown = [place for place in dict.fromkeys(places) if place.stats is None]
            centres = [place.centre[0] for place in unknown]
            counted = (
                self.scan([CountRequest(place, ALL_ROWS) for place in unknown]) if unknown else []
            )
            for place, centre, (_, own) in zip(unknown, centres, counted, strict=True):
                stats = own[0] if len(own) else self.nothing
                place.settle(stats, centre if self.is_regression else None)
                place.stats = stats if is_last else place.stats
        return np.array([place.stats for place in places]).reshape(len(places), len(self.nothing))

    def counts(self, asks: Sequence[CountRequest]) -> list[Counts]:
        """Whatever is not known takes one scan. Either all have a window, or none has."""
        found = [ask.place.counts.get(ask.name) for ask in asks]
        if None not in found:
            return [own for own in found if own is not None]
        with self._turn():
            found = [ask.place.counts.get(ask.name) for ask in asks]
            unknown = [*dict.fromkeys(a for a, own in zip(asks, found, strict=True) if own is None)]
            new = self._answered(unknown)
            for ask, counts in new.items():
                if ask.window is None:
                    self.check(counts.stats, self.stats([ask.place])[0])
            for ask, counts in new.items():
                self.keep(ask.place, ask.name, counts)
        return [new[ask] if own is None else own for ask, own in zip(asks, found, strict=True)]

    def _answered(self, asks: Sequence[CountRequest]) -> dict[CountRequest, Counts]:
        """A split's largest branch is not counted if it is its parent less its other branches."""
        wanted, found = set(asks), dict[CountRequest, Counts]()
        subtracted: dict[CountRequest, tuple[Counts, list[CountRequest]]] = {}
        for ask in asks if self._is_subtracted else ():
            whole = ask.place.parent and not ask.window and ask.place.parent.counts.get(ask.name)
            others = (
                [ask._replace(place=own) for own in ask.place.smaller_siblings] if whole else []
            )
            known = {one: counts for one in others if (counts := one.place.counts.get(ask.name))}
            if whole and others and all(one in wanted or one in known for one in others):
                subtracted[ask] = whole, others
                found |= known
        counted = [ask for ask in asks if ask not in subtracted]
        found |= zip(counted, self.scan(counted) if counted else [], strict=True)
        for ask, (whole, others) in subtracted.items():
            found[ask] = self._less(whole, [found[one] for one in others])
        return {ask: found[ask] for ask in asks}

    @property
    def _is_subtracted(self) -> bool:
        """Only whole counts are subtracted, since those leave no rounding error."""
        return not (self.is_regression or self.population.weight)

    def _less(self, whole: Counts, parts: Sequence[Counts]) -> Counts:
        stats = whole.stats.copy()
        for values, own in parts:
            places = whole.values.searchsorted(values).clip(max=len(stats) - 1)
            stats[places] -= own
            if (stats < 0).any() or not np.array_equal(whole.values[places], values, True):
                raise self.survey.table.changed()
        return Counts(whole.values[stats[:, ROWS] > 0], stats[stats[:, ROWS] > 0])

    def sums(self, sql: str, *clauses: str) -> pd.DataFrame:
        """Any other query of COUNTED, with a small result."""
        name = hashlib.sha256("".join([sql, *clauses]).encode(errors="replace")).digest()
        if name not in self._sums:
            self._sums[name] = self.run(sql, *clauses)
        return self._sums[name]

    def check(self, parts: Array, whole: Array) -> None:
        if abs(parts[:, ROWS].sum() - whole[ROWS]) > 1e-10 * whole[ROWS] + 1e-9:
            raise self.survey.table.changed()

    def keep(self, place: CountedNode, name: object, counts: Counts) -> None:
        if self._bytes > KEPT_BYTES:
            kept, self._kept, self._bytes = self._kept, set(), 0
            for own in [*kept]:
                own.counts = {}
        if name not in place.counts:
            self._kept.add(place)
            self._bytes += counts.values.nbytes + counts.stats.nbytes + ANSWER_BYTES
        place.counts[name] = counts

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Another thread may be asking the very same."""
        wait_for(self._asking)
        try:
            yield
        finally:
            self._asking.release()
