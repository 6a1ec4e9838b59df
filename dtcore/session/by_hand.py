"""Changes that a user makes by hand: typed and rounded splits, costs and the cut-off, and what
each would give.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis.scores import (
    ClassScore,
    NumberScore,
    Score,
    dataset_score,
    leaves_give_scores,
    measure_of,
    only_auc_moves,
    scores_of_leaves,
)
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.fit import edit
from dtcore.fit.candidates import Candidate, with_shared_out
from dtcore.fit.ranking import Ranking
from dtcore.read.numbers import LEADING_ZERO, number
from dtcore.session.history import Change
from dtcore.session.operations import emptied_note
from dtcore.state import ModelState
from dtcore.table.cell_formats import typed_value
from dtcore.text import DAY
from dtcore.tree.algorithms import Missing
from dtcore.tree.field import Field
from dtcore.tree.node import Node
from dtcore.tree.split import Split, Splits
from dtcore.tree.target import DEVIATION, ROWS, WEIGHT, Classification, Target
from dtcore.tree.tree import Path

# Splits as a user types them, and what they cost.


_GROUPED = re.compile(r"\D?\d{1,3}(,\d{3})+(\.\d+)?")


def typed_cuts(typed: str, field: Field) -> tuple[float, ...]:
    """One threshold, or several for bands."""
    if field.kind == "date":
        pieces = re.split(r";|,(?! \d{4}(?![-/.\d]))", typed)  # but not in March 5, 2024
    else:
        pieces = _typed_numbers(typed.strip(), field.cell_format.decimal == "comma")
    cuts = sorted({typed_value(piece, field) for piece in pieces if piece.strip(" ,")})
    if not np.isfinite(cuts).all():
        raise DtreeError("A threshold must be finite.")
    return tuple(cuts)


def _typed_numbers(typed: str, decimal_comma: bool) -> list[str]:
    """Spaces and semicolons part numbers. A bare comma does where it can mean nothing else."""
    pieces = [piece for piece in re.split(r"[;\s]+|,(?=\s|$)", typed) if piece]
    if len(pieces) == 1 and _GROUPED.fullmatch(typed):
        one, several = typed.replace(",", "." if decimal_comma else ""), typed.replace(",", ", ")
        raise DtreeError(f"Write {one} for one threshold, or {several} for bands.")
    numbers: list[str] = []
    for piece in pieces:
        parts = [piece] if decimal_comma or _GROUPED.fullmatch(piece) else piece.split(",")
        rising = all(number(a, "point") < number(b, "point") for a, b in pairwise(parts))
        unclear = len(parts) > 1 and (
            len(pieces) > 1 or (re.search(r",\d{3}", piece) and not rising)
        )
        if unclear or any(map(LEADING_ZERO.fullmatch, parts)):
            raise DtreeError(f"'{typed}' is ambiguous. Write numbers as in 1500 2000.5")
        numbers += parts
    return numbers


def made_split(
    ranking: Ranking,
    column: int,
    cuts: Sequence[float] = (),
    groups: Sequence[Sequence[int]] = (),
    missing_branch: int | None = None,
) -> Split:
    """`missing_branch`, if it is chosen, may be a new last one."""
    dataset = ranking.dataset
    split = Split(column, tuple(cuts), tuple(tuple(group) for group in groups if group))
    branches = split.known_branches
    if branches < 2 and missing_branch != branches:
        what = "Move a category to another group" if groups else "Type a threshold"
        raise DtreeError(f"{what}, or give the missing rows a branch of their own.")
    is_listed = cuts and ranking.stats[ROWS] and not ranking.batch.is_on_grid(column)
    values = ranking.batch.histogram(column).values if is_listed else np.empty(0)
    if len(known := values[~np.isnan(values)]) and not any(known[0] <= c < known[-1] for c in cuts):
        field = dataset.fields[column]
        raise DtreeError(
            f"That divides no rows: here {field.name} runs from {field.show(known[0])} to "
            f"{field.show(known[-1])}."
        )
    if missing_branch is not None and (is_listed or not cuts):
        return split.with_missing_in(min(missing_branch, branches))
    splits = Splits.of([split._replace(missing=(1 / branches,) * branches)])
    stats, missing = ranking.batch.branch_stats(splits)
    if cuts and np.count_nonzero(stats[:, ROWS]) == 1 and not is_listed:
        raise DtreeError("That divides no rows: all that are here lie on one side of it.")
    if missing_branch is not None:
        return split.with_missing_in(min(missing_branch, branches))
    if dataset.algorithm.missing is Missing.LEARN and missing[0, ROWS]:
        tried = [ranking.measure(split.with_missing_in(branch)) for branch in range(branches)]
        return max(reversed(tried), key=lambda candidate: candidate.drop).split
    (settled,) = dataset.constraints.settled(splits, dataset.target.weight_in_data(stats)).present()
    return settled


@dataclass(frozen=True, eq=False)
class Price:
    """A split beside the one that it is compared with."""

    rival: Candidate
    lost: float
    moved: float
    part: str
    """The rows that are scored: the holdout, if there is one."""
    scores: tuple[Score, Score]
    """The whole tree's, with the rival and with this split."""

    @property
    def words(self) -> str:
        (before, after), key = self.scores, measure_of(*self.scores)
        same = ""
        if only_auc_moves(before, after):
            same, key = f"{before.headline(key)}, " * (key == "cost"), "auc"
        lost = f"{'lose' if self.lost >= 0 else 'gain'} {text.figure(abs(self.lost), 6)}"
        lost = lost if self.lost else "lose nothing"
        moved = f"{text.plural(round(self.moved, 1), 'row')} moved"
        scores = f"{self.part} {same}{before.headline(key)} → {after.value(key)}"
        return f"you {lost} · {moved} · {scores}"


class Priced(NamedTuple):
    """A split's figures, and its price beside each rival."""

    candidate: Candidate
    prices: list[Price]
    emptied: str
    """A sentence on the branches that it leaves with no rows, if there are any."""


def priced(
    model: ModelState, path: Path, ranking: Ranking, split: Split, rivals: Sequence[Candidate] = ()
) -> Priced:
    """The usual rivals are the column's best split and the best of all."""
    dataset, own, prices = model.data, ranking.measure(split), []
    part = dataset.part_names[-1]

    def tree_with(tried: Split) -> Node:
        return edit.with_split(dataset, model.root, path, tried, True)

    root = tree_with(split)
    after = dataset_score(dataset, root, part)
    usual = filter(None, dict.fromkeys([ranking.for_column(split.column), *ranking.ranked[:1]]))
    for rival in rivals or [ranked.candidate for ranked in usual]:
        moved = edit.shared_rows(ranking.batch, rival.split, split)
        for same in edit.match_branches(ranking.batch, rival.split, split).items():
            moved[same] = 0
        scores = dataset_score(dataset, tree_with(rival.split), part), after
        figures = rival.drop - own.drop, float(moved.sum()), model.schema.part_name(part), scores
        prices.append(Price(rival, *figures))
    return Priced(own, prices, emptied_note(model, model.with_root(root)).strip())


# Round numbers for thresholds and cut-offs.


# A round number is near if it moves no row, or keeps within all of these.
MOST_OF_NODE, MOST_OF_BRANCH, MOST_OF_VALUE = 0.05, 0.25, 0.1

Neighbours = tuple[float, float]


def multiples_around(value: float, largest: float) -> Iterator[Neighbours]:
    """The multiples of … 50, 10, 5, 1, 0.5 … on each side of a value, until it is one itself."""
    exact, power = Decimal(repr(value)), Decimal(largest).adjusted() + 1
    while True:
        for step in (Decimal(10) ** power, Decimal(10) ** power / 2):
            low, high = (float(way(exact / step) * step) + 0.0 for way in (math.floor, math.ceil))
            yield low, high
            if low == high:
                return
        power -= 1


def _period_ends_around(moment: float, whole_days: bool) -> Iterator[Neighbours]:
    """The ends of the years, quarters, months and days on each side of a moment."""
    last_day = DAY * whole_days  # ≤ must take in a period's last day, and not the next one's first
    for unit in ("Y", "3M", "M", "D"):
        period = np.datetime64(int(moment + last_day), "us").astype(f"M8[{unit}]")
        ends = period + np.array([0, 1], f"m8[{unit}]")
        low, high = (ends.astype("M8[us]").astype(float) - last_day).tolist()
        yield low, (low if low == moment else high)


def _times_around(moment: float) -> Iterator[Neighbours]:
    """The hours, half hours, quarters, five minutes and minutes on each side of a time of day."""
    for minutes in (60, 30, 15, 5, 1):
        step = minutes * 60e6
        low = moment - moment % step
        yield low, (low if low == moment else low + step)


def rounded_split(ranking: Ranking, split: Split) -> Split:
    """The split with each threshold at the nearest round number, or else at a rounder one."""
    field = ranking.dataset.fields[split.column]
    if not split.cuts:
        raise DtreeError(f"This split of {field.name} has no threshold to round.")
    histogram = ranking.batch.histogram(split.column)
    values = histogram.values[~np.isnan(histogram.values)]
    finite = values[np.isfinite(values)]

    def rows_up_to(cut: float) -> float:
        edges = np.array([0, values.searchsorted(cut, "right")])
        return float(histogram.stats_between(edges)[0, ROWS])

    def around(cut: float) -> Iterator[Neighbours]:
        if field.cell_format.clock:
            return _times_around(cut)
        if field.kind == "date":
            return _period_ends_around(cut, not (finite % DAY).any())
        return multiples_around(cut, max(abs(cut), float(np.abs(finite).max(initial=0))))

    for insist in (False, True):
        cuts = [*split.cuts]
        for at, cut in enumerate(cuts):
            ends = (-math.inf, *cuts, math.inf)[at : at + 3 : 2]
            cuts[at] = _rounded(cut, [*around(cut)], ends, rows_up_to, field.kind, insist)
        if tuple(cuts) != split.cuts:
            missing = split.missing_branch if split.placed else None
            return made_split(ranking, split.column, cuts, missing_branch=missing)
    raise DtreeError("No rounder threshold would leave rows on each side. Press e to type one.")


def _rounded(
    cut: float,
    ladder: list[Neighbours],
    ends: tuple[float, ...],
    rows_up_to: Callable[[float], float],
    kind: str,
    insist: bool,
) -> float:
    """The roundest number that is near or, to `insist`, the least round that is rounder at all.

    `ends` are the thresholds beside this one. Both branches keep some rows.
    """
    first, now, last = map(rows_up_to, (ends[0], cut, ends[1]))
    first = first if math.isfinite(ends[0]) else 0
    most = min(MOST_OF_NODE * (last - first), MOST_OF_BRANCH * min(now - first, last - now))
    for rung, pair in enumerate(ladder[::-1] if insist else ladder):
        tried = sorted((abs(x - cut), abs((rows := rows_up_to(x)) - now), rows, x) for x in pair)
        for distance, moved, rows, value in tried:
            is_close = kind == "date" or distance <= MOST_OF_VALUE * abs(cut)
            is_near = not moved or (moved <= most and is_close)
            if first < rows < last and (distance > 0 if insist else is_near):
                # Every other rung is a half. Among fractions, 1.5 is no rounder than 1.4, which is
                # on the next rung, and comes first if it moves no row.
                is_half = rung % 2 and value % 1 and not insist
                as_short = ladder[rung + 1 : rung + 2] if moved and is_half else []
                return next((x for own in as_short for x in own if rows_up_to(x) == now), value)
    return cut


# Changing how the leaves decide: their costs, and the cut-off that slides along them.


def quick_scores(model: ModelState) -> dict[str, Score]:
    """The scores, from the leaves' statistics wherever those are enough."""
    if leaves_give_scores(model.schema, model.root):
        return scores_of_leaves(model.schema, model.root)
    return model.scores()


def consequences(score: Score) -> dict[str, str]:
    """What a way of deciding comes to on some rows: each figure's name, and its value."""
    assert isinstance(score, ClassScore)
    key = "cost" if score.target.costs else "accuracy"
    figures = {score.name(key): score.value(key)}
    if (label := score.target.positive) is not None:
        for name, rates in (("precision", score.precision), ("recall", score.recall)):
            figures[name] = "–" if np.isnan(rates[label]) else text.percent(rates[label])
    return figures


def relabelled_leaves(before: ModelState, after: ModelState) -> int:
    return int(np.count_nonzero(_predicted(before) != _predicted(after)))


def decide(model: ModelState, changes: Mapping[str, Any]) -> Change:
    """Other costs, another positive class or another cut-off."""
    after = model.relabel(**changes)
    count = relabelled_leaves(model, after)
    message = f"Relabelled {text.leaves(count)}." if count else "No leaf changes its class."
    if after.schema.options.cost != model.schema.options.cost and after.dataset:
        message += " The splits were kept; g grows the tree under the new costs."
    old, new = model.schema.options, after.schema.options
    is_choice = (old.cost, old.cutoff) != (new.cost, new.cutoff) or count > 0
    return Change(after, "the change of costs", message, stays=True, is_choice=is_choice)


def slide_cutoff(model: ModelState, steps: int) -> Change:
    """Raise the cut-off past the rates of so many leaves, or lower it."""
    target, tree = model.schema.target, model.root.tree
    if not isinstance(target, Classification) or len(target.labels) != 2:
        raise DtreeError("A cut-off needs a target of two classes.")
    assert target.positive is not None
    name, stats = target.names[target.positive], tree.stats[tree.is_leaf]
    rates = target.rates(stats)[:, target.positive].round(9)
    has_rows = stats[:, ROWS] > 0
    rungs = np.unique(rates[has_rows])

    def below(own: ModelState) -> int:
        """How many of the different rates are below its cut-off."""
        is_positive = has_rows & (_predicted(own) == target.positive)
        return int(rungs.searchsorted(rates[is_positive].min(initial=2)))

    wanted = min(max(below(model) + steps, 0), len(rungs) - int(rungs[-1] == 1))
    if (wanted - below(model)) * steps <= 0:
        which = "Every" if steps < 0 else "No" if rungs[-1] < 1 else "Only a pure"
        raise DtreeError(f"{which} leaf predicts {name} already.")
    after = model.relabel(cutoff=None)
    if below(after) == wanted:
        start = "At the least expected cost" if target.costs else "With no cut-off"
    else:
        cutoff = _roundest_between(*np.concatenate(([0], rungs, [1]))[wanted : wanted + 2].tolist())
        after, start = model.relabel(cutoff=cutoff), f"From a rate of {text.exact_percent(cutoff)}"
    count = int(np.count_nonzero(_predicted(after) == target.positive))
    said = [f"{start}, {count:,} of {text.leaves(len(rates))} predict{'s' * (count == 1)} {name}."]
    for part, part_score in quick_scores(after).items():
        figures = ", ".join(map(" ".join, consequences(part_score).items()))
        said.append(f"{after.schema.part_name(part).capitalize()}: {figures}.")
    message = " ".join(said)
    return Change(after, "the move of the cut-off", message, continues=True, stays=True)


def _predicted(model: ModelState) -> Array:
    target, tree = model.schema.target, model.root.tree
    return target.decide(target.value(tree.bases[tree.is_leaf]))


def _roundest_between(low: float, high: float) -> float:
    middle = (low + high) / 2
    ladder = (sorted(pair, key=lambda x: abs(x - middle)) for pair in multiples_around(middle, 1))
    return next((x for pair in ladder for x in pair if low < x < high), high)


# What a leaf's candidate would give, before it is applied.


def branch_stats(target: Target, candidate: Candidate) -> Array:
    """Each branch's statistics, with its part of the rows that are shared out."""
    if not candidate.shared_out[ROWS]:
        return candidate.branches
    return with_shared_out(target, candidate.split, candidate.branches, candidate.shared_out)


def with_candidate(model: ModelState, path: Path, candidate: Candidate) -> Node:
    """The tree with a leaf split, to be drawn. It reads no rows, so there is no holdout below."""
    leaf = model.root.at(path)
    children = tuple(
        Node(stats, None if stats[ROWS] else leaf.basis)
        for stats in branch_stats(model.schema.target, candidate)
    )
    split = Node(leaf.stats, leaf.basis, leaf.holdout_stats, candidate.split, children)
    return model.root.replaced(path, split)


def needs_rows(model: ModelState) -> bool:
    """Whether the leaves' statistics cannot tell the score: a shared-out row mixes leaves."""
    schema = model.schema
    is_fractional = schema.algorithm.missing is Missing.FRACTIONAL
    has_missing = not schema.has_missing.isdisjoint([*schema.features, *model.columns_used])
    return schema.imported is not None or (is_fractional and has_missing)


def score_from_rows(model: ModelState, path: Path, candidate: Candidate) -> Score:
    """The training score with a leaf split."""
    model = model.with_own_figures()
    root = edit.with_split(model.data, model.root, path, candidate.split, False)
    return dataset_score(model.data, root, "training")


def score_from_stats(model: ModelState, path: Path, candidate: Candidate, now: Score) -> Score:
    """The same, at once, unless the model `needs_rows`. Of a regression's it renews only R²."""
    target, leaf, branches = model.schema.target, model.root.at(path).stats, candidate.branches
    if isinstance(now, ClassScore):
        return now.with_leaves(np.vstack((-leaf, branches)), np.vstack((leaf, branches)))
    root = model.root.stats

    def unexplained(stats: Array) -> float:
        return float(target.loss(stats, stats, root[DEVIATION] or 1).sum() / root[WEIGHT])

    gained = unexplained(leaf) - unexplained(branches)
    return NumberScore(now.rows, now.weighted, r2=now.figures["r2"] + gained)
