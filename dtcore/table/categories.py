"""Finding the categories in a column of text, each of which may be spelled in several ways.

Words that differ only in letter case, width or spaces are one category, which is named by its
commonest spelling. A column may have a million distinct words, so the loops here leave early where
no two are alike.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from dtcore.arrays import Array
from dtcore.read.cells import DistinctCells
from dtcore.read.numbers import NARROW, only_missing_word
from dtcore.table.identifiers import are_nearly_all_different
from dtcore.table.stored import declared_storage
from dtcore.table.table import Column, RawColumn, as_label, usual_order
from dtcore.tree.field import CellFormat, Field

_CODE = re.compile(r".{1,2}|(?:(.)\1)+")
"""One or two characters, or doubled ones as in a genotype."""
_SHORT_WORDS = ({"y", "n"}, {"m", "f"}, {"t", "f"}, {"no", "si", "sí", "ok", "ko"})


def category_column(
    column: RawColumn, cells: DistinctCells, missing_words: frozenset[str], notes: tuple[str, ...]
) -> Column:
    """A column of categories, in which `missing_words` mean missing as the user's gaps do.

    Free text and identifiers are `deferred`: for them, merging and sorting the words takes longer
    than all the rest of reading a table, and they are seldom used.
    """
    cell_format = CellFormat(missing_words=(*column.options.gaps, *sorted(missing_words)))
    field = replace(column.field("category", cell_format), stored=declared_storage(column))
    is_known = ~cells.among(column.always_missing | missing_words)
    case = column.options.case
    has_labels = column.raw.is_frame

    def finished() -> Column:
        categories = _Categories.of(cells, is_known, case)
        return Column(
            categories.described(field),
            categories.codes.take(cells.codes),
            notes=(*_spelling_notes(field.name, categories, case), *notes),
            labels=categories.labels if has_labels else None,
        )

    is_read_plainly = not (column.asked_kind or column.raw.rows or column.raw.read_as)
    if not (is_read_plainly and are_nearly_all_different(cells)):
        return finished()
    words = tuple(compress(cells.words, is_known.tolist()))
    codes = np.where(is_known, is_known.cumsum(dtype=np.int32) - 1, -1)
    return Column(
        replace(field, categories=words),
        codes.take(cells.codes),
        notes=notes,
        deferred=cache(finished),
    )


@dataclass(frozen=True, eq=False)
class _Categories:
    """The categories among a column's words. A word is known by its index in `cells.words`."""

    cells: DistinctCells
    names: list[str]
    """The categories in their order, each as it is most often spelled."""
    naming_words: list[int]
    """For each category, the word that gives it its name."""
    merged: dict[str, list[int]]
    """By name and in their order, the words of each category that has several."""
    codes: Array
    """Each word's category, or −1."""
    keep_case: bool

    @classmethod
    def of(cls, cells: DistinctCells, is_known: Array, case: str | None) -> "_Categories":
        """Group the words that mean no missing value. `case` is the option of that name."""
        known_words = list(compress(cells.words, is_known.tolist()))
        keep_case = case == "keep" if case else _case_matters(known_words)
        keys = _keys(known_words, keep_case)
        indexes = np.flatnonzero(is_known).tolist()

        word_by_key = dict(zip(keys, indexes, strict=True))
        groups: dict[str, list[int]] = {}
        if len(word_by_key) < len(keys):
            for key, index in zip(keys, indexes, strict=True):
                # `word_by_key` has each key's last word, so any other shows that it has several.
                if key in groups or word_by_key[key] != index:
                    groups.setdefault(key, []).append(index)
        for key, group in groups.items():
            word_by_key[key] = min(group, key=lambda i: (-cells.counts[i], cells.words[i]))

        unsorted = list(word_by_key.values())
        order = usual_order([cells.words[index] for index in unsorted])
        naming_words = [unsorted[position] for position in order]
        codes = np.full(len(cells.words), -1, np.int32)
        codes[naming_words] = np.arange(len(naming_words))
        merged = {}
        for key in sorted(groups, key=lambda key: codes[word_by_key[key]]):
            naming_word = word_by_key[key]
            codes[groups[key]] = codes[naming_word]
            merged[cells.words[naming_word]] = groups[key]
        return cls(
            cells,
            names=[cells.words[index] for index in naming_words],
            naming_words=naming_words,
            merged=merged,
            codes=codes,
            keep_case=keep_case,
        )

    def described(self, field: Field) -> Field:
        """The field with these categories, and with how they are spelled."""
        has_missing = self.cells.count(self.codes < 0) > 0
        missing_category = None if has_missing else only_missing_word(self.names)
        field = field.with_format(keep_case=self.keep_case, missing_category=missing_category)
        return replace(field, categories=tuple(self.names), aliases=self._aliases())

    @property
    def labels(self) -> tuple[object, ...]:
        """The source's own object for each category."""
        return tuple(as_label(self.cells.originals[index]) for index in self.naming_words)

    def _aliases(self) -> dict[str, tuple[str, ...]]:
        """The spellings that the source has for each category, besides its name."""
        originals = self.cells.originals
        if not self.merged and originals == self.cells.words[:-1]:
            return {}
        aliases = {}
        for name, naming_word in zip(self.names, self.naming_words, strict=True):
            if name in self.merged or originals[naming_word] != name:
                group = self.merged.get(name, [naming_word])
                spellings = {str(originals[index]) for index in group} - {name}
                if spellings:
                    aliases[name] = tuple(sorted(spellings))
        return aliases


def as_it_looks(word: str) -> str:
    """A word with every run of blanks as one space, and full-width letters as plain ones."""
    narrow = word if word.isascii() else word.translate(NARROW)
    return " ".join(narrow.split())


def _keys(words: list[str], keep_case: bool) -> list[str]:
    """For each word, what it has in common with the other spellings of its category."""
    keys = words
    joined = " ".join(["", *words])  # one look at all the words usually shows them to be tidy
    if "  " in joined or not (joined.isascii() and joined.isprintable()):
        keys = list(map(as_it_looks, keys))
    return keys if keep_case else list(map(str.casefold, keys))


def _case_matters(words: Collection[str]) -> bool:
    """Whether the words are short codes, such as AA, Aa and aa, and not short words."""
    if not all(_CODE.fullmatch(word.casefold()) for word in words):
        return False
    folded = {word.casefold() for word in words}
    return len(folded) < 2 or not any(folded <= short_words for short_words in _SHORT_WORDS)


def _spelling_notes(name: str, categories: _Categories, case: str | None) -> list[str]:
    """Notes on categories that were merged, and on those that perhaps should be."""
    names = categories.names
    notes = []
    if categories.merged:
        category, group = next(iter(categories.merged.items()))
        spellings = " and ".join(f"'{categories.cells.originals[index]}'" for index in group[:3])
        notes.append(
            f"{name}: {spellings} differ only in case, width or spaces, and are read as one, "
            f"'{category}'. --case keep keeps letter case apart."
        )
    elif categories.keep_case and not case and len(set(map(str.casefold, names))) < len(names):
        notes.append(f"{name} has short codes that differ in case; --case merge joins them.")

    without_dot = {category[:-1] for category in names if category.endswith(".")}
    twins = [category for category in names if category in without_dot] if without_dot else []
    if twins:
        notes.append(
            f"{name} has both '{twins[0]}' and '{twins[0]}.', which are two categories. "
            "If they are one, correct the file."
        )
    return notes
