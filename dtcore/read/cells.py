"""A column's cells, and the numbers and dates that they can be read as.

Text is held as its distinct cells, so that each is parsed once however many rows have it. Nothing
here decides how a column is written: `DistinctCells` gives its values under any decimal mark or
date order, and caches them, so that comparing the choices and then using one parses nothing twice.
Cells that have a type already, as in a DataFrame, need only the functions at the end.
"""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.read import dates, numbers
from dtcore.read.numbers import Shapes
from dtcore.read.raw import Cells, Raw

_POWERS_OF_TEN = 10.0 ** np.arange(23)
"""The powers that a 64-bit float holds exactly."""
_BLOCK = 1 << 14
"""`as_written` rounds this many values at a time, which keeps its temporary arrays small."""


@dataclass(frozen=True, eq=False)
class DistinctCells:
    """A column as its distinct cells, called words, and each row's index among them.

    Every mask and every array of values here has an element for each word, not for each row.
    Indexing one with `codes` spreads it over the rows. The arrays are shared, so change none.
    """

    words: list[str]
    """The cells as trimmed text, so two may be equal. An extra blank comes last, for missing."""
    codes: Array
    """For each row, the index of its word."""
    originals: list[Any]
    """The cells as the source had them, for all words but the last."""
    row_counts: Array | None = None
    """How many rows each cell stands for, if the cells were counted in a database."""
    unit: str | None = None
    """The unit, such as kg, that has been taken off the words."""
    _numbers: dict[str, Array] = field(default_factory=dict, init=False)
    _dates: dict[tuple[str, int | None], Array] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, cells: Cells, row_counts: Array | None = None) -> "DistinctCells":
        try:
            codes, originals = _factorized(cells)
        except TypeError:  # lists and the like cannot be hashed
            codes, originals = _factorized(cells.map(str, na_action="ignore"))
        codes[codes < 0] = len(originals)
        if isinstance(cells.dtype, pd.StringDtype) and all(map(str.isascii, originals)):
            words = list(map(str.strip, originals))  # what `as_text` gives, but faster
        else:
            words = list(map(as_text, originals))
        return cls([*words, ""], codes, originals, row_counts)

    @classmethod
    def of_words(cls, words: Sequence[str]) -> "DistinctCells":
        """A few words that a user typed, as a column with a row for each."""
        stripped = [word.strip() for word in words]
        return cls([*stripped, ""], np.arange(len(words)), list(words))

    def without_unit(self, unit: str | None) -> "DistinctCells":
        if unit is None or unit == self.unit:
            return self
        amounts = [numbers.without_unit(word, unit) for word in self.words]
        return replace(self, words=amounts, unit=unit)

    # Choosing and counting words.

    @lazy
    def counts(self) -> Array:
        """The number of rows that hold each word."""
        counts = np.bincount(self.codes, weights=self.row_counts, minlength=len(self.words))
        return counts.astype(np.intp, copy=False)

    def count(self, chosen: Array) -> int:
        """The number of rows that hold one of the chosen words."""
        return int(self.counts[chosen].sum()) if chosen.any() else 0

    def among(self, wanted: Collection[str]) -> Array:
        """Which words are in `wanted`, whose surrounding spaces are ignored."""
        wanted = {word.strip() for word in wanted}
        return np.fromiter(map(wanted.__contains__, self.words), bool, len(self.words))

    def first_row(self, chosen: Array) -> int:
        """The first row that holds one of the chosen words."""
        return int(chosen[self.codes].argmax())

    def cite(self, chosen: Array, raw: Raw) -> str:
        """The first of the chosen words with its place, as in `'n/a' on line 7`."""
        row = self.first_row(chosen)
        return f"'{self.words[self.codes[row]]}' on {raw.place(row)}"

    # How the words are written.

    @lazy
    def shapes(self) -> Shapes:
        return Shapes(self.words)

    @lazy
    def shorthand(self) -> Array:
        """Which words are numbers in shorthand, such as 125K or <5."""
        return self.shapes.where(
            lambda shape: numbers.is_shorthand(shape) and not numbers.is_number(shape)
        )

    @property
    def has_percentages(self) -> bool:
        return any("%" in shape or "％" in shape for shape in self.shapes.distinct)

    @lazy
    def missing_words(self) -> set[str]:
        """The column's words, such as NA, that would mean a missing value among numbers."""
        lowered = map(str.lower, self.words)
        return set(compress(self.words, map(numbers.MISSING_WORDS.__contains__, lowered)))

    def strays(self, values: Array, missing: Collection[str]) -> Array:
        """Which words are NaN in `values`, yet are neither in `missing` nor a word such as NA."""
        strays: Array = np.isnan(values)
        unread = [self.words[index] for index in np.flatnonzero(strays).tolist()]
        strays[strays] = [not (word in missing or numbers.is_missing_word(word)) for word in unread]
        return strays

    # The words' values. A word that has none gets NaN.

    def as_numbers(self, decimal: str, with_shorthand: bool = True) -> Array:
        if decimal not in self._numbers:
            self._numbers[decimal] = self._parse_numbers(decimal)
        values = self._numbers[decimal]
        return values if with_shorthand else np.where(self.shorthand, np.nan, values)

    def _parse_numbers(self, decimal: str) -> Array:
        values = numbers.parse_numbers(self.shapes, decimal)
        if decimal != "point" and set(map(type, self.originals)) != {str}:
            # `as_text` writes a cell that was a number already with a point, whatever the mark.
            not_text = [i for i, cell in enumerate(self.originals) if not isinstance(cell, str)]
            values[not_text] = self.as_numbers("point")[not_text]
        for index in np.flatnonzero(self.shorthand).tolist():
            values[index] = numbers.parse_shorthand(self.words[index], decimal)
        return values

    def as_dates(self, order: str, first_year: int | None = None) -> Array:
        key = (order, first_year)
        if key not in self._dates:
            self._dates[key] = dates.parse_dates(self.shapes, order, first_year)
        return self._dates[key]

    @lazy
    def as_times(self) -> Array:
        return dates.parse_times(self.shapes)

    def number_readings(self, with_shorthand: bool = True) -> "Readings":
        """The values under each decimal mark."""
        values = {mark: self.as_numbers(mark, with_shorthand) for mark in numbers.DECIMAL_MARKS}
        return Readings(self, values)

    def date_readings(
        self, extra_order: str | None = None, first_year: int | None = None
    ) -> "Readings":
        """The values under each possible order of day and month, and under `extra_order`.

        There is just one reading if the column has no word like 01/02/2024, which depends on the
        order.
        """
        orders = self._possible_orders
        if not orders:
            orders = ("ymd",)
        elif extra_order and extra_order not in orders:
            orders = (*orders, extra_order)
        return Readings(self, {order: self.as_dates(order, first_year) for order in orders})

    @lazy
    def _possible_orders(self) -> tuple[str, ...]:
        return dates.possible_orders(self.shapes)


@dataclass(frozen=True, eq=False)
class Readings:
    """The values of a column's words under each rival way of reading them.

    The ways are either the decimal marks or the date orders. 1,234 has the value 1234 under
    `point`, and 1.234 under `comma`.
    """

    cells: DistinctCells
    values: Mapping[str, Array]
    """An array for each way, by its name, such as `comma` or `dmy`."""

    @lazy
    def likeliest(self) -> list[str]:
        """The ways that give a value to the most rows. There are several if they tie."""
        rows = {way: self.cells.count(~np.isnan(values)) for way, values in self.values.items()}
        most = max(rows.values())
        return [way for way in rows if rows[way] == most]

    @property
    def winner(self) -> str | None:
        """The way that gives a value to the most rows, or None if it ties or has no rival."""
        has_rivals = len(self.values) > 1
        return self.likeliest[0] if has_rivals and len(self.likeliest) == 1 else None

    @property
    def likeliest_values(self) -> Array:
        """The values under the first of the likeliest ways."""
        return self.values[self.likeliest[0]]

    def preferred_or_likeliest(self, preferred: str | None) -> str:
        """The preferred way if it is among the readings, and else the first of the likeliest."""
        return preferred if preferred and preferred in self.values else self.likeliest[0]

    def ambiguous(self, one: str, other: str) -> Array:
        """Which words have a different value under each of two ways."""
        first, second = self.values[one], self.values[other]
        return np.asarray((first != second) & ~np.isnan(first) & ~np.isnan(second))

    def only_under(self, one: str, other: str) -> Array:
        """Which words have a value under one way, and none under the other."""
        return np.asarray(~np.isnan(self.values[one]) & np.isnan(self.values[other]))


def as_text(cell: Any) -> str:
    """Any cell as a word: trimmed, in Unicode's form NFC, and a float in its exact digits."""
    if isinstance(cell, (float, np.floating)):
        return text.exact(float(cell))
    word = str(cell).strip()
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", word.strip("\u200b\ufeff"))


def as_it_looks(word: str) -> str:
    """A word with every run of blanks as one space, and full-width letters as plain ones."""
    narrow = word if word.isascii() else word.translate(numbers.FROM_FULL_WIDTH)
    return " ".join(narrow.split())


def _factorized(cells: Cells) -> tuple[Array, list[Any]]:
    """Each cell's index among the distinct cells (−1 if it is missing), and those cells."""
    array: Any = cells.array
    if isinstance(array, pd.arrays.NumpyExtensionArray):
        # A bare array is faster: pandas builds no Index, and compares no string with NaN.
        array = np.asarray(array)
    codes, distinct = pd.factorize(array)
    return codes, distinct.tolist()


# Cells that have a type already.


def native_values(cells: Cells) -> Array:
    """Numbers, dates or durations as 64-bit floats. A contiguous array of those is not copied."""
    if cells.dtype.kind == "M":
        return dates.microseconds(cells)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
    if isinstance(cells.dtype, np.dtype):
        return np.ascontiguousarray(cells.to_numpy(), float)
    return np.ascontiguousarray(cells.to_numpy(float, na_value=np.nan))


def has_fractions(cells: Cells) -> bool:
    values = cells.to_numpy()
    if values.dtype.kind != "f":
        return False
    # The first rows usually settle it, and spare a pass over all of them.
    return any((np.floor(part) < part).any() for part in (values[:1000], values))


def has_nanoseconds(moments: Cells) -> bool:
    return moments.dt.unit == "ns" and bool((moments.dt.nanosecond > 0).any())


def holds_32_bits(cells: Cells) -> bool:
    return bool(getattr(cells.dtype, "numpy_dtype", cells.dtype) == np.float32)


def as_written(values: Array) -> Array:
    """Values from 32-bit floats as the short decimals that they stand for: 1.70000005 is 1.7.

    A value is replaced only by a decimal of up to seven digits that rounds to the same 32-bit
    float. So no two values merge, and their order stays. Any other value is left as it is.
    """
    written = values.copy()
    for start in range(0, len(values), _BLOCK):
        block = written[start : start + _BLOCK]
        with np.errstate(all="ignore"):
            decimals = 6 - np.floor(np.log10(np.abs(block))).astype(int)  # for seven digits
            scale = _POWERS_OF_TEN.take(decimals, mode="clip")
            rounded = np.rint(block * scale) / scale
            np.copyto(block, rounded, where=rounded.astype(np.float32) == block)
    return written


def last_in_32_bits(threshold: float) -> np.float32:
    """The greatest 32-bit float whose `as_written` value is at most the threshold."""
    with np.errstate(over="ignore"):
        nearest = np.float32(threshold)
    is_above = as_written(np.array([nearest], float))[0] > threshold
    return np.nextafter(nearest, np.float32(-np.inf)) if is_above else nearest
