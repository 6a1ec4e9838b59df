"""Giving each raw column its kind: number, date or category.

The first of these rules that applies to a column decides:

1. An option asks for a kind, or a saved tree had one for it.
2. Its cells have a type already, as in a DataFrame or a Parquet file.
3. Its file declares it to be text.
4. Its cells are mostly numbers, perhaps with one unit. Leading zeros or several currencies then
   make it a category all the same.
5. Its cells are mostly times of day, or dates.
6. Any other column is a category.

`typed_table` settles all the kinds first, since a column with cells such as 1,234 is read by the
conventions that the others show. `values.py` and `categories.py` then make the columns.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from dtcore import progress, text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read import dates, numbers
from dtcore.read.bundled import BUNDLED
from dtcore.read.cells import DistinctCells, Readings, has_fractions
from dtcore.read.footer import SUBTOTAL, TOTAL
from dtcore.read.names import find_all
from dtcore.read.raw import Origin, Raw
from dtcore.table.categories import category_column
from dtcore.table.cell_formats import (
    Conventions,
    FormatDecision,
    date_format,
    native_format,
    number_format,
)
from dtcore.table.ordinal import in_trained_order, in_typed_order, typed_orders, without_order
from dtcore.table.table import Column, RawColumn, Table
from dtcore.table.values import native_column, parsed_column
from dtcore.tree.field import CellFormat, Field, Kind

_FEW_VALUES = 10
"""Up to so many distinct values may well be levels, and not measurements."""
_SELDOM_REPEATED = 0.7
"""With more distinct values for each row than this, even a few values are measurements."""
_PROBE_SIZE = 200
"""Enough words to see that a column is not numbers or dates, without parsing all of it."""
_MOST_UNITS = 8
"""With more words than these after its numbers, a column holds text such as addresses."""
_SEARCHED_FOR_TOTALS = 10_000
"""So many of a column's first and last distinct words are searched for a total."""

_FRACTION = re.compile(r"\d[.,]\d")
_VERSION = re.compile(r"(?i)version$|(?:\b|_)(?:ver|release|build|firmware)$")
"""The name of a column in which 1.2.10 is no date."""
_DURATION = re.compile(r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?")
_CODE_WITH_LETTER = re.compile("[0-9]+[AC-JLN-Z]")
"""Digits and a capital that is not shorthand, as in 34F."""
_SERIAL = re.compile(r"1{5}(?:[.,]1+)?")
"""The shape of a spreadsheet's count of days since 1900, from the year 1927 on."""


def typed_table(origin: Origin, raw: Raw, options: Options, trained: Mapping[int, Field]) -> Table:
    """Type the raw columns. Those in `trained`, from a saved tree, are read as they were then.

    A column of free text that nothing asks for may be `deferred`.
    """
    if not len(raw.columns[0]):
        raise DtreeError(f"Cannot read {origin.name}. It has no rows.")
    raw_columns = _raw_columns(raw, options, trained)

    verdicts: list[_Verdict | None] = []  # None for a column that keeps its type
    for raw_column in raw_columns:
        progress.report("Reading columns", 0.0)
        verdicts.append(None if _keeps_its_type(raw_column) else _verdict(raw_column))
    conventions = _conventions(raw_columns, verdicts)

    columns = []
    is_bundled = origin.location in BUNDLED
    for raw_column, verdict in zip(raw_columns, verdicts, strict=True):
        progress.report("Reading columns", raw_column.index / len(raw_columns))
        if verdict is None:
            column = native_column(raw_column, native_format(raw_column, conventions))
        elif verdict.kind == "category":
            column = _text_column(raw_column, verdict.evidence, conventions, is_bundled)
        else:
            column = _value_column(raw_column, verdict, conventions)
        column = _as_before_query(column, raw_column.before_query)
        columns.append(_in_asked_order(column, raw_column))

    notes = [note for column in columns for note in column.notes]
    return Table(
        origin,
        tuple(columns),
        notes=(*raw.notes, *notes),
        saved_conditions=options.where if trained else (),
        index=raw.index,
    )


def _raw_columns(raw: Raw, options: Options, trained: Mapping[int, Field]) -> list[RawColumn]:
    """The columns with what is asked of each. An option overrules a saved tree."""
    asked: dict[int, Kind] = {index: field.kind for index, field in trained.items()}
    asked |= dict.fromkeys(find_all(options.numeric, raw.names), "number")
    asked |= dict.fromkeys(find_all(options.dates, raw.names), "date")
    categorical = find_all(options.categorical, raw.names)
    orders = typed_orders(options, raw.names)
    asked |= dict.fromkeys([*categorical, *orders], "category")

    # Where the reader made numbers of categories, go back to the text: 1.1 and 1.10 may be two.
    as_text = set(categorical)
    as_text |= {index for index, levels in orders.items() if _FRACTION.search(levels)}
    as_text |= {index for index, field in trained.items() if field.needs_text} - orders.keys()
    raw = raw.with_text(as_text)

    return [
        RawColumn(
            raw,
            index,
            options,
            asked_kind=asked.get(index),
            typed_order=orders.get(index),
            trained=trained.get(index),
        )
        for index in range(len(raw.columns))
    ]


# The rules.


class _Verdict(NamedTuple):
    """The kind of a column of text, and the evidence of its cells without any unit."""

    kind: Kind
    evidence: "_Evidence"


def _keeps_its_type(column: RawColumn) -> bool:
    """Whether the cells have a type already, and nothing asks for another kind."""
    dtype = column.cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return column.asked_kind in (None, "category")
    if dtype.kind == "M":
        return column.asked_kind in (None, "date")
    is_numeric = dtype.kind in "iufm"  # integers, floats or durations
    return is_numeric and column.asked_kind in (None, "number")


def _verdict(column: RawColumn) -> _Verdict:
    cells = DistinctCells.of(column.cells, column.raw.rows_of(column.index))
    evidence = _without_unit(column, _Evidence(cells, column.always_missing))
    return _Verdict(column.asked_kind or _likely_kind(column, evidence), evidence)


def _likely_kind(column: RawColumn, evidence: "_Evidence") -> Kind:
    if _is_declared_text(column, evidence.cells):
        return "category"
    if evidence.mostly_numbers:
        return "category" if evidence.has_codes_or_currencies else "number"
    if evidence.mostly(evidence.time_readings):
        return "date"
    if evidence.mostly(evidence.date_readings):
        are_versions = _VERSION.search(column.name) and dates.is_dotted(evidence.cells.shapes)
        return "category" if are_versions else "date"
    return "category"


def _is_declared_text(column: RawColumn, cells: DistinctCells) -> bool:
    """Whether the file declares the column to be text, or it was read so before a query."""
    earlier = column.before_query
    if earlier and earlier.categories:
        return any(earlier.code_of(word) >= 0 for word in cells.words[:-1])
    return column.index in column.raw.text_columns


def _without_unit(column: RawColumn, evidence: "_Evidence") -> "_Evidence":
    """The amounts alone, if the cells are measurements in one unit, and else the cells as they are.

    A few levels such as `36 months` and `60 months` are no measurements, and so stay text.
    """
    if column.trained:
        return evidence.without_unit(column.trained_format.unit)
    if column.asked_kind not in (None, "number") or len(evidence.units) != 1:
        return evidence
    if evidence.mostly_numbers:  # the unit is part of a number, as in 125k or 5 EUR
        return evidence
    amounts = evidence.without_unit(evidence.units[0])
    if column.asked_kind == "number":
        return amounts
    if _is_declared_text(column, evidence.cells):
        return evidence
    if not amounts.mostly_numbers or amounts.has_codes_or_currencies:
        return evidence
    distinct = len(evidence.cells.originals)
    rows = evidence.cells.counts[:-1].sum()
    are_measurements = distinct > _FEW_VALUES or distinct > max(_SELDOM_REPEATED * rows, 2)
    return amounts if are_measurements else evidence


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What a column's words look like. Each finding is worked out when a rule first asks for it.

    A few words are probed first, so that plain text is never parsed as a whole.
    """

    cells: DistinctCells
    always_missing: frozenset[str]

    def without_unit(self, unit: str | None) -> "_Evidence":
        return replace(self, cells=self.cells.without_unit(unit))

    def mostly(self, readings: Readings | None) -> bool:
        """Whether the cells are values with a few stray words, and not levels such as 1, 2, 3+.

        The more distinct values there are, the more strays are put down to slips in the data.
        """
        if readings is None:
            return False
        values = readings.best
        is_value = ~np.isnan(values) & ~self.bounds
        is_stray = self.cells.strays(values, self.always_missing)
        distinct = int(is_value.sum())
        value_rows = self.cells.count(is_value)
        stray_rows = self.cells.count(is_stray)
        if distinct > _FEW_VALUES:
            has_few_stray_words = int(is_stray.sum()) <= 3 and stray_rows < value_rows
            return stray_rows <= value_rows / 9 or has_few_stray_words
        if value_rows == 0:
            return False

        # Among levels, a bound such as 3+ is one more level, and so speaks for categories too.
        other_rows = self.cells.count(is_stray | self.bounds)
        if distinct <= 2:
            return other_rows == 0
        # Measurements seldom repeat, or have fractions. Levels such as 1, 2 and more do neither.
        has_fraction = (values[is_value & np.isfinite(values)] % 1).any()
        if distinct > _SELDOM_REPEATED * value_rows or has_fraction:
            allowed_in_short_column = min(value_rows / 2, 3)
            return stray_rows <= max(value_rows / 9, allowed_in_short_column)
        return other_rows <= max(1, value_rows / 100)

    @cached_property
    def mostly_numbers(self) -> bool:
        return self.mostly(self.number_readings)

    @cached_property
    def number_readings(self) -> Readings | None:
        """The words as numbers, or None if few are numbers."""
        if not self._may_hold_values:
            return None
        if len(self.cells.words) > _PROBE_SIZE:
            hits = [w for w in self._probe if numbers.is_number(w) or numbers.is_shorthand(w)]
            if len(hits) < _PROBE_SIZE / 4:
                return None
        readings = self.cells.number_readings(self.shorthand_is_meant)
        has_none = all(np.isnan(values).all() for values in readings.values.values())
        return None if has_none else readings

    @cached_property
    def date_readings(self) -> Readings | None:
        """The words as dates, or None if few are dates."""
        return self.cells.date_readings() if self._many_pass(dates.is_date) else None

    @cached_property
    def time_readings(self) -> Readings | None:
        """The words as times of day, or None if few are, or if some can only be durations."""
        if not self.many_durations:
            return None
        shapes = self.cells.shapes
        clocks = [clock for shape in shapes.distinct if (clock := dates.CLOCK.fullmatch(shape))]
        # Beside 1:02:03, the cell 3:45 is minutes and seconds.
        mixes_lengths = {":" in clock["rest"] for clock in clocks} == {True, False}
        if mixes_lengths and any(len(clock["hour"]) == 1 for clock in clocks):
            return None
        values = self.cells.as_times
        if np.isnan(values[shapes.where(_DURATION.fullmatch)]).any():
            return None
        return Readings(self.cells, {"clock": values})

    @property
    def many_durations(self) -> bool:
        """Whether many words are written as durations or times of day are."""
        return self._many_pass(_DURATION.fullmatch)

    @cached_property
    def units(self) -> list[str]:
        """The units, such as kg, with the commonest first, if most numbers are followed by one."""
        if not self._many_pass(numbers.WITH_UNIT.fullmatch):
            return []
        shapes = self.cells.shapes
        rows_by_shape = np.bincount(shapes.codes, weights=self.cells.counts).tolist()
        rows_by_unit = Counter[str]()
        for code, shape in enumerate(shapes.distinct):
            if match := numbers.WITH_UNIT.fullmatch(shape):
                # A shape hides the digit of m2, so the unit is taken from a word of that shape.
                word = self.cells.words[int((shapes.codes == code).argmax())]
                rows_by_unit[word[match.start("unit") :]] += rows_by_shape[code]
            if len(rows_by_unit) > _MOST_UNITS:
                return []
        if rows_by_unit.total() <= self.cells.count(shapes.where(numbers.SIGN_OF_VALUE.search)) / 2:
            return []
        commonest_spelling: dict[str, str] = {}
        for unit in sorted(rows_by_unit, key=lambda unit: (-rows_by_unit[unit], unit)):
            commonest_spelling.setdefault(numbers.unit_key(unit), unit)
        return list(commonest_spelling.values())

    @cached_property
    def shorthand_is_meant(self) -> bool:
        """Whether words such as 26M or 2+ stand for amounts, and are not codes."""
        words = self.cells.words
        shorthand = [words[index] for index in np.flatnonzero(self.cells.shorthand).tolist()]
        if not shorthand:
            return True
        if len(self.cells.originals) <= 2:  # too few to tell
            return False
        if any(map(_CODE_WITH_LETTER.fullmatch, words)):  # 26M beside 34F
            return False
        if sum(word.endswith("+") for word in shorthand) > 1:  # grades, such as 1+ and 2+
            return False
        large = [word for word in shorthand if word.endswith(("M", "B"))]
        if large and all(word[:-1].isdecimal() for word in large):
            # 221B is an address. 26M is an amount only beside plain numbers.
            has_millions = any(word.endswith("M") for word in large)
            return has_millions and any(map(numbers.PLAIN.fullmatch, words))
        return True

    @cached_property
    def bounds(self) -> Array:
        """Which words are bounds such as <5. They may as well be the names of bands."""
        return np.asarray(self.cells.shorthand & self.cells.shapes.where(numbers.BOUND.fullmatch))

    @property
    def padded(self) -> Array:
        """Which words are digits with a leading zero, such as 00429."""
        return self.cells.shapes.where(numbers.LEADING_ZERO.fullmatch)

    @property
    def currencies(self) -> list[str]:
        return sorted(set(numbers.CURRENCY.findall(" ".join(self.cells.shapes.distinct))))

    @property
    def has_codes_or_currencies(self) -> bool:
        """Whether numbers are not amounts on one scale: codes, or sums in several currencies."""
        return bool(self.padded.any()) or len(self.currencies) > 1

    @cached_property
    def _probe(self) -> list[str]:
        words = self.cells.words
        return words[:: max(1, len(words) // _PROBE_SIZE)]

    @cached_property
    def _may_hold_values(self) -> bool:
        return bool(numbers.SIGN_OF_VALUE.search("\n".join(self._probe)))

    def _many_pass(self, test: Callable[[str], object]) -> bool:
        """Whether a quarter of the probed words pass a test, so that it is worth trying on all."""
        if not self._may_hold_values:
            return False
        return sum(bool(test(word)) for word in self._probe) >= len(self._probe) / 4


# From the kinds to the columns.


def _conventions(columns: list[RawColumn], verdicts: list[_Verdict | None]) -> Conventions:
    """A decimal mark or date order is the table's if every column that shows one shows the same."""
    decimals: set[str] = set()
    orders: set[str] = set()
    missing_words: set[str] = set()
    for column, verdict in zip(columns, verdicts, strict=True):
        if verdict is None:
            parsed = column.raw.parsed
            if parsed and column.index in parsed.missing_words:
                missing_words |= parsed.missing_words[column.index]
                if parsed.decimal not in decimals and has_fractions(column.cells):
                    decimals.add(parsed.decimal)
        elif verdict.kind == "number":
            missing_words |= verdict.evidence.cells.missing_words
            readings = verdict.evidence.number_readings
            if readings and readings.winner:
                decimals.add(readings.winner)
        elif verdict.kind == "date":
            readings = verdict.evidence.date_readings
            if readings and readings.winner:
                orders.add(readings.winner)
    return Conventions(
        decimal=decimals.pop() if len(decimals) == 1 else None,
        date_order=orders.pop() if len(orders) == 1 else None,
        missing_words=frozenset(missing_words) - set(columns[0].options.not_gaps),
    )


def _value_column(column: RawColumn, verdict: _Verdict, conventions: Conventions) -> Column:
    """A column of numbers or dates, parsed from its text."""
    evidence = verdict.evidence
    if verdict.kind == "number":
        with_shorthand = column.asked_kind is not None or evidence.shorthand_is_meant
        decision = number_format(column, evidence.cells, conventions, with_shorthand)
    elif _holds_times_of_day(column, evidence):
        decision = FormatDecision(CellFormat(clock=True))
    else:
        decision = date_format(column, evidence.cells, conventions)
    parsed = parsed_column(column, evidence.cells, verdict.kind, decision)
    has_strays = parsed.field.cell_format.lenient
    if has_strays and (note := _serials_note(column, evidence)):
        return replace(parsed, notes=(*parsed.notes, note))
    return parsed


def _holds_times_of_day(column: RawColumn, evidence: _Evidence) -> bool:
    return column.trained_format.clock if column.trained else evidence.time_readings is not None


def _text_column(
    column: RawColumn, evidence: _Evidence, conventions: Conventions, is_bundled: bool
) -> Column:
    """A column of categories. Those of a bundled table are known to be text, and need no reason."""
    missing_words = _missing_words_in_text(column, evidence, conventions)
    levels = (column.typed_order or "").split(",")
    missing_words -= {level.strip(' "') for level in levels}  # these are categories all the same
    notes: list[str | None] = []
    if missing_words:
        word = min(missing_words)
        notes.append(
            f"{column.name}: '{word}' counts as missing, as it does among the numbers; "
            f"--not-gaps {word} makes it a category."
        )
    if column.asked_kind is None and not is_bundled:
        notes += [_why_text(column, evidence), _totals_note(column, evidence.cells)]
    return category_column(column, evidence.cells, missing_words, tuple(filter(None, notes)))


def _missing_words_in_text(
    column: RawColumn, evidence: _Evidence, conventions: Conventions
) -> frozenset[str]:
    """The words, such as NA, that mean a missing value in a column of categories.

    They do so if the number columns use them that way and this column has no blanks, and among
    numbers that were asked for as categories.
    """
    cells = evidence.cells
    if column.trained:
        return frozenset(column.trained_format.missing_words) - set(column.options.gaps)
    if column.asked_kind and evidence.mostly_numbers:
        return frozenset(cells.missing_words) - set(column.options.not_gaps)
    if not conventions.missing_words:
        return frozenset()
    shared = conventions.missing_words.intersection(cells.words)
    if shared and cells.count(cells.among(numbers.ALWAYS_MISSING)):
        return frozenset()
    return shared


def _as_before_query(column: Column, earlier: Field | None) -> Column:
    """A file's column that came through a query, with how its cells were written in the file."""
    if earlier is None or earlier.kind != column.field.kind:
        return column
    aliases = {name: words for name, words in earlier.aliases.items() if name in column.field.codes}
    field = replace(
        column.field,
        cell_format=earlier.cell_format,
        aliases=aliases,
        source=earlier.source,
        stored=earlier.stored,
    )
    column = replace(column, field=field, notes=())
    return in_trained_order(column, earlier) if earlier.ordered else column


def _in_asked_order(column: Column, asked: RawColumn) -> Column:
    """The column with the order of `--ordinal` or of a saved tree. `--categorical` removes one."""
    if asked.typed_order is not None:
        return in_typed_order(column, asked.typed_order, refuse_others=asked.trained is None)
    if asked.trained:
        return in_trained_order(column, asked.trained)
    if asked.asked_kind == "category":
        return without_order(column)
    return column


# Notes on a verdict that may surprise the user.


def _why_text(column: RawColumn, evidence: _Evidence) -> str | None:
    """Why a column that resembles numbers or dates is read as text."""
    name = column.name
    if len(evidence.cells.originals) > _FEW_VALUES:
        units = evidence.units
        if not units and evidence.number_readings:
            units = evidence.currencies
        if len(units) > 1:
            return (
                f"{name} is read as text, since its numbers are in {text.listed(units, 3)}. "
                "Convert them to one unit to split it by threshold."
            )
        if evidence.many_durations:
            return (
                f"{name} holds durations, which are read as text. "
                "Write them as hours or seconds to split them by threshold."
            )
    if note := _serials_note(column, evidence):
        return note
    if evidence.number_readings is None:
        return None
    if evidence.padded.any():
        return (
            f"{name} is read as text, since {evidence.cells.cite(evidence.padded, column.raw)} has "
            "a leading zero, as a code would; --numeric reads the column as numbers."
        )
    return _strays_note(column, evidence, evidence.number_readings)


def _strays_note(column: RawColumn, evidence: _Evidence, readings: Readings) -> str | None:
    """A note on the words that keep a column from being numbers, if those seem to be meant."""
    cells = evidence.cells
    values = np.where(evidence.bounds, np.nan, readings.best)
    is_value = ~np.isnan(values)
    strays = cells.strays(values, column.always_missing)
    has_many_values = is_value.sum() > max(_FEW_VALUES, 4 * strays.sum())
    if not has_many_values:
        # Among a few values, a word with a digit in it, such as 5more, is a level like the others.
        strays &= np.array([not any(map(str.isdigit, word)) for word in cells.words])
        if cells.count(is_value) <= 2 * cells.count(strays):
            return None
    if not strays.any():
        return None
    return (
        f"{column.name} is read as text, since it has {cells.cite(strays, column.raw)}; "
        "--numeric reads such words as missing."
    )


def _serials_note(column: RawColumn, evidence: _Evidence) -> str | None:
    """A note on a column of dates in which a spreadsheet has left some as counts of days."""
    if not (evidence.number_readings or evidence.date_readings):
        return None
    cells = evidence.cells
    serials = cells.shapes.where(_SERIAL.fullmatch)
    if not (serials.any() and cells.shapes.where(dates.is_date).any()):
        return None
    return (
        f"{column.name} mixes dates with numbers such as {cells.cite(serials, column.raw)}, "
        "which may be Excel's serial numbers for dates. "
        "Format all of its cells as dates, and save it again."
    )


def _totals_note(column: RawColumn, cells: DistinctCells) -> str | None:
    """A note on a word such as Total in the first column of a text file or a sheet."""
    if column.index > 0 or "header" not in column.raw.layout:
        return None
    ends = cells.words[:_SEARCHED_FOR_TOTALS] + cells.words[-_SEARCHED_FOR_TOTALS:]
    short_words = (word for word in ends if len(word) < 30)
    totals = {word for word in short_words if TOTAL.fullmatch(word) or SUBTOTAL.search(word)}
    if not totals:
        return None
    return (
        f"{column.name} has {cells.cite(cells.among(totals), column.raw)}, which is read as data. "
        "If it is a total, remove it."
    )
