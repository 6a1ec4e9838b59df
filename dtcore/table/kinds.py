"""How a column gets its kind: number, date or category.

`_kind_by_rules` has the rules in their order. Those for text ask the column's `Evidence`, which
judges its distinct cells, called words. The last word is an extra blank that stands for missing
cells, so `[:-1]` leaves those out.

- A *stray* is a word that is neither a value nor missing, such as `unknown` among numbers.
- *Levels* are a few categories that look like values, such as 1, 2 and 3+.
- A word's *shape* has 1 for each digit, except a 0 that starts a run: 45007 has the shape 11111,
  and 0429 has 0111. Patterns are matched against the few shapes, and not against every word.
- *Shorthand* is a number with a scale or a bound, such as 125K or <5.
- `Readings` are the values that the words have in each way of reading them, such as with a decimal
  point and with a decimal comma.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read import (
    ALWAYS_MISSING,
    CURRENCY,
    HINT_OF_VALUE,
    LEADING_ZERO,
    PLAIN_NUMBER,
    TIME_OF_DAY,
    WITH_UNIT,
    WRITTEN_BOUND,
    Cells,
    DistinctCells,
    Raw,
    Readings,
    find_names,
    is_date,
    is_dotted,
    is_number,
    is_shorthand,
    unit_key,
)
from dtcore.table.ordinal import requested_orders
from dtcore.tree import CellFormat, Field, Kind

_FEW_VALUES = 10
"""Up to this many distinct values may well be levels, and not measurements."""
_SELDOM_REPEATED = 0.7
"""Even a few values are measurements if the ratio of distinct values to rows exceeds this."""
_PROBE_SIZE = 200
"""Enough words to see that a column is not numbers or dates, without parsing all of it."""
_MOST_UNITS = 8
"""With more different units than this after its numbers, a column is text such as addresses."""

_KIND_BY_DTYPE: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "m": "number",
    "M": "date",
}
"""The keys are numpy's letters for integers, floats, durations and timestamps."""
_FRACTION = re.compile(r"\d[.,]\d")
_VERSION = re.compile(r"(?i)version$|(?:\b|_)(?:ver|release|build|firmware)$")
"""The name of a column in which 1.2.10 is no date."""
_DURATION = re.compile(r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?")
_CODE_WITH_LETTER = re.compile("[0-9]+[AC-JLN-Z]")
"""Digits and a capital that is not shorthand, as in 34F."""
_SERIAL = re.compile(r"1{5}(?:[.,]1+)?")
"""The shape of a spreadsheet's count of days since 1900, which has five digits from 1927 on."""


# The rules.


def _kind_by_rules(column: "RawColumn") -> Kind:
    """The first rule that applies decides."""
    # 1. An option asks for a kind, or a saved tree had one. `raw_columns` finds that out.
    if column.asked_kind:
        return column.asked_kind

    # 2. The cells have a type already, as in a DataFrame or a Parquet file.
    if column.native_kind:
        return column.native_kind

    # 3. The file declares the column to be text.
    evidence = column.evidence
    if _is_declared_text(column, evidence.cells):
        return "category"

    # 4. The cells are mostly numbers, perhaps with one unit. Codes such as 00429, and sums in
    #    several currencies, are categories all the same.
    if evidence.mostly_numbers:
        return "category" if evidence.has_codes_or_currencies else "number"

    # 5. The cells are mostly times of day, or dates that are no version numbers.
    if evidence.are_mostly(evidence.time_readings):
        return "date"
    if evidence.are_mostly(evidence.date_readings):
        are_versions = _VERSION.search(column.name) and is_dotted(evidence.cells.shapes)
        return "category" if are_versions else "date"

    # 6. Any other column is text.
    return "category"


def _is_declared_text(column: "RawColumn", cells: DistinctCells) -> bool:
    """Whether the file declares the column to be text, or it was categories before a query."""
    earlier = column.before_query
    if earlier and earlier.categories:
        return any(earlier.code_of(word) >= 0 for word in cells.words[:-1])
    return column.index in column.raw.text_columns


def _without_unit(column: "RawColumn", evidence: "Evidence") -> "Evidence":
    """The evidence with the unit taken off, if the cells are measurements in one unit, as 12 kg.

    A few levels such as `36 months` and `60 months` are not measurements, and so stay text.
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


# A column, and what is asked of it.


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column as a reader gave it, with all that bears on how it is read."""

    raw: Raw
    index: int
    options: Options
    asked_kind: Kind | None
    """The kind that an option or a saved tree asks for."""
    asked_order: str | None
    """The levels that `--ordinal` gives the column, as the user typed them."""
    trained: Field | None
    """The column's field in the saved tree, if the table is being read for one."""

    @property
    def name(self) -> str:
        return self.raw.names[self.index]

    @property
    def cells(self) -> Cells:
        return self.raw.columns[self.index]

    @property
    def is_from_database(self) -> bool:
        return bool(self.raw.stored)

    @lazy
    def kind(self) -> Kind:
        return _kind_by_rules(self)

    @lazy
    def native_kind(self) -> Kind | None:
        """The kind of the cells' own type, if they have one and no other kind is asked for."""
        dtype = self.cells.dtype
        is_categorical = isinstance(dtype, pd.CategoricalDtype)
        kind = "category" if is_categorical else _KIND_BY_DTYPE.get(dtype.kind)
        return kind if self.asked_kind in (None, kind) else None

    @lazy
    def evidence(self) -> "Evidence":
        """What the cells look like as text. Measurements in one unit have had it taken off."""
        cells = DistinctCells.of(self.cells, self.raw.row_counts_of(self.index))
        return _without_unit(self, Evidence(cells, self.always_missing))

    @property
    def trained_format(self) -> CellFormat:
        """The column's format in the saved tree, or else an empty format."""
        return self.trained.cell_format if self.trained else CellFormat()

    @property
    def before_query(self) -> Field | None:
        """The column's field in its file, if the table is the result of a query on a file."""
        return self.raw.before_query.get(self.name)

    @property
    def gaps(self) -> tuple[str, ...]:
        """The words that `--gaps` lists as missing values, trimmed as cells are."""
        return tuple(word.strip() for word in self.options.gaps)

    @property
    def always_missing(self) -> frozenset[str]:
        """The words that mean a missing value whatever kind the column has."""
        return ALWAYS_MISSING.union(self.gaps)

    def field(self, cell_format: CellFormat) -> Field:
        """A field of this column's name and kind."""
        source_name = self.raw.source_names[self.index]
        source = None if source_name == self.name else source_name
        return Field(self.name, self.kind, cell_format=cell_format, source=source)


def raw_columns(raw: Raw, options: Options, trained: Mapping[int, Field]) -> list[RawColumn]:
    """Each column with the kind and order that are asked for it. Options overrule a saved tree."""
    asked: dict[int, Kind] = {index: field.kind for index, field in trained.items()}
    asked |= dict.fromkeys(find_names(options.numeric, raw.names), "number")
    asked |= dict.fromkeys(find_names(options.dates, raw.names), "date")
    categorical = find_names(options.categorical, raw.names)
    orders = requested_orders(options, raw.names)
    asked |= dict.fromkeys([*categorical, *orders], "category")

    # Categories that the reader made numbers of need their text, since 1.1 and 1.10 may differ.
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
            asked_order=orders.get(index),
            trained=trained.get(index),
        )
        for index in range(len(raw.columns))
    ]


# What its cells look like.


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a column's words look like. Each finding is worked out when a rule first asks for it.

    A small sample of the words, the probe, is tested first, so that plain text is never all parsed.
    """

    cells: DistinctCells
    always_missing: frozenset[str]
    """The words that are never strays, since they mean a missing value."""

    def without_unit(self, unit: str | None) -> "Evidence":
        return replace(self, cells=self.cells.without_unit(unit))

    @lazy
    def mostly_numbers(self) -> bool:
        return self.are_mostly(self.number_readings)

    def are_mostly(self, readings: Readings | None) -> bool:
        """Whether the cells are mostly values under these readings, and not levels such as 3+.

        The more distinct values there are, the more strays are put down to slips in the data.
        """
        if readings is None:
            return False
        values = readings.likeliest_values
        is_value = ~np.isnan(values) & ~self.bounds
        is_stray = self.cells.strays(values, self.always_missing)
        distinct = int(is_value.sum())
        value_rows = self.cells.count(is_value)
        stray_rows = self.cells.count(is_stray)
        if distinct > _FEW_VALUES:
            has_few_stray_words = int(is_stray.sum()) <= 3 and stray_rows < value_rows
            return stray_rows <= value_rows / 9 or has_few_stray_words  # a tenth of all rows
        if value_rows == 0:
            return False

        # With few distinct values, a bound such as 3+ suggests levels, just as a stray does.
        other_rows = self.cells.count(is_stray | self.bounds)
        if distinct <= 2:
            return other_rows == 0
        # Measurements seldom repeat, or have fractions. Levels do neither.
        has_fraction = (values[is_value & np.isfinite(values)] % 1).any()
        if distinct > _SELDOM_REPEATED * value_rows or has_fraction:
            allowed_in_short_column = min(value_rows / 2, 3)
            return stray_rows <= max(value_rows / 9, allowed_in_short_column)
        return other_rows <= max(1, value_rows / 100)

    @lazy
    def number_readings(self) -> Readings | None:
        """The words as numbers, or None if few are numbers."""
        if not self._may_hold_values:
            return None
        if len(self.cells.words) > _PROBE_SIZE:
            hits = [w for w in self._probe if is_number(w) or is_shorthand(w)]
            if len(hits) < _PROBE_SIZE / 4:
                return None
        readings = self.cells.number_readings(self.shorthand_is_meant)
        has_none = all(np.isnan(values).all() for values in readings.values.values())
        return None if has_none else readings

    @lazy
    def date_readings(self) -> Readings | None:
        """The words as dates, or None if few are dates."""
        return self.cells.date_readings() if self._many_pass(is_date) else None

    @lazy
    def time_readings(self) -> Readings | None:
        """The words as times of day, or None if few are, or if some can only be durations."""
        if not self.has_many_durations:
            return None
        shapes = self.cells.shapes
        clocks = [clock for shape in shapes.distinct if (clock := TIME_OF_DAY.fullmatch(shape))]
        # Beside 1:02:03, the cell 3:45 is minutes and seconds, and so the column holds durations.
        mixes_lengths = {":" in clock["minutes_seconds"] for clock in clocks} == {True, False}
        if mixes_lengths and any(len(clock["hour"]) == 1 for clock in clocks):
            return None
        values = self.cells.as_times
        if np.isnan(values[shapes.where(_DURATION.fullmatch)]).any():  # such as 36:10
            return None
        return Readings(self.cells, {"clock": values})

    @property
    def has_many_durations(self) -> bool:
        """Whether many words look like 1:30, which may be a duration or a time of day."""
        return self._many_pass(_DURATION.fullmatch)

    @lazy
    def units(self) -> list[str]:
        """The units, such as kg, the commonest first. It is empty unless most numbers have one."""
        if not self._many_pass(WITH_UNIT.fullmatch):
            return []
        shapes = self.cells.shapes
        rows_by_shape = np.bincount(shapes.codes, weights=self.cells.counts).tolist()
        rows_by_unit = Counter[str]()
        for code, shape in enumerate(shapes.distinct):
            if match := WITH_UNIT.fullmatch(shape):
                # A shape hides the digit of m2, so the unit is taken from a word of that shape.
                word = self.cells.words[int((shapes.codes == code).argmax())]
                rows_by_unit[word[match.start("unit") :]] += rows_by_shape[code]
            if len(rows_by_unit) > _MOST_UNITS:
                return []
        if rows_by_unit.total() <= self.cells.count(shapes.where(HINT_OF_VALUE.search)) / 2:
            return []
        commonest_spelling: dict[str, str] = {}
        for unit in sorted(rows_by_unit, key=lambda unit: (-rows_by_unit[unit], unit)):
            commonest_spelling.setdefault(unit_key(unit), unit)
        return list(commonest_spelling.values())

    @lazy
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
            return has_millions and any(map(PLAIN_NUMBER.fullmatch, words))
        return True

    @lazy
    def bounds(self) -> Array:
        """Which words are bounds such as <5. They may as well be the names of bands."""
        return np.asarray(self.cells.shorthand & self.cells.shapes.where(WRITTEN_BOUND.fullmatch))

    @property
    def leading_zeros(self) -> Array:
        """Which words are digits with a leading zero, such as 00429."""
        return self.cells.shapes.where(LEADING_ZERO.fullmatch)

    @property
    def currencies(self) -> list[str]:
        return sorted(set(CURRENCY.findall(" ".join(self.cells.shapes.distinct))))

    @property
    def has_codes_or_currencies(self) -> bool:
        """Whether the numbers are on no one scale: codes such as 007, or several currencies."""
        return bool(self.leading_zeros.any()) or len(self.currencies) > 1

    @lazy
    def _probe(self) -> list[str]:
        words = self.cells.words
        return words[:: max(1, len(words) // _PROBE_SIZE)]

    @lazy
    def _may_hold_values(self) -> bool:
        return bool(HINT_OF_VALUE.search("\n".join(self._probe)))

    def _many_pass(self, test: Callable[[str], object]) -> bool:
        """Whether a quarter of the probed words pass a test, so that it is worth trying on all."""
        if not self._may_hold_values:
            return False
        return sum(bool(test(word)) for word in self._probe) >= len(self._probe) / 4


# Notes on a kind that may surprise the user.


def why_text_note(column: RawColumn) -> str | None:
    """For a column of text that resembles numbers or dates, a note on why it is text."""
    name = column.name
    evidence = column.evidence
    if len(evidence.cells.originals) > _FEW_VALUES:
        units = evidence.units
        if not units and evidence.number_readings:
            units = evidence.currencies
        if len(units) > 1:
            return (
                f"{name} is read as text, since its numbers are in {text.listed(units, 3)}. "
                "Convert them to one unit to split it by threshold."
            )
        if evidence.has_many_durations:
            return (
                f"{name} holds durations, which are read as text. "
                "Write them as hours or seconds to split them by threshold."
            )
    if note := serials_note(column):
        return note
    if evidence.number_readings is None:
        return None
    if evidence.leading_zeros.any():
        code = evidence.cells.cite(evidence.leading_zeros, column.raw)
        return (
            f"{name} is read as text, since {code} has a leading zero, as a code would; "
            "--numeric reads the column as numbers."
        )
    return _strays_note(column, evidence.number_readings)


def _strays_note(column: RawColumn, readings: Readings) -> str | None:
    """A note on the strays that make a column text, if it seems meant to be numbers."""
    cells = column.evidence.cells
    values = np.where(column.evidence.bounds, np.nan, readings.likeliest_values)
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


def serials_note(column: RawColumn) -> str | None:
    """A note on a column of dates in which a spreadsheet has left some as counts of days."""
    evidence = column.evidence
    if not (evidence.number_readings or evidence.date_readings):
        return None
    cells = evidence.cells
    serials = cells.shapes.where(_SERIAL.fullmatch)
    if not (serials.any() and cells.shapes.where(is_date).any()):
        return None
    return (
        f"{column.name} mixes dates with numbers such as {cells.cite(serials, column.raw)}, "
        "which may be Excel's serial numbers for dates. "
        "Format all of its cells as dates, and save it again."
    )
