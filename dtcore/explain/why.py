"""Why a row gets its prediction: its way down the tree, and the nearest changes that would alter
it.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import count, pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain.labels import edge_test
from dtcore.lazy import lazy
from dtcore.text import DAY
from dtcore.tree.field import MISSING_CATEGORY, Field
from dtcore.tree.node import Node, leaf_number
from dtcore.tree.predict import decision_path, leaf_values, predictions
from dtcore.tree.region import Region
from dtcore.tree.schema import Schema
from dtcore.tree.split import Split
from dtcore.tree.target import Classification, Regression
from dtcore.tree.tree import Path

# The nearest changes to a row that would alter its prediction: its counterfactuals.
#
# Going down the tree only narrows the values that a column may take. So the number of columns that
# must change, and then their distance, can only grow, and a best-first search meets the leaves in
# order of nearness.


MOST_CHANGES = 5
MOST_VISITS = 3000
"""The nodes that are searched for further changes, once there is one."""
MOST_INTERVALS, DIGITS = 200, 6

Row = Mapping[int, float]
"""By column: a number or NaN, or a category's code or −1."""


class Change(NamedTuple):
    """Other values for some of a row's columns, and what the tree then predicts."""

    values: dict[int, float]
    predicted: float
    """The class's index, or the number."""
    distance: float


def as_columns(schema: Schema, rows: Sequence[Row]) -> list[Array]:
    """Some rows in the form that is predicted from."""
    values = [np.empty(0)] * len(schema.fields)
    for column in rows[0]:
        kind = int if schema.fields[column].kind == "category" else float
        values[column] = np.array([row[column] for row in rows], kind)
    return values


def nearest_changes(
    schema: Schema, root: Node, row: Row, changed: Callable[[Row], Row]
) -> list[Change]:
    """Fewest columns first. For regression, the changes of one column into another leaf.

    `changed` gives the whole row once some of its values are set.
    """
    return _Search(schema, root, row, changed).changes()


@dataclass(frozen=True, eq=False)
class _Column:
    """One of the row's values, and the nearest to it in a region."""

    schema: Schema
    column: int
    value: float
    cuts: Array
    """The tree's thresholds on this column, in order."""

    @lazy
    def is_category(self) -> bool:
        return self.schema.fields[self.column].kind == "category"

    @property
    def is_missing(self) -> bool:
        return self.value < 0 if self.is_category else math.isnan(self.value)

    def share_in(self, region: Region) -> float:
        if self.is_category:
            return region.share_of(int(self.value))
        return (
            region.missing if self.is_missing else float(region.above < self.value <= region.up_to)
        )

    def nearest(self, region: Region) -> float | None:
        """It is a missing value only if nothing else gets there."""
        field = self.schema.fields[self.column]
        if self.is_category and (codes := region.whole_codes(field)):
            stands_in = field.codes.get(field.cell_format.missing_category or "")
            return min(codes, key=lambda c: (c == stands_in, field.ordered * abs(c - self.value)))
        if not self.is_category and region.takes_numbers:
            return self._nearest_number(region.above, region.up_to)
        return None if region.missing < 1 else -1 if self.is_category else math.nan

    def _nearest_number(self, above: float, up_to: float) -> float:
        """With no more decimals than the column seems to have, if such a number is there."""
        field = self.schema.fields[self.column]
        is_down = self.value > up_to or (self.is_missing and up_to < math.inf)
        if not math.isfinite(cut := up_to if is_down else above):
            return float(median_low(self.cuts.tolist() or [0.0]))
        low, high = (field.short_cuts.get(end, end) for end in (above, up_to))
        low, high = max(low, above), min(high, up_to)
        edge = Fraction(repr(high if is_down else low))
        for unit in self._units(cut):
            new = float((edge // unit + (not is_down)) * unit)
            if low < new <= high:
                return new
        return up_to if up_to < math.inf else math.nextafter(above, math.inf)

    def _units(self, cut: float) -> list[Fraction]:
        if self.schema.fields[self.column].cell_format.clock:
            return [Fraction(unit) for unit in (60e6, 1e6, 1)]
        if self.schema.fields[self.column].kind == "date":
            has_time = not self.is_missing and self.value % DAY
            return [Fraction(unit) for unit in (DAY, 1e6, 1)[bool(has_time) :]]
        own = _decimals(self.value) if math.isfinite(self.value) else 0
        most = DIGITS - 1 - Decimal(cut).adjusted()
        first = max(min(max(own, _decimals_between(cut), self._usual_decimals), most), 0)
        return [Fraction(1, 10**decimals) for decimals in range(first, first + 17)]

    @lazy
    def _usual_decimals(self) -> int:
        some = self.cuts[:: len(self.cuts) // 25 + 1].tolist()
        return median_low(map(_decimals_between, some))

    def distance(self, new: float) -> float:
        """From 0 to 1. It is a half across all of the thresholds, or to another category."""
        field, steps = self.schema.fields[self.column], 1.0
        if self.is_category and field.ordered and min(new, self.value) >= 0:
            steps = abs(new - self.value) / len(field.categories)
        elif not self.is_category and len(self.cuts) and math.isfinite(new - self.value):
            low, high = self.cuts.item(0), self.cuts.item(-1)
            steps = abs(new - self.value) / (high - low or abs(high) or 1)
        return 1 - 1 / (1 + steps)

    def others(self) -> list[float]:
        """A value for each of the nearest stretches between thresholds, or each category."""
        if self.is_category:
            return [*range(len(self.schema.fields[self.column].categories))]
        at = max(int(self.cuts.searchsorted(self.value)) - MOST_INTERVALS // 2, 0)
        edges = [-math.inf, *self.cuts.tolist(), math.inf][at * (not self.is_missing) :]
        ends = [*pairwise(edges[: MOST_INTERVALS + 1])]
        return [self._nearest_number(*own) for own in ends if not own[0] < self.value <= own[1]]


def _decimals(value: float) -> int:
    return -int(Decimal(f"{value:.{DIGITS}g}").as_tuple().exponent)


def _decimals_between(cut: float) -> int:
    """Those of the values around a threshold. A final 5 comes of taking their middle."""
    return _decimals(cut) - f"{cut:.{DIGITS}g}".endswith("5")


class _Search:
    def __init__(self, schema: Schema, root: Node, row: Row, changed: Callable[[Row], Row]) -> None:
        self.changed = changed
        self.schema, self.root, self.row, self.found = schema, root, row, list[Change]()
        self.is_regression = not isinstance(schema.target, Classification)
        splits = root.tree.splits
        column, has_cut = splits.column[splits.node], np.isfinite(splits.cut)
        self.columns = {
            at: _Column(schema, at, value, np.unique(splits.cut[has_cut & (column == at)]))
            for at, value in row.items()
        }
        self.predicted = self._predicted([{}])[0]

    def changes(self) -> list[Change]:
        if self.root.tree.splits.shares_out and any(c.is_missing for c in self.columns.values()):
            # The row is in several leaves at once, and no single one need decide.
            self._take([{at: new} for at, own in self.columns.items() for new in own.others()])
            self._search(least_share=1e-12)
        self._search(least_share=1)
        return self.found[:MOST_CHANGES]

    def _predicted(self, changes: Sequence[Row]) -> list[float]:
        values = as_columns(self.schema, [*map(self.changed, changes)])
        said = predictions(self.root, self.schema.target, values, np.arange(len(changes)))
        return [*said.tolist()]

    def _distance(self, values: Row) -> float:
        return sum(self.columns[at].distance(new) for at, new in values.items())

    def _take(self, proposed: Sequence[dict[int, float]]) -> None:
        """Keep those that do alter the prediction, unless a nearer one makes them needless."""
        pairs = zip(proposed, self._predicted(proposed), strict=True)
        checked = [Change(own, said, self._distance(own)) for own, said in pairs]
        waiting, self.found = [*self.found, *checked], []
        for change in sorted(waiting, key=lambda one: (len(one.values), one.distance)):
            is_other = not math.isclose(change.predicted, self.predicted, rel_tol=1e-12)
            if is_other and not self._is_needless(change.values, change.predicted):
                self.found.append(change)

    def _is_needless(self, values: Row, predicted: float) -> bool:
        if self.is_regression:
            return any(self._way(one.values) == self._way(values) for one in self.found)
        return any(
            one.predicted == predicted and one.values.keys() <= values.keys() for one in self.found
        )

    def _way(self, values: Row) -> set[tuple[int, bool]]:
        return {(at, new > self.row[at]) for at, new in values.items()}

    def _search(self, least_share: float) -> None:
        """A value stays as it is where at least this share of the row then gets through."""
        tree, target, order = self.root.tree, self.schema.target, count()
        said = target.decide(target.value(tree.bases))
        others = np.concatenate(([0], (tree.is_leaf & (said != self.predicted)).cumsum()))
        has_two_classes = len(target.labels) == 2
        heap = [(0, 0.0, next(order), 0, dict[int, Region](), dict[int, float]())]
        for visits in count():
            if not heap or (self.found and visits > MOST_VISITS):
                return
            size, distance, _, node, regions, values = heapq.heappop(heap)
            last = self.found[MOST_CHANGES - 1 : MOST_CHANGES]
            if last and (len(last[0].values), last[0].distance) <= (size, distance):
                return
            if has_two_classes and self._is_needless(values, 1 - self.predicted):
                continue
            if tree.is_leaf[node] and values and not self._is_needless(values, said[node]):
                self._take([values])
            for child, at, region in self._branches(node, regions):
                if others[child + tree.size[child]] == others[child]:
                    continue
                changed, column = dict(values), self.columns[at]
                if column.share_in(region) < least_share:
                    if (new := column.nearest(region)) is None:
                        continue
                    changed[at] = new
                if len(changed) < 2 or not self.is_regression:
                    key = len(changed), self._distance(changed), next(order)
                    heapq.heappush(heap, (*key, child, regions | {at: region}, changed))

    def _branches(
        self, node: int, regions: Mapping[int, Region]
    ) -> Iterator[tuple[int, int, Region]]:
        tree = self.root.tree
        if split := tree.splits[node]:
            below = regions.get(split.column, Region()).branches(split, range(split.branches))
            for child, region in zip(tree.children(node), below, strict=True):
                yield child, split.column, region


# Why a row gets its prediction: its way down the tree, and what would change that.


class Step(NamedTuple):
    """One split on a row's way."""

    field: Field
    split: Split
    branch: int
    value: str
    """The row's own."""
    rows: float
    before: Array
    """The class shares at the split's node, or its mean."""
    after: Array

    def test(self, width: int | None = None) -> str:
        return edge_test(self.split, self.field, self.branch, width)


@dataclass(frozen=True, eq=False)
class Why:
    """The prediction for one row. `row` has a value for each column that the tree splits on."""

    schema: Schema
    root: Node
    row: Row
    written: Mapping[int, str]
    """The cells that `row` does not tell: unseen categories, and blanks that are read as one."""
    derived: Callable[[Row], Row] | None = None
    """The row as a pipeline's steps would make it anew, once some of its values are set."""

    @lazy
    def _values(self) -> list[Array]:
        return as_columns(self.schema, [self.row])

    @lazy
    def ends(self) -> list[tuple[Path, float]]:
        """The leaves that the row ends in, and its share in each, the largest first."""
        return decision_path(self.root, self._values, 0)

    @property
    def path(self) -> Path:
        return self.ends[0][0]

    @lazy
    def rates(self) -> Array:
        """The probabilities of the classes, or the number."""
        rates = leaf_values(self.root, self.schema.probabilities, self._values, np.zeros(1, int))
        return np.asarray(rates[0])

    @lazy
    def predicted(self) -> float:
        """The class's index, or the number."""
        return float(predictions(self.root, self.schema.target, self._values, np.zeros(1, int))[0])

    @lazy
    def steps(self) -> list[Step]:
        """To the leaf that has most of the row."""
        nodes, rates, steps = self.root.lineage(self.path), self.schema.probabilities, []
        for node, child, branch in zip(nodes, nodes[1:], self.path, strict=False):
            assert node.split is not None
            field, value = self.schema.fields[node.split.column], self.row[node.split.column]
            if any((value <= c) != (value <= field.short_cuts.get(c, c)) for c in node.split.cuts):
                field = replace(field, short_cuts={})  # only the exact threshold explains this row
            figures = child.rows, rates(node.basis), rates(child.basis)
            steps.append(Step(field, node.split, branch, self.own(node.split.column), *figures))
        return steps

    @lazy
    def changes(self) -> list[Change]:
        return nearest_changes(self.schema, self.root, self.row, self._changed)

    def _changed(self, values: Row) -> Row:
        return {**(self.derived(values) if self.derived else self.row), **values}

    def after(self, change: Change) -> "Why":
        """The row once one of the `changes` is made."""
        return self._afters[id(change)]

    @lazy
    def _afters(self) -> dict[int, "Why"]:
        def after(values: Row) -> Why:
            written = {at: own for at, own in self.written.items() if at not in values}
            return Why(self.schema, self.root, self._changed(values), written)

        return {id(change): after(change.values) for change in self.changes}

    # In words

    def own(self, column: int) -> str:
        """The row's value in a column."""
        field, value = self.schema.fields[column], self.row[column]
        if field.kind == "number" and 0 < abs(value) < 1e7 and float(np.float32(value)) == value:
            value = float(str(np.float32(value)))  # as a column of 32-bit numbers shows it
        return self.written.get(column, replace(field, short_cuts={}).show(value)) or "missing"

    @property
    def prediction(self) -> str:
        target = self.schema.target
        if isinstance(target, Regression):
            return text.measure(self.predicted, target.spread)
        assert isinstance(target, Classification)
        return target.names[int(self.predicted)]

    @property
    def leaf(self) -> int:
        return leaf_number(self.root, self.path)

    @property
    def place(self) -> str:
        """Its leaf's number and name."""
        name = self.schema.segment_names.get(self.path)
        return f"leaf {self.leaf:,}" + (f", {name}" if name else "")

    def classes(self, most: int) -> list[int]:
        """Those worth a column: the predicted one, and then the largest on the way."""
        largest = np.max([self.rates, *(step.before for step in self.steps)], axis=0)
        order = sorted(np.flatnonzero(largest).tolist(), key=lambda label: -largest[label])
        return [*dict.fromkeys([int(self.predicted), *order])][:most]

    def shift(self, step: Step, label: int) -> str:
        """A class's share, or the mean, before and after a step."""
        target, ends = self.schema.target, (step.before[label], step.after[label])
        if isinstance(target, Regression):
            return " → ".join(text.measure(end, target.spread) for end in ends)
        shares = (text.percent(end).replace("100.0", "100") for end in ends)
        return " → ".join(f"{share:>5}" for share in shares).lstrip()

    def moves(self, change: Change, most: int = 1000) -> str:
        """As in `duration 42 → 39`, with each name and value cut to so many cells."""
        new = self.after(change)
        parts = ((self.schema.fields[at].name, self.own(at), new.own(at)) for at in change.values)
        clipped = ([text.clipped(words, most) for words in own] for own in parts)
        return " and ".join(f"{name} {old} → {value}" for name, old, value in clipped)

    def outcome(self, change: Change) -> str:
        """What follows a change's prediction: how sure it is or how far it moves, and its leaf."""
        new, target = self.after(change), self.schema.target
        if isinstance(target, Regression):
            rise = new.predicted - self.predicted
            size = ("+" if rise > 0 else "−") + text.measure(abs(rise))
        else:
            size = text.percent(new.rates[int(new.predicted)])
        return f"{size}, {new.place}"

    @property
    def changes_title(self) -> str:
        is_regression = isinstance(self.schema.target, Regression)
        if self.changes:
            return "Neighbouring leaves" if is_regression else "What would change it"
        return "No change would alter it" + ("" if self.root.children else ": the tree is one leaf")

    @property
    def notes(self) -> list[str]:
        notes = []
        if len(self.ends) > 1:
            said = f"Missing values share the row out over {text.leaves(len(self.ends))}"
            notes.append(f"{said}; this one has {text.percent(self.ends[0][1])}.")
        for column, cell in self.written.items():
            field = self.schema.fields[column]
            if not cell and (filled := field.show(self.row[column])) != MISSING_CATEGORY:
                notes.append(f"{field.name} is missing, which is read as {filled}.")
            elif cell:
                way = "" if field.cell_format.missing_category else ", so it counts as missing"
                notes.append(f"{field.name} had no {cell} in training{way}.")
        if self.schema.origin.derive and not self.derived:
            notes.append("The pipeline's own outputs are held as they are when a value changes.")
        return notes
