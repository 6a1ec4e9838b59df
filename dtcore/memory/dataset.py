"""A sheet made ready for growing: the target, the features, and the rows that train."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from dtcore.algorithm.algorithm import Algorithm
from dtcore.algorithm.criteria import first_best, ratio
from dtcore.columns import sampling
from dtcore.columns.column import Column, Field, find, find_all, is_missing
from dtcore.columns.condition import meets
from dtcore.columns.fingerprint import digest
from dtcore.columns.identifiers import NUMBERS_THE_ROWS, counts_rows, identifier
from dtcore.columns.table import Table
from dtcore.errors import DtreeError
from dtcore.memory import outcome
from dtcore.options import Options
from dtcore.training.schema import Schema
from dtcore.tree.descend import entries_at
from dtcore.tree.node import Node, Path
from dtcore.tree.route import Entries
from dtcore.tree.target import DEVIATION, MEAN, Classification, Regression, Target
from dtcore.util import text
from dtcore.util.arrays import Array

IS_TARGET, IS_WEIGHT = "the target", "the row weights"
IGNORED, NOT_CHOSEN = "ignored", "not among the features"


@dataclass(frozen=True, eq=False)
class MemoryDataset:
    """Columns and rows are always known by their position in the sheet."""

    table: Table
    options: Options
    algorithm: Algorithm
    target: Target
    y: Array
    features: tuple[int, ...]
    left_out: dict[int, str]
    train: Array
    holdout: Array
    row_weight: Array | None
    notes: tuple[str, ...] = ()
    by_position: bool = False
    """Whether the holdout was drawn by the rows' order, as for a tree of format version 1."""
    sorting: threading.Lock = field(default_factory=threading.Lock, init=False)
    kept: dict[str, Any] = field(default_factory=dict, init=False)

    def release(self) -> None:
        """Free the sorted orders. They come back when they are needed."""
        self.kept.clear()

    def reusing(self, other: "MemoryDataset") -> "MemoryDataset":
        """This table, with the other's sorted orders if they are the same."""
        same = self.table is other.table and self.features == other.features
        if same and self.fills == other.fills and np.array_equal(self.train, other.train):
            self.kept.update(other.kept)
        return self

    def entries(self, root: Node, path: Path) -> Entries:
        return entries_at(root, path, self.table.values, self.train)

    def holdout_entries(self, root: Node, path: Path) -> Entries:
        return entries_at(root, path, self.table.values, self.holdout)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return tuple(column.field for column in self.table.columns)

    @cached_property
    def schema(self) -> Schema:
        has_missing = frozenset(i for i, column in enumerate(self.table.columns) if column.missing)
        parts = self.fields, self.features, self.target, self.options, self.algorithm
        return Schema(
            self.table.origin, *parts, self.fills, has_missing, by_position=self.by_position
        )

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the training rows, a slash, and one of the holdout."""
        return "/".join(digest(self.table, rows) for rows in (self.train, self.holdout))

    @property
    def parts(self) -> dict[str, Array]:
        """The rows of `training` and, if there are any, of the `holdout`."""
        both = {"training": self.train, "holdout": self.holdout}
        return {name: rows for name, rows in both.items() if len(rows)}

    @property
    def unusable(self) -> dict[int, str]:
        """The columns that were left out without being asked, and why."""
        asked = (IS_TARGET, IS_WEIGHT, IGNORED, NOT_CHOSEN)
        return {index: why for index, why in self.left_out.items() if why not in asked}

    @property
    def problems(self) -> tuple[str, ...]:
        troubled = (self.table.columns[index] for index in self.unusable)
        return tuple(f"Left out {one.name}: {one.problem}." for one in troubled if one.problem)

    @property
    def all_notes(self) -> list[str]:
        notes = [*self.problems, *self.table.notes, *self.notes]
        if not self.options.target:
            which = "the table's own" if self.table.origin.target else "the last column"
            notes.append(f"The target is {self.target.name}, {which}; --target chooses another.")
        return notes

    @property
    def unused_notes(self) -> list[str]:
        """The empty columns and identifiers that were left out."""
        columns = self.table.columns
        unused = [
            f"{columns[i].name} ({w})" for i, w in self.unusable.items() if not columns[i].problem
        ]
        return [f"Left out {text.listed(unused, 6)}."] if unused else []

    @property
    def regression(self) -> bool:
        return isinstance(self.target, Regression)

    @cached_property
    def weight(self) -> Array | None:
        """Each row's weight in growing: its own, times its class's."""
        if not isinstance(self.target, Classification) or self.target.class_weights is None:
            return self.row_weight
        by_class = np.array(self.target.class_weights)[self.y]
        return by_class if self.row_weight is None else by_class * self.row_weight

    def weights(self, rows: Array, share: Array | None) -> Array | None:
        if self.weight is None:
            return share
        return self.weight[rows] if share is None else self.weight[rows] * share

    @cached_property
    def _least_weight(self) -> float:
        total = len(self.train) if self.weight is None else self.weight[self.train].sum()
        return float(self.algorithm.min_weight_fraction * total * (1 - 1e-9))

    @cached_property
    def smallest_fraction(self) -> float:
        """The rows that two branches need where rows are shared out, less rounding.

        Without it, a tree splits off ever smaller fractions and has more leaves than rows. It is
        one row, and less on a table small enough for a textbook, whose trees have such branches.
        """
        shared = self.algorithm.missing == "fractional" and any(
            is_missing(self.table.values[column][self.train]).any()
            for column in self.features
            if self.table.columns[column].missing
        )
        return min(len(self.train) / 100, 1) - 1e-6 if shared else 0.0

    @property
    def limits_branches(self) -> bool:
        return self.algorithm.limits_branches or bool(self.smallest_fraction)

    def large_enough(self, rows: Array, weight: Array, may_be_tiny: bool = False) -> Array:
        """Whether branches with these rows and this weight keep to the limits."""
        fewest = max(self.algorithm.fewest_in_branch, 0 if may_be_tiny else self.smallest_fraction)
        enough = np.asarray(rows >= fewest)
        return enough & (weight >= self._least_weight) if self._least_weight else enough

    @cached_property
    def row_unit(self) -> float:
        """The weight that C4.5's estimates take for one row: 1, or the mean if that is less."""
        return 1.0 if self.weight is None else min(float(self.weight[self.train].mean()), 1.0)

    def stats(self, rows: Array, share: Array | None, group: Array, groups: int) -> Array:
        return self.target.stats(self.y[rows], share, self.weights(rows, share), group, groups)

    @cached_property
    def seen(self) -> dict[int, tuple[int, ...]]:
        """Each category column's codes that training rows have, or that the data declares."""
        seen = {}
        for index, column in enumerate(self.table.columns):
            if column.is_category:
                size = len(column.field.categories) + 1
                used = np.bincount(column.values + 1, minlength=size)[1:] > 0
                trained = np.bincount(column.values[self.train] + 1, minlength=size)[1:] > 0
                seen[index] = tuple(np.flatnonzero(trained | ~used).tolist())
        return seen

    @cached_property
    def class_count(self) -> int:
        """The number of classes that training rows have, or that the data declares."""
        declared = self.seen.get(self.table.names.index(self.target.name))
        return len(declared or np.unique(self.y[self.train]))

    @cached_property
    def training_values(self) -> Callable[[int], Array]:
        """Gives a column's different values among the training rows, in order."""
        return cache(lambda column: np.unique(self.searched(column, self.train)))

    @cached_property
    def fills(self) -> dict[int, float]:
        """What `fill` puts in each feature's gaps: the training mean or commonest category."""
        if self.algorithm.missing != "fill":
            return {}
        return {index: self._typical(self.table.columns[index]) for index in self.features}

    def searched(self, column: int, rows: Array) -> Array:
        """A column's values as the search sees them: with the gaps filled, if that is the rule."""
        values: Array = self.table.values[column].take(rows)
        if column in self.fills and self.table.columns[column].missing:
            values[is_missing(values)] = self.fills[column]
        return values

    def _typical(self, column: Column) -> float:
        values = column.values[self.train]
        known = values >= 0 if column.is_category else np.isfinite(values)
        weight = None if self.row_weight is None else self.row_weight[self.train][known]
        if column.is_category:
            counts = np.bincount(values[known], weight, 1)
            return int(first_best(ratio(counts, counts.sum())))
        # Sorted first, so that the last digit, and the thresholds beside it, ignore row order.
        order = np.argsort(values[known])
        weight = None if weight is None else weight[order]
        stats = Regression("").stats(values[known][order], None, weight, np.zeros_like(order), 1)
        mean = float(stats[0, MEAN])
        return float(round(mean)) if column.field.kind == "date" else mean

    def trained_on(self, train: Array, holdout: Array) -> "MemoryDataset":
        """The same table with other rows in training."""
        weight = None if self.row_weight is None else self.row_weight[train]
        target = self.target
        if isinstance(target, Regression):
            stats = target.stats(self.y[train], None, weight, np.zeros_like(train), 1)
            target = replace(target, spread=float(stats[0, DEVIATION]))
        elif isinstance(target, Classification) and self.options.class_weight:
            totals = np.bincount(self.y[train], weight, len(target.labels))
            balanced = ratio(totals.sum() / np.count_nonzero(totals), totals)
            target = replace(target, class_weights=tuple(np.where(totals, balanced, 1).tolist()))
        return replace(self, target=target, train=train, holdout=holdout)


def target_index(table: Table, options: Options) -> int:
    """The column asked for, else the one the data names, else the last."""
    name = options.target or table.origin.target
    return find(name, table.names) if name else len(table.columns) - 1


def prepare(table: Table, options: Options, by_position: bool = False) -> MemoryDataset:
    """Give the sheet's columns and rows their roles."""
    index = target_index(table, options)
    column = table.columns[index]
    regression = outcome.is_regression(column, options)
    outcome.check_target(column, options, regression)
    algorithm = Algorithm.of(options, regression)
    target: Target = Regression(column.name)
    y = column.values
    if not regression:
        labels, y = outcome.classes_of(column)
        target = Classification(column.name, labels)

    notes = []
    if column.missing:
        notes.append(f"Left out {text.plural(column.missing, 'row')} with no {column.name}.")
    usable, roles, row_weight = ~is_missing(y), {index: IS_TARGET}, None
    if options.weight:
        weights = find(options.weight, table.names)
        if weights == index:
            raise DtreeError("The target cannot be its own --weight. Choose another column.")
        roles[weights], row_weight = IS_WEIGHT, _row_weights(table.columns[weights], usable)
        if weightless := int(np.count_nonzero(usable & (row_weight == 0))):
            notes.append(f"Left out {text.plural(weightless, 'row')} with a weight of 0.")
        usable &= row_weight > 0

    train, holdout = _divide(table, options, y, np.flatnonzero(usable), regression, by_position)
    features, left_out = _features(table, options, roles, train)
    dataset = MemoryDataset(
        table,
        options,
        algorithm,
        target,
        y,
        features,
        left_out,
        train,
        holdout,
        row_weight,
        (*notes,),
    )
    return replace(dataset, by_position=by_position).trained_on(train, holdout)


def _row_weights(column: Column, usable: Array) -> Array:
    subject = f"The weights in '{column.name}'"
    if column.field.kind != "number" or column.problem:
        raise DtreeError(f"{subject} must be numbers. Give --weight another column.")
    bad = usable & ~((column.values >= 0) & (column.values < 1e100))
    if bad.any():
        row = int(bad.argmax())
        raise DtreeError(
            f"{subject} must be numbers from 0 to 1e100, but row {row + 1:,} has "
            f"{column.field.show(column.values[row]) or 'none'}. Correct it."
        )
    if not column.values[usable].any():
        raise DtreeError(f"{subject} are all zero. Give --weight another column.")
    return column.values


def _divide(
    table: Table, options: Options, y: Array, rows: Array, regression: bool, by_position: bool
) -> tuple[Array, Array]:
    """The rows that train, and those held out."""
    if options.holdout_where:
        held = meets(options.holdout_where, table)[rows]
        if held.all() or not held.any():
            which = "Every" if held.all() else "No"
            raise DtreeError(f"{which} row meets '{options.holdout_where}'. Hold out only some.")
    elif options.holdout:
        drawn = rows if by_position else sampling.by_value(table, rows)
        mask = np.zeros(len(y), bool)
        mask[drawn] = sampling.held_out(y[drawn], options.holdout, options.seed, regression)
        held = mask[rows]
    else:
        return rows, rows[:0]
    return rows[~held], rows[held]


def _features(
    table: Table, options: Options, roles: dict[int, str], train: Array
) -> tuple[tuple[int, ...], dict[int, str]]:
    """The columns to split on, in order, and why each of the others is not."""
    named = find_all(options.features, table.names)
    for index in named:
        if problem := roles.get(index) or table.columns[index].problem:
            raise DtreeError(f"'{table.names[index]}' cannot be in --features: {problem}.")
    left_out = dict.fromkeys(find_all(options.ignore, table.names), IGNORED) | roles
    chosen = set(named)
    for index, column in enumerate(table.columns):
        if index in left_out or index in chosen:
            continue
        if named:
            left_out[index] = NOT_CHOSEN
        elif column.missing == table.rows:
            left_out[index] = "empty"
        elif reason := column.problem or identifier(column, train):
            left_out[index] = reason
    others = len(table.columns) - len(left_out) > 1
    if others and not named and 0 not in left_out and counts_rows(table.columns[0]):
        left_out[0] = NUMBERS_THE_ROWS
    features = tuple(i for i in named or range(len(table.columns)) if i not in left_out)
    if not features:
        reasons = [f"{table.names[i]} ({left_out[i]})" for i in sorted(left_out) if i not in roles]
        if not reasons:
            raise DtreeError(
                "There is no column to split on besides the target. "
                "If the cells were not told apart, give --separator."
            )
        raise DtreeError(
            f"No usable column is left: {text.listed(reasons, 5)}. "
            "An identifier is used if --features names it."
        )
    return features, left_out
