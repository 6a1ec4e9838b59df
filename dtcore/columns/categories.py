"""The categories in a column of text, each of which may be spelled in several ways."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from dtcore.columns.column import Column, Field, usual_order
from dtcore.columns.native import label
from dtcore.columns.words import DistinctCells
from dtcore.read.numbers import NARROW, only_missing_word
from dtcore.util.arrays import Array

_CODE = re.compile(r".{1,2}|(?:(.)\1)+")
_SHORT_WORDS = ({"y", "n"}, {"m", "f"}, {"t", "f"}, {"no", "si", "sí", "ok", "ko"})


def as_it_looks(word: str) -> str:
    """A word with every run of blanks as one space, and full-width letters as plain ones."""
    return " ".join((word if word.isascii() else word.translate(NARROW)).split())


def case_matters(words: Collection[str]) -> bool:
    """Whether the words are short codes, such as AA, Aa and aa, and not short words."""
    if not all(map(_CODE.fullmatch, map(str.casefold, words))):
        return False
    folded = {*map(str.casefold, words)}
    return len(folded) < 2 or not any(folded <= short for short in _SHORT_WORDS)


class Categories(NamedTuple):
    """Words are known by their places in `DistinctCells.words`."""

    names: list[str]
    """In their order, each as it is most often spelled."""
    named_by: list[int]
    """The word that names each."""
    merged: dict[str, list[int]]
    """The words of each category that has several."""
    codes: Array
    """Each word's category, or −1."""
    keep_case: bool

    @classmethod
    def of(cls, words: DistinctCells, known: Array, case: str | None) -> "Categories":
        """`known` tells the words that mean no missing value."""
        places, keys = np.flatnonzero(known).tolist(), [*compress(words.words, known.tolist())]
        keep_case = case == "keep" if case else case_matters(keys)
        joined = " ".join(["", *keys])
        if "  " in joined or not (joined.isascii() and joined.isprintable()):
            keys = [*map(as_it_looks, keys)]
        keys = keys if keep_case else [*map(str.casefold, keys)]
        chosen, groups = dict(zip(keys, places, strict=True)), dict[str, list[int]]()
        if len(chosen) < len(keys):
            for key, place in zip(keys, places, strict=True):
                if key in groups or chosen[key] != place:
                    groups.setdefault(key, []).append(place)
        for key, group in groups.items():
            chosen[key] = words.commonest(sorted(group, key=words.words.__getitem__))
        places = [*chosen.values()]
        places = [*map(places.__getitem__, usual_order([*map(words.words.__getitem__, places)]))]
        codes = np.full(len(words.words), -1, np.int32)
        codes[places] = np.arange(len(places))
        merged = {}
        for key in sorted(groups, key=lambda key: codes[chosen[key]]):
            codes[groups[key]] = codes[chosen[key]]
            merged[words.words[chosen[key]]] = groups[key]
        return cls([*map(words.words.__getitem__, places)], places, merged, codes, keep_case)

    def aliases(self, words: DistinctCells) -> dict[str, tuple[str, ...]]:
        """Each one's spellings besides its name."""
        found: dict[str, tuple[str, ...]] = {}
        if not self.merged and words.originals == words.words[:-1]:
            return found
        for name, place in zip(self.names, self.named_by, strict=True):
            if name in self.merged or words.originals[place] != name:
                cells = {str(words.originals[at]) for at in self.merged.get(name, [place])}
                if own := sorted(cells - {name}):
                    found[name] = tuple(own)
        return found


def category_column(
    field: Field,
    words: DistinctCells,
    known: Array,
    case: str | None,
    has_labels: bool,
    notes: list[str],
) -> Column:
    """The field with its categories. With `has_labels`, the cells' own objects are kept too."""
    found = Categories.of(words, known, case)
    word = None if words.count(~known) else only_missing_word(found.names)
    cell_format = replace(field.cell_format, keep_case=found.keep_case, missing_category=word)
    field = replace(
        field, categories=(*found.names,), cell_format=cell_format, aliases=found.aliases(words)
    )
    labels = tuple(label(words.originals[at]) for at in found.named_by) if has_labels else None
    said = *_about_spellings(field.name, words, found, case), *notes
    return Column(field, found.codes.take(words.codes), None, said, labels)


def _about_spellings(
    name: str, words: DistinctCells, found: Categories, case: str | None
) -> Iterator[str]:
    """Notes on categories that were merged, and on those that perhaps should be."""
    names = found.names
    if found.merged:
        category, group = next(iter(found.merged.items()))
        spelled = " and ".join(f"'{words.originals[position]}'" for position in group[:3])
        yield (
            f"{name}: {spelled} differ only in case, width or spaces, and are read as one, "
            f"'{category}'. --case keep keeps letter case apart."
        )
    elif found.keep_case and not case and len({*map(str.casefold, names)}) < len(names):
        yield f"{name} has short codes that differ in case; --case merge joins them."
    undotted = {one[:-1] for one in names if one.endswith(".")}
    if undotted and (both := next(filter(undotted.__contains__, names), None)):
        yield (
            f"{name} has both '{both}' and '{both}.', which are two categories. "
            "If they are one, correct the file."
        )
