"""Second opinions on a node's best split: its stability under resampling, and lookahead."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dtcore import progress
from dtcore.arrays import TOLERANCE, Array
from dtcore.fit.candidates import Candidate, ColumnCandidates, Ranked, Ranking
from dtcore.fit.choosing import BestSplits
from dtcore.fit.memory import MemoryDataset
from dtcore.fit.memory_batch import MemoryBatch
from dtcore.table.sampling import by_value
from dtcore.tree.route import NodeRows, branch_entries
from dtcore.tree.target import ROWS

# Searching many parts of one node, such as its resamples, as the nodes of a batch.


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
        rows = node.node_rows.rows
        entries = NodeRows.joined([NodeRows.at_one_node(rows[at], share) for at, share in some])
        batch = node.parts(np.concatenate([at for at, _ in some]), entries, dataset)
        with progress.quietly():
            best = BestSplits(batch)
        yield best


# The stability of a node's best split: how often it wins when the rows are resampled.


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
    entries, features = node.node_rows, np.array(dataset.features)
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
        mixed, tied = ~dataset.target.is_pure(best.stats), best.tied
        wins += (tied * mixed / np.maximum(tied.sum(axis=0), 1)).sum(axis=1)
        splits = best.splits_at(*(best.possible & mixed & has_thresholds[:, None]).nonzero())
        finite = np.isfinite(splits.cut)
        columns.append(splits.column[splits.node[finite]])
        cuts.append(splits.cut[finite])
    column, cut, stability = np.concatenate(columns), np.concatenate(cuts), {}
    for own, won in zip(dataset.features, wins / (wins.sum() or 1), strict=True):
        seen = cut[column == own]
        spread = np.quantile(seen, [0.05, 0.95], method="nearest").tolist() if len(seen) else []
        stability[own] = Stability(float(won), *spread)
    return stability


# Lookahead: the splits that do best over two levels, which greedy growth may miss.


# A column's thresholds are all tried while that costs fewer elements than this for all columns.
LOOKAHEAD_ELEMENTS = 60_000_000
SMALLEST_GRID = 5


@dataclass(frozen=True, eq=False)
class Lookahead:
    """One column's split that does best over two levels."""

    total: float
    """The drop in impurity from this split and the best one on each of its sides."""
    candidate: Candidate
    tried: int
    count: int


def look_ahead(ranking: Ranking) -> dict[int, Lookahead]:
    """By column, the best first."""
    single_rows(ranking)  # which refuses rows that stay in a database
    result = {}
    count = len(ranking.ranked)
    for position, ranked in enumerate(ranking.ranked):
        with progress.part("Looking ahead", position, count):
            result[ranked.column] = _column_lookahead(ranking, ranked)
    return dict(sorted(result.items(), key=lambda item: -float(f"{item[1].total:.10g}")))


def _column_lookahead(ranking: Ranking, ranked: Ranked) -> Lookahead:
    if ranking.dataset.algorithm.significance:  # more branches would always gain more
        candidate, total = _two_levels(ranking, {0: ranked.candidate}, [0])[0]
        return Lookahead(candidate, total, tried=1, count=1)
    choices = ranking.choices(ranked)
    node = single_rows(ranking)[1]
    grid = max(LOOKAHEAD_ELEMENTS // node.index().elements // len(ranking.ranked), SMALLEST_GRID)
    if choices.are_cuts:
        first = {*_evenly(0, choices.count - 1, grid), choices.best}
    else:
        first = set(range(min(grid, choices.count)))
    totals = _two_levels(ranking, choices, sorted(first))
    if choices.are_cuts:  # once more, between the best one's neighbours
        best, extent = _first_best(totals), choices.count // (grid - 1)
        near = _evenly(max(best - extent, 0), min(best + extent, choices.count - 1), grid)
        totals |= _two_levels(ranking, choices, sorted({*near} - first))
    candidate, total = totals[_first_best(totals)]
    return Lookahead(candidate, total, tried=len(totals), count=choices.count)


def _evenly(first: int, last: int, count: int) -> list[int]:
    return list(np.linspace(first, last, min(count, last - first + 1)).round().astype(int).tolist())


def _first_best(totals: dict[int, tuple[float, Candidate]]) -> int:
    top = max(total for total, _ in totals.values())
    return min(index for index, (total, _) in totals.items() if total >= top * (1 - 1e-10))


def _with_missing_on_each_side(ranking: Ranking, candidate: Candidate) -> Iterator[Candidate]:
    """The candidate, and then with its missing rows on the side that does worse at first."""
    yield candidate
    dataset, split = ranking.dataset, candidate.split
    if split.placed and split.branches == split.known_branches == 2 and not candidate.test:
        other = ranking.measure(split.with_missing_in(int(not split.missing_branch)))
        sizes = other.branches[:, ROWS], dataset.target.weight(other.branches)
        if dataset.constraints.large_enough(*sizes).all():
            yield other


def _two_levels(
    ranking: Ranking, choices: ColumnCandidates | dict[int, Candidate], indexes: list[int]
) -> dict[int, tuple[float, Candidate]]:
    (dataset, node), target = single_rows(ranking), ranking.dataset.target
    tried: list[tuple[int, Candidate]] = []
    totals: list[float] = []
    owners: list[int] = []

    def branches() -> Iterator[Part]:
        for done, index in enumerate(indexes):
            progress.report("Looking ahead", done / len(indexes))
            for one in _with_missing_on_each_side(ranking, choices[index]):
                tried.append((index, one))
                by_chance = one.charge.amount if one.charge and one.charge.categories else 0
                totals.append(max(one.drop - by_chance, 0))
                for source, share in branch_entries(
                    one.split, dataset.table.values, node.node_rows
                ):
                    if len(source):
                        owners.append(len(tried) - 1)
                        yield source, share

    if dataset.algorithm.charges_thresholds:  # its charge is no part of the drop in impurity
        dataset = dataset.with_algorithm(charges_thresholds=False)
    for best in search_parts(node, dataset, branches()):
        unit = target.unit(best.stats)
        share = target.weight(best.stats) / target.weight(ranking.stats)
        drop = best.winning_drop if dataset.algorithm.significance else best.drop.max(axis=0)
        drop = np.where(drop > TOLERANCE, drop, 0)  # rounding noise must not rank the columns
        with np.errstate(over="ignore"):
            removed = drop * share * unit * unit
        for index, more in zip(owners, removed.tolist(), strict=False):
            totals[index] += more
        del owners[: len(removed)]
    chosen: dict[int, tuple[float, Candidate]] = {}
    for (index, one), total in zip(tried, totals, strict=True):
        if index not in chosen or total > chosen[index][0] * (1 + 1e-10):
            chosen[index] = total, one
    return chosen
