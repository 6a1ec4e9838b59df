"""A column's cells, as text or typed already, and their readings as numbers and dates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read import dates, numbers
from dtcore.read.numbers import Shapes
from dtcore.read.raw import Cells, Raw, factorized
from dtcore.table.table import Column
from dtcore.tree.field import CellFormat, Field

# A column of text, held as its different cells, and their readings as numbers or dates.


# Enough cells to see that a column is not numbers or dates without reading all of it as such.
PROBE = 200
FEW_VALUES = 10
MOST_UNITS = 8
"""With more words than these after its numbers, a column holds text such as addresses."""
_DURATION = re.compile(r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?")
_CODE_WITH_LETTER = re.compile("[0-9]+[AC-JLN-Z]")


def as_text(cell: Any) -> str:
    if isinstance(cell, (float, np.floating)):
        return text.exact(float(cell))
    spelled = str(cell).strip()
    return (
        spelled
        if spelled.isascii()
        else unicodedata.normalize("NFC", spelled.strip("\u200b\ufeff"))
    )


@dataclass(frozen=True, eq=False)
class DistinctCells:
    """A factorized column: its different cells as words, and each row's index among them.

    Each word is parsed once, however many rows hold it. The masks and readings here have an entry
    for each word, not for each row.
    """

    words: list[str]
    """The cells, less surrounding spaces, so two may be alike. The last is blank, for missing."""
    codes: Array
    originals: list[Any]
    """The cells as the source had them, for all words but the last."""
    rows: Array | None = None
    """How many rows each cell stands for, if not one."""

    @classmethod
    def of(cls, cells: Cells, rows: Array | None = None) -> "DistinctCells":
        try:
            codes, originals = factorized(cells)
        except TypeError:  # lists and the like cannot be hashed
            codes, originals = factorized(cells.map(str, na_action="ignore"))
        codes[codes < 0] = len(originals)
        is_plain = isinstance(cells.dtype, pd.StringDtype) and all(map(str.isascii, originals))
        return cls(
            [*map(str.strip if is_plain else as_text, originals), ""], codes, originals, rows
        )

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.words)

    @cached_property
    def counts(self) -> Array:
        """The number of cells that hold each word."""
        return np.bincount(self.codes, self.rows, len(self.words)).astype(np.intp, copy=False)

    def count(self, chosen: Array) -> int:
        """The number of cells that hold one of the chosen words."""
        return int(self.counts[chosen].sum()) if chosen.any() else 0

    def among(self, wanted: Collection[str]) -> Array:
        """Which words are among the wanted ones."""
        return np.fromiter(map(wanted.__contains__, self.words), bool, len(self.words))

    @cached_property
    def missing_words(self) -> set[str]:
        """The words, such as NA, that would mean a missing value among numbers."""
        lowered = map(str.lower, self.words)
        return {*compress(self.words, map(numbers.MISSING_WORDS.__contains__, lowered))}

    @cached_property
    def _probe(self) -> list[str]:
        return self.words[:: max(1, len(self.words) // PROBE)]

    @cached_property
    def may_hold_values(self) -> bool:
        """Whether it is worth parsing the words as numbers or dates."""
        return bool(numbers.SIGN_OF_VALUE.search("\n".join(self._probe)))

    @cached_property
    def numbers(self) -> dict[str, Array]:
        """The words' values under each decimal mark; nothing if few are numbers."""
        if not self.may_hold_values:
            return {}
        if len(self.words) > PROBE:
            probed = (numbers.is_number(w) or numbers.is_shorthand(w) for w in self._probe)
            if sum(probed) < PROBE / 4:
                return {}
        spelling = CellFormat(no_shorthand=not self.shorthand_is_meant)
        readings = {mark: self.reading(own, spelling) for mark, own in self.all_numbers().items()}
        return {} if all(np.isnan(values).all() for values in readings.values()) else readings

    def all_numbers(self) -> dict[str, Array]:
        """The words' values under each decimal mark, with NaN for a word that is no number."""
        readings = {mark: numbers.numbers(self.shapes, mark) for mark in numbers.DECIMALS}
        point, comma = readings.values()
        if {*map(type, self.originals)} != {str}:  # what is a number already has one reading
            held = [at for at, cell in enumerate(self.originals) if not isinstance(cell, str)]
            comma[held] = point[held]
        for index in np.flatnonzero(self.shorthand).tolist():
            for decimal, values in readings.items():
                values[index] = numbers.shorthand(self.words[index], decimal)
        return readings

    @property
    def has_percentages(self) -> bool:
        return any("%" in shape or "％" in shape for shape in self.shapes.different)

    @property
    def currencies(self) -> list[str]:
        return sorted({*numbers.CURRENCY.findall(" ".join(self.shapes.different))})

    @property
    def padded(self) -> Array:
        """Which words are digits with a leading zero, such as 00429."""
        return self.shapes.where(numbers.LEADING_ZERO.fullmatch)

    @cached_property
    def shorthand(self) -> Array:
        """Which words are numbers such as 125K or <5."""
        return self.shapes.where(
            lambda one: numbers.is_shorthand(one) and not numbers.is_number(one)
        )

    @cached_property
    def shorthand_is_meant(self) -> bool:
        """Whether the shorthand stands for amounts, and not codes: 26M and 34F, 221B, 1+ and 2-."""
        short = [self.words[at] for at in np.flatnonzero(self.shorthand).tolist()]
        if not short:
            return True
        millions = [word for word in short if word[-1] in "MB"]
        amounts = not millions or not all(word[:-1].isdecimal() for word in millions)
        if any(word[-1] == "M" for word in millions):
            amounts = amounts or any(map(numbers.PLAIN.fullmatch, self.words))
        codes = any(map(_CODE_WITH_LETTER.fullmatch, self.words))
        open_ends = sum(word[-1] == "+" for word in short)
        return amounts and not codes and open_ends <= 1 and len(self.words) > 3

    @cached_property
    def bounds(self) -> Array:
        """Which words are bounds such as <5. They may as well be the names of bands."""
        return np.asarray(self.shorthand & self.shapes.where(numbers.BOUND.fullmatch))

    def reading(self, values: Array, spelling: CellFormat) -> Array:
        """The words' values, less those in shorthand if the spelling takes that for words."""
        return np.where(self.shorthand, np.nan, values) if spelling.no_shorthand else values

    @cached_property
    def dates(self) -> dict[str, Array]:
        """The words' values under each order of day and month; nothing if few are dates."""
        found = sum(map(dates.is_date, self._probe)) if self.may_hold_values else 0
        return self.all_dates() if found >= max(1, len(self._probe) / 4) else {}

    def all_dates(self, also: str | None = None, first_year: int | None = None) -> dict[str, Array]:
        orders = dates.possible_orders(self.shapes)
        orders = (*orders, also) if orders and also and also not in orders else orders
        return {order: dates.dates(self.shapes, order, first_year) for order in orders or ("ymd",)}

    def best_dates(
        self, readings: dict[str, Array], *hints: str | None
    ) -> tuple[str | None, Array, str | None]:
        """The date order that the words or a hint settle, the values, and the problem if any."""
        likeliest = self.likeliest(readings)
        if len(likeliest) == 1:
            hints = (likeliest[0],)
        elif dates.is_dotted(self.shapes):
            hints = (*hints, "dmy")
        order = next((hint for hint in hints if hint in likeliest), None)
        first, last = readings[likeliest[0]], readings[likeliest[-1]]
        differ = (first != last) & ~np.isnan(first)
        if order or not differ.any():
            return order, readings[order] if order else first, None
        problem = (
            f"day and month cannot be told apart in '{self.words[differ.argmax()]}'; "
            f"give --date-order {' or '.join(likeliest)}"
        )
        if (first_only := differ & np.isnan(last)).any():
            last_only = np.isnan(first) & ~np.isnan(last)
            both = (self.words[which.argmax()] for which in (first_only, last_only))
            problem = "it mixes two orders, as in '{}' and '{}'; correct one".format(*both)
        return None, first, problem

    def _has_many(self, pattern: re.Pattern[str]) -> bool:
        """Whether it is worth trying a pattern on all of the words."""
        if not self.may_hold_values:
            return False
        return sum(bool(pattern.fullmatch(word)) for word in self._probe) >= len(self._probe) / 4

    @cached_property
    def units(self) -> list[str]:
        """The different units, such as kg, if most cells are a number and then one of them."""
        if not self._has_many(numbers.WITH_UNIT):
            return []
        cells = np.bincount(self.shapes.codes, self.counts).tolist()
        matches = zip(map(numbers.WITH_UNIT.fullmatch, self.shapes.different), cells, strict=True)
        uses = Counter[str]()
        for shape, (match, count) in enumerate(matches):
            if match:  # a shape hides the digit of m2, so the unit is taken from a word
                word = self.words[int((self.shapes.codes == shape).argmax())]
                uses[word[match.start("unit") :]] += count
            if len(uses) > MOST_UNITS:
                return []
        if uses.total() <= self.count(self.shapes.where(numbers.SIGN_OF_VALUE.search)) / 2:
            return []
        by_key: dict[str, str] = {}
        for unit in sorted(uses, key=lambda unit: (-uses[unit], unit)):
            by_key.setdefault(numbers.unit_key(unit), unit)
        return [*by_key.values()]

    def without_unit(self, unit: str | None) -> "DistinctCells":
        if unit is None:
            return self
        return replace(self, words=[numbers.without_unit(word, unit) for word in self.words])

    @property
    def are_durations(self) -> bool:
        """Whether many words are written as durations or times of day are."""
        return self._has_many(_DURATION)

    @cached_property
    def times(self) -> dict[str, Array]:
        """As `dates`, for times of day. There are none if a word can only be a duration."""
        if not self.are_durations:
            return {}
        values, written = dates.times(self.shapes), self.shapes.where(_DURATION.fullmatch)
        clocks = [*filter(None, map(dates.CLOCK.fullmatch, self.shapes.different))]
        # Beside 1:02:03, the cell 3:45 is minutes and seconds.
        is_mixed = len({len(clock["rest"]) == 2 for clock in clocks}) > 1
        is_mixed = is_mixed and any(len(clock["hour"]) == 1 for clock in clocks)
        return {} if is_mixed or np.isnan(values[written]).any() else {"clock": values}

    def likeliest(self, readings: dict[str, Array]) -> list[str]:
        """The readings that make sense of the most cells."""
        cells = {name: self.counts[~np.isnan(values)].sum() for name, values in readings.items()}
        return [name for name in cells if cells[name] == max(cells.values())]

    def ambiguous(self, readings: dict[str, Array]) -> Array:
        """Which words have a different value under each of two readings."""
        one, other = readings.values()
        return np.asarray((one != other) & ~np.isnan(one) & ~np.isnan(other))

    def strays(self, values: Array, missing: frozenset[str]) -> Array:
        """Which words are neither values nor missing."""
        strays: Array = np.isnan(values)
        unread = map(self.words.__getitem__, np.flatnonzero(strays).tolist())
        strays[strays] = [not (word in missing or numbers.is_missing_word(word)) for word in unread]
        return strays

    def commonest(self, group: list[int]) -> int:
        """The word of a group that the most cells hold. A tie goes to the first."""
        return group[0] if len(group) == 1 else max(group, key=self.counts.__getitem__)

    def first_row(self, chosen: Array) -> int:
        return int(chosen[self.codes].argmax())

    def first(self, chosen: Array, raw: Raw) -> str:
        """The first of some words and its place, for a message."""
        row = self.first_row(chosen)
        return f"'{self.words[self.codes[row]]}' on {raw.place(row)}"


def guess_decimal(
    name: str, example: str, separator: str | None, hint: str | None, trained: str | None = None
) -> tuple[str, list[str]]:
    """The decimal mark for a cell such as 1,234, and a note unless it is a plain 1.234."""
    euros = "€" in example and "." in example  # no price has three decimals
    decimal = hint or (
        "comma" if euros or (separator == "semicolon" and "," in example) else "point"
    )
    if not ("," in example or separator == "semicolon" or "comma" in (trained, decimal)):
        return decimal, []
    value = np.fmax(numbers.number(example, decimal), numbers.shorthand(example, decimal))
    return decimal, [
        f"{name}: '{example}' is ambiguous, and is read as {text.exact(value)}. "
        f"If that is wrong, give --decimal {'point' if decimal == 'comma' else 'comma'}."
    ]


# Columns and classes whose type the format or the DataFrame has already settled.


FIRST_MOMENT, LAST_MOMENT = np.array(["0001", "10000"], "M8[us]").astype(float)
AT_ONCE = 1 << 14
_POWERS = 10.0 ** np.arange(23)
TOO_LONG = (
    "it has whole numbers beyond 2^53 that 64-bit arithmetic cannot tell apart; "
    "subtract an offset, or give it to --categorical"
)


def label(original: object) -> str | int | float | bool:
    """A class label as a value that can be saved."""
    original = original.item() if isinstance(original, (np.number, np.bool_)) else original
    return original if isinstance(original, (str, int, float)) else as_text(original)


def number_label(original: object) -> str | int | float | bool:
    return float(original) if isinstance(original, Decimal) else label(original)


def native_column(name: str, cells: Cells, spelling: CellFormat) -> Column:
    """A column of the type that its cells have. `spelling` is that of the table's numbers."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        originals = dtype.categories.tolist()
        names = [as_text(original) for original in originals]
        names = names if len(set(names)) == len(names) else [str(o) for o in originals]
        field = Field(
            name, "category", tuple(names), CellFormat(keep_case=True), ordered=bool(dtype.ordered)
        )
        codes = cells.cat.codes.to_numpy(np.int32)
        return Column(field, codes, labels=tuple(map(label, originals)), declared=True)
    values, problem, notes = native_values(cells), None, list[str]()
    if dtype.kind == "M":
        if has_nanoseconds(cells) and _were_merged(cells, values):
            problem = "it has times less than a microsecond apart; round them"
        if np.fmin.reduce(values) < FIRST_MOMENT or np.fmax.reduce(values) > LAST_MOMENT:
            problem = "it has dates outside the years 1 to 9999; correct them"
        spelling = replace(spelling, decimal=None, first_year=dates.century_around(values))
    elif dtype.kind == "m":
        notes.append(f"{name} holds durations, which are read as seconds.")
        spelling = replace(spelling, duration=True)
    elif holds_32_bits(cells) and not spelling.as_held:
        values = as_written(values)
    elif dtype.kind in "iu":
        large = max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= numbers.EXACT_BELOW
        problem = TOO_LONG if large and _were_merged(cells, values) else None
    field = Field(name, "date" if dtype.kind == "M" else "number", (), spelling)
    return Column(field, field.without_sentinels(values), problem, tuple(notes))


def native_values(cells: Cells) -> Array:
    """Numbers, dates or durations as 64-bit floats. A contiguous array of those is not copied."""
    dtype = cells.dtype
    if dtype.kind == "M":
        return dates.microseconds(cells)
    if dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
    plain = isinstance(dtype, np.dtype)
    values = cells.to_numpy() if plain else cells.to_numpy(float, na_value=np.nan)
    return np.ascontiguousarray(values, float)


def has_nanoseconds(moments: Cells) -> bool:
    return moments.dt.unit == "ns" and bool((moments.dt.nanosecond > 0).any())


def holds_32_bits(cells: Cells) -> bool:
    return bool(getattr(cells.dtype, "numpy_dtype", cells.dtype) == np.float32)


def as_written(values: Array) -> Array:
    """32-bit numbers as the decimals of up to seven digits that they stand for, such as 1.7.

    Such a decimal rounds to that very 32-bit number, so no two merge and their order stays.
    A value that 32 bits cannot hold is left as it is.
    """
    written = values.copy()
    for start in range(0, len(values), AT_ONCE):
        part = written[start : start + AT_ONCE]
        with np.errstate(all="ignore"):
            places = 6 - np.floor(np.log10(np.abs(part))).astype(int)
            scale = _POWERS.take(places, mode="clip")
            short = np.rint(part * scale) / scale
            np.copyto(part, short, where=short.astype(np.float32) == part)
    return written


def last_in_32_bits(threshold: float) -> np.float32:
    """The greatest 32-bit number that is at most a threshold, once it is read `as_written`."""
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
    is_above = as_written(np.array([nearest], float))[0] > threshold
    return np.nextafter(nearest, np.float32(-np.inf)) if is_above else nearest


def _were_merged(cells: Cells, values: Array) -> bool:
    """Whether different cells came out as one value."""
    return cells.nunique() > pd.Series(values).nunique()
