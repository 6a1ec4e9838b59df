"""Notes for the user on why a column is read as text."""

from collections.abc import Iterator

import numpy as np

from dtcore.columns.words import FEW_VALUES, Words
from dtcore.read.footer import TOTAL
from dtcore.read.raw import Raw

SEARCHED = 10_000
"""So many of the first and the last different words are searched for a total."""


def about_text(name: str, words: Words, raw: Raw, missing: frozenset[str]) -> Iterator[str]:
    """Notes on why a column that resembles numbers is text, and on rows that may be totals."""
    many = len(words.words) > FEW_VALUES + 1 and words.may_hold_values
    if many and (unit := words.unit):
        yield (
            f"{name} is read as text, since its numbers end in '{unit}', as on "
            f"{raw.place(words.first_row(words.ending_in(unit)))}. "
            "Remove the unit to split it by threshold."
        )
    if many and words.are_times:
        yield (
            f"{name} holds durations or times of day, which are read as text. "
            "Write them as hours or seconds to split them by threshold."
        )
    if words.numbers:
        values = np.where(words.bounds, np.nan, words.numbers[words.likeliest(words.numbers)[0]])
        strays = words.strays(values, missing)
        many = bool(np.count_nonzero(~np.isnan(values)) > max(FEW_VALUES, 4 * strays.sum()))
        strays &= many or np.array([not any(map(str.isdigit, w)) for w in words.words])
        mostly = words.counts[~np.isnan(values)].sum() > 2 * words.counts[strays].sum()
        if (many or mostly) and strays.any():
            yield (
                f"{name} is read as text, since it has {words.first(strays, raw)}; "
                "--numeric reads such words as missing."
            )
    if "header" in raw.layout and name == raw.names[0]:
        ends = words.words[:SEARCHED] + words.words[-SEARCHED:]
        if totals := {word for word in filter(TOTAL.fullmatch, ends) if len(word) < 30}:
            yield (
                f"{name} has {words.first(words.among(totals), raw)}, which is read as data. "
                "If it is a total, remove it."
            )
