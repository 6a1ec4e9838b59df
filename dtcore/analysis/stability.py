"""Two questions about a node's best split: how firm is it, and what does greed miss?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dtcore.columns.sampling import by_value
from dtcore.errors import Progress, part, silent
from dtcore.induction.ranking import Ranking
from dtcore.memory.choose import BestSplits, search
from dtcore.memory.cuts import allowed
from dtcore.memory.dataset import MemoryDataset
from dtcore.training.candidate import DROPS, Candidate, measure
from dtcore.training.column_candidates import ColumnCandidates, Thresholds
from dtcore.tree.descend import branch_entries
from dtcore.tree.route import Entries, Step
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array

# Resamples and trial branches are searched as the nodes of one batch of about this many elements.
BATCH_ELEMENTS = 1 << 20
# A column's thresholds are all tried while that costs fewer elements than this for all columns.
LOOKAHEAD_ELEMENTS = 60_000_000
SMALLEST_GRID = 5

Part = tuple[Array, Array | None]
"""Some of a node's entries, by position, and the share of its row that each then has."""


def _searched(
    ranking: Ranking, dataset: MemoryDataset, parts: Iterable[Part], progress: Progress
) -> Iterator[tuple[BestSplits, Array]]:
    """Search parts of the node, on the order that it already has. Gives their tallies too."""
    assert ranking.batch is not None
    batch, waiting, parts = ranking.batch, list[Part](), iter(parts)

    def alive(*_: object) -> None:
        progress("", 0)

    while (following := next(parts, None)) is not None or waiting:
        waiting += [following] if following else []
        if following is None or len(waiting) * batch.elements >= BATCH_ELEMENTS:
            source = np.concatenate([source for source, _ in waiting])
            sizes = np.array([len(source) for source, _ in waiting])
            share = None
            if any(own is not None for _, own in waiting):
                share = np.concatenate([np.ones(len(s)) if w is None else w for s, w in waiting])
            entries = Entries(batch.entries.rows[source], share, sizes)
            step = Step(np.zeros_like(sizes), np.arange(len(sizes)), entries, source)
            stats = dataset.stats(entries.rows, share, entries.node, len(sizes))
            yield search(dataset, batch.after(step, alive), stats, alive), stats
            waiting = []


@dataclass(frozen=True)
class Stability:
    win_rate: float
    low: float | None = None
    high: float | None = None
    """The 5th and 95th percentile of the column's best threshold."""


def resample_splits(
    ranking: Ranking, resamples: int, progress: Progress = silent
) -> dict[int, Stability]:
    """How often each column wins when the node's rows are drawn again, with replacement.

    Tied winners share a win. A resample with nothing to split does not count.
    """
    dataset, entries = ranking.dataset, ranking.entries
    random, size = np.random.default_rng(dataset.options.seed), len(entries.rows)
    places = np.searchsorted(entries.rows, by_value(dataset.table, entries.rows))

    def draws() -> Iterator[Part]:
        for index in range(resamples):
            progress("Resampling", index / resamples)
            times = np.bincount(places[random.integers(size, size=size)], minlength=size)
            source = np.flatnonzero(times)
            yield source, times[source] * (1.0 if entries.share is None else entries.share[source])

    wins = np.zeros(len(dataset.features))
    cuts: list[list[Array]] = [[] for _ in dataset.features]
    for found, stats in _searched(ranking, dataset, draws(), progress) if ranking.ranked else ():
        mixed = ~dataset.target.is_pure(stats)
        wins += (found.tied * mixed / np.maximum(found.tied.sum(axis=0), 1)).sum(axis=1)
        for feature, (bests, row) in enumerate(found.sources):
            if dataset.fields[dataset.features[feature]].kind != "category":
                splits = bests.splits(row, np.flatnonzero(allowed(found.drop[feature]) & mixed))
                cuts[feature].append(np.array([cut for split in splits for cut in split.cuts]))
    stability = {}
    for column, won, own in zip(dataset.features, wins / (wins.sum() or 1), cuts, strict=True):
        seen = np.concatenate([[], *own])
        spread = np.quantile(seen, [0.05, 0.95], method="nearest").tolist() if len(seen) else []
        stability[column] = Stability(float(won), *spread)
    return stability


@dataclass(frozen=True, eq=False)
class Lookahead:
    total: float
    """The drop in impurity from this split and the best one on each of its sides."""
    candidate: Candidate
    tried: int
    count: int


def look_ahead(ranking: Ranking, progress: Progress = silent) -> dict[int, Lookahead]:
    """Each column's split that does best over two levels, the best column first."""
    result = {}
    for position, ranked in enumerate(ranking.ranked):
        assert ranking.batch is not None
        report = part(progress, "Looking ahead", position, len(ranking.ranked))
        choices = ranking.choices(ranked)
        grid = max(
            LOOKAHEAD_ELEMENTS // ranking.batch.elements // len(ranking.ranked), SMALLEST_GRID
        )
        if isinstance(choices, Thresholds):
            first = {*_evenly(0, choices.count - 1, grid), choices.best}
        else:
            first = set(range(min(grid, choices.count)))
        totals = _two_levels(ranking, choices, sorted(first), report)
        if isinstance(choices, Thresholds):  # once more, between the best one's neighbours
            best, reach = _first_best(totals), choices.count // (grid - 1)
            near = _evenly(max(best - reach, 0), min(best + reach, choices.count - 1), grid)
            totals |= _two_levels(ranking, choices, sorted({*near} - first), report)
        best = _first_best(totals)
        result[ranked.column] = Lookahead(*totals[best], len(totals), choices.count)
    return dict(sorted(result.items(), key=lambda item: -float(f"{item[1].total:.10g}")))


def _evenly(first: int, last: int, count: int) -> list[int]:
    return list(np.linspace(first, last, min(count, last - first + 1)).round().astype(int).tolist())


def _first_best(totals: dict[int, tuple[float, Candidate]]) -> int:
    top = max(total for total, _ in totals.values())
    return min(index for index, (total, _) in totals.items() if total >= top * (1 - 1e-10))


def _ways_for_gaps(ranking: Ranking, candidate: Candidate) -> Iterator[Candidate]:
    """The candidate, and then with its gaps on the side that does worse at first."""
    yield candidate
    dataset, split = ranking.dataset, candidate.split
    if split.placed and split.branches == split.known_branches == 2:
        other = measure(
            dataset, split.with_missing_in(int(not split.missing_branch)), ranking.entries
        )
        if dataset.large_enough(
            other.branches[:, ROWS], dataset.target.weight(other.branches)
        ).all():
            yield other


def _two_levels(
    ranking: Ranking, choices: ColumnCandidates, indexes: list[int], progress: Progress
) -> dict[int, tuple[float, Candidate]]:
    dataset, target = ranking.dataset, ranking.dataset.target
    tried: list[tuple[int, Candidate]] = []
    totals: list[float] = []
    owners: list[int] = []
    if dataset.algorithm.j48:  # its charge for a threshold is no part of the drop in impurity
        dataset = replace(dataset, algorithm=replace(dataset.algorithm, algorithm="c45"))

    def branches() -> Iterator[Part]:
        for done, index in enumerate(indexes):
            progress("Looking ahead", done / len(indexes))
            for one in _ways_for_gaps(ranking, choices[index]):
                tried.append((index, one))
                totals.append(one.figures[DROPS[dataset.algorithm.impurity]])
                for source, share in branch_entries(
                    one.split, dataset.table.values, ranking.entries
                ):
                    if len(source):
                        owners.append(len(tried) - 1)
                        yield source, share

    for found, stats in _searched(ranking, dataset, branches(), progress):
        unit, share = target.unit(stats), target.weight(stats) / target.weight(ranking.stats)
        with np.errstate(over="ignore"):
            removed = np.maximum(found.drop.max(axis=0), 0) * share * unit * unit
        for index, more in zip(owners, removed.tolist(), strict=False):
            totals[index] += more
        del owners[: len(removed)]
    best: dict[int, tuple[float, Candidate]] = {}
    for (index, one), total in zip(tried, totals, strict=True):
        if index not in best or total > best[index][0] * (1 + 1e-10):
            best[index] = total, one
    return best
