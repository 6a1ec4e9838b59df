"""Matching the labels of new rows, which are their target's cells, to a tree's classes."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.read import as_it_looks, as_text
from dtcore.table.new_rows import NewColumn, unknown_labels_sentence
from dtcore.tree import Classification, Field, class_named

Meanings = Mapping[Any, Any] | Sequence[str]
"""The class that each of some labels means: a dict, or texts in the form LABEL=CLASS."""

_MOST_NAMED = 4
"""A message names at most this many unknown labels."""
_MOST_COMPARED = 100
"""At most this many unknown labels are checked for a class that they resemble."""


@dataclass(frozen=True, eq=False)
class NewLabels:
    """The target of new rows, for a tree of classes."""

    target: Classification
    y: Array
    """Each row's class, or −1 if its label is missing or unknown."""
    is_unknown: Array
    """For each row, whether it has a label that is no class."""
    unknown: dict[str, float]
    """The labels that are no class, each with its number of rows, the commonest first."""
    frequency: Array | None
    """How many rows each cell stands for, or None if each is one row."""

    @classmethod
    def read(
        cls, column: NewColumn, target: Classification, meanings: Meanings, frequency: Array | None
    ) -> "NewLabels":
        """Match each label to a class by its spelling, or as `meanings` says."""
        cells = column.cells
        class_of_word = _classes_of_words(column, target)
        for label, name in _label_class_pairs(meanings, target):
            class_of_word[cells.among([label.strip()])] = class_named(name, target)
        is_unknown_word = (class_of_word < 0) & ~column.missing_words
        return cls(
            target=target,
            y=class_of_word.take(cells.codes),
            is_unknown=is_unknown_word.take(cells.codes),
            unknown=column.rows_by_word(is_unknown_word, frequency),
            frequency=frequency,
        )

    def resembled(self, label: str) -> str | None:
        """The class that differs from a label only in case, spaces or punctuation, if just one."""
        alike = [
            name
            for name in self.target.names
            if _without_punctuation(name) == _without_punctuation(label)
        ]
        return alike[0] if len(alike) == 1 else None

    @property
    def spoil_the_scores(self) -> bool:
        """Whether scores that leave out the rows with unknown labels would mislead.

        They would if those are at least half of the labelled rows, or if an unknown label may stand
        for a class that no row has.
        """
        if not self.unknown:
            return False
        names = self.target.names
        rows_by_class = np.bincount(self.y + 1, self.frequency, len(names) + 1)[1:]
        if sum(self.unknown.values()) >= rows_by_class.sum():
            return True
        absent = {names[index] for index in np.flatnonzero(rows_by_class == 0).tolist()}
        if absent and np.count_nonzero(rows_by_class) == 1:  # the unknown may be the other class
            return True
        commonest = islice(self.unknown, _MOST_COMPARED)
        return any(self.resembled(label) in absent for label in commonest)

    @property
    def mismatch(self) -> str:
        """A sentence that sets the unknown labels beside the tree's classes."""
        others = islice(self.unknown, _MOST_NAMED, None)
        return unknown_labels_sentence(self.target, [*self._named_labels, *others])

    @property
    def way_out(self) -> str:
        """A sentence with the `--label` flags that would give the unknown labels their classes."""
        pairs = [f"{label}={self.resembled(label) or 'CLASS'}" for label in self._named_labels]
        flags = " ".join(f"--label {shlex.quote(pair)}" for pair in pairs)
        return f"Correct the labels, or say which class each means: {flags}"

    @property
    def _named_labels(self) -> list[str]:
        return sorted(islice(self.unknown, _MOST_NAMED))


def _classes_of_words(column: NewColumn, target: Classification) -> Array:
    """The class of each of a column's words, or −1.

    A word is the class of that very name, or else the one that it looks like: 1.0 is the class 1.
    """
    field, cells = column.field, column.cells
    spellings = [as_it_looks(word) for word in cells.words]
    if field.kind == "number":
        numbers = cells.as_numbers(field.cell_format.decimal or "point")
        for index in np.flatnonzero(np.isfinite(numbers)).tolist():
            spellings[index] = text.exact(numbers[index])
    # pandas reads a class such as None as a missing value, for which the last word stands.
    if column.raw.is_frame:
        spellings[-1] = field.cell_format.missing_category or ""

    by_name = {name: index for index, name in enumerate(target.names)}
    by_looks = Field(target.name, "category", tuple(map(as_it_looks, target.names)))
    classes = np.array(
        [
            by_name.get(word, by_looks.code_of(spelling))
            for word, spelling in zip(cells.words, spellings, strict=True)
        ]
    )
    classes[cells.among(column.options.gaps)] = -1
    return classes


def _label_class_pairs(meanings: Meanings, target: Classification) -> list[tuple[str, str]]:
    """Each label with the name of the class that it means."""
    if isinstance(meanings, Mapping):
        return [(as_text(label), as_text(name)) for label, name in meanings.items()]
    typed_pairs = meanings if isinstance(meanings, (list, tuple)) else [meanings]
    return [_parse_pair(str(typed), target) for typed in typed_pairs]


def _parse_pair(typed: str, target: Classification) -> tuple[str, str]:
    """The label and the class in LABEL=CLASS.

    Either may hold an = too, so the text is cut at the first = that is followed by a class's name.
    """
    pairs = [(typed[: sign.start()], typed[sign.end() :]) for sign in re.finditer("=", typed)]
    if not pairs:
        raise DtreeError(f"Write --label as LABEL=CLASS, not '{typed}'.")
    for label, name in pairs:
        if target.field.code_of(name) >= 0:
            return label, name
    return pairs[-1]


def _without_punctuation(label: str) -> str:
    return re.sub(r"[\s_\"']+|[.,;:!*]+$", "", label).casefold()
