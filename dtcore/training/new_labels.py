"""Matching the labels of new rows to a tree's classes, and what to do about those that are none."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from dtcore.columns.categories import as_it_looks
from dtcore.columns.column import Field
from dtcore.columns.words import as_text
from dtcore.errors import DtreeError
from dtcore.training.new_rows import NewColumn, other_labels
from dtcore.tree.costs import class_named
from dtcore.tree.target import Classification
from dtcore.util import text
from dtcore.util.arrays import Array, where

MOST_NAMED = 4
Meanings = Mapping[Any, Any] | Sequence[str]
"""The classes that some labels mean: a dict, or each typed as LABEL=CLASS."""


@dataclass(frozen=True, eq=False)
class NewLabels:
    """The target of new rows, for a tree of classes."""

    target: Classification
    y: Array
    """Each row's class, or −1 if its label is missing or unknown."""
    unknown: dict[str, float]
    """The labels that are no class, each with its rows, the commonest first."""
    is_unknown: Array
    """For each row."""
    frequency: Array | None

    @classmethod
    def read(
        cls,
        column: NewColumn,
        target: Classification,
        meanings: Meanings,
        frequency: Array | None,
    ) -> "NewLabels":
        """Labels match as categories do. `meanings` gives the class of others."""
        words, classes = column.words, _classes(column, target)
        for label, name in _pairs(meanings, target):
            classes[words.among([label.strip()])] = class_named(name, target)
        unknown = (classes < 0) & ~column.missing_words
        rows = rows_by_word(column, unknown, frequency)
        return cls(target, classes.take(words.codes), rows, unknown.take(words.codes), frequency)

    def resembled(self, label: str) -> str | None:
        """The one class that differs from a label only in case, spaces and signs at its end."""
        alike = [name for name in self.target.names if _bare(name) == _bare(label)]
        return alike[0] if len(alike) == 1 else None

    @property
    def spoil_the_scores(self) -> bool:
        """Whether scores without the unknown labels would mislead.

        They would if those are most of the labels, or may stand for a class that no row has.
        """
        if not self.unknown:
            return False
        known = np.bincount(self.y + 1, self.frequency, len(self.target.names) + 1)[1:]
        absent = {self.target.names[label] for label in where(known == 0).tolist()}
        if sum(self.unknown.values()) >= known.sum() or np.count_nonzero(known) == 1 <= len(absent):
            return True
        return any(self.resembled(label) in absent for label in islice(self.unknown, 100))

    @property
    def _commonest(self) -> list[str]:
        return sorted(islice(self.unknown, MOST_NAMED))

    @property
    def mismatch(self) -> str:
        return other_labels(self.target, self._commonest + [*self.unknown][MOST_NAMED:])

    @property
    def way_out(self) -> str:
        """What to give the command."""
        pairs = [f"{label}={self.resembled(label) or 'CLASS'}" for label in self._commonest]
        flags = " ".join(f"--label {shlex.quote(pair)}" for pair in pairs)
        return f"Correct the labels, or say which class each means: {flags}"


def rows_by_word(column: NewColumn, chosen: Array, frequency: Array | None) -> dict[str, float]:
    """Some of a column's words, each with its rows, the commonest first."""
    words, found = column.words, Counter[str]()
    rows = np.bincount(words.codes, frequency, len(words.words))
    for at in where(chosen & (rows > 0)).tolist():
        found[words.words[at]] += rows.item(at)
    return dict(sorted(found.items(), key=lambda pair: (-pair[1], pair[0])))


def _pairs(meanings: Meanings, target: Classification) -> list[tuple[str, str]]:
    if isinstance(meanings, Mapping):
        return [(as_text(label), as_text(name)) for label, name in meanings.items()]
    typed = meanings if isinstance(meanings, (list, tuple)) else [meanings]
    return [_typed_pair(str(one), target) for one in typed]


def _typed_pair(typed: str, target: Classification) -> tuple[str, str]:
    """The label and the class in LABEL=CLASS. Either may hold an = of its own."""
    pairs = [(typed[: sign.start()], typed[sign.end() :]) for sign in re.finditer("=", typed)]
    if not pairs:
        raise DtreeError(f"Write --label as LABEL=CLASS, not '{typed}'.")
    return next((pair for pair in pairs if target.field.code_of(pair[1]) >= 0), pairs[-1])


def _classes(column: NewColumn, target: Classification) -> Array:
    """Each word's class, or −1."""
    field, words = column.field, column.words
    known = Field(target.name, "category", tuple(map(as_it_looks, target.names)))
    spelled = [*map(as_it_looks, words.words)]
    if field.kind == "number":
        numbers = words.all_numbers()[field.cell_format.decimal or "point"]
        for at in where(np.isfinite(numbers)).tolist():
            spelled[at] = text.exact(numbers[at])
    if column.raw.layout["format"] == "DataFrame":  # pandas reads a class such as None as missing
        spelled[-1] = field.cell_format.missing_category or ""
    exact = {name: label for label, name in enumerate(target.names)}
    pairs = zip(words.words, spelled, strict=True)
    classes = np.array([exact.get(word, known.code_of(other)) for word, other in pairs])
    classes[words.among(column.options.gaps)] = -1
    return classes


def _bare(label: str) -> str:
    return re.sub(r"[\s_\"']+|[.,;:!*]+$", "", label).casefold()
