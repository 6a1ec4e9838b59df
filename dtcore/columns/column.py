"""A typed column, its description without values, and finding columns by name."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np

from dtcore.columns.spellings import BLANKS, are_decimals, other_spellings, without_trailing_zeros
from dtcore.errors import unknown
from dtcore.read.dates import dates, times
from dtcore.read.names import NameIndex
from dtcore.read.numbers import PLAIN, numbers, without_unit
from dtcore.read.shapes import Shapes
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.stored import Stored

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


@dataclass(frozen=True, eq=False)
class Column:
    """A typed column: a `Field` and a value for each row.

    Numbers, and dates as microseconds since 1970, are floats with NaN for a missing value.
    Categories are codes, with −1 for a missing value.
    """

    field: Field
    values: Array
    problem: str | None = None
    """Why the values cannot be trusted, with the way out. Such a column is never split."""
    notes: tuple[str, ...] = ()
    labels: tuple[Any, ...] | None = None
    """A DataFrame's own objects for the different values, in order, to give back as classes."""
    declared: bool = False
    """Whether the categories were listed beforehand, and so stay even if no row has them."""
    deferred: Callable[[], "Column"] | None = None
    """Of free text or identifiers, whose categories are the cells as they came: gives the column
    with those merged and sorted, which takes far longer than reading it and is seldom needed.
    """

    @property
    def finished(self) -> "Column":
        return self.deferred() if self.deferred else self

    @property
    def canonical(self) -> "Column":
        """With the codes that rows are sorted and fingerprinted by, whatever order was given."""
        return self.as_text_is_read() if self.field.ordered else self.finished

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def is_category(self) -> bool:
        return self.field.kind == "category"

    @cached_property
    def missing(self) -> int:
        """The number of missing values."""
        return int(np.count_nonzero(is_missing(self.values)))

    @property
    def present_categories(self) -> list[str]:
        """The categories that some row has."""
        categories = self.field.categories
        counts = np.bincount(self.values + 1, minlength=len(categories) + 1)[1:]
        return [categories[code] for code in np.flatnonzero(counts).tolist()]

    def with_categories(self, names: Sequence[str]) -> "Column":
        """The column with the codes of these categories. Any other counts as missing."""
        old = self.field
        if tuple(names) == old.categories:
            return self
        code = {name: at for at, name in enumerate(names)}
        codes = np.array([*(code.get(name, -1) for name in old.categories), -1], np.int32)
        aliases = {name: own for name, own in old.aliases.items() if name in code}
        label = dict(zip(old.categories, self.labels or (), strict=False))
        # Classes have one type, which a level that no row has would break.
        labels = tuple(label[name] for name in names) if label.keys() >= code.keys() else None
        new = replace(old, categories=tuple(names), aliases=aliases)
        return replace(self, field=new, values=codes[self.values], labels=labels)

    def as_text_is_read(self) -> "Column":
        """With the categories that a text file of these rows would give, in that order."""
        present = self.present_categories
        return self.with_categories([present[at] for at in usual_order(present)])

    def samples(self, most: int = 4) -> list[str]:
        """The first few different values."""
        head = self.values[:2000]
        different = list(dict.fromkeys(head[~is_missing(head)].tolist()))
        return [self.field.show(value) for value in different[:most]]


def is_missing(values: Array) -> Array:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def usual_order(names: Sequence[str]) -> list[int]:
    """The places of categories by their value if all are numbers, and else by the alphabet."""
    are_numbers = all(map(PLAIN.fullmatch, names))
    keys: list[Any] = [*map(float, names)] if are_numbers else [*map(str.casefold, names)]
    if len(set(keys)) < len(keys):
        keys = [*zip(keys, names, strict=True)]
    return sorted(range(len(names)), key=keys.__getitem__)


def look_up(name: str, names: Sequence[str]) -> int | None:
    """The index of a name as typed: exactly, or loosely where that is unambiguous."""
    return NameIndex(names).look_up(name)


def find(name: str, names: Sequence[str], what: str = "column") -> int:
    """The index of a name as typed, or of a column given by its number. Others are refused."""
    return _find(name, NameIndex(names), what)


def find_all(pieces: Sequence[str], names: Sequence[str], what: str = "column") -> list[int]:
    """The indexes of names that were typed between commas. A name may hold commas itself."""
    if not pieces:
        return []
    known = NameIndex(names)
    typed = rejoined(pieces, names, lambda name: known.look_up(name) is not None)
    return list(dict.fromkeys(_find(name, known, what) for name in typed))


def rejoined(
    pieces: Sequence[str], names: Sequence[str], is_name: Callable[[str], bool]
) -> list[str]:
    """Text that was cut at its commas, with the pieces of each name put together again."""
    found, start = [], 0
    longest = 1 + max((name.count(",") for name in names), default=0)
    while start < len(pieces):
        ends = range(min(len(pieces), start + longest), start + 1, -1)
        end = next((end for end in ends if is_name(",".join(pieces[start:end]))), start + 1)
        found.append(",".join(pieces[start:end]))
        start = end
    return found


def _find(name: str, known: NameIndex, what: str) -> int:
    if (index := known.look_up(name)) is not None:
        return index
    if what == "column" and name.isdecimal() and 0 < int(name) <= len(known.names):
        return int(name) - 1
    raise unknown(what, name.strip(), known.names)
