"""The categories in a column of text: their spellings, and their order."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.names import comma_line, comma_separated, find_all, rejoined
from dtcore.read.numbers import ALWAYS_MISSING, NARROW, only_missing_word
from dtcore.table.cells import DistinctCells, label
from dtcore.table.table import Column, usual_order
from dtcore.tree.field import Field

# The categories in a column of text, each of which may be spelled in several ways.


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


# Ordered categories: reading `--ordinal`, and putting a column's codes in that order.


_NUMBER = re.compile(r"(?:(?<![\w.])-)?\d+(?:,\d{3})*(?:\.\d+)?")
_BELOW = re.compile(r"(?i)\s*(?:[<≤]|under\b|below\b|less\b|up to\b)")


def typed_orders(options: Options, names: Sequence[str]) -> dict[int, str]:
    """The typed levels of each column that `--ordinal` names. Of two lists, the last counts."""
    orders: dict[int, str] = {}
    for typed in options.ordinal:
        columns, levels = _sides(typed, names)
        orders |= dict.fromkeys(columns, levels)
    return orders


def _sides(typed: str, names: Sequence[str]) -> tuple[list[int], str]:
    """Names and levels may hold = themselves, so the sign is the last that follows names."""
    found, errors = [], []
    for sign in re.finditer("=", typed):
        try:
            columns = find_all(typed[: sign.start()].split(","), names)
        except DtreeError as error:
            errors.append(error)
        else:
            found.append((columns, typed[sign.end() :]))
    if found and found[-1][1].strip(", "):
        return found[-1]
    if errors and not found:
        raise errors[0]
    raise DtreeError(f"--ordinal needs a column and its order, as in size=S,M,L, not '{typed}'.")


def with_order(
    options: Options, names: Sequence[str], columns: Sequence[int], levels: Sequence[str] | None
) -> Options:
    """The options with these levels for some columns, or with no order for them."""
    before = typed_orders(options, names)
    orders = {at: typed for at, typed in before.items() if at not in columns}
    if levels is not None:
        orders |= dict.fromkeys(columns, comma_line(levels))
    return options if orders == before else replace(options, ordinal=as_option(orders, names))


def as_option(orders: dict[int, str], names: Sequence[str]) -> tuple[str, ...]:
    """The value of `--ordinal` that gives columns their typed levels."""
    return tuple(f"{names[at]}={typed}" for at, typed in orders.items())


def in_typed_order(column: Column, typed: str, is_strict: bool) -> Column:
    """The column in the order of typed levels. Unless `is_strict`, others count as missing."""
    field, present = column.field, column.present_categories
    missing = {*ALWAYS_MISSING, *field.cell_format.missing_words} - field.codes.keys()
    readings = [
        [level for level in reading if level.strip() not in missing]
        for reading in _readings(typed, field)
    ]
    levels = min(readings, key=lambda own: len({*present} - {*_matched(own, field)}))
    if twice := [level for level, times in Counter(levels).items() if times > 1]:
        raise DtreeError(
            f"--ordinal lists '{twice[0]}' twice for {field.name}. List each category once, "
            "and put one that holds a comma in double quotes."
        )
    levels = _matched(levels, field)
    listed = set(levels)
    if is_strict and (others := [name for name in present if name not in listed]):
        raise DtreeError(
            f"{field.name} has {_quoted(others)}, which --ordinal does not list. Add "
            f"{'it' if len(others) == 1 else 'them'} to the order, or give --gaps for a word that "
            "means missing."
        )
    return _in_order(column, levels)


def in_trained_order(column: Column, trained: Field) -> Column:
    """The column with the order that a saved tree had for it, or with none if that had none."""
    if not trained.ordered:
        return without_order(column)
    if not trained.categories:
        return column
    return _in_order(column, _matched(trained.categories, column.field))


def without_order(column: Column) -> Column:
    if not column.field.ordered:
        return column
    return replace(column, field=replace(column.field, ordered=False))


def _in_order(column: Column, levels: Sequence[str]) -> Column:
    listed, notes = set(levels), column.notes
    if others := [name for name in column.present_categories if name not in listed]:
        notes += (
            f"{column.name} has {_quoted(others)}, with no place in its order. "
            "Such cells are taken as missing.",
        )
    column = column.with_categories(levels)
    return replace(column, field=replace(column.field, ordered=True), notes=notes, declared=True)


def _quoted(names: Sequence[str]) -> str:
    return text.listed([f"'{name}'" for name in names], 5)


def _readings(typed: str, field: Field) -> Iterator[list[str]]:
    """The typed text as a line of CSV, and with the commas that categories hold left in them."""
    try:
        cells = comma_separated(typed)
    except csv.Error:
        cells = typed.split(",")
    loose = set(map(_loose, field.categories))
    joined = rejoined(typed.split(","), field.categories, lambda name: _loose(name) in loose)
    for levels in (cells, joined):
        yield [level if level in field.codes else level.strip() for level in levels]


def _loose(name: str) -> str:
    return "".join(as_it_looks(name).split()).casefold()


def _matched(levels: Sequence[str], field: Field) -> list[str]:
    """The levels, each spelled as the category that it means, if the column has one."""
    taken = {level for level in levels if level in field.codes}
    alike: dict[str, list[str]] = {}
    for name in field.categories:
        alike.setdefault(_loose(name), []).append(name)

    def category(level: str) -> str:
        if level in field.codes:
            return level
        code = field.code_of(level)
        meant = [field.categories[code]] if code >= 0 else alike.get(_loose(level), [])
        if len(meant) != 1 or meant[0] in taken:
            return level
        taken.add(meant[0])
        return meant[0]

    return [*map(category, levels)]


def likely_order(field: Field, others: Sequence[Field]) -> list[str]:
    """An order to start from: its own, another column's that nearly fits, or by the numbers.

    Categories with no place in it, such as NA, come first.
    """
    for known in (one for one in (field, *others) if one.ordered):
        unplaced = [name for name in field.categories if name not in known.codes]
        if 2 * len(unplaced) < len(field.categories):
            return [*unplaced, *known.categories]

    def place(name: str) -> tuple[bool, float, bool]:
        found = _NUMBER.search(name)
        return bool(found), float(found[0].replace(",", "")) if found else 0, not _BELOW.match(name)

    return sorted(field.categories, key=place)
