"""Trying a split before it is applied: making it by hand, rounding it, and seeing what it gives.

Nothing here changes the model. `operations.split_node` applies the split that the user settles on.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.analysis import (
    ClassScore,
    NumberScore,
    Score,
    dataset_score,
    measure_of,
    only_auc_moves,
)
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.fit import (
    Candidate,
    Histogram,
    Ranking,
    branch_overlap,
    match_branches,
    with_shared_out,
    with_split,
)
from dtcore.read import LEADING_ZERO, parse_number
from dtcore.session.history import emptied_note
from dtcore.state import ModelState
from dtcore.table import parse_value
from dtcore.text import DAY
from dtcore.tree import DEVIATION, ROWS, WEIGHT, Field, Missing, Node, Path, Split, Splits

# Making a split by hand

_BETWEEN_DATES = re.compile(r";|,(?! \d{4}(?![-/.\d]))")  # but not the comma of March 5, 2024
_BETWEEN_NUMBERS = re.compile(r"[;\s]+|,(?=\s|$)")
_WITH_THOUSANDS = re.compile(r"\D?\d{1,3}(,\d{3})+(\.\d+)?")


def parse_cuts(typed: str, field: Field) -> tuple[float, ...]:
    """Read the thresholds that a user typed for a column. Several of them cut it into bands."""
    if field.kind == "date":
        pieces = _BETWEEN_DATES.split(typed)
    else:
        pieces = _typed_numbers(typed.strip(), decimal_comma=field.cell_format.decimal == "comma")
    cuts = sorted({parse_value(piece, field) for piece in pieces if piece.strip(" ,")})
    if not np.isfinite(cuts).all():
        raise DtreeError("A threshold must be finite.")
    return tuple(cuts)


def _typed_numbers(typed: str, decimal_comma: bool) -> list[str]:
    """Split text into numbers at spaces, at semicolons, and at commas that are unambiguous."""
    words = [word for word in _BETWEEN_NUMBERS.split(typed) if word]
    if len(words) == 1 and _WITH_THOUSANDS.fullmatch(typed):
        as_one = typed.replace(",", "." if decimal_comma else "")
        as_several = typed.replace(",", ", ")
        raise DtreeError(f"Write {as_one} for one threshold, or {as_several} for bands.")
    ambiguous = DtreeError(f"'{typed}' is ambiguous. Write numbers as in 1500 2000.5")
    numbers = []
    for word in words:
        if "," not in word or decimal_comma or _WITH_THOUSANDS.fullmatch(word):
            numbers.append(word)
        elif len(words) == 1 and _is_list_of_numbers(word):
            numbers += word.split(",")
        else:
            raise ambiguous
    if any(map(LEADING_ZERO.fullmatch, numbers)):
        raise ambiguous
    return numbers


def _is_list_of_numbers(word: str) -> bool:
    """Whether the commas in a word separate numbers, as in 10,20,30.

    A comma before three digits may mark thousands, so then the numbers must also rise.
    """
    if not re.search(r",\d{3}", word):
        return True
    values = [parse_number(part, "point") for part in word.split(",")]
    return all(low < high for low, high in pairwise(values))


def hand_made_split(
    ranking: Ranking,
    column: int,
    cuts: Sequence[float] = (),
    groups: Sequence[Sequence[int]] = (),
    missing_branch: int | None = None,
) -> Split:
    """Make a split of the ranking's node from thresholds, or from groups of categories.

    The missing rows go to `missing_branch`, which may be a new last one. Without it, they go where
    the algorithm sends them.
    """
    split = Split(column, tuple(cuts), tuple(tuple(group) for group in groups if group))
    branches = split.known_branches
    if branches < 2 and missing_branch != branches:
        remedy = "Move a category to another group" if groups else "Type a threshold"
        raise DtreeError(f"{remedy}, or give the missing rows a branch of their own.")
    if cuts:
        _check_divides_rows(ranking, split)
    if missing_branch is not None:
        return split.with_missing_in(min(missing_branch, branches))
    return _with_missing_routed(ranking, split)


def _check_divides_rows(ranking: Ranking, split: Split) -> None:
    """Refuse thresholds that leave all of the node's rows in one branch."""
    if not ranking.stats[ROWS]:
        return
    if ranking.batch.is_on_grid(split.column):  # a database has only counted it in bins
        branches, _ = ranking.batch.branch_stats(_for_counting(split))
        if np.count_nonzero(branches[:, ROWS]) == 1:
            raise DtreeError("That divides no rows: all that are here lie on one side of it.")
        return
    values = _known_values(ranking.batch.histogram(split.column))
    if len(values) and not any(values[0] <= cut < values[-1] for cut in split.cuts):
        field = ranking.dataset.fields[split.column]
        raise DtreeError(
            f"That divides no rows: here {field.name} runs from {field.show(values[0])} to "
            f"{field.show(values[-1])}."
        )


def _with_missing_routed(ranking: Ranking, split: Split) -> Split:
    """The split, with its missing rows sent where growing would send them."""
    dataset = ranking.dataset
    splits = _for_counting(split)
    branches, missing = ranking.batch.branch_stats(splits)
    if dataset.algorithm.missing is Missing.LEARN and missing[0, ROWS]:
        ways = [split.with_missing_in(branch) for branch in range(split.known_branches)]
        return max(reversed(ways), key=lambda way: ranking.measure(way).drop)  # on a tie, the last
    (routed,) = dataset.constraints.with_missing_routed(
        splits, dataset.target.weight_in_data(branches)
    ).present()
    return routed


def _for_counting(split: Split) -> Splits:
    """The split with placeholder shares for its missing rows, which counting its branches needs."""
    even_shares = (1 / split.known_branches,) * split.known_branches
    return Splits.of([split._replace(missing=even_shares)])


def _known_values(histogram: Histogram) -> Array:
    return np.asarray(histogram.values[~np.isnan(histogram.values)])


# Rounding a split's thresholds

# A round number is *near* a threshold if it moves no row to the other branch. It is also near if
# it moves at most these shares of the node's rows and of the smaller branch's, and changes little.
_MOST_MOVED_OF_NODE = 0.05
_MOST_MOVED_OF_BRANCH = 0.25
_MOST_RELATIVE_CHANGE = 0.1

_Rung = tuple[float, float]
"""The multiples of one step below and above a value, such as (30, 40) for 37 and a step of 10.

A *ladder* is a list of rungs with ever finer steps, so the roundest numbers come first.
"""


def rounded_split(ranking: Ranking, split: Split) -> Split:
    """Move each threshold to the roundest number near it.

    If that moves no threshold, each goes to the next rounder number, however far away that is.
    """
    field = ranking.dataset.fields[split.column]
    if not split.cuts:
        raise DtreeError(f"This split of {field.name} has no threshold to round.")
    histogram = ranking.batch.histogram(split.column)
    for rounding in (_Threshold.roundest_nearby, _Threshold.next_rounder):
        cuts = list(split.cuts)
        for index in range(len(cuts)):
            cuts[index] = rounding(_Threshold(field, histogram, cuts, index))
        if tuple(cuts) != split.cuts:
            missing_branch = split.missing_branch if split.placed else None
            return hand_made_split(ranking, split.column, cuts, missing_branch=missing_branch)
    raise DtreeError("No rounder threshold would leave rows on each side. Press e to type one.")


class _Threshold:
    """One of a split's thresholds, with the round numbers and the rows around it."""

    def __init__(self, field: Field, histogram: Histogram, cuts: list[float], index: int) -> None:
        self._field = field
        self._histogram = histogram
        self._values = _known_values(histogram)
        self._cut = cuts[index]
        self._ladder = list(_ladder(field, self._cut, self._values))
        # Positions among the sorted rows. The branch below the threshold runs from `_start` to
        # `_middle`, and the branch above it from there to `_end`.
        self._start = self._rows_up_to(cuts[index - 1]) if index > 0 else 0.0
        self._middle = self._rows_up_to(self._cut)
        self._end = self._rows_up_to(cuts[index + 1] if index + 1 < len(cuts) else math.inf)

    def roundest_nearby(self) -> float:
        """The roundest number that is near the threshold, which may be the threshold itself."""
        for level, rung in enumerate(self._ladder):
            for value in self._usable(rung):
                if self._is_near(value):
                    return self._best_of_same_length(value, level)
        return self._cut

    def next_rounder(self) -> float:
        """The rounder number on the finest rung that has one, or else the threshold itself."""
        for rung in reversed(self._ladder):
            for value in self._usable(rung):
                if value != self._cut:
                    return value
        return self._cut

    def _usable(self, rung: _Rung) -> list[float]:
        """The numbers of a rung that leave rows in both branches, the nearer first."""
        usable = [value for value in rung if self._start < self._rows_up_to(value) < self._end]
        return sorted(usable, key=lambda value: (abs(value - self._cut), self._rows_moved(value)))

    def _is_near(self, value: float) -> bool:
        moved = self._rows_moved(value)
        if not moved:
            return True
        smaller_branch = min(self._middle - self._start, self._end - self._middle)
        most = min(
            _MOST_MOVED_OF_NODE * (self._end - self._start), _MOST_MOVED_OF_BRANCH * smaller_branch
        )
        is_close = abs(value - self._cut) <= _MOST_RELATIVE_CHANGE * abs(self._cut)
        return moved <= most and (is_close or self._field.kind == "date")

    def _best_of_same_length(self, value: float, level: int) -> float:
        """Prefer a decimal that moves no row to an equally short half that does: 1.4 to 1.5.

        The rungs' steps alternate, as in 1, 0.5, 0.1, so the odd levels have the halves, and the
        next level has the other decimals of the same length.
        """
        is_half = level % 2 == 1 and value % 1 != 0
        if is_half and self._rows_moved(value) and level + 1 < len(self._ladder):
            for as_short in self._ladder[level + 1]:
                if not self._rows_moved(as_short):
                    return as_short
        return value

    def _rows_moved(self, value: float) -> float:
        return abs(self._rows_up_to(value) - self._middle)

    def _rows_up_to(self, value: float) -> float:
        edges = np.array([0, self._values.searchsorted(value, "right")])
        return float(self._histogram.stats_between(edges)[0, ROWS])


def _ladder(field: Field, cut: float, values: Array) -> Iterator[_Rung]:
    """The round numbers, dates or times around a threshold, given the column's values."""
    finite = values[np.isfinite(values)]
    if field.cell_format.clock:
        return _times_around(cut)
    if field.kind == "date":
        return _period_ends_around(cut, whole_days=not (finite % DAY).any())
    return multiples_around(cut, largest=float(np.abs(finite).max(initial=abs(cut))))


def multiples_around(value: float, largest: float) -> Iterator[_Rung]:
    """The multiples of … 50, 10, 5, 1, 0.5 … on each side of a value, until it is one itself.

    The first step is the power of ten above `largest`.
    """
    exact = Decimal(repr(value))
    for power in count(Decimal(largest).adjusted() + 1, -1):
        for step in (Decimal(10) ** power, Decimal(10) ** power / 2):
            low = float(math.floor(exact / step) * step) + 0.0  # adding 0 turns −0 into 0
            high = float(math.ceil(exact / step) * step) + 0.0
            yield low, high
            if low == high:
                return


def _period_ends_around(moment: float, whole_days: bool) -> Iterator[_Rung]:
    """A rung of period ends around a moment for each of years, quarters, months and days."""
    # For dates without times, a year ends with `≤ 31 December`, and not with `≤ 1 January`.
    day_before = DAY if whole_days else 0
    for unit in ("Y", "3M", "M", "D"):
        period = np.datetime64(int(moment + day_before), "us").astype(f"M8[{unit}]")
        starts = period + np.array([0, 1], f"m8[{unit}]")
        low, high = (starts.astype("M8[us]").astype(float) - day_before).tolist()
        yield low, (low if low == moment else high)


def _times_around(moment: float) -> Iterator[_Rung]:
    """The hours, half hours, quarters, five minutes and minutes on each side of a time of day."""
    for minutes in (60, 30, 15, 5, 1):
        step = minutes * 60e6  # in microseconds
        low = moment - moment % step
        yield low, (low if low == moment else low + step)


# The price of a hand-made split: what is lost by taking it in place of a rival


@dataclass(frozen=True, eq=False)
class SplitPrice:
    """How a split compares with one rival."""

    rival: Candidate
    lost: float
    """The rival's drop less this split's. It is negative if this split is the better."""
    moved: float
    """How many rows take another branch than under the rival."""
    part: str
    """The name of the rows that are scored: the holdout or, if there is none, the training rows."""
    rival_score: Score
    """The whole tree's score if the node has the rival."""
    score: Score
    """The whole tree's score if the node has this split."""

    @property
    def words(self) -> str:
        """Such as `you lose 0.01 · 3 rows moved · training accuracy 80.0% → 79.0%`."""
        loss = "lose nothing"
        if self.lost:
            verb = "lose" if self.lost > 0 else "gain"
            loss = f"{verb} {text.figure(abs(self.lost), 6)}"
        moved = text.plural(round(self.moved, 1), "row")
        return f"you {loss} · {moved} moved · {self.part} {self._change_of_score()}"

    def _change_of_score(self) -> str:
        before, after = self.rival_score, self.score
        measure = measure_of(before, after)
        if not only_auc_moves(before, after):
            return f"{before.headline(measure)} → {after.value(measure)}"
        in_auc = f"{before.headline('auc')} → {after.value('auc')}"
        return f"{before.headline('cost')}, {in_auc}" if measure == "cost" else in_auc


class PricedSplit(NamedTuple):
    """A split's figures, and its price beside each rival."""

    candidate: Candidate
    prices: list[SplitPrice]
    emptied: str
    """A sentence on the branches that it leaves with no rows, if there are any."""


def price_split(
    model: ModelState, path: Path, ranking: Ranking, split: Split, rivals: Sequence[Candidate] = ()
) -> PricedSplit:
    """Compare a split with its rivals: by default its column's best, and the best of all."""
    dataset = model.data
    part = dataset.part_names[-1]
    candidate = ranking.measure(split)
    root = with_split(dataset, model.root, path, split, by_hand=True)
    score = dataset_score(dataset, root, part)

    def price_beside(rival: Candidate) -> SplitPrice:
        rival_root = with_split(dataset, model.root, path, rival.split, by_hand=True)
        return SplitPrice(
            rival=rival,
            lost=rival.drop - candidate.drop,
            moved=_rows_moved(ranking, rival.split, split),
            part=model.schema.part_name(part),
            rival_score=dataset_score(dataset, rival_root, part),
            score=score,
        )

    prices = [price_beside(rival) for rival in rivals or _usual_rivals(ranking, split.column)]
    return PricedSplit(candidate, prices, emptied_note(model, model.with_root(root)).strip())


def _usual_rivals(ranking: Ranking, column: int) -> list[Candidate]:
    best_of_column = ranking.for_column(column)
    rivals = [best_of_column.candidate] if best_of_column else []
    if ranking.ranked and ranking.ranked[0] is not best_of_column:
        rivals.append(ranking.ranked[0].candidate)
    return rivals


def _rows_moved(ranking: Ranking, old: Split, new: Split) -> float:
    """Count the rows that change branch, once each new branch is matched with an old one."""
    rows = branch_overlap(ranking.batch, old, new)
    for new_branch, old_branch in match_branches(ranking.batch, old, new).items():
        rows[new_branch, old_branch] = 0
    return float(rows.sum())


# A *trial* shows the tree as if the candidate under the cursor were applied. It is made again at
# every key, so it must be quick.


def trial_tree(model: ModelState, path: Path, candidate: Candidate) -> Node:
    """The tree with a candidate applied at a leaf, to draw. The new leaves have no holdout."""
    leaf = model.root.at(path)
    branches = candidate.branches
    if candidate.shared_out[ROWS]:
        target = model.schema.target
        branches = with_shared_out(target, candidate.split, branches, candidate.shared_out)
    children = tuple(Node(stats, basis=None if stats[ROWS] else leaf.basis) for stats in branches)
    node = Node(
        leaf.stats, leaf.basis, leaf.holdout_stats, split=candidate.split, children=children
    )
    return model.root.replaced(path, node)


def trial_needs_rows(model: ModelState) -> bool:
    """Whether a trial must be scored from the rows, because the leaves' statistics will not do.

    An imported tree's statistics may not be those of its data, and a row that is shared out is
    predicted by several leaves together.
    """
    schema = model.schema
    is_fractional = schema.algorithm.missing is Missing.FRACTIONAL
    has_missing = not schema.has_missing.isdisjoint([*schema.features, *model.columns_used])
    return schema.imported is not None or (is_fractional and has_missing)


def trial_score_from_rows(model: ModelState, path: Path, candidate: Candidate) -> Score:
    """The tree's training score with a candidate applied at a leaf, from a pass over the rows."""
    model = model.with_figures_from_data()
    root = with_split(model.data, model.root, path, candidate.split, by_hand=False)
    return dataset_score(model.data, root, "training")


def trial_score_from_stats(
    model: ModelState, path: Path, candidate: Candidate, present: Score
) -> Score:
    """The score of `trial_score_from_rows`, without reading rows.

    The leaf's statistics are taken out of the `present` score, and its branches' are put in. The
    result is right unless `trial_needs_rows`. In a regression it has only R².
    """
    leaf, branches = model.root.at(path).stats, candidate.branches
    if isinstance(present, ClassScore):
        return present.with_leaves(np.vstack((-leaf, branches)), np.vstack((leaf, branches)))
    root = model.root.stats

    def unexplained(stats: Array) -> float:
        """The share of the root's variance that is left within some leaves."""
        losses = model.schema.target.loss(stats, stats, root[DEVIATION] or 1)
        return float(losses.sum() / root[WEIGHT])

    gained = unexplained(leaf) - unexplained(branches)
    return NumberScore(present.rows, present.weighted, r2=present.figures["r2"] + gained)
