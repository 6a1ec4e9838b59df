"""Second opinions on a node's best split: its stability under resampling, and lookahead.

Both search many *parts* of the node: resamples for stability, and the branches of trial splits for
lookahead. The parts are searched together, as if they were the nodes of a batch. That needs the
rows themselves, so neither works on a table that stays in a database.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dtcore import progress
from dtcore.arrays import TOLERANCE, Array
from dtcore.fit import (
    BestSplits,
    Candidate,
    Candidates,
    MemoryBatch,
    MemoryDataset,
    RankedColumn,
    Ranking,
)
from dtcore.table import sorted_by_value
from dtcore.tree import ROWS, NodeRows, rows_by_branch

_BATCH_ELEMENTS = 1 << 20
"""How many elements are searched at once. An *element* is one row's value in one column."""
_LOOKAHEAD_ELEMENTS = 60_000_000
"""How many elements a lookahead may search in all. Beyond that, it skips some candidates."""
_FEWEST_TRIED = 5
_ROUNDING = 1e-10
"""Two totals are the same if they differ by less than this share."""

_Part = tuple[Array, Array | None]
"""Some of a node's rows, as their positions in it and their shares. None means whole rows."""


# Stability: how often a column wins when the rows are resampled


@dataclass(frozen=True)
class Stability:
    """How one column fares in the resamples."""

    win_rate: float
    low: float | None = None
    high: float | None = None
    """The 5th and 95th percentile of the column's best threshold, if it has thresholds."""


def resample_splits(ranking: Ranking, resamples: int) -> dict[int, Stability]:
    """How often each column wins when the node's rows are drawn again, with replacement.

    Tied winners share a win. A resample with nothing to split does not count.
    """
    dataset, node = _in_memory(ranking)
    if not ranking.ranked:
        return dict.fromkeys(dataset.features, Stability(win_rate=0.0))
    has_threshold = ~dataset.constraints.is_category[list(dataset.features)]
    if dataset.algorithm.significance:  # CHAID's splits have no one threshold
        has_threshold[:] = False

    wins = np.zeros(len(dataset.features))
    thresholds: dict[int, list[float]] = defaultdict(list)
    for best in _search_parts(dataset, node, _resamples(dataset, node, resamples)):
        is_mixed = ~dataset.target.is_pure(best.stats)
        winner_count = np.maximum(best.tied.sum(axis=0), 1)
        wins += (best.tied * is_mixed / winner_count).sum(axis=1)
        feature, resample = (best.possible & is_mixed & has_threshold[:, None]).nonzero()
        for split in best.offers.splits(feature, resample).present():
            thresholds[split.column] += split.cuts

    stability = {}
    win_rates = wins / (wins.sum() or 1)
    for column, win_rate in zip(dataset.features, win_rates.tolist(), strict=True):
        low = high = None
        if thresholds[column]:
            low, high = np.quantile(thresholds[column], [0.05, 0.95], method="nearest").tolist()
        stability[column] = Stability(win_rate, low, high)
    return stability


def _resamples(dataset: MemoryDataset, node: MemoryBatch, count: int) -> Iterator[_Part]:
    """Draw bootstrap samples. A row that is drawn k times appears once, with k times its share."""
    rows, shares = node.node_rows.rows, node.node_rows.shares
    random = np.random.default_rng(dataset.options.seed)
    # Drawing from the rows in the order of their values makes the table's own order irrelevant.
    positions = np.searchsorted(rows, sorted_by_value(dataset.table, rows))
    for done in range(count):
        progress.report("Resampling", done / count)
        drawn = positions[random.integers(len(rows), size=len(rows))]
        times = np.bincount(drawn, minlength=len(rows))
        present = np.flatnonzero(times)
        yield present, times[present] * shares[present]


# Lookahead: the splits that do best over two levels, which greedy growth may miss


@dataclass(frozen=True, eq=False)
class Lookahead:
    """One column's split that does best over two levels."""

    candidate: Candidate
    total: float
    """The drop in impurity from this split and from the best one in each of its branches."""
    tried: int
    count: int
    """How many candidates the column has. `tried` is how many of them were tried."""

    @property
    def column(self) -> int:
        return self.candidate.split.column

    @property
    def on_grid(self) -> bool:
        """Whether the column has too many candidates to try them all."""
        return self.tried < self.count


@dataclass(eq=False)
class _Trial:
    """A first split, and the drop in impurity from it and from the splits below it."""

    index: int
    """The split's index among its column's candidates."""
    candidate: Candidate
    total: float


def look_ahead(ranking: Ranking) -> dict[int, Lookahead]:
    """Each column's lookahead, the best first."""
    results = []
    for done, ranked in enumerate(ranking.ranked):
        with progress.part("Looking ahead", done, len(ranking.ranked)):
            results.append(_column_lookahead(ranking, ranked))
    results.sort(key=lambda result: -float(f"{result.total:.10g}"))  # equals keep their order
    return {result.column: result for result in results}


def _column_lookahead(ranking: Ranking, ranked: RankedColumn) -> Lookahead:
    """Find one column's best split over two levels, among as many candidates as is affordable.

    If there are too many thresholds, evenly spaced ones are tried, and then more around the best of
    them. If there are too many groupings of categories, the best over one level are tried.
    """
    if ranked.candidate.test:  # CHAID: more branches always gain more, so try only its own choice
        trial = _try_candidates(ranking, [ranked.candidate], [0])[0]
        return Lookahead(trial.candidate, trial.total, tried=1, count=1)

    candidates = ranking.candidates(ranked)
    _, node = _in_memory(ranking)
    affordable = _LOOKAHEAD_ELEMENTS // node.index().elements // len(ranking.ranked)
    most_tried = max(affordable, _FEWEST_TRIED)
    last = candidates.count - 1
    if candidates.cuts is None:
        trials = _try_candidates(ranking, candidates, range(min(most_tried, candidates.count)))
    else:
        coarse = _evenly_spaced(0, last, most_tried) | {candidates.best}
        trials = _try_candidates(ranking, candidates, sorted(coarse))
        centre = _best_trial(trials).index
        step = candidates.count // (most_tried - 1)
        fine = _evenly_spaced(max(centre - step, 0), min(centre + step, last), most_tried)
        trials += _try_candidates(ranking, candidates, sorted(fine - coarse))
    best = _best_trial(trials)
    tried = len({trial.index for trial in trials})
    return Lookahead(best.candidate, best.total, tried=tried, count=candidates.count)


def _try_candidates(
    ranking: Ranking, candidates: Candidates | Sequence[Candidate], indexes: Sequence[int]
) -> list[_Trial]:
    """What some candidates gain over two levels, with the missing rows on each side in turn."""
    dataset, node = _in_memory(ranking)
    trials: list[_Trial] = []
    trial_of_branch: list[_Trial] = []

    def branches() -> Iterator[_Part]:
        """Give each trial's branches in turn, since all at once would not fit in memory."""
        for done, index in enumerate(indexes):
            progress.report("Looking ahead", done / len(indexes))
            for candidate in _with_missing_on_each_side(ranking, candidates[index]):
                trial = _Trial(index, candidate, total=_drop_beyond_chance(candidate))
                trials.append(trial)
                parts = rows_by_branch(candidate.split, dataset.table.values, node.node_rows)
                for positions, shares in parts:
                    if len(positions):
                        trial_of_branch.append(trial)
                        yield positions, shares

    drops = _best_drops(ranking, branches())
    for trial, drop in zip(trial_of_branch, drops, strict=True):
        trial.total += drop
    return trials


def _with_missing_on_each_side(ranking: Ranking, candidate: Candidate) -> Iterator[Candidate]:
    """The candidate and, if that is allowed, the same with its missing rows in the other branch."""
    yield candidate
    dataset, split = ranking.dataset, candidate.split
    if split.placed and split.branches == split.known_branches == 2 and not candidate.test:
        other_side = 0 if split.missing_branch else 1
        other = ranking.measure(split.with_missing_in(other_side))
        weights = dataset.target.weight(other.branches)
        if dataset.constraints.large_enough(other.branches[:, ROWS], weights).all():
            yield other


def _drop_beyond_chance(candidate: Candidate) -> float:
    """The drop, less any charge for what a column of many categories gains by chance."""
    if candidate.charge and candidate.charge.is_for_chance:
        return max(candidate.drop - candidate.charge.amount, 0)
    return candidate.drop


def _best_drops(ranking: Ranking, parts: Iterable[_Part]) -> list[float]:
    """What the best split of each part would take off the whole node's impurity."""
    dataset, node = _in_memory(ranking)
    target = dataset.target
    if dataset.algorithm.charges_thresholds:  # that charge is no part of the drop in impurity
        dataset = dataset.with_algorithm(charges_thresholds=False)
    drops = []
    for best in _search_parts(dataset, node, parts):
        # CHAID's split may not be the one that gains most, and it may make none.
        drop = best.winning_drop if dataset.algorithm.significance else best.drop.max(axis=0)
        drop = np.where(drop > TOLERANCE, drop, 0)  # rounding noise must not rank the columns
        share = target.weight(best.stats) / target.weight(ranking.stats)
        unit = target.unit(best.stats)
        with np.errstate(over="ignore"):
            drops += (drop * share * unit * unit).tolist()
    return drops


def _best_trial(trials: list[_Trial]) -> _Trial:
    """Of the trials whose total equals the highest up to rounding, the first by index."""
    good_enough = max(trial.total for trial in trials) * (1 - _ROUNDING)
    best = [trial for trial in trials if trial.total >= good_enough]
    return min(best, key=lambda trial: trial.index)


def _evenly_spaced(first: int, last: int, most: int) -> set[int]:
    """Up to `most` indexes, at even steps from the first to the last."""
    count = min(most, last - first + 1)
    return set(np.linspace(first, last, count).round().astype(int).tolist())


# Searching parts of a node


def _in_memory(ranking: Ranking) -> tuple[MemoryDataset, MemoryBatch]:
    assert isinstance(ranking.dataset, MemoryDataset) and isinstance(ranking.batch, MemoryBatch)
    return ranking.dataset, ranking.batch


def _search_parts(
    dataset: MemoryDataset, node: MemoryBatch, parts: Iterable[_Part]
) -> Iterator[BestSplits]:
    """The best splits of the parts, a batch at a time, by the algorithm of `dataset`."""
    remaining = iter(parts)
    at_once = _BATCH_ELEMENTS // node.index().elements + 1
    rows = node.node_rows.rows
    while batch := list(islice(remaining, at_once)):
        node_rows = NodeRows.joined(
            [NodeRows.at_one_node(rows[positions], shares) for positions, shares in batch]
        )
        all_positions = np.concatenate([positions for positions, _ in batch])
        nodes = node.parts(all_positions, node_rows, dataset)
        with progress.quietly():
            best = BestSplits(nodes)
        yield best
