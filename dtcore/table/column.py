"""A column of values, and what a model remembers of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import unknown
from dtcore.read.numbers import number

Kind = Literal["number", "category", "date"]


@dataclass(frozen=True)
class Spelling:
    """How a column's text was read, so that new rows can be read the same way."""

    decimal: str | None = None
    date_order: str | None = None
    gaps: tuple[str, ...] = ()
    keep_case: bool = False
    lenient: bool = False
    """Whether words in a number or date column count as gaps."""
    percent: bool = False

    @property
    def gap_numbers(self) -> list[float]:
        """Codes such as -999 that mean a gap, however they are written."""
        values = (number(word.strip(), self.decimal or "point") for word in self.gaps)
        return [value for value in values if np.isfinite(value)]


@dataclass(frozen=True)
class Field:
    """A column without its values."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    spelling: Spelling = Spelling()
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """Look-alike spellings of a category, as the data had them."""

    @cached_property
    def codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def ignores_case(self) -> bool:
        cased = any(category.lower() != category.upper() for category in self.categories)
        folded = {category.casefold() for category in self.categories}
        free = not self.spelling.keep_case or folded <= {"true", "false"}
        return cased and free and len(folded) == len(self.categories)

    def other_spellings(self, category: str) -> list[str]:
        """What other programs make of a category that is a number or a truth value."""
        others = []
        if re.fullmatch(r"-?(?:0|[1-9]\d{0,13})(?:\.\d{1,14})?", category):
            others = [text.exact(float(category)), repr(float(category))]
        elif category.lower() in ("true", "false") and len(self.categories) <= 2:
            others = ["1", "1.0"] if category.lower() == "true" else ["0", "0.0"]
        return [other for other in others if other not in self.codes]

    @cached_property
    def spellings(self) -> dict[str, int]:
        """The code for every spelling that is known, in lower case where case is ignored."""
        own = {
            word.casefold() if self.ignores_case else word: code
            for category, code in self.codes.items()
            for word in (category, *self.aliases.get(category, ()))
        }
        return {w: code for c, code in self.codes.items() for w in self.other_spellings(c)} | own

    def code_of(self, word: str) -> int:
        """The category that a cell means, or −1."""
        return self.spellings.get(word.casefold() if self.ignores_case else word, -1)

    def show(self, value: float) -> str:
        """A value or threshold as text, in full. A gap is blank."""
        if self.kind == "category":
            return self.categories[int(value)] if value >= 0 else ""
        if np.isnan(value):
            return ""
        return text.moment(value) if self.kind == "date" else text.exact(value)


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, and dates as microseconds since 1970, have NaN for a gap. Categories have −1."""

    field: Field
    values: Array
    problem: str | None = None
    """Why the values cannot be trusted, with the way out. Such a column is never split."""
    notes: tuple[str, ...] = ()
    labels: tuple[Any, ...] | None = None
    """A DataFrame's own objects for the different values, in order, to give back as classes."""

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def is_category(self) -> bool:
        return self.field.kind == "category"

    @cached_property
    def missing(self) -> int:
        return int(np.count_nonzero(is_gap(self.values)))

    def samples(self, most: int = 4) -> list[str]:
        """The first few different values."""
        head = self.values[:2000]
        different = list(dict.fromkeys(head[~is_gap(head)].tolist()))
        return [self.field.show(value) for value in different[:most]]


def is_gap(values: Array) -> Array:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def loose(name: str) -> str:
    """A name without its letter case and surrounding spaces."""
    return name.strip().casefold()


def look_up(name: str, names: Sequence[str]) -> int | None:
    """The index of a name as typed: exactly, or loosely where that is unambiguous."""
    if name in names:
        return names.index(name)
    for fold in (str.strip, loose):
        matches = [index for index, other in enumerate(names) if fold(other) == fold(name)]
        if len(matches) == 1:
            return matches[0]
    return None


def find(name: str, names: Sequence[str], what: str = "column") -> int:
    index = look_up(name, names)
    if index is None and what == "column" and name.isdecimal() and 0 < int(name) <= len(names):
        return int(name) - 1
    if index is None:
        raise unknown(what, name.strip(), names)
    return index


def find_all(pieces: Sequence[str], names: Sequence[str], what: str = "column") -> list[int]:
    """The indexes of names that were typed between commas. A name may hold commas itself."""
    found, start = [], 0
    longest = 1 + max((name.count(",") for name in names), default=0)
    while start < len(pieces):
        ends = range(min(len(pieces), start + longest), start + 1, -1)
        whole = (end for end in ends if look_up(",".join(pieces[start:end]), names) is not None)
        end = next(whole, start + 1)
        found.append(find(",".join(pieces[start:end]), names, what))
        start = end
    return list(dict.fromkeys(found))
