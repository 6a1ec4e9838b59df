"""A column as a tree knows it: its name, kind and categories, and how its cells are written."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.read.dates import dates, times
from dtcore.read.numbers import Shapes, numbers, without_unit
from dtcore.read.raw import Stored

BLANKS = " \t\u00a0\u2009\u202f\u3000\u200b\ufeff\r\n"
"""The characters that may surround a category."""
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TRUTHS = (("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"))


def without_trailing_zeros(word: str) -> str:
    return word.rstrip("0").rstrip(".") if "." in word else word


def are_decimals(categories: Sequence[str]) -> bool:
    """Whether all categories are numbers that stay different without their trailing zeros."""
    numbers = all(map(_DECIMAL.fullmatch, categories))
    return numbers and len({*map(without_trailing_zeros, categories)}) == len(categories)


def truths_of(categories: Sequence[str]) -> tuple[str, ...]:
    """The words for true and false, such as yes and no, if the categories are those."""
    folded = {category.casefold() for category in categories}
    return next((pair for pair in _TRUTHS if folded <= set(pair)), ())


def other_spellings(categories: Sequence[str]) -> list[list[str]]:
    """The ways in which other programs write each category's accents, number, date or boolean."""
    truths = truths_of(categories)
    digits = max((len(category) for category in categories if category.isdecimal()), default=0)

    def others(category: str) -> list[str]:
        words = [] if category.isascii() else [unicodedata.normalize("NFC", category)]
        words += [unicodedata.normalize("NFD", word) for word in words]
        if _NUMBER.fullmatch(category) and len(re.sub(r"\D", "", category).strip("0")) <= 15:
            value = float(category)
            shortest = text.exact(value)
            words += [shortest, repr(value), f"{value:.15g}"]
            if shortest.isdecimal():
                words.append(shortest.zfill(digits))
        if _DAY.fullmatch(category):
            words.append(f"{category} 00:00:00")
        if truths:
            truth = category.casefold() == truths[0]
            words += [str(truth), str(truth).lower(), str(truth).upper()]
            words += [str(int(truth)), str(float(truth))]
            if truths == ("true", "false"):
                words.append("t" if truth else "f")
        return words

    return [others(category) for category in categories]


Kind = Literal["number", "category", "date"]
MISSING_CATEGORY = "(missing)"
"""The name that missing values get where they have to be a category of their own."""


@dataclass(frozen=True)
class CellFormat:
    """How a column's text was read, so that new rows can be read the same way."""

    decimal: str | None = None
    date_order: str | None = None
    missing_words: tuple[str, ...] = ()
    """The words that mean a missing value, besides a blank and ?."""
    keep_case: bool = False
    lenient: bool = False
    """Whether words in a number or date column count as missing."""
    percent: bool = False
    first_year: int | None = None
    """Two-digit years fall in the hundred years from this one."""
    missing_category: str | None = None
    """The category, such as NA, that a missing value means if training had no missing values."""
    duration: bool = False
    """Whether the numbers are durations, in seconds."""
    no_shorthand: bool = False
    """Whether <5 and 125K count as words: where they seem to be codes, and in format version 1."""
    unit: str | None = None
    """What follows each number, such as kg."""
    clock: bool = False
    """Whether the dates are times of day alone."""
    as_held: bool = False
    """Whether 32-bit 1.7 is 1.70000005, and a labelled code a word, as up to format version 5."""


@dataclass(frozen=True)
class Field:
    """A column's description: its name, kind, categories and spelling, but not its values."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    cell_format: CellFormat = CellFormat()
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The other spellings of a category, as the data had them."""
    source: str | None = None
    """The name as the data had it, if that differs."""
    ordered: bool = False
    """Whether the categories have an order, which is that of their codes."""
    short_cuts: Mapping[float, float] = field(default_factory=dict, hash=False)
    """An imported tree's thresholds, each with the short number that it is shown as."""
    stored: Stored = field(default=Stored(), compare=False)

    @property
    def source_name(self) -> str:
        return self.source or self.name

    @property
    def noun(self) -> str:
        """What one of its values is, for a message."""
        if self.cell_format.unit:
            return f"number in {self.cell_format.unit}"
        return "time of day" if self.cell_format.clock else self.kind

    @property
    def has_words(self) -> bool:
        """Whether it is read from the cells as they are written, and not from their numbers."""
        return self.kind == "category" or (self.cell_format.as_held and self.cell_format.lenient)

    @cached_property
    def missing_sentinels(self) -> list[float]:
        """The values, such as -999 or 9999-12-31, that mean missing however they are written."""
        cell_format = self.cell_format
        words = Shapes(
            [without_unit(w.strip(), cell_format.unit) for w in cell_format.missing_words]
        )
        values = numbers(words, cell_format.decimal or "point")
        if words.cells and self.kind == "date":
            order = cell_format.date_order or "dmy"
            values = (
                times(words) if cell_format.clock else dates(words, order, cell_format.first_year)
            )
        return list(values[np.isfinite(values)].tolist())

    def without_sentinels(self, values: Array) -> Array:
        """The values with NaN in place of each of the `missing_sentinels`."""
        if not (self.cell_format.missing_words and self.missing_sentinels):
            return values
        return np.where(np.isin(values, self.missing_sentinels), np.nan, values)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def blanks(self) -> str:
        """The characters trimmed from a cell: none, if only they tell two categories apart."""
        trimmed = {category.strip(BLANKS) for category in self.categories}
        return BLANKS if len(trimmed) == len(self.categories) else ""

    @cached_property
    def ignores_case(self) -> bool:
        cased = any(category.lower() != category.upper() for category in self.categories)
        folded = {category.strip(self.blanks).casefold() for category in self.categories}
        free = not self.cell_format.keep_case or folded <= {"true", "false"}
        return cased and free and len(folded) == len(self.categories)

    @cached_property
    def ignores_zeros(self) -> bool:
        """Whether 1.50 is the category 1.5."""
        return are_decimals(self.categories)

    def trimmed(self, cell: str) -> str:
        cell = cell.strip(self.blanks)
        return without_trailing_zeros(cell) if self.ignores_zeros else cell

    def key(self, cell: str) -> str:
        """A cell in the normal form by which its category is looked up."""
        return self.trimmed(cell).casefold() if self.ignores_case else self.trimmed(cell)

    @cached_property
    def spellings(self) -> list[list[str]]:
        """The cells that mean each category. A spelling that two could claim means neither."""
        own = [[category, *self.aliases.get(category, ())] for category in self.categories]
        if self.cell_format.missing_category in self.codes:
            own[self.codes[self.cell_format.missing_category or ""]].append("")
        others = other_spellings(self.categories)
        claims = Counter(
            key for pair in zip(own, others, strict=True) for key in {*map(self.key, chain(*pair))}
        )
        return [
            [*words, *(word for word in more if claims[self.key(word)] == 1)]
            for words, more in zip(own, others, strict=True)
        ]

    @cached_property
    def code_by_key(self) -> dict[str, int]:
        return {self.key(word): code for code, own in enumerate(self.spellings) for word in own}

    def code_of(self, cell: str) -> int:
        """The category that a cell means, or −1."""
        return self.code_by_key.get(self.key(cell), -1)

    def bounds(self, codes: Sequence[int]) -> tuple[str, str] | None:
        """For a run of ordered categories, the level below it and its own highest.

        Either is blank at its end of the order. One category, or all, is no run.
        """
        if not (self.ordered and 1 < len(codes) < len(self.categories)):
            return None
        low, high = min(codes), max(codes)
        if high - low >= len(codes):
            return None
        return self.show(low - 1), self.show(high) if high + 1 < len(self.categories) else ""

    def show(self, value: float) -> str:
        """A value or threshold as text. A missing value is blank."""
        if self.kind == "category":
            return self.categories[int(value)] if value >= 0 else ""
        if math.isnan(value):
            return ""
        if self.kind == "date":
            return text.moment(value)
        return text.exact(self.short_cuts.get(value, value))


def is_missing(values: Array) -> Array:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0
