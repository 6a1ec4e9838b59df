"""Reading new rows for a tree. Each column is read as it was in training, and by itself."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read import dates, numbers
from dtcore.read.raw import Raw
from dtcore.table.cells import (
    DistinctCells,
    as_written,
    guess_decimal,
    holds_32_bits,
    native_values,
)
from dtcore.tree.field import Field, is_missing
from dtcore.tree.schema import Schema
from dtcore.tree.target import Classification

# Finding a tree's columns in other data.


def with_needed_text(raw: Raw, fields: Sequence[Field], options: Options) -> Raw:
    """With the text of each parsed column that training read otherwise: 1.10 may be a category."""
    if not (parsed := raw.parsed):
        return raw

    def differs(field: Field) -> bool:
        other_mark = not options.decimal and field.cell_format.decimal not in (None, parsed.decimal)
        return field.kind == "date" or field.has_words or other_mark or field.cell_format.percent

    places = (position_of(field, raw) for field in fields if differs(field))
    return raw.with_text(at for at in places if at is not None)


def position_of(field: Field, raw: Raw) -> int | None:
    """The position of a training column among the new rows' columns, if they have it."""
    return raw.position(field.name, field.source_name)


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to predict, with their columns typed and coded as in training."""

    values: list[Array]
    """An array for each of the schema's fields. Those that were not asked for are empty."""
    rows: int
    cautions: tuple[str, ...] = ()
    """What was decided in reading them."""
    findings: tuple[str, ...] = ()
    """Their missing values, unseen categories and unknown classes."""
    places: Mapping[int, int] = dataclasses.field(default_factory=dict)
    """Where each field that was asked for is among the raw columns."""

    @property
    def notes(self) -> tuple[str, ...]:
        return *self.findings, *self.cautions


def conform(raw: Raw, schema: Schema, needed: Collection[int], options: Options) -> NewRows:
    """Find the needed columns by name, and read them."""
    fields = schema.fields
    places = {i: at for i in sorted(needed) if (at := position_of(fields[i], raw)) is not None}
    if absent := [fields[index].name for index in sorted(needed) if index not in places]:
        is_underived = bool(schema.options.query and not options.query)
        raise DtreeError(
            f"The tree needs {'a column' if len(absent) == 1 else 'columns'} that the data lacks: "
            f"{text.listed(absent)}. The data has {text.listed(raw.names, 12)}."
            + " If the tree's query derives it, give its --query again."
            * is_underived
        )
    _check_positions(raw, schema, needed)
    values, cautions, findings = [np.empty(0)] * len(fields), list[str](), list[str]()
    for index, at in places.items():
        column = NewColumn(fields[index], raw, at, options, schema.origin.layout, cautions)
        values[index] = column.values
        findings += column.findings()
    findings += _unknown_classes(raw, schema)
    return NewRows(values, len(raw.columns[0]), tuple(cautions), tuple(findings), places)


def one_row(
    raw: Raw, schema: Schema, rows: NewRows, needed: Collection[int], row: int
) -> tuple[dict[int, float], dict[int, str]]:
    """By column, a row's values; and its unseen categories, and blanks that are read as one."""
    values, written = {at: rows.values[at].item(row) for at in needed}, {}
    for index, value in values.items():
        field = schema.fields[index]
        if field.kind == "category" and (at := position_of(field, raw)) is not None:
            word = DistinctCells.of(raw.columns[at].iloc[[row]]).words[0].strip()
            missing = numbers.ALWAYS_MISSING.union(
                numbers.PANDAS_MISSING, field.cell_format.missing_words
            )
            if word not in missing if value < 0 else not word:
                written[index] = word
    return values, written


def _overruled(field: Field, options: Options) -> Field:
    """A column of training, to be read with the options that are given now."""
    names = ("decimal", "date_order", "first_year")
    changes = {name: value for name in names if (value := getattr(options, name))}
    if options.gaps:
        changes["missing_words"] = (*field.cell_format.missing_words, *options.gaps)
    return replace(field, cell_format=replace(field.cell_format, **changes)) if changes else field


def lacks_positions(raw: Raw, schema: Schema) -> bool:
    """Whether columns are known by their positions alone, and there are fewer than in training."""
    by_position = schema.origin.layout.get("header") == "none" and not any(raw.header)
    return by_position and len(raw.names) < len(schema.fields)


def _check_positions(raw: Raw, schema: Schema, needed: Collection[int]) -> None:
    """Refuse rows with no header and too few columns, unless only a final target is absent."""
    width, target = len(schema.fields), schema.target_column
    if lacks_positions(raw, schema) and target < max(needed, default=0):
        raise DtreeError(
            f"The data has no header, and {len(raw.names):,} columns where training had {width:,}. "
            "Give it the same columns, with the target blank, or name them column_1 and so on."
        )


def _unknown_classes(raw: Raw, schema: Schema) -> Iterator[str]:
    """A note on classes in the new rows' target, if they have one, that training did not have."""
    field = schema.fields[schema.target_column]
    at = position_of(field, raw)
    if at is not None and isinstance(schema.target, Classification) and field.kind == "category":
        words, known = DistinctCells.of(raw.columns[at]), schema.target.field
        others = set(words.words) - words.missing_words - numbers.ALWAYS_MISSING
        if unknown := sorted(name for name in others if known.code_of(name) < 0):
            yield f"{other_labels(schema.target, unknown)} No prediction can match those rows."


def other_labels(target: Classification, unknown: Collection[str]) -> str:
    new, old = ([f"'{name}'" for name in own] for own in (unknown, target.names))
    return (
        f"{target.name} has {text.listed(new, 4)} here, but the tree's classes are "
        f"{text.listed(old, 4)}."
    )


@dataclass(frozen=True, eq=False)
class NewColumn:
    """Reads one column of new rows as it was read in training, and adds to the `notes`."""

    trained: Field
    raw: Raw
    at: int
    options: Options
    trained_layout: Mapping[str, str]
    notes: list[str]

    @lazy
    def field(self) -> Field:
        """The trained one, with what the options overrule."""
        return _overruled(self.trained, self.options)

    @lazy
    def words(self) -> DistinctCells:
        words = DistinctCells.of(self.raw.columns[self.at], self.raw.rows_of(self.at))
        return words.without_unit(self.field.cell_format.unit)

    @property
    def is_native(self) -> bool:
        """Whether the cells are numbers or dates already."""
        kinds = {"date": "M", "number": "iufbm", "category": ""}[self.field.kind]
        return self.raw.columns[self.at].dtype.kind in kinds and not self.field.cell_format.clock

    @lazy
    def values(self) -> Array:
        field = self.field
        if field.kind == "category":
            return self.codes.take(self.words.codes)
        if self.is_native:
            return field.without_sentinels(self._native_values())
        return field.without_sentinels(self._parsed(field, self.words))

    def _native_values(self) -> Array:
        """A 32-bit 1.7 is a little more than 1.7, and is to go where a file's 1.7 does."""
        cells, field = self.raw.columns[self.at], self.field
        values = native_values(cells)
        if not (holds_32_bits(cells) or field.stored.type == "float32"):
            return values
        written = as_written(values)
        return np.minimum(written, values) if field.cell_format.as_held else written

    @lazy
    def codes(self) -> Array:
        """Each word's category, or −1."""
        field, words = self.field, self.words
        cells = [*map(str, words.originals), ""]
        codes = np.array([self.trained.code_of(cell) for cell in cells], np.int32)
        if self.options.gaps:
            codes[words.among(self.options.gaps)] = -1
        if codes[-1] >= 0 and (missing := words.count(words.among([""]))):
            self.notes.append(
                f"{field.name}: {text.plural(missing, 'missing value')} read as the category "
                f"'{field.categories[codes[-1]]}', since training had that and no missing values."
            )
        return codes

    @lazy
    def missing_words(self) -> Array:
        """Which words mean a missing value, unless they are categories."""
        usual = filter(numbers.means_missing, self.words.words)
        return self.words.among({*self.field.cell_format.missing_words, *usual})

    @property
    def surely_missing(self) -> Array:
        """Which words mean a missing value, whatever categories training had."""
        cell_format = self.field.cell_format
        if self.field.kind != "category":
            return self.missing_words
        missing = self.words.among(numbers.ALWAYS_MISSING.union(cell_format.missing_words))
        missing[self.words.among([""])] = cell_format.missing_category is None
        return missing

    @property
    def unseen_words(self) -> Array:
        """Which words are categories that training did not have."""
        return np.asarray((self.codes < 0) & ~self.missing_words)

    def findings(self) -> list[str]:
        """A note that counts the missing values and unseen categories, if there are any."""
        field, counts = self.field, []
        if not (absent := int(np.count_nonzero(is_missing(self.values)))):
            return []
        unseen = self.words.count(self.unseen_words) if field.kind == "category" else 0
        if missing := absent - unseen:
            counts.append(text.plural(missing, "missing value"))
        if unseen:
            categories = text.plural(unseen, "unseen category", "unseen categories")
            counts.append(f"{categories}, treated as missing")
        may_be_lost = missing and self.raw.layout["format"] == "DataFrame"
        if may_be_lost and (lost := numbers.PANDAS_MISSING.intersection(field.categories)):
            self.notes.append(
                f"{field.name} had both missing values and the category '{min(lost)}' in training. "
                "To keep them apart, give the file's path, or read it with keep_default_na=False."
            )
        return [f"{field.name}: {' and '.join(counts)}."]

    def _parsed(self, field: Field, words: DistinctCells) -> Array:
        values = self._dates(field, words) if field.kind == "date" else self._numbers(field, words)
        values = np.where(words.among(field.cell_format.missing_words), np.nan, values)
        strays = np.isnan(values) & ~self.missing_words
        if strays.any():
            found = f"{field.name} has {words.first(strays, self.raw)}, which is no {field.noun}."
            if not field.cell_format.lenient:
                raise DtreeError(f"{found} Correct it, or read it as missing with --gaps.")
            self.notes.append(f"{found} It is taken as missing, as such words were in training.")
        return values[words.codes]

    def _numbers(self, field: Field, words: DistinctCells) -> Array:
        readings, decimal = words.all_numbers(), field.cell_format.decimal
        likeliest, ambiguous = words.likeliest(readings), words.ambiguous(readings)
        separator = self.raw.layout.get("separator") if len(self.raw.columns) > 1 else None
        resaved = separator not in (None, self.trained_layout.get("separator"))
        if self.options.decimal:
            pass
        elif len(likeliest) == 1:
            if ambiguous.any() and decimal and decimal not in likeliest and not resaved:
                raise self._conflict(words, readings, decimal, likeliest[0], "--decimal")
            decimal = likeliest[0]
        elif ambiguous.any() and (resaved or decimal is None):
            example = words.words[ambiguous.argmax()]
            # Where commas now part the cells, a point is a decimal point whatever training had.
            usual = None if separator == "comma" and "." in example else decimal
            decimal, note = guess_decimal(field.name, example, separator, usual, decimal)
            self.notes.extend(note)
        percent = words.has_percentages
        if percent != field.cell_format.percent and not np.isnan(readings["point"]).all():
            had = "no percent signs" if percent else "percent signs, so 5% has to be 0.05 here"
            self.notes.append(f"Check {field.name}: in training it had {had}.")
        return words.reading(readings[decimal or "point"], field.cell_format)

    def _dates(self, field: Field, words: DistinctCells) -> Array:
        if field.cell_format.clock:
            return dates.times(words.shapes)
        order = field.cell_format.date_order
        readings = words.all_dates(order, field.cell_format.first_year)
        likeliest = words.likeliest(readings)
        if len(readings) == 1 or (order and (order in likeliest or self.options.date_order)):
            return readings.get(order or "", readings[likeliest[0]])
        if order and words.ambiguous({o: readings[o] for o in (order, likeliest[0])}).any():
            raise self._conflict(words, readings, order, likeliest[0], "--date-order")
        other, values, problem = words.best_dates(readings)
        if problem:
            raise DtreeError(f"{field.name} cannot be read: {problem}.")
        if order:
            self.notes.append(f"{field.name} is read as {other}, but was {order} in training.")
        return values

    def _conflict(
        self, words: DistinctCells, readings: dict[str, Array], usual: str, other: str, option: str
    ) -> DtreeError:
        """The error for cells that contradict training, where others could be read either way."""
        contrary = np.isnan(readings[usual]) & ~np.isnan(readings[other])
        ambiguous = words.ambiguous({name: readings[name] for name in (usual, other)})
        return DtreeError(
            f"{self.trained.name} was read with {option} {usual} in training, but has "
            f"{words.first(contrary, self.raw)}, which leaves {words.first(ambiguous, self.raw)} "
            f"ambiguous. Correct it, or give {option} {other}."
        )
