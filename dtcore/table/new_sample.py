"""New rows made ready for evaluating a tree: its population, their weights and their target."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dtcore import progress, text
from dtcore.arrays import Array, where
from dtcore.errors import DtreeError
from dtcore.files import expanded
from dtcore.options import Options
from dtcore.read.cells import as_text
from dtcore.read.names import find
from dtcore.read.raw import Raw
from dtcore.read.source import Source, drain, is_address
from dtcore.table.categories import as_it_looks
from dtcore.table.conditions import Condition, column_and_sign
from dtcore.table.kinds import typed_table
from dtcore.table.new_rows import NewColumn, NewRows, lacks_positions, other_labels, position_of
from dtcore.table.prepare import check_weights
from dtcore.tree.costs import class_named
from dtcore.tree.field import Field, is_missing
from dtcore.tree.schema import Schema
from dtcore.tree.target import Classification

# Matching the labels of new rows to a tree's classes, and what to do about those that are none.


MOST_NAMED = 4
Meanings = Mapping[Any, Any] | Sequence[str]
"""The classes that some labels mean: a dict, or each typed as LABEL=CLASS."""


@dataclass(frozen=True, eq=False)
class NewLabels:
    """The target of new rows, for a tree of classes."""

    target: Classification
    y: Array
    """Each row's class, or −1 if its label is missing or unknown."""
    unknown: dict[str, float]
    """The labels that are no class, each with its rows, the commonest first."""
    is_unknown: Array
    """For each row."""
    frequency: Array | None

    @classmethod
    def read(
        cls,
        column: NewColumn,
        target: Classification,
        meanings: Meanings,
        frequency: Array | None,
    ) -> "NewLabels":
        """Labels match as categories do. `meanings` gives the class of others."""
        words, classes = column.cells, _classes(column, target)
        for label, name in _pairs(meanings, target):
            classes[words.among([label.strip()])] = class_named(name, target)
        unknown = (classes < 0) & ~column.missing_words
        rows = rows_by_word(column, unknown, frequency)
        return cls(target, classes.take(words.codes), rows, unknown.take(words.codes), frequency)

    def resembled(self, label: str) -> str | None:
        """The one class that differs from a label only in case, spaces and signs at its end."""
        alike = [name for name in self.target.names if _bare(name) == _bare(label)]
        return alike[0] if len(alike) == 1 else None

    @property
    def spoil_the_scores(self) -> bool:
        """Whether scores without the unknown labels would mislead.

        They would if those are most of the labels, or may stand for a class that no row has.
        """
        if not self.unknown:
            return False
        known = np.bincount(self.y + 1, self.frequency, len(self.target.names) + 1)[1:]
        absent = {self.target.names[label] for label in where(known == 0).tolist()}
        if sum(self.unknown.values()) >= known.sum() or np.count_nonzero(known) == 1 <= len(absent):
            return True
        return any(self.resembled(label) in absent for label in islice(self.unknown, 100))

    @property
    def _commonest(self) -> list[str]:
        return sorted(islice(self.unknown, MOST_NAMED))

    @property
    def mismatch(self) -> str:
        return other_labels(self.target, self._commonest + [*self.unknown][MOST_NAMED:])

    @property
    def way_out(self) -> str:
        """What to give the command."""
        pairs = [f"{label}={self.resembled(label) or 'CLASS'}" for label in self._commonest]
        flags = " ".join(f"--label {shlex.quote(pair)}" for pair in pairs)
        return f"Correct the labels, or say which class each means: {flags}"


def rows_by_word(column: NewColumn, chosen: Array, frequency: Array | None) -> dict[str, float]:
    """Some of a column's words, each with its rows, the commonest first."""
    words, found = column.cells, Counter[str]()
    rows = np.bincount(words.codes, frequency, len(words.words))
    for at in where(chosen & (rows > 0)).tolist():
        found[words.words[at]] += rows.item(at)
    return dict(sorted(found.items(), key=lambda pair: (-pair[1], pair[0])))


def _pairs(meanings: Meanings, target: Classification) -> list[tuple[str, str]]:
    if isinstance(meanings, Mapping):
        return [(as_text(label), as_text(name)) for label, name in meanings.items()]
    typed = meanings if isinstance(meanings, (list, tuple)) else [meanings]
    return [_typed_pair(str(one), target) for one in typed]


def _typed_pair(typed: str, target: Classification) -> tuple[str, str]:
    """The label and the class in LABEL=CLASS. Either may hold an = of its own."""
    pairs = [(typed[: sign.start()], typed[sign.end() :]) for sign in re.finditer("=", typed)]
    if not pairs:
        raise DtreeError(f"Write --label as LABEL=CLASS, not '{typed}'.")
    return next((pair for pair in pairs if target.field.code_of(pair[1]) >= 0), pairs[-1])


def _classes(column: NewColumn, target: Classification) -> Array:
    """Each word's class, or −1."""
    field, words = column.field, column.cells
    known = Field(target.name, "category", tuple(map(as_it_looks, target.names)))
    spelled = [*map(as_it_looks, words.words)]
    if field.kind == "number":
        numbers = words.as_numbers(field.cell_format.decimal or "point")
        for at in where(np.isfinite(numbers)).tolist():
            spelled[at] = text.exact(numbers[at])
    if column.raw.layout["format"] == "DataFrame":  # pandas reads a class such as None as missing
        spelled[-1] = field.cell_format.missing_category or ""
    exact = {name: label for label, name in enumerate(target.names)}
    pairs = zip(words.words, spelled, strict=True)
    classes = np.array([exact.get(word, known.code_of(other)) for word, other in pairs])
    classes[words.among(column.options.gaps)] = -1
    return classes


def _bare(label: str) -> str:
    return re.sub(r"[\s_\"']+|[.,;:!*]+$", "", label).casefold()


ONE_CLASS = Classification("", ("",))
"""Its statistics are a node's rows and their weight."""


@dataclass(frozen=True)
class ColumnChange:
    """What one of a tree's features holds in the new rows."""

    name: str
    is_used: bool
    """Whether the tree splits on it."""
    had_missing: bool
    missing: float | None
    """Its rows with a missing value; nothing if the new rows lack the column."""
    new_categories: dict[str, float]
    """Each with its rows, the commonest first. A tree knows only those of the columns it uses."""

    @property
    def is_newly_missing(self) -> bool:
        return bool(self.missing and not self.had_missing)

    @property
    def has_changed(self) -> bool:
        return self.missing is None or self.is_newly_missing or bool(self.new_categories)


@dataclass(frozen=True, eq=False)
class NewSample:
    """The rows that a tree is evaluated on. Arrays have an element per row."""

    values: list[Array]
    """As in `NewRows`."""
    size: int
    frequency: Array | None
    weight: Array | None
    """The rows' own, without their frequencies."""
    y: Array | None
    """Nothing if there is no target, or none that can be scored."""
    labels: NewLabels | None
    columns: list[ColumnChange]
    outside: int
    """The table's rows that do not meet the tree's conditions."""
    notes: tuple[str, ...]

    @property
    def labelled(self) -> Array:
        """The rows that are scored."""
        return np.arange(0) if self.y is None else where(~is_missing(self.y))

    @property
    def total_weight(self) -> Array | None:
        if self.weight is None or self.frequency is None:
            return self.frequency if self.weight is None else self.weight
        return np.asarray(self.weight * self.frequency)

    @property
    def unknown_weight(self) -> float:
        """Of the rows whose label is no class."""
        return _rows(self.labels.is_unknown, self.total_weight) if self.labels else 0.0


def repeatable(source: Source) -> Source:
    """A pipe's bytes, since it can be read only once, or any other source as it is."""
    if is_address(source) or not (isinstance(source, (str, Path)) and expanded(source).is_fifo()):
        return source
    with expanded(source).open("rb") as stream:
        return drain(stream)


def _narrowed(raw: Raw, kept: Array) -> Raw:
    if kept.all():
        return raw
    rows = where(kept)
    columns = [cells.iloc[rows] for cells in raw.columns]
    return replace(raw, columns=columns, place=lambda row: raw.place(rows.item(row)))


class SampleReader:
    """Reads a table as a tree's data was read. The table narrows to the rows that count."""

    def __init__(self, raw: Raw, schema: Schema, options: Options) -> None:
        self.raw, self.schema, self.options = raw, schema, options
        self.notes = [*raw.notes]

    def sample(self, conform: Callable[[Raw, Options], NewRows], meanings: Meanings) -> NewSample:
        """`conform` reads the columns that the tree splits on."""
        if not len(self.raw.columns[0]):
            raise DtreeError("The table has no rows to evaluate the tree on.")
        outside = self._keep_population()
        frequency, weight = self._keep_weighted()
        rows = conform(self.raw, self.options)
        self.notes += rows.cautions
        y, labels = self._target(meanings, frequency)
        columns = [*self._changes(rows, frequency)]
        notes = tuple(dict.fromkeys(self.notes))
        return NewSample(
            rows.values, rows.rows, frequency, weight, y, labels, columns, outside, notes
        )

    def _column(self, index: int) -> NewColumn | None:
        schema, field = self.schema, self.schema.fields[index]
        at = position_of(field, self.raw)
        if at is None or (lacks_positions(self.raw, schema) and index >= schema.target_column):
            return None
        return NewColumn(field, self.raw, at, self.options, schema.origin.layout, self.notes)

    def _frequency_of(self, column: NewColumn, frequency: Array | None) -> Array | None:
        """How many rows each of a column's cells stands for."""
        counted = self.raw.rows_of(column.position)
        return frequency if counted is None else counted

    def _keep_population(self) -> int:
        """Apply the conditions that the tree was grown with, and count the rows that go."""
        conditions, kept = self.schema.options.where, np.ones(len(self.raw.columns[0]), bool)
        for typed in conditions:
            kept &= self._meets(typed)
        self._note_outside(outside := int(np.count_nonzero(~kept)), len(kept) - outside)
        self.raw = _narrowed(self.raw, kept)
        return outside

    def _note_outside(self, outside: int, kept: int) -> None:
        rule = " and ".join(self.schema.options.where)
        if not kept:
            raise DtreeError(f"No row meets the tree's condition {rule}. Give it rows that do.")
        if outside:
            rows = text.plural(outside, "row")
            self.notes.append(f"Left out {rows} outside the tree's population: {rule}.")

    def _meets(self, typed: str) -> Array:
        schema, raw = self.schema, self.raw
        index, _ = column_and_sign(typed, [field.name for field in schema.fields])
        field, column = schema.fields[index], self._column(index)
        if column is None:
            raise DtreeError(
                f"The tree is for rows with {typed}, and the data lacks {field.name}. "
                "Add that column."
            )
        if field.kind == "category" and not field.ordered:
            # The tree need not know these categories, and a new one is no missing value here.
            alone = Raw([field.name], [raw.columns[column.position]], raw.layout, raw.place)
            (own,) = typed_table(schema.origin, alone, self.options, {0: field}).columns
            field, values = own.field, own.values
        else:
            values = column.values
        fields = [field if at == index else other for at, other in enumerate(schema.fields)]
        return Condition.parse(typed, fields, lenient=True).holds(values)

    def _keep_weighted(self) -> tuple[Array | None, Array | None]:
        """The frequencies and the weights. As in training, a row goes if either is 0."""
        frequency, weight = (self._amounts(own) if own else None for own in self._amount_columns())
        kept = np.ones(len(self.raw.columns[0]), bool)
        for amounts in (frequency, weight):
            kept &= amounts is None or amounts > 0
        self._note_weightless(int(np.count_nonzero(~kept)), int(kept.sum()))
        self.raw = _narrowed(self.raw, kept)
        return (
            None if frequency is None else frequency[kept],
            None if weight is None else weight[kept],
        )

    def _note_weightless(self, weightless: int, kept: int) -> None:
        if not kept:
            raise DtreeError("Every row has a weight or frequency of zero. Correct that column.")
        if weightless:
            rows = text.plural(weightless, "row")
            self.notes.append(f"Left out {rows} with a weight or frequency of 0.")

    def _amount_columns(self) -> tuple[NewColumn | None, NewColumn | None]:
        """Those of the frequencies and of the weights."""
        schema = self.schema
        frequency = self._named(schema.options.frequency, "frequency", "each row counts once")
        named = None if schema.imported else schema.options.weight  # an import makes its own column
        weight = self._named(named, "weight", "the new rows are not weighted")
        if schema.weighted and not named:
            self.notes.append("The tree was fitted with weights. The new rows are not weighted.")
        return frequency, weight

    def _named(self, name: str | None, role: str, without: str) -> NewColumn | None:
        if not name:
            return None
        index = find(name, [field.name for field in self.schema.fields])
        if (column := self._column(index)) is None:
            name = self.schema.fields[index].name
            self.notes.append(f"The tree's {role} column {name} is absent, so {without}.")
        return column

    def _amounts(self, column: NewColumn) -> Array:
        check_weights(column.field, column.values, self.raw.place)
        return column.values

    def _target(
        self, meanings: Meanings, frequency: Array | None
    ) -> tuple[Array | None, NewLabels | None]:
        target, column, labels = self.schema.target, self._column(self.schema.target_column), None
        if meanings and not isinstance(target, Classification):
            raise DtreeError("--label needs classes, and this tree predicts a number.")
        if column is None:
            self.notes.append(f"There is no column {target.name}, so there are no scores.")
            return None, None
        frequency = self._frequency_of(column, frequency)
        if isinstance(target, Classification):
            labels = NewLabels.read(column, target, meanings, frequency)
            y, blank = labels.y, (labels.y < 0) & ~labels.is_unknown
            if labels.spoil_the_scores:
                return None, labels
        else:
            y, blank = column.values, np.isnan(column.values)
            if np.isinf(y).any():
                place = self.raw.place(int(np.isinf(y).argmax()))
                raise DtreeError(
                    f"{target.name} is infinite on {place}. Correct it or leave it blank."
                )
        if blank.all():
            self.notes.append(f"{target.name} is blank in every row, so there are no scores.")
            return None, None
        if unscored := _rows(blank, frequency):
            rows = text.plural(unscored, "row")
            self.notes.append(f"The scores leave out {rows} with no {target.name}.")
        return y, labels

    def _changes(self, rows: NewRows, frequency: Array | None) -> Iterator[ColumnChange]:
        schema = self.schema
        used = {index for index, values in enumerate(rows.values) if len(values)}
        features = sorted({*schema.features, *used})
        for done, index in enumerate(features):
            progress.report("Comparing columns", done / len(features))
            field, column, new = schema.fields[index], self._column(index), dict[str, float]()
            own = self._frequency_of(column, frequency) if column else None
            if column is None:
                missing = None
            elif field.kind == "category" and index in used:
                new = rows_by_word(column, column.unseen_words, own)
                missing = ((column.codes < 0) & column.missing_words).take(column.cells.codes)
            elif index in used or column.is_native:
                missing = np.isnan(rows.values[index] if index in used else column.values)
            else:  # A column that the tree does not need is not parsed, and so cannot be refused.
                missing = column.surely_missing.take(column.cells.codes)
            count = None if missing is None else _rows(missing, own)
            yield ColumnChange(field.name, index in used, index in schema.has_missing, count, new)


def _rows(chosen: Array, frequency: Array | None) -> float:
    return float(chosen.sum() if frequency is None else frequency[chosen].sum())
