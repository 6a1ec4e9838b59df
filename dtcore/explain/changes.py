"""The nearest changes to a row that would alter its prediction: its counterfactuals.

One change is nearer than another if it sets fewer columns or, for as many, moves them less.

The search goes down the tree, best first. The splits on the way to a node confine each column to
a region. The nearest row that reaches the node keeps every value that lies in its region, and
moves each of the others to the closest value that does. Going down only narrows the regions, so
that row can only get further away. A queue ordered by nearness therefore meets the leaves in
order of nearness too, and the search can stop as soon as it has enough changes.

Each change that it proposes is checked by predicting the changed row. A pipeline may derive other
columns from the changed ones, and a row with missing values may end in several leaves at once.
"""

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import count, pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.text import DAY
from dtcore.tree import Field, Node, Region, Schema, Tree, predictions

RowValues = Mapping[int, float]
"""Values by their columns: a number or NaN, or a category's code or −1."""

MOST_CHANGES = 5
_MOST_VISITS = 3000
"""Once a change has been found, the search stops when it has visited this many nodes."""
_MOST_INTERVALS = 200
"""How many of the intervals between a column's thresholds are tried for a shared-out row."""
_ANY_SHARE = 1e-12
"""As a `least_share`, this lets a value stay if any part of the row gets through."""
_DIGITS = 6
"""A number is rounded to this many significant digits before its decimals are counted."""
_SECOND = 1e6
"""A second in microseconds, which are the unit of dates and times."""


def as_columns(schema: Schema, rows: Sequence[RowValues]) -> list[Array]:
    """Some rows as an array for each column, which is the form that a tree predicts from."""
    columns = [np.empty(0)] * len(schema.fields)
    for column in rows[0]:
        dtype = int if schema.fields[column].kind == "category" else float
        columns[column] = np.array([row[column] for row in rows], dtype)
    return columns


class _Nearness(NamedTuple):
    """How far a change takes a row. As tuples compare, the number of columns counts first."""

    columns: int
    distance: float


class _CheckedChange(NamedTuple):
    """New values for some columns, and what the tree then predicts."""

    values: RowValues
    predicted: float
    nearness: _Nearness


class _Approach(NamedTuple):
    """The nearest change that takes the row to a node. The search's queue holds these."""

    nearness: _Nearness
    turn: int
    """Of equally near approaches, the one that was queued first goes first."""
    node: int
    regions: dict[int, Region]
    values: dict[int, float]
    """The new values of the columns that must change."""


class ChangeSearch:
    """The search for one row's changes.

    In a classification, it lists the changes that give another class and set no needless column. In
    a regression, it lists the neighbouring leaves: the nearest up and down each single column.
    """

    def __init__(
        self,
        schema: Schema,
        root: Node,
        row: RowValues,
        changed_row: Callable[[RowValues], RowValues],
    ) -> None:
        """`changed_row` gives the whole row once some of its values are set."""
        self._schema = schema
        self._root = root
        self._row = row
        self._changed_row = changed_row
        self._most_columns = math.inf if schema.target.labels else 1
        self._cells = {
            column: _movable_cell(schema, root.tree, column, row[column]) for column in row
        }
        self._predicted = self._predict([{}])[0]
        self._kept: list[_CheckedChange] = []
        self._turns = count()

    def nearest(self) -> list[RowValues]:
        """The new values of each of the nearest changes, with the nearest change first."""
        has_missing = any(cell.is_missing for cell in self._cells.values())
        if self._root.tree.splits.shares_out and has_missing:
            # The row is in several leaves at once, so a change may tip their average without
            # taking the whole row to a leaf that differs.
            of_one_column = [
                {column: new} for column, cell in self._cells.items() for new in cell.alternatives()
            ]
            self._keep_useful(of_one_column)
            self._search(least_share=_ANY_SHARE)
        self._search(least_share=1)
        return [change.values for change in self._kept[:MOST_CHANGES]]

    def _search(self, least_share: float) -> None:
        """Go down the tree best first, and keep the useful changes.

        A value is left as it is if at least `least_share` of the row gets into the region with it.
        """
        queue = [_Approach(self._nearness({}), next(self._turns), node=0, regions={}, values={})]
        visits = 0
        while queue and not self._has_enough(queue[0].nearness, visits):
            approach = heapq.heappop(queue)
            values = approach.values
            visits += 1
            if self._is_dead_end(values):
                continue
            if not self._root.tree.is_leaf[approach.node]:
                for further in self._approaches_to_children(approach, least_share):
                    heapq.heappush(queue, further)
            elif values and not self._is_needless(values, self._node_predictions[approach.node]):
                self._keep_useful([values])

    def _has_enough(self, next_nearness: _Nearness, visits: int) -> bool:
        if self._kept and visits > _MOST_VISITS:
            return True
        if len(self._kept) < MOST_CHANGES:
            return False
        return self._kept[MOST_CHANGES - 1].nearness <= next_nearness

    def _approaches_to_children(self, parent: _Approach, least_share: float) -> Iterator[_Approach]:
        """The approaches to those children of a node that lead to another prediction."""
        tree = self._root.tree
        split = tree.splits[parent.node]
        assert split is not None
        cell = self._cells[split.column]
        regions = parent.regions.get(split.column, Region()).branches(split, range(split.branches))
        for child, region in zip(tree.children(parent.node), regions, strict=True):
            if not self._leads_elsewhere[child]:
                continue
            values = parent.values
            if cell.share_in(region) < least_share:
                new = cell.nearest_in(region)
                if new is None:
                    continue
                values = values | {split.column: new}
            if len(values) <= self._most_columns:
                yield _Approach(
                    nearness=self._nearness(values),
                    turn=next(self._turns),
                    node=child,
                    regions=parent.regions | {split.column: region},
                    values=values,
                )

    def _keep_useful(self, proposed: Sequence[RowValues]) -> None:
        """Keep the changes that do alter the prediction, and drop any that become needless."""
        changes = list(self._kept)
        for values, predicted in zip(proposed, self._predict(proposed), strict=True):
            if not math.isclose(predicted, self._predicted, rel_tol=1e-12):
                changes.append(_CheckedChange(values, predicted, self._nearness(values)))
        self._kept = []
        for change in sorted(changes, key=lambda change: change.nearness):
            if not self._is_needless(change.values, change.predicted):
                self._kept.append(change)

    def _is_needless(self, values: RowValues, predicted: float) -> bool:
        """Whether a change adds nothing to the nearer changes that are kept.

        That is so if a kept change gives the same class by setting only columns that this one sets.
        In a regression, it is so if a kept change moves the same column the same way.
        """
        if self._schema.target.labels:
            return any(
                kept.predicted == predicted and kept.values.keys() <= values.keys()
                for kept in self._kept
            )
        return any(self._direction(kept.values) == self._direction(values) for kept in self._kept)

    def _is_dead_end(self, values: RowValues) -> bool:
        """Whether every change that sets these columns, and perhaps others, is needless.

        With two classes, any change must give the other class, so this is known above the leaves.
        """
        has_two_classes = len(self._schema.target.labels) == 2
        return has_two_classes and self._is_needless(values, 1 - self._predicted)

    def _direction(self, values: RowValues) -> dict[int, bool]:
        """For each column that is set, whether its value rises."""
        return {column: new > self._row[column] for column, new in values.items()}

    def _nearness(self, values: RowValues) -> _Nearness:
        distance = sum(self._cells[column].distance_to(new) for column, new in values.items())
        return _Nearness(len(values), distance)

    def _predict(self, changes: Sequence[RowValues]) -> list[float]:
        columns = as_columns(self._schema, [self._changed_row(values) for values in changes])
        predicted = predictions(self._root, self._schema.target, columns, np.arange(len(changes)))
        return list(predicted.tolist())

    @lazy
    def _node_predictions(self) -> Array:
        target = self._schema.target
        return target.decide(target.value(self._root.tree.bases))

    @lazy
    def _leads_elsewhere(self) -> Array:
        """For each node, whether some leaf of its subtree has another prediction than the row.

        In preorder a subtree is a run of nodes, so it has such a leaf if their running count rises
        along the run.
        """
        tree = self._root.tree
        differs = tree.is_leaf & (self._node_predictions != self._predicted)
        differing_before = np.concatenate(([0], differs.cumsum()))
        starts = np.arange(len(tree))
        return np.asarray(differing_before[starts + tree.size] > differing_before[starts])


def _movable_cell(schema: Schema, tree: Tree, column: int, value: float) -> "_MovableCell":
    field = schema.fields[column]
    if field.kind == "category":
        return _CategoryCell(field, value)
    splits = tree.splits
    is_threshold = np.isfinite(splits.cut) & (splits.column[splits.node] == column)
    return _NumberCell(field, value, np.unique(splits.cut[is_threshold]))


@dataclass(frozen=True, eq=False)
class _MovableCell(ABC):
    """One of the row's values, and the values that it could be moved to."""

    field: Field
    value: float

    @property
    @abstractmethod
    def is_missing(self) -> bool: ...

    @abstractmethod
    def share_in(self, region: Region) -> float:
        """The share of the row that gets into a region with the value as it is."""

    @abstractmethod
    def nearest_in(self, region: Region) -> float | None:
        """The nearest value that takes the whole row into a region, or None if none does.

        It is a missing value only if nothing else gets there.
        """

    @abstractmethod
    def alternatives(self) -> list[float]:
        """Values to try in place of this one, chosen to take each of the column's branches."""

    @abstractmethod
    def _distance_in_spans(self, new: float) -> float:
        """The distance to a value, in spans of the column. A move that has no length counts as 1.

        Such moves are between unordered categories, and to or from a missing value.
        """

    def distance_to(self, new: float) -> float:
        """The distance to a value, squeezed below 1 so that no column outweighs all the others."""
        return 1 - 1 / (1 + self._distance_in_spans(new))


class _CategoryCell(_MovableCell):
    """A category, as its code."""

    @property
    def is_missing(self) -> bool:
        return self.value < 0

    def share_in(self, region: Region) -> float:
        return region.share_of(int(self.value))

    def nearest_in(self, region: Region) -> float | None:
        codes = region.whole_codes(self.field)
        if not codes:
            return None if region.missing < 1 else -1
        code_for_missing = self.field.codes.get(self.field.cell_format.missing_category or "")
        known = [code for code in codes if code != code_for_missing]
        if not known:
            return code_for_missing
        if self.field.ordered:
            return min(known, key=lambda code: abs(code - self.value))
        return known[0]

    def alternatives(self) -> list[float]:
        return list(range(len(self.field.categories)))

    def _distance_in_spans(self, new: float) -> float:
        if not self.field.ordered or self.is_missing or new < 0:
            return 1.0
        return abs(new - self.value) / len(self.field.categories)


@dataclass(frozen=True, eq=False)
class _NumberCell(_MovableCell):
    """A number, a date or a time of day."""

    cuts: Array
    """The tree's thresholds on this column, in order."""

    @property
    def is_missing(self) -> bool:
        return math.isnan(self.value)

    def share_in(self, region: Region) -> float:
        if self.is_missing:
            return region.missing
        return float(region.above < self.value <= region.up_to)

    def nearest_in(self, region: Region) -> float | None:
        if region.takes_numbers:
            return self._nearest_between(region.above, region.up_to)
        return None if region.missing < 1 else math.nan

    def alternatives(self) -> list[float]:
        """A value in each of the nearest intervals between thresholds, except the present one."""
        first = 0
        if not self.is_missing:
            first = max(int(self.cuts.searchsorted(self.value)) - _MOST_INTERVALS // 2, 0)
        bounds = [-math.inf, *self.cuts.tolist(), math.inf]
        return [
            self._nearest_between(above, up_to)
            for above, up_to in pairwise(bounds[first : first + _MOST_INTERVALS + 1])
            if not above < self.value <= up_to
        ]

    def _distance_in_spans(self, new: float) -> float:
        """A column's span is the distance from its lowest threshold to its highest."""
        if not len(self.cuts) or not math.isfinite(new - self.value):
            return 1.0
        lowest: float = self.cuts.item(0)
        highest: float = self.cuts.item(-1)
        span = (highest - lowest) or abs(highest) or 1
        return abs(new - self.value) / span

    def _nearest_between(self, above: float, up_to: float) -> float:
        """The nearest value in an interval, as round as the column's own values if it can be."""
        goes_down = self.value > up_to or (self.is_missing and up_to < math.inf)
        cut = up_to if goes_down else above
        if not math.isfinite(cut):  # any number will do, so take an ordinary one
            return float(median_low(self.cuts.tolist() or [0.0]))
        # The value must pass the thresholds as they are shown, as well as the exact ones.
        low = max(self.field.shown_thresholds.get(above, above), above)
        high = min(self.field.shown_thresholds.get(up_to, up_to), up_to)
        edge = Fraction(repr(high if goes_down else low))
        for unit in self._units(cut):  # take the first multiple that is inside the edge
            multiples = edge // unit if goes_down else edge // unit + 1
            new = float(multiples * unit)
            if low < new <= high:
                return new
        return up_to if up_to < math.inf else math.nextafter(above, math.inf)

    def _units(self, cut: float) -> list[Fraction]:
        """The units that a value near a threshold may be rounded to, the coarsest first."""
        second_or_less = [Fraction(_SECOND), Fraction(1)]
        if self.field.cell_format.clock:
            return [Fraction(60 * _SECOND), *second_or_less]
        if self.field.kind == "date":
            has_time = not self.is_missing and self.value % DAY != 0
            return second_or_less if has_time else [Fraction(DAY), *second_or_less]
        in_value = _decimals(self.value) if math.isfinite(self.value) else 0
        in_data = max(in_value, _decimals_around(cut), self._usual_decimals)
        within_digits = _DIGITS - 1 - Decimal(cut).adjusted()  # `adjusted` is ⌊log₁₀|cut|⌋
        fewest = max(min(in_data, within_digits), 0)
        # No float has more than 17 digits.
        return [Fraction(1, 10**decimals) for decimals in range(fewest, fewest + 17)]

    @lazy
    def _usual_decimals(self) -> int:
        """The decimals that the column seems to have, judged by up to 25 of its thresholds."""
        sample = self.cuts[:: len(self.cuts) // 25 + 1].tolist()
        return median_low(map(_decimals_around, sample))


def _decimals(value: float) -> int:
    return -int(Decimal(f"{value:.{_DIGITS}g}").as_tuple().exponent)


def _decimals_around(cut: float) -> int:
    """The decimals of the values around a threshold: the midpoint 2.45 suggests 2.4 and 2.5."""
    is_midpoint = f"{cut:.{_DIGITS}g}".endswith("5")
    return _decimals(cut) - 1 if is_midpoint else _decimals(cut)
