"""How a node's training rows differ from all the others: in the target, and column by column.

A column's *gap* is the largest difference between the two sides' shares of rows that meet one
condition: being in a category, being on one side of a threshold, or being missing. For numbers
with none missing, that is the Kolmogorov–Smirnov statistic.

Wherever an array here has two rows, the first is for the node and the second for everywhere else.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore import progress, text
from dtcore.analysis.segments import weighted_medians
from dtcore.arrays import TOLERANCE, Array, first_best, ratio, shares
from dtcore.fit import MemoryDataset
from dtcore.table import IGNORED, NOT_CHOSEN, fixed_sample, why_identifier
from dtcore.tree import Classification, Field, Node, Path, Route, is_missing

PROFILE_ROWS = 20_000
"""The most rows that are taken from each side."""
PROFILE_BINS = 120
"""The number of bins in the histogram of a regression's target."""
_TAIL = 0.01
"""The share of each side's targets that may lie beyond each end of that histogram."""

_HERE, _ELSEWHERE = 0, 1


class Difference(NamedTuple):
    """One column, at the node against everywhere else."""

    column: int
    gap: float
    phrase: str
    """The difference in words, such as "median 24 against 38"."""
    in_rule: bool
    """Whether a split above the node is on this column, so that it is bound to differ."""


class TargetSpread(NamedTuple):
    """A regression's target, at the node and everywhere else."""

    low: float
    high: float
    shares: Array
    """(2, PROFILE_BINS), in equal bins from `low` to `high`. The outer bins take the tails."""
    medians: Array


@dataclass(frozen=True, eq=False)
class NodeProfile:
    """A node's rows against all the others."""

    differences: list[Difference]
    """The widest gap comes first. The list is empty if either side has no rows."""
    spread: TargetSpread | None
    is_sampled: bool

    @classmethod
    def of(cls, dataset: MemoryDataset, root: Node, path: Path) -> "NodeProfile":
        route = root.route(path)
        sides = _BothSides.of(dataset, route)
        rule_columns = {split.column for split, _ in route}
        columns = sorted(rule_columns | _descriptive_columns(dataset)) if sides.has_both else []

        differences = []
        for done, column in enumerate(columns):
            progress.report("Profiling", done / len(columns))
            field = dataset.fields[column]
            values = dataset.table.values[column][sides.rows]
            if field.kind == "category" and not field.ordered:
                gap, phrase = _gap_by_category(field, values, sides)
            else:
                gap, phrase = _gap_by_threshold(field, values, sides)
            differences.append(Difference(column, gap, phrase, in_rule=column in rule_columns))
        differences.sort(key=lambda difference: -round(difference.gap, 12))

        spread = _target_spread(dataset.y[sides.rows], sides) if dataset.regression else None
        return cls(differences, spread, sides.is_sampled)


def class_profile(target: Classification, root: Node, node: Node) -> Array:
    """Each class's share at the node and elsewhere, as (2, classes). This needs no rows."""
    here = target.counts(node.stats)
    everywhere = target.counts(root.stats)
    elsewhere = everywhere - here
    elsewhere[elsewhere <= everywhere * TOLERANCE] = 0  # such a remainder is only rounding noise
    return shares(np.array([here, elsewhere]))


@dataclass(frozen=True, eq=False)
class _BothSides:
    """The rows that are compared. A row that is shared out may be on both sides, in parts."""

    rows: Array
    side: Array
    """Each row's side: `_HERE` or `_ELSEWHERE`."""
    weight: Array
    is_sampled: bool

    @classmethod
    def of(cls, dataset: MemoryDataset, route: Route) -> "_BothSides":
        """The training rows at the end of a route, and the others, or a sample of each."""
        node_rows = dataset.entries(route)
        share_here = np.zeros(dataset.table.rows)
        share_here[node_rows.rows] = node_rows.shares
        all_here = np.sort(node_rows.rows)
        all_elsewhere = dataset.train[share_here[dataset.train] < 1]

        here = fixed_sample(all_here, PROFILE_ROWS)
        elsewhere = fixed_sample(all_elsewhere, PROFILE_ROWS)
        rows = np.concatenate((here, elsewhere))
        side = np.repeat([_HERE, _ELSEWHERE], [len(here), len(elsewhere)])
        weight = np.concatenate((share_here[here], 1 - share_here[elsewhere]))
        row_weights = dataset.weights_of(rows)
        if row_weights is not None:
            weight *= row_weights
        return cls(rows, side, weight, is_sampled=len(rows) < len(all_here) + len(all_elsewhere))

    @property
    def has_both(self) -> bool:
        return _HERE in self.side and _ELSEWHERE in self.side

    def shares(self, bins: Array, count: int) -> Array:
        """Each side's share in each of `count` bins, as (2, count), given each row's bin."""
        weights = np.bincount(self.side * count + bins, self.weight, 2 * count)
        return shares(weights.reshape(2, count))

    def medians(self, values: Array) -> Array:
        known = np.isfinite(values)
        return weighted_medians(values[known], self.weight[known], self.side[known], 2)


def _descriptive_columns(dataset: MemoryDataset) -> set[int]:
    """The features, and the columns that the user left out, which may still describe a segment."""
    descriptive = set(dataset.features)
    distinct_rows = dataset.table.without_repeats(dataset.train)
    for index, reason in dataset.left_out.items():
        if reason in (IGNORED, NOT_CHOSEN):
            column = dataset.table.columns[index]
            if not column.problem and not why_identifier(column, distinct_rows):
                descriptive.add(index)
    return descriptive


def _gap_by_category(field: Field, codes: Array, sides: _BothSides) -> tuple[float, str]:
    """The gap of a column of unordered categories, and its phrase."""
    missing_bin = len(field.categories)
    share_meeting = sides.shares(np.where(codes < 0, missing_bin, codes), missing_bin + 1)
    widest, gap = _widest_gap(share_meeting)
    name = "missing" if widest == missing_bin else field.categories[widest]
    if name[-1:].isdigit():  # "class 3: 40%" is clearer than "class 3 40%"
        name += ":"
    return gap, _shares_phrase(name, share_meeting[:, widest])


def _gap_by_threshold(field: Field, values: Array, sides: _BothSides) -> tuple[float, str]:
    """The gap of a column whose values have an order, and its phrase.

    The phrase tells of missing values if they make half of the gap or more, and of the medians if
    those differ. Failing both, it gives the threshold that makes the gap.
    """
    known = ~is_missing(values)
    levels = np.unique(values[known])
    count = len(levels)
    by_level = sides.shares(np.where(known, levels.searchsorted(values), count), count + 1)
    missing = by_level[:, count]
    up_to = by_level[:, :count].cumsum(axis=1)
    above = up_to[:, -1:] - up_to
    # The conditions: being missing, being at most each level, and being above each level.
    share_meeting = np.column_stack((missing, up_to, above))
    widest, gap = _widest_gap(share_meeting)

    phrases = []
    if widest == 0 or abs(missing[_HERE] - missing[_ELSEWHERE]) >= gap / 2:
        phrases.append(_shares_phrase("missing", missing))
    if count > 2 and (medians := _medians_phrase(field, values, sides)):
        phrases.append(medians)
    if not phrases:
        is_above, level = divmod(widest - 1, count)
        condition = _threshold_phrase(field, levels, level, bool(is_above))
        phrases.append(_shares_phrase(f"{condition}:", share_meeting[:, widest]))
    return gap, ", ".join(phrases)


def _widest_gap(share_meeting: Array) -> tuple[int, float]:
    """The index of the condition with the largest gap, and that gap.

    `share_meeting` is (2, conditions): each side's share of rows that meet each condition. In a
    tie, a condition that is commoner at the node wins.
    """
    excess = share_meeting[_HERE] - share_meeting[_ELSEWHERE]
    widest = int(first_best(np.concatenate((excess, -excess)))) % len(excess)
    return widest, abs(float(excess[widest]))


def _threshold_phrase(field: Field, levels: Array, level: int, is_above: bool) -> str:
    if len(levels) == 2 and level == 0:  # either side of it is a single value
        return f"= {field.show(levels[1] if is_above else levels[0])}"
    return f"{'>' if is_above else '≤'} {field.show(levels[level])}"


def _shares_phrase(condition: str, share_meeting: Array) -> str:
    here, elsewhere = share_meeting.tolist()
    return f"{condition} {text.percent(here, 0)} against {text.percent(elsewhere, 0)}"


def _medians_phrase(field: Field, values: Array, sides: _BothSides) -> str:
    """The two sides' medians in words, or "" if a side has none or both would read the same."""
    if field.kind == "category":
        return ""
    medians = sides.medians(values).tolist()
    if np.isnan(medians).any():
        return ""
    distance = abs(medians[_HERE] - medians[_ELSEWHERE])
    if field.kind == "number":
        here, elsewhere = (text.measure(median, distance) for median in medians)
    elif distance >= 2 * text.DAY:  # the time of day is of no interest
        here, elsewhere = (text.moment(median)[: len("yyyy-mm-dd")] for median in medians)
    else:
        here, elsewhere = map(text.moment, medians)
    return "" if here == elsewhere else f"median {here} against {elsewhere}"


def _target_spread(y: Array, sides: _BothSides) -> TargetSpread:
    ends = [
        np.quantile(y[sides.side == side], (_TAIL, 1 - _TAIL), method="nearest")
        for side in np.unique(sides.side)
    ]
    low, high = float(np.min(ends)), float(np.max(ends))
    # Halving keeps the differences of very large numbers in range.
    place = ratio(y.clip(low, high) / 2 - low / 2, high / 2 - low / 2)
    bins = np.minimum(place * PROFILE_BINS, PROFILE_BINS - 1).astype(np.intp)
    return TargetSpread(
        low, high, shares=sides.shares(bins, PROFILE_BINS), medians=sides.medians(y)
    )
