"""A column of text, held as its different cells, and what they might mean."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read import dates, numbers
from dtcore.read.raw import Cells

# Enough cells to see that a column is not numbers or dates without reading all of it as such.
PROBE = 200
_CODE = re.compile(r".{1,2}|(?:(.)\1)+")
_MEASURE = re.compile(r"[-+]?\d[\d.,]*\s?([^\d\s.,:/-]\S{0,9})")
_CLOCK = re.compile(r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?")
_MARK = re.compile("[,.，．]")
_SHORT_WORDS = ({"y", "n"}, {"m", "f"}, {"t", "f"}, {"no", "si", "sí", "ok", "ko"})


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
class Words:
    words: list[str]
    """Without surrounding spaces, so two may be alike. The last is blank, for no cell."""
    codes: Array
    originals: list[Any]

    @classmethod
    def of(cls, cells: Cells) -> "Words":
        try:
            codes, different = pd.factorize(cells)
        except TypeError:  # lists and the like cannot be hashed
            codes, different = pd.factorize(cells.map(str, na_action="ignore"))
        originals = different.tolist()
        codes[codes < 0] = len(originals)
        return cls([*map(as_text, originals), ""], codes, originals)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.words))

    def among(self, wanted: Collection[str]) -> Array:
        return np.array([word in wanted for word in self.words])

    @cached_property
    def gap_words(self) -> set[str]:
        return {w for w in self.words if len(w) < 9 and w.lower() in numbers.GAP_WORDS}

    @cached_property
    def _probe(self) -> list[str]:
        return self.words[:: max(1, len(self.words) // PROBE)]

    @cached_property
    def numbers(self) -> dict[str, Array]:
        """The words' values under each decimal mark; nothing if few are numbers."""
        if len(self.words) > PROBE and sum(map(numbers.is_number, self._probe)) < PROBE / 4:
            return {}
        return self.all_numbers()

    def all_numbers(self) -> dict[str, Array]:
        point = numbers.numbers(self.words, "point")
        # What the format holds as a number is not open to another reading.
        written = (index for index, cell in enumerate(self.originals) if isinstance(cell, str))
        marked = [index for index in written if _MARK.search(self.words[index])]
        comma = point.copy()
        comma[marked] = [numbers.number(self.words[index], "comma") for index in marked]
        return {"point": point, "comma": comma}

    @cached_property
    def dates(self) -> dict[str, Array]:
        """The words' values under each order of day and month; nothing if few are dates."""
        found = sum(map(dates.is_date, self._probe))
        return self.all_dates() if found >= max(1, len(self._probe) / 4) else {}

    def all_dates(self, also: str | None = None) -> dict[str, Array]:
        orders = dates.possible_orders(self.words)
        orders = (*orders, also) if orders and also and also not in orders else orders
        return {order: dates.dates(self.words, order) for order in orders or ("ymd",)}

    @property
    def unit(self) -> str | None:
        """A word such as kg, if most cells are a number and then that word."""
        found = Counter(match[1] for match in map(_MEASURE.fullmatch, self._probe) if match)
        return next((u for u, n in found.most_common(1) if n > len(self._probe) / 2), None)

    @property
    def are_times(self) -> bool:
        """Whether most cells are durations or times of day."""
        return sum(bool(_CLOCK.fullmatch(word)) for word in self._probe) > len(self._probe) / 2

    def ending_in(self, unit: str) -> Array:
        return np.array([word.endswith(unit) for word in self.words])

    def likeliest(self, readings: dict[str, Array]) -> list[str]:
        """The readings that make sense of the most cells."""
        cells = {name: self.counts[~np.isnan(values)].sum() for name, values in readings.items()}
        return [name for name in cells if cells[name] == max(cells.values())]

    def first_row(self, chosen: Array) -> int:
        return int(chosen[self.codes].argmax())


def case_matters(categories: Collection[str]) -> bool:
    """Whether these are short codes, such as AA, Aa and aa, and not short words."""
    folded = {category.casefold() for category in categories}
    are_words = len(folded) > 1 and any(folded <= words for words in _SHORT_WORDS)
    return not are_words and all(map(_CODE.fullmatch, folded))


def as_it_looks(word: str) -> str:
    """With every run of blanks as one space, and full-width letters as plain ones."""
    return " ".join((word if word.isascii() else word.translate(numbers.NARROW)).split())


def spellings(words: Words, known: Array, keep_case: bool) -> dict[str, list[int]]:
    """Each category, in order and as it is most often spelled, with the words that mean it."""
    groups = defaultdict(list)
    for index in np.flatnonzero(known).tolist():
        word = as_it_looks(words.words[index])
        groups[word if keep_case else word.casefold()].append(index)

    def commonest(group: list[int]) -> str:
        ranked = group if len(group) == 1 else sorted(group, key=words.words.__getitem__)
        return words.words[max(ranked, key=words.counts.__getitem__)]

    named = {commonest(group): group for group in groups.values()}
    if all(map(numbers.PLAIN.fullmatch, named)):
        return {name: named[name] for name in sorted(named, key=lambda name: (float(name), name))}
    return {name: named[name] for name in sorted(sorted(named), key=str.casefold)}


def aliases(words: Words, groups: dict[str, list[int]]) -> dict[str, tuple[str, ...]]:
    """Each category's spellings that differ from it in more than case."""
    others = {
        category: {w for i in group if (w := words.words[i]).casefold() != category.casefold()}
        for category, group in groups.items()
        if len(group) > 1
    }
    return {category: tuple(sorted(own)) for category, own in others.items() if own}
