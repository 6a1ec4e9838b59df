"""Finding the categories in a column of text, each of which may be spelled in several ways.

Words that differ only in letter case, width or spaces are one category, which is named by its
commonest spelling. A column may have a million distinct words, so the loops here leave early where
no two are alike.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress

import numpy as np

from dtcore.arrays import Array
from dtcore.read import (
    ALWAYS_MISSING,
    SUBTOTAL_WORD,
    TOTAL_LABEL,
    DistinctCells,
    as_it_looks,
    only_missing_word,
)
from dtcore.table.identifiers import are_nearly_all_different
from dtcore.table.kinds import RawColumn, why_text_note
from dtcore.table.stored import declared_storage
from dtcore.table.table import Column, as_label, usual_order
from dtcore.tree import CellFormat, Field

_SHORT_CODE = re.compile(r".{1,2}|(?:(.)\1)+")
"""One or two characters, or doubled ones as in a genotype."""
_SHORT_WORDS = ({"y", "n"}, {"m", "f"}, {"t", "f"}, {"no", "si", "sí", "ok", "ko"})
"""Sets of short words in which letter case does not matter, although they look like codes."""
_SEARCHED_FOR_TOTALS = 10_000
"""This many of a column's first and last distinct words are searched for a total."""


def category_column(
    column: RawColumn, missing_in_numbers: frozenset[str], is_bundled: bool
) -> Column:
    """Make a column of categories from text.

    `missing_in_numbers` are the words, such as NA, that mean missing in the table's number columns.
    Free text and identifiers are `deferred`: merging and sorting their words takes longer than all
    the rest of reading a table, and they are seldom used.
    """
    cells = column.evidence.cells
    # A word that --ordinal lists is a category, even if it is NA.
    levels = {level.strip(' "') for level in (column.asked_order or "").split(",")}
    missing_words = _missing_words(column, missing_in_numbers) - levels
    notes = []
    if missing_words:
        word = min(missing_words)
        notes.append(
            f"{column.name}: '{word}' counts as missing, as it does among the numbers; "
            f"--not-gaps {word} makes it a category."
        )
    if column.asked_kind is None and not is_bundled:  # else it is known to be text
        notes += [note for note in (why_text_note(column), _totals_note(column)) if note]

    cell_format = CellFormat(missing_words=(*column.options.gaps, *sorted(missing_words)))
    field = replace(column.field(cell_format), stored=declared_storage(column))
    is_known = ~cells.among(column.always_missing | missing_words)
    finish = partial(
        _finished_column,
        field,
        cells,
        is_known,
        case=column.options.case,
        has_labels=column.raw.is_frame,
        notes=notes,
    )
    may_defer = not (column.asked_kind or column.raw.row_counts or column.raw.before_query)
    if not (may_defer and are_nearly_all_different(cells)):
        return finish()
    # Until it is finished, each known word is a category, in the order in which they came.
    words = tuple(compress(cells.words, is_known.tolist()))
    codes = np.where(is_known, is_known.cumsum(dtype=np.int32) - 1, -1)
    return Column(
        replace(field, categories=words),
        codes.take(cells.codes),
        notes=tuple(notes),
        deferred=cache(finish),
    )


def _missing_words(column: RawColumn, missing_in_numbers: frozenset[str]) -> frozenset[str]:
    """The words, such as NA, that mean a missing value in a column of categories.

    They do if a saved tree says so, if the column is numbers that were asked for as categories, or
    if the number columns use them that way and this column has no blanks.
    """
    cells = column.evidence.cells
    if column.trained:
        return frozenset(column.trained_format.missing_words) - set(column.options.gaps)
    if column.asked_kind and column.evidence.mostly_numbers:
        return frozenset(cells.missing_words) - set(column.options.not_gaps)
    if not missing_in_numbers:
        return frozenset()
    shared = missing_in_numbers.intersection(cells.words)
    if shared and cells.count(cells.among(ALWAYS_MISSING)):
        return frozenset()
    return shared


# Merging the spellings of each category. A word is known by its index in `cells.words`.


def _finished_column(
    field: Field,
    cells: DistinctCells,
    is_known: Array,
    *,
    case: str | None,
    has_labels: bool,
    notes: list[str],
) -> Column:
    """The column with its known words merged into sorted categories. `case` is from `--case`."""
    known_words = list(compress(cells.words, is_known.tolist()))
    keep_case = case == "keep" if case else _case_matters(known_words)
    naming_words, groups = _group_spellings(cells, is_known, _spelling_keys(known_words, keep_case))
    names = tuple(cells.words[index] for index in naming_words)
    codes = np.full(len(cells.words), -1, np.int32)
    codes[naming_words] = np.arange(len(naming_words))
    for naming_word, group in groups.items():
        codes[group] = codes[naming_word]

    spelling_notes = []
    if groups:
        first = min(groups, key=codes.item)
        spellings = " and ".join(f"'{cells.originals[index]}'" for index in groups[first][:3])
        spelling_notes.append(
            f"{field.name}: {spellings} differ only in case, width or spaces, and are read as one, "
            f"'{cells.words[first]}'. --case keep keeps letter case apart."
        )
    elif keep_case and not case and len(set(map(str.casefold, names))) < len(names):
        spelling_notes.append(
            f"{field.name} has short codes that differ in case; --case merge joins them."
        )
    if note := _final_dot_note(field.name, names):
        spelling_notes.append(note)

    missing_category = None if cells.count(~is_known) else only_missing_word(names)
    field = field.with_format(keep_case=keep_case, missing_category=missing_category)
    labels = None
    if has_labels:
        labels = tuple(as_label(cells.originals[index]) for index in naming_words)
    return Column(
        replace(field, categories=names, aliases=_aliases(cells, naming_words, groups)),
        codes.take(cells.codes),
        notes=(*spelling_notes, *notes),
        labels=labels,
    )


def _group_spellings(
    cells: DistinctCells, is_known: Array, keys: list[str]
) -> tuple[list[int], dict[int, list[int]]]:
    """Group the known words that have the same key.

    Return the index of the word that names each category, in the categories' order. Return also,
    for each category with several words, a map from that index to the indexes of them all.
    """
    indexes = np.flatnonzero(is_known).tolist()
    word_by_key = dict(zip(keys, indexes, strict=True))
    groups: dict[str, list[int]] = {}
    if len(word_by_key) < len(keys):
        for key, index in zip(keys, indexes, strict=True):
            # `word_by_key` holds each key's last word, so an earlier word starts a group.
            if key in groups or word_by_key[key] != index:
                groups.setdefault(key, []).append(index)
    for key, group in groups.items():
        word_by_key[key] = min(group, key=lambda i: (-cells.counts[i], cells.words[i]))

    unsorted = list(word_by_key.values())
    order = usual_order([cells.words[index] for index in unsorted])
    naming_words = [unsorted[position] for position in order]
    return naming_words, {word_by_key[key]: group for key, group in groups.items()}


def _aliases(
    cells: DistinctCells, naming_words: list[int], groups: dict[int, list[int]]
) -> dict[str, tuple[str, ...]]:
    """The spellings that the source has for each category, besides its name."""
    originals = cells.originals
    if not groups and originals == cells.words[:-1]:
        return {}
    aliases = {}
    for naming_word in naming_words:
        name = cells.words[naming_word]
        if naming_word in groups or originals[naming_word] != name:
            group = groups.get(naming_word, [naming_word])
            spellings = {str(originals[index]) for index in group} - {name}
            if spellings:
                aliases[name] = tuple(sorted(spellings))
    return aliases


def _spelling_keys(words: list[str], keep_case: bool) -> list[str]:
    """A key for each word, which is the same for all the spellings of one category."""
    keys = words
    joined = " ".join(["", *words])  # one look at all the words usually shows them to be tidy
    if "  " in joined or not (joined.isascii() and joined.isprintable()):
        keys = list(map(as_it_looks, keys))
    return keys if keep_case else list(map(str.casefold, keys))


def _case_matters(words: Collection[str]) -> bool:
    """Whether the words are short codes, such as AA, Aa and aa, and not short words."""
    if not all(_SHORT_CODE.fullmatch(word.casefold()) for word in words):
        return False
    folded = {word.casefold() for word in words}
    return len(folded) < 2 or not any(folded <= short_words for short_words in _SHORT_WORDS)


# Notes on categories that may be mistakes in the file.


def _final_dot_note(name: str, categories: Sequence[str]) -> str | None:
    without_dot = {category[:-1] for category in categories if category.endswith(".")}
    if not without_dot:
        return None
    twin = next((category for category in categories if category in without_dot), None)
    if twin is None:
        return None
    return (
        f"{name} has both '{twin}' and '{twin}.', which are two categories. "
        "If they are one, correct the file."
    )


def _totals_note(column: RawColumn) -> str | None:
    """A note on a word such as Total in the first column of a text file or a sheet."""
    if column.index > 0 or "header" not in column.raw.layout:
        return None
    cells = column.evidence.cells
    ends = cells.words[:_SEARCHED_FOR_TOTALS] + cells.words[-_SEARCHED_FOR_TOTALS:]
    short_words = (word for word in ends if len(word) < 30)
    totals = {
        word for word in short_words if TOTAL_LABEL.fullmatch(word) or SUBTOTAL_WORD.search(word)
    }
    if not totals:
        return None
    return (
        f"{column.name} has {cells.cite(cells.among(totals), column.raw)}, which is read as data. "
        "If it is a total, remove it."
    )
