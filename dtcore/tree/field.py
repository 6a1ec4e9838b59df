"""A column as a tree knows it: its name, kind and categories, and how its cells are written.

A `Field` holds no values, so it is saved with the tree, and it is all that is needed to read new
cells in the same way as in training: `read` gives numbers and dates, and `code_of` categories.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.lazy import lazy
from dtcore.read import DistinctCells, Stored

Kind = Literal["number", "category", "date"]
MISSING_CATEGORY = "(missing)"
"""The name that missing values get where they have to be a category of their own."""

_BLANKS = " \t\u00a0\u2009\u202f\u3000\u200b\ufeff\r\n"
"""The characters that may surround a category."""
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TRUTHS = (("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"))


@dataclass(frozen=True)
class CellFormat:
    """How a column's cells are written. `table/values.py` works it out from the cells."""

    decimal: str | None = None
    """`point` or `comma`, or None if nothing showed which."""
    date_order: str | None = None
    """`dmy`, `mdy` or `ymd`, or None if nothing showed which."""
    missing_words: tuple[str, ...] = ()
    """The words that mean a missing value, besides a blank and ?."""
    keep_case: bool = False
    """Whether categories that differ only in letter case are kept apart."""
    lenient: bool = False
    """Whether a cell that cannot be read as the column's number or date counts as missing."""
    percent: bool = False
    """Whether some numbers have a percent sign."""
    first_year: int | None = None
    """Two-digit years fall in the hundred years from this one."""
    missing_category: str | None = None
    """A category such as NA, which blank cells in new rows join. Training then had no blanks."""
    duration: bool = False
    """Whether the numbers are durations, in seconds."""
    no_shorthand: bool = False
    """Whether <5 and 125K are not numbers. Set if they seem to be codes, or in format version 1."""
    unit: str | None = None
    """What follows each number, such as kg."""
    clock: bool = False
    """Whether the dates are times of day alone."""
    as_held: bool = False
    """Whether values are taken as the source holds them, as in trees saved up to format version 5.

    A 32-bit 1.7 is then 1.70000005, and a number with a value label is read as that label.
    """


@dataclass(frozen=True)
class Field:
    """A column's description, without its values."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    """The categories' names. A category's code is its index here."""
    cell_format: CellFormat = CellFormat()
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The other spellings of a category, as the data had them."""
    source: str | None = None
    """The name as the data had it, if that differs."""
    ordered: bool = False
    """Whether the categories have an order, which is that of their codes."""
    shown_thresholds: Mapping[float, float] = field(default_factory=dict, hash=False)
    """An imported tree's thresholds, each with the short number that it is shown as."""
    stored: Stored = field(default=Stored(), compare=False)
    """How the source table holds the column, which SQL that reads it must know."""

    @property
    def source_name(self) -> str:
        return self.source or self.name

    @property
    def needs_text(self) -> bool:
        """Whether reading needs the cells' text, even where a reader has parsed them as numbers."""
        return self.kind == "category" or (self.cell_format.as_held and self.cell_format.lenient)

    def with_format(self, **changes: Any) -> "Field":
        """The field with some attributes of its `cell_format` changed."""
        return replace(self, cell_format=replace(self.cell_format, **changes))

    # Reading numbers and dates.

    def read(self, cells: DistinctCells) -> Array:
        """The number or date of each distinct cell, or NaN if it is unreadable or means missing.

        This is the one way from text to values: for training, for new rows, for what a user types
        and for `missing_sentinels`. It guesses no format and raises no error. A sentinel in another
        spelling, such as -999.0, keeps its value, so that it can be told from an unreadable cell.
        """
        cell_format = self.cell_format
        cells = cells.without_unit(cell_format.unit)
        if self.kind != "date":
            decimal = cell_format.decimal or "point"
            values = cells.as_numbers(decimal, with_shorthand=not cell_format.no_shorthand)
        elif cell_format.clock:
            values = cells.as_times
        else:
            values = cells.as_dates(cell_format.date_order or "dmy", cell_format.first_year)
        if cell_format.missing_words:
            values = np.where(cells.among(cell_format.missing_words), np.nan, values)
        return values

    @lazy
    def missing_sentinels(self) -> list[float]:
        """The values, such as -999 or 9999-12-31, that mean missing however they are written."""
        if not self.cell_format.missing_words:
            return []
        words = DistinctCells.of_words(self.cell_format.missing_words)
        values = self.with_format(missing_words=(), no_shorthand=True).read(words)
        return list(values[np.isfinite(values)].tolist())

    def without_sentinels(self, values: Array) -> Array:
        """The values with NaN in place of each of the `missing_sentinels`."""
        if not self.missing_sentinels:
            return values
        return np.where(np.isin(values, self.missing_sentinels), np.nan, values)

    # Reading categories. A cell is looked up by its `key`, which ignores blanks, case and trailing
    # zeros wherever the categories stay distinct without them.

    def code_of(self, cell: str) -> int:
        """The code of the category that a cell means, or −1 if it means none."""
        return self.code_by_key.get(self.key(cell), -1)

    def key(self, cell: str) -> str:
        """A cell in the normal form by which its category is looked up."""
        key = cell.strip(self.blanks)
        if self.ignores_zeros:
            key = _without_trailing_zeros(key)
        return key.casefold() if self.ignores_case else key

    @lazy
    def codes(self) -> dict[str, int]:
        """Each category's code, by its exact name."""
        return {category: code for code, category in enumerate(self.categories)}

    @lazy
    def code_by_key(self) -> dict[str, int]:
        """Each category's code, by the key of every cell that means it.

        The keys come from the spellings in the data, and from respellings that other programs might
        write, such as 1.0 for 1. A respelling that two categories could claim is left out.
        """
        keys_in_data = [self._keys_in_data(category) for category in self.categories]
        keys_elsewhere = [list(map(self.key, words)) for words in _respellings(self.categories)]
        keys_by_code = list(zip(keys_in_data, keys_elsewhere, strict=True))
        claims = Counter(key for seen, respelled in keys_by_code for key in {*seen, *respelled})
        code_by_key = {}
        for code, (seen, respelled) in enumerate(keys_by_code):
            for key in seen:
                code_by_key[key] = code
            for key in respelled:
                if claims[key] == 1:
                    code_by_key[key] = code
        return code_by_key

    def _keys_in_data(self, category: str) -> list[str]:
        spellings = [category, *self.aliases.get(category, ())]
        if category == self.cell_format.missing_category:
            spellings.append("")
        return list(map(self.key, spellings))

    @lazy
    def blanks(self) -> str:
        """The characters to trim from a cell. It is empty if trimming would merge categories."""
        trimmed = {category.strip(_BLANKS) for category in self.categories}
        return _BLANKS if len(trimmed) == len(self.categories) else ""

    @lazy
    def ignores_case(self) -> bool:
        """Whether PARIS is the category Paris."""
        has_letters = any(category.lower() != category.upper() for category in self.categories)
        folded = {category.strip(self.blanks).casefold() for category in self.categories}
        may_fold = not self.cell_format.keep_case or folded <= {"true", "false"}
        return has_letters and may_fold and len(folded) == len(self.categories)

    @lazy
    def ignores_zeros(self) -> bool:
        """Whether 1.50 is the category 1.5."""
        return are_decimals(self.categories)

    # Showing values.

    @property
    def noun(self) -> str:
        """What one of its values is called in a message, such as `date` or `number in kg`."""
        if self.cell_format.unit:
            return f"number in {self.cell_format.unit}"
        return "time of day" if self.cell_format.clock else self.kind

    def show(self, value: float) -> str:
        """A value or threshold as text. A missing value is blank."""
        if self.kind == "category":
            return self.categories[int(value)] if value >= 0 else ""
        if math.isnan(value):
            return ""
        if self.kind == "date":
            return text.moment(value)
        return text.exact(self.shown_thresholds.get(value, value))

    def bounds(self, codes: Sequence[int]) -> tuple[str, str] | None:
        """Consecutive ordered categories as a range: what they are above, and what at most.

        In S < M < L < XL, the codes of M and L give (S, L), and those of L and XL give (M, blank).
        The result is None if the codes have a gap, or are only one category, or are all of them.
        """
        if not (self.ordered and 1 < len(codes) < len(self.categories)):
            return None
        low, high = min(codes), max(codes)
        has_gap = high - low >= len(codes)
        if has_gap:
            return None
        is_last = high + 1 >= len(self.categories)
        return self.show(low - 1), "" if is_last else self.show(high)


def is_missing(values: Array) -> Array:
    """Which of a column's values are missing: NaN among numbers and dates, or −1 among codes."""
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def are_decimals(categories: Sequence[str]) -> bool:
    """Whether all categories are numbers that stay different without their trailing zeros."""
    if not all(map(_DECIMAL.fullmatch, categories)):
        return False
    return len(set(map(_without_trailing_zeros, categories))) == len(categories)


def truths_of(categories: Sequence[str]) -> tuple[str, ...]:
    """The pair, such as (yes, no), that holds all the categories, or () if no such pair does."""
    folded = {category.casefold() for category in categories}
    return next((pair for pair in _TRUTHS if folded <= set(pair)), ())


def _without_trailing_zeros(word: str) -> str:
    return word.rstrip("0").rstrip(".") if "." in word else word


def _respellings(categories: Sequence[str]) -> list[list[str]]:
    """For each category, how other programs would write its accents, number, date or boolean."""
    truths = truths_of(categories)
    width = max((len(category) for category in categories if category.isdecimal()), default=0)
    respellings = []
    for category in categories:
        words = []
        if not category.isascii():
            words += [unicodedata.normalize(form, category) for form in ("NFC", "NFD")]
        if _NUMBER.fullmatch(category):
            words += _number_respellings(category, width)
        if _DAY.fullmatch(category):
            words.append(f"{category} 00:00:00")
        if truths:
            words += _truth_respellings(category, truths)
        respellings.append(words)
    return respellings


def _number_respellings(number: str, width: int) -> list[str]:
    """A number's spellings as a float and, if it is whole, with leading zeros up to `width`."""
    significant_digits = len(re.sub(r"\D", "", number).strip("0"))
    if significant_digits > 15:  # a float would change it
        return []
    value = float(number)
    shortest = text.exact(value)
    words = [shortest, repr(value), f"{value:.15g}"]
    if shortest.isdecimal():
        words.append(shortest.zfill(width))
    return words


def _truth_respellings(category: str, truths: tuple[str, ...]) -> list[str]:
    if category.casefold() == truths[0]:
        words, letter = ["True", "true", "TRUE", "1", "1.0"], "t"
    else:
        words, letter = ["False", "false", "FALSE", "0", "0.0"], "f"
    if truths == ("true", "false"):
        words.append(letter)
    return words
