"""The stability of a node's best split: how often it wins when the rows are resampled."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dtcore import progress
from dtcore.algorithm.selection import allowed
from dtcore.analysis.parts import Part, search_parts, single_rows
from dtcore.columns.sampling import by_value
from dtcore.induction.ranking import Ranking


@dataclass(frozen=True)
class Stability:
    """How one column fares in the resamples."""

    win_rate: float
    low: float | None = None
    high: float | None = None
    """The 5th and 95th percentile of the column's best threshold."""


def resample_splits(ranking: Ranking, resamples: int) -> dict[int, Stability]:
    """How often each column wins when the node's rows are drawn again, with replacement.

    Tied winners share a win. A resample with nothing to split does not count.
    """
    dataset, node = single_rows(ranking)
    entries, features = node.entries, np.array(dataset.features)
    random, size = np.random.default_rng(dataset.options.seed), len(entries.rows)
    places = np.searchsorted(entries.rows, by_value(dataset.table, entries.rows))

    def draws() -> Iterator[Part]:
        for index in range(resamples):
            progress.report("Resampling", index / resamples)
            times = np.bincount(places[random.integers(size, size=size)], minlength=size)
            source = np.flatnonzero(times)
            yield source, times[source] * (1.0 if entries.share is None else entries.share[source])

    wins, has_thresholds = np.zeros(len(features)), ~dataset.constraints.is_category[features]
    has_thresholds &= not dataset.algorithm.significance  # CHAID's splits have no one threshold
    columns, cuts = [np.zeros(0, int)], [np.zeros(0)]
    for best in search_parts(node, dataset, draws()) if ranking.ranked else ():
        mixed, tied = ~dataset.target.is_pure(best.stats), best.selection.tied
        wins += (tied * mixed / np.maximum(tied.sum(axis=0), 1)).sum(axis=1)
        splits = best.splits_at(*(allowed(best.drop) & mixed & has_thresholds[:, None]).nonzero())
        finite = np.isfinite(splits.cut)
        columns.append(splits.column[splits.node[finite]])
        cuts.append(splits.cut[finite])
    column, cut, stability = np.concatenate(columns), np.concatenate(cuts), {}
    for own, won in zip(dataset.features, wins / (wins.sum() or 1), strict=True):
        seen = cut[column == own]
        spread = np.quantile(seen, [0.05, 0.95], method="nearest").tolist() if len(seen) else []
        stability[own] = Stability(float(won), *spread)
    return stability
