"""Deciding whether each raw column holds numbers, dates or categories, and reading it so."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from dtcore import progress, text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import dates, numbers
from dtcore.read.bundled import BUNDLED
from dtcore.read.dates import is_date
from dtcore.read.footer import SUBTOTAL, TOTAL
from dtcore.read.names import find_all
from dtcore.read.raw import Cells, Origin, Raw
from dtcore.table.categories import (
    category_column,
    in_trained_order,
    in_typed_order,
    typed_orders,
    without_order,
)
from dtcore.table.cells import (
    FEW_VALUES,
    TOO_LONG,
    DistinctCells,
    guess_decimal,
    native_column,
    number_label,
)
from dtcore.table.identifiers import are_nearly_all_different
from dtcore.table.stored import as_declared, as_parsed
from dtcore.table.table import Column, Table
from dtcore.tree.field import CellFormat, Field, Kind

# Notes for the user on why a column is read as text.


SEARCHED = 10_000
"""So many of the first and the last different words are searched for a total."""
_SERIAL = re.compile(r"1{5}(?:[.,]1+)?")
"""The shape of the days since 1900, from the year 1927 on."""


def about_serials(name: str, words: DistinctCells, raw: Raw) -> Iterator[str]:
    """A note on a column of dates in which a spreadsheet has left some as counts of days."""
    if not (words.numbers or words.dates):
        return
    serials = words.shapes.where(_SERIAL.fullmatch)
    if serials.any() and words.shapes.where(is_date).any():
        yield (
            f"{name} mixes dates with numbers such as {words.first(serials, raw)}, which may be "
            "Excel's serial numbers for dates. Format all of its cells as dates, and save it again."
        )


def about_text(name: str, words: DistinctCells, raw: Raw, missing: frozenset[str]) -> Iterator[str]:
    """Notes on why a column that resembles numbers is text, and on rows that may be totals."""
    many = len(words.words) > FEW_VALUES + 1
    if many and len(units := words.units or (words.currencies if words.numbers else [])) > 1:
        yield (
            f"{name} is read as text, since its numbers are in {text.listed(units, 3)}. "
            "Convert them to one unit to split it by threshold."
        )
    elif many and words.are_durations:
        yield (
            f"{name} holds durations, which are read as text. "
            "Write them as hours or seconds to split them by threshold."
        )
    elif serials := [*about_serials(name, words, raw)]:
        yield from serials
    elif words.numbers and words.padded.any():
        yield (
            f"{name} is read as text, since {words.first(words.padded, raw)} has a leading zero, "
            "as a code would; --numeric reads the column as numbers."
        )
    elif words.numbers:
        values = np.where(words.bounds, np.nan, words.numbers[words.likeliest(words.numbers)[0]])
        strays = words.strays(values, missing)
        many = bool(np.count_nonzero(~np.isnan(values)) > max(FEW_VALUES, 4 * strays.sum()))
        strays &= many or np.array([not any(map(str.isdigit, w)) for w in words.words])
        mostly = words.counts[~np.isnan(values)].sum() > 2 * words.counts[strays].sum()
        if (many or mostly) and strays.any():
            yield (
                f"{name} is read as text, since it has {words.first(strays, raw)}; "
                "--numeric reads such words as missing."
            )
    if "header" in raw.layout and name == raw.names[0]:
        ends = words.words[:SEARCHED] + words.words[-SEARCHED:]
        short = (word for word in ends if len(word) < 30)
        if totals := {word for word in short if TOTAL.fullmatch(word) or SUBTOTAL.search(word)}:
            yield (
                f"{name} has {words.first(words.among(totals), raw)}, which is read as data. "
                "If it is a total, remove it."
            )


_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:\.0+)?")
_FRACTION = re.compile(r"\d[.,]\d")
_LONG_YEAR = re.compile(r"\d{4}")
_VERSION = re.compile(r"(?i)version$|(?:\b|_)(?:ver|release|build|firmware)$")


def typed_table(origin: Origin, raw: Raw, options: Options, trained: Mapping[int, Field]) -> Table:
    """Type the raw columns. Those in `trained`, from a saved tree, are read as they were then.

    Others may be `deferred`.
    """
    if not len(raw.columns[0]):
        raise DtreeError(f"Cannot read {origin.name}. It has no rows.")
    asked: dict[int, Kind] = {index: field.kind for index, field in trained.items()}
    asked |= dict.fromkeys(find_all(options.numeric, raw.names), "number")
    asked |= dict.fromkeys(find_all(options.dates, raw.names), "date")
    categorical, orders = find_all(options.categorical, raw.names), typed_orders(options, raw.names)
    asked |= dict.fromkeys([*categorical, *orders], "category")
    # 1.1 and 1.10 may be two categories.
    raw = raw.with_text([*categorical, *(at for at in orders if _FRACTION.search(orders[at]))])
    raw = raw.with_text(at for at, field in trained.items() if field.has_words and at not in orders)
    spellings = {index: field.cell_format for index, field in trained.items()}
    reader = _ColumnReader(
        raw,
        options,
        asked=asked,
        orders=orders,
        trained=spellings,
        bundled=origin.location in BUNDLED,
    )
    columns = []
    for index, name in enumerate(raw.names):
        progress.report("Reading columns", index / len(raw.names))
        column = reader.column(index)
        if (earlier := raw.read_as.get(name)) and earlier.kind == column.field.kind:
            column = _as_read_before(column, earlier)
        if index in orders:
            column = in_typed_order(column, orders[index], is_strict=index not in trained)
        elif index in trained:
            column = in_trained_order(column, trained[index])
        elif index in categorical:
            column = without_order(column)
        columns.append(column)
    notes = [note for column in columns for note in column.notes]
    table = Table(origin, tuple(columns), (*raw.notes, *notes), options.where if trained else ())
    return replace(table, index=raw.index)


def _as_read_before(column: Column, earlier: Field) -> Column:
    """A file's column that came through a query, with how its cells were written there."""
    field = column.field
    aliases = {name: own for name, own in earlier.aliases.items() if name in field.codes}
    field = replace(
        field,
        cell_format=earlier.cell_format,
        aliases=aliases,
        source=earlier.source,
        stored=earlier.stored,
    )
    column = replace(column, field=field, notes=())
    return in_trained_order(column, earlier) if earlier.ordered else column


@dataclass(frozen=True)
class _Conventions:
    """The decimal mark, date order and missing words that a file's unambiguous columns show."""

    decimal: str | None
    date_order: str | None
    missing_words: frozenset[str]


class _ColumnReader:
    """Types a table's columns: first all their kinds and conventions, then each one's values."""

    def __init__(
        self,
        raw: Raw,
        options: Options,
        asked: dict[int, Kind],
        orders: dict[int, str],
        trained: dict[int, CellFormat],
        bundled: bool,
    ) -> None:
        """The text in a `bundled` table is known to be text, and needs no note."""
        self.raw, self.options, self.asked, self.bundled = raw, options, asked, bundled
        self.orders, self.trained = orders, trained
        self.always_missing = numbers.ALWAYS_MISSING | {word.strip() for word in options.gaps}
        self.words: dict[int, DistinctCells] = {}
        self.kinds: dict[int, Kind] = {}
        self.units: dict[int, str | None] = {}
        for index, cells in enumerate(raw.columns):
            progress.report("Reading columns", 0.0)
            if not self._is_typed(index, cells):
                words = DistinctCells.of(cells, raw.rows_of(index))
                self.units[index] = self._unit(index, words)
                self.words[index] = words.without_unit(self.units[index])
                self.kinds[index] = self._kind(index)
        self.conventions = self._conventions()

    def column(self, index: int) -> Column:
        name, source = self.raw.names[index], self.raw.source_names[index]
        trained = self.trained.get(index)
        if index not in self.words:
            column = self._native(index)
        elif self.kinds[index] != "category":
            column = self._values(index, trained)
        else:
            return self._text(index, trained)
        return (
            column
            if source == name
            else replace(column, field=replace(column.field, source=source))
        )

    def _native(self, index: int) -> Column:
        decimal = self.conventions.decimal
        if (parsed := self.raw.parsed) and (self.options.decimal or self._has_fractions(index)):
            decimal = parsed.decimal
        as_held = index in self.trained and self.trained[index].as_held
        cell_format = CellFormat(decimal=decimal, missing_words=self.options.gaps, as_held=as_held)
        column = native_column(self.raw.names[index], self.raw.columns[index], cell_format)
        return replace(column, field=replace(column.field, stored=as_declared(self.raw, index)))

    def _is_typed(self, index: int, cells: Cells) -> bool:
        """Whether the column already has a type, and no option asks for another."""
        asked, dtype = self.asked.get(index), cells.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return asked in (None, "category")
        return dtype.kind in "iufmM" and asked in (None, "date" if dtype.kind == "M" else "number")

    def _unit(self, index: int, words: DistinctCells) -> str | None:
        """The one unit of a column of measurements. A few levels such as `36 months` stay text."""
        if index in self.trained:
            return self.trained[index].unit
        if self.asked.get(index, "number") != "number" or len(words.units) != 1:
            return None
        if words.numbers and self._mostly(words, words.numbers):  # such as 125k, or 5 EUR
            return None
        if index in self.asked:
            return words.units[0]
        amounts = words.without_unit(words.units[0])
        if self._is_text(index, words) or not self._are_numbers(amounts):
            return None
        different, cells = len(words.words) - 1, words.counts[:-1].sum()
        is_measured = different > FEW_VALUES or different > max(0.7 * cells, 2)
        return words.units[0] if is_measured else None

    def _is_text(self, index: int, words: DistinctCells) -> bool:
        """Whether the file declares that, or the column was read so before a query."""
        earlier = self.raw.read_as.get(self.raw.names[index])
        if earlier and earlier.categories:
            return any(earlier.code_of(word) >= 0 for word in words.words[:-1])
        return index in self.raw.text_columns

    def _are_numbers(self, words: DistinctCells) -> bool:
        if not (words.numbers and self._mostly(words, words.numbers)):
            return False
        return not words.padded.any() and len(words.currencies) <= 1

    def _kind(self, index: int) -> Kind:
        words = self.words[index]
        if index in self.asked:
            return self.asked[index]
        if self._is_text(index, words):
            return "category"
        if words.numbers and self._mostly(words, words.numbers):
            return "number" if self._are_numbers(words) else "category"
        if words.times and self._mostly(words, words.times):
            return "date"
        if not words.dates:
            return "category"
        is_version = _VERSION.search(self.raw.names[index]) and dates.is_dotted(words.shapes)
        return "date" if not is_version and self._mostly(words, words.dates) else "category"

    def _mostly(self, words: DistinctCells, readings: dict[str, Array]) -> bool:
        """Whether the cells are values with a few stray words, and not categories like 1, 2, 3+."""
        values = readings[words.likeliest(readings)[0]]
        strays, known = words.strays(values, self.always_missing), ~np.isnan(values)
        known &= ~words.bounds
        good, bad, different = words.counts[known].sum(), words.counts[strays].sum(), known.sum()
        if different > FEW_VALUES:
            return bool(bad <= good / 9 or (strays.sum() <= 3 and bad < good))
        # Measurements seldom repeat, or have fractions. Levels such as 1, 2 and more do neither.
        measured = different > 0.7 * good or bool((values[known & np.isfinite(values)] % 1).any())
        if not (measured and different > 2):
            bad += words.count(words.bounds & ~strays)
        if not (good and bad) or different <= 2:
            return bool(good and not bad)
        return bool(bad <= (max(good / 9, min(good / 2, 3)) if measured else max(1, good / 100)))

    def _conventions(self) -> _Conventions:
        shown: dict[str, set[str]] = {"number": set(), "date": set()}
        missing_words: set[str] = set()
        for index, words in self.words.items():
            if (kind := self.kinds[index]) != "category":
                if kind == "number":
                    missing_words |= words.missing_words
                readings = words.numbers if kind == "number" else words.dates
                if len(readings) > 1 and len(likeliest := words.likeliest(readings)) == 1:
                    shown[kind].update(likeliest)
        if parsed := self.raw.parsed:
            native = [index for index in parsed.missing_words if index not in self.words]
            missing_words.update(*(parsed.missing_words[index] for index in native))
            if any(map(self._has_fractions, native)):
                shown["number"].add(parsed.decimal)
        decimal, order = (min(ways) if len(ways) == 1 else None for ways in shown.values())
        return _Conventions(decimal, order, frozenset(missing_words - set(self.options.not_gaps)))

    def _has_fractions(self, index: int) -> bool:
        values = self.raw.columns[index].to_numpy()
        if values.dtype.kind != "f":
            return False
        # The first rows usually settle it, and spare a pass over all of them.
        return any((np.floor(part) < part).any() for part in (values[:1000], values))

    def _values(self, index: int, trained: CellFormat | None) -> Column:
        """A column of numbers or dates, parsed from its text."""
        name, words, kind = self.raw.names[index], self.words[index], self.kinds[index]
        notes: list[str] = []
        read = self._numbers if kind == "number" else self._dates
        cell_format, values, problem = read(index, trained or CellFormat(), notes)
        if self.options.gaps:
            values = np.where(words.among(self.always_missing), np.nan, values)
        if (strays := words.strays(values, self.always_missing)).any():
            found = f"{name} has {words.first(strays, self.raw)}"
            if index in self.asked and np.isnan(values).all():
                raise DtreeError(f"{found}, and no {kind} at all. It cannot be read as {kind}s.")
            notes.append(
                f"{found}, which is no {kind}. "
                f"{text.plural(words.counts[strays].sum(), 'such cell is', 'such cells are')} "
                "taken as missing; --categorical reads the column as text."
            )
            notes += about_serials(name, words, self.raw)
        cell_format = replace(
            cell_format, missing_words=self.options.gaps, lenient=bool(strays.any())
        )
        field = Field(name, kind, (), cell_format)
        values, labels = field.without_sentinels(values), None
        field = replace(field, stored=as_parsed(self.raw, index, field, words, values))
        if self.raw.layout["format"] == "DataFrame" and len(values) <= 1001:
            own: dict[float, Any] = {}
            for value, original in zip(values[:-1].tolist(), words.originals, strict=True):
                own.setdefault(value, number_label(original))
            labels = tuple(own[value] for value in np.unique(values[~np.isnan(values)]).tolist())
        return Column(field, values[words.codes], problem, (*notes,), labels)

    def _numbers(
        self, index: int, trained: CellFormat, notes: list[str]
    ) -> tuple[CellFormat, Array, str | None]:
        name, words = self.raw.names[index], self.words[index]
        readings = words.all_numbers() if index in self.asked else words.numbers
        as_words = trained.no_shorthand or not (index in self.asked or words.shorthand_is_meant)
        likeliest, ambiguous = words.likeliest(readings), words.ambiguous(readings)
        decimal = self.options.decimal or (likeliest[0] if len(likeliest) == 1 else None)
        decimal = decimal or trained.decimal or self.conventions.decimal
        if decimal is None and ambiguous.any():
            example, separator = words.words[ambiguous.argmax()], self.raw.layout.get("separator")
            decimal, note = guess_decimal(name, example, separator, None)
            notes += note
        values = words.reading(readings[decimal or "point"], trained)
        if percent := words.has_percentages:
            notes.append(f"{name} has percentages, which are read as fractions: 5% is 0.05.")
        if (short := words.shorthand & ~np.isnan(values)).any():
            value = text.exact(values[words.codes[words.first_row(short)]])
            notes.append(
                f"{name}: {words.first(short, self.raw)} is read as {value}; "
                "--categorical reads the column as text."
            )
        if unit := self.units[index]:
            notes.append(
                f"{name} is read as numbers, in {unit}; --categorical reads the column as text."
            )
        cell_format = CellFormat(
            decimal=decimal,
            percent=percent,
            no_shorthand=as_words,
            unit=unit,
            as_held=trained.as_held,
        )
        return cell_format, values, _merged(words, values)

    def _dates(
        self, index: int, trained: CellFormat, notes: list[str]
    ) -> tuple[CellFormat, Array, str | None]:
        name, words, order = self.raw.names[index], self.words[index], self.options.date_order
        if trained.clock or (words.times and index not in self.trained):
            return CellFormat(clock=True), dates.times(words.shapes), None
        readings = words.all_dates(order) if order or not words.dates else words.dates
        problem = None
        if len(readings) == 1:
            order, values = order or self.conventions.date_order, readings["ymd"]
        elif order:
            values = readings[order]
        else:
            hints = trained.date_order, self.conventions.date_order
            order, values, problem = words.best_dates(readings, *hints)
        short = ~words.shapes.where(_LONG_YEAR.search) & ~np.isnan(values)
        first_year = given = self.options.first_year or trained.first_year
        first_year = first_year or dates.century_around(values[~short])
        if short.any() and not problem:
            first_year = first_year or dates.tightest_century(values)
            values = dates.dates(words.shapes, order or words.likeliest(readings)[0], first_year)
            if not given:
                years = dates.years(values[short])
                span = " to ".join(dict.fromkeys(map(str, (years.min(), years.max()))))
                notes.append(
                    f"{name} has two-digit years, which are read as {span}. "
                    "If that is wrong, give --first-year."
                )
        return CellFormat(date_order=order, first_year=first_year), values, problem

    def _text(self, index: int, trained: CellFormat | None) -> Column:
        raw, words = self.raw, self.words[index]
        name, source = raw.names[index], raw.source_names[index]
        levels = {level.strip(' "') for level in self.orders.get(index, "").split(",")}
        missing_words, notes = self._missing_words(index, trained) - levels, []
        if missing_words:
            notes.append(
                f"{name}: '{min(missing_words)}' counts as missing, as it does among the numbers; "
                f"--not-gaps {min(missing_words)} makes it a category."
            )
        if index not in self.asked and not self.bundled:
            notes += about_text(name, words, raw, self.always_missing)
        cell_format = CellFormat(missing_words=(*self.options.gaps, *sorted(missing_words)))
        field = Field(
            name,
            "category",
            cell_format=cell_format,
            source=None if source == name else source,
            stored=as_declared(raw, index),
        )
        known = ~words.among(self.always_missing | missing_words)
        has_labels = raw.layout["format"] == "DataFrame"
        finish = partial(category_column, field, words, known, self.options.case, has_labels, notes)
        if index in self.asked or raw.rows or raw.read_as or not are_nearly_all_different(words):
            return finish()
        field = replace(field, categories=(*compress(words.words, known.tolist()),))
        codes = np.where(known, known.cumsum(dtype=np.int32) - 1, -1)
        return Column(field, codes.take(words.codes), notes=(*notes,), deferred=cache(finish))

    def _missing_words(self, index: int, trained: CellFormat | None) -> frozenset[str]:
        """The words, such as NA, that mean a missing value in a column of text.

        They do so if the number columns use them that way and this column has no blanks.
        """
        words = self.words[index]
        if trained:
            return frozenset(trained.missing_words) - set(self.options.gaps)
        if index in self.asked and words.numbers and self._mostly(words, words.numbers):
            return frozenset(words.missing_words - set(self.options.not_gaps))
        usual = self.conventions.missing_words
        found = usual and usual.intersection(words.words)
        has_blanks = found and words.count(words.among(numbers.ALWAYS_MISSING))
        return frozenset() if has_blanks else found


def _merged(words: DistinctCells, values: Array) -> str | None:
    """The column's problem, if different whole numbers came out as one value."""
    large = np.flatnonzero(np.abs(values) >= numbers.EXACT_BELOW).tolist()
    whole = {
        digits[1]: values[index]
        for index in large
        if (digits := _WHOLE.fullmatch(words.words[index]))
    }
    return TOO_LONG if len(set(whole.values())) < len(whole) else None
