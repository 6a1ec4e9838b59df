"""Reading new rows for a tree. Each column is read as it was in training, and by itself.

No kind is decided here, and no category is added: the tree's fields say how cells are read. Only
the decimal mark and the date order may differ from training's, where the new cells show that
beyond doubt, as when a spreadsheet in another country has saved the file again.
"""

import dataclasses
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read import (
    ALWAYS_MISSING,
    PANDAS_MISSING,
    DistinctCells,
    Raw,
    Readings,
    as_written,
    holds_32_bits,
    means_missing,
    native_values,
)
from dtcore.table.values import (
    ambiguity_note,
    ambiguous_number,
    deserves_note,
    likely_decimal,
    order_problem,
    settled_order,
)
from dtcore.tree import Classification, Field, Schema, is_missing


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to predict, with their columns typed and coded as in training."""

    values: list[Array]
    """An array for each of the schema's fields. It is empty if the field was not needed."""
    rows: int
    cautions: tuple[str, ...] = ()
    """Notes on what had to be decided in reading the rows, such as a decimal mark."""
    findings: tuple[str, ...] = ()
    """Notes on the rows' missing values, unseen categories and unknown classes."""
    positions: Mapping[int, int] = dataclasses.field(default_factory=dict)
    """For each needed field, by its index, its position among the raw columns."""

    @property
    def notes(self) -> tuple[str, ...]:
        return self.findings + self.cautions


def read_new_rows(raw: Raw, schema: Schema, needed: Collection[int], options: Options) -> NewRows:
    """Find the needed columns by name, and read them."""
    positions = _needed_positions(raw, schema, needed, options)
    values = [np.empty(0)] * len(schema.fields)
    cautions: list[str] = []
    findings: list[str] = []
    for index, position in positions.items():
        column = NewColumn(
            trained=schema.fields[index],
            raw=raw,
            position=position,
            options=options,
            trained_layout=schema.origin.layout,
            notes=cautions,
        )
        values[index] = column.values
        findings += column.findings()
    findings += _unknown_class_notes(raw, schema)
    return NewRows(
        values,
        rows=len(raw.columns[0]),
        cautions=tuple(cautions),
        findings=tuple(findings),
        positions=positions,
    )


def values_of_row(
    raw: Raw, schema: Schema, rows: NewRows, needed: Collection[int], row: int
) -> tuple[dict[int, float], dict[int, str]]:
    """One row's values by column, and the text of each cell that its value would misrepresent.

    Such a cell is an unseen category, which counts as missing, or a blank that is read as a
    category.
    """
    values = {index: rows.values[index].item(row) for index in needed}
    written = {}
    for index, value in values.items():
        field = schema.fields[index]
        position = position_of(field, raw)
        if field.kind != "category" or position is None:
            continue
        word = DistinctCells.of(raw.columns[position].iloc[[row]]).words[0].strip()
        missing = {*ALWAYS_MISSING, *PANDAS_MISSING, *field.cell_format.missing_words}
        is_unseen = value < 0 and word not in missing
        is_blank_category = value >= 0 and not word
        if is_unseen or is_blank_category:
            written[index] = word
    return values, written


# Finding the tree's columns.


def position_of(field: Field, raw: Raw) -> int | None:
    """The position of a training column among the new rows' columns, if they have it."""
    return raw.position(field.name, field.source_name)


def is_short_and_nameless(raw: Raw, schema: Schema) -> bool:
    """Whether the rows have fewer columns than in training, and no header to match them by."""
    by_position = schema.origin.layout.get("header") == "none" and not any(raw.header)
    return by_position and len(raw.names) < len(schema.fields)


def with_needed_text(raw: Raw, fields: Sequence[Field], options: Options) -> Raw:
    """The table with text again in the parsed columns that training read in another way.

    For example, the reader's number 1.10 may be a category, and its 1.234 may mean 1234.
    """
    parsed = raw.parsed
    if not parsed:
        return raw
    positions = []
    for field in fields:
        cell_format = field.cell_format
        has_other_mark = not options.decimal and cell_format.decimal not in (None, parsed.decimal)
        if field.kind == "date" or field.needs_text or cell_format.percent or has_other_mark:
            positions.append(position_of(field, raw))
    return raw.with_text(position for position in positions if position is not None)


def _needed_positions(
    raw: Raw, schema: Schema, needed: Collection[int], options: Options
) -> dict[int, int]:
    """The position of each needed column. Rows that lack one are refused."""
    positions = {}
    absent = []
    for index in sorted(needed):
        position = position_of(schema.fields[index], raw)
        if position is None:
            absent.append(schema.fields[index].name)
        else:
            positions[index] = position
    if absent:
        message = (
            f"The tree needs {'a column' if len(absent) == 1 else 'columns'} that the data lacks: "
            f"{text.listed(absent)}. The data has {text.listed(raw.names, 12)}."
        )
        if schema.options.query and not options.query:
            message += " If the tree's query derives it, give its --query again."
        raise DtreeError(message)

    # Probably the target was left out, and then the columns after it are in the wrong places.
    if is_short_and_nameless(raw, schema) and schema.target_column < max(needed, default=0):
        raise DtreeError(
            f"The data has no header, and {len(raw.names):,} columns where training had "
            f"{len(schema.fields):,}. Give it the same columns, with the target blank, or name "
            "them column_1 and so on."
        )
    return positions


def _unknown_class_notes(raw: Raw, schema: Schema) -> list[str]:
    """A note on classes in the new rows' target, if they have one, that training did not have."""
    target = schema.target
    field = schema.fields[schema.target_column]
    position = position_of(field, raw)
    if position is None or field.kind != "category" or not isinstance(target, Classification):
        return []
    cells = DistinctCells.of(raw.columns[position])
    labels = set(cells.words) - cells.missing_words - ALWAYS_MISSING
    classes = target.field
    unknown = sorted(label for label in labels if classes.code_of(label) < 0)
    if not unknown:
        return []
    return [f"{unknown_labels_sentence(target, unknown)} No prediction can match those rows."]


def unknown_labels_sentence(target: Classification, unknown: Collection[str]) -> str:
    """A sentence that sets the unknown labels of new rows beside the tree's classes."""
    labels = text.listed([f"'{label}'" for label in unknown], 4)
    classes = text.listed([f"'{name}'" for name in target.names], 4)
    return f"{target.name} has {labels} here, but the tree's classes are {classes}."


# Reading one column.


@dataclass(frozen=True, eq=False)
class NewColumn:
    """One column of new rows, read as it was in training.

    Nothing is read until it is asked for, so a column that a tree does not need is never refused.
    """

    trained: Field
    raw: Raw
    position: int
    """The column's position among the raw columns."""
    options: Options
    trained_layout: Mapping[str, str]
    notes: list[str]
    """The caller's list, to which reading adds a note on each thing that it had to decide."""

    @lazy
    def field(self) -> Field:
        """The field from training, with its format overruled by the options for these rows."""
        options = self.options
        if not (options.decimal or options.date_order or options.first_year or options.gaps):
            return self.trained
        trained = self.trained.cell_format
        return self.trained.with_format(
            decimal=options.decimal or trained.decimal,
            date_order=options.date_order or trained.date_order,
            first_year=options.first_year or trained.first_year,
            missing_words=(*trained.missing_words, *options.gaps),
        )

    @lazy
    def cells(self) -> DistinctCells:
        row_counts = self.raw.row_counts_of(self.position)
        cells = DistinctCells.of(self.raw.columns[self.position], row_counts)
        return cells.without_unit(self.field.cell_format.unit)

    @property
    def is_native(self) -> bool:
        """Whether the cells already have the field's type, number or date, and need no parsing."""
        dtype = self.raw.columns[self.position].dtype
        if self.field.kind == "date":
            return dtype.kind == "M" and not self.field.cell_format.clock
        return self.field.kind == "number" and dtype.kind in "iufbm"

    @lazy
    def values(self) -> Array:
        """Each row's number, date or code."""
        if self.field.kind == "category":
            return self.codes.take(self.cells.codes)
        values = self._native_values() if self.is_native else self._parsed_values()
        return self.field.without_sentinels(values)

    def findings(self) -> list[str]:
        """A note that counts the missing values and unseen categories, if there are any."""
        without_value = int(np.count_nonzero(is_missing(self.values)))
        if not without_value:
            return []
        unseen = self.cells.count(self.unseen_words) if self.field.kind == "category" else 0
        missing = without_value - unseen
        counts = []
        if missing:
            counts.append(text.plural(missing, "missing value"))
            self._note_lost_category()
        if unseen:
            categories = text.plural(unseen, "unseen category", "unseen categories")
            counts.append(f"{categories}, treated as missing")
        return [f"{self.field.name}: {' and '.join(counts)}."]

    def _note_lost_category(self) -> None:
        """Warn if some of a DataFrame's missing values may have been a category such as NA."""
        lost = PANDAS_MISSING.intersection(self.field.categories)
        if lost and self.raw.is_frame:
            self.notes.append(
                f"{self.field.name} had both missing values and the category '{min(lost)}' in "
                "training. To keep them apart, give the file's path, or read it with "
                "keep_default_na=False."
            )

    # What each word of `cells` means.

    @lazy
    def codes(self) -> Array:
        """The code of each word's category, or −1 if it is missing or unseen."""
        cells = self.cells
        written = [*map(str, cells.originals), ""]
        codes = np.array([self.trained.code_of(cell) for cell in written], np.int32)
        if self.options.gaps:
            codes[cells.among(self.options.gaps)] = -1
        code_of_blank = codes[-1]
        if code_of_blank >= 0 and (blanks := cells.count(cells.among([""]))):
            self.notes.append(
                f"{self.field.name}: {text.plural(blanks, 'missing value')} read as the category "
                f"'{self.field.categories[code_of_blank]}', since training had that and no missing "
                "values."
            )
        return codes

    @lazy
    def missing_words(self) -> Array:
        """Which words, such as NA, mean a missing value unless training had them as categories."""
        usual = filter(means_missing, self.cells.words)
        return self.cells.among({*self.field.cell_format.missing_words, *usual})

    @property
    def surely_missing(self) -> Array:
        """Which words mean a missing value, whatever categories training had."""
        if self.field.kind != "category":
            return self.missing_words
        cell_format = self.field.cell_format
        words = {*ALWAYS_MISSING, *cell_format.missing_words}
        if cell_format.missing_category is not None:  # a blank means that category
            words.remove("")
        return self.cells.among(words)

    @property
    def unseen_words(self) -> Array:
        """Which words are categories that training did not have."""
        return np.asarray((self.codes < 0) & ~self.missing_words)

    def rows_by_word(self, chosen: Array, frequency: Array | None) -> dict[str, float]:
        """The number of rows for each word in the mask `chosen`, the commonest word first."""
        cells = self.cells
        rows = np.bincount(cells.codes, frequency, len(cells.words))
        totals = Counter[str]()
        for index in np.flatnonzero(chosen & (rows > 0)).tolist():
            totals[cells.words[index]] += rows.item(index)
        return dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))

    # Numbers and dates.

    def _native_values(self) -> Array:
        cells = self.raw.columns[self.position]
        values = native_values(cells)
        if not (holds_32_bits(cells) or self.field.stored.type == "float32"):
            return values
        # A 32-bit 1.7 is 1.70000005, but must take the same branch as a text file's 1.7.
        written = as_written(values)
        # Older trees were grown on the longer value. The lesser is below a threshold if either is.
        return np.minimum(written, values) if self.field.cell_format.as_held else written

    def _parsed_values(self) -> Array:
        field = self.field
        if field.kind == "number":
            field = field.with_format(decimal=self._decimal())
            self._check_percentages()
        elif not field.cell_format.clock:
            field = field.with_format(date_order=self._date_order())
        values = field.read(self.cells)

        strays = np.isnan(values) & ~self.missing_words
        if strays.any():
            stray = f"{field.name} has {self._cite(strays)}, which is no {field.noun}."
            if not field.cell_format.lenient:
                raise DtreeError(f"{stray} Correct it, or read it as missing with --gaps.")
            self.notes.append(f"{stray} It is taken as missing, as such words were in training.")
        return values[self.cells.codes]

    def _decimal(self) -> str | None:
        """The decimal mark of the new cells: that of training, unless they show another."""
        trained = self.field.cell_format.decimal
        if self.options.decimal:
            return self.options.decimal
        readings = self.cells.number_readings()
        example = ambiguous_number(readings)
        separator = self.raw.layout.get("separator") if len(self.raw.columns) > 1 else None
        # A file with another separator was saved by another program, which may use another mark.
        is_same_program = separator in (None, self.trained_layout.get("separator"))

        if readings.winner:
            if example and trained and trained != readings.winner and is_same_program:
                raise self._conflict_error(readings, trained, readings.winner, "--decimal")
            return readings.winner
        if example is None or (trained and is_same_program):
            return trained

        # Where commas now part the cells, a point is a decimal point whatever training had.
        if trained is None or (separator == "comma" and "." in example):
            decimal = likely_decimal(example, separator)
        else:
            decimal = trained
        if trained == "comma" or deserves_note(example, separator, decimal):
            self.notes.append(ambiguity_note(self.field.name, example, decimal))
        return decimal

    def _check_percentages(self) -> None:
        had_percentages = self.field.cell_format.percent
        if self.cells.has_percentages == had_percentages:
            return
        if np.isnan(self.cells.as_numbers("point")).all():
            return
        had = "percent signs, so 5% has to be 0.05 here" if had_percentages else "no percent signs"
        self.notes.append(f"Check {self.field.name}: in training it had {had}.")

    def _date_order(self) -> str:
        """The date order of the new cells: that of training, unless they show another."""
        trained = self.field.cell_format.date_order
        readings = self.cells.date_readings(trained, self.field.cell_format.first_year)
        if len(readings.values) == 1 or self.options.date_order or trained in readings.likeliest:
            return readings.preferred_or_likeliest(trained)
        if trained and readings.ambiguous(trained, readings.likeliest[0]).any():
            raise self._conflict_error(readings, trained, readings.likeliest[0], "--date-order")

        order = settled_order(readings)
        if order is None and (problem := order_problem(readings)):
            raise DtreeError(f"{self.field.name} cannot be read: {problem}.")
        if trained:
            self.notes.append(
                f"{self.field.name} is read as {order}, but was {trained} in training."
            )
        return readings.preferred_or_likeliest(order)

    def _conflict_error(
        self, readings: Readings, trained: str, shown: str, option: str
    ) -> DtreeError:
        """The error for a column where one cell contradicts training and another is ambiguous."""
        contrary = self._cite(readings.only_under(shown, trained))
        ambiguous = self._cite(readings.ambiguous(trained, shown))
        return DtreeError(
            f"{self.field.name} was read with {option} {trained} in training, but has {contrary}, "
            f"which leaves {ambiguous} ambiguous. Correct it, or give {option} {shown}."
        )

    def _cite(self, words: Array) -> str:
        return self.cells.cite(words, self.raw)
